#include "source/source.h"
#include "source/includes.h"
#include "source/lexer.h"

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
static PetscErrorCode AddTypedefs(const char flat[], Text *text)
{
  PetscFunctionBegin;
  for (Token t = TokenAt(flat); t.length; t = TokenNext(t)) {
    if (!TokenIs(t, "struct")) continue;
    const Token tag = TokenNextInCode(t);

    if (TokenIsName(tag) && TokenIs(TokenNextInCode(tag), "{") && !IsDeclared(flat, tag))
      PetscCall(TextAdd(text, "typedef struct %.*s %.*s;\n", (int)tag.length, tag.start, (int)tag.length, tag.start));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool StartsLongDouble(Token t)
{
  if (TokenIs(t, "const")) t = TokenNextInCode(t);
  return TokenIs(t, "long") && TokenIs(TokenNextInCode(t), "double");
}

/* Copies the text, and marks each member of a struct that is a long double. NVRTC would take it for a double. */
static PetscErrorCode AddMarkingLongDoubles(const char flat[], Text *text)
{
  const char *copied = flat;
  int         depth = 0, sinceStruct = 0; /* the second counts down over the tag and the brace */
  char        previous = 0;

  PetscFunctionBegin;
  for (const char *line = flat; *line; line = LineNext(line)) {
    if (LineDirective(line).length) continue;
    for (Token t = TokenAt(line); !TokenEndsLine(t); previous = *t.start, t = TokenNext(t)) {
      if (depth && strchr("{;", previous) && StartsLongDouble(t)) {
        PetscCall(TextAdd(text, "%.*sCEEDGEN_LONG_DOUBLE ", (int)(t.start - copied), copied));
        copied = t.start;
      }
      if (TokenIs(t, "{") && (depth || sinceStruct)) depth++;
      if (TokenIs(t, "}") && depth) depth--;
      sinceStruct = TokenIs(t, "struct") || TokenIs(t, "union") ? 2 : PetscMax(sinceStruct - 1, 0);
    }
  }
  PetscCall(TextAdd(text, "%s", copied));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Surround(const char flat[], const char name[], Text *text)
{
  PetscFunctionBegin;
  PetscCall(TextAdd(text, "#include \"user/prelude.h\"\n"));
  PetscCall(AddTypedefs(flat, text));
  PetscCall(AddMarkingLongDoubles(flat, text));
  PetscCall(TextAdd(text,
                    "#line 1 \"<call of the function %s, which the text must define>\"\n"
                    "CEEDGEN_CALLER int ceedgen_function(void *ceedgen_context, int ceedgen_count,\n"
                    "                                    const double *const *ceedgen_in, double *const *ceedgen_out)\n"
                    "{\n  return %s(ceedgen_context, ceedgen_count, ceedgen_in, ceedgen_out);\n}\n",
                    name, name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SourceExpand(const Source *source, Text *text)
{
  const Token name = TokenAt(source->name);
  Text        flat = {0};

  PetscFunctionBegin;
  PetscCheck(TokenIsName(name) && name.length == strlen(source->name), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "\"%s\" is not the name of a C function", source->name);
  const PetscErrorCode expanded = IncludesFlatten(source, &flat) ?: Surround(flat.data, source->name, text);

  PetscCall(TextDestroy(&flat));
  PetscCall(expanded);
  PetscFunctionReturn(PETSC_SUCCESS);
}
