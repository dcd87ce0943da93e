#include "pc/survey.h"
#include "operator/launch.h"
#include <petscblaslapack.h>

enum { NUM_SAMPLES = 128, MAX_SIZE = 64, NUM_FIGURES = 4 };
enum { BINS_PER_DOUBLING = 4, NUM_BINS = 256, BIN_OF_ONE = 96 }; /* bin 0 stands for 0 */

typedef struct {
  const OperatorSum *sum;
  int                components, rigid; /* the second counts the motions that cost no energy */
  double             numCells;          /* on this rank */
  double             weights[NUM_FIGURES][NUM_BINS];
} Census;

/* Of a symmetric matrix of components with so many nodes, which it overwrites. */
static PetscErrorCode Condition(int size, int nodes, double matrix[], int rigid, double *condition)
{
  const PetscBLASInt n = size, room = 3 * MAX_SIZE;
  double             scales[MAX_SIZE] = {0}, values[MAX_SIZE], work[3 * MAX_SIZE];
  PetscBLASInt       info;

  PetscFunctionBegin;
  *condition = 1;
  if (rigid >= size) PetscFunctionReturn(PETSC_SUCCESS);
  for (int i = 0; i < size; i++) scales[i / nodes] += fabs(matrix[i * size + i]) / nodes;
  for (int i = 0; i < size; i++) values[i] = 1 / sqrt(scales[i / nodes]);
  for (int k = 0; k < size * size; k++)
    if (!isfinite(matrix[k] *= values[k / size] * values[k % size])) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallBLAS("LAPACKsyev", LAPACKsyev_("N", "L", &n, matrix, &n, values, work, &room, &info));
  for (int i = 0; i < size; i++) values[i] = fabs(values[i]);
  PetscCall(PetscSortReal(size, values));
  if (!info) *condition = values[size - 1] / PetscMax(values[rigid], 1e-12);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix's rows are [component][node]. Its sign is that of its trace. */
static PetscErrorCode Judge(const Census *census, int size, double matrix[], Survey *cell)
{
  const int nodes = size / census->components;
  double    scalar[MAX_SIZE * MAX_SIZE], trace = 0, skew = 0, energy = 0;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(scalar, nodes * nodes));
  for (int i = 0; i < size; i++) {
    trace += matrix[i * size + i];
    for (int j = 0; j < i; j++) {
      skew                 = PetscMax(skew, fabs(matrix[i * size + j] - matrix[j * size + i]) / 2);
      matrix[i * size + j] = matrix[j * size + i] = (matrix[i * size + j] + matrix[j * size + i]) / 2;
    }
  }
  for (int i = 0; i < size; i++)
    for (int j = i / nodes * nodes; j < (i / nodes + 1) * nodes; j++) {
      scalar[i % nodes * nodes + j % nodes] += matrix[i * size + j];
      energy += matrix[i * size + j];
    }
  *cell = (Survey){.skew = trace != 0 ? skew * size / fabs(trace) : 0, .sink = trace != 0 ? -energy / trace : 0};
  PetscCall(Condition(nodes, nodes, scalar, 1, &cell->stretch));
  if (nodes < size) PetscCall(Condition(size, nodes, matrix, census->rigid, &cell->condition));
  cell->condition = PetscMax(cell->condition, cell->stretch);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Count(Census *census, Survey cell, double weight)
{
  const double figures[NUM_FIGURES] = {cell.condition, cell.stretch, cell.skew, cell.sink};

  for (int f = 0; f < NUM_FIGURES; f++) {
    const double bin = figures[f] > 0 ? BIN_OF_ONE + BINS_PER_DOUBLING * log2(figures[f]) : 0;

    census->weights[f][lround(PetscClipInterval(bin, 0, NUM_BINS - 1))] += weight;
  }
}

/* Adds the element matrices of some cells. Where an integral has the field twice, the parts are folded together. */
static PetscErrorCode AddSamples(Integral integral, double scale, int count, int size, double matrices[])
{
  Domain         domain = integral->is.domain;
  const int      m = IntegralNumRows(integral), n = IntegralNumColumns(integral), lanes = domain->lanes;
  Buffer         starts = NULL, entries = NULL;
  PetscErrorCode status;
  long long     *rowStarts;
  double        *host;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(count * m * lanes, &rowStarts, count * m * n, &host));
  for (int k = 0; k < count * m * lanes; k++) {
    const PetscInt64 cell = (PetscInt64)((double)domain->numCells * SpreadEvenly(k / (m * lanes)));

    rowStarts[k] = k % lanes == cell % lanes ? (long long)(k / lanes) * n : -1;
  }
  status = BufferCreate(domain->backend, sizeof *rowStarts * count * m * lanes, rowStarts, &starts);
  if (!status) status = BufferCreate(domain->backend, sizeof *host * count * m * n, NULL, &entries);
  if (!status) status = domain->backend->zero(entries->memory, entries->bytes);
  for (int k = 0; k < count && !status; k++) {
    const Launch launch = {(PetscInt64)((double)domain->numCells * SpreadEvenly(k)) / lanes, 1, .out = entries->memory,
                           .rowStarts = (long long *)starts->memory + k * m * lanes};

    status = IntegralRun(integral, (Task){KERNEL_ELEMENT_MATRIX}, &launch);
  }
  if (!status) status = domain->backend->download(host, entries->memory, entries->bytes);
  for (int k = 0; k < count * m * n && !status; k++)
    matrices[(k / (m * n) * size + k / n % m % size) * size + k % n % size] += scale * host[k];
  PetscCall(Release(&starts));
  PetscCall(Release(&entries));
  PetscCall(PetscFree2(rowStarts, host));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of the first field that it writes; 0 if the integral is of no use here. */
static int ElementSize(const Census *census, Integral integral)
{
  const Integrand *is   = &integral->is;
  int              size = 0;

  for (int k = 0; k < is->numOutputs && !size; k++)
    size = is->outputs[k].data ? 0 : RestrictionSize(is->outputs[k].restriction);
  if (!size || size > MAX_SIZE || size % census->components || is->domain->onFaces) return 0;
  return is->domain->numCells && IntegralNumColumns(integral) ? size : 0;
}

/* The integrals on one domain count as one, when the first of them comes. */
static PetscErrorCode SurveyIntegral(Census *census, Integral first)
{
  Domain         domain   = first->is.domain;
  const int      size     = ElementSize(census, first);
  const PetscInt share    = (PetscInt)ceil(NUM_SAMPLES * (double)domain->numCells / census->numCells);
  const int      count    = (int)PetscMin(share, domain->numCells / 16 + 1);
  double        *matrices = NULL;

  PetscFunctionBegin;
  for (const ScaledOperator *term = census->sum->terms; term < census->sum->terms + census->sum->numTerms; term++)
    for (const Integral *other = term->op->integrals; other < term->op->integrals + term->op->numIntegrals; other++) {
      if ((*other)->is.domain != domain || ElementSize(census, *other) != size) continue;
      if (!matrices && *other != first) PetscFunctionReturn(PETSC_SUCCESS);
      if (!matrices) PetscCall(PetscCalloc1(count * size * size, &matrices));
      PetscCall(AddSamples(*other, term->scale, count, size, matrices));
    }
  for (int k = 0; k < count && matrices; k++) {
    Survey cell;

    PetscCall(Judge(census, size, matrices + k * size * size, &cell));
    Count(census, cell, (double)domain->numCells / count);
  }
  PetscCall(PetscFree(matrices));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SurveyOwnCells(Census *census)
{
  PetscFunctionBegin;
  for (int pass = 0; pass < 2; pass++)
    for (const ScaledOperator *term = census->sum->terms; term < census->sum->terms + census->sum->numTerms; term++)
      for (int k = 0; k < term->op->numIntegrals; k++) {
        if (!ElementSize(census, term->op->integrals[k])) continue;
        if (pass) PetscCall(SurveyIntegral(census, term->op->integrals[k]));
        else census->numCells += (double)term->op->integrals[k]->is.domain->numCells;
      }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double UpperQuantile(const double weights[], double share)
{
  double total = 0, above = 0;
  int    bin = NUM_BINS - 1;

  for (int k = 0; k < NUM_BINS; k++) total += weights[k];
  while (bin && (above += weights[bin]) <= total * share) bin--;
  return bin ? exp2((double)(bin - BIN_OF_ONE) / BINS_PER_DOUBLING) : 0;
}

PetscErrorCode SurveyCells(const OperatorSum *sum, int components, int embed, Survey *survey)
{
  MPI_Comm       comm   = OperatorComm(sum->terms->op);
  Census         census = {sum, components, components == embed ? embed * (embed + 1) / 2 : components};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  status = SurveyOwnCells(&census);
  PetscCall(PetscFPTrapPop());
  PetscCall(FailOnAllRanks(comm, status));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, census.weights, NUM_FIGURES * NUM_BINS, MPI_DOUBLE, MPI_SUM, comm));
  *survey = (Survey){UpperQuantile(census.weights[0], 0.05), UpperQuantile(census.weights[1], 0.05),
                     UpperQuantile(census.weights[2], 0.05), UpperQuantile(census.weights[3], 0.05),
                     UpperQuantile(census.weights[0], 0.5)};
  PetscFunctionReturn(PETSC_SUCCESS);
}
