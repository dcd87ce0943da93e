/* The cheapest geometry that fits the values of the coordinates, [cell][component][node] on the host. Its kind comes
   from the values themselves, not from the degree of their basis. */
#pragma once

#include "operator/integral.h"

/* What a coordinate may be off by on a cell, with the round-off of cells that are small for their distance from 0. */
double Negligible(int numNodes, const double x[]);

/* The corners of [-1, 1]^dim, and then a point inside. A pyramid, which has poles at the top ones, gets only the
   first. */
PetscErrorCode RuleCreateAtCorners(int dim, PetscBool pyramid, Rule *rule);

/* Affine or multilinear, from a Lagrange basis on that rule, and a function that writes the values of some cells.
   Leaves *geometry NULL if a cell is curved. */
PetscErrorCode GeometryFit(Domain domain, Basis corners, int embed, CellsFn *read, void *context, Geometry *geometry);

/* From the same: the mean of each cell's nodes, and its kind. */
typedef struct {
  double center[3];
  int    kind; /* of the geometry that it needs */
} CellOutline;

PetscErrorCode GeometryOutline(Basis corners, int embed, PetscInt numCells, CellsFn *read, void *context,
                               CellOutline cells[]);

/* From a basis on the domain's rule. */
PetscErrorCode GeometryCreateMapped(Domain domain, Basis basis, int embed, const double values[], Geometry *geometry);

/* The fastest form for repeated use, which may lack the coordinates. `isotropic` says that the pointwise function uses
   only AddMetric() and AddMass(). Borrowed. */
PetscErrorCode GeometryGetFastest(Geometry geometry, PetscBool isotropic, Geometry *fastest);
