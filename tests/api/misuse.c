/* Each mistake in the use of the API is an error on every rank that names the thing, before any kernel runs. The
   objects stay usable, and nothing leaks. */
// run: parallel 2 cpu,emulator*,gpu
// run: serial 1 cpu*,gpu
// run: empty-rank 3 cpu*,gpu -cell_counts 0,2,11
#include "helpers/mistakes.h"
#include <petscdmshell.h>

static PetscErrorCode Functions(const MassParts *p)
{
  CeedGenFunction f;

  PetscFunctionBeginUser;
  WRONG("absent.h", r.file = "absent.h:Scale");
  WRONG("nameless.h", r.file = "nameless.h");
  WRONG("Scael", r.name = "Scael");
  WRONG("absent.h", r.text = "#include \"absent.h\"\n"
                             "CEEDGEN_FUNCTION(Scale)(void *c, int Q, const double *const *i, double *const *o) {}\n");
  WRONG("undeclared_name", r.text = "#include <ceedgenpointwise.h>\n"
                                    "CEEDGEN_FUNCTION(Scale)(void *c, int Q, const double *const *i, double *const *o)"
                                    "{ return undeclared_name; }\n");
  WRONG("on_host", r.text = "#include <ceedgenpointwise.h>\nint on_host(void);\n"
                            "CEEDGEN_FUNCTION(Scale)(void *c, int Q, const double *const *i, double *const *o)"
                            "{ return on_host(); }\n");
  WRONG("size is 0", r.size = 0);
  WRONG("77", r.mode = (CeedGenEvalMode)77);
  PetscCall(CeedGenFunctionCreateFromString(mass_source, "Scale", &f));
  PetscCall(DestroyAfterCase(f));
  PetscCall(CeedGenFunctionAddInput(f, "twice", 1, VALUE));
  REFUSED("twice", CeedGenFunctionAddInput(f, "twice", 1, VALUE));
  REFUSED("twice", CeedGenFunctionAddOutput(f, "twice", 1, VALUE));
  REFUSED("heavy", CeedGenFunctionAddOutput(f, "heavy", 1, WEIGHT));
  for (int k = 1; k < 32; k++) PetscCall(CeedGenFunctionAddInput(f, (char[]){'a', (char)('A' + k), 0}, 1, VALUE));
  REFUSED("32", CeedGenFunctionAddInput(f, "last", 1, VALUE));
  REFUSED("use", CeedGenFunctionAddInput(p->term.function, "late", 1, VALUE));
  REFUSED("use", CeedGenFunctionSetPhysical(p->term.function, PETSC_TRUE));
  REFUSED("use", CeedGenFunctionAddDefine(p->term.function, "LATE", "1"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fields(const MassParts *p)
{
  CeedGenOperator op;
  MassRecipe      unfinished = p->right;
  Mat             A;

  PetscFunctionBeginUser;
  WRONG("trial", r.basis = NULL);
  WRONG("trial", r.restriction = NULL);
  WRONG("trial", r.mode = NONE);
  WRONG("trial", r.mode = DIVERGENCE);
  WRONG("density", r.densityMode = WEIGHT);
  WRONG("density", r.density = NULL);
  WRONG("coordinates", r.densityMode = VOLUME, r.noDensity = PETSC_TRUE);
  WRONG("coordinates", r.physical = PETSC_TRUE);
  unfinished.noDensity = PETSC_TRUE;
  PetscCall(MassCreate(unfinished, &op));
  REFUSED("density", CeedGenOperatorApply(op, p->right.x, p->right.y));
  REFUSED("density", CeedGenOperatorCreateMat(op, &A));
  REFUSED("desnity", CeedGenOperatorSetField(op, "desnity", NULL, NULL, p->data.vec));
  PetscCall(CeedGenOperatorSetField(op, "density", NULL, NULL, p->data.vec));
  PetscCall(OracleCheckApply(1, &p->term, op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A mistake that shows only once the application has begun. */
static PetscErrorCode Locks(const MassParts *p)
{
  Vec cells;

  PetscFunctionBeginUser;
  PetscCall(CreateRandomVec(4 * p->domain.cells, &cells));
  PetscCall(VecLockReadPush(cells));
  REFUSED("locked", CeedGenRestrictionApply(p->r.object, p->r.vec, cells));
  PetscCall(VecLockReadPop(cells));
  PetscCall(CeedGenRestrictionApply(p->r.object, p->r.vec, cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where a size is the rank's own, only the last rank has it wrong. */
static PetscErrorCode Sizes(const MassParts *p)
{
  const PetscInt    odd   = PetscGlobalRank == PetscGlobalSize - 1;
  OracleDomain      fewer = p->domain, finer, line;
  OracleBasis       cubic, tables, lines, segment, curl;
  OracleRestriction fewerCells, wide;
  Vec               longer, plain;
  PetscInt          n;

  PetscFunctionBeginUser;
  fewer.cells -= odd;
  PetscCall(OracleDomainCreateGauss(2, 5, &finer));
  PetscCall(OracleDomainCreateGauss(1, 3, &line));
  PetscCall(OracleBasisCreateLagrange(&p->domain, 4, NULL, &cubic));
  PetscCall(OracleBasisCreateTables(&finer, CEEDGEN_SPACE_H1, 4, &tables));
  PetscCall(OracleBasisCreateTensorTables(&finer, 2, &lines));
  PetscCall(OracleBasisCreateLagrange(&line, 4, NULL, &segment));
  PetscCall(OracleBasisCreateTables(&p->domain, CEEDGEN_SPACE_HCURL, 4, &curl));
  PetscCall(OracleRestrictionCreate(&fewer, 4, 2, 20, 0, &fewerCells));
  PetscCall(OracleRestrictionCreatePacked(&p->domain, 2, &wide));
  PetscCall(CreateRandomVec(20 + PetscGlobalRank + 57 * odd, &longer));
  PetscCall(VecGetLocalSize(p->data.vec, &n));
  PetscCall(CreateRandomVec(n, &plain));
  WRONG("trial", r.size = 7);
  WRONG("trial", r.mode = GRADIENT);
  WRONG("trial", r.mode = GRADIENT, r.size = 2, r.basis = curl.object);
  WRONG("cells", r.restriction = fewerCells.object, r.size = 2);
  WRONG("nodes", r.basis = cubic.object);
  WRONG("points", r.basis = tables.object);
  WRONG("points", r.basis = lines.object);
  WRONG("dimension", r.basis = segment.object);
  WRONG("density", r.density = wide.vec);
  WRONG("density", r.density = plain);
  WRONG("density", r.densityRestriction = p->r.object, r.density = p->r.vec);
  WRONG("density", r.densityMode = VALUE, r.densityRestriction = p->r.object, r.densityBasis = p->basis.object,
        r.density = longer);
  WRONG("trial", r.x = longer);
  WRONG("test", r.y = longer);
  WRONG("input", r.x = NULL);
  WRONG("output", r.y = NULL);
  WRONG("density", r.density = CEEDGEN_ACTIVE);
  WRONG("Vec", r.y = r.x);
  REFUSED("entries", CeedGenRestrictionApply(p->r.object, longer, p->right.y));
  REFUSED("entries", CeedGenRestrictionApplyTranspose(p->r.object, longer, ADD_VALUES, p->right.y));
  REFUSED("entries", CeedGenDomainPackVec(p->domain.object, 1, longer, p->data.vec));
  REFUSED("entries", CeedGenDomainUnpackVec(p->domain.object, 1, wide.vec, longer));
  REFUSED("entries", CeedGenBasisApply(p->basis.object, p->domain.object, VALUE, 1, longer, p->right.y));
  REFUSED("components", CeedGenDomainSetCoordinates(p->domain.object, p->r.object, p->basis.object, p->r.vec));
  REFUSED("cells", CeedGenDomainSetCoordinates(p->domain.object, fewerCells.object, p->basis.object, fewerCells.vec));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Ten entries on each rank, and one cell of two nodes with two components. */
static PetscErrorCode CreateWithOffset(PetscInt offset, PetscInt componentStride)
{
  const PetscInt     offsets[] = {0, PetscGlobalRank == PetscGlobalSize - 1 ? offset : 2};
  CeedGenRestriction r;

  PetscFunctionBeginUser;
  PetscCall(CeedGenRestrictionCreate(PETSC_COMM_WORLD, 1, 2, 2, componentStride, 10, offsets, &r));
  PetscCall(CeedGenRestrictionDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Arrays(const MassParts *p)
{
  const PetscReal    twice[]      = {-1, 0.5, 0.5};
  const PetscBool    flipped[128] = {PETSC_TRUE};
  char               last[16];
  CeedGenRestriction r;
  CeedGenBasis       basis;
  CeedGenDomain      domain;
  PetscQuadrature    quadrature;
  Vec                v;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(last, sizeof last, "%d", 10 * PetscGlobalSize - 1));
  PetscCall(CreateWithOffset(10 * PetscGlobalSize - 2, 1));
  REFUSED(last, CreateWithOffset(10 * PetscGlobalSize - 1, 1));
  REFUSED("12345", CreateWithOffset(12345, 1));
  REFUSED("-2", CreateWithOffset(-2, 1));
  REFUSED("offset", CreateWithOffset(5, INT_MAX - 2));
  REFUSED("-3", CeedGenRestrictionCreate(PETSC_COMM_WORLD, 1, -3, 1, 1, 10, (PetscInt[]){0}, &r));
  REFUSED("tride", CeedGenRestrictionCreateStrided(PETSC_COMM_WORLD, 2, 3, 2, (PetscInt[]){1, 3, 7}, &r));
  REFUSED("use", CeedGenRestrictionSetSigns(p->r.object, flipped));
  REFUSED("0.5", CeedGenBasisCreateTensor(2, 3, twice, &basis));
  REFUSED("4", CeedGenBasisCreateTensor(4, 2, NULL, &basis));
  REFUSED("0", CeedGenBasisCreateTensor(2, 0, NULL, &basis));
  REFUSED("4", CeedGenQuadratureCreateTensor(4, 2, NULL, NULL, &quadrature));
  REFUSED("weights", CeedGenQuadratureCreateTensor(2, 3, twice, NULL, &quadrature));
  PetscCall(CeedGenQuadratureCreateTensor(2, 2, NULL, NULL, &quadrature));
  PetscCall(DestroyAfterCase(quadrature));
  REFUSED("-5", CeedGenDomainCreate(PETSC_COMM_WORLD, -5, quadrature, &domain));
  REFUSED("-1", CeedGenDomainCreateVec(p->domain.object, -1, &v));
  /* One past each limit. None of these arrays is long enough to be read. */
  REFUSED("64", CeedGenBasisCreateTensor(3, 65, twice, &basis));
  REFUSED("64", CeedGenQuadratureCreateTensor(3, 65, twice, twice, &quadrature));
  REFUSED("8192", CeedGenBasisCreateFromTables(CEEDGEN_SPACE_H1, 3, 8193, 1, twice, twice, &basis));
  REFUSED("4096", CeedGenRestrictionCreate(PETSC_COMM_WORLD, 1, 1, 4097, 1, 4097, (PetscInt[]){0}, &r));
  REFUSED("262144", CeedGenRestrictionCreate(PETSC_COMM_WORLD, 1, 262145, 1, 1, 10, (PetscInt[]){0}, &r));
  REFUSED("2147483646", CeedGenRestrictionCreate(PETSC_COMM_WORLD, 1, 1, 1, 1, INT_MAX, (PetscInt[]){0}, &r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Meshes(const MassParts *p)
{
  TestProblem        problem;
  DM                 dm, other, shell;
  OracleDomain       cells;
  OracleSpace        space;
  PetscQuadrature    cube;
  CeedGenDomain      domain;
  CeedGenRestriction r, edges;
  DMLabel            depth;
  PetscFE            triangle;

  PetscFunctionBeginUser;
  PetscCall(CreateCaseMesh("-cells 4,3", &problem, &other));
  PetscCall(CreateCaseMesh("-cells 3,2", &problem, &dm));
  PetscCall(DMShellCreate(PETSC_COMM_WORLD, &shell));
  PetscCall(DestroyAfterCase(shell));
  PetscCall(CeedGenQuadratureCreateTensor(3, 2, NULL, NULL, &cube));
  PetscCall(DestroyAfterCase(cube));
  PetscCall(OracleDomainCreatePlex(dm, NULL, 0, 0, NULL, &cells));
  PetscCall(OracleSpaceCreate(&cells, dm, 0, &space));
  REFUSED("lex", CeedGenDomainCreatePlex(shell, NULL, 0, 0, cube, &domain));
  REFUSED("eight", CeedGenDomainCreatePlex(dm, NULL, 0, 2, NULL, &domain));
  REFUSED("dimension", CeedGenDomainCreatePlex(dm, NULL, 0, 0, cube, &domain));
  REFUSED("dimension", CeedGenDomainCreatePlex(dm, NULL, 0, 1, cube, &domain));
  REFUSED("3", CeedGenRestrictionCreatePlex(cells.object, dm, 3, &r));
  REFUSED("mesh", CeedGenRestrictionCreatePlex(cells.object, other, 0, &r));
  REFUSED("DMPlex", CeedGenRestrictionCreatePlex(p->domain.object, dm, 0, &r));
  WRONG("trial", r.restriction = space.global.object, r.basis = NULL);
  WRONG("density", r.domain = cells.object, r.restriction = space.global.object, r.basis = NULL, r.x = space.global.vec,
        r.y = space.local.vec, r.densityMode = NORMAL, r.noDensity = PETSC_TRUE);
  PetscCall(DMPlexGetDepthLabel(dm, &depth));
  REFUSED("side", CeedGenDomainCreatePlexInterface(dm, NULL, 0, NULL, 0, NULL, &domain));
  PetscCall(CeedGenDomainCreatePlex(dm, depth, 1, 1, NULL, &domain));
  PetscCall(DestroyAfterCase(domain));
  PetscCall(CeedGenRestrictionCreatePlex(domain, dm, 0, &edges));
  PetscCall(DestroyAfterCase(edges));
  WRONG("inner facet", r.domain = domain, r.restriction = edges, r.basis = NULL, r.mode = GRADIENT, r.size = 2,
        r.x = space.global.vec, r.y = space.local.vec, r.densityMode = VOLUME, r.noDensity = PETSC_TRUE);
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, 2, 1, DM_POLYTOPE_TRIANGLE, 1, PETSC_DETERMINE, &triangle));
  PetscCall(DestroyAfterCase(triangle));
  PetscCall(DMSetField(other, 0, NULL, (PetscObject)triangle));
  REFUSED("PetscFECreateByCell", CeedGenDomainCreatePlex(other, NULL, 0, 0, NULL, &domain));
  PetscCall(DMClearFields(other));
  REFUSED("quadrature", CeedGenDomainCreatePlex(other, NULL, 0, 0, NULL, &domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplySum(const MassParts *p, CeedGenOperator other)
{
  CeedGenOperator sum;

  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorCreateSum(2, (CeedGenOperator[]){p->term.op, other}, &sum));
  PetscCall(DestroyAfterCase(sum));
  PetscCall(CeedGenOperatorApply(sum, p->right.x, p->right.y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* a u^2 is linear while a is 0. Then a changes, on the last rank only. */
static PetscErrorCode BecomesNonlinear(const MassParts *p)
{
  MassRecipe      r = p->right;
  CeedGenOperator op;
  PetscScalar    *a;
  PetscInt        n;
  Mat             A;

  PetscFunctionBeginUser;
  r.name = "Square";
  PetscCall(CreateRandomVecLike(p->data.vec, &r.density));
  PetscCall(VecZeroEntries(r.density));
  PetscCall(MassCreate(r, &op));
  PetscCall(CreateCaseMat(op, &A));
  PetscCall(VecGetLocalSize(r.density, &n));
  PetscCall(VecGetArray(r.density, &a));
  for (PetscInt i = 0; i < n; i++) a[i] = PetscGlobalRank == PetscGlobalSize - 1;
  PetscCall(VecRestoreArray(r.density, &a));
  PetscCall(TestCatchBegin());
  PetscCall(JudgeRefusal("An update", __LINE__, CeedGenOperatorUpdateMat(op, A), "linear", -1));
  PetscCall(VecZeroEntries(r.density));
  PetscCall(CeedGenOperatorUpdateMat(op, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Mats(const MassParts *p)
{
  static const char *const nonlinear[] = {"Square", "Shifted", "Absolute"};
  MassRecipe               r           = p->right;
  OracleRestriction        larger;
  CeedGenOperator          op, sum;
  OracleTerm               load = {&p->domain, {{WEIGHT}}, {{VALUE, &p->r, &p->basis}}};
  Mat                      A, small;

  PetscFunctionBeginUser;
  for (PetscInt k = 0; k < LENGTH(nonlinear); k++) {
    r.name = nonlinear[k];
    PetscCall(MassCreate(r, &op));
    PetscCall(TestCatchBegin());
    PetscCall(JudgeRefusal(r.name, __LINE__, CeedGenOperatorCreateMat(op, &A), "linear", -1));
  }
  PetscCall(BecomesNonlinear(p));
  PetscCall(OracleTermSetUp(&load));
  REFUSED("active", CeedGenOperatorCreateMat(load.op, &A));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, 3, 3, PETSC_DETERMINE, PETSC_DETERMINE, 0, NULL, 0, NULL, &small));
  PetscCall(DestroyAfterCase(small));
  REFUSED("Mat", CeedGenOperatorUpdateMat(p->term.op, small));
  PetscCall(OracleRestrictionCreate(&p->domain, 4, 1, 25, 0, &larger));
  r = p->right, r.restriction = larger.object;
  PetscCall(MassCreate(r, &op));
  PetscCall(CeedGenOperatorCreateSum(1, &p->term.op, &sum));
  PetscCall(DestroyAfterCase(sum));
  REFUSED("sum", CeedGenOperatorSetField(sum, "in1", NULL, NULL, p->data.vec));
  REFUSED("0", CeedGenOperatorCreateSum(0, &op, &sum));
  REFUSED("trial", ApplySum(p, op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A PETSc without debugging checks no pointer by itself. */
static PetscErrorCode Nulls(const MassParts *p)
{
  CeedGenFunction    f;
  CeedGenBasis       basis;
  CeedGenRestriction r;
  CeedGenDomain      domain;
  CeedGenOperator    op = NULL;

  PetscFunctionBeginUser;
  REFUSED("", CeedGenFunctionCreate(NULL, &f));
  REFUSED("", CeedGenFunctionCreateFromString(NULL, "Scale", &f));
  REFUSED("", CeedGenFunctionCreateFromString(mass_source, NULL, &f));
  REFUSED("", CeedGenFunctionAddInput(NULL, "u", 1, VALUE));
  REFUSED("", CeedGenFunctionSetContext(p->term.function, 8, NULL));
  REFUSED("", CeedGenBasisCreateTensor(2, 2, NULL, NULL));
  REFUSED("", CeedGenBasisCreateTensorFromTables(2, 2, 2, NULL, NULL, &basis));
  REFUSED("", CeedGenBasisCreateFromTables(CEEDGEN_SPACE_H1, 2, 2, 2, NULL, NULL, &basis));
  REFUSED("", CeedGenBasisCreateFromFE(NULL, &basis));
  REFUSED("", CeedGenBasisApply(p->basis.object, p->domain.object, VALUE, 1, NULL, p->right.y));
  REFUSED("", CeedGenRestrictionCreate(PETSC_COMM_WORLD, 1, 2, 1, 1, 10, NULL, &r));
  REFUSED("", CeedGenRestrictionCreatePlex(p->domain.object, NULL, 0, &r));
  REFUSED("", CeedGenRestrictionApply(p->r.object, NULL, p->right.y));
  REFUSED("", CeedGenDomainCreate(PETSC_COMM_WORLD, 1, NULL, &domain));
  REFUSED("", CeedGenDomainCreatePlex(NULL, NULL, 0, 0, NULL, &domain));
  REFUSED("", CeedGenDomainPackVec(p->domain.object, 1, NULL, p->data.vec));
  REFUSED("", CeedGenOperatorCreate(NULL, p->term.function, &op));
  REFUSED("", CeedGenOperatorCreate(p->domain.object, NULL, &op));
  REFUSED("", CeedGenOperatorCreate((CeedGenDomain)p->term.function, (CeedGenFunction)p->domain.object, &op));
  REFUSED("", CeedGenOperatorCreateSum(2, (CeedGenOperator[]){p->term.op, NULL}, &op));
  REFUSED("", CeedGenOperatorSetField(NULL, "in1", NULL, NULL, p->data.vec));
  REFUSED("", CeedGenOperatorApply(NULL, p->right.x, p->right.y));
  REFUSED("", CeedGenOperatorCreateMat(p->term.op, NULL));
  REFUSED("", CeedGenOperatorUpdateMat(p->term.op, NULL));
  op = NULL;
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const TestCase cases[] = {
    {"functions", CheckMistakes, &(const Mistakes){Functions}}, {"fields", CheckMistakes, &(const Mistakes){Fields}},
    {"sizes", CheckMistakes, &(const Mistakes){Sizes}},         {"arrays", CheckMistakes, &(const Mistakes){Arrays}},
    {"meshes", CheckMistakes, &(const Mistakes){Meshes}},       {"mats", CheckMistakes, &(const Mistakes){Mats}},
    {"nulls", CheckMistakes, &(const Mistakes){Nulls}},         {"locks", CheckMistakes, &(const Mistakes){Locks}},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases)) || wrong_refusals;
}
