/* A DM's section SF has a leaf for each unknown: it takes 24 bytes for each, and longer to set up than all our tables.
   The DM's numbering says the same. So a hook moves the values before DMGlobalToLocalBegin() or DMLocalToGlobalBegin()
   asks for the SF, and until the matching End the DM has a stand-in that does nothing. */
#include "plugin/sectionsf.h"
#include "backend/backends.h"
#include "form/localglobal.h"
#include "mat/choice.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/sfimpl.h>
#include <petscdmplex.h>

typedef struct {
  Shared         shared;
  PetscBool      hooked;
  int            open;    /* the transfers that have begun and not ended */
  const Backend *backend; /* of those */
  PetscSF        own;     /* the DM's, meanwhile */

  /* The DM's, while they are hidden. */
  PetscSection section;
  PetscErrorCode (*createSection)(DM), (*begin)(DM, Vec, InsertMode, Vec);
} * Spared;

static const char sparedName[] = "CeedGenSectionSF";

static PetscErrorCode SparedClear(void *object)
{
  return PetscSFDestroy(&((Spared)object)->own);
}

static PetscErrorCode CheckStandInUse(PetscBool expected)
{
  PetscFunctionBegin;
  PetscCheck(
      expected, PETSC_COMM_SELF, PETSC_ERR_ORDER,
      "The DM's section SF was first asked for between the Begin and the End of a transfer between its local and "
      "global Vecs; call DMGetSectionSF() before");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetGraph_StandIn(PETSC_UNUSED PetscSF sf, PetscInt *numRoots, PetscInt *numLeaves,
                                       const PetscInt **local, const PetscSFNode **remote)
{
  if (numRoots) *numRoots = 0;
  return CheckStandInUse(!numLeaves && !local && !remote);
}

static PetscErrorCode Begin_StandIn(PETSC_UNUSED PetscSF sf, MPI_Datatype unit, PETSC_UNUSED PetscMemType fromType,
                                    PETSC_UNUSED const void *from, PETSC_UNUSED PetscMemType toType,
                                    PETSC_UNUSED void *to, PETSC_UNUSED MPI_Op op)
{
  return CheckStandInUse(unit == MPIU_SCALAR);
}

static PetscErrorCode End_StandIn(PETSC_UNUSED PetscSF sf, PETSC_UNUSED MPI_Datatype unit,
                                  PETSC_UNUSED const void *from, PETSC_UNUSED void *to, PETSC_UNUSED MPI_Op op)
{
  return PETSC_SUCCESS;
}

static PetscBool HasStandIn(DM dm)
{
  return dm->sectionSF && dm->sectionSF->ops->GetGraph == GetGraph_StandIn;
}

static PetscErrorCode Open(DM dm, Spared s)
{
  PetscSF sf;

  PetscFunctionBegin;
  s->open = HasStandIn(dm) ? s->open + 1 : 1;
  if (s->open > 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFCreate(PetscObjectComm((PetscObject)dm), &sf));
  sf->ops->GetGraph   = GetGraph_StandIn;
  sf->ops->BcastBegin = sf->ops->ReduceBegin = Begin_StandIn;
  sf->ops->BcastEnd = sf->ops->ReduceEnd = End_StandIn;
  sf->nroots = sf->nleaves = 0;
  sf->graphset = sf->setupcalled = PETSC_TRUE;
  PetscCall(PetscSFDestroy(&s->own));
  s->own        = dm->sectionSF;
  dm->sectionSF = sf;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Close(DM dm, PETSC_UNUSED Vec from, PETSC_UNUSED InsertMode mode, PETSC_UNUSED Vec to,
                            void *context)
{
  Spared s = context;

  PetscFunctionBegin;
  if (!HasStandIn(dm) || --s->open) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFDestroy(&dm->sectionSF));
  dm->sectionSF = s->own;
  s->own        = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsOnDevice(Vec vec, PetscBool *onDevice)
{
  PetscBool bound;

  PetscFunctionBegin;
  PetscCall(HasDeviceType(vec, onDevice));
  PetscCall(VecBoundToCPU(vec, &bound));
  *onDevice = *onDevice && !bound;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The one in whose memory both Vecs are, if the program allows it; else NULL. */
static PetscErrorCode FindBackend(DM dm, Vec global, Vec local, const Backend **backend)
{
  CeedGenBackend choice;
  PetscBool      onDevice[2];
  const char    *why;

  PetscFunctionBegin;
  *backend = NULL;
  PetscCall(RecallBackendChoice(dm, &choice));
  PetscCall(IsOnDevice(global, &onDevice[0]));
  PetscCall(IsOnDevice(local, &onDevice[1]));
  if (onDevice[0] == onDevice[1] && choice != (onDevice[0] ? CEEDGEN_BACKEND_CPU : CEEDGEN_BACKEND_CUDA))
    PetscCall((onDevice[0] ? BackendGetCUDA : BackendGetCPU)(backend, &why));
  if (*backend && onDevice[0] && !(*backend)->usesDeviceVecs) *backend = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HaveSizes(Numbering numbering, Vec global, Vec local, PetscBool *have)
{
  PetscInt numGlobal, numLocal;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(global, &numGlobal));
  PetscCall(VecGetLocalSize(local, &numLocal));
  *have = global != local && numGlobal == numbering->space->layout->n && numLocal >= numbering->count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Gives NULL where PETSc is to do the transfer, and so all later ones: if the SF exists, if other hooks or
   constraints or a rotation must come first, or if two local entries are one unknown. */
static PetscErrorCode FindNumbering(DM dm, Spared s, Vec global, Vec local, Numbering *numbering)
{
  MPI_Comm     comm = PetscObjectComm((PetscObject)dm);
  PetscBool    usable, plex;
  int          all[2]; /* on the host, and on the device */
  PetscSection section, anchors = NULL;

  PetscFunctionBegin;
  *numbering = NULL;
  if (HasStandIn(dm)) {
    PetscCall(NumberingGet(dm, s->backend, numbering));
    PetscCall(HaveSizes(*numbering, global, local, &usable));
    PetscCheck(usable, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ, "The Vecs are not a global and a local one of the DM");
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (dm->sectionSF && dm->sectionSF->nroots >= 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  PetscCall(DMGetLocalSection(dm, &section));
  if (plex) PetscCall(DMPlexGetAnchors(dm, &anchors, NULL));
  PetscCall(FindBackend(dm, global, local, &s->backend));
  usable = plex && section && s->backend && !anchors && !dm->defaultConstraint.mat && !dm->transform &&
           !dm->gtolhook->next && !dm->ltoghook->next;
  all[0] = usable && !s->backend->onDevice;
  all[1] = usable && s->backend->onDevice;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, all, 2, MPI_INT, MPI_LAND, comm));
  if (!all[0] && !all[1]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(NumberingGet(dm, s->backend, numbering));
  PetscCall(HaveSizes(*numbering, global, local, &usable));
  usable = usable && (*numbering)->distinct;
  PetscCall(OnAllRanks(comm, &usable));
  if (!usable) *numbering = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BeginGlobalToLocal(DM dm, Vec global, InsertMode mode, Vec local, void *context)
{
  Numbering numbering = NULL;

  PetscFunctionBegin;
  if (mode != ADD_VALUES) PetscCall(FindNumbering(dm, context, global, local, &numbering)); /* that is an error */
  if (numbering) PetscCall(NumberingGlobalToLocal(numbering, global, local));
  if (numbering) PetscCall(Open(dm, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShowSection(DM dm, PETSC_UNUSED Vec local, PETSC_UNUSED InsertMode mode, PETSC_UNUSED Vec global)
{
  Spared s;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)dm, sparedName, &s));
  dm->localSection            = s->section;
  dm->ops->createlocalsection = s->createSection;
  dm->ops->localtoglobalbegin = s->begin;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* To insert, PETSc copies both Vecs to the host and walks the section. If there is none, it calls a method instead. */
static void HideSection(DM dm, Spared s)
{
  s->section                  = dm->localSection;
  s->createSection            = dm->ops->createlocalsection;
  s->begin                    = dm->ops->localtoglobalbegin;
  dm->localSection            = NULL;
  dm->ops->createlocalsection = NULL;
  dm->ops->localtoglobalbegin = ShowSection;
}

static PetscErrorCode BeginLocalToGlobal(DM dm, Vec local, InsertMode mode, Vec global, void *context)
{
  const PetscBool add       = mode == ADD_VALUES || mode == ADD_ALL_VALUES || mode == ADD_BC_VALUES;
  Numbering       numbering = NULL;

  PetscFunctionBegin;
  if (add || mode == INSERT_VALUES || mode == INSERT_ALL_VALUES || mode == INSERT_BC_VALUES)
    PetscCall(FindNumbering(dm, context, global, local, &numbering));
  if (!numbering) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall((add ? NumberingAddLocalToGlobal : NumberingInsertLocalInGlobal)(numbering, local, global));
  PetscCall(Open(dm, context));
  if (!add) HideSection(dm, context);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpareSectionSF(DM dm)
{
  PetscBool plex;
  Spared    s;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  if (!plex) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedGetOn(dm, sparedName, SparedClear, &s));
  if (s->hooked) PetscFunctionReturn(PETSC_SUCCESS);
  s->hooked = PETSC_TRUE;
  PetscCall(DMGlobalToLocalHookAdd(dm, BeginGlobalToLocal, Close, s));
  PetscCall(DMLocalToGlobalHookAdd(dm, BeginLocalToGlobal, Close, s));
  PetscFunctionReturn(PETSC_SUCCESS);
}
