/* The spaces, transfers and matrices of p-multigrid. Level 0 is the coarsest, as in PCMG. Every call is collective. */
#pragma once

#include "form/level.h"
#include "mat/shell.h"

enum { MAX_LEVELS = 32 };

typedef struct {
  PetscInt  degree, size; /* the second counts the unknowns on all ranks */
  FormLevel field;
  Mat       mat;          /* matrix-free; on the finest level, the given matrix again, with the nodes as blocks */
  Mat       prolongation; /* from the level below */
} MultigridLevel;

typedef struct {
  PetscInt        count, numBuilt, components;
  MultigridLevel *levels; /* those in use, which are the last of the next */
  MultigridLevel  built[MAX_LEVELS];
  void           *space;      /* shared: that of the operator for which it was built */
  DM              coarsestDM; /* once needed */
  Mat             injection;  /* from the finest level to the coarsest, once needed */
} Hierarchy;

/* The terms of a matrix that can be coarsened, or an error. */
PetscErrorCode MatGetWeakForm(Mat mat, const OperatorSum **sum);

/* The coarser levels have those of the given degrees that are below the DM's; with none given, the degree halves. */
PetscErrorCode HierarchyCreate(Mat mat, DM dm, PetscInt numDegrees, const PetscInt degrees[], Hierarchy *hierarchy);
PetscErrorCode HierarchyDestroy(Hierarchy *hierarchy);

/* Leaves the levels below this one of `built` out of use. They are still updated. */
PetscErrorCode HierarchySetCoarsest(Hierarchy *hierarchy, PetscInt coarsest);

/* Whether it can be updated from this matrix. */
PetscErrorCode HierarchyFits(const Hierarchy *hierarchy, Mat mat, PetscBool *fits);

/* Whether the last update was from a matrix with the same coefficients. */
PetscErrorCode HierarchyIsCurrent(const Hierarchy *hierarchy, Mat mat, PetscBool *current);

/* Gives every level's matrix the coefficients of this one. */
PetscErrorCode HierarchyUpdate(Hierarchy *hierarchy, Mat mat);

/* Start to compile the kernels of the default cycle: the levels' matrices; and their diagonals and transfers. */
PetscErrorCode HierarchyAnnounceLevels(const Hierarchy *hierarchy);
PetscErrorCode HierarchyAnnounceRest(const Hierarchy *hierarchy);

/* Starts to compile what HierarchyInject() needs. */
PetscErrorCode HierarchyPrepareInjection(Hierarchy *hierarchy);

/* The values at the coarsest nodes. */
PetscErrorCode HierarchyInject(Hierarchy *hierarchy, Vec finest, Vec coarsest);

/* Borrowed. The levels need no DMs, so this one is made in the first call. */
PetscErrorCode HierarchyGetCoarsestDM(Hierarchy *hierarchy, DM *dm);

/* A new DM with the coarsest level's space and the coarser meshes of the finest, for geometric multigrid. */
PetscErrorCode HierarchyCreateMeshes(Hierarchy *hierarchy, DM *dm);
