/* The oracle for <ceedgenoperator.h>. Each Model holds one of the library's objects and the same thing as plain arrays,
   from which the host computes what the library must give. All that is made here lives until the end of the case. */
#pragma once

#include "support/compare.h"

#define MODEL_MAX_FIELDS        32
#define LENGTH(array)           ((PetscInt)PETSC_STATIC_ARRAY_LENGTH(array))
#define REQUIRE(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, __VA_ARGS__)

/* api.c: cases, memory and Vecs. */

typedef struct {
  const char *name;
  PetscErrorCode (*run)(const void *parameters);
  const void *parameters;
} ModelCase;

/* A test's main(): runs the cases of `-cases a,b,...`, or else all. */
PetscErrorCode ModelMain(int argc, char **argv, PetscInt count, const ModelCase cases[]);

extern TestRandom model_random; /* differs between ranks */

/* Zeroed memory, and a reference to take over. Both last until ModelRelease(), which ends each case. */
#define ModelAllocate(count, array) ModelAllocateBytes((size_t)(count) * sizeof(**(array)), array)
PetscErrorCode ModelAllocateBytes(size_t bytes, void *array);
PetscErrorCode ModelKeep(void *object);
PetscErrorCode ModelRelease(void);

/* Both are random. The first is parallel, and of the type of -dm_vec_type. */
PetscErrorCode ModelVecCreate(PetscInt localSize, Vec *v);
PetscErrorCode ModelVecDuplicate(Vec like, Vec *v);
/* The whole of a Vec, even of a sequential one, is its parts on all the ranks, one after the other. */
PetscErrorCode ModelVecRange(Vec v, PetscInt *start, PetscInt *total);
PetscErrorCode ModelVecGather(Vec v, PetscReal *whole[]);
/* Adds up `whole` over the ranks, in place, and adds this rank's part of it to v. */
PetscErrorCode ModelVecAdd(PetscReal whole[], Vec v);
/* A Vec with a copy of these local values. */
PetscErrorCode ModelVecFromArray(PetscInt localSize, const PetscReal values[], Vec *v);

/* An event that has not yet been registered has the count 0. */
PetscErrorCode ModelCountEvent(const char name[], PetscInt *count);
PetscErrorCode ModelCountLaunches(PetscInt *count);
/* Between these two, errors are silent. The second gives the first error's message, or "". */
PetscErrorCode ModelCatchBegin(void);
PetscErrorCode ModelCatchEnd(const char *message[]);

/* apiarrays.c: domains, bases and restrictions with no mesh. */

/* The map from the reference cell, at one point. */
typedef struct {
  PetscReal x[3], normal[3], determinant, volume;
  PetscReal jacobian[3][3], inverse[3][3]; /* [d][e]: dx_e / dxi_d, and dxi_d / dx_e */
} ModelPoint;

typedef struct {
  CeedGenDomain    object;
  PetscInt         dim, embed, cells, points;
  PetscInt         sides, *side; /* one set of points, or one for each face of a cell; and that of each cell, or NULL */
  const PetscReal *xi, *weights; /* [side][point][dim], and [point] */
  ModelPoint      *map;          /* [cell][point], or NULL */
  const PetscInt  *meshCells;    /* on a DMPlex */
} ModelDomain;

typedef struct {
  CeedGenBasis      object;
  CeedGenBasisSpace space;
  PetscInt          nodes;
  PetscReal        *values, *derivatives; /* [direction][side][point][node] */
} ModelBasis;

typedef struct {
  CeedGenRestriction object; /* NULL for a Vec of CeedGenDomainCreateVec() */
  PetscInt           cells, nodes, components;
  PetscInt          *index;     /* [cell][node][component], in the whole Vec; or -1 */
  PetscReal         *transform; /* [cell][node][3], or NULL */
  Vec                vec;       /* random */
} ModelRestriction;

/* Eleven cells and one more on each further rank, or as `-cell_counts a,b,...` says. Takes over the quadrature. */
PetscErrorCode ModelDomainCreate(PetscQuadrature quadrature, ModelDomain *domain);
PetscErrorCode ModelDomainCreateGauss(PetscInt dim, PetscInt points1D, ModelDomain *domain);
/* Random points and weights, which form no grid. */
PetscErrorCode ModelDomainCreateScattered(PetscInt dim, PetscInt points, ModelDomain *domain);

/* NULL gives Gauss-Lobatto nodes. */
PetscErrorCode ModelBasisCreateLagrange(const ModelDomain *, PetscInt nodes1D, const PetscReal nodes[], ModelBasis *);
/* These two have random tables. */
PetscErrorCode ModelBasisCreateTensorTables(const ModelDomain *, PetscInt nodes1D, ModelBasis *);
PetscErrorCode ModelBasisCreateTables(const ModelDomain *, CeedGenBasisSpace, PetscInt nodes, ModelBasis *);

enum {
  MODEL_BLOCKED    = 1, /* the Vec has one component after the other, so a node's components are on several ranks */
  MODEL_MASKED     = 2, /* some nodes are left out */
  MODEL_REPEATED   = 4, /* a cell has a node twice */
  MODEL_SIGNS      = 8,
  MODEL_TRANSFORMS = 16
};

/* Cells take their nodes at random from all ranks. Rank r owns `owned` + r nodes. */
PetscErrorCode ModelRestrictionCreate(const ModelDomain *, PetscInt nodes, PetscInt components, PetscInt owned,
                                      int flags, ModelRestriction *);
PetscErrorCode ModelRestrictionCreateStrided(const ModelDomain *, PetscInt nodes, PetscInt components,
                                             const PetscInt strides[3], ModelRestriction *);
/* Point data. Its layout is found by packing the entries' numbers. */
PetscErrorCode ModelRestrictionCreatePacked(const ModelDomain *, PetscInt size, ModelRestriction *);

/* apifields.c: B E as a table. */

/* An input from the domain has only a mode. Any other field is active if it has no Vec. */
typedef struct {
  CeedGenEvalMode         mode;
  const ModelRestriction *restriction;
  const ModelBasis       *basis;
  Vec                     vec;
} ModelField;

/* Entry channel * copies + copy at a point is the sum over the nodes of
   table[cell][node][channel][point] whole[index[cell][node][copy]]. */
typedef struct {
  PetscInt        cells, points, nodes, channels, copies, size;
  const PetscInt *index; /* NULL for an input from the domain, which is table[cell][point][size] itself */
  PetscReal      *table;
  size_t          cellStride; /* 0 if all cells have one table */
} ModelTable;

PetscInt ModelDerivatives(CeedGenBasisSpace space, PetscInt dim);
/* Fills domain->map for one cell, from coordinates[node][embed]. */
void ModelMapCell(const ModelDomain *, PetscInt cell, const ModelBasis *, const PetscReal coordinates[]);
/* Takes the directions of the first `count` rows, which are orthonormal, out of the next. Returns its length then. */
PetscReal      ModelOrthonormalize(PetscInt count, PetscReal rows[][3]);
PetscErrorCode ModelTableCreate(const ModelDomain *, ModelField, PetscBool physical, PetscBool output, ModelTable *);
/* atPoints is [cell][point][size]. Both add. */
void ModelEvaluate(const ModelTable *, const PetscReal whole[], PetscReal atPoints[]);
void ModelIntegrate(const ModelTable *, const PetscReal atPoints[], PetscReal whole[]);

/* apiterms.c: operators. */

/* The pointwise function is out[i] = sum_j entry(i, j, s, context) in[j], over the entries of all outputs and of all
   active inputs, or entry(i, 0, ...) if there is none. s is a weighted sum of the entries of all other inputs. */
typedef struct {
  const char *text;
  double (*entry)(int i, int j, double s, const double *c);
} ModelLaw;

#define MODEL_LAW(name, ...) \
  static double name##Entry(int i, int j, double s, const double *c) \
  { \
    __VA_ARGS__ \
  } \
  static const ModelLaw name = {#__VA_ARGS__, name##Entry}

/* A list of fields ends at the first with neither a mode nor a restriction. */
typedef struct {
  const ModelDomain *domain;
  ModelField         in[MODEL_MAX_FIELDS], out[MODEL_MAX_FIELDS];
  PetscBool          physical;
  const ModelLaw    *law; /* NULL: dense, with no symmetry */

  /* ModelTermSetUp() fills the rest. The fields are named in0, in1, ..., out0, ... */
  PetscInt        numIn, numOut, rows, columns;
  ModelTable      inTables[MODEL_MAX_FIELDS], outTables[MODEL_MAX_FIELDS];
  Vec             x, y; /* like the active Vecs, or NULL */
  double          context[2];
  CeedGenFunction function;
  CeedGenOperator op;
} ModelTerm;

PetscErrorCode ModelTermSetUp(ModelTerm *term);
/* Gives the function another context. */
PetscErrorCode ModelTermChangeContext(ModelTerm *term);
/* s, as [cell][point]. */
PetscErrorCode ModelTermPassive(const ModelTerm *term, PetscReal *s[]);
/* Adds to y, and to passive[k] for each passive output k unless `passive` is NULL. */
PetscErrorCode ModelTermApply(const ModelTerm *term, Vec x, Vec y, Vec passive[]);

/* apichecks.c: the library against the oracle. Each takes the terms of a sum, and is collective. */

PetscErrorCode ModelAssemble(PetscInt count, const ModelTerm terms[], PetscBool diagonalOnly, Mat *aij);
PetscErrorCode ModelCheckApply(PetscInt count, const ModelTerm terms[], CeedGenOperator op);
/* Product, transpose, conversion, and the diagonal if it is square. */
PetscErrorCode ModelCheckMat(const char what[], Mat A, Mat expected);
/* Apply, ApplyAdd, a Mat, and UpdateMat into an AIJ. With -apply_only, which compiles one kernel, the first two. */
PetscErrorCode ModelCheckAll(PetscInt count, const ModelTerm terms[], CeedGenOperator op);
/* Sets the term up, and checks all that it can do. */
PetscErrorCode ModelCheck(ModelTerm *term);
PetscErrorCode ModelCreateMat(CeedGenOperator op, Mat *A);

/* apiplex.c: domains and fields of a DMPlex. */

typedef struct {
  ModelRestriction global, local; /* one object, for each of the DM's two kinds of Vec */
  ModelBasis       basis;         /* has no object */
} ModelSpace;

/* The mesh and the fields of these options of a TestProblem, with its constraints. */
PetscErrorCode ModelMeshCreate(const char options[], TestProblem *problem, DM *dm);
/* The label and the quadrature may be NULL, as for CeedGenDomainCreatePlex(). */
PetscErrorCode ModelDomainCreatePlex(DM, const char labelName[], PetscInt value, PetscInt height, PetscQuadrature,
                                     ModelDomain *);
/* Reads the DM's coordinates again. */
PetscErrorCode ModelDomainMapPlex(DM, const ModelDomain *);
PetscErrorCode ModelSpaceCreate(const ModelDomain *, DM, PetscInt field, ModelSpace *);

/* Short names for the lists of fields. */
#define NONE        CEEDGEN_EVAL_NONE
#define VALUE       CEEDGEN_EVAL_VALUE
#define GRADIENT    CEEDGEN_EVAL_GRADIENT
#define DIVERGENCE  CEEDGEN_EVAL_DIVERGENCE
#define CURL        CEEDGEN_EVAL_CURL
#define WEIGHT      CEEDGEN_EVAL_WEIGHT
#define VOLUME      CEEDGEN_EVAL_VOLUME
#define COORDINATES CEEDGEN_EVAL_COORDINATES
#define JACOBIAN    CEEDGEN_EVAL_JACOBIAN
#define INVERSE     CEEDGEN_EVAL_INVERSE_JACOBIAN
#define NORMAL      CEEDGEN_EVAL_NORMAL
