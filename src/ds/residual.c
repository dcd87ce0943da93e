/* The residual of a DMPlex's weak form, by kernels where there are some and by PETSc's routine elsewhere. */
#include "mat/choice.h"
#include "ds/coverage.h"
#include "ds/routines.h"
#include <petscdmplex.h>
#include <petscts.h>

static PetscErrorCode TryKernels(DM dm, const Solution *state, Vec residual, PetscBool *done)
{
  const Backend *backend;
  const char    *missing = NULL;
  CeedGenBackend choice;
  char           why[900];

  PetscFunctionBegin;
  PetscCheck(dm && state->u && residual, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL,
             "The DM, the state and the residual are needed");
  PetscCall(NoteResidualCall(dm));
  PetscCall(RecallBackendChoice(dm, &choice));
  PetscCall(ChooseBackendFor(dm, choice, &backend, why, sizeof why));
  if (backend) PetscCall(WeakFormAddResidual(dm, backend, state, residual, &missing));
  *done = backend && !missing;
  if (!*done)
    PetscCall(WarnOnce(PetscObjectComm((PetscObject)dm), "PETSc's own routine computes the residual, because %s%s",
                       missing ? "there is no kernel for " : why, missing ? missing : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenComputeResidualFEM - Adds the residual of a `DM`'s weak form to a local vector, with sum-factorised kernels

  Collective

  Input Parameters:
+ dm      - the `DMPLEX`, whose `PetscDS` holds the pointwise residual functions
. u       - the state: a local vector with its boundary values
- context - passed on to `DMPlexSNESComputeResidualFEM()`

  Output Parameter:
. F - the local vector that is added to

  Options Database Key:
. -snes_ceedgen_residual (true|false) - whether a `SNES` with a `MATCEEDGEN` calls this function in place of PETSc's

  Note:
  The arguments and the result are those of `DMPlexSNESComputeResidualFEM()`, except that each cell and facet counts
  once, whatever the overlap, the ranks and the regions. PETSc computes any residual for which there is no kernel.
  The back end is that of the `DM`'s last Jacobian, or else that of `-mat_ceedgen_backend`.

.seealso: `CeedGenComputeIFunctionFEM()`, `CeedGenComputeJacobianFEM()`
@*/
PetscErrorCode CeedGenComputeResidualFEM(DM dm, Vec u, Vec F, void *context)
{
  PetscBool done = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(TryKernels(dm, &(Solution){.u = u}, F, &done));
  if (!done)
    CallInEvent(EVENT_HOST,
                AddResidualWithPETSc(&(RoutineArguments){.dm = dm, .state = {.u = u}, .context = context}, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenComputeIFunctionFEM - Adds the implicit residual F(t, u, u_t) of a `DM`'s weak form to a local vector

  Collective

  Input Parameters:
+ dm      - the `DMPLEX`, whose `PetscDS` holds the pointwise residual functions
. time    - the time
. u       - the state: a local vector with its boundary values
. u_t     - its time derivative, likewise
- context - passed on to `DMPlexTSComputeIFunctionFEM()`

  Output Parameter:
. F - the local vector that is added to

  Note:
  This is to `DMPlexTSComputeIFunctionFEM()` and `TS` what `CeedGenComputeResidualFEM()` is to `SNES`.

.seealso: `CeedGenComputeResidualFEM()`, `CeedGenComputeIJacobianFEM()`
@*/
PetscErrorCode CeedGenComputeIFunctionFEM(DM dm, PetscReal time, Vec u, Vec u_t, Vec F, void *context)
{
  const RoutineArguments arguments = {dm, {.time = time, .u = u, .u_t = u_t}, PETSC_TRUE, context};
  PetscBool              done      = PETSC_FALSE;

  PetscFunctionBegin;
  /* Without a time derivative, PETSc takes the explicit fields instead. */
  if (!u_t) PetscFunctionReturn(DMPlexTSComputeIFunctionFEM(dm, time, u, u_t, F, context));
  PetscCall(TryKernels(dm, &arguments.state, F, &done));
  if (!done) CallInEvent(EVENT_HOST, AddResidualWithPETSc(&arguments, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}
