/* The weak form of a DMPlex (its PetscDS callbacks) as operators. Every call is collective on the DM.

   What depends only on the mesh and the spaces is kept on the DM, and is built again when they change. */
#pragma once

#include "ds/sides.h"
#include "operator/operator.h"

typedef struct {
  PetscReal time, shift;
  Vec       u, u_t; /* local Vecs with their boundary values; u_t is NULL under SNES, and on the right */
  Side      side;
} Solution;

/* *why is NULL if there are kernels for the whole form. Otherwise it names what has none, such as "hanging nodes", in
 * the same words on every rank. With `derive`, here and below, the derivative of the residual takes the place of the
 * Jacobian functions. */
PetscErrorCode WeakFormCheck(DM dm, const Backend *backend, Side side, PetscBool derive, const char **why);

/* Whether PETSc's routine, given two distinct Mats, replaces both. It goes by the first region. Not collective. */
PetscErrorCode WeakFormFillsBoth(DM dm, PetscBool derive, PetscBool *both);

/* What PETSc's routine would assemble at this state, once WeakFormCheck() has passed. `distinct` says whether it would
   be handed two different Mats. *second is for its last Mat argument. *first is for the other one, and is NULL where
   PETSc would leave that alone: it fills both only if they are distinct and the form has preconditioner terms. */
PetscErrorCode WeakFormLinearize(DM dm, const Backend *backend, const Solution *state, PetscBool derive,
                                 PetscBool distinct, Operator *first, Operator *second);

/* Adds PETSc's residual to a local Vec. If there is no kernel for some of it, nothing is added, and *why is as
   above. */
PetscErrorCode WeakFormAddResidual(DM dm, const Backend *backend, const Solution *state, Vec residual,
                                   const char **why);
