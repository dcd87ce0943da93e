/* The operator of a PointsProblem, and its clouds of points. */
#include "problem.h"

static const char source[] =
    "#include <ceedgenpointwise.h>\n"
    "CEEDGEN_FUNCTION(Mix)(void *context, int Q, const double *const *in, double *const *out)\n"
    "{\n"
    "  const double  skew = *(const double *)context;\n"
    "  const double *data = in[0], *volume = in[1], *x = in[2];\n"
    "  for (int q = 0; q < Q; q++) {\n"
    "    const double weight = data[q], coefficient = data[Q + q], scale = WEIGHTED ? weight * volume[q] : weight;\n"
    "    double       u[SIZE], v[SIZE];\n"
    "#define READ(k, first, n) for (int j = 0; j < n; j++) u[first + j] = in[3 + k][j * Q + q];\n"
    "#define WRITE(k, first, n) for (int j = 0; j < n; j++) out[2 + k][j * Q + q] = v[first + j];\n"
    "    FIELDS(READ)\n"
    "    for (int i = 0; i < SIZE; i++) {\n"
    "      const double mixed = u[(i + 1) % SIZE] - 0.6 * u[(3 * i + 2) % SIZE] + 0.1 * i * u[SIZE - 1 - i];\n"
    "      v[i]              = scale * (u[i] + skew * (coefficient + x[q]) * mixed);\n"
    "      out[0][i * Q + q] = u[i];\n"
    "    }\n"
    "    FIELDS(WRITE)\n"
    "    out[0][SIZE * Q + q] = volume[q];\n"
    "    for (int e = 0; e < EMBED; e++) out[0][(SIZE + 1 + e) * Q + q] = x[e * Q + q];\n"
    "    out[1][q]     = coefficient + u[0];\n"
    "    out[1][Q + q] = 2 * weight;\n"
    "  }\n"
    "  return 0;\n"
    "}\n";

static const char *const names[TEST_MAX_FIELDS][4] = {
    {"u0", "grad u0", "v0", "grad v0"}, {"u1", "grad u1", "v1", "grad v1"}, {"u2", "grad u2", "v2", "grad v2"}};

PetscErrorCode PointsCreateMesh(const char options[], PointsProblem *s)
{
  PetscFunctionBeginUser;
  *s = (PointsProblem){.skew = 0.1};
  PetscCall(CreateCaseMesh(options, &s->problem, &s->dm));
  PetscCall(DMGetDimension(s->dm, &s->dim));
  PetscCall(DMGetCoordinateDim(s->dm, &s->embed));
  PetscCall(DMPlexGetHeightStratum(s->dm, 0, NULL, &s->cells));
  PetscCall(DMGetCoordinatesLocalSetUp(s->dm));
  for (PetscInt f = 0; f < s->problem.fields; f++) s->size += s->problem.components[f] * (1 + s->embed);
  EXPECT(s->size <= POINTS_MAX_SIZE, "The fields have more than %d entries at a point", POINTS_MAX_SIZE);
  s->recordSize = s->size + 1 + s->embed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Define(CeedGenFunction function, const char name[], PetscInt value)
{
  char text[32];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(text, sizeof text, "%" PetscInt_FMT, value));
  PetscCall(CeedGenFunctionAddDefine(function, name, text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsCreateOperator(const PointsProblem *s, CeedGenDomain domain, PetscBool weighted,
                                    CeedGenFunction *function, CeedGenOperator *op)
{
  char text[sizeof source + 256] = "#define FIELDS(X)";

  PetscFunctionBeginUser;
  for (int k = 0, first = 0, n; k < 2 * s->problem.fields; k++, first += n) {
    n = (int)(s->problem.components[k / 2] * (k % 2 ? s->embed : 1));
    PetscCall(PetscSNPrintf(text + strlen(text), 32, " X(%d, %d, %d)", k, first, n));
  }
  PetscCall(PetscStrlcat(text, "\n", sizeof text));
  PetscCall(PetscStrlcat(text, source, sizeof text));
  PetscCall(CeedGenFunctionCreateFromString(text, "Mix", function));
  PetscCall(DestroyAfterCase(*function));
  PetscCall(Define(*function, "SIZE", s->size));
  PetscCall(Define(*function, "EMBED", s->embed));
  PetscCall(Define(*function, "WEIGHTED", weighted));
  PetscCall(CeedGenFunctionSetPhysical(*function, PETSC_TRUE));
  PetscCall(CeedGenFunctionSetContext(*function, sizeof s->skew, &s->skew));
  PetscCall(CeedGenFunctionAddInput(*function, "data", 2, NONE));
  PetscCall(CeedGenFunctionAddInput(*function, "volume", 1, VOLUME));
  PetscCall(CeedGenFunctionAddInput(*function, "x", s->embed, COORDINATES));
  PetscCall(CeedGenFunctionAddOutput(*function, "record", s->recordSize, NONE));
  PetscCall(CeedGenFunctionAddOutput(*function, "next", 2, NONE));
  for (PetscInt k = 0; k < 4 * s->problem.fields; k++)
    PetscCall((k % 4 < 2 ? CeedGenFunctionAddInput : CeedGenFunctionAddOutput)(
        *function, names[k / 4][k % 4], s->problem.components[k / 4] * (k % 2 ? s->embed : 1),
        k % 2 ? GRADIENT : VALUE));
  PetscCall(CeedGenOperatorCreate(domain, *function, op));
  PetscCall(DestroyAfterCase(*op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsSetField(CeedGenOperator op, PetscInt field, CeedGenRestriction restriction, CeedGenBasis basis)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < 4; k++)
    PetscCall(CeedGenOperatorSetField(op, names[field][k], restriction, basis, CEEDGEN_ACTIVE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsSetFields(const PointsProblem *s, CeedGenDomain domain, CeedGenOperator op)
{
  PetscFunctionBeginUser;
  for (PetscInt f = 0; f < s->problem.fields; f++) {
    CeedGenRestriction restriction;

    PetscCall(CeedGenRestrictionCreatePlex(domain, s->dm, f, &restriction));
    PetscCall(PointsSetField(op, f, restriction, NULL));
    PetscCall(CeedGenRestrictionDestroy(&restriction));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsCreate(const char options[], PointsProblem *s)
{
  PetscFunctionBeginUser;
  PetscCall(PointsCreateMesh(options, s));
  PetscCall(CeedGenDomainCreatePlexAtPoints(s->dm, &s->domain));
  PetscCall(DestroyAfterCase(s->domain));
  PetscCall(PointsCreateOperator(s, s->domain, PETSC_TRUE, &s->function, &s->op));
  PetscCall(PointsSetFields(s, s->domain, s->op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsCreateMat(CeedGenOperator op, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(CeedGenOperatorCreateMat(op, A));
  PetscCall(DestroyAfterCase(*A));
  PetscCall(MatCeedGenSetStrict(*A, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsAllocate(PointsProblem *s, PetscInt count)
{
  PetscFunctionBeginUser;
  s->points.count = count;
  PetscCall(AllocateForCase(count, &s->points.cells));
  PetscCall(AllocateForCase(count * s->dim, &s->points.xi));
  PetscCall(AllocateForCase(count * s->embed, &s->points.x));
  PetscCall(AllocateForCase(count * 2, &s->points.data));
  for (PetscInt k = 0; k < count * 2; k++) s->points.data[k] = 1 + TestRandomReal(&case_random) / 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void PointsPick(const PointsProblem *s, PetscReal xi[])
{
  const PetscInt shape = s->problem.shape, simplex = shape == TEST_TETRAHEDRON ? 3 : shape > TEST_HEXAHEDRON ? 2 : 0;
  PetscReal      sum;

  do {
    sum = 0;
    for (PetscInt d = 0; d < s->dim; d++) xi[d] = TestRandomReal(&case_random);
    for (PetscInt d = 0; d < simplex; d++) sum += xi[d] + 1;
  } while (sum > 2);
}

PetscErrorCode PointsScatter(PointsProblem *s, const PetscInt counts[])
{
  PetscInt total = 0, p = 0;

  PetscFunctionBeginUser;
  for (PetscInt c = 0; c < s->cells; c++) total += counts[c];
  PetscCall(PointsAllocate(s, total));
  for (PetscInt c = 0; c < s->cells; c++)
    for (PetscInt k = 0; k < counts[c]; k++, p++) {
      const PetscInt other = TestRandomBelow(&case_random, p + 1);

      s->points.cells[p]     = s->points.cells[other];
      s->points.cells[other] = c;
      PointsPick(s, s->points.xi + p * s->dim);
    }
  PetscCall(PointsMap(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsScatterBetween(PointsProblem *s, PetscInt least, PetscInt most)
{
  PetscInt *counts;

  PetscFunctionBeginUser;
  PetscCall(AllocateForCase(s->cells, &counts));
  for (PetscInt c = 0; c < s->cells; c++) counts[c] = least + TestRandomBelow(&case_random, most - least + 1);
  PetscCall(PointsScatter(s, counts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsSet(PointsProblem *s, PetscBool reference)
{
  const MaterialPoints *points = &s->points;

  PetscFunctionBeginUser;
  PetscCall(
      CeedGenDomainSetPoints(s->domain, points->count, points->cells, reference, reference ? points->xi : points->x));
  PetscCall(CreateVecFromArray(2 * points->count, points->data, &s->data));
  PetscCall(CreateRandomVecLike(s->data, &s->next));
  PetscCall(CeedGenDomainCreateVec(s->domain, s->recordSize, &s->record));
  PetscCall(DestroyAfterCase(s->record));
  PetscCall(CeedGenOperatorSetField(s->op, "data", NULL, NULL, s->data));
  PetscCall(CeedGenOperatorSetField(s->op, "record", NULL, NULL, s->record));
  PetscCall(CeedGenOperatorSetField(s->op, "next", NULL, NULL, s->next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PointsCreateOrdinary(PointsProblem *s, PetscReal datum, CeedGenOperator *op)
{
  const char *const names[] = {"data", "record", "next"};
  const PetscReal  *xi, *weights;
  const PetscInt   *cells;
  PetscInt          numCells, n;
  PetscQuadrature   rule;
  CeedGenDomain     domain;
  CeedGenFunction   function;
  PetscFE           fe;
  Vec               vec;

  PetscFunctionBeginUser;
  PetscCall(CeedGenDomainCreatePlex(s->dm, NULL, 0, 0, NULL, &domain));
  PetscCall(DestroyAfterCase(domain));
  PetscCall(PointsCreateOperator(s, domain, PETSC_FALSE, &function, op));
  PetscCall(PointsSetFields(s, domain, *op));
  for (int k = 0; k < 3; k++) {
    PetscCall(CeedGenDomainCreateVec(domain, k == 1 ? s->recordSize : 2, &vec));
    PetscCall(DestroyAfterCase(vec));
    PetscCall(VecSet(vec, datum));
    PetscCall(CeedGenOperatorSetField(*op, names[k], NULL, NULL, vec));
  }
  PetscCall(DMGetField(s->dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(PetscFEGetQuadrature(fe, &rule));
  PetscCall(PetscQuadratureGetData(rule, NULL, NULL, &n, &xi, &weights));
  PetscCall(CeedGenDomainGetSizes(domain, &numCells, NULL));
  PetscCall(CeedGenDomainGetCells(domain, &cells));
  PetscCall(PointsAllocate(s, n * numCells));
  for (PetscInt p = 0; p < n * numCells; p++) {
    s->points.cells[p]        = cells[p % numCells];
    s->points.data[2 * p]     = datum * weights[p / numCells];
    s->points.data[2 * p + 1] = datum;
    PetscCall(PetscArraycpy(s->points.xi + p * s->dim, xi + p / numCells * s->dim, s->dim));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
