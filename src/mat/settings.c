#include "mat/settings.h"

#define SETTINGS_KEY "CeedGenSettings"

const char *const backendNames[] = {"auto", "cuda", "cpu", "CeedGenBackend", "CEEDGEN_BACKEND_", NULL};

PetscErrorCode MatAskedForCeedGen(Mat mat, PetscBool *asked)
{
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)mat, SETTINGS_KEY, &settings));
  *asked = settings && settings->marker && mat->ops->duplicate == settings->marker;
  if (!*asked) PetscCall(PetscObjectTypeCompare((PetscObject)mat, MATCEEDGEN, asked));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *settings is NULL unless the Mat has asked for ceedgen. */
static PetscErrorCode MatSettingsFind(Mat mat, MatSettings **settings)
{
  PetscBool asked;

  PetscFunctionBegin;
  *settings = NULL;
  PetscCall(MatAskedForCeedGen(mat, &asked));
  if (asked) PetscCall(MatSettingsGet(mat, settings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An options handler, not a method, so that it outlives changes between shell and AIJ. */
static PetscErrorCode MatSettingsSetFromOptions(PetscObject object, PetscOptionItems PetscOptionsObject,
                                                PETSC_UNUSED void *context)
{
  MatSettings *settings;
  PetscEnum    backend;

  PetscFunctionBegin;
  PetscCall(MatSettingsFind((Mat)object, &settings));
  if (!settings) PetscFunctionReturn(PETSC_SUCCESS);
  backend = (PetscEnum)settings->backend;
  PetscOptionsHeadBegin(PetscOptionsObject, "ceedgen options");
  PetscCall(PetscOptionsEnum("-mat_ceedgen_backend", "Where the kernels run", "MatCeedGenSetBackend", backendNames,
                             backend, &backend, NULL));
  settings->backend = (CeedGenBackend)backend;
  PetscCall(PetscOptionsBool("-mat_ceedgen_strict", "Fail rather than assemble", "MatCeedGenSetStrict",
                             settings->strict, &settings->strict, NULL));
  PetscCall(PetscOptionsBool("-mat_ceedgen_check", "Compare each Jacobian, and the residual, with PETSc's own",
                             "MatCeedGenSetCheck", settings->check, &settings->check, NULL));
  PetscCall(PetscOptionsBool("-mat_ceedgen_derive", "Take the Jacobian from the residual, and not from g0 to g3",
                             "MatCeedGenSetDerive", settings->derive, &settings->derive, NULL));
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSettingsGet(Mat mat, MatSettings **settings)
{
  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)mat, SETTINGS_KEY, settings));
  if (*settings) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedNewOn(mat, SETTINGS_KEY, NULL, settings));
  PetscCall(PetscObjectAddOptionsHandler((PetscObject)mat, MatSettingsSetFromOptions, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSettingsInherit(Mat from, Mat to)
{
  MatSettings *source, *target;

  PetscFunctionBegin;
  PetscCall(MatSettingsGet(to, &target));
  PetscCall(SharedQuery((PetscObject)from, SETTINGS_KEY, &source));
  if (source) {
    target->backend     = source->backend;
    target->strict      = source->strict;
    target->derive      = source->derive;
    target->provisional = source->provisional;
    target->explained   = source->explained;
    target->hasVecType  = source->hasVecType;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSettingsDuplicate(Mat from, Mat to)
{
  MatSettings *source, *target;

  PetscFunctionBegin;
  PetscCall(MatSettingsInherit(from, to));
  PetscCall(MatSettingsGet(from, &source));
  PetscCall(MatSettingsGet(to, &target));
  PetscCall(PetscArraycpy(target->options, source->options, PETSC_STATIC_ARRAY_LENGTH(target->options)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSettingsSetOption(Mat mat, MatOption option, PetscBool value)
{
  /* What is known of the value, and for how long, lives in the Mat's header */
  static const MatOption knowledge[] = {MAT_SYMMETRIC,
                                        MAT_HERMITIAN,
                                        MAT_SPD,
                                        MAT_STRUCTURALLY_SYMMETRIC,
                                        MAT_SYMMETRY_ETERNAL,
                                        MAT_SPD_ETERNAL,
                                        MAT_STRUCTURAL_SYMMETRY_ETERNAL};
  MatSettings           *settings;

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(knowledge); k++)
    if (option == knowledge[k]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSettingsGet(mat, &settings));
  *MatSettingsOption(settings, option) = (OptionValue){PETSC_TRUE, value};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After the preallocation, which on several ranks makes new blocks with no options. */
PetscErrorCode MatSettingsReplayOptions(Mat mat, Mat aij)
{
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(MatSettingsGet(mat, &settings));
  for (MatOption option = MAT_OPTION_MIN + 1; option < MAT_OPTION_MAX; option++)
    if (MatSettingsOption(settings, option)->set)
      PetscTryTypeMethod(aij, setoption, option, MatSettingsOption(settings, option)->value);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WarnOfAssembly(MPI_Comm comm, PetscBool strict, const char why[])
{
  PetscFunctionBegin;
  if (!why) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!strict, comm, PETSC_ERR_SUP,
             "A matrix has to be assembled because %s. Drop -mat_ceedgen_strict to allow that", why);
  PetscCall(WarnOnce(comm, "assembled a matrix because %s", why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatWarnOfAssembly(Mat mat, const char why[])
{
  MatSettings *settings;

  PetscFunctionBegin;
  if (!why) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSettingsGet(mat, &settings));
  if (!settings->provisional) PetscCall(WarnOfAssembly(PetscObjectComm((PetscObject)mat), settings->strict, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSettingsRequire(Mat mat, MatSettings **settings)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(mat, MAT_CLASSID, 1);
  PetscCall(MatSettingsFind(mat, settings));
  PetscCheck(*settings, PetscObjectComm((PetscObject)mat), PETSC_ERR_ARG_WRONG,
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
  MatSettings *settings;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mat, MAT_CLASSID, 1);
  PetscCheck((unsigned)backend <= CEEDGEN_BACKEND_CPU, PetscObjectComm((PetscObject)mat), PETSC_ERR_ARG_OUTOFRANGE,
             "%d is no back end; use CEEDGEN_BACKEND_AUTO, CEEDGEN_BACKEND_CUDA or CEEDGEN_BACKEND_CPU", (int)backend);
  PetscCall(MatSettingsFind(mat, &settings));
  if (settings) settings->backend = backend;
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
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(MatSettingsRequire(mat, &settings));
  PetscAssertPointer(backend, 2);
  *backend = settings->backend;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCeedGenSetStrict - Makes it an error to assemble a `MATCEEDGEN` unasked

  Logically Collective

  Input Parameters:
+ mat    - the matrix; other types ignore the call
- strict - `PETSC_TRUE` for an error, `PETSC_FALSE` (the default) for a warning

  Options Database Key:
. -mat_ceedgen_strict (true|false) - fail rather than assemble

  Note:
  `MatConvert()`, `MatCopy()` and `PCCEEDASSEMBLED` ask for assembly, and stay allowed. Duplicates and submatrices
  inherit the setting.

.seealso: `MatCeedGenGetStrict()`
@*/
PetscErrorCode MatCeedGenSetStrict(Mat mat, PetscBool strict)
{
  MatSettings *settings;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mat, MAT_CLASSID, 1);
  PetscCall(MatSettingsFind(mat, &settings));
  if (settings) settings->strict = strict;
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
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(MatSettingsRequire(mat, &settings));
  PetscAssertPointer(strict, 2);
  *strict = settings->strict;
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
  MatSettings *settings;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mat, MAT_CLASSID, 1);
  PetscCall(MatSettingsFind(mat, &settings));
  if (settings) settings->check = check;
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
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(MatSettingsRequire(mat, &settings));
  PetscAssertPointer(check, 2);
  *check = settings->check;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCeedGenSetDerive - Takes the Jacobian that fills a `MATCEEDGEN` from the residual, although the form has its own

  Logically Collective

  Input Parameters:
+ mat    - the matrix; other types ignore the call
- derive - `PETSC_TRUE` to differentiate `f0` and `f1`, `PETSC_FALSE` (the default) to use `g0` to `g3`

  Options Database Key:
. -mat_ceedgen_derive (true|false) - take the Jacobian from the residual

  Note:
  A form with no Jacobian functions is always differentiated. Preconditioner terms stay as they are. With
  `MatCeedGenSetCheck()`, each block of the form's own Jacobian that is wrong is named.

.seealso: `MatCeedGenGetDerive()`, `CeedGenComputeJacobianFEM()`
@*/
PetscErrorCode MatCeedGenSetDerive(Mat mat, PetscBool derive)
{
  MatSettings *settings;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(mat, MAT_CLASSID, 1);
  PetscCall(MatSettingsFind(mat, &settings));
  if (settings) settings->derive = derive;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCeedGenGetDerive - Tells whether a `MATCEEDGEN` takes its Jacobian from the residual although the form has its own

  Not Collective

  Input Parameter:
. mat - the matrix

  Output Parameter:
. derive - the setting

.seealso: `MatCeedGenSetDerive()`
@*/
PetscErrorCode MatCeedGenGetDerive(Mat mat, PetscBool *derive)
{
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(MatSettingsRequire(mat, &settings));
  PetscAssertPointer(derive, 2);
  *derive = settings->derive;
  PetscFunctionReturn(PETSC_SUCCESS);
}
