/* Products of a shell with a Vec. A plain term costs one OperatorApply() and no work Vec. */
#include "mat/device.h"
#include "mat/methods.h"
#include "mat/shell.h"

static PetscErrorCode GetWork(Mat mat, Shell *shell, PetscBool likeRows, Vec *work)
{
  Vec *kept = likeRows ? &shell->rowWork : &shell->columnWork;

  PetscFunctionBegin;
  if (!*kept) PetscCall(MatCreateVecs(mat, likeRows ? NULL : kept, likeRows ? kept : NULL));
  *work = *kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = a T x, or y += a T x, where T is the term or its transpose. */
static PetscErrorCode TermApply(Mat mat, Shell *shell, const ScaledOperator *term, PetscBool transpose, PetscScalar a,
                                Vec x, PetscBool add, Vec y)
{
  Vec before = transpose ? term->left : term->right, after = transpose ? term->right : term->left;
  Vec in = x, out = y;

  PetscFunctionBegin;
  if (before) {
    PetscCall(GetWork(mat, shell, transpose, &in));
    PetscCall(MultiplyEntries(in, before, x));
  }
  if (add && after) PetscCall(GetWork(mat, shell, !transpose, &out));
  PetscCall(OperatorApply(term->op, transpose != term->transposed, a * term->scale, in, add && !after, out));
  if (after) PetscCall(MultiplyEntries(out, out, after));
  if (add && after) PetscCall(VecAXPY(y, 1, out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y += a E x, or the same with E^T. An AIJ on the device needs Vecs there; one on the host takes any. */
static PetscErrorCode AddEntries(Mat extra, PetscBool transpose, PetscScalar a, Vec x, Vec work, Vec y)
{
  Vec spares[2] = {NULL, NULL};

  PetscFunctionBegin;
  if (IsDeviceAIJ(extra)) {
    PetscCall(VecGetOfKind(x, PETSC_TRUE, PETSC_TRUE, &spares[0], &x));
    PetscCall(VecGetOfKind(work, PETSC_TRUE, PETSC_FALSE, &spares[1], &work));
  }
  PetscCall((transpose ? MatMultTranspose : MatMult)(extra, x, work));
  PetscCall(VecAXPY(y, a, work));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&spares[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = start + a A x, or the same with A^T. `start` may be NULL or y. */
static PetscErrorCode Apply(Mat mat, PetscBool transpose, PetscScalar a, Vec x, Vec start, Vec y)
{
  Shell             *shell;
  const OperatorSum *sum;
  Vec                work = NULL;

  PetscFunctionBegin;
  PetscCall(ShellGet(mat, &shell));
  sum = &shell->sum;
  if (start) PetscCall(VecCopy(start, y));
  else if (!sum->numTerms) PetscCall(VecZeroEntries(y));
  for (PetscInt t = 0; t < sum->numTerms; t++)
    PetscCall(TermApply(mat, shell, &sum->terms[t], transpose, a, x, start || t, y));
  if (sum->diagonal || sum->extra) PetscCall(GetWork(mat, shell, !transpose, &work));
  if (sum->diagonal) {
    PetscCall(MultiplyEntries(work, sum->diagonal, x));
    PetscCall(VecAXPY(y, a, work));
  }
  if (sum->extra) PetscCall(AddEntries(sum->extra, transpose, a, x, work, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenMultAdd(Mat mat, PetscScalar a, Vec x, Vec y)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MAT_MultAdd, mat, x, y, 0));
  PetscCall(Apply(mat, PETSC_FALSE, a, x, y, y));
  PetscCall(PetscLogEventEnd(MAT_MultAdd, mat, x, y, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_CeedGen(Mat mat, Vec x, Vec y)
{
  return Apply(mat, PETSC_FALSE, 1, x, NULL, y);
}

static PetscErrorCode MatMultAdd_CeedGen(Mat mat, Vec x, Vec start, Vec y)
{
  return Apply(mat, PETSC_FALSE, 1, x, start, y);
}

static PetscErrorCode MatMultTranspose_CeedGen(Mat mat, Vec x, Vec y)
{
  return Apply(mat, PETSC_TRUE, 1, x, NULL, y);
}

static PetscErrorCode MatMultTransposeAdd_CeedGen(Mat mat, Vec x, Vec start, Vec y)
{
  return Apply(mat, PETSC_TRUE, 1, x, start, y);
}

/* MatResidual() leaves all checks to this. */
static PetscErrorCode MatResidual_CeedGen(Mat mat, Vec b, Vec x, Vec r)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)mat);
  PetscInt sizes[3];

  PetscFunctionBegin;
  PetscCheck(mat->assembled, comm, PETSC_ERR_ARG_WRONGSTATE, "The Mat is not assembled; call MatAssemblyEnd() first");
  PetscCheck(r != x && r != b, comm, PETSC_ERR_ARG_IDN, "The residual must be another Vec than x and b");
  for (int k = 0; k < 3; k++) PetscCall(VecGetLocalSize(k == 0 ? x : k == 1 ? b : r, &sizes[k]));
  PetscCheck(sizes[0] == mat->cmap->n && sizes[1] == mat->rmap->n && sizes[2] == mat->rmap->n, PETSC_COMM_SELF,
             PETSC_ERR_ARG_SIZ, "A Vec is not laid out like the Mat's rows or columns; make it with MatCreateVecs()");
  PetscCall(Apply(mat, PETSC_FALSE, -1, x, b, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ShellSetMultiplyOps(MatOps ops)
{
  ops->mult             = MatMult_CeedGen;
  ops->residual         = MatResidual_CeedGen;
  ops->multadd          = MatMultAdd_CeedGen;
  ops->multtranspose    = MatMultTranspose_CeedGen;
  ops->multtransposeadd = MatMultTransposeAdd_CeedGen;
}
