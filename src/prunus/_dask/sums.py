"""What the rows of a node add up to, in one block or in many."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prunus.tree.nodes import Floats, Integers

Extent = dict[str, float]
Scale = dict[str, float]
"""These two are the engine's structs of the same names."""
Key = tuple[int, int]
"""A tree's number, and a node's path in it: the root is 1, and below n are 2n and 2n + 1."""


@dataclass(frozen=True, slots=True)
class Packed:
    """A histogram in the narrowest integers that hold it. One block's counts often fit a byte."""

    parts: tuple[Integers, ...]

    @classmethod
    def of(cls, histogram: Integers, only_counts: bool) -> Packed:
        """Unless it holds ``only_counts``, a histogram has large sums, and then the rows."""
        if only_counts:
            return cls((_narrowest(histogram),))
        return cls((histogram[:, :-1].copy(), _narrowest(histogram[:, -1:])))

    @classmethod
    def added(cls, histograms: Sequence[Packed]) -> Packed:
        """The sum of histograms."""
        *sums, counts = [
            _add(parts)
            for parts in zip(*(histogram.parts for histogram in histograms), strict=True)
        ]
        return cls((*sums, _narrowest(counts)))

    def unpacked(self) -> Integers:
        """The histogram as the engine reads it."""
        return np.concatenate(self.parts, axis=1, dtype=np.int64)


@dataclass(frozen=True, slots=True)
class NodeSums:
    """The engine's ``Extent``, total bin and ``Moments`` of rows, and perhaps a histogram."""

    count: int
    extent: Extent
    total: Integers
    powers: Floats
    histogram: Packed | None

    @classmethod
    def of_counts(cls, total: Integers) -> NodeSums:
        """Unweighted classes are fully described by their counts."""
        count = int(total.sum())
        extent = {"weight": float(count), "lowest": 0.0, "highest": 0.0, "mean": 0.0}
        return cls(count, extent, total, np.concatenate([[count, 0.0, 0, 0, 0, 0], total]), None)

    def __sizeof__(self) -> int:
        # Dask spills and moves results by this size.
        return sum(part.nbytes for part in self.histogram.parts) if self.histogram else 0


def merge_sums(parts: Sequence[dict[Key, NodeSums]]) -> dict[Key, NodeSums]:
    """Add up the sums of each node."""
    by_node = defaultdict(list)
    for part in parts:
        for key, sums in part.items():
            by_node[key].append(sums)
    return {key: _merged(sums) for key, sums in by_node.items()}


def _merged(parts: Sequence[NodeSums]) -> NodeSums:
    if len(parts) == 1:
        return parts[0]
    histograms = [part.histogram for part in parts if part.histogram]
    return NodeSums(
        sum(part.count for part in parts),
        merge_extents([part.extent for part in parts]),
        _add([part.total for part in parts]),
        np.sum([part.powers for part in parts], axis=0),
        Packed.added(histograms) if histograms else None,
    )


def merge_extents(parts: Sequence[Extent]) -> Extent:
    """The extent of all the parts' rows."""
    weight = sum(part["weight"] for part in parts)
    # A light part's mean may lie so far off that differences from it lose every digit.
    pivot = max(parts, key=lambda part: part["weight"])["mean"]
    return {
        "weight": weight,
        "lowest": min(part["lowest"] for part in parts),
        "highest": max(part["highest"] for part in parts),
        "mean": pivot + sum((part["mean"] - pivot) * (part["weight"] / weight) for part in parts),
    }


def added_counts(parts: Iterable[Mapping[Any, float]]) -> Counter[Any]:
    """Unlike the sum of counters, it keeps the labels that have a count of 0."""
    total: Counter[Any] = Counter()
    for part in parts:
        total.update(part)
    return total


def _add(parts: Sequence[Integers]) -> Integers:
    total = parts[0].astype(np.int64)
    for part in parts[1:]:
        total += part
    return total


def _narrowest(counts: Integers) -> Integers:
    most = int(counts.max())
    return counts.astype(np.min_scalar_type(most) if most < 2**32 else np.int64)
