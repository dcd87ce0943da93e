/* The cells of each region and the facets of each natural condition that this rank integrates over. Each counts once on
   all ranks together. PETSc's own routines count overlap cells and the facets between ranks on each rank that has them,
   and boundary terms once for each region. Where the residual is theirs, the Jacobian must count as it does. */
#pragma once

#include "plex/selection.h"
#include "plex/signature.h"
#include <petsc/private/petscdsimpl.h>

typedef struct {
  Shared      shared;
  Signature   signature;
  PetscInt64  version; /* grows whenever the selections are made again */
  PetscInt    numRegions, count;
  Selection  *selections; /* the regions, and then each value of each natural condition that has terms */
  DSBoundary *conditions; /* of each selection; borrowed from the DM, whose signature shows when they go */
  int         repeats;    /* how often boundary terms are added */
  PetscBool   likePETSc;  /* the count is that of PETSc's residual */
  PetscBool   differs;    /* on some rank, PETSc's routines do not count each cell and facet once */
} * Coverage;

/* Collective. Brings what the DM keeps up to date, and lends it. It is empty with finite volumes or cohesive cells. */
PetscErrorCode CoverageGet(DM dm, Coverage *coverage);

/* Who computes the residual of a DM's SNES or TS. A program's own callback is taken to wrap PETSc's routine, until it
   calls ours. */
typedef enum { RESIDUAL_BY_CEEDGEN, RESIDUAL_BY_PETSC, RESIDUAL_BY_PROGRAM } ResidualSource;

PetscErrorCode NoteResidualSource(DM dm, ResidualSource source);
PetscErrorCode NoteResidualCall(DM dm);
