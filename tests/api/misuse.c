/* Each mistake in the use of the API is an error on every rank that names the thing, before any kernel runs. The
   objects stay usable, and nothing leaks. */
// run: parallel 2 cpu,emulator*,gpu
// run: serial 1 cpu*,gpu
// run: empty-rank 3 cpu*,gpu -cell_counts 0,2,11
#include "helpers/oracle.h"
#include <petscdmshell.h>

/* A `call` that must fail on every rank, with `word` in the message of some rank. */
#define REFUSED(word, call) \
  do { \
    PetscInt before; \
    PetscCall(ModelCountLaunches(&before)); \
    PetscCall(ModelCatchBegin()); \
    PetscCall(Judge(#call, __LINE__, call, word, before)); \
  } while (0)

static PetscInt failures;

/* `before` is the count of launches, or negative if kernels may run. The run goes on, to show all that is wrong. */
static PetscErrorCode Judge(const char call[], int line, PetscErrorCode code, const char word[], PetscInt before)
{
  const char *message, *fault = NULL;
  PetscInt    after;
  int         named;

  PetscFunctionBeginUser;
  PetscCall(ModelCatchEnd(&message));
  PetscCall(ModelCountLaunches(&after));
  named = !!strstr(message, word);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &named, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  PetscCall(PetscInfo(NULL, "Line %d: %s\n", line, message));
  if (!code) fault = "was accepted";
  else if (!named) fault = "does not name the mistake";
  else if (before >= 0 && after != before) fault = "ran a kernel";
  if (!fault) PetscFunctionReturn(PETSC_SUCCESS);
  failures++;
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "[%d] line %d: %s %s (%s): %s\n", PetscGlobalRank, line, call, fault, word,
                        message));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char source[] = "#include <ceedgenpointwise.h>\n"
                             "#define BODY(value) \\\n"
                             "  for (int q = 0; q < Q; q++) { \\\n"
                             "    const double u = in[0][q], a = in[1][q]; \\\n"
                             "    out[0][q] = value; \\\n"
                             "  } \\\n"
                             "  return 0;\n"
                             "#define PARAMETERS void *c, int Q, const double *const *in, double *const *out\n"
                             "CEEDGEN_FUNCTION(Scale)(PARAMETERS) { BODY(a * u) }\n"
                             "CEEDGEN_FUNCTION(Square)(PARAMETERS) { BODY(a * u * u) }\n"
                             "CEEDGEN_FUNCTION(Shifted)(PARAMETERS) { BODY(a + u) }\n"
                             "CEEDGEN_FUNCTION(Absolute)(PARAMETERS) { BODY(a * fabs(u)) }\n";

MODEL_LAW(scale, return s;);

/* The parts of a mass operator with the inputs "trial" and "density" and the output "test". */
typedef struct {
  const char        *file, *text, *name;
  PetscInt           size;
  CeedGenEvalMode    mode, densityMode;
  PetscBool          physical, noDensity;
  CeedGenDomain      domain;
  CeedGenRestriction restriction, densityRestriction;
  CeedGenBasis       basis, densityBasis;
  Vec                density, x, y;
} Recipe;

typedef struct {
  ModelDomain      domain;
  ModelBasis       basis;
  ModelRestriction r, data;
  ModelTerm        term; /* the same operator, for the oracle */
  Recipe           right;
} Parts;

static PetscErrorCode Build(Recipe r, CeedGenOperator *op)
{
  CeedGenFunction f;

  PetscFunctionBeginUser;
  if (r.file) PetscCall(CeedGenFunctionCreate(r.file, &f));
  else PetscCall(CeedGenFunctionCreateFromString(r.text, r.name, &f));
  PetscCall(ModelKeep(f));
  PetscCall(CeedGenFunctionSetPhysical(f, r.physical));
  PetscCall(CeedGenFunctionAddInput(f, "trial", r.size, r.mode));
  PetscCall(CeedGenFunctionAddInput(f, "density", 1, r.densityMode));
  PetscCall(CeedGenFunctionAddOutput(f, "test", 1, VALUE));
  PetscCall(CeedGenOperatorCreate(r.domain, f, op));
  PetscCall(ModelKeep(*op));
  PetscCall(CeedGenOperatorSetField(*op, "trial", r.restriction, r.basis, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetField(*op, "test", r.restriction, r.basis, CEEDGEN_ACTIVE));
  if (!r.noDensity) PetscCall(CeedGenOperatorSetField(*op, "density", r.densityRestriction, r.densityBasis, r.density));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It does not matter which of the calls finds a mistake. */
static PetscErrorCode Run(Recipe r)
{
  CeedGenOperator op;

  PetscFunctionBeginUser;
  PetscCall(Build(r, &op));
  PetscCall(CeedGenOperatorApply(op, r.x, r.y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The right recipe, but for these members. */
#define WRONG(word, ...) \
  do { \
    Recipe r = p->right; \
    __VA_ARGS__; \
    REFUSED(word, Run(r)); \
  } while (0)

static PetscErrorCode Functions(const Parts *p)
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
  PetscCall(CeedGenFunctionCreateFromString(source, "Scale", &f));
  PetscCall(ModelKeep(f));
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

static PetscErrorCode Fields(const Parts *p)
{
  CeedGenOperator op;
  Recipe          unfinished = p->right;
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
  PetscCall(Build(unfinished, &op));
  REFUSED("density", CeedGenOperatorApply(op, p->right.x, p->right.y));
  REFUSED("density", CeedGenOperatorCreateMat(op, &A));
  REFUSED("desnity", CeedGenOperatorSetField(op, "desnity", NULL, NULL, p->data.vec));
  PetscCall(CeedGenOperatorSetField(op, "density", NULL, NULL, p->data.vec));
  PetscCall(ModelCheckApply(1, &p->term, op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A mistake that shows only once the application has begun. */
static PetscErrorCode Locks(const Parts *p)
{
  Vec cells;

  PetscFunctionBeginUser;
  PetscCall(ModelVecCreate(4 * p->domain.cells, &cells));
  PetscCall(VecLockReadPush(cells));
  REFUSED("locked", CeedGenRestrictionApply(p->r.object, p->r.vec, cells));
  PetscCall(VecLockReadPop(cells));
  PetscCall(CeedGenRestrictionApply(p->r.object, p->r.vec, cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where a size is the rank's own, only the last rank has it wrong. */
static PetscErrorCode Sizes(const Parts *p)
{
  const PetscInt   odd   = PetscGlobalRank == PetscGlobalSize - 1;
  ModelDomain      fewer = p->domain, finer, line;
  ModelBasis       cubic, tables, lines, segment, curl;
  ModelRestriction fewerCells, wide;
  Vec              longer, plain;
  PetscInt         n;

  PetscFunctionBeginUser;
  fewer.cells -= odd;
  PetscCall(ModelDomainCreateGauss(2, 5, &finer));
  PetscCall(ModelDomainCreateGauss(1, 3, &line));
  PetscCall(ModelBasisCreateLagrange(&p->domain, 4, NULL, &cubic));
  PetscCall(ModelBasisCreateTables(&finer, CEEDGEN_SPACE_H1, 4, &tables));
  PetscCall(ModelBasisCreateTensorTables(&finer, 2, &lines));
  PetscCall(ModelBasisCreateLagrange(&line, 4, NULL, &segment));
  PetscCall(ModelBasisCreateTables(&p->domain, CEEDGEN_SPACE_HCURL, 4, &curl));
  PetscCall(ModelRestrictionCreate(&fewer, 4, 2, 20, 0, &fewerCells));
  PetscCall(ModelRestrictionCreatePacked(&p->domain, 2, &wide));
  PetscCall(ModelVecCreate(20 + PetscGlobalRank + 57 * odd, &longer));
  PetscCall(VecGetLocalSize(p->data.vec, &n));
  PetscCall(ModelVecCreate(n, &plain));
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

static PetscErrorCode Arrays(const Parts *p)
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
  PetscCall(ModelKeep(quadrature));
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

static PetscErrorCode Meshes(const Parts *p)
{
  TestProblem        problem;
  DM                 dm, other, shell;
  ModelDomain        cells;
  ModelSpace         space;
  PetscQuadrature    cube;
  CeedGenDomain      domain;
  CeedGenRestriction r, edges;
  DMLabel            depth;
  PetscFE            triangle;

  PetscFunctionBeginUser;
  PetscCall(ModelMeshCreate("-cells 4,3", &problem, &other));
  PetscCall(ModelMeshCreate("-cells 3,2", &problem, &dm));
  PetscCall(DMShellCreate(PETSC_COMM_WORLD, &shell));
  PetscCall(ModelKeep(shell));
  PetscCall(CeedGenQuadratureCreateTensor(3, 2, NULL, NULL, &cube));
  PetscCall(ModelKeep(cube));
  PetscCall(ModelDomainCreatePlex(dm, NULL, 0, 0, NULL, &cells));
  PetscCall(ModelSpaceCreate(&cells, dm, 0, &space));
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
  PetscCall(ModelKeep(domain));
  PetscCall(CeedGenRestrictionCreatePlex(domain, dm, 0, &edges));
  PetscCall(ModelKeep(edges));
  WRONG("inner facet", r.domain = domain, r.restriction = edges, r.basis = NULL, r.mode = GRADIENT, r.size = 2,
        r.x = space.global.vec, r.y = space.local.vec, r.densityMode = VOLUME, r.noDensity = PETSC_TRUE);
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, 2, 1, DM_POLYTOPE_TRIANGLE, 1, PETSC_DETERMINE, &triangle));
  PetscCall(ModelKeep(triangle));
  PetscCall(DMSetField(other, 0, NULL, (PetscObject)triangle));
  REFUSED("PetscFECreateByCell", CeedGenDomainCreatePlex(other, NULL, 0, 0, NULL, &domain));
  PetscCall(DMClearFields(other));
  REFUSED("quadrature", CeedGenDomainCreatePlex(other, NULL, 0, 0, NULL, &domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplySum(const Parts *p, CeedGenOperator other)
{
  CeedGenOperator sum;

  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorCreateSum(2, (CeedGenOperator[]){p->term.op, other}, &sum));
  PetscCall(ModelKeep(sum));
  PetscCall(CeedGenOperatorApply(sum, p->right.x, p->right.y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* a u^2 is linear while a is 0. Then a changes, on the last rank only. */
static PetscErrorCode BecomesNonlinear(const Parts *p)
{
  Recipe          r = p->right;
  CeedGenOperator op;
  PetscScalar    *a;
  PetscInt        n;
  Mat             A;

  PetscFunctionBeginUser;
  r.name = "Square";
  PetscCall(ModelVecDuplicate(p->data.vec, &r.density));
  PetscCall(VecZeroEntries(r.density));
  PetscCall(Build(r, &op));
  PetscCall(ModelCreateMat(op, &A));
  PetscCall(VecGetLocalSize(r.density, &n));
  PetscCall(VecGetArray(r.density, &a));
  for (PetscInt i = 0; i < n; i++) a[i] = PetscGlobalRank == PetscGlobalSize - 1;
  PetscCall(VecRestoreArray(r.density, &a));
  PetscCall(ModelCatchBegin());
  PetscCall(Judge("An update", __LINE__, CeedGenOperatorUpdateMat(op, A), "linear", -1));
  PetscCall(VecZeroEntries(r.density));
  PetscCall(CeedGenOperatorUpdateMat(op, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Mats(const Parts *p)
{
  static const char *const nonlinear[] = {"Square", "Shifted", "Absolute"};
  Recipe                   r           = p->right;
  ModelRestriction         larger;
  CeedGenOperator          op, sum;
  ModelTerm                load = {&p->domain, {{WEIGHT}}, {{VALUE, &p->r, &p->basis}}};
  Mat                      A, small;

  PetscFunctionBeginUser;
  for (PetscInt k = 0; k < LENGTH(nonlinear); k++) {
    r.name = nonlinear[k];
    PetscCall(Build(r, &op));
    PetscCall(ModelCatchBegin());
    PetscCall(Judge(r.name, __LINE__, CeedGenOperatorCreateMat(op, &A), "linear", -1));
  }
  PetscCall(BecomesNonlinear(p));
  PetscCall(ModelTermSetUp(&load));
  REFUSED("active", CeedGenOperatorCreateMat(load.op, &A));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, 3, 3, PETSC_DETERMINE, PETSC_DETERMINE, 0, NULL, 0, NULL, &small));
  PetscCall(ModelKeep(small));
  REFUSED("Mat", CeedGenOperatorUpdateMat(p->term.op, small));
  PetscCall(ModelRestrictionCreate(&p->domain, 4, 1, 25, 0, &larger));
  r = p->right, r.restriction = larger.object;
  PetscCall(Build(r, &op));
  PetscCall(CeedGenOperatorCreateSum(1, &p->term.op, &sum));
  PetscCall(ModelKeep(sum));
  REFUSED("sum", CeedGenOperatorSetField(sum, "in1", NULL, NULL, p->data.vec));
  REFUSED("0", CeedGenOperatorCreateSum(0, &op, &sum));
  REFUSED("trial", ApplySum(p, op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A PETSc without debugging checks no pointer by itself. */
static PetscErrorCode Nulls(const Parts *p)
{
  CeedGenFunction    f;
  CeedGenBasis       basis;
  CeedGenRestriction r;
  CeedGenDomain      domain;
  CeedGenOperator    op = NULL;

  PetscFunctionBeginUser;
  REFUSED("", CeedGenFunctionCreate(NULL, &f));
  REFUSED("", CeedGenFunctionCreateFromString(NULL, "Scale", &f));
  REFUSED("", CeedGenFunctionCreateFromString(source, NULL, &f));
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

typedef struct {
  PetscErrorCode (*mistakes)(const Parts *);
} Group;

/* The right operator works before the mistakes, and after them. */
static PetscErrorCode Check(const void *group)
{
  Parts           p        = {0};
  PetscInt        launches = 0;
  CeedGenOperator op;

  PetscFunctionBeginUser;
  PetscCall(ModelDomainCreateGauss(2, 3, &p.domain));
  PetscCall(ModelBasisCreateLagrange(&p.domain, 2, NULL, &p.basis));
  PetscCall(ModelRestrictionCreate(&p.domain, 4, 1, 20, 0, &p.r));
  PetscCall(ModelRestrictionCreatePacked(&p.domain, 1, &p.data));
  const ModelField u = {VALUE, &p.r, &p.basis};

  p.term              = (ModelTerm){&p.domain, {u, {NONE, &p.data, NULL, p.data.vec}}, {u}, .law = &scale};
  p.right             = (Recipe){.text = source, .name = "Scale", .size = 1, .mode = VALUE, .domain = p.domain.object};
  p.right.restriction = p.r.object, p.right.basis = p.basis.object;
  p.right.density = p.data.vec, p.right.x = p.r.vec;
  PetscCall(ModelVecDuplicate(p.r.vec, &p.right.y));
  PetscCall(ModelTermSetUp(&p.term));
  PetscCall(ModelCheckApply(1, &p.term, p.term.op));
  PetscCall(ModelCountLaunches(&launches));
  REQUIRE(launches || !p.domain.cells, "No launch was counted");
  PetscCall(((const Group *)group)->mistakes(&p));
  PetscCall(ModelCheckApply(1, &p.term, p.term.op));
  PetscCall(Build(p.right, &op));
  PetscCall(ModelCheckApply(1, &p.term, op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const ModelCase cases[] = {
    {"functions", Check, &(const Group){Functions}}, {"fields", Check, &(const Group){Fields}},
    {"sizes", Check, &(const Group){Sizes}},         {"arrays", Check, &(const Group){Arrays}},
    {"meshes", Check, &(const Group){Meshes}},       {"mats", Check, &(const Group){Mats}},
    {"nulls", Check, &(const Group){Nulls}},         {"locks", Check, &(const Group){Locks}},
};

int main(int argc, char **argv)
{
  PetscCall(ModelMain(argc, argv, LENGTH(cases), cases));
  return failures ? 1 : 0;
}
