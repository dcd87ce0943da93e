/* A function of x runs in a kernel, once at each node of a list that the DM keeps. Where that does not pay or cannot be
   done, it is called just as PETSc would call it, so that one that draws random numbers gives PETSc's Vec too. A
   function of fields is a term whose rule is the nodes. */
#include "ds/project.h"
#include "ds/cost.h"
#include "ds/workregion.h"
#include "form/nodes.h"
#include "mat/choice.h"
#include "plex/closure.h"
#include "plex/topology.h"
#include <petsc/private/dmpleximpl.h>

/* A field keeps what its last projection of each kind needed: on a label or not, and of boundary values or not. */
static MapKey KeyOf(const Projection *projection, PetscInt field)
{
  return KEY(KEY_NODES, (uintptr_t)field, !!projection->label, projection->mode == INSERT_BC_VALUES);
}

/* Leaves *p NULL for what is PETSc's without a word: its errors, its printing, and its work on coordinates. */
static PetscErrorCode Begin(DM dm, const Projection *projection, Vec local, Projector *p)
{
  const InsertMode mode = projection->mode;
  PetscInt         dim, auxiliaryDim;
  DMField          field;
  Vec              auxiliary;
  DM               own = NULL;

  PetscFunctionBegin;
  *p = NULL;
  if (mode != INSERT_VALUES && mode != INSERT_ALL_VALUES && mode != INSERT_BC_VALUES && !ProjectionAdds(projection))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetCoordinateField(dm, &field));
  if (!field || !dm->coordinates[0].xl || (dm->coordinates[1].x && !dm->coordinates[1].xl) ||
      ((DM_Plex *)dm->data)->printProject)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetAuxiliaryVec(dm, projection->label, projection->numValues ? projection->values[0] : 0, 0, &auxiliary));
  if (auxiliary) PetscCall(VecGetDM(auxiliary, &own));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetDimension(own ? own : dm, &auxiliaryDim));
  if (auxiliaryDim < dim) PetscFunctionReturn(PETSC_SUCCESS); /* PETSc then projects on facets */
  PetscCall(CheckLocalVec(dm, local, "Vec for a projection"));
  if (mode != INSERT_BC_VALUES) PetscCall(TopologyFollowTurns(dm));
  PetscCall(ProjectorCreate(dm, projection, p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The nodes of a field in all cells together. */
static PetscErrorCode CountNodes(Projector p, PetscInt field, PetscInt64 *count)
{
  PetscInt size;

  PetscFunctionBegin;
  PetscCall(PetscDSGetFieldSize(p->ds, field, &size));
  *count = p->numCells * size / PetscMax(p->ds->Nc[field], 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WarnOfHost(DM dm)
{
  Translations translations;

  PetscFunctionBegin;
  PetscCall(TranslationsGet((PetscObject)dm, &translations));
  PetscCall(TranslationsWarn(PetscObjectComm((PetscObject)dm), translations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  Shared    shared;
  Signature signature;
  NodeList  list;
} * KeptList;

typedef struct {
  Shared shared;
  Cache  lists;
} * KeptLists;

static PetscErrorCode KeptListClear(void *object)
{
  return Release(&((KeptList)object)->list);
}

static PetscErrorCode KeptListsClear(void *object)
{
  return CacheDestroy(&((KeptLists)object)->lists);
}

/* Borrowed; NULL after an obstacle. */
static PetscErrorCode GetNodes(Projector p, PetscInt field, NodeList *list)
{
  Signature signature = 0;
  KeptLists all;
  KeptList  kept;

  PetscFunctionBegin;
  PetscCall(SignProjection(p->dm, &p->projection, &signature));
  PetscCall(SignCoordinates(p->dm, &signature));
  SignObject(&signature, p->ds);
  SignObject(&signature, p->ds->disc[field]);
  PetscCall(SharedGetOn(p->dm, "CeedGenNodeLists", KeptListsClear, &all));
  if (!(kept = CacheGet(&all->lists, KeyOf(&p->projection, field)))) {
    PetscCall(SharedNew(KeptListClear, &kept));
    PetscCall(CachePut(&all->lists, KeyOf(&p->projection, field), kept));
  }
  if (kept->signature != signature) PetscCall(Release(&kept->list));
  if (!kept->list) CallInEvent(EVENT_SETUP, NodeListCreate(p, field, &kept->list));
  kept->signature = signature;
  *list           = kept->list;
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  Projector         p;
  AnalyticFunction *functions; /* of each field */
  PetscInt          numOnHost, *onHost;
  PetscBool         slow;   /* one of those was worth a kernel */
  PetscInt        **orders; /* of their nodes, as PETSc calls them */
  double           *values, *array;
} FunctionSweep;

static PetscErrorCode CallInCell(const ProjectedCell *cell, void *context)
{
  const FunctionSweep *s   = context;
  const PetscBool      add = ProjectionAdds(&s->p->projection);
  double               x[3];

  PetscFunctionBeginHot;
  ((DM_Plex *)s->p->dm->data)->activePoint = cell->cell;
  for (const PetscInt *next = s->orders[cell->field]; next < s->orders[cell->field] + cell->numNodes; next++) {
    const int node = (int)*next;

    ProjectedCellLocate(cell, node, x);
    PetscCall(AnalyticCall(&s->functions[cell->field], x, s->values));
    for (int c = 0; c < cell->width; c++) {
      const int offset = cell->offsets[c * cell->numNodes + node];

      if (offset >= 0) s->array[offset] = add ? s->array[offset] + s->values[c] : s->values[c];
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CallOnHost(FunctionSweep *s, Vec local)
{
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(VecGetArray(local, &s->array));
  status = ProjectorVisit(s->p, s->numOnHost, s->onHost, PETSC_FALSE, CallInCell, s);
  PetscCall(VecRestoreArray(local, &s->array));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It only inserts, so it does no harm if PETSc's routine must follow. */
static PetscErrorCode TryKernel(FunctionSweep *s, PetscInt field, Vec local, PetscBool *done)
{
  const AnalyticFunction *f       = &s->functions[field];
  const Backend          *backend = NULL;
  NodeList                list    = NULL;
  Translated             *translated;
  PetscInt64              count;
  PetscBool               worth;

  PetscFunctionBegin;
  *done = PETSC_FALSE;
  PetscCall(CountNodes(s->p, field, &count));
  PetscCall(IsWorthKernel(f->dm, WORK_AT_NODES, f->function, count, &worth));
  if (worth && !s->p->obstacle && !ProjectionAdds(&s->p->projection)) PetscCall(RecallOwnBackend(f->dm, &backend));
  if (backend) PetscCall(AnalyticTranslate(f, &translated));
  if (backend && translated->graph) PetscCall(GetNodes(s->p, field, &list));
  if (list) PetscCall(NodeListTryKernel(list, backend, f, local, done));
  s->slow |= worth && !*done;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LeaveOnHost(FunctionSweep *s, PetscInt field)
{
  const Element *element;
  PetscInt      *points;
  PetscDualSpace dual;
  Mat            functionals;

  PetscFunctionBegin;
  PetscCall(ProjectorSetUpField(s->p, field, &element));
  s->onHost[s->numOnHost++] = field;
  if (s->p->obstacle) PetscFunctionReturn(PETSC_SUCCESS);
  const int count = element->basis->numNodes;

  PetscCall(PetscMalloc1(count, &s->orders[field]));
  PetscCall(PetscMalloc1(count, &points));
  PetscCall(PetscFEGetDualSpace((PetscFE)s->p->ds->disc[field], &dual));
  PetscCall(PetscDualSpaceGetAllData(dual, NULL, &functionals)); /* each row picks a value at one of PETSc's points */
  for (int node = 0; node < count; node++) {
    const PetscInt *columns;
    PetscInt        length;

    PetscCall(MatGetRow(functionals, element->position[node], &length, &columns, NULL));
    points[node]           = length ? *columns : 0;
    s->orders[field][node] = node;
    PetscCall(MatRestoreRow(functionals, element->position[node], &length, &columns, NULL));
  }
  PetscCall(PetscSortIntWithArray(count, points, s->orders[field]));
  PetscCall(PetscFree(points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SweepFunctions(FunctionSweep *s, Vec local)
{
  Projector p = s->p;
  PetscBool done;
  char      role[48];

  PetscFunctionBegin;
  for (PetscInt f = 0; f < p->ds->Nf; f++) {
    if (!s->functions[f].function) continue;
    PetscCall(PetscSNPrintf(role, sizeof role, "projected on field %" PetscInt_FMT, f));
    s->functions[f].role = role;
    PetscCall(TryKernel(s, f, local, &done));
    s->functions[f].role = NULL;
    if (!done) PetscCall(LeaveOnHost(s, f));
  }
  if (p->obstacle && s->slow) PetscCall(WarnOfRoutine(p->dm, "projects functions", p->obstacle, ""));
  if (p->obstacle || !s->numOnHost) PetscFunctionReturn(PETSC_SUCCESS);
  if (!s->slow) PetscFunctionReturn(CallOnHost(s, local));
  PetscCall(WarnOfHost(p->dm));
  CallInEvent(EVENT_HOST, CallOnHost(s, local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunFunctions(Projector p, PetscReal time, PetscSimplePointFn *functions[], void *contexts[],
                                   Vec local)
{
  FunctionSweep  s = {p};
  PetscErrorCode status;
  PetscInt       embed, *widths;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(p->dm, &embed));
  PetscCall(PetscDSGetComponents(p->ds, &widths));
  PetscCall(PetscCalloc4(p->ds->Nf, &s.functions, p->ds->Nf, &s.onHost, p->ds->Nf, &s.orders,
                         p->ds->totComp + ANALYTIC_SLACK, &s.values));
  for (PetscInt f = 0; f < p->ds->Nf; f++)
    s.functions[f] =
        (AnalyticFunction){p->dm, (PetscVoidFn *)functions[f], contexts ? contexts[f] : NULL, time, embed, widths[f]};
  PetscCall(EventBegin(EVENT_PROJECT));
  status = SweepFunctions(&s, local);
  PetscCall(EventEnd(EVENT_PROJECT));
  for (PetscInt f = 0; f < p->ds->Nf; f++) PetscCall(PetscFree(s.orders[f]));
  PetscCall(PetscFree4(s.functions, s.onHost, s.orders, s.values));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProjectFunctions(DM dm, const Projection *projection, PetscReal time, PetscSimplePointFn *functions[],
                                void *contexts[], Vec local, PetscBool *done)
{
  PetscErrorCode status = PETSC_SUCCESS;
  Projector      p;

  PetscFunctionBegin;
  *done = PETSC_FALSE;
  PetscCall(Begin(dm, projection, local, &p));
  if (p && p->ds && p->ds->Nf) {
    status = RunFunctions(p, time, functions, contexts, local);
    *done  = !p->obstacle;
  } else if (p) *done = !p->obstacle && !p->numCells;
  PetscCall(Release(&p));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  Projector      p;
  Solution       state;
  PetscPointFn **functions;
  Vec            local;
  DM             from;
  PetscDS        ds; /* of the state */
  const Backend *backend;
  WorkRegion    *regions; /* of each field that has a function */
  Support        unsupported;
} FieldSweep;

static PetscErrorCode PrepareField(FieldSweep *s, PetscInt field)
{
  Projector         p         = s->p;
  const Projection *j         = &p->projection;
  Signature         signature = 0;
  WorkRegion        w;

  PetscFunctionBegin;
  PetscCall(SignProjection(p->dm, j, &signature));
  SignObject(&signature, p->ds->disc[field]);
  PetscCall(SignWorkRegion(s->from, s->ds, s->backend, &signature));
  PetscCall(WorkRegionGet(p->dm, KeyOf(j, field), signature, &w));
  if (!w->signature) {
    PetscCall(ProjectorSetUpField(p, field, NULL));
    if (p->obstacle) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(NodeValuesChooseCells(p, field, &w->selection, &w->nodes));
    PetscCall(WorkRegionSetUp(w, p->dm, s->from, s->ds, s->backend));
    if (w->r.region.numCells)
      PetscCall(NodeValuesCreate(p, field, &w->selection, &w->r.region, &w->form.cache, &w->values));
    w->signature = signature;
  }
  PetscCall(WorkRegionUpdate(w, &(PetscFormKey){j->label, j->numValues ? j->values[0] : 0}, &s->unsupported));
  s->regions[field] = w;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets the obstacle, or what is unsupported, or else the regions. */
static PetscErrorCode PrepareFields(FieldSweep *s)
{
  Projector p = s->p;
  PetscInt  dim, embed;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(p->dm, &dim));
  PetscCall(DMGetCoordinateDim(p->dm, &embed));
  PetscCall(RecallOwnBackend(p->dm, &s->backend));
  if (!s->backend) p->obstacle = "no back end can run";
  if (s->from->data != p->dm->data || s->from->transform)
    p->obstacle = "the fields are on another mesh, or have a rotated basis";
  if (ProjectionAdds(&p->projection) && p->projection.numValues > 1) p->obstacle = "it adds on several strata";
  if (p->obstacle) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(p->projection.label ? DMGetCellDS(s->from, p->firstCell, &s->ds, NULL) : DMGetDS(s->from, &s->ds));
  PetscCall(PetscDSSetUp(s->ds));
  PetscCall(CheckElements(s->ds, dim, embed, &s->unsupported));
  for (PetscInt f = 0; f < p->ds->Nf && !p->obstacle && !s->unsupported; f++)
    if (s->functions[f]) PetscCall(PrepareField(s, f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunField(const FieldSweep *s, PetscInt field)
{
  WorkRegion     w = s->regions[field];
  PetscErrorCode status;
  Buffer         results;
  char           role[48];

  PetscFunctionBegin;
  if (!w || !w->values.count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSNPrintf(role, sizeof role, "projected on field %" PetscInt_FMT, field));
  const GivenCallback callback = {(PetscVoidFn *)s->functions[field], role, (int)field, NodeValuesField(&w->values),
                                  &((DM_Plex *)s->p->dm->data)->activePoint};

  PetscCall(BufferCreate(s->backend, w->values.map->numLocal * sizeof(double), NULL, &results));
  status = s->backend->zero(results->memory, results->bytes);
  if (!status) status = WorkRegionEvaluate(w, &s->state, &callback, results);
  if (!status) status = NodeValuesPut(&w->values, results, s->local);
  PetscCall(Release(&results));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In place, what a cell reads depends on the cells before it. */
static PetscErrorCode ChooseFields(FieldSweep *s, PetscBool *chosen)
{
  Projector         p = s->p;
  const Projection *j = &p->projection;
  PetscInt64        count;
  PetscBool         worth;
  Vec               auxiliary;

  PetscFunctionBegin;
  PetscCall(DMGetAuxiliaryVec(p->dm, j->label, j->numValues ? j->values[0] : 0, 0, &auxiliary));
  if (s->state.u == s->local || auxiliary == s->local) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscDSSetUp(p->ds));
  for (PetscInt f = 0; f < p->ds->Nf; f++) {
    if (!s->functions[f]) continue;
    PetscCall(CountNodes(p, f, &count));
    PetscCall(IsWorthKernel(p->dm, WORK_ON_FIELDS, (PetscVoidFn *)s->functions[f], count, &worth));
    *chosen |= worth || PETScMisreads(s->from);
  }
  if (!*chosen) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PrepareFields(s));
  *chosen = !p->obstacle && !s->unsupported;
  if (p->obstacle) PetscCall(WarnOfRoutine(p->dm, "projects fields", p->obstacle, ""));
  else if (s->unsupported)
    PetscCall(WarnOfRoutine(p->dm, "projects fields", "there is no kernel for ", SupportGetText(s->unsupported)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SweepFields(FieldSweep *s, PetscBool *done)
{
  PetscFunctionBegin;
  PetscCall(ChooseFields(s, done));
  if (!*done) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexInsertBoundaryValues(s->from, PETSC_TRUE, s->state.u, s->state.time, NULL, NULL, NULL));
  for (PetscInt f = 0; f < s->p->ds->Nf; f++) CallInEvent(EVENT_PROJECT, RunField(s, f));
  PetscCall(WarnOfHost(s->p->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProjectFields(DM dm, const Projection *projection, PetscReal time, Vec fields, PetscPointFn *functions[],
                             Vec local, PetscBool *done)
{
  FieldSweep     s      = {NULL, {.time = time, .u = fields}, functions, local};
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  *done = PETSC_FALSE;
  if (fields) PetscCall(VecGetDM(fields, &s.from));
  if (s.from) PetscCall(Begin(dm, projection, local, &s.p));
  if (s.p && s.p->ds) {
    PetscCall(PetscCalloc1(s.p->ds->Nf, &s.regions));
    status = SweepFields(&s, done);
  }
  PetscCall(PetscFree(s.regions));
  PetscCall(Release(&s.p));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
