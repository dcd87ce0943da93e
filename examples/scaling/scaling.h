/* The scaling driver: one Poisson problem at a time, on a box that is cut into one brick for each rank. */
#pragma once

#include <ceedgen.h>
#include <petscdmplex.h>
#include <petscds.h>

enum { DIM = 3, WALL = 1 };

typedef struct {
  PetscInt cells[DIM];  /* of the whole box, which are cubes before they are bent */
  PetscInt bricks[DIM]; /* their product is the number of ranks */
} Box;

/* The box is [0, BoxLength(0)] x [0, BoxLength(1)] x [0, BoxLength(2)]. */
static inline PetscReal BoxLength(const Box *box, PetscInt d)
{
  return (PetscReal)box->cells[d] / (PetscReal)box->cells[0];
}

/* mesh.c. The label "marker" has the value WALL on the boundary. */
PetscErrorCode MeshCreate(MPI_Comm comm, const Box *box, DM *dm);

typedef struct {
  Box box;
  DM  dm;
  Mat A;
  Vec state; /* local and zero */
  Vec x, y;  /* the product is y = A x, and the solve is A y = x */
  KSP ksp;
} Problem;

/* problem.c. ProblemCreate() makes the mesh, the space and the vectors; x is rough until ProblemSetUpSolver(). */
PetscErrorCode ProblemCreate(MPI_Comm comm, const Box *box, PetscFE fe, VecType vec_type, Problem *problem);
PetscErrorCode ProblemSetUpMatrix(Problem *problem);
PetscErrorCode ProblemSetUpSolver(Problem *problem);
PetscErrorCode ProblemMultiply(Problem *problem);
PetscErrorCode ProblemSolve(Problem *problem);
/* After a solve: the relative error of the solution's energy. */
PetscErrorCode ProblemGetError(const Problem *problem, PetscReal *error);
/* The unknowns that this rank reads and others own, and the ranks that it sends to or receives from. */
PetscErrorCode ProblemGetHalo(const Problem *problem, PetscInt *ghosts, PetscInt *neighbours);
PetscErrorCode ProblemDestroy(Problem *problem);
