/* Basis functions and their reference gradients at the points of a rule.

   A field is some copies (its components) of a basis, whose functions have `width` values: 1, unless they are vectors,
   as in Raviart-Thomas. Its channels are the values, and then the derivatives: gradients [width][dim], or only a
   divergence or a curl. */
#pragma once

#include "fe/rule.h"

enum { NUM_BASIS_TABLES = 24 };

typedef struct {
  Shared  shared;
  Rule    rule;
  int     numNodes, width, derivatives, map;
  double *nodes; /* [numNodes][dim] for a Lagrange basis, else NULL */

  int       nodes1D;               /* 0 unless it is a tensor product, with nodes numbered x fastest */
  PetscBool symmetric, collocated; /* nodes and points are symmetric about 0; they coincide */
  PetscBool
      folded;    /* the table is for sums and differences of mirrored nodes, as Fold() in basis/contract.h gives them */
  double *table; /* tensor: [value, derivative][point][node] in 1D; else [channel][point][node] */

  /* A tensor product that has a map is staggered; see staggered.h. */
  int *functions; /* the element's for each node, coded as an index with its sign */

  /* On a rule that stands for any points: the polynomials that span it. Those of a tensor product are its own, and
     others are the modes of modes.c. */
  int     grid, numModes; /* in one direction, or 0 if there are none; and in all */
  double *gridLine;       /* [grid]: the nodes of a tensor product; if it is staggered, see there */
  int     simplex;        /* the first directions, which span a triangle or a tetrahedron */
  double *inModes;        /* [node][mode]; NULL for a tensor product */
  double *recurrence;     /* [alpha][degree][3] */

  void *reduced;                  /* see BasisGetReduced() */
  void *copies[NUM_BASIS_TABLES]; /* shared objects that the operator layer derives from a dense table */
} * Basis;

/* Whether its derivatives are only a divergence or a curl. */
static inline PetscBool BasisIsReduced(Basis basis)
{
  return basis->derivatives < basis->width * basis->rule->dim;
}

/* Those of a basis that has only the divergence or the curl, if it has a Piola map. */
int CountDerivatives(int dim, int map, int width);

/* A basis that has a Piola map and whole gradients, with only the divergence or the curl of those. Borrowed. */
PetscErrorCode BasisGetReduced(Basis basis, Basis *reduced);

/* A scalar basis with no table yet. */
PetscErrorCode BasisCreate(Rule rule, int numNodes, Basis *basis);

/* table[0][q][n] is the Lagrange polynomial of node n at point q, and table[1][q][n] its derivative. */
void TabulateLagrange(int numNodes, const double nodes[], int numPoints, const double points[], double table[]);

/* Whether 1D points are symmetric about 0. */
PetscBool LineIsSymmetric(int count, const double line[]);

/* For a basis whose table is that of the Lagrange polynomials of these nodes. */
PetscErrorCode BasisSetLine(Basis basis, int count, const double line[]);
