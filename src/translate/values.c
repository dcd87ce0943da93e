#include "translate/values.h"
#include "translate/facts.h"

enum { MAX_VISITS = 200, LEAST_ADDRESS = 1 << 20, NEARBY = 1 << 16 };

Value ValueOfBits(Machine *m, uint64_t bits)
{
  const int place = bits * 0x9e3779b97f4a7c15u >> 56;

  if (m->recentBits[place] != bits) m->recentConstants[place] = GraphConstant(m->graph, m->recentBits[place] = bits);
  return m->recentConstants[place];
}

Value ValueOfNumber(Machine *m, double number)
{
  return GraphNumber(m->graph, number);
}

static Value Guarded(Machine *m, Value value)
{
  const Value constant = FactsOf(m, value)->guarded;

  return constant == NO_VALUE ? value : constant;
}

bool ValueIsKnown(Machine *m, Value value, uint64_t *bits)
{
  return GraphIsConstant(m->graph, value, bits) || GraphIsConstant(m->graph, Guarded(m, value), bits);
}

Value ValueUnknown(Machine *m)
{
  return FactsAddInput(m, NO_VALUE);
}

Value ValueUnary(Machine *m, GraphOperation operation, Value a)
{
  return GraphUnary(m->graph, operation, Guarded(m, a));
}

static bool HasFields(const Machine *m, Value value)
{
  return OperationOf(m, value) == GRAPH_OR && !(GraphGetPossibleBits(m->graph, OperandOf(m, value, 0)) &
                                                GraphGetPossibleBits(m->graph, OperandOf(m, value, 1)));
}

/* The graph makes a sum without carries an or. */
static Value SplitOffset(Machine *m, Value sum, uint64_t *offset)
{
  if (IsWithConstant(m, sum, GRAPH_INTEGER_ADD, offset) ||
      (IsWithConstant(m, sum, GRAPH_OR, offset) && HasFields(m, sum)))
    return OperandOf(m, sum, 0);
  if (GraphIsConstant(m->graph, sum, offset)) return m->never;
  *offset = 0;
  return sum;
}

/* Constants move to the outside of sums, so that the addresses in a difference of pointers cancel. */
static Value CombineOffsets(Machine *m, GraphOperation operation, Value a, Value b)
{
  uint64_t    j, k;
  const Value x = SplitOffset(m, a, &j), y = SplitOffset(m, b, &k);
  Graph      *g = m->graph;

  if (x == m->never && y == m->never) return GraphBinary(g, operation, a, b);
  if (operation != GRAPH_INTEGER_EQUAL)
    return GraphBinary(g, GRAPH_INTEGER_ADD, GraphBinary(g, operation, x, y),
                       GraphConstant(g, operation == GRAPH_INTEGER_ADD ? j + k : j - k));
  if (x == y) return j == k ? m->always : m->never;
  if (x == m->never) return GraphBinary(g, operation, y, GraphConstant(g, j - k));
  return GraphBinary(g, operation, x, GraphBinary(g, GRAPH_INTEGER_ADD, y, GraphConstant(g, k - j)));
}

/* A mask or a shift goes down to the parts that a value was put together from, for so many visits. */
static Value TakeBits(Machine *m, GraphOperation taking, Value a, Value constant, int *visits)
{
  const GraphOperation operation = OperationOf(m, a);
  const bool           selects   = operation == GRAPH_SELECT;
  const uint64_t       possible  = GraphGetPossibleBits(m->graph, a),
                 kept            = possible & GraphGetPossibleBits(m->graph, constant);

  if (!FactsOf(m, a)->isPacked || !(selects || (operation >= GRAPH_AND && operation <= GRAPH_XOR)) ||
      (taking == GRAPH_AND && (!kept || kept == possible)) || (*visits)-- <= 0)
    return GraphBinary(m->graph, taking, a, constant);
  const Value x = TakeBits(m, taking, OperandOf(m, a, selects), constant, visits);
  const Value y = TakeBits(m, taking, OperandOf(m, a, selects + 1), constant, visits);

  return selects ? ValueSelect(m, OperandOf(m, a, 0), x, y) : GraphBinary(m->graph, operation, x, y);
}

/* Vector code gathers conditions into the bits of a word, and compares that. NO_VALUE if this is no such word. */
static Value CompareConditions(Machine *m, Value word, uint64_t expected)
{
  const uint64_t possible = GraphGetPossibleBits(m->graph, word);
  Value          all      = expected & ~possible ? m->never : m->always;

  if (!FactsOf(m, word)->isPacked || possible >> 32) return NO_VALUE;
  for (uint64_t rest = possible; rest; rest &= rest - 1) {
    const uint64_t bit  = rest & -rest;
    const Value    part = TakeBits(m, GRAPH_AND, word, ValueOfBits(m, bit), &(int){MAX_VISITS});
    const Value    same = GraphBinary(m->graph, GRAPH_INTEGER_EQUAL, part, ValueOfBits(m, expected & bit));

    if (OperationOf(m, same) == GRAPH_INTEGER_EQUAL) return NO_VALUE;
    all = GraphBinary(m->graph, GRAPH_AND, all, same);
  }
  return all;
}

/* Flags tell equal reals by "equal or unordered, and not unordered". */
static bool IsOrderedPair(Machine *m, Value equal, Value ordered)
{
  return OperationOf(m, equal) == GRAPH_EQUAL &&
         ordered == ValueNot(m, ValueBinary(m, GRAPH_UNORDERED, OperandOf(m, equal, 0), OperandOf(m, equal, 1)));
}

static Value Intersect(Machine *m, Value a, Value b)
{
  for (int turn = 0; turn < 2; turn++) {
    const Value x = turn ? b : a, y = turn ? a : b;

    if (GraphIsConstant(m->graph, y, NULL)) return TakeBits(m, GRAPH_AND, x, y, &(int){MAX_VISITS});
    if (IsOrderedPair(m, x, y)) return x;
    if (GraphIsMask(m->graph, x) && !GraphIsMask(m->graph, y)) return ValueSelect(m, x, y, m->never);
  }
  return GraphBinary(m->graph, GRAPH_AND, a, b);
}

Value ValueBinary(Machine *m, GraphOperation operation, Value a, Value b)
{
  uint64_t   bits;
  const bool known = ValueIsKnown(m, b, &bits);

  a = Guarded(m, a), b = Guarded(m, b);
  if (known && GraphIsConstant(m->graph, a, NULL)) return GraphBinary(m->graph, operation, a, b);
  if (a == b && operation >= GRAPH_AND && operation <= GRAPH_XOR) return operation == GRAPH_XOR ? m->never : a;
  const Value equal = known && operation == GRAPH_INTEGER_EQUAL ? CompareConditions(m, a, bits) : NO_VALUE;

  if (equal != NO_VALUE) return equal;
  if (operation == GRAPH_INTEGER_ADD || operation == GRAPH_INTEGER_SUBTRACT || operation == GRAPH_INTEGER_EQUAL)
    return CombineOffsets(m, operation, a, b);
  if (operation == GRAPH_UNSIGNED_SHIFT_RIGHT && known) return TakeBits(m, operation, a, b, &(int){MAX_VISITS});
  return operation == GRAPH_AND ? Intersect(m, a, b) : GraphBinary(m->graph, operation, a, b);
}

/* Two pointers into one array keep its address outside. */
Value ValueSelect(Machine *m, Value condition, Value a, Value b)
{
  uint64_t j, k;

  if (a == b) return a;
  const Value x = SplitOffset(m, a, &j), y = SplitOffset(m, b, &k);

  condition = Guarded(m, condition);
  if ((x == m->never && y == m->never) || j < LEAST_ADDRESS || j >> 57 || j - k + NEARBY > 2 * (uint64_t)NEARBY)
    return GraphTernary(m->graph, GRAPH_SELECT, condition, a, b);
  return ValueWith(m, GRAPH_INTEGER_ADD,
                   GraphTernary(m->graph, GRAPH_SELECT, condition, ValueWith(m, GRAPH_INTEGER_ADD, x, j - k), y), k);
}

Value ValueExtract(Machine *m, Value value, int offset, int size)
{
  uint64_t bits;

  if (size >= 8) return value;
  if (!offset && !(GraphGetPossibleBits(m->graph, value) & ~SizeMask(size))) return value;
  if (ValueIsKnown(m, value, &bits)) return ValueOfBits(m, bits >> 8 * offset & SizeMask(size));
  if (offset) value = ValueWith(m, GRAPH_UNSIGNED_SHIFT_RIGHT, value, 8 * offset);
  return ValueWith(m, GRAPH_AND, value, SizeMask(size));
}

Value ValueInsert(Machine *m, Value value, int offset, int size, Value part)
{
  if (size >= 8) return part;
  part = ValueTruncate(m, part, size);
  if (offset) part = ValueWith(m, GRAPH_SHIFT_LEFT, part, 8 * offset);
  /* Code reads only the part that it has set. */
  if (value == m->never || FactsOf(m, value)->isUnknown) return part;
  return ValueOr(m, ValueWith(m, GRAPH_AND, value, ~(SizeMask(size) << 8 * offset)), part);
}

Value ValueSignExtend(Machine *m, Value value, int size)
{
  const int shift = 64 - 8 * size;
  uint64_t  bits;

  if (size >= 8) return value;
  if (ValueIsKnown(m, value, &bits)) return ValueOfBits(m, (int64_t)(bits << shift) >> shift);
  value = ValueTruncate(m, value, size);
  if (!(GraphGetPossibleBits(m->graph, value) >> (8 * size - 1))) return value;
  return ValueWith(m, GRAPH_SIGNED_SHIFT_RIGHT, ValueWith(m, GRAPH_SHIFT_LEFT, value, shift), shift);
}

Value ValueBitIsSet(Machine *m, Value value, int bit)
{
  if (GraphIsMask(m->graph, value)) return value;
  return ValueNot(m, ValueWith(m, GRAPH_INTEGER_EQUAL, ValueWith(m, GRAPH_AND, value, (uint64_t)1 << bit), 0));
}

Value ValueToDouble(Machine *m, Value real, int size)
{
  return size == 4 ? ValueUnary(m, GRAPH_FLOAT_TO_DOUBLE, real) : real;
}

Value ValueFromDouble(Machine *m, Value number, int size)
{
  return size == 4 ? ValueUnary(m, GRAPH_DOUBLE_TO_FLOAT, number) : number;
}

Value ValueReal(Machine *m, GraphOperation operation, int size, Value a, Value b, Value c)
{
  a = ValueToDouble(m, a, size);
  b = b == NO_VALUE ? m->never : operation == GRAPH_ldexp ? b : ValueToDouble(m, b, size);
  c = c == NO_VALUE ? m->never : ValueToDouble(m, c, size);

  const Value result = GraphTernary(m->graph, operation, a, b, c);

  return operation >= GRAPH_LESS && operation <= GRAPH_UNORDERED ? result : ValueFromDouble(m, result, size);
}

Value ValueIntegerToReal(Machine *m, Value integer, int integerSize, bool isSigned, int size)
{
  integer      = isSigned ? ValueSignExtend(m, integer, integerSize) : ValueTruncate(m, integer, integerSize);
  Value number = ValueUnary(m, GRAPH_INTEGER_TO_DOUBLE, integer);

  if (!isSigned && GraphGetPossibleBits(m->graph, integer) >> 63) { /* both halves are exact, so it rounds once */
    const Value high = ValueUnary(m, GRAPH_INTEGER_TO_DOUBLE, ValueExtract(m, integer, 4, 4));
    const Value low  = ValueUnary(m, GRAPH_INTEGER_TO_DOUBLE, ValueExtract(m, integer, 0, 4));

    number = ValueBinary(m, GRAPH_ADD, ValueBinary(m, GRAPH_MULTIPLY, high, ValueOfNumber(m, 0x1p32)), low);
  }
  return ValueFromDouble(m, number, size);
}
