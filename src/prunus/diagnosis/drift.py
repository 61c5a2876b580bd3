"""Patterns changing over time.

The engine searches each leaf for its best cut in time. The largest branches are searched too,
since a change that many small leaves share is clear only in their sum. A change then has to
survive a second test, which compares like rows with like: a leaf's outcome also moves when other
kinds of rows start to arrive in it, and that is no change of pattern.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from prunus._data import Features
from prunus.diagnosis.clock import Clock
from prunus.diagnosis.refits import grow, out_of_fold, source_of
from prunus.diagnosis.study import (
    Finding,
    Study,
    counted,
    leaves_of,
    only_columns,
    percent,
    rounded,
    some_rows,
    with_columns,
)
from prunus.tree.nodes import Floats, Integers
from prunus.tree.schema import Column, Schema
from prunus.tree.table import Table
from prunus.tree.wording import label_text, plain

_LEVEL = 0.01
_FEWEST_ROWS, _FEWEST_A_SIDE = 30, 10
_BRANCHES = 31
_REFERENCE_TIMES = 8
_ROWS_TO_COMPARE = 40_000
_LIKE_FOR_LIKE_Z = 2.9
_KEPT_SHARE = 0.4


@dataclass(frozen=True)
class Change:
    """The outcome of a node's ``rows`` differs from the time of row ``first`` on."""

    node: int
    rows: Integers
    first: int
    p_value: float


@dataclass(frozen=True)
class Drift(Finding):
    """Also the changes as they were found, the clearest first."""

    changes: tuple[Change, ...] = ()


def find_drift(study: Study, clock: Clock | None) -> Drift:
    """The leaves whose outcome changes, with a 1% chance of any false alarm."""
    if clock is None:
        return Drift(_table([]), "Change over time: not checked. Pass time= to check it.")
    nodes, groups = study.tree.nodes, _groups(study, clock)
    searched = _searched(study, groups)
    if not searched:
        return Drift(_table([]), "Change over time: too few rows have a time to check it.")
    found = study.workers.map(
        lambda node: _search(study, clock, node, groups[node], len(searched)), searched
    )
    changes: list[Change] = []
    lines: dict[int, dict[str, Any]] = {}
    for change in sorted(
        filter(None, found), key=lambda change: (change.p_value, -len(change.rows))
    ):
        node, end = change.node, nodes.end[change.node]
        related = (c.node <= node < nodes.end[c.node] or node <= c.node < end for c in changes)
        if node in lines or (not nodes.is_leaf[node] and any(related)):
            continue
        leaves = _changed_leaves(study, clock, change, groups)
        changes += [change] if leaves else []
        lines |= {leaf: _line(study, clock, change, leaf, groups[leaf]) for leaf in leaves}
    table = _table(list(lines.values()))
    return Drift(table, _words(study, clock, changes, table), tuple(changes))


def _groups(study: Study, clock: Clock) -> dict[int, Integers]:
    """For each node, the rows with a time that meet its rule, apart from conditions on time.

    A tree that splits on time puts a change between its leaves, where no leaf would see it. So
    all rows are sent down as if they came from one moment, for several moments.
    """
    tree, features = study.tree, study.features
    timed = np.flatnonzero(~np.isnan(clock.times))
    routings = [study.leaves[timed]]
    if used := clock.columns.intersection(tree.used_features):
        in_order = timed[np.argsort(clock.times[timed], kind="stable")]
        for row in in_order[np.linspace(0, len(timed) - 1, _REFERENCE_TIMES).astype(int)]:
            frozen = {j: np.full(study.n_rows, features.column(j)[row]) for j in used}
            routings.append(leaves_of(tree, with_columns(features, frozen), timed))
    groups: dict[int, Integers] = {}
    for leaves in routings:
        order = np.argsort(leaves, kind="stable")
        rows, starts = timed[order], np.searchsorted(leaves[order], np.arange(len(tree) + 1))
        for node, (start, stop) in enumerate(zip(starts[:-1], starts[tree.nodes.end], strict=True)):
            if stop - start > len(groups.get(node, ())):
                groups[node] = rows[start:stop]
    return groups


def _searched(study: Study, groups: dict[int, Integers]) -> list[int]:
    is_leaf = study.tree.nodes.is_leaf
    large = [node for node in groups if len(groups[node]) >= _FEWEST_ROWS]
    large.sort(key=lambda node: (-len(groups[node]), node))
    branches = [node for node in large if not is_leaf[node]][:_BRANCHES]
    return branches + [node for node in large if is_leaf[node]]


def _search(study: Study, clock: Clock, node: int, rows: Integers, tests: int) -> Change | None:
    times = clock.times[rows]
    column = Features(Schema((Column("time"),), named=False), len(rows), [times])
    source = source_of(
        column, study.target.take(rows), level=_LEVEL / tests, min_leaf=_FEWEST_A_SIDE, max_depth=1
    )
    stump = grow(source).nodes
    if len(stump) == 1:
        return None
    later = np.flatnonzero(times > stump.cut[0])
    first = int(rows[later[times[later].argmin()]])
    return Change(node, rows, first, float(np.exp(stump.log_p[0]) * tests))


def outcome(study: Study, clock: Clock, rows: Integers, first: int) -> tuple[Floats, Any]:
    """The rows' target as numbers, and for classes the label that they stand for.

    That is the second of two classes, or else the one whose share changes most.
    """
    values, classes = study.target.values[rows], study.target.outcome.classes
    if classes is None:
        return values, None
    code = 1
    if len(classes) > 2:
        later = clock.times[rows] >= clock.times[first]
        code = int(np.abs(np.bincount(values, later - later.mean())).argmax())
    return (values == code).astype(np.float64), classes[code]


def _changed_leaves(
    study: Study, clock: Clock, change: Change, groups: dict[int, Integers]
) -> list[int]:
    """The leaves behind a change, the clearest first; none if the mix of rows explains it."""
    evidence = _like_for_like(study, clock, change)
    if evidence is None:
        return []
    nodes, moment = study.tree.nodes, clock.times[change.first]
    z_scores = {}
    for leaf in range(change.node, nodes.end[change.node]):
        if nodes.is_leaf[leaf] and leaf in groups:
            times = clock.times[groups[leaf]]
            if times.min() < moment <= times.max():
                z_scores[leaf] = _z_score(evidence[groups[leaf]])
    ranked = sorted(z_scores, key=z_scores.__getitem__, reverse=True)
    return [leaf for leaf in ranked if z_scores[leaf] >= _LIKE_FOR_LIKE_Z] or ranked[:1]


def _like_for_like(study: Study, clock: Clock, change: Change) -> Floats | None:
    """Each row's evidence for the change once the other columns are allowed for, if it holds.

    The evidence is the product of two out-of-fold residuals: of the outcome, and of being on the
    later side. Its mean is zero under a shift in the mix if either set of trees is right. And a
    seasonal column that gives the side away only mutes rows, where adjusting the outcome alone
    would let it explain a real change away.
    """
    rng = study.rng(4, change.node)
    rows = some_rows(np.sort(change.rows), _ROWS_TO_COMPARE, rng)
    later = (clock.times[rows] >= clock.times[change.first]).astype(np.float64)
    values, _ = outcome(study, clock, rows, change.first)
    side, surprise = later - later.mean(), values - values.mean()
    surprise /= np.abs(surprise).max() or 1.0
    direction = 1.0 if side @ surprise > 0 else -1.0
    covariance, variance = abs(side @ surprise), side @ side
    if others := [j for j in range(study.n_columns) if j not in clock.columns]:
        features = only_columns(study.features, others).take(rows)
        side = later - out_of_fold(features, later, rng)
        surprise = surprise - out_of_fold(features, surprise, rng)
    evidence = np.zeros(study.n_rows)
    evidence[rows] = direction * side * surprise
    keeps_size = evidence.sum() * variance >= _KEPT_SHARE * covariance * (side @ side)
    return evidence if keeps_size and _z_score(evidence[rows]) >= _LIKE_FOR_LIKE_Z else None


def _z_score(evidence: Floats) -> float:
    return float(evidence.sum() / (np.linalg.norm(evidence) or 1.0))


def _line(study: Study, clock: Clock, change: Change, leaf: int, rows: Integers) -> dict[str, Any]:
    values, label = outcome(study, clock, rows, change.first)
    later, number = clock.times[rows] >= clock.times[change.first], study.tree.nodes.number
    return {
        "leaf": number[leaf],
        "changed_at": clock.at(change.first),
        "before": values[~later].mean(),
        "after": values[later].mean(),
        "p_value": change.p_value,
        "label": label,
        "rows": len(rows),
        "node": number[change.node],
    }


def _table(lines: list[dict[str, Any]]) -> Table:
    names = ("leaf", "changed_at", "before", "after", "p_value", "label", "rows", "node")
    columns: dict[str, Any] = {name: [line[name] for line in lines] for name in names}
    if lines and isinstance(lines[0]["changed_at"], np.generic):
        columns["changed_at"] = np.array(columns["changed_at"])
    return Table(
        columns,
        "changed_at is the first time of the new pattern. before and after are the leaf's mean, or "
        "its share of label. p_value is that of the search in node: the leaf or a branch above it.",
    )


def _words(study: Study, clock: Clock, changes: list[Change], table: Table) -> str:
    if not changes:
        return f"Stable over time: no leaf's outcome clearly moves along {plain(clock.name)}."
    change = changes[0]
    line = _line(study, clock, change, change.node, change.rows)
    what, show = "the mean", rounded
    if study.target.outcome.classes is not None:
        what, show = f"the share of {label_text(line['label'])}", percent
    leaves = counted(table.n_rows, "leaf", "leaves")
    rule = study.rule(change.node, without=clock.columns)
    return (
        f"Drift: the outcome changes over time in {leaves}, beyond what the mix of rows explains. "
        f"The clearest change is at {plain(clock.name)} = {moment_text(line['changed_at'])}, when "
        f"{what} went from {show(line['before'])} to {show(line['after'])} in node {line['node']}: "
        f"{rule}. Find out what happened then, and fit on recent rows or validate on later ones."
    )


def moment_text(moment: Any) -> str:
    """A time of the user's own type, without a needless midnight."""
    if isinstance(moment, np.datetime64):
        return str(np.datetime_as_string(moment, "auto"))
    return label_text(moment).removesuffix(" 00:00:00")
