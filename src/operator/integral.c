#include "operator/integral.h"

Operand BasisOperand(Basis basis, Restriction restriction, PetscBool value, PetscBool gradient, Buffer data)
{
  const int kind = !value && !gradient ? FIELD_ABSENT : basis->nodes1D ? FIELD_TENSOR : FIELD_DENSE;

  return (Operand){kind, restriction->components, value, gradient, basis, restriction, data};
}

int OperandChannels(const Operand *operand)
{
  return operand->basis ? operand->value * operand->basis->width + operand->gradient * operand->basis->derivatives : 1;
}

static void OperandsRetain(int count, const Operand operands[])
{
  for (int k = 0; k < count; k++)
    Retain(operands[k].basis), Retain(operands[k].restriction), Retain(operands[k].data), Retain(operands[k].weights);
}

static PetscErrorCode OperandsRelease(int count, Operand operands[])
{
  PetscFunctionBegin;
  for (int k = 0; k < count; k++) {
    PetscCall(Release(&operands[k].basis));
    PetscCall(Release(&operands[k].restriction));
    PetscCall(Release(&operands[k].data));
    PetscCall(Release(&operands[k].weights));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void MemoryCountRestriction(MemoryCount *memory, Restriction r)
{
  const Buffer buffers[] = {r->index,        r->transforms,  r->sums.tables,
                            r->sorted.ranks, r->sorted.runs, r->sorted.firstRuns};

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(buffers); k++) MemoryCountBuffer(memory, buffers[k]);
  if (r->ofRuns) MemoryCountRestriction(memory, r->ofRuns);
}

static void MemoryCountOperands(MemoryCount *memory, int count, const Operand operands[])
{
  for (int k = 0; k < count; k++) {
    Restriction r = operands[k].restriction;

    MemoryCountBuffer(memory, operands[k].data);
    MemoryCountBuffer(memory, operands[k].weights);
    if (r) MemoryCountRestriction(memory, r);
    for (int t = 0; operands[k].basis && t < NUM_BASIS_TABLES; t++)
      MemoryCountBuffer(memory, operands[k].basis->copies[t]);
  }
}

static PetscErrorCode GeometryClear(void *object)
{
  Geometry geometry = object;

  PetscFunctionBegin;
  PetscCall(OperandsRelease(1, &geometry->operand));
  PetscCall(Release(&geometry->stored[0]));
  PetscCall(Release(&geometry->stored[1]));
  PetscCall(Release(&geometry->single));
  PetscCall(Release(&geometry->domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GeometryCreate(Domain domain, int kind, int embed, const Operand *operand, Geometry *geometry)
{
  PetscFunctionBegin;
  PetscCall(SharedNew(GeometryClear, geometry));
  (*geometry)->domain  = Retain(domain);
  (*geometry)->kind    = kind;
  (*geometry)->embed   = embed;
  (*geometry)->operand = *operand;
  OperandsRetain(1, operand);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MemoryCountGeometry(MemoryCount *memory, Geometry geometry)
{
  if (!geometry) return;
  MemoryCountOperands(memory, 1, &geometry->operand);
  for (int k = 0; k < 2; k++) MemoryCountGeometry(memory, geometry->stored[k]);
}

static PetscErrorCode PointwiseClear(void *object)
{
  Pointwise pointwise = object;

  PetscFunctionBegin;
  PetscCall(PetscFree(pointwise->source));
  PetscCall(PetscFree(pointwise->summary));
  PetscCall(PetscFree(pointwise->userText));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointwiseCreate(const char source[], const char summary[], double flops, Pointwise *pointwise)
{
  PetscFunctionBegin;
  PetscCall(SharedNew(PointwiseClear, pointwise));
  PetscCall(PetscStrallocpy(source, &(*pointwise)->source));
  PetscCall(PetscStrallocpy(summary, &(*pointwise)->summary));
  (*pointwise)->flops = flops;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IntegralClear(void *object)
{
  Integral integral = object;

  PetscFunctionBegin;
  PetscCall(Release(&integral->kernels));
  PetscCall(OperandsRelease(integral->is.numInputs, integral->is.inputs));
  PetscCall(OperandsRelease(integral->is.numOutputs, integral->is.outputs));
  PetscCall(Release(&integral->is.pointwise));
  PetscCall(Release(&integral->is.context));
  PetscCall(Release(&integral->is.cloud));
  PetscCall(Release(&integral->is.geometry));
  PetscCall(Release(&integral->is.domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralCreate(const Integrand *is, Integral *integral)
{
  PetscFunctionBegin;
  PetscCall(SharedNew(IntegralClear, integral));
  (*integral)->is = *is;
  Retain(is->domain), Retain(is->geometry), Retain(is->pointwise), Retain(is->context), Retain(is->cloud);
  OperandsRetain(is->numInputs, is->inputs);
  OperandsRetain(is->numOutputs, is->outputs);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void MemoryCountIntegral(MemoryCount *memory, Integral integral)
{
  Cloud cloud = integral->is.cloud;

  if (cloud)
    MemoryCountBuffer(memory, cloud->starts), MemoryCountBuffer(memory, cloud->pieces),
        MemoryCountBuffer(memory, cloud->origins), MemoryCountBuffer(memory, cloud->coordinates);
  MemoryCountGeometry(memory, integral->is.geometry);
  MemoryCountOperands(memory, integral->is.numInputs, integral->is.inputs);
  MemoryCountOperands(memory, integral->is.numOutputs, integral->is.outputs);
}

static int CountEntries(int count, const Operand operands[])
{
  int entries = 0;

  for (int k = 0; k < count; k++)
    if (!operands[k].data) entries += RestrictionSize(operands[k].restriction);
  return entries;
}

int IntegralNumRows(Integral integral)
{
  return CountEntries(integral->is.numOutputs, integral->is.outputs);
}

int IntegralNumColumns(Integral integral)
{
  return CountEntries(integral->is.numInputs, integral->is.inputs);
}

PetscErrorCode IntegralCopyIndices(Integral integral, PetscBool rows, int *result[])
{
  const Integrand *is    = &integral->is;
  const size_t     width = (size_t)(rows ? IntegralNumRows(integral) : IntegralNumColumns(integral));
  size_t           first = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(is->domain->numCells * width, result));
  for (int k = 0; k < (rows ? is->numOutputs : is->numInputs); k++) {
    const Operand *operand = rows ? &is->outputs[k] : &is->inputs[k];
    const size_t   size    = (size_t)RestrictionSize(operand->restriction);
    int           *indices;

    if (operand->data || !size) continue;
    PetscCall(RestrictionCopyIndices(operand->restriction, &indices));
    for (size_t cell = 0; cell < (size_t)is->domain->numCells; cell++)
      PetscCall(PetscArraycpy(*result + cell * width + first, indices + cell * size, size));
    PetscCall(PetscFree(indices));
    first += size;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int IntegralExclusive(Integral integral, PetscBool transpose)
{
  const Integrand *is       = &integral->is;
  const Operand   *operands = transpose ? is->inputs : is->outputs;
  Restriction      only     = NULL;

  if (!is->domain->backend->onDevice || is->cloud) return 0;
  for (int k = 0; k < (transpose ? is->numInputs : is->numOutputs); k++) {
    if (operands[k].data || operands[k].kind == FIELD_ABSENT) continue;
    if (only || !operands[k].restriction || operands[k].restriction->transforms) return 0;
    only = operands[k].restriction;
  }
  return only && only->exclusive >= is->domain->numCells * RestrictionSize(only) / 10 ? only->exclusive : 0;
}
