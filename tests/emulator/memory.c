/* Device memory. Each allocation is a mapping of its own:

     | closed page | poison | the bytes asked for, aligned to 64 | poison, under 64 bytes | closed page |   */
#include "device.h"
#include "jit/files.h"
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 64 };

typedef struct Allocation {
  struct Allocation *next;
  char              *pages, *memory; /* `pages` is between the closed ones */
  size_t             pageBytes, bytes;
} Allocation;

static Allocation *allocations;

static const union {
  uint32_t      word;
  unsigned char bytes[4];
} poison = {0x7ffda5a5};

void Poison(void *memory, size_t bytes)
{
  unsigned char *byte = memory, *const end = byte + bytes;

  for (; byte < end && (uintptr_t)byte % 4; byte++) *byte = poison.bytes[(uintptr_t)byte % 4];
  for (; end - byte >= 4; byte += 4) memcpy(byte, &poison, 4);
  memcpy(byte, &poison, (size_t)(end - byte));
}

bool IsPoison(const void *memory, size_t bytes)
{
  for (const unsigned char *byte = memory; bytes--; byte++)
    if (*byte != poison.bytes[(uintptr_t)byte % 4]) return false;
  return true;
}

static size_t RoundUp(size_t bytes, size_t unit)
{
  return (bytes + unit - 1) / unit * unit;
}

static void Protect(const Allocation *allocation, int protection)
{
  if (mprotect(allocation->pages, allocation->pageBytes, protection)) abort();
}

void MemoryGetInfo(size_t *available, size_t *total)
{
  const char *megabytes = GetVariable("CEEDGEN_EMULATOR_MB");

  *available = *total = (megabytes ? strtoul(megabytes, NULL, 10) : 4096) << 20;
  for (const Allocation *a = allocations; a; a = a->next) *available -= a->bytes < *available ? a->bytes : *available;
}

int MemoryAllocate(void **memory, size_t bytes)
{
  const size_t page = (size_t)getpagesize(), pageBytes = RoundUp(RoundUp(bytes, ALIGNMENT) + ALIGNMENT, page);
  size_t       available, total;
  Allocation  *allocation;
  char        *mapping;

  if (!bytes) return Fail(DRIVER_INVALID_VALUE, "an allocation of 0 bytes");
  MemoryGetInfo(&available, &total);
  if (bytes > available || !(allocation = malloc(sizeof *allocation)))
    return Fail(DRIVER_OUT_OF_MEMORY, "out of memory");
  mapping = mmap(NULL, pageBytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    free(allocation);
    return Fail(DRIVER_OUT_OF_MEMORY, "out of memory");
  }
  *memory     = mapping + page + pageBytes - RoundUp(bytes, ALIGNMENT);
  *allocation = (Allocation){allocations, mapping + page, *memory, pageBytes, bytes};
  allocations = allocation;
  Protect(allocation, PROT_READ | PROT_WRITE);
  Poison(allocation->pages, pageBytes);
  Protect(allocation, PROT_NONE);
  return 0;
}

int MemoryFree(void *memory)
{
  const size_t page = (size_t)getpagesize();

  for (Allocation **link = &allocations, *a; (a = *link); link = &a->next) {
    if (a->memory != memory) continue;
    *link = a->next;
    munmap(a->pages - page, a->pageBytes + 2 * page);
    free(a);
    return 0;
  }
  return Fail(DRIVER_INVALID_VALUE, "%p is not the start of an allocation", memory);
}

static const Allocation *Find(const void *memory, size_t bytes)
{
  for (const Allocation *a = allocations; a; a = a->next) {
    const uintptr_t offset = (uintptr_t)memory - (uintptr_t)a->memory;

    if (offset <= a->bytes && bytes <= a->bytes - offset) return a;
  }
  return NULL;
}

int MemoryOpen(const void *memory, size_t bytes)
{
  const Allocation *allocation = Find(memory, bytes);

  if (!allocation) return Fail(DRIVER_INVALID_VALUE, "%zu bytes at %p are not within one allocation", bytes, memory);
  Protect(allocation, PROT_READ | PROT_WRITE);
  return 0;
}

void MemoryClose(const void *memory)
{
  Protect(Find(memory, 0), PROT_NONE);
}

void MemoryOpenAll(void)
{
  for (const Allocation *a = allocations; a; a = a->next) Protect(a, PROT_READ | PROT_WRITE);
}

int MemoryCloseAll(void)
{
  int result = 0;

  for (const Allocation *a = allocations; a; a = a->next) {
    const size_t slack = RoundUp(a->bytes, ALIGNMENT) - a->bytes;

    if (!IsPoison(a->memory - ALIGNMENT, ALIGNMENT) || !IsPoison(a->memory + a->bytes, slack)) {
      result = Fail(DRIVER_LAUNCH_FAILED, "a write just outside an allocation of %zu bytes", a->bytes);
      Poison(a->memory - ALIGNMENT, ALIGNMENT);
      Poison(a->memory + a->bytes, slack);
    }
    Protect(a, PROT_NONE);
  }
  return result;
}
