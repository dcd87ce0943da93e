/* The geometry of a domain, which follows its coordinates. */
#include "api/api.h"
#include "operator/fit.h"
#include "plex/plex.h"
#include "plex/soundness.h"

static PetscErrorCode CheckCoordinates(CeedGenDomain domain, Table table, Shapes shapes, Vec coordinates)
{
  PetscBool local;

  PetscFunctionBegin;
  PetscCheck(!domain->dm && !table->dm, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "A domain on a DM has the DM's coordinates, and any other takes a restriction from offsets or strides");
  PetscCheck(shapes->dim == domain->dim && shapes->width == 1 && !table->transforms, PETSC_COMM_SELF,
             PETSC_ERR_ARG_INCOMP, "The coordinates need a scalar basis of dimension %d, and no transforms",
             domain->dim);
  PetscCall(CheckRange("The number of the coordinates' components", table->components, domain->dim, 3));
  PetscCheck(!domain->embed || domain->embed == table->components, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "The coordinates have %d components, and had %d; create another domain for them", table->components,
             domain->embed);
  PetscCall(CheckFit("coordinates", domain, table, shapes));
  CheckGiven(coordinates, "The Vec of coordinates");
  PetscCall(TableIsLocal(table, coordinates, "coordinates", &local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenDomainSetCoordinates - Gives a domain that has no `DM` its geometry

  Collective

  Input Parameters:
+ domain      - the domain
. restriction - that of the coordinates, with as many components as space has dimensions
. basis       - their basis
- coordinates - the coordinates; the geometry follows them whenever they change

  Note:
  Only physical functions and the modes from `CEEDGEN_EVAL_VOLUME` on need this. If the basis has nodes and no cell is
  curved, the kernels keep one polynomial for each cell. Otherwise they interpolate the coordinates. A cell may be
  mirrored. One that is flat or tangled is an error when an operator first needs the geometry.

.seealso: `CeedGenDomainCreate()`, `CeedGenFunctionSetPhysical()`
@*/
PetscErrorCode CeedGenDomainSetCoordinates(CeedGenDomain domain, CeedGenRestriction restriction, CeedGenBasis basis,
                                           Vec coordinates)
{
  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  PetscCall(CheckObject(restriction, CLASS_RESTRICTION));
  PetscCall(CheckObject(basis, CLASS_BASIS));
  CallOnAllRanks(CommOf(domain), CheckCoordinates(domain, restriction->table, basis->shapes, coordinates));
  PetscCall(PetscObjectReference((PetscObject)coordinates));
  PetscCall(VecDestroy(&domain->coordinates));
  PetscCall(Release(&domain->table));
  PetscCall(Release(&domain->shapes));
  PetscCall(SignatureDestroy(&domain->signature));
  domain->coordinates = coordinates;
  domain->table       = Retain(restriction->table);
  domain->shapes      = Retain(basis->shapes);
  domain->embed       = domain->table->components;
  domain->table->used = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* values[cell][component][node], with the nodes in the order of the basis. */
static PetscErrorCode ReadValues(CeedGenDomain domain, Vec local, Basis basis, double values[])
{
  Table         table = domain->table;
  const size_t  n     = (size_t)table->numNodes;
  const double *x;
  int          *order;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n, &order));
  PetscCall(OrderNodes(table, domain->shapes, basis, basis->rule, order));
  PetscCall(VecGetArrayRead(local, &x));
  for (size_t first = 0; first < table->numCells * n * table->components; first += n)
    for (size_t k = 0; k < n; k++) {
      const int index = table->indices[first + order[k]];

      values[first + k] = index == INDEX_MASKED ? 0 : (IndexFlags(index) ? -1 : 1) * x[IndexOffset(index)];
    }
  PetscCall(VecRestoreArrayRead(local, &x));
  PetscCall(PetscFree(order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFromField(CeedGenDomain domain, Vec local, Part *part)
{
  PetscErrorCode status = PETSC_SUCCESS;
  Basis          basis;
  Rule           corners;
  double        *values;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)domain->numCells * domain->embed * domain->shapes->numNodes, &values));
  if (domain->shapes->nodes) {
    PetscCall(RuleCreateAtCorners(domain->dim, PETSC_FALSE, &corners));
    PetscCall(ShapesTabulate(domain->shapes, corners, PETSC_TRUE, &basis));
    PetscCall(ReadValues(domain, local, basis, values));
    status = GeometryFit(part->domain, basis, domain->embed, values, &part->geometry);
    PetscCall(Release(&basis));
    PetscCall(Release(&corners));
  }
  if (!status && !part->geometry) {
    PetscCall(ShapesTabulate(domain->shapes, part->domain->rule, PETSC_FALSE, &basis));
    PetscCall(ReadValues(domain, local, basis, values));
    status = GeometryCreateMapped(part->domain, basis, domain->embed, values, &part->geometry);
    PetscCall(Release(&basis));
  }
  PetscCall(PetscFree(values));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What locate.c inverts. */
static PetscErrorCode KeepMap(CeedGenDomain domain, Vec local)
{
  PetscFunctionBegin;
  PetscCall(Release(&domain->map.basis));
  PetscCall(PetscFree(domain->map.values));
  domain->map.inModes = PETSC_FALSE;
  if (domain->dm)
    PetscCall(PlexReadCoordinates(domain->dm, domain->parts->domain, &domain->map.basis, &domain->map.values));
  else {
    PetscCall(PetscMalloc1((size_t)domain->numCells * domain->embed * domain->shapes->numNodes, &domain->map.values));
    PetscCall(ShapesTabulate(domain->shapes, domain->parts->domain->rule, PETSC_FALSE, &domain->map.basis));
    PetscCall(ReadValues(domain, local, domain->map.basis, domain->map.values));
  }
  PetscCall(CheckGrid(domain->map.basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Kernels take |det J|, so a tangled cell would count a part of space twice. */
static PetscErrorCode CheckCells(Geometry geometry)
{
  static const char *const texts[] = {[CELL_TANGLED] = "is tangled: the determinant of its Jacobian changes sign",
                                      [CELL_FLAT]    = "is flat at a point, or has coordinates that are not finite"};
  CellFault                fault;
  PetscInt                 cell;

  PetscFunctionBegin;
  PetscCall(FindFaultyCell(geometry, CELL_TANGLED, &fault, &cell));
  PetscCheck(!fault, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "Cell %" PetscInt_FMT " %s. Check its coordinates and the order of its nodes", cell, texts[fault]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateGeometry(CeedGenDomain domain, Vec local)
{
  PetscFunctionBegin;
  for (Part *part = domain->parts; part < domain->parts + domain->numParts; part++) {
    PetscCall(Release(&part->geometry));
    if (domain->dm) PetscCall(PlexCreateGeometry(domain->dm, part->domain, PETSC_FALSE, &part->geometry));
    else PetscCall(CreateFromField(domain, local, part));
    PetscCheck(part->geometry, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "The DM's coordinates are not a Lagrange field on the domain's cells; see DMSetCoordinateDisc(). "
               "A periodic box that is one cell across needs -dm_plex_shape zbox");
    PetscCall(CheckCells(part->geometry));
    if (domain->atPoints) PetscCall(KeepMap(domain, local));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sign(CeedGenDomain domain, Signature *signature)
{
  PetscFunctionBegin;
  if (domain->dm) PetscCall(SignCoordinates(domain->dm, signature));
  else PetscCall(SignWord(signature, ((PetscObject)domain->coordinates)->state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective, but *same is this rank's. `seen` has the Vecs that have just been read for another domain. */
static PetscErrorCode Compare(CeedGenDomain domain, PetscBool always, Map *seen, PetscBool *same)
{
  Signature now     = {0};
  Vec       vecs[2] = {domain->coordinates, NULL};
  int       unused;

  PetscFunctionBegin;
  if (domain->dm) PetscCall(DMGetCoordinatesLocal(domain->dm, &vecs[0]));
  if (domain->dm) PetscCall(DMGetCellCoordinatesLocal(domain->dm, &vecs[1]));
  for (int k = 0; k < 2; k++) {
    if (!vecs[k] || MapGet(*seen, KEY((uintptr_t)vecs[k])) >= 0) continue;
    PetscCall(MapAdd(seen, KEY((uintptr_t)vecs[k]), 0, &unused));
    PetscCall(VecNoticeChanges(domain->backend, vecs[k], always));
  }
  PetscCall(Sign(domain, &now));
  *same = SignaturesAreEqual(&now, &domain->signature);
  PetscCall(SignatureDestroy(&now));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Update(CeedGenDomain domain, Map *seen)
{
  Vec            local = NULL;
  PetscBool      same, direct = PETSC_TRUE;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(Compare(domain, PETSC_TRUE, seen, &same));
  PetscCall(OnAllRanks(CommOf(domain), &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SignatureDestroy(&domain->signature));
  PetscCall(PetscObjectStateIncrease((PetscObject)domain));
  if (domain->table) PetscCall(TableIsLocal(domain->table, domain->coordinates, "coordinates", &direct));
  if (!direct) PetscCall(TableToLocal(domain->table, domain->coordinates, &local));
  status = TryOnAllRanks(CommOf(domain), CreateGeometry(domain, direct ? domain->coordinates : local));
  PetscCall(VecDestroy(&local));
  PetscCall(status);
  PetscCall(Sign(domain, &domain->signature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DomainUpdateGeometry(CeedGenDomain domain)
{
  Map            seen = NULL;
  PetscErrorCode status;

  PetscFunctionBegin;
  status = Update(domain, &seen);
  PetscCall(MapDestroy(&seen));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* To read the coordinates on the host takes longer than an application on a GPU. */
PetscErrorCode OperatorUpdateGeometry(CeedGenOperator op, PetscBool forMatrix)
{
  const PetscBool always = forMatrix || !op->terms[0]->domain->backend->onDevice;
  PetscBool       all = PETSC_TRUE, any = PETSC_FALSE, same = PETSC_TRUE;
  PetscErrorCode  status = PETSC_SUCCESS;
  Map             seen   = NULL;

  PetscFunctionBegin;
  for (CeedGenOperator *term = op->terms; term < op->terms + op->numTerms && !status; term++) {
    if (!FunctionNeedsGeometry((*term)->function)) continue;
    status = Compare((*term)->domain, always, &seen, &same);
    all = all && same, any = PETSC_TRUE;
  }
  if (!status && any) status = OnAllRanks(CommOf(op), &all);
  for (CeedGenOperator *term = op->terms; term < op->terms + op->numTerms && !status && !all; term++)
    if (FunctionNeedsGeometry((*term)->function)) status = Update((*term)->domain, &seen);
  PetscCall(MapDestroy(&seen));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
