#include "sys/threads.h"
#include <petscoptions.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

/* Moving this many numbers takes a few times as long as starting a thread. */
enum { LEAST_WORK = 1 << 16, SLICE_STACK_BYTES = 4 << 20 };

static int      ownCores = 1;
static PetscInt givenSlices; /* for any loop, however short */

/* As launchers tell it, since ranks get here at different times or never. */
static int CountRanksOnNode(void)
{
  static const char *const names[] = {
      "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE",
      "SLURM_STEP_TASKS_PER_NODE"};

  for (size_t n = 0; n < PETSC_STATIC_ARRAY_LENGTH(names); n++) {
    const char *ranks = getenv(names[n]);

    if (ranks) return PetscMax(atoi(ranks), 1);
  }
  return PetscMax(PetscGlobalSize, 1);
}

/* Those of the node, or a container's share of them. */
static long CountCores(void)
{
  FILE *file  = fopen("/sys/fs/cgroup/cpu.max", "re");
  long  cores = sysconf(_SC_NPROCESSORS_ONLN), quota, period;

  if (!file) return cores;
  if (fscanf(file, "%ld %ld", &quota, &period) == 2 && period > 0) cores = PetscMin(cores, (quota - 1) / period + 1);
  (void)fclose(file);
  return cores;
}

PetscErrorCode ThreadsInitialize(void)
{
  const char *given = getenv("CEEDGEN_NUM_THREADS");
  cpu_set_t   allowed;
  long        count;
  char       *end;

  PetscFunctionBegin;
  if (given && *given) {
    count = strtol(given, &end, 10);
    PetscCheck(!*end && count >= 1, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
               "CEEDGEN_NUM_THREADS is \"%s\"; give a number of cores, from 1", given);
  } else {
    count = CountCores() / CountRanksOnNode();
    if (!sched_getaffinity(0, sizeof allowed, &allowed)) count = PetscMin(count, CPU_COUNT(&allowed));
  }
  givenSlices = 0;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-ceedgen_tune_slices", &givenSlices, NULL));
  ownCores = (int)PetscClipInterval(count, 1, INT_MAX);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int CountOwnCores(void)
{
  return ownCores;
}

PetscBool StartThread(size_t stackBytes, void *(*run)(void *), void *argument, pthread_t *thread)
{
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  pthread_attr_t   attributes;
  sigset_t         blocked, usual;

  if (pthread_attr_init(&attributes)) return PETSC_FALSE;
  sigfillset(&blocked);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(faults); k++) sigdelset(&blocked, faults[k]);
  pthread_attr_setstacksize(&attributes, stackBytes);
  pthread_sigmask(SIG_SETMASK, &blocked, &usual);
  const PetscBool started = !pthread_create(thread, &attributes, run, argument);

  pthread_sigmask(SIG_SETMASK, &usual, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

int CountSlices(PetscCount count, PetscCount width)
{
  const PetscCount wanted = givenSlices ? givenSlices : PetscMin(count * width / LEAST_WORK, ownCores);

  return (int)PetscClipInterval(PetscMin(wanted, count), 1, MAX_SLICES);
}

typedef struct {
  SliceFn  *run;
  void     *context;
  Slice     slice;
  PetscBool started, result;
  pthread_t thread;
} SliceCall;

static void *RunSlice(void *argument)
{
  SliceCall *call = argument;

  call->result = call->run(call->context, call->slice);
  return NULL;
}

PetscBool ForSlices(PetscCount count, PetscCount width, SliceFn *run, void *context)
{
  const int n   = CountSlices(count, width);
  PetscBool all = PETSC_TRUE;
  SliceCall calls[MAX_SLICES];

  for (int k = 0; k < n; k++) {
    calls[k]         = (SliceCall){run, context, {k, count * k / n, count * (k + 1) / n}};
    calls[k].started = k && StartThread(SLICE_STACK_BYTES, RunSlice, &calls[k], &calls[k].thread);
  }
  for (int k = 0; k < n; k++) {
    if (calls[k].started) pthread_join(calls[k].thread, NULL);
    else RunSlice(&calls[k]);
    all = all && calls[k].result;
  }
  return all;
}
