/* The benchmark: one problem at a time, through ceedgen, PETSc's AIJ and libCEED. */
#pragma once

#include <ceedgen.h>
#include <petscdmplex.h>
#include <petscds.h>

enum { DIM = 3, MAX_LIST = 64, MAX_INPUTS = 3, MAX_STEPS = 3 };

/* ceedgen takes the first three, which are a DMPlex, through PetscDS; and the last, trilinear, through its C API. */
typedef enum { MESH_TRILINEAR, MESH_CURVED, MESH_TETRAHEDRA, MESH_ARRAYS } MeshKind;
typedef enum { TIME_PRODUCT, TIME_DIAGONAL, TIME_ASSEMBLY, TIME_REFILL } Operation;
typedef enum { CLOUD_NONE, CLOUD_UNIFORM, CLOUD_CLUSTERED } CloudKind;
typedef enum { CODE_CEEDGEN, CODE_STORED, CODE_LIBCEED, CODE_AIJ, NUM_CODES } Code;

/* Where a field's values are. The first NUM_STORED are kept at the points, and written by a step. */
typedef enum { DATA_FACTORS, DATA_GRADIENT, DATA_ACTIVE, DATA_STATE, DATA_MESH } Data;
#define NUM_STORED DATA_ACTIVE

typedef struct {
  const char     *name;
  PetscInt        size;
  CeedGenEvalMode mode;
  Data            data;
} Field;

/* A pointwise function with its fields. The last step of a list is the operator, and those before it store its data. */
typedef struct {
  const char  *function;               /* its name in functions.h or bps.h */
  const Field *inputs[MAX_INPUTS + 1]; /* the first has a basis, and NULL ends them */
  const Field *output, *second_output; /* the latter may be NULL */
} Step;

/* One operator, in each way in which a case states it. */
typedef struct {
  PetscInt          components;
  PetscBool         deformed; /* its steps read a displacement, DATA_STATE */
  CeedGenBasisSpace family;
  PetscPointJacFn  *g0, *g3;             /* on a DMPlex, for ceedgen and AIJ */
  Step              physical[MAX_STEPS]; /* for ceedgen's C API, which works out the geometry in the kernel */
  Step              stored[MAX_STEPS];   /* for libCEED, and in the C API for ceedgen-stored */
} Form;

typedef struct {
  const char *name;
  const Form *form;
  MeshKind    mesh;
  Operation   operation;
  PetscInt    extra_points; /* on arrays: how many more than degree + 1 along an edge */
  PetscBool   lobatto;      /* on arrays: in place of Gauss points */
  CloudKind   cloud;        /* on arrays: material points in place of a quadrature */
  PetscBool   api;          /* on a DMPlex: ceedgen takes it through the C API too */
} Case;

/* cases.c */
extern const Case     cases[];
extern const PetscInt num_cases;

typedef struct {
  PetscInt count;
  char    *items[MAX_LIST];
} Words;

typedef struct {
  PetscBool codes[NUM_CODES], codes_named; /* which run, and whether -codes said so */
  char      functions[PETSC_MAX_PATH_LEN]; /* the absolute path of functions.h, or empty */
  char      mesh[PETSC_MAX_PATH_LEN];      /* a file of tetrahedra to take in place of the cube, or empty */
  PetscBool on_gpu;
  PetscReal aij_seconds; /* AIJ runs where its assembly is expected to take no longer */
  Words     resources;   /* libCEED's back ends; empty for all that suit the processor */
  Words     variants;
  PetscInt  batches;
  int       lock; /* a file descriptor, or -1 */
  FILE     *csv;  /* may be NULL */
} Settings;

/* Where each cell finds the nodes of the solution, or of the coordinates. A node's components are adjacent. */
typedef struct {
  PetscInt  degree, components, cells, nodes, size;
  PetscInt *offsets; /* [cell][node] */
  bool     *flipped; /* likewise, in H(curl) and H(div); else NULL */
  PetscFE   fe;      /* the DM's, or NULL */
} Numbering;

typedef struct {
  MeshKind          mesh;
  PetscInt          n, degree, components;
  VecType           vec_type;
  CeedGenBasisSpace family;
  DM                straight, dm;       /* the mesh before it is bent, and the space; NULL on arrays */
  Numbering         solution, geometry; /* on a DMPlex, empty until SpaceNumber() */
  Vec               coordinates;
} Space;

/* Material points, sorted by cell. */
typedef struct {
  PetscInt   count;
  PetscInt  *starts;    /* each cell's first point, and then count */
  PetscInt  *cells;     /* each point's */
  PetscReal *reference; /* [point][direction] */
} Cloud;

typedef struct {
  const Case *kind;
  PetscInt    degree, dofs;
  Space      *space;
  Cloud       cloud;     /* empty if the case has a quadrature */
  Vec         state;     /* on a DMPlex, local and zero; on arrays, the displacement or NULL */
  Vec         x, y;      /* the operand and the latest result */
  Vec         reference; /* the first result, or NULL before there is one */
  PetscInt    agreed;    /* how many later results matched it */
  double      ours;      /* ceedgen's time, or 0 before there is one */
} Problem;

/* mesh.c: the unit cube, cut into n^3 cubes and bent */
PetscErrorCode MeshCreateStraight(PetscBool simplex, PetscInt n, DM *dm);
PetscErrorCode MeshRead(const char file[], DM *dm);
PetscErrorCode MeshCreateBent(DM straight, PetscBool quadratic, DM *dm);
/* The bent vertices, with x fastest. */
PetscErrorCode MeshFillVertices(PetscInt n, Vec coordinates);

/* element.c */
PetscErrorCode ElementCreateTrimmed(CeedGenBasisSpace family, PetscInt degree, PetscFE *fe);

/* space.c. SpaceUpdate() keeps what it can of the previous space, which is zero at first. */
PetscErrorCode SpaceUpdate(const Settings *settings, const Case *kind, PetscInt degree, PetscInt n, Space *space);
PetscErrorCode SpaceNumber(Space *space);
PetscErrorCode SpaceCreateVec(const Space *space, Vec *v);
PetscErrorCode SpaceClear(Space *space);

/* cloud.c. The caller frees the positions, which are [point][direction] in space. */
PetscErrorCode CloudCreate(const Space *space, CloudKind kind, Cloud *cloud);
PetscErrorCode CloudCreatePositions(const Space *space, const Cloud *cloud, PetscReal *positions[]);
PetscErrorCode CloudClear(Cloud *cloud);

/* problem.c. Sizes are given as the number of cubes along an edge. */
PetscInt       CubesForDofs(const Case *kind, PetscInt degree, PetscReal dofs);
PetscReal      ExpectedAIJSeconds(const Case *kind, PetscInt degree, PetscInt n);
PetscErrorCode ProblemCreate(const Case *kind, Space *space, Problem *problem);
PetscErrorCode ProblemDestroy(Problem *problem);
/* A DM of its own with the problem's mesh, numbering and form, and an empty Mat from it. */
PetscErrorCode ProblemCloneDM(const Problem *problem, DM *dm);
PetscErrorCode ProblemCreateMatrix(DM dm, MatType type, Mat *A);
/* An AIJ matrix of the problem's size, with no pattern yet. */
PetscErrorCode ProblemCreateAIJ(const Settings *settings, const Problem *problem, Mat *A);
/* Keeps y as the reference if it is the first result; else raises an error unless it agrees with the reference. */
PetscErrorCode ProblemCheck(Problem *problem, const char code[]);
/* The same, but only gives the relative difference. */
PetscErrorCode ProblemCompare(Problem *problem, PetscReal *error);
#define TOLERANCE 1e-11

/* timing.c */
typedef PetscErrorCode Action(void *context);

/* The time at which all work queued so far has ended. */
PetscErrorCode Clock(const Settings *settings, double *seconds);
PetscErrorCode Lock(const Settings *settings);
PetscErrorCode Unlock(const Settings *settings);
/* The time of one call in the best of several batches, under the lock. The action must have run before. One that
   takes more than twice `rival` seconds gets only one batch, and one of over half a second only one call. */
PetscErrorCode TimeBest(const Settings *settings, Action *action, void *context, double rival, double *seconds);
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

/* operators.c. Parts are what StepsCreateMat() holds while it works, for the caller to release if it fails. */
typedef struct {
  CeedGenDomain      domain;
  CeedGenRestriction restriction;
  CeedGenBasis       basis;
  CeedGenOperator    op;
  Vec                stored[NUM_STORED];
} Parts;

/* "file:function", as both libraries take it. */
PetscErrorCode StepLocate(const Settings *settings, const Step *step, char location[PETSC_MAX_PATH_LEN]);
/* `*parts` and `*A` must be zero. For TIME_REFILL, A is assembled and `parts` keeps the operator. */
PetscErrorCode StepsCreateMat(const Settings *settings, const Problem *problem, PetscBool physical, Parts *parts,
                              Mat *A);
PetscErrorCode PartsClear(Parts *parts);
/* The time of CeedGenDomainSetPoints() from positions in space, for each point. */
PetscErrorCode TimeSetPoints(const Settings *settings, const Problem *problem, double *seconds);

/* The codes: matrices.c, assembly.c and libceed.c. Each releases all that it made before it returns. */
PetscErrorCode BenchCeedGen(const Settings *settings, Problem *problem);
PetscErrorCode BenchStored(const Settings *settings, Problem *problem);
PetscErrorCode BenchAIJ(const Settings *settings, Problem *problem);
PetscErrorCode BenchAssembly(const Settings *settings, Problem *problem);
PetscErrorCode BenchLibCEED(const Settings *settings, Problem *problem);

static inline PetscBool IsLastStep(const Step *step)
{
  return step->output->data == DATA_ACTIVE;
}

static inline PetscBool UsesAPI(const Case *kind)
{
  return kind->mesh == MESH_ARRAYS || kind->api;
}

static inline PetscBool ReadsMesh(const Settings *settings, const Case *kind)
{
  return kind->mesh == MESH_TETRAHEDRA && settings->mesh[0];
}

/* Whether PETSc's own assembly is quick enough. */
static inline PetscBool PETScAssembles(const Settings *settings, const Case *kind, PetscInt degree, PetscInt n)
{
  return !ReadsMesh(settings, kind) && ExpectedAIJSeconds(kind, degree, n) <= settings->aij_seconds;
}

static inline PetscInt PointsAlongEdge(const Problem *problem)
{
  return problem->degree + 1 + problem->kind->extra_points;
}

static inline MatType AIJType(const Settings *settings)
{
  return settings->on_gpu ? MATAIJCUSPARSE : MATAIJ;
}
