/* The mesh of a TestProblem: topology, labels, distribution, then geometry. */
#include "problem.h"
#include <petscdmplextransform.h>

static PetscErrorCode Replace(DM *dm, DM next)
{
  PetscFunctionBeginUser;
  if (!next) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMDestroy(dm));
  *dm = next;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Periodic meshes are PETSc's own, made through a private options database. */
static PetscErrorCode CreateBox(const TestProblem *problem, DM *dm)
{
  const PetscInt   *n         = problem->cells;
  const char *const ends[]    = {"none", "periodic"};
  const PetscInt    dim       = TestProblemDimension(problem);
  char              faces[64] = "", boundaries[64] = "", text[512];
  PetscOptions      options;

  PetscFunctionBeginUser;
  PetscCheck(problem->shape <= TEST_HEXAHEDRON && !problem->embed, PETSC_COMM_WORLD, PETSC_ERR_SUP,
             "Periodic meshes and zboxes have tensor cells, and are not embedded");
  for (PetscInt d = 0; d < dim; d++) {
    PetscCall(PetscSNPrintf(faces + strlen(faces), 16, "%s%" PetscInt_FMT, d ? "," : "", n[d]));
    PetscCall(
        PetscSNPrintf(boundaries + strlen(boundaries), 16, "%s%s", d ? "," : "", ends[problem->periodic >> d & 1]));
  }
  PetscCall(PetscSNPrintf(text, sizeof(text),
                          "-dm_plex_shape %s -dm_plex_dim %" PetscInt_FMT " -dm_plex_simplex 0 -dm_plex_box_faces %s "
                          "-dm_plex_box_bd %s -dm_distribute 0",
                          problem->layout == TEST_ZBOX ? "zbox" : "box", dim, faces, boundaries));
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscOptionsInsertString(options, text));
  PetscCall(PetscOptionsPush(options));
  PetscCall(DMPlexCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CutIntoBoxes(DM *dm)
{
  DMPlexTransform transform;
  DM              boxes;

  PetscFunctionBeginUser;
  PetscCall(DMPlexTransformCreate(PETSC_COMM_WORLD, &transform));
  PetscCall(DMPlexTransformSetDM(transform, *dm));
  PetscCall(DMPlexTransformSetType(transform, DMPLEXREFINETOBOX));
  PetscCall(DMPlexTransformSetUp(transform));
  PetscCall(DMPlexTransformApply(transform, *dm, &boxes));
  PetscCall(DMPlexTransformDestroy(&transform));
  PetscCall(Replace(dm, boxes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Faces and edges may be reflected too, but that would turn a cell inside out. */
static PetscErrorCode Shuffle(const TestProblem *problem, DM dm)
{
  TestRandom random = {(uint64_t)problem->stream};
  PetscInt   start, end, cells;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetChart(dm, &start, &end));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &cells));
  for (PetscInt p = start; p < end; p++) {
    DMPolytopeType type;
    PetscInt       turns;

    PetscCall(DMPlexGetCellType(dm, p, &type));
    if (type == DM_POLYTOPE_POINT) continue;
    turns = DMPolytopeTypeGetNumArrangements(type) / 2;
    PetscCall(DMPlexOrientPoint(
        dm, p, p < cells ? TestRandomBelow(&random, turns) : TestRandomBelow(&random, 2 * turns) - turns));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefineOneCell(const TestProblem *problem, DM *dm)
{
  DM tree, refined;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreateDefaultReferenceTree(PETSC_COMM_SELF, TestProblemDimension(problem),
                                             problem->shape > TEST_HEXAHEDRON, &tree));
  PetscCall(DMPlexSetReferenceTree(*dm, tree));
  PetscCall(DMDestroy(&tree));
  PetscCall(DMPlexTreeRefineCell(*dm, 0, &refined));
  PetscCall(Replace(dm, refined));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateTopology(const TestProblem *problem, DM *dm)
{
  const PetscBool cut = problem->layout == TEST_UNSTRUCTURED &&
                        (problem->shape == TEST_QUADRILATERAL || problem->shape == TEST_HEXAHEDRON);
  const PetscInt simplex = problem->shape == TEST_QUADRILATERAL ? TEST_TRIANGLE : TEST_TETRAHEDRON;

  PetscFunctionBeginUser;
  if (problem->periodic || problem->layout == TEST_ZBOX) {
    PetscCall(CreateBox(problem, dm));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(TestGridCreate(problem, cut ? simplex : problem->shape, dm));
  if (cut) PetscCall(CutIntoBoxes(dm));
  if (problem->layout == TEST_HANGING) PetscCall(RefineOneCell(problem, dm));
  else if (problem->layout != TEST_GRID) PetscCall(Shuffle(problem, *dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The mean of the point's vertices in direction d. */
static PetscErrorCode Centre(DM dm, PetscInt point, PetscInt d, PetscReal *centre)
{
  DM           coordinate_dm;
  Vec          coordinates;
  PetscScalar *x = NULL;
  PetscInt     n, embedding;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDim(dm, &embedding));
  PetscCall(DMGetCoordinateDM(dm, &coordinate_dm));
  PetscCall(DMGetCoordinatesLocalNoncollective(dm, &coordinates));
  PetscCall(DMPlexVecGetClosure(coordinate_dm, NULL, coordinates, point, &n, &x));
  *centre = 0;
  for (PetscInt i = d; i < n; i += embedding) *centre += x[i] * embedding / n;
  PetscCall(DMPlexVecRestoreClosure(coordinate_dm, NULL, coordinates, point, &n, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LabelSides(const TestProblem *problem, DM dm)
{
  const PetscInt last = TestProblemDimension(problem) - 1;
  DMLabel        boundary, sides;
  PetscInt       start, end;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "boundary", &boundary));
  PetscCall(DMPlexMarkBoundaryFaces(dm, 1, boundary));
  PetscCall(DMCreateLabel(dm, "sides"));
  PetscCall(DMGetLabel(dm, "sides", &sides));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  for (PetscInt face = start; face < end; face++) {
    PetscInt  marked;
    PetscReal height = 0;

    PetscCall(DMLabelGetValue(boundary, face, &marked));
    for (PetscInt d = 0; d <= last && marked == 1; d++) {
      PetscCall(Centre(dm, face, d, &height));
      if (problem->periodic >> d & 1 && (height < 1e-9 || height > 1 - 1e-9)) marked = 0; /* a zbox's seam */
    }
    if (marked != 1) continue;
    PetscCall(Centre(dm, face, last, &height));
    PetscCall(DMLabelSetValue(sides, face, height < 1e-9 ? TEST_BOTTOM : height > 1 - 1e-9 ? TEST_TOP : TEST_WALLS));
  }
  PetscCall(DMLabelDestroy(&boundary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* "inner" is the first shape of a mixed mesh, and otherwise every third cell. */
static PetscErrorCode LabelRegions(const TestProblem *problem, DM dm)
{
  const PetscBool mixed = TestCellType(problem, 0) != TestCellType(problem, 1);
  PetscInt        cells;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLabel(dm, "inner"));
  PetscCall(DMCreateLabel(dm, "outer"));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &cells));
  for (PetscInt cell = 0; cell < cells; cell++) {
    DMPolytopeType type;

    PetscCall(DMPlexGetCellType(dm, cell, &type));
    PetscCall(
        DMSetLabelValue(dm, (mixed ? type == TestCellType(problem, 0) : cell % 3 == 0) ? "inner" : "outer", cell, 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt Owner(const TestProblem *problem, PetscInt cell, PetscInt cells)
{
  const PetscInt ranks = PetscGlobalSize;

  if (problem->partition == TEST_SCATTERED) return cell % ranks;
  if (problem->partition == TEST_FIRST_EMPTY) return 1 + cell * (ranks - 1) / cells;
  return cell * ranks / cells;
}

static PetscErrorCode Distribute(const TestProblem *problem, DM *dm)
{
  PetscPartitioner partitioner;
  PetscInt         cells, *sizes, *order, n = 0;
  DM               parallel;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetHeightStratum(*dm, 0, NULL, &cells));
  PetscCall(PetscCalloc2(PetscGlobalSize, &sizes, cells, &order));
  for (PetscInt rank = 0; rank < PetscGlobalSize; rank++) {
    for (PetscInt cell = 0; cell < cells; cell++) {
      if (Owner(problem, cell, cells) != rank) continue;
      order[n++] = cell;
      sizes[rank]++;
    }
  }
  PetscCall(DMPlexGetPartitioner(*dm, &partitioner));
  PetscCall(PetscPartitionerSetType(partitioner, PETSCPARTITIONERSHELL));
  PetscCall(PetscPartitionerShellSetPartition(partitioner, PetscGlobalSize, sizes, order));
  PetscCall(PetscFree2(sizes, order));
  PetscCall(DMPlexDistribute(*dm, problem->overlap, NULL, &parallel));
  PetscCall(Replace(dm, parallel));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef void Map(const TestProblem *problem, PetscInt embedding, PetscScalar x[]);

static void Warp(const TestProblem *problem, PetscInt embedding, PetscScalar x[])
{
  PetscReal waves[3];

  for (PetscInt i = 0; i < embedding; i++) {
    waves[i] = 0.04;
    for (PetscInt d = 0; d < embedding; d++)
      waves[i] *= PetscSinReal((problem->periodic >> d & 1 ? 2 * PETSC_PI : 2.9) * x[d] + 0.7 + 0.4 * i + 0.3 * d);
  }
  for (PetscInt i = 0; i < embedding; i++) x[i] += waves[i];
}

static void Dent(PETSC_UNUSED const TestProblem *problem, PetscInt embedding, PetscScalar x[])
{
  PetscReal distance = 0;

  for (PetscInt d = 0; d < embedding; d++) distance += x[d];
  for (PetscInt d = 0; d < embedding && distance < 1e-9; d++) x[d] -= 0.02 * (d + 1);
}

static void Taper(PETSC_UNUSED const TestProblem *problem, PetscInt embedding, PetscScalar x[])
{
  for (PetscInt d = 1; d < embedding; d++) x[d] *= 3e-5 + x[0];
}

/* Shears, which keep the volume, then a stretch. */
static void Shear(PETSC_UNUSED const TestProblem *problem, PetscInt embedding, PetscScalar x[])
{
  for (PetscInt i = 0; i < embedding; i++)
    for (PetscInt d = 0; d < embedding; d++)
      if (d != i) x[i] += (0.11 + 0.07 * i + 0.05 * d) * x[d];
  x[0] *= TEST_PERIODIC_VOLUME;
}

/* Coordinates are nodal, so a map applies to their values: those of the points, and those of periodic cells. */
static PetscErrorCode Move(const TestProblem *problem, DM dm, Map *map)
{
  Vec      old[2];
  PetscInt embedding;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDim(dm, &embedding));
  PetscCall(DMGetCoordinatesLocal(dm, &old[0]));
  PetscCall(DMGetCellCoordinatesLocal(dm, &old[1]));
  for (PetscInt k = 0; k < 2 && old[k]; k++) {
    PetscScalar *x;
    PetscInt     n;

    PetscCall(VecGetLocalSize(old[k], &n));
    PetscCall(VecGetArray(old[k], &x));
    for (PetscInt i = 0; i < n; i += embedding) map(problem, embedding, &x[i]);
    PetscCall(VecRestoreArray(old[k], &x));
    PetscCall(k ? DMSetCellCoordinatesLocal(dm, old[k]) : DMSetCoordinatesLocal(dm, old[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestMeshWarp(const TestProblem *problem, DM dm)
{
  PetscFunctionBeginUser;
  PetscCall(Move(problem, dm, Warp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refine(DM *dm)
{
  DM fine;

  PetscFunctionBeginUser;
  PetscCall(DMPlexSetRefinementUniform(*dm, PETSC_TRUE));
  PetscCall(DMRefine(*dm, MPI_COMM_NULL, &fine));
  PetscCall(DMSetCoarseDM(fine, *dm));
  PetscCall(DMPlexSetRegularRefinement(fine, PETSC_TRUE));
  PetscCall(Replace(dm, fine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestMeshCreate(const TestProblem *problem, DM *dm)
{
  const PetscInt degree = PetscMax(1, problem->geometry - TEST_MULTILINEAR + 1);
  char           type[64];
  PetscBool      given;

  PetscFunctionBeginUser;
  PetscCall(CreateTopology(problem, dm));
  PetscCall(LabelSides(problem, *dm));
  PetscCall(LabelRegions(problem, *dm));
  if (!problem->periodic) PetscCall(DMPlexCreateCoordinateSpace(*dm, 1, PETSC_FALSE, PETSC_FALSE));
  if (PetscGlobalSize > 1 && problem->layout != TEST_ZBOX) PetscCall(Distribute(problem, dm));
  if (degree > 1) PetscCall(DMPlexCreateCoordinateSpace(*dm, degree, PETSC_FALSE, PETSC_TRUE));
  if (problem->geometry == TEST_DENTED) PetscCall(Move(problem, *dm, Dent));
  if (problem->tapered) PetscCall(Move(problem, *dm, Taper));
  if (problem->geometry >= TEST_MULTILINEAR) PetscCall(Move(problem, *dm, Warp));
  if (problem->geometry != TEST_BOX) PetscCall(Move(problem, *dm, Shear));
  for (PetscInt k = 0; k < problem->refine; k++) PetscCall(Refine(dm));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", type, sizeof(type), &given));
  if (given) PetscCall(DMSetVecType(*dm, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}
