#define SPELLING(name, ...) static const char name##Names[] = #__VA_ARGS__; /* "first, second, third" */
#include "operator/emit.h"

_Static_assert(MAX_OPERANDS == 32, "conf/names ends the macros of an EACH up to name_31");

/* The rows of constants.h. */
#define SECTION(title)               PetscCall(TextAdd(text, "\n/* " title " */\n"))
#define NUMBER(name, value, comment) MACRO(name, TextAdd(text, "%d", (int)(value)), comment)
#define EACH(name, count, values, comment) \
  for (int k = 0; k < (count); k++) \
  PetscCall(TextAdd(text, "#define " #name "_%d %d /* %s */\n", k, (values)[k], comment))
#define MACRO(name, call, comment) \
  do { \
    PetscCall(TextAdd(text, "#define " #name " ")); \
    PetscCall(call); \
    PetscCall(TextAdd(text, " /* " comment " */\n")); \
  } while (0)

static PetscErrorCode EmitEnum(const char names[], int value, Text *text)
{
  while (value--) names += strcspn(names, ",") + 2;
  return TextAddBytes(text, names, strcspn(names, ","));
}

/* The first member and those that are not 0, without the closing bracket. */
static PetscErrorCode EmitStruct(const char type[], const char names[], const int values[], Text *text)
{
  PetscFunctionBegin;
  PetscCall(TextAdd(text, "STRUCT(%s", type));
  for (int m = 0, printed = 0; *names; m++, names += strcspn(names, ","), names += strspn(names, ", ")) {
    const char *choices = !strncmp(names, "kind,", 5)   ? fieldKindNames
                          : !strncmp(names, "mode,", 5) ? evalModeNames
                          : !strncmp(names, "map,", 4)  ? mapNames
                                                        : NULL;

    if (m && !values[m]) continue;
    PetscCall(TextAdd(text, ",%s.%.*s = ", ++printed % 6 ? " " : " \\\n      ", (int)strcspn(names, ","), names));
    PetscCall(choices ? EmitEnum(choices, values[m], text) : TextAdd(text, "%d", values[m]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmitField(Field f, Text *text)
{
  return EmitStruct("Field", FieldNames, (const int *)&f, text) ?: TextAdd(text, ")");
}

static PetscErrorCode EmitFields(const Plan *plan, Text *text)
{
  PetscFunctionBegin;
  for (int k = 0; k < plan->numFields; k++) {
    PetscCall(TextAdd(text, "%s\\\n  ", k ? ", " : ""));
    PetscCall(EmitField(plan->fields[k], text));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmitCalls(const Plan *plan, int first, int end, Text *text)
{
  PetscFunctionBegin;
  for (int k = first; k < end; k++) {
    PetscCall(TextAdd(text, "%s\\\n  if ((kinds) >> ", k > first ? " " : ""));
    PetscCall(EmitEnum(fieldKindNames, plan->fields[k].kind, text));
    PetscCall(TextAdd(text, " & 1) Do(cell, Fields + %d, __VA_ARGS__);", k));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmitUserFields(const char side[], int count, const UserField fields[], Text *text)
{
  PetscFunctionBegin;
  for (const UserField *f = fields; f < fields + count; f++) {
    PetscCall(TextAdd(text, "%s\\\n  Do(", f > fields ? " " : ""));
    PetscCall(EmitStruct("UserField", UserFieldNames, (const int *)f, text));
    if (f->operand >= 0) PetscCall(TextAdd(text, ", .at = %s_%d", side, f->operand));
    PetscCall(TextAdd(text, "), __VA_ARGS__);"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmitPermutations(const Plan *plan, Text *text)
{
  PetscFunctionBegin;
  PetscCall(TextAdd(text, "0"));
  for (int k = 1; k < plan->numPermuted; k++)
    PetscCall(TextAdd(text, ",%s%d", k % 24 ? " " : " \\\n  ", plan->permutations[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmitTables(const Plan *plan, Text *text)
{
  PetscFunctionBegin;
  for (int k = 0; k < plan->numTables; k++) PetscCall(TextAdd(text, "%s%a,", k % 5 ? " " : " \\\n  ", plan->tables[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A user's text comes last, when the kernel's macros have ended and its other names have a prefix; see conf/names. */
PetscErrorCode PlanEmit(const Plan *plan, Text *text)
{
  PetscFunctionBegin;
  if (plan->userText) PetscCall(TextAdd(text, "#include \"prefixnames.h\"\n"));
#define FROM_PLAN
#include "interface/constants.h"
  PetscCall(TextAdd(text, "\n#include \"%s/kernel.h\"\n%s", plan->backend, plan->pointwise));
  if (!plan->userText) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TextAdd(text, "#include \"freenames.h\"\n"));
#define FOR_USER_TEXT
#include "interface/constants.h"
  PetscCall(TextAdd(text, "%s", plan->userText));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode UserLayoutEmit(const UserLayout *layout, Text *text)
{
  PetscFunctionBegin;
#define FROM_USER_LAYOUT
#include "interface/constants.h"
  PetscCall(TextAdd(text, "\n#include \"user/function.h\"\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
