#include "pc/estimate.h"
#include "pc/chebyshev.h"
#include "pc/inner.h"
#include "pc/lanczos.h"
#include "sys/sys.h"
#include <petsc/private/pcmgimpl.h>

#define ESTIMATE_KEY "CeedGenEstimate"

typedef struct {
  Shared    shared;
  PetscBool found;              /* by the last set-up */
  PetscErrorCode (*setUp)(KSP); /* PETSc's */
} * Estimate;

/* Hands the estimate over as GAMG does its own, so that the transform applies to it. */
static PetscErrorCode Provide(KSP ksp, Estimate estimate)
{
  static const char *const choices[] = {"-ksp_chebyshev_esteig_steps", "-ksp_chebyshev_esteig_noisy",
                                        "-esteig_ksp_type", "-esteig_ksp_max_it", NULL};
  Chebyshev               *c         = ksp->data;
  PetscReal                ends[2];
  PetscBool                chosen;

  PetscFunctionBegin;
  if (estimate->found) c->provided[0] = c->provided[1] = 0;
  estimate->found = PETSC_FALSE;
  PetscCall(HasAnyOption((PetscObject)ksp, choices, &chosen));
  if (chosen || c->given[1] != 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCSetErrorIfFailure(ksp->pc, ksp->errorifnotconverged));
  PetscCall(LanczosEstimate(ksp->pc, ends));
  if (ends[1] == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPChebyshevEstEigSet(ksp, 0, 0, 0, 0));
  for (int k = 0; k < 2; k++) c->computed[k] = 0, c->provided[k] = ends[k];
  estimate->found = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSetUp_Estimate(KSP ksp)
{
  Chebyshev *c = ksp->data;
  Estimate   estimate;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)ksp, ESTIMATE_KEY, &estimate));
  PetscCall(Provide(ksp, estimate));
  if (!estimate->found) PetscFunctionReturn(estimate->setUp(ksp));
  /* Without an interval, PETSc would discard the estimate unless the PC is Jacobi */
  c->given[0] = c->given[1] = 1;
  PetscCall(estimate->setUp(ksp));
  c->given[0] = c->given[1] = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SmootherUseLanczos(KSP ksp, PetscBool *found)
{
  PetscBool chebyshev;
  Estimate  estimate;

  PetscFunctionBegin;
  *found = PETSC_FALSE;
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPCHEBYSHEV, &chebyshev));
  if (!chebyshev || !CHEBYSHEV_LAYOUT_IS_KNOWN) PetscFunctionReturn(PETSC_SUCCESS);
  if (ksp->ops->setup != KSPSetUp_Estimate) {
    PetscCall(SharedNewOn(ksp, ESTIMATE_KEY, NULL, &estimate));
    estimate->setUp = ksp->ops->setup;
    ksp->ops->setup = KSPSetUp_Estimate;
    if (ksp->setupstage == KSP_SETUP_NEWRHS) PetscCall(Provide(ksp, estimate));
  }
  PetscCall(SharedQuery((PetscObject)ksp, ESTIMATE_KEY, &estimate));
  *found = estimate->found;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MultigridUseLanczos(PC mg, PetscBool *definite)
{
  static const char *const choices[] = {"-pc_gamg_eigenvalues", "-pc_gamg_use_sa_esteig", NULL};
  PetscBool                all       = PETSC_TRUE, multigrid, chosen;

  PetscFunctionBegin;
  while (mg) {
    const PC_MG *data = mg->data;

    PetscCall(PetscObjectTypeCompareAny((PetscObject)mg, &multigrid, PCMG, PCGAMG, ""));
    if (!multigrid || !data->levels) break;
    PetscCall(HasAnyOption((PetscObject)mg, choices, &chosen));
    all = all && !chosen;
    for (PetscInt k = 1; k < data->nlevels && !chosen; k++) {
      PetscBool down, up;

      PetscCall(SmootherUseLanczos(data->levels[k]->smoothd, &down));
      PetscCall(SmootherUseLanczos(data->levels[k]->smoothu, &up));
      all = all && down && up;
    }
    mg = data->levels[0]->smoothd->pc;
  }
  if (definite) *definite = all;
  PetscFunctionReturn(PETSC_SUCCESS);
}
