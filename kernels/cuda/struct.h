/* STRUCT(Type, .a = 1, .c = 2) is C's (Type){.a = 1, .c = 2}. C++17 has no designated initialisers, so each becomes an
   assignment to a struct of zeros. The commas pad the list with empty ones. */
#pragma once

#define SET_8(a, b, c, d, e, f, g, h, ...) \
  (void)(s a), (void)(s b), (void)(s c), (void)(s d), (void)(s e), (void)(s f), (void)(s g), (void)(s h)
#define SET_16(a, b, c, d, e, f, g, h, ...) SET_8(a, b, c, d, e, f, g, h, ), SET_8(__VA_ARGS__)
#define SET_24(a, b, c, d, e, f, g, h, ...) SET_8(a, b, c, d, e, f, g, h, ), SET_16(__VA_ARGS__)
#define SET_32(a, b, c, d, e, f, g, h, ...) SET_8(a, b, c, d, e, f, g, h, ), SET_24(__VA_ARGS__)
#define SET_40(a, b, c, d, e, f, g, h, ...) SET_8(a, b, c, d, e, f, g, h, ), SET_32(__VA_ARGS__)

#define STRUCT(Type, ...) \
  ([] { \
    static_assert(sizeof(Type) <= 40 * sizeof(int), "SET_40 does not reach all members"); \
    Type s{}; \
    SET_40(__VA_ARGS__, , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , ); \
    return s; \
  }())
