"""Reads ``time``, and finds the columns that tell the time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from prunus._checks import is_whole
from prunus._data.columns import as_numbers
from prunus._data.frames import open_vector, read_named
from prunus._data.raw import Raw
from prunus.diagnosis.study import Study, own_values, some_rows, unit_ranks
from prunus.tree.nodes import Floats

_SAME_ORDER = 0.98
_ROWS_TO_COMPARE = 20_000


@dataclass(frozen=True)
class Clock:
    """Each row's time as a number, with NaN for gaps, beside the user's own column."""

    name: str
    times: Floats
    own: Any
    columns: frozenset[int]
    """The model's columns that are the time, or rise or fall with it, as a month does in a year."""

    @classmethod
    def of(cls, study: Study, time: Any) -> Clock:
        """Read a column of X, by name or position, or an array."""
        if isinstance(time, str) or is_whole(time):
            frame, position = study.frame, _position(study, time)
        else:
            frame, position = open_vector(time, "time")[0], 0
            if frame.shape != (study.n_rows, 1):
                raise ValueError(f"time must hold one value for each of the {study.n_rows:,} rows.")
        own = frame.column(position)
        times = _as_times(read_named(frame.reader, own, "time"))
        if np.isnan(times).all():
            raise ValueError("time is missing in every row.")
        name = frame.names[position] if frame.names else "time"
        return cls(name, times, own, _telling_columns(study, times))

    def at(self, row: int) -> Any:
        """A row's time in the user's own type."""
        return own_values(self.own, np.array([row]))[0]


def _position(study: Study, time: str | int) -> int:
    n_columns = study.frame.shape[1]
    names = study.frame.names or study.tree.schema.names
    if isinstance(time, str) and names.count(time) == 1:
        return names.index(time)
    if not isinstance(time, str) and 0 <= time < n_columns:
        return time
    raise ValueError(f"time is {time!r}, which is not the name or position of one column of X.")


def _as_times(raw: Raw) -> Floats:
    if raw.labels is None or raw.kind == "ordered":
        return np.where(raw.missing(), np.nan, raw.values.astype(np.float64))
    numbers = as_numbers(raw)
    if numbers is not None:
        return numbers
    # A file reader leaves dates as text, and only ISO dates can be read without guessing.
    try:
        moments = np.array([str(label).removesuffix("Z") for label in raw.labels], "datetime64[us]")
    except ValueError as error:
        raise TypeError(
            f"time must hold numbers, dates or ISO dates such as '2013-06-30'. {error}"
        ) from error
    numbers = np.where(np.isnat(moments), np.nan, moments.astype(np.int64))
    return np.append(numbers, np.nan)[raw.values]


def _telling_columns(study: Study, times: Floats) -> frozenset[int]:
    rows = some_rows(np.flatnonzero(~np.isnan(times)), _ROWS_TO_COMPARE, study.rng(3))
    ranks = unit_ranks(times[rows])
    return frozenset(
        j
        for j in range(study.n_columns)
        if abs(unit_ranks(study.numbers(j)[rows]) @ ranks) >= _SAME_ORDER
    )
