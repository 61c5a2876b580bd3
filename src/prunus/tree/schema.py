"""What a tree knows about its columns and its target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

Kind = Literal["number", "boolean", "date", "datetime", "duration", "ordered", "category"]

MISSING = -1
"""The level code of a gap."""
UNSEEN = -2
"""The level code of a label that is not among a column's levels."""


@dataclass(frozen=True, slots=True)
class Column:
    """One input column, and how its values become the numbers that a split compares.

    ``number`` is compared as float64 and ``boolean`` as 0 or 1. ``date`` and ``datetime`` are
    microseconds since 1970 (UTC if there is a ``time_zone``); a ``date`` column held only
    midnights in training. ``duration`` is microseconds. ``ordered`` and ``category`` are
    positions in ``levels``.
    """

    name: str
    kind: Kind = "number"
    levels: tuple[Any, ...] = ()
    time_zone: str | None = None

    @property
    def has_levels(self) -> bool:
        """Whether values are level codes."""
        return self.kind in ("ordered", "category")


@dataclass(frozen=True, slots=True)
class Schema:
    """The input columns. If ``named``, frames are matched to them by name, not by position."""

    columns: tuple[Column, ...]
    named: bool

    @property
    def names(self) -> list[str]:
        """The column names; ``x0``, ``x1``, ... for an array."""
        return [column.name for column in self.columns]


@dataclass(frozen=True, slots=True, eq=False)
class Outcome:
    """What is predicted: one of ``classes``, or a number if there are none.

    ``costs[actual, predicted]`` turns probabilities into decisions; without it the likeliest
    class wins.
    """

    name: str
    classes: NDArray[Any] | None = None
    costs: NDArray[Any] | None = None
