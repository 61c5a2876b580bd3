"""The held-out loss of each tree of a pruning path."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prunus.pruning._base import Trial
from prunus.pruning._path import Path
from prunus.tree.nodes import Floats, Integers

_LARGEST = 1e305


@dataclass(frozen=True)
class Curve:
    """The mean held-out loss of each step of a path."""

    loss: Floats
    se: Floats
    se_from_root: Floats
    """The standard error of the difference from the root's loss, row for row."""


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def held_out_curve(path: Path, trials: Sequence[Trial], loss: str) -> Curve:
    """Each trial's own path stands in for that of the tree of all rows.

    Trials are taken up one at a time, since one can be large with many classes.
    """
    kind, scale = path.tree.target, float(path.loss[0]) or 1.0
    # A step is best over a range of alphas, and is judged at its geometric middle.
    roots = np.sqrt(path.alphas)
    middles = np.append(roots[:-1] * roots[1:], np.inf)

    def totals(trial: Trial) -> tuple[Floats, float, float]:
        nodes, rows = trial.nodes, trial.held_out
        tree, own = replace(path.tree, nodes=nodes), path
        steps: Integers = np.arange(len(middles))
        if nodes is not path.tree.nodes:
            own = Path.of(tree, loss)
            steps = own.step_at(middles)
        losses = kind.scoring.held_out_loss(nodes, tree.estimate, rows, loss)
        squares = kind.scoring.held_out_squares(nodes, tree.estimate, rows, loss, scale)
        by_step = own.over_leaves(np.array([losses, *squares])).take(steps, axis=1)
        return by_step, rows.weight[0], rows.weight_squares[0]

    sums, weight, weight_squares = (
        np.sum(parts, axis=0) for parts in zip(*map(totals, trials), strict=True)
    )
    mean = (sums[0] / weight).clip(0)
    variance = sums[1:] / weight - (np.stack([mean, mean - mean[-1]]) / scale) ** 2
    errors = scale * np.sqrt(variance.clip(0) * weight_squares) / weight
    # A held-out row can lie so far from a fold's rows that its loss, or the square, overflows.
    return Curve(*np.fmin([mean, *errors], _LARGEST))
