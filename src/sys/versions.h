/* The PETSc builds that ceedgen supports, and what differs between them. The code is written for the newest. */
#pragma once

#include <petscsys.h>

#if defined(PETSC_USE_COMPLEX) || !defined(PETSC_USE_REAL_DOUBLE)
#error "ceedgen needs a PETSc with real, double-precision scalars"
#endif

#if PETSC_VERSION_LT(3, 24, 0)
#error "ceedgen needs PETSc 3.24 or later"
#endif

#if PETSC_VERSION_LT(3, 25, 0)
#include <petscksp.h>
#define KSPSetDMActive(ksp, all, active)        KSPSetDMActive(ksp, active)
#define PetscErrorMessage(code, text, specific) PetscErrorMessage(code, text, (char **)(specific))
#endif

/* Whether PetscFE counts the points of a facet that is reversed in its cell from the other end. */
#define REVERSED_FACETS_ARE_REORDERED PETSC_VERSION_GE(3, 25, 0)

/* Whether this is a version in whose source the head of KSP_Chebyshev was read. */
#define CHEBYSHEV_LAYOUT_IS_KNOWN PETSC_VERSION_LT(3, 27, 0)

/* Fails, with a line on standard error, if the running PETSc is not of the kind that the library was compiled for.
   It uses no struct, communicator or error handler of PETSc's, since any of them may differ. */
PetscErrorCode CheckRunningPetsc(void);
