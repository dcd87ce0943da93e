/* CeedGenBasis. */
#pragma once

#include "api/object.h"
#include "fe/shapes.h"

struct _p_CeedGenBasis {
  PETSCHEADER(int);
  Shapes shapes;
};

/* An error unless it is a PetscFE that can be a basis. */
PetscErrorCode CheckElement(PetscObject fe);
