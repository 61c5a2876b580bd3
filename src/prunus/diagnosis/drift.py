"""Patterns changing over time.

The engine searches each leaf for its best cut in time. The largest branches are searched too,
since a change that many small leaves share is clear only in their sum. A change then has to
survive a second test, which compares like rows with like: a leaf's outcome also moves when other
kinds of rows start to arrive in it, and that is no change of pattern.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from prunus.diagnosis.changes import CLEAR_Z, Change, best_change, changed_output, like_for_like
from prunus.diagnosis.clock import Clock
from prunus.diagnosis.study import Study, leaves_of
from prunus.diagnosis.words import Finding, Paragraph, percent, rounded
from prunus.export.show.summary import counted
from prunus.tree.nodes import Floats, Integers
from prunus.tree.table import Table
from prunus.tree.wording import label_text, plain

_LEVEL = 0.01
_FEWEST_ROWS = 30
_BRANCHES = 31
_REFERENCE_TIMES = 8


@dataclass(frozen=True)
class Drift(Finding):
    """Also the changes as they were found, the clearest first."""

    changes: tuple[Change, ...] = ()


def find_drift(study: Study, clock: Clock | None) -> Drift:
    """The leaves whose outcome changes, with a 1% chance of any false alarm."""
    if clock is None:
        return Drift(
            _table([]), [Paragraph("Change over time: not checked. Pass time= to check it.")]
        )
    nodes, members = study.tree.nodes, _members(study, clock)
    searched = _searched(study, members)
    if not searched:
        return Drift(
            _table([]), [Paragraph("Change over time: too few rows have a time to check it.")]
        )
    changes: list[Change] = []
    lines: dict[int, dict[str, Any]] = {}
    best = study.workers.map(
        lambda node: best_change(
            study, clock, node, members[node], study.target.take(members[node])
        ),
        searched,
    )
    for found in sorted(filter(None, best), key=lambda change: change.log_p):
        if found.log_p > np.log(_LEVEL / len(searched)):  # Bonferroni's bound
            break
        node, end = found.node, nodes.end[found.node]
        related = (c.node <= node < nodes.end[c.node] or node <= c.node < end for c in changes)
        if node in lines or (not nodes.is_leaf[node] and any(related)):
            continue
        if confirmed := like_for_like(study, clock, found):
            change, evidence = confirmed
            for leaf in (leaves := _changed_leaves(study, clock, change, evidence, members)):
                line = _line(study, clock, change, leaf, members[leaf])
                lines[leaf] = line | {"p_value": np.exp(change.log_p) * len(searched)}
            changes += [change] if leaves else []
    table = _table(list(lines.values()))
    return Drift(table, [_paragraph(study, clock, changes, table)], tuple(changes))


def _members(study: Study, clock: Clock) -> dict[int, Integers]:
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
            routings.append(leaves_of(tree, features.with_columns(frozen), timed))
    members: dict[int, Integers] = {}
    for leaves in routings:
        order = np.argsort(leaves, kind="stable")
        rows, starts = timed[order], np.searchsorted(leaves[order], np.arange(len(tree) + 1))
        for node, (start, stop) in enumerate(zip(starts[:-1], starts[tree.nodes.end], strict=True)):
            if stop - start > len(members.get(node, ())):
                members[node] = rows[start:stop]
    return members


def _searched(study: Study, members: dict[int, Integers]) -> list[int]:
    is_leaf = study.tree.nodes.is_leaf
    large = [node for node in members if len(members[node]) >= _FEWEST_ROWS]
    large.sort(key=lambda node: (-len(members[node]), node))
    branches = [node for node in large if not is_leaf[node]][:_BRANCHES]
    return branches + [node for node in large if is_leaf[node]]


def _changed_leaves(
    study: Study, clock: Clock, change: Change, evidence: Floats, members: dict[int, Integers]
) -> list[int]:
    """The leaves that show a node's change clearly, or else the one that shows it best."""
    nodes, moment = study.tree.nodes, clock.times[change.first]
    z_scores = {}
    for leaf in range(change.node, nodes.end[change.node]):
        if nodes.is_leaf[leaf] and leaf in members:
            times = clock.times[members[leaf]]
            if times.min() < moment <= times.max():
                z_scores[leaf] = study.z_score(evidence[members[leaf]], members[leaf])
    ranked = sorted(z_scores, key=z_scores.__getitem__, reverse=True)
    return [leaf for leaf in ranked if z_scores[leaf] >= CLEAR_Z] or ranked[:1]


def _line(study: Study, clock: Clock, change: Change, leaf: int, rows: Integers) -> dict[str, Any]:
    output = changed_output(study, clock, rows, change.first)
    values, weights = study.outputs[rows, output], study.weights[rows]
    later, number = clock.times[rows] >= clock.times[change.first], study.tree.nodes.number
    return {
        "leaf": number[leaf],
        "changed_at": clock.at(change.first),
        "before": np.average(values[~later], weights=weights[~later]),
        "after": np.average(values[later], weights=weights[later]),
        "label": study.target.kind.terms.labels[output],
        "rows": study.sizes[rows].sum(),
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


def _paragraph(study: Study, clock: Clock, changes: list[Change], table: Table) -> Paragraph:
    if not changes:
        return Paragraph(
            f"Stable over time: no leaf's outcome clearly moves along {plain(clock.name)}."
        )
    change = changes[0]
    line = _line(study, clock, change, change.node, change.rows)
    output = changed_output(study, clock, change.rows, change.first)
    what = plain(study.output_title(output))
    show = percent if study.target.kind.terms.is_share else rounded
    leaves = counted(table.n_rows, "leaf", "leaves")
    rule = study.rule(change.node, without=clock.columns)
    return Paragraph(
        f"Drift: the outcome changes over time in {leaves}, beyond what the mix of rows explains. "
        f"The clearest change is at {plain(clock.name)} = {moment_text(line['changed_at'])}, when "
        f"the {what} went from {show(line['before'])} to {show(line['after'])} in node "
        f"{line['node']}: {rule}. Find out what happened then, and fit on recent rows or validate "
        "on later ones.",
        min(table["rows"].sum() / study.n_given, 1),
        "a change over time",
    )


def moment_text(moment: Any) -> str:
    """A time of the user's own type, without a needless midnight."""
    if isinstance(moment, np.datetime64):
        return str(np.datetime_as_string(moment, "auto"))
    return label_text(moment).removesuffix(" 00:00:00")
