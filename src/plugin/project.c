/* A program that has asked for ceedgen gets our projections and L2 errors, on any of its DMPlexes. */
#include "plugin/project.h"
#include "ds/cost.h"
#include "ds/errors.h"
#include "ds/project.h"
#include "form/analytic.h"
#include "mat/choice.h"
#include "plugin/option.h"
#include "plugin/plexmethods.h"

/* By an option, or by the Mat of a solver on this DM. */
static PetscErrorCode IsAsked(DM dm, PetscBool *asked)
{
  ProjectChoice choice;

  PetscFunctionBegin;
  PetscCall(OptionsChooseCeedGen(dm->mattype, asked));
  if (!*asked) PetscCall(HasBackendChoice(dm, asked));
  if (*asked) PetscCall(GetProjectChoice(&choice));
  *asked = *asked && choice != PROJECT_PETSC;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectFunctionLabel(DM dm, PetscReal time, DMLabel label, PetscInt numValues,
                                           const PetscInt values[], PetscInt numComponents, const PetscInt components[],
                                           PetscSimplePointFn **functions, void **contexts, InsertMode mode, Vec local)
{
  const Projection projection = {label, numValues, values, numComponents, components, mode};
  PetscBool        done;

  PetscFunctionBegin;
  PetscCall(IsAsked(dm, &done));
  if (done) PetscCall(ProjectFunctions(dm, &projection, time, functions, contexts, local, &done));
  if (!done)
    PetscCall(plexMethods.projectfunctionlabellocal(dm, time, label, numValues, values, numComponents, components,
                                                    functions, contexts, mode, local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectFunction(DM dm, PetscReal time, PetscSimplePointFn **functions, void **contexts,
                                      InsertMode mode, Vec local)
{
  return ProjectFunctionLabel(dm, time, NULL, 0, NULL, 0, NULL, functions, contexts, mode, local);
}

static PetscErrorCode ProjectFieldLabel(DM dm, PetscReal time, DMLabel label, PetscInt numValues,
                                        const PetscInt values[], PetscInt numComponents, const PetscInt components[],
                                        Vec fields, PetscPointFn **functions, InsertMode mode, Vec local)
{
  const Projection projection = {label, numValues, values, numComponents, components, mode};
  PetscBool        done;

  PetscFunctionBegin;
  PetscCall(IsAsked(dm, &done));
  if (done) PetscCall(ProjectFields(dm, &projection, time, fields, functions, local, &done));
  if (!done)
    PetscCall(plexMethods.projectfieldlabellocal(dm, time, label, numValues, values, numComponents, components, fields,
                                                 functions, mode, local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectField(DM dm, PetscReal time, Vec fields, PetscPointFn **functions, InsertMode mode,
                                   Vec local)
{
  return ProjectFieldLabel(dm, time, NULL, 0, NULL, 0, NULL, fields, functions, mode, local);
}

static PetscErrorCode TryErrors(DM dm, const ExactSolution *exact, Vec global, PetscReal errors[], PetscBool *done)
{
  PetscFunctionBegin;
  PetscCall(IsAsked(dm, done));
  if (*done) PetscCall(ComputeErrors(dm, exact, global, errors, done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode L2Diff(DM dm, PetscReal time, PetscSimplePointFn **functions, void **contexts, Vec global,
                             PetscReal *error)
{
  PetscBool done;

  PetscFunctionBegin;
  PetscCall(
      TryErrors(dm, &(ExactSolution){ERROR_TOTAL, time, (PetscVoidFn **)functions, contexts}, global, error, &done));
  if (!done) PetscCall(plexMethods.computel2diff(dm, time, functions, contexts, global, error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode L2GradientDiff(DM dm, PetscReal time, DirectedPointFn **functions, void **contexts, Vec global,
                                     const PetscReal direction[], PetscReal *error)
{
  const ExactSolution exact = {ERROR_GRADIENT, time, (PetscVoidFn **)functions, contexts, direction};
  PetscBool           done;

  PetscFunctionBegin;
  PetscCall(TryErrors(dm, &exact, global, error, &done));
  if (!done) PetscCall(plexMethods.computel2gradientdiff(dm, time, functions, contexts, global, direction, error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode L2FieldDiff(DM dm, PetscReal time, PetscSimplePointFn **functions, void **contexts, Vec global,
                                  PetscReal errors[])
{
  const ExactSolution exact = {ERROR_BY_FIELD, time, (PetscVoidFn **)functions, contexts};
  PetscBool           done;

  PetscFunctionBegin;
  PetscCall(TryErrors(dm, &exact, global, errors, &done));
  if (!done) PetscCall(plexMethods.computel2fielddiff(dm, time, functions, contexts, global, errors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void WrapProjections(DM dm)
{
  WrapPlexMethod(dm, projectfunctionlocal, ProjectFunction);
  WrapPlexMethod(dm, projectfunctionlabellocal, ProjectFunctionLabel);
  WrapPlexMethod(dm, projectfieldlocal, ProjectField);
  WrapPlexMethod(dm, projectfieldlabellocal, ProjectFieldLabel);
  WrapPlexMethod(dm, computel2diff, L2Diff);
  WrapPlexMethod(dm, computel2gradientdiff, L2GradientDiff);
  WrapPlexMethod(dm, computel2fielddiff, L2FieldDiff);
}
