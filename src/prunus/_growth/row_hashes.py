"""A hash of each row's content, which does not depend on where the row stands."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from prunus._data import Features
from prunus._engine.prepare.presort import Presort
from prunus._engine.prepare.row_keys import count_values, row_keys
from prunus.tree.nodes import Integers

Keys = NDArray[np.uint64]

_UNUSED, _ROW_NUMBERS = -1, 2


def halves(n_values: Integers) -> Integers:
    """Deal the columns that vary into two halves that tell rows apart about equally well."""
    parts = np.full(len(n_values), _UNUSED, np.int64)
    varying = np.argsort(-n_values, kind="stable")[: np.count_nonzero(n_values > 1)]
    parts[varying] = (np.arange(1, len(varying) + 1) // 2) % 2
    return parts


def content_keys(presort: Presort, features: Features) -> Keys:
    """Each row's hashes: of either half, and of the columns that merely number the rows."""
    n_values = count_values(presort)
    n_values[len(features.schema.inputs) :] = 0  # the parts of a date add nothing to it
    distinct = np.flatnonzero(n_values == features.n_rows).tolist()
    numbering = [j for j in distinct if _is_whole(features.column(j))]
    n_values[numbering] = 0
    parts = halves(n_values)
    parts[numbering] = _ROW_NUMBERS
    return row_keys(presort, parts, 3)


def _is_whole(values: NDArray[np.generic]) -> bool:
    return all(np.array_equal(part, np.floor(part)) for part in (values[:2], values))
