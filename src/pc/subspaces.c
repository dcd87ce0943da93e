#include "pc/subspaces.h"
#include "pc/anyvecs.h"
#include "pc/estimate.h"
#include "pc/smoother.h"
#include <petsc/private/pcimpl.h>

static PetscErrorCode SubspaceClear(void *object)
{
  Subspace s = object;

  PetscFunctionBegin;
  for (int k = 0; k < s->numParts; k++) PetscCall(Release(&s->parts[k]));
  PetscCall(MatDestroy(&s->map));
  PetscCall(KSPDestroy(&s->solver));
  PetscCall(MatDestroy(&s->mat));
  PetscCall(MatDestroy(&s->pmat));
  PetscCall(VecDestroy(&s->b));
  PetscCall(VecDestroy(&s->x));
  PetscCall(VecDestroy(&s->r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubspaceCreate(const char name[], Mat mat, Subspace *space)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)mat));
  PetscCall(SharedNew(SubspaceClear, space));
  snprintf((*space)->name, sizeof(*space)->name, "%s", name);
  (*space)->mat    = mat;
  (*space)->weight = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubspaceCreateSolver(Subspace s, PC owner, const char prefix[])
{
  const PetscObject object = (PetscObject)owner;
  PC                pc;

  PetscFunctionBegin;
  PetscCall(KSPCreate(PetscObjectComm(object), &s->solver));
  PetscCall(PetscObjectIncrementTabLevel((PetscObject)s->solver, object, 1));
  PetscCall(PetscObjectSetOptions((PetscObject)s->solver, object->options));
  PetscCall(KSPSetNestLevel(s->solver, owner->kspnestlevel + 1));
  PetscCall(KSPSetOptionsPrefix(s->solver, object->prefix));
  PetscCall(KSPAppendOptionsPrefix(s->solver, prefix));
  PetscCall(KSPSetErrorIfNotConverged(s->solver, owner->erroriffailure));
  PetscCall(KSPSetType(s->solver, KSPPREONLY));
  PetscCall(KSPSetOperators(s->solver, s->mat, s->pmat ?: s->mat));
  PetscCall(KSPGetPC(s->solver, &pc));
  PetscCall(PetscObjectSetOptions((PetscObject)pc, object->options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubspaceCreateSmoother(Subspace s, PC owner, const char prefix[], PetscInt steps, PetscBool *definite)
{
  PetscBool found;

  PetscFunctionBegin;
  PetscCall(SubspaceCreateSolver(s, owner, prefix));
  PetscCall(KSPSetType(s->solver, KSPCHEBYSHEV));
  PetscCall(KSPSetNormType(s->solver, KSP_NORM_NONE));
  PetscCall(KSPSetConvergenceTest(s->solver, KSPConvergedSkip, NULL, NULL));
  PetscCall(PetscOptionsGetInt(((PetscObject)s->solver)->options, ((PetscObject)s->solver)->prefix, "-ksp_max_it",
                               &steps, NULL));
  PetscCheck(steps > 0, PetscObjectComm((PetscObject)owner), PETSC_ERR_ARG_OUTOFRANGE,
             "A smoother needs at least one step, and -%sksp_max_it is %" PetscInt_FMT,
             ((PetscObject)s->solver)->prefix, steps);
  PetscCall(SmootherSetDefaults(s->solver, s->mat, (Smoothing){SMOOTHER_JACOBI, steps}));
  PetscCall(KSPSetFromOptions(s->solver));
  PetscCall(SmootherUseLanczos(s->solver, &found));
  PetscCall(KSPSetUp(s->solver));
  PetscCall(SmootherUseLanczos(s->solver, &found));
  PetscCall(SmootherFuse(s->solver));
  *definite = *definite && found;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubspaceAddPart(Subspace whole, const char name[], Mat mat, Mat map, PetscScalar weight, Subspace *part)
{
  PetscFunctionBegin;
  PetscCall(SubspaceCreate(name, mat, part));
  PetscCall(PetscObjectReference((PetscObject)map));
  (*part)->map                    = map;
  (*part)->weight                 = weight;
  whole->parts[whole->numParts++] = *part;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One application of a PC. */
typedef struct {
  PC        pc;
  PetscBool transpose;
} Pass;

static PetscErrorCode RunCycle(Pass pass, Subspace s, Vec b, Vec x);

/* If x is `fresh`, it counts as zero. */
static PetscErrorCode Smooth(Pass pass, Subspace s, PetscBool fresh, Vec b, Vec x)
{
  PetscBool once;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)s->solver, KSPPREONLY, &once));
  PetscCheck(fresh || !once, PetscObjectComm((PetscObject)s->solver), PETSC_ERR_SUP,
             "A smoother must take an initial guess; use -%sksp_type richardson", ((PetscObject)s->solver)->prefix);
  PetscCall(KSPSetInitialGuessNonzero(s->solver, !fresh));
  PetscCall((pass.transpose ? KSPSolveTranspose : KSPSolve)(s->solver, b, x));
  PetscCall(KSPCheckSolve(s->solver, pass.pc, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Correct(Pass pass, Subspace s, Subspace part, PetscBool fresh, Vec b, Vec x)
{
  PetscFunctionBegin;
  if (!part->b) PetscCall(MatCreateVecs(part->mat, &part->x, &part->b));
  if (!fresh && !s->r) PetscCall(MatCreateVecs(s->mat, NULL, &s->r));
  if (!fresh && !pass.transpose) PetscCall(MatResidual(s->mat, b, x, s->r));
  if (!fresh && pass.transpose) PetscCall(PCMGResidualTransposeDefault(s->mat, b, x, s->r));
  PetscCall(MatMultTranspose(part->map, fresh ? b : s->r, part->b));
  PetscCall(RunCycle(pass, part, part->b, part->x));
  PetscCall(fresh ? MatMult(part->map, part->x, x) : MatMultAdd(part->map, part->x, x, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunCycle(Pass pass, Subspace s, Vec b, Vec x)
{
  const int first = !s->solver, last = s->numParts;

  PetscFunctionBegin;
  for (int turn = first; turn <= 2 * last - first; turn++) {
    const int k = PetscMin(turn, 2 * last - turn);

    PetscCall(k ? Correct(pass, s, s->parts[k - 1], turn == first, b, x) : Smooth(pass, s, !turn, b, x));
  }
  if (s->filters) {
    if (!s->r) PetscCall(MatCreateVecs(s->mat, NULL, &s->r));
    PetscCall((pass.transpose ? MatMultTranspose : MatMult)(s->mat, x, s->r));
    PetscCall(Smooth(pass, s, PETSC_TRUE, s->r, x));
  }
  PetscCall(VecScale(x, s->weight));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(PC pc, PetscBool transpose, Vec b, Vec x)
{
  Subspace s;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &s));
  PetscCall(RunCycle((Pass){pc, transpose}, s, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Subspace(PC pc, Vec b, Vec x)
{
  return Apply(pc, PETSC_FALSE, b, x);
}

static PetscErrorCode PCApplyTranspose_Subspace(PC pc, Vec b, Vec x)
{
  return Apply(pc, PETSC_TRUE, b, x);
}

static PetscErrorCode View(Subspace s, PetscViewer viewer)
{
  PetscInt size;

  PetscFunctionBegin;
  PetscCall(MatGetSize(s->mat, &size, NULL));
  PetscCall(PetscViewerASCIIPrintf(viewer, "%s: %" PetscInt_FMT " unknowns\n", s->name, size));
  if (s->solver) PetscCall(KSPView(s->solver, viewer));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  for (int k = 0; k < s->numParts; k++) PetscCall(View(s->parts[k], viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCView_Subspace(PC pc, PetscViewer viewer)
{
  Subspace s;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(pc, &s));
  PetscCall(View(s, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSetSubspace(PC pc, Subspace space)
{
  PetscFunctionBegin;
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(SharedAttach((PetscObject)pc, "CeedGenSubspace", space));
  PetscCall(PCShellSetContext(pc, space));
  PetscCall(PCShellSetName(pc, "a cycle of corrections from subspaces"));
  PetscCall(PCShellSetSetUp(pc, PCAcceptAnyVecs));
  PetscCall(PCShellSetApply(pc, PCApply_Subspace));
  PetscCall(PCShellSetApplyTranspose(pc, PCApplyTranspose_Subspace));
  PetscCall(PCShellSetView(pc, PCView_Subspace));
  PetscFunctionReturn(PETSC_SUCCESS);
}
