"""The report's tables, rounded as the printout and the picture are."""

from __future__ import annotations

from typing import Any

import numpy as np

from prunus.export.show.figures import Figures
from prunus.export.show.gains import gains_columns
from prunus.export.show.monitoring import Monitoring
from prunus.export.show.summary import INTERVAL, Summary, counts_text, p_text, ratio_text
from prunus.export.show.validation import NewRows
from prunus.tree.conditions import edge_condition, leaf_rules
from prunus.tree.nodes import Floats
from prunus.tree.sums import Model
from prunus.tree.table import Table
from prunus.tree.tree import Tree
from prunus.tree.wording import plain, shortened

_MAX_CLASSES, _MAX_COLUMNS = 30, 200


def classes(summary: Summary) -> Table:
    """The most frequent classes of the training rows."""
    tree = summary.tree
    shares = tree.observed[0, : tree.target.n_classes]
    order = np.argsort(-shares, kind="stable")[:_MAX_CLASSES]
    amounts = counts_text(shares[order] * tree.weights[0])
    return Table(
        {
            "class": [summary.label(k) for k in order],
            "weight" if summary.is_weighted else "rows": amounts,
            "share": _percents(shares[order]),
        }
    )


def columns(model: Model) -> list[dict[str, Any]]:
    """The columns that matter most, with how often each is split on."""
    every, importances = model.schema.inputs, model.importances()
    splits = np.bincount(model.split_inputs + 1, minlength=len(every) + 1)[1:]
    return [
        {"column": every[j], "name": plain(every[j].name), "splits": splits[j]}
        | {"importance": importances[j]}
        for j in np.lexsort((-splits, -importances))[:_MAX_COLUMNS]
    ]


def rules(summary: Summary) -> Table:
    """Each leaf's rule and figures."""
    figures = summary.counts(summary.figures) | summary.estimates()
    return _of_leaves(summary, summary.figures, {"rule": leaf_rules(summary.tree)} | figures)


def gains(summary: Summary, ranked: Figures) -> Table:
    """The gains of the training rows or of new ones."""
    values = gains_columns(ranked)
    if "qini" in values:
        curve = {
            "cumulative share": _percents(values["cumulative_share"]),
            "Qini": list(map(summary.figure, values["qini"])),
            INTERVAL: list(
                map(summary.interval, values["cumulative_low"], values["cumulative_high"])
            ),
        }
        return _of_leaves(summary, ranked, summary.counts(ranked) | curve)
    cells = summary.counts(ranked) | {
        "lift": [ratio_text(x, 2) for x in values["lift"]],
        "cumulative share": _percents(values["cumulative_share"]),
        "cumulative capture": _percents(values["cumulative_capture"]),
    }
    if "woe" in values:
        cells["WoE"] = [ratio_text(x, 2) for x in values["woe"]]
    return _of_leaves(summary, ranked, cells)


def validation(summary: Summary, new: NewRows, checked: Table) -> Table:
    """Expected against observed in each leaf."""
    figures = Figures(summary.tree, np.flatnonzero(summary.tree.nodes.is_leaf), new.sums)
    cells = summary.counts(figures) | {
        "observed": list(map(summary.figure, checked["observed"])),
        INTERVAL: list(map(summary.interval, checked["low"], checked["high"])),
        "expected": list(map(summary.figure, checked["expected"])),
        "test": list(map(p_text, checked["p_value"])),
    }
    return _of_leaves(summary, figures, cells)


def shares(found: Monitoring) -> dict[str, Any]:
    """The scores, each leaf's share then and now, and the values that have risen."""

    def then_and_now(table: Table, *names: str) -> Table:
        columns = {"in training": table["training_share"], "now": table["share"]}
        percents = {name: _percents(values) for name, values in columns.items()}
        return Table({name: table[name] for name in names} | percents, table.note)

    leaves, risen = (
        then_and_now(found, "leaf", "rows"),
        then_and_now(found.risen, "column", "values"),
    )
    return found.scores | {"leaves": leaves, "risen": risen}


def stability(tree: Tree, found: Table) -> Table:
    """Each split, with what resamples chose in its place."""
    limits = zip(found["cut_low"], found["cut_high"], strict=True)
    splits = (edge_condition(tree, tree.nodes.position(node) + 1) for node in found["node"])
    cells = {
        "node": found["node"],
        "split": [shortened(words, 60) for words in splits],
        "same column": _percents(found["share"], 0),
        "range of the cut": [f"{_cut(a)} to {_cut(b)}" if a == a else "" for a, b in limits],
        "rival": found["rival"],
        "rival chosen": _percents(
            np.where(found["rival_share"] > 0, found["rival_share"], np.nan), 0
        ),
    }
    return Table(cells, found.note)


def _cut(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def _of_leaves(summary: Summary, figures: Figures, cells: dict[str, list[str]]) -> Table:
    # A class may share its name with a column, such as "rows".
    events = summary.heading("events")
    events += " (class)" if events in {*cells, "leaf"} - {"events"} else ""
    named = {events if role == "events" else role: column for role, column in cells.items()}
    return Table({"leaf": summary.tree.nodes.number[figures.positions]} | named)


def _percents(shares: Floats, digits: int = 1) -> list[str]:
    return [f"{share:.{digits}%}" if share == share else "" for share in shares]
