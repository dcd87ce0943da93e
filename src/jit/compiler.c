/* What is the same for every compiler: the key, the cache, dumps and errors. */
#include "jit/compiler.h"
#include "interface/arguments.h"
#include "jit/cache.h"
#include <sys/stat.h>

void CompilerIdentify(Compiler *compiler, const char report[])
{
  static const char *const forcing[] = {"-include", "-imacros", "--pre-include", NULL}; /* a file before every kernel */
  Digest                  *identity  = &compiler->identity;
  const char              *header    = compiler->flags[0];
  struct stat              status;

  *identity = DigestStart();
  DigestAddString(identity, report);
  DigestAddString(identity, compiler->path);
  for (int k = 0; k < 2; k++) DigestAddString(identity, compiler->flags[k]);
  for (size_t length = 0; (length = NextFlagValue(forcing, &header, length));) {
    char name[PATH_BYTES];
    Text text = {0};

    snprintf(name, sizeof name, "%.*s", (int)length, header);
    if (!ReadFile(*name == '/' ? "" : ".", name, &text)) DigestAddString(identity, text.data);
    (void)TextDestroy(&text);
  }
  if (!stat(compiler->path, &status)) { /* a patch release may report the same version */
    DigestAdd(identity, &status.st_size, sizeof status.st_size);
    DigestAdd(identity, &status.st_mtime, sizeof status.st_mtime);
  }
  for (const SourceFile *file = embeddedFiles; file->name; file++) {
    DigestAddString(identity, file->name);
    DigestAddString(identity, file->text);
  }
}

void CompilerAddFlags(Compiler *compiler, const char flags[])
{
  for (int k = 0; k < 2; k++) (void)PetscStrlcat(compiler->flags[k], flags, FLAGS_BYTES);
  DigestAddString(&compiler->identity, flags);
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

static PetscErrorCode Build(const Compiler *compiler, const char name[], const char source[], Text *binary)
{
  Text log = {0};
  char excerpt[1600];
  bool built;

  PetscFunctionBegin;
  PetscCall(PetscInfo(NULL, "Compiling %s with %s\n", name, compiler->description));
  PetscCall(EventBegin(EVENT_COMPILE));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  built = compiler->build(compiler, source, binary, &log);
  Excerpt(log.data ? log.data : "", excerpt, sizeof excerpt);
  (void)TextDestroy(&log);
  if (!built) (void)TextDestroy(binary);
  PetscCall(PetscFPTrapPop());
  PetscCall(EventEnd(EVENT_COMPILE));
  PetscCheck(built, PETSC_COMM_SELF, PETSC_ERR_LIB,
             "Could not compile the kernel %s with %s. Check any flags in CEEDGEN_CFLAGS or CEEDGEN_NVRTC_FLAGS; "
             "-ceedgen_dump_source DIR writes its text.%s\n%s",
             name, compiler->description,
             !strstr(source, USER_TEXT)
                 ? ""
                 : " A function sees only what its file defines or includes; give it the program's macros with "
                   "CeedGenFunctionAddDefine().",
             excerpt);
  if (excerpt[0]) PetscCall(PetscInfo(NULL, "The compiler said:\n%s\n", excerpt));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompilerGetBinary(const Compiler *compiler, const char name[], const char source[], Text *binary)
{
  Digest digest = compiler->identity;
  char   key[DIGEST_DIGITS + 1];

  PetscFunctionBegin;
  DigestAddString(&digest, source);
  DigestFinish(digest, key);
  PetscCall(Dump(compiler, name, key, source));
  PetscCall(CacheRead(key, binary));
  if (binary->data) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Build(compiler, name, source, binary));
  PetscCall(CacheWrite(key, *binary));
  PetscFunctionReturn(PETSC_SUCCESS);
}
