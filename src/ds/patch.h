/* What is kept of a DM between evaluations of its weak form: one patch for each set of cells or facets that PETSc
   integrates with one key. */
#pragma once

#include "ds/coverage.h"
#include "ds/pattern.h"
#include "ds/weakform.h"
#include "plex/plex.h"

/* What has no kernel; the texts are in support.c. */
typedef enum {
  SUPPORTED,
  LACKS_FIELDS,
  LACKS_VOLUMES,
  LACKS_COHESIVE,
  LACKS_ANCHORS,
  LACKS_ELEMENT,
  LACKS_HESSIANS,
  LACKS_QUADRATURE,
  LACKS_ROTATION,
  LACKS_CLOSURE,
  LACKS_COORDINATES,
  LACKS_THICKNESS,
  LACKS_AUXILIARY,
  LACKS_PRECONDITIONER,
  LACKS_GHOST_CELLS,
  LACKS_ROOM,
  LACKS_PRINTING
} Lack;

typedef struct {
  /* borrowed from the DM, whose signature shows when they go */
  PetscDS       ds;
  PetscWeakForm wf;
  PetscFormKey  key, auxiliaryKey; /* key.field is the test field of a boundary condition */

  PetscInt         numCells, *cells; /* until there is a domain */
  PetscInt         face;             /* of the reference cell; -1 for a region */
  const Selection *facets;           /* all of the key's, whichever face they are; the coverage's */
  int              repeats;          /* how often it is added */

  Lack          lack;
  Domain        domain;
  Geometry      geometry, loadGeometry; /* the second is for the test functions of a residual */
  PetscBool     flat;                   /* a cell is; PETSc lets it add nothing, where a kernel would divide by zero */
  double       *surface;                /* as PlexCreateFaceGeometry() gives it */
  FieldSet      fields, auxiliary;
  PetscObjectId auxiliaryIds[2]; /* its section and its PetscDS */
  PetscBool     auxiliaryFits;
  Pattern       patterns[2]; /* of the Jacobian and of the preconditioner form */
} Patch;

typedef struct {
  Shared    shared;
  Signature spaces, coordinates;
  Coverage  coverage;
  Space     space;
  int       numPatches;
  Patch    *patches;
} * Discretization;

/* Collective. Brings what the DM keeps up to date, and lends it. The patches lack what they say. */
PetscErrorCode DiscretizationGet(DM dm, const Backend *backend, Discretization *result);

PetscErrorCode PatchSetUp(DM dm, const Backend *backend, const Numbering *numbering, Patch *patch);
PetscErrorCode PatchUpdateAuxiliary(DM dm, Patch *patch); /* comes last, and sets the patch's lack */
PetscErrorCode PatchDestroy(Patch *patch);

/* The patches of one key share `facets`, which is made if it is empty. */
PetscErrorCode PatchUpdateGeometry(DM dm, Patch *patch, FacetData *facets);

/* Borrowed; NULL if there are no auxiliary fields. */
PetscErrorCode PatchGetAuxiliary(DM dm, const Patch *patch, Vec *values, PetscDS *ds);

/* These leave *lack alone if they find nothing. */
PetscErrorCode CheckElements(PetscDS ds, PetscInt dim, PetscInt embed, Lack *lack);
PetscErrorCode CheckForm(DM dm, Lack *lack);

/* Collective. The text for the greatest lack on any rank; NULL if there is none. */
PetscErrorCode AgreeOnLack(DM dm, Lack lack, const char **why);

/* The matrix [embed][embed] that turns vector components from the local basis to the global one, or NULL. */
PetscErrorCode GetRotation(DM dm, const double **rotation);
