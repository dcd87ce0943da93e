/* The parameters of PETSc's pointwise callbacks. Between these two groups stand a Jacobian's shift, the coordinates
   and a facet's normal. */
#pragma once

#define POINT_STATE \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[], \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[], \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t
#define POINT_RESULT PetscInt numConstants, const PetscScalar constants[], PetscScalar out[]

#define JACOBIAN_PARAMETERS POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT
