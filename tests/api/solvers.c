/* Operators under Newton's method, p-multigrid and fieldsplit. */
// run: newton 3 cpu*,gpu -cases newton -partition scattered
// run: multigrid-and-fieldsplit 2 cpu*,gpu -cases multigrid,stokes
#include "helpers/oracle.h"
#include "support/diffusion.h"
#include <petscsnes.h>

/* The equation of TestDiscretizeDiffusion(). in: u, grad u, x; and for the Jacobian, du and grad du. */
static const char diffusion[] =
    "#include <ceedgenpointwise.h>\n"
    "CEEDGEN_FUNCTION(Residual)(void *c, int Q, const double *const *in, double *const *out)\n"
    "{\n"
    "  for (int q = 0; q < Q; q++) {\n"
    "    const double u = in[0][q], x = in[2][q], y = in[2][Q + q];\n"
    "    out[0][q] = u - 1 - 3 * x * y * y;\n"
    "    for (int k = q; k < 2 * Q; k += Q) out[1][k] = (1 + u * u) * in[1][k];\n"
    "  }\n"
    "  return 0;\n"
    "}\n"
    "CEEDGEN_FUNCTION(Jacobian)(void *c, int Q, const double *const *in, double *const *out)\n"
    "{\n"
    "  for (int q = 0; q < Q; q++) {\n"
    "    const double u = in[0][q], du = in[3][q];\n"
    "    out[0][q] = du;\n"
    "    for (int k = q; k < 2 * Q; k += Q) out[1][k] = (1 + u * u) * in[4][k] + 2 * u * du * in[1][k];\n"
    "  }\n"
    "  return 0;\n"
    "}\n";

/* With a state, the Jacobian there; with none, the residual. */
static PetscErrorCode CreateDiffusion(DM dm, Vec state, CeedGenOperator *op)
{
  static const char *const names[] = {"u", "grad u", "v", "grad v", "du", "grad du"};
  CeedGenDomain            domain;
  CeedGenRestriction       r;
  CeedGenFunction          f;

  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreateFromString(diffusion, state ? "Jacobian" : "Residual", &f));
  PetscCall(CeedGenFunctionSetPhysical(f, PETSC_TRUE));
  PetscCall(CeedGenFunctionAddInput(f, "u", 1, VALUE));
  PetscCall(CeedGenFunctionAddInput(f, "grad u", 2, GRADIENT));
  PetscCall(CeedGenFunctionAddInput(f, "x", 2, COORDINATES));
  if (state) PetscCall(CeedGenFunctionAddInput(f, "du", 1, VALUE));
  if (state) PetscCall(CeedGenFunctionAddInput(f, "grad du", 2, GRADIENT));
  PetscCall(CeedGenFunctionAddOutput(f, "v", 1, VALUE));
  PetscCall(CeedGenFunctionAddOutput(f, "grad v", 2, GRADIENT));
  PetscCall(CeedGenDomainCreatePlex(dm, NULL, 0, 0, NULL, &domain));
  PetscCall(CeedGenRestrictionCreatePlex(domain, dm, 0, &r));
  PetscCall(CeedGenOperatorCreate(domain, f, op));
  PetscCall(DestroyAfterCase(*op));
  for (int k = 0; k < (state ? 6 : 4); k++)
    PetscCall(CeedGenOperatorSetField(*op, names[k], r, NULL, state && k < 2 ? state : CEEDGEN_ACTIVE));
  PetscCall(CeedGenRestrictionDestroy(&r));
  PetscCall(CeedGenDomainDestroy(&domain));
  PetscCall(CeedGenFunctionDestroy(&f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateDiffusionMesh(const char options[], DM *dm)
{
  const PetscInt bottom = TEST_BOTTOM;
  TestProblem    problem;
  DMLabel        sides;

  PetscFunctionBeginUser;
  PetscCall(TestProblemRead(options, &problem));
  PetscCall(TestMeshCreate(&problem, dm));
  PetscCall(DestroyAfterCase(*dm));
  PetscCall(TestDiscretizeDiffusion(*dm));
  PetscCall(DMGetLabel(*dm, "sides", &sides));
  PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "fixed", sides, 1, &bottom, 0, 0, NULL, NULL, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The residual and the Jacobian at several states with boundary values, against PETSc's own routines. */
static PetscErrorCode CaseNewton(const void *options)
{
  CeedGenOperator residual, jacobian;
  DM              dm, itsDM;
  Vec             state, local, u, found, expected;
  Mat             A, assembled, aij;

  PetscFunctionBeginUser;
  PetscCall(CreateDiffusionMesh(options, &dm));
  PetscCall(DMCreateLocalVector(dm, &state));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(DMCreateMatrix(dm, &aij));
  PetscCall(DMCreateMatrix(dm, &assembled));
  PetscCall(CreateRandomVecLike(state, &local));
  PetscCall(CreateRandomVecLike(u, &found));
  PetscCall(CreateRandomVecLike(u, &expected));
  PetscCall(CreateDiffusion(dm, NULL, &residual));
  PetscCall(CreateDiffusion(dm, state, &jacobian));
  PetscCall(CreateCaseMat(jacobian, &A)); /* at the state 0, where one coefficient vanishes */
  PetscCall(MatGetDM(A, &itsDM));
  EXPECT(itsDM == dm, "The Mat does not have the DM");
  for (int step = 1; step <= 2; step++) {
    PetscCall(VecSet(state, 0.4 * step));
    PetscCall(TestRandomFill(&case_random, u));
    PetscCall(DMGlobalToLocal(dm, u, INSERT_VALUES, state));
    PetscCall(VecZeroEntries(local));
    PetscCall(VecZeroEntries(expected));
    PetscCall(DMPlexSNESComputeResidualFEM(dm, state, local, NULL));
    PetscCall(DMLocalToGlobal(dm, local, ADD_VALUES, expected));
    PetscCall(CeedGenOperatorApply(residual, state, found));
    PetscCall(TestCompareVecs("The residual", found, expected, 0));
    PetscCall(DMPlexSNESComputeJacobianFEM(dm, state, aij, aij, NULL));
    PetscCall(CeedGenOperatorUpdateMat(jacobian, A));
    PetscCall(CeedGenOperatorUpdateMat(jacobian, assembled));
    PetscCall(OracleCheckMat("The Jacobian", A, aij));
    PetscCall(TestCompareEntries("The Jacobian in the DM's AIJ", assembled, aij, 0));
  }
  PetscCall(MatDestroy(&aij));
  PetscCall(MatDestroy(&assembled));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves to 1e-10, and judges by the oracle's residual. */
static PetscErrorCode CheckSolve(KSP ksp, Mat expected, Vec like, PetscInt mostIterations)
{
  Vec       x, b, residual;
  PetscReal error;
  PetscInt  iterations;

  PetscFunctionBeginUser;
  PetscCall(CreateRandomVecLike(like, &x));
  PetscCall(CreateRandomVecLike(like, &b));
  PetscCall(CreateRandomVecLike(like, &residual));
  PetscCall(KSPSetTolerances(ksp, 1e-10, 0, PETSC_CURRENT, 200));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(MatResidual(expected, b, x, residual));
  PetscCall(TestLargest(residual, &error));
  EXPECT(error < 1e-7 && iterations <= mostIterations, "The residual is %g after %" PetscInt_FMT " iterations",
         (double)error, iterations);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Coefficients at the points keep the finest quadrature, so each level's operator is P^T A P of the level above. */
static PetscErrorCode CheckLevels(PC pc)
{
  PC       mg;
  PetscInt levels;

  PetscFunctionBeginUser;
  PetscCall(PCCeedPMGGetMG(pc, &mg));
  PetscCall(PCMGGetLevels(mg, &levels));
  EXPECT(levels > 1, "There is no coarse level");
  for (PetscInt l = 1; l < levels; l++) {
    Mat A[2], P;
    Vec coarse, fine, image, found, expected;

    for (int k = 0; k < 2; k++) {
      KSP smoother;

      PetscCall(PCMGGetSmoother(mg, l - 1 + k, &smoother));
      PetscCall(KSPGetOperators(smoother, &A[k], NULL));
    }
    PetscCall(PCMGGetInterpolation(mg, l, &P));
    PetscCall(MatCreateVecs(P, &coarse, &fine));
    PetscCall(DestroyAfterCase(coarse));
    PetscCall(DestroyAfterCase(fine));
    PetscCall(TestRandomFill(&case_random, coarse));
    PetscCall(CreateRandomVecLike(fine, &image));
    PetscCall(CreateRandomVecLike(coarse, &found));
    PetscCall(CreateRandomVecLike(coarse, &expected));
    PetscCall(MatMult(P, coarse, fine));
    PetscCall(MatMult(A[1], fine, image));
    PetscCall(MatMultTranspose(P, image, expected));
    PetscCall(MatMult(A[0], coarse, found));
    PetscCall(TestCompareVecs("A coarse level", found, expected, 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

ORACLE_LAW(positive, return i == j ? c[0] + 0.25 * s * s : 0;);

/* Diffusion with stored data and a passive field, which only a Robin term on the top makes definite. */
static PetscErrorCode CaseMultigrid(const void *options)
{
  TestProblem       problem;
  DM                dm;
  OracleDomain      domains[2];
  OracleSpace       spaces[2];
  OracleRestriction data[2];
  OracleTerm        terms[2];
  CeedGenOperator   sum;
  Mat               A, expected;
  KSP               ksp;
  PC                pc;

  PetscFunctionBeginUser;
  PetscCall(CreateCaseMesh(options, &problem, &dm));
  for (int t = 0; t < 2; t++) {
    const OracleField u = {t ? VALUE : GRADIENT, &spaces[t].global, &spaces[t].basis};

    PetscCall(OracleDomainCreatePlex(dm, t ? "sides" : NULL, t ? TEST_TOP : 0, t, NULL, &domains[t]));
    PetscCall(OracleSpaceCreate(&domains[t], dm, 0, &spaces[t]));
    PetscCall(OracleRestrictionCreatePacked(&domains[t], 1, &data[t]));
    terms[t] = (OracleTerm){&domains[t], {u, {NONE, &data[t], NULL, data[t].vec}}, {u}, PETSC_TRUE, &positive};
    if (!t) terms[t].in[2] = (OracleField){VALUE, u.restriction, u.basis, u.restriction->vec};
    PetscCall(OracleTermSetUp(&terms[t]));
  }
  PetscCall(CeedGenOperatorCreateSum(2, (CeedGenOperator[]){terms[0].op, terms[1].op}, &sum));
  PetscCall(DestroyAfterCase(sum));
  PetscCall(CreateCaseMat(sum, &A));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(DestroyAfterCase(ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCCEEDPMG));
  for (int round = 0; round < 2; round++) {
    PetscCall(OracleAssemble(2, terms, PETSC_FALSE, &expected));
    PetscCall(CheckSolve(ksp, expected, terms[0].x, 25));
    PetscCall(CheckLevels(pc));
    for (int t = 0; t < 2; t++) PetscCall(TestRandomFill(&case_random, data[t].vec));
    PetscCall(OracleTermChangeContext(&terms[1]));
    PetscCall(CeedGenOperatorUpdateMat(sum, A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Stokes flow that is a little compressible. Entries 0 to 3 are the velocity's gradient, and 4 is the pressure. */
ORACLE_LAW(stokes, {
  if (i < 4 && j < 4) return i == j ? 1 + 0.25 * s * s : 0;
  if (i == j) return -0.1;
  return (i + j - 4) % 3 ? 0 : -1;
});

static PetscErrorCode CheckBlocks(PC pc, Mat expected)
{
  KSP     *blocks;
  PetscInt count;
  IS       velocity;
  Mat      A, part;
  PC       inner;

  PetscFunctionBeginUser;
  PetscCall(PCFieldSplitGetSubKSP(pc, &count, &blocks));
  EXPECT(count == 2, "There are %" PetscInt_FMT " splits", count);
  PetscCall(KSPGetOperators(blocks[0], &A, NULL));
  PetscCall(KSPGetPC(blocks[0], &inner));
  PetscCall(PetscFree(blocks));
  PetscCall(PCFieldSplitGetISByIndex(pc, 0, &velocity));
  PetscCall(MatCreateSubMatrix(expected, velocity, velocity, MAT_INITIAL_MATRIX, &part));
  PetscCall(DestroyAfterCase(part));
  PetscCall(OracleCheckMat("The velocity's block", A, part));
  PetscCall(CheckLevels(inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CaseStokes(const void *options)
{
  static const char *const names[] = {"velocity", "pressure"};
  TestProblem              problem;
  DM                       dm;
  OracleDomain             domain;
  OracleSpace              spaces[2];
  OracleRestriction        viscosity;
  const OracleField        u    = {GRADIENT, &spaces[0].global, &spaces[0].basis};
  const OracleField        p    = {VALUE, &spaces[1].global, &spaces[1].basis};
  OracleTerm               term = {&domain, {u, p}, {u, p}, PETSC_TRUE, &stokes};
  Mat                      A, expected;
  KSP                      ksp;
  PC                       pc;

  PetscFunctionBeginUser;
  PetscCall(CreateCaseMesh(options, &problem, &dm));
  for (PetscInt f = 0; f < 2; f++) {
    PetscObject fe;

    PetscCall(DMGetField(dm, f, NULL, &fe));
    PetscCall(PetscObjectSetName(fe, names[f]));
  }
  PetscCall(OracleDomainCreatePlex(dm, NULL, 0, 0, NULL, &domain));
  for (PetscInt f = 0; f < 2; f++) PetscCall(OracleSpaceCreate(&domain, dm, f, &spaces[f]));
  PetscCall(OracleRestrictionCreatePacked(&domain, 1, &viscosity));
  term.in[2] = (OracleField){NONE, &viscosity, NULL, viscosity.vec};
  PetscCall(OracleTermSetUp(&term));
  PetscCall(CreateCaseMat(term.op, &A));
  PetscCall(PetscOptionsInsertString(NULL, "-stokes_ksp_type fgmres -stokes_pc_type fieldsplit "
                                           "-stokes_pc_fieldsplit_type multiplicative "
                                           "-stokes_fieldsplit_velocity_pc_type ceedpmg "
                                           "-stokes_fieldsplit_pressure_pc_type jacobi"));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(DestroyAfterCase(ksp));
  PetscCall(KSPSetOptionsPrefix(ksp, "stokes_"));
  PetscCall(KSPSetDM(ksp, dm));
  PetscCall(KSPSetDMActive(ksp, KSP_DMACTIVE_ALL, PETSC_FALSE));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(OracleAssemble(1, &term, PETSC_FALSE, &expected));
  PetscCall(CheckSolve(ksp, expected, term.x, 70));
  PetscCall(CheckBlocks(pc, expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const TestCase cases[] = {
    {"newton", CaseNewton, "-layout shuffled"},
    {"multigrid", CaseMultigrid, "-layout shuffled -cells 4,4 -degree 4"},
    {"stokes", CaseStokes, "-layout shuffled -cells 4,4 -fields 2 -degree 2,1 -components 2,1 -constrained 3"},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
