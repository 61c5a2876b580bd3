"""The one way from rows to a fitted tree: prepare, grow, prune and number."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prunus._fitting.fit import Fit
from prunus._fitting.growing import grow_tree
from prunus._fitting.preparing import Findings, prepare
from prunus._fitting.rows import Rows, Source
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._workers import Workers
from prunus.pruning._base import Pruned, Trial
from prunus.tree.nodes import Integers
from prunus.tree.tally import Tally
from prunus.tree.tree import Tree


def fit_tree(
    plan: Plan,
    rows: Rows[Source],
    validation: Callable[[Tree], Tally] | None = None,
    settings: Settings | None = None,
    findings: Findings | None = None,
) -> Fit:
    """``validation`` sums up a validation set, which takes the place of the folds.

    A branch of a larger tree is given that tree's ``settings`` and ``findings``.
    """
    with Workers(plan.n_jobs, rows.n_cells, plan.verbose) as workers:
        prepared = prepare(plan, rows, workers, settings, findings)
        grown, trials = grow_tree(plan, prepared, "none" if validation else plan.holdout)
    if settings is None:  # a branch may have no events, but not a whole tree
        rows.kind.model.check_mean(grown.nodes.value[0])
    settings = prepared.settings
    del prepared  # pruning can reuse the memory of the sorted columns
    # Which leaves must be pooled depends on the pruning, so that is done without the constraints.
    ordered = replace(grown, directions=settings.directions) if settings.directions else grown
    if plan.pruner is None:
        return Fit(plan, ordered, ordered)
    if validation and plan.holdout != "none":
        trials = [Trial(grown.nodes, validation(grown))]
    return _numbered(plan, ordered, plan.pruner._prune(grown, trials))


def _numbered(plan: Plan, grown: Tree, pruned: Pruned) -> Fit:
    """Number the visible nodes first, so that users see 0, 1, 2, ... without holes."""
    visible = pruned.tree.nodes.number
    tree = _with_numbers(replace(pruned.tree, directions=grown.directions), np.arange(len(visible)))
    if not (plan.pruner and plan.pruner._keeps_grown):
        return Fit(plan, tree, tree)
    hidden = np.ones(len(grown), bool)
    hidden[visible] = False
    numbers = hidden.cumsum() + (len(visible) - 1)
    numbers[visible] = tree.nodes.number
    return Fit(plan, tree, _with_numbers(grown, numbers), pruned.path)


def _with_numbers(tree: Tree, numbers: Integers) -> Tree:
    return replace(tree, nodes=tree.nodes.replaced(number=numbers))
