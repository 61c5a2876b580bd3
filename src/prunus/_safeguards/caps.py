"""Limits on the few targets or weights that would otherwise decide the splits.

Only growth sees them. Estimates are of the rows as they were given.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil, inf

import numpy as np

from prunus._data import Target
from prunus._engine.safeguards.extremes import Tail
from prunus._safeguards import LEVEL
from prunus.tree.nodes import Floats, Mask

# No capped weight makes up more than one part in so many of the sum of their squares.
_MOST_DOMINANT = 25
# Likewise for a winsorised target; but never winsorise within so many standard deviations.
_MOST_WINSORISED, _LEAST_DEVIATIONS = 100, 4.5
# Winsorised targets keep their order by this much of a logarithm, so that a node of them can split.
_SLOPE = 0.1
# A partition sends so many values from either end, and so many means of runs between them.
_SKETCHED = 2048


@dataclass(frozen=True)
class Caps:
    """The range outside which targets are extreme, and the greatest weight that growth sees."""

    low: float = -inf
    high: float = inf
    weight: float = inf
    n_weights: int = 0
    limits: tuple[float, float] | None = None
    """The range to which so many targets are winsorised."""
    n_targets: int = 0
    median: float = 0.0
    """What growth sees in place of an extreme."""

    @property
    def has_extremes(self) -> bool:
        """Whether some targets lie beyond a gap."""
        return self.low > -inf

    def seen(self, values: Floats) -> Floats:
        """Targets as growth sees them. An extreme says nothing about its row, not even "high"."""
        if not self.limits:
            return values
        seen = values.clip(*self.limits)
        rows = np.flatnonzero(seen != values)
        beyond, limit = values[rows], seen[rows]
        is_extreme = self.are_extreme(beyond)
        radius = np.where(is_extreme, 1, limit - self.median)
        in_order = limit + _SLOPE * radius * np.log1p(np.abs((beyond - limit) / radius))
        seen[rows] = np.where(is_extreme, self.median, in_order)
        return seen

    def applied(self, target: Target) -> Target:
        """The target as growth sees it."""
        if self.limits:
            target = replace(target, values=self.seen(target.values))
        if self.n_weights and target.weights is not None:
            target = replace(target, weights=target.weights.clip(max=self.weight))
        return target

    def are_extreme(self, values: Floats) -> Mask:
        """Which targets are."""
        return (values < self.low) | (values > self.high)


@dataclass(frozen=True)
class OuterTargets(Caps):
    """Shows growth only whether a target lies outside ``inner``, and is not yet an extreme."""

    inner: tuple[float, float] = (0, 1)

    def applied(self, target: Target) -> Target:
        values, (low, high) = target.values, self.inner
        is_outer = ((values < low) | (values > high)) & ~self.are_extreme(values)
        return replace(super().applied(target), values=np.where(is_outer, high, low))


@dataclass(frozen=True)
class Extremes:
    """What is needed of some rows to choose caps. Those of several partitions can be merged."""

    n_rows: int
    values: Floats
    """The targets, rising; none unless they may be capped."""
    counts: Floats | None
    """The rows that each stands for, unless that is one."""
    heaviest: Floats
    weight: float
    weight_norm: float

    @classmethod
    def of(cls, target: Target, counted: bool) -> Extremes:
        """Those of some rows, whose weights may be ``counted`` as rows."""
        values, weights, n_rows = target.values, target.weights, len(target.values)
        if not target.kind.is_capped:
            values, counts = np.empty(0), None
        elif counted and weights is not None:
            order = values.argsort()
            values, counts = values[order], weights[order]
        else:
            values, counts = np.sort(values), None
        if weights is None or not n_rows:
            return cls(n_rows, values, counts, np.empty(0), n_rows, n_rows**0.5)
        heaviest = np.sort(weights)[: -_MOST_DOMINANT - 1 : -1].copy()
        norm = heaviest[0] * np.linalg.norm(weights / heaviest[0])
        return cls(n_rows, values, counts, heaviest, float(weights.sum()), float(norm))

    @classmethod
    def merged(cls, parts: Sequence[Extremes]) -> Extremes:
        """Those of all the parts' rows, in a few thousand values."""
        values, codes = np.unique(np.concatenate([p.values for p in parts]), return_inverse=True)
        given = [np.ones(len(p.values)) if p.counts is None else p.counts for p in parts]
        counts = np.bincount(codes, np.concatenate(given)).astype(float)
        if (n_between := len(values) - 2 * _SKETCHED) > _SKETCHED:
            runs = np.arange(_SKETCHED) * n_between // _SKETCHED
            ends = np.arange(_SKETCHED)
            starts = np.concatenate([ends, _SKETCHED + runs, len(values) - _SKETCHED + ends])
            first, sizes = values[starts], np.add.reduceat(counts, starts)
            above = (values - first.repeat(np.diff(starts, append=len(values)))) * counts
            values, counts = first + np.add.reduceat(above, starts) / sizes, sizes
        return cls(
            sum(part.n_rows for part in parts),
            values,
            counts,
            np.sort(np.concatenate([part.heaviest for part in parts]))[: -_MOST_DOMINANT - 1 : -1],
            sum(part.weight for part in parts),
            float(np.hypot.reduce([part.weight_norm for part in parts])),
        )

    def in_units_of(self, weight: float) -> Extremes:
        """With the weights divided by another."""
        heaviest, total, norm = self.heaviest / weight, self.weight / weight, self.weight_norm
        return replace(self, heaviest=heaviest, weight=total, weight_norm=norm / weight)

    def target_caps(self, caps: Caps, has_cause: Callable[[Caps], bool]) -> Caps:
        """Add the extremes, from the outside in, and then winsorise.

        Once a column predicts some extremes, nothing more is capped: they should decide splits.
        """
        if not len(self.values):
            return caps
        tail = Tail(np.require(self.values, requirements="A"), self.counts)
        for inner in tail.gaps(LEVEL):
            if has_cause(OuterTargets(**vars(caps), inner=inner)):
                return self._winsorising(caps, (caps.low, caps.high), tail.median)
            caps = replace(caps, low=inner[0], high=inner[1])
        limits = tail.limits(caps.low, caps.high, _MOST_WINSORISED, _LEAST_DEVIATIONS)
        return self._winsorising(caps, limits or (caps.low, caps.high), tail.median)

    def _winsorising(self, caps: Caps, limits: tuple[float, float], median: float) -> Caps:
        low, high = max(limits[0], self.values[0]), min(limits[1], self.values[-1])
        if (low, high) == (self.values[0], self.values[-1]):
            return caps
        is_beyond = (self.values < low) | (self.values > high)
        count = is_beyond.sum() if self.counts is None else self.counts @ is_beyond
        return replace(caps, limits=(low, high), n_targets=ceil(count), median=median)

    def weight_caps(self) -> Caps:
        """A cap on the weights, if a few dominate."""
        effective_rows = (self.weight / self.weight_norm) ** 2
        if effective_rows**2 >= self.n_rows:
            return Caps()
        cap = _dominance_cap((self.heaviest / self.weight_norm) ** 2) ** 0.5 * self.weight_norm
        return Caps(weight=cap, n_weights=int((self.heaviest > cap).sum()))


def _dominance_cap(largest: Floats) -> float:
    """The cap under which no item dominates a total of 1, given the ``largest``, falling."""
    rest = max(1 - largest.sum(), 0) + np.cumsum(largest[::-1])[::-1]
    caps = rest / (_MOST_DOMINANT - np.arange(len(largest)))
    # Where fewer items than that are above zero, they all get the size of the least.
    fits = (largest <= caps) & (largest > 0)
    return float(caps[fits.argmax()] if fits.any() else largest[largest > 0].min(initial=inf))
