/* Operators on a DMPlex, against dense sums over PETSc's closures and tabulations. */
// run: regions 1 cpu,gpu -cases regions,to_points
// run: regions-with-empty-rank 3 cpu*,emulator*,gpu -cases regions -cells 2,1 -partition first_empty
// run: periodic-seam 1 cpu,emulator*,gpu -cases seam
// run: straight-cells 1 cpu*,emulator*,gpu -cases segments,affine,multilinear,triangles
// run: curved-and-periodic 2 cpu*,gpu -cases curved,tetrahedra,periodic,zbox,discontinuous
// run: embedded-and-vector 1 cpu*,gpu -cases surface,flat_triangles,plane_curve,space_curve,vector,vector_hexahedra
// run: reference-space 1 cpu*,gpu -cases reference,reference_hexahedra,reference_triangles,reference_rt,reference_faces
// run: facets-and-rt 1 cpu*,emulator*,gpu -cases edges,triangle_faces,rt
// run: facets-in-parallel 2 cpu*,gpu -cases ends,faces,rim,periodic_edges,zbox_edges,rt_faces
// run: hdiv-and-hcurl 2 cpu*,gpu -cases rt_tetrahedra,bdm,nedelec,nedelec_tetrahedra,nedelec_hexahedra
//      -partition scattered
// run: staggered-bases 2 cpu*,emulator*,gpu -cases nedelec_cubic,rt_hexahedra,nedelec_offsets,rt_offsets
// run: overlap 3 cpu*,gpu -cases q2_q1,edges,regions,local,other_dm,moved,alone,rt_alone -overlap 1
// run: empty-rank 3 cpu*,gpu -cases q2_q1,edges,local,other_dm,moved,alone -cells 2,1 -partition first_empty
#include "helpers/oracle.h"

typedef struct {
  TestProblem  problem;
  DM           dm;
  OracleDomain domain;
  OracleSpace  space;
  OracleField  value, derivative; /* active, in the global Vec */
} Mesh;

/* Puts field 0 of the mesh on another domain. */
static PetscErrorCode Restrict(const char label[], PetscInt value, PetscInt height, Mesh *m)
{
  static const CeedGenEvalMode derivatives[] = {GRADIENT, DIVERGENCE, CURL};

  PetscFunctionBeginUser;
  PetscCall(OracleDomainCreatePlex(m->dm, label, value, height, NULL, &m->domain));
  PetscCall(OracleSpaceCreate(&m->domain, m->dm, 0, &m->space));
  m->value      = (OracleField){VALUE, &m->space.global, &m->space.basis};
  m->derivative = (OracleField){derivatives[m->space.basis.space], &m->space.global, &m->space.basis};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeshCreate(const char options[], PetscInt height, Mesh *m)
{
  PetscFunctionBeginUser;
  PetscCall(CreateCaseMesh(options, &m->problem, &m->dm));
  PetscCall(Restrict(NULL, 0, height, m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Everything that the domain can give enters the coefficients. */
static OracleTerm FullTerm(const Mesh *m, PetscBool physical)
{
  OracleTerm term = {&m->domain,
                     {m->value, {VOLUME}, {COORDINATES}, m->derivative, {JACOBIAN}, {INVERSE}, {WEIGHT}},
                     {m->derivative, m->value},
                     physical};

  if (m->domain.side || m->domain.embed == m->domain.dim + 1) term.in[7].mode = NORMAL;
  return term;
}

static PetscErrorCode CheckFull(const char options[], PetscInt height, PetscBool physical)
{
  Mesh       m;
  OracleTerm term;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, height, &m));
  term = FullTerm(&m, physical);
  PetscCall(OracleSetUpAndCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Physical(const void *options)
{
  return CheckFull(options, 0, PETSC_TRUE);
}

static PetscErrorCode Reference(const void *options)
{
  return CheckFull(options, 0, PETSC_FALSE);
}

static PetscErrorCode Faces(const void *options)
{
  return CheckFull(options, 1, PETSC_TRUE);
}

static PetscErrorCode ReferenceFaces(const void *options)
{
  return CheckFull(options, 1, PETSC_FALSE);
}

static PetscErrorCode VectorModes(const void *options)
{
  Mesh m;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, 0, &m));
  const OracleField divergence = {DIVERGENCE, &m.space.global, &m.space.basis};
  const OracleField curl       = {CURL, &m.space.global, &m.space.basis};
  OracleTerm        term       = {&m.domain, {divergence, curl}, {curl, m.value, divergence}, PETSC_TRUE};

  PetscCall(OracleSetUpAndCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From derivatives to values at the points, which have no factor of their own. */
static PetscErrorCode ToPoints(const void *options)
{
  Mesh              m;
  OracleRestriction data;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, 0, &m));
  PetscCall(OracleRestrictionCreatePacked(&m.domain, 2, &data));
  OracleTerm term = {&m.domain, {m.derivative, {COORDINATES}}, {{NONE, &data}}, PETSC_TRUE};

  PetscCall(OracleSetUpAndCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two regions with different constants, a Robin term on the top, and a term whose label has no points. */
static PetscErrorCode Regions(const void *options)
{
  Mesh            m[4];
  OracleTerm      terms[4];
  CeedGenOperator ops[4], sum;

  PetscFunctionBeginUser;
  PetscCall(CreateCaseMesh(options, &m[0].problem, &m[0].dm));
  m[3] = m[2] = m[1] = m[0];
  PetscCall(Restrict("inner", 1, 0, &m[0]));
  PetscCall(Restrict("outer", 1, 0, &m[1]));
  PetscCall(Restrict("sides", TEST_TOP, 1, &m[2]));
  PetscCall(Restrict("sides", 99, 1, &m[3]));
  for (int t = 0; t < 4; t++) {
    const OracleField field = t < 2 ? m[t].derivative : m[t].value;

    terms[t] = (OracleTerm){&m[t].domain, {field, {COORDINATES}}, {field}, PETSC_TRUE};
    PetscCall(OracleTermSetUp(&terms[t]));
    for (int k = 0; k < t; k++) PetscCall(OracleTermChangeContext(&terms[t]));
    ops[t] = terms[t].op;
  }
  PetscCall(CeedGenOperatorCreateSum(4, ops, &sum));
  PetscCall(DestroyAfterCase(sum));
  PetscCall(OracleCheckAll(4, terms, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One operator takes either kind of Vec on either side. Its passive input and output are first global, then local. */
static PetscErrorCode LocalVecs(const void *options)
{
  Mesh m;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, 0, &m));
  const OracleRestriction *kinds[] = {&m.space.global, &m.space.local};
  const OracleBasis       *basis   = &m.space.basis;

  for (int p = 0; p < 2; p++) {
    CeedGenOperator op = NULL;
    Vec             written;

    PetscCall(CreateRandomVecLike(kinds[p]->vec, &written));
    for (int k = 0; k < 4; k++) {
      OracleTerm term = {&m.domain,
                         {{GRADIENT, kinds[k % 2], basis}, {VALUE, kinds[p], basis, kinds[p]->vec}},
                         {{GRADIENT, kinds[k / 2], basis}, {VALUE, kinds[p], basis, written}},
                         PETSC_TRUE};

      PetscCall(OracleTermSetUp(&term));
      if (!op) op = term.op;
      PetscCall(OracleCheckApply(1, &term, op));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fields of another DM as passive inputs, on a quadrature that is no field's; and a map into that DM. */
static PetscErrorCode OtherDM(const void *options)
{
  Mesh            m;
  OracleSpace     constant, smooth;
  PetscQuadrature quadrature;
  Vec             auxiliary;
  DM              other;

  PetscFunctionBeginUser;
  PetscCall(CreateCaseMesh(options, &m.problem, &m.dm));
  PetscCall(TestAuxiliaryCreate(&m.problem, m.dm, &auxiliary));
  PetscCall(DestroyAfterCase(auxiliary));
  PetscCall(TestRandomFill(&case_random, auxiliary));
  PetscCall(VecGetDM(auxiliary, &other));
  PetscCall(CeedGenQuadratureCreateTensor(2, 4, NULL, NULL, &quadrature));
  PetscCall(DestroyAfterCase(quadrature));
  PetscCall(OracleDomainCreatePlex(m.dm, NULL, 0, 0, quadrature, &m.domain));
  PetscCall(OracleSpaceCreate(&m.domain, m.dm, 0, &m.space));
  PetscCall(OracleSpaceCreate(&m.domain, other, 0, &constant));
  PetscCall(OracleSpaceCreate(&m.domain, other, 1, &smooth));
  const OracleField u       = {GRADIENT, &m.space.global, &m.space.basis};
  const OracleField a       = {VALUE, &constant.local, &constant.basis, auxiliary};
  const OracleField b       = {GRADIENT, &smooth.global, &smooth.basis, smooth.global.vec};
  OracleTerm        terms[] = {{&m.domain, {u, a, b}, {u}, PETSC_TRUE},
                               {&m.domain, {u, a}, {{VALUE, &smooth.global, &smooth.basis}}, PETSC_TRUE}};

  for (PetscInt t = 0; t < LENGTH(terms); t++) PetscCall(OracleSetUpAndCheck(&terms[t]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two fields of one DM, fully coupled. */
static PetscErrorCode Mixed(const void *options)
{
  Mesh        m;
  OracleSpace second;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, 0, &m));
  PetscCall(OracleSpaceCreate(&m.domain, m.dm, 1, &second));
  const OracleField p    = {VALUE, &second.global, &second.basis};
  OracleTerm        term = {&m.domain, {m.value, p, m.derivative}, {p, m.derivative, m.value}, PETSC_TRUE};

  PetscCall(OracleSetUpAndCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An affine mesh is warped in place, and then given another Vec of coordinates, which mirrors it. */
static PetscErrorCode Move(const Mesh *m, int round)
{
  Vec old, larger;

  PetscFunctionBeginUser;
  if (!round) PetscCall(TestMeshWarp(&m->problem, m->dm));
  else {
    PetscCall(DMGetCoordinatesLocal(m->dm, &old));
    PetscCall(CreateRandomVecLike(old, &larger));
    PetscCall(VecAXPBY(larger, 1.25, 0, old));
    PetscCall(VecStrideScale(larger, 0, -1));
    PetscCall(DMSetCoordinatesLocal(m->dm, larger));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Moved(const void *options)
{
  Mesh            m[2];
  OracleTerm      terms[2];
  CeedGenOperator sum = NULL;
  Mat             A   = NULL, expected;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, 0, &m[0]));
  m[1] = m[0];
  PetscCall(Restrict("sides", TEST_TOP, 1, &m[1]));
  for (int round = 0; round < 3; round++) {
    for (int t = 0; t < 2; t++) {
      PetscCall(OracleDomainMapPlex(m[t].dm, &m[t].domain));
      terms[t] = (OracleTerm){&m[t].domain, {m[t].derivative, {COORDINATES}}, {m[t].derivative}, PETSC_TRUE};
      PetscCall(OracleTermSetUp(&terms[t]));
    }
    if (!sum) PetscCall(CeedGenOperatorCreateSum(2, (CeedGenOperator[]){terms[0].op, terms[1].op}, &sum));
    PetscCall(OracleCheckApply(2, terms, sum));
    PetscCall(A ? CeedGenOperatorUpdateMat(sum, A) : CreateCaseMat(sum, &A));
    PetscCall(OracleAssemble(2, terms, PETSC_FALSE, &expected));
    if (round < 2) PetscCall(Move(&m[0], round));
    PetscCall(OracleCheckMat("The Mat of the last update", A, expected));
  }
  PetscCall(CeedGenOperatorDestroy(&sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A field's restriction alone, and its PetscFE as a basis. */
static PetscErrorCode Alone(const void *options)
{
  Mesh    m;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, 0, &m));
  PetscCall(OracleCheckStandalone(&m.domain, (OracleField){NONE, &m.space.global}));
  PetscCall(OracleCheckStandalone(&m.domain, (OracleField){NONE, &m.space.local}));
  PetscCall(DMGetField(m.dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(CeedGenBasisCreateFromFE(fe, &m.space.basis.object));
  PetscCall(OracleCheckBasis(&m.domain, &m.space.basis, VALUE, m.space.global.components));
  PetscCall(OracleCheckBasis(&m.domain, &m.space.basis, m.derivative.mode, m.space.global.components));
  PetscCall(CeedGenBasisDestroy(&m.space.basis.object));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The element's basis, for two copies with random offsets: with signs, and with transforms, which need dense tables. */
static PetscErrorCode OwnOffsets(const void *options)
{
  Mesh    m;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, 0, &m));
  PetscCall(DMGetField(m.dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(CeedGenBasisCreateFromFE(fe, &m.space.basis.object));
  PetscCall(DestroyAfterCase(m.space.basis.object));
  for (int dense = 0; dense < 2; dense++) {
    const PetscInt    nodes = m.space.basis.nodes;
    OracleRestriction own;

    PetscCall(OracleRestrictionCreate(&m.domain, nodes, 2, 3 * nodes,
                                      ORACLE_MASKED | (dense ? ORACLE_TRANSFORMS : ORACLE_SIGNS), &own));
    m.value.restriction = m.derivative.restriction = &own;
    OracleTerm term = {&m.domain, {m.derivative, m.value}, {m.value, m.derivative}, PETSC_TRUE};

    PetscCall(OracleSetUpAndCheck(&term));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In a periodic mesh that is one cell across, a facet of the seam is two faces of its cell, and still counts once. */
static PetscErrorCode Seam(const void *options)
{
  TestProblem     problem;
  CeedGenDomain   domain;
  const PetscInt *facets;
  PetscInt        start, end, count;
  DMLabel         depth;
  DM              dm;

  PetscFunctionBeginUser;
  PetscCall(CreateCaseMesh(options, &problem, &dm));
  PetscCall(DMPlexGetDepthLabel(dm, &depth));
  PetscCall(DMPlexGetDepthStratum(dm, 1, &start, &end));
  PetscCall(CeedGenDomainCreatePlex(dm, depth, 1, 1, NULL, &domain));
  PetscCall(DestroyAfterCase(domain));
  PetscCall(CeedGenDomainGetSizes(domain, &count, NULL));
  PetscCall(CeedGenDomainGetCells(domain, &facets));
  for (PetscInt facet = start; facet < end; facet++) {
    int times = 0;

    for (PetscInt k = 0; k < count; k++) times += facets[k] == facet;
    EXPECT(times == 1, "Facet %" PetscInt_FMT " is in the domain %d times", facet, times);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const TestCase cases[] = {
    {"segments", Physical, "-shape segment -cells 5 -degree 3 -constrained 1"},
    {"affine", Physical, "-layout shuffled -geometry affine -degree 2 -components 2 -constrained 2"},
    {"multilinear", Physical, "-layout unstructured -degree 2 -constrained 1"},
    {"curved", Physical, HEXAHEDRA "-geometry curved -degree 2"},
    {"triangles", Physical, TRIANGLES "-geometry affine -degree 3"},
    {"tetrahedra", Physical, TETRAHEDRA "-geometry curved -degree 2 -constrained 1"},
    {"periodic", Physical, "-periodic 3 -cells 4,3 -degree 2"},
    {"zbox", Physical, "-layout zbox -periodic 1 -cells 1,3 -degree 2"},
    {"surface", Physical, "-embed 1 -layout shuffled -geometry curved -degree 2"},
    {"flat_triangles", Physical, TRIANGLES "-embed 1 -geometry affine -degree 2"},
    {"plane_curve", Physical, "-shape segment -cells 5 -embed 1 -geometry curved -degree 2"},
    {"space_curve", Physical, "-shape segment -cells 5 -embed 2 -geometry curved -degree 2"},
    {"discontinuous", Physical, "-layout shuffled -space complete -degree 1 -rule lopsided"},
    {"reference", Reference, "-layout shuffled -geometry curved -degree 3 -rule lopsided"},
    {"reference_hexahedra", Reference, HEXAHEDRA "-geometry affine -degree 2"},
    {"reference_triangles", Reference, TRIANGLES "-embed 1 -geometry curved -degree 2"},
    {"reference_rt", Reference, "-layout shuffled -space rt -degree 2"},
    {"ends", Faces, "-shape segment -cells 4 -degree 2"},
    {"edges", Faces, "-layout shuffled -geometry curved -degree 2 -components 2 -constrained 1"},
    {"faces", Faces, HEXAHEDRA "-degree 2"},
    {"triangle_faces", Faces, TETRAHEDRA "-geometry curved -degree 2"},
    {"rim", Faces, TRIANGLES "-embed 1 -geometry curved -degree 2"},
    {"periodic_edges", Faces, "-periodic 1 -cells 4,3 -degree 2"},
    {"zbox_edges", Faces, "-layout zbox -periodic 1 -cells 2,3 -degree 2"},
    {"reference_faces", ReferenceFaces, HEXAHEDRA "-geometry affine"},
    {"rt_faces", Faces, HEXAHEDRA "-space rt"},
    {"vector", VectorModes, TRIANGLES "-geometry curved -degree 2 -components 2"},
    {"vector_hexahedra", VectorModes, HEXAHEDRA "-components 3 -constrained 5"},
    {"to_points", ToPoints, "-layout shuffled -degree 2"},
    {"rt", Mixed, "-layout shuffled -fields 2 -space rt,discontinuous -degree 2,1 -constrained 1"},
    {"rt_tetrahedra", Physical, TETRAHEDRA "-space rt -geometry curved"},
    {"bdm", Physical, TRIANGLES "-space bdm -degree 2"},
    {"nedelec", Physical, "-layout shuffled -space nedelec -degree 2 -geometry curved"},
    {"nedelec_tetrahedra", Physical, TETRAHEDRA "-space nedelec"},
    {"nedelec_hexahedra", Physical, HEXAHEDRA "-space nedelec -constrained 1"},
    {"nedelec_cubic", Physical, HEXAHEDRA "-cells 2,1,1 -space nedelec -degree 3 -geometry curved"},
    {"rt_hexahedra", Mixed, HEXAHEDRA "-fields 2 -space rt,discontinuous -degree 2,1 -constrained 1"},
    {"nedelec_offsets", OwnOffsets, HEXAHEDRA "-space nedelec"},
    {"rt_offsets", OwnOffsets, "-layout shuffled -space rt -degree 2"},
    {"q2_q1", Mixed, "-layout shuffled -fields 2 -degree 2,1 -components 2,1 -constrained 3"},
    {"seam", Seam, "-periodic 2 -cells 3,1"},
    {"regions", Regions, "-layout shuffled -degree 2 -constrained 1"},
    {"local", LocalVecs, "-layout shuffled -degree 2 -components 2 -constrained 1"},
    {"other_dm", OtherDM, "-layout shuffled -degree 2 -constrained 1"},
    {"moved", Moved, "-layout shuffled -geometry affine -degree 2"},
    {"alone", Alone, "-layout shuffled -degree 3 -components 2 -constrained 2"},
    {"rt_alone", Alone, "-layout shuffled -space rt -degree 2"},
};

int main(int argc, char **argv)
{
  return TestCaseMain(argc, argv, TEST_TABLE(cases));
}
