#include "form/locate.h"
#include "fe/modes.h"
#include "interface/loops.h"
#include "operator/loop.h"

/* Node k of a line of the grid. A basis that is no tensor product gets Chebyshev's. */
static double GridNode(Basis basis, int k)
{
  return basis->inModes ? -cos(PETSC_PI * (k + 0.5) / basis->grid) : basis->gridLine[k];
}

/* The modes of any cell are polynomials on the whole cube, so their values on a grid there give them too. */
static PetscErrorCode MoveToGrid(size_t count, Basis basis, const double values[], double *result[])
{
  const size_t n = (size_t)basis->numNodes, size = (size_t)PetscPowInt(basis->grid, basis->rule->dim);
  double      *table, xi[3];

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(size * n * 4, &table));
  for (size_t g = 0; g < size; g++) {
    for (int d = 0, rest = (int)g; d < basis->rule->dim; d++, rest /= basis->grid)
      xi[d] = GridNode(basis, rest % basis->grid);
    ModesEvaluate(basis, xi, (int)n, basis->inModes, table + g * n * 4);
  }
  PetscCall(PetscMalloc1(count * size, result));
  for (size_t k = 0; k < count; k++)
    for (size_t g = 0; g < size; g++) {
      double sum = 0; /* of the distances from the first node, which lose no digits far from the origin */

      for (size_t node = 1; node < n; node++) sum += table[(g * n + node) * 4] * (values[k * n + node] - values[k * n]);
      (*result)[k * size + g] = values[k * n] + sum;
    }
  PetscCall(PetscFree(table));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RegionSetMaps(Region *region, const CellCoordinates *x)
{
  const size_t   count = (size_t)region->numCells * x->embed;
  const size_t   bytes = count * PetscPowInt(x->basis->grid, region->dim) * sizeof(double);
  double        *moved = NULL;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCheck(x->basis->grid <= MAX_MAP_NODES, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "At material points, the coordinates can have the degree %d, and these have %d", MAX_MAP_NODES - 1,
             x->basis->grid - 1);
  PetscCall(Release(&region->maps));
  PetscCall(Release(&region->mapBasis));
  if (x->basis->inModes) PetscCall(MoveToGrid(count, x->basis, x->values, &moved));
  status           = BufferCreate(region->backend, bytes, moved ? moved : x->values, &region->maps);
  region->mapBasis = Retain(x->basis);
  PetscCall(PetscFree(moved));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeMaps(const Region *region, LocateArguments *a)
{
  const int        n       = region->mapBasis->grid;
  const PetscReal *periods = NULL;

  PetscFunctionBegin;
  a->maps = region->maps->memory;
  for (int k = 0; k < n; k++) a->nodes[k] = GridNode(region->mapBasis, k), a->factors[k] = 1;
  for (int k = 0; k < n * n; k++) a->factors[k / n] /= k / n == k % n ? 1 : a->nodes[k / n] - a->nodes[k % n];
  if (region->dm) PetscCall(DMGetPeriodicity(region->dm, NULL, NULL, &periods));
  for (int e = 0; e < region->embed && periods; e++) a->periods[e] = periods[e];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compile(const Region *region, PetscBool reference, Kernel *kernel)
{
  char source[256];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(source, sizeof source,
                          "#define DIM %d\n#define EMBED %d\n#define SIMPLEX %d\n#define NODES %d\n"
                          "#define CELL_NUMBER %s\n#include \"vector/locate.h\"\n",
                          region->dim, reference ? region->dim : region->embed, SimplexDimension(region->shape),
                          reference ? 0 : region->mapBasis->grid,
                          sizeof(PetscInt) > sizeof(int) ? "long long" : "int"));
  PetscCall(region->backend->compile("ceedgen_locate", source, kernel));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { CELLS, X, PLACES, XI, FOUND, COUNTS, NUM_BUFFERS };

static PetscErrorCode Lend(const Backend *backend, size_t bytes, const void *host, Buffer *buffer)
{
  return backend->onDevice ? BufferCreate(backend, bytes, host, buffer) : BufferBorrow(backend, host, buffer);
}

static PetscErrorCode CreateBuffers(const Region *region, size_t width, LocateArguments *a, Buffer b[NUM_BUFFERS])
{
  const Backend *backend = region->backend;
  PetscInt       first   = 0;
  int           *places;

  PetscFunctionBegin;
  if (region->dm) PetscCall(DMPlexGetHeightStratum(region->dm, 0, &first, NULL));
  PetscCall(PetscMalloc1(region->numCells, &places));
  for (int c = 0; c < region->numCells; c++) places[region->cells[c] - first] = c;
  PetscCall(BufferMove(backend, region->numCells * sizeof *places, places, &b[PLACES]));
  PetscCall(Lend(backend, a->count * sizeof(PetscInt), a->cells, &b[CELLS]));
  PetscCall(Lend(backend, a->count * width * sizeof *a->x, a->x, &b[X]));
  PetscCall(BufferCreate(backend, a->count * region->dim * sizeof *a->xi, NULL, &b[XI]));
  PetscCall(BufferCreate(backend, a->count * sizeof *a->found, NULL, &b[FOUND]));
  PetscCall(BufferCreate(backend, (region->numCells + (size_t)1) * sizeof *a->counts, NULL, &b[COUNTS]));
  PetscCall(backend->zero(b[COUNTS]->memory, b[COUNTS]->bytes));
  a->firstCell = first, a->numCells = region->numCells;
  a->cells = b[CELLS]->memory, a->x = b[X]->memory, a->places = b[PLACES]->memory;
  a->xi = b[XI]->memory, a->found = b[FOUND]->memory, a->counts = b[COUNTS]->memory;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Locate(const Region *region, PetscBool reference, LocateArguments *a, Buffer b[NUM_BUFFERS],
                             PetscInt *stray)
{
  Kernel kernel;
  int    flag;

  PetscFunctionBegin;
  if (!reference) PetscCall(DescribeMaps(region, a));
  PetscCall(Compile(region, reference, &kernel));
  PetscCall(CreateBuffers(region, (size_t)(reference ? region->dim : region->embed), a, b));
  PetscCall(region->backend->launch(kernel, GridOfLoop(a->count), a, 0));
  PetscCall(region->backend->download(&flag, a->counts + a->numCells, sizeof flag));
  *stray = flag ? INT_MAX - flag : -1;
  PetscCall(Release(&b[X]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RegionLocatePoints(const Region *region, PetscInt count, const PetscInt cells[], PetscBool reference,
                                  const double x[], PetscInt *stray, Cloud *cloud)
{
  LocateArguments a              = {count, .cells = cells, .x = x};
  Buffer          b[NUM_BUFFERS] = {NULL};
  PetscErrorCode  status;

  PetscFunctionBegin;
  *stray = -1;
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  status = count ? Locate(region, reference, &a, b, stray) : PETSC_SUCCESS;
  PetscCall(PetscFPTrapPop());
  if (!status && *stray < 0) status = CloudCreate(region->groups->domain, count, b[COUNTS], b[FOUND], b[XI], cloud);
  for (int k = 0; k < NUM_BUFFERS; k++) PetscCall(Release(&b[k]));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
