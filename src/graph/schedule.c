#include "graph/schedule.h"

/* For each node. A walk has reached it if it has the walk's stamp. */
typedef struct {
  uint64_t stamp;
  int      place;
  int      cursor; /* of a loop: the size of its body, and then the next free place in it */
} NodeMark;

typedef struct {
  GraphNode node;
  int       done; /* operands */
} WalkFrame;

typedef struct {
  const Graph *graph;
  bool         uniformLeaves, hasLoops;
  uint64_t     stamp, liveStamp; /* the first walk leaves the second on what is needed */
  NodeMark    *marks;
  WalkFrame   *stack;
  GraphNode   *order;
  int          count;
} GraphWalk;

static bool IsLeaf(const GraphWalk *walk, GraphNode node)
{
  return walk->uniformLeaves && GraphIsUniform(walk->graph, node);
}

static const GraphLoop *LoopOfScope(const GraphWalk *walk, int scope)
{
  const GraphLoop *loop = scope == NO_LOOP ? NULL : &walk->graph->loops.at[scope];

  return loop && loop->node && walk->marks[loop->node].stamp == walk->stamp ? loop : NULL;
}

/* The variable of a variable's node or a result's. */
static const LoopVariable *VariableOf(const GraphWalk *walk, const Node *node)
{
  const Graph     *graph = walk->graph;
  const GraphLoop *loop  = node->operation == GRAPH_LOOP_RESULT
                               ? &graph->loops.at[graph->nodes.at[node->operands[0]].payload]
                               : LoopOfScope(walk, node->scope);

  return loop ? &graph->variables.at[loop->first + (uint32_t)node->payload] : NULL;
}

/* Operand k, or -1 after the last. The first walk goes from a variable to its values, and so finds the variables that
   are needed. The second goes from a loop to the values of those. */
static GraphNode NextOperand(const GraphWalk *walk, GraphNode from, int k)
{
  const Node *node = &walk->graph->nodes.at[from];

  if (IsLeaf(walk, from)) return -1;
  if (k < node->arity) return node->operands[k];
  if (node->operation == GRAPH_LOOP) {
    const GraphLoop *loop = &walk->graph->loops.at[node->payload];

    if (k < 2) return k ? loop->again : loop->enter;
    if (!walk->liveStamp || k / 2 > loop->count) return -1;
    const LoopVariable *v = &walk->graph->variables.at[loop->first + k / 2 - 1];

    return walk->marks[v->variable].stamp < walk->liveStamp ? 0 : k % 2 ? v->next : v->initial;
  }
  if (walk->liveStamp || k > 1) return -1;
  if (node->operation == GRAPH_LOOP_RESULT) return VariableOf(walk, node)->variable;
  const LoopVariable *v = node->operation == GRAPH_LOOP_VARIABLE ? VariableOf(walk, node) : NULL;

  return !v ? -1 : k ? v->next : v->initial;
}

/* Lists each node after its operands. */
static void Walk(GraphWalk *walk, int count, const GraphNode nodes[])
{
  walk->stamp = ++walk->graph->scratch->stamp;
  walk->count = 0;
  for (int j = -1; j < count; j++) {
    GraphNode next  = j < 0 ? 0 : nodes[j];
    int       depth = 0;

    for (;; next = NextOperand(walk, walk->stack[depth - 1].node, walk->stack[depth - 1].done++)) {
      if (next < 0) {
        walk->marks[walk->stack[--depth].node].place = walk->count;
        walk->order[walk->count++]                   = walk->stack[depth].node;
      } else if (walk->marks[next].stamp != walk->stamp) {
        walk->marks[next]    = (NodeMark){walk->stamp};
        walk->stack[depth++] = (WalkFrame){next};
        walk->hasLoops |= walk->graph->nodes.at[next].operation == GRAPH_LOOP;
      }
      if (!depth) break;
    }
  }
}

/* Gives a loop's start, variables and end their places from `start` on, and leaves its cursor at its body. */
static void PlaceLoop(GraphWalk *walk, GraphNode node, int start, GraphStep steps[])
{
  const GraphLoop *loop  = &walk->graph->loops.at[walk->graph->nodes.at[node].payload];
  int              place = start + 1;

  for (int k = 0; k < loop->count; k++) {
    const GraphNode variable = walk->graph->variables.at[loop->first + k].variable;

    if (walk->marks[variable].stamp < walk->liveStamp) continue;
    walk->marks[variable].place = place;
    steps[place++]              = (GraphStep){GRAPH_LOOP_VARIABLE, variable};
  }
  const int end = start + walk->marks[node].cursor - 1;

  steps[start]             = (GraphStep){GRAPH_LOOP, node, {0, end, place - start - 1}};
  steps[end]               = (GraphStep){GRAPH_LOOP, node, {0, start}};
  walk->marks[node].cursor = end;
}

/* Moves each node into the loop whose variables it reads. A loop is listed after its body, so sizes add up forwards,
   and places are dealt out backwards. Returns the number of steps. */
static int PlaceInLoops(GraphWalk *walk, GraphStep steps[])
{
  int total = 0;

  for (int backwards = 0, top = 0; backwards < 2; backwards++, total = total ? total : top)
    for (int j = 0; j < walk->count; j++) {
      const GraphNode  id     = walk->order[backwards ? walk->count - 1 - j : j];
      const Node      *node   = &walk->graph->nodes.at[id];
      const GraphLoop *around = LoopOfScope(walk, node->scope);
      NodeMark        *mark   = &walk->marks[id];
      int             *cursor = around ? &walk->marks[around->node].cursor : &top;

      if (around && node->operation == GRAPH_LOOP_VARIABLE) continue;
      if (node->operation == GRAPH_LOOP && !backwards) {
        const GraphLoop *loop = &walk->graph->loops.at[node->payload];

        mark->cursor += 2;
        for (int k = loop->first; k < loop->first + loop->count; k++)
          mark->cursor += walk->marks[walk->graph->variables.at[k].variable].stamp >= walk->liveStamp;
      }
      *cursor += (backwards ? -1 : 1) * (node->operation == GRAPH_LOOP ? mark->cursor : 1);
      if (!backwards) continue;
      mark->place = *cursor;
      if (node->operation == GRAPH_LOOP) PlaceLoop(walk, id, mark->place, steps);
      else steps[mark->place] = (GraphStep){node->operation, id};
    }
  return total;
}

static void ConnectStep(const GraphWalk *walk, GraphStep steps[], int place)
{
  GraphStep      *step  = &steps[place];
  const Node     *node  = &walk->graph->nodes.at[step->node];
  const NodeMark *marks = walk->marks;

  if (IsLeaf(walk, step->node)) return;
  if (node->operation == GRAPH_LOOP) {
    const GraphLoop *loop = &walk->graph->loops.at[node->payload];

    step->operands[0] = marks[IsLoopStart(steps, place) ? loop->enter : loop->again].place;
  } else if (node->operation == GRAPH_LOOP_RESULT) step->operands[0] = marks[VariableOf(walk, node)->variable].place;
  else if (node->operation == GRAPH_LOOP_VARIABLE) {
    const LoopVariable *v = VariableOf(walk, node);

    if (v) step->operands[0] = marks[v->initial].place, step->operands[1] = marks[v->next].place;
    else step->operands[2] = 1;
  } else
    for (int k = 0; k < node->arity; k++) step->operands[k] = marks[node->operands[k]].place;
}

/* While guards are found, a step that nothing has asked for yet has this one. A list has at most MAX_GUARDS. */
enum { UNASKED = -1, MAX_GUARDS = 16 };

typedef struct {
  const Graph *graph;
  GraphGuard  *at;
  int          count;
} GuardLists;

/* Without room, the list stays as it is, which only wastes passes. */
static int AddGuard(GuardLists *lists, int list, int condition, bool holds)
{
  int length = 0;

  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only the empty list exists before `at` */
  for (int g = list; g; g = lists->at[g].next) length++;
  GraphGuard *at = length < MAX_GUARDS ? GraphGetRoom(lists->graph, ROOM_GUARDS, lists->count + 1, sizeof *at) : NULL;

  if (!at) return list;
  lists->at        = at;
  at[lists->count] = (GraphGuard){condition, list, holds};
  return lists->count++;
}

/* A step keeps the guards that all of its readers have, if their conditions are known before it. */
static void AskFor(GuardLists *lists, GraphStep steps[], int place, int list)
{
  const int old    = steps[place].guard;
  int       common = 0, dropped = 0;

  if (old == list || !old) return;
  for (int pass = 0; pass < 1 + !!dropped; pass++)
    for (int g = list; g; g = lists->at[g].next) {
      /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): likewise */
      const GraphGuard guard = lists->at[g];
      bool             found = old == UNASKED;

      for (int h = old; !found && h; h = lists->at[h].next)
        found = lists->at[h].condition == guard.condition && lists->at[h].holds == guard.holds;
      if (!found || guard.condition >= place) dropped++;
      else if (pass) common = AddGuard(lists, common, guard.condition, guard.holds);
    }
  steps[place].guard = dropped ? common : list;
}

static const GraphGuard *FindGuards(const GraphWalk *walk, int numSteps, GraphStep steps[], int count,
                                    const GraphNode nodes[])
{
  GuardLists lists = {walk->graph, NULL, 1};

  for (int s = 0; s < numSteps; s++) steps[s].guard = UNASKED;
  for (int j = 0; j < count; j++) steps[walk->marks[nodes[j]].place].guard = 0;
  for (int s = numSteps - 1; s > 0; s--) {
    const GraphStep *step = &steps[s];
    const int        list = step->guard == UNASKED ? 0 : step->guard;

    if (IsLeaf(walk, step->node) || step->operation == GRAPH_LOOP_VARIABLE) continue;
    if (step->operation == GRAPH_LOOP_RESULT)
      AskFor(&lists, steps, walk->marks[GraphGetOperand(walk->graph, step->node, 0)].place, list);
    else if (step->operation == GRAPH_LOOP && !IsLoopStart(steps, s)) {
      const GraphStep *start = &steps[step->operands[1]];
      const int        outer = start->guard == UNASKED ? 0 : start->guard;

      AskFor(&lists, steps, start->operands[0], outer);
      AskFor(&lists, steps, step->operands[0], outer);
      for (int v = 1; v <= start->operands[2]; v++)
        for (int k = 0; k < 2; k++) AskFor(&lists, steps, start[v].operands[k], outer);
    } else if (step->operation != GRAPH_LOOP)
      for (int k = 0; k < 3; k++) {
        const bool arm = k && step->operation == GRAPH_SELECT;

        AskFor(&lists, steps, step->operands[k], arm ? AddGuard(&lists, list, step->operands[0], k == 1) : list);
      }
  }
  for (int s = 0; s < numSteps; s++)
    if (steps[s].guard == UNASKED) steps[s].guard = 0;
  return lists.at;
}

bool ScheduleNodes(const Graph *graph, int count, const GraphNode nodes[], bool uniformLeaves, GraphSchedule *schedule)
{
  const int size = graph->nodes.count;
  GraphWalk walk = {graph, uniformLeaves, .marks = GraphGetRoom(graph, ROOM_MARKS, size, sizeof(NodeMark)),
                    .stack = GraphGetRoom(graph, ROOM_STACK, size, sizeof(WalkFrame)),
                    .order = GraphGetRoom(graph, ROOM_ORDER, size, sizeof(GraphNode))};

  if (GraphIsOutOfMemory(graph)) return false;
  Walk(&walk, count, nodes);
  GraphStep *steps = GraphGetRoom(graph, ROOM_STEPS, walk.count * (1 + walk.hasLoops), sizeof *steps);

  if (!steps) return false;
  *schedule = (GraphSchedule){graph, walk.count, steps};
  if (walk.hasLoops) {
    walk.liveStamp = walk.stamp;
    Walk(&walk, count, nodes);
    schedule->count = PlaceInLoops(&walk, steps);
  } else
    for (int s = 0; s < walk.count; s++)
      steps[s] = (GraphStep){graph->nodes.at[walk.order[s]].operation, walk.order[s]};
  for (int s = 0; s < schedule->count; s++) ConnectStep(&walk, steps, s);
  if (walk.hasLoops) schedule->guards = FindGuards(&walk, schedule->count, steps, count, nodes);
  return !GraphIsOutOfMemory(graph);
}

int SchedulePlace(const GraphSchedule *schedule, GraphNode node)
{
  return ((const NodeMark *)schedule->graph->scratch->rooms[ROOM_MARKS].at)[node].place;
}

void ScheduleSpread(const GraphSchedule *schedule, bool bySlopes, uint64_t flags[])
{
  const GraphStep *steps = schedule->steps;

  for (int s = 1; s < schedule->count; s++) {
    const GraphOperation operation = steps[s].operation;
    const int           *x         = steps[s].operands;

    if (operation == GRAPH_LOOP_VARIABLE || operation == GRAPH_LOOP_RESULT) flags[s] |= flags[x[0]];
    else if (operation != GRAPH_LOOP) {
      for (int k = 0; k < 3; k++)
        if (!bySlopes || graphOperations[operation].slopes[k]) flags[s] |= flags[x[k]];
    } else if (!IsLoopStart(steps, s)) {
      const int      start  = x[1];
      const uint64_t passes = bySlopes ? 0 : flags[x[0]] | flags[steps[start].operands[0]];

      /* The body is gone through again until its variables get no more. */
      for (int v = start + 1; v <= start + steps[start].operands[2]; v++) {
        const uint64_t more = (passes | flags[steps[v].operands[1]]) & ~flags[v];

        if (more) flags[v] |= more, s = start;
      }
    }
  }
}
