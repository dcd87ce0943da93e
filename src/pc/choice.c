#include "pc/choice.h"
#include "pc/boxes.h"
#include "pc/direct.h"
#include "pc/schwarz.h"

/* Where trouble begins, in the figures of a Survey. A cube's stretch is 3, and it grows with the square of the aspect
   ratio. A solid's condition is about 4 times that, and 3.5 lambda / mu times if it is nearly incompressible. The skew
   is about half the cell's Peclet number. */
static const double regular = 4.2, stretched = 25, slender = 100, locking = 20, advective = 0.05;

/* Seconds on a typical machine, so that the choice does not depend on the load. Only their ratios matter. */
typedef struct {
  double step, stepOfRow[2];      /* a smoothing step on a level; and for each unknown, on tensor cells and on others */
  double amg, amgOfRow;           /* GAMG's set-up, for a scalar field */
  double amgCycle, amgCycleOfRow; /* with two smoothing steps */
  double entry;                   /* assembly, for each entry of the element matrices */
} CycleCosts;

typedef struct {
  double setUp, row, flop, value; /* with those that a Dissection counts */
  double solve, solveOfValue;
} DirectCosts;

static const CycleCosts  hostCycle   = {5e-6, {8e-9, 2.5e-8}, 2e-3, 2e-6, 2e-5, 1.5e-7, 2e-8};
static const CycleCosts  deviceCycle = {2e-5, {4e-11, 1.5e-10}, 5e-2, 1e-6, 4e-4, 2e-9, 1e-8};
static const DirectCosts byPackage   = {5e-3, 6e-6, 2e-11, 1e-8, 1e-4, 1.1e-9};
static const DirectCosts onHost      = {3e-2, 1e-6, 4e-11, 2e-8, 1e-5, 8e-10};
static const DirectCosts onDevice    = {5e-3, 1.5e-6, 4e-13, 1e-10, 1e-4, 5e-12};

typedef struct {
  const Hierarchy   *h;
  const CycleCosts  *costs;
  const DirectCosts *direct;
  int                dim;
  PetscBool          tensor, waves;
  double             numCells, ranks; /* the second among which the smoothing is taken to divide */
} Problem;

static const OperatorSum *SumOf(const MultigridLevel *level)
{
  const OperatorSum *sum = NULL;

  PetscCallAbort(PETSC_COMM_SELF, MatCeedGenGetSum(level->mat, &sum));
  return sum;
}

/* Up to four ranks count as one, so that a small run takes the same iterations on each number of them. */
static PetscErrorCode Describe(const Hierarchy *h, const Survey *survey, Problem *p)
{
  const MultigridLevel *lowest = h->built;
  const Operator        op     = SumOf(lowest)->terms->op;
  PetscInt              dim, nodes;

  PetscFunctionBegin;
  PetscCall(PetscFEGetSpatialDimension(lowest->field.fe, &dim));
  PetscCall(PetscFEGetDimension(lowest->field.fe, &nodes));
  *p = (Problem){h, &hostCycle, HasDirectPackage() ? &byPackage : &onHost, (int)dim};
  if (OperatorGetBackend(op)->onDevice) p->costs = &deviceCycle, p->direct = &onDevice;
  p->tensor   = nodes == h->components * PetscPowInt(lowest->degree + 1, dim);
  p->ranks    = PetscMax(op->rows->layout->size / 4.0, 1);
  p->numCells = (double)lowest->size / (double)h->components / pow(PetscMax(lowest->degree, 1), dim);
  if (!p->tensor) p->numCells *= dim > 2 ? 6 : 2;
  p->waves = survey->sink * pow(p->numCells, 2.0 / dim) > 5; /* a wavelength fits the mesh */
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The iterations fall about as the steps grow, so more steps save only what the rest of a cycle costs. Harder cells
   get more, which keeps the iterations in bounds. */
static PetscErrorCode ChooseSmoothing(const Problem *p, Choice *c)
{
  const PetscInt steps = PetscClipInterval(lround(1.1 * pow(c->survey.condition, 0.25)), 3, 12);
  PetscBool      suits = c->survey.stretch > stretched;

  PetscFunctionBegin;
  c->locks = c->survey.condition > locking * c->survey.stretch;
  c->bends = p->h->components == p->dim && p->dim > 1 && c->survey.stretch > slender;
  if (c->survey.skew > advective || (p->waves && c->survey.sink > 0.3)) {
    c->locks = c->bends = PETSC_FALSE; /* a cell's symmetric part has terms that cancel between cells */
    c->smoothing = c->algebraic = (Smoothing){SMOOTHER_POLYNOMIAL, c->survey.skew > 1 ? 6 : 4};
  } else {
    for (PetscInt k = 1; k < p->h->numBuilt && suits; k++) PetscCall(MatSuitsSchwarz(p->h->built[k].mat, &suits));
    c->smoothing        = (Smoothing){suits ? SMOOTHER_SCHWARZ : SMOOTHER_JACOBI, steps};
    c->smoothing.narrow = c->survey.condition > 0 && c->survey.condition < regular && !c->given.steps;
    c->algebraic        = (Smoothing){SMOOTHER_JACOBI, steps > 3 ? steps : 0};
  }
  if (c->given.steps > 0) c->smoothing.steps = c->given.steps;
  if (c->given.smoother) c->smoothing = (Smoothing){SMOOTHER_JACOBI, 3};
  if (c->given.coarseSolver) c->algebraic.steps = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* To 1e-8, with an exact solve on this level. The powers are fitted to runs. */
static double CountCycles(const Problem *p, const Choice *c, PetscInt coarsest)
{
  const Survey *s      = &c->survey;
  double        cycles = 7;

  if (coarsest == p->h->numBuilt - 1) return 1;
  if (c->smoothing.kind != SMOOTHER_POLYNOMIAL && s->stretch > 0)
    cycles *= pow(PetscMax(s->stretch / 3, 1), 0.2) * pow(s->condition / s->stretch, 0.3);
  if (!p->tensor && s->typical > locking * s->stretch) cycles *= 3;
  if (c->bends) cycles = PetscMax(cycles, PetscMin(7 * sqrt(s->stretch / 3), 60));
  if (p->waves) cycles *= 1 + 10 * sqrt(s->sink);
  return coarsest ? cycles / 2 : cycles;
}

/* Of one cycle, above this level. */
static double TimeSmoothing(const Problem *p, const Choice *c, PetscInt coarsest)
{
  double seconds = 0;

  for (PetscInt k = coarsest + 1; k < p->h->numBuilt; k++)
    seconds += p->costs->step + p->costs->stepOfRow[!p->tensor] * (double)p->h->built[k].size / p->ranks;
  return seconds * (2.0 * (double)c->smoothing.steps + 2) * (c->smoothing.kind == SMOOTHER_SCHWARZ ? 1.6 : 1);
}

/* With the solves that a set-up serves: mostly one, and sometimes many. A long solve counts for more than its time,
   since it is there that the estimate errs, and that restarts and limits on the iterations begin to hurt. */
static double TimeInAll(double setUp, double cycles, double cycle)
{
  return setUp + 1.5 * cycles * cycle * PetscSqr(PetscMax(cycles / 60, 1));
}

/* A second cycle saves about a quarter of the iterations. */
static double TimeWithAMG(const Problem *p, const Choice *c, PetscBool twice)
{
  const CycleCosts *t      = p->costs;
  const double      blocks = (double)p->h->components, rows = (double)p->h->built->size * blocks / p->ranks;
  const double      loss   = (p->waves ? 10 : c->algebraic.steps || blocks > 1 ? 1.8 : 1.1) * (twice ? 0.78 : 1);
  const double      cycles = loss * PetscMax(CountCycles(p, c, 0), 8), steps = (double)PetscMax(c->algebraic.steps, 2);

  return TimeInAll(t->amg + t->amgOfRow * rows * (blocks > 1 ? 2 : 1), cycles,
                   TimeSmoothing(p, c, 0) + (1 + twice) * (t->amgCycle + t->amgCycleOfRow * rows) * (steps + 1) / 3);
}

static double TimeWithFactors(const Problem *p, const Choice *c, PetscInt level, double flops, double values)
{
  const DirectCosts    *t   = p->direct;
  const MultigridLevel *own = &p->h->built[level];
  PetscInt              size;

  PetscCallAbort(PETSC_COMM_SELF, PetscFEGetDimension(own->field.fe, &size));
  const double assembly = level ? p->costs->entry * p->numCells * (double)(size * size) / p->ranks : 0;

  return TimeInAll(assembly + t->setUp + t->row * (double)own->size + t->flop * flops + t->value * values,
                   CountCycles(p, c, level), TimeSmoothing(p, c, level) + t->solve + t->solveOfValue * values);
}

/* Takes a direct solver on this level if that beats *best. No dissection is tried if the level would be too slow even
   with a twentieth of the flops that a cube of its size takes, and a quarter of the values. */
static PetscErrorCode TryDirect(const Problem *p, PetscInt level, double *best, Choice *c)
{
  const MultigridLevel *own = &p->h->built[level];
  const double          n = (double)own->size, flops = p->dim > 2 ? 3 * n * n : 0,
               values = p->dim > 2 ? 9 * pow(n, 4.0 / 3) : 40 * n;
  const double least = TimeWithFactors(p, c, level, 0, 0), ofValue = TimeWithFactors(p, c, level, 0, 1) - least;
  double       seconds    = INFINITY;
  Dissection   dissection = NULL;
  PetscBool    found;
  Box         *boxes;

  PetscFunctionBegin;
  if (!own->size || values > MAX_FACTOR_VALUES || TimeWithFactors(p, c, level, flops, values) > *best)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GatherBoxes(SumOf(own), own->field.dm, &found, &boxes));
  if (boxes)
    PetscCall(DissectionCreate((int)own->size, boxes, (*best - least) / p->direct->flop,
                               PetscMin((*best - least) / ofValue, MAX_FACTOR_VALUES), &dissection));
  PetscCall(PetscFree(boxes));
  if (dissection) seconds = TimeWithFactors(p, c, level, dissection->flops, (double)dissection->numValues);
  PetscCallMPI(MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, PetscObjectComm((PetscObject)own->mat)));
  PetscCall(PetscInfo(own->mat, "With a direct solver at degree %" PetscInt_FMT ", %g s are estimated, against %g s\n",
                      own->degree, seconds, *best));
  if (seconds < *best) {
    PetscCall(Release(&c->dissection));
    c->dissection = Retain(dissection);
    c->direct     = PETSC_TRUE;
    c->twice      = PETSC_FALSE;
    c->coarsest   = level;
    *best = c->seconds[1] = seconds;
  }
  PetscCall(Release(&dissection));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The coarsest degree rises only where the lowest is of little use. The finest level is not assembled if that is
   forbidden. */
static PetscErrorCode ChooseCoarseSolver(const Problem *p, PetscBool strict, Choice *c)
{
  const PetscBool rises = (c->locks || c->bends || p->waves) && !c->given.degrees && !c->given.smoother;
  double          best;

  PetscFunctionBegin;
  c->twice = c->smoothing.kind != SMOOTHER_POLYNOMIAL && !p->waves && !c->given.smoother &&
             TimeWithAMG(p, c, PETSC_TRUE) < TimeWithAMG(p, c, PETSC_FALSE);
  best = c->seconds[0] = TimeWithAMG(p, c, c->twice);
  for (PetscInt level = 0; level < (rises ? PetscMax(p->h->numBuilt - strict, 1) : 1); level++)
    PetscCall(TryDirect(p, level, &best, c));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A dissection holds only for the cells that it was made from. */
static PetscErrorCode MeasureExtent(const Hierarchy *h, double *extent)
{
  const OperatorSum *sum = SumOf(&h->built[h->numBuilt - 1]);

  PetscFunctionBegin;
  *extent = 0;
  for (const ScaledOperator *term = sum->terms; term < sum->terms + sum->numTerms; term++)
    for (int k = 0; k < term->op->numIntegrals; k++) *extent += (double)term->op->integrals[k]->is.domain->numCells;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, extent, 1, MPI_DOUBLE, MPI_SUM, OperatorComm(sum->terms->op)));
  if (sum->extra) *extent *= -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool AreAlike(double a, double b, double floor)
{
  return PetscMax(a, floor) < 3 * PetscMax(b, floor) && PetscMax(b, floor) < 3 * PetscMax(a, floor);
}

static PetscBool SmoothAlike(Smoothing a, Smoothing b)
{
  return a.kind == b.kind && a.steps == b.steps && a.narrow == b.narrow;
}

/* A GPU nearly always takes the direct solver for so few unknowns. */
PetscErrorCode ChoiceAnnounce(const Hierarchy *h, Given given)
{
  const Backend *backend = FormLevelGetSpace(&h->built->field)->backend;

  PetscFunctionBegin;
  if (backend->onDevice && !PetscGlobalRank && !given.coarseSolver && h->built->size < 20000)
    PetscCall(FactorsAnnounce(backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ChoiceUpdate(const Hierarchy *h, Given given, PetscBool strict, Choice *choice, PetscBool *changed)
{
  const Survey *old = &choice->survey;
  Choice        c   = {.given = given};
  Problem       p;
  PetscInt      embed;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(h->built->field.dm, &embed));
  if (h->built->degree == 1 && !(given.smoother && given.coarseSolver))
    PetscCall(SurveyCells(SumOf(h->built), (int)h->components, (int)embed, &c.survey));
  PetscCall(Describe(h, &c.survey, &p));
  PetscCall(MeasureExtent(h, &c.extent));
  *changed = !choice->smoothing.steps || (choice->direct && c.extent != choice->extent);
  if (!*changed && AreAlike(old->condition, c.survey.condition, 10) && AreAlike(old->stretch, c.survey.stretch, 10) &&
      AreAlike(old->skew, c.survey.skew, advective / 3) &&
      AreAlike(old->sink, c.survey.sink, pow(p.numCells, -2.0 / p.dim)))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ChooseSmoothing(&p, &c));
  if (!given.coarseSolver) PetscCall(ChooseCoarseSolver(&p, strict, &c));
  *changed = *changed || !SmoothAlike(c.smoothing, choice->smoothing) || c.direct != choice->direct ||
             c.twice != choice->twice || c.coarsest != choice->coarsest ||
             (!c.direct && !SmoothAlike(c.algebraic, choice->algebraic));
  PetscCall(ChoiceDestroy(choice));
  *choice = c;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ChoiceDestroy(Choice *choice)
{
  PetscFunctionBegin;
  PetscCall(Release(&choice->dissection));
  *choice = (Choice){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *ExplainSmoother(const Choice *c)
{
  if (c->smoothing.kind == SMOOTHER_POLYNOMIAL)
    return c->survey.skew > advective ? "the form is unsymmetric" : "the form is indefinite";
  if (c->survey.stretch > stretched)
    return c->smoothing.kind == SMOOTHER_SCHWARZ ? "cells are stretched or skewed"
                                                 : "cells are stretched or skewed, and Schwarz does not fit them";
  return c->locks ? "the moduli are far apart" : "the cells are well conditioned";
}

PetscErrorCode ChoiceView(const Choice *c, PetscBool smooths, PetscViewer viewer)
{
  const Survey *s = &c->survey;

  PetscFunctionBegin;
  if (s->condition > 0)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  cells: condition %.3g, stretch %.3g, skew %.2g\n", s->condition,
                                     s->stretch, s->skew < 1e-6 ? 0 : s->skew));
  if (smooths && c->given.smoother) PetscCall(PetscViewerASCIIPrintf(viewer, "  smoother: from the options\n"));
  else if (smooths)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  smoother: %" PetscInt_FMT " steps%s of %s, since %s\n",
                                     c->smoothing.steps, c->given.steps > 0 ? " (from the options)" : "",
                                     SmootherGetName(c->smoothing.kind), ExplainSmoother(c)));
  if (c->given.coarseSolver) PetscCall(PetscViewerASCIIPrintf(viewer, "  coarse solver: from the options\n"));
  else if (!c->direct)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  coarse solver: %sGAMG, since a direct one would cost more\n",
                                     c->twice ? "two cycles of " : ""));
  else
    PetscCall(PetscViewerASCIIPrintf(
        viewer, "  coarse solver: direct, since that should take %.2g times as long as with GAMG%s\n",
        c->seconds[1] / c->seconds[0],
        !c->coarsest           ? ""
        : c->locks || c->bends ? "; lower degrees lock"
                               : "; lower degrees miss the waves"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
