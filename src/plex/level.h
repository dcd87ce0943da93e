/* A one-field operator on another space of the same mesh, and the transfers between two such spaces. */
#pragma once

#include "operator/operator.h"
#include <petscdm.h>

typedef struct _n_Level *Level; /* shared */

/* Collective. The DM has one Lagrange field. */
PetscErrorCode LevelCreate(DM dm, const Backend *backend, Level *level);
PetscLayout    LevelGetLayout(Level level);

/* Not collective. The same integrals with the level's basis. One that has no data at its points also gets the level's
   quadrature. The level keeps what does not change, so a later call with new coefficients only copies those. */
PetscErrorCode LevelCreateOperator(Level level, Operator op, Operator *result);

/* Collective. Evaluates a function of one level at all nodes of another. */
PetscErrorCode LevelCreateTransfer(Level from, Level to, Operator *transfer);
