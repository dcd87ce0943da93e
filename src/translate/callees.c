#include "translate/callees.h"
#include "translate/architecture.h"
#include "translate/guards.h"
#include "translate/symbols.h"
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { MAX_STUBS = 4, NAME_LENGTH = 128 };

/* By the starts of their names. The code of the first is never executed. */
static const char *const systemFiles[] = {"libc.so", "libc-",    "libm.so",   "libm-",      "libmvec",    "libimf",
                                          "libsvml", "libalm",   "libamath",  "libpthread", "linux-vdso", "libasan",
                                          "libtsan", "libubsan", "libpython", "libffi",     NULL};
static const char *const largeFiles[]  = {"libpetsc", "libmpi",  "libgfortran", "libstdc++",
                                          "libc++",   "libgomp", "libomp",      NULL};

/* Functions that report errors or print. Knowing them saves a walk through their code, and tells error paths from the
   true ways out of a loop. */
static const char *const reportingNames[]       = {"PetscError",
                                                   "PetscAbort",
                                                   "PetscPrintf",
                                                   "PetscFPrintf",
                                                   "PetscSynchronized",
                                                   "PetscInfo",
                                                   "MPI_Abort",
                                                   "__cxa_allocate_exception",
                                                   "__cxa_throw",
                                                   "__cxa_rethrow",
                                                   "_Unwind_",
                                                   "_ZSt9terminate",
                                                   "_gfortran_st_",
                                                   "_gfortran_stop",
                                                   "_gfortran_error_stop",
                                                   "_gfortran_runtime_error",
                                                   "_gfortran_os_error",
                                                   NULL};
static const char *const systemReportingNames[] = {"abort",   "exit", "__assert", "__stack_chk", "printf",
                                                   "fprintf", "put",  "fput",     "fwrite",      NULL};
static const char *const refusedNames[]         = {"MPI_", "PMPI_", "__cxa_", NULL};

static bool StartsWithAny(const char *name, const char *const starts[])
{
  for (; *starts; starts++)
    if (!strncmp(name, *starts, strlen(*starts))) return true;
  return false;
}

static const char *FindName(Machine *m, const LoadedFile *file, uint64_t address, bool isSystem)
{
  char           *name = MachineAllocate(m, NAME_LENGTH);
  Dl_info         info;
  LibraryFunction known;
  const bool exported = dladdr(PointerTo(address), &info) && info.dli_sname && info.dli_saddr == PointerTo(address);

  if (isSystem && !(exported && LibraryFind(info.dli_sname, &known)) &&
      LibraryIdentify(file->path, address, name, NAME_LENGTH))
    return name;
  if (exported) return info.dli_sname;
  snprintf(name, NAME_LENGTH, "a function of %s", SymbolFileName(file));
  return name;
}

/* _FORTIFY_SOURCE calls __printf_chk for printf. */
static const char *PlainName(Machine *m, const char *name)
{
  const size_t length = strlen(name);

  if (length < 7 || strncmp(name, "__", 2) != 0 || strcmp(name + length - 4, "_chk") != 0) return name;
  return memcpy(MachineAllocate(m, length), name + 2, length - 6);
}

static const Callee *Classify(Machine *m, uint64_t address, const char *name)
{
  Callee    *callee = MachineAllocate(m, sizeof *callee);
  LoadedFile file;

  ProcessFindFile(address, &file, NULL);
  const bool isSystem = *file.path && StartsWithAny(SymbolFileName(&file), systemFiles);
  const bool isLarge  = *file.path && StartsWithAny(SymbolFileName(&file), largeFiles);

  /* Within a large library, the call that entered it has the name. */
  if (!name && (isSystem || (isLarge && !m->library))) name = FindName(m, &file, address, isSystem);
  *callee = (Callee){name && isLarge ? CALLEE_LIBRARY : CALLEE_CODE, address, name};
  if (!name) return callee;
  callee->name    = PlainName(m, name);
  callee->reports = StartsWithAny(name, reportingNames) ||
                    (isSystem && StartsWithAny(callee->name, systemReportingNames)) ||
                    (!strncmp(name, "_ZSt", 4) && strstr(name, "__throw_"));
  if (LibraryFind(name, &callee->known) && (isSystem || callee->known.isReserved)) callee->kind = CALLEE_KNOWN;
  else if (isSystem || !address || callee->reports || StartsWithAny(name, refusedNames)) callee->kind = CALLEE_REFUSED;
  return callee;
}

static const Callee *Follow(Machine *m, uint64_t address, const char *name, int stubs);

static const Callee *FollowSlot(Machine *m, uint64_t slot, int stubs)
{
  const ProcessPage *page    = ProcessGetPage(m, slot);
  uint64_t           address = 0;
  const char        *name    = page ? SymbolOfSlot(slot, &address) : NULL;

  if (name) GuardsAddBinding(m, (SlotBinding){slot, address});
  if (!name && (!page || !page->readOnly || ProcessPeek(m, slot, sizeof address, &address) < sizeof address))
    return NULL;
  return Follow(m, address, name && *name ? name : NULL, stubs + 1);
}

static const Callee *Follow(Machine *m, uint64_t address, const char *name, int stubs)
{
  const ProcessPage *page     = ProcessGetPage(m, address);
  uint8_t            code[32] = {0};

  ProcessPeek(m, address, sizeof code, code);
  const Callee  *callee = name || !page || !page->readOnly ? Classify(m, address, name) : NULL;
  const bool     goesOn = page && page->readOnly && stubs < MAX_STUBS && (!callee || callee->kind == CALLEE_CODE);
  const uint64_t slot   = goesOn ? m->architecture->findSlot(code, address) : 0;
  const Callee  *beyond = slot ? FollowSlot(m, slot, stubs) : NULL;

  return beyond ? beyond : callee ? callee : Classify(m, address, NULL);
}

static const Callee *Find(Machine *m, uint64_t address, bool isSlot)
{
  const uint64_t key    = 2 * address + isSlot;
  const Callee  *callee = PointerTo(*KeyMapAt(m, &m->callees, key));

  if (callee) return callee;
  callee                         = isSlot ? FollowSlot(m, address, 0) : Follow(m, address, NULL, 0);
  *KeyMapAt(m, &m->callees, key) = (intptr_t)callee;
  return callee;
}

const Callee *CalleeAt(Machine *m, uint64_t address)
{
  return Find(m, address, false);
}

const Callee *CalleeInSlot(Machine *m, uint64_t slot)
{
  return Find(m, slot, true);
}
