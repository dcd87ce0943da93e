/* Every decision about a kernel, as plain data. PlanCreate() and PlanFitHardware() decide, and PlanEmit() only prints.
   kernels/interface/constants.h says what the members mean. */
#pragma once

#include "operator/integral.h"

typedef enum { KERNEL_APPLY, KERNEL_TRANSPOSE, KERNEL_DIAGONAL, KERNEL_ELEMENT_MATRIX, KERNEL_LINEARITY } KernelKind;

typedef struct {
  KernelKind kind;
  int        input, output; /* diagonal: the two fields, which have one restriction and basis */
} Task;

typedef enum { SCRATCH_PRIVATE, SCRATCH_SHARED, SCRATCH_GLOBAL } ScratchPlace;

typedef struct {
  KernelKind  kind;
  char        name[96];
  const char *backend, *userText, *pointwise;
  int         dim, embed, geometry, linePoints, numLines, lanes, simdWidth;
  PetscBool   single;

  /* The kernel's fields: those it reads, the first being the geometry, and then those it writes. */
  int            numRead, numFields;
  Field          fields[MAX_FIELDS];
  const Operand *operands[MAX_FIELDS];
  int            numIn, numOut, numWritten, lineArraysIn, lineArraysOut, stagesIn, stagesOut, maxNodes, maxWidth;

  /* The integral's fields, as the pointwise text names them. */
  int       numInputs, numOutputs, inputOffsets[MAX_OPERANDS], outputOffsets[MAX_OPERANDS];
  unsigned  presentIn, presentOut;
  PetscBool deterministic;                                   /* it stores contributions; see deterministic.h */
  PetscBool exclusive;                                       /* as in a Field */
  PetscBool gradients, writesPoints;                         /* of any field */
  PetscBool transforms, weights, flips, adjacent, staggered; /* likewise */
  PetscBool product;     /* it applies a matrix, so its speed counts for more than its compilation */
  PetscBool denseInText; /* the tables of its dense bases are among `tables` */
  PetscBool endPoints;   /* the rule has a point at or near an end of its line */

  Field trial, test; /* diagonal; `entry` is the place of its first channel among those of both */
  int   numRows, numColumns;

  int     numTables, tableCopies;
  double *tables;
  int     numPermuted;
  short  *permutations; /* as in cuda/dialect.h */

  ScratchPlace scratchPlace;
  int          scratchSize, scratchStride; /* of a group, in Reals */
  int          sortedSize;                 /* likewise, in shared memory, for the fields that merge */
  int          planeSize;                  /* likewise of a thread, if each has a plane; else 0 */
  int          threads, groups, minBlocks, lookAhead;
  PetscBool    unroll, unrollMoves, unrollBlock, tensorCores, permutes, prefetchStored;
  double       flops; /* for a cell, or for a material point */

  PetscBool atPoints;
  int       firstRecord, recordSize, maxComponents; /* as in pipeline/points.h */
} Plan;

/* Those of a tensor field; see interface/staggered.h. */
static inline int CountParts(const Plan *plan, const Field *f)
{
  return f->map ? plan->dim : 1;
}

/* The plan refers to the integral. */
PetscErrorCode PlanCreate(Integral integral, Task task, Plan *plan);
PetscErrorCode PlanDestroy(Plan *plan);

static inline size_t PlanNumberBytes(const Plan *plan)
{
  return plan->single ? sizeof(float) : sizeof(double);
}

/* Of a group. */
static inline size_t PlanSharedBytes(const Plan *plan)
{
  return PlanNumberBytes(plan) * ((plan->scratchPlace == SCRATCH_SHARED ? plan->scratchSize : 0) + plan->sortedSize);
}

/* How many values it reads from memory at each point. */
static inline int PlanStoredValues(const Plan *plan)
{
  int count = 0;

  for (int k = 0; k < plan->numRead; k++) count += plan->fields[k].kind == FIELD_POINT ? plan->fields[k].components : 0;
  return count;
}
