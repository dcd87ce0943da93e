/* The benchmark's meshes. */
#include "bench.h"

/* A smooth map of the unit cube. Each displacement is a product over directions, so no hexahedron stays affine. */
static void Bend(PetscReal x[DIM])
{
  const PetscReal shift[DIM] = {
      PetscSinReal(2.1 * x[0] + 0.3) * PetscSinReal(3.2 * x[1] + 0.5) * PetscSinReal(2.6 * x[2] + 0.2),
      PetscSinReal(3.4 * x[0] + 0.7) * PetscSinReal(1.9 * x[1] + 0.4) * PetscSinReal(3.1 * x[2] + 0.6),
      PetscSinReal(2.8 * x[0] + 0.2) * PetscSinReal(3.3 * x[1] + 0.8) * PetscSinReal(2.2 * x[2] + 0.5),
  };

  for (PetscInt d = 0; d < DIM; d++) x[d] += 0.06 * shift[d];
}

static PetscErrorCode BendAll(Vec coordinates)
{
  PetscScalar *x;
  PetscInt     size;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(coordinates, &size));
  PetscCall(VecGetArray(coordinates, &x));
  for (PetscInt i = 0; i < size; i += DIM) Bend(&x[i]);
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void FillLattice(PetscInt n, PetscReal x[])
{
  const PetscInt m = n + 1;

  for (PetscInt v = 0; v < m * m * m; v++) {
    const PetscInt index[DIM] = {v % m, v / m % m, v / m / m};

    for (PetscInt d = 0; d < DIM; d++) x[DIM * v + d] = (PetscReal)index[d] / n;
  }
}

PetscErrorCode MeshFillVertices(PetscInt n, Vec coordinates)
{
  PetscScalar *x;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayWrite(coordinates, &x));
  FillLattice(n, x);
  PetscCall(VecRestoreArrayWrite(coordinates, &x));
  PetscCall(BendAll(coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A triquadratic element has one node on each mesh point, and on a straight mesh that is the mean over its cone. */
static PetscErrorCode SetMidpoints(DM dm, PetscSection section, PetscInt depth, PetscScalar x[])
{
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetDepthStratum(dm, depth, &start, &end));
  for (PetscInt point = start; point < end; point++) {
    const PetscInt *cone;
    PetscInt        size, to, from;

    PetscCall(DMPlexGetCone(dm, point, &cone));
    PetscCall(DMPlexGetConeSize(dm, point, &size));
    PetscCall(PetscSectionGetOffset(section, point, &to));
    for (PetscInt i = 0; i < size; i++) {
      PetscCall(PetscSectionGetOffset(section, cone[i], &from));
      for (PetscInt d = 0; d < DIM; d++) x[to + d] += x[from + d] / size;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own projection goes through an interpolation matrix, which takes minutes on a large mesh. */
static PetscErrorCode MakeQuadratic(DM dm)
{
  DM                 cdm;
  PetscSection       section;
  Vec                linear, quadratic;
  const PetscScalar *vertices;
  PetscScalar       *x;
  PetscInt           first_vertex, offset, size;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinatesLocal(dm, &linear));
  PetscCall(DMPlexCreateCoordinateSpace(dm, 2, PETSC_FALSE, PETSC_FALSE));
  PetscCall(DMGetCoordinateDM(dm, &cdm));
  PetscCall(DMGetLocalSection(cdm, &section));
  PetscCall(DMCreateLocalVector(cdm, &quadratic));
  PetscCall(DMPlexGetDepthStratum(dm, 0, &first_vertex, NULL));
  PetscCall(PetscSectionGetOffset(section, first_vertex, &offset));

  PetscCall(VecGetArray(quadratic, &x));
  PetscCall(VecGetLocalSize(linear, &size));
  PetscCall(VecGetArrayRead(linear, &vertices));
  PetscCall(PetscArraycpy(&x[offset], vertices, size));
  PetscCall(VecRestoreArrayRead(linear, &vertices));
  for (PetscInt depth = 1; depth <= DIM; depth++) PetscCall(SetMidpoints(dm, section, depth, x));
  PetscCall(VecRestoreArray(quadratic, &x));
  PetscCall(DMSetCoordinatesLocal(dm, quadratic));
  PetscCall(VecDestroy(&quadratic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Six tetrahedra around each cube's main diagonal, cube after cube. Bit d of a corner is its step in direction d. */
static PetscErrorCode CreateTetrahedra(PetscInt n, DM *dm)
{
  static const PetscInt corners[6][4] = {{0, 3, 1, 7}, {0, 2, 3, 7}, {0, 6, 2, 7},
                                         {0, 4, 6, 7}, {0, 5, 4, 7}, {0, 1, 5, 7}};
  const PetscInt        m = n + 1, cubes = n * n * n, vertices = m * m * m;
  PetscInt             *cells;
  PetscReal            *x;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc2(24 * (size_t)cubes, &cells, DIM * (size_t)vertices, &x));
  FillLattice(n, x);
  for (PetscInt c = 0; c < cubes; c++) {
    const PetscInt origin = c % n + m * (c / n % n + m * (c / n / n));

    for (PetscInt i = 0; i < 24; i++) {
      const PetscInt corner = corners[i / 4][i % 4];

      cells[24 * (size_t)c + i] = origin + (corner & 1) + m * ((corner >> 1 & 1) + m * (corner >> 2));
    }
  }
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_SELF, DIM, 6 * cubes, vertices, 4, PETSC_TRUE, cells, DIM, x, dm));
  PetscCall(PetscFree2(cells, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshCreateStraight(PetscBool simplex, PetscInt n, DM *dm)
{
  const PetscInt faces[DIM] = {n, n, n};

  PetscFunctionBeginUser;
  if (simplex) {
    PetscCall(CreateTetrahedra(n, dm));
  } else {
    PetscCall(DMPlexCreateBoxMesh(PETSC_COMM_SELF, DIM, PETSC_FALSE, faces, NULL, NULL, NULL, PETSC_TRUE, 0,
                                  PETSC_FALSE, dm));
    PetscCall(DMRemoveLabel(*dm, "marker", NULL));
    PetscCall(DMRemoveLabel(*dm, "Face Sets", NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshRead(const char file[], DM *dm)
{
  PetscObject    element = NULL;
  PetscClassId   id      = 0;
  DMPolytopeType type;
  PetscInt       numFields;
  DM             coordinates;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreateFromFile(PETSC_COMM_SELF, file, NULL, PETSC_TRUE, dm));
  PetscCall(DMPlexGetCellType(*dm, 0, &type));
  PetscCheck(type == DM_POLYTOPE_TETRAHEDRON, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
             "-mesh takes tetrahedra, and the first cell of %s is a %s", file, DMPolytopeTypes[type]);
  PetscCall(DMGetCoordinateDM(*dm, &coordinates));
  PetscCall(DMGetNumFields(coordinates, &numFields));
  if (numFields) PetscCall(DMGetField(coordinates, 0, NULL, &element));
  if (element) PetscCall(PetscObjectGetClassId(element, &id));
  if (id != PETSCFE_CLASSID) PetscCall(DMPlexCreateCoordinateSpace(*dm, 1, PETSC_FALSE, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A clone shares its coordinates with the original. */
static PetscErrorCode MakeLinear(DM dm)
{
  Vec shared, own;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreateCoordinateSpace(dm, 1, PETSC_FALSE, PETSC_FALSE));
  PetscCall(DMGetCoordinatesLocal(dm, &shared));
  PetscCall(VecDuplicate(shared, &own));
  PetscCall(VecCopy(shared, own));
  PetscCall(DMSetCoordinatesLocal(dm, own));
  PetscCall(VecDestroy(&own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshCreateBent(DM straight, PetscBool quadratic, DM *dm)
{
  Vec coordinates;

  PetscFunctionBeginUser;
  PetscCall(DMClone(straight, dm));
  if (quadratic) PetscCall(MakeQuadratic(*dm));
  else PetscCall(MakeLinear(*dm));
  PetscCall(DMGetCoordinatesLocal(*dm, &coordinates));
  PetscCall(BendAll(coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}
