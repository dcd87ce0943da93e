#include "translate/flow.h"
#include "graph/evaluate.h"
#include "translate/choices.h"
#include "translate/code.h"
#include "translate/facts.h"
#include "translate/guards.h"
#include "translate/loops.h"
#include "translate/memory.h"
#include "translate/paths.h"
#include "translate/values.h"
#include <limits.h>

enum {
  MAX_CALL_DEPTH     = 64,
  MAX_DEEP_CALLS     = 16, /* that reach that depth */
  MAX_CHOICE_DEPTH   = 64,
  MAX_UNROLLED_NODES = 30000,
  MAX_UNROLLED       = 32,  /* passes that some points leave */
  LONG_LOOP          = 128, /* passes that all points take, and how many of them stay unrolled */
  PASSES_BEFORE_LOOP = 4,
  RETURN_ADDRESS     = 8 /* of the translated function */
};

/* A call in progress, and the loop of it that is being run, or NULL. A state whose block is NULL has returned. */
typedef struct {
  uint64_t   returnAddress;
  int        depth;
  CodeBlock *loop;
} CodeScope;

static MachineState *RunCallee(Machine *m, MachineState *state, const Callee *callee, CodeScope scope);
static MachineState *RunLoop(Machine *m, CodeScope scope, MachineState *state);

static Value SelectValues(Machine *m, void *condition, StateLocation location, Value a, Value b)
{
  (void)location;
  return ValueSelect(m, *(Value *)condition, a, b);
}

/* Adds a list of states to one that has a state for each block. */
static void MergeInto(Machine *m, MachineState **list, MachineState *states)
{
  for (MachineState *state = states, *next; state; state = next) {
    MachineState *same = *list;

    next = state->next;
    if (state->path == NO_POINTS) continue;
    while (same && same->block != state->block) same = same->next;
    if (!same) {
      state->next = *list, *list = state;
      continue;
    }
    Value condition = PathsMerge(m, &same->path, state->path);

    MemoryCombine(m, same, state, SelectValues, &condition);

    same->allocated |= state->allocated;
  }
}

/* If the present path has stopped, its points fail. */
static bool HasStopped(Machine *m)
{
  if (!m->stopped) return false;
  PathsAddFailure(m, (PathFailure){m->state->path, m->stopped, m->isReporting ? FAILURE_REPORTED : FAILURE_OTHER});
  m->stopped = NULL, m->isReporting = false;
  return true;
}

static MachineState *GoTo(MachineState *state, CodeBlock *block)
{
  if (state) state->block = block, state->next = NULL;
  return state;
}

static MachineState *Return(Machine *m, Value target, CodeScope scope)
{
  uint64_t address;

  if (!ValueIsKnown(m, target, &address) || address != scope.returnAddress)
    MachineStop(m, "it does not return to its caller");
  return HasStopped(m) ? NULL : GoTo(m->state, NULL);
}

/* Integers in memory decide a branch by a guard, so that only one way is translated. Doubles change more often. */
static MachineState *Branch(Machine *m, const CodeBlock *block)
{
  MachineState *state = m->state;

  if (GraphIsUniform(m->graph, m->taken) && (m->guardsReals || !FactsOf(m, m->taken)->comparesReals))
    return GoTo(state, block->successors[!GuardsKeep(m, m->taken)]);
  PathsRequireDefined(m, m->taken);
  if (HasStopped(m)) return NULL;
  const PathSet taken = PathsBoth(m, state->path, PathsWhere(m, m->taken));

  if (taken == NO_POINTS || taken == state->path) return GoTo(state, block->successors[taken == NO_POINTS]);
  MachineState *other = GoTo(MemoryCopyState(m, state), block->successors[1]);

  other->path                             = PathsWithout(m, state->path, taken);
  state->path                             = taken;
  GoTo(state, block->successors[0])->next = other;
  return state;
}

static MachineState *TransferTo(Machine *m, MachineState *state, const CodeBlock *jump, uint64_t target,
                                CodeScope scope)
{
  if (!jump) return RunCallee(m, state, CalleeAt(m, target), scope);
  for (int k = 0; k < jump->numSuccessors; k++)
    if (jump->last->targets[k] == target) return GoTo(state, jump->successors[k]);
  const Callee *callee = CalleeAt(m, target);

  if (callee->kind != CALLEE_CODE) return RunCallee(m, state, callee, scope);
  m->mustRestart = true;
  CodeAddTarget(m, jump->last, target);
  return NULL;
}

/* A computed jump at the end of a block, or else a computed call. Each target gets the points that have it. */
static MachineState *Transfer(Machine *m, MachineState *state, const CodeBlock *jump, Value target, CodeScope scope,
                              int depth)
{
  MachineState *results = NULL;
  ValueChoice  *choices;

  m->state = state;
  if (GraphIsUniform(m->graph, target) && !FactsOf(m, target)->comparesReals)
    return TransferTo(m, state, jump, GuardsKeep(m, target), scope);
  PathsRequireDefined(m, target);
  const int count = depth < MAX_CHOICE_DEPTH && !m->stopped ? ChoicesList(m, target, &choices) : 0;

  if (!count && GraphIsUniform(m->graph, target)) return TransferTo(m, state, jump, GuardsKeep(m, target), scope);
  if (!count) MachineStop(m, "it jumps to an address that depends on data");
  if (HasStopped(m)) return NULL;
  PathSet rest = state->path;

  for (int c = 0; c < count; c++) {
    const PathSet part = PathsBoth(m, rest, PathsWhere(m, choices[c].condition));

    if (part == NO_POINTS) continue;
    MachineState *copy = MemoryCopyState(m, state);

    /* The last takes what is left: the graph fails where no choice holds. */
    copy->path = c == count - 1 ? rest : part;
    rest       = PathsWithout(m, rest, part);
    MergeInto(m, &results, Transfer(m, copy, jump, choices[c].value, scope, depth + 1));
  }
  return results;
}

static MachineState *Call(Machine *m, const CodeStep *step, CodeScope scope)
{
  const CodeScope inner = {step->instruction.next, scope.depth};

  return step->callee ? RunCallee(m, m->state, step->callee, inner) : Transfer(m, m->state, NULL, m->target, inner, 0);
}

/* Returns the list of the states after it. */
static MachineState *RunBlock(Machine *m, MachineState *state, CodeScope scope)
{
  const CodeBlock   *block = state->block;
  const Instruction *last  = &block->last->instruction;

  for (const CodeStep *step = block->first;; step = step->following) {
    m->state = state;
    MachineCount(m, 1);
    if (step->callee && step->instruction.flow == FLOW_JUMP) return RunCallee(m, state, step->callee, scope);
    if (step->isDecoded) m->architecture->execute(m, &step->instruction);
    else MachineStop(m, "it has an instruction that cannot be decoded");
    if (step->instruction.flow == FLOW_STOP) MachineStop(m, "it has a trap");
    if (HasStopped(m)) return NULL;
    if (step->instruction.flow == FLOW_CALL && !(state = Call(m, step, scope))) return NULL;
    if (step == block->last) break;
  }
  m->state = state;
  if (last->flow == FLOW_RETURN) return Return(m, m->target, scope);
  if (last->flow == FLOW_BRANCH) return Branch(m, block);
  if (last->flow == FLOW_JUMP && !last->target) return Transfer(m, state, block, m->target, scope, 0);
  return GoTo(state, block->successors[0]);
}

/* The first block of the outermost loop that is around a block and inside `loop`, or NULL. *inside says whether the
   block is in `loop`. Paths that can only fail are ended where they start, so they count as inside. */
static CodeBlock *FindInnerLoop(const CodeBlock *loop, const CodeBlock *block, bool *inside)
{
  CodeBlock *inner = NULL, *head = block ? block->loop : NULL;

  for (; head && head != loop; head = head->outer) inner = head;
  *inside = block && (head == loop || (loop->canReturn && !block->canReturn));
  return inner;
}

static MachineState *TakeFirst(const CodeBlock *loop, MachineState **list, CodeBlock **inner)
{
  MachineState **first = list;
  int            least = INT_MAX;
  bool           inside;

  for (MachineState **place = list; *place; place = &(*place)->next) {
    CodeBlock *head  = FindInnerLoop(loop, (*place)->block, &inside);
    const int  order = (head ? head : (*place)->block)->order;

    if (order < least) least = order, first = place, *inner = head;
  }
  MachineState *state = *first;

  *first = state->next;
  return GoTo(state, state->block);
}

/* One pass of the scope's loop, or all of its function. */
static LoopPass RunPass(Machine *m, void *context, MachineState *start)
{
  const CodeScope scope   = *(CodeScope *)context;
  MachineState   *waiting = GoTo(start, start->block);
  LoopPass        pass    = {0};

  while (waiting && !m->mustRestart) {
    CodeBlock    *inner = NULL;
    MachineState *state = TakeFirst(scope.loop, &waiting, &inner), *next;
    bool          inside;

    state = inner ? RunLoop(m, (CodeScope){scope.returnAddress, scope.depth, inner}, state) : RunBlock(m, state, scope);
    for (; state; state = next) {
      next = state->next;
      FindInnerLoop(scope.loop, state->block, &inside);
      MergeInto(m,
                !inside                      ? &pass.exits
                : state->block == scope.loop ? &pass.again
                                             : &waiting,
                GoTo(state, state->block));
    }
  }
  return m->mustRestart ? (LoopPass){0} : pass;
}

/* The start of a pass, to come back to. */
typedef struct {
  MachineState *state;
  PathFailure   failure;
  int           numTables;
  bool          hasFailed; /* in the passes before it */
} LoopBookmark;

static LoopBookmark Bookmark(Machine *m, MachineState *state, PathSet failedBefore)
{
  return (LoopBookmark){MemoryCopyState(m, state), m->failure, GuardsGet(m)->numTables,
                        m->failure.points != failedBefore && m->failure.kind == FAILURE_OTHER};
}

static MachineState *GoBack(Machine *m, LoopBookmark mark)
{
  m->failure           = mark.failure;
  m->guards->numTables = mark.numTables;
  return MemoryCopyState(m, mark.state);
}

/* A double in memory may be the length here, so it is a guard. */
static bool TryToUnroll(Machine *m, CodeScope scope, LoopBookmark mark, MachineState **exits)
{
  const bool before = m->guardsReals;
  const int  most   = GraphNumNodes(m->graph) + MAX_UNROLLED_NODES;
  LoopPass   pass   = {GoBack(m, mark)};

  *exits         = NULL;
  m->guardsReals = true;
  for (int partings = 0; pass.again && partings < MAX_UNROLLED && GraphNumNodes(m->graph) < most;
       partings += !!pass.exits) {
    pass = RunPass(m, &scope, pass.again);
    MergeInto(m, exits, pass.exits);
  }
  m->guardsReals = before;
  return !pass.again;
}

/* Whether a loop of the graph is as good as the passes: it does not index memory by its counters, nor meet what cannot
   be translated, unless they did. *own is where it fails. */
static bool TryToSumUp(Machine *m, CodeScope scope, LoopBookmark mark, MachineState **exits, PathFailure *own)
{
  const int     depth    = m->loopDepth < MAX_LOOP_DEPTH ? m->loopDepth + 1 : MAX_LOOP_DEPTH;
  const long    accesses = m->countedAccesses[depth];
  MachineState *start    = GoBack(m, mark);

  m->failure = (PathFailure){NO_POINTS};
  *exits     = LoopSumUp(m, start, RunPass, &scope);
  *own       = m->failure;
  m->failure = mark.failure;
  PathsAddFailure(m, *own);
  return accesses == m->countedAccesses[depth] && (mark.hasFailed || own->kind != FAILURE_OTHER);
}

/* For a loop that all points have taken many times. One point shows if it takes more passes than a graph allows. */
static bool TryLongLoop(Machine *m, CodeScope scope, LoopBookmark mark, MachineState **exits)
{
  PathFailure own;
  int         numInputs;
  double      fails;

  if (!TryToSumUp(m, scope, mark, exits, &own)) return false;
  if (!*exits || m->loopDepth || own.kind != FAILURE_UNPROVEN) return true;
  FactsGetInputs(m, &numInputs);
  GraphEvaluate(m->graph, MachineAllocate(m, numInputs * sizeof(double)), 1, &(Value){PathsCondition(m, own.points)},
                &fails, NULL);
  return fails == 0;
}

/* Passes are unrolled while all points take the same number. The first that some leave is unrolled too, so that it has
   set the loop's temporaries. */
static MachineState *RunLoop(Machine *m, CodeScope scope, MachineState *state)
{
  const PathSet failed = m->failure.points;
  LoopPass      pass   = {state};
  LoopBookmark  mark   = {0};
  MachineState *rest   = NULL;
  PathFailure   own;

  for (int passes = 0; pass.again && !pass.exits; passes++) {
    if (passes == PASSES_BEFORE_LOOP) mark = Bookmark(m, pass.again, failed);
    if (passes == LONG_LOOP && mark.state) {
      if (TryLongLoop(m, scope, mark, &rest)) return rest;
      pass.again = GoBack(m, mark);
    }
    pass = RunPass(m, &scope, pass.again);
  }
  if (!pass.again) return pass.exits;
  mark = Bookmark(m, pass.again, failed);
  if (!TryToSumUp(m, scope, mark, &rest, &own) && !TryToUnroll(m, scope, mark, &rest))
    rest = LoopSumUp(m, GoBack(m, mark), RunPass, &scope);
  MergeInto(m, &pass.exits, rest);
  return pass.exits;
}

static MachineState *RunCallee(Machine *m, MachineState *state, const Callee *callee, CodeScope scope)
{
  const char *library = m->library;

  m->state = state;
  if (callee->kind == CALLEE_REFUSED) MachineStop(m, "it calls %s", callee->name), m->isReporting = callee->reports;
  if (scope.depth >= MAX_CALL_DEPTH && ++m->numDeepCalls > MAX_DEEP_CALLS)
    MachineRefuse(m, "its calls are nested too deeply");
  if (scope.depth >= MAX_CALL_DEPTH) MachineStop(m, "its calls are nested too deeply");
  if (HasStopped(m)) return NULL;
  if (callee->kind == CALLEE_KNOWN) {
    callee->known.run(m, &callee->known);
    return Return(m, m->architecture->leave(m), scope);
  }
  if (callee->kind == CALLEE_LIBRARY && !library && scope.depth) m->library = callee->name;
  state      = GoTo(state, CodeGetFunction(m, callee->address));
  state      = RunPass(m, &(CodeScope){scope.returnAddress, scope.depth + 1}, state).exits;
  m->library = library;
  return state;
}

MachineState *FlowCall(Machine *m, MachineState *state, uint64_t address)
{
  m->state = state;
  m->architecture->enter(m, ValueOfBits(m, RETURN_ADDRESS));
  if (!MemoryIsAddress(m, address)) MachineRefuse(m, "its code cannot be read");
  return RunCallee(m, state, CalleeAt(m, address), (CodeScope){RETURN_ADDRESS});
}
