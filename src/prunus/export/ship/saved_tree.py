"""A tree and its pruning path as JSON fields; docs/saved-format.md describes them.

Routing trusts the arrays, so reading checks everything that the learner guarantees.
"""

from dataclasses import replace
from typing import Any, get_type_hints

import numpy as np
from msgspec import convert
from numpy.typing import NDArray

from prunus._targets import Classes
from prunus.export.ship import saved_format as saved
from prunus.export.ship.saved_figures import check_figures
from prunus.export.ship.saved_format import check, read_arrays, write_array, write_scalar
from prunus.tree.nodes import LISTS, Floats, Nodes, Stop
from prunus.tree.schema import Column, Schema
from prunus.tree.sums import Model
from prunus.tree.table import Table
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree
from prunus.tree.zones import find_zone

_MAX_MICROSECONDS = 2.0**63
_KEYS = {"shrinkage": "kept"}  # where a file has another name


def write_tree(tree: Tree) -> dict[str, Any]:
    """The fields that ``read_tree`` needs."""
    return write_shared(tree, tree.weight_unit) | {"smoothing": tree.smoothing} | write_nodes(tree)


def write_shared(model: Model, weight_unit: float) -> dict[str, Any]:
    """The fields that a tree and a sum both have."""
    used, schema = set(model.used_features), model.schema
    columns = [_write_column(column, j in used) for j, column in enumerate(schema.inputs)]
    for fields, share in zip(columns, model.missing_shares, strict=False):
        fields |= {"missing_share": share} if share == share else {}
    for j in range(len(columns), len(schema.columns)):
        columns[schema.owners[j]].setdefault("parts", []).append(schema.columns[j].part)
    return {
        "named": schema.named,
        "columns": columns,
        **({"width": schema.width} if schema.width else {}),
        "target": _write_target(model.target),
        "weight_unit": float(weight_unit),
        "notes": list(model.notes),
    }


def write_nodes(tree: Tree) -> dict[str, Any]:
    """The fields ``nodes`` and ``statistics``. A curve is saved without the repeats at its end."""
    arrays = _children(tree.nodes) | tree.nodes.arrays() | {"shrinkage": tree.shrinkage}
    stats, lengths = {}, {}
    for name in tree.nodes.stats:
        values = arrays.pop(name)
        if -1 in tree.target.model.statistic_shape(name):
            places = np.arange(values.shape[1])
            last = (places * (np.diff(values, prepend=0) != 0)).max(axis=1)
            last[0] = places[-1]  # the root's list tells the width
            values, lengths[name] = values[places <= last[:, None]], (last + 1).tolist()
        stats[name] = write_array(values)
    nodes = {_KEYS.get(name, name): write_array(array) for name, array in arrays.items()}
    return {"nodes": nodes, "statistics": stats} | ({"lengths": lengths} if lengths else {})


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
        "time_of_day": column.time_of_day,
    } | ({"period": column.period} if column.period else {})


def _write_target(kind: TargetKind) -> dict[str, Any]:
    if not isinstance(kind, Classes):
        learnt = {name: getattr(kind, name) for name in kind.learnt}
        return {
            "name": kind.name,
            "classes": None,
            "nonnegative": getattr(kind, "nonnegative", True),
            **({"duration": True} if kind.is_duration else {}),
            **({"learnt": learnt} if learnt else {}),
        }
    return {
        "name": kind.name,
        "classes": list(map(write_scalar, kind.classes.tolist())),
        "dtype": "str" if kind.classes.dtype.kind in "UT" else kind.classes.dtype.name,
        "costs": None if kind.costs is None else write_array(kind.costs),
        "positive": kind.positive,
    }


def read_tree(model: saved.SavedModel, kind: TargetKind) -> Tree:
    """Rebuild a tree for the ``kind`` of target that the saved parameters imply."""
    schema, kind, missing = read_shared(model, kind)
    nodes = read_nodes(model.nodes, schema, kind, read_statistics(model, kind))
    tree = Tree(schema, kind, nodes, model.smoothing, model.weight_unit, tuple(model.notes))
    check_figures(tree)
    return replace(tree, missing_shares=missing)


def read_shared(
    model: saved.SavedFit, kind: TargetKind
) -> tuple[Schema, TargetKind, tuple[float, ...]]:
    """The columns, the kind of target with all that it learnt, and the missing shares."""
    schema = Schema(tuple(map(_read_column, model.columns)), model.named, model.width)
    check(len(schema.columns) == len(set(schema.names)), "two columns have the same name")
    if model.width:
        names = [f"x{position}" for position in schema.positions if 0 <= position < model.width]
        check(names == schema.names and not schema.named, "a column's name is not its position")
    schema = schema.with_parts({j: c.parts for j, c in enumerate(model.columns) if c.parts})
    missing = tuple(np.array([column.missing_share for column in model.columns], float).tolist())
    return schema, _read_target(model.target, kind), missing


def _read_labels(items: saved.JsonLabels) -> list[Any]:
    labels = [float(x.float) if isinstance(x, saved.Infinity) else x for x in items]
    check(len(set(labels)) == len(labels), "a list of levels or classes repeats a label")
    return labels


def _read_column(fields: saved.SavedColumn) -> Column:
    name, kind, zone = fields.name, fields.kind, fields.time_zone
    levels, parts = tuple(_read_labels(fields.levels)), fields.parts
    column = Column(name, kind, levels, zone, fields.time_of_day, fields.period)
    check(column.has_levels or not column.levels, f"column {name!r} cannot have levels")
    check(zone is None or kind == "datetime", f"column {name!r} cannot have a time zone")
    check(not column.time_of_day or kind == "duration", f"column {name!r} is no time of day")
    check(not column.period or kind == "date", f"column {name!r} is no period")
    if parts:
        possible = tuple(part for part in column.possible_parts if part in parts)
        check(parts == possible, f"column {name!r} cannot have the parts {list(parts)}")
        find_zone(zone or "UTC")
    return column


def _read_target(fields: saved.SavedTarget, kind: TargetKind) -> TargetKind:
    check((fields.classes is None) != isinstance(kind, Classes), "'classes' is absent or misplaced")
    check(fields.learnt.keys() == set(kind.learnt), f"'learnt' must be {list(kind.learnt)}")
    if fields.classes is None:
        types = get_type_hints(type(kind)) if fields.learnt else {}
        learnt = {name: convert(value, types[name]) for name, value in fields.learnt.items()}
        kind = replace(kind, name=fields.name, is_duration=fields.duration, **learnt)
        return kind.learnt_from(0 if fields.nonnegative else -1)
    labels = _read_labels(fields.classes)
    classes = np.array(labels, fields.dtype)
    check(classes.tolist() == labels, f"the classes are not of type {fields.dtype!r}")
    costs = None if fields.costs is None else np.reshape(fields.costs, (len(labels),) * 2)
    check((fields.positive or 0) < len(labels), "'positive' is out of range")
    return Classes(kind.criterion, fields.name, classes, costs, fields.positive)


def read_statistics(
    model: saved.SavedModel | saved.SavedTree, kind: TargetKind
) -> dict[str, Floats]:
    """Those that the kind of target names."""
    lists, count, stats = model.statistics, len(model.nodes.number), {}
    check(
        lists.keys() == kind.model.statistics.keys(),
        f"'statistics' must be {list(kind.model.statistics)}",
    )
    for name, least in kind.model.statistics.items():
        values = np.array(lists[name], float)
        if lengths := model.lengths.get(name):
            adds_up = (len(lengths), sum(lengths)) == (count, len(values))
            check(adds_up, f"{name!r} is at odds with its 'lengths'")
            ends = np.cumsum(lengths)[:, None]
            starts = ends - np.reshape(lengths, (-1, 1))
            values = values[np.minimum(starts + np.arange(max(lengths)), ends - 1)]
        shape, n_items = (count, *kind.model.statistic_shape(name)), values.size
        fits = n_items and n_items % count == 0 if -1 in shape else n_items == np.prod(shape)
        check(fits, f"{name!r} does not have the items of {count:,} nodes")
        stats[name] = values.reshape(shape)
        check(stats[name] >= least, f"a {name!r} is out of range")
    return stats


def read_nodes(
    fields: saved.SavedNodes, schema: Schema, kind: TargetKind, stats: dict[str, Floats]
) -> Nodes:
    """Nodes that can be routed through."""
    arrays, count = read_arrays(fields), len(fields.number)
    arrays["value"] = arrays["value"].reshape(count, max(kind.n_classes, 1))
    for name in arrays.keys() - LISTS.keys():
        check(len(arrays[name]) == count, f"{name!r} does not have {count:,} items")
    arrays["shrinkage"] = arrays.pop(_KEYS["shrinkage"])
    children = arrays.pop("left"), arrays.pop("right")
    nodes = Nodes(**arrays, stats=stats)
    check(np.equal(children, [*_children(nodes).values()]), "a child is out of preorder")
    check(nodes.number[0] == 0, "the root is not node 0")
    check(len(np.unique(nodes.number)) == count, "two nodes have the same number")
    check(nodes.stop <= max(Stop), "a 'stop' reason is unknown")
    check(~(nodes.log_p > 0), "a p-value is above 1")
    _check_splits(nodes, schema.columns)
    return nodes


def _check_splits(nodes: Nodes, columns: tuple[Column, ...]) -> None:
    feature = nodes.feature
    check(feature < len(columns), "a split's column is out of range")
    kind = np.array([*(column.kind for column in columns), "leaf"])[feature]
    n_levels = np.array([*(len(column.levels) for column in columns), 0])[feature]
    by_level = kind == "category"
    check(np.isnan(nodes.cut) == (by_level | nodes.is_leaf), "a cut is absent or misplaced")
    timed = nodes.cut[np.isin(kind, ("date", "datetime", "duration"))]
    check((np.abs(timed) < _MAX_MICROSECONDS) | (timed == np.inf), "a time is out of range")
    is_between = (kind == "number") & (nodes.cut >= 0) & (nodes.cut < 1)
    check(is_between | ~nodes.is_flag, "a flag's cut is not between 0 and 1")
    keys = []
    for name, count_name in LISTS.items():
        codes, count = getattr(nodes, name), getattr(nodes, count_name)
        check(count <= n_levels * by_level, f"a {count_name!r} is out of range")
        check(
            count.sum() == len(codes), f"{count_name!r} does not add up to the length of {name!r}"
        )
        owner = np.repeat(np.arange(len(nodes)), count)
        check(codes < n_levels[owner], "a split's level is out of range")
        keys.append(owner * n_levels.max() + codes)
        check(np.diff(keys[-1]) > 0, "a split's levels are not in rising order")
    check(~np.isin(keys[0], keys[1]), "a level goes both ways")


def read_path(fields: saved.SavedPath | None) -> Table | None:
    """The table of a pruning path."""
    if fields is None:
        return None
    path = Table(read_arrays(fields))
    check(path["leaves"] > 0, "the pruning path has a tree without leaves")
    check(~(path["validation_se"] < 0), "a standard error is negative")
    return path
