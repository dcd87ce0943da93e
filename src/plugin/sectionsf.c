/* A DM's section SF has a leaf for each unknown: it takes 24 bytes for each, and longer to set up than all our tables.
   The DM's numbering says the same. So a hook moves the values before DMGlobalToLocalBegin() or DMLocalToGlobalBegin()
   asks for the SF, and until the matching End the DM has a stand-in that does nothing. */
#include "plugin/sectionsf.h"
#include "backend/backends.h"
#include "form/localglobal.h"
#include "mat/choice.h"
#include "plex/closure.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/sfimpl.h>
#include <petscdmplex.h>

typedef struct {
  Shared         shared;
  PetscBool      hooked;
  int            open;    /* the transfers that have begun and not ended */
  const Backend *backend; /* of those */
  int            calls;   /* of the stand-in, which PETSc has yet to make for them */
  PetscSF        other; /* the DM's own SF meanwhile, and else the stand-in, to which the program may have a pointer */

  /* The DM's, while they are hidden. */
  PetscSection section;
  PetscErrorCode (*createSection)(DM), (*begin)(DM, Vec, InsertMode, Vec);
} * StandIn;

static const char standInName[] = "CeedGenSectionSF";

static PetscErrorCode StandInClear(void *object)
{
  return PetscSFDestroy(&((StandIn)object)->other);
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

static PetscErrorCode Begin_StandIn(PetscSF sf, PETSC_UNUSED MPI_Datatype unit, PETSC_UNUSED PetscMemType fromType,
                                    PETSC_UNUSED const void *from, PETSC_UNUSED PetscMemType toType,
                                    PETSC_UNUSED void *to, PETSC_UNUSED MPI_Op op)
{
  StandIn s = sf->data;

  return CheckStandInUse(s->calls && s->calls--);
}

static PetscErrorCode End_StandIn(PETSC_UNUSED PetscSF sf, PETSC_UNUSED MPI_Datatype unit,
                                  PETSC_UNUSED const void *from, PETSC_UNUSED void *to, PETSC_UNUSED MPI_Op op)
{
  return PETSC_SUCCESS;
}

static PetscErrorCode CreateStandIn(DM dm, StandIn s, PetscSF *standIn)
{
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(PetscSFCreate(PetscObjectComm((PetscObject)dm), &sf));
  PetscCall(PetscObjectSetName((PetscObject)sf, STAND_IN_SF));
  sf->ops->GetGraph   = GetGraph_StandIn;
  sf->ops->BcastBegin = sf->ops->ReduceBegin = Begin_StandIn;
  sf->ops->BcastEnd = sf->ops->ReduceEnd = End_StandIn;
  sf->nroots = sf->nleaves = 0;
  sf->graphset = sf->setupcalled = PETSC_TRUE;
  sf->data                       = s;
  *standIn                       = sf;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Swap(DM dm, StandIn s)
{
  PetscSF sf = dm->sectionSF;

  dm->sectionSF = s->other;
  s->other      = sf;
}

static PetscErrorCode Open(DM dm, StandIn s, int calls)
{
  PetscFunctionBegin;
  if (!IsStandInSF(dm->sectionSF)) {
    if (!IsStandInSF(s->other)) PetscCall(PetscSFDestroy(&s->other));
    if (!s->other) PetscCall(CreateStandIn(dm, s, &s->other));
    Swap(dm, s);
    s->open = s->calls = 0;
  }
  s->open++;
  s->calls += calls;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Close(DM dm, PETSC_UNUSED Vec from, PETSC_UNUSED InsertMode mode, PETSC_UNUSED Vec to,
                            void *context)
{
  StandIn s = context;

  if (IsStandInSF(dm->sectionSF) && !--s->open) Swap(dm, s);
  return PETSC_SUCCESS;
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
static PetscErrorCode FindNumbering(DM dm, StandIn s, Vec global, Vec local, Numbering *numbering)
{
  MPI_Comm     comm = PetscObjectComm((PetscObject)dm);
  PetscBool    usable, plex, ready = PETSC_FALSE;
  int          all[3]; /* on the host, on the device, and with the last numbering */
  PetscSection section, anchors = NULL;

  PetscFunctionBegin;
  *numbering = NULL;
  if (IsStandInSF(dm->sectionSF)) {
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
  if (usable) PetscCall(NumberingFind(dm, s->backend, numbering));
  if (*numbering) PetscCall(HaveSizes(*numbering, global, local, &ready));
  all[0] = usable && !s->backend->onDevice;
  all[1] = usable && s->backend->onDevice;
  all[2] = ready && (*numbering)->distinct;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, all, 3, MPI_INT, MPI_LAND, comm));
  if (!all[0] && !all[1]) *numbering = NULL;
  if ((!all[0] && !all[1]) || all[2]) PetscFunctionReturn(PETSC_SUCCESS);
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
  if (numbering) PetscCall(Open(dm, context, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShowSection(DM dm, PETSC_UNUSED Vec local, PETSC_UNUSED InsertMode mode, PETSC_UNUSED Vec global)
{
  StandIn s;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)dm, standInName, &s));
  dm->localSection            = s->section;
  dm->ops->createlocalsection = s->createSection;
  dm->ops->localtoglobalbegin = s->begin;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* To insert, PETSc copies both Vecs to the host and walks the section. If there is none, it calls a method instead. */
static void HideSection(DM dm, StandIn s)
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
  PetscCall(Open(dm, context, add));
  if (!add) HideSection(dm, context);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpareSectionSF(DM dm)
{
  PetscBool plex;
  StandIn   s;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  if (!plex) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedGetOn(dm, standInName, StandInClear, &s));
  if (s->hooked) PetscFunctionReturn(PETSC_SUCCESS);
  s->hooked = PETSC_TRUE;
  PetscCall(DMGlobalToLocalHookAdd(dm, BeginGlobalToLocal, Close, s));
  PetscCall(DMLocalToGlobalHookAdd(dm, BeginLocalToGlobal, Close, s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetNumberingInUse(DM dm, Vec global, Vec local, Numbering *numbering)
{
  StandIn s;

  PetscFunctionBegin;
  *numbering = NULL;
  PetscCall(SharedQuery((PetscObject)dm, standInName, &s));
  if (s) PetscCall(FindNumbering(dm, s, global, local, numbering));
  PetscFunctionReturn(PETSC_SUCCESS);
}
