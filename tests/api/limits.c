/* High degrees, many registers, large indices, and costs that must not grow. */
// run: costs-and-sizes 1 cpu,emulator*,gpu -cases compiles,cycles,too_large -malloc_debug
// run: slow-kernel 1 cpu*,emulator*,gpu -cases fallback -cell_counts 2
// run: degrees-1-to-6 1 cpu*,gpu -cases q1,q2,q3,q4,q5,q6 -cell_counts 3
// run: degrees-7-to-9 1 cpu*,gpu -cases q7,q8,q9 -cell_counts 3
// run: degree-10 1 cpu*,gpu -cases q10,q10_few,q10_plane,q10_nine,q10_line -cell_counts 3
// run: registers 1 cpu*,gpu -cases registers,p4
// run: high-degree-simplices 1 cpu*,gpu -cases p5,p6
// run: huge-point-data 1 cpu*,gpu* -cases point_data
#include "helpers/oracle.h"

typedef struct {
  PetscInt dim, degree, points, components;
} Shape;

typedef struct {
  ModelDomain      domain;
  ModelBasis       basis;
  ModelRestriction r;
  ModelTerm        term;
} Problem;

/* Values and gradients in and out, with a passive field. */
static PetscErrorCode ProblemSetUp(const Shape *shape, const ModelLaw *law, Problem *p)
{
  const ModelField value = {VALUE, &p->r, &p->basis}, gradient = {GRADIENT, &p->r, &p->basis};

  PetscFunctionBeginUser;
  PetscCall(ModelDomainCreateGauss(shape->dim, shape->points, &p->domain));
  PetscCall(ModelBasisCreateLagrange(&p->domain, shape->degree + 1, NULL, &p->basis));
  PetscCall(ModelRestrictionCreate(&p->domain, p->basis.nodes, shape->components, 3 * p->basis.nodes / 2, 0, &p->r));
  p->term     = (ModelTerm){&p->domain, {value, gradient, {VALUE, &p->r, &p->basis, p->r.vec}}, {value, gradient}};
  p->term.law = law;
  PetscCall(ModelTermSetUp(&p->term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All that needs no matrix of the oracle's. The transpose is judged by y . A x = x . A^T y. */
static PetscErrorCode CheckUnassembled(const ModelTerm *term)
{
  Mat         A, diagonal;
  Vec         x, y, found, expected;
  PetscScalar forward, backward;
  PetscReal   norm;

  PetscFunctionBeginUser;
  PetscCall(ModelVecDuplicate(term->x, &x));
  PetscCall(ModelVecDuplicate(term->x, &y));
  PetscCall(ModelVecDuplicate(term->x, &found));
  PetscCall(ModelVecDuplicate(term->x, &expected));
  PetscCall(VecZeroEntries(expected));
  PetscCall(ModelTermApply(term, x, expected, NULL));
  PetscCall(CeedGenOperatorApply(term->op, x, found));
  PetscCall(TestCompareVecs("Apply", found, expected, 0));
  PetscCall(ModelCreateMat(term->op, &A));
  PetscCall(TestFillNaN(found));
  PetscCall(MatMult(A, x, found));
  PetscCall(TestCompareVecs("The product", found, expected, 0));
  PetscCall(MatMultTranspose(A, y, found));
  PetscCall(VecDot(y, expected, &forward));
  PetscCall(VecDot(x, found, &backward));
  PetscCall(VecNorm(expected, NORM_2, &norm));
  REQUIRE(PetscAbsScalar(forward - backward) < TEST_TOLERANCE * norm, "y . A x is %.15g and x . A^T y is %.15g",
          (double)forward, (double)backward);
  PetscCall(ModelAssemble(1, term, PETSC_TRUE, &diagonal));
  PetscCall(TestCheckDiagonal("The Mat", (TestPair){A, diagonal}, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Degree(const void *shape)
{
  Problem p;

  PetscFunctionBeginUser;
  PetscCall(ProblemSetUp(shape, NULL, &p));
  PetscCall(CheckUnassembled(&p.term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cell whose scratch no shared memory holds. The line comes once in a run, so this case comes first. */
static PetscErrorCode Fallback(const void *shape)
{
  FILE *const errors     = PETSC_STDERR;
  char        text[4096] = "";
  PetscInt    launches   = 0;
  Problem     p;

  PetscFunctionBeginUser;
  PetscCall(ProblemSetUp(shape, NULL, &p));
  PETSC_STDERR = tmpfile();
  REQUIRE(PETSC_STDERR, "No temporary file");
  const PetscErrorCode code = ModelCheckApply(1, &p.term, p.term.op);

  rewind(PETSC_STDERR);
  text[fread(text, 1, sizeof text - 1, PETSC_STDERR)] = 0;
  (void)fclose(PETSC_STDERR);
  PETSC_STDERR = errors;
  PetscCall(PetscFPrintf(PETSC_COMM_SELF, errors, "%s", text));
  PetscCall(code);
  PetscCall(ModelCountEvent("CeedGenCUDA", &launches));
  REQUIRE(!launches == !strstr(text, "global memory"), "The line on global memory is %s",
          launches ? "missing" : "wrong");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* 100 doubles that are all alive until the last pass. */
MODEL_LAW(crowded, {
  double t[100], sum = 0;

  for (int k = 0; k < 100; k++) t[k] = (s + k) / (150 + s * s + i + 2 * j);
  for (int pass = 0; pass < 3; pass++)
    for (int k = 0; k < 100; k++) t[k] = c[0] * t[k] - 0.1 * t[(k + 37) % 100] * t[(k + 99) % 100];
  for (int k = 0; k < 100; k++) sum += t[k] * t[99 - k];
  return sum;
});

static PetscErrorCode Registers(const void *shape)
{
  const Shape     *s = shape;
  Problem          p;
  const ModelField u = {VALUE, &p.r, &p.basis};

  PetscFunctionBeginUser;
  PetscCall(ModelDomainCreateGauss(s->dim, s->points, &p.domain));
  PetscCall(ModelBasisCreateLagrange(&p.domain, s->degree + 1, NULL, &p.basis));
  PetscCall(ModelRestrictionCreate(&p.domain, p.basis.nodes, 1, 2 * p.basis.nodes, 0, &p.r));
  p.term = (ModelTerm){&p.domain, {u, {GRADIENT, &p.r, &p.basis, p.r.vec}}, {u}, .law = &crowded};
  PetscCall(ModelTermSetUp(&p.term));
  PetscCall(CheckUnassembled(&p.term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Tetrahedra(const void *options)
{
  TestProblem      problem;
  DM               dm;
  ModelDomain      domain;
  ModelSpace       space;
  const ModelField value = {VALUE, &space.global, &space.basis}, gradient = {GRADIENT, &space.global, &space.basis};
  ModelTerm        term = {&domain, {value, gradient, {COORDINATES}}, {value, gradient}, PETSC_TRUE};

  PetscFunctionBeginUser;
  PetscCall(ModelMeshCreate(options, &problem, &dm));
  PetscCall(ModelDomainCreatePlex(dm, NULL, 0, 0, NULL, &domain));
  PetscCall(ModelSpaceCreate(&domain, dm, 0, &space));
  PetscCall(ModelTermSetUp(&term));
  PetscCall(CheckUnassembled(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A domain of cubes, with a strided restriction and a tensor basis. The host has no arrays of its own. */
typedef struct {
  CeedGenDomain      domain;
  CeedGenRestriction r;
  CeedGenBasis       basis;
} Large;

static PetscErrorCode LargeCreate(PetscInt cells, Shape shape, Large *large)
{
  const PetscInt  nodes = PetscPowInt(shape.degree + 1, 3), n = shape.components;
  PetscQuadrature quadrature;

  PetscFunctionBeginUser;
  PetscCall(CeedGenQuadratureCreateTensor(3, shape.points, NULL, NULL, &quadrature));
  PetscCall(CeedGenDomainCreate(PETSC_COMM_WORLD, cells, quadrature, &large->domain));
  PetscCall(
      CeedGenRestrictionCreateStrided(PETSC_COMM_WORLD, cells, nodes, n, (PetscInt[]){n, 1, nodes * n}, &large->r));
  PetscCall(CeedGenBasisCreateTensor(3, shape.degree + 1, shape.degree ? NULL : (PetscReal[]){0}, &large->basis));
  PetscCall(ModelKeep(quadrature));
  PetscCall(ModelKeep(large->domain));
  PetscCall(ModelKeep(large->r));
  PetscCall(ModelKeep(large->basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fill writes u + k as value k of each point. Weigh sums (k + 1) times value k. */
static const char source[] = "#include <ceedgenpointwise.h>\n"
                             "#define PARAMETERS void *c, int Q, const double *const *in, double *const *out\n"
                             "#define EACH(k, n) for (int k = 0; k < (n); k++)\n"
                             "CEEDGEN_FUNCTION(Copy)(PARAMETERS) { EACH(k, 3 * Q) out[0][k] = in[0][k]; return 0; }\n"
                             "CEEDGEN_FUNCTION(Fill)(PARAMETERS)\n"
                             "{\n"
                             "  EACH(q, Q) EACH(k, 64) out[k / SIZE][k % SIZE * Q + q] = in[0][q] + k;\n"
                             "  return 0;\n"
                             "}\n"
                             "CEEDGEN_FUNCTION(Weigh)(PARAMETERS)\n"
                             "{\n"
                             "  EACH(q, Q) out[0][q] = 0;\n"
                             "  EACH(q, Q) EACH(k, 64) out[0][q] += (k + 1) * in[k / SIZE][k % SIZE * Q + q];\n"
                             "  return 0;\n"
                             "}\n";

enum { PARTS = sizeof(PetscInt) == 8 ? 1 : 2 }; /* the Vecs that 64 values at each point need */

/* The operator has "u" as its active input, its active output or both, and `data` on the other side. */
static PetscErrorCode LargeOperator(const Large *large, const char name[], const Vec data[], CeedGenOperator *op)
{
  static const char *const parts[] = {"first", "second"};
  const PetscBool          reads = strcmp(name, "Weigh") != 0, writes = strcmp(name, "Fill") != 0;
  CeedGenFunction          f;

  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreateFromString(source, name, &f));
  PetscCall(CeedGenFunctionAddDefine(f, "SIZE", PARTS == 1 ? "64" : "32"));
  if (reads) PetscCall(CeedGenFunctionAddInput(f, "u", data ? 1 : 3, VALUE));
  if (writes) PetscCall(CeedGenFunctionAddOutput(f, "v", data ? 1 : 3, VALUE));
  for (int k = 0; k < PARTS && data; k++)
    PetscCall((reads ? CeedGenFunctionAddOutput : CeedGenFunctionAddInput)(f, parts[k], 64 / PARTS, NONE));
  PetscCall(CeedGenOperatorCreate(large->domain, f, op));
  PetscCall(ModelKeep(*op));
  PetscCall(CeedGenFunctionDestroy(&f));
  if (reads) PetscCall(CeedGenOperatorSetField(*op, "u", large->r, large->basis, CEEDGEN_ACTIVE));
  if (writes) PetscCall(CeedGenOperatorSetField(*op, "v", large->r, large->basis, CEEDGEN_ACTIVE));
  for (int k = 0; k < PARTS && data; k++) PetscCall(CeedGenOperatorSetField(*op, parts[k], NULL, NULL, data[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One kernel writes 2^15 values for each cell, and another reads them. 66000 cells have more than 2^31, in 17 GB. */
static PetscErrorCode PointData(const void *cells)
{
  Large           large;
  CeedGenOperator fill, weigh;
  Vec             data[PARTS], u, found;
  PetscBool       onDevice;

  PetscFunctionBeginUser;
  PetscCall(LargeCreate(8, (Shape){3, 0, 1, 1}, &large));
  PetscCall(CeedGenDomainCreateVec(large.domain, 1, &u));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)u, &onDevice, VECSEQCUDA, VECMPICUDA, ""));
  PetscCall(VecDestroy(&u));
  const PetscInt n = onDevice ? *(const PetscInt *)cells : 37;

  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %" PetscInt64_FMT " values\n", (PetscInt64)n << 15));
  PetscCall(LargeCreate(n, (Shape){3, 0, 8, 1}, &large));
  for (int k = 0; k < PARTS; k++) {
    PetscCall(CeedGenDomainCreateVec(large.domain, 64 / PARTS, &data[k]));
    PetscCall(ModelKeep(data[k]));
  }
  PetscCall(LargeOperator(&large, "Fill", data, &fill));
  PetscCall(LargeOperator(&large, "Weigh", data, &weigh));
  PetscCall(ModelVecCreate(n, &u));
  PetscCall(ModelVecCreate(n, &found));
  PetscCall(CeedGenOperatorApply(fill, u, NULL));
  PetscCall(CeedGenOperatorApply(weigh, NULL, found));
  PetscCall(VecScale(u, 512.0 * 2080));  /* sum (k + 1) */
  PetscCall(VecShift(u, 512.0 * 87360)); /* sum (k + 1) k */
  PetscCall(TestCompareVecs("Each cell's sum", found, u, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* -malloc_dump makes PETSc count its memory. */
static PetscErrorCode CheckRefusal(PetscErrorCode code, const char number[], PetscLogDouble before)
{
  const char    *message;
  PetscLogDouble most;

  PetscFunctionBeginUser;
  PetscCall(ModelCatchEnd(&message));
  PetscCall(PetscMallocPopMaximumUsage(0, &most));
  REQUIRE(code && code != PETSC_ERR_MEM && strstr(message, number), "%s entries: \"%s\"", number, message);
  REQUIRE(before > 0 && most < before + 1e8, "The memory went from %g to %g bytes", before, most);
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define REFUSED(number, call) \
  do { \
    PetscLogDouble before; \
    PetscCall(PetscMallocGetCurrentUsage(&before)); \
    PetscCall(PetscMallocPushMaximumUsage(0)); \
    PetscCall(ModelCatchBegin()); \
    PetscCall(CheckRefusal(call, number, before)); \
  } while (0)

/* What PetscInt cannot count: 546 * 3993^2 = 8.70e9 entries of element matrices, and 2^16 * 2^9 * 2^7 values at points.
 */
static PetscErrorCode TooLarge(const void *unused)
{
  Large           large;
  CeedGenOperator op;
  PetscInt64      points;
  Mat             A, aij;
  Vec             v;

  PetscFunctionBeginUser;
  if (PetscDefined(USE_64BIT_INDICES)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(LargeCreate(546, (Shape){3, 10, 2, 3}, &large));
  PetscCall(LargeOperator(&large, "Copy", NULL, &op));
  PetscCall(ModelCreateMat(op, &A));
  REFUSED("870", MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &aij));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &aij));
  PetscCall(ModelKeep(aij));
  PetscCall(MatSetSizes(aij, 546 * 3993, 546 * 3993, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(aij, MATAIJ));
  REFUSED("870", CeedGenOperatorUpdateMat(op, aij));
  PetscCall(LargeCreate(1 << 16, (Shape){3, 0, 8, 1}, &large));
  REFUSED("4294967296", CeedGenDomainCreateVec(large.domain, 128, &v));
  PetscCall(LargeCreate(1 << 20, (Shape){3, 0, 16, 3}, &large));
  PetscCall(CeedGenDomainGetSizes(large.domain, NULL, &points));
  REQUIRE(points == (PetscInt64)1 << 32, "2^32 points are counted as %" PetscInt64_FMT, points);
  PetscCall(LargeOperator(&large, "Copy", NULL, &op));
  REFUSED("38654705664", CeedGenOperatorAssemblePointwise(op, &v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RequireCompiles(const char what[], PetscInt least, PetscInt most, PetscInt *count)
{
  const PetscInt before = *count;

  PetscFunctionBeginUser;
  PetscCall(ModelCountEvent("CeedGenCompile", count));
  REQUIRE(*count - before >= least && *count - before <= most, "%s compiled %" PetscInt_FMT " kernels", what,
          *count - before);
  PetscFunctionReturn(PETSC_SUCCESS);
}

MODEL_LAW(counted, return c[0] * (i == j) + s / (c[1] + i + 2 * j););

/* A kernel is compiled when it is first needed, and never again. The cache on disk would hide that. */
static PetscErrorCode Compiles(const void *shape)
{
  PetscInt count = 0;
  Problem  p;
  Mat      A, second, expected;

  PetscFunctionBeginUser;
  REQUIRE(!setenv("CEEDGEN_CACHE_MB", "0", 1), "Could not turn the cache off");
  PetscCall(ModelCountEvent("CeedGenCompile", &count));
  PetscCall(ProblemSetUp(shape, &counted, &p));
  PetscCall(RequireCompiles("Setting up", 0, 0, &count));
  PetscCall(ModelAssemble(1, &p.term, PETSC_FALSE, &expected));
  PetscCall(ModelCreateMat(p.term.op, &A));
  PetscCall(TestCheckProduct("The Mat", &model_random, (TestPair){A, expected}, PETSC_FALSE, 0));
  PetscCall(RequireCompiles("A Mat and its product", 1, 2, &count));
  PetscCall(TestCheckDiagonal("The Mat", (TestPair){A, expected}, 0));
  PetscCall(RequireCompiles("The first diagonal", 1, 2, &count));
  PetscCall(ModelCheckMat("The Mat", A, expected));
  PetscCall(RequireCompiles("The first transpose and assembly", 2, 3, &count));
  PetscCall(ModelCheckApply(1, &p.term, p.term.op));
  PetscCall(RequireCompiles("Apply", 0, 1, &count));
  for (int step = 0; step < 10; step++) {
    PetscCall(ModelTermChangeContext(&p.term));
    PetscCall(TestRandomFill(&model_random, p.r.vec));
    PetscCall(CeedGenOperatorUpdateMat(p.term.op, A));
    PetscCall(ModelAssemble(1, &p.term, PETSC_FALSE, &expected));
    PetscCall(ModelCheckMat("The updated Mat", A, expected));
    PetscCall(ModelCheckApply(1, &p.term, p.term.op));
  }
  PetscCall(RequireCompiles("Ten updates", 0, 0, &count));
  PetscCall(ProblemSetUp(shape, &counted, &p));
  PetscCall(ModelAssemble(1, &p.term, PETSC_FALSE, &expected));
  PetscCall(ModelCreateMat(p.term.op, &second));
  PetscCall(ModelCheckMat("A second Mat", second, expected));
  PetscCall(RequireCompiles("A second Mat like the first", 0, 0, &count));
  REQUIRE(!unsetenv("CEEDGEN_CACHE_MB"), "Could not turn the cache on");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each cycle makes every object anew, and destroys it. */
static PetscErrorCode Cycles(const void *shape)
{
  PetscLogDouble early = 0, late = 0;

  PetscFunctionBeginUser;
  for (int cycle = 0; cycle < 200; cycle++) {
    Problem p;
    Mat     A;
    Vec     y;

    PetscCall(ProblemSetUp(shape, &counted, &p));
    PetscCall(ModelVecDuplicate(p.r.vec, &y));
    PetscCall(CeedGenOperatorApply(p.term.op, p.r.vec, y));
    PetscCall(ModelCreateMat(p.term.op, &A));
    PetscCall(MatMult(A, p.r.vec, y));
    PetscCall(MatGetDiagonal(A, y));
    PetscCall(ModelRelease());
    PetscCall(PetscMallocGetCurrentUsage(cycle < 10 ? &early : &late));
  }
  REQUIRE(early > 0 && late == early, "The memory went from %g to %g bytes", early, late);
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define SHAPE(...) \
  &(const Shape) \
  { \
    __VA_ARGS__ \
  }
#define TETRAHEDRA "-shape tetrahedron -layout shuffled -cells 1,1,1 -components 3 -degree "

/* Each number of components meets fewer, as many and more points than nodes. */
static const ModelCase cases[] = {
    {"fallback", Fallback, SHAPE(3, 10, 11, 9)},
    {"q1", Degree, SHAPE(3, 1, 3, 9)},
    {"q2", Degree, SHAPE(3, 2, 2, 5)},
    {"q3", Degree, SHAPE(3, 3, 4, 3)},
    {"q4", Degree, SHAPE(3, 4, 3, 9)},
    {"q5", Degree, SHAPE(3, 5, 8, 5)},
    {"q6", Degree, SHAPE(3, 6, 7, 5)},
    {"q7", Degree, SHAPE(3, 7, 9, 3)},
    {"q8", Degree, SHAPE(3, 8, 9, 9)},
    {"q9", Degree, SHAPE(3, 9, 7, 3)},
    {"q10", Degree, SHAPE(3, 10, 12, 1)},
    {"q10_few", Degree, SHAPE(3, 10, 4, 1)},
    {"q10_plane", Degree, SHAPE(2, 10, 11, 1)},
    {"q10_nine", Degree, SHAPE(2, 10, 12, 9)},
    {"q10_line", Degree, SHAPE(1, 10, 9, 5)},
    {"registers", Registers, SHAPE(3, 7, 10)},
    {"p4", Tetrahedra, TETRAHEDRA "4 -geometry curved"},
    {"p5", Tetrahedra, TETRAHEDRA "5"},
    {"p6", Tetrahedra, TETRAHEDRA "6"},
    {"point_data", PointData, &(const PetscInt){66000}},
    {"too_large", TooLarge},
    {"compiles", Compiles, SHAPE(1, 2, 3, 1)},
    {"cycles", Cycles, SHAPE(1, 2, 3, 1)},
};

int main(int argc, char **argv)
{
  PetscCall(ModelMain(argc, argv, LENGTH(cases), cases));
  return 0;
}
