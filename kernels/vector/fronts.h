/* The multifrontal method, on many independent fronts at once. Gauss and Jordan's elimination of the pivots S turns

     | F_SS  F_SB |        |  F_SS^-1        F_SS^-1 F_SB              |
     | F_BS  F_BB |  into  | -F_BS F_SS^-1   F_BB - F_BS F_SS^-1 F_SB  |.

   The last block goes to the parent. The others are kept, so that a solve is only products with dense matrices. */
#include "interface/fronts.h"
#include "interface/slots.h"
#include "vector/loop.h"

#ifdef __CUDACC__
typedef double Lanes;
enum { LANES = GPU_UPDATE_COLUMNS / 2, TEAM = GPU_TEAM };
#define UNROLL        _Pragma("unroll")
#define NO_UNROLL     _Pragma("unroll 1")
#define ROTATE        NO_UNROLL
#define ADD(to, what) atomicAdd(&(to), what)
#else
typedef double Lanes __attribute__((vector_size(4 * CPU_UPDATE_COLUMNS), aligned(8)));
enum { LANES = CPU_UPDATE_COLUMNS / 2, TEAM = 1 };
#define UNROLL        _Pragma("GCC unroll 16")
#define NO_UNROLL     _Pragma("GCC unroll 1")
#define ROTATE        UNROLL
#define ADD(to, what) ((to) += (what))
#endif

typedef struct {
  Front           f;
  int             item, member, stride;
  const FrontRow *rows;
  double         *matrix, *panelColumns, *panelRows, *lu;
} Share;

/* A thread's front and item. One that has no front gets an empty one. */
INLINE Share GetShare(const FrontArguments *a, long long thread, int team)
{
  const long long turn = thread / team;
  const int       k    = a->numFronts > 1 ? (int)(turn / a->numItems) : 0;
  Share           s;

  s.f      = a->fronts[a->firstFront + (k < a->numFronts ? k : 0)];
  s.item   = (int)(turn - (long long)k * a->numItems);
  s.member = (int)(thread % team);
  if (k >= a->numFronts) s.f.size = s.f.numPivots = 0;
  s.stride       = FrontStride(s.f.size);
  s.rows         = a->rows + s.f.list;
  s.matrix       = a->work + s.f.work;
  s.panelColumns = s.matrix + (long long)s.stride * s.stride;
  s.panelRows    = s.panelColumns + PANEL * s.stride;
  s.lu           = s.panelRows + PANEL * s.stride;
  return s;
}

#define ENTRY(s, i, j)        (s).matrix[(long long)(i) * (s).stride + (j)]
#define FOR_IN_TEAM(j, n)     for (int j = s.member; j < (n); j += TEAM)
#define FOR_IN_PANEL(k, from) UNROLL for (int k = (from); k < PANEL; k++)

/* An item is a row, which starts as the sum of the children's. */
KERNEL(ceedgen_front_extend, FrontArguments)
{
  FOR_EACH (thread, a.count) {
    const Share s = GetShare(&a, thread, TEAM);

    if (s.item >= s.stride) continue;
    FOR_IN_TEAM (j, s.stride) ENTRY(s, s.item, j) = 0;
    for (int c = 0; c < 2 && s.item < s.f.size; c++) {
      const int i = s.rows[s.item].inChild[c];

      if (i < 0) continue;
      const Front   child = a.fronts[s.f.children[c]];
      const double *row   = a.work + child.work + (long long)i * FrontStride(child.size);

      FOR_IN_TEAM (j, s.f.size)
        if (s.rows[j].inChild[c] >= 0) ENTRY(s, s.item, j) += row[s.rows[j].inChild[c]];
    }
  }
}

/* An item is a row, which gets the matrix's entries that lie in the row or the column of a pivot. */
KERNEL(ceedgen_front_enter, FrontArguments)
{
  FOR_EACH (thread, a.count) {
    const Share s = GetShare(&a, thread, TEAM);
    const int   i = s.item;

    if (i >= s.f.size) continue;
    const int start = a.starts[s.rows[i].unknown], length = a.starts[s.rows[i].unknown + 1] - start;

    FOR_IN_TEAM (k, length) {
      const int position = a.positions[a.columns[start + k]];
      int       j        = position - s.f.first;

      if (j >= s.f.numPivots || (j < 0 && i >= s.f.numPivots)) continue;
      if (j < 0) {
        j = s.f.numPivots;
        for (int rest = s.f.size - j; rest > 1; rest -= rest / 2)
          j += s.rows[j + rest / 2].position <= position ? rest / 2 : 0;
        if (j == s.f.size || s.rows[j].position != position) continue; /* no cell has both */
      }
      if (i == j) a.diagonal[position] = a.values[start + k];
      ENTRY(s, a.transpose ? j : i, a.transpose ? i : j) += a.values[start + k];
    }
  }
}

/* One item: L and U, with the reciprocals of U's diagonal. A pivot that has cancelled, as the last one of a singular
   matrix does, is replaced by the entry that it started from. That gives a generalised inverse. */
KERNEL(ceedgen_front_pivots, FrontArguments)
{
  FOR_EACH (thread, a.count) {
    const Share s     = GetShare(&a, thread, 1);
    const int   width = s.f.numPivots - a.panel;
    double      m[PANEL][PANEL];

    if (s.item || width <= 0) continue;
    NO_UNROLL for (int i = 0; i < PANEL; i++) for (int j = 0; j < PANEL; j++) m[i][j] =
        i < width && j < width ? ENTRY(s, a.panel + i, a.panel + j) : i == j;
    NO_UNROLL for (int k = 0; k < PANEL && k < width; k++)
    {
      const double own = a.diagonal[s.f.first + a.panel + k];

      if (MAGNITUDE(m[k][k]) <= a.leastPivot * MAGNITUDE(own)) m[k][k] = own != 0 ? own : 1;
      m[k][k] = 1 / m[k][k];
      NO_UNROLL for (int i = k + 1; i < PANEL; i++)
      {
        m[i][k] *= m[k][k];
        FOR_IN_PANEL (j, 0) m[i][j] -= j > k ? m[i][k] * m[k][j] : 0;
      }
    }
    NO_UNROLL for (int i = 0; i < PANEL; i++) for (int j = 0; j < PANEL; j++) s.lu[i * PANEL + j] = m[i][j];
  }
}

/* An item is a row and the column of that number. For the panel K, the update is to subtract the product of
   F_.K U^-1 and L^-1 F_K., which is as stable as plain elimination; both are zero within K. The arrays turn by one
   place for each pivot, so that they stay in a GPU's registers without unrolling, which would take a second to compile.
 */
KERNEL(ceedgen_front_panels, FrontArguments)
{
  FOR_EACH (thread, a.count) {
    const Share s = GetShare(&a, thread, 1);
    const int   t = s.item, width = s.f.numPivots - a.panel,
              inside = t >= a.panel && t - a.panel < PANEL && t < s.f.numPivots;
    double c[PANEL], r[PANEL];

    if (t >= s.stride || width <= 0) continue;
    FOR_IN_PANEL (k, 0) {
      c[k] = k < width && !inside ? ENTRY(s, t, a.panel + k) : 0;
      r[k] = k < width && !inside ? ENTRY(s, a.panel + k, t) : inside && t == a.panel + k;
    }
    ROTATE for (int k = 0; k < PANEL; k++)
    {
      const double ownC = c[0] * s.lu[k * PANEL + k], ownR = r[0];

      FOR_IN_PANEL (j, 1) {
        c[j - 1] = k + j < PANEL ? c[j] - ownC * s.lu[k * PANEL + k + j] : c[j];
        r[j - 1] = k + j < PANEL ? r[j] - s.lu[(k + j) * PANEL + k] * ownR : r[j];
      }
      s.panelColumns[k * s.stride + t] = c[PANEL - 1] = ownC;
      s.panelRows[k * s.stride + t]                   = inside ? 0 : ownR;
      r[PANEL - 1]                                    = ownR;
    }
    ROTATE for (int k = PANEL - 1; k >= 0; k--)
    {
      const double ownC = c[PANEL - 1], ownR = r[PANEL - 1] * s.lu[k * PANEL + k];

      UNROLL for (int j = PANEL - 1; j > 0; j--)
      {
        const int other = k - PANEL + j;

        c[j] = other >= 0 ? c[j - 1] - ownC * s.lu[k * PANEL + other] : 0;
        r[j] = other >= 0 ? r[j - 1] - s.lu[other * PANEL + k] * ownR : 0;
      }
      if (k < width) ENTRY(s, a.panel + k, t) = ownR;
      if (k < width && !inside) ENTRY(s, t, a.panel + k) = -ownC;
    }
  }
}

/* An item is a few rows, and some columns in each half of the matrix. */
KERNEL(ceedgen_front_update, FrontArguments)
{
  FOR_EACH (thread, a.count) {
    const Share s    = GetShare(&a, thread, 1);
    const int   half = s.stride / 2, across = half / LANES;
    Lanes       sum[UPDATE_ROWS][2];

    if (s.f.numPivots <= a.panel || s.item / across * UPDATE_ROWS >= s.f.size) continue;
    const int i = s.item / across * UPDATE_ROWS, j = s.item % across * LANES;

    UNROLL for (int n = 0; n < 2 * UPDATE_ROWS; n++) sum[n / 2][n % 2] =
        *(Lanes *)&ENTRY(s, i + n / 2, j + n % 2 * half);
    for (int k = 0; k < PANEL; k++) {
      const double *column = s.panelColumns + k * s.stride + i, *row = s.panelRows + k * s.stride + j;
      const Lanes   left = *(const Lanes *)row, right = *(const Lanes *)(row + half);

      UNROLL for (int n = 0; n < UPDATE_ROWS; n++) sum[n][0] -= column[n] * left, sum[n][1] -= column[n] * right;
    }
    UNROLL for (int n = 0; n < 2 * UPDATE_ROWS; n++) * (Lanes *)&ENTRY(s, i + n / 2, j + n % 2 * half) =
        sum[n / 2][n % 2];
  }
}

/* A pivot's row is kept whole, and one of the border only in the pivots' columns. */
INLINE double *KeptRow(const FrontArguments *a, const Share *s, int i)
{
  const long long pivots = s->f.numPivots;

  return a->factors + s->f.factor + (i < pivots ? (long long)i * s->f.size : pivots * (s->f.size + i - pivots));
}

KERNEL(ceedgen_front_keep, FrontArguments)
{
  FOR_EACH (thread, a.count) {
    const Share s = GetShare(&a, thread, TEAM);

    if (s.item >= s.f.size) continue;
    double *row = KeptRow(&a, &s, s.item);

    FOR_IN_TEAM (j, s.item < s.f.numPivots ? s.f.size : s.f.numPivots)
      row[j] = j < s.f.numPivots ? ENTRY(s, s.item, j) : -ENTRY(s, s.item, j);
  }
}

/* The first member of the team gets it. All threads of a block must come here. */
INLINE double Dot(Share s, int length, const double *row, const double *w)
{
  double sum = 0;

#ifdef __CUDACC__
  extern __shared__ __align__(16) double ceedgen_shared[];

  FOR_IN_TEAM (j, length) sum += row[j] * w[j];
  ceedgen_shared[threadIdx.x] = sum;
  __syncthreads();
  for (int k = 1; k < TEAM && k < length && !s.member; k++) sum += ceedgen_shared[threadIdx.x + k];
#else
  Lanes sums[2] = {{0}};
  int   j       = 0;

  for (; j + 2 * LANES <= length; j += 2 * LANES)
    UNROLL for (int n = 0; n < 2; n++) sums[n] += ((const Lanes *)(row + j))[n] * ((const Lanes *)(w + j))[n];
  for (; j < length; j++) sum += row[j] * w[j];
  sums[0] += sums[1];
  UNROLL for (int n = 0; n < LANES; n++) sum += sums[0][n];
#endif
  return sum;
}

/* An item is a row of any front. */
KERNEL(ceedgen_front_load, FrontArguments)
{
  FOR_EACH (k, a.numItems) a.w[k] = a.rows[k].takesLoad ? a.b[a.rows[k].unknown] : 0;
}

/* An item is a row of the border. A parent's value is zero plus at most two of these, so their order does not show. */
KERNEL(ceedgen_front_forward, FrontArguments)
{
  FOR_EACH (thread, a.count) {
    const Share   s   = GetShare(&a, thread, TEAM);
    const int     i   = s.f.numPivots + s.item;
    const double *w   = a.w + s.f.list;
    const double  sum = Dot(s, i < s.f.size ? s.f.numPivots : 0, KeptRow(&a, &s, i < s.f.size ? i : 0), w);

    if (i < s.f.size && !s.member) ADD(a.w[a.fronts[s.f.parent].list + s.rows[i].inParent], w[i] + sum);
  }
}

/* An item is a row. The parent has put the solution on the border, and the children now get theirs. */
KERNEL(ceedgen_front_backward, FrontArguments)
{
  FOR_EACH (thread, a.count) {
    const Share   s = GetShare(&a, thread, TEAM);
    const int     i = s.item, pivot = i < s.f.numPivots;
    const double *w   = a.w + s.f.list;
    const double  sum = Dot(s, pivot ? s.f.size : 0, KeptRow(&a, &s, pivot ? i : 0), w);

    if (i >= s.f.size || s.member) continue;
    if (pivot) a.x[s.rows[i].unknown] = sum;
    for (int c = 0; c < 2; c++)
      if (s.rows[i].inChild[c] >= 0) a.w[a.fronts[s.f.children[c]].list + s.rows[i].inChild[c]] = pivot ? sum : w[i];
  }
}
