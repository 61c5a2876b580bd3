"""Finds one change in the outcome of some rows, and checks that it is a change of pattern."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prunus._data import Features, Target
from prunus.diagnosis.clock import Clock
from prunus.diagnosis.refits import as_target, grow, out_of_fold, source_of
from prunus.diagnosis.study import Study, only_columns, some_rows
from prunus.tree.nodes import Floats, Integers
from prunus.tree.schema import Column, Schema

CLEAR_Z = 2.9
_FEWEST_A_SIDE = 10
_ROWS_TO_COMPARE = 40_000
_KEPT_SHARE = 0.4


@dataclass(frozen=True)
class Change:
    """The outcome of a node's ``rows`` differs from the time of row ``first`` on."""

    node: int
    rows: Integers
    first: int
    log_p: float
    """It allows for the search over times."""


def best_change(clock: Clock, node: int, rows: Integers, target: Target) -> Change | None:
    """The engine's best cut in time of ``target``, which belongs to the ``rows``."""
    times = clock.times[rows]
    column = Features(Schema((Column("time"),), named=False), len(rows), [times])
    stump = grow(source_of(column, target, level=None, min_leaf=_FEWEST_A_SIDE, max_depth=1)).nodes
    if len(stump) == 1:
        return None
    later = np.flatnonzero(times > stump.cut[0])
    return Change(node, rows, int(rows[later[times[later].argmin()]]), float(stump.log_p[0]))


def outcome(study: Study, clock: Clock, rows: Integers, first: int) -> tuple[Floats, Any]:
    """The rows' target as numbers, and for classes the label that they stand for.

    That is the second of two classes, or else the one whose share changes most.
    """
    values, classes = study.target.values[rows], study.target.kind.classes
    if classes is None:
        return values, None
    code = 1
    if len(classes) > 2:
        later = clock.times[rows] >= clock.times[first]
        code = int(np.abs(np.bincount(values, later - later.mean())).argmax())
    return (values == code).astype(np.float64), classes[code]


def like_for_like(study: Study, clock: Clock, change: Change) -> tuple[Change, Floats] | None:
    """The change and each row's evidence for it, if it holds given the other columns.

    The evidence is the product of two out-of-fold residuals: of the outcome, and of being on the
    later side. Its mean is zero under a shift in the mix if either set of trees is right. And a
    seasonal column that gives the side away only mutes rows, where adjusting the outcome alone
    would let it explain a real change away.
    """
    rng = study.rng(4, change.node)
    rows = some_rows(np.sort(change.rows), _ROWS_TO_COMPARE, rng)
    others = [j for j in range(study.n_columns) if j not in clock.columns]
    features = only_columns(study.features, others).take(rows)

    def residuals(values: Floats) -> Floats:
        return values - out_of_fold(features, values, rng) if others else values

    values = _centred(outcome(study, clock, rows, change.first)[0])
    surprise = residuals(values)
    # With the other columns' share of the scatter gone, the moment may show more sharply.
    sharper = best_change(clock, change.node, rows, as_target(surprise))
    if sharper and sharper.log_p < change.log_p:
        change = replace(change, first=sharper.first)
    later = _centred(clock.times[rows] >= clock.times[change.first])
    side, step = residuals(later), later @ values / (later @ later or 1.0)
    evidence = np.zeros(study.n_rows)
    evidence[rows] = np.sign(step) * side * surprise
    keeps_size = evidence.sum() >= _KEPT_SHARE * abs(step) * (side @ side)
    return (change, evidence) if keeps_size and z_score(evidence[rows]) >= CLEAR_Z else None


def _centred(values: Any) -> Floats:
    """About zero and within ±1, so that products stay in range."""
    deviations = values - values.mean()
    return np.asarray(deviations / (np.abs(deviations).max() or 1.0))


def z_score(evidence: Floats) -> float:
    """How many standard errors the sum of some evidence is above zero."""
    return float(evidence.sum() / (np.linalg.norm(evidence) or 1.0))
