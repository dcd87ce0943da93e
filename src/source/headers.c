#include "source/headers.h"
#include "jit/command.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_FOLDER "/usr/include/"

PetscErrorCode HeaderCreate(Header **list, const char data[], size_t size, Header **header)
{
  const int number = *list ? (*list)->number + 1 : 0;
  size_t    length = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc(sizeof(Header) + size + 3, header));
  **header = (Header){*list, number};
  *list    = *header;
  PetscCall(PetscSNPrintf((*header)->once, sizeof(*header)->once, "ceedgen_once_%d", number));
  char *const text = (*header)->text;

  for (size_t k = strncmp(data, "\xef\xbb\xbf", 3) ? 0 : 3; k < size; k++) {
    if (data[k] == '\r' && data[k + 1] == '\n') continue;
    text[length++] = (char)(data[k] == '\r' ? '\n' : data[k] ? data[k] : ' ');
  }
  if (!length || text[length - 1] != '\n') text[length++] = '\n';
  if (length > 1 && text[length - 2] == '\\') text[length++] = '\n';
  text[length] = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HeadersDestroy(Header **list)
{
  PetscFunctionBegin;
  while (*list) {
    Header *header = *list;

    *list = header->next;
    PetscCall(PetscFree(header));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the first `length` characters of a folder, and a name, make the path of a plain file. */
static bool Exists(const char folder[], size_t length, const char name[], char path[PATH_BYTES])
{
  struct stat status;

  if (name[0] == '/') length = 0;
  const char *slash = length && folder[length - 1] != '/' ? "/" : "";

  return snprintf(path, PATH_BYTES, "%.*s%s%s", (int)length, folder, slash, name) < PATH_BYTES &&
         !stat(path, &status) && S_ISREG(status.st_mode);
}

/* Reads the file at found->path, unless the list has it. Given an owner, it passes over all but that one's files and
   this user's. */
static PetscErrorCode Open(Header **list, const uid_t *owner, Found *found)
{
  const int   descriptor = open(found->path, O_RDONLY | O_CLOEXEC);
  Text        text       = {0};
  struct stat status;

  PetscFunctionBegin;
  if (descriptor < 0 && owner) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(descriptor >= 0, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "Could not open %s: %s", found->path,
             strerror(errno));
  const bool trusted = !fstat(descriptor, &status) && (!owner || status.st_uid == *owner || status.st_uid == geteuid());

  for (Header *known = *list; known && trusted; known = known->next)
    if (known->device == status.st_dev && known->inode == status.st_ino) found->header = known;
  const int error = trusted && !found->header ? ReadAll(descriptor, &text) : 0;

  close(descriptor);
  if (text.data && !error) {
    PetscCall(HeaderCreate(list, text.data, text.length, &found->header));
    found->header->device = status.st_dev;
    found->header->inode  = status.st_ino;
  }
  PetscCall(TextDestroy(&text));
  PetscCheck(!error, PETSC_COMM_SELF, PETSC_ERR_FILE_READ, "Could not read %s: %s", found->path, strerror(error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Does nothing if a file has been found already. */
static PetscErrorCode Try(Header **list, const char folder[], size_t length, const char name[], Found *found)
{
  PetscFunctionBegin;
  if (!found->header && Exists(folder, length, name, found->path)) PetscCall(Open(list, NULL, found));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *GetOption(void)
{
  const char *folders;
  PetscBool   set;

  return !PetscOptionsFindPair(NULL, NULL, "-ceedgen_include", &folders, &set) && set && folders ? folders : "";
}

static PetscErrorCode TryEach(Header **list, const char folders[], const char separator[], const char name[],
                              Found *found)
{
  PetscFunctionBegin;
  while (folders && *(folders += strspn(folders, separator))) {
    PetscCall(Try(list, folders, strcspn(folders, separator), name, found));
    folders += strcspn(folders, separator);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TryFolders(Header **list, const Source *source, const char name[], Found *found)
{
  PetscFunctionBegin;
  for (int f = 0; f < source->numFolders; f++)
    PetscCall(Try(list, source->folders[f], strlen(source->folders[f]), name, found));
  PetscCall(TryEach(list, GetOption(), ",", name, found));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a compiler would find by itself is copied in too, so that it is part of the cache's key. Only the system's own
 * headers are left to the compiler. */
static PetscErrorCode TryCompilerFolders(Header **list, const Source *source, bool quoted, const char name[],
                                         Found *found)
{
  static const char *const flags[] = {"-iquote", "-I", "--include-path", "-isystem", "-idirafter", NULL};
  const char              *folder  = GetVariable(source->onDevice ? "CEEDGEN_NVRTC_FLAGS" : "CEEDGEN_CFLAGS");

  PetscFunctionBegin;
  for (size_t length = 0; (length = NextFlagValue(flags + !quoted, &folder, length));)
    PetscCall(Try(list, folder, length, name, found));
  PetscCall(TryEach(list, GetVariable("CPATH"), ":", name, found));
  PetscCall(TryEach(list, GetVariable("C_INCLUDE_PATH"), ":", name, found));
  PetscCall(TryEach(list, "/usr/local/include", ":", name, found));
  if (!strncmp(found->path, SYSTEM_FOLDER, strlen(SYSTEM_FOLDER))) found->header = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* __FILE__ is relative to where the program was compiled, which is most often above the program. Anyone may write to
   some folders up there, and what is found gets run: hence the test of the owner, and no link is left in the path that
   the file's own includes start from. */
static PetscErrorCode TryAboveProgram(Header **list, const char program[], const char name[], Found *found)
{
  char        path[PATH_BYTES];
  struct stat status;

  PetscFunctionBegin;
  if (stat(program, &status)) PetscFunctionReturn(PETSC_SUCCESS);
  for (size_t length = strlen(program); length && !found->header; length--)
    if (program[length - 1] == '/' && Exists(program, length, name, path) && realpath(path, found->path))
      PetscCall(Open(list, &status.st_uid, found));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NotFound(const Source *source, const char program[])
{
  char        working[PATH_BYTES], folders[1024] = "";
  const char *option = GetOption();

  PetscFunctionBegin;
  for (int f = 0; f < source->numFolders; f++) {
    PetscCall(PetscStrlcat(folders, source->folders[f], sizeof folders));
    if (f + 1 < source->numFolders || *option) PetscCall(PetscStrlcat(folders, ",", sizeof folders));
  }
  PetscCall(PetscStrlcat(folders, option, sizeof folders));
  SETERRQ(
      PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN,
      "Could not find %s, from which the function %s is compiled at run time; give its folder with "
      "-ceedgen_include or CeedGenFunctionAddIncludePath(). It is not in the working folder (%s), nor in the include "
      "folders (%s), nor among the files of this user or the program's owner in the folders above the program (%s)",
      source->file, source->name, getcwd(working, sizeof working) ? working : "unknown", folders[0] ? folders : "none",
      program);
}

PetscErrorCode HeaderFindTop(Header **list, const Source *source, Found *found)
{
  char program[PATH_BYTES] = "";

  PetscFunctionBegin;
  *found = (Found){0};
  if (!source->file) {
    PetscCall(PetscSNPrintf(found->path, sizeof found->path, "<string of %s>", source->name));
    PetscCall(HeaderCreate(list, source->string, strlen(source->string), &found->header));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(Try(list, "", 0, source->file, found));
  /* The tree may have moved since the program was compiled: a/b/c.h is also tried as b/c.h and as c.h. */
  for (const char *tail = source->file; *tail; tail += strcspn(tail, "/")) {
    tail += strspn(tail, "/");
    PetscCall(TryFolders(list, source, tail, found));
  }
  if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
    PetscCall(TryAboveProgram(list, program, source->file, found));
  if (!found->header) PetscCall(NotFound(source, program));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsBuiltIn(const char name[])
{
  static const char *const names[] = {
      "assert.h",    "float.h",      "inttypes.h",      "limits.h",       "math.h",    "stdbool.h",
      "stddef.h",    "stdint.h",     "stdio.h",         "stdlib.h",       "string.h",  "ceed.h",
      "ceed/ceed.h", "ceed/types.h", "ceed/ceed-f64.h", "ceed/backend.h", "ceedgen.h", "ceedgenoperator.h"};

  for (size_t n = 0; n < PETSC_STATIC_ARRAY_LENGTH(names); n++)
    if (!strcmp(name, names[n])) return true;
  if (!strncmp(name, "petsc/", 6)) return true;
  return !strncmp(name, "petsc", 5) && !strcmp(name + strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789"), ".h");
}

PetscErrorCode HeaderFind(Header **list, const Source *source, const char from[], const char name[], Found *found)
{
  const char *slash = from ? strrchr(from, '/') : NULL, *last = strrchr(name, '/');

  PetscFunctionBegin;
  found->header  = NULL;
  found->builtIn = !strcmp(last ? last + 1 : name, "ceedgenpointwise.h");
  if (found->builtIn) PetscFunctionReturn(PETSC_SUCCESS);
  if (from) PetscCall(Try(list, from, slash ? (size_t)(slash - from) + 1 : 0, name, found));
  found->builtIn = !found->header && IsBuiltIn(name);
  if (found->builtIn) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TryFolders(list, source, name, found));
  if (!found->header) PetscCall(TryCompilerFolders(list, source, from != NULL, name, found));
  PetscFunctionReturn(PETSC_SUCCESS);
}
