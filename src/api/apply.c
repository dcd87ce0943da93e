#include "api/apply.h"
#include "api/build.h"
#include "api/check.h"
#include "api/pointdata.h"
#include "api/swarmfields.h"
#include "form/vecs.h"

typedef struct {
  Purpose  purpose;
  Vec      active[2];
  FormVecs vecs;
} Application;

/* NULL if the field has no buffer of its own. */
static Vec VecOf(const Application *run, const OperatorField *field)
{
  if (run->purpose >= FOR_MATRIX) return field->side == IN ? field->binding->vec : NULL;
  return field->binding->vec                   ? field->binding->vec
         : IsGlobal(run->purpose, field->side) ? NULL
                                               : run->active[field->side];
}

static PetscErrorCode CheckFieldVec(const OperatorField *field, Vec vec, PetscBool *local)
{
  PetscFunctionBegin;
  *local = PETSC_TRUE;
  if (field->binding->map) PetscCall(DofMapIsLocal(field->binding->map, vec, field->argument->name, local));
  else PetscCall(DomainCheckVec(field->term->domain, field->argument->size, vec, field->argument->name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a field reads or writes. The outputs to one field of a swarm have a Vec each. */
static MapKey TargetOf(const Application *run, const OperatorField *field)
{
  const Binding *binding = field->binding;
  const char    *name    = field->side == OUT ? binding->swarmField : NULL;

  if (name) return KEY((uintptr_t)field->term->domain->swarm, HashBytes(0, name, strlen(name)));
  return KEY((uintptr_t)(binding->vec ? binding->vec : run->active[field->side]));
}

/* Values at the points can be updated in place by one integral, as each point is read before it is written. */
static PetscErrorCode CheckAlias(const OperatorField *out, const OperatorField *other)
{
  const Binding *own = out->binding, *theirs = other->binding;

  PetscFunctionBegin;
  PetscCheck(!own->swarmField, PETSC_COMM_SELF, PETSC_ERR_ARG_IDN,
             "The outputs \"%s\" and \"%s\" both write the swarm's field %s; give them two", out->argument->name,
             other->argument->name, own->swarmField);
  PetscCheck(other->side == IN ? !own->map && !theirs->map &&
                                     other->position / (2 * MAX_OPERANDS) == out->position / (2 * MAX_OPERANDS)
                               : own->map && theirs->map && !own->vec == !theirs->vec,
             PETSC_COMM_SELF, PETSC_ERR_ARG_IDN, "The output \"%s\" and the %s \"%s\" have the same Vec; give them two",
             out->argument->name, other->side == IN ? "input" : "output", other->argument->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It is enough to compare each field with the first output to its target. */
static PetscErrorCode CheckAliases(CeedGenOperator op, const Application *run)
{
  PetscErrorCode status  = PETSC_SUCCESS;
  Map            outputs = NULL;
  int            first;

  PetscFunctionBegin;
  FOR_FIELDS (field, op)
    if (field.side == OUT) PetscCall(MapAdd(&outputs, TargetOf(run, &field), field.position, &first));
  FOR_FIELDS (field, op) {
    first = MapGet(outputs, TargetOf(run, &field));
    if (status || first < 0 || first == field.position) continue;
    const OperatorField out = FieldAt(op, first);

    status = CheckAlias(&out, &field);
  }
  PetscCall(MapDestroy(&outputs));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Also finds which of the active Vecs are global. */
static PetscErrorCode CheckVecs(CeedGenOperator op, Application *run)
{
  const PetscBool applied = run->purpose < FOR_MATRIX;

  PetscFunctionBegin;
  for (int side = IN; side <= OUT && applied; side++)
    PetscCheck(!run->active[side] == !op->active[side].binding, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
               "The operator has %s active %s, so that Vec must %sbe NULL", run->active[side] ? "no" : "an",
               side == IN ? "input" : "output", run->active[side] ? "" : "not ");
  FOR_FIELDS (field, op) {
    Vec       vec = field.binding->vec ? field.binding->vec : run->active[field.side];
    PetscBool local;

    if (!vec || (run->purpose == FOR_MATRIX && field.side == OUT)) continue;
    PetscCall(CheckFieldVec(&field, vec, &local));
    if (!local && !field.binding->vec) run->purpose |= GLOBAL_IN << field.side;
  }
  if (applied) PetscCall(CheckAliases(op, run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindUse(Application *run, const OperatorField *field, VecUse **use)
{
  PetscBool local;

  PetscFunctionBegin;
  PetscCall(CheckFieldVec(field, VecOf(run, field), &local));
  PetscCall(
      FormVecsGet(&run->vecs, VecOf(run, field), local ? NULL : field->binding->map, &field->binding->local, use));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetBuffers(CeedGenOperator op, Application *run)
{
  VecUse *use;
  Buffer  buffer;

  PetscFunctionBegin;
  FOR_FIELDS (field, op) {
    if (!VecOf(run, &field)) continue;
    PetscCall(FindUse(run, &field, &use));
    PetscCall(FormVecsGetBuffer(&run->vecs, use, run->purpose == FOR_MATRIX, &buffer));
    field.binding->slot->memory = buffer->memory;
    /* A sum may hold a term twice */
    if (run->purpose == FOR_MATRIX && !field.binding->copy) field.binding->copy = Retain(buffer);
    if (run->purpose != FOR_MATRIX && !buffer->borrowed) PetscCall(WarnHostVecs(run->vecs.backend, CommOf(op)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Gives each field the buffer of its Vec, or for a Mat a copy. */
static PetscErrorCode LendVecs(CeedGenOperator op, Application *run)
{
  VecUse *use;

  PetscFunctionBegin;
  run->vecs.backend = op->terms[0]->domain->region.backend;
  FOR_FIELDS (field, op) {
    if (!VecOf(run, &field)) continue;
    if (run->purpose == FOR_MATRIX) PetscCall(Release(&field.binding->copy));
    PetscCall(FindUse(run, &field, &use));
    if (field.side == OUT) use->written = PETSC_TRUE, use->added = field.binding->map != NULL;
  }
  PetscCall(FormVecsScatter(&run->vecs));
  if (run->vecs.count) CallOnAllRanks(CommOf(op), GetBuffers(op, run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Execute(CeedGenOperator op, Application *run)
{
  PetscErrorCode status;

  PetscFunctionBegin;
  status = LendVecs(op, run);
  if (!status)
    status = OperatorApply(op->built[run->purpose], PETSC_FALSE, 1, IsGlobal(run->purpose, IN) ? run->active[IN] : NULL,
                           PETSC_FALSE, IsGlobal(run->purpose, OUT) ? run->active[OUT] : NULL);
  PetscCall(FormVecsRestore(&run->vecs, CommOf(op), status));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It always copies, since a Vec's state does not see writes to an array that it shares. */
PetscErrorCode OperatorBuildForMatrix(CeedGenOperator op)
{
  Application    run = {FOR_MATRIX};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(ReadSwarmFields(op));
  CallOnAllRanks(CommOf(op), CheckVecs(op, &run));
  PetscCall(EventBegin(EVENT_JACOBIAN));
  status = FormVecsRestore(&run.vecs, CommOf(op), LendVecs(op, &run));
  PetscCall(EventEnd(EVENT_JACOBIAN));
  PetscCall(status);
  PetscCall(OperatorBuild(op, FOR_MATRIX, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Vec like `out`, which the operator keeps. */
static PetscErrorCode GetWork(CeedGenOperator op, Vec out, Vec *work)
{
  PetscBool fits = op->work != NULL;
  PetscInt  own, given;

  PetscFunctionBegin;
  if (fits) PetscCall(PetscObjectObjectTypeCompare((PetscObject)op->work, (PetscObject)out, &fits));
  if (fits) {
    PetscCall(VecGetSize(op->work, &own));
    PetscCall(VecGetSize(out, &given));
    fits = own == given && op->workState == ((PetscObject)op->active[OUT].term->domain)->state;
  }
  if (!fits) PetscCall(VecDestroy(&op->work));
  if (!fits) PetscCall(VecDuplicate(out, &op->work));
  op->workState = ((PetscObject)op->active[OUT].term->domain)->state;
  *work         = op->work;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(CeedGenOperator op, Vec in, PetscBool add, Vec out)
{
  Application run = {.active = {in, out}};

  PetscFunctionBegin;
  PetscCall(CheckPetscObject(in, VEC_CLASSID, "Vec"));
  PetscCall(CheckPetscObject(out, VEC_CLASSID, "Vec"));
  PetscCall(OperatorCheck(op));
  PetscCall(ReadSwarmFields(op));
  CallOnAllRanks(CommOf(op), CheckVecs(op, &run));
  PetscCall(OperatorBuild(op, run.purpose, NULL));
  if (add && out) PetscCall(GetWork(op, out, &run.active[OUT]));
  PetscCall(Execute(op, &run));
  PetscCall(WriteSwarmFields(op));
  if (add && out) PetscCall(VecAXPY(out, 1, run.active[OUT]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenOperatorApply - Applies an operator, which may be nonlinear

  Collective

  Input Parameters:
+ op - the operator
- in - the Vec of the active inputs, or `NULL` if there are none

  Output Parameter:
. out - the Vec of the active outputs, or `NULL` if there are none. It is overwritten, as are the passive outputs.

  Notes:
  The passive inputs, the context, the coordinates and the points of a swarm count as they are now.

  Each Vec of a field from a `DM` may be global or local. For a residual with boundary values, keep a local Vec that
  holds them, fill it with `DMGlobalToLocal()`, and apply from that to the global Vec. Nothing then leaves the GPU.

.seealso: `CeedGenOperatorApplyAdd()`, `CeedGenOperatorCreateMat()`, `CeedGenOperatorCreateVecs()`
@*/
PetscErrorCode CeedGenOperatorApply(CeedGenOperator op, Vec in, Vec out)
{
  return Apply(op, in, PETSC_FALSE, out);
}

/*@
  CeedGenOperatorApplyAdd - Applies an operator, and adds the result to a Vec

  Collective

  Input Parameters:
+ op - the operator
- in - the Vec of the active inputs, or `NULL` if there are none

  Input/Output Parameter:
. out - the Vec of the active outputs, which is added to. The passive outputs are overwritten.

.seealso: `CeedGenOperatorApply()`
@*/
PetscErrorCode CeedGenOperatorApplyAdd(CeedGenOperator op, Vec in, Vec out)
{
  return Apply(op, in, PETSC_TRUE, out);
}

/* The integrals write to `slot`, which stands for the new Vec. */
static PetscErrorCode FillPointwise(CeedGenOperator op, PetscInt size, Buffer slot, Vec *values)
{
  PetscErrorCode status;
  VecAccess      access = {0};

  PetscFunctionBegin;
  PetscCall(OperatorBuild(op, FOR_POINTWISE, slot));
  PetscCall(CeedGenDomainCreateVec(op->domain, size, values));
  status = TryOnAllRanks(CommOf(op), VecAccessBegin(op->domain->region.backend, *values, PETSC_TRUE, &access));
  if (!status) slot->memory = access.buffer->memory;
  if (!status) status = Execute(op, &(Application){FOR_POINTWISE});
  CallAnyway(status, VecAccessEnd(&access));
  if (status) PetscCall(VecDestroy(values));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenOperatorAssemblePointwise - Computes the matrix of a linear pointwise function at every point

  Collective

  Input Parameter:
. op - an integral whose function is linear in its active inputs

  Output Parameter:
. values - a new Vec like those of `CeedGenDomainCreateVec()`. At each point it has [input][output], where both count
           the entries of the active fields, field after field.

  Note:
  The entries are the function's own: the maps and weights of a physical function are not among them.

.seealso: `CeedGenDomainUnpackVec()`, `CeedGenOperatorCreateMat()`
@*/
PetscErrorCode CeedGenOperatorAssemblePointwise(CeedGenOperator op, Vec *values)
{
  PetscInt       sizes[2] = {0, 0};
  PetscErrorCode status;
  Buffer         slot;

  PetscFunctionBegin;
  PetscCall(OperatorCheck(op));
  CheckGiven(values, "The address for the Vec");
  PetscCheck(op->function, CommOf(op), PETSC_ERR_ARG_WRONG,
             "A sum has several pointwise functions; ask each of its terms");
  PetscCall(CheckBothSides(op));
  FOR_FIELDS (field, op) sizes[field.side] += field.binding->vec ? 0 : field.argument->size;
  PetscCall(CheckRange("The size of the function's matrix", (PetscInt64)sizes[IN] * sizes[OUT], 1, 1 << 12));
  PetscCall(ReadSwarmFields(op));
  CallOnAllRanks(CommOf(op), CheckVecs(op, &(Application){FOR_POINTWISE}));
  PetscCall(BufferBorrow(op->domain->region.backend, NULL, &slot));
  status = FillPointwise(op, sizes[IN] * sizes[OUT], slot, values);
  PetscCall(Release(&slot));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
