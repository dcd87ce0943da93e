/* Restrictions from the closures of cells. */
#include "plex/plex.h"
#include "fe/element.h"
#include "plex/signature.h"

PetscErrorCode PlexGetLocalSize(DM dm, PetscInt *size)
{
  struct {
    Shared        shared;
    PetscObjectId section;
    PetscInt      size;
  } * kept;
  PetscSection  section;
  PetscObjectId id;

  PetscFunctionBegin;
  PetscCall(PlexKeep(dm, "CeedGenLocalSize", sizeof *kept, NULL, &kept));
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscObjectGetId((PetscObject)section, &id));
  if (id != kept->section || !kept->size) PetscCall(PetscSectionGetStorageSize(section, &kept->size));
  kept->section = id;
  *size         = kept->size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCreateGlobalNumbers(DM dm, PetscLayout *layout, PetscInt *numLocal, PetscInt *numbers[])
{
  PetscSection local, global;
  PetscInt     n, *owned;
  PetscSF      sf;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &local));
  PetscCall(DMGetGlobalSection(dm, &global));
  PetscCall(PetscSectionGetStorageSize(local, numLocal));
  PetscCall(PetscSectionGetConstrainedStorageSize(global, &n));
  PetscCall(PetscLayoutCreateFromSizes(PetscObjectComm((PetscObject)dm), n, PETSC_DECIDE, 1, layout));
  /* Send the global numbers the way that values go: constrained entries get none, and periodic images get theirs. */
  PetscCall(PetscMalloc1(n, &owned));
  PetscCall(PetscMalloc1(*numLocal, numbers));
  for (PetscInt k = 0; k < n; k++) owned[k] = (*layout)->rstart + k;
  for (PetscInt k = 0; k < *numLocal; k++) (*numbers)[k] = -1;
  PetscCall(DMGetSectionSF(dm, &sf));
  PetscCall(PetscSFBcastBegin(sf, MPIU_INT, owned, *numbers, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, MPIU_INT, owned, *numbers, MPI_REPLACE));
  PetscCall(PetscFree(owned));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCreateNumbering(DM dm, const Backend *backend, Numbering *numbering)
{
  PetscLayout layout;
  PetscInt   *numbers;

  PetscFunctionBegin;
  PetscCall(PlexCreateGlobalNumbers(dm, &layout, &numbering->numLocal, &numbers));
  PetscCall(PetscMalloc1(numbering->numLocal, &numbering->table));
  PetscCall(SpaceCreate(backend, layout, numbering->numLocal, numbers, numbering->table, &numbering->space));
  PetscCall(PetscFree(numbers));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NumberingDestroy(Numbering *numbering)
{
  PetscFunctionBegin;
  PetscCall(Release(&numbering->space));
  PetscCall(PetscFree(numbering->table));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int ElementSize(const Element *element)
{
  return element->components * element->basis->numNodes;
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
static PetscErrorCode ReadClosure(DM dm, PetscSection section, Vec counting, PetscInt cell, PetscInt only,
                                  const FieldSet *fields, size_t at, int *indices[], PetscBool *fits)
{
  PetscScalar *closure = NULL;
  PetscInt     size, first, others[2];

  PetscFunctionBegin;
  PetscCall(CountOthers(dm, section, cell, only, others));
  PetscCall(DMPlexVecGetOrientedClosure(dm, section, PETSC_FALSE, counting, cell, 0, &size, &closure));
  first = others[0];
  for (int f = 0; f < fields->count; f++) {
    const int n = ElementSize(&fields->elements[f]);

    for (int k = 0; k < n && first + n <= size; k++) {
      const double value  = closure[first + fields->elements[f].position[k]];
      const int    offset = (int)PetscAbsReal(value) - 1;

      if (offset + 1 != PetscAbsReal(value) || offset < 0 || (value < 0 && offset > INDEX_MAX_CODED))
        *fits = PETSC_FALSE;
      else indices[f][at * n + k] = value < 0 ? IndexEncode(offset, INDEX_FLIPPED) : offset;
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

/* The set has all the fields of the cells, or, unless `only` is negative, just that one. */
static PetscErrorCode ReadClosures(DM dm, PetscInt64 numCells, const PetscInt cells[], PetscInt only,
                                   const FieldSet *fields, int *indices[], PetscBool *fits)
{
  PetscSection section;
  PetscScalar *values;
  PetscInt     n;
  PetscBool    few;
  Vec          counting;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PlexGetLocalSize(dm, &n));
  PetscCall(PetscMalloc1(n, &values));
  few = numCells < n / 1024; /* a closure takes about as long as that many entries */
  for (PetscInt k = 0; k < n && !few; k++) values[k] = (PetscScalar)k + 1;
  for (PetscInt64 c = 0; c < numCells && few; c++) PetscCall(CountInClosure(dm, section, cells[c], values));
  PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, n, values, &counting));
  *fits = n < INT_MAX;
  for (PetscInt64 c = 0; c < numCells && *fits; c++)
    PetscCall(ReadClosure(dm, section, counting, cells[c], only, fields, (size_t)c, indices, fits));
  PetscCall(VecDestroy(&counting));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexReadField(DM dm, PetscInt field, const Element *element, PetscInt numCells, const PetscInt cells[],
                             int indices[], PetscBool *fits)
{
  return ReadClosures(dm, numCells, cells, field, &(FieldSet){1, {*element}}, &indices, fits);
}

PetscErrorCode PlexCreateRestrictions(DM dm, Domain domain, const PetscInt cells[], PetscBool local,
                                      const Numbering *numbering, FieldSet *fields, PetscBool *fits)
{
  int      *indices[MAX_OPERANDS] = {NULL};
  PetscInt  n;
  PetscBool any;

  PetscFunctionBegin;
  PetscCall(PlexGetLocalSize(dm, &n));
  for (int f = 0; f < fields->count; f++)
    PetscCall(PetscMalloc1(domain->numCells * ElementSize(&fields->elements[f]), &indices[f]));
  PetscCall(ReadClosures(dm, domain->numCells, cells, -1, fields, indices, fits));
  for (int f = 0; f < fields->count; f++) {
    const Element *element = &fields->elements[f];

    if (*fits && local)
      PetscCall(RestrictionCreate(domain, element->components, element->basis->numNodes, indices[f], n, 0,
                                  &fields->local[f]));
    if (*fits && numbering) {
      PetscCall(
          IndicesTranslate((size_t)domain->numCells * ElementSize(element), indices[f], n, numbering->table, &any));
      PetscCall(RestrictionCreate(domain, element->components, element->basis->numNodes, indices[f],
                                  numbering->space->layout->n, numbering->space->numGhosts, &fields->global[f]));
    }
    PetscCall(PetscFree(indices[f]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FieldSetDestroy(FieldSet *fields)
{
  PetscFunctionBegin;
  for (int f = 0; f < fields->count; f++) {
    PetscCall(ElementDestroy(&fields->elements[f]));
    PetscCall(Release(&fields->local[f]));
    PetscCall(Release(&fields->global[f]));
  }
  fields->count = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckLocalVec(DM dm, Vec vec, const char name[])
{
  PetscInt expected, size;

  PetscFunctionBegin;
  PetscCall(PlexGetLocalSize(dm, &expected));
  PetscCall(VecGetLocalSize(vec, &size));
  PetscCheck(size >= expected, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The %s has %" PetscInt_FMT " entries, and a local Vec of its DM has %" PetscInt_FMT
             "; use DMCreateLocalVector() and DMGlobalToLocal()",
             name, size, expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}
