"""The right-hand side of a tree's picture: each leaf's figures, and its bar on a shared scale."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

import numpy as np

from prunus._extras import require
from prunus.export.show.canvas import EDGE, INK, MUTED, ORANGE, SKY, Canvas, width_of
from prunus.export.show.folding import Folded
from prunus.export.show.summary import INTERVAL, Summary
from prunus.tree.nodes import Floats

_BARS_WIDTH, _BAR_HEIGHT, _PADDING = 160, 13, 14
_TICK_SIZE = 7.5
_FLUSH_LEFT, _FAINT = ("node", "predicts"), ("node", INTERVAL)


class LeafPanel:
    """What was counted, then the bars, then what is estimated."""

    def __init__(self, summary: Summary, folded: Folded) -> None:
        self.summary, figures, nodes = summary, summary.figures, folded.tree.nodes
        self.leaves = leaves = np.flatnonzero(nodes.is_leaf)
        self.base = summary.tree.estimate[0, figures.output[leaves]]
        self.estimate = figures.estimate[leaves]
        self.low, self.high = (limit[leaves] for limit in figures.limits.values())
        numbers = [
            f"{n} {mark}".strip() for n, mark in zip(nodes.number, folded.marks, strict=True)
        ]
        columns = {"node": numbers} | summary.counts(figures) | summary.estimates()
        self.columns = {
            role: [summary.heading(role), *(cells[leaf] for leaf in leaves)]
            for role, cells in columns.items()
        }
        self.widths = {k: max(map(width_of, cells)) + _PADDING for k, cells in self.columns.items()}
        self.width = sum(self.widths.values()) + _BARS_WIDTH + 2.5 * _PADDING
        self.span = self._span()
        self.ticks = self._ticks()

    @property
    def legend(self) -> str:
        """How to read the bars."""
        summary = self.summary
        if summary.follows_decision:
            return "Bars estimate the predicted class; the dashed mark is its share of all rows."
        if len(self.leaves) == 1:
            return ""
        overall = summary.figure(self.base[0])
        return f"Bars show estimates, in orange if above the overall {overall} (dashed)."

    def _span(self) -> tuple[float, float]:
        """The ends of the scale. It covers the intervals, but not one that dwarfs the estimates."""
        estimates, terms = np.append(self.estimate, self.base), self.summary.terms
        low, high = self.low.min(), max(self.high.max(), self.base.max())
        if terms.is_share:
            return 0, min(np.ceil(high * 20) / 20 if high > 0.1 else 1.05 * high, 1) or 1
        reach = float(np.ptp(estimates)) or np.inf
        low, high = max(low, estimates.min() - reach), min(high, estimates.max() + reach)
        margin = 0.03 * (high - low) or 0.1 * abs(high) or 1
        return 0 if terms.relative else min(low, self.base.min()) - margin, high + margin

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
        for role, (heading, *cells) in self.columns.items():
            if role == "estimate":
                self._draw_bars(canvas, x + 1.5 * _PADDING, top, bottom, ys)
                x += _BARS_WIDTH + 2 * _PADDING
            side = "left" if role in _FLUSH_LEFT else "right"
            anchor = x + (0.7 * _PADDING if side == "left" else self.widths[role])
            canvas.text(anchor, top - 6, heading, color=MUTED, ha=side, va="baseline")
            for y, cell in zip(ys, cells, strict=True):
                canvas.text(anchor, y, cell, color=MUTED if role in _FAINT else INK, ha=side)
            x += self.widths[role]

    def _draw_bars(self, canvas: Canvas, x0: float, top: float, bottom: float, ys: Floats) -> None:
        summary, ends = self.summary, (x0, x0 + _BARS_WIDTH)
        place: Any = partial(np.interp, xp=self.span, fp=ends)
        for x, label in zip(place(self.ticks), self._tick_labels(), strict=True):
            canvas.line([x, x], [top, bottom + 3], 0.4, EDGE, zorder=1)
            canvas.text(x, bottom + 6, label, _TICK_SIZE, color=MUTED, ha="center", va="top")
        half_row = (bottom - top) / len(ys) / (3 if summary.follows_decision else 2)
        bars = zip(ys, *map(place, (self.base, self.estimate, self.low, self.high)), strict=True)
        for y, base, estimate, low, high in bars:
            color = ORANGE if estimate > base and not summary.follows_decision else SKY
            # A rate has a natural zero. A mean has none, so its bar starts at the overall mean.
            canvas.box(x0 if summary.terms.relative else base, estimate, y, _BAR_HEIGHT, color)
            canvas.line([low, high], [y, y], 1.1, INK)
            canvas.mark(estimate, y, "o", 2.6, INK, INK)
            canvas.line([base, base], [y - half_row, y + half_row], 0.9, INK, dashes=(3, 2))

    def _tick_labels(self) -> list[str]:
        if self.summary.terms.is_share:
            return [f"{100 * tick:g}%" for tick in self.ticks]
        labels = [self.summary.figure(tick) for tick in self.ticks]
        while labels and all(re.fullmatch(r"[^e]*\.(\d*0)?", label) for label in labels):
            labels = [label[:-1] for label in labels]  # drop a zero or a point that all end in
        return labels
