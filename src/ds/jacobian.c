/* The Jacobian of a DMPlex's weak form, into Mats that asked for ceedgen and into any others. */
#include "mat/choice.h"
#include "ds/check.h"
#include "ds/derive.h"
#include "ds/functions.h"
#include "mat/aij.h"
#include "mat/assemble.h"
#include "mat/shell.h"
#include "plex/closure.h"
#include <petscdmplex.h>
#include <petscds.h>
#include <petscts.h>

/* Gives a back end that has kernels for the DM's form, or NULL and the end of the sentence "assembled because ...". */
static PetscErrorCode FindKernels(const RoutineArguments *arguments, Mat mat, const Backend **backend, char why[],
                                  size_t length)
{
  DM             dm = arguments->dm;
  CeedGenBackend choice;
  const char    *missing = NULL;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetBackend(mat, &choice));
  PetscCall(ChooseBackendFor(dm, choice, backend, why, length));
  PetscCall(NoteBackendChoice(dm, choice));
  if (*backend) PetscCall(WeakFormCheck(dm, *backend, arguments->state.side, arguments->derive, &missing));
  if (missing) {
    *backend = NULL;
    PetscCall(PetscSNPrintf(why, length, "there is no kernel for %s", missing));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSizes(DM dm, Mat mat)
{
  MPI_Comm    comm = PetscObjectComm((PetscObject)dm);
  PetscLayout rows, columns;
  PetscInt    size, m, n;
  PetscBool   fits;

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(mat, &rows, &columns));
  PetscCall(PetscLayoutSetUp(rows));
  PetscCall(PetscLayoutSetUp(columns));
  PetscCall(MatGetLocalSize(mat, &m, &n));
  PetscCall(PlexGetVecSize(dm, PETSC_TRUE, &size));
  fits = m == size && n == size;
  PetscCall(OnAllRanks(comm, &fits));
  PetscCheck(fits, comm, PETSC_ERR_ARG_SIZ,
             "The Mat is not laid out like the DM's global Vecs; make it with DMCreateMatrix()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Discard(PETSC_UNUSED Mat mat, PETSC_UNUSED PetscInt m, PETSC_UNUSED const PetscInt rows[],
                              PETSC_UNUSED PetscInt n, PETSC_UNUSED const PetscInt columns[],
                              PETSC_UNUSED const PetscScalar values[], PETSC_UNUSED InsertMode mode)
{
  return PETSC_SUCCESS;
}

static PetscErrorCode StayZero(PETSC_UNUSED Mat mat)
{
  return PETSC_SUCCESS;
}

/* PETSc's routine fills both of its Mats; this one takes the place of ours, and keeps nothing. */
static PetscErrorCode AssembleOther(const RoutineArguments *arguments, Mat first, Mat second, Mat ours)
{
  PetscInt m, n;
  Mat      sink;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(ours, &m, &n));
  PetscCall(MatCreateShell(PetscObjectComm((PetscObject)ours), m, n, PETSC_DETERMINE, PETSC_DETERMINE, NULL, &sink));
  PetscCall(MatShellSetOperation(sink, MATOP_SET_VALUES, (PetscErrorCodeFn *)Discard));
  PetscCall(MatShellSetOperation(sink, MATOP_ZERO_ENTRIES, (PetscErrorCodeFn *)StayZero));
  CallInEvent(EVENT_HOST, AssembleWithPETSc(arguments, first == ours ? sink : first, second == ours ? sink : second));
  PetscCall(MatDestroy(&sink));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* mats[1] is always filled; mats[0] only if it is another Mat and the form has preconditioner terms. */
static PetscErrorCode Linearize(const RoutineArguments *arguments, const Backend *backend, const Mat mats[2],
                                const PetscBool asked[2])
{
  const PetscBool distinct = mats[0] != mats[1];
  Operator        ops[2]   = {NULL, NULL};
  PetscBool       both     = PETSC_FALSE, otherIsFilled;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    if (!asked[k]) continue;
    PetscCall(CheckSizes(arguments->dm, mats[k]));
    PetscCall(MatCeedGenKeepSpares(mats[k]));
  }
  /* The old operators go first, so that the new ones take their memory, unless a preconditioner still holds them */
  PetscCall(WeakFormFillsBoth(arguments->dm, arguments->derive, &both));
  if (asked[0] && distinct && both) PetscCall(MatCeedGenClear(mats[0]));
  if (asked[1]) PetscCall(MatCeedGenClear(mats[1]));
  PetscCall(
      WeakFormLinearize(arguments->dm, backend, &arguments->state, arguments->derive, distinct, &ops[0], &ops[1]));
  otherIsFilled = !arguments->onlyResidual && ((ops[0] && !asked[0]) || !asked[1]);
  for (int k = 0; k < 2; k++) {
    if (ops[k] && asked[k]) {
      PetscCall(MatCeedGenFollowDM(mats[k], arguments->dm));
      PetscCall(MatCeedGenSetOperator(mats[k], ops[k]));
    } else if (ops[k] && arguments->onlyResidual)
      PetscCall(OperatorSumAssemble(&(OperatorSum){1, &(ScaledOperator){.op = ops[k], .scale = 1}}, mats[k]));
    PetscCall(Release(&ops[k]));
  }
  if (otherIsFilled) PetscCall(AssembleOther(arguments, mats[0], mats[1], mats[asked[1]]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckIfAsked(const RoutineArguments *arguments, const Backend *backend, const Mat mats[2],
                                   const PetscBool asked[2])
{
  PetscBool wanted[2] = {PETSC_FALSE, PETSC_FALSE}, both;

  PetscFunctionBegin;
  PetscCall(WeakFormFillsBoth(arguments->dm, arguments->derive, &both));
  if (asked[0] && both && mats[0] != mats[1]) PetscCall(MatCeedGenGetCheck(mats[0], &wanted[0]));
  if (asked[1]) PetscCall(MatCeedGenGetCheck(mats[1], &wanted[1]));
  PetscCall(CompareWithPETSc(arguments, backend, mats, wanted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseDerivation(RoutineArguments *arguments, const Mat mats[2], const PetscBool asked[2])
{
  MatSettings *settings;
  PetscBool    wanted = PETSC_FALSE;
  int          kinds;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    if (!asked[k]) continue;
    PetscCall(MatSettingsGet(mats[k], &settings));
    wanted                = wanted || settings->derive;
    settings->provisional = PETSC_FALSE;
  }
  PetscCall(FindFormFunctions(arguments->dm, &kinds));
  arguments->onlyResidual = kinds == HAS_RESIDUAL;
  arguments->derive       = arguments->onlyResidual || (wanted && kinds & HAS_RESIDUAL);
  if (wanted && !arguments->derive)
    PetscCall(WarnOnce(PetscObjectComm((PetscObject)arguments->dm),
                       "a form with no residual functions keeps its own Jacobian, in spite of -mat_ceedgen_derive"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compute(RoutineArguments *arguments, Mat first, Mat second)
{
  const Mat          mats[2] = {first, second};
  const Backend     *backend;
  const OperatorSum *sum;
  PetscBool          asked[2];
  char               why[900];

  PetscFunctionBegin;
  PetscCheck(arguments->dm && arguments->state.u && first && second, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL,
             "The DM, the state and both Mats are needed; pass one Mat twice if there is only one");
  for (int k = 0; k < 2; k++) PetscCall(MatAskedForCeedGen(mats[k], &asked[k]));
  if (!asked[0] && !asked[1]) PetscFunctionReturn(AssembleWithPETSc(arguments, first, second));
  PetscCall(ChooseDerivation(arguments, mats, asked));
  PetscCall(FindKernels(arguments, mats[asked[1]], &backend, why, sizeof why));
  PetscCheck(backend || !arguments->derive, PetscObjectComm((PetscObject)arguments->dm), PETSC_ERR_SUP,
             "The Jacobian cannot be derived, because %s. " INSTEAD_OF_DERIVING, why);
  if (backend) {
    CallInEvent(EVENT_JACOBIAN, Linearize(arguments, backend, mats, asked));
    PetscCall(MatCeedGenAnnounceProduct(first, PETSC_FALSE));
    PetscCall(CheckIfAsked(arguments, backend, mats, asked));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (int k = 0; k < 2; k++) {
    if (!asked[k]) continue;
    PetscCall(MatCeedGenGetSum(mats[k], &sum));
    if (sum) PetscCall(MatCeedGenFollowDM(mats[k], arguments->dm));
    PetscCall(MatCeedGenBecomeAIJ(mats[k], why));
  }
  CallInEvent(EVENT_HOST, AssembleWithPETSc(arguments, first, second));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenComputeJacobianFEM - Makes a `MATCEEDGEN` the Jacobian of a `DM`'s weak form at a state, without assembling it

  Collective

  Input Parameters:
+ dm      - the `DMPLEX`, whose `PetscDS` holds the pointwise Jacobian functions
. u       - the state: a local vector with its boundary values
- context - passed on to `DMPlexSNESComputeJacobianFEM()`

  Output Parameters:
+ J - the Jacobian; filled only if it is `P`, or if the form has preconditioner terms
- P - the matrix for the preconditioner, which may be `J`

  Notes:
  The arguments and the result are those of `DMPlexSNESComputeJacobianFEM()`, which fills any matrix of another type,
  and any for whose form there is no kernel. `SNES` calls this function by itself; a program that uses only `KSP`, or
  that wraps PETSc's function in a callback of its own, calls it directly.

  Each cell and facet counts once, whatever the overlap, the ranks and the regions, so the residual that goes with it is
  `CeedGenComputeResidualFEM()`. Under a `SNES` whose residual is PETSc's, they count as they do there.

  A form with no Jacobian functions gets the derivative of its residual; see `MatCeedGenSetDerive()`.

  The matrices keep no reference to `u`. If both are `MATCEEDGEN`, the back end is that of `P`.

.seealso: `MATCEEDGEN`, `CeedGenComputeIJacobianFEM()`, `MatCeedGenSetBackend()`, `MatCeedGenSetStrict()`
@*/
PetscErrorCode CeedGenComputeJacobianFEM(DM dm, Vec u, Mat J, Mat P, void *context)
{
  return Compute(&(RoutineArguments){.dm = dm, .state = {.u = u}, .context = context}, J, P);
}

/*@
  CeedGenComputeIJacobianFEM - Makes a `MATCEEDGEN` the shifted Jacobian dF/du + shift dF/du_t of a `DM`'s weak form

  Collective

  Input Parameters:
+ dm      - the `DMPLEX`, whose `PetscDS` holds the pointwise Jacobian functions
. time    - the time
. u       - the state: a local vector with its boundary values
. u_t     - its time derivative, likewise
. shift   - the multiplier of dF/du_t
- context - passed on to `DMPlexTSComputeIJacobianFEM()`

  Output Parameters:
+ J - the Jacobian; filled only if it is `P`, or if the form has preconditioner terms
- P - the matrix for the preconditioner, which may be `J`

  Note:
  This is to `DMPlexTSComputeIJacobianFEM()` and `TS` what `CeedGenComputeJacobianFEM()` is to `SNES`.

.seealso: `MATCEEDGEN`, `CeedGenComputeJacobianFEM()`
@*/
PetscErrorCode CeedGenComputeIJacobianFEM(DM dm, PetscReal time, Vec u, Vec u_t, PetscReal shift, Mat J, Mat P,
                                          void *context)
{
  RoutineArguments arguments = {dm, {.time = time, .shift = shift, .u = u, .u_t = u_t}, PETSC_TRUE, context};

  PetscFunctionBegin;
  PetscCall(DMGetSide(dm, PETSC_FALSE, CeedGenComputeRHSFunctionFEM, &arguments.state.side));
  PetscCall(Compute(&arguments, J, P));
  PetscFunctionReturn(PETSC_SUCCESS);
}
