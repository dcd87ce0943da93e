/* How a graph is stored. Only this folder includes it. */
#pragma once

#include "graph/operations.h"
#include <stddef.h>

enum { NO_LOOP = -1 };

typedef struct {
  GraphOperation operation;
  GraphNode      operands[3]; /* older nodes; 0 beyond the arity */
  uint64_t       payload;     /* a constant's bits, or the number of an input, parameter, table, loop or variable */

  /* What follows from those. */
  uint64_t zeros; /* bits that are always 0 */
  uint32_t shape; /* a hash that ignores the order in which nodes were made, and which parameters they read */
  int      scope; /* the innermost loop whose variables it reads */
  uint8_t  arity;
  uint8_t  choices; /* if it only selects among a few constants: how many */
  bool     isMask, readsInput;
  bool     seen; /* during GraphEndLoop() */
} Node;

/* A parameter, or a table of them. */
typedef struct {
  uint64_t  key;
  int       first, count; /* in the graph's values */
  int       capacity;
  GraphNode node; /* a parameter's */
} ParameterRange;

typedef struct {
  GraphNode variable, initial, next;
} LoopVariable;

typedef struct {
  GraphNode node, enter, again; /* 0 until it has ended */
  int       first, count;       /* in the graph's variables */
} GraphLoop;

#define GROWING(Type) \
  struct { \
    Type *at; \
    int   count, capacity; \
  }

/* Open addressing. An entry is a number plus 1, or 0. */
typedef struct {
  int *entries, size;
} HashIndex;

/* Memory that walks keep between calls. */
enum { ROOM_MARKS, ROOM_STACK, ROOM_ORDER, ROOM_STEPS, ROOM_GUARDS, ROOM_VALUES, NUM_ROOMS };
typedef struct {
  GROWING(char) rooms[NUM_ROOMS];
  uint64_t stamp;
  bool     outOfMemory;
} GraphScratch;

/* Node 0 is the constant 0, and stands for every node that could not be made. */
struct Graph {
  GROWING(Node) nodes;
  GROWING(ParameterRange) ranges;
  GROWING(double) values;
  GROWING(GraphLoop) loops;
  GROWING(LoopVariable) variables;
  HashIndex     nodeIndex, rangeIndex;
  int           depth; /* of the simplifier's calls */
  GraphScratch *scratch;
};

/* Makes room for `count` entries; new ones are 0. False without memory. */
#define RESERVE(graph, array, count) \
  ((count) <= (array).capacity || GraphGrow(graph, &(array).at, &(array).capacity, count, sizeof *(array).at))
bool GraphGrow(const Graph *graph, void *pointer, int *capacity, size_t count, size_t size);

/* These give NULL without memory, which the graph notes. A room keeps its contents; the other is for free(). */
void *GraphGetRoom(const Graph *graph, int room, size_t count, size_t size);
void *GraphAllocate(const Graph *graph, size_t count, size_t size);

/* The node as it is given, but for the order of operands that commute. */
GraphNode GraphIntern(Graph *graph, GraphOperation operation, GraphNode a, GraphNode b, GraphNode c, uint64_t payload);

static inline uint64_t MixBits(uint64_t hash, uint64_t more)
{
  hash = (hash ^ more ^ more >> 32) * 0x9e3779b97f4a7c15u + 1;
  return hash ^ hash >> 29;
}
