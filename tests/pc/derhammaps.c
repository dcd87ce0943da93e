/* The maps between levels of edge and face elements, and the operators on their potentials, against PETSc's matrices
   and projections. */
// run: edges 2 cpu,gpu -cases quadrilaterals
// run: faces 1 cpu*,gpu -cases faces,frame
// run: more 2 cpu*,gpu -cases tetrahedra,bdm,hexahedra,turned,frame-bdm,periodic
#include "form/derham.h"
#include "helpers/derham.h"
#include "pc/potentials.h"

typedef struct {
  const char *name, *problem;
} Case;

/* Each level's quadrature is exact on these meshes. */
#define BOX "-geometry box -layout shuffled "

static const Case cases[] = {
    {"quadrilaterals", BOX "-cells 4,4 -space nedelec -degree 3 -constrained 1"},
    {"tetrahedra", "-shape tetrahedron -layout shuffled -space nedelec -constrained 1"},
    {"faces", BOX "-shape hexahedron -cells 2,2,2 -space rt -degree 2 -constrained 1"},
    {"bdm", "-shape triangle -layout shuffled -space bdm"},
    {"hexahedra", "-shape hexahedron -layout shuffled -geometry affine -cells 2,2,2 -space nedelec -degree 4"},
    {"turned", "-layout shuffled -geometry affine -space rt -degree 5 -nodes equispaced"},
    {"frame", "-shape tetrahedron -layout shuffled -space rt -degree 3 -constrained 1"},
    {"frame-bdm", "-shape tetrahedron -layout shuffled -space bdm -degree 2 -partition scattered"},
    {"periodic", "-cells 4,4 -periodic 1 -geometry box -space nedelec -degree 2"},
};

/* part = map^T whole map, on a random vector. */
static PetscErrorCode CheckGalerkin(const char what[], Mat whole, Mat map, Mat part)
{
  Vec x, found, expected, mapped, product;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(part, &x, &found));
  PetscCall(MatCreateVecs(map, &expected, &mapped));
  PetscCall(VecDuplicate(mapped, &product));
  PetscCall(TestRandomFill(&(TestRandom){1}, x));
  PetscCall(MatMult(part, x, found));
  PetscCall(MatMult(map, x, mapped));
  PetscCall(MatMult(whole, mapped, product));
  PetscCall(MatMultTranspose(map, product, expected));
  PetscCall(TestCompareVecs(what, found, expected, 100));
  for (Vec *v = (Vec[]){x, found, expected, mapped, product, NULL}; *v; v++) PetscCall(VecDestroy(v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The potentials' operator has only the mass, so this also shows that the map's values have no derivative. */
static PetscErrorCode CheckPotentials(const MultigridLevel *level, Mat whole)
{
  Potentials p = {0};
  Mat        map;

  PetscFunctionBeginUser;
  PetscCall(PotentialsUpdate(level, &p));
  EXPECT_TRUE(p.mat->rmap->N > 0 && !p.idle);
  PetscCall(CheckGalerkin("the potentials", whole, p.map, p.mat));
  PetscCall(FormAssembleDeRhamMap(&p.field, &level->field, MATAIJ, &map));
  PetscCall(CheckGalerkin("the potentials, by the assembled map", whole, map, p.mat));
  PetscCall(MatDestroy(&map));
  PetscCall(PotentialsDestroy(&p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UnitVector(PetscInt dim, PETSC_UNUSED PetscReal t, PETSC_UNUSED const PetscReal x[],
                                 PETSC_UNUSED PetscInt components, PetscScalar u[], void *direction)
{
  for (PetscInt d = 0; d < dim; d++) u[d] = d == *(int *)direction;
  return PETSC_SUCCESS;
}

static PetscErrorCode CheckVectors(const MultigridLevel *finest, DM dm)
{
  Mat       maps[3] = {NULL};
  FormLevel nodes;
  Family    family;
  Vec       ones, found, expected;

  PetscFunctionBeginUser;
  PetscCall(PlexGetFamily(dm, &family));
  family.kind = FAMILY_H1;
  PetscCall(FormLevelCreateOfFamily(dm, family, PETSC_FALSE, NULL, &nodes));
  PetscCall(FormAssembleVectorMaps(&nodes, &finest->field, MATAIJ, maps));
  for (int d = 0; d < family.dim; d++) {
    PetscCall(MatCreateVecs(maps[d], &ones, &found));
    PetscCall(DMCreateGlobalVector(dm, &expected));
    PetscCall(VecSet(ones, 1));
    PetscCall(MatMult(maps[d], ones, found));
    PetscCall(DMProjectFunction(dm, 0, (PetscSimplePointFn *[]){UnitVector}, (void *[]){&d}, INSERT_VALUES, expected));
    PetscCall(TestCompareVecs("a unit vector", found, expected, 1));
    for (Vec *v = (Vec[]){ones, found, expected, NULL}; *v; v++) PetscCall(VecDestroy(v));
    PetscCall(MatDestroy(&maps[d]));
  }
  PetscCall(FormLevelDestroy(&nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const void *row)
{
  const Case *c = row;
  Hierarchy   h = {0};
  TestProblem problem;
  TestDeRham  s;

  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s\n", c->name));
  PetscCall(TestProblemRead(c->problem, &problem));
  PetscCall(TestDeRhamCreate(&problem, &s));
  PetscCall(TestDeRhamSetCoefficients(&s, (PetscScalar[NUM_COEFFICIENTS]){1, 1, 1, 2}));
  PetscCall(HierarchyCreate(s.ours, s.dm, 0, NULL, &h));
  PetscCall(HierarchyUpdate(&h, s.ours));
  for (const MultigridLevel *level = h.levels; level < h.levels + h.count; level++) {
    const Mat whole = level == h.levels + h.count - 1 ? s.aij : level->mat;

    if (level > h.levels) PetscCall(CheckGalerkin("a lower level", whole, level->prolongation, level[-1].mat));
    PetscCall(CheckPotentials(level, whole));
  }
  PetscCall(CheckVectors(&h.levels[h.count - 1], s.dm));
  PetscCall(HierarchyDestroy(&h));
  PetscCall(TestDeRhamDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), Check));
  return PetscFinalize();
}
