/* The limits come from sweeps of -ceedgen_tune_registers over the benchmark's cases. With 64, 80, 96, 128 and 168
   registers, 32, 24, 20, 16 and 12 warps fit. */
#include "operator/registers.h"
#include "operator/tune.h"

enum { REGISTERS = 65536, MAX_REGISTERS = 255, LIGHT_FLOPS = 200 /* of a pointwise function that needs few */ };

/* Only a simplex that merges has so little arithmetic that it needs more warps to hide its loads. */
static int CountForCell(const Plan *plan, double pointwiseFlops)
{
  const int live = plan->numIn + plan->scratchSize;

  if (!plan->sortedSize || plan->maxNodes || pointwiseFlops > LIGHT_FLOPS) return MAX_REGISTERS;
  return live <= 12 ? 64 : live <= 28 ? 96 : 168;
}

static int CountForPlane(const Plan *plan)
{
  const int live = plan->planeSize / 2; /* the outputs replace the inputs */

  return live <= 12 ? 80 : live <= 18 ? 128 : live <= 36 ? 168 : MAX_REGISTERS;
}

static int CountForLine(const Plan *plan, double pointwiseFlops)
{
  const int rows = PetscMax(plan->lineArraysIn, plan->lineArraysOut),
            live = rows * plan->linePoints + (plan->numIn + plan->numWritten) / 2;

  if (plan->single) return live <= 21 ? 64 : live <= 27 ? 80 : live <= 44 ? 96 : live <= 70 ? 128 : 168;
  if (!plan->maxNodes && live <= 8) return 80;
  if (rows == 3 && plan->dim == 3 && plan->linePoints > 3 && live <= (plan->userText ? 18 : 21)) return 96;
  if (live <= 27) return 128;
  if (!plan->product || plan->staggered || pointwiseFlops > LIGHT_FLOPS) return live <= 44 ? 168 : MAX_REGISTERS;
  if (live <= 33 && rows == 3 && PlanStoredValues(plan) < MANY_STORED) return 128;
  if (live <= 48 && rows == 9 && plan->maxNodes < plan->linePoints) return 128;
  if (plan->geometry == GEOMETRY_MULTILINEAR && PlanStoredValues(plan) >= MANY_STORED && live > 54)
    return MAX_REGISTERS;
  return live <= 76 ? 168 : MAX_REGISTERS;
}

static int CountRegisters(const Plan *plan, double pointwiseFlops)
{
  if (plan->scratchPlace == SCRATCH_PRIVATE) return CountForCell(plan, pointwiseFlops);
  return plan->planeSize ? CountForPlane(plan) : CountForLine(plan, pointwiseFlops);
}

PetscErrorCode ChooseResidentBlocks(const Backend *backend, double pointwiseFlops, Plan *plan)
{
  const int threads   = WARP * (int)CeilDiv(plan->lanes * plan->threads * plan->groups, WARP);
  int       registers = CountRegisters(plan, pointwiseFlops), blocks;

  PetscFunctionBegin;
  PetscCall(Tune("-registers", 32, MAX_REGISTERS, &registers));
  blocks = PetscMin(REGISTERS / (threads * registers), 2 * MAX_THREADS / threads);
  if (PlanSharedBytes(plan))
    blocks = PetscMin(blocks, (int)(backend->maxSharedBytes / (PlanSharedBytes(plan) * plan->groups)));
  plan->minBlocks = PetscClipInterval(blocks, 1, plan->single ? 32 : 16);
  PetscFunctionReturn(PETSC_SUCCESS);
}
