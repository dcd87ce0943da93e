/* Sequences of Mat operations, done alike to ours and to AIJ. `-steps N` draws N modifications; the default is each
   once, in an order that `-stream` decides. See helpers/subject.h for how to narrow a failure down. */
// run: vector 1 cpu,emulator*,gpu -cases vector
// run: stokes 2 cpu*,emulator*,gpu -cases stokes -stream 1
// run: empty-rank 2 cpu,gpu -cases vector,empty_rank -stream 2 -ceedgen_tune_slices 2
// run: five-steps 3 cpu*,gpu -cases vector -steps 5 -stream 7
// run: periodic-rt-rotated 1 cpu,gpu -cases one_across,rt,rotated -stream 3 -ceedgen_tune_slices 3
// run: overlap-transient-nested 2 cpu*,gpu -cases overlap,transient,nested -steps 12 -stream 4
// run: curls 2 cpu*,gpu -cases curl_curl,grad_div_plane -stream 8
// run: hanging 1 cpu,gpu -cases hanging -strict 0 -stream 5
// run: sixty-steps 2 gpu -cases quads,elastic,triangles,tets,bdm,stokes_3d -steps 60 -stream 6
#include "helpers/subject.h"

static PetscErrorCode Check(const TestProblem *problem)
{
  TestSystem system;
  PetscInt   steps = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-steps", &steps, NULL));
  PetscCall(TestSystemCreate(problem, &system));
  PetscCall(TestSystemLinearize(&system));
  PetscCall(TestCheckOperations(&system, steps));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  return TestProblemMain(argc, argv, Check);
}
