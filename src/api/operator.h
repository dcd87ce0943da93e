/* CeedGenOperator: an integral, or a sum of them. */
#pragma once

#include "api/domain.h"
#include "api/function.h"
#include "form/form.h"

/* What CeedGenOperatorSetField() has given a field. */
typedef struct {
  DofMap map;    /* NULL for data at the points */
  Shapes shapes; /* NULL if it has no basis */
  Vec    vec;    /* NULL if it is active */
  Buffer slot;   /* borrowed: the Vec during an application; NULL until the field is set */

  DofMap           pointMap;   /* for active data at the points, in a Mat */
  Vec              local;      /* stands in for a global Vec */
  Buffer           copy;       /* for Mats: the Vec as it last was */
  char            *swarmField; /* of which the Vec is a copy */
  PetscObjectState swarmState; /* the domain's, when the Vec was made */
} Binding;

/* A field that is not the domain's own, of one term. */
typedef struct {
  CeedGenOperator term;
  int             side, position; /* the second counts over all terms and sides */
  const Argument *argument;
  Binding        *binding;
} OperatorField;

/* What an operator is built for. The first four are applications, whose GLOBAL_ bits say which active Vecs are global.
 */
typedef enum { FOR_MATRIX = 4, FOR_POINTWISE, NUM_PURPOSES } Purpose;

static inline PetscBool IsGlobal(Purpose purpose, int side)
{
  return purpose == FOR_MATRIX || (purpose < FOR_MATRIX && purpose & GLOBAL_IN << side);
}

struct _p_CeedGenOperator {
  PETSCHEADER(int);
  int              numTerms;
  CeedGenOperator *terms; /* integrals; one is its own term, with no reference */

  /* An integral has these. Its state changes with any Vec, and `structure` with anything else. */
  CeedGenDomain    domain;
  CeedGenFunction  function;
  Binding          bindings[2][MAX_OPERANDS];
  PetscInt64       structure;
  Buffer           contexts[2]; /* for applications, and for Mats */
  PetscObjectState contextStates[2];

  /* What is derived from the terms. */
  PetscInt64       checked;   /* 1 + the sum of their structures when they were last checked */
  OperatorField    active[2]; /* the first of each side, if it has a binding */
  Form             form;
  Operator         built[NUM_PURPOSES];
  PetscInt64       builtState[NUM_PURPOSES];
  PetscBool        compiled[NUM_PURPOSES];
  int              numTests; /* of linearity */
  Vec              work;
  PetscObjectState workState;
};

/* Moves on to the next field, from {.position = -1}. */
PetscBool NextField(CeedGenOperator op, OperatorField *field);
#define FOR_FIELDS(field, op) for (OperatorField field = {.position = -1}; NextField(op, &field);)

static inline OperatorField FieldAt(CeedGenOperator op, int position)
{
  OperatorField field = {.position = position - 1};

  NextField(op, &field);
  return field;
}

static inline PetscBool IsActive(CeedGenOperator term, int side, int k)
{
  return term->function->arguments[side][k].mode < EVAL_WEIGHT && !term->bindings[side][k].vec;
}

/* Collective. Sets field k of a side of an integral; without a Vec it is active. */
PetscErrorCode OperatorBind(CeedGenOperator op, int side, int k, DofMap map, Shapes shapes, Vec vec);

/* Drops all that is derived. */
PetscErrorCode OperatorReset(CeedGenOperator op);
