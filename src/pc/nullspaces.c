#include "pc/nullspaces.h"
#include <petsc/private/matimpl.h>

/* Appends v to an orthonormal list, or destroys it if it adds nothing. */
static PetscErrorCode Orthonormalize(Vec v, PetscBool withoutConstant, PetscInt *count, Vec list[])
{
  PetscReal   before, after;
  PetscScalar product;

  PetscFunctionBegin;
  PetscCall(VecNorm(v, NORM_2, &before));
  if (withoutConstant) PetscCall(VecMean(v, &product));
  if (withoutConstant) PetscCall(VecShift(v, -product));
  for (PetscInt k = 0; k < 2 * *count; k++) { /* twice, for accuracy */
    PetscCall(VecDot(v, list[k % *count], &product));
    PetscCall(VecAXPY(v, -product, list[k % *count]));
  }
  PetscCall(VecNormalize(v, &after));
  if (after > 1e-10 * before) list[(*count)++] = v;
  else PetscCall(VecDestroy(&v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The values of a space's vectors at the coarsest nodes. */
static PetscErrorCode Inject(Hierarchy *h, MatNullSpace fine, MatNullSpace *coarse)
{
  const Vec *given;
  PetscBool  constant;
  PetscInt   numGiven, count = 0;
  Vec       *list, v;

  PetscFunctionBegin;
  PetscCall(MatNullSpaceGetVecs(fine, &constant, &numGiven, &given));
  PetscCall(PetscMalloc1(numGiven, &list));
  for (PetscInt k = 0; k < numGiven; k++) {
    PetscCall(MatCreateVecs(h->levels[0].mat, &v, NULL));
    PetscCall(HierarchyInject(h, given[k], v));
    PetscCall(Orthonormalize(v, constant, &count, list));
  }
  PetscCall(MatNullSpaceCreate(PetscObjectComm((PetscObject)fine), constant, count, list, coarse));
  for (PetscInt k = 0; k < count; k++) PetscCall(VecDestroy(&list[k]));
  PetscCall(PetscFree(list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For each of this rank's rows: its component, and where its vertex's coordinates start. *found says whether all have
   both. */
static PetscErrorCode ListRows(const FormLevel *level, PetscInt embed, PetscInt (*rows)[2], PetscBool *found)
{
  const LowerUnknowns *u = &level->lower;
  const PetscInt      *numbers;
  PetscSection         coordinates;
  PetscInt             start, end, size, offset, place;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateSection(level->dm, &coordinates));
  PetscCall(PetscSectionGetChart(coordinates, &offset, &place));
  PetscCall(PetscSectionGetChart(u->section, &start, &end));
  *found = start == end || (offset <= start && end <= place);
  PetscCall(ISGetIndices(u->numbers, &numbers));
  for (PetscInt vertex = start; vertex < end && *found; vertex++) {
    PetscCall(PetscSectionGetDof(coordinates, vertex, &size));
    PetscCall(PetscSectionGetOffset(coordinates, vertex, &place));
    *found = size == embed;
    PetscCall(PetscSectionGetDof(u->section, vertex, &size));
    PetscCall(PetscSectionGetOffset(u->section, vertex, &offset));
    for (PetscInt c = 0; c < size; c++) {
      const PetscInt row = numbers[offset + c] - u->layout->rstart;

      if (row >= 0 && row < u->layout->n) rows[row][0] = c, rows[row][1] = place;
    }
  }
  PetscCall(ISRestoreIndices(u->numbers, &numbers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The translations, and then a rotation in the plane of each axis and the next. */
static PetscErrorCode CreateModes(const MultigridLevel *level, PetscInt embed, PetscInt (*rows)[2], MatNullSpace *space)
{
  const PetscScalar *x;
  PetscScalar       *values;
  PetscInt           count = 0;
  Vec                coordinates, list[6], v;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinatesLocal(level->field.dm, &coordinates));
  PetscCall(VecGetArrayRead(coordinates, &x));
  for (PetscInt mode = 0; mode < embed * (embed + 1) / 2; mode++) {
    const PetscInt a = mode % embed, b = (a + 1) % embed;

    PetscCall(MatCreateVecs(level->mat, &v, NULL));
    PetscCall(VecGetArrayWrite(v, &values));
    for (PetscInt row = 0; row < level->mat->rmap->n; row++) {
      const PetscInt c = rows[row][0], place = rows[row][1];

      values[row] = mode < embed ? c == a : c == a ? -x[place + b] : c == b ? x[place + a] : 0;
    }
    PetscCall(VecRestoreArrayWrite(v, &values));
    PetscCall(Orthonormalize(v, PETSC_FALSE, &count, list));
  }
  PetscCall(VecRestoreArrayRead(coordinates, &x));
  PetscCall(MatNullSpaceCreate(PetscObjectComm((PetscObject)level->mat), PETSC_FALSE, count, list, space));
  for (PetscInt k = 0; k < count; k++) PetscCall(VecDestroy(&list[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At degree 1 they follow from the vertices, which spares a DM and its projections. */
static PetscErrorCode CreateRigidBody(Hierarchy *h, PetscInt embed, MatNullSpace *space)
{
  const MultigridLevel *level = h->levels;
  PetscInt(*rows)[2];
  PetscBool rotated, found = PETSC_FALSE;
  DM        dm;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(level->mat->rmap->n, &rows));
  PetscCall(DMHasBasisTransform(level->field.dm, &rotated));
  if (level->degree == 1 && level->field.lower.section && !rotated && embed <= 3)
    PetscCall(ListRows(&level->field, embed, rows, &found));
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)level->mat), &found));
  if (found) PetscCall(CreateModes(level, embed, rows, space));
  PetscCall(PetscFree(rows));
  if (found) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HierarchyGetCoarsestDM(h, &dm));
  PetscCall(DMPlexCreateRigidBody(dm, 0, space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Borrowed. A space on the field may be meant for another mesh that shares the field. */
static PetscErrorCode FindNullSpace(const Hierarchy *h, Mat mat, Mat other, PetscBool near, MatNullSpace *space)
{
  PetscErrorCode (*const get)(Mat, MatNullSpace *) = near ? MatGetNearNullSpace : MatGetNullSpace;
  const Vec *vecs;
  PetscInt   count = 0, size, rows;

  PetscFunctionBegin;
  PetscCall(get(mat, space));
  if (!*space) PetscCall(get(other, space));
  if (!*space && near)
    PetscCall(PetscObjectQuery((PetscObject)h->levels[h->count - 1].field.fe, "nearnullspace", (PetscObject *)space));
  if (*space) PetscCall(MatNullSpaceGetVecs(*space, NULL, &count, &vecs));
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetSize(vecs[0], &size));
  PetscCall(MatGetSize(mat, &rows, NULL));
  if (size != rows) *space = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyAnnounceNullSpaces(Hierarchy *h, Mat mat, Mat other)
{
  PetscFunctionBegin;
  for (int near = 0; near < 2; near++) {
    MatNullSpace fine;
    PetscInt     count = 0;

    PetscCall(FindNullSpace(h, mat, other, near, &fine));
    if (fine) PetscCall(MatNullSpaceGetVecs(fine, NULL, &count, NULL));
    if (count) PetscCall(HierarchyPrepareInjection(h));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchySetNullSpaces(Hierarchy *h, Mat mat, Mat other)
{
  Mat      coarsest = h->levels[0].mat;
  PetscInt embed;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(h->levels[0].field.dm, &embed));
  for (int near = 0; near < 2; near++) {
    MatNullSpace fine, coarse = NULL, present;

    PetscCall(FindNullSpace(h, mat, other, near, &fine));
    PetscCall(MatGetNearNullSpace(coarsest, &present));
    if (near && present) break; /* an algebraic multigrid keeps its first interpolation */
    if (fine) PetscCall(Inject(h, fine, &coarse));
    else if (near && h->components == embed && embed > 1) PetscCall(CreateRigidBody(h, embed, &coarse));
    PetscCall(near ? MatSetNearNullSpace(coarsest, coarse) : MatSetNullSpace(coarsest, coarse));
    PetscCall(MatNullSpaceDestroy(&coarse));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
