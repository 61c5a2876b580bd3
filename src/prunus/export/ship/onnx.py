"""Writes a tree as an ONNX graph of standard operators.

The columns become one matrix of doubles, with levels as codes, and a ``Loop`` moves every row
down one level a pass. ``TreeEnsemble`` is no use here: runtimes expand a split on a set of levels
into a chain of single tests, which does not scale to columns with thousands of levels.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus._extras import require
from prunus.tree.labels import EXACT_INTEGERS
from prunus.tree.schema import Column
from prunus.tree.tree import Tree

onnx = require("onnx", "onnx")

# The oldest in which LabelEncoder takes doubles.
_IR_VERSION, _OPSETS = 9, {"": 19, "ai.onnx.ml": 4}
# ONNX has no null. The last three are what onnxruntime makes of Python's missing values.
_MISSING_TEXT = ("", "nan", "None", "<NA>")
_UNITS = {
    "number": "A number",
    "boolean": "0 or 1",
    "date": "Microseconds since 1970-01-01",
    "datetime": "Microseconds since 1970-01-01, in UTC if the column has a time zone",
    "duration": "Microseconds",
}


@dataclass
class _Graph:
    """The operators and constants of a graph, under names that no input or output has."""

    names: Iterator[str]
    operators: list[Any] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)

    def constant(self, values: Any) -> str:
        self.constants.append(_tensor(values, next(self.names)))
        return str(self.constants[-1].name)

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or next(self.names)
        self.operators.append(onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def translate(self, values: str, keys: Any, results: Any, default: Any) -> str:
        return self.add(
            "LabelEncoder",
            values,
            domain="ai.onnx.ml",
            keys_tensor=_tensor(keys),
            values_tensor=_tensor(results),
            default_tensor=_tensor([default]),
        )

    def finish(self, name: str, inputs: list[Any], outputs: list[Any]) -> Any:
        return onnx.helper.make_graph(self.operators, name, inputs, outputs, self.constants)


def to_onnx(tree: Tree, prefix: str) -> bytes:
    """The file's contents. ``prefix`` goes before the name of each output."""
    # A single leaf tests nothing, but an input must still tell the number of rows.
    used = tree.used_features or (0,)
    columns = [tree.schema.columns[j] for j in used]
    by_node = {"leaf": tree.nodes.number.astype(np.int64), "prediction": _widened(tree.prediction)}
    if tree.target.classes is not None:
        by_node["probabilities"] = tree.estimate
    by_node = {prefix + name: values for name, values in by_node.items()}
    taken = {column.name for column in columns}
    _check_names(taken, list(by_node))
    taken.update(by_node)
    graph = _Graph(f"_{i}" for i in count() if f"_{i}" not in taken)
    inputs, values = zip(*(_read_column(graph, column) for column in columns), strict=True)
    position = _descend(graph, tree, list(values))
    outputs = []
    for name, table in by_node.items():
        graph.add("Gather", graph.constant(table), position, output=name)
        outputs.append(_describe(name, table.dtype, ["rows", *table.shape[1:]]))
    model = onnx.helper.make_model(
        graph.finish("tree", list(inputs), outputs),
        ir_version=_IR_VERSION,
        opset_imports=[onnx.helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        producer_name="prunus",
    )
    if tree.target.classes is not None:
        classes = json.dumps(_widened(tree.target.classes).tolist())
        onnx.helper.set_model_props(model, {"classes": classes})
    return bytes(model.SerializeToString())


def _check_names(inputs: set[str], outputs: list[str]) -> None:
    if "" in inputs:
        raise ValueError("The tree uses a column with an empty name, which ONNX does not allow.")
    for name in outputs:
        if name in inputs:
            raise ValueError(
                f"The output {name!r} has the name of a column that the tree uses; pass a prefix, "
                "such as prefix='tree_'."
            )


def _read_column(graph: _Graph, column: Column) -> tuple[Any, str]:
    """The column's input, and its values as doubles.

    An unordered column's missing value has the code after its levels, and an unseen label the next.
    """
    name, n_levels = column.name, len(column.levels)
    if not column.has_levels:
        return _describe(
            name, np.float64, ["rows"], f"{_UNITS[column.kind]}; NaN if missing."
        ), name
    missing, unseen = (np.nan, np.nan) if column.kind == "ordered" else (n_levels, n_levels + 1)
    if column.levels and all(map(_is_double, column.levels)):
        keys, codes = np.array([*column.levels, np.nan]), [*range(n_levels), missing]
        labels, note = _unrounded(graph, column), "A label; NaN if missing."
    else:
        code_of = {text: code for code in range(n_levels) for text in column.index.spellings(code)}
        blanks = _missing_text(column)
        keys, codes = np.array([*code_of, *blanks], object), list(code_of.values())
        codes += [missing] * len(blanks)
        labels, note = name, f'A label; "{blanks[0]}" if missing.'
    values = graph.translate(labels, keys, np.array(codes, float), float(unseen))
    return _describe(name, keys.dtype, ["rows"], note), values


def _is_double(label: Any) -> bool:
    return not isinstance(label, str) and (isinstance(label, float) or abs(label) <= EXACT_INTEGERS)


def _unrounded(graph: _Graph, column: Column) -> str:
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


def _missing_text(column: Column) -> list[str]:
    blanks = [text for text in _MISSING_TEXT if text not in column.levels]
    if not blanks:
        raise ValueError(
            f"Column {column.name!r} has all of {_MISSING_TEXT} as levels, which leaves no text to "
            "stand for a missing value."
        )
    return blanks


def _descend(graph: _Graph, tree: Tree, values: list[str]) -> str:
    """The position of each row's leaf. Until the end, positions have the shape 1 x rows."""
    first_axis = graph.constant([0])
    lines = [graph.add("Unsqueeze", column, first_axis) for column in values]
    matrix = graph.add("Concat", *lines, axis=0)
    root = graph.add("ConstantOfShape", graph.add("Shape", lines[0]), value=_tensor([0]))
    body, position, again = _Graph(graph.names), next(graph.names), next(graph.names)
    child = _step(body, tree, matrix, position)
    loop = body.finish(
        "one level down",
        [
            _describe(next(graph.names), np.int64, []),
            _describe(again, np.bool_, []),
            _describe(position, np.int64, [1, "rows"]),
        ],
        [
            _describe(body.add("Identity", again), np.bool_, []),
            _describe(child, np.int64, [1, "rows"]),
        ],
    )
    depth = graph.constant(np.int64(tree.nodes.depth.max()))
    leaf = graph.add("Loop", depth, graph.constant(True), root, body=loop)
    return graph.add("Squeeze", leaf, first_axis)


def _step(graph: _Graph, tree: Tree, matrix: str, position: str) -> str:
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


def _widened(values: NDArray[Any]) -> NDArray[Any]:
    """As booleans, int64, doubles or text, whichever holds them exactly."""
    kind = np.array(values.tolist()).dtype.kind
    if kind in "bif":
        return values.astype({"b": np.bool_, "i": np.int64, "f": np.float64}[kind])
    return np.array(list(map(str, values)), object)


def _tensor(values: Any, name: str = "") -> Any:
    return onnx.numpy_helper.from_array(np.asarray(values), name)


def _describe(name: str, dtype: Any, shape: list[Any], note: str = "") -> Any:
    element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return onnx.helper.make_tensor_value_info(name, element, shape, note)
