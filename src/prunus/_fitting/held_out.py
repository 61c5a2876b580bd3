"""What rows that a tree has not seen say about each of its nodes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from prunus._data import Target
from prunus._engine.predict import walks
from prunus.tree.nodes import Floats, Integers, Nodes


@dataclass(frozen=True, slots=True)
class HeldOut:
    """Sums over the rows that reach each node. Those of separate rows add up."""

    rows: Floats
    weight: Floats
    weight_squares: Floats
    """With frequency weights, the same as ``rows`` and ``weight``."""
    sums: Floats
    """The weight of each class, or of the powers 1 to 4 of ``(y - node mean) / unit``."""


@dataclass(frozen=True, slots=True)
class Trial:
    """A grown tree and the rows held out from it."""

    nodes: Nodes
    held_out: HeldOut


def unit_of(nodes: Nodes) -> float:
    """A scale for a numeric target that keeps its fourth powers finite."""
    return float(np.sqrt(nodes.variance[0])) or max(abs(float(nodes.value[0, 0])), 1.0)


def tally_rows(nodes: Nodes, leaves: Integers, target: Target, frequency_weights: bool) -> HeldOut:
    """Sum up rows whose leaves are at the positions ``leaves``."""
    weights, n_nodes = target.weights, len(nodes)

    def total(amounts: Floats | None) -> Floats:
        return walks.sum_upward(nodes.parent, np.bincount(leaves, amounts, n_nodes))

    rows = weight = squares = total(weights)
    if weights is not None and not frequency_weights:
        rows, squares = total(None), total(weights**2)
    if target.kind.classes is None:
        each = np.broadcast_to(1.0, len(leaves)) if weights is None else weights
        sums = walks.sum_powers(
            nodes.parent, nodes.value[:, 0], leaves, target.values, each, unit_of(nodes)
        )
    else:
        n_classes = len(target.kind.classes)
        cells = np.bincount(leaves * n_classes + target.values, weights, n_nodes * n_classes)
        sums = walks.sum_upward(nodes.parent, cells.reshape(n_nodes, n_classes))
    return HeldOut(rows, weight, squares, sums)


def absorb(trial: Trial, classify: bool) -> Nodes:
    """The same splits, with the held-out rows counted in every node."""
    nodes, extra = trial.nodes, trial.held_out
    weight = nodes.weight + extra.weight
    if classify:
        value = (nodes.value * nodes.weight[:, None] + extra.sums) / weight[:, None]
        variance = nodes.variance
    else:
        unit = unit_of(nodes)
        shift = extra.sums[:, 0] * unit / weight
        value = nodes.value + shift[:, None]
        squares = nodes.variance * nodes.weight + extra.sums[:, 1] * unit**2
        variance = (squares / weight - shift**2).clip(0)
    weight_squares = nodes.weight**2 / nodes.effective_rows + extra.weight_squares
    return replace(
        nodes,
        rows=nodes.rows + extra.rows,
        weight=weight,
        effective_rows=weight**2 / weight_squares,
        value=value,
        variance=variance,
    )
