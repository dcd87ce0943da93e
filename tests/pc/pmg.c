/* -pc_type ceedpmg: its levels, its solutions and iteration counts, its updates, and what it refuses. */
// run: poisson 1 cpu,emulator,gpu -cases poisson
// run: regions-and-triangles 3 cpu,gpu -cases regions,triangles
// run: neumann-geometric-periodic 1 cpu,gpu -cases neumann,geometric,zbox
// run: updates-and-modes 1 cpu,gpu -cases nonlinear,robin,periodic,stepping,shifted,modes_on_mat,modes_on_field
// run: coarse-solvers 1 cpu,gpu -cases linear,linear_geometric,linear_krylov,krylov,direct,one_cell,small_neumann
// run: elasticity 1 cpu,gpu -cases elastic,sliding
// run: empty-rank 2 cpu,gpu -cases empty_rank
// run: hard-cases-in-parallel 3 gpu -cases neumann,geometric,zbox,overlap,elastic,sliding
// run: schedules-and-refusals 1 cpu,gpu -cases schedule,curved,split,several,broken,aij
// run: high-degree-and-3d 2 gpu -cases halving,hexahedra,tetrahedra,solid,surface,high_coarse
#include "helpers/levels.h"

enum {
  SINGULAR       = 1 << 0,
  SHIFTED        = 1 << 1, /* by MatShift() */
  MODES_ON_MAT   = 1 << 2,
  MODES_ON_FIELD = 1 << 3,
  CHANGING       = 1 << 4,
  ASSEMBLED      = 1 << 5,
};

typedef struct {
  const char *name, *problem, *solver;
  PetscInt    degrees[5]; /* of the levels; none if the outer PC is another */
  PetscInt    iterations, flags;
  const char *refusal; /* part of the error message */
} Case;

#define QUADS   "-cells 12,10 -degree 2 -form constant -terms 8 "
#define FIXED   QUADS "-constrained 1 "
#define VARYING QUADS "-form per_point "
#define ELASTIC QUADS "-components 2 -form elastic "
#define SPLIT   "-pc_type fieldsplit -pc_fieldsplit_type additive -fieldsplit_Q2_pc_type ceedpmg"

static const Case cases[] = {
    {"poisson", FIXED, "", {2, 1}, 14, CHANGING},
    {"regions", VARYING "-regions materials -partition scattered", "", {2, 1}, 14, SINGULAR},
    {"triangles",
     QUADS "-shape triangle -layout shuffled -cells 6,5 -degree 3 -terms 9",
     "-pc_ceedpmg_degrees 1",
     {3, 1},
     14},
    {"neumann", QUADS "-layout shuffled", "", {2, 1}, 14, SINGULAR | CHANGING},
    {"empty_rank", FIXED "-partition first_empty", "", {2, 1}, 14},
    {"geometric", FIXED "-cells 3,3 -refine 2", "-mg_coarse_pc_type mg", {2, 1}, 10, CHANGING},
    {"nonlinear", VARYING "-constrained 1", "", {2, 1}, 14, CHANGING},
    {"robin", VARYING "-boundary top", "", {2, 1}, 15, CHANGING},
    {"periodic", FIXED "-periodic 1", "", {2, 1}, 14},
    {"stepping", QUADS "-transient 1 -dynamic 1", "", {2, 1}, 14, CHANGING},
    {"shifted", QUADS, "", {2, 1}, 14, SHIFTED},
    {"linear", FIXED "-degree 1", "", {1}, 15, CHANGING},
    {"linear_geometric", FIXED "-degree 1 -cells 3,3 -refine 2", "-mg_coarse_pc_type mg", {1}, 12},
    {"one_cell", FIXED "-cells 1,1", "", {2, 1}, 7},
    {"direct", FIXED, "-mg_coarse_pc_type lu", {2, 1}, 8},
    {"krylov", FIXED, "-mg_coarse_ksp_type cg -mg_coarse_ksp_rtol 1e-14", {2, 1}, 8},
    {"linear_krylov", FIXED "-degree 1", "-mg_coarse_ksp_type cg -mg_coarse_ksp_rtol 1e-14", {1}, 2},
    {"zbox", QUADS "-layout zbox -periodic 3", "", {2, 1}, 14, SINGULAR},
    {"small_neumann", QUADS "-cells 2,2", "", {2, 1}, 10, SINGULAR},
    {"elastic", ELASTIC "-constrained 3", "", {2, 1}, 20},
    {"sliding", ELASTIC "-constrained 1 -terms 9", "", {2, 1}, 20},
    {"modes_on_mat", VARYING "-boundary top", "", {2, 1}, 15, MODES_ON_MAT},
    {"modes_on_field", VARYING "-boundary top", "", {2, 1}, 15, MODES_ON_FIELD},
    {"schedule", QUADS "-cells 4,3 -degree 3", "-pc_ceedpmg_degrees 1,7,2", {3, 2, 1}, 14, SINGULAR},
    {"curved", FIXED "-geometry curved", "", {2, 1}, 14},
    {"split", FIXED "-fields 2 -degree 2,2 -terms 8,0,0,8 -constrained 1,1", SPLIT, {0}, 14},
    {"several", FIXED "-fields 2 -degree 2,2 -terms 8,0,0,8 -constrained 1,1", "", {0}, 14},
    {"broken", QUADS "-space discontinuous", "", .refusal = "a discontinuous field"},
    {"aij", FIXED, "", .flags = ASSEMBLED, .refusal = "-mat_type ceedgen"},
    {"halving", QUADS "-cells 4,3 -degree 7 -terms 9", "", {7, 4, 2, 1}, 14},
    {"hexahedra",
     VARYING "-shape hexahedron -layout shuffled -cells 3,3,3 -degree 4 -boundary top",
     "",
     {4, 2, 1},
     20,
     CHANGING},
    {"tetrahedra", QUADS "-shape tetrahedron -layout shuffled -cells 2,2,2 -degree 3", "", {3, 2, 1}, 20, SINGULAR},
    {"solid", ELASTIC "-shape hexahedron -cells 4,3,3 -components 3 -constrained 7 -geometry affine", "", {2, 1}, 30},
    {"surface", FIXED "-embed 1", "", {2, 1}, 14},
    {"high_coarse", ELASTIC "-cells 6,5 -degree 4 -constrained 3", "-pc_ceedpmg_degrees 2", {4, 2}, 25},
    {"overlap", FIXED "-overlap 1", "", {2, 1}, 14},
};

/* A boundary term is Robin's: g0 alone. */
static PetscErrorCode CreateSystem(const Case *c, TestSystem *system)
{
  TestProblem problem;
  PetscInt    terms;

  PetscFunctionBeginUser;
  PetscCall(TestProblemRead(c->problem, &problem));
  terms = problem.terms[0];
  if (problem.boundary) problem.terms[0] = TEST_G0;
  PetscCall(TestSystemCreate(&problem, system));
  system->problem.terms[0] = terms;
  PetscCall(TestSystemSetCallbacks(system, TEST_JACOBIAN));
  PetscCall(TestSystemLinearize(system));
  if (c->flags & SHIFTED) PetscCall(MatShift(system->P.ours, 0.05));
  if (c->flags & SHIFTED) PetscCall(MatShift(system->P.aij, 0.05));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The near-null space is one linear function, which no default has. */
static PetscErrorCode AttachSpaces(const Case *c, TestSystem *system)
{
  MatNullSpace space = NULL;
  PetscObject  field;
  Vec          mode = NULL;

  PetscFunctionBeginUser;
  if (c->flags & (MODES_ON_MAT | MODES_ON_FIELD)) {
    PetscCall(TestCreatePolynomial(system->dm, 1, &mode));
    PetscCall(VecNormalize(mode, NULL));
  }
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, !mode, mode ? 1 : 0, &mode, &space));
  PetscCall(DMGetField(system->dm, 0, NULL, &field));
  if (c->flags & SINGULAR) PetscCall(MatSetNullSpace(system->P.ours, space));
  if (c->flags & MODES_ON_MAT) PetscCall(MatSetNearNullSpace(system->P.ours, space));
  if (c->flags & MODES_ON_FIELD) PetscCall(PetscObjectCompose(field, "nearnullspace", (PetscObject)space));
  PetscCall(MatNullSpaceDestroy(&space));
  if (mode) PetscCall(VecSetDM(mode, NULL)); /* or the DM would hold itself, through its field */
  PetscCall(VecDestroy(&mode));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSolver(const Case *c, TestSystem *system, KSP *ksp)
{
  Mat  mat = c->flags & ASSEMBLED ? system->P.aij : system->P.ours;
  char prefix[64];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(prefix, sizeof(prefix), "%s_", c->name));
  PetscCall(PetscOptionsPrefixPush(NULL, prefix));
  PetscCall(PetscOptionsInsertString(NULL, "-ksp_type cg -ksp_rtol 1e-10 -ksp_max_it 200 -pc_type ceedpmg"));
  PetscCall(PetscOptionsInsertString(NULL, c->solver));
  PetscCall(PetscOptionsPrefixPop(NULL));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(KSPSetOptionsPrefix(*ksp, prefix));
  PetscCall(KSPSetOperators(*ksp, mat, mat));
  PetscCall(KSPSetFromOptions(*ksp));
  if (c->degrees[0]) PetscFunctionReturn(PETSC_SUCCESS); /* the Mat's DM is enough */
  PetscCall(KSPSetDM(*ksp, system->dm));
  PetscCall(KSPSetDMActive(*ksp, KSP_DMACTIVE_ALL, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's matrix makes the right-hand side of a random solution. */
static PetscErrorCode CheckSolve(const Case *c, TestSystem *system, KSP ksp)
{
  MatNullSpace space;
  Vec          exact, b, x;
  PetscReal    error;
  PetscInt     iterations;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(system->P.ours, &exact, &b));
  PetscCall(VecDuplicate(exact, &x));
  PetscCall(TestRandomFill(&system->random, exact));
  PetscCall(MatMult(system->P.aij, exact, b));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecAXPY(x, -1, exact));
  PetscCall(MatGetNullSpace(system->P.ours, &space));
  if (space) PetscCall(MatNullSpaceRemove(space, x));
  PetscCall(TestLargest(x, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %" PetscInt_FMT " iterations\n", c->name, iterations));
  PetscCheck(error < 1e-7 && iterations <= c->iterations, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "An error of %g after %" PetscInt_FMT " iterations, of %" PetscInt_FMT " allowed", (double)error,
             iterations, c->iterations);
  PetscCall(VecDestroy(&exact));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The space holds each of PETSc's modes for the coarsest DM. */
static PetscErrorCode CheckRigidBody(PC pc, MatNullSpace space)
{
  MatNullSpace petscs;
  const Vec   *modes;
  PetscInt     count;
  PetscReal    rest;
  KSP          solver;
  DM           dm;
  Vec          v;

  PetscFunctionBeginUser;
  PetscCall(PCCeedPMGGetMG(pc, &pc));
  PetscCall(PCMGGetCoarseSolve(pc, &solver));
  PetscCall(KSPGetDM(solver, &dm));
  PetscCall(DMPlexCreateRigidBody(dm, 0, &petscs));
  PetscCall(MatNullSpaceGetVecs(petscs, NULL, &count, &modes));
  for (PetscInt k = 0; k < count; k++) {
    PetscCall(VecDuplicate(modes[k], &v));
    PetscCall(VecCopy(modes[k], v));
    PetscCall(MatNullSpaceRemove(space, v));
    PetscCall(VecNorm(v, NORM_2, &rest));
    EXPECT(rest < 1e-10, "%g of a rigid motion lies outside the coarsest matrix's modes", (double)rest);
    PetscCall(VecDestroy(&v));
  }
  PetscCall(MatNullSpaceDestroy(&petscs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The program's modes, or else a vector field's rigid motions; and whole nodes as blocks. */
static PetscErrorCode CheckCoarsest(const Case *c, TestSystem *system, PC pc)
{
  const PetscInt  n = system->problem.components[0], fixed = system->problem.constrained[0];
  const PetscBool given = (c->flags & (MODES_ON_MAT | MODES_ON_FIELD)) != 0;
  const Vec      *modes = NULL;
  MatNullSpace    space;
  PetscInt        count = 0, size;
  Mat             coarsest;
  Vec             v[2];

  PetscFunctionBeginUser;
  PetscCall(TestGetLevelMat(pc, 0, &coarsest));
  PetscCall(MatGetBlockSize(coarsest, &size));
  PetscCheck(size == (!fixed || fixed == (1 << n) - 1 ? n : 1), PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "The coarsest matrix has block size %" PetscInt_FMT, size);
  PetscCall(MatGetNearNullSpace(coarsest, &space));
  if (space) PetscCall(MatNullSpaceGetVecs(space, NULL, &count, &modes));
  PetscCheck(count == (given || n > 1 ? n * (n + 1) / 2 : 0), PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "The coarsest matrix has %" PetscInt_FMT " modes", count);
  if (!given && modes) PetscCall(CheckRigidBody(pc, space));
  if (!given || !modes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TestProlong(pc, modes[0], &v[0]));
  PetscCall(TestCreatePolynomial(system->dm, 1, &v[1]));
  for (int k = 0; k < 2; k++) PetscCall(VecNormalize(v[k], NULL));
  PetscCall(TestCompareVecs("The coarsest matrix's mode", v[0], v[1], 0));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&v[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckMeshLevels(PC pc, PetscInt expected)
{
  KSP      solver;
  PetscInt count;

  PetscFunctionBeginUser;
  PetscCall(PCCeedPMGGetMG(pc, &pc));
  PetscCall(PCMGGetCoarseSolve(pc, &solver));
  PetscCall(KSPGetPC(solver, &pc));
  PetscCall(PCMGGetLevels(pc, &count));
  PetscCheck(count == expected, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "The coarse solver has %" PetscInt_FMT " levels",
             count);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a new Newton step must leave as it is. */
typedef struct {
  PetscObjectId    dm, mat;
  PetscObjectState pattern;
  PetscInt         compilations, patterns;
} Structure;

static PetscErrorCode GetStructure(PC pc, Structure *s)
{
  PC  mg;
  KSP solver;
  DM  dm;
  Mat mat;

  PetscFunctionBeginUser;
  PetscCall(PCCeedPMGGetMG(pc, &mg));
  PetscCall(PCMGGetCoarseSolve(mg, &solver));
  PetscCall(KSPGetDM(solver, &dm));
  PetscCall(TestGetLevelMat(pc, 0, &mat));
  PetscCall(PetscObjectGetId((PetscObject)dm, &s->dm));
  PetscCall(PetscObjectGetId((PetscObject)mat, &s->mat));
  PetscCall(MatGetNonzeroState(mat, &s->pattern));
  PetscCall(TestCountEvent("CeedGenCompile", &s->compilations));
  PetscCall(TestCountEvent("MatSetPreallCOO", &s->patterns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckStructure(const char *what, PC pc, const Structure *old)
{
  Structure now;

  PetscFunctionBeginUser;
  PetscCall(GetStructure(pc, &now));
  PetscCheck(now.dm == old->dm && now.mat == old->mat && now.pattern == old->pattern, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "%s: the coarsest level has a new DM, matrix or pattern", what);
  PetscCheck(now.compilations == old->compilations && now.patterns == old->patterns, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "%s: %" PetscInt_FMT " compilations and %" PetscInt_FMT " patterns", what,
             now.compilations - old->compilations, now.patterns - old->patterns);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After each change the levels are those of a new preconditioner. */
static PetscErrorCode CheckChanges(const Case *c, TestSystem *system, KSP ksp)
{
  enum { CONSTANTS, STATE, COORDINATES, CHANGES };
  static const char *const names[CHANGES] = {"New constants", "A new state and shift", "New coordinates"};
  Structure                before;
  KSP                      fresh;
  PC                       pc, fresh_pc;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  for (int change = 0; change < CHANGES; change++) {
    PetscCall(GetStructure(pc, &before));
    if (change == CONSTANTS) PetscCall(TestSystemSetConstant(system, TEST_FACTOR, 37));
    if (change == STATE) PetscCall(TestSystemRandomize(system, system->u));
    if (change == STATE) system->shift = 300;
    if (change == COORDINATES) PetscCall(TestMeshWarp(&system->problem, system->dm));
    PetscCall(TestSystemLinearize(system));
    /* PETSc's matrix keeps its first geometry, so it is no oracle on the moved mesh */
    PetscCall(change == COORDINATES ? PCSetUp(pc) : CheckSolve(c, system, ksp));
    PetscCall(CheckStructure(names[change], pc, &before));
    PetscCall(CreateSolver(c, system, &fresh));
    PetscCall(KSPSetUp(fresh));
    PetscCall(KSPGetPC(fresh, &fresh_pc));
    PetscCall(TestCompareLevels(names[change], system, pc, fresh_pc));
    PetscCall(KSPDestroy(&fresh));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRefusal(const Case *c, KSP ksp)
{
  PetscErrorCode error;
  const char    *message;

  PetscFunctionBeginUser;
  PetscCall(TestCatchBegin());
  error = KSPSetUp(ksp);
  PetscCall(TestCatchEnd(&message));
  PetscCheck(error == PETSC_ERR_SUP && strstr(message, c->refusal), PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "%s: expected a refusal that says \"%s\"", c->name, c->refusal);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const void *row)
{
  const Case        *c = row;
  TestSystem         system;
  const TestProblem *problem = &system.problem;
  KSP                ksp;
  PC                 pc;

  PetscFunctionBeginUser;
  PetscCall(CreateSystem(c, &system));
  PetscCall(AttachSpaces(c, &system));
  PetscCall(CreateSolver(c, &system, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(c->refusal ? CheckRefusal(c, ksp) : CheckSolve(c, &system, ksp));
  if (!c->refusal) PetscCall(TestCheckSymmetric(&system, pc));
  if (c->degrees[0]) {
    PetscCall(TestCheckTransfers(&system, pc, c->degrees));
    PetscCall(CheckCoarsest(c, &system, pc));
    if (problem->form == TEST_PER_POINT || problem->geometry != TEST_MULTILINEAR || problem->shape >= TEST_TRIANGLE)
      PetscCall(TestCheckGalerkin(&system, pc));
  }
  if (problem->refine) PetscCall(CheckMeshLevels(pc, problem->refine + 1));
  if (c->flags & CHANGING) PetscCall(CheckChanges(c, &system, ksp));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), Check));
  return PetscFinalize();
}
