/* A form's stored steps through libCEED, on the same mesh, numbering, elements and quadrature, timed as a bare
   CeedOperatorApply(). On one rank with no constraints, its vectors are laid out as PETSc's global ones. */
#include "bench.h"
#include <ceed.h>

/* libCEED's CPU back ends call the functions as they are compiled here, and its own examples are compiled for the
   processor's vector units. So are these, whatever the flags. */
#if defined(__GNUC__) && !defined(__clang__) && defined(__x86_64__) && defined(__GLIBC__)
#pragma GCC optimize("O3")
#define VECTORISED __attribute__((flatten, target_clones("avx512f", "fma", "default")))
#else
#define VECTORISED
#endif
#include "functions.h"

// clang-format off
#define HOST_FUNCTIONS(X) \
  X(BuildMass) X(BuildDiffusion) X(BuildConduction) X(BuildGeometry) X(BuildGradient) X(Mass) X(Mass3) X(Diffusion) \
  X(Diffusion3) X(Hooke) X(NeoHooke) X(NeoHookePhysical) X(Copy1) X(Copy3) X(Copy9) X(CopyBoth) \
  X(BuildMaxwell) X(Maxwell) X(BuildGradDiv) X(GradDiv)
// clang-format on
#define DEFINITION(name) \
  VECTORISED static int Host##name(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out) \
  { \
    return name(context, Q, in, out); \
  }
#define ROW(name) {#name, Host##name},

HOST_FUNCTIONS(DEFINITION)

static const struct {
  const char       *name;
  CeedQFunctionUser call;
} host_functions[] = {HOST_FUNCTIONS(ROW)};

static const CeedEvalMode modes[] = {
    [CEEDGEN_EVAL_NONE] = CEED_EVAL_NONE,          [CEEDGEN_EVAL_VALUE] = CEED_EVAL_INTERP,
    [CEEDGEN_EVAL_GRADIENT] = CEED_EVAL_GRAD,      [CEEDGEN_EVAL_WEIGHT] = CEED_EVAL_WEIGHT,
    [CEEDGEN_EVAL_COORDINATES] = CEED_EVAL_INTERP, [CEEDGEN_EVAL_JACOBIAN] = CEED_EVAL_GRAD,
    [CEEDGEN_EVAL_CURL] = CEED_EVAL_CURL,          [CEEDGEN_EVAL_DIVERGENCE] = CEED_EVAL_DIV,
};

/* Expects the Ceed under the name `ceed`. */
#define CALL(call) \
  do { \
    const char *message = NULL; \
    if (call) { \
      CeedGetErrorMessage(ceed, &message); \
      SETERRQ(PETSC_COMM_SELF, PETSC_ERR_LIB, "libCEED: %s", message); \
    } \
  } while (0)

/* What a field is set to, for one kind of Data. */
typedef struct {
  CeedElemRestriction restriction;
  CeedBasis           basis; /* NULL at the points */
  CeedVector          vector;
} Binding;

typedef struct {
  Ceed         ceed;
  CeedOperator op;
  CeedVector   x, y;
  CeedVector   entries; /* for TIME_REFILL, the values of the COO list */
  CeedMemType  memory;  /* where A reads them */
  Mat          A;
} Peer;

/* PETSc tabulates [point][node, component][component][direction]; libCEED wants [direction][point][node]. */
static PetscErrorCode CreateSimplexBasis(Ceed ceed, const Numbering *numbering, PetscQuadrature quadrature,
                                         CeedBasis *basis)
{
  const PetscInt   nodes = numbering->nodes, nc = numbering->components;
  const PetscReal *x, *weights;
  PetscTabulation  table;
  PetscInt         points;
  CeedScalar      *values, *gradients, *transposed;

  PetscFunctionBeginUser;
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, &points, &x, &weights));
  PetscCall(PetscFECreateTabulation(numbering->fe, 1, points, x, 1, &table));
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

/* libCEED has only dense tables in H(curl) and H(div). Its points have x fastest, like those of the geometry's tensor
   basis, and PETSc's have z fastest. */
static PetscErrorCode CreateVectorBasis(Ceed ceed, const Problem *problem, PetscQuadrature quadrature, CeedBasis *basis)
{
  const Numbering *numbering = &problem->space->solution;
  const PetscBool  curl      = problem->space->family == CEEDGEN_SPACE_HCURL;
  const PetscInt   nodes = numbering->nodes, n = PointsAlongEdge(problem), points = n * n * n;
  const PetscReal *x, *given;
  PetscTabulation  table;
  CeedScalar      *values, *derivatives, *transposed, *weights;

  PetscFunctionBeginUser;
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, NULL, &x, &given));
  PetscCall(PetscFEGetCellTabulation(numbering->fe, 1, &table));
  PetscCall(PetscCalloc4(DIM * points * nodes, &values, DIM * points * nodes, &derivatives, DIM * points, &transposed,
                         points, &weights));
  for (PetscInt k = 0; k < DIM * points; k++) {
    const PetscInt d = k / points, a = (d + 1) % DIM, b = (d + 2) % DIM, q = k % points;
    const PetscInt from = q / (n * n) + n * (q / n % n + n * (q % n));

    transposed[k] = x[from * DIM + d];
    weights[q]    = given[from];
    for (PetscInt i = 0; i < nodes; i++) {
      const PetscReal *gradient = table->T[1] + (from * nodes + i) * DIM * DIM;

      values[k * nodes + i] = table->T[0][(from * nodes + i) * DIM + d];
      if (curl) derivatives[k * nodes + i] = gradient[b * DIM + a] - gradient[a * DIM + b];
      else derivatives[q * nodes + i] += gradient[d * DIM + d];
    }
  }
  CALL((curl ? CeedBasisCreateHcurl : CeedBasisCreateHdiv)(ceed, CEED_TOPOLOGY_HEX, 1, nodes, points, values,
                                                           derivatives, transposed, weights, basis));
  PetscCall(PetscFree4(values, derivatives, transposed, weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateBasis(Ceed ceed, const Problem *problem, const Numbering *numbering, CeedBasis *basis)
{
  PetscQuadrature quadrature;

  PetscFunctionBeginUser;
  if (numbering->flipped) {
    PetscCall(PetscFEGetQuadrature(numbering->fe, &quadrature));
    PetscCall(CreateVectorBasis(ceed, problem, quadrature, basis));
  } else if (problem->kind->mesh == MESH_TETRAHEDRA) {
    PetscCall(PetscFEGetQuadrature(problem->space->solution.fe, &quadrature));
    PetscCall(CreateSimplexBasis(ceed, numbering, quadrature, basis));
  } else {
    CALL(CeedBasisCreateTensorH1Lagrange(ceed, DIM, numbering->components, numbering->degree + 1,
                                         PointsAlongEdge(problem),
                                         problem->kind->lobatto ? CEED_GAUSS_LOBATTO : CEED_GAUSS, basis));
  }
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

static PetscErrorCode BindNodes(Ceed ceed, const Problem *problem, const Numbering *numbering, Vec values,
                                Binding *binding)
{
  const size_t count = (size_t)numbering->cells * numbering->nodes;
  CeedInt     *offsets;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(count, &offsets));
  for (size_t i = 0; i < count; i++) PetscCall(PetscCIntCast(numbering->offsets[i], &offsets[i]));
  if (numbering->flipped)
    CALL(CeedElemRestrictionCreateOriented(ceed, numbering->cells, numbering->nodes, 1, 1, numbering->size,
                                           CEED_MEM_HOST, CEED_COPY_VALUES, offsets, numbering->flipped,
                                           &binding->restriction));
  else
    CALL(CeedElemRestrictionCreate(ceed, numbering->cells, numbering->nodes, numbering->components, 1, numbering->size,
                                   CEED_MEM_HOST, CEED_COPY_VALUES, offsets, &binding->restriction));
  PetscCall(PetscFree(offsets));
  PetscCall(CreateBasis(ceed, problem, numbering, &binding->basis));
  PetscCall(CreateVectorFrom(ceed, values, &binding->vector));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Data at material points are [point][value], the only layout that libCEED has for them. Its offsets are each cell's
   start in that same array, and then the points' numbers. */
static PetscErrorCode BindCloud(Ceed ceed, const Problem *problem, PetscInt size, Binding *binding)
{
  const Cloud   *cloud = &problem->cloud;
  const PetscInt cells = problem->space->solution.cells;
  CeedInt       *offsets, length;

  PetscFunctionBeginUser;
  PetscCall(PetscCIntCast((PetscInt64)cloud->count * size, &length));
  PetscCall(PetscMalloc1((size_t)cells + 1 + cloud->count, &offsets));
  for (PetscInt c = 0; c <= cells; c++) offsets[c] = (CeedInt)(cells + 1 + cloud->starts[c]);
  for (CeedInt i = 0; i < cloud->count; i++) offsets[cells + 1 + i] = i;
  CALL(CeedElemRestrictionCreateAtPoints(ceed, cells, cloud->count, size, length, CEED_MEM_HOST, CEED_COPY_VALUES,
                                         offsets, &binding->restriction));
  PetscCall(PetscFree(offsets));
  CALL(CeedVectorCreate(ceed, length, &binding->vector));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BindPoints(Ceed ceed, const Binding *mesh, PetscInt size, Binding *binding)
{
  CeedInt cells, points;

  PetscFunctionBeginUser;
  CALL(CeedElemRestrictionGetNumElements(mesh->restriction, &cells));
  CALL(CeedBasisGetNumQuadraturePoints(mesh->basis, &points));
  CALL(CeedElemRestrictionCreateStrided(ceed, cells, points, size, (CeedSize)cells * points * size,
                                        CEED_STRIDES_BACKEND, &binding->restriction));
  CALL(CeedElemRestrictionCreateVector(binding->restriction, &binding->vector, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFunction(Ceed ceed, const Settings *settings, const Step *step, CeedQFunction *function)
{
  CeedQFunctionUser call = NULL;
  char              location[PETSC_MAX_PATH_LEN];

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(host_functions); i++)
    if (!strcmp(host_functions[i].name, step->function)) call = host_functions[i].call;
  PetscCheck(call, PETSC_COMM_SELF, PETSC_ERR_PLIB, "HOST_FUNCTIONS lacks %s", step->function);
  PetscCall(StepLocate(settings, step, location));
  CALL(CeedQFunctionCreateInterior(ceed, 1, call, location, function));
  for (const Field *const *in = step->inputs; *in; in++)
    CALL(CeedQFunctionAddInput(*function, (*in)->name, (*in)->size, modes[(*in)->mode]));
  CALL(CeedQFunctionAddOutput(*function, step->output->name, step->output->size, modes[step->output->mode]));
  if (step->second_output)
    CALL(CeedQFunctionAddOutput(*function, step->second_output->name, step->second_output->size,
                                modes[step->second_output->mode]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetField(Ceed ceed, CeedOperator op, const Field *field, const Binding bindings[],
                               PetscBool active)
{
  const Binding *binding = &bindings[field->data];

  PetscFunctionBeginUser;
  if (field->mode == CEEDGEN_EVAL_WEIGHT)
    CALL(CeedOperatorSetField(op, field->name, CEED_ELEMRESTRICTION_NONE, binding->basis, CEED_VECTOR_NONE));
  else
    CALL(CeedOperatorSetField(op, field->name, binding->restriction, binding->basis ? binding->basis : CEED_BASIS_NONE,
                              active ? CEED_VECTOR_ACTIVE : binding->vector));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The outputs are active, and so are the inputs that have the first one's data. `cloud` is empty if there is a
 * quadrature. */
static PetscErrorCode CreateOperator(Ceed ceed, const Settings *settings, const Step *step, const Binding bindings[],
                                     const Binding *cloud, CeedOperator *op)
{
  CeedQFunction function;

  PetscFunctionBeginUser;
  PetscCall(CreateFunction(ceed, settings, step, &function));
  if (cloud->vector) CALL(CeedOperatorCreateAtPoints(ceed, function, CEED_QFUNCTION_NONE, CEED_QFUNCTION_NONE, op));
  else CALL(CeedOperatorCreate(ceed, function, CEED_QFUNCTION_NONE, CEED_QFUNCTION_NONE, op));
  CALL(CeedQFunctionDestroy(&function));
  for (PetscInt i = 0; step->inputs[i]; i++)
    PetscCall(SetField(ceed, *op, step->inputs[i], bindings, step->inputs[i]->data == step->inputs[0]->data));
  PetscCall(SetField(ceed, *op, step->output, bindings, PETSC_TRUE));
  if (step->second_output) PetscCall(SetField(ceed, *op, step->second_output, bindings, PETSC_TRUE));
  if (cloud->vector) CALL(CeedOperatorAtPointsSetPoints(*op, cloud->restriction, cloud->vector));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BindingClear(Ceed ceed, Binding *binding)
{
  PetscFunctionBeginUser;
  CALL(CeedVectorDestroy(&binding->vector));
  CALL(CeedBasisDestroy(&binding->basis));
  CALL(CeedElemRestrictionDestroy(&binding->restriction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PeerSetUp(Peer *peer, const Settings *settings, const Problem *problem)
{
  Ceed         ceed                    = peer->ceed;
  const Space *space                   = problem->space;
  const Step  *step                    = problem->kind->form->stored;
  Binding      bindings[DATA_MESH + 1] = {0}, cloud = {0};

  PetscFunctionBeginUser;
  PetscCall(BindNodes(ceed, problem, &space->geometry, space->coordinates, &bindings[DATA_MESH]));
  PetscCall(BindNodes(ceed, problem, &space->solution, problem->x, &bindings[DATA_ACTIVE]));
  if (problem->kind->form->deformed)
    PetscCall(BindNodes(ceed, problem, &space->solution, problem->state, &bindings[DATA_STATE]));
  if (problem->cloud.count) {
    PetscCall(BindCloud(ceed, problem, DIM, &cloud));
    CALL(CeedVectorSetArray(cloud.vector, CEED_MEM_HOST, CEED_COPY_VALUES, problem->cloud.reference));
  }
  for (; !IsLastStep(step); step++) {
    Binding     *result = &bindings[step->output->data];
    CeedOperator build;

    if (cloud.vector) PetscCall(BindCloud(ceed, problem, step->output->size, result));
    else PetscCall(BindPoints(ceed, &bindings[DATA_MESH], step->output->size, result));
    PetscCall(CreateOperator(ceed, settings, step, bindings, &cloud, &build));
    CALL(CeedOperatorApply(build, bindings[step->inputs[0]->data].vector, result->vector, CEED_REQUEST_IMMEDIATE));
    CALL(CeedOperatorDestroy(&build));
  }
  PetscCall(CreateOperator(ceed, settings, step, bindings, &cloud, &peer->op));
  CALL(CeedVectorReferenceCopy(bindings[DATA_ACTIVE].vector, &peer->x));
  CALL(CeedVectorCreate(ceed, problem->dofs, &peer->y));
  for (PetscInt i = 0; i <= DATA_MESH; i++) PetscCall(BindingClear(ceed, &bindings[i]));
  PetscCall(BindingClear(ceed, &cloud));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PeerDestroy(Peer *peer)
{
  Ceed ceed = peer->ceed;

  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&peer->A));
  CALL(CeedVectorDestroy(&peer->entries));
  CALL(CeedVectorDestroy(&peer->y));
  CALL(CeedVectorDestroy(&peer->x));
  CALL(CeedOperatorDestroy(&peer->op));
  PetscCheck(!CeedDestroy(&peer->ceed), PETSC_COMM_SELF, PETSC_ERR_LIB, "CeedDestroy() failed");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Product(void *context)
{
  Peer *peer = context;
  Ceed  ceed = peer->ceed;

  PetscFunctionBeginUser;
  CALL(CeedOperatorApply(peer->op, peer->x, peer->y, CEED_REQUEST_IMMEDIATE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Diagonal(void *context)
{
  Peer *peer = context;
  Ceed  ceed = peer->ceed;

  PetscFunctionBeginUser;
  CALL(CeedOperatorLinearAssembleDiagonal(peer->op, peer->y, CEED_REQUEST_IMMEDIATE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refill(void *context)
{
  Peer             *peer = context;
  Ceed              ceed = peer->ceed;
  const CeedScalar *entries;

  PetscFunctionBeginUser;
  CALL(CeedOperatorLinearAssemble(peer->op, peer->entries));
  CALL(CeedVectorGetArrayRead(peer->entries, peer->memory, &entries));
  PetscCall(MatSetValuesCOO(peer->A, entries, INSERT_VALUES));
  CALL(CeedVectorRestoreArrayRead(peer->entries, &entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PeerSetPattern(Peer *peer, const Settings *settings, const Problem *problem)
{
  Ceed      ceed = peer->ceed;
  CeedSize  count;
  CeedInt  *rows, *columns;
  PetscInt *i, *j;

  PetscFunctionBeginUser;
  CALL(CeedOperatorLinearAssembleSymbolic(peer->op, &count, &rows, &columns));
  PetscCall(PetscMalloc2(count, &i, count, &j));
  for (CeedSize k = 0; k < count; k++) {
    i[k] = rows[k];
    j[k] = columns[k];
  }
  free(rows);
  free(columns);
  PetscCall(ProblemCreateAIJ(settings, problem, &peer->A));
  PetscCall(MatSetPreallocationCOO(peer->A, count, i, j));
  PetscCall(PetscFree2(i, j));
  CALL(CeedVectorCreate(ceed, count, &peer->entries));
  peer->memory = settings->on_gpu ? CEED_MEM_DEVICE : CEED_MEM_HOST;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PeerCopyResult(const Peer *peer, Problem *problem)
{
  Ceed              ceed = peer->ceed;
  const CeedScalar *result;
  PetscScalar      *y;

  PetscFunctionBeginUser;
  CALL(CeedVectorGetArrayRead(peer->y, CEED_MEM_HOST, &result));
  PetscCall(VecGetArrayWrite(problem->y, &y));
  PetscCall(PetscArraycpy(y, result, problem->dofs));
  PetscCall(VecRestoreArrayWrite(problem->y, &y));
  CALL(CeedVectorRestoreArrayRead(peer->y, &result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PeerMeasure(Peer *peer, const Settings *settings, Problem *problem, const char resource[],
                                  double rival, double *seconds, PetscBool *right)
{
  PetscReal            error;
  static Action *const actions[] = {[TIME_PRODUCT] = Product, [TIME_DIAGONAL] = Diagonal, [TIME_REFILL] = Refill};
  Action              *action    = actions[problem->kind->operation];

  PetscFunctionBeginUser;
  if (action == Refill) PetscCall(PeerSetPattern(peer, settings, problem));
  PetscCall(action(peer));
  if (action == Refill) PetscCall(MatMult(peer->A, problem->x, problem->y));
  else PetscCall(PeerCopyResult(peer, problem));
  PetscCall(ProblemCompare(problem, &error));
  if (error < TOLERANCE) *right = PETSC_TRUE;
  else
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "  %s differs from the first result by %g of its norm\n", resource,
                          (double)error));
  PetscCall(TimeBest(settings, action, peer, rival, seconds));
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

/* CeedInit() aborts on a name that its version does not know. 1.0.1 knows the last two. */
enum { HAS_CPU_GEN = CEED_VERSION_MAJOR * 10000 + CEED_VERSION_MINOR * 100 + CEED_VERSION_PATCH >= 10001 };
static const Words on_cpu = {HAS_CPU_GEN ? 8 : 6,
                             {"/cpu/self/avx/blocked", "/cpu/self/xsmm/blocked", "/cpu/self/opt/blocked",
                              "/cpu/self/xsmm/serial", "/cpu/self/avx/serial", "/cpu/self/opt/serial",
                              "/cpu/self/gen/blocked", "/cpu/self/gen/serial"}};
static const Words on_gpu = {2, {"/gpu/cuda/gen", "/gpu/cuda/shared"}};

/* At points, the diagonal and assembly repeat a cell's product for each of its nodes, too slow to try on every back
   end. Only gen has GPU kernels for them; on a CPU, the back end with the best product is taken. */
static PetscErrorCode ChooseForPoints(const Settings *settings, const Problem *problem, Words *chosen)
{
  double best = PETSC_MAX_REAL, seconds;

  PetscFunctionBeginUser;
  *chosen       = settings->on_gpu ? on_gpu : on_cpu;
  chosen->count = 1;
  for (PetscInt i = 0; i < on_cpu.count && !settings->on_gpu; i++) {
    Peer peer = {0};

    PetscCall(Open(settings, on_cpu.items[i], &peer.ceed));
    if (!peer.ceed) continue;
    PetscCall(PeerSetUp(&peer, settings, problem));
    PetscCall(Product(&peer));
    PetscCall(TimeBest(settings, Product, &peer, best, &seconds));
    PetscCall(PeerDestroy(&peer));
    if (seconds < best) chosen->items[0] = on_cpu.items[i];
    best = PetscMin(best, seconds);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* libCEED's back ends can disagree with each other, as /gpu/cuda/gen does at points of degree 2. One must be right. */
PetscErrorCode BenchLibCEED(const Settings *settings, Problem *problem)
{
  Words        usual     = settings->on_gpu ? on_gpu : on_cpu;
  const Words *resources = settings->resources.count ? &settings->resources : &usual;
  const char  *winner    = NULL;
  PetscBool    right     = PETSC_FALSE;
  double       best      = PETSC_MAX_REAL, seconds;

  PetscFunctionBeginUser;
  PetscCall(SpaceNumber(problem->space));
  if (resources == &usual && problem->kind->cloud && problem->kind->operation != TIME_PRODUCT)
    PetscCall(ChooseForPoints(settings, problem, &usual));
  for (PetscInt i = 0; i < resources->count; i++) {
    Peer peer = {0};

    PetscCall(Open(settings, resources->items[i], &peer.ceed));
    PetscCheck(peer.ceed || resources == &usual, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
               "libCEED could not start %s; was it built with that back end?", resources->items[i]);
    if (!peer.ceed) continue;
    PetscCall(PeerSetUp(&peer, settings, problem));
    PetscCall(PeerMeasure(&peer, settings, problem, resources->items[i], best, &seconds, &right));
    PetscCall(PeerDestroy(&peer));
    if (seconds < best) winner = resources->items[i];
    best = PetscMin(best, seconds);
  }
  PetscCheck(right || !winner, PETSC_COMM_SELF, PETSC_ERR_PLIB, "No back end of libCEED agrees with the first result");
  if (winner) PetscCall(Record(settings, problem, problem->kind->name, "libceed", best, problem->ours, winner));
  else PetscCall(PetscPrintf(PETSC_COMM_SELF, "  this libCEED has no back end for the processor\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
