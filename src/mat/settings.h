/* A Mat that has asked for ceedgen is at any time one of two things: a matrix-free shell, or a real AIJ that is marked
   as ours. It changes between them in place. These are the settings that it keeps in both. */
#pragma once

#include "ceedgen.h"
#include "sys/sys.h"
#include <petsc/private/matimpl.h>

typedef struct {
  PetscBool set, value;
} OptionValue;

typedef struct {
  Shared         shared;
  CeedGenBackend backend;
  PetscBool      strict;
  PetscBool      check; /* not inherited: only a Jacobian can be compared */
  PetscBool      derive;
  PetscBool      provisional; /* a shell in case its Jacobian is derived; until then it may be assembled in silence */
  PetscBool      explained;   /* the user knows why this AIJ is assembled */
  PetscBool      hasVecType;  /* it has taken its DM's, so any change is the program's */
  OptionValue    options[MAT_OPTION_MAX - MAT_OPTION_MIN]; /* MatSetOption() calls, for each AIJ that it becomes */

  /* A marked AIJ has methods of ours around these of PETSc's, and is known by one of them, which any new type replaces
   */
  struct _MatOps aij;
  PetscErrorCode (*marker)(Mat, MatDuplicateOption, Mat *);
} MatSettings;

extern const char *const backendNames[]; /* of CeedGenBackend, for the options database */

/* True for a shell and for a marked AIJ. */
PetscErrorCode MatAskedForCeedGen(Mat mat, PetscBool *asked);

/* Borrowed. A Mat that has none gets the defaults. */
PetscErrorCode MatSettingsGet(Mat mat, MatSettings **settings);

/* For a Mat that is made from another. A duplicate keeps the options too, as one of an AIJ does. */
PetscErrorCode MatSettingsInherit(Mat from, Mat to);
PetscErrorCode MatSettingsDuplicate(Mat from, Mat to);

PetscErrorCode MatSettingsSetOption(Mat mat, MatOption option, PetscBool value);
PetscErrorCode MatSettingsReplayOptions(Mat mat, Mat aij);

static inline OptionValue *MatSettingsOption(MatSettings *settings, MatOption option)
{
  return &settings->options[option - MAT_OPTION_MIN];
}

/* `why` ends the warning "assembled a matrix because ...", which is an error if the Mat is strict. NULL means that the
   user asked for the assembly, and nothing is said. */
PetscErrorCode WarnOfAssembly(MPI_Comm comm, PetscBool strict, const char why[]);
PetscErrorCode MatWarnOfAssembly(Mat mat, const char why[]);

#define FILLED_BY_HAND "the program fills it itself"
