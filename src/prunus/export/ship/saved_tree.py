"""A tree and its pruning path as JSON fields; docs/saved-format.md describes them.

Routing trusts the arrays, so reading checks everything that the learner guarantees.
"""

from __future__ import annotations

import math
import re
from types import MappingProxyType, NoneType
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from prunus.export.ship.strict_json import (
    check,
    field,
    read_array,
    read_scalar,
    write_array,
    write_scalar,
)
from prunus.tree.nodes import Nodes, Stop
from prunus.tree.schema import Column, Kind, Schema, TargetKind
from prunus.tree.table import Table
from prunus.tree.tree import Tree

_PER_NODE = MappingProxyType(
    dict.fromkeys(("number", "feature", "level_count", "stop"), int)
    | dict.fromkeys(("missing_left", "forced"), bool)
    | dict.fromkeys(("cut", "statistic", "log_p", "variance"), float)
    | dict.fromkeys(("rows", "weight", "effective_rows"), float)
)
_PATH = MappingProxyType(
    {"alpha": float, "leaves": int}
    | dict.fromkeys(("train_loss", "validation_loss", "validation_se"), float)
    | {"chosen": bool}
)
_CLASS_TYPE = re.compile("object|str|bool|u?int(8|16|32|64)|float(16|32|64)")
_MAX_MICROSECONDS = 2.0**63


def write_tree(tree: Tree) -> dict[str, Any]:
    """The fields that ``read_tree`` needs."""
    used, nodes = set(tree.used_features), tree.nodes
    arrays = _children(nodes) | nodes.arrays()
    return {
        "named": tree.schema.named,
        "columns": [_write_column(c, j in used) for j, c in enumerate(tree.schema.columns)],
        "target": _write_outcome(tree.target),
        "smoothing": float(tree.smoothing),
        "nodes": {name: write_array(array) for name, array in arrays.items()},
    }


def _children(nodes: Nodes) -> dict[str, NDArray[Any]]:
    return {"left": np.where(nodes.is_leaf, -1, np.arange(1, len(nodes) + 1)), "right": nodes.right}


def _write_column(column: Column, is_used: bool) -> dict[str, Any]:
    # The labels of a column that the tree ignores could be a list of every customer.
    levels = column.levels if is_used or column.kind == "ordered" else ()
    return {
        "name": column.name,
        "kind": column.kind,
        "levels": list(map(write_scalar, levels)),
        "time_zone": column.time_zone,
    }


def _write_outcome(outcome: TargetKind) -> dict[str, Any]:
    classes, costs = outcome.classes, outcome.costs
    if classes is None:
        return {"name": outcome.name, "classes": None}
    return {
        "name": outcome.name,
        "classes": list(map(write_scalar, classes.tolist())),
        "dtype": "str" if classes.dtype.kind in "UT" else classes.dtype.name,
        "costs": None if costs is None else write_array(costs),
    }


def read_tree(document: Any) -> Tree:
    """Rebuild a tree, or raise a ValueError that says what is wrong with it."""
    columns = tuple(map(_read_column, field(document, "columns", list)))
    schema = Schema(columns, field(document, "named", bool))
    check(0 < len(columns) == len(set(schema.names)), "column names are absent or repeated")
    outcome = _read_outcome(field(document, "target", dict))
    smoothing = float(field(document, "smoothing", int, float))
    check(0 <= smoothing < math.inf, "'smoothing' is negative or infinite")
    nodes = _read_nodes(field(document, "nodes", dict), outcome)
    _check_splits(nodes, columns)
    _check_figures(nodes, outcome)
    return Tree(schema, outcome, nodes, smoothing)


def _read_labels(parent: Any, key: str) -> list[Any]:
    labels = list(map(read_scalar, field(parent, key, list)))
    check(set(map(type, labels)) <= {str, int, float, bool}, f"{key!r} holds more than labels")
    check(len({x for x in labels if x == x}) == len(labels), f"{key!r} repeats a label")
    return labels


def _read_column(fields: Any) -> Column:
    name, kind = field(fields, "name", str), field(fields, "kind", str)
    check(kind in get_args(Kind), f"column {name!r} is of the unknown kind {kind!r}")
    zone = field(fields, "time_zone", str, NoneType)
    column = Column(name, kind, tuple(_read_labels(fields, "levels")), zone)
    check(column.has_levels or not column.levels, f"column {name!r} cannot have levels")
    check(zone is None or kind == "datetime", f"column {name!r} cannot have a time zone")
    return column


def _read_outcome(fields: Any) -> TargetKind:
    name = field(fields, "name", str)
    if field(fields, "classes", list, NoneType) is None:
        return TargetKind(name)
    labels, dtype = _read_labels(fields, "classes"), field(fields, "dtype", str)
    check(_CLASS_TYPE.fullmatch(dtype) is not None, f"classes cannot be of type {dtype!r}")
    classes, count = np.array(labels, dtype), len(labels)
    check(count > 0 and classes.tolist() == labels, f"the classes are not of type {dtype!r}")
    if field(fields, "costs", list, NoneType) is None:
        return TargetKind(name, classes)
    costs = read_array(fields, "costs", float, count**2).reshape(count, count)
    check(np.isfinite(costs) & (costs >= 0), "a cost is negative or not finite")
    return TargetKind(name, classes, costs)


def _read_nodes(fields: Any, outcome: TargetKind) -> Nodes:
    count = len(field(fields, "number", list))
    outputs = 1 if outcome.classes is None else len(outcome.classes)
    nodes = Nodes(
        **{name: read_array(fields, name, kind, count) for name, kind in _PER_NODE.items()},
        value=read_array(fields, "value", float, count * outputs).reshape(count, outputs),
        levels=read_array(fields, "levels", int),
    )
    for name, expected in _children(nodes).items():
        children = read_array(fields, name, int, count)
        check(children == expected, f"a child in {name!r} is out of range or out of preorder")
    numbers = nodes.number
    check(numbers[0] == 0 == numbers.min(), "the root is not node 0, or a number is negative")
    check(len(np.unique(numbers)) == count, "two nodes have the same number")
    return nodes


def _check_splits(nodes: Nodes, columns: tuple[Column, ...]) -> None:
    feature, count, codes = nodes.feature, nodes.level_count, nodes.levels
    check((feature >= -1) & (feature < len(columns)), "a split's column is out of range")
    kind = np.array([*(column.kind for column in columns), "leaf"])[feature]
    n_levels = np.array([*(len(column.levels) for column in columns), 0])[feature]
    by_level = kind == "category"
    check(np.isnan(nodes.cut) == (by_level | nodes.is_leaf), "a cut is absent or misplaced")
    timed = nodes.cut[np.isin(kind, ("date", "datetime", "duration"))]
    check((np.abs(timed) < _MAX_MICROSECONDS) | (timed == math.inf), "a time is out of range")
    check((count >= 0) & (count <= n_levels * by_level), "a 'level_count' is out of range")
    check(count.sum() == len(codes), "'level_count' does not add up to the length of 'levels'")
    owner = np.repeat(np.arange(len(nodes)), count)
    check((codes >= 0) & (codes < n_levels[owner]), "a split's level is out of range")
    check((np.diff(codes) > 0) | (np.diff(owner) > 0), "a split's levels are not in rising order")


def _check_figures(nodes: Nodes, outcome: TargetKind) -> None:
    check(np.isin(nodes.stop, list(Stop)), "a 'stop' reason is unknown")
    for name in ("rows", "weight", "effective_rows", "variance"):
        values = getattr(nodes, name)
        in_range = values >= 0 if name in ("weight", "variance") else values > 0
        check(in_range & np.isfinite(values), f"a node's {name!r} is out of range")
    check(~(nodes.log_p > 0), "a p-value is above 1")
    check(np.isfinite(nodes.value), "a node's 'value' is not finite")
    if outcome.classes is not None:
        adds_up = np.abs(nodes.value.sum(axis=1, keepdims=True) - 1) < 1e-6
        check(adds_up & (nodes.value >= 0), "a node's class shares do not add up to 1")


def write_path(path: Table | None) -> dict[str, Any] | None:
    """The table of a pruning path."""
    return None if path is None else {name: write_array(path[name]) for name in _PATH}


def read_path(document: Any) -> Table | None:
    """The reverse of ``write_path``."""
    fields = field(document, "pruning_path", dict, NoneType)
    if fields is None:
        return None
    count = len(field(fields, "alpha", list))
    path = Table({name: read_array(fields, name, kind, count) for name, kind in _PATH.items()})
    check(count > 0 and path["leaves"].min() > 0, "the pruning path has a tree without leaves")
    check(path["chosen"].sum() <= 1, "the pruning path has more than one chosen tree")
    check(~(path["validation_se"] < 0), "a standard error is negative")
    return path
