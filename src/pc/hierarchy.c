#include "pc/hierarchy.h"
#include "form/derham.h"
#include "form/multigrid.h"
#include "form/transfer.h"
#include "mat/assembledcopy.h"
#include "mat/blocks.h"
#include "operator/diagonal.h"
#include "plex/closure.h"

PetscErrorCode MatGetWeakForm(Mat mat, const OperatorSum **sum)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)mat);

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(mat, sum));
  PetscCheck(*sum, comm, PETSC_ERR_SUP,
             "ceedpmg needs a matrix-free ceedgen matrix, and this one is assembled or of another type. Give -mat_type "
             "ceedgen to a program with a PetscDS Jacobian, and look for a line that says why it was assembled; or use "
             "another preconditioner, such as gamg");
  PetscCheck((*sum)->numTerms, comm, PETSC_ERR_SUP,
             "ceedpmg needs a weak form, and this ceedgen matrix is empty; call CeedGenComputeJacobianFEM() first");
  for (const ScaledOperator *term = (*sum)->terms; term < (*sum)->terms + (*sum)->numTerms; term++)
    PetscCheck(!term->left && !term->right && term->op->rows == term->op->columns, comm, PETSC_ERR_SUP,
               "ceedpmg cannot coarsen a matrix whose rows or columns were scaled, zeroed or cut apart; use -pc_type "
               "ceedassembled");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultigridLevelCreate(Mat model, Operator op, DM dm, PetscInt degree, PetscBool finest,
                                           MultigridLevel *own)
{
  PetscLayout layout;
  PetscInt    blockSize = 1;
  Shell      *shell;

  PetscFunctionBegin;
  *own = (MultigridLevel){degree};
  PetscCall(FormLevelCreate(dm, finest ? 0 : degree, OperatorGetBackend(op), &own->field));
  layout    = FormLevelGetSpace(&own->field)->layout;
  own->size = layout->N;
  if (own->field.lower.wholeNodes) PetscCall(PetscFEGetNumComponents(own->field.fe, &blockSize));
  PetscCall(PetscLayoutCreateFromSizes(OperatorComm(op), layout->n, layout->N, blockSize, &layout));
  PetscCall(MatCeedGenCreate(model, layout, layout, NULL, &own->mat));
  PetscCall(ShellGet(own->mat, &shell));
  shell->keepsDiagonal = PETSC_TRUE; /* the smoother, the choice of precision and the test of convergence read it */
  PetscCall(PetscLayoutDestroy(&layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultigridLevelDestroy(MultigridLevel *own)
{
  PetscFunctionBegin;
  PetscCall(MatDestroy(&own->mat));
  PetscCall(MatDestroy(&own->prolongation));
  PetscCall(FormLevelDestroy(&own->field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateTransfer(const MultigridLevel *from, const MultigridLevel *to, Mat *mat)
{
  PetscLayout rows, columns;
  Operator    transfer;
  Family      family;

  PetscFunctionBegin;
  PetscCall(FamilyOfElement(to->field.fe, &family));
  PetscCall(MatGetLayouts(to->mat, &rows, NULL));
  PetscCall(MatGetLayouts(from->mat, &columns, NULL));
  PetscCall((HasPotentials(family) ? FormCreateDeRhamMap : FormCreateTransfer)(&from->field, &to->field, &transfer));
  PetscCall(MatCeedGenCreate(to->mat, rows, columns, transfer, mat));
  PetscCall(Release(&transfer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* 0 if there is none. */
static PetscInt NextDegree(PetscInt degree, PetscInt numDegrees, const PetscInt degrees[])
{
  PetscInt next = numDegrees || degree <= 1 ? 0 : (degree + 1) / 2;

  for (PetscInt k = 0; k < numDegrees; k++)
    if (degrees[k] < degree) next = PetscMax(next, degrees[k]);
  return next;
}

static PetscErrorCode CheckDM(Mat mat, DM dm, PetscInt *degree, PetscInt *components)
{
  MPI_Comm    comm = PetscObjectComm((PetscObject)mat);
  const char *why  = "a matrix without a DM; call MatSetDM() or KSPSetDM()";
  PetscInt    size, rows;
  PetscBool   same;
  PetscFE     fe;
  Family      family;

  PetscFunctionBegin;
  PetscCall(PlexGetFamily(dm, &family));
  if (HasPotentials(family)) *degree = family.degree, why = NULL;
  else if (dm) PetscCall(PlexGetLagrangeDegree(dm, degree, &why));
  PetscCheck(!why, comm, PETSC_ERR_SUP, "ceedpmg cannot coarsen %s (-pc_type ceedassembled takes any matrix)", why);
  PetscCall(PlexGetVecSize(dm, PETSC_TRUE, &size));
  PetscCall(MatGetLocalSize(mat, &rows, NULL));
  same = size == rows;
  PetscCall(OnAllRanks(comm, &same));
  PetscCheck(
      same, comm, PETSC_ERR_SUP,
      "ceedpmg cannot coarsen a part of a field, and the matrix is not the size of its DM; use -pc_type ceedassembled");
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(PetscFEGetNumComponents(fe, components));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An edge or a face element is followed by the trimmed one of its own degree if that has better nodes, or is the
 * lowest.
 */
static PetscErrorCode RepeatsDegree(PetscFE fe, PetscBool *repeats)
{
  PetscBool best = PETSC_TRUE;
  Family    family;

  PetscFunctionBegin;
  PetscCall(FamilyOfElement(fe, &family));
  if (HasPotentials(family)) PetscCall(ElementHasBestNodes(fe, &best));
  *repeats = HasPotentials(family) && (!best || (!family.trimmed && family.degree == 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyCreate(Mat mat, DM dm, PetscInt numDegrees, const PetscInt degrees[], Hierarchy *h)
{
  MultigridLevel     levels[MAX_LEVELS]; /* finest first */
  const OperatorSum *sum;
  PetscInt           degree = 0, n   = 1;
  PetscBool          strict, repeats = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(MatGetWeakForm(mat, &sum));
  PetscCall(CheckDM(mat, dm, &degree, &h->components));
  PetscCall(MatCeedGenGetStrict(mat, &strict));
  if (degree > 1 && !NextDegree(degree, numDegrees, degrees))
    PetscCall(WarnOfAssembly(PetscObjectComm((PetscObject)mat), strict,
                             "-pc_ceedpmg_degrees has no degree below the field's"));
  PetscCall(MultigridLevelCreate(mat, sum->terms->op, dm, degree, PETSC_TRUE, &levels[0]));
  PetscCall(RepeatsDegree(levels[0].field.fe, &repeats));
  for (; n < MAX_LEVELS && ((repeats && n == 1) || (degree = NextDegree(degree, numDegrees, degrees))); n++) {
    PetscCall(MultigridLevelCreate(mat, sum->terms->op, dm, degree, PETSC_FALSE, &levels[n]));
    if (!levels[n].size) { /* all its nodes are constrained */
      PetscCall(MultigridLevelDestroy(&levels[n]));
      break;
    }
    PetscCall(CreateTransfer(&levels[n], &levels[n - 1], &levels[n - 1].prolongation));
  }
  for (PetscInt k = 0; k < n; k++) h->built[k] = levels[n - 1 - k];
  h->count = h->numBuilt = n;
  h->levels              = h->built;
  h->space               = Retain(sum->terms->op->rows);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyDestroy(Hierarchy *h)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < h->numBuilt; k++) PetscCall(MultigridLevelDestroy(&h->built[k]));
  PetscCall(MatDestroy(&h->injection));
  PetscCall(DMDestroy(&h->coarsestDM));
  PetscCall(Release(&h->space));
  h->count = h->numBuilt = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchySetCoarsest(Hierarchy *h, PetscInt coarsest)
{
  PetscFunctionBegin;
  if (h->levels == h->built + coarsest) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatDestroy(&h->injection));
  PetscCall(DMDestroy(&h->coarsestDM));
  h->levels = h->built + coarsest;
  h->count  = h->numBuilt - coarsest;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyFits(const Hierarchy *h, Mat mat, PetscBool *fits)
{
  const OperatorSum *sum;

  PetscFunctionBegin;
  PetscCall(MatGetWeakForm(mat, &sum));
  *fits = h->count && h->space == sum->terms->op->rows;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyIsCurrent(const Hierarchy *h, Mat mat, PetscBool *current)
{
  const Mat          own = h->levels[h->count - 1].mat;
  const OperatorSum *given, *last;

  PetscFunctionBegin;
  PetscCall(MatGetWeakForm(mat, &given));
  PetscCall(MatCeedGenGetSum(own, &last));
  *current = last && mat->symmetric == own->symmetric && mat->spd == own->spd;
  if (*current) PetscCall(OperatorSumEqual(PetscObjectComm((PetscObject)mat), given, last, current));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A diagonal part is lumped on its way down: P^T diag(d) P has about the row sums P^T d. */
static PetscErrorCode UpdateLevel(const OperatorSum *finest, const MultigridLevel *above, MultigridLevel *own)
{
  const OperatorSum *finer;
  OperatorSum        sum = {0};

  PetscFunctionBegin;
  for (PetscInt t = 0; t < finest->numTerms; t++) {
    ScaledOperator term = {.transposed = finest->terms[t].transposed, .scale = finest->terms[t].scale};

    PetscCall(FormCoarsen(&own->field, finest->terms[t].op, &term.op));
    PetscCall(OperatorSumAppend(&sum, &term));
    PetscCall(Release(&term.op));
  }
  PetscCall(MatCeedGenGetSum(above->mat, &finer));
  if (finer->diagonal) {
    PetscCall(MatCreateVecs(own->mat, &sum.diagonal, NULL));
    PetscCall(MatMultTranspose(above->prolongation, finer->diagonal, sum.diagonal));
  }
  PetscCall(MatCeedGenSetSum(own->mat, &sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyUpdate(Hierarchy *h, Mat mat)
{
  const OperatorSum *finest;
  OperatorSum        copy = {0};

  PetscFunctionBegin;
  PetscCall(MatGetWeakForm(mat, &finest));
  if (finest->extra && h->count > 1)
    PetscCall(WarnOnce(PetscObjectComm((PetscObject)mat), "the coarse levels of ceedpmg leave out the values that were "
                                                          "added to the weak form, which may slow convergence"));
  PetscCall(OperatorSumAdd(&copy, 1, finest));
  PetscCall(MatCeedGenSetSum(h->levels[h->count - 1].mat, &copy));
  for (PetscInt k = h->numBuilt - 2; k >= 0; k--) PetscCall(UpdateLevel(finest, &h->built[k + 1], &h->built[k]));
  for (PetscInt k = 0; k < h->numBuilt; k++) PetscCall(MatPropagateSymmetryOptions(mat, h->built[k].mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyAnnounceLevels(const Hierarchy *h)
{
  PetscFunctionBegin;
  for (PetscInt k = 1; k < h->count; k++) PetscCall(MatCeedGenAnnounce(h->levels[k].mat, KERNEL_APPLY));
  PetscCall(MatCeedGenAnnounce(h->levels[0].mat, KERNEL_ELEMENT_MATRIX));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyAnnounceRest(const Hierarchy *h)
{
  PetscFunctionBegin;
  for (PetscInt k = 1; k < h->count; k++) PetscCall(MatCeedGenAnnounce(h->levels[k].mat, KERNEL_DIAGONAL));
  for (PetscInt k = 1; k < h->count; k++) {
    PetscCall(MatCeedGenAnnounce(h->levels[k].prolongation, KERNEL_TRANSPOSE));
    PetscCall(MatCeedGenAnnounce(h->levels[k].prolongation, KERNEL_APPLY));
  }
  if (h->count > 1) PetscCall(MatCeedGenAnnounceBlocks(h->levels[1].mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyPrepareInjection(Hierarchy *h)
{
  PetscFunctionBegin;
  if (h->count == 1 || h->injection) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CreateTransfer(&h->levels[h->count - 1], &h->levels[0], &h->injection));
  PetscCall(MatCeedGenAnnounce(h->injection, KERNEL_APPLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyInject(Hierarchy *h, Vec finest, Vec coarsest)
{
  PetscFunctionBegin;
  PetscCall(HierarchyPrepareInjection(h));
  PetscCall(h->injection ? MatMult(h->injection, finest, coarsest) : VecCopy(finest, coarsest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyGetCoarsestDM(Hierarchy *h, DM *dm)
{
  VecType vecType;

  PetscFunctionBegin;
  if (h->count > 1 && !h->coarsestDM) {
    PetscCall(PlexCreateLowerDegree(h->levels[0].field.dm, h->levels[0].degree, &h->coarsestDM));
    PetscCall(MatGetVecType(h->levels[0].mat, &vecType));
    PetscCall(DMSetVecType(h->coarsestDM, vecType));
  }
  *dm = h->count > 1 ? h->coarsestDM : h->levels[0].field.dm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HierarchyCreateMeshes(Hierarchy *h, DM *dm)
{
  DM           given = h->levels[0].field.dm, coarsest, mesh, coarser;
  PetscSection section;
  MatType      type;
  VecType      vecType;
  Mat          assembled;

  PetscFunctionBegin;
  PetscCall(HierarchyGetCoarsestDM(h, &coarsest));
  /* With one level the DM is the program's, whose coarser ones must stay as they are */
  PetscCall(DMClone(coarsest, dm));
  PetscCall(DMCopyDisc(coarsest, *dm));
  PetscCall(DMGetLocalSection(coarsest, &section));
  PetscCall(DMSetLocalSection(*dm, section));
  /* The interpolations and the levels' Vecs take their types from the DMs, and must be of one kind with the matrix */
  PetscCall(MatCeedGenAskForAssembledCopy(h->levels[0].mat, PETSC_TRUE, &assembled));
  PetscCall(MatGetType(assembled, &type));
  PetscCall(MatGetVecType(assembled, &vecType));
  PetscCall(DMSetMatType(*dm, type));
  PetscCall(DMSetVecType(*dm, vecType));
  PetscCall(DMGetCoarseDM(given, &mesh));
  for (DM own = *dm; mesh; own = coarser) {
    PetscInt numFields;
    DM       copy, held;

    PetscCall(DMGetNumFields(mesh, &numFields));
    PetscCheck(numFields <= 1, PetscObjectComm((PetscObject)given), PETSC_ERR_SUP,
               "The coarser meshes have several fields; use -mg_coarse_pc_type gamg");
    PetscCall(DMClone(mesh, &copy));
    PetscCall(DMCopyDisc(numFields ? mesh : given, copy));
    PetscCall(PlexCreateLowerDegree(copy, h->levels[0].degree, &coarser));
    PetscCall(DMSetVecType(coarser, vecType));
    PetscCall(DMSetCoarseDM(own, coarser));
    held = coarser;
    PetscCall(DMDestroy(&held));
    PetscCall(DMDestroy(&copy));
    PetscCall(DMGetCoarseDM(mesh, &mesh));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
