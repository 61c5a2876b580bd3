"""The picture of a pruning path."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from prunus._extras import require
from prunus.export.show.canvas import BLUE, EDGE, INK, VERMILION, finish_chart, new_axes
from prunus.export.show.summary import counted
from prunus.tree.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_ERROR_BARS = 40
_LINEAR_UP_TO = 30


def plot_path(path: Table, se_rule: float | None, ax: Axes | None, *, pyplot: bool = True) -> Axes:
    """Loss against size. The loss on new rows is either measured or expected, if it is known."""
    if ax is None:
        ax = new_axes(500, 310, pyplot=pyplot, fill=False)
    leaves, loss, se = path["leaves"], path["validation_loss"], path["validation_se"]
    validated = bool(np.isfinite(loss).any())
    dot = "o" if len(leaves) <= _MAX_ERROR_BARS else ""
    ax.plot(leaves, path["train_loss"], color=EDGE, marker=dot, markersize=3, label="training")
    if validated:
        best = int(np.nanargmin(loss))
        ax.plot(leaves, loss, color=BLUE, label="validation, ± 1 standard error")
        some = _spread_out(leaves) | path["chosen"]
        ax.errorbar(leaves[some], loss[some], se[some], fmt="o", c=BLUE, ms=3, lw=0.8, capsize=2)
        if se_rule is not None:
            label = f"least loss + {counted(se_rule, 'standard error')}"
            ax.axhline(loss[best] + se_rule * se[best], color=INK, lw=0.9, ls="--", label=label)
    elif np.isfinite(loss := path["expected_loss"]).any():
        label = "expected on new rows (not measured)"
        ax.plot(leaves, loss, color=BLUE, ls="--", marker=dot, markersize=3, label=label)
    is_known = np.isfinite(loss).any()
    for step in np.flatnonzero(path["chosen"]):
        height = (loss if is_known else path["train_loss"])[step]
        label = f"chosen: {counted(leaves[step], 'leaf', 'leaves')}"
        ax.plot(leaves[step], height, "D", ms=9, mec=VERMILION, mfc="none", mew=1.8, label=label)
    title = "Loss against size" if is_known else "Training loss only: no validation chose the tree"
    _scale_leaves(ax, int(leaves.max()))
    finish_chart(ax, title, "leaves", "mean loss per row")
    return ax


def _spread_out(leaves: np.ndarray) -> np.ndarray:
    """Marks trees whose error bars will not run together."""
    if len(leaves) <= _MAX_ERROR_BARS:
        return np.ones(len(leaves), bool)
    slot = np.floor(np.log(leaves) / np.log(leaves.max() + 1) * _MAX_ERROR_BARS)
    return np.asarray(np.diff(slot, prepend=-1) != 0)


def _scale_leaves(ax: Axes, most_leaves: int) -> None:
    ticker = require("matplotlib.ticker", "plot")
    if most_leaves > _LINEAR_UP_TO:
        ax.set_xscale("log")
        steps = (1, 2, 5) if most_leaves < 1000 else (1,)
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
        ax.xaxis.set_minor_locator(ticker.NullLocator())
    else:
        ax.set_xlim(0.5, most_leaves + 0.5)
        ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    ax.xaxis.set_major_formatter("{x:,.0f}")
