#include "translate/x86operands.h"
#include "translate/access.h"
#include "translate/values.h"

Value X86Address(Machine *m, const X86Operand *operand)
{
  uint64_t    base = 0, index = 0;
  const Value x = operand->number == NO_REGISTER ? m->never : REGISTER(m, operand->number);
  const Value y =
      operand->index == NO_REGISTER || operand->index >= X86_VECTORS ? m->never : REGISTER(m, operand->index);
  Value address;

  if (ValueIsKnown(m, x, &base) && ValueIsKnown(m, y, &index))
    address = ValueOfBits(m, base + index * operand->scale + operand->value);
  else {
    address = ValueBinary(m, GRAPH_INTEGER_ADD, x, ValueWith(m, GRAPH_SHIFT_LEFT, y, __builtin_ctz(operand->scale)));
    address = ValueWith(m, GRAPH_INTEGER_ADD, address, operand->value);
  }
  address = ValueTruncate(m, address, operand->addressSize);
  return operand->inThread ? ValueBinary(m, GRAPH_INTEGER_ADD, address, AccessThreadPointer(m)) : address;
}

Value X86Read(Machine *m, const X86Operand *operand)
{
  const int size = operand->size < 8 ? operand->size : 8;

  if (operand->kind == OPERAND_IMMEDIATE) return ValueOfBits(m, operand->value & SizeMask(size));
  if (operand->kind != OPERAND_MEMORY) return ValueExtract(m, REGISTER(m, operand->number), operand->offset, size);
  /* The base of the thread's variables, and the stack protector's word, whose value does not matter. */
  if (operand->inThread && operand->number == NO_REGISTER && operand->index == NO_REGISTER && size == 8) {
    if (operand->value == 0) return AccessThreadPointer(m);
    if (operand->value == 0x28) return ValueOfBits(m, 0x28);
  }
  return AccessLoad(m, X86Address(m, operand), size);
}

void X86Write(Machine *m, const X86Operand *operand, Value value)
{
  if (operand->kind == OPERAND_MEMORY)
    AccessStore(m, X86Address(m, operand), operand->size < 8 ? operand->size : 8, value);
  else if (operand->kind == OPERAND_IMMEDIATE) MachineStop(m, "it has an instruction that cannot be decoded");
  else if (operand->size >= 4) REGISTER(m, operand->number) = ValueTruncate(m, value, operand->size);
  else
    REGISTER(m, operand->number) = ValueInsert(m, REGISTER(m, operand->number), operand->offset, operand->size, value);
}

Value X86ReadLane(Machine *m, const X86Operand *operand, int size, int lane)
{
  const int offset = operand->broadcasts ? 0 : lane * size;

  if (operand->kind == OPERAND_MEMORY)
    return AccessLoad(m, ValueWith(m, GRAPH_INTEGER_ADD, X86Address(m, operand), offset), size);
  if (operand->kind != OPERAND_VECTOR) return ValueTruncate(m, X86Read(m, operand), size);
  return ValueExtract(m, REGISTER(m, operand->number + offset / 8 % 8), offset % 8, size);
}

void X86ReadLanes(Machine *m, const X86Operand *operand, int size, int count, Value lanes[])
{
  for (int l = 0; l < count; l++) lanes[l] = X86ReadLane(m, operand, size, l);
}

Value X86IsActive(Machine *m, const X86Instruction *i, int lane)
{
  return i->mask ? ValueBitIsSet(m, REGISTER(m, X86_MASKS + i->mask), lane) : m->always;
}

static void WriteVector(Machine *m, const X86Instruction *i, int size, int count, const Value lanes[],
                        const X86Operand *rest)
{
  const X86Operand *target = &i->operands[0];
  Value             words[8];

  for (int w = 0; w < 8; w++) {
    if (w >= 2) words[w] = i->isExtended ? m->never : REGISTER(m, target->number + w);
    else
      words[w] =
          rest && rest->kind == OPERAND_VECTOR && 8 * w + 8 > count * size ? REGISTER(m, rest->number + w) : m->never;
  }
  for (int l = 0; l < count; l++) {
    Value *word = &words[l * size / 8], value = lanes[l];

    if (i->mask)
      value = ValueSelect(m, X86IsActive(m, i, l), value, i->zeroes ? m->never : X86ReadLane(m, target, size, l));
    *word = ValueInsert(m, *word, l * size % 8, size, value);
  }
  for (int w = 0; w < 8; w++) REGISTER(m, target->number + w) = words[w];
}

void X86WriteLanes(Machine *m, const X86Instruction *i, int size, int count, const Value lanes[],
                   const X86Operand *rest)
{
  const X86Operand *target = &i->operands[0];
  Value             bits   = m->never;

  if (count > 1) MachineCount(m, count);
  if (target->kind == OPERAND_VECTOR) WriteVector(m, i, size, count, lanes, rest);
  else if (target->kind == OPERAND_MEMORY) {
    const Value address = X86Address(m, target);

    for (int l = 0; l < count; l++)
      AccessStoreIf(m, X86IsActive(m, i, l), ValueWith(m, GRAPH_INTEGER_ADD, address, l * size), size, lanes[l]);
  } else if (target->kind == OPERAND_MASK) {
    for (int l = 0; l < count; l++)
      bits = ValueOr(m, bits, ValueWith(m, GRAPH_AND, ValueAnd(m, X86IsActive(m, i, l), lanes[l]), (uint64_t)1 << l));
    X86Write(m, target, bits);
  } else X86Write(m, target, lanes[0]);
}

Value X86Condition(Machine *m, int condition)
{
  static const int flags[] = {FLAG_OVERFLOW,          FLAG_BELOW, FLAG_EQUAL,     FLAG_BELOW_EQUAL, FLAG_NEGATIVE,
                              X86_PARITY - X86_FLAGS, FLAG_LESS,  FLAG_LESS_EQUAL};
  Value            flag    = REGISTER(m, X86_FLAGS + flags[condition / 2]);

  if (!GraphIsMask(m->graph, flag)) flag = ValueSelect(m, flag, m->always, m->never);
  return condition % 2 ? ValueNot(m, flag) : flag;
}

void X86CompareReals(Machine *m, Value a, Value b)
{
  Value *flags = &REGISTER(m, X86_FLAGS);

  REGISTER(m, X86_PARITY) = ValueBinary(m, GRAPH_UNORDERED, a, b);
  flags[FLAG_NEGATIVE] = flags[FLAG_OVERFLOW] = flags[FLAG_LESS] = m->never;
  flags[FLAG_EQUAL] = flags[FLAG_LESS_EQUAL] = ValueOr(m, ValueBinary(m, GRAPH_EQUAL, a, b), REGISTER(m, X86_PARITY));
  flags[FLAG_BELOW]                          = ValueNot(m, ValueBinary(m, GRAPH_LESS_EQUAL, b, a));
  flags[FLAG_BELOW_EQUAL]                    = ValueNot(m, ValueBinary(m, GRAPH_LESS, b, a));
}

Value X86ToInteger(Machine *m, Value number, int size)
{
  const Value integer = ValueTruncate(m, ValueUnary(m, GRAPH_DOUBLE_TO_INTEGER, number), size);
  const Value limit   = ValueOfNumber(m, size == 4 ? 0x1p31 : 0x1p15);

  if (size == 8) return integer;
  return ValueSelect(m, ValueBinary(m, GRAPH_LESS, ValueUnary(m, GRAPH_fabs, number), limit), integer,
                     ValueOfBits(m, SizeMask(size) / 2 + 1));
}
