/* The restriction of a field of a DMPlex. */
#include "api/api.h"
#include "fe/element.h"
#include "plex/plex.h"

static PetscErrorCode CheckMesh(CeedGenDomain domain, DM dm, PetscInt field, PetscObject *fe)
{
  PetscInt       numFields, own, given, dim;
  PetscBool      flag;
  IS             anchors;
  DMPolytopeType shape;

  PetscFunctionBegin;
  CheckGiven(dm, "The DM");
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &flag));
  PetscCheck(flag && domain->dm, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The DM is no DMPlex, or the domain was not made from one; use CeedGenRestrictionCreate()");
  PetscCall(DMPlexGetChart(domain->dm, NULL, &own));
  PetscCall(DMPlexGetChart(dm, NULL, &given));
  PetscCheck(own == given, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "The DM has %" PetscInt_FMT " mesh points and the domain's has %" PetscInt_FMT
             "; use the domain's mesh or a DMClone() of it",
             given, own);
  PetscCall(CheckSameRanks(CommOf(domain), CommOf(dm), "The DM"));
  PetscCall(DMGetNumFields(dm, &numFields));
  PetscCheck(field >= 0 && field < numFields, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "There is no field %" PetscInt_FMT ": the DM has %" PetscInt_FMT, field, numFields);
  PetscCall(DMGetField(dm, field, NULL, fe));
  PetscCall(CheckElement(*fe));
  PetscCall(PetscFEGetSpatialDimension((PetscFE)*fe, &dim));
  PetscCheck(dim == domain->dim, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "Field %" PetscInt_FMT " has dimension %" PetscInt_FMT ", and the cells have %d", field, dim, domain->dim);
  PetscCall(GetReferenceShape((PetscFE)*fe, &shape));
  PetscCall(CheckOneShape(dm, domain->numCells, domain->cells, shape));
  PetscCall(DMPlexGetAnchors(dm, NULL, &anchors));
  PetscCall(DMHasBasisTransform(dm, &flag));
  PetscCheck(!anchors && !flag, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The DM has hanging nodes or a rotated basis, which a restriction cannot express; state the form in its "
             "PetscDS instead");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc adds these up over the whole mesh in each call, so they are kept with the section. */
typedef struct {
  Shared        shared;
  PetscObjectId id;
  PetscInt      all, unconstrained;
} * Sizes;

static PetscErrorCode GetSizes(PetscSection section, Sizes *sizes)
{
  static const char name[] = "CeedGenSizes";

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)section, name, sizes));
  if (*sizes && (*sizes)->id == ((PetscObject)section)->id) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedNew(NULL, sizes));
  (*sizes)->id = ((PetscObject)section)->id;
  PetscCall(PetscSectionGetStorageSize(section, &(*sizes)->all));
  PetscCall(PetscSectionGetConstrainedStorageSize(section, &(*sizes)->unconstrained));
  PetscCall(SharedAttach((PetscObject)section, name, *sizes));
  PetscCall(Release(&(Sizes){*sizes}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadField(Table table, const Element *element)
{
  PetscBool fits;

  PetscFunctionBegin;
  PetscCall(PlexReadField(table->dm, table->field, element, table->numCells, table->cells, table->indices, &fits));
  PetscCheck(fits, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "Field %" PetscInt_FMT " does not have its element's %d unknowns on every cell of the domain; give the "
             "domain the field's label",
             table->field, table->numNodes * table->components);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadClosures(Table table, PetscFE fe, Element *element)
{
  PetscSection section;
  Sizes        sizes;

  PetscFunctionBegin;
  PetscCall(TableCheckSections(table));
  PetscCall(ShapesCreateFromFE(fe, &table->shapes));
  PetscCall(DMGetLocalSection(table->dm, &section));
  PetscCall(GetSizes(section, &sizes));
  table->numLocal = sizes->all;
  CallOnAllRanks(table->comm, ReadField(table, element));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenRestrictionCreatePlex - Creates the restriction of a field of a `DMPLEX` to the cells of a domain

  Collective

  Input Parameters:
+ domain - a domain on this mesh. On facets, the restriction is to the cell beside each.
. dm     - the domain's mesh or a clone of it, with its fields and boundary conditions
- field  - the number of a field that is a `PetscFE`

  Output Parameter:
. restriction - the restriction, with the signs of the cells' orientations. It also serves other domains of these cells.

  Note:
  It brings the field's basis, so `CeedGenOperatorSetField()` needs none. It takes the `DM`'s global Vecs, in which
  constrained entries count as zero, and its local ones, in which they have their values.

.seealso: `CeedGenDomainCreatePlex()`, `CeedGenRestrictionCreate()`
@*/
PetscErrorCode CeedGenRestrictionCreatePlex(CeedGenDomain domain, DM dm, PetscInt field,
                                            CeedGenRestriction *restriction)
{
  PetscErrorCode status;
  PetscSection   global;
  PetscObject    fe = NULL;
  Sizes          sizes;
  Element        element;
  Table          table;
  Rule           rule;

  PetscFunctionBegin;
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  CheckGiven(restriction, "The address for the restriction");
  CallOnAllRanks(CommOf(domain), CheckMesh(domain, dm, field, &fe));
  PetscCall(DMGetGlobalSection(dm, &global));
  PetscCall(GetSizes(global, &sizes));
  PetscCall(RuleCreateInside(domain->dim, &rule));
  PetscCall(ElementCreate((PetscFE)fe, rule, NULL, 0, &element));
  PetscCall(Release(&rule));
  PetscCall(TableCreate(CommOf(dm), domain->numCells, element.basis->numNodes, element.components, sizes->unconstrained,
                        &table));
  PetscCall(PetscObjectReference((PetscObject)dm));
  table->dm    = dm;
  table->field = field;
  PetscCall(PetscMalloc1(table->numCells, &table->cells));
  PetscCall(PetscArraycpy(table->cells, domain->cells, table->numCells));
  status = ReadClosures(table, (PetscFE)fe, &element);
  PetscCall(ElementDestroy(&element));
  if (status) PetscCall(Release(&table));
  PetscCall(status);
  PetscCall(RestrictionWrap(table, restriction));
  PetscFunctionReturn(PETSC_SUCCESS);
}
