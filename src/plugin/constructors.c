#include "plugin/constructors.h"

/* PETSc's constructors, under "class type". */
static PetscFunctionList originals;

PetscErrorCode ReplaceConstructor(PetscFunctionList *registry, const char className[], const char type[],
                                  PetscErrorCodeFn *ours)
{
  PetscErrorCodeFn *original;
  char              key[256];

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(*registry, type, &original));
  if (!original) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSNPrintf(key, sizeof key, "%s %s", className, type));
  PetscCall(PetscFunctionListAdd(&originals, key, original));
  PetscCall(PetscFunctionListAdd(registry, type, ours));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReplaceAllConstructors(PetscFunctionList *registry, const char className[], PetscErrorCodeFn *ours)
{
  const char **types;
  int          count;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListGet(*registry, &types, &count));
  for (int t = 0; t < count; t++) PetscCall(ReplaceConstructor(registry, className, types[t], ours));
  PetscCall(PetscFree(types));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CallReplacedConstructor(PetscObject object, const char type[])
{
  PetscErrorCode (*create)(PetscObject);
  char key[256];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(key, sizeof key, "%s %s", object->class_name, type ? type : object->type_name));
  PetscCall(PetscFunctionListFind(originals, key, &create));
  PetscCall(create(object));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ForgetReplacedConstructors(void)
{
  return PetscFunctionListDestroy(&originals);
}
