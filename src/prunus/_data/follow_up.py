"""Reads a target of follow-up times and event flags, and the times that curves are asked for."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from prunus._data.classes import class_codes
from prunus._data.columns import as_numbers
from prunus._data.frames import open_vector, read_named
from prunus._data.levels import sort_levels
from prunus._data.limits import MAX_TARGET
from prunus._data.positive import listed, sign_of, sounds_negative, warn_if_renamed
from prunus._data.raw import Array, Raw
from prunus._data.target import check_length, open_y
from prunus.tree.labels import folded

_WANTED = "y must have two columns, an event flag and a time, as in df[['event', 'time']]"
_LAST_SEEN = "A row without an event needs the time at which it was last seen."
COMPETING = (
    "Competing risks are not modelled: every other value counts as censored. If one of them rules "
    "the event out, 1 - survival overstates its risk."
)
_MOST_STATUSES, _HEAD = 10, 1000
_FEW_ROWS = 5  # so few may all have been lost on the first day


class FollowUp(NamedTuple):
    """What training learnt about the two columns of ``y``."""

    time_name: str
    event_name: str
    event_first: bool
    are_durations: bool
    statuses: tuple[bool | int | float | str, ...]
    """The flag's values, of which the last marks the event. An old file names none."""


def read_follow_up(
    y: Any, n_rows: int, event: Any = None, known: FollowUp | None = None
) -> tuple[FollowUp, Array]:
    """What is learnt, unless it is ``known``; and rows x (time, event), with durations in seconds.

    ``event`` is the value that the user says marks the event.
    """
    frame = open_y(y)[0]
    if frame.shape[1] != 2:
        hint = " Late entry, with a start and a stop, is not modelled." * (frame.shape[1] == 3)
        raise ValueError(f"{_WANTED}, but has shape {frame.shape}.{hint}")
    check_length(frame, n_rows)
    columns = [read_named(frame.reader, frame.column(j), "y") for j in range(2)]
    titles = [f"column {name!r} of y" for name in frame.names or (0, 1)]
    flag = _flag_position(columns, event, known)
    names = (frame.names[1 - flag], frame.names[flag]) if frame.names else ("time", "event")
    _refuse_missing(columns[flag], titles[flag], "Drop those rows.")
    codes, labels = sort_levels(columns[flag])
    # Spellings that differ only in case or spaces are one status.
    firsts, same = np.unique(_positions(labels, labels), return_inverse=True)
    labels = [labels[k] for k in firsts]
    is_event = _event_labels(labels, titles[flag], event, known)
    values, times = np.zeros((n_rows, 2)), columns[1 - flag]
    values[:, 1] = is_event[same][codes]
    remedy = "Drop those rows." if values[times.missing(), 1].all() else _LAST_SEEN
    _refuse_missing(times, titles[1 - flag], remedy)
    values[:, 0] = _times(times, titles[1 - flag])
    statuses = tuple(labels[k] for k in np.argsort(is_event, kind="stable"))
    if known:
        if frame.names and is_event.any():
            warn_if_renamed(names[1], known.event_name, statuses, "event")
        if known.are_durations != (times.kind == "duration"):
            held = "durations" if known.are_durations else "numbers"
            raise ValueError(f"The times of y were {held} in training, and must be so now.")
        return known, values
    _refuse_unfollowed(values, titles[1 - flag])
    if event is None and sounds_negative(names[1], labels, "event"):
        warnings.warn(
            f"{_capital(titles[flag])} is taken to mark the event where it is true, 1 or yes, "
            f"though its name suggests the opposite. Of {listed(labels)}, pass the value that "
            "marks the event as event=.",
            stacklevel=2,
        )
    return FollowUp(*names, flag == 0, times.kind == "duration", statuses), values


def _event_labels(labels: list[Any], title: str, event: Any, known: FollowUp | None) -> Array:
    """Which of the flag's values mark the event."""
    if known and known.statuses:
        codes, last = _positions(labels, known.statuses), len(known.statuses) - 1
        # A rare status may be new beside the known ones. A new coding could reverse the events.
        is_same_coding = event is not None and last in codes and codes.min() < last
        if is_same_coding or codes.max() <= last:
            return np.asarray(codes == last)
        if event is not None or not all(sign_of(label, "event") for label in labels):
            raise ValueError(
                f"{_capital(title)} holds {listed(labels)}, but held {listed(known.statuses)} in "
                f"training, where {known.statuses[-1]!r} marked the event."
            )
    if event is not None:
        code = _positions([event], labels)[0]
        if code == len(labels):
            raise ValueError(f"event is {event!r}, but {title} holds only {listed(labels)}.")
        return np.asarray(np.arange(len(labels)) == code)
    signs = np.array([sign_of(label, "event") for label in labels])
    if not signs.all() or (signs > 0).sum() > 1:
        raise ValueError(
            f"{_capital(title)} holds {listed(labels)}. Pass the value that marks the event as "
            f"event=.{f' {COMPETING}' * (len(labels) > 2)}"
        )
    return signs > 0


def _positions(labels: Sequence[Any], among: Sequence[Any]) -> Array:
    """Of each label, whatever its case; ``len(among)`` for an unknown one."""
    own, others = (
        [folded(x) if isinstance(x, str) else x for x in each] for each in (labels, among)
    )
    return class_codes(own, np.array(others, object))


def _refuse_missing(raw: Raw, title: str, remedy: str) -> None:
    if count := np.count_nonzero(raw.missing()):
        raise ValueError(
            f"{_capital(title)} is missing (NaN or None) in {count:,} of {len(raw.values):,} rows. "
            + remedy
        )


def _refuse_unfollowed(values: Array, title: str) -> None:
    censored = values[values[:, 1] == 0, 0]
    if len(censored) >= _FEW_ROWS and not censored.any() and values[:, 0].any():
        raise ValueError(
            f"{_capital(title)} is 0 in all {len(censored):,} rows without an event. {_LAST_SEEN}"
        )


def read_times(times: Any, are_durations: bool, name: str = "times") -> Array:
    """One time or several, of the type that training had."""
    frame, is_vector = open_vector(times if np.ndim(times) else [times], name)
    if not (is_vector and frame.shape[0]):
        raise ValueError(f"{name} must be one time or a list of them, but has shape {frame.shape}.")
    raw = read_named(frame.reader, frame.column(0), name)
    if raw.missing().any():
        raise ValueError(f"{name} holds a missing value.")
    if (raw.kind == "duration") != are_durations:
        held = "durations" if are_durations else "numbers"
        raise ValueError(f"The times of y are {held}, and {name} must be so too.")
    return _times(raw, name, np.inf)


def _flag_position(columns: list[Raw], event: Any, known: FollowUp | None) -> int:
    """Booleans and text are surest to be the flag, then 0 and 1, and then a few other codes."""

    def certainty(raw: Raw) -> int:
        if (
            raw.kind in ("duration", "datetime")
            or len(np.unique(raw.values[:_HEAD])) > _MOST_STATUSES
        ):
            return 0
        numbers = as_numbers(raw)
        if numbers is None or raw.kind == "boolean":
            return 3
        codes = np.unique(numbers[~np.isnan(numbers)])
        if event is not None:
            is_held = known or class_codes([event], codes)[0] < len(codes)
            return int(len(codes) <= _MOST_STATUSES) + bool(is_held and len(codes) <= 2)
        return int(len(codes) <= _MOST_STATUSES) + bool(np.isin(codes, (0, 1)).all())

    first, second = map(certainty, columns)
    if not (first or second):
        raise ValueError(f"{_WANTED}, but neither holds just a few values, as a flag does.")
    if known and (first == second or (max(first, second) < 3 and event is not None)):
        return int(not known.event_first)
    if first == second:
        raise ValueError(
            "Both columns of y hold the same few kinds of value, so either could be the event. "
            "Make the event boolean or text, and the time a number."
        )
    return int(second > first)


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
            f"{times.argmax()}. {_LAST_SEEN}"
        )
    return times


def _capital(title: str) -> str:
    return title.replace("column", "Column", 1)
