/* The benchmark's options, and its loop over degrees, sizes and cases. */
#include "bench.h"
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

static const char help[] =
    "Times ceedgen beside PETSc's AIJ and libCEED, on one rank, and checks their results against each other.\n"
    "  -cases LIST        laplace, laplace-variable, laplace-diagonal, laplace-curved, laplace-tet, elasticity-tet,\n"
    "                     elasticity, assemble, maxwell, maxwell-diagonal, maxwell-api, grad-div, bp1 to bp6,\n"
    "                     neohookean, points, points-diagonal, points-clustered, points-assemble (all)\n"
    "  -degrees LIST      (1,2,3,4,6)\n"
    "  -dofs LIST         rough sizes (1e4,1e5)\n"
    "  -mesh FILE         tetrahedra for laplace-tet and elasticity-tet, in place of the cube\n"
    "  -codes LIST        ceedgen, ceedgen-stored, libceed, aij (all; a code's slow cases only if it is named here)\n"
    "  -ceed LIST         libCEED's resources, of which the best counts (its optimised ones for the processor)\n"
    "  -aij_seconds S     PETSc assembles where that should take less; `assemble` shrinks to that size (5)\n"
    "  -dm_vec_type cuda  run on the GPU\n"
    "  -batches N         the best of how many (5)\n"
    "  -csv FILE          write case,degree,code,dofs,seconds\n"
    "  -lock FILE         hold an exclusive lock on it while timing, to share a machine with other benchmarks\n"
    "  -checkout DIR      ceedgen's source, if it is neither above the program nor the working folder\n"
    "  -variants 'A;B'    time ceedgen and ceedgen-stored again under each of these sets of options\n\n";

#if defined(BENCH_HAVE_LIBCEED)
#define BENCH_LIBCEED BenchLibCEED
#else
#define BENCH_LIBCEED NULL
#endif

static const struct {
  const char *name;
  PetscErrorCode (*bench)(const Settings *, Problem *);
} codes[NUM_CODES] = {
    [CODE_CEEDGEN] = {"ceedgen", BenchCeedGen},
    [CODE_STORED]  = {"ceedgen-stored", BenchStored},
    [CODE_LIBCEED] = {"libceed", BENCH_LIBCEED},
    [CODE_AIJ]     = {"aij", BenchAIJ},
};

typedef struct {
  PetscBool cases[MAX_LIST];
  PetscInt  num_degrees, degrees[MAX_LIST];
  PetscInt  num_sizes;
  PetscReal sizes[MAX_LIST];
} Sweep;

/* The value of -variants starts with a dash, so PETSc would take it for an option's name. */
static char *TakeVariants(int *argc, char **argv)
{
  for (int i = 1; i + 1 < *argc; i++) {
    char *value = argv[i + 1];

    if (strcmp(argv[i], "-variants") != 0) continue;
    *argc -= 2;
    for (int j = i; j <= *argc; j++) argv[j] = argv[j + 2];
    return value;
  }
  return NULL;
}

static PetscErrorCode SplitVariants(char text[], Words *variants)
{
  PetscFunctionBeginUser;
  for (const char *item = strsep(&text, ";"); item; item = strsep(&text, ";")) {
    PetscCheck(variants->count < MAX_LIST, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "At most %d variants", MAX_LIST);
    item += strspn(item, " ");
    if (*item) PetscCall(PetscStrallocpy(item, &variants->items[variants->count++]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* chosen[i] says whether the option lists names[i]; without the option, all are chosen. */
static PetscErrorCode ReadChoices(const char option[], PetscInt count, const char *const names[], PetscBool chosen[],
                                  PetscBool *given)
{
  Words words = {.count = MAX_LIST};

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, option, words.items, &words.count, given));
  for (PetscInt i = 0; i < count; i++) chosen[i] = !*given;
  for (PetscInt w = 0; w < words.count; w++) {
    PetscInt  i;
    PetscBool found;

    PetscCall(PetscEListFind(count, names, words.items[w], &i, &found));
    PetscCheck(found, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "%s has no choice \"%s\"; see -help intro", option,
               words.items[w]);
    chosen[i] = PETSC_TRUE;
  }
  PetscCall(WordsClear(&words));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadSweep(Sweep *sweep)
{
  const char *names[MAX_LIST];
  PetscBool   given;

  PetscFunctionBeginUser;
  *sweep = (Sweep){.num_degrees = MAX_LIST, .degrees = {1, 2, 3, 4, 6}, .num_sizes = MAX_LIST, .sizes = {1e4, 1e5}};
  for (PetscInt i = 0; i < num_cases; i++) names[i] = cases[i].name;
  PetscCall(ReadChoices("-cases", num_cases, names, sweep->cases, &given));
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-degrees", sweep->degrees, &sweep->num_degrees, &given));
  if (!given) sweep->num_degrees = 5;
  PetscCall(PetscOptionsGetRealArray(NULL, NULL, "-dofs", sweep->sizes, &sweep->num_sizes, &given));
  if (!given) sweep->num_sizes = 2;
  for (PetscInt i = 0; i < sweep->num_degrees; i++)
    PetscCheck(sweep->degrees[i] > 0, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "-degrees must be positive");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadCodes(Settings *settings)
{
  const char *names[NUM_CODES];
  PetscBool   given;

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < NUM_CODES; i++) names[i] = codes[i].name;
  PetscCall(ReadChoices("-codes", NUM_CODES, names, settings->codes, &given));
  if (settings->codes[CODE_LIBCEED] && !codes[CODE_LIBCEED].bench) {
    PetscCheck(!given, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
               "This benchmark was built without libCEED; give make its CEED_DIR");
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "No libCEED: give make its CEED_DIR.\n"));
    settings->codes[CODE_LIBCEED] = PETSC_FALSE;
  }
  settings->codes_named     = given;
  settings->resources.count = MAX_LIST;
  PetscCall(
      PetscOptionsGetStringArray(NULL, NULL, "-ceed", settings->resources.items, &settings->resources.count, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All codes run on the processor that holds the vectors, even if ceedgen would prefer another. */
static PetscErrorCode ReadProcessor(Settings *settings)
{
  static const char *const types[] = {VECSTANDARD, VECCUDA};
  PetscInt                 type    = 0;
  PetscBool                given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-dm_vec_type", types, 2, &type, NULL));
  settings->on_gpu = type == 1;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-mat_ceedgen_backend", &given));
  if (!given && (settings->codes[CODE_CEEDGEN] || settings->codes[CODE_STORED]))
    PetscCall(PetscOptionsSetValue(NULL, "-mat_ceedgen_backend", settings->on_gpu ? "cuda" : "cpu"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Both libraries read the functions at run time. The checkout is looked for above the program, which holds when the
   two have been copied together, and then in the working folder. */
static PetscErrorCode FindFunctions(char found[], size_t size)
{
  static const char file[]                     = "examples/bench/functions.h";
  char              folder[PETSC_MAX_PATH_LEN] = "";
  PetscBool         given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-checkout", folder, sizeof(folder), &given));
  if (!given && readlink("/proc/self/exe", folder, sizeof(folder) - 1) > 0) {
    for (char *slash = strrchr(folder, '/'); slash; slash = strrchr(folder, '/')) {
      *slash = 0;
      PetscCall(PetscSNPrintf(found, size, "%s/%s", folder, file));
      if (!access(found, R_OK)) PetscFunctionReturn(PETSC_SUCCESS);
    }
  }
  PetscCall(PetscSNPrintf(found, size, "%s/%s", given ? folder : ".", file));
  PetscCall(PetscStrncpy(found, realpath(found, folder) ? folder : "", size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SettingsCreate(char variants[], Settings *settings)
{
  char      path[PETSC_MAX_PATH_LEN];
  PetscBool given;

  PetscFunctionBeginUser;
  *settings = (Settings){.aij_seconds = 5, .batches = 5, .lock = -1};
  PetscCall(ReadCodes(settings));
  PetscCall(ReadProcessor(settings));
  PetscCall(FindFunctions(settings->functions, sizeof(settings->functions)));
  PetscCall(SplitVariants(variants, &settings->variants));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mesh", settings->mesh, sizeof(settings->mesh), &given));
  PetscCheck(!given || settings->mesh[0], PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "-mesh needs the name of a file");
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-aij_seconds", &settings->aij_seconds, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-batches", &settings->batches, NULL));
  PetscCheck(settings->batches > 0, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "-batches must be positive");
  PetscCall(PetscOptionsGetString(NULL, NULL, "-lock", path, sizeof(path), &given));
  if (given) {
    settings->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    PetscCheck(settings->lock >= 0, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "Cannot open the lock file %s", path);
  }
  PetscCall(PetscOptionsGetString(NULL, NULL, "-csv", path, sizeof(path), &given));
  if (given) {
    PetscCall(PetscFOpen(PETSC_COMM_SELF, path, "w", &settings->csv));
    PetscCall(PetscFPrintf(PETSC_COMM_SELF, settings->csv, "case,degree,code,dofs,seconds\n"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SettingsDestroy(Settings *settings)
{
  PetscFunctionBeginUser;
  if (settings->csv) PetscCall(PetscFClose(PETSC_COMM_SELF, settings->csv));
  if (settings->lock >= 0) close(settings->lock);
  PetscCall(WordsClear(&settings->variants));
  PetscCall(WordsClear(&settings->resources));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At points, libCEED's diagonal and assembly cost a product for each node of a cell. On a CPU that is about 4 times
   PETSc's assembly. */
static PetscBool LibCEEDEnters(const Settings *settings, const Case *kind, PetscInt degree, PetscInt n)
{
  if (kind->operation == TIME_ASSEMBLY || kind->cloud == CLOUD_CLUSTERED) return PETSC_FALSE;
  if (kind->operation == TIME_PRODUCT || settings->codes_named) return PETSC_TRUE;
  return kind->cloud && (settings->on_gpu || 4 * ExpectedAIJSeconds(kind, degree, n) <= settings->aij_seconds);
}

static PetscBool Enters(const Settings *settings, Code code, const Case *kind, PetscInt degree, PetscInt n)
{
  if (!settings->codes[code]) return PETSC_FALSE;
  switch (code) {
  case CODE_STORED:
    return UsesAPI(kind);
  case CODE_LIBCEED:
    return LibCEEDEnters(settings, kind, degree, n);
  case CODE_AIJ:
    return !UsesAPI(kind) && (settings->codes_named || PETScAssembles(settings, kind, degree, n));
  default:
    return PETSC_TRUE;
  }
}

static PetscErrorCode RunProblem(const Settings *settings, const Case *kind, PetscInt degree, PetscInt n, Space *space)
{
  Problem       problem;
  PetscInt      entrants = 0;
  struct rusage usage;
  double        start, end;

  PetscFunctionBeginUser;
  for (Code code = 0; code < NUM_CODES; code++) entrants += Enters(settings, code, kind, degree, n);
  if (!entrants) {
    PetscCall(
        PetscPrintf(PETSC_COMM_SELF, "%s, degree %" PetscInt_FMT ": none of -codes runs it\n", kind->name, degree));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscTime(&start));
  PetscCall(SpaceUpdate(settings, kind, degree, n, space));
  PetscCall(ProblemCreate(kind, space, &problem));
  PetscCall(PetscTime(&end));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "%s, degree %" PetscInt_FMT ", %" PetscInt_FMT " DoF (%s and space %.1f s)\n",
                        kind->name, degree, problem.dofs, ReadsMesh(settings, kind) ? settings->mesh : "mesh",
                        end - start));
  if (kind->operation == TIME_ASSEMBLY) PetscCall(BenchAssembly(settings, &problem));
  else
    for (Code code = 0; code < NUM_CODES; code++)
      if (Enters(settings, code, kind, degree, n)) PetscCall(codes[code].bench(settings, &problem));
  PetscCheck(!getrusage(RUSAGE_SELF, &usage), PETSC_COMM_SELF, PETSC_ERR_SYS, "getrusage() failed");
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "  %s; peak resident memory so far %ld MB\n",
                        problem.agreed ? "results agree" : "no second result to compare", usage.ru_maxrss / 1024));
  PetscCall(ProblemDestroy(&problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's assembly is what `assemble` compares with, so that case shrinks until it fits, and is left out if one cell
   does not. A refilled matrix has at most 1e8 entries in its COO list. */
static PetscInt ChooseCubes(const Settings *settings, const Case *kind, PetscInt degree, PetscReal dofs)
{
  PetscInt n = CubesForDofs(kind, degree, dofs);

  if (kind->operation == TIME_ASSEMBLY && settings->codes[CODE_AIJ])
    while (n && ExpectedAIJSeconds(kind, degree, n) > settings->aij_seconds) n--;
  if (kind->operation == TIME_REFILL)
    while (n > 1 && PetscPowRealInt(n * PetscSqr(degree + 1.0), DIM) > 1e8) n--;
  return n;
}

/* The cases are the inner loop, so that they share meshes. */
static PetscErrorCode RunDegree(const Settings *settings, const Sweep *sweep, PetscInt degree)
{
  Space space = {0};

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < sweep->num_sizes; i++) {
    for (PetscInt c = 0; c < num_cases; c++) {
      const PetscInt n = ChooseCubes(settings, &cases[c], degree, sweep->sizes[i]);

      if (!sweep->cases[c] || (i && n == ChooseCubes(settings, &cases[c], degree, sweep->sizes[i - 1]))) continue;
      if (i && ReadsMesh(settings, &cases[c])) continue;
      if (n) PetscCall(RunProblem(settings, &cases[c], degree, n, &space));
      else
        PetscCall(PetscPrintf(PETSC_COMM_SELF,
                              "%s, degree %" PetscInt_FMT ": one cell takes PETSc more than -aij_seconds\n",
                              cases[c].name, degree));
    }
  }
  PetscCall(SpaceClear(&space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char       *variants = TakeVariants(&argc, argv);
  Settings    settings;
  Sweep       sweep;
  PetscMPIInt ranks;
  PetscBool   onlyHelp;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CeedGenInitializePackage());
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCheck(ranks == 1, PETSC_COMM_WORLD, PETSC_ERR_WRONG_MPI_SIZE, "The benchmark runs on 1 rank, not %d", ranks);
  PetscCall(ReadSweep(&sweep));
  PetscCall(SettingsCreate(variants, &settings));
  PetscCall(PetscOptionsHasHelp(NULL, &onlyHelp));
  for (PetscInt i = 0; i < sweep.num_degrees && !onlyHelp; i++)
    PetscCall(RunDegree(&settings, &sweep, sweep.degrees[i]));
  PetscCall(SettingsDestroy(&settings));
  PetscCall(PetscFinalize());
  return 0;
}
