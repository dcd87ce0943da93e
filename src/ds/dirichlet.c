/* PETSc finds boundary values by projecting the function on every cell at the boundary, geometry and all, in each call.
   Here it is called only at the nodes that it sets, which are listed once. */
#include "ds/dirichlet.h"
#include "plex/closure.h"
#include "plex/constrained.h"
#include "plex/motion.h"
#include "plex/signature.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/petscdsimpl.h>

typedef struct {
  Shared            shared;
  Signature         labels, signature;
  PetscBool         usable, leftToPETSc;
  PetscInt          count;
  ConstrainedNodes *maps;
} * BoundaryMaps;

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
  PetscCall(DMGetDS(dm, &ds));
  for (DSBoundary b = ds->boundary; b; b = b->next) {
    SignWord(signature, b->type);
    SignWord(signature, b->field);
    for (PetscInt k = 0; k < b->Nc; k++) SignWord(signature, b->comps[k]);
    for (PetscInt v = 0; v < b->Nv; v++) PetscCall(SignStratum(signature, b->label, b->values[v]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BoundaryMapsClear(void *object)
{
  BoundaryMaps s = object;

  PetscFunctionBegin;
  for (PetscInt b = 0; b < s->count; b++) PetscCall(ConstrainedNodesDestroy(&s->maps[b]));
  PetscCall(PetscFree(s->maps));
  s->count = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Conditions that read the solution, finite volumes, Piola maps and rotated bases stay with PETSc. */
static PetscErrorCode CanRecord(DM dm, DSBoundary b, PetscBool *can)
{
  PetscDualSpace dual;
  PetscObject    field;
  PetscClassId   id;
  PetscBool      rotated;
  PetscInt       form = 1, embed;

  PetscFunctionBegin;
  PetscCall(DMGetField(dm, b->field, NULL, &field));
  PetscCall(PetscObjectGetClassId(field, &id));
  if (id == PETSCFE_CLASSID) {
    PetscCall(PetscFEGetDualSpace((PetscFE)field, &dual));
    PetscCall(PetscDualSpaceGetFormDegree(dual, &form));
  }
  PetscCall(DMHasBasisTransform(dm, &rotated));
  PetscCall(DMGetCoordinateDim(dm, &embed));
  *can = b->type == DM_BC_ESSENTIAL && b->label && !form && !rotated && embed <= 3;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RecordAll(DM dm, void *object)
{
  BoundaryMaps   s      = object;
  PetscErrorCode status = PETSC_SUCCESS;
  PetscInt       size, k = 0;
  PetscBool      can = PETSC_TRUE;
  PetscDS        ds;
  PetscBT        marks;
  const char    *obstacle = NULL;

  PetscFunctionBegin;
  PetscCall(BoundaryMapsClear(s));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, &s->count));
  PetscCall(PetscCalloc1(s->count, &s->maps));
  PetscCall(PlexGetVecSize(dm, PETSC_FALSE, &size));
  PetscCall(PetscBTCreate(2 * (PetscCount)size, &marks));
  for (DSBoundary b = ds->boundary; b && can && !obstacle && !status; b = b->next, k++) {
    if (!(b->type & DM_BC_ESSENTIAL)) continue;
    status = CanRecord(dm, b, &can);
    if (!status && can) status = PlexListConstrainedNodes(dm, b, marks, &s->maps[k], &obstacle);
  }
  PetscCall(PetscBTDestroy(&marks));
  PetscCall(status);
  s->usable = can && !obstacle;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetMaps(DM dm, BoundaryMaps *s)
{
  return SharedGetOn(dm, "CeedGenDirichlet", BoundaryMapsClear, s);
}

static PetscErrorCode LookUpLabels(DM dm, void *ds)
{
  return PetscDSUpdateBoundaryLabels(ds, dm);
}

static PetscErrorCode Replay(DM dm, const ConstrainedNodes *map, PetscSimplePointFn *function, void *context,
                             PetscReal time, double values[])
{
  PetscInt embed;
  double  *u;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(dm, &embed));
  PetscCall(PetscMalloc1(map->width, &u));
  for (PetscInt k = 0; k < map->count; k++) {
    const int *offsets = map->offsets + (size_t)k * map->width;

    PetscCall(DMPlexSetActivePoint(dm, map->cells[k]));
    PetscCall(PetscArrayzero(u, map->width));
    PetscCall(function(embed, time, map->coordinates + 3 * (size_t)k, map->width, u, context));
    for (PetscInt c = 0; c < map->width; c++)
      if (offsets[c] >= 0) values[offsets[c]] = u[c];
  }
  PetscCall(PetscFree(u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DirichletInsert(DM dm, PetscBool rates, PetscReal time, Vec local, PetscBool *done)
{
  BoundaryMaps s;
  PetscDS      ds;
  PetscInt     k      = 0;
  double      *values = NULL;

  PetscFunctionBegin;
  PetscCall(PlexFollowCoordinates(dm));
  PetscCall(GetMaps(dm, &s));
  PetscCall(DMGetDS(dm, &ds));
  if (!s->leftToPETSc) {
    PetscCall(SignatureRefresh(PETSC_COMM_SELF, dm, SignLabels, &s->labels, LookUpLabels, ds));
    PetscCall(SignatureRefresh(PETSC_COMM_SELF, dm, SignConditions, &s->signature, RecordAll, s));
  }
  *done = s->usable && !s->leftToPETSc;
  for (DSBoundary b = ds->boundary; b && *done; b = b->next, k++) {
    PetscSimplePointFn *function = (PetscSimplePointFn *)(rates ? b->func_t : b->func);

    if (!s->maps[k].count || !function) continue;
    if (!values) PetscCall(CheckLocalVec(dm, local, "Vec for boundary values"));
    if (!values) PetscCall(VecGetArray(local, &values));
    PetscCall(Replay(dm, &s->maps[k], function, b->ctx, time, values));
  }
  if (values) PetscCall(VecRestoreArray(local, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DirichletLeaveToPETSc(DM dm, PetscBool leave)
{
  BoundaryMaps s;

  PetscFunctionBegin;
  PetscCall(GetMaps(dm, &s));
  s->leftToPETSc = leave;
  PetscFunctionReturn(PETSC_SUCCESS);
}
