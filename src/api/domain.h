/* CeedGenDomain. */
#pragma once

#include "api/object.h"
#include "form/geometry.h"
#include "plex/signature.h"

struct _p_CeedGenDomain {
  PETSCHEADER(int);            /* its state is the geometry's */
  Region          region;      /* with a reference to its DM */
  PetscBool       twoSided;    /* some facet has two cells, and no side was chosen */
  PetscBool       settled;     /* something has used the batches; until then, without a DM, they grow with the fields */
  CoordinateField coordinates; /* without a DM */
  Signature       signature;   /* of the coordinates that the geometry has */
  DM              swarm;
  uint64_t        swarmHash; /* of its cells and positions, when they were taken up */
};

/* Collective. Its region has no cells yet. */
PetscErrorCode DomainCreateEmpty(MPI_Comm comm, DM dm, int dim, CeedGenDomain *result);

PetscErrorCode CheckQuadrature(PetscQuadrature quadrature, PetscInt *dim);
PetscErrorCode CheckPlex(DM dm);

/* With DM_POLYTOPE_UNKNOWN, any one shape will do. */
PetscErrorCode CheckOneShape(DM dm, PetscInt count, const PetscInt points[], DMPolytopeType shape);

/* Whether the field of this name can have the map and the shapes, which may be NULL, on the domain. */
PetscErrorCode CheckFit(const char name[], CeedGenDomain domain, DofMap map, Shapes shapes);
