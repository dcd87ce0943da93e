/* Translates each case, or those that the command line names, and compares it with its function. It needs no PETSc. */
#include "cases.h"
#include "graph/evaluate.h"
#include "graph/print.h"
#include "graph/transform.h"
#include "translate/translate.h"
#include "updates.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DIM = 3, MAX_CASES = 128, NUM_ROUNDS = 4, NUM_POINTS = 50, MAX_LOOP_NODES = 1500, MAX_TABLE = 4096 };
enum { TIME = NUM_CONSTANTS, FAILURE = NUM_RESULTS };

CallRecord      record = {.check = 1};
double          modulus, values[512], *heap;
__thread double own;
int             current, step;

static AwkwardCase cases[MAX_CASES];
static int         numCases;

typedef struct {
  const AwkwardCase *awkward;
  Graph             *graph;
  Translation       *translation;
  double             parameters[NUM_CONSTANTS + 1];
  GraphNode          parameterNodes[NUM_CONSTANTS + 1], results[NUM_RESULTS + 1];
  const char        *why;
  bool               shortTable;
  int                tableLength, numFailures;
} Trial;

void AddCase(AwkwardCase added)
{
  if (numCases == MAX_CASES) abort();
  cases[numCases++] = added;
}

static double Uniform(void)
{
  return 3.998 * drand48() - 1.999;
}

static void Change(Trial *trial)
{
  for (int k = 0; k <= TIME; k++) {
    uint64_t bits;

    trial->parameters[k] = Uniform();
    memcpy(&bits, &trial->parameters[k], sizeof bits);
    trial->parameterNodes[k] = GraphParameter(trial->graph, k, bits);
  }
  for (int k = 0; k < 512; k++) values[k] = Uniform(), heap[k] = Uniform();
  modulus = Uniform(), own = Uniform(), step++;
  record.depth = (record.depth + 25) % 100;
}

static void Translate(Trial *trial)
{
  GraphNode          inputs[NUM_INPUTS];
  const CallArgument arguments[] = {{ARGUMENT_INTEGER, DIM},
                                    {ARGUMENT_ARRAY, 0, NUM_INPUTS, inputs},
                                    {ARGUMENT_ARRAY, 0, NUM_CONSTANTS, trial->parameterNodes},
                                    {ARGUMENT_DOUBLE, 0, 1, &trial->parameterNodes[TIME]},
                                    {ARGUMENT_OUTPUT, 0, NUM_RESULTS, trial->results}};
  const FunctionCall call        = {(void (*)(void))trial->awkward->function,
                                    5,
                                    arguments,
                                    .ignored        = &record,
                                    .ignoredBytes   = sizeof record,
                                    .forbidden      = &current,
                                    .forbiddenBytes = sizeof current,
                                    .forbiddenWhy   = "it is forbidden",
                                    .tableLength    = trial->tableLength};

  for (int k = 0; k < NUM_INPUTS; k++) inputs[k] = GraphInput(trial->graph, k);
  for (int k = 0; k < NUM_RESULTS; k++) trial->results[k] = GraphNumber(trial->graph, 0);
  TranslationDestroy(trial->translation);
  if (!(trial->translation = TranslationCreate(trial->graph, &call))) abort();
  trial->results[FAILURE] = TranslationGetFailure(trial->translation, &trial->why, &trial->shortTable);
}

/* The following give what is wrong, or NULL. */
static const char *CheckNodes(const Trial *trial)
{
  GraphNode copies[NUM_RESULTS + 1];
  Graph    *kernel = GraphExtract(trial->graph, NUM_RESULTS + 1, trial->results, copies);
  const int count  = GraphNumNodes(kernel);
  bool      loops = false, integers = false;

  for (GraphNode node = 0; node < count; node++) {
    const GraphOperation operation = GraphGetOperation(kernel, node);
    const bool           joins     = operation >= GRAPH_AND && operation <= GRAPH_XOR && GraphIsMask(kernel, node);

    loops |= operation == GRAPH_LOOP_RESULT;
    /* A parameter may be a condition, which is compared with 0. */
    integers |= operation >= GRAPH_INTEGER_TO_DOUBLE && !joins &&
                GraphGetOperation(kernel, GraphGetOperand(kernel, node, 0)) != GRAPH_PARAMETER;
  }
  if (getenv("AWKWARD_PRINT")) {
    char *text = GraphPrint(kernel, NUM_RESULTS + 1, copies);

    printf("%s\n", text);
    free(text);
  }
  GraphDestroy(kernel);
  if (trial->awkward->expectation == LOOPS)
    return !loops ? "it has no loop" : count > MAX_LOOP_NODES ? "it has too many nodes" : NULL;
  if (trial->awkward->expectation != ARITHMETIC) return NULL;
  return !GraphIsConstant(trial->graph, trial->results[FAILURE], NULL) ? "it may fail"
         : integers || loops                                           ? "it has integers or loops"
                                                                       : NULL;
}

static bool Evaluate(Trial *trial, const double u[], double found[])
{
  for (;;) {
    uint64_t fails;

    GraphEvaluate(trial->graph, u, NUM_RESULTS + 1, trial->results, found, NULL);
    memcpy(&fails, &found[FAILURE], sizeof fails);
    if (!fails || !trial->shortTable || trial->tableLength >= MAX_TABLE) return !fails;
    trial->tableLength = trial->tableLength ? 4 * trial->tableLength : 1024;
    Translate(trial);
  }
}

/* Multiples of a half tell < from <=. */
static const char *CheckPoint(Trial *trial, bool ties)
{
  static char  message[128];
  const double tolerance         = fmax(trial->awkward->tolerance, 1e-11);
  double       u[NUM_INPUTS + 8] = {0}, found[NUM_RESULTS + 1], expected[NUM_RESULTS] = {0};

  for (int k = 0; k < NUM_INPUTS; k++) u[k] = ties ? (int)(2 * Uniform()) / 2.0 : Uniform();
  if (!Evaluate(trial, u, found))
    return trial->numFailures++, trial->awkward->expectation == PARTLY ? NULL : "it fails at a point";
  trial->awkward->function(DIM, u, trial->parameters, trial->parameters[TIME], expected);
  for (int k = 0; k < NUM_RESULTS; k++) {
    if (fabs(found[k] - expected[k]) <= tolerance * (1 + fabs(expected[k]))) continue;
    snprintf(message, sizeof message, "f[%d] is %.17g, not %.17g", k, found[k], expected[k]);
    return message;
  }
  return NULL;
}

static const char *CheckCase(Trial *trial)
{
  const Expectation expectation = trial->awkward->expectation;

  Change(trial);
  Translate(trial);
  if (!TranslationGetRefusal(trial->translation) != (expectation != REFUSED))
    return expectation == REFUSED ? "it is translated" : "it is refused";
  if (!strstr(trial->why, trial->awkward->why)) return "it has another reason";
  if (expectation == REFUSED) return NULL;
  const char *wrong = CheckNodes(trial);

  for (int round = 0; round < NUM_ROUNDS && !wrong; round++) {
    for (int point = 0; point < NUM_POINTS && !wrong; point++) wrong = CheckPoint(trial, point % 4 == 3);
    Change(trial);
    if (!wrong && !TranslationUpdate(trial->translation)) wrong = "it must be translated again";
  }
  if (!wrong && expectation == PARTLY && trial->numFailures % (NUM_ROUNDS * NUM_POINTS) == 0)
    return "it fails everywhere or nowhere";
  return wrong;
}

__attribute__((visibility("default"))) int main(int argc, char **argv)
{
  int numRun = 0, numWrong = 0;

  if (argc == 3 && !strcmp(argv[1], "--updates")) return CheckUpdates(argv[2]) > 0;
  if (!(heap = calloc(512, sizeof *heap))) return 2;
  for (int k = 0; k < numCases; k++) {
    bool wanted = argc == 1;

    for (int j = 1; j < argc; j++) wanted |= !strcmp(argv[j], cases[k].name);
    if (!wanted) continue;
    Trial trial = {&cases[k], GraphCreate()};

    srand48(1);
    const char *wrong = CheckCase(&trial);

    if (wrong) printf("%s: %s (%s)\n", cases[k].name, wrong, trial.why), numWrong++;
    (void)fflush(stdout);
    TranslationDestroy(trial.translation);
    GraphDestroy(trial.graph);
    numRun++;
  }
  printf("%d right, %d wrong\n", numRun - numWrong, numWrong);
  return numWrong || !numRun;
}
