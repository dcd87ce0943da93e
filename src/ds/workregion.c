#include "ds/workregion.h"
#include "plex/cells.h"
#include "plex/ownership.h"

typedef struct {
  Shared shared;
  Cache  regions;
} * WorkRegions;

static PetscErrorCode WorkRegionsClear(void *object)
{
  return CacheDestroy(&((WorkRegions)object)->regions);
}

static PetscErrorCode WorkRegionClear(void *object)
{
  WorkRegion   w      = object;
  const Shared shared = w->shared;

  PetscFunctionBegin;
  PetscCall(FormDestroy(&w->form));
  PetscCall(CellSumsDestroy(&w->sums));
  PetscCall(NodeValuesDestroy(&w->values));
  PetscCall(DSRegionDestroy(&w->r));
  PetscCall(PetscQuadratureDestroy(&w->nodes));
  PetscCall(PetscFree(w->selection.points));
  PetscCall(PetscFree3(w->selection.cells, w->selection.faces, w->selection.sides));
  PetscCall(PetscMemzero(w, sizeof *w));
  w->shared = shared;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SignWorkRegion(DM dm, PetscDS ds, const Backend *backend, Signature *signature)
{
  PetscQuadrature quadrature;
  PetscSection    section;
  PetscInt        embed;

  PetscFunctionBegin;
  SignObject(signature, dm);
  SignWord(signature, (PetscInt64)(uintptr_t)backend);
  PetscCall(SignTopology(dm, signature));
  PetscCall(DMGetCoordinateDim(dm, &embed));
  SignWord(signature, embed);
  PetscCall(DMGetLocalSection(dm, &section));
  SignSection(signature, section);
  SignObject(signature, ds);
  for (PetscInt f = 0; f < ds->Nf; f++) {
    PetscCall(PetscFEGetQuadrature((PetscFE)ds->disc[f], &quadrature));
    SignObject(signature, ds->disc[f]);
    SignObject(signature, quadrature);
    PetscCall(PetscFEGetFaceQuadrature((PetscFE)ds->disc[f], &quadrature));
    SignObject(signature, quadrature);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WorkRegionGet(DM dm, MapKey key, Signature signature, WorkRegion *w)
{
  WorkRegions all;

  PetscFunctionBegin;
  PetscCall(SharedGetOn(dm, "CeedGenWorkRegions", WorkRegionsClear, &all));
  if (!(*w = CacheGet(&all->regions, key))) {
    PetscCall(SharedNew(WorkRegionClear, w));
    PetscCall(CachePut(&all->regions, key, *w));
  }
  if ((*w)->signature != signature) PetscCall(WorkRegionClear(*w));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WorkRegionSetUp(WorkRegion w, DM dm, DM fields, PetscDS ds, const Backend *backend)
{
  PetscFunctionBegin;
  w->r = (DSRegion){ds, .selection = &w->selection, .repeats = 1, .quadrature = w->nodes};
  if (w->selection.count) CallInEvent(EVENT_SETUP, DSRegionSetUp(&w->r, dm, fields, backend, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RebuildGeometry(PETSC_UNUSED DM dm, void *r)
{
  return DSRegionUpdateGeometry(r);
}

PetscErrorCode WorkRegionUpdate(WorkRegion w, const PetscFormKey *auxiliary, Support *unsupported)
{
  DSRegion *r = &w->r;

  PetscFunctionBegin;
  if (w->selection.count && !r->fieldsSupport) {
    PetscCall(SignatureRefresh(PETSC_COMM_SELF, r->region.dm, SignCoordinates, &w->coordinates, RebuildGeometry, r));
    if (auxiliary) r->auxiliaryKey = *auxiliary;
    if (auxiliary) PetscCall(DSRegionUpdateAuxiliary(r));
  }
  if (auxiliary ? DSRegionGetSupport(r) : r->fieldsSupport || r->geometrySupport) *unsupported = DSRegionGetSupport(r);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each is seen from the first cell in its support. */
static PetscErrorCode KeepOwnedFacets(DM dm, Selection *s)
{
  const PetscInt count = s->count;
  Ownership      ownership;

  PetscFunctionBegin;
  PetscCall(OwnershipGet(dm, &ownership));
  PetscCall(PetscCalloc3(count, &s->cells, count, &s->faces, count, &s->sides));
  s->count = 0;
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt *support, *cone, facet = s->points[k];
    PetscInt        size, face = 0;

    PetscCall(DMPlexGetSupportSize(dm, facet, &size));
    if (!size || PetscBTLookup(ownership->foreign, facet)) continue;
    PetscCall(DMPlexGetSupport(dm, facet, &support));
    PetscCall(DMPlexGetCone(dm, support[0], &cone));
    while (cone[face] != facet) face++;
    s->points[s->count]  = facet;
    s->cells[s->count]   = support[0];
    s->faces[s->count++] = face;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Select(DM dm, Selection *s)
{
  PetscInt depth, start, end;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(dm, &depth));
  if (s->label) PetscCall(PlexListPoints(dm, depth - s->onFaces, s->label, s->value, &s->count, &s->points));
  if (s->onFaces) PetscCall(KeepOwnedFacets(dm, s));
  if (s->label) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexGetOrdinaryCells(dm, &start, &end));
  PetscCall(PetscMalloc1(PetscMax(end - start, 0), &s->points));
  for (PetscInt cell = start; cell < end; cell++) s->points[s->count++] = cell;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Labels that come and go share a place if they have one name. */
PetscErrorCode WorkRegionGetSummed(DM dm, PetscDS ds, const Backend *backend, const Selection *choice, WorkRegion *w)
{
  const char *name      = choice->label ? ((PetscObject)choice->label)->name : NULL;
  Signature   signature = 0;
  MapKey      key       = KEY(KEY_ALL_CELLS);

  PetscFunctionBegin;
  if (choice->onFaces) key = KEY(KEY_FACETS, name ? HashBytes(0, name, strlen(name)) : 0, (uintptr_t)choice->value);
  else if (choice->label) key = KEY(KEY_DS_CELLS, (uintptr_t)choice->group);
  PetscCall(SignWorkRegion(dm, ds, backend, &signature));
  PetscCall(SignStratum(&signature, choice->label, choice->value));
  PetscCall(WorkRegionGet(dm, key, signature, w));
  if ((*w)->signature) PetscFunctionReturn(PETSC_SUCCESS);
  (*w)->selection = *choice;
  PetscCall(Select(dm, &(*w)->selection));
  PetscCall(WorkRegionSetUp(*w, dm, dm, ds, backend));
  if ((*w)->r.region.numCells) PetscCall(CellSumsCreate(&(*w)->r.region, &(*w)->sums));
  (*w)->signature = signature;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WorkRegionEvaluate(WorkRegion w, const Solution *state, const GivenCallback *callback, Buffer results)
{
  Evaluation     e      = {&w->form, state, {w->r.region.backend}, .given = callback};
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  e.residual      = results;
  e.residualBytes = results->bytes;
  PetscCall(TranslationsGet((PetscObject)w->r.region.dm, &e.translations));
  /* again, if a function has gone to the host meanwhile */
  for (DSRegion *next = &w->r; next == &w->r && !status;) status = AddResidualCallbacks(&e, &w->r, &next);
  CallAnyway(status, Release(&e.copy));
  PetscCall(FormVecsRestore(&e.vecs, PETSC_COMM_SELF, status));
  PetscFunctionReturn(PETSC_SUCCESS);
}
