/* What the host and vector/potential.h agree on. */
#pragma once

/* Both arrays are [batch][entry][inner]. The first has `width` entries, of which the first `dim` are a column of a
   matrix; the second has that matrix's symmetric part, by the columns of its upper triangle. */
typedef struct {
  long long     count, inner;
  int           dim, column, width;
  const double *results;
  double       *mass;
} PotentialArguments;

/* The mass is [batch][width][point][lane]. */
typedef struct {
  long long     count;
  int           lanes, numPoints, width;
  double        factor;
  const double *mass, *weights;
  int          *cut;
} CutArguments;
