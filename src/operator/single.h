/* Operators in single precision, which only multiply, and work on buffers of floats that hold the owned entries. */
#pragma once

#include "operator/operator.h"

/* Not collective. A user's text knows only doubles; nor are there kernels for material points or for ordered sums. */
PetscBool OperatorSuitsSingle(Operator op);

/* Not collective. Starts to compile the kernels of that version. */
PetscErrorCode OperatorAnnounceSingle(Operator op, KernelKind kind);

/* Not collective. The version of a domain, a restriction or a geometry stays with it. */
PetscErrorCode OperatorCreateSingle(Operator op, Operator *result);

/* Collective, and needed before a product adds to this space. */
PetscErrorCode SpaceSetUpSingle(Space space);

/* Collective. As OperatorApply(), for such a version. */
PetscErrorCode OperatorApplySingle(Operator op, PetscBool transpose, double scale, Buffer x, PetscBool add, Buffer y);

/* Not collective. The result is the scale times the values of a Vec that is in the back end's reach, or the reverse. */
PetscErrorCode VecToSingle(Vec vec, double scale, Buffer floats);
PetscErrorCode VecFromSingle(Buffer floats, double scale, Vec vec);
