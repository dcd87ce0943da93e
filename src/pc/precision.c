#include "pc/precision.h"
#include "pc/convergence.h"
#include "pc/inner.h"

/* A larger error in the energy norm begins to cost iterations. */
static const PetscReal mostError = 1e-3;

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
  *p = (Precision){p->wanted};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With it, the right-hand side and the result lie equally far from 1. */
static PetscErrorCode ApplySingle(const Precision *p, PetscReal gain, PetscReal norm, Vec b, Vec x)
{
  PetscInt size;

  PetscFunctionBegin;
  PetscCall(VecGetSize(b, &size));
  PetscCall(SingleLevelsApply(p->levels, exp2(round(log2(sqrt((double)size / gain) / norm))), b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x gets the result in double. */
static PetscErrorCode Compare(Precision *p, PC mg, PetscReal norm, Vec b, Vec x)
{
  PetscScalar energies[2];
  PetscReal   size;
  Vec         error, product;

  PetscFunctionBegin;
  PetscCall(PCApply(mg, b, x));
  PetscCall(VecNorm(x, NORM_2, &size));
  if (!isnormal(size / norm)) PetscFunctionReturn(PrecisionUpdate(p));
  p->gain = PetscMax(size / norm, p->gain > 1e8 * size / norm ? 0 : p->gain);
  PetscCall(VecDuplicate(x, &error));
  PetscCall(VecDuplicate(x, &product));
  PetscCall(ApplySingle(p, p->gain, norm, b, error));
  PetscCall(VecAXPY(error, -1, x));
  PetscCall(MatMult(mg->pmat, error, product));
  PetscCall(VecDot(error, product, &energies[0]));
  PetscCall(VecDot(x, b, &energies[1]));
  PetscCall(VecDestroy(&error));
  PetscCall(VecDestroy(&product));
  p->error = sqrt(fabs(energies[0] / energies[1]));
  PetscCall(PetscInfo(mg, "In single precision, a cycle has the relative error %g\n", (double)p->error));
  if (p->error <= mostError) PetscFunctionReturn(PETSC_SUCCESS);
  p->refusal = "single would be too inexact";
  PetscCall(PrecisionUpdate(p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New coefficients are compared again only if the result shows that they have changed much. */
static PetscErrorCode ApplyFirst(Precision *p, PC mg, PetscReal norm, Vec b, Vec x)
{
  PetscReal size = 0;

  PetscFunctionBegin;
  if (p->gain > 0) PetscCall(ApplySingle(p, p->gain, norm, b, x));
  if (p->gain > 0) PetscCall(VecNorm(x, NORM_2, &size));
  if (!(size / norm < 10 * p->gain && size / norm > 1e-8 * p->gain)) PetscCall(Compare(p, mg, norm, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves *reason NULL if nothing speaks against single precision. Only the cycle's parts can differ between ranks, and
   only in what does not change while there are single levels. */
static PetscErrorCode FindReason(const Precision *p, const Hierarchy *h, PC mg, Vec b, Vec x, const char **reason)
{
  const Backend *backend = FormLevelGetSpace(&h->levels->field)->backend;
  PetscBool      fine;

  PetscFunctionBegin;
  *reason = p->wanted == PETSC_BOOL3_FALSE ? "an option says so"
            : !IsLargeEnough(p, h)         ? "the problem is small"
                                           : p->refusal;
  if (*reason) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SolveToleratesRounding(&fine));
  if (!fine) *reason = "only CG and flexible Krylov methods allow single";
  if (*reason) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SingleLevelsSuit(h, mg, &fine));
  if (fine) PetscCall(VecIsInReach(backend, b, &fine));
  if (fine) PetscCall(VecIsInReach(backend, x, &fine));
  if (!p->levels) PetscCall(OnAllRanks(PetscObjectComm((PetscObject)mg), &fine));
  if (!fine) *reason = "this cycle has no kernels in single";
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TrySingle(Precision *p, const Hierarchy *h, PC mg, PetscReal norm, Vec b, Vec x)
{
  PetscFunctionBegin;
  if (p->levels) PetscFunctionReturn(ApplySingle(p, p->gain, norm, b, x));
  PetscCall(SingleLevelsCreate(h, mg, &p->levels));
  if (!p->levels) p->refusal = "single lacks memory or a compiler";
  PetscCall(p->levels ? ApplyFirst(p, mg, norm, b, x) : PCApply(mg, b, x));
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
  status = TrySingle(p, h, mg, norm, b, x);
  PetscCall(PetscFPTrapPop());
  PetscCall(status);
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
    PetscCall(PetscViewerASCIIPrintf(viewer, "  precision: single above the coarsest level, with an error of %.0e\n",
                                     (double)p->error));
  PetscFunctionReturn(PETSC_SUCCESS);
}
