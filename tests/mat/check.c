/* -mat_ceedgen_check: it agrees where all is well, it finds a fault in a small block, and it changes no result. */
// run: transient 2 cpu*,emulator*,gpu -cases transient
// run: stokes 1 cpu*,gpu -cases stokes
// run: empty-rank-and-nested 3 cpu*,gpu -cases empty_rank,nested
// run: rotated-scaled-rt-materials 1 cpu*,gpu -cases rotated,scaled,rt,materials
// run: overlap 2 cpu*,gpu -cases overlap -boundary top
// run: finds-faults 1 cpu,emulator*,gpu -faults
// run: changes-no-solve 1 cpu*,emulator*,gpu -solves
#include "support/callbacks.h"
#include "support/compare.h"
#include "support/diffusion.h"
#include <petscts.h>

static const char *said;

/* The check has printed at least `least` lines since TestCaptureBegin(), or none if that is 0, and each has these
 * words. */
static PetscErrorCode ExpectLines(int least, const char words[])
{
  int lines = 0, matches = 0;

  PetscFunctionBeginUser;
  PetscCall(TestCaptureEnd(&said));
  if (PetscGlobalRank) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "%s", said));
  for (const char *at = said; (at = strstr(at, "PETSc's: ")); at++) lines++;
  for (const char *at = said; (at = strstr(at, words)); at++) matches++;
  EXPECT(matches == lines, "Not each line has \"%s\": %s", words, said);
  EXPECT(least ? lines >= least : !lines, "%d lines were printed", lines);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Agrees(TestSystem *system)
{
  PetscFunctionBeginUser;
  PetscCall(TestCaptureBegin());
  PetscCall(TestSystemLinearizeOurs(system, system->A.ours, system->P.ours));
  PetscCall(ExpectLines(system->problem.distinct && system->problem.preconditioner ? 2 : 1, "agrees with"));
  EXPECT(PetscGlobalRank || strstr(said, "residual"), "The residual was left out");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc would keep the geometry of its first Jacobian: the check must neither leave one nor use one. */
static PetscErrorCode CheckCase(const TestProblem *problem)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemSetLoads(&system));
  PetscCall(MatCeedGenSetCheck(system.A.ours, PETSC_TRUE));
  PetscCall(MatCeedGenSetCheck(system.P.ours, PETSC_TRUE));
  PetscCall(Agrees(&system));
  PetscCall(TestMeshWarp(problem, system.dm));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(TestCheckSystem("After a check and a move", &system));
  PetscCall(TestMeshWarp(problem, system.dm));
  PetscCall(Agrees(&system));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *fault = ""; /* the event of PETSc's during which the small callbacks are off */
static double      faultFactor;

static double Small(void)
{
  PetscEventPerfInfo info = {0};

  if (*fault && TestGetEvent(fault, &info)) abort();
  return 1e-20 * (info.depth ? faultFactor : 1);
}

static void Large(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)
{
  out[0] = 1;
}

static void SmallJacobian(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)
{
  out[0] = Small();
}

static void SmallLoad(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  out[0] = Small();
}

static PetscErrorCode CreateTwoFields(DM *dm, PetscDS *ds)
{
  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  for (int f = 0; f < 2; f++) {
    PetscFE fe;

    PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 1, PETSC_DETERMINE, &fe));
    PetscCall(PetscObjectSetName((PetscObject)fe, f ? "small" : "large"));
    PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
    PetscCall(PetscFEDestroy(&fe));
  }
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetDS(*dm, ds));
  PetscCall(PetscDSSetJacobian(*ds, 0, 0, Large, NULL, NULL, NULL));
  PetscCall(PetscDSSetJacobian(*ds, 0, 1, SmallJacobian, NULL, NULL, NULL));
  PetscCall(PetscDSSetJacobian(*ds, 1, 1, SmallJacobian, NULL, NULL, NULL));
  PetscCall(PetscDSSetResidual(*ds, 1, SmallLoad, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Finds(DM dm, Vec u, Mat J, const char event[], double factor, const char words[])
{
  PetscFunctionBeginUser;
  fault       = event;
  faultFactor = factor;
  PetscCall(TestCaptureBegin());
  PetscCall(CeedGenComputeJacobianFEM(dm, u, J, J, NULL));
  PetscCall(ExpectLines(1, *event ? "DIFFERS" : "agrees"));
  EXPECT(strstr(said, words), "No \"%s\" in: %s", words, said);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindsSmallFaults(DM dm, PetscDS ds, Vec u, Mat J)
{
  PetscFunctionBeginUser;
  PetscCall(Finds(dm, u, J, "", 1, "residual"));
  PetscCall(Finds(dm, u, J, "DMPlexResidualFE", 1 + 1e-6, "residual 1e-06 (small)"));
  PetscCall(Finds(dm, u, J, "DMPlexResidualFE", NAN, "residual inf (small)"));
  PetscCall(Finds(dm, u, J, "DMPlexJacobianFE", 1 + 1e-6, "diagonal 1e-06 (small)"));
  PetscCall(PetscDSSetJacobian(ds, 1, 1, Large, NULL, NULL, NULL));
  PetscCall(Finds(dm, u, J, "DMPlexJacobianFE", 1 + 1e-6, "1e-06 (large, small), transpose 1e-06 (large, small)"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Map coordinates leave a cell's shape nine digits. That is no fault, and an error in the seventh still is. */
static PetscErrorCode FindsFarAway(DM dm, PetscDS ds, Vec u, Mat J)
{
  PetscFunctionBeginUser;
  PetscCall(Finds(dm, u, J, "", 1, "round-off in the coordinates"));
  PetscCall(Finds(dm, u, J, "DMPlexJacobianFE", 1 + 1e-7, "diagonal 1e-07 (small)"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WithTwoFields(const char more[], PetscErrorCode (*check)(DM, PetscDS, Vec, Mat))
{
  PetscOptions options;
  PetscDS      ds;
  DM           dm;
  Mat          J;
  Vec          u;

  PetscFunctionBeginUser;
  PetscCall(TestPushOptions("-mat_type ceedgen -mat_ceedgen_check", more, &options));
  PetscCall(CreateTwoFields(&dm, &ds));
  PetscCall(DMCreateMatrix(dm, &J));
  PetscCall(DMCreateLocalVector(dm, &u));
  PetscCall(check(dm, ds, u, J));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&J));
  PetscCall(DMDestroy(&dm));
  PetscCall(TestPopOptions(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFaults(void)
{
  PetscFunctionBeginUser;
  PetscCall(WithTwoFields("-mat_ceedgen_strict", FindsSmallFaults));
  PetscCall(WithTwoFields("-dm_plex_box_faces 6,6 -dm_plex_box_lower 5e5,4e6 -dm_plex_box_upper 500004,4000004",
                          FindsFarAway));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(PetscBool transient, const char more[], Vec *u)
{
  PetscOptions options;
  DM           dm;
  SNES         snes = NULL;
  TS           ts   = NULL;

  PetscFunctionBeginUser;
  PetscCall(TestPushOptions("-mat_type ceedgen -mat_ceedgen_strict -pc_type jacobi -snes_rtol 1e-13 -ts_type beuler "
                            "-ts_max_steps 2 -ts_exact_final_time stepover",
                            more, &options));
  PetscCall(TestCreateDiffusion(&dm));
  PetscCall(DMCreateGlobalVector(dm, u));
  if (transient) {
    PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
    PetscCall(TSSetDM(ts, dm));
    PetscCall(DMTSSetIFunctionLocal(dm, DMPlexTSComputeIFunctionFEM, NULL));
    PetscCall(DMTSSetIJacobianLocal(dm, DMPlexTSComputeIJacobianFEM, NULL));
    PetscCall(TSSetFromOptions(ts));
    PetscCall(TSSolve(ts, *u));
  } else {
    PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
    PetscCall(SNESSetDM(snes, dm));
    PetscCall(DMPlexSetSNESLocalFEM(dm, PETSC_FALSE, NULL));
    PetscCall(SNESSetFromOptions(snes));
    PetscCall(SNESSolve(snes, NULL, *u));
  }
  PetscCall(SNESDestroy(&snes));
  PetscCall(TSDestroy(&ts));
  PetscCall(DMDestroy(&dm));
  PetscCall(TestPopOptions(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last Newton steps have residuals near round-off, which must raise no alarm. A GPU's sums vary from run to run. */
static PetscErrorCode CheckSameResults(PetscBool transient)
{
  char      backend[16] = "";
  Vec       plain, checked;
  PetscBool equal;

  PetscFunctionBeginUser;
  PetscCall(TestCaptureBegin());
  PetscCall(Solve(transient, "", &plain));
  PetscCall(ExpectLines(0, "agrees with"));
  PetscCall(TestCaptureBegin());
  PetscCall(Solve(transient, "-mat_ceedgen_check", &checked));
  PetscCall(ExpectLines(3, "agrees with"));
  PetscCall(TestCompareVecs("With the check", checked, plain, 0));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_ceedgen_backend", backend, sizeof backend, NULL));
  PetscCall(VecEqual(checked, plain, &equal));
  EXPECT(equal || strcmp(backend, "cpu"), "The check has changed the last digits of the solution");
  PetscCall(VecDestroy(&plain));
  PetscCall(VecDestroy(&checked));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscBool faults, solves;

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-faults", &faults));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-solves", &solves));
  if (!solves) PetscCall(faults ? CheckFaults() : TestForEachCase(CheckCase));
  for (int transient = 0; transient < 2 && solves; transient++) PetscCall(CheckSameResults(transient));
  return PetscFinalize();
}
