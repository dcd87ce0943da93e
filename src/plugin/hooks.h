/* The hooks by which unmodified programs reach ceedgen: one for each file, installed by register.c. */
#pragma once

#include <petscsys.h>

PetscErrorCode HookOption(void);
PetscErrorCode HookColorings(void);
PetscErrorCode HookPlex(void);
PetscErrorCode HookPCs(void);
PetscErrorCode HookPointBlocks(void);
PetscErrorCode HookSNES(void);
PetscErrorCode HookTS(void);
PetscErrorCode ListOptions(void);
