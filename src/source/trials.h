/* Calls of a pointwise function on invented inputs. They are made in a child process, so that whatever the function
   does with such inputs (a crash, an endless loop, output, a write to a variable) does not reach the program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MAX_TRIAL_FIELDS = 32, MAX_TRIAL_INTEGERS = 256 };

typedef int CompiledFunction(void *context, long Q, const double *const *in, double *const *out);

/* What a function is called with. The inputs are side 0, and the outputs side 1. */
typedef struct {
  int         counts[2], sizes[2][MAX_TRIAL_FIELDS];
  const char *names[2][MAX_TRIAL_FIELDS];
  size_t      contextBytes;
  const char *context;
  int         numIntegers, integers[MAX_TRIAL_INTEGERS]; /* that an input may be compared with */
} CallData;

/* Nothing is reported that rounding, or an index computed from an input, could explain. */
typedef struct {
  bool   pastContext, pastField, differs;
  size_t byte;        /* of the context, that is read */
  int    side, field; /* that is overrun */
  int    output, entry;
  double values[2]; /* of that entry, from the two functions */
} Findings;

/* Looks for accesses out of bounds by `function`, and for differences between the two of `pair`. The function and the
   pair's members may be NULL. Returns false if no process could be made. */
bool RunTrials(const CallData *data, CompiledFunction *function, CompiledFunction *const pair[2], Findings *findings);
