/* A claim is a lock on one byte of an empty file in the node's memory, far from NFS. The system drops it when the
   process dies, and a child does not inherit it. Nobody blocks on it, and without that file every claim succeeds. */
#include "jit/claim.h"
#include "sys/digest.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int file = -1;

void ClaimsOpen(void)
{
  char        path[64];
  struct stat status;

  snprintf(path, sizeof path, "/dev/shm/ceedgen-claims-%lu", (unsigned long)geteuid());
  file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
  if (file >= 0 && (fstat(file, &status) || !S_ISREG(status.st_mode) || status.st_uid != geteuid())) ClaimsClose();
}

void ClaimsClose(void)
{
  if (file >= 0) close(file);
  file = -1;
}

static int Lock(const char folder[], const char key[], short type)
{
  Digest digest = DigestStart();
  char   digits[DIGEST_DIGITS + 1];

  DigestAddString(&digest, folder);
  DigestAddString(&digest, key);
  DigestFinish(digest, digits);
  digits[2 * sizeof(off_t) - 1] = 0;
  struct flock byte = {.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)strtoll(digits, NULL, 16), .l_len = 1};

  return fcntl(file, F_SETLK, &byte) ? errno : 0;
}

bool Claim(const char folder[], const char key[])
{
  const int error = Lock(folder, key, F_WRLCK);

  return error != EAGAIN && error != EACCES;
}

void Disclaim(const char folder[], const char key[])
{
  (void)Lock(folder, key, F_UNLCK);
}
