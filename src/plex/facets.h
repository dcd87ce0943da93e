/* Facets. An integral over one is an integral over a cell beside it, with a rule that lies on a face of that cell. */
#pragma once

#include "fe/rule.h"
#include <petscdmplex.h>

/* A facet's cell on one side, counted as in its support, and which face of that cell it is. */
PetscErrorCode PlexGetFacetCell(DM dm, PetscInt facet, PetscInt side, PetscInt *cell, PetscInt *face);

/* A quadrature of a face's own, on one face of the reference cell, and that face's outward normal, whose length is
   the ratio of its area there to its own. */
PetscErrorCode RuleCreateOnFace(DMPolytopeType cell, PetscInt face, PetscQuadrature quadrature, Rule *rule,
                                double normal[3]);
