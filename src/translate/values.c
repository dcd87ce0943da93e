#include "translate/values.h"
#include "translate/facts.h"

Value ValueOfBits(Machine *m, uint64_t bits)
{
  return GraphConstant(m->graph, bits);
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

static Value SplitOffset(Machine *m, Value sum, uint64_t *offset)
{
  if (IsWithConstant(m, sum, GRAPH_INTEGER_ADD, offset)) return OperandOf(m, sum, 0);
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

/* A part of a select among packed values is a select among their parts. */
static Value ShiftDown(Machine *m, Value a, Value count, int depth)
{
  const GraphOperation operation = OperationOf(m, a);
  const bool           selects   = operation == GRAPH_SELECT;

  if (!depth || !FactsOf(m, a)->isPacked || !(selects || (operation >= GRAPH_AND && operation <= GRAPH_XOR)))
    return GraphBinary(m->graph, GRAPH_UNSIGNED_SHIFT_RIGHT, a, count);
  const Value x = ShiftDown(m, OperandOf(m, a, selects), count, depth - 1);
  const Value y = ShiftDown(m, OperandOf(m, a, selects + 1), count, depth - 1);

  return selects ? ValueSelect(m, OperandOf(m, a, 0), x, y) : GraphBinary(m->graph, operation, x, y);
}

/* Flags tell equal reals by "equal or unordered, and not unordered". */
static bool IsOrderedPair(Machine *m, Value equal, Value ordered)
{
  return OperationOf(m, equal) == GRAPH_EQUAL &&
         ordered == ValueNot(m, ValueBinary(m, GRAPH_UNORDERED, OperandOf(m, equal, 0), OperandOf(m, equal, 1)));
}

Value ValueBinary(Machine *m, GraphOperation operation, Value a, Value b)
{
  a = Guarded(m, a), b = Guarded(m, b);
  if (operation == GRAPH_INTEGER_ADD || operation == GRAPH_INTEGER_SUBTRACT || operation == GRAPH_INTEGER_EQUAL)
    return CombineOffsets(m, operation, a, b);
  if (operation == GRAPH_UNSIGNED_SHIFT_RIGHT && GraphIsConstant(m->graph, b, NULL)) return ShiftDown(m, a, b, 8);
  if (operation == GRAPH_AND && IsOrderedPair(m, a, b)) return a;
  if (operation == GRAPH_AND && IsOrderedPair(m, b, a)) return b;
  return GraphBinary(m->graph, operation, a, b);
}

Value ValueSelect(Machine *m, Value condition, Value a, Value b)
{
  return a == b ? a : GraphTernary(m->graph, GRAPH_SELECT, Guarded(m, condition), a, b);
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
