"""Names, literals and the tests of splits, in one dialect of SQL."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import count
from types import MappingProxyType
from typing import Any

import numpy as np

from prunus._extras import require
from prunus.export.ship.dialects import Dialect
from prunus.tree.conditions import Condition, LevelSet, Range
from prunus.tree.labels import EXACT_INTEGERS
from prunus.tree.periods import period_text
from prunus.tree.schema import Column
from prunus.tree.sums import Slope
from prunus.tree.wording import DAY
from prunus.tree.zones import fixed_offset

_YEAR = "[0-9]" * 4
# How the text of each kind of period, or of a time of day, may start, and what may follow that.
_SPELLINGS = MappingProxyType(
    {
        "month": ((f"{_YEAR}-[01][0-9]",), "-0-9T :."),
        "quarter": ((f"{_YEAR}Q[1-4]", f"{_YEAR}[- ]Q[1-4]"), " "),
        "week": ((f"{_YEAR}W[0-5][0-9]", f"{_YEAR}[- ]W[0-5][0-9]"), " "),
        None: (("[0-2][0-9]:[0-5][0-9]",), "0-9:."),
    }
)


class Writer:
    """Names, literals and tests for one query, which must not use the ``taken`` names."""

    def __init__(self, dialect: Dialect, taken: Iterable[str]) -> None:
        self.dialect = dialect
        self.readable: dict[str, str] = {}
        """For each column of times in the tests so far, a test that a row's cell can be read."""
        self._taken = {name.lower() for name in taken}
        self._bound: dict[str, tuple[str, str]] = {}
        self._times: dict[str, str] = {}
        sqlglot = require("sqlglot", "sql")
        self._expressions = sqlglot.exp
        self._generator = sqlglot.Dialect.get_or_raise(dialect.name).generator()
        # sqlglot is slow, and a big tree repeats its names and labels.
        self.name = cache(self._name)
        self._string = cache(self._quote)

    def bind(self, value: str, name: str, type_name: str = "INT") -> str:
        """Have a value computed once for each row, and refer to it."""
        spares = (f"_prunus_{name}{n if n > 1 else ''}" for n in count(1))
        spare = next(x for x in spares if x not in self._taken and x not in self._bound)
        self._bound[spare] = value, type_name
        return self.dialect.bound.format(spare=spare)

    def source(self, table: Iterable[str]) -> tuple[str, str]:
        """What selects the table's own columns, and its rows with all that was bound."""
        rows = f"{'.'.join(map(self.name, table))} AS t"
        for spare, (value, type_name) in self._bound.items():
            rows = self.dialect.bind.format(rows=rows, value=value, type=type_name, spare=spare)
        return self.dialect.own_columns.format(spares=", ".join(self._bound)), rows

    def _name(self, name: str) -> str:
        if not name:
            raise ValueError("The tree uses a column with an empty name, which SQL does not allow.")
        if found := self.dialect.unquotable.search(name):
            what = "a NUL character" if found[0] == "\0" else repr(found[0])
            raise ValueError(f"{name!r} holds {what}, which names in {self.dialect.name} cannot.")
        return str(self._generator.sql(self._expressions.to_identifier(name, quoted=True)))

    def _quote(self, text: str) -> str:
        if "\0" in text:
            raise ValueError(f"{text!r} holds a NUL character, which SQL text cannot.")
        quoted = str(self._generator.sql(self._expressions.Literal.string(text)))
        # Spark substitutes ${name} before it parses, even inside quotes.
        return quoted.replace("${", "$\\{") if self.dialect.name == "spark" else quoted

    def real(self, value: float) -> str:
        """A float64. Without an exponent, most engines would read it as a decimal."""
        if math.isinf(value):
            return self.dialect.infinity.format(sign="-" * (value < 0))
        text = format(value, self.dialect.float_format)
        return text if "e" in text else text.removesuffix(".0") + "e0"

    def literal(self, label: Any) -> str:
        """A class or a level."""
        if isinstance(label, str):
            return self._string(label)
        if isinstance(label, int) and not self._holds(label):
            raise ValueError(
                f"The class {label} is too large for the integers of {self.dialect.name}; convert "
                "the classes to text and fit again."
            )
        return self.real(label) if isinstance(label, float) else str(label).upper()

    def test(self, condition: Condition) -> str:
        """True for the rows that take one branch of a split; false or NULL for the others."""
        if isinstance(condition, Range) and condition.column.kind == "ordered":
            condition = _as_level_set(condition)
        column = condition.column
        if isinstance(condition, LevelSet):
            takes_values = condition.negated
            find = self._part_test if column.part else self._level_test
            value, test = find(column, sorted(condition.codes))
            test = f"NOT ({test})" if test and condition.negated else test
        else:
            takes_values = condition.above is None
            value, comparison = self._comparison(condition)
            test = comparison and f"{value} {comparison}"
        if test:
            return f"COALESCE({test}, TRUE)" if condition.missing else test
        if takes_values == condition.missing:
            return self.literal(takes_values)
        return f"{value} IS NULL" if condition.missing else f"{value} IS NOT NULL"

    def slope(self, slope: Slope, column: Column) -> str:
        """What it adds. A CASE holds it level, since engines differ on the LEAST of a NULL."""
        value = self._read(self.dialect.number, column)
        start, stop, centre = map(self.real, (slope.start, slope.stop, slope.centre))
        ends = f"WHEN {value} < {start} THEN {start} WHEN {value} > {stop} THEN {stop}"
        value = f"CASE {ends} ELSE {value} END"
        value = f"LN({value}) / {self.real(math.log(2))}" if slope.is_log else value
        return f"COALESCE({self.real(slope.effect)} * ({value} - ({centre})), 0)"

    def _holds(self, whole: int) -> bool:
        return -self.dialect.max_whole - 1 <= whole <= self.dialect.max_whole

    def _read(self, template: str, column: Column) -> str:
        # Unqualified, SQLite would take the name of an absent column for a string.
        return template.format(f"t.{self.name(column.name)}")

    def _comparison(self, condition: Range) -> tuple[str, str]:
        """The column's value, and its comparison with the cut; empty if there is no cut."""
        column, dialect = condition.column, self.dialect
        sign, cut = ("<=", condition.up_to) if condition.above is None else (">", condition.above)
        if column.kind in ("number", "boolean"):
            value = self._read(getattr(dialect, column.kind), column)
            return value, "" if cut == math.inf else f"{sign} {self.real(cut)}"
        if column.time_of_day:
            return self._clock_comparison(column, sign, cut)
        if column.period:
            value = self._period_digits(column)
            if cut == math.inf:
                return value, ""
            after = period_text(math.floor(cut), column.period, later=1).replace("-", "")
            return value, f"{'<' if sign == '<=' else '>='} '{after}'"
        if column.is_time:
            value, template = self._time(column), dialect.time_cuts[column.time_zone is not None]
        elif dialect.duration:
            value, template = self._read(dialect.duration[0], column), dialect.duration[1]
        else:
            raise ValueError(
                f"Column {column.name!r} holds durations, for which {dialect.name} has no type; "
                "convert it to a number of seconds and fit again."
            )
        if cut == math.inf:
            return value, ""
        # The model drops nanoseconds, so all of the cut's microsecond goes left.
        sign, microseconds = "<" if sign == "<=" else ">=", math.floor(cut) + 1
        text = str(np.datetime64(microseconds, "us")).replace("T", " ").removesuffix(".000000")
        return value, f"{sign} {template.format(microseconds=microseconds, text=text)}"

    def _time(self, column: Column) -> str:
        """A column of dates or datetimes, which is parsed once, however many splits use it."""
        if column.name not in self._times:
            value = self._read(self.dialect.times[column.time_zone is not None], column)
            self._times[column.name] = self.bind(value, "time", "DATETIME(6)")
            self._expect(column, f"{self._times[column.name]} IS NOT NULL")
        return self._times[column.name]

    def _time_text(self, column: Column) -> str:
        """A column of periods or of times of day, as text."""
        text, (starts, rest) = self._read(self.dialect.text, column), _SPELLINGS[column.period]
        forms = (self.dialect.spelt.format(text, start=start, rest=rest) for start in starts)
        self._expect(column, " OR ".join(forms))
        return f"NULLIF({text}, '')"

    def _expect(self, column: Column, test: str) -> None:
        text = self._read(self.dialect.text, column)
        self.readable[column.name] = f"({test} OR COALESCE({text}, '') = '')"

    def _clock_comparison(self, column: Column, sign: str, cut: float) -> tuple[str, str]:
        """Times of day sort as their text does, which every engine can make from any type."""
        value = self._time_text(column)
        if cut == math.inf:
            return value, ""
        after = min(max(math.floor(cut) + 1, 0), DAY)
        text = "24:00" if after == DAY else str(np.datetime64(after, "us")).partition("T")[2]
        # Without trailing zeros, the cut sorts before every spelling of its own time.
        text = text.rstrip("0").removesuffix(".").removesuffix(":00") if "." in text else text
        return value, f"{'<' if sign == '<=' else '>='} '{text}'"

    def _period_digits(self, column: Column) -> str:
        """Without their separators, the spellings of periods agree and sort in order of time."""
        return f"REPLACE(REPLACE({self._time_text(column)}, '-', ''), ' ', '')"

    def _part_test(self, column: Column, codes: list[int]) -> tuple[str, str]:
        """As ``_level_test``, for the hour, weekday or month of a column."""
        assert column.part
        if column.period:
            value = f"SUBSTR({self._period_digits(column)}, 5, 2)"
            listed = ", ".join(f"'{code + 1:02}'" for code in codes)
        else:
            value = getattr(self.dialect, column.part).format(self._local_time(column))
            listed = ", ".join(str(code + (column.part != "hour")) for code in codes)
        return value, listed and f"{value} IN ({listed})"

    def _local_time(self, column: Column) -> str:
        """What clocks show in the zone of training, whatever the zone of the session."""
        dialect, zone = self.dialect, column.time_zone
        if zone is None:
            return self._time(column)
        if (seconds := fixed_offset(zone)) is not None:
            return dialect.at_offset.format(self._time(column), seconds=seconds)
        if dialect.in_zone is None:
            raise ValueError(
                f"The tree splits on the {column.part} of column {column.name!r} in {zone}, and "
                f"{dialect.name} does not know when clocks change there. Convert the column to "
                "local times without a zone, or set date_parts=False, and fit again."
            )
        return dialect.in_zone.format(self._time(column), zone=self._string(zone)[1:-1])

    def _level_test(self, column: Column, codes: list[int]) -> tuple[str, str]:
        """The column's value, and a test that it is one of some levels; empty if there are none."""
        dialect, index = self.dialect, column.index
        are_long_ids = index.types == {int} and _has_long_ids(index.by_number)
        if are_long_ids and all(map(self._holds, index.by_number)):
            template = f"CASE WHEN {dialect.number} IS NOT NULL THEN {dialect.whole} END"
            value = self._read(template, column)
            listed = ", ".join(str(column.levels[code]) for code in codes)
            return value, listed and f"{value} IN ({listed})"
        if index.types and str not in index.types and not are_long_ids:
            value = self._read(dialect.boolean if index.types == {bool} else dialect.number, column)
            return value, self._number_test(column, value, codes)
        value = self._read(dialect.text, column)
        texts = [self._string(text) for code in codes for text in index.spellings(code)]
        test = f"{value} IN ({', '.join(texts)})" if texts else ""
        if not (dialect.is_number and index.by_number) or _has_long_ids(index.by_number):
            return value, test
        # The table may hold labels such as "007" as numbers, whose text would be "7" or "7.0".
        is_number, number = self._read(dialect.is_number, column), dialect.number.format(value)
        present = f"CASE WHEN NOT {is_number} OR {number} IS NOT NULL THEN {value} END"
        numbers = self._number_test(column, number, codes) or f"{number} <> {number}"
        return present, test and f"CASE WHEN {is_number} THEN {numbers} ELSE {test} END"

    def _number_test(self, column: Column, value: str, codes: list[int]) -> str:
        ranges = [ends for ends in map(column.index.number_range, codes) if ends]
        whole = [low for low, high in ranges if low == high]
        listed = ", ".join(self.real(float(x)) for x in whole)
        tests = [f"{value} IN ({listed})"] if whole else []
        tests += [f"{value} BETWEEN {self.real(a)} AND {self.real(b)}" for a, b in ranges if a < b]
        return _any(tests) if tests else ""


def _has_long_ids(numbers: Iterable[Any]) -> bool:
    """Whether some would merge as float64."""
    return any(isinstance(number, int) and abs(number) > EXACT_INTEGERS for number in numbers)


def _any(tests: list[str]) -> str:
    """The tests joined by OR, in halves: SQLite limits the depth of an expression."""
    half = len(tests) // 2
    return f"({_any(tests[:half])} OR {_any(tests[half:])})" if half else tests[0]


def _as_level_set(condition: Range) -> LevelSet:
    """List the levels of a range. Unseen labels go with missing values, so that side is NOT IN."""
    above = -1 if condition.above is None else condition.above
    codes = frozenset(
        code
        for code in range(len(condition.column.levels))
        if (above < code <= condition.up_to) != condition.missing
    )
    return LevelSet(condition.column, codes, condition.missing, condition.missing)
