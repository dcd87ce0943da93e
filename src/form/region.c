#include "form/region.h"
#include "plex/cells.h"
#include "plex/facets.h"

/* Takes the next cells. */
static PetscErrorCode AddGroup(Region *region, Rule rule, PetscInt count, int face)
{
  CellGroup *group = &region->groups[region->numGroups];

  PetscFunctionBegin;
  if (!count) PetscFunctionReturn(PETSC_SUCCESS);
  *group = (CellGroup){
      .face = face, .onMesh = region->dm != NULL, .firstCell = region->numCells, .firstSlot = region->numSlots};
  PetscCall(DomainCreate(region->backend, rule, count, region->cells + group->firstCell, region->hint, &group->domain));
  group->domain->onFaces = region->onFaces;
  region->numGroups++;
  region->numCells += count;
  if (region->atPoints) PetscFunctionReturn(CloudCreate(group->domain, 0, NULL, NULL, NULL, &group->cloud));
  region->numPoints += (PetscInt64)count * rule->numPoints;
  region->numSlots += group->domain->numBatches * group->domain->lanes * rule->numPoints;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RegionSetCells(Region *region, PetscInt count, const PetscInt cells[], Rule rule)
{
  PetscFunctionBegin;
  region->atPoints     = rule->anywhere;
  region->pointsInCell = rule->anywhere ? 0 : rule->numPoints;
  PetscCall(PetscMalloc1(count, &region->cells));
  for (PetscInt c = 0; c < count; c++) region->cells[c] = cells ? cells[c] : c;
  if (region->dm) PetscCall(PlexOrderCells(region->dm, count, region->cells));
  PetscCall(AddGroup(region, rule, count, -1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddFace(Region *region, const Selection *selection, PetscQuadrature quadrature, int face)
{
  PetscInt end = region->numCells;
  double   normal[3];
  Rule     rule;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < selection->count; k++) {
    if (selection->faces[k] != face) continue;
    region->cells[end]    = selection->cells[k];
    region->facets[end++] = selection->points[k];
  }
  if (end == region->numCells) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(RuleCreateOnFace(region->shape, face, quadrature, &rule, normal));
  PetscCall(AddGroup(region, rule, end - region->numCells, face));
  PetscCall(Release(&rule));
  PetscCall(BufferCreate(region->backend, sizeof normal, normal, &region->groups[region->numGroups - 1].normal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RegionSetSelection(Region *region, const Selection *selection, PetscQuadrature quadrature)
{
  PetscInt count;
  Rule     rule;

  PetscFunctionBegin;
  region->onFaces = selection->onFaces;
  if (region->onFaces) {
    PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, &count, NULL, NULL));
    region->pointsInCell = (int)count;
    PetscCall(PetscMalloc1(selection->count, &region->cells));
    PetscCall(PetscMalloc1(selection->count, &region->facets));
    for (int face = 0; face < MAX_GROUPS; face++) PetscCall(AddFace(region, selection, quadrature, face));
  } else {
    PetscCall(RuleCreateFromQuadrature(quadrature, &rule));
    PetscCall(RegionSetCells(region, selection->count, selection->points, rule));
    PetscCall(Release(&rule));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BatchHintAddField(PetscObject discretization, BatchHint *hint)
{
  PetscInt components = 1, size = 0;

  PetscFunctionBegin;
  if (discretization && discretization->classid == PETSCFE_CLASSID) {
    PetscCall(PetscFEGetNumComponents((PetscFE)discretization, &components));
    PetscCall(PetscFEGetDimension((PetscFE)discretization, &size));
  }
  hint->components += (int)components;
  hint->numNodes = PetscMax(hint->numNodes, (int)(size / PetscMax(components, 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RegionRaiseBatchHint(Region *region, BatchHint hint)
{
  Domain old = region->groups->domain;

  PetscFunctionBegin;
  if (hint.components <= region->hint.components && hint.numNodes <= region->hint.numNodes)
    PetscFunctionReturn(PETSC_SUCCESS);
  region->hint.components = PetscMax(region->hint.components, hint.components);
  region->hint.numNodes   = PetscMax(region->hint.numNodes, hint.numNodes);
  region->numPoints = region->numSlots = region->numCells = region->numGroups = 0;
  if (old) PetscCall(AddGroup(region, old->rule, (PetscInt)old->numCells, -1));
  PetscCall(Release(&old));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RegionDestroy(Region *region)
{
  PetscFunctionBegin;
  FOR_GROUPS (group, region) {
    PetscCall(Release(&group->geometry));
    PetscCall(Release(&group->testGeometry));
    PetscCall(Release(&group->normal));
    PetscCall(Release(&group->cloud));
    PetscCall(Release(&group->domain));
    PetscCall(Release(&group->surface));
  }
  PetscCall(PetscFree(region->facets));
  PetscCall(PetscFree(region->cells));
  PetscCall(Release(&region->maps));
  PetscCall(Release(&region->mapBasis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckBasisAtPoints(Basis basis)
{
  PetscFunctionBegin;
  PetscCheck(
      !basis->rule->anywhere || basis->grid, PETSC_COMM_SELF, PETSC_ERR_SUP,
      "At material points, a basis that is no tensor product must be a polynomial of a low degree; this one has %d "
      "nodes",
      basis->numNodes);
  PetscFunctionReturn(PETSC_SUCCESS);
}
