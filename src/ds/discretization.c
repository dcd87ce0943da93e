/* The list of patches, and when it must be made again. */
#include "ds/patch.h"

/* A natural boundary condition that has terms. */
typedef struct {
  PetscWeakForm   wf; /* NULL for any other */
  DMLabel         label;
  PetscInt        numValues, field;
  const PetscInt *values;
} Condition;

static PetscErrorCode GetCondition(PetscDS ds, PetscInt number, Condition *c)
{
  DMBoundaryConditionType type;
  PetscBool               jacobian = PETSC_FALSE, preconditioner = PETSC_FALSE, residual = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscDSGetBoundary(ds, number, &c->wf, &type, NULL, &c->label, &c->numValues, &c->values, &c->field, NULL,
                               NULL, NULL, NULL, NULL));
  if (!(type & DM_BC_ESSENTIAL) && c->label) {
    PetscCall(PetscWeakFormHasBdJacobian(c->wf, &jacobian));
    PetscCall(PetscWeakFormHasBdJacobianPreconditioner(c->wf, &preconditioner));
    for (PetscInt v = 0; v < c->numValues && !residual; v++) {
      PetscBdPointFn **f0, **f1;
      PetscInt         n0, n1;

      PetscCall(PetscWeakFormGetBdResidual(c->wf, c->label, c->values[v], c->field, 0, &n0, &f0, &n1, &f1));
      residual = n0 || n1;
    }
  }
  if (!jacobian && !preconditioner && !residual) c->wf = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SignRegion(DM dm, PetscInt region, Signature *signature)
{
  PetscWeakForm wf;
  PetscInt      numFields;
  DMLabel       label;
  PetscDS       ds;

  PetscFunctionBegin;
  PetscCall(DMGetRegionNumDS(dm, region, &label, NULL, &ds, NULL));
  PetscCall(PetscDSGetWeakForm(ds, &wf));
  PetscCall(SignStratum(signature, label, 1));
  PetscCall(SignObject(signature, ds));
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
  PetscDS      ds;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(SignObject(signature, section));
  PetscCall(DMGetGlobalSection(dm, &section));
  PetscCall(SignObject(signature, section));
  PetscCall(DMGetNumDS(dm, &count));
  for (PetscInt r = 0; r < count; r++) PetscCall(SignRegion(dm, r, signature));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, &count));
  for (PetscInt b = 0; b < count; b++) {
    Condition condition;

    PetscCall(GetCondition(ds, b, &condition));
    if (!condition.wf) continue;
    PetscCall(SignObject(signature, condition.wf));
    for (PetscInt v = 0; v < condition.numValues; v++)
      PetscCall(SignStratum(signature, condition.label, condition.values[v]));
  }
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
  PetscCall(Release(&d->space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes over the patch's cells, and drops it if there are none. */
static PetscErrorCode AddPatch(Discretization d, Patch *patch)
{
  PetscFunctionBegin;
  if (patch->numCells) {
    PetscCall(PetscRealloc(sizeof *patch * (d->numPatches + 1), &d->patches));
    PetscCall(PetscObjectReference((PetscObject)patch->facets));
    d->patches[d->numPatches++] = *patch;
  } else PetscCall(PetscFree(patch->cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddRegion(DM dm, PetscInt depth, PetscInt region, Discretization d)
{
  Patch    patch     = {.face = -1, .repeats = 1};
  PetscInt numFields = 0;

  PetscFunctionBegin;
  PetscCall(DMGetRegionNumDS(dm, region, &patch.key.label, NULL, NULL, NULL));
  patch.key.value    = patch.key.label ? 1 : 0;
  patch.auxiliaryKey = patch.key;
  PetscCall(PlexListPoints(dm, depth, patch.key.label, patch.key.value, &patch.numCells, &patch.cells));
  if (patch.numCells) {
    PetscCall(DMGetCellDS(dm, patch.cells[0], &patch.ds, NULL));
    PetscCall(PetscDSGetWeakForm(patch.ds, &patch.wf));
    PetscCall(PetscDSGetNumFields(patch.ds, &numFields));
    PetscCall(PlexOrderCells(dm, patch.numCells, patch.cells));
  }
  if (!numFields) patch.numCells = 0;
  PetscCall(AddPatch(d, &patch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A patch for each face of the reference cell. */
static PetscErrorCode AddFacets(DM dm, PetscInt depth, Patch patch, Discretization d)
{
  PetscInt count, *facets, *cells, *faces, lastFace = -1;

  PetscFunctionBegin;
  PetscCall(PlexListPoints(dm, depth, patch.key.label, patch.key.value, &count, &facets));
  PetscCall(PetscMalloc2(count, &cells, count, &faces));
  for (PetscInt k = 0; k < count; k++) {
    PetscCall(PlexGetFacetCell(dm, facets[k], 0, &cells[k], &faces[k]));
    lastFace = PetscMax(lastFace, faces[k]);
  }
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, count, facets, PETSC_OWN_POINTER, &patch.facets));
  for (patch.face = 0; patch.face <= lastFace; patch.face++) {
    patch.numCells = 0;
    PetscCall(PetscMalloc1(count, &patch.cells));
    for (PetscInt k = 0; k < count; k++)
      if (faces[k] == patch.face) patch.cells[patch.numCells++] = cells[k];
    PetscCall(AddPatch(d, &patch));
  }
  PetscCall(ISDestroy(&patch.facets));
  PetscCall(PetscFree2(cells, faces));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddBoundaries(DM dm, Discretization d)
{
  Patch    patch = {.repeats = d->numPatches};
  PetscInt count, dim;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetDS(dm, &patch.ds));
  PetscCall(PetscDSGetNumBoundary(patch.ds, &count));
  for (PetscInt b = 0; b < count && patch.repeats; b++) {
    Condition c;

    PetscCall(GetCondition(patch.ds, b, &c));
    for (PetscInt v = 0; c.wf && v < c.numValues; v++) {
      patch.wf           = c.wf;
      patch.key          = (PetscFormKey){c.label, c.values[v], c.field, 0};
      patch.auxiliaryKey = (PetscFormKey){c.label, c.values[0], 0, 0};
      PetscCall(AddFacets(dm, dim - 1, patch, d));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DiscretizationCreate(DM dm, const Backend *backend, Discretization *result)
{
  Discretization d;
  Numbering      numbering;
  PetscInt       numRegions, depth, overlap;
  PetscBool      same;
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  PetscCall(SharedNew(DiscretizationClear, &d));
  PetscCall(PlexCreateNumbering(dm, backend, &numbering));
  d->space = Retain(numbering.space);
  PetscCall(DMPlexGetDepth(dm, &depth));
  PetscCall(DMGetNumDS(dm, &numRegions));
  for (PetscInt r = 0; r < numRegions; r++) PetscCall(AddRegion(dm, depth, r, d));
  PetscCall(AddBoundaries(dm, d));
  for (int p = 0; p < d->numPatches && !status; p++) status = PatchSetUp(dm, backend, &numbering, &d->patches[p]);
  PetscCall(NumberingDestroy(&numbering));
  status = FailTogether(PetscObjectComm((PetscObject)dm), status);
  if (status) PetscCall(Release(&d));
  PetscCall(status);
  PetscCall(Resign(dm, SignSpaces, &d->spaces, &same));
  PetscCall(DMPlexGetOverlap(dm, &overlap));
  if (overlap && d->space->sf)
    PetscCall(Notice(PetscObjectComm((PetscObject)dm), "the mesh has overlap cells, which PETSc integrates on every "
                                                       "rank that has them; so do we, and they count twice or more"));
  *result = d;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UpdatePatches(DM dm, Discretization d)
{
  PetscBool same;

  PetscFunctionBegin;
  PetscCall(Resign(dm, SignCoordinates, &d->coordinates, &same));
  if (!same) PetscCall(SignatureDestroy(&d->coordinates));
  for (int p = 0; p < d->numPatches && !same; p++) PetscCall(PatchUpdateGeometry(dm, &d->patches[p]));
  if (!same) PetscCall(Resign(dm, SignCoordinates, &d->coordinates, &same));
  for (int p = 0; p < d->numPatches; p++) PetscCall(PatchUpdateAuxiliary(dm, &d->patches[p]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiscretizationGet(DM dm, const Backend *backend, Discretization *result)
{
  Discretization d;
  PetscBool      same = PETSC_FALSE;
  char           name[64];

  PetscFunctionBegin;
  PetscCall(EventBegin(EVENT_SETUP));
  PetscCall(PetscSNPrintf(name, sizeof name, "CeedGenDiscretization_%s", backend->name));
  PetscCall(SharedQuery((PetscObject)dm, name, &d));
  if (d) PetscCall(Resign(dm, SignSpaces, &d->spaces, &same));
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)dm), &same));
  if (!d || !same) {
    Discretization created;

    PetscCall(SharedAttach((PetscObject)dm, name, NULL));
    PetscCall(DiscretizationCreate(dm, backend, &created));
    PetscCall(SharedAttach((PetscObject)dm, name, d = created));
    PetscCall(Release(&created));
  }
  PetscCall(FailTogether(PetscObjectComm((PetscObject)dm), UpdatePatches(dm, d)));
  *result = d;
  PetscCall(EventEnd(EVENT_SETUP));
  PetscFunctionReturn(PETSC_SUCCESS);
}
