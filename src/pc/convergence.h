/* Keeps a multigrid cycle that amplifies errors from passing for a preconditioner. Such a cycle inflates the first
   preconditioned residual, so that a Krylov method meets its relative tolerance far from the solution. Every call is
   collective. */
#pragma once

#include <petscksp.h>

typedef struct {
  PC        pc, mg;   /* borrowed: the one that the user sees, and the one that cycles */
  PetscBool mixed;    /* it is a sweep over several fields, whose preconditioned norm adds up different units */
  PetscBool definite; /* none of its smoothers amplifies */
  PetscBool measured; /* the next two, by power iteration, which runs only if there is a doubt */
  PetscBool amplifies;
  PetscReal gain;     /* the most by which one cycle has grown an error */
  PetscReal contrast; /* between the matrix's diagonal entries; 0 until a solve needs it */
} Cycle;

/* The presolve method of ceedpmg, and of each PC that may have one inside it. It makes the solve known to the cycle. */
PetscErrorCode PCPreSolve_Track(PC pc, KSP ksp, Vec b, Vec x);

/* Whether a sound cycle for one field has diagonal entries so far apart that an error can hide from it. */
PetscErrorCode CycleHasHighContrast(Cycle *cycle, PetscBool *high);

/* Lets the cycle's own KSP converge only if the true residual agrees, or the cycle is sound and of one field (a high
   contrast then prolongs the solve, and fails it if the residual has grown); and those around it too, if it amplifies.
   If none of them has a convergence test, says whether it amplifies enough to deceive any other. */
PetscErrorCode CycleBeginApply(Cycle *cycle, PetscBool *unusable);

/* What a preconditioner that is linear only to a few digits does to the solve that is under way. GMRES would claim more
   digits than it has, while CG and the flexible methods reach their tolerance. It harms one of those that is slow, or
   has failed with it; the latter is repeated. Not collective. */
typedef enum { ROUNDING_DECEIVES, ROUNDING_TOLERATED, ROUNDING_HARMS } Rounding;

PetscErrorCode SolveGetRounding(PC pc, Rounding *rounding);

/* Tells a solve that tolerates it that it has had such a cycle. */
void SolveNoteRounding(void);
