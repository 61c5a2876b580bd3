"""The joint fit of all the terms: a generalised linear model, by Newton's method."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import log1p

import numpy as np

from prunus._data import Features
from prunus._engine.sums import design
from prunus._sums.terms import Line, Split, Term
from prunus.tree.nodes import Floats, Integers
from prunus.tree.target import TargetKind

# A prior with a standard deviation of 10 on each coefficient. It keeps the fit finite where
# a split separates the classes, or a leaf has no events.
WEAK_RIDGE = 0.01
_MOST_STEPS, _LONGEST_STEP = 100, 2.0
# A column of which the terms leave less than this share unexplained is one of their sums.
_COLLINEAR = 1e-9


@dataclass(frozen=True)
class Response:
    """``y`` in standard units: a score of ``s`` here is ``offset + unit * s`` for the user."""

    kind: TargetKind
    y: Floats
    weights: Floats
    offset: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, kind: TargetKind, y: Floats, weights: Floats | None) -> Response:
        """For classes, ``y`` is 0 or 1."""
        weights = np.ones(len(y)) if weights is None else weights
        y, offset, unit = kind.link.standardised(y, weights)
        return cls(kind, y, weights, offset, unit)


class Joint:
    """The coefficients are those of the baseline, the ``splits`` and the ``lines``, in turn.

    A row of weight 0 is held out: it gets a ``score``, and changes nothing.
    """

    def __init__(
        self, features: Features, response: Response, terms: Sequence[Term], like: Joint | None
    ) -> None:
        """Newton's method starts from the coefficients of a fit that this one is ``like``."""
        self.features, self.response, n_rows = features, response, features.n_rows
        self.splits: list[Split] = []
        self.lines: list[Line] = []
        self.n_rows = int(np.count_nonzero(response.weights))
        self.score, self.gradient, self.curvature = np.empty((3, n_rows))
        self._cells, self._by_cell = np.zeros(n_rows, np.int32), np.ones((1, 1))
        self._slopes, self._ones = np.empty((0, n_rows)), np.ones((1, n_rows))
        self._room = np.empty((len(terms), n_rows))  # untouched lines take no memory
        baseline, self._least_dispersion = response.kind.link.start(response.y, response.weights)
        self.coefficients, self._is_stale = np.array([baseline]), True
        for term in terms:
            self.add(term)
        if like:
            known = dict(zip(like.terms, like.coefficients[1:], strict=True))
            starts = [known.get(term, 0.0) for term in self.terms]
            self.coefficients = np.array([like.coefficients[0], *starts])

    @property
    def terms(self) -> list[Term]:
        """In the order of their coefficients."""
        return [*self.splits, *self.lines]

    def add(self, term: Term) -> None:
        """With a coefficient of 0. ``solve`` must follow."""
        self._is_stale = True
        if isinstance(term, Line):
            count = len(self.lines)
            if count == len(self._room):
                self._room = np.empty((2 * count + 8, self.features.n_rows))
                self._room[:count] = self._slopes
            self._room[count], self._slopes = term.values(self.features), self._room[: count + 1]
            self.lines.append(term)
            self.coefficients = np.append(self.coefficients, 0)
            return
        origins, sides = design.divide_cells(
            self._cells, len(self._by_cell), term.region.rows, term.goes_right.view(np.uint8)
        )
        column = np.array([-term.share, 1 - term.share, 0])[sides]
        self._by_cell = np.column_stack([self._by_cell[origins], column])
        self.splits.append(term)
        before, after = np.split(self.coefficients, [len(self.splits)])
        self.coefficients = np.concatenate([before, [0], after])

    def solve(
        self, ridge: float = WEAK_RIDGE, tolerance: float = 0.05, extra: Floats | float = 0
    ) -> Joint:
        """Step until the next step's chi-square is below the ``tolerance``.

        The ``ridge`` on each term is in units of the dispersion, so an exact fit is not shrunk.
        An ``extra`` one is fixed.
        """
        kind, penalty = self.response.kind, np.zeros(len(self.coefficients))
        is_linear = not kind.link.multiplies
        step, promised = np.zeros(len(penalty)), np.inf
        for _ in range(_MOST_STEPS):
            self._respond()
            if self._is_stale or not is_linear:
                self._information, self._is_stale = self.gram(self.curvature), False
            penalty[1:] = ridge * self.dispersion + extra + 1e-13 * self._information[0, 0]
            self.inverse = np.linalg.inv(self._information + np.diag(penalty))
            self._slack = (
                self._cross(self.gradient, self._ones)[0][:, 0] - penalty * self.coefficients
            )
            if step @ self._slack < -promised / 2:  # it overshot, as Fisher's scoring can
                step, promised = step / 2, promised / 2
                self.coefficients = self.coefficients - step
                continue
            step = self.inverse @ self._slack
            if step @ self._slack <= tolerance * self.dispersion:
                break
            step /= 1 if is_linear else max(np.abs(step).max() / _LONGEST_STEP, 1)
            self.coefficients, promised = self.coefficients + step, float(step @ self._slack)
        return self

    def _respond(self) -> None:
        response, gradient = self.response, self.gradient
        self.times(self.coefficients, self.score)
        y, weights, power = response.y, response.weights, response.kind.power
        is_logistic = response.kind.link.is_logistic
        design.respond(self.score, y, weights, is_logistic, power, gradient, self.curvature)
        self.dispersion = max(gradient @ gradient / self.curvature.sum(), self._least_dispersion)

    def times(self, coefficients: Floats, out: Floats | None = None) -> Floats:
        """The product of the design with some coefficients."""
        out, count = np.empty(len(self._cells)) if out is None else out, 1 + len(self.splits)
        by_cell = self._by_cell @ coefficients[:count]
        design.combine(self._cells, by_cell, self._slopes, coefficients[count:], out)
        return out

    def _cross(self, weights: Floats, others: Floats) -> tuple[Floats, Floats]:
        """The weighted products of some lines with the design's columns, and with themselves."""
        by_cell = self._by_cell
        sums, by_slope, own = design.cross(self._cells, len(by_cell), self._slopes, weights, others)
        return np.concatenate([by_cell.T @ sums, by_slope]), own

    def gram(self, weights: Floats) -> Floats:
        """The weighted products of the design's columns with each other."""
        by_cell, slopes, count = self._by_cell, self._slopes, 1 + len(self.splits)
        totals = design.cross(self._cells, len(by_cell), slopes[:0], weights, self._ones)[0]
        sums, by_slope, _ = design.cross(self._cells, len(by_cell), slopes, weights, slopes, True)
        gram = np.empty((len(self.coefficients),) * 2)
        gram[:count, :count], gram[count:, count:] = by_cell.T @ (by_cell * totals), by_slope
        gram[:count, count:] = by_cell.T @ sums
        gram[count:, :count] = gram[:count, count:].T
        return gram

    def gains(self, columns: Floats) -> tuple[Floats, Floats, Floats]:
        """For each line of ``columns``: the fall in deviance if it joined the fit, the
        coefficient that it would get, and its regression on the terms."""
        cross, own = self._cross(self.curvature, columns)
        regressions = self.inverse @ cross
        unexplained = own - np.vecdot(cross.T, regressions.T)
        scores = columns @ self.gradient - self._slack @ regressions
        steps = scores / np.where(unexplained > _COLLINEAR * own, unexplained, np.inf)
        return steps * scores, steps, regressions

    def test(self, column: Floats, units: Integers | None) -> tuple[float, float]:
        """A new column's gain, and the chi-square of its Wald test on the ``units`` or the rows."""
        (gain,), (step,), regression = self.gains(column[None])
        column = column - self.times(regression[:, 0])
        residuals = self.gradient - step * self.curvature * column
        variance, df = self.sandwich(step * column, residuals, units)
        return gain, (df - 0.5) * log1p(gain**2 / max(variance * df, 1e-300))

    def sandwich(
        self, influence: Floats, residuals: Floats, units: Integers | None
    ) -> tuple[float, float]:
        """The variance of ``influence @ residuals``, and Satterthwaite's degrees of freedom."""
        totals, fitted = influence * residuals, len(self.coefficients)
        df = max(self.n_rows - fitted, 1.0)
        by_rows = float(totals @ totals * (df + fitted) / df)
        if units is None or not by_rows:
            return by_rows, df
        weighted, sizes = self.curvature * influence, np.bincount(units, self.curvature)
        own = np.bincount(units, weighted * influence)
        between = np.bincount(units, weighted) ** 2 / sizes.clip(1e-300)
        shares, totals = own / own.sum(), np.asarray(np.bincount(units, totals), float)
        unit_df = max(1 / float(shares @ shares) - 2, 1.0)
        variance = max(float(totals @ totals) * (unit_df + 2) / unit_df, by_rows)
        # Within units, the part of the variance that the rows alone explain is known well.
        known = (1 - between.sum() / own.sum()) * by_rows / variance
        return variance, min(unit_df / max(1 - known, 1e-6) ** 2, df)
