/* The oracle for <ceedgenoperator.h>. Each type holds one of the library's objects and the same thing as plain arrays,
   from which the host computes what the library must give. All that is made here lives until the end of the case. */
#pragma once

#include "support/compare.h"
#include "vecs.h"

#define ORACLE_MAX_FIELDS 32

/* arrays.c: domains, bases and restrictions with no mesh. */

/* The map from the reference cell, at one point. */
typedef struct {
  PetscReal x[3], normal[3], determinant, volume;
  PetscReal jacobian[3][3], inverse[3][3]; /* [d][e]: dx_e / dxi_d, and dxi_d / dx_e */
} OracleGeometry;

typedef struct {
  CeedGenDomain    object;
  PetscInt         dim, embed, cells, points;
  PetscInt         sides, *side; /* one set of points, or one for each face of a cell; and that of each cell, or NULL */
  const PetscReal *xi, *weights; /* [side][point][dim], and [point] */
  OracleGeometry  *map;          /* [cell][point], or NULL */
  const PetscInt  *meshCells;    /* on a DMPlex */
} OracleDomain;

typedef struct {
  CeedGenBasis      object;
  CeedGenBasisSpace space;
  PetscInt          nodes;
  PetscReal        *values, *derivatives; /* [direction][side][point][node] */
} OracleBasis;

typedef struct {
  CeedGenRestriction object; /* NULL for a Vec of CeedGenDomainCreateVec() */
  PetscInt           cells, nodes, components;
  PetscInt          *index;     /* [cell][node][component], in the whole Vec; or -1 */
  PetscReal         *transform; /* [cell][node][3], or NULL */
  Vec                vec;       /* random */
} OracleRestriction;

/* Eleven cells and one more on each further rank, or as `-cell_counts a,b,...` says. Takes over the quadrature. */
PetscErrorCode OracleDomainCreate(PetscQuadrature quadrature, OracleDomain *domain);
PetscErrorCode OracleDomainCreateGauss(PetscInt dim, PetscInt points1D, OracleDomain *domain);
/* Random points and weights, which form no grid. */
PetscErrorCode OracleDomainCreateScattered(PetscInt dim, PetscInt points, OracleDomain *domain);

/* NULL gives Gauss-Lobatto nodes. */
PetscErrorCode OracleBasisCreateLagrange(const OracleDomain *, PetscInt nodes1D, const PetscReal nodes[],
                                         OracleBasis *);
/* These two have random tables. */
PetscErrorCode OracleBasisCreateTensorTables(const OracleDomain *, PetscInt nodes1D, OracleBasis *);
PetscErrorCode OracleBasisCreateTables(const OracleDomain *, CeedGenBasisSpace, PetscInt nodes, OracleBasis *);

enum {
  ORACLE_BLOCKED    = 1, /* the Vec has one component after the other, so a node's components are on several ranks */
  ORACLE_MASKED     = 2, /* some nodes are left out */
  ORACLE_REPEATED   = 4, /* a cell has a node twice */
  ORACLE_SIGNS      = 8,
  ORACLE_TRANSFORMS = 16
};

/* Cells take their nodes at random from all ranks. Rank r owns `owned` + r nodes. */
PetscErrorCode OracleRestrictionCreate(const OracleDomain *, PetscInt nodes, PetscInt components, PetscInt owned,
                                       int flags, OracleRestriction *);
PetscErrorCode OracleRestrictionCreateStrided(const OracleDomain *, PetscInt nodes, PetscInt components,
                                              const PetscInt strides[3], OracleRestriction *);
/* Point data. Its layout is found by packing the entries' numbers. */
PetscErrorCode OracleRestrictionCreatePacked(const OracleDomain *, PetscInt size, OracleRestriction *);

/* evaluation.c: B E as a table. */

/* An input from the domain has only a mode. Any other field is active if it has no Vec. */
typedef struct {
  CeedGenEvalMode          mode;
  const OracleRestriction *restriction;
  const OracleBasis       *basis;
  Vec                      vec;
} OracleField;

/* Entry channel * copies + copy at a point is the sum over the nodes of
   table[cell][node][channel][point] whole[index[cell][node][copy]]. */
typedef struct {
  PetscInt        cells, points, nodes, channels, copies, size;
  const PetscInt *index; /* NULL for an input from the domain, which is table[cell][point][size] itself */
  PetscReal      *table;
  size_t          cellStride; /* 0 if all cells have one table */
} OracleTable;

PetscInt OracleCountDerivatives(CeedGenBasisSpace space, PetscInt dim);
/* Fills domain->map for one cell, from coordinates[node][embed]. */
void OracleMapCell(const OracleDomain *, PetscInt cell, const OracleBasis *, const PetscReal coordinates[]);
/* Takes the directions of the first `count` rows, which are orthonormal, out of the next. Returns its length then. */
PetscReal      OracleOrthonormalize(PetscInt count, PetscReal rows[][3]);
PetscErrorCode OracleTableCreate(const OracleDomain *, OracleField, PetscBool physical, PetscBool output,
                                 OracleTable *);
/* atPoints is [cell][point][size]. Both add. */
void OracleEvaluate(const OracleTable *, const PetscReal whole[], PetscReal atPoints[]);
void OracleIntegrate(const OracleTable *, const PetscReal atPoints[], PetscReal whole[]);

/* operator.c: operators. */

/* The pointwise function is out[i] = sum_j entry(i, j, s, context) in[j], over the entries of all outputs and of all
   active inputs, or entry(i, 0, ...) if there is none. s is a weighted sum of the entries of all other inputs. */
typedef struct {
  const char *text;
  double (*entry)(int i, int j, double s, const double *c);
} OracleLaw;

#define ORACLE_LAW(name, ...) \
  static double name##Entry(int i, int j, double s, const double *c) \
  { \
    __VA_ARGS__ \
  } \
  static const OracleLaw name = {#__VA_ARGS__, name##Entry}

/* A list of fields ends at the first with neither a mode nor a restriction. */
typedef struct {
  const OracleDomain *domain;
  OracleField         in[ORACLE_MAX_FIELDS], out[ORACLE_MAX_FIELDS];
  PetscBool           physical;
  const OracleLaw    *law; /* NULL: dense, with no symmetry */

  /* OracleTermSetUp() fills the rest. The fields are named in0, in1, ..., out0, ... */
  PetscInt        numIn, numOut, rows, columns;
  OracleTable     inTables[ORACLE_MAX_FIELDS], outTables[ORACLE_MAX_FIELDS];
  Vec             x, y; /* like the active Vecs, or NULL */
  double          context[2];
  CeedGenFunction function;
  CeedGenOperator op;
} OracleTerm;

PetscErrorCode OracleTermSetUp(OracleTerm *term);
/* Gives the function another context. */
PetscErrorCode OracleTermChangeContext(OracleTerm *term);
/* s, as [cell][point]. */
PetscErrorCode OracleTermPassive(const OracleTerm *term, PetscReal *s[]);
/* Adds to y, and to passive[k] for each passive output k unless `passive` is NULL. */
PetscErrorCode OracleTermApply(const OracleTerm *term, Vec x, Vec y, Vec passive[]);

/* compare.c: the library against the oracle. Each takes the terms of a sum, and is collective. */

PetscErrorCode OracleAssemble(PetscInt count, const OracleTerm terms[], PetscBool diagonalOnly, Mat *aij);
PetscErrorCode OracleCheckApply(PetscInt count, const OracleTerm terms[], CeedGenOperator op);
/* Product, transpose, conversion, and the diagonal if it is square. */
PetscErrorCode OracleCheckMat(const char what[], Mat A, Mat expected);
/* Apply, ApplyAdd, a Mat, and UpdateMat into an AIJ. With -apply_only, which compiles one kernel, the first two. */
PetscErrorCode OracleCheckAll(PetscInt count, const OracleTerm terms[], CeedGenOperator op);
/* Sets the term up, and checks all that it can do. */
PetscErrorCode OracleSetUpAndCheck(OracleTerm *term);
PetscErrorCode CreateCaseMat(CeedGenOperator op, Mat *A);

/* plex.c: domains and fields of a DMPlex. */

typedef struct {
  OracleRestriction global, local; /* one object, for each of the DM's two kinds of Vec */
  OracleBasis       basis;         /* has no object */
} OracleSpace;

#define TRIANGLES  "-shape triangle -layout shuffled "
#define HEXAHEDRA  "-shape hexahedron -layout shuffled -cells 2,2,1 "
#define TETRAHEDRA "-shape tetrahedron -layout shuffled -cells 2,1,1 "

/* The mesh and the fields of these options of a TestProblem, with its constraints. */
PetscErrorCode CreateCaseMesh(const char options[], TestProblem *problem, DM *dm);
/* The label and the quadrature may be NULL, as for CeedGenDomainCreatePlex(). */
PetscErrorCode OracleDomainCreatePlex(DM, const char labelName[], PetscInt value, PetscInt height, PetscQuadrature,
                                      OracleDomain *);
/* Reads the DM's coordinates again. */
PetscErrorCode OracleDomainMapPlex(DM, const OracleDomain *);
PetscErrorCode OracleSpaceCreate(const OracleDomain *, DM, PetscInt field, OracleSpace *);

/* standalone.c: a basis or a restriction without an operator. */

/* Checks the field's basis, or else its restriction. */
PetscErrorCode OracleCheckStandalone(const OracleDomain *, OracleField);
PetscErrorCode OracleCheckBasis(const OracleDomain *, const OracleBasis *, CeedGenEvalMode, PetscInt components);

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
