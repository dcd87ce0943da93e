#include "form/translations.h"
#include "graph/evaluate.h"
#include "graph/operations.h"
#include "graph/print.h"
#include "graph/transform.h"
#include "sys/text.h"

/* Each text is a compilation, and each failure a wasted kernel and a sweep on the host. */
enum { MAX_TEXTS = 32, MAX_FAILURES = 3, FIRST_LONGER_TABLE = 4096, MAX_TABLE = 1 << 20 };
/* NVRTC's time grows faster than the graph, to a minute for 7000 nodes. */
enum { MAX_KERNEL_NODES = 3000 };

typedef struct {
  Translated   function; /* first, so that its address is the entry's */
  PetscVoidFn *address;
  void        *key;
  char         role[48], name[160], reason[256];
  Graph       *graph;
  Translation *translation;
  PetscBool    refused, paused; /* for good; for this evaluation */
  PetscBool    used, told;      /* in this evaluation; the other ranks know its reason */
  int          tableLength, failures, numTexts;
  uint64_t     texts[MAX_TEXTS];
} Entry;

struct _n_Translations {
  Shared    shared;
  PetscBool enabled;
  Map       numbers;
  int       count;
  Entry   **entries;
  Text      refusals; /* of all ranks: a line "name\treason" for each */
};

static const char listName[] = "CeedGenTranslations";

static PetscErrorCode DropGraph(Entry *e)
{
  PetscFunctionBegin;
  if (e->translation) TranslationDestroy(e->translation);
  if (e->graph) GraphDestroy(e->graph);
  PetscCall(PetscFree(e->function.outputs));
  e->translation = NULL;
  e->graph       = NULL;
  e->function    = (Translated){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TranslationsClear(void *object)
{
  Translations list = object;

  PetscFunctionBegin;
  for (int k = 0; k < list->count; k++) {
    PetscCall(DropGraph(list->entries[k]));
    PetscCall(PetscFree(list->entries[k]->key));
    PetscCall(PetscFree(list->entries[k]));
  }
  PetscCall(PetscFree(list->entries));
  PetscCall(MapDestroy(&list->numbers));
  PetscCall(TextDestroy(&list->refusals));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TranslationsGet(PetscObject owner, Translations *list)
{
  PetscFunctionBegin;
  PetscCall(SharedGetOn(owner, listName, TranslationsClear, list));
  (*list)->enabled = PETSC_TRUE;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-ceedgen_translate", &(*list)->enabled, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const char *TranslatedGetName(Translated *function)
{
  Entry *e = (Entry *)function;

  if (!*e->name) DescribeFunction(e->address, e->name, sizeof e->name);
  return e->name;
}

const char *TranslatedGetReason(const Translated *function)
{
  return ((const Entry *)function)->reason;
}

/* The graph itself stays until the evaluation ends, since the caller may still hold it. */
PetscErrorCode TranslatedRefuse(Translated *function, const char why[])
{
  Entry *e = (Entry *)function;

  PetscFunctionBegin;
  if (e->refused) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscStrncpy(e->reason, why, sizeof e->reason));
  e->refused      = PETSC_TRUE;
  e->told         = PETSC_FALSE;
  function->graph = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Follows a refusal of a function of this name, on any rank. */
static PetscErrorCode FollowRefusals(Translations list, Entry *e)
{
  char reason[sizeof e->reason];

  PetscFunctionBegin;
  for (const char *line = list->refusals.data; line && *line && !e->refused; line += strcspn(line, "\n") + 1) {
    const char  *name   = TranslatedGetName(&e->function);
    const size_t length = strlen(name);

    if (strncmp(line, name, length) || line[length] != '\t') continue;
    PetscCall(PetscSNPrintf(reason, sizeof reason, "%.*s", (int)strcspn(line + length + 1, "\n"), line + length + 1));
    PetscCall(TranslatedRefuse(&e->function, reason));
    e->told = PETSC_TRUE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindEntry(Translations list, const TranslationRequest *request, Entry **entry)
{
  const MapKey key = KEY((uintptr_t)request->function, HashBytes(0, request->key, request->keyBytes));
  int          number;

  PetscFunctionBegin;
  PetscCall(MapAdd(&list->numbers, key, list->count, &number));
  if (number == list->count) {
    PetscCall(ArrayGrow(list->count, &list->entries));
    PetscCall(PetscNew(entry));
    list->entries[list->count++] = *entry;
    (*entry)->address            = request->function;
    PetscCall(PetscMalloc(request->keyBytes, &(*entry)->key));
    PetscCall(PetscMemcpy((*entry)->key, request->key, request->keyBytes));
    PetscCall(PetscStrncpy((*entry)->role, request->role, sizeof(*entry)->role));
    PetscCall(FollowRefusals(list, *entry));
  }
  *entry = list->entries[number];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends the nodes of the output arguments. */
static PetscErrorCode CollectOutputs(int count, const CallArgument arguments[], Translated *f)
{
  PetscFunctionBegin;
  for (const CallArgument *a = arguments; a < arguments + count; a++)
    for (int k = 0; k < (a->kind == ARGUMENT_POINTERS ? a->count : 1); k++) {
      const CallArgument *array = a->kind == ARGUMENT_POINTERS ? &a->members[k] : a;

      if (array->kind != ARGUMENT_OUTPUT) continue;
      PetscCall(PetscRealloc(sizeof *f->outputs * (f->numOutputs + array->count), &f->outputs));
      PetscCall(PetscArraycpy(f->outputs + f->numOutputs, array->nodes, array->count));
      f->numOutputs += array->count;
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Refuses a function whose text would take too long to compile. That of one that is translated `again` is counted. */
static PetscErrorCode CheckText(Entry *e, PetscBool again)
{
  GraphNode *nodes;
  Graph     *extract;
  char      *text;
  int        k = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(e->function.numOutputs, &nodes));
  extract               = GraphExtract(e->graph, e->function.numOutputs, e->function.outputs, nodes);
  text                  = extract && again ? GraphPrint(extract, e->function.numOutputs, nodes) : NULL;
  const uint64_t hash   = text ? HashBytes(0, text, strlen(text)) : 0;
  const int      length = extract ? GraphNumNodes(extract) : 0;

  free(text);
  if (extract) GraphDestroy(extract);
  PetscCall(PetscFree(nodes));
  PetscCall(PetscInfo(NULL, "The graph of %s has %d nodes\n", e->role, length));
  if (length > MAX_KERNEL_NODES) PetscCall(TranslatedRefuse(&e->function, "it is too long to compile in seconds"));
  if (!again) PetscFunctionReturn(PETSC_SUCCESS);
  while (k < e->numTexts && e->texts[k] != hash) k++;
  if (k == MAX_TEXTS)
    PetscCall(TranslatedRefuse(&e->function, "its integers keep changing what it computes, and each change would need "
                                             "another kernel"));
  else if (k == e->numTexts) e->texts[e->numTexts++] = hash;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Translate(const TranslationRequest *request, Entry *e)
{
  const PetscBool again = e->graph != NULL;
  FunctionCall    call  = {request->function, .tableLength = e->tableLength};
  const char     *why;
  bool            shortTable;

  PetscFunctionBegin;
  PetscCall(DropGraph(e));
  PetscCheck((e->graph = GraphCreate()), PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for a function's graph");
  PetscCall(request->describe(e->graph, e->key, request->context, &call));
#if PetscDefined(USE_DEBUG) && !PetscDefined(HAVE_THREADSAFETY)
  call.ignored      = &petscstack;
  call.ignoredBytes = sizeof petscstack;
#endif
  PetscCall(EventBegin(EVENT_TRANSLATE));
  e->translation = TranslationCreate(e->graph, &call);
  PetscCall(EventEnd(EVENT_TRANSLATE));
  why = !e->translation || GraphIsOutOfMemory(e->graph) ? "there is no memory for its graph"
                                                        : TranslationGetRefusal(e->translation);
  if (why) PetscFunctionReturn(TranslatedRefuse(&e->function, why));
  e->function.failure = TranslationGetFailure(e->translation, &why, &shortTable);
  PetscCall(CollectOutputs(call.numArguments, call.arguments, &e->function));
  PetscCall(CheckText(e, again));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TranslationsUpdate(Translations list, const TranslationRequest *request, Translated **function)
{
  FunctionCall call = {request->function};
  Entry       *e    = NULL;

  PetscFunctionBegin;
  PetscCall(FindEntry(list, request, &e));
  *function         = &e->function;
  e->function.graph = NULL;
  e->used           = PETSC_TRUE;
  if (!list->enabled && !e->refused) {
    PetscCall(PetscStrncpy(e->reason, "-ceedgen_translate is off", sizeof e->reason));
    e->paused = e->told = PETSC_TRUE;
  }
  if (e->refused || e->paused) PetscFunctionReturn(PETSC_SUCCESS);
  if (e->translation) PetscCall(request->describe(e->graph, e->key, request->context, &call));
  if (!e->translation || !TranslationUpdate(e->translation)) PetscCall(Translate(request, e));
  if (!e->refused) e->function.graph = e->graph;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool TranslatedCovers(const Translated *f, const double inputs[])
{
  double failure = 1;

  if (f->graph) GraphEvaluate(f->graph, inputs, 1, &f->failure, &failure, NULL);
  return !(GraphValue){failure}.bits;
}

/* Where the function itself is not finite, the graph may be: it drops a product with 0. */
PetscErrorCode TranslatedCompare(Translated *f, const double inputs[], int count, const double outputs[])
{
  double *ours, *errors;
  char    why[200] = "";

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(count, &ours, count, &errors));
  GraphEvaluate(f->graph, inputs, count, f->outputs, ours, errors);
  for (int k = 0; k < count && !*why; k++)
    if (isfinite(outputs[k]) && ours[k] != outputs[k] &&
        !(isfinite(ours[k]) && !(fabs(ours[k] - outputs[k]) > 8 * errors[k])))
      (void)snprintf(why, sizeof why, "at a point of the mesh it gives %.17g in entry %d, and its translation %.17g",
                     outputs[k], k, ours[k]);
  PetscCall(PetscFree2(ours, errors));
  if (*why) PetscCall(TranslatedRefuse(f, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TranslatedNoteFailure(Translated *function)
{
  Entry      *e   = (Entry *)function;
  const char *why = NULL;
  bool        shortTable;
  char        reason[sizeof e->reason];

  PetscFunctionBegin;
  TranslationGetFailure(e->translation, &why, &shortTable);
  PetscCall(PetscSNPrintf(reason, sizeof reason, "at some points %s", why ? why : "it was not translated"));
  if (shortTable && e->tableLength < MAX_TABLE) {
    e->tableLength = e->tableLength ? 16 * e->tableLength : FIRST_LONGER_TABLE;
    PetscCall(DropGraph(e));
  } else if (++e->failures >= MAX_FAILURES) PetscCall(TranslatedRefuse(function, reason));
  else {
    if (strcmp(e->reason, reason)) e->told = PETSC_FALSE;
    PetscCall(PetscStrncpy(e->reason, reason, sizeof e->reason));
    e->paused = PETSC_TRUE;
  }
  function->graph = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. Replaces a text by those of all ranks. */
static PetscErrorCode GatherText(MPI_Comm comm, Text *text)
{
  PetscMPIInt size, own = (PetscMPIInt)text->length, *lengths, *starts;
  Text        all = {0};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(PetscCalloc2(size, &lengths, size + 1, &starts));
  PetscCallMPI(MPI_Allgather(&own, 1, MPI_INT, lengths, 1, MPI_INT, comm));
  for (int r = 0; r < size; r++) starts[r + 1] = starts[r] + lengths[r];
  PetscCall(TextAddBytes(&all, NULL, (size_t)starts[size]));
  PetscCallMPI(MPI_Allgatherv(text->data, own, MPI_CHAR, all.data, lengths, starts, MPI_CHAR, comm));
  PetscCall(PetscFree2(lengths, starts));
  PetscCall(TextDestroy(text));
  *text = all;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Cuts the next field off a text of lines with tabs. */
static const char *NextField(char **rest)
{
  return strsep(rest, "\t\n");
}

static PetscErrorCode Warn(MPI_Comm comm, const char name[], const char role[], PetscBool forGood, const char reason[])
{
  return WarnOnce(comm, "%s (%s) %s on the host, which is slower, because %s", name, role,
                  forGood ? "runs" : "was evaluated again", reason);
}

PetscErrorCode TranslationsWarn(MPI_Comm comm, Translations list)
{
  PetscFunctionBegin;
  for (Entry **e = list->entries; e < list->entries + list->count; e++)
    if ((*e)->used && ((*e)->refused || (*e)->paused) && !(*e)->told)
      PetscCall(Warn(comm, TranslatedGetName(&(*e)->function), (*e)->role, (*e)->refused, (*e)->reason));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each line has a name, whether it is for good, a role and a reason. A name gets one warning of each kind. */
static PetscErrorCode ReadNews(MPI_Comm comm, Translations list, char *news)
{
  Map seen = NULL;

  PetscFunctionBegin;
  for (int line = 0, first; news && *news; line++) {
    const char     *name    = NextField(&news);
    const PetscBool forGood = *NextField(&news) == '1';
    const char     *role = NextField(&news), *reason = NextField(&news);

    PetscCall(MapAdd(&seen, KEY(HashBytes(0, name, strlen(name)), forGood), line, &first));
    if (first != line) continue;
    if (forGood) PetscCall(TextAdd(&list->refusals, "%s\t%s\n", name, reason));
    PetscCall(Warn(comm, name, role, forGood, reason));
  }
  PetscCall(MapDestroy(&seen));
  for (int k = 0; k < list->count; k++) PetscCall(FollowRefusals(list, list->entries[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TranslationsAgree(MPI_Comm comm, Translations list)
{
  Text      news = {0};
  PetscBool none;

  PetscFunctionBegin;
  for (int k = 0; k < list->count; k++) {
    Entry *e = list->entries[k];

    if (!e->used) continue;
    if ((e->refused || e->paused) && !e->told)
      PetscCall(
          TextAdd(&news, "%s\t%d\t%s\t%s\n", TranslatedGetName(&e->function), (int)e->refused, e->role, e->reason));
    if (e->refused) PetscCall(DropGraph(e));
    if (e->function.graph) e->function.evaluations++, e->failures = 0;
    e->told = PETSC_TRUE;
    e->used = e->paused = PETSC_FALSE;
  }
  none = !news.length;
  PetscCall(OnAllRanks(comm, &none));
  if (!none) PetscCall(GatherText(comm, &news));
  if (!none) PetscCall(ReadNews(comm, list, news.data));
  PetscCall(TextDestroy(&news));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TranslationsView(PetscObject owner, PetscViewer viewer)
{
  Translations list;
  Text         lines = {0};
  Map          seen  = NULL;
  char        *rest;

  PetscFunctionBegin;
  PetscCall(SharedQuery(owner, listName, &list));
  for (int k = 0; list && k < list->count; k++) {
    Entry *e = list->entries[k];

    PetscCall(TextAdd(&lines, "%s (%s): %s%s\n", TranslatedGetName(&e->function), e->role,
                      e->function.graph ? "in the kernels" : "on the host, because ",
                      e->function.graph ? "" : e->reason));
  }
  PetscCall(GatherText(PetscObjectComm(owner), &lines));
  if (lines.length) PetscCall(PetscViewerASCIIPrintf(viewer, "pointwise functions:\n"));
  rest = lines.data;
  for (int number = 0, first; rest && *rest; number++) {
    const char *line = NextField(&rest);

    PetscCall(MapAdd(&seen, KEY(HashBytes(0, line, strlen(line))), number, &first));
    if (first == number) PetscCall(PetscViewerASCIIPrintf(viewer, "  %s\n", line));
  }
  PetscCall(MapDestroy(&seen));
  PetscCall(TextDestroy(&lines));
  PetscFunctionReturn(PETSC_SUCCESS);
}
