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
#define NOTES  ".notes-"
#define TALLY  ".kilobytes"
enum { NAME_BYTES = DIGEST_DIGITS + sizeof SUFFIX, ABANDONED_SECONDS = 3600 };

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

PetscErrorCode CacheFind(KernelCache *cache)
{
  const char *megabytes        = GetVariable("CEEDGEN_CACHE_MB") ?: "512";
  char        path[PATH_BYTES] = "", *end;
  struct stat status;

  PetscFunctionBegin;
  *cache = (KernelCache){.limit = 1048576 * strtod(megabytes, &end)};
  PetscCheck(!*end && cache->limit >= 0, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
             "CEEDGEN_CACHE_MB is \"%s\"; give a number of megabytes, or 0 for no cache", megabytes);
  if (cache->limit == 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (GetPath(path) || MakeFolder(path) || stat(path, &status))
    PetscCall(PetscInfo(NULL, "No compile cache: cannot make the folder \"%s\"\n", path));
  else if (!IsPrivate(&status))
    PetscCall(WarnOnce(PETSC_COMM_WORLD,
                       "not using the compile cache %s, which is another user's or writable by others; "
                       "give it mode 0700, or set CEEDGEN_CACHE_DIR to a folder of your own",
                       path));
  else if (*path == '/') memcpy(cache->path, path, PATH_BYTES);
  else if (!realpath(path, cache->path)) *cache->path = 0; /* the program may move while a worker has it */
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool CacheIsWritable(const KernelCache *cache)
{
  return !access(cache->path, W_OK);
}

/* The file's name is the key between a prefix and a suffix. */
static int OpenEntry(const KernelCache *cache, const char prefix[], const char key[], const char suffix[])
{
  char path[PATH_BYTES + 2 * NAME_BYTES];

  snprintf(path, sizeof path, "%s/%s%s%s", cache->path, prefix, key, suffix);
  return *cache->path ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
}

bool CacheHas(const KernelCache *cache, const char key[])
{
  const int descriptor = OpenEntry(cache, "", key, SUFFIX);

  return descriptor >= 0 && !close(descriptor);
}

static void GetChecksum(const char key[], const char data[], size_t size, char checksum[DIGEST_DIGITS + 1])
{
  Digest digest = DigestStart();

  DigestAddString(&digest, key);
  DigestAdd(&digest, data, size);
  DigestFinish(digest, checksum);
}

/* Ownership is checked on the open file, so it holds even if the folder was swapped since CacheFind(). */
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

static int Read(int descriptor, const char key[], Text *bytes)
{
  if (descriptor < 0) return ENOENT;
  if (ReadEntry(descriptor, key, bytes)) (void)futimens(descriptor, NULL); /* eviction goes by the last use */
  else (void)TextDestroy(bytes);
  close(descriptor);
  return bytes->data ? 0 : EBADMSG;
}

int CacheRead(const KernelCache *cache, const char key[], Text *binary)
{
  return Read(OpenEntry(cache, "", key, SUFFIX), key, binary);
}

void CacheReadNotes(const KernelCache *cache, const char key[], Text *notes)
{
  (void)Read(OpenEntry(cache, NOTES, key, ""), key, notes);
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
static double Evict(const KernelCache *cache, DIR *folder, double bytes)
{
  Text   list = PLAIN_TEXT;
  double kept = bytes;

  if (!ListEntries(folder, &list) && list.length) {
    CacheEntry  *entries = (CacheEntry *)list.data;
    const size_t count   = list.length / sizeof(CacheEntry);

    qsort(entries, count, sizeof(CacheEntry), NewestFirst);
    for (size_t e = 0; e < count; e++) {
      bytes += entries[e].bytes;
      if (bytes > 0.875 * cache->limit) (void)unlinkat(dirfd(folder), entries[e].name, 0);
      else kept = bytes;
    }
  }
  (void)TextDestroy(&list);
  return kept;
}

/* Appending needs no lock. The tally may drift, as when entries are deleted, and each listing sets it right. */
static void MakeRoom(const KernelCache *cache, DIR *folder, size_t bytes)
{
  const int tally =
      openat(dirfd(folder), TALLY, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
  const size_t kilobytes = bytes / 1024 + 1;
  char        *marks     = calloc(kilobytes, 1);
  struct stat  status;

  if (!marks || tally < 0 || fstat(tally, &status) || !status.st_size ||
      1024 * (double)status.st_size + (double)bytes > cache->limit || WriteAll(tally, marks, kilobytes)) {
    const double size = Evict(cache, folder, (double)bytes);

    if (tally >= 0 && ftruncate(tally, (off_t)(size / 1024) + 1)) (void)unlinkat(dirfd(folder), TALLY, 0);
  }
  if (tally >= 0) close(tally);
  free(marks);
}

static int WriteEntry(const KernelCache *cache, const char name[], const char key[], Text bytes)
{
  char checksum[DIGEST_DIGITS + 1];
  Text entry = PLAIN_TEXT;
  int  error;

  GetChecksum(key, bytes.data, bytes.length, checksum);
  if (TextAddBytes(&entry, bytes.data, bytes.length) || TextAdd(&entry, "%s", checksum)) error = ENOMEM;
  else error = WriteFile(cache->path, name, entry.data, entry.length);
  (void)TextDestroy(&entry);
  return error;
}

int CacheWrite(const KernelCache *cache, const char key[], Text binary)
{
  char name[NAME_BYTES];
  DIR *folder;

  if (!*cache->path) return 0;
  if ((double)(DIGEST_DIGITS + binary.length) > cache->limit) return EFBIG;
  if (!(folder = opendir(cache->path))) return errno;
  snprintf(name, sizeof name, "%s" SUFFIX, key);
  if (faccessat(dirfd(folder), name, F_OK, 0)) MakeRoom(cache, folder, DIGEST_DIGITS + binary.length);
  closedir(folder);
  return WriteEntry(cache, name, key, binary);
}

void CacheWriteNotes(const KernelCache *cache, const char key[], Text notes)
{
  char name[sizeof NOTES + DIGEST_DIGITS];

  snprintf(name, sizeof name, NOTES "%s", key);
  if (*cache->path) (void)WriteEntry(cache, name, key, notes);
}
