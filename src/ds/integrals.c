/* Integrals of a program's pointwise functions, which PETSc does not dispatch through the DM. */
#include "ceedgen.h"
#include "ds/cost.h"
#include "ds/meshsum.h"
#include <petsc/private/dmimpl.h>

static PetscErrorCode AddIntegrals(const MeshSum *sum, PetscVoidFn *functions[], Vec local, double integrals[])
{
  char   role[48];
  double total;

  PetscFunctionBegin;
  for (WorkRegion *w = sum->regions; w < sum->regions + sum->count; w++)
    for (int f = 0; *w && f < (*w)->r.fields.count; f++) {
      const GivenCallback callback = {functions[f], role, f, CellSumsField(&(*w)->sums)};

      if (!functions[f]) continue;
      PetscCall(PetscSNPrintf(role, sizeof role, "integrand of field %d", f));
      PetscCall(CellSumsZero(&(*w)->sums));
      PetscCall(WorkRegionEvaluate(*w, &(Solution){.u = local}, &callback, (*w)->sums.cells));
      PetscCall(CellSumsAddUp(&(*w)->sums, &total));
      integrals[f] += total;
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Integrate(DM dm, const MeshSum *sum, PetscVoidFn *functions[], Vec global, double integrals[])
{
  PetscErrorCode status;
  Vec            local;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(integrals, dm->Nf));
  PetscCall(DMGetLocalVector(dm, &local));
  status = DMPlexInsertBoundaryValues(dm, PETSC_TRUE, local, 0, NULL, NULL, NULL);
  if (!status) status = DMGlobalToLocal(dm, global, INSERT_VALUES, local);
  if (!status) status = AddIntegrals(sum, functions, local, integrals);
  PetscCall(DMRestoreLocalVector(dm, &local));
  PetscCall(MeshSumFinish(dm, status, sum->onFaces ? 0 : dm->Nf, integrals));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Over the facets with some values, or without a label over all cells. As in PETSc, all have the first PetscDS. */
static PetscErrorCode TryKernels(DM dm, PetscDS ds, DMLabel label, PetscInt numValues, const PetscInt values[],
                                 PetscVoidFn *functions[], Vec global, double integrals[], PetscBool *done)
{
  MeshSum        sum = {"computes integrals", .auxiliary = PETSC_TRUE, .onFaces = label != NULL};
  PetscErrorCode status;

  PetscFunctionBegin;
  sum.forced = sum.onFaces; /* PETSc's routine ignores how a facet is turned, and loses the auxiliary fields */
  if (ds->Nf != dm->Nf) sum.unsupported = UNSUPPORTED_CLOSURE;
  for (PetscInt f = 0; f < ds->Nf && !sum.function; f++) sum.function = functions[f];
  PetscCall(MeshSumAllocate(label ? numValues : 1, &sum));
  for (PetscInt k = 0; k < sum.count; k++) {
    sum.choices[k] = (Selection){label, .value = label ? values[k] : 0, .onFaces = label != NULL};
    sum.spaces[k]  = ds;
  }
  status = MeshSumChoose(dm, &sum, done);
  if (!status && *done) {
    PetscCall(EventBegin(EVENT_INTEGRAL));
    status = Integrate(dm, &sum, functions, global, integrals);
    PetscCall(EventEnd(EVENT_INTEGRAL));
  }
  PetscCall(MeshSumDestroy(&sum));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NULL if it is all PETSc's. */
static PetscErrorCode GetSpace(DM dm, Vec global, PetscScalar integrals[], PetscDS *ds)
{
  ProjectChoice choice;
  PetscBool     plex;

  PetscFunctionBegin;
  *ds = NULL;
  PetscCheck(dm && global && integrals, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL,
             "The DM, the Vec and room for the integrals are needed");
  PetscCall(GetProjectChoice(&choice));
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  if (plex && dm->Nf && dm->Nds && choice != PROJECT_PETSC) PetscCall(DMGetDS(dm, ds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenComputeIntegralFEM - Integrates the objective of each field over the mesh, with sum-factorised kernels

  Collective

  Input Parameters:
+ dm      - the `DMPLEX`, whose `PetscDS` holds the objectives
. X       - a global vector
- context - passed on to `DMPlexComputeIntegralFEM()`

  Output Parameter:
. integral - one for each field

  Options Database Key:
. -ceedgen_project (auto|kernels|petsc) - whether the kernels are used where they pay, always, or never

  Note:
  The arguments and the result are those of `DMPlexComputeIntegralFEM()`, which computes what has no kernel or is too
  small to need one. As there, overlap cells count on each rank that has them.

.seealso: `CeedGenComputeBdIntegral()`, `PetscDSSetObjective()`
@*/
PetscErrorCode CeedGenComputeIntegralFEM(DM dm, Vec X, PetscScalar integral[], void *context)
{
  PetscErrorCode status = PETSC_SUCCESS;
  PetscBool      done   = PETSC_FALSE;
  PetscPointFn **functions;
  PetscDS        ds;

  PetscFunctionBegin;
  PetscCall(GetSpace(dm, X, integral, &ds));
  if (ds) {
    PetscCall(PetscMalloc1(ds->Nf, &functions));
    for (PetscInt f = 0; f < ds->Nf; f++) PetscCall(PetscDSGetObjective(ds, f, &functions[f]));
    status = TryKernels(dm, ds, NULL, 0, NULL, (PetscVoidFn **)functions, X, integral, &done);
    PetscCall(PetscFree(functions));
  }
  PetscCall(status);
  if (!done) PetscCall(DMPlexComputeIntegralFEM(dm, X, integral, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  CeedGenComputeBdIntegral - Integrates a function for each field over some facets, with sum-factorised kernels

  Collective

  Input Parameters:
+ dm        - the `DMPLEX`
. X         - a global vector
. label     - marks the facets
. numValues - the number of its values
. values    - those values
. functions - one for each field; any may be `NULL`
- context   - passed on to `DMPlexComputeBdIntegral()`

  Output Parameter:
. integral - one for each field, over this rank's facets: as PETSc's routine, it does not add up the ranks

  Note:
  The arguments are those of `DMPlexComputeBdIntegral()`. That routine loses the auxiliary fields, and pairs the fields
  with the wrong points on a facet that is turned against its cell, so the kernels are used at any size.

.seealso: `CeedGenComputeIntegralFEM()`
@*/
PetscErrorCode CeedGenComputeBdIntegral(DM dm, Vec X, DMLabel label, PetscInt numValues, const PetscInt values[],
                                        PetscBdPointFn *functions[], PetscScalar integral[], void *context)
{
  PetscBool done = PETSC_FALSE;
  PetscDS   ds;

  PetscFunctionBegin;
  PetscCall(GetSpace(dm, X, integral, &ds));
  PetscCheck(label && functions && numValues >= 0 && (values || !numValues), PETSC_COMM_SELF, PETSC_ERR_ARG_NULL,
             "The label, its values and the functions are needed");
  if (ds) PetscCall(TryKernels(dm, ds, label, numValues, values, (PetscVoidFn **)functions, X, integral, &done));
  if (!done) PetscCall(DMPlexComputeBdIntegral(dm, X, label, numValues, values, functions, integral, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}
