"""Lists the rows that a fit does not take at face value."""

import numpy as np

from prunus._fitting.preparing import prepare
from prunus._fitting.training import Training
from prunus._planning.plan import Plan
from prunus._workers import Workers
from prunus.tree.table import Table


def adjusted_rows(plan: Plan, rows: Training) -> Table:
    """A model keeps no rows, so the same checks are made again."""
    findings, target = prepare(plan, rows, Workers()).findings, rows.target
    first = positions = np.arange(rows.features.n_rows)
    weights, caps = rows.weights_or_ones(), findings.caps
    if findings.copies:
        codes = findings.copies.codes
        first = np.unique(codes, return_index=True)[1][codes]
        weights = np.bincount(codes, weights).astype(float)[codes]
    marks = {"copy": first != positions, "capped weight": weights > caps.weight}
    if caps.limits:
        marks["extreme target"] = is_extreme = caps.are_extreme(target.values)
        marks["winsorised target"] = (
            target.values.clip(*caps.limits) != target.values
        ) & ~is_extreme
    kind, row = np.nonzero([*marks.values()])
    given = rows.positions()
    return Table(
        {
            "row": given[row],
            "adjustment": np.array([*marks], object)[kind],
            "copy_of": np.where(kind == 0, given[first[row]], -1),
        }
    )
