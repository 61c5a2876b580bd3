"""Checks that X and y belong together, and that X does not hold y."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from narwhals import dependencies as libraries

from prunus._data.features import Features
from prunus._data.raw import Array
from prunus._data.target import Target
from prunus.tree.schema import Column


def warn_if_reordered(X: Any, **others: Any) -> None:
    """Rows are paired by position, which pandas users do not expect of a reordered index."""
    if not libraries.is_pandas_dataframe(X):
        return
    for name, data in others.items():
        if data is None:
            continue
        is_pandas = libraries.is_pandas_series(data) or libraries.is_pandas_dataframe(data)
        if not is_pandas or len(data) != len(X) or X.index.equals(data.index):
            continue
        if X.index.nlevels == data.index.nlevels and X.index.isin(data.index).all():
            by_label = f"{name}.loc[X.index] to pair them by label, or " * data.index.is_unique
            warnings.warn(
                f"X and {name} have the same index labels in another order, but rows are paired "
                f"by position. Pass {by_label}{name}.to_numpy() if the order is right.",
                stacklevel=2,
            )


def refuse_target_column(features: Features, target: Target, y: Any) -> None:
    """Refuse a column that has the name and the values of y. A y without a name gets a warning."""
    if target.values.ndim > 1:
        for kind, values in target.kind.columns_of_y(target.values):
            refuse_target_column(features, Target(kind, values, None), y)
        return
    name = target.kind.name if hasattr(y, "columns") else getattr(y, "name", None)
    if not features.schema.named:
        if not isinstance(name, Integral):
            return
        name = f"x{name}"  # a column of a pandas frame whose labels are 0, 1, 2, ...
    has_name = name is not None and str(name) != ""
    # A column of an Arrow table does not carry its name.
    is_column = has_name or hasattr(y, "num_chunks")
    for j, column in enumerate(features.schema.inputs):
        if has_name and column.name != str(name):
            continue
        if _equals_target(column, features.column(j), target) and np.ptp(target.values):
            message = (
                f"Column {column.name!r} of X is the target, so the tree would only read the "
                "answer from it. Drop it from X."
            )
            # As in y = X["count"] > 0, which inherits the name and may happen to equal the column.
            is_derived = column.kind == "number" and getattr(y, "dtype", None) == np.bool_
            if is_column and not is_derived:
                raise ValueError(message)
            warnings.warn(message, stacklevel=2)


def _equals_target(column: Column, values: Array, target: Target) -> bool:
    classes = target.kind.classes
    if column.kind == "duration":
        values = values / 1e6
    for row in range(0, len(values), len(values) // 64 + 1):  # rules out nearly every column
        own, wanted = values.item(row), target.values.item(row)
        if column.has_levels:
            own = column.levels[own] if own >= 0 else None
        if own != (wanted if classes is None else classes.item(wanted)):
            return False
    if column.has_levels:
        values = np.array([*column.levels, None], object)[values]
    return bool((values == (target.values if classes is None else classes[target.values])).all())
