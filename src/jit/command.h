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

/* Whether the program ran and succeeded. Appends what it printed, and why it ended if that was not by itself. Its
   TMPDIR is `folder`, unless that is NULL. */
bool CommandRun(const Command *command, const char folder[], Bytes *output);

/* The path of an executable, searched for on PATH unless its name has a slash. */
bool FindProgram(const char name[], char path[PATH_BYTES]);
