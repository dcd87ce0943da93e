/* Identities that the levels of p-multigrid satisfy. */
#include "levels.h"

static PetscErrorCode CountLevels(PC pc, PetscInt *count)
{
  PC mg;

  PetscFunctionBeginUser;
  PetscCall(PCCeedPMGGetMG(pc, &mg));
  PetscCall(PCMGGetLevels(mg, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetProlongation(PC pc, PetscInt level, Mat *mat)
{
  PC mg;

  PetscFunctionBeginUser;
  PetscCall(PCCeedPMGGetMG(pc, &mg));
  PetscCall(PCMGGetInterpolation(mg, level, mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestGetLevelMat(PC pc, PetscInt level, Mat *mat)
{
  PC  mg;
  KSP solver;

  PetscFunctionBeginUser;
  PetscCall(PCCeedPMGGetMG(pc, &mg));
  PetscCall(PCMGGetSmoother(mg, level, &solver));
  PetscCall(KSPGetOperators(solver, NULL, mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces *v by its product. */
static PetscErrorCode Apply(Mat mat, PetscBool transpose, Vec *v)
{
  Vec product;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(mat, transpose ? &product : NULL, transpose ? NULL : &product));
  PetscCall(TestFillNaN(product));
  PetscCall(transpose ? MatMultTranspose(mat, *v, product) : MatMult(mat, *v, product));
  PetscCall(VecDestroy(v));
  *v = product;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestProlong(PC pc, Vec coarsest, Vec *finest)
{
  PetscInt count;
  Mat      prolongation;

  PetscFunctionBeginUser;
  PetscCall(CountLevels(pc, &count));
  PetscCall(VecDuplicate(coarsest, finest));
  PetscCall(VecCopy(coarsest, *finest));
  for (PetscInt k = 1; k < count; k++) {
    PetscCall(GetProlongation(pc, k, &prolongation));
    PetscCall(Apply(prolongation, PETSC_FALSE, finest));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Polynomial(PetscInt dim, PETSC_UNUSED PetscReal t, const PetscReal x[], PetscInt n,
                                 PetscScalar u[], void *degree)
{
  for (PetscInt c = 0; c < n; c++) {
    PetscReal linear = 0.3 + c;

    for (PetscInt d = 0; d < dim; d++) linear += PetscCosReal(1 + d + 2.0 * c) * x[d];
    u[c] = PetscPowRealInt(linear, *(PetscInt *)degree);
  }
  return PETSC_SUCCESS;
}

PetscErrorCode TestCreatePolynomial(DM dm, PetscInt degree, Vec *v)
{
  PetscSimplePointFn *functions[] = {Polynomial};
  void               *contexts[]  = {&degree};

  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, v));
  PetscCall(DMProjectFunction(dm, 0, functions, contexts, INSERT_VALUES, *v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc interpolates the polynomial on both levels, in spaces that the test makes for itself. */
static PetscErrorCode CheckPolynomial(const TestProblem *problem, Mat prolongation, const PetscInt degrees[2])
{
  const PetscInt mapping = PetscMax(1, problem->geometry - TEST_MULTILINEAR + 1);
  Vec            v[2];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    TestProblem level = *problem;
    DM          dm;

    level.degree[0] = degrees[k];
    level.regions   = TEST_ONE_REGION;
    PetscCall(TestMeshCreate(&level, &dm));
    PetscCall(TestSpacesCreate(&level, dm));
    PetscCall(TestCreatePolynomial(dm, degrees[1] / mapping, &v[k]));
    PetscCall(DMDestroy(&dm));
  }
  PetscCall(Apply(prolongation, PETSC_FALSE, &v[1]));
  PetscCall(TestCompareVecs("A prolonged polynomial", v[1], v[0], 0));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&v[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* a . b = c . d */
static PetscErrorCode CompareProducts(const char *what, Vec a, Vec b, Vec c, Vec d)
{
  PetscScalar left, right;
  PetscReal   norms[2];

  PetscFunctionBeginUser;
  PetscCall(VecDot(a, b, &left));
  PetscCall(VecDot(c, d, &right));
  PetscCall(VecNorm(a, NORM_2, &norms[0]));
  PetscCall(VecNorm(b, NORM_2, &norms[1]));
  PetscCheck(PetscAbsScalar(left - right) < TEST_TOLERANCE * norms[0] * norms[1], PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "%s: %.15g against %.15g", what, (double)left, (double)right);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckAdjoint(TestRandom *random, PC mg, PetscInt level)
{
  Mat prolongation, restriction;
  Vec x, Px, y, Ry;

  PetscFunctionBeginUser;
  PetscCall(PCMGGetInterpolation(mg, level, &prolongation));
  PetscCall(PCMGGetRestriction(mg, level, &restriction));
  PetscCall(MatCreateVecs(prolongation, &x, &y));
  PetscCall(MatCreateVecs(prolongation, &Ry, &Px));
  PetscCall(TestRandomFill(random, x));
  PetscCall(TestRandomFill(random, y));
  PetscCall(MatInterpolate(prolongation, x, Px));
  PetscCall(MatRestrict(restriction, y, Ry));
  PetscCall(CompareProducts("The restriction is not the transpose", y, Px, Ry, x));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&Px));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&Ry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCheckTransfers(TestSystem *system, PC pc, const PetscInt degrees[])
{
  const TestProblem *problem = &system->problem;
  PetscInt           count, expected = 0;
  Mat                prolongation;
  PC                 mg;

  PetscFunctionBeginUser;
  while (degrees[expected]) expected++;
  PetscCall(CountLevels(pc, &count));
  PetscCheck(count == expected, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "%" PetscInt_FMT " levels, not %" PetscInt_FMT, count,
             expected);
  PetscCall(PCCeedPMGGetMG(pc, &mg));
  for (PetscInt k = 1; k < count; k++) {
    PetscCall(CheckAdjoint(&system->random, mg, k));
    PetscCall(GetProlongation(pc, k, &prolongation));
    if (!problem->constrained[0] && !problem->periodic)
      PetscCall(CheckPolynomial(problem, prolongation, &degrees[count - 1 - k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two Vecs with the same random values. */
static PetscErrorCode CreateTwins(TestRandom *random, Mat mat, Vec v[2])
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(mat, &v[0], &v[1]));
  PetscCall(TestRandomFill(random, v[0]));
  PetscCall(VecCopy(v[0], v[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCheckGalerkin(TestSystem *system, PC pc)
{
  PetscInt count;
  Mat      coarse, fine, prolongation;
  Vec      v[2];

  PetscFunctionBeginUser;
  PetscCall(CountLevels(pc, &count));
  for (PetscInt k = 1; k < count; k++) {
    PetscCall(TestGetLevelMat(pc, k - 1, &coarse));
    PetscCall(TestGetLevelMat(pc, k, &fine));
    PetscCall(GetProlongation(pc, k, &prolongation));
    PetscCall(CreateTwins(&system->random, coarse, v));
    PetscCall(Apply(coarse, PETSC_FALSE, &v[0]));
    PetscCall(Apply(prolongation, PETSC_FALSE, &v[1]));
    PetscCall(Apply(k == count - 1 ? system->P.aij : fine, PETSC_FALSE, &v[1]));
    PetscCall(Apply(prolongation, PETSC_TRUE, &v[1]));
    PetscCall(TestCompareVecs("A coarse matrix against P^T A P", v[0], v[1], 0));
    for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&v[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCompareLevels(const char *what, TestSystem *system, PC found, PC expected)
{
  PetscInt count;
  Mat      mats[2];
  Vec      v[2];

  PetscFunctionBeginUser;
  PetscCall(CountLevels(expected, &count));
  for (PetscInt k = 0; k < count; k++) {
    PetscCall(TestGetLevelMat(found, k, &mats[0]));
    PetscCall(TestGetLevelMat(expected, k, &mats[1]));
    PetscCall(CreateTwins(&system->random, mats[0], v));
    for (int i = 0; i < 2; i++) PetscCall(Apply(mats[i], PETSC_FALSE, &v[i]));
    PetscCall(TestCompareVecs(what, v[0], v[1], 0));
    for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&v[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCheckSymmetric(TestSystem *system, PC pc)
{
  MatNullSpace space;
  Vec          x[2], y[2];

  PetscFunctionBeginUser;
  PetscCall(MatGetNullSpace(system->P.ours, &space));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatCreateVecs(system->P.ours, &x[k], &y[k]));
    PetscCall(TestRandomFill(&system->random, x[k]));
    if (space) PetscCall(MatNullSpaceRemove(space, x[k]));
    PetscCall(PCApply(pc, x[k], y[k]));
  }
  PetscCall(CompareProducts("The preconditioner is not symmetric", x[0], y[1], x[1], y[0]));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDestroy(&x[k]));
    PetscCall(VecDestroy(&y[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCheckView(KSP ksp, const char part[])
{
  PetscViewer viewer;
  const char *text;

  PetscFunctionBeginUser;
  PetscCall(TestCaptureBegin());
  PetscCall(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, PETSC_STDERR, &viewer));
  PetscCall(KSPView(ksp, viewer));
  PetscCall(PetscViewerASCIISetFILE(viewer, PETSC_STDOUT));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(TestCaptureEnd(&text));
  EXPECT(PetscGlobalRank || strstr(text, part), "The view does not say \"%s\":\n%s", part, text);
  PetscFunctionReturn(PETSC_SUCCESS);
}
