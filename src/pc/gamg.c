#include "pc/gamg.h"
#include "mat/device.h"
#include "pc/algebraic.h"
#include "pc/coarse.h"
#include "pc/estimate.h"
#include <petsc/private/pcgamgimpl.h>

#define GRAPH_KEY "CeedGenCreateGraph_C"

/* Of the strongest. On cubes a trilinear Laplacian's least is a half of that, and across thin cells a quarter. */
static const double strongPart = 0.4;

PetscErrorCode MatRegularize(Mat aij, int dim, PetscBool singular, PetscScalar *scale)
{
  const double smoothest = pow((double)aij->rmap->N, -2.0 / dim); /* about the least eigenvalue that matters */
  const double shift     = singular ? PetscMin(0.1 * smoothest, 1e-5) : 1e-12;
  PetscScalar *entries;
  PetscReal    least, most;
  Vec          diagonal;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(aij, &diagonal, NULL));
  PetscCall(MatGetDiagonal(aij, diagonal));
  PetscCall(VecMin(diagonal, NULL, &least));
  PetscCall(VecMax(diagonal, NULL, &most));
  *scale = most > -least ? 1 / most : least < 0 ? 1 / least : 1;
  PetscCall(VecGetArray(diagonal, &entries));
  for (PetscInt k = 0; k < aij->rmap->n; k++) entries[k] = entries[k] != 0 ? shift * *scale * entries[k] : 1;
  PetscCall(VecRestoreArray(diagonal, &entries));
  PetscCall(MatScale(aij, *scale));
  PetscCall(MatSetOption(aij, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSetOption(aij, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  PetscCall(MatDiagonalSet(aij, diagonal, ADD_VALUES));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(DeviceAIJGuard(aij));
  PetscCall(DeviceAIJCopyToHost(aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Divides rows and columns by the root of each row's most negative coupling. */
static PetscErrorCode ScaleByStrongest(Mat aij)
{
  PetscScalar *factors;
  Vec          scales;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(aij, &scales, NULL));
  PetscCall(VecGetArrayWrite(scales, &factors));
  for (PetscInt row = aij->rmap->rstart; row < aij->rmap->rend; row++) {
    const PetscScalar *values;
    PetscScalar        least = 0, most = 0;
    PetscInt           length;

    PetscCall(MatGetRow(aij, row, &length, NULL, &values));
    for (PetscInt k = 0; k < length; k++) least = PetscMin(least, values[k]), most = PetscMax(most, values[k]);
    factors[row - aij->rmap->rstart] = -least > 1e-3 * most ? 1 / sqrt(-least) : 0;
    PetscCall(MatRestoreRow(aij, row, &length, NULL, &values));
  }
  PetscCall(VecRestoreArrayWrite(scales, &factors));
  PetscCall(MatDiagonalScale(aij, scales, scales));
  PetscCall(VecDestroy(&scales));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A new AIJ on the host with the diagonal, and the entries below a bound. */
static PetscErrorCode KeepBelow(Mat aij, double bound, Mat *result)
{
  const PetscLayout rows = aij->rmap;
  PetscInt         *starts, *kept, count = 0;
  PetscScalar      *entries;
  MatInfo           info;

  PetscFunctionBegin;
  PetscCall(MatGetInfo(aij, MAT_LOCAL, &info));
  PetscCall(PetscMalloc3(rows->n + 1, &starts, (size_t)info.nz_used, &kept, (size_t)info.nz_used, &entries));
  for (PetscInt row = rows->rstart; row < rows->rend; row++) {
    const PetscScalar *values;
    const PetscInt    *columns;
    PetscInt           length;

    starts[row - rows->rstart] = count;
    PetscCall(MatGetRow(aij, row, &length, &columns, &values));
    for (PetscInt k = 0; k < length; k++)
      if (columns[k] == row || values[k] < bound) kept[count] = columns[k], entries[count++] = values[k];
    PetscCall(MatRestoreRow(aij, row, &length, &columns, &values));
  }
  starts[rows->n] = count;
  PetscCall(MatCreate(rows->comm, result));
  PetscCall(MatSetSizes(*result, rows->n, rows->n, rows->N, rows->N));
  PetscCall(MatSetType(*result, MATAIJ));
  PetscCall(MatSeqAIJSetPreallocationCSR(*result, starts, kept, entries));
  PetscCall(MatMPIAIJSetPreallocationCSR(*result, starts, kept, entries));
  PetscCall(PetscFree3(starts, kept, entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* GAMG goes by a coupling's size beside the diagonal. But on stretched boxes the weak direction has a large positive
   one, and no one threshold suits all shapes. This keeps the negative ones that are near a row's strongest. */
static PetscErrorCode PCGAMGCreateGraph_Signed(PC pc, Mat mat, Mat *graph)
{
  Mat negative, strong;

  PetscFunctionBegin;
  PetscCall(KeepBelow(mat, 0, &negative));
  PetscCall(ScaleByStrongest(negative));
  PetscCall(KeepBelow(negative, -strongPart, &strong));
  PetscCall(MatDestroy(&negative));
  PetscUseMethod(pc, GRAPH_KEY, (PC, Mat, Mat *), (pc, strong, graph));
  PetscCall(MatDestroy(&strong));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubspaceCreateGAMG(Subspace space, PC owner, const char prefix[], const Backend *backend,
                                  PetscBool *definite)
{
  PetscBool found;
  PetscInt  count = 0;
  PC        pc;

  PetscFunctionBegin;
  PetscCall(SubspaceCreateSolver(space, owner, prefix));
  PetscCall(KSPGetPC(space->solver, &pc));
  PetscCall(PCSetType(pc, PCGAMG));
  WrapMethod(pc, GRAPH_KEY, ((PC_GAMG *)((PC_MG *)pc->data)->innerctx)->ops->creategraph, PCGAMGCreateGraph_Signed);
  PetscCall(PCGAMGSetAggressiveLevels(pc, PETSC_MG_MAXLEVELS)); /* else thin aggregates fill the coarser matrices */
  PetscCall(KSPSetFromOptions(space->solver));
  PetscCall(KSPSetUp(space->solver));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCGAMG, &found));
  if (found) PetscCall(PCMGGetLevels(pc, &count));
  if (count == 1) { /* it has found nothing to aggregate */
    PetscCall(KSPDestroy(&space->solver));
    PetscFunctionReturn(SubspaceCreateSmoother(space, owner, prefix, 3, definite));
  }
  PetscCall(MultigridUseLanczos(pc, &found));
  PetscCall(CoarseSolverGuardPivots(space->solver, space->mat));
  PetscCall(AlgebraicCycleFuse(space->solver, backend));
  *definite = *definite && found;
  PetscFunctionReturn(PETSC_SUCCESS);
}
