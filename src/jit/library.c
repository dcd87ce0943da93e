/* The loader answers a path that it has seen with the library that it has, so no two live libraries may share one. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "jit/library.h"
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *LoadFromFolder(const void *data, size_t size, Library *library)
{
  static unsigned long serial;
  char                 folder[PATH_BYTES], name[64], path[PATH_BYTES];
  int                  error = MakeTemporaryFolder(folder);

  if (error) return strerror(error);
  snprintf(name, sizeof name, "kernel%lu.so", serial++);
  error = JoinPath(path, folder, name);
  if (!error) error = WriteFile(folder, name, data, size);
  if (!error) library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  RemoveFolder(folder);
  return error ? strerror(error) : library->handle ? NULL : dlerror();
}

/* For a temporary folder that is full or mounted noexec. It comes second because it holds a descriptor, which keeps the
   path unique, and because debuggers misread /proc/self. */
static const char *LoadFromMemory(const void *data, size_t size, Library *library, const char firstFailure[])
{
#if defined(MFD_CLOEXEC)
  const int descriptor = memfd_create("ceedgen", MFD_CLOEXEC);
  char      path[64];

  if (descriptor < 0) return firstFailure;
  if (WriteAll(descriptor, data, size)) {
    close(descriptor);
    return firstFailure;
  }
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  if (!(library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL))) {
    close(descriptor);
    return dlerror();
  }
  library->descriptor = descriptor;
  return NULL;
#else
  (void)data, (void)size, (void)library;
  return firstFailure;
#endif
}

const char *LibraryLoad(const void *data, size_t size, Library *library)
{
  const char *failure;

  *library = (Library){.descriptor = -1};
  failure  = LoadFromFolder(data, size, library);
  return failure ? LoadFromMemory(data, size, library, failure) : NULL;
}

void LibraryUnload(Library *library)
{
  if (!library->handle) return;
  dlclose(library->handle);
  if (library->descriptor >= 0) close(library->descriptor);
  library->handle = NULL;
}
