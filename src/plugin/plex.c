/* DMCreateMatrix() on a DMPlex that has a Jacobian gives a ceedgen Mat as an empty shell, and builds no graph.

   Wrapping the method once is not enough: to distribute, refine or interpolate a mesh in place, PETSc moves a new DM
   into the old one, resets the old one's methods, and destroys the new one. So all DMPlexes are kept in a list, and are
   wrapped again whenever one comes or goes. */
#include "plugin/plugin.h"
#include <petsc/private/dmimpl.h>
#include <petscds.h>

/* Attached to its DM, and so dies with it. */
typedef struct Entry {
  Shared        shared;
  DM            dm;
  struct Entry *next;
} Entry;

static Entry *living;
static PetscErrorCode (*createMatrix)(DM, Mat *);
static PetscErrorCode (*clonePlex)(DM, DM *);

static PetscErrorCode Enlist(DM dm);

static PetscErrorCode HasJacobian(DM dm, int *has)
{
  PetscInt count;

  PetscFunctionBegin;
  *has = 0;
  PetscCall(DMGetNumDS(dm, &count));
  for (PetscInt s = 0; s < count && !*has; s++) {
    PetscDS   ds;
    PetscBool jacobian, preconditioner;

    PetscCall(DMGetRegionNumDS(dm, s, NULL, NULL, &ds, NULL));
    PetscCall(PetscDSHasJacobian(ds, &jacobian));
    PetscCall(PetscDSHasJacobianPreconditioner(ds, &preconditioner));
    *has = jacobian || preconditioner;
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, has, 1, MPI_INT, MPI_LOR, PetscObjectComm((PetscObject)dm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* AIJ on any device, with any of its storage variants; not BAIJ or SBAIJ. */
static PetscBool CanStandInFor(MatType type)
{
  return !strcmp(type, MATCEEDGEN) || (strstr(type, MATAIJ) && !strstr(type, MATBAIJ));
}

/* Solvers and programs rely on such a type, as PCBDDC does on MATIS. */
static PetscErrorCode CreateOtherType(DM dm, Mat *mat)
{
  PetscBool strict = PETSC_FALSE;
  char      why[256];

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-mat_ceedgen_strict", &strict, NULL));
  PetscCall(
      PetscSNPrintf(why, sizeof why, "its DM makes matrices of type %s, and ceedgen replaces only aij", dm->mattype));
  if (strcmp(dm->mattype, MATSHELL)) PetscCall(ReportAssembly(PetscObjectComm((PetscObject)dm), strict, why));
  PetscCall(createMatrix(dm, mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DMCreateMatrix_Hooked(DM dm, Mat *mat)
{
  const PetscBool skip = dm->prealloc_skip;
  const MatType   type = dm->mattype;
  PetscBool       chosen;
  int             jacobian = 0;
  PetscErrorCode  status;

  PetscFunctionBegin;
  PetscCall(OptionsChooseCeedGen(type, &chosen));
  if (chosen) PetscCall(HasJacobian(dm, &jacobian));
  if (!jacobian) PetscFunctionReturn(createMatrix(dm, mat));
  if (!CanStandInFor(type)) PetscFunctionReturn(CreateOtherType(dm, mat));
  dm->prealloc_skip = PETSC_TRUE;
  dm->mattype       = MATCEEDGEN;
  status            = createMatrix(dm, mat);
  dm->prealloc_skip = skip;
  dm->mattype       = type;
  PetscCall(status);
  PetscCall(MatCeedGenFollowDM(*mat, dm));
  PetscCall(MatCeedGenClear(*mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DMClone_Hooked(DM dm, DM *copy)
{
  PetscFunctionBegin;
  PetscCall(clonePlex(dm, copy));
  PetscCall(Enlist(*copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A method that the program has replaced stays the program's. */
static void WrapAll(void)
{
  for (const Entry *entry = living; entry; entry = entry->next) {
    if (entry->dm->ops->creatematrix == createMatrix) entry->dm->ops->creatematrix = DMCreateMatrix_Hooked;
    if (entry->dm->ops->clone == clonePlex) entry->dm->ops->clone = DMClone_Hooked;
  }
}

static PetscErrorCode Delist(void *object)
{
  Entry **link = &living;

  while (*link != object) link = &(*link)->next;
  *link = (*link)->next;
  WrapAll();
  return PETSC_SUCCESS;
}

static PetscErrorCode Enlist(DM dm)
{
  Entry *entry;

  PetscFunctionBegin;
  PetscCall(SharedNew(Delist, &entry));
  entry->dm   = dm;
  entry->next = living;
  living      = entry;
  PetscCall(SharedAttach((PetscObject)dm, "CeedGenPlexEntry", entry));
  PetscCall(Release(&entry));
  WrapAll();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DMCreate_Plex_Hooked(DM dm)
{
  PetscErrorCode (*create)(DM);

  PetscFunctionBegin;
  PetscCall(GetReplacedConstructor("DM", DMPLEX, &create));
  PetscCall(create(dm));
  createMatrix = dm->ops->creatematrix;
  clonePlex    = dm->ops->clone;
  PetscCall(Enlist(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HookPlex(void)
{
  PetscFunctionBegin;
  PetscCall(DMInitializePackage());
  PetscCall(ReplaceConstructor(&DMList, "DM", DMPLEX, (PetscErrorCodeFn *)DMCreate_Plex_Hooked));
  PetscFunctionReturn(PETSC_SUCCESS);
}
