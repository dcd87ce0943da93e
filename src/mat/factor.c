/* MatGetFactor() on a shell. The factor is AIJ's; its symbolic and numeric phases are handed the assembled copy. */
#include "mat/assemble.h"
#include "mat/assembledcopy.h"
#include "mat/methods.h"
#include "mat/settings.h"

static PetscErrorCode WrapPhases(Mat factor);

#define TWO_ORDERS (IS rows, IS columns, const MatFactorInfo *info), (rows, columns, info)
#define ONE_ORDER  (IS order, const MatFactorInfo *info), (order, info)
#define NO_ORDER   (const MatFactorInfo *info), (info)

/* Method, and its parameters and arguments after the two Mats. */
#define PHASES(X) \
  X(lufactorsymbolic, TWO_ORDERS) \
  X(ilufactorsymbolic, TWO_ORDERS) \
  X(choleskyfactorsymbolic, ONE_ORDER) \
  X(iccfactorsymbolic, ONE_ORDER) \
  X(lufactornumeric, NO_ORDER) \
  X(choleskyfactornumeric, NO_ORDER)

/* A phase may choose the method of the next, so they are wrapped again after each. */
#define DEFINE_PHASE_(method, parameters, arguments) \
  static PetscErrorCode Factor_##method(Mat factor, Mat mat, LIST parameters) \
  { \
    PetscErrorCode (*original)(Mat, Mat, LIST parameters); \
\
    PetscFunctionBegin; \
    PetscCall(MatCeedGenGetAssembledCopy(mat, "it is factored", &mat)); \
    PetscCall(PetscObjectQueryFunction((PetscObject)factor, "CeedGen_" #method "_C", &original)); \
    PetscCall(original(factor, mat, LIST arguments)); \
    PetscCall(WrapPhases(factor)); \
    PetscFunctionReturn(PETSC_SUCCESS); \
  }
#define DEFINE_PHASE(method, ...) DEFINE_PHASE_(method, __VA_ARGS__)
PHASES(DEFINE_PHASE)

static PetscErrorCode WrapPhases(Mat factor)
{
  PetscFunctionBegin;
#define WRAP(method, ...) \
  if (factor->ops->method) WrapMethod(factor, "CeedGen_" #method "_C", factor->ops->method, Factor_##method);
  PHASES(WRAP)
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PCSetFromOptions() asks for a factor long before there are values, so an empty AIJ answers. */
static PetscErrorCode MatGetFactor_CeedGen(Mat mat, MatSolverType solver, MatFactorType kind, Mat *factor)
{
  Mat empty;

  PetscFunctionBegin;
  PetscCall(CreateAIJ(mat, NULL, &empty));
  PetscCall(MatSetUp(empty));
  PetscCall(MatPropagateSymmetryOptions(mat, empty));
  PetscCall(MatSetOptionsPrefixFactor(empty, mat->factorprefix));
  PetscCall(MatGetFactor(empty, solver, kind, factor));
  PetscCall(MatDestroy(&empty));
  if (*factor) PetscCall(WrapPhases(*factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatGetFactor_CeedGen_PETSc(Mat mat, MatFactorType kind, Mat *factor)
{
  return MatGetFactor_CeedGen(mat, MATSOLVERPETSC, kind, factor);
}

/* PETSc's default preconditioner on one rank is whichever of these two is registered for the Mat's type. */
PetscErrorCode ShellRegisterFactors(void)
{
  PetscFunctionBegin;
  PetscCall(MatSolverTypeRegister(MATSOLVERPETSC, MATCEEDGEN, MAT_FACTOR_ILU, MatGetFactor_CeedGen_PETSc));
  PetscCall(MatSolverTypeRegister(MATSOLVERPETSC, MATCEEDGEN, MAT_FACTOR_ICC, MatGetFactor_CeedGen_PETSc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ShellSetFactorOps(MatOps ops)
{
  ops->getfactor = MatGetFactor_CeedGen;
}
