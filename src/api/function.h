/* CeedGenFunction, as the operators see it. */
#pragma once

#include "ceedgen.h"
#include "operator/operator.h"
#include "source/verify.h"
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

  const void      *location;          /* the address that was given, which tells the program's copy */
  PetscObjectState verifiedStates[4]; /* 1 + its state, in each dimension */
};

extern const char *const modeNames[];
PetscErrorCode           FunctionRead(CeedGenFunction function, const Backend *backend);
PetscBool                FunctionNeedsGeometry(CeedGenFunction function);

/* Not collective. An error if a kernel on the domain would differ from the program's copy, or overrun its arguments. */
PetscErrorCode FunctionVerify(CeedGenFunction function, CeedGenDomain domain);

/* context.c. The first is collective, and verifies the functions that are in use and have new contexts. The second
   brings a term's copy of the context up to date, that for Mats or that for applications, and verifies a function at
   its first use. */
PetscErrorCode VerifyNewContexts(CeedGenOperator op);
PetscErrorCode UpdateContext(CeedGenOperator term, PetscBool forMatrix);
