"""The terms of a growing sum: splits of regions, and slopes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from math import ceil, log10
from typing import Any

import numpy as np
from scipy.sparse import issparse

from prunus._data import Features
from prunus.tree.nodes import Floats, Integers, Mask
from prunus.tree.schema import MISSING
from prunus.tree.sums import Slope, SumPart

RECORDED = ("feature", "cut", "missing_left", "has_missing", "is_flag", "statistic")
"""With its two lists of levels, what a split keeps of the engine's record."""
# A slope is level over this share of the values at either end, unless they bear it out.
_TAIL = 0.005
# A column this skewed, with more than so many values, may also enter by its logarithm.
_LEAST_SKEW, _FEW_VALUES = 0.5, 10
# A spread below this share of the range is rounding error.
_CONSTANT = 1e-9


@dataclass(eq=False)
class Region:
    """A node of a growing tree: its rows, and the split that made it."""

    rows: Integers
    above: Split | None = None

    def path(self) -> list[Split]:
        """The splits from the root down."""
        return [*self.above.region.path(), self.above] if self.above else []


@dataclass(eq=False)
class Split:
    """Its column in the design is the right side's indicator, centred within the ``region``."""

    region: Region
    record: dict[str, Any]
    """Its items of the arrays of ``Nodes``."""
    evidence: float = 0.0
    gain: float = 0.0

    def __post_init__(self) -> None:
        self.column: int = self.record["feature"]
        self.sides = Region(self.region.rows, self), Region(self.region.rows, self)

    def divide(self, features: Features, weights: Floats) -> Split:
        """Send the region's rows to the sides."""
        self.goes_right, rows = self._route(features), self.region.rows
        is_right = self.goes_right[rows]
        self.sides[0].rows, self.sides[1].rows = rows.compress(~is_right), rows.compress(is_right)
        self.weights = [float(weights[side.rows].sum()) for side in self.sides]
        self.share = self.weights[1] / (sum(self.weights) or 1)
        return self

    def with_larger_left(self, features: Features, weights: Floats) -> Split:
        """A grouping of levels, turned round if need be, since unseen levels go left."""
        column, record = features.schema.columns[self.column], self.record
        if column.kind != "category" or column.part or self.share <= 0.5:
            return self
        rows = self.sides[0].rows
        codes = features.column(self.column)[rows].astype(np.intp)
        left = np.flatnonzero(np.bincount(codes - MISSING, weights[rows])[1:])
        record["levels"], record["left_levels"] = left.astype(np.int32), record["levels"]
        record["missing_left"] = not record["missing_left"]
        return self.divide(features, weights)

    def move_to(self, features: Features, weights: Floats) -> None:
        """Divide other rows, and keep the wording true of them. The splits above must go first."""
        if not self.region.above:
            self.region.rows = np.arange(features.n_rows)
        left, right = (side.rows for side in self.divide(features, weights).sides)
        record, values = self.record, features.column(self.column)
        is_missing = features.schema.columns[self.column].missing(values)
        is_larger = (len(left) >= len(right)) == record["missing_left"]
        record["has_missing"] = not is_larger or is_missing[self.region.rows].any()
        present = values[self.region.rows][~is_missing[self.region.rows]]
        record["is_flag"] = record["is_flag"] and np.isin(present, (0, 1)).all()
        if not np.isin(values[left][~is_missing[left]], record["left_levels"]).all():
            record["left_levels"] = ()

    def _route(self, features: Features) -> Mask:
        """Of all rows, as a tree's router would."""
        column, values = features.schema.columns[self.column], features.column(self.column)
        if column.kind == "category":
            is_listed = np.zeros(len(column.levels) + 2, bool)  # negative codes count from the end
            is_listed[self.record["levels"]], is_listed[-1] = True, not self.record["missing_left"]
            return is_listed.take(values)
        goes_right: Mask = values > np.float64(self.record["cut"])
        return goes_right if self.record["missing_left"] else goes_right | column.missing(values)

    def values(self, features: Features) -> Floats:
        """Its column in the design."""
        values = np.zeros(features.n_rows)
        values[self.sides[0].rows], values[self.sides[1].rows] = -self.share, 1 - self.share
        return values


@dataclass(eq=False)
class Line:
    """A slope, whose column in the design is standardised."""

    slope: Slope
    whole: tuple[float, float] | None = None
    """The range with its tails."""
    evidence: float = 0.0

    @property
    def column(self) -> int:
        """The position of the column that it reads."""
        return self.slope.column

    def widened(self, features: Features, weights: Floats) -> Line | None:
        """Over its ``whole`` range, unless it has that already."""
        if not self.whole or self.whole == (self.slope.start, self.slope.stop):
            return None
        slope = replace(self.slope, start=self.whole[0], stop=self.whole[1])
        return Line(centred(slope, features, weights))

    def values(self, features: Features, zeros: Floats | None = None) -> Floats:
        """Its column in the design, written over any ``zeros``."""
        zeros = np.zeros(features.n_rows) if zeros is None else zeros
        return self.slope.add(features.values, 1 / self.slope.spread, zeros)


Term = Split | Line


def short_cut(low: float, high: float) -> float:
    """A short decimal from ``low`` to just above it."""
    digits = ceil(1 - log10(high - low))
    cut = round(low + 0.5 * 10.0**-digits, digits)
    return cut if low <= cut < high else low


def centred(slope: Slope, features: Features, weights: Floats) -> Slope:
    """The slope with the centre, the spread and the rows of its variable."""
    start, stop = slope.ends
    # As shares of the range, whose squares are finite. A missing value counts as 0.
    shares = replace(slope, centre=start).add(
        features.values, 1 / (stop - start), np.zeros(len(weights))
    )
    is_present = ~np.isnan(features.column(slope.column))
    mean = shares @ weights / (weights @ is_present or 1)
    shares -= mean * is_present
    spread = (shares**2 @ weights / weights.sum()) ** 0.5
    return replace(
        slope,
        centre=min(start + float(mean) * (stop - start), stop),
        spread=float(spread if spread > _CONSTANT else 1) * (stop - start),
        rows=float(np.count_nonzero(is_present)),
    )


def possible_lines(features: Features, weights: Floats, set_aside: Collection[int]) -> list[Line]:
    """A line in each column of numbers, and one in the logarithm of each that is skewed."""
    columns = [j for j, column in enumerate(features.schema.columns) if column.kind == "number"]
    if issparse(matrix := features.values):  # most of whose columns are 0 between their tails
        n_stored = np.diff(matrix.indptr)  # type: ignore[union-attr]
        columns = [j for j in columns if n_stored[j] > _TAIL * features.n_rows]
    return [
        Line(centred(slope, features, weights), whole)
        for j in columns
        if j not in set_aside
        for slope, whole in _ranges(j, features.column(j))
    ]


def _ranges(column: int, values: Any) -> Iterator[tuple[Slope, tuple[float, float]]]:
    values = np.sort(values[np.isfinite(values)]).astype(float, copy=False)
    n_values = 1 + np.count_nonzero(values[1:] != values[:-1])
    if n_values < 3:
        return
    tail = int(_TAIL * len(values))
    least, start, stop, most = values[[0, tail, -1 - tail, -1]].tolist()
    if not 1e-300 < stop - start <= most - least < 1e300:
        return
    yield Slope(column, start, stop, False), (least, most)
    if start >= 0 and n_values > _FEW_VALUES:
        shares = (values[tail : len(values) - tail] - start) / (stop - start)
        shares -= shares.mean()
        squares = shares * shares
        if squares @ shares / len(shares) > _LEAST_SKEW * squares.mean() ** 1.5:
            # Zeros count as half of the least value above them.
            start = start or max(float(values[values.searchsorted(0, "right")]), _TAIL * stop) / 2
            yield Slope(column, start, stop, True), (least if least > 0 else start, most)


def terms_of(parts: Iterable[SumPart]) -> list[Term]:
    """Those of a fitted sum, as yet without rows."""
    terms: list[Term] = []
    for part in parts:
        if isinstance(part, Slope):
            terms.append(Line(part, evidence=part.evidence))
            continue
        nodes, regions = part.nodes, {0: Region(np.arange(0))}
        for at in np.flatnonzero(~nodes.is_leaf).tolist():
            record = {name: getattr(nodes, name)[at].item() for name in RECORDED}
            record |= {"levels": nodes.listed_levels(at), "left_levels": nodes.levels_seen_left(at)}
            terms.append(split := Split(regions[at], record, float(nodes.evidence[at])))
            regions[at + 1], regions[int(nodes.right[at])] = split.sides
    return terms
