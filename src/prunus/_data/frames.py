"""Opens a table or a series of any library, without yet reading its values.

narwhals tells the libraries apart. The columns are fetched by each library's own calls, because
wrapping them costs more than a whole one-row prediction. A library's reader is imported only
once its data has arrived, since the library may be absent.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies as libraries
from scipy.sparse import issparse

from prunus._checks import is_dask
from prunus._data import numpy_columns, sparse
from prunus._data.objects import from_objects
from prunus._data.raw import Array, Raw

Reader = Callable[[Any], Raw]
"""Reads a column of one library."""

_WIDE_COLUMNS = 10_000


@dataclass(slots=True)
class Unread:
    """A column of numbers that is read a slice at a time, so that no whole copy is made."""

    column: Any
    reader: Reader

    def __getitem__(self, rows: slice) -> Array:
        return self.reader(self.column[rows]).values


@dataclass(slots=True)
class Frame:
    """A table whose columns are read on demand.

    ``matrix`` is set for a plain numeric array, and ``sparse`` for a sparse one. ``cell`` is set
    for a frame of one row, because a value is several times faster to fetch than a column.
    ``is_numbered`` marks a pandas frame whose labels are 0, 1, 2, ... ``copies_numbers`` says
    whether a column holds numbers that NumPy cannot view where they lie.
    """

    shape: tuple[int, ...]
    names: list[str] | None
    column: Callable[[int], Any]
    reader: Reader
    copies_numbers: Callable[[Any], bool] | None = None
    matrix: Array | None = None
    cell: Callable[[int], Any] | None = None
    is_numbered: bool = False
    sparse: Any = None

    @property
    def is_wide(self) -> bool:
        """Whether it is a sparse matrix too wide to spend time or memory on every column."""
        return self.sparse is not None and self.shape[1] > _WIDE_COLUMNS

    def read(self, position: int, name: str) -> Raw:
        """Read a column, naming it in any error."""
        return read_named(self.reader, self.column(position), f"column {name!r}")

    def unread(self, position: int) -> Unread | None:
        """The column, if it holds numbers that are better read a slice at a time."""
        if self.copies_numbers and self.copies_numbers(column := self.column(position)):
            return Unread(column, self.reader)
        return None


def read_named(reader: Reader, column: Any, name: str) -> Raw:
    """Read a library's column, and say in any error which one it was."""
    try:
        return reader(column)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Cannot read {name}. {error}") from error


def open_frame(X: Any, whole: bool = False) -> Frame:
    """Open a data frame, a 2-D array, or a list of rows or of dicts, to read ``whole`` or not."""
    frame = _open_data_frame(X, "X", whole)
    if frame is not None:
        return frame
    if isinstance(X, list) and X and all(isinstance(row, Mapping) for row in X):
        keys = list(dict.fromkeys(key for row in X for key in row))
        shape, names = (len(X), len(keys)), column_names(keys)
        return Frame(shape, names, lambda j: [row.get(keys[j]) for row in X], from_objects)
    array = numpy_columns.as_array(X, "X")
    if array.dtype.names and array.ndim == 1:
        names = list(array.dtype.names)
        return Frame((len(array), len(names)), names, lambda j: array[names[j]], numpy_columns.read)
    if array.ndim != 2:
        raise ValueError(
            f"X must be a data frame or a 2-D array, but got {type(X).__name__} of shape "
            f"{array.shape}. Reshape your data with np.asarray(X).reshape(-1, 1) if it is one "
            "column, or .reshape(1, -1) if it is one row."
        )
    is_plain = array.dtype.kind in "fiub" and not hasattr(array, "mask")
    matrix = array if is_plain else None
    return Frame(array.shape, None, lambda j: array[:, j], numpy_columns.read, matrix=matrix)


def open_vector(data: Any, name: str) -> tuple[Frame, bool]:
    """Open a series, a sequence or a table as a table, and say whether it was 1-D."""
    if isinstance(data, str):
        raise ValueError(
            f"{name} must hold a value for each row, not a name. To use a column of your table, "
            f"pass {name}=table[{data!r}], and leave that column out of X."
        )
    frame = _open_data_frame(data, name)
    if frame is not None:
        return frame, False
    reader: Reader = numpy_columns.read
    label = None
    if libraries.is_pandas_series(data):
        from prunus._data import pandas_columns

        reader, label = pandas_columns.read, data.name
    elif libraries.is_polars_series(data):
        from prunus._data import polars_columns

        reader, label = polars_columns.read, data.name
    elif (pa := libraries.get_pyarrow()) and isinstance(data, pa.Array | pa.ChunkedArray):
        from prunus._data import arrow_columns

        reader = arrow_columns.read
    else:
        data = numpy_columns.as_array(data, name)
        if data.ndim == 2:
            return Frame(data.shape, None, lambda j: data[:, j], reader), False
        if data.ndim != 1:
            raise ValueError(f"{name} should be a 1d array, but has shape {data.shape}.")
    names = [label] if isinstance(label, str) and label else None
    return Frame((len(data), 1), names, lambda _: data, reader), True


def _open_data_frame(X: Any, name: str, whole: bool = False) -> Frame | None:
    if isinstance(X, np.ndarray | list):
        return None
    if isinstance(X, nw.DataFrame | nw.LazyFrame):
        X = X.to_native()
    if libraries.is_pandas_dataframe(X):
        return _open_pandas(X, whole)
    if libraries.is_polars_dataframe(X):
        from prunus._data import polars_columns as polars

        frame = Frame(X.shape, X.columns, X.to_series, polars.read, polars.copies_numbers)
        frame.cell = partial(X.item, 0) if frame.shape[0] == 1 else None
        return frame
    if (pa := libraries.get_pyarrow()) and isinstance(X, pa.Table | pa.RecordBatch):
        from prunus._data import arrow_columns as arrow

        return Frame(X.shape, X.schema.names, X.column, arrow.read, arrow.copies_numbers)
    if libraries.is_pandas_series(X) or libraries.is_polars_series(X):
        return None
    return _open_other(X, name)


def _open_pandas(X: Any, whole: bool) -> Frame:
    from prunus._data import pandas_columns

    shape, labels = X.shape, pandas_columns.labels(X)
    names = column_names(labels)
    frame = Frame(shape, names, lambda j: X.iloc[:, j], pandas_columns.read)
    frame.is_numbered = names is None
    if shape[0] == 1:
        cells = X.iat
        frame.cell = lambda j: cells[0, j]
    elif pandas_columns.is_cheap_matrix(X, whole):
        frame.column, frame.reader = X.to_numpy().T.__getitem__, numpy_columns.read
    elif whole:
        frame.column = pandas_columns.every_series(X).__getitem__
    elif X.columns.is_unique and (names is labels or names is None):
        frame.column = lambda j: X[labels[j]]  # twice as fast as by position
    return frame


def _open_other(X: Any, name: str) -> Frame | None:
    if issparse(X) and name != "X":
        raise TypeError(f"Only X may be sparse; convert {name} with {name}.toarray().")
    if issparse(X):
        matrix = sparse.checked(X)
        column = partial(sparse.dense_column, matrix)
        return Frame(matrix.shape, None, column, numpy_columns.read, sparse=matrix)
    library = type(X).__module__.partition(".")[0]
    frame = None if is_dask(X) else nw.from_native(X, pass_through=True)
    if is_dask(X) or isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"{name} is a lazy {library} {type(X).__name__}, which is never loaded implicitly; "
            "collect or compute it first."
        )
    if not isinstance(frame, nw.DataFrame):
        return None
    return _open_data_frame(frame.to_arrow(), name)


def column_names(labels: list[Any]) -> list[str] | None:
    """The labels as text. 0, 1, 2, ... in order are what pandas gives columns without names."""
    if set(map(type, labels)) <= {str}:
        return labels
    names = list(map(str, labels))
    return None if names == list(map(str, range(len(names)))) else names
