#include "plex/entries.h"
#include "interface/arguments.h"
#include "plex/closure.h"
#include "sys/threads.h"

/* Entry d of a point comes to place permutation[d], and place d has the sign signs[d]. NULL changes nothing. */
typedef struct {
  const PetscInt    *permutation;
  const PetscScalar *signs;
} Symmetry;

/* The entries that one field has on one of a cell's points. */
typedef struct {
  PetscSection field;
  int          point;        /* among the cell's */
  int          first, count; /* in the closure */
  unsigned     known;        /* a bit for each of the symmetries */
  Symmetry     symmetries[MAX_TURNS];
} Slot;

struct _n_Closures {
  Shared       shared;
  Topology     topology;
  PetscSection section;
  PetscInt     only, numLocal, numCells, *cells;
  int          size;
  PetscBool    whole;    /* the section is read as one field */
  PetscBool    unturned; /* and without its symmetries */
  PetscBool    uniform;  /* one list of slots serves all cells; else it is made for each */
  PetscBool    signs;    /* some entry changes its sign */
  int          numSlots;
  Slot        *slots; /* of the points that have entries; there is room for `size` */
};

static PetscErrorCode ClosuresClear(void *object)
{
  Closures c = object;

  PetscFunctionBegin;
  PetscCall(Release(&c->topology));
  PetscCall(PetscSectionDestroy(&c->section));
  PetscCall(PetscFree2(c->cells, c->slots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt NumFields(Closures c)
{
  return c->whole || c->only >= 0 ? 1 : c->section->numFields;
}

static PetscSection FieldOf(Closures c, PetscInt k)
{
  return c->whole ? c->section : c->section->field[PetscMax(c->only, 0) + k];
}

/* Makes the slots those of this cell, if it has as many entries as it should. */
static PetscBool FindSlots(Closures c, CellPoints cell)
{
  int first = 0;

  c->numSlots = 0;
  for (PetscInt f = 0; f < NumFields(c); f++)
    for (int k = 0; k < cell.count; k++) {
      const PetscInt count = CountOn(FieldOf(c, f), cell.points[k]);

      if (count < 0 || count > c->size - first) return PETSC_FALSE;
      if (count) c->slots[c->numSlots++] = (Slot){FieldOf(c, f), k, first, (int)count};
      first += (int)count;
    }
  return first == c->size;
}

/* Whether a cell has the same slots as one with this many points. */
static PetscBool HasSlots(Closures c, int numPoints, CellPoints cell)
{
  PetscInt total = 0, differences = 0;

  if (cell.count != numPoints) return PETSC_FALSE;
  for (const Slot *slot = c->slots; slot < c->slots + c->numSlots; slot++)
    differences |= CountOn(slot->field, cell.points[slot->point]) ^ slot->count;
  for (PetscInt f = 0; f < NumFields(c) && c->numSlots < NumFields(c) * numPoints; f++)
    for (int k = 0; k < numPoints; k++) total += CountOn(FieldOf(c, f), cell.points[k]);
  return !differences && (!total || total == c->size);
}

/* Asks PETSc for the symmetry of a slot's point. *fits becomes false if an index cannot express it. */
static PetscErrorCode LearnSymmetry(Closures c, CellPoints cell, Slot *slot, PetscBool *fits)
{
  const PetscInt      point[2] = {cell.points[slot->point], cell.orientations[slot->point]};
  Symmetry           *symmetry = &slot->symmetries[point[1] & (MAX_TURNS - 1)];
  const PetscInt    **permutations;
  const PetscScalar **signs;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetPointSyms(slot->field, 1, point, &permutations, &signs));
  *symmetry = (Symmetry){permutations ? *permutations : NULL, signs ? *signs : NULL};
  PetscCall(PetscSectionRestorePointSyms(slot->field, 1, point, &permutations, &signs));
  slot->known |= 1u << (point[1] & (MAX_TURNS - 1));
  for (int d = 0; d < slot->count; d++) {
    const PetscScalar sign = symmetry->signs ? symmetry->signs[d] : 1;

    c->signs |= sign != 1;
    if (sign != 1 && (sign != -1 || c->numLocal > INDEX_MAX_CODED)) *fits = PETSC_FALSE;
    if (symmetry->permutation && (symmetry->permutation[d] < 0 || symmetry->permutation[d] >= slot->count))
      *fits = PETSC_FALSE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsKnown(Closures c, CellPoints cell, const Slot *slot)
{
  return c->unturned || !slot->field->sym || slot->known >> (cell.orientations[slot->point] & (MAX_TURNS - 1)) & 1;
}

static PetscErrorCode LearnSymmetries(Closures c, CellPoints cell, PetscBool *fits)
{
  PetscFunctionBeginHot;
  for (Slot *slot = c->slots; slot < c->slots + c->numSlots; slot++)
    if (!IsKnown(c, cell, slot)) PetscCall(LearnSymmetry(c, cell, slot, fits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's symmetries go by a label, which is the first member of their data, and which no function gives. With the
   label of depths they are the same in each cell. */
static PetscErrorCode GoesByDepth(PetscSectionSym sym, PetscBool *byDepth)
{
  PetscFunctionBegin;
  *byDepth = !sym;
  if (sym && SYMMETRY_LAYOUT_IS_KNOWN)
    PetscCall(PetscObjectTypeCompare((PetscObject)sym, PETSCSECTIONSYMLABEL, byDepth));
  if (sym && *byDepth) {
    PetscObject label = *(PetscObject *)sym->data;

    PetscCall(PetscStrcmp(label ? label->name : NULL, "depth", byDepth));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool HasCell(Topology topology, PetscInt cell)
{
  return cell >= topology->start && cell < topology->end;
}

/* The cells from `first` on that have the slots of the first of all, and only symmetries that are known. */
typedef struct {
  Closures c;
  PetscInt first;
  char    *usual;
} UsualCells;

static PetscBool MarkUsualCells(void *context, Slice slice)
{
  const UsualCells *u         = context;
  Closures          c         = u->c;
  const int         numPoints = TopologyGetCell(c->topology, *c->cells).count;

  FOR_IN_SLICE (k, slice) {
    if (!HasCell(c->topology, c->cells[u->first + k])) continue;
    const CellPoints cell  = TopologyGetCell(c->topology, c->cells[u->first + k]);
    unsigned         usual = HasSlots(c, numPoints, cell);

    for (const Slot *slot = c->slots; slot < c->slots + c->numSlots && usual; slot++) usual = IsKnown(c, cell, slot);
    u->usual[u->first + k] = (char)usual;
  }
  return PETSC_TRUE;
}

/* A few cells mostly show all that there is to learn, and threads then confirm that for the others. */
static PetscErrorCode Survey(Closures c, char usual[], PetscBool *fits)
{
  PetscFunctionBegin;
  c->uniform = PETSC_TRUE;
  for (PetscInt f = 0; f < NumFields(c) && c->uniform; f++) PetscCall(GoesByDepth(FieldOf(c, f)->sym, &c->uniform));
  for (PetscInt k = 0; k < c->numCells && *fits; k++) {
    if (c->uniform && k == c->numCells / 64 + 1)
      (void)ForSlices(c->numCells - k, 3 * c->numSlots, MarkUsualCells, &(UsualCells){c, k, usual});
    if (c->uniform && usual[k]) continue;
    if (!(*fits = HasCell(c->topology, c->cells[k]))) break;
    const CellPoints cell = TopologyGetCell(c->topology, c->cells[k]);

    if (k) c->uniform = c->uniform && HasSlots(c, TopologyGetCell(c->topology, *c->cells).count, cell);
    if (!k || !c->uniform) *fits = FindSlots(c, cell);
    if (*fits) PetscCall(LearnSymmetries(c, cell, fits));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ClosuresCreate(DM dm, PetscSection section, PetscInt only, int size, PetscInt numCells,
                              const PetscInt cells[], Closures *closures)
{
  PetscErrorCode status;
  Topology       topology = NULL;
  PetscInt       numLocal, depth;
  PetscBool      fits;
  Closures       c;
  char          *usual;

  PetscFunctionBegin;
  if (numCells) PetscCall(TopologyGet(dm, cells[0], &topology));
  PetscCall(SectionGetSize(section, PETSC_FALSE, &numLocal));
  PetscCall(DMPlexGetDepth(dm, &depth));
  PetscCall(SharedNew(ClosuresClear, &c));
  PetscCall(PetscObjectReference((PetscObject)section));
  *c          = (struct _n_Closures){c->shared, Retain(topology), section, only, numLocal, numCells, .size = size};
  c->unturned = depth == 1 && section->numFields < 2; /* PETSc takes a short cut there */
  c->whole    = c->unturned || !section->numFields;
  PetscCall(PetscMalloc2(numCells, &c->cells, size, &c->slots));
  PetscCall(PetscArraycpy(c->cells, cells, numCells));
  fits = numLocal < INT_MAX && only < PetscMax(section->numFields, 1);
  PetscCall(PetscCalloc1(numCells, &usual));
  status = fits ? Survey(c, usual, &fits) : PETSC_SUCCESS;
  PetscCall(PetscFree(usual));
  if (status || !fits) PetscCall(Release(&c));
  PetscCall(status);
  *closures = c;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool ClosuresHaveSigns(Closures c)
{
  return c->signs;
}

/* Where each wanted entry lies: on the point of a slot, and so far after that point's first. It holds from cell to cell
   for the slots whose points are turned alike. */
typedef struct {
  const ClosurePart *part;
  int               *places;                 /* for each entry of the closure: its number in the part, or -1 */
  int               *slots, *within, *signs; /* for each entry of the part */
  int               *turns, *offsets;        /* for each slot; its turn is -1 until one is known */
  PetscBool          flips;                  /* some position has a sign */
} Expansion;

static void TurnSlot(Closures c, int number, int turn, Expansion *e)
{
  const Slot    *slot     = &c->slots[number];
  const Symmetry symmetry = slot->symmetries[turn];

  e->turns[number] = turn;
  for (int d = 0; d < slot->count; d++) {
    const PetscInt at = symmetry.permutation ? symmetry.permutation[d] : d;
    const int      k  = e->places[slot->first + at];

    if (k < 0) continue;
    e->slots[k] = number, e->within[k] = d;
    e->signs[k] = (symmetry.signs && symmetry.signs[at] < 0) != (e->part->positions[k] < 0);
  }
}

/* Returns false if the section is no longer what it was. */
static PetscBool Expand(Closures c, CellPoints cell, Expansion *e, int *restrict out)
{
  const int *table = e->part->table, *slots = e->slots, *within = e->within, *offsets = e->offsets;
  const int  count = e->part->count;

  for (int s = 0; s < c->numSlots; s++) {
    const Slot    *slot  = &c->slots[s];
    const PetscInt point = cell.points[slot->point];
    const int      turn  = cell.orientations[slot->point] & (MAX_TURNS - 1);

    if (point < slot->field->pStart || point >= slot->field->pEnd) return PETSC_FALSE;
    const PetscInt offset = slot->field->atlasOff[point - slot->field->pStart];

    if (offset < 0 || offset > c->numLocal - slot->count) return PETSC_FALSE;
    if (turn != e->turns[s] || !c->uniform) TurnSlot(c, s, turn, e);
    if (table) __builtin_prefetch(table + offset);
    e->offsets[s] = (int)offset;
  }
  if (table)
    for (int k = 0; k < count; k++) out[k] = table[offsets[slots[k]] + within[k]];
  else
    for (int k = 0; k < count; k++) out[k] = offsets[slots[k]] + within[k];
  for (int k = 0; (c->signs || e->flips) && k < count; k++)
    if (e->signs[k]) out[k] = IndexFlip(out[k]);
  return PETSC_TRUE;
}

typedef struct {
  Closures        c;
  const PetscInt *cells;
  int            *indices;
  Expansion       expansions[MAX_SLICES];
} Listing;

static PetscBool ListSlice(void *context, Slice slice)
{
  Listing   *l = context;
  Expansion *e = &l->expansions[slice.number];

  FOR_IN_SLICE (k, slice)
    if (!Expand(l->c, TopologyGetCell(l->c->topology, l->cells[k]), e, l->indices + k * e->part->count))
      return PETSC_FALSE;
  return PETSC_TRUE;
}

/* In `room`, which is zeros. Returns false if a position comes twice. */
static PetscBool ExpansionSetUp(Closures c, const ClosurePart *part, int room[], Expansion *e)
{
  const size_t n = (size_t)c->size;

  *e = (Expansion){part, room, room + n, room + 2 * n, room + 3 * n, room + 4 * n, room + 5 * n};
  for (size_t k = 0; k < n; k++) e->places[k] = e->turns[k] = -1;
  for (int k = 0; k < part->count; k++) {
    int *place = &e->places[IndexOffset(part->positions[k])];

    if (*place >= 0) return PETSC_FALSE;
    *place = k;
    e->flips |= part->positions[k] < 0;
  }
  return PETSC_TRUE;
}

PetscErrorCode ClosuresList(Closures c, const ClosurePart *part, PetscInt first, PetscInt count, int indices[])
{
  const int    slices = CountSlices(count, part->count);
  const size_t stride = 6 * (size_t)c->size + 32; /* no two threads write to one line of the cache */
  Listing      l      = {c, c->cells + first, indices};
  PetscBool    fits;
  int         *room;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(slices * stride, &room));
  fits = ExpansionSetUp(c, part, room, l.expansions);
  for (int k = 1; k < slices && fits; k++) fits = ExpansionSetUp(c, part, room + k * stride, &l.expansions[k]);
  if (c->uniform) fits = fits && ForSlices(count, part->count, ListSlice, &l);
  for (PetscInt k = 0; k < count && fits && !c->uniform; k++) {
    const CellPoints cell = TopologyGetCell(c->topology, l.cells[k]);

    if ((fits = FindSlots(c, cell))) PetscCall(LearnSymmetries(c, cell, &fits));
    fits = fits && ListSlice(&l, (Slice){0, k, k + 1});
  }
  PetscCall(PetscFree(room));
  PetscCheck(fits, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "The DM's local section was changed in place, or its offsets lie outside the local Vec; give the DM a new "
             "section with DMSetLocalSection()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SectionSetSymmetries(DM dm, PetscFE fe, PetscSection section)
{
  const PetscInt    ***permutations;
  const PetscScalar ***signs;
  const PetscInt      *counts;
  PetscSectionSym      sym;
  PetscDualSpace       dual, part;
  DMLabel              depths;
  PetscInt             dim;

  PetscFunctionBegin;
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(PetscDualSpaceGetSymmetries(dual, &permutations, &signs));
  if (!permutations && !signs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFEGetNumDof(fe, &counts));
  PetscCall(PetscFEGetSpatialDimension(fe, &dim));
  PetscCall(DMPlexGetDepthLabel(dm, &depths));
  PetscCall(PetscSectionSymCreateLabel(PetscObjectComm((PetscObject)section), depths, &sym));
  for (PetscInt depth = 1; depth < dim; depth++) { /* a cell is never turned in its own closure */
    DMPolytopeType type;
    DM             reference;

    PetscCall(PetscDualSpaceGetHeightSubspace(dual, dim - depth, &part));
    if (!part) continue;
    PetscCall(PetscDualSpaceGetSymmetries(part, &permutations, &signs));
    PetscCall(PetscDualSpaceGetDM(part, &reference));
    PetscCall(DMPlexGetCellType(reference, 0, &type));
    const PetscInt half = DMPolytopeTypeGetNumArrangements(type) / 2;

    PetscCall(PetscSectionSymLabelSetStratum(sym, depth, counts[depth], -half, half, PETSC_USE_POINTER,
                                             permutations && *permutations ? *permutations - half : NULL,
                                             signs && *signs ? *signs - half : NULL));
  }
  PetscCall(PetscSectionSetSym(section, sym));
  PetscCall(PetscSectionSymDestroy(&sym));
  PetscFunctionReturn(PETSC_SUCCESS);
}
