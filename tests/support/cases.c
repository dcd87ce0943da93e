/* Problems with names. Each joins several features, since each costs compilations. */
#include "problem.h"

#define HEXAHEDRA  "-shape hexahedron "
#define TRIANGLES  "-shape triangle -layout shuffled "
#define TETRAHEDRA "-shape tetrahedron -layout shuffled "
#define TWO_BOXES  "-cells 2,1,1 "
#define ONE_BOX    "-cells 1,1,1 "
#define TWO_TURNED HEXAHEDRA TWO_BOXES "-layout shuffled "
#define STOKES     "-fields 2 -degree 2,1 -components 2,1 "

typedef struct {
  const char *name, *options;
} Case;

static const Case cases[] = {
    /* tensor cells */
    {"segments", "-shape segment -cells 7 -layout shuffled -degree 10 -components 2 -constrained 1 -boundary top"},
    {"quads", "-layout unstructured -degree 3 -components 2 -constrained 2 -auxiliary 1"},
    {"hexes", HEXAHEDRA ONE_BOX "-layout unstructured -degree 2 -constrained 1"},
    {"q1", HEXAHEDRA "-geometry dented -form per_cell -terms 8 -auxiliary 1"},
    {"laplace", HEXAHEDRA "-cells 2,2,1 -degree 4 -form constant -terms 8 -constrained 1"},
    {"elastic",
     HEXAHEDRA "-cells 2,2,1 -geometry affine -degree 2 -components 3 -form elastic -terms 8 -constrained 5"},
    {"curved", TWO_TURNED "-geometry curved -degree 3 -points 5 -form per_point -terms 9"},
    {"few_points", "-geometry cubic -degree 5 -points 3 -nodes equispaced -form corner"},
    {"tapered",
     HEXAHEDRA ONE_BOX "-geometry affine -tapered 1 -degree 1 -rule lobatto -points 4 -form constant -terms 9"},
    {"long_lines", HEXAHEDRA ONE_BOX "-degree 1 -points 7"},
    {"lobatto", "-geometry box -degree 4 -rule lobatto -components 5 -form constant -terms 9"},
    {"lopsided", "-layout shuffled -space discontinuous -nodes gauss -degree 3 -rule lopsided -terms 6"},
    {"uneven", TWO_TURNED "-degree 2 -rule uneven"},
    {"periodic", "-periodic 3 -cells 4,3 -degree 2 -form unit -terms 1"},
    {"zbox", "-layout zbox -periodic 3 -cells 1,4 -degree 2 -form unit -terms 1"},
    {"one_across", "-layout zbox -periodic 1 -cells 1,3 -degree 2 -components 2 -constrained 1"},
    {"overlap", "-overlap 1 -cells 4,3 -degree 2 -components 2"},
    {"empty_rank", "-partition first_empty -cells 2,1 -degree 2 -components 2 -constrained 1"},
    {"vector", "-layout shuffled -partition scattered -degree 2 -components 2"},
    /* other cells */
    {"triangles", TRIANGLES "-geometry curved -degree 4 -constrained 1 -boundary whole"},
    {"tets", TETRAHEDRA TWO_BOXES "-degree 3 -form per_point -terms 8 -constrained 1"},
    {"prisms", "-shape prism -layout shuffled -cells 2,1,2 -fields 2 -space lagrange,discontinuous -degree 1,2"},
    {"mixed_shapes", "-shape triangle_quadrilateral -geometry affine -regions split -fields 2 "
                     "-space discontinuous,discontinuous -degree 2,2 -form constant -terms 1,0,0,1"},
    {"surface", "-embed 1 -layout shuffled -geometry curved -degree 2"},
    {"facets", TRIANGLES "-embed 1 -degree 2"},
    {"curve", "-shape segment -cells 5 -embed 2 -geometry curved -degree 3"},
    /* several fields */
    {"stokes", STOKES "-space lagrange,complete -terms 8,4,2,0 -constrained 3 -preconditioner 1 -distinct 1"},
    {"scaled", "-fields 3 -space lagrange,lagrange,discontinuous -degree 2,1,0 -components 2,1,1 -form scaled"},
    {"rt", "-layout shuffled -fields 2 -space rt,discontinuous -degree 2,1 -terms 9,4,2,0 -constrained 1"},
    {"bdm", TRIANGLES "-fields 2 -space bdm,discontinuous -degree 2,0 -terms 15,4,2,1"},
    /* edge and face elements */
    {"curl_curl", TWO_TURNED "-space nedelec -degree 2 -form maxwell -terms 9 -constrained 1"},
    {"curls", HEXAHEDRA ONE_BOX "-layout unstructured -space nedelec -degree 3 -points 3 -form curls"},
    {"curls_alone", TWO_TURNED "-geometry affine -space nedelec -form curls -terms 8 -boundary top"},
    {"curls_plane", "-layout unstructured -geometry curved -space nedelec -degree 4 -rule lopsided -form curls"},
    {"curls_tets", TETRAHEDRA ONE_BOX "-space nedelec -form curls -terms 11"},
    {"curls_periodic", "-layout zbox -periodic 1 -cells 1,3 -space nedelec -degree 2 -form maxwell -terms 9"},
    {"curls_uneven", TWO_TURNED "-space nedelec -degree 2 -rule uneven -form curls -terms 6"},
    {"curl_curl_5", TWO_TURNED "-space nedelec -degree 5 -form maxwell -terms 9"},
    {"edge_gradients", "-layout shuffled -space nedelec -degree 3 -form elastic -terms 8"},
    {"darcy", TWO_TURNED "-fields 2 -space rt,discontinuous -degree 2,1 -form divergences -terms 1,4,2,0"},
    {"grad_div", TWO_TURNED "-geometry curved -space rt -degree 3 -rule lobatto -form divergences -constrained 1"},
    {"grad_div_plane", "-layout shuffled -space rt -form divergences -terms 8"},
    /* terms */
    {"robin", TWO_TURNED "-degree 2 -boundary whole -auxiliary 1"},
    {"transient", "-degree 2 -transient 1 -dynamic 1 -auxiliary 1 -boundary top"},
    {"rotated", STOKES "-rotated 1 -constrained 2"},
    {"materials", "-regions materials -degree 2 -form scaled -constrained 1"},
    {"nested", "-regions nested -fields 2 -space lagrange,discontinuous -degree 2,0"},
    /* no kernel */
    {"hanging", "-layout hanging -geometry affine -degree 2"},
    {"finite_volumes", "-space finite_volume -terms 1"},
    /* heavy */
    {"q5", TWO_TURNED "-degree 5 -rule lobatto"},
    {"q6", TWO_TURNED "-degree 6 -points 8 -geometry curved -terms 9"},
    {"q7", TWO_TURNED "-degree 7 -form per_point -terms 8"},
    {"q8", HEXAHEDRA ONE_BOX "-degree 8 -points 7 -terms 9"},
    {"q9", HEXAHEDRA ONE_BOX "-degree 9 -form constant -terms 8"},
    {"q10", HEXAHEDRA ONE_BOX "-degree 10 -terms 8"},
    {"q10_plane", "-layout shuffled -degree 10 -points 12 -components 3"},
    {"three", TWO_TURNED "-degree 4 -components 3 -constrained 6"},
    {"five", TWO_TURNED "-degree 3 -components 5 -form corner"},
    {"nine", TWO_TURNED "-degree 2 -components 9 -constrained 273"},
    {"nine_plane", "-degree 4 -components 9 -form scaled"},
    {"p4", TETRAHEDRA ONE_BOX "-degree 4 -components 3 -geometry curved"},
    {"p5", TETRAHEDRA ONE_BOX "-degree 5 -components 3 -form elastic -terms 8"},
    {"p6", TETRAHEDRA ONE_BOX "-degree 6 -components 3 -form per_point -terms 9"},
    {"p10_plane", TRIANGLES "-cells 2,1 -degree 10"},
    {"stokes_3d", TWO_TURNED "-fields 2 -degree 2,1 -components 3,1 -rotated 1 -boundary top -constrained 4"},
    {"periodic_3d", HEXAHEDRA "-layout zbox -periodic 7 -cells 2,1,3 -geometry curved -degree 3 -form unit -terms 1"},
    {"rt_hexes", TWO_TURNED "-space rt -degree 2"},
    {"rt_tets", TETRAHEDRA ONE_BOX "-fields 2 -space rt,discontinuous -degree 1,0 -boundary top"},
    {"bdm_tets", TETRAHEDRA ONE_BOX "-space bdm -degree 2 -geometry curved"},
    {"nedelec", TWO_TURNED "-space nedelec -degree 2 -constrained 1"},
};

static PetscErrorCode (*checkProblem)(const TestProblem *);

static PetscErrorCode CheckCase(const void *row)
{
  const Case *c = row;
  TestProblem problem;

  PetscFunctionBeginUser;
  PetscCall(TestProblemRead(c->options, &problem));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s:", c->name));
  PetscCall(TestProblemPrint(&problem));
  PetscCall(checkProblem(&problem));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestForEachCase(PetscErrorCode (*check)(const TestProblem *))
{
  PetscBool named;

  PetscFunctionBeginUser;
  checkProblem = check;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-cases", &named));
  PetscCall(named ? TestRunCases(TEST_TABLE(cases), CheckCase) : CheckCase(&(Case){"problem"}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int TestProblemMain(int argc, char **argv, PetscErrorCode (*check)(const TestProblem *))
{
  PetscCall(TestInitialize(&argc, &argv));
  PetscCall(TestForEachCase(check));
  return PetscFinalize();
}
