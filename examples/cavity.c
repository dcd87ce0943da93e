/* The resonances of a cylindrical cavity, curl curl E = k^2 E with perfectly conducting walls.

     cavity -degree 3 -dm_refine 2 -ksp_converged_reason

   Every gradient has k = 0, so an eigensolver that looks for the least k finds only those. With the stiffness K, the
   mass M and S = (K + s M)^-1, the operator S K S M has the eigenvalues k^2 / (k^2 + s)^2 instead: 0 for the gradients,
   and the largest for the lowest resonances. ceedpmg preconditions both solves.
*/
static const char help[] = "Finds the lowest resonances of a cylinder of radius 1 and height 1 on curved Nedelec\n"
                           "elements, and compares them with the exact ones. Takes -degree and -dm_refine.\n\n";

#include <ceedgen.h>
#include <petscdmplex.h>
#include <petscds.h>
#ifdef HAVE_SLEPC
#include <slepceps.h>
#endif

/* What PetscDS passes to each pointwise function before the arguments that differ between them. */
#define POINT_STATE \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[], \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[], \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t

static const PetscReal shift = 2; /* s, which must be below the first k^2 */

/* k^2 = zero^2 + (pi halfWaves)^2, with a zero of a Bessel function (TM) or of its derivative (TE). */
static const struct {
  const char *name;
  PetscReal   zero, halfWaves;
} modes[] = {{"TM010", 2.404825557695773, 0},
             {"TE111", 1.841183781340659, 1},
             {"TM110", 3.831705970207512, 0},
             {"TM011", 2.404825557695773, 1}};

enum { MAX_FOUND = 40 };

static void Mass(POINT_STATE, PetscReal tShift, const PetscReal x[], PetscInt n, const PetscScalar factors[],
                 PetscScalar g0[])
{
  for (int i = 0; i < 3; i++) g0[4 * i] = factors[1];
}

/* g3[i][k][j][l] = delta_ik delta_jl - delta_il delta_kj */
static void CurlCurl(POINT_STATE, PetscReal tShift, const PetscReal x[], PetscInt n, const PetscScalar factors[],
                     PetscScalar g3[])
{
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      if (i != j) g3[36 * i + 4 * j] = factors[0], g3[28 * i + 12 * j] = -factors[0];
}

/* A square of half the width, and four cells around it. */
static PetscErrorCode CreateBlocks(DM *dm)
{
  static const PetscInt  quads[5][4]   = {{0, 1, 2, 3}, {0, 4, 5, 1}, {1, 5, 6, 2}, {2, 6, 7, 3}, {3, 7, 4, 0}};
  static const PetscReal corners[4][2] = {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}};
  PetscInt               cells[5][8];
  PetscReal              vertices[16][3];
  PetscMPIInt            rank;

  PetscFunctionBeginUser;
  for (int c = 0; c < 5; c++)
    for (int v = 0; v < 4; v++) cells[c][v] = quads[c][(4 - v) % 4], cells[c][4 + v] = 8 + quads[c][v];
  for (int v = 0; v < 16; v++)
    for (int d = 0; d < 3; d++) vertices[v][d] = d == 2 ? v >= 8 : corners[v % 4][d] * (v % 8 < 4 ? 0.4 : 0.8);
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, 3, rank ? 0 : 5, rank ? 0 : 16, 8, PETSC_TRUE, *cells, 3,
                                          *vertices, dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Coordinates of the field's degree, which bend the outer square into the circle. */
static PetscErrorCode CreateMesh(PetscInt degree, DM *dm)
{
  PetscScalar *all;
  PetscInt     size;
  Vec          coordinates;

  PetscFunctionBeginUser;
  PetscCall(CreateBlocks(dm));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMPlexCreateCoordinateSpace(*dm, degree, PETSC_FALSE, PETSC_TRUE));
  PetscCall(DMGetCoordinatesLocal(*dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &size));
  PetscCall(VecGetArray(coordinates, &all));
  for (PetscInt k = 0; k < size; k += 3) {
    PetscScalar    *x     = all + k;
    const PetscReal width = PetscMax(fabs(x[0]), fabs(x[1])), part = PetscMax(width / 0.4 - 1, 0);
    const PetscReal scale = part > 0 ? (1 - part) * 0.4 / width + part / hypot(x[0], x[1]) : 1;

    x[0] *= scale, x[1] *= scale;
  }
  PetscCall(VecRestoreArray(coordinates, &all));
  PetscCall(DMSetCoordinatesLocal(*dm, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From options of its own. Component c has one degree less along direction c. */
static PetscErrorCode CreateElement(int degree, PetscFE *fe)
{
  PetscOptions options;
  char         text[512];

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscSNPrintf(text, sizeof text,
                          "-petscspace_type sum -petscspace_sum_spaces 3 -petscspace_sum_concatenate "
                          "-petscspace_degree %d -petscdualspace_order %d -petscdualspace_form_degree 1 "
                          "-petscdualspace_lagrange_trimmed",
                          degree, degree));
  PetscCall(PetscOptionsInsertString(options, text));
  for (int c = 0; c < 3; c++) {
    PetscCall(
        PetscSNPrintf(text, sizeof text,
                      "-prefix_push sumcomp_%d_ -petscspace_variables 3 -petscspace_type tensor "
                      "-petscspace_tensor_spaces 3 -petscspace_tensor_uniform 0 -tensorcomp_0_petscspace_degree %d "
                      "-tensorcomp_1_petscspace_degree %d -tensorcomp_2_petscspace_degree %d -prefix_pop",
                      c, degree - (c == 0), degree - (c == 1), degree - (c == 2)));
    PetscCall(PetscOptionsInsertString(options, text));
  }
  PetscCall(PetscOptionsPush(options));
  PetscCall(PetscFECreateDefault(PETSC_COMM_SELF, 3, 3, PETSC_FALSE, NULL, degree, fe));
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateProblem(PetscInt degree, DM *dm)
{
  const PetscInt wall = 1;
  PetscFE        fe;
  PetscDS        ds;
  DMLabel        walls;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh(degree, dm));
  PetscCall(CreateElement((int)degree, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetDS(*dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, Mass, NULL, NULL, CurlCurl));
  PetscCall(DMCreateLabel(*dm, "walls"));
  PetscCall(DMGetLabel(*dm, "walls", &walls));
  PetscCall(DMPlexMarkBoundaryFaces(*dm, wall, walls));
  PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "walls", walls, 1, &wall, 0, 0, NULL, NULL, NULL, NULL, NULL));
  PetscCall(DMSetMatType(*dm, MATCEEDGEN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateMatrix(DM dm, PetscScalar stiffness, PetscScalar mass, Mat *A)
{
  PetscDS ds;
  Vec     zero;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetConstants(ds, 2, (PetscScalar[]){stiffness, mass}));
  PetscCall(DMCreateLocalVector(dm, &zero));
  PetscCall(DMCreateMatrix(dm, A));
  PetscCall(CeedGenComputeJacobianFEM(dm, zero, *A, *A, NULL));
  PetscCall(VecDestroy(&zero));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  Mat K, M, shifted;
  KSP solver;
  Vec work;
} Filter;

static PetscErrorCode ApplyFilter(Mat T, Vec x, Vec y)
{
  Filter *f;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(T, &f));
  PetscCall(MatMult(f->M, x, f->work));
  PetscCall(KSPSolve(f->solver, f->work, y));
  PetscCall(MatMult(f->K, y, f->work));
  PetscCall(KSPSolve(f->solver, f->work, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFilter(DM dm, Filter *f, Mat *T)
{
  PetscInt size;
  VecType  type;

  PetscFunctionBeginUser;
  PetscCall(CreateMatrix(dm, 1, 0, &f->K));
  PetscCall(CreateMatrix(dm, 0, 1, &f->M));
  PetscCall(CreateMatrix(dm, 1, shift, &f->shifted));
  PetscCall(MatCreateVecs(f->M, &f->work, NULL));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &f->solver));
  PetscCall(KSPSetOperators(f->solver, f->shifted, f->shifted));
  PetscCall(KSPSetErrorIfNotConverged(f->solver, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(f->solver));
  PetscCall(VecGetLocalSize(f->work, &size));
  PetscCall(VecGetType(f->work, &type));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, size, size, PETSC_DETERMINE, PETSC_DETERMINE, f, T));
  PetscCall(MatShellSetVecType(*T, type));
  PetscCall(MatShellSetOperation(*T, MATOP_MULT, (PetscErrorCodeFn *)ApplyFilter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#ifdef HAVE_SLEPC
/* Six, since two of the modes are double. */
static PetscErrorCode FindLargest(Mat T, PetscInt *count, PetscReal values[])
{
  EPS eps;

  PetscFunctionBeginUser;
  PetscCall(SlepcInitialize(NULL, NULL, NULL, NULL));
  PetscCall(EPSCreate(PETSC_COMM_WORLD, &eps));
  PetscCall(EPSSetOperators(eps, T, NULL));
  PetscCall(EPSSetDimensions(eps, 6, 24, PETSC_DETERMINE));
  PetscCall(EPSSetTolerances(eps, 1e-7, PETSC_CURRENT));
  PetscCall(EPSSetFromOptions(eps));
  PetscCall(EPSSolve(eps));
  PetscCall(EPSGetConverged(eps, count));
  *count = PetscMin(*count, MAX_FOUND);
  for (PetscInt k = 0; k < *count; k++) PetscCall(EPSGetEigenvalue(eps, k, &values[k], NULL));
  PetscCall(EPSDestroy(&eps));
  PetscCall(SlepcFinalize());
  PetscFunctionReturn(PETSC_SUCCESS);
}
#else
/* Without SLEPc, GMRES serves as Arnoldi's method. */
static PetscErrorCode FindLargest(Mat T, PetscInt *count, PetscReal values[])
{
  PetscReal imaginary[MAX_FOUND];
  KSP       arnoldi;
  PC        pc;
  Vec       start, unused;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(T, &start, &unused));
  PetscCall(VecSetRandom(unused, NULL));
  PetscCall(MatMult(T, unused, start));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &arnoldi));
  PetscCall(KSPSetOperators(arnoldi, T, T));
  PetscCall(KSPSetType(arnoldi, KSPGMRES));
  PetscCall(KSPGMRESSetRestart(arnoldi, MAX_FOUND));
  PetscCall(KSPSetTolerances(arnoldi, 0, 0, PETSC_CURRENT, MAX_FOUND));
  PetscCall(KSPSetComputeEigenvalues(arnoldi, PETSC_TRUE));
  PetscCall(KSPGetPC(arnoldi, &pc));
  PetscCall(PCSetType(pc, PCNONE));
  PetscCall(KSPSolve(arnoldi, start, unused));
  PetscCall(KSPComputeEigenvalues(arnoldi, MAX_FOUND, values, imaginary, count));
  PetscCall(KSPDestroy(&arnoldi));
  PetscCall(VecDestroy(&start));
  PetscCall(VecDestroy(&unused));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif

/* Each resonance up to the last of the table, beside the nearest exact one. */
static PetscErrorCode Report(PetscInt count, PetscReal values[])
{
  PetscFunctionBeginUser;
  PetscCall(PetscSortReal(count, values));
  while (count-- && values[count] > 0) {
    const PetscReal half = 0.5 / values[count] - shift, k = sqrt(half + sqrt(half * half - shift * shift));
    PetscReal       exact = 0;
    const char     *name  = NULL;

    if (k > 4.15) break;
    for (size_t m = 0; m < PETSC_STATIC_ARRAY_LENGTH(modes); m++) {
      const PetscReal own = hypot(modes[m].zero, PETSC_PI * modes[m].halfWaves);

      if (!m || fabs(own - k) < fabs(exact - k)) exact = own, name = modes[m].name;
    }
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: k = %.8f, exactly %.8f, error %.1e\n", name, (double)k, (double)exact,
                          (double)fabs(k / exact - 1)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  degree = 3, count = 0;
  PetscReal values[MAX_FOUND];
  Filter    filter;
  DM        dm;
  Mat       T;

  PetscFunctionBeginUser;
  /* Defaults, which the command line overrides */
  PetscCall(PetscOptionsInsertString(NULL, "-dm_refine 1 -ksp_type cg -pc_type ceedpmg -ksp_rtol 1e-9"));
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CeedGenInitializePackage());
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Resonances of a cavity", NULL);
  PetscCall(PetscOptionsBoundedInt("-degree", "Of the elements and the mesh", NULL, degree, &degree, NULL, 1));
  PetscOptionsEnd();
  PetscCall(CreateProblem(degree, &dm));
  PetscCall(CreateFilter(dm, &filter, &T));
  PetscCall(FindLargest(T, &count, values));
  PetscCall(Report(count, values));

  for (Mat **A = (Mat *[]){&T, &filter.K, &filter.M, &filter.shifted, NULL}; *A; A++) PetscCall(MatDestroy(*A));
  PetscCall(KSPDestroy(&filter.solver));
  PetscCall(VecDestroy(&filter.work));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
