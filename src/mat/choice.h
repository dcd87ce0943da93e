/* Which back end an operator runs on. */
#pragma once

#include "ceedgen.h"
#include "operator/backend.h"

/* Collective. Gives a back end that every rank has, or NULL and a reason; it is an error if one that is named cannot
   run. */
PetscErrorCode ChooseBackend(MPI_Comm comm, CeedGenBackend choice, const Backend **backend, char why[], size_t length);
PetscErrorCode ChooseBackendFor(DM dm, CeedGenBackend choice, const Backend **backend, char why[], size_t length);

/* Residuals have no Mat to ask. They follow the last choice that was noted on their DM, or else the option. The DM may
   be NULL. */
PetscErrorCode NoteBackendChoice(DM dm, CeedGenBackend choice);
PetscErrorCode RecallBackendChoice(DM dm, CeedGenBackend *choice);
PetscErrorCode HasBackendChoice(DM dm, PetscBool *noted);

/* Not collective, and silent. The back end that this rank has for that choice, or NULL. */
PetscErrorCode RecallOwnBackend(DM dm, const Backend **backend);
