/* High degrees, many components and many registers. */
// run: slow-kernel 1 cpu*,emulator*,gpu -cases fallback -cell_counts 2
// run: from-1-to-6 1 cpu*,gpu -cases q1,q2,q3,q4,q5,q6 -cell_counts 3
// run: from-7-to-9 1 cpu*,gpu -cases q7,q8,q9 -cell_counts 3
// run: ten 1 cpu*,gpu -cases q10,q10_few,q10_plane,q10_nine,q10_line -cell_counts 3
// run: registers 1 cpu*,gpu -cases registers,p4
// run: tetrahedra 1 cpu*,gpu -cases p5,p6
#include "helpers/tensor.h"

/* All that needs no matrix of the oracle's. The transpose is judged by y . A x = x . A^T y. */
static PetscErrorCode CheckUnassembled(const OracleTerm *term)
{
  Mat         A, diagonal;
  Vec         x, y, found, expected;
  PetscScalar forward, backward;
  PetscReal   norm;

  PetscFunctionBeginUser;
  PetscCall(CreateRandomVecLike(term->x, &x));
  PetscCall(CreateRandomVecLike(term->x, &y));
  PetscCall(CreateRandomVecLike(term->x, &found));
  PetscCall(CreateRandomVecLike(term->x, &expected));
  PetscCall(VecZeroEntries(expected));
  PetscCall(OracleTermApply(term, x, expected, NULL));
  PetscCall(CeedGenOperatorApply(term->op, x, found));
  PetscCall(TestCompareVecs("Apply", found, expected, 0));
  PetscCall(CreateCaseMat(term->op, &A));
  PetscCall(TestFillNaN(found));
  PetscCall(MatMult(A, x, found));
  PetscCall(TestCompareVecs("The product", found, expected, 0));
  PetscCall(MatMultTranspose(A, y, found));
  PetscCall(VecDot(y, expected, &forward));
  PetscCall(VecDot(x, found, &backward));
  PetscCall(VecNorm(expected, NORM_2, &norm));
  EXPECT(PetscAbsScalar(forward - backward) < TEST_TOLERANCE * norm, "y . A x is %.15g and x . A^T y is %.15g",
         (double)forward, (double)backward);
  PetscCall(OracleAssemble(1, term, PETSC_TRUE, &diagonal));
  PetscCall(TestCheckDiagonal("The Mat", (TestPair){A, diagonal}, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Degree(const void *shape)
{
  TensorProblem p;

  PetscFunctionBeginUser;
  PetscCall(TensorProblemSetUp(shape, NULL, &p));
  PetscCall(CheckUnassembled(&p.term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cell whose scratch no shared memory holds. The line comes once in a run, so this case comes first. */
static PetscErrorCode Fallback(const void *shape)
{
  const char   *text;
  PetscInt      launches = 0;
  TensorProblem p;

  PetscFunctionBeginUser;
  PetscCall(TensorProblemSetUp(shape, NULL, &p));
  PetscCall(TestCaptureBegin());
  PetscCall(OracleCheckApply(1, &p.term, p.term.op));
  PetscCall(TestCaptureEnd(&text));
  PetscCall(TestCountEvent("CeedGenCUDA", &launches));
  EXPECT(!launches == !strstr(text, "global memory"), "The line on global memory is %s",
         launches ? "missing" : "wrong");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* 100 doubles that are all alive until the last pass. */
ORACLE_LAW(crowded, {
  double t[100], sum = 0;

  for (int k = 0; k < 100; k++) t[k] = (s + k) / (150 + s * s + i + 2 * j);
  for (int pass = 0; pass < 3; pass++)
    for (int k = 0; k < 100; k++) t[k] = c[0] * t[k] - 0.1 * t[(k + 37) % 100] * t[(k + 99) % 100];
  for (int k = 0; k < 100; k++) sum += t[k] * t[99 - k];
  return sum;
});

static PetscErrorCode Registers(const void *shape)
{
  const TensorShape *s = shape;
  TensorProblem      p;
  const OracleField  u = {VALUE, &p.r, &p.basis};

  PetscFunctionBeginUser;
  PetscCall(OracleDomainCreateGauss(s->dim, s->points, &p.domain));
  PetscCall(OracleBasisCreateLagrange(&p.domain, s->degree + 1, NULL, &p.basis));
  PetscCall(OracleRestrictionCreate(&p.domain, p.basis.nodes, 1, 2 * p.basis.nodes, 0, &p.r));
  p.term = (OracleTerm){&p.domain, {u, {GRADIENT, &p.r, &p.basis, p.r.vec}}, {u}, .law = &crowded};
  PetscCall(OracleTermSetUp(&p.term));
  PetscCall(CheckUnassembled(&p.term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Tetrahedra(const void *options)
{
  TestProblem       problem;
  DM                dm;
  OracleDomain      domain;
  OracleSpace       space;
  const OracleField value = {VALUE, &space.global, &space.basis}, gradient = {GRADIENT, &space.global, &space.basis};
  OracleTerm        term = {&domain, {value, gradient, {COORDINATES}}, {value, gradient}, PETSC_TRUE};

  PetscFunctionBeginUser;
  PetscCall(CreateCaseMesh(options, &problem, &dm));
  PetscCall(OracleDomainCreatePlex(dm, NULL, 0, 0, NULL, &domain));
  PetscCall(OracleSpaceCreate(&domain, dm, 0, &space));
  PetscCall(OracleTermSetUp(&term));
  PetscCall(CheckUnassembled(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define SIX_TETRAHEDRA "-shape tetrahedron -layout shuffled -cells 1,1,1 -components 3 -degree "

/* Each number of components meets fewer, as many and more points than nodes. */
static const TestCase cases[] = {
    {"fallback", Fallback, TENSOR_SHAPE(3, 10, 11, 9)},
    {"q1", Degree, TENSOR_SHAPE(3, 1, 3, 9)},
    {"q2", Degree, TENSOR_SHAPE(3, 2, 2, 5)},
    {"q3", Degree, TENSOR_SHAPE(3, 3, 4, 3)},
    {"q4", Degree, TENSOR_SHAPE(3, 4, 3, 9)},
    {"q5", Degree, TENSOR_SHAPE(3, 5, 8, 5)},
    {"q6", Degree, TENSOR_SHAPE(3, 6, 7, 5)},
    {"q7", Degree, TENSOR_SHAPE(3, 7, 9, 3)},
    {"q8", Degree, TENSOR_SHAPE(3, 8, 9, 9)},
    {"q9", Degree, TENSOR_SHAPE(3, 9, 7, 3)},
    {"q10", Degree, TENSOR_SHAPE(3, 10, 12, 1)},
    {"q10_few", Degree, TENSOR_SHAPE(3, 10, 4, 1)},
    {"q10_plane", Degree, TENSOR_SHAPE(2, 10, 11, 1)},
    {"q10_nine", Degree, TENSOR_SHAPE(2, 10, 12, 9)},
    {"q10_line", Degree, TENSOR_SHAPE(1, 10, 9, 5)},
    {"registers", Registers, TENSOR_SHAPE(3, 7, 10)},
    {"p4", Tetrahedra, SIX_TETRAHEDRA "4 -geometry curved"},
    {"p5", Tetrahedra, SIX_TETRAHEDRA "5"},
    {"p6", Tetrahedra, SIX_TETRAHEDRA "6"},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
