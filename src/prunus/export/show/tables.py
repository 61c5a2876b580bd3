"""The tables of nodes, of rules and of one row's path."""

from collections.abc import Callable
from typing import Any

import numpy as np

from prunus.export.show.figures import Figures, whole
from prunus.tree.conditions import edge_conditions, leaf_rules, routing_note, row_conditions
from prunus.tree.nodes import Floats, Integers, Stop
from prunus.tree.schema import MISSING, UNSEEN, Column
from prunus.tree.sums import Model
from prunus.tree.table import Table
from prunus.tree.tree import Tree
from prunus.tree.wording import cut_value, value_text


def nodes_table(tree: Tree, show_missing: bool) -> Table:
    """One line a node, in preorder."""
    nodes = tree.nodes
    tested = [tree.schema.columns[j] if j >= 0 else None for j in nodes.feature.tolist()]
    reasons = [None if stop is Stop.NONE else stop.name.lower() for stop in Stop]
    cuts, levels = zip(*(_split_values(tree, i) for i in range(len(tree))), strict=True)
    columns = {
        "node": nodes.number,
        "parent": np.where(nodes.parent < 0, -1, nodes.number[nodes.parent]),
        "depth": nodes.depth,
        "is_leaf": nodes.is_leaf,
        "feature": [column and column.name for column in tested],
        "part": [column and column.part for column in tested],
        "cut": cuts,
        "levels": levels,
        "condition": edge_conditions(tree, show_missing),
        **Figures(tree, np.arange(len(tree))).counts(),
        "prediction": tree.prediction,
        "statistic": nodes.statistic,
        "p_value": np.exp(nodes.log_p),
        "log10_p": nodes.log_p / np.log(10),
        "stop_reason": [reasons[stop] for stop in (nodes.stop * nodes.is_leaf).tolist()],
        "forced": nodes.forced,
    }
    return Table(columns, "" if show_missing else routing_note(tree))


def _split_values(tree: Tree, position: int) -> tuple[Any, list[Any] | None]:
    """The greatest value that goes left, or else the levels that go right."""
    nodes = tree.nodes
    if nodes.is_leaf[position]:
        return np.nan, None
    column, cut = tree.schema.columns[nodes.feature[position]], float(nodes.cut[position])
    if column.kind == "category":
        return np.nan, [column.levels[code] for code in nodes.listed_levels(position).tolist()]
    if column.kind == "ordered":
        return np.nan, [level for code, level in enumerate(column.levels) if code > cut]
    return cut_value(column, cut), None


def rules_table(tree: Tree, show_missing: bool) -> Table:
    """One line a leaf, with its rule."""
    nodes, terms = tree.nodes, tree.target.terms
    leaves = np.flatnonzero(nodes.is_leaf)
    figures = Figures(tree, leaves)
    columns = {
        "leaf": nodes.number[leaves],
        "rule": leaf_rules(tree, show_missing),
        "rows": whole(figures.rows),
        "share": figures.rows / nodes.rows[0],
        **figures.counts(),
        "prediction": tree.prediction[leaves],
        **({"probability": figures.estimate} if terms.is_share else {}),
        **figures.limits,
        **({terms.relative: figures.lift} if terms.relative else {}),
        **{name: values[leaves] for name, values in tree.spread.items()},
        **probability_columns(tree, leaves),
    }
    limits = f"low and high are the 95% interval of the {terms.estimate}, not of single rows."
    notes = "" if terms.is_share else limits, terms.note, "" if show_missing else routing_note(tree)
    return Table(columns, "\n".join(filter(None, notes)))


def explanation(tree: Tree, leaf: int, cell: Callable[[int], float]) -> Table:
    """The steps down to ``leaf`` of a row whose value in column ``j`` is ``cell(j)``."""
    nodes = tree.nodes
    path = np.array(nodes.path(leaf))
    cells = [(tree.schema.columns[j], cell(j)) for j in nodes.feature[path[:-1]].tolist()]
    values, flags = zip((None, None), *(describe_value(*pair) for pair in cells), strict=True)
    known = (None if flag else value for (_, value), flag in zip(cells, flags[1:], strict=True))
    columns = {
        "node": nodes.number[path],
        "condition": row_conditions(tree, leaf, known),
        "value": values,
        "flag": flags,
        "rows": whole(nodes.rows[path]),
        "prediction": tree.prediction[path],
    }
    return Table(columns | probability_columns(tree, path))


def describe_value(column: Column, value: float) -> tuple[str | None, str | None]:
    """A cell as text, or else a flag that says why it has none."""
    if value != value or (column.has_levels and value == MISSING):
        return None, "missing"
    if column.has_levels and value == UNSEEN:
        return None, "unseen"
    return value_text(column, value), None


def probability_names(model: Model) -> list[str]:
    """The name of each class's probability, in tables and in SQL."""
    return [f"probability_{label}" for label in model.target.labels]


def probability_columns(tree: Tree, positions: Integers) -> dict[str, Floats]:
    """Each class's probability at some nodes."""
    return {name: tree.estimate[positions, k] for k, name in enumerate(probability_names(tree))}
