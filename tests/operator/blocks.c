/* A GPU's blocks whose threads take planes, or whose cells merge their entries, give PETSc's matrix. */
// run: merging 2 emulator,gpu -cases triangles
// run: more-merging 2 emulator*,gpu -cases elastic,rollers,cubic,stokes,signs,hexahedra,periodic
// run: deterministic 2 emulator*,gpu -cases triangles,elastic,rollers,stokes,signs,hexahedra -mat_ceedgen_deterministic
// run: planes 2 emulator*,gpu -cases mass,laplace,vector,two_fields
#include "mat/shell.h"
#include "operator/condense.h"
#include "operator/hardware.h"
#include "support/compare.h"
#include "support/main.h"

typedef struct {
  const char *name, *problem;
  PetscBool   merges, planes;
} Case;

#define TRIANGLES  "-geometry affine -shape triangle -layout shuffled -cells 9,7 "
#define TETRAHEDRA "-geometry affine -shape tetrahedron -layout shuffled -cells 3,3,2 "
#define HEXAHEDRA  "-geometry multilinear -shape hexahedron -layout shuffled -cells 5,4,3 "
#define ELASTIC    "-components 3 -form elastic -terms 8 -constrained 7 "

static const Case cases[] = {
    {"triangles", TRIANGLES "-degree 2 -form constant -terms 8 -constrained 1", PETSC_TRUE},
    {"elastic", TETRAHEDRA ELASTIC "-degree 2", PETSC_TRUE},
    {"rollers", TETRAHEDRA ELASTIC "-degree 2 -constrained 4", PETSC_TRUE},
    {"cubic", TETRAHEDRA ELASTIC "-degree 3", PETSC_TRUE},
    {"stokes", TRIANGLES "-fields 2 -degree 2,1 -components 2,1 -form constant -terms 8,4,2,0", PETSC_TRUE},
    {"signs", TETRAHEDRA "-space nedelec -degree 1 -form constant -terms 9 -points 3", PETSC_TRUE},
    {"hexahedra", HEXAHEDRA ELASTIC "-degree 1", PETSC_TRUE},
    {"periodic", "-layout zbox -periodic 1 -cells 1,80 -degree 2 -components 2 -constrained 1 -form constant -terms 8",
     PETSC_TRUE},
    {"mass", HEXAHEDRA "-degree 2 -points 4 -form unit -terms 1 -constrained 1", .planes = PETSC_TRUE},
    {"laplace", HEXAHEDRA "-degree 2 -points 4 -rule lopsided -form per_point -terms 15", .planes = PETSC_TRUE},
    {"vector", HEXAHEDRA ELASTIC "-degree 1 -points 3", .planes = PETSC_TRUE},
    {"two_fields", HEXAHEDRA "-fields 2 -degree 2,1 -points 4 -form constant -terms 8,1,2,1", .planes = PETSC_TRUE},
};

/* A case must reach the code that it is for. */
static PetscErrorCode CheckPlan(const Case *c, Integral integral)
{
  Integral condensed;
  Plan     plan;

  PetscFunctionBeginUser;
  PetscCall(IntegralCondense(integral, &condensed));
  PetscCall(PlanCreate(condensed ? condensed : integral, (Task){KERNEL_APPLY}, &plan));
  PetscCall(PlanFitHardware(integral->is.domain->backend, integral->is.pointwise->flops, &plan));
  EXPECT(!!plan.sortedSize == c->merges && !!plan.planeSize == c->planes, "%s merges %d values, and has planes of %d",
         c->name, plan.sortedSize, plan.planeSize);
  PetscCall(PlanDestroy(&plan));
  PetscCall(Release(&condensed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const void *row)
{
  const Case        *c = row;
  const OperatorSum *sum;
  TestProblem        problem;
  TestSystem         system;

  PetscFunctionBeginUser;
  PetscCall(TestProblemRead(c->problem, &problem));
  PetscCall(TestSystemCreate(&problem, &system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(TestCheckSystem(c->name, &system));
  PetscCall(MatCeedGenGetSum(system.A.ours, &sum));
  PetscCall(CheckPlan(c, sum->terms->op->integrals[0]));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), Check));
  return PetscFinalize();
}
