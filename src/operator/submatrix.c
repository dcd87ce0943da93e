#include "operator/submatrix.h"
#include "sys/map.h"

typedef struct {
  Restriction whole, part; /* `part` is NULL if nothing is left on this rank */
} Pair;

/* Some entries of a space, with the restrictions to them. A submatrix with these rows or columns takes the newest
   such subset, if that has all its restrictions. So the blocks of a PCFIELDSPLIT need one for each field. */
typedef struct Subset {
  Shared         shared;
  Space          whole, part;
  uint64_t       hash; /* of the chosen indices of all ranks; 0 once a newer subset has them */
  struct Subset *next; /* in the whole's list */
  int            numPairs;
  Pair          *pairs;
  Map            numbers; /* of the pairs, by their whole restrictions */
} * Subset;

enum { ROWS, COLUMNS };

static PetscErrorCode SubsetClear(void *object)
{
  Subset subset = object, *link = &subset->whole->subsets;

  PetscFunctionBegin;
  while (*link && *link != subset) link = &(*link)->next;
  if (*link) *link = subset->next;
  for (int k = 0; k < subset->numPairs; k++) {
    PetscCall(Release(&subset->pairs[k].whole));
    PetscCall(Release(&subset->pairs[k].part));
  }
  PetscCall(PetscFree(subset->pairs));
  PetscCall(MapDestroy(&subset->numbers));
  PetscCall(Release(&subset->whole));
  PetscCall(Release(&subset->part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Space SpaceOf(Operator op, int side)
{
  return side == ROWS ? op->rows : op->columns;
}

static const Pair *FindPair(Subset subset, Restriction whole)
{
  const int k = MapGet(subset->numbers, KEY((uintptr_t)whole));

  return k < 0 ? NULL : &subset->pairs[k];
}

/* The k-th restriction of an active field on one side of an integral, or NULL. */
static Restriction ActiveRestriction(const Integrand *is, int side, int k)
{
  const Operand *operand = side == ROWS ? &is->outputs[k] : &is->inputs[k];

  return k < (side == ROWS ? is->numOutputs : is->numInputs) && !operand->data ? operand->restriction : NULL;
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

static PetscErrorCode AddPair(Subset subset, Restriction whole, const int table[])
{
  Selected selected = {whole, table};
  Pair    *pair;
  int      number;

  PetscFunctionBegin;
  PetscCall(MapAdd(&subset->numbers, KEY((uintptr_t)whole), subset->numPairs, &number));
  PetscCall(ArrayGrow(subset->numPairs, &subset->pairs));
  pair  = &subset->pairs[subset->numPairs++];
  *pair = (Pair){Retain(whole)};
  PetscCall(RestrictionCreateFrom(whole->domain, whole->components, whole->numNodes,
                                  &(IndexSource){ListSelected, &selected, !whole->repeats}, subset->part->layout->n,
                                  subset->part->numGhosts, &pair->part));
  pair->part->transforms = Retain(whole->transforms);
  if (!selected.any) PetscCall(Release(&pair->part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first restriction into the whole, from integral *next on, that has no pair yet; or NULL. */
static Restriction FindUnpaired(Subset subset, Operator op, int *next)
{
  for (; *next < op->numIntegrals; ++*next)
    for (int k = 0; k < 2 * MAX_OPERANDS; k++) {
      Restriction r = ActiveRestriction(&op->integrals[*next]->is, k % 2, k / 2);

      if (r && SpaceOf(op, k % 2) == subset->whole && !FindPair(subset, r)) return r;
    }
  return NULL;
}

/* *result is NULL if an index is repeated. */
static PetscErrorCode SubsetCreate(Operator op, Space whole, IS is, Subset *result)
{
  PetscLayout layout;
  PetscInt    n, *numbers;
  PetscBool   distinct;
  Restriction r;
  Subset      subset;
  int        *table;

  PetscFunctionBegin;
  PetscCall(SharedNew(SubsetClear, &subset));
  subset->whole = Retain(whole);
  PetscCall(ISGetLocalSize(is, &n));
  PetscCall(PetscLayoutCreateFromSizes(OperatorComm(op), n, PETSC_DECIDE, 1, &layout));
  n = whole->layout->n + whole->numGhosts;
  PetscCall(PetscMalloc2(n, &numbers, n, &table));
  PetscCall(Renumber(whole, is, layout, numbers, &distinct));
  PetscCall(SpaceCreate(whole->backend, layout, n, numbers, table, &subset->part));
  for (int next = 0; distinct && (r = FindUnpaired(subset, op, &next));) PetscCall(AddPair(subset, r, table));
  PetscCall(PetscFree2(numbers, table));
  PetscCall(PetscLayoutDestroy(&layout));
  if (!distinct) PetscCall(Release(&subset));
  *result = subset;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HashIndices(MPI_Comm comm, IS is, uint64_t *hash)
{
  const PetscInt *indices;
  PetscMPIInt     rank;
  PetscInt        count;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCall(ISGetLocalSize(is, &count));
  PetscCall(ISGetIndices(is, &indices));
  *hash = HashBytes(HashBytes(0, &rank, sizeof rank), indices, count * sizeof *indices);
  PetscCall(ISRestoreIndices(is, &indices));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, hash, 1, MPI_UINT64_T, MPI_BXOR, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckIndices(Space whole, IS is)
{
  PetscInt own[2], all[2];

  PetscFunctionBegin;
  PetscCall(ISGetMinMax(is, &own[0], &own[1]));
  own[1] = PetscMax(own[1], -1); /* an empty set's cannot be negated */
  PetscCall(PetscGlobalMinMaxInt(whole->layout->comm, own, all));
  PetscCheck(all[0] >= 0 && all[1] < whole->layout->N, whole->layout->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The index set runs from %" PetscInt_FMT " to %" PetscInt_FMT ", and the matrix has %" PetscInt_FMT
             " rows or columns",
             all[0], all[1], whole->layout->N);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Retains the subset, which may be NULL, if it serves the operator on all ranks. */
static PetscErrorCode TrySubset(Subset subset, Operator op, Space whole, Subset *result)
{
  PetscBool fits = subset && subset->whole == whole && !FindUnpaired(subset, op, &(int){0});

  PetscFunctionBegin;
  PetscCall(OnAllRanks(OperatorComm(op), &fits));
  *result = fits ? Retain(subset) : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `previous` was for the same indices, unless it is NULL. *result is NULL if one is repeated. */
static PetscErrorCode SubsetGet(Operator op, Space whole, IS is, Subset previous, Subset *result)
{
  Subset   match = whole->subsets;
  uint64_t hash;

  PetscFunctionBegin;
  PetscCall(TrySubset(previous, op, whole, result));
  if (*result) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HashIndices(OperatorComm(op), is, &hash));
  while (match && match->hash != hash) match = match->next;
  PetscCall(TrySubset(match, op, whole, result));
  if (*result) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckIndices(whole, is));
  PetscCall(SubsetCreate(op, whole, is, result));
  if (!*result) PetscFunctionReturn(PETSC_SUCCESS);
  if (match) match->hash = 0;
  (*result)->hash = hash;
  (*result)->next = whole->subsets;
  whole->subsets  = *result;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCreateSubOperator(Operator op, IS rows, IS columns, Operator previous, Operator *sub)
{
  Subset         subsets[2] = {NULL, NULL};
  PetscErrorCode status;

  PetscFunctionBegin;
  *sub = NULL;
  PetscCall(SubsetGet(op, op->rows, rows, previous ? previous->subsets[ROWS] : NULL, &subsets[ROWS]));
  if (!subsets[ROWS]) PetscFunctionReturn(PETSC_SUCCESS);
  status = SubsetGet(op, op->columns, columns, previous ? previous->subsets[COLUMNS] : NULL, &subsets[COLUMNS]);
  if (!subsets[COLUMNS]) PetscCall(Release(&subsets[ROWS]));
  PetscCall(status);
  if (!subsets[COLUMNS]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OperatorCreate(subsets[ROWS]->part, subsets[COLUMNS]->part, sub));
  for (int side = ROWS; side <= COLUMNS; side++) (*sub)->subsets[side] = subsets[side];
  for (int i = 0; i < op->numIntegrals; i++) {
    Integrand is      = op->integrals[i]->is;
    PetscBool left[2] = {PETSC_FALSE, PETSC_FALSE};

    for (int k = 0; k < 2 * MAX_OPERANDS; k++) {
      Operand *operand = k % 2 == ROWS ? &is.outputs[k / 2] : &is.inputs[k / 2];

      if (!ActiveRestriction(&is, k % 2, k / 2)) continue;
      operand->restriction = FindPair(subsets[k % 2], operand->restriction)->part;
      if (operand->restriction) left[k % 2] = PETSC_TRUE;
      else operand->kind = FIELD_ABSENT;
    }
    if (left[ROWS] && left[COLUMNS]) PetscCall(OperatorAddIntegral(*sub, &is));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

Restriction SubOperatorGetPart(Operator sub, Restriction whole)
{
  const Pair *pair = FindPair(sub->subsets[ROWS], whole);

  return pair ? pair->part : NULL;
}
