"""What a tree knows about its columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

Kind = Literal["number", "boolean", "date", "datetime", "duration", "ordered", "category"]

MISSING = -1
"""The level code of a missing value."""
UNSEEN = -2
"""The level code of a label that is not among a column's levels."""


@dataclass(frozen=True)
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

    @cached_property
    def codes(self) -> dict[Any, int]:
        """The code of each level."""
        return dict(zip(self.levels, range(len(self.levels)), strict=True))

    @cached_property
    def holds_text(self) -> bool | None:
        """Whether the values are text; None if some are, or if no value has been seen."""
        if not self.has_levels:
            return False
        answers = {cls is str for cls in set(map(type, self.levels))}
        return answers.pop() if len(answers) == 1 else None

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves out the caches, so that predicting does not change a model's pickle.
        return type(self), (self.name, self.kind, self.levels, self.time_zone)


@dataclass(frozen=True)
class Schema:
    """The input columns. If ``named``, frames are matched to them by name, not by position."""

    columns: tuple[Column, ...]
    named: bool

    @property
    def names(self) -> list[str]:
        """The column names; ``x0``, ``x1``, ... for an array."""
        return [column.name for column in self.columns]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether a numeric matrix can be read as it is."""
        return all(column.kind in ("number", "boolean") for column in self.columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.columns, self.named)
