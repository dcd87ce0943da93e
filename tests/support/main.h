/* What the programs' main() functions share: the start, and choosing from a table of cases. */
#pragma once

#include "expect.h"

/* Starts PETSc, its log and ceedgen. */
PetscErrorCode TestInitialize(int *argc, char ***argv);

/* An array of structs whose first member is a name. */
typedef struct {
  const void *rows;
  size_t      rowBytes;
  PetscInt    count;
} TestTable;

#define TEST_TABLE(array) ((TestTable){array, sizeof *(array), LENGTH(array)})

PetscErrorCode TestFindRow(TestTable table, const char name[], PetscInt *row);
/* The row that `option NAME` asks for. */
PetscErrorCode TestChooseRow(TestTable table, const char option[], PetscInt *row);
/* Runs the rows of `-cases a,b,...`, or else all. */
PetscErrorCode TestRunCases(TestTable table, PetscErrorCode (*run)(const void *row));
