"""Reads NumPy arrays and whatever converts to them."""

from typing import Any

import numpy as np

from prunus._data.objects import from_objects, from_text, unsupported
from prunus._data.raw import Array, Raw, from_times, sample_ids

HASHED_ROWS = 2_000


def as_array(data: Any, name: str) -> Array:
    """An array of the data, in which numbers beside text stay numbers and masks are kept."""
    if isinstance(data, np.ma.MaskedArray) and (data.dtype.names or np.ma.is_masked(data)):
        return data
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"The rows of {name} differ in length or hold sequences.") from error
    is_list = isinstance(data, list | tuple)
    if is_list and array.dtype.kind in "USmM" and not isinstance(data[0], np.ndarray):
        return np.array(data, object)
    return array


def read(array: Array) -> Raw:
    """Read a 1-D array."""
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported.")
    if kind == "V" or array.ndim != 1:
        raise unsupported("a record or an array")
    if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
        return _read_masked(array)
    if kind in "fiu":
        return Raw("number", array)
    if kind == "b":
        return Raw("boolean", array)
    if kind in "mM":
        return from_times(array)
    if kind == "U":
        return _read_text(array)
    return from_objects(array.tolist())


def _read_text(array: Array) -> Raw:
    """Hash the characters in bulk, which spares a Python string a row unless labels collide."""
    if len(array) > HASHED_ROWS:
        array = np.ascontiguousarray(array)
        characters = array.view(np.uint32).reshape(len(array), -1)
        multipliers = np.full(characters.shape[1], 0x9E3779B1, np.uint32).cumprod(dtype=np.uint32)
        codes, rows = sample_ids((characters @ multipliers) >> 16)
        if np.array_equal(characters[rows].take(codes, axis=0), characters):
            return Raw("text", codes, array[rows].tolist())
    return from_text(array.tolist())


def _read_masked(array: Any) -> Raw:
    if array.dtype.kind not in "fiubmM":
        return from_objects(array.tolist())
    raw = read(array.data)
    values = np.where(np.ma.getmaskarray(array), np.nan, raw.values)
    return Raw(raw.kind, values, exact=array.tolist if array.dtype.kind in "iu" else None)
