/* For a program with a mesh of its own: no DM, only offsets and coordinates in arrays, and functions in a string.

     mpiexec -n 2 arrays -cells 16 -degree 4
*/
static const char help[] = "Solves -div grad u = f in a quarter of the annulus 1 < r < 2, with u = 0 on its boundary.\n"
                           "Takes -cells and -degree.\n\n";

#include <ceedgen.h>

/* The solution is u = sin(pi r) sin(2 theta). */
static const char source[] =
    "#include <ceedgenpointwise.h>\n"
    "CEEDGEN_FUNCTION(Laplace)(void *context, int Q, const double *const *in, double *const *out)\n"
    "{\n"
    "  for (int i = 0; i < 2 * Q; i++) out[0][i] = in[0][i];\n"
    "  return 0;\n"
    "}\n"
    "CEEDGEN_FUNCTION(Load)(void *context, int Q, const double *const *in, double *const *out)\n"
    "{\n"
    "  for (int i = 0; i < Q; i++) {\n"
    "    const double x = in[0][i], y = in[0][Q + i], r = sqrt(x * x + y * y);\n"
    "    const double radial = (M_PI * M_PI + 4 / (r * r)) * sin(M_PI * r) - M_PI * cos(M_PI * r) / r;\n"
    "    out[0][i] = radial * 2 * x * y / (r * r);\n"
    "  }\n"
    "  return 0;\n"
    "}\n"
    "CEEDGEN_FUNCTION(SquaredError)(void *context, int Q, const double *const *in, double *const *out)\n"
    "{\n"
    "  for (int i = 0; i < Q; i++) {\n"
    "    const double x = in[1][i], y = in[1][Q + i], r = sqrt(x * x + y * y);\n"
    "    const double difference = in[0][i] - sin(M_PI * r) * 2 * x * y / (r * r);\n"
    "    out[0][i] = in[2][i] * difference * difference;\n"
    "  }\n"
    "  return 0;\n"
    "}\n";

/* n by n cells in (r, theta), numbered with r fastest. This rank has `count` of them, from `first` on. */
typedef struct {
  PetscInt           n, degree, first, count;
  CeedGenBasis       basis;
  CeedGenRestriction field;
  CeedGenDomain      domain;
} Mesh;

/* The nodes inside are the unknowns, with r fastest. An offset is a global index, so it may be another rank's. */
static PetscErrorCode CreateField(Mesh *mesh)
{
  const PetscInt p = mesh->degree, numNodes = (p + 1) * (p + 1), inside = mesh->n * p - 1;
  PetscInt       size = inside * inside, localSize = PETSC_DECIDE, *offsets;

  PetscFunctionBeginUser;
  PetscCall(PetscSplitOwnership(PETSC_COMM_WORLD, &localSize, &size));
  PetscCall(PetscMalloc1((size_t)mesh->count * numNodes, &offsets));
  for (PetscInt c = 0; c < mesh->count; c++) {
    for (PetscInt k = 0; k < numNodes; k++) {
      const PetscInt cell = mesh->first + c;
      const PetscInt i = cell % mesh->n * p + k % (p + 1) - 1, j = cell / mesh->n * p + k / (p + 1) - 1;

      /* -1 leaves a node out: it is read as zero, and never written */
      offsets[c * numNodes + k] = i < 0 || i == inside || j < 0 || j == inside ? -1 : j * inside + i;
    }
  }
  PetscCall(CeedGenRestrictionCreate(PETSC_COMM_WORLD, mesh->count, numNodes, 1, 1, localSize, offsets, &mesh->field));
  PetscCall(PetscFree(offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cells are curved, with the field's own basis. Each has its own copy of its nodes: x[cell][node][component]. */
static PetscErrorCode SetCoordinates(Mesh *mesh, const PetscReal nodes[])
{
  const PetscInt     p = mesh->degree, numNodes = (p + 1) * (p + 1), strides[] = {2, 1, 2 * numNodes};
  CeedGenRestriction restriction;
  Vec                coordinates;
  PetscScalar       *x;

  PetscFunctionBeginUser;
  PetscCall(VecCreateMPI(PETSC_COMM_WORLD, 2 * numNodes * mesh->count, PETSC_DETERMINE, &coordinates));
  PetscCall(VecGetArrayWrite(coordinates, &x));
  for (PetscInt c = 0; c < mesh->count; c++) {
    for (PetscInt k = 0; k < numNodes; k++) {
      const PetscInt  i = (mesh->first + c) % mesh->n, j = (mesh->first + c) / mesh->n;
      const PetscReal r     = 1 + (i + (1 + nodes[k % (p + 1)]) / 2) / mesh->n;
      const PetscReal theta = PETSC_PI / 2 * (j + (1 + nodes[k / (p + 1)]) / 2) / mesh->n;

      x[2 * (c * numNodes + k)]     = r * PetscCosReal(theta);
      x[2 * (c * numNodes + k) + 1] = r * PetscSinReal(theta);
    }
  }
  PetscCall(VecRestoreArrayWrite(coordinates, &x));
  PetscCall(CeedGenRestrictionCreateStrided(PETSC_COMM_WORLD, mesh->count, numNodes, 2, strides, &restriction));
  PetscCall(CeedGenDomainSetCoordinates(mesh->domain, restriction, mesh->basis, coordinates));
  PetscCall(CeedGenRestrictionDestroy(&restriction));
  PetscCall(VecDestroy(&coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeshCreate(PetscInt n, PetscInt degree, Mesh *mesh)
{
  PetscInt        total = n * n;
  PetscReal      *nodes, *weights;
  PetscQuadrature gauss;

  PetscFunctionBeginUser;
  *mesh = (Mesh){.n = n, .degree = degree, .count = PETSC_DECIDE};
  PetscCall(PetscSplitOwnership(PETSC_COMM_WORLD, &mesh->count, &total));
  PetscCallMPI(MPI_Scan(&mesh->count, &mesh->first, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  mesh->first -= mesh->count;
  PetscCall(PetscMalloc2(degree + 1, &nodes, degree + 1, &weights));
  PetscCall(PetscDTGaussLobattoLegendreQuadrature(degree + 1, PETSCGAUSSLOBATTOLEGENDRE_VIA_NEWTON, nodes, weights));
  PetscCall(CeedGenBasisCreateTensor(2, degree + 1, nodes, &mesh->basis));
  PetscCall(CeedGenQuadratureCreateTensor(2, degree + 2, NULL, NULL, &gauss));
  PetscCall(CeedGenDomainCreate(PETSC_COMM_WORLD, mesh->count, gauss, &mesh->domain));
  PetscCall(SetCoordinates(mesh, nodes));
  PetscCall(CreateField(mesh));
  PetscCall(PetscQuadratureDestroy(&gauss));
  PetscCall(PetscFree2(nodes, weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeshDestroy(Mesh *mesh)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenDomainDestroy(&mesh->domain));
  PetscCall(CeedGenRestrictionDestroy(&mesh->field));
  PetscCall(CeedGenBasisDestroy(&mesh->basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateMatrix(const Mesh *mesh, Mat *A)
{
  CeedGenFunction f;
  CeedGenOperator op;

  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreateFromString(source, "Laplace", &f));
  PetscCall(CeedGenFunctionSetPhysical(f, PETSC_TRUE));
  PetscCall(CeedGenFunctionAddInput(f, "grad u", 2, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenFunctionAddOutput(f, "grad v", 2, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenOperatorCreate(mesh->domain, f, &op));
  PetscCall(CeedGenOperatorSetField(op, NULL, mesh->field, mesh->basis, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorCreateMat(op, A));
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(CeedGenFunctionDestroy(&f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeLoad(const Mesh *mesh, Vec b)
{
  CeedGenFunction f;
  CeedGenOperator op;

  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreateFromString(source, "Load", &f));
  PetscCall(CeedGenFunctionSetPhysical(f, PETSC_TRUE));
  PetscCall(CeedGenFunctionAddInput(f, "x", 2, CEEDGEN_EVAL_COORDINATES));
  PetscCall(CeedGenFunctionAddOutput(f, "v", 1, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenOperatorCreate(mesh->domain, f, &op));
  PetscCall(CeedGenOperatorSetField(op, "v", mesh->field, mesh->basis, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorApply(op, NULL, b));
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(CeedGenFunctionDestroy(&f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The function writes each point's share of the integral. */
static PetscErrorCode ComputeError(const Mesh *mesh, Vec u, PetscReal *error)
{
  CeedGenFunction f;
  CeedGenOperator op;
  Vec             shares;

  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreateFromString(source, "SquaredError", &f));
  PetscCall(CeedGenFunctionAddInput(f, "u", 1, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddInput(f, "x", 2, CEEDGEN_EVAL_COORDINATES));
  PetscCall(CeedGenFunctionAddInput(f, "volume", 1, CEEDGEN_EVAL_VOLUME));
  PetscCall(CeedGenFunctionAddOutput(f, "share", 1, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenOperatorCreate(mesh->domain, f, &op));
  PetscCall(CeedGenOperatorSetField(op, "u", mesh->field, mesh->basis, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetField(op, "share", NULL, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenDomainCreateVec(mesh->domain, 1, &shares));
  PetscCall(CeedGenOperatorApply(op, u, shares));
  PetscCall(VecSum(shares, error));
  *error = PetscSqrtReal(*error);
  PetscCall(VecDestroy(&shares));
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(CeedGenFunctionDestroy(&f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  n = 8, degree = 3;
  Mesh      mesh;
  Mat       A;
  Vec       u, b;
  KSP       ksp;
  PetscReal error;

  PetscFunctionBeginUser;
  /* Defaults, which the command line overrides */
  PetscCall(PetscOptionsInsertString(NULL, "-ksp_type cg -pc_type jacobi -ksp_rtol 1e-10"));
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CeedGenInitializePackage());
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Poisson's equation from arrays", NULL);
  PetscCall(PetscOptionsBoundedInt("-cells", "Number of cells in each direction", NULL, n, &n, NULL, 1));
  PetscCall(PetscOptionsBoundedInt("-degree", "Polynomial degree", NULL, degree, &degree, NULL, 1));
  PetscOptionsEnd();
  PetscCall(MeshCreate(n, degree, &mesh));

  PetscCall(CreateMatrix(&mesh, &A));
  PetscCall(MatCreateVecs(A, &u, &b));
  PetscCall(ComputeLoad(&mesh, b));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, u));
  PetscCall(ComputeError(&mesh, u, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "L2 error: %.4e\n", (double)error));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&A));
  PetscCall(MeshDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}
