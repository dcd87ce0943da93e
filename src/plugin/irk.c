/* TSIRK wraps the Jacobian in a MATKAIJ, which reads the arrays of an AIJ for as long as it lives. */
#include "mat/aij.h"
#include "mat/settings.h"
#include "plugin/constructors.h"
#include "plugin/hooks.h"
#include <petsc/private/tsimpl.h>

static PetscErrorCode (*setUp)(TS);

static PetscErrorCode TSSetUp_IRK_Hooked(TS ts)
{
  Mat       jacobian;
  PetscBool asked;

  PetscFunctionBegin;
  PetscCall(TSGetIJacobian(ts, &jacobian, NULL, NULL, NULL));
  PetscCall(MatAskedForCeedGen(jacobian, &asked));
  if (asked) PetscCall(MatCeedGenStayAIJ(jacobian, "-ts_type irk needs its entries"));
  PetscCall(setUp(ts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TSCreate_IRK_Hooked(TS ts)
{
  PetscFunctionBegin;
  PetscCall(CallReplacedConstructor((PetscObject)ts, TSIRK));
  setUp          = ts->ops->setup;
  ts->ops->setup = TSSetUp_IRK_Hooked;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HookIRK(void)
{
  PetscFunctionBegin;
  PetscCall(TSInitializePackage());
  PetscCall(ReplaceConstructor(&TSList, "TS", TSIRK, (PetscErrorCodeFn *)TSCreate_IRK_Hooked));
  PetscFunctionReturn(PETSC_SUCCESS);
}
