/* An operator at material points on a DMPlex, and the same sums on the host from PETSc's tabulations and closures. All
   that is made here lives until the end of the case. */
#pragma once

#include "api/helpers/oracle.h"

#define SCENE_MAX_SIZE 32

typedef struct {
  PetscInt   count, *cells;
  PetscReal *xi, *x; /* [point][dim], and [point][embed] */
  PetscReal *data;   /* [point][weight, coefficient] */
} Points;

/* The function is physical. Its active entries u and v are the value and the gradient of each of the mesh's fields:
     v = weight volume (I + skew (coefficient + x_0) S) u, where S has no symmetry.
   It writes all its inputs but the data to "record", and (coefficient + u_0, 2 weight) to "next". */
typedef struct {
  TestProblem     problem;
  DM              dm;
  PetscInt        dim, embed, cells, size, recordSize; /* size: that of u */
  double          skew;
  Points          points;
  CeedGenDomain   domain;
  CeedGenFunction function;
  CeedGenOperator op;
  Vec             data, record, next;
} Scene;

/* The mesh of these options of a TestProblem. */
PetscErrorCode SceneCreateMesh(const char options[], Scene *);
/* That, and the operator on a domain of CeedGenDomainCreatePlexAtPoints(), with no points. */
PetscErrorCode SceneCreate(const char options[], Scene *);
/* With no fields set. On a domain with a quadrature, `weighted` is false: the library multiplies by the volume there.
 */
PetscErrorCode SceneCreateOperator(const Scene *, CeedGenDomain, PetscBool weighted, CeedGenFunction *,
                                   CeedGenOperator *);
/* Sets the active fields of one field of the mesh; or of all, from the DM. */
PetscErrorCode SceneSetField(CeedGenOperator, PetscInt field, CeedGenRestriction, CeedGenBasis);
PetscErrorCode SceneSetFields(const Scene *, CeedGenDomain, CeedGenOperator);
/* The same integral with the quadrature of field 0 and constant data. scene->points become those that stand for it. */
PetscErrorCode SceneCreateOrdinary(Scene *, PetscReal datum, CeedGenOperator *);
/* A strict one. */
PetscErrorCode SceneCreateMat(CeedGenOperator, Mat *);

/* At random, in the reference cell. */
void ScenePickPoint(const Scene *, PetscReal xi[]);
/* These change only scene->points. Allocation gives random data. */
PetscErrorCode SceneAllocatePoints(Scene *, PetscInt count);
/* counts[cell] random points, in random order. */
PetscErrorCode SceneScatter(Scene *, const PetscInt counts[]);
/* From `least` to `most` in each cell. */
PetscErrorCode SceneScatterBetween(Scene *, PetscInt least, PetscInt most);

/* Gives scene->points to the domain, and new Vecs to the operator. */
PetscErrorCode SceneSetPoints(Scene *, PetscBool reference);

/* pointsums.c */

/* x from xi, and xi from x. */
PetscErrorCode SceneMapPoints(Scene *);
PetscErrorCode SceneUnmapPoints(Scene *);
/* matrix[j][i] = dv_i / du_j */
PetscErrorCode ScenePointwise(const Scene *, PetscInt point, PetscReal matrix[]);
PetscErrorCode SceneAssemble(const Scene *, Mat *aij);
/* What the function writes for the global Vec u. */
PetscErrorCode SceneEvaluate(const Scene *, Vec u, Vec *record, Vec *next);
/* The active and the passive outputs. */
PetscErrorCode SceneCheckApply(const char what[], const Scene *);
/* Product, transpose, diagonal and conversion of A, as it is. */
PetscErrorCode SceneCheckMat(const char what[], const Scene *, Mat A);

/* pointparts.c */
PetscErrorCode PointsCaseBases(const void *options);
PetscErrorCode PointsCaseDigits(const void *unused);
PetscErrorCode PointsCaseHighDegree(const void *unused);
PetscErrorCode PointsCaseArrays(const void *options);
/* pointsolvers.c */
PetscErrorCode PointsCaseSolvers(const void *options);
PetscErrorCode PointsCaseSparse(const void *options);
PetscErrorCode PointsCaseFill(const void *unused);
/* pointswarms.c */
PetscErrorCode PointsCaseSwarm(const void *options);
PetscErrorCode PointsCaseErrors(const void *options);
