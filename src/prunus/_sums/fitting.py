"""The way from rows to a fitted sum: prepare, grow, judge, estimate and restore the total.

Only this module of the package knows the safeguards.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import log
from typing import Any, NamedTuple

import numpy as np

from prunus._data import Target
from prunus._engine.prepare.row_keys import count_values
from prunus._engine.prepare.sample import Sample
from prunus._engine.sums.leaves import LeafSearch
from prunus._fitting.judging import as_groups
from prunus._fitting.notes import ignored_note, judge_note, notes_on, regrown_note
from prunus._fitting.preparing import Prepared, find_caps, prepare
from prunus._fitting.training import Presorted, Training
from prunus._planning.plan import Plan
from prunus._safeguards.caps import Caps
from prunus._safeguards.held_out import HeldOut, Suspicion, is_plainly_sound, supported
from prunus._sums.deciles import deciles_of
from prunus._sums.estimating import estimated_parts
from prunus._sums.growing import Growth, Limits
from prunus._sums.joint import Joint, Response
from prunus._sums.offers import Search
from prunus._sums.terms import Split, Term, centred, possible_lines, terms_of
from prunus._targets import Numbers
from prunus._workers import Workers
from prunus.tree.nodes import FIXED_IN_ADVANCE, Floats, Integers, Mask
from prunus.tree.sums import SumPart, TreeSum, scores_of
from prunus.tree.tree import Tree


@dataclass(frozen=True)
class SumFit:
    """The whole state of a fitted sum. Its ``plan`` is that of a tree of the same parameters."""

    plan: Plan
    limits: Limits
    model: TreeSum

    @property
    def parameters(self) -> dict[str, Any]:
        """As they were for the fit, by the estimator's names."""
        return vars(self.plan) | vars(self.limits) | {"power": self.plan.tweedie_power}


def fit_sum(plan: Plan, limits: Limits, rows: Training) -> SumFit:
    """Grow on the distinct rows, and estimate on all of them."""
    _check_target(rows.target)
    with Workers(plan.n_jobs, rows.n_cells, plan.verbose) as workers:
        prepared = prepare(plan, rows, workers)
        terms, joint, notes, confirmed = _grown(prepared, limits, workers)
        if confirmed and not terms and prepared.settings.groups is None:
            # A real effect that came after the noise went with it, and may show within the units.
            rival = _grown(as_groups(prepared, confirmed, workers), limits, workers)
            if rival.terms:
                terms, notes = rival.terms, [*notes, regrown_note(confirmed), *rival.notes]
    if n_ignored := len(joint.score) - joint.n_rows:
        notes = [ignored_note(n_ignored), *notes]
    if prepared.findings.copies or n_ignored:
        terms = _on_rows(terms, rows)
    return SumFit(plan, limits, _estimated(terms, rows, prepared, joint, notes))


def refit_sum(fit: SumFit, plan: Plan, rows: Training) -> SumFit:
    """The same terms, estimated from these rows."""
    _check_target(rows.target)
    terms, before = _on_rows(terms_of(fit.model.parts), rows), fit.model.deciles
    mean = np.average(rows.kind.link.response(rows.target.values), weights=rows.target.weights)
    is_same = rows.features.n_rows == before.nodes.rows[0] and np.isclose(
        mean, before.observed[0, rows.kind.link.reported], 1e-9, 1e-12 * before.std[0]
    )
    for term in terms if not is_same else ():  # these rows did not choose it, so it is no fluke
        term.evidence = FIXED_IN_ADVANCE
    prepared = prepare(plan, rows, Workers())
    return SumFit(plan, fit.limits, _estimated(terms, rows, prepared, None, []))


def _check_target(target: Target) -> None:
    if (count := target.kind.n_classes) > 2:
        raise ValueError(
            f"Only binary classification is supported. TreeSumClassifier takes two classes, and "
            f"y has {count:,}. Use TreeClassifier, or a sum for each class in OneVsRestClassifier."
        )
    if count and target.values.min() == target.values.max():
        raise ValueError("TreeSumClassifier needs rows of two classes, but y has only one class.")
    target.kind.model.check_mean(np.array([target.values.max()]))


def _without_extremes(target: Target, caps: Caps) -> Target:
    """No column predicts them, so they go to the baseline alone."""
    if not caps.has_extremes:
        return target
    values = np.where(caps.are_extreme(target.values), caps.median, target.values)
    return replace(target, values=values)


def _response(target: Target) -> Response:
    return Response.of(target.kind, target.kind.link.response(target.values), target.weights)


def _are_extreme_amounts(plan: Plan, rows: Training) -> Mask:
    """Those beyond a gap that no column predicts. One would swell the dispersion of every test."""
    amounts = rows.target.values * np.sqrt(rows.weights_or_ones())  # of about equal variances
    target = replace(rows.target, kind=Numbers(), values=amounts, weights=None)
    return find_caps(plan, replace(rows, target=target)).are_extreme(amounts)


class _Grown(NamedTuple):
    terms: list[Term]
    joint: Joint
    """The last fit, which may have more terms."""
    notes: list[str]
    confirmed: Suspicion | None
    """The last one whose held-out rows cut the sum back."""


def _grown(prepared: Prepared[Presorted], limits: Limits, workers: Workers) -> _Grown:
    """The terms that pay, as far as held-out rows support them."""
    # A line must see the whole of a long tail, so only the search for splits winsorises.
    rows, caps = prepared.source.rows, replace(prepared.findings.caps, limits=None)
    response = _response(_without_extremes(caps.applied(rows.target), caps))
    search = _search(prepared, response, limits)
    if rows.kind.power:
        is_kept = ~_are_extreme_amounts(prepared.plan, rows)
        response = replace(response, weights=response.weights * is_kept)
    growth = Growth(search, rows.features, response, limits)
    workers.expect(limits.max_terms * rows.features.n_rows)
    path, n_paid = list[list[Term]](), 0
    for joint, has_paid in growth.sums():
        workers.advance(rows.features.n_rows)
        path.append(joint.terms)
        n_paid = len(path) if has_paid else n_paid
    terms, notes, confirmed = path[n_paid - 1], [], None
    for suspicion in prepared.findings.suspicions:
        used, size = rows.schema.owners[[term.column for term in terms]], len(terms) + 1
        is_doubted = suspicion.are_alike or suspicion.columns[0] in used
        if terms and is_doubted and (folds := suspicion.folds()):
            if step := _unsupported_terms(growth, size, folds):
                terms = [each for each in path[:n_paid] if len(each) + 1 == size - step][-1]
                confirmed = suspicion
            notes.append(judge_note(rows.schema, suspicion, len(terms) + 1, size, "terms"))
    return _Grown(terms, joint, notes, confirmed)


def _search(prepared: Prepared[Presorted], response: Response, limits: Limits) -> Search:
    memory, kind = prepared.source.memory, response.kind
    settings = replace(prepared.settings, criterion="squared_error", level=None)
    weights = kind.link.test_weights(memory.target.weights, response.weights)
    leaves = LeafSearch(Sample(memory.presort, settings, 0, response.y, weights, None, None))
    features, set_aside = memory.features, {*memory.identifiers, *settings.set_aside}
    lines = possible_lines(features, response.weights, set_aside) if limits.slopes else []
    n_varying = np.count_nonzero(count_values(memory.presort) > 1)
    caps = prepared.findings.caps
    return Search(
        leaves,
        lines,
        n_columns=len(features.schema.columns),
        log_columns=log(n_varying or 1),
        groups=settings.groups,
        min_leaf=settings.min_leaf,
        limits=tuple((x - response.offset) / (response.unit or 1) for x in caps.limits or ()),
    )


def _unsupported_terms(whole: Growth, size: int, folds: list[HeldOut]) -> int:
    """How many of the last terms the held-out rows would drop."""
    first = _held_out_losses(whole, size, folds[0])
    if is_plainly_sound(first[::-1], np.arange(size, 0, -1)):
        return 0
    others = (_held_out_losses(whole, size, fold) for fold in folds[1:])
    return supported(np.hstack([first, *others])[::-1])


def _held_out_losses(whole: Growth, size: int, fold: HeldOut) -> Floats:
    """Sizes x blocks. Past the size at which the fold stops, its own sum stands in."""
    (train, blocks), response = fold, whole.joint.response
    trained = replace(response, weights=np.zeros(len(response.y)))
    trained.weights[train] = response.weights[train]
    growth = Growth(
        whole.search, whole.joint.features, trained, replace(whole.limits, max_terms=size)
    )
    kind, y = response.kind, response.kind.link.values(response.y)
    losses = paid = np.zeros((size, len(blocks)))
    for joint, has_paid in growth.sums():
        for block, rows in enumerate(blocks):
            by_row = kind.scoring.row_losses(kind.link.estimate(joint.score[rows]), y[rows])
            losses[len(joint.terms) :, block] = by_row @ response.weights[rows]
        paid = losses.copy() if has_paid else paid
    return paid


def _on_rows(terms: list[Term], rows: Training) -> list[Term]:
    """The same terms, for other rows. A split comes after those above it."""
    features, weights = rows.features, rows.weights_or_ones()
    for term in terms:
        if isinstance(term, Split):
            term.move_to(features, weights)
        else:
            term.slope = centred(term.slope, features, weights)
    return terms


def _estimated(
    terms: list[Term],
    rows: Training,
    prepared: Prepared[Presorted],
    grown: Joint | None,
    notes: list[str],
) -> TreeSum:
    target, features = _without_extremes(rows.target, prepared.findings.caps), rows.features
    joint = Joint(features, _response(target), terms, grown)
    smoothing = prepared.plan.resolved_smoothing
    parts = estimated_parts(joint, smoothing, list(_unit_codes(prepared)))
    scores = scores_of(parts, features.values, features.n_rows)
    y = rows.kind.link.response(rows.target.values)
    shift = rows.kind.link.balancing(scores, y, rows.target.weights, bool(smoothing))
    parts[0] = _shifted(parts[0], shift, np.abs(rows.target.values - target.values), joint)
    estimate = rows.kind.link.estimate(scores + shift)
    deciles = deciles_of(estimate, rows.target)
    model = TreeSum(rows.schema, tuple(parts), deciles, (), prepared.source.missing_shares)
    residuals, copies = joint.gradient, prepared.findings.copies
    residuals = residuals[np.unique(copies.stand_ins())] if copies else residuals
    return replace(model, notes=notes_on(model, prepared, notes, lambda: residuals))


def _shifted(baseline: SumPart, shift: float, excess: Floats, joint: Joint) -> Tree:
    """The ``excess`` of extreme targets makes the baseline as much less sure."""
    assert isinstance(baseline, Tree)
    nodes, weights = baseline.nodes, joint.response.weights
    doubt = 2 * np.linalg.norm(excess * weights / weights.sum())
    low, high = nodes.stats["low"] + shift - doubt, nodes.stats["high"] + shift + doubt
    stats = {**nodes.stats, "low": low, "high": high}
    return replace(baseline, nodes=replace(nodes, value=nodes.value + shift, stats=stats))


def _unit_codes(prepared: Prepared[Presorted]) -> Iterator[Integers]:
    """Each way in which the rows may share their noise."""
    findings = prepared.findings
    places: Any = slice(None)  # of each row, among those that growth saw
    if findings.copies:
        yield (places := np.unique(findings.copies.stand_ins(), return_inverse=True)[1])
    if (groups := prepared.settings.groups) is not None:
        yield groups[places]
    yield from (doubt.codes()[places] for doubt in findings.suspicions)
