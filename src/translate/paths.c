#include "translate/paths.h"
#include "translate/facts.h"
#include "translate/values.h"
#include <limits.h>

enum { MAX_DECISIONS = 200000, MAX_DEPTH = 10000, KEY_BITS = 21, MAX_WAYS = 1000 };

/* Older comparisons are nearer to the root. */
typedef struct {
  Value   comparison;
  PathSet arms[2]; /* where it fails, and where it holds */
  Value   condition;
  int     ways; /* through it, up to MAX_WAYS */
} PathDecision;

typedef struct PathDiagram {
  PathDecision *decisions;
  int           count, capacity, depth;
  KeyMap        unique, chosen, restricted;
} PathDiagram;

static PathDiagram *GetDiagram(Machine *m)
{
  if (m->paths) return m->paths;
  PathDiagram *d = m->paths = MachineAllocate(m, sizeof *d);

  d->decisions             = MachineGrow(m, NULL, &d->capacity, d->count = 2, sizeof *d->decisions);
  d->decisions[NO_POINTS]  = (PathDecision){INT_MAX, .condition = m->never, 1};
  d->decisions[ALL_POINTS] = (PathDecision){INT_MAX, .condition = m->always, 1};
  return d;
}

/* Around each recursion. */
static void Descend(Machine *m)
{
  MachineCount(m, 1);
  if (GetDiagram(m)->depth++ > MAX_DEPTH || m->paths->count > MAX_DECISIONS)
    MachineRefuse(m, "it has too many branches");
}

static int Ascend(Machine *m, int result)
{
  m->paths->depth--;
  return result;
}

static uint64_t KeyOf(uint64_t a, uint64_t b, uint64_t c)
{
  return (a << KEY_BITS | b) << KEY_BITS | c;
}

static PathSet Decide(Machine *m, Value comparison, PathSet fails, PathSet holds)
{
  if (fails == holds) return holds;
  PathDiagram *d   = GetDiagram(m);
  intptr_t    *set = KeyMapAt(m, &d->unique, KeyOf(comparison, fails, holds));

  if (*set) return *set;
  d->decisions   = MachineGrow(m, d->decisions, &d->capacity, d->count + 1, sizeof *d->decisions);
  const int ways = d->decisions[fails].ways + d->decisions[holds].ways;

  d->decisions[d->count] = (PathDecision){comparison, {fails, holds}, NO_VALUE, ways < MAX_WAYS ? ways : MAX_WAYS};
  return *set            = d->count++;
}

static Value Older(const Machine *m, Value comparison, PathSet set)
{
  return m->paths->decisions[set].comparison < comparison ? m->paths->decisions[set].comparison : comparison;
}

static PathSet Arm(const Machine *m, PathSet set, Value comparison, int holds)
{
  return m->paths->decisions[set].comparison == comparison ? m->paths->decisions[set].arms[holds] : set;
}

/* b inside a, and c outside it. */
static PathSet Choose(Machine *m, PathSet a, PathSet b, PathSet c)
{
  if (a == ALL_POINTS || b == c) return b;
  if (a == NO_POINTS) return c;
  if ((b == ALL_POINTS || b == a) && (c == NO_POINTS || c == a)) return a;
  PathSet result = *KeyMapAt(m, &m->paths->chosen, KeyOf(a, b, c)) - 1, arms[2];

  if (result >= 0) return result;
  const Value top = Older(m, Older(m, Older(m, INT_MAX, a), b), c);

  Descend(m);
  for (int k = 0; k < 2; k++) arms[k] = Choose(m, Arm(m, a, top, k), Arm(m, b, top, k), Arm(m, c, top, k));
  result                                          = Decide(m, top, arms[0], arms[1]);
  *KeyMapAt(m, &m->paths->chosen, KeyOf(a, b, c)) = result + 1;
  return Ascend(m, result);
}

/* A diagram can grow exponentially. A large one becomes a single comparison, whose link to its parts is then lost. */
static PathSet Bounded(Machine *m, PathSet set)
{
  if (set <= ALL_POINTS || m->paths->decisions[set].ways < MAX_WAYS) return set;
  const Value condition = PathsCondition(m, set);

  return condition == m->never    ? NO_POINTS
         : condition == m->always ? ALL_POINTS
                                  : Decide(m, condition, NO_POINTS, ALL_POINTS);
}

PathSet PathsBoth(Machine *m, PathSet a, PathSet b)
{
  return Choose(m, a, b, NO_POINTS);
}

PathSet PathsEither(Machine *m, PathSet a, PathSet b)
{
  return Bounded(m, Choose(m, a, ALL_POINTS, b));
}

PathSet PathsWithout(Machine *m, PathSet a, PathSet b)
{
  return Choose(m, b, NO_POINTS, a);
}

PathSet PathsWhere(Machine *m, Value condition)
{
  uint64_t bits;

  if (ValueIsKnown(m, condition, &bits)) return bits ? ALL_POINTS : NO_POINTS;
  NodeFacts           *facts     = FactsOf(m, condition);
  const GraphOperation operation = OperationOf(m, condition);

  if (facts->holds) return facts->holds - 1;
  if (operation < GRAPH_AND || operation > GRAPH_XOR || !GraphIsMask(m->graph, condition))
    return Decide(m, condition, NO_POINTS, ALL_POINTS);
  Descend(m);
  const PathSet a = PathsWhere(m, OperandOf(m, condition, 0)), b = PathsWhere(m, OperandOf(m, condition, 1));
  const PathSet inside = operation == GRAPH_AND  ? b
                         : operation == GRAPH_OR ? ALL_POINTS
                                                 : PathsWithout(m, ALL_POINTS, b);

  facts->holds = 1 + Bounded(m, Choose(m, a, inside, operation == GRAPH_AND ? NO_POINTS : b));
  return Ascend(m, facts->holds - 1);
}

/* A smaller diagram that agrees with `set` on `among`: the restriction of Coudert and Madre. */
static PathSet Restrict(Machine *m, PathSet set, PathSet among)
{
  if (set <= ALL_POINTS || among <= ALL_POINTS) return set;
  if (set == among) return ALL_POINTS;
  PathSet result = *KeyMapAt(m, &m->paths->restricted, KeyOf(0, set, among)) - 1;

  if (result >= 0) return result;
  const Value   top   = Older(m, Older(m, INT_MAX, set), among);
  const PathSet fails = Arm(m, among, top, 0), holds = Arm(m, among, top, 1);

  Descend(m);
  if (fails == NO_POINTS) result = Restrict(m, Arm(m, set, top, 1), holds);
  else if (holds == NO_POINTS) result = Restrict(m, Arm(m, set, top, 0), fails);
  else if (Arm(m, set, top, 0) == set) result = Restrict(m, set, Choose(m, fails, ALL_POINTS, holds));
  else {
    result = Restrict(m, Arm(m, set, top, 0), fails);
    result = Decide(m, top, result, Restrict(m, Arm(m, set, top, 1), holds));
  }
  *KeyMapAt(m, &m->paths->restricted, KeyOf(0, set, among)) = result + 1;
  return Ascend(m, result);
}

Value PathsCondition(Machine *m, PathSet set)
{
  const PathDecision d = GetDiagram(m)->decisions[set];
  Value              condition;

  if (d.condition != NO_VALUE) return d.condition;
  Descend(m);
  const Value fails = PathsCondition(m, d.arms[0]), holds = PathsCondition(m, d.arms[1]);

  if (fails == m->never) condition = ValueAnd(m, d.comparison, holds);
  else if (holds == m->never) condition = ValueAnd(m, ValueNot(m, d.comparison), fails);
  else if (fails == m->always) condition = ValueNot(m, ValueAnd(m, d.comparison, ValueNot(m, holds)));
  else if (holds == m->always) condition = ValueNot(m, ValueAnd(m, ValueNot(m, d.comparison), ValueNot(m, fails)));
  else condition = ValueSelect(m, d.comparison, holds, fails);
  return Ascend(m, m->paths->decisions[set].condition = condition);
}

Value PathsSeparate(Machine *m, PathSet set, PathSet other)
{
  return PathsCondition(m, Restrict(m, set, Choose(m, set, ALL_POINTS, other)));
}

Value PathsMerge(Machine *m, PathSet *set, PathSet other)
{
  const Value condition = PathsSeparate(m, *set, other);
  NodeFacts  *facts     = FactsOf(m, condition);

  /* The branches that led here were defined, though their comparisons alone may not be. */
  *set = PathsEither(m, *set, other);
  if (facts->readsUnknown) facts->undefined = 1 + PathsWithout(m, PathsUndefined(m, condition), *set);
  return condition;
}

int PathsListImplied(Machine *m, PathSet set, int most, Value conditions[])
{
  int count = 0;

  /* They all lie on any one way through the diagram. The newest matter most. */
  for (PathSet rest = set; rest > ALL_POINTS;) {
    const PathDecision d     = m->paths->decisions[rest];
    const int          holds = d.arms[1] != NO_POINTS;
    const Value        which = holds ? d.comparison : ValueNot(m, d.comparison);

    if (d.arms[!holds] == NO_POINTS && OperationOf(m, d.comparison) >= GRAPH_INTEGER_EQUAL &&
        PathsWithout(m, set, PathsWhere(m, which)) == NO_POINTS)
      conditions[count++ % most] = which;
    rest = d.arms[holds];
  }
  return count < most ? count : most;
}

PathSet PathsUndefined(Machine *m, Value value)
{
  NodeFacts *facts = FactsOf(m, value);
  PathSet    parts[3];

  if (!facts->readsUnknown) return NO_POINTS;
  if (facts->isUnknown) return ALL_POINTS;
  if (facts->undefined) return facts->undefined - 1;
  const GraphOperation operation = OperationOf(m, value);

  Descend(m);
  for (int k = 0; k < 3; k++) parts[k] = PathsUndefined(m, OperandOf(m, value, k));
  if (operation == GRAPH_SELECT)
    parts[1] = parts[2] = Bounded(m, Choose(m, PathsWhere(m, OperandOf(m, value, 0)), parts[1], parts[2]));
  if ((operation == GRAPH_AND || operation == GRAPH_OR) && GraphIsMask(m->graph, value)) {
    /* One operand may decide, whatever the other is. */
    const PathSet both = PathsBoth(m, parts[0], parts[1]);

    for (int k = 0; k < 2; k++)
      parts[k] =
          (operation == GRAPH_AND ? PathsBoth : PathsWithout)(m, parts[k], PathsWhere(m, OperandOf(m, value, !k)));
    parts[2] = both;
  }
  facts->undefined = 1 + PathsEither(m, parts[0], PathsEither(m, parts[1], parts[2]));
  return Ascend(m, facts->undefined - 1);
}

void PathsAddFailure(Machine *m, PathFailure more)
{
  if (more.points == NO_POINTS) return;
  m->failure.points = PathsEither(m, m->failure.points, more.points);
  m->failure.shortTable |= more.shortTable;
  if (!m->failure.why || more.kind > m->failure.kind) m->failure.why = more.why, m->failure.kind = more.kind;
}

void PathsFail(Machine *m, PathFailure failure)
{
  if (m->stopped || (failure.points = PathsBoth(m, m->state->path, failure.points)) == NO_POINTS) return;
  if (failure.points == m->state->path) MachineStop(m, "%s", failure.why);
  else PathsAddFailure(m, failure);
}

void PathsRequireDefined(Machine *m, Value value)
{
  const char *why = "it uses a value that is not set, or that lies outside its array";

  PathsFail(m, (PathFailure){PathsUndefined(m, value), why, FAILURE_OTHER});
}
