#include "pc/galerkin.h"
#include "sys/sys.h"
#include <petsc/private/matimpl.h>
#include <petsc/private/pcgamgimpl.h>

#define LEVEL_KEY "CeedGenCreateLevel_C"

#define INLINE        static inline __attribute__((always_inline))
#define FOR(i, count) _Pragma("GCC unroll 6") for (int i = 0; i < (count); i++)

enum { MAX_UNKNOWNS = 6 };

typedef struct {
  const PetscInt *starts, *columns;
  PetscScalar    *values;
  PetscInt        numRows, numColumns;
} CSR;

/* The rows of a node, whose blocks lie side by side. */
typedef struct {
  const PetscInt *columns;
  PetscScalar    *values;
  size_t          length;
} NodeRows;

INLINE NodeRows RowsFrom(const CSR *m, PetscInt first)
{
  return (NodeRows){m->columns + m->starts[first], m->values + m->starts[first],
                    m->starts[first + 1] - m->starts[first]};
}

/* Whether it consists of full blocks. Columns ascend, so the ends of a block tell. */
static PetscBool HasBlocks(const CSR *m, PetscInt height, PetscInt width)
{
  for (PetscInt first = 0; first < m->numRows; first += height) {
    const NodeRows rows = RowsFrom(m, first);

    if (rows.length % width) return PETSC_FALSE;
    for (size_t k = 0; k < rows.length; k += width)
      if (rows.columns[k] % width || rows.columns[k + width - 1] != rows.columns[k] + width - 1) return PETSC_FALSE;
    for (PetscInt i = 1; i < height; i++) {
      const NodeRows other = RowsFrom(m, first + i);

      if (other.length != rows.length || memcmp(other.columns, rows.columns, rows.length * sizeof(PetscInt)) != 0)
        return PETSC_FALSE;
    }
  }
  return PETSC_TRUE;
}

/* A block whose entry (i, j) is at[i * down + j * across]. `across` counts as 1, except in a left factor. */
typedef struct {
  PetscScalar *at;
  size_t       down, across;
} Block;

/* c += a b, for these sizes: height x inner, and inner x width. */
INLINE void AddProduct(int height, int inner, int width, Block a, Block b, Block c)
{
  FOR (i, height) {
    PetscScalar row[MAX_UNKNOWNS];

    FOR (j, width) row[j] = c.at[i * c.down + j];
    FOR (k, inner)
      FOR (j, width) row[j] += a.at[i * a.down + k * a.across] * b.at[k * b.down + j];
    FOR (j, width) c.at[i * c.down + j] = row[j];
  }
}

/* A node's rows of A P. `sums` has an m x n block for each coarse node, and is zero but for the listed ones. */
typedef struct {
  PetscScalar *sums;
  PetscInt    *listed, count; /* their first columns */
  PetscBool   *isListed;
  size_t       numProducts; /* of two blocks, that went into the sums */
} Product;

/* AP_J = sum_K A_K P_KJ */
INLINE void MultiplyRows(int m, int n, NodeRows a, const CSR *P, Product *ap)
{
  for (size_t k = 0; k < a.length; k += m) {
    const NodeRows p = RowsFrom(P, a.columns[k]);

    ap->numProducts += p.length / n;
    for (size_t j = 0; j < p.length; j += n) {
      const PetscInt column = p.columns[j];

      if (!ap->isListed[column]) ap->listed[ap->count++] = column, ap->isListed[column] = PETSC_TRUE;
      AddProduct(m, m, n, (Block){a.values + k, a.length, 1}, (Block){p.values + j, p.length},
                 (Block){ap->sums + (size_t)column * m, n});
    }
  }
}

/* C_IJ += P_I^T AP_J, where C has all those blocks, and the list ascends. */
INLINE void AddRows(int m, int n, NodeRows p, const Product *ap, const CSR *C)
{
  for (size_t k = 0; k < p.length; k += n) {
    const NodeRows c = RowsFrom(C, p.columns[k]);

    for (size_t l = 0, j = 0; l < (size_t)ap->count; l++) {
      while (c.columns[j] != ap->listed[l]) j += n;
      AddProduct(n, m, n, (Block){p.values + k, 1, p.length}, (Block){ap->sums + (size_t)ap->listed[l] * m, n},
                 (Block){c.values + j, c.length});
    }
  }
}

/* With m unknowns at a node, and n at a coarse one. */
INLINE PetscErrorCode Multiply(int m, int n, const CSR *A, const CSR *P, const CSR *C)
{
  Product        ap    = {0};
  PetscLogDouble flops = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3((size_t)C->numRows * m, &ap.sums, C->numRows / n, &ap.listed, C->numRows, &ap.isListed));
  PetscCall(PetscArrayzero(C->values, C->starts[C->numRows]));
  for (PetscInt first = 0; first < A->numRows; first += m) {
    ap.count = 0, ap.numProducts = 0;
    MultiplyRows(m, n, RowsFrom(A, first), P, &ap);
    PetscCall(PetscSortInt(ap.count, ap.listed));
    AddRows(m, n, RowsFrom(P, first), &ap, C);
    flops += 2. * m * n * (double)(m * ap.numProducts + RowsFrom(P, first).length * ap.count);
    for (PetscInt l = 0; l < ap.count; l++) {
      PetscCall(PetscArrayzero(ap.sums + (size_t)ap.listed[l] * m, m * n));
      ap.isListed[ap.listed[l]] = PETSC_FALSE;
    }
  }
  PetscCall(PetscFree3(ap.sums, ap.listed, ap.isListed));
  PetscCall(PetscLogFlops(flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetCSR(Mat aij, CSR *csr)
{
  csr->numRows = aij->rmap->n, csr->numColumns = aij->cmap->n;
  return MatSeqAIJGetCSRAndMemType(aij, &csr->starts, &csr->columns, &csr->values, NULL);
}

/* The sizes are constants, for speed: those of elasticity in 2D and 3D, on the first level and below it. */
static PetscBool HasCodeForSizes(PetscInt m, PetscInt n)
{
  return (n == 3 && (m == 2 || m == 3)) || (n == 6 && (m == 3 || m == 6));
}

static PetscErrorCode MatProductNumeric_Blocks(Mat result)
{
  const PetscInt m = result->product->A->rmap->bs, n = result->rmap->bs;
  CSR            A, P, C;

  PetscFunctionBegin;
  PetscCall(GetCSR(result->product->A, &A));
  PetscCall(GetCSR(result->product->B, &P));
  PetscCall(GetCSR(result, &C));
  PetscCall(m == 2   ? Multiply(2, 3, &A, &P, &C)
            : n == 3 ? Multiply(3, 3, &A, &P, &C)
            : m == 3 ? Multiply(3, 6, &A, &P, &C)
                     : Multiply(6, 6, &A, &P, &C));
  PetscCall(MatAssemblyBegin(result, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(result, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a new Mat a square block of this size for each m x n block of `from`. */
static PetscErrorCode SetPattern(const CSR *from, PetscInt m, PetscInt n, PetscInt size, Mat aij)
{
  const PetscInt numRows = from->numRows / m * size, numColumns = from->numColumns / n * size;
  PetscInt      *lengths, *columns;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(numRows, &lengths, numColumns, &columns));
  for (PetscInt r = 0; r < numRows; r++) lengths[r] = (PetscInt)RowsFrom(from, r / size * m).length / n * size;
  PetscCall(MatSetSizes(aij, numRows, numColumns, numRows, numColumns));
  PetscCall(MatSetBlockSize(aij, size));
  PetscCall(MatSetType(aij, MATSEQAIJ));
  PetscCall(MatSeqAIJSetPreallocation(aij, 0, lengths));
  for (PetscInt r = 0; r < numRows; r++) {
    const NodeRows rows = RowsFrom(from, r / size * m);

    for (PetscInt k = 0; k < lengths[r]; k++) columns[k] = rows.columns[k / size * n] / n * size + k % size;
    PetscCall(MatSetValues(aij, 1, &r, lengths[r], columns, NULL, INSERT_VALUES));
  }
  PetscCall(PetscFree2(lengths, columns));
  PetscCall(MatAssemblyBegin(aij, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(aij, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatPtAP() finds the pattern, from matrices with one entry for each block. */
static PetscErrorCode SetPatternOfProduct(const CSR *A, const CSR *P, PetscInt m, PetscInt n, Mat result)
{
  Mat graphs[3];
  CSR C;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    PetscCall(MatCreate(PETSC_COMM_SELF, &graphs[k]));
    PetscCall(SetPattern(k ? P : A, m, k ? n : m, 1, graphs[k]));
  }
  PetscCall(MatPtAP(graphs[0], graphs[1], MAT_INITIAL_MATRIX, PETSC_DETERMINE, &graphs[2]));
  PetscCall(GetCSR(graphs[2], &C));
  PetscCall(SetPattern(&C, 1, 1, n, result));
  for (int k = 0; k < 3; k++) PetscCall(MatDestroy(&graphs[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On one rank, a level is its product. GAMG refills it for as long as the patterns stay. */
static PetscErrorCode PCGAMGCreateLevel_Blocks(PC pc, Mat mat, PetscInt n, Mat *prolongation, Mat *result,
                                               PetscMPIInt *ranks, IS *permutation, PetscBool last)
{
  const PetscInt m     = mat->rmap->bs;
  PetscBool      suits = HasCodeForSizes(m, n) && !permutation;
  CSR            A, P;

  PetscFunctionBegin;
  if (suits) PetscCall(PetscObjectTypeCompare((PetscObject)mat, MATSEQAIJ, &suits));
  if (suits) PetscCall(PetscObjectTypeCompare((PetscObject)*prolongation, MATSEQAIJ, &suits));
  if (suits) PetscCall(GetCSR(mat, &A));
  if (suits) PetscCall(GetCSR(*prolongation, &P));
  if (!suits || !HasBlocks(&A, m, m) || !HasBlocks(&P, m, n)) {
    PetscUseMethod(pc, LEVEL_KEY, (PC, Mat, PetscInt, Mat *, Mat *, PetscMPIInt *, IS *, PetscBool),
                   (pc, mat, n, prolongation, result, ranks, permutation, last));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatCreate(PetscObjectComm((PetscObject)mat), result));
  PetscCall(SetPatternOfProduct(&A, &P, m, n, *result));
  PetscCall(MatProductCreateWithMat(mat, *prolongation, NULL, *result));
  PetscCall(MatProductSetType(*result, MATPRODUCT_PtAP));
  (*result)->ops->productnumeric = MatProductNumeric_Blocks;
  PetscCall(MatPtAP(mat, *prolongation, MAT_REUSE_MATRIX, PETSC_CURRENT, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GAMGUseBlockProducts(PC pc)
{
  PetscBool gamg;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCGAMG, &gamg));
  if (gamg)
    WrapMethod(pc, LEVEL_KEY, ((PC_GAMG *)((PC_MG *)pc->data)->innerctx)->ops->createlevel, PCGAMGCreateLevel_Blocks);
  PetscFunctionReturn(PETSC_SUCCESS);
}
