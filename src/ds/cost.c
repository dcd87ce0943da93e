/* A kernel is compiled once, and serves the later calls and, through the cache, the later runs. So it is worth it if
   some dozens of calls cost as much as the compilation, or once this run's calls have. Only counts decide, and neither
   a clock nor the cache, so that a run gives the same bits each time. */
#include "ds/cost.h"
#include "form/cache.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/sectionimpl.h>

enum { EXPECTED_CALLS = 50 };

/* In seconds. */
static const struct {
  double point, compilation;
} costs[] = {
    [WORK_AT_NODES]  = {4e-8, 0.2},
    [WORK_ON_FIELDS] = {1e-6, 1},
};

typedef struct {
  Shared shared;
  Cache  functions;
} * Accounts;

typedef struct {
  Shared shared;
  double spent;
} * Account;

PetscErrorCode GetProjectChoice(ProjectChoice *choice)
{
  static const char *const names[] = {"auto", "kernels", "petsc"};
  PetscInt                 number  = PROJECT_AUTO;

  PetscFunctionBegin;
  PetscCall(
      PetscOptionsGetEList(NULL, NULL, "-ceedgen_project", names, PETSC_STATIC_ARRAY_LENGTH(names), &number, NULL));
  *choice = (ProjectChoice)number;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AccountsClear(void *object)
{
  return CacheDestroy(&((Accounts)object)->functions);
}

static PetscErrorCode GetAccount(DM dm, MapKey key, Account *account)
{
  Accounts all;

  PetscFunctionBegin;
  PetscCall(SharedGetOn(dm, "CeedGenCosts", AccountsClear, &all));
  if ((*account = CacheGet(&all->functions, key))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedNew(NULL, account));
  PetscCall(CachePut(&all->functions, key, *account));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A deterministic run does not change its way between two calls that are alike. */
PetscErrorCode IsWorthKernel(DM dm, Work work, PetscVoidFn *function, PetscInt64 numPoints, PetscBool *worth)
{
  const double  cost          = costs[work].point * (double)numPoints;
  PetscBool     deterministic = PETSC_FALSE;
  ProjectChoice choice;
  Account       account;

  PetscFunctionBegin;
  PetscCall(GetProjectChoice(&choice));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-mat_ceedgen_deterministic", &deterministic, NULL));
  PetscCall(GetAccount(dm, KEY(work, (uintptr_t)function), &account));
  if (!deterministic) account->spent += cost;
  *worth = choice == PROJECT_AUTO ? PetscMax(EXPECTED_CALLS * cost, account->spent) >= costs[work].compilation
                                  : choice == PROJECT_KERNELS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool PETScMisreads(DM dm)
{
  return dm->localSection && dm->localSection->clHash;
}

PetscErrorCode WarnOfRoutine(DM dm, const char work[], const char because[], const char what[])
{
  return WarnOnce(PetscObjectComm((PetscObject)dm), "PETSc's own routine %s, which is slower, because %s%s", work,
                  because, what);
}
