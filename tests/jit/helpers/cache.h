/* The compile cache. It goes by the text alone and the process's memory by the entry too, so asking for another entry
   of a known text does what a second run would. */
#pragma once

#include "common.h"
#include "jit/cache.h"
#include "sys/digest.h"
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { HIT, MISS };

/* Runs entry K<entry> of a text that yields `value`, which must be compiled on a MISS and only then. */
static PetscErrorCode Use(int value, int entry, int outcome)
{
  PetscEventPerfInfo before, after;
  Kernel             kernel;
  char               name[16], text[256];
  double             y;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(name, sizeof name, "K%d", entry));
  PetscCall(PetscSNPrintf(text, sizeof text,
                          "#define K(e) KERNEL(K##e, a.y[0] = %d + e;)\nK(0) K(1) K(2) K(3) K(4) K(5) K(6) K(7)",
                          value));
  PetscCall(GetEvent("CeedGenCompile", &before));
  PetscCall(Compile(name, text, &kernel));
  PetscCall(GetEvent("CeedGenCompile", &after));
  PetscCall(Run(kernel, (Grid){1, 1, 0}, 1, &y));
  Check(y == value + entry);
  if (outcome >= 0) Check(after.count - before.count == outcome);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SwitchCache(const char root[], const char name[], char folder[PATH_BYTES])
{
  PetscFunctionBegin;
  Check(!JoinPath(folder, root, name) && !setenv("CEEDGEN_CACHE_DIR", folder, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The number of files and folders in a folder, and the path of one. */
static int List(const char folder[], char path[PATH_BYTES])
{
  DIR *listing = opendir(folder);
  int  count   = 0;

  for (const struct dirent *file; listing && (file = readdir(listing));)
    if (file->d_name[0] != '.') count += !JoinPath(path, folder, file->d_name);
  if (listing) closedir(listing);
  return count;
}

static int Backdate(const char path[], int seconds)
{
  const struct timespec then = {.tv_sec = time(NULL) - seconds};

  return utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0);
}

static PetscErrorCode TestDamage(const char root[])
{
  char        folder[PATH_BYTES], entry[PATH_BYTES], other[PATH_BYTES], byte = 0;
  struct stat status;
  int         file;

  PetscFunctionBegin;
  PetscCall(SwitchCache(root, "new/damage", folder));
  PetscCall(Use(100, 0, MISS));
  Check(!stat(folder, &status) && (status.st_mode & 0777) == 0700);
  Check(List(folder, entry) == 1 && !stat(entry, &status));
  PetscCall(Use(100, 1, HIT));

  Check((file = open(entry, O_RDWR)) >= 0 && pread(file, &byte, 1, status.st_size / 2) == 1);
  byte ^= 1;
  Check(pwrite(file, &byte, 1, status.st_size / 2) == 1 && !close(file));
  PetscCall(Use(100, 2, MISS));
  Check(!truncate(entry, 10));
  PetscCall(Use(100, 3, MISS));
  PetscCall(Use(100, 4, HIT));

  /* A sound entry under another's name. */
  PetscCall(SwitchCache(root, "other", folder));
  PetscCall(Use(110, 0, MISS));
  Check(List(folder, other) == 1 && !rename(entry, other));
  PetscCall(Use(110, 1, MISS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestPermissions(const char root[])
{
  char folder[PATH_BYTES], entry[PATH_BYTES];

  PetscFunctionBegin;
  PetscCall(SwitchCache(root, "permissions", folder));
  PetscCall(Use(200, 0, MISS));
  Check(List(folder, entry) == 1 && !chmod(entry, 0666));
  PetscCall(Use(200, 1, MISS));
  Check(!chmod(folder, 0770));
  PetscCall(Use(200, 2, MISS));
  Check(!chmod(folder, 0700));
  if (!geteuid() && !chown(folder, 1, (gid_t)-1)) { /* only root can give a folder away */
    PetscCall(Use(200, 3, MISS));
    Check(!chown(folder, 0, (gid_t)-1));
  }
  Check(!chmod(folder, 0500));
  PetscCall(Use(200, 4, HIT));
  PetscCall(Use(210, 0, MISS));
  if (access(folder, W_OK)) Check(List(folder, entry) == 1); /* root writes regardless */
  Check(!chmod(folder, 0700));

  PetscCall(SwitchCache(entry, "below a file", folder));
  PetscCall(Use(200, 5, MISS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestLimit(const char root[])
{
  static const char partial[] = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef.kernel.AbCdEf";
  char              folder[PATH_BYTES], first[PATH_BYTES], path[PATH_BYTES], limit[32];
  struct stat       status;

  PetscFunctionBegin;
  PetscCall(SwitchCache(root, "limit", folder));
  PetscCall(Use(300, 0, MISS));
  Check(List(folder, first) == 1 && !stat(first, &status) && !Backdate(first, 200));
  snprintf(limit, sizeof limit, "%.9f", 2.5 * (double)status.st_size / (1 << 20));
  Check(!setenv("CEEDGEN_CACHE_MB", limit, 1));
  Check(!WriteFile(folder, "notes", "mine", 4) && !JoinPath(path, folder, "notes") && !Backdate(path, 9000));
  Check(!WriteFile(folder, partial, "half", 4) && !JoinPath(path, folder, partial) && !Backdate(path, 9000));
  PetscCall(Use(310, 0, MISS));
  Check(!access(path, F_OK)); /* with room left, a write does not look at the other files */
  PetscCall(Use(320, 0, MISS));
  Check(List(folder, first) == 3 && access(path, F_OK) && !JoinPath(path, folder, "notes") && !access(path, F_OK));
  PetscCall(Use(310, 1, HIT));
  PetscCall(Use(320, 1, HIT));

  Check(!setenv("CEEDGEN_CACHE_MB", "plenty", 1));
  CheckFails(Use(320, 2, HIT), "CEEDGEN_CACHE_MB");
  Check(!setenv("CEEDGEN_CACHE_MB", "0", 1));
  PetscCall(Use(320, 2, MISS));
  Check(!unsetenv("CEEDGEN_CACHE_MB"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Many small entries, in a folder that loses its tally half-way, stay within the limit and fill most of it. */
static PetscErrorCode TestManyEntries(const char root[])
{
  static char data[(1 << 14) - DIGEST_DIGITS];
  char        folder[PATH_BYTES], path[PATH_BYTES], key[DIGEST_DIGITS + 1];

  PetscFunctionBegin;
  PetscCall(SwitchCache(root, "many entries", folder));
  Check(!setenv("CEEDGEN_CACHE_MB", "0.5", 1));
  for (int k = 0; k < 100; k++) {
    snprintf(key, sizeof key, "%0*d", DIGEST_DIGITS, k);
    PetscCall(CacheWrite(key, (Bytes){data, sizeof data}));
    Check(List(folder, path) <= 32 && List(folder, path) >= PetscMin(k + 1, 28));
    if (k == 50) Check(!JoinPath(path, folder, ".kilobytes") && !unlink(path));
  }
  Check(!unsetenv("CEEDGEN_CACHE_MB"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestDefaultFolder(const char root[])
{
  char folder[PATH_BYTES], entry[PATH_BYTES];

  PetscFunctionBegin;
  Check(!unsetenv("CEEDGEN_CACHE_DIR") && !setenv("XDG_CACHE_HOME", root, 1));
  PetscCall(Use(400, 0, MISS));
  Check(!JoinPath(folder, root, "ceedgen") && List(folder, entry) == 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. All ranks race to make the folder and one entry, and then each writes its own. */
static PetscErrorCode TestRace(const char root[])
{
  char        folder[PATH_BYTES], entry[PATH_BYTES];
  PetscMPIInt rank, size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(SwitchCache(root, "race/for/it", folder));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscCall(Use(500, 0, -1));
  PetscCall(Use(500, 1, HIT));
  PetscCall(Use(1000 + 10 * rank, 0, MISS));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscCall(Use(1000 + 10 * ((rank + 1) % size), 1, HIT));
  Check(List(folder, entry) == size + 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}
