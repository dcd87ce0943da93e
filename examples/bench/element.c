/* Nedelec and Raviart-Thomas elements on a hexahedron, which PETSc knows as trimmed differential forms. */
#include "bench.h"

/* Component c has one degree less along direction c in H(curl), and across it in H(div). */
static PetscErrorCode DescribeComponent(CeedGenBasisSpace family, int degree, int c, PetscOptions options)
{
  char text[256];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(text, sizeof(text), "sumcomp_%d_", c));
  PetscCall(PetscOptionsPrefixPush(options, text));
  PetscCall(PetscOptionsInsertString(options, "-petscspace_type tensor -petscspace_variables 3 "
                                              "-petscspace_tensor_spaces 3 -petscspace_tensor_uniform 0"));
  for (int d = 0; d < DIM; d++) {
    PetscCall(PetscSNPrintf(text, sizeof(text), "-tensorcomp_%d_petscspace_degree %d", d,
                            degree - ((c == d) == (family == CEEDGEN_SPACE_HCURL))));
    PetscCall(PetscOptionsInsertString(options, text));
  }
  PetscCall(PetscOptionsPrefixPop(options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ElementCreateTrimmed(CeedGenBasisSpace family, PetscInt degree, PetscFE *fe)
{
  PetscOptions options;
  char         text[256];

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscSNPrintf(text, sizeof(text),
                          "-petscspace_type sum -petscspace_sum_spaces 3 -petscspace_sum_concatenate 1 "
                          "-petscdualspace_lagrange_trimmed 1 -petscdualspace_form_degree %d -petscdualspace_order %d",
                          family == CEEDGEN_SPACE_HCURL ? 1 : 1 - DIM, (int)degree));
  PetscCall(PetscOptionsInsertString(options, text));
  for (int c = 0; c < DIM; c++) PetscCall(DescribeComponent(family, (int)degree, c, options));
  PetscCall(PetscOptionsPush(options));
  PetscCall(PetscFECreateByCell(PETSC_COMM_SELF, DIM, DIM, DM_POLYTOPE_HEXAHEDRON, NULL, degree, fe));
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}
