#include "main.h"
#include <ceedgen.h>

PetscErrorCode TestInitialize(int *argc, char ***argv)
{
  PetscCall(PetscInitialize(argc, argv, NULL, NULL));
  PetscCall(PetscLogDefaultBegin());
  return CeedGenInitializePackage();
}

static const char *const *GetRow(TestTable table, PetscInt row)
{
  return (const char *const *)((const char *)table.rows + (size_t)row * table.rowBytes);
}

PetscErrorCode TestFindRow(TestTable table, const char name[], PetscInt *row)
{
  char names[1536] = "";

  PetscFunctionBeginUser;
  for (*row = 0; *row < table.count; ++*row) {
    if (!strcmp(*GetRow(table, *row), name)) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(PetscStrlcat(names, " ", sizeof names));
    PetscCall(PetscStrlcat(names, *GetRow(table, *row), sizeof names));
  }
  SETERRQ(PETSC_COMM_WORLD, PETSC_ERR_ARG_UNKNOWN_TYPE, "\"%s\" is none of:%s", name, names);
}

PetscErrorCode TestChooseRow(TestTable table, const char option[], PetscInt *row)
{
  char name[64] = "";

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, option, name, sizeof name, NULL));
  PetscCall(TestFindRow(table, name, row));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestRunCases(TestTable table, PetscErrorCode (*run)(const void *row))
{
  char    *names[128];
  PetscInt count = LENGTH(names), row;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-cases", names, &count, NULL));
  for (row = 0; row < table.count && !count; row++) PetscCall(run(GetRow(table, row)));
  for (PetscInt k = 0; k < count; k++) {
    PetscCall(TestFindRow(table, names[k], &row));
    PetscCall(run(GetRow(table, row)));
    PetscCall(PetscFree(names[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
