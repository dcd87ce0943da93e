#include "form/dofmap.h"
#include "fe/element.h"
#include "operator/integral.h"
#include "plex/closure.h"

static PetscErrorCode DofMapClear(void *object)
{
  DofMap map = object;

  PetscFunctionBegin;
  PetscCall(PetscFree(map->indices));
  PetscCall(PetscFree(map->transforms));
  PetscCall(PetscFree(map->cells));
  PetscCall(PetscFree(map->positions));
  PetscCall(Release(&map->closures));
  PetscCall(Release(&map->shapes));
  PetscCall(VecScatterDestroy(&map->scatter));
  PetscCall(ISDestroy(&map->numbers));
  PetscCall(CacheDestroy(&map->cache));
  if (!map->layout) PetscFunctionReturn(PETSC_SUCCESS);
  MPI_Comm comm = map->layout->comm;

  PetscCall(PetscLayoutDestroy(&map->layout));
  PetscCall(DMDestroy(&map->dm));
  PetscCall(PetscCommDestroy(&comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DofMapCreate(PetscInt numCells, int numNodes, int components, PetscInt numLocal, DofMap *map)
{
  PetscFunctionBegin;
  PetscCall(SharedNew(DofMapClear, map));
  **map = (struct _n_DofMap){(*map)->shared, numCells, numLocal, numNodes, components};
  PetscCall(PetscMalloc1((size_t)numCells * numNodes * components, &(*map)->indices));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its entries come at this place in a closure. */
static PetscErrorCode CreateForElement(PetscFE fe, int first, PetscInt numCells, const PetscInt cells[],
                                       PetscInt numLocal, DofMap *result)
{
  Element element;
  Shapes  shapes;
  Rule    inside;
  DofMap  map;

  PetscFunctionBegin;
  PetscCall(ShapesCreateFromFE(fe, &shapes));
  PetscCall(RuleCreateInside(shapes->dim, &inside));
  PetscCall(ElementCreate(fe, inside, NULL, 0, &element));
  PetscCall(Release(&inside));
  PetscCall(SharedNew(DofMapClear, &map));
  *map = (struct _n_DofMap){map->shared, numCells, numLocal, shapes->numNodes, element.components, .shapes = shapes};
  PetscCall(PetscMalloc1(map->components * map->numNodes, &map->positions));
  for (int k = 0; k < map->components * map->numNodes; k++) map->positions[k] = first + element.position[k];
  PetscCall(ElementDestroy(&element));
  PetscCall(PetscMalloc1(numCells, &map->cells));
  PetscCall(PetscArraycpy(map->cells, cells, numCells));
  *result = map;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateOnMesh(DM mesh, PetscSection section, PetscInt only, int count, const PetscFE fes[],
                                   PetscInt numCells, const PetscInt cells[], DofMap maps[], PetscBool *fits)
{
  Closures closures;
  PetscInt numLocal;
  int      size = 0;

  PetscFunctionBegin;
  PetscCall(SectionGetSize(section, PETSC_FALSE, &numLocal));
  for (int f = 0; f < count; f++) {
    PetscCall(CreateForElement(fes[f], size, numCells, cells, numLocal, &maps[f]));
    size += maps[f]->components * maps[f]->numNodes;
  }
  PetscCall(ClosuresCreate(mesh, section, only, size, numCells, cells, &closures));
  *fits = closures != NULL;
  for (int f = 0; f < count; f++) maps[f]->closures = Retain(closures);
  PetscCall(Release(&closures));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DofMapCreatePlex(DM dm, PetscInt only, int count, const PetscFE fes[], PetscInt numCells,
                                const PetscInt cells[], DofMap maps[], PetscBool *fits)
{
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(CreateOnMesh(dm, section, only, count, fes, numCells, cells, maps, fits));
  for (int f = 0; f < count; f++) {
    maps[f]->dm    = dm;
    maps[f]->field = only < 0 ? f : only;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DofMapCreateOnSection(DM mesh, PetscSection section, PetscFE fe, PetscInt numCells,
                                     const PetscInt cells[], DofMap *map, PetscBool *fits)
{
  PetscSectionSym sym;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetSym(section, &sym));
  if (!sym && numCells) PetscCall(SectionSetSymmetries(mesh, fe, section));
  PetscCall(CreateOnMesh(mesh, section, -1, 1, &fe, numCells, cells, map, fits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* out[run][k] is the index in[run][order[k]], with the order's sign on top of its own. */
static PetscErrorCode Reorder(DofMap map, const int order[], size_t count, const int in[], int out[])
{
  const size_t n = (size_t)map->numNodes;

  PetscFunctionBegin;
  for (size_t k = 0; order && k < n; k++)
    PetscCheck(order[k] >= 0 || map->numLocal <= INDEX_MAX_CODED, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "A space with signs can have %d unknowns on a rank; use more ranks", INDEX_MAX_CODED);
  for (size_t at = 0; at < count; at += n)
    for (size_t k = 0; k < n; k++) {
      const int node = order ? order[k] : (int)k, index = in[at + IndexOffset(node)];

      out[at + k] = node < 0 ? IndexFlip(index) : index;
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DofMapListCells(DofMap map, const int order[], Numbering numbering, PetscInt first, PetscInt count,
                               int indices[])
{
  const size_t   size  = (size_t)map->numNodes * map->components;
  const int     *table = numbering ? NumberingGetIndices(numbering, map) : NULL;
  PetscErrorCode status;
  PetscBool      any;
  int           *positions;

  PetscFunctionBegin;
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  if (map->indices) {
    PetscCall(Reorder(map, order, count * size, map->indices + first * size, indices));
    if (table) PetscCall(IndicesTranslate(count * size, indices, map->numLocal, table, &any));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscMalloc1(size, &positions));
  status = Reorder(map, order, size, map->positions, positions);
  if (!status) status = ClosuresList(map->closures, &(ClosurePart){(int)size, positions, table}, first, count, indices);
  PetscCall(PetscFree(positions));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DofMapExpand(DofMap map)
{
  int *indices;

  PetscFunctionBegin;
  if (map->indices) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1((size_t)map->numCells * map->numNodes * map->components, &indices));
  PetscCall(DofMapListCells(map, NULL, NULL, 0, map->numCells, indices));
  map->indices = indices;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DofMapSetLayout(DofMap map, MPI_Comm comm, PetscInt localSize)
{
  PetscFunctionBegin;
  PetscCall(PetscCommDuplicate(comm, &comm, NULL));
  PetscCall(PetscLayoutCreateFromSizes(comm, localSize, PETSC_DECIDE, 1, &map->layout));
  PetscCall(PetscObjectReference((PetscObject)map->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entries of a local Vec are owned ones and then ghosts, in ascending order. A small part of a mesh gets a short
 * one. */
static PetscErrorCode ChooseLocalEntries(DofMap map, size_t count, Space space)
{
  const PetscInt n = map->layout->n;
  PetscInt      *numbers;
  Places         places;

  PetscFunctionBegin;
  PetscCall(PlacesCreate(count, map->indices, n, space->numGhosts, &places));
  for (size_t k = 0; k < count; k++)
    if (map->indices[k] != INDEX_MASKED) map->indices[k] = (int)PlacesFind(&places, map->indices[k]);
  map->numLocal = places.count;
  PetscCall(PetscMalloc1(places.count, &numbers));
  for (PetscInt k = 0; k < places.count; k++) {
    const PetscInt place = PlacesGet(&places, k);

    numbers[k] = place < n ? map->layout->rstart + place : space->ghosts[place - n];
  }
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, places.count, numbers, PETSC_OWN_POINTER, &map->numbers));
  PetscCall(PetscFree(places.list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DofMapSetNumbers(DofMap map, const PetscInt numbers[])
{
  PetscInt count;
  Space    space;

  PetscFunctionBegin;
  PetscCall(PetscIntCast((PetscCount)map->numCells * map->components * map->numNodes, &count));
  PetscCall(SpaceCreate(NULL, map->layout, count, numbers, map->indices, &space));
  if (space->sf) PetscCall(ChooseLocalEntries(map, (size_t)count, space));
  PetscCall(Release(&space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On several ranks a DM's local Vecs are sequential. On one, equal sizes mean equal Vecs. */
PetscErrorCode DofMapIsLocal(DofMap map, Vec vec, const char name[], PetscBool *local)
{
  PetscMPIInt ranks, own;
  PetscInt    size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(map->layout->comm, &ranks));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)vec), &own));
  PetscCall(VecGetLocalSize(vec, &size));
  *local = map->dm ? own == 1 && size == map->numLocal : !map->numbers && size == map->layout->n;
  if (*local || (size == map->layout->n && own == ranks)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!map->dm, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The Vec of the field \"%s\" has %" PetscInt_FMT
             " entries on this rank, and its DM's global Vecs have %" PetscInt_FMT " and its local ones %" PetscInt_FMT,
             name, size, map->layout->n, map->numLocal);
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
          "The Vec of the field \"%s\" has %" PetscInt_FMT
          " entries here and is on %d ranks, and its restriction needs %" PetscInt_FMT " and is on %d",
          name, size, own, map->layout->n, ranks);
}

PetscErrorCode DofMapCreateLocal(DofMap map, Vec global, Vec *local)
{
  PetscBool onDevice;

  PetscFunctionBegin;
  if (*local) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HasDeviceType(global, &onDevice));
  PetscCall(VecCreate(PETSC_COMM_SELF, local));
  PetscCall(VecSetSizes(*local, map->numLocal, map->numLocal));
  PetscCall(VecSetType(*local, VecTypeFor(onDevice)));
  if (!map->dm && !map->scatter) PetscCall(VecScatterCreate(global, map->numbers, *local, NULL, &map->scatter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* These scatters run on PETSc's current stream, like our kernels. */
static PetscErrorCode Join(const Backend *backend, Vec vec)
{
  PetscBool onDevice;

  PetscFunctionBegin;
  PetscCall(HasDeviceType(vec, &onDevice));
  if (onDevice && backend->onDevice) PetscCall(backend->join());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DofMapToLocal(DofMap map, const Backend *backend, Vec global, Vec *local)
{
  PetscFunctionBegin;
  PetscCall(DofMapCreateLocal(map, global, local));
  PetscCall(Join(backend, global));
  if (map->dm) PetscFunctionReturn(DMGlobalToLocal(map->dm, global, INSERT_VALUES, *local));
  PetscCall(VecScatterBegin(map->scatter, global, *local, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(map->scatter, global, *local, INSERT_VALUES, SCATTER_FORWARD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DofMapAddToGlobal(DofMap map, const Backend *backend, Vec local, Vec global)
{
  PetscFunctionBegin;
  PetscCall(Join(backend, global));
  if (map->dm) PetscCall(DMLocalToGlobal(map->dm, local, ADD_VALUES, global));
  else {
    PetscCall(VecScatterBegin(map->scatter, local, global, ADD_VALUES, SCATTER_REVERSE));
    PetscCall(VecScatterEnd(map->scatter, local, global, ADD_VALUES, SCATTER_REVERSE));
  }
  PetscCall(Join(backend, global));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A field of a DM has nodes of its own, which are found by their coordinates. */
void DofMapOrderNodes(DofMap map, Shapes shapes, Basis basis, Rule rule, int order[])
{
  Shapes        own    = map->shapes && map->shapes->nodes ? map->shapes : shapes;
  const double *points = basis ? basis->nodes : rule->points;

  if (own && own->nodes && points && own->dim == rule->dim && ShapesFindNodes(own, points, order)) return;
  for (int n = 0; n < map->numNodes; n++)
    order[n] = !basis ? rule->origin[n] : basis->functions ? basis->functions[n] : n;
}

static PetscErrorCode NumberingClear(void *object)
{
  Numbering numbering = object;

  PetscFunctionBegin;
  PetscCall(PetscFree(numbering->indices));
  PetscCall(Release(&numbering->buffer));
  PetscCall(MapDestroy(&numbering->starts));
  PetscCall(Release(&numbering->space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. The global number of each local entry. */
static PetscErrorCode ListGlobalNumbers(DofMap map, PetscLayout layout, PetscInt numbers[])
{
  const PetscInt *own = NULL;

  PetscFunctionBegin;
  if (map->dm) PetscFunctionReturn(PlexListGlobalNumbers(map->dm, layout, numbers));
  if (map->numbers) PetscCall(ISGetIndices(map->numbers, &own));
  for (PetscInt k = 0; k < map->numLocal; k++) numbers[k] = own ? own[k] : layout->rstart + k;
  if (map->numbers) PetscCall(ISRestoreIndices(map->numbers, &own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* They are if the owned ones ascend, and there are no more of the others than ghosts. */
static PetscBool AreDistinct(int count, const int indices[], PetscInt numGhosts)
{
  int last = -1;

  for (int k = 0; k < count; k++) {
    if (indices[k] >= 0 && indices[k] <= last) return PETSC_FALSE;
    last = PetscMax(last, indices[k]);
    numGhosts -= indices[k] < INDEX_MASKED;
  }
  return !numGhosts;
}

PetscErrorCode NumberingCreate(const Backend *backend, PetscLayout layout, int count, const DofMap maps[],
                               Numbering *result)
{
  PetscInt      *numbers = NULL;
  PetscErrorCode status;
  int            total = 0, start;

  PetscFunctionBegin;
  PetscCall(SharedNew(NumberingClear, result));
  for (const DofMap *map = maps; map < maps + count; map++) {
    if (MapGet((*result)->starts, KEY(DofMapKey(*map))) >= 0) continue;
    PetscCall(MapAdd(&(*result)->starts, KEY(DofMapKey(*map)), total, &start));
    PetscCall(PetscCIntCast((PetscCount)start + (*map)->numLocal, &total));
    PetscCall(PetscRealloc(sizeof *numbers * (total + (size_t)1), &numbers));
    PetscCall(ListGlobalNumbers(*map, layout, numbers + start));
  }
  (*result)->count = total;
  if (PetscDefined(USE_64BIT_INDICES) || !numbers) PetscCall(PetscMalloc1(total + (size_t)1, &(*result)->indices));
  else (*result)->indices = (int *)numbers;
  status = SpaceCreate(backend, layout, total, numbers, (*result)->indices, &(*result)->space);
  if (PetscDefined(USE_64BIT_INDICES)) PetscCall(PetscFree(numbers));
  if (status) PetscCall(Release(result));
  PetscCall(status);
  (*result)->distinct = AreDistinct(total, (*result)->indices, (*result)->space->numGhosts);
  PetscFunctionReturn(PETSC_SUCCESS);
}
