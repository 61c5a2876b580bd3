"""Reads ``time``, and finds the columns that tell the time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prunus._checks import is_whole
from prunus._data.columns import as_numbers
from prunus._data.frames import open_vector, read_named
from prunus._data.raw import Raw
from prunus._data.text import parse_as, parse_iso
from prunus.diagnosis.study import Study, own_values, some_rows, unit_ranks
from prunus.tree.nodes import Floats, Integers
from prunus.tree.schema import Column

_SAME_ORDER = 0.98  # a rank correlation
_ROWS_TO_COMPARE = 20_000


@dataclass(frozen=True)
class Clock:
    """Each row's time as a number, with NaN where it is missing, beside the user's own column."""

    name: str
    times: Floats
    own: Any
    origin: Integers
    columns: frozenset[int]
    """The model's columns that are the time, or rise or fall with it, as a month does in a year."""

    @classmethod
    def of(cls, study: Study, time: Any) -> Clock:
        """Read a column of X, by name or position, or an array."""
        if isinstance(time, str) or is_whole(time):
            frame, position = study.frame, _position(study, time)
        else:
            frame, position = open_vector(time, "time")[0], 0
            if frame.shape != (study.n_given, 1):
                raise ValueError(
                    f"time must hold one value for each of the {study.n_given:,} rows."
                )
        own = frame.column(position)
        times = _as_times(read_named(frame.reader, own, "time"))[study.origin]
        if np.isnan(times).all():
            raise ValueError("time is missing in every row.")
        rows = some_rows(np.flatnonzero(~np.isnan(times)), _ROWS_TO_COMPARE, study.rng(3))
        ranks = unit_ranks(times[rows])
        alike = [abs(unit_ranks(study.numbers(j)[rows]) @ ranks) for j in range(study.n_columns)]
        columns = frozenset(j for j, value in enumerate(alike) if value >= _SAME_ORDER)
        return cls(
            frame.names[position] if frame.names else "time", times, own, study.origin, columns
        )

    def at(self, row: int) -> Any:
        """A row's time in the user's own type."""
        return own_values(self.own, self.origin[[row]])[0]


def _position(study: Study, time: str | int) -> int:
    n_columns = study.frame.shape[1]
    names = study.frame.names or study.tree.schema.names
    if isinstance(time, str) and names.count(time) == 1:
        j = names.index(time)
        return j if study.frame.names else study.tree.schema.positions[j]
    if not isinstance(time, str) and 0 <= time < n_columns:
        return time
    raise ValueError(f"time is {time!r}, which is not the name or position of one column of X.")


def _as_times(raw: Raw) -> Floats:
    if raw.labels is None or raw.kind == "ordered":
        return np.where(raw.missing(), np.nan, raw.values.astype(np.float64))
    if (numbers := as_numbers(raw)) is not None:
        return numbers
    try:
        text = replace(raw, labels=list(map(str, raw.labels)))
        parsed = parse_iso(text)
        return _as_times(parsed if parsed.period else parse_as(text, Column("time", "datetime")))
    except TypeError as error:
        raise TypeError(
            "time must hold numbers, dates or ISO dates such as '2013-06-30', either all with a "
            "time zone or all without."
        ) from error
