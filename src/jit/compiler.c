/* What is the same for every compiler: the key, the cache, dumps and errors. */
#include "jit/compiler.h"
#include "interface/arguments.h"
#include <errno.h>
#include <sys/stat.h>

void CompilerDigestSettings(Compiler *compiler, const char own[], const char given[])
{
  static const char *const forcing[] = {"-include", "-imacros", "--pre-include", NULL}; /* a file before every kernel */
  Digest                   digest    = DigestStart();

  DigestAddString(&digest, own);
  DigestAddString(&digest, given);
  for (size_t length = 0; (length = NextFlagValue(forcing, &given, length));) {
    char name[PATH_BYTES];
    Text text = {0};

    snprintf(name, sizeof name, "%.*s", (int)length, given);
    if (!ReadFile(*name == '/' ? "" : ".", name, &text)) DigestAddString(&digest, text.data);
    (void)TextDestroy(&text);
  }
  for (const SourceFile *file = embeddedFiles; file->name; file++) {
    DigestAddString(&digest, file->name);
    DigestAddString(&digest, file->text);
  }
  DigestFinish(digest, compiler->settings);
}

void CompilerIdentify(Compiler *compiler, const char report[])
{
  Digest      digest = DigestStart();
  struct stat status;

  DigestAddString(&digest, compiler->settings);
  DigestAddString(&digest, report);
  DigestAddString(&digest, compiler->path);
  for (int k = 0; k < 2; k++) DigestAddString(&digest, compiler->flags[k]);
  if (!stat(compiler->path, &status)) { /* a patch release may report the same version */
    DigestAdd(&digest, &status.st_size, sizeof status.st_size);
    DigestAdd(&digest, &status.st_mtime, sizeof status.st_mtime);
  }
  DigestFinish(digest, compiler->identity);
}

void CompilerAddFlags(Compiler *compiler, const char flags[])
{
  Digest digest = DigestStart();

  for (int k = 0; k < 2; k++) (void)PetscStrlcat(compiler->flags[k], flags, FLAGS_BYTES);
  DigestAddString(&digest, compiler->identity);
  DigestAddString(&digest, flags);
  DigestFinish(digest, compiler->identity);
}

/* The folder in a #line is only for messages, so it stays out of the key: a program may move, and keep its kernels. */
static PetscErrorCode OrderCreate(const Compiler *compiler, const char source[], Order *order)
{
  Digest      digest = DigestStart();
  const char *rest   = source;

  PetscFunctionBegin;
  DigestAddString(&digest, compiler->identity);
  for (const char *line = source; (line = strstr(line, "\n#line ")); line++) {
    const size_t length = strcspn(line + 1, "\n");
    const char  *quote = memchr(line + 1, '"', length), *slash = memrchr(line + 1, '/', length);

    if (!quote || !slash || slash < quote) continue;
    DigestAdd(&digest, rest, (size_t)(quote + 1 - rest));
    rest = slash + 1;
  }
  DigestAddString(&digest, rest);
  *order = (Order){.build = compiler->build, .compiler = compiler, .source = source};
  DigestFinish(digest, order->key);
  PetscCall(CacheFind(&order->cache));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Dump(const Compiler *compiler, const char name[], const char key[], const char source[])
{
  char      folder[PATH_BYTES], file[256];
  PetscBool wanted;
  int       error;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-ceedgen_dump_source", folder, sizeof folder, &wanted));
  if (!wanted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(folder[0], PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "-ceedgen_dump_source needs the name of a folder");
  PetscCall(PetscSNPrintf(file, sizeof file, "%.200s-%.12s.%s", name, key, compiler->extension));
  error = WriteFile(folder, file, source, strlen(source));
  if (!error) error = WriteSourceFiles(folder, embeddedFiles);
  PetscCheck(!error, PETSC_COMM_SELF, PETSC_ERR_FILE_WRITE,
             "Could not write to %s (%s); give -ceedgen_dump_source another folder", folder, strerror(error));
  PetscCall(PetscInfo(NULL, "Wrote %s/%s\n", folder, file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc cuts a message at 2 KB, so a long log is quoted from the line of its first error. */
static void Excerpt(const char log[], char excerpt[], size_t size)
{
  static const char cut[] = "\n[...]\n";
  const char       *start = strlen(log) < size ? NULL : strstr(log, "error");

  if (!start) start = log;
  while (start > log && start[-1] != '\n') start--;
  if (snprintf(excerpt, size, "%s", start) >= (int)size) memcpy(excerpt + size - sizeof cut, cut, sizeof cut);
}

/* Waits that follow one another closely are one wait to the user. Rank 0 speaks for all, and another rank only of a
   slow kernel that it compiles itself. It is no warning, and goes past PETSC_STDERR to where a user watches. */
static void Wait(const Compiler *compiler, const char name[], const Order *order, Outcome *outcome)
{
  static const double patience = 2, pause = 1;
  static double       waited, lastEnd;
  static bool         told;
  const double        start = Seconds();

  if (start > lastEnd + pause || PetscGlobalRank > 0) waited = 0;
  for (double seconds = fmax(patience - waited, 0); !QueueTake(order->key, seconds, outcome); seconds = patience) {
    if (told || (PetscGlobalRank > 0 && outcome->byOther)) continue;
    told = true;
    (void)fprintf(stderr, "ceedgen: waiting for kernels to compile (now %s, with %s); %s%s\n", name,
                  compiler->description,
                  CacheIsWritable(&order->cache) ? "later runs find them in "
                                                 : "no cache keeps them; check CEEDGEN_CACHE_DIR and CEEDGEN_CACHE_MB",
                  CacheIsWritable(&order->cache) ? order->cache.path : "");
  }
  lastEnd = Seconds();
  waited += lastEnd - start;
}

static PetscErrorCode Build(const Compiler *compiler, const char name[], const Order *order, Text *binary)
{
  Outcome outcome;
  char    excerpt[1600];

  PetscFunctionBegin;
  PetscCheck(
      compiler->build, PETSC_COMM_SELF, PETSC_ERR_SUP_SYS,
      "The kernel %s is not in the cache %s, and this node has %s. To fill the cache, run the program with the "
      "same options, -ceedgen_project kernels and a small mesh of the same kind, on several ranks of a node that "
      "has a compiler",
      name, order->cache.path, compiler->absence);
  PetscCall(PetscInfo(NULL, "Compiling %s with %s%s\n", name, compiler->description,
                      QueueHas(order->key) ? ", as announced" : ""));
  PetscCall(QueueAdd(order));
  PetscCall(EventBegin(EVENT_COMPILE));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  Wait(compiler, name, order, &outcome);
  Excerpt(outcome.log.data ? outcome.log.data : "", excerpt, sizeof excerpt);
  PetscCall(TextDestroy(&outcome.log));
  *binary = outcome.binary;
  PetscCall(PetscFPTrapPop());
  PetscCall(EventEnd(EVENT_COMPILE));
  PetscCheck(binary->data, PETSC_COMM_SELF, PETSC_ERR_LIB,
             "Could not compile the kernel %s with %s. Check any flags in CEEDGEN_CFLAGS or CEEDGEN_NVRTC_FLAGS; "
             "-ceedgen_dump_source DIR writes its text.%s\n%s",
             name, compiler->description,
             !strstr(order->source, USER_TEXT)
                 ? ""
                 : " A function sees only what its file defines or includes; give it the program's macros with "
                   "CeedGenFunctionAddDefine().",
             excerpt);
  if (excerpt[0]) PetscCall(PetscInfo(NULL, "The compiler said:\n%s\n", excerpt));
  if (outcome.byOther) PetscCall(PetscInfo(NULL, "Another process has compiled %s\n", name));
  else PetscCall(PetscInfo(NULL, "%s took %.2f s\n", name, outcome.seconds));
  if (outcome.unwritten)
    PetscCall(PetscInfo(NULL, "Could not write to the compile cache %s: %s\n", order->cache.path,
                        strerror(outcome.unwritten)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompilerGetBinary(const Compiler *compiler, const char name[], const char source[], Text *binary)
{
  Order order;

  PetscFunctionBegin;
  *binary = (Text){0};
  PetscCall(OrderCreate(compiler, source, &order));
  PetscCall(Dump(compiler, name, order.key, source));
  const int error = QueueHas(order.key) ? ENOENT : CacheRead(&order.cache, order.key, binary);

  if (error != ENOENT)
    PetscCall(
        PetscInfo(NULL, "%s %s in %s\n", error ? "Ignoring the damaged entry" : "Read", order.key, order.cache.path));
  if (error) PetscCall(Build(compiler, name, &order, binary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompilerAnnounce(const Compiler *compiler, const char source[])
{
  Order order;

  PetscFunctionBegin;
  if (!compiler->build) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OrderCreate(compiler, source, &order));
  if (!CacheHas(&order.cache, order.key)) PetscCall(QueueAdd(&order));
  PetscFunctionReturn(PETSC_SUCCESS);
}
