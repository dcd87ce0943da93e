/* PETSc's preconditioners that need entries. While one of them is set up, the assembled copy stands in for a shell.
   That is the only moment at which its type and its matrix are both known, at whatever depth it sits.

   PCMG and PCFIELDSPLIT are not among them: they need entries only in matrix products, which a shell serves itself. */
#include "mat/aij.h"
#include "mat/assembledcopy.h"
#include "mat/shell.h"
#include "pc/anyvecs.h"
#include "pc/convergence.h"
#include "pc/hypre.h"
#include "plugin/pc.h"
#include "plugin/constructors.h"
#include "plugin/hooks.h"
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#define SET_UP_KEY    "CeedGenPCSetUp_C"
#define GRADIENT_KEY  "CeedGenSetDiscreteGradient_C"
#define LAST_COPY_KEY "CeedGenAssembledCopy"

static const char *const needEntries[] = {
    PCLU, PCILU,  PCCHOLESKY, PCICC,       PCQR,           PCSVD,       PCSOR,       PCEISENSTAT, PCKACZMARZ,
    PCCP, PCTFS,  PCSPAI,     PCPARMS,     PCBJACOBI,      PCASM,       PCGASM,      PCGAMG,      PCHMG,
    PCML, PCAMGX, PCHYPRE,    PCREDUNDANT, PCREDISTRIBUTE, PCTELESCOPE, PCDEFLATION, PCHPDDM,     PCMPI};

/* These need only Vecs of the right kind, and may have a ceedpmg inside. */
static const char *const nesting[] = {PCMG, PCKSP, PCCOMPOSITE, PCGALERKIN};

/* The assembled copy that a PC was last set up with. The reference keeps alive what the PC has only borrowed. */
typedef struct {
  Shared           shared;
  Mat              assembled;
  PetscObjectState pattern;
} LastCopy;

static PetscErrorCode LastCopyClear(void *object)
{
  return MatDestroy(&((LastCopy *)object)->assembled);
}

/* PCSetUp() has compared the shell's patterns, and it is the assembled copy's that count. */
static PetscErrorCode NotePattern(PC pc, Mat assembled)
{
  LastCopy *last;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)pc, LAST_COPY_KEY, &last));
  if (last && last->assembled == assembled && last->pattern == assembled->nonzerostate)
    PetscFunctionReturn(PETSC_SUCCESS);
  pc->flag = DIFFERENT_NONZERO_PATTERN;
  PetscCall(SharedNewOn(pc, LAST_COPY_KEY, LastCopyClear, &last));
  PetscCall(PetscObjectReference((PetscObject)assembled));
  last->assembled = assembled;
  last->pattern   = assembled->nonzerostate;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Explain(PC pc, const OperatorSum *sum, char why[], size_t length)
{
  PetscInt fields = 0;
  DM       dm;

  PetscFunctionBegin;
  PetscCall(MatGetDM(pc->pmat, &dm));
  if (dm && sum && sum->numTerms == 1 && !sum->extra) PetscCall(DMGetNumFields(dm, &fields));
  PetscCall(PetscSNPrintf(why, length, "the preconditioner %s needs its entries%s", ((PetscObject)pc)->type_name,
                          fields == 1 ? "; on a Lagrange, edge or face element, -pc_type ceedpmg is matrix-free" : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FactorsInPlace(PC pc, PetscBool *inPlace)
{
  PetscFunctionBegin;
  *inPlace = PETSC_FALSE;
  PetscTryMethod(pc, "PCFactorGetUseInPlace_C", (PC, PetscBool *), (pc, inPlace));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SetUpOriginal(PC pc)
{
  PetscFunctionBegin;
  PetscTryMethod(pc, SET_UP_KEY, (PC), (pc));
  PetscCall(PCAcceptAnyVecs(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpWith(PC pc, Mat mat, Mat pmat)
{
  const Mat      ownMat = pc->mat, ownPmat = pc->pmat;
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)mat));
  PetscCall(PetscObjectReference((PetscObject)pmat));
  pc->mat  = mat;
  pc->pmat = pmat;
  status   = SetUpOriginal(pc);
  PetscCall(MatDestroy(&pc->mat));
  PetscCall(MatDestroy(&pc->pmat));
  pc->mat  = ownMat;
  pc->pmat = ownPmat;
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_Hooked(PC pc)
{
  const OperatorSum *sum, *matSum;
  PetscBool          inPlace, blocks;
  Mat                mat = pc->mat, pmat;
  char               why[256];

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(pc->pmat, &sum));
  PetscCall(MatCeedGenGetSum(pc->mat, &matSum));
  if (!sum && !matSum) PetscFunctionReturn(SetUpOriginal(pc));
  PetscCall(Explain(pc, sum, why, sizeof why));
  PetscCall(FactorsInPlace(pc, &inPlace));
  if (inPlace && sum) PetscCall(MatCeedGenBecomeAIJ(pc->pmat, why));
  PetscCall(MatCeedGenGetAssembledCopy(pc->pmat, why, &pmat));
  if (pmat != pc->pmat) PetscCall(NotePattern(pc, pmat));
  PetscCall(PCHYPRESetField(pc));
  /* Of an Amat of its own, only PCBJACOBI needs more than products */
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCBJACOBI, &blocks));
  if (pc->mat == pc->pmat || (blocks && pc->useAmat)) PetscCall(MatCeedGenGetAssembledCopy(pc->mat, why, &mat));
  PetscCall(SetUpWith(pc, mat, pmat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCCreateWithSetUp(PC pc, PetscErrorCode (*setUp)(PC))
{
  PetscFunctionBegin;
  PetscCall(CallReplacedConstructor((PetscObject)pc, NULL));
  /* A constructor may itself set another type, which has then been hooked */
  if (pc->ops->setup == SetUpOriginal || pc->ops->setup == PCSetUp_Hooked) pc->ops->setup = setUp;
  WrapMethod(pc, SET_UP_KEY, pc->ops->setup, setUp);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Nothing else tells whether the program has given AMS or ADS its matrices. */
static PetscErrorCode PCHYPRESetDiscreteGradient_Noted(PC pc, Mat gradient)
{
  HypreNote *note;

  PetscFunctionBegin;
  PetscCall(SharedNewOn(pc, HYPRE_GRADIENT_KEY, NULL, &note));
  PetscUseMethod(pc, GRADIENT_KEY, (PC, Mat), (pc, gradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCCreate_Hooked(PC pc)
{
  PetscErrorCode (*setGradient)(PC, Mat);

  PetscFunctionBegin;
  PetscCall(PCCreateWithSetUp(pc, PCSetUp_Hooked));
  PetscCall(SharedAttach((PetscObject)pc, HYPRE_GRADIENT_KEY, NULL));
  PetscCall(PetscObjectQueryFunction((PetscObject)pc, "PCHYPRESetDiscreteGradient_C", &setGradient));
  if (!setGradient) PetscFunctionReturn(PETSC_SUCCESS);
  WrapMethod(pc, GRADIENT_KEY, setGradient, PCHYPRESetDiscreteGradient_Noted);
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCHYPRESetDiscreteGradient_C", setGradient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PCFIELDSPLIT takes its fields only from a DM on the PC, which a program that uses just a KSP does not give it. */
static PetscErrorCode PCSetUp_Fields(PC pc)
{
  PetscBool plex;
  DM        dm;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)pc->pmat, FIELDS_KEY, (PetscObject *)&dm));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc->dm, DMPLEX, &plex));
  if (dm && !plex) PetscCall(PCSetDM(pc, dm));
  PetscCall(SetUpOriginal(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCCreate_Fields(PC pc)
{
  pc->ops->presolve = PCPreSolve_Track;
  return PCCreateWithSetUp(pc, PCSetUp_Fields);
}

static PetscErrorCode PCCreate_Nesting(PC pc)
{
  pc->ops->presolve = PCPreSolve_Track;
  return PCCreateWithSetUp(pc, SetUpOriginal);
}

static PetscErrorCode PCCreate_Diagonal(PC pc)
{
  return PCCreateWithSetUp(pc, SetUpOriginal);
}

static PetscErrorCode PCCreate_UserDefined(PC pc)
{
  PetscFunctionBegin;
  PetscCall(CallReplacedConstructor((PetscObject)pc, NULL));
  pc->ops->presolve = PCPreSolve_Track;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HookPCs(void)
{
  PetscFunctionBegin;
  PetscCall(PCInitializePackage());
  for (size_t t = 0; t < PETSC_STATIC_ARRAY_LENGTH(needEntries); t++)
    PetscCall(ReplaceConstructor(&PCList, "PC", needEntries[t], (PetscErrorCodeFn *)PCCreate_Hooked));
  for (size_t t = 0; t < PETSC_STATIC_ARRAY_LENGTH(nesting); t++)
    PetscCall(ReplaceConstructor(&PCList, "PC", nesting[t], (PetscErrorCodeFn *)PCCreate_Nesting));
  PetscCall(ReplaceConstructor(&PCList, "PC", PCFIELDSPLIT, (PetscErrorCodeFn *)PCCreate_Fields));
  PetscCall(ReplaceConstructor(&PCList, "PC", PCJACOBI, (PetscErrorCodeFn *)PCCreate_Diagonal));
  PetscCall(ReplaceConstructor(&PCList, "PC", PCSHELL, (PetscErrorCodeFn *)PCCreate_UserDefined));
  PetscFunctionReturn(PETSC_SUCCESS);
}
