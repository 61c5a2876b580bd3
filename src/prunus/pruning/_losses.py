"""The loss of each node, were it a leaf."""

from __future__ import annotations

import numpy as np

from prunus._fitting.held_out import HeldOut, unit_of
from prunus.tree.nodes import Floats
from prunus.tree.tree import Tree, decide

CLASS_LOSSES = ("brier", "log_loss", "error")
# An unsmoothed leaf gives probability 0, and one such row would make the log loss infinite.
_LEAST_PROBABILITY = 1e-15


def proper_loss(tree: Tree) -> str:
    """The loss that rewards right estimates, not just right decisions."""
    return "squared_error" if tree.target.classes is None else "brier"


def _by_actual_class(loss: str, estimate: Floats, costs: Floats | None) -> Floats:
    if loss == "brier":
        return np.asarray(np.einsum("ij,ij->i", estimate, estimate)[:, None] + 1 - 2 * estimate)
    if loss == "log_loss":
        return np.asarray(-np.log(estimate.clip(_LEAST_PROBABILITY)))
    decision = decide(estimate, costs)
    if costs is None:
        return np.asarray(decision[:, None] != np.arange(estimate.shape[1]), dtype=float)
    return costs.T[decision]


def training_loss(tree: Tree, loss: str) -> Floats:
    """Each node's unsmoothed loss, as a share of the mean over all training rows."""
    nodes = tree.nodes
    mean = nodes.variance
    if loss != "squared_error":
        by_class = _by_actual_class(loss, nodes.value, tree.target.costs)
        mean = np.einsum("ij,ij->i", nodes.value, by_class)
    return np.asarray(mean * (nodes.weight / nodes.weight[0]))


def held_out_loss(tree: Tree, rows: HeldOut, loss: str) -> Floats:
    """Each node's total loss on held-out rows."""
    if loss != "squared_error":
        by_class = _by_actual_class(loss, tree.estimate, tree.target.costs)
        return np.asarray(np.einsum("ij,ij->i", rows.sums, by_class))
    shift = _shift(tree)
    total = rows.sums[:, 1] + shift * (shift * rows.weight - 2 * rows.sums[:, 0])
    return np.asarray(total * unit_of(tree.nodes) ** 2)


def held_out_squares(tree: Tree, rows: HeldOut, loss: str, scale: float) -> tuple[Floats, Floats]:
    """Each node's sums of (loss / scale) squared, and of its change from the root's, squared."""
    if loss != "squared_error":
        own = _by_actual_class(loss, tree.estimate, tree.target.costs) / scale
        return (rows.sums * own**2).sum(axis=1), (rows.sums * (own - own[0]) ** 2).sum(axis=1)
    unit, shift = unit_of(tree.nodes), _shift(tree)
    first, second, third, fourth = rows.sums.T
    own = fourth - shift * (
        4 * third - shift * (6 * second - shift * (4 * first - shift * rows.weight))
    )
    # The difference of two squared errors is linear in the target.
    root = (tree.estimate[0, 0] - tree.nodes.value[:, 0]) / unit
    middle = (shift + root) / 2
    change = 4 * (shift - root) ** 2 * (second + middle * (middle * rows.weight - 2 * first))
    return own * (unit**2 / scale) ** 2, change * (unit**2 / scale) ** 2


def _shift(tree: Tree) -> Floats:
    return (tree.estimate[:, 0] - tree.nodes.value[:, 0]) / unit_of(tree.nodes)
