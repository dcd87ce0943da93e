/* Cells of one shape with a quadrature rule, and arrays in a back end's memory that follow their batches. */
#pragma once

#include "fe/rule.h"
#include "operator/backend.h"

typedef struct {
  Shared         shared;
  const Backend *backend;
  size_t         bytes;
  void          *memory;
  PetscBool      borrowed;
  PetscInt64     visit; /* the last MemoryCount that counted it */
} * Buffer;

/* The contents are undefined, unless there is a host array to copy. */
PetscErrorCode BufferCreate(const Backend *backend, size_t bytes, const void *host, Buffer *buffer);
PetscErrorCode BufferBorrow(const Backend *backend, const void *memory, Buffer *buffer);

/* A sum of bytes in which each buffer counts once. */
typedef struct {
  PetscInt64     visit;
  PetscLogDouble bytes;
} MemoryCount;

MemoryCount MemoryCountBegin(void);
void        MemoryCountBuffer(MemoryCount *memory, Buffer buffer);

typedef struct {
  Shared         shared;
  const Backend *backend;
  Rule           rule;
  PetscInt64     numCells, numBatches;
  int            lanes;
  PetscInt      *cells;         /* their numbers in the mesh */
  PetscBool      onFaces;       /* the rule lies on a face of the cells */
  PetscBool      deterministic; /* as the CPU always is */
  Buffer         lines;         /* Arguments.rule */
} * Domain;

/* `components` is the number of values that the unknowns will have at a point; it guides the size of a batch. */
PetscErrorCode DomainCreate(const Backend *backend, Rule rule, PetscInt numCells, const PetscInt cells[],
                            int components, Domain *result);

/* Between a host array [cell][width] and a buffer [batch][width][lane]. Spare lanes repeat the last cell, so that
   arithmetic on them is harmless; spare indices are masked. */
PetscErrorCode DomainPackValues(Domain domain, size_t width, const double values[], Buffer *buffer);
PetscErrorCode DomainPackIndices(Domain domain, size_t width, const int indices[], Buffer *buffer);
PetscErrorCode DomainUnpackValues(Domain domain, size_t width, Buffer buffer, double values[]);
PetscErrorCode DomainUnpackIndices(Domain domain, size_t width, Buffer buffer, int indices[]);

/* Whether sums need care to have a fixed order: the user asks for that, and the back end's own order varies. `backend`
 * may be NULL. */
PetscErrorCode IsDeterministic(const Backend *backend, PetscBool *deterministic);
