#include "pc/precision.h"
#include "mat/noise.h"
#include "pc/convergence.h"
#include "pc/inner.h"
#include <float.h>

/* A larger error in the energy norm begins to cost iterations. So does a larger ratio of diagonal entries, where the
   cycle misses the motion of a stiff part: no trial shows that, but rounding then hides that motion from the Krylov
   method. */
static const PetscReal mostError = 1e-3, mostContrast = 2e8;

/* On a processor, fewer unknowns for each rank would not repay the compiler's time. */
enum { LEAST_UNKNOWNS = 30000 };

static PetscBool IsLargeEnough(const Precision *p, const Hierarchy *h)
{
  const Space space = FormLevelGetSpace(&h->levels[h->count - 1].field);

  return p->wanted == PETSC_BOOL3_TRUE || space->backend->onDevice ||
         space->layout->N / space->layout->size >= LEAST_UNKNOWNS;
}

PetscErrorCode PrecisionAnnounce(const Precision *p, const Hierarchy *h)
{
  return p->wanted != PETSC_BOOL3_FALSE && IsLargeEnough(p, h) ? SingleLevelsAnnounce(h) : PETSC_SUCCESS;
}

PetscErrorCode PrecisionUpdate(Precision *p)
{
  return Release(&p->levels);
}

PetscErrorCode PrecisionReset(Precision *p)
{
  PetscFunctionBegin;
  PetscCall(Release(&p->levels));
  PetscCall(VecDestroy(&p->diagonal));
  *p = (Precision){p->wanted};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refuse(Precision *p, const char why[])
{
  p->refusal = why;
  return PrecisionUpdate(p);
}

/* With this scale, the right-hand side and the result lie equally far from 1. */
static PetscErrorCode ApplySingle(const Precision *p, PetscBool trial, Vec b, Vec x)
{
  PetscReal norm;
  PetscInt  size;

  PetscFunctionBegin;
  PetscCall(VecGetSize(b, &size));
  PetscCall(VecNorm(b, NORM_2, &norm));
  PetscCall(SingleLevelsApply(p->levels, exp2(round(log2(sqrt((double)size * p->typical) / norm))), trial, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rounding harms most where the result is large and has little energy, as when a stiff inclusion moves. Noise times the
   root of the diagonal loads all modes alike, so the result is mostly such a mode, whatever the program's load is. The
   error is at least what rounding each entry by itself would cost, since a constant can be lucky. */
static PetscErrorCode Compare(Precision *p, PC mg, Vec diagonal)
{
  PetscScalar energies[3];
  PetscReal   least, most;
  Vec        *v; /* the load, the result in double, its error in single */

  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)diagonal));
  PetscCall(VecDestroy(&p->diagonal));
  p->diagonal = diagonal;
  PetscCall(VecMin(diagonal, NULL, &least));
  PetscCall(VecMax(diagonal, NULL, &most));
  if (!(most < mostContrast * least)) PetscFunctionReturn(Refuse(p, "the diagonal's entries are too far apart"));
  p->typical = sqrt(least) * sqrt(most);
  PetscCall(VecDuplicateVecs(diagonal, 3, &v));
  PetscCall(VecCopy(diagonal, v[1]));
  PetscCall(VecSqrtAbs(v[1]));
  PetscCall(VecSetNoise(v[0]));
  PetscCall(VecPointwiseMult(v[0], v[0], v[1]));
  PetscCall(PCApply(mg, v[0], v[1]));
  PetscCall(VecDot(v[1], v[0], &energies[0]));
  PetscCall(VecPointwiseMult(v[2], v[1], diagonal));
  PetscCall(VecDot(v[1], v[2], &energies[2]));
  PetscCall(ApplySingle(p, PETSC_TRUE, v[0], v[2]));
  PetscCall(VecAXPY(v[2], -1, v[1]));
  PetscUseTypeMethod(mg->pmat, mult, v[2], v[1]); /* MatMult() may refuse what is not finite */
  PetscCall(VecDot(v[2], v[1], &energies[1]));
  PetscCall(VecDestroyVecs(3, &v));
  p->error = sqrt((fabs(energies[1]) + PetscSqr(FLT_EPSILON / 2) * energies[2]) / fabs(energies[0]));
  p->gain  = 0;
  PetscCall(PetscInfo(mg, "In single precision, a cycle has the relative error %g\n", (double)p->error));
  if (!(p->error <= mostError)) PetscCall(Refuse(p, "single would be too inexact"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether no entry has grown or shrunk threefold since the last comparison. */
static PetscErrorCode IsLikeCompared(const Precision *p, Vec diagonal, PetscBool *alike)
{
  PetscReal least, most;
  Vec       ratios;

  PetscFunctionBegin;
  if (!(*alike = p->diagonal != NULL)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(diagonal, &ratios));
  PetscCall(VecPointwiseDivide(ratios, diagonal, p->diagonal));
  PetscCall(VecMin(ratios, NULL, &least));
  PetscCall(VecMax(ratios, NULL, &most));
  PetscCall(VecDestroy(&ratios));
  *alike = least > 1.0 / 3 && most < 3;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New coefficients are compared again if their diagonal has changed much, or if the result is far larger than it has
   been, as when the matrix nears a singular one. */
static PetscErrorCode ApplyFirst(Precision *p, PC mg, Vec b, Vec x)
{
  PetscReal load, size = 0;
  PetscBool alike;
  Vec       diagonal;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(mg->pmat, NULL, &diagonal));
  PetscCall(MatGetDiagonal(mg->pmat, diagonal));
  PetscCall(VecAbs(diagonal));
  PetscCall(IsLikeCompared(p, diagonal, &alike));
  if (!alike) PetscCall(Compare(p, mg, diagonal));
  PetscCall(VecNorm(b, NORM_2, &load));
  if (p->levels) PetscCall(ApplySingle(p, PETSC_TRUE, b, x));
  if (p->levels) PetscCall(VecNorm(x, NORM_2, &size));
  if (alike && !(size <= 10 * p->gain * load)) PetscCall(Compare(p, mg, diagonal));
  p->gain = PetscMax(p->gain, size / load);
  PetscCall(VecDestroy(&diagonal));
  if (!p->levels) PetscCall(PCApply(mg, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves *reason NULL if nothing speaks against single precision. Only the cycle's parts can differ between ranks, and
   only in what does not change while there are single levels. */
static PetscErrorCode FindReason(Precision *p, const Hierarchy *h, PC mg, Vec b, Vec x, const char **reason)
{
  const Backend *backend = FormLevelGetSpace(&h->levels->field)->backend;
  PetscBool      fine;
  Rounding       rounding;

  PetscFunctionBegin;
  *reason = p->wanted == PETSC_BOOL3_FALSE ? "an option says so"
            : !IsLargeEnough(p, h)         ? "each rank has few unknowns"
                                           : p->refusal;
  if (*reason) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SolveGetRounding(mg, &rounding));
  if (rounding == ROUNDING_DECEIVES) *reason = "only CG and flexible Krylov methods allow single";
  if (rounding == ROUNDING_HARMS) PetscCall(Refuse(p, *reason = "a solve was slow or failed"));
  if (*reason) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SingleLevelsSuit(h, mg, &fine));
  if (fine) PetscCall(VecIsInReach(backend, b, &fine));
  if (fine) PetscCall(VecIsInReach(backend, x, &fine));
  if (!p->levels) PetscCall(OnAllRanks(PetscObjectComm((PetscObject)mg), &fine));
  if (!fine) *reason = "this cycle has no kernels in single";
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TrySingle(Precision *p, const Hierarchy *h, PC mg, Vec b, Vec x)
{
  PetscFunctionBegin;
  if (p->levels) PetscFunctionReturn(ApplySingle(p, PETSC_FALSE, b, x));
  PetscCall(SingleLevelsCreate(h, mg, &p->levels));
  if (!p->levels) p->refusal = "single lacks memory or a compiler";
  PetscCall(p->levels ? ApplyFirst(p, mg, b, x) : PCApply(mg, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A coarse solver that fails makes the result infinite, and the PCMG then takes over to say why. */
PetscErrorCode PrecisionApply(Precision *p, const Hierarchy *h, PC mg, Vec b, Vec x)
{
  PetscReal          norm = 0;
  PetscErrorCode     status;
  KSPConvergedReason reason;
  KSP                coarse;

  PetscFunctionBegin;
  PetscCall(FindReason(p, h, mg, b, x, &p->reason));
  if (!p->reason) PetscCall(VecNorm(b, NORM_2, &norm));
  if (!isnormal(norm)) PetscFunctionReturn(PCApply(mg, b, x));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  status = TrySingle(p, h, mg, b, x);
  PetscCall(PetscFPTrapPop());
  PetscCall(status);
  if (p->levels) SolveNoteRounding();
  PetscCall(PCMGGetCoarseSolve(mg, &coarse));
  PetscCall(KSPGetConvergedReason(coarse, &reason));
  if (reason < 0 && reason != KSP_DIVERGED_ITS) PetscCall(PCApply(mg, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PrecisionView(const Precision *p, PetscViewer viewer)
{
  const char *why = p->refusal ?: p->reason;

  PetscFunctionBegin;
  if (why) PetscCall(PetscViewerASCIIPrintf(viewer, "  precision: double, since %s\n", why));
  else if (p->levels)
    PetscCall(PetscViewerASCIIPrintf(
        viewer, "  precision: single above the coarsest level, with an error of %.0e in its last trial\n",
        (double)p->error));
  PetscFunctionReturn(PETSC_SUCCESS);
}
