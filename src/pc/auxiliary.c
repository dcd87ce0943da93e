#include "pc/auxiliary.h"
#include "form/derham.h"
#include "mat/assembledcopy.h"
#include "pc/gamg.h"

typedef struct {
  PC         owner;
  Family     linear;
  PetscInt   steps;
  FormLevel  vertices; /* with no constraints, since a wall leaves some components free */
  PetscBool *definite;
} Builder;

/* Takes over the AIJ. */
static PetscErrorCode AddAlgebraic(const Builder *b, const char name[], const char prefix[], Mat map, Mat *aij,
                                   PetscBool singular, Subspace space)
{
  PetscScalar weight;
  Subspace    part;

  PetscFunctionBegin;
  PetscCall(MatRegularize(*aij, b->linear.dim, singular, &weight));
  PetscCall(SubspaceAddPart(space, name, *aij, map, weight, &part));
  PetscCall(MatDestroy(aij));
  PetscCall(SubspaceCreateGAMG(part, b->owner, prefix, FormLevelGetSpace(&b->vertices)->backend, b->definite));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddVectors(const Builder *b, const FormLevel *field, Subspace space)
{
  static const char *const names[] = {"x at the vertices", "y at the vertices", "z at the vertices"};
  Mat                      aij, maps[3] = {NULL}, product;
  MatType                  type;

  PetscFunctionBegin;
  PetscCall(MatCeedGenAskForAssembledCopy(space->mat, PETSC_TRUE, &aij));
  PetscCall(MatGetType(aij, &type));
  PetscCall(FormAssembleVectorMaps(&b->vertices, field, type, maps));
  for (int d = 0; d < 3 && maps[d]; d++) {
    PetscCall(MatPtAP(aij, maps[d], MAT_INITIAL_MATRIX, PETSC_DETERMINE, &product));
    PetscCall(MatProductClear(product));
    PetscCall(AddAlgebraic(b, names[d], "mg_coarse_vector_", maps[d], &product, PETSC_TRUE, space));
    PetscCall(MatDestroy(&maps[d]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddPotentials(const Builder *b, const Potentials *p, Subspace space)
{
  Subspace part;
  Mat      aij;

  PetscFunctionBegin;
  if (p->family.kind == FAMILY_H1) {
    PetscCall(MatCeedGenAskForAssembledCopy(p->mat, PETSC_TRUE, &aij));
    PetscCall(MatDuplicate(aij, MAT_COPY_VALUES, &aij));
    PetscCall(AddAlgebraic(b, "potentials", "mg_coarse_potential_", p->map, &aij, p->idle > 0, space));
  } else {
    PetscCall(SubspaceAddPart(space, "potentials", p->mat, p->map, 1, &part));
    PetscCall(SubspaceCreateSmoother(part, b->owner, "mg_coarse_levels_", b->steps, b->definite));
    if (!p->field.frame) PetscCall(AddVectors(b, &p->field, part));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fill(const Builder *b, const MultigridLevel *level, const Potentials *p, Subspace space)
{
  PetscFunctionBegin;
  PetscCall(SubspaceCreateSmoother(space, b->owner, "mg_coarse_levels_", b->steps, b->definite));
  if (p->sign != 0) PetscCall(AddPotentials(b, p, space));
  PetscCall(AddVectors(b, &level->field, space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SubspaceCreateAuxiliary(PC owner, const MultigridLevel *level, const Potentials *p, PetscInt steps,
                                       PetscBool *definite, Subspace *space)
{
  const Family   linear = {FAMILY_H1, p->family.dim, 1, p->family.simplex};
  Builder        b      = {owner, linear, steps, .definite = definite};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(FormLevelCreateOfFamily(level->field.dm, linear, PETSC_FALSE, FormLevelGetSpace(&level->field)->backend,
                                    &b.vertices));
  PetscCall(SubspaceCreate("auxiliary spaces", level->mat, space));
  status = Fill(&b, level, p, *space);
  PetscCall(FormLevelDestroy(&b.vertices));
  if (status) PetscCall(Release(space));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
