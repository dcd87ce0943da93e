/* AArch64's operations on integers and bits. Each works on 64 bits, and its result is cut to the lane afterwards. */
#include "translate/access.h"
#include "translate/armlanes.h"
#include "translate/armtables.h"
#include "translate/values.h"

static Value Sum(Machine *m, Value a, Value b)
{
  return ValueBinary(m, GRAPH_INTEGER_ADD, a, b);
}

static Value Difference(Machine *m, Value a, Value b)
{
  return ValueBinary(m, GRAPH_INTEGER_SUBTRACT, a, b);
}

static Value Less(Machine *m, const ArmLane *l, Value a, Value b)
{
  return ValueBinary(m, l->traits & ARM_SIGNED ? GRAPH_SIGNED_LESS : GRAPH_UNSIGNED_LESS, a, b);
}

static Value Copy(Machine *m, const ArmLane *l)
{
  (void)m;
  return l->a;
}

/* With one operand, the old lane is the first. */
static Value Binary(Machine *m, const ArmLane *l)
{
  const Value a = l->b == NO_VALUE ? l->old : l->a, given = l->b == NO_VALUE ? l->a : l->b;
  const Value b = l->traits & ARM_NOT_B ? ValueNot(m, given) : given;
  const Value r = l->traits & ARM_SWAP ? ValueBinary(m, l->operation, b, a) : ValueBinary(m, l->operation, a, b);

  return l->traits & ARM_NOT ? ValueNot(m, r) : l->traits & ARM_NEGATE ? Difference(m, m->never, r) : r;
}

static Value WithCarry(Machine *m, const ArmLane *l)
{
  const Value borrow = REGISTER(m, ARM_FLAGS + FLAG_BELOW);
  const Value carry  = l->operation == GRAPH_INTEGER_ADD ? ValueNot(m, borrow) : borrow;

  return ValueBinary(m, l->operation, ValueBinary(m, l->operation, l->a, l->b), ValueWith(m, GRAPH_AND, carry, 1));
}

/* With two operands the old lane is the addend, or with ARM_SWAP a factor. */
static Value MultiplyAdd(Machine *m, const ArmLane *l)
{
  const bool  swap    = l->traits & ARM_SWAP;
  const Value product = ValueBinary(m, GRAPH_INTEGER_MULTIPLY, l->a, swap ? l->old : l->b);

  return ValueBinary(m, l->operation, l->c != NO_VALUE ? l->c : swap ? l->b : l->old, product);
}

static Value MultiplyHigh(Machine *m, const ArmLane *l)
{
  if (l->size == 8) return ValueBinary(m, l->operation, l->a, l->b);
  return ValueExtract(m, ValueBinary(m, GRAPH_INTEGER_MULTIPLY, l->a, l->b), l->size, l->size);
}

static Value Maximum(Machine *m, const ArmLane *l)
{
  return ValueSelect(m, l->traits & ARM_SWAP ? Less(m, l, l->b, l->a) : Less(m, l, l->a, l->b), l->b, l->a);
}

static Value Distance(Machine *m, const ArmLane *l)
{
  return ValueSelect(m, Less(m, l, l->a, l->b), Difference(m, l->b, l->a), Difference(m, l->a, l->b));
}

static Value HaveCommonBits(Machine *m, const ArmLane *l)
{
  return ValueNot(m, ValueBinary(m, GRAPH_INTEGER_EQUAL, ValueAnd(m, l->a, l->b), m->never));
}

/* By any count, where the graph's shifts take it modulo 64. */
static Value ShiftOut(Machine *m, GraphOperation operation, Value a, Value count)
{
  const Value beyond = operation == GRAPH_SIGNED_SHIFT_RIGHT ? ValueWith(m, operation, a, 63) : m->never;

  return ValueSelect(m, ValueWith(m, GRAPH_UNSIGNED_LESS, count, 64), ValueBinary(m, operation, a, count), beyond);
}

static Value Shift(Machine *m, const ArmLane *l)
{
  const bool  general = l->instruction->operands[0].kind <= ARM_ZERO, swap = l->traits & ARM_SWAP;
  const Value a = swap ? l->b : l->a, count = swap ? l->a : l->b;

  if (general) return ValueBinary(m, l->operation, a, ValueWith(m, GRAPH_AND, count, 8 * l->size - 1));
  if (l->traits & ARM_ACCUMULATE) return Sum(m, l->old, ShiftOut(m, l->operation, a, count));
  return ShiftOut(m, l->operation, a, count);
}

/* To the left, or to the right by a negative count. */
static Value ShiftEitherWay(Machine *m, const ArmLane *l)
{
  const Value count = ValueSignExtend(m, l->b, 1);

  return ValueSelect(m, ValueBitIsSet(m, count, 63), ShiftOut(m, l->operation, l->a, Difference(m, m->never, count)),
                     ShiftOut(m, GRAPH_SHIFT_LEFT, l->a, count));
}

/* By a power of 2, towards 0. */
static Value DivideByShift(Machine *m, const ArmLane *l)
{
  const Value bias = ValueNot(m, ShiftOut(m, GRAPH_SHIFT_LEFT, m->always, l->b));

  return ShiftOut(m, GRAPH_SIGNED_SHIFT_RIGHT, Sum(m, l->a, ValueAnd(m, ValueBitIsSet(m, l->a, 63), bias)), l->b);
}

/* From the bits of two registers, or of one twice. */
static Value Rotate(Machine *m, const ArmLane *l)
{
  const Value low   = l->c == NO_VALUE ? l->a : l->b;
  const Value count = ValueWith(m, GRAPH_AND, l->c == NO_VALUE ? l->b : l->c, 8 * l->size - 1);
  const Value rest  = Difference(m, ValueOfBits(m, 8 * (uint64_t)l->size), count);

  return ValueOr(m, ValueBinary(m, GRAPH_UNSIGNED_SHIFT_RIGHT, low, count), ShiftOut(m, GRAPH_SHIFT_LEFT, l->a, rest));
}

static Value CountLeadingZeros(Machine *m, const ArmLane *l)
{
  Value rest = l->a, count = ValueOfBits(m, 8 * (uint64_t)l->size);

  for (int step = 4 * l->size; step; step /= 2) {
    const Value high = ValueWith(m, GRAPH_UNSIGNED_SHIFT_RIGHT, rest, step);
    const Value none = ValueWith(m, GRAPH_INTEGER_EQUAL, high, 0);

    count = ValueSelect(m, none, count, ValueWith(m, GRAPH_INTEGER_SUBTRACT, count, step));
    rest  = ValueSelect(m, none, rest, high);
  }
  return Difference(m, count, rest);
}

/* The parameter is the bytes that it keeps. */
static Value Extend(Machine *m, const ArmLane *l)
{
  const int size = l->instruction->opcode->parameter;

  return l->traits & ARM_SIGNED ? ValueSignExtend(m, l->a, size) : ValueTruncate(m, l->a, size);
}

/* A field moves from its place to bit 0, or by a shift to the left from there to its place. With ARM_ACCUMULATE the
   other bits stay. */
static Value MoveField(Machine *m, const ArmLane *l)
{
  const uint64_t place = l->instruction->operands[2].bits, width = l->instruction->operands[3].bits;
  const uint64_t from = l->operation == GRAPH_SHIFT_LEFT ? 0 : place, to = place - from;
  const uint64_t mask  = UINT64_MAX >> (64 - width) % 64;
  Value          field = ValueWith(m, GRAPH_AND, ValueWith(m, GRAPH_UNSIGNED_SHIFT_RIGHT, l->a, from), mask);

  if (l->traits & ARM_SIGNED && (width == 8 || width == 16 || width == 32))
    field = ValueSignExtend(m, field, (int)width / 8);
  else if (l->traits & ARM_SIGNED)
    field = ValueWith(m, GRAPH_SIGNED_SHIFT_RIGHT, ValueWith(m, GRAPH_SHIFT_LEFT, field, 64 - width), 64 - width);
  if (l->traits & ARM_ACCUMULATE && to % 8 == 0 && width == 32) return ValueInsert(m, l->old, (int)to / 8, 4, field);
  field = ValueWith(m, GRAPH_SHIFT_LEFT, field, to);
  return l->traits & ARM_ACCUMULATE ? ValueOr(m, ValueWith(m, GRAPH_AND, l->old, ~(mask << to)), field) : field;
}

static Value MoveKeeping(Machine *m, const ArmLane *l)
{
  return ValueOr(m, ValueWith(m, GRAPH_AND, l->old, ~((uint64_t)0xffff << l->instruction->operands[1].amount)), l->a);
}

/* The second choice is changed by the operation, with the parameter. The short forms change the first, or 0. */
static Value Choose(Machine *m, const ArmLane *l)
{
  const bool  full  = l->c != NO_VALUE;
  const Value given = full ? l->b : l->b != NO_VALUE ? l->a : m->never;
  const Value other = l->traits & ARM_NEGATE ? Difference(m, m->never, given)
                                             : ValueWith(m, l->operation, given, l->instruction->opcode->parameter);

  if (full) return ValueSelect(m, l->c, l->a, other);
  return ValueSelect(m, l->b != NO_VALUE ? l->b : l->a, other, given);
}

static Value Blend(Machine *m, Value mask, Value a, Value b)
{
  return ValueOr(m, ValueAnd(m, mask, a), ValueAnd(m, ValueNot(m, mask), b));
}

static Value SelectBits(Machine *m, const ArmLane *l)
{
  return l->c == NO_VALUE ? Blend(m, l->old, l->a, l->b) : Blend(m, l->c, l->a, l->b);
}

static Value InsertBits(Machine *m, const ArmLane *l)
{
  return l->traits & ARM_SWAP ? Blend(m, l->b, l->old, l->a) : Blend(m, l->b, l->a, l->old);
}

static Value Address(Machine *m, const ArmLane *l)
{
  const ArmInstruction *in = l->instruction;

  return in->base.kind ? Sum(m, ArmRead(m, &in->base, l->index), ArmRead(m, &in->offset, l->index)) : l->a;
}

static Value ThreadPointer(Machine *m, const ArmLane *l)
{
  (void)l;
  return AccessThreadPointer(m);
}

/* clang-format off */
#define LANES(mnemonic, ...) {mnemonic, ArmExecuteLanes, __VA_ARGS__}
/* The signed and the unsigned form. */
#define BOTH(mnemonic, execute, lane, operation, traits) \
  {"s" mnemonic, execute, lane, operation, (traits) | ARM_SIGNED}, {"u" mnemonic, execute, lane, operation, traits}
/* NEON's, and SVE's. */
#define COMPARISON(relation, operation, traits) \
  LANES("cm" relation, Binary, operation, traits), LANES("cmp" relation, Binary, operation, (traits) | ARM_SETS_FLAGS)
/* And the form that sets the flags. */
#define FLAGGED(mnemonic, operation, traits) \
  LANES(mnemonic, Binary, operation, traits), LANES(mnemonic "s", Binary, operation, (traits) | ARM_SETS_FLAGS)

const ArmOpcode armIntegerOpcodes[] = {
  LANES("mov",     Copy, 0, ARM_BITWISE),
  LANES("movi",    Copy),
  LANES("movz",    Copy),
  LANES("movprfx", Copy),
  LANES("dup",     Copy),
  LANES("dupm",    Copy),
  LANES("umov",    Copy),
  LANES("smov",    Copy, 0, ARM_SIGNED),
  LANES("xtn",     Copy, 0, ARM_RESIZES),
  LANES("adrp",    Copy),
  LANES("adr",     Address),
  LANES("movk",    MoveKeeping),
  LANES("mrs",     ThreadPointer),

  FLAGGED("add", GRAPH_INTEGER_ADD,      0),
  FLAGGED("sub", GRAPH_INTEGER_SUBTRACT, 0),
  FLAGGED("neg", GRAPH_INTEGER_SUBTRACT, ARM_FROM_ZERO),
  FLAGGED("and", GRAPH_AND,              ARM_BITWISE),
  FLAGGED("bic", GRAPH_AND,              ARM_BITWISE | ARM_NOT_B),
  FLAGGED("nand", GRAPH_AND,             ARM_NOT),
  FLAGGED("orr", GRAPH_OR,               ARM_BITWISE),
  FLAGGED("orn", GRAPH_OR,               ARM_BITWISE | ARM_NOT_B),
  FLAGGED("nor", GRAPH_OR,               ARM_NOT),
  FLAGGED("eor", GRAPH_XOR,              ARM_BITWISE),
  FLAGGED("not", GRAPH_OR,               ARM_FROM_ZERO | ARM_NOT_B),
  LANES("eon",  Binary, GRAPH_XOR,              ARM_NOT_B),
  LANES("mvn",  Binary, GRAPH_OR,               ARM_FROM_ZERO | ARM_NOT_B | ARM_BITWISE),
  LANES("mvni", Binary, GRAPH_OR,               ARM_FROM_ZERO | ARM_NOT_B),
  LANES("movn", Binary, GRAPH_OR,               ARM_FROM_ZERO | ARM_NOT_B),
  LANES("subr", Binary, GRAPH_INTEGER_SUBTRACT, ARM_SWAP),
  LANES("cmp",  Binary, GRAPH_INTEGER_SUBTRACT, ARM_NO_RESULT | ARM_SETS_FLAGS),
  LANES("ccmp", Binary, GRAPH_INTEGER_SUBTRACT, ARM_NO_RESULT | ARM_SETS_FLAGS),
  LANES("cmn",  Binary, GRAPH_INTEGER_ADD,      ARM_NO_RESULT | ARM_SETS_FLAGS),
  LANES("ccmn", Binary, GRAPH_INTEGER_ADD,      ARM_NO_RESULT | ARM_SETS_FLAGS),
  LANES("tst",  Binary, GRAPH_AND,              ARM_NO_RESULT | ARM_SETS_FLAGS),
  LANES("adc",  WithCarry, GRAPH_INTEGER_ADD),
  LANES("sbc",  WithCarry, GRAPH_INTEGER_SUBTRACT),
  LANES("ngc",  WithCarry, GRAPH_INTEGER_SUBTRACT, ARM_FROM_ZERO),
  LANES("abs",  Distance,  0, ARM_SIGNED | ARM_FROM_ZERO),
  LANES("bsl",  SelectBits, 0, ARM_BITWISE),
  LANES("bit",  InsertBits, 0, ARM_BITWISE),
  LANES("bif",  InsertBits, 0, ARM_BITWISE | ARM_SWAP),
  BOTH("addl", ArmExecuteLanes, Binary,   GRAPH_INTEGER_ADD,      ARM_RESIZES),
  BOTH("addw", ArmExecuteLanes, Binary,   GRAPH_INTEGER_ADD,      ARM_RESIZES),
  BOTH("subl", ArmExecuteLanes, Binary,   GRAPH_INTEGER_SUBTRACT, ARM_RESIZES),
  BOTH("subw", ArmExecuteLanes, Binary,   GRAPH_INTEGER_SUBTRACT, ARM_RESIZES),
  BOTH("abd",  ArmExecuteLanes, Distance, 0,                      0),
  BOTH("max",  ArmExecuteLanes, Maximum,  0,                      0),
  BOTH("min",  ArmExecuteLanes, Maximum,  0,                      ARM_SWAP),

  LANES("mul",   Binary,       GRAPH_INTEGER_MULTIPLY),
  LANES("mneg",  Binary,       GRAPH_INTEGER_MULTIPLY,       ARM_NEGATE),
  LANES("madd",  MultiplyAdd,  GRAPH_INTEGER_ADD),
  LANES("msub",  MultiplyAdd,  GRAPH_INTEGER_SUBTRACT),
  LANES("mla",   MultiplyAdd,  GRAPH_INTEGER_ADD),
  LANES("mls",   MultiplyAdd,  GRAPH_INTEGER_SUBTRACT),
  LANES("mad",   MultiplyAdd,  GRAPH_INTEGER_ADD,            ARM_SWAP),
  LANES("msb",   MultiplyAdd,  GRAPH_INTEGER_SUBTRACT,       ARM_SWAP),
  LANES("smulh", MultiplyHigh, GRAPH_SIGNED_MULTIPLY_HIGH,   ARM_SIGNED),
  LANES("umulh", MultiplyHigh, GRAPH_UNSIGNED_MULTIPLY_HIGH),
  LANES("sdiv",  Binary,       GRAPH_SIGNED_DIVIDE,          ARM_SIGNED),
  LANES("sdivr", Binary,       GRAPH_SIGNED_DIVIDE,          ARM_SIGNED | ARM_SWAP),
  LANES("udiv",  Binary,       GRAPH_UNSIGNED_DIVIDE),
  LANES("udivr", Binary,       GRAPH_UNSIGNED_DIVIDE,        ARM_SWAP),
  BOTH("mull",  ArmExecuteLanes, Binary,      GRAPH_INTEGER_MULTIPLY, ARM_RESIZES),
  BOTH("mnegl", ArmExecuteLanes, Binary,      GRAPH_INTEGER_MULTIPLY, ARM_NEGATE),
  BOTH("maddl", ArmExecuteLanes, MultiplyAdd, GRAPH_INTEGER_ADD,      0),
  BOTH("msubl", ArmExecuteLanes, MultiplyAdd, GRAPH_INTEGER_SUBTRACT, 0),
  BOTH("mlal",  ArmExecuteLanes, MultiplyAdd, GRAPH_INTEGER_ADD,      ARM_RESIZES),
  BOTH("mlsl",  ArmExecuteLanes, MultiplyAdd, GRAPH_INTEGER_SUBTRACT, ARM_RESIZES),

  LANES("lsl",  Shift,          GRAPH_SHIFT_LEFT),
  LANES("lslr", Shift,          GRAPH_SHIFT_LEFT,           ARM_SWAP),
  LANES("shl",  Shift,          GRAPH_SHIFT_LEFT),
  LANES("shll", Shift,          GRAPH_SHIFT_LEFT,           ARM_RESIZES),
  LANES("lsr",  Shift,          GRAPH_UNSIGNED_SHIFT_RIGHT),
  LANES("lsrr", Shift,          GRAPH_UNSIGNED_SHIFT_RIGHT, ARM_SWAP),
  LANES("ushr", Shift,          GRAPH_UNSIGNED_SHIFT_RIGHT),
  LANES("usra", Shift,          GRAPH_UNSIGNED_SHIFT_RIGHT, ARM_ACCUMULATE),
  LANES("shrn", Shift,          GRAPH_UNSIGNED_SHIFT_RIGHT, ARM_RESIZES),
  LANES("asr",  Shift,          GRAPH_SIGNED_SHIFT_RIGHT,   ARM_SIGNED),
  LANES("asrr", Shift,          GRAPH_SIGNED_SHIFT_RIGHT,   ARM_SIGNED | ARM_SWAP),
  LANES("sshr", Shift,          GRAPH_SIGNED_SHIFT_RIGHT,   ARM_SIGNED),
  LANES("ssra", Shift,          GRAPH_SIGNED_SHIFT_RIGHT,   ARM_SIGNED | ARM_ACCUMULATE),
  LANES("sshl", ShiftEitherWay, GRAPH_SIGNED_SHIFT_RIGHT,   ARM_SIGNED),
  LANES("ushl", ShiftEitherWay, GRAPH_UNSIGNED_SHIFT_RIGHT),
  LANES("asrd", DivideByShift,  0,                          ARM_SIGNED),
  LANES("ror",  Rotate),
  LANES("extr", Rotate),
  LANES("clz",  CountLeadingZeros),
  BOTH("shll", ArmExecuteLanes, Shift,     GRAPH_SHIFT_LEFT,           ARM_RESIZES),
  BOTH("bfx",  ArmExecuteLanes, MoveField, GRAPH_UNSIGNED_SHIFT_RIGHT, 0),
  BOTH("bfiz", ArmExecuteLanes, MoveField, GRAPH_SHIFT_LEFT,           0),
  LANES("bfxil", MoveField, GRAPH_UNSIGNED_SHIFT_RIGHT, ARM_ACCUMULATE),
  LANES("bfi",   MoveField, GRAPH_SHIFT_LEFT,           ARM_ACCUMULATE),
  LANES("bfc",   MoveField, GRAPH_SHIFT_LEFT,           ARM_ACCUMULATE | ARM_FROM_ZERO),
  LANES("sxtb", Extend, 0, ARM_SIGNED, 1), LANES("uxtb", Extend, 0, 0, 1),
  LANES("sxth", Extend, 0, ARM_SIGNED, 2), LANES("uxth", Extend, 0, 0, 2),
  LANES("sxtw", Extend, 0, ARM_SIGNED, 4), LANES("uxtw", Extend, 0, 0, 4),

  LANES("csel",  Choose, GRAPH_OR,          0, 0),
  LANES("fcsel", Choose, GRAPH_OR,          ARM_REAL, 0),
  LANES("csinc", Choose, GRAPH_INTEGER_ADD, 0, 1),
  LANES("cinc",  Choose, GRAPH_INTEGER_ADD, 0, 1),
  LANES("cset",  Choose, GRAPH_INTEGER_ADD, 0, 1),
  LANES("csinv", Choose, GRAPH_XOR,         0, -1),
  LANES("cinv",  Choose, GRAPH_XOR,         0, -1),
  LANES("csetm", Choose, GRAPH_XOR,         0, -1),
  LANES("csneg", Choose, 0,                 ARM_NEGATE),
  LANES("cneg",  Choose, 0,                 ARM_NEGATE),
  LANES("fmov",  Copy,   0,                 ARM_REAL),
  LANES("cmtst", HaveCommonBits),
  COMPARISON("eq", GRAPH_INTEGER_EQUAL, 0),
  COMPARISON("ne", GRAPH_INTEGER_EQUAL, ARM_NOT),
  COMPARISON("lt", GRAPH_SIGNED_LESS,   ARM_SIGNED),
  COMPARISON("gt", GRAPH_SIGNED_LESS,   ARM_SIGNED | ARM_SWAP),
  COMPARISON("ge", GRAPH_SIGNED_LESS,   ARM_SIGNED | ARM_NOT),
  COMPARISON("le", GRAPH_SIGNED_LESS,   ARM_SIGNED | ARM_NOT | ARM_SWAP),
  COMPARISON("lo", GRAPH_UNSIGNED_LESS, 0),
  COMPARISON("hi", GRAPH_UNSIGNED_LESS, ARM_SWAP),
  COMPARISON("hs", GRAPH_UNSIGNED_LESS, ARM_NOT),
  COMPARISON("ls", GRAPH_UNSIGNED_LESS, ARM_NOT | ARM_SWAP),

  {"addp",  ArmExecutePairs,     Binary,  GRAPH_INTEGER_ADD},
  {"addv",  ArmExecuteReduction, Binary,  GRAPH_INTEGER_ADD},
  {"orv",   ArmExecuteReduction, Binary,  GRAPH_OR},
  {"eorv",  ArmExecuteReduction, Binary,  GRAPH_XOR},
  {"andv",  ArmExecuteReduction, Binary,  GRAPH_AND, 0,                     ARM_ALL_ONES},
  {"umaxv", ArmExecuteReduction, Maximum},
  {"uminv", ArmExecuteReduction, Maximum, 0,         ARM_SWAP,              ARM_ALL_ONES},
  {"smaxv", ArmExecuteReduction, Maximum, 0,         ARM_SIGNED,            ARM_LOWEST},
  {"sminv", ArmExecuteReduction, Maximum, 0,         ARM_SIGNED | ARM_SWAP, ARM_HIGHEST},
  BOTH("addv",  ArmExecuteReduction, Binary,  GRAPH_INTEGER_ADD, 0),
  BOTH("addlv", ArmExecuteReduction, Binary,  GRAPH_INTEGER_ADD, 0),
  BOTH("maxp",  ArmExecutePairs,     Maximum, 0,                 0),
  BOTH("minp",  ArmExecutePairs,     Maximum, 0,                 ARM_SWAP),
  {NULL}};
/* clang-format on */
