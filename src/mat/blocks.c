/* The inverses of a shell's point blocks, computed and applied where its kernels run. */
#include "mat/shell.h"
#include "operator/operatorimpl.h"

enum { THREADS = 128 };

struct _n_InverseBlocks {
  Shared         shared;
  const Backend *backend;
  int            size;
  PetscInt       count;
  Vec            columns[MAX_BLOCK_SIZE];
  Kernel         multiply;
};

static PetscErrorCode InverseClear(void *object)
{
  InverseBlocks inverse = object;

  PetscFunctionBegin;
  for (int c = 0; c < inverse->size; c++) PetscCall(VecDestroy(&inverse->columns[c]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compile(InverseBlocks inverse, const char entry[], Kernel *kernel)
{
  char source[64];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(source, sizeof source, "#define SIZE %d\n#include \"common/blocks.h\"\n", inverse->size));
  PetscCall(inverse->backend->compile(entry, source, kernel));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without y, the kernel changes the columns, and has a thread for each block. */
static PetscErrorCode Run(InverseBlocks inverse, Kernel kernel, PetscBool transpose, Vec x, Vec y)
{
  const PetscInt64 rows      = (PetscInt64)inverse->count * inverse->size;
  BlockArguments   arguments = {inverse->count, transpose};
  Loan             columns[MAX_BLOCK_SIZE], in = {0}, out = {0};

  PetscFunctionBegin;
  for (int c = 0; c < inverse->size; c++) {
    PetscCall(LoanBegin(inverse->backend, inverse->columns[c], !y, &columns[c]));
    arguments.columns[c] = columns[c].buffer->memory;
  }
  if (x) PetscCall(LoanBegin(inverse->backend, x, PETSC_FALSE, &in));
  if (y) PetscCall(LoanBegin(inverse->backend, y, PETSC_TRUE, &out));
  arguments.x = x ? in.buffer->memory : NULL;
  arguments.y = y ? out.buffer->memory : NULL;
  PetscCall(inverse->backend->launch(kernel, (Grid){CeilDiv(y ? rows : inverse->count, THREADS), THREADS}, &arguments,
                                     2.0 * (double)rows * inverse->size * (y ? 1 : 2 * inverse->size)));
  for (int c = 0; c < inverse->size; c++) PetscCall(LoanEnd(&columns[c]));
  PetscCall(LoanEnd(&in));
  PetscCall(LoanEnd(&out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the diagonal kernel gives every part of the blocks, and the Vecs are where it runs. */
static PetscErrorCode CanInvert(Mat mat, const Sum *sum, PetscBool *can)
{
  PetscFunctionBegin;
  *can = sum && sum->numTerms && !sum->extra && mat->rmap->bs > 1 && mat->rmap->bs <= MAX_BLOCK_SIZE;
  for (PetscInt t = 0; *can && t < sum->numTerms; t++) {
    const Term    *term    = &sum->terms[t];
    const Backend *backend = OperatorGetBackend(term->op);

    *can = !term->transposed && !term->left && !term->right && backend == OperatorGetBackend(sum->terms->op) &&
           (strstr(mat->defaultvectype, VECCUDA) ? backend->usesDeviceVecs : !backend->usesDeviceVecs);
    if (*can) PetscCall(OperatorHasNodalBlocks(term->op, (int)mat->rmap->bs, can));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillColumns(Mat mat, const Sum *sum, InverseBlocks inverse)
{
  Vec part = NULL;

  PetscFunctionBegin;
  if (sum->numTerms > 1) PetscCall(MatCreateVecs(mat, NULL, &part));
  for (int c = 0; c < inverse->size; c++) {
    Vec *column = &inverse->columns[c];

    PetscCall(MatCreateVecs(mat, NULL, column));
    for (PetscInt t = 0; t < sum->numTerms; t++) {
      PetscCall(OperatorGetNodalColumn(sum->terms[t].op, c, t ? part : *column));
      PetscCall(t ? VecAXPY(*column, sum->terms[t].scale, part) : VecScale(*column, sum->terms[t].scale));
    }
  }
  PetscCall(VecDestroy(&part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCeedGenInvertBlocks(Mat mat, InverseBlocks *result)
{
  const Sum    *sum;
  InverseBlocks inverse;
  PetscBool     can;
  PetscReal     norm = 0;
  Kernel        invert;

  PetscFunctionBegin;
  *result = NULL;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  PetscCall(CanInvert(mat, sum, &can));
  if (!can) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedNew(InverseClear, &inverse));
  inverse->backend = OperatorGetBackend(sum->terms->op);
  inverse->size    = (int)mat->rmap->bs;
  inverse->count   = mat->rmap->n / inverse->size;
  PetscCall(FillColumns(mat, sum, inverse));
  PetscCall(Compile(inverse, "InvertBlocks", &invert));
  PetscCall(Compile(inverse, "MultiplyBlocks", &inverse->multiply));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCall(Run(inverse, invert, PETSC_FALSE, sum->diagonal, NULL));
  PetscCall(VecNorm(inverse->columns[inverse->size - 1], NORM_1, &norm)); /* a zero pivot spreads to every entry */
  PetscCall(PetscFPTrapPop());
  if (PetscIsInfOrNanReal(norm)) PetscCall(Release(&inverse));
  *result = inverse;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InverseBlocksApply(InverseBlocks inverse, PetscBool transpose, Vec x, Vec y)
{
  return Run(inverse, inverse->multiply, transpose, x, y);
}
