"""The picture of a tree: branches on the left, and one aligned row a leaf on the right.

It is laid out for its width, and never shrunk to it. As room runs out, conditions wrap, minor
columns go, the branches are indented, and then more columns go.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from prunus._checks import expect
from prunus.export.show.advice import why_one_leaf
from prunus.export.show.branches import Branches, Layout
from prunus.export.show.canvas import (
    BAND,
    MAX_ZOOM,
    MUTED,
    POINTS_PER_INCH,
    SMALL_SIZE,
    Canvas,
    height_of,
    new_axes,
    wrapped,
    zoom_to_fit,
)
from prunus.export.show.folding import fold
from prunus.export.show.leaf_table import LeafTable
from prunus.export.show.summary import Summary
from prunus.tree.conditions import keyed_conditions, routing_note
from prunus.tree.tree import Tree
from prunus.tree.wording import plain, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

AnyTree = TypeVar("AnyTree", bound=Tree)
MAX_LEAVES, MAX_DEPTH = 30, 12
_MARGIN, _TITLE_SIZE, _MOST_INCHES = 7, 10, 100
_BRANCHES_WIDTH, _USUAL_ZOOM = 440, 1.125  # where no width is given
_BRANCHES_SHARE = 0.4  # of a page: columns give way to indented branches up to this
HIGHLIGHT = "#cfe4f3"


def plot_tree(
    tree: Tree,
    ax: Axes | None,
    highlight: int | None,
    width: float | None = None,
    labels: Mapping[str, str] | None = None,
    columns: Sequence[str] | None = None,
    *,
    pyplot: bool = True,
) -> Axes:
    """Draw on ``ax``, or on a new figure, marking the path to the position ``highlight``."""
    check_plot(ax, width, labels, columns)
    path = [] if highlight is None else tree.nodes.path(highlight)
    picture = _Picture(tree, path, labels or {}, columns)
    page = picture.page(None)
    if ax is None:
        zoom = _USUAL_ZOOM
        if width is not None:
            zoom = min(max(width * POINTS_PER_INCH / page.width, 1), MAX_ZOOM)
            page = picture.page(width * POINTS_PER_INCH / zoom)
        ax = new_axes(zoom * page.width, zoom * page.height, pyplot=pyplot, fill=True)
    elif (zoom := zoom_to_fit(ax, page.width, page.height)) < 1:
        with suppress(_TooNarrowError):  # the text can still shrink
            narrow = picture.page(ax.bbox.width * POINTS_PER_INCH / ax.figure.dpi)
            page = narrow if zoom_to_fit(ax, narrow.width, narrow.height) > zoom else page
    picture.draw(Canvas(ax, page.width, page.height), page)
    return ax


def check_plot(ax: Axes | None, width: Any, labels: Any, columns: Any) -> None:
    """Refuse bad arguments of ``plot``."""
    if ax is not None and width is not None:
        raise ValueError("Give ax or width, not both: the picture is laid out for the size of ax.")
    is_number = isinstance(width, Real) and not isinstance(width, bool)
    valid = width is None or (is_number and 0 < width <= _MOST_INCHES)
    expect(valid, "width", width, f"None or a number of inches, up to {_MOST_INCHES}")
    valid = isinstance(labels, Mapping | None)
    expect(valid, "labels", labels, "None or a dict from the names of columns to new names")
    valid = columns is None or (np.ndim(columns) == 1 and all(isinstance(c, str) for c in columns))
    expect(valid, "columns", columns, "None or a list of names, such as ['rows', 'estimate']")


class _TooNarrowError(ValueError):
    """No layout fits the width."""


@dataclass(frozen=True)
class _Page:
    width: float
    height: float
    roles: list[str]
    layout: Layout
    top: float
    """Where the layout's heights count from."""
    panel_width: float
    title: str
    notice: str
    footnote: str


class _Picture:
    def __init__(
        self, whole: Tree, path: list[int], labels: Mapping[str, str], columns: Sequence[str] | None
    ) -> None:
        labels = {str(name): plain(str(label)) for name, label in labels.items()}
        names = {*whole.schema.names, whole.target.name}
        whole = renamed(whole, labels)
        self.folded = folded = fold(whole, MAX_LEAVES, MAX_DEPTH, keep_open=path)
        self.summary = Summary(whole, folded.positions)
        self.leaves = np.flatnonzero(folded.tree.nodes.is_leaf)
        self.on_path = np.isin(folded.positions, path)
        # A column of the data may share its name with one of the table, such as "weight".
        headings = {name: label for name, label in labels.items() if name not in names}
        self.table = table = LeafTable(self.summary, self.leaves, headings)
        # One dict may serve several models, so it is only wrong if it has nothing for this one.
        if labels and not labels.keys() & {*names, *table.names}:
            raise ValueError(f"labels names no column of this model: {shortened(str(labels), 200)}")
        self.choices, self.n_full = table.choices()
        if columns is not None:
            self.choices, self.n_full = [table.chosen(columns)], 1
        conditions, self.lists = keyed_conditions(folded.tree)
        words = [f"{x} {mark}".strip() for x, mark in zip(conditions, folded.marks, strict=True)]
        self.branches = Branches(folded.tree.nodes, ["", *words[1:]], table.panel.row_height)

    def page(self, width: float | None) -> _Page:
        """Lay the picture out for a width in points, or for the width that it needs."""
        table, panel = self.table, self.table.panel
        if width is None:
            roles, layout = self.choices[0], self.branches.spread(_BRANCHES_WIDTH)
            if layout.width > _BRANCHES_WIDTH:
                layout = self.branches.indented(_BRANCHES_WIDTH)
            width = layout.width + table.width(roles) + panel.best_width + 2 * _MARGIN
        else:
            roles, layout = self._fitted(width - 2 * _MARGIN)
        room = width - 2 * _MARGIN
        spare = room - layout.width - table.width(roles)
        # Spread branches can stretch, so they share what the panel does not need.
        panel_width = spare if layout.is_indented else min(spare, (spare + panel.best_width) / 2)
        title = wrapped(shortened(self.summary.headline, 160), room, _TITLE_SIZE, "bold")
        notice = wrapped(self.folded.notice("rules() lists"), room, SMALL_SIZE)
        footnote = "\n".join(wrapped(line, room, SMALL_SIZE) for line in self._footnote())
        first, last = layout.y[self.leaves[[0, -1]]] + np.array([-0.5, 0.5]) * panel.row_height
        top = _MARGIN + height_of(title, _TITLE_SIZE) + height_of(notice, SMALL_SIZE) + 6
        top -= min(self.branches.top(layout), first - table.heading_height(roles))
        height = top + last + panel.axis_height + 6 + height_of(footnote, SMALL_SIZE) + _MARGIN
        return _Page(width, height, roles, layout, top, panel_width, title, notice, footnote)

    def _fitted(self, width: float) -> tuple[list[str], Layout]:
        """The columns and the branches that fit in ``width``."""
        branches, panel = self.branches, self.table.panel
        rooms = [width - self.table.width(roles) - panel.least_width for roles in self.choices]
        wanted = panel.best_width - panel.least_width
        for roles, room in zip(self.choices[: self.n_full], rooms, strict=False):
            if (layout := branches.spread(room - wanted)).width <= room:
                return roles, layout
        least = branches.indented_width()
        needed = max(least, min(branches.indented_width(1), _BRANCHES_SHARE * width))
        for roles, room in zip(self.choices, rooms, strict=True):
            if room >= (least if roles is self.choices[-1] else needed):
                return roles, branches.indented(max(min(needed, room), room - wanted / 2))
        inches = (width + 2 * _MARGIN + least - rooms[-1]) / POINTS_PER_INCH
        remedy = ", or columns must name fewer" * (len(self.choices[-1]) > 1)
        raise _TooNarrowError(
            f"width must be at least {math.ceil(10 * inches) / 10} inches for this tree{remedy}."
        )

    def _footnote(self) -> list[str]:
        thickness = "Thicker branches hold more rows." if len(self.leaves) > 1 else ""
        sentences = [thickness, self.table.panel.legend, routing_note(self.folded.tree)]
        sentences += [*why_one_leaf(self.summary)[:1], *map(plain, self.folded.tree.notes)]
        return [*self.lists, " ".join(filter(None, sentences))]

    def draw(self, canvas: Canvas, page: _Page) -> None:
        canvas.text(_MARGIN, _MARGIN, page.title, _TITLE_SIZE, weight="bold", va="top")
        under_title = _MARGIN + height_of(page.title, _TITLE_SIZE) + 1
        canvas.text(_MARGIN, under_title, page.notice, SMALL_SIZE, color=MUTED, va="top")
        right, ys = page.width - _MARGIN, page.top + page.layout.y[self.leaves]
        left = right - self.table.width(page.roles) - page.panel_width
        for y, is_marked in zip(ys, self.on_path[self.leaves], strict=True):
            height = self.table.panel.row_height - 2
            canvas.box(left, right, y, height, HIGHLIGHT if is_marked else BAND)
        self.branches.draw(canvas, page.layout, _MARGIN, page.top, left, self.on_path)
        self.table.draw(canvas, page.roles, left, page.panel_width, ys)
        above_foot = page.height - _MARGIN - height_of(page.footnote, SMALL_SIZE)
        canvas.text(_MARGIN, above_foot, page.footnote, SMALL_SIZE, color=MUTED, va="top")


def renamed(tree: AnyTree, labels: Mapping[str, str]) -> AnyTree:
    """With other names for some of its columns, or for its target."""
    columns = (
        replace(c, name=labels[c.name]) if c.name in labels else c for c in tree.schema.columns
    )
    target = replace(tree.target, name=labels.get(tree.target.name, tree.target.name))
    return replace(tree, schema=replace(tree.schema, columns=tuple(columns)), target=target)
