"""Reads Polars series."""

from __future__ import annotations

import numpy as np
import polars as pl

from prunus._data import numpy_columns
from prunus._data.objects import from_objects, from_text, unsupported
from prunus._data.raw import FEW_ROWS, Array, Raw, from_times, zone_name
from prunus.tree.schema import MISSING


def read(series: pl.Series) -> Raw:
    """Read a series of any type that is not nested."""
    dtype = series.dtype
    if dtype.is_float():
        return Raw("number", series.to_numpy())
    if is_text(series):
        return _read_labels(series)
    if dtype.is_numeric():
        if dtype.is_decimal() or str(dtype).endswith("128"):
            return Raw(
                "number",
                series.cast(pl.Float64).to_numpy(),
                exact=None if dtype.is_decimal() else series.to_list,
            )
        return Raw(
            "number", series.to_numpy(), exact=series.to_list if series.has_nulls() else None
        )
    if isinstance(dtype, pl.Boolean):
        return Raw("boolean", (series.cast(pl.UInt8) if series.has_nulls() else series).to_numpy())
    if isinstance(dtype, pl.Datetime):
        return from_times(series.to_numpy(), zone_name(dtype.time_zone))
    if isinstance(dtype, pl.Time):
        return from_times(series.to_physical().cast(pl.Duration("ns")).to_numpy())
    if dtype.is_temporal():
        return numpy_columns.read(series.to_numpy())
    if dtype.is_nested():
        raise unsupported(dtype)
    return from_objects(series.to_list())


def _read_labels(series: pl.Series) -> Raw:
    dtype = series.dtype
    if isinstance(dtype, pl.Enum):
        return Raw("ordered", _codes(series), dtype.categories.to_list())
    if len(series) <= FEW_ROWS:
        raw = from_text(series.to_list())
    else:
        # Sorted here because Polars sorts many labels faster than Python does.
        labels = series.unique().drop_nulls().cast(pl.String).sort()
        raw = Raw("text", _codes(series.cast(pl.Enum(labels))), labels.to_list())
    return Raw("text" if isinstance(dtype, pl.String) else "category", raw.values, raw.labels)


def _codes(series: pl.Series) -> Array:
    codes = series.to_physical().to_numpy()
    if codes.dtype.kind == "f":  # nulls arrive as NaN
        return np.fmax(codes, MISSING).astype(np.intp)
    return codes


def is_text(series: pl.Series) -> bool:
    """Whether a column has a text type."""
    return type(series.dtype) in (pl.String, pl.Categorical, pl.Enum)
