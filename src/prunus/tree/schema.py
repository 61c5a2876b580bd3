"""What a tree knows about its columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from prunus._version import refuse_pickle
from prunus.tree.labels import MISSING as MISSING
from prunus.tree.labels import UNSEEN as UNSEEN
from prunus.tree.labels import LevelIndex

Kind = Literal["number", "boolean", "date", "datetime", "duration", "ordered", "category"]


@dataclass(frozen=True)
class Column:
    """One input column, and how its values become the numbers that a split compares.

    ``number`` is compared as float64 and ``boolean`` as 0 or 1. ``date`` and ``datetime`` are
    microseconds since 1970 (UTC if there is a ``time_zone``); a ``date`` column held only
    midnights in training. ``duration`` is microseconds, since midnight if ``time_of_day``.
    ``ordered`` and ``category`` are positions in ``levels``.
    """

    name: str
    kind: Kind = "number"
    levels: tuple[Any, ...] = ()
    time_zone: str | None = None
    time_of_day: bool = False

    @property
    def has_levels(self) -> bool:
        """Whether values are level codes."""
        return self.kind in ("ordered", "category")

    def lacks_any(self, values: Any) -> bool:
        """Whether any of the column's values or level codes is missing."""
        return bool((values < 0 if self.has_levels else values != values).any())

    @cached_property
    def index(self) -> LevelIndex:
        """Finds the code of a label."""
        return LevelIndex(self.levels)

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves out the caches, so that predicting does not change a model's pickle.
        return type(self), (self.name, self.kind, self.levels, self.time_zone, self.time_of_day)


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


if not TYPE_CHECKING:

    def __getattr__(name):
        # Pickles of 0.1.0 carry no version. This is the first removed name that they ask for.
        if name == "Outcome":
            refuse_pickle("0.1.0")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
