"""What the inputs of an ONNX file hold, and rows in that form."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus._data import Features
from prunus.tree.labels import EXACT_INTEGERS
from prunus.tree.schema import MISSING, Column
from prunus.tree.sums import Model

# ONNX has no null. The last three are what onnxruntime makes of Python's missing values.
_MISSING_TEXT = ("", "nan", "None", "<NA>")


@dataclass(frozen=True)
class Labels:
    """The doubles or strings that stand for a column's levels. The first of each is preferred."""

    dtype: type
    of_levels: list[list[Any]]
    missing: list[Any]

    @classmethod
    def of(cls, column: Column) -> Labels:
        """Doubles if they hold every level exactly."""
        if all(map(_is_double, column.levels)):
            return cls(np.float64, [[level] for level in column.levels], [np.nan])
        blanks = [text for text in _MISSING_TEXT if text not in column.levels]
        if not blanks:
            raise ValueError(
                f"Column {column.name!r} has all of {_MISSING_TEXT} as levels, which leaves no "
                "text to stand for a missing value."
            )
        levels, spellings = enumerate(column.levels), column.index.spellings
        return cls(object, [spellings(code) or [str(level)] for code, level in levels], blanks)

    def spelt(self, codes: NDArray[Any]) -> NDArray[Any]:
        """The label of each level code. That of an unseen level is a number that is no level."""
        taken = {label for labels in self.of_levels for label in labels}
        numbers = map(str if self.dtype is object else float, count())
        unseen = next(number for number in numbers if number not in taken)
        table = [*(labels[0] for labels in self.of_levels), unseen, self.missing[0]]
        return np.array(table, self.dtype).take(codes)


def _is_double(label: Any) -> bool:
    return not isinstance(label, str) and (isinstance(label, float) or abs(label) <= EXACT_INTEGERS)


def input_positions(model: Model) -> tuple[int, ...]:
    """The columns that are inputs. A single leaf tests none, but one must tell the rows."""
    return model.used_inputs or (0,)


def onnx_inputs(model: Model, features: Features) -> dict[str, NDArray[Any]]:
    """The inputs by name, from rows that were read as ``predict`` reads them."""
    inputs = {}
    for j in input_positions(model):
        column = model.schema.columns[j]
        blank = MISSING if column.has_levels else np.nan
        values = features.column(j) if model.used_inputs else np.full(features.n_rows, blank)
        inputs[column.name] = (
            Labels.of(column).spelt(values) if column.has_levels else np.array(values, np.float64)
        )
    return inputs
