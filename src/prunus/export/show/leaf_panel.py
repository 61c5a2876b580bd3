"""The right-hand side of a tree's picture: each leaf's figures, and its bar on a shared scale."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

import numpy as np

from prunus._extras import require
from prunus.export.show.canvas import EDGE, INK, MUTED, ORANGE, SKY, Canvas, shortened, width_of
from prunus.export.show.summary import Summary
from prunus.tree.nodes import Floats, Integers

_BARS_WIDTH, _BAR_HEIGHT, _PADDING = 160, 13, 14
_MAX_LABEL, _TICK_SIZE = 26, 7.5


class LeafPanel:
    """Columns of text, with the bars before the estimate."""

    def __init__(self, summary: Summary, leaves_below: Integers) -> None:
        self.summary = summary
        tree = summary.tree
        self.leaves = leaves = np.flatnonzero(tree.nodes.is_leaf)
        self.base = tree.estimate[0, summary.output[leaves]]
        figures = {role: [cells[i] for i in leaves] for role, cells in summary.columns().items()}
        numbers = [
            str(number) if count == 1 else f"{number} ({count:,} leaves)"
            for number, count in zip(tree.nodes.number[leaves], leaves_below[leaves], strict=True)
        ]
        self.before = [["node", *numbers], ["rows", *figures["rows"]]]
        if summary.labels:
            predicted = [shortened(label, _MAX_LABEL) for label in figures["predicts"]]
            self.before.append(["predicts", *predicted])
        self.after = [
            [shortened(summary.name, _MAX_LABEL), *figures["estimate"]],
            ["95% interval", *figures["95% interval"]],
        ]
        self.widths = [max(map(width_of, cells)) + _PADDING for cells in self.before + self.after]
        self.width = sum(self.widths) + _BARS_WIDTH + 2.5 * _PADDING
        self.span = self._span()
        self.ticks = self._ticks()

    @property
    def legend(self) -> str:
        """How to read the bars."""
        summary = self.summary
        if summary.follows_decision:
            return "Bars show the predicted class; the dashed mark is its share of all rows."
        if len(self.leaves) == 1:
            return ""
        overall = summary.figure(self.base[0])
        return f"The dashed line is the overall {overall}; orange bars lie above it."

    def _span(self) -> tuple[float, float]:
        """The ends of the scale. It covers the intervals, but not one that dwarfs the estimates."""
        summary, leaves = self.summary, self.leaves
        estimates = np.append(summary.estimate[leaves], self.base)
        low, high = summary.low[leaves].min(), max(summary.high[leaves].max(), self.base.max())
        if summary.labels:
            return 0, min(np.ceil(high * 20) / 20 if high > 0.1 else 1.05 * high, 1)
        reach = float(np.ptp(estimates)) or np.inf
        low, high = max(low, estimates.min() - reach), min(high, estimates.max() + reach)
        margin = 0.03 * (high - low) or 0.1 * abs(high) or 1
        return min(low, self.base.min()) - margin, high + margin

    def _ticks(self) -> Floats:
        """Round values on the scale, few enough that their labels stay apart."""
        low, high = self.span
        longest = max(len(self.summary.figure(value)) for value in self.span)
        n_steps = max(_BARS_WIDTH // (5 * longest + 6), 1)
        ticker = require("matplotlib.ticker", "plot")
        locator = ticker.MaxNLocator(min(n_steps, 5), steps=[1, 2, 2.5, 5, 10], min_n_ticks=1)
        ticks = np.asarray(locator.tick_values(low, high))
        slack = 1e-9 * (high - low)
        return np.asarray(ticks[(ticks >= low - slack) & (ticks <= high + slack)])

    def draw(self, canvas: Canvas, left: float, top: float, bottom: float, ys: Floats) -> None:
        """Draw the leaves at the heights ``ys``."""
        x = left
        for index, cells in enumerate(self.before + self.after):
            if index == len(self.before):
                self._draw_bars(canvas, x + 1.5 * _PADDING, top, bottom, ys)
                x += _BARS_WIDTH + 2 * _PADDING
            side = "left" if index in (0, 2) and index < len(self.before) else "right"
            anchor = x + (0.7 * _PADDING if side == "left" else self.widths[index])
            canvas.text(anchor, top - 6, cells[0], color=MUTED, ha=side, va="baseline")
            color = MUTED if index in (0, len(self.widths) - 1) else INK
            for y, cell in zip(ys, cells[1:], strict=True):
                canvas.text(anchor, y, cell, color=color, ha=side)
            x += self.widths[index]

    def _draw_bars(self, canvas: Canvas, x0: float, top: float, bottom: float, ys: Floats) -> None:
        summary, ends = self.summary, (x0, x0 + _BARS_WIDTH)
        place: Any = partial(np.interp, xp=self.span, fp=ends)
        for x, label in zip(place(self.ticks), self._tick_labels(), strict=True):
            canvas.line([x, x], [top, bottom + 3], 0.4, EDGE, zorder=1)
            canvas.text(x, bottom + 6, label, _TICK_SIZE, color=MUTED, ha="center", va="top")
        figures = (values[self.leaves] for values in (summary.estimate, summary.low, summary.high))
        half_row = (bottom - top) / len(ys) / (3 if summary.follows_decision else 2)
        bars = zip(ys, *map(place, (self.base, *figures)), strict=True)
        for y, base, estimate, low, high in bars:
            color = ORANGE if estimate > base and not summary.follows_decision else SKY
            # A share has a natural zero. A mean has none, so its bar starts at the overall mean.
            canvas.box(x0 if summary.labels else base, estimate, y, _BAR_HEIGHT, color)
            canvas.line([low, high], [y, y], 1.1, INK)
            canvas.mark(estimate, y, "o", 2.6, INK, INK)
            canvas.line([base, base], [y - half_row, y + half_row], 0.9, INK, dashes=(3, 2))

    def _tick_labels(self) -> list[str]:
        if self.summary.labels:
            return [f"{100 * tick:g}%" for tick in self.ticks]
        labels = [self.summary.figure(tick) for tick in self.ticks]
        while labels and all(re.fullmatch(r"[^e]*\.(\d*0)?", label) for label in labels):
            labels = [label[:-1] for label in labels]  # drop a zero or a point that all end in
        return labels
