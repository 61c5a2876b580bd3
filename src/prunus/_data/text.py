"""Text that holds times or numbers: parsed if its meaning is certain, warned about if not."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import filterfalse
from typing import Any

import numpy as np

from prunus._data.objects import EPOCH, MICROSECOND
from prunus._data.raw import Array, Raw, compact, from_times, zone_name
from prunus.tree.labels import CLOCK, ISO_TIME, NUMBER, as_duration, as_flag, as_time
from prunus.tree.periods import PERIOD, as_period
from prunus.tree.schema import Column

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR, _ORDINAL, _HOUR = r"(?:19|20)\d\d", r"[0-3]?\d(?:st|nd|rd|th)?", r"\d\d?:\d\d"
_ANY_DATE = re.compile(
    rf"""\s*(?:[a-z]{{3,9}},?\ )?(?:
        [0-3]?\d[-/][0-3]?\d[-/](?:\d\d){{1,2}} | [0-3]?\d\.[0-3]?\d\.{_YEAR}
        | [0-3]\d\.[01]\d\.\d\d | {_YEAR}[-/.][01]?\d[-/.][0-3]?\d
        | {_YEAR}(?:0[1-9]|1[0-2])[0-3]\d | [01]?\d/{_YEAR}
        | {_YEAR}(?:[-/m](?:0?[1-9]|1[0-2])|[-/\ ]?(?:q[1-4]|w[0-5]?\d)) | q[1-4][-/\ ]{_YEAR}
        | (?:{_ORDINAL}[-\ ]?)?{_MONTH}[-\ ,.]*(?:{_ORDINAL},?\ )?(?:\d\d){{1,2}}
    )(?:[T\ ,]+{_HOUR}.*|T\d{{4,6}}Z?)?\s* | {_HOUR}(?::\d\d)?\ ?[ap]m""",
    re.IGNORECASE | re.VERBOSE,
)
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF)"
_AMOUNT = re.compile(
    rf"\s*[-+(]?{_CURRENCY}?\s?-?(?:\d{{1,3}}(?:[,.'\s]\d{{3}})+|\d+)(?:[.,]\d+)?"
    rf"\s?(?:%|{_CURRENCY})?\)?\s*"
)
_QUANTITY = re.compile(rf"\s*[-+]?{_CURRENCY}?\d[\d,.]*\s?((?:[^\W\d]|°)\D{{0,11}}[23]?)")
# Seats, flats and streets are also a number and a word, but they have many different words.
_MOST_UNITS = 3
_MARKS_AMOUNT = re.compile(rf"[%,]|{_CURRENCY}")
_DIGIT = re.compile(r"\d")
_ZEROS = str.maketrans("123456789", "0" * 9)
_FEW_LEVELS = 10


def parse_iso(raw: Raw) -> Raw:
    """Times if every label is an ISO 8601 date, datetime, time of day or period; or ``raw``."""
    labels = raw.labels or []
    first = next((label for label in labels if label != ""), None)
    if isinstance(first, str) and PERIOD.fullmatch(first):
        return _parse_periods(raw.values, labels) or raw
    if not isinstance(first, str) or not (CLOCK.fullmatch(first) or ISO_TIME.fullmatch(first)):
        return raw
    if not CLOCK.fullmatch(first):
        return _parse_times(raw.values, labels) or raw
    if not all(CLOCK.fullmatch(str(label)) for label in labels if label != ""):
        return raw
    return _parse_durations(raw.values, labels, time_of_day=True) or raw


def parse_as(raw: Raw, column: Column) -> Raw:
    """Read labels as what a column held in training. As in a fit, text is never read as numbers."""
    assert raw.labels is not None
    codes, used = compact(raw.values)
    labels = [raw.labels[code] for code in used.tolist()]
    parsed = _parse(codes, labels, column)
    if parsed is None:
        one = np.zeros(1, np.intp)
        stray = next((label for label in labels if not _parse(one, [label], column)), None)
        if stray is None:
            raise TypeError(f"Column {column.name!r} mixes times with and without a time zone.")
        advice = " Parse it, or use ISO 8601." if column.kind in ("date", "datetime") else ""
        raise TypeError(
            f"Column {column.name!r} held {column.period or column.kind}s in training but now "
            f"holds {'text' if isinstance(stray, str) else 'numbers'}, such as {stray!r}.{advice}"
        )
    return parsed


def _parse(codes: Array, labels: list[Any], column: Column) -> Raw | None:
    if column.kind == "duration":
        return _parse_durations(codes, labels, column.time_of_day)
    if column.kind in ("date", "datetime"):
        # pandas writes its periods so. Its quarters may be fiscal, so only months are sure.
        wanted = column.period or "month"
        periods = map(as_period, labels)
        days = [
            str(p[1]) if p and p[0] == wanted else x for x, p in zip(labels, periods, strict=True)
        ]
        return _parse_times(codes, days)
    if column.kind == "boolean":
        labels = [as_flag(x) if isinstance(x, str) else x for x in labels]
    if any(label is None or isinstance(label, str) for label in labels):
        return None
    return Raw("number", np.array([*labels, np.nan], float)[codes])


def _parse_periods(codes: Array, labels: list[Any]) -> Raw | None:
    """None unless all labels are periods of one length. Empty text is missing."""
    periods = [as_period(label) for label in labels]
    lengths: set[Any] = {period[0] for period in periods if period}
    if periods.count(None) > labels.count("") or len(lengths) > 1:
        return None
    starts = np.array([period and period[1] for period in [*periods, None]], "datetime64[us]")
    return Raw("datetime", from_times(starts).values[codes], period=lengths.pop())


def _parse_times(codes: Array, labels: list[Any]) -> Raw | None:
    """None unless all labels are valid and agree on having a time zone. Empty text is missing."""
    with suppress(ValueError, TypeError):
        # With every digit as 0, a million labels have only a few shapes to check.
        shapes = set("\n".join(labels).translate(_ZEROS).split("\n")) - {""}
        matches = map(ISO_TIME.fullmatch, shapes)
        zoned = {match and match.lastindex == 1 for match in matches}
        if zoned <= {False}:
            return from_times(np.array([*labels, ""], "datetime64[us]")[codes])
        if zoned == {True}:
            epoch, parse = EPOCH.replace(tzinfo=UTC), datetime.fromisoformat
            times = [parse(x) if x else None for x in [*labels, ""]]
            values = [(time - epoch) / MICROSECOND if time else np.nan for time in times]
            zone, *others = {time.tzinfo for time in times if time}
            name = "UTC" if others else zone_name(zone)
            return Raw("datetime", np.array(values)[codes], time_zone=name)
    return None


def _parse_durations(codes: Array, labels: list[Any], time_of_day: bool) -> Raw | None:
    lengths = [as_duration(str(label)) for label in labels]
    if lengths.count(None) > labels.count(""):
        return None
    values = from_times(np.array([*lengths, None], "timedelta64[us]")).values
    return Raw("duration", values[codes], time_of_day=time_of_day)


def warn_if_misread(column: Column, codes: Array, is_text: bool, n_values: int = 0) -> None:
    """Warn if what became levels was probably meant as dates or numbers.

    Unless it ``is_text``, the column was a category already, which makes dates and bare numbers
    levels. If ``codes`` lists each level only once, ``n_values`` gives the number of their rows.
    """
    levels = column.levels
    sample = list(map(str, levels[:: len(levels) // 16 + 1]))
    if len(levels) <= (1 if is_text else _FEW_LEVELS) or not _DIGIT.search("".join(sample)):
        return
    if is_text and _share(_ANY_DATE, sample) >= 0.75:
        strays = [x for x in levels if not (as_time(str(x)) or as_period(x))] or list(levels)
        finding = "looks like dates but is not all in one ISO 8601 form"
        fix = "Parse it, as with pandas.to_datetime(column, format=...)"
    else:
        n_values = n_values or int(np.count_nonzero(codes >= 0))
        strays = _stray_text(levels, sample) or _amounts(levels, sample, n_values)
        if not is_text and all(NUMBER.fullmatch(str(stray)) for stray in strays):
            return
        finding, fix = "looks like numbers but holds text", "Convert it to numbers"
    if strays:
        is_stray = np.zeros(len(levels) + 1, bool)
        is_stray[list(map(column.index.exact.__getitem__, strays))] = True
        warnings.warn(
            f"Column {column.name!r} {finding}, first {levels[codes[is_stray[codes].argmax()]]!r}, "
            f"so it is treated as categories. {fix}, or name it in categorical_features.",
            stacklevel=2,
        )


def _share(pattern: re.Pattern[str], sample: list[str]) -> float:
    return sum(map(bool, map(pattern.fullmatch, sample))) / len(sample)


def _stray_text(levels: Sequence[Any], sample: list[str]) -> list[str]:
    """The few words that kept a reader from parsing numbers, or else the fractions."""
    if _share(NUMBER, sample) < 0.25:
        return []
    texts = [level for level in levels if isinstance(level, str) and not level.isdecimal()]
    words = list(filterfalse(NUMBER.fullmatch, texts))
    n_numbers = len(levels) - len(words)
    # Codes such as tickets hold many different words; a spoilt column has a few.
    if len(words) > max(min(_FEW_LEVELS, n_numbers), n_numbers // 20) or n_numbers < 2:
        return []
    if not words:
        return [text for text in texts if "." in text]
    # Among a few numbers, "3+" or "A/5" is one more code, while "n/a" or "1,5" is a fault.
    is_few = n_numbers <= _FEW_LEVELS
    return [x for x in words if not is_few or not _DIGIT.search(x) or _AMOUNT.fullmatch(x)]


def _amounts(levels: Sequence[Any], sample: list[str], n_values: int) -> list[Any]:
    """All levels, if they are amounts. Plain digits that repeat or start with 0 are codes."""
    if len(levels) <= 2 * _FEW_LEVELS:
        return []
    is_padded = any(re.match(r"0\d", text) for text in sample)
    if _share(_AMOUNT, sample) < 0.9:
        return list(levels) if not is_padded and _has_units(levels, sample) else []
    is_marked = any(map(_MARKS_AMOUNT.search, filter(_AMOUNT.fullmatch, sample)))
    return list(levels) if is_marked or (3 * len(levels) > 2 * n_values and not is_padded) else []


def _has_units(levels: Sequence[Any], sample: list[str]) -> bool:
    """Whether the levels are numbers of a few units, such as "74 kg"."""
    if _share(_QUANTITY, sample) < 0.75:
        return False
    matches = filter(None, map(_QUANTITY.fullmatch, map(str, levels)))
    return len({match[1].casefold().rstrip("s. ") for match in matches}) <= _MOST_UNITS
