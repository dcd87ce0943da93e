/* Whether the fields of an operator fit its function, its domain and each other. */
#pragma once

#include "api/operator.h"

/* Collective. Raises an error for anything that does not fit, and reads the functions. */
PetscErrorCode OperatorCheck(CeedGenOperator op);

/* Collective. An error unless each term has an active input and an active output. */
PetscErrorCode CheckBothSides(CeedGenOperator op);

/* Of its global Vec on this rank. */
PetscInt64 LengthOf(const OperatorField *field);

/* 0 if the basis does not have the mode. */
int SizeOfField(int mode, Shapes shapes, int components, int directions);
