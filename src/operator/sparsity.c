#include "operator/sparsity.h"
#include "operator/launch.h"
#include "operator/loop.h"
#include "sys/threads.h"

enum { WORD = 64 };

/* What is on the host only while a sparsity is made. The cells of all integrals are numbered in one sequence. */
typedef struct {
  int      **cellRows; /* [integral][cell][row], indices */
  long long *cellStarts;
  int       *cellColumns, *cells;
  PetscCount numCells;
  uint64_t  *bits; /* of Marks, for each slice of the rows */
  int       *words;
} Lists;

typedef struct {
  uint64_t *bits;  /* one for each column; all zero between rows */
  int      *words; /* those that are not */
} Marks;

static PetscErrorCode SparsityClear(void *object)
{
  Sparsity sparsity = object;

  PetscFunctionBegin;
  for (int k = 0; k < sparsity->numIntegrals; k++) PetscCall(Release(&sparsity->rowStarts[k]));
  for (int k = 0; k < NUM_SPARSITY_TABLES; k++) PetscCall(Release(&sparsity->tables[k]));
  PetscCall(PetscFree(sparsity->rowStarts));
  PetscCall(SparsityFreeHostCopy(sparsity));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SparsityFreeHostCopy(Sparsity sparsity)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(sparsity->rows));
  PetscCall(PetscFree(sparsity->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt OperatorDiagonalColumn(Operator op, PetscInt row)
{
  const PetscLayout rows = op->rows->layout, columns = op->columns->layout;
  const PetscInt    column = rows->rstart + row - columns->rstart;

  return rows->N == columns->N && row < rows->n && column >= 0 && column < columns->n ? column : -1;
}

static PetscErrorCode ListCellColumns(Operator op, Lists *lists)
{
  const PetscInt owned = op->columns->layout->n;
  PetscCount     total = 0, cell = 0;

  PetscFunctionBegin;
  for (int i = 0; i < op->numIntegrals; i++) {
    lists->numCells += op->integrals[i]->is.domain->numCells;
    total += op->integrals[i]->is.domain->numCells * IntegralNumColumns(op->integrals[i]);
  }
  PetscCheck(lists->numCells < INT_MAX, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "Assembly has %" PetscCount_FMT " cells on this rank, and allows %d; use more ranks", lists->numCells,
             INT_MAX - 1);
  PetscCall(PetscMalloc1(lists->numCells + 1, &lists->cellStarts));
  PetscCall(PetscMalloc1(total, &lists->cellColumns));
  lists->cellStarts[0] = 0;
  for (int i = 0; i < op->numIntegrals; i++) {
    const PetscInt64 count = op->integrals[i]->is.domain->numCells, width = IntegralNumColumns(op->integrals[i]);
    const long long  first = lists->cellStarts[cell];
    int             *indices;

    PetscCall(IntegralCopyIndices(op->integrals[i], PETSC_FALSE, &indices));
    for (PetscInt64 k = 0; k < count * width; k++)
      lists->cellColumns[first + k] = indices[k] == INDEX_MASKED ? -1 : (int)IndexPlace(indices[k], owned);
    for (PetscInt64 k = 1; k <= count; k++) lists->cellStarts[++cell] = first + k * width;
    PetscCall(PetscFree(indices));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the start of each row's cells and entries in the next row, where PlaceRows() moves it to the row's end. */
static PetscErrorCode CountRows(Operator op, Lists *lists, Sparsity s)
{
  MatrixRow *next = s->rows + 2;

  PetscFunctionBegin;
  for (int i = 0; i < op->numIntegrals; i++) {
    const PetscInt64 count = op->integrals[i]->is.domain->numCells * IntegralNumRows(op->integrals[i]);
    const int        width = IntegralNumColumns(op->integrals[i]);

    PetscCall(IntegralCopyIndices(op->integrals[i], PETSC_TRUE, &lists->cellRows[i]));
    for (PetscInt64 k = 0; k < count; k++) {
      if (lists->cellRows[i][k] == INDEX_MASKED) continue;
      MatrixRow *row = &next[IndexPlace(lists->cellRows[i][k], op->rows->layout->n)];

      row->cell++, row->entry += width;
    }
  }
  for (PetscInt r = 0; r < s->numRows; r++) next[r].cell += next[r - 1].cell, next[r].entry += next[r - 1].entry;
  s->numEntries = next[s->numRows - 1].entry;
  PetscCall(PetscMalloc1(next[s->numRows - 1].cell, &lists->cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlaceRows(Operator op, int i, int firstCell, Lists *lists, Sparsity s)
{
  Domain       domain = op->integrals[i]->is.domain;
  const int    m = IntegralNumRows(op->integrals[i]), n = IntegralNumColumns(op->integrals[i]), lanes = domain->lanes;
  const size_t size = (size_t)domain->numBatches * m * lanes;
  long long   *starts;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(size, &starts));
  for (PetscInt64 cell = 0; cell < domain->numBatches * lanes; cell++) {
    long long *own = starts + cell / lanes * m * lanes + cell % lanes;

    for (int r = 0; r < m; r++) {
      const int  index = cell < domain->numCells ? lists->cellRows[i][cell * m + r] : INDEX_MASKED;
      MatrixRow *row   = index == INDEX_MASKED ? NULL : &s->rows[IndexPlace(index, op->rows->layout->n) + 1];

      own[(size_t)r * lanes] = row ? row->entry : -1;
      if (row) lists->cells[row->cell++] = firstCell + (int)cell, row->entry += n;
    }
  }
  PetscCall(PetscFree(lists->cellRows[i]));
  PetscCall(BufferMove(domain->backend, size * sizeof *starts, starts, &s->rowStarts[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline int MarkColumn(Marks marks, int numWords, unsigned column)
{
  uint64_t *word = &marks.bits[column / WORD];

  marks.words[numWords] = (int)(column / WORD);
  numWords += !*word;
  *word |= (uint64_t)1 << column % WORD;
  return numWords;
}

/* Shell's method, since a thread cannot call PETSc's, and qsort() is slow on a few numbers. */
static void Sort(int count, int numbers[])
{
  for (int gap = count / 12 | 1; gap; gap = gap > 1 ? gap / 3 | 1 : 0)
    for (int k = gap; k < count; k++) {
      const int number = numbers[k];
      int       at     = k;

      for (; at >= gap && numbers[at - gap] > number; at -= gap) numbers[at] = numbers[at - gap];
      numbers[at] = number;
    }
}

/* The columns of a row's cells, and one more unless that is negative. Bits make them distinct, and nearly sort them.
   Returns their number. */
static long long MergeColumns(const Lists *lists, Marks marks, const MatrixRow *row, PetscInt more, int columns[])
{
  int numWords = more < 0 ? 0 : MarkColumn(marks, 0, (unsigned)more), *end = columns;

  for (long long k = row[0].cell; k < row[1].cell; k++)
    for (long long c = lists->cellStarts[lists->cells[k]], last = lists->cellStarts[lists->cells[k] + 1]; c < last; c++)
      if (lists->cellColumns[c] >= 0) numWords = MarkColumn(marks, numWords, lists->cellColumns[c]);
  Sort(numWords, marks.words);
  for (const int *word = marks.words; word < marks.words + numWords; word++) {
    for (uint64_t bits = marks.bits[*word]; bits; bits &= bits - 1) *end++ = *word * WORD + __builtin_ctzll(bits);
    marks.bits[*word] = 0;
  }
  return end - columns;
}

/* Whether one of a row's cells has the column. The first usually does. */
static PetscBool IsCoupled(const Lists *lists, const MatrixRow *row, PetscInt column)
{
  for (long long k = row[0].cell; k < row[1].cell; k++)
    for (long long c = lists->cellStarts[lists->cells[k]]; c < lists->cellStarts[lists->cells[k] + 1]; c++)
      if (lists->cellColumns[c] == column) return PETSC_TRUE;
  return PETSC_FALSE;
}

static PetscBool HasCellsOfPrevious(const Lists *lists, const MatrixRow *row)
{
  const long long count = row[1].cell - row[0].cell;

  return count && count == row[0].cell - row[-1].cell &&
         !memcmp(lists->cells + row[0].cell, lists->cells + row[-1].cell, count * sizeof *lists->cells);
}

/* Each slice of the rows lists its columns from where no earlier one can reach. */
typedef struct {
  Operator     op;
  const Lists *lists;
  Sparsity     s;
  size_t       numWords;
  Slice        rows[MAX_SLICES], columns[MAX_SLICES];
} Merge;

/* Leaves each row's length in the next row. The unknowns of one mesh point follow each other and have the same cells,
   so they share one list. */
static PetscBool MergeSlice(void *context, Slice slice)
{
  Merge          *m     = context;
  const Marks     marks = {m->lists->bits + slice.number * m->numWords, m->lists->words + slice.number * m->numWords};
  const long long start = m->s->rows[slice.first].entry + slice.first;
  PetscBool       shareable = PETSC_FALSE;
  long long       length = 0, end = start;

  FOR_IN_SLICE (r, slice) {
    MatrixRow *row  = &m->s->rows[r];
    PetscInt   more = OperatorDiagonalColumn(m->op, (PetscInt)r);

    if (more >= 0 && IsCoupled(m->lists, row, more)) more = -1;
    if (!shareable || more >= 0 || !HasCellsOfPrevious(m->lists, row))
      end += length = MergeColumns(m->lists, marks, row, more, m->s->columns + end);
    row->column  = end - length;
    row[1].value = length;
    shareable    = more < 0;
  }
  m->rows[slice.number]    = slice;
  m->columns[slice.number] = (Slice){slice.number, start, end};
  return PETSC_TRUE;
}

static PetscErrorCode ListColumns(Operator op, Lists *lists, Sparsity s, size_t *count)
{
  const PetscCount width  = 2 * s->numEntries / (s->numRows + 1);
  const int        slices = CountSlices(s->numRows, width);
  Merge            m      = {op, lists, s, (size_t)s->numColumns / WORD + 2};

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(s->numEntries + s->numRows, &s->columns));
  PetscCall(PetscCalloc1(slices * m.numWords, &lists->bits));
  PetscCall(PetscMalloc1(slices * m.numWords, &lists->words));
  (void)ForSlices(s->numRows, width, MergeSlice, &m);
  for (int k = 0; k < slices; k++) {
    const Slice own = m.columns[k];

    PetscCall(PetscArraymove(s->columns + *count, s->columns + own.first, own.end - own.first));
    FOR_IN_SLICE (r, m.rows[k])
      s->rows[r].column -= own.first - (PetscCount)*count, s->rows[r + 1].value += s->rows[r].value;
    *count += own.end - own.first;
  }
  s->numValues = s->rows[s->numRows].value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SparsitySetUp(Operator op, Lists *lists, Sparsity s)
{
  size_t numListed = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(s->numRows + (size_t)2, &s->rows));
  PetscCall(ListCellColumns(op, lists));
  PetscCall(CountRows(op, lists, s));
  for (int i = 0, firstCell = 0; i < op->numIntegrals; firstCell += (int)op->integrals[i++]->is.domain->numCells)
    PetscCall(PlaceRows(op, i, firstCell, lists, s));
  PetscCall(ListColumns(op, lists, s, &numListed));
  const struct {
    const void *host;
    size_t      bytes;
  } tables[] = {[TABLE_ROWS]         = {s->rows, (s->numRows + 1) * sizeof(MatrixRow)},
                [TABLE_COLUMNS]      = {s->columns, numListed * sizeof(int)},
                [TABLE_CELLS]        = {lists->cells, s->rows[s->numRows].cell * sizeof(int)},
                [TABLE_CELL_STARTS]  = {lists->cellStarts, (lists->numCells + 1) * sizeof(long long)},
                [TABLE_CELL_COLUMNS] = {lists->cellColumns, lists->cellStarts[lists->numCells] * sizeof(int)}};

  for (int k = 0; k < NUM_SPARSITY_TABLES; k++)
    PetscCall(BufferCreate(OperatorGetBackend(op), tables[k].bytes, tables[k].host, &s->tables[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SparsityCreate(Operator op, Sparsity *result)
{
  Lists          lists = {0};
  PetscErrorCode status;
  Sparsity       s;

  PetscFunctionBegin;
  PetscCall(SharedNew(SparsityClear, &s));
  PetscCall(PetscCalloc1(op->numIntegrals, &s->rowStarts));
  PetscCall(PetscCalloc1(op->numIntegrals, &lists.cellRows));
  s->numIntegrals = op->numIntegrals;
  s->numRows      = op->rows->layout->n + op->rows->numGhosts;
  s->numColumns   = op->columns->layout->n + op->columns->numGhosts;
  status          = SparsitySetUp(op, &lists, s);
  for (int i = 0; i < op->numIntegrals; i++) PetscCall(PetscFree(lists.cellRows[i]));
  PetscCall(PetscFree(lists.cellRows));
  PetscCall(PetscFree(lists.cellStarts));
  PetscCall(PetscFree(lists.cellColumns));
  PetscCall(PetscFree(lists.cells));
  PetscCall(PetscFree(lists.bits));
  PetscCall(PetscFree(lists.words));
  if (status) PetscCall(Release(&s));
  PetscCall(status);
  *result = s;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What vector/rows.h does. One row at a time, a table can stand for its search. */
static PetscErrorCode SumRowsOnHost(const RowSumArguments *a, PetscInt numColumns)
{
  int *positions;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(numColumns, &positions));
  for (const MatrixRow *row = a->rows; row < a->rows + a->numRows; row++) {
    long long entry = row->entry;

    for (int k = 0; k < row[1].value - row->value; k++)
      positions[a->columns[row->column + k]] = k, a->values[row->value + k] = 0;
    for (long long k = row->cell; k < row[1].cell; k++)
      for (long long c = a->cellStarts[a->cells[k]], end = a->cellStarts[a->cells[k] + 1]; c < end; c++, entry++)
        if (a->cellColumns[c] >= 0) a->values[row->value + positions[a->cellColumns[c]]] += a->entries[entry];
  }
  PetscCall(PetscFree(positions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeAndSum(Sparsity s, Operator op, Buffer entries, double values[])
{
  const Backend        *backend   = OperatorGetBackend(op);
  const RowSumArguments arguments = {s->numRows,
                                     s->tables[TABLE_ROWS]->memory,
                                     s->tables[TABLE_COLUMNS]->memory,
                                     s->tables[TABLE_CELLS]->memory,
                                     s->tables[TABLE_CELL_COLUMNS]->memory,
                                     s->tables[TABLE_CELL_STARTS]->memory,
                                     entries->memory,
                                     values};

  PetscFunctionBegin;
  PetscCall(backend->zero(entries->memory, entries->bytes));
  for (int i = 0; i < op->numIntegrals; i++)
    PetscCall(IntegralRun(op->integrals[i], (Task){KERNEL_ELEMENT_MATRIX},
                          &(Launch){.numBatches = op->integrals[i]->is.domain->numBatches,
                                    .out        = entries->memory,
                                    .rowStarts  = s->rowStarts[i]->memory}));
  if (!backend->onDevice) PetscFunctionReturn(SumRowsOnHost(&arguments, s->numColumns));
  PetscCall(LoopRun(backend, "rows", (PetscInt64)s->numRows * ROW_TEAM, &arguments, (double)s->numEntries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SparsityComputeValues(Sparsity s, Operator op, double values[])
{
  PetscErrorCode status;
  Buffer         entries;

  PetscFunctionBegin;
  if (!s->numValues) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BufferCreate(OperatorGetBackend(op), s->numEntries * sizeof(double), NULL, &entries));
  status = ComputeAndSum(s, op, entries, values);
  PetscCall(Release(&entries));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
