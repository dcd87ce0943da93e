/* The domain, fields and geometry of one patch. Bases come from the tabulations that PETSc's own integrals use. */
#include "ds/patch.h"
#include "fe/element.h"
#include "plex/soundness.h"

static PetscErrorCode CreateElements(const Patch *patch, PetscDS ds, FieldSet *fields, PetscBool *fits)
{
  PetscTabulation *tabulations;
  PetscInt         numFields;

  PetscFunctionBegin;
  PetscCall(PetscDSGetNumFields(ds, &numFields));
  if (patch->face < 0) PetscCall(PetscDSGetTabulation(ds, &tabulations));
  else PetscCall(PetscDSGetFaceTabulation(ds, &tabulations));
  *fits = PETSC_TRUE;
  for (PetscInt f = 0; f < numFields && *fits; f++) {
    PetscFE fe;

    *fits = tabulations[f] && tabulations[f]->Np == patch->domain->rule->numPoints && tabulations[f]->Nr > patch->face;
    PetscCall(PetscDSGetDiscretization(ds, f, (PetscObject *)&fe));
    if (*fits)
      PetscCall(ElementCreate(fe, patch->domain->rule, tabulations[f], PetscMax(patch->face, 0),
                              &fields->elements[fields->count++]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateDomain(const Backend *backend, Patch *patch)
{
  PetscQuadrature quadrature;
  PetscInt        components;
  PetscFE         fe;
  Rule            rule;

  PetscFunctionBegin;
  PetscCall(PetscDSGetDiscretization(patch->ds, patch->key.field, (PetscObject *)&fe));
  PetscCall(PetscDSGetTotalComponents(patch->ds, &components));
  PetscCall(PetscFEGetQuadrature(fe, &quadrature));
  if (patch->face < 0) PetscCall(RuleCreateFromQuadrature(quadrature, &rule));
  else PetscCall(RuleCreateOnFace(fe, patch->face, &rule));
  PetscCall(DomainCreate(backend, rule, patch->numCells, patch->cells, (int)components, &patch->domain));
  patch->domain->onFaces = patch->face >= 0;
  PetscCall(PetscFree(patch->cells));
  PetscCall(Release(&rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the cells have the shape of the reference cell. */
static PetscErrorCode CheckShapes(DM dm, const Patch *patch, PetscBool *fits)
{
  DMPolytopeType shape;
  PetscInt       other;
  PetscFE        fe;

  PetscFunctionBegin;
  PetscCall(PetscDSGetDiscretization(patch->ds, 0, (PetscObject *)&fe));
  PetscCall(GetReferenceShape(fe, &shape));
  PetscCall(PlexFindOtherShape(dm, patch->numCells, patch->cells, shape, &other));
  *fits = other < 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PatchSetUp(DM dm, const Backend *backend, const Numbering *numbering, Patch *patch)
{
  PetscBool fits;

  PetscFunctionBegin;
  PetscCall(CheckShapes(dm, patch, &fits));
  if (fits) PetscCall(CreateDomain(backend, patch));
  if (fits) PetscCall(CreateElements(patch, patch->ds, &patch->fields, &fits));
  if (fits)
    PetscCall(
        PlexCreateRestrictions(dm, patch->domain, patch->domain->cells, PETSC_TRUE, numbering, &patch->fields, &fits));
  if (!fits) patch->lack = LACKS_CLOSURE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFacetData(DM dm, PetscFE fe, const Selection *facets, FacetData *data)
{
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(SelectionSetFirst(dm, facets, PETSC_TRUE));
  status = PlexCreateFacetData(dm, fe, facets->count, facets->points, data);
  PetscCall(SelectionSetFirst(dm, facets, PETSC_FALSE));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PatchUpdateGeometry(DM dm, Patch *patch, FacetData *facets)
{
  CellFault fault = CELL_SOUND;
  PetscInt  cell;
  PetscFE   fe;

  PetscFunctionBegin;
  if (patch->lack == LACKS_CLOSURE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Release(&patch->geometry));
  PetscCall(Release(&patch->loadGeometry));
  PetscCall(PetscFree(patch->surface));
  PetscCall(PetscDSGetDiscretization(patch->ds, patch->key.field, (PetscObject *)&fe));
  if (patch->face >= 0 && !facets->points) PetscCall(CreateFacetData(dm, fe, patch->facets, facets));
  if (patch->face < 0) PetscCall(PlexCreateGeometry(dm, patch->domain, PETSC_TRUE, &patch->geometry));
  else
    PetscCall(PlexCreateFaceGeometry(fe, facets->points, patch->face, patch->domain, &patch->geometry,
                                     &patch->loadGeometry, &patch->surface));
  if (patch->face < 0) patch->loadGeometry = Retain(patch->geometry);
  if (patch->face < 0 && patch->geometry) PetscCall(FindFaultyCell(patch->geometry, CELL_FLAT, &fault, &cell));
  if (fault) PetscCall(PetscInfo(dm, "Cell %" PetscInt_FMT " is flat\n", cell));
  patch->flat = fault == CELL_FLAT;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PatchGetAuxiliary(DM dm, const Patch *patch, Vec *values, PetscDS *ds)
{
  DM own = NULL;

  PetscFunctionBegin;
  *ds = NULL;
  PetscCall(DMGetAuxiliaryVec(dm, patch->auxiliaryKey.label, patch->auxiliaryKey.value, 0, values));
  if (*values) PetscCall(VecGetDM(*values, &own));
  PetscCheck(own || !*values, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The auxiliary Vec has no DM; make it with DMCreateLocalVector()");
  if (own) PetscCall(DMGetDS(own, ds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The auxiliary fields may be on a submesh or a supermesh. */
static PetscErrorCode CreateAuxiliary(DM dm, DM own, PetscDS ds, Patch *patch, PetscBool *fits)
{
  Lack            lack = SUPPORTED;
  DMEnclosureType relation;
  PetscInt       *cells, embed, numRegions;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)own, DMPLEX, fits));
  PetscCall(DMGetCoordinateDim(dm, &embed));
  PetscCall(DMGetNumDS(own, &numRegions));
  PetscCall(PetscDSSetUp(ds));
  PetscCall(CheckElements(ds, patch->domain->rule->dim, embed, &lack));
  *fits = *fits && !lack;
  if (*fits) PetscCall(CreateElements(patch, ds, &patch->auxiliary, fits));
  if (!*fits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetEnclosureRelation(own, dm, &relation));
  PetscCall(PetscMalloc1(patch->numCells, &cells));
  for (PetscInt c = 0; c < patch->numCells && *fits; c++) {
    PetscDS cellDS = ds;

    PetscCall(DMGetEnclosurePoint(own, dm, relation, patch->domain->cells[c], &cells[c]));
    if (cells[c] >= 0 && numRegions > 1) PetscCall(DMGetCellDS(own, cells[c], &cellDS, NULL));
    *fits = cells[c] >= 0 && cellDS == ds;
  }
  if (*fits) PetscCall(PlexCreateRestrictions(own, patch->domain, cells, PETSC_TRUE, NULL, &patch->auxiliary, fits));
  PetscCall(PetscFree(cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PatchUpdateAuxiliary(DM dm, Patch *patch)
{
  PetscObjectId ids[2] = {0, 0};
  PetscSection  section;
  PetscDS       ds;
  Vec           values;
  DM            own = NULL;

  PetscFunctionBegin;
  if (patch->lack == LACKS_CLOSURE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PatchGetAuxiliary(dm, patch, &values, &ds));
  if (values) {
    PetscCall(VecGetDM(values, &own));
    PetscCall(DMGetLocalSection(own, &section));
    PetscCall(PetscObjectGetId((PetscObject)section, &ids[0]));
    PetscCall(PetscObjectGetId((PetscObject)ds, &ids[1]));
  }
  if (memcmp(ids, patch->auxiliaryIds, sizeof ids) != 0) {
    patch->auxiliaryIds[0] = -1; /* until this has succeeded */
    patch->auxiliaryFits   = PETSC_TRUE;
    PetscCall(FieldSetDestroy(&patch->auxiliary));
    if (values) PetscCall(CreateAuxiliary(dm, own, ds, patch, &patch->auxiliaryFits));
    memcpy(patch->auxiliaryIds, ids, sizeof ids);
  }
  patch->lack = SUPPORTED;
  if (2 * patch->fields.count + patch->auxiliary.count > MAX_OPERANDS) patch->lack = LACKS_ROOM;
  if (values && !patch->auxiliaryFits) patch->lack = LACKS_AUXILIARY;
  if (patch->flat) patch->lack = LACKS_THICKNESS;
  if (!patch->geometry) patch->lack = LACKS_COORDINATES;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PatchDestroy(Patch *patch)
{
  PetscFunctionBegin;
  PetscCall(PatternDestroy(&patch->patterns[0]));
  PetscCall(PatternDestroy(&patch->patterns[1]));
  PetscCall(FieldSetDestroy(&patch->fields));
  PetscCall(FieldSetDestroy(&patch->auxiliary));
  PetscCall(Release(&patch->geometry));
  PetscCall(Release(&patch->loadGeometry));
  PetscCall(Release(&patch->domain));
  PetscCall(PetscFree(patch->surface));
  PetscCall(PetscFree(patch->cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}
