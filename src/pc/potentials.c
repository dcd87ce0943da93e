#include "pc/potentials.h"
#include "form/derham.h"
#include "form/potential.h"
#include "mat/noise.h"

/* A mass below the first part of the other terms is lost in their round-off, which a correction would only amplify.
   Then all below the second count as none, since a region whose potentials are idle at random converges slowly. */
static const double lostMass = 1e-18, safeMass = 1e-12;

/* Above this part, D^T A D keeps enough digits even if it is multiplied out. */
static const double plainMass = 1e-9;

static PetscErrorCode Create(const MultigridLevel *level, Potentials *p)
{
  PetscLayout layout;
  Operator    map;

  PetscFunctionBegin;
  PetscCall(FamilyOfElement(level->field.fe, &p->family));
  p->family = PotentialsOf(p->family);
  PetscCall(FormLevelCreateOfFamily(level->field.dm, p->family, PETSC_TRUE, FormLevelGetSpace(&level->field)->backend,
                                    &p->field));
  layout = FormLevelGetSpace(&p->field)->layout;
  PetscCall(FormCreateDeRhamMap(&p->field, &level->field, &map));
  PetscCall(MatCeedGenCreate(level->mat, level->mat->rmap, layout, map, &p->map));
  PetscCall(Release(&map));
  PetscCall(MatCeedGenCreate(level->mat, layout, layout, NULL, &p->mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The order of the level's diagonal around each potential, and that diagonal's sign. Several kinds of noise make a
   cancellation unlikely. */
static PetscErrorCode MeasureSurroundings(Mat mat, Mat map, Vec sizes, PetscReal *sign)
{
  PetscScalar trace;
  Vec         diagonal, noise, part;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(mat, &diagonal, &noise));
  PetscCall(VecDuplicate(sizes, &part));
  PetscCall(MatGetDiagonal(mat, diagonal));
  PetscCall(VecSum(diagonal, &trace));
  *sign = trace < 0 ? -1 : 1;
  PetscCall(VecSetNoise(noise));
  PetscCall(VecZeroEntries(sizes));
  for (int k = 0; k < 3; k++) {
    PetscCall(VecPointwiseMult(diagonal, diagonal, noise));
    PetscCall(MatMultTranspose(map, diagonal, part));
    PetscCall(VecAbs(part));
    PetscCall(VecAXPY(sizes, 1, part));
  }
  for (Vec *v = (Vec[]){diagonal, noise, part, NULL}; *v; v++) PetscCall(VecDestroy(v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the sizes by what the idle potentials get on their diagonal. */
static PetscErrorCode FindIdle(Vec diagonal, Vec sizes, Potentials *p)
{
  MPI_Comm           comm = PetscObjectComm((PetscObject)p->mat);
  const PetscScalar *own;
  PetscScalar       *size;
  PetscBool          resolved = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(diagonal, &own));
  PetscCall(VecGetArray(sizes, &size));
  p->plain = PETSC_TRUE;
  for (PetscInt k = 0; k < p->mat->rmap->n; k++) {
    resolved = resolved && (own[k] == 0 || fabs(own[k]) >= lostMass * size[k]);
    p->plain = p->plain && own[k] > plainMass * size[k];
  }
  PetscCall(OnAllRanks(comm, &p->plain));
  PetscCall(OnAllRanks(comm, &resolved));
  p->idle = 0;
  for (PetscInt k = 0; k < p->mat->rmap->n; k++) {
    const PetscBool idle = fabs(own[k]) <= (resolved ? 0 : safeMass * size[k]);

    size[k] = idle ? p->sign * (size[k] > 0 ? 1e3 * size[k] : 1) : 0;
    p->idle += idle;
  }
  PetscCall(VecRestoreArray(sizes, &size));
  PetscCall(VecRestoreArrayRead(diagonal, &own));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &p->idle, 1, MPIU_INT, MPI_SUM, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Inspect(Mat mat, Potentials *p)
{
  PetscReal least, most, sign = 1;
  Vec       diagonal, sizes;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(p->mat, &diagonal, &sizes));
  PetscCall(MatGetDiagonal(p->mat, diagonal));
  PetscCall(VecMin(diagonal, NULL, &least));
  PetscCall(VecMax(diagonal, NULL, &most));
  if (!p->sizes) PetscCall(VecDuplicate(sizes, &p->sizes));
  PetscCall(MeasureSurroundings(mat, p->map, p->sizes, &sign));
  PetscCall(VecCopy(p->sizes, sizes));
  p->sign = most >= -least ? 1 : -1;
  PetscCall(FindIdle(diagonal, sizes, p));
  if (p->idle == p->mat->rmap->N) p->sign = 0;
  else if (p->idle) PetscCall(MatDiagonalSet(p->mat, sizes, ADD_VALUES));
  p->waves = p->sign != 0 && (sign > 0 ? least < 0 : most > 0);
  p->plain = p->plain && p->sign > 0 && sign > 0;
  PetscCall(VecDestroy(&diagonal));
  PetscCall(VecDestroy(&sizes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PotentialsAnnounce(const MultigridLevel *level, PetscBool assembled, Potentials *p)
{
  const OperatorSum *given;
  PetscErrorCode     status = PETSC_SUCCESS;

  PetscFunctionBegin;
  if (!p->mat) PetscCall(Create(level, p));
  PetscCall(MatCeedGenGetSum(level->mat, &given));
  for (PetscInt t = 0; t < given->numTerms && !status; t++)
    status = FormAnnounceForPotentials(&p->field, given->terms[t].op, assembled);
  PetscCall(FailOnAllRanks(PetscObjectComm((PetscObject)p->mat), status));
  PetscCall(MatCeedGenAnnounce(p->map, KERNEL_TRANSPOSE));
  PetscCall(MatCeedGenAnnounce(p->map, KERNEL_APPLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PotentialsUpdate(const MultigridLevel *level, Potentials *p)
{
  const OperatorSum *given;
  OperatorSum        sum = {0};

  PetscFunctionBegin;
  if (!p->mat) PetscCall(Create(level, p));
  PetscCall(MatCeedGenClear(p->mat));
  PetscCall(MatCeedGenGetSum(level->mat, &given));
  for (PetscInt t = 0; t < given->numTerms; t++) {
    ScaledOperator term = {.scale = given->terms[t].scale};

    PetscCall(FailOnAllRanks(PetscObjectComm((PetscObject)p->mat),
                             FormCreateForPotentials(&p->field, given->terms[t].op, &term.op)));
    PetscCall(OperatorSumAppend(&sum, &term));
    PetscCall(Release(&term.op));
  }
  PetscCall(MatCeedGenSetSum(p->mat, &sum));
  PetscCall(Inspect(level->mat, p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PotentialsDestroy(Potentials *p)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&p->map));
  PetscCall(MatDestroy(&p->mat));
  PetscCall(VecDestroy(&p->sizes));
  PetscCall(FormLevelDestroy(&p->field));
  PetscFunctionReturn(PETSC_SUCCESS);
}
