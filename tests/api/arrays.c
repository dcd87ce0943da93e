/* Operators from arrays, with no DM, against dense sums on the host. */
// run: lopsided 2 cpu,emulator*,gpu -cases lopsided
// run: passive-fields 1 cpu,emulator,gpu -cases passive -apply_only
// run: tensor-dimensions 1 cpu*,emulator*,gpu -cases line,plane,cube,constant -cell_counts 33
// run: collocation 1 cpu*,emulator*,gpu -cases one_point,collocated,collocated_descending,line_tables
// run: tables 2 cpu*,gpu -cases cube_tables,tensor_scattered,tables,tables_on_grid,repeated
// run: signs-and-transforms 2 cpu*,emulator*,gpu -cases tensor_signs,tensor_transforms,div,curl_transforms
// run: vector-spaces 2 cpu*,gpu -cases div_transforms,curl,vector_plane,vector_cube,sixteen
// run: several-bases 2 cpu*,emulator*,gpu -cases overlapping,two_bases,two_kinds
// run: shapes-with-empty-rank 3 cpu*,gpu -cases rectangular,strided,passive,sum,coordinates,surface -cell_counts 1,0,40
// run: active-point-data 2 cpu*,emulator*,gpu -cases active_data
// run: deterministic 2 cpu,emulator*,gpu -cases lopsided -mat_ceedgen_deterministic
// run: deterministic-transforms 2 emulator*,gpu -cases repeated,tensor_signs,curl_transforms,overlapping,sum
//      -mat_ceedgen_deterministic
#include "helpers/oracle.h"

static const PetscReal lopsided[] = {-0.9, 0.8, -0.35, 0.1, 1}; /* and out of order */

typedef enum { LOBATTO_NODES, LOPSIDED_NODES, COLLOCATED, LINE_TABLES, FULL_TABLES } Kind;
/* PETSC_ORDER has x slowest. DESCENDING also has no symmetry. */
typedef enum { GAUSS, PETSC_ORDER, DESCENDING, SCATTERED } Points;

/* One space, with its value and its derivative as inputs and as outputs. */
typedef struct {
  PetscInt          dim, nodes, points, components;
  Kind              kind;
  Points            rule;
  int               flags;
  CeedGenBasisSpace space;
} Simple;

typedef struct {
  OracleDomain      domain;
  OracleBasis       basis;
  OracleRestriction r;
  CeedGenEvalMode   derivative;
} Space;

static PetscErrorCode CreateDomain(const Simple *s, OracleDomain *domain)
{
  static const PetscReal points[] = {0.9, 0.45, -0.1, -0.5, -0.7}, weights[] = {0.2, 0.7, 0.4, 0.3, 0.6};
  PetscQuadrature        quadrature;

  PetscFunctionBeginUser;
  if (s->rule == GAUSS) PetscCall(OracleDomainCreateGauss(s->dim, s->points, domain));
  else if (s->rule == SCATTERED) PetscCall(OracleDomainCreateScattered(s->dim, s->points, domain));
  else {
    if (s->rule == PETSC_ORDER) PetscCall(PetscDTGaussTensorQuadrature(s->dim, 1, s->points, -1, 1, &quadrature));
    else PetscCall(CeedGenQuadratureCreateTensor(s->dim, s->points, points, weights, &quadrature));
    PetscCall(OracleDomainCreate(quadrature, domain));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSpace(const Simple *s, Space *space)
{
  static const CeedGenEvalMode derivatives[] = {GRADIENT, DIVERGENCE, CURL};
  const OracleDomain          *domain        = &space->domain;
  PetscReal                    line[8];

  PetscFunctionBeginUser;
  PetscCall(CreateDomain(s, &space->domain));
  for (PetscInt i = 0; i < s->nodes && s->kind == COLLOCATED; i++) line[i] = domain->xi[i * s->dim];
  if (s->kind == FULL_TABLES) PetscCall(OracleBasisCreateTables(domain, s->space, s->nodes, &space->basis));
  else if (s->kind == LINE_TABLES) PetscCall(OracleBasisCreateTensorTables(domain, s->nodes, &space->basis));
  else if (s->kind == LOBATTO_NODES) PetscCall(OracleBasisCreateLagrange(domain, s->nodes, NULL, &space->basis));
  else PetscCall(OracleBasisCreateLagrange(domain, s->nodes, s->kind == COLLOCATED ? line : lopsided, &space->basis));
  PetscCall(
      OracleRestrictionCreate(domain, space->basis.nodes, s->components, 3 * space->basis.nodes, s->flags, &space->r));
  space->derivative = derivatives[s->space];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static OracleTerm FullTerm(const Space *s)
{
  const OracleField value = {VALUE, &s->r, &s->basis}, derivative = {s->derivative, &s->r, &s->basis};

  return (OracleTerm){&s->domain, {value, {WEIGHT}, derivative}, {derivative, value}};
}

static PetscErrorCode OneSpace(const void *simple)
{
  Space      s = {0};
  OracleTerm term;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(simple, &s));
  term = FullTerm(&s);
  PetscCall(OracleSetUpAndCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The other cases start from this: Q2 with two components, on 3 x 3 points. */
static const Simple plane = {2, 3, 3, 2, LOBATTO_NODES, PETSC_ORDER};

/* The divergence and the curl of a vector in H1. */
static PetscErrorCode VectorModes(const void *simple)
{
  Space      s    = {0};
  OracleTerm term = {&s.domain,
                     {{CURL, &s.r, &s.basis}, {DIVERGENCE, &s.r, &s.basis}},
                     {{DIVERGENCE, &s.r, &s.basis}, {GRADIENT, &s.r, &s.basis}, {CURL, &s.r, &s.basis}}};

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(simple, &s));
  PetscCall(OracleSetUpAndCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A tensor basis and a dense one, whose restrictions overlap in one Vec: the diagonal has entries from every pair. */
static PetscErrorCode Overlapping(const void *unused)
{
  Space             s = {0};
  OracleBasis       dense;
  OracleRestriction other;
  OracleTerm        term = {&s.domain,
                            {{GRADIENT, &s.r, &s.basis}, {VALUE, &other, &dense}},
                            {{GRADIENT, &other, &dense}, {VALUE, &s.r, &s.basis}}};

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(&plane, &s));
  PetscCall(OracleBasisCreateTables(&s.domain, CEEDGEN_SPACE_H1, 5, &dense));
  PetscCall(OracleRestrictionCreate(&s.domain, 5, 2, 27, ORACLE_BLOCKED, &other));
  PetscCall(OracleSetUpAndCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One restriction, with a basis for the inputs and another for the outputs. */
static PetscErrorCode TwoBases(const void *dense)
{
  Space       s = {0};
  OracleBasis test;
  OracleTerm  term = {&s.domain,
                      {{VALUE, &s.r, &s.basis}, {GRADIENT, &s.r, &s.basis}},
                      {{VALUE, &s.r, &test}, {GRADIENT, &s.r, &test}}};

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(&plane, &s));
  if (dense) PetscCall(OracleBasisCreateTables(&s.domain, CEEDGEN_SPACE_H1, 9, &test));
  else PetscCall(OracleBasisCreateLagrange(&s.domain, 3, lopsided, &test));
  PetscCall(OracleSetUpAndCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Rectangular(const void *unused)
{
  Space             s = {0};
  OracleBasis       test;
  OracleRestriction rows;
  OracleTerm        term = {&s.domain, {{GRADIENT, &s.r, &s.basis}, {WEIGHT}}, {{VALUE, &rows, &test}}};

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(&plane, &s));
  PetscCall(OracleBasisCreateLagrange(&s.domain, 4, NULL, &test));
  PetscCall(OracleRestrictionCreate(&s.domain, 16, 3, 40, ORACLE_MASKED, &rows));
  PetscCall(OracleSetUpAndCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Nodes in one order of strides; and point data in another, and through offsets. */
static PetscErrorCode Strided(const void *unused)
{
  Space             s = {0};
  OracleRestriction nodes, data, shared;
  OracleTerm        term;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(&plane, &s));
  PetscCall(OracleRestrictionCreateStrided(&s.domain, 9, 2, (PetscInt[]){1, 9 * s.domain.cells, 9}, &nodes));
  PetscCall(OracleRestrictionCreateStrided(&s.domain, 9, 3, (PetscInt[]){3, 1, 27}, &data));
  PetscCall(OracleRestrictionCreate(&s.domain, 9, 2, 20, ORACLE_MASKED, &shared));
  term = (OracleTerm){&s.domain,
                      {{GRADIENT, &nodes, &s.basis}, {NONE, &data, NULL, data.vec}, {NONE, &shared, NULL, shared.vec}},
                      {{VALUE, &nodes, &s.basis}, {NONE, &nodes}}};
  PetscCall(OracleSetUpAndCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Inputs are active or passive, and so are outputs; two passive outputs share a Vec. A Mat writes none of them. */
static PetscErrorCode Passive(const void *unused)
{
  Space             s = {0};
  OracleRestriction data, written;
  Vec               sum;
  PetscReal         largest;
  OracleTerm        term;
  Mat               A, expected;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(&plane, &s));
  PetscCall(OracleRestrictionCreatePacked(&s.domain, 3, &data));
  PetscCall(OracleRestrictionCreatePacked(&s.domain, 2, &written));
  PetscCall(CreateRandomVecLike(s.r.vec, &sum));
  term = (OracleTerm){&s.domain,
                      {{GRADIENT, &s.r, &s.basis, s.r.vec}, {VALUE, &s.r, &s.basis}, {NONE, &data, NULL, data.vec}},
                      {{NONE, &written, NULL, written.vec},
                       {VALUE, &s.r, &s.basis, sum},
                       {GRADIENT, &s.r, &s.basis},
                       {GRADIENT, &s.r, &s.basis, sum}}};
  PetscCall(OracleSetUpAndCheck(&term));
  PetscCall(VecZeroEntries(sum));
  PetscCall(CreateCaseMat(term.op, &A));
  PetscCall(OracleAssemble(1, &term, PETSC_FALSE, &expected));
  PetscCall(TestCheckProduct("With passive outputs", &case_random, (TestPair){A, expected}, PETSC_FALSE, 0));
  PetscCall(TestLargest(sum, &largest));
  EXPECT(largest == 0, "A Mat wrote a passive output");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Point data as the active output, input or both; no active input; and no active field at all. */
static PetscErrorCode ActiveData(const void *unused)
{
  Space             s = {0};
  OracleRestriction data;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(&plane, &s));
  PetscCall(OracleRestrictionCreatePacked(&s.domain, 3, &data));
  const OracleField nodes = {GRADIENT, &s.r, &s.basis}, points = {NONE, &data};
  OracleTerm        terms[] = {{&s.domain, {nodes, {WEIGHT}}, {points}},
                               {&s.domain, {points, {WEIGHT}}, {nodes}},
                               {&s.domain, {points, {WEIGHT}}, {points}},
                               {&s.domain, {{WEIGHT}}, {nodes}},
                               {&s.domain, {{VALUE, &s.r, &s.basis, s.r.vec}}, {{NONE, &data, NULL, data.vec}}}};

  for (PetscInt t = 0; t < LENGTH(terms); t++) PetscCall(OracleSetUpAndCheck(&terms[t]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* 16 inputs and 16 outputs on four restrictions. The last four of each are passive. */
static PetscErrorCode Sixteen(const void *unused)
{
  OracleDomain      domain;
  OracleBasis       bases[2];
  OracleRestriction r[4];
  OracleTerm        term = {&domain};

  PetscFunctionBeginUser;
  PetscCall(OracleDomainCreateGauss(1, 3, &domain));
  PetscCall(OracleBasisCreateLagrange(&domain, 3, NULL, &bases[0]));
  PetscCall(OracleBasisCreateTables(&domain, CEEDGEN_SPACE_H1, 3, &bases[1]));
  for (int k = 0; k < 4; k++) PetscCall(OracleRestrictionCreate(&domain, 3, 1, 20, 0, &r[k]));
  for (int k = 0; k < 16; k++) {
    term.in[k]  = (OracleField){k % 3 ? VALUE : GRADIENT, &r[k % 4], &bases[k % 2]};
    term.out[k] = (OracleField){k % 5 ? GRADIENT : VALUE, &r[3 - k % 4], &bases[k / 8]};
    if (k >= 12) PetscCall(CreateRandomVecLike(r[0].vec, &term.in[k].vec));
    if (k >= 12) PetscCall(CreateRandomVecLike(r[0].vec, &term.out[k].vec));
  }
  PetscCall(OracleSetUpAndCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Terms of different dimensions on one Vec, each with ghosts of its own; and a sum of a sum, with one term twice. */
static PetscErrorCode Sum(const void *unused)
{
  Space           cells = {0}, edges = {0};
  OracleTerm      terms[3];
  CeedGenOperator sum, nested;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(&plane, &cells));
  PetscCall(CreateSpace(&(Simple){1, 9, 4, 2, FULL_TABLES, .flags = ORACLE_MASKED}, &edges));
  terms[0] = FullTerm(&cells), terms[1] = FullTerm(&edges);
  for (int t = 0; t < 2; t++) PetscCall(OracleTermSetUp(&terms[t]));
  terms[2] = terms[0];
  PetscCall(CeedGenOperatorCreateSum(2, (CeedGenOperator[]){terms[0].op, terms[1].op}, &sum));
  PetscCall(OracleCheckAll(2, terms, sum));
  PetscCall(CeedGenOperatorCreateSum(2, (CeedGenOperator[]){sum, terms[0].op}, &nested));
  PetscCall(CeedGenOperatorDestroy(&sum));
  PetscCall(OracleCheckAll(3, terms, nested));
  PetscCall(CeedGenOperatorDestroy(&nested));
  PetscCall(OracleCheckApply(1, &terms[1], terms[1].op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Curved cells in `embed` dimensions: random displacements of a sheared reference cell. */
static PetscErrorCode Coordinates(const void *embedding)
{
  const PetscInt    embed = *(const PetscInt *)embedding;
  Space             s     = {0};
  OracleRestriction r;
  PetscScalar      *x;
  OracleTerm        term = {&s.domain,
                            {{GRADIENT, &s.r, &s.basis}, {VOLUME}, {COORDINATES}, {JACOBIAN}, {INVERSE}},
                            {{VALUE, &s.r, &s.basis}, {GRADIENT, &s.r, &s.basis}},
                            PETSC_TRUE};

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(&plane, &s));
  PetscCall(OracleRestrictionCreateStrided(&s.domain, 9, embed, (PetscInt[]){embed, 1, 9 * embed}, &r));
  PetscCall(AllocateForCase(s.domain.cells * 9, &s.domain.map));
  s.domain.embed = embed;
  PetscCall(VecGetArray(r.vec, &x));
  for (PetscInt i = 0; i < s.domain.cells * 9 * embed; i++) {
    const PetscInt e = i % embed, column = i / embed % 3, row = i / embed / 3 % 3;

    x[i] = 0.05 * x[i] + (e == 0 ? 1 : 0.2) * column + (e == 1 ? 0.8 : 0.3) * row;
  }
  for (PetscInt cell = 0; cell < s.domain.cells; cell++) OracleMapCell(&s.domain, cell, &s.basis, &x[cell * 9 * embed]);
  PetscCall(VecRestoreArray(r.vec, &x));
  PetscCall(CeedGenDomainSetCoordinates(s.domain.object, r.object, s.basis.object, r.vec));
  if (embed == 3) term.in[5].mode = NORMAL;
  PetscCall(OracleSetUpAndCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define SIMPLE(...) \
  OneSpace, &(const Simple) \
  { \
    __VA_ARGS__ \
  }

static const TestCase cases[] = {
    {"line", SIMPLE(1, 4, 5, 1, LOPSIDED_NODES, DESCENDING)},
    {"plane", OneSpace, &plane},
    {"lopsided", SIMPLE(2, 4, 3, 2, LOPSIDED_NODES, DESCENDING, ORACLE_BLOCKED | ORACLE_MASKED)},
    {"cube", SIMPLE(3, 3, 4, 1, LOPSIDED_NODES, PETSC_ORDER)},
    {"constant", SIMPLE(2, 1, 2, 2, LOPSIDED_NODES)},
    {"one_point", SIMPLE(3, 2, 1, 1)},
    {"collocated", SIMPLE(3, 3, 3, 1, COLLOCATED)},
    {"collocated_descending", SIMPLE(2, 4, 4, 1, COLLOCATED, DESCENDING)},
    {"line_tables", SIMPLE(2, 3, 4, 2, LINE_TABLES, DESCENDING)},
    {"cube_tables", SIMPLE(3, 3, 2, 1, LINE_TABLES, PETSC_ORDER)},
    {"tensor_scattered", SIMPLE(2, 3, 7, 2, LOPSIDED_NODES, SCATTERED)},
    {"tables", SIMPLE(3, 10, 11, 2, FULL_TABLES, SCATTERED, ORACLE_BLOCKED)},
    {"tables_on_grid", SIMPLE(2, 5, 3, 1, FULL_TABLES, DESCENDING)},
    {"repeated", SIMPLE(2, 2, 3, 2, .flags = ORACLE_REPEATED)},
    {"tensor_signs", SIMPLE(2, 3, 3, 2, .flags = ORACLE_SIGNS | ORACLE_REPEATED)},
    {"tensor_transforms", SIMPLE(2, 2, 3, 2, .flags = ORACLE_TRANSFORMS)},
    {"div", SIMPLE(2, 8, 3, 1, FULL_TABLES, GAUSS, ORACLE_SIGNS | ORACLE_MASKED, CEEDGEN_SPACE_HDIV)},
    {"div_transforms", SIMPLE(3, 4, 5, 2, FULL_TABLES, SCATTERED, ORACLE_TRANSFORMS, CEEDGEN_SPACE_HDIV)},
    {"curl", SIMPLE(2, 6, 4, 2, FULL_TABLES, SCATTERED, ORACLE_SIGNS, CEEDGEN_SPACE_HCURL)},
    {"curl_transforms",
     SIMPLE(3, 6, 5, 1, FULL_TABLES, SCATTERED, ORACLE_TRANSFORMS | ORACLE_MASKED, CEEDGEN_SPACE_HCURL)},
    {"vector_plane", VectorModes, &plane},
    {"vector_cube", VectorModes, &(const Simple){3, 2, 2, 3}},
    {"overlapping", Overlapping},
    {"two_bases", TwoBases},
    {"two_kinds", TwoBases, "dense"},
    {"rectangular", Rectangular},
    {"strided", Strided},
    {"passive", Passive},
    {"active_data", ActiveData},
    {"sixteen", Sixteen},
    {"sum", Sum},
    {"coordinates", Coordinates, &(const PetscInt){2}},
    {"surface", Coordinates, &(const PetscInt){3}},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
