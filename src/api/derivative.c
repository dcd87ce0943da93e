#include "api/derivative.h"
#include "graph/evaluate.h"
#include "graph/jacobian.h"
#include "graph/operations.h"
#include "graph/print.h"
#include "graph/transform.h"
#include "translate/translate.h"
#include <unistd.h>

#define WAY_OUT "; write its tangent as a linear operator, for CeedGenOperatorCreateMat()"

enum { TABLE_GROWTH = 16, FIRST_LONGER_TABLE = 4096, MAX_TABLE = 1 << 20 };

struct _n_Derivative {
  Shared          shared;
  CeedGenOperator term;
  HostBuild       build;
  char           *room, *context; /* a copy, whose addresses name the graph's parameters, after some zeros */
  size_t          contextBytes;
  int             tableLength;

  /* The entries of each side's fields are numbered one after another, and so are the active ones. */
  int        sizes[2], numActive[2], *active[2];
  GraphNode *nodes[2];

  Graph       *graph;
  Translation *translation;
  GraphNode   *slopes[2], verdicts[2]; /* as they are, and mended; NULL until they are needed */
};

static PetscErrorCode DropGraph(Derivative d)
{
  PetscFunctionBegin;
  if (d->translation) TranslationDestroy(d->translation);
  GraphDestroy(d->graph);
  d->translation = NULL, d->graph = NULL;
  for (int k = 0; k < 2; k++) PetscCall(PetscFree(d->slopes[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DerivativeClear(void *object)
{
  Derivative d = object;

  PetscFunctionBegin;
  PetscCall(DropGraph(d));
  LibraryUnload(&d->build.library);
  PetscCall(PetscFree(d->room));
  for (int side = IN; side <= OUT; side++) PetscCall(PetscFree2(d->active[side], d->nodes[side]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivativeCreate(CeedGenOperator term, Derivative *derivative)
{
  CeedGenFunction f = term->function;

  PetscFunctionBegin;
  PetscCall(SharedNew(DerivativeClear, derivative));
  Derivative d = *derivative;

  d->term = term;
  for (int side = IN; side <= OUT; side++) {
    for (int k = 0; k < f->counts[side]; k++) d->sizes[side] += f->arguments[side][k].size;
    PetscCall(PetscMalloc2(d->sizes[side], &d->active[side], d->sizes[side], &d->nodes[side]));
    for (int k = 0, first = 0; k < f->counts[side]; first += f->arguments[side][k++].size)
      for (int j = 0; IsActive(term, side, k) && j < f->arguments[side][k].size; j++)
        d->active[side][d->numActive[side]++] = first + j;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For Interpret(), which has the parameters of a pointwise function. */
static Derivative interpreted;

static int Interpret(void *context, long count, const double *const *in, double *const *out)
{
  Derivative      d = interpreted;
  CeedGenFunction f = d->term->function;
  double          inputs[d->sizes[IN]], outputs[d->sizes[OUT]], failed;
  const char     *why;
  bool            shortTable;
  const GraphNode failure = TranslationGetFailure(d->translation, &why, &shortTable);

  (void)context, (void)count;
  for (int k = 0, first = 0; k < f->counts[IN]; first += f->arguments[IN][k++].size)
    memcpy(inputs + first, in[k], f->arguments[IN][k].size * sizeof *inputs);
  GraphEvaluate(d->graph, inputs, 1, &failure, &failed, NULL);
  GraphEvaluate(d->graph, inputs, d->sizes[OUT], d->nodes[OUT], outputs, NULL);
  for (int k = 0, first = 0; k < f->counts[OUT]; first += f->arguments[OUT][k++].size)
    memcpy(out[k], outputs + first, f->arguments[OUT][k].size * sizeof *outputs);
  return (GraphValue){failed}.bits != 0;
}

/* The trials run in a process of their own. */
static PetscErrorCode CompareWithFunction(Derivative d)
{
  CeedGenFunction f    = d->term->function;
  const CallData  data = FunctionGetCallData(f);
  Findings        findings;

  PetscFunctionBegin;
  interpreted = d;
  if (!RunTrials(&data, NULL, (CompiledFunction *[]){d->build.function, Interpret}, &findings))
    PetscCall(WarnOnce(PETSC_COMM_SELF,
                       "the translation of the function %s is not checked, as no process could be started", f->name));
  PetscCheck(!findings.differs, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The function %s cannot be differentiated, because its translation gives %.15g and not %.15g in entry %d "
             "of \"%s\"" WAY_OUT,
             f->name, findings.values[1], findings.values[0], findings.entry, data.names[OUT][findings.output]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With one point, and outputs that start as 0, as in a kernel. */
static PetscErrorCode Translate(Derivative d)
{
  CeedGenFunction    f = d->term->function;
  CallArgument       fields[2][MAX_OPERANDS];
  const CallArgument arguments[] = {{ARGUMENT_INTEGER, (intptr_t)d->context},
                                    {ARGUMENT_INTEGER, 1},
                                    {ARGUMENT_POINTERS, .count = f->counts[IN], .members = fields[IN]},
                                    {ARGUMENT_POINTERS, .count = f->counts[OUT], .members = fields[OUT]}};

  PetscFunctionBegin;
  PetscCheck(d->graph = GraphCreate(), PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for a graph");
  for (int side = IN; side <= OUT; side++) {
    for (int j = 0; j < d->sizes[side]; j++)
      d->nodes[side][j] = side == IN ? GraphInput(d->graph, j) : GraphNumber(d->graph, 0);
    for (int k = 0, first = 0; k < f->counts[side]; first += f->arguments[side][k++].size)
      fields[side][k] = (CallArgument){side == IN ? ARGUMENT_ARRAY : ARGUMENT_OUTPUT, 0, f->arguments[side][k].size,
                                       d->nodes[side] + first};
  }
  d->translation = TranslationCreate(
      d->graph, &(FunctionCall){(PetscVoidFn *)d->build.function, 4, arguments, true, .tableLength = d->tableLength});
  PetscCheck(d->translation, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory to translate the function %s", f->name);
  PetscCheck(!TranslationGetRefusal(d->translation), PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The function %s cannot be differentiated, because %s" WAY_OUT, f->name,
             TranslationGetRefusal(d->translation));
  PetscCall(CompareWithFunction(d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FollowContext(Derivative d)
{
  CeedGenFunction f = d->term->function;
  PetscErrorCode  status;

  PetscFunctionBegin;
  PetscCall(FunctionVerify(f, &d->term->domain->region));
  if (!d->build.function) PetscCall(FunctionBuildForHost(f, &d->term->domain->region, &d->build));
  PetscCheck(d->build.function, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The function %s cannot be differentiated, because the host's C compiler is missing or does not compile "
             "it" WAY_OUT,
             f->name);
  if (d->contextBytes != f->contextBytes) {
    PetscCall(DropGraph(d));
    const size_t zeros = (size_t)sysconf(_SC_PAGESIZE); /* which a trial finds if it invents a negative index */

    PetscCall(PetscFree(d->room));
    PetscCall(PetscCalloc1(zeros + f->contextBytes, &d->room));
    d->context      = d->room + zeros;
    d->contextBytes = f->contextBytes;
  }
  PetscCall(PetscMemcpy(d->context, f->context, f->contextBytes));
  if (d->translation && TranslationUpdate(d->translation)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DropGraph(d));
  if ((status = Translate(d))) PetscCall(DropGraph(d));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Differentiate(Derivative d, PetscBool mend)
{
  Graph          *graph = d->graph;
  GraphNode      *results;
  const char     *why;
  bool            shortTable;
  const GraphNode failure = TranslationGetFailure(d->translation, &why, &shortTable);

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(d->numActive[OUT], &results));
  PetscCall(PetscMalloc1((size_t)d->numActive[IN] * d->numActive[OUT], &d->slopes[mend]));
  for (int j = 0; j < d->numActive[OUT]; j++) results[j] = d->nodes[OUT][d->active[OUT][j]];
  const GraphFunction function = {d->sizes[IN], d->numActive[IN], d->numActive[OUT], d->active[IN], results};
  const GraphNode     doubt    = GraphLinearize(graph, &function, mend, d->slopes[mend]);
  const GraphNode     verdict =
      GraphTernary(graph, GRAPH_SELECT, doubt, GraphNumber(graph, SLOPES_FAIL), GraphNumber(graph, SLOPES_HOLD));

  d->verdicts[mend] = GraphTernary(graph, GRAPH_SELECT, failure, GraphNumber(graph, NOT_TRANSLATED), verdict);
  PetscCall(PetscFree(results));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Copies a field of the function from or to the entries of the graph's array that start at `first`. */
static PetscErrorCode WriteField(Text *text, int side, int number, int first, int size)
{
  return TextAdd(text,
                 side == IN ? "  ReadField(in[%d], %d, input + %d);\n" : "  WriteField(out[%d], %d, result + %d);\n",
                 number, size, first);
}

/* The slopes are the graph's inputs after the function's own. The nodes are overwritten. */
static PetscErrorCode WriteStage(Derivative d, int stage, int count, GraphNode nodes[], DerivedTexts *texts)
{
  CeedGenFunction f      = d->term->function;
  Text           *text   = &texts->texts[stage];
  Graph          *graph  = GraphExtract(d->graph, count, nodes, nodes);
  char           *body   = graph ? GraphPrint(graph, count, nodes) : NULL;
  int             number = 0;

  PetscFunctionBegin;
  if (!body) GraphDestroy(graph);
  PetscCheck(body, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory to differentiate the function %s", f->name);
  const double *parameters = GraphGetParameters(graph, &texts->numParameters[stage]);

  PetscCall(PetscMalloc1(texts->numParameters[stage], &texts->parameters[stage]));
  PetscCall(PetscArraycpy(texts->parameters[stage], parameters, texts->numParameters[stage]));
  GraphDestroy(graph);
  PetscCall(TextAdd(text, "#include \"graph/function.h\"\nGRAPH_FUNCTION\n{\n  Real input[%d], result[%d];\n\n",
                    d->sizes[IN] + texts->numSlopes, count));
  for (int k = 0, first = 0; k < f->counts[IN]; first += f->arguments[IN][k++].size)
    if (stage == STORE_SLOPES || IsActive(d->term, IN, k))
      PetscCall(WriteField(text, IN, number++, first, f->arguments[IN][k].size));
  if (stage == APPLY_SLOPES) PetscCall(WriteField(text, IN, number, d->sizes[IN], texts->numSlopes));
  PetscCall(TextAdd(text, "%s", body));
  free(body);
  for (int k = 0; stage == STORE_SLOPES && k < 2; k++)
    PetscCall(WriteField(text, OUT, k, k * texts->numSlopes, k ? 1 : texts->numSlopes));
  for (int k = number = 0, first = 0; stage == APPLY_SLOPES && k < f->counts[OUT]; k++) {
    if (!IsActive(d->term, OUT, k)) continue;
    PetscCall(WriteField(text, OUT, number++, first, f->arguments[OUT][k].size));
    first += f->arguments[OUT][k].size;
  }
  PetscCall(TextAdd(text, "  return 0;\n}\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each distinct slope is stored once, unless all points share it. */
static PetscErrorCode WriteStages(Derivative d, PetscBool mend, GraphNode stored[], GraphNode products[],
                                  DerivedTexts *texts)
{
  Graph *graph   = d->graph;
  Map    numbers = NULL;
  int    count   = 0, number;

  PetscFunctionBegin;
  for (int j = 0; j < d->numActive[OUT]; j++)
    for (int v = 0; v < d->numActive[IN]; v++) {
      GraphNode slope = d->slopes[mend][(size_t)j * d->numActive[IN] + v];

      if (!GraphIsUniform(graph, slope)) {
        PetscCall(MapAdd(&numbers, KEY(slope), count, &number));
        if (number == count) stored[count++] = slope;
        slope = GraphInput(graph, d->sizes[IN] + number);
      }
      products[j] = GraphBinary(graph, GRAPH_ADD, products[j],
                                GraphBinary(graph, GRAPH_MULTIPLY, slope, d->nodes[IN][d->active[IN][v]]));
    }
  PetscCall(MapDestroy(&numbers));
  texts->numSlopes         = PetscMax(count, 1);
  stored[texts->numSlopes] = d->verdicts[mend];
  PetscCall(WriteStage(d, STORE_SLOPES, texts->numSlopes + 1, stored, texts));
  PetscCall(WriteStage(d, APPLY_SLOPES, d->numActive[OUT], products, texts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivativeWrite(Derivative d, PetscBool mend, DerivedTexts *texts)
{
  const PetscInt64 entries = (PetscInt64)d->numActive[IN] * d->numActive[OUT];
  GraphNode       *stored, *products;
  PetscErrorCode   status;

  PetscFunctionBegin;
  PetscCall(CheckRange("The size of the function's matrix", entries, 1, MAX_FIELD_SIZE));
  PetscCall(FollowContext(d));
  if (!d->slopes[mend]) PetscCall(Differentiate(d, mend));
  PetscCall(PetscCalloc2(entries + 1, &stored, d->numActive[OUT], &products));
  status = WriteStages(d, mend, stored, products, texts);
  PetscCall(PetscFree2(stored, products));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivedTextsDestroy(DerivedTexts *texts)
{
  PetscFunctionBegin;
  for (int stage = 0; stage < NUM_STAGES; stage++) {
    PetscCall(TextDestroy(&texts->texts[stage]));
    PetscCall(PetscFree(texts->parameters[stage]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivativeNoteFailure(Derivative d)
{
  const char *why;
  bool        shortTable;

  PetscFunctionBegin;
  (void)TranslationGetFailure(d->translation, &why, &shortTable);
  PetscCheck(shortTable && d->tableLength < MAX_TABLE, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The function %s cannot be differentiated at this state, because at some point %s" WAY_OUT,
             d->term->function->name, why);
  d->tableLength = d->tableLength ? TABLE_GROWTH * d->tableLength : FIRST_LONGER_TABLE;
  PetscCall(DropGraph(d));
  PetscFunctionReturn(PETSC_SUCCESS);
}
