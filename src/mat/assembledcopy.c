/* The assembled copy of a shell, and the methods that read entries from it. */
#include "mat/assembledcopy.h"
#include "mat/assemble.h"
#include "mat/device.h"
#include "mat/methods.h"
#include "mat/shell.h"

static PetscBool CopyIsCurrent(Mat mat, const Shell *shell)
{
  return shell->assembled && shell->assembledState == ((PetscObject)mat)->state;
}

/* What can change without changing the Mat's state. */
static PetscErrorCode CopyAttributes(Mat mat, Mat assembled)
{
  PetscFunctionBegin;
  PetscCall(MatPropagateSymmetryOptions(mat, assembled));
  assembled->spd_eternal    = mat->spd_eternal;
  assembled->erroriffailure = mat->erroriffailure;
  if (assembled->nullsp != mat->nullsp) PetscCall(MatSetNullSpace(assembled, mat->nullsp));
  if (assembled->transnullsp != mat->transnullsp) PetscCall(MatSetTransposeNullSpace(assembled, mat->transnullsp));
  if (assembled->nearnullsp != mat->nearnullsp) PetscCall(MatSetNearNullSpace(assembled, mat->nearnullsp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetCopy(Mat mat, const char why[], PetscBool followVecs, Mat *assembled)
{
  Shell  *shell;
  MatType type;

  PetscFunctionBegin;
  *assembled = mat;
  PetscCall(ShellGet(mat, &shell));
  if (!shell) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ShellGetAIJType(mat, followVecs, &type));
  if (shell->assembled && (shell->assembled->rmap->bs != mat->rmap->bs || shell->assembled->cmap->bs != mat->cmap->bs ||
                           IsDeviceAIJ(shell->assembled) != IsDeviceMatType(type)))
    PetscCall(MatDestroy(&shell->assembled));
  if (!CopyIsCurrent(mat, shell)) {
    PetscCall(MatWarnOfAssembly(mat, why));
    if (!shell->assembled) PetscCall(CreateAIJ(mat, type, &shell->assembled));
    PetscCall(OperatorSumAssemble(&shell->sum, shell->assembled));
    PetscCall(DeviceAIJCopyToHost(shell->assembled)); /* it is made for PETSc's set-up code to read */
    PetscCall(MatFactorClearError(shell->assembled));
    if (mat->bsizes) PetscCall(MatSetVariableBlockSizes(shell->assembled, mat->nblocks, mat->bsizes));
    shell->assembledState = ((PetscObject)mat)->state;
  }
  PetscCall(CopyAttributes(mat, shell->assembled));
  *assembled = shell->assembled;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenGetAssembledCopy(Mat mat, const char why[], Mat *assembled)
{
  return GetCopy(mat, why, PETSC_FALSE, assembled);
}

PetscErrorCode MatCeedGenAskForAssembledCopy(Mat mat, PetscBool followVecs, Mat *assembled)
{
  return GetCopy(mat, NULL, followVecs, assembled);
}

/* A call that one rank may make alone cannot start an assembly on several. */
static PetscErrorCode GetCopyAlone(Mat mat, const char why[], Mat *assembled)
{
  Shell      *shell;
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)mat), &size));
  if (size == 1) PetscFunctionReturn(MatCeedGenGetAssembledCopy(mat, why, assembled));
  PetscCall(ShellGet(mat, &shell));
  PetscCheck(CopyIsCurrent(mat, shell), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "This Mat is matrix-free and %s, but assembly needs all ranks and that call is not collective; call "
             "MatConvert(mat, MATAIJ, ...) first, or a collective reader such as MatNorm()",
             why);
  *assembled = shell->assembled;
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define COLLECTIVE MatCeedGenGetAssembledCopy
#define LOCAL      GetCopyAlone
#define IJ_PARAMETERS \
  (PetscInt shift, PetscBool symmetric, PetscBool inodes, PetscInt * n, const PetscInt *i[], const PetscInt *j[], \
   PetscBool *done)
#define IJ_ARGUMENTS (shift, symmetric, inodes, n, i, j, done)

/* Method, how it finds the assembled copy, the function that it serves and calls again, parameters, arguments. */
#define READERS(X) \
  X(norm, COLLECTIVE, MatNorm, (NormType type, PetscReal * norm), (type, norm)) \
  X(getrowmax, COLLECTIVE, MatGetRowMax, (Vec v, PetscInt at[]), (v, at)) \
  X(getrowmin, COLLECTIVE, MatGetRowMin, (Vec v, PetscInt at[]), (v, at)) \
  X(getrowmaxabs, COLLECTIVE, MatGetRowMaxAbs, (Vec v, PetscInt at[]), (v, at)) \
  X(getrowminabs, COLLECTIVE, MatGetRowMinAbs, (Vec v, PetscInt at[]), (v, at)) \
  X(getrowsumabs, COLLECTIVE, MatGetRowSumAbs, (Vec v), (v)) \
  X(getcolumnreductions, COLLECTIVE, MatGetColumnReductions, (PetscInt type, PetscReal * r), (type, r)) \
  X(getcolumnvector, COLLECTIVE, MatGetColumnVector, (Vec v, PetscInt column), (v, column)) \
  X(findnonzerorows, COLLECTIVE, MatFindNonzeroRows, (IS * rows), (rows)) \
  X(findoffblockdiagonalentries, COLLECTIVE, MatFindOffBlockDiagonalEntries, (IS * rows), (rows)) \
  X(issymmetric, COLLECTIVE, MatIsSymmetric, (PetscReal tolerance, PetscBool * is), (tolerance, is)) \
  X(ishermitian, COLLECTIVE, MatIsHermitian, (PetscReal tolerance, PetscBool * is), (tolerance, is)) \
  X(isstructurallysymmetric, COLLECTIVE, MatIsStructurallySymmetric, (PetscBool * is), (is)) \
  X(permute, COLLECTIVE, MatPermute, (IS rows, IS columns, Mat * result), (rows, columns, result)) \
  X(increaseoverlap, COLLECTIVE, MatIncreaseOverlap, (PetscInt n, IS sets[], PetscInt by), (n, sets, by)) \
  X(getseqnonzerostructure, COLLECTIVE, MatGetSeqNonzeroStructure, (Mat * result), (result)) \
  X(getmultiprocblock, COLLECTIVE, MatGetMultiProcBlock, (MPI_Comm c, MatReuse reuse, Mat * b), (c, reuse, b)) \
  X(createsubmatrices, COLLECTIVE, MatCreateSubMatrices, \
    (PetscInt n, const IS rows[], const IS columns[], MatReuse reuse, Mat *subs[]), (n, rows, columns, reuse, subs)) \
  X(createsubmatricesmpi, COLLECTIVE, MatCreateSubMatricesMPI, \
    (PetscInt n, const IS rows[], const IS columns[], MatReuse reuse, Mat *subs[]), (n, rows, columns, reuse, subs)) \
  X(creategraph, COLLECTIVE, MatCreateGraph, \
    (PetscBool symmetric, PetscBool scale, PetscReal filter, PetscInt n, PetscInt indices[], Mat * graph), \
    (symmetric, scale, filter, n, indices, graph)) \
  X(sor, COLLECTIVE, MatSOR, \
    (Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its, PetscInt localIts, Vec x), \
    (b, omega, type, shift, its, localIts, x)) \
  X(getrowij, COLLECTIVE, MatGetRowIJ, IJ_PARAMETERS, IJ_ARGUMENTS) \
  X(restorerowij, LOCAL, MatRestoreRowIJ, IJ_PARAMETERS, IJ_ARGUMENTS) \
  X(getcolumnij, COLLECTIVE, MatGetColumnIJ, IJ_PARAMETERS, IJ_ARGUMENTS) \
  X(restorecolumnij, LOCAL, MatRestoreColumnIJ, IJ_PARAMETERS, IJ_ARGUMENTS) \
  X(coloringpatch, COLLECTIVE, MatColoringPatch, \
    (PetscInt colors, PetscInt n, ISColoringValue values[], ISColoring * result), (colors, n, values, result)) \
  X(getdiagonalblock, LOCAL, MatGetDiagonalBlock, (Mat * block), (block)) \
  X(getvalues, LOCAL, MatGetValues, \
    (PetscInt m, const PetscInt rows[], PetscInt n, const PetscInt columns[], PetscScalar values[]), \
    (m, rows, n, columns, values)) \
  X(getrow, LOCAL, MatGetRow, (PetscInt row, PetscInt * n, PetscInt * columns[], PetscScalar * values[]), \
    (row, n, (const PetscInt **)columns, (const PetscScalar **)values)) \
  X(restorerow, LOCAL, MatRestoreRow, (PetscInt row, PetscInt * n, PetscInt * columns[], PetscScalar * values[]), \
    (row, n, (const PetscInt **)columns, (const PetscScalar **)values))

#define DEFINE_READER(method, find, function, parameters, arguments) \
  static PetscErrorCode Read_##method(Mat mat, LIST parameters) \
  { \
    Mat assembled; \
\
    PetscFunctionBegin; \
    PetscCall(find(mat, #function "() reads its entries", &assembled)); \
    PetscCall(function(assembled, LIST arguments)); \
    mat->factorerrortype = assembled->factorerrortype; \
    PetscFunctionReturn(PETSC_SUCCESS); \
  }
READERS(DEFINE_READER)

/* Orderings come from the assembled copy's graph, in which it may have merged rows. */
DEFINE_READER(inodes, LOCAL, MatInodeAdjustForInodes, (IS * rows, IS *columns), (rows, columns))

/* MatAXPY() into another type reads the shell by rows, and this is the only call it makes on all ranks before. */
static PetscErrorCode MatGetRowUpperTriangular_CeedGen(Mat mat)
{
  Mat assembled;

  return MatCeedGenGetAssembledCopy(mat, "it is read row by row, as by MatAXPY() into another type", &assembled);
}

static PetscErrorCode MatEqual_CeedGen(Mat a, Mat b, PetscBool *equal)
{
  PetscFunctionBegin;
  PetscCall(MatCeedGenGetAssembledCopy(a, "MatEqual() reads its entries", &a));
  PetscCall(MatCeedGenGetAssembledCopy(b, "MatEqual() reads its entries", &b));
  PetscCall(MatEqual(a, b, equal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatIsTranspose_CeedGen(Mat a, Mat b, PetscReal tolerance, PetscBool *is)
{
  PetscFunctionBegin;
  PetscCall(MatCeedGenGetAssembledCopy(a, "MatIsTranspose() reads its entries", &a));
  PetscCall(MatCeedGenGetAssembledCopy(b, "MatIsTranspose() reads its entries", &b));
  PetscCall(MatIsTranspose(a, b, tolerance, is));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ShellSetReadingOps(MatOps ops)
{
#define SET_READER(method, ...) ops->method = Read_##method;
  READERS(SET_READER)
  ops->getrowuppertriangular = MatGetRowUpperTriangular_CeedGen;
  ops->equal                 = MatEqual_CeedGen;
}

PetscErrorCode ShellComposeReaders(Mat mat, PetscBool present)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectComposeFunction((PetscObject)mat, "MatInodeAdjustForInodes_C", present ? Read_inodes : NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)mat, "MatIsTranspose_C", present ? MatIsTranspose_CeedGen : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
