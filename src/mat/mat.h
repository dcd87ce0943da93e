/* MATCEEDGEN, as the layers above see it. Such a Mat is at any time one of two things: a shell, whose value is a
   OperatorSum, or a real AIJ with a mark that says it asked for ceedgen. It changes between them in place. Calls are
   collective unless they only read. */
#pragma once

#include "ceedgen.h"
#include "operator/operator.h"

/* diag(left) (scale op) diag(right), or the same with op^T. A NULL Vec is the identity. The Vecs never change. */
typedef struct {
  Operator      op;
  PetscBool     transposed;
  PetscScalar   scale;
  Vec           left, right;
  PetscObjectId cutFor; /* the submatrix for whose index sets op was made, or 0 */
} ScaledOperator;

/* The terms + diag(diagonal) + extra. Each part may be missing. Start from {0}. */
typedef struct {
  PetscInt        numTerms;
  ScaledOperator *terms;
  Vec             diagonal; /* never changes; only where rows and columns have one layout */
  Mat             extra;    /* an AIJ that this OperatorSum alone holds */
} OperatorSum;

/* OperatorSumAdd() takes a snapshot of x. MatCeedGenSetSum() makes a Mat that asked for ceedgen a shell, takes over
   *sum, and drops any pending values. */
PetscErrorCode OperatorSumAppend(OperatorSum *sum, const ScaledOperator *term);
PetscErrorCode OperatorSumAdd(OperatorSum *sum, PetscScalar a, const OperatorSum *x);
PetscErrorCode MatCeedGenSetSum(Mat mat, OperatorSum *sum);

/* A Mat of the C API has the DM of its fields composed under this name. */
#define FIELDS_KEY "CeedGenFields"

extern const char *const backendNames[]; /* of CeedGenBackend, for the options database */

PetscErrorCode MatCeedGenRegister(void);

/* True for a shell and for a marked AIJ. */
PetscErrorCode MatAskedForCeedGen(Mat mat, PetscBool *asked);

/* Marks an AIJ at any stage of its life, and changes nothing else about it. */
PetscErrorCode MatCeedGenAdoptAIJ(Mat mat);

/* *sum is NULL unless the Mat is a shell. It is valid until the Mat changes. */
PetscErrorCode MatCeedGenGetSum(Mat mat, const OperatorSum **sum);

/* A shell for `op` (NULL is zero) with these layouts, and with the back end, strictness and Vec type of `model`. */
PetscErrorCode MatCeedGenCreate(Mat model, PetscLayout rows, PetscLayout columns, Operator op, Mat *mat);

/* Makes a Mat that asked for ceedgen a shell for zero, and releases what it held. */
PetscErrorCode MatCeedGenClear(Mat mat);

/* Makes a Mat that asked for ceedgen a shell for `op`, and ends with a final assembly. */
PetscErrorCode MatCeedGenSetOperator(Mat mat, Operator op);

/* Gives the Mat the DM if it has none. The first call also gives it the DM's Vec type, unless it has one of its own. */
PetscErrorCode MatCeedGenFollowDM(Mat mat, DM dm);

/* Whether any shell has had Vecs on the device, which may then meet the program's host Mats and Vecs. */
PetscBool MatCeedGenHasUsedDeviceVecs(void);

/* Replaces the values of an AIJ by the OperatorSum's, and its pattern if it has to. */
PetscErrorCode OperatorSumAssemble(const OperatorSum *sum, Mat aij);

/* Below, `why` ends the sentence "assembled a matrix because ...", which is printed once, or is an error if the Mat is
   strict. NULL means that the user asked for the assembly, and nothing is said. */

PetscErrorCode ReportAssembly(MPI_Comm comm, PetscBool strict, const char why[]);

/* Borrows the assembled twin of a shell, brought up to date. Any other Mat is its own twin. */
PetscErrorCode MatCeedGenGetAssembledCopy(Mat mat, const char why[], Mat *twin);

/* The same, silently. With `followVecs` it is on the device if the shell's Vecs are, whatever the DM's type. */
PetscErrorCode MatCeedGenAskForAssembledCopy(Mat mat, PetscBool followVecs, Mat *twin);

/* Makes a Mat that asked for ceedgen a marked AIJ of the same value. If it has no terms, it gets its DM's graph. */
PetscErrorCode MatCeedGenBecomeAIJ(Mat mat, const char why[]);

/* The same, and takes the mark away, so that no Jacobian makes it a shell again. */
PetscErrorCode MatCeedGenStayAIJ(Mat mat, const char why[]);

/* The inverses of the point blocks, which never leave the back end; shared. *result is NULL unless the Mat is a shell
   whose blocks are its nodes, and all of them are regular. */
typedef struct _n_InverseBlocks *InverseBlocks;
PetscErrorCode                   MatCeedGenInvertBlocks(Mat mat, InverseBlocks *result);
PetscErrorCode                   InverseBlocksApply(InverseBlocks inverse, PetscBool transpose, Vec x, Vec y);
#define INVERSE_KEY "CeedGenInverseBlocks" /* on a PCPBJACOBI that has them */

/* Blocks of one row, with these inverses. *result is NULL unless the Mat is a shell whose kernels reach its Vecs. */
PetscErrorCode MatCeedGenWrapInverse(Mat mat, Vec inverses, InverseBlocks *result);

/* One pass that makes a correction, gain B r + decay d. */
typedef struct {
  Vec       r, d, x, copy; /* the last gets r; it and x may be NULL */
  PetscReal gain, decay;
  PetscBool hasD, keep;    /* d is read; it gets the correction */
  PetscBool hasX, addsOld; /* x gets the correction, plus what it had, plus the old d */
} Relaxation;

PetscErrorCode InverseBlocksRelax(InverseBlocks inverse, const Relaxation *step);

/* y += a A x, for a shell. */
PetscErrorCode MatCeedGenMultAdd(Mat mat, PetscScalar a, Vec x, Vec y);
