/* Projections, L2 errors and integrals against PETSc's own routines. */
// run: quadrilaterals 2 cpu,emulator*,gpu -cases quads
// run: fields-and-conditions 1 cpu,gpu -cases stokes
// run: triangles-and-empty-rank 3 cpu,gpu -cases triangles,empty_rank
// run: tensor-cells 2 cpu*,gpu -cases segments,hexes,curved,few_points,lobatto,lopsided,uneven
// run: periodic-and-overlap 2 cpu*,gpu -cases periodic,one_across,overlap -any_route
// run: other-cells 2 cpu*,gpu -cases tets,prisms,facets
// run: other-spaces 1 cpu*,gpu -cases scaled,rt,bdm,rotated,materials,nedelec,hanging -any_route
#include "support/callbacks.h"
#include "support/compare.h"

static PetscErrorCode Wave(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt n, PetscScalar u[], void *context)
{
  for (PetscInt c = 0; c < n; c++) {
    u[c] = *(PetscReal *)context + t + c;
    for (PetscInt d = 0; d < dim; d++) u[c] += PetscSinReal(2 * PETSC_PI * x[d] + c + d);
  }
  return PETSC_SUCCESS;
}

static PetscErrorCode Slope(PetscInt dim, PetscReal t, const PetscReal x[], const PetscReal direction[], PetscInt n,
                            PetscScalar u[], void *context)
{
  for (PetscInt c = 0; c < n; c++) u[c] = *(PetscReal *)context * direction[0] + t * x[dim - 1] + c;
  return PETSC_SUCCESS;
}

static PetscScalar Mix(POINT_STATE, const PetscReal x[])
{
  return u[uOff[Nf] - 1] * u[0] + 0.1 * u_x[uOff_x[Nf] - 1] + (NfAux ? a[0] : 0) + t + x[0];
}

#define MIX Mix(dim, Nf, NfAux, uOff, uOff_x, u, u_t, u_x, aOff, aOff_x, a, a_t, a_x, t, x)

static void Integrand(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  out[0] = MIX;
}

static void Flux(POINT_STATE, const PetscReal x[], const PetscReal normal[], POINT_RESULT)
{
  out[0] = u[0] * u[0] + u_x[0] * normal[0] + x[0];
}

static void OfFields(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  for (PetscInt c = 0; c < uOff[1]; c++) out[c] = (c + 1) * MIX;
}

static PetscReal           offsets[TEST_MAX_FIELDS];
static void               *contexts[] = {&offsets[0], &offsets[1], &offsets[2]};
static PetscSimplePointFn *waves[]    = {Wave, Wave, Wave};

/* Each writes into a local Vec that is full of other numbers. */
typedef PetscErrorCode Work(TestSystem *, Vec);

static PetscErrorCode ProjectAll(TestSystem *s, Vec result)
{
  return DMProjectFunctionLocal(s->dm, s->time, waves, contexts, INSERT_ALL_VALUES, result);
}

static PetscErrorCode ProjectFree(TestSystem *s, Vec result)
{
  return DMProjectFunctionLocal(s->dm, s->time, (PetscSimplePointFn *[]){Wave, NULL, NULL}, contexts, INSERT_VALUES,
                                result);
}

static PetscErrorCode ProjectAdding(TestSystem *s, Vec result)
{
  return DMProjectFunctionLocal(s->dm, s->time, waves, contexts, ADD_ALL_VALUES, result);
}

static PetscErrorCode ProjectOnLabel(TestSystem *s, Vec result)
{
  DMLabel sides;

  PetscFunctionBeginUser;
  PetscCall(DMGetLabel(s->dm, "sides", &sides));
  PetscCall(DMLabelDuplicate(sides, &sides));
  PetscCall(DMPlexLabelComplete(s->dm, sides));
  PetscCall(DMPlexLabelAddCells(s->dm, sides));
  PetscCall(DMProjectFunctionLabelLocal(s->dm, s->time, sides, 2, (PetscInt[]){TEST_BOTTOM, TEST_TOP}, 0, NULL, waves,
                                        contexts, INSERT_ALL_VALUES, result));
  PetscCall(DMLabelDestroy(&sides));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectFields(TestSystem *s, Vec result)
{
  return DMProjectFieldLocal(s->dm, s->time, s->u, (PetscPointFn *[]){OfFields, NULL, NULL}, INSERT_ALL_VALUES, result);
}

/* The numbers take the place of the result's entries. */
static PetscErrorCode Measure(TestSystem *s, Vec result, PetscErrorCode (*measure)(TestSystem *, Vec, PetscReal[]))
{
  PetscReal numbers[TEST_MAX_FIELDS] = {0};
  Vec       global;

  PetscFunctionBeginUser;
  PetscCall(DMGetGlobalVector(s->dm, &global));
  PetscCall(DMLocalToGlobal(s->dm, s->u, INSERT_VALUES, global));
  PetscCall(DMClearLocalVectors(s->dm)); /* no function sets their constrained entries */
  PetscCall(measure(s, global, numbers));
  PetscCall(DMRestoreGlobalVector(s->dm, &global));
  PetscCall(VecSet(result, numbers[0] + 2 * numbers[1] + 3 * numbers[2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define MEASURE(Name, call) \
  static PetscErrorCode Name##Of(TestSystem *s, Vec u, PetscReal numbers[]) \
  { \
    return call; \
  } \
  static PetscErrorCode Name(TestSystem *s, Vec result) \
  { \
    return Measure(s, result, Name##Of); \
  }

static DMLabel Sides(DM dm)
{
  DMLabel sides = NULL;

  (void)DMGetLabel(dm, "sides", &sides);
  return sides;
}

static PetscErrorCode (*slopes[])(PetscInt, PetscReal, const PetscReal[], const PetscReal[], PetscInt, PetscScalar[],
                                  void *) = {Slope, Slope, Slope};

MEASURE(Error, DMComputeL2Diff(s->dm, s->time, waves, contexts, u, numbers))
MEASURE(FieldErrors, DMComputeL2FieldDiff(s->dm, s->time, waves, contexts, u, numbers))
MEASURE(GradientError,
        DMComputeL2GradientDiff(s->dm, s->time, slopes, contexts, u, (PetscReal[]){0.3, -0.5, 0.8}, numbers))
MEASURE(Integral, CeedGenComputeIntegralFEM(s->dm, u, numbers, NULL))
MEASURE(TopIntegral, CeedGenComputeBdIntegral(s->dm, u, Sides(s->dm), 1, (PetscInt[]){TEST_TOP},
                                              (PetscBdPointFn *[]){Flux, NULL, NULL}, numbers, NULL))

/* PETSc's own integral over facets ignores how they are turned. Its residual does not, and the basis adds up to 1. */
static PetscErrorCode SumResidual(TestSystem *s, Vec u, PetscReal numbers[])
{
  const PetscInt top = TEST_TOP;
  PetscWeakForm  form;
  PetscInt       condition;
  DMLabel        hidden;
  DMField        coordinates;
  PetscDS        ds;
  Vec            local, residual;
  DM             dm;

  PetscFunctionBeginUser;
  PetscCall(DMClone(s->dm, &dm));
  PetscCall(DMCopyFields(s->dm, PETSC_DETERMINE, PETSC_DETERMINE, dm));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMAddBoundary(dm, DM_BC_NATURAL, "top", Sides(dm), 1, &top, 0, 0, NULL, NULL, NULL, NULL, &condition));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetBoundary(ds, condition, &form, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
  PetscCall(PetscWeakFormSetIndexBdResidual(form, Sides(dm), top, 0, 0, 0, Flux, 0, NULL));
  PetscCall(DMCreateLocalVector(s->dm, &local));
  PetscCall(DMCreateLocalVector(dm, &residual));
  PetscCall(DMGlobalToLocal(s->dm, u, INSERT_VALUES, local));
  PetscCall(DMGetCoordinateField(dm, &coordinates));
  PetscCall(TestHideOverlap(dm, &hidden));
  PetscCall(DMPlexSNESComputeResidualFEM(dm, local, residual, NULL));
  PetscCall(TestShowOverlap(dm, &hidden));
  PetscCall(VecSum(residual, numbers));
  PetscCall(VecDestroy(&residual));
  PetscCall(VecDestroy(&local));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

MEASURE(TopOracle, SumResidual(s, u, numbers))

/* PETSc's routine is the oracle only where it is sound. */
enum { ONE_REGION = 1, NODAL = 2, UNROTATED = 4, FLAT = 8 };

static const struct {
  const char *name, *event;
  Work       *work;
  int         needs;
  Work       *oracle; /* if not the same call */
} works[] = {
    {"A projection", "CeedGenProject", ProjectAll},
    {"A projection on the free unknowns of one field", "CeedGenProject", ProjectFree},
    {"A projection that adds", "CeedGenProject", ProjectAdding},
    {"A projection on a label", "CeedGenProject", ProjectOnLabel, ONE_REGION},
    {"A projection of fields", "CeedGenProject", ProjectFields, ONE_REGION | NODAL | UNROTATED},
    {"The L2 error", "CeedGenIntegral", Error, ONE_REGION},
    {"The L2 errors of the fields", "CeedGenIntegral", FieldErrors},
    {"The error of the gradient", "CeedGenIntegral", GradientError, ONE_REGION | NODAL | FLAT},
    {"An integral", "CeedGenIntegral", Integral, ONE_REGION},
    {"An integral over facets", "CeedGenIntegral", TopIntegral, ONE_REGION | NODAL | FLAT | UNROTATED, TopOracle},
};

static int Qualities(const TestProblem *p)
{
  return ONE_REGION * !p->regions + NODAL * (p->space[0] <= TEST_COMPLETE) + UNROTATED * !p->rotated +
         FLAT * (!p->embed && p->shape != TEST_PRISM);
}

static PetscErrorCode Compare(TestSystem *s, PetscInt w, const char choice[])
{
  PetscBool anyRoute;
  PetscInt  events;
  Vec       found, expected;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-any_route", &anyRoute));
  PetscCall(DMCreateLocalVector(s->dm, &found));
  PetscCall(DMCreateLocalVector(s->dm, &expected));
  PetscCall(TestRandomFill(&s->random, found));
  PetscCall(VecCopy(found, expected));
  PetscCall(TestCountEvent(works[w].event, &events));
  PetscCall(PetscOptionsSetValue(NULL, "-ceedgen_project", "petsc"));
  PetscCall((works[w].oracle ? works[w].oracle : works[w].work)(s, expected));
  PetscCall(TestCountSince(works[w].event, &events));
  EXPECT(!events, "%s was not left to PETSc", works[w].name);
  PetscCall(TestCountLaunches(&events));
  const PetscInt launches = events;

  PetscCall(PetscOptionsSetValue(NULL, "-ceedgen_project", choice));
  PetscCall(works[w].work(s, found));
  PetscCall(TestCountLaunches(&events));
  events -= launches;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &events, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  EXPECT(events || anyRoute || works[w].work == ProjectAdding || !strcmp(choice, "auto"), "%s ran no kernel",
         works[w].name);
  PetscCall(TestCompareVecs(works[w].name, found, expected, 1));
  PetscCall(VecDestroy(&found));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last round has other contexts, another time and another state. */
static PetscErrorCode Check(const TestProblem *problem)
{
  static const char *const choices[] = {"auto", "kernels", "kernels"};
  TestSystem               system;
  PetscDS                  ds;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(DMSetMatType(system.dm, MATCEEDGEN));
  PetscCall(DMGetDS(system.dm, &ds));
  PetscCall(PetscDSSetObjective(ds, 0, Integrand));
  for (int round = 0; round < LENGTH(choices); round++) {
    for (int f = 0; f < TEST_MAX_FIELDS; f++) offsets[f] = TestRandomReal(&system.random);
    system.time += 0.3;
    PetscCall(TestSystemRandomize(&system, system.u));
    for (PetscInt w = 0; w < LENGTH(works); w++)
      if (!(works[w].needs & ~Qualities(problem))) PetscCall(Compare(&system, w, choices[round]));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
