"""The same splits, with the counts and the estimates of other rows."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np

from prunus._fitting.notes import notes
from prunus._fitting.preparing import Prepared
from prunus._fitting.reestimating import reestimate
from prunus._fitting.rows import Summable
from prunus._fitting.training import Presorted, Training
from prunus._planning.plan import Plan
from prunus._safeguards.caps import Caps
from prunus._safeguards.dependence import Dependence
from prunus.tree.nodes import FIXED_IN_ADVANCE, Nodes
from prunus.tree.tree import Tree


def refit_in_memory(plan: Plan, tree: Tree, rows: Training, prepared: Prepared[Presorted]) -> Tree:
    """``prepared`` is of the same ``rows``."""
    kind = rows.kind.learnt_from(rows.target.values.min())
    unit = None if rows.target.weights is None and rows.weight_unit == 1 else rows.weight_unit
    tree = replace(tree, schema=rows.schema, target=kind)
    return refit(plan, tree, rows, unit, prepared.caps, prepared.dependence)


def refit(
    plan: Plan,
    tree: Tree,
    rows: Summable,
    weight_unit: float | None,
    caps: Caps,
    dependence: Dependence | None,
) -> Tree:
    """``weight_unit`` is None if the rows came without weights."""
    nodes = reestimate(tree, rows, caps, dependence).nodes
    tree.target.model.check_mean(nodes.value[0])
    if not has_same_rows(tree, slice(None), nodes, slice(None)):
        if weight_unit is None:
            warn_if_weighted(plan, tree)
        # These rows did not choose the splits, so their steps are not overstated by that.
        evidence = np.full(len(nodes), FIXED_IN_ADVANCE)
        nodes = replace(nodes, evidence=evidence, reliability=np.ones(len(nodes)))
    said = *notes(plan, tree.schema, dependence, caps), *rows.notes
    smoothing, unit = plan.resolved_smoothing, weight_unit or 1.0
    tree = replace(tree, directions=plan.directions(tree.schema, tree.target))
    return replace(tree, nodes=nodes, smoothing=smoothing, weight_unit=unit, notes=said)


def has_same_rows(tree: Tree, at: int | slice, other: Nodes, other_at: int | slice) -> bool:
    """Whether some nodes of a tree have the rows and the observed values of some ``other`` ones."""
    nodes = tree.nodes
    slack = 1e-9 * (tree.std[at].max() + np.ptp(nodes.value)) + 1e-12
    observed = replace(tree, nodes=other).observed
    same_values = np.allclose(observed[other_at], tree.observed[at], 1e-9, slack)
    return same_values and np.allclose(other.rows[other_at], nodes.rows[at], 1e-9)


def warn_if_weighted(plan: Plan, tree: Tree) -> None:
    """For when rows without weights replace the tree's."""
    if plan.frequency_weights or not np.isclose(tree.weights[0], tree.nodes.rows[0], 1e-9, 0):
        warnings.warn(
            "The tree was fitted with weights, but its new root has none. Pass sample_weight "
            "to keep them.",
            stacklevel=2,
        )
