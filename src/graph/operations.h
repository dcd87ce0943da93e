/* The table of a graph's operations. */
#pragma once

#include "graph/graph.h"

#define SIGN_BIT 0x8000000000000000u
#define LOW_HALF 0xffffffffu
#define ALL_ONES UINT64_MAX

typedef union {
  double   real;
  uint64_t bits;
  int64_t  integer;
} GraphValue;

typedef struct {
  const char *name;
  const char *types; /* of the result and each operand: d a double, i an integer, m all ones or 0, * any */
  int         cost;  /* in multiplications */
  int         ulps;  /* by which two implementations may differ */
  const char *text;  /* in a kernel, with $0, $1 and $2 for the operands */

  /* The derivative by each operand, in postfix: a, b and c are the operands, r is the result, and other words are
     numbers or names from this table. NULL is 0, and "?" says that there is no formula. */
  const char *slopes[3];
  bool        commutes; /* in the first two operands */

  /* One of these evaluates it. */
  GraphValue (*compute)(GraphValue, GraphValue, GraphValue);
  double (*ofOne)(double);
  double (*ofTwo)(double, double);
} OperationRow;

extern const OperationRow graphOperations[NUM_GRAPH_OPERATIONS];

static inline GraphValue ComputeOperation(GraphOperation operation, const GraphValue x[3])
{
  const OperationRow *row = &graphOperations[operation];

  if (row->compute) return row->compute(x[0], x[1], x[2]);
  return (GraphValue){row->ofOne ? row->ofOne(x[0].real) : row->ofTwo(x[0].real, x[1].real)};
}
