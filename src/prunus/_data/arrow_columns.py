"""Reads Arrow arrays, which also back the text columns of pandas."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from prunus._data.objects import HOLDS_MONTHS, from_objects, from_text, unsupported
from prunus._data.opaque import OPAQUE, from_opaque
from prunus._data.raw import (
    FEW_ROWS,
    Array,
    Raw,
    compact,
    from_dictionary,
    from_times,
    labelled,
    recode,
    zone_name,
)
from prunus._engine.prepare.nulls import fill_nulls
from prunus._engine.prepare.text import code_text
from prunus.tree.labels import MISSING
from prunus.tree.wording import DAY


def read(array: Any) -> Raw:
    """Read an array or a chunked array of any type that is not nested."""
    dtype = array.type
    if types.is_large_string(dtype) or types.is_string(dtype) or types.is_string_view(dtype):
        return _read_text(array)
    if types.is_floating(dtype):
        return Raw("number", _numbers(array))
    if types.is_integer(dtype):
        return Raw("number", _numbers(array), exact=array.to_pylist if array.null_count else None)
    if types.is_boolean(dtype):
        return Raw("boolean", _to_numpy(array.cast(pa.float32()) if array.null_count else array))
    if types.is_dictionary(dtype):
        return _read_dictionaries(array)
    if types.is_timestamp(dtype):
        return from_times(_to_numpy(array), zone_name(dtype.tz))
    if types.is_date(dtype) or types.is_duration(dtype):
        return from_times(_to_numpy(array))
    if types.is_decimal(dtype):  # a direct cast can miss the nearest float
        return read(array.cast(pa.large_string()).cast(pa.float64()))
    if types.is_interval(dtype):
        return _read_intervals(array)
    if types.is_run_end_encoded(dtype):
        return read(
            pa.chunked_array([*map(_expand_runs, _chunks(array))], _takeable(dtype.value_type))
        )
    extension = getattr(dtype, "extension_name", "")
    if extension == OPAQUE:
        return from_opaque(dtype.vendor_name, dtype.type_name, array.to_pylist())
    if extension == "pandas.period":
        return from_times(np.asarray(array.to_pandas().array.to_timestamp()))
    if extension == "pandas.interval":
        return from_objects(array.to_pandas().tolist())
    if types.is_nested(dtype):
        raise unsupported(dtype)
    return from_objects(array.to_pylist())


def copies_numbers(array: Any) -> bool:
    """Whether it holds numbers with nulls, or in several chunks."""
    is_number = types.is_floating(array.type) or types.is_integer(array.type)
    return bool(is_number and (array.null_count or len(_chunks(array)) > 1))


def _numbers(array: Any) -> Array:
    """NaN stands for null, so integers with nulls become floats."""
    if len(array) <= FEW_ROWS or not array.null_count or types.is_float16(array.type):
        return _to_numpy(array)
    floats = array if types.is_floating(array.type) else array.cast(pa.float64(), safe=False)
    return fill_nulls(_in_chunks(floats), len(array))


def _read_text(array: Any) -> Raw:
    if len(array) <= FEW_ROWS:
        return from_text(array.to_pylist())
    if coded := code_text(_in_chunks(array), len(array)):
        return Raw("text", *coded, is_sorted=True)
    # Too many labels for code_text. Arrow sorts them faster than Python would.
    encoded = _in_one_piece(array.dictionary_encode())
    codes, labels = _codes(encoded), encoded.dictionary.cast(pa.large_string())
    order = pc.sort_indices(labels)
    ranks = np.empty(len(labels), np.int32)
    ranks[order.to_numpy()] = np.arange(len(labels))
    codes = recode(codes, ranks, len(labels))
    return Raw("text", codes, labels.take(order).to_pylist(), is_sorted=True)


def _read_intervals(array: Any) -> Raw:
    layout = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])
    parts = [
        np.frombuffer(chunk.buffers()[1], layout, len(chunk), chunk.offset * layout.itemsize)
        for chunk in _chunks(array)
        if len(chunk)
    ]
    fields, missing = np.concatenate([np.empty(0, layout), *parts]), _to_numpy(array.is_null())
    if fields["months"][~missing].any():
        raise ValueError(HOLDS_MONTHS)
    lengths = fields["days"] * float(DAY) + fields["nanoseconds"] / 1000
    return Raw("duration", np.where(missing, np.nan, lengths))


def _read_dictionaries(array: Any) -> Raw:
    """Each chunk has its own dictionary. Arrow cannot always join them, and loses their order."""
    if not isinstance(array, pa.ChunkedArray) or array.num_chunks <= 1:
        return _read_dictionary(_in_one_piece(array))
    parts = [labelled(_read_dictionary(chunk)) for chunk in array.chunks]
    lists = [labels for _, labels in parts]
    ordered = array.type.ordered
    merged = _merge_orders(lists) if ordered else [*dict.fromkeys(x for xs in lists for x in xs)]
    code_of = dict(zip(merged, range(len(merged)), strict=True))
    codes = [recode(old, [code_of[x] for x in labels], len(merged)) for old, labels in parts]
    return Raw("ordered" if ordered else "category", np.concatenate(codes), merged)


def _merge_orders(orders: list[list[Any]]) -> list[Any]:
    """The one order of all labels that agrees with each of the given orders."""
    sorter: TopologicalSorter[Any] = TopologicalSorter({x: () for order in orders for x in order})
    for order in orders:
        for lower, higher in pairwise(dict.fromkeys(order)):
            sorter.add(higher, lower)
    fix = "give all chunks the same categories."
    try:
        sorter.prepare()
    except CycleError:
        raise ValueError(f"Its chunks conflict on the order of the levels; {fix}") from None
    merged: list[Any] = []
    while ready := sorter.get_ready():
        if len(ready) > 1:
            raise ValueError(f"Its chunks do not order {ready[0]!r} and {ready[1]!r}; {fix}")
        merged += ready
        sorter.done(*ready)
    return merged


def _read_dictionary(array: Any) -> Raw:
    codes, entries, ordered = _codes(array), array.dictionary, array.type.ordered
    if len(codes) + FEW_ROWS < len(entries) and not ordered:
        codes, used = compact(codes)
        entries = entries.cast(_takeable(entries.type)).take(used)
    return from_dictionary(codes, read(entries), ordered=ordered)


def _expand_runs(runs: Any) -> Any:
    """Arrow's own decoder takes neither dictionaries nor string views."""
    rows = np.arange(runs.offset, runs.offset + len(runs))
    values = runs.values.cast(_takeable(runs.values.type))
    return values.take(np.searchsorted(_to_numpy(runs.run_ends), rows, side="right"))


def _takeable(dtype: Any) -> Any:
    """Arrow cannot take from string views, which are what Polars exports."""
    return pa.large_string() if types.is_string_view(dtype) else dtype


def _chunks(array: Any) -> list[Any]:
    return list(array.chunks) if isinstance(array, pa.ChunkedArray) else [array]


def _in_chunks(array: Any) -> Any:
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _in_one_piece(array: Any) -> Any:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _codes(encoded: Any) -> Array:
    indices = encoded.indices
    if indices.null_count or types.is_unsigned_integer(indices.type):
        indices = indices.cast(pa.int32()).fill_null(MISSING)
    return _to_numpy(indices)


def _to_numpy(array: Any) -> Array:
    values: Array = array.to_numpy(zero_copy_only=False)
    return values
