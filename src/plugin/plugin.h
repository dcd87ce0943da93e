/* The hooks by which unmodified programs reach ceedgen. Each puts a constructor of ours in front of PETSc's. */
#pragma once

#include "mat/mat.h"

PetscErrorCode PCCreate_CeedAssembled(PC pc);
PetscErrorCode PCCreate_CeedPMG(PC pc);

/* Puts `ours` in the place of a registered constructor; does nothing if this PETSc lacks the type. */
PetscErrorCode ReplaceConstructor(PetscFunctionList *registry, const char className[], const char type[],
                                  PetscErrorCodeFn *ours);
PetscErrorCode ReplaceAllConstructors(PetscFunctionList *registry, const char className[], PetscErrorCodeFn *ours);

/* Stores the constructor that was there before in the function pointer at `address`. */
PetscErrorCode GetReplacedConstructor(const char className[], const char type[], void *address);

/* Whether the options without a prefix ask for ceedgen, or leave it to `otherwise` and that is ceedgen. */
PetscErrorCode OptionsChooseCeedGen(MatType otherwise, PetscBool *chosen);

PetscErrorCode ReplaceBoundaryValues(DM dm);

PetscErrorCode ListOptions(void);

PetscErrorCode HookPlex(void);
PetscErrorCode HookSNES(void);
PetscErrorCode HookIRK(void);
PetscErrorCode HookPCs(void);
PetscErrorCode HookPointBlocks(void);
PetscErrorCode HookOption(void);
PetscErrorCode HookColorings(void);

/* pc.c, for pbjacobi.c: PETSc's constructor, with its set-up kept for SetUpOriginal(). */
PetscErrorCode PCCreate_Hooked(PC pc);
PetscErrorCode SetUpOriginal(PC pc);
