#include "scan.h"
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *start;
  int         length;
} Span;

/* A word, a bracket with all that is in it, or one other character. */
static Span NextToken(const char *text)
{
  const char *end;

  while (isspace((unsigned char)*text)) text++;
  for (end = text; isalnum((unsigned char)*end) || *end == '_';) end++;
  if (end == text)
    for (int depth = 0; *end && (depth > 0 || end == text); end++) depth += (*end == '(') - (*end == ')');
  return (Span){text, (int)(end - text)};
}

static int Is(Span span, const char word[])
{
  return span.length == (int)strlen(word) && !strncmp(span.start, word, strlen(word));
}

/* The number that ends just before `unit`, in the report's section on this kernel; 0 if there is none. */
static int GetFigure(const char report[], Span name, const char unit[])
{
  char        heading[256];
  const char *at;

  snprintf(heading, sizeof heading, "Function properties for %.*s\n", name.length, name.start);
  if (!(at = strstr(report, heading)) || !(at = strstr(at, unit))) return 0;
  while (isdigit((unsigned char)at[-1])) at--;
  return atoi(at);
}

/* Reads the declaration that starts at `text`, and passes over it if it has no body. */
static int Describe(const char *text, const char report[], Text *source)
{
  Span name = {0}, bounds = {"()", 2}, previous = {0}, token = NextToken(text);
  char line[4096];

  for (; token.length && !Is(token, "{") && !Is(token, ";"); token = NextToken(token.start + token.length)) {
    if (*token.start == '(' && Is(previous, "__launch_bounds__")) bounds = token;
    else if (*token.start == '(' && !Is(previous, "__attribute__")) name = previous;
    previous = token;
  }
  if (!Is(token, "{") || !name.length) return 0;
  if (snprintf(line, sizeof line, "\nEMULATED_KERNEL(%.*s, %.*s, %d, %d)\n", name.length, name.start, bounds.length,
               bounds.start, GetFigure(report, name, " registers"),
               GetFigure(report, name, " bytes stack frame")) >= (int)sizeof line)
    return E2BIG;
  return TextAddBytes(source, line, strlen(line));
}

int DescribeKernels(const char preprocessed[], const char report[], Text *source)
{
  int error = 0;

  for (const char *mark = preprocessed; !error && (mark = strstr(mark, "__global__")); mark++) {
    const char *start = mark;

    while (start > preprocessed && !strchr(";{}", start[-1])) start--;
    error = Describe(start, report, source);
  }
  return error;
}
