/* The multifrontal solver, on the matrices of grids with random entries: PETSc's product with its solution is the load.
 */
// run: grids 1 cpu,gpu -cases one,line,plane,cube,unsymmetric,singular,apart,huge,tiny,limit
// run: small 1 emulator -cases one,unsymmetric,singular
#include "direct/factors.h"
#include "backend/backends.h"
#include "support/compare.h"

typedef struct {
  const char *name;
  double      shift, skew, scale;
  int         cells[3]; /* 0 for a missing direction */
  PetscBool   apart;    /* the cells of one plane are left out */
} Case;

static const Case cases[] = {
    {"one", 1, 0, 1, {0, 0, 0}},
    {"line", 0.01, 0, 1, {300, 0, 0}},
    {"plane", 0.01, 0, -1, {37, 23, 0}},
    {"cube", 0.01, 0, 1, {12, 9, 11}},
    {"unsymmetric", 0.1, 2, 1, {6, 5, 4}},
    {"singular", 0, 0, 1, {11, 9, 0}},
    {"apart", 0.01, 0, 1, {20, 7, 3}, PETSC_TRUE},
    {"huge", 0.01, 0, 1e21, {9, 9, 2}},
    {"tiny", 0.01, 0, 1e-15, {9, 9, 2}},
    {"limit", .cells = {12, 9, 11}},
};

/* Each pair of a cell's corners has a spring. */
static PetscErrorCode AddCell(const Case *c, const int at[3], TestRandom *random, Box boxes[], Mat mat)
{
  PetscInt rows[8], count = 0;

  PetscFunctionBeginUser;
  for (int k = 0; k < 8; k++) {
    const int corner[3] = {at[0] + k % 2, at[1] + k / 2 % 2, at[2] + k / 4};

    if (corner[0] > c->cells[0] || corner[1] > c->cells[1] || corner[2] > c->cells[2]) continue;
    Box *box = &boxes[rows[count++] = corner[0] + (c->cells[0] + 1) * (corner[1] + (c->cells[1] + 1) * corner[2])];

    for (int d = 0; d < 3; d++) box->low[d] = fmin(box->low[d], at[d]), box->high[d] = fmax(box->high[d], at[d]);
  }
  for (PetscInt i = 0; i < count; i++) {
    PetscCall(MatSetValue(mat, rows[i], rows[i], c->scale * c->shift, ADD_VALUES));
    for (PetscInt j = 0; j < i; j++) {
      const double k = c->scale * (1.5 + TestRandomReal(random)), skew = c->skew * k * TestRandomReal(random);

      PetscCall(MatSetValues(mat, 2, (PetscInt[]){rows[i], rows[j]}, 2, (PetscInt[]){rows[i], rows[j]},
                             (double[]){k, skew - k, -skew - k, k}, ADD_VALUES));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateMatrix(const Case *c, int n, Box boxes[], Mat *mat)
{
  TestRandom random = {5};

  PetscFunctionBeginUser;
  for (int k = 0; k < n; k++) boxes[k] = (Box){{1e9, 1e9, 1e9}, {-1e9, -1e9, -1e9}};
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, PetscMin(n, 27), NULL, mat));
  for (int x = 0; x < PetscMax(c->cells[0], 1); x++)
    for (int y = 0; y < PetscMax(c->cells[1], 1) && !(c->apart && x == c->cells[0] / 2); y++)
      for (int z = 0; z < PetscMax(c->cells[2], 1); z++) PetscCall(AddCell(c, (int[]){x, y, z}, &random, boxes, *mat));
  PetscCall(MatAssemblyBegin(*mat, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*mat, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSolve(Factors factors, Mat mat, PetscBool transpose, PetscBool singular)
{
  PetscErrorCode (*const multiply)(Mat, Vec, Vec) = transpose ? MatMultTranspose : MatMult;
  Vec x, b, product;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(mat, &x, &b));
  PetscCall(VecDuplicate(b, &product));
  PetscCall(TestRandomFill(&(TestRandom){9}, x));
  PetscCall(multiply(mat, x, b));
  PetscCall(TestFillNaN(x));
  PetscCall(FactorsCompute(factors, mat, transpose, singular));
  PetscCall(FactorsSolve(factors, b, x));
  PetscCall(multiply(mat, x, product));
  PetscCall(TestCompareVecs("The product with the solution", product, b, 0));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const void *row)
{
  const Case    *c = row;
  const int      n = (c->cells[0] + 1) * (c->cells[1] + 1) * (c->cells[2] + 1);
  const Backend *backend;
  char           name[8] = "cpu";
  Dissection     dissection, refused;
  Factors        factors;
  Box           *boxes;
  Mat            mat;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_ceedgen_backend", name, sizeof name, NULL));
  PetscCall((strcmp(name, "cuda") ? BackendGetCPU : BackendGetCUDA)(&backend, NULL));
  PetscCall(PetscMalloc1(n, &boxes));
  PetscCall(CreateMatrix(c, n, boxes, &mat));
  PetscCall(DissectionCreate(n, boxes, INFINITY, INFINITY, &dissection));
  PetscCall(FactorsCreate(backend, dissection, &factors));
  for (int transpose = 0; transpose < 2 && c->scale != 0; transpose++)
    PetscCall(CheckSolve(factors, mat, (PetscBool)transpose, c->shift == 0));
  if (c->scale == 0) { /* the least plane through the middle has 10 x 12 nodes */
    EXPECT(dissection->fronts->numPivots == 120, "The first separator has %d unknowns", dissection->fronts->numPivots);
    PetscCall(DissectionCreate(n, boxes, dissection->flops / 2, INFINITY, &refused));
    EXPECT_TRUE(!refused);
    PetscCall(DissectionCreate(n, boxes, INFINITY, (double)dissection->numValues - 1, &refused));
    EXPECT_TRUE(!refused);
  }
  PetscCall(Release(&factors));
  PetscCall(Release(&dissection));
  PetscCall(MatDestroy(&mat));
  PetscCall(PetscFree(boxes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), Check));
  return PetscFinalize();
}
