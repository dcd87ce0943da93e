/* What a file of random functions offers to the driver. */
#pragma once

#include <stdbool.h>

/* Each array of a point has this many entries, all between -2 and 2. a[0] is a material's number, from 0 to 3. */
enum { FUZZ_LENGTH = 36, FUZZ_NUM_CONSTANTS = 8, FUZZ_NUM_RESULTS = 81 };

typedef enum { FUZZ_RESIDUAL, FUZZ_JACOBIAN, FUZZ_CONDITION } FuzzSignature;

typedef struct {
  const char *name;
  void (*function)(void);
  FuzzSignature signature;
  int           dim;
  bool          usesFloat;
  bool          isForeign; /* it gets positive numbers, may give NaNs, and is not called where the graph declines */
} FuzzCase;

#pragma GCC visibility push(default)
extern const FuzzCase  fuzzCases[]; /* the last has no name */
extern const int       fuzzIndexBytes;
extern void *const     fuzzContext;
extern long            fuzzSideEffects; /* some functions count here, at some points */

/* Gives new values to the numbers in globals, contexts and tables; with `choices`, to integers and pointers too.
   `uniform` draws from (-2, 2). */
void                   FuzzChange(double (*uniform)(void), bool choices);
#pragma GCC visibility pop
