/* The settings of a Mat that asked for ceedgen, and the line that says it was assembled. */
#include "mat/shell.h"

#define MARK_KEY "CeedGenMark"

const char *const backendNames[] = {"auto", "cuda", "cpu", "CeedGenBackend", "CEEDGEN_BACKEND_", NULL};

/* *mark is NULL unless the Mat has asked for ceedgen. */
static PetscErrorCode MarkFind(Mat mat, Mark **mark)
{
  PetscBool asked;

  PetscFunctionBegin;
  *mark = NULL;
  PetscCall(MatAskedForCeedGen(mat, &asked));
  if (asked) PetscCall(MarkGet(mat, mark));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An options handler, not a method, so that it outlives changes between shell and AIJ. */
static PetscErrorCode MarkSetFromOptions(PetscObject object, PetscOptionItems PetscOptionsObject,
                                         PETSC_UNUSED void *context)
{
  Mark     *mark;
  PetscEnum backend;

  PetscFunctionBegin;
  PetscCall(MarkFind((Mat)object, &mark));
  if (!mark) PetscFunctionReturn(PETSC_SUCCESS);
  backend = (PetscEnum)mark->backend;
  PetscOptionsHeadBegin(PetscOptionsObject, "ceedgen options");
  PetscCall(PetscOptionsEnum("-mat_ceedgen_backend", "Where the kernels run", "MatCeedGenSetBackend", backendNames,
                             backend, &backend, NULL));
  mark->backend = (CeedGenBackend)backend;
  PetscCall(PetscOptionsBool("-mat_ceedgen_strict", "Fail rather than assemble", "MatCeedGenSetStrict", mark->strict,
                             &mark->strict, NULL));
  PetscCall(PetscOptionsBool("-mat_ceedgen_check", "Compare each Jacobian, and the residual, with PETSc's own",
                             "MatCeedGenSetCheck", mark->check, &mark->check, NULL));
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MarkGet(Mat mat, Mark **mark)
{
  Mark *created;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)mat, MARK_KEY, mark));
  if (*mark) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedNew(NULL, &created));
  *mark = created;
  PetscCall(SharedAttach((PetscObject)mat, MARK_KEY, created));
  PetscCall(Release(&created));
  PetscCall(PetscObjectAddOptionsHandler((PetscObject)mat, MarkSetFromOptions, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MarkInherit(Mat from, Mat to)
{
  Mark *source, *target;

  PetscFunctionBegin;
  PetscCall(MarkGet(to, &target));
  PetscCall(SharedQuery((PetscObject)from, MARK_KEY, &source));
  if (source) {
    target->backend    = source->backend;
    target->strict     = source->strict;
    target->explained  = source->explained;
    target->hasVecType = source->hasVecType;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MarkSetOption(Mat mat, MatOption option, PetscBool value)
{
  /* What is known of the value, and for how long, lives in the Mat's header */
  static const MatOption knowledge[] = {MAT_SYMMETRIC,
                                        MAT_HERMITIAN,
                                        MAT_SPD,
                                        MAT_STRUCTURALLY_SYMMETRIC,
                                        MAT_SYMMETRY_ETERNAL,
                                        MAT_SPD_ETERNAL,
                                        MAT_STRUCTURAL_SYMMETRY_ETERNAL};
  Mark                  *mark;

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(knowledge); k++)
    if (option == knowledge[k]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MarkGet(mat, &mark));
  *MarkOption(mark, option) = (Setting){PETSC_TRUE, value};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After the preallocation, which on several ranks makes new blocks with no options. */
PetscErrorCode MarkReplayOptions(Mat mat, Mat aij)
{
  Mark *mark;

  PetscFunctionBegin;
  PetscCall(MarkGet(mat, &mark));
  for (MatOption option = MAT_OPTION_MIN + 1; option < MAT_OPTION_MAX; option++)
    if (MarkOption(mark, option)->set) PetscTryTypeMethod(aij, setoption, option, MarkOption(mark, option)->value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReportAssembly(MPI_Comm comm, PetscBool strict, const char why[])
{
  PetscFunctionBegin;
  if (!why) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!strict, comm, PETSC_ERR_SUP,
             "A matrix has to be assembled because %s. Drop -mat_ceedgen_strict to allow that", why);
  PetscCall(WarnOnce(comm, "assembled a matrix because %s", why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MarkReport(Mat mat, const char why[])
{
  Mark *mark;

  PetscFunctionBegin;
  if (!why) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MarkGet(mat, &mark));
  PetscCall(ReportAssembly(PetscObjectComm((PetscObject)mat), mark->strict, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarkRequire(Mat mat, Mark **mark)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(mat, MAT_CLASSID, 1);
  PetscCall(MarkFind(mat, mark));
  PetscCheck(*mark, PetscObjectComm((PetscObject)mat), PETSC_ERR_ARG_WRONG,
             "This Mat did not ask for ceedgen; call MatSetType(mat, MATCEEDGEN) first");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCeedGenSetBackend - Chooses where the kernels of a `MATCEEDGEN` run, from its next Jacobian on

  Logically Collective

  Input Parameters:
+ mat     - the matrix; other types ignore the call
- backend - `CEEDGEN_BACKEND_AUTO` (the default), `CEEDGEN_BACKEND_CUDA` or `CEEDGEN_BACKEND_CPU`

  Options Database Key:
. -mat_ceedgen_backend (auto|cuda|cpu) - the back end

  Note:
  A back end that is named here and cannot run is an error. With `CEEDGEN_BACKEND_AUTO` and no back end that can run,
  the matrix is assembled. A matrix of `CeedGenOperatorCreateMat()` keeps the back end of its domain.

.seealso: `MatCeedGenGetBackend()`, `CeedGenComputeJacobianFEM()`
@*/
PetscErrorCode MatCeedGenSetBackend(Mat mat, CeedGenBackend backend)
{
  Mark *mark;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mat, MAT_CLASSID, 1);
  PetscCheck((unsigned)backend <= CEEDGEN_BACKEND_CPU, PetscObjectComm((PetscObject)mat), PETSC_ERR_ARG_OUTOFRANGE,
             "%d is no back end; use CEEDGEN_BACKEND_AUTO, CEEDGEN_BACKEND_CUDA or CEEDGEN_BACKEND_CPU", (int)backend);
  PetscCall(MarkFind(mat, &mark));
  if (mark) mark->backend = backend;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCeedGenGetBackend - Gets the back end that a `MATCEEDGEN` asks for

  Not Collective

  Input Parameter:
. mat - the matrix

  Output Parameter:
. backend - the choice, which may be `CEEDGEN_BACKEND_AUTO`; `MatView()` shows the back end in use

.seealso: `MatCeedGenSetBackend()`
@*/
PetscErrorCode MatCeedGenGetBackend(Mat mat, CeedGenBackend *backend)
{
  Mark *mark;

  PetscFunctionBegin;
  PetscCall(MarkRequire(mat, &mark));
  PetscAssertPointer(backend, 2);
  *backend = mark->backend;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCeedGenSetStrict - Makes it an error to assemble a `MATCEEDGEN` unasked

  Logically Collective

  Input Parameters:
+ mat    - the matrix; other types ignore the call
- strict - `PETSC_TRUE` for an error, `PETSC_FALSE` (the default) for one line on standard error

  Options Database Key:
. -mat_ceedgen_strict (true|false) - fail rather than assemble

  Note:
  `MatConvert()`, `MatCopy()` and `PCCEEDASSEMBLED` ask for assembly, and stay allowed. Duplicates and submatrices
  inherit the setting.

.seealso: `MatCeedGenGetStrict()`
@*/
PetscErrorCode MatCeedGenSetStrict(Mat mat, PetscBool strict)
{
  Mark *mark;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mat, MAT_CLASSID, 1);
  PetscCall(MarkFind(mat, &mark));
  if (mark) mark->strict = strict;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCeedGenGetStrict - Tells whether it is an error to assemble a `MATCEEDGEN` unasked

  Not Collective

  Input Parameter:
. mat - the matrix

  Output Parameter:
. strict - the setting

.seealso: `MatCeedGenSetStrict()`
@*/
PetscErrorCode MatCeedGenGetStrict(Mat mat, PetscBool *strict)
{
  Mark *mark;

  PetscFunctionBegin;
  PetscCall(MarkRequire(mat, &mark));
  PetscAssertPointer(strict, 2);
  *strict = mark->strict;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCeedGenSetCheck - Has each Jacobian that fills a `MATCEEDGEN`, and the residual, compared with PETSc's own

  Logically Collective

  Input Parameters:
+ mat   - the matrix; other types ignore the call
- check - `PETSC_TRUE` for a line on standard error after each Jacobian

  Options Database Key:
. -mat_ceedgen_check (true|false) - compare with PETSc

  Note:
  The line gives the relative differences of the product, the transpose, the diagonal and the residual, each for the
  block of fields where it is largest. It costs an assembly by PETSc, and changes no result.

.seealso: `MatCeedGenGetCheck()`, `CeedGenComputeJacobianFEM()`
@*/
PetscErrorCode MatCeedGenSetCheck(Mat mat, PetscBool check)
{
  Mark *mark;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mat, MAT_CLASSID, 1);
  PetscCall(MarkFind(mat, &mark));
  if (mark) mark->check = check;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCeedGenGetCheck - Tells whether the Jacobians that fill a `MATCEEDGEN` are compared with PETSc's own

  Not Collective

  Input Parameter:
. mat - the matrix

  Output Parameter:
. check - the setting

.seealso: `MatCeedGenSetCheck()`
@*/
PetscErrorCode MatCeedGenGetCheck(Mat mat, PetscBool *check)
{
  Mark *mark;

  PetscFunctionBegin;
  PetscCall(MarkRequire(mat, &mark));
  PetscAssertPointer(check, 2);
  *check = mark->check;
  PetscFunctionReturn(PETSC_SUCCESS);
}
