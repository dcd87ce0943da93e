/* The bases and restrictions of the kernels, made once for each operator, so that fields and integrals share them. */
#include "api/api.h"

typedef enum { KEPT_BASIS, KEPT_RESTRICTION, KEPT_OVERLAP } KeptKind;

typedef struct Kept {
  void     *object; /* shared */
  PetscBool known, flag;
} Kept;

/* The keys are addresses of things that live as long as the operator's structure is unchanged. The result is valid
   until the next call. */
static PetscErrorCode Find(CeedGenOperator op, MapKey key, Kept **kept)
{
  Pieces *pieces = &op->pieces;
  int     number;

  PetscFunctionBegin;
  PetscCall(MapAdd(&pieces->numbers, key, pieces->count, &number));
  if (number == pieces->count) {
    PetscCall(ArrayGrow(pieces->count, &pieces->list));
    pieces->list[pieces->count++] = (Kept){0};
  }
  *kept = &pieces->list[number];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PiecesDestroy(Pieces *pieces)
{
  PetscFunctionBegin;
  while (pieces->count) PetscCall(Release(&pieces->list[--pieces->count].object));
  PetscCall(PetscFree(pieces->list));
  PetscCall(MapDestroy(&pieces->numbers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only a dense basis can transform its nodes on the way out. */
PetscErrorCode GetBasis(CeedGenOperator op, const Part *part, const Binding *binding, Basis *basis)
{
  Shapes          shapes = binding->shapes;
  const PetscBool dense  = binding->table->transforms != NULL;
  Kept           *kept;

  PetscFunctionBegin;
  PetscCall(
      Find(op, KEY(KEPT_BASIS, (uintptr_t)part, shapes->fe ? (uintptr_t)shapes->fe : (uintptr_t)shapes, dense), &kept));
  if (!kept->object) PetscCall(ShapesTabulate(shapes, part->domain->rule, dense, (Basis *)&kept->object));
  *basis = kept->object;
  PetscCall(CheckGrid(*basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* order[n] is the table's node for node n of the basis, or, without one, for point n of the rule. A field of a DM has
   nodes of its own, which are found by their coordinates. */
PetscErrorCode OrderNodes(Table table, Shapes shapes, Basis basis, Rule rule, int order[])
{
  Shapes        own    = table->shapes && table->shapes->nodes ? table->shapes : shapes;
  const double *points = basis ? basis->nodes : rule->points;

  PetscFunctionBegin;
  if (own && own->nodes && points && own->dim == rule->dim && ShapesFindNodes(own, points, order))
    PetscFunctionReturn(PETSC_SUCCESS);
  for (int n = 0; n < table->numNodes; n++) order[n] = basis ? n : rule->origin[n];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateRestriction(const Part *part, Table table, const int order[], const Numbers *numbers,
                                        Restriction *result)
{
  const size_t   n = (size_t)table->numNodes, size = n * table->components, count = part->domain->numCells * size;
  const int     *given = table->indices + part->firstCell * size;
  PetscErrorCode status;
  PetscBool      any;
  int           *indices;

  PetscFunctionBegin;
  for (size_t k = 0; k < n && table->transforms; k++)
    PetscCheck(order[k] == (int)k, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "A restriction with transforms needs a basis from tables or from 1D nodes");
  PetscCall(PetscMalloc1(count, &indices));
  for (size_t first = 0; first < count; first += n)
    for (size_t k = 0; k < n; k++) indices[first + k] = given[first + order[k]];
  if (numbers) PetscCall(IndicesTranslate(count, indices, table->numLocal, NumbersOfTable(numbers, table), &any));
  status = RestrictionCreate(part->domain, table->components, table->numNodes, indices,
                             numbers ? numbers->space->layout->n : table->numLocal,
                             numbers ? numbers->space->numGhosts : 0, result);
  PetscCall(PetscFree(indices));
  if (!status && table->transforms)
    status = DomainPackValues(part->domain, 3 * n, table->transforms + part->firstCell * 3 * n, &(*result)->transforms);
  if (status) PetscCall(Release(result));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetRestriction(CeedGenOperator op, const Part *part, const Binding *binding, Basis basis,
                              const Numbers *numbers, Restriction *restriction)
{
  Table          table  = TableOf(binding);
  PetscErrorCode status = PETSC_SUCCESS;
  Kept          *kept;
  int           *order;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(table->numNodes, &order));
  PetscCall(OrderNodes(table, binding->shapes, basis, part->domain->rule, order));
  PetscCall(
      Find(op,
           KEY(KEPT_RESTRICTION, (uintptr_t)part, table->dm && part->onMesh ? (uintptr_t)table->dm : (uintptr_t)table,
               table->field, HashBytes(0, order, table->numNodes * sizeof *order), (uintptr_t)numbers),
           &kept));
  if (!kept->object) status = CreateRestriction(part, table, order, numbers, (Restriction *)&kept->object);
  PetscCall(PetscFree(order));
  PetscCall(status);
  *restriction = kept->object;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindOverlap(Space space, Restriction a, Restriction b, PetscBool *overlap)
{
  Places  places;
  PetscBT seen = NULL;

  PetscFunctionBegin;
  *overlap = PETSC_FALSE;
  for (int second = 0; second < 2; second++) {
    Restriction  r     = second ? b : a;
    const size_t count = (size_t)r->domain->numCells * RestrictionSize(r);
    int         *indices;

    PetscCall(RestrictionCopyIndices(r, &indices));
    if (!second) PetscCall(PlacesCreate(count, indices, space->layout->n, space->numGhosts, &places));
    if (!second) PetscCall(PetscBTCreate(places.count, &seen));
    for (size_t k = 0; k < count; k++) {
      const PetscInt place = PlacesFind(&places, indices[k]);

      if (place < 0) continue;
      if (!second) PetscCall(PetscBTSet(seen, place));
      else if (PetscBTLookup(seen, place)) *overlap = PETSC_TRUE;
    }
    PetscCall(PetscFree(indices));
  }
  PetscCall(PetscFree(places.list));
  PetscCall(PetscBTDestroy(&seen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetOverlap(CeedGenOperator op, Space space, Restriction a, Restriction b, PetscBool *overlap)
{
  Kept *kept;

  PetscFunctionBegin;
  PetscCall(Find(op, KEY(KEPT_OVERLAP, (uintptr_t)a, (uintptr_t)b), &kept));
  if (!kept->known) PetscCall(FindOverlap(space, a, b, &kept->flag));
  kept->known = PETSC_TRUE;
  *overlap    = kept->flag;
  PetscFunctionReturn(PETSC_SUCCESS);
}
