#include "form/vecs.h"
#include <petsc/private/petscimpl.h>

PetscErrorCode FormVecsGet(FormVecs *list, Vec vec, DofMap map, Vec *local, VecUse **use)
{
  int number;

  PetscFunctionBegin;
  PetscCall(MapAdd(&list->numbers, KEY((uintptr_t)vec, map ? DofMapKey(map) : 0), list->count, &number));
  if (number == list->count) {
    if (map) PetscCall(DofMapCreateLocal(map, vec, local));
    PetscCall(ArrayGrow(list->count, &list->uses));
    list->uses[list->count++] = (VecUse){vec, map ? *local : vec, map};
  }
  *use = &list->uses[number];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Vec remembers that it is zero, which a write to an array that it shares does not change. */
PetscErrorCode FormVecsScatter(FormVecs *list)
{
  PetscFunctionBegin;
  for (int k = 0; k < list->count; k++) {
    VecUse *use = &list->uses[k];

    if (use->added) PetscCall(PetscObjectStateIncrease((PetscObject)use->given));
    if (use->added) PetscCall(VecZeroEntries(use->given));
    if (use->map && use->added) PetscCall(VecZeroEntries(use->used));
    else if (use->map) PetscCall(DofMapToLocal(use->map, list->backend, use->given, &use->used));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormVecsGetBuffer(const FormVecs *list, VecUse *use, PetscBool copy, Buffer *buffer)
{
  PetscInt size;

  PetscFunctionBegin;
  if (!use->access.vec && use->lasting && !use->written)
    PetscCall(VecAccessBeginLasting(list->backend, use->used, &use->access));
  if (!use->access.vec) PetscCall(VecAccessBegin(list->backend, use->used, use->written, &use->access));
  copy = copy && use->access.buffer->borrowed;
  if (copy && !use->copy) {
    PetscCall(VecGetLocalSize(use->used, &size));
    PetscCall(BufferCreate(list->backend, size * sizeof(double), NULL, &use->copy));
    PetscCall(list->backend->copy(use->copy->memory, use->access.buffer->memory, use->copy->bytes));
  }
  *buffer = copy ? use->copy : use->access.buffer;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormVecsRestore(FormVecs *list, MPI_Comm comm, PetscErrorCode status)
{
  VecUse *uses = list->uses;

  PetscFunctionBegin;
  for (int k = 0; k < list->count; k++) {
    CallAnyway(status, VecAccessEnd(&uses[k].access));
    CallAnyway(status, Release(&uses[k].copy));
  }
  status = FailOnAllRanks(comm, status);
  for (int k = 0; k < list->count && !status; k++)
    if (uses[k].map && uses[k].added)
      status = DofMapAddToGlobal(uses[k].map, list->backend, uses[k].used, uses[k].given);
  list->count = 0;
  PetscCall(PetscFree(list->uses));
  PetscCall(MapDestroy(&list->numbers));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
