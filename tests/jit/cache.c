/* The compile cache. It goes by the text alone and the process's memory by the entry too, so asking for another entry
   of a known text does what a second run would. */
// run: damage-and-limits 1 cpu,emulator,gpu
// run: racing-ranks 4 cpu,emulator*,gpu
#include "jit/cache.h"
#include "support/kernel.h"
#include "sys/digest.h"
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static PetscBool HasDigest(const char piece[], int repeats, const char expected[])
{
  Digest digest = DigestStart();
  char   digits[DIGEST_DIGITS + 1];

  while (repeats--) DigestAdd(&digest, piece, strlen(piece));
  DigestFinish(digest, digits);
  return (PetscBool)!strcmp(digits, expected);
}

/* NIST's examples for SHA-256. */
static PetscErrorCode TestDigest(void)
{
  PetscFunctionBegin;
  EXPECT_TRUE(HasDigest("", 1, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"));
  EXPECT_TRUE(HasDigest("abc", 1, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"));
  EXPECT_TRUE(HasDigest("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq", 1,
                        "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"));
  EXPECT_TRUE(HasDigest("aaaaaaaaaa", 100000, "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestDamage(const char root[])
{
  char        folder[PATH_BYTES], entry[PATH_BYTES], other[PATH_BYTES], byte = 0;
  struct stat status;
  int         file;

  PetscFunctionBegin;
  PetscCall(TestSwitchCache(root, "new/damage", folder));
  PetscCall(TestUseKernel(100, 0, MISS));
  EXPECT_TRUE(!stat(folder, &status) && (status.st_mode & 0777) == 0700);
  EXPECT_TRUE(TestListFolder(folder, entry) == 1 && !stat(entry, &status));
  PetscCall(TestUseKernel(100, 1, HIT));

  EXPECT_TRUE((file = open(entry, O_RDWR)) >= 0 && pread(file, &byte, 1, status.st_size / 2) == 1);
  byte ^= 1;
  EXPECT_TRUE(pwrite(file, &byte, 1, status.st_size / 2) == 1 && !close(file));
  PetscCall(TestUseKernel(100, 2, MISS));
  EXPECT_TRUE(!truncate(entry, 10));
  PetscCall(TestUseKernel(100, 3, MISS));
  PetscCall(TestUseKernel(100, 4, HIT));

  /* A sound entry under another's name. */
  PetscCall(TestSwitchCache(root, "other", folder));
  PetscCall(TestUseKernel(110, 0, MISS));
  EXPECT_TRUE(TestListFolder(folder, other) == 1 && !rename(entry, other));
  PetscCall(TestUseKernel(110, 1, MISS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestPermissions(const char root[])
{
  char folder[PATH_BYTES], entry[PATH_BYTES];

  PetscFunctionBegin;
  PetscCall(TestSwitchCache(root, "permissions", folder));
  PetscCall(TestUseKernel(200, 0, MISS));
  EXPECT_TRUE(TestListFolder(folder, entry) == 1 && !chmod(entry, 0666));
  PetscCall(TestUseKernel(200, 1, MISS));
  EXPECT_TRUE(!chmod(folder, 0770));
  PetscCall(TestUseKernel(200, 2, MISS));
  EXPECT_TRUE(!chmod(folder, 0700));
  if (!geteuid() && !chown(folder, 1, (gid_t)-1)) { /* only root can give a folder away */
    PetscCall(TestUseKernel(200, 3, MISS));
    EXPECT_TRUE(!chown(folder, 0, (gid_t)-1));
  }
  EXPECT_TRUE(!chmod(folder, 0500));
  PetscCall(TestUseKernel(200, 4, HIT));
  PetscCall(TestUseKernel(210, 0, MISS));
  if (access(folder, W_OK)) EXPECT_TRUE(TestListFolder(folder, entry) == 1); /* root writes regardless */
  EXPECT_TRUE(!chmod(folder, 0700));

  PetscCall(TestSwitchCache(entry, "below a file", folder));
  PetscCall(TestUseKernel(200, 5, MISS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestLimit(const char root[])
{
  static const char partial[] = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef.kernel.AbCdEf";
  char              folder[PATH_BYTES], first[PATH_BYTES], path[PATH_BYTES], limit[32];
  struct stat       status;

  PetscFunctionBegin;
  PetscCall(TestSwitchCache(root, "limit", folder));
  PetscCall(TestUseKernel(300, 0, MISS));
  EXPECT_TRUE(TestListFolder(folder, first) == 1 && !stat(first, &status) && !TestBackdate(first, 200));
  snprintf(limit, sizeof limit, "%.9f", 2.5 * (double)status.st_size / (1 << 20));
  EXPECT_TRUE(!setenv("CEEDGEN_CACHE_MB", limit, 1));
  EXPECT_TRUE(!WriteFile(folder, "notes", "mine", 4) && !JoinPath(path, folder, "notes") && !TestBackdate(path, 9000));
  EXPECT_TRUE(!WriteFile(folder, partial, "half", 4) && !JoinPath(path, folder, partial) && !TestBackdate(path, 9000));
  PetscCall(TestUseKernel(310, 0, MISS));
  EXPECT_TRUE(!access(path, F_OK)); /* with room left, a write does not look at the other files */
  PetscCall(TestUseKernel(320, 0, MISS));
  EXPECT_TRUE(TestListFolder(folder, first) == 3 && access(path, F_OK) && !JoinPath(path, folder, "notes") &&
              !access(path, F_OK));
  PetscCall(TestUseKernel(310, 1, HIT));
  PetscCall(TestUseKernel(320, 1, HIT));

  EXPECT_TRUE(!setenv("CEEDGEN_CACHE_MB", "plenty", 1));
  EXPECT_ERROR(TestUseKernel(320, 2, HIT), "CEEDGEN_CACHE_MB");
  EXPECT_TRUE(!setenv("CEEDGEN_CACHE_MB", "0", 1));
  PetscCall(TestUseKernel(320, 2, MISS));
  EXPECT_TRUE(!unsetenv("CEEDGEN_CACHE_MB"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Many small entries, in a folder that loses its tally half-way, stay within the limit and fill most of it. */
static PetscErrorCode TestManyEntries(const char root[])
{
  static char data[(1 << 14) - DIGEST_DIGITS];
  char        folder[PATH_BYTES], path[PATH_BYTES], key[DIGEST_DIGITS + 1];
  KernelCache cache;

  PetscFunctionBegin;
  PetscCall(TestSwitchCache(root, "many entries", folder));
  EXPECT_TRUE(!setenv("CEEDGEN_CACHE_MB", "0.5", 1));
  for (int k = 0; k < 100; k++) {
    snprintf(key, sizeof key, "%0*d", DIGEST_DIGITS, k);
    PetscCall(CacheFind(&cache));
    EXPECT_TRUE(!CacheWrite(&cache, key, (Text){data, sizeof data}));
    EXPECT_TRUE(TestListFolder(folder, path) <= 32 && TestListFolder(folder, path) >= PetscMin(k + 1, 28));
    if (k == 50) EXPECT_TRUE(!JoinPath(path, folder, ".kilobytes") && !unlink(path));
  }
  EXPECT_TRUE(!unsetenv("CEEDGEN_CACHE_MB"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestDefaultFolder(const char root[])
{
  char folder[PATH_BYTES], entry[PATH_BYTES];

  PetscFunctionBegin;
  EXPECT_TRUE(!unsetenv("CEEDGEN_CACHE_DIR") && !setenv("XDG_CACHE_HOME", root, 1));
  PetscCall(TestUseKernel(400, 0, MISS));
  EXPECT_TRUE(!JoinPath(folder, root, "ceedgen") && TestListFolder(folder, entry) == 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. All ranks race to make the folder and one entry, and then each writes its own. */
static PetscErrorCode TestRace(const char root[])
{
  char        folder[PATH_BYTES], entry[PATH_BYTES];
  PetscMPIInt rank, size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(TestSwitchCache(root, "race/for/it", folder));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscCall(TestUseKernel(500, 0, -1));
  PetscCall(TestUseKernel(500, 1, HIT));
  PetscCall(TestUseKernel(1000 + 10 * rank, 0, MISS));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscCall(TestUseKernel(1000 + 10 * ((rank + 1) % size), 1, HIT));
  EXPECT_TRUE(TestListFolder(folder, entry) == size + 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { ENTRY_BYTES = 1 << 16 };

/* Writes the entry that is full of one letter, and reads it again. */
static PetscErrorCode WriteAndRead(char letter, PetscBool *found)
{
  static char data[ENTRY_BYTES];
  char        key[DIGEST_DIGITS + 1] = "";
  Text        binary                 = {0};
  KernelCache cache;

  PetscFunctionBegin;
  memset(key, letter, DIGEST_DIGITS);
  memset(data, letter, sizeof data);
  PetscCall(CacheFind(&cache));
  (void)CacheWrite(&cache, key, (Text){data, sizeof data});
  *found = !CacheRead(&cache, key, &binary);
  EXPECT_TRUE(!*found || (binary.length == sizeof data && !memcmp(binary.data, data, sizeof data)));
  PetscCall(TextDestroy(&binary));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A limit on the size of files makes the write fail half-way. */
static PetscErrorCode TestFullDisk(const char root[])
{
  char          folder[PATH_BYTES], entry[PATH_BYTES];
  struct rlimit usual;
  PetscBool     found;

  PetscFunctionBegin;
  PetscCall(TestSwitchCache(root, "full", folder));
  EXPECT_TRUE(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && !getrlimit(RLIMIT_FSIZE, &usual));
  EXPECT_TRUE(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ENTRY_BYTES / 2, usual.rlim_max}));
  PetscCall(WriteAndRead('a', &found));
  EXPECT_TRUE(!setrlimit(RLIMIT_FSIZE, &usual) && !found && TestListFolder(folder, entry) == 0);
  PetscCall(WriteAndRead('a', &found));
  EXPECT_TRUE(found);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* 16 processes make the folder and replace the same three entries. None may ever see one that is missing or torn. */
static PetscErrorCode TestManyWriters(const char root[])
{
  char      folder[PATH_BYTES], entry[PATH_BYTES];
  PetscBool found = PETSC_TRUE;
  pid_t     children[16];
  int       status;

  PetscFunctionBegin;
  PetscCall(TestSwitchCache(root, "many/writers", folder));
  for (int c = 0; c < 16; c++) {
    EXPECT_TRUE((children[c] = fork()) >= 0);
    if (children[c]) continue;
    for (int round = 0; round < 9; round++)
      if (WriteAndRead((char)('a' + (c + round) % 3), &found) || !found) _exit(1);
    _exit(0);
  }
  for (int c = 0; c < 16; c++) EXPECT_TRUE(waitpid(children[c], &status, 0) == children[c] && !status);
  EXPECT_TRUE(TestListFolder(folder, entry) == 3);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestOneRank(const char root[])
{
  PetscFunctionBegin;
  PetscCall(TestDigest());
  PetscCall(TestDamage(root));
  PetscCall(TestPermissions(root));
  PetscCall(TestLimit(root));
  PetscCall(TestDefaultFolder(root));
  if (backend->onDevice) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TestManyEntries(root));
  PetscCall(TestFullDisk(root));
  PetscCall(TestManyWriters(root));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Test(const char root[], PetscBool first)
{
  return PetscGlobalSize > 1 ? TestRace(root) : TestOneRank(root);
}

int main(int argc, char **argv)
{
  return TestKernelMain(argc, argv, Test);
}
