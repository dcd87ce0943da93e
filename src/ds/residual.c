/* The residual of a DMPlex's weak form, by kernels where there are some and by PETSc's routine elsewhere. */
#include "mat/choice.h"
#include "ds/coverage.h"
#include "ds/routines.h"
#include <petscdmplex.h>
#include <petscts.h>

/* `because` is NULL if the kernels have run, and else says why not. */
static PetscErrorCode ReportMovedTerms(DM dm, Side side, const char because[])
{
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  char     term[TERM_NAME_BYTES];

  PetscFunctionBegin;
  for (int onFaces = 0; onFaces < 2; onFaces++) {
    PetscCall(FindMovedTerm(dm, side, onFaces, term));
    if (!*term) continue;
    PetscCheck(!because, comm, PETSC_ERR_SUP,
               "PETSc's routines would drop %s or add it to both sides, and they compute this form, because %s. Make "
               "all fields implicit with PetscDSSetResidual() alone, or all explicit with PetscDSSetRHSResidual()",
               term, because);
    PetscCall(WarnOnce(comm, "%s counts once, where PETSc's own routines %s", term,
                       onFaces ? "add it to both sides" : "drop it"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddResidual(const RoutineArguments *arguments, Vec residual)
{
  DM             dm = arguments->dm;
  const Backend *backend;
  const char    *missing = NULL;
  CeedGenBackend choice;
  char           why[900];

  PetscFunctionBegin;
  PetscCheck(dm && arguments->state.u && residual, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL,
             "The DM, the state and the residual are needed");
  NoteUse();
  PetscCall(NoteResidualCall(dm));
  PetscCall(RecallBackendChoice(dm, &choice));
  PetscCall(ChooseBackendFor(dm, choice, &backend, why, sizeof why));
  if (backend) PetscCall(WeakFormAddResidual(dm, backend, &arguments->state, residual, &missing));
  if (missing) PetscCall(PetscSNPrintf(why, sizeof why, "there is no kernel for %s", missing));
  PetscCall(ReportMovedTerms(dm, arguments->state.side, backend && !missing ? NULL : why));
  if (backend && !missing) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(WarnOnce(PetscObjectComm((PetscObject)dm), "PETSc's own routine computes the residual, because %s", why));
  CallInEvent(EVENT_HOST, AddResidualWithPETSc(arguments, residual));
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
  return AddResidual(&(RoutineArguments){.dm = dm, .state = {.u = u}, .context = context}, F);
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
  RoutineArguments arguments = {dm, {.time = time, .u = u, .u_t = u_t}, PETSC_TRUE, context};

  PetscFunctionBegin;
  /* Without a time derivative, PETSc takes the explicit fields instead. */
  if (!u_t) PetscFunctionReturn(DMPlexTSComputeIFunctionFEM(dm, time, u, u_t, F, context));
  PetscCall(DMGetSide(dm, PETSC_FALSE, CeedGenComputeRHSFunctionFEM, &arguments.state.side));
  PetscCall(AddResidual(&arguments, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenComputeRHSFunctionFEM - Adds the right-hand side G(t, u) of a `DM`'s weak form to a local vector

  Collective

  Input Parameters:
+ dm      - the `DMPLEX`, whose `PetscDS` holds the functions of `PetscDSSetRHSResidual()`
. time    - the time
. u       - the state: a local vector with its boundary values
- context - passed on to `DMPlexTSComputeRHSFunctionFEM()`

  Output Parameter:
. G - the local vector that is added to

  Notes:
  This is to `DMPlexTSComputeRHSFunctionFEM()` what `CeedGenComputeResidualFEM()` is to PETSc's residual, and each term
  counts on one side of the equation. It takes the right-hand sides of all fields, the implicit ones too.

  If the `DM` has an implicit function as well, a natural condition's term is part of that for an implicit field, and
  of this for an explicit one.

.seealso: `CeedGenComputeIFunctionFEM()`, `PetscDSSetImplicit()`
@*/
PetscErrorCode CeedGenComputeRHSFunctionFEM(DM dm, PetscReal time, Vec u, Vec G, void *context)
{
  RoutineArguments arguments = {dm, {.time = time, .u = u}, PETSC_TRUE, context};

  PetscFunctionBegin;
  PetscCall(DMGetSide(dm, PETSC_TRUE, CeedGenComputeRHSFunctionFEM, &arguments.state.side));
  PetscCall(AddResidual(&arguments, G));
  PetscFunctionReturn(PETSC_SUCCESS);
}
