#include "form/graphtext.h"
#include "form/mapping.h"
#include "graph/analyze.h"
#include "graph/print.h"

/* Spare lanes repeat a cell, so that they neither fail nor loop for long. */
static PetscErrorCode WriteBody(const TermLayout *layout, const char statements[], Text *body)
{
  const PointFunction *f = &layout->term->function;

  PetscFunctionBegin;
  for (int k = 0, first = 0; k < layout->term->counts[IN]; first += layout->uses[IN][k++].size)
    if (layout->term->fields[IN][k].map && !layout->term->fields[IN][k].skipped)
      PetscCall(TextAdd(
          body, "  if (HasSpareLanes(g->live)) FOR (c, %d) input[%d + c] = FillSpareLanes(g->live, input[%d + c]);\n",
          layout->uses[IN][k].size, first, first));
  PetscCall(TextAdd(body, "  const double *parameter = (const double *)g->context + 1;\n%s", statements));
  if (!GraphIsConstant(f->graph, f->results[f->numResults], NULL))
    PetscCall(
        TextAdd(body,
                "  FOR_LANES (lane)\n    if (lane < g->live && LANE(result[%d], lane) != 0) *(double *)g->context = "
                "LANE(result[%d], lane);\n",
                f->numResults, f->numResults));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WriteGraphFunction(TermLayout *layout)
{
  const PointFunction *f          = &layout->term->function;
  char                *statements = GraphPrint(f->graph, f->numResults + 1, f->results);
  Text                 body       = {0};

  PetscFunctionBegin;
  PetscCheck(statements, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for the text of a graph");
  PetscCall(WriteBody(layout, statements, &body));
  free(statements);
  layout->is.context = f->context;
  PetscCall(WriteMappedFunction(layout, "#include \"graph/operations.h\"\n", body.data,
                                GraphCountFlops(f->graph, f->numResults + 1, f->results)));
  PetscCall(TextDestroy(&body));
  PetscFunctionReturn(PETSC_SUCCESS);
}
