#include "plex/facets.h"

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

PetscErrorCode RuleCreateOnFace(DMPolytopeType cell, PetscInt face, PetscQuadrature quadrature, Rule *rule,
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
