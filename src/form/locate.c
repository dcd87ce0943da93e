#include "form/locate.h"
#include "fe/modes.h"

/* How far outside its cell a point may be, as a share of half the cell. PETSc's point location is looser than
   round-off. */
static const double slack = 1e-6;

typedef struct {
  const Region    *region;
  Basis            basis;
  const PetscReal *period; /* [embed], or NULL */
  double           centre[3];
} Locator;

PetscBool IsInsideCell(const Region *region, const double xi[])
{
  const int simplex = SimplexDimension(region->shape);
  double    sum     = 0;

  for (int d = 0; d < region->dim; d++) {
    if (!(PetscAbsReal(xi[d]) <= 1 + slack)) return PETSC_FALSE;
    if (d < simplex) sum += xi[d] + 1;
  }
  return sum <= 2 + slack;
}

/* The least-squares step, which also serves surfaces and curves. map is [embed][value, gradient]. */
static void SolveStep(int dim, int embed, const double map[], const double miss[], double step[3])
{
  double A[3][4] = {{0}};

  for (int a = 0; a < dim; a++)
    for (int e = 0; e < embed; e++) {
      for (int b = 0; b < dim; b++) A[a][b] += map[4 * e + 1 + a] * map[4 * e + 1 + b];
      A[a][3] += map[4 * e + 1 + a] * miss[e];
    }
  for (int k = 0; k < dim; k++)
    for (int a = 0; a < dim; a++) {
      const double factor = a == k ? 0 : A[a][k] / A[k][k];

      for (int b = 0; b < 4; b++) A[a][b] -= factor * A[k][b];
    }
  for (int a = 0; a < dim; a++) step[a] = A[a][3] / A[a][a];
}

/* `values` are the cell's coordinates in the modes. Leaves xi outside the cell if there is no such point in it. */
static void Invert(const Locator *locator, const double values[], const double x[], double xi[])
{
  const int dim = locator->region->dim, embed = locator->region->embed;
  double    target[3], miss[3] = {0}, map[12] = {0}, step[3], length = 1, distance = 0, extent = 0;

  for (int d = 0; d < dim; d++) xi[d] = locator->centre[d];
  for (int iteration = 0; iteration < 50 && length > 1e-9; iteration++) {
    ModesEvaluate(locator->basis, xi, embed, values, map);
    for (int e = 0; e < embed; e++) {
      const double period = locator->period ? locator->period[e] : 0;

      if (!iteration) target[e] = period > 0 ? x[e] - period * rint((x[e] - map[4 * e]) / period) : x[e];
      miss[e] = target[e] - map[4 * e];
    }
    SolveStep(dim, embed, map, miss, step);
    length = 0;
    for (int d = 0; d < dim; d++) length += PetscAbsReal(step[d]);
    for (int d = 0; d < dim; d++) xi[d] = PetscClipInterval(xi[d] + step[d], -1.25, 1.25);
  }
  for (int e = 0; e < embed; e++) distance += PetscAbsReal(miss[e]), extent += PetscAbsReal(map[4 * e + 1]);
  if (!(length <= slack) || (embed > dim && !(distance <= 0.1 * extent))) xi[0] = 2;
}

PetscErrorCode RegionLocatePoints(const Region *region, PetscInt count, const int cells[], const double x[],
                                  double xi[])
{
  const int simplex = SimplexDimension(region->shape);
  Locator   locator = {region, region->coordinates.basis};

  PetscFunctionBegin;
  if (region->dm) PetscCall(DMGetPeriodicity(region->dm, NULL, NULL, &locator.period));
  for (int d = 0; d < simplex; d++) locator.centre[d] = 2.0 / (simplex + 1) - 1;
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  for (size_t p = 0; p < (size_t)count; p++)
    Invert(&locator, region->coordinates.values + (size_t)cells[p] * region->embed * locator.basis->numModes,
           x + p * region->embed, xi + p * region->dim);
  PetscCall(PetscFPTrapPop());
  PetscFunctionReturn(PETSC_SUCCESS);
}
