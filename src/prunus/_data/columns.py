"""Learns what kind a column is, and converts later data to that kind."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from prunus._data.levels import canonical, keep_order, match_levels, sort_levels
from prunus._data.raw import UNNAMED_ZONE, Array, Raw, code_dtype, from_times, labelled
from prunus._data.text import parse_as, parse_iso
from prunus.tree.labels import EXACT_INTEGERS, MISSING, UNSEEN
from prunus.tree.periods import period_starts
from prunus.tree.schema import Column
from prunus.tree.wording import DAY

PLAIN_NUMBERS = frozenset({float, bool, np.float64, np.float32, np.int64, np.int32, np.bool_})


def learn_column(name: str, raw: Raw, *, categorical: bool = False) -> tuple[Column, Array]:
    """A column's description and values.

    A column without any value becomes a category without levels, which accepts any later data:
    its type is usually a file reader's guess.
    """
    if raw.kind == "text" and not categorical:
        raw = parse_iso(raw)
    kind = raw.kind
    if kind == "ordered" and not categorical:
        codes, labels = labelled(raw)
        codes, levels = keep_order(codes, labels, labels)
        return Column(name, "ordered", canonical(levels)), codes
    if kind == "text" or kind == "category" or categorical or raw.is_empty():
        codes, levels = sort_levels(raw)
        return Column(name, "category", canonical(levels)), codes
    if raw.time_zone == UNNAMED_ZONE:
        raise ValueError(
            f"The time zone of column {name!r} has no name, so a model could not tell its local "
            "hours on another machine. Convert it to your zone by name, as with "
            '.dt.tz_convert("Europe/Paris").'
        )
    if kind == "datetime" and raw.time_zone is None and _all_midnights(raw.values):
        return Column(name, "date", period=raw.period), raw.values
    return Column(name, kind, (), raw.time_zone, raw.time_of_day), raw.values


def _all_midnights(microseconds: Array) -> bool:
    if microseconds[0] % DAY > 0:
        return False
    days = microseconds / DAY
    return not (np.floor(days) * DAY < microseconds).any()


def match_column(column: Column, raw: Raw, *, warn: bool = False) -> Array:
    """The values of ``raw`` as the numbers or codes that splits on ``column`` compare."""
    if raw.kind == "number" and column.kind == "number":
        return raw.values
    if column.has_levels:
        return match_levels(raw, column, warn=warn)
    if raw.labels is not None:
        raw = parse_as(raw, column)
    held, holds = _describe(column.kind, column.time_zone), _describe(raw.kind, raw.time_zone)
    if held == holds and column.period:
        return from_times(period_starts(raw.values.astype("datetime64[us]"), column.period)).values
    if held == holds:
        return raw.values
    if raw.is_empty():
        return np.full(len(raw.values), np.nan)
    raise TypeError(f"Column {column.name!r} held {held} in training but now holds {holds}.")


def match_cell(column: Column, fetch: Callable[[int], Any], position: int) -> Array | None:
    """As ``match_column`` for one row, if its value needs no conversion and no warning."""
    if column.kind in ("number", "boolean"):
        cell = fetch(position)
        if type(cell) in PLAIN_NUMBERS or (type(cell) is int and abs(cell) < EXACT_INTEGERS):
            return np.array([cell])
        return np.array([np.nan]) if cell is None else None
    if not column.has_levels:
        return None
    cell, index = fetch(position), column.index
    if type(cell) is str:
        code = index.exact.get(cell)
    else:
        is_missing = cell is None or (type(cell) is float and cell != cell)
        code = MISSING if is_missing and not index.read_as_missing else None
    return None if code is None else np.array([code], code_dtype(len(column.levels)))


def extend_column(column: Column, raw: Raw) -> Column:
    """Append the unseen labels of ``raw`` to the levels of a category column."""
    if not column.levels:
        return learn_column(column.name, raw)[0]
    if not (match_levels(raw, column) == UNSEEN).any():
        return column
    new = [label for label in sort_levels(raw)[1] if column.index.find(label) == UNSEEN]
    return replace(column, levels=column.levels + canonical(new))


def as_numbers(raw: Raw) -> Array | None:
    """The values if they are numbers or booleans, even as the labels of a category."""
    if raw.labels is None:
        return raw.values if raw.kind in ("number", "boolean") else None
    if str in map(type, raw.labels):
        return None
    return np.array([*raw.labels, np.nan], np.float64)[raw.values]


def _describe(kind: str, time_zone: str | None) -> str:
    if kind in ("number", "boolean"):
        return "numbers"
    if kind in ("date", "datetime"):
        return (
            "datetimes with a time zone" if time_zone else "dates or datetimes without a time zone"
        )
    return "durations"
