/* Operators on a DMPlex, against dense sums over PETSc's closures and tabulations, and against exact integrals. */
// run: regions 1 cpu,gpu -cases regions,to_points
// run: regions-with-empty-rank 3 cpu*,emulator*,gpu -cases regions -cells 2,1 -partition first_empty
// run: exact-integrals 1 cpu,emulator*,gpu -cases flux,interface,seam,volume
// run: straight-cells 1 cpu*,emulator*,gpu -cases segments,affine,multilinear,triangles
// run: curved-and-periodic 2 cpu*,gpu -cases curved,tetrahedra,periodic,zbox,discontinuous
// run: embedded-and-vector 1 cpu*,gpu -cases surface,flat_triangles,plane_curve,space_curve,vector,vector_hexahedra
// run: reference-space 1 cpu*,gpu -cases reference,reference_hexahedra,reference_triangles,reference_rt,reference_faces
// run: facets-and-rt 1 cpu*,emulator*,gpu -cases edges,triangle_faces,rt
// run: facets-in-parallel 2 cpu*,gpu -cases ends,faces,rim,periodic_edges,zbox_edges,rt_faces
// run: hdiv-and-hcurl 2 cpu*,gpu -cases rt_tetrahedra,bdm,nedelec,nedelec_tetrahedra,nedelec_hexahedra
//      -partition scattered
// run: overlap 3 cpu*,gpu -cases q2_q1,edges,regions,local,other_dm,moved,alone,rt_alone,interface -overlap 1
// run: empty-rank 3 cpu*,gpu -cases q2_q1,edges,local,other_dm,moved,alone,interface -cells 2,1 -partition first_empty
// run: scattered-partition 3 cpu*,gpu -cases newton,rt_flux,zbox_volume,interface,interface_tetrahedra
//      -partition scattered
// run: solvers 2 cpu*,gpu -cases multigrid,stokes
#include "helpers/cases.h"

#define TRIANGLES  "-shape triangle -layout shuffled "
#define HEXAHEDRA  "-shape hexahedron -layout shuffled -cells 2,2,1 "
#define TETRAHEDRA "-shape tetrahedron -layout shuffled -cells 2,1,1 "

typedef struct {
  TestProblem problem;
  DM          dm;
  ModelDomain domain;
  ModelSpace  space;
  ModelField  value, derivative; /* active, in the global Vec */
} Mesh;

/* Puts field 0 of the mesh on another domain. */
static PetscErrorCode Restrict(const char label[], PetscInt value, PetscInt height, Mesh *m)
{
  static const CeedGenEvalMode derivatives[] = {GRADIENT, DIVERGENCE, CURL};

  PetscFunctionBeginUser;
  PetscCall(ModelDomainCreatePlex(m->dm, label, value, height, NULL, &m->domain));
  PetscCall(ModelSpaceCreate(&m->domain, m->dm, 0, &m->space));
  m->value      = (ModelField){VALUE, &m->space.global, &m->space.basis};
  m->derivative = (ModelField){derivatives[m->space.basis.space], &m->space.global, &m->space.basis};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeshCreate(const char options[], PetscInt height, Mesh *m)
{
  PetscFunctionBeginUser;
  PetscCall(ModelMeshCreate(options, &m->problem, &m->dm));
  PetscCall(Restrict(NULL, 0, height, m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Everything that the domain can give enters the coefficients. */
static ModelTerm FullTerm(const Mesh *m, PetscBool physical)
{
  ModelTerm term = {&m->domain,
                    {m->value, {VOLUME}, {COORDINATES}, m->derivative, {JACOBIAN}, {INVERSE}, {WEIGHT}},
                    {m->derivative, m->value},
                    physical};

  if (m->domain.side || m->domain.embed == m->domain.dim + 1) term.in[7].mode = NORMAL;
  return term;
}

static PetscErrorCode CheckFull(const char options[], PetscInt height, PetscBool physical)
{
  Mesh      m;
  ModelTerm term;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, height, &m));
  term = FullTerm(&m, physical);
  PetscCall(ModelCheck(&term));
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
  const ModelField divergence = {DIVERGENCE, &m.space.global, &m.space.basis};
  const ModelField curl       = {CURL, &m.space.global, &m.space.basis};
  ModelTerm        term       = {&m.domain, {divergence, curl}, {curl, m.value, divergence}, PETSC_TRUE};

  PetscCall(ModelCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From derivatives to values at the points, which have no factor of their own. */
static PetscErrorCode ToPoints(const void *options)
{
  Mesh             m;
  ModelRestriction data;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, 0, &m));
  PetscCall(ModelRestrictionCreatePacked(&m.domain, 2, &data));
  ModelTerm term = {&m.domain, {m.derivative, {COORDINATES}}, {{NONE, &data}}, PETSC_TRUE};

  PetscCall(ModelCheck(&term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two regions with different constants, a Robin term on the top, and a term whose label has no points. */
static PetscErrorCode Regions(const void *options)
{
  Mesh            m[4];
  ModelTerm       terms[4];
  CeedGenOperator ops[4], sum;

  PetscFunctionBeginUser;
  PetscCall(ModelMeshCreate(options, &m[0].problem, &m[0].dm));
  m[3] = m[2] = m[1] = m[0];
  PetscCall(Restrict("inner", 1, 0, &m[0]));
  PetscCall(Restrict("outer", 1, 0, &m[1]));
  PetscCall(Restrict("sides", TEST_TOP, 1, &m[2]));
  PetscCall(Restrict("sides", 99, 1, &m[3]));
  for (int t = 0; t < 4; t++) {
    const ModelField field = t < 2 ? m[t].derivative : m[t].value;

    terms[t] = (ModelTerm){&m[t].domain, {field, {COORDINATES}}, {field}, PETSC_TRUE};
    PetscCall(ModelTermSetUp(&terms[t]));
    for (int k = 0; k < t; k++) PetscCall(ModelTermChangeContext(&terms[t]));
    ops[t] = terms[t].op;
  }
  PetscCall(CeedGenOperatorCreateSum(4, ops, &sum));
  PetscCall(ModelKeep(sum));
  PetscCall(ModelCheckAll(4, terms, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One operator takes either kind of Vec on either side. Its passive input and output are first global, then local. */
static PetscErrorCode LocalVecs(const void *options)
{
  Mesh m;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, 0, &m));
  const ModelRestriction *kinds[] = {&m.space.global, &m.space.local};
  const ModelBasis       *basis   = &m.space.basis;

  for (int p = 0; p < 2; p++) {
    CeedGenOperator op = NULL;
    Vec             written;

    PetscCall(ModelVecDuplicate(kinds[p]->vec, &written));
    for (int k = 0; k < 4; k++) {
      ModelTerm term = {&m.domain,
                        {{GRADIENT, kinds[k % 2], basis}, {VALUE, kinds[p], basis, kinds[p]->vec}},
                        {{GRADIENT, kinds[k / 2], basis}, {VALUE, kinds[p], basis, written}},
                        PETSC_TRUE};

      PetscCall(ModelTermSetUp(&term));
      if (!op) op = term.op;
      PetscCall(ModelCheckApply(1, &term, op));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fields of another DM as passive inputs, on a quadrature that is no field's; and a map into that DM. */
static PetscErrorCode OtherDM(const void *options)
{
  Mesh            m;
  ModelSpace      constant, smooth;
  PetscQuadrature quadrature;
  Vec             auxiliary;
  DM              other;

  PetscFunctionBeginUser;
  PetscCall(ModelMeshCreate(options, &m.problem, &m.dm));
  PetscCall(TestAuxiliaryCreate(&m.problem, m.dm, &auxiliary));
  PetscCall(ModelKeep(auxiliary));
  PetscCall(TestRandomFill(&model_random, auxiliary));
  PetscCall(VecGetDM(auxiliary, &other));
  PetscCall(CeedGenQuadratureCreateTensor(2, 4, NULL, NULL, &quadrature));
  PetscCall(ModelKeep(quadrature));
  PetscCall(ModelDomainCreatePlex(m.dm, NULL, 0, 0, quadrature, &m.domain));
  PetscCall(ModelSpaceCreate(&m.domain, m.dm, 0, &m.space));
  PetscCall(ModelSpaceCreate(&m.domain, other, 0, &constant));
  PetscCall(ModelSpaceCreate(&m.domain, other, 1, &smooth));
  const ModelField u       = {GRADIENT, &m.space.global, &m.space.basis};
  const ModelField a       = {VALUE, &constant.local, &constant.basis, auxiliary};
  const ModelField b       = {GRADIENT, &smooth.global, &smooth.basis, smooth.global.vec};
  ModelTerm        terms[] = {{&m.domain, {u, a, b}, {u}, PETSC_TRUE},
                              {&m.domain, {u, a}, {{VALUE, &smooth.global, &smooth.basis}}, PETSC_TRUE}};

  for (PetscInt t = 0; t < LENGTH(terms); t++) PetscCall(ModelCheck(&terms[t]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two fields of one DM, fully coupled. */
static PetscErrorCode Mixed(const void *options)
{
  Mesh       m;
  ModelSpace second;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, 0, &m));
  PetscCall(ModelSpaceCreate(&m.domain, m.dm, 1, &second));
  const ModelField p    = {VALUE, &second.global, &second.basis};
  ModelTerm        term = {&m.domain, {m.value, p, m.derivative}, {p, m.derivative, m.value}, PETSC_TRUE};

  PetscCall(ModelCheck(&term));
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
    PetscCall(ModelVecDuplicate(old, &larger));
    PetscCall(VecAXPBY(larger, 1.25, 0, old));
    PetscCall(VecStrideScale(larger, 0, -1));
    PetscCall(DMSetCoordinatesLocal(m->dm, larger));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Moved(const void *options)
{
  Mesh            m[2];
  ModelTerm       terms[2];
  CeedGenOperator sum = NULL;
  Mat             A   = NULL, expected;

  PetscFunctionBeginUser;
  PetscCall(MeshCreate(options, 0, &m[0]));
  m[1] = m[0];
  PetscCall(Restrict("sides", TEST_TOP, 1, &m[1]));
  for (int round = 0; round < 3; round++) {
    for (int t = 0; t < 2; t++) {
      PetscCall(ModelDomainMapPlex(m[t].dm, &m[t].domain));
      terms[t] = (ModelTerm){&m[t].domain, {m[t].derivative, {COORDINATES}}, {m[t].derivative}, PETSC_TRUE};
      PetscCall(ModelTermSetUp(&terms[t]));
    }
    if (!sum) PetscCall(CeedGenOperatorCreateSum(2, (CeedGenOperator[]){terms[0].op, terms[1].op}, &sum));
    PetscCall(ModelCheckApply(2, terms, sum));
    PetscCall(A ? CeedGenOperatorUpdateMat(sum, A) : ModelCreateMat(sum, &A));
    PetscCall(ModelAssemble(2, terms, PETSC_FALSE, &expected));
    if (round < 2) PetscCall(Move(&m[0], round));
    PetscCall(ModelCheckMat("The Mat of the last update", A, expected));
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
  PetscCall(ModelCheckAlone(&m.domain, (ModelField){NONE, &m.space.global}));
  PetscCall(ModelCheckAlone(&m.domain, (ModelField){NONE, &m.space.local}));
  PetscCall(DMGetField(m.dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(CeedGenBasisCreateFromFE(fe, &m.space.basis.object));
  PetscCall(ModelCheckBasis(&m.domain, &m.space.basis, VALUE, m.space.global.components));
  PetscCall(ModelCheckBasis(&m.domain, &m.space.basis, m.derivative.mode, m.space.global.components));
  PetscCall(CeedGenBasisDestroy(&m.space.basis.object));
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
  PetscCall(ModelMeshCreate(options, &problem, &dm));
  PetscCall(DMPlexGetDepthLabel(dm, &depth));
  PetscCall(DMPlexGetDepthStratum(dm, 1, &start, &end));
  PetscCall(CeedGenDomainCreatePlex(dm, depth, 1, 1, NULL, &domain));
  PetscCall(ModelKeep(domain));
  PetscCall(CeedGenDomainGetSizes(domain, &count, NULL));
  PetscCall(CeedGenDomainGetCells(domain, &facets));
  for (PetscInt facet = start; facet < end; facet++) {
    int times = 0;

    for (PetscInt k = 0; k < count; k++) times += facets[k] == facet;
    REQUIRE(times == 1, "Facet %" PetscInt_FMT " is in the domain %d times", facet, times);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const ModelCase cases[] = {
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
    {"q2_q1", Mixed, "-layout shuffled -fields 2 -degree 2,1 -components 2,1 -constrained 3"},
    {"flux", ModelCaseFlux, HEXAHEDRA "-geometry curved -degree 2 -components 3 -points 4"},
    {"rt_flux", ModelCaseFlux, TRIANGLES "-geometry curved -space rt"},
    {"interface", ModelCaseInterface, "-layout shuffled -cells 3,3 -space discontinuous -degree 2 -components 2"},
    {"seam", Seam, "-periodic 2 -cells 3,1"},
    {"interface_tetrahedra", ModelCaseInterface, TETRAHEDRA "-space discontinuous -components 3"},
    {"volume", ModelCaseVolume, "-periodic 3 -cells 4,3 -components 2"},
    {"zbox_volume", ModelCaseVolume, "-layout zbox -periodic 3 -cells 1,4 -geometry curved -components 2 -points 3"},
    {"regions", Regions, "-layout shuffled -degree 2 -constrained 1"},
    {"local", LocalVecs, "-layout shuffled -degree 2 -components 2 -constrained 1"},
    {"other_dm", OtherDM, "-layout shuffled -degree 2 -constrained 1"},
    {"moved", Moved, "-layout shuffled -geometry affine -degree 2"},
    {"alone", Alone, "-layout shuffled -degree 3 -components 2 -constrained 2"},
    {"rt_alone", Alone, "-layout shuffled -space rt -degree 2"},
    {"newton", ModelCaseNewton, "-layout shuffled"},
    {"multigrid", ModelCaseMultigrid, "-layout shuffled -cells 4,4 -degree 4"},
    {"stokes", ModelCaseStokes, "-layout shuffled -cells 4,4 -fields 2 -degree 2,1 -components 2,1 -constrained 3"},
};

int main(int argc, char **argv)
{
  PetscCall(ModelMain(argc, argv, LENGTH(cases), cases));
  return 0;
}
