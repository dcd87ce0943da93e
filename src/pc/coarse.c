#include "pc/coarse.h"
#include "pc/aggregates.h"
#include "pc/direct.h"
#include "pc/galerkin.h"
#include "pc/inner.h"
#include "pc/smoother.h"
#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>

/* A level for each of the program's meshes. */
static PetscErrorCode SetUpGeometric(Hierarchy *h, KSP solver, PC inner)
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
    PetscCall(SmootherSetDefaults(solver, h->levels[0].mat, (Smoothing){SMOOTHER_JACOBI, 3}));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseSolverSetDM(Hierarchy *h, KSP solver)
{
  PetscBool plex;
  DM        dm;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)solver->dm, DMPLEX, &plex));
  if (plex) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HierarchyGetCoarsestDM(h, &dm));
  PetscCall(KSPSetDM(solver, dm));
  PetscCall(KSPSetDMActive(solver, KSP_DMACTIVE_ALL, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether it is known to have no use for a DM. GAMG hands its own to its finest smoother. */
static PetscErrorCode IsAlgebraic(PC pc, PetscBool *algebraic)
{
  PetscBool chosen;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, algebraic, PCGAMG, PCHYPRE, PCLU, PCCHOLESKY, ""));
  PetscCall(HasAnyOption((PetscObject)pc, (const char *const[]){"-mg_levels_pc_type", NULL}, &chosen));
  *algebraic = *algebraic && !chosen;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A PCMG of one level has made its solver a smoother, with a fixed count and no norm: undo that. */
PetscErrorCode CoarseSolverSetFromOptions(PC pc, Hierarchy *h, const Choice *choice, KSP solver)
{
  void       *test;
  PC          inner;
  char        type[64]  = "";
  PetscBool   algebraic = PETSC_TRUE;
  PetscMPIInt size;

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
  PetscCall(KSPGetPC(solver, &inner));
  if (choice->direct)
    PetscCall(PCSetDirect(inner, FormLevelGetSpace(&h->levels->field)->backend, choice->dissection,
                          choice->survey.skew < 1e-9));
  else PetscCall(!strcmp(type, PCMG) ? SetUpGeometric(h, solver, inner) : PCSetType(inner, PCGAMG));
  PetscCall(KSPSetFromOptions(solver));
  PetscCall(GAMGUseBlockProducts(inner)); /* first, as the direct aggregates end by restoring the methods they found */
  /* Large aggregates lock worst */
  PetscCall(choice->locks && !choice->given.coarseSolver ? PCGAMGSetAggressiveLevels(inner, 0)
                                                         : GAMGUseDirectAggregates(inner));
  if (!choice->direct) PetscCall(IsAlgebraic(inner, &algebraic));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)pc), &size));
  if (!algebraic || size > 1) PetscCall(CoarseSolverSetDM(h, solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseSolverSetSmoothers(PC mg, const Choice *choice)
{
  PetscInt count;
  KSP      solver;
  PC       inner;

  PetscFunctionBegin;
  PetscCall(PCMGGetCoarseSolve(mg, &solver));
  PetscCall(KSPGetPC(solver, &inner));
  if (choice->twice) PetscCall(PCMGMultiplicativeSetCycles(inner, 2));
  if (choice->direct || !choice->algebraic.steps) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCMGGetLevels(inner, &count));
  for (PetscInt k = 1; k < count; k++) {
    PetscCall(PCMGGetSmoother(inner, k, &solver));
    PetscCall(SmootherSetDefaults(solver, NULL, choice->algebraic));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* GAMG ends in a block with an LU factorisation, which shifts a pivot below an absolute limit. A small one needs no
   ordering, for which the host would wait for a GPU in each solve. */
static PetscErrorCode AdjustFactorization(PC pc)
{
  PetscBool blocks, chosen;
  PetscInt  count;
  PetscReal norm;
  KSP      *solvers;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCBJACOBI, &blocks));
  PetscCall(HasAnyOption((PetscObject)pc,
                         (const char *const[]){"-sub_pc_factor_zeropivot", "-sub_pc_factor_mat_ordering_type", NULL},
                         &chosen));
  if (!blocks || chosen || !pc->setupcalled) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatNorm(pc->pmat, NORM_INFINITY, &norm));
  PetscCall(PCBJacobiGetSubKSP(pc, &count, NULL, &solvers));
  for (PetscInt k = 0; k < count && isnormal(norm); k++)
    PetscCall(PCFactorSetZeroPivot(solvers[k]->pc, 100 * PETSC_MACHINE_EPSILON * PetscMin(norm, 1)));
  for (PetscInt k = 0; k < count && pc->pmat->rmap->N < 300; k++)
    if (!solvers[k]->pc->setupcalled) PetscCall(PCFactorSetMatOrderingType(solvers[k]->pc, MATORDERINGNATURAL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseSolverGuardPivots(KSP solver, Mat coarsest)
{
  MatNullSpace space;
  PetscBool    multigrid, chosen;
  PetscInt     count = 0;
  PC           inner;

  PetscFunctionBegin;
  PetscCall(MatGetNullSpace(coarsest, &space));
  PetscCall(KSPGetPC(solver, &inner));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)inner, &multigrid, PCGAMG, PCMG, ""));
  if (multigrid) PetscCall(PCMGGetLevels(inner, &count));
  if (count < 2) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCMGGetCoarseSolve(inner, &solver));
  PetscCall(KSPGetPC(solver, &inner));
  PetscCall(PetscOptionsHasName(((PetscObject)inner)->options, ((PetscObject)inner)->prefix, "-pc_type", &chosen));
  PetscCall(space && !chosen ? PCSetType(inner, PCSVD) : AdjustFactorization(inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}
