/* A 1D table, LINE_POINTS points by `nodes` nodes, times a line of values; and its transpose.

   With nodes and points that are symmetric about 0, the table of an even (odd) order of derivative is unchanged
   (negated) when both are reversed. It then maps sums of mirrored values to sums (differences), and differences to
   differences (sums), which halves the multiplications. Row q of such a table holds the sums' factors and then,
   mirrored, the differences'. The tables of a staggered field's short basis follow those of its long one. */
#pragma once

/* A point that is also a node has a row of zeros and a one, which need no arithmetic. A choice between
   finished values compiles much faster than branches do. */
INLINE Real TimesTableEntry(const Field *f, int nodes, int order, int point, int node, int transposed, Real x)
{
  const int  table = f->table + (STAGGERED && nodes < f->nodes ? (f->high + 1) * LINE_POINTS * f->nodes : 0);
  const int  entry = table + (order * LINE_POINTS + point) * nodes + node;
  const Real zero = ZERO, product = TableValue(entry, transposed) * x, nonzero = Tables[entry] == 1 ? x : product;

  return Tables[entry] == 0 ? zero : nonzero;
}

/* Sums to the front and differences to the back. This is its own transpose. */
INLINE void Fold(const Field *f, int nodes, const Real *in, Real *out)
{
  FOR (n, nodes) {
    const int m = nodes - 1 - n;

    out[n] = !(f->symmetric || f->folded) || n == m ? in[n] : n < m ? in[n] + in[m] : in[m] - in[n];
  }
}

INLINE void Contract(const Field *f, int nodes, int order, const Real *folded, Real *out)
{
  const int sums = f->symmetric ? (nodes + 1) / 2 : nodes;

  FOR (q, f->symmetric ? (LINE_POINTS + 1) / 2 : LINE_POINTS) {
    Real even = ZERO, odd = ZERO;

    FOR (n, sums) even += TimesTableEntry(f, nodes, order, q, n, 0, folded[n]);
    FOR (n, nodes - sums) odd += TimesTableEntry(f, nodes, order, q, sums + n, 0, folded[sums + n]);
    if (!f->symmetric) out[q] = even;
    else if (2 * q + 1 == LINE_POINTS) out[q] = order % 2 ? odd : even;
    else out[q] = even + odd, out[LINE_POINTS - 1 - q] = order % 2 ? odd - even : even - odd;
  }
}

/* Adds to `folded`. */
INLINE void ContractTranspose(const Field *f, int nodes, int order, const Real *in, Real *folded)
{
  const int sums = f->symmetric ? (nodes + 1) / 2 : nodes;

  FOR (q, f->symmetric ? (LINE_POINTS + 1) / 2 : LINE_POINTS) {
    const int  alone      = !f->symmetric || 2 * q + 1 == LINE_POINTS;
    const Real sum        = alone ? in[q] : in[q] + in[LINE_POINTS - 1 - q],
               difference = alone ? in[q] : in[q] - in[LINE_POINTS - 1 - q];

    FOR (n, nodes) {
      const int takesSum = (n < sums) != order % 2;

      if (!f->symmetric || !alone || takesSum)
        folded[n] += TimesTableEntry(f, nodes, order, q, n, 1, takesSum ? sum : difference);
    }
  }
}
