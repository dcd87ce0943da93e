#include "source/verify.h"
#include "source/host.h"
#include "source/layout.h"
#include "source/lexer.h"
#include "sys/digest.h"
#include <ctype.h>
#include <dlfcn.h>
#include <sys/stat.h>

enum { MAX_RUNS = 16 };

/* The runs that a text has passed, with any context. */
typedef struct {
  uint64_t key;
  int      runs;
  size_t   shortest;
} History;

/* The macros that a text tests, and that the program may have set otherwise than the kernel. */
typedef struct {
  char names[256];
  bool testsKernel; /* it asks whether it is in a kernel, and so means to differ */
} Switches;

static bool StartsWith(Token name, const char start[])
{
  return !strncmp(name.start, start, strlen(start));
}

static bool IsGuard(Token name, const char nextLine[])
{
  const Token defined = TokenNext(LineDirective(nextLine));

  return (name.length > 2 && !strncmp(name.start + name.length - 2, "_H", 2)) ||
         (TokenIs(LineDirective(nextLine), "define") && !TokenCompare(&name, &defined) &&
          TokenEndsLine(TokenNext(defined)));
}

static bool IsGiven(const Source *source, Token name)
{
  for (int d = 0; d < source->numDefines; d++) {
    const Token given = TokenAt(source->defines[d]);

    if (!TokenCompare(&name, &given)) return true;
  }
  return false;
}

static void FindSwitches(const Source *source, const char text[], Switches *switches)
{
  *switches = (Switches){0};
  for (const char *line = text; *line; line = LineNext(line)) {
    if (!StartsWith(LineDirective(line), "if") && !StartsWith(LineDirective(line), "elif")) continue;
    for (Token name = TokenNext(LineDirective(line)); !TokenEndsLine(name); name = TokenNext(name)) {
      const size_t used = strlen(switches->names);

      if (TokenIs(name, "CEEDGEN_Q") || TokenIs(name, "CEED_RUNNING_JIT_PASS")) switches->testsKernel = true;
      if (!TokenIsName(name) || TokenIs(name, "defined") || StartsWith(name, "_") || StartsWith(name, "CEED") ||
          StartsWith(name, "PETSC_") || StartsWith(name, "M_") || StartsWith(name, "once_"))
        continue;
      if (!IsGuard(name, LineNext(line)) && !IsGiven(source, name))
        snprintf(switches->names + used, sizeof switches->names - used, "%s%.*s", used ? ", " : "", (int)name.length,
                 name.start);
    }
  }
}

static void AddInteger(CallData *data, int value)
{
  for (int k = 0; k < data->numIntegers; k++)
    if (data->integers[k] == value) return;
  if (data->numIntegers < MAX_TRIAL_INTEGERS) data->integers[data->numIntegers++] = value;
}

/* The small ones, which an enum has, and those that the text spells out. */
static void FindIntegers(const char text[], CallData *data)
{
  for (int value = -1; value <= 8; value++) AddInteger(data, value);
  for (const char *line = text; *line; line = LineNext(line)) {
    if (TokenIs(LineDirective(line), "line")) continue;
    for (Token t = TokenAt(line); !TokenEndsLine(t); t = TokenNext(t))
      if (isdigit((unsigned char)*t.start)) AddInteger(data, (int)strtol(t.start, NULL, 0));
  }
}

/* Whether one of the text's files is newer than the program, or than the shared library that holds its copy. */
static bool MayBeEdited(const char text[], ProgramCopy copy)
{
  struct stat program, file;
  Dl_info     holder;
  char        path[PATH_BYTES];

  if ((!dladdr((void *)copy.function, &holder) || stat(holder.dli_fname, &program)) && stat("/proc/self/exe", &program))
    return false;
  for (const char *line = text; *line; line = LineNext(line)) {
    if (!TokenIs(LineDirective(line), "line")) continue;
    const Token name = TokenNext(TokenNext(LineDirective(line)));

    snprintf(path, sizeof path, "%.*s", PetscMax((int)name.length - 2, 0), name.start + 1);
    if (!stat(path, &file) && file.st_mtime >= program.st_mtime) return true;
  }
  return false;
}

/* The program may have any of the defines too, so each choice of them is tried until one agrees with its copy. The
   first trials also watch the bounds of the kernel's own function. */
static PetscErrorCode Run(const Source *source, const char text[], const CallData *data, CompiledFunction *function,
                          ProgramCopy copy, Findings *findings)
{
  PetscFunctionBegin;
  for (unsigned chosen = 0; !chosen || (findings->differs && chosen < 1U << source->numDefines); chosen++) {
    HostBuild variant = {0};

    if (copy.function) PetscCall(HostBuildVariant(source, text, copy.dim, chosen, NULL, &variant));
    const bool ran =
        RunTrials(data, chosen ? NULL : function, (CompiledFunction *[]){variant.function, copy.function}, findings);

    LibraryUnload(&variant.library);
    if (!ran)
      PetscCall(
          WarnOnce(PETSC_COMM_SELF, "the function %s is not checked, as no process could be started", source->name));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(const Source *source, const CallData *data, const Switches *switches, const Findings *f)
{
  PetscFunctionBegin;
  PetscCheck(!f->pastContext, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The function %s reads byte %zu of its context, which has %zu bytes; give CeedGenFunctionSetContext() all "
             "the data, with their size and not a pointer's",
             source->name, f->byte, data->contextBytes);
  PetscCheck(!f->pastField, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The function %s %s past the end of the field \"%s\", which has size %d; declare the size that it uses",
             source->name, f->side ? "writes" : "reads", data->names[f->side][f->field],
             data->sizes[f->side][f->field]);
  PetscCheck(
      !f->differs, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
      "The function %s in %s is not the one in the program: for the same input, entry %d of \"%s\" is %.15g from the "
      "file and "
      "%.15g in the program. If the file or what it includes has been edited, rebuild the program. A kernel sees "
      "none of the program's macros, pragmas and compiler flags, so give a macro to CeedGenFunctionAddDefine(), "
      "and put a #pragma pack in the file%s%s",
      source->name, source->file, f->entry, data->names[1][f->output], f->values[0], f->values[1],
      switches->names[0] ? ". The file tests " : "", switches->names);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A define may differ from the program's macro on purpose, so a text with defines is compared only if something else
   could explain a difference; and only at first, as that reads the files again. */
static bool IsComparable(const Source *source, const char text[], ProgramCopy copy, const Switches *switches,
                         bool first)
{
  if (!copy.function || switches->testsKernel) return false;
  if (!source->numDefines) return true;
  return first && source->numDefines <= MAX_VARIED_DEFINES && (switches->names[0] || MayBeEdited(text, copy));
}

static PetscErrorCode Verify(const Source *source, const char text[], int dim, CallData *data, ProgramCopy copy,
                             bool first)
{
  HostBuild      build;
  Switches       switches;
  Findings       findings = {0};
  PetscErrorCode status   = PETSC_SUCCESS;

  PetscFunctionBegin;
  if (copy.function && data->contextBytes && (source->numDefines ? first : dim != copy.dim))
    PetscCall(LayoutCheck(source, text, dim, copy.dim, data->contextBytes));
  FindSwitches(source, text, &switches);
  FindIntegers(text, data);
  if (!IsComparable(source, text, copy, &switches, first)) copy.function = NULL;
  PetscCall(HostBuildCreate(source, text, dim, NULL, &build));
  const bool variable = source->file && build.variable[0]; /* a program cannot set that of a string */

  if (build.function && !variable) status = Run(source, text, data, build.function, copy, &findings);
  LibraryUnload(&build.library);
  PetscCall(status);
  PetscCheck(!variable, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The function %s uses the variable %s of %s. A kernel has its own copy of it, and would not see what the "
             "program stores there; declare it const (an array of pointers *const), or pass its value with "
             "CeedGenFunctionSetContext()",
             source->name, build.variable, source->file);
  PetscCall(Report(source, data, &switches, &findings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static uint64_t KeyOf(Digest digest)
{
  char digits[DIGEST_DIGITS + 1];

  DigestFinish(digest, digits);
  return strtoull(digits + DIGEST_DIGITS - 16, NULL, 16);
}

/* Its ordinary doubles, such as a time, are left out: its counts, flags and zeros choose what the function does. */
static void DigestContext(Digest *digest, const CallData *data)
{
  DigestAdd(digest, &data->contextBytes, sizeof data->contextBytes);
  for (size_t b = 0; b < data->contextBytes; b += 8) {
    uint64_t word = 0;

    memcpy(&word, data->context + b, PetscMin(8, data->contextBytes - b));
    const uint32_t low = (uint32_t)word < 1 << 20 ? (uint32_t)word : 0; /* may be an int, before any padding */

    if (abs((int)(word >> 52 & 0x7ff) - 1023) < 300) word = UINT64_C(1023) << 52 | low;
    DigestAdd(digest, &word, sizeof word);
  }
}

/* Contexts that count steps or materials would cost a process each, so after some runs of a text only a shorter context
   gets another. */
PetscErrorCode SourceVerify(const Source *source, const char text[], int dim, CallData *data, ProgramCopy copy)
{
  static uint64_t passed[256];
  static History  histories[256];
  const size_t    numbers[] = {(size_t)dim, !source->file, source->onDevice, (uintptr_t)copy.function};
  Digest          digest    = DigestStart();

  PetscFunctionBegin;
  DigestAddString(&digest, text);
  DigestAdd(&digest, numbers, sizeof numbers);
  DigestAdd(&digest, data->sizes, sizeof data->sizes);
  const uint64_t textKey = KeyOf(digest);
  History *const history = &histories[textKey % 256];

  if (history->key != textKey) *history = (History){textKey, 0, SIZE_MAX};
  if (history->runs >= MAX_RUNS && data->contextBytes >= history->shortest) PetscFunctionReturn(PETSC_SUCCESS);
  DigestContext(&digest, data);
  const uint64_t key = KeyOf(digest);

  if (passed[key % 256] == key) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscInfo(NULL, "Trying the function %s on the host\n", source->name));
  PetscCall(Verify(source, text, dim, data, copy, !history->runs));
  passed[key % 256] = key;
  history->shortest = PetscMin(history->shortest, data->contextBytes);
  history->runs++;
  PetscFunctionReturn(PETSC_SUCCESS);
}
