"""The one way by which rows reach the engine: for fits, edits and resampling alike."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Generic

import numpy as np

from prunus._fitting.rows import Rows, Source, SourceType_co
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._safeguards.caps import Caps, Extremes
from prunus._safeguards.dependence import Dependence
from prunus._workers import Workers
from prunus.tree.target import TargetKind

# Extreme targets have a cause if splits this sure explain this share of their squared excess.
_CAUSE_LEVEL, _CAUSE_SHARE = 1e-3, 0.3
_CAUSE_LEAVES = 64


@dataclass(frozen=True)
class Prepared(Generic[SourceType_co]):
    """A user's ``rows``, the engine's ``source`` of them, and what the safeguards found."""

    rows: Rows[SourceType_co]
    source: SourceType_co
    settings: Settings
    """They allow for the ``dependence``."""
    caps: Caps
    dependence: Dependence | None

    @property
    def working_kind(self) -> TargetKind:
        """Of the nodes that the engine gives."""
        return self.rows.kind.working_kind


def prepare(
    plan: Plan,
    rows: Rows[SourceType_co],
    workers: Workers,
    settings: Settings | None = None,
    caps: Caps | None = None,
) -> Prepared[SourceType_co]:
    """A branch of a larger tree is given that tree's ``settings`` and ``caps``."""
    if settings is None:
        settings = plan.settings(rows.size(plan.frequency_weights))
        settings = plan.constrained(settings, rows.schema, rows.kind, rows.size(True))
    working = rows.working()
    caps = find_caps(plan, working) if caps is None else caps
    if not rows.kind.is_capped:
        caps = Caps(weight=caps.weight, n_weights=caps.n_weights)
    source = working.source(plan, settings, caps, workers)
    dependence = source.find_dependence(plan) if plan.is_robust else None
    if dependence:
        settings = dependence.allowed_for(settings)
    return Prepared(rows, source, settings, caps, dependence)


def find_caps(plan: Plan, rows: Rows[Source]) -> Caps:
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


def _has_cause(
    plan: Plan, rows: Rows[Source], caps: Caps, tighter: Caps, extremes: Extremes
) -> bool:
    settings = Settings(
        rows.kind.criterion, _CAUSE_LEVEL, True, 2, None, _CAUSE_LEAVES, 0, plan.frequency_weights
    )
    prepared = prepare(plan, rows, Workers(), settings, caps)
    nodes = prepared.source.grow(plan, prepared.settings, "none")[0]
    values, rows_of = np.array([*extremes.outermost.items()]).T
    excess = values.clip(caps.low, caps.high) - values.clip(tighter.low, tighter.high)
    unit = np.abs(excess).max()
    means = nodes.value[nodes.is_leaf, 0]
    beyond = np.abs(means - means.clip(tighter.low, tighter.high))
    return bool(
        (beyond / unit) ** 2 @ nodes.rows[nodes.is_leaf]
        >= _CAUSE_SHARE * (rows_of @ (excess / unit) ** 2)
    )
