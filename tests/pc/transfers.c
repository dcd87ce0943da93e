/* The transfers of ceedpmg reach every node, wherever the field and the terms of the matrix lie. */
// run: serial 1 cpu,gpu
// run: parallel 2 cpu,emulator*,gpu
// run: three-ranks 3 cpu*,gpu
#include "helpers/levels.h"
#include "support/diffusion.h"

typedef enum { LOWER, UPPER, ALL } Part;

static const char source[] =
    "#include <ceedgenpointwise.h>\n"
    "CEEDGEN_FUNCTION(Mass)(void *context, int Q, const double *const *in, double *const *out)\n"
    "{\n  for (int q = 0; q < Q; q++) out[0][q] = in[0][q];\n  return 0;\n}\n";

/* The cells of one half, which is all that some ranks have, and their closures. */
static PetscErrorCode MarkPart(DM dm, Part part, DMLabel *label)
{
  PetscInt  start, end;
  PetscReal centre[3];

  PetscFunctionBeginUser;
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "part", label));
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  for (PetscInt c = start; c < end; c++) {
    PetscCall(DMPlexComputeCellGeometryFVM(dm, c, NULL, centre, NULL));
    if (part == ALL || (centre[1] > 0.5) == (part == UPPER)) PetscCall(DMLabelSetValue(*label, c, 1));
  }
  PetscCall(DMPlexLabelComplete(dm, *label));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSpace(Part part, DM *dm)
{
  DMLabel label = NULL;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetFromOptions(*dm));
  if (part != ALL) PetscCall(MarkPart(*dm, part, &label));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 2, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(*dm, label, (PetscObject)fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMLabelDestroy(&label));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the mass matrix of the label's points of this height. */
static PetscErrorCode AddMass(DM dm, DMLabel label, PetscInt height, Mat *sum)
{
  CeedGenDomain      domain;
  CeedGenRestriction restriction;
  CeedGenFunction    function;
  CeedGenOperator    op;
  Mat                mat;

  PetscFunctionBeginUser;
  PetscCall(CeedGenFunctionCreateFromString(source, "Mass", &function));
  PetscCall(CeedGenFunctionSetPhysical(function, PETSC_TRUE));
  PetscCall(CeedGenFunctionAddInput(function, "u", 1, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenFunctionAddOutput(function, "v", 1, CEEDGEN_EVAL_VALUE));
  PetscCall(CeedGenDomainCreatePlex(dm, label, 1, height, NULL, &domain));
  PetscCall(CeedGenRestrictionCreatePlex(domain, dm, 0, &restriction));
  PetscCall(CeedGenOperatorCreate(domain, function, &op));
  PetscCall(CeedGenOperatorSetField(op, NULL, restriction, NULL, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorCreateMat(op, &mat));
  PetscCall(*sum ? MatAXPY(*sum, 1, mat, UNKNOWN_NONZERO_PATTERN) : MatDuplicate(mat, MAT_COPY_VALUES, sum));
  PetscCall(MatDestroy(&mat));
  PetscCall(CeedGenOperatorDestroy(&op));
  PetscCall(CeedGenRestrictionDestroy(&restriction));
  PetscCall(CeedGenDomainDestroy(&domain));
  PetscCall(CeedGenFunctionDestroy(&function));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddPart(DM dm, Part part, Mat *sum)
{
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(MarkPart(dm, part, &label));
  PetscCall(AddMass(dm, label, 0, sum));
  PetscCall(DMLabelDestroy(&label));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A constant prolongs to itself, so each node is written exactly once; and the coarse matrix is P^T A P. */
static PetscErrorCode CheckTransfer(const char what[], DM dm, Mat *mat)
{
  TestRandom random = {3};
  Mat        prolongation, coarse;
  Vec        x, Px, APx, ones, found, expected;
  PC         pc, mg;

  PetscFunctionBeginUser;
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetDM(pc, dm));
  PetscCall(PCSetOperators(pc, *mat, *mat));
  PetscCall(PCSetType(pc, PCCEEDPMG));
  PetscCall(PCSetUp(pc));
  PetscCall(PCCeedPMGGetMG(pc, &mg));
  PetscCall(PCMGGetInterpolation(mg, 1, &prolongation));
  PetscCall(TestGetLevelMat(pc, 0, &coarse));
  PetscCall(MatCreateVecs(prolongation, &x, &Px));
  PetscCall(MatCreateVecs(prolongation, &found, &APx));
  PetscCall(MatCreateVecs(prolongation, &expected, &ones));
  PetscCall(VecSet(x, 1));
  PetscCall(VecSet(ones, 1));
  PetscCall(MatMult(prolongation, x, Px));
  PetscCall(TestCompareVecs(what, Px, ones, 0));
  PetscCall(TestRandomFill(&random, x));
  PetscCall(MatMult(prolongation, x, Px));
  PetscCall(MatMult(*mat, Px, APx));
  PetscCall(MatMultTranspose(prolongation, APx, found));
  PetscCall(MatMult(coarse, x, expected));
  PetscCall(TestCompareVecs(what, found, expected, 0));
  for (int k = 0; k < 6; k++) PetscCall(VecDestroy((Vec *[]){&x, &Px, &APx, &ones, &found, &expected}[k]));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const char mesh[])
{
  PetscOptions options;
  DMLabel      wall;
  Mat          mat = NULL;
  DM           dm;

  PetscFunctionBeginUser;
  PetscCall(TestPushOptions("-dm_plex_box_faces 4,4 -mg_coarse_pc_type jacobi", mesh, &options));
  for (Part part = LOWER; part <= UPPER; part++) {
    PetscCall(CreateSpace(part, &dm));
    PetscCall(AddPart(dm, part, &mat));
    PetscCall(CheckTransfer("A field on a label", dm, &mat));
    PetscCall(DMDestroy(&dm));
  }
  PetscCall(CreateSpace(ALL, &dm));
  PetscCall(AddPart(dm, LOWER, &mat));
  PetscCall(AddPart(dm, UPPER, &mat));
  PetscCall(CheckTransfer("A term for each half", dm, &mat));
  PetscCall(DMGetLabel(dm, "marker", &wall));
  PetscCall(AddMass(dm, wall, 1, &mat));
  PetscCall(AddPart(dm, ALL, &mat));
  PetscCall(CheckTransfer("The facets first", dm, &mat));
  PetscCall(DMDestroy(&dm));
  PetscCall(TestPopOptions(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(Check(""));
  PetscCall(Check("-dm_distribute_overlap 1"));
  PetscCall(Check("-dm_plex_box_faces 1,2"));
  return PetscFinalize();
}
