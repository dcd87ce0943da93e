#include "form/level.h"
#include "plex/cells.h"
#include "plex/closure.h"
#include "plex/frame.h"

static PetscErrorCode NumberLower(const Backend *backend, FormLevel *level)
{
  struct _n_DofMap all = {.numbers = level->lower.numbers};

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(all.numbers, &all.numLocal));
  PetscCall(NumberingCreate(backend, level->lower.layout, 1, &(DofMap){&all}, &level->form.numberings[IN]));
  level->form.numberings[OUT] = Retain(level->form.numberings[IN]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormLevelCreateOfFamily(DM dm, Family family, PetscBool constrained, const Backend *backend,
                                       FormLevel *level)
{
  PetscInt        ofFrame[4];
  const PetscInt *counts = ofFrame;

  PetscFunctionBegin;
  *level = (FormLevel){.dm = dm, .frame = NeedsFrame(family) ? family.degree : 0};
  PetscCall(PetscObjectReference((PetscObject)dm));
  PetscCall(level->frame ? FrameCountOnPoints(level->frame, ofFrame) : FamilyCreateElement(family, &level->fe));
  if (level->fe) PetscCall(PetscFEGetNumDof(level->fe, &counts));
  PetscCall(LowerUnknownsCreateOnClosure(dm, family.dim, counts, constrained, &level->lower));
  PetscCall(NumberLower(backend, level));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormLevelCreate(DM dm, PetscInt degree, const Backend *backend, FormLevel *level)
{
  PetscInt components;
  PetscFE  fe;
  Family   family;

  PetscFunctionBegin;
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(FamilyOfElement(fe, &family));
  family.degree = (int)degree, family.trimmed = PETSC_TRUE;
  if (degree && HasPotentials(family))
    PetscFunctionReturn(FormLevelCreateOfFamily(dm, family, PETSC_TRUE, backend, level));
  *level = (FormLevel){.dm = dm};
  PetscCall(PetscObjectReference((PetscObject)dm));
  if (!degree) {
    PetscCall(PetscObjectReference((PetscObject)(level->fe = fe)));
    PetscCall(PetscFEGetNumComponents(level->fe, &components));
    if (!HasPotentials(family)) PetscCall(PlexHasWholeNodes(dm, components, &level->lower.wholeNodes));
    PetscFunctionReturn(FormSetDM(&level->form, dm, backend));
  }
  PetscCall(PlexCreateLowerElement(dm, degree, &level->fe));
  PetscCall(LowerUnknownsCreate(dm, level->fe, &level->lower));
  PetscCall(NumberLower(backend, level));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormLevelDestroy(FormLevel *level)
{
  PetscFunctionBegin;
  PetscCall(FormDestroy(&level->form));
  PetscCall(LowerUnknownsDestroy(&level->lower));
  PetscCall(PetscFEDestroy(&level->fe));
  PetscCall(DMDestroy(&level->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasWholeClosure(const FormLevel *level, CellPoints cell, PetscBool *whole)
{
  PetscSection section = level->lower.section;
  PetscInt     missing, start, end, count;

  PetscFunctionBegin;
  PetscCall(PetscFEGetDimension(level->fe, &missing));
  if (!section) PetscCall(DMGetLocalSection(level->dm, &section));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  for (const PetscInt *point = cell.points; point < cell.points + cell.count; point++) {
    if (*point < start || *point >= end) continue;
    PetscCall(PetscSectionGetDof(section, *point, &count));
    missing -= count;
  }
  *whole = !missing;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormLevelsListCells(const FormLevel *a, const FormLevel *b, PetscInt *count, PetscInt *cells[])
{
  DMPolytopeType shape, type;
  Topology       topology = NULL;
  DMLabel        label;
  PetscInt       dim, numAll;

  PetscFunctionBegin;
  PetscCall(DMGetField(a->dm, 0, &label, NULL));
  PetscCall(GetReferenceShape(b->fe, &shape));
  PetscCall(PetscFEGetSpatialDimension(b->fe, &dim));
  PetscCall(PlexListPoints(a->dm, dim, NULL, 0, &numAll, cells));
  if (numAll) PetscCall(TopologyGet(a->dm, **cells, &topology));
  *count = 0;
  for (const PetscInt *cell = *cells; cell < PetscSafePointerPlusOffset(*cells, numAll); cell++) {
    PetscBool whole = PETSC_TRUE;

    PetscCall(DMPlexGetCellType(a->dm, *cell, &type));
    if (label || type != shape) PetscCall(HasWholeClosure(b, TopologyGetCell(topology, *cell), &whole));
    if (label && whole && a->fe) PetscCall(HasWholeClosure(a, TopologyGetCell(topology, *cell), &whole));
    if (whole) (*cells)[(*count)++] = *cell;
  }
  PetscCall(PlexOrderCells(a->dm, *count, *cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its tables are for the one rule of the region. */
static PetscErrorCode CreateFrameMap(const FormLevel *level, PetscInt count, const PetscInt cells[], Region *bound,
                                     DofMap *result)
{
  const int size = level->frame * (level->frame + 1) * (level->frame + 2);
  PetscInt  numLocal;
  Operand   operand;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(level->lower.numbers, &numLocal));
  PetscCall(DofMapCreate(count, size, 1, numLocal, result));
  const DofMap map = *result;

  PetscCall(PetscObjectReference((PetscObject)(map->numbers = level->lower.numbers)));
  PetscCall(FrameListCells(level->dm, level->lower.section, level->frame, count, cells, map->indices));
  if (!bound) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ShapesCreateFrame(level->frame, bound->groups->domain->rule, &map->shapes));
  PetscCall(DofMapGetOperand(map, map->shapes, bound->groups, level->form.numberings[IN], &map->cache, &operand));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormLevelCreateMap(const FormLevel *level, PetscInt count, const PetscInt cells[], Region *bound,
                                  DofMap *map)
{
  PetscBool fits;

  PetscFunctionBegin;
  if (level->frame) PetscFunctionReturn(CreateFrameMap(level, count, cells, bound, map));
  if (level->lower.section) {
    PetscCall(DofMapCreateOnSection(level->dm, level->lower.section, level->fe, count, cells, map, &fits));
    PetscCall(PetscObjectReference((PetscObject)level->lower.numbers));
    (*map)->numbers = level->lower.numbers;
  } else PetscCall(DofMapCreatePlex(level->dm, -1, 1, &level->fe, count, cells, map, &fits));
  if (fits && bound) PetscCall(DofMapBind(*map, bound, NULL, PETSC_FALSE, level->form.numberings[IN], &fits));
  if (!fits || (count && !(*map)->shapes->nodes && (*map)->shapes->map == MAP_IDENTITY)) PetscCall(Release(map));
  PetscCheck(
      *map, PETSC_COMM_SELF, PETSC_ERR_SUP,
      "The DM's field does not have its element's nodes on every cell of the operator; use another preconditioner, "
      "such as ceedassembled");
  PetscFunctionReturn(PETSC_SUCCESS);
}
