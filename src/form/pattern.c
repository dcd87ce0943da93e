#include "form/pattern.h"

enum { CHANGES_BEFORE_NONZEROS = 4, CHANGES_BEFORE_ALL = 6 };

PetscErrorCode PatternCreate(int numEntries, int lanes, Pattern *p)
{
  const size_t n = (size_t)numEntries + 1;

  PetscFunctionBegin;
  *p = (Pattern){.numEntries = numEntries, .lanes = lanes};
  PetscCall(PetscCalloc6(n, &p->negated, n, &p->leader, n, &p->former, n, &p->variation, n, &p->uniform, n * lanes,
                         &p->byCell));
  PetscCall(PetscMalloc3(n, &p->slots[0], n, &p->slots[1], n, &p->slots[2]));
  for (int e = 0; e <= numEntries; e++) p->leader[e] = numEntries;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PatternDestroy(Pattern *p)
{
  PetscFunctionBegin;
  PetscCall(PetscFree6(p->negated, p->leader, p->former, p->variation, p->uniform, p->byCell));
  PetscCall(PetscFree3(p->slots[0], p->slots[1], p->slots[2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void ListSlots(Pattern *p)
{
  for (int v = 0; v < NUM_VARIATIONS; v++) p->count[v] = 0;
  for (int e = 0; e < p->numEntries; e++)
    if (p->leader[e] == e) p->slots[p->variation[e]][p->count[p->variation[e]]++] = e;
}

/* An entry that differs from its leader joins one that has just left the same class, or leads a new class. That has
   been the old class until now, and inherits its history. */
static void SplitClasses(Pattern *p, const double entries[])
{
  memcpy(p->former, p->leader, sizeof(int) * p->numEntries);
  for (int e = 0; e < p->numEntries; e++) {
    const int old = p->former[e];
    int       l   = 0;

    if (ARE_CLOSE(entries[e], entries[old])) continue;
    while (l < e && !(p->former[l] == old && p->leader[l] == l && ARE_CLOSE(entries[e], entries[l]))) l++;
    p->leader[e] = l;
    if (l < e) continue;
    p->variation[e] = p->variation[old];
    p->uniform[e]   = p->uniform[old];
    memcpy(p->byCell + (size_t)e * p->lanes, p->byCell + (size_t)old * p->lanes, sizeof(double) * p->lanes);
  }
  ListSlots(p);
}

static PetscBool WidenVariations(Pattern *p, const double entries[], PetscBool firstOfCell, int lane)
{
  PetscBool widened = PETSC_FALSE;

  for (int s = 0; s < p->count[VARIES_NOT]; s++) {
    const int e = p->slots[VARIES_NOT][s];

    if (ARE_CLOSE(entries[e], p->uniform[e])) continue;
    p->variation[e] = firstOfCell ? VARIES_BY_CELL : VARIES_BY_POINT;
    for (int l = 0; l < p->lanes; l++) p->byCell[e * p->lanes + l] = l == lane ? entries[e] : p->uniform[e];
    widened = PETSC_TRUE;
  }
  for (int s = 0; s < p->count[VARIES_BY_CELL]; s++) {
    const int e = p->slots[VARIES_BY_CELL][s];

    if (firstOfCell) p->byCell[e * p->lanes + lane] = entries[e];
    else if (!ARE_CLOSE(entries[e], p->byCell[e * p->lanes + lane]))
      p->variation[e] = VARIES_BY_POINT, widened = PETSC_TRUE;
  }
  if (widened) ListSlots(p);
  return widened;
}

PetscBool PatternObserve(Pattern *p, const double entries[], PetscBool firstOfAll, PetscBool firstOfCell, int lane)
{
  PetscBool split = PETSC_FALSE;

  for (int e = 0; e < p->numEntries && !split; e++) split = !ARE_CLOSE(entries[e], entries[p->leader[e]]);
  if (split) SplitClasses(p, entries);
  for (int s = 0; firstOfAll && s < p->count[VARIES_NOT]; s++)
    p->uniform[p->slots[VARIES_NOT][s]] = entries[p->slots[VARIES_NOT][s]];
  return WidenVariations(p, entries, firstOfCell, lane) || split;
}

PetscErrorCode PatternRequire(Pattern *p, const int labels[], const Variation least[])
{
  double *entries;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(p->numEntries + 1, &entries));
  for (int e = 0; e < p->numEntries; e++) entries[e] = labels[e];
  SplitClasses(p, entries);
  PetscCall(PetscFree(entries));
  for (int e = 0; e < p->numEntries; e++) p->variation[p->leader[e]] = PetscMax(p->variation[p->leader[e]], least[e]);
  ListSlots(p);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PatternLimitChanges(Pattern *p, const int labels[], const Variation most[])
{
  Variation *least;
  int       *own;

  PetscFunctionBegin;
  if (++p->changes < CHANGES_BEFORE_NONZEROS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc2(p->numEntries, &own, p->numEntries, &least));
  for (int e = 0; e < p->numEntries; e++) {
    if (p->leader[e] == p->numEntries && p->changes < CHANGES_BEFORE_ALL) continue;
    own[e]   = labels ? labels[e] : e + 1;
    least[e] = most ? most[e] : VARIES_BY_POINT;
  }
  PetscCall(PatternRequire(p, own, least));
  PetscCall(PetscFree2(own, least));
  PetscFunctionReturn(PETSC_SUCCESS);
}
