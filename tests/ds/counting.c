/* Each cell and facet counts once, and a mesh may move. The oracle is PETSc alone, on one rank with one region, and the
   two are compared through products with smooth functions, which no numbering changes. */
// run: overlap 2 cpu,gpu -dm_plex_box_faces 4,4 -dm_distribute_overlap 1 -regions 3 -scattered
// run: periodic-copies 2 cpu,emulator*,gpu -dm_plex_box_faces 4,4 -labelled copies -dm_plex_box_bd periodic,none
// run: two-regions 1 cpu,gpu -dm_plex_box_faces 4,4 -regions 2
// run: refined 3 cpu*,gpu -dm_plex_box_faces 4,4 -labelled owners -dm_refine 1 -scattered
// run: wide-overlap 3 cpu*,gpu -dm_plex_box_faces 4,4 -dm_distribute_overlap 2 -labelled owners -regions 2
// run: more-ranks-than-cells 4 cpu*,gpu -dm_plex_box_faces 3,1 -regions 2
// run: triangles 2 cpu*,gpu -dm_plex_filename MESHES/square.msh -scattered
// run: hexahedra 2 cpu*,gpu -dm_plex_dim 3 -dm_plex_box_faces 3,2,2 -scattered
// run: saved-sf 2 cpu*,gpu -dm_plex_box_faces 4,4 -dm_distribute_save_sf -scattered
#include "support/callbacks.h"
#include "support/compare.h"
#include <petscsf.h>
#include <petscsnes.h>

static void Reaction(POINT_STATE, const PetscReal x[], POINT_RESULT)
{
  out[0] = (1 + x[1]) * u[0] - 1;
}

static void Mass(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)
{
  out[0] = 1 + x[1];
}

/* It changes with the side from which a facet is seen, through the normal and through the gradient. */
static void Flux(POINT_STATE, const PetscReal x[], const PetscReal n[], POINT_RESULT)
{
  out[0] = (2 + n[0] + n[1] / 2) * u[0] + u_x[0] + u_x[1] / 3 + n[dim - 1];
}

static void FluxByValue(POINT_STATE, PetscReal shift, const PetscReal x[], const PetscReal n[], POINT_RESULT)
{
  out[0] = 2 + n[0] + n[1] / 2;
}

static void FluxByGradient(POINT_STATE, PetscReal shift, const PetscReal x[], const PetscReal n[], POINT_RESULT)
{
  out[0] = 1, out[1] = 1.0 / 3;
}

/* Of period 1 along x. */
static PetscErrorCode Wave(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt n, PetscScalar u[], void *phase)
{
  u[0] = 1 + sin(2 * PETSC_PI * x[0] + 3 * x[1] + 2 * x[dim - 1] + *(double *)phase);
  return PETSC_SUCCESS;
}

static double phases[] = {0.3, 1.1, 2.3}; /* of the state, the test function and the boundary values */

enum { EVERY_RANK, OWNERS, COPIES };
enum { RESIDUAL, PRODUCT, DIAGONAL, ASSEMBLED, NUM_MEASURES };

/* Two values share most of the facets, inside and outside. Of the ranks that have one, only some may be told. */
static PetscErrorCode MarkFacets(DM dm, PetscInt labelled)
{
  const PetscInt *leaves, *copies = NULL;
  PetscInt        start, end, numRoots, numLeaves;
  PetscSF         sf;

  PetscFunctionBeginUser;
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &numRoots, &numLeaves, &leaves, NULL));
  if (numRoots >= 0) PetscCall(PetscSFComputeDegreeBegin(sf, &copies));
  if (numRoots >= 0) PetscCall(PetscSFComputeDegreeEnd(sf, &copies));
  PetscCall(DMCreateLabel(dm, "flux"));
  PetscCall(DMCreateLabel(dm, "fixed"));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  for (PetscInt facet = start; facet < end; facet++) {
    PetscReal x[3];
    PetscBool told = labelled != COPIES || !copies || !copies[facet];

    for (PetscInt k = 0; k < numLeaves && labelled == OWNERS; k++) told = told && (leaves ? leaves[k] : k) != facet;
    PetscCall(DMPlexComputeCellGeometryFVM(dm, facet, NULL, x, NULL));
    if (x[1] < 1e-9) PetscCall(DMSetLabelValue(dm, "fixed", facet, 1));
    else if (told) PetscCall(DMSetLabelValue(dm, "flux", facet, x[1] < 0.55 ? 1 : 2));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A mesh that is renumbered after its distribution can have an overlap cell first in a facet's support. */
static PetscErrorCode PutOverlapFirst(DM dm)
{
  const PetscInt *leaves, *support;
  PetscInt        start, end, numLeaves, size;
  PetscSF         sf;

  PetscFunctionBeginUser;
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, NULL, &numLeaves, &leaves, NULL));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  for (PetscInt facet = start; facet < end; facet++) {
    PetscCall(DMPlexGetSupportSize(dm, facet, &size));
    PetscCall(DMPlexGetSupport(dm, facet, &support));
    for (PetscInt k = 0; k < numLeaves && size == 2; k++)
      if ((leaves ? leaves[k] : k) == support[1])
        PetscCall(DMPlexSetSupport(dm, facet, (PetscInt[]){support[1], support[0]}));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Bands across y with the same terms. */
static PetscErrorCode CreateRegion(DM dm, PetscFE fe, PetscInt region, PetscInt count)
{
  PetscInt start, end;
  DMLabel  label;
  PetscDS  ds;
  IS       fields;

  PetscFunctionBeginUser;
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "region", &label));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  for (PetscInt cell = start; cell < end; cell++) {
    PetscReal x[3];

    PetscCall(DMPlexComputeCellGeometryFVM(dm, cell, NULL, x, NULL));
    if ((PetscInt)(0.99 * x[1] * count) == region) PetscCall(DMLabelSetValue(label, cell, 1));
  }
  PetscCall(PetscDSCreate(PETSC_COMM_SELF, &ds));
  PetscCall(PetscDSSetDiscretization(ds, 0, (PetscObject)fe));
  PetscCall(DMGetCoordinateDim(dm, &start));
  PetscCall(PetscDSSetCoordinateDimension(ds, start));
  PetscCall(PetscDSSetUp(ds));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, 1, 0, 1, &fields));
  PetscCall(DMSetRegionDS(dm, label, fields, ds, NULL));
  PetscCall(ISDestroy(&fields));
  PetscCall(PetscDSDestroy(&ds));
  PetscCall(DMLabelDestroy(&label));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetTerms(DM dm)
{
  const PetscInt values[] = {1, 2};
  PetscWeakForm  form;
  PetscInt       count, condition;
  DMLabel        label;
  PetscDS        ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetNumDS(dm, &count));
  for (PetscInt r = 0; r < count; r++) {
    PetscCall(DMGetRegionNumDS(dm, r, &label, NULL, &ds, NULL));
    PetscCall(PetscDSGetWeakForm(ds, &form));
    PetscCall(PetscWeakFormAddResidual(form, label, label != NULL, 0, 0, Reaction, NULL));
    PetscCall(PetscWeakFormAddJacobian(form, label, label != NULL, 0, 0, 0, Mass, NULL, NULL, NULL));
  }
  PetscCall(DMGetLabel(dm, "fixed", &label));
  PetscCall(DMPlexLabelComplete(dm, label));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "fixed", label, 1, values, 0, 0, NULL, (PetscVoidFn *)Wave, NULL,
                          &phases[2], NULL));
  PetscCall(DMGetLabel(dm, "flux", &label));
  PetscCall(DMAddBoundary(dm, DM_BC_NATURAL, "flux", label, 2, values, 0, 0, NULL, NULL, NULL, NULL, &condition));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetBoundary(ds, condition, &form, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
  for (int v = 0; v < 2; v++) {
    PetscCall(PetscWeakFormAddBdResidual(form, label, values[v], 0, 0, Flux, NULL));
    PetscCall(PetscWeakFormAddBdJacobian(form, label, values[v], 0, 0, 0, FluxByValue, FluxByGradient, NULL, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateDM(MPI_Comm comm, PetscInt regions, PetscInt labelled, DM *dm)
{
  PetscBool simplex;
  PetscInt  dim;
  PetscFE   fe;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(comm, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetCoordinatesLocalSetUp(*dm));
  PetscCall(MarkFacets(*dm, labelled));
  PetscCall(PutOverlapFirst(*dm));
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCall(DMPlexIsSimplex(*dm, &simplex));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, 1, simplex, 2, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  if (regions == 1) PetscCall(DMCreateDS(*dm));
  else PetscCall(DMClearDS(*dm));
  for (PetscInt r = 0; r < regions && regions > 1; r++) PetscCall(CreateRegion(*dm, fe, r, regions));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(SetTerms(*dm));
  PetscCall(DMPlexSetSNESLocalFEM(*dm, PETSC_FALSE, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateWave(DM dm, double *phase, Vec *v)
{
  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, v));
  PetscCall(DMProjectFunction(dm, 0, (PetscSimplePointFn *[]){Wave}, (void *[]){phase}, INSERT_VALUES, *v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A DM in its solver, with a state and a test function from before any move. */
typedef struct {
  DM   dm;
  SNES snes;
  Mat  J;
  Vec  u, v, work;
} Solver;

/* The SNES asks for ceedgen, or for nothing; its Mat may be of another type. */
static PetscErrorCode SolverCreate(DM dm, MatType asked, MatType type, Solver *s)
{
  PetscFunctionBeginUser;
  s->dm = dm;
  PetscCall(CreateWave(dm, &phases[0], &s->u));
  PetscCall(CreateWave(dm, &phases[1], &s->v));
  PetscCall(VecDuplicate(s->u, &s->work));
  PetscCall(DMSetMatType(dm, type));
  PetscCall(DMCreateMatrix(dm, &s->J));
  if (!strcmp(type, MATCEEDGEN)) PetscCall(MatCeedGenSetStrict(s->J, PETSC_TRUE));
  PetscCall(DMSetMatType(dm, asked));
  PetscCall(SNESCreate(PetscObjectComm((PetscObject)dm), &s->snes));
  PetscCall(SNESSetDM(s->snes, dm));
  PetscCall(SNESSetJacobian(s->snes, s->J, s->J, NULL, NULL));
  PetscCall(SNESSetFromOptions(s->snes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolverDestroy(Solver *s)
{
  PetscFunctionBeginUser;
  PetscCall(SNESDestroy(&s->snes));
  PetscCall(MatDestroy(&s->J));
  PetscCall(VecDestroy(&s->u));
  PetscCall(VecDestroy(&s->v));
  PetscCall(VecDestroy(&s->work));
  PetscCall(DMDestroy(&s->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Measure(const Solver *s, double found[NUM_MEASURES])
{
  Mat aij;

  PetscFunctionBeginUser;
  PetscCall(SNESComputeFunction(s->snes, s->u, s->work));
  PetscCall(VecDot(s->v, s->work, &found[RESIDUAL]));
  PetscCall(SNESComputeJacobian(s->snes, s->u, s->J, s->J));
  PetscCall(MatMult(s->J, s->u, s->work));
  PetscCall(VecDot(s->v, s->work, &found[PRODUCT]));
  PetscCall(MatGetDiagonal(s->J, s->work));
  PetscCall(VecDot(s->v, s->work, &found[DIAGONAL]));
  PetscCall(MatConvert(s->J, MATAIJ, MAT_INITIAL_MATRIX, &aij));
  PetscCall(MatMult(aij, s->u, s->work));
  PetscCall(VecDot(s->v, s->work, &found[ASSEMBLED]));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Expect(const char *what, int measure, double found, double expected)
{
  PetscFunctionBeginUser;
  PetscCheck(fabs(found - expected) < 1e-10 * fabs(expected), PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "%s: measure %d is %.15g, not %.15g", what, measure, found, expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compare(const char *what, const Solver *s, const double expected[NUM_MEASURES])
{
  double found[NUM_MEASURES];

  PetscFunctionBeginUser;
  PetscCall(Measure(s, found));
  for (int m = 0; m < NUM_MEASURES; m++) PetscCall(Expect(what, m, found[m], expected[m]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Scales the mesh by giving it new Vecs. */
static PetscErrorCode Move(DM dm, PetscBool local)
{
  Vec old, new;

  PetscFunctionBeginUser;
  PetscCall((local ? DMGetCoordinatesLocal : DMGetCoordinates)(dm, &old));
  PetscCall(VecDuplicate(old, &new));
  PetscCall(VecAXPBY(new, 2, 0, old));
  PetscCall((local ? DMSetCoordinatesLocal : DMSetCoordinates)(dm, new));
  PetscCall(VecDestroy(&new));
  PetscCall(DMGetCellCoordinatesLocal(dm, &old));
  if (old) PetscCall(VecScale(old, 2));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc is right on a mesh that moves before its first integral, once its coordinate field is dropped. */
static PetscErrorCode AskOracle(int moves, double expected[NUM_MEASURES])
{
  Solver s;
  DM     dm;

  PetscFunctionBeginUser;
  PetscCall(CreateDM(PETSC_COMM_SELF, 1, EVERY_RANK, &dm));
  PetscCall(SolverCreate(dm, MATAIJ, MATAIJ, &s));
  for (int k = 0; k < moves; k++) PetscCall(Move(dm, PETSC_TRUE));
  PetscCall(DMSetCoordinateField(dm, NULL));
  PetscCall(Measure(&s, expected));
  PetscCall(SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first move comes before ceedgen has seen the DM, if `early`. */
static PetscErrorCode CheckOnce(const char *what, DM dm, MatType type, int early, double expected[][NUM_MEASURES])
{
  Solver s;

  PetscFunctionBeginUser;
  PetscCall(SolverCreate(dm, MATCEEDGEN, type, &s));
  for (int moves = early; moves < 3; moves++) {
    if (moves) PetscCall(Move(dm, moves == 1));
    PetscCall(Compare(what, &s, expected[moves]));
  }
  PetscCall(SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WrapOurs(DM dm, Vec u, Vec F, void *context)
{
  return CeedGenComputeResidualFEM(dm, u, F, context);
}

static PetscErrorCode WrapPETScs(DM dm, Vec u, Vec F, void *context)
{
  return DMPlexSNESComputeResidualFEM(dm, u, F, context);
}

/* The residual is affine, so J u = F(u) - F(0), however it counts, and wherever the mesh is. */
static PetscErrorCode CheckFollows(const char *what, DM dm, MatType type)
{
  double found[NUM_MEASURES], atZero;
  Solver s;
  Vec    zero;

  PetscFunctionBeginUser;
  PetscCall(SolverCreate(dm, MATCEEDGEN, type, &s));
  PetscCall(DMCreateGlobalVector(dm, &zero));
  for (int moves = 0; moves < 2; moves++) {
    if (moves) PetscCall(Move(dm, PETSC_FALSE));
    PetscCall(SNESComputeFunction(s.snes, zero, s.work));
    PetscCall(VecDot(s.v, s.work, &atZero));
    PetscCall(Measure(&s, found));
    PetscCall(Expect(what, PRODUCT, found[PRODUCT], found[RESIDUAL] - atZero));
  }
  PetscCall(VecDestroy(&zero));
  PetscCall(SolverDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const char *const names[] = {"all", "owners", "copies"};
  PetscInt                 regions = 1, labelled = EVERY_RANK;
  double                   expected[3][NUM_MEASURES];
  PetscBool                scattered;
  DM                       dms[6];

  PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_simplex", "0"));
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-regions", &regions, NULL));
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-labelled", names, 3, &labelled, NULL));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-scattered", &scattered));
  PetscCall(PetscOptionsSetValue(NULL, "-petscpartitioner_type", scattered ? "shell" : "simple"));
  if (scattered) PetscCall(PetscOptionsSetValue(NULL, "-petscpartitioner_shell_random", NULL));
  for (int moves = 0; moves < 3; moves++) PetscCall(AskOracle(moves, expected[moves]));
  for (int k = 0; k < 6; k++) PetscCall(CreateDM(PETSC_COMM_WORLD, regions, labelled, &dms[k]));
  PetscCall(CheckOnce("Kernels", dms[0], MATCEEDGEN, 0, expected));
  PetscCall(CheckOnce("An AIJ beside our residual", dms[1], MATAIJ, 0, expected));
  PetscCall(DMSNESSetFunctionLocal(dms[2], WrapOurs, NULL));
  PetscCall(CheckOnce("A callback around our residual", dms[2], MATCEEDGEN, 1, expected));
  PetscCall(DMSNESSetFunctionLocal(dms[3], WrapPETScs, NULL));
  PetscCall(CheckFollows("A callback around PETSc's residual", dms[3], MATCEEDGEN));
  PetscCall(PetscOptionsSetValue(NULL, "-snes_ceedgen_residual", "0"));
  PetscCall(CheckFollows("PETSc's residual", dms[4], MATCEEDGEN));
  PetscCall(CheckFollows("An AIJ beside PETSc's residual", dms[5], MATAIJ));
  return PetscFinalize();
}
