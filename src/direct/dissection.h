/* Nested dissection by planes: the fronts of a sparse factorisation, and its cost, before there is a matrix. Nothing
   here is collective. */
#pragma once

#include "interface/fronts.h"
#include "sys/sys.h"

/* Around the centres of the cells that have an unknown. Two unknowns can be coupled only if their boxes meet. */
typedef struct {
  double low[3], high[3];
} Box;

enum { MAX_DEPTHS = 48 };

typedef struct {
  Shared     shared;
  int        numUnknowns, numFronts, numDepths;
  int        depthStarts[MAX_DEPTHS + 1]; /* the fronts are in the order of their depths, from the root */
  Front     *fronts;                      /* without their places in `work` */
  PetscCount numRows, numValues;          /* of all fronts; the second counts what the factors keep */
  FrontRow  *rows;
  int       *positions;
  double     flops; /* of the elimination */
} * Dissection;

/* Gives NULL as soon as the flops or the values pass their limit. */
PetscErrorCode DissectionCreate(int count, const Box boxes[], double maxFlops, double maxValues, Dissection *result);
