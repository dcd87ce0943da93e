/* Only the program's thread adds and removes jobs, so a worker may keep one while it does not hold the lock. */
#include "jit/queue.h"
#include "jit/claim.h"
#include "sys/threads.h"
#include <fenv.h>
#include <time.h>

enum { MAX_WORKERS = 32, STACK_BYTES = 64 << 20 };

/* How often to look whether another process has a kernel ready, and when to take that process for stuck. */
static const double pollSeconds = 0.01, stuckSeconds = 20;

typedef struct Job {
  struct Job *next;
  Order       order;
  Outcome     outcome;
  enum { QUEUED, RUNNING, DONE } state;
  double deferred, retry; /* when it first found another's claim, or 0; when it looks again */
  char **environment;
  char   source[];
} Job;

static struct {
  pthread_mutex_t lock;
  pthread_cond_t  changed;
  Job            *jobs, *needed; /* the latter is being waited for */
  int             cores, running, numWorkers;
  pthread_t       workers[MAX_WORKERS];
  bool            hooked, open, paused, closing;
} queue = {PTHREAD_MUTEX_INITIALIZER};

double Seconds(void)
{
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void WaitUntil(double seconds)
{
  const struct timespec end = {(time_t)seconds, (long)(1e9 * (seconds - floor(seconds)))};

  (void)pthread_cond_timedwait(&queue.changed, &queue.lock, &end);
}

static void InitializeCondition(void)
{
  pthread_condattr_t attributes;

  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&queue.changed, &attributes);
  pthread_condattr_destroy(&attributes);
}

static void Compile(const Order *order, Outcome *outcome)
{
  const double start = Seconds();

  if (order->build(order->compiler, order->source, &outcome->binary, &outcome->log))
    outcome->unwritten = CacheWrite(&order->cache, order->key, outcome->binary);
  else (void)TextDestroy(&outcome->binary);
  outcome->seconds = Seconds() - start;
}

/* False if another process is at it. Once one has ended without a binary, all that waited for it compile at once. */
static bool Perform(Job *job)
{
  const Order *order   = &job->order;
  Outcome     *outcome = &job->outcome;
  bool         claimed = CacheIsWritable(&order->cache);

  if (claimed && !Claim(order->cache.path, order->key)) {
    if (!job->deferred) job->deferred = Seconds();
    if (Seconds() < job->deferred + stuckSeconds) return false;
    claimed = false;
  }
  if (claimed && job->deferred) Disclaim(order->cache.path, order->key), claimed = false;
  outcome->byOther = !CacheRead(&order->cache, order->key, &outcome->binary);
  if (!outcome->byOther) Compile(order, outcome);
  if (claimed) Disclaim(order->cache.path, order->key);
  return true;
}

/* Lets go of the lock meanwhile. */
static void Run(Job *job)
{
  job->state = RUNNING;
  queue.running++;
  pthread_mutex_unlock(&queue.lock);
  UseEnvironment(job->environment);
  const bool done = Perform(job);

  UseEnvironment(NULL);
  pthread_mutex_lock(&queue.lock);
  queue.running--;
  job->state = done ? DONE : QUEUED;
  job->retry = done ? 0 : Seconds() + pollSeconds;
  pthread_cond_broadcast(&queue.changed);
}

/* The program keeps a core, unless it waits. Brings *wake forward to when a job may have become ready. */
static Job *Choose(double *wake)
{
  const double now     = Seconds();
  const bool   waiting = queue.needed && queue.needed->state != DONE;
  Job         *chosen  = NULL;

  if (queue.paused || queue.running >= queue.cores - !waiting) return NULL;
  for (Job *job = queue.jobs; job; job = job->next) {
    if (job->state != QUEUED) continue;
    if (job->retry > now) *wake = fmin(*wake, job->retry);
    else if (!chosen || job == queue.needed) chosen = job;
  }
  return chosen;
}

static void *Work(void *unused)
{
  (void)fesetenv(FE_DFL_ENV); /* without the program's traps */
  pthread_mutex_lock(&queue.lock);
  while (!queue.closing) {
    double wake = Seconds() + 3600;
    Job   *job  = Choose(&wake);

    if (job) Run(job);
    else WaitUntil(wake);
  }
  pthread_mutex_unlock(&queue.lock);
  return unused;
}

/* One for each job that is left, as far as they can be had. */
static void AddWorkers(int most)
{
  int left = 0;

  for (const Job *job = queue.jobs; job; job = job->next) left += job->state != DONE;
  while (queue.numWorkers < PetscMin(left, most) &&
         StartThread(STACK_BYTES, Work, NULL, &queue.workers[queue.numWorkers]))
    queue.numWorkers++;
}

/* A child gets no half-held lock of a compiler's, and makes workers of its own. */
static void BeforeFork(void)
{
  pthread_mutex_lock(&queue.lock);
  queue.paused = true;
  while (queue.running) pthread_cond_wait(&queue.changed, &queue.lock);
  queue.paused = false;
}

static void AfterForkInParent(void)
{
  pthread_cond_broadcast(&queue.changed);
  pthread_mutex_unlock(&queue.lock);
}

static void AfterForkInChild(void)
{
  queue.numWorkers = 0;
  InitializeCondition();
  pthread_mutex_unlock(&queue.lock);
}

/* For a program that ends without PetscFinalize(): NVRTC must not run while its destructors do. This may be inside a
   signal's handler, so no wait is without an end. */
static void BeforeExit(void *unused)
{
  const double    end = Seconds() + 5;
  struct timespec soon;

  (void)unused;
  clock_gettime(CLOCK_REALTIME, &soon);
  soon.tv_sec++;
  if (pthread_mutex_timedlock(&queue.lock, &soon)) return;
  queue.paused = true;
  while (queue.running && Seconds() < end) WaitUntil(end);
  pthread_mutex_unlock(&queue.lock);
}

static void Remove(Job **link)
{
  Job *job = *link;

  *link = job->next;
  free(job->environment);
  free(job);
}

static PetscErrorCode Close(void)
{
  PetscFunctionBegin;
  pthread_mutex_lock(&queue.lock);
  queue.closing = true;
  pthread_cond_broadcast(&queue.changed);
  pthread_mutex_unlock(&queue.lock);
  while (queue.numWorkers) pthread_join(queue.workers[--queue.numWorkers], NULL);
  for (; queue.jobs; Remove(&queue.jobs)) {
    PetscCall(TextDestroy(&queue.jobs->outcome.binary));
    PetscCall(TextDestroy(&queue.jobs->outcome.log));
  }
  ClaimsClose();
  queue.open = queue.closing = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The C library runs these before every handler of atexit(), even those that NVRTC adds later. */
extern int   __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak)); /* NOLINT */
extern void *__dso_handle __attribute__((visibility("hidden")));                               /* NOLINT */
extern int   __cxa_atexit(void (*)(void *), void *, void *);                                   /* NOLINT */

static PetscErrorCode Open(void)
{
  PetscFunctionBegin;
  if (queue.open) PetscFunctionReturn(PETSC_SUCCESS);
  queue.cores = PetscMin(CountOwnCores(), MAX_WORKERS);
  PetscCall(PetscRegisterFinalize(Close));
  if (!queue.hooked) {
    InitializeCondition();
    (void)pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);
    (void)(__cxa_thread_atexit_impl ?: __cxa_atexit)(BeforeExit, NULL, &__dso_handle);
  }
  ClaimsOpen();
  queue.open = queue.hooked = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The link to the job, or the last one. */
static Job **Find(const char key[])
{
  Job **link = &queue.jobs;

  while (*link && strcmp((*link)->order.key, key) != 0) link = &(*link)->next;
  return link;
}

bool QueueHas(const char key[])
{
  return *Find(key) != NULL;
}

PetscErrorCode QueueAdd(const Order *order)
{
  const size_t size = strlen(order->source) + 1;
  Job        **link = Find(order->key), *job;

  PetscFunctionBegin;
  if (*link) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Open());
  PetscCheck(job = malloc(sizeof *job + size), PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for a kernel's text");
  *job              = (Job){.order = *order, .outcome = {PLAIN_TEXT, PLAIN_TEXT}, .environment = CopyEnvironment()};
  job->order.source = memcpy(job->source, order->source, size);
  pthread_mutex_lock(&queue.lock);
  *link        = job;
  queue.paused = false;
  AddWorkers(queue.cores - 1);
  pthread_cond_broadcast(&queue.changed);
  pthread_mutex_unlock(&queue.lock);
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool QueueTake(const char key[], double seconds, Outcome *outcome)
{
  const double end  = Seconds() + seconds;
  Job        **link = Find(key), *job = *link;

  pthread_mutex_lock(&queue.lock);
  queue.needed = job;
  queue.paused = false;
  AddWorkers(queue.cores);
  pthread_cond_broadcast(&queue.changed);
  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the caller has queued it */
  while (job->state != DONE && Seconds() < end) {
    if (!queue.numWorkers && job->retry <= Seconds()) Run(job); /* the system gives no threads */
    else WaitUntil(queue.numWorkers ? end : job->retry);
  }
  const bool done = job->state == DONE;

  *outcome     = done ? job->outcome : (Outcome){.byOther = job->retry > 0};
  queue.needed = NULL;
  if (done) Remove(link);
  pthread_mutex_unlock(&queue.lock);
  return done;
}
