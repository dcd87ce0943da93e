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

static PetscErrorCode BendMesh(DM dm)
{
  Vec          coordinates;
  PetscScalar *x;
  PetscInt     size;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &size));
  PetscCall(VecGetArray(coordinates, &x));
  for (PetscInt i = 0; i < size; i += DIM) Bend(&x[i]);
  PetscCall(VecRestoreArray(coordinates, &x));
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
  for (PetscInt v = 0; v < vertices; v++) {
    const PetscInt index[DIM] = {v % m, v / m % m, v / m / m};

    for (PetscInt d = 0; d < DIM; d++) x[DIM * v + d] = (PetscReal)index[d] / n;
  }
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

PetscErrorCode MeshCreate(MeshKind kind, PetscInt n, DM *dm)
{
  const PetscInt faces[DIM] = {n, n, n};

  PetscFunctionBeginUser;
  if (kind == MESH_TETRAHEDRA) {
    PetscCall(CreateTetrahedra(n, dm));
  } else {
    PetscCall(DMPlexCreateBoxMesh(PETSC_COMM_SELF, DIM, PETSC_FALSE, faces, NULL, NULL, NULL, PETSC_TRUE, 0,
                                  PETSC_FALSE, dm));
    PetscCall(DMRemoveLabel(*dm, "marker", NULL));
    PetscCall(DMRemoveLabel(*dm, "Face Sets", NULL));
  }
  if (kind == MESH_CURVED) PetscCall(MakeQuadratic(*dm));
  else PetscCall(DMPlexCreateCoordinateSpace(*dm, 1, PETSC_FALSE, PETSC_FALSE));
  PetscCall(BendMesh(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
