/* An address is known, or becomes so by a guard, or is one of several, or is an entry of a table. */
#include "translate/access.h"
#include "translate/choices.h"
#include "translate/facts.h"
#include "translate/guards.h"
#include "translate/memory.h"
#include "translate/paths.h"
#include "translate/tables.h"
#include "translate/values.h"

enum { MAX_TERMS = 8, MAX_DEPTH = 200, MAX_STRIDE = 1 << 24, MAX_OFFSET = 1 << 16 };

/* base + sum of factors[t] terms[t] */
typedef struct {
  uint64_t base;
  Value    terms[MAX_TERMS];
  int64_t  factors[MAX_TERMS];
  int      count;
} AddressSum;

/* A load, or a store where the condition holds. */
typedef struct {
  int   size;
  Value stored, condition; /* NO_VALUE for a load */
  int   depth;
} MemoryAccess;

static void AddTerm(Machine *m, AddressSum *sum, Value term, uint64_t factor, int depth)
{
  const GraphOperation operation = OperationOf(m, term);
  const Value          a = OperandOf(m, term, 0), b = OperandOf(m, term, 1);
  const bool           disjoint =
      operation == GRAPH_OR && !(GraphGetPossibleBits(m->graph, a) & GraphGetPossibleBits(m->graph, b));
  uint64_t bits;
  int      t = 0;

  if (ValueIsKnown(m, term, &bits)) sum->base += factor * bits;
  else if (depth && (operation == GRAPH_INTEGER_ADD || operation == GRAPH_INTEGER_SUBTRACT || disjoint)) {
    AddTerm(m, sum, a, factor, depth - 1);
    AddTerm(m, sum, b, operation == GRAPH_INTEGER_SUBTRACT ? -factor : factor, depth - 1);
  } else if (depth && IsWithConstant(m, term, GRAPH_SHIFT_LEFT, &bits))
    AddTerm(m, sum, a, factor << (bits & 63), depth - 1);
  else if (depth && IsWithConstant(m, term, GRAPH_INTEGER_MULTIPLY, &bits))
    AddTerm(m, sum, a, factor * bits, depth - 1);
  else if (GraphIsUniform(m->graph, term) && !(operation == GRAPH_SELECT && FactsOf(m, term)->comparesReals))
    sum->base += factor * GuardsKeep(m, term);
  else {
    while (t < sum->count && sum->terms[t] != term) t++;
    if (t == MAX_TERMS) MachineStop(m, "it uses an address that depends on data");
    else if (t == sum->count) sum->terms[sum->count] = term, sum->factors[sum->count++] = factor;
    else sum->factors[t] += factor;
  }
}

/* The terms but one, over a divisor. */
static Value SumTerms(Machine *m, const AddressSum *sum, int without, int64_t divisor)
{
  Value total = m->never;

  for (int t = 0; t < sum->count; t++)
    if (t != without)
      total = ValueBinary(m, GRAPH_INTEGER_ADD, total,
                          ValueWith(m, GRAPH_INTEGER_MULTIPLY, sum->terms[t], sum->factors[t] / divisor));
  return total;
}

static IndexedAddress FindStride(Machine *m, const AddressSum *sum, int size)
{
  uint64_t stride = 0;
  int      shift  = 0;

  for (int t = 0; t < sum->count; t++)
    for (uint64_t other = sum->factors[t] < 0 ? -(uint64_t)sum->factors[t] : (uint64_t)sum->factors[t], rest; other;
         other          = rest)
      rest = stride % other, stride = other;
  if (!stride || stride > MAX_STRIDE) stride = 1;
  Value index = SumTerms(m, sum, -1, stride);

  /* An offset in bytes is taken to be a whole number of entries. */
  while (stride << shift < (uint64_t)size ||
         (shift < 8 && !(GraphGetPossibleBits(m->graph, index) & (((uint64_t)2 << shift) - 1))))
    shift++;
  if (shift) {
    const Value aligned =
        ValueWith(m, GRAPH_INTEGER_EQUAL, ValueWith(m, GRAPH_AND, index, ((uint64_t)1 << shift) - 1), 0);

    PathsFail(m, (PathFailure){PathsWhere(m, ValueNot(m, aligned)), "it indexes a table between its entries"});
    index = ValueWith(m, GRAPH_SIGNED_SHIFT_RIGHT, index, shift);
  }
  return (IndexedAddress){sum->base, (int64_t)(stride << shift), index};
}

static Value Access(Machine *m, Value address, MemoryAccess access);

/* On the part of the path where the condition holds; if it stops, only that part fails. NO_VALUE if nothing is left. */
static Value AccessWhere(Machine *m, Value condition, Value address, MemoryAccess access)
{
  const PathSet path = m->state->path, part = PathsBoth(m, path, PathsWhere(m, condition));

  if (part == NO_POINTS || m->stopped) return NO_VALUE;
  if (part == path) return Access(m, address, access);
  if (access.stored != NO_VALUE) access.condition = ValueAnd(m, access.condition, condition);
  m->state->path    = part;
  const Value value = Access(m, address, access);

  m->state->path = path;
  if (!m->stopped) return value;
  PathsAddFailure(m, (PathFailure){part, m->stopped, FAILURE_OTHER});
  m->stopped = NULL;
  return NO_VALUE;
}

static Value AccessChoices(Machine *m, int count, const ValueChoice choices[], Value rest, MemoryAccess access)
{
  Value result = NO_VALUE;

  for (int c = count - 1; c >= 0; c--) {
    const Value value =
        AccessWhere(m, choices[c].condition, ValueBinary(m, GRAPH_INTEGER_ADD, rest, choices[c].value), access);

    if (value != NO_VALUE) result = result == NO_VALUE ? value : ValueSelect(m, choices[c].condition, value, result);
  }
  if (result == NO_VALUE)
    MachineStop(m, "%s", m->failure.why ? m->failure.why : "it uses an address that depends on data");
  return result == NO_VALUE ? m->never : result;
}

static Value AccessKnown(Machine *m, uint64_t address, MemoryAccess access)
{
  if (access.stored == NO_VALUE) return MemoryRead(m, address, access.size);
  if (access.condition != m->always)
    access.stored = ValueSelect(m, access.condition, access.stored, MemoryRead(m, address, access.size));
  MemoryWrite(m, address, access.size, access.stored);
  return m->never;
}

static Value Access(Machine *m, Value address, MemoryAccess access)
{
  AddressSum sum = {0};

  if (ValueIsKnown(m, address, &sum.base)) return AccessKnown(m, sum.base, access);
  if (access.depth++ > MAX_DEPTH) MachineStop(m, "it uses an address that depends on data");
  PathsRequireDefined(m, address);
  if (!m->stopped) AddTerm(m, &sum, address, 1, 8);
  if (m->stopped) return m->never;
  if (!sum.count) return AccessKnown(m, sum.base, access);
  const bool hasBase = MemoryIsAddress(m, sum.base);

  for (int t = 0; !hasBase && t < sum.count; t++) {
    ValueChoice *choices;
    const int    count = sum.factors[t] == 1 ? ChoicesList(m, sum.terms[t], &choices) : 0;

    if (count)
      return AccessChoices(m, count, choices, ValueWith(m, GRAPH_INTEGER_ADD, SumTerms(m, &sum, t, 1), sum.base),
                           access);
  }
  if (sum.base + MAX_OFFSET < 2 * (uint64_t)MAX_OFFSET)
    return MachineStop(m, "it uses an address that depends on data"), m->never;
  const IndexedAddress indexed = FindStride(m, &sum, access.size);

  if (access.stored == NO_VALUE) return TableLoad(m, indexed, access.size);
  TableStore(m, indexed, access.size, access.condition, access.stored);
  return m->never;
}

Value AccessLoad(Machine *m, Value address, int size)
{
  return Access(m, address, (MemoryAccess){size, NO_VALUE, NO_VALUE});
}

void AccessStore(Machine *m, Value address, int size, Value value)
{
  Access(m, address, (MemoryAccess){size, value, m->always});
}

Value AccessLoadIf(Machine *m, Value condition, Value address, int size)
{
  const Value value = AccessWhere(m, condition, address, (MemoryAccess){size, NO_VALUE, NO_VALUE});

  return value == NO_VALUE ? m->never : value;
}

void AccessStoreIf(Machine *m, Value condition, Value address, int size, Value value)
{
  PathsRequireDefined(m, condition);
  AccessWhere(m, condition, address, (MemoryAccess){size, value, m->always});
}

Value AccessThreadPointer(Machine *m)
{
  uint64_t base = 0;

#if defined(__x86_64__)
  __asm__("mov %%fs:0, %0" : "=r"(base));
#elif defined(__aarch64__)
  __asm__("mrs %0, tpidr_el0" : "=r"(base));
#endif
  m->usesThread = true;
  return ValueOfBits(m, base);
}

bool AccessRequireKnown(Machine *m, Value value, uint64_t *bits)
{
  /* The path may decide a select. */
  while (OperationOf(m, value) == GRAPH_SELECT) {
    const PathSet part = PathsBoth(m, m->state->path, PathsWhere(m, OperandOf(m, value, 0)));

    if (part != NO_POINTS && part != m->state->path) break;
    value = OperandOf(m, value, part == NO_POINTS ? 2 : 1);
  }
  PathsRequireDefined(m, value);
  if (!GraphIsUniform(m->graph, value)) MachineStop(m, "it has a length that depends on data");
  *bits = m->stopped ? 0 : GuardsKeep(m, value);
  return !m->stopped;
}
