/* The mass matrix of a DMPlex's fields, on the regions and the maps of its weak form. Every call is collective. */
#pragma once

#include "operator/operator.h"
#include <petscdm.h>

/* Gives a back end that has kernels for it; or NULL, with a warning. */
PetscErrorCode MassFindBackend(DM dm, const Backend **backend);

PetscErrorCode MassCreateOperator(DM dm, const Backend *backend, Operator *mass);

/* Adds the product with a local Vec to another, whose constrained entries stay as they are. */
PetscErrorCode MassMultAddLocal(DM dm, const Backend *backend, Vec x, Vec y);
