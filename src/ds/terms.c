#include "ds/terms.h"

/* g0 to g3 of one pair of fields, as Term.count and Term.callbacks have them. */
typedef struct {
  PetscInt      n[4];
  PetscVoidFn **g[4];
} Callbacks;

#define FETCH(Get, Type, c) \
  Get(patch->wf, patch->key.label, patch->key.value, test, trial, 0, &(c).n[0], (Type ***)&(c).g[0], &(c).n[1], \
      (Type ***)&(c).g[1], &(c).n[2], (Type ***)&(c).g[2], &(c).n[3], (Type ***)&(c).g[3])

static PetscErrorCode GetCallbacks(const Patch *patch, PetscBool preconditioner, int test, int trial,
                                   Callbacks found[2])
{
  PetscFunctionBegin;
  found[0] = found[1] = (Callbacks){0};
  if (patch->face >= 0 && test != patch->key.field) PetscFunctionReturn(PETSC_SUCCESS);
  if (patch->face >= 0 && preconditioner)
    PetscCall(FETCH(PetscWeakFormGetBdJacobianPreconditioner, PetscBdPointJacFn, found[0]));
  else if (patch->face >= 0) PetscCall(FETCH(PetscWeakFormGetBdJacobian, PetscBdPointJacFn, found[0]));
  else if (preconditioner) PetscCall(FETCH(PetscWeakFormGetJacobianPreconditioner, PetscPointJacFn, found[0]));
  else {
    PetscCall(FETCH(PetscWeakFormGetJacobian, PetscPointJacFn, found[0]));
    PetscCall(FETCH(PetscWeakFormGetDynamicJacobian, PetscPointJacFn, found[1]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int ComponentsOf(const Patch *patch, int field)
{
  return patch->fields.elements[field].components * patch->fields.elements[field].basis->width;
}

/* Some callbacks write past their array, as one for a vector field does when it serves a scalar. PETSc has room for
   that and ignores the excess. So an array is followed by room for the largest one, and is zeroed only in its turn. */
static int Slack(const Patch *patch)
{
  const int embed = patch->geometry->embed;
  int       most  = embed;

  for (int f = 0; f < patch->fields.count; f++) most = PetscMax(most, ComponentsOf(patch, f));
  return most * most * embed * embed;
}

PetscErrorCode TermsCreate(DM dm, const Patch *patch, PetscBool preconditioner, Terms *terms)
{
  const int n = patch->fields.count, embed = patch->geometry->embed;

  PetscFunctionBegin;
  *terms = (Terms){0};
  /* PETSc does not rotate a region's preconditioner terms. */
  if (!preconditioner || patch->face >= 0) PetscCall(GetRotation(dm, &terms->rotation));
  PetscCall(PetscMalloc1(4 * n * n, &terms->terms));
  for (int pair = 0; pair < n * n; pair++) {
    Callbacks found[2];

    PetscCall(GetCallbacks(patch, preconditioner, pair / n, pair % n, found));
    for (int g = 0; g < 4; g++) {
      Term term = {pair / n,
                   pair % n,
                   g / 2,
                   g % 2,
                   {ComponentsOf(patch, pair / n), ComponentsOf(patch, pair % n), g / 2 ? embed : 1, g % 2 ? embed : 1},
                   terms->numEntries,
                   1,
                   {found[0].n[g], found[1].n[g]},
                   {found[0].g[g], found[1].g[g]}};

      if (!term.count[0] && !term.count[1]) continue;
      for (int k = 0; k < 4; k++) term.size *= term.extents[k];
      terms->numEntries += term.size;
      terms->terms[terms->count++] = term;
    }
  }
  PetscCall(PetscCalloc2(terms->numEntries + Slack(patch), &terms->entries, Slack(patch), &terms->dynamic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermsDestroy(Terms *terms)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(terms->entries, terms->dynamic));
  PetscCall(PetscFree(terms->terms));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline void Call(PetscInt count, PetscVoidFn *const callbacks[], const Point *p, double g[])
{
  for (PetscInt k = 0; k < count; k++) {
    if (!callbacks[k]) continue;
    if (p->n)
      ((PetscBdPointJacFn *)callbacks[k])(p->dim, p->Nf, p->NfAux, p->uOff, p->uOff_x, p->u, p->u_t, p->u_x, p->aOff,
                                          p->aOff_x, p->a, NULL, p->a_x, p->t, p->shift, p->x, p->n, p->numConstants,
                                          p->constants, g);
    else
      ((PetscPointJacFn *)callbacks[k])(p->dim, p->Nf, p->NfAux, p->uOff, p->uOff_x, p->u, p->u_t, p->u_x, p->aOff,
                                        p->aOff_x, p->a, NULL, p->a_x, p->t, p->shift, p->x, p->numConstants,
                                        p->constants, g);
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

void TermsEvaluate(const Terms *terms, const Point *p)
{
  for (const Term *term = terms->terms; term < terms->terms + terms->count; term++) {
    double *g = terms->entries + term->first;

    p->constants[p->numConstants]     = term->test;
    p->constants[p->numConstants + 1] = term->trial;
    memset(g, 0, sizeof(double) * term->size);
    Call(term->count[0], term->callbacks[0], p, g);
    if (term->count[1] && p->shift != 0) {
      memset(terms->dynamic, 0, sizeof(double) * term->size);
      Call(term->count[1], term->callbacks[1], p, terms->dynamic);
      for (int k = 0; k < term->size; k++) g[k] += p->shift * terms->dynamic[k];
    }
    if (!terms->rotation || p->dim == 1) continue;
    if (term->extents[0] == p->dim)
      Rotate(terms->rotation, term->extents[0], term->size / term->extents[0], term->size, g);
    if (term->extents[1] == p->dim)
      Rotate(terms->rotation, term->extents[1], term->extents[2] * term->extents[3], term->size, g);
  }
  terms->entries[terms->numEntries] = 0;
}
