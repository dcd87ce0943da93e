#include "plex/coordinates.h"
#include "fe/element.h"
#include "operator/fit.h"
#include "plex/cells.h"
#include <petscdmfield.h>

/* The element that PETSc reads these cells' coordinates with. */
static PetscErrorCode GetCoordinateElement(DM dm, PetscInt cell, PetscFE *fe)
{
  DMPolytopeType type, own;
  PetscObject    object;
  PetscClassId   id;
  PetscInt       numFields, dim, embed;
  DM             coordinates;

  PetscFunctionBegin;
  PetscCall(DMPlexGetCellType(dm, cell, &type));
  PetscCall(DMGetCoordinateDM(dm, &coordinates));
  PetscCall(DMGetNumFields(coordinates, &numFields));
  for (PetscInt f = 0; f < numFields; f++) {
    PetscCall(DMGetField(coordinates, f, NULL, &object));
    PetscCall(PetscObjectGetClassId(object, &id));
    if (id != PETSCFE_CLASSID) continue;
    PetscCall(GetReferenceShape((PetscFE)object, &own));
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

/* PETSc integrates with the DM's coordinate field. A program can set its own. Compares it with the coordinates at the
 * last point of the element's rule. */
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

PetscErrorCode PlexReadCoordinates(DM dm, Domain domain, Rule rule, PetscBool likeField, CellCoordinates *result)
{
  Element   element;
  PetscBool fits;
  PetscFE   fe;

  PetscFunctionBegin;
  PetscCall(GetCoordinateElement(dm, domain->cells[0], &fe));
  PetscCall(ElementCreate(fe, rule, NULL, 0, &element));
  *result = (CellCoordinates){Retain(element.basis), element.components};
  PetscCall(PetscMalloc1(domain->numCells * element.components * element.basis->numNodes, &result->values));
  PetscCall(ReadCoordinates(dm, domain, &element, result->values, &fits));
  fits = fits && element.basis->nodes && element.components <= 3;
  if (fits && likeField) PetscCall(CompareWithField(dm, domain, fe, &element, result->values, &fits));
  if (!fits) PetscCall(PetscFree(result->values));
  PetscCall(ElementDestroy(&element));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CellCoordinatesDestroy(CellCoordinates *coordinates)
{
  PetscFunctionBegin;
  PetscCall(Release(&coordinates->basis));
  PetscCall(PetscFree(coordinates->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
