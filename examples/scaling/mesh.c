/* Each rank writes down its own brick of the box, and where its shared points are in its neighbours' bricks. No rank
   sees the whole mesh, and no partitioner is needed.

   A mesh point is a site of the lattice of half cells: its coordinate is odd in each direction in which it extends. */
#include "scaling.h"
#include <petscsf.h>

typedef struct {
  PetscInt at[DIM];
} Site;

typedef struct {
  PetscInt place[DIM], first[DIM], cells[DIM]; /* among the bricks; its first cell in the box; its size */
} Brick;

/* Bit d says that a point extends in direction d. DMPlex numbers cells, then vertices, faces and edges. */
static const int kinds[] = {7, 0, 6, 5, 3, 1, 2, 4};

static Brick BrickOf(const Box *box, PetscInt rank)
{
  Brick brick;

  for (PetscInt d = 0; d < DIM; rank /= box->bricks[d++]) {
    const PetscInt64 place = rank % box->bricks[d];

    brick.place[d] = (PetscInt)place;
    brick.first[d] = (PetscInt)(place * box->cells[d] / box->bricks[d]);
    brick.cells[d] = (PetscInt)((place + 1) * box->cells[d] / box->bricks[d]) - brick.first[d];
  }
  return brick;
}

static PetscInt Extent(const Brick *brick, int kind, PetscInt d)
{
  return brick->cells[d] + !(kind >> d & 1);
}

static PetscInt Count(const Brick *brick, int kind)
{
  return Extent(brick, kind, 0) * Extent(brick, kind, 1) * Extent(brick, kind, 2);
}

static PetscInt NumPoints(const Brick *brick)
{
  return (2 * brick->cells[0] + 1) * (2 * brick->cells[1] + 1) * (2 * brick->cells[2] + 1);
}

static int KindOf(Site site)
{
  return (int)(site.at[0] % 2 + 2 * (site.at[1] % 2) + 4 * (site.at[2] % 2));
}

/* Within a kind, x is fastest. */
static PetscInt PointAt(const Brick *brick, Site site)
{
  const int kind  = KindOf(site);
  PetscInt  point = 0;

  for (PetscInt d = DIM - 1; d >= 0; d--) point = point * Extent(brick, kind, d) + site.at[d] / 2 - brick->first[d];
  for (const int *earlier = kinds; *earlier != kind; earlier++) point += Count(brick, *earlier);
  return point;
}

static Site SiteOf(const Brick *brick, PetscInt point)
{
  const int *kind = kinds;
  Site       site;

  while (point >= Count(brick, *kind)) point -= Count(brick, *kind++);
  for (PetscInt d = 0; d < DIM; point /= Extent(brick, *kind, d++))
    site.at[d] = 2 * (brick->first[d] + point % Extent(brick, *kind, d)) + (*kind >> d & 1);
  return site;
}

/* A point's cone in DMPlex's order: each entry is a step along one of the point's own directions. */
typedef struct {
  PetscInt direction[2 * DIM], step[2 * DIM], orientation[2 * DIM];
} Cone;

static const Cone cones[DIM + 1] = {
    [1] = {{0, 0}, {-1, 1}, {0, 0}},
    [2] = {{1, 0, 1, 0}, {-1, 1, 1, -1}, {0, 0, -1, -1}},
    [3] = {{2, 2, 1, 1, 0, 0}, {-1, 1, -1, 1, 1, -1}, {-2, 0, 0, -3, 0, -2}},
};

/* Returns the point's dimension. */
static PetscInt ListDirections(Site site, PetscInt directions[DIM])
{
  PetscInt count = 0;

  for (PetscInt d = 0; d < DIM; d++)
    if (site.at[d] % 2) directions[count++] = d;
  return count;
}

static PetscErrorCode SetTopology(const Brick *brick, DM dm)
{
  PetscInt directions[DIM] = {0}, cone[2 * DIM];

  PetscFunctionBeginUser;
  PetscCall(DMPlexSetChart(dm, 0, NumPoints(brick)));
  for (PetscInt point = 0; point < NumPoints(brick); point++)
    PetscCall(DMPlexSetConeSize(dm, point, 2 * ListDirections(SiteOf(brick, point), directions)));
  PetscCall(DMSetUp(dm));
  for (PetscInt point = 0; point < NumPoints(brick); point++) {
    const Site     site = SiteOf(brick, point);
    const PetscInt dim  = ListDirections(site, directions);

    for (PetscInt i = 0; i < 2 * dim; i++) {
      Site side = site;

      side.at[directions[cones[dim].direction[i]]] += cones[dim].step[i];
      cone[i] = PointAt(brick, side);
    }
    PetscCall(DMPlexSetCone(dm, point, cone));
    PetscCall(DMPlexSetConeOrientation(dm, point, cones[dim].orientation));
  }
  PetscCall(DMPlexSymmetrize(dm));
  PetscCall(DMPlexStratify(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The upper sides of a brick belong to the bricks beyond them. */
static PetscInt OwnerOf(const Box *box, const Brick *brick, Site site)
{
  PetscInt rank = 0;

  for (PetscInt d = DIM - 1; d >= 0; d--) {
    const PetscInt end = brick->first[d] + brick->cells[d];

    rank = rank * box->bricks[d] + brick->place[d] + (site.at[d] == 2 * end && end < box->cells[d]);
  }
  return rank;
}

static PetscErrorCode SetOwners(const Box *box, PetscMPIInt rank, DM dm)
{
  const Brick  brick = BrickOf(box, rank);
  PetscInt    *leaves, count = 0;
  PetscSFNode *roots;
  PetscSF      sf;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc2(NumPoints(&brick), &leaves, NumPoints(&brick), &roots));
  for (PetscInt point = 0; point < NumPoints(&brick); point++) {
    const Site     site  = SiteOf(&brick, point);
    const PetscInt owner = OwnerOf(box, &brick, site);

    if (owner != rank) {
      const Brick other = BrickOf(box, owner);

      leaves[count]  = point;
      roots[count++] = (PetscSFNode){owner, PointAt(&other, site)};
    }
  }
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFSetGraph(sf, NumPoints(&brick), count, leaves, PETSC_COPY_VALUES, roots, PETSC_COPY_VALUES));
  PetscCall(PetscFree2(leaves, roots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarkWall(const Box *box, const Brick *brick, DM dm)
{
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLabel(dm, "marker"));
  PetscCall(DMGetLabel(dm, "marker", &label));
  for (PetscInt point = 0; point < NumPoints(brick); point++) {
    const Site site = SiteOf(brick, point);

    for (PetscInt d = 0; d < DIM; d++)
      if (!site.at[d] || site.at[d] == 2 * box->cells[d]) PetscCall(DMLabelSetValue(label, point, WALL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The displacement is a product over directions, so no cell stays affine. It vanishes on the boundary. */
static void PlaceVertex(const Box *box, Site site, PetscScalar x[DIM])
{
  static const PetscReal amplitude[DIM] = {0.06, -0.05, 0.04};
  PetscReal              bump           = 1;

  for (PetscInt d = 0; d < DIM; d++) bump *= PetscSinReal(PETSC_PI * site.at[d] / (2 * box->cells[d]));
  for (PetscInt d = 0; d < DIM; d++) x[d] = BoxLength(box, d) * site.at[d] / (2 * box->cells[d]) + amplitude[d] * bump;
}

static PetscErrorCode SetCoordinates(const Box *box, const Brick *brick, DM dm)
{
  DM           cdm;
  Vec          coordinates;
  PetscScalar *x;
  PetscInt     start, end;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreateCoordinateSpace(dm, 1, PETSC_FALSE, PETSC_FALSE));
  PetscCall(DMGetCoordinateDM(dm, &cdm));
  PetscCall(DMCreateLocalVector(cdm, &coordinates));
  PetscCall(DMPlexGetDepthStratum(dm, 0, &start, &end));
  PetscCall(VecGetArrayWrite(coordinates, &x));
  for (PetscInt v = start; v < end; v++) PlaceVertex(box, SiteOf(brick, v), &x[DIM * (size_t)(v - start)]);
  PetscCall(VecRestoreArrayWrite(coordinates, &x));
  PetscCall(DMSetCoordinatesLocal(dm, coordinates));
  PetscCall(VecDestroy(&coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshCreate(MPI_Comm comm, const Box *box, DM *dm)
{
  PetscBool   check = PETSC_FALSE;
  PetscMPIInt rank;
  Brick       brick;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  brick = BrickOf(box, rank);
  PetscCall(DMPlexCreate(comm, dm));
  PetscCall(DMSetDimension(*dm, DIM));
  PetscCall(SetTopology(&brick, *dm));
  PetscCall(SetOwners(box, rank, *dm));
  PetscCall(SetCoordinates(box, &brick, *dm));
  PetscCall(MarkWall(box, &brick, *dm));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-dm_plex_check_all", &check, NULL));
  if (check) PetscCall(DMPlexCheck(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
