#include "pc/aspect.h"
#include <petscdmplex.h>

enum { SAMPLE = 256 };

/* By the condition of the Jacobian in Frobenius's norm, which is the dimension for a cube. The reference simplex is not
   regular, so a good simplex has about twice that. */
static PetscErrorCode MeasureCell(DM dm, PetscInt cell, int dim, PetscBool simplex, double *aspect)
{
  PetscReal corner[3], J[9], inverse[9], det, norms[2] = {0, 0};

  PetscFunctionBegin;
  PetscCall(DMPlexComputeCellGeometryFEM(dm, cell, NULL, corner, J, inverse, &det));
  for (int k = 0; k < dim * dim; k++) norms[0] += J[k] * J[k], norms[1] += inverse[k] * inverse[k];
  *aspect = PetscMax((sqrt(norms[0] * norms[1]) - dim + 1) / (simplex ? 2 : 1), 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddDomain(DM dm, Domain domain, PetscBool simplex, double sums[2])
{
  const PetscInt64 count = PetscMin(domain->numCells, SAMPLE);

  PetscFunctionBegin;
  for (PetscInt64 k = 0; k < count && !domain->onFaces; k++) {
    const PetscInt64 place  = count < SAMPLE ? k : (PetscInt64)(SpreadEvenly(k) * (double)domain->numCells);
    const double     weight = (double)domain->numCells / (double)count;
    double           aspect = 1;

    PetscCall(MeasureCell(dm, domain->cells[place], domain->rule->dim, simplex, &aspect));
    if (isfinite(aspect)) sums[0] += weight, sums[1] += weight * aspect * aspect;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeasureAspect(const OperatorSum *sum, DM dm, PetscBool simplex, double *aspect)
{
  MPI_Comm       comm    = PetscObjectComm((PetscObject)dm);
  PetscErrorCode status  = PETSC_SUCCESS;
  double         sums[2] = {0, 0};

  PetscFunctionBegin;
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  for (const ScaledOperator *term = sum->terms; term < sum->terms + sum->numTerms; term++)
    for (int k = 0; k < term->op->numIntegrals && !status; k++)
      status = AddDomain(dm, term->op->integrals[k]->is.domain, simplex, sums);
  PetscCall(FailOnAllRanks(comm, status));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, comm));
  *aspect = sums[0] > 0 ? sqrt(sums[1] / sums[0]) : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}
