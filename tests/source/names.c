/* A user's text may use every name of the kernels: none is left as a macro, and none is declared. */
// run: all-of-the-kernels 1 cpu,emulator,gpu
#include "jit/embedded.h"
#include "source/lexer.h"
#include "support/expect.h"
#include "support/main.h"
#include "sys/text.h"
#include <ceedgenoperator.h>

/* The emitter's macros are used in the embedded files too, but for these. */
static const char numbered[] = "IN_0 OUT_0";

static const char function[] = "CEEDGEN_FUNCTION(Count)(void *c, int Q, const double *const *in, double *const *out)\n"
                               "{\n  for (int i = 0; i < Q; i++) out[0][i] = ceedgen_last;\n  return 0;\n}\n";

static bool IsInPrelude(Token name)
{
  for (const SourceFile *file = embeddedFiles; file->name; file++)
    if (!strcmp(file->name, "user/prelude.h"))
      for (Token t = TokenAt(file->text); t.length; t = TokenNext(t))
        if (!TokenCompare(&t, &name)) return true;
  return false;
}

/* Each new name that starts with a capital becomes an enumerator. */
static PetscErrorCode AddNames(const char words[], Text *text, int *count)
{
  char line[128];

  PetscFunctionBeginUser;
  for (Token t = TokenAt(words); t.length; t = TokenNext(t)) {
    if (*t.start < 'A' || *t.start > 'Z' || !strncmp(t.start, "CEEDGEN_", 8) || TokenIs(t, "Q")) continue;
    PetscCall(PetscSNPrintf(line, sizeof line, "\n%.*s,", (int)t.length, t.start));
    if (strstr(text->data, line) || IsInPrelude(t)) continue;
    PetscCall(TextAdd(text, "\n#ifdef %.*s\n#error a macro is left\n#endif%s", (int)t.length, t.start, line));
    ++*count;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Evaluate(const char text[], PetscScalar *value)
{
  CeedGenFunction    f;
  PetscQuadrature    quadrature;
  CeedGenDomain      domain;
  CeedGenOperator    op;
  CeedGenRestriction restriction;
  Vec                out;

  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreateFromString(text, "Count", &f));
  PetscCall(CeedGenFunctionAddOutput(f, "out", 1, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenQuadratureCreateTensor(1, 1, NULL, NULL, &quadrature));
  PetscCall(CeedGenDomainCreate(PETSC_COMM_WORLD, 1, quadrature, &domain));
  PetscCall(CeedGenOperatorCreate(domain, f, &op));
  PetscCall(CeedGenRestrictionCreateStrided(PETSC_COMM_WORLD, 1, 1, 1, (PetscInt[]){1, 1, 1}, &restriction));
  PetscCall(CeedGenOperatorSetField(op, "out", restriction, NULL, CEEDGEN_ACTIVE));
  PetscCall(VecCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, 1, 1, &out));
  PetscCall(CeedGenOperatorApply(op, NULL, out));
  PetscCall(VecSum(out, value));
  PetscCall(VecDestroy(&out));
  PetscCall(CeedGenRestrictionDestroy(&restriction));
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(CeedGenDomainDestroy(&domain));
  PetscCall(PetscQuadratureDestroy(&quadrature));
  PetscCall(CeedGenFunctionDestroy(&f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Text        text  = {0};
  int         count = 0;
  PetscScalar value;

  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TextAdd(&text, "enum {"));
  PetscCall(AddNames(numbered, &text, &count));
  for (const SourceFile *file = embeddedFiles; file->name; file++)
    if (strchr(file->name, '/')) PetscCall(AddNames(file->text, &text, &count));
  PetscCall(TextAdd(&text, "\nceedgen_last};\n%s", function));
  PetscCall(Evaluate(text.data, &value));
  EXPECT(count > 300 && value == count, "The function counts %g of %d names", value, count);
  PetscCall(TextDestroy(&text));
  PetscCall(PetscFinalize());
  return 0;
}
