/* A mass operator to make mistakes with, and how their errors are judged. */
#pragma once

#include "oracle.h"

extern const char mass_source[];
extern PetscInt   wrong_refusals; /* the count of mistakes that were not refused as they should be */

/* The parts of a mass operator with the inputs "trial" and "density" and the output "test". */
typedef struct {
  const char        *file, *text, *name;
  PetscInt           size;
  CeedGenEvalMode    mode, densityMode;
  PetscBool          physical, noDensity;
  CeedGenDomain      domain;
  CeedGenRestriction restriction, densityRestriction;
  CeedGenBasis       basis, densityBasis;
  Vec                density, x, y;
} MassRecipe;

typedef struct {
  OracleDomain      domain;
  OracleBasis       basis;
  OracleRestriction r, data;
  OracleTerm        term; /* the same operator, for the oracle */
  MassRecipe        right;
} MassParts;

PetscErrorCode MassCreate(MassRecipe r, CeedGenOperator *op);
/* Builds and applies. It does not matter which of the calls finds a mistake. */
PetscErrorCode MassApply(MassRecipe r);

/* `before` is the count of launches, or negative if kernels may run. The run goes on, to show all that is wrong. */
PetscErrorCode JudgeRefusal(const char call[], int line, PetscErrorCode code, const char word[], PetscInt before);

/* A `call` that must fail on every rank, with `word` in the message of some rank. */
#define REFUSED(word, call) \
  do { \
    PetscInt before; \
    PetscCall(TestCountLaunches(&before)); \
    PetscCall(TestCatchBegin()); \
    PetscCall(JudgeRefusal(#call, __LINE__, call, word, before)); \
  } while (0)

/* The right recipe, but for these members. */
#define WRONG(word, ...) \
  do { \
    MassRecipe r = p->right; \
    __VA_ARGS__; \
    REFUSED(word, MassApply(r)); \
  } while (0)

typedef struct {
  PetscErrorCode (*make)(const MassParts *);
} Mistakes;

/* A case. The right operator works before the group's mistakes, and after them. */
PetscErrorCode CheckMistakes(const void *group);
