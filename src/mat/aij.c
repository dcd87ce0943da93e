/* The assembled form of MATCEEDGEN: its birth as a marked AIJ, and the ways from a shell back to one.

   MatSetType() wipes a Mat unless the new name is the present one, or extends that of an assembled Mat, in which case
   it converts in place. So "ceedgen" is a root name for two subclasses of AIJ. A marked AIJ bears the subclass's name
   until its first assembly and AIJ's own from then on: asking for ceedgen again harms it at neither stage. */
#include "mat/aij.h"
#include "mat/assemble.h"
#include "mat/methods.h"
#include "mat/shell.h"

#define MATSEQAIJCEEDGEN MATSEQAIJ MATCEEDGEN
#define MATMPIAIJCEEDGEN MATMPIAIJ MATCEEDGEN

static PetscErrorCode MarkAIJ(Mat mat);

static PetscErrorCode Rename(Mat mat, MatType from, MatType to)
{
  PetscBool match;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)mat, from, &match));
  if (match) PetscCall(PetscObjectChangeTypeName((PetscObject)mat, to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseAIJName(Mat mat)
{
  PetscFunctionBegin;
  PetscCall(Rename(mat, MATSEQAIJCEEDGEN, MATSEQAIJ));
  PetscCall(Rename(mat, MATMPIAIJCEEDGEN, MATMPIAIJ));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Zeros do not count: they are a graph, and a Jacobian may still take the Mat over. */
static PetscErrorCode ReportIfFilled(Mat mat)
{
  MatSettings *settings;
  PetscReal    norm;

  PetscFunctionBegin;
  PetscCall(MatSettingsGet(mat, &settings));
  if (settings->explained || mat->structure_only) PetscFunctionReturn(PETSC_SUCCESS);
  PetscUseTypeMethod(mat, norm, NORM_FROBENIUS, &norm);
  if (norm == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatWarnOfAssembly(mat, FILLED_BY_HAND));
  settings->explained = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatAssemblyEnd_AIJCeedGen(Mat mat, MatAssemblyType type)
{
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(MatSettingsGet(mat, &settings));
  if (type == MAT_FINAL_ASSEMBLY) PetscCall(UseAIJName(mat));
  PetscCall(settings->aij.assemblyend(mat, type));
  if (type == MAT_FINAL_ASSEMBLY) PetscCall(ReportIfFilled(mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetOption_AIJCeedGen(Mat mat, MatOption option, PetscBool value)
{
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(MatSettingsGet(mat, &settings));
  PetscCall(settings->aij.setoption(mat, option, value));
  /* A preallocation sets this one by itself, for a pattern that a later AIJ will not have */
  if (option != MAT_NEW_NONZERO_ALLOCATION_ERR) PetscCall(MatSettingsSetOption(mat, option, value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDuplicate_AIJCeedGen(Mat mat, MatDuplicateOption option, Mat *copy)
{
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(MatSettingsGet(mat, &settings));
  PetscCall(settings->aij.duplicate(mat, option, copy));
  PetscCall(MatSettingsDuplicate(mat, *copy));
  PetscCall(MarkAIJ(*copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A submatrix that is reused may date from when the Mat was a shell, and AIJ would take it for one of its own. */
static PetscErrorCode MatCreateSubMatrix_AIJCeedGen(Mat mat, IS rows, IS columns, MatReuse reuse, Mat *sub)
{
  MatSettings   *settings;
  Shell         *shell = NULL;
  OperatorSum    sum   = {0};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(MatSettingsGet(mat, &settings));
  if (reuse == MAT_REUSE_MATRIX) PetscCall(ShellGet(*sub, &shell));
  mat->ops->createsubmatrix = settings->aij.createsubmatrix; /* SeqAIJ has none, and leaves the work to the caller */
  status = MatCreateSubMatrix(mat, rows, columns, shell ? MAT_INITIAL_MATRIX : reuse, shell ? &sum.extra : sub);
  mat->ops->createsubmatrix = MatCreateSubMatrix_AIJCeedGen;
  PetscCall(status);
  if (!shell) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCeedGenSetSum(*sub, &sum));
  PetscCall(FinalAssembly(*sub));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WrapMethods(Mat mat)
{
  MatSettings *settings;

  PetscFunctionBegin;
  if (mat->ops->duplicate == MatDuplicate_AIJCeedGen) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSettingsGet(mat, &settings));
  settings->aij             = *mat->ops;
  settings->marker          = MatDuplicate_AIJCeedGen;
  mat->ops->setoption       = MatSetOption_AIJCeedGen;
  mat->ops->axpy            = MatAXPY_CeedGen;
  mat->ops->createsubmatrix = MatCreateSubMatrix_AIJCeedGen;
  mat->ops->assemblyend     = MatAssemblyEnd_AIJCeedGen;
  mat->ops->duplicate       = MatDuplicate_AIJCeedGen;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarkAIJ(Mat mat)
{
  PetscFunctionBegin;
  PetscCall(WrapMethods(mat));
  if (!mat->assembled) {
    PetscCall(Rename(mat, MATSEQAIJ, MATSEQAIJCEEDGEN));
    PetscCall(Rename(mat, MATMPIAIJ, MATMPIAIJCEEDGEN));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenAdoptAIJ(Mat mat)
{
  PetscBool asked;

  PetscFunctionBegin;
  PetscCall(MatAskedForCeedGen(mat, &asked));
  if (asked) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(WrapMethods(mat));
  if (mat->assembled) PetscCall(ReportIfFilled(mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatConvert_AIJ_CeedGen(Mat mat, PETSC_UNUSED MatType type, MatReuse reuse, Mat *result)
{
  PetscFunctionBegin;
  if (reuse == MAT_INITIAL_MATRIX) PetscCall(MatDuplicate(mat, MAT_COPY_VALUES, result));
  if (reuse == MAT_REUSE_MATRIX) PetscCall(MatCopy(mat, *result, UNKNOWN_NONZERO_PATTERN));
  PetscCall(MatCeedGenAdoptAIJ(*result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateAIJCeedGen(Mat mat, MatType base)
{
  /* MatConvert() looks for these on a new Mat of the type that it is to make */
  static const char *const converters[] = {
      "MatConvert_seqaij_" MATSEQAIJCEEDGEN "_C", "MatConvert_seqaij_" MATCEEDGEN "_C",
      "MatConvert_mpiaij_" MATMPIAIJCEEDGEN "_C", "MatConvert_mpiaij_" MATCEEDGEN "_C"};

  PetscFunctionBegin;
  PetscCheck(mat->insertmode == NOT_SET_VALUES, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "The Mat became a ceedgen between MatSetValues() and its assembly, and lost the values; call "
             "MatSetFromOptions() or MatSetType() before the first or after the second");
  PetscCall(PetscObjectChangeTypeName((PetscObject)mat, NULL));
  PetscCall(MatChangeType(mat, base));
  PetscCall(MarkAIJ(mat));
  for (size_t c = 0; c < PETSC_STATIC_ARRAY_LENGTH(converters); c++)
    PetscCall(PetscObjectComposeFunction((PetscObject)mat, converters[c], MatConvert_AIJ_CeedGen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_SeqAIJCeedGen(Mat mat)
{
  return CreateAIJCeedGen(mat, MATSEQAIJ);
}

static PetscErrorCode MatCreate_MPIAIJCeedGen(Mat mat)
{
  return CreateAIJCeedGen(mat, MATMPIAIJ);
}

PetscErrorCode AIJCeedGenRegister(void)
{
  PetscFunctionBegin;
  PetscCall(MatRegister(MATSEQAIJCEEDGEN, MatCreate_SeqAIJCeedGen));
  PetscCall(MatRegister(MATMPIAIJCEEDGEN, MatCreate_MPIAIJCeedGen));
  /* MPIAIJ makes its two blocks of its root type, which is the first one that lists it: they are to be plain AIJ */
  PetscCall(MatRegisterRootName(MATAIJ, MATSEQAIJCEEDGEN, MATMPIAIJCEEDGEN));
  PetscCall(MatRegisterRootName(MATCEEDGEN, MATSEQAIJCEEDGEN, MATMPIAIJCEEDGEN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The value does not change, so what is known of it stays, and the assemblies in between do not count. */
PetscErrorCode ShellBecomeAssembled(Mat mat, MatType type)
{
  const struct _p_Mat before = *mat;
  Shell              *shell;
  char               *vecType;

  PetscFunctionBegin;
  PetscCall(ShellGet(mat, &shell));
  Retain(shell);
  PetscCall(MatDestroy(&shell->assembled));
  PetscCall(PetscStrallocpy(mat->defaultvectype, &vecType));
  PetscCall(MatChangeType(mat, type));
  if (!IsDeviceMatType(type)) PetscCall(MatSetVecType(mat, vecType));
  PetscCall(PetscFree(vecType));
  PetscCall(OperatorSumAssemble(&shell->sum, mat));
  PetscCall(MatSettingsReplayOptions(mat, mat));
  PetscCall(Release(&shell));
  mat->symmetric              = before.symmetric;
  mat->hermitian              = before.hermitian;
  mat->structurally_symmetric = before.structurally_symmetric;
  mat->spd                    = before.spd;
  mat->num_ass                = before.num_ass;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenBecomeAIJ(Mat mat, const char why[])
{
  Shell       *shell;
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(MatWarnOfAssembly(mat, why));
  PetscCall(MatSettingsGet(mat, &settings));
  settings->explained = PETSC_TRUE;
  PetscCall(ShellGet(mat, &shell));
  if (!shell) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ShellBecomeAssembled(mat, MATAIJ));
  PetscCall(MarkAIJ(mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenStayAIJ(Mat mat, const char why[])
{
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(MatCeedGenBecomeAIJ(mat, why));
  PetscCall(UseAIJName(mat));
  PetscCall(MatSettingsGet(mat, &settings));
  mat->ops->setoption       = settings->aij.setoption;
  mat->ops->axpy            = settings->aij.axpy;
  mat->ops->createsubmatrix = settings->aij.createsubmatrix;
  mat->ops->assemblyend     = settings->aij.assemblyend;
  mat->ops->duplicate       = settings->aij.duplicate;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Methods that change entries and have no matrix-free form: method, what calls it, parameters, arguments. */
#define WRITERS(X) \
  X(fdcoloringcreate, "colouring", (ISColoring coloring, MatFDColoring context), (coloring, context)) \
  X(setrandom, "MatSetRandom()", (PetscRandom random), (random)) \
  X(eliminatezeros, "MatEliminateZeros()", (PetscBool keep), (keep)) \
  X(lufactor, "MatLUFactor()", (IS rows, IS columns, const MatFactorInfo *info), (rows, columns, info)) \
  X(ilufactor, "MatILUFactor()", (IS rows, IS columns, const MatFactorInfo *info), (rows, columns, info)) \
  X(choleskyfactor, "MatCholeskyFactor()", (IS order, const MatFactorInfo *info), (order, info))

#define DEFINE_WRITER(method, caller, parameters, arguments) \
  static PetscErrorCode Write_##method(Mat mat, LIST parameters) \
  { \
    PetscFunctionBegin; \
    PetscCall(MatCeedGenBecomeAIJ(mat, caller " writes its entries")); \
    PetscUseTypeMethod(mat, method, LIST arguments); \
    PetscFunctionReturn(PETSC_SUCCESS); \
  }
WRITERS(DEFINE_WRITER)

/* Calls that bring their own pattern and drop the old values: function, parameters, arguments. */
#define PREALLOCATORS(X) \
  X(MatSetPreallocationCOO, (PetscCount count, PetscInt i[], PetscInt j[]), (count, i, j)) \
  X(MatSeqAIJSetPreallocation, (PetscInt n, const PetscInt counts[]), (n, counts)) \
  X(MatMPIAIJSetPreallocation, (PetscInt d, const PetscInt ds[], PetscInt o, const PetscInt os[]), (d, ds, o, os)) \
  X(MatSeqAIJSetPreallocationCSR, (const PetscInt i[], const PetscInt j[], const PetscScalar v[]), (i, j, v)) \
  X(MatMPIAIJSetPreallocationCSR, (const PetscInt i[], const PetscInt j[], const PetscScalar v[]), (i, j, v))

#define DEFINE_PREALLOCATOR(function, parameters, arguments) \
  static PetscErrorCode function##_CeedGen(Mat mat, LIST parameters) \
  { \
    PetscFunctionBegin; \
    PetscCall(MatChangeType(mat, MATAIJ)); \
    PetscCall(MarkAIJ(mat)); \
    PetscCall(function(mat, LIST arguments)); \
    PetscCall(MatSettingsReplayOptions(mat, mat)); \
    PetscFunctionReturn(PETSC_SUCCESS); \
  }
PREALLOCATORS(DEFINE_PREALLOCATOR)
DEFINE_PREALLOCATOR(MatLoad, (PetscViewer viewer), (viewer))

void ShellSetAIJOps(MatOps ops)
{
#define SET_WRITER(method, ...) ops->method = Write_##method;
  WRITERS(SET_WRITER)
  ops->load = MatLoad_CeedGen;
}

PetscErrorCode ShellComposePreallocation(Mat mat, PetscBool present)
{
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)mat), &size));
  /* Programs call both the Seq and the MPI version, and rely on the wrong one doing nothing */
#define COMPOSE(function, ...) \
  if (!strstr(#function, size == 1 ? "MPI" : "Seq")) \
    PetscCall(PetscObjectComposeFunction((PetscObject)mat, #function "_C", present ? function##_CeedGen : NULL));
  PREALLOCATORS(COMPOSE)
  PetscCall(PetscObjectComposeFunction((PetscObject)mat, "MatResetPreallocation_C", present ? MatCeedGenClear : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
