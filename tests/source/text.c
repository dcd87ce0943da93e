/* The text of a pointwise function: its headers, its names, its errors, and when it is compiled. */
// run: serial 1 cpu,emulator,gpu
// run: parallel 3 cpu*,gpu
#include "support/diffusion.h"
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "helpers/files.h"
#include "helpers/library.h"

enum { POINTS = 2 };

typedef struct {
  CeedGenOperator op;
  Vec             in, out;
  PetscInt        count, size; /* of the points, and of the output at each */
} Case;

static PetscMPIInt rank;

static PetscErrorCode Write(const char path[], const char text[])
{
  char folder[PETSC_MAX_PATH_LEN];

  PetscFunctionBeginUser;
  if (rank) PetscFunctionReturn(PETSC_SUCCESS);
  for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
    PetscCall(PetscStrncpy(folder, path, (size_t)(slash - path) + 1));
    (void)mkdir(folder, 0700);
  }
  FILE *file = fopen(path, "wb");

  EXPECT(file, "Could not open %s", path);
  const int written = fputs(text, file);

  EXPECT(!fclose(file) && written >= 0, "Could not write %s", path);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rung of the ladder includes the next two, so there are 10^8 ways to the last. */
static PetscErrorCode WriteFiles(void)
{
  char path[64], guard[64], text[256];

  PetscFunctionBeginUser;
  for (size_t f = 0; f < PETSC_STATIC_ARRAY_LENGTH(files); f++) PetscCall(Write(files[f].path, files[f].text));
  for (int r = 0; r < RUNGS; r++) {
    const bool once = r % 3 == 0;

    PetscCall(PetscSNPrintf(path, sizeof path, "tree/ladder%d.h", r));
    PetscCall(PetscSNPrintf(guard, sizeof guard, "#ifndef LADDER_%d\n#define LADDER_%d", r, r));
    PetscCall(PetscSNPrintf(text, sizeof text, "%s\n#include \"ladder%d.h\"\n#include \"ladder%d.h\"\n%s\n%s",
                            once ? "#pragma once" : guard, (r + 1) % RUNGS, (r + 2) % RUNGS,
                            r == RUNGS - 1 ? "static const int rung = 80000000;" : "", once ? "" : "#endif"));
    PetscCall(Write(path, text));
  }
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double Input(PetscInt point)
{
  return (double)(point + 1) / 16;
}

/* The function at the points of 5 cells on each rank but rank 1, which has none. Takes over the function. */
static PetscErrorCode CaseCreate(CeedGenFunction function, PetscInt size, Case *c)
{
  const PetscInt  cells = rank == 1 ? 0 : 5;
  PetscQuadrature quadrature;
  CeedGenDomain   domain;
  PetscScalar    *x;

  PetscFunctionBeginUser;
  *c = (Case){.count = cells * POINTS, .size = size};
  PetscCall(CeedGenFunctionAddInput(function, "in", 1, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenFunctionAddOutput(function, "out", size, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenQuadratureCreateTensor(1, POINTS, NULL, NULL, &quadrature));
  PetscCall(CeedGenDomainCreate(PETSC_COMM_WORLD, cells, quadrature, &domain));
  PetscCall(CeedGenOperatorCreate(domain, function, &c->op));
  for (int side = 0; side < 2; side++) {
    const PetscInt     components = side ? size : 1, strides[] = {components, 1, components * POINTS};
    CeedGenRestriction restriction;

    PetscCall(CeedGenRestrictionCreateStrided(PETSC_COMM_WORLD, cells, POINTS, components, strides, &restriction));
    PetscCall(CeedGenOperatorSetField(c->op, side ? "out" : "in", restriction, NULL, CEEDGEN_ACTIVE));
    PetscCall(CeedGenRestrictionDestroy(&restriction));
    PetscCall(VecCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, c->count * components, PETSC_DETERMINE,
                                   side ? &c->out : &c->in));
  }
  PetscCall(VecGetArrayWrite(c->in, &x));
  for (PetscInt p = 0; p < c->count; p++) x[p] = Input(p);
  PetscCall(VecRestoreArrayWrite(c->in, &x));
  PetscCall(PetscQuadratureDestroy(&quadrature));
  PetscCall(CeedGenDomainDestroy(&domain));
  PetscCall(CeedGenFunctionDestroy(&function));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CaseDestroy(Case *c)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorDestroy(&c->op));
  PetscCall(VecDestroy(&c->in));
  PetscCall(VecDestroy(&c->out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The output is the input times the factors, or if there are none, what Apply() gives on the host. */
static PetscErrorCode Check(const char what[], const Case *c, const double factors[LIBRARY_VALUES], Geometry *context)
{
  const PetscScalar *y;

  PetscFunctionBeginUser;
  PetscCall(VecSet(c->out, -1));
  PetscCall(CeedGenOperatorApply(c->op, c->in, c->out));
  PetscCall(VecGetArrayRead(c->out, &y));
  for (PetscInt p = 0; p < c->count; p++) {
    const double x = Input(p), *const in[]    = {&x};
    double host[LIBRARY_VALUES], *const out[] = {host};

    if (!factors) EXPECT(!Apply(context, 1, in, out), "The host's function failed");
    for (PetscInt k = 0; k < c->size; k++) {
      const double expected = factors ? factors[k] * x : host[k], found = y[p * c->size + k];

      EXPECT(fabs(found - expected) <= 1e-13 * fabs(expected), "%s: output %" PetscInt_FMT " at %g is %.17g, not %.17g",
             what, k, x, found, expected);
    }
  }
  PetscCall(VecRestoreArrayRead(c->out, &y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckDump(void)
{
  char   text[16384] = "";
  glob_t found;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  EXPECT(!glob("dump/ceedgen_*.c", 0, NULL, &found) || !glob("dump/ceedgen_*.cu", 0, NULL, &found),
         "Nothing was dumped");
  FILE *file = fopen(found.gl_pathv[0], "r");

  EXPECT(file, "Could not open %s", found.gl_pathv[0]);
  const size_t length = fread(text, 1, sizeof text - 1, file);

  EXPECT(!fclose(file) && length && strstr(text, "PetscHypotReal(x, y)"), "The dump lacks the function's text");
  EXPECT(!access("dump/user/prelude.h", R_OK), "The dump lacks the prelude");
  globfree(&found);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The header's path is relative to where this was compiled, so it is found from the program's own folder. */
static PetscErrorCode TestLibrary(void)
{
  Geometry        context = {PETSC_TRUE, PETSC_FALSE, -3, 100, 0.5};
  CeedGenFunction function;
  Case            first, second;
  PetscInt        compiles = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-ceedgen_dump_source", "dump"));
  PetscCall(CeedGenFunctionCreate(Apply_loc, &function));
  PetscCall(CeedGenFunctionSetContext(function, sizeof context, &context));
  PetscCall(CaseCreate(function, LIBRARY_VALUES, &first));
  PetscCall(Check("Library", &first, NULL, &context));
  PetscCall(PetscOptionsClearValue(NULL, "-ceedgen_dump_source"));
  PetscCall(CheckDump());

  PetscCall(TestCountSince("CeedGenCompile", &compiles));
  context = (Geometry){PETSC_FALSE, PETSC_TRUE, 2, 7, (double)getpid()}; /* in no cache */
  PetscCall(CeedGenFunctionSetContext(function, sizeof context, &context));
  PetscCall(Check("Another context", &first, NULL, &context));
  EXPECT(!chdir("first"), "Could not change the folder");
  PetscCall(CeedGenFunctionCreate(Apply_loc, &function));
  PetscCall(CeedGenFunctionSetContext(function, sizeof context, &context));
  PetscCall(CaseCreate(function, LIBRARY_VALUES, &second));
  PetscCall(Check("Another working folder", &second, NULL, &context));
  EXPECT(!chdir(".."), "Could not change the folder");
  PetscCall(TestCountSince("CeedGenCompile", &compiles));
  EXPECT(!compiles, "A new context and a second operator took %" PetscInt_FMT " compilations", compiles);
  PetscCall(CaseDestroy(&first));
  PetscCall(CaseDestroy(&second));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The location is that of a tree that has moved since the program was compiled. */
static PetscErrorCode TestIncludes(const char what[], int nested)
{
  const double    factors[LIBRARY_VALUES] = {1e9 * DIGITS_LINE + 987654320 + nested};
  CeedGenFunction function;
  Case            c;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-ceedgen_include", "absent,second,."));
  PetscCall(CeedGenFunctionCreate("/former/place/" ODD_FOLDER "/deep/top.h:Digits", &function));
  PetscCall(CeedGenFunctionAddIncludePath(function, "first"));
  PetscCall(CeedGenFunctionAddDefine(function, "CHOSEN", "\"second.h\""));
  PetscCall(CeedGenFunctionAddDefine(function, "NUM_LINES", "900000000"));
  PetscCall(CaseCreate(function, 1, &c));
  PetscCall(Check(what, &c, factors, NULL));
  PetscCall(CaseDestroy(&c));
  PetscCall(PetscOptionsClearValue(NULL, "-ceedgen_include"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckString(const char what[], const char text[], const char name[], PetscInt size,
                                  const double factors[])
{
  CeedGenFunction function;
  Case            c;

  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreateFromString(text, name, &function));
  PetscCall(CaseCreate(function, size, &c));
  PetscCall(Check(what, &c, factors, NULL));
  PetscCall(CaseDestroy(&c));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestLibceed(void)
{
  return CheckString("libCEED's dialect", libceedText, "ApplyMass", 2, (double[LIBRARY_VALUES]){29, 600003});
}

/* The header has a macro that the kernels have too, and a pragma that would change their structs. */
static PetscErrorCode TestCompilerFolders(void)
{
  static const char text[] = "#include <found.h>\n" HEAD(
      "Found") "{ for (int i = 0; i < Q; i++) out[0][i] = BATCH_CELLS * in[0][i]; return 0; }";
  static const char *const variables[] = {"CPATH", "CEEDGEN_CFLAGS", "CEEDGEN_NVRTC_FLAGS"};
  char                     header[128], value[1024], *kept[3];

  PetscFunctionBeginUser;
  for (int v = 0; v < 3; v++) PetscCall(PetscStrallocpy(getenv(variables[v]), &kept[v]));
  for (int round = 0; round < 3; round++) {
    const int factor = round == 1 ? 5 : 3;

    PetscCall(PetscSNPrintf(header, sizeof header, "#define BATCH_CELLS %d\n#pragma pack(1)\n", factor));
    PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
    PetscCall(Write("elsewhere/found.h", header));
    PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
    for (int v = 0; v < 3; v++) {
      PetscCall(PetscSNPrintf(value, sizeof value, "%s%s", kept[v] ? kept[v] : "",
                              (round == 2) != (v > 0) ? ""
                              : v                     ? " -Iabsent -I elsewhere"
                                                      : ":absent:elsewhere"));
      EXPECT(!setenv(variables[v], value, 1), "Could not set %s", variables[v]);
    }
    PetscCall(CheckString("A header in the compiler's folders", text, "Found", 1, (double[LIBRARY_VALUES]){factor}));
  }
  for (int v = 0; v < 3; v++) {
    EXPECT(kept[v] ? !setenv(variables[v], kept[v], 1) : !unsetenv(variables[v]), "Could not set %s", variables[v]);
    PetscCall(PetscFree(kept[v]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestParameterMacro(void)
{
  static const char text[] = "#define ARGS (void *context, int Q, const double *const *in, double *const *out)\n"
                             "CEEDGEN_FUNCTION(Triple) ARGS\n"
                             "{ for (int i = 0; i < Q; i++) out[0][i] = 3 * in[0][i]; return 0; }";

  return CheckString("A macro for the parameters", text, "Triple", 1, (double[LIBRARY_VALUES]){3});
}

/* Compilers write a place as file:line or as file(line). */
static PetscErrorCode TestErrors(void)
{
  static const struct {
    const char *location, *string, *words[2];
  } errors[] = {
      {"typo/top.h:Typo", NULL, {"typo/in ner.h:6:", "misspelt"}},
      {"absent.h:Absent", NULL, {"absent.h", "-ceedgen_include"}},
      {"typo/top.h:Helpers", NULL, {"must define", "function Helpers"}},
      {"bad/includer.h:Any", NULL, {"bad/includer.h:2:", "absent.h"}},
      {"bad/itself.h:Any", NULL, {"bad/itself.h:1:", "includes itself"}},
      {"Any", "#if CEEDGEN_Q\n#include \"bad/includer.h\"\n#endif", {"bad/includer.h:2:", "absent.h"}},
      {"Any", "/* int Any(void) {} */ int Other(void) { return 0; }", {"must define", "function Any"}},
      {"Any", "\n#if 1\n" HEAD("Any") "{ return 0; }", {":2:", "no #endif"}},
      {"Any", "\n\n#endif", {":3:", "no #if"}},
      {"Any", HEAD("Any") "{ return 0; } /* ", {":2:", "comment has no end"}},
  };

  PetscFunctionBeginUser;
  for (size_t e = 0; e < PETSC_STATIC_ARRAY_LENGTH(errors); e++) {
    char            message[4096];
    CeedGenFunction function;
    Case            c;

    if (errors[e].string) PetscCall(CeedGenFunctionCreateFromString(errors[e].string, errors[e].location, &function));
    else PetscCall(CeedGenFunctionCreate(errors[e].location, &function));
    PetscCall(CaseCreate(function, 1, &c));
    PetscCall(TestCatchBegin());
    const PetscErrorCode code = CeedGenOperatorApply(c.op, c.in, c.out);

    PetscCall(TestCatchEnd(NULL));
    PetscCall(PetscStrncpy(message, TestCaughtMessage(), sizeof message));
    for (char *bracket = message; (bracket = strpbrk(bracket, "()"));) *bracket = ':';
    EXPECT(code && strstr(message, errors[e].words[0]) && strstr(message, errors[e].words[1]),
           "Error %zu should say \"%s\" and \"%s\" on rank %d, not \"%s\"", e, errors[e].words[0], errors[e].words[1],
           rank, message);
    PetscCall(CaseDestroy(&c));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(WriteFiles());
  PetscCall(TestErrors());
  PetscCall(TestLibrary());
  PetscCall(TestLibceed());
  PetscCall(TestParameterMacro());
  PetscCall(TestCompilerFolders());
  PetscCall(TestIncludes("Includes", 1));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscCall(Write("tree/nested.h", "static const int nested = 2;"));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscCall(TestIncludes("An edited header", 2));
  return PetscFinalize();
}
