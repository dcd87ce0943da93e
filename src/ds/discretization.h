/* The regions and the maps of a DM's weak form. They are kept on the DM, and made again when it changes. */
#pragma once

#include "ds/coverage.h"
#include "ds/support.h"
#include "form/form.h"

enum { NUM_JACOBIAN_KINDS = 4 };

typedef struct {
  int    count;
  DofMap maps[MAX_OPERANDS / 2];
} DSFields;

/* The cells or facets that PETSc integrates with one key. */
typedef struct {
  /* Borrowed from the DM, whose signature shows when they go. */
  PetscDS          ds;
  PetscWeakForm    wf;
  PetscFormKey     key, auxiliaryKey; /* key.field is the test field of a boundary condition */
  const Selection *selection;         /* two regions can share its cells; see plex/order.h */
  int              repeats;           /* how often it is added */
  PetscQuadrature  quadrature;        /* NULL for that of the PetscDS */

  Region    region;
  DSFields  fields, auxiliary;
  Signature auxiliarySignature;
  Pattern   patterns[NUM_JACOBIAN_KINDS][MAX_GROUPS][NUM_PARTS];
  Support   fieldsSupport, geometrySupport, auxiliarySupport;
} DSRegion;

typedef struct {
  Shared         shared;
  const Backend *backend;
  Signature      spaces, coordinates;
  Form           form;
  int            numRegions;
  DSRegion      *regions;
  PetscBool      announced; /* the kernels of a first residual */
} * Discretization;

/* Collective. Brings it up to date, and lends it. */
PetscErrorCode DiscretizationGet(DM dm, const Backend *backend, Discretization *d);

/* Not collective. The steps of that for one region, which comes with the members above its `region`. Its fields are
   those of a DM on the same mesh, and without a numbering serve only to read local Vecs. */
PetscErrorCode DSRegionSetUp(DSRegion *r, DM dm, DM fields, const Backend *backend, Numbering numbering);
PetscErrorCode DSRegionUpdateGeometry(DSRegion *r);
PetscErrorCode DSRegionUpdateAuxiliary(DSRegion *r);
PetscErrorCode DSRegionDestroy(DSRegion *r);

static inline Support DSRegionGetSupport(const DSRegion *r)
{
  return r->fieldsSupport ? r->fieldsSupport : r->geometrySupport ? r->geometrySupport : r->auxiliarySupport;
}

/* Borrowed; both are NULL if there are no auxiliary fields. */
PetscErrorCode DSRegionGetAuxiliary(const DSRegion *r, Vec *values, DM *dm);
