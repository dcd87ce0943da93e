/* The orthogonal polynomials of a cell at a point, as src/fe/modes.c defines them. Tables[] has their recurrence. */
#pragma once

/* A factor of a mode, and the one before it: its value, and its derivatives in its own and in any later direction. */
typedef struct {
  Real s, t, now[3], old[3];
  int  count, table, bends; /* the last says whether s varies */
} ModeFactor;

/* The first of direction d, after factors of this total degree. There is only 1 in a direction before the first. */
INLINE void FactorBegin(const Field *f, const Real *xi, int d, int degree, ModeFactor *p)
{
  const int collapsed = d >= 0 && d < f->simplex;

  p->count = d < 0 ? 1 : f->grid - collapsed * degree;
  p->table = f->table + 3 * f->grid * collapsed * (2 * degree + d);
  p->bends = collapsed && d + 1 < f->simplex;
  p->s     = Splat(1);
  FOR (e, f->simplex)
    if (collapsed && e > d) p->s -= 0.5 * (1 + xi[e]);
  p->t = p->bends ? 1 + xi[d < 0 ? 0 : d] - p->s : xi[d < 0 ? 0 : d];
  FOR (k, 3) p->now[k] = Splat(k == 0), p->old[k] = Splat(0);
}

/* From degree n to n + 1. */
INLINE void FactorStep(int n, ModeFactor *p)
{
  if (n + 1 >= p->count) return;
  const double c[3] = {TableValue(p->table + 3 * n, 0), TableValue(p->table + 3 * n + 1, 0),
                       TableValue(p->table + 3 * n + 2, 0)};
  const Real   a = c[0] * p->t + c[1] * p->s, b = c[2] * p->s * p->s;
  const Real   more[3] = {ZERO, c[0] * p->now[0], 0.5 * (c[0] - c[1]) * p->now[0] + c[2] * p->s * p->old[0]};

  FOR (k, 3) {
    const Real next = more[k] + a * p->now[k] - b * p->old[k];

    p->old[k] = p->now[k], p->now[k] = next;
  }
}

/* The value and the gradient of the product of the factors before the last. */
INLINE void MultiplyFactors(const ModeFactor *a, const ModeFactor *b, Real *head)
{
  const Real later = a->bends ? a->now[2] * b->now[0] : ZERO;

  head[0] = a->now[0] * b->now[0];
  if (DIM == 2) head[1] = b->now[1];
  if (DIM == 3) head[1] = a->now[1] * b->now[0], head[2] = later + a->now[0] * b->now[1];
  head[DIM] = !b->bends ? Splat(0) : DIM == 3 ? later + a->now[0] * b->now[2] : b->now[2];
}

/* Where the coefficients [component][mode] of some polynomials are: in scratch with a stride, or else in a table. */
typedef struct {
  int           components, scratch, stride;
  const double *table;
} Expansion;

INLINE Expansion InScratch(const Field *f, int offset, int stride)
{
  const Expansion e = {f->components, f->scratch + offset, stride, 0};

  return e;
}

INLINE Expansion InTable(const double *table)
{
  const Expansion e = {1, -1, 1, table};

  return e;
}

/* The modes from `first` on that begin with `head`. */
INLINE void WalkLine(Cell cell, const Field *f, Expansion e, int transposed, int first, const Real *head,
                     ModeFactor *last, Real (*values)[4])
{
  Real line[MAX_COMPONENTS][2];

  FOR (c, e.components) {
    line[c][0] = ZERO, line[c][1] = transposed && f->high ? head[0] * values[c][DIM] : ZERO;
    FOR (k, transposed ? 1 + DIM : 0)
      if (k ? f->high : !f->low) line[c][0] += head[k] * values[c][k];
  }
  FOR_COMPONENTS (n, f->grid)
    if (n < last->count) {
      FOR (c, e.components) {
        const int at = e.scratch + (c * f->modes + first + n) * e.stride;

        if (transposed) Scratch(at) += line[c][0] * last->now[0] + (f->high ? line[c][1] * last->now[1] : ZERO);
        else
          FOR (order, 2)
            line[c][order] +=
                last->now[order] * (e.scratch < 0 ? Splat(LoadReadOnly(e.table + first + n)) : Scratch(at));
      }
      FactorStep(n, last);
    }
  FOR (c, transposed ? 0 : e.components) {
    FOR (k, 1 + DIM) values[c][k] += head[k] * line[c][0];
    values[c][DIM] += head[0] * line[c][1];
  }
}

/* Sets values[component][value, gradient] from the coefficients, or adds the transpose of that to the coefficients. */
INLINE void WalkModes(Cell cell, const Field *f, Expansion e, int transposed, const Real *xi, Real (*values)[4])
{
  ModeFactor a, b, last;
  int        first = 0;

  FOR (c, transposed ? 0 : e.components)
    FOR (k, 4) values[c][k] = ZERO;
  FactorBegin(f, xi, DIM - 3, 0, &a);
  FOR_COMPONENTS (i, DIM == 3 ? f->grid : 1) {
    FactorBegin(f, xi, DIM - 2, i, &b);
    FOR_COMPONENTS (j, DIM >= 2 ? f->grid : 1)
      if (j < b.count) {
        Real head[4];

        MultiplyFactors(&a, &b, head);
        FactorBegin(f, xi, DIM - 1, i + j, &last);
        WalkLine(cell, f, e, transposed, first, head, &last, values);
        first += last.count;
        FactorStep(j, &b);
      }
    FactorStep(i, &a);
  }
}
