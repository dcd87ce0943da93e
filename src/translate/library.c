#include "translate/library.h"
#include "translate/symbols.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const LibraryFunction *const tables[] = {mathFunctions, runtimeFunctions};

/* The letter of each set of vector instructions in libmvec's names, and the bytes of its registers. */
static const char vectorSets[]  = "bcden";
static const int  vectorBytes[] = {16, 32, 32, 64, 16};

static bool FindScalar(const char *name, size_t length, LibraryFunction *function)
{
  for (int t = 0; t < 2 && length > 1; t++)
    for (const LibraryFunction *f = tables[t]; f->name; f++) {
      const size_t stem    = f->name[0] == name[0] ? strlen(f->name) : 0;
      const bool   isFloat = !f->size && length == stem + 1 && name[stem] == 'f';

      if (length != stem + isFloat || strncmp(f->name, name, stem) != 0) continue;
      *function       = *f;
      function->lanes = 1;
      if (!f->size) function->size = isFloat ? 4 : 8;
      return true;
    }
  return false;
}

/* As _ZGVdN4vv_pow. */
static bool FindVector(const char *name, LibraryFunction *function)
{
  if (strncmp(name, "_ZGV", 4) != 0 || !name[4] || !strchr(vectorSets, name[4]) || name[5] != 'N') return false;
  char      *rest;
  const long lanes = strtol(name + 6, &rest, 10);
  const int  count = strspn(rest, "v");

  if (rest[count] != '_' || !FindScalar(rest + count + 1, strlen(rest + count + 1), function)) return false;
  function->lanes = lanes;
  return lanes > 0 && lanes <= vectorBytes[strchr(vectorSets, name[4]) - vectorSets] / function->size && count &&
         count == function->numLaneArguments && function->operation != GRAPH_ldexp;
}

bool LibraryFind(const char *name, LibraryFunction *function)
{
  const char *finite = strstr(name, "_finite");

  if (FindScalar(name, strlen(name), function) || FindVector(name, function)) return true;
  /* As __isnan and __exp_finite. */
  return !strncmp(name, "__", 2) &&
         FindScalar(name + 2, finite > name + 2 ? (size_t)(finite - name - 2) : strlen(name + 2), function);
}

bool LibraryIdentify(const char *path, uint64_t address, char name[], size_t length)
{
  const bool vectors = strstr(path, "libmvec");

  for (int t = 0; t < 2; t++)
    for (const LibraryFunction *f = tables[t]; f->name; f++)
      for (int isFloat = 0; isFloat <= !f->size; isFloat++)
        for (int set = 0; vectors ? vectorSets[set] && f->numLaneArguments : !set; set++) {
          const int lanes = vectorBytes[set] / (isFloat ? 4 : 8);
          const int prefix =
              vectors ? snprintf(name, length, "_ZGV%cN%d%.*s_", vectorSets[set], lanes, f->numLaneArguments, "vv") : 0;

          snprintf(name + prefix, length - prefix, "%s%s", f->name, isFloat ? "f" : "");
          if (SymbolInFile(path, name) == address) return true;
        }
  return false;
}
