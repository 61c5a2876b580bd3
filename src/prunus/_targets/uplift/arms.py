"""The two arms in each node of a tree, and the difference between them."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from prunus._engine.predict import walks
from prunus._targets.uplift.experiment import Units
from prunus.tree.nodes import Floats, Integers, Nodes
from prunus.tree.tally import Tally


class Arms:
    """Figures are 2 x nodes, the controls first. An arm without rows has NaN.

    Each row counts for its weight over the chance of its arm.
    """

    def __init__(self, nodes: Nodes, tally: Tally, are_shares: bool) -> None:
        assert tally.cases
        self._nodes, self._are_shares = nodes, are_shares
        self._units, self._weights = Units(*tally.cases.values.T), tally.cases.weights
        self._cells = 2 * tally.cases.leaves.astype(np.intp) + (self._units.treated > 0)
        self._are_counted = tally.are_counts
        unit = 1.0 if self._are_counted else self._weights.max()  # so that squares stay finite
        self._weights, self._weight = self._weights / unit, tally.weight / unit
        self._weight[self._weight == 0] = np.nan

    def _total(self, amounts: Floats | None) -> Floats:
        by_leaf = np.bincount(self._cells, amounts, 2 * len(self._nodes)).reshape(-1, 2)
        return walks.sum_upward(self._nodes.parent, by_leaf).T

    def _squares_about(self, mean: Floats, weights: Floats) -> Floats:
        """The weighted sum of the squares of the adjusted outcome, less a ``mean``."""
        first = weights * self._units.adjusted
        second = self._total(first * self._units.adjusted)
        squares = second - mean * (2 * self._total(first) - mean * self._total(weights))
        return np.asarray(squares.clip(0))

    @cached_property
    def _inverse(self) -> Floats:
        return self._weights / self._units.own_propensity

    @cached_property
    def _whole(self) -> Floats:
        whole = self._total(self._inverse)
        return np.where(whole > 0, whole, np.nan)

    @cached_property
    def rows(self) -> Floats:
        """With frequency weights, their total."""
        return self._total(self._weights if self._are_counted else None)

    @property
    def observed(self) -> Floats:
        """The mean outcome, as it was."""
        weight = np.where(self.rows > 0, self._total(self._weights), np.nan)
        return np.asarray(self._total(self._weights * self._units.outcome) / weight)

    @cached_property
    def mean(self) -> Floats:
        """Of the adjusted outcome, had all the node's rows been in the arm."""
        return np.asarray(self._total(self._inverse * self._units.adjusted) / self._whole)

    @property
    def difference(self) -> Floats:
        """The treated less the controls."""
        return np.asarray(self.mean[1] - self.mean[0])

    @cached_property
    def _squared_weights(self) -> Floats:
        return self._weights if self._are_counted else self._weights**2

    @cached_property
    def effective_rows(self) -> Floats:
        """Kish's."""
        squares = self._total(self._squared_weights / self._units.own_propensity**2)
        return np.asarray(self._whole**2 / np.where(squares > 0, squares, np.nan))

    @property
    def error(self) -> Floats:
        """The standard error of ``difference``."""
        size, weights = self.effective_rows, self._squared_weights / self._units.own_propensity**2
        variance = self._squares_about(self.mean, weights) / self._whole**2
        # A few rows seldom show their whole spread. Shares add a row of each outcome, as in Agresti
        # and Caffo's interval, and numbers borrow a row from the parent.
        if self._are_shares:
            borrowed = 1 / size**2
        else:
            borrowed = (variance * size)[:, self._nodes.parent.clip(0)] / size**2
            variance = self._with_absent_extremes(variance)
        unbiased = (variance + borrowed) * size / np.maximum(size - 1, 1)
        return np.asarray(np.sqrt(unbiased.sum(axis=0)))

    def _with_absent_extremes(self, variance: Floats) -> Floats:
        """An arm that happened to get none of the extreme rows looks surer than it is.

        So its variance rises toward that of an arm drawn again from all the node's rows, by up to
        two of its standard errors.
        """
        units, weight, raised = self._units, self._weight, variance.copy()
        squares = np.square(units.adjusted - self.mean[:, 0][self._cells & 1])
        unit = squares.max() or 1  # keeps fourth powers finite
        squares = squares / unit * self._squared_weights
        fourths = squares**2 / self._weights if self._are_counted else squares**2
        for arm, inverse in enumerate((1 / (1 - units.propensity), 1 / units.propensity)):
            again = np.nansum(self._squares_about(self.mean, self._squared_weights * inverse), 0)
            doubt = unit * np.sqrt(self._total(fourths * inverse * inverse * inverse).sum(axis=0))
            raised[arm] += (again / weight**2 - variance[arm]).clip(0, 2 * doubt / weight**2)
        return raised

    def stand_in(self) -> Integers:
        """Each node's own position or, if it lacks an arm, that of the nearest with both."""
        positions, lacks = np.arange(len(self._nodes)), self.rows.min(axis=0) == 0
        while (rising := lacks[positions] & (positions > 0)).any():
            positions[rising] = self._nodes.parent[positions[rising]]
        return positions
