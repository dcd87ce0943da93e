/* KSPCEEDPOLYNOMIAL: a smoother that multiplies the error by a polynomial of B A, which it fits to the matrix. */
#include "mat/noise.h"
#include "pc/types.h"
#include <petsc/private/kspimpl.h>
#include <petscblaslapack.h>

enum { MAX_DEGREE = 12, MAX_FITS = 3, SWEEPS = 2 };

typedef struct {
  PetscInt  degree;
  PetscReal coefficients[MAX_DEGREE + 1]; /* of the powers of B A; the first is 1 */
} Polynomial;

/* What a fit needs. Errors are measured with the absolute diagonal as weights, so that stiff and soft regions count
   alike. */
typedef struct {
  Mat       mat;
  Vec       weights, work, *powers; /* (B A)^k e */
  PetscReal gram[MAX_DEGREE + 1][MAX_DEGREE + 1];
} Fit;

/* Above the limit, the powers are too nearly dependent for a fit. */
static PetscInt ChooseDegree(KSP ksp)
{
  return PetscClipInterval(ksp->max_it, 1, MAX_DEGREE);
}

static PetscErrorCode ComputePowers(KSP ksp, Fit *fit)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < ((Polynomial *)ksp->data)->degree; k++) {
    PetscCall(MatMult(fit->mat, fit->powers[k], fit->work));
    PetscCall(PCApply(ksp->pc, fit->work, fit->powers[k + 1]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Scales the error to 1, and gives the norm that it had. */
static PetscErrorCode Normalize(Fit *fit, PetscReal *norm)
{
  PetscFunctionBegin;
  PetscCall(VecPointwiseMult(fit->work, fit->weights, fit->powers[0]));
  PetscCall(VecDot(fit->work, fit->powers[0], norm));
  *norm = PetscSqrtReal(*norm);
  if (*norm > 0) PetscCall(VecScale(fit->powers[0], 1 / *norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the error to those whose images are to be small, and solves for the coefficients by least squares. */
static PetscErrorCode Refit(KSP ksp, Fit *fit, PetscReal weight)
{
  Polynomial *const  p = ksp->data;
  const PetscBLASInt n = (PetscBLASInt)p->degree, one = 1, room = 8 * MAX_DEGREE;
  PetscReal          matrix[MAX_DEGREE * MAX_DEGREE], dots[MAX_DEGREE + 1], scales[MAX_DEGREE], work[8 * MAX_DEGREE];
  PetscReal         *c = p->coefficients + 1, least = 1e-14;
  PetscBLASInt       rank, info;

  PetscFunctionBegin;
  PetscCall(ComputePowers(ksp, fit));
  for (int i = 0; i <= n; i++) {
    PetscCall(VecPointwiseMult(fit->work, fit->weights, fit->powers[i]));
    PetscCall(VecMDot(fit->work, n + 1, fit->powers, dots));
    for (int j = 0; j <= n; j++) fit->gram[i][j] += weight * dots[j];
  }
  for (int i = 0; i < n; i++) {
    if (!isnormal(fit->gram[i + 1][i + 1])) PetscFunctionReturn(PETSC_SUCCESS);
    scales[i] = 1 / PetscSqrtReal(fit->gram[i + 1][i + 1]);
  }
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) matrix[i * n + j] = fit->gram[1 + i][1 + j] * scales[i] * scales[j];
  for (int i = 0; i < n; i++) c[i] = -fit->gram[1 + i][0] * scales[i];
  PetscCallBLAS("LAPACKgelss", LAPACKgelss_(&n, &n, &one, matrix, &n, c, &n, dots, &least, &rank, work, &room, &info));
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's gelss failed with code %d", (int)info);
  for (int i = 0; i < n; i++) c[i] *= scales[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first polynomial is GMRES's for noise. Noise hides the few modes that it amplifies, but sweeps bring them out,
   and what those leave then joins the fit, unless that is little. */
static PetscErrorCode FitPolynomial(KSP ksp, Fit *fit)
{
  Polynomial *const p = ksp->data;
  PetscReal         growth;

  PetscFunctionBegin;
  PetscCall(VecSetNoise(fit->powers[0]));
  PetscCall(VecCopy(fit->weights, fit->work));
  PetscCall(VecSqrtAbs(fit->work));
  PetscCall(VecPointwiseDivide(fit->powers[0], fit->powers[0], fit->work));
  PetscCall(Normalize(fit, &growth));
  for (int round = 1; round <= MAX_FITS; round++) {
    PetscCall(Refit(ksp, fit, round > 1 ? 0.1 : 1));
    for (int sweep = 0; sweep < SWEEPS && round < MAX_FITS; sweep++) {
      if (sweep) PetscCall(ComputePowers(ksp, fit));
      PetscCall(VecMAXPY(fit->powers[0], p->degree, p->coefficients + 1, fit->powers + 1));
      PetscCall(Normalize(fit, &growth));
    }
    PetscCall(PetscInfo(ksp, "Fit %d: a sweep multiplies an error by %g\n", round, (double)growth));
    if (!(growth > 0.3)) break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPDestroy_CeedPolynomial(KSP ksp)
{
  return PetscFree(ksp->data);
}

static PetscErrorCode KSPSetUp_CeedPolynomial(KSP ksp)
{
  Polynomial *const p   = ksp->data;
  Fit               fit = {0};
  Mat               pmat;

  PetscFunctionBegin;
  *p = (Polynomial){ChooseDegree(ksp), {1}};
  PetscCall(KSPSetWorkVecs(ksp, 3));
  PetscCall(PCGetOperators(ksp->pc, &fit.mat, &pmat));
  fit.weights = ksp->work[0], fit.work = ksp->work[1];
  PetscCall(MatGetDiagonal(pmat, fit.weights));
  PetscCall(VecAbs(fit.weights));
  PetscCall(VecDuplicateVecs(fit.work, p->degree + 1, &fit.powers));
  PetscCall(FitPolynomial(ksp, &fit));
  PetscCall(VecDestroyVecs(p->degree + 1, &fit.powers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* By Horner's rule, x loses (c_1 + c_2 B A + ...) B r. */
static PetscErrorCode KSPSolve_CeedPolynomial(KSP ksp)
{
  const Polynomial *p = ksp->data;
  Vec               r, z, t;
  Mat               mat;

  PetscFunctionBegin;
  if (p->degree != ChooseDegree(ksp)) PetscCall(KSPSetUp_CeedPolynomial(ksp));
  r = ksp->guess_zero ? ksp->vec_rhs : ksp->work[0], z = ksp->work[1], t = ksp->work[2];
  PetscCall(PCGetOperators(ksp->pc, &mat, NULL));
  if (!ksp->guess_zero) {
    PetscCall(KSP_MatMult(ksp, mat, ksp->vec_sol, r));
    PetscCall(VecAYPX(r, -1, ksp->vec_rhs));
  }
  PetscCall(KSP_PCApply(ksp, r, z));
  for (PetscInt k = p->degree - 1; k > 0; k--) {
    PetscCall(KSP_MatMult(ksp, mat, z, t));
    PetscCall(VecAXPBY(t, p->coefficients[k], k == p->degree - 1 ? p->coefficients[k + 1] : 1, r));
    PetscCall(KSP_PCApply(ksp, t, z));
  }
  PetscCall(VecAXPY(ksp->vec_sol, p->degree > 1 ? -1 : -p->coefficients[1], z));
  ksp->its    = p->degree;
  ksp->reason = KSP_CONVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  KSPCEEDPOLYNOMIAL - "ceedpolynomial", a smoother for unsymmetric and indefinite matrices

  Options Database Keys:
+ -mg_levels_ksp_type ceedpolynomial - makes it the smoother of `PCCEEDPMG`, which chooses it by itself for advection
- -mg_levels_ksp_max_it k            - the degree, of which at most 12 count

  Note:
  Its set-up fits a polynomial as `KSPGMRES` would for a random error. Each solve applies that same polynomial, so it
  is a linear map, takes no inner products, and needs no flexible method around it.

.seealso: `PCCEEDPMG`
M*/
PetscErrorCode KSPCreate_CeedPolynomial(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(PetscNew((Polynomial **)&ksp->data));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));
  ksp->setupnewmatrix = PETSC_TRUE;
  ksp->ops->setup     = KSPSetUp_CeedPolynomial;
  ksp->ops->solve     = KSPSolve_CeedPolynomial;
  ksp->ops->destroy   = KSPDestroy_CeedPolynomial;
  PetscFunctionReturn(PETSC_SUCCESS);
}
