/* A finite-element problem as plain numbers, and the PETSc objects built from it. Each member of TestProblem is the
   option of the same name, so a printed problem can be run again: `ds/forms -shape hexahedron -degree 3,2 ...`. */
#pragma once

#include "events.h"
#include "main.h"
#include "random.h"
#include "sys/versions.h"
#include <ceedgen.h>
#include <petscdmplex.h>
#include <petscds.h>

#define TEST_MAX_FIELDS 3

/* The last is a mesh of mixed shapes. PETSc maps all its cells as it would triangles, which gets only the area of a
   parallelogram right. */
enum {
  TEST_SEGMENT,
  TEST_QUADRILATERAL,
  TEST_HEXAHEDRON,
  TEST_TRIANGLE,
  TEST_TETRAHEDRON,
  TEST_PRISM,
  TEST_TRIANGLE_QUADRILATERAL
};
/* SHUFFLED turns cells, faces and edges at random; UNSTRUCTURED also cuts the tensor cells out of simplices. */
enum { TEST_GRID, TEST_SHUFFLED, TEST_UNSTRUCTURED, TEST_ZBOX, TEST_HANGING };
/* DENTED is affine but for the cells of one corner. CURVED has coordinates of degree 2, CUBIC of degree 3. */
enum { TEST_BOX, TEST_AFFINE, TEST_DENTED, TEST_MULTILINEAR, TEST_CURVED, TEST_CUBIC };
enum { TEST_CONTIGUOUS, TEST_SCATTERED, TEST_FIRST_EMPTY };
/* COMPLETE is discontinuous and of bounded total degree on any cell: the P1 of Q2-P1. */
enum { TEST_LAGRANGE, TEST_DISCONTINUOUS, TEST_COMPLETE, TEST_RT, TEST_BDM, TEST_NEDELEC, TEST_FINITE_VOLUME };
enum { TEST_LOBATTO_NODES, TEST_EQUISPACED_NODES, TEST_GAUSS_NODES };
/* LOPSIDED is not symmetric about the centre; UNEVEN has one more point in each direction than in the one before. */
enum { TEST_GAUSS, TEST_LOBATTO, TEST_LOPSIDED, TEST_UNEVEN };
/* coefficients.c defines these. */
enum {
  TEST_GENERAL,
  TEST_NONLINEAR,
  TEST_UNIT,
  TEST_CONSTANT,
  TEST_PER_CELL,
  TEST_PER_POINT,
  TEST_ELASTIC,
  TEST_CORNER,
  TEST_SCALED,
  TEST_CURLS,
  TEST_DIVERGENCES,
  TEST_MAXWELL
};
/* MATERIALS: two PetscDS with all the fields. NESTED: the last field lives in one region only. SPLIT: field 0 lives in
   one region and field 1 in the other. */
enum { TEST_ONE_REGION, TEST_MATERIALS, TEST_NESTED, TEST_SPLIT };
/* Values of the label "sides", along the last axis. */
enum { TEST_BOTTOM = 1, TEST_TOP, TEST_WALLS };
enum { TEST_NO_BOUNDARY, TEST_TOP_BOUNDARY, TEST_WHOLE_BOUNDARY };
enum { TEST_G0 = 1, TEST_G1 = 2, TEST_G2 = 4, TEST_G3 = 8, TEST_ALL_TERMS = 15 };

typedef struct {
  PetscInt shape, cells[3]; /* cells[] counts the boxes of a grid, each cut into cells of this shape */
  PetscInt layout, geometry;
  PetscInt tapered;  /* the box becomes nearly a pyramid */
  PetscInt periodic; /* bit d for direction d */
  PetscInt embed;    /* coordinates beyond the cells' dimension */
  PetscInt partition, overlap;
  PetscInt refine; /* uniform refinements; the mesh keeps the coarser ones */

  PetscInt fields, space[TEST_MAX_FIELDS], degree[TEST_MAX_FIELDS], components[TEST_MAX_FIELDS];
  PetscInt nodes, rule;
  PetscInt points;                       /* in one direction; 0 is one more than the highest degree */
  PetscInt constrained[TEST_MAX_FIELDS]; /* bit c fixes component c on the bottom */
  PetscInt rotated, regions;

  PetscInt form;
  PetscInt terms[TEST_MAX_FIELDS * TEST_MAX_FIELDS]; /* bit k of terms[test * fields + trial] for gk */
  PetscInt boundary, auxiliary;
  PetscInt preconditioner; /* has preconditioner forms */
  PetscInt distinct;       /* the Jacobian routine gets two Mats */
  PetscInt transient;      /* goes through TS's routine */
  PetscInt dynamic;

  PetscInt strict;
  PetscInt stream; /* seeds the mesh, the state and the operations */
} TestProblem;

/* Prints and checks each problem of `-cases a,b,...` (see cases.c), or else the one on the command line. */
PetscErrorCode TestForEachCase(PetscErrorCode (*check)(const TestProblem *));
/* A main() that does only that. */
int TestProblemMain(int argc, char **argv, PetscErrorCode (*check)(const TestProblem *));
/* The defaults, then `text` (or NULL), then the command line. */
PetscErrorCode TestProblemRead(const char *text, TestProblem *problem);
/* Prints the options that differ from the defaults. */
PetscErrorCode TestProblemPrint(const TestProblem *problem);
TestProblem    TestProblemDefault(void);
PetscInt       TestProblemDimension(const TestProblem *problem);

#define TEST_PERIODIC_VOLUME 1.5 /* of a mesh that is periodic in every direction, or affine, unless it is a BOX */

/* Collective on PETSC_COMM_WORLD. The mesh has the labels "sides", "inner" and "outer". */
PetscErrorCode TestMeshCreate(const TestProblem *problem, DM *dm);
PetscErrorCode TestGridCreate(const TestProblem *problem, PetscInt shape, DM *dm);
/* Moves the points smoothly, and periodically where the mesh is periodic. */
PetscErrorCode TestMeshWarp(const TestProblem *problem, DM dm);
DMPolytopeType TestCellType(const TestProblem *problem, PetscInt field);

PetscErrorCode TestSpacesCreate(const TestProblem *problem, DM dm);
PetscErrorCode TestAuxiliaryCreate(const TestProblem *problem, DM dm, Vec *auxiliary);

/* The constants of each PetscDS. A TEST_POISON other than 0 makes the coefficients NaN in one corner. */
enum { TEST_FORM, TEST_REGION, TEST_FACTOR, TEST_POISON, TEST_CONSTANTS };
/* Each role has callbacks of its own, with other values. */
typedef enum { TEST_JACOBIAN, TEST_OTHER_JACOBIAN, TEST_PRECONDITIONER, TEST_DYNAMIC, TEST_ROLES } TestRole;

extern PetscPointJacFn *const   test_cell_callbacks[TEST_ROLES][4];
extern PetscBdPointJacFn *const test_face_callbacks[2][4]; /* Jacobian, preconditioner */
extern PetscPointFn *const      test_cell_loads[2];        /* f0, f1 */
extern PetscBdPointFn *const    test_face_loads[2];

/* One matrix twice. */
typedef struct {
  Mat ours, aij;
} TestPair;

typedef struct {
  TestProblem problem;
  TestRandom  random; /* in step on all ranks */
  DM          dm;
  Vec         u, u_t, auxiliary; /* local */
  PetscReal   time, shift;
  TestPair    A, P; /* the same Mats unless problem.distinct */
} TestSystem;

/* Builds everything, with a random state, but computes no Jacobian. */
PetscErrorCode TestSystemCreate(const TestProblem *problem, TestSystem *system);
PetscErrorCode TestSystemDestroy(TestSystem *system);
PetscErrorCode TestSystemCreateMat(TestSystem *system, Mat *ours);
PetscErrorCode TestSystemRandomize(TestSystem *system, Vec local);
PetscErrorCode TestSystemSetConstant(TestSystem *system, PetscInt which, PetscScalar value);
PetscErrorCode TestSystemSetCallbacks(TestSystem *system, TestRole jacobian);
/* Gives every region and natural condition a residual: f0 where a field's rows have g0 or g1, f1 where g2 or g3. */
PetscErrorCode TestSystemSetLoads(TestSystem *system);
/* Between these, PETSc's routines see none of the DM's overlap cells, and none of their facets. */
PetscErrorCode TestHideOverlap(DM dm, DMLabel *hidden);
PetscErrorCode TestShowOverlap(DM dm, DMLabel *hidden);
/* The Jacobian at the system's state: by ceedgen into these Mats, or by both libraries into the system's own. */
PetscErrorCode TestSystemLinearizeOurs(TestSystem *system, Mat A, Mat P);
PetscErrorCode TestSystemLinearize(TestSystem *system);
