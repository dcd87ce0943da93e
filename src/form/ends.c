#include "form/ends.h"
#include "fe/frame.h"

static PetscErrorCode ListSource(void *context, PetscInt first, PetscInt count, int indices[])
{
  const End *end = context;

  return DofMapListCells(end->map, NULL, end->numbering, first, count, indices);
}

PetscErrorCode EndsCreate(const FormLevel *from, const FormLevel *to, Ends *e)
{
  PetscFunctionBegin;
  PetscCall(WritersCreate(from, to, &e->writers));
  e->ends[IN]  = (End){NULL, from->form.numberings[IN], {ListSource, &e->ends[IN], PETSC_TRUE}};
  e->ends[OUT] = (End){Retain(e->writers.map), e->writers.numbering, {WritersList, &e->writers, PETSC_TRUE}};
  PetscCall(FormLevelCreateMap(from, e->writers.map->numCells, e->writers.map->cells, NULL, &e->ends[IN].map));
  e->ends[IN].source.distinct  = e->ends[IN].numbering->distinct;
  e->ends[IN].grid.family.kind = FAMILY_CURL; /* of a frame */
  for (int side = from->frame ? OUT : IN; side <= OUT; side++) {
    PetscDualSpace dual;

    PetscCall(PetscFEGetDualSpace((side == IN ? from : to)->fe, &dual));
    PetscCall(NodeGridCreate(dual, &e->ends[side].grid));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EndsDestroy(Ends *e)
{
  PetscFunctionBegin;
  for (int side = IN; side <= OUT; side++) {
    PetscCall(Release(&e->ends[side].map));
    PetscCall(NodeGridDestroy(&e->ends[side].grid));
  }
  PetscCall(WritersDestroy(&e->writers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TabulateBetweenLevels(const FormLevel *from, const FormLevel *to, double *matrix[])
{
  return from->frame ? TabulateFrameTransfer(from->frame, to->fe, matrix) : TabulateTransfer(from->fe, to->fe, matrix);
}
