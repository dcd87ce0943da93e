/* Explicit and IMEX steps of u_t = div((1 + u^2) grad u) + source, with radiation from one side. The oracle is PETSc
   alone: with the same split where PETSc has that right, and else with all terms on the left. */
// run: masses 2 cpu,emulator*,gpu -cases lumped,own_boundary,consistent,chosen_solver
// run: one-rank 1 cpu,emulator*,gpu -cases lumped,new_mass,own_boundary,no_boundary
// run: imex 1 cpu,gpu -cases imex,arkimex,eimex,explicit_stage,mass_missing,mass_unwanted
#include "support/callbacks.h"
#include "support/compare.h"
#include "support/diffusion.h"
#include <petscts.h>

static PetscReal Source(PetscReal t, const PetscReal x[])
{
  return 5 * PetscCosReal(3 * x[0] - x[1] + 10 * t);
}

static void Rate(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  out[0] = u_t[0];
}

static void RateLessSource(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  out[0] = u_t[0] - Source(t, x);
}

static void RightSource(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  out[0] = Source(t, x);
}

static void Flux(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  for (PetscInt d = 0; d < dim; d++) out[d] = (1 + u[0] * u[0]) * u_x[d];
}

static void RightFlux(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  for (PetscInt d = 0; d < dim; d++) out[d] = -(1 + u[0] * u[0]) * u_x[d];
}

static void Radiation(POINT_STATE, const PetscReal x[], const PetscReal normal[], POINT_RESULT)
{
  out[0] = PetscPowRealInt(u[0], 4);
}

static void G0(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)
{
  out[0] = shift;
}

static void G3(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)
{
  for (PetscInt d = 0; d < dim; d++) out[d * dim + d] = 1 + u[0] * u[0];
}

static PetscErrorCode Start(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt n, PetscScalar u[], void *context)
{
  u[0] = 1 + 0.3 * x[0] * x[1] + t;
  return PETSC_SUCCESS;
}

/* The unknowns then replace most of these. */
static PetscErrorCode SetEverywhere(DM dm, PetscReal t, Vec state, Vec rates, void *context)
{
  return VecShift(state, 1 + t);
}

typedef enum { IMPLICIT, EXPLICIT, IMEX } Split;
typedef enum { NO_MASS, LUMPED, CONSISTENT } Mass;

typedef struct {
  const char *name, *options;
  Split       split;
  Mass        mass;
  PetscReal   tolerance;
  const char *solver; /* the mass matrix's preconditioner */
  const char *error;
} Case;

#if PETSC_VERSION_GE(3, 25, 0)
#define TIME_STEP "-ts_time_step "
#else
#define TIME_STEP "-ts_dt "
#endif

#define RK    "-ts_type rk -ts_rk_type 4 " TIME_STEP "2e-4 -mass_ksp_rtol 1e-13 "
#define EULER "-ts_type beuler " TIME_STEP "0.01 "
#define ARK   "-ts_type arkimex -ts_arkimex_type l2 " TIME_STEP "1e-4 -mass_ksp_rtol 1e-13 "

static const Case cases[] = {
    {"lumped", RK, EXPLICIT, LUMPED, 1e-12},
    {"consistent", RK, EXPLICIT, CONSISTENT, 1e-11, PCJACOBI},
    {"new_mass", RK, EXPLICIT, CONSISTENT, 1e-11, PCJACOBI},
    {"own_boundary", RK, EXPLICIT, LUMPED, 1e-12},
    {"no_boundary", RK, EXPLICIT, LUMPED, 1e-12},
    {"chosen_solver", RK "-mass_pc_type none", EXPLICIT, CONSISTENT, 1e-11, PCNONE},
    {"imex", EULER, IMEX, NO_MASS, 1e-9},
    {"arkimex", ARK, IMEX, CONSISTENT, 2e-6}, /* the two splits differ by their truncation errors */
    {"eimex", "-ts_type eimex " TIME_STEP "1e-4", IMEX, NO_MASS, 2e-6},
    {"explicit_stage", ARK "-ts_arkimex_type 3", IMEX, CONSISTENT, .error = "-ts_arkimex_type ars443"},
    {"mass_missing", ARK, IMEX, NO_MASS, .error = "Call DMTSCreateRHSMassMatrix()"},
    {"mass_unwanted", EULER, IMEX, CONSISTENT, .error = "Leave out DMTSCreateRHSMassMatrix()"},
};

static PetscErrorCode SetLeftSide(DM dm, PetscDS ds, Split split)
{
  const PetscInt side = 2;
  PetscInt       condition;
  PetscWeakForm  form;
  DMLabel        faces;

  PetscFunctionBeginUser;
  PetscCall(PetscDSSetResidual(ds, 0, split == IMEX ? Rate : RateLessSource, Flux));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, G0, NULL, NULL, G3));
  PetscCall(DMGetLabel(dm, "Face Sets", &faces));
  PetscCall(DMAddBoundary(dm, DM_BC_NATURAL, "hot", faces, 1, &side, 0, 0, NULL, NULL, NULL, NULL, &condition));
  PetscCall(PetscDSGetBoundary(ds, condition, &form, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
  PetscCall(PetscWeakFormSetIndexBdResidual(form, faces, side, 0, 0, 0, Radiation, 0, NULL));
  PetscCall(DMTSSetIFunctionLocal(dm, DMPlexTSComputeIFunctionFEM, NULL));
  PetscCall(DMTSSetIJacobianLocal(dm, DMPlexTSComputeIJacobianFEM, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HoldOneSide(DM dm)
{
  const PetscInt side = 1;
  DMLabel        faces;

  PetscFunctionBeginUser;
  PetscCall(DMGetLabel(dm, "Face Sets", &faces));
  PetscCall(
      DMAddBoundary(dm, DM_BC_ESSENTIAL, "held", faces, 1, &side, 0, 0, NULL, (PetscVoidFn *)Start, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateTS(Split split, Mass mass, TS *ts, Vec *u)
{
  PetscWeakForm form;
  PetscDS       ds;
  DM            dm;

  PetscFunctionBeginUser;
  PetscCall(TestCreateDiffusion(&dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetWeakForm(ds, &form));
  PetscCall(PetscWeakFormClear(form));
  PetscCall(TSCreate(PETSC_COMM_WORLD, ts));
  PetscCall(TSSetDM(*ts, dm));
  PetscCall(DMTSSetBoundaryLocal(dm, DMPlexTSComputeBoundary, NULL));
  if (split == EXPLICIT) PetscCall(PetscDSSetImplicit(ds, 0, PETSC_FALSE) ?: HoldOneSide(dm));
  if (split != IMPLICIT) PetscCall(PetscDSSetRHSResidual(ds, 0, RightSource, split == EXPLICIT ? RightFlux : NULL));
  if (split != IMPLICIT) PetscCall(DMTSSetRHSFunctionLocal(dm, DMPlexTSComputeRHSFunctionFEM, NULL));
  if (split != EXPLICIT) PetscCall(SetLeftSide(dm, ds, split));
  if (mass) PetscCall((mass == LUMPED ? DMTSCreateRHSMassMatrixLumped : DMTSCreateRHSMassMatrix)(dm));
  PetscCall(TSSetFromOptions(*ts));
  PetscCall(DMCreateGlobalVector(dm, u));
  PetscCall(DMProjectFunction(dm, 0, (PetscSimplePointFn *[]){Start}, NULL, INSERT_VALUES, *u));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whatever a step takes from the DM's work vectors, it must set. */
static PetscErrorCode SpoilWorkVectors(TS ts)
{
  Vec work[3];
  DM  dm;

  PetscFunctionBeginUser;
  PetscCall(TSGetDM(ts, &dm));
  for (int k = 0; k < 3; k++) PetscCall(DMGetLocalVector(dm, &work[k]) ?: VecSet(work[k], 7));
  for (int k = 0; k < 3; k++) PetscCall(DMRestoreLocalVector(dm, &work[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(const Case *c, PetscBool ours, Vec *u)
{
  const PetscBool split = ours || c->split == EXPLICIT;
  PetscOptions    options;
  const char     *said;
  TS              ts;
  DM              dm;

  PetscFunctionBeginUser;
  PetscCall(TestPushOptions("-ts_max_steps 5 -ts_adapt_type none -ts_exact_final_time stepover -snes_rtol 1e-11 "
                            "-snes_stol 0 -pc_type jacobi",
                            c->options, &options));
  if (ours) PetscCall(PetscOptionsSetValue(NULL, "-mat_type", "ceedgen"));
  if (ours && c->solver) PetscCall(PetscOptionsSetValue(NULL, "-mass_ksp_view", "ascii:solver.txt"));
  PetscCall(CreateTS(split ? c->split : IMPLICIT, split ? c->mass : NO_MASS, &ts, u));
  PetscCall(TSGetDM(ts, &dm));
  if (!strcmp(c->name, "new_mass"))
    PetscCall(TSSetSolution(ts, *u) ?: TSSetUp(ts) ?: DMTSDestroyRHSMassMatrix(dm) ?: DMTSCreateRHSMassMatrix(dm));
  if (!strcmp(c->name, "own_boundary")) PetscCall(DMTSSetBoundaryLocal(dm, SetEverywhere, NULL));
  if (!strcmp(c->name, "no_boundary")) PetscCall(DMTSSetBoundaryLocal(dm, NULL, NULL));
  PetscCall(TSSetPreStep(ts, SpoilWorkVectors));
  PetscCall(TestCaptureBegin());
  if (!c->error) PetscCall(TSSolve(ts, *u));
  PetscCall(TestCaptureEnd(&said));
  if (c->error) EXPECT_ERROR(TSSolve(ts, *u), c->error, "right-hand side of the implicit field 0");
  else if (!strcmp(c->name, "imex") && ours) EXPECT(strstr(said, "counts once"), "The warning was \"%s\"", said);
  else if (c->split == EXPLICIT) EXPECT(!*said || strstr(said, "Vecs are on the host"), "A warning: %s", said);
  PetscCall(DMTSDestroyRHSMassMatrix(dm));
  PetscCall(TSDestroy(&ts));
  PetscCall(TestPopOptions(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSolver(const char pc[])
{
  char  view[8192] = "", line[32];
  FILE *file;

  PetscFunctionBeginUser;
  if (PetscGlobalRank) PetscFunctionReturn(PETSC_SUCCESS);
  EXPECT_TRUE((file = fopen("solver.txt", "r")) && fread(view, 1, sizeof view - 1, file) && !fclose(file));
  PetscCall(PetscSNPrintf(line, sizeof line, "type: %s\n", pc));
  EXPECT(strstr(view, "type: cg\n") && strstr(view, line) && strstr(view, "type: ceedgen"), "The solver is\n%s", view);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(const void *row)
{
  const Case *c = row;
  PetscInt    count;
  PetscReal   difference;
  Vec         found, expected;

  PetscFunctionBeginUser;
  PetscCall(TestCountEvent("DMPlexResidualFE", &count));
  PetscCall(Solve(c, PETSC_TRUE, &found));
  PetscCall(TestCountSince("DMPlexResidualFE", &count));
  EXPECT(!count, "PETSc has computed %" PetscInt_FMT " residuals", count);
  if (c->solver) PetscCall(CheckSolver(c->solver));
  if (!c->error) {
    PetscCall(Solve(c, PETSC_FALSE, &expected));
    PetscCall(VecAXPY(expected, -1, found));
    PetscCall(TestLargest(expected, &difference));
    EXPECT(difference < c->tolerance, "%s differs by %g", c->name, (double)difference);
    PetscCall(VecDestroy(&expected));
  }
  PetscCall(VecDestroy(&found));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), Run));
  return PetscFinalize();
}
