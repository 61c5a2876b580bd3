"""The tables of nodes and of rules."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus.tree.conditions import edge_conditions, leaf_rules
from prunus.tree.nodes import Floats, Integers, Stop
from prunus.tree.table import Table
from prunus.tree.tree import Tree

OPTIMISTIC = (
    "Intervals from training rows are optimistic; validate() on new rows gives honest ones."
)


def nodes_table(tree: Tree) -> Table:
    """One line a node, in preorder."""
    nodes = tree.nodes
    names = [*tree.schema.names, None]
    reasons = [None if stop is Stop.NONE else stop.name.lower() for stop in Stop]
    return Table(
        {
            "node": nodes.number,
            "parent": np.where(nodes.parent < 0, -1, nodes.number[nodes.parent]),
            "depth": nodes.depth,
            "is_leaf": nodes.is_leaf,
            "feature": [names[feature] for feature in nodes.feature.tolist()],
            "condition": edge_conditions(tree),
            "rows": counts(nodes.rows),
            "prediction": tree.prediction,
            "statistic": nodes.statistic,
            "p_value": np.exp(nodes.log_p),
            "log10_p": nodes.log_p / np.log(10),
            "stop_reason": [reasons[stop] for stop in (nodes.stop * nodes.is_leaf).tolist()],
            "forced": nodes.forced,
        }
    )


def rules_table(tree: Tree) -> Table:
    """One line a leaf, with its exact rule."""
    nodes = tree.nodes
    leaves = np.flatnonzero(nodes.is_leaf)
    output = tree.decision[leaves]
    low, high = tree.interval
    limits = {"low": low[leaves, output], "high": high[leaves, output]}
    columns = {
        "leaf": nodes.number[leaves],
        "rule": leaf_rules(tree),
        "rows": counts(nodes.rows[leaves]),
        "share": nodes.rows[leaves] / nodes.rows[0],
        "prediction": tree.prediction[leaves],
    }
    if not tree.target.labels:
        return Table(columns | limits | {"std": tree.std[leaves]}, OPTIMISTIC)
    columns |= {"probability": tree.estimate[leaves, output], **limits}
    columns["lift"] = lift(tree, leaves, output)
    return Table(columns | probability_columns(tree, leaves), OPTIMISTIC)


def probability_names(tree: Tree) -> list[str]:
    """The name of each class's probability, in tables and in SQL."""
    return [f"probability_{label}" for label in tree.target.labels]


def probability_columns(tree: Tree, positions: Integers) -> dict[str, Floats]:
    """Each class's probability at some nodes."""
    return {name: tree.estimate[positions, k] for k, name in enumerate(probability_names(tree))}


def lift(tree: Tree, positions: Integers, output: Integers | int) -> Floats:
    """A class's probability at some nodes, as a multiple of its share of all rows."""
    with np.errstate(invalid="ignore"):
        return np.asarray(tree.estimate[positions, output] / tree.estimate[0, output])


def counts(rows: Floats) -> NDArray[Any]:
    """Row counts as integers, unless frequency weights made some fractional or huge."""
    return rows.astype(np.int64) if np.all((rows % 1 == 0) & (rows < 2.0**63)) else rows
