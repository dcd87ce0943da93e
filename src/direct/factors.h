/* A sparse matrix's factors on a back end, which are computed and applied there. The pivots come from the diagonal,
   which suits a matrix whose symmetric part is about definite, or semidefinite. Nothing here is collective. */
#pragma once

#include "direct/dissection.h"
#include "operator/backend.h"

typedef struct _n_Factors *Factors; /* shared */

/* Starts to compile the kernels, on a spare core. */
PetscErrorCode FactorsAnnounce(const Backend *backend);

PetscErrorCode FactorsCreate(const Backend *backend, Dissection dissection, Factors *result);

/* From a sequential AIJ, or its transpose. An entry between unknowns whose boxes do not meet may be left out. If it is
   known to be singular, a pivot counts as zero well above round-off, which a contrast of over 1e11 can then imitate. */
PetscErrorCode FactorsCompute(Factors factors, Mat aij, PetscBool transpose, PetscBool singular);

PetscErrorCode FactorsSolve(Factors factors, Vec b, Vec x);
