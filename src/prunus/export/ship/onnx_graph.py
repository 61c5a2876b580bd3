"""Builds an ONNX graph, one operator at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from prunus._extras import require

onnx = require("onnx", "onnx")


@dataclass
class Graph:
    """The operators and constants of a graph, under names that no input or output has."""

    names: Iterator[str]
    operators: list[Any] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)

    def constant(self, values: Any) -> str:
        self.constants.append(tensor(values, next(self.names)))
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
            keys_tensor=tensor(keys),
            values_tensor=tensor(results),
            default_tensor=tensor([default]),
        )

    def finish(self, name: str, inputs: list[Any], outputs: list[Any]) -> Any:
        return onnx.helper.make_graph(self.operators, name, inputs, outputs, self.constants)


def tensor(values: Any, name: str = "") -> Any:
    """A constant."""
    return onnx.numpy_helper.from_array(np.asarray(values), name)


def describe(name: str, dtype: Any, shape: list[Any], note: str = "") -> Any:
    """An input or an output."""
    element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return onnx.helper.make_tensor_value_info(name, element, shape, note)
