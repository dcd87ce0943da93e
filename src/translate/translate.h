/* A compiled function of this process as a graph. This folder is plain C, and knows nothing of PETSc.

   The function's machine code is executed with nodes for values, so loops of known length unroll and calls inline. It
   never really runs, and nothing that it does can fault here. Numbers that it reads from writable memory become
   parameters, whose keys are their addresses. What decided an address or the flow of control is noted, to be compared
   later. A store outside the stack and the written arrays is never translated. */
#pragma once

#include "graph/graph.h"
#include <stddef.h>

typedef enum {
  ARGUMENT_INTEGER, /* or a pointer into this process */
  ARGUMENT_DOUBLE,  /* nodes[0] */
  ARGUMENT_ARRAY,   /* a pointer to `count` doubles, the nodes */
  ARGUMENT_OUTPUT,  /* likewise, and the function may write them; it leaves their last values in nodes[] */
  ARGUMENT_POINTERS /* a pointer to `count` pointers, the members */
} ArgumentKind;

typedef struct CallArgument { /* NOLINT(clang-analyzer-optin.performance.Padding): initialisers rely on the order */
  ArgumentKind               kind;
  int64_t                    integer;
  int                        count;
  GraphNode                 *nodes;
  const struct CallArgument *members;
} CallArgument;

typedef struct {
  void (*function)(void);
  int                 numArguments;
  const CallArgument *arguments;
  bool                returnsStatus; /* an int, which must be 0 */

  /* Memory that only holds a record of the calls in progress. Stores to it are dropped. */
  const void *ignored;
  size_t      ignoredBytes;

  /* Memory that changes from one call to the next. A load from it is not translated, for the reason given. */
  const void *forbidden;
  size_t      forbiddenBytes;
  const char *forbiddenWhy;

  /* Entries for a table whose index depends on data, and whose end the code does not show; 0 chooses. */
  int tableLength;
} FunctionCall;

typedef struct Translation Translation;

/* The caller's nodes are in `graph`, which must outlive the translation; its own parameters have keys under 4096.
   NULL without memory. */
Translation *TranslationCreate(Graph *graph, const FunctionCall *call);
void         TranslationDestroy(Translation *translation);

/* NULL if it was translated. Else the end of the sentence "... runs on the host, because", as "it calls printf". */
const char *TranslationGetRefusal(const Translation *translation);

/* A node that is not 0 at the points where the graph does not hold, since the function takes a path there that was not
   translated. Mostly it is the constant 0. *why, borrowed, is like a refusal. *shortTable says whether a greater
   tableLength may help. */
GraphNode TranslationGetFailure(const Translation *translation, const char **why, bool *shortTable);

/* Gives the graph's parameters and tables the values that memory has now. False if the function must be translated
   again: its code has changed, or something that decided its path has, be it one of the caller's parameters. */
bool TranslationUpdate(Translation *translation);

/* A function's name if the program's files have it, else its file and its offset there. */
void DescribeFunction(void (*function)(void), char name[], size_t length);
