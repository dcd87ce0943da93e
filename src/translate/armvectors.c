/* AArch64's instructions that move lanes about, and SVE's that make predicates and count lanes. */
#include "translate/access.h"
#include "translate/armlanes.h"
#include "translate/armtables.h"
#include "translate/values.h"

/* Lane i of the first operand, and after its lanes those of the second. */
static Value ReadJoined(Machine *m, const ArmLane *l, int i)
{
  const ArmOperand *sources = &l->instruction->operands[1];

  return ArmRead(m, &sources[i / sources->lanes], i % sources->lanes);
}

static int NumLanes(const ArmLane *l)
{
  return l->instruction->operands[0].lanes;
}

static int Parameter(const ArmLane *l)
{
  return l->instruction->opcode->parameter;
}

/* For these four, the parameter chooses the lower or the upper half of the lanes, or the even or the odd ones. */
static Value Zip(Machine *m, const ArmLane *l)
{
  return ReadJoined(m, l, l->index % 2 * NumLanes(l) + (Parameter(l) * NumLanes(l) + l->index) / 2);
}

static Value Unzip(Machine *m, const ArmLane *l)
{
  return ReadJoined(m, l, 2 * l->index + Parameter(l));
}

static Value Transpose(Machine *m, const ArmLane *l)
{
  return ReadJoined(m, l, l->index % 2 * NumLanes(l) + l->index / 2 * 2 + Parameter(l));
}

static Value Unpack(Machine *m, const ArmLane *l)
{
  const Value lane = ReadJoined(m, l, Parameter(l) * NumLanes(l) + l->index);

  return l->traits & ARM_SIGNED ? ValueSignExtend(m, lane, l->size / 2) : lane;
}

/* Within each run of as many bytes as the parameter says, or else throughout. */
static Value Reverse(Machine *m, const ArmLane *l)
{
  if (l->instruction->operands[0].kind <= ARM_ZERO) return ArmStop(m, l->instruction), l->a;
  return ReadJoined(m, l, Parameter(l) ? l->index ^ (Parameter(l) / l->size - 1) : NumLanes(l) - 1 - l->index);
}

static Value InsertFirst(Machine *m, const ArmLane *l)
{
  return l->index ? ArmRead(m, &l->instruction->operands[0], l->index - 1) : l->a;
}

/* Result byte i is byte from[i] of the registers, or 0 beyond them. It moves them in the largest pieces that it can, so
   that numbers stay whole. */
static void MoveBytes(Machine *m, const ArmInstruction *in, const ArmOperand registers[], int count, const int from[])
{
  const int  bytes = in->operands[0].lanes * in->operands[0].size, each = registers->lanes * registers->size;
  int        size = 8;
  Value      lanes[ARM_MAX_BYTES];
  ArmOperand result;

  for (int i = 0; i < bytes; i++)
    while (from[i] % size != i % size || from[i] - i % size != from[i - i % size]) size /= 2;
  result = ArmRecast(&in->operands[0], 0, size);
  for (int i = 0, at = 0; at < bytes; i++, at += size) {
    lanes[i] = m->never;
    if (from[at] < count * each) {
      const ArmOperand source = ArmRecast(&registers[from[at] / each], 0, size);

      lanes[i] = ArmRead(m, &source, from[at] % each / size);
    }
  }
  ArmWrite(m, in, &result, lanes);
}

static void ExtractBytes(Machine *m, const ArmInstruction *in)
{
  const ArmOperand *a = &in->operands[1], pair[] = {*a, a->count > 1 ? ArmRecast(a, 1, 1) : a[1]};
  const int         first = (int)in->operands[in->numOperands - 1].bits;
  int               from[ARM_MAX_BYTES];

  for (int i = 0; i < ARM_MAX_BYTES; i++) from[i] = i + (first < a->lanes ? first : 0);
  MoveBytes(m, in, pair, 2, from);
}

static void LookUpLanes(Machine *m, const ArmInstruction *in)
{
  const ArmOperand *list = &in->operands[1], *indices = &in->operands[2];
  const int         size = list->size, end = list->count * list->lanes;
  ArmOperand        registers[4];
  int               from[ARM_MAX_BYTES] = {0};

  for (int k = 0; k < 4; k++) registers[k] = ArmRecast(list, k, size);
  for (int i = 0; i < indices->lanes; i++) {
    uint64_t index;

    if (!AccessRequireKnown(m, ArmRead(m, indices, i), &index)) return;
    for (int j = 0; j < size; j++)
      from[i * size + j] = index < (uint64_t)end ? (int)index * size + j : (end + i) * size + j;
  }
  MoveBytes(m, in, registers, list->count, from);
}

static void SelectLanes(Machine *m, const ArmInstruction *in)
{
  const ArmOperand *operands = in->operands;
  Value             lanes[ARM_MAX_BYTES];

  for (int i = 0; i < operands->lanes; i++)
    lanes[i] =
        ValueSelect(m, ArmIsActive(m, in, i, operands->size), ArmRead(m, &operands[1], i), ArmRead(m, &operands[2], i));
  ArmWrite(m, in, operands, lanes);
}

/* If no lane is active: the first of two operands, or the last lane of one. */
static void LastActiveLane(Machine *m, const ArmInstruction *in)
{
  const ArmOperand *source = &in->operands[in->numOperands - 1];
  Value             last   = ValueTruncate(m, ArmRead(m, &in->operands[1], source->lanes - 1), source->size);

  if (in->operands[0].kind == ARM_SVE) return ArmStop(m, in);
  for (int i = 0; i < source->lanes; i++)
    last = ValueSelect(m, ArmIsActive(m, in, i, source->size), ArmRead(m, source, i), last);
  ArmWrite(m, in, &in->operands[0], &last);
}

static Value Series(Machine *m, const ArmLane *l)
{
  return ValueBinary(m, GRAPH_INTEGER_ADD, l->a, ValueWith(m, GRAPH_INTEGER_MULTIPLY, l->b, l->index));
}

/* The lanes of `size` that the pattern in the second operand takes. */
static int CountPattern(const ArmInstruction *in, int size)
{
  const int all = in->vectorBytes / size, pattern = in->numOperands > 1 ? (int)in->operands[1].bits : ARM_PATTERN_ALL;

  if (pattern == ARM_PATTERN_ALL) return all;
  if (pattern == ARM_PATTERN_POWER) return 1 << (31 - __builtin_clz(all));
  if (pattern > ARM_PATTERN_POWER) return all - all % (pattern == ARM_PATTERN_FOURS ? 4 : 3);
  return pattern <= all ? pattern : 0;
}

static Value InPattern(Machine *m, const ArmLane *l)
{
  return Parameter(l) && l->index < CountPattern(l->instruction, l->size) ? m->always : m->never;
}

/* While a + index < b, or <= with ARM_NOT. */
static Value While(Machine *m, const ArmLane *l)
{
  const Value room = ValueBinary(m, GRAPH_INTEGER_SUBTRACT, l->b, l->a), index = ValueOfBits(m, l->index);

  if (!(l->traits & ARM_NOT))
    return ValueAnd(m, ValueBinary(m, l->operation, l->a, l->b), ValueBinary(m, GRAPH_UNSIGNED_LESS, index, room));
  return ValueNot(
      m, ValueOr(m, ValueBinary(m, l->operation, l->b, l->a), ValueBinary(m, GRAPH_UNSIGNED_LESS, room, index)));
}

/* While the lanes at address a do not reach those at b; with ARM_ABSOLUTE, nor the other way round. */
static Value WhileApart(Machine *m, const ArmLane *l)
{
  const Value before = ValueBinary(m, GRAPH_UNSIGNED_LESS, l->a, l->b);
  const Value behind = l->traits & ARM_ABSOLUTE ? ValueBinary(m, GRAPH_INTEGER_SUBTRACT, l->a, l->b) : m->never;
  const Value bytes  = ValueSelect(m, before, ValueBinary(m, GRAPH_INTEGER_SUBTRACT, l->b, l->a), behind);
  const Value lanes  = ValueWith(m, GRAPH_UNSIGNED_SHIFT_RIGHT, bytes, __builtin_ctz(l->size));

  return ValueOr(m, ValueWith(m, GRAPH_INTEGER_EQUAL, lanes, 0),
                 ValueBinary(m, GRAPH_UNSIGNED_LESS, ValueOfBits(m, l->index), lanes));
}

static void TestPredicate(Machine *m, const ArmInstruction *in)
{
  Value active[ARM_MAX_BYTES], lanes[ARM_MAX_BYTES];

  for (int i = 0; i < in->vectorBytes; i++)
    active[i] = ArmRead(m, &in->operands[0], i), lanes[i] = ArmRead(m, &in->operands[1], i);
  ArmTestLanes(m, in->vectorBytes, active, lanes);
}

/* Of lanes as large as the parameter, or without one of the true lanes of a predicate. The operation, if there is one,
   applies the count to the old lane; with ARM_ABSOLUTE it stops at 0. */
static Value CountLanes(Machine *m, const ArmLane *l)
{
  const ArmInstruction *in        = l->instruction;
  const ArmOperand     *predicate = &in->operands[1];
  Value count = ValueOfBits(m, Parameter(l) ? (uint64_t)in->multiplier * CountPattern(in, Parameter(l)) : 0);

  for (int i = 0; !Parameter(l) && i < predicate->lanes; i++)
    count = ValueBinary(m, GRAPH_INTEGER_SUBTRACT, count,
                        ValueAnd(m, ArmIsActive(m, in, i, predicate->size), ArmRead(m, predicate, i)));
  if (!l->operation) return count;
  if (l->traits & ARM_ABSOLUTE)
    count = ValueSelect(m, ValueBinary(m, GRAPH_UNSIGNED_LESS, l->old, count), l->old, count);
  return ValueBinary(m, l->operation, l->old, count);
}

/* Its predicate chooses what is counted, and not what is written. */
static void CountActive(Machine *m, const ArmInstruction *in)
{
  const Value count = CountLanes(m, &(ArmLane){in});

  ArmWrite(m, in, &in->operands[0], &count);
}

/* The parameter is 8 for the length of a predicate. */
static Value AddLengths(Machine *m, const ArmLane *l)
{
  const Value bytes = ValueWith(m, GRAPH_INTEGER_MULTIPLY, l->b, l->instruction->vectorBytes / Parameter(l));

  return ValueBinary(m, GRAPH_INTEGER_ADD, l->a, bytes);
}

/* clang-format off */
#define LANES(mnemonic, ...) {mnemonic, ArmExecuteLanes, __VA_ARGS__}
#define HALVES(mnemonic, lower, upper, lane, traits) \
  LANES(mnemonic lower, lane, 0, traits, 0), LANES(mnemonic upper, lane, 0, traits, 1)
#define COUNTING(mnemonic, operation, traits) \
  LANES(mnemonic "b", CountLanes, operation, traits, 1), LANES(mnemonic "h", CountLanes, operation, traits, 2), \
  LANES(mnemonic "w", CountLanes, operation, traits, 4), LANES(mnemonic "d", CountLanes, operation, traits, 8)

const ArmOpcode armVectorOpcodes[] = {
  HALVES("zip",   "1",  "2",  Zip,       0),
  HALVES("uzp",   "1",  "2",  Unzip,     0),
  HALVES("trn",   "1",  "2",  Transpose, 0),
  HALVES("uunpk", "lo", "hi", Unpack,    0),
  HALVES("punpk", "lo", "hi", Unpack,    0),
  HALVES("sunpk", "lo", "hi", Unpack,    ARM_SIGNED),
  LANES("rev",   Reverse),
  LANES("rev32", Reverse, 0, 0, 4),
  LANES("rev64", Reverse, 0, 0, 8),
  LANES("insr",  InsertFirst),
  LANES("index", Series),
  {"ext",    ExtractBytes},
  {"tbl",    LookUpLanes},
  {"sel",    SelectLanes},
  {"lastb",  LastActiveLane},
  {"clastb", LastActiveLane},

  LANES("pfalse",  InPattern),
  LANES("ptrue",   InPattern,  0,                   0, 1),
  LANES("whilelo", While,      GRAPH_UNSIGNED_LESS, ARM_SETS_FLAGS),
  LANES("whilels", While,      GRAPH_UNSIGNED_LESS, ARM_SETS_FLAGS | ARM_NOT),
  LANES("whilelt", While,      GRAPH_SIGNED_LESS,   ARM_SETS_FLAGS | ARM_SIGNED),
  LANES("whilele", While,      GRAPH_SIGNED_LESS,   ARM_SETS_FLAGS | ARM_SIGNED | ARM_NOT),
  LANES("whilewr", WhileApart, 0,                   ARM_SETS_FLAGS),
  LANES("whilerw", WhileApart, 0,                   ARM_SETS_FLAGS | ARM_ABSOLUTE),
  {"ptest", TestPredicate},

  COUNTING("cnt",   0,                      0),
  COUNTING("inc",   GRAPH_INTEGER_ADD,      0),
  COUNTING("dec",   GRAPH_INTEGER_SUBTRACT, 0),
  COUNTING("uqdec", GRAPH_INTEGER_SUBTRACT, ARM_ABSOLUTE),
  {"cntp", CountActive},
  LANES("incp",  CountLanes, GRAPH_INTEGER_ADD),
  LANES("decp",  CountLanes, GRAPH_INTEGER_SUBTRACT),
  LANES("rdvl",  AddLengths, 0, ARM_FROM_ZERO, 1),
  LANES("addvl", AddLengths, 0, 0,             1),
  LANES("addpl", AddLengths, 0, 0,             8),
  {NULL}};
/* clang-format on */
