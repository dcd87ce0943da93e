/* A function of some numbers as a graph of operations. This folder is plain C, and knows nothing of PETSc.

   A value is 64 bits, which each operation reads as a double or as an integer, as a processor does. A comparison gives
   all ones or 0. Nodes never change, and an operation on the same operands is the same node. Both arms of a select are
   computed, so no operation may fault. If memory runs out, the graph says so from then on, and its nodes are void. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Graph Graph;
typedef int          GraphNode;

/* The functions of libm that a graph can have, by their names there. */
/* clang-format off */
#define GRAPH_FUNCTIONS_OF_ONE(X) \
  X(sqrt) X(cbrt) X(exp) X(exp2) X(exp10) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin) \
  X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc) X(tgamma) X(lgamma) X(j0) X(j1) \
  X(y0) X(y1) X(floor) X(ceil) X(trunc) X(round) X(rint) X(fabs)
/* clang-format on */
#define GRAPH_FUNCTIONS_OF_TWO(X) X(pow) X(atan2) X(hypot) X(fmod) X(remainder) X(fmin) X(fmax) X(copysign) X(ldexp)

typedef enum {
  /* Made by the functions of these names. */
  GRAPH_CONSTANT,
  GRAPH_INPUT,
  GRAPH_PARAMETER,
  GRAPH_LOOKUP,
  GRAPH_LOOP_VARIABLE,
  GRAPH_LOOP, /* the operand of its results, with no value of its own */
  GRAPH_LOOP_RESULT,

  GRAPH_SELECT, /* a != 0 ? b : c */

  /* Of doubles. The second operand of ldexp is an integer. */
  GRAPH_ADD,
  GRAPH_SUBTRACT,
  GRAPH_MULTIPLY,
  GRAPH_DIVIDE,
  GRAPH_NEGATE,
  GRAPH_MULTIPLY_ADD, /* a b + c */
  GRAPH_LESS,
  GRAPH_LESS_EQUAL,
  GRAPH_EQUAL,
  GRAPH_UNORDERED,
#define X(name) GRAPH_##name,
  GRAPH_FUNCTIONS_OF_ONE(X) GRAPH_FUNCTIONS_OF_TWO(X)
#undef X

  /* A float is in the low half, and its arithmetic is that of doubles between these two. */
  GRAPH_FLOAT_TO_DOUBLE,
  GRAPH_DOUBLE_TO_FLOAT,
  GRAPH_INTEGER_TO_DOUBLE,
  GRAPH_DOUBLE_TO_INTEGER, /* towards 0; INT64_MIN if it does not fit */

  /* Of integers, which wrap around. A quotient by 0 is 0, and a shift counts modulo 64. */
  GRAPH_INTEGER_ADD,
  GRAPH_INTEGER_SUBTRACT,
  GRAPH_INTEGER_MULTIPLY,
  GRAPH_SIGNED_MULTIPLY_HIGH,
  GRAPH_UNSIGNED_MULTIPLY_HIGH,
  GRAPH_SIGNED_DIVIDE,
  GRAPH_UNSIGNED_DIVIDE,
  GRAPH_AND,
  GRAPH_OR,
  GRAPH_XOR,
  GRAPH_SHIFT_LEFT,
  GRAPH_SIGNED_SHIFT_RIGHT,
  GRAPH_UNSIGNED_SHIFT_RIGHT,
  GRAPH_INTEGER_EQUAL,
  GRAPH_SIGNED_LESS,
  GRAPH_UNSIGNED_LESS,
  NUM_GRAPH_OPERATIONS
} GraphOperation;

Graph *GraphCreate(void); /* NULL without memory */
void   GraphDestroy(Graph *graph);
bool   GraphIsOutOfMemory(const Graph *graph);
int    GraphNumNodes(const Graph *graph);

GraphNode GraphConstant(Graph *graph, uint64_t bits);
GraphNode GraphNumber(Graph *graph, double value);

/* A double that differs from point to point. */
GraphNode GraphInput(Graph *graph, int number);

/* A value that all points share, and that may change between evaluations. It is named by its key, in all graphs: by
   its address, say. Each call sets its present value. */
GraphNode GraphParameter(Graph *graph, uint64_t key, uint64_t bits);

/* Entry `index` of a table of parameters, or 0 outside it. A table is named and set as a parameter is. */
void      GraphSetTable(Graph *graph, uint64_t key, int count, const uint64_t entries[]);
GraphNode GraphLookup(Graph *graph, uint64_t key, GraphNode index);

/* Each simplifies. Of its rules, only x + 0 = x and 0 x = 0 can change a result. */
GraphNode GraphUnary(Graph *graph, GraphOperation operation, GraphNode a);
GraphNode GraphBinary(Graph *graph, GraphOperation operation, GraphNode a, GraphNode b);
GraphNode GraphTernary(Graph *graph, GraphOperation operation, GraphNode a, GraphNode b, GraphNode c);

/* A loop whose length depends on data, and which may lie in another:

     variable[k] = initial[k];
     for (passes = 0, more = enter; more && passes < GRAPH_MAX_PASSES; passes++) more = again, variable[k] = next[k];
     result[k] = variable[k];

   `again` and next[] are functions of the variables. Whoever needs to know that it ended keeps `again` in a variable.
   A loop is begun before those inside it. It is skipped where only arms that are not taken read its results. */
enum { GRAPH_MAX_PASSES = 10000 };
int       GraphBeginLoop(Graph *graph);
GraphNode GraphLoopVariable(Graph *graph, int loop, int k);
void GraphEndLoop(Graph *graph, int loop, int count, const GraphNode initial[], const GraphNode next[], GraphNode enter,
                  GraphNode again, GraphNode results[]);

/* What a node is. */
GraphOperation GraphGetOperation(const Graph *graph, GraphNode node);
GraphNode      GraphGetOperand(const Graph *graph, GraphNode node, int k);          /* the constant 0 beyond its last */
uint64_t       GraphGetPossibleBits(const Graph *graph, GraphNode node);            /* the others are always 0 */
bool           GraphIsMask(const Graph *graph, GraphNode node);                     /* it is always all ones or 0 */
bool           GraphIsConstant(const Graph *graph, GraphNode node, uint64_t *bits); /* `bits` may be NULL */
bool           GraphIsUniform(const Graph *graph, GraphNode node); /* it depends on no input and no loop variable */
