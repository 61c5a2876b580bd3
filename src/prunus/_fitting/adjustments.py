"""Lists the rows that a fit does not take at face value."""

from __future__ import annotations

from typing import Any

import numpy as np

from prunus._fitting.preparing import prepare
from prunus._fitting.training import Training
from prunus._planning.plan import Plan
from prunus._workers import Workers
from prunus.tree.table import Table

_NAMES = {"copies": "copy", "shared columns": "shared columns", "time": "neighbour in time"}


def adjusted_rows(plan: Plan, X: Any, y: Any, sample_weight: Any) -> Table:
    """A model keeps no rows, so the same checks are made again."""
    rows = Training.read(plan, X, y, sample_weight, None)
    prepared, positions = prepare(plan, rows, Workers()), np.arange(rows.features.n_rows)
    # A row is listed once, for the smallest cluster in which it is not the first.
    first, names = positions.copy(), np.full(len(positions), "", object)
    for each in reversed(prepared.dependence.clusterings if prepared.dependence else ()):
        assert each.clusters
        _, firsts, codes = np.unique(each.clusters.codes(), return_index=True, return_inverse=True)
        is_later = firsts[codes] != positions
        first[is_later], names[is_later] = firsts[codes][is_later], _NAMES[each.cause]
    kind, row = np.nonzero(
        [first != positions, *prepared.caps.changed(prepared.source.rows.target)]
    )
    capped = np.array(["", "capped target", "capped weight"], object)
    given = positions if rows.row_indices is None else rows.row_indices
    return Table(
        {
            "row": given[row],
            "adjustment": np.where(kind == 0, names[row], capped[kind]),
            "copy_of": np.where(kind == 0, given[first[row]], -1),
        }
    )
