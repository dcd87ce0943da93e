/* Quadratures, point data, bases and restrictions, each used alone. */
// run: quadrature-and-packing 1 cpu,emulator*,gpu -cases quadrature,pack
// run: bases-and-restrictions 1 emulator*,gpu -cases bases,restrictions
// run: empty-rank 3 cpu*,gpu -cases bases,restrictions,pack -cell_counts 3,0,12
#include "helpers/oracle.h"

static PetscErrorCode CheckTensorPower(PetscInt dim, PetscInt n, const PetscReal x[], const PetscReal w[],
                                       PetscQuadrature quadrature)
{
  const PetscReal *points, *weights;
  PetscInt         itsDim, count;

  PetscFunctionBeginUser;
  PetscCall(DestroyAfterCase(quadrature));
  PetscCall(PetscQuadratureGetData(quadrature, &itsDim, NULL, &count, &points, &weights));
  EXPECT(itsDim == dim && count == PetscPowInt(n, dim), "The quadrature has %" PetscInt_FMT " points", count);
  for (PetscInt q = 0; q < count; q++) {
    PetscReal weight = 1, error = 0;

    for (PetscInt d = 0, rest = q; d < dim; d++, rest /= n)
      weight *= w[rest % n], error += PetscAbsReal(points[q * dim + d] - x[rest % n]);
    EXPECT(error + PetscAbsReal(weights[q] - weight) < 1e-14, "Point %" PetscInt_FMT " is wrong", q);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CaseQuadrature(const void *unused)
{
  const PetscReal gauss[] = {-sqrt(0.6), 0, sqrt(0.6)}, weights[] = {5.0 / 9, 8.0 / 9, 5.0 / 9};
  const PetscReal own[] = {0.5, -1}, ownWeights[] = {1.25, 0.75};
  PetscQuadrature quadrature;

  PetscFunctionBeginUser;
  for (PetscInt dim = 1; dim <= 3; dim++) {
    PetscCall(CeedGenQuadratureCreateTensor(dim, 3, NULL, NULL, &quadrature));
    PetscCall(CheckTensorPower(dim, 3, gauss, weights, quadrature));
    PetscCall(CeedGenQuadratureCreateTensor(dim, 2, own, ownWeights, &quadrature));
    PetscCall(CheckTensorPower(dim, 2, own, ownWeights, quadrature));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The operators' tests show that packed values are at the right points. */
static PetscErrorCode CasePack(const void *unused)
{
  OracleDomain domain;
  Vec          plain, packed, back;

  PetscFunctionBeginUser;
  PetscCall(OracleDomainCreateGauss(3, 2, &domain));
  PetscCall(CreateRandomVec(domain.cells * 8 * 5, &plain));
  PetscCall(CreateRandomVecLike(plain, &back));
  PetscCall(CeedGenDomainCreateVec(domain.object, 5, &packed));
  PetscCall(DestroyAfterCase(packed));
  PetscCall(TestFillNaN(packed));
  PetscCall(TestFillNaN(back));
  PetscCall(CeedGenDomainPackVec(domain.object, 5, plain, packed));
  PetscCall(VecScale(packed, 2));
  PetscCall(CeedGenDomainUnpackVec(domain.object, 5, packed, back));
  PetscCall(VecScale(plain, 2));
  PetscCall(TestCompareVecs("Packed and unpacked", back, plain, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CaseBases(const void *unused)
{
  OracleDomain domain;
  OracleBasis  tensor, dense, div, curl;

  PetscFunctionBeginUser;
  PetscCall(OracleDomainCreateGauss(3, 3, &domain));
  PetscCall(OracleBasisCreateLagrange(&domain, 2, (PetscReal[]){0.7, -0.2}, &tensor));
  PetscCall(OracleBasisCreateTables(&domain, CEEDGEN_SPACE_H1, 5, &dense));
  PetscCall(OracleBasisCreateTables(&domain, CEEDGEN_SPACE_HDIV, 6, &div));
  PetscCall(OracleBasisCreateTables(&domain, CEEDGEN_SPACE_HCURL, 12, &curl));
  for (CeedGenEvalMode mode = VALUE; mode <= WEIGHT; mode++) PetscCall(OracleCheckBasis(&domain, &tensor, mode, 3));
  PetscCall(OracleCheckBasis(&domain, &dense, GRADIENT, 2));
  PetscCall(OracleCheckBasis(&domain, &div, VALUE, 2));
  PetscCall(OracleCheckBasis(&domain, &div, DIVERGENCE, 2));
  PetscCall(OracleCheckBasis(&domain, &curl, CURL, 2));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CaseRestrictions(const void *unused)
{
  static const int  flags[] = {ORACLE_BLOCKED | ORACLE_MASKED, ORACLE_SIGNS | ORACLE_REPEATED,
                               ORACLE_TRANSFORMS | ORACLE_MASKED};
  OracleDomain      domain;
  OracleRestriction r;

  PetscFunctionBeginUser;
  PetscCall(OracleDomainCreateGauss(1, 1, &domain));
  for (PetscInt k = 0; k < LENGTH(flags); k++) {
    PetscCall(OracleRestrictionCreate(&domain, 5, 3, 17, flags[k], &r));
    PetscCall(OracleCheckStandalone(&domain, (OracleField){NONE, &r}));
  }
  PetscCall(OracleRestrictionCreateStrided(&domain, 5, 3, (PetscInt[]){domain.cells, 5 * domain.cells, 1}, &r));
  PetscCall(OracleCheckStandalone(&domain, (OracleField){NONE, &r}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const TestCase cases[] = {
    {"quadrature", CaseQuadrature},
    {"pack", CasePack},
    {"bases", CaseBases},
    {"restrictions", CaseRestrictions},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
