/* A full disk, many writers, and a process that is killed while it compiles. */
#pragma once

#include "cache.h"
#include "jit/cache.h"
#include "sys/digest.h"
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { ENTRY_BYTES = 1 << 16 };

/* Writes the entry that is full of one letter, and reads it again. */
static PetscErrorCode WriteAndRead(char letter, PetscBool *found)
{
  static char data[ENTRY_BYTES];
  char        key[DIGEST_DIGITS + 1] = "";
  Bytes       binary;

  PetscFunctionBegin;
  memset(key, letter, DIGEST_DIGITS);
  memset(data, letter, sizeof data);
  PetscCall(CacheWrite(key, (Bytes){data, sizeof data}));
  PetscCall(CacheRead(key, &binary));
  *found = binary.data != NULL;
  Check(!*found || (binary.size == sizeof data && !memcmp(binary.data, data, sizeof data)));
  BytesDestroy(&binary);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A limit on the size of files makes the write fail half-way. */
static PetscErrorCode TestFullDisk(const char root[])
{
  char          folder[PATH_BYTES], entry[PATH_BYTES];
  struct rlimit usual;
  PetscBool     found;

  PetscFunctionBegin;
  PetscCall(SwitchCache(root, "full", folder));
  Check(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && !getrlimit(RLIMIT_FSIZE, &usual));
  Check(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ENTRY_BYTES / 2, usual.rlim_max}));
  PetscCall(WriteAndRead('a', &found));
  Check(!setrlimit(RLIMIT_FSIZE, &usual) && !found && List(folder, entry) == 0);
  PetscCall(WriteAndRead('a', &found));
  Check(found);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* 16 processes make the folder and replace the same three entries. None may ever see one that is missing or torn. */
static PetscErrorCode TestManyWriters(const char root[])
{
  char      folder[PATH_BYTES], entry[PATH_BYTES];
  PetscBool found = PETSC_TRUE;
  pid_t     children[16];
  int       status;

  PetscFunctionBegin;
  PetscCall(SwitchCache(root, "many/writers", folder));
  for (int c = 0; c < 16; c++) {
    Check((children[c] = fork()) >= 0);
    if (children[c]) continue;
    for (int round = 0; round < 9; round++)
      if (WriteAndRead((char)('a' + (c + round) % 3), &found) || !found) _exit(1);
    _exit(0);
  }
  for (int c = 0; c < 16; c++) Check(waitpid(children[c], &status, 0) == children[c] && !status);
  Check(List(folder, entry) == 3);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The child's compiler waits for a header that is a pipe. What it leaves stays while it might be in use. */
static PetscErrorCode TestKilled(void)
{
  char   here[PATH_BYTES], pipe[PATH_BYTES], text[2 * PATH_BYTES], left[PATH_BYTES];
  Kernel kernel;
  pid_t  child;
  int    writer = -1;

  PetscFunctionBegin;
  Check(getcwd(here, sizeof here) && !JoinPath(pipe, here, "pipe.h") && !mkfifo(pipe, 0600));
  PetscCall(PetscSNPrintf(text, sizeof text, "#include \"%s\"", pipe));
  Check((child = fork()) >= 0);
  if (!child) _exit(setpgid(0, 0) || Compile("Never", text, &kernel));
  for (int tries = 0; tries < 6000 && (writer = open(pipe, O_WRONLY | O_NONBLOCK)) < 0; tries++) usleep(10000);
  Check(!kill(-child, SIGKILL) && waitpid(child, NULL, 0) == child && writer >= 0 && !close(writer) && !unlink(pipe));
  PetscCall(Use(600, 0, MISS));
  Check(List(getenv("TMPDIR"), left) == 1 && !Backdate(left, 25 * 3600));
  PetscCall(Use(610, 0, MISS));
  Check(List(getenv("TMPDIR"), left) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}
