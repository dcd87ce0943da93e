#include "form/localglobal.h"
#include "interface/loops.h"
#include "plex/closure.h"
#include <petsc/private/dmimpl.h>
#include "operator/loop.h"

typedef struct {
  Shared         shared;
  const Backend *backend;
  Signature      sections;
  Numbering      numbering;
} * DMNumbering;

static PetscErrorCode DMNumberingClear(void *object)
{
  return Release(&((DMNumbering)object)->numbering);
}

static PetscErrorCode SignSections(DM dm, Signature *signature)
{
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  SignObject(signature, section);
  PetscCall(DMGetGlobalSection(dm, &section));
  SignObject(signature, section);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Renumber(DM dm, void *object)
{
  DMNumbering      kept = object;
  struct _n_DofMap all  = {.dm = dm};
  PetscErrorCode   status;
  PetscLayout      layout;
  PetscInt         size;

  PetscFunctionBegin;
  PetscCall(Release(&kept->numbering));
  PetscCall(PlexGetVecSize(dm, PETSC_FALSE, &all.numLocal));
  PetscCall(PlexGetVecSize(dm, PETSC_TRUE, &size));
  PetscCall(PetscLayoutCreateFromSizes(PetscObjectComm((PetscObject)dm), size, PETSC_DECIDE, 1, &layout));
  status = NumberingCreate(kept->backend, layout, 1, &(DofMap){&all}, &kept->numbering);
  PetscCall(PetscLayoutDestroy(&layout));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetKept(DM dm, const Backend *backend, DMNumbering *kept)
{
  char name[64];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(name, sizeof name, "CeedGenNumbering_%s", backend ? backend->name : "none"));
  PetscCall(SharedGetOn(dm, name, DMNumberingClear, kept));
  (*kept)->backend = backend;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NumberingGet(DM dm, const Backend *backend, Numbering *numbering)
{
  DMNumbering kept;

  PetscFunctionBegin;
  PetscCall(GetKept(dm, backend, &kept));
  PetscCall(SignatureRefresh(PetscObjectComm((PetscObject)dm), dm, SignSections, &kept->sections, Renumber, kept));
  *numbering = kept->numbering;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NumberingFind(DM dm, const Backend *backend, Numbering *numbering)
{
  Signature   sections = 0;
  DMNumbering kept;

  PetscFunctionBegin;
  PetscCall(GetKept(dm, backend, &kept));
  if (dm->globalSection) PetscCall(SignSections(dm, &sections));
  *numbering = sections && sections == kept->sections ? kept->numbering : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool WritesLocal(int move)
{
  return move == MOVE_TO_LOCAL || move == MOVE_SET_LOCAL;
}

/* The host needs no compiler for this. */
static void MoveOnHost(const LocalGlobalArguments a)
{
  for (long long k = 0; k < a.count; k++) {
    const int index = a.indices[k];

    if (index == INDEX_MASKED && a.move == MOVE_SET_LOCAL) a.local[k] = 0;
    if (index == INDEX_MASKED || (index < 0 && a.move == MOVE_INSERT_IN_GLOBAL)) continue;
    double *entry = index < 0 ? a.ghosts + IndexOffset(index) : a.owned + index;

    if (WritesLocal(a.move)) a.local[k] = *entry;
    else
      *entry = a.move == MOVE_ADD_TO_GLOBAL ? *entry + a.local[k]
               : a.factors                  ? a.local[k] * a.factors[index]
                                            : a.local[k];
  }
}

static PetscErrorCode MoveOnDevice(Numbering numbering, LocalGlobalArguments a)
{
  const Backend *backend = numbering->space->backend;

  PetscFunctionBegin;
  if (!numbering->buffer) PetscCall(BufferCreate(backend, a.count * sizeof(int), a.indices, &numbering->buffer));
  a.indices = numbering->buffer->memory;
  PetscCall(LoopRun(backend, "localglobal", CeilDiv(a.count, MOVES_AT_ONCE), &a, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Move(Numbering numbering, int move, const GhostedArray *global, Vec local, const double *factors)
{
  const Backend *backend = numbering->space->backend;
  VecAccess      access  = {0};
  PetscErrorCode status;

  PetscFunctionBegin;
  status = VecAccessBegin(backend, local, WritesLocal(move), &access);
  if (!status && numbering->count) {
    const LocalGlobalArguments a = {numbering->count, move,   numbering->indices, access.buffer->memory, global->data,
                                    global->ghosts,   factors};

    if (backend->onDevice) status = MoveOnDevice(numbering, a);
    else MoveOnHost(a);
  }
  CallAnyway(status, VecAccessEnd(&access));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MoveToLocal(Numbering numbering, int move, Vec global, Vec local)
{
  GhostedArray   array = {0};
  PetscErrorCode status;

  PetscFunctionBegin;
  status = GhostedReadBegin(numbering->space, global, &array);
  CallAnyway(status, GhostedReadFinish(&array));
  if (!status) status = Move(numbering, move, &array, local, NULL);
  CallAnyway(status, VecAccessEnd(&array.access));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NumberingGlobalToLocal(Numbering numbering, Vec global, Vec local)
{
  return MoveToLocal(numbering, MOVE_TO_LOCAL, global, local);
}

PetscErrorCode NumberingSetLocal(Numbering numbering, Vec global, Vec local)
{
  return MoveToLocal(numbering, MOVE_SET_LOCAL, global, local);
}

static PetscErrorCode MoveToOwners(Numbering numbering, int move, Vec local, Vec factors, Vec global)
{
  GhostedArray   array  = {0};
  VecAccess      access = {0};
  PetscErrorCode status;

  PetscFunctionBegin;
  status =
      GhostedWriteBegin(numbering->space, global, move == MOVE_ADD_TO_GLOBAL, (int)numbering->space->layout->n, &array);
  if (!status && factors) status = VecAccessBegin(numbering->space->backend, factors, PETSC_FALSE, &access);
  if (!status) status = Move(numbering, move, &array, local, factors ? access.buffer->memory : NULL);
  CallAnyway(status, VecAccessEnd(&access));
  CallAnyway(status, GhostedWriteSend(&array, status != PETSC_SUCCESS));
  CallAnyway(status, GhostedWriteEnd(&array, status != PETSC_SUCCESS));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NumberingAddLocalToGlobal(Numbering numbering, Vec local, Vec global)
{
  return MoveToOwners(numbering, MOVE_ADD_TO_GLOBAL, local, NULL, global);
}

PetscErrorCode NumberingSumAndScale(Numbering numbering, Vec local, Vec factors, Vec global)
{
  const PetscBool ghosts = numbering->space->sf != NULL;

  PetscFunctionBegin;
  PetscCall(MoveToOwners(numbering, MOVE_SET_GLOBAL, local, ghosts ? NULL : factors, global));
  if (ghosts) PetscCall(VecPointwiseMult(global, factors, global));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NumberingInsertLocalInGlobal(Numbering numbering, Vec local, Vec global)
{
  VecAccess      access = {0};
  PetscErrorCode status;

  PetscFunctionBegin;
  status = VecAccessBegin(numbering->space->backend, global, PETSC_TRUE, &access);
  if (!status)
    status = Move(numbering, MOVE_INSERT_IN_GLOBAL, &(GhostedArray){.data = access.buffer->memory}, local, NULL);
  CallAnyway(status, VecAccessEnd(&access));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
