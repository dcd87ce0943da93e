/* The unit box on rank 0, cut into cells of any shape without a mesh generator. */
#include "problem.h"

/* How to cut a box. Bit d of a corner says that it is at the far end in direction d. */
typedef struct {
  DMPolytopeType type;
  PetscInt       pieces, corners[6][8];
} Cut;

static const Cut cuts[] = {
    [TEST_SEGMENT]       = {DM_POLYTOPE_SEGMENT, 1, {{0, 1}}},
    [TEST_QUADRILATERAL] = {DM_POLYTOPE_QUADRILATERAL, 1, {{0, 1, 3, 2}}},
    [TEST_HEXAHEDRON]    = {DM_POLYTOPE_HEXAHEDRON, 1, {{0, 2, 3, 1, 4, 5, 7, 6}}},
    [TEST_TRIANGLE]      = {DM_POLYTOPE_TRIANGLE, 2, {{0, 1, 2}, {3, 2, 1}}},
    [TEST_TETRAHEDRON]   = {DM_POLYTOPE_TETRAHEDRON,
                            6,
                            {{0, 3, 1, 7}, {0, 2, 3, 7}, {0, 6, 2, 7}, {0, 4, 6, 7}, {0, 5, 4, 7}, {0, 1, 5, 7}}},
    [TEST_PRISM]         = {DM_POLYTOPE_TRI_PRISM, 2, {{0, 2, 1, 4, 5, 6}, {3, 1, 2, 7, 6, 5}}},
};

/* Part 0 of a mixed mesh is its first layer of boxes in x, and part 1 is the rest. */
static const Cut *CutOf(PetscInt shape, PetscInt part)
{
  if (shape == TEST_TRIANGLE_QUADRILATERAL) return &cuts[part ? TEST_QUADRILATERAL : TEST_TRIANGLE];
  return &cuts[shape];
}

DMPolytopeType TestCellType(const TestProblem *problem, PetscInt field)
{
  return CutOf(problem->shape, field)->type;
}

/* PETSc wants the cells of one type numbered together, so part 0 comes first. With dm NULL, only counts. */
static PetscErrorCode AddCells(DM dm, PetscInt shape, const PetscInt n[3], PetscBool cones, PetscInt *cells)
{
  const PetscInt first_vertex = *cells;
  const PetscInt parts        = CutOf(shape, 0) == CutOf(shape, 1) ? 1 : 2;
  PetscInt       cell         = 0;

  PetscFunctionBeginUser;
  for (PetscInt part = 0; part < parts; part++) {
    const Cut     *cut  = CutOf(shape, part);
    const PetscInt size = DMPolytopeTypeGetNumVertices(cut->type);

    for (PetscInt box = 0; box < n[0] * n[1] * n[2]; box++) {
      const PetscInt i = box % n[0], j = box / n[0] % n[1], k = box / n[0] / n[1];

      if (parts == 2 && (i > 0) != part) continue;
      for (PetscInt piece = 0; piece < cut->pieces; piece++, cell++) {
        PetscInt cone[8];

        for (PetscInt v = 0; v < size; v++) {
          const PetscInt c = cut->corners[piece][v];

          cone[v] = first_vertex + i + (c & 1) + (n[0] + 1) * (j + (c >> 1 & 1) + (n[1] + 1) * (k + (c >> 2)));
        }
        if (cones) PetscCall(DMPlexSetCone(dm, cell, cone));
        else if (dm) PetscCall(DMPlexSetConeSize(dm, cell, size));
      }
    }
  }
  *cells = cell;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddCoordinates(DM dm, PetscInt dim, PetscInt embedding, const PetscInt n[3], PetscInt vertices)
{
  PetscReal *x;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(vertices * embedding, &x));
  for (PetscInt v = 0; v < vertices; v++)
    for (PetscInt d = 0, rest = v; d < dim; rest /= n[d] + 1, d++)
      x[v * embedding + d] = (PetscReal)(rest % (n[d] + 1)) / n[d];
  PetscCall(DMPlexBuildCoordinatesFromCellList(dm, embedding, x));
  PetscCall(PetscFree(x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestGridCreate(const TestProblem *problem, PetscInt shape, DM *dm)
{
  const PetscInt dim  = TestProblemDimension(problem);
  PetscInt       n[3] = {1, 1, 1}, cells = 0, vertices = 1;
  DM             bare;

  PetscFunctionBeginUser;
  for (PetscInt d = 0; d < dim; d++) vertices *= (n[d] = problem->cells[d]) + 1;
  if (PetscGlobalRank) n[0] = vertices = 0;
  PetscCall(DMPlexCreate(PETSC_COMM_WORLD, &bare));
  PetscCall(DMSetDimension(bare, dim));
  PetscCall(AddCells(NULL, shape, n, PETSC_FALSE, &cells));
  PetscCall(DMPlexSetChart(bare, 0, cells + vertices));
  PetscCall(AddCells(bare, shape, n, PETSC_FALSE, &cells));
  PetscCall(DMSetUp(bare));
  PetscCall(AddCells(bare, shape, n, PETSC_TRUE, &cells));
  PetscCall(DMPlexSymmetrize(bare));
  PetscCall(DMPlexStratify(bare));
  PetscCall(DMPlexSetInterpolatePreferTensor(bare, PETSC_FALSE));
  PetscCall(AddCoordinates(bare, dim, dim + problem->embed, n, vertices));
  PetscCall(DMPlexInterpolate(bare, dm));
  PetscCall(DMDestroy(&bare));
  PetscFunctionReturn(PETSC_SUCCESS);
}
