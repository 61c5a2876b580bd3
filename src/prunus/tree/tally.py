"""What some rows come to in each node of a tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prunus.tree.nodes import Floats, Integers, Mask

_BY_NODE = ("rows", "weight", "weight_squares", "sums")


@dataclass(frozen=True, slots=True)
class Cases:
    """The rows themselves, for a kind of target that sums cannot describe, such as a median."""

    leaves: Integers
    """The position of each row's leaf."""
    values: Floats
    weights: Floats
    groups: Integers | None = None
    """Codes of the new rows that depend on one another."""

    @classmethod
    def of(cls, leaves: Integers, values: Floats, weights: Floats | None) -> Cases:
        """Without ``weights``, they get ones that take no memory."""
        return cls(
            leaves, values, np.broadcast_to(1.0, len(leaves)) if weights is None else weights
        )

    @staticmethod
    def joined(parts: Sequence[Cases]) -> Cases:
        """The rows of all the parts."""
        arrays = zip(*((part.leaves, part.values, part.weights) for part in parts), strict=True)
        return Cases(*map(np.concatenate, arrays))


Summed = tuple[Floats, Cases | None]


@dataclass(frozen=True, slots=True)
class Tally:
    """Sums over the rows that reach each node. Those of several partitions can be added."""

    rows: Floats
    weight: Floats
    weight_squares: Floats
    """With frequency weights, the same as ``rows`` and ``weight``."""
    sums: Floats
    """Nodes x whatever the kind of target needs."""
    cases: Cases | None = None
    """If sums cannot describe the kind of target."""
    has_missing: Mask | None = None
    """As in ``Nodes``, if it was asked for."""
    has_others: Mask | None = None
    """Likewise: whether rows bring a split values that its ``is_flag`` or ``left_levels`` omit."""

    @property
    def by_row(self) -> Cases:
        """The ``cases``, for a kind of target that keeps them."""
        assert self.cases
        return self.cases

    @property
    def divisor(self) -> Floats:
        """The weight, or NaN for a node without any, so that its means are NaN."""
        return np.where(self.weight > 0, self.weight, np.nan)

    @property
    def are_counts(self) -> bool:
        """Whether the weights count rows, as they do if there are none."""
        return bool(self.rows[0] == self.weight[0] == self.weight_squares[0])

    def __sizeof__(self) -> int:
        # Dask spills and moves results by this size.
        by_row = 0 if self.cases is None else self.cases.values.nbytes + 16 * len(self.cases.leaves)
        return int(sum(getattr(self, name).nbytes for name in _BY_NODE) + by_row)

    @staticmethod
    def added(parts: Sequence[Tally]) -> Tally:
        """The tally of all the parts' rows."""
        totals: list[Any] = [sum(getattr(part, name) for part in parts) for name in _BY_NODE]
        total = Tally(*totals)
        if cases := [part.cases for part in parts if part.cases]:
            total = replace(total, cases=Cases.joined(cases))
        for name in ("has_missing", "has_others"):
            if masks := [mask for part in parts if (mask := getattr(part, name)) is not None]:
                total = replace(total, **{name: np.any(masks, axis=0)})
        return total

    def take(self, nodes: Integers) -> Tally:
        """The sums of some nodes."""
        return Tally(*(getattr(self, name)[nodes] for name in _BY_NODE))
