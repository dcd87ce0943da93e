#include "sys/map.h"
#include <petsc/private/hashtable.h>

static inline uint64_t Mix(uint64_t hash, uint64_t word)
{
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

static inline uint64_t ReadWord(const char *at)
{
  uint64_t word;

  memcpy(&word, at, sizeof word);
  return word;
}

/* Four chains, so that the multiplications overlap. */
uint64_t HashBytes(uint64_t hash, const void *data, size_t bytes)
{
  const char *at = data;
  uint64_t    a = Mix(hash, bytes + 1), b = 1, c = 2, d = 3;
  char        rest[32] = {0};

  for (; bytes >= sizeof rest; bytes -= sizeof rest, at += sizeof rest)
    a = Mix(a, ReadWord(at)), b = Mix(b, ReadWord(at + 8)), c = Mix(c, ReadWord(at + 16)),
    d = Mix(d, ReadWord(at + 24));
  if (bytes) memcpy(rest, at, bytes);
  for (size_t k = 0; k < bytes; k += 8) a = Mix(a, ReadWord(rest + k));
  return Mix(Mix(Mix(Mix(a, 0), b), c), d);
}

#define HashKey(key)       ((khint_t)HashBytes(0, &(key), sizeof(MapKey)))
#define KeysAreEqual(a, b) (!memcmp(&(a), &(b), sizeof(MapKey)))
KHASH_INIT(Map, MapKey, int, 1, HashKey, KeysAreEqual)

struct _n_Map {
  khash_t(Map) * table;
};

PetscErrorCode MapAdd(Map *map, MapKey key, int fresh, int *value)
{
  khiter_t at;
  int      added = -1;

  PetscFunctionBegin;
  if (!*map) PetscCall(PetscNew(map));
  if (!(*map)->table) (*map)->table = kh_init(Map);
  PetscCheck((*map)->table, PETSC_COMM_SELF, PETSC_ERR_MEM, "Out of memory for a hash table");
  at = kh_put(Map, (*map)->table, key, &added);
  PetscCheck(added >= 0, PETSC_COMM_SELF, PETSC_ERR_MEM, "Out of memory for a hash table");
  if (added) kh_val((*map)->table, at) = fresh;
  *value = kh_val((*map)->table, at);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int MapGet(Map map, MapKey key)
{
  if (!map) return -1;
  const khiter_t at = kh_get(Map, map->table, key);

  return at == kh_end(map->table) ? -1 : kh_val(map->table, at);
}

PetscErrorCode MapDestroy(Map *map)
{
  PetscFunctionBegin;
  if (*map) kh_destroy(Map, (*map)->table);
  PetscCall(PetscFree(*map));
  PetscFunctionReturn(PETSC_SUCCESS);
}
