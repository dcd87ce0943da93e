#include "graph/evaluate.h"
#include "graph/schedule.h"
#include <float.h>
#include <math.h>

typedef struct {
  GraphValue value;
  double     error;
} BoundedValue;

/* A step's value, and a variable's next one. A loop's start counts its passes, and has an error if another number of
   them is possible. */
typedef struct {
  BoundedValue now, next;
} StepState;

/* How far the result moves if operand k moves by its error. Integers and masks are right, or may be anything. */
static double Propagate(GraphOperation operation, const GraphValue x[3], int k, double error, GraphValue result)
{
  const char  *types = graphOperations[operation].types;
  const double step  = error + DBL_EPSILON * fabs(x[k].real);
  double       most  = 0;

  if (!(error < INFINITY) || (types[0] == 'd' && types[k + 1] != 'd')) return INFINITY;
  if (isinf(x[k].real)) return 0;
  if ((operation == GRAPH_EQUAL || operation == GRAPH_INTEGER_EQUAL) && fabs(x[0].real - x[1].real) <= step)
    return INFINITY;
  for (int side = -1; side <= 1; side += 2) {
    GraphValue moved[3] = {x[0], x[1], x[2]};

    moved[k].real += side * step;
    const GraphValue other = ComputeOperation(operation, moved);

    if (other.bits == result.bits) continue;
    if (types[0] != 'd' || (isnan(result.real) && !isnan(other.real))) return INFINITY;
    most = fmax(most, fabs(other.real - result.real));
  }
  return most;
}

static double BoundSelect(const GraphValue x[3], const double e[3])
{
  const double jump = fabs(x[1].real - x[2].real);

  if (!e[0]) return x[0].bits ? e[1] : e[2];
  /* Integers and floats look like NaNs or like numbers below the normal ones. */
  return x[1].bits == x[2].bits || jump >= DBL_MIN ? fmax(e[1], e[2]) + jump : INFINITY;
}

static double BoundError(GraphOperation operation, const GraphValue x[3], const double e[3], GraphValue result)
{
  const double a = fabs(x[0].real), b = fabs(x[1].real), r = fabs(result.real);
  const int    ulps  = graphOperations[operation].ulps;
  double       error = ulps && isfinite(r) ? ulps * DBL_EPSILON * r : 0;

  switch (operation) {
  case GRAPH_SELECT:
    return BoundSelect(x, e);
  case GRAPH_ADD:
  case GRAPH_SUBTRACT:
  case GRAPH_NEGATE:
  case GRAPH_fabs:
  case GRAPH_FLOAT_TO_DOUBLE:
    return error + e[0] + e[1];
  case GRAPH_MULTIPLY_ADD:
    error += DBL_EPSILON * a * b + e[2];
    /* fall through */
  case GRAPH_MULTIPLY:
    return error + (e[0] ? e[0] * (b + e[1]) : 0) + (e[1] ? a * e[1] : 0);
  case GRAPH_DIVIDE:
    if (!e[0] && !e[1]) return error;
    return e[1] < b ? error + (e[0] + r * e[1]) / (b - e[1]) : INFINITY;
  case GRAPH_DOUBLE_TO_FLOAT: /* libm's functions of floats are off by some ulps too */
    return e[0] + (a ? 4 * FLT_EPSILON * fmax(a, FLT_MIN) : 0);
  case GRAPH_lgamma: /* near its zeros, only the absolute error is small */
    error += ulps * DBL_EPSILON;
    break;
  case GRAPH_j0:
  case GRAPH_j1:
  case GRAPH_y0:
  case GRAPH_y1: /* likewise, and CUDA's have this one above 8 */
    error += a > 8 ? 5e-12 : ulps * DBL_EPSILON;
    break;
  default:
    break;
  }
  for (int k = 0; k < 2; k++)
    if (e[k]) error += Propagate(operation, x, k, e[k], result);
  return error;
}

static BoundedValue ReadLeaf(const Graph *graph, const GraphStep *step, const double inputs[], BoundedValue index)
{
  const uint64_t payload = graph->nodes.at[step->node].payload;

  if (step->operation == GRAPH_CONSTANT) return (BoundedValue){{.bits = payload}};
  if (step->operation == GRAPH_INPUT) return (BoundedValue){{inputs ? inputs[payload] : NAN}};
  const ParameterRange *range  = &graph->ranges.at[payload];
  const bool            inside = index.value.bits < (uint64_t)range->count;

  return (BoundedValue){{inside ? graph->values.at[range->first + index.value.bits] : 0}, index.error ? INFINITY : 0};
}

/* At the start of a loop or at its end. Returns the place of the step before the next. */
static int Turn(const GraphSchedule *schedule, int place, StepState states[])
{
  const GraphStep *steps = schedule->steps;
  const bool       first = IsLoopStart(steps, place);
  const int        start = first ? place : steps[place].operands[1], last = start + steps[start].operands[2];
  BoundedValue     more = states[steps[place].operands[0]].now, *loop = &states[start].now;

  for (int v = start + 1; v <= last; v++) states[v].next = states[steps[v].operands[!first]].now;
  for (int v = start + 1; v <= last; v++) states[v].now = states[v].next;
  if (first) *loop = (BoundedValue){0};
  else loop->value.integer++;
  for (int g = first ? steps[start].guard : 0; g; g = schedule->guards[g].next) {
    const BoundedValue condition = states[schedule->guards[g].condition].now;

    if (!condition.error && !!condition.value.bits != schedule->guards[g].holds) more = (BoundedValue){0};
  }
  loop->error += more.error;
  if (more.value.bits && loop->value.integer < GRAPH_MAX_PASSES) return last;
  for (int v = start + 1; loop->error && v <= last; v++) states[v].now.error = INFINITY;
  return steps[start].operands[1];
}

static void Run(const GraphSchedule *schedule, const double inputs[], bool bounds, StepState states[])
{
  states[0].now = (BoundedValue){0};
  for (int s = 1; s < schedule->count; s++) {
    const GraphStep    *step = &schedule->steps[s];
    const BoundedValue *a = &states[step->operands[0]].now, *b = &states[step->operands[1]].now,
                       *c = &states[step->operands[2]].now;

    if (step->operation >= GRAPH_SELECT) {
      const GraphValue x[3] = {a->value, b->value, c->value}, result = ComputeOperation(step->operation, x);
      const double     error =
          bounds ? BoundError(step->operation, x, (double[]){a->error, b->error, c->error}, result) : 0;

      states[s].now = (BoundedValue){result, isnan(error) ? INFINITY : error};
    } else if (step->operation == GRAPH_LOOP) s = Turn(schedule, s, states);
    else if (step->operation == GRAPH_LOOP_RESULT) states[s].now = *a;
    else if (step->operation == GRAPH_LOOP_VARIABLE) states[s].now = (BoundedValue){{NAN}, INFINITY};
    else states[s].now = ReadLeaf(schedule->graph, step, inputs, *a);
  }
}

void GraphEvaluateMany(const Graph *graph, int numPoints, int stride, const double inputs[], int count,
                       const GraphNode nodes[], double results[], double errors[])
{
  GraphSchedule schedule;
  StepState    *states = ScheduleNodes(graph, count, nodes, false, &schedule)
                             ? GraphGetRoom(graph, ROOM_VALUES, schedule.count, sizeof *states)
                             : NULL;

  for (ptrdiff_t p = 0; p < numPoints; p++) {
    if (states) Run(&schedule, inputs ? inputs + p * stride : NULL, errors, states);
    for (int j = 0; j < count; j++) {
      const BoundedValue result = states ? states[SchedulePlace(&schedule, nodes[j])].now : (BoundedValue){{NAN}};

      results[p * count + j] = result.value.real;
      if (errors) errors[p * count + j] = result.error;
    }
  }
}

void GraphEvaluate(const Graph *graph, const double inputs[], int count, const GraphNode nodes[], double results[],
                   double errors[])
{
  GraphEvaluateMany(graph, 1, 0, inputs, count, nodes, results, errors);
}
