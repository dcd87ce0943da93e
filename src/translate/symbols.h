/* What the loaded files say of their functions. */
#pragma once

#include "translate/process.h"

/* If the dynamic linker binds this slot lazily: the name of its function, and in *address the function that it has or
   will have, or 0 if there is none. Else NULL. */
const char *SymbolOfSlot(uint64_t slot, uint64_t *address);

/* The address of a function of this file or of those that it needs, or 0. */
uint64_t SymbolInFile(const char *path, const char *name);

/* The symbol that holds this address, from the file on disk, which has the static ones too. */
typedef struct {
  uint64_t address, bytes;
  char     name[256];
} FileSymbol;

bool SymbolFind(uint64_t address, FileSymbol *symbol);

const char *SymbolFileName(const LoadedFile *file); /* without the folders */
