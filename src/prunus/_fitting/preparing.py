"""The one way by which rows reach the engine: for fits, edits and resampling alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from prunus._fitting.rows import Rows, Source
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._safeguards import LEVEL
from prunus._safeguards.caps import Caps
from prunus._safeguards.finding import Findings
from prunus._workers import Workers

Source_co = TypeVar("Source_co", bound=Source, covariant=True)


@dataclass(frozen=True)
class Prepared(Generic[Source_co]):
    """A user's ``rows``, what the safeguards found in them, and the engine's ``source``."""

    plan: Plan
    rows: Rows[Source_co]
    distinct: Rows[Source_co]
    """One row for each set of copies, with the weight of them all. Growth sees these."""
    source: Source_co
    settings: Settings
    findings: Findings
    codes: Sequence[int] = ()
    """The columns of whole numbers that behave as codes."""


def prepare(
    plan: Plan, rows: Rows[Source_co], workers: Workers, settings: Settings | None = None
) -> Prepared[Source_co]:
    """Merge the copies, cap the extremes, and sort or code the columns.

    An edit gives the ``settings`` of its tree.
    """
    if settings is None:
        settings = plan.settings(rows.size(plan.frequency_weights))
        settings = plan.constrained(settings, rows.schema, rows.kind, rows.size(True))
    prepared = _examined(plan, rows, rows, settings, workers, None)
    findings = prepared.findings
    if findings.copies:
        del prepared  # to sort again in the same memory
        distinct = rows.without_copies(findings.copies)
        # A share of the rows is now one of the distinct rows.
        least = plan.settings(distinct.size(False)).min_leaf
        settings = replace(settings, min_leaf=max(least, rows.kind.model.least_rows))
        prepared = _examined(plan, rows, distinct, settings, workers, findings)
    return prepared


def _examined(
    plan: Plan,
    rows: Rows[Source_co],
    distinct: Rows[Source_co],
    settings: Settings,
    workers: Workers,
    earlier: Findings | None,
) -> Prepared[Source_co]:
    caps, settings = find_caps(plan, distinct), distinct.adapted(plan, settings)
    source = distinct.source(plan, settings, caps, workers)
    is_examined = plan.is_robust and not plan.frequency_weights
    findings = source.examine(earlier) if is_examined else Findings()
    if findings.multiplicity > 1 and not findings.copies:  # on a cluster, where they stay apart
        least = settings.min_leaf * (findings.multiplicity if plan.min_samples_leaf >= 1 else 1)
        settings = replace(settings, copies=findings.multiplicity, min_leaf=round(least))
    findings = replace(findings, caps=caps)
    return Prepared(plan, rows, distinct, source, settings, findings, source.codes())


def find_caps(plan: Plan, rows: Rows[Source]) -> Caps:
    """Cap the weights that dominate, and winsorise the target."""
    if not plan.is_robust or rows.kind.power:  # exposures and a deviance allow for both
        return Caps()
    extremes = rows.extremes()
    caps = Caps() if plan.frequency_weights else extremes.weight_caps()
    return extremes.target_caps(caps, partial(_has_cause, plan, rows))


def _has_cause(plan: Plan, rows: Rows[Source], outer: Caps) -> bool:
    """Whether any column predicts which rows are ``outer``."""
    settings = Settings(
        criterion=rows.kind.criterion,
        level=LEVEL,
        min_leaf=2,
        max_depth=1,
        frequency_weights=plan.frequency_weights,
    )
    source = rows.source(plan, settings, outer, Workers())
    return len(source.grow(plan, settings, "none", Findings())[0]) > 1
