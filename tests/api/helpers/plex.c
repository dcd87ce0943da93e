/* The domains and the fields of a DMPlex, from PETSc's closures and tabulations. */
#include "oracle.h"
#include <petscsf.h>

PetscErrorCode CreateCaseMesh(const char options[], TestProblem *problem, DM *dm)
{
  const PetscInt bottom = TEST_BOTTOM;
  DMLabel        sides;

  PetscFunctionBeginUser;
  PetscCall(TestProblemRead(options, problem));
  PetscCall(TestMeshCreate(problem, dm));
  PetscCall(DestroyAfterCase(*dm));
  PetscCall(TestSpacesCreate(problem, *dm));
  PetscCall(DMGetLabel(*dm, "sides", &sides));
  for (PetscInt f = 0; f < problem->fields; f++) {
    PetscInt components[3], n = 0;

    for (PetscInt c = 0; c < 3 && problem->space[f] == TEST_LAGRANGE; c++)
      if (problem->constrained[f] >> c & 1) components[n++] = c;
    if (problem->constrained[f])
      PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "fixed", sides, 1, &bottom, f, n, n ? components : NULL, NULL, NULL,
                              NULL, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Entry k of the divergence or of the curl, from gradient[component][direction]. */
static PetscReal Derivative(CeedGenBasisSpace space, PetscInt dim, const PetscReal gradient[], PetscInt k)
{
  const PetscInt a = dim == 3 ? (k + 1) % 3 : 0, b = dim == 3 ? (k + 2) % 3 : 1;
  PetscReal      trace = 0;

  if (space == CEEDGEN_SPACE_H1) return gradient[k];
  if (space == CEEDGEN_SPACE_HCURL) return gradient[b * dim + a] - gradient[a * dim + b];
  for (PetscInt d = 0; d < dim; d++) trace += gradient[d * dim + d];
  return trace;
}

/* A Lagrange element has its components side by side at each node, and the first stands for all. */
static PetscErrorCode Tabulate(const OracleDomain *domain, PetscFE fe, OracleBasis *basis, PetscInt *components)
{
  const PetscInt  dim = domain->dim, points = domain->sides * domain->points;
  PetscTabulation t;
  PetscDualSpace  dual;
  PetscInt        form, width;

  PetscFunctionBeginUser;
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(PetscDualSpaceGetFormDegree(dual, &form));
  PetscCall(PetscFECreateTabulation(fe, 1, points, domain->xi, 1, &t));
  *components = form ? 1 : t->Nc;
  width       = form ? dim : 1;
  *basis      = (OracleBasis){.nodes = t->Nb / *components};
  if (form) basis->space = form == 1 ? CEEDGEN_SPACE_HCURL : CEEDGEN_SPACE_HDIV;
  PetscCall(AllocateForCase(3 * points * basis->nodes, &basis->values));
  PetscCall(AllocateForCase(3 * points * basis->nodes, &basis->derivatives));
  for (PetscInt i = 0; i < points * basis->nodes; i++) {
    const PetscInt at = i * *components * t->Nc;

    for (PetscInt k = 0; k < width; k++) basis->values[k * points * basis->nodes + i] = t->T[0][at + k];
    for (PetscInt k = 0; k < OracleCountDerivatives(basis->space, dim); k++)
      basis->derivatives[k * points * basis->nodes + i] = Derivative(basis->space, dim, &t->T[1][at * dim], k);
  }
  PetscCall(PetscTabulationDestroy(&t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A face of the reference cell: its corner, its dim - 1 tangents, and then a direction out of the cell. */
typedef struct {
  PetscReal corner[3], directions[3][3];
} Face;

static PetscErrorCode GetFace(DM dm, PetscInt side, Face *face)
{
  PetscFE            fe;
  PetscDualSpace     dual;
  DM                 reference;
  const PetscInt    *cone;
  const PetscScalar *array;
  PetscScalar       *x = NULL;
  PetscInt           dim, n;
  PetscBool          broken;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(PetscDualSpaceGetDM(dual, &reference));
  PetscCall(DMPlexGetCone(reference, 0, &cone));
  PetscCall(DMPlexGetCellCoordinates(reference, cone[side], &broken, &n, &array, &x));
  memset(face, 0, sizeof *face);
  for (PetscInt d = 0; d < dim; d++) {
    face->corner[d] = x[d];
    for (PetscInt k = 0; k < dim - 1; k++) face->directions[k][d] = (x[(k ? n - dim : dim) + d] - x[d]) / 2;
    face->directions[dim - 1][d] = x[d] + 0.6; /* (-0.6, -0.6, -0.6) is inside every reference cell */
  }
  PetscCall(DMPlexRestoreCellCoordinates(reference, cone[side], &broken, &n, &array, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The area is that of the mapped tangents, and the normal is what they leave of the mapped outward direction. */
static PetscErrorCode MapFace(DM dm, const OracleDomain *domain, PetscInt cell)
{
  Face face;

  PetscFunctionBeginUser;
  PetscCall(GetFace(dm, domain->side[cell], &face));
  for (PetscInt q = 0; q < domain->points; q++) {
    OracleGeometry *p          = &domain->map[cell * domain->points + q];
    PetscReal       rows[3][3] = {{0}};

    p->volume = domain->weights[q];
    for (PetscInt k = 0; k < domain->dim; k++) {
      for (int i = 0; i < 9; i++) rows[k][i % 3] += face.directions[k][i / 3] * p->jacobian[i / 3][i % 3];
      const PetscReal length = OracleOrthonormalize(k, rows);

      if (k < domain->dim - 1) p->volume *= length;
    }
    PetscCall(PetscArraycpy(p->normal, rows[domain->dim - 1], 3));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleDomainMapPlex(DM dm, const OracleDomain *domain)
{
  DM          coordinates;
  PetscFE     fe;
  OracleBasis basis;
  PetscInt    components;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMGetCoordinateDM(dm, &coordinates));
  PetscCall(DMGetField(coordinates, 0, NULL, (PetscObject *)&fe));
  PetscCall(Tabulate(domain, fe, &basis, &components));
  for (PetscInt c = 0; c < domain->cells; c++) {
    const PetscScalar *array;
    PetscScalar       *x = NULL;
    PetscInt           n;
    PetscBool          broken;

    PetscCall(DMPlexGetCellCoordinates(dm, domain->meshCells[c], &broken, &n, &array, &x));
    OracleMapCell(domain, c, &basis, x);
    PetscCall(DMPlexRestoreCellCoordinates(dm, domain->meshCells[c], &broken, &n, &array, &x));
    if (domain->side) PetscCall(MapFace(dm, domain, c));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the facets by their cells, and the rule by its image on each face of the reference cell. */
static PetscErrorCode MoveToCells(DM dm, OracleDomain *domain)
{
  const PetscInt dim = domain->dim;
  PetscInt      *cells, mostFaces = 0;
  PetscReal     *xi;

  PetscFunctionBeginUser;
  PetscCall(AllocateForCase(domain->cells, &cells));
  PetscCall(AllocateForCase(domain->cells, &domain->side));
  for (PetscInt c = 0; c < domain->cells; c++) {
    const PetscInt *support, *cone;

    PetscCall(DMPlexGetSupport(dm, domain->meshCells[c], &support));
    PetscCall(DMPlexGetCone(dm, cells[c] = support[0], &cone));
    while (cone[domain->side[c]] != domain->meshCells[c]) domain->side[c]++;
    mostFaces = PetscMax(mostFaces, domain->side[c]);
  }
  domain->sides = mostFaces + 1;
  PetscCall(AllocateForCase(domain->sides * domain->points * dim, &xi));
  for (PetscInt side = 0; side < domain->sides; side++) {
    Face face = {0};

    PetscCall(GetFace(dm, side, &face));
    for (PetscInt i = 0; i < domain->points * dim; i++) {
      PetscReal *x = &xi[side * domain->points * dim + i];

      *x = face.corner[i % dim];
      for (PetscInt k = 0; k < dim - 1; k++)
        *x += (domain->xi[i / dim * (dim - 1) + k] + 1) * face.directions[k][i % dim];
    }
  }
  domain->meshCells = cells, domain->xi = xi;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Over all ranks, the domain must have each point with the label once, and no other. */
static PetscErrorCode CheckCells(DM dm, DMLabel label, PetscInt value, PetscInt height, const OracleDomain *domain)
{
  PetscSF  sf;
  PetscInt start, end, chart, roots, *here, *all;
  DMLabel  sides;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetChart(dm, NULL, &chart));
  PetscCall(AllocateForCase(chart, &here));
  PetscCall(AllocateForCase(chart, &all));
  for (PetscInt c = 0; c < domain->cells; c++) all[domain->meshCells[c]] = ++here[domain->meshCells[c]];
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &roots, NULL, NULL, NULL));
  if (roots >= 0) {
    PetscCall(PetscSFReduceBegin(sf, MPIU_INT, here, all, MPI_SUM));
    PetscCall(PetscSFReduceEnd(sf, MPIU_INT, here, all, MPI_SUM));
    PetscCall(PetscSFBcastBegin(sf, MPIU_INT, all, all, MPI_REPLACE));
    PetscCall(PetscSFBcastEnd(sf, MPIU_INT, all, all, MPI_REPLACE));
  }
  PetscCall(DMGetLabel(dm, "sides", &sides));
  PetscCall(DMPlexGetHeightStratum(dm, height, &start, &end));
  for (PetscInt p = 0; p < chart; p++) {
    PetscBool wanted = p >= start && p < end;

    if (wanted && label) PetscCall(DMLabelStratumHasPoint(label, value, p, &wanted));
    else if (wanted && height) {
      PetscInt side;

      PetscCall(DMLabelGetValue(sides, p, &side));
      wanted = side >= 0;
    }
    EXPECT(all[p] == (wanted ? 1 : 0), "Point %" PetscInt_FMT " is in the domain %" PetscInt_FMT " times", p, all[p]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleDomainCreatePlex(DM dm, const char labelName[], PetscInt value, PetscInt height,
                                      PetscQuadrature quadrature, OracleDomain *domain)
{
  DMLabel    label = NULL;
  PetscFE    fe;
  PetscInt64 points;

  PetscFunctionBeginUser;
  *domain = (OracleDomain){.sides = 1};
  if (labelName) PetscCall(DMGetLabel(dm, labelName, &label));
  PetscCall(CeedGenDomainCreatePlex(dm, label, value, height, quadrature, &domain->object));
  PetscCall(DestroyAfterCase(domain->object));
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&fe));
  if (!quadrature)
    PetscCall(height ? PetscFEGetFaceQuadrature(fe, &quadrature) : PetscFEGetQuadrature(fe, &quadrature));
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, &domain->points, &domain->xi, &domain->weights));
  PetscCall(DMGetDimension(dm, &domain->dim));
  PetscCall(DMGetCoordinateDim(dm, &domain->embed));
  PetscCall(CeedGenDomainGetSizes(domain->object, &domain->cells, &points));
  EXPECT(points == domain->cells * domain->points, "The domain has %" PetscInt64_FMT " points", points);
  PetscCall(CeedGenDomainGetCells(domain->object, &domain->meshCells));
  PetscCall(CheckCells(dm, label, value, height, domain));
  if (height) PetscCall(MoveToCells(dm, domain));
  PetscCall(AllocateForCase(points, &domain->map));
  PetscCall(OracleDomainMapPlex(dm, domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Entry i of the whole Vec becomes i + 1. */
static PetscErrorCode Number(Vec v)
{
  PetscScalar *values;
  PetscInt     start, total, n;

  PetscFunctionBeginUser;
  PetscCall(GetWholeRange(v, &start, &total));
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetArrayWrite(v, &values));
  for (PetscInt i = 0; i < n; i++) values[i] = start + i + 1;
  PetscCall(VecRestoreArrayWrite(v, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The closures of a local Vec of such numbers give the indices and their signs; 0 is a constrained entry. */
static PetscErrorCode ReadClosures(const OracleDomain *domain, DM dm, PetscInt field, Vec numbers, OracleRestriction *r)
{
  const PetscInt size = r->nodes * r->components;
  PetscDS        ds;
  PetscInt       first;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetFieldOffset(ds, field, &first));
  PetscCall(AllocateForCase(r->cells * size, &r->index));
  PetscCall(AllocateForCase(3 * r->cells * r->nodes, &r->transform));
  for (PetscInt c = 0; c < r->cells; c++) {
    PetscScalar *values = NULL;

    PetscCall(DMPlexVecGetClosure(dm, NULL, numbers, domain->meshCells[c], NULL, &values));
    for (PetscInt i = 0; i < size; i++) {
      r->index[c * size + i]                                   = (PetscInt)lround(fabs(values[first + i])) - 1;
      r->transform[3 * (c * r->nodes + i / r->components) + 1] = values[first + i] < 0 ? -1 : 1;
    }
    PetscCall(DMPlexVecRestoreClosure(dm, NULL, numbers, domain->meshCells[c], NULL, &values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleSpaceCreate(const OracleDomain *domain, DM dm, PetscInt field, OracleSpace *space)
{
  OracleRestriction *global = &space->global, *local = &space->local;
  PetscFE            fe;

  PetscFunctionBeginUser;
  *global = (OracleRestriction){.cells = domain->cells};
  PetscCall(DMGetField(dm, field, NULL, (PetscObject *)&fe));
  PetscCall(Tabulate(domain, fe, &space->basis, &global->components));
  global->nodes = space->basis.nodes;
  PetscCall(CeedGenRestrictionCreatePlex(domain->object, dm, field, &global->object));
  PetscCall(DestroyAfterCase(global->object));
  *local = *global;
  PetscCall(DMCreateGlobalVector(dm, &global->vec));
  PetscCall(DMCreateLocalVector(dm, &local->vec));
  PetscCall(DestroyAfterCase(global->vec));
  PetscCall(DestroyAfterCase(local->vec));
  PetscCall(Number(global->vec));
  PetscCall(DMGlobalToLocal(dm, global->vec, INSERT_VALUES, local->vec));
  PetscCall(ReadClosures(domain, dm, field, local->vec, global));
  PetscCall(Number(local->vec));
  PetscCall(ReadClosures(domain, dm, field, local->vec, local));
  PetscCall(TestRandomFill(&case_random, global->vec));
  PetscCall(TestRandomFill(&case_random, local->vec));
  PetscFunctionReturn(PETSC_SUCCESS);
}
