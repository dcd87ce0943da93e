/* Translates each of a file's random functions, or those that the command line names, and compares the graph with the
   function. It prints a line for each: its name, then "agreed", "refused" or "wrong", and why. It needs no PETSc. */
#include "cases.h"
#include "graph/evaluate.h"
#include "translate/translate.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { U, U_T, U_X, A, A_T, A_X, X, NUM_ARRAYS };
enum { TIME = FUZZ_NUM_CONSTANTS, SHIFT, NUM_PARAMETERS };
enum { NUM_ROUNDS = 4, NUM_POINTS = 24, FAILURE = FUZZ_NUM_RESULTS };

/* A narrower integer is passed in the same register or slot of the stack. */
#define FIELDS \
  int64_t, int64_t, int64_t, const void *, const void *, double *, double *, double *, const void *, const void *, \
      double *, double *, double *, double
typedef void Residual(FIELDS, double *, int64_t, double *, double *);
typedef void Jacobian(FIELDS, double, double *, int64_t, double *, double *);
typedef int  Condition(int64_t, double, double *, int64_t, double *, void *);

typedef struct {
  const FuzzCase *fuzz;
  Graph          *graph;
  Translation    *translation;
  double          parameters[NUM_PARAMETERS];
  GraphNode       parameterNodes[NUM_PARAMETERS], results[FAILURE + 1];
  const char     *refusal;
} Trial;

/* Of four fields, for each dimension. */
static const int32_t offsets32[][5] = {[2] = {0, 2, 3, 6, 8}, [3] = {0, 3, 4, 7, 9}};
static const int64_t offsets64[][5] = {[2] = {0, 2, 3, 6, 8}, [3] = {0, 3, 4, 7, 9}};

static const void *Offsets(int dim)
{
  return fuzzIndexBytes == 4 ? (const void *)offsets32[dim] : (const void *)offsets64[dim];
}

static double Uniform(void)
{
  return 3.998 * drand48() - 1.999;
}

static double Draw(const Trial *trial, bool ties)
{
  if (trial->fuzz->isForeign) return fabs(Uniform());
  return ties ? (int)(2 * Uniform()) / 2.0 : Uniform();
}

static void ChangeParameters(Trial *trial)
{
  for (int k = 0; k < NUM_PARAMETERS; k++) {
    uint64_t bits;

    trial->parameters[k] = Draw(trial, false);
    memcpy(&bits, &trial->parameters[k], sizeof(bits));
    trial->parameterNodes[k] = GraphParameter(trial->graph, k, bits);
  }
}

static CallArgument Integer(int64_t value)
{
  return (CallArgument){ARGUMENT_INTEGER, .integer = value};
}

static CallArgument Nodes(ArgumentKind kind, int count, GraphNode nodes[])
{
  return (CallArgument){kind, .count = count, .nodes = nodes};
}

static int ListArguments(Trial *trial, GraphNode inputs[][FUZZ_LENGTH], CallArgument list[])
{
  const FuzzCase    *fuzz   = trial->fuzz;
  const CallArgument output = Nodes(ARGUMENT_OUTPUT, FUZZ_NUM_RESULTS, trial->results);
  int                n      = 0;

  list[n++] = Integer(fuzz->dim);
  if (fuzz->signature != FUZZ_CONDITION) {
    list[n++] = Integer(4), list[n++] = Integer(4);
    for (int k = U; k < X; k++) {
      for (int j = 0; j < 2 && (k == U || k == A); j++) list[n++] = Integer((intptr_t)Offsets(fuzz->dim));
      list[n++] = Nodes(ARGUMENT_ARRAY, FUZZ_LENGTH, inputs[k]);
    }
  }
  list[n++] = Nodes(ARGUMENT_DOUBLE, 1, &trial->parameterNodes[TIME]);
  if (fuzz->signature == FUZZ_JACOBIAN) list[n++] = Nodes(ARGUMENT_DOUBLE, 1, &trial->parameterNodes[SHIFT]);
  list[n++] = Nodes(ARGUMENT_ARRAY, FUZZ_LENGTH, inputs[X]);
  list[n++] = Integer(FUZZ_NUM_CONSTANTS);
  if (fuzz->signature == FUZZ_CONDITION) list[n++] = output, list[n++] = Integer((intptr_t)fuzzContext);
  else list[n++] = Nodes(ARGUMENT_ARRAY, FUZZ_NUM_CONSTANTS, trial->parameterNodes), list[n++] = output;
  return n;
}

/* False if it is refused. */
static bool Translate(Trial *trial)
{
  GraphNode    inputs[NUM_ARRAYS][FUZZ_LENGTH];
  CallArgument arguments[20];
  FunctionCall call = {trial->fuzz->function, 0, arguments, trial->fuzz->signature == FUZZ_CONDITION};

  for (int i = 0; i < FUZZ_LENGTH; i++)
    for (int k = 0; k < NUM_ARRAYS; k++) inputs[k][i] = GraphInput(trial->graph, k * FUZZ_LENGTH + i);
  for (int i = 0; i < FUZZ_NUM_RESULTS; i++) trial->results[i] = GraphNumber(trial->graph, 0);
  call.numArguments = ListArguments(trial, inputs, arguments);
  if (trial->translation) TranslationDestroy(trial->translation);
  trial->translation = TranslationCreate(trial->graph, &call);
  trial->refusal     = trial->translation ? TranslationGetRefusal(trial->translation) : "there is no memory";
  return !trial->refusal;
}

static int Call(Trial *trial, double in[][FUZZ_LENGTH], double f[])
{
  const FuzzCase *fuzz = trial->fuzz;
  const void     *off  = Offsets(fuzz->dim);
  double         *p    = trial->parameters;

  if (fuzz->signature == FUZZ_CONDITION)
    return ((Condition *)fuzz->function)(fuzz->dim, p[TIME], in[X], FUZZ_NUM_CONSTANTS, f, fuzzContext);
  if (fuzz->signature == FUZZ_RESIDUAL)
    ((Residual *)fuzz->function)(fuzz->dim, 4, 4, off, off, in[U], in[U_T], in[U_X], off, off, in[A], in[A_T], in[A_X],
                                 p[TIME], in[X], FUZZ_NUM_CONSTANTS, p, f);
  else
    ((Jacobian *)fuzz->function)(fuzz->dim, 4, 4, off, off, in[U], in[U_T], in[U_X], off, off, in[A], in[A_T], in[A_X],
                                 p[TIME], p[SHIFT], in[X], FUZZ_NUM_CONSTANTS, p, f);
  return 0;
}

/* At a new point, whose numbers are multiples of a half with `ties`, where < differs from <= and round from rint. The
   graph must decline where the function has a side effect or fails; to decline elsewhere counts as a refusal. */
static bool ComparePoint(Trial *trial, int round, bool ties)
{
  const double tolerance = trial->fuzz->usesFloat ? 2e-4 : 1e-10;
  const long   before    = fuzzSideEffects;
  double       in[NUM_ARRAYS][FUZZ_LENGTH], expected[FUZZ_NUM_RESULTS] = {0}, found[FAILURE + 1];
  const char  *why = NULL;
  bool         shortTable, mustDecline;
  uint64_t     declined;

  for (int k = 0; k < NUM_ARRAYS; k++)
    for (int i = 0; i < FUZZ_LENGTH; i++) in[k][i] = Draw(trial, ties);
  in[A][0]                = (int)(Uniform() + 2);
  trial->results[FAILURE] = TranslationGetFailure(trial->translation, &why, &shortTable);
  GraphEvaluate(trial->graph, in[0], FAILURE + 1, trial->results, found, NULL);
  memcpy(&declined, &found[FAILURE], sizeof(declined));
  mustDecline = !(declined && trial->fuzz->isForeign) && (Call(trial, in, expected) || fuzzSideEffects != before);
  if (declined && !mustDecline) trial->refusal = why ? why : "it declines a point";
  if (declined) return true;
  if (mustDecline) return printf("wrong in round %d: it misses a side effect or a failure\n", round), false;
  for (int i = 0; i < FUZZ_NUM_RESULTS; i++) {
    if (trial->fuzz->isForeign && !isfinite(expected[i]) && !isfinite(found[i])) continue;
    if (fabs(found[i] - expected[i]) <= tolerance * (1 + fabs(expected[i]))) continue;
    printf("wrong in round %d%s: f[%d] is %.17g, not %.17g\n", round, ties ? ", with ties" : "", i, found[i],
           expected[i]);
    return false;
  }
  return true;
}

/* The first translation comes before the first call, while library calls may be unbound. */
static bool CompareRounds(Trial *trial)
{
  for (int round = 0; round < NUM_ROUNDS; round++) {
    FuzzChange(Uniform, round % 2 == 0);
    ChangeParameters(trial);
    if (!(round && TranslationUpdate(trial->translation)) && !Translate(trial)) break;
    for (int point = 0; point < NUM_POINTS; point++)
      if (!ComparePoint(trial, round, point % 4 == 3)) return false;
    if (trial->refusal) break;
  }
  if (trial->refusal) printf("refused %s\n", trial->refusal);
  else printf("agreed\n");
  return true;
}

__attribute__((visibility("default"))) int main(int argc, char **argv)
{
  int numWrong = 0;

  for (const FuzzCase *fuzz = fuzzCases; fuzz->name; fuzz++) {
    Trial trial  = {fuzz};
    bool  wanted = argc == 1;

    for (int k = 1; k < argc; k++) wanted |= !strcmp(argv[k], fuzz->name);
    if (!wanted) continue;
    printf("%s ", fuzz->name);
    (void)fflush(stdout);
    srand48(strtol(fuzz->name + 1, NULL, 10));
    if (!(trial.graph = GraphCreate())) return 2;
    numWrong += !CompareRounds(&trial);
    if (trial.translation) TranslationDestroy(trial.translation);
    GraphDestroy(trial.graph);
  }
  return numWrong > 0;
}
