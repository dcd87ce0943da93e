/* From the particles of a DMSwarm to a mesh. The velocity u on the mesh is the L2 projection of theirs, in the measure
   of their masses: sum_p m_p v(x_p) . (u(x_p) - u_p) = 0 for all v. A constant v shows that this keeps the momentum.

     mpiexec -n 2 projection -dm_plex_box_faces 16,16 -degree 3
*/
static const char help[] = "Projects the velocity of random particles onto a mesh, keeping mass and momentum.\n"
                           "Takes DMPlex's mesh options, -degree and -particles.\n\n";

#include <ceedgen.h>
#include <petscdmplex.h>
#include <petscdmswarm.h>
#include "projection.h"

static PetscErrorCode Velocity(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt Nc, PetscScalar u[], void *ctx)
{
  for (PetscInt c = 0; c < dim; c++) u[c] = 1 + PetscSinReal(c + x[c] + 2 * x[(c + 1) % dim]);
  return PETSC_SUCCESS;
}

static PetscErrorCode CreateSpace(PetscInt degree, DM *dm)
{
  PetscInt  dim;
  PetscBool simplex;
  PetscFE   fe;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetCoordinatesLocalSetUp(*dm));
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCall(DMPlexIsSimplex(*dm, &simplex));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &simplex, 1, MPI_C_BOOL, MPI_LOR, PETSC_COMM_WORLD));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, dim, simplex, degree, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Many functions fit too few particles exactly, and the solver would converge to any of them. */
static PetscErrorCode CheckParticles(DM dm, PetscInt dim, PetscInt perCell)
{
  PetscObject fe;
  PetscInt    nodes;

  PetscFunctionBeginUser;
  PetscCall(DMGetField(dm, 0, NULL, &fe));
  PetscCall(PetscFEGetDimension((PetscFE)fe, &nodes));
  nodes /= dim;
  PetscCheck(perCell >= nodes, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "%" PetscInt_FMT " particles cannot determine the velocity at the %" PetscInt_FMT
             " nodes of a cell, so the "
             "mass matrix is singular or nearly so; use -particles %" PetscInt_FMT " or more, or a lower -degree",
             perCell, nodes, nodes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PickPosition(DM dm, PetscRandom random, PetscInt cell, PetscReal x[])
{
  PetscReal xi[3], sum;
  PetscInt  dim;
  PetscBool simplex;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMPlexIsSimplex(dm, &simplex));
  do {
    sum = 0;
    for (PetscInt d = 0; d < dim; d++) {
      PetscCall(PetscRandomGetValueReal(random, &xi[d]));
      sum += xi[d];
      xi[d] = 2 * xi[d] - 1;
    }
  } while (simplex && sum > 1);
  PetscCall(DMPlexReferenceToCoordinates(dm, cell, 1, xi, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* totals: the mass and the momentum, on all ranks. */
static PetscErrorCode Fill(DM dm, DM swarm, PetscInt perCell, PetscReal totals[4])
{
  const char   *names[4] = {DMSwarmPICField_coor, "mass", "velocity"};
  PetscReal    *x, *mass, *velocity;
  PetscInt      dim, count, *cells;
  void        **arrays[4] = {(void **)&x, (void **)&mass, (void **)&velocity, (void **)&cells};
  DMSwarmCellDM active;
  PetscRandom   random;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &count));
  PetscCall(PetscIntMultError(count, perCell, &count));
  PetscCall(DMSwarmSetLocalSizes(swarm, count, 0));
  PetscCall(DMSwarmGetCellDMActive(swarm, &active));
  PetscCall(DMSwarmCellDMGetCellID(active, &names[3]));
  PetscCall(PetscRandomCreate(PETSC_COMM_WORLD, &random));
  for (int k = 0; k < 4; k++) PetscCall(DMSwarmGetField(swarm, names[k], NULL, NULL, arrays[k]));
  for (PetscInt p = 0; p < count; p++) {
    cells[p] = p / perCell;
    PetscCall(PickPosition(dm, random, cells[p], &x[p * dim]));
    PetscCall(Velocity(dim, 0, &x[p * dim], dim, &velocity[p * dim], NULL));
    mass[p] = 2 + PetscCosReal(3 * x[p * dim]);
    totals[0] += mass[p];
    for (PetscInt c = 0; c < dim; c++) totals[1 + c] += mass[p] * velocity[p * dim + c];
  }
  for (int k = 0; k < 4; k++) PetscCall(DMSwarmRestoreField(swarm, names[k], NULL, NULL, arrays[k]));
  PetscCall(PetscRandomDestroy(&random));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, totals, 4, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSwarm(DM dm, PetscInt dim, DM *swarm)
{
  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, swarm));
  PetscCall(DMSetType(*swarm, DMSWARM));
  PetscCall(DMSetDimension(*swarm, dim));
  PetscCall(DMSwarmSetType(*swarm, DMSWARM_PIC));
  PetscCall(DMSwarmSetCellDM(*swarm, dm));
  PetscCall(DMSwarmRegisterPetscDatatypeField(*swarm, "mass", 1, PETSC_REAL));
  PetscCall(DMSwarmRegisterPetscDatatypeField(*swarm, "velocity", dim, PETSC_REAL));
  PetscCall(DMSwarmFinalizeFieldRegister(*swarm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The active fields make the mass matrix. The passive outputs are the momenta and the masses of the nodes. */
static PetscErrorCode CreateOperator(DM dm, DM swarm, PetscInt dim, Vec momenta, Vec masses, CeedGenOperator *op)
{
  CeedGenFunction    function;
  CeedGenDomain      particles;
  CeedGenRestriction field;

  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreate(Deposit_loc, &function));
  PetscCall(CeedGenFunctionAddInput(function, "u", dim, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddInput(function, "mass", 1, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenFunctionAddInput(function, "velocity", dim, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenFunctionAddOutput(function, "v", dim, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddOutput(function, "momenta", dim, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddOutput(function, "masses", dim, CEEDGEN_EVAL_VALUE));

  PetscCall(CeedGenDomainCreateSwarm(swarm, &particles));
  PetscCall(CeedGenRestrictionCreatePlex(particles, dm, 0, &field));
  PetscCall(CeedGenOperatorCreate(particles, function, op));
  PetscCall(CeedGenOperatorSetSwarmField(*op, "mass", "mass"));
  PetscCall(CeedGenOperatorSetSwarmField(*op, "velocity", "velocity"));
  PetscCall(CeedGenOperatorSetField(*op, "momenta", field, NULL, momenta));
  PetscCall(CeedGenOperatorSetField(*op, "masses", field, NULL, masses));
  PetscCall(CeedGenOperatorSetField(*op, NULL, field, NULL, CEEDGEN_ACTIVE));

  PetscCall(CeedGenRestrictionDestroy(&field));
  PetscCall(CeedGenDomainDestroy(&particles));
  PetscCall(CeedGenFunctionDestroy(&function));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The momentum is kept as well as the system is solved. */
static PetscErrorCode Solve(CeedGenOperator op, Vec momenta, Vec u)
{
  KSP ksp;
  Mat M;

  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorCreateMat(op, &M));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, M, M));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, momenta, u));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&M));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTotal(const char name[], Vec nodal, PetscInt component, PetscReal expected)
{
  PetscScalar sums[3];

  PetscFunctionBeginUser;
  PetscCall(VecStrideSumAll(nodal, sums));
  const double change = PetscAbsReal(sums[component] / expected - 1);

  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-11s %.15e on the particles, %.15e on the mesh: changed by %.1e\n", name,
                        (double)expected, (double)sums[component], change));
  PetscCheck(change < 1e-12, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "%s is not conserved", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const   names[] = {"Momentum x", "Momentum y", "Momentum z"};
  PetscSimplePointFn *exact[] = {Velocity};
  PetscInt            dim, degree = 2, perCell;
  PetscReal           totals[4] = {0}, error;
  CeedGenOperator     op;
  DM                  dm, swarm;
  Vec                 u, work, momenta, masses;

  PetscFunctionBeginUser;
  /* Defaults, which the command line overrides */
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_simplex 0 -ksp_type cg -pc_type jacobi -ksp_rtol 1e-14"));
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CeedGenInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &degree, NULL));
  PetscCall(CreateSpace(degree, &dm));
  PetscCall(DMGetDimension(dm, &dim));
  perCell = 4 * PetscPowInt(degree + 1, dim);
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-particles", &perCell, NULL));
  PetscCall(CheckParticles(dm, dim, perCell));
  PetscCall(CreateSwarm(dm, dim, &swarm));
  PetscCall(Fill(dm, swarm, perCell, totals));

  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(VecDuplicate(u, &work));
  PetscCall(VecDuplicate(u, &momenta));
  PetscCall(VecDuplicate(u, &masses));
  PetscCall(CreateOperator(dm, swarm, dim, momenta, masses, &op));
  PetscCall(CeedGenOperatorApply(op, u, work));
  PetscCall(Solve(op, momenta, u));

  PetscCall(CheckTotal("Mass", masses, 0, totals[0]));
  PetscCall(VecPointwiseMult(work, masses, u));
  for (PetscInt c = 0; c < dim; c++) PetscCall(CheckTotal(names[c], work, c, totals[1 + c]));
  PetscCall(DMComputeL2Diff(dm, 0, exact, NULL, u, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "L2 error: %.4e\n", (double)error));

  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(VecDestroy(&masses));
  PetscCall(VecDestroy(&momenta));
  PetscCall(VecDestroy(&work));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&swarm));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
