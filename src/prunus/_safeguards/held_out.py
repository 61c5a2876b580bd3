"""Which rows a suspicion holds out, and what size of model they support."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import isqrt

import numpy as np

from prunus._data import Features, Target
from prunus._safeguards.residuals import LEAST_Z, clustering, residuals
from prunus.tree.nodes import Floats, Integers, Mask

FOLD_OF_BLOCK = (1, 2, 0, 1, 3, 4, 0, 2, 4, 3)
"""Rows are held out in blocks, whose spread gives a standard error. A fold's two blocks lie at
uneven distances, or two years of data would lose the same season from both."""
BLOCKS = len(FOLD_OF_BLOCK)
_DAY = 86_400e6  # microseconds

HeldOut = tuple[Integers, list[Integers]]
"""The rows to fit on, and those of each block that judges the fit."""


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

    def folds(self) -> list[HeldOut]:
        """None, if the rows are all of one unit."""
        blocks = _runs(self.units, BLOCKS)
        used = np.array(FOLD_OF_BLOCK)[: blocks.max() + 1]
        fold_of = np.append(used, -1)[blocks]
        return [
            (
                np.flatnonzero(fold_of != fold),
                [np.flatnonzero(blocks == block) for block in np.flatnonzero(used == fold)],
            )
            for fold in np.unique(used)
            if len(used) > 1
        ]

    def codes(self, n_stretches: int = 0) -> Integers:
        """With a unit for each row that has none. Days are joined, given ``n_stretches``."""
        units = _runs(self.units, n_stretches) if self.is_time and n_stretches else self.units
        return np.where(units < 0, units.max() + (units < 0).cumsum(), units)


def _runs(units: Integers, count: int) -> Integers:
    """Each row's run of units, of which all are equally long; -1 if it has no unit."""
    occurs = np.bincount(units + 1)[1:] > 0
    ranks, n_units = occurs.cumsum() - 1, max(np.count_nonzero(occurs), 1)
    return np.asarray(np.append(ranks * min(count, n_units) // n_units, -1)[units])


def suspect_time(features: Features, target: Target) -> Suspicion | None:
    """The date along which the target is most alike. A few dates are taken at face value."""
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
        if units.max() + 1 >= BLOCKS and (score := clustering(runs, centred[dated])) > best:
            best, found = score, Suspicion(units, (j,), True, score > LEAST_Z)
    return found


def _ranks(values: Floats) -> Integers:
    return np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])


def is_plainly_sound(losses: Floats, sizes: Integers) -> bool:
    """Whether a model beats all of up to half its size in each block of one fold.

    Then the other folds could cut little, and are spared.
    """
    return bool((losses[0] < losses[2 * sizes <= sizes[0]]).all())


def supported(losses: Floats) -> int:
    """Which of some nested models to keep, given their total losses in each held-out block.

    The first is the model at face value, and later ones are smaller. It stands unless another
    does better by a standard error; then the smallest within one of the best wins.
    That one must not lose in most blocks: a block can fail only because its month was never seen.
    """
    excess = losses - losses[losses.sum(axis=1).argmin()]
    excess /= np.abs(excess).max() or 1  # keeps squares finite
    total, error = excess.sum(axis=1), excess.std(axis=1, ddof=1) * np.sqrt(excess.shape[1])
    holds = (total <= error) & (np.median(losses - losses[0], axis=1) <= 0)
    # A single block's gain equals its standard error, so rounding must not decide.
    return int(np.flatnonzero(holds).max(initial=0)) if total[0] > error[0] * (1 + 1e-9) else 0
