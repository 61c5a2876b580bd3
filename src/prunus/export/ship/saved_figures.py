"""Checks that the figures of a saved tree are ones that a fit could have given."""

import numpy as np

from prunus._data.limits import MAX_ROWS, MAX_TARGET, MAX_WEIGHT
from prunus.export.ship.saved_format import check
from prunus.tree.tree import Tree

_ROUNDING = 1e-6


def check_figures(tree: Tree) -> None:
    """Refuse weights, means and estimates that are out of range, or at odds with each other."""
    nodes, most = tree.nodes, 1 + _ROUNDING
    is_empty = nodes.rows == 0
    check(not is_empty[0], "the root's 'rows' is 0")
    for name in ("weight", "effective_rows"):
        check((getattr(nodes, name) == 0) == is_empty, f"a {name!r} is at odds with its 'rows'")
    check(
        nodes.weight / most <= nodes.weight[nodes.parent.clip(0)], "a 'weight' exceeds its parent's"
    )
    check(nodes.weight[0] <= MAX_WEIGHT * MAX_ROWS, "a 'weight' is out of range")
    check(np.abs(nodes.value) <= most * MAX_TARGET, "a 'value' is out of range")
    fault = tree.target.model.check_statistics(nodes)
    check(not fault, fault)
    if np.any(nodes.stats.get("capped", 0)):
        _check_capped(tree)
    _check_shrinkage(tree)


def _check_capped(tree: Tree) -> None:
    nodes = tree.nodes
    check(np.abs(nodes.stats["capped"]) <= 3 * MAX_TARGET, "a 'capped' is out of range")
    share, inner = nodes.weight / nodes.weight[0], np.flatnonzero(~nodes.is_leaf)
    family = np.array([inner, inner + 1, nodes.right[inner]])
    own, left, right = (share * np.nan_to_num(tree.observed[:, 0]))[family]
    sizes = share * (
        np.abs(nodes.value[:, 0]) + np.abs(nodes.stats["capped"]) + np.sqrt(nodes.stats["variance"])
    )
    adds_up = np.abs(own - left - right) <= 1e-3 * sizes[family].sum(axis=0)
    check(adds_up, "a 'capped' is at odds with those of the nodes beside it")


def _check_shrinkage(tree: Tree) -> None:
    nodes, estimate = tree.nodes, tree.estimate
    low, high = nodes.value.min(axis=0), nodes.value.max(axis=0)
    if is_share := tree.target.terms.is_share:
        low, high = 0, 1
    slack = _ROUNDING * (high - low) + 1e-12 * np.abs(high)
    in_range = (low - slack <= estimate) & (estimate <= high + slack)
    check(in_range, "'kept' takes an estimate out of range")
    # A split's step is dropped on both sides, unless it would make a probability negative.
    inner = np.flatnonzero(~nodes.is_leaf)
    is_even = (nodes.shrinkage[inner + 1] == 0) == (nodes.shrinkage[nodes.right[inner]] == 0)
    is_even |= np.minimum(*nodes.of_children(nodes.rows))[inner] == 0
    is_at_limit = is_share and estimate[inner].min(axis=1) < _ROUNDING
    check(
        nodes.shrinkage[0] > 0 and np.all(is_even | is_at_limit), "a 'kept' is 0 on one side alone"
    )
