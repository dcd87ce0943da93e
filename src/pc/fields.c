#include "pc/fields.h"
#include "mat/noise.h"
#include "pc/flux.h"
#include "pc/hierarchy.h"
#include "pc/inner.h"
#include "sys/map.h"

/* The degree of the polynomial that inverts a mass matrix. Trilinear elements leave Jacobi a condition of 27. */
enum { MASS_STEPS = 6 };

PetscErrorCode FieldSolverReset(FieldSolver *s)
{
  PetscFunctionBegin;
  PetscCall(PCDestroy(&s->split));
  PetscCall(FieldBlocksDestroy(s->count, &s->fields));
  PetscCall(Release(&s->space));
  s->count = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsSymmetric(Mat mat, PetscBool *symmetric)
{
  PetscReal size, difference;
  Vec       v[3];

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(mat, &v[0], &v[1]));
  PetscCall(VecDuplicate(v[0], &v[2]));
  PetscCall(VecSetNoise(v[0]));
  PetscCall(MatMult(mat, v[0], v[1]));
  PetscCall(MatMult(mat, v[1], v[2]));
  PetscCall(VecDot(v[1], v[1], &size));
  PetscCall(VecDot(v[0], v[2], &difference));
  *symmetric = PetscAbsReal(difference - size) <= 1e-10 * size;
  for (int k = 0; k < 3; k++) PetscCall(VecDestroy(&v[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A constraint makes the matrix indefinite, and a triangular sweep is then the best. Without one, a symmetric matrix
   gets a symmetric sweep, for CG. */
static PetscErrorCode ChooseSweep(const FieldSolver *s, Mat mat, PCCompositeType *type)
{
  PetscBool symmetric = !s->definite;

  PetscFunctionBegin;
  for (const FieldBlock *f = s->fields; f < s->fields + s->count; f++)
    symmetric = symmetric && !f->zero && f->kind != BLOCK_WEIGHTED && !f->complement;
  if (symmetric) PetscCall(IsSymmetric(mat, &symmetric));
  *type = s->definite ? PC_COMPOSITE_ADDITIVE
          : symmetric ? PC_COMPOSITE_SYMMETRIC_MULTIPLICATIVE
                      : PC_COMPOSITE_MULTIPLICATIVE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetMassSolver(PC pc)
{
  KSP solver;

  PetscFunctionBegin;
  PetscCall(PCSetType(pc, PCKSP));
  PetscCall(PCKSPGetKSP(pc, &solver));
  PetscCall(KSPSetType(solver, KSPCEEDPOLYNOMIAL));
  PetscCall(KSPSetTolerances(solver, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, MASS_STEPS));
  PetscCall(KSPGetPC(solver, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(PCJacobiSetFixDiagonal(pc, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsMassLike(const FieldBlock *f)
{
  return f->isFlux && f->condition < PETSC_INFINITY;
}

/* The inverse M^-1 + L^-1 + M^-1 C L^-1 is a multiplicative PCCOMPOSITE of L and M, whose operator is -C. */
static PetscErrorCode SetBlockSolver(const FieldBlock *f, KSP solver)
{
  PC pc;

  PetscFunctionBegin;
  PetscCall(KSPSetDM(solver, f->dm));
  PetscCall(KSPSetDMActive(solver, KSP_DMACTIVE_ALL, PETSC_FALSE));
  PetscCall(KSPGetPC(solver, &pc));
  if (f->laplacian) {
    PetscCall(PCSetType(pc, PCCOMPOSITE));
    if (f->convection) PetscCall(PCCompositeSetType(pc, PC_COMPOSITE_MULTIPLICATIVE));
    PetscCall(PCSetUseAmat(pc, PETSC_TRUE));
    PetscCall(PCCompositeAddPCType(pc, PCCEEDPMG));
    PetscCall(PCCompositeAddPCType(pc, PCKSP));
    PetscCall(PCCompositeGetPC(pc, 1, &pc));
  }
  if (f->complement) PetscCall(PCSetType(pc, PCSHELL));
  else if (f->isVector ? !IsMassLike(f) : f->diffuses && f->continuous && !f->laplacian)
    PetscCall(PCSetType(pc, PCCEEDPMG));
  else PetscCall(SetMassSolver(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSplit(PC pc, Mat mat, FieldSolverPassOnFn *PassOn, FieldSolver *s)
{
  PCCompositeType type = PC_COMPOSITE_MULTIPLICATIVE;
  KSP            *solvers;

  PetscFunctionBegin;
  PetscCall(PCCreateInner(pc, &s->split));
  PetscCall(PCAppendOptionsPrefix(s->split, "ceedpmg_"));
  PetscCall(PCSetType(s->split, PCFIELDSPLIT));
  PetscCall(ChooseSweep(s, mat, &type));
  PetscCall(PCFieldSplitSetType(s->split, type));
  for (PetscInt k = 0; k < s->count; k++) PetscCall(PCFieldSplitSetIS(s->split, s->fields[k].name, s->fields[k].is));
  PetscCall(SetTypeFromOptions(s->split));
  PetscCall(PCFieldSplitSetOffDiagUseAmat(s->split, PETSC_TRUE));
  PetscCall(PCFieldSplitGetType(s->split, &type));
  PetscCheck(type != PC_COMPOSITE_SCHUR && type != PC_COMPOSITE_GKB, PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
             "The sweep of ceedpmg is additive, multiplicative or symmetric_multiplicative; for another, use -pc_type "
             "fieldsplit");
  PetscCall(PCFieldSplitGetSubKSP(s->split, NULL, &solvers));
  for (PetscInt k = 0; k < s->count; k++) {
    PC own;

    PetscCall(SetBlockSolver(&s->fields[k], solvers[k]));
    PetscCall(KSPGetPC(solvers[k], &own));
    if (s->fields[k].isVector) PetscCall(PassOn(pc, own));
  }
  PetscCall(PetscFree(solvers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the columns of one field and the rows of another. */
static PetscErrorCode MultiplyBlock(Mat mat, const FieldBlock *from, Vec x, const FieldBlock *to, Vec y)
{
  Vec whole, product;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(mat, &whole, &product));
  PetscCall(VecISCopy(whole, from->is, SCATTER_FORWARD, x));
  PetscCall(MatMult(mat, whole, product));
  PetscCall(VecISCopy(product, to->is, SCATTER_REVERSE, y));
  PetscCall(VecDestroy(&whole));
  PetscCall(VecDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Programs give a Schur complement's form with either sign, and up to a factor. So it is scaled to have the energy for
   noise that the complement has, with one cycle for the first field. */
static PetscErrorCode Calibrate(Mat mat, const FieldBlock *first, KSP solver, FieldBlock *f)
{
  PetscScalar given, own, eliminated;
  Mat         block;
  Vec         p, q, u, v;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(solver, &block, NULL));
  PetscCall(MatCreateVecs(block, &u, &v));
  PetscCall(MatCreateVecs(f->block, &p, &q));
  PetscCall(MatGetDiagonal(f->block, q));
  PetscCall(VecSqrtAbs(q));
  PetscCall(VecReciprocal(q));
  PetscCall(VecSetNoise(p));
  PetscCall(VecPointwiseMult(p, p, q));
  PetscCall(MatMult(f->block, p, q));
  PetscCall(VecDot(p, q, &given));
  PetscCall(MatMult(f->own, p, q));
  PetscCall(VecDot(p, q, &own));
  PetscCall(MultiplyBlock(mat, f, p, first, u));
  PetscCall(KSPSolve(solver, u, v));
  PetscCall(MultiplyBlock(mat, first, v, f, q));
  PetscCall(VecDot(p, q, &eliminated));
  if (given != 0 && isnormal((own - eliminated) / given)) PetscCall(MatScale(f->block, (own - eliminated) / given));
  for (Vec *x = (Vec[]){p, q, u, v, NULL}; *x; x++) PetscCall(VecDestroy(x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MakePositive(Mat mat)
{
  PetscScalar trace = 1;

  PetscFunctionBegin;
  if (mat) PetscCall(MatGetTrace(mat, &trace));
  if (trace < 0) PetscCall(MatScale(mat, -1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The PC is still a shell unless an option has chosen another. */
static PetscErrorCode UseComplement(const FieldBlock *f, PetscBool positive, const Backend *backend, KSP solver)
{
  PetscBool shell;
  PetscInt  dim;
  PC        pc;

  PetscFunctionBegin;
  if (positive) PetscCall(MakePositive(f->complement));
  PetscCall(KSPSetOperators(solver, f->complement, f->complement));
  PetscCall(KSPGetPC(solver, &pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCSHELL, &shell));
  PetscCall(DMGetDimension(f->dm, &dim));
  if (shell) PetscCall(PCSetFluxComplement(pc, f->complement, (int)dim, backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The split has given each solver its block of the matrix. */
static PetscErrorCode ReplaceBlocks(Mat mat, FieldSolver *s)
{
  KSP *solvers;

  PetscFunctionBegin;
  PetscCall(PCFieldSplitGetSubKSP(s->split, NULL, &solvers));
  for (PetscInt k = 0; k < s->count; k++) {
    FieldBlock *f = &s->fields[k];
    PetscBool   composite;
    PC          pc, part;

    if (f->complement) PetscCall(UseComplement(f, s->definite, ((Space)s->space)->backend, solvers[k]));
    if (f->isVector || f->complement) continue;
    if (k && f->kind == BLOCK_GIVEN) PetscCall(Calibrate(mat, s->fields, *solvers, f));
    for (int j = 0; j < 2 && s->definite; j++) PetscCall(MakePositive(j ? f->laplacian : f->block));
    PetscCall(KSPSetOperators(solvers[k], f->convection ? f->convection : f->block, f->block));
    PetscCall(KSPGetPC(solvers[k], &pc));
    PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCCOMPOSITE, &composite));
    if (!composite || !f->laplacian) continue;
    PetscCall(PCCompositeGetPC(pc, 0, &part));
    PetscCall(PCSetOperators(part, f->laplacian, f->laplacian));
    PetscCall(PCCompositeGetPC(pc, 1, &part));
    PetscCall(PCSetOperators(part, f->block, f->block));
  }
  PetscCall(PetscFree(solvers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What decides the types of the solvers. */
static uint64_t HashKinds(const FieldSolver *s)
{
  uint64_t hash = s->definite;

  for (const FieldBlock *f = s->fields; f < s->fields + s->count; f++)
    hash = HashBytes(
        hash, (int[]){f->diffuses, f->laplacian != NULL, f->convection != NULL, f->complement != NULL, IsMassLike(f)},
        5 * sizeof(int));
  return hash;
}

/* An operator of another type, such as a difference quotient, has no blocks, so the second matrix gives them all. */
PetscErrorCode FieldSolverSetUp(PC pc, DM dm, FieldSolverPassOnFn *PassOn, FieldSolver *s)
{
  const OperatorSum *sum;
  Mat                mat;

  PetscFunctionBegin;
  PetscCall(MatCeedGenGetSum(pc->mat, &sum));
  mat = sum && sum->numTerms ? pc->mat : pc->pmat;
  PetscCall(MatGetWeakForm(pc->pmat, &sum));
  if (s->space != sum->terms->op->rows) {
    PetscCall(FieldSolverReset(s));
    PetscCall(FieldBlocksCreate(dm, &s->count, &s->fields));
    s->space = Retain(sum->terms->op->rows);
  }
  PetscCall(FieldBlocksUpdate(mat, pc->pmat, s->count, s->fields));
  if (s->kinds != HashKinds(s)) PetscCall(PCDestroy(&s->split));
  s->kinds = HashKinds(s);
  if (!s->split) PetscCall(CreateSplit(pc, mat, PassOn, s));
  PetscCall(PCSetOperators(s->split, mat, pc->pmat));
  PetscCall(PCSetUp(s->split));
  PetscCall(ReplaceBlocks(mat, s));
  PetscCall(PCSetUpOnBlocks(s->split));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FieldSolverView(const FieldSolver *s, PetscViewer viewer)
{
  static const char *const kinds[] = {
      [BLOCK_OWN]      = "its block",
      [BLOCK_GIVEN]    = "the program's preconditioner form, scaled to the Schur complement",
      [BLOCK_WEIGHTED] = "its block plus a weighted mass matrix, for the Schur complement"};

  PetscFunctionBegin;
  for (const FieldBlock *f = s->fields; f < s->fields + s->count; f++)
    if (IsMassLike(f))
      PetscCall(PetscViewerASCIIPrintf(
          viewer, "  field %s: a flux, with a polynomial over Jacobi, since its block has the condition %.2g\n",
          f->name, (double)f->condition));
    else if (f->complement)
      PetscCall(PetscViewerASCIIPrintf(
          viewer, "  field %s: GAMG on its Schur complement, assembled with the diagonal of the flux\n", f->name));
    else
      PetscCall(PetscViewerASCIIPrintf(
          viewer, "  field %s: %s%s\n", f->name,
          f->zero && f->kind == BLOCK_WEIGHTED ? "a constraint, with a weighted mass matrix" : kinds[f->kind],
          f->laplacian ? f->convection ? "; a Laplacian and convection for long waves" : "; a Laplacian for long waves"
                       : ""));
  PetscUseTypeMethod(s->split, view, viewer);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RefineOrthogonalization(KSP ksp)
{
  static const char *const choices[] = {"-ksp_gmres_cgs_refinement_type", "-ksp_orthogonalization_cgs_refinement_type",
                                        NULL};
  KSPOrthogonalizationCGSRefinementType type;
  PetscBool                             gmres, chosen;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &gmres, KSPGMRES, KSPFGMRES, ""));
  PetscCall(HasAnyOption((PetscObject)ksp, choices, &chosen));
  if (!gmres || chosen) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPOrthogonalizationGetCGSRefinementType(ksp, &type));
  if (type == KSP_ORTHOGONALIZATION_CGS_REFINE_NEVER)
    PetscCall(KSPOrthogonalizationSetCGSRefinementType(ksp, KSP_ORTHOGONALIZATION_CGS_REFINE_IFNEEDED));
  PetscFunctionReturn(PETSC_SUCCESS);
}
