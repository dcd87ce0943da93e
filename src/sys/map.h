/* A hash of bytes, and a map from a few words, such as addresses, to a number. Start a map from NULL. */
#pragma once

#include "sys/sys.h"

/* As fast as memory is read, and no defence against malice. `hash` is that of what came before, or 0. */
uint64_t HashBytes(uint64_t hash, const void *data, size_t bytes);

typedef struct {
  uintptr_t words[6];
} MapKey;

#define KEY(...) ((MapKey){{__VA_ARGS__}})

typedef struct _n_Map *Map;

/* Gives the key this value unless it has one. *value is then the one that it has. */
PetscErrorCode MapAdd(Map *map, MapKey key, int fresh, int *value);

/* -1 if the key has no value. */
int            MapGet(Map map, MapKey key);
PetscErrorCode MapDestroy(Map *map);

/* Makes room for one more entry in an array that has only ever grown by this call. */
#define ArrayGrow(count, array) \
  ((count) & ((count)-1) ? PETSC_SUCCESS : PetscRealloc(PetscMax(2 * (size_t)(count), 1) * sizeof **(array), array))
