"""The left-hand side of a tree's picture: its edges, each with its condition above it.

There are two layouts, and in neither can anything overlap. *Spread*: every subtree has a band to
itself, and each edge is as long as its words. *Indented*: every node has a line to itself, as in
the printout, which needs little width however deep the tree.
"""

from dataclasses import dataclass

import numpy as np

from prunus.export.show.canvas import (
    BLUE,
    EDGE,
    INK,
    MUTED,
    SMALL_SIZE,
    Canvas,
    balanced,
    height_of,
    width_of,
    wrapped,
)
from prunus.export.show.summary import split_notes
from prunus.tree.nodes import Floats, Mask, Nodes

_LINE_LENGTH, _MAX_LINES = 40, 3
_DESCENT = 2  # of letters below their baseline
_THICKEST, _MARKER, _INSET, _INDENT, _SHORTEST_LINE = 6, 6.5, 6, 11, 56


@dataclass(frozen=True)
class Layout:
    """Where each node is, in points from the top left, and the wrapped condition of its edge."""

    x: Floats
    y: Floats
    labels: list[str]
    width: float
    is_indented: bool


class Branches:
    """The edges into ``nodes``, whose leaves each need ``row_height``."""

    def __init__(self, nodes: Nodes, labels: list[str], row_height: float) -> None:
        self.nodes, self.labels, self.row_height = nodes, labels, row_height
        self.notes = split_notes(nodes)
        self.thickness = 0.8 + (_THICKEST - 0.8) * np.minimum(nodes.rows / nodes.rows[0], 1)
        self.forms = [[balanced(label, n + 1) for n in range(_MAX_LINES)] for label in labels]
        widths = np.array([[width_of(form) for form in row] for row in self.forms])
        notes = [[width_of(note, SMALL_SIZE)] for note in self.notes]
        self.widths = np.maximum(widths, notes) + 2 * _INSET
        self.widths[0] -= _INSET

    def spread(self, room: float) -> Layout:
        """Wrap the labels on the widest path, until the branches fit or no label can narrow."""
        nodes, widths, every = self.nodes, self.widths, np.arange(len(self.nodes))
        is_on_path = (every <= every[:, None]) & (nodes.end > every[:, None])
        form = np.array([min(len(label) // _LINE_LENGTH, _MAX_LINES - 1) for label in self.labels])
        # A third line on a leaf's edge would make every row taller.
        last_form = np.where(nodes.is_leaf, np.maximum(form, 1), _MAX_LINES - 1)
        while True:
            x = is_on_path @ widths[every, form]
            narrower = np.minimum(form + 1, last_form)
            saving = (widths[every, form] - widths[every, narrower]) * is_on_path[x.argmax()]
            if x.max() <= room or saving.max() <= 0:
                break
            form[saving.argmax()] += 1
        leaves = np.flatnonzero(nodes.is_leaf)
        for leaf in leaves:  # a leaf's edge runs on to the table, so it may have room to spare
            spare = x.max() - x[leaf] + widths[leaf, form[leaf]]
            form[leaf] = np.argmax(widths[leaf] <= spare + 1e-6)
        labels = [row[chosen] for row, chosen in zip(self.forms, form, strict=True)]
        # An inner node lies at least half a row below its first leaf.
        heights = (self._heights(labels) + _THICKEST) / np.where(nodes.is_leaf, 1, 1.5)
        y = np.zeros(len(nodes))
        y[leaves] = max(self.row_height, heights.max()) * np.arange(len(leaves))
        for position in np.flatnonzero(~nodes.is_leaf)[::-1]:
            y[position] = (y[position + 1] + y[nodes.right[position]]) / 2
        return Layout(x, y, labels, float(x.max()), is_indented=False)

    def indented_width(self, n_lines: int | None = None) -> float:
        """The room that keeps labels to ``n_lines``; by default, the least that will do."""
        widths = self.widths[:, n_lines - 1] if n_lines else _SHORTEST_LINE + 2 * _INSET
        return float((self._indents() - _INDENT + widths).max())

    def indented(self, room: float) -> Layout:
        """Put each node as close under the last as its label and the rows of leaves allow."""
        nodes, x = self.nodes, self._indents()
        room = min(room, max(self.indented_width(1), self.indented_width()))
        rooms = room + 1e-6 - (x - _INDENT) - 2 * _INSET
        labels = list(map(wrapped, self.labels, rooms))
        below = np.where(nodes.is_leaf, self.thickness / 2 + 3, _MARKER)
        y, heights, free = np.zeros(len(nodes)), self._heights(labels), -np.inf
        for position in range(1, len(nodes)):
            y[position] = y[position - 1] + below[position - 1] + heights[position]
            if nodes.is_leaf[position]:
                y[position] = max(y[position], free)
                free = y[position] + self.row_height
        return Layout(x, y, labels, room, is_indented=True)

    def _indents(self) -> Floats:
        return np.asarray(_MARKER / 2 + _INDENT * self.nodes.depth)

    def _lifts(self, is_indented: bool = True) -> Floats:
        """How far above its edge each label starts. An indented one passes over its marker."""
        return np.where(
            is_indented & ~self.nodes.is_leaf, _MARKER / 2 + 1.5, self.thickness / 2 + 1
        )

    def _heights(self, labels: list[str]) -> Floats:
        return np.asarray(self._lifts() + [height_of(label) for label in labels])

    def top(self, layout: Layout) -> float:
        """The highest point that ``layout`` reaches."""
        return float((layout.y - self._heights(layout.labels)).min())

    def draw(
        self, canvas: Canvas, layout: Layout, left: float, top: float, right: float, marked: Mask
    ) -> None:
        """Draw ``layout`` from a corner. The edges of leaves run on to ``right``."""
        nodes, ys, lifts = self.nodes, top + layout.y, self._lifts(layout.is_indented)
        if len(nodes) == 1:
            return
        stretch = 1 if layout.is_indented else (right - left) / layout.width
        xs = np.where(nodes.is_leaf, right, left + stretch * layout.x)
        for position, (x, y, parent) in enumerate(zip(xs, ys, nodes.parent, strict=True)):
            is_marked, thickness = marked[position], self.thickness[position]
            x0, y0 = (xs[parent], ys[parent]) if position else (left, y)
            color = BLUE if is_marked else EDGE
            canvas.line([x0, x0, x], [y0, y, y], thickness, color, zorder=2 + is_marked)
            label, color = layout.labels[position], BLUE if is_marked and position else INK
            canvas.text(
                x0 + _INSET, y - lifts[position] - _DESCENT, label, va="baseline", color=color
            )
            if nodes.is_leaf[position]:
                continue
            canvas.mark(x, y, "s" if nodes.forced[position] else "o", _MARKER, MUTED, "white")
            note = self.notes[position]
            if layout.is_indented:
                canvas.text(x + _INSET + 1, y + 0.5, note, SMALL_SIZE, color=MUTED)
            else:
                under = y + thickness / 2 + 1.5
                canvas.text(x - _INSET, under, note, SMALL_SIZE, color=MUTED, ha="right", va="top")
