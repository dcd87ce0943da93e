/* Functions that are awkward to translate, and what must become of each. */
#pragma once

/* u[] differs from point to point, and c[] and t are parameters. All lie between -2 and 2. f[] starts as zeros. */
enum { NUM_INPUTS = 32, NUM_CONSTANTS = 8, NUM_RESULTS = 32 };
#define POINT int dim, const double u[], const double c[], double t, double f[]

typedef enum {
  ARITHMETIC, /* it is translated, never fails, and has no operations on integers or bits */
  LOOPS,      /* it is translated, holds at every point, and has a loop and few nodes */
  WHOLE,      /* it is translated, and holds at every point */
  PARTLY,     /* it fails at some points, and is not called there */
  REFUSED     /* it is never called */
} Expectation;

typedef struct {
  const char *name;
  void (*function)(POINT);
  Expectation expectation;
  const char *why;       /* a part of the reason */
  double      tolerance; /* if it is more than that of doubles */
} AwkwardCase;

/* Like PETSc's record of the calls in progress. */
typedef struct {
  const char *functions[64];
  int         lines[64], depth, check;
} CallRecord;

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
void                   AddCase(AwkwardCase added);
extern CallRecord      record;  /* it is ignored */
extern int             current; /* it is forbidden */

/* These change between evaluations, within (-2, 2), and must be followed without another translation. */
extern double          modulus, values[512], *heap; /* the last has 512 entries too */
extern __thread double own;
extern int             step; /* it counts up */
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#define ADD(name, expectation, why, tolerance) \
  __attribute__((constructor)) static void Add##name(void) \
  { \
    const AwkwardCase added = {#name, name, expectation, why, tolerance}; \
    AddCase(added); \
  }
#define CASE_WITH(name, expectation, why, tolerance) \
  static void                                        name(POINT); \
  ADD(name, expectation, why, tolerance) static void name(POINT)
#define CASE(name, expectation)         CASE_WITH(name, expectation, "", 0)
#define FLOAT_CASE(name, expectation)   CASE_WITH(name, expectation, "", 1e-4)
#define FAILING(name, expectation, why) CASE_WITH(name, expectation, why, 0)
#define APART                           __attribute__((noinline))
