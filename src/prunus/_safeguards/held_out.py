"""Which rows a suspicion holds out, and what size of model they support."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import isqrt

import numpy as np

from prunus._data import Features, Target
from prunus._safeguards.residuals import LEAST_Z, clustering, residuals
from prunus.pruning.cost_complexity import USUAL_SE_RULE
from prunus.tree.nodes import Floats, Integers, Mask

BLOCKS = 10
"""The held-out rows come in so many blocks, two to a fold. Their spread gives a standard error."""
_DAY = 86_400e6  # microseconds


@dataclass(frozen=True)
class Suspicion:
    """Units whose rows may share their noise: days, or rows with the same values in ``columns``."""

    units: Integers
    """Each row's, in the order of time; -1 for a row without a date."""
    columns: tuple[int, ...]
    is_time: bool = False
    are_alike: bool = True
    """Whether the targets of a unit, or of neighbours in time, are."""

    def take(self, rows: Mask) -> Suspicion:
        """Of some rows."""
        return replace(self, units=self.units[rows])

    @property
    def widens(self) -> bool:
        """Whether intervals go by these units. A few days are taken at face value."""
        return bool(self.units.max() + 1 >= BLOCKS)

    def blocks(self, count: int = BLOCKS) -> Integers:
        """Each row's run of units, of which all are equally long; -1 if it is never held out."""
        return _runs(self.units, count)

    def codes(self) -> Integers:
        """With a unit for each row that has none."""
        return np.where(self.units < 0, self.units.max() + (self.units < 0).cumsum(), self.units)


def _runs(units: Integers, count: int) -> Integers:
    occurs = np.bincount(units + 1)[1:] > 0
    ranks, n_units = occurs.cumsum() - 1, max(np.count_nonzero(occurs), 1)
    return np.asarray(np.append(ranks * min(count, n_units) // n_units, -1)[units])


def suspect_time(features: Features, target: Target) -> Suspicion | None:
    """The date along which the target is most alike. One pass judges each."""
    dates = [j for j, column in enumerate(features.schema.inputs) if column.is_time]
    if not dates:
        return None
    best, found, centred = -1.0, None, residuals(target)
    for j in dates:
        instants = features.column(j)
        units = _ranks(np.floor(instants / _DAY))
        if units.max() < BLOCKS:  # too few days to hold out, but perhaps hours
            units = _runs(_ranks(instants), BLOCKS)
        # Runs of days also show a slow drift, and one in a table of a row a day.
        dated = units >= 0
        runs = _runs(units, isqrt(len(units)))[dated]
        if units.max() > 0 and (score := clustering(runs, centred[dated])) > best:
            best, found = score, Suspicion(units, (j,), True, score > LEAST_Z)
    return found


def _ranks(values: Floats) -> Integers:
    return np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])


def supported(losses: Floats) -> int:
    """Which of some nested models to keep, given their total losses in each held-out block.

    The first is the model at face value, and later ones are smaller. It stands unless another
    does better by a standard error; then the smallest that is about as good as the best wins.
    """
    excess = losses - losses[losses.sum(axis=1).argmin()]
    excess /= np.abs(excess).max() or 1  # keeps squares finite
    total, error = excess.sum(axis=1), excess.std(axis=1, ddof=1) * np.sqrt(excess.shape[1])
    if not total[0] > error[0] * (1 + 1e-9):  # a single block's gain equals its standard error
        return 0
    return int(np.flatnonzero(total <= USUAL_SE_RULE * error)[-1])
