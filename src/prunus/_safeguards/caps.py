"""Limits on the few targets or weights that would otherwise decide the whole tree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from prunus._data import Target
from prunus.tree.nodes import Floats, Mask

# A gross target lies this many times as far from the median as any of the rest.
_GROSS = 10
# Codes for "unknown" and unit errors are few values in few rows. A long tail has many values.
_MOST_GROSS_VALUES, _MOST_GROSS_SHARE = 5, 0.05
# Weights are capped if they leave fewer effective rows than both this count and this share.
_FEWEST_EFFECTIVE, _LEAST_EFFECTIVE_SHARE = 50, 0.05
MOST_DOMINANT = 25
"""After capping, no item makes up more than one part in so many of a sum of squares."""


@dataclass(frozen=True)
class Caps:
    """The range of the target, and the greatest weight, that growth and pruning see."""

    low: float = -inf
    high: float = inf
    weight: float = inf
    n_targets: int = 0
    n_weights: int = 0

    def __bool__(self) -> bool:
        return bool(self.n_targets or self.n_weights)

    def applied(self, target: Target) -> Target:
        """The target as growth sees it."""
        if self.n_targets:
            target = replace(target, values=target.values.clip(self.low, self.high))
        if self.n_weights and target.weights is not None:
            target = replace(target, weights=target.weights.clip(max=self.weight))
        return target

    def changed(self, target: Target) -> tuple[Mask, Mask]:
        """The rows whose target is capped, and those whose weight is."""
        weights = np.zeros(len(target.values)) if target.weights is None else target.weights
        return (target.values < self.low) | (target.values > self.high), weights > self.weight


@dataclass(frozen=True)
class Extremes:
    """What is needed of some rows to choose caps. Those of several partitions can be merged."""

    n_rows: int
    medians: list[tuple[float, int]]
    """Of the target, with the rows of each part."""
    outermost: Counter[float]
    """The rows of each of the few lowest and highest targets."""
    heaviest: Floats
    weight: float
    weight_norm: float

    @classmethod
    def of(cls, target: Target) -> Extremes:
        """Those of some rows."""
        values, weights, n_rows = target.values, target.weights, len(target.values)
        medians, outermost = [], Counter[float]()
        if n_rows and not target.kind.n_classes:
            ordered = np.sort(values)
            medians = [(float(ordered[n_rows // 2]), n_rows)]
            ends = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]), n_rows - 1)
            sizes = np.diff(ends, prepend=-1)
            for part in (slice(_MOST_GROSS_VALUES + 1), slice(-_MOST_GROSS_VALUES - 1, None)):
                found = zip(ordered[ends[part]].tolist(), sizes[part].tolist(), strict=True)
                outermost |= Counter(dict(found))
        if weights is None or not n_rows:
            return cls(n_rows, medians, outermost, np.empty(0), n_rows, n_rows**0.5)
        heaviest = np.sort(weights)[: -MOST_DOMINANT - 1 : -1].copy()
        norm = heaviest[0] * np.linalg.norm(weights / heaviest[0])
        return cls(n_rows, medians, outermost, heaviest, float(weights.sum()), float(norm))

    @classmethod
    def merged(cls, parts: Sequence[Extremes]) -> Extremes:
        """Those of all the parts' rows."""
        return cls(
            sum(part.n_rows for part in parts),
            [median for part in parts for median in part.medians],
            sum((part.outermost for part in parts), Counter()),
            np.sort(np.concatenate([part.heaviest for part in parts]))[: -MOST_DOMINANT - 1 : -1],
            sum(part.weight for part in parts),
            float(np.hypot.reduce([part.weight_norm for part in parts])),
        )

    def in_units_of(self, weight: float) -> Extremes:
        """With the weights divided by another."""
        scaled = (x / weight for x in (self.heaviest, self.weight, self.weight_norm))
        return Extremes(self.n_rows, self.medians, self.outermost, *scaled)  # type: ignore[arg-type]

    def target_caps(self) -> list[Caps]:
        """A cap for each tenfold jump in the distance from the median, the outermost first."""
        if not self.medians:
            return []
        medians, sizes = np.array(sorted(self.medians)).T
        median = medians[np.searchsorted(sizes.cumsum(), self.n_rows / 2)]
        values = sorted(self.outermost, key=lambda value: -abs(value - median))
        found = []
        for count in range(1, min(_MOST_GROSS_VALUES + 1, len(values))):
            gross, rest = values[:count], values[count:]
            rows = sum(self.outermost[value] for value in gross)
            apart = abs(gross[-1] - median) > _GROSS * abs(rest[0] - median) > 0
            if apart and rows <= _MOST_GROSS_SHARE * self.n_rows:
                found.append(Caps(min(rest), max(rest), n_targets=rows))
        return found

    def weight_caps(self) -> Caps:
        """A cap on the weights, if a few dominate."""
        effective = (self.weight / self.weight_norm) ** 2
        if effective >= min(_FEWEST_EFFECTIVE, _LEAST_EFFECTIVE_SHARE * self.n_rows):
            return Caps()
        shares = self.heaviest / self.weight_norm
        cap = dominance_cap(shares**2, 1) ** 0.5 * self.weight_norm
        return Caps(weight=cap, n_weights=int((self.heaviest > cap).sum()))


def dominance_cap(largest: Floats, total: float) -> float:
    """The cap under which no item dominates the ``total``, given the ``largest``, falling."""
    rest = max(total - largest.sum(), 0) + np.cumsum(largest[::-1])[::-1]
    caps = rest / (MOST_DOMINANT - np.arange(len(largest)))
    # Where fewer items than that are above zero, they all get the size of the least.
    fits = (largest <= caps) & (largest > 0)
    return float(caps[fits.argmax()] if fits.any() else largest[largest > 0].min(initial=inf))
