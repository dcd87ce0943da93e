/* CeedGenFunction, as the operators see it. */
#pragma once

#include "ceedgen.h"
#include "operator/operatorimpl.h"
#include <petsc/private/petscimpl.h>

typedef struct {
  char *name;
  int   size, mode;
} Argument;

struct _p_CeedGenFunction {
  PETSCHEADER(int); /* its state is the context's */
  char     *file, *string, *name, **folders, **defines;
  int       numFolders, numDefines, counts[2];
  Argument  arguments[2][MAX_OPERANDS];
  PetscBool physical;
  size_t    contextBytes;
  void     *context;
  Text      text; /* from its first use on, when all but the context is fixed */
};

extern const char *const modeNames[];
PetscErrorCode           FunctionRead(CeedGenFunction function, const Backend *backend);
PetscBool                FunctionNeedsGeometry(CeedGenFunction function);

/* context.c. Not collective. Brings the term's copy of the context up to date, that for Mats or that for applications.
 */
PetscErrorCode UpdateContext(CeedGenOperator term, PetscBool forMatrix);
