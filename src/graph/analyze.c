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
  bool         *flags =
      ScheduleNodes(graph, count, nodes, true, &schedule) ? GraphGetRoom(graph, ROOM_VALUES, schedule.count, 1) : NULL;

  for (int s = 0; flags && s < schedule.count; s++) flags[s] = false;
  for (int s = 1; flags && s < schedule.count; s++) {
    const GraphStep *steps = schedule.steps, *step = &steps[s];
    const int       *x = step->operands;

    if (step->operation == GRAPH_INPUT) flags[s] = marked[graph->nodes.at[step->node].payload];
    else if (step->operation == GRAPH_LOOP_VARIABLE) flags[s] |= flags[x[0]];
    else if (step->operation != GRAPH_LOOP) flags[s] = flags[x[0]] || flags[x[1]] || flags[x[2]];
    else if (!IsLoopStart(steps, s)) {
      const int  start = x[1];
      const bool turns = flags[x[0]] || flags[steps[start].operands[0]];

      /* The body is gone through again until no more variables read them. */
      for (int v = start + 1; v <= start + steps[start].operands[2]; v++)
        if (!flags[v] && (turns || flags[steps[v].operands[1]])) flags[v] = true, s = start;
    }
  }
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
