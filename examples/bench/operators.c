/* A form's steps through ceedgen's C API. */
#include "bench.h"

static PetscErrorCode CreateQuadrature(const Problem *problem, PetscQuadrature *quadrature)
{
  const PetscInt count = PointsAlongEdge(problem);
  PetscReal     *points, *weights;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc2(count, &points, count, &weights));
  if (problem->kind->lobatto)
    PetscCall(PetscDTGaussLobattoLegendreQuadrature(count, PETSCGAUSSLOBATTOLEGENDRE_VIA_NEWTON, points, weights));
  else PetscCall(PetscDTGaussQuadrature(count, -1, 1, points, weights));
  PetscCall(CeedGenQuadratureCreateTensor(DIM, count, points, weights, quadrature));
  PetscCall(PetscFree2(points, weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateElement(const Numbering *numbering, CeedGenRestriction *restriction, CeedGenBasis *basis)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenRestrictionCreate(PETSC_COMM_SELF, numbering->cells, numbering->nodes, numbering->components, 1,
                                     numbering->size, numbering->offsets, restriction));
  PetscCall(CeedGenBasisCreateTensor(DIM, numbering->degree + 1, NULL, basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateDomain(const Problem *problem, CeedGenDomain *domain)
{
  const Space       *space = problem->space;
  const Cloud       *cloud = &problem->cloud;
  PetscQuadrature    quadrature;
  CeedGenRestriction restriction;
  CeedGenBasis       basis;

  PetscFunctionBeginUser;
  if (cloud->count) {
    PetscCall(CeedGenDomainCreateAtPoints(PETSC_COMM_SELF, space->geometry.cells, DM_POLYTOPE_HEXAHEDRON, domain));
  } else {
    PetscCall(CreateQuadrature(problem, &quadrature));
    PetscCall(CeedGenDomainCreate(PETSC_COMM_SELF, space->geometry.cells, quadrature, domain));
    PetscCall(PetscQuadratureDestroy(&quadrature));
  }
  PetscCall(CreateElement(&space->geometry, &restriction, &basis));
  PetscCall(CeedGenDomainSetCoordinates(*domain, restriction, basis, space->coordinates));
  PetscCall(CeedGenRestrictionDestroy(&restriction));
  PetscCall(CeedGenBasisDestroy(&basis));
  if (cloud->count)
    PetscCall(CeedGenDomainSetPoints(*domain, cloud->count, cloud->cells, PETSC_TRUE, cloud->reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  CeedGenDomain domain;
  const Cloud  *cloud;
  PetscReal    *positions;
} Placement;

static PetscErrorCode Place(void *context)
{
  const Placement *p = context;

  return CeedGenDomainSetPoints(p->domain, p->cloud->count, p->cloud->cells, PETSC_FALSE, p->positions);
}

PetscErrorCode TimeSetPoints(const Settings *settings, const Problem *problem, double *seconds)
{
  Placement placement = {.cloud = &problem->cloud};

  PetscFunctionBeginUser;
  PetscCall(CreateDomain(problem, &placement.domain));
  PetscCall(CloudCreatePositions(problem->space, placement.cloud, &placement.positions));
  PetscCall(Place(&placement));
  PetscCall(TimeBest(settings, Place, &placement, PETSC_MAX_REAL, seconds));
  *seconds /= placement.cloud->count;
  PetscCall(PetscFree(placement.positions));
  PetscCall(CeedGenDomainDestroy(&placement.domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StepLocate(const Settings *settings, const Step *step, char location[PETSC_MAX_PATH_LEN])
{
  PetscFunctionBeginUser;
  PetscCheck(settings->functions[0], PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN,
             "Cannot find examples/bench/functions.h; give ceedgen's source folder with -checkout");
  PetscCall(PetscSNPrintf(location, PETSC_MAX_PATH_LEN, "%s:%s", settings->functions, step->function));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFunction(const Settings *settings, const Step *step, PetscBool physical,
                                     CeedGenFunction *function)
{
  char location[PETSC_MAX_PATH_LEN];

  PetscFunctionBeginUser;
  PetscCall(StepLocate(settings, step, location));
  PetscCall(CeedGenFunctionCreate(location, function));
  PetscCall(CeedGenFunctionSetPhysical(*function, physical));
  for (const Field *const *in = step->inputs; *in; in++)
    PetscCall(CeedGenFunctionAddInput(*function, (*in)->name, (*in)->size, (*in)->mode));
  PetscCall(CeedGenFunctionAddOutput(*function, step->output->name, step->output->size, step->output->mode));
  if (step->second_output)
    PetscCall(CeedGenFunctionAddOutput(*function, step->second_output->name, step->second_output->size,
                                       step->second_output->mode));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetField(const Problem *problem, const Field *field, Parts *parts)
{
  PetscFunctionBeginUser;
  if (field->data < NUM_STORED) {
    Vec *stored = &parts->stored[field->data];

    if (!*stored) PetscCall(CeedGenDomainCreateVec(parts->domain, field->size, stored));
    PetscCall(CeedGenOperatorSetField(parts->op, field->name, NULL, NULL, *stored));
  } else if (field->data != DATA_MESH) {
    PetscCall(CeedGenOperatorSetField(parts->op, field->name, parts->restriction, parts->basis,
                                      field->data == DATA_STATE ? problem->state : CEEDGEN_ACTIVE));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StepsCreateMat(const Settings *settings, const Problem *problem, PetscBool physical, Parts *parts,
                              Mat *A)
{
  const Form *form = problem->kind->form;

  PetscFunctionBeginUser;
  if (problem->space->dm) {
    PetscCall(CeedGenDomainCreatePlex(problem->space->dm, NULL, 0, 0, NULL, &parts->domain));
    PetscCall(CeedGenRestrictionCreatePlex(parts->domain, problem->space->dm, 0, &parts->restriction));
  } else {
    PetscCall(CreateDomain(problem, &parts->domain));
    PetscCall(CreateElement(&problem->space->solution, &parts->restriction, &parts->basis));
  }
  for (const Step *step = physical ? form->physical : form->stored; !*A; step++) {
    CeedGenFunction function;

    PetscCall(CreateFunction(settings, step, physical, &function));
    PetscCall(CeedGenOperatorCreate(parts->domain, function, &parts->op));
    PetscCall(CeedGenFunctionDestroy(&function));
    for (const Field *const *in = step->inputs; *in; in++) PetscCall(SetField(problem, *in, parts));
    PetscCall(SetField(problem, step->output, parts));
    if (step->second_output) PetscCall(SetField(problem, step->second_output, parts));
    if (IsLastStep(step) && problem->kind->operation == TIME_REFILL) {
      PetscCall(ProblemCreateAIJ(settings, problem, A));
      PetscCall(CeedGenOperatorUpdateMat(parts->op, *A));
      PetscFunctionReturn(PETSC_SUCCESS);
    }
    if (IsLastStep(step)) PetscCall(CeedGenOperatorCreateMat(parts->op, A));
    else PetscCall(CeedGenOperatorApply(parts->op, NULL, NULL));
    PetscCall(CeedGenOperatorDestroy(&parts->op));
  }
  PetscCall(PartsClear(parts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PartsClear(Parts *parts)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorDestroy(&parts->op));
  for (PetscInt i = 0; i < NUM_STORED; i++) PetscCall(VecDestroy(&parts->stored[i]));
  PetscCall(CeedGenBasisDestroy(&parts->basis));
  PetscCall(CeedGenRestrictionDestroy(&parts->restriction));
  PetscCall(CeedGenDomainDestroy(&parts->domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}
