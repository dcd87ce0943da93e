/* All memory is read in one safe step before any guard is compared, so a stale pointer does no harm: either the read
   fails, or the guard on that pointer does. */
#include "translate/watch.h"
#include "graph/evaluate.h"
#include "graph/transform.h"
#include "translate/guards.h"
#include "translate/symbols.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_GAP = 256 }; /* between words that are read as one span; it is less than a page */

typedef struct {
  uint64_t address, hash;
} PageDigest;

struct MemoryWatch {
  Graph *graph;

  int            numWords, numTables, numSpans;
  uint64_t      *words;   /* their addresses, in order */
  size_t        *offsets; /* in the copy: of each word, and then of each table */
  FollowedTable *tables;
  struct iovec  *spans;
  char          *copy;
  uint64_t      *entries; /* room for one table */

  int        numGuards;
  GraphNode *guards;
  uint64_t  *expected;
  double    *found;

  /* The code and the constants can only change if a file is unloaded. */
  int          numPages, numBindings;
  PageDigest  *pages;
  SlotBinding *bindings;
  uint64_t     unloads;

  bool      usesThread;
  pthread_t thread;
};

static uint64_t HashPage(const uint64_t words[])
{
  uint64_t hash = 0;

  for (int k = 0; k < PAGE_BYTES / 8; k++) hash = (hash ^ hash >> 29 ^ words[k]) * 0x9e3779b97f4a7c15u + 1;
  return hash;
}

static int CompareAddresses(const void *a, const void *b)
{
  const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

  return (x > y) - (x < y);
}

/* Returns the place of these bytes in the copy, which has *total. */
static size_t AddSpan(MemoryWatch *watch, uint64_t address, size_t bytes, size_t *total)
{
  struct iovec  *last  = watch->numSpans ? &watch->spans[watch->numSpans - 1] : NULL;
  const uint64_t first = last ? (uintptr_t)last->iov_base : 0;

  if (!last || address < first || address > first + last->iov_len + MAX_GAP) {
    watch->spans[watch->numSpans++] = (struct iovec){PointerTo(address), bytes};
    return (*total += bytes) - bytes;
  }
  const size_t start = *total - last->iov_len;

  if (address + bytes > first + last->iov_len) last->iov_len = address + bytes - first;
  *total = start + last->iov_len;
  return start + (address - first);
}

static bool PlanReads(MemoryWatch *watch, const GuardList *list)
{
  const int most    = list->numWords + list->numTables + 1;
  size_t    total   = 0;
  int       longest = 0;

  watch->words   = calloc(most, sizeof *watch->words);
  watch->offsets = calloc(most, sizeof *watch->offsets);
  watch->tables  = calloc(list->numTables + 1, sizeof *watch->tables);
  watch->spans   = calloc(most, sizeof *watch->spans);
  if (!watch->words || !watch->offsets || !watch->tables || !watch->spans) return false;
  for (; watch->numWords < list->numWords; watch->numWords++)
    watch->words[watch->numWords] = list->words[watch->numWords];
  qsort(watch->words, watch->numWords, sizeof *watch->words, CompareAddresses);
  for (int w = 0; w < watch->numWords; w++) watch->offsets[w] = AddSpan(watch, watch->words[w], 8, &total);
  for (int t = 0; t < list->numTables; t++) {
    const MemoryTable table = list->tables[t].layout;

    if (!list->tables[t].writable) continue;
    watch->offsets[watch->numWords + watch->numTables] =
        AddSpan(watch, table.first, (table.count - 1) * table.stride + table.size, &total);
    watch->tables[watch->numTables++] = list->tables[t];
    if (table.count > longest) longest = table.count;
  }
  watch->copy    = malloc(total + 1);
  watch->entries = calloc(longest + 1, sizeof *watch->entries);
  return watch->copy && watch->entries;
}

static bool CopyGuards(MemoryWatch *watch, const Machine *m, const GuardList *list)
{
  watch->guards   = calloc(list->numGuards + 1, sizeof *watch->guards);
  watch->expected = calloc(list->numGuards + 1, sizeof *watch->expected);
  watch->found    = calloc(list->numGuards + 1, sizeof *watch->found);
  if (!watch->guards || !watch->expected || !watch->found) return false;
  for (int g = 0; g < list->numGuards; g++)
    watch->guards[g] = list->guards[g].value, watch->expected[g] = list->guards[g].bits;
  if (list->numGuards)
    GraphCopy(watch->graph, m->graph, NULL, watch->numGuards = list->numGuards, watch->guards, watch->guards);
  return true;
}

static bool DigestCode(MemoryWatch *watch, const ProcessPage *first, const GuardList *list)
{
  int count = 1;

  for (const ProcessPage *page = first; page; page = page->next) count++;
  watch->pages    = calloc(count, sizeof *watch->pages);
  watch->bindings = calloc(list->numBindings + 1, sizeof *watch->bindings);
  if (!watch->pages || !watch->bindings) return false;
  for (int b = 0; b < list->numBindings; b++) watch->bindings[watch->numBindings++] = list->bindings[b];
  for (const ProcessPage *page = first; page; page = page->next)
    if (page->readOnly) watch->pages[watch->numPages++] = (PageDigest){page->address, HashPage(page->words)};
  return true;
}

MemoryWatch *WatchCreate(Machine *m, Graph *graph, uint64_t unloads)
{
  const GuardList *list  = m->guards ? m->guards : &(GuardList){0};
  MemoryWatch     *watch = malloc(sizeof *watch);

  if (!watch) return NULL;
  *watch = (MemoryWatch){graph, .unloads = unloads, .usesThread = m->usesThread, .thread = pthread_self()};
  if (PlanReads(watch, list) && CopyGuards(watch, m, list) && DigestCode(watch, ProcessListPages(m), list))
    return watch;
  WatchDestroy(watch);
  return NULL;
}

void WatchDestroy(MemoryWatch *watch)
{
  if (!watch) return;
  void *arrays[] = {watch->words,  watch->offsets,  watch->tables, watch->spans, watch->copy,    watch->entries,
                    watch->guards, watch->expected, watch->found,  watch->pages, watch->bindings};

  for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++) free(arrays[k]);
  free(watch);
}

static bool HasSameCode(MemoryWatch *watch)
{
  const uint64_t unloads = ProcessCountUnloads();

  for (int p = 0; unloads != watch->unloads && p < watch->numPages; p++) {
    uint64_t words[PAGE_BYTES / 8];

    if (!ProcessRead(watch->pages[p].address, sizeof words, words) || HashPage(words) != watch->pages[p].hash)
      return false;
  }
  for (int b = 0; unloads != watch->unloads && b < watch->numBindings; b++) {
    uint64_t address;

    if (!SymbolOfSlot(watch->bindings[b].slot, &address) || address != watch->bindings[b].address) return false;
  }
  watch->unloads = unloads;
  return true;
}

static void SetParameters(const MemoryWatch *watch)
{
  for (int w = 0; w < watch->numWords; w++) {
    uint64_t bits;

    memcpy(&bits, watch->copy + watch->offsets[w], sizeof bits);
    GraphParameter(watch->graph, watch->words[w], bits);
  }
  for (int t = 0; t < watch->numTables; t++) {
    const MemoryTable table = watch->tables[t].layout;
    const char       *first = watch->copy + watch->offsets[watch->numWords + t];

    if (table.size == 8 && table.stride == 8) memcpy(watch->entries, first, table.count * table.stride);
    else
      for (int k = 0; k < table.count; k++)
        watch->entries[k] = 0, memcpy(&watch->entries[k], first + k * table.stride, table.size);
    GraphSetTable(watch->graph, watch->tables[t].key, table.count, watch->entries);
  }
}

bool WatchUpdate(MemoryWatch *watch)
{
  if (watch->usesThread && !pthread_equal(watch->thread, pthread_self())) return false;
  if (!HasSameCode(watch) || !ProcessReadSpans(watch->numSpans, watch->spans, watch->copy)) return false;
  SetParameters(watch);
  if (watch->numGuards) GraphEvaluate(watch->graph, NULL, watch->numGuards, watch->guards, watch->found, NULL);
  return !GraphIsOutOfMemory(watch->graph) &&
         !memcmp(watch->found, watch->expected, watch->numGuards * sizeof *watch->found);
}
