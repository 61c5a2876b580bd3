"""Reads a target of follow-up times and event flags, and the times that curves are asked for."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from prunus._data.columns import as_numbers
from prunus._data.frames import open_vector, read_named
from prunus._data.limits import MAX_TARGET
from prunus._data.raw import Array, Raw
from prunus._data.target import check_length, open_y

_WANTED = "y must have two columns, an event flag and a time, as in df[['event', 'time']]"
_CENSORED = re.compile(r"(is|was)?[ _.]?censored", re.IGNORECASE)


@dataclass(frozen=True)
class FollowUp:
    """``values`` are rows x (time, event). Durations are in seconds."""

    values: Array
    time_name: str
    event_name: str
    event_first: bool
    are_durations: bool


def read_follow_up(y: Any, n_rows: int, event_first: bool | None = None) -> FollowUp:
    """``event_first`` is the order in training, which decides if both columns look like flags."""
    frame = open_y(y)[0]
    if frame.shape[1] != 2:
        raise ValueError(f"{_WANTED}, but has shape {frame.shape}.")
    check_length(frame, n_rows)
    columns = [read_named(frame.reader, frame.column(j), "y") for j in range(2)]
    titles = [f"column {name!r} of y" for name in frame.names or (0, 1)]
    for raw, title in zip(columns, titles, strict=True):
        if n_missing := np.count_nonzero(raw.missing()):
            raise ValueError(
                f"{_capital(title)} is missing (NaN or None) in {n_missing:,} of {n_rows:,} rows; "
                "drop those rows. A row without an event needs the time that it was last seen."
            )
    flag = _flag_position(columns, event_first)
    time = _times(columns[1 - flag], titles[1 - flag])
    values = np.empty((n_rows, 2))
    values[:, 0], values[:, 1] = time, as_numbers(columns[flag])
    names = (frame.names[1 - flag], frame.names[flag]) if frame.names else ("time", "event")
    if event_first is None and _CENSORED.fullmatch(names[1]):
        warnings.warn(
            f"The flag {names[1]!r} is taken to be true where the event happened. If it marks the "
            "censored rows, pass its opposite; either way, rename it.",
            stacklevel=2,
        )
    return FollowUp(values, *names, flag == 0, columns[1 - flag].kind == "duration")


def read_times(times: Any, are_durations: bool) -> Array:
    """One time or several, of the type that training had."""
    frame, is_vector = open_vector(times if np.ndim(times) else [times], "times")
    if not (is_vector and frame.shape[0]):
        raise ValueError(f"times must be one time or a list of them, but has shape {frame.shape}.")
    raw = read_named(frame.reader, frame.column(0), "times")
    if raw.missing().any():
        raise ValueError("times holds a missing value.")
    if (raw.kind == "duration") != are_durations:
        held = "durations" if are_durations else "numbers"
        raise ValueError(f"The times of y were {held} in training, and times must be so too.")
    return _times(raw, "times", np.inf)


def _flag_position(columns: list[Raw], event_first: bool | None) -> int:
    """A boolean column is surer to be the flag than one of numbers that are all 0 or 1."""

    def likeness(raw: Raw) -> int:
        values = as_numbers(raw)
        is_flag = values is not None and bool(((values == 0) | (values == 1)).all())
        return is_flag + (raw.kind == "boolean")

    first, second = map(likeness, columns)
    if not (first or second):
        raise ValueError(
            f"{_WANTED}, but neither holds only true and false, or 1 and 0. Make the flag true "
            "where the event happened, as in df['status'] == 'dead'."
        )
    if first == second and event_first is None:
        raise ValueError(
            "Both columns of y hold only 0 and 1, so either could be the event. Make the event "
            "boolean and the time a number."
        )
    return int(not event_first if first == second else second > first)


def _times(raw: Raw, title: str, limit: float = MAX_TARGET) -> Array:
    times = raw.values / 1e6 if raw.kind == "duration" and not raw.time_of_day else as_numbers(raw)
    if times is None:
        raise ValueError(
            f"{_capital(title)} must hold numbers or durations. From dates, subtract each row's "
            "start of follow-up."
        )
    times = times.astype(np.float64, copy=False)
    if times.min() < 0:
        raise ValueError(f"{_capital(title)} holds a negative time, in row {times.argmin()}.")
    if times.max() > limit:
        raise ValueError(
            f"{_capital(title)} holds infinity or a time beyond {limit:g}, in row "
            f"{times.argmax()}. A row without an event needs the time that it was last seen."
        )
    return times


def _capital(title: str) -> str:
    return title.replace("column", "Column", 1)
