/* The cells or facets of a projection, an error or an integral. They are not the weak form's: they have the overlap, as
   in PETSc's routines, and the DM needs no weak form. The DM keeps them, and nothing here is collective. */
#pragma once

#include "ds/callbacks.h"
#include "form/cellsums.h"
#include "form/nodevalues.h"

typedef struct {
  Shared          shared;
  Signature       signature, coordinates;
  Selection       selection;
  PetscQuadrature nodes;
  DSRegion        r;
  Form            form;

  /* Its output is one of these. */
  CellSums   sums;
  NodeValues values;
} * WorkRegion;

/* A DM has one for each key, whose first word is one of these. */
enum { KEY_ALL_CELLS, KEY_DS_CELLS, KEY_FACETS, KEY_NODES };

/* Adds all that a region with the fields of this DM and PetscDS depends on. */
PetscErrorCode SignWorkRegion(DM dm, PetscDS ds, const Backend *backend, Signature *signature);

/* Lends it. Unless it has this signature it is emptied; the caller then fills it, and gives it the signature last. */
PetscErrorCode WorkRegionGet(DM dm, MapKey key, Signature signature, WorkRegion *w);

/* With its selection and its nodes, if any. The fields are those of a DM on the same mesh. */
PetscErrorCode WorkRegionSetUp(WorkRegion w, DM dm, DM fields, PetscDS ds, const Backend *backend);

/* Brings the geometry up to date, and the auxiliary fields of that key unless it is NULL. *unsupported is left alone
   if there are kernels. */
PetscErrorCode WorkRegionUpdate(WorkRegion w, const PetscFormKey *auxiliary, Support *unsupported);

/* Lends a region with sums: the cells, or the facets that this rank owns, that have this value; without a label, all
   ordinary cells. */
PetscErrorCode WorkRegionGetSummed(DM dm, PetscDS ds, const Backend *backend, const Selection *choice, WorkRegion *w);

/* Adds the values of one callback to a buffer. */
PetscErrorCode WorkRegionEvaluate(WorkRegion w, const Solution *state, const GivenCallback *callback, Buffer results);
