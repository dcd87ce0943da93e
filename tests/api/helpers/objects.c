/* Quadratures, point data, bases and restrictions, each used alone. */
#include "cases.h"

static PetscErrorCode CheckTensorPower(PetscInt dim, PetscInt n, const PetscReal x[], const PetscReal w[],
                                       PetscQuadrature quadrature)
{
  const PetscReal *points, *weights;
  PetscInt         itsDim, count;

  PetscFunctionBeginUser;
  PetscCall(ModelKeep(quadrature));
  PetscCall(PetscQuadratureGetData(quadrature, &itsDim, NULL, &count, &points, &weights));
  REQUIRE(itsDim == dim && count == PetscPowInt(n, dim), "The quadrature has %" PetscInt_FMT " points", count);
  for (PetscInt q = 0; q < count; q++) {
    PetscReal weight = 1, error = 0;

    for (PetscInt d = 0, rest = q; d < dim; d++, rest /= n)
      weight *= w[rest % n], error += PetscAbsReal(points[q * dim + d] - x[rest % n]);
    REQUIRE(error + PetscAbsReal(weights[q] - weight) < 1e-14, "Point %" PetscInt_FMT " is wrong", q);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelCaseQuadrature(const void *unused)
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
PetscErrorCode ModelCasePack(const void *unused)
{
  ModelDomain domain;
  Vec         plain, packed, back;

  PetscFunctionBeginUser;
  PetscCall(ModelDomainCreateGauss(3, 2, &domain));
  PetscCall(ModelVecCreate(domain.cells * 8 * 5, &plain));
  PetscCall(ModelVecDuplicate(plain, &back));
  PetscCall(CeedGenDomainCreateVec(domain.object, 5, &packed));
  PetscCall(ModelKeep(packed));
  PetscCall(TestFillNaN(packed));
  PetscCall(TestFillNaN(back));
  PetscCall(CeedGenDomainPackVec(domain.object, 5, plain, packed));
  PetscCall(VecScale(packed, 2));
  PetscCall(CeedGenDomainUnpackVec(domain.object, 5, packed, back));
  PetscCall(VecScale(plain, 2));
  PetscCall(TestCompareVecs("Packed and unpacked", back, plain, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A field with a basis stands for that basis alone, and one without for its restriction. */
static PetscErrorCode CheckForward(const ModelDomain *domain, ModelField f, const ModelTable *table, Vec *found)
{
  const PetscInt count = table->cells * table->points * table->size;
  const Vec      nodes = f.restriction ? f.restriction->vec : NULL;
  PetscReal     *whole = NULL, *values;
  Vec            expected;

  PetscFunctionBeginUser;
  if (nodes) PetscCall(ModelVecGather(nodes, &whole));
  PetscCall(ModelAllocate(count, &values));
  ModelEvaluate(table, whole, values);
  PetscCall(ModelVecFromArray(count, values, &expected));
  PetscCall(ModelVecDuplicate(expected, found));
  PetscCall(TestFillNaN(*found));
  if (f.basis)
    PetscCall(CeedGenBasisApply(f.basis->object, domain->object, f.mode, nodes ? f.restriction->components : 1, nodes,
                                *found));
  else PetscCall(CeedGenRestrictionApply(f.restriction->object, nodes, *found));
  PetscCall(TestCompareVecs(f.basis ? "A basis" : "A restriction", *found, expected, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTranspose(const ModelDomain *domain, ModelField f, const ModelTable *table, Vec points,
                                     InsertMode insert)
{
  const PetscScalar *values;
  PetscReal         *whole;
  PetscInt           start, total;
  Vec                found, expected;

  PetscFunctionBeginUser;
  PetscCall(TestRandomFill(&model_random, points));
  PetscCall(ModelVecDuplicate(f.restriction->vec, &found));
  PetscCall(ModelVecDuplicate(found, &expected));
  PetscCall(insert == ADD_VALUES ? VecCopy(found, expected) : VecZeroEntries(expected));
  if (insert == INSERT_VALUES) PetscCall(TestFillNaN(found));
  PetscCall(ModelVecRange(found, &start, &total));
  PetscCall(ModelAllocate(total, &whole));
  PetscCall(VecGetArrayRead(points, &values));
  ModelIntegrate(table, values, whole);
  PetscCall(VecRestoreArrayRead(points, &values));
  PetscCall(ModelVecAdd(whole, expected));
  if (f.basis)
    PetscCall(CeedGenBasisApplyTranspose(f.basis->object, domain->object, f.mode, f.restriction->components, points,
                                         insert, found));
  else PetscCall(CeedGenRestrictionApplyTranspose(f.restriction->object, points, insert, found));
  PetscCall(TestCompareVecs(f.basis ? "A basis's transpose" : "A restriction's transpose", found, expected, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelCheckAlone(const ModelDomain *domain, ModelField field)
{
  ModelTable table;
  Vec        points = NULL;

  PetscFunctionBeginUser;
  PetscCall(ModelTableCreate(domain, field, PETSC_FALSE, PETSC_FALSE, &table));
  PetscCall(CheckForward(domain, field, &table, &points));
  if (!field.restriction) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckTranspose(domain, field, &table, points, INSERT_VALUES));
  PetscCall(CheckTranspose(domain, field, &table, points, ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelCheckBasis(const ModelDomain *domain, const ModelBasis *basis, CeedGenEvalMode mode,
                               PetscInt components)
{
  const PetscInt   strides[] = {components, 1, basis->nodes * components};
  ModelRestriction cells;

  PetscFunctionBeginUser;
  PetscCall(ModelRestrictionCreateStrided(domain, basis->nodes, components, strides, &cells));
  PetscCall(ModelCheckAlone(domain, (ModelField){mode, mode == WEIGHT ? NULL : &cells, basis}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelCaseBases(const void *unused)
{
  ModelDomain domain;
  ModelBasis  tensor, dense, div, curl;

  PetscFunctionBeginUser;
  PetscCall(ModelDomainCreateGauss(3, 3, &domain));
  PetscCall(ModelBasisCreateLagrange(&domain, 2, (PetscReal[]){0.7, -0.2}, &tensor));
  PetscCall(ModelBasisCreateTables(&domain, CEEDGEN_SPACE_H1, 5, &dense));
  PetscCall(ModelBasisCreateTables(&domain, CEEDGEN_SPACE_HDIV, 6, &div));
  PetscCall(ModelBasisCreateTables(&domain, CEEDGEN_SPACE_HCURL, 12, &curl));
  for (CeedGenEvalMode mode = VALUE; mode <= WEIGHT; mode++) PetscCall(ModelCheckBasis(&domain, &tensor, mode, 3));
  PetscCall(ModelCheckBasis(&domain, &dense, GRADIENT, 2));
  PetscCall(ModelCheckBasis(&domain, &div, VALUE, 2));
  PetscCall(ModelCheckBasis(&domain, &div, DIVERGENCE, 2));
  PetscCall(ModelCheckBasis(&domain, &curl, CURL, 2));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelCaseRestrictions(const void *unused)
{
  static const int flags[] = {MODEL_BLOCKED | MODEL_MASKED, MODEL_SIGNS | MODEL_REPEATED,
                              MODEL_TRANSFORMS | MODEL_MASKED};
  ModelDomain      domain;
  ModelRestriction r;

  PetscFunctionBeginUser;
  PetscCall(ModelDomainCreateGauss(1, 1, &domain));
  for (PetscInt k = 0; k < LENGTH(flags); k++) {
    PetscCall(ModelRestrictionCreate(&domain, 5, 3, 17, flags[k], &r));
    PetscCall(ModelCheckAlone(&domain, (ModelField){NONE, &r}));
  }
  PetscCall(ModelRestrictionCreateStrided(&domain, 5, 3, (PetscInt[]){domain.cells, 5 * domain.cells, 1}, &r));
  PetscCall(ModelCheckAlone(&domain, (ModelField){NONE, &r}));
  PetscFunctionReturn(PETSC_SUCCESS);
}
