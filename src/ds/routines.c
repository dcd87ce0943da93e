/* Where PETSc's routines would count otherwise, the ones that they are made of are called with our lists. */
#include "ds/routines.h"
#include "ds/coverage.h"
#include <petscts.h>

/* Either two Mats or a Vec. */
typedef struct {
  const RoutineArguments *arguments;
  Coverage                coverage;
  Mat                     first, second;
  Vec                     residual;
} Target;

static PetscErrorCode IntegrateRegion(const Target *t, PetscInt region)
{
  const RoutineArguments *r     = t->arguments;
  const Solution         *state = &r->state;
  const Selection        *s     = &t->coverage->selections[region];
  const PetscFormKey      key   = {s->label, s->value, 0, SideGetPart(state->side, PETSC_FALSE)};
  PetscBool               jacobian, preconditioner;
  PetscDS                 ds;
  IS                      cells = NULL;

  PetscFunctionBegin;
  PetscCall(DMGetRegionNumDS(r->dm, region, NULL, NULL, &ds, NULL));
  PetscCall(PetscDSHasJacobian(ds, &jacobian));
  PetscCall(PetscDSHasJacobianPreconditioner(ds, &preconditioner));
  if (s->count) PetscCall(ISCreateGeneral(PETSC_COMM_SELF, s->count, s->points, PETSC_USE_POINTER, &cells));
  else if (t->first != t->second && jacobian && preconditioner) { /* which PETSc does only on the ranks with cells */
    PetscCall(MatAssemblyBegin(t->first, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(t->first, MAT_FINAL_ASSEMBLY));
  }
  if (t->residual)
    PetscCall(DMPlexComputeResidualByKey(r->dm, key, cells, r->transient ? state->time : PETSC_MIN_REAL, state->u,
                                         state->u_t, state->time, t->residual, r->context));
  else
    PetscCall(DMPlexComputeJacobianByKey(r->dm, key, cells, state->time, state->shift, state->u, state->u_t, t->first,
                                         t->second, r->context));
  PetscCall(ISDestroy(&cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IntegrateFacets(const Target *t, DSBoundary b, IS facets)
{
  DM              dm    = t->arguments->dm;
  const Solution *state = &t->arguments->state;
  DMField         coordinates;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateField(dm, &coordinates));
  for (int k = 0; k < t->coverage->repeats; k++) {
    for (PetscInt v = 0; v < b->Nv && t->residual; v++)
      PetscCall(DMPlexComputeBdResidualSingleByKey(dm, b->wf, (PetscFormKey){b->label, b->values[v], b->field, 0},
                                                   facets, state->u, state->u_t, state->time, coordinates,
                                                   t->residual));
    if (!t->residual)
      PetscCall(DMPlexComputeBdJacobianSingleByLabel(dm, b->wf, b->label, b->Nv, b->values, b->field, facets, state->u,
                                                     state->u_t, state->time, coordinates, state->shift, t->first,
                                                     t->second));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes only facets that the label has on this rank, so those that came from other ranks join it meanwhile. */
static PetscErrorCode IntegrateCondition(const Target *t, DSBoundary b, const Selection selections[])
{
  PetscInt       count = 0, numAdded = 0, *points, (*added)[2];
  PetscBool      has;
  PetscErrorCode status;
  IS             facets;

  PetscFunctionBegin;
  for (PetscInt v = 0; v < b->Nv; v++) count += selections[v].count;
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(count, &points, count, &added));
  count = 0;
  for (const Selection *s = selections; s < selections + b->Nv; s++) {
    PetscCall(SelectionSetFirst(t->arguments->dm, s, PETSC_TRUE));
    for (PetscInt k = 0; k < s->count; k++) {
      points[count++] = s->points[k];
      PetscCall(DMLabelStratumHasPoint(b->label, s->value, s->points[k], &has));
      if (!has) added[numAdded][0] = s->points[k], added[numAdded++][1] = s->value;
    }
  }
  for (PetscInt k = 0; k < numAdded; k++) PetscCall(DMLabelSetValue(b->label, added[k][0], added[k][1]));
  PetscCall(PetscSortRemoveDupsInt(&count, points));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, count, points, PETSC_COPY_VALUES, &facets));
  status = IntegrateFacets(t, b, facets);
  PetscCall(ISDestroy(&facets));
  for (PetscInt k = 0; k < numAdded; k++) PetscCall(DMLabelClearValue(b->label, added[k][0], added[k][1]));
  for (PetscInt v = 0; v < b->Nv; v++) PetscCall(SelectionSetFirst(t->arguments->dm, &selections[v], PETSC_FALSE));
  PetscCall(PetscFree2(points, added));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The regions come last, since they end with an assembly. Each would add all boundary terms, if it saw any. */
static PetscErrorCode Integrate(const Target *t)
{
  Coverage       c      = t->coverage;
  PetscErrorCode status = PETSC_SUCCESS;
  DSBoundary     conditions;
  PetscDS        ds;

  PetscFunctionBegin;
  PetscCall(DMGetDS(t->arguments->dm, &ds));
  for (PetscInt k = c->numRegions; k < c->count && !status; k += c->conditions[k]->Nv)
    if (!t->residual || SideTakes(t->arguments->state.side, ds, c->conditions[k]->field, PETSC_TRUE))
      status = IntegrateCondition(t, c->conditions[k], &c->selections[k]);
  PetscCall(FailOnAllRanks(PetscObjectComm((PetscObject)t->arguments->dm), status));
  conditions   = ds->boundary;
  ds->boundary = NULL;
  for (PetscInt r = 0; r < c->numRegions && !status; r++) status = IntegrateRegion(t, r);
  ds->boundary = conditions;
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NULL if PETSc's routines can be called as they are. */
static PetscErrorCode GetOtherCoverage(DM dm, Coverage *coverage)
{
  PetscBool plex;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  if (plex) PetscCall(CoverageGet(dm, coverage));
  if (!plex || !(*coverage)->differs) *coverage = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssembleWithPETSc(const RoutineArguments *arguments, Mat first, Mat second)
{
  const Solution *state  = &arguments->state;
  Target          target = {arguments, NULL, first, second};
  PetscBool       both;

  PetscFunctionBegin;
  PetscCall(GetOtherCoverage(arguments->dm, &target.coverage));
  if (target.coverage) {
    PetscCall(WeakFormFillsBoth(arguments->dm, PETSC_FALSE, &both));
    if (both) PetscCall(MatZeroEntries(first));
    PetscCall(MatZeroEntries(second));
    PetscCall(Integrate(&target));
  } else if (arguments->transient)
    PetscCall(DMPlexTSComputeIJacobianFEM(arguments->dm, state->time, state->u, state->u_t, state->shift, first, second,
                                          arguments->context));
  else PetscCall(DMPlexSNESComputeJacobianFEM(arguments->dm, state->u, first, second, arguments->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddResidualWithPETSc(const RoutineArguments *arguments, Vec residual)
{
  const Solution *state  = &arguments->state;
  Target          target = {arguments, .residual = residual};

  PetscFunctionBegin;
  PetscCall(GetOtherCoverage(arguments->dm, &target.coverage));
  if (target.coverage && !target.coverage->likePETSc) PetscCall(Integrate(&target));
  else if (IsRight(state->side))
    PetscCall(DMPlexTSComputeRHSFunctionFEM(arguments->dm, state->time, state->u, residual, arguments->context));
  else if (arguments->transient)
    PetscCall(
        DMPlexTSComputeIFunctionFEM(arguments->dm, state->time, state->u, state->u_t, residual, arguments->context));
  else PetscCall(DMPlexSNESComputeResidualFEM(arguments->dm, state->u, residual, arguments->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}
