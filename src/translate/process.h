/* This process's memory and loaded files. Nothing here faults, whatever the address. */
#pragma once

#include "translate/machine.h"
#include <link.h>
#include <sys/uio.h>

enum { PAGE_BYTES = 4096 };

static inline void *PointerTo(uint64_t address)
{
  return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

/* Copies the spans, one after another. False if any cannot be read. */
bool ProcessReadSpans(int count, const struct iovec spans[], void *copy);
bool ProcessRead(uint64_t address, size_t bytes, void *copy);

/* The executable, or a shared library. */
typedef struct {
  const char *path; /* empty for the executable */
  uint64_t    base;
  const ElfW(Phdr) * headers;
  int numHeaders;
} LoadedFile;

/* False if no file is mapped there. *readOnly, which may be NULL, says that the page is so once the file is loaded. */
bool ProcessFindFile(uint64_t address, LoadedFile *file, bool *readOnly);

/* It changes whenever a file is unloaded. */
uint64_t ProcessCountUnloads(void);

/* A page as it was when the translation first read it. */
typedef struct ProcessPage {
  uint64_t            address;
  bool                readOnly; /* in a loaded file */
  bool                isSealed; /* elsewhere; known only once ProcessExpectLooseCode() was called */
  struct ProcessPage *next;
  uint64_t            words[PAGE_BYTES / 8];
} ProcessPage;

const ProcessPage *ProcessGetPage(Machine *m, uint64_t address); /* NULL if it cannot be read */
const ProcessPage *ProcessListPages(Machine *m);

/* Code that was made at run time has its constants in pages of no file. */
void ProcessExpectLooseCode(Machine *m);

/* From those pages. Returns how many bytes could be read, and leaves the rest. */
size_t ProcessPeek(Machine *m, uint64_t address, size_t bytes, void *copy);
