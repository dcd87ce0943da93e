/* The compiled functions that a DM's problem calls, each as a graph or with the reason why it runs on the host. */
#pragma once

#include "sys/map.h"
#include "translate/translate.h"
#include <petscviewer.h>

typedef struct _n_Translations *Translations;

/* A function, for one set of its integer arguments. */
typedef struct {
  Graph     *graph;       /* NULL while it runs on the host */
  int        numOutputs;  /* the entries of its output arguments, one after another */
  GraphNode *outputs;     /* their last values */
  GraphNode  failure;     /* not 0 at the points where the graph does not hold */
  PetscInt64 evaluations; /* those that have ended since it was last translated */
} Translated;

/* Kept on the object, and borrowed. */
PetscErrorCode TranslationsGet(PetscObject owner, Translations *list);

/* Fills in the arguments, with nodes of this graph, and gives its own parameters their present values. `key` is a
   lasting copy, into which the arguments may point. */
typedef PetscErrorCode DescribeCallFn(Graph *graph, const void *key, void *context, FunctionCall *call);

static inline GraphNode DoubleParameter(Graph *graph, uint64_t key, double value)
{
  uint64_t bits;

  memcpy(&bits, &value, sizeof bits);
  return GraphParameter(graph, key, bits);
}

typedef struct {
  PetscVoidFn    *function;
  const char     *role; /* for the user, as "f0 of field 1" */
  const void     *key;  /* all that the arguments depend on, but for the values of parameters; no padding */
  size_t          keyBytes;
  DescribeCallFn *describe;
  void           *context;
} TranslationRequest;

/* Translates the function if it is new or has changed, and else reads its parameters again. The result is borrowed, and
   its graph holds until the function is next requested. */
PetscErrorCode TranslationsUpdate(Translations list, const TranslationRequest *request, Translated **function);

/* Whether the graph holds at a point. Elsewhere the function may have a side effect, so no check may call it there. */
PetscBool TranslatedCovers(const Translated *function, const double inputs[]);

/* Holds the graph against the outputs that the function itself has given for these inputs; the first `count` matter. If
   they differ, it runs on the host from now on. */
PetscErrorCode TranslatedCompare(Translated *function, const double inputs[], int count, const double outputs[]);

/* Its failure node was not 0 somewhere. The caller requests it again, and repeats its work: it then has longer tables,
   or runs on the host until this evaluation ends, or for good if that keeps happening. */
PetscErrorCode TranslatedNoteFailure(Translated *function);

/* It runs on the host from now on; `why` ends the sentence "... runs on the host, because". */
PetscErrorCode TranslatedRefuse(Translated *function, const char why[]);

/* Its name; and, if it has no graph, why. Both are borrowed. */
const char *TranslatedGetName(Translated *function);
const char *TranslatedGetReason(const Translated *function);

/* Collective; it ends each evaluation. What one rank has refused, all refuse, with one warning. */
PetscErrorCode TranslationsAgree(MPI_Comm comm, Translations list);

/* For work that is not collective: gives those warnings now, as far as the first rank knows them. */
PetscErrorCode TranslationsWarn(MPI_Comm comm, Translations list);

/* Collective. Where the functions of the object run, if it has any. */
PetscErrorCode TranslationsView(PetscObject owner, PetscViewer viewer);
