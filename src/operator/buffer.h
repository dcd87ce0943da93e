/* Arrays in a back end's memory. */
#pragma once

#include "operator/backend.h"

typedef struct {
  Shared         shared;
  const Backend *backend;
  size_t         bytes, capacity; /* in use, and allocated */
  void          *memory;
  PetscBool      borrowed;
  PetscInt64     visit; /* the last MemoryCount that counted it */
} * Buffer;

/* The contents are undefined, unless there is a host array to copy. */
PetscErrorCode BufferCreate(const Backend *backend, size_t bytes, const void *host, Buffer *buffer);
PetscErrorCode BufferBorrow(const Backend *backend, const void *memory, Buffer *buffer);

/* Copies a host array and frees it, also after a failure. */
PetscErrorCode BufferMove(const Backend *backend, size_t bytes, void *host, Buffer *buffer);

/* A sum of bytes in which each buffer counts once. */
typedef struct {
  PetscInt64     visit;
  PetscLogDouble bytes;
} MemoryCount;

MemoryCount MemoryCountBegin(void);
void        MemoryCountBuffer(MemoryCount *memory, Buffer buffer);
