/* The geometry of a domain follows its coordinates. */
#pragma once

#include "api/domain.h"

/* Collective. Gives the domains the geometry of their present coordinates. Without `always`, it may miss a change that
   PETSc has not seen; see VecUpdateState(). */
PetscErrorCode DomainsUpdateGeometry(int count, const CeedGenDomain domains[], PetscBool always);
