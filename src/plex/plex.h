/* From a DMPlex to domains, restrictions and geometry. Nothing here changes the DM or its sections, or communicates
   unless it says so. */
#pragma once

#include "operator/integral.h"
#include "fe/element.h"
#include "operator/space.h"
#include <petscdmplex.h>
#include <petscds.h>

/* The points of a depth that have this value in the label; all of them if there is no label. For PetscFree(). */
PetscErrorCode PlexListPoints(DM dm, PetscInt depth, DMLabel label, PetscInt value, PetscInt *count,
                              PetscInt *points[]);

/* Moves the cells that touch a point of another rank to the end, keeping the order otherwise. */
PetscErrorCode PlexOrderCells(DM dm, PetscInt count, PetscInt cells[]);

/* Each of PETSc's projections hashes the types of all mesh points again, and writes out the numbers of all cells.
   Between these two calls it does neither, and the mesh must not change. */
PetscErrorCode PlexFreezeLabels(DM dm, IS *cells);
PetscErrorCode PlexThawLabels(DM dm, IS *cells);

/* The type of the element's reference cell. */
PetscErrorCode GetReferenceShape(PetscFE fe, DMPolytopeType *shape);

/* The first of the points that does not have this shape, or -1. Tensor-product cells count as their plain kind. */
PetscErrorCode PlexFindOtherShape(DM dm, PetscInt count, const PetscInt points[], DMPolytopeType shape,
                                  PetscInt *other);

PetscErrorCode RuleCreateFromQuadrature(PetscQuadrature quadrature, Rule *rule);

/* The DM's global Vecs as a space, and the index in it of each entry of a local Vec. */
typedef struct {
  Space    space;
  PetscInt numLocal;
  int     *table;
} Numbering;

/* Collective. The global number of each entry of a local Vec, or -1, for PetscFree(). */
PetscErrorCode PlexCreateGlobalNumbers(DM dm, PetscLayout *layout, PetscInt *numLocal, PetscInt *numbers[]);

/* Collective. */
PetscErrorCode PlexCreateNumbering(DM dm, const Backend *backend, Numbering *numbering);
PetscErrorCode NumberingDestroy(Numbering *numbering);

/* The length of a local Vec. PetscSectionGetStorageSize() adds it up again in each call. */
PetscErrorCode PlexGetLocalSize(DM dm, PetscInt *size);

/* An error if the Vec is too short for a local one, as a kernel would run past its end. */
PetscErrorCode CheckLocalVec(DM dm, Vec vec, const char name[]);

/* The fields of a PetscDS on a domain. */
typedef struct {
  int         count;
  Element     elements[MAX_OPERANDS];
  Restriction local[MAX_OPERANDS];  /* into a local Vec, constrained entries included */
  Restriction global[MAX_OPERANDS]; /* into a space */
} FieldSet;

/* Makes the restrictions of a set that has its elements: the local ones if asked, and the global ones if there is a
   numbering. cells[] are the domain's, as this DM numbers them. *fits says whether each closure has just these
   fields. */
PetscErrorCode PlexCreateRestrictions(DM dm, Domain domain, const PetscInt cells[], PetscBool local,
                                      const Numbering *numbering, FieldSet *fields, PetscBool *fits);
PetscErrorCode FieldSetDestroy(FieldSet *fields);

/* indices[cell][component][node], into a local Vec, of one field whose element this is. */
PetscErrorCode PlexReadField(DM dm, PetscInt field, const Element *element, PetscInt numCells, const PetscInt cells[],
                             int indices[], PetscBool *fits);

/* Collective. After the mesh has moved, drops what PETSc has kept of its old place: the geometry of earlier integrals,
   and the coordinate field, unless that is the program's own. */
PetscErrorCode PlexFollowCoordinates(DM dm);

/* The cheapest kind that is exact for all the cells. NULL if their coordinates are not a Lagrange field, or, with
   `likeField`, not those of DMGetCoordinateField(), which must have been called. */
PetscErrorCode PlexCreateGeometry(DM dm, Domain domain, PetscBool likeField, Geometry *geometry);

/* For cells that have a geometry: their basis on the domain's rule, and values[cell][component][node] for
   PetscFree(). */
PetscErrorCode PlexReadCoordinates(DM dm, Domain domain, Basis *basis, double *values[]);

/* A facet's cell on one side, counted as in its support, and which face of that cell it is. */
PetscErrorCode PlexGetFacetCell(DM dm, PetscInt facet, PetscInt side, PetscInt *cell, PetscInt *face);

/* A quadrature of a face's own, on one face of the reference cell, and that face's outward normal, whose length is
   the ratio of its area there to its own. */
PetscErrorCode RuleCreateOnReferenceFace(DMPolytopeType cell, PetscInt face, PetscQuadrature quadrature, Rule *rule,
                                         double normal[3]);

/* The face quadrature of an element, on one face of its reference cell. */
PetscErrorCode RuleCreateOnFace(PetscFE fe, PetscInt face, Rule *rule);

/* What PETSc's boundary integrals know of some facets. That depends on the whole set, so it serves all their faces. */
typedef struct {
  PetscQuadrature quadrature; /* NULL if it is the element's */
  PetscFEGeom    *points;
} FacetData;

PetscErrorCode PlexCreateFacetData(DM dm, PetscFE fe, PetscInt count, const PetscInt facets[], FacetData *data);
PetscErrorCode FacetDataDestroy(FacetData *data);

/* The geometry of those facets that are this face of their first cell, in their order. On a reversed facet, a
   residual's test functions get the cell's Jacobians in another order than all else does: that is *loadGeometry.
   *surface is a new host array [facet][point][coordinates, normal, determinant]. */
PetscErrorCode PlexCreateFaceGeometry(PetscFE fe, const PetscFEGeom *data, PetscInt face, Domain domain,
                                      Geometry *geometry, Geometry *loadGeometry, double *surface[]);

/* A clone of a DM that has one continuous Lagrange field, with that field at a lower degree. Its section constrains the
   same components on the same mesh points, wherever the constraints came from. Collective. */
PetscErrorCode PlexCreateLowerDegree(DM dm, PetscInt degree, DM *lower);

/* The degree of the DM's only field, if that is a continuous Lagrange field or of degree 1 at most. Otherwise *why says
   what it is. */
PetscErrorCode PlexGetLagrangeDegree(DM dm, PetscInt *degree, const char **why);

/* Collective. Whether no node of that field is partly constrained, so that the components can be the block size. */
PetscErrorCode PlexHasWholeNodes(DM dm, PetscInt components, PetscBool *whole);
