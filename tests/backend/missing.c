/* Without a compiler, a driver or NVRTC, the reason names the path and the variable that sets it. */
// run: compiler-driver-nvrtc 1 cpu
#include "jit/compiler.h"
#include "backend/backends.h"
#include "operator/backend.h"
#include "support/expect.h"

static PetscErrorCode TestMissing(void)
{
  const char    *why;
  const char    *path = "/nowhere/a b 'c' \"d\" $HOME `e`;/nothing";
  const Backend *backend;
  Compiler       compiler;
  Text           text = {0};

  PetscFunctionBegin;
  EXPECT_TRUE(!setenv("CEEDGEN_CC", path, 1) && !setenv("CEEDGEN_CUDA_DRIVER", path, 1) &&
              !setenv("CEEDGEN_NVRTC", path, 1));
  EXPECT_TRUE(!setenv("CEEDGEN_CACHE_MB", "0", 1)); /* a cache would stand in for the compilers */
  PetscCall(BackendGetCPU(&backend, &why));
  EXPECT_TRUE(!backend && strstr(why, path) && strstr(why, "CEEDGEN_CC"));
  PetscCall(BackendGetCUDA(&backend, &why));
  EXPECT_TRUE(!backend && strstr(why, path) && strstr(why, "CEEDGEN_CUDA_DRIVER"));
  PetscCall(CompilerFindNVRTC(&compiler, 90, 13000, &text));
  EXPECT_TRUE(text.data && strstr(text.data, path) && strstr(text.data, "CEEDGEN_NVRTC"));
  PetscCall(TextDestroy(&text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(TestMissing());
  return PetscFinalize();
}
