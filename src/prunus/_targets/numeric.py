"""What the kinds of target that predict one number have in common."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from prunus._data.columns import as_numbers
from prunus._data.limits import MAX_TARGET
from prunus._data.raw import Raw
from prunus._data.target import read_y
from prunus.tree.nodes import Floats
from prunus.tree.target import TargetKind


@dataclass(frozen=True, eq=False)
class Numeric(TargetKind):
    """``y`` is one column of numbers or durations."""

    def learn(self, y: Any, n_rows: int, **row_data: Any) -> tuple[Self, Floats]:
        name, raw = read_y(y, n_rows)
        kind = replace(self, name=name, is_duration=raw.kind == "duration")
        values = kind._numbers(raw)
        return kind.learnt_from(values.min()), values

    def read(self, y: Any, n_rows: int, allow_unknown: bool = False, **row_data: Any) -> Floats:
        return self._numbers(read_y(y, n_rows)[1])

    def check(self, values: Floats) -> None:
        """Refuse values that this kind cannot model."""

    def _numbers(self, raw: Raw) -> Floats:
        if self.is_duration != (raw.kind == "duration"):
            held = "durations" if self.is_duration else "numbers"
            raise ValueError(f"y held {held} in training, and must do so now.")
        values = raw.values / 1e6 if self.is_duration else as_numbers(raw)
        if values is None:
            raise ValueError("y holds text, not numbers. To predict classes, use TreeClassifier.")
        values = np.require(values, np.float64, ["C", "A"])
        if values.max() > MAX_TARGET or values.min() < -MAX_TARGET:
            raise ValueError(
                f"y holds infinity or a value beyond the limit of +/-{MAX_TARGET:g}, in row "
                f"{np.abs(values).argmax()}."
            )
        self.check(values)
        return values
