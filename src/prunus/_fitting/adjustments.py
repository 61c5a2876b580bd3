"""Lists the rows that a fit does not take at face value."""

from __future__ import annotations

from typing import Any

import numpy as np

from prunus._fitting.preparing import prepare
from prunus._fitting.training import Training
from prunus._planning.plan import Plan
from prunus._workers import Workers
from prunus.tree.table import Table


def adjusted_rows(plan: Plan, X: Any, y: Any, sample_weight: Any) -> Table:
    """A model keeps no rows, so the same checks are made again."""
    rows = Training.read(plan, X, y, sample_weight, None)
    prepared, positions = prepare(plan, rows, Workers()), np.arange(rows.features.n_rows)
    caps, copies = prepared.caps, prepared.source.copies
    first = positions
    if copies:
        first = np.unique(copies.codes, return_index=True)[1][copies.codes]
    kind, row = np.nonzero([first != positions, *caps.changed(prepared.source.rows.target)])
    given = positions if rows.row_indices is None else rows.row_indices
    return Table(
        {
            "row": given[row],
            "adjustment": np.array(["copy", "capped target", "capped weight"], object)[kind],
            "copy_of": np.where(kind == 0, given[first[row]], -1),
        }
    )
