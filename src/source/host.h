/* A function's text, compiled alone for the host. */
#pragma once

#include "jit/library.h"
#include "source/source.h"
#include "source/trials.h"

typedef struct {
  Library           library;
  CompiledFunction *function;     /* NULL if the text does not compile as C, or there is no C compiler */
  char              variable[64]; /* the name of one at file scope that the function uses and that is not const */
} HostBuild;

/* `text` comes from SourceExpand(). The build's function returns the value of `expression`, which may use its four
   arguments, or with NULL that of the user's function. A mistake in the text raises no error. LibraryUnload() ends it.
 */
PetscErrorCode HostBuildCreate(const Source *source, const char text[], int dim, const char expression[],
                               HostBuild *build);

/* The same with only those of the source's defines whose bits are set. If it has any, the files are read again. */
enum { MAX_VARIED_DEFINES = 4 };
PetscErrorCode HostBuildVariant(const Source *source, const char text[], int dim, unsigned chosen,
                                const char expression[], HostBuild *build);
