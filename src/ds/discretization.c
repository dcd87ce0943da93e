#include "ds/discretization.h"
#include "form/geometry.h"
#include "form/validity.h"
#include "plex/cells.h"
#include "plex/order.h"

static PetscErrorCode DSFieldsDestroy(DSFields *fields)
{
  PetscFunctionBegin;
  while (fields->count) PetscCall(Release(&fields->maps[--fields->count]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* cells[] are the region's, as this DM numbers them. Bases come from the tabulations that PETSc's own integrals use. */
static PetscErrorCode DSFieldsCreate(DM dm, PetscDS ds, DSRegion *r, const PetscInt cells[], Numbering numbering,
                                     DSFields *fields, PetscBool *fits)
{
  Region          *region = &r->region;
  PetscFE          fes[MAX_OPERANDS / 2];
  PetscTabulation *tabulations;
  PetscInt         count;

  PetscFunctionBegin;
  PetscCall(PetscDSGetNumFields(ds, &count));
  PetscCall((region->onFaces ? PetscDSGetFaceTabulation : PetscDSGetTabulation)(ds, &tabulations));
  for (PetscInt f = 0; f < count; f++) PetscCall(PetscDSGetDiscretization(ds, f, (PetscObject *)&fes[f]));
  fields->count = (int)count;
  PetscCall(DofMapCreatePlex(dm, -1, fields->count, fes, region->numCells, cells, fields->maps, fits));
  for (PetscInt f = 0; f < count && *fits; f++) {
    *fits = tabulations[f] != NULL;
    if (*fits)
      PetscCall(
          DofMapBind(fields->maps[f], region, r->quadrature ? NULL : tabulations[f], PETSC_TRUE, numbering, fits));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetQuadrature(const DSRegion *r, PetscQuadrature *quadrature)
{
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PetscDSGetDiscretization(r->ds, r->key.field, (PetscObject *)&fe));
  PetscCall((r->selection->onFaces ? PetscFEGetFaceQuadrature : PetscFEGetQuadrature)(fe, quadrature));
  if (r->quadrature) *quadrature = r->quadrature;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `s` is the region's selection, or some of its cells. */
static PetscErrorCode SetUpPart(DSRegion *r, const Selection *s, DM dm, DM fields, const Backend *backend,
                                Numbering numbering)
{
  PetscQuadrature quadrature;
  PetscInt        dim, embed, other;
  PetscBool       fits = PETSC_FALSE;
  PetscFE         fe;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinateDim(dm, &embed));
  r->region = (Region){backend, dm, (int)dim, (int)embed};
  for (PetscInt f = 0; f < r->ds->Nf; f++) PetscCall(BatchHintAddField(r->ds->disc[f], &r->region.hint));
  PetscCall(PetscDSGetDiscretization(r->ds, 0, (PetscObject *)&fe));
  PetscCall(GetReferenceShape(fe, &r->region.shape));
  PetscCall(PlexFindOtherShape(dm, s->count, s->onFaces ? s->cells : s->points, r->region.shape, &other));
  if (other < 0) {
    PetscCall(GetQuadrature(r, &quadrature));
    PetscCall(RegionSetSelection(&r->region, s, quadrature));
    PetscCall(DSFieldsCreate(fields, r->ds, r, r->region.cells, numbering, &r->fields, &fits));
  }
  if (!fits) r->fieldsSupport = UNSUPPORTED_CLOSURE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DSRegionSetUp(DSRegion *r, DM dm, DM fields, const Backend *backend, Numbering numbering)
{
  return SetUpPart(r, r->selection, dm, fields, backend, numbering);
}

static PetscErrorCode AddRegion(DM dm, Discretization d, DSRegion given, const Selection *part)
{
  d->regions[d->numRegions] = given;
  return SetUpPart(&d->regions[d->numRegions++], part, dm, dm, d->backend, d->form.numberings[IN]);
}

/* As one region, or as one of straight cells and one of curved ones. If the mesh moves, either can have any cells. */
static PetscErrorCode AddInOrder(DM dm, Discretization d, DSRegion r)
{
  const Selection *all     = r.selection;
  PetscErrorCode   status  = PETSC_SUCCESS;
  PetscInt         ends[3] = {0, 0, all->count}, *ordered;

  PetscFunctionBegin;
  PetscCall(PlexImproveOrder(dm, d->backend, all->count, all->points, &ends[1], &ordered));
  PetscInt *cells = ordered ? ordered : all->points;

  for (int k = 0; k < 2 && ends[k] < ends[k + 1] && !status; k++)
    status = AddRegion(dm, d, r, &(Selection){.count = ends[k + 1] - ends[k], cells + ends[k]});
  PetscCall(PetscFree(ordered));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes the PetscDS of a region's first cell. Finding that searches all the labels, so it is done only if the
   region has none, or if an earlier one has claimed the cell. */
static PetscErrorCode AddCells(DM dm, Discretization d, PetscInt number, const Selection *s, PetscBT claimed)
{
  DSRegion r = {.key = {s->label, s->value}, {s->label, s->value}, s, 1};
  PetscInt numFields;

  PetscFunctionBegin;
  if (!s->label || PetscBTLookup(claimed, s->points[0])) PetscCall(DMGetCellDS(dm, s->points[0], &r.ds, NULL));
  else PetscCall(DMGetRegionNumDS(dm, number, NULL, NULL, &r.ds, NULL));
  for (PetscInt k = 0; k < s->count && s->label; k++) PetscCall(PetscBTSet(claimed, s->points[k]));
  PetscCall(PetscDSGetWeakForm(r.ds, &r.wf));
  PetscCall(PetscDSGetNumFields(r.ds, &numFields));
  if (numFields) PetscCall(AddInOrder(dm, d, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddRegions(DM dm, Discretization d, Coverage c, PetscBT claimed)
{
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscMalloc1(c->count + c->numRegions, &d->regions));
  for (PetscInt k = 0; k < c->count; k++) {
    const Selection *s = &c->selections[k];
    DSBoundary       b = c->conditions[k];

    if (s->count && !b) PetscCall(AddCells(dm, d, k, s, claimed));
    if (s->count && b && c->repeats)
      PetscCall(AddRegion(
          dm, d, (DSRegion){ds, b->wf, {b->label, s->value, b->field}, {b->label, b->values[0]}, s, c->repeats}, s));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DSRegionDestroy(DSRegion *r)
{
  PetscFunctionBegin;
  for (int k = 0; k < NUM_JACOBIAN_KINDS * MAX_GROUPS; k++)
    for (int part = 0; part < NUM_PARTS; part++)
      PetscCall(PatternDestroy(&r->patterns[k / MAX_GROUPS][k % MAX_GROUPS][part]));
  PetscCall(DSFieldsDestroy(&r->fields));
  PetscCall(DSFieldsDestroy(&r->auxiliary));
  PetscCall(RegionDestroy(&r->region));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DiscretizationClear(void *object)
{
  Discretization d = object;

  PetscFunctionBegin;
  while (d->numRegions) PetscCall(DSRegionDestroy(&d->regions[--d->numRegions]));
  PetscCall(PetscFree(d->regions));
  d->coordinates = 0;
  d->announced   = PETSC_FALSE;
  PetscCall(FormDestroy(&d->form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SignSpaces(DM dm, Signature *signature)
{
  PetscQuadrature quadrature;
  PetscSection    section;
  Coverage        coverage;
  PetscDS         ds;
  PetscInt        embed;

  PetscFunctionBegin;
  PetscCall(CoverageGet(dm, &coverage));
  SignWord(signature, coverage->version);
  PetscCall(DMGetCoordinateDim(dm, &embed));
  SignWord(signature, embed);
  PetscCall(DMGetLocalSection(dm, &section));
  SignObject(signature, section);
  PetscCall(DMGetGlobalSection(dm, &section));
  SignObject(signature, section);
  for (PetscInt r = 0; r < coverage->numRegions; r++) {
    PetscCall(DMGetRegionNumDS(dm, r, NULL, NULL, &ds, NULL));
    SignObject(signature, ds->wf);
    for (PetscInt f = 0; f < ds->Nf; f++) {
      PetscCall(PetscFEGetQuadrature((PetscFE)ds->disc[f], &quadrature));
      SignObject(signature, ds->disc[f]);
      SignObject(signature, quadrature);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RebuildSpaces(DM dm, void *object)
{
  Discretization d = object;
  PetscErrorCode status;
  Coverage       coverage;
  PetscInt       end;
  PetscBT        claimed;

  PetscFunctionBegin;
  PetscCall(DiscretizationClear(d));
  PetscCall(CoverageGet(dm, &coverage));
  PetscCall(FormSetDM(&d->form, dm, d->backend));
  PetscCall(SignCoordinates(dm, &(Signature){0})); /* which sets them up, collectively */
  PetscCall(DMPlexGetChart(dm, NULL, &end));
  PetscCall(PetscBTCreate(PetscMax(end, 0), &claimed));
  status = FailOnAllRanks(PetscObjectComm((PetscObject)dm), AddRegions(dm, d, coverage, claimed));
  PetscCall(PetscBTDestroy(&claimed));
  if (status) PetscCall(DiscretizationClear(d));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc lets a flat cell add nothing, where a kernel would divide by zero. */
PetscErrorCode DSRegionUpdateGeometry(DSRegion *r)
{
  CellFault       fault = CELL_VALID;
  PetscQuadrature quadrature;
  PetscInt        cell;

  PetscFunctionBegin;
  PetscCall(GetQuadrature(r, &quadrature));
  PetscCall(RegionUpdateGeometryLikePETSc(&r->region, r->selection, quadrature));
  Geometry geometry = r->region.groups->geometry;

  if (geometry && !r->region.onFaces) PetscCall(FindFaultyCell(geometry, CELL_FLAT, &fault, &cell));
  if (fault) PetscCall(PetscInfo(r->region.dm, "Cell %" PetscInt_FMT " is flat\n", cell));
  r->geometrySupport = !geometry ? UNSUPPORTED_COORDINATES : fault ? UNSUPPORTED_FLAT_CELLS : SUPPORTED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RebuildGeometry(PETSC_UNUSED DM dm, void *object)
{
  Discretization d = object;

  PetscFunctionBegin;
  for (DSRegion *r = d->regions; r < d->regions + d->numRegions; r++)
    if (!r->fieldsSupport) PetscCall(DSRegionUpdateGeometry(r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DSRegionGetAuxiliary(const DSRegion *r, Vec *values, DM *dm)
{
  PetscFunctionBegin;
  *dm = NULL;
  PetscCall(DMGetAuxiliaryVec(r->region.dm, r->auxiliaryKey.label, r->auxiliaryKey.value, 0, values));
  if (*values) PetscCall(VecGetDM(*values, dm));
  PetscCheck(*dm || !*values, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The auxiliary Vec has no DM; make it with DMCreateLocalVector()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SignAuxiliary(DM own, Signature *signature)
{
  PetscSection section = NULL;
  PetscDS      ds      = NULL;

  PetscFunctionBegin;
  if (own) PetscCall(DMGetDS(own, &ds));
  if (own) PetscCall(DMGetLocalSection(own, &section));
  SignObject(signature, section);
  SignObject(signature, ds);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The auxiliary fields may be on a submesh or a supermesh. */
static PetscErrorCode RebuildAuxiliary(DM own, void *object)
{
  DSRegion       *r           = object;
  Region         *region      = &r->region;
  Support         unsupported = SUPPORTED;
  DMEnclosureType relation;
  PetscInt       *cells, numRegions;
  PetscErrorCode  status;
  PetscBool       fits;
  PetscDS         ds;

  PetscFunctionBegin;
  PetscCall(DSFieldsDestroy(&r->auxiliary));
  r->auxiliarySupport = own ? UNSUPPORTED_AUXILIARY : SUPPORTED;
  if (!own) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompare((PetscObject)own, DMPLEX, &fits));
  PetscCall(DMGetNumDS(own, &numRegions));
  PetscCall(DMGetDS(own, &ds));
  PetscCall(PetscDSSetUp(ds));
  PetscCall(CheckElements(ds, region->dim, region->embed, &unsupported));
  if (!fits || unsupported) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetEnclosureRelation(own, region->dm, &relation));
  PetscCall(PetscMalloc1(region->numCells, &cells));
  for (PetscInt c = 0; c < region->numCells && fits; c++) {
    PetscDS cellDS = ds;

    PetscCall(DMGetEnclosurePoint(own, region->dm, relation, region->cells[c], &cells[c]));
    if (cells[c] >= 0 && numRegions > 1) PetscCall(DMGetCellDS(own, cells[c], &cellDS, NULL));
    fits = cells[c] >= 0 && cellDS == ds;
  }
  status = fits ? DSFieldsCreate(own, ds, r, cells, NULL, &r->auxiliary, &fits) : PETSC_SUCCESS;
  PetscCall(PetscFree(cells));
  PetscCall(status);
  if (fits)
    r->auxiliarySupport = 2 * r->fields.count + r->auxiliary.count > MAX_OPERANDS ? UNSUPPORTED_FIELD_COUNT : SUPPORTED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DSRegionUpdateAuxiliary(DSRegion *r)
{
  Vec values;
  DM  own;

  PetscFunctionBegin;
  PetscCall(DSRegionGetAuxiliary(r, &values, &own));
  PetscCall(SignatureRefresh(PETSC_COMM_SELF, own, SignAuxiliary, &r->auxiliarySignature, RebuildAuxiliary, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UpdateRegions(DM dm, Discretization d)
{
  PetscFunctionBegin;
  PetscCall(SignatureRefresh(PETSC_COMM_SELF, dm, SignCoordinates, &d->coordinates, RebuildGeometry, d));
  for (DSRegion *r = d->regions; r < d->regions + d->numRegions; r++)
    if (!r->fieldsSupport) PetscCall(DSRegionUpdateAuxiliary(r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DiscretizationGet(DM dm, const Backend *backend, Discretization *d)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  char     name[64];

  PetscFunctionBegin;
  PetscCall(EventBegin(EVENT_SETUP));
  PetscCall(PetscSNPrintf(name, sizeof name, "CeedGenDiscretization_%s", backend->name));
  PetscCall(SharedGetOn(dm, name, DiscretizationClear, d));
  (*d)->backend = backend;
  PetscCall(SignatureRefresh(comm, dm, SignSpaces, &(*d)->spaces, RebuildSpaces, *d));
  PetscCall(FailOnAllRanks(comm, UpdateRegions(dm, *d)));
  PetscCall(EventEnd(EVENT_SETUP));
  PetscFunctionReturn(PETSC_SUCCESS);
}
