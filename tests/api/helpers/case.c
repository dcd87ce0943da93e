#include "case.h"

typedef struct Held {
  struct Held *next;
  PetscObject  object;
  void        *memory;
} Held;

TestRandom case_random;

static Held *held, **last = &held;

static PetscErrorCode Hold(PetscObject object, void *memory)
{
  PetscFunctionBeginUser;
  PetscCall(PetscNew(last));
  **last = (Held){NULL, object, memory};
  last   = &(*last)->next;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AllocateBytesForCase(size_t bytes, void *array)
{
  char *memory;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(bytes + 1, &memory));
  PetscCall(Hold(NULL, memory));
  *(void **)array = memory;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DestroyAfterCase(void *object)
{
  PetscFunctionBeginUser;
  PetscCall(Hold(object, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The oldest goes first, so each object outlives our references to those that it needs. */
PetscErrorCode EndCase(void)
{
  PetscFunctionBeginUser;
  while (held) {
    Held *next = held->next;

    PetscCall(PetscObjectDestroy(&held->object));
    PetscCall(PetscFree(held->memory));
    PetscCall(PetscFree(held));
    held = next;
  }
  last = &held;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunCase(const void *row)
{
  const TestCase *one = row;

  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s\n", one->name));
  PetscCall(PetscFFlush(PETSC_STDOUT));
  case_random.state = (uint64_t)PetscGlobalRank << 20;
  PetscCall(one->run(one->parameters));
  PetscCall(EndCase());
  PetscFunctionReturn(PETSC_SUCCESS);
}

int TestCaseMain(int argc, char **argv, TestTable cases)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(cases, RunCase));
  return PetscFinalize();
}
