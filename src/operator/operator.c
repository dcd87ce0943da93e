#include "operator/operator.h"
#include "operator/launch.h"
#include "sys/map.h"
#include "sys/text.h"
#include <petscviewer.h>

static PetscErrorCode OperatorClear(void *object)
{
  Operator op = object;

  PetscFunctionBegin;
  for (int k = 0; k < op->numIntegrals; k++) PetscCall(Release(&op->integrals[k]));
  PetscCall(PetscFree(op->integrals));
  for (int side = 0; side < 2; side++) PetscCall(Release(&op->subsets[side]));
  PetscCall(Release(&op->rows));
  PetscCall(Release(&op->columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCreate(Space rows, Space columns, Operator *op)
{
  PetscFunctionBegin;
  PetscCall(SharedNew(OperatorClear, op));
  (*op)->rows    = Retain(rows);
  (*op)->columns = Retain(columns);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorAddIntegral(Operator op, const Integrand *integrand)
{
  PetscFunctionBegin;
  PetscCall(ArrayGrow(op->numIntegrals, &op->integrals));
  PetscCall(IntegralCreate(integrand, &op->integrals[op->numIntegrals]));
  op->numIntegrals++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt64 FirstGhostBatch(const Integrand *is)
{
  PetscInt64 first = is->domain->numBatches;

  for (int k = 0; k < is->numInputs + is->numOutputs; k++) {
    const Operand *operand = k < is->numInputs ? &is->inputs[k] : &is->outputs[k - is->numInputs];

    if (operand->restriction && !operand->data) first = PetscMin(first, operand->restriction->firstGhostBatch);
  }
  return first;
}

/* Other integrals add to the entries that the first one stores, so all of its batches must come before theirs. */
int OperatorCountStored(Operator op, PetscBool transpose)
{
  const PetscBool phased = (op->rows && op->rows->sf) || (op->columns && op->columns->sf);

  return op->numIntegrals == 1 || (op->numIntegrals && !phased) ? IntegralExclusive(op->integrals[0], transpose) : 0;
}

/* The batches without ghosts hide the two exchanges. The first gets a fixed share of all, so that ranks reach its end
   together. */
PetscErrorCode OperatorApplyPhase(Operator op, PetscBool transpose, Phase phase, double scale, const GhostedArray *x,
                                  const GhostedArray *y)
{
  PetscFunctionBegin;
  for (int k = 0; k < op->numIntegrals; k++) {
    const Integrand *is      = &op->integrals[k]->is;
    const PetscBool  split   = y->space && y->space->sf && !y->staged && !is->domain->deterministic;
    const PetscInt64 inner   = FirstGhostBatch(is),
                     half    = split ? PetscMin(inner, 2 * is->domain->numBatches / 5) : inner;
    const PetscInt64 first[] = {0, inner, half}, end[] = {half, is->domain->numBatches, inner};
    const Launch     launch = {first[phase],
                               end[phase] - first[phase],
                               x->data,
                               x->ghosts,
                               y->data,
                               y->ghosts,
                               .exclusive = k ? 0 : y->unset,
                               .first     = !k && y->access.mode != VEC_MODIFY,
                               .scale     = scale};
    const Task       task   = {transpose ? KERNEL_TRANSPOSE : KERNEL_APPLY};

    PetscCall(IntegralRun(op->integrals[k], task, &launch));
    if (phase == WITH_GHOSTS) PetscCall(IntegralFinish(op->integrals[k], task, &launch));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rank that fails stops computing, but keeps up its part in the exchanges. */
PetscErrorCode OperatorApply(Operator op, PetscBool transpose, double scale, Vec x, PetscBool add, Vec y)
{
  PetscErrorCode status = PETSC_SUCCESS;
  GhostedArray   in = {0}, out = {0};

  PetscFunctionBegin;
  if (x) status = GhostedReadBegin(transpose ? op->rows : op->columns, x, &in);
  if (y)
    CallAnyway(status, GhostedWriteBegin(transpose ? op->columns : op->rows, y, add,
                                         add ? 0 : OperatorCountStored(op, transpose), &out));
  if (!status) status = OperatorApplyPhase(op, transpose, WHILE_RECEIVING, scale, &in, &out);
  CallAnyway(status, GhostedReadFinish(&in));
  if (!status) status = OperatorApplyPhase(op, transpose, WITH_GHOSTS, scale, &in, &out);
  CallAnyway(status, GhostedWriteSend(&out, status != PETSC_SUCCESS));
  if (!status) status = OperatorApplyPhase(op, transpose, WHILE_SENDING, scale, &in, &out);
  CallAnyway(status, GhostedWriteEnd(&out, status != PETSC_SUCCESS));
  CallAnyway(status, VecAccessEnd(&in.access));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorAnnounce(Operator op, KernelKind kind)
{
  PetscFunctionBegin;
  for (int k = 0; k < op->numIntegrals; k++) PetscCall(IntegralAnnounce(op->integrals[k], (Task){kind}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorGetBytes(Operator op, PetscLogDouble *bytes)
{
  MemoryCount memory = MemoryCountBegin();

  PetscFunctionBegin;
  MemoryCountSpace(&memory, op->rows);
  MemoryCountSpace(&memory, op->columns);
  for (int k = 0; k < op->numIntegrals; k++) {
    MemoryCountIntegral(&memory, op->integrals[k]);
    MemoryCountKernels(&memory, op->integrals[k]);
  }
  *bytes = memory.bytes + op->keptBytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeIntegral(const Integrand *is, Text *text)
{
  static const char *const geometries[] = {
      [GEOMETRY_NONE]        = "none",
      [GEOMETRY_AFFINE]      = "affine",
      [GEOMETRY_MULTILINEAR] = "multilinear, on the fly",
      [GEOMETRY_MAPPED]      = "curved, on the fly",
      [GEOMETRY_JACOBIAN]    = "curved, stored Jacobians",
      [GEOMETRY_METRIC]      = "curved, stored metric",
      [GEOMETRY_FACE]        = "faces, stored Jacobians",
  };
  static const char *const derivatives[] = {[MAP_COVARIANT] = ", curl", [MAP_CONTRAVARIANT] = ", divergence"};

  PetscFunctionBegin;
  PetscCall(TextAdd(text, "%" PetscInt64_FMT " cells, ", is->domain->numCells));
  if (is->cloud) PetscCall(TextAdd(text, "%" PetscInt_FMT " material points in all", is->cloud->count));
  else PetscCall(TextAdd(text, "%d points each", is->domain->rule->numPoints));
  PetscCall(TextAdd(text, "; geometry: %s\n", geometries[is->geometry ? is->geometry->kind : GEOMETRY_NONE]));
  for (int k = 0; k < is->numInputs; k++) {
    const Operand *field = &is->inputs[k];

    if (field->data || !field->restriction || !field->basis) continue;
    const PetscBool tested = k < is->numOutputs && is->outputs[k].basis == field->basis && is->outputs[k].gradient;

    PetscCall(
        TextAdd(text, "  field: %d x %d nodes, %s basis%s\n", field->components, field->basis->numNodes,
                field->basis->nodes1D ? "sum-factorised" : "dense",
                (field->gradient || tested) && BasisIsReduced(field->basis) ? derivatives[field->basis->map] : ""));
  }
  PetscCall(TextAdd(text, "  %s: %s\n", is->pointwise->userText ? "function" : "coefficients", is->pointwise->summary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Ranks can differ in their integrals and patterns. The one with the most cells speaks for all. */
static PetscErrorCode ViewIntegrals(Operator op, PetscViewer viewer)
{
  Text        text = {0};
  PetscMPIInt size, length;
  struct {
    double cells;
    int    rank;
  } most = {0, 0};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(OperatorComm(op), &size));
  PetscCallMPI(MPI_Comm_rank(OperatorComm(op), &most.rank));
  for (int k = 0; k < op->numIntegrals; k++) {
    most.cells += (double)op->integrals[k]->is.domain->numCells;
    PetscCall(DescribeIntegral(&op->integrals[k]->is, &text));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_DOUBLE_INT, MPI_MAXLOC, OperatorComm(op)));
  PetscCall(PetscMPIIntCast((PetscCount)text.length, &length));
  PetscCallMPI(MPI_Bcast(&length, 1, MPI_INT, most.rank, OperatorComm(op)));
  PetscCall(TextAddBytes(&text, NULL, (size_t)length)); /* room */
  PetscCallMPI(MPI_Bcast(text.data, length, MPI_CHAR, most.rank, OperatorComm(op)));
  text.data[length] = 0;
  if (size > 1) PetscCall(PetscViewerASCIIPrintf(viewer, "on rank %d, which has the most cells:\n", most.rank));
  for (char *line = text.data, *end; (end = strchr(line, '\n')); line = end + 1) {
    *end = 0;
    PetscCall(PetscViewerASCIIPrintf(viewer, "%s\n", line));
  }
  PetscCall(TextDestroy(&text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorView(Operator op, PetscViewer viewer)
{
  const Backend *backend = OperatorGetBackend(op);
  PetscLogDouble bytes;

  PetscFunctionBegin;
  PetscCall(OperatorGetBytes(op, &bytes));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, OperatorComm(op)));
  PetscCall(PetscViewerASCIIPrintf(viewer, "matrix-free; back end: %s (%s)\n", backend->name, backend->device));
  PetscCall(ViewIntegrals(op, viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "memory: %.0f bytes, %.1f a row\n", bytes,
                                   bytes / (double)PetscMax(op->rows->layout->N, 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
