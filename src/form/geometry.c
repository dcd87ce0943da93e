#include "form/geometry.h"
#include "form/locate.h"
#include "operator/fit.h"
#include <petscdmfield.h>

static PetscErrorCode ReadCoordinates(const Region *region, Domain domain, const CoordinateField *field, Rule rule,
                                      CellCoordinates *result)
{
  const double *x;
  int          *order;

  PetscFunctionBegin;
  if (!field) PetscFunctionReturn(PlexReadCoordinates(region->dm, domain, rule, result));
  const size_t n = (size_t)field->map->numNodes, count = n * region->numCells * region->embed;

  result->embed = region->embed;
  PetscCall(ShapesTabulate(field->shapes, rule, rule != domain->rule, &result->basis));
  PetscCall(PetscMalloc1(count, &result->values));
  PetscCall(PetscMalloc1(n, &order));
  DofMapOrderNodes(field->map, field->shapes, result->basis, rule, order);
  PetscCall(DofMapExpand(field->map));
  PetscCall(VecGetArrayRead(field->vec, &x));
  for (size_t first = 0; first < count; first += n)
    for (size_t k = 0; k < n; k++) {
      const int index = field->map->indices[first + order[k]];

      result->values[first + k] = index == INDEX_MASKED ? 0 : (IndexFlags(index) ? -1 : 1) * x[IndexOffset(index)];
    }
  PetscCall(VecRestoreArrayRead(field->vec, &x));
  PetscCall(PetscFree(order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A polynomial for each cell if none is curved, and else the coordinates themselves. `check` holds a DM's coordinates
   against its coordinate field. */
static PetscErrorCode UpdateCells(Region *region, CellGroup *group, const CoordinateField *field, PetscBool check)
{
  Domain          domain = group->domain;
  DMPolytopeType  type   = DM_POLYTOPE_UNKNOWN;
  PetscErrorCode  status = PETSC_SUCCESS;
  PetscBool       valid  = PETSC_TRUE;
  CellCoordinates x      = {0};
  Rule            corners;

  PetscFunctionBegin;
  PetscCall(Release(&group->geometry));
  if (!field) PetscCall(DMPlexGetCellType(region->dm, domain->cells[0], &type));
  if (!field || field->shapes->nodes) {
    PetscCall(RuleCreateAtCorners(region->dim, type == DM_POLYTOPE_PYRAMID, &corners));
    if (field) PetscCall(ReadCoordinates(region, domain, field, corners, &x));
    else PetscCall(PlexOpenCoordinates(region->dm, (PetscInt)domain->numCells, domain->cells, corners, check, &x));
    PetscCall(Release(&corners));
    valid = x.values || x.mesh;
    if (valid && type != DM_POLYTOPE_PYRAMID)
      status = GeometryFit(domain, x.basis, x.embed, CellCoordinatesRead, &x, &group->geometry);
    PetscCall(CellCoordinatesDestroy(&x));
  }
  if (!status && valid && (!group->geometry || region->atPoints)) {
    PetscCall(ReadCoordinates(region, domain, field, domain->rule, &x));
    status = CheckBasisAtPoints(x.basis);
    if (!status && !group->geometry)
      status = GeometryCreateMapped(domain, x.basis, x.embed, x.values, &group->geometry);
    if (!status && region->atPoints) status = RegionSetMaps(region, &x);
    PetscCall(CellCoordinatesDestroy(&x));
  }
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RegionUpdateGeometry(Region *region, const CoordinateField *field)
{
  PetscFunctionBegin;
  FOR_GROUPS (group, region) PetscCall(UpdateCells(region, group, field, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coordinates, determinant and normal at point q of a facet. Of an affine one PETSc has a single point, `at`.
   They lie n apart. */
static void CopySurface(const PetscFEGeom *data, size_t at, const PetscReal point[], int dim, int n, double surface[])
{
  const int embed = (int)data->dimEmbed;

  for (int e = 0; e < embed; e++) {
    surface[e * n] = data->v[at * embed + e];
    for (int d = 0; d < dim - 1 && data->isAffine; d++)
      surface[e * n] += data->J[(at * embed + e) * embed + d] * (point[d] - data->xi[d]);
    surface[(embed + 1 + e) * n] = data->n[at * embed + e];
  }
  surface[embed * n] = data->detJ[at];
}

/* On a facet that is reversed in its cell, PETSc's point q is the face's point p, counted from the other end. But the
   test functions of a residual get the cell's Jacobians in the order of q. */
static PetscErrorCode UpdateFacets(const PetscFEGeom *data, const PetscReal points[], PetscBool test, CellGroup *group)
{
  Rule           rule = group->domain->rule;
  const int      dim = rule->dim, embed = (int)data->dimEmbed, n = rule->numPoints;
  Geometry      *geometry = test ? &group->testGeometry : &group->geometry;
  Operand        operand  = {FIELD_POINT, dim * embed + 1};
  PetscErrorCode status;
  double        *values, *surface;

  PetscFunctionBegin;
  PetscCall(Release(geometry));
  PetscCall(PetscMalloc2(group->domain->numCells * n * operand.components, &values,
                         group->domain->numCells * n * (2 * embed + 1), &surface));
  for (size_t facet = 0, first = 0; facet < (size_t)data->numCells; facet++) {
    if (data->face[facet][0] != group->face) continue;
    for (int q = 0; q < n; q++) {
      const size_t at     = facet * data->numPoints + (data->isAffine ? 0 : q);
      const int    p      = REVERSED_FACETS_ARE_REORDERED && data->face[facet][1] < 0 ? n - 1 - q : q;
      double      *stored = values + first * operand.components;

      for (int k = 0; k < dim * embed; k++)
        stored[k * n + (test ? q : p)] = data->suppJ[0][(at * embed + k % embed) * embed + k / embed];
      stored[dim * embed * n + p] = data->detJ[at] * rule->weights[q];
      CopySurface(data, at, PetscSafePointerPlusOffset(points, q * (dim - 1)), dim, n,
                  surface + first * (2 * embed + 1) + p);
    }
    first += n;
  }
  status = DomainPackValues(group->domain, (size_t)n * operand.components, values, &operand.data);
  if (!test) PetscCall(Release(&group->surface));
  if (!test && !status) status = DomainPackValues(group->domain, (size_t)n * (2 * embed + 1), surface, &group->surface);
  PetscCall(PetscFree2(values, surface));
  if (status) PetscCall(Release(&operand.data));
  PetscCall(status);
  PetscCall(GeometryCreate(group->domain, GEOMETRY_FACE, embed, &operand, geometry));
  PetscCall(Release(&operand.data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes a facet's coordinates, normal and area from the facet's own map, and at one point only if all the facets
   of the set are affine. So it is asked. */
PetscErrorCode RegionUpdateGeometryLikePETSc(Region *region, const Selection *selection, PetscQuadrature quadrature)
{
  PetscQuadrature  single = NULL;
  PetscFEGeom     *data   = NULL;
  const PetscReal *points;
  PetscErrorCode   status;
  DMField          coordinates;
  PetscInt         degree;
  IS               facets;

  PetscFunctionBegin;
  if (!region->onFaces) PetscFunctionReturn(UpdateCells(region, region->groups, NULL, PETSC_TRUE));
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, NULL, &points, NULL));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, selection->count, selection->points, PETSC_USE_POINTER, &facets));
  PetscCall(DMGetCoordinateField(region->dm, &coordinates));
  PetscCall(DMFieldGetDegree(coordinates, facets, NULL, &degree));
  if (degree <= 1) PetscCall(DMFieldCreateDefaultQuadrature(coordinates, facets, &single));
  PetscCall(SelectionSetFirst(region->dm, selection, PETSC_TRUE));
  status = DMFieldCreateFEGeom(coordinates, facets, single ? single : quadrature, PETSC_FEGEOM_BOUNDARY, &data);
  PetscCall(SelectionSetFirst(region->dm, selection, PETSC_FALSE));
  for (int k = 0; k < 2 * region->numGroups && !status; k++)
    status = UpdateFacets(data, points, k % 2, &region->groups[k / 2]);
  PetscCall(PetscFEGeomDestroy(&data));
  PetscCall(PetscQuadratureDestroy(&single));
  PetscCall(ISDestroy(&facets));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
