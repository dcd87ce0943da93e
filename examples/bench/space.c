/* A mesh with a space, as a DMPlex or as plain arrays, which is kept for as long as the cases can use it. */
#include "bench.h"

/* n^3 cubes; the cells, the nodes of the box and those of a cell are numbered with x fastest. */
static PetscErrorCode NumberBox(PetscInt n, PetscInt degree, PetscInt components, Numbering *numbering)
{
  const PetscInt p = degree + 1, m = n * degree + 1;
  PetscInt      *offset;

  PetscFunctionBeginUser;
  *numbering = (Numbering){.degree = degree, .components = components, .nodes = p * p * p};
  PetscCall(PetscIntCast((PetscInt64)m * m * m * components, &numbering->size));
  numbering->cells = n * n * n;
  PetscCall(PetscMalloc1((size_t)numbering->cells * numbering->nodes, &numbering->offsets));
  offset = numbering->offsets;
  for (PetscInt cell = 0; cell < numbering->cells; cell++) {
    const PetscInt origin = degree * (cell % n + m * (cell / n % n + m * (cell / n / n)));

    for (PetscInt k = 0; k < p; k++)
      for (PetscInt j = 0; j < p; j++)
        for (PetscInt i = 0; i < p; i++) *offset++ = components * (origin + i + m * (j + m * k));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadClosures(DM dm, PetscBool tensor, Numbering *numbering)
{
  PetscSection original, section;

  PetscFunctionBeginUser;
  PetscCall(DMGetLocalSection(dm, &original));
  PetscCall(PetscSectionClone(original, &section)); /* the other codes need the original's closure order */
  if (tensor) PetscCall(DMPlexSetClosurePermutationTensor(dm, PETSC_DETERMINE, section));
  for (PetscInt cell = 0; cell < numbering->cells; cell++) {
    PetscInt *offsets = &numbering->offsets[(size_t)cell * numbering->nodes], *indices, count;

    PetscCall(DMPlexGetClosureIndices(dm, section, section, cell, PETSC_TRUE, &count, &indices, NULL, NULL));
    for (PetscInt i = 0; i < numbering->nodes; i++) offsets[i] = indices[i * numbering->components];
    PetscCall(DMPlexRestoreClosureIndices(dm, section, section, cell, PETSC_TRUE, &count, &indices, NULL, NULL));
  }
  PetscCall(PetscSectionDestroy(&section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Closures are slow, so they are taken from `other`, a numbering on the same mesh or NULL, if that has this degree. */
static PetscErrorCode NumberPlex(DM dm, PetscBool tensor, const Numbering *other, Numbering *numbering)
{
  PetscSection section;
  PetscSpace   polynomials;
  PetscInt     functions;
  size_t       count;

  PetscFunctionBeginUser;
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&numbering->fe));
  PetscCall(PetscFEGetBasisSpace(numbering->fe, &polynomials));
  PetscCall(PetscSpaceGetDegree(polynomials, &numbering->degree, NULL));
  PetscCall(PetscFEGetNumComponents(numbering->fe, &numbering->components));
  PetscCall(PetscFEGetDimension(numbering->fe, &functions));
  numbering->nodes = functions / numbering->components;
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &numbering->cells));
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetStorageSize(section, &numbering->size));
  count = (size_t)numbering->cells * numbering->nodes;
  PetscCall(PetscMalloc1(count, &numbering->offsets));
  if (other && other->degree == numbering->degree)
    for (size_t i = 0; i < count; i++)
      numbering->offsets[i] = other->offsets[i] / other->components * numbering->components;
  else PetscCall(ReadClosures(dm, tensor, numbering));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Closures of indices have no signs, so these are closures of a Vec that counts its entries from 1. */
static PetscErrorCode NumberWithSigns(const Space *space, Numbering *numbering)
{
  PetscScalar *values;
  Vec          counting;

  PetscFunctionBeginUser;
  *numbering = (Numbering){.degree = space->degree, .components = 1};
  PetscCall(DMGetField(space->dm, 0, NULL, (PetscObject *)&numbering->fe));
  PetscCall(PetscFEGetDimension(numbering->fe, &numbering->nodes));
  PetscCall(DMPlexGetHeightStratum(space->dm, 0, NULL, &numbering->cells));
  PetscCall(PetscMalloc1((size_t)numbering->cells * numbering->nodes, &numbering->offsets));
  PetscCall(PetscMalloc1((size_t)numbering->cells * numbering->nodes, &numbering->flipped));
  PetscCall(DMCreateLocalVector(space->dm, &counting));
  PetscCall(VecGetLocalSize(counting, &numbering->size));
  PetscCall(VecGetArrayWrite(counting, &values));
  for (PetscInt i = 0; i < numbering->size; i++) values[i] = i + 1;
  PetscCall(VecRestoreArrayWrite(counting, &values));
  for (PetscInt cell = 0; cell < numbering->cells; cell++) {
    const size_t first = (size_t)cell * numbering->nodes;

    values = NULL;
    PetscCall(DMPlexVecGetClosure(space->dm, NULL, counting, cell, NULL, &values));
    for (PetscInt i = 0; i < numbering->nodes; i++) {
      numbering->offsets[first + i] = (PetscInt)PetscAbsScalar(values[i]) - 1;
      numbering->flipped[first + i] = values[i] < 0;
    }
    PetscCall(DMPlexVecRestoreClosure(space->dm, NULL, counting, cell, NULL, &values));
  }
  PetscCall(VecDestroy(&counting));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceNumber(Space *space)
{
  const PetscBool tensor = space->mesh != MESH_TETRAHEDRA;
  DM              cdm;

  PetscFunctionBeginUser;
  if (space->solution.offsets) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetCoordinateDM(space->dm, &cdm));
  if (space->family == CEEDGEN_SPACE_H1) PetscCall(NumberPlex(space->dm, tensor, NULL, &space->solution));
  else PetscCall(NumberWithSigns(space, &space->solution));
  PetscCall(NumberPlex(cdm, tensor, space->solution.flipped ? NULL : &space->solution, &space->geometry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePlex(const char file[], Space *space)
{
  const PetscBool simplex = space->mesh == MESH_TETRAHEDRA;
  PetscFE         fe;

  PetscFunctionBeginUser;
  if (!file && !space->straight) PetscCall(MeshCreateStraight(simplex, space->n, &space->straight));
  if (file) PetscCall(MeshRead(file, &space->dm));
  else PetscCall(MeshCreateBent(space->straight, space->mesh == MESH_CURVED, &space->dm));
  PetscCall(DMGetCoordinatesLocal(space->dm, &space->coordinates));
  PetscCall(PetscObjectReference((PetscObject)space->coordinates));
  if (space->family != CEEDGEN_SPACE_H1) PetscCall(ElementCreateTrimmed(space->family, space->degree, &fe));
  else
    PetscCall(
        PetscFECreateLagrange(PETSC_COMM_SELF, DIM, space->components, simplex, space->degree, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(space->dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(space->dm));
  PetscCall(DMSetVecType(space->dm, space->vec_type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateVec(VecType type, PetscInt size, Vec *v)
{
  PetscFunctionBeginUser;
  PetscCall(VecCreate(PETSC_COMM_SELF, v));
  PetscCall(VecSetSizes(*v, size, size));
  PetscCall(VecSetType(*v, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateArrays(Space *space)
{
  PetscFunctionBeginUser;
  PetscCall(NumberBox(space->n, space->degree, space->components, &space->solution));
  PetscCall(NumberBox(space->n, 1, DIM, &space->geometry));
  PetscCall(CreateVec(space->vec_type, space->geometry.size, &space->coordinates));
  PetscCall(MeshFillVertices(space->n, space->coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceCreateVec(const Space *space, Vec *v)
{
  PetscFunctionBeginUser;
  if (space->dm) PetscCall(DMCreateGlobalVector(space->dm, v));
  else PetscCall(CreateVec(space->vec_type, space->solution.size, v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceClear(Space *space)
{
  PetscFunctionBeginUser;
  PetscCall(PetscFree(space->solution.offsets));
  PetscCall(PetscFree(space->solution.flipped));
  PetscCall(PetscFree(space->geometry.offsets));
  PetscCall(VecDestroy(&space->coordinates));
  PetscCall(DMDestroy(&space->dm));
  PetscCall(DMDestroy(&space->straight));
  *space = (Space){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsHexahedralPlex(MeshKind mesh)
{
  return mesh == MESH_TRILINEAR || mesh == MESH_CURVED;
}

PetscErrorCode SpaceUpdate(const Settings *settings, const Case *kind, PetscInt degree, PetscInt n, Space *space)
{
  Space next = {kind->mesh,        n, degree, kind->form->components, settings->on_gpu ? VECCUDA : VECSTANDARD,
                kind->form->family};

  PetscFunctionBeginUser;
  if (space->n == n && space->mesh == next.mesh && space->degree == degree && space->components == next.components &&
      space->family == next.family)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (space->n == n && IsHexahedralPlex(space->mesh) && IsHexahedralPlex(next.mesh)) {
    next.straight   = space->straight;
    space->straight = NULL;
  }
  PetscCall(SpaceClear(space));
  *space = next;
  if (space->mesh == MESH_ARRAYS) PetscCall(CreateArrays(space));
  else PetscCall(CreatePlex(ReadsMesh(settings, kind) ? settings->mesh : NULL, space));
  PetscFunctionReturn(PETSC_SUCCESS);
}
