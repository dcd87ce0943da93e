/* AArch64's operations on floats and doubles. */
#include "translate/armlanes.h"
#include "translate/armtables.h"
#include "translate/values.h"
#include <math.h>

static Value Unary(Machine *m, GraphOperation operation, int size, Value a)
{
  return ValueReal(m, operation, size, a, NO_VALUE, NO_VALUE);
}

static Value NegatedIf(Machine *m, bool negate, int size, Value a)
{
  return negate ? Unary(m, GRAPH_NEGATE, size, a) : a;
}

static Value Arithmetic(Machine *m, const ArmLane *l)
{
  const bool  swap = l->traits & ARM_SWAP;
  const Value r    = ValueReal(m, l->operation, l->size, swap ? l->b : l->a, swap ? l->a : l->b, NO_VALUE);

  return l->traits & ARM_ABSOLUTE ? Unary(m, GRAPH_fabs, l->size, r) : NegatedIf(m, l->traits & ARM_NEGATE, l->size, r);
}

/* A maximum or minimum that is a NaN if an operand is. */
static Value StrictExtremum(Machine *m, const ArmLane *l)
{
  return ValueSelect(m, ValueReal(m, GRAPH_UNORDERED, l->size, l->a, l->b, NO_VALUE),
                     ValueReal(m, GRAPH_ADD, l->size, l->a, l->b, NO_VALUE), Arithmetic(m, l));
}

static Value Compare(Machine *m, const ArmLane *l)
{
  const Value a    = l->traits & ARM_ABSOLUTE ? Unary(m, GRAPH_fabs, l->size, l->a) : l->a;
  const Value b    = l->traits & ARM_ABSOLUTE ? Unary(m, GRAPH_fabs, l->size, l->b) : l->b;
  const bool  swap = l->traits & ARM_SWAP;
  const Value r    = ValueReal(m, l->operation, l->size, swap ? b : a, swap ? a : b, NO_VALUE);

  return l->traits & ARM_NOT ? ValueNot(m, r) : r;
}

/* With two operands the old lane is the addend, or with ARM_SWAP a factor. */
static Value MultiplyAdd(Machine *m, const ArmLane *l)
{
  const bool  swap   = l->traits & ARM_SWAP;
  const Value addend = l->c != NO_VALUE ? l->c : swap ? l->b : l->old;

  return ValueReal(m, GRAPH_MULTIPLY_ADD, l->size, NegatedIf(m, l->traits & ARM_NEGATE, l->size, l->a),
                   swap ? l->old : l->b, NegatedIf(m, l->traits & ARM_DEDUCT, l->size, addend));
}

/* Pairs of lanes are complex numbers. This is lane i of the second operand, turned by the third's degrees. */
static Value Turned(Machine *m, const ArmLane *l)
{
  const ArmOperand *b     = &l->instruction->operands[2];
  const int         turns = (int)l->instruction->operands[3].bits / 90, part = l->index % 2;

  if (b->lane >= 0) return ArmStop(m, l->instruction), l->b;
  return NegatedIf(m, turns == 2 || turns == 1 + 2 * part, l->size, ArmRead(m, b, l->index ^ turns % 2));
}

static Value ComplexAdd(Machine *m, const ArmLane *l)
{
  return ValueReal(m, GRAPH_ADD, l->size, l->a, Turned(m, l), NO_VALUE);
}

static Value ComplexMultiplyAdd(Machine *m, const ArmLane *l)
{
  const ArmOperand *operands = l->instruction->operands;
  const Value       factor   = ArmRead(m, &operands[1], l->index / 2 * 2 + (int)operands[3].bits / 90 % 2);

  return ValueReal(m, GRAPH_MULTIPLY_ADD, l->size, factor, Turned(m, l), l->old);
}

static int SourceSize(const ArmLane *l)
{
  return l->instruction->operands[1].size;
}

static Value Resize(Machine *m, const ArmLane *l)
{
  return ValueFromDouble(m, ValueToDouble(m, l->a, SourceSize(l)), l->size);
}

/* Times 2 to the plus or minus the bits of a fixed-point number, if the instruction has them. */
static Value Scaled(Machine *m, const ArmLane *l, int sign, int size, Value a)
{
  const Value factor = ValueOfNumber(m, ldexp(1, sign * (int)l->instruction->operands[2].bits));

  return l->b == NO_VALUE ? a : ValueReal(m, GRAPH_MULTIPLY, size, a, ValueFromDouble(m, factor, size), NO_VALUE);
}

static Value FromInteger(Machine *m, const ArmLane *l)
{
  const Value integer = ValueTruncate(m, l->a, SourceSize(l));

  return Scaled(m, l, -1, l->size, ValueIntegerToReal(m, integer, SourceSize(l), l->traits & ARM_SIGNED, l->size));
}

/* It rounds as the parameter does. A NaN gives 0, and what does not fit gives the nearest integer that does. */
static Value ToInteger(Machine *m, const ArmLane *l)
{
  const GraphOperation rounding = (GraphOperation)l->instruction->opcode->parameter;
  const bool           isSigned = l->traits & ARM_SIGNED;
  const uint64_t       largest  = SizeMask(l->size) >> isSigned;
  const Value          limit = ValueOfNumber(m, (double)largest), half = ValueOfNumber(m, 0x1p63);
  Value x = Scaled(m, l, 1, 8, ValueToDouble(m, ValueTruncate(m, l->a, SourceSize(l)), SourceSize(l))), integer;

  if (rounding != GRAPH_trunc) x = ValueUnary(m, rounding, x);
  if (isSigned) x = ValueSelect(m, ValueBinary(m, GRAPH_UNORDERED, x, x), m->never, x);
  x = ValueBinary(m, GRAPH_fmax, x, ValueOfNumber(m, isSigned ? -(double)largest - 1 : 0));
  if (l->size < 8) return ValueUnary(m, GRAPH_DOUBLE_TO_INTEGER, ValueBinary(m, GRAPH_fmin, x, limit));
  integer = ValueUnary(m, GRAPH_DOUBLE_TO_INTEGER, x);
  if (!isSigned) {
    const Value rest = ValueUnary(m, GRAPH_DOUBLE_TO_INTEGER, ValueBinary(m, GRAPH_SUBTRACT, x, half));

    integer = ValueSelect(m, ValueBinary(m, GRAPH_LESS, x, half), integer, ValueOr(m, integer, rest));
  }
  return ValueSelect(m, ValueBinary(m, GRAPH_LESS, x, limit), integer, ValueOfBits(m, largest));
}

/* From the first lane to the last, as C adds. */
static void AddInOrder(Machine *m, const ArmInstruction *in)
{
  const ArmOperand *terms = &in->operands[2];
  Value             sum   = ArmRead(m, &in->operands[1], 0);

  for (int i = 0; i < terms->lanes; i++)
    sum = ValueSelect(m, ArmIsActive(m, in, i, terms->size),
                      ValueReal(m, GRAPH_ADD, terms->size, sum, ArmRead(m, terms, i), NO_VALUE), sum);
  ArmWrite(m, in, &in->operands[0], &sum);
}

/* clang-format off */
#define LANES(mnemonic, lane, operation, traits) {mnemonic, ArmExecuteLanes, lane, operation, (traits) | ARM_REAL}
/* In lanes, in pairs and across a vector. */
#define COMBINING(mnemonic, lane, operation, identity) \
  LANES(mnemonic, lane, operation, 0), {mnemonic "p", ArmExecutePairs, lane, operation, ARM_REAL}, \
  {mnemonic "v", ArmExecuteReduction, lane, operation, ARM_REAL, identity}
/* To a real, a signed integer and an unsigned one. */
#define ROUNDING(letter, operation) \
  LANES("frint" letter, Arithmetic, operation, 0), \
  {"fcvt" letter "s", ArmExecuteLanes, ToInteger, GRAPH_DOUBLE_TO_INTEGER, ARM_REAL | ARM_RESIZES | ARM_SIGNED, operation}, \
  {"fcvt" letter "u", ArmExecuteLanes, ToInteger, GRAPH_DOUBLE_TO_INTEGER, ARM_REAL | ARM_RESIZES, operation}

const ArmOpcode armRealOpcodes[] = {
  COMBINING("fadd",   Arithmetic,     GRAPH_ADD,  0),
  COMBINING("fmaxnm", Arithmetic,     GRAPH_fmax, ARM_ALL_ONES),
  COMBINING("fminnm", Arithmetic,     GRAPH_fmin, ARM_ALL_ONES),
  COMBINING("fmax",   StrictExtremum, GRAPH_fmax, ARM_LOWEST),
  COMBINING("fmin",   StrictExtremum, GRAPH_fmin, ARM_HIGHEST),
  {"fadda", AddInOrder, NULL, 0, ARM_REAL},
  LANES("fsub",  Arithmetic, GRAPH_SUBTRACT, 0),
  LANES("fsubr", Arithmetic, GRAPH_SUBTRACT, ARM_SWAP),
  LANES("fabd",  Arithmetic, GRAPH_SUBTRACT, ARM_ABSOLUTE),
  LANES("fmul",  Arithmetic, GRAPH_MULTIPLY, 0),
  LANES("fnmul", Arithmetic, GRAPH_MULTIPLY, ARM_NEGATE),
  LANES("fdiv",  Arithmetic, GRAPH_DIVIDE,   0),
  LANES("fdivr", Arithmetic, GRAPH_DIVIDE,   ARM_SWAP),
  LANES("fneg",  Arithmetic, GRAPH_NEGATE,   0),
  LANES("fabs",  Arithmetic, GRAPH_fabs,     0),
  LANES("fsqrt", Arithmetic, GRAPH_sqrt,     0),

  LANES("fmadd",  MultiplyAdd, 0, 0),
  LANES("fmsub",  MultiplyAdd, 0, ARM_NEGATE),
  LANES("fnmadd", MultiplyAdd, 0, ARM_NEGATE | ARM_DEDUCT),
  LANES("fnmsub", MultiplyAdd, 0, ARM_DEDUCT),
  LANES("fmla",   MultiplyAdd, 0, 0),
  LANES("fmls",   MultiplyAdd, 0, ARM_NEGATE),
  LANES("fnmla",  MultiplyAdd, 0, ARM_NEGATE | ARM_DEDUCT),
  LANES("fnmls",  MultiplyAdd, 0, ARM_DEDUCT),
  LANES("fmad",   MultiplyAdd, 0, ARM_SWAP),
  LANES("fmsb",   MultiplyAdd, 0, ARM_SWAP | ARM_NEGATE),
  LANES("fnmad",  MultiplyAdd, 0, ARM_SWAP | ARM_NEGATE | ARM_DEDUCT),
  LANES("fnmsb",  MultiplyAdd, 0, ARM_SWAP | ARM_DEDUCT),
  LANES("fcadd",  ComplexAdd,         0, 0),
  LANES("fcmla",  ComplexMultiplyAdd, 0, 0),

  LANES("fcmp",   Compare, GRAPH_EQUAL,      ARM_NO_RESULT | ARM_SETS_FLAGS),
  LANES("fcmpe",  Compare, GRAPH_EQUAL,      ARM_NO_RESULT | ARM_SETS_FLAGS),
  LANES("fccmp",  Compare, GRAPH_EQUAL,      ARM_NO_RESULT | ARM_SETS_FLAGS),
  LANES("fccmpe", Compare, GRAPH_EQUAL,      ARM_NO_RESULT | ARM_SETS_FLAGS),
  LANES("fcmeq",  Compare, GRAPH_EQUAL,      0),
  LANES("fcmne",  Compare, GRAPH_EQUAL,      ARM_NOT),
  LANES("fcmuo",  Compare, GRAPH_UNORDERED,  0),
  LANES("fcmlt",  Compare, GRAPH_LESS,       0),
  LANES("fcmgt",  Compare, GRAPH_LESS,       ARM_SWAP),
  LANES("facgt",  Compare, GRAPH_LESS,       ARM_SWAP | ARM_ABSOLUTE),
  LANES("fcmle",  Compare, GRAPH_LESS_EQUAL, 0),
  LANES("fcmge",  Compare, GRAPH_LESS_EQUAL, ARM_SWAP),
  LANES("facge",  Compare, GRAPH_LESS_EQUAL, ARM_SWAP | ARM_ABSOLUTE),

  ROUNDING("z", GRAPH_trunc),
  ROUNDING("m", GRAPH_floor),
  ROUNDING("p", GRAPH_ceil),
  ROUNDING("a", GRAPH_round),
  ROUNDING("n", GRAPH_rint),
  LANES("frinti", Arithmetic,  GRAPH_rint, 0),
  LANES("frintx", Arithmetic,  GRAPH_rint, 0),
  LANES("fcvt",   Resize,      0,          ARM_RESIZES),
  LANES("fcvtl",  Resize,      0,          ARM_RESIZES),
  LANES("fcvtn",  Resize,      0,          ARM_RESIZES),
  LANES("scvtf",  FromInteger, 0,          ARM_RESIZES | ARM_SIGNED),
  LANES("ucvtf",  FromInteger, 0,          ARM_RESIZES),
  {NULL}};
/* clang-format on */
