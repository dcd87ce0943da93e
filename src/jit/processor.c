#include "jit/processor.h"
#include "jit/files.h"
#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

/* A feature is spelt in lower case without underscores, on which compilers and Linux mostly agree. */
static PetscErrorCode AddSpelling(const char name[], size_t length, Text *text)
{
  PetscFunctionBegin;
  for (size_t k = 0; k < length; k++)
    if (name[k] != '_') PetscCall(TextAdd(text, "%c", tolower((unsigned char)name[k])));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Those of the first core, between blanks. The file has every core's, and takes long to read on a large node. */
static PetscErrorCode ListOwnFeatures(Text *features)
{
  static const char *const synonyms[][2] = {{" pni ", "sse3 "},
                                            {" abm ", "lzcnt "},
                                            {" bmi1 ", "bmi "},
                                            {" shani ", "sha "},
                                            {" 3dnowprefetch ", "prfchw "},
                                            {" rdrand ", "rdrnd "},
                                            {" apxf ", "apx "},
                                            {" pclmulqdq ", "pclmul "}};
  FILE                    *file          = fopen("/proc/cpuinfo", "re");
  char                     line[8192];
  bool                     found = false;

  PetscFunctionBegin;
  while (file && !found && fgets(line, sizeof line, file))
    found =
        strchr(line, ':') && (!strncmp(line, "flags", 5) || !strncasecmp(line, "features", 8) ||
                              !strncmp(line, "isa", 3) || (!strncmp(line, "cpu\t", 4) && !strncmp(line + 4, "\t:", 2)));
  if (file) (void)fclose(file);
  if (found) PetscCall(AddSpelling(strchr(line, ':') + 1, strcspn(strchr(line, ':') + 1, "\n"), features));
  PetscCall(TextAdd(features, " "));
  for (size_t s = 0; s < PETSC_STATIC_ARRAY_LENGTH(synonyms); s++)
    if (strstr(features->data, synonyms[s][0])) PetscCall(TextAdd(features, "%s", synonyms[s][1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a macro of x86 stands for instructions that a compiler uses by itself, even if this processor has none. */
static bool IsExtension(const char spelling[])
{
  static const char *const starts[] = {" avx", " sse", " ssse", " fma",   " bmi",   " apx",    " amx",
                                       " xop", " tbm", " f16c", " lzcnt", " movbe", " popcnt", " gfni"};

  for (size_t s = 0; s < PETSC_STATIC_ARRAY_LENGTH(starts); s++)
    if (!strncmp(spelling, starts[s], strlen(starts[s]))) return !strstr(spelling, "math");
  return false;
}

/* Only on x86 do the macros have the features' names. Elsewhere the code may use all that this processor has. */
PetscErrorCode ListNeededFeatures(const char macros[], Text *needed)
{
  static const char start[] = "#define __";
  Text              own = {0}, word = {0};

  PetscFunctionBegin;
  PetscCall(ListOwnFeatures(&own));
  if (!strstr(macros, "#define __x86_64__ ")) PetscCall(TextAdd(needed, "%s", own.data[1] ? own.data + 1 : "unknown "));
  else
    for (const char *name = macros; (name = strstr(name, start)); word.length = 0) {
      name += strlen(start);
      PetscCall(TextAdd(&word, " "));
      PetscCall(AddSpelling(name, strcspn(name, " \n"), &word));
      PetscCall(TextAdd(&word, " "));
      if (isupper((unsigned char)*name) && (IsExtension(word.data) || strstr(own.data, word.data)))
        PetscCall(TextAdd(needed, "%s", word.data + 1));
    }
  PetscCall(TextDestroy(&word));
  PetscCall(TextDestroy(&own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FindMissingFeature(const char needed[], char missing[], size_t size)
{
  Text own = {0};

  PetscFunctionBegin;
  PetscCall(ListOwnFeatures(&own));
  for (*missing = 0; !*missing && *(needed += strspn(needed, " ")); needed += strcspn(needed, " ")) {
    char word[80];

    snprintf(word, sizeof word, " %.*s ", (int)strcspn(needed, " "), needed);
    if (!strstr(own.data, word)) snprintf(missing, size, "%.*s", (int)strcspn(needed, " "), needed);
  }
  PetscCall(TextDestroy(&own));
  PetscFunctionReturn(PETSC_SUCCESS);
}
