#include "plex/closure.h"
#include "plex/signature.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/sectionimpl.h>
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

/* A point's global unknowns are its local ones, less the constrained ones unless the global section has those too.
   That section codes the size and the offset of a point of another rank, or of a periodic image, as -(value + 1). */
static PetscErrorCode NumberBySections(PetscSection local, PetscSection global, PetscInt numLocal, PetscInt numbers[])
{
  PetscFunctionBegin;
  for (PetscInt point = PetscMax(local->pStart, global->pStart); point < PetscMin(local->pEnd, global->pEnd); point++) {
    const PetscInt  size = local->atlasDof[point - local->pStart], offset = local->atlasOff[point - local->pStart];
    PetscInt        count = global->atlasDof[point - global->pStart], next = global->atlasOff[point - global->pStart];
    const PetscInt *fixed    = NULL;
    PetscInt        numFixed = 0;

    if (!size || !count) continue;
    if (count < 0) count = -(count + 1), next = -(next + 1);
    if (global->bc) count -= global->bc->atlasDof[point - global->bc->pStart];
    if (count != size) PetscCall(PetscSectionGetConstraintDof(local, point, &numFixed));
    if (numFixed && count) PetscCall(PetscSectionGetConstraintIndices(local, point, &fixed));
    PetscCheck(count == size - numFixed && offset >= 0 && offset <= numLocal - size && (fixed || !numFixed || !count),
               PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
               "The DM's local and global sections do not fit each other at point %" PetscInt_FMT
               "; set up the local one, point by point, and let the DM make the global one",
               point);
    for (PetscInt k = 0; k < size && !numFixed; k++) numbers[offset + k] = next + k;
    for (PetscInt k = 0, seen = 0; k < size && fixed; k++) {
      if (seen < numFixed && fixed[seen] == k) seen++;
      else numbers[offset + k] = next++;
    }
  }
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
  for (PetscInt k = 0; k < numLocal; k++) numbers[k] = -1;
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
