/* For each value of the label PETSc projects on that value's cells in ascending order, and keeps what falls on the
   value's points and suits the mode. So an inserted entry belongs to the last value that has it, and to the last such
   cell. That shows in the active point, and on a periodic mesh in x. */
#include "plex/projection.h"
#include "plex/cells.h"
#include "plex/closure.h"
#include "plex/entries.h"
#include <petsc/private/petscdsimpl.h>
#include <petscdmfield.h>

enum { CELLS_AT_ONCE = 64 };

static const char notNodal[] = "a field's unknowns are not its values at nodes";

/* The two bits of an entry: the present value sets it, and a later cell has set it. */
enum { WANTED = 1, TAKEN = 2 };

typedef struct Stratum {
  IS              set;
  const PetscInt *points; /* NULL for the whole mesh */
  PetscInt        numPoints, numCells, *cells;
} Stratum;

/* A field on a stratum, with room for some cells. */
typedef struct {
  Closures        closures;
  CellCoordinates x;
  int            *indices;
  double         *coordinates;
} Reader;

typedef struct Target {
  PetscInt field; /* of the section */
  Element  element;
  Rule     rule;    /* the element's nodes; and, if PETSc takes the cells as affine, the point where it reads them */
  Reader  *readers; /* of each stratum */
} Target;

/* Kept on the DM, and all 0 between visits, so that a small label costs little. */
typedef struct {
  Shared         shared;
  PetscInt       size;
  unsigned char *bits;
} * Marks;

static PetscInt NumStrata(const Projection *projection)
{
  return projection->label ? projection->numValues : 1;
}

PetscErrorCode SignProjection(DM dm, const Projection *projection, Signature *signature)
{
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  SignSection(signature, section);
  PetscCall(SignTopology(dm, signature));
  SignWord(signature, projection->mode);
  for (PetscInt k = 0; projection->components && k < projection->numComponents; k++)
    SignWord(signature, projection->components[k]);
  for (PetscInt v = 0; projection->label && v < projection->numValues; v++)
    PetscCall(SignStratum(signature, projection->label, projection->values[v]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last ordinary cell in a point's star, or any cell if the point is hybrid; else -1. */
static PetscErrorCode FindCellBeside(DM dm, PetscInt point, PetscInt start, PetscInt end, PetscInt *cell)
{
  PetscInt       size, *star = NULL;
  DMPolytopeType own, type;

  PetscFunctionBegin;
  PetscCall(DMPlexGetCellType(dm, point, &own));
  PetscCall(DMPlexGetTransitiveClosure(dm, point, PETSC_FALSE, &size, &star));
  for (PetscInt k = size - 1; k > 0 && *cell < 0; k--) {
    if (star[2 * k] < start || star[2 * k] >= end) continue;
    PetscCall(DMPlexGetCellType(dm, star[2 * k], &type));
    if (IsOrdinaryCell(type) || DMPolytopeTypeIsHybrid(own)) *cell = star[2 * k];
  }
  PetscCall(DMPlexRestoreTransitiveClosure(dm, point, PETSC_FALSE, &size, &star));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListLabelledCells(Projector p, PetscInt value, Stratum *s)
{
  PetscInt start, end;

  PetscFunctionBegin;
  PetscCall(DMLabelGetStratumIS(p->projection.label, value, &s->set));
  if (!s->set) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ISGetLocalSize(s->set, &s->numPoints));
  PetscCall(ISGetIndices(s->set, &s->points));
  PetscCall(DMPlexGetHeightStratum(p->dm, 0, &start, &end));
  PetscCall(PetscMalloc1(s->numPoints, &s->cells));
  for (PetscInt k = 0; k < s->numPoints; k++) {
    PetscInt cell = s->points[k] >= start && s->points[k] < end ? s->points[k] : -1;

    if (cell < 0 && p->projection.addCells) PetscCall(FindCellBeside(p->dm, s->points[k], start, end, &cell));
    if (cell >= 0) s->cells[s->numCells++] = cell;
  }
  PetscCall(PetscSortRemoveDupsInt(&s->numCells, s->cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListAllCells(DM dm, Stratum *s)
{
  PetscInt start, end;

  PetscFunctionBegin;
  PetscCall(PlexGetOrdinaryCells(dm, &start, &end));
  PetscCall(PetscMalloc1(PetscMax(end - start, 0), &s->cells));
  for (PetscInt cell = start; cell < end; cell++) s->cells[s->numCells++] = cell;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TargetDestroy(PetscInt numStrata, Target *t)
{
  PetscFunctionBegin;
  for (Reader *r = t->readers; r && r < t->readers + numStrata; r++) {
    PetscCall(Release(&r->closures));
    PetscCall(CellCoordinatesDestroy(&r->x));
    PetscCall(PetscFree2(r->indices, r->coordinates));
  }
  PetscCall(PetscFree(t->readers));
  PetscCall(ElementDestroy(&t->element));
  PetscCall(Release(&t->rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectorClear(void *object)
{
  Projector p = object;

  PetscFunctionBegin;
  for (PetscInt f = 0; p->targets && f < p->ds->Nf; f++)
    PetscCall(TargetDestroy(NumStrata(&p->projection), &p->targets[f]));
  for (Stratum *s = p->strata; s && s < p->strata + NumStrata(&p->projection); s++) {
    if (s->set) PetscCall(ISRestoreIndices(s->set, &s->points));
    PetscCall(ISDestroy(&s->set));
    PetscCall(PetscFree(s->cells));
  }
  PetscCall(PetscFree(p->strata));
  PetscCall(PetscFree(p->targets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProjectorCreate(DM dm, const Projection *projection, Projector *projector)
{
  PetscInt  heights[2], embed;
  PetscBool rotated;
  Projector p;

  PetscFunctionBegin;
  PetscCall(SharedNew(ProjectorClear, projector));
  p             = *projector;
  p->dm         = dm;
  p->projection = *projection;
  PetscCall(DMPlexGetMaxProjectionHeight(dm, &heights[0]));
  PetscCall(DMPlexGetVTKCellHeight(dm, &heights[1]));
  PetscCall(DMGetCoordinateDim(dm, &embed));
  PetscCall(DMHasBasisTransform(dm, &rotated));
  if (heights[0] || heights[1]) p->obstacle = "the DM projects on points that are not its cells";
  if (embed > 3) p->obstacle = "the mesh has more than three coordinates";
  if (rotated) p->obstacle = "the DM has a rotated basis";
  PetscCall(PetscCalloc1(NumStrata(projection), &p->strata));
  for (PetscInt v = 0; v < NumStrata(projection); v++) {
    Stratum *s = &p->strata[v];

    PetscCall(projection->label ? ListLabelledCells(p, projection->values[v], s) : ListAllCells(dm, s));
    if (s->numCells && !p->numCells) p->firstCell = s->cells[0];
    p->numCells += s->numCells;
  }
  if (p->numCells) PetscCall(projection->label ? DMGetCellDS(dm, p->firstCell, &p->ds, NULL) : DMGetDS(dm, &p->ds));
  if (p->ds && p->ds->isCohesive) p->obstacle = "the cells are cohesive";
  if (p->ds) PetscCall(PetscCalloc1(p->ds->Nf, &p->targets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's arithmetic is followed, since a function may jump just at a node. */
static PetscErrorCode CreateRule(DM dm, PetscInt cell, Target *t)
{
  Basis            basis      = t->element.basis;
  const int        dim        = basis->rule->dim;
  PetscQuadrature  quadrature = NULL;
  const PetscReal *origin;
  PetscInt         degree = 2;
  PetscBool        known;
  DMField          coordinates;
  double          *points;
  IS               one;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateField(dm, &coordinates));
  PetscCall(PetscObjectTypeCompare((PetscObject)coordinates, DMFIELDDS, &known));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, 1, cell, 1, &one));
  if (known) PetscCall(DMFieldGetDegree(coordinates, one, NULL, &degree));
  if (degree <= 1) PetscCall(DMFieldCreateDefaultQuadrature(coordinates, one, &quadrature));
  PetscCall(ISDestroy(&one));
  PetscCall(PetscMalloc1((basis->numNodes + 1) * dim, &points));
  PetscCall(PetscArraycpy(points, basis->nodes, basis->numNodes * dim));
  if (quadrature) PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, NULL, &origin, NULL));
  if (quadrature) PetscCall(PetscArraycpy(points + basis->numNodes * dim, origin, dim));
  PetscCall(RuleCreate(dim, basis->numNodes + (quadrature != NULL), points, NULL, PETSC_FALSE, &t->rule));
  PetscCall(PetscFree(points));
  PetscCall(PetscQuadratureDestroy(&quadrature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindElement(Projector p, PetscInt field, Target *t)
{
  PetscObject     fe = p->ds->disc[field];
  const PetscInt *fields;
  PetscInt        region, dim = 0, meshDim, numFields;
  PetscSection    section;
  Rule            inside;
  IS              list = NULL;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(p->dm, &section));
  PetscCall(PetscSectionGetNumFields(section, &numFields));
  PetscCall(DMGetDimension(p->dm, &meshDim));
  PetscCall(DMFindRegionNum(p->dm, p->ds, &region));
  if (region >= 0) PetscCall(DMGetRegionNumDS(p->dm, region, NULL, &list, NULL, NULL));
  if (fe && fe->classid == PETSCFE_CLASSID) PetscCall(PetscFEGetSpatialDimension((PetscFE)fe, &dim));
  if (!list || !dim || dim != meshDim) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ISGetIndices(list, &fields));
  t->field = fields[field];
  PetscCall(ISRestoreIndices(list, &fields));
  if (t->field >= numFields) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(RuleCreateInside((int)dim, &inside));
  PetscCall(ElementCreate((PetscFE)fe, inside, NULL, 0, &t->element));
  PetscCall(Release(&inside));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OpenReader(Projector p, const Stratum *s, Target *t, Reader *r)
{
  const int      size = t->element.components * t->element.basis->numNodes;
  DMPolytopeType shape;
  PetscSection   section;
  PetscInt       other;

  PetscFunctionBegin;
  PetscCall(GetReferenceShape((PetscFE)p->ds->disc[t - p->targets], &shape));
  PetscCall(PlexFindOtherShape(p->dm, s->numCells, s->cells, shape, &other));
  PetscCall(DMGetLocalSection(p->dm, &section));
  if (other < 0) PetscCall(ClosuresCreate(p->dm, section, t->field, size, s->numCells, s->cells, &r->closures));
  if (r->closures && !t->rule) PetscCall(CreateRule(p->dm, s->cells[0], t));
  if (r->closures) PetscCall(PlexOpenCoordinates(p->dm, s->numCells, s->cells, t->rule, PETSC_TRUE, &r->x));
  if (!r->closures) p->obstacle = "some cells do not have the field's element";
  else if (ClosuresHaveSigns(r->closures)) p->obstacle = notNodal;
  else if (!r->x.mesh) p->obstacle = "the DM's coordinate field is not one Lagrange field of its present coordinates";
  else
    PetscCall(PetscMalloc2(PetscMin(s->numCells, CELLS_AT_ONCE) * size, &r->indices,
                           PetscMin(s->numCells, CELLS_AT_ONCE) * r->x.embed * r->x.basis->numNodes, &r->coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProjectorSetUpField(Projector p, PetscInt field, const Element **element)
{
  Target *t = &p->targets[field];

  PetscFunctionBegin;
  if (element) *element = &t->element;
  if (t->readers || p->obstacle) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(NumStrata(&p->projection), &t->readers));
  PetscCall(FindElement(p, field, t));
  if (!t->element.basis || !t->element.basis->nodes) p->obstacle = notNodal;
  for (PetscInt v = 0; v < NumStrata(&p->projection) && !p->obstacle; v++)
    if (p->strata[v].numCells) PetscCall(OpenReader(p, &p->strata[v], t, &t->readers[v]));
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

void ProjectedCellLocate(const ProjectedCell *cell, int node, double x[3])
{
  Basis         basis  = cell->x->basis;
  Rule          rule   = basis->rule;
  const int     origin = cell->numNodes;
  const double *values = cell->coordinates;

  x[0] = x[1] = x[2] = 0;
  for (int e = 0; e < cell->x->embed; e++, values += basis->numNodes) {
    x[e] = Interpolate(basis, 0, rule->numPoints > origin ? origin : node, values);
    for (int d = 0; d < rule->dim && rule->numPoints > origin; d++)
      x[e] += Interpolate(basis, 1 + d, origin, values) *
              (rule->points[node * rule->dim + d] - rule->points[origin * rule->dim + d]);
  }
}

/* Gives the entries of a field on a stratum's points that suit the mode the bits (old & keep) | set. PETSc looks for
   each of the listed components only after it has met the one before. */
static PetscErrorCode MarkEntries(Projector p, const Stratum *s, const Target *t, int keep, int set, Marks marks)
{
  const Projection *j   = &p->projection;
  const PetscBool   all = j->mode == INSERT_ALL_VALUES || j->mode == ADD_ALL_VALUES, bc = j->mode == INSERT_BC_VALUES;
  const PetscBool   listed = bc && j->components && j->numComponents > 0;
  PetscInt          start, end, components;
  PetscSection      section, field;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(p->dm, &section));
  PetscCall(PetscSectionGetField(section, t->field, &field));
  PetscCall(PetscSectionGetFieldComponents(section, t->field, &components));
  PetscCall(PetscSectionGetChart(field, &start, &end));
  for (PetscInt k = 0; k < (s->points ? s->numPoints : end - start); k++) {
    const PetscInt  point = s->points ? s->points[k] : start + k;
    const PetscInt *fixed = NULL;
    PetscInt        size = 0, numFixed = 0, offset;

    if (point >= start && point < end) PetscCall(PetscSectionGetDof(field, point, &size));
    if (size > 0 && !all) PetscCall(PetscSectionGetConstraintDof(field, point, &numFixed));
    if (size <= 0 || (bc && !numFixed)) continue;
    if (numFixed) PetscCall(PetscSectionGetConstraintIndices(field, point, &fixed));
    PetscCall(PetscSectionGetOffset(field, point, &offset));
    if (offset < 0 || offset > marks->size - size) continue; /* an error, once a cell has it */
    for (PetscInt d = 0, next = 0, turn = 0; d < size; d++) {
      const PetscBool chosen  = !listed || d % components == j->components[turn];
      const PetscBool isFixed = next < numFixed && d == fixed[next];

      if (listed && chosen) turn = (turn + 1) % j->numComponents;
      next += isFixed;
      if (chosen && isFixed == bc) marks->bits[offset + d] = (unsigned char)((marks->bits[offset + d] & keep) | set);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Masks the entries that the cell does not set, and says whether any is left. Of a periodic cell's two nodes with one
   entry, the later one has it. */
static PetscBool MaskEntries(const ProjectedCell *cell, PetscBool once, unsigned char bits[])
{
  PetscBool any = PETSC_FALSE;

  for (int *offset = cell->offsets + (size_t)cell->width * cell->numNodes; offset-- > cell->offsets;) {
    if (bits[*offset] != WANTED) *offset = -1;
    else if (once) bits[*offset] |= TAKEN;
    any |= *offset >= 0;
  }
  return any;
}

typedef struct {
  PetscInt         count;
  const PetscInt  *fields;
  PetscBool        once;
  ProjectedCellFn *visit;
  void            *context;
  Marks            marks;
} Visit;

static PetscErrorCode VisitCells(Projector p, PetscInt v, PetscInt first, PetscInt count, const Visit *w)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < w->count; k++) {
    const Element *e = &p->targets[w->fields[k]].element;
    Reader        *r = &p->targets[w->fields[k]].readers[v];

    PetscCall(ClosuresList(r->closures, &(ClosurePart){e->components * e->basis->numNodes, e->position}, first, count,
                           r->indices));
    PetscCall(CellCoordinatesRead(&r->x, first, count, r->coordinates, NULL));
  }
  for (PetscInt k = 0; k < count * w->count; k++) {
    const PetscInt      field = w->fields[k % w->count], c = w->once ? count - 1 - k / w->count : k / w->count;
    const Element      *e    = &p->targets[field].element;
    const Reader       *r    = &p->targets[field].readers[v];
    const ProjectedCell cell = {p->strata[v].cells[first + c],
                                field,
                                e->basis->numNodes,
                                e->components,
                                r->indices + (size_t)c * e->components * e->basis->numNodes,
                                &r->x,
                                r->coordinates + (size_t)c * r->x.embed * r->x.basis->numNodes};

    if (MaskEntries(&cell, w->once, w->marks->bits) || !w->once) PetscCall(w->visit(&cell, w->context));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarkFields(Projector p, PetscInt v, const Visit *w, int keep, int set)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < w->count && p->strata[v].numCells; k++)
    PetscCall(MarkEntries(p, &p->strata[v], &p->targets[w->fields[k]], keep, set, w->marks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VisitStrata(Projector p, const Visit *w)
{
  const PetscInt numStrata = NumStrata(&p->projection);

  PetscFunctionBegin;
  for (PetscInt k = 0; k < numStrata; k++) {
    const PetscInt v = w->once ? numStrata - 1 - k : k, numCells = p->strata[v].numCells;

    PetscCall(MarkFields(p, v, w, TAKEN, WANTED));
    for (PetscInt done = 0; done < numCells; done += CELLS_AT_ONCE) {
      const PetscInt count = PetscMin(numCells - done, CELLS_AT_ONCE);

      PetscCall(VisitCells(p, v, w->once ? numCells - done - count : done, count, w));
    }
    if (k + 1 < numStrata) PetscCall(MarkFields(p, v, w, TAKEN, 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarksClear(void *object)
{
  return PetscFree(((Marks)object)->bits);
}

PetscErrorCode ProjectorVisit(Projector p, PetscInt count, const PetscInt fields[], PetscBool once,
                              ProjectedCellFn *visit, void *context)
{
  Visit          w = {count, fields, once, visit, context};
  PetscErrorCode status;
  PetscInt       size;

  PetscFunctionBegin;
  PetscCall(PlexGetVecSize(p->dm, PETSC_FALSE, &size));
  PetscCall(SharedQuery((PetscObject)p->dm, "CeedGenMarks", &w.marks));
  if (w.marks && w.marks->size == size && w.marks->shared.references == 1) Retain(w.marks);
  else {
    PetscCall(SharedNew(MarksClear, &w.marks));
    PetscCall(PetscCalloc1(size, &w.marks->bits));
    w.marks->size = size;
  }
  status = VisitStrata(p, &w);
  for (PetscInt v = 0; p->projection.label && v < p->projection.numValues; v++) PetscCall(MarkFields(p, v, &w, 0, 0));
  PetscCall(SharedAttach((PetscObject)p->dm, "CeedGenMarks", p->projection.label ? w.marks : NULL));
  PetscCall(Release(&w.marks));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
