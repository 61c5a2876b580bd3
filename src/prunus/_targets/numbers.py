"""A number as the target, under squared error. Estimates are means."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from prunus._engine.predict import walks
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.target import HeldOut, TargetKind
from prunus.tree.tree import Tree

# A variance below this share of the sum that it was subtracted from is rounding error.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Numbers(TargetKind):
    """Held-out sums are of the powers 1 to 4 of ``(y - node mean) / unit``."""

    criterion: str = "squared_error"

    criteria = losses = ("squared_error",)
    loss_title = "squared error"

    def predict(self, estimate: Floats) -> NDArray[Any]:
        return estimate[:, 0]

    def impurity(self, nodes: Nodes) -> Floats:
        return nodes.variance

    def interval(self, tree: Tree) -> tuple[Floats, Floats]:
        size = tree.nodes.effective_rows
        # A single row shows no spread, so it borrows its parent's.
        lender = np.where(size < 2, tree.nodes.parent.clip(0), np.arange(len(tree)))
        return student_interval(tree.estimate, tree.std[lender, None], size[:, None])

    def sums(self, nodes: Nodes, leaves: Integers, y: NDArray[Any], w: Floats | None) -> Floats:
        each = np.broadcast_to(1.0, len(leaves)) if w is None else w
        return walks.sum_powers(nodes.parent, nodes.value[:, 0], leaves, y, each, _unit(nodes))

    def pooled(self, nodes: Nodes, extra: HeldOut) -> dict[str, Floats]:
        unit, weight = _unit(nodes), nodes.weight + extra.weight
        shift = extra.sums[:, 0] * unit / weight
        squares = nodes.variance * nodes.weight + extra.sums[:, 1] * unit**2
        variance = (squares / weight - shift**2).clip(0)
        return {"value": nodes.value + shift[:, None], "variance": variance}

    def training_loss(self, nodes: Nodes, loss: str) -> Floats:
        return nodes.variance

    def held_out_loss(self, nodes: Nodes, estimate: Floats, rows: HeldOut, loss: str) -> Floats:
        unit = _unit(nodes)
        shift = (estimate[:, 0] - nodes.value[:, 0]) / unit
        total = rows.sums[:, 1] + shift * (shift * rows.weight - 2 * rows.sums[:, 0])
        return np.asarray(total * unit**2)

    def held_out_squares(
        self, nodes: Nodes, estimate: Floats, rows: HeldOut, loss: str, scale: float
    ) -> tuple[Floats, Floats]:
        unit, (first, second, third, fourth) = _unit(nodes), rows.sums.T
        shift = (estimate[:, 0] - nodes.value[:, 0]) / unit
        own = fourth - shift * (
            4 * third - shift * (6 * second - shift * (4 * first - shift * rows.weight))
        )
        # The difference of two squared errors is linear in the target.
        root = (estimate[0, 0] - nodes.value[:, 0]) / unit
        middle = (shift + root) / 2
        change = 4 * (shift - root) ** 2 * (second + middle * (middle * rows.weight - 2 * first))
        return own * (unit**2 / scale) ** 2, change * (unit**2 / scale) ** 2

    def row_losses(self, estimate: Floats, y: NDArray[Any]) -> Floats:
        return np.asarray((y - estimate[:, 0]) ** 2)

    def scores(self, tree: Tree, rows: HeldOut) -> dict[str, float]:
        squared = self.leaf_loss(tree, rows, "squared_error")
        variance = _moments(tree.nodes, rows)[1][0]
        # As in scikit-learn, a constant target scores 1 if it is matched and 0 if not.
        r2 = 1 - squared / variance if variance else squared == 0
        return {"r2": float(r2), "rmse": squared**0.5, "deviance": squared}

    def compare(self, tree: Tree, rows: HeldOut, output: Integers) -> dict[str, Floats]:
        expected, (observed, variance) = tree.estimate[:, 0], _moments(tree.nodes, rows)
        size = np.where(rows.rows > 1, rows.rows, np.nan)
        std = np.sqrt(variance * size / (size - 1))
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.where(observed == expected, 0, abs(observed - expected) * np.sqrt(size) / std)
        low, high = student_interval(observed, std, size)
        figures = {"expected": expected, "observed": observed, "low": low, "high": high}
        return figures | {"p_value": 2 * special.stdtr(size - 1, -t)}


def student_interval(mean: Floats, std: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The 95% interval of a mean."""
    half = special.stdtrit(np.maximum(rows - 1, 1), 0.975) * std / np.sqrt(rows)
    return mean - half, mean + half


def _unit(nodes: Nodes) -> float:
    """A scale that keeps the target's fourth powers finite."""
    return float(np.sqrt(nodes.variance[0])) or max(abs(float(nodes.value[0, 0])), 1.0)


def _moments(nodes: Nodes, rows: HeldOut) -> tuple[Floats, Floats]:
    """The mean and the variance of each node's held-out rows; NaN if it has none."""
    unit = _unit(nodes)
    first, second = rows.sums.T[:2] / np.where(rows.weight > 0, rows.weight, np.nan)
    variance = np.where(second - first**2 < _ROUNDING * second, 0, second - first**2)
    return nodes.value[:, 0] + first * unit, variance * unit**2
