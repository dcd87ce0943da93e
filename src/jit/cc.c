/* The system's C compiler. */
#include "interface/arguments.h"
#include "jit/compiler.h"
#include <errno.h>

static const char flags[] = "-std=gnu11 -O2 -ffp-contract=fast -fno-math-errno -fopenmp-simd -fPIC "
                            "-Werror=implicit-function-declaration";

/* Kernels come unrolled and vectorised. They run as fast without the rest of GCC's -O2, which takes it two to five
   times as long. The first -f option fuses multiplications and additions. */
static const char gccFlags[] = "-O1 -fexpensive-optimizations -fstrict-aliasing -fno-ivopts";

/* A user's function is plain loops, which only -O3 unrolls and then vectorises. */
static const char loopFlags[] = "-O3";

/* Before GCC 8 and clang 7 there is no such flag, and the widest vectors are taken anyway. */
static const char wideFlag[] = "-mprefer-vector-width=512";

/* GCC would turn a loop that copies into a call, around which all vector registers go to memory. */
static const char gccLoopFlags[] = "-fno-tree-loop-distribute-patterns";

/* In order of preference. Only on x86 does -march choose both the instructions and the tuning. */
static const char *const targetFlags[] = {
#if !defined(__x86_64__) && !defined(__i386__)
    "-mcpu=native",
#endif
    "-march=native", ""};

/* Leaves the names that the kernel's text uses, in place of paths that are about to vanish. */
static void StripFolder(Bytes *log, const char folder[])
{
  const size_t length = strlen(folder);
  size_t       kept   = 0;

  if (!log->data) return;
  for (size_t next = 0; next < log->size;) {
    if (!strncmp(log->data + next, folder, length) && log->data[next + length] == '/') next += length + 1;
    else log->data[kept++] = log->data[next++];
  }
  log->data[log->size = kept] = 0;
}

/* Returns an errno value for trouble with the files, or -1 if the compiler failed. */
static int BuildIn(const char folder[], Command command, const char source[], Bytes *binary, Bytes *log)
{
  char input[PATH_BYTES], output[PATH_BYTES];
  int  error;

  if (JoinPath(input, folder, "kernel.c") || JoinPath(output, folder, "kernel.so")) return ENAMETOOLONG;
  if ((error = WriteFile(folder, "kernel.c", source, strlen(source)))) return error;
  if ((error = WriteSourceFiles(folder, embeddedFiles))) return error;
  CommandAddWords(&command, "-shared -iquote");
  CommandAdd(&command, folder);
  CommandAdd(&command, input);
  CommandAddWords(&command, "-lm -o");
  CommandAdd(&command, output);
  return CommandRun(&command, folder, log) ? ReadFile(folder, "kernel.so", binary) : -1;
}

static bool Build(const Compiler *compiler, const char source[], Bytes *binary, Bytes *log)
{
  char folder[PATH_BYTES], line[256];
  int  error = MakeTemporaryFolder(folder);

  if (!error) {
    error = BuildIn(folder, strstr(source, USER_TEXT) ? compiler->forLoops : compiler->command, source, binary, log);
    RemoveFolder(folder);
    RemoveAbandonedFolders(folder);
    StripFolder(log, folder);
  }
  if (error > 0) {
    snprintf(line, sizeof line, "Temporary files: %s; set TMPDIR to a writable folder with room\n", strerror(error));
    (void)BytesAdd(log, line, strlen(line));
  }
  return !error;
}

/* The value of a predefined macro, or 0. */
static long GetMacro(const char macros[], const char name[])
{
  char        start[64];
  const int   length     = snprintf(start, sizeof start, "#define %s ", name);
  const char *definition = strstr(macros, start);

  return definition ? strtol(definition + length, NULL, 10) : 0;
}

/* The predefined macros name the compiler's version, the C library's, and all that "native" stands for here. */
static bool GetMacros(Compiler *compiler, const char path[], Bytes *macros)
{
  for (size_t t = 0; t < PETSC_STATIC_ARRAY_LENGTH(targetFlags); t++) {
    Command probe = {0};

    CommandAdd(&probe, path);
    CommandAddWords(&probe, flags);
    CommandAddWords(&probe, targetFlags[t]);
    compiler->command = probe;
    CommandAddWords(&probe, GetVariable("CEEDGEN_CFLAGS"));
    CommandAddWords(&probe, "-dM -E -include math.h -x c /dev/null");
    BytesDestroy(macros);
    if (!CommandRun(&probe, NULL, macros) || !GetMacro(macros->data, "__GNUC__")) continue;
    compiler->forLoops = compiler->command;
    CommandAddWords(&compiler->forLoops, loopFlags);
    if (GetMacro(macros->data, "__AVX512F__") &&
        (GetMacro(macros->data, "__GNUC__") >= 8 || GetMacro(macros->data, "__clang_major__") >= 7))
      CommandAdd(&compiler->forLoops, wideFlag);
    if (!GetMacro(macros->data, "__clang__")) {
      CommandAddWords(&compiler->command, gccFlags);
      CommandAddWords(&compiler->forLoops, gccLoopFlags);
    }
    CommandAddWords(&compiler->forLoops, GetVariable("CEEDGEN_CFLAGS"));
    CommandAddWords(&compiler->command, GetVariable("CEEDGEN_CFLAGS"));
    return true;
  }
  return false;
}

static PetscErrorCode Describe(Compiler *compiler, const char path[], const char macros[], int *vectorLanes)
{
  const char *definition = strstr(macros, "#define __VERSION__ "), *slash = strrchr(path, '/');
  char        version[64] = "";

  PetscFunctionBegin;
  *vectorLanes = GetMacro(macros, "__AVX512F__") ? 8 : GetMacro(macros, "__AVX__") ? 4 : 2;
  if (definition) (void)sscanf(definition, "#define __VERSION__ \"%63[^\"]", version);
  PetscCall(PetscSNPrintf(compiler->description, sizeof compiler->description, "%s %s, %d-bit vectors",
                          slash ? slash + 1 : path, version, 64 * *vectorLanes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompilerFindC(Compiler *compiler, int *vectorLanes, Text *why)
{
  const char *const chosen[] = {GetVariable("CEEDGEN_CC"), NULL}, *const usual[] = {"cc", "gcc", "clang", NULL};
  Bytes macros = {0};
  char  path[PATH_BYTES];

  PetscFunctionBegin;
  *compiler = (Compiler){.extension = "c", .build = Build};
  PetscCall(TextAdd(why, "no working C compiler ("));
  for (const char *const *name = chosen[0] ? chosen : usual; *name; name++) {
    const char *failure = "not found";

    if (FindProgram(*name, path)) {
      if (GetMacros(compiler, path, &macros)) {
        CompilerIdentify(compiler, path, macros.data);
        PetscCall(Describe(compiler, path, macros.data, vectorLanes));
        BytesDestroy(&macros);
        PetscCall(TextDestroy(why));
        PetscFunctionReturn(PETSC_SUCCESS);
      }
      failure = macros.size ? macros.data : "does not act like gcc or clang";
    }
    PetscCall(
        TextAdd(why, "%s: %.*s%s", *name, (int)PetscMin(strcspn(failure, "\n"), 200), failure, name[1] ? "; " : ""));
    BytesDestroy(&macros);
  }
  PetscCall(TextAdd(why, "); install gcc or clang, or set CEEDGEN_CC to one"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
