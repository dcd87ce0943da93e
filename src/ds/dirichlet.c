#include "ds/dirichlet.h"
#include "form/nodes.h"
#include "mat/choice.h"
#include "plex/closure.h"
#include "plex/motion.h"
#include "plex/signature.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/petscdsimpl.h>

/* The nodes of each condition of a DM; none for a natural one. */
typedef struct {
  Shared      shared;
  Signature   labels, signature;
  PetscBool   leftToPETSc;
  const char *obstacle; /* NULL, or the end of the sentence "PETSc computes them, because" */
  PetscInt    count;
  NodeList   *nodes;
} * Conditions;

/* The conditions look their labels up by name, each in the whole list. This shows when they must do so again. */
static PetscErrorCode SignLabels(DM dm, Signature *signature)
{
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(DMGetDS(dm, &ds));
  for (DMLabelLink link = dm->labels; link; link = link->next) SignObject(signature, link->label);
  for (DSBoundary b = ds->boundary; b; b = b->next) {
    SignObject(signature, b->wf);
    SignWord(signature, (PetscInt64)(uintptr_t)b->label); /* which may be gone */
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The list of conditions is walked, since PetscDSGetBoundary() starts at its head in each call. */
static PetscErrorCode SignConditions(DM dm, Signature *signature)
{
  PetscSection section;
  PetscDS      ds;

  PetscFunctionBegin;
  PetscCall(SignCoordinates(dm, signature));
  PetscCall(DMGetLocalSection(dm, &section));
  SignObject(signature, section);
  SignObject(signature, dm->transform);
  PetscCall(DMGetDS(dm, &ds));
  for (DSBoundary b = ds->boundary; b; b = b->next) {
    SignWord(signature, b->type);
    SignWord(signature, b->field);
    for (PetscInt k = 0; k < b->Nc; k++) SignWord(signature, b->comps[k]);
    for (PetscInt v = 0; v < b->Nv; v++) PetscCall(SignStratum(signature, b->label, b->values[v]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConditionsClear(void *object)
{
  Conditions s = object;

  PetscFunctionBegin;
  while (s->count) PetscCall(Release(&s->nodes[--s->count]));
  PetscCall(PetscFree(s->nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets the nodes or the obstacle. PETSc counts the field among those of the first cell's PetscDS, and sets nothing if
   that has too few. */
static PetscErrorCode Record(DM dm, DSBoundary b, NodeList *nodes, const char **obstacle)
{
  PetscErrorCode status = PETSC_SUCCESS;
  Projector      p;

  PetscFunctionBegin;
  if (b->type != DM_BC_ESSENTIAL) *obstacle = "a condition reads the fields, as DM_BC_ESSENTIAL_FIELD does";
  else if (!b->label) *obstacle = "a condition has no label";
  if (*obstacle) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ProjectorCreate(
      dm, &(Projection){b->label, b->Nv, b->values, b->Nc, b->comps, INSERT_BC_VALUES, PETSC_TRUE}, &p));
  if (p->ds && b->field < p->ds->Nf) status = NodeListCreate(p, b->field, nodes);
  *obstacle = p->obstacle;
  PetscCall(Release(&p));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RecordAll(DM dm, void *object)
{
  Conditions s = object;
  PetscInt   size, k = 0;
  PetscDS    ds;

  PetscFunctionBegin;
  PetscCall(ConditionsClear(s));
  s->obstacle = dm->transform ? "the DM has a rotated basis" : NULL;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, &size));
  PetscCall(PetscCalloc1(size, &s->nodes));
  s->count = size;
  for (DSBoundary b = ds->boundary; b && !s->obstacle; b = b->next, k++)
    if (b->type & DM_BC_ESSENTIAL) PetscCall(Record(dm, b, &s->nodes[k], &s->obstacle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetConditions(DM dm, Conditions *s)
{
  return SharedGetOn(dm, "CeedGenDirichlet", ConditionsClear, s);
}

static PetscErrorCode LookUpLabels(DM dm, void *ds)
{
  return PetscDSUpdateBoundaryLabels(ds, dm);
}

static PetscErrorCode GetCurrentConditions(DM dm, Conditions *s)
{
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(PlexFollowCoordinates(dm));
  PetscCall(GetConditions(dm, s));
  if ((*s)->leftToPETSc) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(SignatureRefresh(PETSC_COMM_SELF, dm, SignLabels, &(*s)->labels, LookUpLabels, ds));
  PetscCall(SignatureRefresh(PETSC_COMM_SELF, dm, SignConditions, &(*s)->signature, RecordAll, *s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DirichletCanInsert(DM dm, PetscBool *can)
{
  Conditions s;

  PetscFunctionBegin;
  PetscCall(GetCurrentConditions(dm, &s));
  *can = !s->leftToPETSc && !s->obstacle;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DirichletInsert(DM dm, PetscBool rates, PetscReal time, Vec local, PetscBool *done)
{
  const Backend *backend;
  Conditions     s;
  PetscDS        ds;
  PetscInt       k = 0, embed;
  char           role[64];

  PetscFunctionBegin;
  *done = PETSC_FALSE;
  PetscCall(GetCurrentConditions(dm, &s));
  if (s->leftToPETSc) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(RecallOwnBackend(dm, &backend));
  if (s->obstacle && backend && backend->onDevice)
    PetscCall(WarnOnce(PetscObjectComm((PetscObject)dm),
                       "PETSc computes the boundary values, so each state is on the host for a while, which is slow, "
                       "because %s",
                       s->obstacle));
  *done = !s->obstacle;
  PetscCall(DMGetCoordinateDim(dm, &embed));
  for (DSBoundary b = ds->boundary; b && *done; b = b->next, k++) {
    const AnalyticFunction function = {dm,    rates ? b->func_t : b->func,          b->ctx, time,
                                       embed, s->nodes[k] ? s->nodes[k]->width : 0, role};

    if (!s->nodes[k] || !s->nodes[k]->count || !function.function) continue;
    PetscCall(PetscSNPrintf(role, sizeof role, "%s of the condition %s", rates ? "rates" : "values", b->name));
    PetscCall(CheckLocalVec(dm, local, "Vec for boundary values"));
    PetscCall(NodeListEvaluate(s->nodes[k], backend, &function, local));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DirichletLeaveToPETSc(DM dm, PetscBool leave)
{
  Conditions s;

  PetscFunctionBegin;
  PetscCall(GetConditions(dm, &s));
  s->leftToPETSc = leave;
  PetscFunctionReturn(PETSC_SUCCESS);
}
