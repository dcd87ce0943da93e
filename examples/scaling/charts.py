"""Panels of line charts as one SVG file. It has no background, and its colours suit both light and dark pages."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

INK = "#7a828c"
COLOURS = ("#2f81f7", "#d9730d", "#2da44e", "#d6409f", "#9a6ee8", "#1b9aaa")
# Outlines about the origin, so that lines differ without their colours too.
MARKERS = (
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0z",
    "m-3.2 -3.2h6.4v6.4h-6.4z",
    "m0 -4.5l4.2 7.5h-8.4z",
    "m0 -4.5l4.5 4.5l-4.5 4.5l-4.5 -4.5z",
    "m0 4.5l4.2 -7.5h-8.4z",
    "m-4 0l2 -3.5h4l2 3.5l-2 3.5h-4z",
)
DASHES = {"solid": "none", "dashed": "7 4", "dotted": "2 4"}

# In pixels: the area of a panel's data, the margins about it, and the sizes of text.
WIDTH, HEIGHT = 340, 210
LEFT, RIGHT, TOP, BOTTOM = 62, 22, 34, 48
LINE_HEIGHT, LETTER_WIDTH = 19, 7


@dataclass(frozen=True)
class Line:
    label: str
    points: Sequence[tuple[float, float]]
    colour: int | None = None  # picks the marker too; None is a plain grey line, for a bound or a target
    dash: str = "solid"


@dataclass(frozen=True)
class Axis:
    label: str
    log: bool = False  # a linear axis without ticks starts at 0
    ticks: Sequence[float] = ()


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line]


def brief(value: float) -> str:
    """Two or three digits: 250k, 1.5M."""
    rounded = float(f"{value:.3g}")
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}"


def choose_ticks(axis: Axis, values: Sequence[float]) -> list[float]:
    """Round numbers that enclose the values."""
    if axis.ticks:
        return sorted(axis.ticks)
    if axis.log:
        decades = range(math.floor(math.log10(min(values))), math.ceil(math.log10(max(values))) + 1)
        ticks = [factor * 10.0**k for k in decades for factor in ((1, 3) if len(decades) <= 5 else (1,))]
        return ticks[max(bisect_right(ticks, min(values)) - 1, 0) : bisect_left(ticks, max(values)) + 1]
    top = max(values) or 1
    unit = 10.0 ** math.floor(math.log10(top / 6))
    step = next(unit * factor for factor in (1, 2, 2.5, 5, 10) if top <= 6 * unit * factor)
    return [k * step for k in range(math.ceil(top / step) + 1)]


class Scale:
    """From an axis's values to pixels."""

    def __init__(self, axis: Axis, values: Sequence[float], start: float, end: float) -> None:
        self.log, self.start, self.end = axis.log, start, end
        self.ticks = choose_ticks(axis, values)

    def __call__(self, value: float) -> float:
        low, high, at = (math.log(v) if self.log else v for v in (self.ticks[0], self.ticks[-1], value))
        return self.start + (self.end - self.start) * ((at - low) / (high - low) if high > low else 0.5)

    def labels(self) -> Iterator[tuple[float, str]]:
        return ((self(tick), f"{tick:g}" if tick < 1e4 else brief(tick)) for tick in self.ticks)


def text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{more}>{escape(words)}</text>'


def stroke(line: Line, path: Sequence[tuple[float, float]], marked: Sequence[tuple[float, float]]) -> Iterator[str]:
    colour = INK if line.colour is None else COLOURS[line.colour % len(COLOURS)]
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in path)
    yield (
        f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2" stroke-linejoin="round" '
        f'stroke-dasharray="{DASHES[line.dash]}"/>'
    )
    if line.colour is not None or len(path) == 1:
        outlines = "".join(f"M{x:.1f} {y:.1f}{MARKERS[(line.colour or 0) % len(MARKERS)]}" for x, y in marked)
        fill = colour if line.dash == "solid" else "none"
        yield f'<path d="{outlines}" fill="{fill}" stroke="{colour}" stroke-width="1.2"/>'


def draw_panel(panel: Panel) -> Iterator[str]:
    xs, ys = zip(*(point for line in panel.lines for point in line.points), strict=True)
    across, up = Scale(panel.x, xs, LEFT + 10, LEFT + WIDTH - 10), Scale(panel.y, ys, TOP + HEIGHT, TOP)
    yield text(LEFT, TOP - 14, panel.title, "start", ' font-weight="bold"')
    for y, label in up.labels():
        yield f'<path d="M{LEFT} {y:.1f}h{WIDTH}" stroke="{INK}" stroke-opacity="0.25"/>'
        yield text(LEFT - 7, y + 4, label, "end")
    for x, label in across.labels():
        yield f'<path d="M{x:.1f} {TOP + HEIGHT}v4" stroke="{INK}"/>'
        yield text(x, TOP + HEIGHT + 18, label)
    yield f'<path d="M{LEFT} {TOP + HEIGHT}h{WIDTH}" stroke="{INK}"/>'
    yield text(LEFT + WIDTH / 2, TOP + HEIGHT + 36, panel.x.label)
    yield text(-TOP - HEIGHT / 2, 16, panel.y.label, more=' transform="rotate(-90)"')
    for line in reversed(panel.lines):  # the first is on top
        path = [(across(x), up(y)) for x, y in sorted(line.points)]
        yield from stroke(line, path, path)


def draw_legend(lines: Sequence[Line], top: float, width: float) -> tuple[list[str], float]:
    """Each label once, in as many rows as they need; and where those end."""
    parts: list[str] = []
    x, y = float(LEFT), top + 10
    for line in sorted({line.label: line for line in lines}.values(), key=lambda line: line.colour is None):
        length = 52 + LETTER_WIDTH * len(line.label)
        if x > LEFT and x + length - 16 > width:
            x, y = LEFT, y + LINE_HEIGHT
        parts += [*stroke(line, [(x, y), (x + 30, y)], [(x + 15, y)]), text(x + 36, y + 4, line.label, "start")]
        x += length
    return parts, y + 14


def write(path: Path, title: str, panels: Sequence[Panel], notes: Sequence[str] = (), columns: int = 2) -> None:
    """The panels that have points, row by row, under one title and above one legend and the notes."""
    kept = [Panel(p.title, p.x, p.y, lines) for p in panels if (lines := [line for line in p.lines if line.points])]
    if not kept:
        raise ValueError(f"there are no points for {path}")
    columns = min(columns, len(kept))
    cell_width, cell_height, head = LEFT + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM, 28
    width = max(columns * cell_width, LEFT + LETTER_WIDTH * max([1.3 * len(title), *(0.9 * len(n) for n in notes)]))
    parts = [text(LEFT, 19, title, "start", ' font-size="15" font-weight="bold"')]
    for number, panel in enumerate(kept):
        row, column = divmod(number, columns)
        parts += [f'<g transform="translate({column * cell_width} {head + row * cell_height})">', *draw_panel(panel)]
        parts.append("</g>")
    lines = [line for panel in kept for line in panel.lines]
    legend, height = draw_legend(lines, head + math.ceil(len(kept) / columns) * cell_height, width)
    parts += legend
    for note in notes:
        parts.append(text(LEFT, height + 12, note, "start", ' font-size="12"'))
        height += LINE_HEIGHT
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="Helvetica, Arial, sans-serif" font-size="13" '
        f'fill="{INK}" role="img">'
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([opening, f"<title>{escape(title)}</title>", *parts, "</svg>\n"]), encoding="utf-8")
