/* What TranslationUpdate() follows, and what it must notice. The libraries are builds of reloaded.c. */
#include "updates.h"
#include "graph/evaluate.h"
#include "translate/translate.h"
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(holds) ((holds) ? (void)0 : (void)(printf("updates.c:%d: %s\n", __LINE__, #holds), numWrong++))

typedef int Condition(double t, const double *const x[], double f[], void *context);

typedef struct {
  int     count, step;
  double *weights;
  double (*law)(double);
} Settings;

typedef struct {
  Graph       *graph;
  Translation *translation;
  GraphNode    result;
} Translated;

static int numWrong;

static void SetTime(Graph *graph, double t, GraphNode *node)
{
  uint64_t bits;

  memcpy(&bits, &t, sizeof bits);
  *node = GraphParameter(graph, 0, bits);
}

static Translated Translate(Condition *function, void *context)
{
  Translated         made = {GraphCreate()};
  GraphNode          t, x = GraphInput(made.graph, 0);
  const CallArgument member      = {ARGUMENT_ARRAY, 0, 1, &x};
  const CallArgument arguments[] = {{ARGUMENT_DOUBLE, 0, 1, &t},
                                    {ARGUMENT_POINTERS, 0, 1, NULL, &member},
                                    {ARGUMENT_OUTPUT, 0, 1, &made.result},
                                    {ARGUMENT_INTEGER, (intptr_t)context}};

  SetTime(made.graph, 1.25, &t);
  made.translation = TranslationCreate(made.graph, &(FunctionCall){(void (*)(void))function, 4, arguments, true});
  if (!made.translation) abort();
  return made;
}

/* At x = 0.5; not a number if it was refused. */
static double Evaluate(Translated made)
{
  double f;

  GraphEvaluate(made.graph, &(double){0.5}, 1, &made.result, &f, NULL);
  return TranslationGetRefusal(made.translation) ? NAN : f;
}

static void Destroy(Translated made)
{
  TranslationDestroy(made.translation);
  GraphDestroy(made.graph);
}

static int Weigh(double t, const double *const x[], double f[], void *context)
{
  const Settings *settings = context;

  if (settings->count < 0) return 1;
  for (int k = 0; k < settings->count + (int)t; k++) f[0] += settings->weights[k] * settings->law(x[0][0]);
  f[0] += settings->step * t;
  return 0;
}

static void *MapPage(void)
{
  void *page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (page == MAP_FAILED) abort();
  return page;
}

static void CheckGuards(void)
{
  double     weights[] = {1, 2, 3}, others[] = {1, 2, 3};
  Settings   settings = {1, 0, weights, fabs};
  Translated made     = Translate(Weigh, &settings);
  GraphNode  t;

  CHECK(Evaluate(made) == 1.5);
  weights[1] = 4, settings.step = 2, SetTime(made.graph, 1.5, &t);
  CHECK(TranslationUpdate(made.translation) && Evaluate(made) == 5.5);

  const Settings kept      = settings,
                 changes[] = {{2, 2, weights, fabs}, {1, 2, others, fabs}, {1, 2, weights, sqrt}, {1, 2, NULL, fabs}};

  for (int k = 0; k < 4; k++) {
    settings = changes[k];
    CHECK(!TranslationUpdate(made.translation));
    settings = kept;
    CHECK(TranslationUpdate(made.translation));
  }
  SetTime(made.graph, 2, &t);
  CHECK(!TranslationUpdate(made.translation));
  Destroy(made);

  /* A refusal lasts only as long as its cause. */
  settings.count = -1;
  made           = Translate(Weigh, &settings);
  CHECK(isnan(Evaluate(made)) && !strcmp(TranslationGetRefusal(made.translation), "it returns an error"));
  CHECK(TranslationUpdate(made.translation));
  settings.count = 1;
  CHECK(!TranslationUpdate(made.translation));
  Destroy(made);
}

static void CheckBadPointers(void)
{
  char      *page     = MapPage();
  Settings   settings = {1, 0, (double *)(page + getpagesize()) - 2, fabs};
  Translated made     = Translate(Weigh, &settings);

  CHECK(TranslationUpdate(made.translation) && Evaluate(made) == 0);
  mprotect(page, getpagesize(), PROT_NONE);
  CHECK(!TranslationUpdate(made.translation));

  const uint64_t addresses[] = {0, 8, (uintptr_t)page, (uint64_t)1 << 47, (uint64_t)1 << 63, UINT64_MAX - 3};

  for (size_t k = 0; k < sizeof addresses / sizeof *addresses; k++) {
    Condition *function;
    void      *context;

    memcpy(&function, &addresses[k], sizeof function), memcpy(&context, &addresses[k], sizeof context);
    for (int which = 0; which < 2; which++) {
      const Translated bad = which ? Translate(function, &settings) : Translate(Weigh, context);

      CHECK(isnan(Evaluate(bad)));
      Destroy(bad);
    }
  }
  munmap(page, getpagesize());
  CHECK(!TranslationUpdate(made.translation));
  Destroy(made);
}

/* Random bytes as code must only come to an end. */
static void CheckNoise(void)
{
  unsigned char *page = MapPage();
  Condition     *function;

  memcpy(&function, &page, sizeof function);
  for (int trial = 0; trial < 200; trial++) {
    for (int k = 0; k < 256; k++) page[k] = lrand48();
    const Translated made = Translate(function, page);

    CHECK(TranslationUpdate(made.translation));
    page[0] ^= 1;
    CHECK(!TranslationUpdate(made.translation) || TranslationGetRefusal(made.translation));
    Destroy(made);
  }
  munmap(page, getpagesize());
}

/* Each takes the place of the one before, and differs from it in a constant, or only in the name that it calls. */
static void CheckReloading(const char *folder)
{
  const double expected[] = {2.5 * sin(0.5), 2.5 * cos(0.5), 3.5 * cos(0.5)};
  Translated   old        = {0};

  for (int k = 0; k < 3; k++) {
    char       path[4096], name[64];
    Condition *function;

    snprintf(path, sizeof path, "%s/reloaded%d.so", folder, k);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL), *other = dlopen(path, RTLD_LAZY);

    if (!library || !(*(void **)&function = dlsym(library, "Reloaded"))) abort();
    if (k) CHECK(!TranslationUpdate(old.translation)), Destroy(old);
    old = Translate(function, NULL);
    DescribeFunction((void (*)(void))function, name, sizeof name);
    dlclose(other);
    CHECK(TranslationUpdate(old.translation) && fabs(Evaluate(old) - expected[k]) < 1e-14 && !strcmp(name, "Reloaded"));
    dlclose(library);
  }
  CHECK(!TranslationUpdate(old.translation));
  Destroy(old);
}

static void *UpdateOften(void *wrong)
{
  double     weights[2] = {0};
  Settings   settings   = {1, 0, weights, fabs};
  Translated made       = Translate(Weigh, &settings);

  for (int k = 0; k < 500; k++) {
    weights[0] = k;
    *(int *)wrong += !TranslationUpdate(made.translation) || Evaluate(made) != k / 2.0;
  }
  Destroy(made);
  return NULL;
}

/* Two threads and a child read memory at the same time. */
static void CheckConcurrency(void)
{
  int         wrong[2] = {0}, status = 1;
  pthread_t   thread;
  const pid_t child = fork();

  if (!child) UpdateOften(wrong), _exit(wrong[0] > 0);
  if (pthread_create(&thread, NULL, UpdateOften, &wrong[1])) abort();
  UpdateOften(wrong);
  pthread_join(thread, NULL);
  CHECK(waitpid(child, &status, 0) == child && !status && !wrong[0] && !wrong[1]);
}

int CheckUpdates(const char *folder)
{
  CheckGuards();
  CheckBadPointers();
  CheckNoise();
  CheckReloading(folder);
  CheckConcurrency();
  return numWrong;
}
