#include "translate/armoperands.h"
#include "translate/values.h"

static Value Shifted(Machine *m, const ArmOperand *operand, Value value)
{
  const int size = operand->size, amount = operand->amount;

  switch (operand->shift) {
  case ARM_LSL:
    break;
  case ARM_LSR:
    return ValueWith(m, GRAPH_UNSIGNED_SHIFT_RIGHT, value, amount);
  case ARM_ASR:
    return ValueWith(m, GRAPH_SIGNED_SHIFT_RIGHT, ValueSignExtend(m, value, size), amount);
  case ARM_ROR:
    return ValueOr(m, ValueWith(m, GRAPH_UNSIGNED_SHIFT_RIGHT, value, amount),
                   ValueWith(m, GRAPH_SHIFT_LEFT, value, 8 * size - amount));
  case ARM_MSL:
    return ValueWith(m, GRAPH_OR, ValueWith(m, GRAPH_SHIFT_LEFT, value, amount), SizeMask(amount / 8));
  case ARM_ZERO_EXTEND:
    value = ValueTruncate(m, value, operand->extended);
    break;
  case ARM_SIGN_EXTEND:
    value = ValueSignExtend(m, value, operand->extended);
    break;
  }
  return amount ? ValueWith(m, GRAPH_SHIFT_LEFT, value, amount) : value;
}

Value ArmRead(Machine *m, const ArmOperand *operand, int index)
{
  const int size = operand->size, number = operand->number;
  const int at = size * (operand->lane >= 0 ? operand->lane : operand->lanes > 1 ? index : 0);

  switch (operand->kind) {
  case ARM_ABSENT:
    return NO_VALUE;
  case ARM_ZERO:
    return m->never;
  case ARM_GENERAL:
    return Shifted(m, operand, ValueTruncate(m, REGISTER(m, number), size));
  case ARM_IMMEDIATE:
    return Shifted(m, operand, ValueOfBits(m, operand->bits & SizeMask(size)));
  case ARM_PREDICATE:
    return ValueBitIsSet(m, REGISTER(m, ARM_PREDICATES + number), at);
  case ARM_CONDITION:
    return number % 2 ? ValueNot(m, REGISTER(m, ARM_FLAGS + number / 2)) : REGISTER(m, ARM_FLAGS + number / 2);
  default:
    return Shifted(m, operand, ValueExtract(m, REGISTER(m, ARM_VECTOR(number) + at / 8), at % 8, size));
  }
}

static void WriteLane(Machine *m, const ArmOperand *operand, int index, Value value)
{
  const int at = index * operand->size, word = ARM_VECTOR(operand->number) + at / 8;

  REGISTER(m, word) = ValueInsert(m, REGISTER(m, word), at % 8, operand->size, value);
}

void ArmWrite(Machine *m, const ArmInstruction *in, const ArmOperand *operand, const Value lanes[])
{
  if (operand->kind == ARM_ZERO) return;
  if (operand->kind == ARM_GENERAL) {
    REGISTER(m, operand->number) = ValueTruncate(m, lanes[0], operand->size);
  } else if (operand->kind == ARM_PREDICATE) {
    Value bits = m->never;

    for (int i = 0; i < operand->lanes; i++)
      bits = ValueOr(m, bits, ValueWith(m, GRAPH_AND, lanes[i], (uint64_t)1 << i * operand->size));
    REGISTER(m, ARM_PREDICATES + operand->number) = bits;
  } else {
    const bool one = operand->lane >= 0;

    for (int k = one ? 2 : 0; k < in->vectorBytes / 8; k++) REGISTER(m, ARM_VECTOR(operand->number) + k) = m->never;
    for (int i = 0; i < operand->lanes; i++) WriteLane(m, operand, one ? operand->lane : i, lanes[i]);
  }
}

Value ArmIsActive(Machine *m, const ArmInstruction *in, int index, int size)
{
  return in->governing.kind ? ArmRead(m, &in->governing, index * size) : m->always;
}

ArmOperand ArmRecast(const ArmOperand *operand, int k, int size)
{
  ArmOperand recast = *operand;

  recast.number += k;
  recast.lanes = operand->lanes * operand->size / size;
  recast.size  = size;
  return recast;
}

void ArmStop(Machine *m, const ArmInstruction *in)
{
  MachineStop(m, "it has the instruction %s", in->mnemonic);
}
