"""What a fit says about the columns that it set aside, and about its rows."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from prunus._fitting.fit import HELD_OUT
from prunus._fitting.preparing import Prepared
from prunus._fitting.rows import Rows, Source
from prunus._fitting.training import Presorted
from prunus._growth.assembly import single_leaf
from prunus._safeguards import SLIGHT
from prunus._safeguards.caps import Caps
from prunus._safeguards.finding import is_nested
from prunus._safeguards.held_out import Suspicion
from prunus._safeguards.residuals import LEAST_Z, are_neighbours_alike, clustering
from prunus._targets import Numbers
from prunus.tree.nodes import Floats
from prunus.tree.schema import Schema
from prunus.tree.sums import Model
from prunus.tree.tree import Tree
from prunus.tree.wording import first_few, plain, shortened

BY_CLASS_WEIGHT = "Events, observed shares and estimates are weighted by class_weight."
_USE_MEDIANS = " For typical values, fit TreeRegressor(criterion='absolute_error')."
_MOST_NAMED = 5


def with_notes(tree: Tree, prepared: Prepared[Source]) -> Tree:
    """One short sentence for each finding, before any that the tree has."""
    source = cast(Presorted, prepared.source)  # only rows in memory raise suspicions
    return replace(tree, notes=notes_on(tree, prepared, tree.notes, lambda: source.residuals(tree)))


def notes_on(
    model: Model, prepared: Prepared[Source], own: Iterable[str], residuals: Callable[[], Floats]
) -> tuple[str, ...]:
    """The findings, around the model's ``own`` notes. The ``residuals`` are of distinct rows."""
    rows, caps = prepared.rows, prepared.findings.caps
    changes = *_of_changes(prepared), *cap_notes(rows, caps, _USE_MEDIANS), *rows.notes
    return *changes, *own, *_of_suspicions(model, prepared, residuals)


def _of_changes(prepared: Prepared[Source]) -> Iterator[str]:
    schema, settings = prepared.rows.schema, prepared.settings
    if prepared.plan.class_weight is not None:
        yield BY_CLASS_WEIGHT
    if identifiers := sorted({*prepared.source.identifiers} - {*settings.set_aside}):
        yield f"Set aside as an identifier of rows: {_names(schema, identifiers)}."
        if any(schema.columns[j].kind == "number" for j in identifiers):
            yield "To split on such numbers, rename the column or pass robust=False."
    if settings.set_aside:
        yield f"Set aside as an identifier of groups: {_names(schema, settings.set_aside)}."
    if (multiplicity := prepared.findings.multiplicity) > 1:
        share = max(1 - 1 / multiplicity, 0.01)
        joined = prepared.findings.joined
        but = f" but for {_names(schema, joined)}" if joined else ""
        yield f"{share:.0%} of rows are copies{but}, and count once. See adjustments()."
    if settings.groups is not None:
        count = np.count_nonzero(np.bincount(settings.groups))
        yield f"Tests and intervals allow for the {count:,} groups."


def cap_notes(rows: Rows[Source], caps: Caps, remedy: str = "") -> Iterator[str]:
    """This also warns of extremes that move the mean."""
    if caps.limits:
        targets, (low, high) = _count(caps.n_targets, "target"), map(_number, caps.limits)
        yield f"Splits saw {targets} winsorised to {low}..{high}. Estimates have them in full."
    if caps.has_extremes:
        _warn_of_extremes(rows, caps, remedy)
    if caps.n_weights:
        yield f"Splits saw {_count(caps.n_weights, 'dominant weight')} capped."


def _warn_of_extremes(rows: Rows[Source], caps: Caps, remedy: str) -> None:
    bounds = caps.low, caps.high
    root = Tree(rows.schema, Numbers(), single_leaf(caps.median))
    seen = rows.tally(root, replace(caps, limits=bounds, n_weights=0))
    (mean,), stats = root.target.model.summarise(root.nodes, seen)
    cases = rows.beyond(root, bounds)
    shares = cases.weights / seen.weight[0]
    if shares.sum() < 1:  # growth saw them as the median
        without = (mean[0] - caps.median * shares.sum()) / (1 - shares.sum())
        whole = mean[0] + shares @ (cases.values - caps.median)
        if abs(whole - without) > SLIGHT * stats["variance"][0] ** 0.5:
            listed = rows.describe(cases.values[:_MOST_NAMED], bounds)
            warnings.warn(
                f"y has {_count(len(shares), 'extreme value')} ({listed}"
                f"{', ...' * (len(shares) > _MOST_NAMED)}). Its mean is {_number(whole)} with "
                f"them, and {_number(without)} without. Estimates include them. If they are codes "
                f"or slips, mend them.{remedy}",
                stacklevel=2,
            )


def _of_suspicions(
    model: Model, prepared: Prepared[Source], find_residuals: Callable[[], Floats]
) -> Iterator[str]:
    plan, schema, findings = prepared.plan, model.schema, prepared.findings
    advice = "To predict for new units, pass each row's unit as groups."
    if isinstance(prepared.source, Presorted) and (findings.suspicions or findings.in_blocks):
        residuals = find_residuals()
    groups = prepared.settings.groups
    alike = [
        f"{'are close in' if suspicion.is_time else 'share'} {_names(schema, suspicion.columns)}"
        for suspicion in findings.suspicions
        if (groups is None or not is_nested(suspicion.codes(), groups))
        and clustering(suspicion.codes(), residuals) > LEAST_Z
    ]
    if alike:
        yield (
            f"Rows that {', or that '.join(alike)} are alike. Intervals allow for that; p-values "
            f"take the rows as independent{', unless you pass groups' * (groups is None)}."
        )
    if findings.recurring:
        names = _names(schema, findings.recurring)
        yield f"Rows that share {names} are alike, and count in full. {advice}"
    elif findings.in_blocks and are_neighbours_alike(residuals):
        names = _names(schema, findings.in_blocks)
        yield f"Neighbouring rows are alike, as in a panel, and mostly share {names}. {advice}"
    if codes := prepared.codes:
        keys = [schema.names[j] if schema.named else schema.positions[j] for j in codes]
        yield (
            f"The target differs greatly by {_names(schema, codes)}, but neighbouring values are "
            f"not alike. If they are codes, put {plain(repr(keys)[1:-1])} in categorical_features."
        )
    if plan.lacks_pos_label(model.target):
        yield f"pos_label={plan.pos_label!r} is not one of the classes, and is ignored."
    numbers = (j for j in model.used_features if schema.columns[j].kind == "number")
    if found := list(filter(prepared.rows.numbers_rows, numbers)):
        names = _names(schema, found)
        yield f"Only numbers the rows: {names}. Drop it unless new rows follow that order."


def judge_note(schema: Schema, suspicion: Suspicion, left: int, size: int, noun: str) -> str:
    """How many of a model's leaves or terms held-out rows ``left``."""
    names = _names(schema, suspicion.columns)
    held_out = f"stretches of {names}" if suspicion.is_time else f"units (rows that share {names})"
    count = "all" if left == size else f"{left:,} of"
    return f"{HELD_OUT} {held_out} supported {count} {size:,} {noun}."


def regrown_note(confirmed: Suspicion) -> str:
    """Follows a ``judge_note`` that left nothing."""
    units = "days" if confirmed.is_time else "units"
    return f"{HELD_OUT} {units} had noise of their own, so a new fit took the {units} as groups."


def ignored_note(count: int) -> str:
    """Of the rows that the growth of a sum did not see."""
    return f"Terms were chosen without {_count(count, 'extreme target')}. Estimates have them all."


def dropped_note(node: int, leaves: list[int]) -> str:
    """Names the leaves that a new split above them left without the rows for an estimate."""
    noun = "leaf" if len(leaves) == 1 else "leaves"
    listed = shortened(", ".join(map(str, leaves)), 60)
    return f"Dropped {noun} {listed}, which the new split of node {node} left with too few rows."


def _names(schema: Schema, columns: Collection[int]) -> str:
    return first_few([schema.columns[j].title for j in columns])


def _number(value: float) -> str:
    return f"{float(f'{value:.4g}'):,.15g}"


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count > 1)}"
