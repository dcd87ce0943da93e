/* What the host and vector/slots.h agree on about the compression of coefficients; see src/form/pattern.h. */
#pragma once

typedef enum { VARIES_NOT, VARIES_BY_CELL, VARIES_BY_POINT, NUM_VARIATIONS } Variation;

/* Equal to a few ulps of themselves, so that small terms survive beside large ones. A NaN equals only a NaN. */
#define MAGNITUDE(a) ((a) < 0 ? -(a) : (a))
#define ARE_CLOSE(a, b) \
  ((a) == (b) || ((a) != (a) && (b) != (b)) || \
   MAGNITUDE((a) - (b)) * 562949953421312.0 < (MAGNITUDE(a) < MAGNITUDE(b) ? MAGNITUDE(a) : MAGNITUDE(b)))

/* What the pattern says of one of the values that a kernel has computed. */
typedef struct {
  int    leader;          /* the value that it must equal at each point, which may be itself; -1 for `uniform` */
  int    variation, slot; /* of a leader */
  double uniform;
} SlotRule;

typedef struct {
  long long       firstBatch, numBatches, numCells;
  int             numValues, numPoints, lanes, counts[NUM_VARIATIONS];
  const double   *values; /* [batch][value][point][lane], from the first batch */
  const SlotRule *rules;
  double         *slots[NUM_VARIATIONS];
  int            *misfits; /* for each value: 1 + a batch, from the first, in which it breaks its rule */
} SlotArguments;
