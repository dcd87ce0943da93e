#include "form/derham.h"
#include "form/ends.h"

/* The entries of some matrices that have one pattern. */
typedef struct {
  int          numMatrices;
  PetscCount   count;
  PetscInt    *rows, *columns;
  PetscScalar *values[3];
} Triples;

/* Has room for the rows that are written here, each with as many entries as the longest of the pattern. */
static PetscErrorCode TriplesCreate(const Ends *e, const double pattern[], int numMatrices, Triples *t)
{
  const int m = e->ends[OUT].map->numNodes, n = e->ends[IN].map->numNodes;
  size_t    room = 0;

  PetscFunctionBegin;
  for (int i = 0; i < m; i++) {
    size_t length = 0;

    for (int j = 0; j < n; j++) length += pattern[(size_t)i * n + j] != 0;
    room = PetscMax(room, length);
  }
  room *= (size_t)(e->writers.space->layout->n + e->writers.space->numGhosts);
  *t = (Triples){numMatrices};
  PetscCall(PetscMalloc2(room, &t->rows, room, &t->columns));
  for (int k = 0; k < numMatrices; k++) PetscCall(PetscMalloc1(room, &t->values[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* matrices[k] is in the elements' order, and is zero where the pattern is. */
static void AddCell(const Ends *e, const int rows[], const int columns[], const double pattern[],
                    const double matrices[], Triples *t)
{
  const DofMap source = e->ends[IN].map, target = e->ends[OUT].map;
  const size_t size = (size_t)source->numNodes * target->numNodes;

  for (int i = 0; i < target->numNodes; i++)
    for (int j = 0; j < source->numNodes && rows[i] != INDEX_MASKED; j++) {
      const size_t at   = (size_t)FunctionOf(&e->ends[OUT], i) * source->numNodes + FunctionOf(&e->ends[IN], j);
      const double sign = (IndexFlags(rows[i]) ^ IndexFlags(columns[j])) & INDEX_FLIPPED ? -1 : 1;

      if (pattern[at] == 0 || columns[j] == INDEX_MASKED) continue;
      t->rows[t->count]    = SpaceNumber(e->ends[OUT].numbering->space, rows[i]);
      t->columns[t->count] = SpaceNumber(e->ends[IN].numbering->space, columns[j]);
      for (int k = 0; k < t->numMatrices; k++) t->values[k][t->count] = sign * matrices[k * size + at];
      t->count++;
    }
}

/* Writes the matrices of a cell, which is counted among the writers'. */
typedef PetscErrorCode CellMatricesFn(void *context, PetscInt cell, double matrices[]);

/* Without a function, the pattern is each cell's matrix. */
static PetscErrorCode Assemble(const Ends *e, const double pattern[], CellMatricesFn *Fill, void *context, MatType type,
                               int numMatrices, Mat maps[])
{
  const int      m = e->ends[OUT].map->numNodes, n = e->ends[IN].map->numNodes;
  const PetscInt numCells = e->writers.map->numCells, chunk = 256;
  PetscLayout    rows = e->writers.space->layout, columns = e->ends[IN].numbering->space->layout;
  int           *indices[2];
  double        *matrices;
  Triples        t;

  PetscFunctionBegin;
  PetscCall(TriplesCreate(e, pattern, numMatrices, &t));
  PetscCall(PetscMalloc3(chunk * n, &indices[IN], chunk * m, &indices[OUT], (size_t)numMatrices * m * n, &matrices));
  for (PetscInt cell = 0; cell < numCells; cell++) {
    for (int side = IN; side <= OUT && cell % chunk == 0; side++)
      PetscCall(e->ends[side].source.list(e->ends[side].source.context, cell, PetscMin(chunk, numCells - cell),
                                          indices[side]));
    if (Fill) PetscCall(Fill(context, cell, matrices));
    AddCell(e, indices[OUT] + cell % chunk * m, indices[IN] + cell % chunk * n, pattern, Fill ? matrices : pattern, &t);
  }
  PetscCall(PetscFree3(indices[IN], indices[OUT], matrices));
  PetscCall(MatCreate(rows->comm, &maps[0]));
  PetscCall(MatSetSizes(maps[0], rows->n, columns->n, rows->N, columns->N));
  PetscCall(MatSetType(maps[0], type));
  PetscCall(MatSetPreallocationCOO(maps[0], t.count, t.rows, t.columns));
  PetscCall(PetscFree2(t.rows, t.columns));
  for (int k = numMatrices - 1; k >= 0; k--) {
    PetscCall(MatSetValuesCOO(maps[0], t.values[k], INSERT_VALUES));
    PetscCall(PetscFree(t.values[k]));
    if (k) PetscCall(MatDuplicate(maps[0], MAT_COPY_VALUES, &maps[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAssembleDeRhamMap(const FormLevel *from, const FormLevel *to, MatType type, Mat *map)
{
  double *matrix;
  Ends    e;

  PetscFunctionBegin;
  PetscCall(EndsCreate(from, to, &e));
  PetscCall(TabulateBetweenLevels(from, to, &matrix));
  PetscCall(Assemble(&e, matrix, NULL, NULL, type, 1, map));
  PetscCall(PetscFree(matrix));
  PetscCall(EndsDestroy(&e));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  FamilyKind      kind;
  Functionals     functionals;
  PetscTabulation scalars; /* at their points */
  CellCoordinates coordinates;
  double         *nodes; /* of one cell */
} Vectors;

/* pulled[d][r] is component r of the unit vector d on the reference cell, at a point of the functionals. */
static void PullUnitVectors(const Vectors *v, int point, double pulled[3][3])
{
  const Basis basis = v->coordinates.basis;
  const int   dim = basis->rule->dim, n = basis->numNodes;
  double      J[3][3] = {{0}, {0}, {0, 0, dim < 3}};

  for (int d = 0; d < dim; d++)
    for (int r = 0; r < dim; r++)
      for (int k = 0; k < n; k++)
        J[d][r] += v->nodes[d * n + k] * basis->table[((size_t)(1 + r) * basis->rule->numPoints + point) * n + k];
  for (int k = 0; k < 9; k++) {
    const int d = k / 3, r = k % 3, e = (d + 1) % 3, f = (d + 2) % 3, s = (r + 1) % 3, t = (r + 2) % 3;

    pulled[d][r] = v->kind == FAMILY_CURL ? J[d][r] : J[e][s] * J[f][t] - J[e][t] * J[f][s];
  }
}

static PetscErrorCode FillVectors(void *context, PetscInt cell, double matrices[])
{
  Vectors           *v = context;
  const Functionals *f = &v->functionals;
  const size_t       n = (size_t)v->scalars->Nb;

  PetscFunctionBegin;
  PetscCall(CellCoordinatesRead(&v->coordinates, cell, 1, v->nodes, NULL));
  PetscCall(PetscArrayzero(matrices, n * f->count * f->width));
  for (int k = 0; k < f->count; k++)
    for (int q = f->starts[k]; q < f->starts[k + 1]; q++) {
      double pulled[3][3];

      PullUnitVectors(v, q, pulled);
      for (int d = 0; d < f->width; d++) {
        double unknown = 0;

        for (int r = 0; r < f->width; r++) unknown += f->weights[q * f->width + r] * pulled[d][r];
        for (size_t j = 0; j < n; j++) matrices[(d * f->count + k) * n + j] += unknown * v->scalars->T[0][q * n + j];
      }
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAssembleVectorMaps(const FormLevel *from, const FormLevel *to, MatType type, Mat maps[])
{
  Vectors            v = {0};
  const Functionals *f = &v.functionals;
  double            *pattern;
  Ends               e;

  PetscFunctionBegin;
  PetscCall(EndsCreate(from, to, &e));
  PetscCall(FunctionalsCreate(to->fe, &v.functionals));
  PetscCall(PetscFECreateTabulation(from->fe, 1, f->rule->numPoints, f->rule->points, 0, &v.scalars));
  if (e.writers.map->numCells)
    PetscCall(PlexOpenCoordinates(to->dm, e.writers.map->numCells, e.writers.map->cells, f->rule, PETSC_FALSE,
                                  &v.coordinates));
  const size_t n    = (size_t)v.scalars->Nb;
  PetscBool    open = v.coordinates.mesh || !e.writers.map->numCells;

  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)to->dm), &open));
  PetscCheck(open, PetscObjectComm((PetscObject)to->dm), PETSC_ERR_SUP,
             "The auxiliary spaces need coordinates that are a Lagrange field; use a direct solver");
  v.kind = e.ends[OUT].grid.family.kind;
  PetscCall(PetscCalloc2(f->count * n, &pattern, v.coordinates.mesh ? f->width * v.coordinates.basis->numNodes : 0,
                         &v.nodes));
  for (int k = 0; k < f->count; k++)
    for (size_t j = f->starts[k] * n; j < f->starts[k + 1] * n; j++)
      pattern[k * n + j % n] += fabs(v.scalars->T[0][j]) > 1e-11;
  PetscCall(Assemble(&e, pattern, FillVectors, &v, type, f->width, maps));
  PetscCall(PetscFree2(pattern, v.nodes));
  PetscCall(CellCoordinatesDestroy(&v.coordinates));
  PetscCall(PetscTabulationDestroy(&v.scalars));
  PetscCall(FunctionalsDestroy(&v.functionals));
  PetscCall(EndsDestroy(&e));
  PetscFunctionReturn(PETSC_SUCCESS);
}
