/* What ceedpmg does where the options are silent. This is the one place that decides it. Every call is collective. */
#pragma once

#include "direct/dissection.h"
#include "pc/hierarchy.h"
#include "pc/smoother.h"
#include "pc/survey.h"

/* What the program or the options have a say in, and so keeps its plain default. */
typedef struct {
  PetscBool smoother, coarseSolver, degrees;
  PetscInt  steps; /* of the smoother, or 0 */
} Given;

/* Start from {0}. */
typedef struct {
  Survey     survey;
  double     extent; /* the cells of all integrals; negative if the matrix has entries of its own */
  Given      given;
  Smoothing  smoothing;
  Smoothing  algebraic; /* on GAMG's levels; no steps leave it as it is */
  PetscBool  locks;     /* low degrees are too stiff */
  PetscBool  bends;     /* they may be, since a solid has slender cells */
  PetscInt   coarsest;  /* among the levels that were built */
  PetscBool  twice;     /* GAMG takes two cycles */
  PetscBool  direct;
  Dissection dissection; /* for that, on rank 0 */
  double     seconds[2]; /* as estimated for set-up and a solve, with GAMG and with the best direct solver; 0 if not */
} Choice;

/* Not collective. Starts to compile the kernels of the likely choice. */
PetscErrorCode ChoiceAnnounce(const Hierarchy *hierarchy, Given given);

/* For the hierarchy's present coefficients. An earlier choice stands unless they have changed much. */
PetscErrorCode ChoiceUpdate(const Hierarchy *hierarchy, Given given, PetscBool strict, Choice *choice,
                            PetscBool *changed);
PetscErrorCode ChoiceDestroy(Choice *choice);

/* A single level has no smoother. */
PetscErrorCode ChoiceView(const Choice *choice, PetscBool smooths, PetscViewer viewer);
