/* The C API on cells that are mirrored, collapsed, flat or tangled. The odd cell is number 1 of the last rank. */
// run: inverted-in-plane 2 cpu,emulator*,gpu -cases plane
// run: inverted-in-other-dimensions 1 cpu*,gpu -cases line,cube,surface,scattered
#include "helpers/oracle.h"

typedef struct {
  PetscInt  dim, embed;
  PetscBool scattered; /* the rule is no tensor product */
} Shape;

typedef enum { FLAT, MIRRORED, THIN, TANGLED, COLLAPSED, FOLDED, BULGING, NOT_FINITE } Oddity;

/* The last reference coordinate z of a point of [0, 1]^dim becomes this; x is the first. */
static double Distort(Oddity oddity, double x, double z)
{
  const double results[] = {1e-17 * z, -z, 1e-9 * z, z * (x - 0.4), z * x, (z - 0.4) * (z - 0.4), z + z * z, NAN};

  return results[oddity];
}

static const double volumes[] = {[MIRRORED] = 1, [THIN] = 1e-9, [COLLAPSED] = 0.5, [BULGING] = 2};

static const char source[] = "#include <ceedgenpointwise.h>\n"
                             "CEEDGEN_FUNCTION(Copy)(void *c, int Q, const double *const *in, double *const *out)\n"
                             "{ for (int q = 0; q < Q; q++) out[0][q] = in[0][q]; return 0; }\n";

enum { CELLS = 3 };

static PetscErrorCode Place(const Shape *shape, Oddity oddity, Vec coordinates)
{
  const PetscInt nodes = PetscPowInt(3, shape->dim), last = shape->dim - 1;
  PetscScalar   *values;

  PetscFunctionBeginUser;
  PetscCall(VecGetArray(coordinates, &values));
  for (PetscInt k = 0; k < CELLS * nodes; k++) {
    double x[3] = {0, 0, 0};

    for (PetscInt d = 0, rest = k; d <= last; d++, rest /= 3) x[d] = 0.5 * (double)(rest % 3);
    if (k / nodes == 1 && PetscGlobalRank == PetscGlobalSize - 1) x[last] = Distort(oddity, x[0], x[last]);
    for (PetscInt e = 0; e < shape->embed; e++) values[k * shape->embed + e] = x[e];
  }
  PetscCall(VecRestoreArray(coordinates, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An operator that writes each point's volume. */
static PetscErrorCode Create(const Shape *shape, Vec *coordinates, CeedGenOperator *op, Vec *result)
{
  const PetscInt     nodes = PetscPowInt(3, shape->dim), embed = shape->embed;
  const PetscInt     numPoints = shape->scattered ? nodes : PetscPowInt(4, shape->dim);
  PetscQuadrature    quadrature;
  CeedGenDomain      domain;
  CeedGenRestriction restriction;
  CeedGenBasis       basis;
  CeedGenFunction    f;

  PetscFunctionBeginUser;
  if (shape->scattered) PetscCall(PetscDTGaussTensorQuadrature(shape->dim, 1, 3, -1, 1, &quadrature));
  else PetscCall(CeedGenQuadratureCreateTensor(shape->dim, 4, NULL, NULL, &quadrature));
  if (shape->scattered) { /* the middle point moves off the grid, by too little to show */
    const PetscReal *points;

    PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, NULL, &points, NULL));
    ((PetscReal *)points)[nodes / 2 * shape->dim] += 1e-9;
  }
  PetscCall(DestroyAfterCase(quadrature));
  PetscCall(CeedGenDomainCreate(PETSC_COMM_WORLD, CELLS, quadrature, &domain));
  PetscCall(DestroyAfterCase(domain));
  PetscCall(CeedGenBasisCreateTensor(shape->dim, 3, NULL, &basis));
  PetscCall(DestroyAfterCase(basis));
  PetscCall(CeedGenRestrictionCreateStrided(PETSC_COMM_WORLD, CELLS, nodes, embed,
                                            (PetscInt[]){embed, 1, nodes * embed}, &restriction));
  PetscCall(DestroyAfterCase(restriction));
  PetscCall(CreateRandomVec(CELLS * nodes * embed, coordinates));
  PetscCall(CeedGenDomainSetCoordinates(domain, restriction, basis, *coordinates));
  PetscCall(CeedGenFunctionCreateFromString(source, "Copy", &f));
  PetscCall(DestroyAfterCase(f));
  PetscCall(CeedGenFunctionAddInput(f, "volume", 1, VOLUME));
  PetscCall(CeedGenFunctionAddOutput(f, "copy", 1, NONE));
  PetscCall(CeedGenOperatorCreate(domain, f, op));
  PetscCall(DestroyAfterCase(*op));
  PetscCall(CeedGenRestrictionCreateStrided(PETSC_COMM_WORLD, CELLS, numPoints, 1, (PetscInt[]){1, 1, numPoints},
                                            &restriction));
  PetscCall(DestroyAfterCase(restriction));
  PetscCall(CreateRandomVec(CELLS * numPoints, result));
  PetscCall(CeedGenOperatorSetField(*op, "copy", restriction, NULL, CEEDGEN_ACTIVE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One operator meets them all in turn, so it must also recover from each refusal. */
static PetscErrorCode Check(const void *parameters)
{
  const Shape    *shape = parameters;
  CeedGenOperator op;
  Vec             coordinates, result;

  PetscFunctionBeginUser;
  PetscCall(Create(shape, &coordinates, &op, &result));
  for (Oddity oddity = FLAT; oddity <= NOT_FINITE; oddity++) {
    const PetscBool folds = oddity == TANGLED || oddity == FOLDED, flat = oddity == FLAT || oddity == NOT_FINITE;
    const char     *message;
    PetscErrorCode  code;
    PetscScalar     sum;

    if (shape->dim == 1 && (oddity == FLAT || oddity == COLLAPSED)) continue; /* short and curved, in one dimension */
    if (shape->embed > shape->dim && folds) continue;                         /* a surface has no sign */
    PetscCall(Place(shape, oddity, coordinates));
    PetscCall(TestCatchBegin());
    code = CeedGenOperatorApply(op, NULL, result);
    PetscCall(TestCatchEnd(&message));
    if (folds || flat) {
      EXPECT(code && strstr(message, flat ? "Cell 1 is flat" : "Cell 1 is tangled"), "%d: \"%s\"", oddity, message);
      continue;
    }
    EXPECT(!code, "%d: \"%s\"", oddity, message);
    PetscCall(VecSum(result, &sum));
    sum -= CELLS * PetscGlobalSize - 1;
    EXPECT(fabs(sum - volumes[oddity]) < 1e-4 * volumes[oddity], "%d: the volume is %g", oddity, sum);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const TestCase cases[] = {
    {"line", Check, &(const Shape){1, 1}},
    {"plane", Check, &(const Shape){2, 2}},
    {"cube", Check, &(const Shape){3, 3}},
    {"surface", Check, &(const Shape){2, 3}},
    {"scattered", Check, &(const Shape){2, 2, PETSC_TRUE}},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
