"""Sums up rows in each node of a tree."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from prunus._data import Features, Target, read_features, read_target
from prunus._data.pairing import warn_if_reordered
from prunus.tree.nodes import Integers, Mask, Nodes
from prunus.tree.tally import Cases, Tally
from prunus.tree.tree import Tree


def tally_rows(nodes: Nodes, leaves: Integers, target: Target, frequency_weights: bool) -> Tally:
    """Sum up rows whose leaves are at the positions ``leaves``."""
    kind, values, weights = target.kind, target.values, target.weights
    rows = weight = squares = nodes.totals(leaves, weights)
    if weights is not None and not frequency_weights:
        rows, squares = nodes.totals(leaves), nodes.totals(leaves, weights**2)
    return Tally(rows, weight, squares, *kind.model.sums(nodes, leaves, values, weights))


def tally_training(tree: Tree, features: Features, target: Target, counted: bool) -> Tally:
    """Sum up rows that the tree is to be estimated from, and find what its wording must allow."""
    nodes, leaves = tree.nodes, tree.router.leaves(features.values, features.n_rows)
    has_missing, has_others = np.zeros((2, len(nodes)), bool)

    def reached(rows: Mask) -> Mask:
        return nodes.totals(leaves[rows]) > 0

    for j in tree.used_features:
        column, values, splits = tree.schema.columns[j], features.column(j), nodes.feature == j
        if (missing := column.missing(values)).any():
            has_missing |= splits & reached(missing)
        if nodes.is_flag[splits].any():
            has_others |= splits & reached((values != 0) & (values != 1) & ~missing)
        if len(named := np.flatnonzero(splits & (nodes.left_count > 0))):
            has_others[named] = _send_others_left(nodes, named, leaves[~missing], values[~missing])
    tally = tally_rows(nodes, leaves, target, counted)
    return replace(tally, has_missing=has_missing, has_others=has_others)


def _send_others_left(nodes: Nodes, splits: Integers, leaves: Integers, codes: Any) -> list[bool]:
    """Whether each of the splits on one column sends a level left that it does not name."""
    pairs = np.unique(leaves.astype(np.int64) << 32 | codes.astype(np.int32).view(np.uint32))
    found = (pairs & 0xFFFFFFFF).tolist()
    starts, stops = np.searchsorted(pairs >> 32, [splits + 1, nodes.right[splits]])
    return [
        not set(nodes.levels_seen_left(split).tolist()).issuperset(found[start:stop])
        for split, start, stop in zip(splits.tolist(), starts, stops, strict=True)
    ]


def cases_beyond(
    tree: Tree, features: Features, target: Target, limits: tuple[float, float]
) -> Cases:
    """The rows whose targets lie outside some limits. Only those are routed."""
    rows = np.flatnonzero((target.values < limits[0]) | (target.values > limits[1]))
    weights = np.ones(len(rows)) if target.weights is None else target.weights[rows]
    leaves = tree.router.leaves(features.values, features.n_rows, rows)
    return Cases(leaves, target.values[rows], weights)


def tally_table(
    tree: Tree, X: Any, y: Any, sample_weight: Any = None, owner: str = "the model", **reading: Any
) -> Tally:
    """Read new rows and sum them up. ``reading`` goes to ``read_target``."""
    features = read_features(X, tree.schema, tree.used_features, owner=owner)
    target = read_target(y, features.n_rows, tree.target, sample_weight, **reading)
    warn_if_reordered(X, y=y, sample_weight=sample_weight)
    leaves = tree.router.leaves(features.values, features.n_rows)
    return tally_rows(tree.nodes, leaves, target, False)
