/* The words of a printed graph. A Word has the bits of a Real as integers, and a mask is a Word of all ones or 0.
   This file follows a dialect. Where there is none, a Real is a double, or on the CPU SIMD_WIDTH of them if that is
   defined. */
#pragma once

#if defined(SIMD_WIDTH) && !defined(__CUDACC__)
#define REAL_IS_VECTOR 1
#endif
#ifndef FOR_LANES /* no dialect came first */
#include "graph/plain.h"
#endif

#ifdef REAL_IS_VECTOR
typedef unsigned long long Word __attribute__((vector_size(8 * SIMD_WIDTH)));
typedef long long          SignedWord __attribute__((vector_size(8 * SIMD_WIDTH)));
#define MASK(comparison) ((Word)(comparison))
#else
typedef unsigned long long Word;
typedef long long          SignedWord;
#define MASK(comparison) (-(Word)(comparison))
#endif

#define REINTERPRET(name, To, From) \
  INLINE To name(From x) \
  { \
    union { \
      From from; \
      To   to; \
    } both = {x}; \
\
    return both.to; \
  }
REINTERPRET(ToWord, Word, Real)
REINTERPRET(ToReal, Real, Word)
REINTERPRET(BitsOfFloat, unsigned, float)
REINTERPRET(FloatOfBits, float, unsigned)

/* A function, as an expression of its operands a and b, or of one lane of each. */
#define WHOLE(Result, name, parameters, ...) \
  INLINE Result name parameters \
  { \
    return __VA_ARGS__; \
  }
#define EACH_LANE(Result, name, parameters, ...) \
  Result name parameters \
  { \
    Result result = {0}; \
\
    FOR_LANES (lane) LANE(result, lane) = __VA_ARGS__; \
    return result; \
  }
#define A_LANE LANE(a, lane)
#define B_LANE LANE(b, lane)

INLINE Word Integer(unsigned long long bits)
{
  const Word zero = {0};

  return zero + bits;
}

INLINE Real Select(Word mask, Real a, Real b)
{
#ifdef REAL_IS_VECTOR
  return ToReal((mask & ToWord(a)) | (~mask & ToWord(b)));
#else
  return mask ? a : b;
#endif
}

INLINE int AnyLane(Word mask)
{
  unsigned long long any = 0;

  FOR_LANES (lane) any |= LANE(mask, lane);
  return any != 0;
}

/* Of a b, from the products of their halves. */
INLINE Word UnsignedMultiplyHigh(Word a, Word b)
{
  const Word low = Integer(0xffffffff), first = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);

  return (a >> 32) * (b >> 32) + (first >> 32) + (((a & low) * (b >> 32) + (first & low)) >> 32);
}

/* clang-format off */
WHOLE(Word, NonZero,            (Word a),         MASK(a != 0))
WHOLE(Word, Unordered,          (Real a, Real b), MASK(a != a) | MASK(b != b))
WHOLE(Word, SignedLess,         (Word a, Word b), MASK((SignedWord)a < (SignedWord)b))
WHOLE(Word, ShiftLeft,          (Word a, Word b), a << (b & 63))
WHOLE(Word, UnsignedShiftRight, (Word a, Word b), a >> (b & 63))
WHOLE(Word, SignedShiftRight,   (Word a, Word b), (Word)((SignedWord)a >> (SignedWord)(b & 63)))
WHOLE(Word, SignedMultiplyHigh, (Word a, Word b), UnsignedMultiplyHigh(a, b) - (a >> 63) * b - (b >> 63) * a)
WHOLE(Real, FlipSign,           (Real a),         ToReal(ToWord(a) ^ Integer(1ULL << 63)))
WHOLE(Real, Real_fabs,          (Real a),         ToReal(ToWord(a) & ~Integer(1ULL << 63)))
WHOLE(Real, Real_copysign,      (Real a, Real b), ToReal(ToWord(Real_fabs(a)) | (ToWord(b) & Integer(1ULL << 63))))
WHOLE(Real, Real_fmin,          (Real a, Real b), Select(MASK(a < b) | MASK(b != b), a, b))
WHOLE(Real, Real_fmax,          (Real a, Real b), Select(MASK(a > b) | MASK(b != b), a, b))

INLINE EACH_LANE(Real, FloatToDouble,   (Word a),         FloatOfBits((unsigned)A_LANE))
INLINE EACH_LANE(Word, DoubleToFloat,   (Real a),         BitsOfFloat((float)A_LANE))
INLINE EACH_LANE(Real, IntegerToDouble, (Word a),         (double)(long long)A_LANE)
INLINE EACH_LANE(Word, DoubleToInteger, (Real a),
                 A_LANE > -0x1p63 && A_LANE < 0x1p63 ? (unsigned long long)(long long)A_LANE : 1ULL << 63)
INLINE EACH_LANE(Word, UnsignedDivide,  (Word a, Word b), B_LANE ? A_LANE / B_LANE : 0)
INLINE EACH_LANE(Word, SignedDivide,    (Word a, Word b),
                 !B_LANE ? 0 : !~B_LANE ? -A_LANE : (unsigned long long)((long long)A_LANE / (long long)B_LANE))
INLINE EACH_LANE(Real, Lookup, (const double *table, unsigned count, Word a), A_LANE < count ? table[A_LANE] : 0)
/* clang-format on */

#include "graph/library.h"

    /* x to the power halves / 2, for a constant that is not 0. */
    INLINE Real SmallPower(Real x, int halves)
{
  const int n     = halves < 0 ? -halves : halves;
  Real      power = n & 1 ? Real_fabs(Real_sqrt(x)) : Splat(1);

  if (n & 1) x = Real_fabs(x);
  if (n & 2) power = power * x;
  if (n & 4) power = power * (x * x);
  if (n & 8) power = power * ((x * x) * (x * x));
  return halves < 0 ? 1 / power : power;
}
