#include "ds/term.h"
#include "plex/closure.h"

/* Those of a weak form for one array; the second are the dynamic ones. */
typedef struct {
  PetscInt      count[2];
  PetscVoidFn **functions[2];
} Callbacks;

#define LIST(k, which, Type) &lists[k].count[which], (Type ***)&lists[k].functions[which]
#define GET_F(Get, Type)     Get(r->wf, r->key.label, r->key.value, test, part, LIST(0, 0, Type), LIST(2, 0, Type))
#define GET_G(Get, which, Type) \
  Get(r->wf, r->key.label, r->key.value, test, trial, 0, LIST(0, which, Type), LIST(1, which, Type), \
      LIST(2, which, Type), LIST(3, which, Type))

/* lists[2 test order + trial order]. As in PETSc, a boundary condition has one test field. */
static PetscErrorCode GetCallbacks(const DSRegion *r, CallbackKind kind, Side side, int test, int trial,
                                   Callbacks lists[4])
{
  const PetscInt part = SideGetPart(side, r->selection->onFaces);

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(lists, 4));
  if (kind == CALLBACKS_RESIDUAL && !SideTakes(side, r->ds, test, r->selection->onFaces))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (r->selection->onFaces) {
    if (test != r->key.field) PetscFunctionReturn(PETSC_SUCCESS);
    if (kind == CALLBACKS_RESIDUAL) PetscCall(GET_F(PetscWeakFormGetBdResidual, PetscBdPointFn));
    else if (kind == CALLBACKS_JACOBIAN) PetscCall(GET_G(PetscWeakFormGetBdJacobian, 0, PetscBdPointJacFn));
    else PetscCall(GET_G(PetscWeakFormGetBdJacobianPreconditioner, 0, PetscBdPointJacFn));
  } else if (kind == CALLBACKS_JACOBIAN) {
    PetscCall(GET_G(PetscWeakFormGetJacobian, 0, PetscPointJacFn));
    PetscCall(GET_G(PetscWeakFormGetDynamicJacobian, 1, PetscPointJacFn));
  } else if (kind == CALLBACKS_PRECONDITIONER)
    PetscCall(GET_G(PetscWeakFormGetJacobianPreconditioner, 0, PetscPointJacFn));
  else PetscCall(GET_F(PetscWeakFormGetResidual, PetscPointFn));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HasResidualCallbacks(const DSRegion *r, Side side, PetscBool *has)
{
  Callbacks lists[4];
  PetscInt  numFields;

  PetscFunctionBegin;
  *has = PETSC_FALSE;
  PetscCall(PetscDSGetNumFields(r->ds, &numFields));
  for (int f = 0; f < numFields && !*has; f++) {
    PetscCall(GetCallbacks(r, CALLBACKS_RESIDUAL, side, f, -1, lists));
    *has = lists[0].count[0] || lists[2].count[0];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define COMMON_ARGUMENTS(p) \
  (p)->dim, (p)->Nf, (p)->NfAux, (p)->uOff, (p)->uOff_x, (p)->u, (p)->u_t, (p)->u_x, (p)->aOff, (p)->aOff_x, (p)->a, \
      NULL, (p)->a_x, (p)->t

void DSTermCall(DSTerm *t, const CallbackList *list, PetscVoidFn *f, double v[])
{
  const PointArguments *p = &t->point;
  const PetscInt        n = p->numConstants;

  p->constants[n]     = list->test;
  p->constants[n + 1] = list->trial;
  p->constants[n + 2] = p->x[p->dim] * (1 << t->term.region->dim);
  if (list->trial < 0 && p->n) ((PetscBdPointFn *)f)(COMMON_ARGUMENTS(p), p->x, p->n, n, p->constants, v);
  else if (list->trial < 0) ((PetscPointFn *)f)(COMMON_ARGUMENTS(p), p->x, n, p->constants, v);
  else if (p->n) ((PetscBdPointJacFn *)f)(COMMON_ARGUMENTS(p), p->shift, p->x, p->n, n, p->constants, v);
  else ((PetscPointJacFn *)f)(COMMON_ARGUMENTS(p), p->shift, p->x, n, p->constants, v);
}

/* Multiplies the middle index of g[size / (n stride)][n][stride] by the n x n rotation. */
static void Rotate(const double rotation[], int n, int stride, int size, double g[])
{
  for (int outer = 0; outer < size; outer += n * stride)
    for (double *v = g + outer; v < g + outer + stride; v++) {
      double turned[3] = {0, 0, 0};

      for (int i = 0; i < n && i < 3; i++)
        for (int k = 0; k < n; k++) turned[i] += rotation[i * n + k] * v[k * stride];
      for (int i = 0; i < n && i < 3; i++) v[i * stride] = turned[i];
    }
}

void DSTermEvaluate(void *term)
{
  DSTerm              *t    = term;
  const PointFunction *f    = &t->term.function;
  int                  done = 0; /* results */

  for (const CallbackList *list = t->lists; list < t->lists + t->numLists; list++) {
    const int size = list->array->size;
    double   *g = t->results + list->array->first, *v = list->dynamic ? t->scratch : g;

    if (done <= list->array->first) memset(t->results + done, 0, sizeof *g * (list->array->first + size - done));
    done = list->array->first + size;
    if (!list->onHost) continue;
    if (list->dynamic) memset(v, 0, sizeof *v * size);
    for (PetscInt k = 0; k < list->count; k++)
      if (list->functions[k]) DSTermCall(t, list, list->functions[k], v);
    for (int k = 0; list->dynamic && k < size; k++) g[k] += t->point.shift * v[k];
  }
  memset(t->results + done, 0, sizeof *t->results * (f->numResults + 1 - done));
  for (const Coupling *array = t->arrays; t->rotation && array < t->arrays + f->numCouplings; array++) {
    const int *n = array->extents;

    if (n[0] == t->point.dim) Rotate(t->rotation, n[0], array->size / n[0], array->size, t->results + array->first);
    if (n[1] == t->point.dim) Rotate(t->rotation, n[1], n[2] * n[3], array->size, t->results + array->first);
  }
}

static int ComponentsOf(DofMap map)
{
  return map->components * map->shapes->width;
}

TermField FieldOf(const Term *term, DofMap map, PetscBool gradient, Vec vec, Buffer data)
{
  return (TermField){gradient ? EVAL_GRADIENT : EVAL_VALUE,
                     ComponentsOf(map) * (gradient ? term->region->embed : 1),
                     map,
                     map->shapes,
                     vec,
                     data};
}

/* A Jacobian has the values and the gradient of every field on both sides, and a residual an output for each array. */
static PetscErrorCode ListArrays(const DSRegion *r, CallbackKind kind, const Solution *state, DSTerm *t)
{
  const PetscBool residual = kind == CALLBACKS_RESIDUAL,
                  derived  = kind == CALLBACKS_DERIVED || kind == CALLBACKS_MENDED;
  const int      n = r->fields.count, embed = r->region.embed;
  const DofMap  *maps     = r->fields.maps;
  PointFunction *function = &t->term.function;
  Callbacks      lists[4];

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(4 * n * n, &t->arrays, 8 * n * n, &t->lists));
  function->couplings = t->arrays;
  for (int k = 0; k < 4 * n && !residual; k++)
    TermAddField(&t->term, k % 2, FieldOf(&t->term, maps[k / 4], k / 2 % 2, NULL, NULL));
  for (int pair = 0; pair < (residual ? n : n * n); pair++) {
    const int test = residual ? pair : pair / n, trial = residual ? PETSC_DETERMINE : pair % n;

    PetscCall(GetCallbacks(r, derived ? CALLBACKS_RESIDUAL : kind, state->side, test, trial, lists));
    for (int g = 0; g < 4; g++) {
      Coupling array = {
          {2 * trial + g % 2, 2 * test + g / 2},
          {ComponentsOf(maps[test]), residual ? 1 : ComponentsOf(maps[trial]), g / 2 ? embed : 1, g % 2 ? embed : 1},
          function->numResults};

      if (!lists[derived ? g & 2 : g].count[0] && !lists[g].count[1]) continue;
      if (residual) TermAddField(&t->term, OUT, FieldOf(&t->term, maps[test], g / 2, NULL, NULL));
      array.size = array.extents[0] * array.extents[1] * array.extents[2] * array.extents[3];
      function->numResults += array.size;
      for (int which = 0; which <= (state->shift != 0) && !derived; which++)
        if (lists[g].count[which])
          t->lists[t->numLists++] =
              (CallbackList){&t->arrays[function->numCouplings], test, trial, which, PETSC_TRUE, lists[g].count[which],
                             lists[g].functions[which]};
      t->arrays[function->numCouplings++] = array;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the values of some fields as inputs, and then their gradients if asked. *size counts all the inputs' values. */
static PetscErrorCode AddInputs(FormVecs *vecs, DM dm, Vec vec, const char name[], const DSFields *fields,
                                PetscBool gradients, PetscBool lasting, Term *term, int *size)
{
  VecUse *use;
  Buffer  data;

  PetscFunctionBegin;
  if (!vec) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckLocalVec(dm, vec, name));
  PetscCall(FormVecsGet(vecs, vec, NULL, NULL, &use));
  use->lasting = lasting;
  PetscCall(FormVecsGetBuffer(vecs, use, PETSC_FALSE, &data));
  for (int k = 0; k < (1 + gradients) * fields->count; k++) {
    const TermField field = FieldOf(term, fields->maps[k % fields->count], k >= fields->count, vec, data);

    TermAddField(term, IN, field);
    *size += field.size;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some callbacks write past their array, as one for a vector field does when it serves a scalar. PETSc has room for
   that and ignores the excess. So an array is followed by room for the largest one, and is zeroed only in its turn. */
static int Slack(const DSRegion *r)
{
  int most = 3;

  for (int f = 0; f < r->fields.count; f++) most = PetscMax(most, ComponentsOf(r->fields.maps[f]));
  return most * most * 9;
}

static PetscErrorCode SetUpArguments(const DSRegion *r, const Solution *state, FormVecs *vecs, DSTerm *t)
{
  const PetscScalar *constants;
  PointArguments    *p     = &t->point;
  const int          embed = r->region.embed, u = embed + 1 + r->region.onFaces * embed;
  int                u_t = u, a, size;
  PetscDS            ds;
  Vec                values;
  DM                 own;

  PetscFunctionBegin;
  PetscCall(DSRegionGetAuxiliary(r, &values, &own));
  TermAddField(&t->term, IN, (TermField){EVAL_COORDINATES, u});
  PetscCall(
      AddInputs(vecs, r->fields.maps[0]->dm, state->u, "state", &r->fields, PETSC_TRUE, PETSC_FALSE, &t->term, &u_t));
  a = u_t;
  PetscCall(
      AddInputs(vecs, r->region.dm, state->u_t, "time derivative", &r->fields, PETSC_FALSE, PETSC_FALSE, &t->term, &a));
  size = a;
  PetscCall(AddInputs(vecs, own, values, "auxiliary Vec", &r->auxiliary, PETSC_TRUE, PETSC_TRUE, &t->term, &size));
  *p = (PointArguments){embed, r->fields.count, r->auxiliary.count, .t = state->time, .shift = state->shift};
  PetscCall(PetscDSGetConstants(r->ds, &p->numConstants, &constants));
  PetscCall(PetscCalloc4(size, &p->x, p->numConstants + 3, &p->constants, t->term.function.numResults + t->slack,
                         &t->results, 2 * t->slack, &t->scratch));
  PetscCall(PetscArraycpy(p->constants, constants, p->numConstants));
  PetscCall(PetscDSGetComponentOffsets(r->ds, &p->uOff));
  PetscCall(PetscDSGetComponentDerivativeOffsets(r->ds, &p->uOff_x));
  t->numInputs                = size;
  t->term.function.firstState = u;
  t->term.function.numStates  = a - u;
  t->term.function.in         = p->x;
  t->term.function.out        = t->results;
  p->n                        = r->region.onFaces ? p->x + embed + 1 : NULL;
  p->u                        = p->x + u;
  p->u_x                      = p->u + p->uOff[p->Nf];
  p->u_t                      = state->u_t ? p->x + u_t : NULL;
  if (!own) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetDS(own, &ds));
  PetscCall(PetscDSGetComponentOffsets(ds, &p->aOff));
  PetscCall(PetscDSGetComponentDerivativeOffsets(ds, &p->aOff_x));
  p->a   = p->x + a;
  p->a_x = p->a + p->aOff[p->NfAux];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc rotates neither a residual here, nor the preconditioner terms of cells. */
PetscErrorCode DSTermCreate(DSRegion *r, CallbackKind kind, const Solution *state, FormVecs *vecs, DSTerm *t)
{
  PetscFunctionBegin;
  *t = (DSTerm){{&r->region, {FUNCTION_COMPILED, .closure = t}, r->repeats}, .slack = Slack(r)};
  PetscCall(ListArrays(r, kind, state, t));
  if (t->term.function.numCouplings) PetscCall(SetUpArguments(r, state, vecs, t));
  if (kind == CALLBACKS_RESIDUAL) PetscFunctionReturn(PETSC_SUCCESS);
  if (r->region.embed > 1 && (kind != CALLBACKS_PRECONDITIONER || r->region.onFaces))
    PetscCall(GetRotation(r->region.dm, &t->rotation));
  t->term.function.patterns = r->patterns[kind];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DSTermCreateGiven(DSRegion *r, const GivenCallback *given, const Solution *state, FormVecs *vecs,
                                 DSTerm *t)
{
  const int size = given->output.size;

  PetscFunctionBegin;
  *t = (DSTerm){{&r->region,
                 {FUNCTION_COMPILED, .numCouplings = 1, .numResults = size, .closure = t, .cell = given->activePoint},
                 1},
                .numLists = 1,
                .slack    = PetscMax(Slack(r), size),
                .given    = given};
  PetscCall(PetscMalloc2(1, &t->arrays, 1, &t->lists));
  t->arrays[0] = (Coupling){.extents = {size, 1, 1, 1}, .size = size};
  t->lists[0]  = (CallbackList){
       t->arrays, given->field, PETSC_DETERMINE, PETSC_FALSE, PETSC_TRUE, 1, (PetscVoidFn **)&given->function};
  t->term.function.couplings = t->arrays;
  TermAddField(&t->term, OUT, given->output);
  PetscCall(SetUpArguments(r, state, vecs, t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DSTermDestroy(DSTerm *t)
{
  PetscFunctionBegin;
  for (int k = 0; k < t->numLists; k++) PetscCall(PetscFree(t->lists[k].translated));
  for (int k = 0; k < 2 * MAX_GROUPS; k++) PetscCall(Release(&t->prepared[k / 2][k % 2]));
  PetscCall(PetscFree4(t->point.x, t->point.constants, t->results, t->scratch));
  PetscCall(PetscFree2(t->arrays, t->lists));
  PetscFunctionReturn(PETSC_SUCCESS);
}
