/* Graphs on the host: against programs that run as they stand, against C, and against differences. */
// run: all 1 cpu
#include "graph/analyze.h"
#include "graph/derivative.h"
#include "graph/evaluate.h"
#include "graph/jacobian.h"
#include "graph/print.h"
#include "graph/transform.h"
#include "helpers/program.h"
#include "support/main.h"

#define U(kind, a)    GraphUnary(graph, GRAPH_##kind, a)
#define B(kind, a, b) GraphBinary(graph, GRAPH_##kind, a, b)
#define IF(a, b, c)   GraphTernary(graph, GRAPH_SELECT, a, b, c)
#define N(value)      GraphNumber(graph, value)
#define K(bits)       GraphConstant(graph, bits)

enum { LINES = 200 };

static TestProgram program;
static Graph      *graph;
static GraphNode   x, y, z;
static PetscInt    rounds = 1;

static void Restart(void)
{
  GraphDestroy(graph);
  graph = GraphCreate();
  x = GraphInput(graph, 0), y = GraphInput(graph, 1), z = GraphInput(graph, 2);
}

static double ValueAt(GraphNode node, double a, double b, double *error)
{
  double value;

  GraphEvaluate(graph, (double[]){a, b, 0}, 1, &node, &value, error);
  return value;
}

static double SlopeAt(GraphNode node, double a, double b)
{
  GraphNode slope;

  GraphDifferentiate(graph, 1, (int[]){0}, 1, &node, &slope);
  return ValueAt(slope, a, b, NULL);
}

/* Simplified, copied and extracted, a program gives the same bits. */
static PetscErrorCode RandomPrograms(void)
{
  TestRandom random   = {1};
  long       compared = 0;

  PetscFunctionBeginUser;
  for (int round = 0; round < 3000 * rounds; round++) {
    GraphNode  nodes[3][LINES];
    GraphValue expected[LINES];
    double     inputs[PROGRAM_INPUTS], found[LINES];
    bool       loose[LINES];

    Restart();
    ProgramDraw(&random, round % 4 ? PROGRAM_OF_BITS : PROGRAM_OF_ALL, 70, &program);
    ProgramBuild(&program, graph, nodes[0]);
    GraphCopy(graph, graph, NULL, program.count, nodes[0], nodes[1]);
    Graph *extracted = GraphExtract(graph, program.count, nodes[0], nodes[2]);

    for (int trial = 0; trial < 9; trial++) {
      for (int k = 0; k < PROGRAM_INPUTS; k++) inputs[k] = 3 * TestRandomReal(&random);
      ProgramRun(&program, inputs, expected, loose);
      GraphEvaluate(trial % 3 == 2 ? extracted : graph, inputs, program.count, nodes[trial % 3], found, NULL);
      for (int k = 0; k < program.count; compared += !loose[k++]) {
        const bool isPower = program.lines[k].operation == GRAPH_pow; /* libm's x^2 is not always x x */

        if (loose[k] || (GraphValue){found[k]}.bits == expected[k].bits) continue;
        EXPECT(isPower && fabs(found[k] / expected[k].real - 1) < 3e-16,
               "Program %d, trial %d, line %d (%s): %a, not %a", round, trial, k,
               graphOperations[program.lines[k].operation].name, found[k], expected[k].real);
        break;
      }
    }
    GraphDestroy(extracted);
  }
  EXPECT(compared > 1000000, "Only %ld values were compared", compared);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Operations(void)
{
  const double a = 0.75, b = -2.5;

  PetscFunctionBeginUser;
#define X(f) EXPECT_TRUE(ValueAt(U(f, x), a, b, NULL) == ((double (*volatile[])(double)){f})[0](a) || isnan(f(a)));
  GRAPH_FUNCTIONS_OF_ONE(X)
#undef X
  const GraphNode i = U(DOUBLE_TO_INTEGER, B(MULTIPLY, y, N(3))), j = U(DOUBLE_TO_INTEGER, B(MULTIPLY, x, N(4)));
  const struct {
    GraphNode node;
    int64_t   value;
  } integers[] = {{i, -7},
                  {B(INTEGER_SUBTRACT, i, j), -10},
                  {B(INTEGER_MULTIPLY, i, j), -21},
                  {B(SIGNED_DIVIDE, i, j), -2},
                  {B(UNSIGNED_DIVIDE, i, j), (int64_t)(-7ULL / 3)},
                  {B(SIGNED_DIVIDE, i, 0), 0},
                  {B(SIGNED_MULTIPLY_HIGH, i, j), -1},
                  {B(UNSIGNED_MULTIPLY_HIGH, i, j), 2},
                  {B(SIGNED_SHIFT_RIGHT, i, j), -1},
                  {B(SHIFT_LEFT, j, K(65)), 6},
                  {B(SIGNED_LESS, i, j), -1},
                  {B(UNSIGNED_LESS, i, j), 0},
                  {B(LESS_EQUAL, y, x), -1},
                  {B(UNORDERED, x, U(sqrt, y)), -1},
                  {U(DOUBLE_TO_INTEGER, U(sqrt, y)), INT64_MIN},
                  {U(DOUBLE_TO_FLOAT, x), 0x3f400000}};

  for (int k = 0; k < LENGTH(integers); k++)
    EXPECT((GraphValue){ValueAt(integers[k].node, a, b, NULL)}.integer == integers[k].value, "Integer %d is wrong", k);
  EXPECT_TRUE(ValueAt(B(ldexp, x, j), a, b, NULL) == 6 && ValueAt(B(fmod, y, x), a, b, NULL) == -0.25);
  EXPECT_TRUE(ValueAt(GraphTernary(graph, GRAPH_MULTIPLY_ADD, x, y, x), a, b, NULL) == a * b + a);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Idioms(void)
{
  const GraphNode m = B(LESS, x, y), notM = B(XOR, m, K(ALL_ONES)), f = U(DOUBLE_TO_FLOAT, x),
                  g    = U(DOUBLE_TO_FLOAT, y);
  const GraphNode pair = B(OR, f, B(SHIFT_LEFT, g, K(32))), high = B(UNSIGNED_SHIFT_RIGHT, x, K(32));
  const GraphNode small      = B(SIGNED_SHIFT_RIGHT, B(SHIFT_LEFT, U(DOUBLE_TO_INTEGER, x), K(32)), K(32));
  const GraphNode pairs[][2] = {
      {B(XOR, x, K(SIGN_BIT)), U(NEGATE, x)},
      {B(AND, K(~SIGN_BIT), x), U(fabs, x)},
      {B(OR, x, K(SIGN_BIT)), U(NEGATE, U(fabs, x))},
      {B(OR, B(AND, x, K(~SIGN_BIT)), B(AND, y, K(SIGN_BIT))), B(copysign, x, y)},
      {B(OR, B(AND, m, x), B(AND, notM, z)), IF(m, x, z)},
      {B(XOR, B(AND, B(XOR, x, z), m), z), IF(m, x, z)},
      {IF(m, IF(m, x, y), IF(notM, z, y)), IF(m, x, z)},
      {IF(B(INTEGER_EQUAL, B(AND, m, K(1)), 0), z, x), IF(m, x, z)},
      {U(INTEGER_TO_DOUBLE, B(INTEGER_ADD, B(AND, m, K(1)), K(2))), IF(m, N(3), N(2))},
      {U(FLOAT_TO_DOUBLE, pair), U(FLOAT_TO_DOUBLE, f)},
      {B(UNSIGNED_SHIFT_RIGHT, pair, K(32)), g},
      {U(DOUBLE_TO_FLOAT, U(FLOAT_TO_DOUBLE, f)), f},
      {U(FLOAT_TO_DOUBLE, B(XOR, f, K(0x80000000))), U(NEGATE, U(FLOAT_TO_DOUBLE, f))},
      {B(OR, B(AND, x, K(LOW_HALF)), B(SHIFT_LEFT, high, K(32))), x},
      {B(OR, B(AND, x, K(LOW_HALF)), B(SHIFT_LEFT, B(AND, high, K(0x7fffffff)), K(32))), U(fabs, x)},
      {B(OR, B(AND, x, K(LOW_HALF)), B(SHIFT_LEFT, B(XOR, high, K(0x80000000)), K(32))), U(NEGATE, x)},
      {U(DOUBLE_TO_INTEGER, U(INTEGER_TO_DOUBLE, small)), small},
      {B(ADD, B(MULTIPLY, N(1), x), B(MULTIPLY, y, N(0))), x},
  };

  PetscFunctionBeginUser;
  for (int k = 0; k < LENGTH(pairs); k++) EXPECT(pairs[k][0] == pairs[k][1], "Idiom %d is not recognised", k);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The root of a, by Newton's method from 1. */
static GraphNode BuildRoot(GraphNode a)
{
  const int       loop = GraphBeginLoop(graph);
  const GraphNode r = GraphLoopVariable(graph, loop, 0), unused = GraphLoopVariable(graph, loop, 1);
  const GraphNode next = B(MULTIPLY, N(0.5), B(ADD, r, B(DIVIDE, a, r)));
  GraphNode       results[2];

  GraphEndLoop(graph, loop, 2, (GraphNode[]){N(1), z}, (GraphNode[]){next, U(sin, unused)}, K(ALL_ONES),
               B(LESS, N(1e-9), U(fabs, B(SUBTRACT, next, r))), results);
  return results[0];
}

static PetscErrorCode Structure(void)
{
  const GraphNode sum = B(ADD, x, y), m = B(LESS, x, y), third = B(DIVIDE, x, N(3)),
                  cross = B(MULTIPLY, B(MULTIPLY, x, N(2)), y);
  GraphNode nodes[]     = {B(MULTIPLY, sum, sum),
                           B(ADD, B(MULTIPLY, x, x), GraphTernary(graph, GRAPH_MULTIPLY_ADD, y, y, cross)),
                           U(sin, B(DIVIDE, B(MULTIPLY, x, z), y)),
                           U(sin, B(MULTIPLY, x, B(DIVIDE, z, y))),
                           B(MULTIPLY, z, IF(m, x, y)),
                           IF(m, B(MULTIPLY, z, x), B(MULTIPLY, z, y)),
                           BuildRoot(sum),
                           BuildRoot(sum),
                           B(SUBTRACT, B(ADD, third, B(ADD, third, third)), x),
                           B(MULTIPLY, x, N(0x1p61)),
                           x,
                           B(MULTIPLY, x, N(1.0 / 3)),
                           third,
                           BuildRoot(x)};
  const int firsts[]    = {0, 0, 2, 2, 4, 4, 6, 6, -1, 9, 10, 11, 12, 13};
  GraphNode merged[LENGTH(nodes)];
  bool      used[3] = {false}, reads[2];

  PetscFunctionBeginUser;
  memcpy(merged, nodes, sizeof nodes);
  GraphMergeEqual(graph, LENGTH(nodes), merged);
  for (int k = 0; k < LENGTH(nodes); k++)
    EXPECT(merged[k] == (firsts[k] < 0 ? 0 : nodes[firsts[k]]), "Node %d is merged wrongly", k);
  GraphMarkInputs(graph, 1, &nodes[6], used);
  EXPECT_TRUE(used[0] && used[1] && !used[2]);
  GraphFindReaders(graph, (bool[]){false, true, true}, 2, (GraphNode[]){nodes[6], nodes[13]}, reads);
  EXPECT_TRUE(reads[0] && !reads[1]);
  EXPECT_TRUE(GraphCountFlops(graph, 1, nodes) == 2);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Other nodes, keys and values leave the text as it is. A long chain needs no deep stack. */
static PetscErrorCode SameText(void)
{
  char *texts[2];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    Restart();
    if (k) (void)B(ADD, U(cos, y), GraphParameter(graph, 5, 7)), (void)BuildRoot(z);
    const GraphNode first = U(sin, x), p = GraphParameter(graph, 10 + k, (GraphValue){2 + k}.bits);
    GraphNode       node = B(ADD, B(MULTIPLY, first, U(exp, p)), BuildRoot(U(cos, y)));
    int             count;

    for (int j = 0; j < 100000; j++) node = B(ADD, node, x);
    Graph *extracted = GraphExtract(graph, 1, &node, &node);

    texts[k] = GraphPrint(extracted, 1, &node);
    EXPECT_TRUE(*GraphGetParameters(extracted, &count) == exp(2 + k) && count == 1);
    GraphDestroy(extracted);
  }
  EXPECT_TRUE(!strcmp(texts[0], texts[1]) && !strstr(texts[0], "exp"));
  free(texts[0]), free(texts[1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Bounds(void)
{
  const GraphNode noise = B(SUBTRACT, B(ADD, x, y), y), single = U(FLOAT_TO_DOUBLE, U(DOUBLE_TO_FLOAT, x));
  double          error, value                                 = ValueAt(U(exp, noise), 0.1, 1e6, &error);

  PetscFunctionBeginUser;
  EXPECT_TRUE(value != exp(0.1) && fabs(value - exp(0.1)) <= error && error < 1e-9);
  value = ValueAt(single, 0.1, 0, &error);
  EXPECT_TRUE(fabs(value - 0.1) <= error && error < 1e-7);
  (void)ValueAt(IF(B(LESS, noise, x), N(1), N(4)), 0.1, 1e6, &error);
  EXPECT_TRUE(error >= 3);
  (void)ValueAt(IF(B(LESS, noise, N(0.2)), x, U(log, N(-1))), 0.1, 1e6, &error);
  EXPECT_TRUE(error == 0);
  (void)ValueAt(U(INTEGER_TO_DOUBLE, U(DOUBLE_TO_INTEGER, noise)), 3, 1e6, &error);
  EXPECT_TRUE(error >= 1);
  (void)ValueAt(U(INTEGER_TO_DOUBLE, U(DOUBLE_TO_INTEGER, noise)), 3.5, 1e6, &error);
  EXPECT_TRUE(error == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Against differences of the program, where those with two steps agree. */
static PetscErrorCode RandomDerivatives(void)
{
  const double h                              = 1.137e-6; /* no multiple of a constant that may be a modulus */
  TestRandom   random                         = {2};
  int          compared[NUM_GRAPH_OPERATIONS] = {0};

  PetscFunctionBeginUser;
  for (int round = 0; round < 3000 * rounds; round++) {
    GraphNode  nodes[LINES], slopes[LINES][2];
    GraphValue values[5][LINES];
    double     inputs[PROGRAM_INPUTS], found[LINES][2], errors[LINES][2];
    bool       loose[5][LINES];

    Restart();
    ProgramDraw(&random, PROGRAM_OF_REALS, 30, &program);
    ProgramBuild(&program, graph, nodes);
    GraphDifferentiate(graph, 2, (int[]){3, 1}, program.count, nodes, *slopes);
    for (int k = 0; k < PROGRAM_INPUTS; k++) inputs[k] = 2 * TestRandomReal(&random);
    GraphEvaluate(graph, inputs, 2 * program.count, *slopes, *found, *errors);
    inputs[1] -= 2 * h;
    for (int j = 0; j < 5; j++, inputs[1] += h) ProgramRun(&program, inputs, values[j], loose[j]);
    for (int k = 0; k < program.count; k++) {
      const ProgramLine *line = &program.lines[k];
      const double       near = (values[3][k].real - values[1][k].real) / (2 * h),
                   far        = (values[4][k].real - values[0][k].real) / (4 * h);
      const double size       = fabs(near) + fabs(values[2][k].real) + 1;

      if ((line->operation == GRAPH_remainder || line->operation == GRAPH_fmod) &&
          fabs(values[2][line->operands[1]].real) < 100 * h)
        break; /* the differences step over whole teeth of the saw */
      if (loose[2][k] || size > 1e3 || !(fabs(near - far) < 1e-7 * fabs(near)) || !(errors[k][1] < 1e-9 * size) ||
          isnan(found[k][1]))
        continue;
      EXPECT(fabs(found[k][1] - near) < 1e-2 * fabs(near) + 1e-6 * size, "Program %d, line %d (%s): %g, not %g", round,
             k, graphOperations[program.lines[k].operation].name, found[k][1], near);
      compared[program.lines[k].operation] += fabs(found[k][1] - near) < 1e-7 * fabs(near);
    }
  }
  for (int k = GRAPH_LOOP_RESULT; k < GRAPH_ldexp; k++) {
    const char *slope = graphOperations[k].slopes[0];

    EXPECT(compared[k] > 2 || (k > GRAPH_SELECT && (!slope || *slope == '?')), "%s was not tested",
           graphOperations[k].name);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AwkwardDerivatives(void)
{
  const GraphNode single = U(FLOAT_TO_DOUBLE, U(DOUBLE_TO_FLOAT, x));

  PetscFunctionBeginUser;
  EXPECT_TRUE(SlopeAt(IF(B(LESS, 0, x), U(sqrt, x), B(MULTIPLY, x, y)), -1, 3) == 3);
  EXPECT_TRUE(SlopeAt(U(sqrt, B(fmax, x, 0)), -1, 0) == 0);
  EXPECT_TRUE(SlopeAt(B(pow, x, y), 0, 1) == 1 && SlopeAt(B(pow, x, y), 0, 0) == 0 &&
              SlopeAt(B(pow, x, y), 0, 2.5) == 0);
  EXPECT_TRUE(SlopeAt(B(pow, y, x), 2, 0) == 0 && SlopeAt(B(pow, x, N(3)), -2, 0) == 12);
  EXPECT_TRUE(SlopeAt(B(MULTIPLY, single, single), 3, 0) == 6);
  EXPECT_TRUE(SlopeAt(B(ldexp, x, U(DOUBLE_TO_INTEGER, x)), 3.5, 0) == 8);
  EXPECT_TRUE(fabs(SlopeAt(BuildRoot(BuildRoot(x)), 16, 0) - 1.0 / 32) < 1e-14);
  EXPECT_TRUE(isnan(SlopeAt(B(INTEGER_ADD, x, K(1ULL << 52)), 1, 0)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The slope by x, after mending; *doubted says whether there was any. */
static double MendedSlopeAt(GraphNode node, double a, double b, bool *doubted)
{
  GraphNode       slope;
  const GraphNode doubt = GraphLinearize(graph, &(GraphFunction){3, 1, 1, (int[]){0}, &node}, true, &slope);

  *doubted = (GraphValue){ValueAt(doubt, a, b, NULL)}.bits;
  return ValueAt(slope, a, b, NULL);
}

/* Kinks, jumps, sharp bends and round-off cast no doubt on a right slope, at any scale. */
static PetscErrorCode Doubts(void)
{
  const GraphNode ramp = IF(B(LESS, x, y), x, y), single = U(FLOAT_TO_DOUBLE, U(DOUBLE_TO_FLOAT, ramp));
  const GraphNode right[] = {ramp,
                             IF(B(LESS, x, y), x, N(7)),
                             U(tanh, B(DIVIDE, ramp, y)),
                             B(ADD, ramp, N(1e9)),
                             B(MULTIPLY, single, single),
                             B(DIVIDE, ramp, U(cbrt, B(ADD, B(MULTIPLY, x, x), B(MULTIPLY, y, y)))),
                             B(MULTIPLY, x, U(floor, U(atan, B(DIVIDE, x, y))))};
  TestRandom      random  = {4};
  bool            doubted;

  PetscFunctionBeginUser;
  for (int trial = 0; trial < 5000 * rounds; trial++) {
    const double scale = pow(10, 9 * TestRandomReal(&random)), a = trial % 5 ? scale * TestRandomReal(&random) : 0;
    const double b      = scale * TestRandomReal(&random);
    const double mended = MendedSlopeAt(right[trial % LENGTH(right)], a, b, &doubted);

    EXPECT(!doubted && mended == SlopeAt(right[trial % LENGTH(right)], a, b), "Function %d is doubted at %g, %g",
           trial % (int)LENGTH(right), a, b);
  }
  EXPECT_TRUE(fabs(MendedSlopeAt(U(lgamma, x), 1, 0, &doubted) + 0.5772156649) < 1e-7 && doubted);
  EXPECT_TRUE(fabs(MendedSlopeAt(B(MULTIPLY, x, B(ADD, y, U(sqrt, x))), 0, 2, &doubted) - 2) < 1e-3 && doubted);
  EXPECT_TRUE(fabs(MendedSlopeAt(IF(B(EQUAL, x, 0), 0, U(sin, x)), 0, 0, &doubted) - 1) < 1e-7 && doubted);
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const char *name;
  PetscErrorCode (*run)(void);
} Case;

static PetscErrorCode Run(const void *row)
{
  Restart();
  return ((const Case *)row)->run();
}

int main(int argc, char **argv)
{
  static const Case cases[] = {{"operations", Operations},
                               {"idioms", Idioms},
                               {"programs", RandomPrograms},
                               {"structure", Structure},
                               {"text", SameText},
                               {"bounds", Bounds},
                               {"derivatives", RandomDerivatives},
                               {"awkward", AwkwardDerivatives},
                               {"doubts", Doubts}};

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-rounds", &rounds, NULL));
  PetscCall(TestRunCases(TEST_TABLE(cases), Run));
  GraphDestroy(graph);
  return PetscFinalize();
}
