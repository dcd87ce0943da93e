/* Boundary values and their rates against PETSc's projection, on two copies of one DM. A function that counts its calls
   stays on the host. */
// run: spaces-and-shapes 1 cpu,gpu -cases quads,triangles,elastic,tets,surface,stokes,one_across,materials,rt,rotated
// run: on-the-host 1 cpu,gpu -cases quads,elastic,surface,stokes,one_across,materials,rt,rotated -counts
// run: empty-rank-and-overlap 3 cpu,emulator*,gpu -cases empty_rank,overlap,hexes
// run: periodic 2 cpu -cases quads -periodic 1 -layout grid -cells 4,3
// run: other-cells 1 cpu -cases segments,curve,prisms,curved,stokes_3d,zbox
// run: reads-solution 2 cpu -cases quads -reads_solution -counts
#include "plugin/boundary.h"
#include "support/compare.h"

enum { CONDITIONS = 3 };

typedef struct {
  PetscReal phase;
  PetscInt  calls;
  PetscBool counts;
} Context;

typedef struct {
  DM      dm;
  Context contexts[CONDITIONS];
} Copy;

static PetscErrorCode Value(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt n, PetscScalar u[], void *context)
{
  Context  *own   = context;
  PetscReal phase = own->phase + t;

  for (PetscInt d = 0; d < dim; d++) phase += (1 + 0.6 * d) * x[d];
  for (PetscInt c = 0; c < n; c++) u[c] = PetscSinReal(phase + c);
  if (own->counts) own->calls++;
  return PETSC_SUCCESS;
}

static PetscErrorCode Rate(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt n, PetscScalar u[], void *context)
{
  return Value(dim, t + PETSC_PI / 2, x, n, u, context);
}

static void FromSolution(PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscInt Nf, PETSC_UNUSED PetscInt NfAux,
                         const PetscInt uOff[], PETSC_UNUSED const PetscInt uOff_x[], const PetscScalar u[],
                         PETSC_UNUSED const PetscScalar u_t[], PETSC_UNUSED const PetscScalar u_x[],
                         PETSC_UNUSED const PetscInt aOff[], PETSC_UNUSED const PetscInt aOff_x[],
                         PETSC_UNUSED const PetscScalar a[], PETSC_UNUSED const PetscScalar a_t[],
                         PETSC_UNUSED const PetscScalar a_x[], PetscReal t, const PetscReal x[],
                         PETSC_UNUSED PetscInt count, PETSC_UNUSED const PetscScalar constants[], PetscScalar f[])
{
  for (PetscInt c = 0; c < uOff[1]; c++) f[c] = 0.5 * u[c] + x[0] + t;
}

/* The bottom and the top have all components fixed, the top without a rate. The walls meet both, and the last
   condition, which also covers the bottom again, fixes the last component of the last field that can have one. */
static PetscErrorCode CopyCreate(const TestProblem *problem, PetscBool reads_solution, Copy *copy)
{
  const PetscInt bottom = TEST_BOTTOM, top = TEST_TOP, rest[] = {TEST_WALLS, TEST_BOTTOM};
  const PetscInt field = problem->space[problem->fields - 1] == TEST_LAGRANGE ? problem->fields - 1 : 0;
  const PetscInt last  = problem->components[field] - 1;
  DMLabel        sides;

  PetscFunctionBeginUser;
  for (int k = 0; k < CONDITIONS; k++) copy->contexts[k] = (Context){0.8 * k, 0};
  PetscCall(TestMeshCreate(problem, &copy->dm));
  PetscCall(TestSpacesCreate(problem, copy->dm));
  PetscCall(DMGetLabel(copy->dm, "sides", &sides));
  PetscCall(DMAddBoundary(copy->dm, DM_BC_ESSENTIAL, "bottom", sides, 1, &bottom, 0, 0, NULL, (PetscVoidFn *)Value,
                          (PetscVoidFn *)Rate, &copy->contexts[0], NULL));
  PetscCall(DMAddBoundary(copy->dm, reads_solution ? DM_BC_ESSENTIAL_FIELD : DM_BC_ESSENTIAL, "top", sides, 1, &top, 0,
                          0, NULL, reads_solution ? (PetscVoidFn *)FromSolution : (PetscVoidFn *)Value, NULL,
                          &copy->contexts[1], NULL));
  PetscCall(DMAddBoundary(copy->dm, DM_BC_ESSENTIAL, "rest", sides, 2, rest, field, last ? 1 : 0, last ? &last : NULL,
                          (PetscVoidFn *)Value, (PetscVoidFn *)Rate, &copy->contexts[2], NULL));
  if (problem->rotated) PetscCall(DMPlexCreateBasisRotation(copy->dm, 0.4, 0.9, -0.3));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Entries that no condition sets must keep their values. */
static PetscErrorCode Compare(const char *what, Copy copies[2], PetscReal time)
{
  PetscFunctionBeginUser;
  for (int rates = 0; rates < 2; rates++) {
    Vec local[2];

    for (int k = 0; k < 2; k++) {
      PetscCall(DMCreateLocalVector(copies[k].dm, &local[k]));
      PetscCall(TestRandomFill(&(TestRandom){1}, local[k]));
      if (rates)
        PetscCall(DMPlexInsertTimeDerivativeBoundaryValues(copies[k].dm, PETSC_TRUE, local[k], time, NULL, NULL, NULL));
      else PetscCall(DMPlexInsertBoundaryValues(copies[k].dm, PETSC_TRUE, local[k], time, NULL, NULL, NULL));
    }
    PetscCall(TestCompareVecs(what, local[0], local[1], 0));
    for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&local[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A projection visits all nodes of the cells at the boundary, and a replay only those that it sets. */
static PetscErrorCode CheckCalls(const Copy copies[2], PetscBool replayed)
{
  PetscInt calls[2] = {copies[0].contexts[0].calls, copies[1].contexts[0].calls};

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, calls, 2, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  PetscCheck(calls[0] && (calls[0] < calls[1]) == replayed, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "The function was called %" PetscInt_FMT " times, against PETSc's %" PetscInt_FMT
             ", and a %s was expected",
             calls[0], calls[1], replayed ? "replay" : "projection");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const TestProblem *problem)
{
  PetscBool reads_solution = PETSC_FALSE, counts = PETSC_FALSE;
  PetscInt  sweeps;
  Copy      copies[2]; /* ours, PETSc's */
  Vec       local;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-reads_solution", &reads_solution, NULL));
  for (int k = 0; k < 2; k++) PetscCall(CopyCreate(problem, reads_solution, &copies[k]));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-counts", &counts, NULL));
  for (int k = 0; k < 2 * CONDITIONS; k++) copies[k % 2].contexts[k / 2].counts = counts;
  PetscCall(TestCountEvent("CeedGenHost", &sweeps));
  PetscCall(ReplaceBoundaryValues(copies[0].dm));
  PetscCall(Compare("Boundary values", copies, 0.2));
  for (int k = 0; k < 2; k++) copies[k].contexts[2].phase = -1;
  PetscCall(Compare("At another time, with another context", copies, 0.9));
  for (int k = 0; k < 2; k++) PetscCall(TestMeshWarp(problem, copies[k].dm));
  PetscCall(Compare("On the moved mesh", copies, 0.9));
  PetscCall(TestCountSince("CeedGenHost", &sweeps));
  EXPECT(counts || !sweeps, "The functions ran on the host");
  if (counts) PetscCall(CheckCalls(copies, !reads_solution && !problem->rotated && problem->space[0] == TEST_LAGRANGE));
  PetscCall(DMCreateLocalVector(copies[0].dm, &local));
  if (!PetscGlobalRank && !problem->rotated) /* the call is not collective */
    PetscCall(DMPlexInsertBoundaryValues(copies[0].dm, PETSC_TRUE, local, 0, NULL, NULL, NULL));
  PetscCall(VecDestroy(&local));
  for (int k = 0; k < 2; k++) PetscCall(DMDestroy(&copies[k].dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
