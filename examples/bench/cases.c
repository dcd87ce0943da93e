/* The cases, their forms, and the fields of their pointwise functions. */
#include "bench.h"
#include "materials.h"

#define JACOBIAN_PARAMETERS \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[], \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[], \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t, PetscReal shift, \
      const PetscReal x[], PetscInt n, const PetscScalar constants[]

static void Laplace(JACOBIAN_PARAMETERS, PetscScalar g3[])
{
  for (PetscInt d = 0; d < DIM; d++) g3[d * DIM + d] = 1;
}

static void Conduction(JACOBIAN_PARAMETERS, PetscScalar g3[])
{
  for (PetscInt d = 0; d < DIM; d++) g3[d * DIM + d] = Conductivity(x[0], x[1], x[2]);
}

/* g3[i][j][a][b] = lambda d_ia d_jb + mu (d_ij d_ab + d_ib d_ja) */
static void Elasticity(JACOBIAN_PARAMETERS, PetscScalar g3[])
{
  for (PetscInt i = 0; i < DIM; i++) {
    for (PetscInt j = 0; j < DIM; j++) {
      g3[((i * DIM + j) * DIM + i) * DIM + j] += LAME_LAMBDA;
      g3[((i * DIM + i) * DIM + j) * DIM + j] += LAME_MU;
      g3[((i * DIM + j) * DIM + j) * DIM + i] += LAME_MU;
    }
  }
}

static void Identity(JACOBIAN_PARAMETERS, PetscScalar g0[])
{
  for (PetscInt i = 0; i < DIM; i++) g0[i * DIM + i] = 1;
}

/* g3[i][j][a][b] = d_ij d_ab - d_ib d_ja */
static void CurlCurl(JACOBIAN_PARAMETERS, PetscScalar g3[])
{
  for (PetscInt i = 0; i < DIM; i++) {
    for (PetscInt j = 0; j < DIM; j++) {
      g3[((i * DIM + i) * DIM + j) * DIM + j] += 1;
      g3[((i * DIM + j) * DIM + j) * DIM + i] -= 1;
    }
  }
}

static void DivDiv(JACOBIAN_PARAMETERS, PetscScalar g3[])
{
  for (PetscInt i = 0; i < DIM; i++)
    for (PetscInt j = 0; j < DIM; j++) g3[((i * DIM + j) * DIM + i) * DIM + j] = 1;
}

static const Field u1 = {"u", 1, CEEDGEN_EVAL_VALUE, DATA_ACTIVE}, v1 = {"v", 1, CEEDGEN_EVAL_VALUE, DATA_ACTIVE};
static const Field u3 = {"u", 3, CEEDGEN_EVAL_VALUE, DATA_ACTIVE}, v3 = {"v", 3, CEEDGEN_EVAL_VALUE, DATA_ACTIVE};
static const Field du1          = {"du", 3, CEEDGEN_EVAL_GRADIENT, DATA_ACTIVE};
static const Field dv1          = {"dv", 3, CEEDGEN_EVAL_GRADIENT, DATA_ACTIVE};
static const Field du3          = {"du", 9, CEEDGEN_EVAL_GRADIENT, DATA_ACTIVE};
static const Field dv3          = {"dv", 9, CEEDGEN_EVAL_GRADIENT, DATA_ACTIVE};
static const Field curl_u       = {"curl u", 3, CEEDGEN_EVAL_CURL, DATA_ACTIVE};
static const Field curl_v       = {"curl v", 3, CEEDGEN_EVAL_CURL, DATA_ACTIVE};
static const Field div_u        = {"div u", 1, CEEDGEN_EVAL_DIVERGENCE, DATA_ACTIVE};
static const Field div_v        = {"div v", 1, CEEDGEN_EVAL_DIVERGENCE, DATA_ACTIVE};
static const Field state        = {"state", 9, CEEDGEN_EVAL_GRADIENT, DATA_STATE};
static const Field jacobian     = {"jacobian", 9, CEEDGEN_EVAL_JACOBIAN, DATA_MESH};
static const Field weight       = {"weight", 1, CEEDGEN_EVAL_WEIGHT, DATA_MESH};
static const Field position     = {"position", 3, CEEDGEN_EVAL_COORDINATES, DATA_MESH};
static const Field volume       = {"volume", 1, CEEDGEN_EVAL_NONE, DATA_FACTORS};
static const Field metric       = {"metric", 6, CEEDGEN_EVAL_NONE, DATA_FACTORS};
static const Field geometry     = {"geometry", 10, CEEDGEN_EVAL_NONE, DATA_FACTORS};
static const Field edge_metrics = {"metrics", 12, CEEDGEN_EVAL_NONE, DATA_FACTORS};
static const Field face_metrics = {"metrics", 7, CEEDGEN_EVAL_NONE, DATA_FACTORS};
static const Field gradient     = {"gradient", 9, CEEDGEN_EVAL_NONE, DATA_GRADIENT};

static const Form mass = {
    .components = 1,
    .physical   = {{"Copy1", {&u1}, &v1}},
    .stored     = {{"BuildMass", {&jacobian, &weight}, &volume}, {"Mass", {&u1, &volume}, &v1}},
};
static const Form mass3 = {
    .components = 3,
    .physical   = {{"Copy3", {&u3}, &v3}},
    .stored     = {{"BuildMass", {&jacobian, &weight}, &volume}, {"Mass3", {&u3, &volume}, &v3}},
};
static const Form laplace = {
    .components = 1,
    .g3         = Laplace,
    .physical   = {{"Copy3", {&du1}, &dv1}},
    .stored     = {{"BuildDiffusion", {&jacobian, &weight}, &metric}, {"Diffusion", {&du1, &metric}, &dv1}},
};
/* At points the weight is 1, and a physical function weights its own output: Mass3 scales the gradient by det J. */
static const Form laplace_at_points = {
    .components = 1,
    .physical   = {{"BuildMass", {&jacobian, &weight}, &volume}, {"Mass3", {&du1, &volume}, &dv1}},
    .stored     = {{"BuildDiffusion", {&jacobian, &weight}, &metric}, {"Diffusion", {&du1, &metric}, &dv1}},
};
static const Form laplace3 = {
    .components = 3,
    .physical   = {{"Copy9", {&du3}, &dv3}},
    .stored     = {{"BuildDiffusion", {&jacobian, &weight}, &metric}, {"Diffusion3", {&du3, &metric}, &dv3}},
};
static const Form conduction = {
    .components = 1,
    .g3         = Conduction,
    .stored     = {{"BuildConduction", {&jacobian, &weight, &position}, &metric}, {"Diffusion", {&du1, &metric}, &dv1}},
};
static const Form elasticity = {
    .components = 3,
    .g3         = Elasticity,
    .stored     = {{"BuildGeometry", {&jacobian, &weight}, &geometry}, {"Hooke", {&du3, &geometry}, &dv3}},
};
static const Form neohookean = {
    .components = 3,
    .deformed   = PETSC_TRUE,
    .physical   = {{"Copy9", {&state}, &gradient}, {"NeoHookePhysical", {&du3, &gradient}, &dv3}},
    .stored     = {{"BuildGeometry", {&jacobian, &weight}, &geometry},
                   {"BuildGradient", {&state, &geometry}, &gradient},
                   {"NeoHooke", {&du3, &geometry, &gradient}, &dv3}},
};
static const Form maxwell = {
    .components = 3,
    .family     = CEEDGEN_SPACE_HCURL,
    .g0         = Identity,
    .g3         = CurlCurl,
    .physical   = {{"CopyBoth", {&u3, &curl_u}, &v3, &curl_v}},
    .stored     = {{"BuildMaxwell", {&jacobian, &weight}, &edge_metrics},
                   {"Maxwell", {&u3, &curl_u, &edge_metrics}, &v3, &curl_v}},
};
static const Form grad_div = {
    .components = 3,
    .family     = CEEDGEN_SPACE_HDIV,
    .g0         = Identity,
    .g3         = DivDiv,
    .stored     = {{"BuildGradDiv", {&jacobian, &weight}, &face_metrics},
                   {"GradDiv", {&u3, &div_u, &face_metrics}, &v3, &div_v}},
};

/* Cases that can share a mesh or a space are neighbours, since only the latest is kept. */
const Case cases[] = {
    {"laplace", &laplace, MESH_TRILINEAR, TIME_PRODUCT},
    {"laplace-variable", &conduction, MESH_TRILINEAR, TIME_PRODUCT},
    {"laplace-diagonal", &laplace, MESH_TRILINEAR, TIME_DIAGONAL},
    {"laplace-curved", &laplace, MESH_CURVED, TIME_PRODUCT},
    {"laplace-tet", &laplace, MESH_TETRAHEDRA, TIME_PRODUCT},
    {"elasticity-tet", &elasticity, MESH_TETRAHEDRA, TIME_PRODUCT},
    {"elasticity", &elasticity, MESH_TRILINEAR, TIME_PRODUCT},
    {"assemble", &elasticity, MESH_TRILINEAR, TIME_ASSEMBLY},
    {"maxwell", &maxwell, MESH_TRILINEAR, TIME_PRODUCT},
    {"maxwell-diagonal", &maxwell, MESH_TRILINEAR, TIME_DIAGONAL},
    {"maxwell-api", &maxwell, MESH_TRILINEAR, TIME_PRODUCT, .api = PETSC_TRUE},
    {"grad-div", &grad_div, MESH_TRILINEAR, TIME_PRODUCT},
    {"bp1", &mass, MESH_ARRAYS, TIME_PRODUCT, .extra_points = 1},
    {"bp3", &laplace, MESH_ARRAYS, TIME_PRODUCT, .extra_points = 1},
    {"bp5", &laplace, MESH_ARRAYS, TIME_PRODUCT, .lobatto = PETSC_TRUE},
    {"points", &laplace_at_points, MESH_ARRAYS, TIME_PRODUCT, .cloud = CLOUD_UNIFORM},
    {"points-diagonal", &laplace_at_points, MESH_ARRAYS, TIME_DIAGONAL, .cloud = CLOUD_UNIFORM},
    {"points-clustered", &laplace_at_points, MESH_ARRAYS, TIME_PRODUCT, .cloud = CLOUD_CLUSTERED},
    {"points-assemble", &laplace_at_points, MESH_ARRAYS, TIME_REFILL, .cloud = CLOUD_UNIFORM},
    {"bp2", &mass3, MESH_ARRAYS, TIME_PRODUCT, .extra_points = 1},
    {"bp4", &laplace3, MESH_ARRAYS, TIME_PRODUCT, .extra_points = 1},
    {"bp6", &laplace3, MESH_ARRAYS, TIME_PRODUCT, .lobatto = PETSC_TRUE},
    {"neohookean", &neohookean, MESH_ARRAYS, TIME_PRODUCT},
};
const PetscInt num_cases = PETSC_STATIC_ARRAY_LENGTH(cases);
