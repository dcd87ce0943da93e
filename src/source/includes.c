/* Conditions are left to the compiler, so a file is copied in wherever it may be needed. What keeps the text small, and
   ends cycles, is knowing which macros are sure to be defined: the body of an #ifndef of one of them is left out. */
#include "source/includes.h"
#include "source/headers.h"
#include "source/lexer.h"
#include "sys/map.h"

enum { MAX_COPIES = 10000, MAX_DEPTH = 200 };

/* A branch of an #if that may or may not be taken. NULL stands for the text that is always read. */
typedef struct Branch {
  const struct Branch *outer;
  int                  number;
} Branch;

typedef struct {
  Token name;   /* where it is first defined */
  int   branch; /* the number of a branch that defines it, or 0 */
  bool  redefined, undefined;
} Macro;

typedef struct {
  const Source *source;
  Text         *text;
  Header       *headers;
  Macro        *macros;
  int           numMacros;
  int           branches, copies, depth, jumps; /* counts; a jump is a #line */
} Flattening;

/* A place in a file. */
typedef struct Reader {
  const struct Reader *includer;
  Header              *header;
  const Branch        *branch; /* of the #include */
  const char          *path, *line;
  int                  number; /* of the line */
} Reader;

static PetscErrorCode CopyFile(Flattening *state, Reader reader);
static PetscErrorCode CopyLines(Flattening *state, Reader *reader, const Branch *branch);

static Macro *FindMacro(const Flattening *state, Token name)
{
  for (int m = 0; m < state->numMacros; m++)
    if (!TokenCompare(&state->macros[m].name, &name)) return &state->macros[m];
  return NULL;
}

static bool IsSure(const Macro *macro, const Branch *branch)
{
  if (!macro || macro->undefined) return false;
  while (branch && branch->number != macro->branch) branch = branch->outer;
  return branch || !macro->branch;
}

static PetscErrorCode Define(Flattening *state, Token name, const Branch *branch)
{
  Macro *macro = FindMacro(state, name);

  PetscFunctionBegin;
  if (!macro) {
    PetscCall(ArrayGrow(state->numMacros, &state->macros));
    macro  = &state->macros[state->numMacros++];
    *macro = (Macro){name, .branch = -1};
  }
  if (macro->name.start != name.start) macro->redefined = true;
  if (!IsSure(macro, branch)) macro->branch = branch ? branch->number : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Advance(Reader *reader)
{
  for (const char *next = LineNext(reader->line); reader->line < next; reader->line++)
    reader->number += *reader->line == '\n';
}

/* The rest of the reader's line. */
static PetscErrorCode CopyLine(Flattening *state, Reader *reader, const char from[])
{
  Advance(reader);
  return TextAddBytes(state->text, from, (size_t)(reader->line - from));
}

/* Ends a directive with a string literal. */
static PetscErrorCode AddQuoted(Text *text, const char string[])
{
  PetscFunctionBegin;
  PetscCall(TextAdd(text, "\""));
  for (const char *c = string; *c; c++)
    PetscCall(TextAdd(text, "%s%c", strchr("\"\\\n\r", *c) ? "\\" : "", *c == '\n' ? 'n' : *c == '\r' ? 'r' : *c));
  PetscCall(TextAdd(text, "\"\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Jump(Flattening *state, const Reader *reader)
{
  PetscFunctionBegin;
  state->jumps++;
  PetscCall(TextAdd(state->text, "#line %d ", reader->number));
  PetscCall(AddQuoted(state->text, reader->path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An #include that cannot be followed is an error only if it is reached. */
static PetscErrorCode Refuse(Flattening *state, const Reader *reader, const Branch *branch, const char name[],
                             const char reason[])
{
  char message[512];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(message, sizeof message, "Could not include %.300s: %s", name, reason));
  PetscCheck(branch, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "%s:%d: %s", reader->path, reader->number, message);
  PetscCall(TextAdd(state->text, "#error "));
  PetscCall(AddQuoted(state->text, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Reads "name" or <name>, or a macro that stands for one. Returns the opening character; else 0, and the token. */
static char GetName(const Flattening *state, Token token, char name[PATH_BYTES])
{
  for (int step = 0; step < MAX_DEPTH && TokenIsName(token); step++) {
    const Macro *macro = FindMacro(state, token);

    if (!macro || macro->redefined) break;
    token = TokenNext(macro->name);
  }
  const char opening = *token.start;
  const int  length  = opening ? (int)strcspn(token.start + 1, opening == '<' ? ">\n" : "\"\n") : 0;

  if ((opening == '<' || opening == '"') && token.start[length + 1] != '\n') {
    snprintf(name, PATH_BYTES, "%.*s", length, token.start + 1);
    return opening;
  }
  snprintf(name, PATH_BYTES, "%.*s", TokenEndsLine(token) ? 0 : (int)token.length, token.start);
  return 0;
}

static PetscErrorCode Find(Flattening *state, const Reader *reader, char opening, const char name[], Found *found)
{
  return opening ? HeaderFind(&state->headers, state->source, opening == '"' ? reader->path : NULL, name, found)
                 : PETSC_SUCCESS;
}

/* The functions that recurse stay off a debug PETSc's stack, since past 64 frames its allocator overruns its copy of
   it. So they pass errors on with this, where PetscCall() would take a frame off, and raise their own with Fail(). */
#define Pass(...) \
  do { \
    const PetscErrorCode passed = __VA_ARGS__; \
    if (passed) return passed; \
  } while (0)

static PetscErrorCode Fail(PetscErrorCode code, const char path[], int line, const char format[], int limit)
{
  char message[256];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(message, sizeof message, format, limit));
  SETERRQ(PETSC_COMM_SELF, code, "%s:%d: %s", path, line, message);
}

static PetscErrorCode CopyIncluded(Flattening *state, const Reader *reader, const Branch *branch, const Found *found)
{
  Header      *header = found->header;
  const bool   once   = FindMacro(state, TokenOf(header->once));
  const Branch unless = {branch, ++state->branches};
  int          open   = reader->header == header;

  if (IsSure(FindMacro(state, TokenOf(header->once)), branch)) return PETSC_SUCCESS;
  for (const Reader *r = reader->includer; r; r = r->includer) open += r->header == header;
  if (open > 1) /* the second copy had its chance to stop at a guard */
    return Refuse(state, reader, branch, found->path, "it includes itself; give it a #pragma once");
  if (++state->copies > MAX_COPIES)
    return Fail(PETSC_ERR_SUP, reader->path, reader->number,
                "The function's headers are included more than %d times; give each a #pragma once, and include those "
                "that many others need outside any #if",
                MAX_COPIES);
  if (once) Pass(TextAdd(state->text, "#ifndef %s\n", header->once));
  Pass(CopyFile(state, (Reader){reader, header, once && !header->alwaysOnce ? &unless : branch, found->path}));
  if (once) Pass(TextAdd(state->text, "#endif\n"));
  return PETSC_SUCCESS;
}

static PetscErrorCode Include(Flattening *state, Reader *reader, const Branch *branch)
{
  char       name[PATH_BYTES];
  Found      found   = {0};
  const char opening = GetName(state, TokenNext(LineDirective(reader->line)), name);

  Pass(Find(state, reader, opening, name, &found));
  if (found.header) Pass(CopyIncluded(state, reader, branch, &found));
  else if (!opening)
    Pass(Refuse(state, reader, branch, name, "write the name of a file, or a macro with just one definition"));
  else if (!found.builtIn && opening == '<') Pass(TextAdd(state->text, "#include <%s>\n", name));
  else if (!found.builtIn)
    Pass(Refuse(state, reader, branch, name,
                "it is not beside this file or in the include folders; give its folder with -ceedgen_include or "
                "CeedGenFunctionAddIncludePath()"));
  Advance(reader);
  return Jump(state, reader);
}

static PetscErrorCode PragmaOnce(Flattening *state, Reader *reader, const Branch *branch)
{
  PetscFunctionBegin;
  reader->header->alwaysOnce = branch == reader->branch;
  PetscCall(Define(state, TokenOf(reader->header->once), branch));
  PetscCall(TextAdd(state->text, "#define %s\n", reader->header->once));
  Advance(reader);
  PetscCall(Jump(state, reader));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool Opens(Token directive)
{
  return TokenIs(directive, "if") || TokenIs(directive, "ifdef") || TokenIs(directive, "ifndef");
}

static bool EndsBranch(Token directive)
{
  return TokenIs(directive, "endif") || TokenIs(directive, "else") || !strncmp(directive.start, "elif", 4);
}

/* The X of #ifndef X, #if !defined X or #if !defined(X); otherwise empty. */
static Token GetNegated(const char line[])
{
  const Token directive = LineDirective(line), first = TokenNext(directive);

  if (TokenIs(directive, "ifndef")) return first;
  if (!TokenIs(directive, "if") || !TokenIs(first, "!") || !TokenIs(TokenNext(first), "defined")) return TokenOf("");
  const Token operand = TokenNext(TokenNext(first)), name = TokenIs(operand, "(") ? TokenNext(operand) : operand;

  return TokenEndsLine(TokenNext(TokenIs(operand, "(") ? TokenNext(name) : name)) ? name : TokenOf("");
}

/* Whether a branch under #ifndef X starts with the only #define X. Then it has been read by its end, now or before. */
static bool IsGuard(const Flattening *state, Token negated, const char body[])
{
  const Macro *macro = FindMacro(state, negated);

  while (*body && TokenEndsLine(TokenAt(body))) body = LineNext(body);
  if (!negated.length || !TokenIs(LineDirective(body), "define")) return false;
  const Token name = TokenNext(LineDirective(body)), value = TokenNext(name);

  if (TokenCompare(&name, &negated) || !(TokenEndsLine(value) || TokenIs(value, "1"))) return false;
  return !macro || (macro->name.start == name.start && !macro->redefined);
}

static void SkipBranch(Reader *reader)
{
  for (int depth = 0; *reader->line && (depth || !EndsBranch(LineDirective(reader->line))); Advance(reader))
    depth += Opens(LineDirective(reader->line)) - TokenIs(LineDirective(reader->line), "endif");
}

/* The compiler would look for the file of a __has_include() in the wrong places. */
static PetscErrorCode CopyCondition(Flattening *state, Reader *reader)
{
  const char *copied = reader->line;

  PetscFunctionBegin;
  for (Token t = TokenAt(copied); !TokenEndsLine(t); t = TokenNext(t)) {
    if (!TokenIs(t, "__has_include") || !TokenIs(TokenNext(t), "(")) continue;
    char       name[PATH_BYTES];
    Found      found   = {0};
    const char opening = GetName(state, TokenNext(TokenNext(t)), name);

    PetscCall(Find(state, reader, opening, name, &found));
    if (!found.header && !found.builtIn) continue;
    PetscCall(TextAdd(state->text, "%.*s 1", (int)(t.start - copied), copied));
    while (!TokenEndsLine(TokenNext(t)) && !TokenIs(t, ")")) t = TokenNext(t);
    copied = t.start + t.length;
  }
  PetscCall(CopyLine(state, reader, copied));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From an #if to its #endif. The compiler ignores a #line in a branch that it skips, so another must follow. */
static PetscErrorCode CopyConditional(Flattening *state, Reader *reader, const Branch *outer)
{
  const int first = reader->number, jumps = state->jumps;

  for (;;) {
    const bool   last    = TokenIs(LineDirective(reader->line), "endif");
    const Token  negated = GetNegated(reader->line);
    const Branch branch  = {outer, ++state->branches};

    Pass(CopyCondition(state, reader));
    if (state->jumps != jumps) Pass(Jump(state, reader));
    if (last) return PETSC_SUCCESS;
    if (negated.length && IsSure(FindMacro(state, negated), outer)) {
      SkipBranch(reader);
      state->jumps++;
    } else Pass(CopyLines(state, reader, IsGuard(state, negated, reader->line) ? outer : &branch));
    if (!*reader->line) return Fail(PETSC_ERR_USER_INPUT, reader->path, first, "This #if has no #endif", 0);
  }
}

static bool HasOpenComment(const char line[])
{
  Token token = TokenAt(line);

  while (!TokenEndsLine(token) && !TokenIs(token, "/*")) token = TokenNext(token);
  return !TokenEndsLine(token);
}

/* Up to the end of the branch or the file. */
static PetscErrorCode CopyLines(Flattening *state, Reader *reader, const Branch *branch)
{
  if (++state->depth > MAX_DEPTH)
    return Fail(PETSC_ERR_SUP, reader->path, reader->number,
                "#include and #if are nested more than %d deep; flatten them, and give each header a #pragma once",
                MAX_DEPTH);
  while (*reader->line && !EndsBranch(LineDirective(reader->line))) {
    const Token directive = LineDirective(reader->line), operand = TokenNext(directive);

    if (Opens(directive)) Pass(CopyConditional(state, reader, branch));
    else if (TokenIs(directive, "include")) Pass(Include(state, reader, branch));
    else if (TokenIs(directive, "pragma") && TokenIs(operand, "once")) Pass(PragmaOnce(state, reader, branch));
    else {
      if (HasOpenComment(reader->line))
        return Fail(PETSC_ERR_USER_INPUT, reader->path, reader->number, "This comment has no end", 0);
      if (TokenIs(directive, "define") || TokenIs(directive, "undef")) Pass(Define(state, operand, branch));
      if (TokenIs(directive, "undef")) FindMacro(state, operand)->undefined = true;
      Pass(CopyLine(state, reader, reader->line));
    }
  }
  state->depth--;
  return PETSC_SUCCESS;
}

static PetscErrorCode CopyFile(Flattening *state, Reader reader)
{
  reader.line   = reader.header->text;
  reader.number = 1;
  Pass(Jump(state, &reader));
  Pass(CopyLines(state, &reader, reader.branch));
  return *reader.line ? Fail(PETSC_ERR_USER_INPUT, reader.path, reader.number, "This directive has no #if", 0)
                      : PETSC_SUCCESS;
}

static PetscErrorCode CopyAll(Flattening *state, Text *defines)
{
  const Source *source = state->source;
  Found         found;

  PetscFunctionBegin;
  PetscCall(Define(state, TokenOf("CEEDGEN_Q"), NULL));
  PetscCall(Define(state, TokenOf("CEED_RUNNING_JIT_PASS"), NULL));
  for (int d = 0; d < source->numDefines; d++) PetscCall(TextAdd(defines, "#define %s\n", source->defines[d]));
  if (defines->data) {
    PetscCall(HeaderCreate(&state->headers, defines->data, defines->length, &found.header));
    PetscCall(CopyFile(state, (Reader){.header = found.header, .path = "<defines>"}));
  }
  PetscCall(HeaderFindTop(&state->headers, source, &found));
  PetscCall(CopyFile(state, (Reader){.header = found.header, .path = found.path}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IncludesFlatten(const Source *source, Text *text)
{
  Flattening state   = {source, text};
  Text       defines = {0};

  PetscFunctionBegin;
  const PetscErrorCode copied = CopyAll(&state, &defines);

  PetscCall(PetscFree(state.macros));
  PetscCall(HeadersDestroy(&state.headers));
  PetscCall(TextDestroy(&defines));
  PetscCall(copied);
  PetscFunctionReturn(PETSC_SUCCESS);
}
