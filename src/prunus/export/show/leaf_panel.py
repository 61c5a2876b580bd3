"""The small picture beside each leaf. A kind of target that needs another adds a ``Panel``."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from prunus._extras import require
from prunus.export.show.canvas import (
    BLUE,
    EDGE,
    INK,
    MUTED,
    ORANGE,
    SKY,
    SMALL_SIZE,
    VERMILION,
    Canvas,
    height_of,
    width_of,
)
from prunus.export.show.summary import Summary
from prunus.tree.nodes import Floats, Integers

PALE = "#b5dcf5"  # far lighter than orange, for print in grey
COLORS = BLUE, ORANGE, "#009e73", SKY, VERMILION, "#f0e442", "#cc79a7"


class Panel(ABC):
    """Draws the ``leaves``, which index the nodes of ``summary``. Sizes are in points."""

    least_width: float = 64
    best_width: float = 130
    row_height: float = 22
    axis_height: float = 0
    """The room needed under the last row."""
    heading: str = ""
    legend: str = ""
    """A sentence for the footnote, on how to read the panel."""

    def __init__(self, summary: Summary, leaves: Integers) -> None:
        self.summary, self.leaves = summary, leaves

    @abstractmethod
    def draw(self, canvas: Canvas, left: float, right: float, ys: Floats) -> None:
        """Draw each leaf's row centred on one of ``ys``."""


class Bars(Panel):
    """Each estimate and its interval on one scale, against the overall estimate."""

    axis_height = 14

    def __init__(self, summary: Summary, leaves: Integers) -> None:
        super().__init__(summary, leaves)
        figures = summary.figures
        self.base, self.estimate = float(figures.estimate[0]), figures.estimate[leaves]
        self.low, self.high = (limit[leaves] for limit in figures.limits.values())
        if len(leaves) > 1:
            self.legend = (
                "Bars show estimates with their intervals, darker if above the overall "
                f"{summary.figure(self.base)} (dashed)."
            )

    def draw(self, canvas: Canvas, left: float, right: float, ys: Floats) -> None:
        """Draw the scale, and on it the bars."""
        place, ends = self._draw_grid(canvas, left, right, ys)
        base = place(self.base)
        # A rate has a natural zero. A mean has none, so its bar starts at the overall mean.
        start = left if self.summary.terms.relative else base
        bars = zip(ys, *map(place, (self.estimate, self.low, self.high)), strict=True)
        for y, estimate, low, high in bars:
            canvas.box(start, estimate, y, 11, ORANGE if estimate > base else PALE)
            canvas.line([low, high], [y, y], 1.0, INK)
            canvas.mark(estimate, y, "o", 2.2, INK, INK)
        canvas.line([base, base], ends, 0.8, INK, dashes=(3, 2))

    def _draw_grid(
        self, canvas: Canvas, left: float, right: float, ys: Floats
    ) -> tuple[Any, list[float]]:
        """Returns what places a value on the scale, and the top and the bottom of the rows."""
        span, half_row = self._span(), self.row_height / 2
        ends = [ys[0] - half_row, ys[-1] + half_row]
        for x in _draw_scale(canvas, span, left, right, ends[1] + 4, self._tick_labels):
            canvas.line([x, x], [ends[0], ends[1] + 2], 0.4, EDGE, zorder=1)
        return partial(np.interp, xp=span, fp=(left, right)), ends

    def _span(self) -> tuple[float, float]:
        """The ends of the scale. It covers the intervals, but not one that dwarfs the estimates."""
        estimates, terms = np.append(self.estimate, self.base), self.summary.terms
        low, high = self.low.min(), max(self.high.max(), self.base)
        if terms.is_share:
            return 0, min(np.ceil(high * 20) / 20 if high > 0.1 else 1.05 * high, 1) or 1
        reach = float(np.ptp(estimates)) or np.inf
        low, high = max(low, estimates.min() - reach), min(high, estimates.max() + reach)
        margin = 0.03 * (high - low) or 0.1 * abs(high) or 1
        return 0 if terms.relative else min(low, self.base) - margin, high + margin

    def _tick_labels(self, ticks: Floats) -> list[str]:
        if self.summary.terms.is_share:
            return [f"{100 * tick:g}%" for tick in ticks]
        labels = [self.summary.figure(tick) for tick in ticks]
        while labels and all(re.fullmatch(r"[^e]*\.(\d*0)?", label) for label in labels):
            labels = [label[:-1] for label in labels]  # drop a zero or a point that all end in
        return labels


class ClassMix(Panel):
    """A bar of each leaf's classes, the largest first.

    They are named under it in the same order, so it needs no key and no colour, however many.
    """

    heading = "mix of classes"
    legend = "Bars show each leaf's classes from the largest down, as named under them."
    _MOST_NAMED, _MOST_DRAWN, _BAR_HEIGHT, _GAP = 6, 30, 7, ",  "

    def __init__(self, summary: Summary, leaves: Integers) -> None:
        super().__init__(summary, leaves)
        observed = summary.tree.observed
        self.colors = dict(zip(_largest(observed[0]), COLORS, strict=False))
        self.mixes = [
            {k: float(shares[k]) for k in _largest(shares)[: self._MOST_DRAWN]}
            for shares in observed[summary.figures.positions[leaves]]
        ]
        self.names = [
            [f"{summary.label(k)} {mix[k]:.0%}" for k in mix if mix[k] > 0.005][: self._MOST_NAMED]
            for mix in self.mixes
        ]
        widest = max(self._width(names[:1]) for names in self.names)
        self.least_width = max(100, widest)
        self.best_width = max(160, widest)
        is_long = any(self._width(names[:2]) > self.least_width for names in self.names)
        self.n_lines = 1 + is_long
        self.row_height = self._BAR_HEIGHT + 10 + height_of("x", SMALL_SIZE) * self.n_lines

    def draw(self, canvas: Canvas, left: float, right: float, ys: Floats) -> None:
        """Draw the bars, and as many names as there is room for."""
        for y, mix, names in zip(ys, self.mixes, self.names, strict=True):
            top = y - self.row_height / 2 + 4
            middle, bottom = top + self._BAR_HEIGHT / 2, top + self._BAR_HEIGHT
            canvas.box(left, right, middle, self._BAR_HEIGHT, EDGE)
            ends = left + (right - left) * np.cumsum([0, *mix.values()])
            for k, start, end in zip(mix, ends, ends[1:], strict=False):
                canvas.box(start, end, middle, self._BAR_HEIGHT, self.colors.get(k, EDGE))
                canvas.line([end, end], [top, bottom], min(0.9, (end - start) / 3), "white")
            canvas.text(left, bottom + 2, self._caption(names, right - left), SMALL_SIZE, va="top")

    def _width(self, names: list[str]) -> float:
        return width_of(self._GAP.join(names), SMALL_SIZE)

    def _caption(self, names: list[str], room: float) -> str:
        lines: list[list[str]] = [[]]
        for name in names:
            if self._width([*lines[-1], name]) <= room + 1e-6:
                lines[-1].append(name)
            elif len(lines) < self.n_lines and self._width([name]) <= room:
                lines.append([name])
            else:
                break
        return "\n".join(map(self._GAP.join, lines))


def _largest(shares: Floats) -> list[int]:
    """The classes that are present, the largest first."""
    return [k for k in np.argsort(-shares, kind="stable").tolist() if shares[k] > 0]


def _draw_scale(
    canvas: Canvas,
    span: tuple[float, float],
    left: float,
    right: float,
    y: float,
    wording: Callable[[Floats], list[str]],
) -> Floats:
    """Write round values of ``span`` under ``y``, as many as stay apart. Returns where they are."""
    ticker, (low, high) = require("matplotlib.ticker", "plot"), span
    for n_steps in range(5, 0, -1):
        locator = ticker.MaxNLocator(n_steps, steps=[1, 2, 2.5, 5, 10], min_n_ticks=1)
        ticks, slack = locator.tick_values(low, high), 1e-9 * (high - low)
        ticks = ticks[(ticks >= low - slack) & (ticks <= high + slack)]
        xs, labels = np.interp(ticks, span, (left, right)), wording(ticks)
        halves = np.array([width_of(label, SMALL_SIZE) / 2 + 2 for label in labels])
        if (np.diff(xs) >= halves[1:] + halves[:-1]).all():
            break
    taken = 0.0
    for x, half, label in zip(xs, halves, labels, strict=True):
        if taken <= x - half and x + half <= canvas.width:
            canvas.text(x, y, label, SMALL_SIZE, color=MUTED, ha="center", va="top")
            taken = x + half
    return np.asarray(xs)
