/* The list of patches, and when it must be made again. */
#include "ds/patch.h"

static PetscErrorCode SignRegion(DM dm, PetscInt region, Signature *signature)
{
  PetscWeakForm wf;
  PetscInt      numFields;
  PetscDS       ds;

  PetscFunctionBegin;
  PetscCall(DMGetRegionNumDS(dm, region, NULL, NULL, &ds, NULL));
  PetscCall(PetscDSGetWeakForm(ds, &wf));
  PetscCall(SignObject(signature, wf));
  PetscCall(PetscDSGetNumFields(ds, &numFields));
  for (PetscInt f = 0; f < numFields; f++) {
    PetscQuadrature quadrature;
    PetscFE         fe;

    PetscCall(PetscDSGetDiscretization(ds, f, (PetscObject *)&fe));
    PetscCall(PetscFEGetQuadrature(fe, &quadrature));
    PetscCall(SignObject(signature, fe));
    PetscCall(SignObject(signature, quadrature));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SignSpaces(DM dm, Signature *signature)
{
  PetscSection section;
  PetscInt     count;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(SignObject(signature, section));
  PetscCall(DMGetGlobalSection(dm, &section));
  PetscCall(SignObject(signature, section));
  PetscCall(DMGetNumDS(dm, &count));
  for (PetscInt r = 0; r < count; r++) PetscCall(SignRegion(dm, r, signature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DiscretizationClear(void *object)
{
  Discretization d = object;

  PetscFunctionBegin;
  for (int p = 0; p < d->numPatches; p++) PetscCall(PatchDestroy(&d->patches[p]));
  PetscCall(PetscFree(d->patches));
  PetscCall(SignatureDestroy(&d->spaces));
  PetscCall(SignatureDestroy(&d->coordinates));
  PetscCall(Release(&d->coverage));
  PetscCall(Release(&d->space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes the PetscDS of a region's first cell. Finding that searches all the labels, so it is done only if the
   region has none, or if an earlier one has claimed the cell. */
static PetscErrorCode AddRegion(DM dm, PetscInt region, const Selection *s, PetscBT claimed, PetscSegBuffer patches)
{
  Patch    patch = {.key = {s->label, s->value}, .numCells = s->count, .face = -1, .repeats = 1}, *slot;
  PetscInt numFields;

  PetscFunctionBegin;
  if (!s->count) PetscFunctionReturn(PETSC_SUCCESS);
  patch.auxiliaryKey = patch.key;
  if (!s->label || PetscBTLookup(claimed, s->points[0])) PetscCall(DMGetCellDS(dm, s->points[0], &patch.ds, NULL));
  else PetscCall(DMGetRegionNumDS(dm, region, NULL, NULL, &patch.ds, NULL));
  for (PetscInt k = 0; k < s->count && s->label; k++) PetscCall(PetscBTSet(claimed, s->points[k]));
  PetscCall(PetscDSGetWeakForm(patch.ds, &patch.wf));
  PetscCall(PetscDSGetNumFields(patch.ds, &numFields));
  if (!numFields) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(s->count, &patch.cells));
  PetscCall(PetscArraycpy(patch.cells, s->points, s->count));
  PetscCall(PlexOrderCells(dm, patch.numCells, patch.cells));
  PetscCall(PetscSegBufferGet(patches, 1, &slot));
  *slot = patch;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A patch for each face of the reference cell. */
static PetscErrorCode AddFacets(DM dm, DSBoundary b, const Selection *s, int repeats, PetscSegBuffer patches)
{
  Patch    patch = {.wf = b->wf, {b->label, s->value, b->field}, {b->label, b->values[0]}, .facets = s, repeats}, *slot;
  PetscInt lastFace = -1;

  PetscFunctionBegin;
  PetscCall(DMGetDS(dm, &patch.ds));
  for (PetscInt k = 0; k < s->count; k++) lastFace = PetscMax(lastFace, s->faces[k]);
  for (patch.face = 0; patch.face <= lastFace; patch.face++) {
    patch.numCells = 0;
    for (PetscInt k = 0; k < s->count; k++) patch.numCells += s->faces[k] == patch.face;
    if (!patch.numCells) continue;
    PetscCall(PetscMalloc1(patch.numCells, &patch.cells));
    for (PetscInt k = 0, c = 0; k < s->count; k++)
      if (s->faces[k] == patch.face) patch.cells[c++] = s->cells[k];
    PetscCall(PetscSegBufferGet(patches, 1, &slot));
    *slot = patch;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListPatches(DM dm, Discretization d)
{
  Coverage       c = d->coverage;
  PetscSegBuffer patches;
  PetscCount     count;
  PetscInt       end;
  PetscBT        claimed;

  PetscFunctionBegin;
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  PetscCall(PetscBTCreate(PetscMax(end, 0), &claimed));
  PetscCall(PetscSegBufferCreate(sizeof(Patch), 4, &patches));
  for (PetscInt k = 0; k < c->numRegions; k++) PetscCall(AddRegion(dm, k, &c->selections[k], claimed, patches));
  PetscCall(PetscBTDestroy(&claimed));
  for (PetscInt k = c->numRegions; k < c->count && c->repeats; k++)
    PetscCall(AddFacets(dm, c->conditions[k], &c->selections[k], c->repeats, patches));
  PetscCall(PetscSegBufferGetSize(patches, &count));
  PetscCall(PetscSegBufferExtractAlloc(patches, &d->patches));
  d->numPatches = (int)count;
  PetscCall(PetscSegBufferDestroy(&patches));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DiscretizationCreate(DM dm, const Backend *backend, Coverage coverage, Discretization *result)
{
  Discretization d;
  Numbering      numbering;
  PetscBool      same;
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  PetscCall(SharedNew(DiscretizationClear, &d));
  PetscCall(PlexCreateNumbering(dm, backend, &numbering));
  d->space    = Retain(numbering.space);
  d->coverage = Retain(coverage);
  PetscCall(ListPatches(dm, d));
  for (int p = 0; p < d->numPatches && !status; p++) status = PatchSetUp(dm, backend, &numbering, &d->patches[p]);
  PetscCall(NumberingDestroy(&numbering));
  status = FailOnAllRanks(PetscObjectComm((PetscObject)dm), status);
  if (status) PetscCall(Release(&d));
  PetscCall(status);
  PetscCall(SignatureUpdate(dm, SignSpaces, &d->spaces, &same));
  *result = d;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UpdateGeometry(DM dm, Discretization d)
{
  FacetData      facets = {0};
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  for (int p = 0; p < d->numPatches && !status; p++) {
    if (p && d->patches[p].facets != d->patches[p - 1].facets) PetscCall(FacetDataDestroy(&facets));
    status = PatchUpdateGeometry(dm, &d->patches[p], &facets);
  }
  PetscCall(FacetDataDestroy(&facets));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UpdatePatches(DM dm, Discretization d)
{
  PetscBool same;

  PetscFunctionBegin;
  PetscCall(SignatureUpdate(dm, SignCoordinates, &d->coordinates, &same));
  if (!same) PetscCall(SignatureDestroy(&d->coordinates));
  if (!same) PetscCall(UpdateGeometry(dm, d));
  if (!same) PetscCall(SignatureUpdate(dm, SignCoordinates, &d->coordinates, &same));
  for (int p = 0; p < d->numPatches; p++) PetscCall(PatchUpdateAuxiliary(dm, &d->patches[p]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiscretizationGet(DM dm, const Backend *backend, Discretization *result)
{
  Discretization d;
  PetscBool      same = PETSC_FALSE;
  Coverage       coverage;
  char           name[64];

  PetscFunctionBegin;
  PetscCall(EventBegin(EVENT_SETUP));
  PetscCall(PetscSNPrintf(name, sizeof name, "CeedGenDiscretization_%s", backend->name));
  PetscCall(SharedQuery((PetscObject)dm, name, &d));
  PetscCall(CoverageGet(dm, &coverage));
  if (d && d->coverage == coverage) PetscCall(SignatureUpdate(dm, SignSpaces, &d->spaces, &same));
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)dm), &same));
  if (!d || !same) {
    Discretization created;

    PetscCall(SharedAttach((PetscObject)dm, name, NULL));
    PetscCall(DiscretizationCreate(dm, backend, coverage, &created));
    PetscCall(SharedAttach((PetscObject)dm, name, d = created));
    PetscCall(Release(&created));
  }
  PetscCall(FailOnAllRanks(PetscObjectComm((PetscObject)dm), UpdatePatches(dm, d)));
  *result = d;
  PetscCall(EventEnd(EVENT_SETUP));
  PetscFunctionReturn(PETSC_SUCCESS);
}
