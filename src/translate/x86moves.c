/* The instructions of SSE, AVX and AVX-512 that move lanes. A group is 16 bytes of a vector. */
#include "translate/access.h"
#include "translate/values.h"
#include "translate/x86operands.h"

#define VARIANT (i->operation->variant)
#define TARGET  (&i->operands[0])

static void Move(Machine *m, const X86Instruction *i)
{
  const int bytes = i->operands[TARGET->kind != OPERAND_VECTOR].size, size = i->mask ? i->size : 8;
  Value     lanes[MAX_LANES];

  for (int l = 0; l < bytes / size; l++) {
    const X86Operand *source = &i->operands[1];

    if (!i->mask || source->kind != OPERAND_MEMORY) lanes[l] = X86ReadLane(m, source, size, l);
    else
      lanes[l] =
          AccessLoadIf(m, X86IsActive(m, i, l), ValueWith(m, GRAPH_INTEGER_ADD, X86Address(m, source), l * size), size);
  }
  X86WriteLanes(m, i, size, bytes / size, lanes, NULL);
}

/* movsd keeps the rest of a register that it moves to from another, and movq does not. */
static void MoveOne(Machine *m, const X86Instruction *i)
{
  const X86Operand *source = X86Source(i, 0);
  const int         size   = source->kind == OPERAND_GENERAL   ? source->size
                             : TARGET->kind == OPERAND_GENERAL ? TARGET->size
                                                               : i->size;
  const Value       value  = X86ReadLane(m, source, size, 0);

  X86WriteLanes(m, i, size, 1, &value, VARIANT && source->kind == OPERAND_VECTOR ? X86Source(i, 1) : NULL);
}

/* The variant has the word of the target in its low bit, and that of a source register above it. */
static void MoveHalf(Machine *m, const X86Instruction *i)
{
  Value lanes[2];

  if (TARGET->kind == OPERAND_MEMORY) {
    X86Write(m, TARGET, X86ReadLane(m, &i->operands[1], 8, VARIANT & 1));
    return;
  }
  X86ReadLanes(m, X86Source(i, 1), 8, 2, lanes);
  lanes[VARIANT & 1] = X86ReadLane(m, X86Source(i, 0), 8, VARIANT >> 1);
  X86WriteLanes(m, i, 8, 2, lanes, NULL);
}

/* One lane, or else a part. */
static void Broadcast(Machine *m, const X86Instruction *i)
{
  const int period = VARIANT ? 1 : i->operands[1].kind == OPERAND_MEMORY ? i->operands[1].size / i->size : 2;
  Value     lanes[MAX_LANES];

  for (int l = 0; l < TARGET->size / i->size; l++)
    lanes[l] = l < period ? X86ReadLane(m, &i->operands[1], i->size, l) : lanes[l - period];
  X86WriteLanes(m, i, i->size, TARGET->size / i->size, lanes, NULL);
}

/* Shuffles whose pattern is in the instruction. Each gives the source of a lane, counted from the last, or ZERO. */
enum { ZERO = -1 };
enum {
  DUPLICATE_EVEN,
  DUPLICATE_ODD,
  UNPACK_LOW,
  UNPACK_HIGH,
  SHUFFLE_TWO,
  SHUFFLE_ONE,
  SHUFFLE_LOW,
  SHUFFLE_HIGH,
  PERMUTE_FOUR,
  SHUFFLE_GROUPS,
  PERMUTE_GROUPS,
  BLEND,
  ALIGN,
  ALIGN_GROUPS,
  SHIFT_UP,
  SHIFT_DOWN
};

static int PickInGroup(const X86Instruction *i, int size, int *lane)
{
  const int per = 16 / size, l = *lane, first = l / per * per, k = l % per, shift = i->immediate / size;
  const int chosen = size == 8 ? i->immediate >> l & 1 : i->immediate >> 2 * (k % 4) & 3;

  switch (VARIANT) {
  case UNPACK_LOW:
  case UNPACK_HIGH:
    return *lane = first + k / 2 + (VARIANT == UNPACK_HIGH) * per / 2, !(k % 2);
  case SHUFFLE_TWO:
    return *lane = first + chosen, k < per / 2;
  case SHUFFLE_ONE:
    return *lane = first + chosen, 0;
  case SHUFFLE_LOW:
  case SHUFFLE_HIGH:
    return *lane = k / 4 == (VARIANT == SHUFFLE_HIGH) ? l / 4 * 4 + chosen : l, 0;
  case ALIGN_GROUPS:
    return *lane = first + (k + shift) % per, k + shift < 2 * per ? (k + shift) / per : ZERO;
  case SHIFT_UP:
    return *lane = l - shift, k >= shift ? 0 : ZERO;
  default:
    return *lane = l + shift, k + shift < per ? 0 : ZERO;
  }
}

static int Pick(const X86Instruction *i, int size, int *lane)
{
  const int count = TARGET->size / size, per = 16 / size, l = *lane, group = l / per, bits = i->immediate;

  switch (VARIANT) {
  case DUPLICATE_EVEN:
  case DUPLICATE_ODD:
    return *lane = l / 2 * 2 + (VARIANT == DUPLICATE_ODD), 0;
  case PERMUTE_FOUR:
    return *lane = l / 4 * 4 + (bits >> 2 * (l % 4) & 3), 0;
  case SHUFFLE_GROUPS:
    return *lane = (count == 2 * per ? bits >> group & 1 : bits >> 2 * group & 3) * per + l % per, l < count / 2;
  case PERMUTE_GROUPS:
    return *lane = (bits >> 4 * group & 1) * per + l % per, bits >> 4 * group & 8 ? ZERO : !(bits >> 4 * group & 2);
  case BLEND:
    return !(bits >> l % 8 & 1);
  case ALIGN:
    return *lane = (l + bits % count) % count, (l + bits % count) / count;
  default:
    return PickInGroup(i, size, lane);
  }
}

static void Shuffle(Machine *m, const X86Instruction *i)
{
  int   size = i->size;
  Value lanes[MAX_LANES];

  /* Shifts by bytes move the largest lanes that they can. */
  while (VARIANT >= ALIGN_GROUPS && !i->mask && size < 8 && i->immediate % (2 * size) == 0) size *= 2;
  for (int l = 0; l < TARGET->size / size; l++) {
    int       lane   = l;
    const int source = Pick(i, size, &lane);

    lanes[l] = source == ZERO ? m->never : X86ReadLane(m, X86Source(i, source), size, lane);
  }
  X86WriteLanes(m, i, size, TARGET->size / size, lanes, NULL);
}

static Value SelectLane(Machine *m, Value index, int lowBit, int count, const Value lanes[])
{
  if (count == 1) return lanes[0];
  const Value high = ValueBitIsSet(m, index, lowBit + __builtin_ctz(count) - 1);

  if (ValueIsKnown(m, high, NULL))
    return SelectLane(m, index, lowBit, count / 2, lanes + (high == m->never ? 0 : count / 2));
  const Value low = SelectLane(m, index, lowBit, count / 2, lanes);

  return ValueSelect(m, high, SelectLane(m, index, lowBit, count / 2, lanes + count / 2), low);
}

/* Shuffles whose pattern is in a vector. The first two have forms with an immediate, and these numbers. */
enum { IN_GROUPS = SHUFFLE_ONE, ACROSS = PERMUTE_FOUR, TWO_TABLES, TWO_TABLES_INDEX_FIRST };

static void Permute(Machine *m, const X86Instruction *i)
{
  const int size = i->size, count = TARGET->size / size, per = 16 / size;
  Value     table[2 * MAX_LANES], indices[MAX_LANES], lanes[MAX_LANES];

  if (i->immediate >= 0) {
    Shuffle(m, i);
    return;
  }
  X86ReadLanes(m,
               X86Source(i, VARIANT == IN_GROUPS                ? 0
                            : VARIANT == TWO_TABLES_INDEX_FIRST ? 2
                                                                : 1),
               size, count, indices);
  X86ReadLanes(m, X86Source(i, VARIANT == ACROSS ? 0 : VARIANT == TWO_TABLES ? 2 : 1), size, count, table);
  if (VARIANT >= TWO_TABLES) X86ReadLanes(m, X86Source(i, 0), size, count, table + count);
  for (int l = 0; l < count; l++) {
    if (VARIANT == IN_GROUPS) lanes[l] = SelectLane(m, indices[l], size == 8, per, table + l / per * per);
    else lanes[l] = SelectLane(m, indices[l], 0, VARIANT == ACROSS ? count : 2 * count, table);
    if (VARIANT == IN_GROUPS && size == 1)
      lanes[l] = ValueSelect(m, ValueBitIsSet(m, indices[l], 7), m->never, lanes[l]);
  }
  X86WriteLanes(m, i, size, count, lanes, NULL);
}

static Value HasSign(Machine *m, const X86Operand *vector, int size, int lane)
{
  return ValueBitIsSet(m, X86ReadLane(m, vector, size, lane), 8 * size - 1);
}

/* By the signs of a vector, which is xmm0 in the old form; or by the mask. Lanes that go the same way stay together. */
static void Blend(Machine *m, const X86Instruction *i)
{
  const X86Operand *signs = i->isExtended ? &i->operands[3] : &(X86Operand){OPERAND_VECTOR, 16, .number = X86_VECTORS};
  const X86Operand *first = &i->operands[i->isExtended], *second = first + 1;
  X86Instruction    plain = *i;
  Value             lanes[MAX_LANES], taken[MAX_LANES] = {0};
  int               size = 8;

  for (int l = 0; l < TARGET->size / i->size; l++) {
    taken[l] = VARIANT ? HasSign(m, signs, i->size, l) : X86IsActive(m, i, l);
    while (size > i->size && (second->broadcasts || taken[l] != taken[l - l % (size / i->size)])) size /= 2;
  }
  for (int l = 0; l < TARGET->size / size; l++) {
    const Value other = i->zeroes ? m->never : X86ReadLane(m, first, size, l);

    lanes[l] = ValueSelect(m, taken[l * size / i->size], X86ReadLane(m, second, size, l), other);
  }
  plain.mask = 0;
  X86WriteLanes(m, &plain, size, TARGET->size / size, lanes, NULL);
}

/* A part is a lane, or as large as the operand that holds it. */
static void Extract(Machine *m, const X86Instruction *i)
{
  const int count = VARIANT ? TARGET->size / i->size : 1,
            first = i->immediate * count % (i->operands[1].size / i->size);
  Value lanes[MAX_LANES];

  for (int l = 0; l < count; l++) lanes[l] = X86ReadLane(m, &i->operands[1], i->size, first + l);
  X86WriteLanes(m, i, i->size, count, lanes, NULL);
}

static void Insert(Machine *m, const X86Instruction *i)
{
  const int count = VARIANT ? X86Source(i, 0)->size / i->size : 1, all = TARGET->size / i->size;
  Value     lanes[MAX_LANES];

  X86ReadLanes(m, X86Source(i, 1), i->size, all, lanes);
  X86ReadLanes(m, X86Source(i, 0), i->size, count, lanes + i->immediate * count % all);
  X86WriteLanes(m, i, i->size, all, lanes, NULL);
}

static void InsertFloat(Machine *m, const X86Instruction *i)
{
  Value lanes[4];

  X86ReadLanes(m, X86Source(i, 1), 4, 4, lanes);
  lanes[i->immediate >> 4 & 3] =
      X86ReadLane(m, X86Source(i, 0), 4, X86Source(i, 0)->kind == OPERAND_VECTOR ? i->immediate >> 6 : 0);
  for (int l = 0; l < 4; l++)
    if (i->immediate >> l & 1) lanes[l] = m->never;
  X86WriteLanes(m, i, 4, 4, lanes, NULL);
}

/* The variant is the size of the source's lanes, with a minus if they have signs. */
static void Resize(Machine *m, const X86Instruction *i)
{
  const int from  = VARIANT < 0 ? -VARIANT : VARIANT,
            count = from < i->size ? TARGET->size / i->size : i->operands[1].size / from;
  Value lanes[MAX_LANES];

  X86ReadLanes(m, &i->operands[1], from, count, lanes);
  for (int l = 0; VARIANT < 0 && l < count; l++) lanes[l] = ValueSignExtend(m, lanes[l], from);
  X86WriteLanes(m, i, i->size, count, lanes, NULL);
}

static void MoveBySigns(Machine *m, const X86Instruction *i)
{
  const bool  stores = TARGET->kind == OPERAND_MEMORY;
  const int   size = i->size, count = i->operands[1].size / size;
  const Value first = X86Address(m, &i->operands[stores ? 0 : 2]);
  Value       lanes[MAX_LANES];

  for (int l = 0; l < count; l++) {
    const Value active  = HasSign(m, &i->operands[1], size, l),
                address = ValueWith(m, GRAPH_INTEGER_ADD, first, l * size);

    if (stores) AccessStoreIf(m, active, address, size, X86ReadLane(m, &i->operands[2], size, l));
    else lanes[l] = ValueSelect(m, active, AccessLoadIf(m, active, address, size), m->never);
  }
  if (!stores) X86WriteLanes(m, i, size, count, lanes, NULL);
}

/* Or scatters. The variant is the size of an index. Both clear their mask. */
static void Gather(Machine *m, const X86Instruction *i)
{
  const bool        stores = TARGET->kind == OPERAND_MEMORY;
  const X86Operand *memory = &i->operands[!stores], *vector = &i->operands[stores];
  const X86Operand  indices = {OPERAND_VECTOR, memory->offset, .number = memory->index};
  const int         size    = i->size,
            count = indices.size / VARIANT < vector->size / size ? indices.size / VARIANT : vector->size / size;
  Value lanes[MAX_LANES];

  if (memory->index < X86_VECTORS) X86Unsupported(m, i);
  for (int l = 0; l < count && !m->stopped; l++) {
    const Value active  = i->mask ? X86IsActive(m, i, l) : HasSign(m, &i->operands[2], size, l);
    const Value index   = ValueSignExtend(m, X86ReadLane(m, &indices, VARIANT, l), VARIANT),
                own     = X86ReadLane(m, vector, size, l);
    const Value address = ValueBinary(m, GRAPH_INTEGER_ADD, X86Address(m, memory),
                                      ValueWith(m, GRAPH_INTEGER_MULTIPLY, index, memory->scale));

    if (stores) AccessStoreIf(m, active, address, size, own);
    else lanes[l] = ValueSelect(m, active, AccessLoadIf(m, active, address, size), own);
  }
  if (m->stopped) return;
  if (!stores) X86WriteLanes(m, i, size, count, lanes, NULL);
  for (int w = 0; w < (i->mask ? 1 : 8); w++)
    REGISTER(m, i->mask ? X86_MASKS + i->mask : i->operands[2].number + w) = m->never;
}

/* Or compresses, under a mask that is known. */
static void Expand(Machine *m, const X86Instruction *i)
{
  const int      size = i->size, count = i->operands[TARGET->kind != OPERAND_VECTOR].size / size;
  X86Instruction written = *i;
  Value          lanes[MAX_LANES];
  uint64_t       mask = UINT64_MAX;
  int            next = 0;

  if (i->mask && !ValueIsKnown(m, ValueWith(m, GRAPH_AND, REGISTER(m, X86_MASKS + i->mask), (1u << count) - 1), &mask))
    X86Unsupported(m, i);
  for (int l = 0; l < count; l++)
    lanes[l] = i->zeroes || TARGET->kind != OPERAND_VECTOR ? m->never : X86ReadLane(m, TARGET, size, l);
  for (int l = 0; l < count; l++)
    if (mask >> l & 1) lanes[VARIANT ? next : l] = X86ReadLane(m, &i->operands[1], size, VARIANT ? l : next), next++;
  written.mask = 0;
  X86WriteLanes(m, &written, size, TARGET->kind == OPERAND_VECTOR ? count : next, lanes, NULL);
}

static void ZeroUpper(Machine *m, const X86Instruction *i)
{
  for (int w = 0; w < 16 * 8; w++)
    if (w % 8 >= VARIANT) REGISTER(m, X86_VECTORS + w) = m->never;
}

#define REAL(name, execute, variant) \
  { \
    name, execute, variant, SUFFIX_REAL \
  }
#define INTEGER(name, execute, variant) \
  { \
    name, execute, variant, SUFFIX_INTEGER \
  }
#define PART(name, execute, variant) \
  { \
    name, execute, variant, SUFFIX_PART \
  }
#define SIZED(name, execute, variant, size) \
  { \
    name, execute, variant, SUFFIX_NONE, size \
  }
#define BOTH(name, execute, variant) REAL(name, execute, variant), INTEGER("p" name, execute, variant)
#define UNPACK(name, size) \
  SIZED("punpckl" name, Shuffle, UNPACK_LOW, size), SIZED("punpckh" name, Shuffle, UNPACK_HIGH, size)
#define RESIZE(name, size) INTEGER("pmovzx" name, Resize, size), INTEGER("pmovsx" name, Resize, -(size))

// clang-format off
const X86Operation x86MoveOperations[] = {
  SIZED("movsd", MoveOne, true, 8), SIZED("movq", MoveOne, false, 8), REAL("mova", Move, 0), REAL("movu", Move, 0),
  SIZED("movss", MoveOne, true, 4), SIZED("movd", MoveOne, false, 4), REAL("movnt", Move, 0),
  {"movdqa", Move}, {"movdqu", Move}, {"lddqu", Move}, {"movntdq", Move},
  SIZED("movdqa32", Move, 0, 4), SIZED("movdqa64", Move, 0, 8), SIZED("movdqu8", Move, 0, 1),
  SIZED("movdqu16", Move, 0, 2), SIZED("movdqu32", Move, 0, 4), SIZED("movdqu64", Move, 0, 8),
  {"movlhps", MoveHalf, 1}, {"movhlps", MoveHalf, 2}, REAL("movl", MoveHalf, 0), REAL("movh", MoveHalf, 1),
  BOTH("broadcast", Broadcast, true), PART("broadcast", Broadcast, false),
  {"zeroupper", ZeroUpper, 2}, {"zeroall", ZeroUpper, 0},

  SIZED("movddup", Shuffle, DUPLICATE_EVEN, 8), SIZED("movsldup", Shuffle, DUPLICATE_EVEN, 4),
  SIZED("movshdup", Shuffle, DUPLICATE_ODD, 4), REAL("unpckl", Shuffle, UNPACK_LOW), REAL("unpckh", Shuffle, UNPACK_HIGH),
  UNPACK("bw", 1), UNPACK("wd", 2), UNPACK("dq", 4), UNPACK("qdq", 8),
  REAL("shuf", Shuffle, SHUFFLE_TWO), PART("shuf", Shuffle, SHUFFLE_GROUPS), PART("perm2", Shuffle, PERMUTE_GROUPS),
  SIZED("pshufd", Shuffle, SHUFFLE_ONE, 4), SIZED("pshuflw", Shuffle, SHUFFLE_LOW, 2), SIZED("pshufhw", Shuffle, SHUFFLE_HIGH, 2),
  BOTH("blend", Shuffle, BLEND), INTEGER("align", Shuffle, ALIGN), SIZED("palignr", Shuffle, ALIGN_GROUPS, 1),
  SIZED("pslldq", Shuffle, SHIFT_UP, 1), SIZED("psrldq", Shuffle, SHIFT_DOWN, 1),

  REAL("permil", Permute, IN_GROUPS), SIZED("pshufb", Permute, IN_GROUPS, 1),
  REAL("perm", Permute, ACROSS), INTEGER("perm", Permute, ACROSS),
  REAL("permt2", Permute, TWO_TABLES), INTEGER("permt2", Permute, TWO_TABLES),
  REAL("permi2", Permute, TWO_TABLES_INDEX_FIRST), INTEGER("permi2", Permute, TWO_TABLES_INDEX_FIRST),
  BOTH("blendv", Blend, true), BOTH("blendm", Blend, false), BOTH("expand", Expand, false), BOTH("compress", Expand, true),

  INTEGER("pextr", Extract, false), SIZED("extractps", Extract, false, 4), PART("extract", Extract, true),
  INTEGER("pinsr", Insert, false),  {"insertps", InsertFloat},             PART("insert", Insert, true),
  RESIZE("b", 1), RESIZE("w", 2), RESIZE("d", 4),
  INTEGER("pmovq", Resize, 8), INTEGER("pmovd", Resize, 4), INTEGER("pmovw", Resize, 2),

  BOTH("maskmov", MoveBySigns, 0), BOTH("gatherd", Gather, 4), BOTH("gatherq", Gather, 8),
  BOTH("scatterd", Gather, 4), BOTH("scatterq", Gather, 8),
  {NULL}
};
// clang-format on
