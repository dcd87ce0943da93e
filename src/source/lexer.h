/* As much of C's tokens as it takes to follow directives and to find names. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A name, a number, a literal, a newline, ##, the opening of a comment that never closes, or any other one character.
   It points into a NUL-terminated text, at whose end it is empty. */
typedef struct {
  const char *start;
  size_t      length;
} Token;

/* The first token from `text` on, or after another. Blanks, comments and continuations of a line are passed over. */
Token TokenAt(const char text[]);
Token TokenNext(Token token);
Token TokenNextInCode(Token token); /* passes over newlines too */

Token TokenOf(const char string[]);
bool  TokenIs(Token token, const char string[]);
bool  TokenIsName(Token token);
bool  TokenEndsLine(Token token);

/* Of two Token pointers, for qsort() and bsearch(). */
int TokenCompare(const void *first, const void *second);

/* The word after the # that starts a line, or an empty token if the line is no directive. */
Token LineDirective(const char line[]);

/* The start of the next line, with continuations and comments taken into account. */
const char *LineNext(const char line[]);
