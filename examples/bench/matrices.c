/* Products and diagonals of PETSc Mats: ceedgen, its variants, and AIJ. */
#include "bench.h"
#include <petscsnes.h>

typedef struct {
  const Settings *settings;
  Problem        *problem;
  char            code[256];
  DM              dm;
  Mat             A;
  double          first_jacobian, second_jacobian, seconds;
  PetscBool       failed;
} Entrant;

static PetscErrorCode Product(void *context)
{
  Entrant *entrant = context;

  return MatMult(entrant->A, entrant->problem->x, entrant->problem->y);
}

static PetscErrorCode Diagonal(void *context)
{
  Entrant *entrant = context;

  return MatGetDiagonal(entrant->A, entrant->problem->y);
}

static Action *ActionOf(const Entrant *entrant)
{
  return entrant->problem->kind->operation == TIME_DIAGONAL ? Diagonal : Product;
}

/* The first call compiles the kernel, and its result is the one that is checked. */
static PetscErrorCode WarmUp(Entrant *entrant)
{
  PetscFunctionBeginUser;
  PetscCall(VecSet(entrant->problem->y, 1e30));
  PetscCall(ActionOf(entrant)(entrant));
  PetscCall(ProblemCheck(entrant->problem, entrant->code));
  if (ActionOf(entrant) != Product) PetscCall(Product(entrant));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeJacobian(Entrant *entrant, double *seconds)
{
  double start, end;

  PetscFunctionBeginUser;
  PetscCall(Clock(entrant->settings, &start));
  PetscCall(CeedGenComputeJacobianFEM(entrant->dm, entrant->problem->state, entrant->A, entrant->A, NULL));
  PetscCall(Clock(entrant->settings, &end));
  *seconds = end - start;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpCeedGen(Entrant *entrant)
{
  PetscFunctionBeginUser;
  PetscCall(ProblemCloneDM(entrant->problem, &entrant->dm));
  PetscCall(ProblemCreateMatrix(entrant->dm, MATCEEDGEN, &entrant->A));
  PetscCall(MatCeedGenSetStrict(entrant->A, PETSC_TRUE));
  PetscCall(TimeJacobian(entrant, &entrant->first_jacobian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TearDown(Entrant *entrant)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&entrant->A));
  PetscCall(DMDestroy(&entrant->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpVariant(void *context)
{
  PetscFunctionBeginUser;
  PetscCall(SetUpCeedGen(context));
  PetscCall(WarmUp(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Measure(void *context)
{
  Entrant *entrant = context;

  return TimeBest(entrant->settings, ActionOf(entrant), entrant, &entrant->seconds);
}

static PetscErrorCode Report(Entrant *entrant, double ours)
{
  const Problem *problem = entrant->problem;
  MatInfo        info;
  double         product;
  char           second[64] = "", diagonal[64] = "", remark[256];

  PetscFunctionBeginUser;
  PetscCall(MatGetInfo(entrant->A, MAT_LOCAL, &info));
  if (info.memory <= 0) info.memory = info.nz_allocated * (sizeof(PetscScalar) + sizeof(PetscInt)); /* AIJ gives none */
  if (entrant->second_jacobian > 0)
    PetscCall(PetscSNPrintf(second, sizeof(second), ", then %.3f s", entrant->second_jacobian));
  if (ActionOf(entrant) != Product) {
    PetscCall(TimeBest(entrant->settings, Product, entrant, &product));
    PetscCall(PetscSNPrintf(diagonal, sizeof(diagonal), "%.2f products, ", entrant->seconds / product));
  }
  PetscCall(PetscSNPrintf(remark, sizeof(remark), "(%s%.1f bytes a DoF, Jacobian %.3f s%s)", diagonal,
                          info.memory / problem->dofs, entrant->first_jacobian, second));
  PetscCall(Record(entrant->settings, problem, problem->kind->name, entrant->code, entrant->seconds, ours, remark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReportFailure(MPI_Comm comm, int line, const char function[], const char file[],
                                    PetscErrorCode status, PetscErrorType type, const char message[], void *context)
{
  const Entrant *entrant = context;

  if (type == PETSC_ERROR_INITIAL) (void)printf("  %s FAILED in %s(): %s\n", entrant->code, function, message);
  return status;
}

/* An error in a variant ends that variant only. */
static PetscErrorCode Attempt(Action *step, Entrant *variant)
{
  PetscFunctionBeginUser;
  if (variant->failed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscPushErrorHandler(ReportFailure, variant));
  variant->failed = step(variant) != PETSC_SUCCESS;
  PetscCall(PetscPopErrorHandler());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All set-up comes first, so that concurrent benchmarks do theirs side by side and queue for the lock only then. */
PetscErrorCode BenchCeedGen(const Settings *settings, Problem *problem, double *seconds)
{
  Entrant plain = {.settings = settings, .problem = problem, .code = "ceedgen"}, variants[MAX_LIST];

  PetscFunctionBeginUser;
  PetscCall(SetUpCeedGen(&plain));
  PetscCall(TimeJacobian(&plain, &plain.second_jacobian));
  PetscCall(WarmUp(&plain));
  for (PetscInt i = 0; i < settings->variants.count; i++) {
    Override override;

    variants[i] = (Entrant){.settings = settings, .problem = problem};
    PetscCall(PetscSNPrintf(variants[i].code, sizeof(variants[i].code), "ceedgen[%s]", settings->variants.items[i]));
    PetscCall(OverrideBegin(settings->variants.items[i], &override));
    PetscCall(Attempt(SetUpVariant, &variants[i]));
    PetscCall(OverrideEnd(&override));
  }

  PetscCall(Measure(&plain));
  PetscCall(Report(&plain, 0));
  PetscCall(TearDown(&plain));
  for (PetscInt i = 0; i < settings->variants.count; i++) {
    PetscCall(Attempt(Measure, &variants[i]));
    if (!variants[i].failed) PetscCall(Report(&variants[i], plain.seconds));
    PetscCall(TearDown(&variants[i]));
  }
  *seconds = plain.seconds;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BenchAIJ(const Settings *settings, Problem *problem, double ours)
{
  Entrant aij = {.settings = settings, .problem = problem, .code = "aij"};
  double  start, end;

  PetscFunctionBeginUser;
  PetscCall(ProblemCloneDM(problem, &aij.dm));
  PetscCall(ProblemCreateMatrix(aij.dm, AIJType(settings), &aij.A));
  PetscCall(Clock(settings, &start));
  PetscCall(DMPlexSNESComputeJacobianFEM(aij.dm, problem->state, aij.A, aij.A, NULL));
  PetscCall(Clock(settings, &end));
  aij.first_jacobian = end - start;
  PetscCall(WarmUp(&aij));
  PetscCall(Measure(&aij));
  PetscCall(Report(&aij, ours));
  PetscCall(TearDown(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}
