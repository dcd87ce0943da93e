#include "ds/sampler.h"
#include "operator/launch.h"
#include "sys/text.h"

/* A chunk stays in a core's cache, or is large enough to be worth a launch and a copy. */
static const size_t hostChunkBytes = (size_t)256 << 10, deviceChunkBytes = (size_t)8 << 20;

/* Adds a set's fields as inputs, and text that writes their values and then their gradients to the record. */
static PetscErrorCode AddFields(const FieldSet *fields, Buffer data, PetscBool gradients, int embed, Integrand *is,
                                int *width, Text *text)
{
  const int first = is->numInputs;

  PetscFunctionBegin;
  for (int f = 0; f < fields->count; f++)
    is->inputs[is->numInputs++] =
        BasisOperand(fields->elements[f].basis, fields->local[f], PETSC_TRUE, gradients, data);
  for (int order = 0; order <= gradients; order++)
    for (int k = first; k < is->numInputs; k++) {
      const Operand *field = &is->inputs[k];
      const int      size  = field->basis->width * (order ? embed : 1);

      PetscCall(TextAdd(text, "  FOR (c, %d) %s(g, %d, %d, %s, in + IN_%d + c * %d + %d, out + %d + c * %d);\n",
                        field->components, order ? "PushGradient" : "PushValue", field->basis->map, field->basis->width,
                        order ? "g->invDet" : "Splat(1)", k, OperandChannels(field), order * field->basis->width,
                        *width, size));
      *width += field->components * size;
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* starts[] gets where u, u_t and a begin in the record. */
static PetscErrorCode CreateIntegral(Sampler *s, const VecAccess accesses[3], int starts[3])
{
  const Patch *patch = s->patch;
  const int    embed = patch->geometry->embed;
  Integrand    is    = {patch->domain, patch->geometry};
  Text         text  = {0};

  PetscFunctionBegin;
  PetscCall(TextAdd(&text, POINTWISE_HEAD "  FOR (e, EMBED) out[e] = g->x[e];\n  out[EMBED] = g->det;\n"));
  s->width = embed + 1 + (patch->face < 0 ? 0 : embed);
  for (int k = 0; k < 3; k++) {
    starts[k] = s->width;
    if (accesses[k].vec)
      PetscCall(AddFields(k < 2 ? &patch->fields : &patch->auxiliary, accesses[k].buffer, k != 1, embed, &is, &s->width,
                          &text));
  }
  PetscCall(TextAdd(&text, "}\n"));
  is.outputs[is.numOutputs++] = (Operand){FIELD_POINT, s->width};
  PetscCall(PointwiseCreate(text.data, "state", 5.0 * s->width, &is.pointwise));
  PetscCall(IntegralCreate(&is, &s->integral));
  PetscCall(Release(&is.pointwise));
  PetscCall(TextDestroy(&text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpPoint(Sampler *s, const State *state, PetscDS auxiliary, const int starts[3])
{
  const PetscScalar *constants;
  Point             *p  = &s->point;
  PetscDS            ds = s->patch->ds;

  PetscFunctionBegin;
  *p = (Point){.dim = s->patch->geometry->embed, .Nf = s->patch->fields.count, .t = state->time, .shift = state->shift};
  PetscCall(PetscDSGetConstants(ds, &p->numConstants, &constants));
  PetscCall(PetscCalloc2(s->width, &s->record, p->numConstants + 3, &p->constants));
  PetscCall(PetscArraycpy(p->constants, constants, p->numConstants));
  PetscCall(PetscDSGetComponentOffsets(ds, &p->uOff));
  PetscCall(PetscDSGetComponentDerivativeOffsets(ds, &p->uOff_x));
  p->x   = s->record;
  p->n   = s->patch->face < 0 ? NULL : s->record + p->dim + 1;
  p->u   = s->record + starts[0];
  p->u_x = p->u + p->uOff[p->Nf];
  p->u_t = state->u_t ? s->record + starts[1] : NULL;
  if (auxiliary) {
    p->NfAux = s->patch->auxiliary.count;
    PetscCall(PetscDSGetComponentOffsets(auxiliary, &p->aOff));
    PetscCall(PetscDSGetComponentDerivativeOffsets(auxiliary, &p->aOff_x));
    p->a   = s->record + starts[2];
    p->a_x = p->a + p->aOff[p->NfAux];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Lend(DM dm, const Backend *backend, Vec auxiliary, Source *source)
{
  static const char *const names[] = {"state", "time derivative", "auxiliary Vec"};
  Vec                      vecs[3] = {source->state->u, source->state->u_t, auxiliary};

  PetscFunctionBegin;
  for (int k = 0; k < 3; k++) {
    DM own = dm;

    if (k == 2 && vecs[k]) PetscCall(VecGetDM(vecs[k], &own));
    if (vecs[k]) PetscCall(CheckLocalVec(own, vecs[k], names[k]));
  }
  for (int k = 0; k < 3; k++) {
    if (source->accesses[k].vec == vecs[k]) continue;
    PetscCall(VecAccessEnd(&source->accesses[k]));
    if (vecs[k]) PetscCall(VecAccessBegin(backend, vecs[k], PETSC_FALSE, &source->accesses[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SourceEnd(Source *source)
{
  PetscFunctionBegin;
  for (int k = 0; k < 3; k++) PetscCall(VecAccessEnd(&source->accesses[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerBegin(DM dm, const Patch *patch, Source *source, int moreValues, Sampler *s)
{
  Domain       domain = patch->domain;
  const size_t bytes  = sizeof(double) * domain->rule->numPoints * domain->lanes;
  PetscDS      auxiliary;
  Vec          values;
  int          starts[3];

  PetscFunctionBegin;
  *s = (Sampler){.patch = patch};
  PetscCall(PatchGetAuxiliary(dm, patch, &values, &auxiliary));
  PetscCall(Lend(dm, domain->backend, values, source));
  PetscCall(CreateIntegral(s, source->accesses, starts));
  PetscCall(SetUpPoint(s, source->state, auxiliary, starts));
  s->chunk = (PetscInt64)((domain->backend->onDevice ? deviceChunkBytes : hostChunkBytes) /
                          (bytes * (s->width + moreValues))) +
             1;
  s->chunk = PetscMin(s->chunk, domain->numBatches);
  PetscCall(BufferCreate(domain->backend, s->chunk * bytes * s->width, NULL, &s->output));
  s->values = s->output->memory;
  if (domain->backend->onDevice) PetscCall(PetscMalloc(s->output->bytes, &s->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerSelect(Sampler *s, PetscInt64 firstBatch)
{
  const Backend *backend = s->output->backend;

  PetscFunctionBegin;
  s->firstBatch = firstBatch;
  s->numBatches = PetscMin(s->chunk, s->patch->domain->numBatches - firstBatch);
  PetscCall(IntegralRun(s->integral, (Task){KERNEL_APPLY},
                        &(Launch){s->firstBatch, s->numBatches, .out = s->output->memory}));
  if (backend->onDevice)
    PetscCall(backend->download(s->values, s->output->memory, s->output->bytes / s->chunk * s->numBatches));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerEnd(Sampler *s)
{
  PetscFunctionBegin;
  if (s->output && s->output->backend->onDevice) PetscCall(PetscFree(s->values));
  PetscCall(PetscFree2(s->record, s->point.constants));
  PetscCall(Release(&s->output));
  PetscCall(Release(&s->integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}
