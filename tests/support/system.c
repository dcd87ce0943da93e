/* A TestProblem's weak form, state and matrices. */
#include "problem.h"
#include <petscsf.h>
#include <petscts.h>

/* The arguments of PetscWeakFormSetIndexJacobian() and its like that give these terms. */
#define TERM(callbacks, terms, k) 0, (terms) >> k & 1 ? (callbacks)[k] : NULL
#define TERMS(callbacks, terms) \
  TERM(callbacks, terms, 0), TERM(callbacks, terms, 1), TERM(callbacks, terms, 2), TERM(callbacks, terms, 3)

static PetscErrorCode SetRegionCallbacks(const TestProblem *problem, DM dm, PetscInt region, TestRole jacobian)
{
  DMLabel         label;
  IS              field_set;
  PetscDS         ds;
  PetscWeakForm   form;
  const PetscInt *fields;
  PetscInt        n;

  PetscFunctionBeginUser;
  PetscCall(DMGetRegionNumDS(dm, region, &label, &field_set, &ds, NULL));
  PetscCall(PetscDSGetWeakForm(ds, &form));
  PetscCall(PetscWeakFormClear(form));
  PetscCall(ISGetLocalSize(field_set, &n));
  PetscCall(ISGetIndices(field_set, &fields));
  for (PetscInt k = 0; k < n * n; k++) {
    const PetscInt i = k / n, j = k % n, value = label ? 1 : 0;
    const PetscInt terms = problem->terms[fields[i] * problem->fields + fields[j]];

    PetscCall(PetscWeakFormSetIndexJacobian(form, label, value, i, j, 0, TERMS(test_cell_callbacks[jacobian], terms)));
    if (problem->preconditioner && i <= j)
      PetscCall(PetscWeakFormSetIndexJacobianPreconditioner(
          form, label, value, i, j, 0, TERMS(test_cell_callbacks[TEST_PRECONDITIONER], (terms | TEST_G0) & ~TEST_G1)));
    if (problem->dynamic && i == j)
      PetscCall(PetscWeakFormSetIndexDynamicJacobian(
          form, label, value, i, j, 0, TERMS(test_cell_callbacks[TEST_DYNAMIC], TEST_G0 | (terms & TEST_G2))));
  }
  PetscCall(ISRestoreIndices(field_set, &fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSystemSetCallbacks(TestSystem *system, TestRole jacobian)
{
  PetscInt regions;

  PetscFunctionBeginUser;
  PetscCall(DMGetNumDS(system->dm, &regions));
  for (PetscInt r = 0; r < regions; r++) PetscCall(SetRegionCallbacks(&system->problem, system->dm, r, jacobian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSystemSetConstant(TestSystem *system, PetscInt which, PetscScalar value)
{
  PetscInt regions;

  PetscFunctionBeginUser;
  PetscCall(DMGetNumDS(system->dm, &regions));
  for (PetscInt r = 0; r < regions; r++) {
    PetscScalar        constants[TEST_CONSTANTS] = {[TEST_FORM] = system->problem.form, [TEST_REGION] = r};
    const PetscScalar *old;
    PetscInt           n;
    PetscDS            ds;

    PetscCall(DMGetRegionNumDS(system->dm, r, NULL, NULL, &ds, NULL));
    PetscCall(PetscDSGetConstants(ds, &n, &old));
    PetscCall(PetscArraycpy(constants, old, n));
    constants[which] = value;
    PetscCall(PetscDSSetConstants(ds, TEST_CONSTANTS, constants));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddConstraint(const TestProblem *problem, DM dm, DMLabel sides, PetscInt field)
{
  const PetscInt bottom = TEST_BOTTOM;
  PetscInt       components[16], n = 0;

  PetscFunctionBeginUser;
  for (PetscInt c = 0; c < 16 && problem->space[field] == TEST_LAGRANGE; c++)
    if (problem->constrained[field] >> c & 1) components[n++] = c;
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "fixed", sides, 1, &bottom, field, n, n ? components : NULL, NULL, NULL,
                          NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddBoundaryTerms(const TestProblem *problem, DM dm, DMLabel sides, PetscInt field)
{
  const PetscInt values[] = {TEST_TOP, TEST_WALLS, TEST_BOTTOM};
  const PetscInt n        = problem->boundary == TEST_TOP_BOUNDARY ? 1 : 3;
  PetscInt       condition;
  PetscDS        ds;
  PetscWeakForm  form;

  PetscFunctionBeginUser;
  PetscCall(DMAddBoundary(dm, DM_BC_NATURAL, "robin", sides, n, values, field, 0, NULL, NULL, NULL, NULL, &condition));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetBoundary(ds, condition, &form, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
  for (PetscInt v = 0; v < n; v++) {
    for (PetscInt trial = 0; trial < problem->fields; trial++) {
      const PetscInt terms = problem->terms[field * problem->fields + trial];

      PetscCall(PetscWeakFormSetIndexBdJacobian(form, sides, values[v], field, trial, 0,
                                                TERMS(test_face_callbacks[0], terms)));
      if (problem->preconditioner && trial == field)
        PetscCall(PetscWeakFormSetIndexBdJacobianPreconditioner(form, sides, values[v], field, trial, 0,
                                                                TERMS(test_face_callbacks[1], TEST_G0)));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The arguments of PetscWeakFormSetIndexResidual() and its like for these terms. */
#define LOADS(callbacks, terms) \
  0, (terms) & (TEST_G0 | TEST_G1) ? (callbacks)[0] : NULL, 0, (terms) & (TEST_G2 | TEST_G3) ? (callbacks)[1] : NULL

static PetscInt RowTerms(const TestProblem *problem, PetscInt field)
{
  PetscInt terms = 0;

  for (PetscInt trial = 0; trial < problem->fields; trial++) terms |= problem->terms[field * problem->fields + trial];
  return terms;
}

static PetscErrorCode SetRegionLoads(const TestProblem *problem, DM dm, PetscInt region)
{
  DMLabel         label;
  IS              field_set;
  PetscDS         ds;
  PetscWeakForm   form;
  const PetscInt *fields;
  PetscInt        n;

  PetscFunctionBeginUser;
  PetscCall(DMGetRegionNumDS(dm, region, &label, &field_set, &ds, NULL));
  PetscCall(PetscDSGetWeakForm(ds, &form));
  PetscCall(ISGetLocalSize(field_set, &n));
  PetscCall(ISGetIndices(field_set, &fields));
  for (PetscInt i = 0; i < n; i++)
    PetscCall(PetscWeakFormSetIndexResidual(form, label, label ? 1 : 0, i, 0,
                                            LOADS(test_cell_loads, RowTerms(problem, fields[i]))));
  PetscCall(ISRestoreIndices(field_set, &fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSystemSetLoads(TestSystem *system)
{
  PetscInt count;
  PetscDS  ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetNumDS(system->dm, &count));
  for (PetscInt r = 0; r < count; r++) PetscCall(SetRegionLoads(&system->problem, system->dm, r));
  PetscCall(DMGetDS(system->dm, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, &count));
  for (PetscInt b = 0; b < count; b++) {
    DMBoundaryConditionType type;
    PetscWeakForm           form;
    DMLabel                 label;
    const PetscInt         *values;
    PetscInt                n, field;

    PetscCall(PetscDSGetBoundary(ds, b, &form, &type, NULL, &label, &n, &values, &field, NULL, NULL, NULL, NULL, NULL));
    for (PetscInt v = 0; v < n && type == DM_BC_NATURAL; v++)
      PetscCall(PetscWeakFormSetIndexBdResidual(form, label, values[v], field, 0,
                                                LOADS(test_face_loads, RowTerms(&system->problem, field))));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Ghosts agree with their owners, and constrained entries are not zero. */
PetscErrorCode TestSystemRandomize(TestSystem *system, Vec local)
{
  DM  dm;
  Vec global;

  PetscFunctionBeginUser;
  PetscCall(VecGetDM(local, &dm));
  PetscCall(DMCreateGlobalVector(dm, &global));
  PetscCall(TestRandomFill(&system->random, global));
  PetscCall(VecSet(local, 0.6 + 0.3 * TestRandomReal(&system->random)));
  PetscCall(DMGlobalToLocal(dm, global, INSERT_VALUES, local));
  PetscCall(VecDestroy(&global));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSystemCreateMat(TestSystem *system, Mat *ours)
{
  PetscFunctionBeginUser;
  PetscCall(DMSetMatType(system->dm, MATCEEDGEN));
  PetscCall(DMCreateMatrix(system->dm, ours));
  PetscCall(MatCeedGenSetStrict(*ours, system->problem.strict != 0));
  PetscCall(MatSetOption(*ours, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePair(TestSystem *system, TestPair *pair)
{
  PetscFunctionBeginUser;
  PetscCall(TestSystemCreateMat(system, &pair->ours));
  PetscCall(DMSetMatType(system->dm, MATAIJ));
  PetscCall(DMCreateMatrix(system->dm, &pair->aij));
  PetscCall(MatSetOption(pair->aij, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSystemCreate(const TestProblem *problem, TestSystem *system)
{
  DMLabel sides;

  PetscFunctionBeginUser;
  *system = (TestSystem){.problem = *problem, .random = {(uint64_t)problem->stream}, .time = 0.4, .shift = 1.7};
  PetscCall(TestMeshCreate(problem, &system->dm));
  PetscCall(TestSpacesCreate(problem, system->dm));
  PetscCall(TestSystemSetCallbacks(system, TEST_JACOBIAN));
  PetscCall(TestSystemSetConstant(system, TEST_FACTOR, 1.1));
  PetscCall(DMGetLabel(system->dm, "sides", &sides));
  for (PetscInt f = 0; f < problem->fields; f++) {
    if (problem->constrained[f]) PetscCall(AddConstraint(problem, system->dm, sides, f));
    if (problem->boundary) PetscCall(AddBoundaryTerms(problem, system->dm, sides, f));
  }
  if (problem->auxiliary) {
    PetscCall(TestAuxiliaryCreate(problem, system->dm, &system->auxiliary));
    PetscCall(TestSystemRandomize(system, system->auxiliary));
  }
  if (problem->rotated) PetscCall(DMPlexCreateBasisRotation(system->dm, 0.4, 0.9, -0.3));
  PetscCall(CreatePair(system, &system->A));
  if (problem->distinct) PetscCall(CreatePair(system, &system->P));
  else system->P = system->A;
  PetscCall(DMCreateLocalVector(system->dm, &system->u));
  PetscCall(DMCreateLocalVector(system->dm, &system->u_t));
  PetscCall(TestSystemRandomize(system, system->u));
  PetscCall(TestSystemRandomize(system, system->u_t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSystemDestroy(TestSystem *system)
{
  PetscFunctionBeginUser;
  if (system->problem.distinct) {
    PetscCall(MatDestroy(&system->P.ours));
    PetscCall(MatDestroy(&system->P.aij));
  }
  PetscCall(MatDestroy(&system->A.ours));
  PetscCall(MatDestroy(&system->A.aij));
  PetscCall(VecDestroy(&system->u));
  PetscCall(VecDestroy(&system->u_t));
  PetscCall(VecDestroy(&system->auxiliary));
  PetscCall(DMDestroy(&system->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSystemLinearizeOurs(TestSystem *s, Mat A, Mat P)
{
  PetscFunctionBeginUser;
  if (s->problem.transient) PetscCall(CeedGenComputeIJacobianFEM(s->dm, s->time, s->u, s->u_t, s->shift, A, P, NULL));
  else PetscCall(CeedGenComputeJacobianFEM(s->dm, s->u, A, P, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes its cells from a label named "dim", if there is one. */
PetscErrorCode TestHideOverlap(DM dm, DMLabel *hidden)
{
  const PetscInt *leaves;
  PetscInt        overlap, dim, depth, start, end, numLeaves, side;
  PetscSF         sf;

  PetscFunctionBeginUser;
  *hidden = NULL;
  PetscCall(DMPlexGetOverlap(dm, &overlap));
  if (!overlap) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "hidden", hidden));
  PetscCall(DMCreateLabel(dm, "dim"));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMPlexGetDepthStratum(dm, dim, &start, &end));
  for (PetscInt cell = start; cell < end; cell++) PetscCall(DMSetLabelValue(dm, "dim", cell, dim));
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, NULL, &numLeaves, &leaves, NULL));
  for (PetscInt k = 0; k < numLeaves; k++) {
    const PetscInt point = leaves ? leaves[k] : k;

    PetscCall(DMPlexGetPointDepth(dm, point, &depth));
    PetscCall(DMGetLabelValue(dm, "sides", point, &side));
    if (depth == dim) PetscCall(DMClearLabelValue(dm, "dim", point, dim));
    if (depth != dim - 1 || side < 0) continue;
    PetscCall(DMClearLabelValue(dm, "sides", point, side));
    PetscCall(DMLabelSetValue(*hidden, point, side));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestShowOverlap(DM dm, DMLabel *hidden)
{
  PetscInt end, side;

  PetscFunctionBeginUser;
  if (!*hidden) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  for (PetscInt point = 0; point < end; point++) {
    PetscCall(DMLabelGetValue(*hidden, point, &side));
    if (side >= 0) PetscCall(DMSetLabelValue(dm, "sides", point, side));
  }
  PetscCall(DMRemoveLabel(dm, "dim", NULL));
  PetscCall(DMLabelDestroy(hidden));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSystemLinearize(TestSystem *s)
{
  DMLabel hidden;

  PetscFunctionBeginUser;
  PetscCall(TestSystemLinearizeOurs(s, s->A.ours, s->P.ours));
  PetscCall(TestHideOverlap(s->dm, &hidden));
  if (s->problem.transient)
    PetscCall(DMPlexTSComputeIJacobianFEM(s->dm, s->time, s->u, s->u_t, s->shift, s->A.aij, s->P.aij, NULL));
  else PetscCall(DMPlexSNESComputeJacobianFEM(s->dm, s->u, s->A.aij, s->P.aij, NULL));
  PetscCall(TestShowOverlap(s->dm, &hidden));
  PetscFunctionReturn(PETSC_SUCCESS);
}
