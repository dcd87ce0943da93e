/* Keeps the user's names and the kernel's apart. The text is: the prelude, the user's files with some names changed,
   the call of the user's function, and an #undef for each of the user's macros. */
#include "source/source.h"
#include "source/includes.h"
#include "source/lexer.h"
#include "jit/embedded.h"

#define PRELUDE "common/prelude.h"
#define PREFIX  "ceedgen_" /* of a changed name */

/* The kernel's global names that its files do not show to be such. */
static const char otherNames[] = "shared Apply ApplyTranspose Diagonal Entries";

/* A set, once it is sorted. Start from {0}. */
typedef struct {
  Token *tokens;
  size_t count, capacity;
} Names;

typedef struct {
  Text  flat, result;
  Names kernel, prelude, preludeMacros;
  Names macros, tested;           /* the user's: what follows #define, and what is in a condition */
  bool  pastes;                   /* whether the user's text has a ## */
  int   structDepth, sinceStruct; /* the second counts down over the tag and the brace */
  char  previous;                 /* the start of the last token */
} Work;

static PetscErrorCode NamesAdd(Names *names, Token name)
{
  PetscFunctionBegin;
  if (names->count == names->capacity) {
    names->capacity = 2 * names->capacity + 256;
    PetscCall(PetscRealloc(names->capacity * sizeof name, &names->tokens));
  }
  names->tokens[names->count++] = name;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void NamesSort(Names *names)
{
  size_t kept = 0;

  if (names->count) qsort(names->tokens, names->count, sizeof(Token), TokenCompare);
  for (size_t n = 0; n < names->count; n++)
    if (!kept || TokenCompare(&names->tokens[kept - 1], &names->tokens[n])) names->tokens[kept++] = names->tokens[n];
  names->count = kept;
}

static bool NamesHave(const Names *names, Token name)
{
  return names->count && bsearch(&name, names->tokens, names->count, sizeof name, TokenCompare);
}

/* In the kernel's style, these are all of its types, functions and constants. */
static PetscErrorCode AddCapitalized(Names *names, const char text[])
{
  PetscFunctionBegin;
  for (Token t = TokenAt(text); t.length; t = TokenNext(t))
    if (*t.start >= 'A' && *t.start <= 'Z' && t.length >= 3 && strncmp(t.start, "CEEDGEN_", 8))
      PetscCall(NamesAdd(names, t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its variables at file scope are on the lines with no indent. */
static PetscErrorCode AddVariables(Names *names, const char text[])
{
  PetscFunctionBegin;
  for (const char *line = text; *line; line = LineNext(line)) {
    Token t = TokenAt(line);

    if (t.start != line || !TokenIsName(t)) continue;
    while (TokenIsName(TokenNext(t)) || TokenIs(TokenNext(t), "*")) t = TokenNext(t);
    if (TokenIsName(t) && strchr("[=;", *TokenNext(t).start)) PetscCall(NamesAdd(names, t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddMacros(Names *names, const char text[])
{
  PetscFunctionBegin;
  for (const char *line = text; *line; line = LineNext(line)) {
    const Token directive = LineDirective(line), name = TokenNext(directive);

    if (TokenIs(directive, "define") && TokenIsName(name)) PetscCall(NamesAdd(names, name));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadDirectives(Work *work)
{
  PetscFunctionBegin;
  for (const char *line = work->flat.data; *line; line = LineNext(line)) {
    const Token directive = LineDirective(line);
    const bool  tests     = !strncmp(directive.start, "if", 2) || !strncmp(directive.start, "elif", 4);

    for (Token t = directive; !TokenEndsLine(t); t = TokenNext(t)) {
      if (tests && TokenIsName(t)) PetscCall(NamesAdd(&work->tested, t));
      if (TokenIs(t, "##")) work->pastes = true;
    }
  }
  PetscCall(AddMacros(&work->macros, work->flat.data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindNames(Work *work)
{
  PetscFunctionBegin;
  for (const SourceFile *file = embeddedFiles; file->name; file++) {
    const bool given = !strcmp(file->name, PRELUDE) || !strchr(file->name, '/');

    PetscCall(AddCapitalized(given ? &work->prelude : &work->kernel, file->text));
    if (given) PetscCall(AddMacros(&work->preludeMacros, file->text));
    else PetscCall(AddVariables(&work->kernel, file->text));
  }
  for (Token t = TokenAt(otherNames); t.length; t = TokenNext(t)) PetscCall(NamesAdd(&work->kernel, t));
  PetscCall(ReadDirectives(work));
  NamesSort(&work->kernel);
  NamesSort(&work->prelude);
  NamesSort(&work->preludeMacros);
  NamesSort(&work->macros);
  NamesSort(&work->tested);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *GetPrefix(const Work *work, Token name)
{
  return NamesHave(&work->kernel, name) && !NamesHave(&work->prelude, name) ? PREFIX : "";
}

const char *SourceOwnName(const char name[])
{
  return strncmp(name, PREFIX, strlen(PREFIX)) ? name : name + strlen(PREFIX);
}

/* Where names are pasted together, a part must keep its spelling, so a macro changes the name after the pasting. Other
   texts are changed in place, which gives plainer error messages. */
static bool HasAlias(const Work *work, Token name)
{
  return work->pastes && *GetPrefix(work, name) && !NamesHave(&work->macros, name) && !NamesHave(&work->tested, name);
}

static PetscErrorCode AddAliases(Work *work, bool define)
{
  PetscFunctionBegin;
  for (size_t k = 0; k < work->kernel.count; k++) {
    const Token name   = work->kernel.tokens[k];
    const int   length = (int)name.length;

    if (!HasAlias(work, name)) continue;
    if (define)
      PetscCall(TextAdd(&work->result, "#define %.*s " PREFIX "%.*s\n", length, name.start, length, name.start));
    else PetscCall(TextAdd(&work->result, "#undef %.*s\n", length, name.start));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a member of a struct that is a long double starts at this token. It must see each token in turn. */
static bool StartsLongDouble(Work *work, Token t)
{
  const bool starts = work->structDepth && strchr("{;", work->previous);

  if (TokenIs(t, "{") && (work->structDepth || work->sinceStruct > 0)) work->structDepth++;
  if (TokenIs(t, "}") && work->structDepth) work->structDepth--;
  work->sinceStruct = TokenIs(t, "struct") || TokenIs(t, "union") ? 2 : PetscMax(work->sinceStruct - 1, 0);
  work->previous    = *t.start;
  if (TokenIs(t, "const")) t = TokenNextInCode(t);
  return starts && TokenIs(t, "long") && TokenIs(TokenNextInCode(t), "double");
}

static PetscErrorCode AddRenamed(Work *work)
{
  const char *copied = work->flat.data;

  PetscFunctionBegin;
  for (const char *line = copied; *line; line = LineNext(line)) {
    const Token directive = LineDirective(line);

    if (TokenIs(directive, "include") || TokenIs(directive, "error") || TokenIs(directive, "warning")) continue;
    for (Token t = TokenAt(line); !TokenEndsLine(t); t = TokenNext(t)) {
      const bool wide = !directive.length && StartsLongDouble(work, t);

      if (!wide && (!TokenIsName(t) || !*GetPrefix(work, t) || HasAlias(work, t))) continue;
      PetscCall(
          TextAdd(&work->result, "%.*s%s", (int)(t.start - copied), copied, wide ? "CEEDGEN_LONG_DOUBLE " : PREFIX));
      copied = t.start;
    }
  }
  PetscCall(TextAdd(&work->result, "%s", copied));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the text may declare something other than a struct by this name. */
static bool IsDeclared(const char text[], Token name)
{
  Token before = TokenOf("");

  for (Token t = TokenAt(text); t.length; before = t, t = TokenNextInCode(t))
    if (!TokenCompare(&t, &name) && !TokenIs(before, "struct") && strchr(";=,([", *TokenNextInCode(t).start))
      return true;
  return false;
}

/* The headers of C++ programs write Context for struct Context. */
static PetscErrorCode AddTypedefs(Work *work)
{
  PetscFunctionBegin;
  for (Token t = TokenAt(work->flat.data); t.length; t = TokenNext(t)) {
    if (!TokenIs(t, "struct")) continue;
    const Token tag    = TokenNextInCode(t);
    const char *prefix = GetPrefix(work, tag);

    if (TokenIsName(tag) && TokenIs(TokenNextInCode(tag), "{") && !IsDeclared(work->flat.data, tag))
      PetscCall(TextAdd(&work->result, "typedef struct %s%.*s %s%.*s;\n", prefix, (int)tag.length, tag.start, prefix,
                        (int)tag.length, tag.start));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A macro of the prelude's or the compiler's is kept: the user's #define of it is most often under a false #if. */
static PetscErrorCode AddUndefs(Work *work)
{
  PetscFunctionBegin;
  for (size_t m = 0; m < work->macros.count; m++) {
    const Token name = work->macros.tokens[m];

    if (strncmp(name.start, "__", 2) && !NamesHave(&work->preludeMacros, name))
      PetscCall(TextAdd(&work->result, "#undef %s%.*s\n", GetPrefix(work, name), (int)name.length, name.start));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Expand(const Source *source, Work *work)
{
  const Token name = TokenAt(source->name);

  PetscFunctionBegin;
  PetscCheck(TokenIsName(name) && name.length == strlen(source->name), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "\"%s\" is not the name of a C function", source->name);
  PetscCall(IncludesFlatten(source, &work->flat));
  PetscCall(FindNames(work));
  PetscCall(TextAdd(&work->result, "#include \"" PRELUDE "\"\n"));
  PetscCall(AddTypedefs(work));
  PetscCall(AddAliases(work, true));
  PetscCall(AddRenamed(work));
  PetscCall(TextAdd(&work->result,
                    "#pragma pack()\n#line 1 \"<call of the function %s, which the text must define>\"\n"
                    "CEEDGEN_CALLER int ceedgen_function(void *ceedgen_context, int ceedgen_count,\n"
                    "                                    const double *const *ceedgen_in, double *const *ceedgen_out)\n"
                    "{\n  return %s%s(ceedgen_context, ceedgen_count, ceedgen_in, ceedgen_out);\n}\n",
                    source->name, GetPrefix(work, name), source->name));
  PetscCall(AddAliases(work, false));
  PetscCall(AddUndefs(work));
  PetscCall(TextAdd(&work->result, "#line 1 \"<kernel>\"\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SourceExpand(const Source *source, Text *text)
{
  Work work = {0};

  PetscFunctionBegin;
  const PetscErrorCode expanded = Expand(source, &work);

  if (!expanded) PetscCall(TextAdd(text, "%s", work.result.data));
  PetscCall(TextDestroy(&work.flat));
  PetscCall(TextDestroy(&work.result));
  PetscCall(PetscFree(work.kernel.tokens));
  PetscCall(PetscFree(work.prelude.tokens));
  PetscCall(PetscFree(work.preludeMacros.tokens));
  PetscCall(PetscFree(work.macros.tokens));
  PetscCall(PetscFree(work.tested.tokens));
  PetscCall(expanded);
  PetscFunctionReturn(PETSC_SUCCESS);
}
