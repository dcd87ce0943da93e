/* -mat_type ceedgen takes the place of AIJ, and of nothing else.

   MatSetFromOptions() gives any -mat_type to any Mat, and wipes what was there before the new type has a say: a MATIS,
   a shell, the operator of -snes_mf, an AIJ's preallocation. So the option is respelt -mat_ceedgen in the database as
   soon as it is seen. PETSc does not know that one, and each AIJ gets an options handler that does. */
#include "mat/aij.h"
#include "mat/settings.h"
#include "plugin/option.h"
#include "plugin/constructors.h"
#include "plugin/hooks.h"
#include <petsc/private/matimpl.h>

#define RESPELT "-mat_ceedgen"

static PetscErrorCode Respell(void)
{
  const char *type;
  PetscBool   set, ours;

  PetscFunctionBegin;
  PetscCall(PetscOptionsFindPair(NULL, NULL, "-mat_type", &type, &set));
  PetscCall(PetscStrcmp(set ? type : NULL, MATCEEDGEN, &ours));
  if (!ours) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscOptionsClearValue(NULL, "-mat_type"));
  PetscCall(PetscOptionsSetValue(NULL, RESPELT, NULL));
  PetscCall(PetscOptionsHasName(NULL, NULL, RESPELT, &set)); /* for -options_left */
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *chosen comes in as the answer that holds without options. A -mat_type that is still there has the last word. */
static PetscErrorCode ReadChoice(PetscOptions options, const char prefix[], PetscBool *chosen)
{
  const char *type;
  PetscBool   set;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetBool(options, prefix, RESPELT, chosen, NULL));
  PetscCall(PetscOptionsFindPair(options, prefix, "-mat_type", &type, &set));
  if (set) PetscCall(PetscStrcmp(type, MATCEEDGEN, chosen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OptionsChooseCeedGen(MatType otherwise, PetscBool *chosen)
{
  PetscFunctionBegin;
  PetscCall(Respell());
  PetscCall(PetscStrcmp(otherwise, MATCEEDGEN, chosen));
  PetscCall(ReadChoice(NULL, NULL, chosen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The handler stays with the Mat when its type changes. */
static PetscErrorCode MarkIfChosen(PetscObject object, PETSC_UNUSED PetscOptionItems items, PETSC_UNUSED void *context)
{
  PetscBool aij, chosen = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny(object, &aij, MATSEQAIJ, MATMPIAIJ, ""));
  if (aij) PetscCall(ReadChoice(object->options, object->prefix, &chosen));
  if (chosen) PetscCall(MatCeedGenAdoptAIJ((Mat)object));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateAndWatch(Mat mat, MatType type)
{
  PetscFunctionBegin;
  PetscCall(CallReplacedConstructor((PetscObject)mat, type));
  PetscCall(Respell());
  PetscCall(PetscObjectAddOptionsHandler((PetscObject)mat, MarkIfChosen, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_SeqAIJ_Hooked(Mat mat)
{
  return CreateAndWatch(mat, MATSEQAIJ);
}

static PetscErrorCode MatCreate_MPIAIJ_Hooked(Mat mat)
{
  return CreateAndWatch(mat, MATMPIAIJ);
}

/* Whatever has kept a program from all hooks, its user hears of it at the end. */
static PetscErrorCode WarnIfUnused(void)
{
  PetscBool chosen;

  PetscFunctionBegin;
  PetscCall(OptionsChooseCeedGen(NULL, &chosen));
  if (chosen && !HasUsedOrWarned())
    PetscCall(WarnOnce(
        PETSC_COMM_WORLD,
        "-mat_type ceedgen has made nothing matrix-free. It takes the PetscDS of a DMPlex through PETSc's "
        "finite-element callbacks; a program's own callbacks must call CeedGenComputeResidualFEM() and its kin"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HookOption(void)
{
  PetscFunctionBegin;
  PetscCall(SysInitialize());
  PetscCall(PetscRegisterFinalize(WarnIfUnused)); /* which runs before those that came earlier */
  PetscCall(MatInitializePackage());
  PetscCall(ReplaceConstructor(&MatList, "Mat", MATSEQAIJ, (PetscErrorCodeFn *)MatCreate_SeqAIJ_Hooked));
  PetscCall(ReplaceConstructor(&MatList, "Mat", MATMPIAIJ, (PetscErrorCodeFn *)MatCreate_MPIAIJ_Hooked));
  PetscCall(Respell());
  PetscFunctionReturn(PETSC_SUCCESS);
}
