/* An operator on tensor cells of any degree, with no mesh. */
#pragma once

#include "oracle.h"

typedef struct {
  PetscInt dim, degree, points, components;
} TensorShape;

typedef struct {
  OracleDomain      domain;
  OracleBasis       basis;
  OracleRestriction r;
  OracleTerm        term;
} TensorProblem;

/* The parameters of a case. */
#define TENSOR_SHAPE(...) \
  &(const TensorShape) \
  { \
    __VA_ARGS__ \
  }

/* Values and gradients in and out, with a passive field. */
PetscErrorCode TensorProblemSetUp(const TensorShape *shape, const OracleLaw *law, TensorProblem *p);
