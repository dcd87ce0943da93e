/* AArch64's loads and stores. An opcode's parameter is the size in memory of a lane, if the mnemonic tells it. */
#include "translate/access.h"
#include "translate/armtables.h"
#include "translate/values.h"

static Value Plus(Machine *m, Value address, int bytes)
{
  return ValueWith(m, GRAPH_INTEGER_ADD, address, bytes);
}

/* For lane i, if the base or the offset is a vector. A register takes `bytes` in memory. */
static Value Address(Machine *m, const ArmInstruction *in, int i, int bytes)
{
  const Value base = ArmRead(m, &in->base, i);

  if (!in->base.kind) return ArmRead(m, &in->operands[1], 0); /* a literal */
  if (!in->offset.kind) return base;
  if (in->offsetScales) return Plus(m, base, (int)in->offset.bits * bytes);
  return ValueBinary(m, GRAPH_INTEGER_ADD, base, ArmRead(m, &in->offset, i));
}

/* The base's next value, taken before a load can overwrite an operand; or NO_VALUE. */
static Value NextBase(Machine *m, const ArmInstruction *in)
{
  if (in->writesBack) return Address(m, in, 0, 0);
  if (!in->increment.kind) return NO_VALUE;
  return ValueBinary(m, GRAPH_INTEGER_ADD, ArmRead(m, &in->base, 0), ArmRead(m, &in->increment, 0));
}

/* Gives what it loads, which is 0 in a lane that is not active. */
static Value MoveLane(Machine *m, const ArmInstruction *in, const ArmOperand *operand, int i, Value active,
                      Value address, int size)
{
  Value value;

  if (active == m->never) return m->never;
  if (in->opcode->traits & ARM_STORES) {
    if (active == m->always) AccessStore(m, address, size, ArmRead(m, operand, i));
    else AccessStoreIf(m, active, address, size, ArmRead(m, operand, i));
    return m->never;
  }
  if (active == m->always) value = AccessLoad(m, address, size);
  else value = ValueSelect(m, active, AccessLoadIf(m, active, address, size), m->never);
  return in->opcode->traits & ARM_SIGNED ? ValueSignExtend(m, value, size) : value;
}

static void MovePredicate(Machine *m, const ArmInstruction *in)
{
  const int   k = ARM_PREDICATES + in->operands[0].number, size = in->vectorBytes / 8;
  const Value address = Address(m, in, 0, size);

  if (in->opcode->traits & ARM_STORES) AccessStore(m, address, size, REGISTER(m, k));
  else {
    const Value bits = AccessLoad(m, address, size);

    REGISTER(m, k) = bits;
  }
}

/* One whole register, or two. */
static void MoveRegisters(Machine *m, const ArmInstruction *in)
{
  const ArmOperand *first   = &in->operands[0];
  const int         bytes   = in->opcode->parameter ? in->opcode->parameter : first->size * first->lanes;
  const int         size    = bytes < 8 ? bytes : 8;
  const Value       address = Address(m, in, 0, bytes), next = NextBase(m, in);

  if (first->kind == ARM_PREDICATE) return MovePredicate(m, in);
  for (int k = 0; k < (in->base.kind ? in->numOperands : 1); k++) {
    const ArmOperand operand = bytes > 8 ? ArmRecast(&first[k], 0, 8) : first[k];
    Value            lanes[ARM_MAX_BYTES / 8];

    for (int i = 0; i < operand.lanes; i++)
      lanes[i] = MoveLane(m, in, &operand, i, m->always, Plus(m, address, k * bytes + 8 * i), size);
    if (!(in->opcode->traits & ARM_STORES)) ArmWrite(m, in, &operand, lanes);
  }
  if (next != NO_VALUE) ArmWrite(m, in, &in->base, &next);
}

/* Whether the lanes of each 8 bytes are all active or all not, so that numbers copied as bytes can stay whole. */
static bool AreWordsWhole(Machine *m, const ArmInstruction *in, const ArmOperand *list)
{
  const int each = 8 / list->size;

  for (int i = 0; i < list->lanes; i++)
    if (ArmIsActive(m, in, i, list->size) != ArmIsActive(m, in, i - i % each, list->size)) return false;
  return true;
}

/* The lanes of a list of registers. In memory one register follows another, or their lanes alternate if the mnemonic's
   digit is not 1. A load that replicates reads one lane for each register, or 16 bytes with ARM_BITWISE. */
static void MoveLanes(Machine *m, const ArmInstruction *in)
{
  const unsigned traits    = in->opcode->traits;
  const bool     alternate = in->mnemonic[2] != '1', gathers = in->base.kind == ARM_SVE || in->offset.kind == ARM_SVE;
  const Value    next = NextBase(m, in);
  ArmOperand     list = in->operands[0];
  int            size = in->opcode->parameter ? in->opcode->parameter : list.size, period = list.lanes;
  Value          lanes[4][ARM_MAX_BYTES];

  if (traits & ARM_REPLICATES) period = traits & ARM_BITWISE ? 16 / size : 1;
  else if (size == list.size && size < 4 && !alternate && !gathers && list.lane < 0 && AreWordsWhole(m, in, &list))
    list = ArmRecast(&list, 0, 8), size = 8, period = list.lanes;
  for (int k = 0; k < list.count; k++) {
    const ArmOperand operand = ArmRecast(&list, k, list.size);

    for (int i = 0; i < list.lanes; i++) {
      const int   j = i % period, place = gathers ? 0 : alternate ? j * list.count + k : k * period + j;
      const Value active = ArmIsActive(m, in, traits & ARM_BITWISE ? j : i, list.size);

      lanes[k][i] = MoveLane(m, in, &operand, i, active, Plus(m, Address(m, in, i, period * size), place * size), size);
    }
  }
  for (int k = 0; k < list.count && !(traits & ARM_STORES); k++) {
    const ArmOperand operand = ArmRecast(&list, k, list.size);

    ArmWrite(m, in, &operand, lanes[k]);
  }
  if (next != NO_VALUE) ArmWrite(m, in, &in->base, &next);
}

/* clang-format off */
#define MOVES(name, execute, size) {"ld" name, execute, NULL, 0, 0, size}, {"st" name, execute, NULL, 0, ARM_STORES, size}
#define SIGNED_LOADS(name, execute, traits) \
  {"ld" name "sb", execute, NULL, 0, (traits) | ARM_SIGNED, 1}, {"ld" name "sh", execute, NULL, 0, (traits) | ARM_SIGNED, 2}, \
  {"ld" name "sw", execute, NULL, 0, (traits) | ARM_SIGNED, 4}
#define REGISTERS(name) \
  MOVES(name, MoveRegisters, 0), MOVES(name "b", MoveRegisters, 1), MOVES(name "h", MoveRegisters, 2), \
  SIGNED_LOADS(name, MoveRegisters, 0)
#define LISTS(digit) \
  MOVES(digit, MoveLanes, 0), MOVES(digit "b", MoveLanes, 1), MOVES(digit "h", MoveLanes, 2), \
  MOVES(digit "w", MoveLanes, 4), MOVES(digit "d", MoveLanes, 8), {"ld" digit "r", MoveLanes, NULL, 0, ARM_REPLICATES}
#define REPLICATING(name, traits) \
  {name "b", MoveLanes, NULL, 0, traits, 1}, {name "h", MoveLanes, NULL, 0, traits, 2}, \
  {name "w", MoveLanes, NULL, 0, traits, 4}, {name "d", MoveLanes, NULL, 0, traits, 8}

const ArmOpcode armMemoryOpcodes[] = {
  REGISTERS("r"),
  REGISTERS("ur"),
  MOVES("p", MoveRegisters, 0),
  MOVES("np", MoveRegisters, 0),
  {"ldpsw",  MoveRegisters, NULL, 0, ARM_SIGNED, 4},
  {"ldar",   MoveRegisters},
  {"ldapr",  MoveRegisters},
  {"ldarb",  MoveRegisters, NULL, 0, 0, 1}, /* C++ tests so whether a static variable is initialised */
  {"ldaprb", MoveRegisters, NULL, 0, 0, 1},
  LISTS("1"),
  LISTS("2"),
  LISTS("3"),
  LISTS("4"),
  SIGNED_LOADS("1", MoveLanes, 0),
  SIGNED_LOADS("1r", MoveLanes, ARM_REPLICATES),
  REPLICATING("ld1r", ARM_REPLICATES),
  REPLICATING("ld1rq", ARM_REPLICATES | ARM_BITWISE),
  {NULL}};
/* clang-format on */
