/* The points of cells, the entries of their closures, the transfers between local and global Vecs and the blocks of an
   empty Mat, each against PETSc's own, on two copies of one DM. No kernel runs on the host. */
// run: shapes-and-spaces 1 cpu -cases segments,quads,hexes,triangles,tets,prisms,mixed_shapes,curve,three
// run: fields-and-signs 1 cpu -cases stokes,scaled,nested,rt,bdm,rt_hexes,rt_tets,bdm_tets,nedelec
// run: periodic-and-constrained 1 cpu -cases periodic,zbox,one_across,periodic_3d,hanging,rotated
// run: threads 1 cpu -cases hexes,tets,mixed_shapes,stokes,rt_hexes,one_across,hanging -ceedgen_tune_slices 3
// run: three-ranks 3 cpu -cases overlap,empty_rank,vector,tets,stokes,elastic,one_across,periodic
// run: device-vecs 2 gpu -cases overlap,elastic -device_vecs
// run: kernel 2 emulator,gpu -cases overlap -kernel
#include "form/localglobal.h"
#include "mat/choice.h"
#include "plex/blocks.h"
#include "plex/closure.h"
#include "plugin/sectionsf.h"
#include "support/compare.h"
#include <petsc/private/dmimpl.h>

static PetscErrorCode CheckPoints(DM dm)
{
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetChart(dm, &start, &end));
  for (PetscInt point = start; point < end; point++) {
    PetscInt count, *closure = NULL;
    Topology topology;

    PetscCall(TopologyGet(dm, point, &topology));
    PetscCall(DMPlexGetTransitiveClosure(dm, point, PETSC_TRUE, &count, &closure));
    const CellPoints ours = TopologyGetCell(topology, point);

    EXPECT_TRUE(ours.count == count);
    for (int k = 0; k < count; k++)
      EXPECT_TRUE(ours.points[k] == closure[2 * k] && ours.orientations[k] == closure[2 * k + 1]);
    PetscCall(DMPlexRestoreTransitiveClosure(dm, point, PETSC_TRUE, &count, &closure));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the cells whose closures have the size of this one's. Every other entry is asked for, backwards, and then all. */
static PetscErrorCode CheckEntries(DM dm, PetscSection section, Vec counting, PetscInt like)
{
  PetscInt size, start, end, count = 0, own, *cells;
  Closures closures;
  int     *positions, *indices;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  PetscCall(DMPlexVecGetClosure(dm, section, counting, like, &size, NULL));
  PetscCall(PetscMalloc3(end, &cells, size, &positions, end * size, &indices));
  for (PetscInt cell = start; cell < end; cell++) {
    PetscCall(DMPlexVecGetClosure(dm, section, counting, cell, &own, NULL));
    if (own == size) cells[count++] = cell;
  }
  PetscCall(ClosuresCreate(dm, section, -1, (int)size + 1, count, cells, &closures));
  EXPECT_TRUE(!closures);
  PetscCall(ClosuresCreate(dm, section, -1, (int)size, count, cells, &closures));
  EXPECT_TRUE(closures);
  for (int step = 2; step > 0; step--) {
    const ClosurePart part = {(int)(size + step - 1) / step, positions};

    for (int k = 0; k < part.count; k++) positions[k] = (int)size - 1 - k * step;
    PetscCall(ClosuresList(closures, &part, 0, count, indices));
    for (PetscInt c = 0; c < count; c++) {
      const int   *index  = indices + c * part.count;
      PetscScalar *values = NULL;

      PetscCall(DMPlexVecGetClosure(dm, section, counting, cells[c], &own, &values));
      for (int k = 0; k < part.count; k++)
        EXPECT_TRUE(values[positions[k]] == (IndexFlags(index[k]) ? -1 : 1) * (IndexOffset(index[k]) + 1));
      PetscCall(DMPlexVecRestoreClosure(dm, section, counting, cells[c], &own, &values));
    }
  }
  PetscCall(Release(&closures));
  PetscCall(PetscFree3(cells, positions, indices));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Symmetries of the program's own, which reverse the entries of every third point. */
static PetscErrorCode CreateOddSection(DM dm, PetscSection *section)
{
  static const PetscInt reversed[] = {1, 0}, *permutations[8] = {reversed, reversed, reversed, reversed,
                                                                 reversed, reversed, reversed, reversed};
  PetscInt              start, end;
  PetscSectionSym       sym;
  DMLabel               label;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetChart(dm, &start, &end));
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "thirds", &label));
  PetscCall(DMLabelAddStratum(label, 0));
  PetscCall(PetscSectionCreate(PETSC_COMM_SELF, section));
  PetscCall(PetscSectionSetChart(*section, start, end));
  for (PetscInt point = start; point < end; point++) {
    PetscCall(PetscSectionSetDof(*section, point, 2));
    PetscCall(DMLabelSetValue(label, point, point % 3));
  }
  PetscCall(PetscSectionSetUp(*section));
  PetscCall(PetscSectionSymCreateLabel(PETSC_COMM_SELF, label, &sym));
  PetscCall(PetscSectionSymLabelSetStratum(sym, 0, 2, -4, 4, PETSC_USE_POINTER, permutations, NULL));
  PetscCall(PetscSectionSetSym(*section, sym));
  PetscCall(PetscSectionSymDestroy(&sym));
  PetscCall(DMLabelDestroy(&label));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSection(DM dm, PetscSection section)
{
  PetscInt size, start, end;
  Vec      counting;

  PetscFunctionBeginUser;
  PetscCall(PetscSectionGetStorageSize(section, &size));
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, size, &counting));
  for (PetscInt k = 0; k < size; k++) PetscCall(VecSetValue(counting, k, k + 1, INSERT_VALUES));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  if (end > start) PetscCall(CheckEntries(dm, section, counting, start));
  if (end > start) PetscCall(CheckEntries(dm, section, counting, end - 1));
  PetscCall(VecDestroy(&counting));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two transfers are open at once. Entries that none sets must keep their values. */
static PetscErrorCode CheckTransfers(DM dms[2])
{
  Vec vecs[2][4];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    Vec       *v      = vecs[k];
    TestRandom random = {3};

    for (int j = 0; j < 4; j++) {
      PetscCall((j % 2 ? DMCreateLocalVector : DMCreateGlobalVector)(dms[k], &v[j]));
      PetscCall(TestRandomFill(&random, v[j]));
    }
    PetscCall(DMGlobalToLocalBegin(dms[k], v[0], INSERT_VALUES, v[1]));
    PetscCall(DMLocalToGlobalBegin(dms[k], v[3], ADD_VALUES, v[2]));
    PetscCall(DMGlobalToLocalEnd(dms[k], v[0], INSERT_VALUES, v[1]));
    PetscCall(DMLocalToGlobalEnd(dms[k], v[3], ADD_VALUES, v[2]));
    PetscCall(DMLocalToGlobal(dms[k], v[3], INSERT_VALUES, v[0]));
  }
  for (int j = 0; j < 4; j++) {
    PetscCall(TestCompareVecs("A transfer", vecs[0][j], vecs[1][j], 0));
    for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&vecs[k][j]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSparing(const TestProblem *problem, DM dms[2])
{
  const PetscBool plain    = !problem->rotated && problem->layout != TEST_HANGING && problem->layout != TEST_ZBOX;
  PetscBool       emulated = getenv("CEEDGEN_CUDA_DRIVER") != NULL; /* whose Vecs are not in its memory */
  PetscInt        numRoots = -1;
  PetscSF         sf;

  PetscFunctionBeginUser;
  PetscCall(SpareSectionSF(dms[0]));
  PetscCall(CheckTransfers(dms));
  if (dms[0]->sectionSF) PetscCall(PetscSFGetGraph(dms[0]->sectionSF, &numRoots, NULL, NULL, NULL));
  EXPECT(!plain || emulated || numRoots < 0, "The section SF was made");
  PetscCall(DMGetSectionSF(dms[0], &sf));
  PetscCall(CheckTransfers(dms));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The GPU's kernel, with Vecs of the host. */
static PetscErrorCode CheckKernel(DM dm)
{
  const Backend *backend;
  Numbering      numbering;
  Vec            global[2], local[2];
  char           why[900];

  PetscFunctionBeginUser;
  PetscCall(ChooseBackendFor(dm, CEEDGEN_BACKEND_CUDA, &backend, why, sizeof why));
  PetscCall(NumberingGet(dm, backend, &numbering));
  for (int k = 0; k < 2; k++) {
    PetscCall(DMCreateGlobalVector(dm, &global[k]));
    PetscCall(DMCreateLocalVector(dm, &local[k]));
    PetscCall(TestRandomFill(&(TestRandom){5}, global[k]));
  }
  PetscCall(NumberingGlobalToLocal(numbering, global[0], local[0]));
  PetscCall(NumberingAddLocalToGlobal(numbering, local[0], global[0]));
  PetscCall(DMGlobalToLocal(dm, global[1], INSERT_VALUES, local[1]));
  PetscCall(DMLocalToGlobal(dm, local[1], ADD_VALUES, global[1]));
  PetscCall(TestCompareVecs("The local Vec", local[0], local[1], 0));
  PetscCall(TestCompareVecs("The global Vec", global[0], global[1], 0));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDestroy(&global[k]));
    PetscCall(VecDestroy(&local[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From the sections, and then from the SF, the numbers are those that the SF would bring. */
static PetscErrorCode CheckNumbers(DM dm)
{
  PetscInt    numLocal, size, *ours[2], *theirs, *owned;
  PetscLayout layout;
  PetscSF     sf;

  PetscFunctionBeginUser;
  PetscCall(PlexGetVecSize(dm, PETSC_FALSE, &numLocal));
  PetscCall(PlexGetVecSize(dm, PETSC_TRUE, &size));
  PetscCall(PetscLayoutCreateFromSizes(PETSC_COMM_WORLD, size, PETSC_DECIDE, 1, &layout));
  PetscCall(PetscMalloc4(numLocal, &ours[0], numLocal, &ours[1], numLocal, &theirs, size, &owned));
  PetscCall(PlexListGlobalNumbers(dm, layout, ours[0]));
  PetscCall(DMGetSectionSF(dm, &sf));
  PetscCall(PlexListGlobalNumbers(dm, layout, ours[1]));
  for (PetscInt k = 0; k < size; k++) owned[k] = layout->rstart + k;
  for (PetscInt k = 0; k < numLocal; k++) theirs[k] = -1;
  PetscCall(PetscSFBcastBegin(sf, MPIU_INT, owned, theirs, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, MPIU_INT, owned, theirs, MPI_REPLACE));
  for (PetscInt k = 0; k < numLocal; k++) EXPECT_TRUE(ours[0][k] == theirs[k] && ours[1][k] == theirs[k]);
  PetscCall(PetscFree4(ours[0], ours[1], theirs, owned));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBlocks(DM dm)
{
  const PetscInt *sizes[2];
  PetscInt        size, counts[2], uniform[2];
  PetscBool       usual;
  Mat             mats[2];

  PetscFunctionBeginUser;
  PetscCall(PlexHasPointBlocks(dm, &usual));
  EXPECT_TRUE(usual);
  PetscCall(PlexGetVecSize(dm, PETSC_TRUE, &size));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &mats[0]));
  PetscCall(MatSetSizes(mats[0], size, size, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(mats[0], MATAIJ));
  PetscCall(PlexSetMatBlocks(dm, mats[0]));
  PetscCall(DMSetMatrixPreallocateSkip(dm, PETSC_TRUE));
  PetscCall(DMCreateMatrix(dm, &mats[1]));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatGetBlockSize(mats[k], &uniform[k]));
    PetscCall(MatGetVariableBlockSizes(mats[k], &counts[k], &sizes[k]));
  }
  EXPECT_TRUE(uniform[0] == uniform[1] && counts[0] == counts[1]);
  for (PetscInt k = 0; k < counts[0]; k++) EXPECT_TRUE(sizes[0][k] == sizes[1][k]);
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&mats[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The points are read again for a new DM on a mesh that has been turned in place. */
static PetscErrorCode CheckTurned(DM dm)
{
  PetscInt start, end;
  DM       clone;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetDepthStratum(dm, 1, &start, &end));
  if (end > start) PetscCall(DMPlexOrientPoint(dm, start, -1));
  PetscCall(DMClone(dm, &clone));
  PetscCall(CheckPoints(clone));
  PetscCall(DMDestroy(&clone));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const TestProblem *problem)
{
  PetscBool    device = PETSC_FALSE, kernel = PETSC_FALSE;
  PetscSection section;
  DM           dms[2]; /* ours, PETSc's */

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-device_vecs", &device, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-kernel", &kernel, NULL));
  for (int k = 0; k < 2; k++) {
    PetscCall(TestMeshCreate(problem, &dms[k]));
    PetscCall(TestSpacesCreate(problem, dms[k]));
    if (device) PetscCall(DMSetVecType(dms[k], DEVICE_VEC));
  }
  PetscCall(DMGetLocalSection(dms[0], &section));
  PetscCall(CheckPoints(dms[0]));
  PetscCall(CheckSection(dms[0], section));
  PetscCall(CreateOddSection(dms[0], &section));
  PetscCall(CheckSection(dms[0], section));
  PetscCall(PetscSectionDestroy(&section));
  PetscCall(CheckNumbers(dms[1]));
  PetscCall(CheckSparing(problem, dms));
  if (kernel) PetscCall(CheckKernel(dms[1]));
  PetscCall(CheckBlocks(dms[1]));
  if (problem->layout != TEST_HANGING) PetscCall(CheckTurned(dms[0]));
  for (int k = 0; k < 2; k++) PetscCall(DMDestroy(&dms[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
