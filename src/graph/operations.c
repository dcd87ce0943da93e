#include "graph/operations.h"
#include <math.h>
#include <string.h>

static float FloatOfBits(uint32_t bits)
{
  float value;

  memcpy(&value, &bits, sizeof value);
  return value;
}

static uint32_t BitsOfFloat(float value)
{
  uint32_t bits;

  memcpy(&bits, &value, sizeof bits);
  return bits;
}

#define DEFINE(name, member, expression) \
  static GraphValue name(GraphValue a, GraphValue b, GraphValue c) \
  { \
    (void)b, (void)c; \
    return (GraphValue){.member = (expression)}; \
  }

/* clang-format off */
DEFINE(Select,               bits,    a.bits ? b.bits : c.bits)
DEFINE(Add,                  real,    a.real + b.real)
DEFINE(Subtract,             real,    a.real - b.real)
DEFINE(Multiply,             real,    a.real * b.real)
DEFINE(Divide,               real,    a.real / b.real)
DEFINE(Negate,               bits,    a.bits ^ SIGN_BIT)
DEFINE(MultiplyAdd,          real,    fma(a.real, b.real, c.real))
DEFINE(Less,                 integer, -(a.real < b.real))
DEFINE(LessEqual,            integer, -(a.real <= b.real))
DEFINE(Equal,                integer, -(a.real == b.real))
DEFINE(Unordered,            integer, -(isnan(a.real) || isnan(b.real)))
DEFINE(Scale,                real,    ldexp(a.real, b.integer < -9999 ? -9999 : b.integer > 9999 ? 9999 : b.integer))
DEFINE(FloatToDouble,        real,    FloatOfBits(a.bits))
DEFINE(DoubleToFloat,        bits,    BitsOfFloat(a.real))
DEFINE(IntegerToDouble,      real,    a.integer)
DEFINE(DoubleToInteger,      integer, fabs(a.real) < 0x1p63 ? (int64_t)a.real : INT64_MIN)
DEFINE(IntegerAdd,           bits,    a.bits + b.bits)
DEFINE(IntegerSubtract,      bits,    a.bits - b.bits)
DEFINE(IntegerMultiply,      bits,    a.bits * b.bits)
DEFINE(SignedMultiplyHigh,   integer, (__int128)a.integer * b.integer >> 64)
DEFINE(UnsignedMultiplyHigh, bits,    (unsigned __int128)a.bits * b.bits >> 64)
DEFINE(SignedDivide,         bits,    b.integer == -1 ? -a.bits : b.bits ? (uint64_t)(a.integer / b.integer) : 0)
DEFINE(UnsignedDivide,       bits,    b.bits ? a.bits / b.bits : 0)
DEFINE(And,                  bits,    a.bits & b.bits)
DEFINE(Or,                   bits,    a.bits | b.bits)
DEFINE(Xor,                  bits,    a.bits ^ b.bits)
DEFINE(ShiftLeft,            bits,    a.bits << (b.bits & 63))
DEFINE(SignedShiftRight,     integer, a.integer >> (b.bits & 63))
DEFINE(UnsignedShiftRight,   bits,    a.bits >> (b.bits & 63))
DEFINE(IntegerEqual,         integer, -(a.bits == b.bits))
DEFINE(SignedLess,           integer, -(a.integer < b.integer))
DEFINE(UnsignedLess,         integer, -(a.bits < b.bits))

#define OF_ONE(f, cost, ulps, slope) [GRAPH_##f] = {#f, "dd", cost, ulps, "Real_" #f "($0)", {slope}, .ofOne = f}
#define OF_TWO(f, cost, ulps, ...) \
  [GRAPH_##f] = {#f, "ddd", cost, ulps, "Real_" #f "($0, $1)", {__VA_ARGS__}, .ofTwo = f}
#define CALL(operation, f, types, cost, ...) \
  [GRAPH_##operation] = {#f, types, cost, 0, sizeof(types) == 3 ? #f "($0)" : #f "($0, $1)", .compute = f, __VA_ARGS__}

const OperationRow graphOperations[NUM_GRAPH_OPERATIONS] = {
  [GRAPH_CONSTANT]      = {"constant",  "*"},
  [GRAPH_INPUT]         = {"input",     "d"},
  [GRAPH_PARAMETER]     = {"parameter", "*"},
  [GRAPH_LOOKUP]        = {"lookup",    "*i", 4},
  [GRAPH_LOOP_VARIABLE] = {"variable",  "*"},
  [GRAPH_LOOP]          = {"loop",      "*"},
  [GRAPH_LOOP_RESULT]   = {"result",    "**"},

  [GRAPH_SELECT]       = {"select", "*m**", 1, 0, "Select($0, $1, $2)", {NULL, "1", "1"}, false, Select},
  [GRAPH_ADD]          = {"+",      "ddd",  1, 1, "$0 + $1",      {"1", "1"},            true,  Add},
  [GRAPH_SUBTRACT]     = {"-",      "ddd",  1, 1, "$0 - $1",      {"1", "-1"},           false, Subtract},
  [GRAPH_MULTIPLY]     = {"*",      "ddd",  1, 1, "$0 * $1",      {"b", "a"},            true,  Multiply},
  [GRAPH_DIVIDE]       = {"/",      "ddd",  8, 1, "$0 / $1",      {"1 b /", "1 b / r * negate"}, false, Divide},
  [GRAPH_NEGATE]       = {"negate", "dd",   0, 0, "-$0",          {"-1"},                false, Negate},
  [GRAPH_MULTIPLY_ADD] = {"fma",    "dddd", 2, 1, "$0 * $1 + $2", {"b", "a", "1"},       true,  MultiplyAdd},
  [GRAPH_LESS]         = {"<",      "mdd",  1, 0, "MASK($0 < $1)",  {NULL},              false, Less},
  [GRAPH_LESS_EQUAL]   = {"<=",     "mdd",  1, 0, "MASK($0 <= $1)", {NULL},              false, LessEqual},
  [GRAPH_EQUAL]        = {"==",     "mdd",  1, 0, "MASK($0 == $1)", {NULL},              true,  Equal},
  CALL(UNORDERED, Unordered, "mdd", 1, .commutes = true),

  OF_ONE(sqrt,   8,   1,  "0.5 r /"),
  OF_ONE(cbrt,   40,  4,  "1 3 r r * * /"),
  OF_ONE(exp,    20,  4,  "r"),
  OF_ONE(exp2,   20,  4,  "r 2 log *"),
  OF_ONE(exp10,  20,  4,  "r 10 log *"),
  OF_ONE(expm1,  30,  4,  "a exp"),
  OF_ONE(log,    25,  4,  "1 a /"),
  OF_ONE(log2,   25,  4,  "1 a 2 log * /"),
  OF_ONE(log10,  25,  4,  "1 a 10 log * /"),
  OF_ONE(log1p,  30,  4,  "1 1 a + /"),
  OF_ONE(sin,    25,  4,  "a cos"),
  OF_ONE(cos,    25,  4,  "a sin negate"),
  OF_ONE(tan,    40,  4,  "1 r r * +"),
  OF_ONE(asin,   40,  4,  "1 1 a - 1 a + * sqrt /"),
  OF_ONE(acos,   40,  4,  "-1 1 a - 1 a + * sqrt /"),
  OF_ONE(atan,   40,  4,  "1 1 a a * + /"),
  OF_ONE(sinh,   40,  4,  "a cosh"),
  OF_ONE(cosh,   40,  4,  "a sinh"),
  OF_ONE(tanh,   40,  4,  "1 r - 1 r + *"),
  OF_ONE(asinh,  50,  4,  "1 1 a hypot /"),
  OF_ONE(acosh,  50,  4,  "1 a 1 - a 1 + * sqrt /"),
  OF_ONE(atanh,  50,  4,  "1 1 a - 1 a + * /"),
  OF_ONE(erf,    50,  4,  "a a * negate exp 1 atan sqrt /"),
  OF_ONE(erfc,   50,  8,  "a a * negate exp 1 atan sqrt / negate"),
  OF_ONE(tgamma, 100, 16, "?"),
  OF_ONE(lgamma, 100, 16, "?"),
  OF_ONE(j0,     100, 16, "a j1 negate"),
  OF_ONE(j1,     100, 16, "a 0 == 0.5 a j0 r a / - select"),
  OF_ONE(y0,     100, 16, "a y1 negate"),
  OF_ONE(y1,     100, 16, "a y0 r a / -"),
  OF_ONE(floor,  1,   0,  NULL),
  OF_ONE(ceil,   1,   0,  NULL),
  OF_ONE(trunc,  1,   0,  NULL),
  OF_ONE(round,  2,   0,  NULL),
  OF_ONE(rint,   1,   0,  NULL),
  OF_ONE(fabs,   1,   0,  "a 0 < -1 0 a < 1 0 select select"),
  OF_TWO(pow,       60, 4, "b 0 == 0 b a b 1 - pow * select", "r 0 == 0 r a log * select"),
  OF_TWO(atan2,     50, 4, "b a a * b b * + /", "a a a * b b * + / negate"),
  OF_TWO(hypot,     20, 4, "a r /", "b r /"),
  OF_TWO(fmod,      30, 0, "1", "r a - b / rint"),
  OF_TWO(remainder, 30, 0, "1", "r a - b / rint"),
  OF_TWO(fmin,      2,  0, "1", "1"), /* these two are differentiated as selects */
  OF_TWO(fmax,      2,  0, "1", "1"),
  OF_TWO(copysign,  1,  0, "1 a copysign 1 b copysign *"),
  [GRAPH_ldexp] = {"ldexp", "ddi", 10, 0, "Real_ldexp($0, $1)", {"1 b ldexp"}, false, Scale},

  CALL(FLOAT_TO_DOUBLE,   FloatToDouble,   "di", 1, .slopes = {"1"}),
  CALL(DOUBLE_TO_FLOAT,   DoubleToFloat,   "id", 1, .slopes = {"1"}),
  CALL(INTEGER_TO_DOUBLE, IntegerToDouble, "di", 1),
  CALL(DOUBLE_TO_INTEGER, DoubleToInteger, "id", 1),

  [GRAPH_INTEGER_ADD]      = {"add",      "iii", 1, 0, "$0 + $1",        {"?", "?"}, true,  IntegerAdd},
  [GRAPH_INTEGER_SUBTRACT] = {"subtract", "iii", 1, 0, "$0 - $1",        {"?", "?"}, false, IntegerSubtract},
  [GRAPH_INTEGER_MULTIPLY] = {"multiply", "iii", 2, 0, "$0 * $1",        {"?", "?"}, true,  IntegerMultiply},
  [GRAPH_AND]              = {"and",      "iii", 1, 0, "$0 & $1",        {"?", "?"}, true,  And},
  [GRAPH_OR]               = {"or",       "iii", 1, 0, "$0 | $1",        {"?", "?"}, true,  Or},
  [GRAPH_XOR]              = {"xor",      "iii", 1, 0, "$0 ^ $1",        {"?", "?"}, true,  Xor},
  [GRAPH_INTEGER_EQUAL]    = {"same",     "mii", 1, 0, "MASK($0 == $1)", {NULL},     true,  IntegerEqual},
  [GRAPH_UNSIGNED_LESS]    = {"below",    "mii", 1, 0, "MASK($0 < $1)",  {NULL},     false, UnsignedLess},
  CALL(SIGNED_LESS,            SignedLess,           "mii", 1),
  CALL(SIGNED_MULTIPLY_HIGH,   SignedMultiplyHigh,   "iii", 8, .commutes = true),
  CALL(UNSIGNED_MULTIPLY_HIGH, UnsignedMultiplyHigh, "iii", 8, .commutes = true),
  CALL(SIGNED_DIVIDE,          SignedDivide,         "iii", 30),
  CALL(UNSIGNED_DIVIDE,        UnsignedDivide,       "iii", 30),
  CALL(SHIFT_LEFT,             ShiftLeft,            "iii", 1, .slopes = {"?"}),
  CALL(SIGNED_SHIFT_RIGHT,     SignedShiftRight,     "iii", 1, .slopes = {"?"}),
  CALL(UNSIGNED_SHIFT_RIGHT,   UnsignedShiftRight,   "iii", 1, .slopes = {"?"}),
};
/* clang-format on */
