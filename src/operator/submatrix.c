#include "operator/submatrix.h"
#include "sys/map.h"

typedef struct {
  Restriction whole, part; /* `part` is NULL if nothing is left on this rank */
} Pair;

/* One side of a submatrix. */
typedef struct {
  Space whole, part;
  int   numPairs;
  Pair *pairs;
  Map   numbers; /* of the pairs, by their whole restrictions */
} Side;

enum { ROWS, COLUMNS };

typedef struct {
  Shared    shared;
  Side      sides[2];
  PetscBool square; /* the columns are the rows, and have no side of their own */
} * Subset;

static PetscErrorCode SubsetClear(void *object)
{
  Subset subset = object;

  PetscFunctionBegin;
  for (Side *side = subset->sides; side < subset->sides + 2; side++) {
    for (int k = 0; k < side->numPairs; k++) {
      PetscCall(Release(&side->pairs[k].whole));
      PetscCall(Release(&side->pairs[k].part));
    }
    PetscCall(PetscFree(side->pairs));
    PetscCall(MapDestroy(&side->numbers));
    PetscCall(Release(&side->whole));
    PetscCall(Release(&side->part));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Side *SideOf(Subset subset, int which)
{
  return &subset->sides[subset->square ? ROWS : which];
}

static const Pair *FindPair(const Side *side, Restriction whole)
{
  const int k = MapGet(side->numbers, KEY((uintptr_t)whole));

  return k < 0 ? NULL : &side->pairs[k];
}

/* The k-th restriction of an active field on one side of an integral, or NULL. */
static Restriction ActiveRestriction(const Integrand *is, int which, int k)
{
  const Operand *operand = which == ROWS ? &is->outputs[k] : &is->inputs[k];

  return k < (which == ROWS ? is->numOutputs : is->numInputs) && !operand->data ? operand->restriction : NULL;
}

/* Tells the owner of each chosen entry its new number. */
static PetscErrorCode SendNumbers(PetscLayout whole, PetscLayout part, const PetscInt chosen[], PetscInt numbers[])
{
  PetscInt *own;
  PetscSF   sf;

  PetscFunctionBegin;
  PetscCall(PetscSFCreate(part->comm, &sf));
  PetscCall(PetscSFSetGraphLayout(sf, whole, part->n, NULL, PETSC_COPY_VALUES, (PetscInt *)chosen));
  PetscCall(PetscMalloc1(part->n, &own));
  for (PetscInt k = 0; k < part->n; k++) own[k] = part->rstart + k;
  PetscCall(PetscSFReduceBegin(sf, MPIU_INT, own, numbers, MPI_MAX));
  PetscCall(PetscSFReduceEnd(sf, MPIU_INT, own, numbers, MPI_MAX));
  PetscCall(PetscSFDestroy(&sf));
  PetscCall(PetscFree(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* numbers[place] is the new global number of each owned or ghost entry, or -1. */
static PetscErrorCode Renumber(Space whole, IS is, PetscLayout layout, PetscInt numbers[], PetscBool *distinct)
{
  const PetscInt  n = whole->layout->n, start = whole->layout->rstart;
  const PetscInt *chosen;
  PetscInt        lowest, highest, kept = 0;
  PetscBool       owned;

  PetscFunctionBegin;
  PetscCall(ISGetMinMax(is, &lowest, &highest));
  PetscCheck(!layout->n || (lowest >= 0 && highest < whole->layout->N), PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The index set runs from %" PetscInt_FMT " to %" PetscInt_FMT ", and the matrix has %" PetscInt_FMT
             " rows or columns",
             lowest, highest, whole->layout->N);
  owned = !layout->n || (lowest >= start && highest < start + n);
  PetscCall(OnAllRanks(layout->comm, &owned));
  PetscCall(ISGetIndices(is, &chosen));
  for (PetscInt k = 0; k < n; k++) numbers[k] = -1;
  for (PetscInt k = 0; k < layout->n && owned; k++) numbers[chosen[k] - start] = layout->rstart + k;
  if (!owned) PetscCall(SendNumbers(whole->layout, layout, chosen, numbers));
  PetscCall(ISRestoreIndices(is, &chosen));
  for (PetscInt k = 0; k < n; k++) kept += numbers[k] >= 0;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &kept, 1, MPIU_INT, MPI_SUM, layout->comm));
  *distinct = kept == layout->N;
  if (whole->sf) {
    PetscCall(PetscSFBcastBegin(whole->sf, MPIU_INT, numbers, numbers + n, MPI_REPLACE));
    PetscCall(PetscSFBcastEnd(whole->sf, MPIU_INT, numbers, numbers + n, MPI_REPLACE));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  Restriction whole;
  const int  *table;
  PetscBool   any; /* index is left */
} Selected;

static PetscErrorCode ListSelected(void *context, PetscInt first, PetscInt count, int indices[])
{
  Selected *s = context;
  PetscBool any;

  PetscFunctionBegin;
  PetscCall(RestrictionListCells(s->whole, first, count, indices));
  PetscCall(IndicesTranslate((size_t)count * RestrictionSize(s->whole), indices, s->whole->numOwned, s->table, &any));
  s->any = s->any || any;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddPair(Side *side, Restriction whole, const int table[])
{
  Selected selected = {whole, table};
  Pair    *pair;
  int      number;

  PetscFunctionBegin;
  PetscCall(MapAdd(&side->numbers, KEY((uintptr_t)whole), side->numPairs, &number));
  PetscCall(ArrayGrow(side->numPairs, &side->pairs));
  pair  = &side->pairs[side->numPairs++];
  *pair = (Pair){Retain(whole)};
  PetscCall(RestrictionCreateFrom(whole->domain, whole->components, whole->numNodes,
                                  &(IndexSource){ListSelected, &selected, !whole->repeats}, side->part->layout->n,
                                  side->part->numGhosts, &pair->part));
  pair->part->transforms = Retain(whole->transforms);
  if (!selected.any) PetscCall(Release(&pair->part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SideSetUp(Operator op, Subset subset, int which, IS is, PetscBool *distinct)
{
  Side       *side  = &subset->sides[which];
  Space       whole = which == ROWS ? op->rows : op->columns;
  PetscLayout layout;
  PetscInt    n, *numbers;
  int        *table;

  PetscFunctionBegin;
  side->whole = Retain(whole);
  PetscCall(ISGetLocalSize(is, &n));
  PetscCall(PetscLayoutCreateFromSizes(OperatorComm(op), n, PETSC_DECIDE, 1, &layout));
  n = whole->layout->n + whole->numGhosts;
  PetscCall(PetscMalloc2(n, &numbers, n, &table));
  PetscCall(Renumber(whole, is, layout, numbers, distinct));
  PetscCall(SpaceCreate(whole->backend, layout, n, numbers, table, &side->part));
  for (int i = 0; i < op->numIntegrals && *distinct; i++)
    for (int k = 0; k < 2 * MAX_OPERANDS; k++) {
      Restriction r = ActiveRestriction(&op->integrals[i]->is, k % 2, k / 2);

      if (r && SideOf(subset, k % 2) == side && !FindPair(side, r)) PetscCall(AddPair(side, r, table));
    }
  PetscCall(PetscFree2(numbers, table));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *result is NULL if an index is repeated. */
static PetscErrorCode SubsetCreate(Operator op, IS rows, IS columns, Subset *result)
{
  PetscBool distinct;
  Subset    subset;

  PetscFunctionBegin;
  PetscCall(SharedNew(SubsetClear, &subset));
  PetscCall(ISEqualUnsorted(rows, columns, &subset->square));
  subset->square = subset->square && op->rows == op->columns;
  PetscCall(OnAllRanks(OperatorComm(op), &subset->square));
  PetscCall(SideSetUp(op, subset, ROWS, rows, &distinct));
  if (distinct && !subset->square) PetscCall(SideSetUp(op, subset, COLUMNS, columns, &distinct));
  if (!distinct) PetscCall(Release(&subset));
  *result = subset;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SubsetFits(Subset subset, Operator op, PetscBool *fits)
{
  PetscFunctionBegin;
  *fits = subset && SideOf(subset, ROWS)->whole == op->rows && SideOf(subset, COLUMNS)->whole == op->columns;
  for (int i = 0; i < op->numIntegrals && *fits; i++)
    for (int k = 0; k < 2 * MAX_OPERANDS; k++) {
      Restriction r = ActiveRestriction(&op->integrals[i]->is, k % 2, k / 2);

      if (r && !FindPair(SideOf(subset, k % 2), r)) *fits = PETSC_FALSE;
    }
  PetscCall(OnAllRanks(OperatorComm(op), fits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCreateSubOperator(Operator op, IS rows, IS columns, Operator previous, Operator *sub)
{
  Subset    subset = previous ? previous->subset : NULL;
  PetscBool fits;

  PetscFunctionBegin;
  *sub = NULL;
  PetscCall(SubsetFits(subset, op, &fits));
  if (fits) Retain(subset);
  else PetscCall(SubsetCreate(op, rows, columns, &subset));
  if (!subset) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OperatorCreate(SideOf(subset, ROWS)->part, SideOf(subset, COLUMNS)->part, sub));
  (*sub)->subset = subset;
  for (int i = 0; i < op->numIntegrals; i++) {
    Integrand is      = op->integrals[i]->is;
    PetscBool left[2] = {PETSC_FALSE, PETSC_FALSE};

    for (int k = 0; k < 2 * MAX_OPERANDS; k++) {
      Operand *operand = k % 2 == ROWS ? &is.outputs[k / 2] : &is.inputs[k / 2];

      if (!ActiveRestriction(&is, k % 2, k / 2)) continue;
      operand->restriction = FindPair(SideOf(subset, k % 2), operand->restriction)->part;
      if (operand->restriction) left[k % 2] = PETSC_TRUE;
      else operand->kind = FIELD_ABSENT;
    }
    if (left[ROWS] && left[COLUMNS]) PetscCall(OperatorAddIntegral(*sub, &is));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

Restriction SubOperatorGetPart(Operator sub, Restriction whole)
{
  const Pair *pair = FindPair(SideOf(sub->subset, ROWS), whole);

  return pair ? pair->part : NULL;
}
