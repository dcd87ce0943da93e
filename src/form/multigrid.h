/* An operator's terms on a level of another degree. */
#pragma once

#include "form/level.h"

/* Not collective. The terms of an operator with this level's unknowns for theirs. They are read from its integrals,
   which also serves a block or a sum of operators. A term that has no data at its points gets the field's quadrature.
   A later call with new coefficients only copies those. */
PetscErrorCode FormCoarsen(FormLevel *level, Operator fine, Operator *coarse);

/* Not collective. Borrowed: the level's basis and restriction on a domain of another level. The derivatives of an edge
   or a face element are its curl or its divergence. */
PetscErrorCode FormLevelGetOperand(FormLevel *level, Domain domain, Operand *operand);
