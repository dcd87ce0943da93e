/* Finds the known functions of the system's libraries. */
#pragma once

#include "translate/builtins.h"

bool LibraryFind(const char *name, LibraryFunction *function);

/* The name of the one at this address of a file, or false. This finds those that pick their code by the processor. */
bool LibraryIdentify(const char *path, uint64_t address, char name[], size_t length);
