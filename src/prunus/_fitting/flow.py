"""The one way from rows to a fitted tree: cap, grow, weigh the evidence, prune and number."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prunus._fitting.fit import Fit
from prunus._fitting.notes import notes
from prunus._fitting.rows import Grown, Rows
from prunus._fitting.safeguards import discounted, find_caps, recounted, retested
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._routing.summing import with_held_out
from prunus._safeguards.caps import Caps
from prunus.pruning._base import Pruned, Trial
from prunus.tree.nodes import Integers, Nodes
from prunus.tree.target import HeldOut
from prunus.tree.tree import Tree


def fit_tree(
    plan: Plan,
    rows: Rows,
    validation: Callable[[Tree], HeldOut] | None = None,
    settings: Settings | None = None,
    caps: Caps | None = None,
) -> Fit:
    """``validation`` sums up a validation set, which takes the place of the folds.

    A branch of a larger tree is given that tree's ``settings`` and ``caps``.
    """
    if settings is None:
        settings = plan.settings(rows.size(plan.frequency_weights))
        settings = plan.constrained(settings, rows.schema, rows.kind, rows.size(True))
    caps = find_caps(plan, rows) if caps is None else caps
    needs = "none" if validation else plan.holdout
    growth = rows.grow(plan, settings, needs, caps)
    if plan.correction:
        growth = retested(growth, rows, settings)
    if growth.trials and needs == "last":
        growth = replace(growth, nodes=_with_held_out(growth, rows))
    growth = discounted(growth)
    rows.kind.check_mean(growth.nodes.value[0])
    said = tuple(notes(plan, rows.schema, growth, caps))
    grown = Tree(
        rows.schema,
        rows.kind,
        growth.nodes,
        plan.resolved_smoothing,
        rows.weight_unit,
        said,
    )
    grown, trials = recounted(grown, rows, caps) if caps else grown, growth.trials
    # Which leaves must be pooled depends on the pruning, so that is done without the constraints.
    ordered = replace(grown, directions=settings.directions) if settings.directions else grown
    if plan.pruner is None:
        return Fit(plan, ordered, ordered)
    if validation and plan.holdout != "none":
        trials = [Trial(grown.nodes, validation(grown))]
    return _numbered(plan, ordered, plan.pruner._prune(grown, trials))


def _with_held_out(growth: Grown, rows: Rows) -> Nodes:
    """The tree was grown without the only trial's rows, which now join it."""
    nodes = with_held_out(growth.nodes, growth.trials[0].held_out, rows.kind)
    lacking = [j for j in np.unique(nodes.feature)[1:].tolist() if rows.has_missing(j)]
    return replace(nodes, has_missing=np.isin(nodes.feature, lacking))


def _numbered(plan: Plan, grown: Tree, pruned: Pruned) -> Fit:
    """Number the visible nodes first, so that users see 0, 1, 2, ... without holes."""
    visible = pruned.tree.nodes.number
    tree = _with_numbers(replace(pruned.tree, directions=grown.directions), np.arange(len(visible)))
    if not (plan.pruner and plan.pruner._keeps_grown):
        return Fit(plan, tree, tree)
    hidden = np.ones(len(grown), bool)
    hidden[visible] = False
    numbers = np.cumsum(hidden) + len(visible) - 1
    numbers[visible] = tree.nodes.number
    return Fit(plan, tree, _with_numbers(grown, numbers), pruned.path)


def _with_numbers(tree: Tree, numbers: Integers) -> Tree:
    return replace(tree, nodes=replace(tree.nodes, number=numbers))
