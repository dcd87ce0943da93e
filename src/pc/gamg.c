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
static PetscErrorCode ScaleByStrongest(Mat aij, PetscCount *count)
{
  PetscScalar *factors;
  Vec          scales;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(aij, &scales, NULL));
  PetscCall(VecGetArrayWrite(scales, &factors));
  *count = 0;
  for (PetscInt row = aij->rmap->rstart; row < aij->rmap->rend; row++) {
    const PetscScalar *values;
    PetscScalar        least = 0, most = 0;
    PetscInt           length;

    PetscCall(MatGetRow(aij, row, &length, NULL, &values));
    for (PetscInt k = 0; k < length; k++) least = PetscMin(least, values[k]), most = PetscMax(most, values[k]);
    factors[row - aij->rmap->rstart] = -least > 1e-3 * most ? 1 / sqrt(-least) : 0;
    *count += length;
    PetscCall(MatRestoreRow(aij, row, &length, NULL, &values));
  }
  PetscCall(VecRestoreArrayWrite(scales, &factors));
  PetscCall(MatDiagonalScale(aij, scales, scales));
  PetscCall(VecDestroy(&scales));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepStrong(Mat scaled, PetscCount room, Mat *graph)
{
  const PetscLayout rows = scaled->rmap;
  PetscInt         *starts, *kept, count = 0;
  PetscScalar      *weights;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(rows->n + 1, &starts, room, &kept, room, &weights));
  for (PetscInt row = rows->rstart; row < rows->rend; row++) {
    const PetscScalar *values;
    const PetscInt    *columns;
    PetscInt           length;

    starts[row - rows->rstart] = count;
    PetscCall(MatGetRow(scaled, row, &length, &columns, &values));
    for (PetscInt k = 0; k < length; k++)
      if (columns[k] == row || values[k] < -strongPart) kept[count] = columns[k], weights[count++] = 1;
    PetscCall(MatRestoreRow(scaled, row, &length, &columns, &values));
  }
  starts[rows->n] = count;
  PetscCall(MatCreate(rows->comm, graph));
  PetscCall(MatSetSizes(*graph, rows->n, rows->n, rows->N, rows->N));
  PetscCall(MatSetType(*graph, MATAIJ));
  PetscCall(MatSeqAIJSetPreallocationCSR(*graph, starts, kept, weights));
  PetscCall(MatMPIAIJSetPreallocationCSR(*graph, starts, kept, weights));
  PetscCall(PetscFree3(starts, kept, weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* GAMG goes by a coupling's size beside the diagonal. But on stretched boxes the weak direction has a large positive
   one, and no one threshold suits all shapes. This keeps the negative ones that are near a row's strongest. */
static PetscErrorCode PCGAMGCreateGraph_Signed(PC pc, Mat mat, Mat *graph)
{
  PetscCount room = 0;
  Mat        copy, strong;

  PetscFunctionBegin;
  PetscCall(MatConvert(mat, MATAIJ, MAT_INITIAL_MATRIX, &copy));
  PetscCall(MatBindToCPU(copy, PETSC_TRUE));
  PetscCall(ScaleByStrongest(copy, &room));
  PetscCall(KeepStrong(copy, room, &strong));
  PetscCall(MatDestroy(&copy));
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
