#include "jit/command.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLANKS " \t\n"

int SplitFlags(const char flags[], char copy[FLAGS_BYTES], const char *words[MAX_WORDS])
{
  int count = 0;

  if (snprintf(copy, FLAGS_BYTES, "%s", flags) >= FLAGS_BYTES - 1) return -1; /* they may have been cut short */
  for (char *rest, *word = strtok_r(copy, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest)) {
    if (count == MAX_WORDS) return -1;
    words[count++] = word;
  }
  return count;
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

/* Standard input is not inherited: under an MPI launcher it belongs to the user's program. */
static int Spawn(const char *const words[], const char folder[], int output, pid_t *child)
{
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t          attributes;
  sigset_t                   none;
  size_t                     count = 0;
  int                        error;

  while (GetEnvironment()[count]) count++;
  char setting[PATH_BYTES + 8], *environment[count + 2], **next = environment;

  for (char **own = GetEnvironment(); *own; own++)
    if (!folder || strncmp(*own, "TMPDIR=", 7)) *next++ = *own;
  if (folder) snprintf(*next++ = setting, sizeof setting, "TMPDIR=%s", folder);
  *next = NULL;
  if ((error = posix_spawn_file_actions_init(&actions))) return error;
  error = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!error) error = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  if (!error) error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!error && !(error = posix_spawnattr_init(&attributes))) {
    sigemptyset(&none); /* a worker blocks signals, but its child must end with the job */
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    error = posix_spawnp(child, words[0], &actions, &attributes, (char *const *)words, environment);
    posix_spawnattr_destroy(&attributes);
  }
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

static bool Fail(Text *output, const char what[], const char why[])
{
  (void)TextAdd(output, "%s: %s\n", what, why);
  return false;
}

bool RunProgram(const char program[], const char flags[], const char *const more[], const char folder[], Text *output)
{
  const char *words[2 * MAX_WORDS] = {program};
  char        copy[FLAGS_BYTES];
  const int   count = SplitFlags(flags, copy, words + 1);
  int         ends[2], status = 0;
  pid_t       child = 0;

  for (int k = 0; more[k]; k++) words[1 + count + k] = more[k];
  if (pipe2(ends, O_CLOEXEC)) return Fail(output, "Could not open a pipe", strerror(errno));
  const int unstarted = count < 0 ? E2BIG : Spawn(words, folder, ends[1], &child);

  close(ends[1]);
  const int unread = unstarted ? 0 : ReadAll(ends[0], output);

  close(ends[0]);
  if (unstarted) return Fail(output, "Could not start the program", strerror(unstarted));
  /* A host program that ignores SIGCHLD loses the status; a failure then shows as a missing result. */
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (unread) return Fail(output, "Could not read the program's output", strerror(unread));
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
