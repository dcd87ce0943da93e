#include "translate/ranges.h"
#include "translate/facts.h"
#include "translate/paths.h"
#include "translate/values.h"

enum { MAX_CONDITIONS = 32, MAX_IMPLIED = 16, MAX_VISITS = 400 };

/* The comparisons that hold, by the path and by the arms of selects that lead here. */
typedef struct {
  Value conditions[MAX_CONDITIONS];
  int   count, visits;
} RangeSearch;

static IntegerRange Whole(int size)
{
  const int64_t most = SizeMask(size) >> 1;

  return (IntegerRange){-most - 1, most};
}

static IntegerRange Meet(IntegerRange a, IntegerRange b)
{
  return (IntegerRange){a.least > b.least ? a.least : b.least, a.most < b.most ? a.most : b.most};
}

static IntegerRange Join(IntegerRange a, IntegerRange b)
{
  if (a.least > a.most || b.least > b.most) return a.least > a.most ? b : a;
  return (IntegerRange){a.least < b.least ? a.least : b.least, a.most > b.most ? a.most : b.most};
}

static IntegerRange IfFits(__int128 x, __int128 y, int size)
{
  const IntegerRange whole = Whole(size);
  const __int128     least = x < y ? x : y, most = x < y ? y : x;

  return least >= whole.least && most <= whole.most ? (IntegerRange){(int64_t)least, (int64_t)most} : whole;
}

/* What a comparison with a constant says of a value. */
static IntegerRange ByCondition(Machine *m, Value condition, Value value, int size)
{
  const bool           holds      = OperationOf(m, condition) != GRAPH_XOR || OperandOf(m, condition, 1) != m->always;
  const Value          comparison = holds ? condition : OperandOf(m, condition, 0);
  const GraphOperation operation  = OperationOf(m, comparison);
  const IntegerRange   whole      = Whole(size);
  uint64_t             bits;

  if (operation != GRAPH_SIGNED_LESS && operation != GRAPH_UNSIGNED_LESS) return whole;
  const Value seen  = (operation == GRAPH_SIGNED_LESS ? ValueSignExtend : ValueTruncate)(m, value, size);
  const bool  first = OperandOf(m, comparison, 0) == seen;

  if (OperandOf(m, comparison, !first) != seen || !ValueIsKnown(m, OperandOf(m, comparison, first), &bits))
    return whole;
  const int64_t bound = bits;

  if (bound <= whole.least || bound >= whole.most) return whole;
  if (operation == GRAPH_UNSIGNED_LESS) return first == holds && bound >= 0 ? (IntegerRange){0, bound - holds} : whole;
  return first == holds ? (IntegerRange){whole.least, bound - holds} : (IntegerRange){bound + holds, whole.most};
}

static IntegerRange Search(Machine *m, RangeSearch *search, Value value, int size);

static IntegerRange OfArm(Machine *m, RangeSearch *search, Value condition, Value arm, int size)
{
  if (search->count == MAX_CONDITIONS) return Search(m, search, arm, size);
  search->conditions[search->count++] = condition;
  const IntegerRange range            = Search(m, search, arm, size);

  search->count--;
  return range;
}

static IntegerRange ByOperation(Machine *m, RangeSearch *search, Value value, int size)
{
  const GraphOperation operation = OperationOf(m, value);
  const Value          a = OperandOf(m, value, 0), b = OperandOf(m, value, 1);
  uint64_t             k     = 0, j;
  const bool           known = GraphIsConstant(m->graph, b, &k);
  IntegerRange         x, y;

  switch (operation) {
  case GRAPH_SELECT:
    x = OfArm(m, search, a, b, size);
    return Join(x, OfArm(m, search, ValueNot(m, a), OperandOf(m, value, 2), size));
  case GRAPH_AND:
    return known && !(~k & SizeMask(size)) ? Search(m, search, a, size) : Whole(size);
  case GRAPH_OR:
  case GRAPH_INTEGER_ADD:
    if (operation == GRAPH_OR && GraphGetPossibleBits(m->graph, a) & GraphGetPossibleBits(m->graph, b)) break;
    x = Search(m, search, a, size), y = Search(m, search, b, size);
    return IfFits((__int128)x.least + y.least, (__int128)x.most + y.most, size);
  case GRAPH_INTEGER_SUBTRACT:
    x = Search(m, search, a, size), y = Search(m, search, b, size);
    return IfFits((__int128)x.least - y.most, (__int128)x.most - y.least, size);
  case GRAPH_SHIFT_LEFT:
  case GRAPH_INTEGER_MULTIPLY:
    if (!known) break;
    x = Search(m, search, a, size), k = operation == GRAPH_SHIFT_LEFT ? (uint64_t)1 << (k & 63) : k;
    return IfFits((__int128)x.least * (int64_t)k, (__int128)x.most * (int64_t)k, size);
  case GRAPH_SIGNED_SHIFT_RIGHT: /* an extension of the sign, whose mask may have moved between the shifts */
    if (k != 32 && k != 48 && k != 56) break;
    const Value shifted = IsWithConstant(m, a, GRAPH_AND, &j) && j == UINT64_MAX << k ? OperandOf(m, a, 0) : a;

    if (OperationOf(m, shifted) == GRAPH_SHIFT_LEFT && OperandOf(m, shifted, 1) == b)
      x = Search(m, search, OperandOf(m, shifted, 0), 8 - k / 8);
    else x = Search(m, search, ValueBinary(m, GRAPH_UNSIGNED_SHIFT_RIGHT, a, b), 8 - k / 8);
    return IfFits(x.least, x.most, size);
  default:
    break;
  }
  return Whole(size);
}

/* Of the low `size` bytes, with a sign. */
static IntegerRange Search(Machine *m, RangeSearch *search, Value value, int size)
{
  const uint64_t possible = GraphGetPossibleBits(m->graph, value) & SizeMask(size);
  IntegerRange   range    = Whole(size);
  uint64_t       bits;

  if (ValueIsKnown(m, value, NULL) && ValueIsKnown(m, ValueSignExtend(m, value, size), &bits))
    return (IntegerRange){(int64_t)bits, (int64_t)bits};
  if (GraphIsMask(m->graph, value)) return (IntegerRange){-1, 0};
  if (possible <= (uint64_t)range.most) range = (IntegerRange){0, (int64_t)possible};
  if (search->visits++ > MAX_VISITS) return range;
  for (int c = 0; c < search->count; c++) range = Meet(range, ByCondition(m, search->conditions[c], value, size));
  range = Meet(range, ByOperation(m, search, value, size));

  const int narrow = possible >> 32 ? size : possible >> 16 ? 4 : possible >> 8 ? 2 : 1;

  if (narrow >= size) return range;
  const IntegerRange low = Search(m, search, value, narrow);

  return low.least >= 0 ? Meet(range, low) : range;
}

IntegerRange RangeOf(Machine *m, Value value)
{
  RangeSearch search = {0};

  search.count             = PathsListImplied(m, m->state->path, MAX_IMPLIED, search.conditions);
  const IntegerRange range = Search(m, &search, value, 8);

  MachineCount(m, search.visits);
  return range.least <= range.most ? range : Whole(8);
}
