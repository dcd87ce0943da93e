/* Running a program without a shell, so that no character of a word is special. */
#pragma once

#include "jit/files.h"
#include <stdbool.h>

/* Start from {0}. A copy is independent of the original. */
typedef struct {
  char   text[8 * PATH_BYTES]; /* the words, each with its NUL */
  size_t size;
  bool   overflowed; /* a word was dropped */
} Command;

enum { MAX_WORDS = 256 };

void CommandAdd(Command *command, const char word[]);

/* Splits `words` at white space; NULL adds nothing. */
void CommandAddWords(Command *command, const char words[]);

/* Points at the words, ends the list with NULL and returns their number; -1 if they did not all fit. */
int CommandGetWords(const Command *command, const char *words[MAX_WORDS + 1]);

/* Steps through flags that are split at white space, to the value of the next one that is among `names`, as in -Ivalue,
   -I value or --name=value. Returns its length, or 0 at the end. Start with *value at the flags, or NULL, and length 0.
 */
size_t NextFlagValue(const char *const names[], const char **value, size_t length);

/* Whether the program ran and succeeded. Appends what it printed, and why it ended if that was not by itself. Its
   TMPDIR is `folder`, unless that is NULL. */
bool CommandRun(const Command *command, const char folder[], Bytes *output);

/* The path of an executable, searched for on PATH unless its name has a slash. */
bool FindProgram(const char name[], char path[PATH_BYTES]);
