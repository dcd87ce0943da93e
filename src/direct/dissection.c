#include "direct/dissection.h"
#include "sys/map.h"

enum { LEAF_SIZE = 48, NUM_SAMPLES = 64, NUM_PLANES = 12 };

typedef struct {
  Box box;
  int unknown;
} Item;

typedef struct {
  int    axis; /* -1 if there is no plane with something on both sides */
  double at, cost;
} Plane;

/* The unknowns are in their order so far. A front's pivots are followed by those of its children, and of theirs. */
typedef struct {
  Dissection d;
  Item      *items, *spare;
  int       *ends; /* of each front's descendants */
  PetscCount room; /* for rows */
} Builder;

static PetscErrorCode DissectionClear(void *object)
{
  Dissection d = object;

  PetscFunctionBegin;
  PetscCall(PetscFree(d->fronts));
  PetscCall(PetscFree(d->rows));
  PetscCall(PetscFree(d->positions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Box BoxAround(int count, const Item items[])
{
  Box all = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};

  for (const Item *item = items; item < items + count; item++)
    for (int d = 0; d < 3; d++)
      all.low[d] = PetscMin(all.low[d], item->box.low[d]), all.high[d] = PetscMax(all.high[d], item->box.high[d]);
  return all;
}

static PetscBool BoxesMeet(const Box *a, const Box *b)
{
  for (int d = 0; d < 3; d++)
    if (a->high[d] < b->low[d] || b->high[d] < a->low[d]) return PETSC_FALSE;
  return PETSC_TRUE;
}

/* The middles of some boxes, in ascending order. That of an unknown between two cells lies on their common face, so
   such boxes are preferred. */
static PetscErrorCode SampleMiddles(int count, const Item items[], int axis, double extent, int *found, double at[])
{
  PetscFunctionBegin;
  *found = 0;
  for (int any = 0; any < 2 && !*found; any++)
    for (int k = 0; k < PetscMin(count, 16 * NUM_SAMPLES) && *found < NUM_SAMPLES; k++) {
      const Box *box = &items[(int)(count * SpreadEvenly(k))].box;

      if (any || box->high[axis] - box->low[axis] > 1e-9 * extent)
        at[(*found)++] = (box->low[axis] + box->high[axis]) / 2;
    }
  PetscCall(PetscSortReal(*found, at));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It cuts few boxes, and has many on either side. */
static PetscErrorCode ChoosePlane(int count, const Item items[], const Box *all, Plane *best)
{
  PetscFunctionBegin;
  *best = (Plane){-1, 0, INFINITY};
  for (int axis = 0; axis < 3 && count > LEAF_SIZE; axis++) {
    double samples[NUM_SAMPLES], at[NUM_PLANES], below[NUM_PLANES] = {0}, above[NUM_PLANES] = {0};
    int    found;

    if (!(all->high[axis] > all->low[axis])) continue;
    PetscCall(SampleMiddles(count, items, axis, all->high[axis] - all->low[axis], &found, samples));
    for (int p = 0; p < NUM_PLANES; p++) at[p] = samples[(int)(found * (0.3 + 0.4 * p / (NUM_PLANES - 1)))];
    for (const Item *item = items; item < items + count; item++)
      for (int p = 0; p < NUM_PLANES; p++) {
        below[p] += item->box.high[axis] <= at[p] ? 1.0 : 0.0;
        above[p] += item->box.low[axis] > at[p] ? 1.0 : 0.0;
      }
    for (int p = 0; p < NUM_PLANES; p++) {
      const double product = below[p] * above[p], cut = count - below[p] - above[p];

      if (product > 0 && (cut + 1) * (count - cut) < best->cost * product)
        *best = (Plane){axis, at[p], (cut + 1) * (count - cut) / product};
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those that the plane cuts come first, then those below it, and then those above. */
static void Partition(Plane plane, int count, Item items[], Item spare[], int counts[3])
{
  int used = 0;

  for (int side = 0; side < 3; side++) {
    counts[side] = -used;
    for (const Item *item = items; item < items + count; item++) {
      const Box *box = &item->box;

      if (side == (plane.axis < 0                      ? 0
                   : box->high[plane.axis] <= plane.at ? 1
                   : box->low[plane.axis] > plane.at   ? 2
                                                       : 0))
        spare[used++] = *item;
    }
    counts[side] += used;
  }
  memcpy(items, spare, count * sizeof *items);
}

static void AddRow(Builder *b, Front *front, int position, int inParent)
{
  b->d->rows[front->list + front->size++] = (FrontRow){b->items[position].unknown, position, inParent, {-1, -1}};
}

/* Its pivots, and those of the parent's rows that may be coupled to it or to its descendants: the parent's border, and
   then its pivots, which have the higher positions. */
static PetscErrorCode ListRows(Builder *b, int number, const Box *all)
{
  Dissection  d      = b->d;
  Front      *front  = &d->fronts[number];
  const Front parent = front->parent < 0 ? (Front){0} : d->fronts[front->parent];

  PetscFunctionBegin;
  if (d->numRows + front->numPivots + parent.size > b->room) {
    b->room = 2 * (d->numRows + front->numPivots + parent.size);
    PetscCall(PetscRealloc(b->room * sizeof *d->rows, &d->rows));
  }
  front->list = d->numRows;
  for (int k = 0; k < front->numPivots; k++) AddRow(b, front, front->first + k, -1);
  for (int k = 0; k < parent.size; k++) {
    const int inParent = (k + parent.numPivots) % parent.size;
    FrontRow *row      = &d->rows[parent.list + inParent];

    if (!BoxesMeet(&b->items[row->position].box, all)) continue;
    row->inChild[parent.children[1] == number] = front->size;
    AddRow(b, front, row->position, inParent);
  }
  d->numRows += front->size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AppendFront(Builder *b, int parent, int first, int count)
{
  Dissection d = b->d;

  PetscFunctionBegin;
  PetscCall(ArrayGrow(d->numFronts, &d->fronts));
  PetscCall(ArrayGrow(d->numFronts, &b->ends));
  b->ends[d->numFronts]     = first + count;
  d->fronts[d->numFronts++] = (Front){first, .parent = parent, .children = {-1, -1}};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SplitFront(Builder *b, int number, PetscBool last)
{
  Dissection  d     = b->d;
  const int   first = d->fronts[number].first, count = b->ends[number] - first;
  Item *const items = b->items + first;
  const Box   all   = BoxAround(count, items);
  Plane       plane = {-1};
  int         counts[3];

  PetscFunctionBegin;
  if (!last) PetscCall(ChoosePlane(count, items, &all, &plane));
  Partition(plane, count, items, b->spare, counts);
  for (int c = 0; c < 2 && plane.axis >= 0; c++) {
    d->fronts[number].children[c] = d->numFronts;
    PetscCall(AppendFront(b, number, first + counts[0] + c * counts[1], counts[1 + c]));
  }
  Front *front = &d->fronts[number];

  front->numPivots = counts[0];
  PetscCall(ListRows(b, number, &all));
  front->factor = d->numValues;
  d->numValues += (PetscCount)front->numPivots * (2 * front->size - front->numPivots);
  const PetscCount paddedPivots = FrontStride(front->numPivots);

  d->flops += 2.0 * (double)paddedPivots * front->size * front->size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The right-hand side enters in a front whose children do not have the unknown. */
static void MarkLoads(Dissection d)
{
  for (const Front *owner = d->fronts; owner < d->fronts + d->numFronts; owner++)
    for (int k = 0; k < owner->numPivots; k++) {
      const Front *front = owner;
      FrontRow    *row   = &d->rows[front->list + k];

      d->positions[row->unknown] = row->position;
      while (row->inChild[0] >= 0 || row->inChild[1] >= 0) {
        const int c = row->inChild[0] < 0;

        front = &d->fronts[front->children[c]];
        row   = &d->rows[front->list + row->inChild[c]];
      }
      row->takesLoad = 1;
    }
}

PetscErrorCode DissectionCreate(int count, const Box boxes[], double maxFlops, double maxValues, Dissection *result)
{
  Builder    b    = {0};
  PetscBool  fits = PETSC_TRUE;
  Dissection d;

  PetscFunctionBegin;
  PetscCall(SharedNew(DissectionClear, &d));
  b.d            = d;
  d->numUnknowns = count;
  PetscCall(PetscMalloc2(count, &b.items, count, &b.spare));
  for (int k = 0; k < count; k++) b.items[k] = (Item){boxes[k], k};
  PetscCall(AppendFront(&b, -1, 0, count));
  for (int number = 0; number < d->numFronts && fits; number++) {
    if (number == d->depthStarts[d->numDepths]) d->depthStarts[++d->numDepths] = d->numFronts;
    PetscCall(SplitFront(&b, number, d->numDepths == MAX_DEPTHS));
    fits = d->flops <= maxFlops && (double)d->numValues <= maxValues && d->numRows <= INT_MAX;
  }
  PetscCall(PetscFree2(b.items, b.spare));
  PetscCall(PetscFree(b.ends));
  if (fits) PetscCall(PetscMalloc1(count, &d->positions));
  if (fits) MarkLoads(d);
  else PetscCall(Release(&d));
  *result = d;
  PetscFunctionReturn(PETSC_SUCCESS);
}
