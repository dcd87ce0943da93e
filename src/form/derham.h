/* Maps into a level of an edge or face element: from another level of it, or from its potentials. All are
   collective. */
#pragma once

#include "form/level.h"

/* The interpolation; or, from potentials, the discrete gradient or curl. It is sum-factorised on boxes. */
PetscErrorCode FormCreateDeRhamMap(const FormLevel *from, const FormLevel *to, Operator *map);

/* The same as a new AIJ of this type. */
PetscErrorCode FormAssembleDeRhamMap(const FormLevel *from, const FormLevel *to, MatType type, Mat *map);

/* For each direction, a new AIJ that interpolates a function of the first level, in H1, times the unit vector. */
PetscErrorCode FormAssembleVectorMaps(const FormLevel *from, const FormLevel *to, MatType type, Mat maps[]);
