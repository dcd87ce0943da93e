/* MatAXPY() into a shell or a marked AIJ. */
#include "mat/assemble.h"
#include "mat/assembledcopy.h"
#include "mat/methods.h"
#include "mat/shell.h"

/* An AIJ that is zero has nothing to lose, and becomes a shell again rather than have x assembled. */
static PetscErrorCode AddToMarked(Mat y, PetscScalar a, Mat x, MatStructure structure)
{
  MatSettings *settings;
  OperatorSum *other, sum = {0};
  PetscReal    norm;

  PetscFunctionBegin;
  PetscCall(MatCeedGenEditSum(x, &other));
  if (!other) {
    PetscCall(MatSettingsGet(y, &settings));
    PetscCall(settings->aij.axpy(y, a, x, structure));
    PetscCall(PetscObjectStateIncrease((PetscObject)y)); /* MPIAIJ does not, and its PC would go stale */
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatNorm(y, NORM_INFINITY, &norm));
  if (norm == 0) {
    PetscCall(OperatorSumAdd(&sum, a, other));
    PetscCall(MatCeedGenSetSum(y, &sum));
    PetscCall(FinalAssembly(y));
  } else {
    PetscCall(MatWarnOfAssembly(y, "a weak form is added to entries that the program has set"));
    PetscCall(MatCeedGenAskForAssembledCopy(x, PETSC_FALSE, &x));
    PetscCall(MatAXPY(y, a, x, structure == SAME_NONZERO_PATTERN ? SUBSET_NONZERO_PATTERN : structure));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each term costs a product and its own coefficients, so a running sum must not keep them all. */
enum { MAX_TERMS = 32 };

static PetscErrorCode AssembleOldestTerm(Mat mat, OperatorSum *sum)
{
  Mat aij;

  PetscFunctionBegin;
  PetscCall(CreateAIJ(mat, NULL, &aij));
  PetscCall(OperatorSumAssemble(&(OperatorSum){1, sum->terms}, aij));
  PetscCall(OperatorSumAddEntries(sum, 1, aij));
  PetscCall(MatDestroy(&aij));
  PetscCall(OperatorSumRemoveTerm(sum, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddShell(Mat mat, OperatorSum *sum, PetscScalar a, const OperatorSum *other)
{
  OperatorSum    total = {0};
  PetscErrorCode status;

  PetscFunctionBegin;
  /* The terms first and on a copy, so that a strict Mat that refuses stays as it was */
  PetscCall(OperatorSumAdd(&total, 1, &(OperatorSum){sum->numTerms, sum->terms}));
  PetscCall(OperatorSumAdd(&total, a, &(OperatorSum){other->numTerms, other->terms}));
  status = OperatorSumCombineTerms(&total, sum->numTerms);
  if (!status && total.numTerms > MAX_TERMS)
    status = MatWarnOfAssembly(mat, "MatAXPY() has added up more than 32 different operators; the oldest are stored");
  if (status) PetscCall(OperatorSumClear(&total));
  PetscCall(status);
  PetscCall(OperatorSumClear(&(OperatorSum){sum->numTerms, sum->terms}));
  sum->numTerms = total.numTerms;
  sum->terms    = total.terms;
  PetscCall(OperatorSumAdd(sum, a, &(OperatorSum){.diagonal = other->diagonal, .extra = other->extra}));
  while (sum->numTerms > MAX_TERMS) PetscCall(AssembleOldestTerm(mat, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatAXPY_CeedGen(Mat y, PetscScalar a, Mat x, MatStructure structure)
{
  OperatorSum *sum, *other;

  PetscFunctionBegin;
  PetscCall(MatCeedGenEditSum(y, &sum));
  if (!sum) PetscFunctionReturn(AddToMarked(y, a, x, structure));
  PetscCall(MatCeedGenEditSum(x, &other));
  if (other) PetscCall(AddShell(y, sum, a, other));
  else {
    Mat       aij = x;
    PetscBool isAIJ;

    PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)x, &isAIJ, MATSEQAIJ, MATMPIAIJ, ""));
    if (!isAIJ) PetscCall(MatConvert(x, MATAIJ, MAT_INITIAL_MATRIX, &aij));
    PetscCall(OperatorSumAddEntries(sum, a, aij));
    if (!isAIJ) PetscCall(MatDestroy(&aij));
  }
  PetscCall(FinalAssembly(y));
  PetscFunctionReturn(PETSC_SUCCESS);
}
