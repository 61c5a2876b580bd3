"""Reads the arrays behind pandas columns."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from prunus._data import numpy_columns
from prunus._data.objects import from_distinct, from_objects
from prunus._data.raw import FEW_ROWS, Raw, compact, from_dictionary, from_times, zone_name

NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


def read(array: Any) -> Raw:
    """Read a NumPy array or a pandas extension array."""
    if isinstance(array, np.ndarray):
        if len(array) > FEW_ROWS and array.dtype.kind == "O":
            return _read_objects(array)
        return numpy_columns.read(array)
    dtype = array.dtype
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        from prunus._data import arrow_columns

        return arrow_columns.read(array.__arrow_array__())
    if isinstance(dtype, pd.CategoricalDtype):
        return _read_categorical(array)
    if isinstance(dtype, pd.SparseDtype):
        raise TypeError("Sparse data is not supported; convert it with .sparse.to_dense().")
    if isinstance(dtype, pd.PeriodDtype):
        return read(array.to_timestamp())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return from_times(np.asarray(array.tz_convert(None)), zone_name(dtype.tz))
    if dtype.kind in "fiub" and not isinstance(array, pd.arrays.NumpyExtensionArray):
        return _read_nullable(array)
    return read(np.asarray(array))


def _read_categorical(array: Any) -> Raw:
    codes, categories = array.codes, array.categories.array
    if len(codes) + FEW_ROWS < len(categories) and not array.ordered:
        codes, used = compact(codes)
        categories = categories.take(used)
    return from_dictionary(codes, read(categories), ordered=array.ordered)


def _read_nullable(array: Any) -> Raw:
    dtype = array.dtype.numpy_dtype
    if not array.isna().any():
        return numpy_columns.read(array.to_numpy(dtype))
    values = array.to_numpy(dtype if dtype.kind == "f" else np.float64, na_value=np.nan)
    if dtype.kind == "b":
        return Raw("boolean", values)
    return Raw("number", values, exact=array.tolist)


def _read_objects(array: Any) -> Raw:
    if pd.api.types.infer_dtype(array[:FEW_ROWS]) in NUMBERS:  # seldom repeat, so hashing is no use
        return from_objects(array.tolist())
    try:
        codes, distinct = pd.factorize(array)
    except TypeError:  # an unhashable value, which from_objects names
        return from_objects(array.tolist())
    return from_distinct(codes, distinct.tolist())


def is_text(array: Any) -> bool:
    """Whether a column looks like text, by its type or its first value."""
    if isinstance(array, np.ndarray):
        return numpy_columns.is_text(array)
    if isinstance(array, pd.Categorical):
        return array.categories.dtype.kind in "OU"
    return array.dtype.kind in "OU"
