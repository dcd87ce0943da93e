/* Sizes past 32 bits: they work, or they are refused before the memory is taken. */
// run: refused-in-time 1 cpu,emulator*,gpu -cases too_large -malloc_debug
// run: huge-point-data 1 cpu*,gpu* -cases point_data
#include "helpers/tensor.h"

/* A domain of cubes, with a strided restriction and a tensor basis. The host has no arrays of its own. */
typedef struct {
  CeedGenDomain      domain;
  CeedGenRestriction r;
  CeedGenBasis       basis;
} Large;

static PetscErrorCode LargeCreate(PetscInt cells, TensorShape shape, Large *large)
{
  const PetscInt  nodes = PetscPowInt(shape.degree + 1, 3), n = shape.components;
  PetscQuadrature quadrature;

  PetscFunctionBeginUser;
  PetscCall(CeedGenQuadratureCreateTensor(3, shape.points, NULL, NULL, &quadrature));
  PetscCall(CeedGenDomainCreate(PETSC_COMM_WORLD, cells, quadrature, &large->domain));
  PetscCall(
      CeedGenRestrictionCreateStrided(PETSC_COMM_WORLD, cells, nodes, n, (PetscInt[]){n, 1, nodes * n}, &large->r));
  PetscCall(CeedGenBasisCreateTensor(3, shape.degree + 1, shape.degree ? NULL : (PetscReal[]){0}, &large->basis));
  PetscCall(DestroyAfterCase(quadrature));
  PetscCall(DestroyAfterCase(large->domain));
  PetscCall(DestroyAfterCase(large->r));
  PetscCall(DestroyAfterCase(large->basis));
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
  PetscCall(DestroyAfterCase(*op));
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
  PetscCall(LargeCreate(8, (TensorShape){3, 0, 1, 1}, &large));
  PetscCall(CeedGenDomainCreateVec(large.domain, 1, &u));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)u, &onDevice, VECSEQCUDA, VECMPICUDA, ""));
  PetscCall(VecDestroy(&u));
  const PetscInt n = onDevice ? *(const PetscInt *)cells : 37;

  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %" PetscInt64_FMT " values\n", (PetscInt64)n << 15));
  PetscCall(LargeCreate(n, (TensorShape){3, 0, 8, 1}, &large));
  for (int k = 0; k < PARTS; k++) {
    PetscCall(CeedGenDomainCreateVec(large.domain, 64 / PARTS, &data[k]));
    PetscCall(DestroyAfterCase(data[k]));
  }
  PetscCall(LargeOperator(&large, "Fill", data, &fill));
  PetscCall(LargeOperator(&large, "Weigh", data, &weigh));
  PetscCall(CreateRandomVec(n, &u));
  PetscCall(CreateRandomVec(n, &found));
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
  PetscCall(TestCatchEnd(&message));
  PetscCall(PetscMallocPopMaximumUsage(0, &most));
  EXPECT(code && code != PETSC_ERR_MEM && strstr(message, number), "%s entries: \"%s\"", number, message);
  EXPECT(before > 0 && most < before + 1e8, "The memory went from %g to %g bytes", before, most);
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define REFUSED(number, call) \
  do { \
    PetscLogDouble before; \
    PetscCall(PetscMallocGetCurrentUsage(&before)); \
    PetscCall(PetscMallocPushMaximumUsage(0)); \
    PetscCall(TestCatchBegin()); \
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
  PetscCall(LargeCreate(546, (TensorShape){3, 10, 2, 3}, &large));
  PetscCall(LargeOperator(&large, "Copy", NULL, &op));
  PetscCall(CreateCaseMat(op, &A));
  REFUSED("870", MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &aij));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &aij));
  PetscCall(DestroyAfterCase(aij));
  PetscCall(MatSetSizes(aij, 546 * 3993, 546 * 3993, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(aij, MATAIJ));
  REFUSED("870", CeedGenOperatorUpdateMat(op, aij));
  PetscCall(LargeCreate(1 << 16, (TensorShape){3, 0, 8, 1}, &large));
  REFUSED("4294967296", CeedGenDomainCreateVec(large.domain, 128, &v));
  PetscCall(LargeCreate(1 << 20, (TensorShape){3, 0, 16, 3}, &large));
  PetscCall(CeedGenDomainGetSizes(large.domain, NULL, &points));
  EXPECT(points == (PetscInt64)1 << 32, "2^32 points are counted as %" PetscInt64_FMT, points);
  PetscCall(LargeOperator(&large, "Copy", NULL, &op));
  REFUSED("38654705664", CeedGenOperatorAssemblePointwise(op, &v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const TestCase cases[] = {
    {"point_data", PointData, &(const PetscInt){66000}},
    {"too_large", TooLarge},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
