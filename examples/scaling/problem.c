/* -div grad u = f with u = 0 on the boundary, through PetscDS. The constants are the box's lengths L_d, and the
   solution is the product of 4 s_d (1 - s_d), where s_d = x_d / L_d. */
#include "scaling.h"
#include <petscsf.h>

#define POINT_STATE \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[], \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[], \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t

/* The residual at u = 0, but for its sign. */
static void Source(POINT_STATE, const PetscReal x[], PetscInt n, const PetscScalar L[], PetscScalar f0[])
{
  PetscReal arch[DIM];

  for (PetscInt d = 0; d < DIM; d++) arch[d] = 4 * x[d] * (L[d] - x[d]) / PetscSqr(L[d]);
  f0[0] = 0;
  for (PetscInt d = 0; d < DIM; d++) f0[0] += 8 / PetscSqr(L[d]) * arch[(d + 1) % DIM] * arch[(d + 2) % DIM];
}

static void Laplace(POINT_STATE, PetscReal shift, const PetscReal x[], PetscInt n, const PetscScalar L[],
                    PetscScalar g3[])
{
  for (PetscInt d = 0; d < DIM; d++) g3[d * DIM + d] = 1;
}

/* The integral of |grad u|^2. Over [0, 1], the square of 4 s (1 - s) gives 8/15, and that of its derivative 16/3. */
static PetscReal ExactEnergy(const Box *box)
{
  PetscReal volume = 1, sum = 0;

  for (PetscInt d = 0; d < DIM; d++) {
    volume *= BoxLength(box, d);
    sum += 16.0 / 3 * PetscSqr(8.0 / 15 / BoxLength(box, d));
  }
  return volume * sum;
}

static PetscErrorCode SetWeakForm(const Box *box, PetscFE fe, DM dm)
{
  const PetscInt wall         = WALL;
  PetscScalar    lengths[DIM] = {BoxLength(box, 0), BoxLength(box, 1), BoxLength(box, 2)};
  PetscDS        ds;
  DMLabel        label;

  PetscFunctionBeginUser;
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetConstants(ds, DIM, lengths));
  PetscCall(PetscDSSetResidual(ds, 0, Source, NULL));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, Laplace));
  PetscCall(DMGetLabel(dm, "marker", &label));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "wall", label, 1, &wall, 0, 0, NULL, NULL, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* VecSetRandom() would start cuRAND on a GPU. */
static PetscErrorCode FillRough(Vec x)
{
  PetscScalar *values;
  PetscInt     size;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(x, &size));
  PetscCall(VecGetArrayWrite(x, &values));
  for (PetscInt64 i = 0; i < size; i++) values[i] = (double)(i * 7919 % 2001) / 1000 - 1;
  PetscCall(VecRestoreArrayWrite(x, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemCreate(MPI_Comm comm, const Box *box, PetscFE fe, VecType vec_type, Problem *problem)
{
  PetscFunctionBeginUser;
  *problem = (Problem){.box = *box};
  PetscCall(MeshCreate(comm, box, &problem->dm));
  PetscCall(DMSetVecType(problem->dm, vec_type));
  PetscCall(DMSetMatType(problem->dm, MATCEEDGEN));
  PetscCall(SetWeakForm(box, fe, problem->dm));
  PetscCall(DMCreateLocalVector(problem->dm, &problem->state));
  PetscCall(DMCreateGlobalVector(problem->dm, &problem->x));
  PetscCall(VecDuplicate(problem->x, &problem->y));
  PetscCall(FillRough(problem->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemSetUpMatrix(Problem *problem)
{
  PetscFunctionBeginUser;
  PetscCall(DMCreateMatrix(problem->dm, &problem->A));
  PetscCall(MatCeedGenSetStrict(problem->A, PETSC_TRUE));
  PetscCall(CeedGenComputeJacobianFEM(problem->dm, problem->state, problem->A, problem->A, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FormLoad(Problem *problem)
{
  Vec local;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLocalVector(problem->dm, &local));
  PetscCall(CeedGenComputeResidualFEM(problem->dm, problem->state, local, NULL));
  PetscCall(VecZeroEntries(problem->x));
  PetscCall(DMLocalToGlobal(problem->dm, local, ADD_VALUES, problem->x));
  PetscCall(VecDestroy(&local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemSetUpSolver(Problem *problem)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(FormLoad(problem));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)problem->dm), &problem->ksp));
  PetscCall(KSPSetOperators(problem->ksp, problem->A, problem->A));
  PetscCall(KSPSetType(problem->ksp, KSPCG));
  PetscCall(KSPGetPC(problem->ksp, &pc));
  PetscCall(PCSetType(pc, PCCEEDPMG));
  PetscCall(KSPSetTolerances(problem->ksp, 1e-8, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetFromOptions(problem->ksp));
  PetscCall(KSPSetUp(problem->ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemMultiply(Problem *problem)
{
  return MatMult(problem->A, problem->x, problem->y);
}

PetscErrorCode ProblemSolve(Problem *problem)
{
  KSPConvergedReason reason;

  PetscFunctionBeginUser;
  PetscCall(KSPSolve(problem->ksp, problem->x, problem->y));
  PetscCall(KSPGetConvergedReason(problem->ksp, &reason));
  PetscCheck(reason > 0, PetscObjectComm((PetscObject)problem->ksp), PETSC_ERR_NOT_CONVERGED,
             "The solve ended with %s; -ksp_monitor shows its course", KSPConvergedReasons[reason]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemGetError(const Problem *problem, PetscReal *error)
{
  PetscScalar energy;

  PetscFunctionBeginUser;
  PetscCall(VecDot(problem->x, problem->y, &energy));
  *error = PetscAbsReal(energy / ExactEnergy(&problem->box) - 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A brick's ghosts come from the bricks above it and its own entries go to those below, so no rank counts twice. */
PetscErrorCode ProblemGetHalo(const Problem *problem, PetscInt *ghosts, PetscInt *neighbours)
{
  const PetscInt *leaves;
  PetscInt        count;
  PetscMPIInt     above, below;
  PetscSection    section;
  PetscSF         sf;

  PetscFunctionBeginUser;
  PetscCall(DMGetLocalSection(problem->dm, &section));
  PetscCall(DMGetPointSF(problem->dm, &sf));
  PetscCall(PetscSFSetUp(sf));
  PetscCall(PetscSFGetGraph(sf, NULL, &count, &leaves, NULL));
  *ghosts = 0;
  for (PetscInt i = 0; i < count; i++) {
    PetscInt all, constrained;

    PetscCall(PetscSectionGetDof(section, leaves ? leaves[i] : i, &all));
    PetscCall(PetscSectionGetConstraintDof(section, leaves ? leaves[i] : i, &constrained));
    *ghosts += all - constrained;
  }
  PetscCall(PetscSFGetRootRanks(sf, &above, NULL, NULL, NULL, NULL));
  PetscCall(PetscSFGetLeafRanks(sf, &below, NULL, NULL, NULL));
  *neighbours = above + below;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProblemDestroy(Problem *problem)
{
  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(&problem->ksp));
  PetscCall(VecDestroy(&problem->y));
  PetscCall(VecDestroy(&problem->x));
  PetscCall(VecDestroy(&problem->state));
  PetscCall(MatDestroy(&problem->A));
  PetscCall(DMDestroy(&problem->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
