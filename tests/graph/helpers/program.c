#include "program.h"
#include "support/expect.h"

#define PICK(array) (array)[TestRandomBelow(random, LENGTH(array))]

static const double table[] = {1.5, -2.25, 0.1, 7, 3};

/* clang-format off */
static const uint64_t someBits[] = {0, 1, 2, 3, 8, 31, 32, 32, 32, 63, 0xff, 0x7fffffff, 0x80000000, LOW_HALF, LOW_HALF,
  0xffffffff00000000, SIGN_BIT, SIGN_BIT, ~SIGN_BIT, ALL_ONES, ALL_ONES, 0x7ff0000000000000, 0x3ff0000000000000};
static const double someReals[] = {0, 1, -1, 2, 0.5, -0.5, 1.5, 3, 0.3, -1e-3, 1.0 / 3, 4e7};
static const GraphOperation ofBits[] = {GRAPH_AND, GRAPH_AND, GRAPH_AND, GRAPH_OR, GRAPH_OR, GRAPH_XOR, GRAPH_XOR,
  GRAPH_SELECT, GRAPH_LESS, GRAPH_SHIFT_LEFT, GRAPH_UNSIGNED_SHIFT_RIGHT, GRAPH_SIGNED_SHIFT_RIGHT, GRAPH_INTEGER_EQUAL,
  GRAPH_INTEGER_ADD, GRAPH_SIGNED_LESS, GRAPH_UNSIGNED_LESS, GRAPH_NEGATE, GRAPH_fabs, GRAPH_copysign,
  GRAPH_FLOAT_TO_DOUBLE, GRAPH_DOUBLE_TO_FLOAT, GRAPH_INTEGER_TO_DOUBLE, GRAPH_DOUBLE_TO_INTEGER};
/* clang-format on */

static int Append(TestProgram *program, GraphOperation operation, int a, int b, int c, uint64_t payload)
{
  program->lines[program->count] = (ProgramLine){operation, {a, b, c}, payload};
  return program->count++;
}

/* Mostly a recent line, and one of the wanted type unless the program is of bits. */
static int DrawOperand(TestRandom *random, ProgramKind kind, char type, TestProgram *program)
{
  if (!TestRandomBelow(random, kind == PROGRAM_OF_BITS ? 3 : 7))
    return Append(program, GRAPH_CONSTANT, 0, 0, 0,
                  kind == PROGRAM_OF_BITS || type == 'i' ? PICK(someBits) : (GraphValue){PICK(someReals)}.bits);
  for (int tries = 0; tries < 20; tries++) {
    const int          reach = TestRandomBelow(random, 3) ? PetscMin(8, program->count) : program->count;
    const int          k     = program->count - 1 - (int)TestRandomBelow(random, reach);
    const ProgramLine *line  = &program->lines[k];
    const char         has   = graphOperations[line->operation].types[0];

    if (line->isLocal || line->operation == GRAPH_LOOP || line->operation == GRAPH_CONSTANT) continue;
    if (kind == PROGRAM_OF_BITS || (type == 'i' || type == 'm') == (has == 'i' || has == 'm')) return k;
  }
  return (int)TestRandomBelow(random, PROGRAM_INPUTS);
}

static void DrawOperation(TestRandom *random, ProgramKind kind, TestProgram *program)
{
  const int choice         = (int)TestRandomBelow(random, 8),
            last           = kind == PROGRAM_OF_REALS ? GRAPH_ldexp : NUM_GRAPH_OPERATIONS;
  GraphOperation operation = GRAPH_SELECT + TestRandomBelow(random, (choice < 3 ? GRAPH_LESS : last) - GRAPH_SELECT);
  int            x[3]      = {0};

  if (kind == PROGRAM_OF_BITS && choice) operation = PICK(ofBits);
  if (kind == PROGRAM_OF_ALL && !TestRandomBelow(random, 30)) operation = GRAPH_LOOKUP;
  for (const char *types = graphOperations[operation].types, *type = types + 1; *type; type++)
    x[type - types - 1] = DrawOperand(random, kind, *type, program);
  if (kind != PROGRAM_OF_BITS && operation == GRAPH_FLOAT_TO_DOUBLE)
    x[0] = Append(program, GRAPH_DOUBLE_TO_FLOAT, DrawOperand(random, kind, 'd', program), 0, 0, 0);
  if (kind != PROGRAM_OF_BITS && operation == GRAPH_SELECT)
    x[0] = Append(program, GRAPH_LESS, x[1], DrawOperand(random, kind, 'd', program), 0, 0);
  Append(program, operation, x[0], x[1], x[2], 0);
}

static void DrawLines(TestRandom *random, ProgramKind kind, int end, int depth, TestProgram *program)
{
  while (program->count < end) {
    if (depth == 2 || TestRandomBelow(random, depth ? 10 : 30)) {
      DrawOperation(random, kind, program);
      continue;
    }
    int x[6];

    for (int k = 0; k < 3; k++) x[k] = DrawOperand(random, kind, 'd', program);
    const int loop = Append(program, GRAPH_LOOP, x[0], 0, 0, 0);

    for (int k = 1; k < 3; k++) Append(program, GRAPH_LOOP_VARIABLE, x[k], 0, 0, k - 1);
    DrawLines(random, kind, program->count + 10, depth + 1, program);
    for (int k = 3; k < 6; k++) x[k] = DrawOperand(random, kind, 'd', program);
    for (int k = loop; k < program->count; k++) program->lines[k].isLocal = true;
    program->lines[loop].payload = Append(program, GRAPH_LOOP_RESULT, x[3], x[4], x[5], loop);
    Append(program, GRAPH_LOOP_RESULT, 0, 0, 0, loop);
  }
}

void ProgramDraw(TestRandom *random, ProgramKind kind, int count, TestProgram *program)
{
  program->count = 0;
  for (int k = 0; k < PROGRAM_INPUTS; k++) Append(program, GRAPH_INPUT, 0, 0, 0, k);
  for (int k = 0; k < 2; k++) Append(program, GRAPH_PARAMETER, 0, 0, 0, (GraphValue){TestRandomReal(random)}.bits);
  DrawLines(random, kind, count, 0, program);
}

/* A loop is entered if its operand is above -1/2, and makes up to 3 passes. */
static void BuildLoopEnd(const TestProgram *program, Graph *graph, int end, GraphNode nodes[])
{
  const int          start = (int)program->lines[end].payload, loop = nodes[start], *x = program->lines[end].operands;
  const ProgramLine *lines  = &program->lines[start];
  const GraphNode    passes = GraphBinary(graph, GRAPH_ADD, GraphLoopVariable(graph, loop, 2), GraphNumber(graph, 0.4));
  const GraphNode    enter  = GraphBinary(graph, GRAPH_LESS, GraphNumber(graph, -0.5), nodes[lines[0].operands[0]]);
  const GraphNode    again  = GraphBinary(graph, GRAPH_AND, GraphBinary(graph, GRAPH_LESS, passes, nodes[x[2]]),
                                          GraphBinary(graph, GRAPH_LESS, passes, GraphNumber(graph, 1)));
  GraphNode          results[3];

  GraphEndLoop(graph, loop, 3, (GraphNode[]){nodes[lines[1].operands[0]], nodes[lines[2].operands[0]], 0},
               (GraphNode[]){nodes[x[0]], nodes[x[1]], passes}, enter, again, results);
  nodes[end] = results[0], nodes[end + 1] = results[1];
}

void ProgramBuild(const TestProgram *program, Graph *graph, GraphNode nodes[])
{
  GraphSetTable(graph, 1, LENGTH(table), (const uint64_t *)table);
  for (int k = 0; k < program->count; k++) {
    const ProgramLine *line = &program->lines[k];
    GraphNode          x[3] = {0};

    for (int j = 0; line->operation >= GRAPH_SELECT && graphOperations[line->operation].types[j + 1]; j++)
      x[j] = nodes[line->operands[j]];
    if (line->operation >= GRAPH_SELECT) nodes[k] = GraphTernary(graph, line->operation, x[0], x[1], x[2]);
    else if (line->operation == GRAPH_CONSTANT) nodes[k] = GraphConstant(graph, line->payload);
    else if (line->operation == GRAPH_INPUT) nodes[k] = GraphInput(graph, (int)line->payload);
    else if (line->operation == GRAPH_PARAMETER) nodes[k] = GraphParameter(graph, line->payload, line->payload);
    else if (line->operation == GRAPH_LOOKUP) nodes[k] = GraphLookup(graph, 1, nodes[line->operands[0]]);
    else if (line->operation == GRAPH_LOOP) nodes[k] = GraphBeginLoop(graph);
    else if (line->operation == GRAPH_LOOP_VARIABLE)
      nodes[k] = GraphLoopVariable(graph, nodes[k - 1 - line->payload], (int)line->payload);
    else BuildLoopEnd(program, graph, k++, nodes);
  }
  for (int k = 0; k < program->count; k++)
    if (program->lines[k].isLocal) nodes[k] = 0;
}

static void RunLines(const TestProgram *program, int first, int end, const double inputs[], GraphValue values[],
                     bool loose[]);

static void RunLoop(const TestProgram *program, int start, const double inputs[], GraphValue values[], bool loose[])
{
  const ProgramLine *lines = &program->lines[start];
  const int          end = (int)lines->payload, *x = program->lines[end].operands;
  bool               more = values[lines->operands[0]].real > -0.5, unsure = loose[lines->operands[0]];

  for (int k = 0; k < 2; k++)
    values[end + k] = values[lines[1 + k].operands[0]], loose[end + k] = loose[lines[1 + k].operands[0]];
  for (int pass = 1; more; pass++) {
    for (int k = 0; k < 2; k++) values[start + 1 + k] = values[end + k], loose[start + 1 + k] = loose[end + k];
    RunLines(program, start + 3, end, inputs, values, loose);
    for (int k = 0; k < 2; k++) values[end + k] = values[x[k]], loose[end + k] = loose[x[k]];
    more = pass < 3 && 0.4 * pass < values[x[2]].real;
    unsure |= loose[x[2]];
  }
  for (int k = 0; k < 2; k++) loose[end + k] |= unsure;
}

static void RunLines(const TestProgram *program, int first, int end, const double inputs[], GraphValue values[],
                     bool loose[])
{
  for (int k = first; k < end; k++) {
    const ProgramLine *line = &program->lines[k];
    const int         *x    = line->operands;

    loose[k] = false;
    if (line->operation == GRAPH_LOOP) RunLoop(program, k, inputs, values, loose), k = (int)line->payload + 1;
    else if (line->operation == GRAPH_INPUT) values[k].real = inputs[line->payload];
    else if (line->operation == GRAPH_LOOKUP)
      values[k].real = values[x[0]].bits < LENGTH(table) ? table[values[x[0]].bits] : 0, loose[k] = loose[x[0]];
    else if (line->operation < GRAPH_SELECT) values[k].bits = line->payload;
    else {
      const OperationRow *row = &graphOperations[line->operation];

      values[k] = ComputeOperation(line->operation, (GraphValue[]){values[x[0]], values[x[1]], values[x[2]]});
      if (line->operation == GRAPH_SELECT) loose[k] = loose[x[0]] || loose[x[values[x[0]].bits ? 1 : 2]];
      else loose[k] = loose[x[0]] || loose[x[1]] || loose[x[2]];
      if (row->types[0] == 'd' && isnan(values[k].real))
        loose[k] |=
            line->operation != GRAPH_NEGATE && line->operation != GRAPH_fabs && line->operation != GRAPH_copysign;
      if (row->ulps || line->operation == GRAPH_fmin || line->operation == GRAPH_fmax)
        loose[k] |= values[k].real == 0 || isnan(values[x[0]].real) || isnan(values[x[1]].real);
    }
  }
}

void ProgramRun(const TestProgram *program, const double inputs[], GraphValue values[], bool loose[])
{
  RunLines(program, 0, program->count, inputs, values, loose);
  for (int k = 0; k < program->count; k++) loose[k] |= program->lines[k].isLocal;
}
