/* The compilers that turn a kernel's text into a binary. */
#pragma once

#include "jit/command.h"
#include "sys/digest.h"
#include "sys/text.h"

typedef struct Compiler Compiler;
struct Compiler {
  char        description[128]; /* its name, version and target */
  const char *extension;        /* of its source files */
  Command     command;          /* the program, if it is one, and the flags */
  Command     forLoops;         /* of a C compiler: the same for a kernel that has a user's text */
  Digest      identity;         /* of everything but the kernel's text that decides the binary */

  /* Whether it made a binary. `source` may include the embedded files. */
  bool (*build)(const Compiler *compiler, const char source[], Bytes *binary, Bytes *log);
};

/* Both leave *why empty if they found a compiler, and else add the cause and the way out. */

/* The system's C compiler, which makes shared libraries for this processor. */
PetscErrorCode CompilerFindC(Compiler *compiler, int *vectorLanes, Text *why);

/* NVRTC, which makes cubins. `architecture` is 90 for sm_90, and `driverVersion` is 12040 for CUDA 12.4. */
PetscErrorCode CompilerFindNVRTC(Compiler *compiler, int architecture, int driverVersion, Text *why);

/* Sets the identity from the command, the embedded files, the compiler's own file, and what it reports of its version
   and target. */
void CompilerIdentify(Compiler *compiler, const char path[], const char report[]);

/* More flags for every text, after all others. */
void CompilerAddFlags(Compiler *compiler, const char flags[]);

/* From the disk cache, or else by compiling. `name` is for messages and for -ceedgen_dump_source. */
PetscErrorCode CompilerGetBinary(const Compiler *compiler, const char name[], const char source[], Bytes *binary);
