/* What the operator layer asks of a back end: memory, a compiler and launches. A back end lives until
   PetscFinalize(). */
#pragma once

#include "sys/device.h"
#include "sys/sys.h"

/* For what must follow a failure too, such as giving a Vec back. `status` keeps the first error. */
#define CallAnyway(status, ...) \
  do { \
    const PetscErrorCode laterStatus = (__VA_ARGS__); \
\
    if (!(status)) (status) = laterStatus; \
  } while (0)

typedef struct _n_Kernel *Kernel; /* owned by its back end */

/* How a kernel is started on a GPU. The CPU back end ignores it: its kernels loop over their work. */
typedef struct {
  PetscInt64 blocks;
  int        threads;     /* in a block */
  size_t     sharedBytes; /* dynamic shared memory of a block */
} Grid;

typedef struct {
  const char *name;            /* "cpu" or "cuda" */
  char        device[128];     /* for MatView(): the GPU's name, or the compiler and its target */
  PetscBool   onDevice;        /* its memory is not the host's */
  PetscBool   usesDeviceVecs;  /* PETSc's CUDA Vecs, Mats and PetscSFs work on its memory and its stream */
  int         vectorLanes;     /* CPU: the doubles in a SIMD register of the compiler's target */
  int         multiprocessors; /* GPU */
  int         cacheBytes;      /* GPU: of its L2 cache */
  int         numDevices;      /* GPU: how many this rank can see */
  char        uuid[16];        /* GPU: the same on all ranks that use it */
  size_t      maxSharedBytes;  /* GPU: the most that one block can have */

  /* Memory is aligned to 64 bytes, and 0 bytes give NULL. Everything is ordered with the launches; when upload() and
     download() return, the host array may be used again. */
  PetscErrorCode (*allocate)(size_t bytes, void **memory);
  PetscErrorCode (*deallocate)(void *memory);
  PetscErrorCode (*zero)(void *memory, size_t bytes);
  PetscErrorCode (*upload)(void *memory, const void *host, size_t bytes);
  PetscErrorCode (*download)(void *host, const void *memory, size_t bytes);
  PetscErrorCode (*copy)(void *to, const void *from, size_t bytes);
  PetscErrorCode (*synchronize)(void);

  /* GPU: orders our work so far and PETSc's before all that follows. It comes where a Vec's array changes hands. */
  PetscErrorCode (*join)(void);

  /* The function `entry` of `source`, which may include the files of kernels/ by their paths there. A source that this
     process has seen before costs only a look-up. */
  PetscErrorCode (*compile)(const char entry[], const char source[], Kernel *kernel);

  /* Starts to compile a source that will be asked for, on a spare core. Its errors wait for compile(). */
  PetscErrorCode (*announce)(const char source[]);

  /* A CUDA kernel takes a prefix of *arguments by value; a CPU kernel takes the pointer. Logs the event and flops. */
  PetscErrorCode (*launch)(Kernel kernel, Grid grid, const void *arguments, PetscLogDouble flops);
} Backend;
