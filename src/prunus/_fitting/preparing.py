"""The one way by which rows reach the engine: for fits, edits and resampling alike."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Generic

from prunus._fitting.rows import Rows, Source, SourceType_co
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._safeguards import LEVEL
from prunus._safeguards.caps import Caps
from prunus._safeguards.dependence import Dependence
from prunus._workers import Workers
from prunus.tree.target import TargetKind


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


Findings = tuple[Caps, Dependence | None]


def prepare(
    plan: Plan,
    rows: Rows[SourceType_co],
    workers: Workers,
    settings: Settings | None = None,
    findings: Findings | None = None,
) -> Prepared[SourceType_co]:
    """A branch of a larger tree is given that tree's ``settings`` and ``findings``."""
    if settings is None:
        settings = plan.settings(rows.size(plan.frequency_weights))
        settings = plan.constrained(settings, rows.schema, rows.kind, rows.size(True))
    settings, working = rows.limits_for_working(settings), rows.working()
    if findings:
        caps, dependence = findings
        source = working.source(plan, settings, caps, workers)
    else:
        caps_for = partial(find_caps, plan, working, of_targets=rows.kind.is_capped)
        caps = caps_for()
        source, dependence = _examined(plan, working, settings, caps, workers)
        # The copies of one extreme row are no more of a surprise than the row is.
        copies = dependence.copies if dependence else 1
        if copies > 1 and caps != (caps := caps_for(copies)):
            del source
            source, dependence = _examined(plan, working, settings, caps, workers)
    settings = dependence.allowed_for(settings) if dependence else settings
    return Prepared(rows, source, settings, caps, dependence)


def _examined(
    plan: Plan, rows: Rows[SourceType_co], settings: Settings, caps: Caps, workers: Workers
) -> tuple[SourceType_co, Dependence | None]:
    source = rows.source(plan, settings, caps, workers)
    return source, source.find_dependence(plan) if plan.is_robust else None


def find_caps(plan: Plan, rows: Rows[Source], copies: float = 1, of_targets: bool = True) -> Caps:
    """Cap the weights that dominate and the targets that are faults, and winsorise the rest."""
    if not (plan.is_robust and rows.kind.is_capped):
        return Caps()
    extremes = rows.extremes()
    caps = Caps() if plan.frequency_weights else extremes.weight_caps()
    return (
        extremes.target_caps(caps, copies, partial(_has_cause, plan, rows)) if of_targets else caps
    )


def _has_cause(plan: Plan, rows: Rows[Source], suspects: Caps) -> bool:
    """Whether any column predicts which rows are ``suspects``."""
    settings = Settings(
        criterion=rows.kind.criterion,
        level=LEVEL,
        min_leaf=2,
        max_depth=1,
        frequency_weights=plan.frequency_weights,
    )
    source, dependence = _examined(plan, rows, settings, suspects, Workers())
    if dependence:  # with leaves as small as before, since the suspects are few
        settings = replace(dependence.allowed_for(settings), min_leaf=2)
    return len(source.grow(plan, settings, "none")[0]) > 1
