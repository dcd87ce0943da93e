/* AArch64's instructions that move lanes about, and SVE's that make predicates and count lanes. */
#include "translate/access.h"
#include "translate/armlanes.h"
#include "translate/armtables.h"
#include "translate/values.h"

static int Parameter(const ArmLane *l)
{
  return l->instruction->opcode->parameter;
}

/* The lower half of the lanes, or with the parameter 1 the upper. */
static Value Unpack(Machine *m, const ArmLane *l)
{
  const ArmOperand *operands = l->instruction->operands;
  const Value       lane     = ArmRead(m, &operands[1], Parameter(l) * operands->lanes + l->index);

  return l->traits & ARM_SIGNED ? ValueSignExtend(m, lane, l->size / 2) : lane;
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
  int        size = registers->kind == ARM_PREDICATE ? 1 : 8;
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

/* Each lane of the result is one of the first operand's, or after those one of the second's. The parameter is a
   Permutation, plus 1 for the upper half or the odd lanes. */
typedef enum { ZIP = 0, UNZIP = 2, TRANSPOSE = 4, REVERSE = 6, REVERSE_32 = 8, REVERSE_64 = 10 } Permutation;

static void Permute(Machine *m, const ArmInstruction *in)
{
  const int size = in->operands[0].size, n = in->operands[0].lanes, second = in->opcode->parameter % 2;
  int       from[ARM_MAX_BYTES] = {0};

  if (in->operands[0].kind <= ARM_ZERO) return ArmStop(m, in);
  for (int byte = 0; byte < n * size; byte++) {
    const int i         = byte / size;
    const int sources[] = {[ZIP]        = i % 2 * n + (second * n + i) / 2,
                           [UNZIP]      = 2 * i + second,
                           [TRANSPOSE]  = i % 2 * n + i / 2 * 2 + second,
                           [REVERSE]    = n - 1 - i,
                           [REVERSE_32] = i ^ (4 / size - 1),
                           [REVERSE_64] = i ^ (8 / size - 1)};

    from[byte] = sources[in->opcode->parameter - second] * size + byte % size;
  }
  MoveBytes(m, in, &in->operands[1], in->numOperands - 1, from);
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
#define PERMUTING(mnemonic, permutation) {mnemonic, Permute, .parameter = (permutation)}
#define UNPACKING(mnemonic, traits) LANES(mnemonic "lo", Unpack, 0, traits, 0), LANES(mnemonic "hi", Unpack, 0, traits, 1)
#define COUNTING(mnemonic, operation, traits) \
  LANES(mnemonic "b", CountLanes, operation, traits, 1), LANES(mnemonic "h", CountLanes, operation, traits, 2), \
  LANES(mnemonic "w", CountLanes, operation, traits, 4), LANES(mnemonic "d", CountLanes, operation, traits, 8)

const ArmOpcode armVectorOpcodes[] = {
  PERMUTING("zip1", ZIP),       PERMUTING("zip2", ZIP + 1),
  PERMUTING("uzp1", UNZIP),     PERMUTING("uzp2", UNZIP + 1),
  PERMUTING("trn1", TRANSPOSE), PERMUTING("trn2", TRANSPOSE + 1),
  PERMUTING("rev",  REVERSE),   PERMUTING("rev32", REVERSE_32), PERMUTING("rev64", REVERSE_64),
  UNPACKING("uunpk", 0),        UNPACKING("punpk", 0),          UNPACKING("sunpk", ARM_SIGNED),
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
