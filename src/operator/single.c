#include "operator/single.h"
#include "interface/loops.h"
#include "operator/launch.h"
#include "operator/loop.h"

static PetscBool OperandSuitsSingle(const Operand *operand)
{
  return !operand->restriction || (!operand->data && !operand->restriction->transforms);
}

PetscBool OperatorSuitsSingle(Operator op)
{
  PetscBool suits = PETSC_TRUE;

  for (int i = 0; i < op->numIntegrals; i++) {
    const Integrand *is = &op->integrals[i]->is;

    suits = suits && !is->pointwise->userText && !is->pointwise->inDouble && !is->cloud && !is->domain->deterministic &&
            (!is->geometry || OperandSuitsSingle(&is->geometry->operand));
    for (int k = 0; k < is->numInputs; k++) suits = suits && OperandSuitsSingle(&is->inputs[k]);
    for (int k = 0; k < is->numOutputs; k++) suits = suits && OperandSuitsSingle(&is->outputs[k]);
  }
  return suits;
}

static PetscErrorCode Convert(const Backend *backend, PrecisionArguments a, Buffer *result)
{
  PetscFunctionBegin;
  PetscCall(BufferCreate(backend, a.count * PetscMax(a.lanes, 1) * sizeof(float), NULL, result));
  a.scale = 1, a.to = (*result)->memory;
  const PetscErrorCode status = LoopRun(backend, "precision", a.count, &a, 0);

  if (status) PetscCall(Release(result));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of data for the cells. A processor's register has twice the lanes, and a GPU's batch stays as it is. */
static PetscErrorCode ConvertBatches(Domain domain, int conversion, int width, const void *from, Buffer *result)
{
  const PetscInt64   batches = domain->numBatches;
  PrecisionArguments a       = {batches * width * domain->lanes, batches, conversion, width, .from = from};

  if (!domain->backend->onDevice) a.count = CeilDiv(batches, 2) * 2 * width, a.lanes = domain->lanes;
  return Convert(domain->backend, a, result);
}

/* Its lines wait until a kernel has to run. */
static PetscErrorCode MakeDomain(Domain domain, PetscBool withLines)
{
  const PrecisionArguments a = {(PetscInt64)(domain->lines->bytes / sizeof(double)), .from = domain->lines->memory};

  PetscFunctionBegin;
  if (!domain->single) PetscCall(DomainCreateLike(domain, domain->rule, &domain->single));
  domain->single->isSingle   = PETSC_TRUE;
  domain->single->lanes      = domain->lanes << !domain->backend->onDevice;
  domain->single->numBatches = CeilDiv(domain->numCells, domain->single->lanes);
  if (withLines && !domain->single->lines) PetscCall(Convert(domain->backend, a, &domain->single->lines));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MakeRestriction(Restriction r)
{
  Domain domain = r->domain;
  Buffer index  = NULL;

  PetscFunctionBegin;
  if (r->single) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MakeDomain(domain, PETSC_TRUE));
  if (domain->backend->onDevice) index = Retain(r->index);
  else PetscCall(ConvertBatches(domain, INDICES_TO_INDICES, r->indexSets * r->numNodes, r->index->memory, &index));
  PetscCall(PetscNew(&r->single));
  *r->single        = (struct _n_Restriction){{1, r->shared.clear},
                                              Retain(domain->single),
                                              r->components,
                                              r->numNodes,
                                              r->indexSets,
                                              r->coded,
                                              r->exclusive,
                                              r->repeats,
                                              domain->single->numBatches,
                                              index,
                                              .numOwned  = r->numOwned,
                                              .numGhosts = r->numGhosts};
  r->single->sorted = (SortedIndices){Retain(r->sorted.ranks), Retain(r->sorted.runs), Retain(r->sorted.firstRuns)};
  if (r->firstGhostBatch < domain->numBatches)
    r->single->firstGhostBatch = r->firstGhostBatch * domain->lanes / domain->single->lanes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without its weights. Its data are a new reference. */
static PetscErrorCode ConvertOperand(Domain domain, const Operand *given, Operand *single)
{
  const double *data  = given->data ? (double *)given->data->memory + given->offset : NULL;
  const int     width = given->components * (given->kind == FIELD_POINT ? domain->rule->numPoints : 1);

  PetscFunctionBegin;
  *single = (Operand){given->kind, given->components, given->value, given->gradient, given->basis};
  if (given->restriction) PetscCall(MakeRestriction(given->restriction));
  if (given->restriction) single->restriction = given->restriction->single;
  if (given->data && (given->kind == FIELD_POINT || given->kind == FIELD_CELL))
    PetscCall(ConvertBatches(domain, DOUBLES_TO_FLOATS, width, data, &single->data));
  else if (given->data)
    PetscCall(Convert(domain->backend, (PrecisionArguments){given->kind == FIELD_UNIFORM ? width : 0, .from = data},
                      &single->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MakeGeometry(Geometry geometry)
{
  Operand operand;

  PetscFunctionBegin;
  if (geometry->single) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ConvertOperand(geometry->domain, &geometry->operand, &operand));
  PetscCall(GeometryCreate(geometry->domain->single, geometry->kind, geometry->embed, &operand, &geometry->single));
  PetscCall(Release(&operand.data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConvertIntegrand(const Integrand *is, Integrand *single)
{
  const Operand *first = is->inputs;

  PetscFunctionBegin;
  PetscCall(MakeDomain(is->domain, PETSC_TRUE));
  if (is->geometry) PetscCall(MakeGeometry(is->geometry));
  single->domain   = is->domain->single;
  single->geometry = is->geometry ? is->geometry->single : NULL;
  for (int k = 0; k < is->numInputs + is->numOutputs; k++) {
    const Operand *given = k < is->numInputs ? &is->inputs[k] : &is->outputs[k - is->numInputs];
    Operand       *own   = k < is->numInputs ? &single->inputs[k] : &single->outputs[k - is->numInputs];

    PetscCall(ConvertOperand(is->domain, given, own));
    if (k && given->weights == first->weights) own->weights = Retain(single->inputs->weights);
    else if (given->weights)
      PetscCall(ConvertBatches(is->domain, DOUBLES_TO_FLOATS, RestrictionSize(given->restriction),
                               given->weights->memory, &own->weights));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCreateSingle(Operator op, Operator *result)
{
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  PetscCall(OperatorCreate(op->rows, op->columns, result));
  for (int i = 0; i < op->numIntegrals && !status; i++) {
    const Integrand *is     = &op->integrals[i]->is;
    Integrand        single = {.pointwise = is->pointwise, is->numInputs, is->numOutputs};

    status = ConvertIntegrand(is, &single) ?: OperatorAddIntegral(*result, &single);
    for (int k = 0; k < 2 * MAX_OPERANDS; k++) {
      Operand *own = &(k % 2 ? single.outputs : single.inputs)[k / 2];

      PetscCall(Release(&own->data));
      PetscCall(Release(&own->weights));
    }
  }
  if (status) PetscCall(Release(result));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A kernel's text does not depend on the data, so those of double precision stand in. */
PetscErrorCode OperatorAnnounceSingle(Operator op, KernelKind kind)
{
  PetscFunctionBegin;
  for (int i = 0; i < op->numIntegrals; i++) {
    Integrand is = op->integrals[i]->is;
    Integral  integral;

    PetscCall(MakeDomain(is.domain, PETSC_FALSE));
    is.domain = is.domain->single;
    PetscCall(IntegralCreate(&is, &integral));
    const PetscErrorCode status = IntegralAnnounce(integral, (Task){kind});

    PetscCall(Release(&integral));
    PetscCall(status);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateGhostSums(Space space, const PetscInt degrees[])
{
  const Backend *backend = space->backend;
  size_t         count   = 0;
  int           *entries, *starts;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < space->layout->n; k++) count += degrees[k] > 0;
  PetscCall(PetscMalloc1(count, &entries));
  PetscCall(PetscCalloc1(count + 1, &starts));
  for (int k = 0, at = 0; k < space->layout->n; k++)
    if (degrees[k]) entries[at] = k, starts[at + 1] = starts[at] + (int)degrees[k], at++;
  PetscCall(BufferCreate(backend, starts[count] * sizeof(float), NULL, &space->single.values));
  PetscCall(BufferMove(backend, (count + 1) * sizeof *starts, starts, &space->single.starts));
  PetscCall(BufferMove(backend, count * sizeof *entries, entries, &space->single.entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the order of the ranks, so that a run repeats. */
PetscErrorCode SpaceSetUpSingle(Space space)
{
  const PetscInt *degrees;
  PetscSF         multiple;

  PetscFunctionBegin;
  if (!space->sf || space->single.values) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFSetRankOrder(space->sf, PETSC_TRUE));
  PetscCall(PetscSFGetMultiSF(space->sf, &multiple));
  PetscCall(PetscSFComputeDegreeBegin(space->sf, &degrees));
  PetscCall(PetscSFComputeDegreeEnd(space->sf, &degrees));
  CallOnAllRanks(space->layout->comm, CreateGhostSums(space, degrees));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Clear(const GhostedArray *y, PetscBool add)
{
  Space     space = y->space;
  const int first = y->unset / 64 * 64;

  PetscFunctionBegin;
  if (!add) PetscCall(space->backend->zero((float *)y->data + first, (space->layout->n - first) * sizeof(float)));
  if (space->numGhosts) PetscCall(space->backend->zero(y->ghosts, space->numGhosts * sizeof(float)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddGhostSums(Space space, Buffer y)
{
  const GhostSumArguments a = {(PetscInt64)(space->single.entries->bytes / sizeof(int)), space->single.entries->memory,
                               space->single.starts->memory, space->single.values->memory, y->memory};

  return LoopRun(space->backend, "ghostsums", a.count, &a, 0);
}

/* A PetscSF moves floats as ints. A rank that fails keeps up its part in the exchanges. */
PetscErrorCode OperatorApplySingle(Operator op, PetscBool transpose, double scale, Buffer x, PetscBool add, Buffer y)
{
  Space              from = transpose ? op->rows : op->columns, to = transpose ? op->columns : op->rows;
  const PetscMemType memory = from->backend->onDevice ? DEVICE_MEMORY : PETSC_MEMTYPE_HOST;
  const GhostedArray in     = {x->memory, from->work[0].ghosts->memory, from};
  const GhostedArray out    = {y->memory,
                               to->work[1].ghosts->memory,
                               to,
                               {.mode = add ? VEC_MODIFY : VEC_WRITE},
                               .unset = add ? 0 : OperatorCountStored(op, transpose)};
  PetscErrorCode     status;
  PetscSF            back = NULL;

  PetscFunctionBegin;
  if (to->sf) PetscCall(PetscSFGetMultiSF(to->sf, &back));
  if (from->sf)
    PetscCall(PetscSFBcastWithMemTypeBegin(from->sf, MPI_INT, memory, in.data, memory, in.ghosts, MPI_REPLACE));
  status = Clear(&out, add) ?: OperatorApplyPhase(op, transpose, WHILE_RECEIVING, scale, &in, &out);
  if (from->sf) PetscCall(PetscSFBcastEnd(from->sf, MPI_INT, in.data, in.ghosts, MPI_REPLACE));
  if (!status) status = OperatorApplyPhase(op, transpose, WITH_GHOSTS, scale, &in, &out);
  if (back)
    PetscCall(PetscSFReduceWithMemTypeBegin(back, MPI_INT, memory, out.ghosts, memory, to->single.values->memory,
                                            MPI_REPLACE));
  if (!status) status = OperatorApplyPhase(op, transpose, WHILE_SENDING, scale, &in, &out);
  if (back) PetscCall(PetscSFReduceEnd(back, MPI_INT, out.ghosts, to->single.values->memory, MPI_REPLACE));
  PetscCall(status);
  if (back) PetscCall(AddGhostSums(to, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConvertVec(Vec vec, VecAccessMode mode, double scale, Buffer floats)
{
  PrecisionArguments a = {(PetscInt64)(floats->bytes / sizeof(float)), .scale = scale};
  PetscErrorCode     status;
  VecAccess          access;

  PetscFunctionBegin;
  PetscCall(VecAccessGetArray(floats->backend, vec, mode, &access));
  if (mode == VEC_READ) a.conversion = DOUBLES_TO_FLOATS, a.from = access.array, a.to = floats->memory;
  else a.conversion = FLOATS_TO_DOUBLES, a.from = floats->memory, a.to = access.array;
  status = LoopRun(floats->backend, "precision", a.count, &a, (double)a.count);
  CallAnyway(status, VecAccessEnd(&access));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VecToSingle(Vec vec, double scale, Buffer floats)
{
  return ConvertVec(vec, VEC_READ, scale, floats);
}

PetscErrorCode VecFromSingle(Buffer floats, double scale, Vec vec)
{
  return ConvertVec(vec, VEC_WRITE, scale, floats);
}
