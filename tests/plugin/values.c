/* Where the function of an essential condition runs, and that it gives PETSc's values while what it reads changes. */
// run: functions 1 cpu,emulator,gpu
// run: refused-on-one-rank 2 cpu,gpu -cases active_cell,counts_in_a_corner
#include "form/translations.h"
#include "mat/choice.h"
#include "plugin/boundary.h"
#include "support/compare.h"
#include <petsc/private/dmpleximpl.h>
#include <petsc/private/vecimpl.h>
#include <sys/mman.h>

#define AT_NODE \
  PETSC_UNUSED PetscInt dim, PETSC_UNUSED PetscReal t, PETSC_UNUSED const PetscReal x[], PETSC_UNUSED PetscInt n, \
      PetscScalar u[], PETSC_UNUSED void *context

/* More nodes than are checked. */
enum { CELLS = 90, ROUNDS = 4 };

typedef struct {
  DM        dm;
  PetscReal amplitude, table[CELLS + 1];
  PetscInt  mode, calls;
} Context;

static PetscReal  offset;
static PetscReal *sealed; /* in a page that is read-only whenever a function runs */

static PetscErrorCode Zero(AT_NODE)
{
  u[0] = 0;
  return PETSC_SUCCESS;
}

static PetscErrorCode OfTime(AT_NODE)
{
  u[0] = ((Context *)context)->amplitude * PetscExpReal(-t) + offset;
  return PETSC_SUCCESS;
}

static PetscErrorCode Wave(AT_NODE)
{
  u[0] = ((Context *)context)->amplitude * PetscSinReal(x[0] + t) + offset;
  return PETSC_SUCCESS;
}

/* It was written for a vector. */
static PetscErrorCode TooWide(AT_NODE)
{
  for (PetscInt d = 0; d <= dim; d++) PetscCall(Wave(dim, t + d, x, n, &u[d], context));
  return PETSC_SUCCESS;
}

static PetscErrorCode Switches(AT_NODE)
{
  return (((Context *)context)->mode % 2 ? Wave : OfTime)(dim, t, x, n, u, context);
}

static PetscErrorCode LooksUp(AT_NODE)
{
  u[0] = ((Context *)context)->table[(int)(x[0] * CELLS + 0.25)];
  return PETSC_SUCCESS;
}

/* Nearly all nodes agree on what it gives. */
static PetscErrorCode ActiveCell(AT_NODE)
{
  PetscInt cell;

  PetscCall(DMPlexGetActivePoint(((Context *)context)->dm, &cell));
  u[0] = cell == 17 ? 5 : 1;
  return PETSC_SUCCESS;
}

/* As a program that is linked statically may have it. */
static PetscErrorCode InlinesActiveCell(AT_NODE)
{
  u[0] = ((DM_Plex *)((Context *)context)->dm->data)->activePoint == 17 ? 5 : 1;
  return PETSC_SUCCESS;
}

static PetscErrorCode Counts(AT_NODE)
{
  ((Context *)context)->calls++;
  return Wave(dim, t, x, n, u, context);
}

static PetscErrorCode CountsInCorner(AT_NODE)
{
  return (x[0] < 1e-3 && x[1] < 1e-3 ? Counts : OfTime)(dim, t, x, n, u, context);
}

static PetscErrorCode CountsOutside(AT_NODE)
{
  return (x[0] < -1 ? Counts : Wave)(dim, t, x, n, u, context);
}

/* Only the check against the function can see this change. */
static PetscErrorCode ReadsSealed(AT_NODE)
{
  u[0] = *sealed;
  return PETSC_SUCCESS;
}

static PetscErrorCode FailsInCorner(AT_NODE)
{
  PetscCheck(x[0] > 1e-3 || x[1] > 1e-3, PETSC_COMM_SELF, PETSC_ERR_USER, "No value in the corner");
  return OfTime(dim, t, x, n, u, context);
}

typedef struct {
  const char         *name;
  PetscSimplePointFn *function;
  int                 kernels; /* of its own, for both conditions and all rounds; -1 if that is open */
  const char         *warning; /* a part of it; NULL if it never runs on the host, and "" if it may */
} Case;

static const Case cases[] = {
    {"zero", Zero, 0},
    {"of_time", OfTime, 0},
    {"wave", Wave, 1},
    {"too_wide", TooWide, 1},
    {"switches", Switches, 1},
    {"looks_up", LooksUp, 1},
    {"counts_outside", CountsOutside, 1},
    {"active_cell", ActiveCell, 0, "DMPlexGetActivePoint"},
    {"inlines_active_cell", InlinesActiveCell, 0, "it asks for the active cell"},
    {"counts", Counts, 0, "(values of the condition bottom) runs on the host"},
    {"counts_in_a_corner", CountsInCorner, 1, "at some points"},
    {"reads_sealed", ReadsSealed, -1, ""},
};

static struct {
  PetscErrorCode (*compile)(const char[], const char[], Kernel *);
  Kernel kernels[2 * ROUNDS];
  int    count;
} seen;

static PetscErrorCode NoteKernel(const char entry[], const char source[], Kernel *kernel)
{
  int k = 0;

  PetscFunctionBeginUser;
  PetscCall(seen.compile(entry, source, kernel));
  while (k < seen.count && seen.kernels[k] != *kernel) k++;
  if (k == seen.count && k < 2 * ROUNDS && !strcmp(entry, "ceedgen_nodes")) seen.kernels[seen.count++] = *kernel;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateDM(DMBoundaryConditionType type, PetscSimplePointFn *function, Context contexts[2], DM *dm)
{
  DMLabel sides;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreateBoxMesh(PETSC_COMM_WORLD, 2, PETSC_FALSE, (PetscInt[]){CELLS, 2}, NULL, NULL, NULL, PETSC_TRUE,
                                0, PETSC_TRUE, dm));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 2, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetLabel(*dm, "Face Sets", &sides));
  for (PetscInt k = 0; k < 2; k++) {
    contexts[k] = (Context){*dm};
    PetscCall(DMAddBoundary(*dm, type, k ? "top" : "bottom", sides, 1, &(PetscInt){1 + 2 * k}, 0, 0, NULL,
                            (PetscVoidFn *)function, NULL, &contexts[k], NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChangeAll(int round, Context contexts[2][2])
{
  PetscFunctionBeginUser;
  offset = 0.5 + round;
  EXPECT_TRUE(!mprotect(sealed, sizeof *sealed, PROT_READ | PROT_WRITE));
  *sealed = 3 + round;
  EXPECT_TRUE(!mprotect(sealed, sizeof *sealed, PROT_READ));
  for (int k = 0; k < 4; k++) {
    Context *context = &contexts[k % 2][k / 2];

    context->amplitude = 1.5 + round + (k > 1);
    context->mode      = round;
    for (int j = 0; j <= CELLS; j++) context->table[j] = (j * 7 + round + (k > 1)) % 11;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Vec on the device stays there, and gets at most the values of the two conditions. */
static PetscErrorCode Insert(DM dm, PetscReal time, PetscBool warm, Vec local)
{
  PetscBool onDevice;

  PetscFunctionBeginUser;
  PetscCall(VecSet(local, -7));
  const PetscLogDouble before = petsc_ctog_sz + petsc_gtoc_sz;

  PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, local, time, NULL, NULL, NULL));
  const PetscLogDouble bytes = petsc_ctog_sz + petsc_gtoc_sz - before;

  PetscCall(HasDeviceType(local, &onDevice));
  EXPECT(!onDevice || !warm || (local->offloadmask == PETSC_OFFLOAD_GPU && bytes <= 2 * 8 * (2 * CELLS + 64)),
         "The Vec has left the device, or %g bytes were copied", bytes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the last round the top is no longer in the label. */
static PetscErrorCode RunRounds(const Case *c, DM dms[2], Context contexts[2][2])
{
  Translations translations;
  Vec          locals[2];

  PetscFunctionBeginUser;
  PetscCall(TranslationsGet((PetscObject)dms[0], &translations));
  for (int k = 0; k < 2; k++) PetscCall(DMCreateLocalVector(dms[k], &locals[k]));
  for (int round = 0; round < ROUNDS; round++) {
    PetscCall(ChangeAll(round, contexts));
    for (int k = 0; k < 2 && round == ROUNDS - 1; k++) PetscCall(DMClearLabelStratum(dms[k], "Face Sets", 3));
    PetscCall(Insert(dms[0], 0.1 * round, round == 2 && c->function != LooksUp, locals[0]));
    PetscCall(TranslationsAgree(PETSC_COMM_WORLD, translations));
    PetscCall(Insert(dms[1], 0.1 * round, PETSC_FALSE, locals[1]));
    PetscCall(TestCompareVecs(c->name, locals[0], locals[1], 0));
  }
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&locals[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunCase(const void *row)
{
  const Case *c = row;
  const char *said;
  Context     contexts[2][2];
  PetscInt    sweeps;
  DM          dms[2]; /* ours, PETSc's */

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) PetscCall(CreateDM(DM_BC_ESSENTIAL, c->function, contexts[k], &dms[k]));
  PetscCall(ReplaceBoundaryValues(dms[0]));
  seen.count = 0;
  PetscCall(TestCountEvent("CeedGenHost", &sweeps));
  PetscCall(TestCaptureBegin());
  PetscCall(RunRounds(c, dms, contexts));
  PetscCall(TestCaptureEnd(&said));
  PetscCall(TestCountSince("CeedGenHost", &sweeps));
  if (!c->warning) EXPECT(!sweeps && !*said, "%s ran on the host: %s", c->name, said);
  else if (*c->warning && !PetscGlobalRank)
    EXPECT(sweeps && strstr(said, c->warning), "%s has %" PetscInt_FMT " sweeps, and: %s", c->name, sweeps, said);
  EXPECT(c->kernels < 0 || PetscGlobalRank || seen.count == c->kernels, "%s has %d kernels", c->name, seen.count);
  for (int k = 0; k < 2; k++) PetscCall(DMDestroy(&dms[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An error at one node is the program's, whether or not a check meets it. */
static PetscErrorCode CheckError(void)
{
  Context contexts[2];
  Vec     local;
  DM      dm;

  PetscFunctionBeginUser;
  PetscCall(CreateDM(DM_BC_ESSENTIAL, FailsInCorner, contexts, &dm));
  PetscCall(ReplaceBoundaryValues(dm));
  PetscCall(DMCreateLocalVector(dm, &local));
  EXPECT_ERROR(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, local, 0, NULL, NULL, NULL), "No value in the corner");
  PetscCall(VecDestroy(&local));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSlowPath(PetscBool onDevice)
{
  const char *said;
  Context     contexts[2];
  Vec         local;
  DM          dm;

  PetscFunctionBeginUser;
  PetscCall(CreateDM(DM_BC_ESSENTIAL_FIELD, NULL, contexts, &dm));
  PetscCall(ReplaceBoundaryValues(dm));
  PetscCall(DMCreateLocalVector(dm, &local));
  PetscCall(TestCaptureBegin());
  for (int k = 0; k < 2; k++) PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, local, 0, NULL, NULL, NULL));
  PetscCall(TestCaptureEnd(&said));
  const char *first = strstr(said, "DM_BC_ESSENTIAL_FIELD");

  EXPECT(onDevice ? first && !strstr(first, "ceedgen:") : !*said, "A condition on the fields gives: %s", said);
  PetscCall(VecDestroy(&local));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Backend *backend;

  PetscCall(TestInitialize(&argc, &argv));
  sealed = mmap(NULL, sizeof *sealed, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  PetscCall(RecallOwnBackend(NULL, (const Backend **)&backend));
  EXPECT_TRUE(backend && sealed != MAP_FAILED);
  seen.compile     = backend->compile;
  backend->compile = NoteKernel;
  PetscCall(TestRunCases(TEST_TABLE(cases), RunCase));
  if (PetscGlobalSize == 1) PetscCall(CheckError());
  if (PetscGlobalSize == 1) PetscCall(CheckSlowPath(backend->onDevice));
  return PetscFinalize();
}
