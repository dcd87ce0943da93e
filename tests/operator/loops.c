/* The kernels that spare an array the way through the host, against the host's own loops. */
// run: rebatch-and-noise 1 cpu,emulator,gpu
#include "interface/loops.h"
#include "mat/choice.h"
#include "mat/noise.h"
#include "operator/domain.h"
#include "operator/loop.h"
#include "support/main.h"

enum { CELLS = 23, WIDTH = 3, MOST = 2 * CELLS * WIDTH };

static PetscErrorCode ExpectContents(const char what[], Buffer found, size_t bytes, const void *expected)
{
  double values[MOST];

  PetscFunctionBeginUser;
  EXPECT(found->bytes == bytes, "%s has %zu bytes, and not %zu", what, found->bytes, bytes);
  PetscCall(found->backend->download(values, found->memory, bytes));
  EXPECT(!memcmp(values, expected, bytes), "%s differs from the host's", what);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRebatch(const Backend *backend, int fromLanes, int toLanes)
{
  __typeof__(*(Domain)NULL) from = {.backend = backend, .numCells = CELLS, CeilDiv(CELLS, fromLanes), fromLanes};
  __typeof__(from)          to   = {.backend = backend, .numCells = CELLS, CeilDiv(CELLS, toLanes), toLanes};
  double                    values[MOST];
  Buffer                    given, found, expected;

  PetscFunctionBeginUser;
  for (int k = 0; k < CELLS * WIDTH; k++) values[k] = k + 1;
  PetscCall(DomainPackValues(&from, WIDTH, values, &given));
  PetscCall(DomainPackValues(&to, WIDTH, values, &expected));
  PetscCall(DomainRebatch(&from, &to, WIDTH, given, &found));
  PetscCall(backend->download(values, expected->memory, expected->bytes));
  PetscCall(ExpectContents("The array in other batches", found, expected->bytes, values));
  PetscCall(Release(&given));
  PetscCall(Release(&found));
  PetscCall(Release(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The kernel alone, as for a later rank; and in a Vec of the type that a DM would make. */
static PetscErrorCode CheckNoise(const Backend *backend)
{
  char          type[32] = VECSTANDARD;
  double        expected[MOST];
  const double *values;
  Buffer        found;
  Kernel        kernel;
  Vec           vec;

  PetscFunctionBeginUser;
  for (int k = 0; k < MOST; k++) expected[k] = NoiseAt(k);
  PetscCall(BufferCreate(backend, CELLS * sizeof(double), NULL, &found));
  PetscCall(backend->compile("ceedgen_noise", "#include \"vector/noise.h\"\n", &kernel));
  PetscCall(backend->launch(kernel, GridOfLoop(CELLS), &(NoiseArguments){CELLS, 5, found->memory}, 0));
  PetscCall(ExpectContents("The kernel's noise", found, found->bytes, expected + 5));
  PetscCall(Release(&found));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", type, sizeof type, NULL));
  PetscCall(VecCreate(PETSC_COMM_SELF, &vec));
  PetscCall(VecSetSizes(vec, MOST, MOST));
  PetscCall(VecSetType(vec, type));
  PetscCall(VecSetNoise(vec));
  PetscCall(VecGetArrayRead(vec, &values));
  for (int k = 0; k < MOST; k++) EXPECT(values[k] == expected[k], "Entry %d of the Vec is %g", k, values[k]);
  PetscCall(VecRestoreArrayRead(vec, &values));
  PetscCall(VecDestroy(&vec));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Backend *backend;
  CeedGenBackend choice;
  char           why[900];

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(RecallBackendChoice(NULL, &choice));
  PetscCall(ChooseBackend(PETSC_COMM_WORLD, choice, &backend, why, sizeof why));
  EXPECT(backend, "%s", why);
  PetscCall(CheckRebatch(backend, 7, 16));
  PetscCall(CheckRebatch(backend, 32, 2));
  PetscCall(CheckRebatch(backend, 8, 8));
  PetscCall(CheckNoise(backend));
  return PetscFinalize();
}
