/* PETSc finds boundary values by projecting the function on every cell at the boundary, geometry and all, in each call.
   Here it does so once, with a probe that notes where it is called and returns a serial number. The numbers that arrive
   in the local Vec show which call sets which entry, and from then on only those calls are made. */
#include "ds/dirichlet.h"
#include "plex/cells.h"
#include "plex/closure.h"
#include "plex/motion.h"
#include "plex/signature.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/petscdsimpl.h>

typedef struct {
  PetscInt  cell;
  PetscReal x[3];
} BoundaryNode;

/* What one condition does: entry offsets[k] gets component sources[k] % width of the function at nodes[sources[k] /
   width]. */
typedef struct {
  PetscInt      count, width, *offsets, *sources;
  BoundaryNode *nodes;
} BoundaryMap;

typedef struct {
  Shared       shared;
  Signature    labels, signature;
  PetscBool    usable, leftToPETSc;
  PetscInt     count;
  BoundaryMap *maps;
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

/* The fraction is erratic, so that no combination of several values passes for one. */
static double Serial(PetscInt source)
{
  return (double)source + 1 + (double)((uint64_t)source * 0x9e3779b97f4a7c15 >> 45) / (1 << 20);
}

typedef struct {
  DM             dm;
  PetscSegBuffer nodes;
  PetscInt       count, width;
} Recorder;

static PetscErrorCode Probe(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt width,
                            PetscScalar u[], void *context)
{
  Recorder     *recorder = context;
  BoundaryNode *node;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGet(recorder->nodes, 1, &node));
  PetscCall(DMPlexGetActivePoint(recorder->dm, &node->cell));
  PetscCall(PetscArraycpy(node->x, x, dim));
  for (PetscInt c = 0; c < width; c++) u[c] = Serial(recorder->count * width + c);
  recorder->count++;
  recorder->width = width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entries of the condition's field on its points, in order. No others can be set. */
static PetscErrorCode ListEntries(DM dm, DSBoundary b, DMLabel label, PetscInt *count, PetscInt *offsets[])
{
  PetscSection   section;
  PetscSegBuffer list;
  PetscInt       start, end;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  PetscCall(PetscSegBufferCreate(sizeof(PetscInt), 64, &list));
  *count = 0;
  for (PetscInt v = 0; v < b->Nv; v++) {
    const PetscInt *points;
    PetscInt        numPoints, size, offset, *slots;
    IS              stratum;

    PetscCall(DMLabelGetStratumIS(label, b->values[v], &stratum));
    if (!stratum) continue;
    PetscCall(ISGetLocalSize(stratum, &numPoints));
    PetscCall(ISGetIndices(stratum, &points));
    for (PetscInt k = 0; k < numPoints; k++) {
      if (points[k] < start || points[k] >= end) continue;
      PetscCall(PetscSectionGetFieldDof(section, points[k], b->field, &size));
      PetscCall(PetscSectionGetFieldOffset(section, points[k], b->field, &offset));
      PetscCall(PetscSegBufferGetInts(list, size, &slots));
      for (PetscInt j = 0; j < size; j++) slots[j] = offset + j;
      *count += size;
    }
    PetscCall(ISRestoreIndices(stratum, &points));
    PetscCall(ISDestroy(&stratum));
  }
  PetscCall(PetscSegBufferExtractAlloc(list, offsets));
  PetscCall(PetscSegBufferDestroy(&list));
  PetscCall(PetscSortRemoveDupsInt(count, *offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the nodes that set an entry. Leaves `values` zero. */
static PetscErrorCode FillMap(const Recorder *recorder, PetscInt count, const PetscInt offsets[], double values[],
                              BoundaryMap *map, PetscBool *usable)
{
  const PetscInt width    = recorder->width;
  PetscInt       numNodes = 0, last = -1, k = 0;
  BoundaryNode  *all;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferExtractInPlace(recorder->nodes, &all));
  for (PetscInt j = 0; j < count; j++) map->count += values[offsets[j]] != 0;
  map->width = width;
  PetscCall(PetscMalloc3(map->count, &map->offsets, map->count, &map->sources, map->count, &map->nodes));
  for (PetscInt j = 0; j < count && *usable; j++) {
    const double   value  = values[offsets[j]];
    const PetscInt source = value >= 1 && value < (double)recorder->count * width + 1 ? (PetscInt)value - 1 : -1;

    if (value == 0) continue;
    if (!(*usable = source >= 0 && value == Serial(source))) break;
    if (source / width != last) map->nodes[numNodes++] = all[last = source / width];
    map->offsets[k]    = offsets[j];
    map->sources[k++]  = (numNodes - 1) * width + source % width;
    values[offsets[j]] = 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The condition's points and a cell beside each. PETSc would add those to all the values of the program's label. */
static PetscErrorCode CreateLabel(DM dm, DSBoundary b, DMLabel *label)
{
  PetscFunctionBegin;
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "condition", label));
  for (PetscInt v = 0; v < b->Nv; v++) {
    IS stratum;

    PetscCall(DMLabelGetStratumIS(b->label, b->values[v], &stratum));
    if (stratum) PetscCall(DMLabelInsertIS(*label, stratum, b->values[v]));
    PetscCall(ISDestroy(&stratum));
  }
  PetscCall(DMPlexLabelAddCells(dm, *label));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Record(DM dm, DSBoundary b, Vec local, BoundaryMap *map, PetscBool *usable)
{
  Recorder recorder = {dm, NULL, 0, 1};
  PetscInt count, *offsets;
  DMLabel  label;
  double  *values;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferCreate(sizeof(BoundaryNode), 64, &recorder.nodes));
  PetscCall(CreateLabel(dm, b, &label));
  PetscCall(DMPlexInsertBoundaryValuesEssential(dm, 0, b->field, b->Nc, b->comps, label, b->Nv, b->values, Probe,
                                                &recorder, local));
  PetscCall(ListEntries(dm, b, label, &count, &offsets));
  PetscCall(VecGetArray(local, &values));
  PetscCall(FillMap(&recorder, count, offsets, values, map, usable));
  PetscCall(VecRestoreArray(local, &values));
  PetscCall(PetscFree(offsets));
  PetscCall(DMLabelDestroy(&label));
  PetscCall(PetscSegBufferDestroy(&recorder.nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BoundaryMapsClear(void *object)
{
  BoundaryMaps s = object;

  PetscFunctionBegin;
  for (PetscInt b = 0; b < s->count; b++)
    PetscCall(PetscFree3(s->maps[b].offsets, s->maps[b].sources, s->maps[b].nodes));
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
  Vec            local;
  IS             cells;

  PetscFunctionBegin;
  PetscCall(BoundaryMapsClear(s));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, &s->count));
  PetscCall(PetscCalloc1(s->count, &s->maps));
  PetscCall(PlexGetVecSize(dm, PETSC_FALSE, &size));
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, size, &local));
  s->usable = PETSC_TRUE;
  PetscCall(PlexFreezeLabels(dm, &cells));
  for (DSBoundary b = ds->boundary; b && can && !status; b = b->next, k++) {
    if (!(b->type & DM_BC_ESSENTIAL)) continue;
    status = CanRecord(dm, b, &can);
    if (!status && can) status = Record(dm, b, local, &s->maps[k], &s->usable);
  }
  PetscCall(PlexThawLabels(dm, &cells));
  PetscCall(VecDestroy(&local));
  PetscCall(status);
  s->usable = s->usable && can;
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

static PetscErrorCode Replay(DM dm, const BoundaryMap *map, PetscSimplePointFn *function, void *context, PetscReal time,
                             double values[])
{
  PetscInt embed, last = -1;
  double  *u;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(dm, &embed));
  PetscCall(PetscMalloc1(map->width, &u));
  for (PetscInt k = 0; k < map->count; k++) {
    if (map->sources[k] / map->width != last) {
      const BoundaryNode *node = &map->nodes[last = map->sources[k] / map->width];

      PetscCall(DMPlexSetActivePoint(dm, node->cell));
      PetscCall(PetscArrayzero(u, map->width));
      PetscCall(function(embed, time, node->x, map->width, u, context));
    }
    values[map->offsets[k]] = u[map->sources[k] % map->width];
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
