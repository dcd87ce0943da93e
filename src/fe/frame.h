/* Nedelec's space on a tetrahedron above degree 1, for potentials. No basis of it turns with a face by permutations and
   signs alone, so DMPlex cannot orient one. This redundant set of functions does, and a smoother needs no more: each is
   a Lagrange polynomial of one degree less times the Whitney form of an edge. */
#pragma once

#include "fe/family.h"
#include "fe/shapes.h"

static inline PetscBool NeedsFrame(Family family)
{
  return family.kind == FAMILY_CURL && family.simplex && family.dim == 3 && family.degree > 1;
}

/* The vertices are in the order of a cell's closure. It belongs to the simplex of those that it involves. */
typedef struct {
  int node[4]; /* barycentric, times the degree less 1 */
  int from, to;
} FrameFunction;

static inline unsigned FrameSupport(FrameFunction f)
{
  unsigned vertices = 1U << f.from | 1U << f.to;

  for (int v = 0; v < 4; v++) vertices |= (unsigned)(f.node[v] > 0) << v;
  return vertices;
}

/* All of a cell's functions, for PetscFree(). */
PetscErrorCode FrameList(int degree, int *count, FrameFunction *functions[]);

/* Tables for the points of this rule. */
PetscErrorCode ShapesCreateFrame(int degree, Rule rule, Shapes *shapes);

/* As TabulateTransfer(), into a face element. */
PetscErrorCode TabulateFrameTransfer(int degree, PetscFE to, double *matrix[]);
