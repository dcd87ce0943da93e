/* Sums of materials on a rod, against the integrals of linear elements: laws that are linear or not, data that change
   unseen by PETSc, the growth of memory with the number of terms, and failures of the back end. */
// run: laws-and-growth 2 cpu,emulator*,gpu -cases linear,nonlinear,shared_arrays,growth -malloc_debug
// run: shared-arrays 1 cpu,gpu -cases shared_arrays
// run: failures 2 cpu,emulator*,gpu -cases failures
// run: failures-deterministic 3 emulator*,gpu -cases failures -mat_ceedgen_deterministic
#include "operator/backend.h"
#include "backend/backends.h"
#include "helpers/oracle.h"
#include <petsc/private/matimpl.h>
#include <petsc/private/vecimpl.h>

/* Where k < 0, the law of the context applies to the value u and the slope w. Elsewhere it is k u. */
static const char *const laws[] = {
    /* linear ones */
    "0 * u", "1e300 * u - 1e-300 * w", "1e-300 * u", "(1e9 * u + w) - 1e9 * u", "(u + 1) - 1",
    "0.3 * (u + 1e5 * k) - 0.3 * (1e5 * k)", "(w + 1e-17) - 1e-17", "(0.1 * u + 0.7 * w) * 3 - 0.3 * u - 2.1 * w",
    "((u + k) - k) - u", "u + 1e-8 * ((w + k) - k)", "(float)u * 1e20F", "sqrt(k) * u", "fmax(u, 0) + fmin(u, 0)",
    "sin(1e-20 * u) / 1e-20", "(exp(1e-7 * u / (fabs(u) + 1e-100)) - 1) * (fabs(u) + 1e-100) / 1e-7", NULL,
    /* others */
    "u * w <= 0 ? 0 : fabs(u) < fabs(w) ? u : w", "cbrt(u * u * u + w * w * w)", "1e20 * u + fabs(w)",
    "1e6 * u + (fabs(u) < fabs(w) ? u : w)", "fmax(-1e12, fmin(1e12, u))", "fabs(u) < 1e-25 ? 0 : u",
    "u + 1e-30 * u * u * u", "u < -1e6 ? 2 * u : u", "u > 0 && u < 1e-9 ? 0 : u", "u + 1e-20", "k",
    "u * fabs(u) / (fabs(u) + 1e-15)", "sqrt(u) * sqrt(u)", "u * w / w", "fabs(u) > 1e4 ? sqrt(k) : u", NULL};

enum { CELLS = 3 }; /* of a material on a rank */

/* Each rank has a piece of each material. The last node is the first again. */
typedef struct {
  PetscInt        nodes; /* on this rank */
  double         *k, *x; /* at the nodes, and [cell][end] */
  CeedGenFunction function;
  CeedGenOperator sum;
  Vec             u, v, coefficient;
} Rod;

static PetscErrorCode CreateFunction(CeedGenFunction *function)
{
  char text[8192] =
      "#include <ceedgenpointwise.h>\nCEEDGEN_HELPER double Law(int law, double k, double u, double w) {\n";

  PetscFunctionBeginUser;
  for (int n = 0; n < LENGTH(laws); n++)
    if (laws[n])
      PetscCall(
          PetscSNPrintf(text + strlen(text), sizeof text - strlen(text), "if (law == %d) return %s;\n", n, laws[n]));
  PetscCall(PetscStrlcat(
      text,
      "return 0; }\nCEEDGEN_FUNCTION(Material)(void *c, int Q, const double *const *in, double *const *out) {\n"
      "for (int i = 0; i < Q; i++) out[0][i] = in[2][i] < 0 ? Law(*(int *)c, in[2][i], in[0][i], "
      "in[1][i]) : in[2][i] * in[0][i];\nreturn 0; }\n",
      sizeof text));
  PetscCall(CeedGenFunctionCreateFromString(text, "Material", function));
  PetscCall(CeedGenFunctionSetPhysical(*function, PETSC_TRUE));
  PetscCall(CeedGenFunctionSetContext(*function, sizeof(int), &(int){0}));
  PetscCall(CeedGenFunctionAddInput(*function, "u", 1, VALUE));
  PetscCall(CeedGenFunctionAddInput(*function, "w", 1, GRADIENT));
  PetscCall(CeedGenFunctionAddInput(*function, "k", 1, VALUE));
  PetscCall(CeedGenFunctionAddOutput(*function, "v", 1, VALUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Wrap(PetscInt size, double array[], Vec *vec)
{
  PetscFunctionBeginUser;
  PetscCall(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, size, PETSC_DECIDE, array, vec));
  PetscCall(DestroyAfterCase(*vec));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateTerm(Rod *rod, PetscInt m, CeedGenBasis basis, PetscQuadrature rule, CeedGenOperator *op)
{
  CeedGenRestriction field, ends;
  CeedGenDomain      domain;
  PetscInt           offsets[2 * CELLS];
  Vec                x;

  PetscFunctionBeginUser;
  for (PetscInt k = 0; k < 2 * CELLS; k++)
    offsets[k] = (PetscGlobalRank * rod->nodes + m * CELLS + (k + 1) / 2) % (PetscGlobalSize * rod->nodes);
  PetscCall(CeedGenDomainCreate(PETSC_COMM_WORLD, CELLS, rule, &domain));
  PetscCall(CeedGenRestrictionCreate(PETSC_COMM_WORLD, CELLS, 2, 1, 1, rod->nodes, offsets, &field));
  PetscCall(CeedGenRestrictionCreateStrided(PETSC_COMM_WORLD, CELLS, 2, 1, (PetscInt[]){1, 1, 2}, &ends));
  PetscCall(Wrap(2 * CELLS, rod->x + 2 * m * CELLS, &x));
  PetscCall(CeedGenDomainSetCoordinates(domain, ends, basis, x));
  PetscCall(CeedGenOperatorCreate(domain, rod->function, op));
  PetscCall(CeedGenOperatorSetField(*op, "k", field, basis, rod->coefficient));
  PetscCall(CeedGenOperatorSetField(*op, NULL, field, basis, CEEDGEN_ACTIVE));
  PetscCall(CeedGenRestrictionDestroy(&field));
  PetscCall(CeedGenRestrictionDestroy(&ends));
  PetscCall(CeedGenDomainDestroy(&domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Behind PETSc's back. */
static void SetData(Rod *rod, double k, double h)
{
  for (PetscInt n = 0; n < rod->nodes; n++) rod->k[n] = k, rod->x[2 * n] = n * h, rod->x[2 * n + 1] = (n + 1) * h;
}

static PetscErrorCode CreateRod(PetscInt materials, CeedGenFunction function, Rod *rod)
{
  CeedGenOperator *terms;
  PetscQuadrature  rule;
  CeedGenBasis     basis;

  PetscFunctionBeginUser;
  *rod = (Rod){materials * CELLS};
  PetscCall(AllocateForCase(rod->nodes, &rod->k));
  PetscCall(AllocateForCase(2 * rod->nodes, &rod->x));
  PetscCall(AllocateForCase(materials, &terms));
  SetData(rod, 1, 1);
  PetscCall(Wrap(rod->nodes, rod->k, &rod->coefficient));
  rod->function = function;
  if (!function) PetscCall(CreateFunction(&rod->function));
  if (!function) PetscCall(DestroyAfterCase(rod->function));
  PetscCall(CeedGenQuadratureCreateTensor(1, 2, NULL, NULL, &rule));
  PetscCall(CeedGenBasisCreateTensor(1, 2, (PetscReal[]){-1, 1}, &basis));
  for (PetscInt m = 0; m < materials; m++) PetscCall(CreateTerm(rod, m, basis, rule, &terms[m]));
  PetscCall(CeedGenOperatorCreateSum(materials, terms, &rod->sum));
  PetscCall(DestroyAfterCase(rod->sum));
  for (PetscInt m = 0; m < materials; m++) PetscCall(CeedGenOperatorDestroy(&terms[m]));
  PetscCall(CeedGenBasisDestroy(&basis));
  PetscCall(PetscQuadratureDestroy(&rule));
  PetscCall(CreateRandomVec(rod->nodes, &rod->u));
  PetscCall(CreateRandomVec(rod->nodes, &rod->v));
  PetscCall(VecSet(rod->u, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Expect(const char what[], Vec v, double value)
{
  Vec expected;

  PetscFunctionBeginUser;
  PetscCall(CreateRandomVecLike(v, &expected));
  PetscCall(VecSet(expected, value));
  PetscCall(TestCompareVecs(what, v, expected, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One node of the last rank brings the law into the middle material, in an update, beside a huge k everywhere else. */
static PetscErrorCode Laws(const void *linear)
{
  const char *message;
  Rod         rod;
  Mat         A;
  int         law = 0;

  PetscFunctionBeginUser;
  PetscCall(CreateRod(3, NULL, &rod));
  PetscCall(CreateCaseMat(rod.sum, &A));
  for (int update = 0; update < 4; update++) PetscCall(CeedGenOperatorUpdateMat(rod.sum, A));
  SetData(&rod, 1e30, 1);
  if (PetscGlobalRank == PetscGlobalSize - 1) rod.k[4] = rod.k[5] = -0.7;
  while (!linear && laws[law++]) continue;
  for (; laws[law]; law++)
    for (int update = 0; update < (linear ? 20 : 1); update++) {
      if (!update) PetscCall(CeedGenFunctionSetContext(rod.function, sizeof law, &law));
      PetscCall(TestCatchBegin());
      const PetscErrorCode code = CeedGenOperatorUpdateMat(rod.sum, A);

      PetscCall(TestCatchEnd(&message));
      EXPECT(linear ? !code : code && strstr(message, "Material is not linear"), "The law %s gives \"%s\"", laws[law],
             message);
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On one rank no local Vec stands in for that of k. */
static PetscErrorCode SharedArrays(const void *unused)
{
  CeedGenOperator twice;
  Rod             rod;
  Mat             A;

  PetscFunctionBeginUser;
  PetscCall(CreateRod(2, NULL, &rod));
  PetscCall(CreateCaseMat(rod.sum, &A));
  SetData(&rod, 2, 3);
  PetscCall(MatMult(A, rod.u, rod.v));
  PetscCall(Expect("A Mat before its update", rod.v, 1));
  PetscCall(CeedGenOperatorUpdateMat(rod.sum, A));
  PetscCall(MatMult(A, rod.u, rod.v));
  PetscCall(Expect("An updated Mat", rod.v, 6));
  SetData(&rod, 5, 7);
  PetscCall(CeedGenOperatorApply(rod.sum, rod.u, rod.v));
  PetscCall(Expect("An application", rod.v, 35));
  PetscCall(CeedGenOperatorCreateSum(2, (CeedGenOperator[]){rod.sum, rod.sum}, &twice));
  PetscCall(CeedGenOperatorUpdateMat(twice, A));
  PetscCall(CeedGenOperatorDestroy(&twice));
  PetscCall(MatMult(A, rod.u, rod.v));
  PetscCall(Expect("Each term twice", rod.v, 70));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of the Mat and an application, for each material. */
static PetscErrorCode MeasureBytes(PetscInt materials, PetscLogDouble *bytes)
{
  PetscLogDouble before, own;
  Rod            rod;
  Mat            A;

  PetscFunctionBeginUser;
  PetscCall(PetscMallocGetCurrentUsage(&before));
  PetscCall(CreateRod(materials, NULL, &rod));
  PetscCall(CreateCaseMat(rod.sum, &A));
  PetscCall(MatMult(A, rod.u, rod.v));
  PetscCall(Expect("A product", rod.v, 1));
  PetscCall(CeedGenOperatorApply(rod.sum, rod.u, rod.v));
  PetscCall(Expect("An application", rod.v, 1));
  PetscCall(PetscMallocGetCurrentUsage(&own));
  *bytes = (own - before) / materials;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Growth(const void *unused)
{
  PetscLogDouble few, many;

  PetscFunctionBeginUser;
  PetscCall(MeasureBytes(1, &few)); /* what is made only once */
  PetscCall(MeasureBytes(50, &few));
  PetscCall(MeasureBytes(400, &many));
  EXPECT(few > 0 && many < 1.02 * few, "Each of 50 materials takes %.0f bytes, and each of 400 takes %.0f", few, many);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The back end's call number `countdown` fails. */
static Backend  sound;
static PetscInt countdown, lent, buffers;

#define FAILING(name, parameters, ...) \
  static PetscErrorCode Failing_##name parameters \
  { \
    return --countdown ? sound.name(__VA_ARGS__) : PETSC_ERR_GPU; \
  }
FAILING(zero, (void *memory, size_t bytes), memory, bytes)
FAILING(upload, (void *to, const void *from, size_t bytes), to, from, bytes)
FAILING(download, (void *to, const void *from, size_t bytes), to, from, bytes)
FAILING(copy, (void *to, const void *from, size_t bytes), to, from, bytes)
FAILING(compile, (const char entry[], const char source[], Kernel *kernel), entry, source, kernel)
FAILING(launch, (Kernel kernel, Grid grid, const void *arguments, PetscLogDouble flops), kernel, grid, arguments, flops)

static PetscErrorCode Allocate(size_t bytes, void **memory)
{
  const PetscErrorCode code = --countdown ? sound.allocate(bytes, memory) : PETSC_ERR_GPU_RESOURCE;

  buffers += !code && *memory;
  return code;
}

static PetscErrorCode Deallocate(void *memory)
{
  buffers -= memory != NULL;
  return sound.deallocate(memory);
}

static PetscErrorCode Lend(Vec vec, PetscScalar **array)
{
  *array = *(PetscScalar **)vec->data, lent++;
  return PETSC_SUCCESS;
}

static PetscErrorCode TakeBack(Vec vec, PetscScalar **array)
{
  lent--;
  return PETSC_SUCCESS;
}

static PetscErrorCode CreateCounted(PetscInt size, Vec *vec)
{
  double *array;

  PetscFunctionBeginUser;
  PetscCall(AllocateForCase(size, &array));
  PetscCall(Wrap(size, array, vec));
  PetscCall(VecSet(*vec, 1));
  (*vec)->petscnative       = PETSC_FALSE;
  (*vec)->ops->getarray     = Lend;
  (*vec)->ops->restorearray = TakeBack;
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum { APPLY, UPDATE, PRODUCT, DIAGONAL, ASSEMBLY, NUM_JOBS } Job;

/* MatMult() itself would keep its lock on u. */
static PetscErrorCode Perform(Job job, const Rod *rod, Mat A, Mat aij)
{
  if (job == APPLY) return CeedGenOperatorApply(rod->sum, rod->u, rod->v);
  if (job == PRODUCT) return A->ops->mult(A, rod->u, rod->v);
  if (job == DIAGONAL) return MatGetDiagonal(A, rod->v);
  return CeedGenOperatorUpdateMat(rod->sum, job == UPDATE ? A : aij);
}

/* Only the last rank fails, and only a product does not tell the others. */
static PetscErrorCode FailOnce(CeedGenFunction function, Job job, PetscInt call, PetscBool *failed)
{
  const char *const  events[] = {"CeedGenJacobian", "CeedGenAssemble"};
  const char        *message;
  PetscEventPerfInfo info;
  PetscErrorCode     code;
  Rod                rod;
  Mat                A, aij;

  PetscFunctionBeginUser;
  PetscCall(CreateRod(2, function, &rod));
  PetscCall(CreateCounted(rod.nodes, &rod.u));
  PetscCall(CreateCounted(rod.nodes, &rod.v));
  PetscCall(
      MatCreateAIJ(PETSC_COMM_WORLD, rod.nodes, rod.nodes, PETSC_DETERMINE, PETSC_DETERMINE, 0, NULL, 0, NULL, &aij));
  PetscCall(DestroyAfterCase(aij));
  A = NULL;
  if (job != APPLY) PetscCall(CreateCaseMat(rod.sum, &A));
  PetscCall(TestCatchBegin());
  countdown = PetscGlobalRank == PetscGlobalSize - 1 ? call : 0;
  code      = Perform(job, &rod, A, aij);
  *failed = countdown <= 0 && PetscGlobalRank == PetscGlobalSize - 1, countdown = 0;
  PetscCall(TestCatchEnd(&message));
  EXPECT(code || !*failed, "Job %d has not reported call %" PetscInt_FMT, job, call);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, failed, 1, MPI_C_BOOL, MPI_LOR, PETSC_COMM_WORLD));
  EXPECT(job == PRODUCT || !!code == *failed, "Job %d, call %" PetscInt_FMT ": \"%s\"", job, call, message);
  EXPECT(!lent, "Job %d, call %" PetscInt_FMT ": a Vec is still lent", job, call);
  for (int k = 0; k < LENGTH(events); k++) {
    PetscCall(TestGetEvent(events[k], &info));
    EXPECT(!info.depth, "Job %d, call %" PetscInt_FMT ": %s is still open", job, call, events[k]);
  }
  PetscCall(Perform(job, &rod, A, aij));
  if (job == UPDATE || job == ASSEMBLY) PetscCall(MatMult(job == UPDATE ? A : aij, rod.u, rod.v));
  PetscCall(CreateVecFromArray(rod.nodes, *(double **)rod.v->data, &rod.v));
  PetscCall(Expect("After a failure", rod.v, job == DIAGONAL ? 2.0 / 3 : 1));
  PetscCall(EndCase());
  EXPECT(!buffers, "Job %d, call %" PetscInt_FMT ": memory of the back end is lost", job, call);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Failures(const void *unused)
{
  char            name[16] = "cpu";
  const Backend  *found;
  CeedGenFunction function;

  PetscFunctionBeginUser;
  PetscCall(CreateFunction(&function));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_ceedgen_backend", name, sizeof name, NULL));
  PetscCall((strcmp(name, "cuda") ? BackendGetCPU : BackendGetCUDA)(&found, NULL));
  Backend *backend = (Backend *)found;

  sound             = *backend;
  backend->allocate = Allocate, backend->deallocate = Deallocate;
  backend->zero = Failing_zero, backend->copy = Failing_copy;
  backend->upload = Failing_upload, backend->download = Failing_download;
  backend->compile = Failing_compile, backend->launch = Failing_launch;
  for (int job = 0; job < NUM_JOBS; job++) {
    PetscBool failed = PETSC_TRUE;
    PetscInt  call   = 0;

    while (failed) PetscCall(FailOnce(function, (Job)job, ++call, &failed));
    EXPECT(call > 3, "Job %d makes only %" PetscInt_FMT " calls", job, call - 1);
  }
  *backend = sound;
  PetscCall(CeedGenFunctionDestroy(&function));
  PetscCall(PetscOptionsClearValue(NULL, "-malloc_dump")); /* as in PETSc, an error may lose an array on the host */
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const TestCase cases[] = {{"linear", Laws, laws},
                            {"nonlinear", Laws},
                            {"shared_arrays", SharedArrays},
                            {"growth", Growth},
                            {"failures", Failures}};

  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
