/* Each row of a matrix adds up the rows that the cells have stored for it, in a fixed order. */
#include "vector/loop.h"

KERNEL(ceedgen_rows, RowSumArguments)
{
  FOR_EACH (r, a.numRows) {
    const MatrixRow row = a.rows[r], next = a.rows[r + 1];
    const int      *columns = a.columns + row.column, length = (int)(next.value - row.value);
    const double   *entry  = a.entries + row.entry;
    double         *values = a.values + row.value;

    for (int k = 0; k < length; k++) values[k] = 0;
    for (long long k = row.cell; k < next.cell; k++)
      for (long long c = a.cellStarts[a.cells[k]], end = a.cellStarts[a.cells[k] + 1]; c < end; c++, entry++) {
        const int column = a.cellColumns[c];
        int       at     = 0;

        if (column < 0) continue;
        for (int rest = length; rest > 1; rest -= rest / 2) at += columns[at + rest / 2] <= column ? rest / 2 : 0;
        values[at] += *entry;
      }
  }
}
