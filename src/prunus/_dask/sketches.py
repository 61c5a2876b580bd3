"""Summaries of a numeric column that merge across partitions, and the cuts that they suggest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prunus._data.raw import Array
from prunus._engine.distributed.blocks import count_few_values
from prunus._engine.distributed.summed_search import cuts_between
from prunus.tree.nodes import Floats

MAX_VALUES = 1024
"""A column with more distinct values is cut into at most this many ranges."""
_EVEN_STEPS = MAX_VALUES // 4
_POINTS = 4 * MAX_VALUES


@dataclass(frozen=True, slots=True)
class Sketch:
    """Rising values and the rows that each stands for. If ``complete``, there are no others."""

    values: Floats
    rows: Floats
    complete: bool

    @classmethod
    def of(cls, column: Array, rng: np.random.Generator) -> Sketch:
        """Every value of a column that has few; or else a sample, and the extremes."""
        if few := count_few_values(column):
            return cls(*few, True)
        sample = (
            column if len(column) <= _POINTS else column[rng.integers(len(column), size=_POINTS)]
        )
        values, rows = _distinct(sample)
        if len(values) <= MAX_VALUES or sample is column:
            return cls._limited(*((values, rows) if sample is column else _distinct(column)), True)
        ends = np.array([np.fmin.reduce(column), np.fmax.reduce(column)], np.float64)
        drawn = cls(values, rows * (len(column) / _POINTS), False)
        return cls.merged([drawn, cls(ends, np.ones(2), False)])

    @classmethod
    def merged(cls, parts: Sequence[Sketch]) -> Sketch:
        """The sketch of all the parts' rows."""
        values = np.concatenate([part.values for part in parts])
        order = np.argsort(values, kind="stable")  # merges the sorted runs
        values, rows = values[order], np.concatenate([part.rows for part in parts])[order]
        if len(values):
            starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
            values, rows = values[starts], np.add.reduceat(rows, starts)
        return cls._limited(values, rows, all(part.complete for part in parts))

    @classmethod
    def _limited(cls, values: Floats, rows: Floats, complete: bool) -> Sketch:
        if len(values) <= _POINTS + 2:
            return cls(values, rows, complete and len(values) <= MAX_VALUES)
        points = _quantiles(rows, _POINTS)
        return cls(values[points], np.add.reduceat(rows, points), False)

    def edges(self, kind: str) -> Floats:
        """The rising cuts that may be tried on the column."""
        if self.complete:
            return self.values[:-1]
        finite = np.isfinite(self.values)
        values = self.values[finite]
        # Quantiles alone would leave a long tail, and most of its variance, in one range.
        steps = np.linspace(0, 1, _EVEN_STEPS)
        even = values[0] * (1 - steps) + values[-1] * steps
        quantiles = values[_quantiles(self.rows[finite], MAX_VALUES - _EVEN_STEPS)]
        return np.union1d(_roundest(quantiles, kind), _roundest(np.unique(even), kind))


def _distinct(column: Array) -> tuple[Floats, Floats]:
    values, rows = np.unique(column.astype(np.float64, copy=False), return_counts=True)
    present = ~np.isnan(values)
    return values[present] + 0.0, rows[present].astype(np.float64)


def _quantiles(rows: Floats, count: int) -> Array:
    """Up to ``count`` positions, with both ends. A very common value takes up only one."""
    reached = np.cumsum(np.minimum(rows, rows.sum() / count))
    places = np.searchsorted(reached, np.linspace(reached[0], reached[-1], count))
    return np.asarray(places[np.append(True, places[1:] != places[:-1])])


def _roundest(marks: Floats, kind: str) -> Floats:
    """The roundest cut between each mark and the next, since real thresholds are often round."""
    low, high = marks[:-1], marks[1:]
    with np.errstate(over="ignore"):
        # The engine looks in the middle half of the range that it is given.
        cuts = cuts_between(low - (high / 2 - low / 2), high + (high / 2 - low / 2), kind)
    return np.where((low <= cuts) & (cuts < high), cuts, cuts_between(low, high, kind))
