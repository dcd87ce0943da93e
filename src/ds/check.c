/* A difference is taken for each block of one field's rows and one field's columns, relative to that block, so that a
   small term cannot hide beside a large one. The worst block is reported. */
#include "ds/check.h"
#include "ds/blockcheck.h"
#include "ds/coverage.h"
#include "mat/aij.h"
#include "mat/shell.h"
#include "plex/motion.h"
#include <petscdmplex.h>

#define TOLERANCE         1e-10
#define DERIVED_TOLERANCE 1e-6 /* loops end early, and differences may stand in */

enum { PRODUCT, TRANSPOSE, DIAGONAL, RESIDUAL, NUM_MEASURES };

typedef struct {
  PetscBool taken;
  PetscReal difference;
  PetscInt  row, column; /* fields; the column is -1 for a vector */
} Worst;

typedef struct {
  DM          dm;
  Mat         ours, theirs;
  PetscInt    numFields, *field; /* of each of this rank's unknowns */
  char      **names;
  PetscReal  *scales; /* [numFields]: the least that the rows of a field are measured against */
  PetscRandom random;
  Vec         x, found, expected; /* on the host */
  Vec         in, out;            /* where our Mat's are */
  Worst       worst[NUM_MEASURES];
} Comparison;

static PetscErrorCode ComparisonCreate(DM dm, Mat ours, Mat theirs, Comparison *c)
{
  PetscInt first, end;
  IS      *fields;

  PetscFunctionBegin;
  *c = (Comparison){dm, ours, theirs};
  PetscCall(MatGetOwnershipRange(ours, &first, &end));
  PetscCall(DMCreateFieldIS(dm, &c->numFields, &c->names, &fields));
  PetscCall(PetscCalloc2(end - first, &c->field, c->numFields, &c->scales));
  for (PetscInt f = 0; f < c->numFields; f++) {
    const PetscInt *rows;
    PetscInt        count;

    PetscCall(ISGetLocalSize(fields[f], &count));
    PetscCall(ISGetIndices(fields[f], &rows));
    for (PetscInt k = 0; k < count; k++)
      if (rows[k] >= first && rows[k] < end) c->field[rows[k] - first] = f;
    PetscCall(ISRestoreIndices(fields[f], &rows));
    PetscCall(ISDestroy(&fields[f]));
  }
  PetscCall(PetscFree(fields));
  PetscCall(PetscRandomCreate(PetscObjectComm((PetscObject)dm), &c->random));
  PetscCall(PetscRandomSetType(c->random, PETSCRANDER48)); /* whose state is its own */
  PetscCall(PetscRandomSetInterval(c->random, -1, 1));
  PetscCall(MatCreateVecs(ours, &c->in, &c->out));
  PetscCall(MatCreateVecs(theirs, &c->x, &c->expected));
  PetscCall(VecDuplicate(c->expected, &c->found));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComparisonDestroy(Comparison *c)
{
  Vec *const vecs[] = {&c->x, &c->found, &c->expected, &c->in, &c->out};

  PetscFunctionBegin;
  for (size_t v = 0; v < PETSC_STATIC_ARRAY_LENGTH(vecs); v++) PetscCall(VecDestroy(vecs[v]));
  for (PetscInt f = 0; f < c->numFields; f++) PetscCall(PetscFree(c->names[f]));
  PetscCall(PetscFree(c->names));
  PetscCall(PetscFree2(c->field, c->scales));
  PetscCall(PetscRandomDestroy(&c->random));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For each field, the largest finite |a|, or with b the largest |a - b|. That is infinite where just one is finite. */
static PetscErrorCode FindLargest(const Comparison *c, Vec a, Vec b, PetscReal largest[])
{
  const PetscScalar *x, *y = NULL;
  PetscInt           n;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(largest, c->numFields));
  PetscCall(VecGetLocalSize(a, &n));
  PetscCall(VecGetArrayRead(a, &x));
  if (b) PetscCall(VecGetArrayRead(b, &y));
  for (PetscInt k = 0; k < n; k++) {
    PetscReal *most = &largest[c->field[k]];

    if (y && !isfinite(x[k]) != !isfinite(y[k])) *most = INFINITY;
    else if (isfinite(x[k])) *most = fmax(*most, fabs(x[k] - (y ? y[k] : 0)));
  }
  if (b) PetscCall(VecRestoreArrayRead(b, &y));
  PetscCall(VecRestoreArrayRead(a, &x));
  PetscCallMPI(
      MPIU_Allreduce(MPI_IN_PLACE, largest, c->numFields, MPI_DOUBLE, MPI_MAX, PetscObjectComm((PetscObject)c->dm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Holds `out` against `expected`. `source` is the field that was multiplied, or -1; the scales count only then. */
static PetscErrorCode Judge(Comparison *c, int measure, PetscInt source)
{
  Worst     *worst = &c->worst[measure];
  PetscReal *sizes, *errors;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(c->numFields, &sizes, c->numFields, &errors));
  PetscCall(VecCopy(c->out, c->found));
  PetscCall(FindLargest(c, c->expected, NULL, sizes));
  PetscCall(FindLargest(c, c->expected, c->found, errors));
  if (measure == PRODUCT) c->scales[source] = sizes[source]; /* a diagonal may be round-off beside its block */
  for (PetscInt f = 0; f < c->numFields; f++) {
    const PetscReal size       = source < 0 ? fmax(sizes[f], c->scales[f]) : sizes[f];
    const PetscReal difference = size > 0 ? errors[f] / size : errors[f] > 0 ? INFINITY : 0;

    if (worst->taken && difference <= worst->difference) continue;
    *worst = (Worst){PETSC_TRUE, difference, measure == TRANSPOSE ? source : f, measure == TRANSPOSE ? f : source};
  }
  PetscCall(PetscFree2(sizes, errors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Random on one field and zero elsewhere; with -1, random on all. */
static PetscErrorCode Draw(Comparison *c, PetscInt field)
{
  PetscScalar *x;
  PetscInt     n;

  PetscFunctionBegin;
  PetscCall(VecSetRandom(c->x, c->random));
  PetscCall(VecGetLocalSize(c->x, &n));
  PetscCall(VecGetArray(c->x, &x));
  for (PetscInt k = 0; k < n; k++)
    if (field >= 0 && c->field[k] != field) x[k] = 0;
  PetscCall(VecRestoreArray(c->x, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareMats(Comparison *c)
{
  PetscFunctionBegin;
  for (PetscInt f = 0; f < c->numFields; f++) {
    PetscCall(Draw(c, f));
    PetscCall(VecCopy(c->x, c->in));
    for (int measure = PRODUCT; measure <= TRANSPOSE; measure++) {
      PetscCall((measure == PRODUCT ? MatMult : MatMultTranspose)(c->ours, c->in, c->out));
      PetscCall((measure == PRODUCT ? MatMult : MatMultTranspose)(c->theirs, c->x, c->expected));
      PetscCall(Judge(c, measure, f));
    }
  }
  PetscCall(MatGetDiagonal(c->ours, c->out));
  PetscCall(MatGetDiagonal(c->theirs, c->expected));
  PetscCall(Judge(c, DIAGONAL, -1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ToGlobal(Comparison *c, Vec local, InsertMode mode, Vec result)
{
  Vec global;

  PetscFunctionBegin;
  PetscCall(DMCreateGlobalVector(c->dm, &global));
  PetscCall(DMLocalToGlobal(c->dm, local, mode, global));
  PetscCall(VecCopy(global, result));
  PetscCall(VecDestroy(&global));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Near a solution the residual is what is left of terms that cancel. Their size is that of J u with random signs. */
static PetscErrorCode CompareResiduals(const RoutineArguments *arguments, const Backend *backend, Comparison *c)
{
  const Solution *state = &arguments->state;
  char            moved[2][TERM_NAME_BYTES];
  const char     *missing;
  Vec             local;

  PetscFunctionBegin;
  for (int onFaces = 0; onFaces < 2; onFaces++) PetscCall(FindMovedTerm(c->dm, state->side, onFaces, moved[onFaces]));
  if ((arguments->transient && !state->u_t) || *moved[0] || *moved[1]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMCreateLocalVector(c->dm, &local));
  PetscCall(WeakFormAddResidual(c->dm, backend, state, local, &missing));
  if (!missing) {
    PetscCall(ToGlobal(c, state->u, INSERT_VALUES, c->found));
    PetscCall(Draw(c, -1));
    PetscCall(VecPointwiseMult(c->x, c->x, c->found));
    PetscCall(arguments->onlyResidual ? VecCopy(c->x, c->in) ?: MatMult(c->ours, c->in, c->out) ?: VecCopy(c->out, c->expected) : MatMult(c->theirs, c->x, c->expected));
    PetscCall(FindLargest(c, c->expected, NULL, c->scales));
    PetscCall(ToGlobal(c, local, ADD_VALUES, c->out));
    PetscCall(VecZeroEntries(local));
    PetscCall(AddResidualWithPETSc(arguments, local));
    PetscCall(ToGlobal(c, local, ADD_VALUES, c->expected));
    PetscCall(Judge(c, RESIDUAL, -1));
  }
  PetscCall(VecDestroy(&local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* By how much, relative to itself, the distance between two of these points changes with their last digits. */
static double FindRoundOff(PetscInt size, PetscInt embed, const PetscScalar x[])
{
  double most = 0;

  for (const double *a = x; a < x + size; a += embed)
    for (const double *b = x; b < a; b += embed) {
      double change = 0, square = 0;

      for (PetscInt e = 0; e < embed; e++) {
        change += fabs(a[e] - b[e]) * fmax(fabs(a[e]), fabs(b[e])) * PETSC_MACHINE_EPSILON;
        square += (a[e] - b[e]) * (a[e] - b[e]);
      }
      if (change < 1e-3 * square) most = fmax(most, change / square); /* else they are one point of a collapsed edge */
    }
  return most;
}

/* A small cell far from the origin has lost digits of its shape, and two sound ways to find that differ by as much,
   for each of its nodes. */
static PetscErrorCode FindTolerance(DM dm, double *tolerance)
{
  PetscInt start, end, embed;

  PetscFunctionBegin;
  *tolerance = TOLERANCE;
  PetscCall(DMGetCoordinateDim(dm, &embed));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  for (PetscInt cell = start; cell < end; cell++) {
    const PetscScalar *array;
    PetscScalar       *x;
    PetscBool          localized;
    PetscInt           size;

    PetscCall(DMPlexGetCellCoordinates(dm, cell, &localized, &size, &array, &x));
    *tolerance = fmax(*tolerance, (4 + (double)size / embed) * FindRoundOff(size, embed, x));
    PetscCall(DMPlexRestoreCellCoordinates(dm, cell, &localized, &size, &array, &x));
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, tolerance, 1, MPI_DOUBLE, MPI_MAX, PetscObjectComm((PetscObject)dm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(const Comparison *c, const char subject[], double least, PetscBool *agrees)
{
  static const char *const measures[] = {"product", "transpose", "diagonal", "residual"};
  PetscBool                agree      = PETSC_TRUE;
  char                     line[1024] = "";
  int                      length     = 0;
  double                   tolerance;
  Coverage                 coverage;

  PetscFunctionBegin;
  PetscCall(FindTolerance(c->dm, &tolerance));
  PetscCall(CoverageGet(c->dm, &coverage));
  for (int m = 0; m < NUM_MEASURES; m++) {
    const Worst *w = &c->worst[m];

    if (!w->taken) continue;
    agree &= w->difference <= (m == RESIDUAL ? tolerance : fmax(tolerance, least));
    length +=
        snprintf(line + length, sizeof line - length, "%s%s %.0e", length ? ", " : "", measures[m], w->difference);
    if (c->numFields > 1)
      length += snprintf(line + length, sizeof line - length, " (%.60s%s%.60s)", c->names[w->row],
                         w->column < 0 ? "" : ", ", w->column < 0 ? "" : c->names[w->column]);
  }
  if (tolerance > TOLERANCE)
    length += snprintf(line + length, sizeof line - length, "; round-off in the coordinates allows %.0e", tolerance);
  if (coverage->differs)
    (void)snprintf(line + length, sizeof line - length, "; PETSc's integrals were counted %s",
                   coverage->likePETSc ? "as in its residual"
                                       : "once for each cell and facet, which its own routines do not do here");
  PetscCall(PetscFPrintf(PetscObjectComm((PetscObject)c->dm), PETSC_STDERR, "ceedgen: the %s %s PETSc's: %s\n", subject,
                         agree ? "agrees with" : "DIFFERS from", line));
  *agrees = agree;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A host AIJ with the DM's graph. Its prefix keeps it from -mat_view. */
static PetscErrorCode CreateReference(DM dm, Mat model, Mat *aij)
{
  PetscLayout rows, columns;

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(model, &rows, &columns));
  PetscCall(MatCeedGenCreate(model, rows, columns, NULL, aij));
  PetscCall(MatSetOptionsPrefix(*aij, "ceedgen_check_"));
  PetscCall(MatSetVecType(*aij, VECSTANDARD));
  PetscCall(MatSetDM(*aij, dm));
  PetscCall(MatCeedGenStayAIJ(*aij, NULL));
  PetscCall(MatSetOption(*aij, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compare(const RoutineArguments *arguments, const Backend *backend, const Mat mats[2],
                              const PetscBool wanted[2])
{
  const PetscBool distinct  = mats[0] != mats[1];
  Mat             theirs[2] = {NULL, NULL};
  PetscBool       both, agrees = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(WeakFormFillsBoth(arguments->dm, arguments->derive, &both));
  for (int k = !distinct; k < 2; k++) PetscCall(CreateReference(arguments->dm, mats[wanted[1]], &theirs[k]));
  if (!arguments->onlyResidual) PetscCall(AssembleWithPETSc(arguments, theirs[!distinct], theirs[1]));
  for (int k = 0; k < 2; k++) {
    const PetscBool second = k && both && distinct, derived = arguments->derive && !second;
    const char     *subject = second ? "preconditioner's matrix" : derived ? "derived Jacobian" : "Jacobian";
    Comparison      c;

    if (!wanted[k]) continue;
    PetscCall(ComparisonCreate(arguments->dm, mats[k], theirs[k], &c));
    if (!arguments->onlyResidual) PetscCall(CompareMats(&c));
    if (!k || !wanted[0]) PetscCall(CompareResiduals(arguments, backend, &c));
    PetscCall(Report(&c, arguments->onlyResidual ? "residual" : subject, derived ? DERIVED_TOLERANCE : 0, &agrees));
    PetscCall(ComparisonDestroy(&c));
    if (derived && !agrees && !arguments->onlyResidual)
      PetscCall(ReportWrongBlocks(arguments->dm, backend, &arguments->state, DERIVED_TOLERANCE));
  }
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&theirs[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The check neither sees the geometry that PETSc has cached, which may be stale, nor leaves its own. */
PetscErrorCode CompareWithPETSc(const RoutineArguments *arguments, const Backend *backend, const Mat mats[2],
                                const PetscBool wanted[2])
{
  PetscObjectList cached[2] = {NULL, NULL};
  PetscErrorCode  status;

  PetscFunctionBegin;
  if (!wanted[0] && !wanted[1]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexSwapCachedGeometry(arguments->dm, cached));
  status = Compare(arguments, backend, mats, wanted);
  PetscCall(PlexSwapCachedGeometry(arguments->dm, cached));
  for (int height = 0; height < 2; height++) PetscCall(PetscObjectListDestroy(&cached[height]));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
