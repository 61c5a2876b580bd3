"""From prepared rows to a grown tree and its trials, tested and estimated."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from prunus._fitting.notes import notes
from prunus._fitting.preparing import Prepared
from prunus._fitting.reestimating import reestimate, restored
from prunus._fitting.rows import Source
from prunus._fitting.vetting import vetted, without_thin_branches
from prunus._planning.plan import Plan
from prunus._safeguards.dependence import Dependence
from prunus.pruning._base import Holdout, Trial
from prunus.tree.nodes import Mask, Nodes, Stop
from prunus.tree.tree import Tree


def grow_tree(plan: Plan, prepared: Prepared[Source], needs: Holdout) -> tuple[Tree, list[Trial]]:
    """The tree to prune, and a trial for each fold that the pruner ``needs``."""
    rows, caps, dependence = prepared.rows, prepared.caps, prepared.dependence
    nodes, trials = prepared.source.grow(plan, prepared.settings, needs, dependence)
    if rows.kind.model.least_rows:
        nodes = vetted(nodes, rows)
        trials = [Trial(vetted(t.nodes, rows), t.held_out, t.fold) for t in trials]
    if plan.correction:
        nodes, trials = _retested(prepared, nodes, trials)
    said = (
        *notes(plan, rows.schema, dependence, caps, prepared.source.identifiers),
        *rows.notes,
    )
    nodes = without_thin_branches(nodes, rows.kind)
    tree = Tree(rows.schema, rows.kind, nodes, plan.resolved_smoothing, rows.weight_unit, said)
    splits_on_other = prepared.working_kind is not rows.kind
    if splits_on_other:
        grown = (replace(tree, nodes=without_thin_branches(t.nodes, rows.kind)) for t in trials)
        trials = list(map(rows.judge, grown, trials))
    # The engine's records hold only if it saw all the rows, with their own response and weights.
    if caps.n_weights or splits_on_other or (trials and needs == "last"):
        tree = reestimate(tree, rows, caps, dependence)
    elif caps or dependence:
        tree = restored(tree, rows, caps, dependence)
    if splits_on_other:
        settings = prepared.settings
        tested = rows.kind.model.confirmed(tree.nodes, settings.design_effects, settings.lookahead)
        tree = replace(tree, nodes=_without_failed(tree.nodes, tested, settings.level)[0])
    return tree, _discounted(trials, dependence, nodes) if dependence else trials


def _retested(
    prepared: Prepared[Source], nodes: Nodes, trials: list[Trial]
) -> tuple[Nodes, list[Trial]]:
    """Let the working response revise its tests, and undo the splits that then fail.

    Nodes are still numbered by their positions afterwards.
    """
    settings = prepared.settings

    def revised(nodes: Nodes) -> tuple[Nodes, Mask]:
        tested = prepared.working_kind.model.retested(nodes, settings.design_effects)
        return _without_failed(nodes, tested, settings.level)

    def revised_trial(trial: Trial) -> Trial:
        nodes, survivors = revised(trial.nodes)
        return Trial(nodes, trial.held_out.take(survivors), trial.fold, wait=True)

    # At a level of 1 no split can fail, and only the final tree's p-values are read.
    can_fail = (settings.level or 1) < 1
    return revised(nodes)[0], list(map(revised_trial, trials)) if can_fail else trials


def _without_failed(nodes: Nodes, tested: Nodes, level: float | None) -> tuple[Nodes, Mask]:
    """The ``tested`` nodes, less the splits that no longer pass; and which nodes are left."""
    limit = np.log(level or 1)
    failed = (tested.log_p > limit) & (nodes.log_p <= limit)
    if not failed.any():
        return tested, ~failed
    left = tested.collapsed(failed, Stop.NOT_SIGNIFICANT)
    return left.replaced(number=nodes.number[: len(left)]), tested.survivors(failed)


def _discounted(trials: list[Trial], dependence: Dependence, grown: Nodes) -> list[Trial]:
    """Count clustered rows for what they are worth, in estimates and in standard errors."""
    # Held-out losses differ through the splits, of which the root's matters most.
    effect = dependence.by_column[grown.feature[0]] if len(grown) > 1 else 1
    return [
        Trial(
            dependence.discounted(trial.nodes),
            replace(trial.held_out, weight_squares=trial.held_out.weight_squares * effect),
            wait=True,
        )
        for trial in trials
    ]
