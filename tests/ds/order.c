/* Scattered cells are sorted by position, and curved ones kept apart. The matrix and the residual stay PETSc's. */
// run: triangles 1 cpu,emulator*,gpu -cases triangles -ceedgen_tune_cells 1
// run: scattered-partition 3 cpu*,emulator*,gpu -cases scattered,quadrilaterals -ceedgen_tune_cells 1
// run: solids 2 cpu*,emulator*,gpu -cases elastic,materials -ceedgen_tune_cells 1
#include "mat/shell.h"
#include "plex/order.h"
#include "support/compare.h"
#include "support/main.h"
#include <petscsnes.h>

typedef struct {
  const char *name, *problem;
} Case;

#define TRIANGLES "-geometry box -shape triangle -layout shuffled -cells 16,12 -degree 2 -form constant -terms 8 "

static const Case cases[] = {
    {"triangles", TRIANGLES "-constrained 1"},
    {"scattered", TRIANGLES "-partition scattered -boundary top"},
    {"quadrilaterals", "-geometry box -shape quadrilateral -layout shuffled -cells 20,16 -degree 3 -form nonlinear"},
    {"elastic", "-geometry box -shape tetrahedron -layout shuffled -cells 6,4,4 -degree 2 -components 3 -form elastic "
                "-terms 8 -constrained 7"},
    {"materials", TRIANGLES "-regions materials -auxiliary 1"},
};

/* Bends what lies beyond x = `from`, which must be a plane of the grid. */
static PetscErrorCode Bend(DM dm, PetscReal from)
{
  PetscScalar *x;
  PetscInt     size, embed;
  Vec          coordinates;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDim(dm, &embed));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &size));
  PetscCall(VecGetArray(coordinates, &x));
  for (PetscInt k = 0; k < size; k += embed) x[k + 1] += 0.3 * PetscSqr(PetscMax(x[k] - from, 0));
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscCall(DMSetCoordinatesLocal(dm, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The centres are those before the mesh is bent. */
static PetscReal PathLength(PetscInt count, const PetscInt cells[], PetscReal (*centers)[3])
{
  PetscReal length = 0;

  for (PetscInt k = 1; k < count; k++)
    for (int e = 0; e < 3; e++) length += PetscAbsReal(centers[cells[k]][e] - centers[cells[k - 1]][e]);
  return length;
}

/* Of this rank's cells, in a random order. */
static PetscErrorCode CheckOrder(TestSystem *s, const Backend *backend, PetscInt count, PetscReal (*centers)[3],
                                 PetscReal from)
{
  PetscInt  *cells, *ordered, numFirst, straight = 0;
  TestRandom random = {7};

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(count, &cells));
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt other = TestRandomBelow(&random, k + 1);

    cells[k]     = other < k ? cells[other] : k;
    cells[other] = k;
    straight += centers[k][0] < from;
  }
  PetscCall(PlexImproveOrder(s->dm, backend, count, cells, &numFirst, &ordered));
  EXPECT(numFirst == (straight > count / 2 ? straight : count), "%d cells come first, and %d of %d are straight",
         (int)numFirst, (int)straight, (int)count);
  for (PetscInt k = 0; k < count && numFirst < count; k++)
    EXPECT((centers[ordered[k]][0] < from) == (k < numFirst), "cell %d is on the wrong side", (int)ordered[k]);
  if (count > 300)
    EXPECT(ordered && PathLength(count, ordered, centers) < PathLength(count, cells, centers) / 3,
           "the cells are still scattered");
  if (ordered) PetscCall(PetscSortInt(count, ordered));
  for (PetscInt k = 0; k < count && ordered; k++) EXPECT(ordered[k] == k, "cell %d is lost", (int)k);
  PetscCall(PetscFree(ordered));
  PetscCall(PetscFree(cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckForm(const char name[], TestSystem *s)
{
  Vec found, expected;

  PetscFunctionBeginUser;
  PetscCall(TestSystemLinearize(s));
  PetscCall(TestCheckSystem(name, s));
  PetscCall(VecDuplicate(s->u, &found));
  PetscCall(VecDuplicate(s->u, &expected));
  PetscCall(CeedGenComputeResidualFEM(s->dm, s->u, found, NULL));
  PetscCall(DMPlexSNESComputeResidualFEM(s->dm, s->u, expected, NULL));
  PetscCall(TestCompareVecs(name, found, expected, 0));
  PetscCall(VecDestroy(&found));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountAffineCells(Mat mat, PetscInt *count, const Backend **backend)
{
  const OperatorSum *sum;

  PetscFunctionBeginUser;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  *backend = OperatorGetBackend(sum->terms->op);
  *count   = 0;
  for (int k = 0; k < sum->terms->op->numIntegrals; k++) {
    const Integrand *is = &sum->terms->op->integrals[k]->is;

    if (!is->domain->onFaces && is->geometry->kind == GEOMETRY_AFFINE) *count += (PetscInt)is->domain->numCells;
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, count, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const void *row)
{
  const Case    *c       = row;
  const Backend *backend = NULL;
  TestProblem    problem;
  TestSystem     s;
  PetscInt       count, affine = 0, straight = 0;
  PetscReal(*centers)[3];

  PetscFunctionBeginUser;
  PetscCall(TestProblemRead(c->problem, &problem));
  PetscCall(TestSystemCreate(&problem, &s));
  PetscCall(TestSystemSetLoads(&s));
  const PetscReal from = 1 - 1.0 / problem.cells[0];

  PetscCall(DMPlexGetHeightStratum(s.dm, 0, NULL, &count));
  PetscCall(PetscCalloc1(count, &centers));
  for (PetscInt k = 0; k < count; k++) {
    PetscCall(DMPlexComputeCellGeometryFVM(s.dm, k, NULL, centers[k], NULL));
    straight += centers[k][0] < from;
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &straight, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(DMPlexCreateCoordinateSpace(s.dm, 2, PETSC_FALSE, PETSC_TRUE));
  PetscCall(Bend(s.dm, from));
  PetscCall(CheckForm(c->name, &s));
  PetscCall(CountAffineCells(s.A.ours, &affine, &backend));
  EXPECT(affine == straight, "%s: %d cells have affine geometry, and %d are straight", c->name, (int)affine,
         (int)straight);
  PetscCall(CheckOrder(&s, backend, count, centers, from));
  PetscCall(Bend(s.dm, 0)); /* now the straight part is curved too */
  PetscCall(CheckForm(c->name, &s));
  PetscCall(PetscFree(centers));
  PetscCall(TestSystemDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), Check));
  return PetscFinalize();
}
