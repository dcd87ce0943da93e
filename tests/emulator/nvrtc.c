/* A stand-in for NVRTC that builds CUDA text for the host, under prelude.h. If CEEDGEN_EMULATOR_NVRTC names the real
   library, the text must pass that first, and its register counts are kept. */
#include "jit/nvrtc.h"
#include "jit/command.h"
#include "module.h"
#include "scan.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DECLARE(result, name, parameters) __attribute__((visibility("default"))) result name parameters;
NVRTC_FUNCTIONS(DECLARE)

enum { NO_MEMORY = 1, INVALID_OPTION = 5, COMPILATION = 6, INTERNAL = 11 };

struct _nvrtcProgram {
  char         folder[PATH_BYTES]; /* holds the source, its headers and the prelude */
  NvrtcProgram real;
  Text         source, log, image;
  bool         isPTX; /* the image is given as that, and there is no cubin */
};

static Nvrtc real;

/* Whether the real library is loaded, or not asked for. */
static bool LoadReal(void)
{
  static bool loaded;
  const char *path = GetVariable("CEEDGEN_EMULATOR_NVRTC");
  void       *library;

  if (!path || loaded) return true;
  library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  loaded  = library && !NvrtcBind(library, &real);
  if (!loaded) fprintf(stderr, "CEEDGEN_EMULATOR_NVRTC names no NVRTC: %s\n", dlerror());
  return loaded;
}

const char *nvrtcGetErrorString(int result)
{
  return result == COMPILATION      ? "the text does not compile"
         : result == INVALID_OPTION ? "the flags do not ask for sm_90"
                                    : "the emulator's NVRTC failed";
}

/* The version enters the cache's key, so a kernel that the real library has not seen is never taken for one it has. */
int nvrtcVersion(int *major, int *minor)
{
  *major = *minor = 98;
  return !LoadReal() ? INTERNAL : real.nvrtcVersion ? real.nvrtcVersion(major, minor) : 0;
}

int nvrtcGetNumSupportedArchs(int *count)
{
  *count = 1;
  return 0;
}

int nvrtcGetSupportedArchs(int architectures[])
{
  architectures[0] = ARCHITECTURE;
  return 0;
}

int nvrtcDestroyProgram(NvrtcProgram *address)
{
  NvrtcProgram program = *address;

  if (program->real) (void)real.nvrtcDestroyProgram(&program->real);
  RemoveFolder(program->folder);
  (void)TextDestroy(&program->source);
  (void)TextDestroy(&program->log);
  (void)TextDestroy(&program->image);
  free(program);
  *address = NULL;
  return 0;
}

int nvrtcCreateProgram(NvrtcProgram *address, const char source[], const char name[], int numHeaders,
                       const char *const texts[], const char *const names[])
{
  NvrtcProgram program = calloc(1, sizeof *program);
  char         prelude[PATH_BYTES];
  int          error;

  if (!program || !LoadReal() || MakeTemporaryFolder(program->folder)) {
    free(program);
    return INTERNAL;
  }
  program->source = program->log = program->image = PLAIN_TEXT;
  error = TextAddBytes(&program->source, source, strlen(source)) || JoinPath(prelude, program->folder, ".prelude") ||
          WriteSourceFiles(prelude, embeddedFiles);
  for (int h = 0; h < numHeaders && !error; h++)
    error = WriteFile(program->folder, names[h], texts[h], strlen(texts[h]));
  if (!error && real.nvrtcCreateProgram)
    error = real.nvrtcCreateProgram(&program->real, source, name, numHeaders, texts, names);
  *address = program;
  if (error) (void)nvrtcDestroyProgram(address);
  return error ? INTERNAL : 0;
}

/* On success the log is the assembler's report. */
static int CompileForGPU(NvrtcProgram program, int numFlags, const char *const flags[], Text *log)
{
  const char *all[numFlags + 2];
  int         result, count = numFlags, major = 0, minor = 0;
  size_t      size;

  memcpy(all, flags, (size_t)numFlags * sizeof *flags);
  all[count++] = "--ptxas-options=-v";
  (void)real.nvrtcVersion(&major, &minor);
  if (100 * major + minor >= 1209) all[count++] = "--no-cache"; /* a hit in its own cache reports nothing */
  result = real.nvrtcCompileProgram(program->real, count, all);
  if (real.nvrtcGetProgramLogSize(program->real, &size) || TextAddBytes(log, NULL, size)) return NO_MEMORY;
  (void)real.nvrtcGetProgramLog(program->real, log->data);
  log->length = strlen(log->data);
  return result;
}

/* Runs the host's compiler on the program's source, and appends what it made to *made. */
static bool RunCompiler(NvrtcProgram program, const char common[], const char flags[], Text *made)
{
  char input[PATH_BYTES], output[PATH_BYTES], prelude[PATH_BYTES], all[FLAGS_BYTES];

  if (JoinPath(input, program->folder, "kernel.cu") || JoinPath(output, program->folder, "output") ||
      JoinPath(prelude, program->folder, ".prelude/prelude.h") ||
      WriteFile(program->folder, "kernel.cu", program->source.data, program->source.length))
    return false;
  const char *const words[] = {"-I", program->folder, "-include", prelude, "-o", output, "-x", "c++", input, NULL};

  snprintf(all, sizeof all, "%s %s", common, flags);
  return RunProgram(GetVariable("CEEDGEN_EMULATOR_CXX") ?: "c++", all, words, program->folder, &program->log) &&
         !ReadFile(program->folder, "output", made);
}

static int CompileForHost(NvrtcProgram program, const char command[], const char report[])
{
  ImageHeader header = {IMAGE_MAGIC, 0};
  Text        text   = PLAIN_TEXT;
  bool        built;

  built = RunCompiler(program, command, "-E -P -DEMULATOR_SCAN", &text) &&
          !DescribeKernels(text.data, report, &program->source) &&
          !TextAddBytes(&program->image, &header, sizeof header) &&
          RunCompiler(program, command, "-shared -nodefaultlibs -lm -lc -lgcc", &program->image);
  (void)TextDestroy(&text);
  if (!built) return COMPILATION;
  header.size = program->image.length - sizeof header;
  memcpy(program->image.data, &header, sizeof header);
  return 0;
}

int nvrtcCompileProgram(NvrtcProgram program, int numFlags, const char *const flags[])
{
  char command[FLAGS_BYTES] = "-std=c++17 -Og -w -nostdinc -fPIC -fvisibility=hidden -fno-exceptions -fno-rtti "
                              "-fno-threadsafe-statics -fno-strict-aliasing -fno-math-errno";
  Text report               = PLAIN_TEXT;
  int  result               = INVALID_OPTION;

  for (int f = 0; f < numFlags; f++) {
    int architecture;

    if (!strncmp(flags[f], "-D", 2) || !strncmp(flags[f], "-I", 2))
      snprintf(command + strlen(command), sizeof command - strlen(command), " %s", flags[f]);
    if (sscanf(flags[f], "--gpu-architecture=%*[a-z]_%d", &architecture) != 1 || architecture != ARCHITECTURE) continue;
    program->isPTX = strstr(flags[f], "compute_");
    result         = 0;
  }
  if (result) return result;
  if (program->real && (result = CompileForGPU(program, numFlags, flags, &report))) {
    program->log = report;
    return result;
  }
  result = CompileForHost(program, command, report.data ? report.data : "");
  (void)TextDestroy(&report);
  return result;
}

int nvrtcGetProgramLogSize(NvrtcProgram program, size_t *size)
{
  *size = (program->log.data ? program->log.length : 0) + 1;
  return 0;
}

int nvrtcGetProgramLog(NvrtcProgram program, char log[])
{
  const char *text = program->log.data ? program->log.data : "";

  memcpy(log, text, strlen(text) + 1);
  return 0;
}

int nvrtcGetCUBINSize(NvrtcProgram program, size_t *size)
{
  *size = program->isPTX ? 0 : program->image.length;
  return 0;
}

int nvrtcGetPTXSize(NvrtcProgram program, size_t *size)
{
  *size = program->image.length;
  return 0;
}

int nvrtcGetPTX(NvrtcProgram program, char ptx[])
{
  return nvrtcGetCUBIN(program, ptx);
}

int nvrtcGetCUBIN(NvrtcProgram program, char cubin[])
{
  memcpy(cubin, program->image.data, program->image.length);
  return 0;
}
