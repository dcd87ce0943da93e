/* Put a variant's options into PETSc's database, and take them out again. */
#include "bench.h"

PetscErrorCode WordsClear(Words *words)
{
  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < words->count; i++) PetscCall(PetscFree(words->items[i]));
  words->count = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OverrideBegin(const char options[], Override *override)
{
  PetscOptions parsed;
  PetscInt     count;
  char       **names, **values;

  PetscFunctionBeginUser;
  *override = (Override){0};
  PetscCall(PetscOptionsCreate(&parsed));
  PetscCall(PetscOptionsInsertString(parsed, options));
  PetscCall(PetscOptionsLeftGet(parsed, &count, &names, &values));
  PetscCheck(count <= MAX_LIST, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
             "A variant has %" PetscInt_FMT " options, and %d are allowed", count, MAX_LIST);
  for (PetscInt i = 0; i < count; i++) {
    const char *old = NULL;
    char        name[PETSC_MAX_OPTION_NAME];

    PetscCall(PetscSNPrintf(name, sizeof(name), "-%s", names[i]));
    PetscCall(PetscOptionsFindPair(NULL, NULL, name, &old, &override->was_set[i]));
    PetscCall(PetscStrallocpy(name, &override->names.items[override->names.count++]));
    PetscCall(PetscStrallocpy(old, &override->old_values.items[override->old_values.count++]));
    PetscCall(PetscOptionsClearValue(NULL, name)); /* forgets that it was read */
    PetscCall(PetscOptionsSetValue(NULL, name, values[i]));
  }
  PetscCall(PetscOptionsLeftRestore(parsed, &count, &names, &values));
  PetscCall(PetscOptionsDestroy(&parsed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A misspelt option would time the default again, so those that nothing read are reported. */
PetscErrorCode OverrideEnd(Override *override)
{
  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < override->names.count; i++) {
    const char *name = override->names.items[i];
    PetscBool   used;

    PetscCall(PetscOptionsUsed(NULL, name + 1, &used));
    if (!used) PetscCall(PetscPrintf(PETSC_COMM_SELF, "  nothing read the variant's option %s\n", name));
    if (override->was_set[i]) PetscCall(PetscOptionsSetValue(NULL, name, override->old_values.items[i]));
    else PetscCall(PetscOptionsClearValue(NULL, name));
  }
  PetscCall(WordsClear(&override->names));
  PetscCall(WordsClear(&override->old_values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
