/* Integrals whose values are known: the divergence theorem, and volumes. */
// run: flux-and-volume 1 cpu,emulator*,gpu -cases flux,interface,volume
// run: overlap 3 cpu*,gpu -cases interface -overlap 1
// run: empty-rank 3 cpu*,gpu -cases interface -cells 2,1 -partition first_empty
// run: scattered-partition 3 cpu*,gpu -partition scattered -cases rt_flux,zbox_volume,interface,interface_tetrahedra
#include "helpers/oracle.h"

static const char flux[] = "u(0) * n(0) + u(1) * n(1) + (CEEDGEN_DIM == 3 ? u(2) * n(2) : 0)";

/* The integral of an expression in u, its derivative du and the normal n, for a Vec u of the DM's field.
   Destroys the domain. */
static PetscErrorCode Integrate(CeedGenDomain domain, PetscBool onFaces, const char integrand[], Vec u,
                                PetscReal *integral)
{
  static const char  source[] = "#include <ceedgenpointwise.h>\n"
                                "#define u(k) in[1][k * Q + q]\n"
                                "#define du in[2][q]\n"
                                "#define n(k) in[3][k * Q + q]\n"
                                "CEEDGEN_FUNCTION(F)(void *c, int Q, const double *const *in, double *const *out)\n"
                                "{\n"
                                "  for (int q = 0; q < Q; q++) out[0][q] = in[0][q] * (INTEGRAND);\n"
                                "  return 0;\n"
                                "}\n";
  CeedGenFunction    function;
  CeedGenOperator    op;
  Vec                values;
  CeedGenRestriction r;
  DM                 dm;
  PetscInt           dim;

  PetscFunctionBeginUser;
  PetscCall(VecGetDM(u, &dm));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(CeedGenRestrictionCreatePlex(domain, dm, 0, &r));
  PetscCall(CeedGenFunctionCreateFromString(source, "F", &function));
  PetscCall(CeedGenFunctionAddDefine(function, "INTEGRAND", integrand));
  PetscCall(CeedGenFunctionSetPhysical(function, PETSC_TRUE));
  PetscCall(CeedGenFunctionAddInput(function, "volume", 1, VOLUME));
  PetscCall(CeedGenFunctionAddInput(function, "u", dim, VALUE));
  PetscCall(CeedGenFunctionAddInput(function, "du", 1, DIVERGENCE));
  if (onFaces) PetscCall(CeedGenFunctionAddInput(function, "n", dim, NORMAL));
  PetscCall(CeedGenFunctionAddOutput(function, "values", 1, NONE));
  PetscCall(CeedGenOperatorCreate(domain, function, &op));
  PetscCall(CeedGenOperatorSetField(op, NULL, r, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetField(op, "values", NULL, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenDomainCreateVec(domain, 1, &values));
  PetscCall(CeedGenOperatorApply(op, u, values));
  PetscCall(VecSum(values, integral));
  PetscCall(VecDestroy(&values));
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(CeedGenFunctionDestroy(&function));
  PetscCall(CeedGenRestrictionDestroy(&r));
  PetscCall(CeedGenDomainDestroy(&domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A mesh, and a random field on it. */
static PetscErrorCode CreateField(const char options[], DM *dm, Vec *u)
{
  TestProblem problem;

  PetscFunctionBeginUser;
  PetscCall(CreateCaseMesh(options, &problem, dm));
  PetscCall(DMCreateGlobalVector(*dm, u));
  PetscCall(DestroyAfterCase(*u));
  PetscCall(TestRandomFill(&case_random, *u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rules are exact for these fields. */
static PetscErrorCode CheckFlux(DM dm, DMLabel region, Vec u, PetscReal across)
{
  CeedGenDomain cells;
  PetscReal     inside = 0;

  PetscFunctionBeginUser;
  PetscCall(CeedGenDomainCreatePlex(dm, region, region ? 1 : 0, 0, NULL, &cells));
  PetscCall(Integrate(cells, PETSC_FALSE, "du", u, &inside));
  EXPECT(PetscAbsReal(inside) > 1e-4 && PetscAbsReal(inside - across) < 1e-11,
         "The divergence sums to %.15g and the flux to %.15g", (double)inside, (double)across);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CaseFlux(const void *options)
{
  DM            dm;
  Vec           u;
  CeedGenDomain boundary;
  PetscReal     across = 0;

  PetscFunctionBeginUser;
  PetscCall(CreateField(options, &dm, &u));
  PetscCall(CeedGenDomainCreatePlex(dm, NULL, 0, 1, NULL, &boundary));
  PetscCall(Integrate(boundary, PETSC_TRUE, flux, u, &across));
  PetscCall(CheckFlux(dm, NULL, u, across));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A discontinuous field obeys the theorem cell by cell, so each facet must be seen from the region's own side. The
   facets come all at once, and then as two halves. */
static PetscErrorCode CaseInterface(const void *options)
{
  DM            dm;
  Vec           u;
  DMLabel       region, halves;
  CeedGenDomain facets;
  PetscInt      start, end;
  PetscReal     across[3] = {0};

  PetscFunctionBeginUser;
  PetscCall(CreateField(options, &dm, &u));
  PetscCall(DMGetLabel(dm, "outer", &region));
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "halves", &halves));
  PetscCall(DestroyAfterCase(halves));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  for (PetscInt facet = start; facet < end; facet++) PetscCall(DMLabelSetValue(halves, facet, 1 + facet % 2));
  for (PetscInt k = 0; k < 3; k++) {
    PetscCall(CeedGenDomainCreatePlexInterface(dm, k ? halves : NULL, k, region, 1, NULL, &facets));
    PetscCall(Integrate(facets, PETSC_TRUE, flux, u, &across[k]));
  }
  PetscCall(CheckFlux(dm, region, u, across[0]));
  PetscCall(CheckFlux(dm, region, u, across[1] + across[2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CaseVolume(const void *options)
{
  DM            dm;
  Vec           u;
  CeedGenDomain cells;
  PetscReal     volume = 0;

  PetscFunctionBeginUser;
  PetscCall(CreateField(options, &dm, &u));
  PetscCall(CeedGenDomainCreatePlex(dm, NULL, 0, 0, NULL, &cells));
  PetscCall(Integrate(cells, PETSC_FALSE, "1", u, &volume));
  EXPECT(PetscAbsReal(volume - TEST_PERIODIC_VOLUME) < 1e-12, "The volume is %.15g", (double)volume);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const TestCase cases[] = {
    {"flux", CaseFlux, HEXAHEDRA "-geometry curved -degree 2 -components 3 -points 4"},
    {"rt_flux", CaseFlux, TRIANGLES "-geometry curved -space rt"},
    {"interface", CaseInterface, "-layout shuffled -cells 3,3 -space discontinuous -degree 2 -components 2"},
    {"interface_tetrahedra", CaseInterface, TETRAHEDRA "-space discontinuous -components 3"},
    {"volume", CaseVolume, "-periodic 3 -cells 4,3 -components 2"},
    {"zbox_volume", CaseVolume, "-layout zbox -periodic 3 -cells 1,4 -geometry curved -components 2 -points 3"},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
