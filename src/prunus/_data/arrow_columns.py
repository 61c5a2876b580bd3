"""Reads Arrow arrays, which also back the text columns of pandas."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
from pyarrow import types

from prunus._data.objects import from_objects, from_text, unsupported
from prunus._data.raw import FEW_ROWS, Array, Raw, from_dictionary, from_times, zone_name
from prunus.tree.schema import MISSING


def read(array: Any) -> Raw:
    """Read an array or a chunked array of any type that is not nested."""
    dtype = array.type
    if _is_string(dtype):
        return _read_text(array)
    if types.is_floating(dtype):
        return Raw("number", _to_numpy(array))
    if types.is_integer(dtype):
        return Raw("number", _to_numpy(array), exact=array.to_pylist if array.null_count else None)
    if types.is_boolean(dtype):
        return Raw("boolean", _to_numpy(array.cast(pa.float32()) if array.null_count else array))
    if types.is_dictionary(dtype):
        array = _in_one_piece(array)
        return from_dictionary(_codes(array), read(array.dictionary), ordered=dtype.ordered)
    if types.is_timestamp(dtype):
        return from_times(_to_numpy(array), zone_name(dtype.tz))
    if types.is_date(dtype) or types.is_duration(dtype):
        return from_times(_to_numpy(array))
    if types.is_nested(dtype):
        raise unsupported(dtype)
    return from_objects(array.to_pylist())


def _read_text(array: Any) -> Raw:
    if len(array) <= FEW_ROWS:
        return from_text(array.to_pylist())
    encoded = _in_one_piece(array.dictionary_encode())
    return Raw("text", _codes(encoded), encoded.dictionary.to_pylist())


def _in_one_piece(array: Any) -> Any:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _codes(encoded: Any) -> Array:
    indices = encoded.indices
    return _to_numpy(indices.cast(pa.int32()).fill_null(MISSING) if indices.null_count else indices)


def _to_numpy(array: Any) -> Array:
    values: Array = array.to_numpy(zero_copy_only=False)
    return values


def _is_string(dtype: Any) -> bool:
    return bool(
        types.is_large_string(dtype) or types.is_string(dtype) or types.is_string_view(dtype)
    )


def is_text(array: Any) -> bool:
    """Whether a column has a text type."""
    dtype = array.type
    return _is_string(dtype.value_type if types.is_dictionary(dtype) else dtype)
