/* What the files of src/mat share. */
#pragma once

#include "mat/mat.h"
#include <petsc/private/matimpl.h>

typedef struct {
  PetscBool set, value;
} Setting;

/* What a Mat that asked for ceedgen keeps in both of its forms. */
typedef struct {
  Shared         shared;
  CeedGenBackend backend;
  PetscBool      strict;
  PetscBool      check;                                    /* not inherited: only a Jacobian can be compared */
  PetscBool      explained;                                /* the user knows why this AIJ is assembled */
  PetscBool      hasVecType;                               /* it has taken its DM's, so any change is the program's */
  Setting        options[MAT_OPTION_MAX - MAT_OPTION_MIN]; /* MatSetOption() calls, for each AIJ that it becomes */

  /* AIJ's own methods, which a marked AIJ wraps */
  PetscErrorCode (*assemblyend)(Mat, MatAssemblyType);
  PetscErrorCode (*duplicate)(Mat, MatDuplicateOption, Mat *);
  PetscErrorCode (*createsubmatrix)(Mat, IS, IS, MatReuse, Mat *);
  PetscErrorCode (*axpy)(Mat, PetscScalar, Mat, MatStructure);
  PetscErrorCode (*setoption)(Mat, MatOption, PetscBool);
} Mark;

/* The MatSetValues() calls since the last assembly. */
typedef struct {
  PetscSegBuffer indices; /* for each call: m, n, m rows, n columns */
  PetscSegBuffer values;  /* for each call: m x n, by rows */
} Pending;

typedef struct {
  Shared           shared;
  OperatorSum      sum;
  Pending          pending;
  Vec              rowWork, columnWork; /* made on first use */
  Mat              twin;
  PetscObjectState twinState; /* the shell's state when the twin was filled */
} Shell;

static inline Setting *MarkOption(Mark *mark, MatOption option)
{
  return &mark->options[option - MAT_OPTION_MIN];
}

static inline PetscBool IsDeviceAIJ(Mat mat)
{
  return IsDeviceMatType(((PetscObject)mat)->type_name);
}

/* Unwraps a list in parentheses, in the tables of methods. */
#define LIST(...) __VA_ARGS__

#define FILLED_BY_HAND "the program fills it itself"

/* mark.c. MarkGet() adds a mark if there is none. MarkReport() prints the line that mat.h describes. */
PetscErrorCode MarkGet(Mat mat, Mark **mark);
PetscErrorCode MarkInherit(Mat from, Mat to);
PetscErrorCode MarkReport(Mat mat, const char why[]);
PetscErrorCode MarkSetOption(Mat mat, MatOption option, PetscBool value);
PetscErrorCode MarkReplayOptions(Mat mat, Mat aij);

/* aij.c */
PetscErrorCode MarkDuplicate(Mat from, Mat to);
PetscErrorCode ChangeType(Mat mat, MatType type);
PetscErrorCode ShellBecomeAssembled(Mat mat, MatType type);

/* shell.c. *shell is NULL if the Mat is none. */
PetscErrorCode ShellGet(Mat mat, Shell **shell);
PetscErrorCode FinalAssembly(Mat mat);

/* sum.c. OperatorSumCombineTerms() adds each term from `first` on into an earlier one, where they differ only in their
   coefficients. */
PetscErrorCode OperatorSumCombineTerms(OperatorSum *sum, PetscInt first);
PetscErrorCode OperatorSumRemoveTerm(OperatorSum *sum, PetscInt t);
PetscErrorCode OperatorSumClear(OperatorSum *sum);
PetscErrorCode OperatorSumAddDiagonal(OperatorSum *sum, PetscScalar a, Vec diagonal);
PetscErrorCode OperatorSumAddEntries(OperatorSum *sum, PetscScalar a, Mat aij);
PetscErrorCode OperatorSumScale(OperatorSum *sum, PetscScalar a);
PetscErrorCode OperatorSumDiagonalScale(OperatorSum *sum, Vec left, Vec right);
PetscErrorCode OperatorSumTranspose(OperatorSum *sum);

/* assemble.c. ShellGetAIJType() gives the AIJ that the program would have had, so that PETSc behaves as it did; with
   `followVecs`, for an assembly that was asked for, the device's wherever the Vecs are there. CreateAIJ() gives an
   unfilled Mat with the layouts and DM of `model`. GraphGetDM() gives NULL if no DM describes the Mat's pattern. */
PetscErrorCode ShellGetAIJType(Mat mat, PetscBool followVecs, MatType *type);
PetscErrorCode CreateAIJ(Mat model, MatType type, Mat *aij);
PetscErrorCode GraphGetDM(Mat mat, DM *dm);
PetscErrorCode ComparePatterns(Mat a, Mat b, PetscBool subset, PetscBool *fits); /* a's is b's, or a subset of it */

/* device.c. The first takes Vecs of any kind. The others do nothing to an AIJ on the host. */
PetscErrorCode AIJDiagonalScale(Mat aij, Vec left, Vec right);
PetscErrorCode DeviceAIJCopyToHost(Mat aij);
PetscErrorCode DeviceAIJGuard(Mat aij);

/* modify.c */
PetscErrorCode MatAXPY_CeedGen(Mat y, PetscScalar a, Mat x, MatStructure structure);

/* values.c */
PetscErrorCode PendingClear(Pending *pending);

/* factor.c */
PetscErrorCode ShellRegisterFactors(void);

/* Each file gives a new shell its methods. Functions are composed if `present`, and removed if not. */
void           ShellSetMultiplyOps(MatOps ops);
void           ShellSetModifyOps(MatOps ops);
void           ShellSetCopyOps(MatOps ops);
void           ShellSetDiagonalOps(MatOps ops);
void           ShellSetSubMatrixOps(MatOps ops);
void           ShellSetValuesOps(MatOps ops);
void           ShellSetTwinOps(MatOps ops);
void           ShellSetFactorOps(MatOps ops);
void           ShellSetAIJOps(MatOps ops);
PetscErrorCode ShellComposeTwin(Mat mat, PetscBool present);
PetscErrorCode ShellComposeProducts(Mat mat, PetscBool present);
PetscErrorCode ShellComposePreallocation(Mat mat, PetscBool present);
