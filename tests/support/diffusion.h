/* The parts of a small PETSc program that knows nothing of ceedgen: nonlinear diffusion on a square. */
#pragma once

#include "events.h"
#include "main.h"
#include <ceedgen.h>
#include <petscdmplex.h>

/* A command line of its own for one run: the mesh, the back end under test, and both strings. */
PetscErrorCode TestPushOptions(const char options[], const char more[], PetscOptions *database);
/* The same, which also keeps the type of the Vecs. */
PetscErrorCode TestPushOptionsAndVecs(const char options[], const char more[], PetscOptions *database);
PetscErrorCode TestPopOptions(PetscOptions *database);

PetscErrorCode TestDiscretizeDiffusion(DM dm);
PetscErrorCode TestCreateDiffusion(DM *dm);
PetscErrorCode TestAssemble(Mat mat);
