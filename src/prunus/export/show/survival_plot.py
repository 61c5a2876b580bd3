"""The Kaplan-Meier curves of all the leaves on one axis, over their numbers at risk."""

from __future__ import annotations

import textwrap
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from prunus._extras import require
from prunus._targets.survival import curves
from prunus.export.show.canvas import FONT_SIZE, INK, MUTED, new_axes
from prunus.export.show.curve_panel import Curves, percent
from prunus.export.show.folding import fold
from prunus.export.show.leaf_panel import COLORS
from prunus.export.show.summary import Summary
from prunus.tree.conditions import leaf_rules
from prunus.tree.tree import Tree
from prunus.tree.wording import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES, _MOST_BANDS, _MOST_TICKS = 8, 3, 9
_COLORS = *COLORS[:5], COLORS[6], INK, MUTED  # yellow is too faint for a line
_DASHES = "-", "--", "-.", ":"  # which differ in grey too
# In points: the size of the chart, a line of text, and the depth at which the table starts.
_WIDTH, _HEIGHT, _LINE, _TABLE = 504, 270, 11, 38
_RULE_WIDTH, _LONGEST_RULE = 88, 250


def plot_survival(tree: Tree, ax: Axes | None) -> Axes:
    """A tree of many leaves is folded."""
    folded = fold(tree, _MOST_CURVES, len(tree))
    leaves = np.flatnonzero(folded.tree.nodes.is_leaf & (folded.tree.nodes.rows > 0))
    panel = Curves(Summary(tree, folded.positions), leaves)
    rules = dict(
        zip(np.flatnonzero(folded.tree.nodes.is_leaf), leaf_rules(folded.tree), strict=True)
    )
    numbers, marks = folded.tree.nodes.number[leaves], folded.marks
    keys = [
        textwrap.fill(f"node {n}: {shortened(rules[k], _LONGEST_RULE)} {marks[k]}", _RULE_WIDTH)
        for n, k in zip(numbers, leaves, strict=True)
    ]
    n_lines = 2 * len(keys) + sum(key.count("\n") for key in keys)
    ax = ax or new_axes(_WIDTH, _HEIGHT + _LINE * (n_lines + 2), pyplot=True, fill=False)
    for k, position in enumerate(panel.positions):
        color, dashes = _COLORS[k], _DASHES[k % len(_DASHES)]
        times, heights = curves.corners(
            tree.nodes, position, tree.nodes.stats["survival"][position]
        )
        ax.plot(times, heights, color=color, ls=dashes, lw=1.4, label=keys[k])
        if len(leaves) <= _MOST_BANDS:
            limits = curves.band(tree.nodes, position)
            low, high = (curves.corners(tree.nodes, position, limit)[1] for limit in limits)
            ax.fill_between(times, low, high, color=color, alpha=0.15, lw=0)
    shown = slice(None, None, 1 + (len(panel.marks) > _MOST_TICKS))
    ax.set_xticks(panel.marks[shown], panel.ticks[shown])
    ax.set(xlim=(0, 1.01 * panel.last), ylim=(panel.floor, 1 + (1 - panel.floor) / 50))
    ax.yaxis.set_major_formatter(lambda share, _: percent(share))
    ax.set_xlabel(panel.title, parse_math=False, usetex=False)
    ax.set_ylabel(panel.heading)
    ax.spines[["top", "right"]].set_visible(False)
    _write_below(ax, panel, numbers, shown)
    return ax


def _write_below(ax: Axes, panel: Curves, numbers: Any, shown: slice) -> None:
    """The numbers at risk under the ticks, and then the key to the curves."""
    write: Any = partial(
        ax.annotate,
        xycoords=ax.get_xaxis_transform(),
        textcoords="offset points",
        size=FONT_SIZE,
        va="top",
        annotation_clip=False,
    )
    write("at risk", (0, 0), (-24, -_TABLE), ha="right", color=MUTED)
    for k, (number, counts) in enumerate(zip(numbers, panel.at_risk, strict=True)):
        depth = -_TABLE - _LINE * (k + 1)
        write(f"node {number}", (0, 0), (-24, depth), ha="right", color=_COLORS[k], weight="bold")
        for mark, count in zip(panel.marks[shown], counts[shown], strict=True):
            write(count, (mark, 0), (0, depth), ha="center", color=INK)
    shift = require("matplotlib.transforms", "plot").offset_copy
    anchor = shift(ax.transAxes, ax.figure, -24, -_TABLE - _LINE * (len(numbers) + 1), "points")
    key = ax.legend(
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=anchor,
        frameon=False,
        fontsize=FONT_SIZE,
    )
    for text in key.get_texts():
        text.set(parse_math=False, usetex=False)
