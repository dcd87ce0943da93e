#include "graph/jacobian.h"
#include "graph/analyze.h"
#include "graph/derivative.h"
#include "graph/schedule.h"
#include "graph/transform.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>

/* The graph is work->graph throughout. */
#define NUMBER(value)      GraphNumber(work->graph, value)
#define SIZE(a)            GraphUnary(work->graph, GRAPH_fabs, a)
#define BINARY(kind, a, b) GraphBinary(work->graph, GRAPH_##kind, a, b)
#define SELECT(a, b, c)    GraphTernary(work->graph, GRAPH_SELECT, a, b, c)
#define TIMES(value, a)    BINARY(MULTIPLY, a, NUMBER(value))

typedef struct {
  Graph               *graph;
  const GraphFunction *function;
  GraphNode           *entries;
  bool                *marked, *reads;   /* of the inputs; of the entries */
  GraphNode           *inputs, *steps;   /* for Move(); of the variables */
  GraphNode           *ahead, *behind;   /* the results at two other points */
  bool                 decides;          /* a variable has a say in a branch, a loop or an integer */
  double               precision, reach; /* of its arithmetic; the relative step of the comparison */
} Linearization;

static GraphNode IsFinite(const Linearization *work, GraphNode a)
{
  return BINARY(LESS, SIZE(a), NUMBER(INFINITY));
}

/* Nothing tells a variable's scale where it is 0, so that is taken as 1. */
static GraphNode ScaleOf(const Linearization *work, int variable)
{
  return BINARY(ADD, SIZE(GraphInput(work->graph, work->function->variables[variable])), NUMBER(1));
}

/* The results with `factor` times the steps added to the variables. */
static void Move(const Linearization *work, double factor, GraphNode results[])
{
  const GraphFunction *f = work->function;

  for (int k = 0; k < f->numInputs; k++) work->inputs[k] = GraphInput(work->graph, k);
  for (int v = 0; v < f->numVariables; v++)
    work->inputs[f->variables[v]] = BINARY(ADD, work->inputs[f->variables[v]], TIMES(factor, work->steps[v]));
  GraphCopy(work->graph, work->graph, work->inputs, f->numResults, f->results, results);
}

static void Survey(Linearization *work)
{
  GraphSchedule schedule;
  uint64_t     *moves = ScheduleNodes(work->graph, work->function->numResults, work->function->results, true, &schedule)
                            ? GraphGetRoom(work->graph, ROOM_VALUES, schedule.count, sizeof *moves)
                            : NULL;

  for (int s = 0; moves && s < schedule.count; s++)
    moves[s] = schedule.steps[s].operation == GRAPH_INPUT &&
               work->marked[work->graph->nodes.at[schedule.steps[s].node].payload];
  if (moves) ScheduleSpread(&schedule, false, moves);
  for (int s = 0; moves && s < schedule.count; s++) {
    const GraphOperation operation = schedule.steps[s].operation;

    if (!moves[s] || operation <= GRAPH_SELECT) continue;
    if (operation == GRAPH_DOUBLE_TO_FLOAT) work->precision = FLT_EPSILON, work->reach = 0x1p-7;
    work->decides |= !graphOperations[operation].slopes[0];
  }
}

/* Entries that read no variable are finite with the function. */
static GraphNode FindSingular(const Linearization *work)
{
  const GraphFunction *f      = work->function;
  const int            count  = f->numResults * f->numVariables;
  GraphNode            slopes = 0, values = 0;

  GraphFindReaders(work->graph, work->marked, count, work->entries, work->reads);
  for (int e = 0; e < count; e++) {
    for (int other = 0; work->reads[e] && other < e; other++) work->reads[e] = work->entries[other] != work->entries[e];
    if (work->reads[e]) slopes = BINARY(ADD, slopes, work->entries[e]);
  }
  for (int j = 0; j < f->numResults; j++) values = BINARY(ADD, values, f->results[j]);
  return SELECT(IsFinite(work, slopes), 0, IsFinite(work, values));
}

/* Along one direction, with a step ahead and a shorter one back. Their quotients agree only where the function is
   straight on that scale, so kinks, jumps, sharp bends and round-off are no evidence against the formulas. */
static GraphNode FindContradicted(const Linearization *work)
{
  const GraphFunction *f     = work->function;
  const double         back  = -0.23;
  GraphNode            found = 0;

  for (int v = 0; v < f->numVariables; v++)
    work->steps[v] = TIMES(work->reach * (0.5 + 0.5 * fmod(0.618034 * (v + 1), 1)), ScaleOf(work, v));
  Move(work, 1, work->ahead);
  Move(work, back, work->behind);
  for (int j = 0; j < f->numResults; j++) {
    const GraphNode value = f->results[j], far = BINARY(SUBTRACT, work->ahead[j], value);
    const GraphNode near   = TIMES(1 / back, BINARY(SUBTRACT, work->behind[j], value));
    const GraphNode spread = SIZE(BINARY(SUBTRACT, far, near));
    GraphNode       miss   = near;

    if (work->ahead[j] == value) continue;
    for (int v = 0; v < f->numVariables; v++)
      miss = BINARY(SUBTRACT, miss, BINARY(MULTIPLY, work->entries[j * f->numVariables + v], work->steps[v]));
    const GraphNode noise    = BINARY(ADD, TIMES(10, spread), TIMES(1000 * work->precision, SIZE(value)));
    const GraphNode straight = BINARY(LESS, spread, TIMES(fmin(0.01, 16 * work->reach), SIZE(near)));
    const GraphNode wrong    = BINARY(LESS, BINARY(ADD, noise, TIMES(0.001, SIZE(near))), SIZE(miss));

    found = BINARY(OR, found, BINARY(AND, straight, wrong));
  }
  return found;
}

/* Central, or one-sided at the end of the function's domain. */
static GraphNode Quotient(const Linearization *work, int j, GraphNode step)
{
  const GraphNode ahead = IsFinite(work, work->ahead[j]), behind = IsFinite(work, work->behind[j]);
  const GraphNode high = SELECT(ahead, work->ahead[j], work->function->results[j]);
  const GraphNode low  = SELECT(behind, work->behind[j], work->function->results[j]);
  const GraphNode span = BINARY(ADD, SELECT(ahead, step, 0), SELECT(behind, step, 0));

  return BINARY(DIVIDE, BINARY(SUBTRACT, high, low), span);
}

/* reads[result][variable], even if it is only through a decision. */
static void FindDependence(const Linearization *work, bool scratch[])
{
  const GraphFunction *f = work->function;

  for (int v = 0; v < f->numVariables; v++) work->marked[f->variables[v]] = false;
  for (int v = 0; v < f->numVariables; v++) {
    work->marked[f->variables[v]] = true;
    GraphFindReaders(work->graph, work->marked, f->numResults, f->results, scratch);
    work->marked[f->variables[v]] = false;
    for (int j = 0; j < f->numResults; j++) work->reads[j * f->numVariables + v] = scratch[j];
  }
}

/* A loop with a pass for each variable, which only the points in doubt enter. Its own variables are the entries and
   the number of the pass. A singular point takes a short step, and keeps its finite entries. */
static void Mend(const Linearization *work, GraphNode doubt, GraphNode contradicted, GraphNode initial[],
                 GraphNode next[])
{
  const GraphFunction *f     = work->function;
  const int            count = f->numResults * f->numVariables, loop = GraphBeginLoop(work->graph);
  const GraphNode      pass  = GraphLoopVariable(work->graph, loop, count);
  const GraphNode      reach = SELECT(contradicted, NUMBER(work->reach / 4), NUMBER(sqrt(work->precision)));
  GraphNode            step  = 0;

  for (int v = 0; v < f->numVariables; v++) {
    work->steps[v] = SELECT(BINARY(EQUAL, pass, NUMBER(v)), BINARY(MULTIPLY, reach, ScaleOf(work, v)), 0);
    step           = BINARY(ADD, step, work->steps[v]);
  }
  Move(work, 1, work->ahead);
  Move(work, -1, work->behind);
  for (int e = 0; e < count; e++) {
    const GraphNode entry  = GraphLoopVariable(work->graph, loop, e);
    const GraphNode failed = SELECT(IsFinite(work, entry), contradicted, GraphConstant(work->graph, ALL_ONES));
    const GraphNode now    = BINARY(AND, failed, BINARY(EQUAL, pass, NUMBER(e % f->numVariables)));

    initial[e] = work->entries[e];
    next[e]    = work->reads[e] ? SELECT(now, Quotient(work, e / f->numVariables, step), entry) : entry;
  }
  initial[count] = 0;
  next[count]    = BINARY(ADD, pass, NUMBER(1));
  GraphEndLoop(work->graph, loop, count + 1, initial, next, doubt, BINARY(LESS, next[count], NUMBER(f->numVariables)),
               initial);
  for (int e = 0; e < count; e++) work->entries[e] = initial[e];
}

GraphNode GraphLinearize(Graph *graph, const GraphFunction *f, bool mend, GraphNode entries[])
{
  const int  count = f->numResults * f->numVariables;
  GraphNode *nodes =
      GraphAllocate(graph, f->numInputs + f->numVariables + 2 * (f->numResults + count + 1), sizeof *nodes);
  bool     *flags = GraphAllocate(graph, f->numInputs + count + f->numResults, sizeof *flags);
  GraphNode doubt = 0;

  GraphDifferentiate(graph, f->numVariables, f->variables, f->numResults, f->results, entries);
  GraphMergeEqual(graph, count, entries);
  if (nodes && flags) {
    GraphNode    *steps = nodes + f->numInputs, *ahead = steps + f->numVariables, *rest = ahead + 2 * f->numResults;
    Linearization work = {graph,
                          f,
                          entries,
                          flags,
                          flags + f->numInputs,
                          nodes,
                          steps,
                          ahead,
                          ahead + f->numResults,
                          .precision = DBL_EPSILON,
                          .reach     = 0x1p-13};

    for (int v = 0; v < f->numVariables; v++) work.marked[f->variables[v]] = true;
    Survey(&work);
    const GraphNode contradicted = work.decides ? FindContradicted(&work) : 0;

    doubt = GraphBinary(graph, GRAPH_OR, FindSingular(&work), contradicted);
    if (mend) FindDependence(&work, work.reads + count);
    if (mend) Mend(&work, doubt, contradicted, rest, rest + count + 1);
  }
  free(nodes);
  free(flags);
  return doubt;
}
