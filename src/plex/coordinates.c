/* The geometry of cells. Its kind comes from the coordinates themselves, not from the degree of their element. */
#include "plex/plex.h"
#include <petscdmfield.h>

/* What a coordinate may be off by on a cell, with the round-off of cells that are small for their distance from 0. */
static double Negligible(int numNodes, const double x[])
{
  double extent = 0;

  for (int k = 0; k < numNodes; k++) extent = PetscMax(extent, PetscAbsReal(x[k] - x[0]));
  return 1e-13 * extent + 8 * PETSC_MACHINE_EPSILON * PetscAbsReal(x[0]);
}

/* The element that PETSc reads these cells' coordinates with. */
static PetscErrorCode GetCoordinateElement(DM dm, PetscInt cell, PetscFE *fe)
{
  DMPolytopeType type, own;
  PetscDualSpace dual;
  PetscObject    object;
  PetscClassId   id;
  PetscInt       numFields, dim, embed;
  DM             coordinates, reference;

  PetscFunctionBegin;
  PetscCall(DMPlexGetCellType(dm, cell, &type));
  PetscCall(DMGetCoordinateDM(dm, &coordinates));
  PetscCall(DMGetNumFields(coordinates, &numFields));
  for (PetscInt f = 0; f < numFields; f++) {
    PetscCall(DMGetField(coordinates, f, NULL, &object));
    PetscCall(PetscObjectGetClassId(object, &id));
    if (id != PETSCFE_CLASSID) continue;
    PetscCall(PetscFEGetDualSpace((PetscFE)object, &dual));
    PetscCall(PetscDualSpaceGetDM(dual, &reference));
    PetscCall(DMPlexGetCellType(reference, 0, &own));
    if (DMPolytopeTypeGetDim(own) != DMPolytopeTypeGetDim(type) ||
        DMPolytopeTypeGetNumVertices(own) != DMPolytopeTypeGetNumVertices(type))
      continue;
    PetscCall(PetscObjectReference(object));
    *fe = (PetscFE)object;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinateDim(dm, &embed));
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, dim, embed, type, 1, PETSC_DETERMINE, fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* values[cell][component][node], from the localised coordinates where a cell has them. */
static PetscErrorCode ReadCoordinates(DM dm, Domain domain, const Element *element, double values[], PetscBool *fits)
{
  const int n = element->components * element->basis->numNodes;

  PetscFunctionBegin;
  *fits = PETSC_TRUE;
  for (PetscInt64 c = 0; c < domain->numCells && *fits; c++) {
    const PetscScalar *array;
    PetscScalar       *closure;
    PetscBool          localized;
    PetscInt           size;

    PetscCall(DMPlexGetCellCoordinates(dm, domain->cells[c], &localized, &size, &array, &closure));
    *fits = size == n;
    for (int k = 0; k < n && *fits; k++) values[c * n + k] = closure[element->position[k]];
    PetscCall(DMPlexRestoreCellCoordinates(dm, domain->cells[c], &localized, &size, &array, &closure));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc integrates with the DM's coordinate field. A program can set its own, and DMSetCoordinates() leaves the old one
   in place. Compares it with the coordinates at the last point of the element's rule. */
static PetscErrorCode CompareWithField(DM dm, Domain domain, PetscFE fe, const Element *element, const double values[],
                                       PetscBool *same)
{
  Basis           basis = element->basis;
  const int       dim = basis->rule->dim, last = basis->rule->numPoints - 1, n = basis->numNodes;
  PetscObject     first = NULL;
  PetscQuadrature quadrature;
  PetscReal      *point, *found;
  PetscInt        numFields, components;
  DMField         field;
  DM              coordinates;
  IS              cells;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateField(dm, &field));
  PetscCall(PetscObjectTypeCompare((PetscObject)field, DMFIELDDS, same));
  if (*same) PetscCall(DMFieldGetNumComponents(field, &components));
  *same = *same && components == element->components;
  PetscCall(DMGetCoordinateDM(dm, &coordinates));
  PetscCall(DMGetNumFields(coordinates, &numFields));
  if (numFields) PetscCall(DMGetField(coordinates, 0, NULL, &first));
  if (!*same || first != (PetscObject)fe) PetscFunctionReturn(PETSC_SUCCESS); /* the field knows one shape of cell */
  PetscCall(PetscMalloc1(dim, &point));
  PetscCall(PetscArraycpy(point, basis->rule->points + last * dim, dim));
  PetscCall(PetscQuadratureCreate(PETSC_COMM_SELF, &quadrature));
  PetscCall(PetscQuadratureSetData(quadrature, dim, 1, 1, point, NULL));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, (PetscInt)domain->numCells, domain->cells, PETSC_USE_POINTER, &cells));
  PetscCall(PetscMalloc1(domain->numCells * components, &found));
  PetscCall(DMFieldEvaluateFE(field, cells, quadrature, PETSC_REAL, found, NULL, NULL));
  for (PetscInt64 k = 0; k < domain->numCells * components && *same; k++) {
    double x = 0;

    for (int node = 0; node < n; node++) x += basis->table[last * n + node] * values[k * n + node];
    *same = !(PetscAbsReal(found[k] - x) > 100 * Negligible(n, values + k * n));
  }
  PetscCall(PetscFree(found));
  PetscCall(ISDestroy(&cells));
  PetscCall(PetscQuadratureDestroy(&quadrature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The multilinear polynomial that one coordinate has at the corners of [-1, 1]^dim; bit d of a monomial's number is the
   power of reference coordinate d. Returns the kind of geometry that this coordinate needs. */
static int FitPolynomial(Basis corners, const double x[], double monomials[8])
{
  const int    dim = corners->rule->dim, n = corners->numNodes;
  const double negligible = Negligible(n, x);
  int          kind       = GEOMETRY_AFFINE;

  for (int m = 0; m < 1 << dim; m++) {
    monomials[m] = 0;
    for (int k = 0; k < n; k++) monomials[m] += corners->table[m * n + k] * (x[k] - x[0]);
  }
  for (int bit = 1; bit < 1 << dim; bit *= 2)
    for (int m = 0; m < 1 << dim; m++) {
      const double low = monomials[m], high = monomials[m | bit];

      if (!(m & bit)) monomials[m] = (high + low) / 2, monomials[m | bit] = (high - low) / 2;
    }
  for (int m = 0; m < 1 << dim; m++)
    if (m & (m - 1) && !(PetscAbsReal(monomials[m]) <= negligible)) kind = GEOMETRY_MULTILINEAR;
  for (int k = 0; k < n; k++) {
    double sum[8];

    memcpy(sum, monomials, sizeof sum);
    for (int d = dim - 1; d >= 0; d--)
      for (int m = 0; m < 1 << d; m++) sum[m] += sum[m | 1 << d] * corners->nodes[k * dim + d];
    if (!(PetscAbsReal(sum[0] - (x[k] - x[0])) <= negligible)) kind = GEOMETRY_MAPPED;
  }
  monomials[0] += x[0];
  return kind;
}

/* Leaves *geometry NULL if a cell is curved. */
static PetscErrorCode TryPolynomial(Domain domain, const Element *corners, const double values[], Geometry *geometry)
{
  const int dim = domain->rule->dim, embed = corners->components, full = embed << dim;
  double   *all;
  int       kind = GEOMETRY_AFFINE;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(domain->numCells * full, &all));
  for (PetscInt64 k = 0; k < domain->numCells * embed && kind != GEOMETRY_MAPPED; k++) {
    double    monomials[8] = {0};
    const int needed       = FitPolynomial(corners->basis, values + k * corners->basis->numNodes, monomials);

    kind = PetscMax(kind, needed);
    for (int m = 0; m < 1 << dim; m++) all[k / embed * full + m * embed + k % embed] = monomials[m];
  }
  if (kind != GEOMETRY_MAPPED) {
    Operand operand = {FIELD_CELL, kind == GEOMETRY_AFFINE ? embed * (1 + dim) : full};

    for (PetscInt64 c = 0; c < domain->numCells && kind == GEOMETRY_AFFINE; c++)
      for (int k = 0; k < operand.components; k++)
        all[c * operand.components + k] = all[c * full + (1 << k / embed) / 2 * embed + k % embed];
    PetscCall(DomainPackValues(domain, operand.components, all, &operand.data));
    PetscCall(GeometryCreate(domain, kind, embed, &operand, geometry));
    PetscCall(Release(&operand.data));
  }
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coordinates as a field that is discontinuous, so that periodic cells need no care. */
static PetscErrorCode CreateMapped(DM dm, Domain domain, PetscFE fe, double values[], Geometry *geometry)
{
  Element     element;
  Restriction restriction;
  Operand     operand;
  Buffer      data;
  PetscBool   fits;
  int        *indices, count, n;

  PetscFunctionBegin;
  PetscCall(ElementCreate(fe, domain->rule, NULL, 0, &element));
  PetscCall(ReadCoordinates(dm, domain, &element, values, &fits));
  n = element.components * element.basis->numNodes;
  PetscCall(PetscCIntCast(domain->numCells * n, &count));
  PetscCall(PetscMalloc1(count, &indices));
  for (int k = 0; k < count; k++) indices[k] = k;
  PetscCall(RestrictionCreate(domain, element.components, element.basis->numNodes, indices, count, 0, &restriction));
  PetscCall(BufferCreate(domain->backend, sizeof *values * count, values, &data));
  operand = BasisOperand(element.basis, restriction, PETSC_TRUE, PETSC_TRUE, data);
  PetscCall(GeometryCreate(domain, GEOMETRY_MAPPED, element.components, &operand, geometry));
  PetscCall(Release(&data));
  PetscCall(Release(&restriction));
  PetscCall(PetscFree(indices));
  PetscCall(ElementDestroy(&element));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCreateGeometry(DM dm, Domain domain, Geometry *geometry)
{
  const int      dim = domain->rule->dim;
  DMPolytopeType type;
  Element        corners;
  PetscBool      fits;
  PetscFE        fe;
  Rule           rule;
  double         points[9 * 3], *values;

  PetscFunctionBegin;
  *geometry = NULL;
  PetscCall(DMPlexGetCellType(dm, domain->cells[0], &type));
  PetscCall(GetCoordinateElement(dm, domain->cells[0], &fe));
  /* A pyramid's basis is rational, with poles at the top corners. */
  for (int k = 0; k < dim << dim; k++) points[k] = type != DM_POLYTOPE_PYRAMID && k / dim >> k % dim & 1 ? 1 : -1;
  for (int d = 0; d < dim; d++) points[(dim << dim) + d] = -0.77 + 0.17 * d; /* inside any cell, and no node */
  PetscCall(RuleCreate(dim, (1 << dim) + 1, points, NULL, PETSC_FALSE, &rule));
  PetscCall(ElementCreate(fe, rule, NULL, 0, &corners));
  PetscCall(PetscMalloc1(domain->numCells * corners.components * corners.basis->numNodes, &values));
  PetscCall(ReadCoordinates(dm, domain, &corners, values, &fits));
  fits = fits && corners.basis->nodes && corners.components <= 3;
  if (fits) PetscCall(CompareWithField(dm, domain, fe, &corners, values, &fits));
  if (fits && type != DM_POLYTOPE_PYRAMID) PetscCall(TryPolynomial(domain, &corners, values, geometry));
  if (fits && !*geometry) PetscCall(CreateMapped(dm, domain, fe, values, geometry));
  PetscCall(PetscFree(values));
  PetscCall(ElementDestroy(&corners));
  PetscCall(Release(&rule));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}
