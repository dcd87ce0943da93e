/* Runs a grid block by block, with one fiber a thread. A fiber runs until its next barrier, so a thread sees all or
   none of what another did since the last one; the order flips with each block and launch, so both cases occur. */
#undef _FORTIFY_SOURCE /* which forbids jumps between stacks */
#include "device.h"
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

/* Unlike swapcontext(), neither pair makes a system call. Sanitizers do not intercept the first. */
#if defined(__x86_64__) || !defined(__clang__)
typedef void *Place[5];
#define Mark(place) __builtin_setjmp(place)
#define Jump(place) __builtin_longjmp(place, 1)
#else
typedef jmp_buf Place;
#define Mark(place) _setjmp(place)
#define Jump(place) _longjmp(place, 1)
#endif

/* A GPU thread may have 512 KB. */
enum { STACK_BYTES = 1 << 20 };

/* What a fiber stopped at, if not the number of a barrier. */
enum { SITE_END = -1, SITE_FAULT = -2 };

typedef struct {
  int         site, line;
  const char *file;
} Stop;

typedef struct {
  Place place;
  char *stack;
  bool  started;
} Fiber;

static Fiber fibers[MAX_THREADS];

static struct {
  const EmulatedKernel *kernel;
  const void           *arguments;
  Place                 scheduler;
  Fiber                *fiber; /* the one that runs */
  Stop                  stop;  /* where it stopped */
  void                 *faultAddress;
} launch;

static __attribute__((noinline)) void GoTo(Place place)
{
  Jump(place);
}

static void Yield(int site, const char *file, int line)
{
  launch.stop = (Stop){site, line, file};
  if (!Mark(launch.fiber->place)) GoTo(launch.scheduler);
}

static void FiberMain(void)
{
  for (;;) {
    launch.kernel->run(launch.arguments);
    Yield(SITE_END, "", 0);
  }
}

static void OnFault(int number, siginfo_t *information, void *context)
{
  (void)number, (void)context;
  launch.faultAddress = information->si_addr;
  launch.stop.site    = SITE_FAULT;
  GoTo(launch.scheduler);
}

static __attribute__((noinline)) void Start(Fiber *fiber)
{
  static ucontext_t context;

  getcontext(&context);
  context.uc_stack.ss_sp   = fiber->stack;
  context.uc_stack.ss_size = STACK_BYTES - (size_t)(fiber - fibers) % 64 * 320; /* spreads the tops over the cache */
  makecontext(&context, FiberMain, 0);
  fiber->started = true;
  setcontext(&context);
}

static __attribute__((noinline)) void Resume(void)
{
  if (Mark(launch.scheduler)) return;
  if (launch.fiber->started) GoTo(launch.fiber->place);
  else Start(launch.fiber);
}

static int MakeStacks(unsigned threads)
{
  for (Fiber *fiber = fibers; fiber < fibers + threads; fiber++) {
    if (fiber->stack) continue;
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (stack == MAP_FAILED || mprotect(stack, (size_t)getpagesize(), PROT_NONE))
      return Fail(DRIVER_OUT_OF_MEMORY, "no memory for the threads' stacks");
    fiber->stack = stack;
  }
  return 0;
}

static int ReportDivergence(unsigned thread, Stop stop, unsigned other, Stop otherStop)
{
  if (stop.site == SITE_END) return ReportDivergence(other, otherStop, thread, stop);
  return Fail(DRIVER_LAUNCH_FAILED, "in block %u, thread %u waits at the barrier of %s:%d, but thread %u %s",
              launch.kernel->state->block.x, thread, stop.file, stop.line, other,
              otherStop.site == SITE_END ? "has returned" : "waits at another");
}

static int RunBlock(EmulatedState *state, bool backwards)
{
  const unsigned threads = state->threads.x, leader = backwards ? threads - 1 : 0;
  Stop           first = {0};

  while (first.site != SITE_END)
    for (unsigned t = 0; t < threads; t++) {
      state->thread.x = backwards ? leader - t : t;
      launch.fiber    = &fibers[state->thread.x];
      Resume();
      if (launch.stop.site == SITE_FAULT)
        return Fail(DRIVER_LAUNCH_FAILED, "in block %u, thread %u touched the illegal address %p", state->block.x,
                    state->thread.x, launch.faultAddress);
      if (!t) first = launch.stop;
      if (launch.stop.site != first.site) return ReportDivergence(leader, first, state->thread.x, launch.stop);
    }
  return 0;
}

/* Shared memory is poisoned up to the end of its last page, and the pages after that are closed. */
static int RunBlocks(EmulatedState *state, size_t sharedBytes)
{
  static unsigned launches;
  const size_t    page = (size_t)getpagesize();
  char *const shared = (char *)state->sharedMemory, *const end = shared + sharedBytes;
  const size_t   slack      = -(uintptr_t)end % page;
  const size_t   guardBytes = (MAX_SHARED_BYTES + SHARED_GUARD_BYTES - sharedBytes - slack) / page * page;
  const unsigned blocks = state->blocks.x, odd = launches++ % 2;
  int            result = 0;

  if (mprotect(end + slack, guardBytes, PROT_NONE)) return Fail(DRIVER_OUT_OF_MEMORY, "no guard for shared memory");
  for (unsigned b = 0; b < blocks && !result; b++) {
    state->block.x = odd ? blocks - 1 - b : b;
    Poison(shared, sharedBytes + slack);
    result = RunBlock(state, (state->block.x + odd) % 2);
    if (!result && !IsPoison(end, slack))
      result =
          Fail(DRIVER_LAUNCH_FAILED, "block %u wrote past its %zu bytes of shared memory", state->block.x, sharedBytes);
  }
  (void)mprotect(end + slack, guardBytes, PROT_READ | PROT_WRITE);
  return result;
}

int RunGrid(const EmulatedKernel *kernel, unsigned blocks, unsigned threads, size_t sharedBytes, const void *arguments)
{
  static _Alignas(64) char parameters[MAX_PARAMETER_BYTES];
  struct sigaction         action = {.sa_sigaction = OnFault, .sa_flags = SA_SIGINFO | SA_NODEFER}, previous;
  int                      result = MakeStacks(threads), guards;

  if (result) return result;
  launch.kernel          = kernel;
  launch.arguments       = memcpy(parameters, arguments, kernel->parameterBytes);
  kernel->state->barrier = Yield;
  kernel->state->threads = (EmulatedIndex){threads, 1, 1};
  kernel->state->blocks  = (EmulatedIndex){blocks, 1, 1};
  MemoryOpenAll();
  sigaction(SIGSEGV, &action, &previous);
  result = RunBlocks(kernel->state, sharedBytes);
  sigaction(SIGSEGV, &previous, NULL);
  if (result) /* some are in the middle of the kernel */
    for (unsigned t = 0; t < threads; t++) fibers[t].started = false;
  guards = MemoryCloseAll();
  return guards ? guards : result;
}
