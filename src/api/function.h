/* CeedGenFunction. */
#pragma once

#include "api/object.h"
#include "form/term.h"
#include "source/host.h"
#include "source/verify.h"

enum { MAX_FIELD_SIZE = 1 << 16 };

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
  PetscBool derived; /* its text is a printed graph */
  size_t    contextBytes;
  void     *context;
  Text      text; /* from its first use on, when all but the context is fixed */

  const void      *location;          /* the address that was given, which tells the program's copy */
  PetscObjectState verifiedStates[4]; /* 1 + its state, in each dimension */
};

extern const char *const modeNames[];
PetscErrorCode           FunctionRead(CeedGenFunction function, const Backend *backend);
PetscBool                FunctionNeedsGeometry(CeedGenFunction function);
CallData                 FunctionGetCallData(CeedGenFunction function);

/* Not collective. An error if a kernel on the region would differ from the program's copy, or overrun its arguments. */
PetscErrorCode FunctionVerify(CeedGenFunction function, const Region *region);

/* The function as a kernel on the region has it, compiled for the host; without a compiler, the program's own copy if
   that can be no other. */
PetscErrorCode FunctionBuildForHost(CeedGenFunction function, const Region *region, HostBuild *build);
