#include "ds/callbacks.h"
#include "plex/closure.h"

/* The callbacks that fill one array: f0 or f1 of a field, or one of g0 to g3 of a pair of fields. */
typedef struct {
  int           test, trial; /* fields */
  PetscInt      count[2];
  PetscVoidFn **functions[2]; /* the second are the dynamic ones, which are multiplied by the shift */
} CallbackList;

/* What the callbacks get, under PETSc's names. */
typedef struct {
  PetscInt     dim, Nf, NfAux, *uOff, *uOff_x, *aOff, *aOff_x, numConstants;
  PetscReal    t, shift, *x, *n; /* n is NULL on cells */
  PetscScalar *u, *u_t, *u_x, *a, *a_x;
  PetscScalar *constants; /* the user's; then the test field, the trial field and the cell's size */
} PointArguments;

/* The arrays, one after another, are the function's results. A residual's have no trial field. */
typedef struct {
  Term           term;
  Coupling      *arrays;
  CallbackList  *lists;
  PointArguments point;
  const double  *rotation;
  double        *results, *dynamic; /* the second is scratch for one array */
} DSTerm;

#define LIST(k, which, Type) &lists[k].count[which], (Type ***)&lists[k].functions[which]
#define GET_F(Get, Type)     Get(r->wf, r->key.label, r->key.value, test, 0, LIST(0, 0, Type), LIST(2, 0, Type))
#define GET_G(Get, which, Type) \
  Get(r->wf, r->key.label, r->key.value, test, trial, 0, LIST(0, which, Type), LIST(1, which, Type), \
      LIST(2, which, Type), LIST(3, which, Type))

/* lists[2 test order + trial order]. As in PETSc, a boundary condition has one test field, and a residual on cells
   skips the explicit fields. */
static PetscErrorCode GetCallbacks(const DSRegion *r, CallbackKind kind, int test, int trial, CallbackList lists[4])
{
  PetscBool implicit;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(lists, 4));
  PetscCall(PetscDSGetImplicit(r->ds, test, &implicit));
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
  else if (implicit) PetscCall(GET_F(PetscWeakFormGetResidual, PetscPointFn));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HasResidualCallbacks(const DSRegion *r, PetscBool *has)
{
  CallbackList lists[4];
  PetscInt     numFields;

  PetscFunctionBegin;
  *has = PETSC_FALSE;
  PetscCall(PetscDSGetNumFields(r->ds, &numFields));
  for (int f = 0; f < numFields && !*has; f++) {
    PetscCall(GetCallbacks(r, CALLBACKS_RESIDUAL, f, -1, lists));
    *has = lists[0].count[0] || lists[2].count[0];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define COMMON_ARGUMENTS(p) \
  (p)->dim, (p)->Nf, (p)->NfAux, (p)->uOff, (p)->uOff_x, (p)->u, (p)->u_t, (p)->u_x, (p)->aOff, (p)->aOff_x, (p)->a, \
      NULL, (p)->a_x, (p)->t

static inline void Call(const CallbackList *list, int which, const Coupling *array, const PointArguments *p, double v[])
{
  const PetscInt n = p->numConstants;

  memset(v, 0, sizeof *v * array->size);
  for (PetscInt k = 0; k < list->count[which]; k++) {
    PetscVoidFn *f = list->functions[which][k];

    if (!f) continue;
    if (list->trial < 0 && p->n) ((PetscBdPointFn *)f)(COMMON_ARGUMENTS(p), p->x, p->n, n, p->constants, v);
    else if (list->trial < 0) ((PetscPointFn *)f)(COMMON_ARGUMENTS(p), p->x, n, p->constants, v);
    else if (p->n) ((PetscBdPointJacFn *)f)(COMMON_ARGUMENTS(p), p->shift, p->x, p->n, n, p->constants, v);
    else ((PetscPointJacFn *)f)(COMMON_ARGUMENTS(p), p->shift, p->x, n, p->constants, v);
  }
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

static void Evaluate(const void *closure)
{
  const DSTerm         *t     = closure;
  const PointArguments *p     = &t->point;
  PetscScalar          *extra = p->constants + p->numConstants;

  extra[2] = p->x[p->dim] * (1 << t->term.region->dim);
  for (int a = 0; a < t->term.function.numCouplings; a++) {
    const Coupling *array = &t->arrays[a];
    const int      *n     = array->extents;
    double         *g     = t->results + array->first;

    extra[0] = t->lists[a].test;
    extra[1] = t->lists[a].trial;
    Call(&t->lists[a], 0, array, p, g);
    if (t->lists[a].count[1] && p->shift != 0) {
      Call(&t->lists[a], 1, array, p, t->dynamic);
      for (int k = 0; k < array->size; k++) g[k] += p->shift * t->dynamic[k];
    }
    if (!t->rotation || p->dim == 1) continue;
    if (n[0] == p->dim) Rotate(t->rotation, n[0], array->size / n[0], array->size, g);
    if (n[1] == p->dim) Rotate(t->rotation, n[1], n[2] * n[3], array->size, g);
  }
  t->results[t->term.function.numResults] = 0;
}

static int ComponentsOf(DofMap map)
{
  return map->components * map->shapes->width;
}

/* The values of a field, or its gradient. */
static TermField FieldOf(const Term *term, DofMap map, PetscBool gradient, Vec vec, Buffer data)
{
  return (TermField){gradient ? EVAL_GRADIENT : EVAL_VALUE,
                     ComponentsOf(map) * (gradient ? term->region->embed : 1),
                     map,
                     map->shapes,
                     vec,
                     data};
}

/* A Jacobian has the values and the gradient of every field on both sides, and a residual an output for each array. */
static PetscErrorCode ListArrays(const DSRegion *r, CallbackKind kind, DSTerm *t)
{
  const PetscBool residual = kind == CALLBACKS_RESIDUAL;
  const int       n = r->fields.count, embed = r->region.embed;
  const DofMap   *maps     = r->fields.maps;
  PointFunction  *function = &t->term.function;
  CallbackList    lists[4];

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(4 * n * n, &t->arrays, 4 * n * n, &t->lists));
  function->couplings = t->arrays;
  for (int k = 0; k < 4 * n && !residual; k++)
    TermAddField(&t->term, k % 2, FieldOf(&t->term, maps[k / 4], k / 2 % 2, NULL, NULL));
  for (int pair = 0; pair < (residual ? n : n * n); pair++) {
    const int test = residual ? pair : pair / n, trial = residual ? PETSC_DETERMINE : pair % n;

    PetscCall(GetCallbacks(r, kind, test, trial, lists));
    for (int g = 0; g < 4; g++) {
      Coupling array = {
          {2 * trial + g % 2, 2 * test + g / 2},
          {ComponentsOf(maps[test]), residual ? 1 : ComponentsOf(maps[trial]), g / 2 ? embed : 1, g % 2 ? embed : 1},
          function->numResults};

      if (!lists[g].count[0] && !lists[g].count[1]) continue;
      if (residual) TermAddField(&t->term, OUT, FieldOf(&t->term, maps[test], g / 2, NULL, NULL));
      lists[g].test  = test;
      lists[g].trial = trial;
      array.size     = array.extents[0] * array.extents[1] * array.extents[2] * array.extents[3];
      function->numResults += array.size;
      t->lists[function->numCouplings]    = lists[g];
      t->arrays[function->numCouplings++] = array;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the values of some fields as inputs, and then their gradients if asked. *size counts all the inputs' values. */
static PetscErrorCode AddInputs(Evaluation *e, DM dm, Vec vec, const char name[], const DSFields *fields,
                                PetscBool gradients, Term *term, int *size)
{
  VecUse *use;
  Buffer  data;

  PetscFunctionBegin;
  if (!vec) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckLocalVec(dm, vec, name));
  PetscCall(FormVecsGet(&e->vecs, vec, NULL, NULL, &use));
  use->lasting = vec != e->state->u && vec != e->state->u_t;
  PetscCall(FormVecsGetBuffer(&e->vecs, use, PETSC_FALSE, &data));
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

/* The function's inputs are x, det J and n; u and u_x; u_t; a and a_x. */
static PetscErrorCode SetUpArguments(Evaluation *e, const DSRegion *r, DSTerm *t)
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
  PetscCall(AddInputs(e, r->region.dm, e->state->u, "state", &r->fields, PETSC_TRUE, &t->term, &u_t));
  a = u_t;
  PetscCall(AddInputs(e, r->region.dm, e->state->u_t, "time derivative", &r->fields, PETSC_FALSE, &t->term, &a));
  size = a;
  PetscCall(AddInputs(e, own, values, "auxiliary Vec", &r->auxiliary, PETSC_TRUE, &t->term, &size));
  *p = (PointArguments){embed, r->fields.count, r->auxiliary.count, .t = e->state->time, .shift = e->state->shift};
  PetscCall(PetscDSGetConstants(r->ds, &p->numConstants, &constants));
  PetscCall(PetscCalloc4(size, &p->x, p->numConstants + 3, &p->constants, t->term.function.numResults + Slack(r),
                         &t->results, Slack(r), &t->dynamic));
  PetscCall(PetscArraycpy(p->constants, constants, p->numConstants));
  PetscCall(PetscDSGetComponentOffsets(r->ds, &p->uOff));
  PetscCall(PetscDSGetComponentDerivativeOffsets(r->ds, &p->uOff_x));
  t->term.function.in  = p->x;
  t->term.function.out = t->results;
  p->n                 = r->region.onFaces ? p->x + embed + 1 : NULL;
  p->u                 = p->x + u;
  p->u_x               = p->u + p->uOff[p->Nf];
  p->u_t               = e->state->u_t ? p->x + u_t : NULL;
  if (!own) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetDS(own, &ds));
  PetscCall(PetscDSGetComponentOffsets(ds, &p->aOff));
  PetscCall(PetscDSGetComponentDerivativeOffsets(ds, &p->aOff_x));
  p->a   = p->x + a;
  p->a_x = p->a + p->aOff[p->NfAux];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc rotates neither a residual here, nor the preconditioner terms of cells. Cells without callbacks still give the
   pattern of an assembled matrix their couplings. */
static PetscErrorCode AddTerm(Evaluation *e, DSRegion *r, CallbackKind kind, DSTerm *t, Operator op)
{
  PetscFunctionBegin;
  PetscCall(ListArrays(r, kind, t));
  if (t->term.function.numCouplings) PetscCall(SetUpArguments(e, r, t));
  else if (r->region.onFaces) PetscFunctionReturn(PETSC_SUCCESS);
  if (kind == CALLBACKS_RESIDUAL) PetscFunctionReturn(FormEvaluateTerm(e->form, &t->term, e->residual));
  if (kind == CALLBACKS_JACOBIAN || r->region.onFaces) PetscCall(GetRotation(r->region.dm, &t->rotation));
  t->term.function.patterns = r->patterns[kind];
  PetscCall(FormAddTerm(e->form, &t->term, op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddCallbacks(Evaluation *e, DSRegion *r, CallbackKind kind, Operator op)
{
  DSTerm         t = {{&r->region, {FUNCTION_HOST, .evaluate = Evaluate, .closure = &t}, r->repeats}};
  PetscErrorCode status;

  PetscFunctionBegin;
  status = AddTerm(e, r, kind, &t, op);
  PetscCall(PetscFree4(t.point.x, t.point.constants, t.results, t.dynamic));
  PetscCall(PetscFree2(t.arrays, t.lists));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
