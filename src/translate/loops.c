#include "translate/loops.h"
#include "translate/facts.h"
#include "translate/guards.h"
#include "translate/memory.h"
#include "translate/paths.h"
#include "translate/process.h"
#include "translate/values.h"

enum { MAX_TRIALS = 64 };

/* A location that the passes change. The graph's variable 2 k has its value, and 2 k + 1 says if that is unknown. */
typedef struct {
  StateLocation location;
  Value         base; /* the variable is an offset from this, so that no address gets into a kernel */
  bool          mayBeUnknown, isCondition;
} ChangedLocation;

typedef struct {
  MachineState    *start;
  ChangedLocation *changed;
  int              numChanged, changedCapacity;
  bool             hasGrown;

  /* The graph's variables. Those after the changed locations' carry values out of the last pass. */
  Value *initial, *next, *results;
  int    count, capacity, nextCapacity;
  KeyMap carried;
} LoopSummary;

static bool IsPointer(Machine *m, Value value)
{
  uint64_t bits;

  if (OperationOf(m, value) == GRAPH_SELECT) return IsPointer(m, OperandOf(m, value, 1));
  return (ValueIsKnown(m, value, &bits) || IsWithConstant(m, value, GRAPH_INTEGER_ADD, &bits)) &&
         MemoryIsAddress(m, bits);
}

static Value WithoutOffset(Machine *m, Value value)
{
  return IsWithConstant(m, value, GRAPH_INTEGER_ADD, NULL) ? OperandOf(m, value, 0) : value;
}

/* The pointer that a location starts with, if it moves from there; else 0. */
static Value ChooseBase(Machine *m, Value initial, Value next)
{
  if (FactsOf(m, initial)->readsUnknown) return m->never;
  if (ValueIsKnown(m, initial, NULL) || IsPointer(m, initial))
    return IsPointer(m, initial) && IsPointer(m, next) ? initial : m->never;
  return WithoutOffset(m, initial) == WithoutOffset(m, next) ? initial : m->never;
}

static Value NoteChange(Machine *m, void *context, StateLocation location, Value before, Value after)
{
  LoopSummary *s = context;

  for (int k = 0; k < s->numChanged; k++)
    if (s->changed[k].location.address == location.address && s->changed[k].location.size == location.size)
      return before;
  if (location.size == 8 && (FactsOf(m, before)->isPacked || FactsOf(m, after)->isPacked) && !IsPointer(m, before)) {
    for (int offset = 0; offset < 8; offset += 4) {
      const Value x = ValueExtract(m, before, offset, 4), y = ValueExtract(m, after, offset, 4);

      if (x != y) NoteChange(m, context, (StateLocation){location.address + offset, 4}, x, y);
    }
    return before;
  }
  const Value initial = MemoryGet(m, s->start, location);

  MachineCount(m, s->numChanged / 16);
  s->changed                  = MachineGrow(m, s->changed, &s->changedCapacity, s->numChanged + 1, sizeof *s->changed);
  s->changed[s->numChanged++] = (ChangedLocation){
      location, location.size == 8 ? ChooseBase(m, initial, after) : m->never, FactsOf(m, initial)->readsUnknown,
      GraphIsMask(m->graph, initial) && GraphIsMask(m->graph, after)};
  s->hasGrown = true;
  return before;
}

static Value AsCondition(Machine *m, Value mask)
{
  return ValueSelect(m, mask, m->always, m->never);
}

static Value WhereUnknown(Machine *m, Value value, PathSet among)
{
  const PathSet undefined = PathsUndefined(m, value);

  return PathsSeparate(m, PathsBoth(m, among, undefined), PathsWithout(m, among, undefined));
}

static Value Compose(Machine *m, const ChangedLocation *changed, Value value, Value unknown)
{
  FactsOf(m, value), FactsOf(m, unknown);
  value = changed->isCondition ? AsCondition(m, value) : ValueBinary(m, GRAPH_INTEGER_ADD, value, changed->base);
  value = ValueTruncate(m, value, changed->location.size);
  return changed->mayBeUnknown ? ValueSelect(m, unknown, ValueUnknown(m), value) : value;
}

/* The state at the start of any pass. */
static MachineState *BeginPass(Machine *m, LoopSummary *s, int loop)
{
  MachineState *state = MemoryCopyState(m, s->start);

  state->path = ALL_POINTS;
  for (int k = 0; k < s->numChanged; k++) {
    const Value value   = GraphLoopVariable(m->graph, loop, 2 * k),
                unknown = GraphLoopVariable(m->graph, loop, 2 * k + 1);

    MemorySet(m, state, s->changed[k].location, Compose(m, &s->changed[k], value, unknown));
  }
  return state;
}

/* Whether the variables cover all that the pass has done. */
static bool IsCovered(Machine *m, LoopSummary *s, MachineState *before, const MachineState *after)
{
  s->hasGrown = false;
  if (!after) return true;
  for (int k = 0; k < s->numChanged; k++) {
    ChangedLocation *changed = &s->changed[k];
    const Value      next    = MemoryGet(m, after, changed->location);

    if (changed->isCondition && !GraphIsMask(m->graph, next)) changed->isCondition = false, s->hasGrown = true;
    if (!changed->mayBeUnknown && PathsBoth(m, PathsUndefined(m, next), after->path) != NO_POINTS)
      changed->mayBeUnknown = s->hasGrown = true;
  }
  MemoryCombine(m, before, after, NoteChange, s);
  return !s->hasGrown;
}

static int AddVariable(Machine *m, LoopSummary *s, Value initial, Value next)
{
  s->initial           = MachineGrow(m, s->initial, &s->capacity, s->count + 1, sizeof *s->initial);
  s->next              = MachineGrow(m, s->next, &s->nextCapacity, s->count + 1, sizeof *s->next);
  s->initial[s->count] = initial, s->next[s->count] = next;
  *KeyMapAt(m, &s->carried, next) = s->count + 1;
  return s->count++;
}

/* What a value of the last pass is after the loop. Before the loop has results, this adds the variables for that. */
static Value CarryBits(Machine *m, LoopSummary *s, Value value)
{
  const int k = (int)*KeyMapAt(m, &s->carried, value) - 1;

  if (ValueIsKnown(m, value, NULL)) return value;
  if (k < 0 && !s->results) AddVariable(m, s, m->never, value);
  if (!s->results) return value;
  if (k < 0) MachineRefuse(m, "it has a loop that changes too much");
  return GraphIsMask(m->graph, value) ? AsCondition(m, s->results[k]) : s->results[k];
}

static Value CarryValue(Machine *m, LoopSummary *s, Value value, int depth, bool splits)
{
  const GraphOperation operation = OperationOf(m, value);
  const Value          a = OperandOf(m, value, 0), b = OperandOf(m, value, 1);

  if (FactsOf(m, value)->loopDepth < depth) return value;
  /* Pointers keep their bases. */
  if (operation == GRAPH_INTEGER_ADD && FactsOf(m, b)->loopDepth < depth)
    return ValueBinary(m, operation, CarryValue(m, s, a, depth, false), b);
  if (operation == GRAPH_INTEGER_ADD && FactsOf(m, a)->loopDepth < depth)
    return ValueBinary(m, operation, a, CarryValue(m, s, b, depth, false));
  if (splits && FactsOf(m, value)->isPacked) {
    const Value low = CarryValue(m, s, ValueExtract(m, value, 0, 4), depth, false);

    return ValueInsert(m, ValueTruncate(m, low, 4), 4, 4, CarryValue(m, s, ValueExtract(m, value, 4, 4), depth, false));
  }
  const Value bits = CarryBits(m, s, value);

  if (!FactsOf(m, value)->readsUnknown) return bits;
  return ValueSelect(m, CarryBits(m, s, WhereUnknown(m, value, ALL_POINTS)), ValueUnknown(m), bits);
}

static Value CarryOut(Machine *m, void *context, StateLocation location, Value value, Value initial)
{
  LoopSummary *s       = context;
  const Value  carried = CarryValue(m, s, value, m->loopDepth + !!s->results, location.size == 8);

  (void)initial;
  return s->results ? carried : value;
}

static void AddChangedVariables(Machine *m, LoopSummary *s, const MachineState *again)
{
  for (int k = 0; k < s->numChanged; k++) {
    const ChangedLocation *changed = &s->changed[k];
    const Value            initial = MemoryGet(m, s->start, changed->location),
                next               = again ? MemoryGet(m, again, changed->location) : initial;

    AddVariable(m, s, ValueBinary(m, GRAPH_INTEGER_SUBTRACT, initial, changed->base),
                ValueBinary(m, GRAPH_INTEGER_SUBTRACT, next, changed->base));
    AddVariable(m, s, WhereUnknown(m, initial, s->start->path),
                WhereUnknown(m, next, again ? again->path : ALL_POINTS));
  }
}

/* Tells an exit from those after it in the list. */
static Value CarryExit(Machine *m, LoopSummary *s, const MachineState *exit)
{
  Value condition = m->always;

  for (const MachineState *other = exit->next; other; other = other->next)
    condition = ValueAnd(m, condition, PathsSeparate(m, exit->path, other->path));
  return CarryBits(m, s, condition);
}

/* A pass that fails is the last. */
static MachineState *EndLoop(Machine *m, LoopSummary *s, int loop, LoopPass pass, PathFailure outside)
{
  const PathFailure inside = m->failure;
  const Value       failed = PathsCondition(m, inside.points);
  const Value again = PathsCondition(m, pass.again ? PathsWithout(m, pass.again->path, inside.points) : NO_POINTS);
  PathSet     rest  = s->start->path;

  AddChangedVariables(m, s, pass.again);
  CarryBits(m, s, failed), CarryBits(m, s, again);
  for (MachineState *exit = pass.exits; exit; exit = exit->next)
    CarryExit(m, s, exit), MemoryCombine(m, exit, s->start, CarryOut, s);
  s->results = MachineAllocate(m, (s->count + 1) * sizeof *s->results);
  GraphEndLoop(m->graph, loop, s->count, s->initial, s->next, PathsCondition(m, rest), again, s->results);
  m->loopDepth--;
  FactsOf(m, GraphNumNodes(m->graph) - 1);

  m->failure = outside;
  PathsAddFailure(m, (PathFailure){PathsBoth(m, rest, PathsWhere(m, CarryBits(m, s, failed))), inside.why, inside.kind,
                                   inside.shortTable});
  PathsAddFailure(m, (PathFailure){PathsBoth(m, rest, pass.exits ? PathsWhere(m, CarryBits(m, s, again)) : ALL_POINTS),
                                   "it has a loop that does not end"});
  for (MachineState *exit = pass.exits; exit; exit = exit->next) {
    exit->path = PathsBoth(m, rest, PathsWhere(m, CarryExit(m, s, exit)));
    rest       = PathsWithout(m, rest, exit->path);
    MemoryCombine(m, exit, s->start, CarryOut, s);
  }
  return pass.exits;
}

MachineState *LoopSumUp(Machine *m, MachineState *start, RunLoopPass *runPass, void *context)
{
  const PathFailure outside = m->failure;
  LoopSummary       summary = {start};

  if (m->loopDepth == MAX_LOOP_DEPTH) MachineRefuse(m, "its loops are nested too deeply");
  m->loopDepth++;
  for (int trial = 0; trial < MAX_TRIALS; trial++) {
    const int     loop = GraphBeginLoop(m->graph), numTables = GuardsGet(m)->numTables;
    MachineState *before = BeginPass(m, &summary, loop);

    m->failure          = (PathFailure){NO_POINTS};
    const LoopPass pass = runPass(m, context, MemoryCopyState(m, before));

    if (pass.again && pass.again->allocated != before->allocated)
      MachineRefuse(m, "it keeps allocating memory in a loop");
    if (IsCovered(m, &summary, before, pass.again)) return EndLoop(m, &summary, loop, pass, outside);
    m->guards->numTables = numTables;
  }
  MachineRefuse(m, "it has a loop that changes too much");
}
