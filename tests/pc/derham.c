/* ceedpmg on edge and face elements and on Darcy's law, with no other option, and hypre's AMS and ADS: the true
   residual by PETSc's matrix, the iterations and the symmetry. */
// run: maxwell-2d 1 cpu,gpu -cases quadrilaterals,tiny,lost,air,cut,waves,shifted
// run: maxwell-options 1 cpu*,gpu -cases floating,huge,given,steps,chosen
// run: maxwell-3d 2 cpu,gpu -cases tetrahedra,empty-rank
// run: grad-div 1 cpu,gpu -cases faces
// run: darcy 2 cpu,gpu -cases darcy,contrast,closed,storage,minres
// run: hypre 2 cpu -cases ams,ams-whole,ads,mistaken
// run: coefficients 2 cpu*,gpu -cases magnetostatic,negated,stretched,stiff,impedance,cut-faces,cut-tiny,cut-faint
// run: high-degrees 2 cpu*,gpu -cases hexahedra,quintic,cubic-faces,turned,unstructured,curved
// run: meshes 3 cpu*,gpu -cases chosen-ranks,periodic,one-cell,triangles,bdm,faces-tetrahedra
// run: frames 2 cpu*,gpu -cases frame,frame-bdm
// run: darcy-elements 1 cpu*,gpu -cases darcy-cubic,darcy-bdm,darcy-hexahedra,darcy-lagrange
// run: small 2 emulator* -cases small,small-faces,small-darcy,small-cut
#include "helpers/derham.h"
#include "support/diffusion.h"

enum { NEEDS_HYPRE = 1, REFUSED = 2, SHIFTED = 4 };

typedef struct {
  const char *name, *problem, *options;
  PetscScalar coefficients[NUM_COEFFICIENTS];
  PetscInt64  iterations;
  const char *view; /* a part of what -ksp_view says, or of the error */
  int         flags;
} Case;

#define QUADS      "-cells 12,12 -layout shuffled -space nedelec -degree 3 "
#define HEXAHEDRA  "-shape hexahedron -layout shuffled -cells 6,6,4 "
#define TETRAHEDRA "-shape tetrahedron -layout shuffled -cells 5,5,5 "
#define TRIANGLES  "-shape triangle -layout shuffled -cells 16,16 "
#define MIXED      "-fields 2 -space rt,discontinuous -degree 1,0 -layout shuffled -cells 24,24 "
#define ALIGNED    "-geometry box " /* the coefficients jump between cells */
#define GMRES      "-ksp_type gmres"
#define HYPRE      "-pc_type ceedassembled -assembled_pc_type hypre -assembled_pc_hypre_type "

static const Case cases[] = {
    {"quadrilaterals", QUADS ALIGNED "-constrained 1", "", {1, 1, 1, 2}, 12, "better nodes"},
    {"tiny", QUADS ALIGNED "-constrained 1", "", {1, 1e-11, 1, 2}, 12},
    {"lost", QUADS ALIGNED "-constrained 1", "", {1, 1e-20, 1, 2}, 12, "without mass"},
    {"air", QUADS ALIGNED "-constrained 1", "", {1, 1, 1, 0}, 12, "without mass"},
    {"floating", QUADS ALIGNED, "", {1, 1e-5, 1, 0}, 12, "UNPRECONDITIONED"},
    {"cut", QUADS ALIGNED "-cells 11,11 -constrained 1", "", {1, 1, 1, 0}, 12, "jumps inside"},
    {"cut-tiny", QUADS "-constrained 1", "", {1, 1, 1, 1e-6}, 15, "jumps inside"},
    {"cut-faint", QUADS "-constrained 1", "", {1, 1, 1, 1e-10}, 16, "jumps inside"},
    {"cut-faces", HEXAHEDRA "-space rt -degree 2 -constrained 1", "", {1, 1, 1, 0}, 13, "jumps inside"},
    {"small-cut", "-cells 3,3 -layout shuffled -space nedelec -degree 3", "", {1, 1, 1, 0}, 12, "jumps inside"},
    {"magnetostatic", QUADS ALIGNED, "", {1, 0, 100, 1}, 12},
    {"huge", QUADS ALIGNED "-constrained 1", "", {1e-20, 1e-12, 1, 2}, 12},
    {"negated", QUADS ALIGNED "-constrained 1", "", {-1, -1, 1, 2}, 12},
    {"waves", QUADS ALIGNED "-constrained 1", GMRES, {1, -30, 1, 2}, 14, "as for waves"},
    {"given", QUADS ALIGNED "-constrained 1", "-mg_coarse_pc_type redundant", {1, 1, 1, 2}, 11, "from the options"},
    {"steps",
     QUADS ALIGNED "-constrained 1",
     "-mg_levels_ksp_max_it 8 -mg_coarse_ksp_type richardson -mg_coarse_ksp_max_it 3",
     {1, 1, 1, 2},
     6},
    {"stretched", ALIGNED "-cells 8,80 -layout shuffled -space nedelec -degree 3", "", {1, 1, 1, 2}, 15, "aspect 9"},
    {"shifted", QUADS ALIGNED "-constrained 1", "", {1, 1, 1, 2}, 0, "add a mass matrix", REFUSED | SHIFTED},
    {"hexahedra",
     HEXAHEDRA "-space nedelec -degree 2 -constrained 2",
     "",
     {1, 1, 1, 1},
     13,
     "auxiliary spaces with GAMG"},
    {"tetrahedra", TETRAHEDRA "-space nedelec -constrained 1", "", {1, 1e-10, 1, 1}, 16, "with GAMG"},
    {"empty-rank", TETRAHEDRA "-space nedelec -constrained 1 -partition first_empty", "", {1, 1, 1, 1}, 18},
    {"faces", HEXAHEDRA ALIGNED "-space rt -degree 2 -constrained 1", "", {1, 1, 1, 0}, 13, "their curls"},
    {"bdm", TRIANGLES "-space bdm -constrained 1", "", {1, 1, 1, 1}, 16, "level 1: degree 1"},
    {"darcy", MIXED ALIGNED, GMRES, {0, 1, 0, 2}, 24, "GAMG on its Schur complement"},
    {"contrast", MIXED ALIGNED "-constrained 1", GMRES, {0, 1e9, 0, 1e-5}, 40},
    {"closed", MIXED ALIGNED "-constrained 2", GMRES, {0, 1, 0, 2}, 24},
    {"storage", MIXED ALIGNED, GMRES, {0, 1, 0, 2, 100}, 22, "a flux"},
    {"minres", MIXED ALIGNED, "-ksp_type minres", {0, 1, 0, 2}, 60},
    {"chosen", TETRAHEDRA ALIGNED "-space nedelec -constrained 1", "", {1, 1, 1, 1}, 18, "hypre's", NEEDS_HYPRE},
    {"chosen-ranks", TETRAHEDRA ALIGNED "-space nedelec -constrained 1", "", {1, 1, 1, 1}, 18, "with GAMG"},
    {"ams", QUADS ALIGNED "-constrained 1", HYPRE "ams", {1, 1, 1, 2}, 25, NULL, NEEDS_HYPRE},
    {"ams-whole",
     QUADS ALIGNED "-constrained 1",
     HYPRE "ams -assembled_pc_hypre_ams_cycle_type 1",
     {1, 1, 1, 2},
     25,
     NULL,
     NEEDS_HYPRE},
    {"ads", HEXAHEDRA ALIGNED "-space rt -degree 2 -constrained 1", HYPRE "ads", {1, 1, 1, 2}, 25, NULL, NEEDS_HYPRE},
    {"mistaken",
     QUADS ALIGNED "-constrained 1",
     HYPRE "ads",
     {1, 1, 1, 2},
     0,
     "-assembled_pc_hypre_type ams",
     NEEDS_HYPRE | REFUSED},
    {"quintic", "-cells 8,8 -layout shuffled -space nedelec -degree 5 -constrained 2", "", {1, 1, 1, 1}, 12},
    {"cubic-faces", "-shape hexahedron -layout shuffled -cells 3,3,3 -space rt -degree 3", "", {1, 1, 1, 1}, 13},
    {"turned", "-cells 8,8 -layout shuffled -space rt -degree 4 -nodes equispaced", "", {1, 1, 1, 1}, 12},
    {"unstructured",
     "-shape hexahedron -layout unstructured -cells 2,2,2 -space nedelec -degree 2",
     "",
     {1, 1, 1, 1},
     25},
    {"curved", "-shape hexahedron -geometry curved -cells 3,3,3 -space nedelec -degree 3", "", {1, 1, 1, 1}, 14},
    {"periodic", "-cells 12,12 -periodic 3 -space nedelec -degree 2", "", {1, 1, 1, 1}, 13},
    {"one-cell", "-cells 1,1 -space nedelec -degree 2 -constrained 2", "", {1, 1, 1, 1}, 5},
    {"triangles", TRIANGLES "-space nedelec -partition scattered -overlap 0", "", {1, 1, 1, 0}, 18},
    {"faces-tetrahedra", TETRAHEDRA "-space rt -constrained 1", "", {1, 1e-10, 1, 1}, 14},
    {"frame",
     "-shape tetrahedron -layout shuffled -cells 3,3,3 -space rt -degree 3 -constrained 1",
     "",
     {1, 1, 1, 1},
     15},
    {"frame-bdm", TETRAHEDRA "-space bdm", "", {1, 1e-6, 1, 1}, 20},
    {"impedance",
     HEXAHEDRA ALIGNED "-space nedelec -degree 2 -constrained 1 -boundary top",
     "",
     {1, 0, 1, 1},
     13,
     "without mass"},
    {"stiff", HEXAHEDRA ALIGNED "-space nedelec -degree 2 -constrained 2", "", {1, 1, 1e5, 1e-3}, 16},
    {"darcy-cubic", "-fields 2 -space rt,discontinuous -degree 3,2 -cells 8,8", GMRES, {0, 1, 0, 2}, 35},
    {"darcy-bdm", TRIANGLES "-fields 2 -space bdm,discontinuous -degree 1,0", GMRES, {0, 1, 0, 2}, 30},
    {"darcy-hexahedra", HEXAHEDRA "-fields 2 -space rt,discontinuous -degree 2,1", GMRES, {0, 1, 0, 2}, 30},
    {"darcy-lagrange",
     "-fields 2 -space lagrange,discontinuous -components 2,1 -degree 2,0 -cells 12,12",
     GMRES,
     {0, 1, 0, 2},
     24,
     "a flux"},
    {"small", "-cells 3,3 -layout shuffled -space nedelec -degree 3", "", {1, 1, 1, 1}, 12},
    {"small-faces", "-shape hexahedron -cells 2,2,2 -space rt -degree 2", "", {1, 1, 1, 1}, 12},
    {"small-darcy", "-fields 2 -space rt,discontinuous -degree 1,0 -cells 4,4", GMRES, {0, 1, 0, 2}, 20},
};

/* The load comes from a random solution, so a singular system is consistent. */
static PetscErrorCode CheckSolve(const Case *c, KSP ksp, const TestDeRham *s)
{
  PetscReal residual, load;
  PetscInt  iterations;
  Vec       x, b, r;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(s->ours, &x, &b));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(TestRandomFill(&(TestRandom){3}, x));
  PetscCall(MatMult(s->aij, x, b));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(MatResidual(s->aij, b, x, r));
  PetscCall(VecNorm(r, NORM_2, &residual));
  PetscCall(VecNorm(b, NORM_2, &load));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %" PetscInt_FMT " iterations, to %.1e\n", c->name, iterations,
                        (double)(residual / load)));
  EXPECT(residual < 1e-6 * load && iterations <= c->iterations, "That is too much");
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On vectors in the matrix's range, since round-off along a null space is amplified. */
static PetscErrorCode CheckSymmetric(PC pc, const TestDeRham *s)
{
  PetscScalar products[3];
  Vec         x[2], y;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(s->ours, &y, NULL));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDuplicate(y, &x[k]));
    PetscCall(TestRandomFill(&(TestRandom){5 + k}, y));
    PetscCall(MatMult(s->aij, y, x[k]));
  }
  for (int k = 0; k < 3; k++) {
    PetscCall((k < 2 ? PCApply : PCApplyTranspose)(pc, x[k % 2], y));
    PetscCall(VecDot(x[!(k % 2)], y, &products[k]));
  }
  for (int k = 1; k < 3; k++)
    EXPECT(PetscAbsScalar(products[k] - products[0]) < 1e-8 * PetscAbsScalar(products[0]),
           "The cycle is not symmetric: %.12g against %.12g", products[k], products[0]);
  for (int k = 0; k < 3; k++) PetscCall(VecDestroy(k < 2 ? &x[k] : &y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The second solve has new coefficients, with the same solver. */
static PetscErrorCode Check(const void *row)
{
  const Case  *c = row;
  PetscScalar  coefficients[NUM_COEFFICIENTS];
  PetscOptions options;
  TestProblem  problem;
  TestDeRham   s;
  KSP          ksp;
  PC           pc;

  PetscFunctionBeginUser;
  if (c->flags & NEEDS_HYPRE && !PetscDefined(HAVE_HYPRE)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TestProblemRead(c->problem, &problem));
  PetscCall(TestDeRhamCreate(&problem, &s));
  PetscCall(
      TestPushOptionsAndVecs("-ksp_type cg -ksp_max_it 100 -ksp_rtol 1e-8 -pc_type ceedpmg", c->options, &options));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, s.ours, s.ours));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscArraycpy(coefficients, c->coefficients, NUM_COEFFICIENTS));
  for (int turn = 0; turn < 2; turn++, coefficients[MASS] *= 1.5, coefficients[STIFFNESS] *= 3) {
    PetscCall(TestDeRhamSetCoefficients(&s, coefficients));
    if (c->flags & SHIFTED) PetscCall(MatShift(s.ours, 1));
    if (c->flags & REFUSED) EXPECT_ERROR(PCSetUp(pc), c->view);
    else PetscCall(CheckSolve(c, ksp, &s));
  }
  if (!*c->options && !c->flags) PetscCall(CheckSymmetric(pc, &s));
  if (c->view && !(c->flags & REFUSED)) PetscCall(TestCheckView(ksp, c->view));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestPopOptions(&options));
  PetscCall(TestDeRhamDestroy(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestRunCases(TEST_TABLE(cases), Check));
  return PetscFinalize();
}
