"""The same splits, with the counts and the estimates of other rows."""

import warnings
from dataclasses import replace

import numpy as np

from prunus._fitting.finishing import finish
from prunus._fitting.notes import with_notes
from prunus._fitting.preparing import Prepared
from prunus._fitting.training import Presorted
from prunus._planning.plan import Plan
from prunus.tree.nodes import FIXED_IN_ADVANCE, Nodes
from prunus.tree.tree import Tree


def refit(tree: Tree, prepared: Prepared[Presorted]) -> Tree:
    """On rows in memory."""
    fresh = with_notes(finish(tree.nodes, prepared, is_tested=True), prepared)
    return replacing(prepared.plan, tree, fresh, prepared.rows.has_weights)


def replacing(plan: Plan, tree: Tree, fresh: Tree, has_weights: bool) -> Tree:
    """The ``fresh`` estimates of a tree, as they must be if their rows are new."""
    nodes = fresh.nodes
    fresh.target.model.check_mean(nodes.value[0])
    if not has_same_rows(tree, nodes):
        if not has_weights:
            warn_if_weighted(plan, tree)
        # These rows did not choose the splits, so their steps are not overstated by that.
        evidence = np.full(len(nodes), FIXED_IN_ADVANCE)
        nodes = replace(nodes, evidence=evidence, reliability=np.ones(len(nodes)))
    return replace(fresh, nodes=nodes, directions=plan.directions(fresh.schema, fresh.target))


def has_same_rows(tree: Tree, other: Nodes) -> bool:
    """Whether the same splits have the same rows and observed values in some ``other`` nodes."""
    nodes = tree.nodes
    slack = 1e-9 * (tree.std.max() + np.ptp(nodes.value)) + 1e-12
    observed = replace(tree, nodes=other).observed
    same_values = np.allclose(observed, tree.observed, 1e-9, slack, equal_nan=True)
    return same_values and np.allclose(other.rows, nodes.rows, 1e-9)


def warn_if_weighted(plan: Plan, tree: Tree) -> None:
    """For when rows without weights replace the tree's."""
    if plan.frequency_weights or not np.isclose(tree.weights[0], tree.nodes.rows[0], 1e-9, 0):
        warnings.warn(
            "The tree was fitted with weights, but its new root has none. Pass sample_weight "
            "to keep them.",
            stacklevel=2,
        )
