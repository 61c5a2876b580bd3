"""Single values as exact text: numbers, dates, durations and labels."""

import math
import re
from collections.abc import Collection, Sequence
from datetime import UTC
from typing import Any

import numpy as np

from prunus.tree.periods import period_text
from prunus.tree.schema import Column

DAY = 86_400_000_000
"""In microseconds."""

_UNITS = (("d", DAY), ("h", 3_600_000_000), ("min", 60_000_000))
# Labels that could be misread as part of the rule around them.
_AMBIGUOUS = re.compile(r'[,{}]|\s(or|and)\s|^["\s]|\s$|^(missing|unseen|)$')


def plain(text: str) -> str:
    """``text`` on one line, with control characters spelt out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def shortened(text: str, length: int) -> str:
    """At most ``length`` characters. The middle goes, as long names often differ at the end."""
    if len(text) <= length:
        return text
    tail = length // 2 - 1
    return f"{text[: length - tail - 3]}...{text[-tail:]}"


def first_few(items: Sequence[Any], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(plain(str(item)) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def number_text(value: float) -> str:
    """The shortest decimal that reads back as ``value``."""
    return repr(float(value) + 0.0).removesuffix(".0")


def label_text(label: Any) -> str:
    """A class or a level, as a person would write it."""
    if isinstance(label, bool | np.bool_):
        return "true" if label else "false"
    return number_text(label) if isinstance(label, float) else plain(str(label))


def level_text(label: Any) -> str:
    """A level inside a rule, in quotes where it could be misread."""
    text = label_text(label)
    return '"' + text.replace('"', '""') + '"' if _AMBIGUOUS.search(text) else text


def value_text(column: Column, value: float) -> str:
    """A cut or a cell, given as the number that splits compare."""
    if column.has_levels:
        return level_text(column.levels[math.floor(value)])
    if column.kind == "boolean":
        return label_text(value >= 1)
    if column.kind == "number" or not abs(value) < 2.0**63:
        return number_text(value)
    if column.kind == "duration":
        return _duration_text(math.floor(value))
    if column.period:
        return period_text(math.floor(value), column.period)
    return _moment_text(math.floor(value), column)


def hours_text(hours: Collection[int]) -> list[str]:
    """Some but not all hours of the day, as ranges that may pass midnight."""
    ranges = []
    for first in sorted(hour for hour in hours if (hour - 1) % 24 not in hours):
        last = first
        while (last + 1) % 24 in hours:
            last = (last + 1) % 24
        ranges.append(f"from {first:02}:00 to {last + 1:02}:00")
    return ranges


def cut_value(column: Column, cut: float) -> Any:
    """A cut as a value of its column: a number, a moment or a duration."""
    if column.kind in ("number", "boolean") or not abs(cut) < 2.0**63:
        return cut
    if column.kind == "duration":
        return np.timedelta64(math.floor(cut), "us").item()
    moment = np.datetime64(math.floor(cut), "us").item()
    return moment if column.time_zone is None else moment.replace(tzinfo=UTC)


def _moment_text(microseconds: int, column: Column) -> str:
    day, _, time = str(np.datetime64(microseconds, "us")).partition("T")
    time = time.rstrip("0").removesuffix(".").removesuffix(":00")
    if column.time_zone is not None:
        return f"{day} {time} UTC"
    return day if column.kind == "date" and time == "00:00" else f"{day} {time}"


def _duration_text(microseconds: int) -> str:
    parts, rest = [], abs(microseconds)
    for unit, size in _UNITS:
        count, rest = divmod(rest, size)
        if count:
            parts.append(f"{count}{unit}")
    if rest or not parts:
        parts.append(f"{rest / 1e6:.6f}".rstrip("0").removesuffix(".") + "s")
    return "-" * (microseconds < 0) + " ".join(parts)
