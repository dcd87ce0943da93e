/* A quadrature rule on a reference cell, seen as lines of points.

   If it is a tensor power of a 1D rule, a line runs along x, and point i of line l has the number i numLines + l, with
   z fastest within l. Any other rule has lines of one point. */
#pragma once

#include "sys/sys.h"

typedef struct {
  Shared    shared;
  int       dim, numPoints, lineLength, numLines;
  PetscBool tensor;
  PetscBool anywhere;             /* it only stands in for points that can be anywhere in the cell */
  double   *points, *weights;     /* [numPoints][dim] and [numPoints] */
  double   *points1D, *weights1D; /* of a tensor rule, ascending */
  int      *origin;               /* the number that each point had in the arrays given */
} * Rule;

/* Without weights, each is 1. `findTensor` allows the points to be renumbered into a tensor product. */
PetscErrorCode RuleCreate(int dim, int numPoints, const double points[], const double weights[], PetscBool findTensor,
                          Rule *result);

/* Whether points [count][dim] are all the tuples of some 1D points. If so, gives these, ascending, in `line` (which has
   room for count), their number, and the point's place with x fastest; else *length is 0. */
PetscErrorCode FindTensorGrid(int dim, int count, const double points[], int *length, double line[], int place[]);

/* A point that is inside any reference cell, and is no node; and a rule that has only that point. */
static inline double InsideCoordinate(int d)
{
  return -0.77 + 0.17 * d;
}

PetscErrorCode RuleCreateInside(int dim, Rule *rule);

/* A small tensor rule inside any reference cell, on which bases show their structure. */
PetscErrorCode RuleCreateAnywhere(int dim, Rule *rule);
