"""A Kaplan-Meier curve beside each leaf, with its band and the numbers at risk."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from prunus._targets import Hazards
from prunus._targets.survival import curves
from prunus.export.show.canvas import BLUE, EDGE, INK, MUTED, SMALL_SIZE, Canvas, width_of
from prunus.export.show.leaf_panel import PALE, Panel
from prunus.export.show.summary import Summary
from prunus.tree.nodes import Floats, Integers
from prunus.tree.wording import shortened

# From the top of a row: the room above the curve, its height, and the gap to the numbers at risk.
_ABOVE, _HEIGHT, _GAP = 7, 38, 3
_FALLS = (0.002, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0)  # that the scale may span
_AT_RISK = "at risk"


class Curves(Panel):
    """All leaves share both scales. Where events are rare, that of survival stops short of 0."""

    least_width = 120
    best_width = 230
    row_height = 60
    axis_height = 24
    heading = "share without an event"

    def __init__(self, summary: Summary, leaves: Integers) -> None:
        super().__init__(summary, leaves)
        tree = summary.tree
        self.nodes, self.positions = tree.nodes, summary.figures.positions[leaves]
        stats = tree.nodes.stats
        self.last = float(stats["follow_up"][0]) or 1.0
        fall = 1 - stats["survival"][self.positions, -1].min()
        self.floor = 1 - next(span for span in _FALLS if span >= min(1.2 * fall, 1))
        unit, size = curves.time_unit(self.last, Hazards.of_tree(tree).are_durations)
        self.title = shortened(summary.target, 24) + f", in {unit}" * bool(unit)
        marks = curves.marks(stats["mark_step"][0])
        self.marks = marks[marks <= self.last]
        self.ticks = [f"{mark / size:,.10g}" for mark in self.marks]
        at_risk = (stats["at_risk"] * tree.weights[:, None])[self.positions, : len(self.marks)]
        form = ",.0f" if 10 <= tree.weights[0] < 1e12 else ".2g"
        self.at_risk = [[format(x, form) for x in row] for row in at_risk.tolist()]
        self.legend = (
            "Curves are Kaplan-Meier estimates with 95% bands"
            + ("; the dashed one is of all rows." if len(leaves) > 1 else ".")
            + " O/E is the events over those expected at the hazard of all rows. "
            + summary.figures.own["median"].note
        ).strip()

    def draw(self, canvas: Canvas, left: float, right: float, ys: Floats) -> None:
        """Draw each leaf's axes and curve, and the scale of time under the last."""
        widest = max(width_of(x, SMALL_SIZE) for row in (self.ticks, *self.at_risk) for x in row)
        start = left + width_of(_AT_RISK, SMALL_SIZE) + widest / 2 + 3
        across: Any = partial(np.interp, xp=(0, self.last), fp=(start, right))
        xs = across(self.marks)
        stride = int(np.ceil((widest + 5) / (xs[1] - xs[0]))) if len(xs) > 1 else 1
        shown = [k for k in range(0, len(xs), stride) if xs[k] + widest / 2 <= right + 7]
        small: Any = partial(canvas.text, size=SMALL_SIZE, color=MUTED)
        for y, position, at_risk in zip(ys, self.positions, self.at_risk, strict=True):
            top = y - self.row_height / 2 + _ABOVE
            bottom = top + _HEIGHT
            up: Any = partial(np.interp, xp=(self.floor, 1), fp=(bottom, top))
            for share in (self.floor, (1 + self.floor) / 2, 1):
                canvas.line([start, right], [up(share)] * 2, 0.4, EDGE, zorder=1.5)
                small(start - 3, up(share) - 2 * (share == self.floor), percent(share), ha="right")
            for k in shown:
                canvas.line([xs[k]] * 2, [top, bottom + 1.5], 0.4, EDGE, zorder=1.5)
                small(xs[k], bottom + _GAP, at_risk[k], ha="center", va="top", color=INK)
            small(left, bottom + _GAP, _AT_RISK, va="top")
            self._draw_curve(canvas, position, across, up)
        under = ys[-1] + self.row_height / 2 + 2
        for k in shown:
            small(xs[k], under, self.ticks[k], ha="center", va="top")
        small((start + right) / 2, under + 10, self.title, ha="center", va="top")

    def _draw_curve(self, canvas: Canvas, position: int, across: Any, up: Any) -> None:
        stats = self.nodes.stats

        def corners(node: int, heights: Floats) -> tuple[Floats, Floats]:
            times, heights = curves.corners(self.nodes, node, heights)
            return across(times), up(heights)

        (xs, low), (_, high) = (corners(position, x) for x in curves.band(self.nodes, position))
        canvas.area(np.append(xs, xs[::-1]), np.append(low, high[::-1]), PALE)
        if position:
            canvas.line(*corners(0, stats["survival"][0]), 0.7, MUTED, dashes=(3, 2))
        canvas.line(*corners(position, stats["survival"][position]), 1.1, BLUE)


def percent(share: float) -> str:
    """A label of the scale of survival."""
    return f"{100 * share:.4g}%"
