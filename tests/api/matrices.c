/* A Mat as a value, its blocks, the pointwise matrices, and a function that fails. */
// run: value-and-blocks 1 cpu,emulator*,gpu -cases value,point_blocks,pointwise
// run: failing-function 1 cpu,emulator*,gpu -cases failure
// run: empty-rank 3 cpu*,gpu -cases value,pointwise -cell_counts 3,0,12
#include "helpers/oracle.h"

/* Q1 with three components, a passive field and point data. */
typedef struct {
  OracleDomain      domain;
  OracleBasis       basis;
  OracleRestriction r, data;
  OracleTerm        term;
} Problem;

static PetscErrorCode ProblemSetUp(Problem *p)
{
  const OracleField value = {VALUE, &p->r, &p->basis}, gradient = {GRADIENT, &p->r, &p->basis};

  PetscFunctionBeginUser;
  PetscCall(OracleDomainCreateGauss(2, 2, &p->domain));
  PetscCall(OracleBasisCreateLagrange(&p->domain, 2, NULL, &p->basis));
  PetscCall(OracleRestrictionCreate(&p->domain, 4, 3, 12, 0, &p->r));
  PetscCall(OracleRestrictionCreatePacked(&p->domain, 2, &p->data));
  p->term = (OracleTerm){&p->domain,
                         {gradient, {VALUE, &p->r, &p->basis, p->r.vec}, value, {NONE, &p->data, NULL, p->data.vec}},
                         {gradient}};
  PetscCall(OracleTermSetUp(&p->term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Change(Problem *p, int which)
{
  PetscFunctionBeginUser;
  if (which == 0) PetscCall(OracleTermChangeContext(&p->term));
  else if (which == 1) PetscCall(TestRandomFill(&case_random, p->r.vec));
  else if (which == 2) PetscCall(VecScale(p->data.vec, -1.5));
  else {
    PetscCall(CreateRandomVecLike(p->r.vec, &p->term.in[1].vec));
    PetscCall(CeedGenOperatorSetField(p->term.op, "in1", p->r.object, p->basis.object, p->term.in[1].vec));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One thing changes at a time. Apply follows at once, the Mats when they are updated, and a copy never. */
static PetscErrorCode CaseValue(const void *unused)
{
  Problem p;
  Mat     A, copy, aij, first, expected;

  PetscFunctionBeginUser;
  PetscCall(ProblemSetUp(&p));
  PetscCall(CreateCaseMat(p.term.op, &A));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &copy));
  PetscCall(DestroyAfterCase(copy));
  PetscCall(OracleAssemble(1, &p.term, PETSC_FALSE, &first));
  PetscCall(MatDuplicate(first, MAT_COPY_VALUES, &aij));
  PetscCall(DestroyAfterCase(aij));
  expected = first;
  for (int which = 0; which < 4; which++) {
    PetscCall(Change(&p, which));
    PetscCall(OracleCheckApply(1, &p.term, p.term.op));
    PetscCall(OracleCheckMat("Before the update", A, expected));
    PetscCall(MatShift(A, 3)); /* which the update drops */
    PetscCall(CeedGenOperatorUpdateMat(p.term.op, A));
    PetscCall(CeedGenOperatorUpdateMat(p.term.op, aij));
    PetscCall(OracleAssemble(1, &p.term, PETSC_FALSE, &expected));
    PetscCall(OracleCheckMat("After the update", A, expected));
    PetscCall(TestCompareEntries("The AIJ after the update", aij, expected, 0));
  }
  PetscCall(PetscObjectReference((PetscObject)copy));
  PetscCall(PetscObjectReference((PetscObject)first));
  PetscCall(EndCase());
  PetscCall(OracleCheckMat("The copy, with all else destroyed", copy, first));
  PetscCall(MatDestroy(&copy));
  PetscCall(MatDestroy(&first));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The preconditioner must undo the oracle's 3 x 3 blocks. */
static PetscErrorCode CheckBlocks(Mat A, PCType type, Mat blocks)
{
  PC        pc;
  Vec       x, b, found;
  PetscReal error;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, NULL));
  PetscCall(DestroyAfterCase(x));
  PetscCall(TestRandomFill(&case_random, x));
  PetscCall(CreateRandomVecLike(x, &b));
  PetscCall(CreateRandomVecLike(x, &found));
  PetscCall(MatMult(blocks, x, b));
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetType(pc, type));
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCApply(pc, b, found));
  PetscCall(PCDestroy(&pc));
  PetscCall(VecAXPY(found, -1, x));
  PetscCall(TestLargest(found, &error));
  EXPECT(error < 1e-8, "%s is off by %g", type, (double)error);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CasePointBlocks(const void *unused)
{
  Problem  p;
  Mat      A, aij, blocks;
  PetscInt start, end, *sizes;

  PetscFunctionBeginUser;
  PetscCall(ProblemSetUp(&p));
  PetscCall(OracleAssemble(1, &p.term, PETSC_FALSE, &aij));
  PetscCall(MatDuplicate(aij, MAT_DO_NOT_COPY_VALUES, &blocks));
  PetscCall(DestroyAfterCase(blocks));
  PetscCall(MatGetOwnershipRange(aij, &start, &end));
  PetscCall(AllocateForCase(end - start, &sizes));
  for (PetscInt row = start; row < end; row += 3) {
    const PetscInt rows[] = {row, row + 1, row + 2};
    PetscScalar    values[9];

    PetscCall(MatGetValues(aij, 3, rows, 3, rows, values));
    PetscCall(MatSetValues(blocks, 3, rows, 3, rows, values, INSERT_VALUES));
    sizes[(row - start) / 3] = 3;
  }
  PetscCall(MatAssemblyBegin(blocks, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(blocks, MAT_FINAL_ASSEMBLY));
  PetscCall(CreateCaseMat(p.term.op, &A));
  PetscCall(MatSetBlockSize(A, 3));
  PetscCall(CheckBlocks(A, PCPBJACOBI, blocks));
  PetscCall(MatSetVariableBlockSizes(A, (end - start) / 3, sizes));
  PetscCall(CheckBlocks(A, PCVPBJACOBI, blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CasePointwise(const void *unused)
{
  Problem    p;
  PetscReal *s, *values;
  Vec        packed, found, expected;

  PetscFunctionBeginUser;
  PetscCall(ProblemSetUp(&p));
  const PetscInt rows = p.term.rows, size = rows * p.term.columns, count = p.domain.cells * p.domain.points * size;

  for (int round = 0; round < 2; round++) {
    PetscCall(Change(&p, round));
    PetscCall(OracleTermPassive(&p.term, &s));
    PetscCall(AllocateForCase(count, &values));
    for (PetscInt k = 0; k < count; k++)
      values[k] = p.term.law->entry((int)(k % rows), (int)(k % size / rows), s[k / size], p.term.context);
    PetscCall(CreateVecFromArray(count, values, &expected));
    PetscCall(CreateRandomVecLike(expected, &found));
    PetscCall(CeedGenOperatorAssemblePointwise(p.term.op, &packed));
    PetscCall(CeedGenDomainUnpackVec(p.domain.object, size, packed, found));
    PetscCall(VecDestroy(&packed));
    PetscCall(TestCompareVecs("The pointwise matrices", found, expected, 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char failing[] = "#include <ceedgenpointwise.h>\n"
                              "CEEDGEN_FUNCTION(Root)(void *c, int Q, const double *const *in, double *const *out)\n"
                              "{\n"
                              "  for (int q = 0; q < Q; q++) {\n"
                              "    out[0][q] = 1;\n"
                              "    if (in[0][q] <= 0) return 7;\n"
                              "    out[0][q] = sqrt(in[0][q]);\n"
                              "  }\n"
                              "  return 0;\n"
                              "}\n";

/* The function fails at the last point of rank 0 only; and then nowhere, though it would on the zeros of padding. */
static PetscErrorCode CaseFailure(const void *unused)
{
  OracleDomain      domain;
  OracleRestriction r;
  CeedGenFunction   function;
  CeedGenOperator   op;
  Vec               y;
  PetscReal         largest, *whole;

  PetscFunctionBeginUser;
  PetscCall(OracleDomainCreateGauss(1, 3, &domain));
  PetscCall(OracleRestrictionCreateStrided(&domain, 3, 1, (PetscInt[]){1, 1, 3}, &r));
  PetscCall(CeedGenFunctionCreateFromString(failing, "Root", &function));
  PetscCall(CeedGenFunctionAddInput(function, "x", 1, NONE));
  PetscCall(CeedGenFunctionAddOutput(function, "y", 1, NONE));
  PetscCall(CeedGenOperatorCreate(domain.object, function, &op));
  PetscCall(CeedGenFunctionDestroy(&function));
  PetscCall(CeedGenOperatorSetField(op, "x", r.object, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetField(op, "y", r.object, NULL, CEEDGEN_ACTIVE));
  PetscCall(CreateRandomVecLike(r.vec, &y));
  PetscCall(VecSet(r.vec, 4));
  if (!PetscGlobalRank) PetscCall(VecSetValue(r.vec, 3 * domain.cells - 1, -1, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(r.vec));
  PetscCall(VecAssemblyEnd(r.vec));
  PetscCall(CeedGenOperatorApply(op, r.vec, y));
  PetscCall(GatherWhole(y, &whole));
  EXPECT(PetscGlobalRank || PetscIsNanReal(whole[3 * domain.cells - 1]), "A function failed, and gave no NaN");
  PetscCall(VecSet(r.vec, 4));
  PetscCall(CeedGenOperatorApply(op, r.vec, y));
  PetscCall(VecShift(y, -2));
  PetscCall(TestLargest(y, &largest));
  EXPECT(largest < 1e-14, "After a failure, the result is off by %g", (double)largest);
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const TestCase cases[] = {
    {"value", CaseValue},
    {"point_blocks", CasePointBlocks},
    {"pointwise", CasePointwise},
    {"failure", CaseFailure},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
