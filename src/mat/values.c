/* MatSetValues() on a shell. It is not collective, so it only takes notes, and the next assembly acts on them. */
#include "mat/aij.h"
#include "mat/assemble.h"
#include "mat/methods.h"
#include "mat/shell.h"

static PetscErrorCode CheckIndices(PetscInt count, const PetscInt indices[], PetscInt size, const char kind[])
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k++)
    PetscCheck(indices[k] < size, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
               "%s %" PetscInt_FMT " is past the last one, %" PetscInt_FMT, kind, indices[k], size - 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetValues_CeedGen(Mat mat, PetscInt m, const PetscInt rows[], PetscInt n,
                                           const PetscInt columns[], const PetscScalar given[],
                                           PETSC_UNUSED InsertMode mode)
{
  Shell       *shell;
  MatSettings *settings;
  PetscInt    *indices;
  PetscScalar *values;
  PetscBool    byColumns, onlyOwn;

  PetscFunctionBegin;
  PetscCall(CheckIndices(m, rows, mat->rmap->N, "Row"));
  PetscCall(CheckIndices(n, columns, mat->cmap->N, "Column"));
  PetscCall(ShellGet(mat, &shell));
  PetscCall(MatSettingsGet(mat, &settings));
  byColumns =
      MatSettingsOption(settings, MAT_ROW_ORIENTED)->set && !MatSettingsOption(settings, MAT_ROW_ORIENTED)->value;
  onlyOwn = MatSettingsOption(settings, MAT_IGNORE_OFF_PROC_ENTRIES)->value;
  if (!shell->pending.indices) {
    PetscCall(PetscSegBufferCreate(sizeof(PetscInt), 1024, &shell->pending.indices));
    PetscCall(PetscSegBufferCreate(sizeof(PetscScalar), 1024, &shell->pending.values));
  }
  PetscCall(PetscSegBufferGet(shell->pending.indices, (PetscCount)2 + m + n, &indices));
  PetscCall(PetscSegBufferGet(shell->pending.values, (PetscCount)m * n, &values));
  *indices++ = m;
  *indices++ = n;
  for (PetscInt i = 0; i < m; i++)
    *indices++ = onlyOwn && (rows[i] < mat->rmap->rstart || rows[i] >= mat->rmap->rend) ? -1 : rows[i];
  PetscCall(PetscArraycpy(indices, columns, n));
  for (PetscCount i = 0; i < m; i++)
    for (PetscCount j = 0; j < n; j++) *values++ = given ? given[byColumns ? j * m + i : i * n + j] : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Replay(const PendingValues *pending, InsertMode mode, Mat aij)
{
  PetscInt    *indices;
  PetscScalar *values;
  PetscCount   length;

  PetscFunctionBegin;
  if (!pending->indices) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSegBufferGetSize(pending->indices, &length));
  PetscCall(PetscSegBufferExtractInPlace(pending->indices, &indices));
  PetscCall(PetscSegBufferExtractInPlace(pending->values, &values));
  for (const PetscInt *end = indices + length; indices < end;) {
    const PetscInt m = indices[0], n = indices[1];

    PetscCall(MatSetValues(aij, m, indices + 2, n, indices + 2 + m, values, mode));
    indices += 2 + m + n;
    values += (PetscCount)m * n;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddToExtra(Mat mat, Shell *shell, InsertMode mode)
{
  Mat aij;

  PetscFunctionBegin;
  PetscCall(CreateAIJ(mat, NULL, &aij));
  PetscCall(MatSetUp(aij));
  PetscCall(Replay(&shell->pending, mode, aij));
  PetscCall(PendingValuesClear(&shell->pending));
  PetscCall(FinalAssembly(aij));
  PetscCall(OperatorSumAddEntries(&shell->sum, 1, aij));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the Mat as an AIJ whose assembly has begun. */
static PetscErrorCode SetAsAIJ(Mat mat, Shell *shell, InsertMode mode, MatAssemblyType type)
{
  const OperatorSum *sum = &shell->sum;
  MatSettings       *settings;
  DM                 dm;
  PendingValues      pending;

  PetscFunctionBegin;
  PetscCall(MatSettingsGet(mat, &settings));
  const OptionValue orientation = *MatSettingsOption(settings, MAT_ROW_ORIENTED);
  const OptionValue newEntries  = *MatSettingsOption(settings, MAT_NEW_NONZERO_ALLOCATION_ERR);

  /* With no pattern to start from, AIJ would make room for each new entry by itself */
  PetscCall(GraphGetDM(mat, &dm));
  if (!dm && !sum->numTerms && (mode == ADD_VALUES || (!sum->extra && !sum->diagonal)))
    PetscCall(AddToExtra(mat, shell, mode));
  pending        = shell->pending;
  shell->pending = (PendingValues){0};
  PetscCall(MatCeedGenBecomeAIJ(mat, NULL));
  /* The rule of the DM's graph was not in force when the values were set */
  if (!newEntries.set) PetscCall(MatSetOption(mat, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSetOption(mat, MAT_ROW_ORIENTED, PETSC_TRUE));
  PetscCall(Replay(&pending, mode, mat));
  PetscCall(PendingValuesClear(&pending));
  if (orientation.set) PetscCall(MatSetOption(mat, MAT_ROW_ORIENTED, orientation.value));
  PetscCall(MatAssemblyBegin(mat, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatAssemblyBegin_CeedGen(Mat mat, MatAssemblyType type)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)mat);
  Shell   *shell;
  int      seen[2] = {mat->insertmode == ADD_VALUES, mat->insertmode == INSERT_VALUES};

  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, seen, 2, MPI_INT, MPI_LOR, comm));
  const PetscBool added = seen[0], inserted = seen[1];

  if (!added && !inserted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!added || !inserted, comm, PETSC_ERR_ARG_WRONGSTATE,
             "Some ranks added values and others inserted them; put a flush assembly between the two");
  PetscCall(ShellGet(mat, &shell));
  if (added && shell->sum.numTerms) {
    PetscCall(MatWarnOfAssembly(mat, "the program adds values to a weak form; only those values are stored"));
    PetscCall(AddToExtra(mat, shell, ADD_VALUES));
  } else {
    PetscCall(
        MatWarnOfAssembly(mat, shell->sum.numTerms ? "the program overwrites entries of a weak form" : FILLED_BY_HAND));
    PetscCall(SetAsAIJ(mat, shell, added ? ADD_VALUES : INSERT_VALUES, type));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ShellSetValuesOps(MatOps ops)
{
  ops->setvalues     = MatSetValues_CeedGen;
  ops->assemblybegin = MatAssemblyBegin_CeedGen;
}
