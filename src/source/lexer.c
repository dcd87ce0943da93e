#include "source/lexer.h"
#include <string.h>

/* Not <ctype.h>, which follows the locale. Text past ASCII are parts of UTF-8 letters. */
static bool IsLetter(char c)
{
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || (unsigned char)c > 127;
}

static bool IsDigit(char c)
{
  return c >= '0' && c <= '9';
}

static const char *SkipBlanks(const char *c)
{
  for (const char *close;;) {
    if (*c == ' ' || *c == '\t' || *c == '\f' || *c == '\v') c++;
    else if (c[0] == '\\' && c[1] == '\n') c += 2;
    else if (c[0] == '/' && c[1] == '*' && (close = strstr(c + 2, "*/"))) c = close + 2;
    else if (c[0] == '/' && c[1] == '/')
      while (*c && (*c != '\n' || c[-1] == '\\')) c++;
    else return c;
  }
}

/* A quote with no partner, as in the prose under an #if 0, ends with its line. */
static const char *SkipLiteral(const char *c)
{
  const char quote = *c++;

  while (*c && *c != quote && *c != '\n') c += c[0] == '\\' && c[1] ? 2 : 1;
  return *c == quote ? c + 1 : c;
}

Token TokenAt(const char text[])
{
  const char *const start = SkipBlanks(text), *end = start;

  if (IsLetter(*start) || IsDigit(*start))
    while (IsLetter(*end) || IsDigit(*end) || (*end == '.' && IsDigit(*start))) end++;
  else if (*start == '"' || *start == '\'') end = SkipLiteral(start);
  else if ((start[0] == '#' && start[1] == '#') || (start[0] == '/' && start[1] == '*')) end += 2;
  else if (*start) end++;
  return (Token){start, (size_t)(end - start)};
}

Token TokenNext(Token token)
{
  return TokenAt(token.start + token.length);
}

Token TokenNextInCode(Token token)
{
  do token = TokenNext(token);
  while (TokenIs(token, "\n"));
  return token;
}

Token TokenOf(const char string[])
{
  return (Token){string, strlen(string)};
}

bool TokenIs(Token token, const char string[])
{
  return *token.start == *string && !strncmp(token.start, string, token.length) && !string[token.length];
}

bool TokenIsName(Token token)
{
  return token.length && IsLetter(*token.start);
}

bool TokenEndsLine(Token token)
{
  return !token.length || *token.start == '\n';
}

int TokenCompare(const void *first, const void *second)
{
  const Token *a = first, *b = second;

  return a->length == b->length ? memcmp(a->start, b->start, a->length) : a->length < b->length ? -1 : 1;
}

Token LineDirective(const char line[])
{
  const Token first = TokenAt(line);

  return TokenIs(first, "#") && TokenIsName(TokenNext(first)) ? TokenNext(first) : TokenOf("");
}

const char *LineNext(const char line[])
{
  Token token = TokenAt(line);

  while (!TokenEndsLine(token)) token = TokenNext(token);
  return token.start + token.length;
}
