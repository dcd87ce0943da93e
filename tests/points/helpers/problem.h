/* An operator at material points on a DMPlex, and the same sums on the host from PETSc's tabulations and closures. All
   that is made here lives until the end of the case. */
#pragma once

#include "api/helpers/oracle.h"

#define POINTS_MAX_SIZE 32

typedef struct {
  PetscInt   count, *cells;
  PetscReal *xi, *x; /* [point][dim], and [point][embed] */
  PetscReal *data;   /* [point][weight, coefficient] */
} MaterialPoints;

/* The function is physical. Its active entries u and v are the value and the gradient of each of the mesh's fields:
     v = weight volume (I + skew (coefficient + x_0) S) u, where S has no symmetry.
   It writes all its inputs but the data to "record", and (coefficient + u_0, 2 weight) to "next". */
typedef struct {
  TestProblem     problem;
  DM              dm;
  PetscInt        dim, embed, cells, size, recordSize; /* size: that of u */
  double          skew;
  MaterialPoints  points;
  CeedGenDomain   domain;
  CeedGenFunction function;
  CeedGenOperator op;
  Vec             data, record, next;
} PointsProblem;

#define QUADS    "-layout shuffled -cells 4,3 -degree 2 -components 2 -constrained 1 "
#define SEGMENTS "-shape segment -layout shuffled -cells 7 "

/* The mesh of these options of a TestProblem. */
PetscErrorCode PointsCreateMesh(const char options[], PointsProblem *);
/* That, and the operator on a domain of CeedGenDomainCreatePlexAtPoints(), with no points. */
PetscErrorCode PointsCreate(const char options[], PointsProblem *);
/* With no fields set. On a domain with a quadrature, `weighted` is false: the library multiplies by the volume there.
 */
PetscErrorCode PointsCreateOperator(const PointsProblem *, CeedGenDomain, PetscBool weighted, CeedGenFunction *,
                                    CeedGenOperator *);
/* Sets the active fields of one field of the mesh; or of all, from the DM. */
PetscErrorCode PointsSetField(CeedGenOperator, PetscInt field, CeedGenRestriction, CeedGenBasis);
PetscErrorCode PointsSetFields(const PointsProblem *, CeedGenDomain, CeedGenOperator);
/* The same integral with the quadrature of field 0 and constant data. problem->points become those that stand for it.
 */
PetscErrorCode PointsCreateOrdinary(PointsProblem *, PetscReal datum, CeedGenOperator *);
/* A strict one. */
PetscErrorCode PointsCreateMat(CeedGenOperator, Mat *);

/* At random, in the reference cell. */
void PointsPick(const PointsProblem *, PetscReal xi[]);
/* These change only problem->points. Allocation gives random data. */
PetscErrorCode PointsAllocate(PointsProblem *, PetscInt count);
/* counts[cell] random points, in random order. */
PetscErrorCode PointsScatter(PointsProblem *, const PetscInt counts[]);
/* From `least` to `most` in each cell. */
PetscErrorCode PointsScatterBetween(PointsProblem *, PetscInt least, PetscInt most);

/* Gives problem->points to the domain, and new Vecs to the operator. */
PetscErrorCode PointsSet(PointsProblem *, PetscBool reference);

/* oracle.c */

/* x from xi, and xi from x. */
PetscErrorCode PointsMap(PointsProblem *);
PetscErrorCode PointsUnmap(PointsProblem *);
/* matrix[j][i] = dv_i / du_j */
PetscErrorCode PointsPointwise(const PointsProblem *, PetscInt point, PetscReal matrix[]);
PetscErrorCode PointsAssemble(const PointsProblem *, Mat *aij);
/* What the function writes for the global Vec u. */
PetscErrorCode PointsEvaluate(const PointsProblem *, Vec u, Vec *record, Vec *next);
/* The active and the passive outputs. */
PetscErrorCode PointsCheckApply(const char what[], const PointsProblem *);
/* Product, transpose, diagonal and conversion of A, as it is. */
PetscErrorCode PointsCheckMat(const char what[], const PointsProblem *, Mat A);
