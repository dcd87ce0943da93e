#include "pc/galerkin.h"
#include "sys/sys.h"
#include <petsc/private/matimpl.h>
#include <petsc/private/pcgamgimpl.h>

#define LEVEL_KEY   "CeedGenCreateLevel_C"
#define PRODUCT_KEY "CeedGenPtAPNumeric_C"

#define INLINE        static inline __attribute__((always_inline))
#define FOR(i, count) _Pragma("GCC unroll 6") for (int i = 0; i < (count); i++)

enum { MAX_UNKNOWNS = 6 };

typedef struct {
  const PetscInt *starts, *columns;
  PetscScalar    *values;
  PetscInt        numRows;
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
static PetscBool HasBlocks(const CSR *m, int height, int width)
{
  for (PetscInt first = 0; first < m->numRows; first += height) {
    const NodeRows rows = RowsFrom(m, first);

    if (rows.length % width) return PETSC_FALSE;
    for (size_t k = 0; k < rows.length; k += width)
      if (rows.columns[k] % width || rows.columns[k + width - 1] != rows.columns[k] + width - 1) return PETSC_FALSE;
    for (int i = 1; i < height; i++) {
      const NodeRows other = RowsFrom(m, first + i);

      if (other.length != rows.length || memcmp(other.columns, rows.columns, rows.length * sizeof(PetscInt)) != 0)
        return PETSC_FALSE;
    }
  }
  return PETSC_TRUE;
}

/* A block whose entry (i, j) is at[i * down + j * across]. */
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
} Product;

/* AP_J = sum_K A_K P_KJ */
INLINE void MultiplyRows(int m, int n, NodeRows a, const CSR *P, Product *ap)
{
  for (size_t k = 0; k < a.length; k += m) {
    const NodeRows p = RowsFrom(P, a.columns[k]);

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
  Product ap;

  PetscFunctionBegin;
  PetscCall(PetscCalloc3((size_t)C->numRows * m, &ap.sums, C->numRows / n, &ap.listed, C->numRows, &ap.isListed));
  PetscCall(PetscArrayzero(C->values, C->starts[C->numRows]));
  for (PetscInt first = 0; first < A->numRows; first += m) {
    ap.count = 0;
    MultiplyRows(m, n, RowsFrom(A, first), P, &ap);
    PetscCall(PetscSortInt(ap.count, ap.listed));
    AddRows(m, n, RowsFrom(P, first), &ap, C);
    for (PetscInt l = 0; l < ap.count; l++) {
      PetscCall(PetscArrayzero(ap.sums + (size_t)ap.listed[l] * m, m * n));
      ap.isListed[ap.listed[l]] = PETSC_FALSE;
    }
  }
  PetscCall(PetscFree3(ap.sums, ap.listed, ap.isListed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The sizes are constants, for speed: those of elasticity in 2D and 3D. */
static PetscErrorCode MatPtAPNumeric_Blocks(Mat A, Mat P, Mat C)
{
  const Mat mats[] = {A, P, C};
  const int m = (int)A->rmap->bs, n = (int)P->cmap->bs;
  CSR       csr[3];
  PetscBool suits = (m == 2 && n == 3) || (m == 3 && n == 3) || (m == 3 && n == 6) || (m == 6 && n == 6);

  PetscFunctionBegin;
  for (int k = 0; k < 3 && suits; k++) {
    csr[k].numRows = mats[k]->rmap->n;
    PetscCall(PetscObjectTypeCompare((PetscObject)mats[k], MATSEQAIJ, &suits));
    if (suits) PetscCall(MatSeqAIJGetCSRAndMemType(mats[k], &csr[k].starts, &csr[k].columns, &csr[k].values, NULL));
    suits = suits && HasBlocks(&csr[k], k < 2 ? m : n, k < 1 ? m : n);
  }
  if (!suits) {
    PetscUseMethod(C, PRODUCT_KEY, (Mat, Mat, Mat), (A, P, C));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(m == 2   ? Multiply(2, 3, csr, csr + 1, csr + 2)
            : n == 3 ? Multiply(3, 3, csr, csr + 1, csr + 2)
            : m == 3 ? Multiply(3, 6, csr, csr + 1, csr + 2)
                     : Multiply(6, 6, csr, csr + 1, csr + 2));
  PetscCall(MatAssemblyBegin(C, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(C, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On one rank, a level is its product. */
static PetscErrorCode PCGAMGCreateLevel_Blocks(PC pc, Mat A, PetscInt blockSize, Mat *P, Mat *C, PetscMPIInt *ranks,
                                               IS *permutation, PetscBool last)
{
  PetscBool match;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSEQAIJ, &match));
  if (!match || A->rmap->bs == 1 || permutation) {
    PetscUseMethod(pc, LEVEL_KEY, (PC, Mat, PetscInt, Mat *, Mat *, PetscMPIInt *, IS *, PetscBool),
                   (pc, A, blockSize, P, C, ranks, permutation, last));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatProductCreate(A, *P, NULL, C));
  PetscCall(MatProductSetType(*C, MATPRODUCT_PtAP));
  (*C)->product->api_user = PETSC_TRUE; /* so the options are those of MatPtAP() */
  PetscCall(MatProductSetFromOptions(*C));
  PetscCall(MatProductSymbolic(*C));
  PetscCall(PetscStrcmp((*C)->product->alg, "scalable", &match)); /* the default */
  if (match) WrapMethod(*C, PRODUCT_KEY, (*C)->ops->ptapnumeric, MatPtAPNumeric_Blocks);
  PetscCall(MatPtAP(A, *P, MAT_REUSE_MATRIX, PETSC_CURRENT, C));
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
