/* What goes between host and device while a plain TS program steps: a nonlinear heat equation with an auxiliary field,
   a flux, and conditions of each kind that stays on the device. */
// run: jacobi 1 gpu -cases steps -pc_type jacobi
// run: multigrid 1 gpu -cases steps -pc_type ceedpmg -mg_coarse_pc_type jacobi -mg_coarse_pc_jacobi_fixdiagonal 0
// run: auxiliary-on-host 1 emulator*,gpu -cases auxiliary
#include "backend/backends.h"
#include "support/compare.h"
#include <petscts.h>

#define POINT_STATE \
  PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscInt Nf, PETSC_UNUSED PetscInt NfAux, \
      PETSC_UNUSED const PetscInt uOff[], PETSC_UNUSED const PetscInt uOff_x[], PETSC_UNUSED const PetscScalar u[], \
      PETSC_UNUSED const PetscScalar u_t[], PETSC_UNUSED const PetscScalar u_x[], PETSC_UNUSED const PetscInt aOff[], \
      PETSC_UNUSED const PetscInt aOff_x[], PETSC_UNUSED const PetscScalar a[], PETSC_UNUSED const PetscScalar a_t[], \
      PETSC_UNUSED const PetscScalar a_x[], PETSC_UNUSED PetscReal t
#define POINT_CONSTANTS PETSC_UNUSED PetscInt count, PETSC_UNUSED const PetscScalar constants[]
#define NODE_STATE      PETSC_UNUSED PetscInt dim, PetscReal t, PETSC_UNUSED const PetscReal x[], PETSC_UNUSED PetscInt n

enum { BOTTOM = 1, RIGHT, TOP, LEFT };

static void Source(POINT_STATE, const PetscReal x[], POINT_CONSTANTS, PetscScalar f[])
{
  f[0] = u_t[0] + u[0] * u[0] * u[0] - x[0] * t;
}

static void Flux(POINT_STATE, PETSC_UNUSED const PetscReal x[], POINT_CONSTANTS, PetscScalar f[])
{
  for (PetscInt d = 0; d < dim; d++) f[d] = a[0] * u_x[d];
}

static void Inflow(POINT_STATE, const PetscReal x[], const PetscReal normal[], POINT_CONSTANTS, PetscScalar f[])
{
  f[0] = x[1] * normal[0];
}

static void Mass(POINT_STATE, PetscReal shift, PETSC_UNUSED const PetscReal x[], POINT_CONSTANTS, PetscScalar g[])
{
  g[0] = shift + 3 * u[0] * u[0];
}

static void Stiffness(POINT_STATE, PETSC_UNUSED PetscReal shift, PETSC_UNUSED const PetscReal x[], POINT_CONSTANTS,
                      PetscScalar g[])
{
  for (PetscInt d = 0; d < dim; d++) g[d * dim + d] = a[0];
}

static PetscErrorCode Wave(NODE_STATE, PetscScalar u[], PETSC_UNUSED void *context)
{
  u[0] = PetscSinReal(x[0] + t);
  return PETSC_SUCCESS;
}

static PetscErrorCode WaveRate(NODE_STATE, PetscScalar u[], PETSC_UNUSED void *context)
{
  u[0] = PetscCosReal(x[0] + t);
  return PETSC_SUCCESS;
}

static PetscErrorCode Ramp(NODE_STATE, PetscScalar u[], PETSC_UNUSED void *context)
{
  u[0] = t;
  return PETSC_SUCCESS;
}

static PetscErrorCode AddField(DM dm, PetscInt degree)
{
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, degree, 2, &fe));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetEquations(DM dm)
{
  PetscWeakForm form;
  DMLabel       sides;
  PetscInt      number;
  PetscDS       ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, Source, Flux));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, Mass, NULL, NULL, Stiffness));
  PetscCall(DMGetLabel(dm, "Face Sets", &sides));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "wave", sides, 1, &(PetscInt){BOTTOM}, 0, 0, NULL, (PetscVoidFn *)Wave,
                          (PetscVoidFn *)WaveRate, NULL, NULL));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "ramp", sides, 1, &(PetscInt){TOP}, 0, 0, NULL, (PetscVoidFn *)Ramp,
                          NULL, NULL, NULL));
  PetscCall(
      DMAddBoundary(dm, DM_BC_NATURAL, "inflow", sides, 1, &(PetscInt){LEFT}, 0, 0, NULL, NULL, NULL, NULL, &number));
  PetscCall(PetscDSGetBoundary(ds, number, &form, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
  PetscCall(PetscWeakFormAddBdResidual(form, sides, LEFT, 0, 0, Inflow, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The auxiliary Vec is filled on the host. It is borrowed, and *array is a pointer that a program may keep. */
static PetscErrorCode CreateDM(PetscInt cells, PetscBool hostType, DM *dm, Vec *auxiliary, PetscScalar **array)
{
  PetscScalar *values;
  PetscInt     size;
  DM           other;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreateBoxMesh(PETSC_COMM_WORLD, 2, PETSC_FALSE, (PetscInt[]){cells, cells}, NULL, NULL, NULL,
                                PETSC_TRUE, 0, PETSC_TRUE, dm));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMClone(*dm, &other));
  PetscCall(AddField(*dm, 2));
  PetscCall(SetEquations(*dm));
  PetscCall(AddField(other, 1));
  if (hostType) PetscCall(DMSetVecType(other, VECSTANDARD));
  PetscCall(DMCreateLocalVector(other, auxiliary));
  PetscCall(VecGetLocalSize(*auxiliary, &size));
  PetscCall(VecGetArray(*auxiliary, &values));
  for (PetscInt k = 0; k < size; k++) values[k] = 1 + 0.1 * (k % 7);
  *array = values;
  PetscCall(VecRestoreArray(*auxiliary, &values));
  PetscCall(DMSetAuxiliaryVec(*dm, NULL, 0, 0, *auxiliary));
  PetscCall(VecDestroy(&(Vec){*auxiliary}));
  PetscCall(DMDestroy(&other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  PetscLogDouble copies, bytes;
} Traffic;

/* Ours is logged with PETSc's. The coarsest matrix of ceedpmg goes to the host for its solver's set-up, and is left
 * out. */
static Traffic GetTraffic(void)
{
  PetscEventPerfInfo coarsest = {0};
  PetscLogEvent      event;

  PetscCallAbort(PETSC_COMM_SELF, PetscLogEventGetId("MatCUSPARSCopyFr", &event));
  if (event >= 0) PetscCallAbort(PETSC_COMM_SELF, PetscLogEventGetPerfInfo(0, event, &coarsest));
#if PetscDefined(HAVE_DEVICE)
  return (Traffic){petsc_ctog_ct + petsc_gtoc_ct - coarsest.GpuToCpuCount,
                   petsc_ctog_sz + petsc_gtoc_sz - coarsest.GpuToCpuSize};
#else
  return (Traffic){0};
#endif
}

/* Of three steps after the first two, each with two Newton steps. */
static PetscErrorCode CountTraffic(PetscInt cells, PetscBool hostType, Traffic *traffic)
{
  PetscScalar *array;
  Traffic      before = {0};
  Vec          u, auxiliary;
  DM           dm;
  TS           ts;

  PetscFunctionBeginUser;
  PetscCall(CreateDM(cells, hostType, &dm, &auxiliary, &array));
  PetscCall(DMTSSetBoundaryLocal(dm, DMPlexTSComputeBoundary, NULL));
  PetscCall(DMTSSetIFunctionLocal(dm, DMPlexTSComputeIFunctionFEM, NULL));
  PetscCall(DMTSSetIJacobianLocal(dm, DMPlexTSComputeIJacobianFEM, NULL));
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetDM(ts, dm));
  PetscCall(TSSetFromOptions(ts));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(TSSetSolution(ts, u));
  for (int step = 0; step < 5; step++) {
    if (step == 2) before = GetTraffic();
    PetscCall(TSStep(ts));
  }
  *traffic = (Traffic){GetTraffic().copies - before.copies, GetTraffic().bytes - before.bytes};
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " cells across: %g copies of %g bytes in all\n", cells,
                        traffic->copies, traffic->bytes));
  PetscCall(VecDestroy(&u));
  PetscCall(TSDestroy(&ts));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Both meshes have more points and nodes than the checks of the functions take. With host Vecs all is copied.
   On nine times the cells, ceedpmg samples a few more of them, and its estimates take a step more. */
static PetscErrorCode CheckSteps(void)
{
  char type[32] = "";

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", type, sizeof type, NULL));
  PetscCall(PetscOptionsInsertString(
      NULL, "-mat_type ceedgen -ts_type beuler -ts_adapt_type none -ts_max_steps 5 -snes_max_it 2 "
            "-snes_convergence_test skip -ksp_type cg -ksp_max_it 4 "
            "-ksp_convergence_test skip -pc_jacobi_fixdiagonal 0"));
  for (int hostType = 0; hostType < 2; hostType++) {
    Traffic coarse, fine;

    PetscCall(CountTraffic(40, hostType, &coarse));
    PetscCall(CountTraffic(120, hostType, &fine));
    EXPECT(!IsDeviceVecType(type) ||
               (coarse.copies > 0 && fine.copies <= 1.1 * coarse.copies && fine.bytes <= 1.25 * coarse.bytes),
           "The traffic grows with the mesh, or is not logged");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static struct {
  PetscErrorCode (*upload)(void *, const void *, size_t);
  const void *array;
  int         count;
} watched;

static PetscErrorCode CountUpload(void *memory, const void *host, size_t bytes)
{
  watched.count += host == watched.array;
  return watched.upload(memory, host, bytes);
}

static PetscErrorCode CompareResiduals(const char what[], DM dm, Vec u, int uploads)
{
  Vec residuals[2];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(DMCreateLocalVector(dm, &residuals[k]));
    PetscCall((k ? DMPlexTSComputeIFunctionFEM : CeedGenComputeIFunctionFEM)(dm, 0.3, u, u, residuals[k], NULL));
  }
  PetscCall(TestCompareVecs(what, residuals[0], residuals[1], 0));
  EXPECT(watched.count == uploads, "%s, the auxiliary Vec has gone up %d times, and not %d", what, watched.count,
         uploads);
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&residuals[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAuxiliary(void)
{
  Backend     *backend;
  PetscScalar *array;
  Vec          u, auxiliary, other;
  DM           dm;

  PetscFunctionBeginUser;
  PetscCall(CreateDM(3, PETSC_TRUE, &dm, &auxiliary, &array));
  PetscCall(BackendGetCUDA((const Backend **)&backend, NULL));
  EXPECT_TRUE(backend);
  watched.upload  = backend->upload;
  watched.array   = array;
  backend->upload = CountUpload;
  PetscCall(DMCreateLocalVector(dm, &u));
  PetscCall(TestRandomFill(&(TestRandom){1}, u));
  PetscCall(CompareResiduals("At first", dm, u, 1));
  PetscCall(CompareResiduals("With no change", dm, u, 1));
  PetscCall(VecScale(auxiliary, 2));
  PetscCall(CompareResiduals("After a change", dm, u, 2));
  array[5] = 9;
  PetscCall(CompareResiduals("After a change that PETSc has not seen", dm, u, 3));
  PetscCall(VecDuplicate(auxiliary, &other));
  PetscCall(VecSet(other, 3));
  PetscCall(DMSetAuxiliaryVec(dm, NULL, 0, 0, other));
  PetscCall(CompareResiduals("With a duplicate", dm, u, 3));
  backend->upload = watched.upload;
  PetscCall(VecDestroy(&other));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const char *name;
  PetscErrorCode (*check)(void);
} Case;

static PetscErrorCode RunCase(const void *row)
{
  return ((const Case *)row)->check();
}

int main(int argc, char **argv)
{
  static const Case cases[] = {{"steps", CheckSteps}, {"auxiliary", CheckAuxiliary}};

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), RunCase));
  return PetscFinalize();
}
