/* Running the compiler: its errors, the dump, its temporary files, and what of it enters the cache's key. */
// run: errors-and-temporary-files 1 cpu,emulator,gpu
#include "jit/compiler.h"
#include "support/kernel.h"
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static PetscErrorCode TestErrorsAndDump(const char root[])
{
  char   folder[PATH_BYTES], text[PATH_BYTES];
  Kernel kernel;
  Text   header = {0};

  PetscFunctionBegin;
  EXPECT_TRUE(!JoinPath(folder, root, "dump"));
  PetscCall(PetscOptionsSetValue(NULL, "-ceedgen_dump_source", folder));
  EXPECT_ERROR(TestCompile("Typo", "#line 41 \"user.h\"\nKERNEL(Typo, a.y[0] = mispelt;)", &kernel), "mispelt");
  EXPECT_TRUE(strstr(TestCaughtMessage(), "user.h:41") || strstr(TestCaughtMessage(), "user.h(41)"));
  PetscCall(PetscOptionsClearValue(NULL, "-ceedgen_dump_source"));
  EXPECT_TRUE(!ReadFile(folder, embeddedFiles[0].name, &header) && !strcmp(header.data, embeddedFiles[0].text));
  PetscCall(TextDestroy(&header));
  EXPECT_TRUE(TestListFolder(folder, text) > 1);

  /* The embedded files are found: the error comes after the #if, not at it. */
  PetscCall(
      PetscSNPrintf(text, sizeof text, "#if __has_include(\"%s\")\n#error it_is_there\n#endif", embeddedFiles[0].name));
  EXPECT_ERROR(TestCompile("Any", text, &kernel), "it_is_there");
  EXPECT_ERROR(TestCompile("Absent", "KERNEL(Present, a.y[0] = 0;)", &kernel), "no function Absent");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestBadTemporaryFolder(const char root[])
{
  char folder[PATH_BYTES], *kept;

  PetscFunctionBegin;
  PetscCall(PetscStrallocpy(getenv("TMPDIR"), &kept));
  EXPECT_TRUE(!JoinPath(folder, root, "100%s") && !setenv("TMPDIR", folder, 1));
  PetscCall(TestUseKernel(10, 0, MISS)); /* it is not there */
  EXPECT_TRUE(!MakeFolder(folder));
  PetscCall(TestUseKernel(20, 0, MISS));
  EXPECT_TRUE(kept && !setenv("TMPDIR", kept, 1));
  PetscCall(PetscFree(kept));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Flags, and through them the target, enter the key. */
static PetscErrorCode TestIdentity(void)
{
  static const char *const flags[] = {"-O1", "-O1", "-O1 -fno-inline", "-include forced.h", "-include forced.h"};
  const char              *old     = getenv("CEEDGEN_CFLAGS");
  char                    *kept, keys[5][DIGEST_DIGITS + 1];

  PetscFunctionBegin;
  PetscCall(PetscStrallocpy(old ? old : "", &kept));
  for (int f = 0; f < 5; f++) {
    Compiler compiler;
    Text     why = {0};
    int      lanes;

    EXPECT_TRUE(!setenv("CEEDGEN_CFLAGS", flags[f], 1) && !WriteFile(".", "forced.h", f % 2 ? "int a;" : "int b;", 6));
    PetscCall(CompilerFindC(&compiler, &lanes, &why));
    EXPECT_TRUE(!why.data && (lanes == 2 || lanes == 4 || lanes == 8));
    memcpy(keys[f], compiler.identity, sizeof keys[f]);
  }
  EXPECT_TRUE(!strcmp(keys[0], keys[1]) && strcmp(keys[0], keys[2]) && strcmp(keys[3], keys[4]));
  EXPECT_TRUE(!setenv("CEEDGEN_CFLAGS", kept, 1));
  PetscCall(PetscFree(kept));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The child's compiler waits for a header that is a pipe. What it leaves stays while it might be in use. */
static PetscErrorCode TestKilled(void)
{
  char   here[PATH_BYTES], pipe[PATH_BYTES], text[2 * PATH_BYTES], left[PATH_BYTES];
  Kernel kernel;
  pid_t  child;
  int    writer = -1;

  PetscFunctionBegin;
  EXPECT_TRUE(getcwd(here, sizeof here) && !JoinPath(pipe, here, "pipe.h") && !mkfifo(pipe, 0600));
  PetscCall(PetscSNPrintf(text, sizeof text, "#include \"%s\"", pipe));
  EXPECT_TRUE((child = fork()) >= 0);
  if (!child) _exit(setpgid(0, 0) || TestCompile("Never", text, &kernel));
  for (int tries = 0; tries < 6000 && (writer = open(pipe, O_WRONLY | O_NONBLOCK)) < 0; tries++) usleep(10000);
  EXPECT_TRUE(!kill(-child, SIGKILL) && waitpid(child, NULL, 0) == child && writer >= 0 && !close(writer) &&
              !unlink(pipe));
  PetscCall(TestUseKernel(600, 0, MISS));
  EXPECT_TRUE(TestListFolder(getenv("TMPDIR"), left) == 1 && !TestBackdate(left, 25 * 3600));
  PetscCall(TestUseKernel(610, 0, MISS));
  EXPECT_TRUE(TestListFolder(getenv("TMPDIR"), left) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Test(const char root[], PetscBool first)
{
  PetscFunctionBegin;
  PetscCall(TestBadTemporaryFolder(root));
  PetscCall(TestErrorsAndDump(root));
  if (backend->onDevice) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TestIdentity());
  PetscCall(TestKilled());
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestKernelMain(argc, argv, Test);
}
