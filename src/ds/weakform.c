#include "ds/weakform.h"
#include "ds/derive.h"
#include "plex/closure.h"
#include "sys/threads.h"

static PetscErrorCode HasForms(const DSRegion *r, Side side, PetscBool derive, PetscBool *jacobian,
                               PetscBool *preconditioner)
{
  PetscFunctionBegin;
  if (r->selection->onFaces) {
    PetscCall(PetscWeakFormHasBdJacobian(r->wf, jacobian));
    PetscCall(PetscWeakFormHasBdJacobianPreconditioner(r->wf, preconditioner));
  } else {
    PetscCall(PetscDSHasJacobian(r->ds, jacobian));
    PetscCall(PetscDSHasJacobianPreconditioner(r->ds, preconditioner));
  }
  if (derive) PetscCall(HasResidualCallbacks(r, side, jacobian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WeakFormFillsBoth(DM dm, PetscBool derive, PetscBool *both)
{
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(DMGetRegionNumDS(dm, 0, NULL, NULL, &ds, NULL));
  PetscCall(PetscDSHasJacobian(ds, both));
  if (*both || derive) PetscCall(PetscDSHasJacobianPreconditioner(ds, both));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A boundary's Jacobian takes the auxiliary Vec of its first label value, and its residual that of each value. */
static PetscErrorCode CheckResidual(const DSRegion *r, Side side, Support *unsupported)
{
  PetscBool has;
  Vec       first, own;
  DM        dm;

  PetscFunctionBegin;
  PetscCall(HasResidualCallbacks(r, side, &has));
  if (!has) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DSRegionGetAuxiliary(r, &first, &dm));
  PetscCall(
      DMGetAuxiliaryVec(r->region.dm, r->key.label, r->key.value, SideGetPart(side, r->selection->onFaces), &own));
  if (!own && IsRight(side)) own = first;
  *unsupported = own != first ? UNSUPPORTED_AUXILIARY : DSRegionGetSupport(r);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WeakFormCheck(DM dm, const Backend *backend, Side side, PetscBool derive, const char **why)
{
  Support        unsupported = SUPPORTED;
  Discretization d;
  PetscBool      both, jacobian, preconditioner;

  PetscFunctionBegin;
  PetscCall(CheckForm(dm, &unsupported));
  PetscCall(AgreeOnSupport(dm, unsupported, why));
  if (*why) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DiscretizationGet(dm, backend, &d));
  PetscCall(WeakFormFillsBoth(dm, derive, &both));
  for (const DSRegion *r = d->regions; r < d->regions + d->numRegions && !unsupported; r++) {
    PetscCall(HasForms(r, side, derive, &jacobian, &preconditioner));
    if (jacobian || preconditioner || !r->selection->onFaces) unsupported = DSRegionGetSupport(r);
    if (jacobian && preconditioner && !both) unsupported = UNSUPPORTED_PRECONDITIONER;
    if (derive && !unsupported) PetscCall(CheckResidual(r, side, &unsupported));
  }
  PetscCall(AgreeOnSupport(dm, unsupported, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The restrictions of the state and the unused forms of the geometry. */
static PetscErrorCode CountCachedBytes(Discretization d, Operator op)
{
  MemoryCount memory = MemoryCountBegin();
  Operand     local;

  PetscFunctionBegin;
  for (int k = 0; k < op->numIntegrals; k++) MemoryCountIntegral(&memory, op->integrals[k]);
  memory.bytes = 0;
  for (DSRegion *r = d->regions; r < d->regions + d->numRegions; r++) {
    if (DSRegionGetSupport(r)) continue;
    memory.bytes += 2.0 * sizeof(PetscInt) * r->region.numCells;
    FOR_GROUPS (group, &r->region) {
      MemoryCountGeometry(&memory, group->geometry);
      for (int f = 0; f < r->fields.count + r->auxiliary.count; f++) {
        DofMap map = f < r->fields.count ? r->fields.maps[f] : r->auxiliary.maps[f - r->fields.count];

        PetscCall(DofMapGetOperand(map, map->shapes, group, NULL, NULL, &local));
        MemoryCountBuffer(&memory, local.restriction->index);
      }
    }
  }
  op->keptBytes = memory.bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where PETSc puts the terms. Cells without preconditioner terms add their Jacobian to the second Mat. A boundary
   always adds its Jacobian to the first, and its preconditioner terms too if the two Mats are one. */
static PetscErrorCode AddJacobians(Discretization d, Evaluation *e, PetscBool derive, PetscBool distinct,
                                   Operator first, Operator second)
{
  PetscBool jacobian, preconditioner;

  PetscFunctionBegin;
  for (DSRegion *r = d->regions; r < d->regions + d->numRegions; r++) {
    const PetscBool boundary = r->selection->onFaces;

    PetscCall(HasForms(r, e->state->side, derive, &jacobian, &preconditioner));
    if (!boundary && jacobian && !distinct) preconditioner = PETSC_FALSE;
    Operator op = (preconditioner || boundary) && first ? first : second;

    if (jacobian || (!boundary && !preconditioner))
      PetscCall(derive ? AddDerivedJacobian(e, r, op) : AddJacobianCallbacks(e, r, CALLBACKS_JACOBIAN, op));
    if (preconditioner) PetscCall(AddJacobianCallbacks(e, r, CALLBACKS_PRECONDITIONER, second));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WeakFormLinearize(DM dm, const Backend *backend, const Solution *state, PetscBool derive,
                                 PetscBool distinct, Operator *first, Operator *second)
{
  Discretization d;
  PetscBool      both;
  PetscErrorCode status;

  PetscFunctionBegin;
  *first = NULL;
  PetscCall(DiscretizationGet(dm, backend, &d));
  Evaluation e = {&d->form, state, {backend}};

  PetscCall(TranslationsGet((PetscObject)dm, &e.translations));
  PetscCall(WeakFormFillsBoth(dm, derive, &both));
  if (both && distinct) PetscCall(FormCreateOperator(&d->form, GLOBAL_IN | GLOBAL_OUT, first));
  PetscCall(FormCreateOperator(&d->form, GLOBAL_IN | GLOBAL_OUT, second));
  status = FormVecsRestore(&e.vecs, PetscObjectComm((PetscObject)dm),
                           AddJacobians(d, &e, derive, distinct, *first, *second));
  CallAnyway(status, TranslationsAgree(PetscObjectComm((PetscObject)dm), e.translations));
  if (status) PetscCall(Release(first));
  if (status) PetscCall(Release(second));
  PetscCall(status);
  PetscBool exact = !e.mended;

  if (derive) PetscCall(OnAllRanks(PetscObjectComm((PetscObject)dm), &exact));
  if (!exact)
    PetscCall(WarnOnce(PetscObjectComm((PetscObject)dm),
                       "the derivative of the residual fails at some points, where the Jacobian takes differences"));
  if (*first) PetscCall(CountCachedBytes(d, *first));
  PetscCall(CountCachedBytes(d, *second));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first region comes first. Spare cores take the last ones: the boundaries, whose kernels differ from it most.
   A Jacobian is likely to follow. */
static PetscErrorCode AnnounceResiduals(Discretization d, Evaluation *e)
{
  const int       others = PetscMin(d->numRegions, CountOwnCores()) - 1;
  const PetscBool guess  = HasCoresToSpare() && d->numRegions && !IsRight(e->state->side);

  PetscFunctionBegin;
  d->announced = PETSC_TRUE;
  if (others > 0 || guess) PetscCall(AnnounceCallbacks(e, d->regions, CALLBACKS_RESIDUAL));
  for (int k = d->numRegions - others; k < d->numRegions; k++)
    PetscCall(AnnounceCallbacks(e, &d->regions[k], CALLBACKS_RESIDUAL));
  if (guess) PetscCall(AnnounceCallbacks(e, d->regions, CALLBACKS_JACOBIAN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddResiduals(Discretization d, Evaluation *e, Vec residual)
{
  PetscInt size;
  VecUse  *use;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(residual, &size));
  e->residualBytes = sizeof(double) * size;
  PetscCall(FormVecsGet(&e->vecs, residual, NULL, NULL, &use));
  use->written = PETSC_TRUE;
  PetscCall(FormVecsGetBuffer(&e->vecs, use, PETSC_FALSE, &e->residual));
  if (!d->announced) PetscCall(AnnounceResiduals(d, e));
  for (DSRegion *r = d->regions; r < d->regions + d->numRegions;) PetscCall(AddResidualCallbacks(e, r, &r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WeakFormAddResidual(DM dm, const Backend *backend, const Solution *state, Vec residual, const char **why)
{
  Support        unsupported = SUPPORTED;
  Discretization d;
  PetscBool      ghosts;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(CheckForm(dm, &unsupported));
  PetscCall(DMHasLabel(dm, "ghost", &ghosts));
  PetscCall(AgreeOnSupport(dm, ghosts && !unsupported ? UNSUPPORTED_GHOST_CELLS : unsupported, why));
  if (*why) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DiscretizationGet(dm, backend, &d));
  Evaluation e = {&d->form, state, {backend}};

  PetscCall(TranslationsGet((PetscObject)dm, &e.translations));
  for (int k = 0; k < d->numRegions && !unsupported; k++)
    PetscCall(CheckResidual(&d->regions[k], state->side, &unsupported));
  PetscCall(AgreeOnSupport(dm, unsupported, why));
  if (*why) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckLocalVec(dm, residual, "residual"));
  PetscCall(EventBegin(EVENT_RESIDUAL));
  status = FormVecsRestore(&e.vecs, PetscObjectComm((PetscObject)dm), AddResiduals(d, &e, residual));
  CallAnyway(status, TranslationsAgree(PetscObjectComm((PetscObject)dm), e.translations));
  PetscCall(Release(&e.copy));
  PetscCall(EventEnd(EVENT_RESIDUAL));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
