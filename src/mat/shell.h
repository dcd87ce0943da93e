/* The matrix-free form of MATCEEDGEN, whose value is an OperatorSum. Calls are collective unless they only read. */
#pragma once

#include "mat/settings.h"
#include "mat/sum.h"

/* The MatSetValues() calls since the last assembly. */
typedef struct {
  PetscSegBuffer indices; /* for each call: m, n, m rows, n columns */
  PetscSegBuffer values;  /* for each call: m x n, by rows */
} PendingValues;

typedef struct {
  Shared           shared;
  OperatorSum      sum;
  PendingValues    pending;
  Vec              rowWork, columnWork; /* made on first use */
  Mat              assembled;           /* a copy, once entries have been needed */
  PetscObjectState assembledState;      /* the shell's state when that was filled */
  PetscBool        keepsDiagonal;       /* worth a Vec only where several parts of a solver ask for it */
  Vec              diagonal;            /* a copy, if it is kept */
  PetscObjectState diagonalState;       /* the shell's state when that was computed */
} Shell;

#define SHELL_KEY  "CeedGenShell"
#define FIELDS_KEY "CeedGenFields" /* on a Mat of the C API: the DM of its fields */

/* Gives a new shell its methods. Registration sets it, as PETSc's does a constructor. */
extern PetscErrorCode (*ShellSetMethods)(Mat mat);

/* These give NULL unless the Mat is a shell, and are valid until the Mat changes. */
PetscErrorCode ShellGet(Mat mat, Shell **shell);
PetscErrorCode MatCeedGenGetSum(Mat mat, const OperatorSum **sum);
PetscErrorCode MatCeedGenEditSum(Mat mat, OperatorSum **sum);

/* These make a Mat that asked for ceedgen a shell, and drop what it held. The first takes over *sum. The last ends with
   a final assembly. */
PetscErrorCode MatCeedGenSetSum(Mat mat, OperatorSum *sum);
PetscErrorCode MatCeedGenClear(Mat mat);
PetscErrorCode MatCeedGenSetOperator(Mat mat, Operator op);

/* Call before computing a Mat's next operator. If it has one already, more will follow: see operator/spares.h. */
PetscErrorCode MatCeedGenKeepSpares(Mat mat);

/* A shell for `op` (NULL is zero) with these layouts, and with the back end, strictness and Vec type of `model`. */
PetscErrorCode MatCeedGenCreate(Mat model, PetscLayout rows, PetscLayout columns, Operator op, Mat *mat);

/* Starts to compile what each term of a shell needs for this operation. */
PetscErrorCode MatCeedGenAnnounce(Mat mat, KernelKind kind);

/* Starts to compile its product, and maybe its diagonal, if it is a shell and there are cores to spare for a guess. */
PetscErrorCode MatCeedGenAnnounceProduct(Mat mat, PetscBool diagonalToo);

/* Gives the Mat the DM if it has none. The first call also gives it the DM's Vec type, unless it has one of its own. */
PetscErrorCode MatCeedGenFollowDM(Mat mat, DM dm);

/* Whether any shell has had Vecs on the device, which may then meet the program's host Mats and Vecs. */
PetscBool MatCeedGenHasUsedDeviceVecs(void);

/* MatSetType() that keeps the null spaces, and leaves nothing of the old type behind. */
PetscErrorCode MatChangeType(Mat mat, MatType type);
PetscErrorCode FinalAssembly(Mat mat);
PetscErrorCode PendingValuesClear(PendingValues *pending);
