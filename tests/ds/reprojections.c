/* A second projection, after the program has changed something in place. A cubic is projected exactly. */
// run: all 1 cpu,gpu
#include "support/callbacks.h"
#include "support/compare.h"
#include "support/diffusion.h"

static int calls;

static PetscErrorCode Cubic(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt n, PetscScalar u[], void *context)
{
  u[0] = x[0] * x[0] * x[0] + 2 * x[1] * x[1] * x[0];
  return PETSC_SUCCESS;
}

static PetscErrorCode Counted(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt n, PetscScalar u[],
                              void *context)
{
  u[0] = x[0] > 0.55 ? ++calls : x[0];
  return PETSC_SUCCESS;
}

static void Copy(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  out[0] = u[0];
}

static PetscErrorCode SetDegree(DM dm, PetscInt degree)
{
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, degree, PETSC_DETERMINE, &fe));
  PetscCall(DMSetField(dm, 0, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMClearDS(dm));
  PetscCall(DMCreateDS(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Project(DM dm, PetscSimplePointFn *function, Vec *local)
{
  PetscFunctionBeginUser;
  PetscCall(DMCreateLocalVector(dm, local));
  PetscCall(DMProjectFunctionLocal(dm, 0, &function, NULL, INSERT_ALL_VALUES, *local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc measures the error. */
static PetscErrorCode CheckExact(DM dm)
{
  PetscReal error;
  Vec       local;

  PetscFunctionBeginUser;
  PetscCall(Project(dm, Cubic, &local));
  PetscCall(DMPlexComputeL2DiffLocal(dm, 0, (PetscSimplePointFn *[]){Cubic}, NULL, local, &error));
  EXPECT(error < 1e-13, "The error is %g", (double)error);
  PetscCall(VecDestroy(&local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TurnedEdges(DM dm)
{
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetDepthStratum(dm, 1, &start, &end));
  for (PetscInt edge = start; edge < end; edge += 2) PetscCall(DMPlexOrientPoint(dm, edge, -1));
  PetscCall(CheckExact(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefilledSection(DM dm)
{
  PetscSection own, other;
  DM           clone;

  PetscFunctionBeginUser;
  PetscCall(DMGetLocalSection(dm, &own));
  PetscCall(PetscObjectReference((PetscObject)own));
  PetscCall(DMClone(dm, &clone));
  PetscCall(SetDegree(clone, 4));
  PetscCall(DMGetLocalSection(clone, &other));
  PetscCall(PetscSectionCopy(other, own));
  PetscCall(SetDegree(dm, 4));
  PetscCall(DMSetLocalSection(dm, own));
  PetscCall(CheckExact(dm));
  PetscCall(PetscSectionDestroy(&own));
  PetscCall(DMDestroy(&clone));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Even a small one is right, which PETSc's is not. */
static PetscErrorCode PermutedClosure(DM dm)
{
  Vec from, to;

  PetscFunctionBeginUser;
  PetscCall(Project(dm, Cubic, &from));
  PetscCall(DMPlexSetClosurePermutationTensor(dm, PETSC_DETERMINE, NULL));
  PetscCall(PetscOptionsSetValue(NULL, "-ceedgen_project", "auto"));
  PetscCall(DMCreateLocalVector(dm, &to));
  PetscCall(DMProjectFieldLocal(dm, 0, from, (PetscPointFn *[]){Copy}, INSERT_ALL_VALUES, to));
  PetscCall(TestCompareVecs("The copy", to, from, 0));
  PetscCall(VecDestroy(&from));
  PetscCall(VecDestroy(&to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Neither the checks nor the kernel add a call. */
static PetscErrorCode SideEffect(DM dm)
{
  Vec results[2];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    calls = 0;
    PetscCall(PetscOptionsSetValue(NULL, "-ceedgen_project", k ? "petsc" : "kernels"));
    PetscCall(Project(dm, Counted, &results[k]));
  }
  PetscCall(TestCompareVecs("The counts", results[0], results[1], 0));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&results[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const char *name;
  PetscErrorCode (*check)(DM);
} Case;

static PetscErrorCode Run(const void *row)
{
  PetscOptions options;
  DM           dm;

  PetscFunctionBeginUser;
  PetscCall(TestPushOptions("-mat_type ceedgen", "-ceedgen_project kernels", &options));
  PetscCall(TestCreateDiffusion(&dm));
  PetscCall(SetDegree(dm, 3));
  PetscCall(CheckExact(dm));
  PetscCall(((const Case *)row)->check(dm));
  PetscCall(DMDestroy(&dm));
  PetscCall(TestPopOptions(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const Case cases[] = {{"turned_edges", TurnedEdges},
                               {"refilled_section", RefilledSection},
                               {"permuted_closure", PermutedClosure},
                               {"side_effect", SideEffect}};

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), Run));
  return PetscFinalize();
}
