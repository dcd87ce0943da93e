/* Material points from a DMSwarm, and mistakes in giving points. */
// run: moving-points 1 cpu,emulator*,gpu -cases swarm
// run: mistakes 1 cpu,gpu -cases errors,errors_triangles
// run: empty-rank 3 cpu*,gpu -cases swarm,errors -partition first_empty -overlap 1
// run: scattered-partition 3 cpu*,gpu -cases swarm -partition scattered -overlap 1
#include "helpers/problem.h"
#include <petscdmswarm.h>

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

static PetscErrorCode CopyPoints(DM swarm, PetscBool toSwarm, PetscInt first, MaterialPoints *points)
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

static PetscErrorCode AddPoints(PointsProblem *s, DM swarm, PetscInt least, PetscInt most)
{
  PetscInt old;

  PetscFunctionBeginUser;
  PetscCall(PointsScatterBetween(s, least, most));
  PetscCall(DMSwarmGetLocalSize(swarm, &old));
  PetscCall(DMSwarmAddNPoints(swarm, s->points.count));
  PetscCall(CopyPoints(swarm, PETSC_TRUE, old, &s->points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSwarm(PointsProblem *s, DM *swarm)
{
  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, swarm));
  PetscCall(DestroyAfterCase(*swarm));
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
static PetscErrorCode CreateOperator(PointsProblem *s, DM swarm)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenDomainCreateSwarm(swarm, &s->domain));
  PetscCall(DestroyAfterCase(s->domain));
  PetscCall(PointsCreateOperator(s, s->domain, PETSC_TRUE, &s->function, &s->op));
  PetscCall(PointsSetFields(s, s->domain, s->op));
  PetscCall(CeedGenOperatorSetSwarmField(s->op, "data", "data"));
  PetscCall(CeedGenOperatorSetSwarmField(s->op, "record", "record"));
  PetscCall(CeedGenOperatorSetSwarmField(s->op, "next", "data"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadSwarm(PointsProblem *s, DM swarm)
{
  PetscInt count;

  PetscFunctionBeginUser;
  PetscCall(DMSwarmGetLocalSize(swarm, &count));
  PetscCall(PointsAllocate(s, count));
  PetscCall(CopyPoints(swarm, PETSC_FALSE, 0, &s->points));
  PetscCall(PointsUnmap(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFields(PointsProblem *s, DM swarm)
{
  const char *const names[] = {"record", "data"};
  PetscReal        *values;
  Vec               u, v, found, expected[2];

  PetscFunctionBeginUser;
  PetscCall(ReadSwarm(s, swarm));
  PetscCall(CeedGenOperatorCreateVecs(s->op, &u, NULL));
  PetscCall(DestroyAfterCase(u));
  PetscCall(TestRandomFill(&case_random, u));
  PetscCall(CreateRandomVecLike(u, &v));
  PetscCall(CeedGenOperatorApply(s->op, u, v));
  PetscCall(PointsEvaluate(s, u, &expected[0], &expected[1]));
  PetscCall(AllocateForCase(s->points.count * s->recordSize, &values));
  for (int k = 0; k < 2; k++) {
    PetscCall(CopyField(swarm, names[k], PETSC_FALSE, 0, values));
    PetscCall(CreateVecFromArray(s->points.count * (k ? 2 : s->recordSize), values, &found));
    PetscCall(TestCompareVecs(names[k], found, expected[k], 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A turn about the middle of the mesh, in which the corners lose their points. Then some new ones. */
static PetscErrorCode Move(PointsProblem *s, DM swarm)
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
static PetscErrorCode CaseSwarm(const void *options)
{
  PetscInt      first = 0, compiled, before, after, changes = 0;
  PointsProblem s;
  DM            swarm;
  Mat           A;

  PetscFunctionBeginUser;
  PetscCall(PointsCreateMesh(options, &s));
  PetscCall(CreateSwarm(&s, &swarm));
  PetscCall(CreateOperator(&s, swarm));
  PetscCall(PointsCreateMat(s.op, &A));
  for (int step = 0; step <= 10; step++) {
    PetscCall(DMSwarmGetSize(swarm, &before));
    if (step) PetscCall(Move(&s, swarm));
    PetscCall(DMSwarmGetSize(swarm, &after));
    changes += before != after;
    if (step % 2) PetscCall(CeedGenDomainUpdateSwarm(s.domain));
    PetscCall(CeedGenOperatorUpdateMat(s.op, A));
    PetscCall(CheckFields(&s, swarm));
    PetscCall(PointsCheckMat("after migration", &s, A));
    PetscCall(TestCountEvent("CeedGenCompile", step ? &compiled : &first));
    EXPECT(!step || compiled == first, "Step %d has compiled a kernel", step);
    EXPECT(!setenv("CEEDGEN_CACHE_MB", "0", 1), "The cache stays on");
  }
  EXPECT(!unsetenv("CEEDGEN_CACHE_MB"), "The cache stays off");
  EXPECT(changes >= 5, "The number of points changed only %" PetscInt_FMT " times", changes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Point 3 of the last rank is spoilt in an otherwise good cloud, which differs from the domain's. */
static PetscErrorCode CheckBadPoints(const PointsProblem *good)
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
  PointsProblem s = *good;

  PetscFunctionBeginUser;
  for (PetscInt m = 0; m < LENGTH(mistakes); m++) {
    PetscCall(PointsScatterBetween(&s, 4, 5));
    PetscReal *given = mistakes[m].reference ? s.points.xi : s.points.x;

    if (last) s.points.cells[3] = mistakes[m].cell;
    for (PetscInt d = 0; d < s.dim && last; d++)
      (mistakes[m].mapped ? s.points.xi : given)[3 * s.dim + d] = mistakes[m].coordinate;
    if (mistakes[m].mapped) PetscCall(PointsMap(&s));
    EXPECT_ERROR(CeedGenDomainSetPoints(s.domain, s.points.count, s.points.cells, mistakes[m].reference, given),
                 "Point 3, at (", mistakes[m].words, PetscGlobalSize > 1 ? "On rank" : "");
    PetscCall(PointsCheckApply("after an error", good));
  }
  EXPECT_ERROR(CeedGenDomainSetPoints(s.domain, last ? -1 : 0, s.points.cells, PETSC_TRUE, s.points.xi),
               "number of points");
  EXPECT_ERROR(CeedGenDomainSetPoints(s.domain, last, NULL, PETSC_TRUE, s.points.xi), "array of cells");
  EXPECT_ERROR(CeedGenDomainUpdateSwarm(s.domain), "no swarm");
  EXPECT_ERROR(CeedGenOperatorSetSwarmField(s.op, "data", "data"), "CeedGenDomainCreateSwarm()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBadFields(PointsProblem *s)
{
  CeedGenRestriction restriction;
  CeedGenDomain      domain;
  Vec                u, v;

  PetscFunctionBeginUser;
  PetscCall(CeedGenRestrictionCreatePlex(s->domain, s->dm, 0, &restriction));
  PetscCall(DestroyAfterCase(restriction));
  EXPECT_ERROR(CeedGenOperatorSetField(s->op, "data", restriction, NULL, s->data), "\"data\"");
  PetscCall(CeedGenOperatorCreateVecs(s->op, &u, &v));
  PetscCall(DestroyAfterCase(u));
  PetscCall(DestroyAfterCase(v));
  PetscCall(PointsScatterBetween(s, 7, 7));
  PetscCall(CeedGenDomainSetPoints(s->domain, s->points.count, s->points.cells, PETSC_TRUE, s->points.xi));
  EXPECT_ERROR(CeedGenOperatorApply(s->op, u, v), "The Vec of \"data\"");
  PetscCall(PointsSet(s, PETSC_TRUE));
  PetscCall(PointsCheckApply("after Vecs of the old size", s));

  EXPECT_ERROR(CeedGenDomainCreateAtPoints(PETSC_COMM_WORLD, 1, DM_POLYTOPE_PYRAMID, &domain), "pyramid");
  PetscCall(CeedGenDomainCreateAtPoints(PETSC_COMM_WORLD, s->cells, TestCellType(&s->problem, 0), &domain));
  PetscCall(DestroyAfterCase(domain));
  EXPECT_ERROR(CeedGenDomainSetPoints(domain, s->points.count, s->points.cells, PETSC_FALSE, s->points.x),
               "no coordinates");
  PetscCall(CeedGenDomainCreatePlex(s->dm, NULL, 0, 0, NULL, &domain));
  PetscCall(DestroyAfterCase(domain));
  EXPECT_ERROR(CeedGenDomainSetPoints(domain, 0, NULL, PETSC_TRUE, NULL), "has a quadrature");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBadSwarm(PointsProblem *s)
{
  const PetscBool last = PetscGlobalRank == PetscGlobalSize - 1;
  CeedGenDomain   domain;
  DM              swarm;
  PetscInt        count;
  Mat             A;

  PetscFunctionBeginUser;
  EXPECT_ERROR(CeedGenDomainCreateSwarm(s->dm, &domain), "no DMSwarm");
  PetscCall(CreateSwarm(s, &swarm));
  PetscCall(CreateOperator(s, swarm));
  EXPECT_ERROR(CeedGenOperatorSetSwarmField(s->op, "data", "record"), "\"record\"");
  EXPECT_ERROR(CeedGenOperatorSetSwarmField(s->op, "data", "integers"), "PETSC_REAL");
  EXPECT_ERROR(CeedGenOperatorSetSwarmField(s->op, "absent", "data"), "absent");

  if (last) s->points.x[3 * s->embed] += 1;
  PetscCall(CopyField(swarm, DMSwarmPICField_coor, PETSC_TRUE, 0, s->points.x));
  EXPECT_ERROR(CeedGenDomainUpdateSwarm(s->domain), "Point 3, at (", "DMSwarmMigrate()");
  EXPECT_ERROR(CeedGenOperatorCreateMat(s->op, &A), "Point 3, at (", "DMSwarmMigrate()");
  EXPECT_ERROR(CeedGenDomainCreateSwarm(swarm, &domain), "Point 3, at (");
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

static PetscErrorCode CaseErrors(const void *options)
{
  PointsProblem s;

  PetscFunctionBeginUser;
  PetscCall(PointsCreate(options, &s));
  PetscCall(PointsScatterBetween(&s, 1, 3));
  PetscCall(PointsSet(&s, PETSC_FALSE));
  PetscCall(CheckBadPoints(&s));
  PetscCall(CheckBadFields(&s));
  PetscCall(CheckBadSwarm(&s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const TestCase cases[] = {
    {"swarm", CaseSwarm, QUADS},
    {"errors", CaseErrors, QUADS},
    {"errors_triangles", CaseErrors, TRIANGLES "-geometry curved -degree 3"},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
