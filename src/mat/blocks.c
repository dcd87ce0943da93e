#include "mat/blocks.h"
#include "mat/shell.h"
#include "operator/diagonal.h"
#include "operator/loop.h"

struct _n_InverseBlocks {
  Shared         shared;
  const Backend *backend;
  int            size;
  PetscInt       count;
  Vec            columns[MAX_BLOCK_SIZE];
  Kernel         relax;
};

static PetscErrorCode InverseClear(void *object)
{
  InverseBlocks inverse = object;

  PetscFunctionBegin;
  for (int c = 0; c < inverse->size; c++) PetscCall(VecDestroy(&inverse->columns[c]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { SOURCE_BYTES = 64 };

static PetscErrorCode WriteSource(PetscInt size, char source[SOURCE_BYTES])
{
  return PetscSNPrintf(source, SOURCE_BYTES, "#define BLOCK_SIZE %d\n#include \"vector/blocks.h\"\n", (int)size);
}

PetscErrorCode MatCeedGenAnnounceBlocks(Mat mat)
{
  const OperatorSum *sum;
  char               source[SOURCE_BYTES];

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  PetscCall(WriteSource(mat->rmap->bs, source));
  if (mat->rmap->bs <= MAX_BLOCK_SIZE) PetscCall(OperatorGetBackend(sum->terms->op)->announce(source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compile(InverseBlocks inverse, const char entry[], Kernel *kernel)
{
  char source[SOURCE_BYTES];

  PetscFunctionBegin;
  PetscCall(WriteSource(inverse->size, source));
  PetscCall(inverse->backend->compile(entry, source, kernel));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The kernel that inverts changes the columns, and has a thread for each block. */
static PetscErrorCode Run(InverseBlocks inverse, Kernel kernel, PetscBool transpose, const Relaxation *step)
{
  const PetscBool  inverts                 = kernel != inverse->relax;
  const PetscInt64 rows                    = (PetscInt64)inverse->count * inverse->size;
  const Vec        vecs[]                  = {step->r, step->d, step->x, step->copy};
  BlockArguments   arguments               = {inverse->count, transpose,     step->hasD, step->keep,
                                              step->hasX,     step->addsOld, step->gain, step->decay};
  double         **arrays[]                = {&arguments.r, &arguments.d, &arguments.x, &arguments.copy};
  VecAccess        columns[MAX_BLOCK_SIZE] = {{0}}, accesses[4] = {{0}};
  PetscErrorCode   status = PETSC_SUCCESS;

  PetscFunctionBegin;
  for (int c = 0; c < inverse->size && !status; c++)
    if (!(status = VecAccessBegin(inverse->backend, inverse->columns[c], inverts, &columns[c])))
      arguments.columns[c] = columns[c].buffer->memory;
  for (int k = 0; k < 4 && !status; k++)
    if (vecs[k] && !(status = VecAccessBegin(inverse->backend, vecs[k], k > 0, &accesses[k])))
      *arrays[k] = accesses[k].buffer->memory;
  if (!status)
    status = inverse->backend->launch(kernel, GridOfLoop(inverts ? inverse->count : rows), &arguments,
                                      2.0 * (double)rows *
                                          (inverts ? 2 * inverse->size * inverse->size : inverse->size + 2));
  for (int c = 0; c < inverse->size; c++) CallAnyway(status, VecAccessEnd(&columns[c]));
  for (int k = 0; k < 4; k++) CallAnyway(status, VecAccessEnd(&accesses[k]));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Host Vecs with a GPU are better served by PETSc's host code. */
static PetscBool SuitsVecs(Mat mat, const Backend *backend)
{
  return IsDeviceVecType(mat->defaultvectype) ? backend->usesDeviceVecs : !backend->onDevice;
}

static PetscErrorCode InverseCreate(Mat mat, const Backend *backend, int size, InverseBlocks *inverse)
{
  PetscFunctionBegin;
  PetscCall(SharedNew(InverseClear, inverse));
  (*inverse)->backend = backend;
  (*inverse)->size    = size;
  (*inverse)->count   = mat->rmap->n / size;
  PetscCall(Compile(*inverse, "ceedgen_relax_blocks", &(*inverse)->relax));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the diagonal kernel gives every part of the blocks, and the Vecs are where it runs. */
static PetscErrorCode CanInvert(Mat mat, const OperatorSum *sum, PetscBool *can)
{
  PetscFunctionBegin;
  *can = sum && sum->numTerms && !sum->extra && mat->rmap->bs > 1 && mat->rmap->bs <= MAX_BLOCK_SIZE;
  for (PetscInt t = 0; *can && t < sum->numTerms; t++) {
    const ScaledOperator *term    = &sum->terms[t];
    const Backend        *backend = OperatorGetBackend(term->op);

    *can = !term->transposed && !term->left && !term->right && backend == OperatorGetBackend(sum->terms->op) &&
           SuitsVecs(mat, backend);
    if (*can) PetscCall(OperatorHasNodalBlocks(term->op, (int)mat->rmap->bs, can));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillColumns(Mat mat, const OperatorSum *sum, InverseBlocks inverse)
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
  const OperatorSum *sum;
  InverseBlocks      inverse;
  PetscBool          can;
  PetscReal          norm = 0;
  Kernel             invert;

  PetscFunctionBegin;
  *result = NULL;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  PetscCall(CanInvert(mat, sum, &can));
  if (!can) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(InverseCreate(mat, OperatorGetBackend(sum->terms->op), (int)mat->rmap->bs, &inverse));
  PetscCall(FillColumns(mat, sum, inverse));
  PetscCall(Compile(inverse, "ceedgen_invert_blocks", &invert));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCall(Run(inverse, invert, PETSC_FALSE, &(Relaxation){sum->diagonal}));
  PetscCall(VecNorm(inverse->columns[inverse->size - 1], NORM_1, &norm)); /* a zero pivot spreads to every entry */
  PetscCall(PetscFPTrapPop());
  if (PetscIsInfOrNanReal(norm)) PetscCall(Release(&inverse));
  *result = inverse;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InverseBlocksApply(InverseBlocks inverse, PetscBool transpose, Vec x, Vec y)
{
  return Run(inverse, inverse->relax, transpose, &(Relaxation){.r = x, .x = y, .gain = 1});
}

PetscErrorCode MatCeedGenWrapInverse(Mat mat, Vec inverses, InverseBlocks *result)
{
  const OperatorSum *sum;

  PetscFunctionBegin;
  *result = NULL;
  PetscCall(MatCeedGenGetSum(mat, &sum));
  if (!sum || !sum->numTerms || !SuitsVecs(mat, OperatorGetBackend(sum->terms->op))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(InverseCreate(mat, OperatorGetBackend(sum->terms->op), 1, result));
  PetscCall(PetscObjectReference((PetscObject)inverses));
  (*result)->columns[0] = inverses;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InverseBlocksRelax(InverseBlocks inverse, const Relaxation *step)
{
  return Run(inverse, inverse->relax, PETSC_FALSE, step);
}

const Vec *InverseBlocksGetColumns(InverseBlocks inverse, int *size)
{
  *size = inverse->size;
  return inverse->columns;
}
