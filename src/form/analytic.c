#include "form/analytic.h"
#include <petsc/private/dmpleximpl.h>

enum { TIME_KEY, DIRECTION_KEY };

/* All that a translation depends on. */
typedef struct {
  void           *context;
  const PetscInt *activePoint;
  int64_t         dim, width, directed, hasDirection;
} AnalyticKey;

typedef struct {
  const AnalyticFunction *f;
  GraphNode              *values, x[3], direction[3], time;
  CallArgument            arguments[7];
} AnalyticArguments;

static PetscErrorCode DescribeCall(Graph *graph, const void *lasting, void *context, FunctionCall *call)
{
  const AnalyticKey *key  = lasting;
  AnalyticArguments *a    = context;
  const int          room = (int)key->width + ANALYTIC_SLACK;
  CallArgument      *next = a->arguments;

  PetscFunctionBegin;
  a->time = DoubleParameter(graph, TIME_KEY, a->f->time);
  for (int d = 0; d < 3; d++) {
    a->x[d] = a->direction[d] = GraphNumber(graph, 0);
    if (d < key->dim) a->x[d] = GraphInput(graph, d);
    if (d < key->dim && key->hasDirection)
      a->direction[d] = DoubleParameter(graph, DIRECTION_KEY + d, a->f->direction[d]);
  }
  for (int c = 0; c < room; c++) a->values[c] = GraphNumber(graph, 0);
  *next++ = (CallArgument){ARGUMENT_INTEGER, key->dim};
  *next++ = (CallArgument){ARGUMENT_DOUBLE, .nodes = &a->time};
  *next++ = (CallArgument){ARGUMENT_ARRAY, .count = 3, a->x};
  if (key->hasDirection) *next++ = (CallArgument){ARGUMENT_ARRAY, .count = 3, a->direction};
  else if (key->directed) *next++ = (CallArgument){ARGUMENT_INTEGER, 0};
  *next++              = (CallArgument){ARGUMENT_INTEGER, key->width};
  *next++              = (CallArgument){ARGUMENT_OUTPUT, .count = room, a->values};
  *next++              = (CallArgument){ARGUMENT_INTEGER, (int64_t)(intptr_t)key->context};
  call->numArguments   = (int)(next - a->arguments);
  call->arguments      = a->arguments;
  call->returnsStatus  = true;
  call->forbidden      = key->activePoint;
  call->forbiddenBytes = sizeof *key->activePoint;
  call->forbiddenWhy   = "it asks for the active cell";
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AnalyticTranslate(const AnalyticFunction *f, Translated **translated)
{
  const AnalyticKey key = {f->context,    &((DM_Plex *)f->dm->data)->activePoint, f->dim, f->width, f->directed,
                           !!f->direction};
  AnalyticArguments a   = {f};
  PetscErrorCode    status;
  Translations      list;

  PetscFunctionBegin;
  PetscCall(TranslationsGet((PetscObject)f->dm, &list));
  PetscCall(PetscMalloc1(f->width + ANALYTIC_SLACK, &a.values));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  status = TranslationsUpdate(list, &(TranslationRequest){f->function, f->role, &key, sizeof key, DescribeCall, &a},
                              translated);
  PetscCall(PetscFPTrapPop());
  PetscCall(PetscFree(a.values));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
