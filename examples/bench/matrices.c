/* Products, diagonals and refills of PETSc Mats: ceedgen's by either route, their variants, and AIJ. */
#include "bench.h"
#include <petscsnes.h>

typedef struct Entrant Entrant;
typedef PetscErrorCode SetUp(Entrant *entrant); /* makes A */

struct Entrant {
  const Settings *settings;
  Problem        *problem;
  SetUp          *set_up;
  char            code[256];
  DM              dm;
  Parts           parts;
  Mat             A;
  double          first_jacobian, second_jacobian, seconds;
};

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

static PetscErrorCode Refill(void *context)
{
  Entrant *entrant = context;

  return CeedGenOperatorUpdateMat(entrant->parts.op, entrant->A);
}

static Action *ActionOf(const Entrant *entrant)
{
  static Action *const actions[] = {[TIME_PRODUCT] = Product, [TIME_DIAGONAL] = Diagonal, [TIME_REFILL] = Refill};

  return actions[entrant->problem->kind->operation];
}

/* The first call compiles the kernel, and its result is the one that is checked. */
static PetscErrorCode WarmUp(Entrant *entrant)
{
  PetscFunctionBeginUser;
  PetscCall(VecSet(entrant->problem->y, 1e30));
  if (ActionOf(entrant) == Refill) PetscCall(MatZeroEntries(entrant->A));
  PetscCall(ActionOf(entrant)(entrant));
  if (ActionOf(entrant) == Refill) PetscCall(Product(entrant));
  PetscCall(ProblemCheck(entrant->problem, entrant->code));
  if (ActionOf(entrant) == Diagonal) PetscCall(Product(entrant));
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

static PetscErrorCode SetUpWeakForm(Entrant *entrant)
{
  PetscFunctionBeginUser;
  PetscCall(ProblemCloneDM(entrant->problem, &entrant->dm));
  PetscCall(ProblemCreateMatrix(entrant->dm, MATCEEDGEN, &entrant->A));
  PetscCall(MatCeedGenSetStrict(entrant->A, PETSC_TRUE));
  PetscCall(TimeJacobian(entrant, &entrant->first_jacobian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpSteps(Entrant *entrant, PetscBool physical)
{
  double start, end;

  PetscFunctionBeginUser;
  PetscCall(Clock(entrant->settings, &start));
  PetscCall(StepsCreateMat(entrant->settings, entrant->problem, physical, &entrant->parts, &entrant->A));
  PetscCall(Clock(entrant->settings, &end));
  entrant->first_jacobian = end - start;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpPhysical(Entrant *entrant)
{
  return SetUpSteps(entrant, PETSC_TRUE);
}

static PetscErrorCode SetUpStored(Entrant *entrant)
{
  return SetUpSteps(entrant, PETSC_FALSE);
}

static PetscErrorCode SetUpAIJ(Entrant *entrant)
{
  double start, end;

  PetscFunctionBeginUser;
  PetscCall(ProblemCloneDM(entrant->problem, &entrant->dm));
  PetscCall(ProblemCreateMatrix(entrant->dm, AIJType(entrant->settings), &entrant->A));
  PetscCall(Clock(entrant->settings, &start));
  PetscCall(DMPlexSNESComputeJacobianFEM(entrant->dm, entrant->problem->state, entrant->A, entrant->A, NULL));
  PetscCall(Clock(entrant->settings, &end));
  entrant->first_jacobian = end - start;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpConverted(Entrant *entrant)
{
  PetscFunctionBeginUser;
  PetscCall(SetUpWeakForm(entrant));
  PetscCall(MatConvert(entrant->A, AIJType(entrant->settings), MAT_INPLACE_MATRIX, &entrant->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TearDown(Entrant *entrant)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&entrant->A));
  PetscCall(PartsClear(&entrant->parts));
  PetscCall(DMDestroy(&entrant->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The same code's product with as many points, spread evenly over the cells. */
static PetscErrorCode TimeUniform(const Entrant *entrant, double *seconds)
{
  Problem problem = *entrant->problem;
  Entrant uniform = {entrant->settings, &problem, entrant->set_up};

  PetscFunctionBeginUser;
  PetscCall(CloudCreate(problem.space, CLOUD_UNIFORM, &problem.cloud));
  PetscCall(uniform.set_up(&uniform));
  PetscCall(Product(&uniform));
  PetscCall(TimeBest(uniform.settings, Product, &uniform, PETSC_MAX_REAL, seconds));
  PetscCall(TearDown(&uniform));
  PetscCall(CloudClear(&problem.cloud));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(Entrant *entrant)
{
  const Problem *problem = entrant->problem;
  MatInfo        info;
  double         product;
  char           second[64] = "", ratio[64] = "", remark[256];

  PetscFunctionBeginUser;
  PetscCall(MatGetInfo(entrant->A, MAT_LOCAL, &info));
  if (info.memory <= 0) info.memory = info.nz_allocated * (sizeof(PetscScalar) + sizeof(PetscInt)); /* AIJ gives none */
  if (entrant->second_jacobian > 0)
    PetscCall(PetscSNPrintf(second, sizeof(second), ", then %.3f s", entrant->second_jacobian));
  if (ActionOf(entrant) == Diagonal) {
    PetscCall(TimeBest(entrant->settings, Product, entrant, PETSC_MAX_REAL, &product));
    PetscCall(PetscSNPrintf(ratio, sizeof(ratio), "%.2f products, ", entrant->seconds / product));
  } else if (problem->kind->cloud == CLOUD_CLUSTERED) {
    PetscCall(TimeUniform(entrant, &product));
    PetscCall(PetscSNPrintf(ratio, sizeof(ratio), "%.2f x the uniform cloud's time, ", entrant->seconds / product));
  }
  PetscCall(PetscSNPrintf(remark, sizeof(remark), "(%s%.1f bytes a DoF, Jacobian %.3f s%s)", ratio,
                          info.memory / problem->dofs, entrant->first_jacobian, second));
  PetscCall(
      Record(entrant->settings, problem, problem->kind->name, entrant->code, entrant->seconds, problem->ours, remark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(Entrant *entrant, PetscBool repeat_jacobian)
{
  PetscFunctionBeginUser;
  PetscCall(entrant->set_up(entrant));
  if (repeat_jacobian) PetscCall(TimeJacobian(entrant, &entrant->second_jacobian));
  PetscCall(WarmUp(entrant));
  PetscCall(TimeBest(entrant->settings, ActionOf(entrant), entrant, PETSC_MAX_REAL, &entrant->seconds));
  PetscCall(Report(entrant));
  PetscCall(TearDown(entrant));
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
static PetscErrorCode RunVariants(const Entrant *plain)
{
  const Words *variants = &plain->settings->variants;

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < variants->count; i++) {
    Entrant   variant = {plain->settings, plain->problem, plain->set_up};
    Override  override;
    PetscBool failed;

    PetscCall(PetscSNPrintf(variant.code, sizeof(variant.code), "%s[%s]", plain->code, variants->items[i]));
    PetscCall(OverrideBegin(variants->items[i], &override));
    PetscCall(PetscPushErrorHandler(ReportFailure, &variant));
    failed = Run(&variant, PETSC_FALSE) != PETSC_SUCCESS;
    PetscCall(PetscPopErrorHandler());
    if (failed) PetscCall(TearDown(&variant));
    PetscCall(OverrideEnd(&override));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BenchCeedGen(const Settings *settings, Problem *problem)
{
  const PetscBool weak_form = !UsesAPI(problem->kind);
  Entrant         plain     = {settings, problem, weak_form ? SetUpWeakForm : SetUpPhysical, "ceedgen"};

  PetscFunctionBeginUser;
  PetscCall(Run(&plain, weak_form));
  problem->ours = plain.seconds;
  if (problem->kind->cloud == CLOUD_CLUSTERED) {
    double seconds;

    PetscCall(TimeSetPoints(settings, problem, &seconds));
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "  CeedGenDomainSetPoints() from positions in space: %.1f ns a point\n",
                          1e9 * seconds));
  }
  PetscCall(RunVariants(&plain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BenchStored(const Settings *settings, Problem *problem)
{
  Entrant plain = {settings, problem, SetUpStored, "ceedgen-stored"};

  PetscFunctionBeginUser;
  PetscCall(Run(&plain, PETSC_FALSE));
  PetscCall(RunVariants(&plain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BenchAIJ(const Settings *settings, Problem *problem)
{
  const PetscBool quick = PETScAssembles(settings, problem->kind, problem->degree, problem->space->n);
  Entrant         aij   = {settings, problem, quick ? SetUpAIJ : SetUpConverted, "aij"};

  return Run(&aij, PETSC_FALSE);
}
