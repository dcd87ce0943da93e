/* The implicit material-point method. An elastic bar, made of the points of a DMSwarm, vibrates as it flies through a
   fixed mesh. Each time step is a nonlinear solve on the mesh, in which the points are the quadrature.

     mpiexec -n 2 mpm -dm_plex_box_faces 24,24 -points_file bar.csv
*/
static const char help[] = "Follows a vibrating neo-Hookean bar through the unit square or cube, as material points.\n"
                           "Takes DMPlex's mesh options, -points, -courant, -swing and -points_file.\n\n";

#include <ceedgen.h>
#include <petscdmplex.h>
#include <petscdmswarm.h>
#include <petscsnes.h>
#include "mpm.h"

/* The bar at rest, and its flight, which lasts one period of the vibration. */
static const PetscReal corner[3] = {0.0713, 0.0937, 0.2131}, sides[3] = {0.5, 0.2, 0.2}, flight[3] = {0.33, 0.61, 0.23};
static const PetscReal duration = 1;

typedef struct {
  PetscInt  points; /* along a cell's side, or 0 */
  PetscReal courant, swing;
  char      file[PETSC_MAX_PATH_LEN];
} Options;

typedef struct {
  Parameters      parameters;
  PetscInt        dim, steps, count; /* count: of the points on all ranks */
  PetscReal       cellSize;
  DM              dm, swarm;
  Vec             u;
  CeedGenDomain   domain;
  CeedGenFunction functions[3];
  CeedGenOperator residual, jacobian, advance;
} Bar;

/* The swarm's fields on the host. `home` is the rank and the cell that a point had a step ago. */
typedef struct {
  PetscInt   count, *cells, *home;
  PetscReal *x, *X, *V, *F;
} Fields;

static PetscErrorCode ReadOptions(Options *o)
{
  PetscFunctionBeginUser;
  *o = (Options){.courant = 0.5, .swing = 0.1};
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Material points", NULL);
  PetscCall(PetscOptionsBoundedInt("-points", "Points along a cell's side; 0 is half the cells along the mesh's", NULL,
                                   o->points, &o->points, NULL, 0));
  PetscCall(PetscOptionsBoundedReal("-courant", "Cells that a wave crosses in a step", NULL, o->courant, &o->courant,
                                    NULL, 1e-3));
  PetscCall(PetscOptionsRangeReal("-swing", "Amplitude of the strain", NULL, o->swing, &o->swing, NULL, 0, 0.2));
  PetscCall(PetscOptionsString("-points_file", "CSV file for the points of each step", NULL, o->file, o->file,
                               sizeof(o->file), NULL));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSpace(Bar *bar)
{
  PetscInt  cells;
  PetscBool simplex;
  PetscFE   fe;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, &bar->dm));
  PetscCall(DMSetType(bar->dm, DMPLEX));
  PetscCall(DMSetFromOptions(bar->dm));
  PetscCall(DMGetDimension(bar->dm, &bar->dim));
  PetscCheck(bar->dim > 1, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "The mesh must have 2 or 3 dimensions");
  PetscCall(DMPlexIsSimplex(bar->dm, &simplex));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &simplex, 1, MPI_C_BOOL, MPI_LOR, PETSC_COMM_WORLD));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, bar->dim, bar->dim, simplex, 1, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(bar->dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(bar->dm));
  PetscCall(DMCreateGlobalVector(bar->dm, &bar->u));
  PetscCall(DMPlexGetHeightStratum(bar->dm, 0, NULL, &cells));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &cells, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  bar->cellSize = PetscPowReal(cells, -1.0 / bar->dim);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `access` is DMSwarmGetField() or DMSwarmRestoreField(). */
static PetscErrorCode Access(DM swarm, PetscErrorCode (*access)(DM, const char[], PetscInt *, PetscDataType *, void **),
                             Fields *fields)
{
  DMSwarmCellDM active;
  const char   *cellName;

  PetscFunctionBeginUser;
  PetscCall(DMSwarmGetLocalSize(swarm, &fields->count));
  PetscCall(DMSwarmGetCellDMActive(swarm, &active));
  PetscCall(DMSwarmCellDMGetCellID(active, &cellName));
  PetscCall(access(swarm, cellName, NULL, NULL, (void **)&fields->cells));
  PetscCall(access(swarm, "home", NULL, NULL, (void **)&fields->home));
  PetscCall(access(swarm, DMSwarmPICField_coor, NULL, NULL, (void **)&fields->x));
  PetscCall(access(swarm, "X", NULL, NULL, (void **)&fields->X));
  PetscCall(access(swarm, "V", NULL, NULL, (void **)&fields->V));
  PetscCall(access(swarm, "F", NULL, NULL, (void **)&fields->F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSwarm(Bar *bar)
{
  const PetscInt dim = bar->dim;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, &bar->swarm));
  PetscCall(DMSetType(bar->swarm, DMSWARM));
  PetscCall(DMSetDimension(bar->swarm, dim));
  PetscCall(DMSwarmSetType(bar->swarm, DMSWARM_PIC));
  PetscCall(DMSwarmSetCellDM(bar->swarm, bar->dm));
  PetscCall(DMSwarmRegisterPetscDatatypeField(bar->swarm, "home", 2, PETSC_INT));
  PetscCall(DMSwarmRegisterPetscDatatypeField(bar->swarm, "X", dim, PETSC_REAL));
  PetscCall(DMSwarmRegisterPetscDatatypeField(bar->swarm, "V", dim, PETSC_REAL));
  PetscCall(DMSwarmRegisterPetscDatatypeField(bar->swarm, "F", dim * dim, PETSC_REAL));
  PetscCall(DMSwarmFinalizeFieldRegister(bar->swarm));
  PetscCall(DMSwarmSetLocalSizes(bar->swarm, 0, 64));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank keeps the points that are in its cells. They are a quadrature that ignores the cells' edges, so the rows
   along the bar are staggered, by the golden ratio: otherwise they would all cross an edge at once. The bar's ends
   stay flat, as a lone point in a cell would be free to spin. */
static PetscErrorCode PlacePoints(PetscInt points, Bar *bar)
{
  const PetscInt  dim     = bar->dim;
  const PetscReal spacing = bar->cellSize / (points ? points : 0.5 / bar->cellSize);
  PetscInt        counts[3];
  PetscReal      *x;

  PetscFunctionBeginUser;
  PetscAssume(dim <= 3);
  bar->count = 1;
  for (PetscInt d = 0; d < dim; d++) {
    counts[d] = PetscMax(2, (PetscInt)PetscRintReal(sides[d] / spacing));
    PetscCall(PetscIntMultError(bar->count, counts[d], &bar->count));
  }
  PetscCall(PetscMalloc1((size_t)bar->count * dim, &x));
  for (PetscInt k = 0; k < bar->count; k++)
    for (PetscInt d = 0, rest = k; d < dim; d++) {
      PetscReal place = rest % counts[d] + 0.5;

      rest /= counts[d];
      if (!d)
        place += (fmod(0.5 + rest * PETSC_PHI, 1) - 0.5) * PetscSinReal(PETSC_PI * (place - 0.5) / (counts[0] - 1));
      x[k * dim + d] = corner[d] + sides[d] * place / counts[d];
    }
  PetscCall(DMSwarmSetPointCoordinates(bar->swarm, bar->count, x, PETSC_FALSE, INSERT_VALUES));
  PetscCall(PetscFree(x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Launch(Bar *bar)
{
  const Parameters *p   = &bar->parameters;
  const PetscInt    dim = bar->dim;
  Fields            f;

  PetscFunctionBeginUser;
  PetscAssume(dim <= 3);
  PetscCall(Access(bar->swarm, DMSwarmGetField, &f));
  for (PetscInt k = 0; k < f.count; k++) {
    for (PetscInt d = 0; d < dim; d++) {
      f.X[k * dim + d] = f.x[k * dim + d];
      f.V[k * dim + d] = flight[d] / duration;
      for (PetscInt e = 0; e < dim; e++) f.F[(k * dim + d) * dim + e] = d == e;
    }
    f.V[k * dim] += p->swing * PetscSqrtReal(2 * p->mu) * PetscCosReal(PETSC_PI * (f.X[k * dim] - p->end) / p->length);
    f.home[2 * k]     = PetscGlobalRank;
    f.home[2 * k + 1] = f.cells[k];
  }
  PetscCall(Access(bar->swarm, DMSwarmRestoreField, &f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All three functions start with the same inputs. */
static PetscErrorCode CreateFunction(const char location[], PetscInt dim, CeedGenFunction *function)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreate(location, function));
  PetscCall(CeedGenFunctionSetPhysical(*function, PETSC_TRUE));
  PetscCall(CeedGenFunctionAddInput(*function, "u", dim, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddInput(*function, "grad u", dim * dim, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenFunctionAddInput(*function, "F", dim * dim, CEEDGEN_EVAL_NONE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateOperators(Bar *bar)
{
  const PetscInt     dim = bar->dim;
  CeedGenFunction   *f   = bar->functions;
  CeedGenRestriction field;

  PetscFunctionBeginUser;
  PetscCall(CeedGenDomainCreateSwarm(bar->swarm, &bar->domain));
  PetscCall(CeedGenRestrictionCreatePlex(bar->domain, bar->dm, 0, &field));

  PetscCall(CreateFunction(Residual_loc, dim, &f[0]));
  PetscCall(CeedGenFunctionAddInput(f[0], "V", dim, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenFunctionAddInput(f[0], "X", dim, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenFunctionAddOutput(f[0], "v", dim, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddOutput(f[0], "grad v", dim * dim, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenOperatorCreate(bar->domain, f[0], &bar->residual));
  PetscCall(CeedGenOperatorSetField(bar->residual, NULL, field, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetSwarmField(bar->residual, "F", "F"));
  PetscCall(CeedGenOperatorSetSwarmField(bar->residual, "V", "V"));
  PetscCall(CeedGenOperatorSetSwarmField(bar->residual, "X", "X"));

  PetscCall(CreateFunction(Jacobian_loc, dim, &f[1]));
  PetscCall(CeedGenFunctionAddInput(f[1], "grad state", dim * dim, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenFunctionAddOutput(f[1], "v", dim, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddOutput(f[1], "grad v", dim * dim, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenOperatorCreate(bar->domain, f[1], &bar->jacobian));
  PetscCall(CeedGenOperatorSetField(bar->jacobian, "grad state", field, NULL, bar->u));
  PetscCall(CeedGenOperatorSetField(bar->jacobian, NULL, field, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetSwarmField(bar->jacobian, "F", "F"));

  PetscCall(CreateFunction(Advance_loc, dim, &f[2]));
  PetscCall(CeedGenFunctionAddInput(f[2], "V", dim, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenFunctionAddInput(f[2], "x", dim, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenFunctionAddOutput(f[2], "next F", dim * dim, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenFunctionAddOutput(f[2], "next V", dim, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenFunctionAddOutput(f[2], "next x", dim, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenOperatorCreate(bar->domain, f[2], &bar->advance));
  PetscCall(CeedGenOperatorSetField(bar->advance, NULL, field, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetSwarmField(bar->advance, "F", "F"));
  PetscCall(CeedGenOperatorSetSwarmField(bar->advance, "V", "V"));
  PetscCall(CeedGenOperatorSetSwarmField(bar->advance, "x", DMSwarmPICField_coor));
  PetscCall(CeedGenOperatorSetSwarmField(bar->advance, "next F", "F"));
  PetscCall(CeedGenOperatorSetSwarmField(bar->advance, "next V", "V"));
  PetscCall(CeedGenOperatorSetSwarmField(bar->advance, "next x", DMSwarmPICField_coor));
  PetscCall(CeedGenRestrictionDestroy(&field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetTime(Bar *bar, PetscInt step)
{
  PetscFunctionBeginUser;
  bar->parameters.time = step * bar->parameters.dt;
  for (int k = 0; k < 3; k++)
    PetscCall(CeedGenFunctionSetContext(bar->functions[k], sizeof(bar->parameters), &bar->parameters));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FormResidual(SNES snes, Vec u, Vec r, void *context)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorApply(((Bar *)context)->residual, u, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* u is bar->u, which the Jacobian reads. Most nodes touch no point; they get about the inertia of one. */
static PetscErrorCode FormJacobian(SNES snes, Vec u, Mat J, Mat P, void *context)
{
  Bar *bar = context;

  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorUpdateMat(bar->jacobian, P));
  PetscCall(MatCeedGenFillEmptyRows(P, 1 / PetscSqr(bar->parameters.dt)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the points that have changed their cell, and their rank, to `crossed`. The error is that of the positions. */
static PetscErrorCode Inspect(Bar *bar, FILE *file, PetscBool write, PetscInt64 crossed[2], PetscReal *error)
{
  const PetscInt  dim     = bar->dim;
  const PetscReal time    = bar->parameters.time;
  PetscReal       sums[4] = {0}, volume = 1, w[3]; /* sums: points, new cells, new ranks, squared error */
  Fields          f;

  PetscFunctionBeginUser;
  PetscAssume(dim <= 3);
  PetscCall(Access(bar->swarm, DMSwarmGetField, &f));
  for (PetscInt k = 0; k < f.count; k++) {
    const PetscReal *x = &f.x[k * dim], *X = &f.X[k * dim];

    sums[0]++;
    sums[1] += f.home[2 * k] != PetscGlobalRank || f.home[2 * k + 1] != f.cells[k];
    sums[2] += f.home[2 * k] != PetscGlobalRank;
    f.home[2 * k]     = PetscGlobalRank;
    f.home[2 * k + 1] = f.cells[k];
    Vibration(&bar->parameters, time, X[0], w);
    for (PetscInt d = 0; d < dim; d++) sums[3] += PetscSqr(x[d] - X[d] - flight[d] * time / duration - (d ? 0 : w[0]));
    if (write)
      PetscCall(PetscSynchronizedFPrintf(PETSC_COMM_WORLD, file, "%g,%d,%g,%g,%g,%g\n", (double)time, PetscGlobalRank,
                                         (double)x[0], (double)x[1], dim > 2 ? (double)x[2] : 0,
                                         (double)f.F[k * dim * dim]));
  }
  PetscCall(Access(bar->swarm, DMSwarmRestoreField, &f));
  if (write) PetscCall(PetscSynchronizedFlush(PETSC_COMM_WORLD, file));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, 4, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  PetscCheck(sums[0] == bar->count, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "At time %g the mesh holds %d of %" PetscInt_FMT " points; it must cover the unit square or cube",
             (double)time, (int)sums[0], bar->count);
  for (int k = 0; k < 2; k++) crossed[k] += (PetscInt64)sums[1 + k];
  for (PetscInt d = 0; d < dim; d++) volume *= sides[d];
  *error = PetscSqrtReal(sums[3] * volume / bar->count);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(Bar *bar, const char path[])
{
  PetscInt64 crossed[2] = {0, 0};
  PetscInt   newton = 0, linear = 0, n;
  PetscReal  error, largest     = 0;
  FILE      *file = NULL;
  SNES       snes;
  Mat        J;

  PetscFunctionBeginUser;
  if (path[0]) PetscCall(PetscFOpen(PETSC_COMM_WORLD, path, "w", &file));
  if (path[0]) PetscCall(PetscFPrintf(PETSC_COMM_WORLD, file, "time,rank,x,y,z,stretch\n"));
  PetscCall(SetTime(bar, 0));
  PetscCall(Inspect(bar, file, !!path[0], crossed, &error));
  PetscCall(CeedGenOperatorCreateMat(bar->jacobian, &J));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetFunction(snes, NULL, FormResidual, bar));
  PetscCall(SNESSetJacobian(snes, J, J, FormJacobian, bar));
  PetscCall(SNESSetErrorIfNotConverged(snes, PETSC_TRUE));
  PetscCall(SNESSetFromOptions(snes));
  for (PetscInt step = 1; step <= bar->steps; step++) {
    PetscCall(VecZeroEntries(bar->u));
    PetscCall(SNESSolve(snes, NULL, bar->u));
    PetscCall(CeedGenOperatorApply(bar->advance, bar->u, NULL));
    PetscCall(DMSwarmMigrate(bar->swarm, PETSC_TRUE));
    PetscCall(SetTime(bar, step));

    PetscCall(Inspect(bar, file, !!path[0], crossed, &error));
    largest = PetscMax(largest, error);
    PetscCall(SNESGetIterationNumber(snes, &n));
    newton += n;
    PetscCall(SNESGetLinearSolveIterations(snes, &n));
    linear += n;
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "%" PetscInt_FMT " points, %" PetscInt_FMT " time steps, %" PetscInt_FMT
                        " Newton steps, %" PetscInt_FMT " iterations\n",
                        bar->count, bar->steps, newton, linear));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "Crossings: %" PetscInt64_FMT " between cells, %" PetscInt64_FMT " between ranks\n", crossed[0],
                        crossed[1]));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "L2 error: %.4e\n", (double)largest));
  if (path[0]) PetscCall(PetscFClose(PETSC_COMM_WORLD, file));
  PetscCall(SNESDestroy(&snes));
  PetscCall(MatDestroy(&J));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Options options;
  Bar     bar;

  PetscFunctionBeginUser;
  /* Defaults, which the command line overrides */
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_simplex 0 -dm_plex_box_faces 16,16,16 -dm_plex_hash_location "
                                           "-ksp_type cg -pc_type jacobi"));
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CeedGenInitializePackage());
  PetscCall(ReadOptions(&options));
  PetscCall(CreateSpace(&bar));
  /* With this mu, waves have the speed 1. */
  bar.steps = (PetscInt)PetscCeilReal(duration / (options.courant * bar.cellSize) - PETSC_SMALL);
  bar.parameters =
      (Parameters){.mu = 0.5, .dt = duration / bar.steps, .end = corner[0], .length = sides[0], .swing = options.swing};
  PetscCall(CreateSwarm(&bar));
  PetscCall(PlacePoints(options.points, &bar));
  PetscCall(Launch(&bar));
  PetscCall(CreateOperators(&bar));
  PetscCall(Run(&bar, options.file));

  PetscCall(CeedGenOperatorDestroy(&bar.advance));
  PetscCall(CeedGenOperatorDestroy(&bar.jacobian));
  PetscCall(CeedGenOperatorDestroy(&bar.residual));
  for (int k = 0; k < 3; k++) PetscCall(CeedGenFunctionDestroy(&bar.functions[k]));
  PetscCall(CeedGenDomainDestroy(&bar.domain));
  PetscCall(VecDestroy(&bar.u));
  PetscCall(DMDestroy(&bar.swarm));
  PetscCall(DMDestroy(&bar.dm));
  PetscCall(PetscFinalize());
  return 0;
}
