"""Reads Arrow arrays, which also back the text columns of pandas."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from prunus._data.objects import from_objects, from_text, unsupported
from prunus._data.raw import (
    FEW_ROWS,
    Array,
    Raw,
    compact,
    from_dictionary,
    from_times,
    recode,
    zone_name,
)
from prunus._engine.prepare.text import code_text
from prunus.tree.schema import MISSING


def read(array: Any) -> Raw:
    """Read an array or a chunked array of any type that is not nested."""
    dtype = array.type
    if types.is_large_string(dtype) or types.is_string(dtype) or types.is_string_view(dtype):
        return _read_text(array)
    if types.is_floating(dtype):
        return Raw("number", _to_numpy(array))
    if types.is_integer(dtype):
        return Raw("number", _to_numpy(array), exact=array.to_pylist if array.null_count else None)
    if types.is_boolean(dtype):
        return Raw("boolean", _to_numpy(array.cast(pa.float32()) if array.null_count else array))
    if types.is_dictionary(dtype):
        return _read_dictionary(_in_one_piece(array))
    if types.is_timestamp(dtype):
        return from_times(_to_numpy(array), zone_name(dtype.tz))
    if types.is_date(dtype) or types.is_duration(dtype):
        return from_times(_to_numpy(array))
    if types.is_decimal(dtype):  # a direct cast can miss the nearest float
        return read(array.cast(pa.large_string()).cast(pa.float64()))
    if types.is_nested(dtype):
        raise unsupported(dtype)
    return from_objects(array.to_pylist())


def _read_text(array: Any) -> Raw:
    if len(array) <= FEW_ROWS:
        return from_text(array.to_pylist())
    chunks = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    if coded := code_text(chunks, len(array)):
        return Raw("text", *coded)
    # Too many labels for code_text. Arrow sorts them faster than Python would.
    encoded = _in_one_piece(array.dictionary_encode())
    codes, labels = _codes(encoded), encoded.dictionary.cast(pa.large_string())
    order = pc.sort_indices(labels)
    ranks = np.empty(len(labels), np.int32)
    ranks[order.to_numpy()] = np.arange(len(labels))
    codes = recode(codes, ranks, len(labels))
    return Raw("text", codes, labels.take(order).to_pylist(), is_sorted=True)


def _read_dictionary(array: Any) -> Raw:
    codes, entries, ordered = _codes(array), array.dictionary, array.type.ordered
    if len(codes) + FEW_ROWS < len(entries) and not ordered:
        codes, used = compact(codes)
        entries = entries.take(used)
    return from_dictionary(codes, read(entries), ordered=ordered)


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
