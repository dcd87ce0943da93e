#include "translate/flags.h"
#include "translate/values.h"

static Value Truth(const Machine *m, bool holds)
{
  return holds ? m->always : m->never;
}

static Value IsLess(Machine *m, Value a, Value b, int size)
{
  return ValueBinary(m, GRAPH_SIGNED_LESS, ValueSignExtend(m, a, size), ValueSignExtend(m, b, size));
}

/* Most flags are those of counters and addresses, and need no nodes. The operands have been moved to the top. */
static void SetKnown(Machine *m, uint64_t result, bool overflow, bool below, Value flags[])
{
  const bool negative = result >> 63, less = negative != overflow;

  flags[FLAG_EQUAL]       = Truth(m, !result);
  flags[FLAG_NEGATIVE]    = Truth(m, negative);
  flags[FLAG_OVERFLOW]    = Truth(m, overflow);
  flags[FLAG_BELOW]       = Truth(m, below);
  flags[FLAG_BELOW_EQUAL] = Truth(m, below || !result);
  flags[FLAG_LESS]        = Truth(m, less);
  flags[FLAG_LESS_EQUAL]  = Truth(m, less || !result);
}

static bool AreKnown(Machine *m, Value a, Value b, int size, uint64_t *x, uint64_t *y)
{
  if (!ValueIsKnown(m, a, x) || !ValueIsKnown(m, b, y)) return false;
  *x <<= 64 - 8 * size, *y <<= 64 - 8 * size;
  return true;
}

void FlagsOfDifference(Machine *m, Value a, Value b, int size, Value flags[])
{
  uint64_t x, y;

  if (AreKnown(m, a, b, size, &x, &y)) {
    SetKnown(m, x - y, ((x ^ y) & (x ^ (x - y))) >> 63, x < y, flags);
    return;
  }
  a = ValueTruncate(m, a, size), b = ValueTruncate(m, b, size);
  flags[FLAG_EQUAL]       = ValueBinary(m, GRAPH_INTEGER_EQUAL, a, b);
  flags[FLAG_NEGATIVE]    = IsLess(m, ValueBinary(m, GRAPH_INTEGER_SUBTRACT, a, b), m->never, size);
  flags[FLAG_BELOW]       = ValueBinary(m, GRAPH_UNSIGNED_LESS, a, b);
  flags[FLAG_BELOW_EQUAL] = ValueNot(m, ValueBinary(m, GRAPH_UNSIGNED_LESS, b, a));
  flags[FLAG_LESS]        = IsLess(m, a, b, size);
  flags[FLAG_LESS_EQUAL]  = ValueNot(m, IsLess(m, b, a, size));
  flags[FLAG_OVERFLOW]    = ValueBinary(m, GRAPH_XOR, flags[FLAG_LESS], flags[FLAG_NEGATIVE]);
}

void FlagsOfSum(Machine *m, Value a, Value b, int size, bool carryIsBelow, Value flags[])
{
  uint64_t x, y;

  if (AreKnown(m, a, b, size, &x, &y)) {
    SetKnown(m, x + y, (~(x ^ y) & (x ^ (x + y))) >> 63, (x + y < x) == carryIsBelow, flags);
    return;
  }
  const Value sum   = ValueTruncate(m, ValueBinary(m, GRAPH_INTEGER_ADD, a, b), size);
  const Value carry = ValueBinary(m, GRAPH_UNSIGNED_LESS, sum, ValueTruncate(m, a, size));

  flags[FLAG_EQUAL]    = ValueWith(m, GRAPH_INTEGER_EQUAL, sum, 0);
  flags[FLAG_NEGATIVE] = IsLess(m, sum, m->never, size);
  flags[FLAG_OVERFLOW] = ValueBinary(m, GRAPH_XOR, IsLess(m, sum, a, size), IsLess(m, b, m->never, size));
  flags[FLAG_BELOW]    = carryIsBelow ? carry : ValueNot(m, carry);
  FlagsComplete(m, flags);
}

void FlagsOfResult(Machine *m, Value result, int size, Value flags[])
{
  FlagsOfDifference(m, result, m->never, size, flags);
}

void FlagsComplete(Machine *m, Value flags[])
{
  flags[FLAG_BELOW_EQUAL] = ValueOr(m, flags[FLAG_BELOW], flags[FLAG_EQUAL]);
  flags[FLAG_LESS]        = ValueBinary(m, GRAPH_XOR, flags[FLAG_NEGATIVE], flags[FLAG_OVERFLOW]);
  flags[FLAG_LESS_EQUAL]  = ValueOr(m, flags[FLAG_LESS], flags[FLAG_EQUAL]);
}
