/* A step is the variable t with its place as a number. Constants, inputs and parameters stand where they are used. */
#include "graph/print.h"
#include "graph/schedule.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With more calls of costly functions than this, each function has one copy. */
enum { MAX_INLINED = 24, COSTLY = 20 };

typedef struct {
  GraphSchedule schedule;
  GROWING(char) text;
  int  depth;
  bool manyCalls;
} GraphPrinter;

static void Put(GraphPrinter *printer, const char text[], size_t length)
{
  if (!RESERVE(printer->schedule.graph, printer->text, (ptrdiff_t)(printer->text.count + length + 1))) return;
  memcpy(printer->text.at + printer->text.count, text, length);
  printer->text.count += length;
}

static void PutString(GraphPrinter *printer, const char text[])
{
  Put(printer, text, strlen(text));
}

/* printf() is slow, and follows the locale. */
static void PutDigits(GraphPrinter *printer, const char before[], uint64_t number, unsigned base, int fewest)
{
  char digits[24], *first = digits + sizeof digits;

  for (; number || fewest > 0; number = base == 16 ? number / 16 : number / 10, fewest--)
    *--first = "0123456789abcdef"[base == 16 ? number % 16 : number % 10];
  PutString(printer, before);
  Put(printer, first, digits + sizeof digits - first);
}

static void PutNumber(GraphPrinter *printer, const char before[], uint64_t number)
{
  PutDigits(printer, before, number, 10, 1);
}

/* In decimals if a few of them give it exactly. */
static void PutReal(GraphPrinter *printer, GraphValue x)
{
  const double size     = fabs(x.real);
  const int    exponent = (int)(x.bits >> 52 & 0x7ff) - 1023;
  uint64_t     scale    = 1;

  PutString(printer, signbit(x.real) ? "Splat(-" : "Splat(");
  for (int decimals = 0; decimals < 9 && size < 1e6; decimals++, scale *= 10) {
    const uint64_t digits = llrint(size * scale);

    if ((double)digits / scale != size) continue;
    PutNumber(printer, "", digits / scale);
    PutDigits(printer, ".", digits % scale, 10, decimals ? decimals : 1);
    PutString(printer, ")");
    return;
  }
  PutDigits(printer, "0x1.", x.bits << 12 >> 12, 16, 13);
  PutNumber(printer, exponent < 0 ? "p-" : "p", abs(exponent));
  PutString(printer, ")");
}

static const Node *NodeAt(const GraphPrinter *printer, int place)
{
  return &printer->schedule.graph->nodes.at[printer->schedule.steps[place].node];
}

static bool IsWord(char type)
{
  return type == 'i' || type == 'm';
}

/* As a value of this type, in the letters of the table of operations. */
static void PutOperand(GraphPrinter *printer, int place, char type)
{
  const Node      *node     = NodeAt(printer, place);
  const GraphValue x        = {.bits = node->payload};
  const bool       constant = node->operation == GRAPH_CONSTANT, tested = type == 'm' && !node->isMask;
  const bool       word =
      constant ? IsWord(type) || !(isnormal(x.real) || x.real == 0) : IsWord(graphOperations[node->operation].types[0]);
  const char *end = "";

  if (tested) PutString(printer, "NonZero(");
  if (word != IsWord(type)) PutString(printer, word ? "ToReal(" : "ToWord(");
  if (constant && word) PutDigits(printer, "Integer(0x", x.bits, 16, 1), end = ")";
  else if (constant) PutReal(printer, x);
  else if (node->operation == GRAPH_INPUT) PutNumber(printer, "input[", node->payload), end = "]";
  else if (node->operation == GRAPH_PARAMETER)
    PutNumber(printer, "Splat(parameter[", printer->schedule.graph->ranges.at[node->payload].first), end = "])";
  else
    PutNumber(printer, "t", node->operation == GRAPH_LOOP_RESULT ? printer->schedule.steps[place].operands[0] : place);
  PutString(printer, end);
  Put(printer, "))", tested + (word != IsWord(type)));
}

static void StartLine(GraphPrinter *printer, const char before[], int number, const char after[])
{
  for (int d = 0; d <= printer->depth; d++) PutString(printer, "  ");
  if (number < 0) PutString(printer, before);
  else PutNumber(printer, before, number);
  PutString(printer, after);
}

static void PutLine(GraphPrinter *printer, const char before[], int number, const char after[], int place, char type)
{
  StartLine(printer, before, number, after);
  PutOperand(printer, place, type);
  PutString(printer, ";\n");
}

/* Twice the exponent of a power that needs no call, or else 0. */
static int CountHalves(const GraphPrinter *printer, const GraphStep *step)
{
  const Node  *exponent = NodeAt(printer, step->operands[1]);
  const double halves   = 2 * (GraphValue){.bits = exponent->payload}.real;

  if (step->operation != GRAPH_pow || exponent->operation != GRAPH_CONSTANT) return 0;
  return fabs(halves) < 16 && halves == rint(halves) ? halves : 0;
}

static bool IsCostlyCall(const GraphPrinter *printer, const GraphStep *step)
{
  return graphOperations[step->operation].cost >= COSTLY && step->operation < GRAPH_FLOAT_TO_DOUBLE &&
         !CountHalves(printer, step);
}

/* A GPU's negation may change the bits of a NaN, which is what some integers look like. */
static bool NegatesBits(const GraphPrinter *printer, const GraphStep *step)
{
  const GraphOperation operand = NodeAt(printer, step->operands[0])->operation;

  return step->operation == GRAPH_NEGATE &&
         (graphOperations[operand].types[0] != 'd' || operand == GRAPH_fabs || operand == GRAPH_copysign);
}

static void PutOperation(GraphPrinter *printer, int place)
{
  const GraphStep    *step   = &printer->schedule.steps[place];
  const OperationRow *row    = &graphOperations[step->operation];
  const char         *text   = NegatesBits(printer, step) ? "FlipSign($0)" : row->text;
  const int           halves = CountHalves(printer, step);

  StartLine(printer, IsWord(row->types[0]) ? "const Word t" : "const Real t", place, " = ");
  if (step->operation == GRAPH_LOOKUP) {
    const ParameterRange *table = &printer->schedule.graph->ranges.at[NodeAt(printer, place)->payload];

    PutNumber(printer, "Lookup(parameter + ", table->first);
    PutNumber(printer, ", ", table->count);
    text = ", $0)";
  } else if (halves) text = "SmallPower($0";
  else if (printer->manyCalls && IsCostlyCall(printer, step)) {
    PutString(printer, "ONE_COPY(Real_");
    PutString(printer, row->name);
    text = row->types[2] ? ", $0, $1)" : ", $0)";
  }
  for (const char *mark; (mark = strchr(text, '$')); text = mark + 2) {
    Put(printer, text, mark - text);
    PutOperand(printer, step->operands[mark[1] - '0'], row->types[1 + mark[1] - '0']);
  }
  PutString(printer, text);
  if (halves) PutNumber(printer, halves < 0 ? ", -" : ", ", abs(halves));
  PutString(printer, halves ? ");\n" : ";\n");
}

/* The mask `more` with a loop's depth as a number has the lanes that still run it. */
static void PutLoopStart(GraphPrinter *printer, int start)
{
  const GraphStep  *step   = &printer->schedule.steps[start];
  const GraphGuard *guards = printer->schedule.guards;

  for (int v = 1; v <= step->operands[2]; v++) PutLine(printer, "Real t", start + v, " = ", step[v].operands[0], 'd');
  StartLine(printer, "{\n", -1, "");
  printer->depth++;
  const int level = printer->depth / 2;

  PutLine(printer, "Word more", level, " = ", step->operands[0], 'm');
  for (int g = step->guard; g; g = guards[g].next)
    PutLine(printer, "more", level, guards[g].holds ? " &= " : " &= ~", guards[g].condition, 'm');
  if (level) {
    StartLine(printer, "more", level, " &= ");
    PutNumber(printer, "more", level - 1);
    PutString(printer, ";\n");
  }
  StartLine(printer, "for (int pass = 0; pass < ", GRAPH_MAX_PASSES, " && AnyLane(");
  PutNumber(printer, "more", level);
  PutString(printer, "); pass++) {\n");
  printer->depth++;
}

static void PutLoopEnd(GraphPrinter *printer, int end)
{
  const GraphStep *steps = printer->schedule.steps;
  const int start = steps[end].operands[1], last = start + steps[start].operands[2], level = printer->depth / 2 - 1;

  for (int v = start + 1; v <= last; v++) {
    StartLine(printer, "const Real next", v, " = Select(");
    PutNumber(printer, "more", level);
    PutString(printer, ", ");
    PutOperand(printer, steps[v].operands[1], 'd');
    PutNumber(printer, ", t", v);
    PutString(printer, ");\n");
  }
  PutLine(printer, "more", level, " &= ", steps[end].operands[0], 'm');
  for (int v = start + 1; v <= last; v++) {
    StartLine(printer, "t", v, " = ");
    PutNumber(printer, "next", v);
    PutString(printer, ";\n");
  }
  for (int k = 0; k < 2; k++) printer->depth--, StartLine(printer, "}\n", -1, "");
}

char *GraphPrint(Graph *graph, int count, const GraphNode nodes[])
{
  GraphPrinter printer = {0};
  int          calls   = 0;

  if (!ScheduleNodes(graph, count, nodes, false, &printer.schedule)) return NULL;
  const GraphStep *steps = printer.schedule.steps;

  for (int s = 0; s < printer.schedule.count; s++) calls += IsCostlyCall(&printer, &steps[s]);
  printer.manyCalls = calls > MAX_INLINED;
  PutString(&printer, "");
  for (int s = 0; s < printer.schedule.count; s++)
    if (steps[s].operation >= GRAPH_SELECT || steps[s].operation == GRAPH_LOOKUP) PutOperation(&printer, s);
    else if (IsLoopStart(steps, s)) PutLoopStart(&printer, s);
    else if (steps[s].operation == GRAPH_LOOP) PutLoopEnd(&printer, s);
  for (int j = 0; j < count; j++)
    PutLine(&printer, "result[", j, "] = ", SchedulePlace(&printer.schedule, nodes[j]), 'd');
  if (!GraphIsOutOfMemory(graph)) return printer.text.at;
  free(printer.text.at);
  return NULL;
}

const double *GraphGetParameters(const Graph *graph, int *count)
{
  *count = graph->values.count;
  return graph->values.at;
}
