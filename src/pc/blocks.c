#include "pc/blocks.h"
#include "mat/assembledcopy.h"
#include "mat/shell.h"
#include "operator/schur.h"
#include "pc/flux.h"
#include "plex/degree.h"

static PetscErrorCode Describe(FieldBlock *f)
{
  const char *why;
  PetscInt    degree, components, dim;
  PetscFE     fe;

  PetscFunctionBegin;
  PetscCall(PlexGetLagrangeDegree(f->dm, &degree, &why));
  PetscCall(DMGetDimension(f->dm, &dim));
  PetscCall(DMGetField(f->dm, 0, NULL, (PetscObject *)&fe));
  PetscCheck(((PetscObject)fe)->classid == PETSCFE_CLASSID, PetscObjectComm((PetscObject)f->dm), PETSC_ERR_SUP,
             "The field \"%s\" is not a finite element; use -pc_type ceedassembled", f->name);
  PetscCall(PetscFEGetNumComponents(fe, &components));
  if (!why) {
    PetscDualSpace  dual;
    const PetscInt *counts;

    PetscCall(PetscFEGetDualSpace(fe, &dual));
    PetscCall(PetscDualSpaceGetNumDof(dual, &counts));
    f->continuous = counts[0] > 0;
  }
  f->isVector = components == dim && dim > 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FieldBlocksCreate(DM dm, PetscInt *count, FieldBlock *result[])
{
  FieldBlock *fields;
  char      **names;
  IS         *sets;
  DM         *dms;

  PetscFunctionBegin;
  PetscCall(DMCreateFieldDecomposition(dm, count, &names, &sets, &dms));
  PetscCall(PetscMalloc1(*count, result));
  fields = *result;
  for (PetscInt k = 0; k < *count; k++) fields[k] = (FieldBlock){names[k], sets[k], dms[k]};
  PetscCall(PetscFree(names));
  PetscCall(PetscFree(sets));
  PetscCall(PetscFree(dms));
  for (PetscInt k = 0; k < *count; k++) {
    PetscCall(Describe(&fields[k]));
    for (PetscInt j = k; j && fields[j].isVector && !fields[j - 1].isVector; j--) {
      const FieldBlock other = fields[j - 1];

      fields[j - 1] = fields[j], fields[j] = other;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FieldBlocksDestroy(PetscInt count, FieldBlock *fields[])
{
  PetscFunctionBegin;
  for (FieldBlock *f = *fields; f && f < *fields + count; f++) {
    PetscCall(PetscFree(f->name));
    PetscCall(ISDestroy(&f->is));
    PetscCall(DMDestroy(&f->dm));
    PetscCall(MatDestroy(&f->own));
    PetscCall(MatDestroy(&f->given));
    PetscCall(MatDestroy(&f->block));
    PetscCall(MatDestroy(&f->laplacian));
    PetscCall(MatDestroy(&f->convection));
    PetscCall(MatDestroy(&f->complement));
  }
  PetscCall(PetscFree(*fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasDerivatives(Mat mat, PetscBool *has)
{
  const OperatorSum *sum;
  PetscBool          none = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  for (PetscInt t = 0; t < sum->numTerms; t++)
    for (int i = 0; i < sum->terms[t].op->numIntegrals; i++) {
      const Integrand *is = &sum->terms[t].op->integrals[i]->is;

      for (int k = 0; k < is->numOutputs; k++)
        none = none && !(OperandIsActive(&is->outputs[k]) && is->outputs[k].gradient);
    }
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)mat), &none));
  *has = !none;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The least and the largest absolute entry of the diagonal, after the other matrix's has been subtracted. */
static PetscErrorCode MeasureDiagonal(Mat mat, Mat other, PetscReal *least, PetscReal *most)
{
  Vec diagonals[2] = {NULL, NULL};

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(mat, other ? &diagonals[1] : NULL, &diagonals[0]));
  PetscCall(MatGetDiagonal(mat, diagonals[0]));
  if (other) PetscCall(MatGetDiagonal(other, diagonals[1]));
  if (other) PetscCall(VecAXPY(diagonals[0], -1, diagonals[1]));
  PetscCall(VecAbs(diagonals[0]));
  if (least) PetscCall(VecMin(diagonals[0], NULL, least));
  if (most) PetscCall(VecMax(diagonals[0], NULL, most));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&diagonals[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetSum(Mat model, OperatorSum *sum, Mat *mat)
{
  PetscFunctionBegin;
  if (!*mat) PetscCall(MatCeedGenCreate(model, model->rmap, model->cmap, NULL, mat));
  PetscCall(MatCeedGenSetSum(*mat, sum));
  PetscCall(FinalAssembly(*mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Starts the block as the program has it. A preconditioner form counts if it differs there, and is not zero. */
static PetscErrorCode CutBlock(Mat mat, Mat pmat, FieldBlock *f)
{
  const OperatorSum *sum;
  OperatorSum        copy = {0};
  PetscReal          own, given = 0, difference = 0;

  PetscFunctionBegin;
  PetscCall(MatCreateSubMatrix(mat, f->is, f->is, f->own ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &f->own));
  PetscCall(MeasureDiagonal(f->own, NULL, NULL, &own));
  if (pmat != mat) {
    PetscCall(MatCreateSubMatrix(pmat, f->is, f->is, f->given ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &f->given));
    PetscCall(MeasureDiagonal(f->given, NULL, NULL, &given));
    difference = given;
    if (own > 0) PetscCall(MeasureDiagonal(f->given, f->own, NULL, &difference));
  }
  f->zero = own == 0;
  f->kind = given > 0 && difference > 1e-8 * given ? BLOCK_GIVEN : BLOCK_OWN;
  PetscCall(MatCeedGenGetSum(f->kind == BLOCK_GIVEN ? f->given : f->own, &sum));
  if (f->kind == BLOCK_GIVEN || !f->zero) PetscCall(OperatorSumAdd(&copy, 1, sum));
  PetscCall(SetSum(f->own, &copy, &f->block));
  PetscCall(HasDerivatives(f->block, &f->diffuses));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Append(OperatorSum *sum, PetscScalar scale, PetscBool transposed, Operator *op)
{
  PetscFunctionBegin;
  if (*op) PetscCall(OperatorSumAppend(sum, &(ScaledOperator){*op, transposed, scale}));
  PetscCall(Release(op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the flow enters, the convection needs Robin's condition. The flux at each node is a column's sum, with the sign
   of the mass term where it enters. A third of it does best in runs. */
static PetscErrorCode AddInflow(FieldBlock *f)
{
  PetscScalar trace;
  Vec         flux, other;

  PetscFunctionBegin;
  PetscCall(MatGetTrace(f->block, &trace));
  PetscCall(MatCreateVecs(f->convection, &flux, &other));
  PetscCall(VecSet(other, 1));
  PetscCall(MatMultTranspose(f->convection, other, flux));
  PetscCall(VecCopy(flux, other));
  PetscCall(VecAbs(other));
  PetscCall(VecAXPBY(flux, (trace > 0 ? -1.0 : 1.0) / 6, -1.0 / 6, other));
  PetscCall(MatDiagonalSet(f->convection, flux, ADD_VALUES));
  PetscCall(VecDestroy(&flux));
  PetscCall(VecDestroy(&other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The long waves count only for a field that is chiefly a constraint. */
static PetscErrorCode AddEstimates(FieldBlock *f, OperatorSum terms[])
{
  Mat *const         others[] = {[SCHUR_LAPLACIAN] = &f->laplacian, [SCHUR_CONVECTION] = &f->convection};
  const OperatorSum *sum;
  OperatorSum       *block;
  PetscReal          least, own = 0, gained = 1;

  PetscFunctionBegin;
  if (terms[SCHUR_MASS].numTerms) {
    f->kind = BLOCK_WEIGHTED;
    PetscCall(SetSum(f->own, &terms[SCHUR_MASS], &f->block));
  }
  if (f->kind == BLOCK_WEIGHTED && !f->zero) {
    PetscCall(MeasureDiagonal(f->own, NULL, &least, &own));
    PetscCall(MeasureDiagonal(f->block, NULL, NULL, &gained));
    PetscCall(MatCeedGenGetSum(f->own, &sum));
    PetscCall(MatCeedGenEditSum(f->block, &block));
    if (gained < 1e-8 * least) f->kind = BLOCK_OWN; /* it is round-off */
    if (f->kind == BLOCK_OWN) PetscCall(OperatorSumClear(block));
    PetscCall(OperatorSumAdd(block, 1, sum));
    PetscCall(FinalAssembly(f->block));
  }
  for (int t = SCHUR_LAPLACIAN; t < NUM_SCHUR_TERMS; t++) {
    PetscCall(terms[t].numTerms && own < 1e-3 * gained ? SetSum(f->own, &terms[t], others[t]) : MatDestroy(others[t]));
    PetscCall(OperatorSumClear(&terms[t]));
  }
  if (f->convection) PetscCall(AddInflow(f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the fields that have no block from the program. A submatrix has a term for each of the matrix's. */
static PetscErrorCode EstimateSchur(Mat mat, int count, FieldBlock *const fields[])
{
  OperatorSum        terms[MAX_SCHUR_FIELDS][NUM_SCHUR_TERMS] = {{{0}}};
  const OperatorSum *whole, *part;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, &whole));
  for (PetscInt t = 0; t < whole->numTerms; t++) {
    SchurField scalars[MAX_SCHUR_FIELDS];

    for (int s = 0; s < count; s++) {
      PetscCall(MatCeedGenGetSum(fields[s]->own, &part));
      scalars[s] = (SchurField){part->terms[t].op, fields[s]->continuous, fields[s]->diffuses};
    }
    PetscCall(OperatorEstimateSchur(whole->terms[t].op, count, scalars));
    for (int s = 0; s < count; s++)
      for (int k = 0; k < NUM_SCHUR_TERMS; k++)
        PetscCall(Append(&terms[s][k], whole->terms[t].scale * (k == SCHUR_CONVECTION ? -1 : 1),
                         k == SCHUR_CONVECTION && whole->terms[t].transposed, &scalars[s].terms[k]));
  }
  for (int s = 0; s < count; s++) PetscCall(AddEstimates(fields[s], terms[s]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A face element is always a flux. A Lagrange vector is one if its block is about a mass matrix, and a discontinuous
   scalar can have no Laplacian of its own. */
static PetscErrorCode FindFlux(Mat mat, PetscBool discontinuous, FieldBlock *f)
{
  Family family;

  PetscFunctionBegin;
  PetscCall(PlexGetFamily(f->dm, &family));
  f->isFlux = PETSC_FALSE;
  if (family.kind != FAMILY_DIV && !(f->continuous && discontinuous)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateSubMatrix(mat, f->is, f->is, f->own ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &f->own));
  PetscCall(MatEstimateMassCondition(f->own, family.kind == FAMILY_DIV ? 60 : 20, &f->condition));
  f->isFlux = family.kind == FAMILY_DIV || f->condition < 30;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EliminateFluxes(Mat mat, const FieldBlock fields[], FieldBlock *f)
{
  const OperatorSum *sum;
  Mat                own;

  PetscFunctionBegin;
  PetscCall(MatDestroy(&f->complement));
  for (const FieldBlock *flux = fields; flux->isVector && f->kind != BLOCK_GIVEN; flux++)
    if (flux->isFlux) PetscCall(SubtractFlux(mat, flux->is, flux->own, f->is, &f->complement));
  if (!f->complement) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatDestroy(&f->laplacian));
  PetscCall(MatDestroy(&f->convection));
  PetscCall(MatCeedGenGetSum(f->block, &sum));
  if (!sum->numTerms) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCeedGenAskForAssembledCopy(f->block, PETSC_TRUE, &own));
  PetscCall(MatAXPY(f->complement, 1, own, UNKNOWN_NONZERO_PATTERN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FieldBlocksUpdate(Mat mat, Mat pmat, PetscInt count, FieldBlock fields[])
{
  FieldBlock *scalars[MAX_SCHUR_FIELDS];
  int         numScalars = 0;
  PetscReal   least;
  PetscBool   discontinuous = PETSC_FALSE, stiff = PETSC_FALSE; /* some scalar is; some vector is no flux */

  PetscFunctionBegin;
  for (FieldBlock *f = fields; f < fields + count; f++) {
    if (f->isVector) continue;
    discontinuous = discontinuous || !f->continuous;
    PetscCall(CutBlock(mat, pmat, f));
    if (f->kind == BLOCK_OWN && numScalars < MAX_SCHUR_FIELDS) scalars[numScalars++] = f;
    else PetscCall(AddEstimates(f, (OperatorSum[NUM_SCHUR_TERMS]){{0}}));
  }
  for (FieldBlock *f = fields; f < fields + count && f->isVector; f++) {
    PetscCall(FindFlux(mat, discontinuous, f));
    stiff = stiff || !f->isFlux;
  }
  if (stiff && numScalars) PetscCall(EstimateSchur(mat, numScalars, scalars));
  for (FieldBlock *f = fields; f < fields + count; f++) {
    if (f->isVector) continue;
    PetscCall(EliminateFluxes(mat, fields, f));
    PetscCall(MeasureDiagonal(f->complement ?: f->block, NULL, &least, NULL));
    PetscCheck(least != 0, PetscObjectComm((PetscObject)mat), PETSC_ERR_SUP,
               "The field \"%s\" has no diagonal block, or one with zeros, and ceedpmg finds no coupling to the "
               "divergence of a vector field that could give it one. Give it a preconditioner form with "
               "PetscDSSetJacobianPreconditioner(), or use -pc_type ceedassembled",
               f->name);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
