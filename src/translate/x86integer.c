/* The instructions of x86-64 on general registers, and its jumps. */
#include "translate/access.h"
#include "translate/values.h"
#include "translate/x86operands.h"

#define FLAGS(m)   (&REGISTER(m, X86_FLAGS))
#define TARGET     (&i->operands[0])
#define SIZE       (i->operands[0].size)
#define OPERAND(k) X86Read(m, &i->operands[k])

enum { MAX_REPEATS = 1 << 17 };
enum { DROPS_RESULT = 1 << 8, KEEPS_FLAGS = 1 << 9, ADDS_CARRY = 1 << 10, OPERATION = DROPS_RESULT - 1 };

static X86Operand General(int number, int size)
{
  return (X86Operand){OPERAND_GENERAL, size, .number = number};
}

static void ForgetFlags(Machine *m)
{
  for (int f = X86_FLAGS; f <= X86_PARITY; f++) REGISTER(m, f) = REGISTER(m, X86_UNKNOWN);
}

static void SetFlags(Machine *m, Value result, int size)
{
  FlagsOfResult(m, result, size, FLAGS(m));
  REGISTER(m, X86_PARITY) = REGISTER(m, X86_UNKNOWN);
}

static void SetCarry(Machine *m, Value carry)
{
  FLAGS(m)[FLAG_BELOW]       = carry;
  FLAGS(m)[FLAG_BELOW_EQUAL] = ValueOr(m, carry, FLAGS(m)[FLAG_EQUAL]);
}

static void Nothing(Machine *m, const X86Instruction *i)
{
  (void)m, (void)i;
}

static void Move(Machine *m, const X86Instruction *i)
{
  X86Write(m, TARGET, i->operation->variant ? ValueSignExtend(m, OPERAND(1), i->operands[1].size) : OPERAND(1));
}

static void LoadAddress(Machine *m, const X86Instruction *i)
{
  X86Write(m, TARGET, X86Address(m, &i->operands[1]));
}

static void Exchange(Machine *m, const X86Instruction *i)
{
  const Value a = OPERAND(0), b = OPERAND(1);

  X86Write(m, TARGET, b);
  X86Write(m, &i->operands[1], a);
}

/* The variant is the register that takes the sign of half of rax, or of all of it. */
static void ExtendAccumulator(Machine *m, const X86Instruction *i)
{
  const X86Operand target = General(i->operation->variant, i->size);
  const Value      value  = ValueSignExtend(m, REGISTER(m, RAX), target.number == RAX ? i->size / 2 : i->size);

  X86Write(m, &target, target.number == RAX ? value : ValueWith(m, GRAPH_SIGNED_SHIFT_RIGHT, value, 63));
}

/* A call and a return do to the stack what these do. */
static void Push(Machine *m, const X86Instruction *i)
{
  if (SIZE != 8) X86Unsupported(m, i);
  m->architecture->enter(m, OPERAND(0));
}

static void Pop(Machine *m, const X86Instruction *i)
{
  if (SIZE != 8) X86Unsupported(m, i);
  X86Write(m, TARGET, m->architecture->leave(m));
}

static void LeaveFrame(Machine *m, const X86Instruction *i)
{
  (void)i;
  REGISTER(m, RSP) = REGISTER(m, RBP);
  REGISTER(m, RBP) = m->architecture->leave(m);
}

static void Jump(Machine *m, const X86Instruction *i)
{
  m->target = OPERAND(0);
  if (i->operation->variant) m->architecture->enter(m, ValueOfBits(m, i->next));
}

static void Return(Machine *m, const X86Instruction *i)
{
  if (i->count) X86Unsupported(m, i);
  m->target = m->architecture->leave(m);
}

static void Branch(Machine *m, const X86Instruction *i)
{
  m->taken = X86Condition(m, i->immediate);
}

static void SetIf(Machine *m, const X86Instruction *i)
{
  X86Write(m, TARGET, ValueWith(m, GRAPH_AND, X86Condition(m, i->immediate), 1));
}

static void MoveIf(Machine *m, const X86Instruction *i)
{
  const Value moved = OPERAND(1);

  X86Write(m, TARGET, ValueSelect(m, X86Condition(m, i->immediate), moved, OPERAND(0)));
}

static Value AddOrSubtract(Machine *m, GraphOperation operation, Value a, Value b, int size)
{
  if (operation == GRAPH_INTEGER_ADD) FlagsOfSum(m, a, b, size, true, FLAGS(m));
  else FlagsOfDifference(m, a, b, size, FLAGS(m));
  REGISTER(m, X86_PARITY) = REGISTER(m, X86_UNKNOWN);
  return ValueBinary(m, operation, a, b);
}

static void Sum(Machine *m, const X86Instruction *i)
{
  const int   variant = i->operation->variant;
  const Value carry = FLAGS(m)[FLAG_BELOW], a = OPERAND(0);
  Value       result = AddOrSubtract(m, variant & OPERATION, a, i->count > 1 ? OPERAND(1) : ValueOfBits(m, 1), SIZE);

  if (i->count == 1) SetCarry(m, carry);
  if (variant & ADDS_CARRY) {
    const Value below = FLAGS(m)[FLAG_BELOW], overflow = FLAGS(m)[FLAG_OVERFLOW];

    result                  = AddOrSubtract(m, variant & OPERATION, result, ValueWith(m, GRAPH_AND, carry, 1), SIZE);
    FLAGS(m)[FLAG_BELOW]    = ValueOr(m, FLAGS(m)[FLAG_BELOW], below);
    FLAGS(m)[FLAG_OVERFLOW] = ValueBinary(m, GRAPH_XOR, FLAGS(m)[FLAG_OVERFLOW], overflow);
    FlagsComplete(m, FLAGS(m));
  }
  if (!(variant & DROPS_RESULT)) X86Write(m, TARGET, result);
}

static void Negate(Machine *m, const X86Instruction *i)
{
  X86Write(m, TARGET, AddOrSubtract(m, GRAPH_INTEGER_SUBTRACT, m->never, OPERAND(0), SIZE));
}

static void Complement(Machine *m, const X86Instruction *i)
{
  X86Write(m, TARGET, ValueNot(m, OPERAND(0)));
}

/* With three operands it is andn. */
static void Bitwise(Machine *m, const X86Instruction *i)
{
  const Value a      = i->count == 3 ? ValueNot(m, OPERAND(1)) : OPERAND(0);
  const Value result = ValueBinary(m, i->operation->variant & OPERATION, a, OPERAND(i->count - 1));

  SetFlags(m, result, SIZE);
  if (!(i->operation->variant & DROPS_RESULT)) X86Write(m, TARGET, result);
}

/* Both halves of a product. Returns whether the low one falls short of it. */
static Value MultiplyWide(Machine *m, Value a, Value b, int size, bool isSigned, Value halves[2])
{
  if (isSigned) a = ValueSignExtend(m, a, size), b = ValueSignExtend(m, b, size);
  const Value product = ValueBinary(m, GRAPH_INTEGER_MULTIPLY, a, b);

  halves[0] = ValueTruncate(m, product, size);
  halves[1] = size < 8 ? ValueExtract(m, product, size, size)
                       : ValueBinary(m, isSigned ? GRAPH_SIGNED_MULTIPLY_HIGH : GRAPH_UNSIGNED_MULTIPLY_HIGH, a, b);

  const Value sign = isSigned ? ValueWith(m, GRAPH_SIGNED_LESS, ValueSignExtend(m, product, size), 0) : m->never;

  return ValueNot(m, ValueBinary(m, GRAPH_INTEGER_EQUAL, halves[1], ValueTruncate(m, sign, size)));
}

/* ax, or rdx and rax. */
static void WritePair(Machine *m, int size, Value low, Value high)
{
  const X86Operand first  = General(RAX, size),
                   second = size == 1 ? (X86Operand){OPERAND_GENERAL, 1, 1} : General(RDX, size);

  X86Write(m, &first, low);
  X86Write(m, &second, high);
}

static void Multiply(Machine *m, const X86Instruction *i)
{
  const Value a = i->count == 1 ? ValueTruncate(m, REGISTER(m, RAX), SIZE) : OPERAND(i->count - 2);
  Value       halves[2];
  const Value overflow = MultiplyWide(m, a, OPERAND(i->count - 1), SIZE, i->operation->variant, halves);

  ForgetFlags(m);
  FLAGS(m)[FLAG_BELOW] = FLAGS(m)[FLAG_OVERFLOW] = overflow;
  if (i->count == 1) WritePair(m, SIZE, halves[0], halves[1]);
  else X86Write(m, TARGET, halves[0]);
}

static void MultiplyWithoutFlags(Machine *m, const X86Instruction *i)
{
  Value halves[2];

  MultiplyWide(m, ValueTruncate(m, REGISTER(m, RDX), SIZE), OPERAND(2), SIZE, false, halves);
  X86Write(m, &i->operands[1], halves[0]);
  X86Write(m, TARGET, halves[1]);
}

/* Compilers only divide what fits in the low half. */
static void Divide(Machine *m, const X86Instruction *i)
{
  const bool isSigned                          = i->operation->variant == GRAPH_SIGNED_DIVIDE;
  Value (*const extend)(Machine *, Value, int) = isSigned ? ValueSignExtend : ValueTruncate;
  const Value low = extend(m, REGISTER(m, RAX), SIZE), divisor = extend(m, OPERAND(0), SIZE);
  const Value high = SIZE == 1 ? ValueExtract(m, REGISTER(m, RAX), 1, 1) : ValueTruncate(m, REGISTER(m, RDX), SIZE);
  const Value sign = ValueTruncate(m, isSigned ? ValueWith(m, GRAPH_SIGNED_SHIFT_RIGHT, low, 63) : m->never, SIZE);

  if (high != sign && SIZE == 8) X86Unsupported(m, i);
  const Value dividend = high == sign || SIZE == 8
                             ? low
                             : extend(m, ValueInsert(m, ValueTruncate(m, low, SIZE), SIZE, SIZE, high), 2 * SIZE);
  const Value quotient = ValueBinary(m, i->operation->variant, dividend, divisor);

  ForgetFlags(m);
  WritePair(
      m, SIZE, quotient,
      ValueBinary(m, GRAPH_INTEGER_SUBTRACT, dividend, ValueBinary(m, GRAPH_INTEGER_MULTIPLY, quotient, divisor)));
}

static Value GetCount(Machine *m, const X86Instruction *i)
{
  return i->count == 1 ? ValueOfBits(m, 1) : ValueWith(m, GRAPH_AND, OPERAND(i->count - 1), SIZE == 8 ? 63 : 31);
}

/* A count of 0 leaves the flags, so no compiler reads them after a count that it does not know. */
static void Shift(Machine *m, const X86Instruction *i)
{
  const GraphOperation operation = i->operation->variant & OPERATION;
  const Value          count = GetCount(m, i), plain = OPERAND(i->count == 3);
  const Value          value = operation == GRAPH_SIGNED_SHIFT_RIGHT ? ValueSignExtend(m, plain, SIZE) : plain,
              result         = ValueBinary(m, operation, value, count);
  uint64_t n;

  X86Write(m, TARGET, result);
  if (i->operation->variant & KEEPS_FLAGS || count == m->never) return;
  if (!ValueIsKnown(m, count, &n) || n > 8u * SIZE) {
    ForgetFlags(m);
    return;
  }
  SetFlags(m, result, SIZE);
  SetCarry(m, ValueBitIsSet(m, value, operation == GRAPH_SHIFT_LEFT ? 8 * SIZE - n : n - 1));
  if (operation != GRAPH_SIGNED_SHIFT_RIGHT)
    FLAGS(m)[FLAG_OVERFLOW] = FLAGS(m)[FLAG_LESS] = FLAGS(m)[FLAG_LESS_EQUAL] = REGISTER(m, X86_UNKNOWN);
}

/* Shifts a, and fills it from b. */
static Value Funnel(Machine *m, Value a, Value b, Value count, int size, bool left)
{
  const Value rest = ValueBinary(m, GRAPH_INTEGER_SUBTRACT, ValueOfBits(m, 8 * size), count);
  const Value both = ValueOr(m, ValueBinary(m, left ? GRAPH_SHIFT_LEFT : GRAPH_UNSIGNED_SHIFT_RIGHT, a, count),
                             ValueBinary(m, left ? GRAPH_UNSIGNED_SHIFT_RIGHT : GRAPH_SHIFT_LEFT, b, rest));

  return ValueSelect(m, ValueWith(m, GRAPH_INTEGER_EQUAL, count, 0), a, both);
}

static void Rotate(Machine *m, const X86Instruction *i)
{
  const Value value = OPERAND(i->count == 3), count = ValueWith(m, GRAPH_AND, GetCount(m, i), 8 * SIZE - 1);

  X86Write(m, TARGET, Funnel(m, value, value, count, SIZE, i->operation->variant));
  if (i->count < 3) ForgetFlags(m);
}

static void ShiftPair(Machine *m, const X86Instruction *i)
{
  const Value a = OPERAND(0), b = OPERAND(1);

  X86Write(m, TARGET, Funnel(m, a, b, GetCount(m, i), SIZE, i->operation->variant));
  ForgetFlags(m);
}

static void TestBit(Machine *m, const X86Instruction *i)
{
  const GraphOperation operation = i->operation->variant & OPERATION;
  const Value          value = OPERAND(0), bit = ValueBinary(m, GRAPH_SHIFT_LEFT, ValueOfBits(m, 1),
                                                             ValueWith(m, GRAPH_AND, OPERAND(1), 8 * SIZE - 1));
  const Value          equal = FLAGS(m)[FLAG_EQUAL];

  if (TARGET->kind == OPERAND_MEMORY && i->operands[1].kind != OPERAND_IMMEDIATE) X86Unsupported(m, i);
  ForgetFlags(m);
  FLAGS(m)[FLAG_EQUAL] = equal;
  SetCarry(m, ValueNot(m, ValueWith(m, GRAPH_INTEGER_EQUAL, ValueAnd(m, value, bit), 0)));
  if (!(i->operation->variant & DROPS_RESULT))
    X86Write(m, TARGET, ValueBinary(m, operation, value, operation == GRAPH_AND ? ValueNot(m, bit) : bit));
}

static Value CountOnes(Machine *m, Value x)
{
  for (int width = 1; width < 8; width *= 2) {
    const uint64_t low = UINT64_MAX / ((1u << width) + 1);

    x = ValueBinary(m, GRAPH_INTEGER_ADD, ValueWith(m, GRAPH_AND, x, low),
                    ValueWith(m, GRAPH_AND, ValueWith(m, GRAPH_UNSIGNED_SHIFT_RIGHT, x, width), low));
  }
  return ValueExtract(m, ValueWith(m, GRAPH_INTEGER_MULTIPLY, x, UINT64_MAX / 255), 7, 1);
}

enum { COUNT_ONES, COUNT_TRAILING, COUNT_LEADING, FIND_LOWEST, FIND_HIGHEST };

static void CountBits(Machine *m, const X86Instruction *i)
{
  const int   kind  = i->operation->variant;
  const Value value = OPERAND(1), isZero = ValueWith(m, GRAPH_INTEGER_EQUAL, value, 0);
  Value       bits = value;

  if (kind == COUNT_TRAILING || kind == FIND_LOWEST)
    bits = ValueTruncate(m, ValueAnd(m, ValueNot(m, value), ValueWith(m, GRAPH_INTEGER_SUBTRACT, value, 1)), SIZE);
  else
    for (int n = 1; kind != COUNT_ONES && n < 8 * SIZE; n *= 2)
      bits = ValueOr(m, bits, ValueWith(m, GRAPH_UNSIGNED_SHIFT_RIGHT, bits, n));
  Value count = CountOnes(m, bits);

  if (kind == COUNT_LEADING) count = ValueBinary(m, GRAPH_INTEGER_SUBTRACT, ValueOfBits(m, 8 * SIZE), count);
  if (kind == FIND_HIGHEST) count = ValueWith(m, GRAPH_INTEGER_SUBTRACT, count, 1);
  ForgetFlags(m);
  FLAGS(m)[FLAG_EQUAL] = kind >= FIND_LOWEST ? isZero : ValueWith(m, GRAPH_INTEGER_EQUAL, count, 0);
  if (kind == COUNT_TRAILING || kind == COUNT_LEADING) SetCarry(m, isZero);
  X86Write(m, TARGET, kind >= FIND_LOWEST ? ValueSelect(m, isZero, OPERAND(0), count) : count);
}

static Value KeepLowBits(Machine *m, Value value, Value count)
{
  const Value low = ValueNot(m, ValueBinary(m, GRAPH_SHIFT_LEFT, m->always, count));

  return ValueSelect(m, ValueWith(m, GRAPH_UNSIGNED_LESS, count, 64), ValueAnd(m, value, low), value);
}

enum { CLEAR_LOWEST, KEEP_LOWEST, CLEAR_HIGH, EXTRACT_FIELD };

static void SelectBits(Machine *m, const X86Instruction *i)
{
  const int   kind  = i->operation->variant;
  const Value value = OPERAND(1), first = kind >= CLEAR_HIGH ? ValueTruncate(m, OPERAND(2), 1) : m->never;
  Value       result;

  if (kind == CLEAR_LOWEST) result = ValueAnd(m, value, ValueWith(m, GRAPH_INTEGER_SUBTRACT, value, 1));
  else if (kind == KEEP_LOWEST) result = ValueAnd(m, value, ValueBinary(m, GRAPH_INTEGER_SUBTRACT, m->never, value));
  else if (kind == CLEAR_HIGH) result = KeepLowBits(m, value, first);
  else {
    result =
        KeepLowBits(m, ValueBinary(m, GRAPH_UNSIGNED_SHIFT_RIGHT, value, first), ValueExtract(m, OPERAND(2), 1, 1));
    result = ValueSelect(m, ValueWith(m, GRAPH_UNSIGNED_LESS, first, 64), result, m->never);
  }
  SetFlags(m, result, SIZE);
  SetCarry(m, REGISTER(m, X86_UNKNOWN));
  X86Write(m, TARGET, result);
}

static void SwapBytes(Machine *m, const X86Instruction *i)
{
  const Value value  = OPERAND(i->count - 1);
  Value       result = m->never;

  for (int b = 0; b < SIZE; b++) result = ValueInsert(m, result, SIZE - 1 - b, 1, ValueExtract(m, value, b, 1));
  X86Write(m, TARGET, result);
}

/* stos and movs, upwards. Compilers repeat them for memset() and memcpy() only, so whole words can be taken. */
static void String(Machine *m, const X86Instruction *i)
{
  const bool copies = i->operands[1].kind == OPERAND_MEMORY;
  uint64_t   count  = 1;

  if (i->repeats && AccessRequireKnown(m, REGISTER(m, RCX), &count) && count > MAX_REPEATS)
    MachineStop(m, "it copies too much memory");
  for (uint64_t rest = count * SIZE, size; rest && !m->stopped; rest -= size) {
    size = rest >= 8 ? 8 : SIZE;
    MachineCount(m, 1);
    AccessStore(m, REGISTER(m, RDI), size,
                copies ? AccessLoad(m, REGISTER(m, RSI), size)
                       : ValueWith(m, GRAPH_INTEGER_MULTIPLY, OPERAND(1), UINT64_MAX / SizeMask(SIZE)));
    REGISTER(m, RDI) = ValueWith(m, GRAPH_INTEGER_ADD, REGISTER(m, RDI), size);
    if (copies) REGISTER(m, RSI) = ValueWith(m, GRAPH_INTEGER_ADD, REGISTER(m, RSI), size);
  }
  if (i->repeats) REGISTER(m, RCX) = m->never;
}

// clang-format off
const X86Operation x86IntegerOperations[] = {
  {"mov", Move}, {"movabs", Move}, {"movzx", Move}, {"movsx", Move, true}, {"movsxd", Move, true}, {"movnti", Move},
  {"lea", LoadAddress}, {"xchg", Exchange}, {"push", Push}, {"pop", Pop}, {"leave", LeaveFrame},
  {"cdqe", ExtendAccumulator, RAX, .size = 8}, {"cwde", ExtendAccumulator, RAX, .size = 4},
  {"cbw", ExtendAccumulator, RAX, .size = 2},  {"cqo", ExtendAccumulator, RDX, .size = 8},
  {"cdq", ExtendAccumulator, RDX, .size = 4},  {"cwd", ExtendAccumulator, RDX, .size = 2},

  {"jmp", Jump}, {"call", Jump, true}, {"ret", Return},
  {"j", Branch, 0, SUFFIX_CONDITION}, {"set", SetIf, 0, SUFFIX_CONDITION}, {"cmov", MoveIf, 0, SUFFIX_CONDITION},

  {"add", Sum, GRAPH_INTEGER_ADD},      {"inc", Sum, GRAPH_INTEGER_ADD},      {"adc", Sum, GRAPH_INTEGER_ADD | ADDS_CARRY},
  {"sub", Sum, GRAPH_INTEGER_SUBTRACT}, {"dec", Sum, GRAPH_INTEGER_SUBTRACT},
  {"sbb", Sum, GRAPH_INTEGER_SUBTRACT | ADDS_CARRY}, {"cmp", Sum, GRAPH_INTEGER_SUBTRACT | DROPS_RESULT}, {"neg", Negate},
  {"and", Bitwise, GRAPH_AND}, {"andn", Bitwise, GRAPH_AND}, {"test", Bitwise, GRAPH_AND | DROPS_RESULT},
  {"or", Bitwise, GRAPH_OR},   {"xor", Bitwise, GRAPH_XOR},  {"not", Complement},
  {"imul", Multiply, true}, {"mul", Multiply}, {"mulx", MultiplyWithoutFlags},
  {"idiv", Divide, GRAPH_SIGNED_DIVIDE}, {"div", Divide, GRAPH_UNSIGNED_DIVIDE},

  {"shl", Shift, GRAPH_SHIFT_LEFT},           {"shlx", Shift, GRAPH_SHIFT_LEFT | KEEPS_FLAGS}, {"sal", Shift, GRAPH_SHIFT_LEFT},
  {"shr", Shift, GRAPH_UNSIGNED_SHIFT_RIGHT}, {"shrx", Shift, GRAPH_UNSIGNED_SHIFT_RIGHT | KEEPS_FLAGS},
  {"sar", Shift, GRAPH_SIGNED_SHIFT_RIGHT},   {"sarx", Shift, GRAPH_SIGNED_SHIFT_RIGHT | KEEPS_FLAGS},
  {"rol", Rotate, true}, {"ror", Rotate}, {"rorx", Rotate}, {"shld", ShiftPair, true}, {"shrd", ShiftPair},
  {"bt", TestBit, DROPS_RESULT}, {"bts", TestBit, GRAPH_OR}, {"btr", TestBit, GRAPH_AND}, {"btc", TestBit, GRAPH_XOR},
  {"popcnt", CountBits, COUNT_ONES}, {"tzcnt", CountBits, COUNT_TRAILING}, {"lzcnt", CountBits, COUNT_LEADING},
  {"bsf", CountBits, FIND_LOWEST},   {"bsr", CountBits, FIND_HIGHEST},
  {"blsr", SelectBits, CLEAR_LOWEST}, {"blsi", SelectBits, KEEP_LOWEST}, {"bzhi", SelectBits, CLEAR_HIGH},
  {"bextr", SelectBits, EXTRACT_FIELD}, {"bswap", SwapBytes}, {"movbe", SwapBytes},

  {"stos", String, 0, SUFFIX_INTEGER}, {"movs", String, 0, SUFFIX_INTEGER},
  {"nop", Nothing}, {"endbr64", Nothing}, {"prefetcht0", Nothing}, {"prefetcht1", Nothing}, {"prefetcht2", Nothing},
  {"prefetchnta", Nothing}, {"prefetchw", Nothing}, {"wait", Nothing},
  {NULL}
};
// clang-format on
