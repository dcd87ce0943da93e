#include "mat/assemble.h"
#include "mat/device.h"
#include "mat/shell.h"
#include "operator/assemble.h"
#include <petscdmplex.h>

PetscErrorCode ShellGetAIJType(Mat mat, PetscBool followVecs, MatType *type)
{
  const OperatorSum *sum;
  MatType            wanted = "";
  PetscBool          device = followVecs && IsDeviceVecType(mat->defaultvectype);
  DM                 dm;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  if (sum->numTerms && !OperatorGetBackend(sum->terms[0].op)->usesDeviceVecs) device = PETSC_FALSE;
  if (device && !DEVICE_HAS_SPARSE_PRODUCTS) {
    PetscCall(WarnOnce(PetscObjectComm((PetscObject)mat),
                       "assembled matrices stay on the host, because cuSPARSE cannot multiply them with 64-bit indices "
                       "before CUDA 13; build PETSc with CUDA 13 or with 32-bit indices"));
    device = PETSC_FALSE;
  }
  PetscCall(MatGetDM(mat, &dm));
  if (dm) PetscCall(DMGetMatType(dm, &wanted));
  *type = device || IsDeviceMatType(wanted) ? DEVICE_AIJ : MATAIJ;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateWithLayouts(PetscLayout rows, PetscLayout columns, MatType type, Mat *aij)
{
  PetscFunctionBegin;
  PetscCall(MatCreate(rows->comm, aij));
  PetscCall(MatSetLayouts(*aij, rows, columns));
  PetscCall(MatSetType(*aij, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateAIJ(Mat model, MatType type, Mat *aij)
{
  const OperatorSum *sum;
  DM                 dm;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(model, &sum));
  for (PetscInt t = 0; sum && t < sum->numTerms; t++) PetscCall(OperatorCheckAssembly(sum->terms[t].op));
  if (!type) PetscCall(ShellGetAIJType(model, PETSC_FALSE, &type));
  PetscCall(CreateWithLayouts(model->rmap, model->cmap, type, aij));
  PetscCall(MatGetDM(model, &dm));
  PetscCall(MatSetDM(*aij, dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GraphGetDM(Mat mat, DM *dm)
{
  PetscSection section;
  PetscInt     size;
  PetscBool    plex, fits;

  PetscFunctionBegin;
  PetscCall(MatGetDM(mat, dm));
  PetscCall(PetscObjectTypeCompare((PetscObject)*dm, DMPLEX, &plex));
  if (!plex) {
    *dm = NULL;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(DMGetGlobalSection(*dm, &section));
  PetscCall(PetscSectionGetConstrainedStorageSize(section, &size));
  fits = size == mat->rmap->n && size == mat->cmap->n;
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)mat), &fits));
  if (!fits) *dm = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The program may have chosen a block size that the graph does not have, so the graph is laid down under scalar
   layouts. */
static PetscErrorCode PreallocateGraph(DM dm, Mat aij)
{
  const PetscLayout rows = aij->rmap, columns = aij->cmap;
  const PetscInt    n = rows->n;
  PetscInt         *counts[4];

  PetscFunctionBegin;
  PetscCall(PetscLayoutCreateFromSizes(rows->comm, n, rows->N, 1, &aij->rmap));
  PetscCall(PetscLayoutCreateFromSizes(rows->comm, n, rows->N, 1, &aij->cmap));
  PetscCall(PetscCalloc4(n, &counts[0], n, &counts[1], n, &counts[2], n, &counts[3]));
  PetscCall(DMPlexPreallocateOperator(dm, 1, counts[0], counts[1], counts[2], counts[3], aij, PETSC_TRUE));
  PetscCall(PetscFree4(counts[0], counts[1], counts[2], counts[3]));
  PetscCall(PetscLayoutDestroy(&aij->rmap));
  PetscCall(PetscLayoutDestroy(&aij->cmap));
  aij->rmap = rows;
  aij->cmap = columns;
  PetscTryTypeMethod(aij, setblocksizes, rows->bs, columns->bs);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Zeros on the DM's graph, or else on the diagonal. */
static PetscErrorCode AssembleZero(Mat aij)
{
  DM dm;

  PetscFunctionBegin;
  if (aij->assembled) PetscFunctionReturn(MatZeroEntries(aij));
  PetscCall(GraphGetDM(aij, &dm));
  if (dm) PetscFunctionReturn(PreallocateGraph(dm, aij));
  PetscCall(MatSeqAIJSetPreallocation(aij, 1, NULL));
  PetscCall(MatMPIAIJSetPreallocation(aij, 1, NULL, 1, NULL));
  PetscCall(MatSetOption(aij, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  for (PetscInt row = aij->rmap->rstart; row < aij->rmap->rend && aij->rmap->N == aij->cmap->N; row++)
    PetscCall(MatSetValue(aij, row, row, 0, INSERT_VALUES));
  PetscCall(FinalAssembly(aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ScaleLikeTerm(const ScaledOperator *term, Mat aij)
{
  PetscFunctionBegin;
  PetscCall(MatScale(aij, term->scale));
  PetscCall(AIJDiagonalScale(aij, term->left, term->right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A new AIJ with the type and layouts of `like`. */
static PetscErrorCode CreateFromTerm(const ScaledOperator *term, Mat like, Mat *aij)
{
  const PetscLayout rows    = term->transposed ? like->cmap : like->rmap;
  const PetscLayout columns = term->transposed ? like->rmap : like->cmap;

  PetscFunctionBegin;
  PetscCall(CreateWithLayouts(rows, columns, ((PetscObject)like)->type_name, aij));
  PetscCall(OperatorAssemble(term->op, *aij));
  if (term->transposed) {
    Mat original = *aij;

    PetscCall(MatTranspose(original, MAT_INITIAL_MATRIX, aij));
    PetscCall(MatDestroy(&original));
  }
  PetscCall(ScaleLikeTerm(term, *aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ComparePatterns(Mat a, Mat b, PetscBool subset, PetscBool *fits)
{
  PetscFunctionBegin;
  *fits = b->assembled;
  for (PetscInt row = a->rmap->rstart; row < a->rmap->rend && *fits; row++) {
    const PetscInt *inA, *inB;
    PetscInt        m, n, found = 0;

    PetscCall(MatGetRow(a, row, &m, &inA, NULL));
    PetscCall(MatGetRow(b, row, &n, &inB, NULL));
    for (PetscInt k = 0; k < n && found < m; k++) found += inB[k] == inA[found];
    *fits = found == m && (subset || m == n);
    PetscCall(MatRestoreRow(a, row, &m, &inA, NULL));
    PetscCall(MatRestoreRow(b, row, &n, &inB, NULL));
  }
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)a), fits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatCopy() would give a target with another pattern a new header, and so take its identity and null spaces. */
static PetscErrorCode Overwrite(Mat source, Mat target)
{
  PetscInt    *rows, *columns;
  PetscScalar *values;
  PetscCount   count = 0;
  MatInfo      info;
  PetscBool    same;

  PetscFunctionBegin;
  PetscCall(ComparePatterns(source, target, PETSC_FALSE, &same));
  if (same) PetscFunctionReturn(MatCopy(source, target, SAME_NONZERO_PATTERN));
  PetscCall(MatGetInfo(source, MAT_LOCAL, &info));
  PetscCall(PetscMalloc3((size_t)info.nz_used, &rows, (size_t)info.nz_used, &columns, (size_t)info.nz_used, &values));
  for (PetscInt row = source->rmap->rstart; row < source->rmap->rend; row++) {
    const PetscInt    *rowColumns;
    const PetscScalar *rowValues;
    PetscInt           n;

    PetscCall(MatGetRow(source, row, &n, &rowColumns, &rowValues));
    for (PetscInt k = 0; k < n; k++, count++) {
      rows[count]    = row;
      columns[count] = rowColumns[k];
      values[count]  = rowValues[k];
    }
    PetscCall(MatRestoreRow(source, row, &n, &rowColumns, &rowValues));
  }
  PetscCall(MatSetPreallocationCOO(target, count, rows, columns));
  PetscCall(MatSetValuesCOO(target, values, INSERT_VALUES));
  PetscCall(PetscFree3(rows, columns, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Parts with patterns of their own are added up in a scratch Mat. */
static PetscErrorCode AssembleParts(const OperatorSum *sum, Mat aij)
{
  Mat total, part;

  PetscFunctionBegin;
  if (sum->numTerms) PetscCall(CreateFromTerm(&sum->terms[0], aij, &total));
  else {
    PetscCall(CreateAIJ(aij, ((PetscObject)aij)->type_name, &total));
    PetscCall(AssembleZero(total));
  }
  for (PetscInt t = 1; t < sum->numTerms; t++) {
    PetscCall(CreateFromTerm(&sum->terms[t], aij, &part));
    PetscCall(MatAXPY(total, 1, part, UNKNOWN_NONZERO_PATTERN));
    PetscCall(MatDestroy(&part));
  }
  if (sum->extra) PetscCall(MatAXPY(total, 1, sum->extra, UNKNOWN_NONZERO_PATTERN));
  PetscCall(Overwrite(total, aij));
  PetscCall(MatDestroy(&total));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a reference to the diagonal block of a parallel AIJ that has one, and else NULL. */
static PetscErrorCode HoldDiagonalBlock(Mat aij, Mat *block)
{
  PetscBool parallel;

  PetscFunctionBegin;
  *block = NULL;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)aij, MATMPIAIJ, &parallel));
  if (parallel && aij->assembled) PetscCall(MatMPIAIJGetSeqAIJ(aij, block, NULL, NULL));
  PetscCall(PetscObjectReference((PetscObject)*block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A new pattern gives a parallel AIJ new blocks, without MAT_KEEP_NONZERO_PATTERN. No call tells whether that was set,
   so the old block, which is no longer in use, is asked to zero a row. */
static PetscErrorCode RestoreKeepPattern(Mat aij, Mat old)
{
  const PetscInt first  = 0;
  PetscInt       length = 0;
  PetscBool      drops  = PETSC_TRUE;
  Mat            present;

  PetscFunctionBegin;
  PetscCall(MatMPIAIJGetSeqAIJ(aij, &present, NULL, NULL));
  if (present == old) PetscFunctionReturn(PETSC_SUCCESS);
  if (old->rmap->n) {
    PetscCall(MatZeroRows(old, 1, &first, 0, NULL, NULL));
    PetscCall(MatGetRow(old, first, &length, NULL, NULL));
    drops = !length;
    PetscCall(MatRestoreRow(old, first, &length, NULL, NULL));
  }
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)aij), &drops));
  if (!drops) PetscCall(MatSetOption(aij, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Assemble(const OperatorSum *sum, Mat aij)
{
  PetscFunctionBegin;
  if (sum->extra || sum->numTerms > 1 || (sum->numTerms && sum->terms[0].transposed))
    PetscCall(AssembleParts(sum, aij));
  else if (sum->numTerms) {
    PetscCall(OperatorAssemble(sum->terms[0].op, aij));
    PetscCall(ScaleLikeTerm(&sum->terms[0], aij));
  } else PetscCall(AssembleZero(aij));
  if (sum->diagonal) PetscCall(MatDiagonalSet(aij, sum->diagonal, ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorSumAssemble(const OperatorSum *sum, Mat aij)
{
  PetscErrorCode status;
  Mat            old;

  PetscFunctionBegin;
  PetscCall(HoldDiagonalBlock(aij, &old));
  status = Assemble(sum, aij);
  if (!status && old) status = RestoreKeepPattern(aij, old);
  PetscCall(MatDestroy(&old));
  PetscCall(status);
  PetscCall(DeviceAIJGuard(aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}
