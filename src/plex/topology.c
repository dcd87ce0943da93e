#include "plex/topology.h"
#include <petsc/private/dmpleximpl.h>

/* The topologies of one mesh. They hang on its cone section, which the clones of a DM share. */
typedef struct {
  Shared    shared;
  Signature cones;
  Map       checked; /* the DMs and sections for which `cones` has been compared */
  Topology  depths[4];
} * Topologies;

static PetscErrorCode TopologyClear(void *object)
{
  Topology t = object;

  PetscFunctionBegin;
  PetscCall(PetscFree(t->firsts));
  PetscCall(PetscFree(t->points));
  PetscCall(PetscFree(t->orientations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TopologiesClear(void *object)
{
  Topologies all = object;

  PetscFunctionBegin;
  for (int depth = 0; depth < 4; depth++) PetscCall(Release(&all->depths[depth]));
  PetscCall(MapDestroy(&all->checked));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The most points that the closure of a plain cell has, and the most orientations of one of its faces. */
enum { MAX_POINTS = 27, MAX_TURNS = 8 };

typedef struct {
  const DM_Plex  *mesh;
  const PetscInt *sizes, *offsets;                           /* of the cones */
  const PetscInt *arrangements[DM_NUM_POLYTOPES][MAX_TURNS]; /* by the low bits of the orientation */
  PetscInt       *lastCell;                                  /* 1 + the last cell that had each point */
} Walk;

static PetscBool IsPlain(DMPolytopeType type)
{
  return type == DM_POLYTOPE_TRIANGLE || type == DM_POLYTOPE_QUADRILATERAL || type == DM_POLYTOPE_TETRAHEDRON ||
         type == DM_POLYTOPE_HEXAHEDRON || type == DM_POLYTOPE_TRI_PRISM || type == DM_POLYTOPE_PYRAMID;
}

/* Only the cones of an interpolated mesh that is stored can be walked. */
static PetscErrorCode WalkCreate(DM dm, PetscInt cell, Walk *walk)
{
  const DM_Plex *mesh = dm->data;
  DMPolytopeType type;
  PetscInt       depth;

  PetscFunctionBegin;
  *walk = (Walk){mesh, mesh->coneSection->atlasDof, mesh->coneSection->atlasOff};
  PetscCall(DMPlexGetDepth(dm, &depth));
  PetscCall(DMPlexGetCellType(dm, cell, &type)); /* which makes the array of types */
  if (mesh->tr || !mesh->cellTypes || mesh->coneSection->pStart || depth != dm->dim) PetscFunctionReturn(PETSC_SUCCESS);
  for (type = 0; type < DM_NUM_POLYTOPES; type++) {
    const PetscInt half = DMPolytopeTypeGetNumArrangements(type) / 2, dim = DMPolytopeTypeGetDim(type);

    for (PetscInt o = -half; o < half && (dim == 1 || dim == 2); o++)
      walk->arrangements[type][o & (MAX_TURNS - 1)] = DMPolytopeTypeGetArrangement(type, o);
  }
  PetscCall(PetscCalloc1(mesh->coneSection->pEnd, &walk->lastCell));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Breadth first, each cone in the order that its point's orientation gives it. A face can only reverse its edges, whose
   orientations are 0 and -1. The arrays have a spare place. Returns the number of points, or 0 for an odd cell. */
static int WalkCell(const Walk *walk, PetscInt cell, int depth, PetscInt points[], signed char orientations[])
{
  const PetscInt *cones = walk->mesh->cones, *turns = walk->mesh->coneOrientations;
  PetscInt       *lastCell = walk->lastCell;
  int             count = 1, next = 0;

  points[0] = cell, orientations[0] = 0;
  for (int level = 0; level < depth; level++)
    for (const int end = count; next < end; next++) {
      const PetscInt  point = points[next], size = walk->sizes[point], first = walk->offsets[point];
      const int       type = walk->mesh->cellTypes[point].value_as_uint8;
      const PetscInt *order =
          level && type < DM_NUM_POLYTOPES ? walk->arrangements[type][orientations[next] & (MAX_TURNS - 1)] : NULL;

      if (level && !order) return 0;
      for (PetscInt k = 0; k < size; k++) {
        const PetscInt at = first + (order ? order[2 * k] : k), found = cones[at];

        points[count]       = found;
        orientations[count] = (signed char)(level == depth - 1 ? 0 : turns[at] ^ (order ? order[2 * k + 1] : 0));
        count += lastCell[found] != cell + 1;
        lastCell[found] = cell + 1;
        if (count > MAX_POINTS) return 0;
      }
    }
  return count;
}

/* Makes room for `more` points after the first `used` ones, and at once for as many in each of the cells to come. */
static PetscErrorCode Reserve(Topology t, size_t used, size_t more, size_t cellsLeft, size_t *room)
{
  PetscFunctionBegin;
  if (used + more <= *room) PetscFunctionReturn(PETSC_SUCCESS);
  *room = used + PetscMax(more + PetscMin(more, MAX_POINTS) * cellsLeft, used / 4);
  PetscCall(PetscRealloc(*room * sizeof *t->points, &t->points));
  PetscCall(PetscRealloc(*room * sizeof *t->orientations, &t->orientations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadCells(DM dm, const Walk *walk, int depth, Topology t)
{
  size_t room = 0, used = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(t->end - t->start + 1, &t->firsts));
  for (PetscInt cell = t->start; cell < t->end; cell++) {
    PetscInt    points[MAX_POINTS + 1], count = 0, *closure = NULL;
    signed char orientations[MAX_POINTS + 1];

    if (walk->lastCell && IsPlain(walk->mesh->cellTypes[cell].value_as_uint8))
      count = WalkCell(walk, cell, depth, points, orientations);
    if (!count) PetscCall(DMPlexGetTransitiveClosure(dm, cell, PETSC_TRUE, &count, &closure));
    PetscCall(Reserve(t, used, (size_t)count, (size_t)(t->end - cell - 1), &room));
    for (PetscInt k = 0; k < count; k++) {
      t->points[used + k]       = closure ? closure[2 * k] : points[k];
      t->orientations[used + k] = (signed char)(closure ? closure[2 * k + 1] : orientations[k]);
    }
    t->firsts[cell - t->start] = used;
    used += (size_t)count;
    if (closure) PetscCall(DMPlexRestoreTransitiveClosure(dm, cell, PETSC_TRUE, &count, &closure));
  }
  t->firsts[t->end - t->start] = used;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TopologyCreate(DM dm, int depth, Topology *topology)
{
  PetscErrorCode status;
  PetscInt       start, end;
  Walk           walk;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepthStratum(dm, depth, &start, &end));
  PetscCall(WalkCreate(dm, start, &walk));
  PetscCall(SharedNew(TopologyClear, topology));
  (*topology)->start = start;
  (*topology)->end   = end;
  status             = ReadCells(dm, &walk, depth, *topology);
  PetscCall(PetscFree(walk.lastCell));
  if (status) PetscCall(Release(topology));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Nothing shows that PETSc or the program has turned some points over. That comes before a section is laid on the mesh,
   so the cones are compared whenever a DM or a section is new. */
static PetscErrorCode DropIfTurned(DM dm, Topologies all)
{
  const DM_Plex *mesh  = dm->data;
  Signature      owner = 0, cones = 0;
  PetscInt       size;
  int            known;

  PetscFunctionBegin;
  SignObject(&owner, dm);
  SignObject(&owner, dm->localSection);
  SignObject(&owner, dm->globalSection);
  SignWord(&owner, mesh->coneSection->pEnd);
  if (MapGet(all->checked, KEY(owner)) >= 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSectionGetStorageSize(mesh->coneSection, &size));
  SignWord(&cones, mesh->coneSection->pEnd);
  if (mesh->cones) cones = HashBytes(cones, mesh->cones, size * sizeof *mesh->cones);
  if (mesh->cones) cones = HashBytes(cones, mesh->coneOrientations, size * sizeof *mesh->coneOrientations);
  if (cones != all->cones) PetscCall(TopologiesClear(all));
  all->cones = cones;
  PetscCall(MapAdd(&all->checked, KEY(owner), 0, &known));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TopologyGet(DM dm, PetscInt cell, Topology *topology)
{
  Topologies all;
  PetscInt   depth;

  PetscFunctionBegin;
  PetscCall(SharedGetOn(((DM_Plex *)dm->data)->coneSection, "CeedGenTopologies", TopologiesClear, &all));
  PetscCall(DropIfTurned(dm, all));
  PetscCall(DMPlexGetPointDepth(dm, cell, &depth));
  PetscCheck(depth >= 0 && depth < 4, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "Mesh point %" PetscInt_FMT " has the depth %" PetscInt_FMT
             ", and 0 to 3 are supported; call DMPlexStratify()",
             cell, depth);
  if (!all->depths[depth]) PetscCall(TopologyCreate(dm, (int)depth, &all->depths[depth]));
  *topology = all->depths[depth];
  PetscFunctionReturn(PETSC_SUCCESS);
}
