/* The product of basis/dense.h on the FP64 tensor cores. The block is one batch of 8, 16 or 32 cells and whole
   warps. A warp takes two tiles of 8 rows for all cells; each instruction multiplies 4 columns of those by 4 x 8 of the
   input. */
#pragma once

INLINE void MultiplyAdd(const double (&a)[2], double b, double (&sum)[2][2])
{
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(sum[0][0]), "+d"(sum[0][1]), "+d"(sum[1][0]), "+d"(sum[1][1])
               : "d"(a[0]), "d"(a[1]), "d"(b));
#else
  UNROLL for (int half = 0; half < 2; half++)
  {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(sum[half][0]), "+d"(sum[half][1])
                 : "d"(a[half]), "d"(b));
  }
#endif
}

INLINE void DenseProduct(Cell cell, const double *table, int rows, int columns, int in, int out)
{
  const int steps = (columns + TILE_COLUMNS - 1) / TILE_COLUMNS, quad = threadIdx.x % 32 / 4, place = threadIdx.x % 4;
  const int tileSize = steps * TILE_COLUMNS * TILE_ROWS;
  Real     *batch    = cell.scratch - threadIdx.x % BATCH_CELLS;

  NO_UNROLL for (int tile = threadIdx.x / 32 * 2; tile * TILE_ROWS < rows; tile += BATCH_CELLS * CELL_THREADS / 32 * 2)
  {
    const double *first                      = table + tile * tileSize + place * TILE_ROWS + quad;
    const double *second                     = first + ((tile + 1) * TILE_ROWS < rows ? tileSize : 0);
    double        sum[BATCH_CELLS / 8][2][2] = {};

    _Pragma("unroll 12") for (int step = 0; step < steps; step++)
    {
      const int    column = step * TILE_COLUMNS + place, at = step * TILE_COLUMNS * TILE_ROWS;
      const double a[2] = {__ldg(first + at), __ldg(second + at)};

      UNROLL for (int n = 0; n < BATCH_CELLS / 8; n++)
      {
        MultiplyAdd(a, column < columns ? batch[(in + column) * SCRATCH_STRIDE + 8 * n + quad] : 0, sum[n]);
      }
    }
    UNROLL for (int k = 0; k < BATCH_CELLS / 4; k++)
    {
      const int n = k / 2, half = k % 2, row = (tile + half) * TILE_ROWS + quad;

      if (row < rows)
        *(double2 *)&batch[(out + row) * SCRATCH_STRIDE + 8 * n + 2 * place] = {sum[n][half][0], sum[n][half][1]};
    }
  }
}
