/* The diagonal's pointwise function. With basis channels T_a, an entry is sum over points, a and b of T_a D_ab T_b. So
   it is the transposed action of a basis whose channels are the products T_a T_b, a <= b, on D_ab + D_ba (D_aa for a =
   b). D is read off the pointwise function, a column at a time, for the components that the launch names. */
#pragma once

/* A function of a staggered basis has only the channels of its part. `out` is column b of D. */
INLINE void AddPairsOfParts(const Field *test, const Field *trial, int b, const Real *out, Real *pairs)
{
#if STAGGERED
  FOR (part, DIM)
    FOR (k, (1 + DIM) * (1 + DIM)) {
      const int i = k % (1 + DIM) - 1, j = k / (1 + DIM) - 1, a = ChannelOf(test, part, i); /* two directions */

      if (a >= 0 && ChannelOf(trial, part, j) == b)
        pairs[PairOf(Fields + NUM_FIELDS - 1, part, i < j ? i : j, i < j ? j : i)] +=
            IsSubtracted(test, part, i) == IsSubtracted(trial, part, j) ? out[a] : -out[a];
    }
#endif
}

INLINE void PointwiseDiagonal(int row, int column, const PointGeometry *g, Real *in, Real *pairs)
{
  const Field trial = TRIAL_FIELD, test = TEST_FIELD;

  if (test.components == 1) row = 0;
  if (trial.components == 1) column = 0;
  FOR (b, trial.channels) {
    Real out[NUM_OUT];

    FOR (k, NUM_OUT) out[k] = ZERO;
    FOR (c, trial.components)
      FOR (k, trial.channels) in[trial.offset + c * trial.channels + k] = Splat(k == b && c == column);
    Pointwise(g, in, out, row, column);
    FOR (c, test.components) {
      const Real *own = out + test.offset + c * test.channels;

      if (c == row && test.map) AddPairsOfParts(&test, &trial, b, own, pairs);
      else if (c == row)
        FOR (a, test.channels) pairs[SYMMETRIC(test.entry + a, trial.entry + b)] += own[a];
    }
  }
}
