/* The spaces of an operator's active fields: every ghost that one of their restrictions touches. */
#include "api/api.h"

const int *NumbersOfTable(const Numbers *numbers, Table table)
{
  return numbers->places + MapGet(numbers->starts, KEY(TableKey(table)));
}

static PetscErrorCode NumbersClear(void *object)
{
  Numbers *numbers = object;

  PetscFunctionBegin;
  for (int k = 0; k < numbers->count; k++) PetscCall(Release(&numbers->tables[k]));
  PetscCall(PetscFree(numbers->tables));
  PetscCall(PetscFree(numbers->places));
  PetscCall(MapDestroy(&numbers->starts));
  PetscCall(Release(&numbers->space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `sides` has a bit for each side that it serves. */
static PetscErrorCode NumbersCreate(CeedGenOperator op, int sides, Numbers **result)
{
  PetscCount     total = 0;
  PetscInt      *global, count;
  Numbers       *numbers;
  PetscErrorCode status;
  int            start;

  PetscFunctionBegin;
  PetscCall(SharedNew(NumbersClear, &numbers));
  PetscCall(PetscMalloc1((size_t)op->numTerms * 2 * MAX_OPERANDS, &numbers->tables));
  FOR_FIELDS (field, op) {
    Table table = TableOf(field.binding);

    if (field.binding->vec || !(sides >> field.side & 1) || MapGet(numbers->starts, KEY(TableKey(table))) >= 0)
      continue;
    PetscCall(PetscCIntCast(total, &start));
    PetscCall(MapAdd(&numbers->starts, KEY(TableKey(table)), start, &start));
    numbers->tables[numbers->count++] = Retain(table);
    total += table->numLocal;
  }
  PetscCall(PetscIntCast(total, &count));
  PetscCall(PetscMalloc1(count, &global));
  PetscCall(PetscMalloc1(count, &numbers->places));
  for (PetscInt k = 0, first = 0; k < numbers->count; first += numbers->tables[k++]->numLocal)
    PetscCall(TableListNumbers(numbers->tables[k], global + first));
  status = SpaceCreate(op->terms[0]->domain->backend, numbers->tables[0]->layout, count, global, numbers->places,
                       &numbers->space);
  PetscCall(PetscFree(global));
  if (status) PetscCall(Release(&numbers));
  PetscCall(status);
  *result = numbers;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GiveTables(CeedGenOperator op, int side)
{
  PetscFunctionBegin;
  FOR_FIELDS (field, op)
    if (field.side == side && !field.binding->vec && !TableOf(field.binding))
      PetscCall(DomainCreateTable(field.term->domain, field.argument->size, &field.binding->ownTable));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Both sides get one space if they have one layout, which diagonals and multigrid need. */
PetscErrorCode OperatorNumber(CeedGenOperator op, int side)
{
  const Binding *other  = op->active[1 - side].binding;
  PetscBool      square = PETSC_FALSE;

  PetscFunctionBegin;
  if (op->numbers[side]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GiveTables(op, side));
  if (other && other->table && !op->numbers[1 - side])
    PetscCall(PetscLayoutCompare(TableOf(op->active[side].binding)->layout, other->table->layout, &square));
  if (square) PetscCall(GiveTables(op, 1 - side));
  PetscCall(NumbersCreate(op, square ? 3 : 1 << side, &op->numbers[side]));
  if (square) op->numbers[1 - side] = Retain(op->numbers[side]);
  PetscFunctionReturn(PETSC_SUCCESS);
}
