/* For each value of the condition's label PETSc chooses a cell beside each point, projects the function on those cells
   in ascending order, and keeps what falls on constrained entries of the label's points. So an entry belongs to the
   last value that has it, and to the last such cell. That shows in the active point, and on a periodic mesh in x. */
#include "plex/constrained.h"
#include "fe/element.h"
#include "plex/cells.h"
#include "plex/coordinates.h"
#include "plex/entries.h"
#include <petscdmfield.h>

/* The two bits of an entry: the present value sets it, and a later value has set it. */
#define WANTED(entry) (2 * (PetscCount)(entry))
#define TAKEN(entry)  (2 * (PetscCount)(entry) + 1)

typedef struct {
  DM                dm;
  DSBoundary        condition;
  PetscBT           marks;
  ConstrainedNodes *nodes;
  const char      **obstacle;

  PetscSection section;
  PetscInt     field;   /* of the section */
  Element      element; /* of that field; without a basis until some value has cells */
  Rule         rule; /* the element's nodes; and, if PETSc takes the cells as affine, the point where it reads them */
} Listing;

static PetscBool IsOrdinary(DMPolytopeType type)
{
  return !DMPolytopeTypeIsHybrid(type) && type != DM_POLYTOPE_FV_GHOST;
}

/* The last ordinary cell in a point's star, or any cell if the point is hybrid; else -1. A cell stands for itself. */
static PetscErrorCode FindCellBeside(DM dm, PetscInt point, PetscInt start, PetscInt end, PetscInt *cell)
{
  PetscInt       size, *star = NULL;
  DMPolytopeType own, type;

  PetscFunctionBegin;
  *cell = point >= start && point < end ? point : -1;
  if (*cell >= 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetCellType(dm, point, &own));
  PetscCall(DMPlexGetTransitiveClosure(dm, point, PETSC_FALSE, &size, &star));
  for (PetscInt k = size - 1; k > 0 && *cell < 0; k--) {
    if (star[2 * k] < start || star[2 * k] >= end) continue;
    PetscCall(DMPlexGetCellType(dm, star[2 * k], &type));
    if (IsOrdinary(type) || DMPolytopeTypeIsHybrid(own)) *cell = star[2 * k];
  }
  PetscCall(DMPlexRestoreTransitiveClosure(dm, point, PETSC_FALSE, &size, &star));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  IS              set;
  const PetscInt *points;
  PetscInt        numPoints, numCells, *cells; /* ascending */
} Stratum;

static PetscErrorCode StratumOpen(DM dm, DMLabel label, PetscInt value, Stratum *s)
{
  PetscInt start, end;

  PetscFunctionBegin;
  PetscCall(DMLabelGetStratumIS(label, value, &s->set));
  if (!s->set) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ISGetLocalSize(s->set, &s->numPoints));
  PetscCall(ISGetIndices(s->set, &s->points));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  PetscCall(PetscMalloc1(s->numPoints, &s->cells));
  for (PetscInt k = 0; k < s->numPoints; k++) {
    PetscCall(FindCellBeside(dm, s->points[k], start, end, &s->cells[s->numCells]));
    s->numCells += s->cells[s->numCells] >= 0;
  }
  PetscCall(PetscSortRemoveDupsInt(&s->numCells, s->cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StratumClose(Stratum *s)
{
  PetscFunctionBegin;
  if (s->set) PetscCall(ISRestoreIndices(s->set, &s->points));
  PetscCall(ISDestroy(&s->set));
  PetscCall(PetscFree(s->cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's arithmetic is followed, since a function may jump just at a node. */
static PetscErrorCode CreateRule(Listing *l, PetscInt cell)
{
  Basis            basis      = l->element.basis;
  const int        dim        = basis->rule->dim;
  PetscQuadrature  quadrature = NULL;
  const PetscReal *origin;
  PetscInt         degree = 2;
  PetscBool        known;
  DMField          coordinates;
  double          *points;
  IS               one;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateField(l->dm, &coordinates));
  PetscCall(PetscObjectTypeCompare((PetscObject)coordinates, DMFIELDDS, &known));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, 1, cell, 1, &one));
  if (known) PetscCall(DMFieldGetDegree(coordinates, one, NULL, &degree));
  if (degree <= 1) PetscCall(DMFieldCreateDefaultQuadrature(coordinates, one, &quadrature));
  PetscCall(ISDestroy(&one));
  PetscCall(PetscMalloc1((basis->numNodes + 1) * dim, &points));
  PetscCall(PetscArraycpy(points, basis->nodes, basis->numNodes * dim));
  if (quadrature) PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, NULL, &origin, NULL));
  if (quadrature) PetscCall(PetscArraycpy(points + basis->numNodes * dim, origin, dim));
  PetscCall(RuleCreate(dim, basis->numNodes + (quadrature != NULL), points, NULL, PETSC_FALSE, &l->rule));
  PetscCall(PetscFree(points));
  PetscCall(PetscQuadratureDestroy(&quadrature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The condition's field is counted among those of the first cell's PetscDS. If that has too few, nothing is set. */
static PetscErrorCode FindElement(Listing *l, PetscInt cell)
{
  const PetscInt *fields;
  PetscInt        region, dim, numFields;
  PetscObject     fe;
  PetscDS         ds;
  Rule            inside;
  IS              list;

  PetscFunctionBegin;
  PetscCall(DMGetCellDS(l->dm, cell, &ds, NULL));
  PetscCall(PetscSectionGetNumFields(l->section, &numFields));
  if (l->condition->field >= ds->Nf || !numFields) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMFindRegionNum(l->dm, ds, &region));
  PetscCall(DMGetRegionNumDS(l->dm, region, NULL, &list, NULL, NULL));
  PetscCall(ISGetIndices(list, &fields));
  l->field = fields[l->condition->field];
  PetscCall(ISRestoreIndices(list, &fields));
  fe = ds->disc[l->condition->field];
  if (fe->classid == PETSCFE_CLASSID) {
    PetscCall(PetscFEGetSpatialDimension((PetscFE)fe, &dim));
    PetscCall(RuleCreateInside((int)dim, &inside));
    PetscCall(ElementCreate((PetscFE)fe, inside, NULL, 0, &l->element));
    PetscCall(Release(&inside));
  }
  if (!l->element.basis || !l->element.basis->nodes) *l->obstacle = "a field's unknowns are not its values at nodes";
  else PetscCall(CreateRule(l, cell));
  l->nodes->width = l->element.components;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets or clears the first bit of the entries that the points have constrained, in the condition's components. PETSc
   looks for each of those only after it has met the one before. */
static PetscErrorCode MarkEntries(const Listing *l, const Stratum *s, PetscBool set, PetscInt *count)
{
  DSBoundary   b = l->condition;
  PetscInt     start, end, components;
  PetscSection field;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetField(l->section, l->field, &field));
  PetscCall(PetscSectionGetFieldComponents(l->section, l->field, &components));
  PetscCall(PetscSectionGetChart(field, &start, &end));
  *count = 0;
  for (const PetscInt *point = s->points; point < s->points + s->numPoints; point++) {
    const PetscInt *fixed;
    PetscInt        size, numFixed = 0, offset;

    if (*point >= start && *point < end) PetscCall(PetscSectionGetConstraintDof(field, *point, &numFixed));
    if (!numFixed) continue;
    PetscCall(PetscSectionGetConstraintIndices(field, *point, &fixed));
    PetscCall(PetscSectionGetDof(field, *point, &size));
    PetscCall(PetscSectionGetOffset(field, *point, &offset));
    for (PetscInt k = 0, next = 0, listed = 0; k < size && next < numFixed; k++) {
      const PetscBool chosen = !b->Nc || k % components == b->comps[listed], isFixed = k == fixed[next];

      if (b->Nc && chosen) listed = (listed + 1) % b->Nc;
      next += isFixed;
      if (!chosen || !isFixed || PetscBTLookup(l->marks, TAKEN(offset + k))) continue;
      PetscCall((set ? PetscBTSet : PetscBTClear)(l->marks, WANTED(offset + k)));
      ++*count;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One coordinate, or its derivative, at a point of the basis's rule. */
static double Interpolate(Basis basis, int channel, int point, const double values[])
{
  const double *row = basis->table + ((size_t)channel * basis->rule->numPoints + point) * basis->numNodes;
  double        sum = 0;

  for (int k = 0; k < basis->numNodes; k++) sum += row[k] * values[k];
  return sum;
}

static void LocateNode(const CellCoordinates *x, int numNodes, int node, const double values[], double point[3])
{
  Rule rule = x->basis->rule;

  point[0] = point[1] = point[2] = 0;
  for (int e = 0; e < x->embed; e++, values += x->basis->numNodes) {
    point[e] = Interpolate(x->basis, 0, rule->numPoints > numNodes ? numNodes : node, values);
    for (int d = 0; d < rule->dim && rule->numPoints > numNodes; d++)
      point[e] += Interpolate(x->basis, 1 + d, numNodes, values) *
                  (rule->points[node * rule->dim + d] - rule->points[numNodes * rule->dim + d]);
  }
}

/* Adds the nodes of a cell that have a wanted entry. */
static PetscErrorCode TakeNodes(Listing *l, PetscInt cell, const int indices[], const CellCoordinates *x,
                                const double values[])
{
  ConstrainedNodes *nodes = l->nodes;
  const int         n = l->element.basis->numNodes, width = l->element.components;

  PetscFunctionBegin;
  for (int node = 0; node < n; node++) {
    PetscBool any = PETSC_FALSE;

    for (int c = 0; c < width; c++) {
      if (indices[c * n + node] < 0) *l->obstacle = "a field's unknowns are not its values at nodes";
      else any |= PetscBTLookup(l->marks, WANTED(indices[c * n + node]));
    }
    if (!any || *l->obstacle) continue;
    for (int c = 0; c < width; c++) {
      const int       index  = indices[c * n + node];
      const PetscBool wanted = PetscBTLookupClear(l->marks, WANTED(index));

      if (wanted) PetscCall(PetscBTSet(l->marks, TAKEN(index)));
      nodes->offsets[(size_t)nodes->count * width + c] = wanted ? index : -1;
    }
    LocateNode(x, n, node, values, nodes->coordinates + 3 * (size_t)nodes->count);
    nodes->cells[nodes->count++] = cell;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reserve(ConstrainedNodes *nodes, size_t count)
{
  PetscFunctionBegin;
  PetscCall(PetscRealloc((3 * count + 1) * sizeof *nodes->coordinates, &nodes->coordinates));
  PetscCall(PetscRealloc((count + 1) * sizeof *nodes->cells, &nodes->cells));
  PetscCall(PetscRealloc((count * nodes->width + 1) * sizeof *nodes->offsets, &nodes->offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeCells(Listing *l, const Stratum *s, Closures closures, CellCoordinates *x)
{
  const PetscInt    most = 64; /* cells at a time */
  const ClosurePart all  = {l->element.components * l->element.basis->numNodes, l->element.position};
  const size_t      size = (size_t)x->embed * x->basis->numNodes;
  PetscInt          numWanted;
  double           *values;
  int              *indices;

  PetscFunctionBegin;
  PetscCall(MarkEntries(l, s, PETSC_TRUE, &numWanted));
  PetscCall(Reserve(l->nodes, (size_t)l->nodes->count + numWanted));
  PetscCall(PetscMalloc2(most * all.count, &indices, most * size, &values));
  for (PetscInt end = s->numCells; end > 0; end -= most) {
    const PetscInt count = PetscMin(end, most), first = end - count;

    PetscCall(ClosuresList(closures, &all, first, count, indices));
    PetscCall(CellCoordinatesRead(x, first, count, values, NULL));
    for (PetscInt c = count - 1; c >= 0; c--)
      PetscCall(TakeNodes(l, s->cells[first + c], indices + c * all.count, x, values + c * size));
  }
  PetscCall(PetscFree2(indices, values));
  PetscCall(MarkEntries(l, s, PETSC_FALSE, &numWanted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeStratum(Listing *l, const Stratum *s)
{
  PetscErrorCode  status = PETSC_SUCCESS;
  CellCoordinates x      = {0};
  DMPolytopeType  type;
  Closures        closures;

  PetscFunctionBegin;
  for (PetscInt c = 0; c < s->numCells; c++) {
    PetscCall(DMPlexGetCellType(l->dm, s->cells[c], &type));
    if (!IsOrdinary(type)) *l->obstacle = "a condition touches a cohesive or a ghost cell";
  }
  if (*l->obstacle) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ClosuresCreate(l->dm, l->section, l->field, l->element.components * l->element.basis->numNodes, s->numCells,
                           s->cells, &closures));
  if (closures) status = PlexOpenCoordinates(l->dm, s->numCells, s->cells, l->rule, PETSC_TRUE, &x);
  if (!closures) *l->obstacle = "a condition touches cells that do not have its field's element";
  else if (!x.mesh) *l->obstacle = "the coordinates are not one Lagrange field";
  else if (!status) status = TakeCells(l, s, closures, &x);
  PetscCall(CellCoordinatesDestroy(&x));
  PetscCall(Release(&closures));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeStrata(Listing *l, Stratum strata[])
{
  DSBoundary b     = l->condition;
  PetscInt   first = -1, heights[2];

  PetscFunctionBegin;
  PetscCall(DMPlexGetMaxProjectionHeight(l->dm, &heights[0]));
  PetscCall(DMPlexGetVTKCellHeight(l->dm, &heights[1]));
  if (heights[0] || heights[1]) *l->obstacle = "the DM projects on points that are not its cells";
  for (PetscInt v = 0; v < b->Nv && !*l->obstacle; v++) {
    PetscCall(StratumOpen(l->dm, b->label, b->values[v], &strata[v]));
    if (first < 0 && strata[v].numCells) first = strata[v].cells[0];
  }
  if (first >= 0) PetscCall(FindElement(l, first));
  for (PetscInt v = b->Nv - 1; v >= 0 && l->rule && !*l->obstacle; v--)
    if (strata[v].numCells) PetscCall(TakeStratum(l, &strata[v]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexListConstrainedNodes(DM dm, DSBoundary condition, PetscBT marks, ConstrainedNodes *nodes,
                                        const char **obstacle)
{
  Listing        l = {dm, condition, marks, nodes, obstacle};
  PetscErrorCode status;
  Stratum       *strata;

  PetscFunctionBegin;
  *nodes    = (ConstrainedNodes){.width = 1};
  *obstacle = NULL;
  PetscCall(DMGetLocalSection(dm, &l.section));
  PetscCall(PetscCalloc1(condition->Nv, &strata));
  status = TakeStrata(&l, strata);
  for (size_t k = 0; k < (size_t)nodes->count * nodes->width; k++)
    if (nodes->offsets[k] >= 0) PetscCall(PetscBTClear(marks, TAKEN(nodes->offsets[k])));
  for (PetscInt v = 0; v < condition->Nv; v++) PetscCall(StratumClose(&strata[v]));
  PetscCall(PetscFree(strata));
  PetscCall(ElementDestroy(&l.element));
  PetscCall(Release(&l.rule));
  if (status || *obstacle) PetscCall(ConstrainedNodesDestroy(nodes));
  else PetscCall(Reserve(nodes, (size_t)nodes->count));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConstrainedNodesDestroy(ConstrainedNodes *nodes)
{
  PetscFunctionBegin;
  nodes->count = 0;
  PetscCall(PetscFree(nodes->coordinates));
  PetscCall(PetscFree(nodes->cells));
  PetscCall(PetscFree(nodes->offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}
