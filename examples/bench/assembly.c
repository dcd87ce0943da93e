/* From a weak form to an AIJ matrix, by PETSc's assembly and by ours: the first time, and again into that matrix. */
#include "bench.h"
#include <petscsnes.h>

typedef struct {
  DM  dm;
  Mat matrix_free, assembled;
} Matrices;

/* Makes whatever is missing from `m`, and fills it. */
typedef PetscErrorCode Assembler(MatType type, Vec state, Matrices *m);

static PetscErrorCode AssembleByPetsc(MatType type, Vec state, Matrices *m)
{
  PetscFunctionBeginUser;
  if (!m->assembled) PetscCall(ProblemCreateMatrix(m->dm, type, &m->assembled));
  PetscCall(DMPlexSNESComputeJacobianFEM(m->dm, state, m->assembled, m->assembled, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssembleByCeedGen(MatType type, Vec state, Matrices *m)
{
  PetscFunctionBeginUser;
  if (!m->matrix_free) PetscCall(ProblemCreateMatrix(m->dm, MATCEEDGEN, &m->matrix_free));
  PetscCall(CeedGenComputeJacobianFEM(m->dm, state, m->matrix_free, m->matrix_free, NULL));
  PetscCall(MatConvert(m->matrix_free, type, m->assembled ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &m->assembled));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssembleTwice(const Settings *settings, Problem *problem, Assembler *assemble, const char code[],
                                    double seconds[2])
{
  Matrices m = {0};

  PetscFunctionBeginUser;
  PetscCall(ProblemCloneDM(problem, &m.dm));
  for (PetscInt pass = 0; pass < 2; pass++) {
    double start, end;

    PetscCall(Lock(settings));
    PetscCall(Clock(settings, &start));
    PetscCall(assemble(AIJType(settings), problem->state, &m));
    PetscCall(Clock(settings, &end));
    PetscCall(Unlock(settings));
    seconds[pass] = end - start;
  }
  PetscCall(MatMult(m.assembled, problem->x, problem->y));
  PetscCall(ProblemCheck(problem, code));
  PetscCall(MatDestroy(&m.assembled));
  PetscCall(MatDestroy(&m.matrix_free));
  PetscCall(DMDestroy(&m.dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills the compile cache, so that the first time is that of a program's second run. */
static PetscErrorCode CompileKernels(const Settings *settings, const Problem *problem)
{
  Matrices m = {0};

  PetscFunctionBeginUser;
  PetscCall(ProblemCloneDM(problem, &m.dm));
  PetscCall(AssembleByCeedGen(AIJType(settings), problem->state, &m));
  PetscCall(MatDestroy(&m.assembled));
  PetscCall(MatDestroy(&m.matrix_free));
  PetscCall(DMDestroy(&m.dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BenchAssembly(const Settings *settings, Problem *problem)
{
  double ours[2] = {0, 0}, theirs[2];

  PetscFunctionBeginUser;
  if (settings->codes[CODE_CEEDGEN]) {
    PetscCall(CompileKernels(settings, problem));
    PetscCall(AssembleTwice(settings, problem, AssembleByCeedGen, "ceedgen", ours));
    PetscCall(Record(settings, problem, "assemble", "ceedgen", ours[0], 0, "(first time)"));
    PetscCall(Record(settings, problem, "assemble-reuse", "ceedgen", ours[1], 0, "(reuse)"));
  }
  if (settings->codes[CODE_AIJ]) {
    PetscCall(AssembleTwice(settings, problem, AssembleByPetsc, "aij", theirs));
    PetscCall(Record(settings, problem, "assemble", "aij", theirs[0], ours[0], "(first time)"));
    PetscCall(Record(settings, problem, "assemble-reuse", "aij", theirs[1], ours[1], "(reuse)"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
