"""Sums up rows in each node of a tree."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from prunus._data import Features, Target, read_features, read_target
from prunus._data.pairing import warn_if_reordered
from prunus._engine.predict import walks
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.tally import Cases, Tally
from prunus.tree.tree import Tree


def tally_rows(nodes: Nodes, leaves: Integers, target: Target, frequency_weights: bool) -> Tally:
    """Sum up rows whose leaves are at the positions ``leaves``."""
    kind, values, weights = target.kind, target.values, target.weights

    def total(amounts: Floats | None) -> Floats:
        return walks.sum_upward(nodes.parent, np.bincount(leaves, amounts, len(nodes)))

    rows = weight = squares = total(weights)
    if weights is not None and not frequency_weights:
        rows, squares = total(None), total(weights**2)
    cases = None
    if kind.needs_cases:
        cases = Cases(leaves, values, np.ones(len(leaves)) if weights is None else weights)
    return Tally(rows, weight, squares, kind.sums(nodes, leaves, values, weights), cases)


def tally_training(tree: Tree, features: Features, target: Target, counted: bool) -> Tally:
    """Sum up rows that the tree is to be estimated from, and find where they lack values."""
    nodes, leaves = tree.nodes, tree.router.leaves(features.values, features.n_rows)
    has_missing = np.zeros(len(nodes), bool)
    for j in tree.used_features:
        if (missing := tree.schema.columns[j].missing(features.column(j))).any():
            reached = walks.sum_upward(nodes.parent, np.bincount(leaves[missing], None, len(nodes)))
            has_missing |= (nodes.feature == j) & (reached > 0)
    return replace(tally_rows(nodes, leaves, target, counted), has_missing=has_missing)


def tally_table(
    tree: Tree, X: Any, y: Any, sample_weight: Any = None, owner: str = "the model", **reading: Any
) -> Tally:
    """Read new rows and sum them up. ``reading`` goes to ``read_target``."""
    features = read_features(X, tree.schema, tree.used_features, owner=owner)
    target = read_target(y, features.n_rows, tree.target, sample_weight, **reading)
    warn_if_reordered(X, y=y, sample_weight=sample_weight)
    leaves = tree.router.leaves(features.values, features.n_rows)
    return tally_rows(tree.nodes, leaves, target, False)
