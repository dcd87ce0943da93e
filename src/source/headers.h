/* Finding and reading a user's files. */
#pragma once

#include "source/source.h"
#include "jit/files.h"
#include <sys/types.h>

/* Each file is read once, into a list that starts from NULL. */
typedef struct Header {
  struct Header *next;
  int            number;
  dev_t          device;
  ino_t          inode;
  char           once[32]; /* a macro of its own, to stand for #pragma once */
  bool           alwaysOnce;
  char           text[]; /* has no byte-order mark, and every line ends with a plain newline */
} Header;

/* A file, and the path that led to it. */
typedef struct {
  Header *header;  /* NULL if there is none */
  bool    builtIn; /* there is none, and the prelude stands in for it */
  char    path[PATH_BYTES];
} Found;

/* The function's own file or string; an error if there is none. */
PetscErrorCode HeaderFindTop(Header **list, const Source *source, Found *found);

/* What #include "name" means in the file at the path `from`, or with a NULL path, what #include <name> means. */
PetscErrorCode HeaderFind(Header **list, const Source *source, const char from[], const char name[], Found *found);

PetscErrorCode HeaderCreate(Header **list, const char data[], size_t size, Header **header);
PetscErrorCode HeadersDestroy(Header **list);
