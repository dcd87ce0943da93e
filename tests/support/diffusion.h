/* The parts of a small PETSc program that knows nothing of ceedgen: nonlinear diffusion on a square. */
#pragma once

#include <ceedgen.h>
#include <petscdmplex.h>

#define EXPECT(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, __VA_ARGS__)

/* A command line of its own for one run: the mesh, the back end under test, and both strings. */
PetscErrorCode TestPushOptions(const char options[], const char more[], PetscOptions *database);
PetscErrorCode TestPopOptions(PetscOptions *database);

PetscErrorCode TestDiscretizeDiffusion(DM dm);
PetscErrorCode TestCreateDiffusion(DM *dm);
PetscErrorCode TestAssemble(Mat mat);

/* Replaces *count by the number of times the event has happened since *count was taken. */
PetscErrorCode TestCountSince(const char name[], PetscInt *count);
