/* The bake-off problems of the CEED project: own quadratures, stored geometry, Dirichlet values and an error integral.

     bps -problem bp3 -degree 4 -dm_plex_box_faces 8,8,8 -pc_type ceedpmg
*/
static const char help[] = "Solves one of the CEED bake-off problems, BP1 to BP6, on hexahedra.\n"
                           "Takes DMPlex's mesh options, -problem, -degree and -geometry.\n\n";

#include <ceedgen.h>
#include <petscdmplex.h>
#include "bps-physical.h"

enum { DIM = 3 };

typedef struct {
  PetscInt    components;
  PetscBool   diffusion, lobatto;
  const char *build, *apply; /* in bps.h */
} Problem;

static const char *const names[]    = {"bp1", "bp2", "bp3", "bp4", "bp5", "bp6"};
static const Problem     problems[] = {
        {1, PETSC_FALSE, PETSC_FALSE, "BuildMass", "Mass"},
        {3, PETSC_FALSE, PETSC_FALSE, "BuildMass", "Mass3"},
        {1, PETSC_TRUE, PETSC_FALSE, "BuildDiffusion", "Diffusion"},
        {3, PETSC_TRUE, PETSC_FALSE, "BuildDiffusion", "Diffusion3"},
        {1, PETSC_TRUE, PETSC_TRUE, "BuildDiffusion", "Diffusion"},
        {3, PETSC_TRUE, PETSC_TRUE, "BuildDiffusion", "Diffusion3"},
};

typedef struct {
  Problem   problem;
  PetscInt  degree;
  PetscBool stored;
} Options;

/* The points of an integral, and the DM's field on their cells. */
typedef struct {
  CeedGenDomain      domain;
  CeedGenRestriction field;
} Cells;

static PetscErrorCode ReadOptions(Options *options)
{
  const char *const geometries[] = {"fly", "stored"};
  PetscInt          problem = 2, geometry = 0;

  PetscFunctionBeginUser;
  options->degree = 4;
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Bake-off problems", NULL);
  PetscCall(PetscOptionsEList("-problem", "The problem", NULL, names, 6, names[problem], &problem, NULL));
  PetscCall(PetscOptionsBoundedInt("-degree", "Polynomial degree", NULL, options->degree, &options->degree, NULL, 1));
  PetscCall(PetscOptionsEList("-geometry", "Compute geometric factors in each product, or store them", NULL, geometries,
                              2, geometries[geometry], &geometry, NULL));
  PetscOptionsEnd();
  options->problem = problems[problem];
  options->stored  = geometry == 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Exact(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt Nc, PetscScalar u[], void *ctx)
{
  for (int c = 0; c < Nc; c++) u[c] = Solution(c, x[0], x[1], x[2]);
  return PETSC_SUCCESS;
}

static PetscErrorCode CreateSpace(const Options *options, DM *dm)
{
  const PetscInt one = 1;
  PetscInt       dim;
  PetscBool      simplex;
  PetscFE        fe;
  DMLabel        boundary;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCall(DMPlexIsSimplex(*dm, &simplex));
  PetscCheck(dim == DIM && !simplex, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "The mesh must consist of hexahedra");
  /* Its nodes are the Gauss-Lobatto points, and its own quadrature is not used */
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, DIM, options->problem.components, simplex, options->degree, 0, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetLabel(*dm, "boundary", &boundary));
  if (options->problem.diffusion)
    PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "wall", boundary, 1, &one, 0, 0, NULL, (PetscVoidFn *)Exact, NULL,
                            NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With p + 1 Gauss-Lobatto points in each direction, or p + 2 Gauss points. */
static PetscErrorCode CellsCreate(DM dm, PetscInt degree, PetscBool lobatto, Cells *cells)
{
  const PetscInt  n      = lobatto ? degree + 1 : degree + 2;
  PetscReal      *points = NULL, *weights = NULL;
  PetscQuadrature quadrature;

  PetscFunctionBeginUser;
  if (lobatto) {
    PetscCall(PetscMalloc2(n, &points, n, &weights));
    PetscCall(PetscDTGaussLobattoLegendreQuadrature(n, PETSCGAUSSLOBATTOLEGENDRE_VIA_NEWTON, points, weights));
  }
  PetscCall(CeedGenQuadratureCreateTensor(DIM, n, points, weights, &quadrature));
  PetscCall(CeedGenDomainCreatePlex(dm, NULL, 0, 0, quadrature, &cells->domain));
  PetscCall(CeedGenRestrictionCreatePlex(cells->domain, dm, 0, &cells->field));
  PetscCall(PetscQuadratureDestroy(&quadrature));
  PetscCall(PetscFree2(points, weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CellsDestroy(Cells *cells)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenRestrictionDestroy(&cells->field));
  PetscCall(CeedGenDomainDestroy(&cells->domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A function of bps-physical.h. Its loops have a bound that the kernel's compiler knows. */
static PetscErrorCode CreatePhysicalFunction(const char location[], PetscInt size, CeedGenFunction *f)
{
  char value[16];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(value, sizeof(value), "%" PetscInt_FMT, size));
  PetscCall(CeedGenFunctionCreate(location, f));
  PetscCall(CeedGenFunctionAddDefine(*f, "SIZE", value));
  PetscCall(CeedGenFunctionSetPhysical(*f, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A function of bps.h. The host would need libCEED's headers to include that file, so it only names it. */
static PetscErrorCode CreateReferenceFunction(const char name[], CeedGenFunction *f)
{
  char location[PETSC_MAX_PATH_LEN];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(location, sizeof(location), "%.*s.h:%s", (int)(strlen(__FILE__) - 2), __FILE__, name));
  PetscCall(CeedGenFunctionCreate(location, f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The geometric factors at each point are the output of an operator that has no active input. */
static PetscErrorCode CreateFactors(const Problem *problem, CeedGenDomain domain, PetscInt size, Vec *factors)
{
  CeedGenFunction f;
  CeedGenOperator op;

  PetscFunctionBeginUser;
  PetscCall(CreateReferenceFunction(problem->build, &f));
  PetscCall(CeedGenFunctionAddInput(f, "jacobian", DIM * DIM, CEEDGEN_EVAL_JACOBIAN));
  PetscCall(CeedGenFunctionAddInput(f, "weight", 1, CEEDGEN_EVAL_WEIGHT));
  PetscCall(CeedGenFunctionAddOutput(f, "factors", size, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenOperatorCreate(domain, f, &op));
  PetscCall(CeedGenOperatorSetField(op, "factors", NULL, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenDomainCreateVec(domain, size, factors));
  PetscCall(CeedGenOperatorApply(op, NULL, *factors));
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(CeedGenFunctionDestroy(&f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateOperator(const Options *options, const Cells *cells, CeedGenOperator *op)
{
  const Problem        *problem = &options->problem;
  const CeedGenEvalMode mode    = problem->diffusion ? CEEDGEN_EVAL_GRADIENT : CEEDGEN_EVAL_VALUE;
  const PetscInt        size = (problem->diffusion ? DIM : 1) * problem->components, count = problem->diffusion ? 6 : 1;
  CeedGenFunction       f;

  PetscFunctionBeginUser;
  if (options->stored) PetscCall(CreateReferenceFunction(problem->apply, &f));
  else PetscCall(CreatePhysicalFunction(Identity_loc, size, &f));
  PetscCall(CeedGenFunctionAddInput(f, "u", size, mode));
  if (options->stored) PetscCall(CeedGenFunctionAddInput(f, "factors", count, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenFunctionAddOutput(f, "v", size, mode));
  PetscCall(CeedGenOperatorCreate(cells->domain, f, op));
  PetscCall(CeedGenOperatorSetField(*op, NULL, cells->field, NULL, CEEDGEN_ACTIVE));
  if (options->stored) {
    Vec factors;

    PetscCall(CreateFactors(problem, cells->domain, count, &factors));
    PetscCall(CeedGenOperatorSetField(*op, "factors", NULL, NULL, factors));
    PetscCall(VecDestroy(&factors));
  }
  PetscCall(CeedGenFunctionDestroy(&f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* b += (v, f) */
static PetscErrorCode AddLoad(const Problem *problem, const Cells *cells, Vec b)
{
  const double    scale = problem->diffusion ? EIGENVALUE : 1;
  CeedGenFunction f;
  CeedGenOperator op;

  PetscFunctionBeginUser;
  PetscCall(CreatePhysicalFunction(Load_loc, problem->components, &f));
  PetscCall(CeedGenFunctionSetContext(f, sizeof(scale), &scale));
  PetscCall(CeedGenFunctionAddInput(f, "x", DIM, CEEDGEN_EVAL_COORDINATES));
  PetscCall(CeedGenFunctionAddOutput(f, "v", problem->components, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenOperatorCreate(cells->domain, f, &op));
  PetscCall(CeedGenOperatorSetField(op, "v", cells->field, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorApplyAdd(op, NULL, b));
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(CeedGenFunctionDestroy(&f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `local` has the boundary values and is zero inside, so the operator takes it to their share of the left-hand side. */
static PetscErrorCode FormSystem(const Options *options, DM dm, Vec local, Mat *A, Vec b)
{
  Cells           cells;
  CeedGenOperator op;

  PetscFunctionBeginUser;
  PetscCall(CellsCreate(dm, options->degree, options->problem.lobatto, &cells));
  PetscCall(CreateOperator(options, &cells, &op));
  PetscCall(CeedGenOperatorCreateMat(op, A));
  PetscCall(CeedGenOperatorApply(op, local, b));
  PetscCall(VecScale(b, -1));
  PetscCall(AddLoad(&options->problem, &cells, b));
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(CellsDestroy(&cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(Mat A, Vec b, Vec u)
{
  KSP            ksp;
  PC             pc;
  PetscInt       dofs, iterations;
  PetscLogDouble start, end;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSetUp(ksp));
  /* Kernels are compiled at their first use, which stays off the clock */
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(MatMult(A, b, u));
  PetscCall(PCApply(pc, b, u));
  PetscCall(PetscBarrier((PetscObject)ksp));
  PetscCall(PetscTime(&start));
  PetscCall(KSPSolve(ksp, b, u));
  PetscCall(PetscTime(&end));
  PetscCall(VecGetSize(u, &dofs));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Unknowns: %" PetscInt_FMT "\nIterations: %" PetscInt_FMT "\nDoF/s: %.3e\n",
                        dofs, iterations, (double)dofs * iterations / (end - start)));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Always with Gauss points: at the nodes alone, the error would look smaller than it is. */
static PetscErrorCode ComputeError(const Options *options, DM dm, Vec local, PetscReal *error)
{
  Cells           cells;
  CeedGenFunction f;
  CeedGenOperator op;
  Vec             shares;

  PetscFunctionBeginUser;
  PetscCall(CellsCreate(dm, options->degree, PETSC_FALSE, &cells));
  PetscCall(CreatePhysicalFunction(SquaredError_loc, options->problem.components, &f));
  PetscCall(CeedGenFunctionAddInput(f, "u", options->problem.components, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddInput(f, "x", DIM, CEEDGEN_EVAL_COORDINATES));
  PetscCall(CeedGenFunctionAddInput(f, "volume", 1, CEEDGEN_EVAL_VOLUME));
  PetscCall(CeedGenFunctionAddOutput(f, "share", 1, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenOperatorCreate(cells.domain, f, &op));
  PetscCall(CeedGenOperatorSetField(op, "u", cells.field, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetField(op, "share", NULL, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenDomainCreateVec(cells.domain, 1, &shares));
  PetscCall(CeedGenOperatorApply(op, local, shares));
  PetscCall(VecSum(shares, error));
  *error = PetscSqrtReal(*error);
  PetscCall(VecDestroy(&shares));
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(CeedGenFunctionDestroy(&f));
  PetscCall(CellsDestroy(&cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Options   options;
  DM        dm;
  Mat       A;
  Vec       u, b, local;
  PetscReal error;

  PetscFunctionBeginUser;
  /* Defaults, which the command line overrides */
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_dim 3 -dm_plex_simplex 0 -dm_plex_boundary_label boundary "
                                           "-ksp_type cg -pc_type jacobi -ksp_rtol 1e-10"));
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CeedGenInitializePackage());
  PetscCall(ReadOptions(&options));
  PetscCall(CreateSpace(&options, &dm));

  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(VecDuplicate(u, &b));
  PetscCall(DMCreateLocalVector(dm, &local));
  PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, local, 0, NULL, NULL, NULL));
  PetscCall(FormSystem(&options, dm, local, &A, b));
  PetscCall(Solve(A, b, u));
  PetscCall(DMGlobalToLocal(dm, u, INSERT_VALUES, local));
  PetscCall(ComputeError(&options, dm, local, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "L2 error: %.4e\n", (double)error));

  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&local));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
