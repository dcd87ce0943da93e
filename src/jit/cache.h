/* Compiled kernels on disk, shared by any number of processes without locks. A key is a digest in hexadecimal. */
#pragma once

#include "jit/files.h"

typedef struct {
  char   path[PATH_BYTES]; /* empty if there is no cache to use */
  double limit;            /* bytes */
} KernelCache;

/* The one that the environment names now. The other calls suit any thread, if their texts are plain. */
PetscErrorCode CacheFind(KernelCache *cache);
bool           CacheIsWritable(const KernelCache *cache);
bool           CacheHas(const KernelCache *cache, const char key[]);

/* These return 0 or an errno value, which is EBADMSG for a damaged entry. *binary starts empty. */
int CacheRead(const KernelCache *cache, const char key[], Text *binary);
int CacheWrite(const KernelCache *cache, const char key[], Text binary);

/* A few small entries beside the kernels, which are never evicted. */
void CacheReadNotes(const KernelCache *cache, const char key[], Text *notes);
void CacheWriteNotes(const KernelCache *cache, const char key[], Text notes);
