/* The instructions of SSE, AVX and AVX-512 that compute, lane by lane. */
#include "translate/values.h"
#include "translate/x86operands.h"

#define VARIANT (i->operation->variant)

/* Beside the graph's operations. */
enum {
  MINIMUM = NUM_GRAPH_OPERATIONS,
  MAXIMUM,
  SCALE,
  AND_NOT,
  ABSOLUTE,
  RECIPROCAL,
  RECIPROCAL_ROOT,
  ROTATE_LEFT,
  ROTATE_RIGHT,
  OPERATION = 255
};
enum {
  SIGNED          = 1 << 8,
  ALTERNATES      = 1 << 9,
  NEGATES_PRODUCT = 1 << 10,
  NEGATES_TERM    = 1 << 11,
  HALVES          = 1 << 12,
  HIGH            = 1 << 13,
  TRUNCATES       = 1 << 14,
  EACH_LANE       = 1 << 15
};

static int CountLanes(const X86Instruction *i, int size)
{
  return i->isScalar ? 1 : i->operands[0].size / size;
}

static void Finish(Machine *m, const X86Instruction *i, int size, const Value lanes[])
{
  X86WriteLanes(m, i, size, CountLanes(i, size), lanes, X86Source(i, 1));
}

/* The minimum and the maximum give their second operand for a NaN. */
static Value ComputeReal(Machine *m, int operation, int size, Value a, Value b)
{
  const Value one = ValueFromDouble(m, ValueOfNumber(m, 1), size);

  if (operation == MINIMUM) return ValueSelect(m, ValueReal(m, GRAPH_LESS, size, a, b, NO_VALUE), a, b);
  if (operation == MAXIMUM) return ValueSelect(m, ValueReal(m, GRAPH_LESS, size, b, a, NO_VALUE), a, b);
  if (operation == SCALE)
    return ValueReal(m, GRAPH_ldexp, size, a, X86ToInteger(m, ValueUnary(m, GRAPH_floor, ValueToDouble(m, b, size)), 8),
                     NO_VALUE);
  if (operation == GRAPH_sqrt || operation == RECIPROCAL_ROOT)
    b = ValueReal(m, GRAPH_sqrt, size, b, NO_VALUE, NO_VALUE);
  if (operation == RECIPROCAL || operation == RECIPROCAL_ROOT)
    return ValueReal(m, GRAPH_DIVIDE, size, one, b, NO_VALUE);
  return operation == GRAPH_sqrt ? b : ValueReal(m, operation, size, a, b, NO_VALUE);
}

/* An estimate of a reciprocal is taken to be exact: compilers refine it. */
static void Real(Machine *m, const X86Instruction *i)
{
  Value lanes[MAX_LANES];

  for (int l = 0; l < CountLanes(i, i->size); l++) {
    const Value a = X86ReadLane(m, X86Source(i, 1), i->size, l), b = X86ReadLane(m, X86Source(i, 0), i->size, l);

    lanes[l] = ComputeReal(m, VARIANT & ALTERNATES && l % 2 == 0 ? GRAPH_SUBTRACT : VARIANT & OPERATION, i->size, a, b);
  }
  Finish(m, i, i->size, lanes);
}

/* The digits of the name are the operands of a b + c. */
static void MultiplyAdd(Machine *m, const X86Instruction *i)
{
  const int order[3] = {i->immediate / 100, i->immediate / 10 % 10, i->immediate % 10};
  Value     lanes[MAX_LANES], x[3];

  for (int l = 0; l < CountLanes(i, i->size); l++) {
    for (int k = 0; k < 3; k++)
      x[k] = ValueToDouble(m, X86ReadLane(m, &i->operands[order[k] - 1], i->size, l), i->size);
    if (VARIANT & NEGATES_PRODUCT) x[0] = ValueUnary(m, GRAPH_NEGATE, x[0]);
    if (!!(VARIANT & NEGATES_TERM) != (VARIANT & ALTERNATES && l % 2 == 0)) x[2] = ValueUnary(m, GRAPH_NEGATE, x[2]);
    lanes[l] = ValueFromDouble(m, ValueReal(m, GRAPH_MULTIPLY_ADD, 8, x[0], x[1], x[2]), i->size);
  }
  X86WriteLanes(m, i, i->size, CountLanes(i, i->size), lanes, &i->operands[0]);
}

/* Of neighbours: in each 16 bytes, those of the first source and then those of the second. */
static void Horizontal(Machine *m, const X86Instruction *i)
{
  const int size = i->size, per = 16 / size;
  Value     lanes[MAX_LANES];

  for (int l = 0; l < CountLanes(i, size); l++) {
    const X86Operand *source = X86Source(i, l % per < per / 2);
    const int         first  = l / per * per + 2 * l % per;
    const Value       a = X86ReadLane(m, source, size, first), b = X86ReadLane(m, source, size, first + 1);

    lanes[l] = VARIANT >= GRAPH_INTEGER_ADD ? ValueBinary(m, VARIANT, a, b) : ComputeReal(m, VARIANT, size, a, b);
  }
  Finish(m, i, size, lanes);
}

static void Round(Machine *m, const X86Instruction *i)
{
  static const GraphOperation directions[] = {GRAPH_rint, GRAPH_floor, GRAPH_ceil, GRAPH_trunc};
  Value                       lanes[MAX_LANES];

  if (i->immediate >> 4) X86Unsupported(m, i);
  for (int l = 0; l < CountLanes(i, i->size); l++)
    lanes[l] = ValueReal(m, directions[i->immediate & 4 ? 0 : i->immediate & 3], i->size,
                         X86ReadLane(m, X86Source(i, 0), i->size, l), NO_VALUE, NO_VALUE);
  Finish(m, i, i->size, lanes);
}

/* AVX-512's minimum or maximum, which skips a NaN. Compilers take it for its control of the sign. */
static void Range(Machine *m, const X86Instruction *i)
{
  Value lanes[MAX_LANES];

  if (i->immediate & 2) X86Unsupported(m, i);
  for (int l = 0; l < CountLanes(i, i->size); l++) {
    const Value a = X86ReadLane(m, X86Source(i, 1), i->size, l), b = X86ReadLane(m, X86Source(i, 0), i->size, l);
    const int   sign = i->immediate >> 2 & 3;

    lanes[l] = ValueReal(m, i->immediate & 1 ? GRAPH_fmax : GRAPH_fmin, i->size, a, b, NO_VALUE);
    if (sign != 1)
      lanes[l] = ValueReal(m, GRAPH_copysign, i->size, lanes[l],
                           sign == 0   ? a
                           : sign == 2 ? m->never
                                       : m->always,
                           NO_VALUE);
  }
  Finish(m, i, i->size, lanes);
}

/* What does not fit in an unsigned integer gives all ones. */
static Value ToInteger(Machine *m, Value number, int size, int variant)
{
  if (!(variant & TRUNCATES)) number = ValueUnary(m, GRAPH_rint, number);
  if (variant & SIGNED) return X86ToInteger(m, number, size);
  const Value half = ValueOfNumber(m, 0x1p63), end = ValueOfNumber(m, size == 8 ? 0x1p64 : 0x1p32);
  const Value fits =
      ValueAnd(m, ValueBinary(m, GRAPH_LESS, ValueOfNumber(m, -1), number), ValueBinary(m, GRAPH_LESS, number, end));
  const Value large = ValueWith(m, GRAPH_INTEGER_SUBTRACT,
                                X86ToInteger(m, ValueBinary(m, GRAPH_SUBTRACT, number, half), 8), (uint64_t)1 << 63);
  const Value small = size == 8 ? ValueBinary(m, GRAPH_LESS, number, half) : m->always;

  return ValueSelect(m, fits, ValueSelect(m, small, X86ToInteger(m, number, 8), large), m->always);
}

/* Lanes have the sizes of the name, with a minus for integers; a scalar integer has that of its operand. */
#define CONVERSION(from, to) (((from) + 8) | ((to) + 8) << 16)

static void Convert(Machine *m, const X86Instruction *i)
{
  const X86Operand *source = X86Source(i, 0), *target = &i->operands[0];
  const int         from = (VARIANT & 31) - 8, to = (VARIANT >> 16) - 8;
  const bool        isScalar = i->size;
  const int         fromSize = from > 0   ? from
                               : isScalar ? source->size
                                          : -from,
            toSize           = to > 0     ? to
                               : isScalar ? target->size
                                          : -to;
  const int sourceBytes      = source->broadcasts ? source->broadcasts * fromSize : source->size;
  const int count            = isScalar                                         ? 1
                               : sourceBytes / fromSize < target->size / toSize ? sourceBytes / fromSize
                                                                                : target->size / toSize;
  Value     lanes[MAX_LANES];

  for (int l = 0; l < count; l++) {
    const Value x = X86ReadLane(m, source, fromSize, l);

    if (from < 0) lanes[l] = ValueIntegerToReal(m, x, fromSize, VARIANT & SIGNED, toSize);
    else if (to > 0) lanes[l] = ValueFromDouble(m, ValueToDouble(m, x, fromSize), toSize);
    else lanes[l] = ToInteger(m, ValueToDouble(m, x, fromSize), toSize, VARIANT);
  }
  X86WriteLanes(m, i, toSize, count, lanes, isScalar ? X86Source(i, 1) : NULL);
}

static Value ShiftLane(Machine *m, GraphOperation operation, Value a, Value count, int size)
{
  const Value fits = ValueWith(m, GRAPH_UNSIGNED_LESS, count, 8 * size);

  if (operation != GRAPH_SIGNED_SHIFT_RIGHT) return ValueSelect(m, fits, ValueBinary(m, operation, a, count), m->never);
  return ValueBinary(m, operation, ValueSignExtend(m, a, size), ValueSelect(m, fits, count, ValueOfBits(m, 63)));
}

static Value RotateLane(Machine *m, Value a, Value count, int size, bool left)
{
  const Value back = ValueBinary(m, GRAPH_INTEGER_SUBTRACT, m->never, count);
  const Value up   = ValueWith(m, GRAPH_AND, left ? count : back, 8 * size - 1),
              down = ValueWith(m, GRAPH_AND, left ? back : count, 8 * size - 1);

  return ValueOr(m, ValueBinary(m, GRAPH_SHIFT_LEFT, a, up), ValueBinary(m, GRAPH_UNSIGNED_SHIFT_RIGHT, a, down));
}

/* The count is an immediate, or the first word of a vector, or each lane's own. */
static void Shift(Machine *m, const X86Instruction *i)
{
  const int operation = VARIANT & OPERATION;
  Value     lanes[MAX_LANES];

  for (int l = 0; l < CountLanes(i, i->size); l++) {
    const Value a     = X86ReadLane(m, X86Source(i, i->immediate < 0), i->size, l);
    const Value count = i->immediate >= 0     ? ValueOfBits(m, i->immediate)
                        : VARIANT & EACH_LANE ? X86ReadLane(m, X86Source(i, 0), i->size, l)
                                              : X86ReadLane(m, X86Source(i, 0), 8, 0);

    lanes[l] = operation >= ROTATE_LEFT ? RotateLane(m, a, count, i->size, operation == ROTATE_LEFT)
                                        : ShiftLane(m, operation, a, count, i->size);
  }
  X86WriteLanes(m, i, i->size, CountLanes(i, i->size), lanes, NULL);
}

static Value ComputeInteger(Machine *m, int variant, int size, Value a, Value b)
{
  const int operation = variant & OPERATION, width = variant & HALVES ? size / 2 : size;
  Value (*const extend)(Machine *, Value, int) = variant & SIGNED ? ValueSignExtend : ValueTruncate;
  const Value x = extend(m, a, width), y = extend(m, b, width);

  if (operation == AND_NOT) return ValueAnd(m, ValueNot(m, a), b);
  if (operation == ABSOLUTE)
    return ValueSelect(m, ValueWith(m, GRAPH_SIGNED_LESS, y, 0), ValueBinary(m, GRAPH_INTEGER_SUBTRACT, m->never, y),
                       b);
  if (variant & HIGH) return ValueExtract(m, ValueBinary(m, operation, x, y), size, size);
  if (operation != MINIMUM && operation != MAXIMUM) return ValueBinary(m, operation, x, y);
  const Value less = ValueBinary(m, variant & SIGNED ? GRAPH_SIGNED_LESS : GRAPH_UNSIGNED_LESS, x, y);

  return operation == MINIMUM ? ValueSelect(m, less, a, b) : ValueSelect(m, less, b, a);
}

static void Integer(Machine *m, const X86Instruction *i)
{
  Value lanes[MAX_LANES];

  for (int l = 0; l < CountLanes(i, i->size); l++) {
    const Value a = X86ReadLane(m, X86Source(i, 1), i->size, l);

    lanes[l] = ComputeInteger(m, VARIANT, i->size, a, X86ReadLane(m, X86Source(i, 0), i->size, l));
  }
  Finish(m, i, i->size, lanes);
}

/* Bit 4 a + 2 b + c of the table is the result. */
static Value ApplyTable(Machine *m, int table, int count, const Value x[])
{
  const int half = 1 << count >> 1, all = (1 << half) - 1, low = table & all, high = table >> half & all;

  if (!count) return table & 1 ? m->always : m->never;
  const Value without = ApplyTable(m, low, count - 1, x + 1);

  if (low == high) return without;
  if ((low ^ high) == all) return ValueBinary(m, GRAPH_XOR, x[0], without);
  const Value with = ApplyTable(m, high, count - 1, x + 1);

  if (high == all) return ValueOr(m, x[0], without);
  if (low == all) return ValueOr(m, ValueNot(m, x[0]), with);
  return ValueOr(m, ValueAnd(m, x[0], with), ValueAnd(m, ValueNot(m, x[0]), without));
}

/* An operand that is known or is a condition goes first, so that the others stay whole. */
static Value ApplyLogic(Machine *m, int table, const Value x[3])
{
  int first = 0, turned = 0;

  /* Beside two constants, each bit of an operand is kept, cleared, set or flipped. */
  for (int k = 0; k < 3; k++) {
    Value y[3] = {x[0], x[1], x[2]}, ends[2];

    if (!ValueIsKnown(m, x[(k + 1) % 3], NULL) || !ValueIsKnown(m, x[(k + 2) % 3], NULL)) continue;
    for (int bit = 0; bit < 2; bit++) y[k] = bit ? m->always : m->never, ends[bit] = ApplyTable(m, table, 3, y);
    const Value matters = ValueBinary(m, GRAPH_XOR, ends[0], ends[1]), flipped = ValueAnd(m, matters, ends[0]);

    return ValueOr(m, ValueAnd(m, ValueBinary(m, GRAPH_XOR, x[k], flipped), matters),
                   ValueAnd(m, ends[0], ValueNot(m, matters)));
  }

  for (int k = 2; k >= 0; k--)
    if (ValueIsKnown(m, x[k], NULL) || GraphIsMask(m->graph, x[k])) first = k;
  for (int row = 0; row < 8; row++) turned |= (table >> row & 1) << ((row << first | row >> (3 - first)) & 7);
  return ApplyTable(m, turned, 3, (Value[]){x[first], x[(first + 1) % 3], x[(first + 2) % 3]});
}

/* On whole words, unless lanes matter. */
static void Bitwise(Machine *m, const X86Instruction *i)
{
  const int size = i->mask || X86Source(i, 0)->broadcasts ? i->size : 8;
  Value     lanes[MAX_LANES], x[3];

  for (int l = 0; l < CountLanes(i, size); l++) {
    for (int k = !!VARIANT; k < 3; k++) x[k] = X86ReadLane(m, X86Source(i, 2 - k), size, l);
    lanes[l] = VARIANT ? ComputeInteger(m, VARIANT, size, x[1], x[2]) : ApplyLogic(m, i->immediate, x);
  }
  Finish(m, i, size, lanes);
}

static void MultiplyAddPairs(Machine *m, const X86Instruction *i)
{
  Value lanes[MAX_LANES], products[2];

  for (int l = 0; l < CountLanes(i, 4); l++) {
    for (int k = 0; k < 2; k++) {
      const Value a = X86ReadLane(m, X86Source(i, 1), 2, 2 * l + k);

      products[k] =
          ComputeInteger(m, GRAPH_INTEGER_MULTIPLY | SIGNED, 2, a, X86ReadLane(m, X86Source(i, 0), 2, 2 * l + k));
    }
    lanes[l] = ValueBinary(m, GRAPH_INTEGER_ADD, products[0], products[1]);
  }
  Finish(m, i, 4, lanes);
}

/* Signed lanes of both sources, clamped to half their size. */
static void Pack(Machine *m, const X86Instruction *i)
{
  const int     size = i->size, per = 16 / size;
  const int64_t most = SizeMask(size) >> !!(VARIANT & SIGNED), least = VARIANT & SIGNED ? -most - 1 : 0;
  Value         lanes[MAX_LANES];

  for (int l = 0; l < CountLanes(i, size); l++) {
    const Value x = ValueSignExtend(
        m, X86ReadLane(m, X86Source(i, l % per < per / 2), 2 * size, l / per * per / 2 + l % (per / 2)), 2 * size);

    lanes[l] = ComputeInteger(m, MINIMUM | SIGNED, 8, ComputeInteger(m, MAXIMUM | SIGNED, 8, x, ValueOfBits(m, least)),
                              ValueOfBits(m, most));
  }
  Finish(m, i, size, lanes);
}

#define REAL(name, execute, variant) \
  { \
    name, execute, variant, SUFFIX_REAL \
  }
#define INTEGER(name, execute, variant) \
  { \
    name, execute, variant, SUFFIX_INTEGER \
  }
#define FUSED(name, variant) \
  { \
    name, MultiplyAdd, variant, SUFFIX_ORDER \
  }
#define BITWISE(name, variant) \
  REAL(name, Bitwise, variant), INTEGER("p" name, Bitwise, variant), \
  { \
    "p" name, Bitwise, variant, .size = 8 \
  }
#define SHIFT(name, variant) INTEGER(name, Shift, variant), INTEGER(name "v", Shift, (variant) | EACH_LANE)
#define PACKED(name, from, to, flags) \
  { \
    "cvt" name, Convert, CONVERSION(from, to) | (flags) \
  }
#define SCALAR(name, from, to, flags) \
  { \
    "cvt" name, Convert, CONVERSION(from, to) | (flags), .size = 1 \
  }
#define TO_INTEGER(KIND, name, from, to, flags) \
  KIND(name, from, to, flags), KIND("t" name, from, to, (flags) | TRUNCATES)

// clang-format off
const X86Operation x86ArithmeticOperations[] = {
  REAL("add", Real, GRAPH_ADD), REAL("sub", Real, GRAPH_SUBTRACT), REAL("mul", Real, GRAPH_MULTIPLY),
  REAL("div", Real, GRAPH_DIVIDE), REAL("min", Real, MINIMUM), REAL("max", Real, MAXIMUM), REAL("sqrt", Real, GRAPH_sqrt),
  REAL("addsub", Real, GRAPH_ADD | ALTERNATES), REAL("hadd", Horizontal, GRAPH_ADD), REAL("hsub", Horizontal, GRAPH_SUBTRACT),
  REAL("rcp", Real, RECIPROCAL), REAL("rsqrt", Real, RECIPROCAL_ROOT),
  REAL("rcp14", Real, RECIPROCAL), REAL("rsqrt14", Real, RECIPROCAL_ROOT),
  REAL("round", Round, 0), REAL("rndscale", Round, 0), REAL("range", Range, 0), REAL("scalef", Real, SCALE),
  FUSED("fmadd", 0), FUSED("fmsub", NEGATES_TERM), FUSED("fnmadd", NEGATES_PRODUCT),
  FUSED("fnmsub", NEGATES_PRODUCT | NEGATES_TERM), FUSED("fmaddsub", ALTERNATES), FUSED("fmsubadd", ALTERNATES | NEGATES_TERM),

  BITWISE("and", GRAPH_AND), BITWISE("andn", AND_NOT), BITWISE("or", GRAPH_OR), BITWISE("xor", GRAPH_XOR),
  INTEGER("pternlog", Bitwise, 0),

  SCALAR("ss2sd", 4, 8, 0),         SCALAR("sd2ss", 8, 4, 0),        PACKED("ps2pd", 4, 8, 0),   PACKED("pd2ps", 8, 4, 0),
  SCALAR("si2sd", -1, 8, SIGNED),   SCALAR("si2ss", -1, 4, SIGNED),  SCALAR("usi2sd", -1, 8, 0), SCALAR("usi2ss", -1, 4, 0),
  PACKED("dq2pd", -4, 8, SIGNED),   PACKED("dq2ps", -4, 4, SIGNED),  PACKED("udq2pd", -4, 8, 0), PACKED("udq2ps", -4, 4, 0),
  PACKED("qq2pd", -8, 8, SIGNED),   PACKED("qq2ps", -8, 4, SIGNED),  PACKED("uqq2pd", -8, 8, 0), PACKED("uqq2ps", -8, 4, 0),
  TO_INTEGER(SCALAR, "sd2si", 8, -1, SIGNED), TO_INTEGER(SCALAR, "sd2usi", 8, -1, 0),
  TO_INTEGER(SCALAR, "ss2si", 4, -1, SIGNED), TO_INTEGER(SCALAR, "ss2usi", 4, -1, 0),
  TO_INTEGER(PACKED, "pd2dq", 8, -4, SIGNED), TO_INTEGER(PACKED, "pd2udq", 8, -4, 0),
  TO_INTEGER(PACKED, "ps2dq", 4, -4, SIGNED), TO_INTEGER(PACKED, "ps2udq", 4, -4, 0),
  TO_INTEGER(PACKED, "pd2qq", 8, -8, SIGNED), TO_INTEGER(PACKED, "pd2uqq", 8, -8, 0),
  TO_INTEGER(PACKED, "ps2qq", 4, -8, SIGNED), TO_INTEGER(PACKED, "ps2uqq", 4, -8, 0),

  INTEGER("padd", Integer, GRAPH_INTEGER_ADD),       INTEGER("psub", Integer, GRAPH_INTEGER_SUBTRACT),
  INTEGER("phadd", Horizontal, GRAPH_INTEGER_ADD),   INTEGER("pabs", Integer, ABSOLUTE | SIGNED),
  INTEGER("pmins", Integer, MINIMUM | SIGNED),       INTEGER("pminu", Integer, MINIMUM),
  INTEGER("pmaxs", Integer, MAXIMUM | SIGNED),       INTEGER("pmaxu", Integer, MAXIMUM),
  INTEGER("pmull", Integer, GRAPH_INTEGER_MULTIPLY), {"pmaddwd", MultiplyAddPairs},
  {"pmuludq", Integer, GRAPH_INTEGER_MULTIPLY | HALVES, .size = 8},
  {"pmuldq", Integer, GRAPH_INTEGER_MULTIPLY | HALVES | SIGNED, .size = 8},
  {"pmulhuw", Integer, GRAPH_INTEGER_MULTIPLY | HIGH, .size = 2},
  {"pmulhw", Integer, GRAPH_INTEGER_MULTIPLY | HIGH | SIGNED, .size = 2},
  SHIFT("psll", GRAPH_SHIFT_LEFT), SHIFT("psrl", GRAPH_UNSIGNED_SHIFT_RIGHT), SHIFT("psra", GRAPH_SIGNED_SHIFT_RIGHT),
  SHIFT("prol", ROTATE_LEFT), SHIFT("pror", ROTATE_RIGHT),
  {"packssdw", Pack, SIGNED, .size = 2}, {"packusdw", Pack, .size = 2},
  {"packsswb", Pack, SIGNED, .size = 1}, {"packuswb", Pack, .size = 1},
  {NULL}
};
// clang-format on
