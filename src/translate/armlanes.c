#include "translate/armlanes.h"
#include "translate/values.h"
#include <math.h>
#include <string.h>

void ArmTestLanes(Machine *m, int count, const Value active[], const Value lanes[])
{
  Value first = m->never, any = m->never, last = m->never, *flags = &REGISTER(m, ARM_FLAGS);

  for (int i = 0, j = count - 1; i < count; i++, j--) {
    first = ValueSelect(m, active[j], lanes[j], first);
    any   = ValueOr(m, any, ValueAnd(m, active[i], lanes[i]));
    last  = ValueSelect(m, active[i], lanes[i], last);
  }
  flags[FLAG_NEGATIVE] = first, flags[FLAG_EQUAL] = ValueNot(m, any);
  flags[FLAG_BELOW] = last, flags[FLAG_OVERFLOW] = m->never;
  FlagsComplete(m, flags);
}

static void FlagsOfReals(Machine *m, Value a, Value b, int size, Value flags[])
{
  flags[FLAG_EQUAL]    = ValueReal(m, GRAPH_EQUAL, size, a, b, NO_VALUE);
  flags[FLAG_OVERFLOW] = ValueReal(m, GRAPH_UNORDERED, size, a, b, NO_VALUE);
  flags[FLAG_NEGATIVE] = flags[FLAG_BELOW] = ValueReal(m, GRAPH_LESS, size, a, b, NO_VALUE);
  flags[FLAG_BELOW_EQUAL]                  = ValueReal(m, GRAPH_LESS_EQUAL, size, a, b, NO_VALUE);
  flags[FLAG_LESS]                         = ValueNot(m, ValueReal(m, GRAPH_LESS_EQUAL, size, b, a, NO_VALUE));
  flags[FLAG_LESS_EQUAL]                   = ValueNot(m, ValueReal(m, GRAPH_LESS, size, b, a, NO_VALUE));
}

/* A conditional comparison has two more operands: the bits NZCV that it sets otherwise, and the condition. */
static void SetFlags(Machine *m, const ArmLane *l, Value result)
{
  Value flags[NUM_FLAGS], otherwise[NUM_FLAGS];

  if (l->traits & ARM_REAL) FlagsOfReals(m, l->a, l->b, l->size, flags);
  else if (l->operation == GRAPH_INTEGER_SUBTRACT) FlagsOfDifference(m, l->a, l->b, l->size, flags);
  else if (l->operation == GRAPH_INTEGER_ADD) FlagsOfSum(m, l->a, l->b, l->size, false, flags);
  else {
    FlagsOfResult(m, ValueTruncate(m, result, l->size), l->size, flags);
    flags[FLAG_BELOW] = flags[FLAG_BELOW_EQUAL] = m->always;
  }
  if (l->d != NO_VALUE) {
    otherwise[FLAG_NEGATIVE] = ValueBitIsSet(m, l->c, 3);
    otherwise[FLAG_EQUAL]    = ValueBitIsSet(m, l->c, 2);
    otherwise[FLAG_BELOW]    = ValueNot(m, ValueBitIsSet(m, l->c, 1));
    otherwise[FLAG_OVERFLOW] = ValueBitIsSet(m, l->c, 0);
    FlagsComplete(m, otherwise);
    for (int k = 0; k < NUM_FLAGS; k++) flags[k] = ValueSelect(m, l->d, flags[k], otherwise[k]);
  }
  memcpy(&REGISTER(m, ARM_FLAGS), flags, sizeof(flags));
}

/* Operand k for lane i of `count` lanes of `widest` bytes. NEON has narrower lanes in a half of the register, and SVE
   has them within the wide ones. SVE's lane in brackets counts within each 16 bytes, but for a copy. */
static Value ReadOperand(Machine *m, const ArmInstruction *in, int k, int i, int count, int widest)
{
  ArmOperand operand = in->operands[k];
  Value      value;

  if (operand.kind == ARM_SVE && operand.lane >= 0 && k > 1) operand.lane += i * widest / 16 * 16 / operand.size;
  if (operand.size < widest && operand.kind == ARM_SVE) i = i * (widest / operand.size) + in->upper;
  if (operand.size < widest && operand.kind == ARM_NEON) i += in->upper * count;
  value = ArmRead(m, &operand, i);
  if (!operand.kind || operand.kind == ARM_PREDICATE || operand.kind == ARM_CONDITION) return value;
  if (operand.shift || operand.amount) return ValueTruncate(m, value, in->operands[0].size);
  return in->opcode->traits & ARM_SIGNED ? ValueSignExtend(m, value, operand.size) : value;
}

/* The results of `count` lanes of `widest` bytes, into a register of narrower lanes. */
static void WriteNarrow(Machine *m, const ArmInstruction *in, int count, int widest, const Value results[])
{
  const ArmOperand *result = &in->operands[0];
  Value             lanes[ARM_MAX_BYTES];

  if (!in->upper) {
    const ArmOperand wide = result->kind == ARM_SVE ? ArmRecast(result, 0, widest) : *result;

    ArmWrite(m, in, &wide, results);
    return;
  }
  for (int i = 0; i < result->lanes; i++) lanes[i] = ArmRead(m, result, i);
  for (int i = 0; i < count; i++) lanes[result->kind == ARM_SVE ? 2 * i + 1 : count + i] = results[i];
  ArmWrite(m, in, result, lanes);
}

void ArmExecuteLanes(Machine *m, const ArmInstruction *in)
{
  const ArmOperand *result                 = &in->operands[0];
  const ArmOpcode  *opcode                 = in->opcode;
  ArmLane           l                      = {in, opcode->operation, opcode->traits, .size = result->size};
  Value             results[ARM_MAX_BYTES] = {0}, active[ARM_MAX_BYTES];
  int               count = result->lanes, widest = result->size;

  for (int k = 1; k < in->numOperands; k++) {
    const ArmOperand *operand = &in->operands[k];

    if ((operand->kind != ARM_NEON && operand->kind != ARM_SVE) || operand->size <= widest) continue;
    if (!(opcode->traits & ARM_RESIZES)) return ArmStop(m, in);
    widest = operand->size, count = operand->lanes;
  }
  for (int i = 0; i < count; i++) {
    const bool       fills = result->kind == ARM_SVE && !in->upper; /* a narrow result fills its wide lane */
    const ArmOperand whole = fills ? ArmRecast(result, 0, widest) : *result;

    l.index = i;
    l.old   = fills || result->size == widest ? ArmRead(m, &whole, i) : ReadOperand(m, in, 0, i, count, widest);
    l.a = ReadOperand(m, in, 1, i, count, widest), l.b = ReadOperand(m, in, 2, i, count, widest);
    l.c = ReadOperand(m, in, 3, i, count, widest), l.d = ReadOperand(m, in, 4, i, count, widest);
    active[i]  = ArmIsActive(m, in, i, widest);
    results[i] = opcode->lane(m, &l);
    if (result->size < widest && !(fills && l.operation == GRAPH_DOUBLE_TO_INTEGER))
      results[i] = ValueTruncate(m, results[i], result->size);
    if (in->governing.kind) results[i] = ValueSelect(m, active[i], results[i], in->merges ? l.old : m->never);
  }
  if (result->size < widest) WriteNarrow(m, in, count, widest, results);
  else ArmWrite(m, in, result, results);
  if (!(opcode->traits & ARM_SETS_FLAGS)) return;
  if (result->kind == ARM_PREDICATE) ArmTestLanes(m, count, active, results);
  else SetFlags(m, &l, results[0]);
}

static Value Combine(Machine *m, const ArmInstruction *in, Value a, Value b)
{
  const ArmOpcode *opcode = in->opcode;
  const int        size   = in->operands[1].size;
  const ArmLane    l      = {in, opcode->operation, opcode->traits, 0, size, NO_VALUE, a, b, NO_VALUE, NO_VALUE};

  return opcode->lane(m, &l);
}

void ArmExecutePairs(Machine *m, const ArmInstruction *in)
{
  const ArmOperand *result = &in->operands[0];
  const int         count = in->operands[1].lanes, size = result->size;
  Value             results[ARM_MAX_BYTES];

  for (int i = 0; i < result->lanes; i++) {
    const bool sve = result->kind == ARM_SVE;
    const int  k = 1 + (sve ? i % 2 : 2 * i / count), j = sve ? i - i % 2 : 2 * i % count;

    results[i] = Combine(m, in, ReadOperand(m, in, k, j, count, size), ReadOperand(m, in, k, j + 1, count, size));
    if (sve) results[i] = ValueSelect(m, ArmIsActive(m, in, i, size), results[i], ArmRead(m, result, i));
  }
  ArmWrite(m, in, result, results);
}

static Value Identity(Machine *m, const ArmOpcode *opcode, int size)
{
  const bool lowest = opcode->parameter == ARM_LOWEST;

  if (opcode->parameter <= 0) return opcode->parameter ? ValueOfBits(m, SizeMask(size)) : m->never;
  if (opcode->traits & ARM_REAL) return ValueFromDouble(m, ValueOfNumber(m, lowest ? -INFINITY : INFINITY), size);
  return ValueOfBits(m, lowest ? ~(SizeMask(size) >> 1) : SizeMask(size) >> 1);
}

void ArmExecuteReduction(Machine *m, const ArmInstruction *in)
{
  const int count = in->operands[1].lanes, size = in->operands[1].size;
  Value     lanes[ARM_MAX_BYTES];

  for (int i = 0; i < count; i++)
    lanes[i] = ValueSelect(m, ArmIsActive(m, in, i, size), ReadOperand(m, in, 1, i, count, size),
                           Identity(m, in->opcode, size));
  for (int step = 1; step < count; step *= 2)
    for (int i = 0; i + step < count; i += 2 * step) lanes[i] = Combine(m, in, lanes[i], lanes[i + step]);
  ArmWrite(m, in, &in->operands[0], lanes);
}
