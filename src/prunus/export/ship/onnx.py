"""Writes a tree, or a sum of them, as an ONNX graph of standard operators.

The columns become one matrix of doubles, with levels as codes, and a ``Loop`` moves every row
down one level a pass. ``TreeEnsemble`` is no use here: runtimes expand a split on a set of levels
into a chain of single tests, which does not scale to columns with thousands of levels.
"""

from __future__ import annotations

import json
import math
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus._extras import require
from prunus.export.ship.onnx_dates import part_codes
from prunus.export.ship.onnx_graph import Graph, describe, tensor
from prunus.export.ship.onnx_inputs import Labels, input_positions
from prunus.tree.schema import Column
from prunus.tree.sums import Model, Slope, SumPart, TreeSum
from prunus.tree.tree import Tree

onnx = require("onnx", "onnx")

# The oldest in which LabelEncoder takes doubles.
_IR_VERSION, _OPSETS = 9, {"": 19, "ai.onnx.ml": 4}
_UNITS = {
    "number": "A number",
    "boolean": "0 or 1",
    "date": "Microseconds since 1970-01-01",
    "datetime": "Microseconds since 1970-01-01, in UTC if the column has a time zone",
    "duration": "Microseconds",
}
Output = tuple[str, Any, tuple[int, ...]]
"""An output in the graph, its type, and its shape for each row."""


def to_onnx(model: Model, prefix: str) -> bytes:
    """The file's contents. ``prefix`` goes before the name of each output."""
    columns, used = model.schema.columns, input_positions(model)
    classes = None if model.target.classes is None else _widened(model.target.classes)
    own = ["leaf"] * isinstance(model, Tree) + ["prediction"]
    names = [prefix + name for name in own + ["probabilities"] * (classes is not None)]
    taken = {columns[j].name for j in used}
    _check_names(taken, names)
    taken.update(names)
    graph = Graph(f"_{i}" for i in count() if f"_{i}" not in taken)
    inputs = {j: _read_column(graph, columns[j]) for j in used}
    values = {
        j: part_codes(graph, columns[j]) if columns[j].part else inputs[j][1]
        for j in model.used_features or used
    }
    if isinstance(model, Tree):
        results = _tree_results(graph, model, values, classes)
    else:
        results = _sum_results(graph, model, values, classes)
    outputs = [
        describe(graph.add("Identity", result, output=name), dtype, ["rows", *shape])
        for name, (result, dtype, shape) in zip(names, results, strict=True)
    ]
    written = onnx.helper.make_model(
        graph.finish("tree", [described for described, _ in inputs.values()], outputs),
        ir_version=_IR_VERSION,
        opset_imports=[onnx.helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        producer_name="prunus",
    )
    if classes is not None:
        onnx.helper.set_model_props(written, {"classes": json.dumps(classes.tolist())})
    return bytes(written.SerializeToString())


def _gathered(graph: Graph, table: NDArray[Any], positions: str) -> Output:
    return graph.add("Gather", graph.constant(table), positions), table.dtype, table.shape[1:]


def _tree_results(
    graph: Graph, tree: Tree, values: dict[int, str], classes: NDArray[Any] | None
) -> list[Output]:
    position = _descend(graph, tree, [*values.values()])
    tables = [tree.prediction] if classes is None else [classes[tree.decision], tree.estimate]
    return [_gathered(graph, x, position) for x in (tree.nodes.number.astype(np.int64), *tables)]


def _sum_results(
    graph: Graph, model: TreeSum, values: dict[int, str], classes: NDArray[Any] | None
) -> list[Output]:
    def added(part: SumPart) -> str:
        if isinstance(part, Slope):
            return _slope(graph, part, values[part.column])
        # The baseline tests no column, but one must tell it the rows.
        own = [values[j] for j in part.used_features or [min(values)]]
        return _gathered(graph, part.nodes.value[:, 0], _descend(graph, part, own))[0]

    score = graph.add("Sum", *map(added, model.parts))
    if classes is None:
        return [(graph.add(model.target.link.operator, score), np.float64, ())]
    column, one = graph.add("Unsqueeze", score, graph.constant([1])), graph.constant(1.0)
    against = graph.add("Exp", graph.add("Mul", column, graph.constant(-model.target.link.signs)))
    test = "Greater" if model.target.link.reported else "Less"
    is_second = graph.add(test, score, graph.constant(0.0))
    return [
        _gathered(graph, classes, graph.add("Cast", is_second, to=onnx.TensorProto.INT64)),
        (graph.add("Div", one, graph.add("Add", one, against)), np.float64, (2,)),
    ]


def _slope(graph: Graph, slope: Slope, values: str) -> str:
    def by(operator: str, values: str, number: float) -> str:
        return graph.add(operator, values, graph.constant(float(number)))

    held = by("Min", by("Max", values, slope.start), slope.stop)
    if slope.is_log:
        held = by("Div", graph.add("Log", held), math.log(2))
    added = by("Mul", by("Sub", held, slope.centre), slope.effect)
    return graph.add("Where", graph.add("IsNaN", values), graph.constant(0.0), added)


def _check_names(inputs: set[str], outputs: list[str]) -> None:
    if "" in inputs:
        raise ValueError("The tree uses a column with an empty name, which ONNX does not allow.")
    for name in outputs:
        if name in inputs:
            raise ValueError(
                f"The output {name!r} has the name of a column that the tree uses; pass a prefix, "
                "such as prefix='tree_'."
            )


def _read_column(graph: Graph, column: Column) -> tuple[Any, str]:
    """The column's input, and its values as doubles.

    An unordered column's missing value has the code after its levels, and an unseen label the next.
    """
    name, n_levels = column.name, len(column.levels)
    if not column.has_levels:
        return describe(name, np.float64, ["rows"], f"{_UNITS[column.kind]}; NaN if missing."), name
    missing, unseen = (np.nan, np.nan) if column.kind == "ordered" else (n_levels, n_levels + 1)
    labels = Labels.of(column)
    code_of = {label: code for code, own in enumerate(labels.of_levels) for label in own}
    keys: NDArray[Any] = np.array([*code_of, *labels.missing], labels.dtype)
    codes = [*code_of.values(), *[missing] * len(labels.missing)]
    if labels.dtype is object:
        given, note = name, f'A label; "{labels.missing[0]}" if missing.'
    else:
        given, note = _unrounded(graph, column), "A label; NaN if missing."
    values = graph.translate(given, keys, np.array(codes, float), float(unseen))
    return describe(name, keys.dtype, ["rows"], note), values


def _unrounded(graph: Graph, column: Column) -> str:
    """The column's numbers, with each fraction that equals a level as float32 set to that level."""
    levels = [
        level
        for code, level in enumerate(column.levels)
        if column.index.number_range(code) != (level, level) and not np.float32(level).is_integer()
    ]
    if not levels:
        return column.name
    rounded = graph.add("Cast", column.name, to=onnx.TensorProto.FLOAT)
    rounded = graph.add("Cast", rounded, to=onnx.TensorProto.DOUBLE)
    found = graph.translate(rounded, np.array(levels, np.float32).astype(float), levels, np.nan)
    return graph.add("Where", graph.add("IsNaN", found), column.name, found)


def _descend(graph: Graph, tree: Tree, values: list[str]) -> str:
    """The position of each row's leaf. Until the end, positions have the shape 1 x rows."""
    first_axis = graph.constant([0])
    lines = [graph.add("Unsqueeze", column, first_axis) for column in values]
    matrix = graph.add("Concat", *lines, axis=0)
    root = graph.add("ConstantOfShape", graph.add("Shape", lines[0]), value=tensor([0]))
    body, position, again = Graph(graph.names), next(graph.names), next(graph.names)
    child = _step(body, tree, matrix, position)
    loop = body.finish(
        "one level down",
        [
            describe(next(graph.names), np.int64, []),
            describe(again, np.bool_, []),
            describe(position, np.int64, [1, "rows"]),
        ],
        [
            describe(body.add("Identity", again), np.bool_, []),
            describe(child, np.int64, [1, "rows"]),
        ],
    )
    depth = graph.constant(np.int64(tree.nodes.depth.max()))
    leaf = graph.add("Loop", depth, graph.constant(True), root, body=loop)
    return graph.add("Squeeze", leaf, first_axis)


def _step(graph: Graph, tree: Tree, matrix: str, position: str) -> str:
    """The position of the child that each row goes to. A row in a leaf stays there."""
    nodes = tree.nodes

    def look_up(by_node: NDArray[Any]) -> str:
        return graph.add("GatherElements", graph.constant(by_node[None]), position, axis=1)

    source = np.searchsorted(tree.used_features, nodes.feature).astype(np.int64)
    value = graph.add("GatherElements", matrix, look_up(source), axis=0)
    # Every comparison with NaN is false, be it a missing value or a node without a cut.
    goes_right = graph.add("Greater", value, look_up(nodes.cut))
    missing_right = graph.add("And", graph.add("IsNaN", value), look_up(~nodes.missing_left))
    goes_right = graph.add("Or", goes_right, missing_right)
    offsets, keys = _level_keys(tree)
    if len(keys):
        key = graph.add("Add", value, look_up(offsets))
        listed = graph.translate(key, keys, np.ones(len(keys), np.int64), 0)
        goes_right = graph.add(
            "Or", goes_right, graph.add("Cast", listed, to=onnx.TensorProto.BOOL)
        )
    own = np.arange(len(nodes))
    left, right = np.where(nodes.is_leaf, own, [own + 1, nodes.right]).astype(np.int64)
    return graph.add("Where", goes_right, look_up(right), look_up(left))


def _level_keys(tree: Tree) -> tuple[NDArray[Any], NDArray[Any]]:
    """An offset for each split on categories, and offset + code for all that they send right."""
    nodes, columns = tree.nodes, tree.schema.columns
    by_level = ~nodes.is_leaf & np.array([c.kind == "category" for c in columns])[nodes.feature]
    n_levels = np.array([len(column.levels) for column in columns])[nodes.feature]
    offsets = np.where(by_level, np.arange(len(nodes)) * (n_levels.max() + 2), np.nan)
    listed = np.repeat(offsets, nodes.level_count) + nodes.levels
    return offsets, np.append(listed, (offsets + n_levels)[by_level & ~nodes.missing_left])


def _widened(classes: NDArray[Any]) -> NDArray[Any]:
    """As booleans, integers, doubles or text, whichever holds them exactly."""
    labels = [label.item() if isinstance(label, np.generic) else label for label in classes]
    types = set(map(type, labels))
    dtypes = [np.bool_] if types == {bool} else [np.int64, np.uint64] if types == {int} else [float]
    for dtype in dtypes if types <= {bool, int, float} else ():
        with suppress(OverflowError):
            if (widened := np.array(labels, dtype)).tolist() == labels:
                return widened
    return np.array(list(map(str, labels)), object)
