/* The assembled form of MATCEEDGEN: a real AIJ that is marked as ours. Every call is collective. */
#pragma once

#include <petscmat.h>

PetscErrorCode AIJCeedGenRegister(void);

/* Marks an AIJ at any stage of its life, and changes nothing else about it. */
PetscErrorCode MatCeedGenAdoptAIJ(Mat mat);

/* Makes a Mat that asked for ceedgen a marked AIJ of the same value. If it has no terms, it gets its DM's graph. `why`
   is for MatWarnOfAssembly(). */
PetscErrorCode MatCeedGenBecomeAIJ(Mat mat, const char why[]);

/* The same, and takes the mark away, so that no Jacobian makes it a shell again. */
PetscErrorCode MatCeedGenStayAIJ(Mat mat, const char why[]);

/* Makes a shell a plain AIJ of this type, of the same value. */
PetscErrorCode ShellBecomeAssembled(Mat mat, MatType type);
