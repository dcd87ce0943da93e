/* Integrals over facets. Each is an integral over its first cell, with a rule that lies on one of that cell's faces. */
#include "plex/plex.h"
#include <petscdmfield.h>

/* Where a periodic mesh is one cell across, both sides have the same cell, and the facet is two of its faces. */
PetscErrorCode PlexGetFacetCell(DM dm, PetscInt facet, PetscInt side, PetscInt *cell, PetscInt *face)
{
  const PetscInt *support, *cone;
  PetscInt        size, earlier = 0;

  PetscFunctionBegin;
  PetscCall(DMPlexGetSupportSize(dm, facet, &size));
  PetscCheck(side < size, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "Facet %" PetscInt_FMT " has a boundary condition but belongs to no cell; take it out of the label",
             facet);
  PetscCall(DMPlexGetSupport(dm, facet, &support));
  *cell = support[side];
  for (PetscInt k = 0; k < side; k++) earlier += support[k] == *cell;
  PetscCall(DMPlexGetConeSize(dm, *cell, &size));
  PetscCall(DMPlexGetCone(dm, *cell, &cone));
  for (*face = 0; *face < size - 1; ++*face)
    if (cone[*face] == facet && !earlier--) break;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RuleCreateOnFace(PetscFE fe, PetscInt face, Rule *rule)
{
  PetscQuadrature  own, expanded;
  const PetscReal *points, *weights;
  PetscInt         dim, count;

  PetscFunctionBegin;
  PetscCall(PetscFEGetFaceQuadrature(fe, &own));
  PetscCall(PetscQuadratureGetData(own, NULL, NULL, &count, NULL, &weights));
  PetscCall(PetscFEExpandFaceQuadrature(fe, own, &expanded));
  PetscCall(PetscQuadratureGetData(expanded, &dim, NULL, NULL, &points, NULL));
  PetscCall(RuleCreate((int)dim, (int)count, points + face * count * dim, weights, PETSC_FALSE, rule));
  PetscCall(PetscQuadratureDestroy(&expanded));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The face is origin + sum_d (xi_d + 1) edges[d], where its vertices 1 and last lie along the two axes. */
static PetscErrorCode MapFace(DM reference, PetscInt face, double origin[3], double edges[2][3], double normal[3])
{
  const PetscInt *cone;
  PetscScalar    *x         = NULL;
  PetscReal       centre[3] = {0}, side = 0;
  PetscInt        dim, size;
  Vec             coordinates;
  DM              own;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(reference, &dim));
  PetscCall(DMPlexGetCone(reference, 0, &cone));
  PetscCall(DMGetCoordinateDM(reference, &own));
  PetscCall(DMGetCoordinatesLocal(reference, &coordinates));
  PetscCall(DMPlexVecGetClosure(own, NULL, coordinates, cone[face], &size, &x));
  for (int e = 0; e < dim; e++) {
    origin[e] = x[e], centre[e] = InsideCoordinate(e);
    for (int d = 0; d < dim - 1; d++) edges[d][e] = (x[(d ? size - dim : dim) + e] - x[e]) / 2;
  }
  PetscCall(DMPlexVecRestoreClosure(own, NULL, coordinates, cone[face], &size, &x));
  for (int d = (int)dim - 1; d < 2; d++) edges[d][1 + d] = 1;
  for (int e = 0; e < 3; e++) {
    normal[e] = edges[0][(e + 1) % 3] * edges[1][(e + 2) % 3] - edges[0][(e + 2) % 3] * edges[1][(e + 1) % 3];
    side += normal[e] * (origin[e] - centre[e]);
  }
  for (int e = 0; e < 3 && side < 0; e++) normal[e] = -normal[e];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RuleCreateOnReferenceFace(DMPolytopeType cell, PetscInt face, PetscQuadrature quadrature, Rule *rule,
                                         double normal[3])
{
  const int        dim = (int)DMPolytopeTypeGetDim(cell);
  const PetscReal *given, *weights;
  PetscInt         count;
  double           origin[3] = {0}, edges[2][3] = {{0}}, *points;
  DM               reference;

  PetscFunctionBegin;
  PetscCall(DMPlexCreateReferenceCell(PETSC_COMM_SELF, cell, &reference));
  PetscCall(MapFace(reference, face, origin, edges, normal));
  PetscCall(DMDestroy(&reference));
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, &count, &given, &weights));
  PetscCall(PetscMalloc1(count * dim, &points));
  for (int q = 0; q < count; q++) {
    for (int e = 0; e < dim; e++) {
      points[q * dim + e] = origin[e];
      for (int d = 0; d < dim - 1; d++) points[q * dim + e] += (given[q * (dim - 1) + d] + 1) * edges[d][e];
    }
  }
  PetscCall(RuleCreate(dim, (int)count, points, weights, PETSC_FALSE, rule));
  PetscCall(PetscFree(points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc evaluates the geometry of affine facets at one point only. */
PetscErrorCode PlexCreateFacetData(DM dm, PetscFE fe, PetscInt count, const PetscInt facets[], FacetData *data)
{
  PetscQuadrature own;
  DMField         coordinates;
  PetscInt        degree;
  IS              set;

  PetscFunctionBegin;
  *data = (FacetData){0};
  PetscCall(PetscFEGetFaceQuadrature(fe, &own));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, count, facets, PETSC_USE_POINTER, &set));
  PetscCall(DMGetCoordinateField(dm, &coordinates));
  PetscCall(DMFieldGetDegree(coordinates, set, NULL, &degree));
  if (degree <= 1) PetscCall(DMFieldCreateDefaultQuadrature(coordinates, set, &data->quadrature));
  PetscCall(DMFieldCreateFEGeom(coordinates, set, data->quadrature ? data->quadrature : own, PETSC_FEGEOM_BOUNDARY,
                                &data->points));
  PetscCall(ISDestroy(&set));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FacetDataDestroy(FacetData *data)
{
  PetscFunctionBegin;
  PetscCall(PetscFEGeomDestroy(&data->points));
  PetscCall(PetscQuadratureDestroy(&data->quadrature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coordinates, normal and determinant at point q of a facet. */
static void CopyPoint(const PetscFEGeom *data, PetscInt facet, int q, const PetscReal points[], int dim,
                      double surface[])
{
  const int    embed = (int)data->dimEmbed;
  const size_t at    = (size_t)facet * data->numPoints + (data->isAffine ? 0 : q);

  for (int e = 0; e < embed; e++) {
    surface[e] = data->v[at * embed + e];
    for (int d = 0; d < dim - 1 && data->isAffine; d++)
      surface[e] += data->J[(at * embed + e) * embed + d] * (points[q * (dim - 1) + d] - data->xi[d]);
    surface[embed + e] = data->n[at * embed + e];
  }
  surface[2 * embed] = data->detJ[at];
}

/* On a facet that is reversed in its cell, PETSc's point q is the face's point p, counted from the other end. */
static int FacePoint(const PetscFEGeom *data, PetscInt facet, int numPoints, int q)
{
  return REVERSED_FACETS_ARE_REORDERED && data->face[facet][1] < 0 ? numPoints - 1 - q : q;
}

static PetscErrorCode StoreJacobians(const PetscFEGeom *data, PetscInt face, Domain domain, PetscBool reorder,
                                     Geometry *geometry)
{
  const int dim = domain->rule->dim, embed = (int)data->dimEmbed, n = domain->rule->numPoints;
  Operand   operand = {FIELD_POINT, dim * embed + 1};
  double   *all, *stored;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(domain->numCells * n * operand.components, &all));
  stored = all;
  for (PetscInt facet = 0; facet < data->numCells; facet++) {
    if (data->face[facet][0] != face) continue;
    for (int q = 0; q < n; q++) {
      const size_t at = (size_t)facet * data->numPoints + (data->isAffine ? 0 : q);
      const int    p  = FacePoint(data, facet, n, q);

      for (int k = 0; k < dim * embed; k++)
        stored[k * n + (reorder ? p : q)] = data->suppJ[0][(at * embed + k % embed) * embed + k / embed];
      stored[dim * embed * n + p] = data->detJ[at] * domain->rule->weights[q];
    }
    stored += (size_t)n * operand.components;
  }
  PetscCall(DomainPackValues(domain, (size_t)n * operand.components, all, &operand.data));
  PetscCall(GeometryCreate(domain, GEOMETRY_FACE, embed, &operand, geometry));
  PetscCall(Release(&operand.data));
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCreateFaceGeometry(PetscFE fe, const PetscFEGeom *data, PetscInt face, Domain domain,
                                      Geometry *geometry, Geometry *loadGeometry, double *surface[])
{
  const int        n = domain->rule->numPoints;
  PetscQuadrature  quadrature;
  const PetscReal *points;
  size_t           width;

  PetscFunctionBegin;
  PetscCall(PetscFEGetFaceQuadrature(fe, &quadrature));
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, NULL, &points, NULL));
  width = 2 * (size_t)data->dimEmbed + 1;
  PetscCall(PetscMalloc1(domain->numCells * n * width, surface));
  for (PetscInt facet = 0, c = 0; facet < data->numCells; facet++) {
    if (data->face[facet][0] != face) continue;
    for (int q = 0; q < n; q++)
      CopyPoint(data, facet, q, points, domain->rule->dim,
                *surface + ((size_t)c * n + FacePoint(data, facet, n, q)) * width);
    c++;
  }
  PetscCall(StoreJacobians(data, face, domain, PETSC_TRUE, geometry));
  PetscCall(StoreJacobians(data, face, domain, PETSC_FALSE, loadGeometry));
  PetscFunctionReturn(PETSC_SUCCESS);
}
