"""The two arms in each node of a tree, and the difference between them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from prunus._engine.predict import walks
from prunus._targets.uplift.experiment import Units
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.tally import Tally

_BLOCK = 1 << 15  # rows are summed so many at a time, to keep the terms in the cache

Summand = Callable[[Units, Floats], Floats]
"""What each of some rows adds to a sum, given their weights."""


class Arms:
    """Figures are 2 x nodes, the controls first. An arm without rows has NaN.

    Each row counts for its weight over the chance of its arm.
    """

    def __init__(self, nodes: Nodes, tally: Tally, are_shares: bool) -> None:
        self._nodes, self._cases, self._are_shares = nodes, tally.by_row, are_shares
        self._are_counted = tally.are_counts
        # Weights are divided by this, so that squares stay finite.
        self._unit = 1.0 if self._are_counted else tally.by_row.weights.max()
        self._weight = tally.divisor / self._unit

    def _total(self, amounts: Summand) -> Floats:
        cases, by_leaf = self._cases, np.zeros(2 * len(self._nodes))
        for start in range(0, len(cases.leaves), _BLOCK):
            rows = slice(start, start + _BLOCK)
            units = Units.of(cases.values[rows])
            cells = 2 * cases.leaves[rows] + (units.treated > 0)
            terms = amounts(units, cases.weights[rows] / self._unit)
            by_leaf += np.bincount(cells, terms, len(by_leaf))
        return walks.sum_upward(self._nodes.parent, by_leaf.reshape(-1, 2)).T

    def _squared(self, weights: Floats) -> Floats:
        return weights if self._are_counted else weights**2

    def _squares_about_mean(self, weights: Summand) -> Floats:
        """The weighted sum of the squares of the adjusted outcome, less its ``mean``."""
        first = self._total(lambda u, w: weights(u, w) * u.adjusted)
        second = self._total(lambda u, w: weights(u, w) * u.adjusted * u.adjusted)
        return np.asarray(second - self.mean * (2 * first - self.mean * self._total(weights))).clip(
            0
        )

    def _squared_inverse(self, units: Units, weights: Floats) -> Floats:
        return self._squared(weights) / units.own_propensity**2

    @cached_property
    def _whole(self) -> Floats:
        whole = self._total(lambda u, w: w / u.own_propensity)
        return np.where(whole > 0, whole, np.nan)

    @cached_property
    def rows(self) -> Floats:
        """With frequency weights, their total."""
        return self._total(lambda _, w: w if self._are_counted else np.ones(len(w)))

    @property
    def observed(self) -> Floats:
        """The mean outcome, as it was."""
        weight = np.where(self.rows > 0, self._total(lambda _, w: w), np.nan)
        mean = np.asarray(self._total(lambda u, w: w * u.outcome) / weight)
        return mean.clip(0, 1) if self._are_shares else mean  # pseudo-observations may stray

    @cached_property
    def mean(self) -> Floats:
        """Of the adjusted outcome, had all the node's rows been in the arm."""
        return self._total(lambda u, w: w / u.own_propensity * u.adjusted) / self._whole

    @property
    def difference(self) -> Floats:
        """The treated less the controls."""
        return np.asarray(self.mean[1] - self.mean[0])

    @cached_property
    def effective_rows(self) -> Floats:
        """Kish's."""
        squares = self._total(self._squared_inverse)
        return np.asarray(self._whole**2 / np.where(squares > 0, squares, np.nan))

    @property
    def error(self) -> Floats:
        """The standard error of ``difference``, if the rows are independent."""
        size = self.effective_rows
        variance = self._squares_about_mean(self._squared_inverse) / self._whole**2
        # A few rows seldom show their whole spread. Shares add a row of each outcome, as in Agresti
        # and Caffo's interval, and numbers borrow a row from the parent.
        if self._are_shares:
            borrowed = 1 / size**2
        else:
            borrowed = (variance * size)[:, self._nodes.parent.clip(0)] / size**2
            variance = np.array([self._with_absent_extremes(variance[k], k) for k in (0, 1)])
        unbiased = (variance + borrowed) * size / np.maximum(size - 1, 1)
        return np.asarray(np.sqrt(unbiased.sum(axis=0)))

    def _with_absent_extremes(self, variance: Floats, arm: int) -> Floats:
        """An arm that happened to get none of the extreme rows looks surer than it is.

        So its variance rises toward that of an arm drawn again from all the node's rows, by up to
        two of its standard errors.
        """
        unit = np.ptp(Units.of(self._cases.values).adjusted) or 1  # keeps fourth powers finite

        def inverse(units: Units) -> Floats:
            return 1 / (units.propensity if arm else 1 - units.propensity)

        def fourths(units: Units, weights: Floats) -> Floats:
            means = np.where(units.treated > 0, *self.mean[::-1, 0])
            powers = np.square(np.square((units.adjusted - means) / unit))
            return self._squared(self._squared(weights)) * powers * inverse(units) ** 3

        again = np.nansum(self._squares_about_mean(lambda u, w: self._squared(w) * inverse(u)), 0)
        doubt = unit * unit * np.sqrt(self._total(fourths).sum(axis=0))
        raised = (again / self._weight**2 - variance).clip(0, 2 * doubt / self._weight**2)
        return np.asarray(variance + raised)

    def stand_in(self) -> Integers:
        """Each node's own position or, if it lacks an arm, that of the nearest with both."""
        positions, lacks = np.arange(len(self._nodes)), self.rows.min(axis=0) == 0
        while (rising := lacks[positions] & (positions > 0)).any():
            positions[rising] = self._nodes.parent[positions[rising]]
        return positions
