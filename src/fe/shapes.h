/* Shape functions apart from any rule: a PetscFE, Lagrange polynomials on a tensor grid, or tables. */
#pragma once

#include "fe/basis.h"
#include <petscfe.h>

typedef struct {
  Shared  shared;
  int     dim, numNodes, width, derivatives, map;
  double *nodes; /* [numNodes][dim] for a Lagrange basis, else NULL */

  PetscFE fe;
  int     nodes1D;   /* 0 unless they were given as a tensor product */
  int     numPoints; /* of the table, in one direction for a tensor product */
  double *table;     /* as in a Basis, with the points in their original order; NULL if there is a formula */
} * Shapes;

/* Those of one component, if the components are copies. */
PetscErrorCode ShapesCreateFromFE(PetscFE fe, Shapes *result);
PetscErrorCode ShapesCreateLagrange(int dim, int nodes1D, const double line[], Shapes *result);

/* The layouts are those of a Basis. With nodes1D, the tables are in 1D, and the map is the identity. */
PetscErrorCode ShapesCreateFromTables(int dim, int map, int nodes1D, int numNodes, int numPoints, const double values[],
                                      const double derivatives[], Shapes *result);

/* The basis may number the nodes in another order. Tables must be for the rule's points. */
PetscErrorCode ShapesTabulate(Shapes shapes, Rule rule, PetscBool dense, Basis *basis);

/* order[n] is the place of points[n] among the shapes' nodes, if all are there. It may be NULL. */
PetscBool ShapesFindNodes(Shapes shapes, const double points[], int order[]);
