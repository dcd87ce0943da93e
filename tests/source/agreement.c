/* A kernel gives the answer of the program's own copy of a function, or an error; and the function stays within its
   context and its fields. */
// run: serial 1 cpu,emulator*,gpu
// run: parallel 2 cpu,gpu
#include "jit/files.h"
#include "backend/backends.h"
#include "operator/backend.h"
#include "support/diffusion.h"
#include <unistd.h>

#include <assert.h>
#include <ceedgenpointwise.h>

#define KAPPA  2
#define CUTOFF 700
#define STEEL  71
#pragma pack(push, 1)
#include "helpers/functions.h"
#pragma pack(pop)

#define TEXT(factor) \
  "CEEDGEN_FUNCTION(F)(void *c, int Q, const double *const *in, double *const *out)\n" \
  "{ for (int i = 0; i < Q; i++) { const double x = in[0][i]; out[0][i] = x * (" factor "); } return 0; }\n"
#define CONTEXT(type, ...) .context = &(type){__VA_ARGS__}, .bytes = sizeof(type)

enum { CELLS = 5 };

typedef struct {
  const char *location, *text;
  double      factor;   /* of the input in the output, if there is to be no error */
  const char *words[2]; /* of the error */
  const void *context;
  size_t      bytes;
  const char *defines[2][2];
} Case;

typedef struct {
  double factor;
  int    count;
} Counted;

typedef struct {
  CeedGenFunction function;
  CeedGenOperator op;
  Vec             in, out;
} Problem;

/* One point in each cell of a line. The context comes after the Vecs, as it may in a program. */
static PetscErrorCode ProblemCreate(const Case *c, Problem *p)
{
  PetscQuadrature    quadrature;
  CeedGenDomain      domain;
  CeedGenRestriction restriction;

  PetscFunctionBeginUser;
  if (c->text) PetscCall(CeedGenFunctionCreateFromString(c->text, "F", &p->function));
  else PetscCall(CeedGenFunctionCreate(c->location, &p->function));
  for (int d = 0; d < 2 && c->defines[d][0]; d++)
    PetscCall(CeedGenFunctionAddDefine(p->function, c->defines[d][0], c->defines[d][1]));
  PetscCall(CeedGenFunctionAddInput(p->function, "in", 1, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenFunctionAddOutput(p->function, "out", 1, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenQuadratureCreateTensor(1, 1, NULL, NULL, &quadrature));
  PetscCall(CeedGenDomainCreate(PETSC_COMM_WORLD, CELLS, quadrature, &domain));
  PetscCall(CeedGenRestrictionCreateStrided(PETSC_COMM_WORLD, CELLS, 1, 1, (PetscInt[]){1, 1, 1}, &restriction));
  PetscCall(CeedGenOperatorCreate(domain, p->function, &p->op));
  PetscCall(CeedGenOperatorSetField(p->op, "in", restriction, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetField(p->op, "out", restriction, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorCreateVecs(p->op, &p->in, &p->out));
  PetscCall(CeedGenFunctionSetContext(p->function, c->bytes, c->context));
  PetscCall(VecSet(p->in, 0.375));
  PetscCall(CeedGenRestrictionDestroy(&restriction));
  PetscCall(CeedGenDomainDestroy(&domain));
  PetscCall(PetscQuadratureDestroy(&quadrature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProblemDestroy(Problem *p)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorDestroy(&p->op));
  PetscCall(CeedGenFunctionDestroy(&p->function));
  PetscCall(VecDestroy(&p->in));
  PetscCall(VecDestroy(&p->out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const Problem *p, const Case *c)
{
  const char *message;
  PetscReal   error;

  PetscFunctionBeginUser;
  PetscCall(TestCatchBegin());
  const PetscErrorCode code = CeedGenOperatorApply(p->op, p->in, p->out);

  PetscCall(TestCatchEnd(&message));
  if (c->words[0]) {
    EXPECT(code && strstr(message, c->words[0]) && strstr(message, c->words[1]),
           "The error should say \"%s\" and \"%s\", not \"%s\"", c->words[0], c->words[1], message);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  EXPECT(!code, "A false alarm: %s", message);
  PetscCall(VecAXPY(p->out, -c->factor, p->in));
  PetscCall(VecNorm(p->out, NORM_INFINITY, &error));
  EXPECT(error < 1e-14, "The output is %g away from %g times the input", (double)error, c->factor);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(const Case *c)
{
  Problem p;

  PetscFunctionBeginUser;
  PetscCall(ProblemCreate(c, &p));
  PetscCall(Check(&p, c));
  if (c->words[0]) PetscCall(Check(&p, c)); /* an error does not wear off */
  PetscCall(ProblemDestroy(&p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestCases(void)
{
  const double table[] = {0.1, 0.3, 0.6}, padded[] = {0.1, 0.2, 0.3};
  const Case   cases[] = {
        {Macro_loc, .words = {"CeedGenFunctionAddDefine", "KAPPA"}},
        {Macro_loc, .words = {"not the one in the program", "KAPPA"}, .defines = {{"REPEATS", "3"}}},
        {Macro_loc, .factor = 6, .defines = {{"REPEATS", "3"}, {"KAPPA", "2"}}},
        {Threshold_loc, .words = {"function Threshold", "CUTOFF"}},
        {Material_loc, .words = {"function Material", "STEEL"}},
        {Variable_loc, .words = {"variable variable", "CeedGenFunctionSetContext"}},
        {ReadPacked_loc, .words = {"context", "9 bytes"}, CONTEXT(Packed, 1, 3)},
        {ReadPacked_loc, .words = {"not the one in the program", "#pragma pack"}, .context = padded,
         .bytes = sizeof padded},
        {ReadMoving_loc, .words = {"Moving", "CEEDGEN_DIM"}, CONTEXT(Moving, {1, 2, 3}, 4)},
        {ReadSteady_loc, .factor = 4, CONTEXT(Steady, 4, {1, 2, 3})},
        {Harmless_loc, .factor = 7},
        {FragileMacro_loc, .words = {"function FragileMacro", "KAPPA"}},
        {.text = TEXT("*(double *)c"), .words = {"byte 0 of its context", "has 0 bytes"}},
        {.text = TEXT("((int *)c)[500000000]"), .words = {"byte 2000000000", "has 8 bytes"}, CONTEXT(double, 1)},
        {.text = TEXT("x > 100 ? *(int *)c : 1"), .words = {"byte 0", "has 0 bytes"}},
        {.text = TEXT("((double *)c)[9 + (int)fabs(x)]"), .words = {"of its context", "has 8 bytes"}, CONTEXT(double, 1)},
        {.text = TEXT("in[0][Q + i]"), .words = {"reads past", "\"in\""}},
        {.text = TEXT("out[0][Q + i] = 1"), .words = {"writes past", "\"out\""}},
        /* Only invented inputs run off these tables. */
        {.text = TEXT("((double *)c)[(int)x & 3]"), .factor = 2, CONTEXT(double, 2)},
        {.text = "static int Search(const double *t, double x) { int k = 0; while (t[k] < x) k++; return k; }\n" TEXT(
             "Search((double *)c, x) + 10 * ((double *)c)[(int)(4 * x)]"),
         .factor  = 5,
         .context = table,
         .bytes   = sizeof table},
        {.text = "static double own = 4;\n" TEXT("own"), .factor = 4},
  };

  PetscFunctionBeginUser;
  variable = 2;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) PetscCall(Run(&cases[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last rank alone sets the contexts that go wrong. */
static PetscErrorCode TestLaterContexts(void)
{
  const Case  right = {.text = TEXT("((double *)c)[((int *)c)[2]]"), .factor = 3, CONTEXT(Counted, 3, 0)};
  PetscMPIInt rank, size;
  Problem     p;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(ProblemCreate(&right, &p));
  PetscCall(Check(&p, &right));
  if (rank == size - 1) PetscCall(CeedGenFunctionSetContext(p.function, sizeof(double), right.context));
  PetscCall(Check(&p, &(Case){.words = {"byte 8", "has 8 bytes"}}));
  if (rank == size - 1) PetscCall(CeedGenFunctionSetContext(p.function, sizeof(Counted), &(Counted){3, 1000}));
  PetscCall(Check(&p, &(Case){.words = {"byte 8000", "has 16 bytes"}}));
  PetscCall(CeedGenFunctionSetContext(p.function, right.bytes, right.context));
  PetscCall(Check(&p, &right));
  PetscCall(ProblemDestroy(&p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The file that a location names is found in the working folder first, where it stands for an edit. */
static PetscErrorCode TestEdited(void)
{
  static const char edited[] = "#define F Threshold\n" TEXT("1.000001 * (x > 700 ? 2 : 1)");
  char              path[PETSC_MAX_PATH_LEN];
  PetscMPIInt       rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(PetscStrncpy(path, Threshold_loc, (size_t)(strrchr(Threshold_loc, ':') - Threshold_loc) + 1));
  if (path[0] == '/') PetscFunctionReturn(PETSC_SUCCESS); /* that is the project's own file */
  if (!rank) EXPECT(!WriteFile("edited", path, edited, strlen(edited)), "Could not write %s", path);
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  EXPECT(!chdir("edited"), "Could not change the folder");
  PetscCall(Run(&(Case){Threshold_loc, .words = {"has been edited", "rebuild"}}));
  PetscCall(Run(&(Case){Threshold_loc, .words = {"has been edited", "rebuild"}, .defines = {{"UNUSED", "1"}}}));
  EXPECT(!chdir(".."), "Could not change the folder");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestLongDouble(void)
{
  typedef struct {
    long double factor;
  } Wide;
  const Backend *cuda = NULL;
  Case           c    = {.text   = "typedef struct { long double factor; } Wide;\n" TEXT("(double)((Wide *)c)->factor"),
                         .factor = 3,
                         CONTEXT(Wide, 3)};
  char           name[16] = "";

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_ceedgen_backend", name, sizeof name, NULL));
  if (strcmp(name, "cpu") != 0) PetscCall(BackendGetCUDA(&cuda, NULL));
  if (cuda) c.words[0] = "GPU has no long double", c.words[1] = "use double";
  PetscCall(Run(&c));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestCases());
  PetscCall(TestLaterContexts());
  PetscCall(TestEdited());
  PetscCall(TestLongDouble());
  return PetscFinalize();
}
