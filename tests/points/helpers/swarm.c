/* Material points from a DMSwarm, and mistakes in giving points. */
#include "cloud.h"
#include <petscdmswarm.h>

/* A `call` that must fail on every rank, with these words in the message of each. */
#define REFUSED(call, ...) \
  do { \
    PetscCall(ModelCatchBegin()); \
    PetscCall(Judge(#call, call, (const char *const[]){__VA_ARGS__, NULL})); \
  } while (0)

static PetscErrorCode Judge(const char call[], PetscErrorCode code, const char *const words[])
{
  const char *message;

  PetscFunctionBeginUser;
  PetscCall(ModelCatchEnd(&message));
  REQUIRE(code, "%s was accepted", call);
  for (; *words; words++) REQUIRE(strstr(message, *words), "%s does not say \"%s\": %s", call, *words, message);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Between a whole field of the swarm and an array, with the points from `first` on. */
static PetscErrorCode CopyField(DM swarm, const char name[], PetscBool toSwarm, PetscInt first, void *array)
{
  PetscDataType type;
  PetscInt      count, width;
  size_t        bytes;
  char         *field;

  PetscFunctionBeginUser;
  PetscCall(DMSwarmGetLocalSize(swarm, &count));
  PetscCall(DMSwarmGetField(swarm, name, &width, &type, (void **)&field));
  bytes = width * (type == PETSC_INT ? sizeof(PetscInt) : sizeof(PetscReal));
  if (count > first)
    PetscCall(PetscMemcpy(toSwarm ? field + first * bytes : array, toSwarm ? array : field + first * bytes,
                          (count - first) * bytes));
  PetscCall(DMSwarmRestoreField(swarm, name, NULL, NULL, (void **)&field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyPoints(DM swarm, PetscBool toSwarm, PetscInt first, Points *points)
{
  DMSwarmCellDM active;
  const char   *cellName;

  PetscFunctionBeginUser;
  PetscCall(DMSwarmGetCellDMActive(swarm, &active));
  PetscCall(DMSwarmCellDMGetCellID(active, &cellName));
  PetscCall(CopyField(swarm, cellName, toSwarm, first, points->cells));
  PetscCall(CopyField(swarm, DMSwarmPICField_coor, toSwarm, first, points->x));
  PetscCall(CopyField(swarm, "data", toSwarm, first, points->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddPoints(Scene *s, DM swarm, PetscInt least, PetscInt most)
{
  PetscInt old;

  PetscFunctionBeginUser;
  PetscCall(SceneScatterBetween(s, least, most));
  PetscCall(DMSwarmGetLocalSize(swarm, &old));
  PetscCall(DMSwarmAddNPoints(swarm, s->points.count));
  PetscCall(CopyPoints(swarm, PETSC_TRUE, old, &s->points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSwarm(Scene *s, DM *swarm)
{
  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, swarm));
  PetscCall(ModelKeep(*swarm));
  PetscCall(DMSetType(*swarm, DMSWARM));
  PetscCall(DMSetDimension(*swarm, s->dim));
  PetscCall(DMSwarmSetType(*swarm, DMSWARM_PIC));
  PetscCall(DMSwarmSetCellDM(*swarm, s->dm));
  PetscCall(DMSwarmRegisterPetscDatatypeField(*swarm, "data", 2, PETSC_REAL));
  PetscCall(DMSwarmRegisterPetscDatatypeField(*swarm, "record", s->recordSize, PETSC_REAL));
  PetscCall(DMSwarmRegisterPetscDatatypeField(*swarm, "integers", 2, PETSC_INT));
  PetscCall(DMSwarmFinalizeFieldRegister(*swarm));
  PetscCall(DMSwarmSetLocalSizes(*swarm, 0, 4));
  PetscCall(AddPoints(s, *swarm, 4, 8));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The swarm's "data" are updated in place. */
static PetscErrorCode CreateOperator(Scene *s, DM swarm)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenDomainCreateSwarm(swarm, &s->domain));
  PetscCall(ModelKeep(s->domain));
  PetscCall(SceneCreateOperator(s, s->domain, PETSC_TRUE, &s->function, &s->op));
  PetscCall(SceneSetFields(s, s->domain, s->op));
  PetscCall(CeedGenOperatorSetSwarmField(s->op, "data", "data"));
  PetscCall(CeedGenOperatorSetSwarmField(s->op, "record", "record"));
  PetscCall(CeedGenOperatorSetSwarmField(s->op, "next", "data"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadSwarm(Scene *s, DM swarm)
{
  PetscInt count;

  PetscFunctionBeginUser;
  PetscCall(DMSwarmGetLocalSize(swarm, &count));
  PetscCall(SceneAllocatePoints(s, count));
  PetscCall(CopyPoints(swarm, PETSC_FALSE, 0, &s->points));
  PetscCall(SceneUnmapPoints(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFields(Scene *s, DM swarm)
{
  const char *const names[] = {"record", "data"};
  PetscReal        *values;
  Vec               u, v, found, expected[2];

  PetscFunctionBeginUser;
  PetscCall(ReadSwarm(s, swarm));
  PetscCall(CeedGenOperatorCreateVecs(s->op, &u, NULL));
  PetscCall(ModelKeep(u));
  PetscCall(TestRandomFill(&model_random, u));
  PetscCall(ModelVecDuplicate(u, &v));
  PetscCall(CeedGenOperatorApply(s->op, u, v));
  PetscCall(SceneEvaluate(s, u, &expected[0], &expected[1]));
  PetscCall(ModelAllocate(s->points.count * s->recordSize, &values));
  for (int k = 0; k < 2; k++) {
    PetscCall(CopyField(swarm, names[k], PETSC_FALSE, 0, values));
    PetscCall(ModelVecFromArray(s->points.count * (k ? 2 : s->recordSize), values, &found));
    PetscCall(TestCompareVecs(names[k], found, expected[k], 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A turn about the middle of the mesh, in which the corners lose their points. Then some new ones. */
static PetscErrorCode Move(Scene *s, DM swarm)
{
  const PetscReal sine = PetscSinReal(0.2), cosine = PetscCosReal(0.2);

  PetscFunctionBeginUser;
  for (PetscReal *x = s->points.x; x < s->points.x + s->points.count * s->embed; x += s->embed) {
    const PetscReal a = x[0] - 0.9, b = x[1] - 0.6;

    x[0] = 0.9 + cosine * a - sine * b;
    x[1] = 0.6 + sine * a + cosine * b;
  }
  PetscCall(CopyField(swarm, DMSwarmPICField_coor, PETSC_TRUE, 0, s->points.x));
  PetscCall(DMSwarmMigrate(swarm, PETSC_TRUE));
  PetscCall(AddPoints(s, swarm, 0, 3));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After the first step the cache is off, so that a kernel for new counts would be compiled even if it had been seen. */
PetscErrorCode PointsCaseSwarm(const void *options)
{
  PetscInt first = 0, compiled, before, after, changes = 0;
  Scene    s;
  DM       swarm;
  Mat      A;

  PetscFunctionBeginUser;
  PetscCall(SceneCreateMesh(options, &s));
  PetscCall(CreateSwarm(&s, &swarm));
  PetscCall(CreateOperator(&s, swarm));
  PetscCall(SceneCreateMat(s.op, &A));
  for (int step = 0; step <= 10; step++) {
    PetscCall(DMSwarmGetSize(swarm, &before));
    if (step) PetscCall(Move(&s, swarm));
    PetscCall(DMSwarmGetSize(swarm, &after));
    changes += before != after;
    if (step % 2) PetscCall(CeedGenDomainUpdateSwarm(s.domain));
    PetscCall(CeedGenOperatorUpdateMat(s.op, A));
    PetscCall(CheckFields(&s, swarm));
    PetscCall(SceneCheckMat("after migration", &s, A));
    PetscCall(ModelCountEvent("CeedGenCompile", step ? &compiled : &first));
    REQUIRE(!step || compiled == first, "Step %d has compiled a kernel", step);
    REQUIRE(!setenv("CEEDGEN_CACHE_MB", "0", 1), "The cache stays on");
  }
  REQUIRE(!unsetenv("CEEDGEN_CACHE_MB"), "The cache stays off");
  REQUIRE(changes >= 5, "The number of points changed only %" PetscInt_FMT " times", changes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Point 3 of the last rank is spoilt in an otherwise good cloud, which differs from the domain's. */
static PetscErrorCode CheckBadPoints(const Scene *good)
{
  const PetscBool last    = PetscGlobalRank == PetscGlobalSize - 1;
  const PetscReal outside = good->problem.shape == TEST_TRIANGLE ? 0.001 : 1.001;
  const struct {
    PetscBool   reference, mapped; /* mapped: the coordinates are set on the reference cell, and given in space */
    PetscInt    cell;
    PetscReal   coordinate;
    const char *words;
  } mistakes[] = {
      {PETSC_TRUE, PETSC_FALSE, 0, outside, "outside its cell 0"},
      {PETSC_FALSE, PETSC_TRUE, 0, outside, "outside its cell 0"},
      {PETSC_FALSE, PETSC_FALSE, 1, 1e300, "outside its cell 1"},
      {PETSC_TRUE, PETSC_FALSE, -1, -0.5, "cell -1"},
      {PETSC_FALSE, PETSC_FALSE, good->cells, 0.5, "this rank has"},
      {PETSC_TRUE, PETSC_FALSE, 0, NAN, "NaN"},
      {PETSC_FALSE, PETSC_FALSE, 0, NAN, "NaN"},
      {PETSC_FALSE, PETSC_FALSE, 0, -INFINITY, "infinite"},
  };
  Scene s = *good;

  PetscFunctionBeginUser;
  for (PetscInt m = 0; m < LENGTH(mistakes); m++) {
    PetscCall(SceneScatterBetween(&s, 4, 5));
    PetscReal *given = mistakes[m].reference ? s.points.xi : s.points.x;

    if (last) s.points.cells[3] = mistakes[m].cell;
    for (PetscInt d = 0; d < s.dim && last; d++)
      (mistakes[m].mapped ? s.points.xi : given)[3 * s.dim + d] = mistakes[m].coordinate;
    if (mistakes[m].mapped) PetscCall(SceneMapPoints(&s));
    REFUSED(CeedGenDomainSetPoints(s.domain, s.points.count, s.points.cells, mistakes[m].reference, given),
            "Point 3, at (", mistakes[m].words, PetscGlobalSize > 1 ? "On rank" : "");
    PetscCall(SceneCheckApply("after an error", good));
  }
  REFUSED(CeedGenDomainSetPoints(s.domain, last ? -1 : 0, s.points.cells, PETSC_TRUE, s.points.xi), "number of points");
  REFUSED(CeedGenDomainSetPoints(s.domain, last, NULL, PETSC_TRUE, s.points.xi), "array of cells");
  REFUSED(CeedGenDomainUpdateSwarm(s.domain), "no swarm");
  REFUSED(CeedGenOperatorSetSwarmField(s.op, "data", "data"), "CeedGenDomainCreateSwarm()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBadFields(Scene *s)
{
  CeedGenRestriction restriction;
  CeedGenDomain      domain;
  Vec                u, v;

  PetscFunctionBeginUser;
  PetscCall(CeedGenRestrictionCreatePlex(s->domain, s->dm, 0, &restriction));
  PetscCall(ModelKeep(restriction));
  REFUSED(CeedGenOperatorSetField(s->op, "data", restriction, NULL, s->data), "\"data\"");
  PetscCall(CeedGenOperatorCreateVecs(s->op, &u, &v));
  PetscCall(ModelKeep(u));
  PetscCall(ModelKeep(v));
  PetscCall(SceneScatterBetween(s, 7, 7));
  PetscCall(CeedGenDomainSetPoints(s->domain, s->points.count, s->points.cells, PETSC_TRUE, s->points.xi));
  REFUSED(CeedGenOperatorApply(s->op, u, v), "The Vec of \"data\"");
  PetscCall(SceneSetPoints(s, PETSC_TRUE));
  PetscCall(SceneCheckApply("after Vecs of the old size", s));

  REFUSED(CeedGenDomainCreateAtPoints(PETSC_COMM_WORLD, 1, DM_POLYTOPE_PYRAMID, &domain), "pyramid");
  PetscCall(CeedGenDomainCreateAtPoints(PETSC_COMM_WORLD, s->cells, TestCellType(&s->problem, 0), &domain));
  PetscCall(ModelKeep(domain));
  REFUSED(CeedGenDomainSetPoints(domain, s->points.count, s->points.cells, PETSC_FALSE, s->points.x), "no coordinates");
  PetscCall(CeedGenDomainCreatePlex(s->dm, NULL, 0, 0, NULL, &domain));
  PetscCall(ModelKeep(domain));
  REFUSED(CeedGenDomainSetPoints(domain, 0, NULL, PETSC_TRUE, NULL), "has a quadrature");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBadSwarm(Scene *s)
{
  const PetscBool last = PetscGlobalRank == PetscGlobalSize - 1;
  CeedGenDomain   domain;
  DM              swarm;
  PetscInt        count;
  Mat             A;

  PetscFunctionBeginUser;
  REFUSED(CeedGenDomainCreateSwarm(s->dm, &domain), "no DMSwarm");
  PetscCall(CreateSwarm(s, &swarm));
  PetscCall(CreateOperator(s, swarm));
  REFUSED(CeedGenOperatorSetSwarmField(s->op, "data", "record"), "\"record\"");
  REFUSED(CeedGenOperatorSetSwarmField(s->op, "data", "integers"), "PETSC_REAL");
  REFUSED(CeedGenOperatorSetSwarmField(s->op, "absent", "data"), "absent");

  if (last) s->points.x[3 * s->embed] += 1;
  PetscCall(CopyField(swarm, DMSwarmPICField_coor, PETSC_TRUE, 0, s->points.x));
  REFUSED(CeedGenDomainUpdateSwarm(s->domain), "Point 3, at (", "DMSwarmMigrate()");
  REFUSED(CeedGenOperatorCreateMat(s->op, &A), "Point 3, at (", "DMSwarmMigrate()");
  REFUSED(CeedGenDomainCreateSwarm(swarm, &domain), "Point 3, at (");
  if (last) s->points.x[3 * s->embed] -= 1;
  PetscCall(CopyField(swarm, DMSwarmPICField_coor, PETSC_TRUE, 0, s->points.x));
  PetscCall(CheckFields(s, swarm));

  PetscCall(AddPoints(s, swarm, last, last));
  PetscCall(CheckFields(s, swarm));
  for (PetscInt e = 0; e < s->embed && last; e++) s->points.x[3 * s->embed + e] += 1e-7; /* within its cell */
  PetscCall(CopyField(swarm, DMSwarmPICField_coor, PETSC_TRUE, 0, s->points.x));
  PetscCall(CheckFields(s, swarm));
  PetscCall(DMSwarmGetLocalSize(swarm, &count));
  if (last) PetscCall(DMSwarmRemovePointAtIndex(swarm, count / 2));
  PetscCall(CheckFields(s, swarm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsCaseErrors(const void *options)
{
  Scene s;

  PetscFunctionBeginUser;
  PetscCall(SceneCreate(options, &s));
  PetscCall(SceneScatterBetween(&s, 1, 3));
  PetscCall(SceneSetPoints(&s, PETSC_FALSE));
  PetscCall(CheckBadPoints(&s));
  PetscCall(CheckBadFields(&s));
  PetscCall(CheckBadSwarm(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}
