/* Flags, and running a program without a shell, so that no character of a word is special. */
#pragma once

#include "jit/files.h"

enum { FLAGS_BYTES = 8 * PATH_BYTES, MAX_WORDS = 256 };

/* Splits a copy of the flags at white space, and returns the number of words; -1 if they do not all fit. */
int SplitFlags(const char flags[], char copy[FLAGS_BYTES], const char *words[MAX_WORDS]);

/* Steps through flags that are split at white space, to the value of the next one that is among `names`, as in -Ivalue,
   -I value or --name=value. Returns its length, or 0 at the end. Start with *value at the flags, or NULL, and length 0.
 */
size_t NextFlagValue(const char *const names[], const char **value, size_t length);

/* Whether the program ran and succeeded, with the flags and then some whole words, which end with NULL. Appends what it
   printed, and why it ended if that was not by itself. Its TMPDIR is `folder`, unless that is NULL. */
bool RunProgram(const char program[], const char flags[], const char *const more[], const char folder[], Text *output);

/* The path of an executable, searched for on PATH unless its name has a slash. */
bool FindProgram(const char name[], char path[PATH_BYTES]);
