/* The Jacobians of forms that have only f0 and f1, against differences of PETSc's residual. */
// run: transient-with-boundary 2 cpu,emulator*,gpu -cases transient
// run: spaces-and-regions 2 cpu*,gpu* -cases triangles,rt,bdm,surface,stokes,rotated,nested,materials,periodic
// run: facets-3d 1 cpu*,gpu* -cases robin -geometry affine
// run: empty-rank 3 cpu*,gpu* -cases empty_rank -boundary top
// run: hanging-nodes 1 cpu -cases hanging
#include "support/compare.h"
#include <petscts.h>

static PetscErrorCode KeepOnlyLoads(TestSystem *s)
{
  PetscInt      count;
  PetscDS       ds;
  PetscWeakForm form;

  PetscFunctionBeginUser;
  PetscCall(DMGetNumDS(s->dm, &count));
  for (PetscInt r = 0; r < count; r++) {
    PetscCall(DMGetRegionNumDS(s->dm, r, NULL, NULL, &ds, NULL));
    PetscCall(PetscDSGetWeakForm(ds, &form));
    PetscCall(PetscWeakFormClear(form));
  }
  PetscCall(DMGetDS(s->dm, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, &count));
  for (PetscInt b = 0; b < count; b++) {
    PetscCall(PetscDSGetBoundary(ds, b, &form, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    PetscCall(PetscWeakFormClear(form));
  }
  PetscCall(TestSystemSetLoads(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds `weight` times the residual at the state plus h x. */
static PetscErrorCode AddResidual(TestSystem *s, Vec x, PetscReal h, PetscReal weight, Vec sum)
{
  Vec    *v; /* u, u_t, the residual and x */
  DMField field;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicateVecs(s->u, 4, &v));
  PetscCall(DMGlobalToLocal(s->dm, x, INSERT_VALUES, v[3]));
  PetscCall(VecWAXPY(v[0], h, v[3], s->u));
  PetscCall(DMGetCoordinateField(s->dm, &field)); /* collective, but PETSc asks for it only on ranks with cells */
  if (s->problem.transient) {
    PetscCall(VecWAXPY(v[1], h * s->shift, v[3], s->u_t));
    PetscCall(DMPlexTSComputeIFunctionFEM(s->dm, s->time, v[0], v[1], v[2], NULL));
  } else PetscCall(DMPlexSNESComputeResidualFEM(s->dm, v[0], v[2], NULL));
  PetscCall(VecScale(v[2], weight));
  PetscCall(DMLocalToGlobal(s->dm, v[2], ADD_VALUES, sum));
  PetscCall(VecDestroyVecs(4, &v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareWithDifferences(TestSystem *s, Mat J)
{
  const PetscReal h = 1e-6;
  PetscReal       error, size;
  Vec             x, product;

  PetscFunctionBeginUser;
  PetscCall(TestSystemLinearizeOurs(s, J, J));
  PetscCall(MatCreateVecs(J, &x, &product));
  PetscCall(TestRandomFill(&s->random, x));
  PetscCall(MatMult(J, x, product));
  PetscCall(TestLargest(product, &size));
  for (int side = -1; side <= 1; side += 2) PetscCall(AddResidual(s, x, side * h, -side / (2 * h), product));
  PetscCall(TestLargest(product, &error));
  EXPECT(error < 1e-7 * size, "The product, of size %g, is %g from differences", (double)size, (double)error);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const TestProblem *problem)
{
  TestSystem s;
  Mat        J;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &s));
  PetscCall(KeepOnlyLoads(&s));
  PetscCall(TestSystemCreateMat(&s, &J));
  if (problem->layout == TEST_HANGING)
    EXPECT_ERROR(TestSystemLinearizeOurs(&s, J, J), "hanging nodes", "-snes_fd_color");
  else {
    PetscCall(CompareWithDifferences(&s, J));
    PetscCall(TestSystemRandomize(&s, s.u));
    PetscCall(TestSystemSetConstant(&s, TEST_FACTOR, 0.7));
    s.shift *= 3, s.time += 0.5;
    PetscCall(CompareWithDifferences(&s, J));
  }
  PetscCall(MatDestroy(&J));
  PetscCall(TestSystemDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
