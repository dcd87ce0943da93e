/* Cells of one shape with a quadrature rule, and buffers that follow their batches. */
#pragma once

#include "fe/rule.h"
#include "operator/buffer.h"

typedef struct _n_Domain {
  Shared               shared;
  const Backend       *backend;
  Rule                 rule;
  PetscInt64           numCells, numBatches;
  int                  lanes;
  PetscInt            *cells;         /* their numbers in the mesh */
  PetscBool            onFaces;       /* the rule lies on a face of the cells */
  PetscBool            deterministic; /* as the CPU always is */
  Buffer               lines;         /* Arguments.rule */
  PetscBool            isSingle;      /* its data and its kernels are in single precision; see single.h */
  struct _n_Domain    *single;        /* that version of it, once needed */
  struct Condensation *condensations; /* shared: a list for condense.c */
} * Domain;

/* What is known of the unknowns, which guides the size of a batch; 0 stands for unknown. */
typedef struct {
  int components; /* at a point, of all fields */
  int numNodes;   /* in a cell, for a component of the field that has most; unknown counts as few */
} BatchHint;

PetscErrorCode DomainCreate(const Backend *backend, Rule rule, PetscInt numCells, const PetscInt cells[],
                            BatchHint hint, Domain *result);

/* With the same batches and another rule, and with no cells or lines yet. */
PetscErrorCode DomainCreateLike(Domain model, Rule rule, Domain *result);

/* Between a host array [cell][width] of ints or doubles, which have this size, and a buffer [batch][width][lane]. Spare
   lanes get *spare, or else repeat the last cell, so that arithmetic on them is harmless. */
PetscErrorCode DomainPack(Domain domain, size_t width, size_t size, const void *cells, const void *spare,
                          Buffer *buffer);
PetscErrorCode DomainUnpack(Domain domain, size_t width, size_t size, Buffer buffer, void *cells);

/* Of some cells, of which the first begins a batch. */
PetscErrorCode DomainUnpackCells(Domain domain, size_t width, size_t size, Buffer buffer, PetscInt first,
                                 PetscInt count, void *cells);

/* The same without a host array of all cells. The function writes or reads cells[count][width], a few cells at a time
   and in order, until it sets *stop. DomainFill() then leaves *buffer NULL. */
typedef PetscErrorCode CellsFn(void *context, PetscInt first, PetscInt count, void *cells, PetscBool *stop);

PetscErrorCode DomainFill(Domain domain, size_t width, size_t size, CellsFn *write, void *context, const void *spare,
                          Buffer *buffer);
PetscErrorCode DomainVisit(Domain domain, size_t width, size_t size, Buffer buffer, CellsFn *read, void *context);

#define DomainPackValues(domain, width, values, buffer)   DomainPack(domain, width, sizeof(double), values, NULL, buffer)
#define DomainUnpackValues(domain, width, buffer, values) DomainUnpack(domain, width, sizeof(double), buffer, values)

/* Gives a reference to the same doubles in the batches of another domain of these cells. */
PetscErrorCode DomainRebatch(Domain from, Domain to, int width, Buffer values, Buffer *result);

/* Whether sums need care to have a fixed order: the user asks for that, and the back end's own order varies. `backend`
 * may be NULL. */
PetscErrorCode IsDeterministic(const Backend *backend, PetscBool *deterministic);
