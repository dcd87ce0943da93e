/* The functions of libm and libmvec. */
#include "translate/access.h"
#include "translate/builtins.h"
#include <float.h>
#include <math.h>

/* As a double. */
static Value GetReal(Machine *m, const LibraryFunction *f, int k, int lane)
{
  const Value bits = REGISTER(m, m->architecture->convention.realArguments[k] + lane * f->size / 8);

  return ValueToDouble(m, ValueExtract(m, bits, lane * f->size % 8, f->size), f->size);
}

static void SetReal(Machine *m, const LibraryFunction *f, int k, int lane, Value number)
{
  Value *bits = &REGISTER(m, m->architecture->convention.realArguments[k] + lane * f->size / 8);

  *bits =
      ValueInsert(m, f->lanes > 1 ? *bits : m->never, lane * f->size % 8, f->size, ValueFromDouble(m, number, f->size));
}

static void StoreReal(Machine *m, const LibraryFunction *f, int k, Value number)
{
  AccessStore(m, GetInteger(m, k), f->size, ValueFromDouble(m, number, f->size));
}

static void RunOfOne(Machine *m, const LibraryFunction *f)
{
  for (int lane = 0; lane < f->lanes; lane++)
    SetReal(m, f, 0, lane, ValueUnary(m, f->operation, GetReal(m, f, 0, lane)));
}

static void RunOfTwo(Machine *m, const LibraryFunction *f)
{
  for (int lane = 0; lane < f->lanes; lane++) {
    const Value x = GetReal(m, f, 0, lane);

    SetReal(
        m, f, 0, lane,
        ValueBinary(m, f->operation, x,
                    f->operation == GRAPH_ldexp ? ValueSignExtend(m, GetInteger(m, 0), 4) : GetReal(m, f, 1, lane)));
  }
}

static void RunMultiplyAdd(Machine *m, const LibraryFunction *f)
{
  SetReal(m, f, 0, 0,
          ValueReal(m, GRAPH_MULTIPLY_ADD, 8, GetReal(m, f, 0, 0), GetReal(m, f, 1, 0), GetReal(m, f, 2, 0)));
}

static void RunPositiveDifference(Machine *m, const LibraryFunction *f)
{
  const Value x = GetReal(m, f, 0, 0), y = GetReal(m, f, 1, 0);

  SetReal(m, f, 0, 0,
          ValueSelect(m, ValueBinary(m, GRAPH_LESS_EQUAL, x, y), m->never, ValueBinary(m, GRAPH_SUBTRACT, x, y)));
}

static void RunSineCosine(Machine *m, const LibraryFunction *f)
{
  StoreReal(m, f, 0, ValueUnary(m, GRAPH_sin, GetReal(m, f, 0, 0)));
  StoreReal(m, f, 1, ValueUnary(m, GRAPH_cos, GetReal(m, f, 0, 0)));
}

static void RunToInteger(Machine *m, const LibraryFunction *f)
{
  SetInteger(m, ValueUnary(m, GRAPH_DOUBLE_TO_INTEGER, ValueUnary(m, f->operation, GetReal(m, f, 0, 0))));
}

static Value IsFinite(Machine *m, Value x)
{
  return ValueBinary(m, GRAPH_LESS, ValueUnary(m, GRAPH_fabs, x), ValueOfNumber(m, INFINITY));
}

static void RunFraction(Machine *m, const LibraryFunction *f)
{
  const Value x = GetReal(m, f, 0, 0), whole = ValueUnary(m, GRAPH_trunc, x);
  const Value rest =
      ValueSelect(m, ValueBinary(m, GRAPH_EQUAL, x, whole), m->never, ValueBinary(m, GRAPH_SUBTRACT, x, whole));

  StoreReal(m, f, 0, whole);
  SetReal(m, f, 0, 0, ValueBinary(m, GRAPH_copysign, rest, x));
}

/* A number below the normal ones is scaled first. */
static void RunExponent(Machine *m, const LibraryFunction *f)
{
  const Value x = GetReal(m, f, 0, 0), size = ValueUnary(m, GRAPH_fabs, x);
  const Value tiny   = ValueBinary(m, GRAPH_LESS, size, ValueOfNumber(m, 0x1p-1022));
  const Value scaled = ValueSelect(m, tiny, ValueBinary(m, GRAPH_MULTIPLY, size, ValueOfNumber(m, 0x1p64)), size);
  const Value bias   = ValueSelect(m, tiny, ValueOfBits(m, 1022 + 64), ValueOfBits(m, 1022));
  const Value usual  = ValueAnd(m, IsFinite(m, x), ValueBinary(m, GRAPH_LESS, m->never, size));
  const Value power  = ValueSelect(
       m, usual, ValueBinary(m, GRAPH_INTEGER_SUBTRACT, ValueWith(m, GRAPH_UNSIGNED_SHIFT_RIGHT, scaled, 52), bias),
       m->never);

  AccessStore(m, GetInteger(m, 0), 4, power);
  SetReal(m, f, 0, 0, ValueBinary(m, GRAPH_ldexp, x, ValueBinary(m, GRAPH_INTEGER_SUBTRACT, m->never, power)));
}

static void RunIsNan(Machine *m, const LibraryFunction *f)
{
  SetInteger(m, ValueWith(m, GRAPH_AND, ValueBinary(m, GRAPH_UNORDERED, GetReal(m, f, 0, 0), m->never), 1));
}

static void RunIsFinite(Machine *m, const LibraryFunction *f)
{
  SetInteger(m, ValueWith(m, GRAPH_AND, IsFinite(m, GetReal(m, f, 0, 0)), 1));
}

static void RunIsInfinite(Machine *m, const LibraryFunction *f)
{
  const Value x = GetReal(m, f, 0, 0), negative = ValueBinary(m, GRAPH_EQUAL, x, ValueOfNumber(m, -INFINITY));

  SetInteger(m,
             ValueSelect(m, ValueBinary(m, GRAPH_EQUAL, x, ValueOfNumber(m, INFINITY)), ValueOfBits(m, 1), negative));
}

static void RunClassify(Machine *m, const LibraryFunction *f)
{
  const double ends[]  = {INFINITY, f->size == 8 ? DBL_MIN : FLT_MIN, DBL_TRUE_MIN};
  const int    kinds[] = {FP_NORMAL, FP_SUBNORMAL, FP_ZERO};
  const Value  size    = ValueUnary(m, GRAPH_fabs, GetReal(m, f, 0, 0));
  Value        kind =
      ValueSelect(m, ValueBinary(m, GRAPH_UNORDERED, size, size), ValueOfBits(m, FP_NAN), ValueOfBits(m, FP_INFINITE));

  for (int k = 0; k < 3; k++)
    kind = ValueSelect(m, ValueBinary(m, GRAPH_LESS, size, ValueOfNumber(m, ends[k])), ValueOfBits(m, kinds[k]), kind);
  SetInteger(m, kind);
}

static void RunComplexExponential(Machine *m, const LibraryFunction *f)
{
  const Value size = ValueUnary(m, GRAPH_exp, GetReal(m, f, 0, 0)), angle = GetReal(m, f, 1, 0);

  SetReal(m, f, 0, 0, ValueBinary(m, GRAPH_MULTIPLY, size, ValueUnary(m, GRAPH_cos, angle)));
  SetReal(m, f, 1, 0, ValueBinary(m, GRAPH_MULTIPLY, size, ValueUnary(m, GRAPH_sin, angle)));
}

static void RunArgument(Machine *m, const LibraryFunction *f)
{
  SetReal(m, f, 0, 0, ValueBinary(m, GRAPH_atan2, GetReal(m, f, 1, 0), GetReal(m, f, 0, 0)));
}

static void RunAbsolute(Machine *m, const LibraryFunction *f)
{
  const Value n = ValueSignExtend(m, GetInteger(m, 0), f->size);

  SetInteger(
      m, ValueSelect(m, ValueWith(m, GRAPH_SIGNED_LESS, n, 0), ValueBinary(m, GRAPH_INTEGER_SUBTRACT, m->never, n), n));
}

#define ONE(name) {#name, RunOfOne, GRAPH_##name, .numLaneArguments = 1},
#define TWO(name) {#name, RunOfTwo, GRAPH_##name, .numLaneArguments = 2},

// clang-format off
const LibraryFunction mathFunctions[] = {
  GRAPH_FUNCTIONS_OF_ONE(ONE) GRAPH_FUNCTIONS_OF_TWO(TWO)
  {"nearbyint", RunOfOne, GRAPH_rint}, {"roundeven", RunOfOne, GRAPH_rint}, {"scalbn", RunOfTwo, GRAPH_ldexp},
  {"lround", RunToInteger, GRAPH_round}, {"llround", RunToInteger, GRAPH_round},
  {"lrint", RunToInteger, GRAPH_rint},   {"llrint", RunToInteger, GRAPH_rint},
  {"fma", RunMultiplyAdd}, {"fdim", RunPositiveDifference}, {"sincos", RunSineCosine}, {"modf", RunFraction},
  {"frexp", RunExponent}, {"fpclassify", RunClassify}, {"isnan", RunIsNan}, {"isinf", RunIsInfinite},
  {"finite", RunIsFinite},
  {"cabs", RunOfTwo, GRAPH_hypot, 8}, {"carg", RunArgument, .size = 8}, {"cexp", RunComplexExponential, .size = 8},
  {"abs", RunAbsolute, .size = 4},    {"labs", RunAbsolute, .size = 8}, {"llabs", RunAbsolute, .size = 8},
  {NULL}
};
// clang-format on
