"""Judges every tree of a path by held-out rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prunus.pruning._base import Trial
from prunus.pruning._path import Path
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.target import HeldOut

_SMOOTHINGS = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)


@dataclass(frozen=True)
class Curve:
    """The mean held-out loss of each step of a path."""

    loss: Floats
    se: Floats
    se_from_root: Floats
    """The standard error of the difference from the root's loss, row for row."""


class Validation:
    """Lets each trial's own path stand in for the path of the tree of all rows."""

    def __init__(self, path: Path, trials: Sequence[Trial], loss: str) -> None:
        self.loss, self._kind = loss, path.tree.target
        # A step is best over a range of alphas, and is judged at its geometric middle.
        roots = np.sqrt(path.alphas)
        middles = np.append(roots[:-1] * roots[1:], np.inf)
        self._folds: list[tuple[Path, Integers, HeldOut]] = []
        for trial in trials:
            if trial.nodes is path.tree.nodes:
                self._folds.append((path, np.arange(len(middles)), trial.held_out))
            else:
                own = Path.of(replace(path.tree, nodes=trial.nodes), loss)
                self._folds.append((own, own.step_at(middles), trial.held_out))
        self._weight = sum(trial.held_out.weight[0] for trial in trials)
        squares = sum(trial.held_out.weight_squares[0] for trial in trials)
        self._effective_rows = self._weight**2 / squares

    def _mean_loss(self, smoothing: float, loss: str) -> Floats:
        total = sum(
            path.over_leaves(self._kind.held_out_loss(*_smoothed(path, smoothing), rows, loss))[at]
            for path, at, rows in self._folds
        )
        return np.asarray(total / self._weight).clip(0)

    def best_smoothing(self) -> float:
        """The strength under which some step does best. Errors are too coarse to choose it."""
        loss = self._kind.losses[0] if self.loss == "error" else self.loss
        least = np.array([self._mean_loss(smoothing, loss).min() for smoothing in _SMOOTHINGS])
        return _SMOOTHINGS[np.argmax(least <= least.min() * (1 + 1e-9))]

    def curve(self, smoothing: float) -> Curve:
        """The loss of each step, with standard errors over the held-out rows."""
        mean = self._mean_loss(smoothing, self.loss)
        scale = float(mean.max()) or 1.0
        squares = np.zeros((2, len(mean)))
        for path, at, rows in self._folds:
            sums = self._kind.held_out_squares(*_smoothed(path, smoothing), rows, self.loss, scale)
            squares += [path.over_leaves(amounts)[at] for amounts in sums]
        variance = squares / self._weight - (np.stack([mean, mean - mean[-1]]) / scale) ** 2
        return Curve(mean, *(scale * np.sqrt(variance.clip(0) / self._effective_rows)))


def _smoothed(path: Path, smoothing: float) -> tuple[Nodes, Floats]:
    return path.tree.nodes, replace(path.tree, smoothing=smoothing).estimate
