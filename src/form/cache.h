/* Shared objects under keys, so that what one build has made serves the next. Start from {0}. */
#pragma once

#include "sys/map.h"

typedef struct {
  Map    numbers;
  int    count;
  void **objects;
} Cache;

/* Borrowed; NULL if the key has none. */
void *CacheGet(const Cache *cache, MapKey key);

/* Takes over the reference. The key must be new. */
PetscErrorCode CachePut(Cache *cache, MapKey key, void *object);
PetscErrorCode CacheDestroy(Cache *cache);
