/* Printed graphs in kernels, against the interpreter. */
// run: all-widths 1 cpu
// run: random 1 emulator,gpu -lines 400 -programs 2
// run: large 1 cpu*,emulator*,gpu* -lines 7000 -programs 1
#include "graph/evaluate.h"
#include "graph/print.h"
#include "graph/transform.h"
#include "helpers/program.h"
#include "backend/backends.h"
#include "support/main.h"
#include "sys/text.h"

enum { POINTS = 64 };

static const char kernelText[] =
    "#include \"vector/loop.h\"\n"
    "#include \"graph/operations.h\"\n"
    "INLINE void Evaluate(const Real *input, const double *parameter, Real *result)\n{\n%s}\n"
    "KERNEL(ceedgen_graph, AxpbyArguments)\n{\n"
    "  const int width = sizeof(Real) / 8;\n"
    "  FOR_EACH (i, a.count / width) {\n"
    "    Real input[%d], result[%d];\n"
    "    const int m = sizeof input / sizeof(Real), n = sizeof result / sizeof(Real);\n"
    "    for (int k = 0; k < m; k++) FOR_LANES (lane) LANE(input[k], lane) = a.x[(i * width + lane) * m + k];\n"
    "    Evaluate(input, a.y, result);\n"
    "    for (int k = 0; k < n; k++) FOR_LANES (lane) a.sum[(i * width + lane) * n + k] = LANE(result[k], lane);\n"
    "  }\n}\n";

static const Backend *backend;

/* A width of 0 is a plain double. */
static PetscErrorCode RunKernel(Graph *graph, int width, const double inputs[], int count, const GraphNode nodes[],
                                double results[])
{
  char         *body = GraphPrint(graph, count, nodes);
  int           numParameters;
  const double *parameters = GraphGetParameters(graph, &numParameters);
  const size_t  bytes[]    = {8 * POINTS * PROGRAM_INPUTS, 8 * (size_t)numParameters, 8 * POINTS * (size_t)count};
  void         *memory[3];
  Text          text = {0};
  Kernel        kernel;

  PetscFunctionBeginUser;
  if (width) PetscCall(TextAdd(&text, "#define SIMD_WIDTH %d\n", width));
  PetscCall(TextAdd(&text, kernelText, body, PROGRAM_INPUTS, count));
  free(body);
  PetscCall(backend->compile("ceedgen_graph", text.data, &kernel));
  PetscCall(TextDestroy(&text));
  for (int k = 0; k < 3; k++) PetscCall(backend->allocate(bytes[k], &memory[k]));
  PetscCall(backend->upload(memory[0], inputs, bytes[0]));
  if (numParameters) PetscCall(backend->upload(memory[1], parameters, bytes[1]));
  struct {
    long long count;
    double    a, b;
    void     *x, *y, *sum;
  } arguments = {POINTS, 0, 0, memory[0], memory[1], memory[2]};

  PetscCall(backend->launch(kernel, (Grid){1, POINTS}, &arguments, 0));
  PetscCall(backend->download(results, memory[2], bytes[2]));
  for (int k = 0; k < 3; k++) PetscCall(backend->deallocate(memory[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compare(TestRandom *random, ProgramKind kind, int lines, int width)
{
  static TestProgram program;
  static GraphNode   nodes[PROGRAM_MAX_LINES];
  static GraphValue  values[PROGRAM_MAX_LINES];
  static double      expected[PROGRAM_MAX_LINES], errors[PROGRAM_MAX_LINES], found[POINTS * PROGRAM_MAX_LINES];
  static bool        loose[PROGRAM_MAX_LINES];
  double             inputs[POINTS][PROGRAM_INPUTS];
  Graph             *whole = GraphCreate();
  int                sharp = 0;

  PetscFunctionBeginUser;
  ProgramDraw(random, kind, lines, &program);
  ProgramBuild(&program, whole, nodes);
  Graph *graph = GraphExtract(whole, program.count, nodes, nodes);

  for (int k = 0; k < POINTS * PROGRAM_INPUTS; k++)
    inputs[k / PROGRAM_INPUTS][k % PROGRAM_INPUTS] = 3 * TestRandomReal(random);
  PetscCall(RunKernel(graph, width, *inputs, program.count, nodes, found));
  for (int p = 0; p < POINTS; p++) {
    ProgramRun(&program, inputs[p], values, loose);
    GraphEvaluate(graph, inputs[p], program.count, nodes, expected, errors);
    for (int k = 0; k < program.count; k++) {
      const GraphValue value  = {found[p * program.count + k]};
      const bool       isReal = graphOperations[program.lines[k].operation].types[0] != 'i';

      if (loose[k] || errors[k] == INFINITY || (errors[k] && !isReal)) continue;
      EXPECT(value.bits == (GraphValue){expected[k]}.bits ||
                 (isReal && fabs(value.real - expected[k]) <= 2 * errors[k]),
             "Width %d, line %d (%s): %a, not %a within %g", width, k, graphOperations[program.lines[k].operation].name,
             value.real, expected[k], errors[k]);
      sharp += errors[k] <= 1e-10 * fabs(expected[k]);
    }
  }
  EXPECT(sharp > POINTS * lines / 8, "Only %d values were compared closely", sharp);
  GraphDestroy(graph);
  GraphDestroy(whole);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each loop makes 10^4 passes. Nested three deep, they would never end if they were entered. */
static PetscErrorCode SkipLoops(int width)
{
  Graph          *graph = GraphCreate();
  const GraphNode x = GraphInput(graph, 0), always = GraphConstant(graph, ALL_ONES);
  const int       loops[] = {GraphBeginLoop(graph), GraphBeginLoop(graph), GraphBeginLoop(graph)};
  GraphNode       node    = GraphUnary(graph, GRAPH_cos, GraphLoopVariable(graph, loops[2], 0));
  double          inputs[POINTS * PROGRAM_INPUTS] = {0}, found[POINTS], value;

  PetscFunctionBeginUser;
  for (int k = 2; k >= 0; k--) {
    const GraphNode initial = k ? GraphLoopVariable(graph, loops[k - 1], 0) : x, next = node;

    GraphEndLoop(graph, loops[k], 1, &initial, &next, always, always, &node);
  }
  node = GraphTernary(graph, GRAPH_SELECT, GraphBinary(graph, GRAPH_LESS, x, 0), GraphUnary(graph, GRAPH_exp, node),
                      GraphNumber(graph, 0.7));
  GraphEvaluate(graph, inputs, 1, &node, &value, NULL);
  PetscCall(RunKernel(graph, width, inputs, 1, &node, found));
  EXPECT_TRUE(value == 0.7 && found[POINTS - 1] == 0.7);
  GraphDestroy(graph);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  TestRandom  random = {3};
  PetscInt    lines = 600, programs = 4;
  char        name[16] = "";
  const char *why;

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-lines", &lines, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-programs", &programs, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_ceedgen_backend", name, sizeof name, NULL));
  PetscCall(strcmp(name, "cuda") ? BackendGetCPU(&backend, &why) : BackendGetCUDA(&backend, &why));
  EXPECT(backend, "%s", why);
  const int full = backend->onDevice ? 0 : backend->vectorLanes, widths[] = {full, full, 0, full / 2};

  for (int k = 0; k < programs; k++)
    PetscCall(Compare(&random, k % 4 == 1 ? PROGRAM_OF_BITS : PROGRAM_OF_ALL, (int)lines, widths[k % 4]));
  PetscCall(SkipLoops(full));
  return PetscFinalize();
}
