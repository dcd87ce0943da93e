/* The elements of the de Rham complex, H1 -> H(curl) -> H(div), on one reference cell. */
#pragma once

#include "fe/rule.h"
#include <petscfe.h>

typedef enum { FAMILY_OTHER, FAMILY_H1, FAMILY_CURL, FAMILY_DIV } FamilyKind;

/* Trimmed elements are Nedelec's of the first kind and Raviart and Thomas's, whose lowest degree is 1 here. The others
   have all polynomials of their degree, as BDM has. */
typedef struct {
  FamilyKind kind;
  int        dim, degree;
  PetscBool  simplex, trimmed;
} Family;

/* The kind is FAMILY_OTHER unless it is a continuous scalar Lagrange, edge or face element on a simplex or a box. */
PetscErrorCode FamilyOfElement(PetscFE fe, Family *family);

static inline PetscBool HasPotentials(Family family)
{
  return family.kind == FAMILY_CURL || family.kind == FAMILY_DIV;
}

/* Their gradients, curls or (in 2D) turned gradients are the family's functions that have no derivative. */
static inline Family PotentialsOf(Family f)
{
  const FamilyKind kind = f.kind == FAMILY_DIV && f.dim == 3 ? FAMILY_CURL : FAMILY_H1;

  return (Family){kind, f.dim, f.degree + (f.simplex && !f.trimmed), f.simplex, kind == FAMILY_CURL};
}

/* An element of H1, or a trimmed one. On a box its nodes are Lobatto's and Gauss's, which suit Jacobi's smoother. */
PetscErrorCode FamilyCreateElement(Family family, PetscFE *fe);

/* Whether an element is on a simplex, or has those nodes. */
PetscErrorCode ElementHasBestNodes(PetscFE fe, PetscBool *best);

/* Where each unknown of an element on a box is plus or minus one component at one point of a tensor grid. In each
   direction a component has either the closed nodes, which include the ends, or one fewer, the open ones. */
enum { CLOSED, OPEN, MAX_LINE_NODES = 32 };

typedef struct {
  Family family;
  int    length; /* of the closed line; 0 if the element has no such grid */
  double lines[2][MAX_LINE_NODES];
  struct {
    int component, index[3], sign;
  } * unknowns;
} NodeGrid;

PetscErrorCode NodeGridCreate(PetscDualSpace dual, NodeGrid *grid);
PetscErrorCode NodeGridDestroy(NodeGrid *grid);

static inline int LineOfComponent(FamilyKind kind, int component, int direction)
{
  return kind != FAMILY_H1 && (component == direction) == (kind == FAMILY_CURL) ? OPEN : CLOSED;
}

/* The points and weights of all of an element's functionals. */
typedef struct {
  int     count, width, *starts; /* functional k has the points from starts[k] to starts[k + 1] */
  Rule    rule;
  double *weights; /* [point][width] */
} Functionals;

PetscErrorCode FunctionalsCreate(PetscFE fe, Functionals *functionals);
PetscErrorCode FunctionalsDestroy(Functionals *functionals);

/* matrix[unknown of `to`][function of `from`], for PetscFree(): the interpolant of each function; or, if the first is
   of another kind and so has the potentials, that of its derivative. */
PetscErrorCode TabulateTransfer(PetscFE from, PetscFE to, double *matrix[]);
