/* The CPU kernel: a loop over the batches, and over the columns of their element matrices. */
#include "cpu/dialect.h"
#if AT_POINTS
#include "cpu/points.h"
#include "pipeline/points.h"
#else
#include "cpu/cells.h"
#include "pipeline/quadrature.h"
#include "cpu/prefetch.h"
#endif

void KERNEL_NAME(const Arguments *given)
{
  const Arguments arguments = *given; /* a copy, which no store to a vector can change */
  Cell            cell      = {.arguments = &arguments};
#if PRIVATE_SCRATCH
  Real scratch[SCRATCH_SIZE];
  cell.scratch = scratch;
#else
  cell.scratch = (Real *)arguments.scratch;
#endif

  for (cell.batch = arguments.firstBatch; cell.batch < arguments.firstBatch + arguments.numBatches; cell.batch++)
    for (cell.column = 0; cell.column < NUM_COLUMNS; cell.column++) ProcessCell(cell);
}
