/* The compilers that turn a kernel's text into a binary. */
#pragma once

#include "jit/command.h"
#include "jit/queue.h"

typedef struct {
  char        description[128];            /* its name, version and target */
  const char *extension;                   /* of its source files */
  char        path[PATH_BYTES];            /* of the program or the library */
  char        flags[2][FLAGS_BYTES];       /* the second are a C compiler's for a kernel that has a user's text */
  char        settings[DIGEST_DIGITS + 1]; /* a digest of what is known without the compiler */
  char        identity[DIGEST_DIGITS + 1]; /* and of everything but the kernel's text that decides the binary */
  Builder    *build;        /* of a source that may include the embedded files; NULL if this node lacks the compiler */
  char        absence[512]; /* then why */
} Compiler;

/* Both leave *why empty if they found a compiler, or what one has left in the cache, and else add the cause and the way
 * out. */

/* The system's C compiler, which makes shared libraries for this processor. */
PetscErrorCode CompilerFindC(Compiler *compiler, int *vectorLanes, Text *why);

/* NVRTC, which makes cubins. `architecture` is 90 for sm_90, and `driverVersion` is 12040 for CUDA 12.4. */
PetscErrorCode CompilerFindNVRTC(Compiler *compiler, int architecture, int driverVersion, Text *why);

/* Sets the settings from the embedded files, and from the flags that are ours or the user's. */
void CompilerDigestSettings(Compiler *compiler, const char own[], const char given[]);

/* Then sets the identity, from all flags, the compiler's own file, and what it reports of its version and target. */
void CompilerIdentify(Compiler *compiler, const char report[]);

/* More flags for every text, after all others. They start with a blank. */
void CompilerAddFlags(Compiler *compiler, const char flags[]);

/* From the disk cache, or else by compiling. `name` is for messages and for -ceedgen_dump_source. */
PetscErrorCode CompilerGetBinary(const Compiler *compiler, const char name[], const char source[], Text *binary);

/* Starts on a text that will be asked for, unless the cache has it. If it does not compile, only asking tells. */
PetscErrorCode CompilerAnnounce(const Compiler *compiler, const char source[]);
