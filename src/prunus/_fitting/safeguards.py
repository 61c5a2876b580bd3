"""The steps of a fit that keep a few extreme rows, or many alike, from deciding the tree."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from prunus._fitting.rows import Grown, Rows
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._safeguards.caps import Caps, Extremes
from prunus.pruning._base import Trial
from prunus.tree.nodes import Mask, Nodes, Stop
from prunus.tree.tree import Tree

# Extreme targets have a cause if splits this sure explain this share of their squared excess.
_CAUSE_LEVEL, _CAUSE_SHARE = 1e-3, 0.3
_CAUSE_LEAVES = 64


def find_caps(plan: Plan, rows: Rows) -> Caps:
    """Cap the weights that dominate, and the gross targets that no column explains."""
    if not (plan.is_robust and rows.kind.is_capped):
        return Caps()
    extremes = rows.extremes()
    caps = Caps() if plan.frequency_weights else extremes.weight_caps()
    for tighter in extremes.target_caps():
        tighter = replace(tighter, weight=caps.weight, n_weights=caps.n_weights)
        if _has_cause(plan, rows, caps, tighter, extremes):
            break
        caps = tighter
    return caps


def _has_cause(plan: Plan, rows: Rows, caps: Caps, tighter: Caps, extremes: Extremes) -> bool:
    settings = Settings(
        rows.kind.criterion, _CAUSE_LEVEL, True, 2, None, _CAUSE_LEAVES, 0, plan.frequency_weights
    )
    nodes = rows.grow(replace(plan, verbose=0), settings, "none", caps).nodes
    values, rows_of = np.array([*extremes.outermost.items()]).T
    excess = values.clip(caps.low, caps.high) - values.clip(tighter.low, tighter.high)
    unit = np.abs(excess).max()
    means = nodes.value[nodes.is_leaf, 0]
    beyond = np.abs(means - means.clip(tighter.low, tighter.high))
    return bool(
        (beyond / unit) ** 2 @ nodes.rows[nodes.is_leaf]
        >= _CAUSE_SHARE * (rows_of @ (excess / unit) ** 2)
    )


def recounted(tree: Tree, rows: Rows, caps: Caps) -> Tree:
    """Estimates get the true weights back, and what was observed the true targets too."""
    nodes, kind = tree.nodes, tree.target
    empty = replace(nodes, weight=np.zeros(len(nodes)))
    if caps.n_weights:
        sums = rows.summed(tree, replace(caps, n_weights=0))
        pooled: dict[str, Any] = kind.pooled(empty, sums)
        nodes = replace(nodes, weight=sums.weight, **pooled)
    if caps.n_targets:
        with np.errstate(all="ignore"):  # only the means are used, and they cannot overflow
            capped = (kind.pooled(empty, rows.summed(tree, Caps()))["value"] - nodes.value)[:, 0]
        nodes = replace(nodes, capped=capped)
    return replace(tree, nodes=nodes)


def retested(grown: Grown, rows: Rows, settings: Settings) -> Grown:
    """Let the kind of target revise its tests, and undo the splits that then fail.

    Nodes are still numbered by their positions afterwards.
    """
    effects = grown.dependence.by_column if grown.dependence else None
    limit = np.log(settings.level or 1)

    def revised(nodes: Nodes) -> tuple[Nodes, Mask]:
        tested = rows.kind.retested(nodes, effects)
        failed = (tested.log_p > limit) & (nodes.log_p <= limit)
        if not failed.any():
            return tested, ~failed
        kept = tested.collapsed(failed, Stop.NOT_SIGNIFICANT)
        return replace(kept, number=nodes.number[: len(kept)]), tested.survivors(failed)

    trials = grown.trials
    if limit < 0:  # otherwise no split can fail, and only the final tree's p-values are read
        revisions = ((*revised(trial.nodes), trial.held_out) for trial in trials)
        trials = [
            Trial(nodes, held_out.take(kept), wait=True) for nodes, kept, held_out in revisions
        ]
    return replace(grown, nodes=revised(grown.nodes)[0], trials=trials)


def discounted(grown: Grown) -> Grown:
    """Count clustered rows for what they are worth, in estimates and in standard errors."""
    if not (dependence := grown.dependence):
        return grown
    # Held-out losses differ through the splits, of which the root's matters most.
    effect = dependence.by_column[grown.nodes.feature[0]] if len(grown.nodes) > 1 else 1
    trials = [
        Trial(
            dependence.discounted(trial.nodes),
            replace(trial.held_out, weight_squares=trial.held_out.weight_squares * effect),
            wait=True,
        )
        for trial in grown.trials
    ]
    return replace(grown, nodes=dependence.discounted(grown.nodes), trials=trials)
