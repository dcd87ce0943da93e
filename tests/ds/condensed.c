/* On affine simplices with coefficients that are constant in each cell, kernels take as many points as the polynomials
   need, and give PETSc's matrix. A rule that has no more than that stays. */
// run: triangles 1 cpu,emulator,gpu -cases laplace_plane,few_points
// run: tetrahedra 2 cpu,emulator*,gpu -cases linear,all_terms
// run: solids-and-flows 1 cpu*,emulator*,gpu -cases elastic,stokes,edges,quartic,varying
#include "mat/shell.h"
#include "operator/condense.h"
#include "support/compare.h"
#include "support/main.h"

typedef struct {
  const char *name, *problem;
  int         points; /* 0 for those of the rule */
} Case;

#define TRIANGLES  "-geometry affine -shape triangle -layout shuffled -cells 5,4 "
#define TETRAHEDRA "-geometry affine -shape tetrahedron -layout shuffled -cells 2,2,2 "

static const Case cases[] = {
    {"laplace_plane", TRIANGLES "-degree 3 -form constant -terms 8 -constrained 1", 6},
    {"few_points", TRIANGLES "-degree 2 -form per_cell -terms 9 -points 2", 0},
    {"linear", TETRAHEDRA "-degree 1 -form per_cell -terms 8", 1},
    {"all_terms", TETRAHEDRA "-degree 2 -form per_cell -terms 15 -constrained 1", 10},
    {"elastic", TETRAHEDRA "-degree 2 -components 3 -form elastic -terms 8 -constrained 7", 4},
    {"stokes", TRIANGLES "-fields 2 -degree 2,1 -components 2,1 -form constant -terms 8,4,2,0", 3},
    {"edges", TETRAHEDRA "-space nedelec -degree 1 -form constant -terms 9 -points 3", 4},
    {"quartic", TETRAHEDRA "-degree 4 -form constant -terms 8", 20},
    {"varying", TETRAHEDRA "-degree 2 -form per_point -terms 8", 0},
};

static PetscErrorCode Check(const void *row)
{
  const Case        *c = row;
  const OperatorSum *sum;
  TestProblem        problem;
  TestSystem         system;
  Integral           condensed;

  PetscFunctionBeginUser;
  PetscCall(TestProblemRead(c->problem, &problem));
  PetscCall(TestSystemCreate(&problem, &system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(TestCheckSystem(c->name, &system));
  PetscCall(MatCeedGenGetSum(system.A.ours, &sum));
  PetscCall(IntegralCondense(sum->terms->op->integrals[0], &condensed));
  const int points = condensed ? condensed->is.domain->rule->numPoints : 0;

  EXPECT(points == c->points, "%s has %d points, and not %d", c->name, points, c->points);
  PetscCall(Release(&condensed));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), Check));
  return PetscFinalize();
}
