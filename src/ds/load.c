/* The residual of a weak form: the callbacks f0 and f1 run on the host between two kernels, a chunk at a time. */
#include "ds/sampler.h"
#include "operator/launch.h"
#include "sys/text.h"

/* f0 (order 0) or f1 of one field, and where its values start among those of a point. */
typedef struct {
  int           field, order, first, size;
  PetscInt      count;
  PetscVoidFn **callbacks;
} Load;

typedef struct {
  int  count, width;
  Load loads[2 * MAX_OPERANDS];
} Loads;

/* As PETSc does, a region skips its explicit fields, and a boundary condition has one field. */
static PetscErrorCode ListLoads(const Patch *patch, Loads *list)
{
  const PetscFormKey key = patch->key;
  PetscInt           numFields;

  PetscFunctionBegin;
  list->count = list->width = 0;
  PetscCall(PetscDSGetNumFields(patch->ds, &numFields));
  for (int f = 0; f < numFields; f++) {
    Load      found[2] = {{f, 0}, {f, 1}};
    PetscBool implicit;

    PetscCall(PetscDSGetImplicit(patch->ds, f, &implicit));
    if (patch->face < 0 && implicit)
      PetscCall(PetscWeakFormGetResidual(patch->wf, key.label, key.value, f, 0, &found[0].count,
                                         (PetscPointFn ***)&found[0].callbacks, &found[1].count,
                                         (PetscPointFn ***)&found[1].callbacks));
    if (patch->face >= 0 && f == key.field)
      PetscCall(PetscWeakFormGetBdResidual(patch->wf, key.label, key.value, f, 0, &found[0].count,
                                           (PetscBdPointFn ***)&found[0].callbacks, &found[1].count,
                                           (PetscBdPointFn ***)&found[1].callbacks));
    for (int order = 0; order < 2; order++) {
      if (!found[order].count) continue;
      found[order].first = list->width;
      if (!patch->lack)
        found[order].size = patch->fields.elements[f].components * patch->fields.elements[f].basis->width *
                            (order ? patch->geometry->embed : 1);
      list->width += found[order].size;
      list->loads[list->count++] = found[order];
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From the loads at the points to a local Vec. */
static PetscErrorCode CreateIntegral(const Patch *patch, const Loads *list, Integral *integral)
{
  Integrand is   = {patch->domain, patch->loadGeometry, NULL, 1, patch->fields.count, {{FIELD_POINT, list->width}}};
  Text      text = {0};
  PetscBool has[MAX_OPERANDS][2] = {{PETSC_FALSE}};

  PetscFunctionBegin;
  for (int k = 0; k < list->count; k++) has[list->loads[k].field][list->loads[k].order] = PETSC_TRUE;
  for (int f = 0; f < is.numOutputs; f++)
    is.outputs[f] = BasisOperand(patch->fields.elements[f].basis, patch->fields.local[f], has[f][0], has[f][1], NULL);
  PetscCall(TextAdd(&text, POINTWISE_HEAD));
  for (const Load *load = list->loads; load < list->loads + list->count; load++) {
    const Operand *field = &is.outputs[load->field];
    Basis          basis = patch->fields.elements[load->field].basis;
    const int      width = basis->width;

    PetscCall(TextAdd(&text,
                      "  FOR (c, %d) %s(g, %d, %d, %d * g->%s, in + IN_0 + %d + c * %d, out + OUT_%d + c * %d + %d);\n",
                      field->components, load->order ? "PullGradient" : "PullValue", basis->map, width, patch->repeats,
                      load->order ? "weight" : "volume", load->first, width * (load->order ? is.geometry->embed : 1),
                      load->field, OperandChannels(field), load->order && field->value ? width : 0));
  }
  PetscCall(TextAdd(&text, "}\n"));
  PetscCall(PointwiseCreate(text.data, "residual", 5.0 * list->width, &is.pointwise));
  PetscCall(IntegralCreate(&is, integral));
  PetscCall(Release(&is.pointwise));
  PetscCall(TextDestroy(&text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline void Call(const Load *load, const Point *p, double f[])
{
  p->constants[p->numConstants] = load->field;
  for (PetscInt k = 0; k < load->count; k++) {
    if (!load->callbacks[k]) continue;
    if (p->n)
      ((PetscBdPointFn *)load->callbacks[k])(p->dim, p->Nf, p->NfAux, p->uOff, p->uOff_x, p->u, p->u_t, p->u_x, p->aOff,
                                             p->aOff_x, p->a, NULL, p->a_x, p->t, p->x, p->n, p->numConstants,
                                             p->constants, f);
    else
      ((PetscPointFn *)load->callbacks[k])(p->dim, p->Nf, p->NfAux, p->uOff, p->uOff_x, p->u, p->u_t, p->u_x, p->aOff,
                                           p->aOff_x, p->a, NULL, p->a_x, p->t, p->x, p->numConstants, p->constants, f);
  }
}

/* `f` has room for any one load, and for the excess of a callback that writes a vector field's values for a scalar. */
static void EvaluateChunk(const Loads *list, Sampler *s, double f[], double chunk[])
{
  const int    numPoints = s->patch->domain->rule->numPoints, lanes = s->patch->domain->lanes;
  const size_t stride = (size_t)numPoints * lanes;

  s->point.constants[s->point.numConstants + 1] = PETSC_DETERMINE;
  for (PetscInt64 batch = 0; batch < s->numBatches; batch++)
    for (int q = 0, live = SamplerLanes(s, batch); q < numPoints; q++)
      for (int lane = 0; lane < live; lane++) {
        double *values = chunk + batch * list->width * stride + (size_t)q * lanes + lane;

        SamplerLoad(s, batch, q, lane);
        for (const Load *load = list->loads; load < list->loads + list->count; load++) {
          memset(f, 0, sizeof *f * load->size);
          Call(load, &s->point, f);
          for (int k = 0; k < load->size; k++) values[(load->first + k) * stride] = f[k];
        }
      }
}

typedef struct {
  Sampler  sampler;
  Integral integral;
  Buffer   values;
  double  *f, *chunk;
} Work;

static PetscErrorCode Integrate(DM dm, const Patch *patch, const Loads *list, Source *source, Buffer residual, Work *w)
{
  Domain       domain = patch->domain;
  const size_t size   = (size_t)list->width * domain->rule->numPoints * domain->lanes;

  PetscFunctionBegin;
  PetscCall(SamplerBegin(dm, patch, source, list->width, &w->sampler));
  PetscCall(CreateIntegral(patch, list, &w->integral));
  PetscCall(BufferCreate(domain->backend, sizeof(double) * size * w->sampler.chunk, NULL, &w->values));
  PetscCall(PetscCalloc2(3 * PetscMax(list->width, 3), &w->f, size * w->sampler.chunk, &w->chunk));
  for (PetscInt64 first = 0; first < domain->numBatches; first += w->sampler.chunk) {
    PetscCall(SamplerSelect(&w->sampler, first));
    EvaluateChunk(list, &w->sampler, w->f, w->chunk);
    PetscCall(domain->backend->upload(w->values->memory, w->chunk, sizeof(double) * size * w->sampler.numBatches));
    PetscCall(IntegralRun(
        w->integral, (Task){KERNEL_APPLY},
        &(Launch){first, w->sampler.numBatches, .in = w->values->memory, .out = residual->memory, .scale = 1}));
  }
  PetscCall(IntegralFinish(w->integral, (Task){KERNEL_APPLY}, &(Launch){.out = residual->memory}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Releases what it has made even if the device is full. */
static PetscErrorCode AddLoads(DM dm, const Patch *patch, Source *source, Buffer residual)
{
  Work           w = {0};
  Loads          list;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(ListLoads(patch, &list));
  if (!list.count) PetscFunctionReturn(PETSC_SUCCESS);
  status = Integrate(dm, patch, &list, source, residual, &w);
  PetscCall(PetscFree2(w.f, w.chunk));
  PetscCall(Release(&w.values));
  PetscCall(Release(&w.integral));
  PetscCall(SamplerEnd(&w.sampler));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A boundary's Jacobian takes the auxiliary Vec of its first label value, and its residual that of each value. */
static PetscErrorCode CheckPatch(DM dm, const Patch *patch, Lack *lack)
{
  Loads   list;
  PetscDS ds;
  Vec     kept, own;

  PetscFunctionBegin;
  PetscCall(ListLoads(patch, &list));
  if (!list.count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PatchGetAuxiliary(dm, patch, &kept, &ds));
  PetscCall(DMGetAuxiliaryVec(dm, patch->key.label, patch->key.value, 0, &own));
  *lack = own != kept ? LACKS_AUXILIARY : patch->lack;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WeakFormAddResidual(DM dm, const Backend *backend, const State *state, Vec residual, const char **why)
{
  Lack           lack = SUPPORTED;
  Discretization d;
  PetscBool      ghosts;
  PetscErrorCode status;
  VecAccess      access;
  Source         source = {state};

  PetscFunctionBegin;
  PetscCall(CheckForm(dm, &lack));
  PetscCall(DMHasLabel(dm, "ghost", &ghosts));
  PetscCall(AgreeOnLack(dm, ghosts && !lack ? LACKS_GHOST_CELLS : lack, why));
  if (*why) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DiscretizationGet(dm, backend, &d));
  for (int p = 0; p < d->numPatches && !lack; p++) PetscCall(CheckPatch(dm, &d->patches[p], &lack));
  PetscCall(AgreeOnLack(dm, lack, why));
  if (*why) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckLocalVec(dm, residual, "residual"));
  PetscCall(EventBegin(EVENT_RESIDUAL));
  status = VecAccessBegin(backend, residual, PETSC_TRUE, &access);
  for (int p = 0; p < d->numPatches && !status; p++) status = AddLoads(dm, &d->patches[p], &source, access.buffer);
  PetscCall(SourceEnd(&source));
  PetscCall(VecAccessEnd(&access));
  PetscCall(EventEnd(EVENT_RESIDUAL));
  PetscCall(FailOnAllRanks(PetscObjectComm((PetscObject)dm), status));
  PetscFunctionReturn(PETSC_SUCCESS);
}
