/* A basis or a restriction, applied without an operator. */
#include "oracle.h"

/* A field with a basis stands for that basis alone, and one without for its restriction. */
static PetscErrorCode CheckForward(const OracleDomain *domain, OracleField f, const OracleTable *table, Vec *found)
{
  const PetscInt count = table->cells * table->points * table->size;
  const Vec      nodes = f.restriction ? f.restriction->vec : NULL;
  PetscReal     *whole = NULL, *values;
  Vec            expected;

  PetscFunctionBeginUser;
  if (nodes) PetscCall(GatherWhole(nodes, &whole));
  PetscCall(AllocateForCase(count, &values));
  OracleEvaluate(table, whole, values);
  PetscCall(CreateVecFromArray(count, values, &expected));
  PetscCall(CreateRandomVecLike(expected, found));
  PetscCall(TestFillNaN(*found));
  if (f.basis)
    PetscCall(CeedGenBasisApply(f.basis->object, domain->object, f.mode, nodes ? f.restriction->components : 1, nodes,
                                *found));
  else PetscCall(CeedGenRestrictionApply(f.restriction->object, nodes, *found));
  PetscCall(TestCompareVecs(f.basis ? "A basis" : "A restriction", *found, expected, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTranspose(const OracleDomain *domain, OracleField f, const OracleTable *table, Vec points,
                                     InsertMode insert)
{
  const PetscScalar *values;
  PetscReal         *whole;
  PetscInt           start, total;
  Vec                found, expected;

  PetscFunctionBeginUser;
  PetscCall(TestRandomFill(&case_random, points));
  PetscCall(CreateRandomVecLike(f.restriction->vec, &found));
  PetscCall(CreateRandomVecLike(found, &expected));
  PetscCall(insert == ADD_VALUES ? VecCopy(found, expected) : VecZeroEntries(expected));
  if (insert == INSERT_VALUES) PetscCall(TestFillNaN(found));
  PetscCall(GetWholeRange(found, &start, &total));
  PetscCall(AllocateForCase(total, &whole));
  PetscCall(VecGetArrayRead(points, &values));
  OracleIntegrate(table, values, whole);
  PetscCall(VecRestoreArrayRead(points, &values));
  PetscCall(AddWhole(whole, expected));
  if (f.basis)
    PetscCall(CeedGenBasisApplyTranspose(f.basis->object, domain->object, f.mode, f.restriction->components, points,
                                         insert, found));
  else PetscCall(CeedGenRestrictionApplyTranspose(f.restriction->object, points, insert, found));
  PetscCall(TestCompareVecs(f.basis ? "A basis's transpose" : "A restriction's transpose", found, expected, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleCheckStandalone(const OracleDomain *domain, OracleField field)
{
  OracleTable table;
  Vec         points = NULL;

  PetscFunctionBeginUser;
  PetscCall(OracleTableCreate(domain, field, PETSC_FALSE, PETSC_FALSE, &table));
  PetscCall(CheckForward(domain, field, &table, &points));
  if (!field.restriction) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckTranspose(domain, field, &table, points, INSERT_VALUES));
  PetscCall(CheckTranspose(domain, field, &table, points, ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleCheckBasis(const OracleDomain *domain, const OracleBasis *basis, CeedGenEvalMode mode,
                                PetscInt components)
{
  const PetscInt    strides[] = {components, 1, basis->nodes * components};
  OracleRestriction cells;

  PetscFunctionBeginUser;
  PetscCall(OracleRestrictionCreateStrided(domain, basis->nodes, components, strides, &cells));
  PetscCall(OracleCheckStandalone(domain, (OracleField){mode, mode == WEIGHT ? NULL : &cells, basis}));
  PetscFunctionReturn(PETSC_SUCCESS);
}
