"""The forest plot beside the leaves of a tree of effects."""

import numpy as np

from prunus.export.show.canvas import BLUE, INK, MUTED, VERMILION, Canvas
from prunus.export.show.leaf_panel import Bars
from prunus.export.show.summary import Summary
from prunus.tree.nodes import Floats, Integers


class ForestPlot(Bars):
    """Each effect and its interval, about a line at zero."""

    heading = "treated less control"
    least_width = 84

    def __init__(self, summary: Summary, leaves: Integers) -> None:
        super().__init__(summary, leaves)
        self.legend = (
            "Squares show effects with their intervals, filled where those leave out zero."
        )
        if summary.terms.form.endswith("%"):
            self.legend += " They are in percentage points."
        if len(leaves) > 1:
            self.legend += f" The overall effect, {summary.figure(self.base)}, is dashed."

    def draw(self, canvas: Canvas, left: float, right: float, ys: Floats) -> None:
        """Draw the scale, and on it the intervals. A square's area follows its leaf's rows."""
        place, ends = self._draw_grid(canvas, left, right, ys)
        canvas.line([place(0)] * 2, [ends[0], ends[1] + 2], 0.9, INK)
        if len(ys) > 1:
            canvas.line([place(self.base)] * 2, ends, 0.8, MUTED, dashes=(3, 2))
        rows = self.summary.figures.rows[self.leaves]
        sizes = np.maximum(6 * np.sqrt(rows / rows.max()), 3)
        lines = zip(ys, self.estimate, self.low, self.high, sizes, strict=True)
        for y, estimate, low, high, size in lines:
            color = BLUE if low > 0 else VERMILION if high < 0 else MUTED
            canvas.line([place(low), place(high)], [y, y], 1.2, color)
            canvas.mark(place(estimate), y, "s", size, color, "white" if color == MUTED else color)

    def _span(self) -> tuple[float, float]:
        low, high = min(self.low.min(), 0), max(self.high.max(), 0)
        margin = 0.05 * (high - low) or 1
        return low - margin, high + margin

    def _tick_labels(self, ticks: Floats) -> list[str]:
        if self.summary.terms.form.endswith("%"):
            return [f"{100 * tick:zg}%" for tick in ticks]
        return super()._tick_labels(ticks)
