/* The cycle of ceedpmg on hard problems: it chooses what suits them, it stays definite at any contrast, and one that
   amplifies never converges falsely. Each case runs twice: at the first set-up, and after an easy problem with the same
   KSP. */
// run: choice 1 cpu,gpu -cases easy,layer,rubber,minute,wind,slow
// run: choice-more 1 cpu*,gpu -cases fibres,beam,strict,wind_gamg,ripples
// run: precision 1 cpu,gpu -cases single,floating
// run: choice-parallel 2 cpu,gpu -cases layer,rubber,wind
// run: choice-small 1 emulator -cases small
// run: choice-3d 1 cpu*,gpu -cases plate,bulk
// run: contrast 1 cpu,gpu -cases soft,stiff,speck,linear,geometric,flagged,given,estimator
// run: hidden-errors 1 cpu,gpu -cases hidden,hidden_gmres,hidden_short
// run: grown-residual 1 cpu,gpu -cases hidden_grown
// run: indefinite 1 cpu,gpu -cases advection,conjugate_residual,resonance,mild,waves,nested,deceptive,flexible,drift
// run: parallel 2 cpu,gpu -cases soft,hidden,advection,resonance
// run: elasticity 1 cpu*,gpu -cases elastic,solid
#include "helpers/levels.h"
#include "support/callbacks.h"
#include "support/diffusion.h"

/* -div(k grad u) + VELOCITY (u_x + u_y / 2) + SHIFT u, or elasticity with lambda = (1 + BULK) mu; k is CONTRAST in a
   ball and 1 around it, and has FIBRES added along the diagonal. */
enum { CONTRAST, RADIUS, VELOCITY, SHIFT, BULK, FIBRES, CONSTANTS };
typedef enum { DEFINITE, CONVERGES, DOUBTED, MAY_FAIL, FAILS } Outcome;

typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order that the rows need */
  const char *name, *options;
  PetscScalar constants[CONSTANTS];
  Outcome     outcome;
  PetscReal   top; /* the upper end of the finest smoother's interval, if the options give it */
  PetscInt    iterations;
  const char *view, *warning; /* a part of each */
} Case;

#define CG    "-ksp_type cg -ksp_rtol 1e-8 "
#define PLAIN "-mg_levels_ksp_type chebyshev -mg_coarse_pc_type gamg "
#define SUB   "-sub_0_mg_levels_ksp_type chebyshev -sub_0_mg_coarse_pc_type gamg "
#define SOLID CG "-elastic -dm_plex_dim 3 "

/* The least eigenvalue of the Laplacian for bilinear elements on 16 x 16 cells is 19.802707. */
static const Case cases[] = {
    {"easy", CG "-petscspace_degree 4", {1}, .iterations = 8, "3 steps of Chebyshev over Jacobi"},
    {"single", CG "-pc_ceedpmg_single", {100, 0.283}, .iterations = 16, "precision: single"},
    {"floating", CG "-pc_ceedpmg_single", {1e11, 0.283}, .iterations = 40, "too far apart"},
    {"layer", CG "-petscspace_degree 4 -dm_plex_box_upper 1,0.02", {1}, .iterations = 14, "Schwarz"},
    {"fibres", CG "-petscspace_degree 3", {1, [FIBRES] = 100}, .iterations = 20, "stretched or skewed"},
    {"small",
     CG "-petscspace_degree 3 -dm_plex_box_faces 3,4 -dm_plex_box_upper 1,0.1",
     {1},
     .iterations = 8,
     "Schwarz"},
    {"rubber", CG "-elastic -petscspace_degree 3", {1, [BULK] = 1e4}, .iterations = 3, "lower degrees lock"},
    {"beam", CG "-elastic -dm_plex_box_faces 20,2 -dm_plex_box_upper 1,0.002", {1}, .iterations = 12},
    {"minute", CG PLAIN "-dm_plex_box_faces 30,30", {1e-30, 2}, .iterations = 10},
    {"strict",
     CG "-elastic -petscspace_degree 3 -mat_ceedgen_strict",
     {1, [BULK] = 1e3},
     .iterations = 60,
     "degree 3, 2888 unknowns, matrix-free"},
    {"wind",
     "-ksp_rtol 1e-8 -petscspace_degree 4 -dm_plex_box_faces 24,24",
     {1, 0, 200},
     CONVERGES,
     0,
     10,
     "unsymmetric"},
    {"wind_gamg",
     "-ksp_rtol 1e-8 -dm_plex_dim 3 -dm_plex_box_faces 14,14,14",
     {1, 0, 50},
     CONVERGES,
     0,
     14,
     "ceedpolynomial"},
    {"ripples", "-ksp_rtol 1e-8 -petscspace_degree 4", {1, 0, 0, -1000}, CONVERGES, 0, 30, "coarse solver: direct"},
    {"plate", SOLID "-dm_plex_box_faces 6,6,2 -dm_plex_box_upper 1,1,0.02", {1}, .iterations = 20},
    {"bulk",
     SOLID "-dm_plex_box_faces 5,5,5 -mg_coarse_pc_type gamg",
     {1, [BULK] = 100},
     .iterations = 60,
     "far apart"},
    {"slow", CG PLAIN "-elastic -dm_plex_box_faces 30,30", {1, [BULK] = 1e5}, .warning = "converges slowly"},
    {"soft", CG PLAIN, {1e-6, 0.283}},
    {"stiff", CG, {1e9, 0.283}},
    {"hidden", "-ksp_type cg", {1e8, 0.283}},
    {"hidden_gmres", "", {1e9, 0.283}},
    {"hidden_short",
     "-ksp_gmres_restart 4 -ksp_error_if_not_converged",
     {1e6, 0.283},
     DOUBTED,
     .warning = "stays large"},
    {"hidden_grown",
     "-ksp_gmres_restart 4 -ksp_max_it 300 -ksp_error_if_not_converged",
     {1e9, 0.283},
     FAILS,
     .warning = "stays large"},
    {"speck", CG "-dm_plex_box_faces 40,40", {1e9, 0.012}},
    {"linear", CG "-petscspace_degree 1 -dm_plex_box_faces 40,40", {1e-9, 0.283}},
    {"geometric", CG "-dm_plex_box_faces 5,5 -dm_refine_hierarchy 2 -mg_coarse_pc_type mg", {1e-9, 0.283}},
    {"flagged", CG "-spd", {1e-9, 0.283}},
    {"elastic", CG "-elastic", {1e-6, 0.283}},
    {"solid", CG "-elastic -dm_plex_dim 3 -dm_plex_box_faces 5,5,5", {1e-9, 0.283}},
    {"given", CG "-mg_levels_ksp_chebyshev_eigenvalues 0.4,4.5", {1e-6, 0.283}, CONVERGES, 4.5},
    {"estimator", CG "-mg_levels_esteig_ksp_type cg", {2, 0.283}, CONVERGES},
    {"advection", PLAIN "-dm_plex_box_faces 4,4 -ksp_gmres_restart 100", {1, 0, 3000}, FAILS, .warning = "amplifies"},
    {"conjugate_residual", PLAIN "-ksp_type gcr -ksp_max_it 20", {1, 0, 3000}, FAILS},
    {"nested",
     SUB "-ksp_gmres_restart 100 -dm_plex_box_faces 4,4 -pc_type composite -pc_composite_pcs ceedpmg",
     {1, 0, 3000},
     FAILS},
    {"deceptive",
     SUB "-ksp_gmres_restart 300 -dm_plex_box_faces 8,8 -pc_type composite -pc_composite_pcs ceedpmg",
     {1, 0, 45},
     MAY_FAIL},
    {"flexible",
     SUB
     "-ksp_type fgmres -ksp_gmres_restart 300 -dm_plex_box_faces 16,16 -pc_type composite -pc_composite_pcs ceedpmg",
     {1, 0, 0, -1500},
     CONVERGES},
    {"resonance", "-dm_plex_box_faces 16,16 -mg_coarse_pc_type redundant", {1, 0, 0, -19.8027}, CONVERGES},
    {"waves", "-ksp_type bcgs", {1, 0, 0, -100}, CONVERGES},
    {"mild", "", {1, 0, 10}, CONVERGES},
    {"drift", "-ksp_type fgmres -ksp_rtol 1e-15", {1, 0, 10}, CONVERGES},
};

static void G0(JACOBIAN_PARAMETERS)
{
  if (uOff[1] == 1) out[0] = constants[SHIFT];
}

static void G1(JACOBIAN_PARAMETERS)
{
  if (uOff[1] == 1) out[0] = constants[VELOCITY], out[1] = constants[VELOCITY] / 2;
}

static void G3(JACOBIAN_PARAMETERS)
{
  const PetscInt n      = uOff[1];
  PetscReal      square = 0, k;

  for (PetscInt d = 0; d < dim; d++) square += PetscSqr(x[d] - 0.5);
  k = square < PetscSqr(constants[RADIUS]) ? constants[CONTRAST] : 1;
  for (PetscInt i = 0; i < n; i++)
    for (PetscInt d = 0; d < dim; d++) {
      out[((i * n + i) * dim + d) * dim + d] += k;
      for (PetscInt e = 0; e < dim && n == 1; e++) out[d * dim + e] += constants[FIBRES];
      if (n == 1) continue;
      out[((i * n + d) * dim + d) * dim + i] += k;
      out[((i * n + d) * dim + i) * dim + d] += k * (1 + constants[BULK]);
    }
}

static PetscErrorCode CreateSpace(DM *dm)
{
  const PetscInt one = 1;
  PetscInt       dim;
  PetscBool      elastic;
  PetscFE        fe;
  PetscDS        ds;
  DMLabel        wall;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-elastic", &elastic));
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCall(PetscFECreateDefault(PETSC_COMM_SELF, dim, elastic ? dim : 1, PETSC_FALSE, NULL, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetDS(*dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, G0, G1, NULL, G3));
  PetscCall(DMGetLabel(*dm, "marker", &wall));
  PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "wall", wall, 1, &one, 0, 0, NULL, NULL, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Linearize(DM dm, const PetscScalar constants[], TestPair pair)
{
  PetscBool spd;
  PetscDS   ds;
  Vec       u;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetConstants(ds, CONSTANTS, (PetscScalar *)constants));
  PetscCall(DMCreateLocalVector(dm, &u));
  PetscCall(CeedGenComputeJacobianFEM(dm, u, pair.ours, pair.ours, NULL));
  PetscCall(DMPlexSNESComputeJacobianFEM(dm, u, pair.aij, pair.aij, NULL));
  PetscCall(VecDestroy(&u));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-spd", &spd));
  if (spd) PetscCall(MatSetOption(pair.ours, MAT_SPD, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Smoothing alone, over and over, on a random error: its energy falls each time unless a mode is amplified. */
static PetscErrorCode CheckSmoother(KSP smoother)
{
  TestRandom  random = {7};
  PetscScalar energy;
  Mat         mat;
  Vec         e, r, z;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(smoother, &mat, NULL));
  PetscCall(MatCreateVecs(mat, &e, &r));
  PetscCall(VecDuplicate(e, &z));
  PetscCall(TestRandomFill(&random, e));
  for (int k = 0; k < 60; k++) {
    PetscCall(MatMult(mat, e, r));
    PetscCall(VecDot(e, r, &energy));
    /* a stiff speck that floats hardly moves, and round-off then shows */
    EXPECT(!k || energy < 1 + 1e-5, "A smoother multiplies the energy by %g", (double)energy);
    PetscCall(VecZeroEntries(z));
    PetscCall(KSPSolve(smoother, r, z));
    PetscCall(VecAXPY(e, -1, z));
    PetscCall(VecScale(e, 1 / PetscSqrtReal(energy)));
  }
  PetscCall(VecDestroy(&e));
  PetscCall(VecDestroy(&r));
  PetscCall(VecDestroy(&z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those of the coarse solver too. */
static PetscErrorCode CheckSmoothers(PC mg)
{
  PetscBool multigrid = PETSC_TRUE;
  PetscInt  count;
  KSP       solver;

  PetscFunctionBeginUser;
  while (multigrid) {
    PetscCall(PCMGGetLevels(mg, &count));
    for (PetscInt k = 1; k < count; k++) {
      PetscCall(PCMGGetSmoother(mg, k, &solver));
      PetscCall(CheckSmoother(solver));
    }
    PetscCall(PCMGGetCoarseSolve(mg, &solver));
    PetscCall(KSPGetPC(solver, &mg));
    PetscCall(PetscObjectTypeCompareAny((PetscObject)mg, &multigrid, PCGAMG, PCMG, ""));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The options' estimator or interval is used. One step from zero is B r over the interval's centre. */
static PetscErrorCode CheckChoice(const Case *c, PC mg)
{
  PetscBool chosen, cg = PETSC_FALSE;
  KSP       smoother, estimator;
  PC        jacobi;
  Vec       r, x[2];
  Mat       mat;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-mg_levels_esteig_ksp_type", &chosen));
  if (!chosen && c->top == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCMGGetSmoother(mg, 1, &smoother));
  PetscCall(KSPChebyshevEstEigGetKSP(smoother, &estimator));
  PetscCall(PetscObjectTypeCompare((PetscObject)estimator, KSPCG, &cg));
  EXPECT(!chosen || cg, "The estimator is not the one that was asked for");
  if (c->top == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPGetOperators(smoother, &mat, NULL));
  PetscCall(KSPGetPC(smoother, &jacobi));
  PetscCall(MatCreateVecs(mat, &x[0], &r));
  PetscCall(VecDuplicate(r, &x[1]));
  PetscCall(VecSet(r, 1));
  PetscCall(KSPSetTolerances(smoother, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 1));
  PetscCall(KSPSolve(smoother, r, x[0]));
  PetscCall(PCApply(jacobi, r, x[1]));
  PetscCall(VecScale(x[1], 2 / (0.4 + c->top)));
  PetscCall(TestCompareVecs("One step on the given interval", x[0], x[1], 0));
  for (int k = 0; k < 3; k++) PetscCall(VecDestroy(k < 2 ? &x[k] : &r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The error of x over its size, from its residual r and PETSc's direct solver. */
static PetscErrorCode FindError(Mat aij, Vec x, Vec r, PetscReal *error)
{
  PetscReal size;
  Vec       e;
  PC        pc;

  PetscFunctionBeginUser;
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetType(pc, PCREDUNDANT));
  PetscCall(PCSetOperators(pc, aij, aij));
  PetscCall(MatCreateVecs(aij, &e, NULL));
  PetscCall(PCApply(pc, r, e));
  PetscCall(VecNorm(e, NORM_2, error));
  PetscCall(VecNorm(x, NORM_2, &size));
  *error /= size;
  PetscCall(VecDestroy(&e));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's matrix gives the true residual. */
static PetscErrorCode CheckSolve(const Case *c, KSP ksp, Mat aij, PetscBool easy)
{
  KSPConvergedReason reason;
  PetscReal          residual, size;
  PetscInt           iterations;
  PetscBool          raises, stillRaises;
  static int raised; /* after one such error, PETSc takes all solves for inner ones, which may run out of steps */
  Mat        ours;
  Vec        x, b, r;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &ours, NULL));
  PetscCall(MatCreateVecs(ours, &x, &b));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(VecSet(b, 1));
  PetscCall(KSPGetErrorIfNotConverged(ksp, &raises));
  if (raises && !easy && c->outcome == FAILS && !raised++) EXPECT_ERROR(KSPSolve(ksp, b, x), "not converged");
  else PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetErrorIfNotConverged(ksp, &stillRaises));
  EXPECT_TRUE(stillRaises == raises);
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(MatResidual(aij, b, x, r));
  PetscCall(VecNorm(r, NORM_2, &residual));
  PetscCall(VecNorm(b, NORM_2, &size));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %s after %" PetscInt_FMT " iterations, with a residual of %.1e\n",
                        c->name, KSPConvergedReasons[reason], iterations, (double)(residual / size)));
  EXPECT((!easy && c->outcome == MAY_FAIL) || (reason < 0) == (!easy && c->outcome == FAILS),
         "That is the wrong outcome");
  EXPECT(easy || !c->iterations || iterations <= c->iterations, "That is too many");
  /* At a high contrast a small error leaves a larger residual. A solve that can go no further keeps half its digits */
  residual /= size;
  if (reason > 0 && c->outcome == DEFINITE && residual >= 1e-3) PetscCall(FindError(aij, x, r, &residual));
  EXPECT(reason < 0 || residual < (!easy && c->outcome == DOUBTED ? 1
                                   : c->outcome == MAY_FAIL       ? sqrt(1e-5)
                                                                  : 1e-3),
         "It has not converged: %g", (double)residual);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const Case *c, PetscBool easyFirst)
{
  PetscOptions options;
  PetscBool    direct;
  TestPair     pair;
  DM           dm;
  KSP          ksp;
  PC           pc;

  PetscFunctionBeginUser;
  PetscCall(TestPushOptionsAndVecs("-dm_plex_box_faces 13,13 -petscspace_degree 2 -ksp_rtol 1e-5 -pc_type ceedpmg",
                                   c->options, &options));
  PetscCall(CreateSpace(&dm));
  PetscCall(DMCreateMatrix(dm, &pair.aij));
  PetscCall(DMSetMatType(dm, MATCEEDGEN));
  PetscCall(DMCreateMatrix(dm, &pair.ours));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, pair.ours, pair.ours));
  PetscCall(KSPSetFromOptions(ksp));
  for (int easy = easyFirst; easy >= 0; easy--) {
    PetscCall(Linearize(dm, easy ? (PetscScalar[CONSTANTS]){2, 0.283} : c->constants, pair));
    PetscCall(CheckSolve(c, ksp, pair.aij, (PetscBool)easy));
  }
  if (c->view) PetscCall(TestCheckView(ksp, c->view));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCCEEDPMG, &direct));
  if (direct) PetscCall(PCCeedPMGGetMG(pc, &pc));
  if (direct) PetscCall(c->outcome == DEFINITE ? CheckSmoothers(pc) : CheckChoice(c, pc));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&pair.ours));
  PetscCall(MatDestroy(&pair.aij));
  PetscCall(DMDestroy(&dm));
  PetscCall(TestPopOptions(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTwice(const void *row)
{
  const char *warning = ((const Case *)row)->warning, *said;

  PetscFunctionBeginUser;
  if (warning) PetscCall(TestCaptureBegin());
  PetscCall(Check(row, PETSC_FALSE));
  if (warning) PetscCall(TestCaptureEnd(&said));
  EXPECT(!warning || PetscGlobalRank || strstr(said, warning), "No warning says \"%s\"", warning);
  PetscCall(Check(row, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), CheckTwice));
  return PetscFinalize();
}
