#include "graph/analyze.h"
#include "graph/schedule.h"

enum { USUAL_PASSES = 5 };

void GraphMarkInputs(Graph *graph, int count, const GraphNode nodes[], bool used[])
{
  GraphSchedule schedule;

  if (!ScheduleNodes(graph, count, nodes, true, &schedule)) return;
  for (int s = 0; s < schedule.count; s++)
    if (schedule.steps[s].operation == GRAPH_INPUT) used[graph->nodes.at[schedule.steps[s].node].payload] = true;
}

void GraphFindReaders(Graph *graph, const bool marked[], int count, const GraphNode nodes[], bool reads[])
{
  GraphSchedule schedule;
  uint64_t     *flags = ScheduleNodes(graph, count, nodes, true, &schedule)
                            ? GraphGetRoom(graph, ROOM_VALUES, schedule.count, sizeof *flags)
                            : NULL;

  for (int s = 0; flags && s < schedule.count; s++)
    flags[s] = schedule.steps[s].operation == GRAPH_INPUT && marked[graph->nodes.at[schedule.steps[s].node].payload];
  if (flags) ScheduleSpread(&schedule, false, flags);
  for (int j = 0; j < count; j++) reads[j] = !flags || flags[SchedulePlace(&schedule, nodes[j])];
}

double GraphCountFlops(Graph *graph, int count, const GraphNode nodes[])
{
  GraphSchedule schedule;
  double        flops = 0, passes = 1;

  if (!ScheduleNodes(graph, count, nodes, true, &schedule)) return 0;
  for (int s = 0; s < schedule.count; s++) {
    const GraphStep *step = &schedule.steps[s];

    if (step->operation == GRAPH_LOOP)
      passes = IsLoopStart(schedule.steps, s) ? passes * USUAL_PASSES : passes / USUAL_PASSES;
    else if (!GraphIsUniform(graph, step->node)) flops += passes * graphOperations[step->operation].cost;
  }
  return flops;
}
