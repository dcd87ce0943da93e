"""The rows that the scaling driver prints, and the efficiencies that follow from them."""

import csv
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

WORKS = ("product", "solve")


@dataclass(frozen=True)
class Row:
    mode: str
    backend: str
    degree: int
    ranks: int
    cells: int
    dofs: int
    seconds: Mapping[str, float]  # of each of the WORKS that was timed

    @property
    def size(self) -> int:
        """The cells that stay the same as the ranks vary: those of a rank, or in strong scaling all."""
        return self.cells if self.mode == "strong" else self.cells // self.ranks


def parse(fields: Mapping[str, str]) -> Row:
    degree, ranks, cells, dofs = (int(fields[name]) for name in ("degree", "ranks", "cells", "dofs"))
    seconds = {work: float(value) for work in WORKS if (value := fields[f"{work}_seconds"])}
    return Row(fields["mode"], fields["backend"], degree, ranks, cells, dofs, seconds)


def read(paths: Iterable[Path]) -> list[Row]:
    """The rows of one degree and back end. Of two rows for the same run, the later one counts."""
    rows: dict[tuple[str, int, int], Row] = {}
    kinds = set()
    for path in paths:
        try:
            for row in map(parse, csv.DictReader(path.read_text().splitlines())):
                rows[row.mode, row.ranks, row.cells] = row
                kinds.add(f"degree {row.degree} on {row.backend}")
        except (OSError, KeyError, TypeError, ValueError) as why:
            sys.exit(f"Cannot read {path} as a table of the scaling driver: {why!r}")
    if len(kinds) != 1:
        sys.exit(f"The rows must have one degree and back end, and these have: {', '.join(sorted(kinds)) or 'none'}")
    return list(rows.values())


def times(rows: Sequence[Row], mode: str, size: int, work: str) -> dict[int, float]:
    """Seconds by the number of ranks."""
    return {r.ranks: r.seconds[work] for r in rows if (r.mode, r.size) == (mode, size) and work in r.seconds}


def efficiency(rows: Sequence[Row], mode: str, size: int, work: str) -> dict[int, float]:
    """Cells a second and a rank, in percent of that on the fewest ranks."""
    cost = {ranks: t * (ranks if mode == "strong" else 1) for ranks, t in times(rows, mode, size, work).items()}
    return {ranks: cost[min(cost)] / cost[ranks] * 100 for ranks in sorted(cost)}


def against_independent(rows: Sequence[Row], size: int, work: str) -> dict[int, float]:
    """Cells a second in weak scaling, in percent of what as many one-rank runs reach together."""
    weak, apart = times(rows, "weak", size, work), times(rows, "independent", size, work)
    return {r: apart.get(r, weak[r]) / weak[r] * 100 for r in sorted(weak) if r in apart or (r == 1 and apart)}


def sizes(rows: Sequence[Row], mode: str) -> dict[int, int]:
    """A mode's sizes, the largest first, each with the DoF of its cube of cells."""
    cells = sorted({row.size for row in rows if row.mode == mode}, reverse=True)
    return {n: (round(n ** (1 / 3)) * rows[0].degree - 1) ** 3 for n in cells}
