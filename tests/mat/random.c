/* Random problems, each with every reader and `-steps` random modifications: `-seed S -draws N`. `-work W` bounds the
   cost of a cell, and with it degrees and components. A printed line, given to the programs ds/forms and mat/operations
   on as many ranks, repeats a draw. The draws keep to what PETSc's own assembly gets right. */
// run: serial 1 cpu*,gpu -seed 1 -draws 2
// run: parallel 3 cpu*,gpu -seed 2 -draws 2
// run: tiny 2 emulator* -seed 3 -draws 1 -work 1e4
// run: heavy 1 gpu -seed 4 -draws 4 -work 1e7
// run: heavy-parallel 2 gpu -seed 5 -draws 4 -work 1e6
// run: four-ranks 4 gpu -seed 6 -draws 4
// run: heavy-again 1 gpu -seed 7 -draws 4 -work 1e7
// run: deterministic 1 gpu -seed 8 -draws 4 -work 1e6 -mat_ceedgen_deterministic
// run: deterministic-parallel 2 gpu -seed 9 -draws 4 -mat_ceedgen_deterministic
#include "helpers/subject.h"

#define PICK(random, ...) \
  ((const PetscInt[]){__VA_ARGS__})[TestRandomBelow(random, sizeof((const PetscInt[]){__VA_ARGS__}) / sizeof(PetscInt))]

static PetscBool OneIn(TestRandom *random, PetscInt n)
{
  return TestRandomBelow(random, n) == 0;
}

static PetscBool IsTensor(const TestProblem *p)
{
  return p->shape <= TEST_HEXAHEDRON;
}

/* PETSc's plain periodic box needs three cells across and coordinates of degree 1; a zbox has neither limit. */
static void DrawPeriodicity(TestRandom *random, TestProblem *p, PetscInt dim)
{
  p->layout   = PICK(random, TEST_GRID, TEST_ZBOX);
  p->periodic = 1 + TestRandomBelow(random, (1 << dim) - 1);
  if (p->layout == TEST_ZBOX) p->cells[dim - 1] += PetscGlobalSize - 1;
  if (p->layout == TEST_ZBOX) return;
  p->geometry = PetscMin(p->geometry, TEST_MULTILINEAR);
  for (PetscInt d = 0; d < dim; d++)
    if (p->periodic >> d & 1) p->cells[d] = 3;
}

static void DrawMesh(TestRandom *random, TestProblem *p)
{
  PetscInt dim;

  p->shape    = PICK(random, TEST_SEGMENT, TEST_QUADRILATERAL, TEST_QUADRILATERAL, TEST_HEXAHEDRON, TEST_HEXAHEDRON,
                     TEST_TRIANGLE, TEST_TRIANGLE, TEST_TETRAHEDRON, TEST_TETRAHEDRON, TEST_PRISM);
  dim         = TestProblemDimension(p);
  p->layout   = PICK(random, TEST_GRID, TEST_SHUFFLED, TEST_SHUFFLED, TEST_UNSTRUCTURED);
  p->geometry = TestRandomBelow(random, (p->shape == TEST_PRISM ? TEST_MULTILINEAR : TEST_CUBIC) + 1);
  for (PetscInt d = 0; d < dim; d++) p->cells[d] = 1 + TestRandomBelow(random, dim == 1 ? 9 : dim == 2 ? 3 : 2);
  if (dim == 3 && (p->layout == TEST_UNSTRUCTURED || p->shape == TEST_TETRAHEDRON)) p->cells[0] = p->cells[1] = 1;
  if (IsTensor(p) && OneIn(random, 4)) DrawPeriodicity(random, p, dim);
  else if (dim < 3 && OneIn(random, 6)) p->embed = 1 + TestRandomBelow(random, 3 - dim);
  if (PetscGlobalSize == 1 || p->layout == TEST_ZBOX) return;
  p->partition = PICK(random, TEST_CONTIGUOUS, TEST_CONTIGUOUS, TEST_SCATTERED, TEST_FIRST_EMPTY);
  p->overlap   = OneIn(random, 6);
}

static void DrawField(TestRandom *random, TestProblem *p, PetscInt f)
{
  const PetscInt dim = TestProblemDimension(p);

  p->space[f]      = PICK(random, TEST_LAGRANGE, TEST_LAGRANGE, TEST_LAGRANGE, TEST_DISCONTINUOUS, TEST_COMPLETE);
  p->degree[f]     = 1 + TestRandomBelow(random, OneIn(random, 3) ? 10 : 4);
  p->components[f] = PICK(random, 1, 1, 1, 2, 3, 5, 9, dim);
  if (p->regions == TEST_SPLIT || (p->regions == TEST_NESTED && f == p->fields - 1)) p->space[f] = TEST_DISCONTINUOUS;
  else if (dim > 1 && p->shape != TEST_PRISM && !p->embed && !p->periodic && OneIn(random, 6)) {
    p->space[f]      = PICK(random, TEST_RT, TEST_NEDELEC, IsTensor(p) ? TEST_RT : TEST_BDM);
    p->degree[f]     = IsTensor(p) || p->space[f] == TEST_BDM ? PICK(random, 1, 2) : 1;
    p->components[f] = dim;
  }
  if (p->space[f] == TEST_DISCONTINUOUS || p->space[f] == TEST_COMPLETE) p->degree[f]--;
  if (p->shape == TEST_PRISM) p->degree[f] = PetscMin(p->degree[f], p->space[f] == TEST_LAGRANGE ? 1 : 3);
  if (p->space[f] != TEST_DISCONTINUOUS && p->space[f] != TEST_COMPLETE && OneIn(random, 2))
    p->constrained[f] = 1 + TestRandomBelow(random, (1 << p->components[f]) - 1);
}

static PetscInt HighestDegree(const TestProblem *p)
{
  PetscInt degree = 0;

  for (PetscInt f = 0; f < p->fields; f++) degree = PetscMax(degree, p->degree[f]);
  return degree;
}

static void DrawSpaces(TestRandom *random, TestProblem *p)
{
  p->fields = PICK(random, 1, 1, 2, 2, 3);
  if (OneIn(random, 5))
    p->regions = p->fields == 1 ? TEST_MATERIALS
                                : PICK(random, TEST_MATERIALS, TEST_NESTED, p->fields == 2 ? TEST_SPLIT : TEST_NESTED);
  for (PetscInt f = 0; f < p->fields; f++) DrawField(random, p, f);
  p->nodes  = PICK(random, TEST_LOBATTO_NODES, TEST_LOBATTO_NODES, TEST_GAUSS_NODES,
                  HighestDegree(p) <= 6 ? TEST_EQUISPACED_NODES : TEST_LOBATTO_NODES);
  p->points = HighestDegree(p) + PICK(random, 0, 1, 1, 1, 2, 3);
  p->points = PetscMax(p->points, 2);
  if (IsTensor(p) && OneIn(random, 3)) p->rule = PICK(random, TEST_LOBATTO, TEST_LOPSIDED, TEST_UNEVEN);
}

/* g0 joins the terms wherever the others might give a block of nothing but rounding errors. */
static void DrawForm(TestRandom *random, TestProblem *p)
{
  const PetscBool plain_faces = !p->embed && p->shape != TEST_PRISM && (!p->periodic || p->layout == TEST_ZBOX);
  PetscBool       lagrange    = PETSC_TRUE;

  p->form = OneIn(random, 3) ? TEST_GENERAL : TestRandomBelow(random, TEST_SCALED + 1);
  for (PetscInt k = 0; k < p->fields * p->fields; k++) {
    const PetscBool own = k % (p->fields + 1) == 0;

    p->terms[k] = TestRandomBelow(random, TEST_ALL_TERMS + 1);
    if (own && (!p->terms[k] || !p->degree[k % p->fields] || p->form != TEST_GENERAL)) p->terms[k] |= TEST_G0;
    if (p->terms[k] && p->form == TEST_SCALED) p->terms[k] |= TEST_G0;
  }
  for (PetscInt f = 0; f < p->fields; f++) lagrange &= p->space[f] < TEST_RT;
  p->auxiliary      = OneIn(random, 2);
  p->transient      = OneIn(random, 3);
  p->dynamic        = p->transient && OneIn(random, 2);
  p->preconditioner = OneIn(random, 4);
  p->rotated = lagrange && TestProblemDimension(p) > 1 && !p->embed && !p->regions && !p->periodic && OneIn(random, 6);
  for (PetscInt f = 0; f < p->fields && p->rotated; f++) /* several nodes on a mesh point have no kernel */
    if (p->components[f] == TestProblemDimension(p) && (p->space[f] != TEST_LAGRANGE || p->degree[f] > 2))
      p->rotated = 0;
  if (plain_faces && !p->regions && OneIn(random, 3))
    p->boundary = PICK(random, TEST_TOP_BOUNDARY, TEST_WHOLE_BOUNDARY);
}

/* PETSc assembles the first of two Mats only on ranks that have cells in the region, and so hangs unless all do. */
static PetscBool EveryRankHasCells(const TestProblem *p)
{
  PetscInt boxes = 1;

  for (PetscInt d = 0; d < TestProblemDimension(p); d++) boxes *= p->cells[d];
  return !p->regions && p->partition != TEST_FIRST_EMPTY && boxes >= PetscGlobalSize;
}

/* Roughly the operations of one of PETSc's element matrices. */
static PetscReal Work(const TestProblem *p)
{
  const PetscInt dim  = TestProblemDimension(p);
  PetscReal      dofs = 0, components = 0;

  for (PetscInt f = 0; f < p->fields; f++) {
    dofs += p->components[f] * PetscPowRealInt(p->degree[f] + 1, dim) / (IsTensor(p) ? 1 : dim);
    components += p->components[f];
  }
  return dofs * dofs * components * PetscPowRealInt(p->points, dim);
}

static TestProblem Draw(TestRandom *random, PetscReal work)
{
  TestProblem mesh = TestProblemDefault(), p;

  DrawMesh(random, &mesh);
  do {
    p = mesh;
    DrawSpaces(random, &p);
  } while (Work(&p) > work);
  DrawForm(random, &p);
  p.distinct = p.preconditioner && EveryRankHasCells(&p) && !OneIn(random, 4);
  p.stream   = TestRandomBelow(random, 100000);
  return p;
}

int main(int argc, char **argv)
{
  PetscInt  seed = 0, draws = 1, first = 0, steps = 5;
  PetscReal work = 1e5;

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seed", &seed, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-draws", &draws, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-first", &first, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-steps", &steps, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-work", &work, NULL));
  PetscCheck(work >= 1e3, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE, "-work must be at least 1e3");
  for (PetscInt draw = first; draw < first + draws; draw++) {
    TestRandom        random  = {(uint64_t)seed << 32 | (uint64_t)draw};
    const TestProblem problem = Draw(&random, work);
    TestSystem        system;
    TestRandom        start;

    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "draw %" PetscInt_FMT ": -steps %" PetscInt_FMT, draw, steps));
    PetscCall(TestProblemPrint(&problem));
    PetscCall(TestSystemCreate(&problem, &system));
    PetscCall(TestSystemLinearize(&system));
    start = system.random; /* where `operations` starts */
    PetscCall(TestCheckSystem("The Jacobian", &system));
    system.random = start;
    PetscCall(TestCheckOperations(&system, steps));
    PetscCall(TestSystemDestroy(&system));
  }
  return PetscFinalize();
}
