/* Operators from the program's own pointwise functions: y = sum E^T B^T D(B E x), the decomposition of libCEED.
   <ceedgen.h> includes this. Each function has a manual page above its definition. */
#pragma once

#include <petscdm.h>
#include <petscfe.h>

#define CEEDGEN_HAS_OPERATORS
#include "ceedgenlibm.h"

/* All five are PetscObjects, and each holds references to the others that it was given. */
typedef struct _p_CeedGenFunction    *CeedGenFunction;    /* D: C text that is compiled at run time, and its fields */
typedef struct _p_CeedGenBasis       *CeedGenBasis;       /* B: functions on the reference cell */
typedef struct _p_CeedGenRestriction *CeedGenRestriction; /* E: the entries of a Vec that each cell has */
typedef struct _p_CeedGenDomain      *CeedGenDomain;      /* cells or faces, the points in them, and their geometry */
typedef struct _p_CeedGenOperator    *CeedGenOperator;    /* an integral over a domain, or a sum of operators */

/* What a field holds at a point, for c components in `dim` reference and `embed` physical dimensions. A basis has
   `width` values: 1, or dim in H(div) and H(curl). In a physical function, a gradient has embed directions. */
typedef enum {
  CEEDGEN_EVAL_NONE,       /* [c]: data at the points, with no basis */
  CEEDGEN_EVAL_VALUE,      /* [width][c] */
  CEEDGEN_EVAL_GRADIENT,   /* [dim][c]: libCEED's order, and the transpose of PetscDS's */
  CEEDGEN_EVAL_DIVERGENCE, /* [c] in H(div); [1] for dim components in H1 */
  CEEDGEN_EVAL_CURL,       /* [3, or 1 in 2D][c] in H(curl); [3, or 1 in 2D] for dim components in H1 */
  /* The rest are inputs that come from the domain, and need no CeedGenOperatorSetField(). */
  CEEDGEN_EVAL_WEIGHT,           /* [1]: of the quadrature; 1 at material points */
  CEEDGEN_EVAL_VOLUME,           /* [1]: the weight times |det J|, or times the area element on faces */
  CEEDGEN_EVAL_COORDINATES,      /* [embed] */
  CEEDGEN_EVAL_JACOBIAN,         /* [dim][embed]: dx_e / dxi_d */
  CEEDGEN_EVAL_INVERSE_JACOBIAN, /* [dim][embed]: dxi_d / dx_e */
  CEEDGEN_EVAL_NORMAL            /* [embed], of length 1: out of the cell on faces; else that of a surface or a curve */
} CeedGenEvalMode;

typedef enum { CEEDGEN_SPACE_H1, CEEDGEN_SPACE_HDIV, CEEDGEN_SPACE_HCURL } CeedGenBasisSpace;

/* In place of a field's Vec: the field is the operator's own input or output. */
#define CEEDGEN_ACTIVE ((Vec)1)

/* Pointwise functions; <ceedgenpointwise.h> says how to write one. */
PETSC_EXTERN PetscErrorCode CeedGenFunctionCreate(const char location[], CeedGenFunction *);
PETSC_EXTERN PetscErrorCode CeedGenFunctionCreateFromString(const char source[], const char name[], CeedGenFunction *);
PETSC_EXTERN PetscErrorCode CeedGenFunctionAddIncludePath(CeedGenFunction, const char folder[]);
PETSC_EXTERN PetscErrorCode CeedGenFunctionAddDefine(CeedGenFunction, const char name[], const char value[]);
PETSC_EXTERN PetscErrorCode CeedGenFunctionAddInput(CeedGenFunction, const char name[], PetscInt size, CeedGenEvalMode);
PETSC_EXTERN PetscErrorCode CeedGenFunctionAddOutput(CeedGenFunction, const char name[], PetscInt size,
                                                     CeedGenEvalMode);
PETSC_EXTERN PetscErrorCode CeedGenFunctionSetPhysical(CeedGenFunction, PetscBool);
PETSC_EXTERN PetscErrorCode CeedGenFunctionSetContext(CeedGenFunction, size_t bytes, const void *context);
PETSC_EXTERN PetscErrorCode CeedGenFunctionDestroy(CeedGenFunction *);

/* For CEEDGEN_FUNCTION() alone. */
struct CeedGenHostFunction;
/* NOLINTNEXTLINE(readability-redundant-declaration): ceedgenhost.h has a weak one */
PETSC_EXTERN void CeedGenHostFunctionRegister(struct CeedGenHostFunction *, int);

/* Bases. The nodes of a tensor basis are numbered with x fastest, and those of a PetscFE as it numbers them. */
PETSC_EXTERN PetscErrorCode CeedGenBasisCreateTensor(PetscInt dim, PetscInt nodes1D, const PetscReal nodes[],
                                                     CeedGenBasis *);
PETSC_EXTERN PetscErrorCode CeedGenBasisCreateTensorFromTables(PetscInt dim, PetscInt nodes1D, PetscInt points1D,
                                                               const PetscReal values[], const PetscReal derivatives[],
                                                               CeedGenBasis *);
PETSC_EXTERN PetscErrorCode CeedGenBasisCreateFromTables(CeedGenBasisSpace, PetscInt dim, PetscInt numNodes,
                                                         PetscInt numPoints, const PetscReal values[],
                                                         const PetscReal derivatives[], CeedGenBasis *);
PETSC_EXTERN PetscErrorCode CeedGenBasisCreateFromFE(PetscFE, CeedGenBasis *);
PETSC_EXTERN PetscErrorCode CeedGenBasisApply(CeedGenBasis, CeedGenDomain, CeedGenEvalMode, PetscInt components,
                                              Vec nodes, Vec points);
PETSC_EXTERN PetscErrorCode CeedGenBasisApplyTranspose(CeedGenBasis, CeedGenDomain, CeedGenEvalMode,
                                                       PetscInt components, Vec points, InsertMode, Vec nodes);
PETSC_EXTERN PetscErrorCode CeedGenBasisDestroy(CeedGenBasis *);

/* Restrictions. */
PETSC_EXTERN PetscErrorCode CeedGenRestrictionCreatePlex(CeedGenDomain, DM, PetscInt field, CeedGenRestriction *);
PETSC_EXTERN PetscErrorCode CeedGenRestrictionCreate(MPI_Comm, PetscInt numCells, PetscInt numNodes,
                                                     PetscInt components, PetscInt componentStride, PetscInt localSize,
                                                     const PetscInt offsets[], CeedGenRestriction *);
PETSC_EXTERN PetscErrorCode CeedGenRestrictionCreateStrided(MPI_Comm, PetscInt numCells, PetscInt numNodes,
                                                            PetscInt components, const PetscInt strides[3],
                                                            CeedGenRestriction *);
PETSC_EXTERN PetscErrorCode CeedGenRestrictionSetSigns(CeedGenRestriction, const PetscBool flipped[]);
PETSC_EXTERN PetscErrorCode CeedGenRestrictionSetTransforms(CeedGenRestriction, const PetscReal tridiagonals[]);
PETSC_EXTERN PetscErrorCode CeedGenRestrictionGetSizes(CeedGenRestriction, PetscInt *numCells, PetscInt *numNodes,
                                                       PetscInt *components);
PETSC_EXTERN PetscErrorCode CeedGenRestrictionApply(CeedGenRestriction, Vec whole, Vec cells);
PETSC_EXTERN PetscErrorCode CeedGenRestrictionApplyTranspose(CeedGenRestriction, Vec cells, InsertMode, Vec whole);
PETSC_EXTERN PetscErrorCode CeedGenRestrictionDestroy(CeedGenRestriction *);

/* Domains with a quadrature. */
PETSC_EXTERN PetscErrorCode CeedGenQuadratureCreateTensor(PetscInt dim, PetscInt points1D, const PetscReal points[],
                                                          const PetscReal weights[], PetscQuadrature *);
PETSC_EXTERN PetscErrorCode CeedGenDomainCreatePlex(DM, DMLabel, PetscInt value, PetscInt height, PetscQuadrature,
                                                    CeedGenDomain *);
PETSC_EXTERN PetscErrorCode CeedGenDomainCreatePlexInterface(DM, DMLabel, PetscInt value, DMLabel side,
                                                             PetscInt sideValue, PetscQuadrature, CeedGenDomain *);
PETSC_EXTERN PetscErrorCode CeedGenDomainCreate(MPI_Comm, PetscInt numCells, PetscQuadrature, CeedGenDomain *);
PETSC_EXTERN PetscErrorCode CeedGenDomainSetCoordinates(CeedGenDomain, CeedGenRestriction, CeedGenBasis, Vec);
PETSC_EXTERN PetscErrorCode CeedGenDomainGetSizes(CeedGenDomain, PetscInt *numCells, PetscInt64 *numPoints);
PETSC_EXTERN PetscErrorCode CeedGenDomainGetCells(CeedGenDomain, const PetscInt *cells[]);
PETSC_EXTERN PetscErrorCode CeedGenDomainCreateVec(CeedGenDomain, PetscInt size, Vec *);
PETSC_EXTERN PetscErrorCode CeedGenDomainPackVec(CeedGenDomain, PetscInt size, Vec plain, Vec packed);
PETSC_EXTERN PetscErrorCode CeedGenDomainUnpackVec(CeedGenDomain, PetscInt size, Vec packed, Vec plain);
PETSC_EXTERN PetscErrorCode CeedGenDomainDestroy(CeedGenDomain *);

/* Domains of material points. */
PETSC_EXTERN PetscErrorCode CeedGenDomainCreateSwarm(DM, CeedGenDomain *);
PETSC_EXTERN PetscErrorCode CeedGenDomainUpdateSwarm(CeedGenDomain);
PETSC_EXTERN PetscErrorCode CeedGenDomainCreatePlexAtPoints(DM, CeedGenDomain *);
PETSC_EXTERN PetscErrorCode CeedGenDomainCreateAtPoints(MPI_Comm, PetscInt numCells, DMPolytopeType, CeedGenDomain *);
PETSC_EXTERN PetscErrorCode CeedGenDomainSetPoints(CeedGenDomain, PetscInt count, const PetscInt cells[],
                                                   PetscBool reference, const PetscReal coordinates[]);
PETSC_EXTERN PetscErrorCode CeedGenOperatorSetSwarmField(CeedGenOperator, const char name[], const char swarmField[]);
PETSC_EXTERN PetscErrorCode MatCeedGenFillEmptyRows(Mat, PetscScalar value);

/* Operators. */
PETSC_EXTERN PetscErrorCode CeedGenOperatorCreate(CeedGenDomain, CeedGenFunction, CeedGenOperator *);
PETSC_EXTERN PetscErrorCode CeedGenOperatorCreateSum(PetscInt count, const CeedGenOperator terms[], CeedGenOperator *);
PETSC_EXTERN PetscErrorCode CeedGenOperatorSetField(CeedGenOperator, const char name[], CeedGenRestriction,
                                                    CeedGenBasis, Vec);
PETSC_EXTERN PetscErrorCode CeedGenOperatorCreateVecs(CeedGenOperator, Vec *in, Vec *out);
PETSC_EXTERN PetscErrorCode CeedGenOperatorApply(CeedGenOperator, Vec in, Vec out);
PETSC_EXTERN PetscErrorCode CeedGenOperatorApplyAdd(CeedGenOperator, Vec in, Vec out);
PETSC_EXTERN PetscErrorCode CeedGenOperatorCreateMat(CeedGenOperator, Mat *);
PETSC_EXTERN PetscErrorCode CeedGenOperatorUpdateMat(CeedGenOperator, Mat);
PETSC_EXTERN PetscErrorCode CeedGenOperatorCreateJacobian(CeedGenOperator, Vec state, Mat *);
PETSC_EXTERN PetscErrorCode CeedGenOperatorUpdateJacobian(CeedGenOperator, Vec state, Mat);
PETSC_EXTERN PetscErrorCode CeedGenOperatorAssemblePointwise(CeedGenOperator, Vec *);
PETSC_EXTERN PetscErrorCode CeedGenOperatorView(CeedGenOperator, PetscViewer);
PETSC_EXTERN PetscErrorCode CeedGenOperatorDestroy(CeedGenOperator *);
