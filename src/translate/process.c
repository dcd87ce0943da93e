/* Memory is read by writing it into a pipe: the kernel then reports a bad address. Unlike process_vm_readv(), that is
   allowed in every container and emulator. */
#include "translate/process.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SPANS_PER_WRITE = 64 };

typedef struct ProcessView {
  KeyMap       pages;
  ProcessPage *first, *recent;
  bool         hasLooseCode;
} ProcessView;

static pthread_mutex_t pipeLock = PTHREAD_MUTEX_INITIALIZER;
static int             pipeEnds[2];
static bool            hasPipe;

static void ClosePipe(void)
{
  if (hasPipe) close(pipeEnds[0]), close(pipeEnds[1]);
  hasPipe = false;
}

/* A child must not share its parent's pipe. */
static void AfterFork(void)
{
  pthread_mutex_init(&pipeLock, NULL);
  ClosePipe();
}

static bool OpenPipe(void)
{
  static bool registered;

  if (!registered) registered = !pthread_atfork(NULL, NULL, AfterFork);
  return hasPipe || (hasPipe = registered && !pipe2(pipeEnds, O_NONBLOCK | O_CLOEXEC));
}

/* A write ends early if the pipe is full, or at a bad address, where the next one fails. */
static bool CopyThroughPipe(int count, struct iovec spans[], char **copy)
{
  while (count) {
    long bytes = syscall(SYS_writev, pipeEnds[1], spans, count); /* past the sanitizers, which would object */

    if (bytes <= 0) return false;
    if (read(pipeEnds[0], *copy, bytes) != bytes) return ClosePipe(), false;
    *copy += bytes;
    for (; count && (size_t)bytes >= spans->iov_len; count--) bytes -= spans++->iov_len;
    if (count) *spans = (struct iovec){(char *)spans->iov_base + bytes, spans->iov_len - bytes};
  }
  return true;
}

bool ProcessReadSpans(int count, const struct iovec spans[], void *copy)
{
  if (!count) return true;
  const int error = errno;
  char     *next  = copy;

  pthread_mutex_lock(&pipeLock);
  bool good = OpenPipe();

  for (int first = 0; good && first < count; first += SPANS_PER_WRITE) {
    const int    some = count - first < SPANS_PER_WRITE ? count - first : SPANS_PER_WRITE;
    struct iovec rest[SPANS_PER_WRITE];

    good = CopyThroughPipe(some, memcpy(rest, spans + first, some * sizeof *rest), &next);
  }
  pthread_mutex_unlock(&pipeLock);
  errno = error;
  return good;
}

bool ProcessRead(uint64_t address, size_t bytes, void *copy)
{
  return ProcessReadSpans(1, &(struct iovec){PointerTo(address), bytes}, copy);
}

typedef struct {
  uint64_t   page;
  LoadedFile file;
  bool       readOnly;
} FileSearch;

static int SearchFile(struct dl_phdr_info *info, size_t size, void *data)
{
  FileSearch *search = data;
  bool        found = false, writable = false, sealed = false;

  (void)size;
  for (int h = 0; h < info->dlpi_phnum; h++) {
    const ElfW(Phdr) *header = &info->dlpi_phdr[h];
    const uint64_t first = info->dlpi_addr + header->p_vaddr, end = first + header->p_memsz;

    if (search->page + PAGE_BYTES <= first || search->page >= end) continue;
    if (header->p_type == PT_LOAD) found = true, writable |= !!(header->p_flags & PF_W);
    if (header->p_type == PT_GNU_RELRO) sealed = search->page + PAGE_BYTES <= end;
  }
  search->file     = (LoadedFile){info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
  search->readOnly = sealed || !writable;
  return found;
}

bool ProcessFindFile(uint64_t address, LoadedFile *file, bool *readOnly)
{
  FileSearch search = {address / PAGE_BYTES * PAGE_BYTES};
  const bool found  = dl_iterate_phdr(SearchFile, &search);

  *file = found ? search.file : (LoadedFile){""};
  if (readOnly) *readOnly = found && search.readOnly;
  return found;
}

static int ReadUnloads(struct dl_phdr_info *info, size_t size, void *count)
{
  (void)size;
  *(uint64_t *)count = info->dlpi_subs;
  return 1;
}

uint64_t ProcessCountUnloads(void)
{
  uint64_t count = 0;

  dl_iterate_phdr(ReadUnloads, &count);
  return count;
}

static bool IsSealed(uint64_t address)
{
  FILE  *maps   = fopen("/proc/self/maps", "re");
  char  *line   = NULL, *rest;
  size_t size   = 0;
  bool   sealed = false;

  /* As 7f10-7f20 r-xp. */
  while (maps && getline(&line, &size, maps) > 0 && strtoull(line, &rest, 16) <= address)
    if (address < strtoull(rest + 1, &rest, 16)) sealed = rest[2] == '-' && rest[4] == 'p';
  free(line);
  if (maps) (void)fclose(maps);
  return sealed;
}

void ProcessExpectLooseCode(Machine *m)
{
  for (ProcessPage *page = m->process->first; page && !m->process->hasLooseCode; page = page->next)
    page->isSealed = !page->readOnly && IsSealed(page->address);
  m->process->hasLooseCode = true;
}

const ProcessPage *ProcessGetPage(Machine *m, uint64_t address)
{
  enum { UNREADABLE = 1 };
  ProcessView *view = m->process ? m->process : (m->process = MachineAllocate(m, sizeof *view));

  address = address / PAGE_BYTES * PAGE_BYTES;
  if (view->recent && view->recent->address == address) return view->recent;
  intptr_t *entry = KeyMapAt(m, &view->pages, address);

  if (!*entry) {
    uint64_t   words[PAGE_BYTES / 8];
    LoadedFile file;

    *entry = UNREADABLE;
    MachineCount(m, 20);
    if (address < PAGE_BYTES || address >> 56 || !ProcessRead(address, PAGE_BYTES, words)) return NULL;
    ProcessPage *page = MachineAllocate(m, sizeof *page);

    memcpy(page->words, words, sizeof words);
    ProcessFindFile(address, &file, &page->readOnly);
    page->isSealed = !page->readOnly && view->hasLooseCode && IsSealed(address);
    page->address  = address;
    page->next     = view->first;
    *entry         = (intptr_t)(view->first = page);
  }
  return *entry == UNREADABLE ? NULL : (view->recent = PointerTo(*entry));
}

const ProcessPage *ProcessListPages(Machine *m)
{
  return m->process ? m->process->first : NULL;
}

size_t ProcessPeek(Machine *m, uint64_t address, size_t bytes, void *copy)
{
  size_t done = 0;

  for (const ProcessPage *page; done < bytes && (page = ProcessGetPage(m, address + done));) {
    const size_t offset = address + done - page->address;
    const size_t some   = bytes - done < PAGE_BYTES - offset ? bytes - done : PAGE_BYTES - offset;

    memcpy((char *)copy + done, (const char *)page->words + offset, some);
    done += some;
  }
  return done;
}
