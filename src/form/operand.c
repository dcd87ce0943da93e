#include "form/operand.h"
#include "fe/element.h"

static MapKey BasisKey(DofMap map, Shapes shapes, const CellGroup *group)
{
  return KEY((uintptr_t)group->domain, shapes->fe ? (uintptr_t)shapes->fe : (uintptr_t)shapes, map->transforms != NULL);
}

/* Only a dense basis can transform its nodes on the way out. */
static PetscErrorCode GetBasis(DofMap map, Shapes shapes, const CellGroup *group, Cache *cache, Basis *basis)
{
  PetscFunctionBegin;
  if (!(*basis = CacheGet(cache, BasisKey(map, shapes, group)))) {
    PetscCall(ShapesTabulate(shapes, group->domain->rule, map->transforms != NULL, basis));
    PetscCall(CachePut(cache, BasisKey(map, shapes, group), *basis));
  }
  PetscCall(CheckBasisAtPoints(*basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  DofMap     map;
  const int *order;
  Numbering  numbering;
  PetscInt   firstCell;
} GroupIndices;

static PetscErrorCode ListGroup(void *context, PetscInt first, PetscInt count, int indices[])
{
  const GroupIndices *g = context;

  return DofMapListCells(g->map, g->order, g->numbering, g->firstCell + first, count, indices);
}

static PetscErrorCode CreateRestriction(DofMap map, const int order[], const CellGroup *group, Numbering numbering,
                                        Restriction *result)
{
  const size_t      n      = (size_t)map->numNodes;
  const IndexSource source = {ListGroup, &(GroupIndices){map, order, numbering, group->firstCell},
                              !map->indices && (!numbering || numbering->distinct)};
  PetscErrorCode    status;

  PetscFunctionBegin;
  for (size_t k = 0; k < n && map->transforms; k++)
    PetscCheck(order[k] == (int)k, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "A restriction with transforms needs a basis from tables or from 1D nodes");
  status = RestrictionCreateFrom(group->domain, map->components, map->numNodes, &source,
                                 numbering ? numbering->space->layout->n : map->numLocal,
                                 numbering ? numbering->space->numGhosts : 0, result);
  if (!status && map->transforms)
    status = DomainPackValues(group->domain, 3 * n, map->transforms + group->firstCell * 3 * n, &(*result)->transforms);
  if (status) PetscCall(Release(result));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It is known by the entries that it reads, and by their order. */
static PetscErrorCode GetRestriction(DofMap map, Shapes shapes, Basis basis, const CellGroup *group,
                                     Numbering numbering, Cache *cache, Restriction *restriction)
{
  PetscErrorCode status = PETSC_SUCCESS;
  int           *order;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(map->numNodes, &order));
  DofMapOrderNodes(map, shapes, basis, group->domain->rule, order);
  const MapKey key = KEY((uintptr_t)group->domain, map->dm && group->onMesh ? (uintptr_t)map->dm : (uintptr_t)map,
                         map->field, (uintptr_t)numbering, HashBytes(0, order, map->numNodes * sizeof *order));

  if (!(*restriction = CacheGet(cache, key))) {
    status = CreateRestriction(map, order, group, numbering, restriction);
    if (!status) status = CachePut(cache, key, *restriction);
  }
  PetscCall(PetscFree(order));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static MapKey OperandKey(DofMap map, Shapes shapes, const CellGroup *group, Numbering numbering)
{
  return KEY((uintptr_t)group->domain, (uintptr_t)map, (uintptr_t)shapes, (uintptr_t)numbering, 0, 1);
}

PetscErrorCode DofMapSetRestriction(DofMap map, const CellGroup *group, Numbering numbering, Restriction restriction)
{
  return CachePut(&map->cache, OperandKey(map, NULL, group, numbering), restriction);
}

/* To order the nodes takes long, so the restriction is also kept under the arguments themselves. */
PetscErrorCode DofMapGetOperand(DofMap map, Shapes shapes, const CellGroup *group, Numbering numbering, Cache *cache,
                                Operand *operand)
{
  const MapKey key = OperandKey(map, shapes, group, numbering);

  PetscFunctionBegin;
  if (map->cache.count) cache = &map->cache;
  *operand = (Operand){FIELD_NODAL, map->components, .restriction = CacheGet(cache, key)};
  if (shapes) PetscCall(GetBasis(map, shapes, group, cache, &operand->basis));
  if (operand->restriction) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetRestriction(map, shapes, operand->basis, group, numbering, cache, &operand->restriction));
  PetscCall(CachePut(cache, key, Retain(operand->restriction)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DofMapBind(DofMap map, Region *region, PetscTabulation tabulation, PetscBool local, Numbering numbering,
                          PetscBool *fits)
{
  Element element;
  Operand operand;

  PetscFunctionBegin;
  FOR_GROUPS (group, region) {
    *fits = !tabulation || (tabulation->Np == group->domain->rule->numPoints && tabulation->Nr > group->face);
    if (!*fits) break;
    PetscCall(ElementCreate(map->shapes->fe, group->domain->rule, tabulation, PetscMax(group->face, 0), &element));
    PetscCall(CachePut(&map->cache, BasisKey(map, map->shapes, group), Retain(element.basis)));
    *fits = element.components == map->components;
    PetscCall(ElementDestroy(&element));
    if (!*fits) break;
    if (local) PetscCall(DofMapGetOperand(map, map->shapes, group, NULL, NULL, &operand));
    if (numbering) PetscCall(DofMapGetOperand(map, map->shapes, group, numbering, NULL, &operand));
  }
  PetscCall(Release(&map->closures));
  PetscCall(PetscFree(map->cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}
