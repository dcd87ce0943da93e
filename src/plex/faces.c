/* Integrals over facets. Each is an integral over its first cell, with a rule that lies on one of that cell's faces. */
#include "plex/plex.h"
#include <petscdmfield.h>

PetscErrorCode PlexGetFacetCell(DM dm, PetscInt facet, PetscInt *cell, PetscInt *face)
{
  const PetscInt *support, *cone;
  PetscInt        size;

  PetscFunctionBegin;
  PetscCall(DMPlexGetSupportSize(dm, facet, &size));
  PetscCheck(size, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "Facet %" PetscInt_FMT " has a boundary condition but belongs to no cell", facet);
  PetscCall(DMPlexGetSupport(dm, facet, &support));
  *cell = support[0];
  PetscCall(DMPlexGetConeSize(dm, *cell, &size));
  PetscCall(DMPlexGetCone(dm, *cell, &cone));
  for (*face = 0; *face < size - 1 && cone[*face] != facet;) ++*face;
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

/* PETSc evaluates the geometry of affine facets at one point only. */
static PetscErrorCode CreateFacetData(DM dm, PetscQuadrature quadrature, IS facets, PetscQuadrature *used,
                                      PetscFEGeom **data)
{
  DMField  coordinates;
  PetscInt degree;

  PetscFunctionBegin;
  *used = NULL;
  PetscCall(DMGetCoordinateField(dm, &coordinates));
  PetscCall(DMFieldGetDegree(coordinates, facets, NULL, &degree));
  if (degree <= 1) PetscCall(DMFieldCreateDefaultQuadrature(coordinates, facets, used));
  PetscCall(DMFieldCreateFEGeom(coordinates, facets, *used ? *used : quadrature, PETSC_FEGEOM_BOUNDARY, data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Point q of a facet, which is point p of its cell's face. */
static void CopyPoint(const PetscFEGeom *data, PetscInt facet, int q, int p, const PetscReal points[], Rule rule,
                      double stored[], double surface[])
{
  const int    dim = rule->dim, embed = (int)data->dimEmbed;
  const size_t at = (size_t)facet * data->numPoints + (data->isAffine ? 0 : q);

  surface += p * (2 * embed + 1);
  for (int e = 0; e < embed; e++) {
    surface[e] = data->v[at * embed + e];
    for (int d = 0; d < dim - 1 && data->isAffine; d++)
      surface[e] += data->J[(at * embed + e) * embed + d] * (points[q * (dim - 1) + d] - data->xi[d]);
    surface[embed + e] = data->n[at * embed + e];
    for (int d = 0; d < dim; d++)
      stored[(d * embed + e) * rule->numPoints + p] = data->suppJ[0][(at * embed + e) * embed + d];
  }
  surface[2 * embed]                        = data->detJ[at];
  stored[dim * embed * rule->numPoints + p] = data->detJ[at] * rule->weights[q];
}

PetscErrorCode PlexCreateFaceGeometry(DM dm, PetscFE fe, IS facets, PetscInt face, Domain domain, Geometry *geometry,
                                      double *surface[])
{
  const int        n       = domain->rule->numPoints;
  Operand          operand = {FIELD_POINT};
  PetscQuadrature  quadrature, used;
  const PetscReal *points;
  PetscFEGeom     *data;
  double          *stored;
  size_t           width;

  PetscFunctionBegin;
  PetscCall(PetscFEGetFaceQuadrature(fe, &quadrature));
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, NULL, &points, NULL));
  PetscCall(CreateFacetData(dm, quadrature, facets, &used, &data));
  operand.components = domain->rule->dim * (int)data->dimEmbed + 1;
  width              = (size_t)n * (2 * data->dimEmbed + 1);
  PetscCall(PetscMalloc1(domain->numCells * n * operand.components, &stored));
  PetscCall(PetscMalloc1(domain->numCells * width, surface));
  for (PetscInt facet = 0, c = 0; facet < data->numCells; facet++) {
    if (data->face[facet][0] != face) continue;
    for (int q = 0; q < n; q++)
      CopyPoint(data, facet, q, data->face[facet][1] < 0 ? n - 1 - q : q, points, domain->rule,
                stored + (size_t)c * n * operand.components, *surface + c * width);
    c++;
  }
  PetscCall(DomainPackValues(domain, (size_t)n * operand.components, stored, &operand.data));
  PetscCall(GeometryCreate(domain, GEOMETRY_FACE, (int)data->dimEmbed, &operand, geometry));
  PetscCall(Release(&operand.data));
  PetscCall(PetscFree(stored));
  PetscCall(PetscFEGeomDestroy(&data));
  PetscCall(PetscQuadratureDestroy(&used));
  PetscFunctionReturn(PETSC_SUCCESS);
}
