#define SPELLING(name, ...) static const char name##Names[] = #__VA_ARGS__; /* "first, second, third" */
#include "operator/emit.h"

/* The rows of constants.h. */
#define SECTION(title)               PetscCall(TextAdd(text, "\n/* %s */\n", title))
#define NUMBER(name, value, comment) MACRO(name, TextAdd(text, " %d", (int)(value)), comment)
#define EACH(name, count, values, comment) \
  for (int k = 0; k < (count); k++) \
  PetscCall(TextAdd(text, "#define " #name "_%d %d /* %s */\n", k, (values)[k], comment))
#define MACRO(name, call, comment) \
  do { \
    PetscCall(TextAdd(text, "#define " #name)); \
    PetscCall(call); \
    PetscCall(TextAdd(text, " /* %s */\n", comment)); \
  } while (0)

static PetscErrorCode EmitEnum(const char names[], int value, Text *text)
{
  while (value--) names += strcspn(names, ",") + 2;
  return TextAdd(text, " %.*s", (int)strcspn(names, ","), names);
}

/* The first member and those that are not 0, without the closing bracket. */
static PetscErrorCode EmitStruct(const char type[], const char names[], const int values[], Text *text)
{
  PetscFunctionBegin;
  PetscCall(TextAdd(text, " STRUCT(%s", type));
  for (int m = 0, printed = 0; *names; m++, names += strcspn(names, ","), names += strspn(names, ", ")) {
    const char *choices = !strncmp(names, "kind,", 5)   ? fieldKindNames
                          : !strncmp(names, "mode,", 5) ? evalModeNames
                          : !strncmp(names, "map,", 4)  ? mapNames
                                                        : NULL;

    if (m && !values[m]) continue;
    PetscCall(TextAdd(text, ",%s.%.*s =", ++printed % 6 ? " " : " \\\n      ", (int)strcspn(names, ","), names));
    PetscCall(choices ? EmitEnum(choices, values[m], text) : TextAdd(text, " %d", values[m]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmitField(Field f, Text *text)
{
  return EmitStruct("Field", FieldNames, (const int *)&f, text) ?: TextAdd(text, ")");
}

static PetscErrorCode EmitFields(int count, const Field fields[], Text *text)
{
  PetscFunctionBegin;
  for (int k = 0; k < count; k++) {
    PetscCall(TextAdd(text, " \\\n  Do(cell,"));
    PetscCall(EmitField(fields[k], text));
    PetscCall(TextAdd(text, ", __VA_ARGS__);"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmitUserFields(const char side[], int count, const UserField fields[], Text *text)
{
  PetscFunctionBegin;
  for (const UserField *f = fields; f < fields + count; f++) {
    PetscCall(TextAdd(text, " \\\n  Do("));
    PetscCall(EmitStruct("UserField", UserFieldNames, (const int *)f, text));
    if (f->operand >= 0) PetscCall(TextAdd(text, ", .at = %s_%d", side, f->operand));
    PetscCall(TextAdd(text, "), __VA_ARGS__);"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmitPermutations(const Plan *plan, Text *text)
{
  PetscFunctionBegin;
  PetscCall(TextAdd(text, " 0"));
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

static PetscErrorCode EmitKernel(const Plan *plan, Text *text)
{
  PetscFunctionBegin;
#define FROM_PLAN
#include "interface/constants.h"
  PetscCall(TextAdd(text, "\n#include \"%s/kernel.h\"\n\n%s", plan->backend, plan->pointwise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The user's text comes last, when each of the kernel's macros has ended and its other names have a prefix. */
static PetscErrorCode EmitWithUserText(const Plan *plan, const char kernel[], Text *text)
{
  PetscFunctionBegin;
  PetscCall(TextAdd(text, "#include \"prefixnames.h\"\n%s\n#include \"freenames.h\"\n", kernel));
  for (const char *line = kernel; (line = strstr(line, "\n#define ")); line++)
    PetscCall(TextAdd(text, "#undef %.*s\n", (int)strcspn(line + 9, " ("), line + 9));
#define FOR_USER_TEXT
#include "interface/constants.h"
  PetscCall(TextAdd(text, "%s", plan->userText));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlanEmit(const Plan *plan, Text *text)
{
  Text kernel = {0};

  PetscFunctionBegin;
  PetscCall(EmitKernel(plan, plan->userText ? &kernel : text));
  if (plan->userText) PetscCall(EmitWithUserText(plan, kernel.data, text));
  PetscCall(TextDestroy(&kernel));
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
