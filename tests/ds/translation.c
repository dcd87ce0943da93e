/* A program's callbacks inside the kernels, against PETSc's routines: what is followed, and what goes to the host. */
// run: translated 1 cpu,emulator,gpu -cases changes,slots
// run: on-the-host 2 cpu,gpu -cases side_effect,rare_path,one_rank,mismatch,off
// run: bounded-compilations 1 cpu -cases bounded
#include "support/callbacks.h"
#include "support/compare.h"
#include <petsc/private/petscdsimpl.h>
#include <sys/mman.h>
#include <unistd.h>

#define RESIDUAL(name) static void name(POINT_STATE, const PetscReal x[], POINT_RESULT)
#define JACOBIAN(name) static void name(POINT_STATE, PetscReal shift, const PetscReal x[], POINT_RESULT)

/* What the callbacks read, and write. */
static struct {
  double  factor, *stiffness, threshold;
  int     terms, counting, calls;
  double *readOnly, *writable; /* one page twice */
} program;

/* A cube root by Newton's method, times a material's entry of a table on the heap. */
static double Conductivity(const PetscScalar u[], const PetscScalar a[], const PetscScalar constants[])
{
  double root = 1, target = 2 + u[0] * u[0], sum = 0;

  while (fabs(root * root * root - target) > 1e-14 * target) root -= (root - target / (root * root)) / 3;
  for (int k = 0; k < program.terms; k++) sum += constants[0] / (k + 1);
  return program.factor * program.stiffness[(int)(a[0] + 0.5)] * root + sum;
}

RESIDUAL(Flux)
{
  for (int d = 0; d < dim; d++) out[d] = Conductivity(u, a, constants) * u_x[d];
}

JACOBIAN(Stiffness)
{
  for (int d = 0; d < dim; d++) out[d * dim + d] = Conductivity(u, a, constants);
}

RESIDUAL(Source)
{
  if (program.counting && x[0] > program.threshold) program.calls++;
  out[0] = sin(x[0]) * u[0] + (program.readOnly ? *program.readOnly : 0);
}

JACOBIAN(Reaction)
{
  if (program.counting && x[0] > program.threshold) program.calls++;
  out[0] = sin(x[0]);
}

RESIDUAL(CountedSource)
{
  program.calls++;
  out[0] = u[0] * x[1];
}

JACOBIAN(CountedReaction)
{
  program.calls++;
  out[0] = x[1];
}

/* Constant in each cell if the threshold is on a line of the mesh; linear if the constant is 0. */
JACOBIAN(Layers)
{
  for (int d = 0; d < dim; d++)
    out[d * dim + d] = (x[0] > program.threshold ? program.factor : 1) + constants[0] * u[0];
}

/* Each step makes one more entry vary. */
JACOBIAN(Growing)
{
  program.calls += program.counting;
  for (int k = 0; k < dim * dim; k++)
    out[k] = k + 1 + fmax(constants[0] - 2 * k, 0) * a[0] + fmax(constants[0] - 2 * k - 1, 0) * x[0];
}

typedef struct {
  DM         dm;
  PetscDS    ds;
  Vec        u;
  TestPair   J;
  TestRandom random;
} Problem;

static PetscErrorCode Material(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt n, PetscScalar u[],
                               void *context)
{
  u[0] = floor(4 * x[0]) + 4 * floor(4 * x[1]);
  return PETSC_SUCCESS;
}

static PetscErrorCode AddField(DM dm, PetscInt degree)
{
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, degree, 2, &fe));
  PetscCall(DMSetField(dm, 0, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProblemCreate(Problem *p)
{
  PetscSimplePointFn *material = Material;
  DM                  other;
  Vec                 materials;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreateBoxMesh(PETSC_COMM_WORLD, 2, PETSC_FALSE, (PetscInt[]){12, 12}, NULL, NULL, NULL, PETSC_TRUE, 0,
                                PETSC_TRUE, &p->dm));
  PetscCall(DMPlexDistribute(p->dm, 0, NULL, &other));
  if (other) PetscCall(DMDestroy(&p->dm));
  if (other) p->dm = other;
  PetscCall(DMClone(p->dm, &other));
  PetscCall(AddField(p->dm, 2));
  PetscCall(AddField(other, 0));
  PetscCall(DMCreateLocalVector(other, &materials));
  PetscCall(DMProjectFunctionLocal(other, 0, &material, NULL, INSERT_ALL_VALUES, materials));
  PetscCall(DMSetAuxiliaryVec(p->dm, NULL, 0, 0, materials));
  PetscCall(VecDestroy(&materials));
  PetscCall(DMDestroy(&other));
  PetscCall(DMGetDS(p->dm, &p->ds));
  PetscCall(PetscDSSetConstants(p->ds, 1, (PetscScalar[]){0.5}));
  PetscCall(PetscDSSetResidual(p->ds, 0, Source, Flux));
  PetscCall(PetscDSSetJacobian(p->ds, 0, 0, Reaction, NULL, NULL, Stiffness));
  PetscCall(DMCreateMatrix(p->dm, &p->J.aij));
  PetscCall(DMSetMatType(p->dm, MATCEEDGEN));
  PetscCall(DMCreateMatrix(p->dm, &p->J.ours));
  PetscCall(DMCreateLocalVector(p->dm, &p->u));
  PetscCall(TestRandomFill(&p->random, p->u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Both evaluations, with so many sweeps on the host. The residual is added to what is there. */
static PetscErrorCode Check(const char what[], Problem *p, PetscInt sweeps)
{
  Vec      F[2];
  PetscInt count;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) PetscCall(VecDuplicate(p->u, &F[k]) ?: VecCopy(p->u, F[k]));
  PetscCall(TestCountEvent("CeedGenHost", &count));
  PetscCall(CeedGenComputeResidualFEM(p->dm, p->u, F[0], NULL));
  PetscCall(CeedGenComputeJacobianFEM(p->dm, p->u, p->J.ours, p->J.ours, NULL));
  PetscCall(TestCountSince("CeedGenHost", &count));
  EXPECT(sweeps < 0 || count == sweeps, "%s: %" PetscInt_FMT " sweeps on the host, and not %" PetscInt_FMT, what, count,
         sweeps);
  PetscCall(DMPlexSNESComputeResidualFEM(p->dm, p->u, F[1], NULL));
  PetscCall(DMPlexSNESComputeJacobianFEM(p->dm, p->u, p->J.aij, p->J.aij, NULL));
  PetscCall(TestCompareVecs(what, F[0], F[1], 0));
  PetscCall(TestCheckProduct(what, &p->random, p->J, PETSC_FALSE, 0));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&F[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On the first rank, the text has this one time. */
static PetscErrorCode ExpectOnce(const char text[], const char words[])
{
  const char *found = strstr(text, words);

  PetscFunctionBeginUser;
  EXPECT(PetscGlobalRank || (found && !strstr(found + 1, words)), "\"%s\" is not once in:\n%s", words, text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectInView(Problem *p, const char words[])
{
  PetscViewer viewer;
  char       *text = NULL;
  size_t      length;
  FILE       *file = open_memstream(&text, &length);

  PetscFunctionBeginUser;
  PetscCall(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, file, &viewer));
  PetscCall(MatView(p->J.ours, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  fclose(file);
  PetscCall(ExpectOnce(text, words));
  free(text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two evaluations give one warning. */
static PetscErrorCode CheckWarning(Problem *p, PetscInt sweeps, const char words[])
{
  const char *text;

  PetscFunctionBeginUser;
  PetscCall(TestCaptureBegin());
  PetscCall(Check(words, p, -1));
  PetscCall(Check(words, p, sweeps));
  PetscCall(TestCaptureEnd(&text));
  PetscCall(ExpectOnce(text, words));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Changes(Problem *p)
{
  PetscInt compilations;

  PetscFunctionBeginUser;
  PetscCall(Check("At first", p, 0));
  PetscCall(ExpectInView(p, "Flux (f1 of field 0): in the kernels"));
  PetscCall(TestCountEvent("CeedGenCompile", &compilations));
  program.factor = 3, program.stiffness[7] = 40;
  PetscCall(PetscDSSetConstants(p->ds, 1, (PetscScalar[]){0.25}));
  PetscCall(TestCheckProduct("The old Mat", &p->random, p->J, PETSC_FALSE, 0));
  PetscCall(Check("With other numbers", p, 0));
  PetscCall(TestCountSince("CeedGenCompile", &compilations));
  EXPECT(!compilations, "Other numbers have compiled %" PetscInt_FMT " kernels", compilations);
  program.terms = 4, program.stiffness += 16;
  PetscCall(Check("With another integer and pointer", p, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Slots(Problem *p)
{
  static const struct {
    double      factor, threshold, beta;
    const char *slots;
  } steps[] = {{1, 0.75, 0, "(1 constant, 0 by cell, 0 by point), isotropic"},
               {5, 0.75, 0, "(0 constant, 1 by cell, 0 by point), isotropic"},
               {5, 0.95, 0, "(0 constant, 0 by cell, 1 by point), isotropic"},
               {5, 0.95, 0.1, "(0 constant, 0 by cell, 1 by point), isotropic"}};

  PetscFunctionBeginUser;
  PetscCall(PetscWeakFormClearIndex(p->ds->wf, NULL, 0, 0, 0, PETSC_WF_G0, 0));
  PetscCall(PetscWeakFormSetIndexJacobian(p->ds->wf, NULL, 0, 0, 0, 0, 0, NULL, 0, NULL, 0, NULL, 0, Layers));
  for (int k = 0; k < LENGTH(steps); k++) {
    program.factor = steps[k].factor, program.threshold = steps[k].threshold;
    PetscCall(PetscDSSetConstants(p->ds, 1, (PetscScalar[]){steps[k].beta}));
    PetscCall(Check(steps[k].slots, p, 0));
    PetscCall(ExpectInView(p, steps[k].slots));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SideEffect(Problem *p)
{
  PetscFunctionBeginUser;
  PetscCall(PetscDSSetResidual(p->ds, 0, CountedSource, Flux));
  PetscCall(PetscDSSetJacobian(p->ds, 0, 0, CountedReaction, NULL, NULL, Stiffness));
  PetscCall(CheckWarning(p, 2, "CountedSource (f0 of field 0) runs on the host"));
  PetscCall(ExpectInView(p, "CountedReaction (g0 of fields 0 and 0): on the host, because it writes"));
  PetscCall(ExpectInView(p, "Stiffness (g3 of fields 0 and 0): in the kernels"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the last rank's function counts its calls. */
static PetscErrorCode OneRank(Problem *p)
{
  PetscFunctionBeginUser;
  program.counting = PetscGlobalRank == PetscGlobalSize - 1, program.threshold = -1;
  PetscCall(TestCaptureBegin());
  for (int k = 0; k < 3; k++) PetscCall(Check("Until it gives up", p, -1));
  PetscCall(TestCaptureEnd(&(const char *){NULL}));
  PetscCall(Check("When all ranks know", p, 2));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The path that was not translated is taken in one evaluation, and in one column of points. */
static PetscErrorCode RarePath(Problem *p)
{
  const char *text;

  PetscFunctionBeginUser;
  program.counting = 1, program.threshold = 2;
  PetscCall(Check("Without the path", p, 0));
  program.threshold = 0.98;
  PetscCall(TestCaptureBegin());
  PetscCall(Check("With the path", p, -1));
  PetscCall(TestCaptureEnd(&text));
  PetscCall(ExpectOnce(text, "Source (f0 of field 0) was evaluated again on the host"));
  program.threshold = 2;
  PetscCall(Check("Without it again", p, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Memory that cannot be written is taken to be constant, and this page is not. */
static PetscErrorCode Mismatch(Problem *p)
{
  const int file = memfd_create("page", 0);

  PetscFunctionBeginUser;
  EXPECT_TRUE(file >= 0 && !ftruncate(file, 4096));
  program.readOnly  = mmap(NULL, 4096, PROT_READ, MAP_SHARED, file, 0);
  program.writable  = mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, file, 0);
  *program.writable = 1;
  PetscCall(Check("Before the change", p, 0));
  *program.writable = 1 + 1e-9;
  PetscCall(Check("After the change", p, -1));
  EXPECT_TRUE(!munmap(program.readOnly, 4096) && !munmap(program.writable, 4096) && !close(file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Off(Problem *p)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-ceedgen_translate", "0"));
  PetscCall(Check("Turned off", p, 2));
  PetscCall(ExpectInView(p, "Flux (f1 of field 0): on the host, because -ceedgen_translate is off"));
  PetscCall(PetscOptionsClearValue(NULL, "-ceedgen_translate"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From a graph, and then on the host. */
static PetscErrorCode Bounded(Problem *p)
{
  PetscInt compilations = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscDSSetJacobian(p->ds, 0, 0, Reaction, NULL, NULL, Growing));
  PetscCall(TestCaptureBegin());
  for (program.counting = 0; program.counting < 2; program.counting++) {
    for (int step = 0; step < 9; step++) {
      if (step == 5) PetscCall(TestCountEvent("CeedGenCompile", &compilations));
      PetscCall(PetscDSSetConstants(p->ds, 1, (PetscScalar[]){step + 0.0}));
      PetscCall(Check("A pattern that keeps changing", p, -1));
    }
    PetscCall(TestCountSince("CeedGenCompile", &compilations));
    EXPECT(!compilations, "The later steps have compiled %" PetscInt_FMT " kernels", compilations);
  }
  PetscCall(TestCaptureEnd(&(const char *){NULL}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const char *name;
  PetscErrorCode (*run)(Problem *);
} Case;

static PetscErrorCode Run(const void *row)
{
  double *table = malloc(32 * sizeof *table);
  Problem p     = {.random = {1}};

  PetscFunctionBeginUser;
  program = (__typeof__(program)){.factor = 1, .stiffness = table, .terms = 2};
  for (int k = 0; k < 32; k++) table[k] = 1 + k * k % 7;
  PetscCall(ProblemCreate(&p));
  PetscCall(((const Case *)row)->run(&p));
  PetscCall(MatDestroy(&p.J.ours));
  PetscCall(MatDestroy(&p.J.aij));
  PetscCall(VecDestroy(&p.u));
  PetscCall(DMDestroy(&p.dm));
  free(table);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const Case cases[] = {{"changes", Changes},  {"slots", Slots},        {"side_effect", SideEffect},
                               {"one_rank", OneRank}, {"rare_path", RarePath}, {"mismatch", Mismatch},
                               {"off", Off},          {"bounded", Bounded}};

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), Run));
  PetscCall(PetscFinalize());
  return 0;
}
