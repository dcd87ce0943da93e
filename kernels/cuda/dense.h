/* The product of basis/dense.h on the FP64 tensor cores. The block is one batch of 8, 16 or 32 cells and whole
   warps. A warp takes a tile of 8 rows for all cells; each instruction multiplies 8 x 4 of the table by 4 x 8 of the
   input. */
#pragma once

INLINE void DenseProduct(Cell cell, const double *table, int rows, int columns, int in, int out)
{
  const int steps = (columns + TILE_COLUMNS - 1) / TILE_COLUMNS, quad = threadIdx.x % 32 / 4, place = threadIdx.x % 4;
  Real     *batch = cell.scratch - threadIdx.x % BATCH_CELLS;

  NO_UNROLL for (int tile = threadIdx.x / 32; tile * TILE_ROWS < rows; tile += BATCH_CELLS * CELL_THREADS / 32)
  {
    const double *a                       = table + (tile * steps * TILE_COLUMNS + place) * TILE_ROWS + quad;
    const int     row                     = tile * TILE_ROWS + quad;
    double        sum[BATCH_CELLS / 8][2] = {};

    _Pragma("unroll 12") for (int step = 0; step < steps; step++)
    {
      const int    column = step * TILE_COLUMNS + place;
      const double entry  = __ldg(a + step * TILE_COLUMNS * TILE_ROWS);

      UNROLL for (int n = 0; n < BATCH_CELLS / 8; n++)
      {
        const double b = column < columns ? batch[(in + column) * SCRATCH_STRIDE + 8 * n + quad] : 0;

        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(sum[n][0]), "+d"(sum[n][1])
                     : "d"(entry), "d"(b));
      }
    }
    UNROLL for (int n = 0; n < BATCH_CELLS / 8; n++)
    {
      if (row < rows) *(double2 *)&batch[(out + row) * SCRATCH_STRIDE + 8 * n + 2 * place] = {sum[n][0], sum[n][1]};
    }
  }
}
