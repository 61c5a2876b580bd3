"""Reads a column of Python objects, whose kind shows only in its values."""

from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import count
from numbers import Complex, Integral, Real
from typing import Any

import numpy as np

from prunus._data.raw import Array, Raw, RawKind, drop_labels, from_times, zone_name
from prunus.tree.schema import MISSING

NONE = type(None)
EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
HOLDS_MONTHS = "It holds intervals of months, which have no fixed length; use days."
# What Arrow's intervals become in Python and in pandas. Either library may be absent.
_INTERVALS = ("MonthDayNano", "DateOffset")


def from_objects(items: list[Any]) -> Raw:
    """Read numbers, booleans or times if the column holds nothing else; otherwise labels."""
    if items and type(items[0]) is not str:
        types = set(map(type, items))
        if types <= {int, float, NONE}:
            return _numbers(items, integers=types == {int})
        if types <= {Decimal, np.float64, np.float32, float, NONE}:
            return Raw("number", np.array(items, np.float64))
    try:
        codes, distinct = _factorize(items)
    except TypeError:
        culprit = next(item for item in items if not _is_hashable(item))
        raise unsupported(type(culprit).__name__) from None
    return from_distinct(codes, distinct)


def from_text(items: list[Any]) -> Raw:
    """Read strings and Nones."""
    if len(items) <= 1 and None not in items:
        return Raw("text", np.zeros(len(items), np.intp), items)
    return Raw("text", *_factorize(items))


def from_distinct(codes: Array, distinct: list[Any]) -> Raw:
    """Read positions (-1 if missing) in a list of objects, which may hold missing values too."""
    if set(map(type, distinct)) <= {str}:
        return Raw("text", codes, distinct)
    present = np.array([type(item) is str or not _is_missing(item) for item in distinct])
    if not present.all():
        distinct = [distinct[position] for position in present.nonzero()[0].tolist()]
        codes = drop_labels(codes, present)
    kinds = set(map(_kind_of, set(map(type, distinct))))
    if kinds == {"datetime"}:
        zone = _common_zone(distinct)
        values = np.array([*map(_since_epoch, distinct), np.nan])
        return Raw("datetime", values[codes], time_zone=zone)
    if kinds == {"duration"}:
        values = np.array([*map(_length, distinct), np.nan])
        return Raw("duration", values[codes], time_of_day=isinstance(distinct[0], time))
    labels = list(map(_plain, distinct))
    if not kinds or not kinds <= {"number", "boolean"}:
        return Raw("text", codes, labels)
    complete = bool((codes >= 0).all())
    if kinds == {"boolean"}:
        return Raw("boolean", np.array(labels if complete else [*labels, np.nan])[codes])
    items = np.array([*labels, None], object)[codes].tolist()
    return _numbers(items, integers=complete and float not in map(type, labels))


def _factorize(items: list[Any]) -> tuple[Array, list[Any]]:
    code_of: defaultdict[Any, int] = defaultdict(count().__next__, {None: MISSING})
    return np.fromiter(map(code_of.__getitem__, items), np.intp, len(items)), list(code_of)[1:]


def _numbers(items: list[Any], *, integers: bool) -> Raw:
    if integers and (values := np.array(items)).dtype.kind in "iu":
        return Raw("number", values)
    try:
        return Raw("number", np.array(items, np.float64), exact=items.copy)
    except OverflowError:
        raise ValueError("It holds an integer too large for float64.") from None


def _is_hashable(item: Any) -> bool:
    try:
        hash(item)
    except TypeError:
        return False
    return True


def _is_missing(item: Any) -> bool:
    # pandas.NA is known by name, because pandas may be absent and NA has no truth value.
    return item is None or type(item).__name__ == "NAType" or bool(item != item)


def _kind_of(cls: type) -> RawKind:
    if issubclass(cls, bool | np.bool_):
        return "boolean"
    if issubclass(cls, date | np.datetime64):
        return "datetime"
    if issubclass(cls, timedelta | time | np.timedelta64) or cls.__name__ in _INTERVALS:
        return "duration"
    return "number" if issubclass(cls, Real | Decimal) and not issubclass(cls, Enum) else "text"


def _common_zone(times: list[Any]) -> str | None:
    zones = {zone_name(getattr(item, "tzinfo", None)) for item in times}
    if len(zones) == 1:
        return zones.pop()
    if None in zones:
        raise ValueError("It mixes datetimes with and without a time zone.")
    return "UTC"


def _since_epoch(item: Any) -> float:
    if isinstance(item, np.datetime64):
        return float(from_times(np.array([item])).values[0])
    if not isinstance(item, datetime):
        item = datetime.combine(item, time())
    return float((item - (EPOCH.replace(tzinfo=UTC) if item.tzinfo else EPOCH)) // MICROSECOND)


def _length(item: Any) -> float:
    if type(item).__name__ in _INTERVALS:
        if getattr(item, "months", 0) or getattr(item, "years", 0):
            raise ValueError(HOLDS_MONTHS)
        units = ("weeks", "days", "hours", "minutes", "seconds", "milliseconds", "microseconds")
        length = timedelta(**{unit: getattr(item, unit, 0) for unit in units}) / MICROSECOND
        return float((length + getattr(item, "nanoseconds", 0) / 1000) * getattr(item, "n", 1))
    if isinstance(item, time):
        item = datetime.combine(EPOCH, item, None) - EPOCH
    return float(
        item / MICROSECOND if isinstance(item, timedelta) else item / np.timedelta64(1, "us")
    )


def _plain(item: Any) -> str | int | float | bool:
    """A label that can be sorted, saved as JSON and written in SQL."""
    if type(item) is str:
        return item
    if isinstance(item, Enum):
        return _plain(item.value)
    if isinstance(item, str):
        return str.__str__(item)
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    kind = _kind_of(type(item))
    if kind == "boolean":
        return bool(item)
    if kind == "number":
        whole = isinstance(item, Decimal) and item.is_finite() and item == item.to_integral_value()
        return int(item) if whole or isinstance(item, Integral) else float(item)
    if kind == "text" and isinstance(item, Complex):
        raise ValueError("Complex data not supported.")
    cls: Any = type(item)
    # These have no text that is the same in every run.
    if isinstance(item, frozenset) or (cls.__str__, cls.__repr__) == (
        object.__str__,
        object.__repr__,
    ):
        raise unsupported(cls.__name__)
    return str(item)


def unsupported(type_name: object) -> TypeError:
    """The error for values that a tree cannot split on, in words that scikit-learn checks for."""
    return TypeError(
        "Each value of the argument must be a string, a number, a boolean, a date or a duration, "
        f"not {type_name}."
    )
