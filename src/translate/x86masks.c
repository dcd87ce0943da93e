/* The comparisons of SSE, AVX and AVX-512, and the instructions on mask registers. */
#include "translate/values.h"
#include "translate/x86operands.h"
#include <float.h>
#include <math.h>

#define VARIANT (i->operation->variant)

enum { NEGATES_FIRST = 1 << 8, NEGATES_RESULT = 1 << 9, OPERATION = NEGATES_FIRST - 1 };

/* The target may be a mask, so a source tells. */
static int CountLanes(const X86Instruction *i)
{
  return i->isScalar ? 1 : X86Source(i, 1)->size / i->size;
}

static Value IsZero(Machine *m, Value value)
{
  return ValueWith(m, GRAPH_INTEGER_EQUAL, value, 0);
}

static Value ReadReal(Machine *m, const X86Instruction *i, int source, int lane)
{
  return ValueToDouble(m, X86ReadLane(m, X86Source(i, source), i->size, lane), i->size);
}

static Value ApplyPredicate(Machine *m, int predicate, Value a, Value b)
{
  static const GraphOperation operations[] = {GRAPH_EQUAL, GRAPH_LESS, GRAPH_LESS_EQUAL, GRAPH_UNORDERED};
  Value                       holds;

  if (!(predicate & 8)) holds = ValueBinary(m, operations[predicate & 3], a, b);
  else if ((predicate & 3) == 0)
    holds = ValueOr(m, ValueBinary(m, GRAPH_EQUAL, a, b), ValueBinary(m, GRAPH_UNORDERED, a, b));
  else holds = (predicate & 3) == 3 ? m->never : ValueNot(m, ValueBinary(m, operations[3 - (predicate & 3)], b, a));
  return predicate & 4 ? ValueNot(m, holds) : holds;
}

static void CompareReals(Machine *m, const X86Instruction *i)
{
  Value lanes[MAX_LANES];

  for (int l = 0; l < CountLanes(i); l++) {
    const Value a = ReadReal(m, i, 1, l);

    lanes[l] = ApplyPredicate(m, i->immediate, a, ReadReal(m, i, 0, l));
  }
  X86WriteLanes(m, i, i->size, CountLanes(i), lanes, X86Source(i, 1));
}

static void CompareToFlags(Machine *m, const X86Instruction *i)
{
  const Value a = ReadReal(m, i, 1, 0);

  X86CompareReals(m, a, ReadReal(m, i, 0, 0));
}

static void CompareIntegers(Machine *m, const X86Instruction *i)
{
  const int relation = i->immediate & 3, below = i->immediate & 8;
  Value     lanes[MAX_LANES], flags[NUM_FLAGS];

  for (int l = 0; l < CountLanes(i); l++) {
    const Value a = X86ReadLane(m, X86Source(i, 1), i->size, l);

    FlagsOfDifference(m, a, X86ReadLane(m, X86Source(i, 0), i->size, l), i->size, flags);
    lanes[l] =
        relation == 3 ? m->never : flags[!relation ? FLAG_EQUAL : (below ? FLAG_BELOW : FLAG_LESS) + relation - 1];
    if (i->immediate & 4) lanes[l] = ValueNot(m, lanes[l]);
  }
  X86WriteLanes(m, i, i->size, CountLanes(i), lanes, NULL);
}

static void TestLanes(Machine *m, const X86Instruction *i)
{
  Value lanes[MAX_LANES];

  for (int l = 0; l < CountLanes(i); l++) {
    const Value a = X86ReadLane(m, X86Source(i, 1), i->size, l);

    lanes[l] = IsZero(m, ValueAnd(m, a, X86ReadLane(m, X86Source(i, 0), i->size, l)));
    if (VARIANT) lanes[l] = ValueNot(m, lanes[l]);
  }
  X86WriteLanes(m, i, i->size, CountLanes(i), lanes, NULL);
}

/* The immediate lists kinds of numbers. Signalling NaNs are taken with the quiet ones. */
static void Classify(Machine *m, const X86Instruction *i)
{
  const X86Operand *source = X86Source(i, 0);
  const int         count  = i->isScalar ? 1 : source->broadcasts ? source->broadcasts : source->size / i->size;
  Value             lanes[MAX_LANES];

  for (int l = 0; l < count; l++) {
    const Value x = ReadReal(m, i, 0, l), size = ValueUnary(m, GRAPH_fabs, x), infinite = ValueOfNumber(m, INFINITY);
    const Value tiny    = ValueBinary(m, GRAPH_LESS, size, ValueOfNumber(m, i->size == 8 ? DBL_MIN : FLT_MIN));
    const Value kinds[] = {
        ValueBinary(m, GRAPH_UNORDERED, x, x),
        IsZero(m, x),
        IsZero(m, ValueUnary(m, GRAPH_NEGATE, x)),
        ValueBinary(m, GRAPH_EQUAL, x, infinite),
        ValueBinary(m, GRAPH_EQUAL, x, ValueOfNumber(m, -INFINITY)),
        ValueAnd(m, tiny, ValueBinary(m, GRAPH_LESS, m->never, size)),
        ValueAnd(m, ValueBinary(m, GRAPH_LESS, x, m->never), ValueBinary(m, GRAPH_LESS, size, infinite))};

    lanes[l] = m->never;
    for (int k = 0; k < 7; k++)
      if (i->immediate >> k & 1) lanes[l] = ValueOr(m, lanes[l], kinds[k]);
  }
  X86WriteLanes(m, i, i->size, count, lanes, NULL);
}

static void SetTestFlags(Machine *m, Value equal, Value below)
{
  Value *flags = &REGISTER(m, X86_FLAGS);

  flags[FLAG_NEGATIVE] = flags[FLAG_OVERFLOW] = REGISTER(m, X86_PARITY) = m->never;
  flags[FLAG_EQUAL] = equal, flags[FLAG_BELOW] = below;
  FlagsComplete(m, flags);
}

/* ptest and ktest take all bits, and vtestpd the signs. */
static void TestToFlags(Machine *m, const X86Instruction *i)
{
  const int      count = i->operands[0].kind == OPERAND_MASK ? 1 : CountLanes(i);
  const uint64_t bits  = VARIANT ? SizeMask(i->size) / 2 + 1 : SizeMask(i->size);
  Value          equal = m->always, below = m->always;

  for (int l = 0; l < count; l++) {
    const Value a = X86ReadLane(m, &i->operands[0], i->size, l),
                b = ValueWith(m, GRAPH_AND, X86ReadLane(m, &i->operands[1], i->size, l), bits);

    equal = ValueAnd(m, equal, IsZero(m, ValueAnd(m, a, b)));
    below = ValueAnd(m, below, IsZero(m, ValueAnd(m, ValueNot(m, a), b)));
  }
  SetTestFlags(m, equal, below);
}

static Value ReadMask(Machine *m, const X86Instruction *i, int source)
{
  return X86ReadLane(m, X86Source(i, source), i->size, 0);
}

static void TestUnion(Machine *m, const X86Instruction *i)
{
  const Value either = ValueOr(m, ReadMask(m, i, 1), ReadMask(m, i, 0));

  SetTestFlags(m, IsZero(m, either), ValueWith(m, GRAPH_INTEGER_EQUAL, either, SizeMask(i->size)));
}

/* With no operation it moves. */
static void ComputeMask(Machine *m, const X86Instruction *i)
{
  Value result = ReadMask(m, i, 0);

  if (i->immediate >= 0) result = i->immediate < 8 * i->size ? ValueWith(m, VARIANT, result, i->immediate) : m->never;
  else if (VARIANT & OPERATION)
    result = ValueBinary(m, VARIANT & OPERATION,
                         VARIANT & NEGATES_FIRST ? ValueNot(m, ReadMask(m, i, 1)) : ReadMask(m, i, 1), result);
  X86Write(m, &i->operands[0], ValueTruncate(m, VARIANT & NEGATES_RESULT ? ValueNot(m, result) : result, i->size));
}

static void JoinMasks(Machine *m, const X86Instruction *i)
{
  X86Write(m, &i->operands[0], ValueInsert(m, ReadMask(m, i, 0), i->size, i->size, ReadMask(m, i, 1)));
}

static void GatherSigns(Machine *m, const X86Instruction *i)
{
  Value bits = m->never;

  for (int l = 0; l < i->operands[1].size / i->size; l++) {
    const Value sign = ValueBitIsSet(m, X86ReadLane(m, &i->operands[1], i->size, l), 8 * i->size - 1);

    bits = ValueOr(m, bits, ValueWith(m, GRAPH_AND, sign, (uint64_t)1 << l));
  }
  X86Write(m, &i->operands[0], bits);
}

static void SpreadMask(Machine *m, const X86Instruction *i)
{
  const int count = i->operands[0].size / i->size;
  Value     lanes[MAX_LANES];

  for (int l = 0; l < count; l++) lanes[l] = ValueBitIsSet(m, X86Read(m, &i->operands[1]), l);
  X86WriteLanes(m, i, i->size, count, lanes, NULL);
}

#define MASK(name, variant) \
  { \
    name, ComputeMask, variant, SUFFIX_INTEGER \
  }

// clang-format off
const X86Operation x86MaskOperations[] = {
  {"ucomi", CompareToFlags, 0, SUFFIX_REAL}, {"comi", CompareToFlags, 0, SUFFIX_REAL},
  {"cmp", CompareReals, 0, SUFFIX_PREDICATE}, {"pcmp", CompareIntegers, 0, SUFFIX_COMPARE},
  {"ptestm", TestLanes, true, SUFFIX_INTEGER}, {"ptestnm", TestLanes, false, SUFFIX_INTEGER},
  {"fpclass", Classify, 0, SUFFIX_REAL},
  {"ptest", TestToFlags, .size = 8}, {"test", TestToFlags, true, SUFFIX_REAL},
  {"ktest", TestToFlags, false, SUFFIX_INTEGER}, {"kortest", TestUnion, 0, SUFFIX_INTEGER},

  MASK("kmov", 0), MASK("knot", NEGATES_RESULT), MASK("kand", GRAPH_AND), MASK("kandn", GRAPH_AND | NEGATES_FIRST),
  MASK("kor", GRAPH_OR), MASK("kxor", GRAPH_XOR), MASK("kxnor", GRAPH_XOR | NEGATES_FIRST), MASK("kadd", GRAPH_INTEGER_ADD),
  MASK("kshiftl", GRAPH_SHIFT_LEFT), MASK("kshiftr", GRAPH_UNSIGNED_SHIFT_RIGHT),
  {"kunpckbw", JoinMasks, .size = 1}, {"kunpckwd", JoinMasks, .size = 2}, {"kunpckdq", JoinMasks, .size = 4},

  {"movmsk", GatherSigns, 0, SUFFIX_REAL}, {"pmovmskb", GatherSigns, .size = 1}, {"pmovm2", SpreadMask, 0, SUFFIX_INTEGER},
  {"pmovb2m", GatherSigns, .size = 1}, {"pmovw2m", GatherSigns, .size = 2},
  {"pmovd2m", GatherSigns, .size = 4}, {"pmovq2m", GatherSigns, .size = 8},
  {NULL}
};
// clang-format on
