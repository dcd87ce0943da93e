/* Forward mode. Each step is made again beside its tangents, so that a loop runs once for all of them. */
#include "graph/derivative.h"
#include "graph/copier.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DIRECTIONS = 64, MAX_STACK = 8 };

typedef struct {
  GraphCopier copier;
  int         width;    /* the number of directions */
  uint64_t   *active;   /* for each step, the directions in which it may change */
  GraphNode  *tangents; /* [step][direction] */
} Differentiation;

/* A word of a formula that is a number: whole, or with one decimal. strtod() would follow the locale. */
static double ReadNumber(const char word[])
{
  char      *end;
  const long whole = strtol(word, &end, 10);

  return *end == '.' ? whole + (end[1] - '0') / 10.0 : whole;
}

/* values[] are a, b, c and r. */
static GraphNode BuildFormula(Graph *graph, const char formula[], const GraphNode values[4])
{
  GraphNode stack[MAX_STACK] = {0};
  int       depth            = 0;

  if (*formula == '?') return GraphBinary(graph, GRAPH_MULTIPLY, values[3], GraphNumber(graph, NAN));
  for (size_t length; (length = strcspn(formula, " ")); formula += length + !!formula[length]) {
    const char *letter    = length == 1 ? strchr("abcr", *formula) : NULL;
    int         operation = GRAPH_SELECT;

    while (!letter && operation < NUM_GRAPH_OPERATIONS &&
           (strncmp(graphOperations[operation].name, formula, length) || graphOperations[operation].name[length]))
      operation++;
    if (letter) stack[depth++] = values[*letter == 'r' ? 3 : *letter - 'a'];
    else if (operation == NUM_GRAPH_OPERATIONS) stack[depth++] = GraphNumber(graph, ReadNumber(formula));
    else {
      const int  arity = strlen(graphOperations[operation].types) - 1;
      GraphNode *x     = &stack[(depth -= arity - 1) - 1];

      x[0] = GraphTernary(graph, operation, x[0], arity > 1 ? x[1] : 0, arity > 2 ? x[2] : 0);
    }
  }
  return stack[0];
}

/* An arm whose tangent is 0 keeps it, even under an infinite slope, as in sqrt(fmax(u, 0)). */
static GraphNode Scale(Graph *graph, GraphNode slope, GraphNode tangent, int depth)
{
  const Node node = graph->nodes.at[tangent];

  if (node.operation != GRAPH_SELECT || (node.operands[1] && node.operands[2]) || !depth)
    return GraphBinary(graph, GRAPH_MULTIPLY, slope, tangent);
  const GraphNode arm = Scale(graph, slope, node.operands[1] + node.operands[2], depth - 1);

  return GraphTernary(graph, GRAPH_SELECT, node.operands[0], node.operands[1] ? arm : 0, node.operands[1] ? 0 : arm);
}

static GraphNode *TangentsAt(const Differentiation *work, int place)
{
  return work->tangents + (size_t)place * work->width;
}

static void DifferentiateOperation(const Differentiation *work, int place)
{
  Graph           *graph     = work->copier.to;
  const GraphStep *step      = &work->copier.schedule.steps[place];
  const GraphNode *copies    = work->copier.copies;
  const int       *x         = step->operands;
  const GraphNode  values[4] = {copies[x[0]], copies[x[1]], copies[x[2]], copies[place]};
  GraphNode       *tangents  = TangentsAt(work, place);

  if (step->operation == GRAPH_SELECT || step->operation == GRAPH_fmin || step->operation == GRAPH_fmax) {
    const int       arm       = step->operation == GRAPH_SELECT;
    const GraphNode condition = arm ? values[0] : GraphBinary(graph, GRAPH_EQUAL, values[3], values[0]);

    for (int d = 0; d < work->width; d++)
      tangents[d] =
          GraphTernary(graph, GRAPH_SELECT, condition, TangentsAt(work, x[arm])[d], TangentsAt(work, x[arm + 1])[d]);
    return;
  }
  for (int k = 0; k < 3; k++) {
    const char *formula = graphOperations[step->operation].slopes[k];

    if (!formula || !work->active[x[k]]) continue;
    const GraphNode slope = BuildFormula(graph, formula, values);

    for (int d = 0; d < work->width; d++)
      if (TangentsAt(work, x[k])[d])
        tangents[d] = GraphBinary(graph, GRAPH_ADD, tangents[d], Scale(graph, slope, TangentsAt(work, x[k])[d], 4));
  }
}

/* The new loop's variables are the old ones, and then their tangents. */
static void BeginTangents(const Differentiation *work, int start)
{
  const int count = work->copier.schedule.steps[start].operands[2];

  for (int v = start + 1, next = count; v <= start + count; v++)
    for (int d = 0; d < work->width; d++)
      if (work->active[v] >> d & 1)
        TangentsAt(work, v)[d] = GraphLoopVariable(work->copier.to, work->copier.copies[start], next++);
}

static void EndTangents(const Differentiation *work, int end)
{
  const GraphStep *steps  = work->copier.schedule.steps;
  GraphNode       *copies = work->copier.copies;
  const int        start = steps[end].operands[1], count = steps[start].operands[2], most = count * (1 + work->width);
  GraphNode       *initial = GraphAllocate(work->copier.to, 3 * most, sizeof *initial);
  int              n       = count;

  if (!initial) return;
  GraphNode *next = initial + most, *results = next + most;

  for (int k = 0; k < count; k++) {
    const int *x = steps[start + 1 + k].operands;

    initial[k] = copies[x[0]], next[k] = copies[x[1]];
    for (int d = 0; d < work->width; d++)
      if (work->active[start + 1 + k] >> d & 1)
        initial[n] = TangentsAt(work, x[0])[d], next[n++] = TangentsAt(work, x[1])[d];
  }
  GraphEndLoop(work->copier.to, copies[start], n, initial, next, copies[steps[start].operands[0]],
               copies[steps[end].operands[0]], results);
  n = count;
  for (int k = 0; k < count; k++) {
    copies[start + 1 + k] = results[k];
    for (int d = 0; d < work->width; d++)
      if (work->active[start + 1 + k] >> d & 1) TangentsAt(work, start + 1 + k)[d] = results[n++];
  }
  free(initial);
}

static void DifferentiateSteps(const Differentiation *work, const int inputs[])
{
  const GraphSchedule *schedule = &work->copier.schedule;
  const GraphStep     *steps    = schedule->steps;
  Graph               *graph    = work->copier.to;

  for (int s = 0; s < schedule->count; s++)
    for (int d = 0; steps[s].operation == GRAPH_INPUT && d < work->width; d++)
      if (graph->nodes.at[steps[s].node].payload == (uint64_t)inputs[d])
        work->active[s] |= (uint64_t)1 << d, TangentsAt(work, s)[d] = GraphNumber(graph, 1);
  ScheduleSpread(schedule, true, work->active);
  for (int s = 1; s < schedule->count; s++) {
    if (steps[s].operation == GRAPH_LOOP && !IsLoopStart(steps, s)) EndTangents(work, s);
    else CopyStep(&work->copier, s);
    if (IsLoopStart(steps, s)) BeginTangents(work, s);
    else if (steps[s].operation == GRAPH_LOOP_RESULT)
      memcpy(TangentsAt(work, s), TangentsAt(work, steps[s].operands[0]), work->width * sizeof(GraphNode));
    else if (steps[s].operation >= GRAPH_SELECT && work->active[s]) DifferentiateOperation(work, s);
  }
}

void GraphDifferentiate(Graph *graph, int numInputs, const int inputs[], int count, const GraphNode nodes[],
                        GraphNode derivatives[])
{
  Differentiation      work     = {{graph}};
  const GraphSchedule *schedule = &work.copier.schedule;

  memset(derivatives, 0, (size_t)count * numInputs * sizeof *derivatives);
  if (!ScheduleNodes(graph, count, nodes, false, &work.copier.schedule)) return;
  for (int first = 0; first < numInputs; first += MAX_DIRECTIONS) {
    work.width         = numInputs - first < MAX_DIRECTIONS ? numInputs - first : MAX_DIRECTIONS;
    work.copier.copies = GraphAllocate(graph, schedule->count, sizeof(GraphNode));
    work.active        = GraphAllocate(graph, schedule->count, sizeof(uint64_t));
    work.tangents      = GraphAllocate(graph, (size_t)schedule->count * work.width, sizeof(GraphNode));
    if (!GraphIsOutOfMemory(graph)) DifferentiateSteps(&work, inputs + first);
    for (int j = 0; j < count && work.tangents; j++)
      memcpy(derivatives + (size_t)j * numInputs + first, TangentsAt(&work, SchedulePlace(schedule, nodes[j])),
             work.width * sizeof(GraphNode));
    free(work.copier.copies);
    free(work.active);
    free(work.tangents);
  }
}
