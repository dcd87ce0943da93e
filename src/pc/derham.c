#include "pc/derham.h"
#include "mat/assembledcopy.h"
#include "pc/aspect.h"
#include "pc/auxiliary.h"
#include "pc/cutcells.h"
#include "pc/direct.h"
#include "pc/hypre.h"
#include "pc/inner.h"
#include <petsc/private/kspimpl.h>

PetscErrorCode DeRhamSolverReset(DeRhamSolver *s)
{
  PetscFunctionBegin;
  PetscCall(PCDestroy(&s->cycle));
  for (int k = 0; k < MAX_LEVELS; k++) PetscCall(PotentialsDestroy(&s->potentials[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TryDirect(const MultigridLevel *level, PC inner, PetscBool *found)
{
  Dissection dissection;

  PetscFunctionBegin;
  PetscCall(MatDissect(level->mat, level->field.dm, found, &dissection));
  if (*found) PetscCall(PCSetDirect(inner, FormLevelGetSpace(&level->field)->backend, dissection, PETSC_TRUE));
  PetscCall(Release(&dissection));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *const coarseSolvers[] = {
    [COARSE_GIVEN]     = "from the options",
    [COARSE_DIRECT]    = "direct, since the mass term is negative, as for waves",
    [COARSE_HYPRE]     = "hypre's auxiliary spaces, since this is the only level, and their set-up is faster",
    [COARSE_AUXILIARY] = "auxiliary spaces with GAMG, since they scale, and take any mass"};

/* Its set-up is the faster. Below other levels and on stretched cells ours win by their fewer iterations, and for AMS
   on boxes that is a tie. hypre multiplies out the potentials' matrix, and so loses a small mass. On several ranks
   its cycle can be indefinite, as on 512 tetrahedra among four. */
static PetscBool SuitsHypre(const Hierarchy *h, const DeRhamSolver *s)
{
  const Potentials *p      = s->potentials;
  const PetscBool   onHost = !PetscDefined(HAVE_HYPRE_DEVICE) && !FormLevelGetSpace(&p->field)->backend->onDevice &&
                           !IsDeviceVecType(p->mat->defaultvectype);

  return PetscDefined(HAVE_HYPRE) && onHost && p->mat->rmap->size == 1 && h->count == 1 && h->levels->degree == 1 &&
         p->plain && s->aspect < 3 && (p->family.simplex || p->family.kind == FAMILY_CURL);
}

static PetscErrorCode ChooseCoarsest(PC pc, const Hierarchy *h, DeRhamSolver *s, PC inner)
{
  PetscBool given, direct = PETSC_FALSE;
  int       others;

  PetscFunctionBegin;
  PetscCall(HasAnyOption((PetscObject)pc, (const char *const[]){"-mg_coarse_pc_type", NULL}, &given));
  PetscCall(CountOptionsUnder((PetscObject)pc, "mg_coarse_", &others));
  s->coarse = COARSE_GIVEN;
  if (given) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PotentialsUpdate(h->levels, s->potentials));
  if (s->potentials->waves && !others) PetscCall(TryDirect(h->levels, inner, &direct));
  s->coarse = direct ? COARSE_DIRECT : !others && SuitsHypre(h, s) ? COARSE_HYPRE : COARSE_AUXILIARY;
  if (s->coarse == COARSE_HYPRE) PetscCall(PCSetHypreAuxiliary(inner, s->potentials->family.kind == FAMILY_CURL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillCoarsest(PC pc, const Hierarchy *h, DeRhamSolver *s, Subspace space)
{
  Subspace cycle;
  Mat      aij;
  PC       inner;

  PetscFunctionBegin;
  PetscCall(SubspaceCreateSolver(space, pc, "mg_coarse_"));
  PetscCall(KSPGetPC(space->solver, &inner));
  PetscCall(ChooseCoarsest(pc, h, s, inner));
  s->definite = s->definite && s->coarse != COARSE_GIVEN && !s->potentials->waves;
  if (s->coarse == COARSE_AUXILIARY) {
    PetscCall(SubspaceCreateAuxiliary(pc, h->levels, s->potentials, 2 * s->steps / 3, &s->definite, &cycle));
    PetscCall(PCSetSubspace(inner, cycle));
    PetscCall(Release(&cycle));
  } else {
    PetscCall(MatCeedGenAskForAssembledCopy(h->levels->mat, PETSC_TRUE, &aij));
    PetscCall(KSPSetOperators(space->solver, aij, aij));
  }
  PetscCall(KSPSetFromOptions(space->solver));
  PetscCall(PCHYPRESetLevel(inner, &h->levels->field));
  PetscCall(KSPSetUp(space->solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSmoothers(PC pc, const MultigridLevel *level, PetscInt steps, Potentials *p,
                                   PetscBool *definite, Subspace space)
{
  Subspace part;

  PetscFunctionBegin;
  PetscCall(SubspaceCreateSmoother(space, pc, "mg_levels_", steps, definite));
  PetscCall(PotentialsUpdate(level, p));
  if (p->sign == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPGetTolerances(space->solver, NULL, NULL, NULL, &steps));
  PetscCall(SubspaceAddPart(space, "potentials", p->mat, p->map, 1, &part));
  PetscCall(SubspaceAddCutCells(part, pc, p));
  PetscCall(SubspaceCreateSmoother(part, pc, "mg_levels_potential_", steps, definite));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A level that only has other nodes than the one below is not smoothed. */
static PetscBool IsSmoothed(const Hierarchy *h, PetscInt k)
{
  return k && h->levels[k].size > h->levels[k - 1].size;
}

static PetscErrorCode FillLevels(PC pc, const Hierarchy *h, DeRhamSolver *s, Subspace space)
{
  PetscFunctionBegin;
  for (PetscInt k = h->count - 1; k > 0; k--) {
    const MultigridLevel *level = &h->levels[k];
    char                  name[32];

    if (IsSmoothed(h, k)) PetscCall(AddSmoothers(pc, level, s->steps, &s->potentials[k], &s->definite, space));
    PetscCall(PetscSNPrintf(name, sizeof name, "level %" PetscInt_FMT, k - 1));
    PetscCall(SubspaceAddPart(space, name, level[-1].mat, level->prolongation, 1, &space));
  }
  PetscCall(FillCoarsest(pc, h, s, space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Starts to compile the kernels, side by side. */
static PetscErrorCode Announce(const Hierarchy *h, DeRhamSolver *s)
{
  PetscFunctionBegin;
  for (PetscInt k = h->count - 1; k >= 0; k--) {
    if (k && !IsSmoothed(h, k)) continue;
    PetscCall(MatCeedGenAnnounce(h->levels[k].mat, KERNEL_DIAGONAL));
    PetscCall(MatCeedGenAnnounce(h->levels[k].mat, KERNEL_APPLY));
    PetscCall(PotentialsAnnounce(&h->levels[k], !k, &s->potentials[k]));
  }
  PetscCall(MatCeedGenAnnounce(h->levels->mat, KERNEL_ELEMENT_MATRIX));
  for (PetscInt k = 1; k < h->count; k++) {
    PetscCall(MatCeedGenAnnounce(h->levels[k].prolongation, KERNEL_TRANSPOSE));
    PetscCall(MatCeedGenAnnounce(h->levels[k].prolongation, KERNEL_APPLY));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* More steps cost about what they save, and keep the iterations in bounds. */
static PetscErrorCode ChooseSteps(const MultigridLevel *finest, const OperatorSum *sum, DeRhamSolver *s)
{
  Family family;

  PetscFunctionBegin;
  PetscCall(FamilyOfElement(finest->field.fe, &family));
  PetscCall(MeasureAspect(sum, finest->field.dm, family.simplex, &s->aspect));
  s->steps = PetscClipInterval(lround(2 * pow(s->aspect, 0.6)), 3, 16);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeRhamSolverSetUp(PC pc, const Hierarchy *h, DeRhamSolver *s)
{
  const Mat          finest = h->levels[h->count - 1].mat;
  const OperatorSum *sum;
  Subspace           top = NULL;
  PetscErrorCode     status;

  PetscFunctionBegin;
  PetscCall(PCDestroy(&s->cycle));
  PetscCall(MatCeedGenGetSum(finest, &sum));
  PetscCheck(!sum->diagonal && !sum->extra, PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
             "ceedpmg cannot coarsen a shift or added entries on edge or face elements; add a mass matrix with "
             "MatAXPY(), or use -pc_type ceedassembled");
  if (!s->potentials->mat) PetscCall(Announce(h, s));
  PetscCall(ChooseSteps(&h->levels[h->count - 1], sum, s));
  s->definite = PETSC_TRUE;
  PetscCall(SubspaceCreate("the finest level", finest, &top));
  status = FillLevels(pc, h, s, top);
  if (!status) status = PCCreateInner(pc, &s->cycle);
  if (!status) status = PCSetSubspace(s->cycle, top);
  PetscCall(Release(&top));
  PetscCall(status);
  PetscCall(PCSetOperators(s->cycle, finest, finest));
  PetscCall(PCSetUp(s->cycle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeRhamSolverChooseNorm(const DeRhamSolver *s, KSP ksp)
{
  PetscBool cg, singular = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &cg, KSPCG, KSPFCG, KSPCR, KSPPIPECG, KSPGROPPCG, ""));
  for (int k = 0; k < MAX_LEVELS; k++) singular = singular || s->potentials[k].idle;
  if (cg && singular && ksp->normtype_set == KSP_NORM_DEFAULT) ksp->normtype = KSP_NORM_UNPRECONDITIONED;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DeRhamSolverView(const Hierarchy *h, const DeRhamSolver *s, PetscViewer viewer)
{
  PetscFunctionBegin;
  for (PetscInt k = h->count - 1; k >= 0; k--) {
    const Potentials *p = &s->potentials[k];

    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "  level %" PetscInt_FMT ": degree %" PetscInt_FMT ", %" PetscInt_FMT " unknowns",
                                     k, h->levels[k].degree, h->levels[k].size));
    PetscCall(PetscViewerASCIIUseTabs(viewer, PETSC_FALSE));
    if (k && !IsSmoothed(h, k))
      PetscCall(PetscViewerASCIIPrintf(viewer, "; not smoothed, since the next has better nodes"));
    if (p->mat) PetscCall(PetscViewerASCIIPrintf(viewer, ", %" PetscInt_FMT " potentials", p->mat->rmap->N));
    if (p->idle) PetscCall(PetscViewerASCIIPrintf(viewer, " (%" PetscInt_FMT " without mass)", p->idle));
    if (p->cut)
      PetscCall(PetscViewerASCIIPrintf(
          viewer, "; %" PetscInt_FMT " are solved directly, since the mass jumps inside their cells", p->cut));
    PetscCall(PetscViewerASCIIPrintf(viewer, "\n"));
    PetscCall(PetscViewerASCIIUseTabs(viewer, PETSC_TRUE));
  }
  PetscCall(PetscViewerASCIIPrintf(viewer,
                                   "  cells: aspect %.3g, for which the default is %" PetscInt_FMT " smoothing steps\n",
                                   s->aspect, s->steps));
  if (h->count > 1)
    PetscCall(PetscViewerASCIIPrintf(
        viewer,
        "  smoother: Chebyshev over Jacobi on the field and on its potentials, since only the mass sees their %s\n",
        s->potentials->family.kind == FAMILY_H1 ? "gradients" : "curls"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  coarse solver: %s\n", coarseSolvers[s->coarse]));
  PetscUseTypeMethod(s->cycle, view, viewer);
  PetscFunctionReturn(PETSC_SUCCESS);
}
