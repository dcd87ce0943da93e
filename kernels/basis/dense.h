/* Scratch(out + r) = sum_c table[r][c] Scratch(in + c), for a table in tiles. An item is a tile. */
#pragma once

INLINE void DenseProduct(Cell cell, const Number *table, int rows, int columns, int in, int out)
{
  const int padded = (columns + TILE_COLUMNS - 1) / TILE_COLUMNS * TILE_COLUMNS;

  FOR_ITEMS (tile, (rows + TILE_ROWS - 1) / TILE_ROWS) {
    Real sum[TILE_ROWS];

    UNROLL for (int r = 0; r < TILE_ROWS; r++) sum[r] = Splat(0);
    UNROLL_COLUMNS for (int c = 0; c < columns; c++)
    {
      const Number *entries = table + (tile * padded + c) * TILE_ROWS;
      const Real    value   = Scratch(in + c);

      UNROLL for (int r = 0; r < TILE_ROWS; r++) sum[r] += LoadReadOnly(entries + r) * value;
    }
    UNROLL for (int r = 0; r < TILE_ROWS; r++) if (tile * TILE_ROWS + r < rows) Scratch(out + tile * TILE_ROWS + r) =
        sum[r];
  }
}
