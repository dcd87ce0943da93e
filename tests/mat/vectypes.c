/* Mixtures of host and device objects. The oracle is PETSc's AIJ with everything on the host. Without device Vecs there
   is only one kind, and the same checks run for it. */
// run: serial 1 cpu,gpu
// run: parallel 2 cpu*,gpu
#include "support/compare.h"
#include "support/diffusion.h"
#include "sys/device.h"

#define ELASTIC "-cells 8,6 -degree 2 -form constant -terms 8 -components 2 -form elastic -constrained 3 -strict 0 "
#define TWO     "-cells 6,5 -degree 2,2 -fields 2 -form constant -terms 9,1,1,9 -constrained 1,1 -strict 0 "
#define SCHUR \
  "-ksp_type fgmres -pc_type fieldsplit -pc_fieldsplit_type schur -fieldsplit_Q2_ksp_type preonly " \
  "-fieldsplit_Q2_pc_type jacobi "
#define MG "-pc_type mg -pc_mg_levels 2 -pc_mg_galerkin both -mg_levels_pc_type jacobi "

/* `ours` is added to the options of our Mat alone. */
static const struct {
  const char *problem, *solver, *ours;
  PetscBool   ownSchur; /* the program gives a host AIJ for the Schur complement's preconditioner */
} solves[] = {
    {ELASTIC, "-pc_type jacobi"},
    {ELASTIC, "-pc_type pbjacobi"},
    {ELASTIC, "-pc_type vpbjacobi"},
    {ELASTIC, "-pc_type bjacobi"},
    {ELASTIC, "-pc_type gamg"},
    {ELASTIC, "-pc_type gamg -pc_gamg_threshold 0.01",
     "-pc_type ceedassembled -assembled_pc_type gamg -assembled_pc_gamg_threshold 0.01"},
    {ELASTIC, "-pc_type sor -mat_no_inode", "-pc_type ceedassembled -assembled_pc_type sor"},
    {ELASTIC, "-pc_type asm -pc_asm_type basic",
     "-pc_type ceedassembled -assembled_pc_type asm -assembled_pc_asm_type basic"},
    {ELASTIC, "-pc_type gamg", "-pc_type ceedpmg"},
    {ELASTIC "-degree 1", "-pc_type gamg",
     "-ksp_type fcg -pc_type ceedpmg -mg_coarse_ksp_type cg -mg_coarse_ksp_rtol 1e-2"},
    {ELASTIC "-cells 4,3 -refine 1", MG},
    {ELASTIC "-cells 4,3 -refine 1", MG,
     "-pc_type ceedassembled -assembled_pc_type mg -assembled_pc_mg_levels 2 -assembled_pc_mg_galerkin both "
     "-assembled_mg_levels_pc_type jacobi"},
    {ELASTIC "-cells 2,2 -refine 2", MG "-pc_mg_levels 3",
     "-pc_type ceedpmg -mg_coarse_pc_type mg -pc_mg_galerkin none"},
    {TWO, SCHUR "-pc_fieldsplit_schur_precondition selfp"},
    {TWO, SCHUR "-pc_fieldsplit_schur_precondition selfp -fieldsplit_Q2_mat_schur_complement_ainv_type blockdiag"},
    {TWO, SCHUR, NULL, PETSC_TRUE},
};

static int numKinds; /* 2 with device Vecs */

static PetscErrorCode CreateVec(Mat mat, PetscBool onDevice, Vec *vec)
{
  PetscLayout layout;

  PetscFunctionBeginUser;
  PetscCall(MatGetLayouts(mat, &layout, NULL));
  PetscCall(VecCreate(PETSC_COMM_WORLD, vec));
  PetscCall(VecSetLayout(*vec, layout));
  PetscCall(VecSetType(*vec, VecTypeFor(onDevice)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Products and the diagonal with each kind of Vec on each side, twice: PETSc would keep a host Vec's first values. */
static PetscErrorCode CheckWithAllVecs(const char what[], TestSystem *system, Mat ours, Mat aij, int firstKind)
{
  Vec x, expected, in, out;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(aij, &x, &expected));
  for (int kinds = 0; kinds < numKinds * numKinds; kinds++) {
    if (kinds / numKinds < firstKind || kinds % numKinds < firstKind) continue;
    PetscCall(CreateVec(aij, kinds / numKinds, &in));
    PetscCall(CreateVec(aij, kinds % numKinds, &out));
    for (int round = 0; round < 4; round++) {
      PetscCall(TestRandomFill(&system->random, x));
      PetscCall(VecCopy(x, in));
      PetscCall(TestFillNaN(out));
      PetscCall((round % 2 ? MatMultTranspose : MatMult)(aij, x, expected));
      PetscCall((round % 2 ? MatMultTranspose : MatMult)(ours, in, out));
      PetscCall(TestCompareVecs(what, out, expected, 0));
    }
    PetscCall(MatGetDiagonal(aij, expected));
    PetscCall(MatGetDiagonal(ours, out));
    PetscCall(TestCompareVecs(what, out, expected, 0));
    PetscCall(VecDestroy(&in));
    PetscCall(VecDestroy(&out));
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectKinds(Mat mat, PetscBool deviceMat, PetscBool deviceVecs)
{
  MatType type;
  VecType vecType;

  PetscFunctionBeginUser;
  PetscCall(MatGetType(mat, &type));
  PetscCall(MatGetVecType(mat, &vecType));
  EXPECT(IsDeviceMatType(type) == deviceMat && IsDeviceVecType(vecType) == deviceVecs, "A %s with %s Vecs", type,
         vecType);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As in smoothed aggregation, the interpolation is a product that exists only on the device. Were PETSc to upload the
   unset values of A P, it would copy at least as many bytes as the result has. */
static PetscErrorCode CheckCoarserLevels(Mat fine, Mat plain)
{
  Mat         levels[3] = {fine}, smoothed;
  PetscMPIInt size;
  MatInfo     info;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)fine), &size));
  PetscCall(MatMatMult(plain, plain, MAT_INITIAL_MATRIX, 2, &smoothed));
  for (int k = 0; k < 2; k++) {
    const PetscLogDouble before = petsc_ctog_sz;

    PetscCall(MatPtAP(levels[k], smoothed, MAT_INITIAL_MATRIX, 2, &levels[k + 1]));
    PetscCall(MatGetInfo(levels[k + 1], MAT_LOCAL, &info));
    PetscCheck(size > 1 || petsc_ctog_sz - before < 4 * info.nz_used, PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "A triple product on level %d uploaded %g bytes", k, petsc_ctog_sz - before);
  }
  for (int k = 1; k < 3; k++) PetscCall(MatDestroy(&levels[k]));
  PetscCall(MatDestroy(&smoothed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A device AIJ that has just been filled goes straight into a triple product. */
static PetscErrorCode CheckTripleProduct(TestSystem *system, Mat converted, MatType type)
{
  Mat interpolation, found, expected;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(system->P.aij, type, MAT_INITIAL_MATRIX, &interpolation));
  PetscCall(MatPtAP(system->P.aij, system->P.aij, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &expected));
  for (int round = 0; round < 2; round++) {
    PetscCall(MatConvert(system->P.ours, type, MAT_REUSE_MATRIX, &converted));
    if (round) PetscCall(MatMatMatMult(interpolation, converted, interpolation, MAT_INITIAL_MATRIX, 2, &found));
    else PetscCall(MatPtAP(converted, interpolation, MAT_INITIAL_MATRIX, 2, &found));
    PetscCall(TestCompareEntries("A triple product", found, expected, 0));
    PetscCall(MatDestroy(&found));
  }
  PetscCall(CheckCoarserLevels(converted, interpolation));
  PetscCall(MatDestroy(&interpolation));
  PetscCall(MatDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A type that is asked for by name is the type given. */
static PetscErrorCode CheckConversions(TestSystem *system, PetscBool deviceVecs)
{
  PetscFunctionBeginUser;
  for (int device = 0; device < numKinds; device++) {
    const MatType type = device ? DEVICE_AIJ : MATAIJ;
    Mat           converted;

    PetscCall(MatConvert(system->P.ours, type, MAT_INITIAL_MATRIX, &converted));
    PetscCall(ExpectKinds(converted, device, device));
    PetscCall(CheckTripleProduct(system, converted, type));
    PetscCall(CheckWithAllVecs("A conversion", system, converted, system->P.aij, device));
    PetscCall(MatDestroy(&converted));
    PetscCall(MatDuplicate(system->P.ours, MAT_COPY_VALUES, &converted));
    PetscCall(MatConvert(converted, type, MAT_INPLACE_MATRIX, &converted));
    PetscCall(ExpectKinds(converted, device, device || deviceVecs));
    PetscCall(CheckWithAllVecs("A conversion in place", system, converted, system->P.aij, device));
    PetscCall(MatDestroy(&converted));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Scalings, a diagonal and entries, each from an object of this kind. */
static PetscErrorCode Modify(TestSystem *system, PetscBool onDevice)
{
  const TestPair pair = system->P;
  Vec            host, given;
  Mat            entries, converted;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(pair.aij, &host, NULL));
  PetscCall(CreateVec(pair.aij, onDevice, &given));
  PetscCall(MatConvert(pair.aij, onDevice ? DEVICE_AIJ : MATAIJ, MAT_INITIAL_MATRIX, &entries));
  PetscCall(MatAXPY(pair.ours, 0.5, entries, SAME_NONZERO_PATTERN));
  PetscCall(MatScale(pair.aij, 1.5));
  for (int round = 0; round < 2; round++) {
    PetscCall(TestRandomFill(&system->random, host));
    PetscCall(VecCopy(host, given));
    PetscCall(MatDiagonalScale(pair.ours, given, given));
    PetscCall(MatDiagonalScale(pair.aij, host, host));
    PetscCall(MatDiagonalSet(pair.ours, given, round ? ADD_VALUES : INSERT_VALUES));
    PetscCall(MatDiagonalSet(pair.aij, host, round ? ADD_VALUES : INSERT_VALUES));
  }
  PetscCall(CheckWithAllVecs("A modified Mat", system, pair.ours, pair.aij, 0));
  PetscCall(MatConvert(pair.ours, numKinds > 1 ? DEVICE_AIJ : MATAIJ, MAT_INITIAL_MATRIX, &converted));
  PetscCall(TestCompareEntries("A modified Mat", converted, pair.aij, 0));
  PetscCall(MatDestroy(&converted));
  PetscCall(MatDestroy(&entries));
  PetscCall(VecDestroy(&host));
  PetscCall(VecDestroy(&given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSystem(const char text[], PetscBool deviceVecs, TestSystem *system)
{
  TestProblem problem;
  DM          coarse;

  PetscFunctionBeginUser;
  PetscCall(TestProblemRead(text, &problem));
  PetscCall(TestSystemCreate(&problem, system));
  for (DM dm = system->dm; dm; dm = coarse) {
    PetscCall(DMGetCoarseDM(dm, &coarse));
    if (coarse) PetscCall(DMCopyDisc(dm, coarse));
  }
  PetscCall(MatSetVecType(system->P.ours, VecTypeFor(deviceVecs)));
  PetscCall(TestSystemLinearize(system));
  PetscCall(ExpectKinds(system->P.ours, PETSC_FALSE, deviceVecs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GiveSchurMatrix(TestSystem *system, PC pc)
{
  PetscInt count;
  IS      *fields;
  Mat      block;

  PetscFunctionBeginUser;
  PetscCall(DMCreateFieldIS(system->dm, &count, NULL, &fields));
  PetscCall(MatCreateSubMatrix(system->P.aij, fields[1], fields[1], MAT_INITIAL_MATRIX, &block));
  PetscCall(PCFieldSplitSetSchurPre(pc, PC_FIELDSPLIT_SCHUR_PRE_USER, block));
  PetscCall(MatDestroy(&block));
  for (PetscInt f = 0; f < count; f++) PetscCall(ISDestroy(&fields[f]));
  PetscCall(PetscFree(fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves for two values of the Mat. Gives the iterations of both, or a large number if a true residual is not small. */
static PetscErrorCode Solve(TestSystem *system, size_t row, Mat mat, PetscBool onDevice, PetscInt *iterations)
{
  PetscOptions options;
  PetscReal    size, error;
  PetscInt     count;
  Vec          b, x, residual;
  KSP          ksp;
  PC           pc;

  PetscFunctionBeginUser;
  PetscCall(
      TestPushOptions(solves[row].solver, mat == system->P.ours && solves[row].ours ? solves[row].ours : "", &options));
  if (mat == system->P.ours && solves[row].ours) PetscCall(PetscOptionsClearValue(NULL, "-pc_mg_levels"));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(ksp, 1e-7, 0, PETSC_CURRENT, 600));
  PetscCall(KSPSetDM(ksp, system->dm));
  PetscCall(KSPSetDMActive(ksp, KSP_DMACTIVE_ALL, PETSC_FALSE));
  PetscCall(KSPSetOperators(ksp, mat, mat));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(CreateVec(mat, onDevice, &b));
  PetscCall(VecDuplicate(b, &x));
  PetscCall(CreateVec(mat, PETSC_FALSE, &residual));
  *iterations = 0;
  for (int round = 0; round < 2; round++) {
    PetscCall(TestSystemSetConstant(system, TEST_FACTOR, round ? 4 : 1.1));
    PetscCall(TestSystemLinearize(system));
    if (solves[row].ownSchur) PetscCall(GiveSchurMatrix(system, pc));
    PetscCall(TestRandomFill(&(TestRandom){1 + round}, b));
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(KSPGetIterationNumber(ksp, &count));
    PetscCall(MatMult(system->P.aij, x, residual));
    PetscCall(VecAXPY(residual, -1, b));
    PetscCall(VecNorm(residual, NORM_2, &error));
    PetscCall(VecNorm(b, NORM_2, &size));
    *iterations += error < 1e-6 * size ? count : 10000;
  }
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&residual));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestPopOptions(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A host Mat with device Vecs is left out: PETSc's own AIJ fails with it. */
static PetscErrorCode CheckSolves(void)
{
  PetscInt slow = 0;

  PetscFunctionBeginUser;
  for (size_t row = 0; row < PETSC_STATIC_ARRAY_LENGTH(solves); row++)
    for (int kinds = 0; kinds < 2 * numKinds - 1; kinds++) {
      TestSystem system;
      PetscInt   expected = 0, found = 0;

      PetscCall(CreateSystem(solves[row].problem, kinds > 0, &system));
      PetscCall(Solve(&system, row, system.P.ours, kinds > 1, &found));
      PetscCall(DMSetVecType(system.dm, VECSTANDARD));
      PetscCall(Solve(&system, row, system.P.aij, PETSC_FALSE, &expected));
      PetscCall(TestSystemDestroy(&system));
      PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                            "Solver %zu, kinds %d: %" PetscInt_FMT " iterations, AIJ %" PetscInt_FMT "\n", row, kinds,
                            found, expected));
      slow += expected >= 10000 || found > 1.15 * (double)expected + 2;
    }
  EXPECT(!slow, "%" PetscInt_FMT " solves failed, or took more iterations than with AIJ", slow);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char       type[32] = "";
  TestSystem system;

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", type, sizeof type, NULL));
  numKinds = 1 + IsDeviceVecType(type);
  for (int kinds = 0; kinds < numKinds * numKinds; kinds++) {
    PetscCall(CreateSystem(ELASTIC, kinds / numKinds, &system));
    PetscCall(CheckConversions(&system, kinds / numKinds));
    PetscCall(Modify(&system, kinds % numKinds));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscCall(CheckSolves());
  return PetscFinalize();
}
