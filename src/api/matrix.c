/* An operator as a Mat. The Mat is a value, as one of AIJ is: it holds copies of the passive inputs and the context. */
#include "api/api.h"
#include "mat/mat.h"
#include <petsc/private/matimpl.h>

PetscErrorCode CheckBothSides(CeedGenOperator op)
{
  PetscFunctionBegin;
  for (int t = 0; t < op->numTerms; t++) {
    PetscBool active[2] = {PETSC_FALSE, PETSC_FALSE};

    FOR_FIELDS (field, op)
      if (field.term == op->terms[t] && !field.binding->vec) active[field.side] = PETSC_TRUE;
    PetscCheck(active[IN] && active[OUT], CommOf(op), PETSC_ERR_ARG_WRONG,
               "The function %s has no active %s, so it is not linear; leave it out, or set a field to CEEDGEN_ACTIVE",
               op->terms[t]->function->name, active[IN] ? "output" : "input");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The components are the block size where they are adjacent at every node. */
static PetscErrorCode FindBlockSize(CeedGenOperator op, int side, PetscInt *size)
{
  Table     table = op->active[side].binding->table;
  const int c     = table->components;
  PetscBool whole = table->adjacent && table->layout->n % c == 0;

  PetscFunctionBegin;
  FOR_FIELDS (field, op) {
    Table own = field.binding->table;

    if (field.side == side && !field.binding->vec) whole = whole && own && own->adjacent && own->components == c;
  }
  PetscCall(OnAllRanks(CommOf(op), &whole));
  *size = whole ? c : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateVec(CeedGenOperator op, int side, Vec *vec)
{
  const TermField *field = &op->active[side];
  PetscInt         size  = 1;

  PetscFunctionBegin;
  *vec = NULL;
  if (!field->binding) PetscFunctionReturn(PETSC_SUCCESS);
  Table table = field->binding->table;

  if (!table) PetscFunctionReturn(CeedGenDomainCreateVec(field->term->domain, field->argument->size, vec));
  if (table->dm) PetscFunctionReturn(DMCreateGlobalVector(table->dm, vec));
  PetscCall(FindBlockSize(op, side, &size));
  PetscCall(VecCreate(CommOf(op), vec));
  PetscCall(VecSetSizes(*vec, table->layout->n, table->layout->N));
  PetscCall(VecSetBlockSize(*vec, size));
  PetscCall(VecSetType(*vec, DomainVecType(field->term->domain)));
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

static PetscErrorCode CheckPassiveInputs(CeedGenOperator op)
{
  PetscBool local;

  PetscFunctionBegin;
  FOR_FIELDS (field, op)
    if (field.side == IN && field.binding->vec) PetscCall(CheckFieldVec(&field, field.binding->vec, &local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Vec that has not changed is not copied again, unless other ranks may have changed their parts of it. */
static PetscErrorCode CopyInput(const TermField *field)
{
  const Backend *backend = field->term->domain->backend;
  Binding       *binding = field->binding;
  PetscObject    vec     = (PetscObject)binding->vec;
  PetscBool      local;
  PetscInt       size;
  Loan           loan;

  PetscFunctionBegin;
  PetscCall(CheckFieldVec(field, binding->vec, &local));
  if (local && binding->copy && binding->copyId == vec->id && binding->copyState == vec->state)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (!local) PetscCall(TableToLocal(binding->table, binding->vec, &binding->local));
  PetscCall(Release(&binding->copy));
  PetscCall(VecGetLocalSize(local ? binding->vec : binding->local, &size));
  PetscCall(LoanBegin(backend, local ? binding->vec : binding->local, PETSC_FALSE, &loan));
  if (loan.buffer->borrowed) {
    PetscCall(BufferCreate(backend, size * sizeof(double), NULL, &binding->copy));
    PetscCall(backend->copy(binding->copy->memory, loan.buffer->memory, binding->copy->bytes));
  } else binding->copy = Retain(loan.buffer);
  PetscCall(LoanEnd(&loan));
  binding->copyId    = vec->id;
  binding->copyState = vec->state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With values of both signs and no pattern; VecSetRandom() would start cuRAND. */
static PetscErrorCode FillRoughly(Vec x)
{
  PetscScalar *values;
  PetscInt     start, end;

  PetscFunctionBegin;
  PetscCall(VecGetOwnershipRange(x, &start, &end));
  PetscCall(VecGetArrayWrite(x, &values));
  for (PetscInt k = start; k < end; k++) {
    const uint64_t bits = ((uint64_t)k + 1) * 0x9e3779b97f4a7c15;

    values[k - start] = (double)((bits ^ bits >> 31) * 0xbf58476d1ce4e5b9 >> 11) * 0x1p-53 - 0.4;
  }
  PetscCall(VecRestoreArrayWrite(x, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The diagonal, the transpose and the entries of a function that is not linear would silently disagree with its
   product. Scaling by -2 is exact, so A(-2 x) + 2 A(x) is zero but for the order of the sums. The first
   values are often special, such as a state of zero, so a few are tried. */
enum { NUM_TRIALS = 3 };

static PetscErrorCode CheckLinear(CeedGenOperator op)
{
  PetscReal size, error;
  Vec       x, y;

  PetscFunctionBegin;
  if (op->foundLinear >= NUM_TRIALS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CeedGenOperatorCreateVecs(op, &x, &y));
  PetscCall(FillRoughly(x));
  PetscCall(OperatorApply(op->built[FOR_MATRIX], PETSC_FALSE, 2, x, PETSC_FALSE, y));
  PetscCall(VecNorm(y, NORM_2, &size));
  PetscCall(VecScale(x, -2));
  PetscCall(OperatorApply(op->built[FOR_MATRIX], PETSC_FALSE, 1, x, PETSC_TRUE, y));
  PetscCall(VecNorm(y, NORM_2, &error));
  /* from NaN in its data, which spoil A 0 as well, or from the root of a negative value */
  if (PetscIsInfOrNanReal(error)) {
    PetscCall(VecZeroEntries(x));
    PetscCall(OperatorApply(op->built[FOR_MATRIX], PETSC_FALSE, 1, x, PETSC_FALSE, y));
    PetscCall(VecNorm(y, NORM_2, &error));
    size = 0, error = !PetscIsInfOrNanReal(error);
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCheck(error <= 1e-6 * size, CommOf(op), PETSC_ERR_ARG_WRONG,
             "The operator with the function %s is not linear in its active inputs, so it is no Mat; use "
             "CeedGenOperatorApply(), or pass the state as a passive input",
             op->terms[0]->function->name);
  op->foundLinear += size > 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Linearize(CeedGenOperator op)
{
  PetscFunctionBegin;
  PetscCall(ReadSwarmFields(op));
  Together(CommOf(op), CheckPassiveInputs(op));
  PetscCall(EventBegin(EVENT_JACOBIAN));
  FOR_FIELDS (field, op)
    if (field.side == IN && field.binding->vec) PetscCall(CopyInput(&field));
  PetscCall(EventEnd(EVENT_JACOBIAN));
  PetscCall(OperatorBuild(op, FOR_MATRIX, NULL));
  PetscCall(CheckLinear(op));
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
  Table in = op->active[IN].binding->table, out = op->active[OUT].binding->table;

  return in && out && in->dm == out->dm ? in->dm : NULL;
}

static PetscErrorCode SetMat(CeedGenOperator op, Mat mat)
{
  PetscBool asked;

  PetscFunctionBegin;
  PetscCall(MatAskedForCeedGen(mat, &asked));
  if (!asked) PetscFunctionReturn(OperatorAssemble(op->built[FOR_MATRIX], mat));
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
  routine of a `SNES`. Nothing is recompiled. A Vec that has not changed is not copied again,
  unless it is a global one that has ghosts or constraints.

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
  Together(CommOf(op), CheckMat(op, mat));
  PetscCall(Linearize(op));
  PetscCall(SetMat(op, mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenOperatorCreateMat - Creates a matrix-free `MATCEEDGEN` with the present value of a linear operator

  Collective

  Input Parameter:
. op - an operator that is linear in its active inputs; that is tested here and in the first updates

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
    PetscCall(Notice(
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
  PetscCall(FillRoughly(diagonal));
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
