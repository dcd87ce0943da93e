/* What the files of src/api share: the public objects, and how they become integrals. */
#pragma once

#include "api/function.h"
#include "ceedgen.h"
#include "fe/shapes.h"
#include "operator/operator.h"
#include "plex/signature.h"
#include "sys/map.h"
#include <petsc/private/petscimpl.h>

enum { IN, OUT };
enum { MAX_NODES_1D = 64 };

typedef enum { CLASS_FUNCTION, CLASS_BASIS, CLASS_RESTRICTION, CLASS_DOMAIN, CLASS_OPERATOR, NUM_CLASSES } Class;

/* classes.c */
extern PetscClassId      classIds[NUM_CLASSES];
extern const char *const classNames[NUM_CLASSES];
PetscErrorCode           ClassesRegister(void);

#define ObjectCreate(class, comm, destroy, view, object) \
  do { \
    PetscCall(ClassesRegister()); \
    PetscCall( \
        PetscHeaderCreate(object, classIds[class], classNames[class], classNames[class], "Mat", comm, destroy, view)); \
  } while (0)

/* Unlike PETSc's checks, these are also made in an optimised build. */
PetscErrorCode CheckObject(const void *object, Class class);
PetscErrorCode CheckPetscObject(const void *object, PetscClassId id, const char className[]); /* or NULL */
#define CheckGiven(pointer, name) PetscCheck(pointer, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "%s is NULL", name)
PetscErrorCode CheckRange(const char name[], PetscInt64 value, PetscInt64 lowest, PetscInt64 highest);

/* Drops a reference and clears the pointer. *last is the object if that was the last reference, and else NULL. */
PetscErrorCode ObjectDrop(void *address, Class class, void *last);

static inline MPI_Comm CommOf(const void *object)
{
  return PetscObjectComm((PetscObject)object);
}

/* table.c. What a restriction is made of. Its indices refer to a local Vec: a DM's; the global one; or, if any rank has
   ghosts, one of its own. */
typedef struct {
  Shared      shared;
  MPI_Comm    comm;
  PetscInt    numCells, numLocal;
  int         numNodes, components;
  int        *indices;    /* [cell][component][node] */
  double     *transforms; /* [cell][node][3], or NULL */
  PetscLayout layout;     /* of the global Vec */
  PetscBool   used;
  PetscBool   adjacent; /* the components of each node are a block of the global Vec */

  DM            dm; /* with its field, that field's shapes, and the cells */
  PetscInt      field, *cells;
  Shapes        shapes;
  PetscObjectId sections[2]; /* its local and its global one */
  PetscBool     hasGhosts;   /* without a DM: on any rank */
  IS            numbers;     /* then: the global number of each local entry */
  VecScatter    scatter;
} * Table;

PetscErrorCode TableCreate(MPI_Comm comm, PetscInt numCells, int numNodes, int components, PetscInt localSize,
                           Table *result);

/* Collective where the DM has to make a section. An error if they are not those that were first seen. */
PetscErrorCode TableCheckSections(Table table);

/* Whether the Vec serves as the local one; an error if it is not the global one either. */
PetscErrorCode TableIsLocal(Table table, Vec vec, const char name[], PetscBool *local);

/* Collective. *local is made if it is NULL, in the kind of memory of the global Vec. */
PetscErrorCode TableCreateLocal(Table table, Vec global, Vec *local);
PetscErrorCode TableToLocal(Table table, Vec global, Vec *local);
PetscErrorCode TableAddToGlobal(Table table, Vec local, Vec global);

/* Tables that have one key have the same local Vecs. */
static inline uintptr_t TableKey(Table table)
{
  return table->dm ? (uintptr_t)table->dm : table->hasGhosts ? (uintptr_t)table : 0;
}

/* Collective. The global number of each local entry. */
PetscErrorCode TableListNumbers(Table table, PetscInt numbers[]);

/* What applies a basis or a restriction alone, as it was last asked for. */
typedef struct {
  CeedGenOperator op;
  PetscInt64      key[3];
} Alone;

struct _p_CeedGenBasis {
  PETSCHEADER(int);
  Shapes shapes;
  Alone  alone[2];
};

struct _p_CeedGenRestriction {
  PETSCHEADER(int);
  Table table;
  Alone alone[2];
};

/* basis.c and restriction.c. The restriction takes over the table. */
PetscErrorCode CheckElement(PetscObject fe);
PetscErrorCode RestrictionWrap(Table table, CeedGenRestriction *restriction);

/* domain.c. The facets that are one face of their cells make a part. Any other domain has one part, or none. */
enum { MAX_PARTS = 6 };

typedef struct {
  Domain     domain;
  Geometry   geometry;  /* once it is needed */
  Cloud      cloud;     /* of material points */
  Buffer     normal;    /* of the reference face */
  PetscBool  onMesh;    /* then all restrictions of one field of a DM are the same */
  PetscInt   firstCell; /* among the cells of all parts */
  PetscInt64 firstSlot; /* likewise among the points, with those of spare lanes */
} Part;

struct _p_CeedGenDomain {
  PETSCHEADER(int); /* its state is the geometry's */
  const Backend *backend;
  int            dim, embed;                /* the second is 0 without coordinates */
  PetscBool      onFaces, twoSided;         /* some facet has two cells, and no side was chosen */
  PetscInt       numCells, *cells, *facets; /* in the mesh */
  int            pointsInCell;
  int components; /* that its batches are sized for; without a DM they grow until something has used the batches */
  PetscBool  settled;
  PetscInt64 numPoints, numSlots;
  int        numParts;
  Part       parts[MAX_PARTS];

  DM        dm;
  Table     table; /* without a DM: the coordinates as a field */
  Shapes    shapes;
  Vec       coordinates;
  Signature signature;

  /* For material points. */
  PetscBool      atPoints;
  DMPolytopeType shape;
  DM             swarm;
  uint64_t       swarmHash; /* of its cells and positions, when they were taken up */
  struct {
    Basis     basis;
    double   *values; /* [cell][embed][node], or [mode] */
    PetscBool inModes;
  } map; /* the coordinates on the host */
};

/* Collective. A domain has its cells, and then gets its parts, which take those in turn. */
PetscErrorCode DomainStart(MPI_Comm comm, DM dm, int dim, CeedGenDomain *result);
PetscErrorCode DomainAddPart(CeedGenDomain domain, Rule rule, PetscInt numCells, int components, const double normal[]);
PetscErrorCode DomainCreateFromRule(MPI_Comm comm, PetscInt numCells, Rule rule, CeedGenDomain *domain);
PetscErrorCode DomainExpect(CeedGenDomain domain, int components);
PetscErrorCode CheckQuadrature(PetscQuadrature quadrature, PetscInt *dim);

/* mesh.c. With DM_POLYTOPE_UNKNOWN, any one shape will do. */
PetscErrorCode CheckPlex(DM dm);
PetscErrorCode CheckOneShape(DM dm, PetscInt count, const PetscInt points[], DMPolytopeType shape);

/* watch.c. Collective. Raises the Vec's state if its entries have changed since the last call, and the state has not.
   Without `always`, it reads them only if their array is not the Vec's own. */
PetscErrorCode VecNoticeChanges(const Backend *backend, Vec vec, PetscBool always);

/* geometry.c. Collective. They give each part the geometry of the present coordinates; the second in the domains whose
   functions need it. */
PetscErrorCode DomainUpdateGeometry(CeedGenDomain domain);
PetscErrorCode OperatorUpdateGeometry(CeedGenOperator op, PetscBool forMatrix);

/* locate.c. cells[] are positions in the domain. A point that is not in its cell gets an xi that is not inside. */
PetscErrorCode LocatePoints(CeedGenDomain domain, PetscInt count, const int cells[], const double x[], double xi[]);
PetscBool      IsInsideCell(CeedGenDomain domain, const double xi[]);

/* swarm.c. Collective. The first takes up the points of the domain's swarm, if it has one and they have changed. The
   others come before an operator runs, and after. */
PetscErrorCode DomainFollowSwarm(CeedGenDomain domain);
PetscErrorCode ReadSwarmFields(CeedGenOperator op);
PetscErrorCode WriteSwarmFields(CeedGenOperator op);

/* pointdata.c. The restriction that reads a Vec of CeedGenDomainCreateVec(). Collective. */
PetscErrorCode DomainCreateTable(CeedGenDomain domain, int size, Table *table);
PetscErrorCode DomainCheckVec(CeedGenDomain domain, PetscInt size, Vec vec, const char name[]);
VecType        DomainVecType(CeedGenDomain domain);

/* operator.c */
typedef struct {
  Table  table;  /* NULL for data at the points */
  Shapes shapes; /* NULL if it has no basis */
  Vec    vec;    /* NULL if it is active */
  Buffer slot;   /* borrowed: the Vec during an application; NULL until the field is set */

  Table            ownTable;   /* for active data at the points, in a Mat */
  Vec              local;      /* stands in for a global Vec */
  Buffer           copy;       /* for Mats: the Vec as it last was */
  char            *swarmField; /* of which the Vec is a copy */
  PetscObjectState swarmState; /* the domain's, when the Vec was made */
} Binding;

static inline Table TableOf(const Binding *binding)
{
  return binding->table ? binding->table : binding->ownTable;
}

/* A field that is not the domain's own, of one term. */
typedef struct {
  CeedGenOperator term;
  int             side, position; /* the second counts over all terms and sides */
  const Argument *argument;
  Binding        *binding;
} TermField;

/* The space of the active fields, and the index in it of each local entry, table after table. */
typedef struct {
  Shared shared;
  Space  space;
  int    count, *places;
  Table *tables;
  Map    starts; /* in places, by TableKey() */
} Numbers;

/* What integrals are built for. The first four are applications, whose bits say which active Vecs are global. */
typedef enum { GLOBAL_IN = 1, GLOBAL_OUT = 2, FOR_MATRIX = 4, FOR_POINTWISE, NUM_PURPOSES } Purpose;

static inline PetscBool IsGlobal(Purpose purpose, int side)
{
  return purpose == FOR_MATRIX || (purpose < FOR_MATRIX && purpose & GLOBAL_IN << side);
}

/* What pieces.c has made. */
typedef struct {
  Map          numbers;
  int          count;
  struct Kept *list;
} Pieces;

struct _p_CeedGenOperator {
  PETSCHEADER(int);
  int              numTerms;
  CeedGenOperator *terms; /* integrals; one is its own term, with no reference */

  /* An integral has these. Its state changes with any Vec, and `structure` with anything else. */
  CeedGenDomain    domain;
  CeedGenFunction  function;
  Binding          bindings[2][MAX_OPERANDS];
  PetscInt64       structure;
  Buffer           contexts[2]; /* for applications, and for Mats */
  PetscObjectState contextStates[2];

  /* What is derived from the terms. */
  PetscInt64       checked;   /* 1 + the sum of their structures when they were last checked */
  TermField        active[2]; /* the first of each side, if it has a binding */
  Numbers         *numbers[2];
  Pieces           pieces;
  Operator         built[NUM_PURPOSES];
  PetscInt64       builtState[NUM_PURPOSES];
  PetscBool        compiled[NUM_PURPOSES];
  int              numTests; /* of linearity */
  Vec              work;
  PetscObjectState workState;
};

/* Moves on to the next field, from {.position = -1}. */
PetscBool NextField(CeedGenOperator op, TermField *field);
#define FOR_FIELDS(field, op) for (TermField field = {.position = -1}; NextField(op, &field);)

static inline TermField FieldAt(CeedGenOperator op, int position)
{
  TermField field = {.position = position - 1};

  NextField(op, &field);
  return field;
}

PetscErrorCode OperatorBind(CeedGenOperator op, int side, int k, Table table, Shapes shapes, Vec vec);
PetscErrorCode OperatorForget(CeedGenOperator op); /* all that is derived */

/* check.c. OperatorCheck() is collective; it raises an error for anything that does not fit, and reads the functions.
   A size of 0 means that the basis does not have the mode. */
PetscErrorCode OperatorCheck(CeedGenOperator op);
PetscErrorCode CheckField(CeedGenOperator op, const Argument *argument, Table table, Shapes shapes);
PetscErrorCode CheckFit(const char name[], CeedGenDomain domain, Table table, Shapes shapes);
PetscErrorCode CheckGrid(Basis basis);
PetscErrorCode CheckSameRanks(MPI_Comm own, MPI_Comm other, const char what[]);
PetscInt64     LengthOf(const TermField *field); /* of its global Vec on this rank */
int            SizeOfField(int mode, Shapes shapes, int components, int directions);

/* numbers.c. Collective. */
PetscErrorCode OperatorNumber(CeedGenOperator op, int side);
const int     *NumbersOfTable(const Numbers *numbers, Table table);

/* pieces.c. The results are borrowed. Without numbers, the restriction is into the local Vec. */
PetscErrorCode GetBasis(CeedGenOperator op, const Part *part, const Binding *binding, Basis *basis);
PetscErrorCode GetRestriction(CeedGenOperator op, const Part *part, const Binding *binding, Basis basis,
                              const Numbers *numbers, Restriction *restriction);
PetscErrorCode GetOverlap(CeedGenOperator op, Space space, Restriction a, Restriction b, PetscBool *overlap);
PetscErrorCode PiecesDestroy(Pieces *pieces);
PetscErrorCode OrderNodes(Table table, Shapes shapes, Basis basis, Rule rule, int order[]);

/* build.c. Collective. Brings op->built[purpose] up to date. The linearised function goes to `result`. */
PetscErrorCode OperatorBuild(CeedGenOperator op, Purpose purpose, Buffer result);

/* apply.c and matrix.c */
PetscErrorCode CheckFieldVec(const TermField *field, Vec vec, PetscBool *local);
PetscErrorCode CheckBothSides(CeedGenOperator op);
