#include "plex/closure.h"
#include "interface/arguments.h"
#include "plex/signature.h"
#include <petscsf.h>

PetscErrorCode PlexGetVecSize(DM dm, PetscBool global, PetscInt *size)
{
  struct {
    Shared        shared;
    PetscObjectId section;
    PetscInt      size;
  } * last;
  PetscSection  section;
  PetscObjectId id;

  PetscFunctionBegin;
  PetscCall(SharedGetOn(dm, global ? "CeedGenGlobalSize" : "CeedGenLocalSize", NULL, &last));
  PetscCall((global ? DMGetGlobalSection : DMGetLocalSection)(dm, &section));
  PetscCall(PetscObjectGetId((PetscObject)section, &id));
  if (id != last->section || !last->size)
    PetscCall((global ? PetscSectionGetConstrainedStorageSize : PetscSectionGetStorageSize)(section, &last->size));
  last->section = id;
  *size         = last->size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The numbers go the way that values go: constrained entries get none, and periodic images get theirs. */
PetscErrorCode PlexListGlobalNumbers(DM dm, PetscLayout layout, PetscInt numbers[])
{
  PetscInt numLocal, *owned;
  PetscSF  sf;

  PetscFunctionBegin;
  PetscCall(PlexGetVecSize(dm, PETSC_FALSE, &numLocal));
  PetscCall(PetscMalloc1(layout->n, &owned));
  for (PetscInt k = 0; k < layout->n; k++) owned[k] = layout->rstart + k;
  for (PetscInt k = 0; k < numLocal; k++) numbers[k] = -1;
  PetscCall(DMGetSectionSF(dm, &sf));
  PetscCall(PetscSFBcastBegin(sf, MPIU_INT, owned, numbers, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, MPIU_INT, owned, numbers, MPI_REPLACE));
  PetscCall(PetscFree(owned));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entries of a cell's closure that belong to the fields before this one, and to those after it. */
static PetscErrorCode CountOthers(DM dm, PetscSection section, PetscInt cell, PetscInt field, PetscInt others[2])
{
  PetscInt numFields, size, *closure = NULL;

  PetscFunctionBegin;
  others[0] = others[1] = 0;
  PetscCall(PetscSectionGetNumFields(section, &numFields));
  if (field < 0 || numFields < 2) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetTransitiveClosure(dm, cell, PETSC_TRUE, &size, &closure));
  for (PetscInt k = 0; k < size * numFields; k++) {
    PetscInt count;

    PetscCall(PetscSectionGetFieldDof(section, closure[k / numFields * 2], k % numFields, &count));
    if (k % numFields != field) others[k % numFields > field] += count;
  }
  PetscCall(DMPlexRestoreTransitiveClosure(dm, cell, PETSC_TRUE, &size, &closure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A closure of the Vec 1, 2, 3, ... gives both where each value comes from and its sign. */
static PetscErrorCode ReadClosure(DM dm, PetscSection section, Vec counting, PetscInt cell, const ClosureFields *fields,
                                  size_t at, PetscBool *fits)
{
  PetscScalar *closure = NULL;
  PetscInt     size, first, others[2];

  PetscFunctionBegin;
  PetscCall(CountOthers(dm, section, cell, fields->only, others));
  PetscCall(DMPlexVecGetOrientedClosure(dm, section, PETSC_FALSE, counting, cell, 0, &size, &closure));
  first = others[0];
  for (int f = 0; f < fields->count; f++) {
    const int n = fields->elements[f].components * fields->elements[f].basis->numNodes;

    for (int k = 0; k < n && first + n <= size; k++) {
      const double value  = closure[first + fields->elements[f].position[k]];
      const int    offset = (int)PetscAbsReal(value) - 1;

      if (offset + 1 != PetscAbsReal(value) || offset < 0 || (value < 0 && offset > INDEX_MAX_CODED))
        *fits = PETSC_FALSE;
      else fields->indices[f][at * n + k] = value < 0 ? IndexEncode(offset, INDEX_FLIPPED) : offset;
    }
    first += n;
  }
  if (first + others[1] != size) *fits = PETSC_FALSE;
  PetscCall(DMPlexVecRestoreClosure(dm, section, counting, cell, &size, &closure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Writes 1, 2, 3, ... only where a cell's closure lies. */
static PetscErrorCode CountInClosure(DM dm, PetscSection section, PetscInt cell, PetscScalar values[])
{
  PetscInt numFields, size, start, end, *closure = NULL;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetNumFields(section, &numFields));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  PetscCall(DMPlexGetTransitiveClosure(dm, cell, PETSC_TRUE, &size, &closure));
  for (const PetscInt *point = closure; point < closure + 2 * size; point += 2)
    for (PetscInt f = 0; f < PetscMax(numFields, 1) && *point >= start && *point < end; f++) {
      PetscSection field = section;
      PetscInt     offset, count;

      if (numFields) PetscCall(PetscSectionGetField(section, f, &field));
      PetscCall(PetscSectionGetOffset(field, *point, &offset));
      PetscCall(PetscSectionGetDof(field, *point, &count));
      for (PetscInt k = offset; k < offset + count; k++) values[k] = (PetscScalar)k + 1;
    }
  PetscCall(DMPlexRestoreTransitiveClosure(dm, cell, PETSC_TRUE, &size, &closure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexReadClosures(DM dm, PetscInt numCells, const PetscInt cells[], const ClosureFields *fields,
                                PetscBool *fits)
{
  PetscSection section;
  PetscScalar *values;
  PetscInt     n;
  PetscBool    few;
  Vec          counting;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PlexGetVecSize(dm, PETSC_FALSE, &n));
  PetscCall(PetscMalloc1(n, &values));
  few = numCells < n / 1024; /* a closure takes about as long as that many entries */
  for (PetscInt k = 0; k < n && !few; k++) values[k] = (PetscScalar)k + 1;
  for (PetscInt c = 0; c < numCells && few; c++) PetscCall(CountInClosure(dm, section, cells[c], values));
  PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, n, values, &counting));
  *fits = n < INT_MAX;
  for (PetscInt c = 0; c < numCells && *fits; c++)
    PetscCall(ReadClosure(dm, section, counting, cells[c], fields, (size_t)c, fits));
  PetscCall(VecDestroy(&counting));
  PetscCall(PetscFree(values));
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
