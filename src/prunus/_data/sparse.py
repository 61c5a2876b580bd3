"""Reads SciPy's sparse matrices without making them dense. What is not stored is the number 0."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from prunus._data.raw import Array

Sparse = Any
"""A SciPy sparse array. The engine takes the form of ``by_column``."""


def checked(X: Sparse) -> Sparse:
    """A CSR or CSC array that may share the caller's buffers."""
    if X.ndim != 2:
        raise ValueError(f"X must be 2-D, but is a sparse array of shape {X.shape}.")
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    matrix = sparse.csc_array(X) if X.format == "csc" else sparse.csr_array(X)
    try:
        matrix.check_format()
    except ValueError as error:
        raise ValueError(f"X is not a valid sparse matrix: {error}.") from error
    return matrix


def by_column(matrix: Sparse, used: Iterable[int] | None = None) -> Sparse:
    """A CSC array with rising rows and no duplicates. Columns that are not ``used`` are empty."""
    shape = matrix.shape
    positions = None if used is None else np.fromiter(sorted(used), np.intp)
    columns = (matrix if positions is None else matrix[:, positions]).tocsc()
    if not columns.has_canonical_format:
        columns = columns.copy()
        columns.sum_duplicates()
    if positions is None:
        return columns
    starts = np.repeat(columns.indptr, np.diff(positions, prepend=-1, append=shape[1]))
    return sparse.csc_array((columns.data, columns.indices, starts), shape)


def dense_column(matrix: Sparse, j: int) -> Array:
    """One column of a CSR or CSC array."""
    return np.asarray(matrix[:, [j]].toarray()[:, 0])


def take_columns(matrix: Sparse, positions: Sequence[int] | Array) -> Sparse:
    """The columns of a CSC array at some positions."""
    return by_column(matrix[:, np.asarray(positions, np.intp)])


def with_columns(matrix: Sparse, replaced: Mapping[int, Array]) -> Sparse:
    """The CSC array with other values in some columns."""
    if not replaced:
        return matrix
    order = np.arange(matrix.shape[1])
    order[list(replaced)] = len(order) + np.arange(len(replaced))
    added = [sparse.csc_array(values[:, None], dtype=float) for values in replaced.values()]
    return take_columns(sparse.hstack([matrix, *added], format="csc"), order)
