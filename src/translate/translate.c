/* A call is set up in a machine with a graph of its own, so that the caller's gets only what the results need. */
#include "translate/translate.h"
#include "graph/transform.h"
#include "translate/code.h"
#include "translate/facts.h"
#include "translate/flow.h"
#include "translate/memory.h"
#include "translate/paths.h"
#include "translate/process.h"
#include "translate/values.h"
#include "translate/watch.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

struct Translation {
  MemoryWatch *watch;
  GraphNode    failure;
  bool         isRefused, shortTable;
  char         why[REASON_LENGTH];
};

/* An entry of a written array. */
typedef struct {
  uint64_t   address;
  GraphNode *node;
} CallResult;

typedef struct {
  Graph      *graph; /* the caller's */
  KeyMap      imported;
  CallResult *results;
  int         numResults, capacity;
} CallBinding;

static const Architecture *GetArchitecture(void)
{
#if defined(__x86_64__) && defined(__LP64__)
  return &architectureX86;
#elif defined(__AARCH64EL__) && defined(__LP64__)
  return &architectureArm;
#else
  return NULL;
#endif
}

/* Equal nodes stay equal. */
static Value Import(Machine *m, CallBinding *binding, GraphNode node)
{
  uint64_t bits;

  if (GraphIsConstant(binding->graph, node, &bits)) return ValueOfBits(m, bits);
  Value value = (Value)*KeyMapAt(m, &binding->imported, node);

  if (value) return value;
  if (GraphIsUniform(binding->graph, node)) GraphCopy(m->graph, binding->graph, NULL, 1, &node, &value);
  else value = FactsAddInput(m, node);
  return (Value)(*KeyMapAt(m, &binding->imported, node) = value);
}

static Value BindArgument(Machine *m, CallBinding *binding, const CallArgument *argument)
{
  if (argument->kind == ARGUMENT_INTEGER) return ValueOfBits(m, argument->integer);
  if (argument->kind == ARGUMENT_DOUBLE) return Import(m, binding, argument->nodes[0]);
  Value *words = MachineAllocate(m, argument->count * sizeof *words);

  for (int k = 0; k < argument->count; k++)
    words[k] = argument->kind == ARGUMENT_POINTERS ? BindArgument(m, binding, &argument->members[k])
                                                   : Import(m, binding, argument->nodes[k]);
  const uint64_t address = MemoryAddArray(m, argument->count, words, argument->kind == ARGUMENT_OUTPUT);

  for (int k = 0; argument->kind == ARGUMENT_OUTPUT && k < argument->count; k++) {
    binding->results =
        MachineGrow(m, binding->results, &binding->capacity, binding->numResults + 1, sizeof *binding->results);
    binding->results[binding->numResults++] = (CallResult){address + 8 * (uint64_t)k, &argument->nodes[k]};
  }
  return ValueOfBits(m, address);
}

static MachineState *BindArguments(Machine *m, CallBinding *binding)
{
  const CallingConvention *convention  = &m->architecture->convention;
  const uint64_t           stack       = MemoryStackTop() - 16 * ((uint64_t)m->call->numArguments + 1);
  int                      numIntegers = 0, numReals = 0, numOnStack = 0;

  m->state       = MachineAllocate(m, sizeof *m->state);
  m->state->path = ALL_POINTS;
  for (int r = 0; r < m->architecture->numRegisters; r++) REGISTER(m, r) = ValueUnknown(m);
  REGISTER(m, convention->stackPointer) = ValueOfBits(m, stack);
  for (int a = 0; a < m->call->numArguments; a++) {
    const Value value  = BindArgument(m, binding, &m->call->arguments[a]);
    const bool  isReal = m->call->arguments[a].kind == ARGUMENT_DOUBLE;

    if (isReal && numReals < 8) REGISTER(m, convention->realArguments[numReals++]) = value;
    else if (!isReal && numIntegers < convention->numIntegerArguments)
      REGISTER(m, convention->integerArguments[numIntegers++]) = value;
    else MemoryWrite(m, stack + 8 * (uint64_t)numOnStack++, 8, value);
  }
  return m->state;
}

/* Gives the results, and after them the failure, in the machine's graph. */
static void RunCall(Machine *m, const CallBinding *binding, MachineState *start, Value nodes[])
{
  do {
    m->mustRestart = false;
    m->failure     = (PathFailure){NO_POINTS};
    m->state       = FlowCall(m, MemoryCopyState(m, start), (uintptr_t)m->call->function);
  } while (m->mustRestart);
  if (!m->state) MachineRefuse(m, m->failure.why ? m->failure.why : "it never returns");
  if (m->call->returnsStatus) {
    const Value status = ValueTruncate(m, REGISTER(m, m->architecture->convention.integerResult), 4);

    PathsRequireDefined(m, status);
    PathsFail(m, (PathFailure){PathsWhere(m, ValueNot(m, ValueWith(m, GRAPH_INTEGER_EQUAL, status, 0))),
                               "it returns an error", FAILURE_REPORTED});
  }
  for (int r = 0; r < binding->numResults; r++)
    PathsRequireDefined(m, nodes[r] = MemoryRead(m, binding->results[r].address, 8));
  if (m->stopped) MachineRefuse(m, m->stopped);
  if (m->failure.points == ALL_POINTS) MachineRefuse(m, m->failure.why);
  nodes[binding->numResults] = PathsCondition(m, m->failure.points);
}

/* Unknown values are left only where the graph fails, or in arms that are never taken. */
static void Export(Machine *m, const CallBinding *binding, Value nodes[])
{
  int          count;
  const Value *callers = FactsGetInputs(m, &count);
  GraphNode   *inputs  = MachineAllocate(m, count * sizeof *inputs);

  for (int k = 0; k < count; k++) inputs[k] = callers[k] == NO_VALUE ? GraphConstant(binding->graph, 0) : callers[k];
  GraphCopy(binding->graph, m->graph, inputs, binding->numResults + 1, nodes, nodes);
  if (GraphIsOutOfMemory(m->graph) || GraphIsOutOfMemory(binding->graph))
    MachineRefuse(m, "there is no memory to translate it");
  for (int r = 0; r < binding->numResults; r++) *binding->results[r].node = nodes[r];
}

static void Translate(Machine *m, Graph *graph, Translation *translation)
{
  CallBinding binding = {graph};

  if (!m->architecture) MachineRefuse(m, "this processor's code is not translated");
  m->never  = ValueOfBits(m, 0);
  m->always = ValueOfBits(m, UINT64_MAX);

  MachineState *start = BindArguments(m, &binding);
  Value        *nodes = MachineAllocate(m, (binding.numResults + 1) * sizeof *nodes);

  RunCall(m, &binding, start, nodes);
  Export(m, &binding, nodes);
  translation->failure    = nodes[binding.numResults];
  translation->shortTable = m->failure.shortTable;
  snprintf(translation->why, sizeof translation->why, "%s", m->failure.why ? m->failure.why : "");
}

static void TranslateOrRefuse(Machine *m, Graph *graph, Translation *translation)
{
  if (!setjmp(m->escape)) {
    Translate(m, graph, translation);
    return;
  }
  translation->isRefused = true;
  translation->failure   = GraphConstant(graph, UINT64_MAX);
  snprintf(translation->why, sizeof translation->why, "%s", m->refusal);
}

Translation *TranslationCreate(Graph *graph, const FunctionCall *call)
{
  const int      error       = errno;
  const uint64_t unloads     = ProcessCountUnloads();
  Translation   *translation = calloc(1, sizeof *translation);
  Machine        machine     = {.architecture = GetArchitecture(), .call = call, .graph = GraphCreate()};

  if (translation && machine.graph) {
    TranslateOrRefuse(&machine, graph, translation);
    translation->watch = WatchCreate(&machine, graph, unloads);
  }
  CodeClose(&machine);
  MachineFree(&machine);
  GraphDestroy(machine.graph);
  errno = error;
  if (translation && translation->watch) return translation;
  free(translation);
  return NULL;
}

void TranslationDestroy(Translation *translation)
{
  if (translation) WatchDestroy(translation->watch);
  free(translation);
}

const char *TranslationGetRefusal(const Translation *translation)
{
  return translation->isRefused ? translation->why : NULL;
}

GraphNode TranslationGetFailure(const Translation *translation, const char **why, bool *shortTable)
{
  if (why) *why = translation->why;
  if (shortTable) *shortTable = translation->shortTable;
  return translation->failure;
}

bool TranslationUpdate(Translation *translation)
{
  return WatchUpdate(translation->watch);
}
