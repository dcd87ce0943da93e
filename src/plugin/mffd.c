/* SNES calls MatSetFromOptions() on the operator of -snes_mf and -snes_mf_operator, where any -mat_type replaces it.
   Under -mat_type ceedgen that Mat reads its options from a database of its own, which lacks the one. Its -mat_mffd_
   options belong to another object, and are not affected. */
#include "plugin/plugin.h"

static const char *const passedOn[] = {"-mat_view",       "-mat_vec_type",        "-mat_block_size",
                                       "-mat_bind_below", "-mat_null_space_test", "-mat_error_if_failure"};

typedef struct {
  Shared       shared;
  PetscOptions options;
} Database;

static PetscErrorCode DatabaseClear(void *object)
{
  return PetscOptionsDestroy(&((Database *)object)->options);
}

static PetscErrorCode MatCreate_MFFD_Hooked(Mat mat)
{
  PetscErrorCode (*create)(Mat);
  Database *database;
  PetscBool chosen;

  PetscFunctionBegin;
  PetscCall(GetReplacedConstructor("Mat", MATMFFD, &create));
  PetscCall(create(mat));
  PetscCall(OptionsChooseCeedGen(NULL, &chosen));
  if (!chosen) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedNew(DatabaseClear, &database));
  PetscCall(PetscOptionsCreate(&database->options));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(passedOn); k++) {
    const char *value;
    PetscBool   set;

    PetscCall(PetscOptionsFindPair(NULL, NULL, passedOn[k], &value, &set));
    if (set) PetscCall(PetscOptionsSetValue(database->options, passedOn[k], value));
  }
  PetscCall(PetscObjectSetOptions((PetscObject)mat, database->options));
  PetscCall(SharedAttach((PetscObject)mat, "CeedGenOptions", database));
  PetscCall(Release(&database));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HookMFFD(void)
{
  PetscFunctionBegin;
  PetscCall(MatInitializePackage());
  PetscCall(ReplaceConstructor(&MatList, "Mat", MATMFFD, (PetscErrorCodeFn *)MatCreate_MFFD_Hooked));
  PetscFunctionReturn(PETSC_SUCCESS);
}
