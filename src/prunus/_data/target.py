"""Reads y and the sample weights."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from prunus._data.columns import as_numbers
from prunus._data.frames import Frame, open_frame, open_vector, read_named
from prunus._data.levels import sort_levels
from prunus._data.limits import MAX_WEIGHT
from prunus._data.raw import Array, Raw
from prunus.tree.target import TargetKind


@dataclass(frozen=True, slots=True, eq=False)
class Target:
    """Class codes as uint16 or numbers as float64, by row, and weights unless all are 1.

    The arrays are contiguous. They may be the caller's own, so they must never be written to.
    """

    kind: TargetKind
    values: Array
    weights: Array | None
    weight_unit: float = 1.0
    """The user's weight that a weight of 1 stands for."""

    @property
    def is_unknown(self) -> Array:
        """Which rows are of a class that the kind lacks."""
        count = self.kind.n_classes
        return self.values == count if count else np.zeros(len(self.values), bool)

    def class_weights(self) -> Array:
        """The total weight of each class."""
        return np.bincount(self.values, self.weights, self.kind.n_classes)

    def take(self, rows: Array | slice) -> Target:
        """The rows at some positions, in a slice or under a mask."""
        weights = None if self.weights is None else np.ascontiguousarray(self.weights[rows])
        if weights is not None and (weights == 1).all():
            weights = None
        return replace(self, values=np.ascontiguousarray(self.values[rows]), weights=weights)


def learn_target(
    y: Any,
    n_rows: int,
    kind: TargetKind,
    sample_weight: Any = None,
    *,
    frequency_weights: bool = False,
    **row_data: Any,
) -> Target:
    """Read a training target, and learn what its kind needs to know, such as the classes."""
    kind, values = kind.learn(y, n_rows, sample_weight=sample_weight, **row_data)
    return Target(kind, values, *_read_weights(sample_weight, n_rows, frequency_weights))


def read_target(
    y: Any,
    n_rows: int,
    kind: TargetKind,
    sample_weight: Any = None,
    *,
    frequency_weights: bool = False,
    allow_unknown: bool = False,
    **row_data: Any,
) -> Target:
    """Read further values of a known target. An unknown class gets the code after the last."""
    values = kind.read(y, n_rows, allow_unknown, sample_weight=sample_weight, **row_data)
    return Target(kind, values, *_read_weights(sample_weight, n_rows, frequency_weights))


def read_groups(groups: Any, n_rows: int) -> Array:
    """A code for each row's group, in the order of the labels."""
    frame, _ = open_vector(groups, "groups")
    if frame.shape != (n_rows, 1):
        raise ValueError(f"groups must hold one label for each of the {n_rows:,} rows.")
    codes, levels = sort_levels(read_named(frame.reader, frame.column(0), "groups"))
    if len(levels) < 2 or codes.min() < 0:
        raise ValueError("groups must have at least two different labels, and no missing values.")
    return codes


def open_y(y: Any) -> tuple[Frame, bool]:
    """As ``open_vector``. The fields of a structured array are columns."""
    if y is None:
        raise ValueError("A tree requires y to be passed, but the target y is None.")
    if isinstance(y, np.ndarray) and y.dtype.names and y.ndim == 1:
        return open_frame(y), False
    return open_vector(y, "y")


def check_length(y: Frame, n_rows: int) -> None:
    """Refuse a target that does not have the rows of X, or has none."""
    if y.shape[0] != n_rows:
        cells = list(y.column(0)) if y.shape in ((1, 1), (2, 1)) else [None]
        are_names = all(isinstance(cell, str) for cell in cells)
        hint = " To use columns of your table as y, pass their values, not their names." * are_names
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows:,} and {y.shape[0]:,}.{hint}"
        )
    if n_rows == 0:
        raise ValueError("X and y have no rows.")


def read_y(y: Any, n_rows: int) -> tuple[str, Raw]:
    """The name and the cells of a target of one column."""
    frame, is_vector = open_y(y)
    if frame.shape[1] != 1:
        hint = " For an event flag and a time, use SurvivalTree." * (frame.shape[1] == 2)
        raise ValueError(f"y should be a 1d array, but has shape {frame.shape}.{hint}")
    check_length(frame, n_rows)
    if not is_vector:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Pass a series, or "
            "flatten it with np.ravel(y).",
            DataConversionWarning,
            stacklevel=2,
        )
    raw = read_named(frame.reader, frame.column(0), "y")
    if raw.labels is not None or raw.values.dtype.kind == "f":
        n_missing = np.count_nonzero(raw.missing())
        if n_missing:
            raise ValueError(
                f"y is missing (NaN or None) in {n_missing:,} of {n_rows:,} rows; drop those rows."
            )
    if raw.kind == "datetime" or raw.time_of_day:
        raise ValueError(
            "Unknown label type: y holds datetimes or times of day; subtract a start from them."
        )
    return frame.names[0] if frame.names else "y", raw


def weights_as_given(sample_weight: Any, n_rows: int) -> Array:
    """Finite weights that are not negative. They may all be zero."""
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, float(sample_weight))
    frame, is_vector = open_vector(sample_weight, "sample_weight")
    if not is_vector or frame.shape[0] != n_rows:
        shape = frame.shape[:1] if is_vector else frame.shape
        raise ValueError(f"sample_weight has shape {shape}, but must have shape ({n_rows},).")
    weights = as_numbers(read_named(frame.reader, frame.column(0), "sample_weight"))
    if weights is None:
        raise ValueError("sample_weight must hold numbers.")
    weights = np.require(weights, np.float64, ["C", "A"])
    low, high = weights.min(), weights.max()
    if not np.isfinite(high):
        raise ValueError("sample_weight holds a missing (NaN) or infinite value.")
    if high > MAX_WEIGHT:
        raise ValueError(
            f"sample_weight is {high:g} in row {weights.argmax()}; the limit is {MAX_WEIGHT:g}."
        )
    if low < 0:
        raise ValueError(f"sample_weight holds a negative value, {low:g}.")
    return weights


def weight_unit(low: float, high: float, frequency_weights: bool) -> float | None:
    """What to divide weights of this range by; None if they make no difference."""
    if high == 0:
        raise ValueError("sample_weight is zero for every row.")
    if low == high and (high == 1 or not frequency_weights):
        return None
    return 1.0 if frequency_weights else high


def _read_weights(
    sample_weight: Any, n_rows: int, frequency_weights: bool
) -> tuple[Array | None, float]:
    if sample_weight is None:
        return None, 1.0
    weights = weights_as_given(sample_weight, n_rows)
    unit = weight_unit(weights.min(), weights.max(), frequency_weights)
    if unit is None:
        return None, float(weights[0])
    return weights if unit == 1 else weights / unit, float(unit)
