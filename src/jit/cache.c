/* An entry is the file KEY.kernel: the binary, and then the digest of the key and the binary, in hexadecimal.
   The length of the file TALLY is the size of all entries in kilobytes, so that a write need not list them. */
#include "jit/cache.h"
#include "sys/digest.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SUFFIX ".kernel"
#define TALLY  ".kilobytes"
enum { NAME_BYTES = DIGEST_DIGITS + sizeof SUFFIX, ABANDONED_SECONDS = 3600 };

typedef struct {
  char   path[PATH_BYTES];
  DIR   *folder; /* NULL if there is no cache to use */
  double limit;  /* bytes */
} KernelCache;

typedef struct {
  char   name[NAME_BYTES];
  double used, bytes;
} CacheEntry;

static int GetPath(char path[PATH_BYTES])
{
  const char *own = GetVariable("CEEDGEN_CACHE_DIR"), *xdg = GetVariable("XDG_CACHE_HOME"), *home = GetVariable("HOME");

  if (own) return snprintf(path, PATH_BYTES, "%s", own) < PATH_BYTES ? 0 : ENAMETOOLONG;
  if (xdg && xdg[0] == '/') return JoinPath(path, xdg, "ceedgen");
  return home ? JoinPath(path, home, ".cache/ceedgen") : ENOENT;
}

static PetscBool IsPrivate(const struct stat *status)
{
  return (PetscBool)(status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH)));
}

static PetscErrorCode CacheOpen(KernelCache *cache)
{
  const char *megabytes = GetVariable("CEEDGEN_CACHE_MB") ?: "512";
  char       *end;
  struct stat status;

  PetscFunctionBegin;
  *cache = (KernelCache){.limit = 1048576 * strtod(megabytes, &end)};
  PetscCheck(!*end && cache->limit >= 0, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
             "CEEDGEN_CACHE_MB is \"%s\"; give a number of megabytes, or 0 for no cache", megabytes);
  if (cache->limit == 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (GetPath(cache->path) || MakeFolder(cache->path) || stat(cache->path, &status))
    PetscCall(PetscInfo(NULL, "No compile cache: cannot make the folder \"%s\"\n", cache->path));
  else if (!IsPrivate(&status))
    PetscCall(WarnOnce(PETSC_COMM_WORLD,
                       "not using the compile cache %s, which is another user's or writable by others; "
                       "give it mode 0700, or set CEEDGEN_CACHE_DIR to a folder of your own",
                       cache->path));
  else cache->folder = opendir(cache->path);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void GetChecksum(const char key[], const char data[], size_t size, char checksum[DIGEST_DIGITS + 1])
{
  Digest digest = DigestStart();

  DigestAddString(&digest, key);
  DigestAdd(&digest, data, size);
  DigestFinish(digest, checksum);
}

/* Ownership is checked on the open file, so it holds even if the folder was swapped since CacheOpen(). */
static PetscBool ReadEntry(int descriptor, const char key[], Text *binary)
{
  char        checksum[DIGEST_DIGITS + 1];
  struct stat status;

  if (fstat(descriptor, &status) || !S_ISREG(status.st_mode) || !IsPrivate(&status)) return PETSC_FALSE;
  if (ReadAll(descriptor, binary) || binary->length <= DIGEST_DIGITS) return PETSC_FALSE;
  binary->length -= DIGEST_DIGITS;
  GetChecksum(key, binary->data, binary->length, checksum);
  if (memcmp(checksum, binary->data + binary->length, DIGEST_DIGITS)) return PETSC_FALSE;
  binary->data[binary->length] = 0;
  return PETSC_TRUE;
}

PetscErrorCode CacheRead(const char key[], Text *binary)
{
  KernelCache cache;
  char        name[NAME_BYTES];
  int         descriptor;

  PetscFunctionBegin;
  *binary = (Text){0};
  PetscCall(PetscSNPrintf(name, sizeof name, "%s" SUFFIX, key));
  PetscCall(CacheOpen(&cache));
  if (!cache.folder) PetscFunctionReturn(PETSC_SUCCESS);
  descriptor = openat(dirfd(cache.folder), name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  closedir(cache.folder);
  if (descriptor < 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (ReadEntry(descriptor, key, binary)) (void)futimens(descriptor, NULL); /* eviction goes by the last use */
  else (void)TextDestroy(binary);
  close(descriptor);
  PetscCall(PetscInfo(NULL, "%s %s/%s\n", binary->data ? "Read" : "Ignoring the damaged entry", cache.path, name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists the entries, and removes what killed writers left. Other files in the folder are not ours to touch. */
static int ListEntries(DIR *folder, Text *list)
{
  for (const struct dirent *file; (file = readdir(folder));) {
    const char *name = file->d_name;
    struct stat status;
    CacheEntry  entry = {0};

    if (strspn(name, "0123456789abcdef") != DIGEST_DIGITS || strncmp(name + DIGEST_DIGITS, SUFFIX, strlen(SUFFIX)))
      continue;
    if (fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW)) continue;
    if (strlen(name) >= NAME_BYTES) {
      if (difftime(time(NULL), status.st_mtime) > ABANDONED_SECONDS) (void)unlinkat(dirfd(folder), name, 0);
      continue;
    }
    memcpy(entry.name, name, NAME_BYTES);
    entry.used  = (double)status.st_mtime;
    entry.bytes = (double)status.st_size;
    if (TextAddBytes(list, &entry, sizeof entry)) return ENOMEM;
  }
  return 0;
}

static int NewestFirst(const void *a, const void *b)
{
  const CacheEntry *first = a, *second = b;

  return (first->used < second->used) - (first->used > second->used);
}

/* Leaves room for `bytes` more, and returns the size with them. An eighth of the limit stays free, so that a full cache
   is not listed at every write. */
static double Evict(const KernelCache *cache, double bytes)
{
  Text   list = {0};
  double kept = bytes;

  if (!ListEntries(cache->folder, &list) && list.length) {
    CacheEntry  *entries = (CacheEntry *)list.data;
    const size_t count   = list.length / sizeof(CacheEntry);

    qsort(entries, count, sizeof(CacheEntry), NewestFirst);
    for (size_t e = 0; e < count; e++) {
      bytes += entries[e].bytes;
      if (bytes > 0.875 * cache->limit) (void)unlinkat(dirfd(cache->folder), entries[e].name, 0);
      else kept = bytes;
    }
  }
  (void)TextDestroy(&list);
  return kept;
}

/* Appending needs no lock. The tally may drift, as when entries are deleted, and each listing sets it right. */
static void MakeRoom(const KernelCache *cache, size_t bytes)
{
  const int tally =
      openat(dirfd(cache->folder), TALLY, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
  const size_t kilobytes = bytes / 1024 + 1;
  char        *marks     = calloc(kilobytes, 1);
  struct stat  status;

  if (!marks || tally < 0 || fstat(tally, &status) || !status.st_size ||
      1024 * (double)status.st_size + (double)bytes > cache->limit || WriteAll(tally, marks, kilobytes)) {
    const double size = Evict(cache, (double)bytes);

    if (tally >= 0 && ftruncate(tally, (off_t)(size / 1024) + 1)) (void)unlinkat(dirfd(cache->folder), TALLY, 0);
  }
  if (tally >= 0) close(tally);
  free(marks);
}

static int WriteEntry(const KernelCache *cache, const char key[], Text binary)
{
  char name[NAME_BYTES], checksum[DIGEST_DIGITS + 1];
  Text entry = {0};
  int  error;

  if ((double)(DIGEST_DIGITS + binary.length) > cache->limit) return EFBIG;
  snprintf(name, sizeof name, "%s" SUFFIX, key);
  if (faccessat(dirfd(cache->folder), name, F_OK, 0)) MakeRoom(cache, DIGEST_DIGITS + binary.length);
  GetChecksum(key, binary.data, binary.length, checksum);
  if (TextAddBytes(&entry, binary.data, binary.length) || TextAdd(&entry, "%s", checksum)) error = ENOMEM;
  else error = WriteFile(cache->path, name, entry.data, entry.length);
  (void)TextDestroy(&entry);
  return error;
}

PetscErrorCode CacheWrite(const char key[], Text binary)
{
  KernelCache cache;
  int         error;

  PetscFunctionBegin;
  PetscCall(CacheOpen(&cache));
  if (!cache.folder) PetscFunctionReturn(PETSC_SUCCESS);
  error = WriteEntry(&cache, key, binary);
  closedir(cache.folder);
  if (error) PetscCall(PetscInfo(NULL, "Could not write to the compile cache %s: %s\n", cache.path, strerror(error)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
