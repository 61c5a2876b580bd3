"""Sums up rows that a tree has not seen, in each of its nodes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from prunus._data import Target, read_features, read_target
from prunus._data.pairing import warn_if_reordered
from prunus._engine.predict import walks
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.target import HeldOut, TargetKind
from prunus.tree.tree import Tree


def sum_rows(nodes: Nodes, leaves: Integers, target: Target, frequency_weights: bool) -> HeldOut:
    """Sum up rows whose leaves are at the positions ``leaves``."""
    weights = target.weights

    def total(amounts: Floats | None) -> Floats:
        return walks.sum_upward(nodes.parent, np.bincount(leaves, amounts, len(nodes)))

    rows = weight = squares = total(weights)
    if weights is not None and not frequency_weights:
        rows, squares = total(None), total(weights**2)
    return HeldOut(rows, weight, squares, target.kind.sums(nodes, leaves, target.values, weights))


def sum_table(
    tree: Tree, X: Any, y: Any, sample_weight: Any = None, owner: str = "the model", **reading: Any
) -> HeldOut:
    """Read new rows and sum them up. ``reading`` goes to ``read_target``."""
    features = read_features(X, tree.schema, tree.used_features, owner=owner)
    target = read_target(y, features.n_rows, tree.target, sample_weight, **reading)
    warn_if_reordered(X, y=y, sample_weight=sample_weight)
    return sum_rows(tree.nodes, tree.router.leaves(features.values, features.n_rows), target, False)


def with_held_out(nodes: Nodes, extra: HeldOut, kind: TargetKind) -> Nodes:
    """The same splits, with the held-out rows counted in every node."""
    weight = nodes.weight + extra.weight
    rows = nodes.rows + extra.rows
    # As shares, since the square of a tiny weight is 0.
    squares = (nodes.weight / weight) ** 2 / nodes.effective_rows
    squares += extra.weight_squares / weight / weight
    pooled: dict[str, Any] = kind.pooled(nodes, extra)
    nodes = replace(nodes, rows=rows, effective_rows=1 / np.maximum(squares, 1 / rows))
    return replace(nodes, weight=weight, **pooled)
