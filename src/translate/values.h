/* Operations on values as a processor has them. They undo what machine code does to the bits of its numbers, so use
   them, and not the graph's own.

   Sizes and offsets count bytes. An integer of under 8 bytes has zeros above it, and so has a float. A condition is all
   ones or 0. */
#pragma once

#include "translate/machine.h"

Value ValueOfBits(Machine *m, uint64_t bits);
Value ValueOfNumber(Machine *m, double number);
bool  ValueIsKnown(Machine *m, Value value, uint64_t *bits); /* `bits` may be NULL */

/* Another each time. It is harmless until it reaches a result, an address or a branch. */
Value ValueUnknown(Machine *m);

/* The graph's operations, on 64 bits. */
Value ValueUnary(Machine *m, GraphOperation operation, Value a);
Value ValueBinary(Machine *m, GraphOperation operation, Value a, Value b);
Value ValueSelect(Machine *m, Value condition, Value a, Value b);

/* Parts of a value. ValueInsert() ignores what is above `size` in `part`, and so does ValueSignExtend(). */
Value ValueExtract(Machine *m, Value value, int offset, int size);
Value ValueInsert(Machine *m, Value value, int offset, int size, Value part);
Value ValueSignExtend(Machine *m, Value value, int size);
Value ValueBitIsSet(Machine *m, Value value, int bit); /* a condition */

/* Reals of `size` 4 or 8: any operation of the graph on doubles, with NO_VALUE for the operands that it lacks. A
   comparison gives a condition. */
Value ValueReal(Machine *m, GraphOperation operation, int size, Value a, Value b, Value c);
Value ValueToDouble(Machine *m, Value real, int size);
Value ValueFromDouble(Machine *m, Value number, int size);
Value ValueIntegerToReal(Machine *m, Value integer, int integerSize, bool isSigned, int size);

static inline uint64_t SizeMask(int size)
{
  return size >= 8 ? UINT64_MAX : ((uint64_t)1 << 8 * size) - 1;
}

/* With a constant for the second operand. */
static inline Value ValueWith(Machine *m, GraphOperation operation, Value a, uint64_t b)
{
  return ValueBinary(m, operation, a, ValueOfBits(m, b));
}

static inline Value ValueTruncate(Machine *m, Value value, int size)
{
  return ValueExtract(m, value, 0, size);
}

static inline Value ValueAnd(Machine *m, Value a, Value b)
{
  return ValueBinary(m, GRAPH_AND, a, b);
}

static inline Value ValueOr(Machine *m, Value a, Value b)
{
  return ValueBinary(m, GRAPH_OR, a, b);
}

static inline Value ValueNot(Machine *m, Value a)
{
  return ValueBinary(m, GRAPH_XOR, a, m->always);
}
