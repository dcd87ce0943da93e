#include "pc/coarse.h"
#include "pc/smoother.h"
#include <petsc/private/pcimpl.h>

/* A level for each of the program's meshes. */
static PetscErrorCode SetUpGeometric(const Hierarchy *h, KSP solver, PC inner)
{
  PetscInt count = 0;
  DM       dm, mesh;

  PetscFunctionBegin;
  PetscCall(HierarchyCreateMeshes(h, &dm));
  for (mesh = dm; mesh; count++) PetscCall(DMGetCoarseDM(mesh, &mesh));
  PetscCall(KSPSetDM(solver, dm));
  PetscCall(KSPSetDMActive(solver, KSP_DMACTIVE_ALL, PETSC_FALSE));
  PetscCall(DMDestroy(&dm));
  PetscCall(PCSetType(inner, PCMG));
  PetscCall(PCMGSetLevels(inner, count, NULL));
  PetscCall(PCMGSetGalerkin(inner, PC_MG_GALERKIN_BOTH));
  for (PetscInt k = 1; k < count; k++) {
    PetscCall(PCMGGetSmoother(inner, k, &solver));
    PetscCall(SmootherSetDefaults(solver, h->levels[0].mat));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A PCMG of one level has made its solver a smoother, with a fixed count and no norm: undo that. */
PetscErrorCode CoarseSolverSetFromOptions(PC pc, const Hierarchy *h, KSP solver)
{
  void *test;
  PC    inner;
  char  type[64] = "";

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(((PetscObject)pc)->options, ((PetscObject)pc)->prefix, "-mg_coarse_pc_type", type,
                                  sizeof type, NULL));
  PetscCall(KSPSetOptionsPrefix(solver, ((PetscObject)pc)->prefix));
  PetscCall(KSPAppendOptionsPrefix(solver, "mg_coarse_"));
  PetscCall(KSPSetType(solver, KSPPREONLY));
  PetscCall(KSPSetTolerances(solver, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, PETSC_DETERMINE));
  PetscCall(KSPSetNormType(solver, KSP_NORM_DEFAULT));
  PetscCall(KSPConvergedDefaultCreate(&test));
  PetscCall(KSPSetConvergenceTest(solver, KSPConvergedDefault, test, KSPConvergedDefaultDestroy));
  PetscCall(KSPSetDM(solver, h->levels[0].dm));
  PetscCall(KSPSetDMActive(solver, KSP_DMACTIVE_ALL, PETSC_FALSE));
  PetscCall(KSPGetPC(solver, &inner));
  PetscCall(!strcmp(type, PCMG) ? SetUpGeometric(h, solver, inner) : PCSetType(inner, PCGAMG));
  PetscCall(KSPSetFromOptions(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseSolverGuardSingular(PC mg, Mat coarsest)
{
  MatNullSpace space;
  PetscBool    multigrid, chosen;
  PetscInt     count = 0;
  KSP          solver;
  PC           inner;

  PetscFunctionBegin;
  PetscCall(MatGetNullSpace(coarsest, &space));
  PetscCall(PCMGGetCoarseSolve(mg, &solver));
  PetscCall(KSPGetPC(solver, &inner));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)inner, &multigrid, PCGAMG, PCMG, ""));
  if (space && multigrid) PetscCall(PCMGGetLevels(inner, &count));
  if (count < 2) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCMGGetCoarseSolve(inner, &solver));
  PetscCall(KSPGetPC(solver, &inner));
  PetscCall(PetscOptionsHasName(((PetscObject)inner)->options, ((PetscObject)inner)->prefix, "-pc_type", &chosen));
  if (!chosen) PetscCall(PCSetType(inner, PCSVD));
  PetscFunctionReturn(PETSC_SUCCESS);
}
