/* Meshes, spaces and weak forms: product, transpose, diagonal and conversion against PETSc's assembled matrix. */
// run: low-degree 1 cpu,emulator,gpu -cases segments,q1,laplace
// run: quadrilaterals 2 cpu,emulator,gpu -cases quads,one_across
// run: tetrahedra-and-stokes 2 cpu*,emulator*,gpu -cases tets,stokes
// run: curved-and-triangles 1 cpu,emulator*,gpu -cases curved,triangles
// run: empty-rank 3 cpu,emulator*,gpu -cases empty_rank
// run: empty-ranks-contiguous 4 cpu*,gpu -cases empty_rank -partition contiguous
// run: overlap-periodic-materials 3 cpu*,gpu -cases hexes,overlap,periodic,materials
// run: elastic-and-quadratures 1 cpu,gpu -cases elastic,few_points,lobatto,tapered,long_lines
// run: uneven-rules-and-periodic 1 cpu,gpu -cases lopsided,uneven,zbox,one_across
// run: prisms-and-mixed-shapes 2 cpu*,gpu -cases prisms,mixed_shapes,zbox
// run: embedded 1 cpu,gpu -cases surface,facets,curve
// run: scaled-and-hdiv 2 cpu*,gpu -cases scaled,rt,bdm
// run: curl-curl 2 cpu,emulator*,gpu -cases curl_curl
// run: curl-and-divergence-in-2d 1 cpu,emulator,gpu -cases curls_plane,grad_div_plane
// run: curls 2 cpu*,emulator*,gpu -cases curls,curls_alone,curls_tets,curls_periodic,curls_uneven,edge_gradients
// run: curls-on-the-host 1 cpu*,gpu -cases curl_curl,curls_plane,edge_gradients -ceedgen_translate 0
// run: divergences 2 cpu*,emulator*,gpu -cases darcy,grad_div
// run: deterministic-signs 2 emulator*,gpu -cases curl_curl,grad_div -mat_ceedgen_deterministic
// run: curl-curl-degree-5 1 gpu -cases curl_curl_5
// run: robin-and-transient 2 cpu,gpu -cases robin,transient
// run: rotated-and-nested 2 cpu*,gpu -cases rotated,nested
// run: hanging-and-finite-volumes 1 cpu,gpu -cases hanging,finite_volumes
// run: degrees-5-to-7 1 gpu -cases q5,q6,q7
// run: degrees-8-and-9 1 gpu -cases q8,q9,q10_plane
// run: degree-10 1 gpu -cases q10
// run: many-components 2 gpu -cases three,five,nine,nine_plane
// run: high-degree-simplices 2 gpu -cases p4,p5,p6,p10_plane
// run: mixed-spaces-3d 2 gpu -cases stokes_3d,periodic_3d,rt_hexes,rt_tets,bdm_tets,nedelec
#include "support/compare.h"
#include "support/expect.h"

static void Mix(uint64_t *digest, PetscInt value)
{
  *digest = *digest * 1000003 + (uint64_t)value;
}

/* Covers a section's layout, and the order in which it gives a cell's closure. */
static PetscErrorCode DigestSection(DM dm, uint64_t *digest)
{
  PetscSection section;
  PetscInt     start, end, n, *indices;

  PetscFunctionBeginUser;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  for (PetscInt p = start; p < end; p++) {
    PetscCall(PetscSectionGetOffset(section, p, &n));
    Mix(digest, n);
    PetscCall(PetscSectionGetConstraintDof(section, p, &n));
    Mix(digest, n);
  }
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  for (PetscInt cell = start; cell < end; cell++) {
    PetscCall(DMPlexGetClosureIndices(dm, section, section, cell, PETSC_TRUE, &n, &indices, NULL, NULL));
    for (PetscInt i = 0; i < n; i++) Mix(digest, indices[i]);
    PetscCall(DMPlexRestoreClosureIndices(dm, section, section, cell, PETSC_TRUE, &n, &indices, NULL, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DigestSections(const TestSystem *system, uint64_t *digest)
{
  DM dm;

  PetscFunctionBeginUser;
  *digest = 0;
  PetscCall(DigestSection(system->dm, digest));
  PetscCall(DMGetCoordinateDM(system->dm, &dm));
  PetscCall(DigestSection(dm, digest));
  if (system->auxiliary) {
    PetscCall(VecGetDM(system->auxiliary, &dm));
    PetscCall(DigestSection(dm, digest));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSectionsAre(const TestSystem *system, uint64_t before)
{
  uint64_t now;

  PetscFunctionBeginUser;
  PetscCall(DigestSections(system, &now));
  PetscCheck(now == before, PETSC_COMM_SELF, PETSC_ERR_PLIB, "A section or its closure permutation has changed");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a closure permutation PETSc's own Jacobian misreads the state, so this is for forms that do not depend on it,
   and the oracle is the matrix from before. */
static PetscErrorCode CheckUserPermutation(TestSystem *system)
{
  TestPair pair = {NULL, system->P.aij};
  uint64_t digest;

  PetscFunctionBeginUser;
  PetscCall(DMPlexSetClosurePermutationTensor(system->dm, PETSC_DETERMINE, NULL));
  PetscCall(DigestSections(system, &digest));
  PetscCall(TestSystemCreateMat(system, &pair.ours));
  PetscCall(TestSystemLinearizeOurs(system, pair.ours, pair.ours));
  PetscCall(TestCheckPair("With the user's closure permutation", &system->random, pair));
  PetscCall(CheckSectionsAre(system, digest));
  PetscCall(MatDestroy(&pair.ours));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckVolume(Mat mass)
{
  Vec         ones, weights;
  PetscScalar volume;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(mass, &ones, &weights));
  PetscCall(VecSet(ones, 1));
  PetscCall(MatMult(mass, ones, weights));
  PetscCall(VecSum(weights, &volume));
  PetscCheck(PetscAbsScalar(volume - TEST_PERIODIC_VOLUME) <= TEST_TOLERANCE, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "The mass matrix sums to %.15g, not %g", (double)volume, TEST_PERIODIC_VOLUME);
  PetscCall(VecDestroy(&ones));
  PetscCall(VecDestroy(&weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The answer would be as right from dense tables, or from whole gradients. */
static PetscErrorCode CheckVectorKernel(const TestProblem *problem, Mat ours)
{
  const PetscBool factorised = problem->shape <= TEST_HEXAHEDRON && problem->rule != TEST_UNEVEN;
  const PetscBool reduced    = problem->form >= TEST_CURLS;
  char            expected[64];
  const char     *view;
  PetscViewer     viewer;
  PetscMPIInt     rank;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(expected, sizeof expected, "nodes, %s basis%s\n", factorised ? "sum-factorised" : "dense",
                          !reduced                       ? ""
                          : problem->space[0] == TEST_RT ? ", divergence"
                                                         : ", curl"));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(TestCaptureBegin());
  PetscCall(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, PETSC_STDERR, &viewer));
  PetscCall(PetscViewerPushFormat(viewer, PETSC_VIEWER_ASCII_INFO));
  PetscCall(MatView(ours, viewer));
  PetscCall(PetscViewerPopFormat(viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(TestCaptureEnd(&view));
  EXPECT(rank || strstr(view, expected), "The view lacks \"%s\": %s", expected, view);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the system no longer strict. */
static PetscErrorCode CheckStrictRefuses(TestSystem *system)
{
  PetscErrorCode error;
  Mat            strict;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreateMat(system, &strict));
  PetscCall(TestCatchBegin());
  error = TestSystemLinearizeOurs(system, strict, strict);
  PetscCall(TestCatchEnd(NULL));
  PetscCheck(error, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "A strict Mat accepted a problem that has no kernel");
  PetscCall(MatDestroy(&strict));
  system->problem.strict = 0;
  PetscCall(MatCeedGenSetStrict(system->A.ours, PETSC_FALSE));
  PetscCall(MatCeedGenSetStrict(system->P.ours, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const TestProblem *problem)
{
  const PetscBool no_kernel = problem->layout == TEST_HANGING || problem->space[0] == TEST_FINITE_VOLUME;
  const PetscBool tensor =
      problem->shape <= TEST_HEXAHEDRON && problem->fields == 1 && problem->space[0] == TEST_LAGRANGE;
  TestSystem system;
  uint64_t   digest;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(problem, &system));
  if (!no_kernel) PetscCall(DigestSections(&system, &digest));
  else if (problem->strict) PetscCall(CheckStrictRefuses(&system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(TestCheckSystem("The Jacobian", &system));
  if (!no_kernel) PetscCall(CheckSectionsAre(&system, digest));
  if (problem->space[0] == TEST_RT || problem->space[0] == TEST_NEDELEC)
    PetscCall(CheckVectorKernel(problem, system.A.ours));
  if (problem->form == TEST_UNIT && problem->periodic == (1 << TestProblemDimension(problem)) - 1)
    PetscCall(CheckVolume(system.P.ours));
  if (problem->form == TEST_CONSTANT && tensor && !problem->distinct) PetscCall(CheckUserPermutation(&system));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
