#include "pc/lanczos.h"
#include "mat/noise.h"

enum { MAX_STEPS = 40 };

/* The default smoother amplifies what lies above this multiple of the estimate: the sum of its interval's ends. */
static const PetscReal margin = 1.2;
/* A mode has about 1 / N of the start's weight, and less than this part of that in three cases of a thousand. */
static const PetscReal leastShare = 1e-5;

/* beta[k] is between rows k - 1 and k; beta[n] leads to the next row. */
typedef struct {
  int       n;
  PetscReal alpha[MAX_STEPS], beta[MAX_STEPS + 1];
} Tridiagonal;

/* Its eigenvalues below t are as many as the negative pivots of T - t. */
static int CountBelow(const Tridiagonal *T, PetscReal t)
{
  PetscReal pivot = 1;
  int       count = 0;

  for (int k = 0; k < T->n; k++) {
    pivot = T->alpha[k] - t - (k ? T->beta[k] * T->beta[k] / pivot : 0);
    if (pivot == 0) pivot = PETSC_REAL_MIN;
    count += pivot < 0;
  }
  return count;
}

/* In ascending order, by bisection. */
static PetscReal Eigenvalue(const Tridiagonal *T, int which)
{
  PetscReal low, high = 0;

  for (int k = 0; k < T->n; k++) high = PetscMax(high, PetscAbsReal(T->alpha[k]) + 2 * T->beta[k + 1]);
  low = -(high *= 2);
  for (int k = 0; k < 60; k++) {
    const PetscReal middle = (low + high) / 2;

    *(CountBelow(T, middle) > which ? &high : &low) = middle;
  }
  return high;
}

/* The modes from t upwards, for a t above T's eigenvalues, have at most this part of the start's weight:
   1 / sum_k p_k(t)^2, over the orthonormal polynomials of the recurrence. */
static PetscReal WeightAbove(const Tridiagonal *T, PetscReal t)
{
  PetscReal previous = 0, p = 1, sum = 1;

  for (int k = 0; k < T->n; k++) {
    PetscReal next;

    if (T->beta[k + 1] <= PETSC_SQRT_MACHINE_EPSILON * t) return 0; /* the space is invariant */
    next     = ((t - T->alpha[k]) * p - T->beta[k] * previous) / T->beta[k + 1];
    previous = p;
    p        = next;
    sum += p * p;
  }
  return 1 / sum;
}

/* Noise times the root of the diagonal gives all modes of D^-1 A the same weight. Plain noise would leave those of a
   stiff region less by the contrast. *sign is the diagonal's, or 0 if it has both. */
static PetscErrorCode SetStart(PC pc, Mat mat, Vec r, Vec diagonal, PetscReal *sign)
{
  PetscReal least, most;
  PetscBool jacobi;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCJACOBI, &jacobi));
  if (jacobi) { /* which has it already */
    PetscCall(VecSet(r, 1));
    PetscCall(PCApply(pc, r, diagonal));
    PetscCall(VecReciprocal(diagonal));
  } else PetscCall(MatGetDiagonal(mat, diagonal));
  PetscCall(VecMin(diagonal, NULL, &least));
  PetscCall(VecMax(diagonal, NULL, &most));
  *sign = (most > 0) - (least < 0);
  PetscCall(VecSqrtAbs(diagonal));
  PetscCall(VecSetNoise(r));
  PetscCall(VecPointwiseMult(r, r, diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The z_k = B r_k are orthogonal in the inner product of B^-1, in which their lengths are the beta_k:
   r_(k+1) = (A z_k - alpha_k r_k) / beta_k - r_(k-1) beta_k / beta_(k-1). Each pair of Vecs holds the last two. */
static PetscErrorCode Iterate(PC pc, Mat mat, PetscReal sign, Vec r[2], Vec z[2], Vec w, PetscReal ends[2])
{
  Tridiagonal T    = {0};
  PetscReal  *beta = T.beta, top = 0;
  PetscScalar dots[2];
  PetscInt    size;

  PetscFunctionBegin;
  PetscCall(VecGetSize(w, &size));
  PetscCall(PCApply(pc, r[0], z[0]));
  PetscCall(VecDot(r[0], z[0], dots));
  if (!(sign * dots[0] > 0)) PetscFunctionReturn(PETSC_SUCCESS);
  beta[0] = PetscSqrtReal(sign * dots[0]);
  for (int k = 0; k < MAX_STEPS; k++) {
    const int now = k % 2, other = !now;

    PetscCall(MatMult(mat, z[now], w));
    PetscCall(VecMDot(w, k ? 2 : 1, z, dots));
    T.alpha[k] = sign * dots[now] / (beta[k] * beta[k]);
    /* the entry above the diagonal, against the one below */
    if (k && !(PetscAbsReal(sign * dots[other] / (beta[k] * beta[k - 1]) - beta[k]) < 1e-3 * top))
      PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(VecAXPBYPCZ(r[other], 1 / beta[k], -T.alpha[k] / beta[k], k ? -beta[k] / beta[k - 1] : 0, w, r[now]));
    PetscCall(PCApply(pc, r[other], z[other]));
    PetscCall(VecDot(r[other], z[other], dots));
    if (!(sign * dots[0] >= 0) || PetscIsInfOrNanReal(dots[0])) PetscFunctionReturn(PETSC_SUCCESS);
    beta[++T.n] = PetscSqrtReal(sign * dots[0]);
    top         = Eigenvalue(&T, k);
    if (!(top > 0) || CountBelow(&T, -PETSC_SQRT_MACHINE_EPSILON * top)) PetscFunctionReturn(PETSC_SUCCESS);
    if (WeightAbove(&T, margin * top) * (PetscReal)size < leastShare) break;
  }
  ends[0] = PetscMax(Eigenvalue(&T, 0), PETSC_MACHINE_EPSILON * top);
  ends[1] = top;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LanczosEstimate(PC pc, PetscReal ends[2])
{
  enum { VECS = 5 };
  PetscReal sign = 0;
  Mat       mat, pmat;
  Vec       v[VECS];

  PetscFunctionBegin;
  ends[0] = ends[1] = 0;
  PetscCall(PCGetOperators(pc, &mat, &pmat));
  PetscCall(MatCreateVecs(mat, &v[0], NULL));
  for (int k = 1; k < VECS; k++) PetscCall(VecDuplicate(v[0], &v[k]));
  PetscCall(SetStart(pc, pmat, v[0], v[4], &sign));
  if (sign != 0) PetscCall(Iterate(pc, mat, sign, &v[0], &v[2], v[4], ends));
  for (int k = 0; k < VECS; k++) PetscCall(VecDestroy(&v[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
