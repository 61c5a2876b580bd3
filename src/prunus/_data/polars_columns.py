"""Reads Polars series."""

import json

import numpy as np
import polars as pl

from prunus._data.objects import from_objects, from_text, unsupported
from prunus._data.opaque import OPAQUE, from_opaque
from prunus._data.raw import FEW_ROWS, Array, Raw, from_times, sample_ids, zone_name
from prunus._engine.prepare.nulls import fill_nulls
from prunus._engine.prepare.text import code_text
from prunus.tree.schema import MISSING

QUERY_ROWS = 2_500
"""A Python loop reads about this many labels in the time that Polars takes to start its queries."""


def read(series: pl.Series) -> Raw:
    """Read a series of any type that is not nested."""
    dtype = series.dtype
    if dtype.is_float():
        return Raw("number", _numbers(series))
    if dtype.is_integer():
        values = _numbers(series.cast(pl.Float64) if "128" in str(dtype) else series)
        return Raw("number", values, exact=series.to_list if values.dtype.kind == "f" else None)
    if isinstance(dtype, pl.String):
        return _read_text(series)
    if isinstance(dtype, pl.Categorical):
        return _read_categorical(series)
    if isinstance(dtype, pl.Enum):
        return Raw("ordered", _codes(series), dtype.categories.to_list())
    if isinstance(dtype, pl.Boolean):
        return Raw("boolean", (series.cast(pl.UInt8) if series.has_nulls() else series).to_numpy())
    if dtype.is_decimal():  # a direct cast can miss the nearest float
        return Raw("number", series.cast(pl.String).cast(pl.Float64).to_numpy())
    if dtype == pl.Time:
        return Raw("duration", series.to_physical().to_numpy() / 1000, time_of_day=True)
    if dtype.is_temporal():
        return from_times(series.to_numpy(), zone_name(getattr(dtype, "time_zone", None)))
    if hasattr(dtype, "ext_name") and dtype.ext_name() == OPAQUE:
        names = json.loads(dtype.ext_metadata())  # type: ignore[attr-defined]
        return from_opaque(names["vendor_name"], names["type_name"], series.to_list())
    if dtype.is_nested():
        raise unsupported(dtype)
    return from_objects(series.to_list())


def copies_numbers(series: pl.Series) -> bool:
    """Whether it holds numbers with nulls, or in several chunks."""
    is_number = series.dtype.is_float() or series.dtype.is_integer()
    return is_number and (series.has_nulls() or series.n_chunks() > 1)


def _numbers(series: pl.Series) -> Array:
    """NaN stands for null, so integers with nulls become floats."""
    if len(series) > FEW_ROWS and series.has_nulls():
        is_ready = isinstance(series.dtype, pl.Float32 | pl.Float64)
        return fill_nulls(series if is_ready else series.cast(pl.Float64), len(series))
    return series.to_numpy()


def _read_text(series: pl.Series) -> Raw:
    if len(series) <= FEW_ROWS:
        return from_text(series.to_list())
    if coded := code_text(series, len(series)):
        return Raw("text", *coded, is_sorted=True)
    distinct = series.unique().drop_nulls().sort()
    return Raw("text", _codes(series.cast(pl.Enum(distinct))), distinct.to_list(), is_sorted=True)


def _read_categorical(series: pl.Series) -> Raw:
    if len(series) <= QUERY_ROWS:
        raw = from_text(series.to_list())
        return Raw("category", raw.values, raw.labels)
    codes, rows = sample_ids(_codes(series))
    return Raw("category", codes, series[rows].to_list())


def _codes(series: pl.Series) -> Array:
    codes: Array = series.to_physical().to_numpy()
    if codes.dtype.kind == "f":  # nulls arrive as NaN
        codes = np.fmax(codes, MISSING).astype(np.intp)
    return codes
