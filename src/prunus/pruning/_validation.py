"""Judges every tree of a path by held-out rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prunus.pruning._base import Trial
from prunus.pruning._path import Path
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.target import HeldOut

_SMOOTHINGS = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Curve:
    """The mean held-out loss of each step of a path."""

    loss: Floats
    se: Floats
    se_from_root: Floats
    """The standard error of the difference from the root's loss, row for row."""


class Validation:
    """Lets each trial's own path stand in for the path of the tree of all rows.

    Trials are taken up one at a time, since one can be large with many classes.
    """

    def __init__(self, path: Path, trials: Sequence[Trial], loss: str) -> None:
        self.loss, self._tree = loss, path.tree
        # A step is best over a range of alphas, and is judged at its geometric middle.
        roots = np.sqrt(path.alphas)
        middles = np.append(roots[:-1] * roots[1:], np.inf)
        self._folds: list[tuple[Trial, Path, Integers]] = []
        self._losses: dict[tuple[float, str], Floats] = {}  # by smoothing and loss
        self._weight = squares = 0.0
        for trial in trials:
            nodes, rows = trial.nodes, trial.held_out
            if nodes is path.tree.nodes:
                self._folds.append((trial, path, np.arange(len(middles))))
            else:
                # Only its steps are needed, so the path does not keep the trial's tree.
                own = replace(Path.of(replace(path.tree, nodes=nodes), loss), tree=path.tree)
                self._folds.append((trial, own, own.step_at(middles)))
            self._weight, squares = self._weight + rows.weight[0], squares + rows.weight_squares[0]
            del nodes, rows
        self._effective_rows = self._weight**2 / squares

    def _mean(self, by_node: Callable[[Nodes, HeldOut], Floats]) -> Floats:
        """Amounts x steps: the sum over each step's leaves, per unit of held-out weight."""
        totals = (
            path.over_leaves(by_node(trial.nodes, trial.held_out)).take(at, axis=1)
            for trial, path, at in self._folds
        )
        return np.asarray(sum(totals) / self._weight)

    def _estimates(self, nodes: Nodes, smoothings: tuple[float, ...]) -> Floats:
        tree = replace(self._tree, nodes=nodes, smoothing=smoothings[0])
        return tree.estimate[None] if len(smoothings) == 1 else tree.estimates_under(smoothings)

    def _mean_losses(self, smoothings: tuple[float, ...], loss: str) -> Floats:
        def losses(nodes: Nodes, rows: HeldOut) -> Floats:
            of, size = self._tree.target.held_out_loss, _CELLS_AT_ONCE // nodes.value.size + 1
            batches = (smoothings[i : i + size] for i in range(0, len(smoothings), size))
            return np.concatenate(
                [of(nodes, self._estimates(nodes, b), rows, loss) for b in batches]
            )

        means = self._mean(losses).clip(0)
        self._losses |= {(each, loss): mean for each, mean in zip(smoothings, means, strict=True)}
        return means

    def best_smoothing(self) -> float:
        """The strength under which some step does best. Errors are too coarse to choose it."""
        loss = self._tree.target.losses[0] if self.loss == "error" else self.loss
        least = self._mean_losses(_SMOOTHINGS, loss).min(axis=1)
        return _SMOOTHINGS[np.argmax(least <= least.min() * (1 + 1e-9))]

    def curve(self, smoothing: float) -> Curve:
        """The loss of each step, with standard errors over the held-out rows."""
        if (mean := self._losses.get((smoothing, self.loss))) is None:
            (mean,) = self._mean_losses((smoothing,), self.loss)
        scale = float(mean.max()) or 1.0

        def squares(nodes: Nodes, rows: HeldOut) -> Floats:
            (estimate,), of = (
                self._estimates(nodes, (smoothing,)),
                self._tree.target.held_out_squares,
            )
            return np.array(of(nodes, estimate, rows, self.loss, scale))

        variance = self._mean(squares) - (np.stack([mean, mean - mean[-1]]) / scale) ** 2
        return Curve(mean, *(scale * np.sqrt(variance.clip(0) / self._effective_rows)))
