#include "form/nodevalues.h"
#include "interface/loops.h"
#include "operator/vecaccess.h"
#include "plex/closure.h"
#include "operator/loop.h"

/* Appends to a list of PetscInts. */
static PetscErrorCode NoteCell(const ProjectedCell *cell, void *list)
{
  PetscInt *slot;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGetInts(list, 1, &slot));
  *slot = cell->cell;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodeValuesChooseCells(Projector p, PetscInt field, Selection *cells, PetscQuadrature *nodes)
{
  const Element *element;
  PetscSegBuffer list;
  PetscCount     count;
  double        *points, *weights;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferCreate(sizeof(PetscInt), 1024, &list));
  PetscCall(ProjectorVisit(p, 1, &field, !ProjectionAdds(&p->projection), NoteCell, list));
  PetscCall(PetscSegBufferGetSize(list, &count));
  PetscCall(PetscIntCast(count, &cells->count));
  PetscCall(PetscSegBufferExtractAlloc(list, &cells->points));
  PetscCall(PetscSegBufferDestroy(&list));
  PetscCall(PetscSortRemoveDupsInt(&cells->count, cells->points));
  PetscCall(ProjectorSetUpField(p, field, &element));
  const int numNodes = element->basis->numNodes, dim = element->basis->rule->dim;

  PetscCall(PetscMalloc1(numNodes * dim, &points));
  PetscCall(PetscMalloc1(numNodes, &weights));
  PetscCall(PetscArraycpy(points, element->basis->nodes, numNodes * dim));
  for (int n = 0; n < numNodes; n++) weights[n] = 1;
  PetscCall(PetscQuadratureCreate(PETSC_COMM_SELF, nodes));
  PetscCall(PetscQuadratureSetData(*nodes, dim, 1, numNodes, points, weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const Selection *cells;
  PetscInt        *places; /* of those, in the region */
  DofMap           map;
  PetscBT          set;
} Filling;

/* A cell comes once for each value of the label that it has, with other entries. */
static PetscErrorCode FillCell(const ProjectedCell *cell, void *context)
{
  const Filling *f    = context;
  const size_t   size = (size_t)cell->width * cell->numNodes;
  PetscInt       number;

  PetscFunctionBegin;
  PetscCall(PetscFindInt(cell->cell, f->cells->count, f->cells->points, &number));
  for (size_t k = 0; k < size; k++) {
    if (cell->offsets[k] < 0) continue;
    f->map->indices[f->places[number] * size + k] = cell->offsets[k];
    PetscCall(PetscBTSet(f->set, cell->offsets[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListEntries(const Backend *backend, const Filling *f, NodeValues *values)
{
  int *offsets;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < f->map->numLocal; k++) values->count += PetscBTLookup(f->set, k) != 0;
  PetscCall(PetscMalloc1(values->count, &offsets));
  for (PetscInt k = 0, count = 0; k < f->map->numLocal; k++)
    if (PetscBTLookup(f->set, k)) offsets[count++] = (int)k;
  PetscCall(BufferMove(backend, values->count * sizeof *offsets, offsets, &values->offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodeValuesCreate(Projector p, PetscInt field, const Selection *cells, const Region *region, Cache *cache,
                                NodeValues *values)
{
  Filling        f = {cells};
  const Element *element;
  PetscErrorCode status;
  PetscInt       size, number;
  Operand        operand;

  PetscFunctionBegin;
  PetscCall(ProjectorSetUpField(p, field, &element));
  PetscCall(PlexGetVecSize(p->dm, PETSC_FALSE, &size));
  PetscCall(DofMapCreate(cells->count, element->basis->numNodes, element->components, size, &values->map));
  f.map       = values->map;
  values->add = ProjectionAdds(&p->projection);
  for (size_t k = 0; k < (size_t)cells->count * f.map->numNodes * f.map->components; k++)
    f.map->indices[k] = INDEX_MASKED;
  PetscCall(PetscMalloc1(cells->count, &f.places));
  PetscCall(PetscBTCreate(size, &f.set));
  for (PetscInt c = 0; c < cells->count; c++) {
    PetscCall(PetscFindInt(region->cells[c], cells->count, cells->points, &number));
    f.places[number] = c;
  }
  status = ProjectorVisit(p, 1, &field, !values->add, FillCell, &f);
  if (!status) status = ListEntries(region->backend, &f, values);
  PetscCall(PetscFree(f.places));
  PetscCall(PetscBTDestroy(&f.set));
  PetscCall(status);
  PetscCall(DofMapGetOperand(f.map, NULL, region->groups, NULL, cache, &operand));
  PetscCall(PetscFree(f.map->indices)); /* the cache has them now */
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodeValuesDestroy(NodeValues *values)
{
  PetscFunctionBegin;
  PetscCall(Release(&values->map));
  PetscCall(Release(&values->offsets));
  values->count = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The host needs no compiler for this. */
static PetscErrorCode PutEntries(const Backend *backend, EntriesArguments a)
{
  PetscFunctionBegin;
  if (backend->onDevice) {
    PetscCall(LoopRun(backend, "entries", a.count, &a, 0));
  } else
    for (const int *at = a.offsets; at < a.offsets + a.count; at++)
      a.to[*at] = a.add ? a.to[*at] + a.from[*at] : a.from[*at];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodeValuesPut(const NodeValues *values, Buffer results, Vec local)
{
  VecAccess      access = {0};
  PetscErrorCode status;

  PetscFunctionBegin;
  if (!values->count) PetscFunctionReturn(PETSC_SUCCESS);
  status = VecAccessBegin(results->backend, local, PETSC_TRUE, &access);
  if (!status)
    status = PutEntries(results->backend, (EntriesArguments){values->count, values->add, values->offsets->memory,
                                                             results->memory, access.buffer->memory});
  CallAnyway(status, VecAccessEnd(&access));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
