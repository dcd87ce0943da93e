#include "mistakes.h"

PetscInt wrong_refusals;

PetscErrorCode JudgeRefusal(const char call[], int line, PetscErrorCode code, const char word[], PetscInt before)
{
  const char *message, *fault = NULL;
  PetscInt    after;
  int         named;

  PetscFunctionBeginUser;
  PetscCall(TestCatchEnd(&message));
  PetscCall(TestCountLaunches(&after));
  named = !!strstr(message, word);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &named, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  PetscCall(PetscInfo(NULL, "Line %d: %s\n", line, message));
  if (!code) fault = "was accepted";
  else if (!named) fault = "does not name the mistake";
  else if (before >= 0 && after != before) fault = "ran a kernel";
  if (!fault) PetscFunctionReturn(PETSC_SUCCESS);
  wrong_refusals++;
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "[%d] line %d: %s %s (%s): %s\n", PetscGlobalRank, line, call, fault, word,
                        message));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const char mass_source[] = "#include <ceedgenpointwise.h>\n"
                           "#define BODY(value) \\\n"
                           "  for (int q = 0; q < Q; q++) { \\\n"
                           "    const double u = in[0][q], a = in[1][q]; \\\n"
                           "    out[0][q] = value; \\\n"
                           "  } \\\n"
                           "  return 0;\n"
                           "#define PARAMETERS void *c, int Q, const double *const *in, double *const *out\n"
                           "CEEDGEN_FUNCTION(Scale)(PARAMETERS) { BODY(a * u) }\n"
                           "CEEDGEN_FUNCTION(Square)(PARAMETERS) { BODY(a * u * u) }\n"
                           "CEEDGEN_FUNCTION(Shifted)(PARAMETERS) { BODY(a + u) }\n"
                           "CEEDGEN_FUNCTION(Absolute)(PARAMETERS) { BODY(a * fabs(u)) }\n";

ORACLE_LAW(scale, return s;);

PetscErrorCode MassCreate(MassRecipe r, CeedGenOperator *op)
{
  CeedGenFunction f;

  PetscFunctionBeginUser;
  if (r.file) PetscCall(CeedGenFunctionCreate(r.file, &f));
  else PetscCall(CeedGenFunctionCreateFromString(r.text, r.name, &f));
  PetscCall(DestroyAfterCase(f));
  PetscCall(CeedGenFunctionSetPhysical(f, r.physical));
  PetscCall(CeedGenFunctionAddInput(f, "trial", r.size, r.mode));
  PetscCall(CeedGenFunctionAddInput(f, "density", 1, r.densityMode));
  PetscCall(CeedGenFunctionAddOutput(f, "test", 1, VALUE));
  PetscCall(CeedGenOperatorCreate(r.domain, f, op));
  PetscCall(DestroyAfterCase(*op));
  PetscCall(CeedGenOperatorSetField(*op, "trial", r.restriction, r.basis, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetField(*op, "test", r.restriction, r.basis, CEEDGEN_ACTIVE));
  if (!r.noDensity) PetscCall(CeedGenOperatorSetField(*op, "density", r.densityRestriction, r.densityBasis, r.density));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MassApply(MassRecipe r)
{
  CeedGenOperator op;

  PetscFunctionBeginUser;
  PetscCall(MassCreate(r, &op));
  PetscCall(CeedGenOperatorApply(op, r.x, r.y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckMistakes(const void *group)
{
  MassParts       p        = {0};
  PetscInt        launches = 0;
  CeedGenOperator op;

  PetscFunctionBeginUser;
  PetscCall(OracleDomainCreateGauss(2, 3, &p.domain));
  PetscCall(OracleBasisCreateLagrange(&p.domain, 2, NULL, &p.basis));
  PetscCall(OracleRestrictionCreate(&p.domain, 4, 1, 20, 0, &p.r));
  PetscCall(OracleRestrictionCreatePacked(&p.domain, 1, &p.data));
  const OracleField u = {VALUE, &p.r, &p.basis};

  p.term  = (OracleTerm){&p.domain, {u, {NONE, &p.data, NULL, p.data.vec}}, {u}, .law = &scale};
  p.right = (MassRecipe){.text = mass_source, .name = "Scale", .size = 1, .mode = VALUE, .domain = p.domain.object};
  p.right.restriction = p.r.object, p.right.basis = p.basis.object;
  p.right.density = p.data.vec, p.right.x = p.r.vec;
  PetscCall(CreateRandomVecLike(p.r.vec, &p.right.y));
  PetscCall(OracleTermSetUp(&p.term));
  PetscCall(OracleCheckApply(1, &p.term, p.term.op));
  PetscCall(TestCountLaunches(&launches));
  EXPECT(launches || !p.domain.cells, "No launch was counted");
  PetscCall(((const Mistakes *)group)->make(&p));
  PetscCall(OracleCheckApply(1, &p.term, p.term.op));
  PetscCall(MassCreate(p.right, &op));
  PetscCall(OracleCheckApply(1, &p.term, op));
  PetscFunctionReturn(PETSC_SUCCESS);
}
