/* The compression of the coefficients at the points of a domain.

   Entries that are equal at every point form a class, which is named after its first entry, the leader. The class of
   zeros is led by the entry past the last, which is always 0. A class is stored once, once a cell or once a point. A
   pattern starts with everything zero and only ever widens: classes split, and they vary more. */
#pragma once

#include "interface/slots.h"
#include "sys/sys.h"

typedef struct {
  int        numEntries, lanes;
  int        changes;                                       /* the evaluations that have widened it */
  int       *leader, *former;                               /* of each entry; `former` is work space */
  Variation *variation;                                     /* of each leader */
  int        count[NUM_VARIATIONS], *slots[NUM_VARIATIONS]; /* the leaders, ascending */
  bool   *negated; /* the entries that its user gives with the opposite sign, so that more are equal; at first none */
  double *uniform, *byCell; /* first values: [leader], and [leader][lane] in this batch */
} Pattern;

PetscErrorCode PatternCreate(int numEntries, int lanes, Pattern *pattern);
PetscErrorCode PatternDestroy(Pattern *pattern);

/* Widens the pattern to hold these entries [numEntries + 1], and says whether that changed it. Points come batch by
   batch, and within a batch the first point of every cell comes before any second point. */
PetscBool PatternObserve(Pattern *pattern, const double entries[], PetscBool firstOfAll, PetscBool firstOfCell,
                         int lane);

/* Widens it so that entries whose labels differ are in different classes, and each varies at least so much. Only an
   entry whose label is 0 can stay in the class of zeros. */
PetscErrorCode PatternRequire(Pattern *pattern, const int labels[], const Variation least[]);

/* Notes that an evaluation has widened it. Each change means new kernels, so after a few it is widened in advance: at
   first the entries that are not zero, and then all, as far as these labels and variations. NULLs set no bound. */
PetscErrorCode PatternLimitChanges(Pattern *pattern, const int labels[], const Variation most[]);
