#include "source/layout.h"
#include "source/host.h"
#include "source/lexer.h"

/* Whether the function's parameters or body have a pointer to a type by this name. */
static bool PointsTo(const char text[], const char function[], Token type)
{
  Token t      = TokenAt(text);
  int   braces = 0;

  while (t.length && !(TokenIs(t, "CEEDGEN_FUNCTION") && TokenIs(TokenNext(TokenNext(t)), function))) t = TokenNext(t);
  for (; t.length && !(braces == 1 && TokenIs(t, "}")); t = TokenNext(t)) {
    braces += TokenIs(t, "{") - TokenIs(t, "}");
    if (TokenIsName(t) && !TokenCompare(&t, &type) && (TokenIs(TokenNext(t), "*") || TokenIs(TokenNext(t), "const")))
      return true;
  }
  return false;
}

/* Reads the definition that starts at the word struct. Gives its type, and an expression for its size (if there are
   points) or else for the end of its last member's first element. False unless a name gives the length of an array in
   it, and the function points to it. */
static bool ReadStruct(const char text[], const char function[], Token t, char type[128], char expression[512])
{
  Token tag = TokenNextInCode(t), last = tag;
  int   brackets = 0;
  bool  varies = false, isArray = false;

  t = TokenIsName(tag) ? TokenNextInCode(tag) : tag;
  if (!TokenIs(t, "{")) return false;
  for (int braces = 1; braces && (t = TokenNextInCode(t)).length;) {
    braces += TokenIs(t, "{") - TokenIs(t, "}");
    brackets += TokenIs(t, "[") - TokenIs(t, "]");
    if (TokenIsName(t) && brackets) varies = true;
    else if (TokenIsName(t)) last = t, isArray = TokenIs(TokenNext(t), "[");
  }
  const Token name = TokenIsName(tag) ? tag : TokenNextInCode(t);

  snprintf(type, 128, "%s%.*s", TokenIsName(tag) ? "struct " : "", (int)name.length, name.start);
  snprintf(expression, 512, "ceedgen_count ? sizeof(%s) : offsetof(%s, %.*s) + sizeof((%s *)0)->%.*s%s", type, type,
           (int)last.length, last.start, type, (int)last.length, last.start, isArray ? "[0]" : "");
  return varies && (PointsTo(text, function, tag) || PointsTo(text, function, TokenNextInCode(t)));
}

PetscErrorCode LayoutCheck(const Source *source, const char text[], int dim, int programDim, size_t bytes)
{
  char type[128], expression[512];

  PetscFunctionBegin;
  for (Token t = TokenAt(text); t.length; t = TokenNext(t)) {
    HostBuild builds[2];
    size_t    sizes[2] = {0}, ends[2] = {0};

    if (!TokenIs(t, "struct") || !ReadStruct(text, source->name, t, type, expression)) continue;
    PetscCall(HostBuildVariant(source, text, programDim, 0, expression, &builds[0]));
    PetscCall(HostBuildCreate(source, text, dim, expression, &builds[1]));
    for (int b = 0; b < 2; b++) {
      if (builds[b].function) sizes[b] = (size_t)builds[b].function(NULL, 1, NULL, NULL);
      if (builds[b].function) ends[b] = (size_t)builds[b].function(NULL, 0, NULL, NULL);
      LibraryUnload(&builds[b].library);
    }
    PetscCheck(
        sizes[0] != bytes || !sizes[1] || sizes[1] == bytes || ends[0] == ends[1], PETSC_COMM_SELF,
        PETSC_ERR_ARG_INCOMP,
        "The context of the function %s has the %zu bytes of %s in the program, but in the kernel that type has %zu. "
        "Give its arrays lengths that depend neither on CEEDGEN_DIM, which is %d in the program and %d in the kernel, "
        "nor on CeedGenFunctionAddDefine()",
        source->name, bytes, type, sizes[1], programDim, dim);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
