#include "source/trials.h"
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRIALS = 256, TRIALS_PER_INTEGER = 4 };
enum { SPARE = 256 }; /* entries after each field */
enum { TICK_MICROSECONDS = 20000, MAX_TICKS = 15, MAX_SECONDS = 10 };

typedef enum { SUCCEEDED, FAILED, PAST_CONTEXT } Outcome;

/* Memory that ends where a long stretch with no access begins. */
typedef struct {
  char  *start;
  size_t bytes, fence;
} Fenced;

/* Only the child uses this. */
static struct {
  const CallData *data;
  double         *values[2], *fields[2][MAX_TRIAL_FIELDS]; /* the fields lie in the values of their side */
  size_t          lengths[2];
  Fenced          context;

  sigjmp_buf            escape;
  volatile sig_atomic_t calling, fresh, ticks; /* fresh: the call began after the last tick */
  const char *volatile fault;
} child;

static Fenced Allocate(size_t bytes)
{
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), room = (bytes / page + 1) * page;

  for (size_t fence = SIZE_MAX >> 24 | 0xffffff; fence >= page; fence /= 16) { /* the address space may be limited */
    char *const start = mmap(NULL, room + fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (start != MAP_FAILED && !mprotect(start, room, PROT_READ | PROT_WRITE))
      return (Fenced){start + room - bytes, bytes, fence};
  }
  _exit(1);
}

/* Ends the function's call if one is under way. */
static void Escape(const void *fault)
{
  if (!child.calling) return;
  child.calling = false;
  child.fault   = fault;
  siglongjmp(child.escape, 1);
}

/* This runs before any handler of the program's. */
static void OnExit(void)
{
  if (!atexit(OnExit)) Escape(NULL);
  _exit(0);
}

static void OnSignal(int number, siginfo_t *information, void *unused)
{
  const bool patient = number == SIGPROF && child.fresh;

  (void)unused;
  child.fresh = false;
  child.ticks += number == SIGPROF;
  if (!patient) Escape(number == SIGSEGV ? information->si_addr : NULL);
  if (number != SIGPROF) _exit(0);
}

/* No files, no core dump, none of the program's handlers, and a limit on the time. */
static void Isolate(void)
{
  static const int       caught[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF};
  const struct itimerval tick     = {{0, TICK_MICROSECONDS}, {0, TICK_MICROSECONDS}};
  struct sigaction       action   = {.sa_sigaction = OnSignal, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
  const stack_t          stack    = {.ss_sp = Allocate(1 << 18).start, .ss_size = 1 << 18};

  for (int number = 1; number < NSIG; number++) (void)signal(number, SIG_DFL);
  (void)sigemptyset(&action.sa_mask);
  (void)sigprocmask(SIG_SETMASK, &action.sa_mask, NULL);
  (void)alarm(MAX_SECONDS);
  (void)prctl(PR_SET_DUMPABLE, 0);
  for (int descriptor = 0; descriptor < 1024; descriptor++) (void)close(descriptor);
  if (atexit(OnExit) || sigaltstack(&stack, NULL) || fesetenv(FE_DFL_ENV)) _exit(0);
  for (size_t s = 0; s < sizeof caught / sizeof *caught; s++) (void)sigaction(caught[s], &action, NULL);
  (void)setitimer(ITIMER_PROF, &tick, NULL);
}

/* Fields that were not declared share the last spare entries. */
static void CreateArguments(const CallData *data)
{
  child.data = data;
  for (int side = 0; side < 2; side++) {
    size_t starts[MAX_TRIAL_FIELDS], length = 0;

    for (int k = 0; k < MAX_TRIAL_FIELDS; k++) {
      starts[k] = length;
      if (k < data->counts[side]) length += (size_t)data->sizes[side][k] + SPARE;
    }
    child.lengths[side] = length + SPARE;
    child.values[side]  = (double *)Allocate(child.lengths[side] * sizeof(double)).start;
    for (int k = 0; k < MAX_TRIAL_FIELDS; k++) child.fields[side][k] = child.values[side] + starts[k];
  }
  child.context = Allocate(data->contextBytes);
  if (data->contextBytes) memcpy(child.context.start, data->context, data->contextBytes);
}

/* In [0, 1), with no pattern. */
static double Uniform(uint64_t seed)
{
  const uint64_t bits = (seed + 1) * 0x9e3779b97f4a7c15;

  return (double)((bits ^ bits >> 31) * 0xbf58476d1ce4e5b9 >> 11) * 0x1p-53;
}

/* The trials differ in size and sign, so that a function finds some of them valid and takes each of its branches. In
   the later ones some or all inputs are an integer, as a material's number is. */
static void Invent(int trial, double jitter)
{
  static const double scales[] = {1, 2, 0.01, 0.2, 30, 1000, 1e6};
  const int           integer  = trial < TRIALS ? 0 : child.data->integers[(trial - TRIALS) / TRIALS_PER_INTEGER];

  for (size_t k = 0; k < child.lengths[0]; k++) {
    const uint64_t seed  = ((uint64_t)trial << 32) + 4 * k;
    const double   scale = scales[trial % 8 < 7 ? trial % 8 : (int)(6 * Uniform(seed + 1))];
    const double   sign  = trial / 8 % 2 && Uniform(seed + 2) < 0.5 ? -1 : 1;

    child.values[0][k] = sign * scale * (0.05 + 0.95 * Uniform(seed)) * (1 + jitter * Uniform(seed + 3));
    if (trial >= TRIALS && (trial % TRIALS_PER_INTEGER < 2 || Uniform(~seed) < 0.5)) child.values[0][k] = integer;
  }
}

static bool GoesOn(int trial)
{
  return trial < TRIALS + TRIALS_PER_INTEGER * child.data->numIntegers && child.ticks < MAX_TICKS;
}

static void FillSpare(int side, int field, double value)
{
  for (int j = 0; j < SPARE; j++) child.fields[side][field][child.data->sizes[side][field] + j] = value;
}

static size_t FaultyByte(void)
{
  return (uintptr_t)child.fault - (uintptr_t)child.context.start;
}

/* Outputs start as zero, as in a kernel, and NaNs follow each. A call that makes an output infinite or NaN has failed.
 */
static Outcome Call(CompiledFunction *function)
{
  memset(child.values[1], 0, child.lengths[1] * sizeof(double));
  for (int k = 0; k < child.data->counts[1]; k++) FillSpare(1, k, NAN);
  if (sigsetjmp(child.escape, 0))
    return child.fault && FaultyByte() - child.context.bytes < child.context.fence ? PAST_CONTEXT : FAILED;
  child.fresh = child.calling = true;
  const int code = function(child.context.start, 1, (const double *const *)child.fields[0], child.fields[1]);

  child.calling = false;
  for (int k = 0; k < child.data->counts[1]; k++)
    for (int j = 0; j < child.data->sizes[1][k]; j++)
      if (!isfinite(child.fields[1][k][j])) return FAILED;
  return code ? FAILED : SUCCEEDED;
}

/* An invented input can send an index past a table that is long enough for the real ones, so a context is too short
   only if no call gets by with it. */
static void CheckContext(CompiledFunction *function, Findings *findings)
{
  bool succeeds = false, past = false;

  child.ticks = 0;
  for (int trial = 0; GoesOn(trial) && !succeeds; trial++) {
    Invent(trial, 0);
    const Outcome outcome = Call(function);

    succeeds = outcome == SUCCEEDED && child.context.bytes;
    if (outcome == PAST_CONTEXT && !past) past = true, findings->byte = FaultyByte();
  }
  findings->pastContext = past && !succeeds;
}

/* A read past an input counts only if it reaches an output. */
static bool Overruns(CompiledFunction *function, int side, int field)
{
  int shown = 0;

  for (int trial = 0; trial < TRIALS && child.ticks < MAX_TICKS; trial++) {
    bool past = false;

    Invent(trial, 0);
    if (Call(function) != SUCCEEDED) continue;
    for (int j = 0; j < SPARE && side; j++) past |= !isnan(child.fields[1][field][child.data->sizes[1][field] + j]);
    if (!side) FillSpare(0, field, NAN);
    if (side ? !past : Call(function) == SUCCEEDED) return false;
    shown++;
  }
  return shown >= TRIALS / 8;
}

static void CheckFields(CompiledFunction *function, Findings *findings)
{
  child.ticks = 0;
  for (findings->side = 0; findings->side < 2; findings->side++)
    for (findings->field = 0; findings->field < child.data->counts[findings->side]; findings->field++)
      if ((findings->pastField = Overruns(function, findings->side, findings->field))) return;
}

/* Gives the outputs, and adds to `noise` how far they move when the inputs do a little and the rounding changes. */
static bool Evaluate(CompiledFunction *function, int trial, double outputs[], double noise[])
{
  static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};

  for (int m = 0; m < 3; m++) {
    Invent(trial, m == 2 ? -1e-12 : m * 1e-12);
    (void)fesetround(modes[m]);
    const Outcome outcome = Call(function);

    (void)fesetround(FE_TONEAREST);
    if (outcome != SUCCEEDED) return false;
    for (size_t k = 0; k < child.lengths[1]; k++)
      if (m) noise[k] += fabs(child.values[1][k] - outputs[k]);
      else outputs[k] = child.values[1][k];
  }
  return true;
}

/* One trial that differs may have met a discontinuity, so it takes two. */
static void Compare(CompiledFunction *const pair[2], Findings *findings)
{
  const size_t  length = child.lengths[1];
  double *const a = (double *)Allocate(3 * length * sizeof(double)).start, *const b = a + length,
                *const noise = b + length;
  int                  first = -1;

  child.ticks = 0;
  for (int trial = 0; GoesOn(trial); trial++) {
    memset(noise, 0, length * sizeof(double));
    if (!Evaluate(pair[0], trial, a, noise) || !Evaluate(pair[1], trial, b, noise)) continue;
    for (int k = 0; k < child.data->counts[1]; k++)
      for (int j = 0; j < child.data->sizes[1][k] && trial != first; j++) {
        const ptrdiff_t at = child.fields[1][k] - child.values[1] + j;

        if (fabs(a[at] - b[at]) <= 100 * noise[at] + 1e-10 * fabs(a[at]) + 1e-290) continue;
        if ((findings->differs = first >= 0)) return;
        *findings = (Findings){.output = k, .entry = j, .values = {a[at], b[at]}};
        first     = trial;
      }
  }
}

/* Not fork(), whose handlers make some MPI libraries warn or abort. This child sends no SIGCHLD either. */
bool RunTrials(const CallData *data, CompiledFunction *function, CompiledFunction *const pair[2], Findings *findings)
{
  Findings *const shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

  *findings = (Findings){0};
  if (shared == MAP_FAILED) return false;
  const pid_t process = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);

  if (!process) {
    Isolate();
    CreateArguments(data);
    if (function) CheckContext(function, shared);
    if (function && !shared->pastContext) CheckFields(function, shared);
    if (pair[0] && pair[1] && !shared->pastContext && !shared->pastField) Compare(pair, shared);
    _exit(0);
  }
  while (process > 0 && waitpid(process, NULL, __WALL) < 0 && errno == EINTR) continue;
  *findings = *shared;
  (void)munmap(shared, sizeof *shared);
  return process > 0;
}
