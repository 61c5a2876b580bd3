"""The rule for when two labels are the same level, whichever types carry them.

File readers guess types from the rows at hand, so the ticket "5001" of a large table is the
number 5001 in a record that is read alone. A label that equals a level is that level. Failing
that, it is the level with the same meaning:

- a number and a text that spells it, or a boolean and a word for it;
- two fractions that are equal as float32;
- two spellings of one interval, time or duration.

Text never matches other text by its number: "007" and "7" are different codes.
"""

import re
from collections.abc import Hashable, Iterable
from datetime import datetime, timedelta
from functools import cached_property
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np

MISSING = -1
"""The level code of a missing value."""
UNSEEN = -2
"""The level code of a label that is not among a column's levels."""
AMBIGUOUS = -3
"""What ``LevelIndex.find`` gives for a label that several levels could have turned into."""
EXACT_INTEGERS = 2**53
"""float64 holds every integer up to here."""

_DECIMAL = r"[-+]?(?:(?:\d{1,300}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?)"
NUMBER = re.compile(rf"\s*{_DECIMAL}\s*", re.ASCII)
CLOCK = re.compile(r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?", re.ASCII)
ISO_TIME = re.compile(
    rf"\d{{4}}-\d\d-\d\d(?:[T ]{CLOCK.pattern}(Z|[-+]\d\d(?::?\d\d)?)?)?", re.ASCII
)
_INTERVAL = re.compile(rf"([(\[])({_DECIMAL}), ({_DECIMAL})([)\]])", re.ASCII)
_SECONDS = r"(\d{1,12}(?:\.\d+)?)"
# The forms of Python, pandas and ISO 8601. The groups are sign, days, hours, minutes and seconds.
_DURATIONS = (
    re.compile(rf"()(?:(-?\d{{1,6}}) days?,? \+?)?(\d{{1,6}}):(\d\d)(?::{_SECONDS})?"),
    re.compile(r"()(-?\d{1,6}) days?()()()"),
    re.compile(
        rf"(-?)P(?=.*\d)(?:(-?\d{{1,6}})D)?T?(?:(\d{{1,6}})H)?(?:(\d\d?)M)?(?:{_SECONDS}S)?"
    ),
)
_MAY_HAVE_SPELLINGS = re.compile(r"[(\[]|-?\d+(?:[-:]| day)|-?P[-\dT]")
# The words that CSV readers turn into booleans.
_FLAGS = MappingProxyType(
    dict.fromkeys(("true", "t", "yes"), True) | dict.fromkeys(("false", "f", "no"), False)
)
# The texts that pandas.read_csv takes for missing values. Python and forms write some for them.
_READ_AS_MISSING = ("None", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "")
_MISSING_WORDS = frozenset(map(str.casefold, _READ_AS_MISSING))


def folded(text: str) -> str:
    """What texts share if they differ only in case or in outer spaces."""
    return text.strip().casefold()


def spells_missing(label: Any) -> bool:
    """Whether a file or a form could have written this label for a missing value."""
    return isinstance(label, str) and folded(label) in _MISSING_WORDS


def as_number(label: Any) -> Any:
    """The number that a label is or spells, or None."""
    if not isinstance(label, str):
        return label
    if not NUMBER.fullmatch(label):
        return None
    return int(label) if label.strip().lstrip("+-").isdigit() else float(label)


def as_flag(label: Any) -> bool | None:
    """The boolean that a label is or spells, or None."""
    if isinstance(label, str):
        return _FLAGS.get(label.lower())
    return label if isinstance(label, bool) else None


def as_time(text: str) -> datetime | None:
    """The date or datetime that an ISO 8601 text spells, or None."""
    try:
        return datetime.fromisoformat(text) if ISO_TIME.fullmatch(text) else None
    except ValueError:
        return None


def as_duration(text: str) -> timedelta | None:
    """The duration or time of day that a text spells, or None."""
    for pattern in _DURATIONS:
        if match := pattern.fullmatch(text):
            days, hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
            length = timedelta(days, seconds, minutes=minutes, hours=hours)
            return -length if match[1] else length
    return None


def meaning(text: str) -> Hashable | None:
    """What all spellings of an interval, a time or a duration share; None for other text."""
    if not _MAY_HAVE_SPELLINGS.match(text):
        return None
    if match := _INTERVAL.fullmatch(text):
        return match[1], as_number(match[2]), as_number(match[3]), match[4]
    return as_time(text) or as_duration(text)


class LevelIndex:
    """Finds the code of a label among some levels. Each table is built on first use."""

    def __init__(self, levels: tuple[Any, ...]) -> None:
        self.levels = levels
        self.exact = dict(zip(levels, range(len(levels)), strict=True))

    def find(self, label: Any) -> int:
        """The label's code, UNSEEN or AMBIGUOUS."""
        code = self.exact.get(label)
        if code is not None:
            return code
        if isinstance(label, str):
            return self._find_text(label)
        if isinstance(label, bool) and label in self.by_flag:
            return self.by_flag[label]
        return self._find_number(label) if isinstance(label, Real) else self.find(str(label))

    def _find_text(self, text: str) -> int:
        if self._all_flags and text.lower() in ("true", "false"):
            return self.by_flag.get(as_flag(text), UNSEEN)
        if self.types - {str} and (number := as_number(text)) is not None:
            code = self.exact[number] if number in self.exact else self._find_number(number)
            return UNSEEN if code >= 0 and isinstance(self.levels[code], str) else code
        if self.types == {bool}:
            return self.by_flag.get(as_flag(text), UNSEEN)
        return self.by_meaning.get(meaning(text), UNSEEN) if self.by_meaning else UNSEEN

    def _find_number(self, number: Any) -> int:
        if number in self.by_number:
            return self.by_number[number]
        if not self._by_float32 or abs(number) > EXACT_INTEGERS:
            return UNSEEN
        rounded = _as_float32(number)
        code = self._by_float32.get(rounded, UNSEEN)
        # A number with more digits than float32 has was not rounded, so it is a new one.
        return UNSEEN if code == AMBIGUOUS and number != rounded else code

    def number_range(self, code: int) -> tuple[Any, Any] | None:
        """The lowest and the highest number that is this level; None if no number is."""
        level = self.levels[code]
        number = as_number(level)
        if number is None or (isinstance(level, str) and self.find(number) != code):
            return None
        if not _is_fraction(number) or self._by_float32[_as_float32(number)] != code:
            return number, number
        rounded = np.float32(number)
        ends = []
        for way in (-np.inf, np.inf):
            middle = (float(rounded) + float(np.nextafter(rounded, np.float32(way)))) / 2
            ends.append(middle if np.float32(middle) == rounded else np.nextafter(middle, -way))
        return float(ends[0]), float(ends[1])

    def spellings(self, code: int) -> list[str]:
        """The texts that databases and frame libraries usually write for a level."""
        level = self.levels[code]
        texts = [str(level)]
        meant = meaning(level) if isinstance(level, str) else None
        if isinstance(meant, tuple):
            ends = (repr(float(end)) for end in meant[1:3])
            floats = "{}{}, {}{}".format(meant[0], *ends, meant[3])
            texts += [floats, re.sub(r"\.0\b", "", floats)]
        elif isinstance(meant, datetime) and not meant.tzinfo:
            shortest = str(meant).rstrip("0") if meant.microsecond else str(meant)
            texts += [str(meant.date()), str(meant), shortest, meant.isoformat()]
            texts.append(meant.isoformat(" ", "microseconds"))
        elif isinstance(meant, timedelta):
            texts.append(str(meant).zfill(8))
        elif self._all_flags:
            texts.append(str(as_flag(level)).lower())
        return [text for text in dict.fromkeys(texts) if self.find(text) == code]

    @cached_property
    def types(self) -> set[type]:
        """The types of the levels."""
        return set(map(type, self.levels))

    @cached_property
    def has_spellings(self) -> bool:
        """Whether some text level can be matched by other text."""
        return self._all_flags or bool(self.by_meaning)

    @cached_property
    def by_number(self) -> dict[Any, int]:
        """The codes of the levels that are or spell numbers."""
        return _table(map(as_number, self.levels))

    @cached_property
    def by_flag(self) -> dict[Any, int]:
        """The codes of the levels that are or spell booleans."""
        return _table(map(as_flag, self.levels))

    @cached_property
    def by_meaning(self) -> dict[Any, int]:
        """The codes of the levels that spell intervals, times or durations."""
        return _table(meaning(level) if isinstance(level, str) else None for level in self.levels)

    @cached_property
    def by_folded(self) -> dict[Any, int]:
        """The codes of the text levels, without regard to case or outer spaces."""
        return _table(folded(level) if isinstance(level, str) else None for level in self.levels)

    @cached_property
    def read_as_missing(self) -> list[int]:
        """The codes of the levels that pandas.read_csv would turn into missing values."""
        return [self.exact[word] for word in _READ_AS_MISSING if word in self.exact]

    @cached_property
    def _by_float32(self) -> dict[Any, int]:
        numbers = map(as_number, self.levels)
        return _table(_as_float32(number) if _is_fraction(number) else None for number in numbers)

    @cached_property
    def _all_flags(self) -> bool:
        return all(as_flag(level) is not None for level in self.levels)


def _table(keys: Iterable[Any]) -> dict[Any, int]:
    table: dict[Any, int] = {}
    for code, key in enumerate(keys):
        if key is not None:
            table[key] = AMBIGUOUS if key in table else code
    return table


def _is_fraction(number: Any) -> bool:
    return isinstance(number, float) and abs(number) < EXACT_INTEGERS and not number.is_integer()


def _as_float32(number: float) -> float:
    return float(np.float32(number))
