#include "graph/transform.h"
#include "graph/evaluate.h"
#include "graph/copier.h"
#include <stdlib.h>

static GraphNode CopyLookup(const GraphCopier *copier, int place)
{
  const Graph          *from  = copier->schedule.graph;
  const GraphStep      *steps = copier->schedule.steps;
  const uint64_t        table = from->nodes.at[steps[place].node].payload;
  const ParameterRange *range = &from->ranges.at[table];
  int                   first = 0;

  while (steps[first].operation != GRAPH_LOOKUP || from->nodes.at[steps[first].node].payload != table ||
         (copier->renumbers && GraphIsUniform(from, steps[first].node)))
    first++;
  const uint64_t key = copier->renumbers ? (uint64_t)first : range->key;

  if (copier->to != from && first == place)
    GraphSetTable(copier->to, key, range->count, range->count ? (const void *)(from->values.at + range->first) : NULL);
  return GraphLookup(copier->to, key, copier->copies[steps[place].operands[0]]);
}

static void CopyLoopEnd(const GraphCopier *copier, int end)
{
  const GraphStep *steps  = copier->schedule.steps;
  GraphNode       *copies = copier->copies;
  const int        start = steps[end].operands[1], count = steps[start].operands[2];
  GraphNode       *values = GraphAllocate(copier->to, 2 * count, sizeof *values);

  if (!values) return;
  for (int k = 0; k < 2 * count; k++) values[k] = copies[steps[start + 1 + k % count].operands[k / count]];
  GraphEndLoop(copier->to, copies[start], count, values, values + count, copies[steps[start].operands[0]],
               copies[steps[end].operands[0]], copies + start + 1);
  free(values);
}

void CopyStep(const GraphCopier *copier, int place)
{
  Graph           *to      = copier->to;
  const Graph     *from    = copier->schedule.graph;
  const GraphStep *step    = &copier->schedule.steps[place];
  const uint64_t   payload = from->nodes.at[step->node].payload;
  GraphNode       *copies = copier->copies, *copy = &copies[place];

  if (step->operation >= GRAPH_SELECT)
    *copy = GraphTernary(to, step->operation, copies[step->operands[0]], copies[step->operands[1]],
                         copies[step->operands[2]]);
  else if (step->operation == GRAPH_CONSTANT) *copy = GraphConstant(to, payload);
  else if (step->operation == GRAPH_INPUT) *copy = copier->inputs ? copier->inputs[payload] : GraphInput(to, payload);
  else if (step->operation == GRAPH_PARAMETER) {
    const ParameterRange range = from->ranges.at[payload];

    *copy = GraphParameter(to, range.key, (GraphValue){from->values.at[range.first]}.bits);
  } else if (step->operation == GRAPH_LOOKUP) *copy = CopyLookup(copier, place);
  else if (step->operation == GRAPH_LOOP_RESULT) *copy = copies[step->operands[0]];
  else if (IsLoopStart(copier->schedule.steps, place)) {
    *copy = GraphBeginLoop(to);
    for (int k = 0; k < step->operands[2]; k++) copy[1 + k] = GraphLoopVariable(to, *copy, k);
  } else if (step->operation == GRAPH_LOOP) CopyLoopEnd(copier, place);
  else if (IsFreeVariable(step) && to == from) *copy = step->node;
}

void GraphCopy(Graph *to, const Graph *from, const GraphNode inputs[], int count, const GraphNode nodes[],
               GraphNode copies[])
{
  GraphCopier copier = {to, inputs};

  if (ScheduleNodes(from, count, nodes, false, &copier.schedule))
    copier.copies = GraphAllocate(to, copier.schedule.count, sizeof(GraphNode));
  else to->scratch->outOfMemory = true;
  for (int s = 1; copier.copies && s < copier.schedule.count; s++) CopyStep(&copier, s);
  for (int j = 0; j < count; j++)
    copies[j] = copier.copies ? copier.copies[SchedulePlace(&copier.schedule, nodes[j])] : 0;
  free(copier.copies);
}

static bool BecomesParameter(const Graph *graph, GraphNode node)
{
  return GraphIsUniform(graph, node) && !GraphIsConstant(graph, node, NULL);
}

/* The values of the nodes that become parameters, in the order of the steps. For free(). */
static double *EvaluateUniform(const GraphSchedule *schedule)
{
  const Graph *graph  = schedule->graph;
  GraphNode   *nodes  = GraphAllocate(graph, schedule->count, sizeof *nodes);
  double      *values = nodes ? GraphAllocate(graph, schedule->count, sizeof *values) : NULL;
  int          count  = 0;

  for (int s = 0; values && s < schedule->count; s++)
    if (BecomesParameter(graph, schedule->steps[s].node)) nodes[count++] = schedule->steps[s].node;
  if (count) GraphEvaluate(graph, NULL, count, nodes, values, NULL);
  free(nodes);
  return values;
}

Graph *GraphExtract(const Graph *from, int count, const GraphNode nodes[], GraphNode copies[])
{
  GraphCopier    copier   = {GraphCreate(), .renumbers = true};
  GraphSchedule *schedule = &copier.schedule;
  double *values = copier.to && ScheduleNodes(from, count, nodes, true, schedule) ? EvaluateUniform(schedule) : NULL;

  if (values && ScheduleNodes(from, count, nodes, true, schedule))
    copier.copies = GraphAllocate(from, schedule->count, sizeof(GraphNode));
  for (int s = 1, p = 0; values && copier.copies && s < schedule->count; s++) {
    const GraphStep *step = &schedule->steps[s];

    if (!BecomesParameter(from, step->node)) {
      CopyStep(&copier, s);
      continue;
    }
    const Node     *node      = &from->nodes.at[step->node];
    const GraphNode parameter = GraphParameter(copier.to, s, (GraphValue){values[p++]}.bits);

    /* What is known of its bits saves the rules from adding tests. */
    if (parameter) copier.to->nodes.at[parameter].isMask = node->isMask;
    copier.copies[s] = parameter;
  }
  for (int j = 0; j < count; j++) copies[j] = copier.copies ? copier.copies[SchedulePlace(schedule, nodes[j])] : 0;
  if (!copier.copies || GraphIsOutOfMemory(copier.to)) GraphDestroy(copier.to), copier.to = NULL;
  free(copier.copies);
  free(values);
  return copier.to;
}
