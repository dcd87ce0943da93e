#include "api/build.h"
#include "api/coordinates.h"
#include "api/pointdata.h"
#include "operator/launch.h"

/* NaNs follow a context, for an index that only the real inputs send past its end. */
enum { CONTEXT_PADDING = 1024 };

/* An application overwrites its buffer; a Mat keeps the one that it has. A function is verified at its first use. */
static PetscErrorCode UpdateContext(CeedGenOperator term, PetscBool forMatrix)
{
  CeedGenFunction function = term->function;
  Buffer         *buffer   = &term->contexts[forMatrix];
  const size_t    bytes    = function->contextBytes + CONTEXT_PADDING;
  char           *padded;

  PetscFunctionBegin;
  if (!term->contexts[0] && !term->contexts[1]) PetscCall(FunctionVerify(function, &term->domain->region));
  if (*buffer && term->contextStates[forMatrix] == ((PetscObject)function)->state) PetscFunctionReturn(PETSC_SUCCESS);
  if (!*buffer || forMatrix || (*buffer)->bytes != bytes) {
    PetscCall(Release(buffer));
    PetscCall(BufferCreate(term->domain->region.backend, bytes, NULL, buffer));
    if (!forMatrix) PetscCall(PetscObjectStateIncrease((PetscObject)term));
  }
  PetscCall(PetscMalloc1(bytes, &padded));
  memset(padded, 0xff, bytes);
  PetscCall(PetscMemcpy(padded, function->context, function->contextBytes));
  PetscCall(term->domain->region.backend->upload((*buffer)->memory, padded, bytes));
  PetscCall(PetscFree(padded));
  term->contextStates[forMatrix] = ((PetscObject)function)->state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Mat writes no passive output, and the function's matrix has neither outputs nor active inputs. */
static PetscErrorCode AddField(CeedGenOperator op, Purpose purpose, int side, int k, Term *term)
{
  const Argument *argument = &op->function->arguments[side][k];
  const Binding  *binding  = &op->bindings[side][k];
  const PetscBool global   = !binding->vec && IsGlobal(purpose, side);
  TermField       field    = {argument->mode, argument->size, binding->map, binding->shapes, binding->vec};

  PetscFunctionBegin;
  if (global && !field.map) field.map = binding->pointMap;
  if (!global) field.data = purpose == FOR_MATRIX ? binding->copy : binding->slot;
  field.skipped =
      purpose == FOR_POINTWISE ? side == OUT || !field.vec : purpose == FOR_MATRIX && side == OUT && field.vec;
  PetscCheck(purpose != FOR_MATRIX || side == IN || field.skipped || field.shapes || !field.map->transforms,
             PETSC_COMM_SELF, PETSC_ERR_SUP, "In a Mat, an output whose restriction has transforms needs a basis");
  TermAddField(term, side, field);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(CeedGenOperator op, Purpose purpose, Buffer result)
{
  Operator *built = &op->built[purpose];

  PetscFunctionBegin;
  PetscCall(Release(built));
  PetscCall(
      FormCreateOperator(&op->form, IsGlobal(purpose, IN) * GLOBAL_IN | IsGlobal(purpose, OUT) * GLOBAL_OUT, built));
  for (int t = 0; t < op->numTerms; t++) {
    CeedGenOperator own  = op->terms[t];
    CeedGenFunction f    = own->function;
    Term            term = {&own->domain->region,
                            {FUNCTION_TEXT, f->name, f->text.data, f->physical, FunctionNeedsGeometry(f),
                             own->contexts[purpose == FOR_MATRIX], result},
                            .repeats    = 1,
                            .mayOverlap = purpose == FOR_MATRIX};

    for (int side = IN; side <= OUT; side++)
      for (int k = 0; k < f->counts[side]; k++) PetscCall(AddField(own, purpose, side, k, &term));
    PetscCall(FormAddTerm(&op->form, &term, *built));
  }
  for (int k = 0; k < (*built)->numIntegrals && !op->compiled[purpose]; k++)
    PetscCall(IntegralCompile((*built)->integrals[k], (Task){KERNEL_APPLY}));
  op->compiled[purpose] = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildIfStale(CeedGenOperator op, Purpose purpose, Buffer result)
{
  PetscInt64 state = 1;

  PetscFunctionBegin;
  for (CeedGenOperator *term = op->terms; term < op->terms + op->numTerms; term++) {
    PetscCall(UpdateContext(*term, purpose == FOR_MATRIX));
    state += ((PetscObject)*term)->state + ((PetscObject)(*term)->domain)->state;
  }
  if (purpose < FOR_MATRIX && op->built[purpose] && state == op->builtState[purpose])
    PetscFunctionReturn(PETSC_SUCCESS);
  op->builtState[purpose] = 0;
  PetscCall(Build(op, purpose, result));
  op->builtState[purpose] = state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends the maps of a side's active fields. Data at the points get one. */
static PetscErrorCode ListMaps(CeedGenOperator op, int side, int *count, DofMap *maps[])
{
  PetscFunctionBegin;
  FOR_FIELDS (field, op) {
    Binding *binding = field.binding;

    if (field.side != side || binding->vec) continue;
    if (!binding->map && !binding->pointMap)
      PetscCall(DomainCreateDofMap(field.term->domain, field.argument->size, &binding->pointMap));
    PetscCall(ArrayGrow(*count, maps));
    (*maps)[(*count)++] = binding->map ? binding->map : binding->pointMap;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Both sides get one numbering if they have one layout, which diagonals and multigrid need. */
static PetscErrorCode NumberSide(CeedGenOperator op, int side, DofMap *maps[])
{
  const Binding *other      = op->active[1 - side].binding;
  Numbering     *numberings = op->form.numberings;
  PetscBool      square     = PETSC_FALSE;
  int            count      = 0;

  PetscFunctionBegin;
  PetscCall(ListMaps(op, side, &count, maps));
  const Binding *own    = op->active[side].binding;
  PetscLayout    layout = (own->map ? own->map : own->pointMap)->layout;

  if (other && other->map && !numberings[1 - side]) PetscCall(PetscLayoutCompare(layout, other->map->layout, &square));
  if (square) PetscCall(ListMaps(op, 1 - side, &count, maps));
  PetscCall(NumberingCreate(op->terms[0]->domain->region.backend, layout, count, *maps, &numberings[side]));
  if (square) numberings[1 - side] = Retain(numberings[side]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorBuild(CeedGenOperator op, Purpose purpose, Buffer result)
{
  PetscErrorCode status = PETSC_SUCCESS;
  CeedGenDomain *domains;
  DofMap        *maps  = NULL;
  int            count = 0;

  PetscFunctionBegin;
  for (int side = IN; side <= OUT && !status; side++) {
    if (IsGlobal(purpose, side) && !op->form.numberings[side]) status = NumberSide(op, side, &maps);
    PetscCall(PetscFree(maps));
  }
  PetscCall(PetscMalloc1(op->numTerms, &domains));
  for (int t = 0; t < op->numTerms; t++)
    if (FunctionNeedsGeometry(op->terms[t]->function)) domains[count++] = op->terms[t]->domain;
  /* To read the coordinates on the host takes longer than an application on a GPU. */
  if (!status)
    status =
        DomainsUpdateGeometry(count, domains, purpose == FOR_MATRIX || !op->terms[0]->domain->region.backend->onDevice);
  PetscCall(PetscFree(domains));
  PetscCall(status);
  CallOnAllRanks(CommOf(op), BuildIfStale(op, purpose, result));
  PetscFunctionReturn(PETSC_SUCCESS);
}
