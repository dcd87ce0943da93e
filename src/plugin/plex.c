/* DMCreateMatrix() on a DMPlex that has a Jacobian, or only a residual, gives a ceedgen Mat as an empty shell, and
   builds no graph.

   Wrapping the methods once is not enough: to distribute, refine or interpolate a mesh in place, PETSc gives the old DM
   the mesh of a new one, resets the old one's methods, and destroys the new one. So all DMPlexes are kept in a list,
   with a count of those that share each mesh. If a DM that is destroyed has more sharers than that, the others are
   looked for, newest first, and wrapped again. */
#include "ds/functions.h"
#include "mat/shell.h"
#include "plex/blocks.h"
#include "plex/closure.h"
#include "plugin/option.h"
#include "plugin/constructors.h"
#include "plugin/hooks.h"
#include "plugin/project.h"
#include "sys/pointermap.h"
#include <petsc/private/dmpleximpl.h>

#define ENTRY_KEY "CeedGenPlexEntry"

/* Attached to its DM, and so dies with it. */
typedef struct Entry {
  Shared        shared;
  DM            dm;
  const void   *mesh; /* under which it is counted */
  struct Entry *older, *newer;
} Entry;

static Entry           *newest;
static PetscHMapPointer sharers;
static struct _DMOps    plex; /* PETSc's own methods */

static PetscErrorCode Enlist(DM dm);
static PetscErrorCode Wrap(Entry *entry);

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
  if (strcmp(dm->mattype, MATSHELL)) PetscCall(WarnOfAssembly(PetscObjectComm((PetscObject)dm), strict, why));
  PetscCall(plex.creatematrix(dm, mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's routine, without the graph. It still fills several arrays over the rows. */
static PetscErrorCode CreateEmptyWithPETSc(DM dm, Mat *mat)
{
  const PetscBool skip = dm->prealloc_skip;
  const MatType   type = dm->mattype;
  PetscErrorCode  status;

  PetscFunctionBegin;
  dm->prealloc_skip = PETSC_TRUE;
  dm->mattype       = MATCEEDGEN;
  status            = plex.creatematrix(dm, mat);
  dm->prealloc_skip = skip;
  dm->mattype       = type;
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateEmpty(DM dm, Mat *mat)
{
  PetscBool usual;
  PetscInt  size;

  PetscFunctionBegin;
  PetscCall(PlexHasPointBlocks(dm, &usual));
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)dm), &usual));
  if (!usual) PetscFunctionReturn(CreateEmptyWithPETSc(dm, mat));
  PetscCall(PlexGetVecSize(dm, PETSC_TRUE, &size));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)dm), mat));
  PetscCall(MatSetSizes(*mat, size, size, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(*mat, MATCEEDGEN));
  PetscCall(MatSetFromOptions(*mat));
  PetscCall(PlexSetMatBlocks(dm, *mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DMCreateMatrix_Hooked(DM dm, Mat *mat)
{
  PetscBool    chosen;
  int          kinds = 0;
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(OptionsChooseCeedGen(dm->mattype, &chosen));
  if (chosen) PetscCall(FindFormFunctions(dm, &kinds));
  if (!(kinds & HAS_CELL_JACOBIAN) && (kinds != HAS_RESIDUAL || !CanStandInFor(dm->mattype)))
    PetscFunctionReturn(plex.creatematrix(dm, mat));
  if (!CanStandInFor(dm->mattype)) PetscFunctionReturn(CreateOtherType(dm, mat));
  PetscCall(CreateEmpty(dm, mat));
  PetscCall(MatCeedGenFollowDM(*mat, dm));
  PetscCall(MatCeedGenClear(*mat));
  PetscCall(MatSettingsGet(*mat, &settings));
  settings->provisional = kinds == HAS_RESIDUAL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrices below a device AIJ of ours are on the GPU alone, and PETSc's first Galerkin product of such a one is
   wrong if the interpolation is current on the host too (see mat/device.c). An exact scaling ends that. */
static PetscErrorCode DMCreateInterpolation_Hooked(DM coarse, DM fine, Mat *interpolation, Vec *scaling)
{
  MatType type;

  PetscFunctionBegin;
  PetscCall(plex.createinterpolation(coarse, fine, interpolation, scaling));
  PetscCall(MatGetType(*interpolation, &type));
  if (!IsDeviceMatType(type) || !MatCeedGenHasUsedDeviceVecs()) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatScale(*interpolation, 2));
  PetscCall(MatScale(*interpolation, 0.5));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DMClone_Hooked(DM dm, DM *copy)
{
  PetscFunctionBegin;
  PetscCall(plex.clone(dm, copy));
  PetscCall(Enlist(*copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The options can keep the DM whose mesh they have taken, so that none is destroyed. */
static PetscErrorCode DMSetFromOptions_Hooked(DM dm, PetscOptionItems items)
{
  Entry *entry;

  PetscFunctionBegin;
  PetscCall(plex.setfromoptions(dm, items));
  PetscCall(SharedQuery((PetscObject)dm, ENTRY_KEY, &entry));
  PetscCall(Wrap(entry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Moves an entry to the count of another mesh, or of none. */
static PetscErrorCode Recount(Entry *entry, const void *mesh)
{
  size_t count;

  PetscFunctionBegin;
  if (entry->mesh == mesh) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscHMapPointerGet(sharers, entry->mesh, &count));
  PetscCall(count > 1 ? PetscHMapPointerSet(sharers, entry->mesh, count - 1)
                      : PetscHMapPointerDel(sharers, entry->mesh));
  PetscCall(PetscHMapPointerGet(sharers, mesh, &count));
  if (mesh) PetscCall(PetscHMapPointerSet(sharers, mesh, count + 1));
  entry->mesh = mesh;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DMDestroy_Hooked(DM dm)
{
  const DM_Plex *mesh = dm->data;
  size_t         known;
  Entry         *own;

  PetscFunctionBegin;
  for (Entry *entry = newest; entry; entry = entry->older) {
    PetscCall(PetscHMapPointerGet(sharers, mesh, &known));
    if (known >= (size_t)mesh->refct) break;
    PetscCall(Wrap(entry));
  }
  PetscCall(SharedQuery((PetscObject)dm, ENTRY_KEY, &own));
  PetscCall(Recount(own, NULL)); /* the DM lives on if it is only changing its type */
  PetscCall(plex.destroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A method that the program has replaced stays the program's. */
static PetscErrorCode Wrap(Entry *entry)
{
  struct _DMOps *ops = entry->dm->ops;

  PetscFunctionBegin;
  if (ops->creatematrix == plex.creatematrix) ops->creatematrix = DMCreateMatrix_Hooked;
  if (ops->createinterpolation == plex.createinterpolation) ops->createinterpolation = DMCreateInterpolation_Hooked;
  if (ops->clone == plex.clone) ops->clone = DMClone_Hooked;
  if (ops->setfromoptions == plex.setfromoptions) ops->setfromoptions = DMSetFromOptions_Hooked;
  if (ops->destroy == plex.destroy) ops->destroy = DMDestroy_Hooked;
  WrapProjections(entry->dm);
  PetscCall(Recount(entry, entry->dm->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Delist(void *object)
{
  Entry *entry = object;

  PetscFunctionBegin;
  PetscCall(Recount(entry, NULL));
  if (entry->older) entry->older->newer = entry->newer;
  if (entry->newer) entry->newer->older = entry->older;
  else newest = entry->older;
  if (!newest) PetscCall(PetscHMapPointerDestroy(&sharers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Enlist(DM dm)
{
  Entry *entry;

  PetscFunctionBegin;
  PetscCall(SharedNewOn(dm, ENTRY_KEY, Delist, &entry)); /* which delists any earlier one */
  if (!newest) PetscCall(PetscHMapPointerCreate(&sharers));
  entry->dm    = dm;
  entry->older = newest;
  if (newest) newest->newer = entry;
  newest = entry;
  PetscCall(Wrap(entry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DMCreate_Plex_Hooked(DM dm)
{
  PetscFunctionBegin;
  PetscCall(CallReplacedConstructor((PetscObject)dm, DMPLEX));
  if (!plex.creatematrix) plex = *dm->ops;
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
