"""What a tree knows about its columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from prunus._version import refuse_pickle
from prunus.tree.labels import MISSING as MISSING
from prunus.tree.labels import UNSEEN as UNSEEN
from prunus.tree.labels import LevelIndex
from prunus.tree.periods import Period

Kind = Literal["number", "boolean", "date", "datetime", "duration", "ordered", "category"]
DatePart = Literal["hour", "weekday", "month"]

PART_LEVELS: Mapping[DatePart, tuple[Any, ...]] = MappingProxyType(
    {
        "hour": tuple(range(24)),
        "weekday": ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
        "month": (
            *("January", "February", "March", "April", "May", "June", "July", "August"),
            *("September", "October", "November", "December"),
        ),
    }
)


@dataclass(frozen=True)
class Column:
    """One column, and how its values become the numbers that a split compares.

    ``number`` is compared as float64 and ``boolean`` as 0 or 1. ``date`` and ``datetime`` are
    microseconds since 1970 (UTC if there is a ``time_zone``); a ``date`` column held only
    midnights in training. ``duration`` is microseconds, since midnight if ``time_of_day``.
    ``ordered`` and ``category`` are positions in ``levels``.

    A ``date`` with a ``period`` was text such as ``2023-07``, and its values are the periods'
    starts. A ``part`` is a category that is derived from the date or datetime of the same name.
    """

    name: str
    kind: Kind = "number"
    levels: tuple[Any, ...] = ()
    time_zone: str | None = None
    time_of_day: bool = False
    period: Period | None = None
    part: DatePart | None = None

    @property
    def title(self) -> str:
        """What rules call the column."""
        zone = f" ({self.time_zone})" if self.time_zone else ""
        return f"{self.part} of {self.name}{zone}" if self.part else self.name

    @property
    def is_time(self) -> bool:
        """Whether values are points in time."""
        return self.kind in ("date", "datetime")

    @property
    def possible_parts(self) -> tuple[DatePart, ...]:
        """The parts that have a meaning for the column."""
        if self.period:
            return ("month",) if self.period == "month" else ()
        return tuple(PART_LEVELS) if self.is_time else ()

    @property
    def search_kind(self) -> str:
        """The kind as the engine searches it. A ``cycle`` is a category that is cut into arcs."""
        return "cycle" if self.part == "hour" else self.kind

    @property
    def has_levels(self) -> bool:
        """Whether values are level codes."""
        return self.kind in ("ordered", "category")

    def missing(self, values: Any) -> Any:
        """Which of the column's values or level codes follow a split's way for missing values."""
        if not self.has_levels:
            return values != values
        return values < 0 if self.kind == "ordered" else values == MISSING

    @cached_property
    def index(self) -> LevelIndex:
        """Finds the code of a label."""
        return LevelIndex(self.levels)

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves out the caches, so that predicting does not change a model's pickle.
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


@dataclass(frozen=True)
class Schema:
    """The columns that splits can use: the ``inputs``, and after them any parts of their dates.

    If ``named``, frames are matched to the inputs by name, not by position.
    """

    columns: tuple[Column, ...]
    named: bool
    width: int | None = None
    """Of a wide sparse matrix whose empty columns were left out. Names then tell positions."""

    @property
    def n_features(self) -> int:
        """The number of columns in the training table."""
        return self.width or len(self.inputs)

    @cached_property
    def positions(self) -> Sequence[int]:
        """Where each input was in the training table."""
        return [int(name[1:]) for name in self.names] if self.width else range(len(self.inputs))

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """The columns of the user's table."""
        count = len(self.columns)
        while count and self.columns[count - 1].part:
            count -= 1
        return self.columns[:count]

    @property
    def names(self) -> list[str]:
        """The names of the inputs; ``x0``, ``x1``, ... for an array."""
        return [column.name for column in self.inputs]

    @cached_property
    def owners(self) -> NDArray[np.intp]:
        """For each column, the position of the input that it is, or is a part of."""
        parts = self.columns[len(self.inputs) :]
        position_of = {name: j for j, name in enumerate(self.names)} if parts else {}
        owners = np.arange(len(self.columns))
        owners[len(self.inputs) :] = [position_of[part.name] for part in parts]
        return owners

    def with_its_parts(self, j: int) -> list[int]:
        """The positions of an input and of its parts."""
        return [j, *(k for k in range(len(self.inputs), len(self.columns)) if self.owners[k] == j)]

    def with_parts(self, parts: Mapping[int, Iterable[DatePart]]) -> Schema:
        """The inputs, and the given parts of those at some positions."""
        derived = (
            replace(self.columns[j], kind="category", levels=PART_LEVELS[part], part=part)
            for j in sorted(parts)
            for part in parts[j]
        )
        return replace(self, columns=(*self.inputs, *derived))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether a numeric matrix can be read as it is."""
        return all(column.kind in ("number", "boolean") for column in self.columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.columns, self.named, self.width)


if not TYPE_CHECKING:

    def __getattr__(name):
        # Pickles of 0.1.0 carry no version. This is the first removed name that they ask for.
        if name == "Outcome":
            refuse_pickle("0.1.0")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
