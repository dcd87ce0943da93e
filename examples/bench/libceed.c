/* The Laplace problems through libCEED's gallery: PETSc's mesh, numbering, elements and quadrature, and a bare
   CeedOperatorApply(). On one rank with no constraints, its vectors are laid out as PETSc's global ones. */
#include "bench.h"
#include <ceed.h>

/* Expects the Ceed under the name `ceed`. */
#define CALL(call) \
  do { \
    const char *message = NULL; \
    if (call) { \
      CeedGetErrorMessage(ceed, &message); \
      SETERRQ(PETSC_COMM_SELF, PETSC_ERR_LIB, "libCEED: %s", message); \
    } \
  } while (0)

enum { FACTORS = DIM * (DIM + 1) / 2 };

/* Where each cell finds the nodes of the solution, or of the coordinates. The same for every back end. */
typedef struct {
  PetscFE  fe;
  PetscInt degree, components, cells, nodes, size;
  CeedInt *offsets; /* [cell][node] */
} Space;

typedef struct {
  Ceed         ceed;
  CeedOperator laplace;
  CeedVector   x, y;
} Peer;

static PetscErrorCode SpaceCreate(DM dm, PetscBool tensor, Space *space)
{
  PetscSection original, section;
  PetscSpace   polynomials;
  PetscInt     functions;

  PetscFunctionBeginUser;
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&space->fe));
  PetscCall(PetscFEGetBasisSpace(space->fe, &polynomials));
  PetscCall(PetscSpaceGetDegree(polynomials, &space->degree, NULL));
  PetscCall(PetscFEGetNumComponents(space->fe, &space->components));
  PetscCall(PetscFEGetDimension(space->fe, &functions));
  space->nodes = functions / space->components;
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &space->cells));
  PetscCall(DMGetLocalSection(dm, &original));
  PetscCall(PetscSectionGetStorageSize(original, &space->size));

  PetscCall(PetscSectionClone(original, &section)); /* the other codes need the original's closure order */
  if (tensor) PetscCall(DMPlexSetClosurePermutationTensor(dm, PETSC_DETERMINE, section));
  PetscCall(PetscMalloc1((size_t)space->cells * space->nodes, &space->offsets));
  for (PetscInt cell = 0; cell < space->cells; cell++) {
    CeedInt  *offsets = &space->offsets[(size_t)cell * space->nodes];
    PetscInt *indices, count;

    PetscCall(DMPlexGetClosureIndices(dm, section, section, cell, PETSC_TRUE, &count, &indices, NULL, NULL));
    for (PetscInt i = 0; i < space->nodes; i++) PetscCall(PetscCIntCast(indices[i * space->components], &offsets[i]));
    PetscCall(DMPlexRestoreClosureIndices(dm, section, section, cell, PETSC_TRUE, &count, &indices, NULL, NULL));
  }
  PetscCall(PetscSectionDestroy(&section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc tabulates [point][node, component][component][direction]; libCEED wants [direction][point][node]. */
static PetscErrorCode CreateSimplexBasis(Ceed ceed, const Space *space, PetscQuadrature quadrature, CeedBasis *basis)
{
  const PetscInt   nodes = space->nodes, nc = space->components;
  const PetscReal *x, *weights;
  PetscTabulation  table;
  PetscInt         points;
  CeedScalar      *values, *gradients, *transposed;

  PetscFunctionBeginUser;
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, &points, &x, &weights));
  PetscCall(PetscFECreateTabulation(space->fe, 1, points, x, 1, &table));
  PetscCall(PetscMalloc3(points * nodes, &values, DIM * points * nodes, &gradients, DIM * points, &transposed));
  for (PetscInt i = 0; i < points * nodes; i++) {
    values[i] = table->T[0][i * nc * nc];
    for (PetscInt d = 0; d < DIM; d++) gradients[d * points * nodes + i] = table->T[1][i * nc * nc * DIM + d];
  }
  for (PetscInt i = 0; i < DIM * points; i++) transposed[i % DIM * points + i / DIM] = x[i];
  CALL(CeedBasisCreateH1(ceed, CEED_TOPOLOGY_TET, nc, nodes, points, values, gradients, transposed, weights, basis));
  PetscCall(PetscFree3(values, gradients, transposed));
  PetscCall(PetscTabulationDestroy(&table));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateElement(Ceed ceed, const Problem *problem, const Space *space, PetscQuadrature quadrature,
                                    CeedElemRestriction *restriction, CeedBasis *basis)
{
  PetscFunctionBeginUser;
  CALL(CeedElemRestrictionCreate(ceed, space->cells, space->nodes, space->components, 1, space->size, CEED_MEM_HOST,
                                 CEED_COPY_VALUES, space->offsets, restriction));
  if (problem->kind->mesh == MESH_TETRAHEDRA) PetscCall(CreateSimplexBasis(ceed, space, quadrature, basis));
  else
    CALL(CeedBasisCreateTensorH1Lagrange(ceed, DIM, space->components, space->degree + 1, problem->degree + 1,
                                         CEED_GAUSS, basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateVectorFrom(Ceed ceed, Vec source, CeedVector *vector)
{
  const PetscScalar *values;
  PetscInt           size;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(source, &size));
  PetscCall(VecGetArrayRead(source, &values));
  CALL(CeedVectorCreate(ceed, size, vector));
  CALL(CeedVectorSetArray(*vector, CEED_MEM_HOST, CEED_COPY_VALUES, (CeedScalar *)values));
  PetscCall(VecRestoreArrayRead(source, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeFactors(Ceed ceed, const Problem *problem, const Space *mesh, PetscQuadrature quadrature,
                                     CeedElemRestriction layout, CeedVector factors)
{
  Vec                 local;
  CeedVector          coordinates;
  CeedElemRestriction restriction;
  CeedBasis           basis;
  CeedQFunction       function;
  CeedOperator        build;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinatesLocal(problem->dm, &local));
  PetscCall(CreateVectorFrom(ceed, local, &coordinates));
  PetscCall(CreateElement(ceed, problem, mesh, quadrature, &restriction, &basis));
  CALL(CeedQFunctionCreateInteriorByName(ceed, "Poisson3DBuild", &function));
  CALL(CeedOperatorCreate(ceed, function, CEED_QFUNCTION_NONE, CEED_QFUNCTION_NONE, &build));
  CALL(CeedOperatorSetField(build, "dx", restriction, basis, CEED_VECTOR_ACTIVE));
  CALL(CeedOperatorSetField(build, "weights", CEED_ELEMRESTRICTION_NONE, basis, CEED_VECTOR_NONE));
  CALL(CeedOperatorSetField(build, "qdata", layout, CEED_BASIS_NONE, CEED_VECTOR_ACTIVE));
  CALL(CeedOperatorApply(build, coordinates, factors, CEED_REQUEST_IMMEDIATE));
  CALL(CeedOperatorDestroy(&build));
  CALL(CeedQFunctionDestroy(&function));
  CALL(CeedBasisDestroy(&basis));
  CALL(CeedElemRestrictionDestroy(&restriction));
  CALL(CeedVectorDestroy(&coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PeerSetUp(Peer *peer, const Problem *problem, const Space *solution, const Space *mesh)
{
  Ceed                ceed = peer->ceed;
  PetscQuadrature     quadrature;
  PetscInt            points;
  CeedElemRestriction restriction, layout;
  CeedBasis           basis;
  CeedVector          factors;
  CeedQFunction       function;

  PetscFunctionBeginUser;
  PetscCall(PetscFEGetQuadrature(solution->fe, &quadrature));
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, &points, NULL, NULL));
  CALL(CeedElemRestrictionCreateStrided(ceed, mesh->cells, points, FACTORS, (CeedSize)mesh->cells * points * FACTORS,
                                        CEED_STRIDES_BACKEND, &layout));
  CALL(CeedElemRestrictionCreateVector(layout, &factors, NULL));
  PetscCall(ComputeFactors(ceed, problem, mesh, quadrature, layout, factors));

  PetscCall(CreateElement(ceed, problem, solution, quadrature, &restriction, &basis));
  CALL(CeedQFunctionCreateInteriorByName(ceed, "Poisson3DApply", &function));
  CALL(CeedOperatorCreate(ceed, function, CEED_QFUNCTION_NONE, CEED_QFUNCTION_NONE, &peer->laplace));
  CALL(CeedOperatorSetField(peer->laplace, "du", restriction, basis, CEED_VECTOR_ACTIVE));
  CALL(CeedOperatorSetField(peer->laplace, "qdata", layout, CEED_BASIS_NONE, factors));
  CALL(CeedOperatorSetField(peer->laplace, "dv", restriction, basis, CEED_VECTOR_ACTIVE));
  CALL(CeedQFunctionDestroy(&function));
  CALL(CeedBasisDestroy(&basis));
  CALL(CeedElemRestrictionDestroy(&restriction));
  CALL(CeedElemRestrictionDestroy(&layout));
  CALL(CeedVectorDestroy(&factors));
  PetscCall(CreateVectorFrom(ceed, problem->x, &peer->x));
  CALL(CeedVectorCreate(ceed, problem->dofs, &peer->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PeerDestroy(Peer *peer)
{
  Ceed ceed = peer->ceed;

  PetscFunctionBeginUser;
  CALL(CeedVectorDestroy(&peer->y));
  CALL(CeedVectorDestroy(&peer->x));
  CALL(CeedOperatorDestroy(&peer->laplace));
  PetscCheck(!CeedDestroy(&peer->ceed), PETSC_COMM_SELF, PETSC_ERR_LIB, "CeedDestroy() failed");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Product(void *context)
{
  Peer *peer = context;
  Ceed  ceed = peer->ceed;

  PetscFunctionBeginUser;
  CALL(CeedOperatorApply(peer->laplace, peer->x, peer->y, CEED_REQUEST_IMMEDIATE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Diagonal(void *context)
{
  Peer *peer = context;
  Ceed  ceed = peer->ceed;

  PetscFunctionBeginUser;
  CALL(CeedOperatorLinearAssembleDiagonal(peer->laplace, peer->y, CEED_REQUEST_IMMEDIATE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PeerMeasure(Peer *peer, const Settings *settings, Problem *problem, const char resource[],
                                  double *seconds)
{
  Action           *action = problem->kind->operation == TIME_DIAGONAL ? Diagonal : Product;
  Ceed              ceed   = peer->ceed;
  const CeedScalar *result;
  PetscScalar      *y;

  PetscFunctionBeginUser;
  PetscCall(action(peer));
  CALL(CeedVectorGetArrayRead(peer->y, CEED_MEM_HOST, &result));
  PetscCall(VecGetArrayWrite(problem->y, &y));
  PetscCall(PetscArraycpy(y, result, problem->dofs));
  PetscCall(VecRestoreArrayWrite(problem->y, &y));
  CALL(CeedVectorRestoreArrayRead(peer->y, &result));
  PetscCall(ProblemCheck(problem, resource));
  PetscCall(TimeBest(settings, action, peer, seconds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves `*opened` NULL if this libCEED was built without the back end. */
static PetscErrorCode Open(const Settings *settings, const char resource[], Ceed *opened)
{
  const char *folder = getenv("CEED_DIR");
  char        root[PETSC_MAX_PATH_LEN];
  Ceed        ceed;

  PetscFunctionBeginUser;
  PetscCheck(!strncmp(resource, "/gpu", 4) == settings->on_gpu, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
             "%s is not on the processor that holds the vectors; use /gpu with -dm_vec_type cuda, else /cpu", resource);
  PetscCheck(!setenv("CEED_ERROR_HANDLER", "store", 1), PETSC_COMM_SELF, PETSC_ERR_SYS, "setenv() failed");
  *opened = NULL;
  if (CeedInit(resource, &ceed)) PetscFunctionReturn(PETSC_SUCCESS);
  if (folder) { /* its GPU back ends read their source at run time, by default from where it was built */
    PetscCall(PetscSNPrintf(root, sizeof(root), "%s/include/", folder));
    CALL(CeedAddJitSourceRoot(ceed, root));
  }
  *opened = ceed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BenchLibCEED(const Settings *settings, Problem *problem, double ours)
{
  static const Words on_cpu    = {6,
                                  {"/cpu/self/opt/blocked", "/cpu/self/opt/serial", "/cpu/self/avx/blocked",
                                   "/cpu/self/avx/serial", "/cpu/self/xsmm/blocked", "/cpu/self/xsmm/serial"}};
  static const Words on_gpu    = {2, {"/gpu/cuda/gen", "/gpu/cuda/shared"}};
  const Words       *usual     = settings->on_gpu ? &on_gpu : &on_cpu;
  const Words       *resources = settings->resources.count ? &settings->resources : usual;
  const PetscBool    tensor    = problem->kind->mesh != MESH_TETRAHEDRA;
  const char        *winner    = NULL;
  double             best      = PETSC_MAX_REAL, seconds;
  Space              solution, mesh;
  DM                 cdm;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDM(problem->dm, &cdm));
  PetscCall(SpaceCreate(problem->dm, tensor, &solution));
  PetscCall(SpaceCreate(cdm, tensor, &mesh));
  for (PetscInt i = 0; i < resources->count; i++) {
    Peer peer = {0};

    PetscCall(Open(settings, resources->items[i], &peer.ceed));
    PetscCheck(peer.ceed || resources == usual, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
               "libCEED could not start %s; was it built with that back end?", resources->items[i]);
    if (!peer.ceed) continue;
    PetscCall(PeerSetUp(&peer, problem, &solution, &mesh));
    PetscCall(PeerMeasure(&peer, settings, problem, resources->items[i], &seconds));
    PetscCall(PeerDestroy(&peer));
    if (seconds < best) winner = resources->items[i];
    best = PetscMin(best, seconds);
  }
  if (winner) PetscCall(Record(settings, problem, problem->kind->name, "libceed", best, ours, winner));
  else PetscCall(PetscPrintf(PETSC_COMM_SELF, "  this libCEED has no back end for the processor\n"));
  PetscCall(PetscFree(mesh.offsets));
  PetscCall(PetscFree(solution.offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}
