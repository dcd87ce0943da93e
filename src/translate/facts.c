#include "translate/facts.h"

enum { FACTS_PER_PAGE = 256 };

typedef struct ValueFacts {
  NodeFacts **pages;
  int         count, pageCapacity;
  Value      *inputs;
  int         numInputs, inputCapacity;
} ValueFacts;

static ValueFacts *GetAll(Machine *m)
{
  return m->facts ? m->facts : (m->facts = MachineAllocate(m, sizeof *m->facts));
}

static NodeFacts *Find(const ValueFacts *all, Value value)
{
  return &all->pages[value / FACTS_PER_PAGE][value % FACTS_PER_PAGE];
}

static NodeFacts Derive(Machine *m, Value value)
{
  const GraphOperation operation = OperationOf(m, value);
  NodeFacts            facts     = {.guarded = NO_VALUE};

  if (operation == GRAPH_CONSTANT) return facts;
  for (int k = 0; k < 3; k++) {
    const NodeFacts *operand = Find(m->facts, OperandOf(m, value, k));

    facts.readsUnknown |= operand->readsUnknown;
    facts.comparesReals |= operand->comparesReals;
    facts.isPacked |= operand->isPacked && (operation == GRAPH_SELECT ? k > 0 : operation >= GRAPH_AND);
    facts.isConverted |= operand->isConverted && (operation == GRAPH_SELECT ? k > 0 : operation >= GRAPH_INTEGER_ADD);
    if (operand->loopDepth > facts.loopDepth) facts.loopDepth = operand->loopDepth;
  }
  if (operation == GRAPH_LOOP_VARIABLE || operation == GRAPH_LOOP_RESULT) facts.loopDepth = m->loopDepth;
  if ((operation >= GRAPH_LESS && operation <= GRAPH_UNORDERED) || operation == GRAPH_LOOP_RESULT)
    facts.comparesReals = true;
  if (operation == GRAPH_DOUBLE_TO_INTEGER) facts.isConverted = true;
  if (facts.isConverted) facts.comparesReals = false;
  if (operation == GRAPH_OR) facts.isPacked = true;
  if (GraphIsMask(m->graph, value)) facts.isPacked = false;
  return facts;
}

NodeFacts *FactsOf(Machine *m, Value value)
{
  ValueFacts *all = GetAll(m);

  for (; all->count <= value; all->count++) {
    const int page = all->count / FACTS_PER_PAGE;

    if (all->count % FACTS_PER_PAGE == 0) {
      all->pages       = MachineGrow(m, all->pages, &all->pageCapacity, page + 1, sizeof *all->pages);
      all->pages[page] = MachineAllocate(m, FACTS_PER_PAGE * sizeof **all->pages);
    }
    *Find(all, all->count) = Derive(m, all->count);
  }
  return Find(all, value);
}

Value FactsAddInput(Machine *m, GraphNode callers)
{
  ValueFacts *all   = GetAll(m);
  const Value input = GraphInput(m->graph, all->numInputs);
  NodeFacts  *facts = FactsOf(m, input);

  if (GraphIsOutOfMemory(m->graph)) MachineRefuse(m, "there is no memory to translate it");
  all->inputs = MachineGrow(m, all->inputs, &all->inputCapacity, all->numInputs + 1, sizeof *all->inputs);
  all->inputs[all->numInputs++] = callers;
  facts->isUnknown = facts->readsUnknown = callers == NO_VALUE;
  return input;
}

const Value *FactsGetInputs(Machine *m, int *count)
{
  *count = GetAll(m)->numInputs;
  return m->facts->inputs;
}
