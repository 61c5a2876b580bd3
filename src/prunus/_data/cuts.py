"""Reads the point at which a user wants a column split."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from prunus._checks import is_whole
from prunus._data.features import read_row
from prunus._data.raw import Array
from prunus.tree.schema import PART_LEVELS, Column, DatePart, Schema
from prunus.tree.zones import find_zone


def read_cut(at: Any, column: Column) -> float:
    """The number that a split on ``column`` compares with. Dates may be ISO text."""
    if column.is_time and not column.period:
        with suppress(ValueError):  # reading it below names the column
            at = datetime.fromisoformat(at) if isinstance(at, str) else at
        if column.time_zone and isinstance(at, datetime) and at.tzinfo is None:
            at = at.replace(tzinfo=find_zone(column.time_zone))
    if isinstance(at, Iterable) and not isinstance(at, str):
        raise ValueError(f"at must be a single value for column {column.name!r}, not {at!r}.")
    cut = float(_read(at, column))
    if not np.isfinite(cut):
        raise ValueError(f"at must be a finite value for column {column.name!r}, not {at!r}.")
    return cut


def read_levels(at: Any, column: Column) -> Array:
    """The rising codes of one level or of several."""
    column = replace(column, name=column.title, part=None)  # these are its levels, not dates
    return np.unique(np.array([_read(label, column) for label in _labels(at)], np.int32))


def named_part(at: Any) -> DatePart | None:
    """The part of a date that ``at`` gives levels of: whole hours, or names of days or months."""
    for label in _labels(at):
        if is_whole(label):
            return "hour"
        for part in ("weekday", "month"):
            if isinstance(label, str) and label.title() in PART_LEVELS[part]:
                return part
    return None


def _labels(at: Any) -> Iterable[Any]:
    return at if isinstance(at, Iterable) and not isinstance(at, str) else [at]


def _read(at: Any, column: Column) -> Any:
    value = read_row([at], Schema((column,), named=False)).column(0)[0]
    if column.has_levels and value < 0:
        raise ValueError(f"at names {at!r}, which is not a level of column {column.name!r}.")
    return value
