"""The picture of a sum: each line's rule and figures, and its effect on one scale for all parts."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from prunus._extras import require
from prunus.export.show import canvas as c
from prunus.export.show.tree_plot import HIGHLIGHT, check_plot, renamed
from prunus.export.sums.lines import Entry, Sheet, slope_points
from prunus.tree.nodes import Floats
from prunus.tree.sums import Slope, TreeSum
from prunus.tree.wording import plain, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_USUAL_INCHES, _MARGIN, _GAP, _TITLE_SIZE, _PADDING = 7, 7, 9, 10, 3
_LEAST_RULES, _LEAST_PANEL, _LONGEST_RULE = 110, 110, 240
_LEGEND = (
    "Squares show effects with their 95% intervals, about the average row. A bar shows all that a "
    "slope can add, from one end of its range to the other."
)


def plot_sum(
    model: TreeSum,
    ax: Axes | None = None,
    highlight: Collection[int] = (),
    width: float | None = None,
    labels: Mapping[str, str] | None = None,
    *,
    pyplot: bool = True,
) -> Axes:
    """Draw on ``ax``, or on a new figure, marking the lines at the positions ``highlight``."""
    check_plot(ax, width, labels, None)
    sheet = Sheet(_renamed(model, labels) if labels else model)
    lines, inches = sheet.lines(), ax.bbox.width / ax.figure.dpi if ax else width or _USUAL_INCHES
    cells = sheet.cells(lines)
    sizes = {x: _GAP + max(map(c.width_of, [x, *own])) for x, own in cells.items()}
    least = _LEAST_RULES + _LEAST_PANEL + 2 * (_MARGIN + _GAP)
    for minor in (name for name in reversed(cells) if name != sheet.effect):
        if least + sum(sizes.values()) > inches * c.POINTS_PER_INCH:
            del sizes[minor]
    page = max(inches * c.POINTS_PER_INCH, least + sum(sizes.values()))
    room, right = page - 2 * _MARGIN, page - _MARGIN - sum(sizes.values())
    texts = [shortened(line.rule, _LONGEST_RULE) for line in lines]
    rule_room = min(max(map(c.width_of, texts)) + 1, 0.58 * (right - _MARGIN - _GAP))
    rules = [c.wrapped(text, rule_room) for text in texts]
    title = c.wrapped(shortened(sheet.headline, 160), room, _TITLE_SIZE, "bold")
    notes = sheet.reading, *([_LEGEND] * (len(lines) > 1)), *map(plain, model.notes)
    footnote = c.wrapped(" ".join(notes), room, c.SMALL_SIZE)
    top = _MARGIN + c.height_of(title, _TITLE_SIZE) + 18
    edges = top + np.cumsum([0, *(c.height_of(rule) + _PADDING for rule in rules)])
    height = edges[-1] + 20 + c.height_of(footnote, c.SMALL_SIZE) + _MARGIN
    ax = ax or c.new_axes(page, height, pyplot=pyplot, fill=True)
    canvas, ys = c.Canvas(ax, page, height), (edges[:-1] + edges[1:]) / 2
    canvas.text(_MARGIN, _MARGIN, title, _TITLE_SIZE, weight="bold", va="top")
    canvas.text(_MARGIN, edges[-1] + 20, footnote, c.SMALL_SIZE, color=c.MUTED, va="top")
    for at, line in enumerate(lines):
        if at in highlight or line.part % 2:
            color = HIGHLIGHT if at in highlight else c.BAND
            canvas.box(_MARGIN - 3, page - _MARGIN + 3, ys[at], edges[at + 1] - edges[at], color)
        canvas.text(_MARGIN, ys[at], rules[at], va="center")
    for name, x in zip(sizes, right + np.cumsum([*sizes.values()]), strict=True):
        canvas.text(x, top - 7, name, color=c.MUTED, ha="right")
        for y, cell in zip(ys, cells[name], strict=True):
            canvas.text(x, y, cell, ha="right", weight="bold" if name == sheet.effect else "normal")
    if len(lines) > 1:
        place = _draw_scale(
            canvas, sheet, lines[1:], (_MARGIN + rule_room + _GAP, right), edges[1:]
        )
        for line, y in zip(lines[1:], ys[1:], strict=True):
            _draw_line(canvas, line, place, y)
    return ax


def _renamed(model: TreeSum, labels: Mapping[str, str]) -> TreeSum:
    labels = {str(name): plain(str(label)) for name, label in labels.items()}
    if not labels.keys() & {*model.schema.names, model.target.name}:
        raise ValueError(f"labels names no column of this model: {shortened(str(labels), 200)}")
    parts: list[Any] = [p if isinstance(p, Slope) else renamed(p, labels) for p in model.parts]
    return TreeSum(parts[0].schema, tuple(parts), renamed(model.deciles, labels))


def _reach(line: Entry) -> list[float]:
    """A leaf's interval, or what a slope adds at its start and at its stop."""
    if not (slope := line.slope):
        return [*line.figures[1:]]
    return [slope.effect * (end - slope.centre) for end in slope.ends]


def _draw_scale(
    canvas: c.Canvas, sheet: Sheet, lines: list[Entry], span: tuple[float, float], edges: Floats
) -> Callable[[float], float]:
    """Return what places an effect. A very wide interval may run off the scale."""
    effects = [x for line in lines for x in (_reach(line) if line.slope else line.figures[:1])]
    spare = 0.25 * np.ptp([0, *effects]) or 1
    limits = np.clip(
        [x for line in lines for x in _reach(line)], min(effects) - spare, max(effects) + spare
    )
    low, high = min(limits.min(), -spare / 9), max(limits.max(), spare / 9)

    def place(effect: float) -> float:
        return float(np.interp(effect, (low, high), (span[0] + 4, span[1] - 4)))

    locator = require("matplotlib.ticker", "plot").MaxNLocator(5, steps=[1, 2, 5, 10])
    ticks = {tick: f"{tick:z,.6g}" for tick in locator.tick_values(low, high)}
    if sheet.model.target.is_duration:
        ticks = {tick: sheet.summary.figure(tick) for tick in ticks}
    if sheet.multiplies:
        # Factors of 1, 2, 5, 10 and so on, or round shares near 1 where the effects are slight.
        decades = 10.0 ** np.arange(math.floor(max(low, -99) / 2.3), min(high, 99) / 2.3)
        ratios = np.outer(decades, [1, 2, 5] if high - low < 5 else [1]).ravel()
        if high - low < 2:
            ratios = locator.tick_values(math.exp(low), math.exp(high))
        ticks = {math.log(ratio): f"{ratio:g}" for ratio in ratios.round(12) if ratio > 0}
    end = -math.inf
    for tick, text in ticks.items():
        if low <= tick <= high:
            canvas.line(
                [place(tick)] * 2, edges[[0, -1]], 0.4 if tick else 0.9, c.EDGE if tick else c.INK
            )
            if place(tick) - (half := c.width_of(text, c.SMALL_SIZE) / 2 + 1) > end:
                canvas.text(place(tick), edges[-1] + 7, text, c.SMALL_SIZE, ha="center")
                end = place(tick) + half
    return place


def _draw_line(canvas: c.Canvas, line: Entry, place: Callable[[float], float], y: float) -> None:
    xs, (effect, low, high) = [*map(place, _reach(line))], line.figures
    color = c.VERMILION if low > 0 else c.BLUE if high < 0 else c.MUTED
    if not line.slope:
        canvas.line(xs, [y, y], 1.2, color)
        canvas.mark(place(effect), y, "s", 3.5, color, "white" if color == c.MUTED else color)
        return
    canvas.line(xs, [y + 4, y + 4], 3.5, color)
    start, _, stop = slope_points(line.slope)
    ends = (start, stop) if xs[0] <= xs[1] else (stop, start)
    # Each end's value stands over it. On a short bar they give way to each other.
    sizes = [c.width_of(text, c.SMALL_SIZE) for text in ends]
    apart = max(sum(sizes) + 6 - abs(xs[1] - xs[0]), 0) / 2
    canvas.text(min(xs) - apart, y - 3, ends[0], c.SMALL_SIZE, color=c.MUTED, ha="left")
    canvas.text(max(xs) + apart, y - 3, ends[1], c.SMALL_SIZE, color=c.MUTED, ha="right")
