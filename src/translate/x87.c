/* The x87's instructions, which C has for long double. They compute in doubles here. */
#include "translate/access.h"
#include "translate/values.h"
#include "translate/x86operands.h"
#include <math.h>

#define TOP(m) REGISTER(m, X86_STACK)

enum { POPS = 1 << 8, REVERSED = 1 << 9, OF_INTEGER = 1 << 10, OPERATION = POPS - 1 };

/* A long double that is stored here is a double with this in the place of the exponent. The control word is 0x37f. */
enum { STORED_DOUBLE = 0x7abc, USUAL_CONTROL = 0x37f, EXPONENT_BIAS = 16383 + 63 };

static void Push(Machine *m, Value value)
{
  for (int k = 7; k; k--) REGISTER(m, X86_STACK + k) = REGISTER(m, X86_STACK + k - 1);
  TOP(m) = value;
}

static void PopIf(Machine *m, const X86Instruction *i)
{
  for (int k = 0; i->operation->variant & POPS && k < 8; k++)
    REGISTER(m, X86_STACK + k) = REGISTER(m, k < 7 ? X86_STACK + k + 1 : X86_UNKNOWN);
}

static Value ReadExtended(Machine *m, Value address)
{
  const Value digits = AccessLoad(m, address, 8), top = AccessLoad(m, ValueWith(m, GRAPH_INTEGER_ADD, address, 8), 2);
  const Value power = ValueWith(m, GRAPH_INTEGER_SUBTRACT, ValueWith(m, GRAPH_AND, top, 0x7fff), EXPONENT_BIAS);
  const Value isNan = ValueAnd(m, ValueWith(m, GRAPH_INTEGER_EQUAL, power, 0x7fff - EXPONENT_BIAS),
                               ValueNot(m, ValueWith(m, GRAPH_INTEGER_EQUAL, digits, (uint64_t)1 << 63)));
  const Value size  = ValueSelect(m, isNan, ValueOfNumber(m, NAN),
                                  ValueBinary(m, GRAPH_ldexp, ValueIntegerToReal(m, digits, 8, false, 8), power));

  return ValueSelect(m, ValueWith(m, GRAPH_INTEGER_EQUAL, top, STORED_DOUBLE), digits,
                     ValueSelect(m, ValueBitIsSet(m, top, 15), ValueUnary(m, GRAPH_NEGATE, size), size));
}

static Value Read(Machine *m, const X86Instruction *i, const X86Operand *operand)
{
  if (operand->kind == OPERAND_X87) return REGISTER(m, operand->number);
  if (i->operation->variant & OF_INTEGER) return ValueIntegerToReal(m, X86Read(m, operand), operand->size, true, 8);
  return operand->size == 10 ? ReadExtended(m, X86Address(m, operand))
                             : ValueToDouble(m, X86Read(m, operand), operand->size);
}

static void Load(Machine *m, const X86Instruction *i)
{
  const double constants[] = {0, 1, M_PI, M_LN2, M_LOG2E, M_LN2 / M_LN10, M_LN10 / M_LN2};

  Push(m, i->count ? Read(m, i, X86Source(i, 0)) : ValueOfNumber(m, constants[i->size]));
}

static void Store(Machine *m, const X86Instruction *i)
{
  const X86Operand *target = &i->operands[0];

  X86Write(m, target, ValueFromDouble(m, TOP(m), target->size));
  if (target->kind == OPERAND_MEMORY && target->size == 10)
    AccessStore(m, ValueWith(m, GRAPH_INTEGER_ADD, X86Address(m, target), 8), 2, ValueOfBits(m, STORED_DOUBLE));
  PopIf(m, i);
}

static Value GetControl(Machine *m)
{
  return ValueIsKnown(m, REGISTER(m, X86_CONTROL), NULL) ? REGISTER(m, X86_CONTROL) : ValueOfBits(m, USUAL_CONTROL);
}

static void Control(Machine *m, const X86Instruction *i)
{
  uint64_t word;

  if (i->operation->variant) X86Write(m, &i->operands[0], GetControl(m));
  else if (AccessRequireKnown(m, X86Read(m, &i->operands[0]), &word)) REGISTER(m, X86_CONTROL) = ValueOfBits(m, word);
}

static Value Rounded(Machine *m)
{
  static const GraphOperation directions[] = {GRAPH_rint, GRAPH_floor, GRAPH_ceil, GRAPH_trunc};
  uint64_t                    word         = 0;

  ValueIsKnown(m, GetControl(m), &word);
  return ValueUnary(m, directions[word >> 10 & 3], TOP(m));
}

static void StoreInteger(Machine *m, const X86Instruction *i)
{
  X86Write(m, &i->operands[0],
           X86ToInteger(m, i->operation->variant & OF_INTEGER ? TOP(m) : Rounded(m), i->operands[0].size));
  PopIf(m, i);
}

static void OfOne(Machine *m, const X86Instruction *i)
{
  TOP(m) = i->operation->variant == GRAPH_rint ? Rounded(m) : ValueUnary(m, i->operation->variant, TOP(m));
}

/* With one operand, it is the target of those that pop, and the source of the others. */
static void OfTwo(Machine *m, const X86Instruction *i)
{
  const int   variant = i->operation->variant;
  const bool  toFirst = i->count == 2 || variant & POPS;
  Value      *target  = &REGISTER(m, !i->count ? X86_STACK + 1 : toFirst ? i->operands[0].number : X86_STACK);
  const Value source  = i->count == 2 || !toFirst ? Read(m, i, X86Source(i, 0)) : TOP(m);

  *target =
      ValueBinary(m, variant & OPERATION, variant & REVERSED ? source : *target, variant & REVERSED ? *target : source);
  PopIf(m, i);
}

static void Remainder(Machine *m, const X86Instruction *i)
{
  TOP(m) = ValueBinary(m, i->operation->variant, TOP(m), REGISTER(m, X86_STACK + 1));
}

/* Of the instructions here, only the remainders set the status word, and it is read to see that they are complete. */
static void StoreStatus(Machine *m, const X86Instruction *i)
{
  X86Write(m, &i->operands[0], m->never);
}

static void LoadStatus(Machine *m, const X86Instruction *i)
{
  Value *flags = &REGISTER(m, X86_FLAGS);

  (void)i;
  flags[FLAG_BELOW]       = ValueBitIsSet(m, REGISTER(m, RAX), 8);
  REGISTER(m, X86_PARITY) = ValueBitIsSet(m, REGISTER(m, RAX), 10);
  flags[FLAG_EQUAL]       = ValueBitIsSet(m, REGISTER(m, RAX), 14);
  flags[FLAG_NEGATIVE]    = ValueBitIsSet(m, REGISTER(m, RAX), 15);
  FlagsComplete(m, flags);
}

static void Exchange(Machine *m, const X86Instruction *i)
{
  Value      *other = &REGISTER(m, i->count ? X86Source(i, 0)->number : X86_STACK + 1);
  const Value top   = TOP(m);

  TOP(m) = *other, *other = top;
}

static void Compare(Machine *m, const X86Instruction *i)
{
  X86CompareReals(m, TOP(m), REGISTER(m, i->count ? X86Source(i, 0)->number : X86_STACK + 1));
  PopIf(m, i);
}

static void MoveIf(Machine *m, const X86Instruction *i)
{
  TOP(m) = ValueSelect(m, X86Condition(m, i->operation->variant), REGISTER(m, X86Source(i, 0)->number), TOP(m));
}

#define ARITHMETIC(name, operation) \
  {"f" name, OfTwo, operation}, {"f" name "p", OfTwo, (operation) | POPS}, \
  { \
    "fi" name, OfTwo, (operation) | OF_INTEGER \
  }

// clang-format off
const X86Operation x87Operations[] = {
  {"fld", Load}, {"fild", Load, OF_INTEGER}, {"fldz", Load}, {"fld1", Load, .size = 1},
  {"fldpi", Load, .size = 2}, {"fldln2", Load, .size = 3}, {"fldl2e", Load, .size = 4}, {"fldlg2", Load, .size = 5},
  {"fldl2t", Load, .size = 6}, {"fprem", Remainder, GRAPH_fmod}, {"fprem1", Remainder, GRAPH_remainder},
  {"fnstsw", StoreStatus}, {"sahf", LoadStatus},
  {"fst", Store}, {"fstp", Store, POPS}, {"fstpnce", Store, POPS}, {"fxch", Exchange},
  {"fist", StoreInteger}, {"fistp", StoreInteger, POPS}, {"fisttp", StoreInteger, POPS | OF_INTEGER},
  {"fnstcw", Control, true}, {"fldcw", Control},
  {"fchs", OfOne, GRAPH_NEGATE}, {"fabs", OfOne, GRAPH_fabs}, {"fsqrt", OfOne, GRAPH_sqrt}, {"frndint", OfOne, GRAPH_rint},
  ARITHMETIC("add", GRAPH_ADD),      ARITHMETIC("sub", GRAPH_SUBTRACT), ARITHMETIC("subr", GRAPH_SUBTRACT | REVERSED),
  ARITHMETIC("mul", GRAPH_MULTIPLY), ARITHMETIC("div", GRAPH_DIVIDE),   ARITHMETIC("divr", GRAPH_DIVIDE | REVERSED),
  {"fcomi", Compare}, {"fucomi", Compare}, {"fcompi", Compare, POPS}, {"fucompi", Compare, POPS},
  {"fcomip", Compare, POPS}, {"fucomip", Compare, POPS},
  {"fcmovb", MoveIf, 2},  {"fcmovnb", MoveIf, 3},  {"fcmove", MoveIf, 4},  {"fcmovne", MoveIf, 5},
  {"fcmovbe", MoveIf, 6}, {"fcmovnbe", MoveIf, 7}, {"fcmovu", MoveIf, 10}, {"fcmovnu", MoveIf, 11}, {"fcmovnp", MoveIf, 11},
  {NULL}
};
// clang-format on
