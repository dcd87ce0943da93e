/* An integral, E^T B^T D(B E x) over one domain: its geometry, its input and output fields and its pointwise function.
   None of these changes once it is built. */
#pragma once

#include "fe/basis.h"
#include "operator/cloud.h"
#include "operator/restriction.h"

enum { MAX_OPERANDS = 32 }; /* inputs, and outputs */

/* A field of an integral. It is active, and gets its vector at each launch, if it has no data. */
typedef struct {
  int         kind, components; /* FIELD_ABSENT if it is left out of a submatrix, or has neither of the next two */
  PetscBool   value, gradient;  /* of a basis */
  Basis       basis;
  Restriction restriction;
  Buffer      data;
  size_t      offset;  /* of its values in the data */
  Buffer      weights; /* of a tensor basis's entries, in products: [component][node] for each cell; usually NULL */
} Operand;

Operand BasisOperand(Basis basis, Restriction restriction, PetscBool value, PetscBool gradient, Buffer data);

static inline PetscBool OperandIsActive(const Operand *operand)
{
  return !operand->data && operand->kind != FIELD_ABSENT;
}

/* The values that it has for each component at a point. */
int OperandChannels(const Operand *operand);

typedef struct _n_Geometry *Geometry;
struct _n_Geometry {
  Shared   shared;
  Domain   domain;
  int      kind, embed;
  Operand  operand;   /* the entries that geometry/cell.h lists */
  Geometry stored[2]; /* of a mapped geometry, once asked for: the Jacobians, and the metric */
  Geometry single;    /* for single.c, likewise */
};

PetscErrorCode GeometryCreate(Domain domain, int kind, int embed, const Operand *operand, Geometry *geometry);

/* Text that defines Pointwise(), as pipeline/common.h describes it. */
typedef struct {
  Shared    shared;
  char     *source, *summary;
  char     *userText; /* a user's text, which comes after all of the kernel's; may be NULL */
  double    flops;    /* at a point */
  PetscBool uniform;  /* it is linear, and depends on the point only through its inputs, the weight and the Jacobian */
  PetscBool inDouble; /* its source has no version in single precision */
} * Pointwise;

#define POINTWISE_HEAD \
  "INLINE void Pointwise(const PointGeometry *g, const Real *in, Real *out, int row, int column)\n{\n"

PetscErrorCode PointwiseCreate(const char source[], const char summary[], double flops, Pointwise *pointwise);

typedef struct {
  Domain    domain;
  Geometry  geometry; /* may be NULL */
  Pointwise pointwise;
  int       numInputs, numOutputs;
  Operand   inputs[MAX_OPERANDS], outputs[MAX_OPERANDS];
  Cloud     cloud;    /* the points, if the domain's rule only stands in for them */
  Buffer    context;  /* of a user's function; may be NULL */
  PetscBool overlaps; /* an active input and an active output share entries, and not a restriction and a basis */
} Integrand;

typedef struct {
  Shared                 shared;
  Integrand              is;
  struct _n_BoundKernel *kernels; /* shared: launch.c's list of those that have run */
} * Integral;

/* Takes references of its own. */
PetscErrorCode IntegralCreate(const Integrand *is, Integral *integral);

void MemoryCountGeometry(MemoryCount *memory, Geometry geometry);
void MemoryCountIntegral(MemoryCount *memory, Integral integral);

/* The size of its element matrices: the entries of the restrictions of the active fields, field after field. */
int IntegralNumRows(Integral integral);
int IntegralNumColumns(Integral integral);

/* The indices [cell][entry] of the rows or the columns of an integral's element matrices, for PetscFree(). */
PetscErrorCode IntegralCopyIndices(Integral integral, PetscBool rows, int *result[]);

/* How many of the result's first entries its kernel can store, so that they need no zeros. In a DMPlex the insides of
   the cells come first, and from degree 3 on they are a good part. */
int IntegralExclusive(Integral integral, PetscBool transpose);
