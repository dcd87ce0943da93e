/* A nonlinear problem whose Newton steps stay on the device: the residual is a sum of a cell and a face integral, and
   stores at each point what the Jacobian needs.

     neohookean -dm_plex_box_faces 8,8,8 -degree 3 -snes_monitor [-dm_vec_type cuda]
*/
static const char help[] = "Deforms a compressible neo-Hookean solid to a manufactured solution, in load steps.\n"
                           "Takes DMPlex's mesh options, -degree, -mu, -lambda, -load and -steps.\n\n";

#include <ceedgen.h>
#include <petscdmplex.h>
#include <petscsnes.h>
#include "neohookean.h"

/* Values of the label "Face Sets": a Gmsh mesh's physical groups, or the sides of a box. */
static const PetscInt held[] = {1, 2, 3, 4, 6}, loaded = 5;

typedef struct {
  Parameters parameters;
  PetscInt   degree, steps;
} Options;

typedef struct {
  DM              dm;
  Vec             local; /* keeps the boundary values of the load step */
  CeedGenFunction stress, traction, tangent;
  CeedGenOperator residual, jacobian;
} Solid;

static PetscErrorCode ReadOptions(Options *options)
{
  Parameters *p = &options->parameters;

  PetscFunctionBeginUser;
  *options = (Options){{.mu = 1, .lambda = 1.5, .load = 0.1}, .degree = 2, .steps = 2};
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Neo-Hookean solid", NULL);
  PetscCall(PetscOptionsBoundedInt("-degree", "Polynomial degree", NULL, options->degree, &options->degree, NULL, 1));
  PetscCall(PetscOptionsBoundedInt("-steps", "Number of load steps", NULL, options->steps, &options->steps, NULL, 1));
  PetscCall(PetscOptionsReal("-mu", "Shear modulus", NULL, p->mu, &p->mu, NULL));
  PetscCall(PetscOptionsReal("-lambda", "First Lame parameter", NULL, p->lambda, &p->lambda, NULL));
  PetscCall(PetscOptionsReal("-load", "Amplitude of the final displacement", NULL, p->load, &p->load, NULL));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The load takes the place of the time. */
static PetscErrorCode Exact(PetscInt dim, PetscReal load, const PetscReal x[], PetscInt Nc, PetscScalar u[], void *ctx)
{
  for (int a = 0; a < 3; a++) u[a] = load * PetscSinReal(Phase(a, x));
  return PETSC_SUCCESS;
}

static PetscErrorCode CreateSpace(PetscInt degree, DM *dm)
{
  PetscInt  dim;
  PetscBool simplex;
  PetscFE   fe;
  DMLabel   faces;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCheck(dim == 3, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "The mesh has dimension %" PetscInt_FMT ", not 3", dim);
  PetscCall(DMPlexIsSimplex(*dm, &simplex));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, dim, simplex, degree, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetLabel(*dm, "Face Sets", &faces));
  PetscCheck(faces, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "The mesh has no label \"Face Sets\"; it needs physical surfaces 1 to 6");
  PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "held", faces, PETSC_STATIC_ARRAY_LENGTH(held), held, 0, 0, NULL,
                          (PetscVoidFn *)Exact, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFunctions(Solid *solid)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreate(Residual_loc, &solid->stress));
  PetscCall(CeedGenFunctionSetPhysical(solid->stress, PETSC_TRUE));
  PetscCall(CeedGenFunctionAddInput(solid->stress, "grad u", 9, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenFunctionAddInput(solid->stress, "x", 3, CEEDGEN_EVAL_COORDINATES));
  PetscCall(CeedGenFunctionAddOutput(solid->stress, "grad v", 9, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenFunctionAddOutput(solid->stress, "v", 3, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddOutput(solid->stress, "state", STATE_SIZE, CEEDGEN_EVAL_NONE));

  PetscCall(CeedGenFunctionCreate(Traction_loc, &solid->traction));
  PetscCall(CeedGenFunctionSetPhysical(solid->traction, PETSC_TRUE));
  PetscCall(CeedGenFunctionAddInput(solid->traction, "x", 3, CEEDGEN_EVAL_COORDINATES));
  PetscCall(CeedGenFunctionAddInput(solid->traction, "normal", 3, CEEDGEN_EVAL_NORMAL));
  PetscCall(CeedGenFunctionAddOutput(solid->traction, "v", 3, CEEDGEN_EVAL_VALUE));

  PetscCall(CeedGenFunctionCreate(Jacobian_loc, &solid->tangent));
  PetscCall(CeedGenFunctionSetPhysical(solid->tangent, PETSC_TRUE));
  PetscCall(CeedGenFunctionAddInput(solid->tangent, "grad du", 9, CEEDGEN_EVAL_GRADIENT));
  PetscCall(CeedGenFunctionAddInput(solid->tangent, "state", STATE_SIZE, CEEDGEN_EVAL_NONE));
  PetscCall(CeedGenFunctionAddOutput(solid->tangent, "grad v", 9, CEEDGEN_EVAL_GRADIENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A context is data: a new one compiles nothing. */
static PetscErrorCode SetParameters(Solid *solid, Parameters parameters, PetscReal load)
{
  PetscFunctionBeginUser;
  parameters.load = load;
  PetscCall(CeedGenFunctionSetContext(solid->stress, sizeof(parameters), &parameters));
  PetscCall(CeedGenFunctionSetContext(solid->traction, sizeof(parameters), &parameters));
  PetscCall(CeedGenFunctionSetContext(solid->tangent, sizeof(parameters), &parameters));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One Vec is a passive output of the stress integral and a passive input of the Jacobian. */
static PetscErrorCode CreateCellIntegrals(Solid *solid, CeedGenOperator *stress)
{
  CeedGenDomain      cells;
  CeedGenRestriction field;
  Vec                state;

  PetscFunctionBeginUser;
  PetscCall(CeedGenDomainCreatePlex(solid->dm, NULL, 0, 0, NULL, &cells));
  PetscCall(CeedGenRestrictionCreatePlex(cells, solid->dm, 0, &field));
  PetscCall(CeedGenDomainCreateVec(cells, STATE_SIZE, &state));

  PetscCall(CeedGenOperatorCreate(cells, solid->stress, stress));
  PetscCall(CeedGenOperatorSetField(*stress, NULL, field, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetField(*stress, "state", NULL, NULL, state));

  PetscCall(CeedGenOperatorCreate(cells, solid->tangent, &solid->jacobian));
  PetscCall(CeedGenOperatorSetField(solid->jacobian, NULL, field, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetField(solid->jacobian, "state", NULL, NULL, state));

  PetscCall(VecDestroy(&state));
  PetscCall(CeedGenRestrictionDestroy(&field));
  PetscCall(CeedGenDomainDestroy(&cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The traction does not follow the deformation, so it adds nothing to the Jacobian. */
static PetscErrorCode CreateFaceIntegral(Solid *solid, CeedGenOperator *traction)
{
  DMLabel            label;
  CeedGenDomain      faces;
  CeedGenRestriction field;

  PetscFunctionBeginUser;
  PetscCall(DMGetLabel(solid->dm, "Face Sets", &label));
  PetscCall(CeedGenDomainCreatePlex(solid->dm, label, loaded, 1, NULL, &faces));
  PetscCall(CeedGenRestrictionCreatePlex(faces, solid->dm, 0, &field));
  PetscCall(CeedGenOperatorCreate(faces, solid->traction, traction));
  PetscCall(CeedGenOperatorSetField(*traction, "v", field, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenRestrictionDestroy(&field));
  PetscCall(CeedGenDomainDestroy(&faces));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolidCreate(const Options *options, Solid *solid)
{
  CeedGenOperator terms[2];

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(options->degree, &solid->dm));
  PetscCall(DMCreateLocalVector(solid->dm, &solid->local));
  PetscCall(CreateFunctions(solid));
  PetscCall(SetParameters(solid, options->parameters, 0));
  PetscCall(CreateCellIntegrals(solid, &terms[0]));
  PetscCall(CreateFaceIntegral(solid, &terms[1]));
  PetscCall(CeedGenOperatorCreateSum(2, terms, &solid->residual));
  for (int t = 0; t < 2; t++) PetscCall(CeedGenOperatorDestroy(&terms[t]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolidDestroy(Solid *solid)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorDestroy(&solid->jacobian));
  PetscCall(CeedGenOperatorDestroy(&solid->residual));
  PetscCall(CeedGenFunctionDestroy(&solid->tangent));
  PetscCall(CeedGenFunctionDestroy(&solid->traction));
  PetscCall(CeedGenFunctionDestroy(&solid->stress));
  PetscCall(VecDestroy(&solid->local));
  PetscCall(DMDestroy(&solid->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* DMGlobalToLocal() leaves the constrained entries alone. */
static PetscErrorCode FormResidual(SNES snes, Vec u, Vec r, void *context)
{
  Solid *solid = context;

  PetscFunctionBeginUser;
  PetscCall(DMGlobalToLocal(solid->dm, u, INSERT_VALUES, solid->local));
  PetscCall(CeedGenOperatorApply(solid->residual, solid->local, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Newton's method asks for the Jacobian where it has last evaluated the residual, so the stored state is that of u. */
static PetscErrorCode FormJacobian(SNES snes, Vec u, Mat J, Mat P, void *context)
{
  Solid *solid = context;

  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorUpdateMat(solid->jacobian, P));
  if (J != P) { /* -snes_mf_operator */
    PetscCall(MatAssemblyBegin(J, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(J, MAT_FINAL_ASSEMBLY));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Moving only the boundary would invert the cells next to it on a fine mesh. So a step starts with a linear solve, in
   which the inside follows: J du = r + J (the change of the boundary values). */
static PetscErrorCode StartLoadStep(Solid *solid, SNES snes, PetscReal load, Mat J, Vec u)
{
  KSP ksp;
  Vec r, du, change;

  PetscFunctionBeginUser;
  PetscCall(DMGetGlobalVector(solid->dm, &r));
  PetscCall(DMGetGlobalVector(solid->dm, &du));
  PetscCall(DMGetLocalVector(solid->dm, &change));
  PetscCall(FormResidual(snes, u, r, solid));
  PetscCall(VecCopy(solid->local, change));
  PetscCall(DMPlexInsertBoundaryValues(solid->dm, PETSC_TRUE, solid->local, load, NULL, NULL, NULL));
  PetscCall(VecAYPX(change, -1, solid->local));
  PetscCall(CeedGenOperatorApplyAdd(solid->jacobian, change, r));
  PetscCall(CeedGenOperatorUpdateMat(solid->jacobian, J));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPSetOperators(ksp, J, J));
  PetscCall(KSPSolve(ksp, r, du));
  PetscCall(VecAXPY(u, -1, du));
  PetscCall(DMRestoreLocalVector(solid->dm, &change));
  PetscCall(DMRestoreGlobalVector(solid->dm, &du));
  PetscCall(DMRestoreGlobalVector(solid->dm, &r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(const Options *options, Solid *solid, Vec u)
{
  SNES snes;
  Mat  J;

  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorCreateMat(solid->jacobian, &J));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetFunction(snes, NULL, FormResidual, solid));
  PetscCall(SNESSetJacobian(snes, J, J, FormJacobian, solid));
  PetscCall(SNESSetErrorIfNotConverged(snes, PETSC_TRUE));
  PetscCall(SNESSetFromOptions(snes));
  for (PetscInt step = 1; step <= options->steps; step++) {
    const PetscReal load = options->parameters.load * step / options->steps;
    PetscInt        newton, linear;

    PetscCall(SetParameters(solid, options->parameters, load));
    PetscCall(StartLoadStep(solid, snes, load, J, u));
    PetscCall(SNESSolve(snes, NULL, u));
    PetscCall(SNESGetIterationNumber(snes, &newton));
    PetscCall(SNESGetLinearSolveIterations(snes, &linear));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Load %g: %" PetscInt_FMT " Newton steps, %" PetscInt_FMT " iterations\n",
                          (double)load, newton, linear));
  }
  PetscCall(SNESDestroy(&snes));
  PetscCall(MatDestroy(&J));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscSimplePointFn *exact[] = {Exact};
  Options             options;
  Solid               solid;
  Vec                 u;
  PetscReal           error;

  PetscFunctionBeginUser;
  /* Defaults, which the command line overrides */
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_dim 3 -dm_plex_simplex 0 -ksp_type cg -pc_type ceedpmg"));
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CeedGenInitializePackage());
  PetscCall(ReadOptions(&options));
  PetscCall(SolidCreate(&options, &solid));

  PetscCall(DMCreateGlobalVector(solid.dm, &u));
  PetscCall(Solve(&options, &solid, u));
  PetscCall(DMComputeL2Diff(solid.dm, options.parameters.load, exact, NULL, u, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "L2 error: %.4e\n", (double)error));

  PetscCall(VecDestroy(&u));
  PetscCall(SolidDestroy(&solid));
  PetscCall(PetscFinalize());
  return 0;
}
