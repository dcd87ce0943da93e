#include "operator/linearity.h"
#include "operator/launch.h"

/* One trial at each point misses little, unless there are few points. */
static int CountTrials(Operator op, int turn)
{
  PetscInt64 points = 1;

  for (int i = 0; i < op->numIntegrals; i++) {
    const Integrand *is = &op->integrals[i]->is;

    points += is->cloud ? is->cloud->count : is->domain->numCells * is->domain->rule->numPoints;
  }
  return (int)PetscClipInterval(4096 / points, turn ? 1 : 4, 16);
}

PetscErrorCode OperatorFindNonlinear(Operator op, int turn, Integral *integral)
{
  const int      trials = CountTrials(op, turn);
  PetscErrorCode status;
  Buffer         verdicts;
  double        *found;

  PetscFunctionBegin;
  *integral = NULL;
  PetscCall(BufferCreate(OperatorGetBackend(op), op->numIntegrals * sizeof *found, NULL, &verdicts));
  PetscCall(PetscMalloc1(op->numIntegrals, &found));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  status = verdicts->backend->zero(verdicts->memory, verdicts->bytes);
  for (int i = 0; i < op->numIntegrals && !status; i++) {
    const Launch launch = {0, op->integrals[i]->is.domain->numBatches, .out = (double *)verdicts->memory + i,
                           .row = turn, .column = trials};

    status = IntegralRun(op->integrals[i], (Task){KERNEL_LINEARITY}, &launch);
  }
  if (!status) status = verdicts->backend->download(found, verdicts->memory, verdicts->bytes);
  PetscCall(PetscFPTrapPop());
  for (int i = 0; i < op->numIntegrals && !status && !*integral; i++)
    if (found[i] != 0) *integral = op->integrals[i];
  PetscCall(PetscFree(found));
  PetscCall(Release(&verdicts));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
