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

#if PETSC_VERSION_LT(3, 26, 0)
#define KSPOrthogonalizationCGSRefinementType     KSPGMRESCGSRefinementType
#define KSPOrthogonalizationGetCGSRefinementType  KSPGMRESGetCGSRefinementType
#define KSPOrthogonalizationSetCGSRefinementType  KSPGMRESSetCGSRefinementType
#define KSP_ORTHOGONALIZATION_CGS_REFINE_NEVER    KSP_GMRES_CGS_REFINE_NEVER
#define KSP_ORTHOGONALIZATION_CGS_REFINE_IFNEEDED KSP_GMRES_CGS_REFINE_IFNEEDED
#endif

/* Whether PetscFE counts the points of a facet that is reversed in its cell from the other end. */
#define REVERSED_FACETS_ARE_REORDERED PETSC_VERSION_GE(3, 25, 0)

/* Whether an AIJ goes on giving the first inverses of its diagonal blocks after its entries have changed. */
#define AIJ_KEEPS_STALE_INVERSES (PETSC_VERSION_GE(3, 25, 0) && PETSC_VERSION_LT(3, 26, 0))

/* Whether this is a version in whose source the head of KSP_Chebyshev was read. */
#define CHEBYSHEV_LAYOUT_IS_KNOWN PETSC_VERSION_LT(3, 27, 0)

/* Likewise for the data of a DMFIELDDS, and of a PETSCSECTIONSYMLABEL. */
#define FIELD_LAYOUT_IS_KNOWN    PETSC_VERSION_LT(3, 27, 0)
#define SYMMETRY_LAYOUT_IS_KNOWN PETSC_VERSION_LT(3, 27, 0)

/* Likewise for what a DMTS keeps of its local callbacks, each of which has a context. */
#define LOCAL_TS_LAYOUT_IS_KNOWN PETSC_VERSION_LT(3, 27, 0)
#define NUM_LOCAL_TS_CALLBACKS   (PETSC_VERSION_GE(3, 26, 0) ? 5 : 4)

/* Whether this is a version whose GAMG was seen to make its first aggregates as pc/aggregates.c does. */
#define GAMG_COARSENING_IS_KNOWN PETSC_VERSION_LT(3, 27, 0)

/* Whether PETSc can multiply two sparse matrices on the GPU. From 3.26 on it gives cuSPARSE its own indices, and
   64-bit ones are taken only from CUDA 13 on. */
#if !defined(DEVICE_HAS_SPARSE_PRODUCTS)
#include <petscpkg_version.h>
#if defined(PETSC_HAVE_CUDA) && defined(PETSC_USE_64BIT_INDICES) && PETSC_VERSION_GE(3, 26, 0)
#define DEVICE_HAS_SPARSE_PRODUCTS PETSC_PKG_CUDA_VERSION_GE(13, 0, 0)
#else
#define DEVICE_HAS_SPARSE_PRODUCTS 1
#endif
#endif

/* Fails, with a line on standard error, if the running PETSc is not of the kind that the library was compiled for.
   It uses no struct, communicator or error handler of PETSc's, since any of them may differ. */
PetscErrorCode CheckRunningPetsc(void);
