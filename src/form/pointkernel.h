/* The kernels that a compiled function's term is made of: each has some of the term's fields, and data at the points in
   the place of the others. */
#pragma once

#include "form/term.h"

/* A term on one group of cells. */
typedef struct {
  const Term      *term;
  const CellGroup *group;
  Cache           *cache;
} GroupTerm;

/* The number of values that the function reads at a point. */
int TermNumPassive(const Term *term);

/* Gives those values as data at the points, or tests such data, the results, with the term's outputs. */
PetscErrorCode CreateSamplingIntegral(const GroupTerm *t, Integral *integral);
PetscErrorCode CreateTestingIntegral(const GroupTerm *t, Integral *integral);

/* Computes some nodes of the term's graph from the inputs that they read. With `test` they are its results, and are
   tested; else they are data at the points. */
PetscErrorCode CreateGraphIntegral(const GroupTerm *t, int count, const GraphNode nodes[], PetscBool test,
                                   Integral *integral);

/* After that has run: passes on a failure of the graph. */
PetscErrorCode ReadGraphFailure(const GroupTerm *t, Integral integral);

/* The batches that hold about so many bytes, with `size` values at each point. */
PetscInt64 ChunkBatches(Domain domain, size_t bytes, int size);
