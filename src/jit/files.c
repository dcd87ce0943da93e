#include "jit/files.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SCRATCH "ceedgen-scratch-"

static _Thread_local char **ownEnvironment;

char **CopyEnvironment(void)
{
  size_t count = 0, bytes = 0;

  for (; environ[count]; count++) bytes += strlen(environ[count]) + 1;
  char **copy = calloc(1, (count + 1) * sizeof *copy + bytes), *next = copy ? (char *)(copy + count + 1) : NULL;

  for (size_t k = 0; copy && k < count; k++) next = stpcpy(copy[k] = next, environ[k]) + 1;
  return copy;
}

void UseEnvironment(char **copy)
{
  ownEnvironment = copy;
}

char **GetEnvironment(void)
{
  return ownEnvironment ?: environ;
}

const char *GetVariable(const char name[])
{
  const size_t length = strlen(name);

  for (char **entry = GetEnvironment(); *entry; entry++)
    if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
      return (*entry)[length + 1] ? *entry + length + 1 : NULL;
  return NULL;
}

int JoinPath(char path[PATH_BYTES], const char folder[], const char name[])
{
  return snprintf(path, PATH_BYTES, "%s/%s", folder, name) < PATH_BYTES ? 0 : ENAMETOOLONG;
}

const char *FolderOf(const char path[], char copy[PATH_BYTES])
{
  snprintf(copy, PATH_BYTES, "%s", path);
  return dirname(copy);
}

int ReadAll(int descriptor, Text *bytes)
{
  for (;;) {
    char          piece[32768];
    const ssize_t size = read(descriptor, piece, sizeof piece);

    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return errno;
    if (TextAddBytes(bytes, piece, (size_t)size)) return ENOMEM;
    if (!size) return 0;
  }
}

int WriteAll(int descriptor, const void *data, size_t size)
{
  for (size_t done = 0; done < size;) {
    const ssize_t written = write(descriptor, (const char *)data + done, size - done);

    if (written >= 0) done += (size_t)written;
    else if (errno != EINTR) return errno;
  }
  return 0;
}

int ReadFile(const char folder[], const char name[], Text *bytes)
{
  char path[PATH_BYTES];
  int  descriptor, error = JoinPath(path, folder, name);

  if (error) return error;
  if ((descriptor = open(path, O_RDONLY | O_CLOEXEC)) < 0) return errno;
  error = ReadAll(descriptor, bytes);
  close(descriptor);
  return error;
}

int MakeFolder(const char path[])
{
  char part[PATH_BYTES];

  if (!access(path, F_OK)) return 0;
  if (JoinPath(part, path, "")) return ENAMETOOLONG;
  for (char *slash = part; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = 0;
    (void)mkdir(part, 0700);
  }
  return access(path, F_OK) ? errno : 0;
}

int WriteFile(const char folder[], const char name[], const void *data, size_t size)
{
  char path[PATH_BYTES], partial[PATH_BYTES + 8];
  int  descriptor, error = JoinPath(path, folder, name);

  if (error) return error;
  (void)MakeFolder(FolderOf(path, partial)); /* a failure shows below */
  snprintf(partial, sizeof partial, "%s.XXXXXX", path);
  if ((descriptor = mkstemp(partial)) < 0) return errno;
  error = WriteAll(descriptor, data, size);
  if (close(descriptor) && !error) error = errno;
  if (!error && rename(partial, path)) error = errno;
  if (error) unlink(partial);
  return error;
}

int WriteSourceFiles(const char folder[], const SourceFile files[])
{
  int error = 0;

  for (; files->name && !error; files++) error = WriteFile(folder, files->name, files->text, strlen(files->text));
  return error;
}

int MakeTemporaryFolder(char path[PATH_BYTES])
{
  const char *const parents[] = {GetVariable("TMPDIR"), "/tmp"};

  for (int p = 0; p < 2; p++) /* clang replaces each % in a temporary file's path with a random digit */
    if (parents[p] && !strchr(parents[p], '%') && !JoinPath(path, parents[p], SCRATCH "XXXXXX") && mkdtemp(path))
      return 0;
  return errno;
}

static int RemoveEntry(const char path[], const struct stat *status, int kind, struct FTW *position)
{
  (void)status, (void)kind, (void)position;
  (void)remove(path);
  return 0;
}

void RemoveFolder(const char path[])
{
  (void)nftw(path, RemoveEntry, 8, FTW_DEPTH | FTW_PHYS);
}

void RemoveAbandonedFolders(const char sibling[])
{
  const double day = 24 * 3600;
  char         copy[PATH_BYTES], path[PATH_BYTES];
  const char  *parent  = FolderOf(sibling, copy);
  DIR         *listing = opendir(parent);

  if (!listing) return;
  for (const struct dirent *file; (file = readdir(listing));) {
    struct stat status;

    if (strncmp(file->d_name, SCRATCH, strlen(SCRATCH)) != 0 || strlen(file->d_name) != strlen(SCRATCH "XXXXXX"))
      continue;
    if (JoinPath(path, parent, file->d_name) || lstat(path, &status) || !S_ISDIR(status.st_mode)) continue;
    if (status.st_uid == geteuid() && difftime(time(NULL), status.st_mtime) > day) RemoveFolder(path);
  }
  closedir(listing);
}
