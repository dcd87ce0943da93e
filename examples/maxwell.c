/* Edge and face elements. The restriction takes the basis and the orientations from the DM's PetscFE.

     maxwell -dm_plex_dim 3 -dm_plex_box_faces 4,4,4 -degree 2
     maxwell -dm_plex_reference_cell_domain -dm_plex_cell tetrahedron -dm_refine 2 -hdiv
*/
static const char help[] =
    "Solves curl curl E + E = f on Nedelec elements, or -grad div E + E = f on Raviart-Thomas\n"
    "elements, with natural boundary conditions. Takes DMPlex's mesh options, -degree and -hdiv.\n\n";

#include <ceedgen.h>
#include <petscdmplex.h>
#include "maxwell.h"

typedef struct {
  PetscInt  dim, degree;
  PetscBool hdiv;
  Wave      solution;
} Problem;

static PetscErrorCode Exact(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt Nc, PetscScalar E[], void *context)
{
  const Wave *wave  = context;
  PetscReal   phase = 1;

  for (PetscInt d = 0; d < dim; d++) phase += wave->k[d] * x[d];
  for (PetscInt d = 0; d < dim; d++) E[d] = wave->a[d] * PetscSinReal(phase);
  return PETSC_SUCCESS;
}

static void SetFluxMatrix(Problem *problem)
{
  const double *a = problem->solution.a, *k = problem->solution.k;
  double        ka = 0;

  for (PetscInt d = 0; d < problem->dim; d++) ka += k[d] * a[d];
  for (PetscInt d = 0; d < problem->dim; d++)
    for (PetscInt e = 0; e < problem->dim; e++)
      problem->solution.M[d][e] = problem->hdiv ? ka * (d == e) : a[d] * k[e] - k[d] * a[e];
}

/* Component c has the full degree along direction c in H(div), and across it in H(curl); else one less. */
static PetscErrorCode CreateTensorComponent(const Problem *problem, PetscInt c, PetscSpace *space)
{
  PetscFunctionBeginUser;
  PetscCall(PetscSpaceCreate(PETSC_COMM_SELF, space));
  PetscCall(PetscSpaceSetType(*space, PETSCSPACETENSOR));
  PetscCall(PetscSpaceSetNumVariables(*space, problem->dim));
  PetscCall(PetscSpaceSetNumComponents(*space, 1));
  PetscCall(PetscSpaceTensorSetNumSubspaces(*space, problem->dim));
  for (PetscInt d = 0; d < problem->dim; d++) {
    const PetscBool full = problem->hdiv ? c == d : c != d;
    PetscSpace      line;

    PetscCall(PetscSpaceCreate(PETSC_COMM_SELF, &line));
    PetscCall(PetscSpaceSetType(line, PETSCSPACEPOLYNOMIAL));
    PetscCall(PetscSpaceSetNumVariables(line, 1));
    PetscCall(PetscSpaceSetNumComponents(line, 1));
    PetscCall(PetscSpaceSetDegree(line, full ? problem->degree : problem->degree - 1, PETSC_DETERMINE));
    PetscCall(PetscSpaceSetUp(line));
    PetscCall(PetscSpaceTensorSetSubspace(*space, d, line));
    PetscCall(PetscSpaceDestroy(&line));
  }
  PetscCall(PetscSpaceSetUp(*space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePolynomials(const Problem *problem, PetscBool simplex, PetscInt form, PetscSpace *space)
{
  PetscSpace components[3];

  PetscFunctionBeginUser;
  if (simplex) {
    PetscCall(PetscSpaceCreate(PETSC_COMM_SELF, space));
    PetscCall(PetscSpaceSetType(*space, PETSCSPACEPTRIMMED));
    PetscCall(PetscSpaceSetNumVariables(*space, problem->dim));
    PetscCall(PetscSpaceSetNumComponents(*space, problem->dim));
    PetscCall(PetscSpacePTrimmedSetFormDegree(*space, form));
    PetscCall(PetscSpaceSetDegree(*space, problem->degree - 1, PETSC_DETERMINE));
    PetscCall(PetscSpaceSetUp(*space));
  } else {
    for (PetscInt c = 0; c < problem->dim; c++) PetscCall(CreateTensorComponent(problem, c, &components[c]));
    PetscCall(PetscSpaceCreateSum(problem->dim, components, PETSC_TRUE, space));
    for (PetscInt c = 0; c < problem->dim; c++) PetscCall(PetscSpaceDestroy(&components[c]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc knows these elements as trimmed differential forms: 1-forms, and the Hodge stars of (dim - 1)-forms. */
static PetscErrorCode CreateElement(const Problem *problem, PetscBool simplex, PetscFE *fe)
{
  const DMPolytopeType shape = DMPolytopeTypeSimpleShape(problem->dim, simplex);
  const PetscInt       form  = problem->hdiv ? 1 - problem->dim : 1;
  DM                   cell;
  PetscSpace           space;
  PetscDualSpace       dual;
  PetscQuadrature      inside, faces;

  PetscFunctionBeginUser;
  PetscCall(CreatePolynomials(problem, simplex, form, &space));
  PetscCall(DMPlexCreateReferenceCell(PETSC_COMM_SELF, shape, &cell));
  PetscCall(PetscDualSpaceCreate(PETSC_COMM_SELF, &dual));
  PetscCall(PetscDualSpaceSetType(dual, PETSCDUALSPACELAGRANGE));
  PetscCall(PetscDualSpaceSetDM(dual, cell));
  PetscCall(PetscDualSpaceSetNumComponents(dual, problem->dim));
  PetscCall(PetscDualSpaceSetFormDegree(dual, form));
  PetscCall(PetscDualSpaceSetOrder(dual, problem->degree));
  PetscCall(PetscDualSpaceLagrangeSetTensor(dual, !simplex));
  PetscCall(PetscDualSpaceLagrangeSetTrimmed(dual, PETSC_TRUE));
  PetscCall(PetscDualSpaceSetUp(dual));
  PetscCall(DMDestroy(&cell));
  PetscCall(PetscDTCreateDefaultQuadrature(shape, problem->degree, &inside, &faces));
  PetscCall(PetscFECreateFromSpaces(space, dual, inside, faces, fe)); /* takes over all four */
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSpace(Problem *problem, DM *dm)
{
  PetscBool simplex;
  PetscFE   fe;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetDimension(*dm, &problem->dim));
  PetscCheck(problem->dim == 2 || problem->dim == 3, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "The mesh has dimension %" PetscInt_FMT ", not 2 or 3", problem->dim);
  PetscCall(DMPlexIsSimplex(*dm, &simplex));
  PetscCheck(!simplex || problem->degree == 1 || (problem->hdiv && problem->dim == 3), PETSC_COMM_WORLD, PETSC_ERR_SUP,
             "DMPlex cannot orient this element's unknowns inside a triangle; use -degree 1, or tensor cells");
  PetscCall(CreateElement(problem, simplex, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt DerivativeSize(const Problem *problem)
{
  return problem->dim == 3 && !problem->hdiv ? 3 : 1;
}

static PetscErrorCode CreateFunction(const Problem *problem, const char location[], CeedGenFunction *f)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreate(location, f));
  PetscCall(CeedGenFunctionSetPhysical(*f, PETSC_TRUE));
  PetscCall(CeedGenFunctionAddDefine(*f, "DERIVATIVES", DerivativeSize(problem) == 3 ? "3" : "1"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateMatrix(const Problem *problem, DM dm, Mat *A)
{
  const CeedGenEvalMode derivative = problem->hdiv ? CEEDGEN_EVAL_DIVERGENCE : CEEDGEN_EVAL_CURL;
  CeedGenFunction       f;
  CeedGenDomain         cells;
  CeedGenRestriction    field;
  CeedGenOperator       op;

  PetscFunctionBeginUser;
  PetscCall(CreateFunction(problem, Definite_loc, &f));
  PetscCall(CeedGenFunctionAddInput(f, "E", problem->dim, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddInput(f, "dE", DerivativeSize(problem), derivative));
  PetscCall(CeedGenFunctionAddOutput(f, "v", problem->dim, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddOutput(f, "dv", DerivativeSize(problem), derivative));
  PetscCall(CeedGenDomainCreatePlex(dm, NULL, 0, 0, NULL, &cells));
  PetscCall(CeedGenRestrictionCreatePlex(cells, dm, 0, &field));
  PetscCall(CeedGenOperatorCreate(cells, f, &op));
  PetscCall(CeedGenOperatorSetField(op, NULL, field, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorCreateMat(op, A));
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(CeedGenRestrictionDestroy(&field));
  PetscCall(CeedGenDomainDestroy(&cells));
  PetscCall(CeedGenFunctionDestroy(&f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds to b the source in the cells (height 0), or the flux through the mesh's boundary (height 1). */
static PetscErrorCode AddLoad(const Problem *problem, DM dm, PetscInt height, Vec b)
{
  CeedGenFunction    f;
  CeedGenDomain      domain;
  CeedGenRestriction field;
  CeedGenOperator    op;

  PetscFunctionBeginUser;
  PetscCall(CreateFunction(problem, height ? Flux_loc : Source_loc, &f));
  PetscCall(CeedGenFunctionSetContext(f, sizeof(problem->solution), &problem->solution));
  PetscCall(CeedGenFunctionAddInput(f, "x", problem->dim, CEEDGEN_EVAL_COORDINATES));
  if (height) PetscCall(CeedGenFunctionAddInput(f, "normal", problem->dim, CEEDGEN_EVAL_NORMAL));
  PetscCall(CeedGenFunctionAddOutput(f, "v", problem->dim, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenDomainCreatePlex(dm, NULL, 0, height, NULL, &domain));
  PetscCall(CeedGenRestrictionCreatePlex(domain, dm, 0, &field));
  PetscCall(CeedGenOperatorCreate(domain, f, &op));
  PetscCall(CeedGenOperatorSetField(op, "v", field, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorApplyAdd(op, NULL, b));
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(CeedGenRestrictionDestroy(&field));
  PetscCall(CeedGenDomainDestroy(&domain));
  PetscCall(CeedGenFunctionDestroy(&f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(Mat A, Vec b, Vec E)
{
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, E));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Problem             problem    = {.degree = 1, .solution = {.a = {1, -0.5, 0.8}, .k = {1.5, 1, -0.7}}};
  PetscSimplePointFn *exact[]    = {Exact};
  void               *contexts[] = {&problem.solution};
  DM                  dm;
  Mat                 A;
  Vec                 E, b;
  PetscReal           error;

  PetscFunctionBeginUser;
  /* Defaults, which the command line overrides */
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_simplex 0 -ksp_type cg -pc_type jacobi -ksp_rtol 1e-10"));
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CeedGenInitializePackage());
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Definite Maxwell problem", NULL);
  PetscCall(PetscOptionsBoundedInt("-degree", "Order of the L2 error", NULL, problem.degree, &problem.degree, NULL, 1));
  PetscCall(PetscOptionsBool("-hdiv", "Solve the twin in H(div)", NULL, problem.hdiv, &problem.hdiv, NULL));
  PetscOptionsEnd();
  PetscCall(CreateSpace(&problem, &dm));
  SetFluxMatrix(&problem);

  PetscCall(CreateMatrix(&problem, dm, &A));
  PetscCall(MatCreateVecs(A, &E, &b));
  for (PetscInt height = 0; height < 2; height++) PetscCall(AddLoad(&problem, dm, height, b));
  PetscCall(Solve(A, b, E));
  PetscCall(DMComputeL2Diff(dm, 0, exact, contexts, E, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "L2 error: %.4e\n", (double)error));

  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&E));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
