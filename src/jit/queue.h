/* Threads that compile side by side, and while the program goes on. They call nothing of PETSc, and none exists until a
   kernel misses the cache. */
#pragma once

#include "jit/cache.h"
#include "sys/digest.h"

/* Whether it made a binary. Both texts are plain. */
typedef bool Builder(const void *compiler, const char source[], Text *binary, Text *log);

typedef struct {
  char        key[DIGEST_DIGITS + 1];
  Builder    *build;
  const void *compiler; /* lasts until PetscFinalize(), or until the outcome is taken */
  const char *source;
  KernelCache cache; /* which gets the binary */
} Order;

typedef struct {
  Text   binary, log; /* the binary is empty if the compiler failed */
  bool   byOther;     /* another process made it */
  double seconds;     /* that the compiler took */
  int    unwritten;   /* the errno value that kept it out of the cache, or 0 */
} Outcome;

/* Copies the order, unless one has its key already. */
PetscErrorCode QueueAdd(const Order *order);
bool           QueueHas(const char key[]);

/* Puts an order before all others, and waits for it. If that takes more than `seconds`, it returns false, and *outcome
   says only whether another process is at it; else the order leaves the queue, and the texts are the caller's. */
bool QueueTake(const char key[], double seconds, Outcome *outcome);

/* Of a clock that never goes back. */
double Seconds(void);
