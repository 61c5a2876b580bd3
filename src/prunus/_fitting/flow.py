"""The one way from rows to a fitted tree: settle the target, grow, prune and number."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from prunus._fitting.fit import Fit
from prunus._fitting.held_out import with_held_out
from prunus._fitting.plan import Plan
from prunus._fitting.settings import Settings
from prunus.pruning._base import Evidence, Pruned, Trial
from prunus.tree.nodes import Integers, Nodes
from prunus.tree.schema import Schema
from prunus.tree.target import HeldOut, TargetKind
from prunus.tree.tree import Tree


class Rows(Protocol):
    """Training rows, in memory or on a cluster."""

    @property
    def schema(self) -> Schema: ...

    @property
    def kind(self) -> TargetKind: ...

    def size(self, frequency_weights: bool) -> float:
        """The number of rows, or their weight if weights count rows."""

    def grow(self, plan: Plan, settings: Settings, needs: Evidence) -> tuple[Nodes, list[Trial]]:
        """The tree to prune, and a trial for each fold that the evidence ``needs``."""


def fit_tree(
    plan: Plan,
    rows: Rows,
    validation: Callable[[Tree], HeldOut] | None = None,
    settings: Settings | None = None,
) -> Fit:
    """``validation`` sums up a validation set, which takes the place of the folds."""
    if settings is None:
        settings = plan.settings(rows.size(plan.frequency_weights))
        settings = plan.constrained(settings, rows.schema, rows.kind, rows.size(True))
    needs = Evidence.NONE if validation else plan.evidence
    nodes, trials = rows.grow(plan, settings, needs)
    if trials and needs is Evidence.HOLDOUT:
        nodes = with_held_out(nodes, trials[0].held_out, rows.kind)
    rows.kind.check_mean(nodes.value[0])
    grown = Tree(
        rows.schema, rows.kind, nodes, plan.first_smoothing, directions=settings.directions
    )
    if plan.pruner is None:
        return Fit(plan, grown, grown)
    if validation and plan.evidence is not Evidence.NONE:
        trials = [Trial(nodes, validation(grown))]
    return _numbered(plan, grown, plan.pruner._prune(grown, trials, plan.tunes_smoothing))


def _numbered(plan: Plan, grown: Tree, pruned: Pruned) -> Fit:
    """Number the visible nodes first, so that users see 0, 1, 2, ... without holes."""
    visible = pruned.tree.nodes.number
    tree = _with_numbers(pruned.tree, np.arange(len(visible)))
    if pruned.path is None:
        return Fit(plan, tree, tree)
    hidden = np.ones(len(grown), bool)
    hidden[visible] = False
    numbers = np.cumsum(hidden) + len(visible) - 1
    numbers[visible] = tree.nodes.number
    grown = _with_numbers(replace(grown, smoothing=tree.smoothing), numbers)
    return Fit(plan, tree, grown, pruned.path)


def _with_numbers(tree: Tree, numbers: Integers) -> Tree:
    return replace(tree, nodes=replace(tree.nodes, number=numbers))
