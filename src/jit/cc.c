/* The system's C compiler. */
#include "interface/arguments.h"
#include "jit/absent.h"
#include "jit/processor.h"
#include <errno.h>

static const char flags[] = "-std=gnu11 -O2 -ffp-contract=fast -fno-math-errno -fopenmp-simd -fPIC "
                            "-Werror=implicit-function-declaration";

/* Kernels come unrolled and vectorised. They run as fast without the rest of GCC's -O2, which takes it two to five
   times as long. The first -f option fuses multiplications and additions. */
static const char gccFlags[] =
    "-O1 -fexpensive-optimizations -fstrict-aliasing -fno-ivopts -fno-tree-bit-ccp -fno-thread-jumps";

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
static void StripFolder(Text *log, const char folder[])
{
  const size_t length = strlen(folder);

  log->length = 0;
  for (const char *next = log->data; next && (log->data[log->length] = *next);)
    if (!strncmp(next, folder, length) && next[length] == '/') next += length + 1;
    else log->length++, next++;
}

/* Returns an errno value for trouble with the files, or -1 if the compiler failed. */
static int BuildIn(const char folder[], const Compiler *compiler, const char source[], Text *binary, Text *log)
{
  char              input[PATH_BYTES], output[PATH_BYTES];
  const char *const words[] = {"-shared", "-iquote", folder, input, "-lm", "-o", output, NULL};
  int               error;

  if (JoinPath(input, folder, "kernel.c") || JoinPath(output, folder, "kernel.so")) return ENAMETOOLONG;
  if ((error = WriteFile(folder, "kernel.c", source, strlen(source)))) return error;
  if ((error = WriteSourceFiles(folder, embeddedFiles))) return error;
  if (!RunProgram(compiler->path, compiler->flags[strstr(source, USER_TEXT) != NULL], words, folder, log)) return -1;
  return ReadFile(folder, "kernel.so", binary);
}

static bool Build(const void *compiler, const char source[], Text *binary, Text *log)
{
  char folder[PATH_BYTES];
  int  error = MakeTemporaryFolder(folder);

  if (!error) {
    error = BuildIn(folder, compiler, source, binary, log);
    RemoveFolder(folder);
    RemoveAbandonedFolders(folder);
    StripFolder(log, folder);
  }
  if (error > 0)
    (void)TextAdd(log, "Temporary files: %s; set TMPDIR to a writable folder with room\n", strerror(error));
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
static bool GetMacros(Compiler *compiler, Text *macros)
{
  static const char *const probe[] = {"-dM", "-E", "-include", "math.h", "-x", "c", "/dev/null", NULL};
  const char              *given   = GetVariable("CEEDGEN_CFLAGS") ?: "";

  const size_t count = PETSC_STATIC_ARRAY_LENGTH(targetFlags);

  for (size_t t = strstr(given, "-march=") || strstr(given, "-mcpu=") ? count - 1 : 0; t < count; t++) {
    snprintf(compiler->flags[0], FLAGS_BYTES, "%s %s %s", flags, targetFlags[t], given);
    (void)TextDestroy(macros);
    if (!RunProgram(compiler->path, compiler->flags[0], probe, NULL, macros) || !GetMacro(macros->data, "__GNUC__"))
      continue;
    const bool gcc  = !GetMacro(macros->data, "__clang__");
    const bool wide = GetMacro(macros->data, "__AVX512F__") &&
                      (GetMacro(macros->data, "__GNUC__") >= 8 || GetMacro(macros->data, "__clang_major__") >= 7);

    snprintf(compiler->flags[0], FLAGS_BYTES, "%s %s %s %s", flags, targetFlags[t], gcc ? gccFlags : "", given);
    snprintf(compiler->flags[1], FLAGS_BYTES, "%s %s %s %s %s %s", flags, targetFlags[t], loopFlags,
             wide ? wideFlag : "", gcc ? gccLoopFlags : "", given);
    return true;
  }
  return false;
}

static PetscErrorCode Describe(Compiler *compiler, const char macros[], int *vectorLanes)
{
  const char *definition  = strstr(macros, "#define __VERSION__ ");
  char        version[64] = "";
  Text        needs       = {0};

  PetscFunctionBegin;
  *vectorLanes = GetMacro(macros, "__AVX512F__") ? 8 : GetMacro(macros, "__AVX__") ? 4 : 2;
  if (definition) (void)sscanf(definition, "#define __VERSION__ \"%63[^\"]", version);
  PetscCall(PetscSNPrintf(compiler->description, sizeof compiler->description, "%s %s, %d-bit vectors",
                          strrchr(compiler->path, '/') + 1, version, 64 * *vectorLanes));
  CompilerIdentify(compiler, macros);
  PetscCall(ListNeededFeatures(macros, &needs));
  const PetscErrorCode noted = CompilerLeaveNote(compiler, *vectorLanes, needs.data ? needs.data : "");

  PetscCall(TextDestroy(&needs));
  PetscCall(noted);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckProcessor(const CompilerNote *note, int unused, char why[], size_t size)
{
  char missing[64];

  PetscFunctionBegin;
  (void)unused;
  PetscCall(FindMissingFeature(note->needs, missing, sizeof missing));
  *why = 0;
  if (*missing)
    PetscCall(PetscSNPrintf(why, size, "need %s, which this processor lacks, so name it with -march in CEEDGEN_CFLAGS",
                            missing));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompilerFindC(Compiler *compiler, int *vectorLanes, Text *why)
{
  const char *const chosen[] = {GetVariable("CEEDGEN_CC"), NULL}, *const usual[] = {"cc", "gcc", "clang", NULL};
  bool works = false;

  PetscFunctionBegin;
  *compiler = (Compiler){.extension = "c", .build = Build};
  PetscCall(CacheFind(&(KernelCache){0})); /* for its errors, before there is anything to release */
  CompilerDigestSettings(compiler, flags, GetVariable("CEEDGEN_CFLAGS") ?: "");
  PetscCall(TextAdd(why, "no working C compiler ("));
  for (const char *const *name = chosen[0] ? chosen : usual; *name && !works; name++) {
    const bool found  = FindProgram(*name, compiler->path);
    Text       macros = {0};

    if ((works = found && GetMacros(compiler, &macros))) PetscCall(Describe(compiler, macros.data, vectorLanes));
    const char *failure = !found ? "not found" : macros.length ? macros.data : "does not act like gcc or clang";

    PetscCall(
        TextAdd(why, "%s: %.*s%s", *name, (int)PetscMin(strcspn(failure, "\n"), 200), failure, name[1] ? "; " : ""));
    PetscCall(TextDestroy(&macros));
  }
  PetscCall(works ? TextDestroy(why) : TextAdd(why, "); install gcc or clang, or set CEEDGEN_CC to one"));
  if (!works) PetscCall(CompilerFindAbsent(compiler, CheckProcessor, 0, vectorLanes, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}
