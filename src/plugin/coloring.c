/* Some colourings accept nothing but an AIJ, and look at the type before they call any method. */
#include "mat/aij.h"
#include "mat/shell.h"
#include "plugin/constructors.h"
#include "plugin/hooks.h"
#include <petsc/private/matimpl.h>

#define APPLY_KEY "CeedGenMatColoringApply_C"

static PetscErrorCode MatColoringApply_Hooked(MatColoring coloring, ISColoring *colors)
{
  const OperatorSum *sum;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(coloring->mat, &sum));
  if (sum) PetscCall(MatCeedGenBecomeAIJ(coloring->mat, "colouring needs its graph"));
  PetscUseMethod(coloring, APPLY_KEY, (MatColoring, ISColoring *), (coloring, colors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatColoringCreate_Hooked(MatColoring coloring)
{
  PetscFunctionBegin;
  PetscCall(CallReplacedConstructor((PetscObject)coloring, NULL));
  WrapMethod(coloring, APPLY_KEY, coloring->ops->apply, MatColoringApply_Hooked);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HookColorings(void)
{
  PetscFunctionBegin;
  PetscCall(MatInitializePackage());
  PetscCall(ReplaceAllConstructors(&MatColoringList, "MatColoring", (PetscErrorCodeFn *)MatColoringCreate_Hooked));
  PetscFunctionReturn(PETSC_SUCCESS);
}
