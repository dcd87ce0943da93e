#include "plex/coordinates.h"
#include "fe/element.h"
#include "operator/fit.h"
#include "plex/cells.h"
#include "plex/entries.h"
#include "plex/motion.h"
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

/* A cell has localised coordinates of its own, or else those in its closure. */
typedef struct _n_MeshValues {
  Shared          shared;
  int             size, *positions; /* of the element */
  const PetscInt *cells;
  Vec             continuous, localized; /* borrowed, like the section of the second */
  PetscSection    section;
  Closures        closures; /* of the cells that are not localised */
  PetscInt       *before;   /* how many of those come before each cell; NULL if there are no others */
} * MeshValues;

static PetscErrorCode MeshValuesClear(void *object)
{
  MeshValues m = object;

  PetscFunctionBegin;
  PetscCall(Release(&m->closures));
  PetscCall(PetscFree(m->positions));
  PetscCall(PetscFree(m->before));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists the cells that are not localised. *fits says whether the others have the element's size. */
static PetscErrorCode SetLocalizedApart(MeshValues m, PetscInt numCells, PetscInt others[], PetscBool *fits)
{
  PetscInt start, end;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetChart(m->section, &start, &end));
  PetscCall(PetscCalloc1(numCells + 1, &m->before));
  for (PetscInt c = 0; c < numCells; c++) {
    PetscInt size = 0;

    if (m->cells[c] >= start && m->cells[c] < end) PetscCall(PetscSectionGetDof(m->section, m->cells[c], &size));
    if (size && size != m->size) *fits = PETSC_FALSE;
    others[m->before[c]] = m->cells[c];
    m->before[c + 1]     = m->before[c] + !size;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves m->closures NULL unless each cell has the element's size. */
static PetscErrorCode MeshValuesSetUp(DM dm, PetscInt numCells, MeshValues m)
{
  PetscErrorCode status = PETSC_SUCCESS;
  PetscInt      *others = NULL;
  PetscBool      fits   = PETSC_TRUE;
  PetscSection   section;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateSection(dm, &section));
  PetscCall(DMGetCoordinatesLocalNoncollective(dm, &m->continuous));
  PetscCall(DMGetCellCoordinateSection(dm, &m->section));
  if (m->section) PetscCall(DMGetCellCoordinatesLocalNoncollective(dm, &m->localized));
  if (m->localized) {
    PetscCall(PetscMalloc1(numCells, &others));
    PetscCall(SetLocalizedApart(m, numCells, others, &fits));
  }
  if (fits && m->continuous)
    status = ClosuresCreate(dm, section, -1, m->size, m->before ? m->before[numCells] : numCells,
                            m->before ? others : m->cells, &m->closures);
  PetscCall(PetscFree(others));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadMeshValues(MeshValues m, PetscInt first, PetscInt count, int indices[], double values[])
{
  const PetscInt start = m->before ? m->before[first] : first,
                 end   = m->before ? m->before[first + count] : first + count;
  const double *x, *own = NULL;

  PetscFunctionBegin;
  PetscCall(ClosuresList(m->closures, &(ClosurePart){m->size, m->positions}, start, end - start, indices));
  PetscCall(VecGetArrayRead(m->continuous, &x));
  if (m->localized) PetscCall(VecGetArrayRead(m->localized, &own));
  for (PetscInt c = first; c < first + count; c++, values += m->size) {
    PetscInt offset;

    if (m->before && m->before[c + 1] == m->before[c]) {
      PetscCall(PetscSectionGetOffset(m->section, m->cells[c], &offset));
      /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): `before` comes with `localized` */
      for (int k = 0; k < m->size; k++) values[k] = own[offset + m->positions[k]];
    } else
      for (int k = 0; k < m->size; k++, indices++) values[k] = *indices >= 0 ? x[*indices] : -x[IndexOffset(*indices)];
  }
  if (m->localized) PetscCall(VecRestoreArrayRead(m->localized, &own));
  PetscCall(VecRestoreArrayRead(m->continuous, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CellCoordinatesRead(void *coordinates, PetscInt first, PetscInt count, void *values,
                                   PETSC_UNUSED PetscBool *stop)
{
  const CellCoordinates *x      = coordinates;
  const size_t           size   = (size_t)x->embed * x->basis->numNodes;
  const PetscInt         most   = 256; /* cells at a time */
  PetscErrorCode         status = PETSC_SUCCESS;
  int                   *indices;

  PetscFunctionBegin;
  if (x->values) PetscFunctionReturn(PetscArraycpy((double *)values, x->values + first * size, count * size));
  PetscCall(PetscMalloc1(PetscMin(count, most) * size, &indices));
  for (PetscInt c = 0; c < count && !status; c += most)
    status = ReadMeshValues(x->mesh, first + c, PetscMin(count - c, most), indices, (double *)values + c * size);
  PetscCall(PetscFree(indices));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At the last point of the basis's rule, in every cell whose number among these is a multiple of the step. */
static PetscErrorCode CompareCells(DMField field, CellCoordinates *x, PetscInt numCells, PetscInt step, PetscBool *same)
{
  Basis           basis = x->basis;
  const int       dim = basis->rule->dim, last = basis->rule->numPoints - 1, n = basis->numNodes;
  const PetscInt  count = (numCells - 1) / step + 1;
  PetscQuadrature quadrature;
  PetscReal      *point, *found, *values;
  PetscInt       *cells;
  IS              set;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(dim, &point));
  PetscCall(PetscArraycpy(point, basis->rule->points + last * dim, dim));
  PetscCall(PetscQuadratureCreate(PETSC_COMM_SELF, &quadrature));
  PetscCall(PetscQuadratureSetData(quadrature, dim, 1, 1, point, NULL));
  PetscCall(PetscMalloc3(count, &cells, (size_t)count * x->embed, &found, n * x->embed, &values));
  for (PetscInt c = 0; c < count; c++) cells[c] = x->mesh->cells[c * step];
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, count, cells, PETSC_USE_POINTER, &set));
  PetscCall(DMFieldEvaluateFE(field, set, quadrature, PETSC_REAL, found, NULL, NULL));
  for (PetscInt c = 0; c < count && *same; c++) {
    PetscCall(CellCoordinatesRead(x, c * step, 1, values, NULL));
    for (int e = 0; e < x->embed && *same; e++) {
      double sum = 0;

      for (int node = 0; node < n; node++) sum += basis->table[last * n + node] * values[e * n + node];
      *same = !(PetscAbsReal(found[(size_t)c * x->embed + e] - sum) > 100 * Negligible(n, values + e * n));
    }
  }
  PetscCall(ISDestroy(&set));
  PetscCall(PetscFree3(cells, found, values));
  PetscCall(PetscQuadratureDestroy(&quadrature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc integrates with the DM's coordinate field. A program can set its own. One that reads the same Vecs can differ
   only in how it reads a cell, which a few cells show. */
static PetscErrorCode CompareWithField(DM dm, PetscFE fe, CellCoordinates *x, PetscInt numCells, PetscBool *same)
{
  PetscObject first = NULL;
  PetscInt    numFields, components;
  PetscBool   sameVecs;
  DMField     field;
  DM          coordinates;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateField(dm, &field));
  PetscCall(PetscObjectTypeCompare((PetscObject)field, DMFIELDDS, same));
  if (*same) PetscCall(DMFieldGetNumComponents(field, &components));
  *same = *same && components == x->embed;
  PetscCall(DMGetCoordinateDM(dm, &coordinates));
  PetscCall(DMGetNumFields(coordinates, &numFields));
  if (numFields) PetscCall(DMGetField(coordinates, 0, NULL, &first));
  if (!*same || first != (PetscObject)fe) PetscFunctionReturn(PETSC_SUCCESS); /* the field knows one shape of cell */
  PetscCall(PlexFieldHoldsCoordinates(dm, &sameVecs));
  PetscCall(CompareCells(field, x, numCells, sameVecs ? numCells / 64 + 1 : 1, same));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexOpenCoordinates(DM dm, PetscInt numCells, const PetscInt cells[], Rule rule, PetscBool likeField,
                                   CellCoordinates *result)
{
  Element    element;
  MeshValues m;
  PetscBool  fits;
  PetscFE    fe;

  PetscFunctionBegin;
  PetscCall(GetCoordinateElement(dm, cells[0], &fe));
  PetscCall(ElementCreate(fe, rule, NULL, 0, &element));
  PetscCall(SharedNew(MeshValuesClear, &m));
  *m      = (struct _n_MeshValues){m->shared, element.components * element.basis->numNodes, element.position, cells};
  *result = (CellCoordinates){element.basis, element.components, NULL, m};
  PetscCall(MeshValuesSetUp(dm, numCells, m));
  fits = m->closures && element.basis->nodes && element.components <= 3;
  if (fits && likeField) PetscCall(CompareWithField(dm, fe, result, numCells, &fits));
  if (!fits) PetscCall(Release(&result->mesh));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexReadCoordinates(DM dm, Domain domain, Rule rule, CellCoordinates *result)
{
  double *values;

  PetscFunctionBegin;
  PetscCall(PlexOpenCoordinates(dm, (PetscInt)domain->numCells, domain->cells, rule, PETSC_FALSE, result));
  if (!result->mesh) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(domain->numCells * result->mesh->size, &values));
  PetscCall(CellCoordinatesRead(result, 0, (PetscInt)domain->numCells, values, NULL));
  result->values = values;
  PetscCall(Release(&result->mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CellCoordinatesDestroy(CellCoordinates *coordinates)
{
  PetscFunctionBegin;
  PetscCall(Release(&coordinates->basis));
  PetscCall(Release(&coordinates->mesh));
  PetscCall(PetscFree(coordinates->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
