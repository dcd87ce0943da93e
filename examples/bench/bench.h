/* The benchmark: one problem at a time, through ceedgen, PETSc's AIJ and libCEED. */
#pragma once

#include <ceedgen.h>
#include <petscdmplex.h>
#include <petscds.h>

enum { DIM = 3, MAX_LIST = 64 };

typedef enum { MESH_TRILINEAR, MESH_CURVED, MESH_TETRAHEDRA } MeshKind;
typedef enum { FORM_LAPLACE, FORM_ELASTICITY } Form;
typedef enum { TIME_PRODUCT, TIME_DIAGONAL, TIME_ASSEMBLY } Operation;

typedef struct {
  const char *name;
  MeshKind    mesh;
  Form        form;
  Operation   operation;
} Case;

typedef struct {
  PetscInt count;
  char    *items[MAX_LIST];
} Words;

typedef struct {
  PetscBool ceedgen, aij, libceed, libceed_diagonal; /* which codes run */
  PetscBool on_gpu;
  PetscReal aij_seconds; /* AIJ runs where its assembly is expected to take no longer */
  Words     resources;   /* libCEED's back ends; empty for all that suit the processor */
  Words     variants;
  PetscInt  batches;
  int       lock; /* a file descriptor, or -1 */
  FILE     *csv;  /* may be NULL */
} Settings;

typedef struct {
  const Case *kind;
  PetscInt    degree, dofs;
  DM          dm;
  Vec         state;     /* local, zero */
  Vec         x, y;      /* the operand and the latest result */
  Vec         reference; /* the first result, or NULL before there is one */
  PetscInt    agreed;    /* how many later results matched it */
} Problem;

/* mesh.c: the unit cube, cut into n^3 cubes and bent */
PetscErrorCode MeshCreate(MeshKind kind, PetscInt n, DM *dm);

/* problem.c. Sizes are given as the number of cubes along an edge. */
PetscInt       CubesForDofs(const Case *kind, PetscInt degree, PetscReal dofs);
PetscReal      ExpectedAIJSeconds(const Case *kind, PetscInt degree, PetscInt n);
PetscErrorCode ProblemCreate(const Settings *settings, const Case *kind, PetscInt degree, PetscInt n, Problem *problem);
PetscErrorCode ProblemDestroy(Problem *problem);
/* A DM of its own on the problem's mesh and numbering, and an empty Mat from it. */
PetscErrorCode ProblemCloneDM(const Problem *problem, DM *dm);
PetscErrorCode ProblemCreateMatrix(DM dm, MatType type, Mat *A);
/* Keeps y as the reference if it is the first result; else raises an error unless it agrees with the reference. */
PetscErrorCode ProblemCheck(Problem *problem, const char code[]);

/* timing.c */
typedef PetscErrorCode Action(void *context);

/* The time at which all work queued so far has ended. */
PetscErrorCode Clock(const Settings *settings, double *seconds);
PetscErrorCode Lock(const Settings *settings);
PetscErrorCode Unlock(const Settings *settings);
/* The time of one call in the best of several batches, under the lock. The action must have run before. */
PetscErrorCode TimeBest(const Settings *settings, Action *action, void *context, double *seconds);
/* One line on the console and one in the table. `ours` is ceedgen's time for the same work, or 0. */
PetscErrorCode Record(const Settings *settings, const Problem *problem, const char name[], const char code[],
                      double seconds, double ours, const char remark[]);

/* options.c: options that hold for a while */
typedef struct {
  Words     names, old_values;
  PetscBool was_set[MAX_LIST];
} Override;

PetscErrorCode OverrideBegin(const char options[], Override *override);
PetscErrorCode OverrideEnd(Override *override);
PetscErrorCode WordsClear(Words *words);

/* The codes: matrices.c, assembly.c and libceed.c */
PetscErrorCode BenchCeedGen(const Settings *settings, Problem *problem, double *seconds);
PetscErrorCode BenchAIJ(const Settings *settings, Problem *problem, double ours);
PetscErrorCode BenchAssembly(const Settings *settings, Problem *problem);
PetscErrorCode BenchLibCEED(const Settings *settings, Problem *problem, double ours);

static inline MatType AIJType(const Settings *settings)
{
  return settings->on_gpu ? MATAIJCUSPARSE : MATAIJ;
}
