#include "pc/cutcells.h"
#include "form/potential.h"
#include "mat/assembledcopy.h"
#include "mat/device.h"
#include "pc/direct.h"

static PetscErrorCode ListCut(Mat mat, IS *cut)
{
  const OperatorSum *sum;
  const PetscScalar *marked;
  PetscErrorCode     status = PETSC_SUCCESS;
  PetscInt           count  = 0, *numbers;
  Vec                marks;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  PetscCall(VecCreateMPI(mat->rmap->comm, mat->rmap->n, mat->rmap->N, &marks));
  for (PetscInt t = 0; t < sum->numTerms && !status; t++) status = OperatorMarkCutCells(sum->terms[t].op, marks);
  PetscCall(FailOnAllRanks(mat->rmap->comm, status));
  PetscCall(VecAssemblyBegin(marks));
  PetscCall(VecAssemblyEnd(marks));
  PetscCall(PetscMalloc1(mat->rmap->n, &numbers));
  PetscCall(VecGetArrayRead(marks, &marked));
  for (PetscInt k = 0; k < mat->rmap->n; k++)
    if (marked[k] != 0) numbers[count++] = mat->rmap->rstart + k;
  PetscCall(VecRestoreArrayRead(marks, &marked));
  PetscCall(VecDestroy(&marks));
  PetscCall(ISCreateGeneral(mat->rmap->comm, count, numbers, PETSC_OWN_POINTER, cut));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An AIJ of the part's type that puts its entries in their places in the whole. */
static PetscErrorCode CreateInjection(Mat whole, IS is, Mat part, Mat *map)
{
  const PetscInt *rows;
  MatType         type;

  PetscFunctionBegin;
  PetscCall(MatGetType(part, &type));
  PetscCall(MatCreate(whole->rmap->comm, map));
  PetscCall(MatSetSizes(*map, whole->rmap->n, part->rmap->n, whole->rmap->N, part->rmap->N));
  PetscCall(MatSetType(*map, type));
  PetscCall(MatSeqAIJSetPreallocation(*map, 1, NULL));
  PetscCall(MatMPIAIJSetPreallocation(*map, 1, NULL, 0, NULL));
  PetscCall(ISGetIndices(is, &rows));
  for (PetscInt k = 0; k < part->rmap->n; k++)
    PetscCall(MatSetValue(*map, rows[k], part->rmap->rstart + k, 1, INSERT_VALUES));
  PetscCall(ISRestoreIndices(is, &rows));
  PetscCall(FinalAssembly(*map));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The shift keeps the pivots clear of the mass's own round-off, and leaves out what is lost in that of the other terms.
   A larger one would hide the small mass beside a conductor. */
static PetscErrorCode CreateShifted(const Potentials *p, Mat map, Mat aij, Mat *shifted)
{
  Vec diagonal, shift;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(aij, &diagonal, &shift));
  PetscCall(MatGetDiagonal(aij, diagonal));
  PetscCall(MatMultTranspose(map, p->sizes, shift));
  PetscCall(VecAXPBY(shift, 1e-11, p->sign * 1e-15, diagonal));
  PetscCall(MatDuplicate(aij, MAT_COPY_VALUES, shifted));
  PetscCall(MatDiagonalSet(*shifted, shift, ADD_VALUES));
  PetscCall(DeviceAIJCopyToHost(*shifted));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(VecDestroy(&shift));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Jacobi would amplify round-off along their null vectors, so it gets a diagonal with which it leaves them alone. */
static PetscErrorCode HideFromSmoother(Subspace space, IS cut, PetscReal sign)
{
  PetscReal most;
  Vec       diagonal;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(space->mat, &diagonal, NULL));
  PetscCall(MatGetDiagonal(space->mat, diagonal));
  PetscCall(VecNorm(diagonal, NORM_INFINITY, &most));
  PetscCall(VecISSet(diagonal, cut, sign * 1e6 * most));
  PetscCall(MatCreateDiagonal(diagonal, &space->pmat));
  PetscCall(VecDestroy(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSolver(Subspace space, PC owner, const Potentials *p, IS cut, Mat block, Dissection dissection)
{
  Subspace part;
  Mat      aij, map;
  PC       pc;

  PetscFunctionBegin;
  PetscCall(MatCeedGenAskForAssembledCopy(block, PETSC_TRUE, &aij));
  PetscCall(CreateInjection(space->mat, cut, aij, &map));
  PetscCall(SubspaceAddPart(space, "in cut cells", aij, map, 1, &part));
  PetscCall(MatDestroy(&map));
  part->filters = PETSC_TRUE;
  PetscCall(CreateShifted(p, part->map, aij, &part->pmat));
  PetscCall(SubspaceCreateSolver(part, owner, "mg_cut_"));
  PetscCall(KSPGetPC(part->solver, &pc));
  PetscCall(PCSetDirect(pc, FormLevelGetSpace(&p->field)->backend, dissection, PETSC_TRUE));
  PetscCall(KSPSetUp(part->solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubspaceAddCutCells(Subspace space, PC owner, Potentials *p)
{
  Dissection dissection = NULL;
  PetscBool  fits       = PETSC_FALSE;
  Mat        block      = NULL;
  IS         cut;

  PetscFunctionBegin;
  PetscCall(ListCut(p->mat, &cut));
  PetscCall(ISGetSize(cut, &p->cut));
  if (p->cut) {
    PetscCall(MatCreateSubMatrix(p->mat, cut, cut, MAT_INITIAL_MATRIX, &block));
    PetscCall(MatDissect(block, p->field.dm, &fits, &dissection));
  }
  if (fits) PetscCall(HideFromSmoother(space, cut, p->sign));
  if (fits) PetscCall(AddSolver(space, owner, p, cut, block, dissection));
  else if (p->cut)
    PetscCall(WarnOnce(PetscObjectComm((PetscObject)owner),
                       "the mass drops to nearly zero inside too many cells for a direct solver, so ceedpmg will "
                       "converge slowly; use a mesh that follows the interface"));
  if (!fits) p->cut = 0;
  PetscCall(Release(&dissection));
  PetscCall(MatDestroy(&block));
  PetscCall(ISDestroy(&cut));
  PetscFunctionReturn(PETSC_SUCCESS);
}
