#include "api/restriction.h"

PetscErrorCode RestrictionWrap(DofMap map, CeedGenRestriction *restriction)
{
  PetscFunctionBegin;
  ObjectCreate(CLASS_RESTRICTION, map->layout->comm, CeedGenRestrictionDestroy, NULL, *restriction);
  (*restriction)->map = map;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckSections(DofMap map)
{
  PetscSection sections[2];

  PetscFunctionBegin;
  if (!map || !map->dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetLocalSection(map->dm, &sections[0]));
  PetscCall(DMGetGlobalSection(map->dm, &sections[1]));
  for (int k = 0; k < 2; k++) {
    if (!map->sections[k]) map->sections[k] = ((PetscObject)sections[k])->id;
    PetscCheck(
        map->sections[k] == ((PetscObject)sections[k])->id, map->layout->comm, PETSC_ERR_ARG_WRONGSTATE,
        "The DM's section has changed since a restriction was made from it; make another, and set the fields again");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSizes(PetscInt numCells, PetscInt numNodes, PetscInt components, PetscInt64 localSize,
                                 const void *array, const CeedGenRestriction *restriction)
{
  PetscFunctionBegin;
  PetscCall(CheckRange("The number of cells", numCells, 0, INT_MAX));
  PetscCall(CheckRange("The number of nodes", numNodes, 1, 1 << 18));
  PetscCall(CheckRange("The number of components", components, 1, 1 << 12));
  PetscCall(CheckRange("The Vec's size on this rank", localSize, 0, INT_MAX - 1));
  CheckGiven(array || !numCells, "The array of offsets or strides");
  CheckGiven(restriction, "The address for the restriction");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckOffsets(PetscInt numCells, PetscInt numNodes, PetscInt components, PetscInt stride,
                                   PetscInt64 size, const PetscInt offsets[])
{
  PetscFunctionBegin;
  if (components > 1) PetscCall(CheckRange("The stride between components", stride, 1, INT_MAX));
  for (PetscInt64 k = 0; k < (PetscInt64)numCells * numNodes; k++) {
    const PetscInt64 last = offsets[k] + (PetscInt64)(components - 1) * stride;

    PetscCheck(offsets[k] == -1 || (offsets[k] >= 0 && last < size), PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
               "The offset of node %" PetscInt64_FMT " of cell %" PetscInt64_FMT " is %" PetscInt_FMT
               ", which puts its last component at %" PetscInt64_FMT ", and the Vec has %" PetscInt64_FMT
               " entries; only -1 leaves a node out",
               k % numNodes, k / numNodes, offsets[k], last, size);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NumberOffsets(DofMap map, PetscInt stride, const PetscInt offsets[])
{
  const size_t n = (size_t)map->numNodes;
  PetscInt    *numbers;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(map->numCells * n * map->components, &numbers));
  for (size_t cell = 0, k = 0; cell < (size_t)map->numCells; cell++)
    for (int c = 0; c < map->components; c++)
      for (const PetscInt *at = offsets + cell * n; at < offsets + (cell + 1) * n; at++)
        numbers[k++] = *at < 0 ? -1 : *at + c * stride;
  PetscCall(DofMapSetNumbers(map, numbers));
  PetscCall(PetscFree(numbers));
  map->adjacent = stride == 1 || map->components == 1;
  for (size_t k = 0; k < map->numCells * n && map->adjacent; k++) map->adjacent = offsets[k] % map->components <= 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenRestrictionCreate - Creates a restriction from an array of offsets

  Collective

  Input Parameters:
+ comm            - the communicator of the Vecs
. numCells        - the number of cells on this rank
. numNodes        - the number of nodes of a cell
. components      - the number of components at a node
. componentStride - the distance in the Vec from one component of a node to the next
. localSize       - the number of the Vec's entries that this rank owns
- offsets         - [cell][node]: the global index of the first component, on any rank; -1 leaves the node out

  Output Parameter:
. restriction - the restriction

  Note:
  A node that is left out is read as zero, and never written. Put the cells that touch other ranks last: the others are
  computed while messages travel.

.seealso: `CeedGenRestrictionCreateStrided()`, `CeedGenRestrictionCreatePlex()`, `CeedGenRestrictionSetSigns()`
@*/
PetscErrorCode CeedGenRestrictionCreate(MPI_Comm comm, PetscInt numCells, PetscInt numNodes, PetscInt components,
                                        PetscInt componentStride, PetscInt localSize, const PetscInt offsets[],
                                        CeedGenRestriction *restriction)
{
  PetscInt64 size = localSize;
  DofMap     map;

  PetscFunctionBegin;
  CallOnAllRanks(comm, CheckSizes(numCells, numNodes, components, localSize, offsets, restriction));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &size, 1, MPIU_INT64, MPI_SUM, comm));
  CallOnAllRanks(comm, CheckOffsets(numCells, numNodes, components, componentStride, size, offsets));
  PetscCall(DofMapCreate(numCells, (int)numNodes, (int)components, localSize, &map));
  PetscCall(DofMapSetLayout(map, comm, localSize));
  PetscCall(NumberOffsets(map, componentStride, offsets));
  PetscCall(RestrictionWrap(map, restriction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckStrides(const PetscInt counts[3], const PetscInt strides[3], PetscInt64 size)
{
  PetscInt64 last = 0;

  PetscFunctionBegin;
  for (int k = 0; k < 3 && size; k++) {
    PetscCall(CheckRange("A stride", strides[k], 0, INT_MAX));
    last += (PetscInt64)(counts[k] - 1) * strides[k];
  }
  PetscCheck(last < size || !size, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The strides reach the offset %" PetscInt64_FMT ", and the Vec has %" PetscInt64_FMT " entries", last,
             size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenRestrictionCreateStrided - Creates a restriction in which each cell has entries of its own

  Collective

  Input Parameters:
+ comm       - the communicator of the Vecs
. numCells   - the number of cells on this rank
. numNodes   - the number of nodes of a cell
. components - the number of components at a node
- strides    - the distances between nodes, between components and between cells

  Output Parameter:
. restriction - the restriction, for Vecs that have numCells numNodes components entries on this rank

  Note:
  Data at the points are faster and smaller in a Vec of `CeedGenDomainCreateVec()`, which needs no restriction.

.seealso: `CeedGenRestrictionCreate()`
@*/
PetscErrorCode CeedGenRestrictionCreateStrided(MPI_Comm comm, PetscInt numCells, PetscInt numNodes, PetscInt components,
                                               const PetscInt strides[3], CeedGenRestriction *restriction)
{
  const PetscInt64 size = (PetscInt64)PetscMin(fabs((double)numCells * numNodes * components), 1e18);
  DofMap           map;
  int             *index;

  PetscFunctionBegin;
  CallOnAllRanks(comm, CheckSizes(numCells, numNodes, components, size, strides, restriction));
  CallOnAllRanks(comm, CheckStrides((PetscInt[]){numNodes, components, numCells}, strides, size));
  PetscCall(DofMapCreate(numCells, (int)numNodes, (int)components, (PetscInt)size, &map));
  PetscCall(DofMapSetLayout(map, comm, (PetscInt)size));
  index = map->indices;
  for (PetscInt cell = 0; cell < numCells; cell++)
    for (PetscInt c = 0; c < components; c++)
      for (PetscInt n = 0; n < numNodes; n++) *index++ = (int)(n * strides[0] + c * strides[1] + cell * strides[2]);
  PetscCall(RestrictionWrap(map, restriction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckOrientable(CeedGenRestriction restriction, const void *array)
{
  PetscFunctionBegin;
  PetscCall(CheckObject(restriction, CLASS_RESTRICTION));
  CheckGiven(array || !restriction->map->numCells, "The array of signs or transforms");
  PetscCheck(!restriction->map->dm, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "A restriction from a DMPlex has the mesh's orientations; use CeedGenRestrictionCreate() for others");
  PetscCheck(!restriction->map->used, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "The restriction is in use; orient it before an operator is applied with it");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenRestrictionSetSigns - Makes cells read and write some of their nodes with a minus sign

  Logically Collective

  Input Parameters:
+ restriction - a restriction from offsets or strides, before its first use
- flipped     - [cell][node]

.seealso: `CeedGenRestrictionSetTransforms()`, `CeedGenBasisCreateFromTables()`
@*/
PetscErrorCode CeedGenRestrictionSetSigns(CeedGenRestriction restriction, const PetscBool flipped[])
{
  DofMap map;

  PetscFunctionBegin;
  PetscCall(CheckOrientable(restriction, flipped));
  map = restriction->map;
  PetscCall(CheckRange("With signs, the Vec's size on this rank", map->numLocal, 0, INDEX_MAX_CODED));
  for (size_t k = 0, n = (size_t)map->numNodes; k < map->numCells * n * map->components; k++) {
    const int offset = IndexOffset(map->indices[k]);

    if (map->indices[k] != INDEX_MASKED)
      map->indices[k] = flipped[k / (n * map->components) * n + k % n] ? IndexEncode(offset, INDEX_FLIPPED) : offset;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenRestrictionSetTransforms - Makes each cell multiply the values that it reads by a tridiagonal matrix

  Logically Collective

  Input Parameters:
+ restriction  - a restriction from offsets or strides, before its first use
- tridiagonals - [cell][node][3]: each row's entries before, on and after the diagonal

  Note:
  Edge elements of higher order need this on triangular faces, where a turn mixes pairs of unknowns. The transposed
  matrix is applied before writing. The diagonal of such an operator is exact, and is taken from its element matrices.

.seealso: `CeedGenRestrictionSetSigns()`
@*/
PetscErrorCode CeedGenRestrictionSetTransforms(CeedGenRestriction restriction, const PetscReal tridiagonals[])
{
  DofMap map;
  size_t row;

  PetscFunctionBegin;
  PetscCall(CheckOrientable(restriction, tridiagonals));
  map = restriction->map;
  row = 3 * (size_t)map->numNodes;
  PetscCall(PetscFree(map->transforms));
  PetscCall(PetscMalloc1(map->numCells * row, &map->transforms));
  for (size_t k = 0; k < map->numCells * row; k++)
    map->transforms[k] = k % row == 0 || k % row == row - 1 ? 0 : tridiagonals[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenRestrictionGetSizes - Gets the sizes of a restriction

  Not Collective

  Input Parameter:
. restriction - the restriction

  Output Parameters:
+ numCells   - the number of cells on this rank, or `NULL`
. numNodes   - the number of nodes of a cell, or `NULL`
- components - the number of components at a node, which is 1 in H(div) and H(curl), or `NULL`

.seealso: `CeedGenRestrictionApply()`
@*/
PetscErrorCode CeedGenRestrictionGetSizes(CeedGenRestriction restriction, PetscInt *numCells, PetscInt *numNodes,
                                          PetscInt *components)
{
  PetscFunctionBegin;
  PetscCall(CheckObject(restriction, CLASS_RESTRICTION));
  if (numCells) *numCells = restriction->map->numCells;
  if (numNodes) *numNodes = restriction->map->numNodes;
  if (components) *components = restriction->map->components;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenRestrictionDestroy - Gives up a reference to a restriction

  Collective

  Input Parameter:
. restriction - the restriction, or `NULL`; it is set to `NULL`

.seealso: `CeedGenRestrictionCreate()`
@*/
PetscErrorCode CeedGenRestrictionDestroy(CeedGenRestriction *restriction)
{
  CeedGenRestriction last;

  PetscFunctionBegin;
  PetscCall(ObjectDrop(restriction, CLASS_RESTRICTION, &last));
  if (!last) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Release(&last->map));
  PetscCall(PetscHeaderDestroy(&last));
  PetscFunctionReturn(PETSC_SUCCESS);
}
