/* Small kernels on the back end under test, with a compile cache and a temporary folder of their own. */
#pragma once

#include "events.h"
#include "expect.h"
#include "jit/files.h"
#include "operator/backend.h"

extern const Backend *backend;

/* Calls `test` with an empty folder that all ranks share. With -twice it then starts PETSc again, and repeats that with
   the same folder. No temporary file may be left. */
int TestKernelMain(int argc, char **argv, PetscErrorCode (*test)(const char root[], PetscBool first));

enum { HIT, MISS };

/* In the text, KERNEL(name, statements) defines a kernel with the arguments `a`, and EACH runs i over 0 <= i < a.n. */
PetscErrorCode TestCompile(const char entry[], const char text[], Kernel *kernel);
/* Launches with x[i] = i and y[i] = 0, and returns y. */
PetscErrorCode TestLaunch(Kernel kernel, Grid grid, int n, double y[]);
/* Runs entry K<entry> of a text that yields `value`, which must be compiled on a MISS and only then. */
PetscErrorCode TestUseKernel(int value, int entry, int outcome);
PetscErrorCode TestSwitchCache(const char root[], const char name[], char folder[PATH_BYTES]);
/* The number of files and folders in a folder, and the path of one. */
int TestListFolder(const char folder[], char path[PATH_BYTES]);
int TestBackdate(const char path[], int seconds);
