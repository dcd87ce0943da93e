#include "ds/functions.h"
#include "sys/sys.h"
#include <petsc/private/petscdsimpl.h>

static PetscErrorCode AddKinds(PetscWeakForm form, int *kinds)
{
  static const struct {
    PetscWeakFormKind first, last;
    int               kind;
  } ranges[] = {{PETSC_WF_F0, PETSC_WF_F1, HAS_RESIDUAL},
                {PETSC_WF_BDF0, PETSC_WF_BDF1, HAS_RESIDUAL},
                {PETSC_WF_G0, PETSC_WF_GP3, HAS_CELL_JACOBIAN},
                {PETSC_WF_GT0, PETSC_WF_GT3, HAS_OTHER_JACOBIAN},
                {PETSC_WF_BDG0, PETSC_WF_BDGP3, HAS_OTHER_JACOBIAN}};
  PetscInt count;

  PetscFunctionBegin;
  for (size_t r = 0; form && r < PETSC_STATIC_ARRAY_LENGTH(ranges); r++)
    for (PetscWeakFormKind k = ranges[r].first; k <= ranges[r].last; k++) {
      PetscCall(PetscHMapFormGetSize(form->form[k], &count));
      if (count) *kinds |= ranges[r].kind;
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FindFormFunctions(DM dm, int *kinds)
{
  PetscInt count;
  PetscDS  ds;

  PetscFunctionBegin;
  *kinds = 0;
  PetscCall(DMGetNumDS(dm, &count));
  for (PetscInt r = 0; r < count; r++) {
    PetscCall(DMGetRegionNumDS(dm, r, NULL, NULL, &ds, NULL));
    PetscCall(AddKinds(ds->wf, kinds));
    for (DSBoundary b = ds->boundary; b; b = b->next) PetscCall(AddKinds(b->wf, kinds));
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, kinds, 1, MPI_INT, MPI_BOR, PetscObjectComm((PetscObject)dm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
