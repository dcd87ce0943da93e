/* What the executor knows of a value, beside what the graph knows. */
#pragma once

#include "translate/machine.h"

typedef struct {
  bool    isUnknown;        /* from ValueUnknown() */
  bool    readsUnknown;     /* at some points, perhaps */
  bool    comparesReals;    /* or follows from such a comparison, or from a loop, and is not converted */
  bool    isConverted;      /* an integer that follows from a real which was made one */
  bool    isPacked;         /* it was put together from parts, at some points */
  uint8_t loopDepth;        /* of the innermost loop whose variables it may read */
  Value   guarded;          /* the constant that a guard keeps it at, or NO_VALUE */
  PathSet holds, undefined; /* paths.c's answers plus 1, or 0 */
} NodeFacts;

/* The pointer stays valid. Ask for a loop's variable or result at once, while m->loopDepth is its depth. */
NodeFacts *FactsOf(Machine *m, Value value);

/* The machine's inputs stand for the caller's nodes, and for unknown values, which have NO_VALUE here. */
Value        FactsAddInput(Machine *m, GraphNode callers);
const Value *FactsGetInputs(Machine *m, int *count);

static inline GraphOperation OperationOf(const Machine *m, Value value)
{
  return GraphGetOperation(m->graph, value);
}

static inline Value OperandOf(const Machine *m, Value value, int k)
{
  return GraphGetOperand(m->graph, value, k);
}

/* Whether it is this operation, with a constant for its second operand. */
static inline bool IsWithConstant(const Machine *m, Value value, GraphOperation operation, uint64_t *bits)
{
  return OperationOf(m, value) == operation && GraphIsConstant(m->graph, OperandOf(m, value, 1), bits);
}
