#include "form/cache.h"

void *CacheGet(const Cache *cache, MapKey key)
{
  const int number = MapGet(cache->numbers, key);

  return number < 0 ? NULL : cache->objects[number];
}

PetscErrorCode CachePut(Cache *cache, MapKey key, void *object)
{
  int number;

  PetscFunctionBegin;
  PetscCall(ArrayGrow(cache->count, &cache->objects));
  cache->objects[cache->count] = object;
  PetscCall(MapAdd(&cache->numbers, key, cache->count++, &number));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CacheDestroy(Cache *cache)
{
  PetscFunctionBegin;
  while (cache->count) PetscCall(Release(&cache->objects[--cache->count]));
  PetscCall(PetscFree(cache->objects));
  PetscCall(MapDestroy(&cache->numbers));
  PetscFunctionReturn(PETSC_SUCCESS);
}
