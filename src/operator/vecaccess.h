/* The local entries of any Vec, host or device, while a back end's kernels use them. */
#pragma once

#include "operator/buffer.h"

typedef enum { VEC_READ, VEC_WRITE, VEC_MODIFY } VecAccessMode;

typedef struct {
  const Backend *backend;
  Buffer         buffer;
  Vec            vec;
  double        *array; /* the Vec's own */
  VecAccessMode  mode;
  PetscBool      onDevice; /* the array is */
} VecAccess;

/* The buffer is the Vec's own array if the back end can reach that. With `modify`, changes are in the Vec after the
   end. The second form makes no buffer, and without a back end gives the host's array. An access that is all zeros, or
   that failed to begin, may be ended too. */
PetscErrorCode VecAccessBegin(const Backend *backend, Vec vec, PetscBool modify, VecAccess *access);
PetscErrorCode VecAccessGetArray(const Backend *backend, Vec vec, VecAccessMode mode, VecAccess *access);
PetscErrorCode VecAccessEnd(VecAccess *access);

/* Whether the back end's kernels can use the Vec's own array. */
PetscErrorCode VecIsInReach(const Backend *backend, Vec vec, PetscBool *inReach);

/* For reading a Vec that seldom changes. One of a host type keeps a copy on the device, which is made again when its
   entries differ, since its state does not show a change through a pointer that the program has kept. */
PetscErrorCode VecAccessBeginLasting(const Backend *backend, Vec vec, VecAccess *access);
