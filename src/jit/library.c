/* The loader answers a path that it has seen with the library that it has, so no two live libraries may share one. */
#include "jit/library.h"
#include <dlfcn.h>
#include <linux/memfd.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Debuggers and profilers show the file's name. perf reads its symbols only when the program has ended, so under perf,
   which sets this variable for its child, the folder stays until it is a day old. */
static const char *LoadFromFolder(const char name[], const void *data, size_t size, Library *library)
{
  static unsigned long serial;
  char                 folder[PATH_BYTES], file[256], path[PATH_BYTES];
  int                  error = MakeTemporaryFolder(folder);

  if (error) return strerror(error);
  snprintf(file, sizeof file, "%lu/%.200s.so", serial++, name);
  error = JoinPath(path, folder, file);
  if (!error) error = WriteFile(folder, file, data, size);
  if (!error) library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  (GetVariable("PERF_BUILDID_DIR") ? RemoveAbandonedFolders : RemoveFolder)(folder);
  return error ? strerror(error) : library->handle ? NULL : dlerror();
}

/* For a temporary folder that is full or mounted noexec. It comes second because it holds a descriptor, which keeps the
   path unique, and because debuggers misread /proc/self. */
static const char *LoadFromMemory(const void *data, size_t size, Library *library, const char firstFailure[])
{
  const int descriptor = (int)syscall(SYS_memfd_create, "ceedgen", MFD_CLOEXEC);
  char      path[64];

  if (descriptor < 0) return firstFailure;
  const int error = WriteAll(descriptor, data, size);

  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  if (!error && (library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL))) library->descriptor = descriptor;
  else close(descriptor);
  return error ? firstFailure : library->handle ? NULL : dlerror();
}

const char *LibraryLoad(const char name[], const void *data, size_t size, Library *library)
{
  *library            = (Library){.descriptor = -1};
  const char *failure = LoadFromFolder(name, data, size, library);

  return failure ? LoadFromMemory(data, size, library, failure) : NULL;
}

void LibraryUnload(Library *library)
{
  if (!library->handle) return;
  dlclose(library->handle);
  if (library->descriptor >= 0) close(library->descriptor);
  library->handle = NULL;
}
