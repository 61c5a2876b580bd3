"""The picture of a tree: branches on the left, and one aligned row a leaf on the right.

Every subtree has a horizontal band to itself, and each condition stands on its own stretch of
edge, which is as long as the words need. So nothing can overlap.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from prunus.export.show.canvas import (
    BAND,
    BLUE,
    EDGE,
    INK,
    MUTED,
    Canvas,
    new_axes,
    width_of,
    wrapped,
)
from prunus.export.show.folding import fold
from prunus.export.show.leaf_panel import LeafPanel
from prunus.export.show.summary import Summary, split_notes
from prunus.tree.conditions import brief_conditions, routing_note
from prunus.tree.tree import Tree
from prunus.tree.wording import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LEAVES, MAX_DEPTH = 30, 12
_LABEL_LENGTH = 70
_LINE_LENGTH, _MAX_LINES, _BRANCHES_WIDTH = 40, 3, 500
_MARGIN, _TITLE_HEIGHT, _LINE_HEIGHT, _THICKEST = 16, 50, 11, 9
_NOTE_SIZE, _TITLE_SIZE, _MIN_PITCH = 7.5, 13, 30
_HIGHLIGHT = "#dcecf7"


def plot_tree(tree: Tree, ax: Axes | None, highlight: int | None, *, pyplot: bool = True) -> Axes:
    """Draw on ``ax``, or on a new figure of the right size, marking the path to a position."""
    picture = _Picture(tree, [] if highlight is None else tree.nodes.path(highlight))
    if ax is None:
        ax = new_axes(picture.width, picture.height, pyplot=pyplot, fill=True)
    picture.draw(Canvas(ax, picture.width, picture.height))
    return ax


class _Picture:
    def __init__(self, whole: Tree, path: list[int]) -> None:
        self.folded = fold(whole, MAX_LEAVES, MAX_DEPTH, keep_open=path)
        tree = self.folded.tree
        self.nodes, summary = tree.nodes, Summary(whole, self.folded.positions)
        self.leaves = np.flatnonzero(self.nodes.is_leaf)
        self.on_path = np.isin(self.folded.positions, path)
        self.notes = split_notes(self.nodes)
        self.panel = LeafPanel(summary, self.folded)
        self._place_columns(["", *brief_conditions(tree, [_LABEL_LENGTH] * len(tree))[1:]])
        self._place_rows()
        self.panel_left = float(self.x.max()) + 12
        self.title = shortened(summary.headline, 110)
        title_width = _MARGIN + width_of(self.title, _TITLE_SIZE, "bold")
        self.width = max(self.panel_left + self.panel.width, title_width) + _MARGIN
        self.footnote = self._footnote()
        self.height = self.bottom + 34 + _LINE_HEIGHT * len(self.footnote.splitlines())

    def _place_columns(self, labels: list[str]) -> None:
        """Wrap the labels on the widest path, until the branches fit or no label can narrow."""
        nodes, every = self.nodes, np.arange(len(labels))
        forms = [[wrapped(label, n + 1) for n in range(_MAX_LINES)] for label in labels]
        widths = np.array([[width_of(form) for form in row] for row in forms])
        widths = np.maximum(widths, [[width_of(note, _NOTE_SIZE)] for note in self.notes]) + 19
        is_on_path = (every <= every[:, None]) & (nodes.end > every[:, None])
        form = np.array([min(len(label) // _LINE_LENGTH, _MAX_LINES - 1) for label in labels])
        # A third line on a leaf's edge would make every row taller.
        last_form = np.where(nodes.is_leaf, np.maximum(form, 1), _MAX_LINES - 1)
        while True:
            self.x = _MARGIN - 9 + is_on_path @ widths[every, form]
            narrower = np.minimum(form + 1, last_form)
            saving = (widths[every, form] - widths[every, narrower]) * is_on_path[self.x.argmax()]
            if self.x.max() <= _BRANCHES_WIDTH or saving.max() <= 0:
                break
            form[saving.argmax()] += 1
        for leaf in self.leaves:  # a leaf's edge runs on to the panel, so it may have room to spare
            room = self.x.max() - self.x[leaf] + widths[leaf, form[leaf]]
            form[leaf] = np.argmax(widths[leaf] <= room + 1e-6)
        self.labels = [row[chosen] for row, chosen in zip(forms, form, strict=True)]

    def _place_rows(self) -> None:
        """Space the leaves so that every label clears the edge above it."""
        nodes = self.nodes
        heights = np.array([_LINE_HEIGHT * (label.count("\n") + 1) + 12 for label in self.labels])
        # An inner node lies at least half a row below its first leaf.
        self.pitch = max(_MIN_PITCH, (heights / np.where(nodes.is_leaf, 1, 1.5)).max())
        self.top = _TITLE_HEIGHT + self.pitch / 2
        self.bottom = self.top + self.pitch * len(self.leaves)
        self.y = np.zeros(len(nodes))
        self.y[self.leaves] = self.top + self.pitch * (np.arange(len(self.leaves)) + 0.5)
        for position in np.flatnonzero(~nodes.is_leaf)[::-1]:
            self.y[position] = (self.y[position + 1] + self.y[nodes.right[position]]) / 2

    def _footnote(self) -> str:
        thickness = "Thicker branches hold more rows." if len(self.nodes) > 1 else ""
        sentences = [thickness, self.panel.legend, routing_note(self.folded.tree)]
        text = " ".join(filter(None, sentences + self.panel.summary.why_one_leaf))
        n_lines = int(1.15 * width_of(text, _NOTE_SIZE) / (self.width - 2 * _MARGIN)) + 1
        return wrapped(text, n_lines)

    def draw(self, canvas: Canvas) -> None:
        canvas.text(_MARGIN, 22, self.title, _TITLE_SIZE, weight="bold")
        canvas.text(_MARGIN, 40, self.folded.notice("rules() lists"), color=MUTED)
        for row, leaf in enumerate(self.leaves):
            color = _HIGHLIGHT if self.on_path[leaf] else "none" if row % 2 else BAND
            right = self.panel_left + self.panel.width
            canvas.box(self.panel_left, right, self.y[leaf], self.pitch, color)
        for position in range(len(self.nodes)):
            self._draw_edge(canvas, position)
        self.panel.draw(canvas, self.panel_left, self.top, self.bottom, self.y[self.leaves])
        canvas.text(_MARGIN, self.bottom + 26, self.footnote, _NOTE_SIZE, color=MUTED, va="top")

    def _draw_edge(self, canvas: Canvas, position: int) -> None:
        nodes, parent, marked = self.nodes, self.nodes.parent[position], self.on_path[position]
        start = (self.x[parent], self.y[parent]) if position else (_MARGIN, self.y[0])
        x, y = self.panel_left if nodes.is_leaf[position] else self.x[position], self.y[position]
        thickness = 0.8 + (_THICKEST - 0.8) * min(nodes.rows[position] / nodes.rows[0], 1)
        color = BLUE if marked else EDGE
        if len(nodes) > 1:
            xs, ys = [start[0], start[0], x], [start[1], y, y]
            canvas.line(xs, ys, thickness, color, zorder=2 + marked)
        if position:
            label, baseline = self.labels[position], y - thickness / 2 - 1.5
            canvas.text(start[0] + 9, baseline, label, va="bottom", color=BLUE if marked else INK)
        if not nodes.is_leaf[position]:
            canvas.mark(x, y, "s" if nodes.forced[position] else "o", 8, MUTED, "white")
            note, under = self.notes[position], y + thickness / 2 + 2
            canvas.text(x - 8, under, note, _NOTE_SIZE, color=MUTED, ha="right", va="top")
