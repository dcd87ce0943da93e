/* Derived Jacobians of the C API, against tangents written by hand and against differences of the residual. */
// run: smooth 2 cpu,emulator*,gpu -cases smooth
// run: newton-with-multigrid 2 cpu*,emulator*,gpu -cases solve
// run: root-at-zero 2 cpu*,emulator*,gpu -cases root
// run: loops-and-tables 1 cpu*,emulator*,gpu* -cases newton,bisection,special,table
// run: refusals 2 cpu* -cases refusals
#include "helpers/case.h"
#include "helpers/nonlinear.h"
#include "support/compare.h"
#include "support/events.h"
#include <ceedgen.h>
#include <petscdmplex.h>
#include <petscsnes.h>

typedef struct {
  DM                 dm;
  CeedGenDomain      cells;
  CeedGenRestriction field;
  CeedGenFunction    balance, tangent;
  CeedGenOperator    residual, byHand;
  Vec                u, coefficient;
} Problem;

static PetscErrorCode CreateFunction(const char location[], PetscBool withState, CeedGenFunction *f)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreate(location, f));
  PetscCall(DestroyAfterCase(*f));
  PetscCall(CeedGenFunctionSetPhysical(*f, PETSC_TRUE));
  PetscCall(CeedGenFunctionAddInput(*f, "u", 1, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddInput(*f, "grad u", 2, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenFunctionAddInput(*f, "c", 1, CEEDGEN_EVAL_NONE));
  if (withState) PetscCall(CeedGenFunctionAddInput(*f, "state", 1, CEEDGEN_EVAL_VALUE));
  if (withState) PetscCall(CeedGenFunctionAddInput(*f, "grad state", 2, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenFunctionAddOutput(*f, "v", 1, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddOutput(*f, "grad v", 2, CEEDGEN_EVAL_GRADIENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetLaw(const Problem *p, int law, double scale)
{
  const Material material = {scale, {2, -3, scale}, law};

  return CeedGenFunctionSetContext(p->balance, sizeof material, &material)
             ?: CeedGenFunctionSetContext(p->tangent, sizeof material, &material);
}

static PetscErrorCode CreateProblem(int law, Problem *p)
{
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_simplex 0 -dm_plex_box_faces 5,4 -petscpartitioner_type simple"));
  PetscCall(DMCreate(PETSC_COMM_WORLD, &p->dm));
  PetscCall(DestroyAfterCase(p->dm));
  PetscCall(DMSetType(p->dm, DMPLEX));
  PetscCall(DMSetFromOptions(p->dm));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 2, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(p->dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(p->dm));
  PetscCall(DMCreateGlobalVector(p->dm, &p->u));
  PetscCall(CeedGenDomainCreatePlex(p->dm, NULL, 0, 0, NULL, &p->cells));
  PetscCall(CeedGenRestrictionCreatePlex(p->cells, p->dm, 0, &p->field));
  PetscCall(CeedGenDomainCreateVec(p->cells, 1, &p->coefficient));
  PetscCall(TestRandomFill(&case_random, p->coefficient));
  PetscCall(CreateFunction(Balance_loc, PETSC_FALSE, &p->balance));
  PetscCall(CreateFunction(Tangent_loc, PETSC_TRUE, &p->tangent));
  PetscCall(SetLaw(p, law, 1.5));
  PetscCall(CeedGenOperatorCreate(p->cells, p->balance, &p->residual));
  PetscCall(CeedGenOperatorCreate(p->cells, p->tangent, &p->byHand));
  PetscCall(CeedGenOperatorSetField(p->byHand, "state", p->field, NULL, p->u));
  PetscCall(CeedGenOperatorSetField(p->byHand, "grad state", p->field, NULL, p->u));
  for (int k = 0; k < 2; k++) {
    PetscCall(CeedGenOperatorSetField(k ? p->byHand : p->residual, NULL, p->field, NULL, CEEDGEN_ACTIVE));
    PetscCall(CeedGenOperatorSetField(k ? p->byHand : p->residual, "c", NULL, NULL, p->coefficient));
  }
  void *const objects[] = {p->u, p->cells, p->field, p->coefficient, p->residual, p->byHand};

  for (int k = 0; k < LENGTH(objects); k++) PetscCall(DestroyAfterCase(objects[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Updates or creates *J, and compares a product with the tangent's. */
static PetscErrorCode Compare(const Problem *p, PetscBool differences, Mat *J)
{
  const char *said;
  Vec        *v;
  PetscReal   error, size;

  PetscFunctionBeginUser;
  PetscCall(TestCaptureBegin());
  PetscCall(*J ? CeedGenOperatorUpdateJacobian(p->residual, p->u, *J)
               : CeedGenOperatorCreateJacobian(p->residual, p->u, J));
  PetscCall(TestCaptureEnd(&said));
  static PetscBool told;

  EXPECT(!strstr(said, "Balance fails") == (!differences || told || PetscGlobalRank), "It said \"%s\"", said);
  told = told || differences;
  PetscCall(VecDuplicateVecs(p->u, 3, &v));
  PetscCall(TestRandomFill(&case_random, v[0]));
  PetscCall(MatMult(*J, v[0], v[1]));
  PetscCall(CeedGenOperatorApply(p->byHand, v[0], v[2]));
  PetscCall(VecAXPY(v[1], -1, v[2]));
  PetscCall(TestLargest(v[1], &error));
  PetscCall(TestLargest(v[2], &size));
  EXPECT(error <= (differences ? 1e-7 : 1e-11) * size, "The product is off by %g of %g", (double)error, (double)size);
  PetscCall(VecDestroyVecs(3, &v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New states, coefficients and numbers in the context compile nothing. */
static PetscErrorCode Smooth(const void *law)
{
  Problem  p;
  Mat      J = NULL;
  PetscInt compiled;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(*(const int *)law, &p));
  PetscCall(Compare(&p, PETSC_FALSE, &J));
  PetscCall(TestCountEvent("CeedGenCompile", &compiled));
  PetscCall(TestRandomFill(&case_random, p.u));
  PetscCall(TestRandomFill(&case_random, p.coefficient));
  PetscCall(SetLaw(&p, *(const int *)law, -0.7));
  PetscCall(Compare(&p, PETSC_FALSE, &J));
  PetscCall(TestCountSince("CeedGenCompile", &compiled));
  EXPECT_TRUE(!compiled);
  PetscCall(SetLaw(&p, LAW_REFUSES, 2));
  PetscCall(Compare(&p, PETSC_FALSE, &J));
  PetscCall(MatDestroy(&J));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The formulas fail where u is 0: nowhere, then on a part of the last rank, then everywhere, and then nowhere again. */
static PetscErrorCode Trap(const void *law)
{
  Problem  p;
  Mat      J = NULL;
  PetscInt n, end;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(*(const int *)law, &p));
  PetscCall(VecGetSize(p.u, &n));
  PetscCall(VecGetOwnershipRange(p.u, NULL, &end));
  for (int round = 0; round < 4; round++) {
    PetscCall(TestRandomFill(&case_random, p.u));
    if (round == 2) PetscCall(VecZeroEntries(p.u));
    if (round == 1) {
      Vec         local;
      PetscInt    cells;
      PetscScalar zeros[9] = {0};

      PetscCall(DMPlexGetHeightStratum(p.dm, 0, NULL, &cells));
      PetscCall(DMGetLocalVector(p.dm, &local));
      PetscCall(DMGlobalToLocal(p.dm, p.u, INSERT_VALUES, local));
      if (end == n) PetscCall(DMPlexVecSetClosure(p.dm, NULL, local, cells - 1, zeros, INSERT_VALUES));
      PetscCall(DMLocalToGlobal(p.dm, local, INSERT_VALUES, p.u));
      PetscCall(DMRestoreLocalVector(p.dm, &local));
    }
    PetscCall(Compare(&p, round == 1 || round == 2 || *(const int *)law == LAW_BISECTION, &J));
  }
  PetscCall(MatDestroy(&J));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateScalarTerm(CeedGenDomain domain, DM dm, CeedGenFunction f, CeedGenEvalMode mode,
                                       CeedGenOperator *op)
{
  CeedGenRestriction field;

  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionSetPhysical(f, PETSC_TRUE));
  PetscCall(CeedGenFunctionAddInput(f, "in", mode == CEEDGEN_EVAL_VALUE ? 1 : 2, mode));
  PetscCall(CeedGenFunctionAddOutput(f, "v", 1, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenRestrictionCreatePlex(domain, dm, 0, &field));
  PetscCall(CeedGenOperatorCreate(domain, f, op));
  PetscCall(CeedGenOperatorSetField(*op, NULL, field, NULL, CEEDGEN_ACTIVE));
  PetscCall(DestroyAfterCase(field) ?: DestroyAfterCase(f) ?: DestroyAfterCase(*op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FormResidual(SNES snes, Vec u, Vec r, void *op)
{
  return CeedGenOperatorApply(op, u, r);
}

static PetscErrorCode FormJacobian(SNES snes, Vec u, Mat J, Mat P, void *op)
{
  return CeedGenOperatorUpdateJacobian(op, u, P);
}

/* A sum with a boundary term and a load: Newton with multigrid, and the entries against PETSc's differences. */
static PetscErrorCode Solve(const void *unused)
{
  Problem         p;
  CeedGenOperator terms[3], sum;
  CeedGenFunction f;
  CeedGenDomain   faces;
  DMLabel         label;
  SNES            snes;
  Mat             J, entries, differences;
  PetscInt        steps, iterations;
  PetscReal       error;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(LAW_SMOOTH, &p));
  PetscCall(VecSet(p.coefficient, 0.8));
  PetscCall(DMGetLabel(p.dm, "Face Sets", &label));
  PetscCall(CeedGenDomainCreatePlex(p.dm, label, 2, 1, NULL, &faces));
  PetscCall(CeedGenFunctionCreate(Radiation_loc, &f)
                ?: CreateScalarTerm(faces, p.dm, f, CEEDGEN_EVAL_VALUE, &terms[0]));
  PetscCall(CeedGenFunctionCreate(Load_loc, &f)
                ?: CreateScalarTerm(p.cells, p.dm, f, CEEDGEN_EVAL_COORDINATES, &terms[1]));
  terms[2] = p.residual;
  PetscCall(CeedGenOperatorCreateSum(3, terms, &sum));
  PetscCall(VecSet(p.u, 1));
  PetscCall(CeedGenOperatorCreateJacobian(sum, p.u, &J));
  PetscCall(PetscOptionsInsertString(
      NULL, "-ksp_type cg -ksp_rtol 1e-8 -pc_type ceedpmg -snes_rtol 1e-10 -snes_error_if_not_converged"));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetFunction(snes, NULL, FormResidual, sum));
  PetscCall(SNESSetJacobian(snes, J, J, FormJacobian, sum));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(SNESSolve(snes, NULL, p.u));
  PetscCall(SNESGetIterationNumber(snes, &steps));
  PetscCall(SNESGetLinearSolveIterations(snes, &iterations));
  EXPECT(steps <= 6 && iterations <= 12 * steps, "%d steps, %d iterations", (int)steps, (int)iterations);
  PetscCall(CeedGenOperatorUpdateJacobian(sum, p.u, J));
  PetscCall(MatConvert(J, MATAIJ, MAT_INITIAL_MATRIX, &entries));
  PetscCall(MatDuplicate(entries, MAT_DO_NOT_COPY_VALUES, &differences));
  PetscCall(SNESComputeJacobianDefault(snes, p.u, differences, differences, NULL));
  PetscCall(MatAXPY(differences, -1, entries, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatNorm(differences, NORM_INFINITY, &error));
  EXPECT(error < 1e-4, "The entries are %g from differences", (double)error);
  void *const objects[] = {faces, sum, J, snes, entries, differences};

  for (int k = 0; k < LENGTH(objects); k++) PetscCall(DestroyAfterCase(objects[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refusals(const void *unused)
{
  static const char noisy[] = "int Noisy(void *c, int Q, const double *const *in, double *const *out)\n"
                              "{ for (int i = 0; i < Q; i++) out[0][i] = in[0][i] * rand(); return 0; }";
  Problem           p;
  CeedGenFunction   f;
  CeedGenOperator   op;
  Mat               J = NULL;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(LAW_REFUSES, &p));
  PetscCall(CeedGenFunctionCreateFromString(noisy, "Noisy", &f)
                ?: CreateScalarTerm(p.cells, p.dm, f, CEEDGEN_EVAL_VALUE, &op));
  EXPECT_ERROR(CeedGenOperatorCreateJacobian(op, p.u, &J), "Noisy", "rand", "CeedGenOperatorCreateMat()");
  PetscCall(CeedGenFunctionCreate(Load_loc, &f) ?: CreateScalarTerm(p.cells, p.dm, f, CEEDGEN_EVAL_COORDINATES, &op));
  EXPECT_ERROR(CeedGenOperatorCreateJacobian(op, p.u, &J), "no Jacobian");
  EXPECT_ERROR(CeedGenOperatorCreateJacobian(p.residual, NULL, &J), "state");
  EXPECT_ERROR(CeedGenOperatorCreateJacobian(p.residual, p.coefficient, &J), "\"u\"");
  PetscCall(VecSet(p.u, 6));
  EXPECT_ERROR(CeedGenOperatorCreateJacobian(p.residual, p.u, &J), "Balance", "at this state");
  PetscCall(VecSet(p.u, 1));
  PetscCall(Compare(&p, PETSC_FALSE, &J));
  PetscCall(MatDestroy(&J));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const TestCase cases[] = {{"smooth", Smooth, &(int){LAW_SMOOTH}},
                            {"table", Smooth, &(int){LAW_TABLE}},
                            {"root", Trap, &(int){LAW_ROOT}},
                            {"newton", Trap, &(int){LAW_NEWTON}},
                            {"special", Trap, &(int){LAW_SPECIAL_CASE}},
                            {"bisection", Trap, &(int){LAW_BISECTION}},
                            {"solve", Solve},
                            {"refusals", Refusals}};

  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
