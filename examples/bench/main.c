/* The benchmark's options, and its loop over cases, degrees and sizes. */
#include "bench.h"
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

static const char help[] =
    "Times ceedgen beside PETSc's AIJ and libCEED, on one rank, and checks their results against each other.\n"
    "  -cases LIST        laplace, laplace-curved, laplace-tet, laplace-diagonal, elasticity, assemble (all)\n"
    "  -degrees LIST      (1,2,3,4,6)\n"
    "  -dofs LIST         rough sizes (1e4,3e5)\n"
    "  -codes LIST        ceedgen, aij, libceed (all; libCEED's diagonal only if it is named here)\n"
    "  -ceed LIST         libCEED's resources, of which the best counts (its optimised ones for the processor)\n"
    "  -aij_seconds S     AIJ runs where its assembly should take less; `assemble` shrinks to that size (5)\n"
    "  -dm_vec_type cuda  run on the GPU\n"
    "  -batches N         the best of how many (5)\n"
    "  -csv FILE          write case,degree,code,dofs,seconds\n"
    "  -lock FILE         hold an exclusive lock on it while timing, to share a machine with other benchmarks\n"
    "  -variants 'A;B'    time ceedgen again under each of these sets of options\n\n";

static const Case cases[] = {
    {"laplace", MESH_TRILINEAR, FORM_LAPLACE, TIME_PRODUCT},
    {"laplace-curved", MESH_CURVED, FORM_LAPLACE, TIME_PRODUCT},
    {"laplace-tet", MESH_TETRAHEDRA, FORM_LAPLACE, TIME_PRODUCT},
    {"laplace-diagonal", MESH_TRILINEAR, FORM_LAPLACE, TIME_DIAGONAL},
    {"elasticity", MESH_TRILINEAR, FORM_ELASTICITY, TIME_PRODUCT},
    {"assemble", MESH_TRILINEAR, FORM_ELASTICITY, TIME_ASSEMBLY},
};
enum { NUM_CASES = PETSC_STATIC_ARRAY_LENGTH(cases) };

#if defined(BENCH_HAVE_LIBCEED)
static PetscErrorCode (*const bench_libceed)(const Settings *, Problem *, double) = BenchLibCEED;
#else
static PetscErrorCode (*const bench_libceed)(const Settings *, Problem *, double) = NULL;
#endif

typedef struct {
  PetscBool cases[NUM_CASES];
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
  const char *names[NUM_CASES];
  PetscBool   given;

  PetscFunctionBeginUser;
  *sweep = (Sweep){.num_degrees = MAX_LIST, .degrees = {1, 2, 3, 4, 6}, .num_sizes = MAX_LIST, .sizes = {1e4, 3e5}};
  for (PetscInt i = 0; i < NUM_CASES; i++) names[i] = cases[i].name;
  PetscCall(ReadChoices("-cases", NUM_CASES, names, sweep->cases, &given));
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
  static const char *const names[] = {"ceedgen", "aij", "libceed"};
  PetscBool                chosen[3], given;

  PetscFunctionBeginUser;
  PetscCall(ReadChoices("-codes", 3, names, chosen, &given));
  PetscCheck(bench_libceed || !(given && chosen[2]), PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
             "This benchmark was built without libCEED; give make its CEED_DIR");
  if (!bench_libceed && !given) PetscCall(PetscPrintf(PETSC_COMM_SELF, "No libCEED: give make its CEED_DIR.\n"));
  settings->ceedgen          = chosen[0];
  settings->aij              = chosen[1];
  settings->libceed          = chosen[2] && bench_libceed;
  settings->libceed_diagonal = given;
  settings->resources.count  = MAX_LIST;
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
  if (!given && settings->ceedgen)
    PetscCall(PetscOptionsSetValue(NULL, "-mat_ceedgen_backend", settings->on_gpu ? "cuda" : "cpu"));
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
  PetscCall(SplitVariants(variants, &settings->variants));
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

static PetscErrorCode RunCodes(const Settings *settings, Problem *problem, PetscInt n)
{
  const Case *kind = problem->kind;
  double      ours = 0;

  PetscFunctionBeginUser;
  if (settings->ceedgen) PetscCall(BenchCeedGen(settings, problem, &ours));
  if (bench_libceed && settings->libceed && kind->form == FORM_LAPLACE &&
      (kind->operation == TIME_PRODUCT || settings->libceed_diagonal))
    PetscCall(bench_libceed(settings, problem, ours));
  if (settings->aij && ExpectedAIJSeconds(kind, problem->degree, n) <= settings->aij_seconds)
    PetscCall(BenchAIJ(settings, problem, ours));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunProblem(const Settings *settings, const Case *kind, PetscInt degree, PetscInt n)
{
  Problem       problem;
  struct rusage usage;
  double        start, end;

  PetscFunctionBeginUser;
  PetscCall(PetscTime(&start));
  PetscCall(ProblemCreate(settings, kind, degree, n, &problem));
  PetscCall(PetscTime(&end));
  PetscCall(PetscPrintf(PETSC_COMM_SELF,
                        "%s, degree %" PetscInt_FMT ", %" PetscInt_FMT " DoF (mesh and space %.1f s)\n", kind->name,
                        degree, problem.dofs, end - start));
  if (kind->operation == TIME_ASSEMBLY) PetscCall(BenchAssembly(settings, &problem));
  else PetscCall(RunCodes(settings, &problem, n));
  PetscCheck(!getrusage(RUSAGE_SELF, &usage), PETSC_COMM_SELF, PETSC_ERR_SYS, "getrusage() failed");
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "  %s; peak resident memory so far %ld MB\n",
                        problem.agreed ? "results agree" : "no second result to compare", usage.ru_maxrss / 1024));
  PetscCall(ProblemDestroy(&problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's assembly is what `assemble` compares with, so that case shrinks until it fits, and is left out if one cell
   does not. */
static PetscErrorCode RunSizes(const Settings *settings, const Sweep *sweep, const Case *kind, PetscInt degree)
{
  PetscInt previous = 0;

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < sweep->num_sizes; i++) {
    PetscInt n = CubesForDofs(kind, degree, sweep->sizes[i]);

    if (kind->operation == TIME_ASSEMBLY && settings->aij)
      while (n && ExpectedAIJSeconds(kind, degree, n) > settings->aij_seconds) n--;
    if (n && n != previous) PetscCall(RunProblem(settings, kind, degree, n));
    previous = n;
  }
  if (!previous)
    PetscCall(PetscPrintf(PETSC_COMM_SELF,
                          "%s, degree %" PetscInt_FMT ": one cell takes PETSc more than -aij_seconds\n", kind->name,
                          degree));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char       *variants = TakeVariants(&argc, argv);
  Settings    settings;
  Sweep       sweep;
  PetscMPIInt ranks;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CeedGenInitializePackage());
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCheck(ranks == 1, PETSC_COMM_WORLD, PETSC_ERR_WRONG_MPI_SIZE, "The benchmark runs on 1 rank, not %d", ranks);
  PetscCall(ReadSweep(&sweep));
  PetscCall(SettingsCreate(variants, &settings));
  for (PetscInt c = 0; c < NUM_CASES; c++) {
    if (!sweep.cases[c]) continue;
    for (PetscInt i = 0; i < sweep.num_degrees; i++)
      PetscCall(RunSizes(&settings, &sweep, &cases[c], sweep.degrees[i]));
  }
  PetscCall(SettingsDestroy(&settings));
  PetscCall(PetscFinalize());
  return 0;
}
