/* NVRTC, opened at run time. */
#include "jit/absent.h"
#include "jit/nvrtc.h"
#include <unistd.h>

/* The library stays loaded: it costs time to open, and has exit handlers. */
static Nvrtc nvrtc;

enum { OLDEST_ARCHITECTURE = 70, OLDEST_VERSION = 1107 }; /* which brought __grid_constant__ */
enum { MINIMAL_VERSION = 1204 };                          /* which can skip the declarations of CUDA's runtime */

typedef struct {
  int  architecture, driverVersion; /* what is needed */
  bool olderTarget;                 /* PTX for an older architecture will do */
  int  major, minor, target;        /* what was found */
  char path[PATH_BYTES];
  char rejection[512]; /* why the last library that was there would not do */
} NvrtcSearch;

static int Fetch(NvrtcProgram program, int (*getSize)(NvrtcProgram, size_t *), int (*get)(NvrtcProgram, char[]),
                 Text        *text)
{
  const int outOfMemory = 1; /* NVRTC's own code */
  size_t    size;

  return getSize(program, &size) ?: TextAddBytes(text, NULL, size) ? outOfMemory : get(program, text->data);
}

static int CreateProgram(const char source[], NvrtcProgram *program)
{
  int count = 0;

  while (embeddedFiles[count].name) count++;
  const char *texts[count + 1], *names[count + 1];

  for (int f = 0; f <= count; f++) texts[f] = embeddedFiles[f].text, names[f] = embeddedFiles[f].name;
  return nvrtc.nvrtcCreateProgram(program, source, "kernel.cu", count, texts, names);
}

static bool Build(const void *compiler, const char source[], Text *binary, Text *log)
{
  const char  *flags[MAX_WORDS];
  char         copy[FLAGS_BYTES];
  const int    numFlags   = SplitFlags(((const Compiler *)compiler)->flags[0], copy, flags);
  size_t       cubinBytes = 0;
  NvrtcProgram program;
  int          result = CreateProgram(source, &program);

  if (!result) {
    result = nvrtc.nvrtcCompileProgram(program, numFlags, flags);
    if (Fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, log)) (void)TextDestroy(log);
    log->length = log->data ? strlen(log->data) : 0;
    if (!result) result = nvrtc.nvrtcGetCUBINSize(program, &cubinBytes);
    if (!result)
      result = cubinBytes ? Fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, binary)
                          : Fetch(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, binary);
    (void)nvrtc.nvrtcDestroyProgram(&program);
  }
  if (result) (void)TextAdd(log, "%s", nvrtc.nvrtcGetErrorString(result));
  return !result && binary->length;
}

/* The newest architecture up to this one that the library knows, or 0. */
static int FindTarget(int architecture)
{
  int count = 0, target = 0;

  if (nvrtc.nvrtcGetNumSupportedArchs(&count) || count < 1) return 0;
  int architectures[count];

  if (nvrtc.nvrtcGetSupportedArchs(architectures)) return 0;
  for (int a = 0; a < count; a++)
    if (architectures[a] <= architecture && architectures[a] > target) target = architectures[a];
  return target;
}

/* A driver loads the cubins of every toolkit up to its own major version. It compiles the PTX of any toolkit that is
   older than its GPU. */
static bool Accept(void *library, const char name[], NvrtcSearch *search)
{
  const char  *missing = NvrtcBind(library, &nvrtc);
  char        *why     = search->rejection;
  const size_t size    = sizeof search->rejection;

  if (missing || nvrtc.nvrtcVersion(&search->major, &search->minor))
    snprintf(why, size, "%.300s lacks %s, so is not NVRTC 11.7 or later", name, missing ? missing : "a version");
  else if (100 * search->major + search->minor < OLDEST_VERSION)
    snprintf(why, size, "%.300s is from CUDA %d.%d, and the kernels need 11.7 or later", name, search->major,
             search->minor);
  else if (search->major > search->driverVersion / 1000)
    snprintf(why, size, "%.300s is from CUDA %d, but the driver is for CUDA %d", name, search->major,
             search->driverVersion / 1000);
  else if ((search->target = FindTarget(search->architecture)) <
           (search->olderTarget ? OLDEST_ARCHITECTURE : search->architecture))
    snprintf(why, size, "%.300s, from CUDA %d.%d, cannot compile for sm_%d", name, search->major, search->minor,
             search->architecture);
  else return true;
  return false;
}

static bool TryLibrary(const char name[], NvrtcSearch *search)
{
  void   *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  Dl_info found;

  if (!library) {
    if (!access(name, F_OK)) snprintf(search->rejection, sizeof search->rejection, "%s", dlerror());
    return false;
  }
  if (!Accept(library, name, search)) {
    dlclose(library);
    return false;
  }
  snprintf(search->path, sizeof search->path, "%s",
           dladdr(dlsym(library, "nvrtcVersion"), &found) ? found.dli_fname : name);
  return true;
}

/* A NULL folder stands for the loader's path. */
static bool TryFolder(const char folder[], NvrtcSearch *search)
{
  static const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"};
  char                     path[PATH_BYTES];

  for (size_t n = 0; n < PETSC_STATIC_ARRAY_LENGTH(names); n++)
    if (folder ? !JoinPath(path, folder, names[n]) && TryLibrary(path, search) : TryLibrary(names[n], search))
      return true;
  return false;
}

static bool Find(const char chosen[], NvrtcSearch *search)
{
  const char *const toolkits[] = {GetVariable("CUDA_HOME"), GetVariable("CUDA_PATH"), "/usr/local/cuda"};
  const void       *runtime    = dlsym(RTLD_DEFAULT, "cudaGetDevice"); /* there if PETSc has CUDA */
  char              folder[PATH_BYTES];
  Dl_info           found;

  if (chosen) return TryLibrary(chosen, search);
  if (TryFolder(NULL, search)) return true;
  for (size_t t = 0; t < PETSC_STATIC_ARRAY_LENGTH(toolkits); t++) {
    if (toolkits[t] && !JoinPath(folder, toolkits[t], "lib64") && TryFolder(folder, search)) return true;
    if (toolkits[t] && !JoinPath(folder, toolkits[t], "lib") && TryFolder(folder, search)) return true;
  }
  return runtime && dladdr(runtime, &found) && TryFolder(FolderOf(found.dli_fname, folder), search);
}

/* NVRTC opens this companion by its bare name, which fails off the loader's path unless it is loaded already. */
static void LoadBuiltins(const NvrtcSearch *search)
{
  char folder[PATH_BYTES], name[64], path[PATH_BYTES];

  snprintf(name, sizeof name, "libnvrtc-builtins.so.%d.%d", search->major, search->minor);
  if (!JoinPath(path, FolderOf(search->path, folder), name)) (void)dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

static PetscErrorCode CheckDriver(const CompilerNote *note, int driverVersion, char why[], size_t size)
{
  *why = 0;
  return note->number <= driverVersion / 1000 ? PETSC_SUCCESS
                                              : PetscSNPrintf(why, size, "need a driver for CUDA %d", note->number);
}

PetscErrorCode CompilerFindNVRTC(Compiler *compiler, int architecture, int driverVersion, Text *why)
{
  const char *chosen = GetVariable("CEEDGEN_NVRTC"), *words[MAX_WORDS];
  NvrtcSearch search = {.architecture = architecture, .driverVersion = driverVersion};
  char        copy[FLAGS_BYTES], target[32];

  PetscFunctionBegin;
  *compiler = (Compiler){.extension = "cu", .build = Build};
  PetscCall(PetscSNPrintf(target, sizeof target, "sm_%d", architecture));
  CompilerDigestSettings(compiler, target, GetVariable("CEEDGEN_NVRTC_FLAGS") ?: "");
  search.olderTarget = !Find(chosen, &search); /* one that makes cubins for the GPU comes first */
  if (search.olderTarget && !Find(chosen, &search)) {
    if (search.rejection[0]) PetscCall(TextAdd(why, "no usable NVRTC (%s)", search.rejection));
    else PetscCall(TextAdd(why, "no NVRTC (%s was not found)", chosen ? chosen : "libnvrtc.so"));
    PetscCall(TextAdd(why, "; set CUDA_HOME to a toolkit that suits the driver, or CEEDGEN_NVRTC to its libnvrtc.so"));
    PetscCall(CompilerFindAbsent(compiler, CheckDriver, driverVersion, &search.major, why));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  LoadBuiltins(&search);
  PetscCall(
      PetscSNPrintf(target, sizeof target, "%s_%d", search.target == architecture ? "sm" : "compute", search.target));
  PetscCall(PetscSNPrintf(compiler->flags[0], FLAGS_BYTES, "--gpu-architecture=%s --std=c++17 -default-device%s %s",
                          target, 100 * search.major + search.minor >= MINIMAL_VERSION ? " --minimal" : "",
                          GetVariable("CEEDGEN_NVRTC_FLAGS") ?: ""));
  PetscCheck(SplitFlags(compiler->flags[0], copy, words) > 0, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
             "CEEDGEN_NVRTC_FLAGS is too long; keep the flags within %d words and %d bytes", MAX_WORDS, FLAGS_BYTES);
  PetscCall(PetscSNPrintf(compiler->description, sizeof compiler->description, "NVRTC %d.%d for %s", search.major,
                          search.minor, target));
  PetscCall(PetscStrncpy(compiler->path, search.path, PATH_BYTES));
  CompilerIdentify(compiler, compiler->description);
  PetscCall(CompilerLeaveNote(compiler, search.major, ""));
  PetscCall(PetscInfo(NULL, "Using %s\n", search.path));
  PetscFunctionReturn(PETSC_SUCCESS);
}
