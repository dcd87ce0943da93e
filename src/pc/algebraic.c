#include "pc/algebraic.h"
#include "interface/loops.h"
#include "mat/device.h"
#include "operator/domain.h"
#include "operator/loop.h"
#include "operator/vecaccess.h"
#include "pc/chebyshev.h"
#include <petsc/private/pcmgimpl.h>

#define CYCLE_KEY "CeedGenAlgebraicCycle"

typedef struct {
  KSP smoother; /* these three are the PCMG's */
  Mat mat, prolongation;
  Vec factors, b, x, work; /* the finest level is given its b and x */
} AssembledLevel;

typedef struct {
  Shared          shared;
  const Backend  *backend;
  PetscInt        count, cycles;
  AssembledLevel *levels;
  PetscErrorCode (*solve)(KSP); /* PETSc's */
} * AlgebraicCycle;

static PetscErrorCode AlgebraicCycleClear(void *object)
{
  AlgebraicCycle c = object;

  PetscFunctionBegin;
  for (AssembledLevel *level = c->levels; level < c->levels + c->count; level++)
    for (Vec **v = (Vec *[]){&level->factors, &level->b, &level->x, &level->work, NULL}; *v; v++)
      PetscCall(VecDestroy(*v));
  PetscCall(PetscFree(c->levels));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills in the arrays. Each thread of a team gets a few entries of a row. */
static PetscErrorCode Run(AlgebraicCycle c, Mat mat, SparseArguments a, Vec x, Vec b, Vec factors, Vec y)
{
  const Vec       vecs[]      = {x, b, factors, y};
  VecAccess       accesses[4] = {{0}};
  PetscErrorCode  status      = PETSC_SUCCESS;
  const PetscInt *starts, *columns;
  PetscScalar    *values;
  MatInfo         info;

  PetscFunctionBegin;
  PetscCall(MatSeqAIJGetCSRAndMemType(mat, &starts, &columns, &values, NULL));
  PetscCall(MatGetInfo(mat, MAT_LOCAL, &info));
  a.numRows = mat->rmap->n, a.starts = (const int *)starts, a.columns = (const int *)columns, a.values = values;
  for (a.team = 1; x && c->backend->onDevice && a.team < 32 && 6.0 * a.team * (double)a.numRows < info.nz_used;)
    a.team *= 2;
  for (int k = 0; k < 4 && !status; k++)
    if (vecs[k]) status = VecAccessGetArray(c->backend, vecs[k], k < 3 ? VEC_READ : VEC_MODIFY, &accesses[k]);
  a.x = accesses[0].array, a.b = accesses[1].array, a.factors = accesses[2].array, a.y = accesses[3].array;
  if (!status) status = LoopRun(c->backend, "sparse", a.numRows * a.team, &a, x ? 2 * info.nz_used : 0);
  for (int k = 0; k < 4; k++) CallAnyway(status, VecAccessEnd(&accesses[k]));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The iterate is in pair[0], and each step writes the next one over the one before, in pair[1]. */
static PetscErrorCode Smooth(AlgebraicCycle c, const AssembledLevel *level, Vec b, PetscBool fromZero, Vec pair[2])
{
  Recurrence step = ChebyshevFirstStep(level->smoother);

  PetscFunctionBegin;
  for (PetscInt k = 0; k < level->smoother->max_it; k++, step = ChebyshevNextStep(step)) {
    const Vec             x = k || !fromZero ? pair[0] : NULL, y = pair[1];
    const SparseArguments a = {.ofY = k > fromZero ? -step.decay : 0, .ofX = x ? 1 + step.decay : 0, .gain = step.gain};

    PetscCall(Run(c, level->mat, a, x, b, level->factors, y));
    pair[1] = pair[0], pair[0] = y;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The steps before and after are as many, so the last one writes x. */
static PetscErrorCode CycleOn(AlgebraicCycle c, const AssembledLevel *level, Vec b, PetscBool fromZero, Vec x)
{
  const AssembledLevel *below  = level - 1;
  Vec                   pair[] = {x, level->work};

  PetscFunctionBegin;
  PetscCall(Smooth(c, level, b, fromZero, pair));
  PetscCall(Run(c, level->mat, (SparseArguments){.gain = 1}, pair[0], b, NULL, pair[1]));
  PetscCall(VecZeroEntries(below->b));
  PetscCall(Run(c, level->prolongation, (SparseArguments){.transpose = 1}, pair[1], NULL, NULL, below->b));
  PetscCall(below == c->levels ? KSPSolve(below->smoother, below->b, below->x)
                               : CycleOn(c, below, below->b, PETSC_TRUE, below->x));
  PetscCall(Run(c, level->prolongation, (SparseArguments){.ofY = 1, .gain = -1}, below->x, NULL, NULL, pair[0]));
  PetscCall(Smooth(c, level, b, PETSC_FALSE, pair));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_Algebraic(KSP ksp)
{
  AlgebraicCycle c;
  PetscBool      inReach[2];

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)ksp, CYCLE_KEY, &c));
  for (int k = 0; k < 2; k++) PetscCall(VecIsInReach(c->backend, k ? ksp->vec_sol : ksp->vec_rhs, &inReach[k]));
  if (!inReach[0] || !inReach[1] || !ksp->guess_zero || ksp->transpose_solve || c->levels->smoother->reason < 0)
    PetscFunctionReturn(c->solve(ksp));
  for (PetscInt k = 0; k < c->cycles; k++)
    PetscCall(CycleOn(c, &c->levels[c->count - 1], ksp->vec_rhs, !k, ksp->vec_sol));
  if (c->levels->smoother->reason < 0) PetscFunctionReturn(c->solve(ksp)); /* which reports the failure */
  PetscCall(KSP_RemoveNullSpace(ksp, ksp->vec_sol));
  ksp->its    = 1;
  ksp->reason = KSP_CONVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On the host, PETSc's product is the faster where rows come in blocks. On the device, it leaves out empty rows if
   those are most. */
static PetscErrorCode SuitsKernel(const Backend *backend, Mat mat, PetscBool *suits)
{
  PetscInt        filled = 0, rows;
  const PetscInt *starts;
  PetscBool       done, bound;

  PetscFunctionBegin;
  PetscCall(MatBoundToCPU(mat, &bound));
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)mat, MATSEQAIJ, suits));
  *suits = *suits && mat->rmap->n && IsDeviceAIJ(mat) == backend->onDevice &&
           (backend->onDevice ? backend->usesDeviceVecs && !bound : mat->rmap->bs <= 1);
  if (!*suits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetRowIJ(mat, 0, PETSC_FALSE, PETSC_FALSE, &rows, &starts, NULL, &done));
  for (PetscInt row = 0; row < rows; row++) filled += starts[row + 1] > starts[row];
  *suits = filled > rows / 2 && rows < INT_MAX / 64;
  PetscCall(MatRestoreRowIJ(mat, 0, PETSC_FALSE, PETSC_FALSE, &rows, &starts, NULL, &done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadLevel(const Backend *backend, const PC_MG_Levels *given, AssembledLevel *level,
                                PetscBool *suits)
{
  PetscFunctionBegin;
  *level = (AssembledLevel){given->smoothd, given->A, given->interpolate};
  *suits = given->smoothu == given->smoothd && given->cycles == PC_MG_CYCLE_V && !given->eventsmoothsolve &&
           !given->cr && given->restrct == given->interpolate && given->A == given->smoothd->pc->mat &&
           given->interpolate->rmap->n == given->A->rmap->n;
  if (*suits) PetscCall(ChebyshevIsPlain(level->smoother, suits));
  if (*suits) PetscCall(SuitsKernel(backend, level->mat, suits));
  if (*suits) PetscCall(SuitsKernel(backend, level->prolongation, suits));
  if (*suits) PetscCall(ChebyshevCreateJacobiFactors(level->smoother, &level->factors));
  if ((*suits = level->factors != NULL)) PetscCall(VecDuplicate(level->factors, &level->work));
  if (*suits) PetscCall(VecIsInReach(backend, level->factors, suits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsMultigrid(KSP solver, const Backend *backend, PetscBool *is)
{
  const PC_MG *mg = solver->pc->data;
  PetscBool    deterministic;

  PetscFunctionBegin;
  PetscCall(IsDeterministic(backend, &deterministic));
  PetscCall(PetscObjectTypeCompare((PetscObject)solver, KSPPREONLY, is));
  if (*is) PetscCall(PetscObjectTypeCompareAny((PetscObject)solver->pc, is, PCGAMG, PCMG, ""));
  *is = *is && !deterministic && sizeof(PetscInt) == sizeof(int) && solver->pc->setupcalled &&
        !solver->pc->failedreason && !solver->numbermonitors && mg->am == PC_MG_MULTIPLICATIVE && mg->nlevels > 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AlgebraicCycleFuse(KSP solver, const Backend *backend)
{
  const PC_MG   *mg = solver->pc->data;
  AlgebraicCycle c;
  PetscBool      suits;

  PetscFunctionBegin;
  PetscCall(AlgebraicCycleUnfuse(solver));
  PetscCall(IsMultigrid(solver, backend, &suits));
  if (!suits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedNewOn(solver, CYCLE_KEY, AlgebraicCycleClear, &c));
  PetscCall(PetscCalloc1(mg->nlevels, &c->levels));
  c->backend = backend, c->count = mg->nlevels, c->cycles = mg->cyclesperpcapply, c->solve = solver->ops->solve;
  c->levels->smoother = mg->levels[0]->smoothd;
  for (PetscInt k = 1; k < c->count; k++) {
    PetscCall(KSPSetUp(mg->levels[k]->smoothd));
    PetscCall(ReadLevel(backend, mg->levels[k], &c->levels[k], &suits));
    if (!suits) PetscFunctionReturn(AlgebraicCycleUnfuse(solver));
    PetscCall(MatCreateVecs(c->levels[k].prolongation, &c->levels[k - 1].x, NULL));
    PetscCall(VecDuplicate(c->levels[k - 1].x, &c->levels[k - 1].b));
  }
  solver->ops->solve = KSPSolve_Algebraic;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AlgebraicCycleUnfuse(KSP solver)
{
  AlgebraicCycle c;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)solver, CYCLE_KEY, &c));
  if (c && solver->ops->solve == KSPSolve_Algebraic) solver->ops->solve = c->solve;
  PetscCall(SharedAttach((PetscObject)solver, CYCLE_KEY, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
