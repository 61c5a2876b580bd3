"""The gains chart and the calibration plot."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from prunus._extras import require
from prunus.export.show.canvas import (
    BLUE,
    EDGE,
    FONT_SIZE,
    MUTED,
    VERMILION,
    finish_chart,
    new_axes,
)
from prunus.export.show.figures import Figures
from prunus.export.show.gains import gains_columns
from prunus.export.show.summary import INTERVAL, Summary
from prunus.export.show.survival_tables import survival_calibration
from prunus.export.show.validation import NewRows, Validation
from prunus.tree.tree import Tree
from prunus.tree.wording import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIZE = 400, 360
_MAX_MARKS, _MAX_DOTS, _ROWS_TO_SCALE, _LONGEST_SUBJECT = 40, 100, 10, 32


def plot_gains(curves: Mapping[str, Figures], ax: Axes | None, *, pyplot: bool = True) -> Axes:
    """The share of events captured against the share of rows taken, for some ranked leaves.

    For effects it is the Qini curve: what treating the rows taken adds to the mean of all.
    """
    ax = ax or new_axes(*_SIZE, pyplot=pyplot, fill=False)
    styles = (BLUE, "o", "-"), (VERMILION, "s", "-.")  # which differ in grey too
    for (label, figures), (color, symbol, dashes) in zip(curves.items(), styles, strict=False):
        gains = gains_columns(figures)
        height = "qini" if "qini" in gains else "cumulative_capture"
        x, y = (np.append(0, gains[name]) for name in ("cumulative_share", height))
        marker = symbol if len(x) <= _MAX_MARKS else ""
        ax.plot(x, y, color=color, ls=dashes, marker=marker, markersize=3.5, label=label)
    if height == "qini":  # of the last curve, which is of new rows if there are any
        low, high = (np.append(0, gains[name]) for name in ("cumulative_low", "cumulative_high"))
        ax.fill_between(x, low, high, color=color, alpha=0.15, lw=0, label=INTERVAL)
    summary = Summary(figures.tree, figures.positions)
    terms = summary.terms
    end = y[-1] if height == "qini" else 1
    ax.plot([0, 1], [0, end], color=MUTED, lw=0.9, ls="--", label="rows at random")
    captured = "correct predictions" if summary.follows_decision else terms.events or "total"
    taken = terms.weight if figures.is_weighted else "rows"
    _show_percents(ax)
    if height == "qini":
        ax.axhline(0, color=EDGE, lw=0.8, zorder=1)
        if not terms.form:
            ax.yaxis.set_major_formatter(lambda value, _: summary.figure(value))
        x_label = f"share of {taken} treated, from the highest effect down"
        finish_chart(ax, _title("Qini curve", summary), x_label, "change in the mean of all rows")
        return ax
    x_label = f"share of {taken}, from the highest leaf down"
    finish_chart(ax, _title("Gains", summary), x_label, f"share of {captured} captured")
    return ax


def plot_calibration(
    tree: Tree, new: NewRows, ax: Axes | None, *, time: Any = None, pyplot: bool = True
) -> Axes:
    """Observed against expected in each leaf that new rows reached."""
    summary = Summary(tree, np.zeros(1, int))
    terms, is_survival = summary.terms, summary.terms.panel == "curves"
    if is_survival:
        checked, what = survival_calibration(tree, new, time)
    else:
        checked = Validation(tree, new)
        what = "accuracy" if summary.follows_decision else terms.compared or terms.estimate
    ax = ax or new_axes(*_SIZE, pyplot=pyplot, fill=False)
    names = "expected", "observed", "low", "high", "rows"
    n_reached = np.count_nonzero(checked["rows"])
    shown = np.argsort(-checked["rows"], kind="stable")[: min(n_reached, _MAX_DOTS)]
    x, y, low, high, rows = (checked[name][shown] for name in names)
    label = "a leaf" if len(shown) == n_reached else f"one of the {len(shown)} largest leaves"
    ax.scatter(x, y, 6 + 110 * rows / rows.max(), BLUE, alpha=0.75, lw=0, zorder=3, label=label)
    ends = min(x.min(), y.min()), max(x.max(), y.max())
    ax.plot(ends, ends, color=MUTED, lw=0.9, ls="--", label="as expected")
    # The interval of a mean of two rows would dwarf everything else, so it may run off the scale.
    in_scale = (rows >= _ROWS_TO_SCALE) | summary.terms.is_share
    ax.update_datalim([(x[0], limit) for limit in (*low[in_scale], *high[in_scale])])
    ax.autoscale_view()
    ax.set_ylim(ax.get_ylim())
    ax.vlines(x, low, high, EDGE, lw=1.2, label=INTERVAL)
    if is_survival and len(shown) <= _MAX_MARKS:
        for leaf, *place in zip(checked["leaf"][shown], x, y, strict=True):
            ax.annotate(
                str(leaf), tuple(place), (7, -7), textcoords="offset points", size=FONT_SIZE
            )
    if terms.is_share or is_survival:
        _show_percents(ax)
    else:
        ax.locator_params(axis="x", nbins=4)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(lambda value, _: summary.figure(value))
    finish_chart(ax, _title("Calibration", summary), f"expected {what}", f"observed {what}")
    return ax


def _title(chart: str, summary: Summary) -> str:
    return f"{chart}: {shortened(summary.subject, _LONGEST_SUBJECT)}"


def _show_percents(ax: Axes) -> None:
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(require("matplotlib.ticker", "plot").PercentFormatter(1))
