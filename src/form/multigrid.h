/* Forms on the same mesh with another degree, and the transfers between them. Each has a DM with one Lagrange field. */
#pragma once

#include "form/form.h"

/* Not collective. The terms of an operator with this form's unknowns for theirs. They are read from its integrals,
   which also serves a block or a sum of operators. A term that has no data at its points gets the field's quadrature.
   A later call with new coefficients only copies those. */
PetscErrorCode FormCoarsen(Form *form, Operator fine, Operator *coarse);

/* Collective. Evaluates a function of one form's space at all nodes of the other's. */
PetscErrorCode FormCreateTransfer(const Form *from, const Form *to, Operator *transfer);
