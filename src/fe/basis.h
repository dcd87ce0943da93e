/* Basis functions and their reference gradients at the points of a rule.

   A field is some copies (its components) of a basis, whose functions have `width` values: 1, unless they are vectors,
   as in Raviart-Thomas. Its channels are the values, and then the derivatives: gradients [width][dim], or only a
   divergence or a curl. */
#pragma once

#include "fe/rule.h"
#include <petscfe.h>

enum { NUM_BASIS_TABLES = 16 };

typedef struct {
  Shared  shared;
  Rule    rule;
  int     numNodes, width, derivatives, map;
  double *nodes; /* [numNodes][dim] for a Lagrange basis, else NULL */

  int       nodes1D;               /* 0 unless it is a tensor product, with nodes numbered x fastest */
  PetscBool symmetric, collocated; /* nodes and points are symmetric about 0; they coincide */
  double   *table;                 /* tensor: [value, derivative][point][node] in 1D; else [channel][point][node] */

  /* On a rule that stands for any points: the polynomials that span it. Those of a tensor product are its own, and
     others are the modes of modes.c. */
  int     grid, numModes; /* in one direction, or 0 if there are none; and in all */
  double *gridLine;       /* [grid]: the nodes of a tensor product */
  int     simplex;        /* the first directions, which span a triangle or a tetrahedron */
  double *inModes;        /* [node][mode]; NULL for a tensor product */
  double *recurrence;     /* [alpha][degree][3] */

  void *copies[NUM_BASIS_TABLES]; /* shared objects that the operator layer derives from a dense table */
} * Basis;

/* A scalar basis with no table yet. */
PetscErrorCode BasisCreate(Rule rule, int numNodes, Basis *basis);

/* table[0][q][n] is the Lagrange polynomial of node n at point q, and table[1][q][n] its derivative. */
void TabulateLagrange(int numNodes, const double nodes[], int numPoints, const double points[], double table[]);

/* For a basis whose table is that of the Lagrange polynomials of these nodes. */
PetscErrorCode BasisSetLine(Basis basis, int count, const double line[]);

/* A finite element as copies of a basis. Its function number position[c numNodes + n] is node n of component c. */
typedef struct {
  Basis basis;
  int   components, *position;
} Element;

/* The tabulation, of at least first order, has the rule's points, in their original order, as this replica. Without
   one, the element is tabulated here. */
PetscErrorCode ElementCreate(PetscFE fe, Rule rule, PetscTabulation tabulation, PetscInt replica, Element *element);
PetscErrorCode ElementDestroy(Element *element);

/* Whether ElementCreate() knows how the element maps to a cell in a space of this dimension. */
PetscErrorCode ElementIsSupported(PetscFE fe, PetscInt embed, PetscBool *supported);

/* Gives a basis that is no tensor product its modes. */
PetscErrorCode ElementFindModes(PetscFE fe, const Element *element);

/* 2 for a triangle or a prism, 3 for a tetrahedron, and else 0. */
int SimplexDimension(DMPolytopeType shape);

static inline int RecurrenceSize(int grid)
{
  return (2 * grid + 1) * grid * 3;
}

/* results[count][value, 3 derivatives] of the polynomials that have the coefficients values[count][mode]. */
void ModesEvaluate(Basis basis, const double xi[], int count, const double values[], double results[]);
