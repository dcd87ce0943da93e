/* Log events on this rank since PetscLogDefaultBegin(). The tests count them, and time nothing. */
#pragma once

#include <petscsys.h>

PetscErrorCode TestGetEvent(const char name[], PetscEventPerfInfo *info);
PetscErrorCode TestCountEvent(const char name[], PetscInt *count);
/* Replaces *count by the number of times the event has happened since *count was taken. */
PetscErrorCode TestCountSince(const char name[], PetscInt *count);
/* Of kernels, on either back end. */
PetscErrorCode TestCountLaunches(PetscInt *count);
