"""How each database must read a column to compare it as the model does."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase
from types import MappingProxyType

_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


@dataclass(frozen=True)
class Dialect:
    """Templates in which ``{0}`` is a column. Every missing value must come out as NULL.

    The times are pairs: a column, and a cut to compare it with, given as ISO ``{text}`` or in
    ``{microseconds}``.
    """

    name: str
    """As sqlglot knows it."""
    number: str
    """As float64. Most engines sort NaN above every number, so it has to become NULL."""
    boolean: str
    text: str
    """Such that letter case, accents and trailing spaces count, whatever the collation."""
    naive: tuple[str, str]
    zoned: tuple[str, str]
    in_zone: str | None
    """What clocks show at a ``zoned`` column's instants, in a ``{zone}`` of the IANA database."""
    at_offset: str
    """The same, where they are always some ``{seconds}`` ahead of UTC."""
    clock: str | None = None
    """What clocks show in a column without a zone, if ``naive`` does not read that."""
    hour: str = "EXTRACT(HOUR FROM {0})"
    """This and the next two read what a clock shows."""
    weekday: str = "EXTRACT(ISODOW FROM {0})"
    """From 1 for Monday."""
    month: str = "EXTRACT(MONTH FROM {0})"
    duration: tuple[str, str] | None = None
    whole: str = "CAST({0} AS DECIMAL(38, 0))"
    """Integers with all their digits, whether they are held as numbers or as text."""
    max_whole: int = 10**38 - 1
    double: str = "DOUBLE"
    infinity: str = "CAST('{sign}inf' AS DOUBLE)"
    float_format: str = ""
    is_number: str | None = None
    """Whether a column has a numeric type, where the engine can tell."""
    source: str = "(\n  SELECT t.*, {tree} AS {spare}\n  FROM {table} AS t\n) AS t"
    """The rows of a ``table``, each beside the leaf that the ``tree`` gives it.

    This and the next two may use a ``spare`` name, which no column has.
    """
    own_columns: str = "t.*"
    leaf: str = "t.{spare}"
    fold_case: Callable[[str], str] = str.lower
    """How the engine compares names."""
    not_in_names: re.Pattern[str] = re.compile("\0")
    """What is replaced in the names of outputs."""
    unquotable: re.Pattern[str] = re.compile("\0")
    """What quotes do not protect in the names of columns and tables."""
    max_name: int | None = None
    """In bytes."""
    max_columns: int | None = None
    max_length: int | None = None
    """Of a query, in characters."""

    def shortened(self, name: str, suffix: str = "") -> str:
        """A name that is cut, if need be, so that it fits with the suffix."""
        room = self.max_name and self.max_name - len(suffix)
        return name.encode()[:room].decode(errors="ignore") + suffix

    def identity(self, name: str) -> str:
        """Equal for names that the engine cannot tell apart."""
        name = self.shortened(name) if self.name == "postgres" else name  # it cuts them silently
        return self.fold_case(name)


def _fold_ascii(name: str) -> str:
    return name.translate(_ASCII_LOWER)


_NOT_NAN = "NULLIF(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))"
_TIMESTAMP = "CAST({0} AS TIMESTAMP)", "TIMESTAMP '{text}'"
_TIMESTAMPTZ = "CAST({0} AS TIMESTAMPTZ)", "TIMESTAMPTZ '{text}+00:00'"
_AT_OFFSET = "(CAST({0} AS TIMESTAMPTZ) AT TIME ZONE 'UTC') + INTERVAL '{seconds} seconds'"
_MICROSECONDS = "{microseconds} /* {text} */"
# SQLite holds times as ISO text, and its own functions round them to milliseconds.
_SQLITE_SECOND = "substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')"
_SQLITE_TIME = (
    f"(strftime('%s', {_SQLITE_SECOND}) * 1000000"
    " + CAST(round(('0' || substr({0}, 20, 7)) * 1e6) AS INTEGER))",
    _MICROSECONDS,
)

_SQLITE = Dialect(
    "sqlite",
    number="CAST({0} AS REAL)",
    boolean="CAST({0} AS REAL)",
    text="CAST({0} AS TEXT) COLLATE BINARY",
    naive=_SQLITE_TIME,
    zoned=_SQLITE_TIME,
    in_zone=None,
    at_offset=f"datetime({_SQLITE_SECOND}, '{{seconds}} seconds')",
    clock="substr({0}, 1, 19)",
    hour="CAST(strftime('%H', {0}) AS INTEGER)",
    weekday="((strftime('%w', {0}) + 6) % 7 + 1)",
    month="CAST(strftime('%m', {0}) AS INTEGER)",
    whole="CAST({0} AS NUMERIC)",
    max_whole=2**63 - 1,
    double="REAL",
    infinity="{sign}9e999",
    float_format=".18g",  # SQLite misreads some shortest decimals by one bit
    is_number="typeof({0}) IN ('integer', 'real')",
    # A subquery would be flattened into each output. json_each yields its argument as one row.
    source="{table} AS t, json_each({tree}) AS n",
    leaf="n.value",
    fold_case=_fold_ascii,
    max_columns=2000,
    max_length=1_000_000_000,
)
_DUCKDB = Dialect(
    "duckdb",
    number=_NOT_NAN,
    boolean=_NOT_NAN,
    text='CAST({0} AS TEXT) COLLATE "binary"',
    # A direct cast would round nanoseconds, which the model drops.
    naive=("CAST(CAST({0} AS TEXT) AS TIMESTAMP)", _TIMESTAMP[1]),
    zoned=_TIMESTAMPTZ,
    in_zone="CAST({0} AS TIMESTAMPTZ) AT TIME ZONE '{zone}'",
    at_offset=_AT_OFFSET,
    duration=("epoch_us({0})", "{microseconds}"),
    is_number="regexp_matches(typeof({0}), '^(U?[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*)$')",
    own_columns="t.* EXCLUDE ({spare})",
    fold_case=_fold_ascii,
)
_POSTGRES = Dialect(
    "postgres",
    number="NULLIF(CAST({0} AS FLOAT8), 'NaN')",
    boolean="CAST({0} AS INTEGER)",
    text='CAST({0} AS TEXT) COLLATE "C"',
    naive=_TIMESTAMP,
    zoned=_TIMESTAMPTZ,
    # Without the colon, a zone such as CET is taken for an abbreviation, which has no summer time.
    in_zone="CAST({0} AS TIMESTAMPTZ) AT TIME ZONE ':{zone}'",
    at_offset=_AT_OFFSET,
    whole="CAST({0} AS NUMERIC)",
    duration=("EXTRACT(EPOCH FROM {0}) * 1000000", "{microseconds}"),
    double="FLOAT8",
    infinity="CAST('{sign}Infinity' AS FLOAT8)",
    is_number="CAST(pg_typeof({0}) AS TEXT) ~ '^(smallint|integer|bigint|real|double|numeric)'",
    # OFFSET keeps the planner from copying the tree into each output.
    source="{table} AS t\nCROSS JOIN LATERAL (SELECT {tree} AS leaf OFFSET 0) AS n",
    leaf="n.leaf",
    fold_case=str,
    max_name=63,
    max_columns=1664,
)
_MYSQL = Dialect(
    "mysql",
    number="CAST({0} AS DOUBLE)",
    boolean="{0}",
    text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
    naive=("CAST({0} AS DATETIME(6))", "TIMESTAMP '{text}'"),
    zoned=("UNIX_TIMESTAMP({0}) * 1000000", _MICROSECONDS),
    in_zone=None,  # CONVERT_TZ gives NULL unless the server's optional tables of zones are loaded
    at_offset=(
        "TIMESTAMP '1970-01-01 00:00:00' + INTERVAL (FLOOR(UNIX_TIMESTAMP({0})) + {seconds}) SECOND"
    ),
    weekday="(WEEKDAY({0}) + 1)",
    infinity=f"{{sign}}{sys.float_info.max!r}",  # MySQL cannot hold infinity
    is_number="COERCIBILITY({0}) = 5",
    source=(
        "{table} AS t,\nJSON_TABLE(JSON_ARRAY({tree}), '$[*]' COLUMNS (leaf INT PATH '$')) AS n"
    ),
    leaf="n.leaf",
    not_in_names=re.compile(r"[^\x01-\uffff]|\s\Z"),
    max_name=64,
    max_columns=4096,
)
# A cast would go by the session's zone.
_SPARK_UTC = (
    "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
    " + make_dt_interval(0, 0, 0, unix_seconds(CAST({0} AS TIMESTAMP)))"
)
_SPARK = Dialect(
    "spark",
    number=_NOT_NAN,
    boolean=_NOT_NAN,
    text="CAST({0} AS STRING)",
    naive=("CAST({0} AS TIMESTAMP_NTZ)", "TIMESTAMP_NTZ '{text}'"),
    zoned=("unix_micros(CAST({0} AS TIMESTAMP))", _MICROSECONDS),
    in_zone=f"convert_timezone('UTC', '{{zone}}', {_SPARK_UTC})",
    at_offset=f"{_SPARK_UTC} + make_dt_interval(0, 0, 0, {{seconds}})",
    weekday="EXTRACT(DAYOFWEEK_ISO FROM {0})",
    duration=("{0}", "INTERVAL '{microseconds} microseconds'"),
    is_number="typeof({0}) RLIKE '^(tinyint|smallint|int$|bigint|float|double|decimal)'",
    source="{table} AS t\nLATERAL VIEW explode(array({tree})) n AS leaf",
    leaf="n.leaf",
    not_in_names=re.compile(r"\0|\$(?=\{)"),
    unquotable=re.compile(r"\0|\$\{"),  # Spark substitutes variables before it parses
)
_BIGQUERY = Dialect(
    "bigquery",
    number="IF(IS_NAN(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))",
    boolean="CAST({0} AS INT64)",
    text="COLLATE(CAST({0} AS STRING), '')",
    naive=("CAST({0} AS DATETIME)", "DATETIME '{text}'"),
    zoned=("CAST({0} AS TIMESTAMP)", "TIMESTAMP '{text}+00:00'"),
    in_zone="DATETIME(CAST({0} AS TIMESTAMP), '{zone}')",
    at_offset="DATETIME_ADD(DATETIME(CAST({0} AS TIMESTAMP), 'UTC'), INTERVAL {seconds} SECOND)",
    weekday="(MOD(EXTRACT(DAYOFWEEK FROM {0}) + 5, 7) + 1)",
    duration=("{0}", "INTERVAL {microseconds} MICROSECOND"),
    whole="CAST({0} AS BIGNUMERIC)",
    max_whole=2**63 - 1,
    double="FLOAT64",
    infinity="CAST('{sign}inf' AS FLOAT64)",
    own_columns="t.* EXCEPT ({spare})",
    not_in_names=re.compile(r"\W"),
    unquotable=re.compile(r"[\0\n\r\\]"),
    max_name=300,
    max_columns=10_000,
    max_length=1_048_576,
)
_SNOWFLAKE = Dialect(
    "snowflake",
    number=_NOT_NAN,
    boolean="CAST({0} AS INTEGER)",
    text="COLLATE(CAST({0} AS VARCHAR), 'utf8')",
    naive=("{0}", "CAST('{text}' AS TIMESTAMP_NTZ)"),
    zoned=("{0}", "CAST('{text} +00:00' AS TIMESTAMP_TZ)"),
    in_zone="CONVERT_TIMEZONE('{zone}', CAST({0} AS TIMESTAMP_TZ))",
    at_offset="DATEADD(SECOND, {seconds}, CONVERT_TIMEZONE('UTC', CAST({0} AS TIMESTAMP_TZ)))",
    clock="CAST({0} AS TIMESTAMP_NTZ)",
    weekday="DAYOFWEEKISO({0})",
    own_columns="t.* EXCLUDE ({spare})",
    fold_case=str,
    max_name=255,
)

DIALECTS = MappingProxyType(
    {
        "sqlite": _SQLITE,
        "duckdb": _DUCKDB,
        "postgres": _POSTGRES,
        "postgresql": _POSTGRES,
        "mysql": _MYSQL,
        "spark": _SPARK,
        "bigquery": _BIGQUERY,
        "snowflake": _SNOWFLAKE,
    }
)
