/* PETSc finds boundary values by projecting the function on every cell at the boundary, geometry and all, in each call.
   Here it does so once, with a probe that notes where it is called and returns a serial number. The numbers that arrive
   in the local Vec show which call sets which entry, and from then on only those calls are made. */
#include "ds/dirichlet.h"
#include "plex/signature.h"
#include "plex/plex.h"

typedef struct {
  DMBoundaryConditionType type;
  DMLabel                 label;
  PetscInt                numValues, field, numComponents;
  const PetscInt         *values, *components;
  PetscSimplePointFn     *functions[2]; /* the value and its rate */
  void                   *context;
} Condition;

typedef struct {
  PetscInt  cell;
  PetscReal x[3];
} Site;

/* What one condition does: entry offsets[k] gets component sources[k] % width of the function at sites[sources[k] /
   width]. */
typedef struct {
  PetscInt count, width, *offsets, *sources;
  Site    *sites;
} Script;

typedef struct {
  Shared    shared;
  Signature signature;
  PetscBool usable;
  PetscInt  count;
  Script   *scripts;
} * Scripts;

static PetscErrorCode GetCondition(DM dm, PetscInt number, Condition *c)
{
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetBoundary(ds, number, NULL, &c->type, NULL, &c->label, &c->numValues, &c->values, &c->field,
                               &c->numComponents, &c->components, (PetscVoidFn **)&c->functions[0],
                               (PetscVoidFn **)&c->functions[1], &c->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountConditions(DM dm, PetscInt *count)
{
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SignConditions(DM dm, Signature *signature)
{
  PetscSection section;
  PetscInt     count;
  Condition    c;

  PetscFunctionBegin;
  PetscCall(SignCoordinates(dm, signature));
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(SignObject(signature, section));
  PetscCall(CountConditions(dm, &count));
  for (PetscInt b = 0; b < count; b++) {
    PetscCall(GetCondition(dm, b, &c));
    PetscCall(SignWord(signature, c.type));
    PetscCall(SignWord(signature, c.field));
    for (PetscInt k = 0; k < c.numComponents; k++) PetscCall(SignWord(signature, c.components[k]));
    for (PetscInt v = 0; v < c.numValues; v++) PetscCall(SignStratum(signature, c.label, c.values[v]));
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
  PetscSegBuffer sites;
  PetscInt       count, width;
} Recorder;

static PetscErrorCode Probe(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt width,
                            PetscScalar u[], void *context)
{
  Recorder *recorder = context;
  Site     *site;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGet(recorder->sites, 1, &site));
  PetscCall(DMPlexGetActivePoint(recorder->dm, &site->cell));
  PetscCall(PetscArraycpy(site->x, x, dim));
  for (PetscInt c = 0; c < width; c++) u[c] = Serial(recorder->count * width + c);
  recorder->count++;
  recorder->width = width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the sites that set an entry. Leaves `values` zero. */
static PetscErrorCode WriteScript(const Recorder *recorder, PetscInt size, double values[], Script *script,
                                  PetscBool *usable)
{
  const PetscInt width    = recorder->width;
  PetscInt       numSites = 0, last = -1, k = 0;
  Site          *all;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferExtractInPlace(recorder->sites, &all));
  for (PetscInt offset = 0; offset < size; offset++) script->count += values[offset] != 0;
  script->width = width;
  PetscCall(
      PetscMalloc3(script->count, &script->offsets, script->count, &script->sources, script->count, &script->sites));
  for (PetscInt offset = 0; offset < size && *usable; offset++) {
    const double   value  = values[offset];
    const PetscInt source = value >= 1 && value < (double)recorder->count * width + 1 ? (PetscInt)value - 1 : -1;

    if (value == 0) continue;
    if (!(*usable = source >= 0 && value == Serial(source))) break;
    if (source / width != last) script->sites[numSites++] = all[last = source / width];
    script->offsets[k]   = offset;
    script->sources[k++] = (numSites - 1) * width + source % width;
    values[offset]       = 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Record(DM dm, const Condition *c, Vec local, Script *script, PetscBool *usable)
{
  Recorder recorder = {dm, NULL, 0, 1};
  PetscInt size;
  double  *values;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferCreate(sizeof(Site), 1024, &recorder.sites));
  PetscCall(DMPlexLabelAddCells(dm, c->label));
  PetscCall(DMPlexInsertBoundaryValuesEssential(dm, 0, c->field, c->numComponents, c->components, c->label,
                                                c->numValues, c->values, Probe, &recorder, local));
  PetscCall(DMPlexLabelClearCells(dm, c->label));
  PetscCall(VecGetLocalSize(local, &size));
  PetscCall(VecGetArray(local, &values));
  PetscCall(WriteScript(&recorder, size, values, script, usable));
  PetscCall(VecRestoreArray(local, &values));
  PetscCall(PetscSegBufferDestroy(&recorder.sites));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DropScripts(Scripts s)
{
  PetscFunctionBegin;
  for (PetscInt b = 0; b < s->count; b++)
    PetscCall(PetscFree3(s->scripts[b].offsets, s->scripts[b].sources, s->scripts[b].sites));
  PetscCall(PetscFree(s->scripts));
  s->count = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ScriptsClear(void *object)
{
  PetscFunctionBegin;
  PetscCall(DropScripts(object));
  PetscCall(SignatureDestroy(&((Scripts)object)->signature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Conditions that read the solution, finite volumes, Piola maps and rotated bases stay with PETSc. */
static PetscErrorCode CanRecord(DM dm, const Condition *c, PetscBool *can)
{
  PetscDualSpace dual;
  PetscObject    field;
  PetscClassId   id;
  PetscBool      rotated;
  PetscInt       form = 1, embed;

  PetscFunctionBegin;
  PetscCall(DMGetField(dm, c->field, NULL, &field));
  PetscCall(PetscObjectGetClassId(field, &id));
  if (id == PETSCFE_CLASSID) {
    PetscCall(PetscFEGetDualSpace((PetscFE)field, &dual));
    PetscCall(PetscDualSpaceGetFormDegree(dual, &form));
  }
  PetscCall(DMHasBasisTransform(dm, &rotated));
  PetscCall(DMGetCoordinateDim(dm, &embed));
  *can = c->type == DM_BC_ESSENTIAL && c->label && !form && !rotated && embed <= 3;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RecordAll(DM dm, Scripts s)
{
  PetscSection section;
  PetscInt     size;
  PetscBool    can = PETSC_TRUE;
  Condition    c;
  Vec          local;

  PetscFunctionBegin;
  PetscCall(DropScripts(s));
  PetscCall(CountConditions(dm, &s->count));
  PetscCall(PetscCalloc1(s->count, &s->scripts));
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetStorageSize(section, &size));
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, size, &local));
  s->usable = PETSC_TRUE;
  for (PetscInt b = 0; b < s->count && can; b++) {
    PetscCall(GetCondition(dm, b, &c));
    if (!(c.type & DM_BC_ESSENTIAL)) continue;
    PetscCall(CanRecord(dm, &c, &can));
    if (can) PetscCall(Record(dm, &c, local, &s->scripts[b], &s->usable));
  }
  PetscCall(VecDestroy(&local));
  s->usable = s->usable && can;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetScripts(DM dm, Scripts *result)
{
  static const char name[] = "CeedGenDirichlet";
  PetscBool         same;
  PetscDS           ds;
  Scripts           s;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)dm, name, result));
  if (!*result) {
    PetscCall(SharedNew(ScriptsClear, &s));
    PetscCall(SharedAttach((PetscObject)dm, name, s));
    *result = s;
    PetscCall(Release(&s));
  }
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSUpdateBoundaryLabels(ds, dm));
  PetscCall(Resign(dm, SignConditions, &(*result)->signature, &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SignatureDestroy(&(*result)->signature));
  PetscCall(RecordAll(dm, *result));
  PetscCall(Resign(dm, SignConditions, &(*result)->signature, &same)); /* recording takes any cells out of the labels */
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Replay(DM dm, const Script *script, PetscSimplePointFn *function, void *context, PetscReal time,
                             double values[])
{
  PetscInt embed, last = -1;
  double  *u;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(dm, &embed));
  PetscCall(PetscMalloc1(script->width, &u));
  for (PetscInt k = 0; k < script->count; k++) {
    if (script->sources[k] / script->width != last) {
      const Site *site = &script->sites[last = script->sources[k] / script->width];

      PetscCall(DMPlexSetActivePoint(dm, site->cell));
      PetscCall(PetscArrayzero(u, script->width));
      PetscCall(function(embed, time, site->x, script->width, u, context));
    }
    values[script->offsets[k]] = u[script->sources[k] % script->width];
  }
  PetscCall(PetscFree(u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DirichletInsert(DM dm, PetscBool rates, PetscReal time, Vec local, PetscBool *done)
{
  Scripts   s = NULL;
  Condition c;
  double   *values = NULL;

  PetscFunctionBegin;
  PetscCall(GetScripts(dm, &s));
  *done = s->usable;
  for (PetscInt b = 0; b < s->count && s->usable; b++) {
    PetscCall(GetCondition(dm, b, &c));
    if (!s->scripts[b].count || !c.functions[rates]) continue;
    if (!values) PetscCall(CheckLocalVec(dm, local, "Vec for boundary values"));
    if (!values) PetscCall(VecGetArray(local, &values));
    PetscCall(Replay(dm, &s->scripts[b], c.functions[rates], c.context, time, values));
  }
  if (values) PetscCall(VecRestoreArray(local, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
