/* The compilers that turn a kernel's text into a binary. */
#pragma once

#include "jit/command.h"
#include "sys/digest.h"

typedef struct Compiler Compiler;
struct Compiler {
  char        description[128];      /* its name, version and target */
  const char *extension;             /* of its source files */
  char        path[PATH_BYTES];      /* of the program or the library */
  char        flags[2][FLAGS_BYTES]; /* the second are a C compiler's for a kernel that has a user's text */
  Digest      identity;              /* of everything but the kernel's text that decides the binary */

  /* Whether it made a binary. `source` may include the embedded files. */
  bool (*build)(const Compiler *compiler, const char source[], Text *binary, Text *log);
};

/* Both leave *why empty if they found a compiler, and else add the cause and the way out. */

/* The system's C compiler, which makes shared libraries for this processor. */
PetscErrorCode CompilerFindC(Compiler *compiler, int *vectorLanes, Text *why);

/* NVRTC, which makes cubins. `architecture` is 90 for sm_90, and `driverVersion` is 12040 for CUDA 12.4. */
PetscErrorCode CompilerFindNVRTC(Compiler *compiler, int architecture, int driverVersion, Text *why);

/* Sets the identity from the flags, the embedded files, the compiler's own file, and what it reports of its version
   and target. */
void CompilerIdentify(Compiler *compiler, const char report[]);

/* More flags for every text, after all others. They start with a blank. */
void CompilerAddFlags(Compiler *compiler, const char flags[]);

/* From the disk cache, or else by compiling. `name` is for messages and for -ceedgen_dump_source. */
PetscErrorCode CompilerGetBinary(const Compiler *compiler, const char name[], const char source[], Text *binary);
