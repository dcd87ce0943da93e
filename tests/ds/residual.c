/* The residual against PETSc's: called directly, and as SNES and TS take it over. */
// run: transient 2 cpu,emulator,gpu -cases transient
// run: triangles-rt-surface-hanging 1 cpu,gpu -cases triangles,rt,surface,hanging
// run: regions-and-periodic 2 cpu,gpu -cases nested,materials,periodic
// run: empty-rank 3 cpu,gpu -cases empty_rank -boundary top
// run: tensor-cells 2 gpu -cases segments,quads,hexes,curved,few_points,lobatto,lopsided,uneven,one_across,overlap
// run: simplices-and-conditions 2 gpu -cases tets,prisms,facets,curve,stokes,scaled,bdm,robin,rotated
// run: mixed-spaces-3d 2 gpu -cases three,stokes_3d,rt_hexes,rt_tets,nedelec
#include "support/compare.h"
#include <petscts.h>

#define NEW_FACTOR 0.7

/* Who has computed a residual since the start. */
typedef struct {
  PetscInt ours, petsc;
} Counts;

static PetscErrorCode Count(Counts *counts)
{
  PetscFunctionBeginUser;
  PetscCall(TestCountEvent("CeedGenResidual", &counts->ours));
  PetscCall(TestCountEvent("DMPlexResidualFE", &counts->petsc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckWhoComputed(const char *what, Counts before, PetscBool ours)
{
  Counts now;

  PetscFunctionBeginUser;
  PetscCall(Count(&now));
  PetscCheck((now.ours > before.ours) == ours && (now.petsc > before.petsc) != ours, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "%s: %" PetscInt_FMT " residuals by ceedgen and %" PetscInt_FMT " by PETSc, and only %s was expected",
             what, now.ours - before.ours, now.petsc - before.petsc, ours ? "ceedgen" : "PETSc");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool HasKernels(const TestProblem *problem)
{
  return problem->layout != TEST_HANGING;
}

/* Both routines add to what is there, constrained entries and ghosts included. */
static PetscErrorCode CheckDirect(const char *what, TestSystem *s, DM oracle, PetscBool transient)
{
  Vec     found, expected;
  Counts  before;
  DMField field;
  DMLabel hidden;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(s->u, &found));
  PetscCall(VecDuplicate(s->u, &expected));
  PetscCall(TestRandomFill(&s->random, found));
  PetscCall(VecScale(found, 0.01));
  PetscCall(VecCopy(found, expected));
  PetscCall(Count(&before));
  if (transient) PetscCall(CeedGenComputeIFunctionFEM(s->dm, s->time, s->u, s->u_t, found, NULL));
  else PetscCall(CeedGenComputeResidualFEM(s->dm, s->u, found, NULL));
  PetscCall(CheckWhoComputed(what, before, HasKernels(&s->problem)));
  PetscCall(DMGetCoordinateField(oracle, &field)); /* collective, but PETSc asks for it only on ranks with cells */
  PetscCall(TestHideOverlap(oracle, &hidden));
  if (transient) PetscCall(DMPlexTSComputeIFunctionFEM(oracle, s->time, s->u, s->u_t, expected, NULL));
  else PetscCall(DMPlexSNESComputeResidualFEM(oracle, s->u, expected, NULL));
  PetscCall(TestShowOverlap(oracle, &hidden));
  PetscCall(TestCompareVecs(what, found, expected, 0));
  PetscCall(VecDestroy(&found));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeBySNES(DM dm, Vec u, Vec F)
{
  SNES snes;

  PetscFunctionBeginUser;
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, dm));
  PetscCall(DMPlexSetSNESLocalFEM(dm, PETSC_FALSE, NULL));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(SNESComputeFunction(snes, u, F));
  PetscCall(SNESDestroy(&snes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeByTS(DM dm, Vec u, Vec F)
{
  TS ts;

  PetscFunctionBeginUser;
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetDM(ts, dm));
  PetscCall(TSSetType(ts, TSBEULER));
  PetscCall(DMTSSetBoundaryLocal(dm, DMPlexTSComputeBoundary, NULL));
  PetscCall(DMTSSetIFunctionLocal(dm, DMPlexTSComputeIFunctionFEM, NULL));
  PetscCall(DMTSSetIJacobianLocal(dm, DMPlexTSComputeIJacobianFEM, NULL));
  PetscCall(TSSetFromOptions(ts));
  PetscCall(TSComputeIFunction(ts, 0.3, u, u, F, PETSC_FALSE));
  PetscCall(TSDestroy(&ts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the take-over turned off, and then with the default. */
static PetscErrorCode CheckSolver(const char *what, TestSystem *s, PetscErrorCode (*compute)(DM, Vec, Vec))
{
  DMLabel hidden = NULL;
  Vec     u, F[2];
  Counts  before;

  PetscFunctionBeginUser;
  PetscCall(DMSetMatType(s->dm, MATCEEDGEN));
  PetscCall(DMCreateGlobalVector(s->dm, &u));
  PetscCall(TestRandomFill(&s->random, u));
  for (int on = 0; on < 2; on++) {
    if (on) PetscCall(PetscOptionsClearValue(NULL, "-snes_ceedgen_residual"));
    else PetscCall(PetscOptionsSetValue(NULL, "-snes_ceedgen_residual", "0"));
    PetscCall(VecDuplicate(u, &F[on]));
    PetscCall(Count(&before));
    if (!on) PetscCall(TestHideOverlap(s->dm, &hidden));
    PetscCall(compute(s->dm, u, F[on]));
    PetscCall(TestShowOverlap(s->dm, &hidden));
    PetscCall(CheckWhoComputed(what, before, on && HasKernels(&s->problem)));
  }
  PetscCall(TestCompareVecs(what, F[1], F[0], 0));
  PetscCall(VecDestroy(&F[0]));
  PetscCall(VecDestroy(&F[1]));
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc keeps the geometry of a DM's first residual, so the oracle is a twin that has moved before its first. */
static PetscErrorCode CheckMovedMesh(TestSystem *system)
{
  TestSystem twin;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(&system->problem, &twin));
  PetscCall(TestSystemSetLoads(&twin));
  PetscCall(TestSystemSetConstant(&twin, TEST_FACTOR, NEW_FACTOR));
  if (twin.auxiliary) PetscCall(VecCopy(system->auxiliary, twin.auxiliary));
  PetscCall(TestMeshWarp(&twin.problem, twin.dm));
  PetscCall(TestMeshWarp(&twin.problem, system->dm));
  PetscCall(CheckDirect("On the moved mesh", system, twin.dm, PETSC_FALSE));
  PetscCall(TestSystemDestroy(&twin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const TestProblem *problem)
{
  const PetscBool transient = problem->transient != 0;
  TestSystem      system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemSetLoads(&system));
  PetscCall(CheckDirect("The residual", &system, system.dm, transient));
  PetscCall(TestSystemSetConstant(&system, TEST_FACTOR, NEW_FACTOR));
  PetscCall(TestSystemRandomize(&system, system.u));
  if (system.auxiliary) PetscCall(TestSystemRandomize(&system, system.auxiliary));
  PetscCall(CheckDirect("With other constants and state", &system, system.dm, transient));
  if (transient) PetscCall(CheckSolver("Under TS", &system, ComputeByTS));
  else PetscCall(CheckSolver("Under SNES", &system, ComputeBySNES));
  if (problem->geometry >= TEST_MULTILINEAR) PetscCall(CheckMovedMesh(&system));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
