#include "form/potential.h"
#include "form/multigrid.h"
#include "interface/potential.h"
#include "operator/launch.h"
#include "operator/loop.h"
#include "sys/text.h"

static PetscBool HasActiveValues(int count, const Operand operands[])
{
  for (int k = 0; k < count; k++)
    if (OperandIsActive(&operands[k]) && operands[k].value) return PETSC_TRUE;
  return PETSC_FALSE;
}

static size_t BytesAtPoints(Domain domain, int width)
{
  return sizeof(double) * domain->numBatches * domain->lanes * domain->rule->numPoints * width;
}

/* Data take the place of the active fields: the same values at all points go in, and the results are stored. With
   `empty`, there is no room for those. */
static PetscErrorCode ReplaceFields(Integrand *is, PetscBool empty, Buffer buffers[])
{
  PetscFunctionBegin;
  for (int k = 0; k < is->numInputs + is->numOutputs; k++) {
    const PetscBool input   = k < is->numInputs;
    Operand        *operand = input ? &is->inputs[k] : &is->outputs[k - is->numInputs];
    const int       width   = operand->components * OperandChannels(operand);

    if (!OperandIsActive(operand)) continue;
    PetscCall(BufferCreate(is->domain->backend,
                           input || empty ? sizeof(double) * width : BytesAtPoints(is->domain, width), NULL,
                           &buffers[k]));
    *operand = (Operand){input ? FIELD_UNIFORM : FIELD_POINT, width, .data = buffers[k]};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddColumn(const Integrand *given, Integral probe, const Buffer buffers[], int column, Buffer mass)
{
  Domain       domain = given->domain;
  const Launch launch = {.numBatches = domain->numBatches};

  PetscFunctionBegin;
  for (int k = 0; k < given->numInputs; k++) {
    double unit[3 + 9] = {0};

    unit[column] = given->inputs[k].value;
    if (buffers[k]) PetscCall(domain->backend->upload(buffers[k]->memory, unit, buffers[k]->bytes));
  }
  PetscCall(IntegralRun(probe, (Task){KERNEL_APPLY}, &launch));
  for (int k = 0; k < given->numOutputs; k++) {
    const Buffer       results = buffers[given->numInputs + k];
    PotentialArguments a = {.inner = (long long)domain->lanes * domain->rule->numPoints, domain->rule->dim, column};

    if (!results || !given->outputs[k].value) continue;
    a.count   = a.inner * domain->numBatches;
    a.width   = probe->is.outputs[k].components;
    a.results = results->memory, a.mass = mass->memory;
    PetscCall(LoopRun(domain->backend, "potential", a.count, &a, 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix between the values on the reference cell, with weights and geometry, is read off unit vectors. Without a
 * buffer, that is only announced. */
static PetscErrorCode MeasureMass(const Integrand *given, Buffer mass)
{
  Integrand      is                        = *given;
  Buffer         buffers[2 * MAX_OPERANDS] = {NULL};
  Integral       probe                     = NULL;
  PetscErrorCode status;

  PetscFunctionBegin;
  status = ReplaceFields(&is, !mass, buffers);
  if (!status) status = IntegralCreate(&is, &probe);
  if (!status)
    status = mass ? mass->backend->zero(mass->memory, mass->bytes) : IntegralAnnounce(probe, (Task){KERNEL_APPLY});
  for (int column = 0; column < is.domain->rule->dim && mass && !status; column++)
    status = AddColumn(given, probe, buffers, column, mass);
  PetscCall(Release(&probe));
  for (int k = 0; k < 2 * MAX_OPERANDS; k++) PetscCall(Release(&buffers[k]));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In 2D the face element's value is (d/dy, -d/dx) of its potential. */
static PetscErrorCode WriteProduct(int dim, PetscBool turned, Pointwise *pointwise)
{
  Text text = {0};

  PetscFunctionBegin;
  PetscCall(TextAdd(&text,
                    POINTWISE_HEAD "  const Real *x = in + (TRANSPOSE ? OUT_0 : IN_0), *mass = in + IN_1;\n"
                                   "  Real       *y = out + (TRANSPOSE ? IN_0 : OUT_0);\n\n"
                                   "  FOR (a, DIM)\n    FOR (b, DIM) y[a] += %s * x[b];\n}\n",
                    turned ? "(a == b ? 1.0 : -1.0) * mass[SYMMETRIC(1 - a, 1 - b)]" : "mass[SYMMETRIC(a, b)]"));
  PetscCall(PointwiseCreate(text.data, "the mass at each point, for potentials", 2.0 * dim * dim, pointwise));
  PetscCall(TextDestroy(&text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddIntegral(FormLevel *potentials, const Integrand *given, PetscBool empty, Operator op)
{
  const int      dim = given->domain->rule->dim, width = dim * (dim + 1) / 2;
  Integrand      is     = {given->domain, .numInputs = 2, .numOutputs = 1, .inputs[1] = {FIELD_POINT, width}};
  PetscBool      turned = PETSC_FALSE;
  PetscErrorCode status;
  Operand        own;

  PetscFunctionBegin;
  for (const Operand *field = given->inputs; field < given->inputs + given->numInputs; field++)
    if (OperandIsActive(field)) turned = dim == 2 && field->basis->map == MAP_CONTRAVARIANT;
  PetscCall(FormLevelGetOperand(potentials, is.domain, &own));
  is.inputs[0] = is.outputs[0] = BasisOperand(own.basis, own.restriction, PETSC_FALSE, PETSC_TRUE, NULL);
  PetscCall(BufferCreate(is.domain->backend, empty ? sizeof(double) : BytesAtPoints(is.domain, width), NULL,
                         &is.inputs[1].data));
  status = MeasureMass(given, empty ? NULL : is.inputs[1].data);
  if (!status) status = WriteProduct(dim, turned, &is.pointwise);
  if (!status) status = OperatorAddIntegral(op, &is);
  PetscCall(Release(&is.pointwise));
  PetscCall(Release(&is.inputs[1].data));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An empty one has no coefficients, and must not run. */
static PetscErrorCode Create(FormLevel *potentials, Operator op, PetscBool empty, Operator *result)
{
  PetscFunctionBegin;
  PetscCall(FormCreateOperator(&potentials->form, GLOBAL_IN | GLOBAL_OUT, result));
  for (int k = 0; k < op->numIntegrals; k++) {
    const Integrand *is = &op->integrals[k]->is;

    if (is->domain->numCells && HasActiveValues(is->numInputs, is->inputs) &&
        HasActiveValues(is->numOutputs, is->outputs))
      PetscCall(AddIntegral(potentials, is, empty, *result));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCreateForPotentials(FormLevel *potentials, Operator op, Operator *result)
{
  return Create(potentials, op, PETSC_FALSE, result);
}

PetscErrorCode FormAnnounceForPotentials(FormLevel *potentials, Operator op, PetscBool assembled)
{
  Operator empty;

  PetscFunctionBegin;
  PetscCall(Create(potentials, op, PETSC_TRUE, &empty));
  for (int k = 0; k < empty->numIntegrals; k++)
    PetscCall(IntegralAnnounce(empty->integrals[k], (Task){KERNEL_DIAGONAL}));
  PetscCall(OperatorAnnounce(empty, assembled ? KERNEL_ELEMENT_MATRIX : KERNEL_APPLY));
  PetscCall(Release(&empty));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindCutCells(const Integrand *is, int cut[])
{
  Domain         domain  = is->domain;
  const Backend *backend = domain->backend;
  CutArguments   a       = {domain->numCells, domain->lanes, domain->rule->numPoints, is->inputs[1].components, 200};
  Buffer         weights = NULL, flags = NULL;
  PetscErrorCode status;

  PetscFunctionBegin;
  status = BufferCreate(backend, sizeof(double) * a.numPoints, domain->rule->weights, &weights);
  if (!status) status = BufferCreate(backend, sizeof(int) * a.count, NULL, &flags);
  if (!status) a.mass = is->inputs[1].data->memory, a.weights = weights->memory, a.cut = flags->memory;
  if (!status) status = LoopRun(backend, "cut", a.count, &a, 0);
  if (!status) status = backend->download(cut, flags->memory, flags->bytes);
  PetscCall(Release(&weights));
  PetscCall(Release(&flags));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarkIntegral(Space space, const Integrand *is, Vec marks)
{
  const int size = RestrictionSize(is->inputs->restriction);
  int      *cut, *indices = NULL;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(is->domain->numCells, &cut));
  PetscCall(FindCutCells(is, cut));
  for (PetscInt64 cell = 0; cell < is->domain->numCells; cell++) {
    if (!cut[cell]) continue;
    if (!indices) PetscCall(RestrictionCopyIndices(is->inputs->restriction, &indices));
    for (const int *index = indices + cell * size; index < indices + (cell + 1) * size; index++)
      if (*index != INDEX_MASKED) PetscCall(VecSetValue(marks, SpaceNumber(space, *index), 1, ADD_VALUES));
  }
  PetscCall(PetscFree(indices));
  PetscCall(PetscFree(cut));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorMarkCutCells(Operator op, Vec marks)
{
  PetscFunctionBegin;
  for (int k = 0; k < op->numIntegrals; k++)
    if (!op->integrals[k]->is.domain->onFaces) PetscCall(MarkIntegral(op->rows, &op->integrals[k]->is, marks));
  PetscFunctionReturn(PETSC_SUCCESS);
}
