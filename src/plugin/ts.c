/* The set-up of a TS: an explicit one gets our right-hand side, and a solver that suits our mass matrix. */
#include "ds/sides.h"
#include "form/localglobal.h"
#include "mat/aij.h"
#include "mat/shell.h"
#include "plugin/boundary.h"
#include "plugin/constructors.h"
#include "plugin/hooks.h"
#include "plugin/option.h"
#include "plugin/sectionsf.h"
#include "plugin/snes.h"
#include <petsc/private/dmimpl.h>
#include <petsc/private/kspimpl.h>
#include <petsc/private/tsimpl.h>
#include <petsc/private/vecimpl.h>

#define SET_UP_KEY "CeedGenTSSetUp_C"

/* What DMTSCreateRHSMassMatrix() and DMTSCreateRHSMassMatrixLumped() leave after a DM's local callbacks. */
typedef struct {
  PetscErrorCode (*boundary)(DM, PetscReal, Vec, Vec, void *);
  void *otherCallbacks[NUM_LOCAL_TS_CALLBACKS - 2];
  PetscErrorCode (*right)(DM, PetscReal, Vec, Vec, void *);
  void *contexts[NUM_LOCAL_TS_CALLBACKS];
  Vec   lumpedInverse;
  Mat   mass;
  KSP   solver;
} LocalTS;

/* PETSc's defaults would assemble the matrix. Without a Krylov method Jacobi is no solver. */
static PetscErrorCode SetMassSolver(KSP solver)
{
  const PetscObject  object = (PetscObject)solver;
  const OperatorSum *sum;
  PetscBool          given, direct;
  Mat                mass;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(solver, &mass, NULL));
  PetscCall(MatCeedGenGetSum(mass, &sum));
  if (!sum || solver->setupstage) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscOptionsHasName(object->options, object->prefix, "-ksp_type", &given));
  if (!given) PetscCall(KSPSetType(solver, KSPCG));
  PetscCall(PetscOptionsHasName(object->options, object->prefix, "-pc_type", &given));
  PetscCall(PetscObjectTypeCompareAny(object, &direct, KSPPREONLY, KSPNONE, ""));
  if (!given && !direct) PetscCall(PCSetType(solver->pc, PCJACOBI));
  PetscCall(KSPSetFromOptions(solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc zeroes the state, sets its boundary values, and then the rest. In another order, one pass will do. */
static PetscErrorCode SetState(DM dm, const LocalTS *local, Numbering numbering, PetscReal time, Vec u, Vec state)
{
  PetscBool anyOrder = !local->boundary;

  PetscFunctionBegin;
  if (local->boundary == DMPlexTSComputeBoundary) PetscCall(BoundaryValuesIgnoreState(dm, &anyOrder));
  PetscCall(anyOrder ? NumberingSetLocal(numbering, u, state) : VecZeroEntries(state));
  if (local->boundary) PetscCall(local->boundary(dm, time, state, NULL, local->contexts[0]));
  if (!anyOrder) PetscCall(DMGlobalToLocal(dm, u, INSERT_VALUES, state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What PETSc does around a local right-hand side, with one pass in place of three for the sum and the lumped mass. */
static PetscErrorCode ComputeRHS(TS ts, PetscReal time, Vec u, Vec G, void *context)
{
  const LocalTS *local     = context;
  Numbering      numbering = NULL;
  PetscBool      fits      = PETSC_FALSE; /* a mass can outlive its mesh */
  Vec            state, sum;

  PetscFunctionBegin;
  if (local->solver) PetscCall(SetMassSolver(local->solver)); /* a program may have made a new mass */
  PetscCall(DMGetLocalVector(ts->dm, &state));
  if (local->lumpedInverse) PetscCall(PetscLayoutCompare(G->map, local->lumpedInverse->map, &fits));
  if (fits) PetscCall(GetNumberingInUse(ts->dm, G, state, &numbering));
  if (!numbering) {
    PetscCall(DMRestoreLocalVector(ts->dm, &state));
    PetscFunctionReturn(GetCallerOfLocalRHS()(ts, time, u, G, context));
  }
  const Backend *backend = numbering->space->backend;

  PetscCall(DMGetLocalVector(ts->dm, &sum));
  PetscCall(SetState(ts->dm, local, numbering, time, u, state));
  PetscCall(VecZeroEntries(sum));
  PetscCall(local->right(ts->dm, time, state, sum, local->contexts[NUM_LOCAL_TS_CALLBACKS - 1]));
  PetscCall(NumberingGet(ts->dm, backend, &numbering)); /* the callbacks may have changed the DM */
  PetscCall(NumberingSumAndScale(numbering, sum, local->lumpedInverse, G));
  PetscCall(DMRestoreLocalVector(ts->dm, &sum));
  PetscCall(DMRestoreLocalVector(ts->dm, &state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The other tableaux begin with an explicit stage that takes -F(t, u, 0) for du/dt, as if the mass were 1. */
static PetscErrorCode CheckTableau(TS ts, const char term[])
{
  TSARKIMEXType name;

  PetscFunctionBegin;
  PetscCall(TSARKIMEXGetType(ts, &name));
  PetscCheck(!strcmp(name, TSARKIMEXARS443) || !strcmp(name, TSARKIMEXARS122) || !strcmp(name, TSARKIMEXL2) ||
                 !strcmp(name, TSARKIMEXPRSSP2),
             PetscObjectComm((PetscObject)ts), PETSC_ERR_ARG_INCOMP,
             "-ts_arkimex_type %s leaves the mass matrix out of its first stage, so with %s its answer would be wrong. "
             "Use -ts_arkimex_type ars443, ars122, l2 or prssp2",
             name, term);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ARKIMEX adds the right-hand side to du/dt, and any other implicit method subtracts it from the weak residual. */
static PetscErrorCode CheckSplit(TS ts, PetscBool hasMass)
{
  MPI_Comm  comm = PetscObjectComm((PetscObject)ts);
  PetscBool arkimex, whole = PETSC_FALSE;
  char      term[TERM_NAME_BYTES];

  PetscFunctionBegin;
  PetscCall(FindMovedTerm(ts->dm, SIDE_RIGHT, PETSC_FALSE, term));
  if (!*term) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompare((PetscObject)ts, TSARKIMEX, &arkimex));
  if (arkimex) PetscCall(TSARKIMEXGetFullyImplicit(ts, &whole));
  whole = whole || (arkimex && ts->equation_type >= TS_EQ_IMPLICIT);
  PetscCheck(hasMass || !arkimex || whole, comm, PETSC_ERR_ARG_INCOMP,
             "-ts_type arkimex adds %s to du/dt, and that term is a weak form. Call DMTSCreateRHSMassMatrix() and use "
             "-ts_arkimex_type ars443, or use a method that does not split, such as -ts_type bdf",
             term);
  PetscCheck(!hasMass || (arkimex && !whole), comm, PETSC_ERR_ARG_INCOMP,
             "-ts_type %s%s subtracts %s from the weak residual, and that term is divided by a mass matrix. Leave out "
             "DMTSCreateRHSMassMatrix(), or use -ts_type arkimex with a split",
             ((PetscObject)ts)->type_name, whole ? ", when it is fully implicit," : "", term);
  if (arkimex && ts->equation_type < TS_EQ_IMPLICIT) PetscCall(CheckTableau(ts, term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpRightHandSide(TS ts)
{
  const LocalTS   *local = ((DMTS)ts->dm->dmts)->data;
  TSRHSFunctionFn *outer;
  PetscBool        plex;
  Side             left, right;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)ts->dm, DMPLEX, &plex));
  if (!plex || !local || !LOCAL_TS_LAYOUT_IS_KNOWN) PetscFunctionReturn(PETSC_SUCCESS);
  if (local->solver) PetscCall(SetMassSolver(local->solver));
  PetscCall(DMGetSide(ts->dm, PETSC_FALSE, CeedGenComputeRHSFunctionFEM, &left));
  PetscCall(DMGetSide(ts->dm, PETSC_TRUE, CeedGenComputeRHSFunctionFEM, &right));
  if (left == SIDE_LEFT && right == SIDE_RIGHT && ts->usessnes)
    PetscCall(CheckSplit(ts, local->solver || local->lumpedInverse));
  PetscCall(DMTSGetRHSFunction(ts->dm, &outer, NULL));
  if (outer == GetCallerOfLocalRHS() && local->right == CeedGenComputeRHSFunctionFEM)
    PetscCall(DMTSSetRHSFunction(ts->dm, ComputeRHS, NULL)); /* with the same context */
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* TSIRK wraps the Jacobian in a MATKAIJ, which reads the arrays of an AIJ for as long as it lives. */
static PetscErrorCode KeepEntriesForIRK(TS ts)
{
  PetscBool asked;
  Mat       jacobian;

  PetscFunctionBegin;
  PetscCall(TSGetIJacobian(ts, &jacobian, NULL, NULL, NULL));
  PetscCall(MatAskedForCeedGen(jacobian, &asked));
  if (asked) PetscCall(MatCeedGenStayAIJ(jacobian, "-ts_type irk needs its entries"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TSSetUp_Hooked(TS ts)
{
  PetscBool asked = PETSC_FALSE, irk;
  SNES      snes  = ts->snes;

  PetscFunctionBegin;
  if (ts->dm) PetscCall(OptionsChooseCeedGen(ts->dm->mattype, &asked));
  if (asked) PetscCall(TSGetSNES(ts, &snes));
  if (snes) PetscCall(SNESReplaceCallbacks(snes, &asked));
  if (asked && ts->dm && ts->dm->dmts) PetscCall(SetUpRightHandSide(ts));
  PetscCall(PetscObjectTypeCompare((PetscObject)ts, TSIRK, &irk));
  if (irk) PetscCall(KeepEntriesForIRK(ts));
  PetscTryMethod(ts, SET_UP_KEY, (TS), (ts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TSCreate_Hooked(TS ts)
{
  PetscFunctionBegin;
  PetscCall(CallReplacedConstructor((PetscObject)ts, NULL));
  WrapMethod(ts, SET_UP_KEY, ts->ops->setup, TSSetUp_Hooked);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HookTS(void)
{
  PetscFunctionBegin;
  PetscCall(TSInitializePackage());
  PetscCall(ReplaceAllConstructors(&TSList, "TS", (PetscErrorCodeFn *)TSCreate_Hooked));
  PetscFunctionReturn(PETSC_SUCCESS);
}
