#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "jit/command.h"
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLANKS " \t\n"

static void AddWord(Command *command, const char word[], size_t length)
{
  if (command->size + length >= sizeof command->text) {
    command->overflowed = true;
    return;
  }
  memcpy(command->text + command->size, word, length);
  command->size += length;
  command->text[command->size++] = 0;
}

void CommandAdd(Command *command, const char word[])
{
  AddWord(command, word, strlen(word));
}

void CommandAddWords(Command *command, const char words[])
{
  while (words && *words) {
    const size_t length = strcspn(words, BLANKS);

    if (length) AddWord(command, words, length);
    words += length ? length : 1;
  }
}

int CommandGetWords(const Command *command, const char *words[MAX_WORDS + 1])
{
  int    count = 0;
  size_t next  = 0;

  for (; next < command->size && count < MAX_WORDS; next += strlen(command->text + next) + 1)
    words[count++] = command->text + next;
  words[count] = NULL;
  return command->overflowed || next < command->size ? -1 : count;
}

size_t NextFlagValue(const char *const names[], const char **value, size_t length)
{
  if (!*value) return 0;
  for (const char *word = *value + length; *(word += strspn(word, BLANKS)); word += strcspn(word, BLANKS))
    for (const char *const *name = names; *name; name++) {
      if (strncmp(word, *name, strlen(*name))) continue;
      *value = word + strlen(*name);
      *value += **value == '=' ? 1 : strspn(*value, BLANKS);
      return strcspn(*value, BLANKS);
    }
  return 0;
}

/* Ours, but for one setting of the form NAME=value. The caller frees the list. */
static char **ChangeEnvironment(char setting[])
{
  size_t count = 0, kept = 0;
  char **list;

  while (environ[count]) count++;
  if (!(list = calloc(count + 2, sizeof *list))) return NULL;
  for (size_t v = 0; v < count; v++)
    if (strncmp(environ[v], setting, strcspn(setting, "=") + 1)) list[kept++] = environ[v];
  list[kept] = setting;
  return list;
}

/* Standard input is not inherited: under an MPI launcher it belongs to the user's program. */
static int Spawn(const Command *command, char *const environment[], const int ends[2], pid_t *child)
{
  posix_spawn_file_actions_t actions;
  const char                *words[MAX_WORDS + 1];
  int                        error;

  if (CommandGetWords(command, words) < 1) return E2BIG;
  if ((error = posix_spawn_file_actions_init(&actions))) return error;
  error = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  if (!error) error = posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  if (!error) error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!error) error = posix_spawnp(child, words[0], &actions, NULL, (char *const *)words, environment);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

static bool Fail(Bytes *output, const char what[], const char why[])
{
  char line[256];

  snprintf(line, sizeof line, "%s: %s\n", what, why);
  (void)BytesAdd(output, line, strlen(line));
  return false;
}

bool CommandRun(const Command *command, const char folder[], Bytes *output)
{
  char  setting[PATH_BYTES + 8], **changed;
  int   ends[2], error, status = 0;
  pid_t child = 0;

  if (pipe(ends)) return Fail(output, "Could not open a pipe", strerror(errno));
  for (int e = 0; e < 2; e++) (void)fcntl(ends[e], F_SETFD, FD_CLOEXEC);
  if (folder) snprintf(setting, sizeof setting, "TMPDIR=%s", folder);
  changed = folder ? ChangeEnvironment(setting) : NULL;
  error   = Spawn(command, changed ? changed : environ, ends, &child);
  free(changed);
  close(ends[1]);
  if (error) {
    close(ends[0]);
    return Fail(output, "Could not start the program", strerror(error));
  }
  error = ReadAll(ends[0], output);
  close(ends[0]);
  /* A host program that ignores SIGCHLD loses the status; a failure then shows as a missing result. */
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (error) return Fail(output, "Could not read the program's output", strerror(error));
  if (WIFSIGNALED(status)) return Fail(output, "The program was ended by a signal", strsignal(WTERMSIG(status)));
  return !WEXITSTATUS(status);
}

static bool IsProgram(const char path[])
{
  struct stat status;

  return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

bool FindProgram(const char name[], char path[PATH_BYTES])
{
  const char *folders = GetVariable("PATH");

  if (strchr(name, '/')) return snprintf(path, PATH_BYTES, "%s", name) < PATH_BYTES && IsProgram(path);
  while (folders && *folders) {
    const int length = (int)strcspn(folders, ":");

    if (length && snprintf(path, PATH_BYTES, "%.*s/%s", length, folders, name) < PATH_BYTES && IsProgram(path))
      return true;
    folders += length ? length : 1;
  }
  return false;
}
