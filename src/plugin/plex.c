/* Every DMPlex gets our methods for matrices and projections.

   Wrapping the methods once is not enough: to distribute, refine or interpolate a mesh in place, PETSc gives the old DM
   the mesh of a new one, resets the old one's methods, and destroys the new one. So all DMPlexes are kept in a list,
   with a count of those that share each mesh. If a DM that is destroyed has more sharers than that, the others are
   looked for, newest first, and wrapped again. */
#include "plugin/constructors.h"
#include "plugin/hooks.h"
#include "plugin/matrices.h"
#include "plugin/plexmethods.h"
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

static PetscErrorCode Enlist(DM dm);
static PetscErrorCode Wrap(Entry *entry);

static PetscErrorCode DMClone_Hooked(DM dm, DM *copy)
{
  PetscFunctionBegin;
  PetscCall(plexMethods.clone(dm, copy));
  PetscCall(Enlist(*copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The options can keep the DM whose mesh they have taken, so that none is destroyed. */
static PetscErrorCode DMSetFromOptions_Hooked(DM dm, PetscOptionItems items)
{
  Entry *entry;

  PetscFunctionBegin;
  PetscCall(plexMethods.setfromoptions(dm, items));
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
  PetscCall(plexMethods.destroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Wrap(Entry *entry)
{
  PetscFunctionBegin;
  WrapPlexMethod(entry->dm, clone, DMClone_Hooked);
  WrapPlexMethod(entry->dm, setfromoptions, DMSetFromOptions_Hooked);
  WrapPlexMethod(entry->dm, destroy, DMDestroy_Hooked);
  WrapMatrices(entry->dm);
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
  if (!plexMethods.creatematrix) plexMethods = *dm->ops;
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
