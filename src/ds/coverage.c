#include "ds/coverage.h"
#include "plex/motion.h"
#include <petsc/private/dmimpl.h>

/* It is kept with the callbacks, which the coarser DMs of a solver share. NULL if the DM has none. */
static PetscErrorCode GetSource(DM dm, ResidualSource **source)
{
  struct {
    Shared         shared;
    ResidualSource source;
  } *note = NULL;

  PetscFunctionBegin;
  if (dm->dmsnes) PetscCall(SharedGetOn(dm->dmsnes, "CeedGenResidualSource", NULL, &note));
  *source = note ? &note->source : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NoteResidualSource(DM dm, ResidualSource source)
{
  ResidualSource *noted = NULL;

  PetscFunctionBegin;
  PetscCall(GetSource(dm, &noted));
  if (noted) *noted = source;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NoteResidualCall(DM dm)
{
  ResidualSource *noted = NULL;

  PetscFunctionBegin;
  PetscCall(GetSource(dm, &noted));
  if (noted && *noted == RESIDUAL_BY_PROGRAM) *noted = RESIDUAL_BY_CEEDGEN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether it is a natural condition that has terms. */
static PetscErrorCode HasTerms(DSBoundary b, PetscBool *has)
{
  PetscFunctionBegin;
  *has = PETSC_FALSE;
  if (b->type & DM_BC_ESSENTIAL || !b->label) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscWeakFormHasBdJacobian(b->wf, has));
  if (!*has) PetscCall(PetscWeakFormHasBdJacobianPreconditioner(b->wf, has));
  for (PetscInt v = 0; v < b->Nv && !*has; v++) {
    PetscBdPointFn **f0, **f1;
    PetscInt         n0, n1;

    PetscCall(PetscWeakFormGetBdResidual(b->wf, b->label, b->values[v], b->field, 0, &n0, &f0, &n1, &f1));
    *has = n0 || n1;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The list is walked, since PetscDSGetBoundary() starts at its head in each call. */
static DSBoundary FirstCondition(DM dm)
{
  return dm->Nds ? dm->probs[0].ds->boundary : NULL;
}

static PetscErrorCode SignCoverage(DM dm, Signature *signature)
{
  ResidualSource *source;
  PetscBool       flag;

  PetscFunctionBegin;
  PetscCall(SignTopology(dm, signature));
  PetscCall(GetSource(dm, &source));
  SignWord(signature, source && *source != RESIDUAL_BY_CEEDGEN);
  for (PetscInt r = 0; r < dm->Nds; r++) {
    PetscCall(SignStratum(signature, dm->probs[r].label, 1));
    SignObject(signature, dm->probs[r].ds);
  }
  for (DSBoundary b = FirstCondition(dm); b; b = b->next) {
    PetscCall(HasTerms(b, &flag));
    if (!flag) continue;
    SignObject(signature, b->wf);
    SignWord(signature, b->field);
    for (PetscInt v = 0; v < b->Nv; v++) PetscCall(SignStratum(signature, b->label, b->values[v]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CoverageClear(void *object)
{
  Coverage c = object;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < c->count; k++) PetscCall(SelectionDestroy(&c->selections[k]));
  PetscCall(PetscFree2(c->selections, c->conditions));
  c->count = c->numRegions = c->repeats = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fluxes and cohesive cells have their own ways through PETSc's routines. */
static PetscErrorCode HasOnlyElements(DM dm, PetscBool *only)
{
  PetscFunctionBegin;
  *only = PETSC_TRUE;
  for (PetscInt r = 0; r < dm->Nds; r++) {
    PetscDS ds = dm->probs[r].ds;

    if (ds->isCohesive) *only = PETSC_FALSE;
    for (PetscInt f = 0; f < ds->Nf; f++)
      if (!ds->disc[f] || ds->disc[f]->classid != PETSCFE_CLASSID) *only = PETSC_FALSE;
  }
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)dm), only));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillSelections(DM dm, Coverage c)
{
  PetscInt  most = dm->Nds, group = 0, dim, depth;
  PetscBool has;

  PetscFunctionBegin;
  PetscCall(CoverageClear(c));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMPlexGetDepth(dm, &depth));
  for (DSBoundary b = FirstCondition(dm); b; b = b->next) most += b->Nv;
  PetscCall(PetscCalloc2(most, &c->selections, most, &c->conditions));
  for (PetscInt r = 0; r < dm->Nds; r++)
    c->selections[c->count++] = (Selection){.label = dm->probs[r].label, .value = dm->probs[r].label != NULL};
  c->numRegions = c->count;
  for (DSBoundary b = FirstCondition(dm); b && depth == dim; b = b->next, group++) {
    PetscCall(HasTerms(b, &has));
    for (PetscInt v = 0; v < b->Nv && has; v++) {
      c->conditions[c->count]   = b;
      c->selections[c->count++] = (Selection){.label = b->label, .value = b->values[v], .onFaces = PETSC_TRUE, group};
    }
  }
  for (PetscInt k = 0; k < c->count; k++) c->selections[k].likePETSc = c->likePETSc;
  PetscCall(SelectionFillAll(dm, c->count, c->selections));
  for (PetscInt r = 0; r < c->numRegions; r++)
    c->repeats += dm->probs[r].ds->Nf && (c->selections[r].count || c->selections[r].shared);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFacets(Coverage c)
{
  PetscFunctionBegin;
  for (const Selection *s = c->selections + c->numRegions; s < c->selections + c->count; s++)
    PetscCheck(s->orphan < 0, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
               "Facet %" PetscInt_FMT " has a boundary condition but belongs to no cell; take it out of the label",
               s->orphan);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillCoverage(DM dm, void *object)
{
  Coverage        c    = object;
  MPI_Comm        comm = PetscObjectComm((PetscObject)dm);
  PetscBool       same = PETSC_TRUE, elements;
  ResidualSource *source;

  PetscFunctionBegin;
  c->version++;
  c->differs = c->likePETSc = PETSC_FALSE;
  PetscCall(HasOnlyElements(dm, &elements));
  if (!elements) PetscFunctionReturn(CoverageClear(c));
  PetscCall(FillSelections(dm, c));
  PetscCall(FailOnAllRanks(comm, CheckFacets(c)));
  for (const Selection *s = c->selections; s < c->selections + c->count; s++)
    if (s->shared || (s->onFaces && s->count && c->repeats > 1)) same = PETSC_FALSE;
  PetscCall(OnAllRanks(comm, &same));
  PetscCall(GetSource(dm, &source));
  c->differs   = !same;
  c->likePETSc = source && *source != RESIDUAL_BY_CEEDGEN && c->differs;
  if (c->likePETSc) PetscCall(FillSelections(dm, c));
  else c->repeats = PetscMin(c->repeats, 1);
  if (c->likePETSc)
    PetscCall(WarnOnce(comm, "the residual is PETSc's, which miscounts overlap cells, facets between ranks, or a "
                             "boundary's terms with several regions, so the Jacobian counts as it does and the answer "
                             "can depend on the ranks; CeedGenComputeResidualFEM() counts each once"));
  else if (c->differs)
    PetscCall(WarnOnce(comm,
                       "each cell and facet counts once, where PETSc's own routines miscount overlap cells, facets "
                       "between ranks, or a boundary's terms with several regions; a program that calls those "
                       "itself must call CeedGenComputeResidualFEM() and CeedGenComputeJacobianFEM() instead"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoverageGet(DM dm, Coverage *c)
{
  PetscFunctionBegin;
  PetscCall(PlexFollowCoordinates(dm));
  PetscCall(SharedGetOn(dm, "CeedGenCoverage", CoverageClear, c));
  PetscCall(SignatureRefresh(PetscObjectComm((PetscObject)dm), dm, SignCoverage, &(*c)->signature, FillCoverage, *c));
  PetscFunctionReturn(PETSC_SUCCESS);
}
