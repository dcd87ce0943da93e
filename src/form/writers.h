/* The target of a transfer between two levels. Each of its entries is kept in one cell of one rank, and masked in all
   others, so that adding sets it. */
#pragma once

#include "form/level.h"

typedef struct {
  DofMap         map; /* on the cells that both levels have */
  Numbering      numbering;
  Space          space; /* the level's; or, where only owners write, one without ghosts, which sends no messages */
  int           *order; /* for DofMapListCells(); the caller's */
  unsigned char *taken; /* for each place: the last pass in which a cell took it, or the most if it is another rank's */
  unsigned char  pass;
} Writers;

/* Collective. */
PetscErrorCode WritersCreate(const FormLevel *from, const FormLevel *to, Writers *writers);
PetscErrorCode WritersDestroy(Writers *writers);

/* The function of an IndexSource, whose context is the Writers. */
PetscErrorCode WritersList(void *context, PetscInt first, PetscInt count, int indices[]);
