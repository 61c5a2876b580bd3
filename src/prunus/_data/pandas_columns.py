"""Reads pandas columns."""

from typing import Any

import numpy as np
import pandas as pd

from prunus._data import numpy_columns
from prunus._data.objects import from_distinct, from_objects
from prunus._data.raw import FEW_ROWS, Raw, compact, from_dictionary, from_times, zone_name
from prunus._engine.prepare.text import code_strings

NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")
# A copy of so many rows, or of so many cells, takes less time than a Series for each column.
_COPIED_ROWS, _COPIED_CELLS = 1000, 50_000


def labels(X: Any) -> list[Any]:
    """The labels of the columns. Arrow lists its text several times faster than pandas does."""
    array = None if isinstance(X.columns, pd.MultiIndex) else X.columns.array
    if isinstance(array, pd.arrays.ArrowStringArray):
        listed: list[Any] = array.__arrow_array__().to_numpy().tolist()
        if None not in listed:
            return listed
    return list(X.columns.tolist())


def every_series(X: Any) -> list[Any]:
    """All the columns. Looking up a label of text is nearly half of the cost of each."""
    numbered = X.copy(deep=False)
    numbered.columns = pd.RangeIndex(X.shape[1])
    return [series for _, series in numbered.items()]


def is_cheap_matrix(X: Any, whole: bool) -> bool:
    """Whether it has one numeric type, and ``to_numpy`` is faster than a Series per column."""
    if X.shape[1] <= (16 if whole else 6):  # even listing the types would not pay
        return False
    first, *others = X.dtypes.tolist()
    if not (isinstance(first, np.dtype) and first.kind in "fiub"):
        return False
    if not all(dtype is first for dtype in others):
        return False
    if len(X) <= max(_COPIED_ROWS, _COPIED_CELLS // X.shape[1]):
        return True
    head = X[:2]
    return np.may_share_memory(head.to_numpy(), head.to_numpy())  # then it makes no copy


def read(column: Any) -> Raw:
    """Read a series or an index."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return _read_numpy(column.values)
    array = column.array
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        from prunus._data import arrow_columns

        return arrow_columns.read(array.__arrow_array__())
    if isinstance(dtype, pd.CategoricalDtype):
        return _read_categorical(array)
    if isinstance(dtype, pd.SparseDtype):
        raise TypeError(
            "Sparse pandas columns are not supported; convert it with .sparse.to_dense(). If all "
            "columns are sparse and their fill value is 0, pass X.sparse.to_coo()."
        )
    if isinstance(dtype, pd.PeriodDtype):
        return from_times(np.asarray(array.to_timestamp()))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return from_times(np.asarray(array.tz_convert(None)), zone_name(dtype.tz))
    if dtype.kind in "fiub":
        return _read_nullable(array)
    return _read_numpy(np.asarray(array))


def _read_categorical(array: Any) -> Raw:
    codes, categories = array.codes, array.categories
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


def _read_numpy(array: Any) -> Raw:
    if len(array) <= FEW_ROWS or array.dtype.kind != "O":
        return numpy_columns.read(array)
    if coded := code_strings(array, pd.NA):
        return Raw("text", *coded)
    if pd.api.types.infer_dtype(array[:FEW_ROWS]) in NUMBERS:  # too varied to gain by hashing
        return from_objects(array.tolist())
    try:
        codes, distinct = pd.factorize(array)
    except TypeError:  # an unhashable value, which from_objects names
        return from_objects(array.tolist())
    return from_distinct(codes, distinct.tolist())
