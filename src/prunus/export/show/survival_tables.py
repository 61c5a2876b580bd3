"""The tables of a survival tree: survival at chosen times, and the leaves' hazard ratios."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from prunus._data.follow_up import read_times
from prunus._targets import Hazards
from prunus._targets.survival import curves
from prunus._targets.survival.cox import fit_cox
from prunus.export.show.figures import whole
from prunus.export.show.validation import NewRows
from prunus.tree.nodes import Floats, Nodes
from prunus.tree.table import Table
from prunus.tree.tree import Tree


def survival_table(tree: Tree, times: Any) -> Table:
    """One line for each leaf and time."""
    kind, leaves = Hazards.of_tree(tree), np.flatnonzero(tree.nodes.is_leaf)
    times = read_times(times, kind.are_durations)
    shares = np.array([curves.share_at_risk(tree.nodes, leaf, times) for leaf in leaves.tolist()])
    columns = {
        "leaf": tree.nodes.number[leaves].repeat(len(times)),
        "time": kind.as_times(np.tile(times, len(leaves))),
        "at_risk": whole((shares * tree.weights[leaves, None]).ravel()),
    }
    note = (
        "Survival is Kaplan and Meier's, with its 95% limits. It is blank past a leaf's follow-up."
    )
    return Table(columns | _estimates(tree.nodes, times), note)


def _estimates(nodes: Nodes, times: Floats) -> dict[str, Floats]:
    leaves = np.flatnonzero(nodes.is_leaf).tolist()
    found = [curves.kaplan_meier(nodes, leaf, times) for leaf in leaves]
    return dict(zip(("survival", "low", "high"), np.hstack(found), strict=True))


def hazard_ratios(tree: Tree, new: NewRows, reference: int | None) -> Table:
    """One line a leaf, against the one of the number ``reference``."""
    nodes, rows = tree.nodes, curves.Subjects.of(new.sums)
    tree.target.model.check_mean(new.sums.sums[0])
    groups = new.sums.cases.groups if new.sums.cases else None
    groups = None if groups is None else groups[curves.time_order(new.target.values)]
    cox = fit_cox(rows, new.sums.are_counts, groups)
    numbers = nodes.number[cox.leaves].tolist()
    if reference is not None and reference not in numbers:
        raise ValueError(f"reference is {reference!r}, but the leaves with events are {numbers}.")
    base = int(cox.log_hazard.argmin()) if reference is None else numbers.index(reference)
    log_ratio = np.where(new.sums.rows > 0, -np.inf, np.nan)
    error, freedom = np.full((2, len(nodes)), np.nan)
    log_ratio[cox.leaves] = cox.log_hazard - cox.log_hazard[base]
    error[cox.leaves], freedom[cox.leaves] = cox.errors_against(base)
    error[cox.leaves[base]] = np.nan
    half = special.stdtrit(freedom, 0.975) * error
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        columns = {
            "leaf": nodes.number,
            "rows": whole(new.sums.rows),
            "events": whole(new.sums.sums[:, 0]),
            "ratio": np.exp(log_ratio),
            "low": np.exp(log_ratio - half),
            "high": np.exp(log_ratio + half),
            "p_value": 2 * special.stdtr(freedom, -np.abs(log_ratio / error)),
        }
    return Table(
        {name: values[nodes.is_leaf] for name, values in columns.items()},
        f"Cox's hazard ratios against leaf {numbers[base]}. On the rows that chose the splits, "
        "they overstate the differences.",
    )


def survival_calibration(tree: Tree, new: NewRows, time: Any) -> tuple[Table, str]:
    """Each leaf's predicted and observed survival at one time; and the name of that figure."""
    kind, nodes = Hazards.of_tree(tree), tree.nodes
    if time is None:  # a round time to which half of the new rows were followed
        middle = min(np.median(new.target.values[:, 0]), nodes.stats["follow_up"][0])
        marks = curves.marks(nodes.stats["mark_step"][0])
        at = np.array([marks[marks <= middle][-1] or middle])
    elif len(at := read_times(time, kind.are_durations, "time")) > 1:
        raise ValueError(f"time must be one time, but has {len(at):,}.")
    rows, stats = new.sums, kind.model.summarise(nodes, new.sums)[1]
    size = rows.weight / rows.weight_squares.clip(np.finfo(float).tiny) * rows.weight
    found = _estimates(replace(nodes, stats=stats, rows=rows.rows, effective_rows=size), at)
    expected = curves.survival_at(nodes, tree.estimate[:, 0], at)[nodes.is_leaf, 0]
    is_known = (rows.rows[nodes.is_leaf] > 0) & ~np.isnan(found["survival"] + expected)
    name = f"survival at {kind.time_text(nodes, at[0])}"
    if not is_known.any():
        raise ValueError(f"No leaf was followed for long enough, in both cohorts, for {name}.")
    columns = {"leaf": nodes.number[nodes.is_leaf], "rows": rows.rows[nodes.is_leaf] * is_known}
    return Table(columns | {"expected": expected, "observed": found.pop("survival")} | found), name
