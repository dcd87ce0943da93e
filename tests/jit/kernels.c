/* The back ends, on small kernels: memory, compilation, launches and the cache. With -twice, PETSc is started again. */
// run: petsc-started-twice 1 cpu,emulator -twice
// run: serial 1 gpu
// run: concurrent-ranks 4 cpu,emulator,gpu
// run: missing-tools 1 cpu -missing
#include "helpers/blocks.h"
#include "helpers/cache.h"
#include "jit/compiler.h"
#include "helpers/faults.h"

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
  Check(HasDigest("", 1, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"));
  Check(HasDigest("abc", 1, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"));
  Check(HasDigest("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq", 1,
                  "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"));
  Check(HasDigest("aaaaaaaaaa", 100000, "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestMemory(void)
{
  char  text[] = "abcdefgh";
  char *memory = text;

  PetscFunctionBegin;
  PetscCall(backend->allocate(0, (void **)&memory));
  Check(!memory);
  PetscCall(backend->upload(NULL, NULL, 0));
  PetscCall(backend->download(NULL, NULL, 0));
  PetscCall(backend->zero(NULL, 0));
  PetscCall(backend->deallocate(NULL));
  for (size_t bytes = 9; bytes < 100000; bytes *= 3) {
    PetscCall(backend->allocate(bytes, (void **)&memory));
    Check((uintptr_t)memory % 64 == 0);
    PetscCall(backend->upload(memory + bytes - 9, "abcdefgh", 9));
    PetscCall(backend->zero(memory + bytes - 6, 2));
    PetscCall(backend->synchronize());
    PetscCall(backend->download(text, memory + bytes - 9, 9));
    Check(!memcmp(text, "abc\0\0fgh", 9));
    PetscCall(backend->deallocate(memory));
  }
  if (backend->onDevice) CheckFails(backend->allocate((size_t)1 << 40, (void **)&memory), "1099511627776 bytes");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestResults(int outcome)
{
  static const char  text[] = "KERNEL(Root, EACH a.y[i] += sqrt(a.x[i] * a.x[i] * 4);)";
  const char        *event  = backend->onDevice ? "CeedGenCUDA" : "CeedGenCPU";
  PetscEventPerfInfo before, after;
  Kernel             kernel, same;
  double             y[1000];

  PetscFunctionBegin;
  PetscCall(GetEvent("CeedGenCompile", &before));
  PetscCall(Compile("Root", text, &kernel));
  PetscCall(Compile("Root", text, &same));
  PetscCall(GetEvent("CeedGenCompile", &after));
  Check(same == kernel && after.count - before.count == outcome);
  PetscCall(GetEvent(event, &before));
  PetscCall(Run(kernel, (Grid){3, 96, 0}, 1000, y));
  PetscCall(GetEvent(event, &after));
  for (int i = 0; i < 1000; i++) Check(y[i] == 2 * i);
  Check(after.count == before.count + 1 && after.flops == before.flops + 1000);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestErrorsAndDump(const char root[])
{
  char   folder[PATH_BYTES], text[PATH_BYTES];
  Kernel kernel;
  Bytes  header = {0};

  PetscFunctionBegin;
  Check(!JoinPath(folder, root, "dump"));
  PetscCall(PetscOptionsSetValue(NULL, "-ceedgen_dump_source", folder));
  CheckFails(Compile("Typo", "#line 41 \"user.h\"\nKERNEL(Typo, a.y[0] = mispelt;)", &kernel), "mispelt");
  Check(strstr(message, "user.h:41") || strstr(message, "user.h(41)"));
  PetscCall(PetscOptionsClearValue(NULL, "-ceedgen_dump_source"));
  Check(!ReadFile(folder, embeddedFiles[0].name, &header) && !strcmp(header.data, embeddedFiles[0].text));
  BytesDestroy(&header);
  Check(List(folder, text) > 1);

  /* The embedded files are found: the error comes after the #if, not at it. */
  PetscCall(
      PetscSNPrintf(text, sizeof text, "#if __has_include(\"%s\")\n#error it_is_there\n#endif", embeddedFiles[0].name));
  CheckFails(Compile("Any", text, &kernel), "it_is_there");
  CheckFails(Compile("Absent", "KERNEL(Present, a.y[0] = 0;)", &kernel), "no function Absent");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestBadTemporaryFolder(const char root[])
{
  char folder[PATH_BYTES], *kept;

  PetscFunctionBegin;
  PetscCall(PetscStrallocpy(getenv("TMPDIR"), &kept));
  Check(!JoinPath(folder, root, "100%s") && !setenv("TMPDIR", folder, 1));
  PetscCall(Use(10, 0, MISS)); /* it is not there */
  Check(!MakeFolder(folder));
  PetscCall(Use(20, 0, MISS));
  Check(kept && !setenv("TMPDIR", kept, 1));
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

    Check(!setenv("CEEDGEN_CFLAGS", flags[f], 1) && !WriteFile(".", "forced.h", f % 2 ? "int a;" : "int b;", 6));
    PetscCall(CompilerFindC(&compiler, &lanes, &why));
    Check(!why.data && (lanes == 2 || lanes == 4 || lanes == 8));
    DigestFinish(compiler.identity, keys[f]);
  }
  Check(!strcmp(keys[0], keys[1]) && strcmp(keys[0], keys[2]) && strcmp(keys[3], keys[4]));
  Check(!setenv("CEEDGEN_CFLAGS", kept, 1));
  PetscCall(PetscFree(kept));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestMissing(const char root[])
{
  const char *why;
  char        path[PATH_BYTES];
  Compiler    compiler;
  Text        text = {0};

  PetscFunctionBegin;
  Check(!JoinPath(path, root, "nothing"));
  Check(!setenv("CEEDGEN_CC", path, 1) && !setenv("CEEDGEN_CUDA_DRIVER", path, 1) && !setenv("CEEDGEN_NVRTC", path, 1));
  PetscCall(BackendGetCPU(&backend, &why));
  Check(!backend && strstr(why, path) && strstr(why, "CEEDGEN_CC"));
  PetscCall(BackendGetCUDA(&backend, &why));
  Check(!backend && strstr(why, path) && strstr(why, "CEEDGEN_CUDA_DRIVER"));
  PetscCall(CompilerFindNVRTC(&compiler, 90, 13000, &text));
  Check(text.data && strstr(text.data, path) && strstr(text.data, "CEEDGEN_NVRTC"));
  PetscCall(TextDestroy(&text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Registered before the back end's own finalizer, so it runs after that. */
static void *lateBuffer;

static PetscErrorCode ReleaseLate(void)
{
  return backend->deallocate(lateBuffer);
}

static PetscErrorCode GetBackend(void)
{
  char        name[16] = "cpu";
  const char *why;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_ceedgen_backend", name, sizeof name, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-backend", name, sizeof name, NULL));
  PetscCall(PetscRegisterFinalize(ReleaseLate));
  PetscCall(strcmp(name, "cuda") ? BackendGetCPU(&backend, &why) : BackendGetCUDA(&backend, &why));
  PetscCheck(backend, PETSC_COMM_SELF, PETSC_ERR_SUP, "%s", why);
  Check(!strcmp(backend->name, name));
  PetscCall(backend->allocate(100, &lateBuffer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestAlone(const char root[], PetscBool first)
{
  char folder[PATH_BYTES];

  PetscFunctionBegin;
  PetscCall(SwitchCache(root, "results", folder));
  PetscCall(TestMemory());
  PetscCall(TestResults(first ? MISS : HIT));
  if (!first) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TestDigest());
  PetscCall(TestBadTemporaryFolder(root));
  PetscCall(TestErrorsAndDump(root));
  PetscCall(backend->onDevice ? TestBlocks() : TestIdentity());
  if (strstr(backend->device, "emulated")) PetscCall(TestEmulator());
  PetscCall(TestDamage(root));
  PetscCall(TestPermissions(root));
  PetscCall(TestLimit(root));
  PetscCall(TestDefaultFolder(root));
  if (backend->onDevice) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TestManyEntries(root));
  PetscCall(TestFullDisk(root));
  PetscCall(TestManyWriters(root));
  PetscCall(TestKilled());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Everything, temporary files included, goes under a path that a shell would mangle. */
static PetscErrorCode Test(const char parent[], PetscBool first, PetscBool *twice)
{
  char        root[PATH_BYTES], temporary[PATH_BYTES], left[PATH_BYTES];
  PetscMPIInt size;
  PetscBool   missing;

  PetscFunctionBegin;
  PetscCall(PetscLogDefaultBegin());
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-twice", twice));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-missing", &missing));
  Check(!JoinPath(root, parent, "a b 'c' \"d\" $HOME `e`;") && !JoinPath(temporary, root, "temporary"));
  Check(!MakeFolder(temporary) && !unsetenv("CEEDGEN_CACHE_MB"));
  if (missing) PetscCall(TestMissing(root));
  else {
    PetscCall(GetBackend());
    Check(!setenv("TMPDIR", temporary, 1));
    PetscCall(size > 1 ? TestRace(root) : TestAlone(root, first));
  }
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  Check(List(temporary, left) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char      parent[PATH_BYTES] = "";
  PetscBool twice              = PETSC_FALSE;
  int       rank;

  if (MPI_Init(&argc, &argv) || MPI_Comm_rank(MPI_COMM_WORLD, &rank)) return 1;
  if (!rank && MakeTemporaryFolder(parent)) MPI_Abort(MPI_COMM_WORLD, 1);
  if (MPI_Bcast(parent, PATH_BYTES, MPI_CHAR, 0, MPI_COMM_WORLD)) return 1;
  for (int round = 0; round < (twice ? 2 : 1); round++) {
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(Test(parent, (PetscBool)!round, &twice));
    PetscCall(PetscFinalize());
  }
  if (!MPI_Barrier(MPI_COMM_WORLD) && !rank) RemoveFolder(parent);
  return MPI_Finalize();
}
