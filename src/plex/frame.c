#include "plex/frame.h"
#include "interface/arguments.h"
#include "plex/topology.h"

/* The functions of a point are those of the cell's first vertices, with the point's own vertices in their place. */
typedef struct {
  int            degree, count;
  FrameFunction *functions;
  int           *places; /* of each such function among those of its point, by Key() */
  PetscInt       counts[4];
} Frame;

static int Key(int degree, FrameFunction f)
{
  return ((f.node[0] * degree + f.node[1]) * degree + f.node[2]) * 16 + 4 * f.from + f.to;
}

static PetscErrorCode FrameCreate(int degree, Frame *frame)
{
  PetscFunctionBegin;
  *frame = (Frame){degree};
  PetscCall(FrameList(degree, &frame->count, &frame->functions));
  PetscCall(PetscCalloc1(16 * degree * degree * degree, &frame->places));
  for (const FrameFunction *f = frame->functions; f < frame->functions + frame->count; f++)
    for (int depth = 1; depth < 4; depth++)
      if (FrameSupport(*f) == (2U << depth) - 1) frame->places[Key(degree, *f)] = (int)frame->counts[depth]++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FrameDestroy(Frame *frame)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(frame->functions));
  PetscCall(PetscFree(frame->places));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrameCountOnPoints(int degree, PetscInt counts[4])
{
  Frame frame;

  PetscFunctionBegin;
  PetscCall(FrameCreate(degree, &frame));
  PetscCall(PetscArraycpy(counts, frame.counts, 4));
  PetscCall(FrameDestroy(&frame));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A point of a cell. */
typedef struct {
  PetscInt offset;
  int      ranks[4]; /* of the cell's vertices among its own */
} Simplex;

/* simplices[] goes by the bits of the cell's vertices that each has. */
static PetscErrorCode FindSimplices(DM dm, PetscSection section, CellPoints cell, Simplex simplices[16])
{
  const PetscInt *vertices = cell.points + cell.count - 4;

  PetscFunctionBegin;
  for (const PetscInt *point = cell.points; point < vertices; point++) {
    PetscInt size, *closure = NULL;
    Simplex  simplex = {0};
    int      bits = 0, rank = 0;

    PetscCall(DMPlexGetTransitiveClosure(dm, *point, PETSC_TRUE, &size, &closure));
    for (PetscInt k = 0; k < 4 * size; k++)
      if (closure[k / 4 * 2] == vertices[k % 4]) bits |= 1 << k % 4, simplex.ranks[k % 4] = rank++;
    PetscCall(DMPlexRestoreTransitiveClosure(dm, *point, PETSC_TRUE, &size, &closure));
    PetscCall(PetscSectionGetOffset(section, *point, &simplex.offset));
    simplices[bits] = simplex;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrameListCells(DM dm, PetscSection section, int degree, PetscInt numCells, const PetscInt cells[],
                              int indices[])
{
  Topology topology = NULL;
  Frame    frame;

  PetscFunctionBegin;
  if (numCells) PetscCall(TopologyGet(dm, cells[0], &topology));
  PetscCall(FrameCreate(degree, &frame));
  for (PetscInt c = 0; c < numCells; c++) {
    Simplex simplices[16] = {{0}};

    PetscCall(FindSimplices(dm, section, TopologyGetCell(topology, cells[c]), simplices));
    for (const FrameFunction *f = frame.functions; f < frame.functions + frame.count; f++, indices++) {
      const Simplex *s    = &simplices[FrameSupport(*f)];
      const int      from = s->ranks[f->from], to = s->ranks[f->to];
      FrameFunction  own = {.from = PetscMin(from, to), .to = PetscMax(from, to)};

      for (int v = 0; v < 4; v++) own.node[s->ranks[v]] += f->node[v];
      *indices = (int)s->offset + frame.places[Key(degree, own)];
      if (from > to) *indices = IndexFlip(*indices);
    }
  }
  PetscCall(FrameDestroy(&frame));
  PetscFunctionReturn(PETSC_SUCCESS);
}
