static const char help[] = "Solves -div grad u = f in the unit square or cube. Takes DMPlex's mesh options.\n\n";
#include <ceedgen.h>
#include <petscdmplex.h>
#include "laplace.h"

static PetscErrorCode Exact(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt Nc, PetscScalar u[], void *ctx)
{
  u[0] = PetscSinReal(PETSC_PI * x[0]) * PetscSinReal(PETSC_PI * x[1]) * (dim == 3 ? PetscSinReal(PETSC_PI * x[2]) : 1);
  return PETSC_SUCCESS;
}

int main(int argc, char **argv)
{
  DM                 dm;
  PetscInt           dim;
  PetscBool          simplex;
  PetscFE            fe;
  DMLabel            wall;
  CeedGenFunction    f;
  CeedGenDomain      cells;
  CeedGenRestriction space;
  CeedGenOperator    op;
  Vec                u, b, r;
  Mat                A;
  KSP                ksp;
  PetscReal          error;

  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_simplex 0 -petscspace_degree 3 -ksp_type cg -pc_type ceedpmg"));
  PetscCall(PetscInitialize(&argc, &argv, NULL, help)); /* the command line overrides the defaults above */
  PetscCall(CeedGenInitializePackage());
  PetscCall(DMCreate(PETSC_COMM_WORLD, &dm));
  PetscCall(DMSetType(dm, DMPLEX));
  PetscCall(DMSetFromOptions(dm));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMPlexIsSimplex(dm, &simplex));
  PetscCall(PetscFECreateDefault(PETSC_COMM_SELF, dim, 1, simplex, NULL, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetLabel(dm, "marker", &wall));
  PetscCheck(wall, PETSC_COMM_WORLD, PETSC_ERR_USER, "No boundary is marked; add -dm_plex_boundary_label marker");
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "wall", wall, 1, (PetscInt[]){1}, 0, 0, NULL, NULL, NULL, NULL, NULL));
  PetscCall(DMCreateGlobalVector(dm, &b));

  PetscCall(CeedGenFunctionCreate(Poisson_loc, &f));
  PetscCall(CeedGenFunctionSetPhysical(f, PETSC_TRUE)); /* ceedgen maps the gradients and weights the outputs */
  PetscCall(CeedGenFunctionAddInput(f, "grad u", dim, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenFunctionAddInput(f, "x", dim, CEEDGEN_EVAL_COORDINATES));
  PetscCall(CeedGenFunctionAddOutput(f, "grad v", dim, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenFunctionAddOutput(f, "v", 1, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenDomainCreatePlex(dm, NULL, 0, 0, NULL, &cells));
  PetscCall(CeedGenRestrictionCreatePlex(cells, dm, 0, &space));
  PetscCall(CeedGenOperatorCreate(cells, f, &op));
  PetscCall(CeedGenOperatorSetField(op, "v", space, NULL, b));
  PetscCall(CeedGenOperatorSetField(op, NULL, space, NULL, CEEDGEN_ACTIVE)); /* the other fields */
  PetscCall(CeedGenOperatorCreateVecs(op, &u, &r));
  PetscCall(CeedGenOperatorApply(op, u, r)); /* fills b, the passive output */
  PetscCall(CeedGenOperatorCreateMat(op, &A));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, u));
  PetscCall(DMComputeL2Diff(dm, 0, (PetscSimplePointFn *[]){Exact}, NULL, u, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "L2 error: %.4e\n", (double)error));

  void *objects[] = {ksp, A, r, u, op, space, cells, f, b, fe, dm, NULL};
  for (int i = 0; objects[i]; i++) PetscCall(PetscObjectDestroy((PetscObject *)&objects[i]));
  PetscCall(PetscFinalize());
  return 0;
}
