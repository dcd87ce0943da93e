#include "pc/singlelevels.h"
#include "operator/launch.h"
#include "operator/loop.h"
#include "operator/single.h"
#include "pc/chebyshev.h"
#include "pc/smoother.h"
#include <petsc/private/pcmgimpl.h>

enum { MATRIX, PROLONGATION, SCHWARZ, NUM_SUMS, SOURCE_BYTES = 80 };

/* The residual r is kept up to date with x plus the last correction, d. Schwarz leaves its result in z. */
enum { R, X, D, Z, NUM_VECTORS };

typedef struct {
  KSP         smoother; /* the PCMG's */
  OperatorSum sums[NUM_SUMS];
  Buffer      vectors[NUM_VECTORS], columns[MAX_BLOCK_SIZE];
  int         blockSize;
  Kernel      relax;
} SingleLevel;

struct _n_SingleLevels {
  Shared         shared;
  const Backend *backend;
  PetscInt       count;
  SingleLevel    levels[MAX_LEVELS];
  Vec            b, x; /* of the coarsest */
};

static PetscErrorCode SingleLevelsClear(void *object)
{
  SingleLevels s = object;

  PetscFunctionBegin;
  for (SingleLevel *level = s->levels; level < s->levels + s->count; level++) {
    for (int k = 0; k < NUM_SUMS; k++) PetscCall(OperatorSumClear(&level->sums[k]));
    for (int k = 0; k < NUM_VECTORS; k++) PetscCall(Release(&level->vectors[k]));
    for (int k = 0; k < MAX_BLOCK_SIZE; k++) PetscCall(Release(&level->columns[k]));
  }
  PetscCall(VecDestroy(&s->b));
  PetscCall(VecDestroy(&s->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NULL suits. */
static PetscErrorCode MatSuitsSingle(Mat mat, PetscBool *suits)
{
  const OperatorSum *sum;

  PetscFunctionBegin;
  if (!mat || !*suits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCeedGenGetSum(mat, &sum));
  *suits = sum && sum->numTerms && !sum->diagonal && !sum->extra;
  for (PetscInt t = 0; *suits && t < sum->numTerms; t++) {
    const ScaledOperator *term    = &sum->terms[t];
    const Backend        *backend = OperatorGetBackend(term->op);

    *suits = !term->left && !term->right && OperatorSuitsSingle(term->op) &&
             (IsDeviceVecType(mat->defaultvectype) ? backend->usesDeviceVecs : !backend->onDevice);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SingleLevelsSuit(const Hierarchy *h, PC pc, PetscBool *suit)
{
  const PC_MG *mg = pc->data;

  PetscFunctionBegin;
  *suit = h->count > 1 && mg->nlevels == h->count && mg->am == PC_MG_MULTIPLICATIVE && mg->cyclesperpcapply == 1;
  for (PetscInt k = 1; k < h->count && *suit; k++) {
    const PC_MG_Levels *level = mg->levels[k];
    FusedSmoother       fused;

    PetscCall(SmootherGetFused(level->smoothd, &fused));
    *suit = fused.mat == h->levels[k].mat && level->smoothu == level->smoothd && level->cycles == PC_MG_CYCLE_V &&
            level->interpolate == h->levels[k].prolongation && level->restrct == level->interpolate &&
            level->residual == PCMGResidualDefault && !level->eventsmoothsolve && !level->cr &&
            !level->smoothd->numbermonitors && !level->smoothd->convergedreasonviewer;
    PetscCall(MatSuitsSingle(fused.mat, suit));
    PetscCall(MatSuitsSingle(fused.schwarz, suit));
    PetscCall(MatSuitsSingle(level->interpolate, suit));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteRelaxation(int blockSize, char source[SOURCE_BYTES])
{
  return PetscSNPrintf(source, SOURCE_BYTES, "#define SINGLE 1\n#define BLOCK_SIZE %d\n#include \"vector/blocks.h\"\n",
                       blockSize);
}

static PetscErrorCode Announce(Mat mat, PetscBool transposeToo)
{
  const OperatorSum *sum;
  PetscBool          suits = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(MatSuitsSingle(mat, &suits));
  if (!mat || !suits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCeedGenGetSum(mat, &sum));
  for (const ScaledOperator *term = sum->terms; term < sum->terms + sum->numTerms; term++) {
    PetscCall(OperatorAnnounceSingle(term->op, term->transposed ? KERNEL_TRANSPOSE : KERNEL_APPLY));
    if (transposeToo) PetscCall(OperatorAnnounceSingle(term->op, KERNEL_TRANSPOSE));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SingleLevelsAnnounce(const Hierarchy *h)
{
  const Mat finest = h->levels[h->count - 1].mat;
  PetscBool suits  = h->count > 1;
  char      source[SOURCE_BYTES];

  PetscFunctionBegin;
  PetscCall(MatSuitsSingle(finest, &suits));
  if (!suits) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt k = 1; k < h->count; k++) PetscCall(Announce(h->levels[k].mat, PETSC_FALSE));
  for (PetscInt k = 1; k < h->count; k++) PetscCall(Announce(h->levels[k].prolongation, PETSC_TRUE));
  PetscCall(WriteRelaxation((int)PetscMin(finest->rmap->bs, MAX_BLOCK_SIZE), source));
  PetscCall(FormLevelGetSpace(&h->levels->field)->backend->announce(source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompileTerm(const ScaledOperator *term, PetscBool transpose)
{
  PetscFunctionBegin;
  for (int i = 0; i < term->op->numIntegrals; i++)
    if (term->op->integrals[i]->is.domain->numBatches)
      PetscCall(IntegralCompile(term->op->integrals[i],
                                (Task){transpose != term->transposed ? KERNEL_TRANSPOSE : KERNEL_APPLY}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConvertMat(Mat mat, PetscBool transposeToo, OperatorSum *single)
{
  const OperatorSum *sum;

  PetscFunctionBegin;
  if (!mat) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCeedGenGetSum(mat, &sum));
  for (PetscInt t = 0; t < sum->numTerms; t++) {
    ScaledOperator term = sum->terms[t];

    PetscCall(OperatorCreateSingle(sum->terms[t].op, &term.op));
    PetscCall(OperatorSumAppend(single, &term));
    PetscCall(Release(&term.op));
    for (int transpose = 0; transpose <= (int)transposeToo; transpose++)
      PetscCall(CompileTerm(&single->terms[t], transpose));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConvertLevel(SingleLevels s, const MultigridLevel *given, SingleLevel *level)
{
  const size_t  bytes = given->mat->rmap->n * sizeof(float);
  FusedSmoother fused = {0};
  char          source[SOURCE_BYTES];

  PetscFunctionBegin;
  if (level > s->levels) PetscCall(SmootherGetFused(level->smoother, &fused));
  for (int k = 0; k < (!fused.mat ? D : !fused.schwarz ? Z : NUM_VECTORS); k++)
    PetscCall(BufferCreate(s->backend, bytes, NULL, &level->vectors[k]));
  if (!fused.mat) PetscFunctionReturn(PETSC_SUCCESS);
  level->blockSize = 1;
  if (!fused.schwarz) {
    const Vec *columns = InverseBlocksGetColumns(fused.inverse, &level->blockSize);

    for (int c = 0; c < level->blockSize; c++) {
      PetscCall(BufferCreate(s->backend, bytes, NULL, &level->columns[c]));
      PetscCall(VecToSingle(columns[c], 1, level->columns[c]));
    }
  }
  PetscCall(ConvertMat(fused.mat, PETSC_FALSE, &level->sums[MATRIX]));
  PetscCall(ConvertMat(fused.schwarz, PETSC_FALSE, &level->sums[SCHWARZ]));
  PetscCall(ConvertMat(given->prolongation, PETSC_TRUE, &level->sums[PROLONGATION]));
  PetscCall(WriteRelaxation(level->blockSize, source));
  PetscCall(s->backend->compile("ceedgen_relax_blocks", source, &level->relax));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConvertLevels(const Hierarchy *h, SingleLevels s)
{
  FusedSmoother fused;

  PetscFunctionBegin;
  for (PetscInt k = 1; k < s->count; k++) {
    PetscCall(SmootherGetFused(s->levels[k].smoother, &fused));
    PetscCall(Announce(fused.schwarz, PETSC_FALSE));
  }
  for (PetscInt k = s->count - 1; k >= 0; k--) PetscCall(ConvertLevel(s, &h->levels[k], &s->levels[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SingleLevelsCreate(const Hierarchy *h, PC mg, SingleLevels *result)
{
  PetscBool    done;
  SingleLevels s;

  PetscFunctionBegin;
  PetscCall(SharedNew(SingleLevelsClear, result));
  s          = *result;
  s->backend = FormLevelGetSpace(&h->levels->field)->backend;
  s->count   = h->count;
  for (PetscInt k = 0; k < s->count; k++) PetscCall(PCMGGetSmoother(mg, k, &s->levels[k].smoother));
  PetscCall(MatCreateVecs(h->levels->mat, &s->x, &s->b));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  done = !ConvertLevels(h, s);
  PetscCall(PetscPopErrorHandler());
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)mg), &done));
  if (!done) PetscFunctionReturn(Release(result));
  for (const SingleLevel *level = s->levels + 1; level < s->levels + s->count; level++)
    for (const OperatorSum *sum = level->sums; sum < level->sums + NUM_SUMS; sum++)
      for (PetscInt t = 0; t < sum->numTerms; t++) {
        PetscCall(SpaceSetUpSingle(sum->terms[t].op->rows));
        PetscCall(SpaceSetUpSingle(sum->terms[t].op->columns));
      }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = a A x, or y += a A x; or the same with the transpose. */
static PetscErrorCode Multiply(const OperatorSum *sum, PetscBool transpose, double a, Buffer x, PetscBool add, Buffer y)
{
  PetscFunctionBegin;
  for (const ScaledOperator *term = sum->terms; term < sum->terms + sum->numTerms; term++, add = PETSC_TRUE)
    PetscCall(OperatorApplySingle(term->op, transpose != term->transposed, a * term->scale, x, add, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SubtractCorrection(const SingleLevel *level)
{
  return Multiply(&level->sums[MATRIX], PETSC_FALSE, -1, level->vectors[D], PETSC_TRUE, level->vectors[R]);
}

/* Before the coarser level it starts from zero, and after it with the correction from there in d. The corrections join
   x two at a time. */
static PetscErrorCode Smooth(SingleLevels s, const SingleLevel *level, PetscBool after)
{
  const PetscInt   steps = level->smoother->max_it;
  const PetscInt64 rows  = (PetscInt64)(level->vectors[R]->bytes / sizeof(float));
  const Buffer     z     = level->vectors[Z];
  Recurrence       step  = ChebyshevFirstStep(level->smoother);
  BlockArguments   a     = {rows / level->blockSize, .addsOld = after, .r = (z ? z : level->vectors[R])->memory,
                            .d = level->vectors[D]->memory};

  PetscFunctionBegin;
  for (int c = 0; c < level->blockSize && !z; c++) a.columns[c] = level->columns[c]->memory;
  for (PetscInt k = 0; k < steps; k++, step = ChebyshevNextStep(step)) {
    if (k || after) PetscCall(SubtractCorrection(level));
    if (z) PetscCall(Multiply(&level->sums[SCHWARZ], PETSC_FALSE, 1, level->vectors[R], PETSC_FALSE, z));
    a.gain = step.gain, a.decay = step.decay;
    a.hasD = k || after;
    a.keep = k < steps - 1 || !after;
    a.x    = a.addsOld || k == steps - 1 ? level->vectors[X]->memory : NULL;
    a.hasX = a.x && (after || k > 1);
    PetscCall(s->backend->launch(level->relax, GridOfLoop(rows), &a, 2.0 * (double)rows * (level->blockSize + 2)));
    a.addsOld = !a.x;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From r to x. The coarse solver gets the numbers that the cycle in double would give it. */
static PetscErrorCode CycleOn(SingleLevels s, const SingleLevel *level, PetscReal scale, PetscBool trial)
{
  const SingleLevel *below = level - 1;
  PetscReal          norm  = 0;

  PetscFunctionBegin;
  if (level == s->levels) {
    PetscCall(VecFromSingle(level->vectors[R], 1 / scale, s->b));
    if (trial) PetscCall(VecNorm(s->b, NORM_2, &norm));
    PetscCall(isfinite(norm) ? KSPSolve(level->smoother, s->b, s->x) : VecFlag(s->x, PETSC_TRUE));
    PetscFunctionReturn(VecToSingle(s->x, scale, level->vectors[X]));
  }
  PetscCall(Smooth(s, level, PETSC_FALSE));
  PetscCall(SubtractCorrection(level));
  PetscCall(Multiply(&level->sums[PROLONGATION], PETSC_TRUE, 1, level->vectors[R], PETSC_FALSE, below->vectors[R]));
  PetscCall(CycleOn(s, below, scale, trial));
  PetscCall(Multiply(&level->sums[PROLONGATION], PETSC_FALSE, 1, below->vectors[X], PETSC_FALSE, level->vectors[D]));
  PetscCall(Smooth(s, level, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SingleLevelsApply(SingleLevels s, PetscReal scale, PetscBool trial, Vec b, Vec x)
{
  const SingleLevel *finest = &s->levels[s->count - 1];

  PetscFunctionBegin;
  PetscCall(VecToSingle(b, scale, finest->vectors[R]));
  PetscCall(CycleOn(s, finest, scale, trial));
  PetscCall(VecFromSingle(finest->vectors[X], 1 / scale, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
