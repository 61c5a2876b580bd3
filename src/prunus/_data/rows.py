"""Opens a single row, however it is held, as a frame."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series, is_polars_series

from prunus._data import numpy_columns
from prunus._data.frames import Frame, column_names, open_frame
from prunus.tree.schema import Schema


def open_row(row: Any, schema: Schema) -> Frame:
    """Open a one-row frame, a series, a dict, a record or a sequence of values."""
    if isinstance(row, Mapping):
        prefix = "" if schema.named else "x"
        cells = {f"{prefix if isinstance(key, Integral) else ''}{key}": row[key] for key in row}
        if cells.keys() >= set(schema.names) and not schema.width:
            return _of_values([cells[name] for name in schema.names])
        return _of_values(cells.values(), list(cells))
    if is_pandas_series(row):
        frame = _of_values(row.array, column_names(row.index.tolist()))
        frame.is_numbered = frame.names is None
        return frame
    if is_polars_series(row):
        return _of_values(row)
    if isinstance(row, np.ndarray) and row.ndim == 1 and not row.dtype.names:
        return _of_values(row)
    if isinstance(row, list | tuple) and not (row and isinstance(row[0], list | tuple)):
        return _of_values(row, list(getattr(row, "_fields", ())) or None)
    frame = open_frame(np.atleast_1d(row) if isinstance(row, np.void) else row)
    if frame.shape[0] != 1:
        raise ValueError(f"Expected one row, but got {frame.shape[0]:,}.")
    return frame


def _of_values(values: Iterable[Any], names: list[str] | None = None) -> Frame:
    cells = np.fromiter((None if value is np.ma.masked else value for value in values), object)
    return Frame((1, len(cells)), names, lambda j: cells[j : j + 1], numpy_columns.read)
