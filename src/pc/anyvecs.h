/* PETSc's preconditioners work only on Vecs of their matrix's kind, host or device, and do not check. A shell has its
   DM's kind and an assembled copy may have the other, so the two can meet in a program where AIJ would have had one. */
#pragma once

#include <petscpc.h>

/* Makes a PC that has just been set up copy Vecs of the other kind in and out. It does nothing in a program that has
   had no shell with Vecs on the device. */
PetscErrorCode PCAcceptAnyVecs(PC pc);
