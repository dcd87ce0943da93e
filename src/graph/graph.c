/* The store of nodes, parameters and loops. */
#include "graph/nodes.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CHOICES = 8 };

bool GraphGrow(const Graph *graph, void *pointer, int *capacity, size_t count, size_t size)
{
  const size_t wanted = 2 * count + 64;
  char        *data;

  memcpy(&data, pointer, sizeof data);
  if (wanted > INT_MAX || !(data = realloc(data, wanted * size))) return !(graph->scratch->outOfMemory = true);
  memset(data + *capacity * size, 0, (wanted - *capacity) * size);
  memcpy(pointer, &data, sizeof data);
  *capacity = wanted;
  return true;
}

void *GraphGetRoom(const Graph *graph, int room, size_t count, size_t size)
{
  GraphScratch *scratch = graph->scratch;

  return RESERVE(graph, scratch->rooms[room], (ptrdiff_t)(count * size + 1)) ? scratch->rooms[room].at : NULL;
}

void *GraphAllocate(const Graph *graph, size_t count, size_t size)
{
  void *data = calloc(count + 1, size);

  if (!data) graph->scratch->outOfMemory = true;
  return data;
}

Graph *GraphCreate(void)
{
  Graph *graph = calloc(1, sizeof *graph);

  if (graph && (graph->scratch = calloc(1, sizeof *graph->scratch))) GraphConstant(graph, 0);
  if (graph && graph->nodes.count) return graph;
  GraphDestroy(graph);
  return NULL;
}

void GraphDestroy(Graph *graph)
{
  if (!graph) return;
  for (int r = 0; graph->scratch && r < NUM_ROOMS; r++) free(graph->scratch->rooms[r].at);
  free(graph->scratch);
  free(graph->nodes.at);
  free(graph->ranges.at);
  free(graph->values.at);
  free(graph->loops.at);
  free(graph->variables.at);
  free(graph->nodeIndex.entries);
  free(graph->rangeIndex.entries);
  free(graph);
}

bool GraphIsOutOfMemory(const Graph *graph)
{
  return graph->scratch->outOfMemory;
}

int GraphNumNodes(const Graph *graph)
{
  return graph->nodes.count;
}

static uint64_t HashNode(const Node *node)
{
  const uint64_t hash = MixBits(node->payload, (uint64_t)node->operation << 32 | node->operands[0]);

  return MixBits(hash, (uint64_t)node->operands[1] << 32 | node->operands[2]);
}

static uint64_t HashOfNode(const Graph *graph, int number)
{
  return HashNode(&graph->nodes.at[number]);
}

static uint64_t HashOfRange(const Graph *graph, int number)
{
  return MixBits(0, graph->ranges.at[number].key);
}

/* Makes room for one more than the `count` that it has. */
static bool ExtendIndex(Graph *graph, HashIndex *index, int count, uint64_t (*hash)(const Graph *, int))
{
  if (2 * count < index->size) return true;
  const int size    = index->size ? 4 * index->size : 256;
  int      *entries = GraphAllocate(graph, size, sizeof *entries);

  if (!entries) return false;
  for (int number = 0; number < count; number++) {
    uint64_t place = hash(graph, number);

    while (entries[place & (size - 1)]) place++;
    entries[place & (size - 1)] = number + 1;
  }
  free(index->entries);
  *index = (HashIndex){entries, size};
  return true;
}

static uint64_t FindZeros(const Node *node, const Node *a, const Node *b, const Node *c)
{
  const bool known = b->operation == GRAPH_CONSTANT;
  const int  shift = b->payload & 63;

  switch (node->operation) {
  case GRAPH_CONSTANT:
    return ~node->payload;
  case GRAPH_SELECT:
    return b->zeros & c->zeros;
  case GRAPH_AND:
    return a->zeros | b->zeros;
  case GRAPH_OR:
  case GRAPH_XOR:
    return a->zeros & b->zeros;
  case GRAPH_SHIFT_LEFT:
    return known ? ~(~a->zeros << shift) : 0;
  case GRAPH_UNSIGNED_SHIFT_RIGHT:
    return known ? ~(~a->zeros >> shift) : 0;
  case GRAPH_fabs:
    return a->zeros | SIGN_BIT;
  case GRAPH_DOUBLE_TO_FLOAT:
    return ~(uint64_t)LOW_HALF;
  default:
    return 0;
  }
}

static void Describe(const Graph *graph, Node *node)
{
  const GraphOperation operation = node->operation;
  const Node          *all = graph->nodes.at, *a = &all[node->operands[0]], *b = &all[node->operands[1]],
             *c       = &all[node->operands[2]];
  const bool bitwise  = operation == GRAPH_AND || operation == GRAPH_OR || operation == GRAPH_XOR;
  const bool numbered = operation == GRAPH_CONSTANT || operation == GRAPH_INPUT;
  uint64_t   shape    = MixBits(operation, numbered ? node->payload : 0);

  node->arity      = strlen(graphOperations[operation].types) - 1;
  node->scope      = operation == GRAPH_LOOP_VARIABLE ? (int)(node->payload >> 32) : NO_LOOP;
  node->readsInput = operation == GRAPH_INPUT;
  for (int k = 0; k < node->arity; k++) {
    const Node *operand = &all[node->operands[k]];

    shape = MixBits(shape, operand->shape);
    node->readsInput |= operand->readsInput;
    if (operand->scope > node->scope) node->scope = operand->scope;
  }
  node->shape  = shape;
  node->zeros  = FindZeros(node, a, b, c);
  node->isMask = graphOperations[operation].types[0] == 'm' || (bitwise && a->isMask && b->isMask) ||
                 (operation == GRAPH_SELECT && b->isMask && c->isMask) ||
                 (operation == GRAPH_CONSTANT && node->payload + 1 <= 1);
  if (operation == GRAPH_CONSTANT) node->choices = 1;
  else if (node->isMask) node->choices = 2;
  else if (operation == GRAPH_SELECT && b->choices && c->choices && b->choices + c->choices <= MAX_CHOICES)
    node->choices = b->choices + c->choices;
}

/* Constants come last. */
static bool ComesBefore(const Graph *graph, GraphNode a, GraphNode b)
{
  const Node *x = &graph->nodes.at[a], *y = &graph->nodes.at[b];

  if ((x->operation == GRAPH_CONSTANT) != (y->operation == GRAPH_CONSTANT)) return y->operation == GRAPH_CONSTANT;
  return x->shape != y->shape ? x->shape < y->shape : a < b;
}

GraphNode GraphIntern(Graph *graph, GraphOperation operation, GraphNode a, GraphNode b, GraphNode c, uint64_t payload)
{
  const bool swap  = graphOperations[operation].commutes && ComesBefore(graph, b, a);
  Node       node  = {operation, {swap ? b : a, swap ? a : b, c}, payload};
  HashIndex *index = &graph->nodeIndex;
  const int  count = graph->nodes.count;

  if (!RESERVE(graph, graph->nodes, count + 1) || !ExtendIndex(graph, index, count, HashOfNode)) return 0;
  for (uint64_t place = HashNode(&node);; place++) {
    int *entry = &index->entries[place & (index->size - 1)];

    if (!*entry) {
      Describe(graph, &node);
      graph->nodes.at[count] = node;
      *entry                 = ++graph->nodes.count;
      return count;
    }
    const Node *old = &graph->nodes.at[*entry - 1];

    if (old->operation == operation && old->payload == payload &&
        !memcmp(old->operands, node.operands, sizeof node.operands))
      return *entry - 1;
  }
}

GraphNode GraphConstant(Graph *graph, uint64_t bits)
{
  return GraphIntern(graph, GRAPH_CONSTANT, 0, 0, 0, bits);
}

GraphNode GraphNumber(Graph *graph, double value)
{
  return GraphConstant(graph, (GraphValue){value}.bits);
}

GraphNode GraphInput(Graph *graph, int number)
{
  return GraphIntern(graph, GRAPH_INPUT, 0, 0, 0, number);
}

/* A parameter and a table may have the same key. A new range is empty. NULL without memory. */
static ParameterRange *FindRange(Graph *graph, uint64_t key, bool isTable)
{
  HashIndex *index = &graph->rangeIndex;
  const int  count = graph->ranges.count;

  if (!RESERVE(graph, graph->ranges, count + 1) || !ExtendIndex(graph, index, count, HashOfRange)) return NULL;
  for (uint64_t place = MixBits(0, key);; place++) {
    int *entry = &index->entries[place & (index->size - 1)];

    if (!*entry) {
      graph->ranges.at[count] =
          (ParameterRange){key, .node = isTable ? 0 : GraphIntern(graph, GRAPH_PARAMETER, 0, 0, 0, count)};
      *entry = ++graph->ranges.count;
      return &graph->ranges.at[count];
    }
    ParameterRange *range = &graph->ranges.at[*entry - 1];

    if (range->key == key && isTable == !range->node) return range;
  }
}

static bool SetRange(Graph *graph, ParameterRange *range, int count, const uint64_t entries[])
{
  if (!range) return false;
  if (count > range->capacity) {
    if (!RESERVE(graph, graph->values, (ptrdiff_t)graph->values.count + count)) return false;
    range->first    = graph->values.count;
    range->capacity = count;
    graph->values.count += count;
  }
  range->count = count;
  if (count) memcpy(graph->values.at + range->first, entries, count * sizeof *entries);
  return true;
}

GraphNode GraphParameter(Graph *graph, uint64_t key, uint64_t bits)
{
  ParameterRange *range = FindRange(graph, key, false);

  return SetRange(graph, range, 1, &bits) ? range->node : 0;
}

void GraphSetTable(Graph *graph, uint64_t key, int count, const uint64_t entries[])
{
  SetRange(graph, FindRange(graph, key, true), count, entries);
}

GraphNode GraphLookup(Graph *graph, uint64_t key, GraphNode index)
{
  const ParameterRange *range = FindRange(graph, key, true);

  return range ? GraphIntern(graph, GRAPH_LOOKUP, index, 0, 0, range - graph->ranges.at) : 0;
}

int GraphBeginLoop(Graph *graph)
{
  return RESERVE(graph, graph->loops, graph->loops.count + 1) ? graph->loops.count++ : 0;
}

GraphNode GraphLoopVariable(Graph *graph, int loop, int k)
{
  return GraphIsOutOfMemory(graph) ? 0 : GraphIntern(graph, GRAPH_LOOP_VARIABLE, 0, 0, 0, (uint64_t)loop << 32 | k);
}

typedef GROWING(GraphNode) NodeList;

static void AddUnseen(Graph *graph, NodeList *list, GraphNode node)
{
  if (graph->nodes.at[node].seen || !RESERVE(graph, *list, list->count + 1)) return;
  graph->nodes.at[node].seen = true;
  list->at[list->count++]    = node;
}

static void AddPartsOfLoop(Graph *graph, NodeList *list, const GraphLoop *loop)
{
  AddUnseen(graph, list, loop->enter);
  AddUnseen(graph, list, loop->again);
  for (int k = loop->first; k < loop->first + loop->count; k++) {
    AddUnseen(graph, list, graph->variables.at[k].initial);
    AddUnseen(graph, list, graph->variables.at[k].next);
  }
}

/* A loop's node reads what its body reads from outside. Loops that lie around it were begun before it. */
static void DescribeLoop(Graph *graph, int number)
{
  Node    *loop = &graph->nodes.at[graph->loops.at[number].node];
  NodeList list = {0};

  AddPartsOfLoop(graph, &list, &graph->loops.at[number]);
  for (int j = 0; j < list.count; j++) {
    const Node *node = &graph->nodes.at[list.at[j]];

    loop->readsInput |= node->readsInput;
    if (node->scope < number) loop->scope = node->scope > loop->scope ? node->scope : loop->scope;
    else if (node->operation == GRAPH_LOOP) AddPartsOfLoop(graph, &list, &graph->loops.at[node->payload]);
    else
      for (int k = 0; k < node->arity; k++) AddUnseen(graph, &list, node->operands[k]);
  }
  for (int j = 0; j < list.count; j++) graph->nodes.at[list.at[j]].seen = false;
  free(list.at);
}

void GraphEndLoop(Graph *graph, int loop, int count, const GraphNode initial[], const GraphNode next[], GraphNode enter,
                  GraphNode again, GraphNode results[])
{
  const int first = graph->variables.count;

  if (!RESERVE(graph, graph->variables, first + count) || GraphIsOutOfMemory(graph)) {
    for (int k = 0; k < count; k++) results[k] = 0;
    return;
  }
  for (int k = 0; k < count; k++)
    graph->variables.at[graph->variables.count++] =
        (LoopVariable){GraphLoopVariable(graph, loop, k), initial[k], next[k]};
  const GraphNode node = GraphIntern(graph, GRAPH_LOOP, 0, 0, 0, loop);

  graph->loops.at[loop] = (GraphLoop){node, enter, again, first, count};
  if (node) DescribeLoop(graph, loop);
  for (int k = 0; k < count; k++) {
    const LoopVariable *v     = &graph->variables.at[first + k];
    const bool          stays = !enter || v->next == v->variable || v->next == v->initial;

    results[k] = stays ? v->initial : GraphIntern(graph, GRAPH_LOOP_RESULT, node, 0, 0, k);
  }
}

GraphOperation GraphGetOperation(const Graph *graph, GraphNode node)
{
  return graph->nodes.at[node].operation;
}

GraphNode GraphGetOperand(const Graph *graph, GraphNode node, int k)
{
  return graph->nodes.at[node].operands[k];
}

uint64_t GraphGetPossibleBits(const Graph *graph, GraphNode node)
{
  return ~graph->nodes.at[node].zeros;
}

bool GraphIsMask(const Graph *graph, GraphNode node)
{
  return graph->nodes.at[node].isMask;
}

bool GraphIsConstant(const Graph *graph, GraphNode node, uint64_t *bits)
{
  if (graph->nodes.at[node].operation != GRAPH_CONSTANT) return false;
  if (bits) *bits = graph->nodes.at[node].payload;
  return true;
}

bool GraphIsUniform(const Graph *graph, GraphNode node)
{
  return !graph->nodes.at[node].readsInput && graph->nodes.at[node].scope == NO_LOOP;
}
