"""Finds one change in the outcome of some rows, and checks that it is a change of pattern."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prunus._data import Features, Target
from prunus.diagnosis.clock import Clock
from prunus.diagnosis.refits import as_target, grow, out_of_fold, source_of
from prunus.diagnosis.study import Study, some_rows
from prunus.tree.nodes import Floats, Integers
from prunus.tree.schema import Column, Schema

CLEAR_Z = 2.9  # a one-sided level of 0.2%
_FEWEST_A_SIDE = 10
_ROWS_TO_COMPARE = 40_000
_KEPT_SHARE = 0.4  # of a change's size, that must remain between like rows


@dataclass(frozen=True)
class Change:
    """The outcome of a node's ``rows`` differs from the time of row ``first`` on."""

    node: int
    rows: Integers
    first: int
    log_p: float
    """It allows for the search over times."""


def best_change(
    study: Study, clock: Clock, node: int, rows: Integers, target: Target
) -> Change | None:
    """The engine's best cut in time of ``target``, which belongs to the ``rows``."""
    times = clock.times[rows]
    column = Features(Schema((Column("time"),), named=False), len(rows), [times])
    stump = grow(
        source_of(
            column, target, study.groups_of(rows), level=None, min_leaf=_FEWEST_A_SIDE, max_depth=1
        )
    ).nodes
    if len(stump) == 1:
        return None
    later = np.flatnonzero(times > stump.cut[0])
    return Change(node, rows, int(rows[later[times[later].argmin()]]), float(stump.log_p[0]))


def changed_output(study: Study, clock: Clock, rows: Integers, first: int) -> int:
    """The output whose mean changes most. Two classes change alike, so the second is taken."""
    later, weights = clock.times[rows] >= clock.times[first], study.weights[rows]
    shifts = np.abs((weights * (later - np.average(later, weights=weights))) @ study.outputs[rows])
    return 1 if len(shifts) == 2 else int(shifts.argmax())


def like_for_like(study: Study, clock: Clock, change: Change) -> tuple[Change, Floats] | None:
    """The change and each row's evidence for it, if it holds given the other columns.

    A row's evidence is the product of two out-of-fold residuals: of its outcome, and of whether
    it is after the change. If only the mix of rows shifts, the product has mean zero as long as
    either set of trees is right. Adjusting the outcome alone would let a seasonal column explain
    a real change away.
    """
    rng = study.rng(4, change.node)
    rows = some_rows(np.sort(change.rows), _ROWS_TO_COMPARE, rng)
    # With the parts of dates, since what comes round every week or year is no change.
    others = [j for j in range(len(study.tree.schema.columns)) if j not in clock.columns]
    features = study.features.only_columns(others).take(rows)

    weights = study.target.take(rows).weights

    def residuals(values: Floats) -> Floats:
        return (
            values - out_of_fold(features, values, rng, study.groups_of(rows)) if others else values
        )

    values = _centred(study.outputs[rows, changed_output(study, clock, rows, change.first)])
    surprise = residuals(values)
    # Without the variation that other columns explain, the time of the change may be clearer.
    sharper = best_change(study, clock, change.node, rows, as_target(surprise, weights))
    if sharper and sharper.log_p < change.log_p:
        change = replace(change, first=sharper.first)
    later = _centred(clock.times[rows] >= clock.times[change.first])
    side, step = residuals(later), later @ values / (later @ later or 1.0)
    evidence = np.zeros(study.n_rows)
    evidence[rows] = np.sign(step) * side * surprise
    keeps_size = evidence.sum() >= _KEPT_SHARE * abs(step) * (side @ side)
    return (
        (change, evidence)
        if keeps_size and study.z_score(evidence[rows], rows) >= CLEAR_Z
        else None
    )


def _centred(values: Any) -> Floats:
    """About zero and within ±1, so that products stay in range."""
    deviations = values - values.mean()
    return np.asarray(deviations / (np.abs(deviations).max() or 1.0))
