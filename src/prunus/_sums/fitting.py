"""The way from rows to a fitted sum: prepare, grow, judge, estimate and restore the total.

Only this module of the package knows the safeguards.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import log
from typing import Any

import numpy as np

from prunus._data import Target
from prunus._engine.prepare.row_keys import count_values
from prunus._engine.prepare.sample import Sample
from prunus._engine.sums.leaves import LeafSearch
from prunus._fitting.notes import judge_note, notes_on
from prunus._fitting.preparing import Prepared, prepare
from prunus._fitting.training import Presorted, Training
from prunus._planning.plan import Plan
from prunus._safeguards.caps import Caps
from prunus._safeguards.held_out import supported
from prunus._sums.deciles import deciles_of
from prunus._sums.estimating import estimated_parts
from prunus._sums.growing import Growth, Limits
from prunus._sums.joint import Joint, Response
from prunus._sums.offers import Search
from prunus._sums.terms import Split, Term, centred, possible_lines, terms_of
from prunus._workers import Workers
from prunus.tree.nodes import FIXED_IN_ADVANCE, Floats, Integers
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
        # A line must see the whole of a long tail, so only the search for splits winsorises.
        caps = replace(prepared.findings.caps, limits=None)
        response = _response(_without_extremes(caps.applied(prepared.source.rows.target), caps))
        terms, joint, notes = _grown(prepared, response, limits, workers)
        if notes and not terms and prepared.settings.groups is None:
            # The units' noise came first, and a real effect within them may have gone with it.
            units = prepared.findings.suspicions[0].codes().astype(np.int32)
            grouped = replace(prepared, settings=replace(prepared.settings, groups=units))
            rival = _grown(grouped, response, limits, workers)
            terms, joint, notes = rival if rival[0] else (terms, joint, notes)
    if prepared.findings.copies:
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


def _grown(
    prepared: Prepared[Presorted], response: Response, limits: Limits, workers: Workers
) -> tuple[list[Term], Joint, list[str]]:
    """The terms that pay and that held-out rows support, the last joint fit, and notes."""
    features, search = prepared.source.memory.features, _search(prepared, response, limits)
    workers.expect(limits.max_terms * features.n_rows)
    path, n_paid = list[list[Term]](), 0
    for joint, has_paid in Growth(search, features, response, limits).sums():
        workers.advance(features.n_rows)
        path.append(joint.terms)
        n_paid = len(path) if has_paid else n_paid
    terms, notes = _judged(path[:n_paid], prepared, search, response, limits)
    return terms, joint, notes


def _search(prepared: Prepared[Presorted], response: Response, limits: Limits) -> Search:
    memory, kind = prepared.source.memory, response.kind
    settings = replace(prepared.settings, criterion="squared_error", level=None)
    weights = kind.link.test_weights(memory.target.weights, response.weights)
    # A suspicion may call for a second search, so the first must not use the presort up.
    rows = np.arange(len(response.y)) if prepared.findings.suspicions else None
    leaves = LeafSearch(Sample(memory.presort, settings, 0, response.y, weights, rows, None))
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


def _judged(
    path: list[list[Term]],
    prepared: Prepared[Presorted],
    search: Search,
    response: Response,
    limits: Limits,
) -> tuple[list[Term], list[str]]:
    """The last sum of the ``path``, or the smaller one that held-out rows support; and notes."""
    terms, notes, features = path[-1], [], prepared.source.memory.features
    for doubt in prepared.findings.suspicions:
        used, size = features.schema.owners[[term.column for term in terms]], len(terms) + 1
        if not (
            terms and (doubt.are_alike or doubt.columns[0] in used) and (folds := doubt.folds())
        ):
            continue
        losses, cut = [], replace(limits, max_terms=size)
        for train, blocks in folds:
            weights = np.zeros(features.n_rows)
            weights[train] = response.weights[train]
            growth = Growth(search, features, replace(response, weights=weights), cut)
            losses.append(_held_out_losses(growth, response, blocks))
        if step := supported(np.hstack(losses)[::-1]):
            terms = next(each for each in reversed(path) if len(each) + 1 == size - step)
        notes.append(judge_note(features.schema, doubt, len(terms) + 1, size, "terms"))
    return terms, notes


def _held_out_losses(growth: Growth, response: Response, blocks: list[Integers]) -> Floats:
    """Sizes x blocks. Past the size at which the fold stops, its own sum stands in."""
    kind, y = response.kind, response.kind.link.values(response.y)
    losses = paid = np.zeros((growth.limits.max_terms, len(blocks)))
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
