#include "plex/closure.h"
#include "plex/signature.h"
#include "sys/threads.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/sfimpl.h>

PetscErrorCode SectionGetSize(PetscSection section, PetscBool global, PetscInt *size)
{
  struct {
    Shared    shared;
    Signature signature;
    PetscInt  sizes[2];
  } * known;
  Signature signature = 0;

  PetscFunctionBegin;
  PetscCall(SharedGetOn(section, "CeedGenSizes", NULL, &known));
  SignSection(&signature, section);
  if (signature != known->signature) known->sizes[0] = known->sizes[1] = 0;
  known->signature = signature;
  if (!known->sizes[global])
    PetscCall(
        (global ? PetscSectionGetConstrainedStorageSize : PetscSectionGetStorageSize)(section, &known->sizes[global]));
  *size = known->sizes[global];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetVecSize(DM dm, PetscBool global, PetscInt *size)
{
  PetscSection section;

  PetscFunctionBegin;
  PetscCall((global ? DMGetGlobalSection : DMGetLocalSection)(dm, &section));
  PetscCall(SectionGetSize(section, global, size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  PetscSection local, global;
  PetscInt     numLocal, *numbers;
  PetscInt     misfits[MAX_SLICES]; /* counted from 1: a point at which the sections do not fit each other */
} SectionNumbers;

static PetscBool ClearNumbers(void *numbers, Slice slice)
{
  FOR_IN_SLICE (k, slice) ((PetscInt *)numbers)[k] = -1;
  return PETSC_TRUE;
}

/* A point's global unknowns are its local ones, less the constrained ones unless the global section has those too.
   That section codes the size and the offset of a point of another rank, or of a periodic image, as -(value + 1).
   Returns false if the sections do not fit each other. */
static PetscBool NumberEntriesOn(const SectionNumbers *s, PetscInt point)
{
  PetscSection   local = s->local, global = s->global;
  const PetscInt size = CountOn(local, point), offset = local->atlasOff[point - local->pStart];
  PetscInt       count = CountOn(global, point), numFixed = 0;

  if (!size || !count) return PETSC_TRUE;
  PetscInt next = global->atlasOff[point - global->pStart];

  if (count < 0) count = -(count + 1), next = -(next + 1);
  count -= CountConstrainedOn(global, point);
  if (count != size) numFixed = CountConstrainedOn(local, point);
  if (count != size - numFixed || offset < 0 || offset > s->numLocal - size) return PETSC_FALSE;
  for (PetscInt k = 0; k < size && !numFixed; k++) s->numbers[offset + k] = next + k;
  if (!numFixed || !count) return PETSC_TRUE;
  if (!local->bcIndices) return PETSC_FALSE;
  const PetscInt *fixed = local->bcIndices + local->bc->atlasOff[point - local->bc->pStart];

  for (PetscInt k = 0, seen = 0; k < size; k++) {
    if (seen < numFixed && fixed[seen] == k) seen++;
    else s->numbers[offset + k] = next++;
  }
  return PETSC_TRUE;
}

static PetscBool NumberSlice(void *context, Slice slice)
{
  SectionNumbers *s = context;

  FOR_IN_SLICE (k, slice) {
    if (NumberEntriesOn(s, s->local->pStart + (PetscInt)k)) continue;
    s->misfits[slice.number] = (PetscInt)k + 1;
    return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

static PetscErrorCode NumberBySections(PetscSection local, PetscSection global, PetscInt numLocal, PetscInt numbers[])
{
  SectionNumbers s = {local, global, numLocal, numbers};

  PetscFunctionBegin;
  (void)ForSlices(PetscMax(local->pEnd - local->pStart, 0), 8, NumberSlice, &s);
  for (int k = 0; k < MAX_SLICES; k++)
    PetscCheck(!s.misfits[k], PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
               "The DM's local and global sections do not fit each other at point %" PetscInt_FMT
               "; set up the local one, point by point, and let the DM make the global one",
               local->pStart + s.misfits[k] - 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool IsStandInSF(PetscSF sf)
{
  return sf && ((PetscObject)sf)->name && !strcmp(((PetscObject)sf)->name, STAND_IN_SF);
}

/* The numbers go the way that values go. That is the way of the section SF, which is made from the sections unless the
   program has set its own. */
PetscErrorCode PlexListGlobalNumbers(DM dm, PetscLayout layout, PetscInt numbers[])
{
  const PetscSFNode *roots;
  const PetscInt    *leaves;
  PetscInt           numLocal, numRoots = -1, numLeaves;
  PetscSection       local, global;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &local));
  PetscCall(DMGetGlobalSection(dm, &global));
  PetscCall(SectionGetSize(local, PETSC_FALSE, &numLocal));
  (void)ForSlices(numLocal, 1, ClearNumbers, numbers);
  if (dm->sectionSF && !IsStandInSF(dm->sectionSF))
    PetscCall(PetscSFGetGraph(dm->sectionSF, &numRoots, &numLeaves, &leaves, &roots));
  if (numRoots < 0)
    PetscFunctionReturn(FailOnAllRanks(layout->comm, NumberBySections(local, global, numLocal, numbers)));
  for (PetscInt k = 0; k < numLeaves; k++)
    numbers[leaves ? leaves[k] : k] = layout->range[roots[k].rank] + roots[k].index;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckLocalVec(DM dm, Vec vec, const char name[])
{
  PetscInt expected, size;

  PetscFunctionBegin;
  PetscCall(PlexGetVecSize(dm, PETSC_FALSE, &expected));
  PetscCall(VecGetLocalSize(vec, &size));
  PetscCheck(size >= expected, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The %s has %" PetscInt_FMT " entries, and a local Vec of its DM has %" PetscInt_FMT
             "; use DMCreateLocalVector() and DMGlobalToLocal()",
             name, size, expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}
