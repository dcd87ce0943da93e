/* The oracle of operators at material points: dense sums on the host. */
#include "problem.h"

/* The map from the reference cell at one point. */
typedef struct {
  PetscReal x[3], inverse[3][3], volume; /* inverse[d][e] = dxi_d / dx_e */
} PointMap;

/* The pseudo-inverse (J J^T)^-1 J, of J[d][e] = dx_e / dxi_d, which also serves a surface. */
static void Invert(PetscInt dim, PetscReal J[3][3], PointMap *map)
{
  PetscReal G[3][3], cofactors[3][3], determinant = 0;

  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++)
      G[a][b] = a == b && a >= dim ? 1 : J[a][0] * J[b][0] + J[a][1] * J[b][1] + J[a][2] * J[b][2];
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3; b++)
      cofactors[a][b] = G[(a + 1) % 3][(b + 1) % 3] * G[(a + 2) % 3][(b + 2) % 3] -
                        G[(a + 1) % 3][(b + 2) % 3] * G[(a + 2) % 3][(b + 1) % 3];
  for (int b = 0; b < 3; b++) determinant += G[0][b] * cofactors[0][b];
  for (int k = 0; k < 27; k++)
    map->inverse[k / 9][k % 3] += cofactors[k / 9][k / 3 % 3] * J[k / 3 % 3][k % 3] / determinant;
  map->volume = PetscSqrtReal(determinant);
}

static PetscErrorCode Map(const PointsProblem *s, PetscInt p, PointMap *map)
{
  PetscReal          J[3][3] = {{0}};
  const PetscScalar *array;
  PetscScalar       *nodes = NULL;
  PetscTabulation    t;
  PetscBool          broken;
  PetscInt           n;
  PetscFE            fe;
  DM                 coordinates;

  PetscFunctionBeginUser;
  *map = (PointMap){{0}};
  PetscCall(DMGetCoordinateDM(s->dm, &coordinates));
  PetscCall(DMGetField(coordinates, 0, NULL, (PetscObject *)&fe));
  PetscCall(PetscFECreateTabulation(fe, 1, 1, s->points.xi + p * s->dim, 1, &t));
  PetscCall(DMPlexGetCellCoordinates(s->dm, s->points.cells[p], &broken, &n, &array, &nodes));
  for (PetscInt k = 0; k < n * s->embed; k++) {
    map->x[k % s->embed] += t->T[0][k] * nodes[k / s->embed];
    for (PetscInt d = 0; d < s->dim; d++) J[d][k % s->embed] += t->T[1][k * s->dim + d] * nodes[k / s->embed];
  }
  PetscCall(DMPlexRestoreCellCoordinates(s->dm, s->points.cells[p], &broken, &n, &array, &nodes));
  PetscCall(PetscTabulationDestroy(&t));
  Invert(s->dim, J, map);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsMap(PointsProblem *s)
{
  PointMap map;

  PetscFunctionBeginUser;
  for (PetscInt p = 0; p < s->points.count; p++) {
    PetscCall(Map(s, p, &map));
    PetscCall(PetscArraycpy(s->points.x + p * s->embed, map.x, s->embed));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsUnmap(PointsProblem *s)
{
  PointMap map;

  PetscFunctionBeginUser;
  for (PetscInt p = 0; p < s->points.count; p++)
    for (int newton = 0; newton < 6; newton++) {
      PetscCall(Map(s, p, &map));
      for (PetscInt d = 0; d < s->dim; d++)
        for (PetscInt e = 0; e < s->embed; e++)
          s->points.xi[p * s->dim + d] += map.inverse[d][e] * (s->points.x[p * s->embed + e] - map.x[e]);
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsPointwise(const PointsProblem *s, PetscInt p, PetscReal matrix[])
{
  const PetscInt n = s->size;
  PointMap       map;

  PetscFunctionBeginUser;
  PetscCall(Map(s, p, &map));
  const PetscReal scale = s->points.data[2 * p] * map.volume;
  const PetscReal mixed = scale * s->skew * (s->points.data[2 * p + 1] + map.x[0]);

  PetscCall(PetscArrayzero(matrix, n * n));
  for (PetscInt i = 0; i < n; i++) {
    matrix[i * n + i] += scale;
    matrix[(i + 1) % n * n + i] += mixed;
    matrix[(3 * i + 2) % n * n + i] -= 0.6 * mixed;
    matrix[(n - 1 - i) * n + i] += 0.1 * i * mixed;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* B[entry of the closure][entry of u] */
static PetscErrorCode Tabulate(const PointsProblem *s, PetscInt p, PointMap *map, PetscReal B[])
{
  PetscFunctionBeginUser;
  PetscCall(Map(s, p, map));
  for (PetscInt f = 0; f < s->problem.fields; f++) {
    PetscTabulation t;
    PetscFE         fe;

    PetscCall(DMGetField(s->dm, f, NULL, (PetscObject *)&fe));
    PetscCall(PetscFECreateTabulation(fe, 1, 1, s->points.xi + p * s->dim, 1, &t));
    for (PetscInt k = 0; k < t->Nb * t->Nc; k++) {
      PetscReal *entries = B + k / t->Nc * s->size + k % t->Nc;

      entries[0] = t->T[0][k];
      for (PetscInt e = 0; e < s->embed; e++) {
        entries[(1 + e) * t->Nc] = 0;
        for (PetscInt d = 0; d < s->dim; d++) entries[(1 + e) * t->Nc] += t->T[1][k * s->dim + d] * map->inverse[d][e];
      }
    }
    B += t->Nb * s->size + t->Nc * (1 + s->embed);
    PetscCall(PetscTabulationDestroy(&t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AllocateTable(const PointsProblem *s, PetscInt *closure, PetscReal *B[])
{
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(s->dm, &ds));
  PetscCall(PetscDSGetTotalDimension(ds, closure));
  PetscCall(AllocateForCase(*closure * s->size, B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* element += B D B^T */
static void AddProduct(PetscInt n, PetscInt size, const PetscReal B[], const PetscReal D[], PetscReal element[])
{
  for (PetscInt row = 0; row < n; row++) {
    PetscReal left[POINTS_MAX_SIZE] = {0};

    for (PetscInt k = 0; k < size * size; k++) left[k / size] += B[row * size + k % size] * D[k];
    for (PetscInt column = 0; column < n; column++)
      for (PetscInt j = 0; j < size; j++) element[row * n + column] += left[j] * B[column * size + j];
  }
}

PetscErrorCode PointsAssemble(const PointsProblem *s, Mat *aij)
{
  PetscReal D[POINTS_MAX_SIZE * POINTS_MAX_SIZE], *B, *element;
  PointMap  map;
  PetscInt  n;

  PetscFunctionBeginUser;
  PetscCall(AllocateTable(s, &n, &B));
  PetscCall(AllocateForCase(n * n, &element));
  PetscCall(DMCreateMatrix(s->dm, aij));
  PetscCall(DestroyAfterCase(*aij));
  for (PetscInt c = 0; c < s->cells; c++) {
    PetscCall(PetscArrayzero(element, n * n));
    for (PetscInt p = 0; p < s->points.count; p++) {
      if (s->points.cells[p] != c) continue;
      PetscCall(Tabulate(s, p, &map, B));
      PetscCall(PointsPointwise(s, p, D));
      AddProduct(n, s->size, B, D, element);
    }
    PetscCall(DMPlexMatSetClosure(s->dm, NULL, NULL, *aij, c, element, ADD_VALUES));
  }
  PetscCall(MatAssemblyBegin(*aij, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*aij, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsEvaluate(const PointsProblem *s, Vec u, Vec *record, Vec *next)
{
  PetscReal *B, *records, *data;
  PointMap   map;
  PetscInt   n;
  Vec        local;

  PetscFunctionBeginUser;
  PetscCall(AllocateTable(s, &n, &B));
  PetscCall(AllocateForCase(s->points.count * s->recordSize, &records));
  PetscCall(AllocateForCase(s->points.count * 2, &data));
  PetscCall(DMCreateLocalVector(s->dm, &local));
  PetscCall(DestroyAfterCase(local));
  PetscCall(DMGlobalToLocal(s->dm, u, INSERT_VALUES, local));
  for (PetscInt p = 0; p < s->points.count; p++) {
    PetscReal   *own    = records + p * s->recordSize;
    PetscScalar *values = NULL;

    PetscCall(Tabulate(s, p, &map, B));
    PetscCall(DMPlexVecGetClosure(s->dm, NULL, local, s->points.cells[p], NULL, &values));
    for (PetscInt k = 0; k < n * s->size; k++) own[k % s->size] += B[k] * values[k / s->size];
    PetscCall(DMPlexVecRestoreClosure(s->dm, NULL, local, s->points.cells[p], NULL, &values));
    own[s->size] = map.volume;
    PetscCall(PetscArraycpy(own + s->size + 1, map.x, s->embed));
    data[2 * p]     = s->points.data[2 * p + 1] + own[0];
    data[2 * p + 1] = 2 * s->points.data[2 * p];
  }
  PetscCall(CreateVecFromArray(s->points.count * s->recordSize, records, record));
  PetscCall(CreateVecFromArray(s->points.count * 2, data, next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsCheckApply(const char what[], const PointsProblem *s)
{
  char name[128];
  Vec  u, v, expected, record, next;
  Mat  aij;

  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorCreateVecs(s->op, &u, NULL));
  PetscCall(DestroyAfterCase(u));
  PetscCall(TestRandomFill(&case_random, u));
  PetscCall(CreateRandomVecLike(u, &v));
  PetscCall(CreateRandomVecLike(u, &expected));
  PetscCall(TestFillNaN(s->record));
  PetscCall(CeedGenOperatorApply(s->op, u, v));
  PetscCall(PointsEvaluate(s, u, &record, &next));
  PetscCall(PetscSNPrintf(name, sizeof name, "%s, values at the points", what));
  PetscCall(TestCompareVecs(name, s->record, record, 1));
  PetscCall(TestCompareVecs(name, s->next, next, 1));
  PetscCall(PointsAssemble(s, &aij));
  PetscCall(MatMult(aij, u, expected));
  PetscCall(TestCompareVecs(what, v, expected, 1e-3));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsCheckMat(const char what[], const PointsProblem *s, Mat A)
{
  TestPair pair = {A};

  PetscFunctionBeginUser;
  PetscCall(PointsAssemble(s, &pair.aij));
  PetscCall(TestCheckPair(what, &case_random, pair));
  PetscFunctionReturn(PETSC_SUCCESS);
}
