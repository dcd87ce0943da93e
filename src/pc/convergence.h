/* Keeps a multigrid cycle that amplifies errors from passing for a preconditioner. Such a cycle inflates the first
   preconditioned residual, so that a Krylov method meets its relative tolerance far from the solution. Every call is
   collective. */
#pragma once

#include <petscksp.h>

typedef struct {
  PC        pc, mg;   /* borrowed: the one that the user sees, and the one that cycles */
  PetscBool definite; /* none of its smoothers amplifies */
  PetscBool tested;   /* a solve with a convergence test is under way */
  PetscBool measured; /* the next two, by power iteration, which runs only if there is a doubt */
  PetscBool amplifies;
  PetscReal gain; /* the most by which one cycle has grown an error */
} Cycle;

/* Between these two, the KSP converges only if the cycle is sound or the true residual agrees. */
PetscErrorCode CycleBeginSolve(Cycle *cycle, KSP ksp);
PetscErrorCode CycleEndSolve(Cycle *cycle, KSP ksp);

/* Before an application. Where no convergence test is in reach, as in a block of a fieldsplit, says whether the cycle
   amplifies enough to deceive one. */
PetscErrorCode CycleIsUnusable(Cycle *cycle, PetscBool *unusable);
