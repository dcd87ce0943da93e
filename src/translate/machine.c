/* A translation's budgets, its ways of giving up, and the memory that it works in. */
#include "translate/machine.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STEPS = 2000000, MAX_NODES = 500000, ARENA_BYTES = 1 << 16, MAX_BYTES = 1 << 28 };

typedef struct MachineArena {
  struct MachineArena *previous;
  size_t               used, size, total;
  _Alignas(16) char data[];
} MachineArena;

typedef struct KeyEntry {
  uint64_t key;
  intptr_t datum;
  bool     used;
} KeyEntry;

void MachineStop(Machine *m, const char *format, ...)
{
  va_list arguments;

  if (m->stopped) return;
  char *why = MachineAllocate(m, REASON_LENGTH);

  va_start(arguments, format);
  if (m->library) snprintf(why, REASON_LENGTH, "it calls %s", m->library);
  else vsnprintf(why, REASON_LENGTH, format, arguments);
  va_end(arguments);
  m->stopped = why;
}

void MachineRefuse(Machine *m, const char *why)
{
  if (m->library) snprintf(m->refusal, sizeof m->refusal, "it calls %s", m->library);
  else snprintf(m->refusal, sizeof m->refusal, "%s", why);
  longjmp(m->escape, 1);
}

void MachineCount(Machine *m, long steps)
{
  m->steps += steps;
  if (m->steps > MAX_STEPS || GraphNumNodes(m->graph) > MAX_NODES) MachineRefuse(m, "it is too long");
}

void *MachineAllocate(Machine *m, size_t bytes)
{
  MachineArena *arena = m->arena;

  bytes = (bytes + 15) / 16 * 16;
  if (!arena || bytes > arena->size - arena->used) {
    const size_t size = bytes > ARENA_BYTES ? bytes : ARENA_BYTES, total = size + (arena ? arena->total : 0);

    if (total > MAX_BYTES) MachineRefuse(m, "it is too long");
    if (!(arena = malloc(sizeof *arena + size))) MachineRefuse(m, "there is no memory to translate it");
    *arena   = (MachineArena){m->arena, 0, size, total};
    m->arena = arena;
  }
  arena->used += bytes;
  return memset(arena->data + arena->used - bytes, 0, bytes);
}

void *MachineGrow(Machine *m, void *array, int *capacity, int count, size_t size)
{
  if (count <= *capacity) return array;
  const int wanted = 2 * count + 6;
  void     *larger = MachineAllocate(m, wanted * size);

  if (*capacity) memcpy(larger, array, *capacity * size);
  *capacity = wanted;
  return larger;
}

void MachineFree(Machine *m)
{
  while (m->arena) {
    MachineArena *previous = m->arena->previous;

    free(m->arena);
    m->arena = previous;
  }
}

static KeyEntry *FindEntry(const KeyMap *map, uint64_t key)
{
  for (uint64_t place = (key ^ key >> 31) * 0x9e3779b97f4a7c15u >> 32;; place++) {
    KeyEntry *entry = &map->entries[place & (map->capacity - 1)];

    if (!entry->used || entry->key == key) return entry;
  }
}

intptr_t KeyMapGet(const KeyMap *map, uint64_t key)
{
  return map->count ? FindEntry(map, key)->datum : 0;
}

intptr_t *KeyMapAt(Machine *m, KeyMap *map, uint64_t key)
{
  if (2 * map->count >= map->capacity) {
    KeyMap larger = {NULL, map->capacity ? 4 * map->capacity : 32, map->count};

    larger.entries = MachineAllocate(m, larger.capacity * sizeof *larger.entries);
    for (size_t k = 0; k < map->capacity; k++)
      if (map->entries[k].used) *FindEntry(&larger, map->entries[k].key) = map->entries[k];
    *map = larger;
  }
  KeyEntry *entry = FindEntry(map, key);

  if (!entry->used) *entry = (KeyEntry){key, 0, true}, map->count++;
  return &entry->datum;
}
