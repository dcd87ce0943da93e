/* An operator as a Mat. The Mat is a value, as one of AIJ is: it holds copies of the passive inputs and the context. */
#include "api/apply.h"
#include "api/check.h"
#include "mat/assemble.h"
#include "mat/shell.h"
#include "operator/linearity.h"
#include "mat/noise.h"
#include <petsc/private/matimpl.h>

/* The components are the block size where they are adjacent at every node. */
static PetscErrorCode FindBlockSize(CeedGenOperator op, int side, PetscInt *size)
{
  DofMap    map   = op->active[side].binding->map;
  const int c     = map->components;
  PetscBool whole = map->adjacent && map->layout->n % c == 0;

  PetscFunctionBegin;
  FOR_FIELDS (field, op) {
    DofMap own = field.binding->map;

    if (field.side == side && !field.binding->vec) whole = whole && own && own->adjacent && own->components == c;
  }
  PetscCall(OnAllRanks(CommOf(op), &whole));
  *size = whole ? c : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateVec(CeedGenOperator op, int side, Vec *vec)
{
  const OperatorField *field = &op->active[side];
  PetscInt             size  = 1;

  PetscFunctionBegin;
  *vec = NULL;
  if (!field->binding) PetscFunctionReturn(PETSC_SUCCESS);
  DofMap map = field->binding->map;

  if (!map) PetscFunctionReturn(CeedGenDomainCreateVec(field->term->domain, field->argument->size, vec));
  if (map->dm) PetscFunctionReturn(DMCreateGlobalVector(map->dm, vec));
  PetscCall(FindBlockSize(op, side, &size));
  PetscCall(VecCreate(CommOf(op), vec));
  PetscCall(VecSetSizes(*vec, map->layout->n, map->layout->N));
  PetscCall(VecSetBlockSize(*vec, size));
  PetscCall(VecSetType(*vec, VecTypeFor(field->term->domain->region.backend->usesDeviceVecs)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenOperatorCreateVecs - Creates global Vecs for the active fields of an operator

  Collective

  Input Parameter:
. op - the operator, with all its fields set

  Output Parameters:
+ in  - a Vec for the inputs, or `NULL`
- out - a Vec for the outputs, or `NULL`

  Note:
  A side with no active field gives `NULL`. The Vecs of a `DM` have its type; others are on the GPU if the kernels run
  there and PETSc has CUDA.

.seealso: `CeedGenOperatorApply()`
@*/
PetscErrorCode CeedGenOperatorCreateVecs(CeedGenOperator op, Vec *in, Vec *out)
{
  PetscFunctionBegin;
  PetscCall(OperatorCheck(op));
  if (in) PetscCall(CreateVec(op, IN, in));
  if (out) PetscCall(CreateVec(op, OUT, out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The diagonal, the transpose and the entries of a function that is not linear would silently disagree with its
   product. Any new passive values can make it so. */
static PetscErrorCode CheckLinear(CeedGenOperator op)
{
  Integral integral;

  PetscFunctionBegin;
  PetscCall(OperatorFindNonlinear(op->built[FOR_MATRIX], op->numTests, &integral));
  PetscCheck(!integral, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The operator with the function %s is not linear in its active inputs, so it is no Mat; use "
             "CeedGenOperatorApply() or CeedGenOperatorCreateJacobian(), or pass the state as a passive input",
             integral->is.pointwise->summary);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Linearize(CeedGenOperator op)
{
  PetscFunctionBegin;
  PetscCall(OperatorBuildForMatrix(op));
  CallOnAllRanks(CommOf(op), CheckLinear(op));
  op->numTests = op->numTests % SHRT_MAX + 1; /* a refusal is repeated with the same inputs */
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckMat(CeedGenOperator op, Mat mat)
{
  const PetscInt64 rows = LengthOf(&op->active[OUT]), columns = LengthOf(&op->active[IN]);

  PetscFunctionBegin;
  PetscCall(CheckSameRanks(CommOf(op), CommOf(mat), "The Mat"));
  PetscCheck(mat->rmap->n == rows && mat->cmap->n == columns, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The Mat is %" PetscInt_FMT " by %" PetscInt_FMT " on this rank, and the operator %" PetscInt64_FMT
             " by %" PetscInt64_FMT "; size it like the Vecs of CeedGenOperatorCreateVecs()",
             mat->rmap->n, mat->cmap->n, rows, columns);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* That of both sides, or NULL. */
static DM DMOf(CeedGenOperator op)
{
  DofMap in = op->active[IN].binding->map, out = op->active[OUT].binding->map;

  return in && out && in->dm == out->dm ? in->dm : NULL;
}

static PetscErrorCode SetMat(CeedGenOperator op, Mat mat)
{
  PetscBool asked;

  PetscFunctionBegin;
  PetscCall(MatAskedForCeedGen(mat, &asked));
  if (!asked)
    PetscFunctionReturn(
        OperatorSumAssemble(&(OperatorSum){1, &(ScaledOperator){.op = op->built[FOR_MATRIX], .scale = 1}}, mat));
  if (DMOf(op)) PetscCall(MatCeedGenFollowDM(mat, DMOf(op)));
  PetscCall(PetscObjectCompose((PetscObject)mat, FIELDS_KEY, (PetscObject)DMOf(op)));
  PetscCall(MatCeedGenSetOperator(mat, op->built[FOR_MATRIX]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenOperatorUpdateMat - Gives a Mat the present value of a linear operator

  Collective

  Input Parameters:
+ op  - an operator that is linear in its active inputs
- mat - a Mat of its sizes. A `MATCEEDGEN` becomes matrix-free. One of another type is assembled through COO, on the GPU
        for `MATAIJCUSPARSE`; its pattern is set in the first call.

  Note:
  Call this when passive inputs, the context, the coordinates or the material points have changed, as in the Jacobian
  routine of a `SNES`. Nothing is recompiled. The Vecs are read anew, however they were changed, and the functions are
  tested for linearity with those values.

.seealso: `CeedGenOperatorCreateMat()`
@*/
PetscErrorCode CeedGenOperatorUpdateMat(CeedGenOperator op, Mat mat)
{
  PetscFunctionBegin;
  CheckGiven(mat, "The Mat");
  PetscCall(CheckPetscObject(mat, MAT_CLASSID, "Mat"));
  PetscCheck(((PetscObject)mat)->type_name, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "The Mat has no type; call MatSetType(), or use CeedGenOperatorCreateMat()");
  PetscCall(OperatorCheck(op));
  PetscCall(CheckBothSides(op));
  PetscCall(PetscLayoutSetUp(mat->rmap));
  PetscCall(PetscLayoutSetUp(mat->cmap));
  CallOnAllRanks(CommOf(op), CheckMat(op, mat));
  PetscCall(MatCeedGenKeepSpares(mat));
  PetscCall(Linearize(op));
  PetscCall(SetMat(op, mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenOperatorCreateMat - Creates a matrix-free `MATCEEDGEN` with the present value of a linear operator

  Collective

  Input Parameter:
. op - an operator that is linear in its active inputs; that is tested here and in each update

  Output Parameter:
. mat - the Mat, between global Vecs, with the `DM` of the active fields if they have one

  Options Database Key:
. -mat_ceedgen_strict - fail rather than assemble unasked

  Notes:
  The Mat has transposes, diagonals, point blocks, submatrices and assembly, from the one function. It writes no passive
  output.

  It keeps a copy of the passive inputs and of the context, so that it changes only in `CeedGenOperatorUpdateMat()`.
  If it will never change, destroy the operator and those Vecs to get their memory back.

.seealso: `CeedGenOperatorUpdateMat()`, `PCCEEDPMG`
@*/
PetscErrorCode CeedGenOperatorCreateMat(CeedGenOperator op, Mat *mat)
{
  PetscLayout layouts[2];
  PetscBool   strict = PETSC_FALSE, check = PETSC_FALSE, onDevice;
  Vec         vecs[2];

  PetscFunctionBegin;
  CheckGiven(mat, "The address for the Mat");
  PetscCall(OperatorCheck(op));
  PetscCall(CheckBothSides(op));
  PetscCall(Linearize(op));
  PetscCall(CeedGenOperatorCreateVecs(op, &vecs[IN], &vecs[OUT]));
  for (int side = IN; side <= OUT; side++) PetscCall(VecGetLayout(vecs[side], &layouts[side]));
  PetscCall(HasDeviceType(vecs[IN], &onDevice));
  PetscCall(MatCreate(CommOf(op), mat));
  PetscCall(MatSetSizes(*mat, layouts[OUT]->n, layouts[IN]->n, layouts[OUT]->N, layouts[IN]->N));
  PetscCall(MatSetBlockSizes(*mat, layouts[OUT]->bs, layouts[IN]->bs));
  for (int side = IN; side <= OUT; side++) PetscCall(VecDestroy(&vecs[side]));
  PetscCall(MatSetType(*mat, MATCEEDGEN));
  PetscCall(MatSetVecType(*mat, VecTypeFor(onDevice)));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-mat_ceedgen_strict", &strict, NULL));
  PetscCall(MatCeedGenSetStrict(*mat, strict));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-mat_ceedgen_check", &check, NULL));
  if (check)
    PetscCall(WarnOnce(
        CommOf(op),
        "a Mat of the C API is not checked, as PETSc has no routine to compare it with; try -snes_test_jacobian"));
  PetscCall(SetMat(op, *mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCeedGenFillEmptyRows - Puts a value on the diagonal of each row of a square Mat that is zero

  Collective

  Input Parameters:
+ mat   - a Mat of any type
- value - the value, best of the size of the other diagonal entries

  Note:
  An operator at material points has a zero row and column, and a zero residual, at each node that no point touches.
  With a value on the diagonal a solver leaves those unknowns as they are. Call this after each
  `CeedGenOperatorUpdateMat()`.

.seealso: `CeedGenDomainSetPoints()`, `MatFindZeroDiagonals()`
@*/
PetscErrorCode MatCeedGenFillEmptyRows(Mat mat, PetscScalar value)
{
  const PetscScalar *sums;
  PetscScalar       *entries;
  PetscInt           n;
  Vec                diagonal, product;

  PetscFunctionBegin;
  CheckGiven(mat, "The Mat");
  PetscCall(MatCreateVecs(mat, &diagonal, &product));
  PetscCall(VecSetNoise(diagonal));
  PetscCall(MatMult(mat, diagonal, product)); /* tells an empty row from one that has only its diagonal zero */
  PetscCall(MatGetDiagonal(mat, diagonal));
  PetscCall(VecGetLocalSize(diagonal, &n));
  PetscCall(VecGetArray(diagonal, &entries));
  PetscCall(VecGetArrayRead(product, &sums));
  for (PetscInt k = 0; k < n; k++) entries[k] = entries[k] == 0 && sums[k] == 0 ? value : 0;
  PetscCall(VecRestoreArrayRead(product, &sums));
  PetscCall(VecRestoreArray(diagonal, &entries));
  PetscCall(VecDestroy(&product));
  PetscCall(MatDiagonalSet(mat, diagonal, ADD_VALUES));
  PetscCall(VecDestroy(&diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}
