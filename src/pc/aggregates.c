#include "pc/aggregates.h"
#include "pc/inner.h"
#include "sys/sys.h"
#include <petsc/private/pcgamgimpl.h>

#define METHODS_KEY "CeedGenGAMGMethods"

/* GAMG's own, while ours stand in their place. */
typedef struct {
  Shared            shared;
  struct _PCGAMGOps ops;
} * Methods;

/* The graph of a matrix's blocks, which is that of the first row of each. */
typedef struct {
  PetscInt        numNodes, blockSize;
  const PetscInt *starts, *columns;
} NodeGraph;

#define FOR_NEIGHBOURS(column, graph, node) \
  for (const PetscInt *column = (graph)->columns + (graph)->starts[(node) * (graph)->blockSize]; \
       (column) < (graph)->columns + (graph)->starts[(node) * (graph)->blockSize + 1]; (column)++)

static PC_GAMG *GAMGOf(PC pc)
{
  return ((PC_MG *)pc->data)->innerctx;
}

/* The order in which GAMG tries the nodes: each changes places with a random one that has not been drawn before. */
static PetscErrorCode Shuffle(PetscInt count, PetscInt order[])
{
  PetscRandom random;
  PetscBT     drawn;

  PetscFunctionBegin;
  PetscCall(PetscRandomCreate(PETSC_COMM_SELF, &random));
  PetscCall(PetscBTCreate(count, &drawn));
  for (PetscInt k = 0; k < count; k++) order[k] = k;
  for (PetscInt k = 0; k < count; k++) {
    PetscReal fraction;

    PetscCall(PetscRandomGetValueReal(random, &fraction));
    const PetscInt other = (PetscInt)(fraction * (PetscReal)count) % count, node = order[k];

    if (other != k && !PetscBTLookupSet(drawn, other)) order[k] = order[other], order[other] = node;
  }
  PetscCall(PetscBTDestroy(&drawn));
  PetscCall(PetscRandomDestroy(&random));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A free node becomes a root, unless it is alone. It takes all its neighbours, and those of theirs that are free. */
static void ChooseRoots(const NodeGraph *graph, const PetscInt order[], PetscInt roots[])
{
  for (PetscInt k = 0; k < graph->numNodes; k++) roots[k] = -1;
  for (PetscInt k = 0; k < graph->numNodes; k++) {
    const PetscInt root = order[k];

    if (roots[root] >= 0) continue;
    FOR_NEIGHBOURS (column, graph, root) {
      const PetscInt near = *column / graph->blockSize;

      if (near == root || roots[near] == near || *column % graph->blockSize) continue;
      roots[root] = roots[near] = root;
      FOR_NEIGHBOURS (far, graph, near)
        if (roots[*far / graph->blockSize] < 0) roots[*far / graph->blockSize] = root;
    }
  }
}

static PetscErrorCode RestoreMethods(PC pc)
{
  Methods methods;

  PetscFunctionBegin;
  PetscCall(SharedQuery((PetscObject)pc, METHODS_KEY, &methods));
  *GAMGOf(pc)->ops = methods->ops;
  PetscCall(SharedAttach((PetscObject)pc, METHODS_KEY, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCGAMGCoarsen_Direct(PC pc, Mat *mat, PetscCoarsenData **aggregates)
{
  NodeGraph graph;
  PetscInt  rows, *order, *roots;
  PetscBool done;

  PetscFunctionBegin;
  PetscCall(RestoreMethods(pc));
  PetscCall(MatGetBlockSize(*mat, &graph.blockSize));
  PetscCall(MatGetRowIJ(*mat, 0, PETSC_FALSE, PETSC_FALSE, &rows, &graph.starts, &graph.columns, &done));
  graph.numNodes = rows / graph.blockSize;
  PetscCall(PetscMalloc2(graph.numNodes, &order, graph.numNodes, &roots));
  PetscCall(Shuffle(graph.numNodes, order));
  ChooseRoots(&graph, order, roots);
  PetscCall(PetscCDCreate(graph.numNodes, aggregates));
  for (PetscInt node = 0; node < graph.numNodes; node++)
    if (roots[node] >= 0) PetscCall(PetscCDAppendID(*aggregates, roots[node], node));
  PetscCall(PetscFree2(order, roots));
  PetscCall(MatRestoreRowIJ(*mat, 0, PETSC_FALSE, PETSC_FALSE, &rows, &graph.starts, &graph.columns, &done));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix is its own graph. */
static PetscErrorCode PCGAMGCreateGraph_Direct(PC pc, Mat mat, Mat *graph)
{
  PetscBool aij;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)mat, MATSEQAIJ, &aij));
  if (!aij || GAMGOf(pc)->current_level || GAMGOf(pc)->threshold[0] >= 0 || GAMGOf(pc)->asm_hem_aggs) {
    PetscCall(RestoreMethods(pc));
    PetscFunctionReturn(GAMGOf(pc)->ops->creategraph(pc, mat, graph));
  }
  PetscCall(PetscObjectReference((PetscObject)mat));
  *graph = mat;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GAMGUseDirectAggregates(PC pc)
{
  static const char *const choices[] = {"-pc_gamg_aggressive_coarsening",         "-pc_gamg_square_graph",
                                        "-pc_gamg_aggressive_square_graph",       "-pc_gamg_mat_coarsen_type",
                                        "-pc_gamg_mis_k_minimum_degree_ordering", NULL};
  PetscBool                match, chosen;
  Methods                  methods;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCGAMG, &match));
  if (!match || !GAMG_COARSENING_IS_KNOWN) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscStrcmp(GAMGOf(pc)->gamg_type_name, PCGAMGAGG, &match));
  PetscCall(HasAnyOption((PetscObject)pc, choices, &chosen));
  if (!match || chosen) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedNewOn(pc, METHODS_KEY, NULL, &methods));
  methods->ops                 = *GAMGOf(pc)->ops;
  GAMGOf(pc)->ops->creategraph = PCGAMGCreateGraph_Direct;
  GAMGOf(pc)->ops->coarsen     = PCGAMGCoarsen_Direct;
  PetscFunctionReturn(PETSC_SUCCESS);
}
