/* Files and folders. These calls return 0 or an errno value and raise no PETSc error, since most failures have a way
   round. */
#pragma once

#include "jit/embedded.h"
#include "sys/text.h"

enum { PATH_BYTES = 4096 };

/* The program may change its environment at any time, so another thread uses a copy, until it passes NULL. The copy is
   one block for free(), or NULL without memory. */
char **CopyEnvironment(void);
void   UseEnvironment(char **copy);
char **GetEnvironment(void);

/* The value of an environment variable, or NULL if it is unset or empty. */
const char *GetVariable(const char name[]);

int         JoinPath(char path[PATH_BYTES], const char folder[], const char name[]);
const char *FolderOf(const char path[], char copy[PATH_BYTES]);

/* Reading appends to *bytes. */
int ReadAll(int descriptor, Text *bytes);
int WriteAll(int descriptor, const void *data, size_t size);
int ReadFile(const char folder[], const char name[], Text *bytes);

/* The file appears whole or not at all, with mode 0600, and the folders above it are made. Until then it is called
   `name`, a dot and six more characters. */
int WriteFile(const char folder[], const char name[], const void *data, size_t size);
int WriteSourceFiles(const char folder[], const SourceFile files[]);

/* Makes the folder and those above it with mode 0700, where they are missing. */
int MakeFolder(const char path[]);

/* A new private folder under TMPDIR, else under /tmp. */
int  MakeTemporaryFolder(char path[PATH_BYTES]);
void RemoveFolder(const char path[]);

/* Removes this user's folders of that kind, beside `sibling`, that killed processes left more than a day ago. */
void RemoveAbandonedFolders(const char sibling[]);
