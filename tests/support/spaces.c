/* The fields of a TestProblem, their quadrature and their regions. */
#include "problem.h"
#include <petscfv.h>

static PETSC_ATTRIBUTE_FORMAT(2, 3) PetscErrorCode Insert(PetscOptions options, const char *format, ...)
{
  char    text[512];
  va_list arguments;

  PetscFunctionBeginUser;
  va_start(arguments, format);
  vsnprintf(text, sizeof(text), format, arguments);
  va_end(arguments);
  PetscCall(PetscOptionsInsertString(options, text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Raviart-Thomas and Nedelec spaces. On a tensor cell, component c has one degree more (Nedelec: less) in direction c
   than in the others. */
static PetscErrorCode InsertTrimmed(PetscOptions options, PetscBool tensor, int dim, PetscInt space, int degree)
{
  const int form = space == TEST_RT ? 1 - dim : 1;

  PetscFunctionBeginUser;
  PetscCall(Insert(options,
                   "-petscdualspace_form_degree %d -petscdualspace_order %d -petscdualspace_lagrange_trimmed 1", form,
                   degree));
  if (!tensor) {
    PetscCall(Insert(options, "-petscspace_type ptrimmed -petscspace_ptrimmed_form_degree %d -petscspace_degree %d",
                     form, degree - 1));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(Insert(options, "-petscspace_type sum -petscspace_sum_spaces %d -petscspace_sum_concatenate 1", dim));
  for (int c = 0; c < dim; c++) {
    PetscCall(Insert(options, "-sumcomp_%d_petscspace_variables %d -sumcomp_%d_petscspace_type tensor", c, dim, c));
    PetscCall(
        Insert(options, "-sumcomp_%d_petscspace_tensor_spaces %d -sumcomp_%d_petscspace_tensor_uniform 0", c, dim, c));
    for (int d = 0; d < dim; d++)
      PetscCall(Insert(options, "-sumcomp_%d_tensorcomp_%d_petscspace_degree %d", c, d,
                       degree - ((c == d) != (space == TEST_RT))));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFromOptions(const TestProblem *problem, DMPolytopeType cell, PetscInt space,
                                        PetscInt degree, PetscInt components, PetscFE *fe)
{
  const int       dim    = (int)DMPolytopeTypeGetDim(cell);
  const PetscBool tensor = dim >= 0 && DMPolytopeTypeGetNumVertices(cell) == 1 << dim;
  const PetscBool broken = space == TEST_DISCONTINUOUS || space == TEST_COMPLETE;
  PetscOptions    options;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(Insert(options, "-petscspace_degree %d", (int)degree));
  if (broken) PetscCall(Insert(options, "-petscdualspace_lagrange_continuity 0"));
  if (space == TEST_COMPLETE) PetscCall(Insert(options, "-petscspace_poly_tensor 0 -petscdualspace_lagrange_tensor 0"));
  if (space == TEST_COMPLETE || (broken && problem->nodes == TEST_GAUSS_NODES))
    PetscCall(Insert(options, "-petscdualspace_lagrange_node_endpoints 0"));
  if (problem->nodes == TEST_EQUISPACED_NODES)
    PetscCall(Insert(options, "-petscdualspace_lagrange_node_type equispaced"));
  if (space == TEST_BDM) PetscCall(Insert(options, "-petscdualspace_type bdm"));
  if (space == TEST_RT || space == TEST_NEDELEC) PetscCall(InsertTrimmed(options, tensor, dim, space, (int)degree));
  PetscCall(PetscOptionsPush(options));
  PetscCall(PetscFECreateByCell(PETSC_COMM_SELF, dim, space >= TEST_RT ? dim : components, cell, NULL, 1, fe));
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc multiplies only rules that claim the same order. */
static PetscErrorCode CreateLineRule(PetscInt rule, PetscInt n, PetscQuadrature *line)
{
  PetscReal *x, *w;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(n, &x));
  PetscCall(PetscMalloc1(n, &w));
  if (rule == TEST_LOBATTO) PetscCall(PetscDTGaussLobattoJacobiQuadrature(n, -1, 1, 0, 0, x, w));
  else PetscCall(PetscDTGaussJacobiQuadrature(n, -1, 1, rule == TEST_LOPSIDED ? 0.75 : 0, 0, x, w));
  PetscCall(PetscQuadratureCreate(PETSC_COMM_SELF, line));
  PetscCall(PetscQuadratureSetCellType(*line, DM_POLYTOPE_SEGMENT));
  PetscCall(PetscQuadratureSetOrder(*line, 1));
  PetscCall(PetscQuadratureSetData(*line, 1, 1, n, x, w));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateTensorRule(PetscInt rule, PetscInt dim, PetscInt n, PetscQuadrature *product)
{
  PetscFunctionBeginUser;
  PetscCall(CreateLineRule(rule, n, product));
  for (PetscInt d = 1; d < dim; d++) {
    PetscQuadrature line, lower = *product;

    PetscCall(CreateLineRule(rule, rule == TEST_UNEVEN ? n + d : n, &line));
    PetscCall(PetscDTTensorQuadratureCreate(lower, line, product));
    PetscCall(PetscQuadratureDestroy(&lower));
    PetscCall(PetscQuadratureDestroy(&line));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Faces keep the Gauss rule. */
static PetscErrorCode SetQuadrature(const TestProblem *problem, DMPolytopeType cell, PetscFE fe)
{
  PetscQuadrature inside, faces;
  PetscInt        n = problem->points;

  PetscFunctionBeginUser;
  for (PetscInt f = 0; f < problem->fields && !problem->points; f++) n = PetscMax(n, problem->degree[f] + 1);
  PetscCall(PetscDTCreateDefaultQuadrature(cell, n - 1, &inside, &faces));
  if (problem->rule != TEST_GAUSS) {
    PetscCheck(problem->shape <= TEST_HEXAHEDRON, PETSC_COMM_WORLD, PETSC_ERR_SUP, "-rule is for tensor cells");
    PetscCall(PetscQuadratureDestroy(&inside));
    PetscCall(CreateTensorRule(problem->rule, DMPolytopeTypeGetDim(cell), n, &inside));
  }
  PetscCall(PetscFESetQuadrature(fe, inside));
  PetscCall(PetscFESetFaceQuadrature(fe, faces));
  PetscCall(PetscQuadratureDestroy(&inside));
  PetscCall(PetscQuadratureDestroy(&faces));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddElement(const TestProblem *problem, DM dm, DMLabel region, DMPolytopeType cell, PetscInt space,
                                 PetscInt degree, PetscInt components)
{
  PetscFE fe;

  PetscFunctionBeginUser;
  /* Only the constructor that takes a degree builds a prism's space. */
  if (cell == DM_POLYTOPE_TRI_PRISM) {
    PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, 3, components, cell, degree, 1, &fe));
    if (space != TEST_LAGRANGE && degree) {
      PetscFE continuous = fe;

      PetscCall(PetscFECreateBrokenElement(continuous, &fe));
      PetscCall(PetscFEDestroy(&continuous));
    }
  } else PetscCall(CreateFromOptions(problem, cell, space, degree, components, &fe));
  PetscCall(SetQuadrature(problem, cell, fe));
  PetscCall(DMAddField(dm, region, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddFiniteVolume(const TestProblem *problem, DM dm, PetscInt components)
{
  PetscFV fv;

  PetscFunctionBeginUser;
  PetscCall(PetscFVCreate(PETSC_COMM_SELF, &fv));
  PetscCall(PetscFVSetType(fv, PETSCFVUPWIND));
  PetscCall(PetscFVSetNumComponents(fv, components));
  PetscCall(PetscFVSetSpatialDimension(fv, TestProblemDimension(problem)));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fv));
  PetscCall(PetscFVDestroy(&fv));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddMaterial(const TestProblem *problem, DM dm, const char *name)
{
  DMLabel region;
  PetscDS ds;
  IS      fields;

  PetscFunctionBeginUser;
  PetscCall(DMGetLabel(dm, name, &region));
  PetscCall(PetscDSCreate(PETSC_COMM_SELF, &ds));
  PetscCall(PetscDSSetCoordinateDimension(ds, TestProblemDimension(problem) + problem->embed));
  for (PetscInt f = 0; f < problem->fields; f++) {
    PetscObject fe;

    PetscCall(DMGetField(dm, f, NULL, &fe));
    PetscCall(PetscDSSetDiscretization(ds, f, fe));
  }
  PetscCall(PetscDSSetUp(ds));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, problem->fields, 0, 1, &fields));
  PetscCall(DMSetRegionDS(dm, region, fields, ds, NULL));
  PetscCall(ISDestroy(&fields));
  PetscCall(PetscDSDestroy(&ds));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestSpacesCreate(const TestProblem *problem, DM dm)
{
  PetscFunctionBeginUser;
  for (PetscInt f = 0; f < problem->fields; f++) {
    DMLabel region = NULL;

    if (problem->regions == TEST_SPLIT) PetscCall(DMGetLabel(dm, f ? "outer" : "inner", &region));
    if (problem->regions == TEST_NESTED && f == problem->fields - 1) PetscCall(DMGetLabel(dm, "inner", &region));
    if (problem->space[f] == TEST_FINITE_VOLUME) PetscCall(AddFiniteVolume(problem, dm, problem->components[f]));
    else
      PetscCall(AddElement(problem, dm, region, TestCellType(problem, f), problem->space[f], problem->degree[f],
                           problem->components[f]));
  }
  PetscCall(DMCreateDS(dm));
  if (problem->regions == TEST_MATERIALS) {
    PetscCall(DMClearDS(dm));
    PetscCall(AddMaterial(problem, dm, "inner"));
    PetscCall(AddMaterial(problem, dm, "outer"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* a[0] is constant in each cell; a[1] and a[2] are continuous. */
PetscErrorCode TestAuxiliaryCreate(const TestProblem *problem, DM dm, Vec *auxiliary)
{
  DM clone;

  PetscFunctionBeginUser;
  PetscCall(DMClone(dm, &clone));
  PetscCall(AddElement(problem, clone, NULL, TestCellType(problem, 0), TEST_DISCONTINUOUS, 0, 1));
  PetscCall(AddElement(problem, clone, NULL, TestCellType(problem, 0), TEST_LAGRANGE,
                       problem->shape == TEST_PRISM ? 1 : 2, 2));
  PetscCall(DMCreateDS(clone));
  PetscCall(DMCreateLocalVector(clone, auxiliary));
  PetscCall(DMSetAuxiliaryVec(dm, NULL, 0, 0, *auxiliary));
  PetscCall(DMDestroy(&clone));
  PetscFunctionReturn(PETSC_SUCCESS);
}
