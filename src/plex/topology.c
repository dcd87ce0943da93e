#include "plex/topology.h"
#include "plex/closure.h"
#include "sys/threads.h"
#include <petsc/private/dmpleximpl.h>

/* The topologies of one mesh. They hang on its cone section, which the clones of a DM share. */
typedef struct {
  Shared    shared;
  Signature cones;
  Map       checked; /* the DMs and sections for which `cones` has been compared */
  Topology  depths[4];
} * Topologies;

static const char topologiesName[] = "CeedGenTopologies";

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

enum { MAX_POINTS = 27 }; /* in the closure of a plain cell */

/* Where the closure of a cell of one shape first meets each of its points: at a place in the cone of an earlier point,
   counted in the order that this one's orientation gives. */
typedef struct {
  int count, firstVertex;                                         /* 0 until it is known */
  int parents[MAX_POINTS], places[MAX_POINTS], peers[MAX_POINTS]; /* the last: the first point of its depth */
  DMPolytopeType types[MAX_POINTS];
} Route;

typedef struct {
  const DM_Plex  *mesh;                                      /* NULL if its cones cannot be followed */
  const PetscInt *arrangements[DM_NUM_POLYTOPES][MAX_TURNS]; /* by the low bits of the orientation */
  Route           routes[DM_NUM_POLYTOPES];
} Walk;

static PetscBool IsPlain(DMPolytopeType type)
{
  return type == DM_POLYTOPE_TRIANGLE || type == DM_POLYTOPE_QUADRILATERAL || type == DM_POLYTOPE_TETRAHEDRON ||
         type == DM_POLYTOPE_HEXAHEDRON || type == DM_POLYTOPE_TRI_PRISM || type == DM_POLYTOPE_PYRAMID;
}

/* That needs a mesh that is interpolated, and stored. */
static PetscErrorCode WalkSetUp(DM dm, PetscInt cell, Walk *walk)
{
  const DM_Plex *mesh = dm->data;
  PetscInt       depth;
  DMPolytopeType type;

  PetscFunctionBegin;
  PetscCall(DMPlexGetCellType(dm, cell, &type)); /* which makes the array of types */
  PetscCall(DMPlexGetDepth(dm, &depth));
  if (mesh->tr || !mesh->cellTypes || mesh->coneSection->pStart || depth != dm->dim) PetscFunctionReturn(PETSC_SUCCESS);
  walk->mesh = mesh;
  for (type = 0; type < DM_NUM_POLYTOPES; type++) {
    const PetscInt half = DMPolytopeTypeGetNumArrangements(type) / 2, dim = DMPolytopeTypeGetDim(type);

    for (PetscInt o = -half; o < half && (dim == 1 || dim == 2); o++)
      walk->arrangements[type][o & (MAX_TURNS - 1)] = DMPolytopeTypeGetArrangement(type, o);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindRoute(DMPolytopeType type, Route *route)
{
  PetscInt count, *closure = NULL;
  DM       reference;

  PetscFunctionBegin;
  PetscCall(DMPlexCreateReferenceCell(PETSC_COMM_SELF, type, &reference));
  PetscCall(DMPlexGetTransitiveClosure(reference, 0, PETSC_TRUE, &count, &closure));
  for (int k = 0, next = 1; k < count; k++) {
    const PetscInt *cone, *order;
    PetscInt        size;

    PetscCall(DMPlexGetCellType(reference, closure[2 * k], &route->types[k]));
    PetscCall(DMPlexGetConeSize(reference, closure[2 * k], &size));
    PetscCall(DMPlexGetCone(reference, closure[2 * k], &cone));
    order = DMPolytopeTypeGetArrangement(route->types[k], closure[2 * k + 1]);
    for (int place = 0; place < size && next < count; place++)
      if (cone[order[2 * place]] == closure[2 * next]) route->parents[next] = k, route->places[next++] = place;
    route->peers[k] = k && DMPolytopeTypeGetDim(route->types[k]) == DMPolytopeTypeGetDim(route->types[k - 1])
                          ? route->peers[k - 1]
                          : k;
  }
  route->count       = (int)count;
  route->firstVertex = route->peers[count - 1];
  PetscCall(DMPlexRestoreTransitiveClosure(reference, 0, PETSC_TRUE, &count, &closure));
  PetscCall(DMDestroy(&reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A face can only reverse its edges, whose orientations are 0 and -1. Returns false for a cell with other faces than
   its shape has, or that meets a point twice, as one does that spans a period. */
static PetscBool Follow(const Walk *walk, const Route *route, PetscInt cell, PetscInt points[restrict],
                        PetscInt orientations[restrict])
{
  const DM_Plex  *mesh  = walk->mesh;
  const PetscInt *sizes = mesh->coneSection->atlasDof, *offsets = mesh->coneSection->atlasOff;
  int             twice = 0;

  points[0] = cell, orientations[0] = 0;
  for (int k = 1; k < route->count; k++) {
    const int      parent = route->parents[k];
    const PetscInt point  = points[parent];
    PetscInt       place = route->places[k], reversal = 0;

    if (k >= route->firstVertex) place ^= orientations[parent] & 1;
    else if (parent) {
      const int       type  = mesh->cellTypes[point].value_as_uint8;
      const PetscInt *order = walk->arrangements[route->types[parent]][orientations[parent] & (MAX_TURNS - 1)];

      if (type != (int)route->types[parent] || !order) return PETSC_FALSE;
      reversal = order[2 * place + 1], place = order[2 * place];
    } else if (place >= sizes[point]) return PETSC_FALSE;
    points[k]       = mesh->cones[offsets[point] + place];
    orientations[k] = k >= route->firstVertex ? 0 : mesh->coneOrientations[offsets[point] + place] ^ reversal;
  }
  for (int k = 2; k < route->count; k++)
    for (int other = route->peers[k]; other < k; other++) twice |= points[k] == points[other];
  return !twice;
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

/* NULL if the cell has none. */
static PetscErrorCode GetRoute(Walk *walk, int depth, PetscInt cell, const Route **route)
{
  const int type = walk->mesh ? walk->mesh->cellTypes[cell].value_as_uint8 : DM_POLYTOPE_UNKNOWN;

  PetscFunctionBegin;
  *route = IsPlain(type) && DMPolytopeTypeGetDim(type) == depth ? &walk->routes[type] : NULL;
  if (*route && !(*route)->count) PetscCall(FindRoute(type, &walk->routes[type]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Puts a cell's closure after the first `used` points, if it has the route's shape. */
static PetscBool KeepByRoute(const Walk *walk, const Route *route, PetscInt cell, size_t used, Topology t)
{
  PetscInt orientations[MAX_POINTS] = {0};

  if (walk->mesh->cellTypes[cell].value_as_uint8 != route->types[0]) return PETSC_FALSE;
  if (!Follow(walk, route, cell, t->points + used, orientations)) return PETSC_FALSE;
  for (int k = 0; k < route->count; k++) t->orientations[used + k] = (signed char)orientations[k];
  t->firsts[cell - t->start] = used;
  return PETSC_TRUE;
}

typedef struct {
  const Walk  *walk;
  const Route *route;
  Topology     t;
} OneShape;

static PetscBool ReadOneShape(void *context, Slice slice)
{
  const OneShape *s = context;

  FOR_IN_SLICE (k, slice)
    if (!KeepByRoute(s->walk, s->route, s->t->start + (PetscInt)k, (size_t)k * s->route->count, s->t))
      return PETSC_FALSE;
  return PETSC_TRUE;
}

static PetscErrorCode ReadAnyShapes(DM dm, Walk *walk, int depth, size_t room, Topology t)
{
  size_t used = 0;

  PetscFunctionBegin;
  for (PetscInt cell = t->start; cell < t->end; cell++) {
    const size_t left = (size_t)(t->end - cell - 1);
    PetscInt     count, *closure = NULL;
    const Route *route;

    PetscCall(GetRoute(walk, depth, cell, &route));
    if (route) PetscCall(Reserve(t, used, (size_t)route->count, left, &room));
    if (route && KeepByRoute(walk, route, cell, used, t)) {
      used += (size_t)route->count;
      continue;
    }
    PetscCall(DMPlexGetTransitiveClosure(dm, cell, PETSC_TRUE, &count, &closure));
    PetscCall(Reserve(t, used, (size_t)count, left, &room));
    t->firsts[cell - t->start] = used;
    for (PetscInt k = 0; k < count; k++, used++)
      t->points[used] = closure[2 * k], t->orientations[used] = (signed char)closure[2 * k + 1];
    PetscCall(DMPlexRestoreTransitiveClosure(dm, cell, PETSC_TRUE, &count, &closure));
  }
  t->firsts[t->end - t->start] = used;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* If all cells are like the first, their places are known, and threads can share them. */
static PetscErrorCode ReadCells(DM dm, Walk *walk, int depth, Topology t)
{
  const size_t count = (size_t)(t->end - t->start);
  size_t       room  = 0;
  const Route *route;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count + 1, &t->firsts));
  PetscCall(GetRoute(walk, depth, t->start, &route));
  if (route) PetscCall(Reserve(t, 0, (size_t)route->count, count - 1, &room));
  if (route && ForSlices((PetscCount)count, 8 * route->count, ReadOneShape, &(OneShape){walk, route, t}))
    t->firsts[count] = count * route->count;
  else PetscCall(ReadAnyShapes(dm, walk, depth, room, t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TopologyCreate(DM dm, int depth, Topology *topology)
{
  PetscErrorCode status;
  PetscInt       start, end;
  Walk          *walk;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepthStratum(dm, depth, &start, &end));
  PetscCall(PetscNew(&walk));
  PetscCall(WalkSetUp(dm, start, walk));
  PetscCall(SharedNew(TopologyClear, topology));
  (*topology)->start = start;
  (*topology)->end   = end;
  status             = ReadCells(dm, walk, depth, *topology);
  PetscCall(PetscFree(walk));
  if (status) PetscCall(Release(topology));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DropIfTurned(const DM_Plex *mesh, Topologies all)
{
  Signature cones = 0;
  PetscInt  size;

  PetscFunctionBegin;
  PetscCall(SectionGetSize(mesh->coneSection, PETSC_FALSE, &size));
  SignWord(&cones, mesh->coneSection->pEnd);
  if (mesh->cones) cones = HashBytes(cones, mesh->cones, size * sizeof *mesh->cones);
  if (mesh->cones) cones = HashBytes(cones, mesh->coneOrientations, size * sizeof *mesh->coneOrientations);
  if (all->cones && cones != all->cones) {
    PetscCall(TopologiesClear(all));
    PetscCall(PetscObjectStateIncrease((PetscObject)mesh->coneSection)); /* for SignTopology() */
  }
  all->cones = cones;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TopologyFollowTurns(DM dm)
{
  const DM_Plex *mesh = dm->data;
  Topologies     all;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)mesh->coneSection, topologiesName, &all));
  if (all) PetscCall(DropIfTurned(mesh, all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Points are mostly turned before a section is laid on the mesh, so the cones are compared if a DM or a section is new.
 */
static PetscErrorCode FollowTurnsIfNew(DM dm, Topologies all)
{
  const DM_Plex *mesh  = dm->data;
  Signature      owner = 0;
  int            known;

  PetscFunctionBegin;
  SignObject(&owner, dm);
  SignObject(&owner, dm->localSection);
  SignObject(&owner, dm->globalSection);
  SignWord(&owner, mesh->coneSection->pEnd);
  if (MapGet(all->checked, KEY(owner)) >= 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DropIfTurned(mesh, all));
  PetscCall(MapAdd(&all->checked, KEY(owner), 0, &known));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TopologyGet(DM dm, PetscInt cell, Topology *topology)
{
  Topologies all;
  PetscInt   depth;

  PetscFunctionBegin;
  PetscCall(SharedGetOn(((DM_Plex *)dm->data)->coneSection, topologiesName, TopologiesClear, &all));
  PetscCall(FollowTurnsIfNew(dm, all));
  PetscCall(DMPlexGetPointDepth(dm, cell, &depth));
  PetscCheck(depth >= 0 && depth < 4, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "Mesh point %" PetscInt_FMT " has the depth %" PetscInt_FMT
             ", and 0 to 3 are supported; call DMPlexStratify()",
             cell, depth);
  if (!all->depths[depth]) PetscCall(TopologyCreate(dm, (int)depth, &all->depths[depth]));
  *topology = all->depths[depth];
  PetscFunctionReturn(PETSC_SUCCESS);
}
