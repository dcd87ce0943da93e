/* A program's function of x and t, such as an exact solution. Nothing here is collective. */
#pragma once

#include "form/translations.h"
#include <petscds.h>

/* What DMComputeL2GradientDiff() takes. */
typedef PetscErrorCode DirectedPointFn(PetscInt, PetscReal, const PetscReal[], const PetscReal[], PetscInt,
                                       PetscScalar *, void *);

typedef struct {
  DM           dm; /* a DMPlex, whose translations it joins */
  PetscVoidFn *function;
  void        *context;
  PetscReal    time;
  PetscInt     dim, width; /* its coordinates and its components */
  const char  *role;       /* as in a TranslationRequest */

  PetscBool        directed; /* it is a DirectedPointFn, and else a PetscSimplePointFn */
  const PetscReal *direction;
} AnalyticFunction;

/* A function that was written for a vector or a tensor may serve a scalar, and PETSc has room for what it then writes.
 */
enum { ANALYTIC_SLACK = 16 };

/* The values are followed by that much room. */
static inline PetscErrorCode AnalyticCall(const AnalyticFunction *f, const double x[], double values[])
{
  for (PetscInt c = 0; c < f->width; c++) values[c] = 0;
  return f->directed ? ((DirectedPointFn *)f->function)(f->dim, f->time, x, f->direction, f->width, values, f->context)
                     : ((PetscSimplePointFn *)f->function)(f->dim, f->time, x, f->width, values, f->context);
}

/* As TranslationsUpdate(). The graph's inputs are x. */
PetscErrorCode AnalyticTranslate(const AnalyticFunction *f, Translated **translated);
