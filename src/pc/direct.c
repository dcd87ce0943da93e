#include "pc/direct.h"
#include "mat/device.h"
#include "mat/noise.h"
#include "mat/shell.h"
#include "pc/boxes.h"
#include <petsc/private/pcimpl.h>

/* In order of speed. CHOLMOD raises an error for a matrix that is not definite, so that must be known. */
static const struct {
  MatSolverType name;
  MatFactorType type;
  PetscBool     needsSPD;
} packages[] = {{MATSOLVERCHOLMOD, MAT_FACTOR_CHOLESKY, PETSC_TRUE},
                {MATSOLVERMUMPS, MAT_FACTOR_CHOLESKY},
                {MATSOLVERMUMPS, MAT_FACTOR_LU}};

enum { NUM_PACKAGES = PETSC_STATIC_ARRAY_LENGTH(packages) };

typedef struct {
  Shared         shared;
  const Backend *backend;
  Dissection     dissection;
  PetscBool      symmetric, spd; /* it seems so; it is known to be */
  PetscBool      singular;
  int            package;    /* the first that has not failed */
  Mat            factor;     /* its own */
  Factors        factors[2]; /* of the matrix, and of its transpose once that is needed */
  PetscBool      current[2];
  VecScatter     scatter; /* to rank 0, if there are several */
  Vec            whole[2];
} * Direct;

static PetscErrorCode DirectClear(void *object)
{
  Direct direct = object;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    PetscCall(Release(&direct->factors[k]));
    PetscCall(VecDestroy(&direct->whole[k]));
  }
  PetscCall(MatDestroy(&direct->factor));
  PetscCall(Release(&direct->dissection));
  PetscCall(VecScatterDestroy(&direct->scatter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix that it cannot factor is no error. */
static PetscErrorCode FactorByPackage(Direct direct, Mat whole, MatFactorError *error)
{
  const PetscBool lu = packages[direct->package].type == MAT_FACTOR_LU, raises = whole->erroriffailure;
  MatFactorInfo   info;

  PetscFunctionBegin;
  PetscCall(MatFactorInfoInitialize(&info));
  PetscCall(MatSetErrorIfFailure(whole, PETSC_FALSE));
  if (!direct->factor) {
    PetscCall(MatGetFactor(whole, packages[direct->package].name, packages[direct->package].type, &direct->factor));
    PetscCall(MatSetOptionsPrefix(direct->factor, "ceedpmg_"));
    PetscCall(lu ? MatLUFactorSymbolic(direct->factor, whole, NULL, NULL, &info)
                 : MatCholeskyFactorSymbolic(direct->factor, whole, NULL, &info));
  }
  PetscCall((lu ? MatLUFactorNumeric : MatCholeskyFactorNumeric)(direct->factor, whole, &info));
  PetscCall(MatFactorGetError(direct->factor, error));
  PetscCall(MatSetErrorIfFailure(whole, raises));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether it solves for noise. It does not if the matrix has been taken for symmetric and is not. */
static PetscErrorCode IsSound(Mat factor, Mat whole, PetscBool *sound)
{
  PetscReal norms[3], size;
  Vec       v[3];

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(whole, &v[0], &v[1]));
  PetscCall(VecDuplicate(v[0], &v[2]));
  PetscCall(VecSetNoise(v[0]));
  PetscCall(MatSolve(factor, v[0], v[1]));
  PetscCall(MatResidual(whole, v[0], v[1], v[2]));
  for (int k = 0; k < 3; k++) PetscCall(VecNorm(v[k], NORM_INFINITY, &norms[k]));
  PetscCall(MatNorm(whole, NORM_INFINITY, &size));
  *sound = norms[2] < 1e-4 * norms[0] + 1e-13 * size * norms[1];
  for (int k = 0; k < 3; k++) PetscCall(VecDestroy(&v[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves no factor if none of them serves. */
static PetscErrorCode TryPackages(Direct direct, Mat whole)
{
  PetscFunctionBegin;
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  for (; direct->package < NUM_PACKAGES; direct->package++) {
    MatFactorError error = MAT_FACTOR_OTHER;
    PetscBool      usable, sound = PETSC_FALSE;

    PetscCall(MatGetFactorAvailable(whole, packages[direct->package].name, packages[direct->package].type, &usable));
    usable = usable && (direct->spd || !packages[direct->package].needsSPD) &&
             (direct->symmetric || packages[direct->package].type == MAT_FACTOR_LU);
    if (usable) PetscCall(FactorByPackage(direct, whole, &error));
    if (!error) PetscCall(IsSound(direct->factor, whole, &sound));
    if (sound) break;
    PetscCall(MatDestroy(&direct->factor));
  }
  PetscCall(PetscFPTrapPop());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveWhole(Direct direct, PetscBool transpose, Vec b, Vec x)
{
  if (!direct->factor) return FactorsSolve(direct->factors[transpose], b, x);
  return (transpose && packages[direct->package].type == MAT_FACTOR_LU ? MatSolveTranspose : MatSolve)(direct->factor,
                                                                                                       b, x);
}

static PetscErrorCode FactorWhole(Direct direct, Mat whole, PetscBool transpose)
{
  PetscFunctionBegin;
  if (!direct->dissection) PetscFunctionReturn(PETSC_SUCCESS);
  if (!transpose) PetscCall(TryPackages(direct, whole));
  if (direct->factor) PetscFunctionReturn(PETSC_SUCCESS);
  if (!direct->factors[transpose])
    PetscCall(FactorsCreate(direct->backend, direct->dissection, &direct->factors[transpose]));
  PetscCall(FactorsCompute(direct->factors[transpose], whole, transpose, direct->singular));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Factor(PC pc, Direct direct, PetscBool transpose)
{
  PetscErrorCode status;
  Mat           *whole = &pc->pmat;
  IS             all;

  PetscFunctionBegin;
  if (direct->scatter) {
    PetscCall(ISCreateStride(PETSC_COMM_SELF, direct->dissection ? direct->dissection->numUnknowns : 0, 0, 1, &all));
    PetscCall(MatCreateSubMatrices(pc->pmat, 1, &all, &all, MAT_INITIAL_MATRIX, &whole));
    PetscCall(ISDestroy(&all));
  }
  PetscCall(EventBegin(EVENT_FACTOR));
  status = FailOnAllRanks(PetscObjectComm((PetscObject)pc), FactorWhole(direct, *whole, transpose));
  PetscCall(EventEnd(EVENT_FACTOR));
  if (direct->scatter) PetscCall(MatDestroySubMatrices(1, &whole));
  PetscCall(status);
  direct->current[transpose] = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_Direct(PC pc)
{
  MatNullSpace null;
  PetscMPIInt  size;
  Direct       direct;
  Vec          model;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &direct));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)pc), &size));
  if (size > 1 && !direct->scatter) {
    PetscCall(MatCreateVecs(pc->pmat, &model, NULL));
    PetscCall(VecScatterCreateToZero(model, &direct->scatter, &direct->whole[0]));
    PetscCall(VecDuplicate(direct->whole[0], &direct->whole[1]));
    PetscCall(VecDestroy(&model));
  }
  PetscCall(MatGetNullSpace(pc->pmat, &null));
  if (pc->flag != SAME_NONZERO_PATTERN) PetscCall(MatDestroy(&direct->factor));
  direct->singular = null != NULL;
  direct->spd      = pc->pmat->spd == PETSC_BOOL3_TRUE;
  if (null || direct->backend->onDevice || IsDeviceAIJ(pc->pmat)) {
    direct->package = NUM_PACKAGES;
    PetscCall(MatDestroy(&direct->factor));
  }
  direct->current[0] = direct->current[1] = PETSC_FALSE;
  PetscCall(Factor(pc, direct, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(PC pc, PetscBool transpose, Vec b, Vec x)
{
  PetscErrorCode status = PETSC_SUCCESS;
  Direct         direct;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &direct));
  if (!direct->current[transpose]) PetscCall(Factor(pc, direct, transpose));
  if (!direct->scatter) PetscFunctionReturn(SolveWhole(direct, transpose, b, x));
  PetscCall(VecScatterBegin(direct->scatter, b, direct->whole[0], INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(direct->scatter, b, direct->whole[0], INSERT_VALUES, SCATTER_FORWARD));
  if (direct->dissection) status = SolveWhole(direct, transpose, direct->whole[0], direct->whole[1]);
  PetscCall(VecScatterBegin(direct->scatter, direct->whole[1], x, INSERT_VALUES, SCATTER_REVERSE));
  PetscCall(VecScatterEnd(direct->scatter, direct->whole[1], x, INSERT_VALUES, SCATTER_REVERSE));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Direct(PC pc, Vec b, Vec x)
{
  return Solve(pc, PETSC_FALSE, b, x);
}

static PetscErrorCode PCApplyTranspose_Direct(PC pc, Vec b, Vec x)
{
  return Solve(pc, PETSC_TRUE, b, x);
}

static PetscErrorCode PCView_Direct(PC pc, PetscViewer viewer)
{
  Direct direct;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &direct));
  if (direct->factor)
    PetscCall(PetscViewerASCIIPrintf(viewer, "%s by %s\n", MatFactorTypes[packages[direct->package].type],
                                     packages[direct->package].name));
  else if (direct->dissection)
    PetscCall(PetscViewerASCIIPrintf(
        viewer, "ceedgen's multifrontal method, on the %s back end: %d fronts, %.3g MB, %.3g flops to factor\n",
        direct->backend->name, direct->dissection->numFronts, 8e-6 * (double)direct->dissection->numValues,
        direct->dissection->flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatDissect(Mat mat, DM dm, PetscBool *fits, Dissection *dissection)
{
  const OperatorSum *sum;
  PetscBool          own = PETSC_TRUE;
  Box               *boxes;

  PetscFunctionBegin;
  *dissection = NULL;
  *fits       = mat->rmap->N < MAX_FACTOR_VALUES / 40;
  if (!*fits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCeedGenGetSum(mat, &sum));
  PetscCall(GatherBoxes(sum, dm, fits, &boxes));
  if (boxes) PetscCall(DissectionCreate((int)mat->rmap->N, boxes, INFINITY, MAX_FACTOR_VALUES, dissection));
  if (boxes) own = *dissection != NULL;
  PetscCall(PetscFree(boxes));
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)mat), &own));
  *fits = *fits && own;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSetDirect(PC pc, const Backend *backend, Dissection dissection, PetscBool symmetric)
{
  Direct direct;

  PetscFunctionBegin;
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(SharedNewOn(pc, "CeedGenDirect", DirectClear, &direct));
  direct->backend    = backend;
  direct->dissection = Retain(dissection);
  direct->symmetric  = symmetric;
  PetscCall(PCShellSetContext(pc, direct));
  PetscCall(PCShellSetName(pc, "the direct solver of ceedpmg"));
  PetscCall(PCShellSetSetUp(pc, PCSetUp_Direct));
  PetscCall(PCShellSetApply(pc, PCApply_Direct));
  PetscCall(PCShellSetApplyTranspose(pc, PCApplyTranspose_Direct));
  PetscCall(PCShellSetView(pc, PCView_Direct));
  PetscFunctionReturn(PETSC_SUCCESS);
}
