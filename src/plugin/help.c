/* -help for the options that are read where no object is being set from options. The PCs and SNES list their own. */
#include "ceedgen.h"
#include "plugin/hooks.h"

static const char *const options[][3] = {
    {"-mat_ceedgen", "What -mat_type ceedgen is respelt as: ceedgen in place of AIJ", "MATCEEDGEN"},
    {"-mat_ceedgen_backend", "<auto, cuda or cpu> Where the kernels run", "MatCeedGenSetBackend"},
    {"-mat_ceedgen_strict", "Fail rather than assemble", "MatCeedGenSetStrict"},
    {"-mat_ceedgen_check", "Compare each Jacobian and residual with PETSc's own", "MatCeedGenSetCheck"},
    {"-mat_ceedgen_derive", "Take the Jacobian from the residual, and not from g0 to g3", "MatCeedGenSetDerive"},
    {"-mat_ceedgen_deterministic", "Bitwise repeatable sums on a GPU", "MATCEEDGEN"},
    {"-ceedgen_translate", "Whether the program's pointwise functions run inside the kernels", "MATCEEDGEN"},
    {"-ceedgen_project", "<auto, kernels or petsc> What computes projections, L2 errors and integrals", "MATCEEDGEN"},
    {"-ceedgen_include", "<folder,...> Where to look for pointwise functions", "CeedGenFunctionAddIncludePath"},
    {"-ceedgen_dump_source", "<folder> Write each kernel's text there", "MATCEEDGEN"},
    {"-ceedgen_tune_lanes", "<n> CUDA: cells in a batch", "MATCEEDGEN"},
    {"-ceedgen_tune_groups", "<n> CUDA: batches in a block", "MATCEEDGEN"},
    {"-ceedgen_tune_threads", "<n> CUDA: threads for a cell", "MATCEEDGEN"},
    {"-ceedgen_tune_blocks", "<n> CUDA: at material points, blocks that must fit a multiprocessor", "MATCEEDGEN"},
    {"-ceedgen_tune_registers", "<n> CUDA: the most registers of a thread", "MATCEEDGEN"},
    {"-ceedgen_tune_planes", "<0 or 1> CUDA: whether each thread of a product takes a plane", "MATCEEDGEN"},
    {"-ceedgen_tune_merge", "<0 or 1> CUDA: whether a product's cells merge their entries", "MATCEEDGEN"},
    {"-ceedgen_tune_cells", "<n> The fewest cells of a region that are sorted and split", "MATCEEDGEN"},
    {"-ceedgen_tune_scratch", "<0, 1 or 2> CUDA: scratch in registers, shared or global memory", "MATCEEDGEN"},
    {"-ceedgen_tune_ahead", "<n> CUDA: waves of blocks between a prefetch and its use", "MATCEEDGEN"},
    {"-ceedgen_tune_stored", "<0 or 1> CUDA: whether a batch prefetches its data at the points", "MATCEEDGEN"},
    {"-ceedgen_tune_copies", "<0, 1 or 2> CUDA: copies of the 1D tables in constant memory", "MATCEEDGEN"},
    {"-ceedgen_tune_spread", "<0 or 1> Whether adjacent threads scatter a node's components", "MATCEEDGEN"},
    {"-ceedgen_tune_unroll", "<0 or 1> Whether points and components are unrolled", "MATCEEDGEN"},
    {"-ceedgen_tune_entries", "<n> The most entries of dense tables that are unrolled", "MATCEEDGEN"},
    {"-ceedgen_tune_slices", "<n> Host threads for each loop of the set-up, however short", "MATCEEDGEN"},
};

PetscErrorCode ListOptions(void)
{
  PetscBool wanted, given;
  char      title[64];

  PetscFunctionBegin;
  PetscCall(PetscOptionsHasHelp(NULL, &wanted));
  if (!wanted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSNPrintf(title, sizeof title, "ceedgen %d.%d.%d options", CEEDGEN_VERSION_MAJOR, CEEDGEN_VERSION_MINOR,
                          CEEDGEN_VERSION_PATCH));
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, title, "Mat");
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(options); k++)
    PetscCall(PetscOptionsName(options[k][0], options[k][1], options[k][2], &given));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}
