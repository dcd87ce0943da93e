/* Derived Jacobians under a SNES, against Jacobian functions in an AIJ. */
// run: same-steps 2 cpu,emulator*,gpu -cases steps,check
// run: check-with-empty-ranks 3 cpu*,gpu -cases check -dm_distribute 0
// run: root-at-zero 2 cpu,emulator*,gpu -cases root
// run: loop-at-zero 1 cpu*,emulator*,gpu* -cases loop
// run: other-routes 1 cpu -cases coloring,untranslated
#include "support/callbacks.h"
#include "support/compare.h"
#include <petscsnes.h>

/* -div (k grad u) + s(u) = 10 x, with u = 0 on the boundary. */
typedef enum { SMOOTH, ROOT, LOOP, COUNTING } Law;
enum { NO_JACOBIAN, RIGHT_JACOBIAN, WRONG_JACOBIAN };

static Law  law;
static long calls;

/* The y with y + y^3 = x. For x = 0 the loop ends before its first pass. */
static double Invert(double x)
{
  double y = 0;

  while (fabs(y + y * y * y - x) > 1e-13) y -= (y + y * y * y - x) / (1 + 3 * y * y);
  return y;
}

static void Source(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  if (law == COUNTING) calls++;
  out[0] = (law == LOOP ? Invert(u[0]) : exp(u[0])) - 10 * x[0];
}

static void Flux(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  const double k = 1 + (law == ROOT ? sqrt(u_x[0] * u_x[0] + u_x[1] * u_x[1]) : u[0] * u[0]);

  for (int d = 0; d < 2; d++) out[d] = k * u_x[d];
}

static void SourceByValue(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)
{
  out[0] = law == LOOP ? 1 / (1 + 3 * PetscSqr(Invert(u[0]))) : exp(u[0]);
}

static void FluxByValue(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)
{
  for (int d = 0; d < 2; d++) out[d] = law == ROOT ? 0 : 2 * u[0] * u_x[d];
}

static void HalfFluxByValue(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)
{
  for (int d = 0; d < 2; d++) out[d] = u[0] * u_x[d];
}

static void FluxByGradient(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)
{
  const double size = sqrt(u_x[0] * u_x[0] + u_x[1] * u_x[1]);

  for (int e = 0; e < 4; e++)
    out[e] = (e % 3 ? 0 : 1 + (law == ROOT ? size : u[0] * u[0])) +
             (law == ROOT && size > 0 ? u_x[e / 2] * u_x[e % 2] / size : 0);
}

static PetscErrorCode Zero(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt n, PetscScalar u[], void *context)
{
  u[0] = 0;
  return PETSC_SUCCESS;
}

typedef struct {
  SNES snes;
  Mat  J;
  Vec  u;
} Solver;

/* The Mat is made before the SNES has read its options, as in most programs. */
static PetscErrorCode SolverCreate(MatType type, int jacobian, const char options[], Solver *s)
{
  DM      dm;
  PetscFE fe;
  PetscDS ds;
  DMLabel marker;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(
      NULL, "-dm_plex_simplex 0 -dm_plex_box_faces 5,4 -petscpartitioner_type simple -snes_rtol 1e-9 "
            "-ksp_rtol 1e-12 -pc_type jacobi -snes_error_if_not_converged -snes_fd_color 0 -options_left 0"));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(DMCreate(PETSC_COMM_WORLD, &dm));
  PetscCall(DMSetType(dm, DMPLEX));
  PetscCall(DMSetFromOptions(dm));
  PetscCall(DMSetMatType(dm, type));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 2, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, Source, Flux));
  if (jacobian)
    PetscCall(PetscDSSetJacobian(ds, 0, 0, SourceByValue, NULL,
                                 jacobian == WRONG_JACOBIAN ? HalfFluxByValue : FluxByValue, FluxByGradient));
  PetscCall(DMGetLabel(dm, "marker", &marker));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "wall", marker, 1, (PetscInt[]){1}, 0, 0, NULL, (PetscVoidFn *)Zero,
                          NULL, NULL, NULL));
  PetscCall(DMCreateMatrix(dm, &s->J));
  PetscCall(MatCeedGenSetStrict(s->J, PETSC_TRUE));
  PetscCall(DMCreateGlobalVector(dm, &s->u));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &s->snes));
  PetscCall(SNESSetDM(s->snes, dm));
  PetscCall(DMPlexSetSNESLocalFEM(dm, PETSC_FALSE, NULL));
  PetscCall(SNESSetJacobian(s->snes, s->J, s->J, NULL, NULL));
  PetscCall(SNESSetFromOptions(s->snes));
  PetscCall(SNESSetUp(s->snes));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolverDestroy(Solver *s)
{
  return SNESDestroy(&s->snes) ?: MatDestroy(&s->J) ?: VecDestroy(&s->u);
}

static PetscErrorCode ExpectClose(Vec found, Vec expected, PetscReal tolerance)
{
  PetscReal error, size;

  PetscFunctionBeginUser;
  PetscCall(VecAXPY(found, -1, expected));
  PetscCall(TestLargest(found, &error));
  PetscCall(TestLargest(expected, &size));
  EXPECT(error <= tolerance * size, "Off by %g of %g", (double)error, (double)size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From 0, against an AIJ. It destroys the solver. */
static PetscErrorCode ExpectSameSteps(Solver *ours)
{
  Solver   aij;
  PetscInt steps[2];

  PetscFunctionBeginUser;
  PetscCall(SolverCreate(MATAIJ, RIGHT_JACOBIAN, "", &aij));
  for (int k = 0; k < 2; k++) {
    const Solver *s = k ? &aij : ours;

    PetscCall(VecZeroEntries(s->u));
    PetscCall(SNESSolve(s->snes, NULL, s->u));
    PetscCall(SNESGetIterationNumber(s->snes, &steps[k]));
  }
  EXPECT(steps[0] == steps[1] && steps[0] > 2, "%d steps, and %d with AIJ", (int)steps[0], (int)steps[1]);
  PetscCall(ExpectClose(ours->u, aij.u, 1e-9));
  PetscCall(SolverDestroy(&aij) ?: SolverDestroy(ours));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Steps(void)
{
  Solver    s;
  PetscBool derive;

  PetscFunctionBeginUser;
  PetscCall(SolverCreate(MATCEEDGEN, NO_JACOBIAN, "-pc_type ceedpmg", &s) ?: ExpectSameSteps(&s));
  PetscCall(SolverCreate(MATCEEDGEN, WRONG_JACOBIAN, "", &s));
  PetscCall(MatCeedGenSetDerive(s.J, PETSC_TRUE) ?: MatCeedGenGetDerive(s.J, &derive));
  EXPECT_TRUE(derive);
  PetscCall(ExpectSameSteps(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Linearize(Solver *s, const char *said[])
{
  return TestCaptureBegin() ?: SNESComputeJacobian(s->snes, s->u, s->J, s->J) ?: TestCaptureEnd(said);
}

static PetscErrorCode Check(void)
{
  static const char *const lines[] = {"the residual agrees", "the derived Jacobian agrees",
                                      "g2 of fields 0 and 0 (HalfFluxByValue) differs"};
  TestRandom               random  = {1};
  const char              *said;
  Solver                   s;

  PetscFunctionBeginUser;
  for (int jacobian = 0; jacobian < 3; jacobian++) {
    PetscCall(SolverCreate(MATCEEDGEN, jacobian, "-mat_ceedgen_derive -mat_ceedgen_check", &s));
    PetscCall(TestRandomFill(&random, s.u) ?: Linearize(&s, &said));
    EXPECT(PetscGlobalRank || (strstr(said, lines[jacobian]) && !strstr(said, "g0") && !strstr(said, "g3")),
           "It said \"%s\"", said);
    PetscCall(SolverDestroy(&s));
  }
  PetscCall(PetscOptionsInsertString(NULL, "-mat_ceedgen_derive 0 -mat_ceedgen_check 0"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The formulas fail where u is 0: nowhere; then only on the last rank; then everywhere. */
static PetscErrorCode Trap(void)
{
  TestRandom  random = {2};
  const char *said;
  Solver      s[2];
  Vec        *v;
  PetscMPIInt ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCall(SolverCreate(MATCEEDGEN, NO_JACOBIAN, "", &s[0]) ?: SolverCreate(MATAIJ, RIGHT_JACOBIAN, "", &s[1]));
  PetscCall(VecDuplicateVecs(s->u, 3, &v));
  for (int round = 0; round < 3; round++) {
    PetscScalar *u;
    PetscInt     n;

    PetscCall(TestRandomFill(&random, s->u) ?: TestRandomFill(&random, v[2]));
    PetscCall(VecGetLocalSize(s->u, &n) ?: VecGetArray(s->u, &u));
    if (round == 2 || (round == 1 && PetscGlobalRank == ranks - 1)) PetscCall(PetscArrayzero(u, n));
    PetscCall(VecRestoreArray(s->u, &u) ?: VecCopy(s->u, s[1].u));
    for (int k = 1; k >= 0; k--) PetscCall(Linearize(&s[k], &said) ?: MatMult(s[k].J, v[2], v[k]));
    EXPECT(!strstr(said, "differences") == (round != 1 || PetscGlobalRank), "In round %d it said \"%s\"", round, said);
    PetscCall(ExpectClose(v[0], v[1], round ? 1e-7 : 1e-11));
  }
  PetscCall(VecDestroyVecs(3, &v) ?: SolverDestroy(&s[1]) ?: ExpectSameSteps(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The Mat is strict, and is assembled all the same. */
static PetscErrorCode Coloring(void)
{
  Solver s;

  PetscFunctionBeginUser;
  PetscCall(SolverCreate(MATCEEDGEN, NO_JACOBIAN, "-snes_fd_color", &s) ?: ExpectSameSteps(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Untranslated(void)
{
  Solver s;
  DM     dm;
  Vec    local;

  PetscFunctionBeginUser;
  PetscCall(SolverCreate(MATCEEDGEN, NO_JACOBIAN, "", &s) ?: SNESGetDM(s.snes, &dm) ?: DMCreateLocalVector(dm, &local));
  EXPECT_ERROR(CeedGenComputeJacobianFEM(dm, local, s.J, s.J, NULL), "Source, f0 of field 0", "-snes_fd_color");
  PetscCall(VecDestroy(&local) ?: SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const char *name;
  PetscErrorCode (*run)(void);
  Law law;
} Case;

static PetscErrorCode Run(const void *row)
{
  law = ((const Case *)row)->law;
  return ((const Case *)row)->run();
}

int main(int argc, char **argv)
{
  static const Case cases[] = {{"steps", Steps},
                               {"check", Check},
                               {"root", Trap, ROOT},
                               {"loop", Trap, LOOP},
                               {"coloring", Coloring, COUNTING},
                               {"untranslated", Untranslated, COUNTING}};

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), Run));
  return PetscFinalize();
}
