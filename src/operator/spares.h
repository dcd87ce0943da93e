/* Large arrays on the host that wait to be used again. The first touch of fresh pages takes several times as long as
   filling them, and a Newton step needs the same arrays as the one before. */
#pragma once

#include "operator/backend.h"

/* From now until the end of the last such owner, SparesGive() keeps arrays. */
PetscErrorCode SparesKeepFor(PetscObject owner);

/* In the place of a back end's allocate() and deallocate(). *capacity may exceed what was asked for. */
PetscErrorCode SparesTake(const Backend *backend, size_t bytes, void **memory, size_t *capacity);
PetscErrorCode SparesGive(const Backend *backend, void *memory, size_t capacity);
