/* Large arrays are used again while an owner lives, and all are freed with it. The back end here only counts. */
// run: reuse 1 cpu -cells 2,2
#include "operator/buffer.h"
#include "operator/spares.h"
#include "support/problem.h"

static const size_t large = (size_t)8 << 20;
static int          allocations, live;

static PetscErrorCode Allocate(PETSC_UNUSED size_t bytes, void **memory)
{
  allocations++, live++;
  return PetscMalloc(1, memory);
}

static PetscErrorCode Deallocate(void *memory)
{
  live--;
  return PetscFree(memory);
}

static const Backend host   = {.allocate = Allocate, .deallocate = Deallocate};
static const Backend device = {.onDevice = PETSC_TRUE, .allocate = Allocate, .deallocate = Deallocate};

/* Creates and releases a buffer, which takes this many new arrays and leaves that many in all. */
static PetscErrorCode ExpectUse(const Backend *backend, size_t bytes, int fresh, int left)
{
  Buffer buffer;

  PetscFunctionBeginUser;
  allocations = 0;
  PetscCall(BufferCreate(backend, bytes, NULL, &buffer));
  EXPECT_TRUE(buffer->bytes == bytes);
  PetscCall(Release(&buffer));
  EXPECT(allocations == fresh && live == left, "%zu bytes took %d new arrays, and left %d", bytes, allocations, live);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckMany(void)
{
  enum { MANY = 40 };
  Buffer buffers[MANY];

  PetscFunctionBeginUser;
  for (int k = 0; k < MANY; k++) PetscCall(BufferCreate(&host, large, NULL, &buffers[k]));
  for (int k = 0; k < MANY * MANY; k++)
    EXPECT_TRUE(k / MANY == k % MANY || buffers[k / MANY]->memory != buffers[k % MANY]->memory);
  for (int k = 0; k < MANY; k++) PetscCall(Release(&buffers[k]));
  EXPECT(live > 1 && live < MANY / 2, "%d arrays are left", live);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckOwners(void)
{
  Vec owners[2];

  PetscFunctionBeginUser;
  PetscCall(ExpectUse(&host, large, 1, 0));
  for (int k = 0; k < 2; k++) PetscCall(VecCreate(PETSC_COMM_SELF, &owners[k]));
  for (int k = 0; k < 3; k++) PetscCall(SparesKeepFor((PetscObject)owners[k % 2]));
  PetscCall(ExpectUse(&host, 1000, 1, 0));
  PetscCall(ExpectUse(&device, large, 1, 0));
  PetscCall(ExpectUse(&host, large, 1, 1));
  PetscCall(ExpectUse(&host, large * 3 / 4, 0, 1));
  PetscCall(ExpectUse(&host, large, 0, 1));
  PetscCall(ExpectUse(&device, large, 1, 1));
  PetscCall(ExpectUse(&host, large + 1, 1, 1));
  PetscCall(ExpectUse(&host, 4 * large, 1, 1));
  PetscCall(ExpectUse(&host, large, 1, 2));
  PetscCall(VecDestroy(&owners[0]));
  PetscCall(ExpectUse(&host, large, 0, 2));
  PetscCall(CheckMany());
  PetscCall(VecDestroy(&owners[1]));
  PetscCall(ExpectUse(&host, large, 1, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Mat is an owner from its second Jacobian on. */
static PetscErrorCode Check(const TestProblem *problem)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(CheckOwners());
  PetscCall(TestSystemCreate(problem, &system));
  for (int step = 0; step < 2; step++) {
    PetscCall(TestSystemLinearizeOurs(&system, system.A.ours, system.P.ours));
    PetscCall(ExpectUse(&host, large, 1, step));
  }
  PetscCall(TestSystemDestroy(&system));
  EXPECT(!live, "%d arrays outlive the Mat", live);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
