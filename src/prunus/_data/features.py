"""Turns X into a schema and the buffers that the engine reads."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from prunus._data.columns import (
    PLAIN_NUMBERS,
    extend_column,
    learn_column,
    match_cell,
    match_column,
)
from prunus._data.date_parts import read_parts, repeating_parts, survey_parts
from prunus._data.frames import Frame, open_frame
from prunus._data.levels import sort_levels
from prunus._data.limits import check_training_shape
from prunus._data.positions import (
    categorical_positions,
    has_numbered_columns,
    input_positions,
    refuse_duplicates,
)
from prunus._data.raw import Array, Raw
from prunus._data.rows import open_row
from prunus._data.sparse import Sparse, by_column, dense_column, take_columns, with_columns
from prunus._data.text import warn_if_misread
from prunus.tree.schema import Column, DatePart, Kind, Schema


@dataclass(frozen=True, slots=True, eq=False)
class Features:
    """Rows in the form that ``schema`` describes.

    ``values`` is a numeric matrix, a sparse one, or a list with an array for each column (None for
    one that was not asked for). They may be the caller's own, so they must never be written to.
    """

    schema: Schema
    n_rows: int
    values: Array | Sparse | list[Array | None]

    def column(self, j: int) -> Array:
        """The values of one column."""
        if isinstance(self.values, np.ndarray):
            return self.values[:, j]
        if not isinstance(self.values, list):
            dense = dense_column(self.values, j)
            return dense.astype(np.int32) if self.schema.columns[j].has_levels else dense
        if (values := self.values[j]) is None:
            raise LookupError(f"Column {self.schema.columns[j].name!r} was not read.")
        return values

    def take(self, rows: Array | slice) -> Features:
        """The rows at some positions, in a slice or under a mask."""
        if isinstance(self.values, np.ndarray):
            matrix = self.values[rows]
            return Features(self.schema, len(matrix), matrix)
        if issparse(self.values):
            taken = by_column(self.values[rows])
            return Features(self.schema, taken.shape[0], taken)
        if not isinstance(rows, slice):
            rows = np.asarray(rows)
            rows = rows.nonzero()[0] if rows.dtype == bool else rows.astype(np.intp, copy=False)
        n_rows = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        return Features(self.schema, n_rows, [v if v is None else v[rows] for v in self.values])

    def only_columns(self, positions: Sequence[int]) -> Features:
        """The same rows with the columns at some positions."""
        schema = replace(self.schema, columns=tuple(self.schema.columns[j] for j in positions))
        if issparse(self.values):
            return Features(schema, self.n_rows, take_columns(self.values, positions))
        return Features(schema, self.n_rows, [self.column(j) for j in positions])

    def with_columns(self, changed: Mapping[int, Array]) -> Features:
        """The same rows with other values in some columns."""
        if issparse(self.values):
            return replace(self, values=with_columns(self.values, changed))
        columns = self.values.T if isinstance(self.values, np.ndarray) else self.values
        return replace(self, values=[changed.get(j, column) for j, column in enumerate(columns)])

    def with_parts(self, dates: Collection[int]) -> Features:
        """The same rows, with the parts that repeat in the columns at some positions."""
        values: list[Any] = [self.column(j) for j in range(len(self.schema.inputs))]
        parts = {}
        for j in sorted(dates):
            codes, hours = survey_parts(self.schema.columns[j], values[j])
            parts[j] = repeating_parts(self.schema.columns[j], hours)
            values += [codes[part] for part in parts[j]]
        return Features(self.schema.with_parts(parts), self.n_rows, values)

    def without_absent_levels(self) -> Features:
        """As if the schema had been learnt from these rows alone."""
        if isinstance(self.values, np.ndarray):
            return self
        columns, values = list(self.schema.columns), {}
        for j, column in enumerate(columns):
            if column.kind == "category":
                values[j], levels = sort_levels(Raw("category", self.column(j), [*column.levels]))
                columns[j] = replace(column, levels=tuple(levels))
        schema = replace(self.schema, columns=tuple(columns))
        return replace(self.with_columns(values), schema=schema)


def name_columns(frame: Frame, categorical_features: Any) -> tuple[list[str], set[int]]:
    """The names of training columns, and the positions of those declared to be categories."""
    if frame.names is not None:
        refuse_duplicates(frame.names, frame.names)
    names = frame.names or [f"x{j}" for j in range(frame.shape[1])]
    return names, categorical_positions(categorical_features, frame)


def learn_features(X: Any, categorical_features: Any = "from_dtype") -> Features:
    """Read training data, and learn its schema."""
    frame = open_frame(X, whole=True)
    n_rows, n_columns = frame.shape
    check_training_shape(n_rows, n_columns)
    if frame.sparse is not None:
        return _learn_sparse(frame, categorical_positions(categorical_features, frame))
    names, categorical = name_columns(frame, categorical_features)
    if frame.matrix is not None and not categorical:
        schema = Schema(tuple(_matrix_columns(frame.matrix, names)), named=False)
        return Features(schema, n_rows, frame.matrix)
    learnt = [_learn(name, frame.read(j, name), j in categorical) for j, name in enumerate(names)]
    columns, values = zip(*learnt, strict=True)
    return Features(Schema(columns, named=frame.names is not None), n_rows, list(values))


def _matrix_columns(matrix: Array | Sparse, names: list[str]) -> list[Column]:
    kind: Kind = "boolean" if matrix.dtype.kind == "b" else "number"
    return [Column(name, kind) for name in names]


def _learn_sparse(frame: Frame, categorical: set[int]) -> Features:
    matrix, (n_rows, width) = by_column(frame.sparse), frame.shape
    positions = np.arange(width)
    if frame.is_wide:  # the first column always stays, since a schema needs one
        positions = np.union1d(np.flatnonzero(np.diff(matrix.indptr)), [0, *categorical])
        matrix = take_columns(matrix, positions)
    columns, codes = _matrix_columns(matrix, [f"x{j}" for j in positions.tolist()]), {}
    for position in categorical:
        j, name = int(positions.searchsorted(position)), f"x{position}"
        columns[j], codes[j] = _learn(name, frame.read(position, name), True)
    schema = Schema(tuple(columns), False, width if len(positions) < width else None)
    return Features(schema, n_rows, with_columns(matrix, codes))


def _learn(name: str, raw: Raw, categorical: bool) -> tuple[Column, Array]:
    column, values = learn_column(name, raw, categorical=categorical)
    if column.kind == "category" and not categorical:
        warn_if_misread(column, values, raw.kind == "text")
    return column, values


def read_features(
    X: Any,
    schema: Schema,
    used: Sequence[int] | None = None,
    *,
    owner: str = "the model",
    batch_rows: int | None = None,
) -> Features:
    """Read new data as ``schema`` describes it.

    To predict, pass the tree's ``used`` columns. Only those are needed and read, and one whose
    labels are nearly all unseen gets a warning. A table of more than ``batch_rows`` may be left
    partly unread, and then gives its values only through ``take`` of a slice.
    """
    if (
        type(X) is np.ndarray
        and X.shape[1:] == (len(schema.columns),)
        and X.dtype.kind in "fiub"
        and schema.is_numeric
        and not (schema.named or schema.width)
    ):
        return Features(schema, len(X), X)
    frame = open_frame(X)
    features = _read_frame(frame, schema, used, owner, frame.shape[0] > (batch_rows or np.inf))
    if schema.named != (frame.names is not None) and not has_numbered_columns(frame, schema):
        warnings.warn(  # in scikit-learn's words, which users already filter by
            f"X does not have valid feature names, but {owner} was fitted with feature names"
            if schema.named
            else f"X has feature names, but {owner} was fitted without feature names",
            stacklevel=2,
        )
    return features


def read_row(row: Any, schema: Schema, used: Sequence[int] | None = None) -> Features:
    """Read a one-row frame, a pandas Series, a dict or a sequence of values."""
    return _read_frame(open_row(row, schema), schema, used, "the model")


def extend_schema(schema: Schema, X: Any) -> Schema:
    """Append the new labels in ``X`` to the category columns, keeping existing codes.

    A column that has had no values so far takes its kind from ``X``.
    """
    frame = open_frame(X)
    positions = input_positions(frame, schema, "the model")
    columns = list(schema.columns)
    for j, column in enumerate(schema.inputs):
        if column.kind == "category":
            columns[j] = extend_column(column, frame.read(positions[j], column.name))
    return replace(schema, columns=tuple(columns))


def relearn_changed(schema: Schema, X: Any, used: Collection[int]) -> Schema:
    """Learn afresh the inputs that are not ``used`` and have changed their type."""
    frame = open_frame(X)
    if (frame.matrix is not None or frame.sparse is not None) and schema.is_numeric:
        return schema
    columns = list(schema.columns)
    for j, position in enumerate(input_positions(frame, schema, "the model")):
        if j not in used:
            raw = frame.read(position, columns[j].name)
            try:
                match_column(columns[j], raw)
            except TypeError:
                columns[j] = learn_column(columns[j].name, raw)[0]
    return replace(schema, columns=tuple(columns))


def _read_frame(
    frame: Frame, schema: Schema, used: Sequence[int] | None, owner: str, in_batches: bool = False
) -> Features:
    positions = input_positions(frame, schema, owner, used)
    if frame.matrix is not None and schema.is_numeric:
        matrix = frame.matrix[:, positions] if schema.width else frame.matrix
        return Features(schema, frame.shape[0], matrix)
    columns = schema.columns
    if frame.cell and schema.is_numeric and used is not None:
        cells = [frame.cell(positions[j]) for j in used]
        if PLAIN_NUMBERS.issuperset(map(type, cells)):  # quicker than an array for each column
            row = np.full((1, len(columns)), np.nan)
            row.put(used, cells)
            return Features(schema, 1, row)

    def match(j: int) -> Array:
        column = columns[j]
        if frame.cell and (known := match_cell(column, frame.cell, positions[j])) is not None:
            return known
        return match_column(column, frame.read(positions[j], column.name), warn=used is not None)

    if frame.sparse is not None:
        wanted = () if schema.is_numeric else range(len(columns)) if used is None else used
        wanted = [schema.owners[j] for j in wanted]  # for a part, the error names its date
        codes = {j: match(j) for j in wanted if columns[j].kind not in ("number", "boolean")}
        matrix = frame.sparse[:, positions] if schema.width else frame.sparse
        return Features(schema, frame.shape[0], with_columns(by_column(matrix, used), codes))
    values: list[Any] = [None] * len(columns)
    parts_of: dict[int, dict[int, DatePart]] = {}
    for j in range(len(columns)) if used is None else used:
        if part := columns[j].part:
            parts_of.setdefault(schema.owners[j], {})[j] = part
            continue
        may_wait = in_batches and columns[j].kind == "number"
        values[j] = (may_wait and frame.unread(positions[j])) or match(j)
    for j, parts in parts_of.items():
        times = values[j] = match(j) if values[j] is None else values[j]
        for k, read in zip(parts, read_parts(columns[j], times, parts.values()), strict=True):
            values[k] = read
    return Features(schema, frame.shape[0], values)
