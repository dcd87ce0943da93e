/* The assembled copy that a shell keeps for whatever needs its entries. Any other Mat is its own copy. */
#pragma once

#include <petscmat.h>

/* Collective. Borrows it, brought up to date. `why` is for MatWarnOfAssembly(). */
PetscErrorCode MatCeedGenGetAssembledCopy(Mat mat, const char why[], Mat *assembled);

/* The same, silently. With `followVecs` it is on the device if the shell's Vecs are, whatever the DM's type. */
PetscErrorCode MatCeedGenAskForAssembledCopy(Mat mat, PetscBool followVecs, Mat *assembled);
