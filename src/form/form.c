#include "form/form.h"
#include "form/compiled.h"
#include "form/host.h"
#include "form/integrand.h"
#include "form/localglobal.h"

PetscErrorCode FormSetDM(Form *form, DM dm, const Backend *backend)
{
  Numbering numbering;

  PetscFunctionBegin;
  PetscCall(NumberingGet(dm, backend, &numbering));
  form->numberings[IN]  = Retain(numbering);
  form->numberings[OUT] = Retain(form->numberings[IN]);
  form->dm              = dm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormDestroy(Form *form)
{
  PetscFunctionBegin;
  PetscCall(CacheDestroy(&form->cache));
  for (int side = IN; side <= OUT; side++) PetscCall(Release(&form->numberings[side]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCreateOperator(const Form *form, int sides, Operator *op)
{
  return OperatorCreate(sides & GLOBAL_OUT ? form->numberings[OUT]->space : NULL,
                        sides & GLOBAL_IN ? form->numberings[IN]->space : NULL, op);
}

static PetscErrorCode FindOverlap(Space space, Restriction a, Restriction b, PetscBool *overlap)
{
  Places  places;
  PetscBT seen = NULL;

  PetscFunctionBegin;
  *overlap = PETSC_FALSE;
  for (int second = 0; second < 2; second++) {
    Restriction  r     = second ? b : a;
    const size_t count = (size_t)r->domain->numCells * RestrictionSize(r);
    int         *indices;

    PetscCall(RestrictionCopyIndices(r, &indices));
    if (!second) PetscCall(PlacesCreate(count, indices, space->layout->n, space->numGhosts, &places));
    if (!second) PetscCall(PetscBTCreate(places.count, &seen));
    for (size_t k = 0; k < count; k++) {
      const PetscInt place = PlacesFind(&places, indices[k]);

      if (place < 0) continue;
      if (!second) PetscCall(PetscBTSet(seen, place));
      else if (PetscBTLookup(seen, place)) *overlap = PETSC_TRUE;
    }
    PetscCall(PetscFree(indices));
  }
  PetscCall(PetscFree(places.list));
  PetscCall(PetscBTDestroy(&seen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindOverlaps(Form *form, Integrand *is)
{
  struct {
    Shared    shared;
    PetscBool overlap;
  } * known;

  PetscFunctionBegin;
  for (int pair = 0; pair < is->numInputs * is->numOutputs && !is->overlaps; pair++) {
    const Operand *in = &is->inputs[pair / is->numOutputs], *out = &is->outputs[pair % is->numOutputs];
    const MapKey   key = KEY((uintptr_t)in->restriction, (uintptr_t)out->restriction);

    if (in->data || (in->restriction == out->restriction && in->basis == out->basis)) continue;
    if (!(known = CacheGet(&form->cache, key))) {
      PetscBool overlap = in->restriction == out->restriction;

      if (!overlap) PetscCall(FindOverlap(form->numberings[IN]->space, in->restriction, out->restriction, &overlap));
      PetscCall(SharedNew(NULL, &known));
      PetscCall(CachePut(&form->cache, key, known));
      known->overlap = overlap;
    }
    is->overlaps = known->overlap;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAddTerm(Form *form, const Term *term, Operator op)
{
  PetscErrorCode status = PETSC_SUCCESS;
  Integrand      is;

  PetscFunctionBegin;
  if (term->function.tag == FUNCTION_COMPILED)
    PetscFunctionReturn(CompiledAddTables(term, form->numberings, &form->cache, op));
  FOR_GROUPS (group, term->region) {
    PetscCall(TermCreateIntegrand(term, group, form->numberings, &form->cache, &is));
    if (term->mayOverlap && op->rows == op->columns) status = FindOverlaps(form, &is);
    for (int k = 0; k < term->repeats && !status; k++) status = OperatorAddIntegral(op, &is);
    PetscCall(Release(&is.pointwise));
    PetscCall(status);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAnnounceTerm(Form *form, const Term *term)
{
  return CompiledAnnounceTables(term, &form->cache);
}

PetscErrorCode FormEvaluateTerm(Form *form, const Term *term, Buffer local)
{
  return CompiledAddValue(term, &form->cache, local);
}

PetscErrorCode FormPrepareTerm(Form *form, const Term *term)
{
  return CompiledPrepareValue(term, &form->cache);
}

PetscErrorCode FormAnnounceVisits(Form *form, const Term *term)
{
  PetscFunctionBegin;
  FOR_GROUPS (group, term->region) PetscCall(HostAnnounceVisits(&(GroupTerm){term, group, &form->cache}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormVisitPoints(Form *form, const Term *term, int numBatches, PetscInt64 turn,
                               PetscErrorCode (*visit)(void *), void *context)
{
  PetscFunctionBegin;
  FOR_GROUPS (group, term->region)
    PetscCall(HostVisitPoints(&(GroupTerm){term, group, &form->cache}, numBatches, turn, visit, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}
